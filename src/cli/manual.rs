//! `verdict completions` and `verdict man`

use std::io::{self, Write};

use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;

use super::{Cli, CommandError, ExitStatus, allow_closed_pipe};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  verdict completions bash > ~/.local/share/bash-completion/completions/verdict\n  verdict completions fish > ~/.config/fish/completions/verdict.fish"
)]
pub struct CompletionsArgs {
    /// The shell
    shell: Shell,
}

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  verdict man | man -l -\n  verdict man filter > verdict-filter.1"
)]
pub struct ManArgs {
    /// The command
    command: Option<String>,
}

pub fn completions(args: CompletionsArgs) -> Result<ExitStatus, CommandError> {
    // The generator panics where it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "verdict", &mut script);
    allow_closed_pipe(io::stdout().write_all(&script))?;
    Ok(ExitStatus::Yes)
}

pub fn page(args: ManArgs) -> Result<ExitStatus, CommandError> {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let unknown = |name| crate::Diagnostic::unplaced(format!("there is no command `{name}`"));
    let command = args.command.map_or(Ok(&root), |name| {
        root.find_subcommand(&name).ok_or_else(|| unknown(name))
    })?;
    allow_closed_pipe(Man::new(command.clone()).render(&mut io::stdout().lock()))?;
    Ok(ExitStatus::Yes)
}
