//! The flags of every command that runs specs.

use std::path::PathBuf;

use crate::limits::{MESSAGE_DEPTH, MESSAGES_PER_SEND};
use crate::{Engine, EngineBuilder};
use clap::{Args, ValueHint};

#[derive(Args)]
#[command(next_help_heading = "Engine")]
pub struct EngineArgs {
    /// Let snakk.json and snakk.text call this host, or host:port; repeatable
    #[arg(long, value_name = "HOST")]
    allow_net: Vec<String>,

    #[command(flatten)]
    read: ReadArgs,

    /// How deeply messages may nest
    #[arg(long, value_name = "N", default_value_t = MESSAGE_DEPTH)]
    max_depth: usize,

    /// How many messages may follow from one send
    #[arg(long, value_name = "N", default_value_t = MESSAGES_PER_SEND)]
    max_messages: usize,
}

impl EngineArgs {
    pub fn builder(&self) -> EngineBuilder {
        let builder = self
            .read
            .builder()
            .max_depth(self.max_depth)
            .max_messages(self.max_messages);
        self.allow_net
            .iter()
            .fold(builder, |builder, host| builder.allow_net(host))
    }
}

#[derive(Args)]
pub struct ReadArgs {
    /// Let load(), $feed, $given and $cases read below this folder too; repeatable
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, value_parser = folder)]
    pub allow_read: Vec<PathBuf>,
}

impl ReadArgs {
    pub fn builder(&self) -> EngineBuilder {
        self.allow_read
            .iter()
            .fold(Engine::builder(), EngineBuilder::allow_read)
    }
}

fn folder(text: &str) -> Result<PathBuf, &'static str> {
    let path = PathBuf::from(text);
    if path.is_dir() {
        Ok(path)
    } else {
        Err("there is no such folder")
    }
}
