//! `--now`, which both the rules and the reader follow.
//!
//! A derived argument is taken out of the matches by the first group that reads it, so this one is written by hand.

use clap::{Arg, ArgMatches, Args, Command, Error, FromArgMatches};
use jiff::Timestamp;

use crate::{Time, Value};

const ID: &str = "now";

/// Gives a command the flag.
pub type NowArg = Now<true>;

/// Reads the flag, in the commands that have it.
pub type NowOfCommand = Now<false>;

pub struct Now<const ADDS_FLAG: bool>(pub Option<Timestamp>);

impl<const ADDS_FLAG: bool> Args for Now<ADDS_FLAG> {
    fn augment_args(command: Command) -> Command {
        if !ADDS_FLAG {
            return command;
        }
        let flag = Arg::new(ID).long(ID).value_name("TIME").value_parser(time);
        command.arg(flag.help("Fix the clock, as in 2026-03-01T09:00:00Z"))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<const ADDS_FLAG: bool> FromArgMatches for Now<ADDS_FLAG> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, Error> {
        Ok(Now(matches.try_get_one(ID).ok().flatten().copied()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

fn time(text: &str) -> Result<Timestamp, &'static str> {
    Value::from(text)
        .as_time()
        .and_then(Time::timestamp)
        .ok_or("write it in ISO 8601, as in 2026-03-01 or 2026-03-01T09:00:00Z")
}
