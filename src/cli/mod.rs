//! The command line: arguments in, a library call, an exit status out.

mod audit;
mod check;
mod compare;
mod console;
mod context_args;
mod diff;
mod engine_args;
mod error;
mod eval;
mod event_args;
mod explain;
mod filter;
mod flags;
mod fmt;
mod get;
mod help;
mod init;
mod input_args;
mod input_files;
mod input_runner;
#[cfg(feature = "kafka")]
mod kafka;
mod kafka_args;
mod lsp;
mod manual;
mod r#match;
mod now_arg;
mod output_args;
mod progress;
mod reports;
mod rewrite;
mod rotation;
mod row_printer;
mod rule_args;
mod run;
mod schema;
mod serve;
mod signals;
mod spec_args;
mod split;
mod state_folder;
mod stats;
mod stream;
mod stream_errors;
mod stream_merge;
mod stream_runner;
mod test;
mod timed_batches;
mod watch;

use std::process::ExitCode;

use clap::{ColorChoice, CommandFactory, FromArgMatches, Parser, Subcommand};

use console::Console;
use error::{CommandError, allow_closed_pipe};

const EXAMPLES: &str = "\
Examples:
  verdict init
  verdict test
  verdict check
  verdict eval 'total > 100' order.json --explain
  cat app.ndjson | verdict filter 'http.status >= 500'
  verdict stats 'count()' --by status -i access access.log

Exit status: 0 for yes or passed, 1 for no or failed, 2 for an error.";

/// Test and prove rules, and run them on files, logs and streams of events.
#[derive(Parser)]
#[command(name = "verdict", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    color: ColorChoice,
}

// Building the arguments of every command would take longer than a small run does.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Start a project: a spec, its story, sample data and a CI workflow
    Init(init::InitArgs),
    /// Run one story, and show its trace with each expectation's result
    Run(run::RunArgs),
    /// Run every story, and show the ones that fail
    Test(test::TestArgs),
    /// Find mistakes in specs and stories, and holes in tables, without running them
    Check(check::CheckArgs),
    /// Rewrite specs and stories in the one style
    Fmt(fmt::FmtArgs),
    /// Hold files against policies, and show where each finding is
    Audit(audit::AuditArgs),
    /// Prove that a change to specs or a rule changes no result, or show what it does
    Compare(compare::CompareArgs),
    /// Print whether a rule holds for a document, or for each record
    Eval(eval::EvalArgs),
    /// Write the records that match a rule, as they came and in order
    Filter(filter::FilterArgs),
    /// Put each record in the file that is named for an expression's value
    Split(split::SplitArgs),
    /// Print the value of a path or any expression for each record
    Get(get::GetArgs),
    /// Count, total and take percentiles of records, in groups
    Stats(stats::StatsArgs),
    /// Compare two documents leaf by leaf
    Diff(diff::DiffArgs),
    /// List every path in the records, with its types and how often it is there
    Schema(schema::SchemaArgs),
    /// Find sequences of events, and write each match
    Match(r#match::MatchArgs),
    /// Send every record through the specs, and write each output message
    Stream(stream::StreamArgs),
    /// Serve specs as REST, and rules, events and actions as Perseo core does
    Serve(serve::ServeArgs),
    /// Serve an editor over the Language Server Protocol, on stdin and stdout
    Lsp(lsp::LspArgs),
    /// Print the completion script for a shell
    Completions(manual::CompletionsArgs),
    /// Print the man page of verdict, or of one command
    Man(manual::ManArgs),
}

/// The exit status.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ExitStatus {
    Yes = 0,
    No = 1,
    Error = 2,
}

impl From<bool> for ExitStatus {
    fn from(yes: bool) -> Self {
        if yes { ExitStatus::Yes } else { ExitStatus::No }
    }
}

fn parse() -> Result<Cli, clap::Error> {
    // Only what ends in help or a mistake needs the groups, so other runs start without building them.
    let mut matches = Cli::command()
        .try_get_matches()
        .or_else(|_| help::with_groups(Cli::command()).try_get_matches())?;
    Cli::from_arg_matches_mut(&mut matches)
}

/// Runs the command that the arguments of the process name.
pub fn main() -> ExitCode {
    let cli = match parse() {
        Ok(cli) => cli,
        // Unlike clap's own exit, this notices help that could not be written.
        Err(usage) => {
            return ExitCode::from(match allow_closed_pipe(usage.print()) {
                Ok(()) => usage.exit_code() as u8,
                Err(error) => error.report(&Console::new(ColorChoice::Auto)) as u8,
            });
        }
    };
    crate::spell_settings(flags::flag_of);
    let console = Console::new(cli.color);
    let outcome: Result<ExitStatus, CommandError> = match cli.command {
        Command::Init(args) => init::run(args, &console),
        Command::Run(args) => run::run(args, &console),
        Command::Test(args) => test::run(args, &console),
        Command::Check(args) => check::run(args, &console),
        Command::Fmt(args) => fmt::run(args, &console),
        Command::Audit(args) => audit::run(args, &console),
        Command::Compare(args) => compare::run(args, &console),
        Command::Eval(args) => eval::run(args, &console),
        Command::Filter(args) => filter::run(args, &console),
        Command::Split(args) => split::run(args, &console),
        Command::Get(args) => get::run(args, &console),
        Command::Stats(args) => stats::run(args, &console),
        Command::Diff(args) => diff::run(args),
        Command::Match(args) => r#match::run(args, &console),
        Command::Stream(args) => stream::run(args, &console),
        Command::Schema(args) => schema::run(args, &console),
        Command::Serve(args) => serve::run(args, &console),
        Command::Lsp(args) => lsp::run(args),
        Command::Completions(args) => manual::completions(args),
        Command::Man(args) => manual::page(args),
    };
    let status = outcome.unwrap_or_else(|error| error.report(&console));
    ExitCode::from(signals::exit_status().unwrap_or(status as u8))
}
