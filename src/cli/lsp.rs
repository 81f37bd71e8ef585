//! `verdict lsp`

use std::io::{self, BufReader};

use super::context_args::ContextArgs;
use super::spec_args::SpecArgs;
use super::{CommandError, ExitStatus};
use crate::Diagnostic;
use crate::lsp::{Ending, serve};
use crate::story::Suite;

const EXAMPLES: &str = "\
Examples:
  verdict lsp
  verdict lsp -s cards -s env/prod.spec --arg region=emea

An editor starts this command. It writes no file and calls no host.

Exit status: 0 if the editor asked for a shutdown, 1 if it left without, 2 for an error.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct LspArgs {
    #[command(flatten)]
    specs: SpecArgs,

    #[command(flatten)]
    context: ContextArgs,

    /// Many editors pass this, and there is no other transport.
    #[arg(long, hide = true)]
    stdio: bool,
}

pub fn run(args: LspArgs) -> Result<ExitStatus, CommandError> {
    let suite = Suite {
        specs: args.specs.paths,
        engine: args.context.builder(),
        ..Suite::default()
    };
    let ending = serve(suite, BufReader::new(io::stdin()), io::stdout())
        .map_err(|error| Diagnostic::unplaced(format!("cannot talk to the editor: {error}")))?;
    Ok((ending == Ending::ShutDown).into())
}
