//! `verdict completions` and `verdict man`

use std::io::{self, Write};

use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;

use super::{Cli, Failure, Status, allow_closed_pipe};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  verdict completions bash > ~/.local/share/bash-completion/completions/verdict")]
pub struct Completions {
    /// The shell
    shell: Shell,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  verdict man | man -l -\n  verdict man filter > verdict-filter.1")]
pub struct Page {
    /// The command
    command: Option<String>,
}

pub fn completions(args: Completions) -> Result<Status, Failure> {
    // The generator panics where it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "verdict", &mut script);
    allow_closed_pipe(io::stdout().write_all(&script))?;
    Ok(Status::Yes)
}

pub fn page(args: Page) -> Result<Status, Failure> {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let unknown = |name| crate::Diagnostic::unplaced(format!("there is no command `{name}`"));
    let command = args.command.map_or(Ok(&root), |name| root.find_subcommand(&name).ok_or_else(|| unknown(name)))?;
    allow_closed_pipe(Man::new(command.clone()).render(&mut io::stdout().lock()))?;
    Ok(Status::Yes)
}
