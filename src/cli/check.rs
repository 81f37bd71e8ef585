//! `verdict check`

use std::io::{self, Write};
use std::path::PathBuf;

use super::context_args::ContextArgs;
use super::{CommandError, Console, ExitStatus, allow_closed_pipe};
use crate::story::{Suite, check_with};

const EXAMPLES: &str = "\
Examples:
  verdict check
  verdict check specs/alerts.spec --sample events.ndjson

Exit status: 0 if nothing was found, 1 for findings, 2 if a file did not load.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct CheckArgs {
    /// Specs, stories, and folders of them [default: specs and stories]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// A spec that they go with, or a folder of them; repeatable [default: the nearest `specs` folder]
    #[arg(short, long = "spec", value_name = "SPEC")]
    specs: Vec<PathBuf>,

    /// Records such as the rules will be given, in any input format
    #[arg(long, value_name = "DATA")]
    sample: Option<PathBuf>,

    #[command(flatten)]
    context: ContextArgs,
}

pub fn run(mut args: CheckArgs, console: &Console) -> Result<ExitStatus, CommandError> {
    if args.paths.is_empty() {
        args.paths = ["specs", "stories"]
            .map(PathBuf::from)
            .into_iter()
            .filter(|path| path.exists())
            .collect();
    }
    if args.paths.is_empty() {
        return Err(
            crate::Diagnostic::unplaced("there is no `specs` or `stories` folder here")
                .help("name the files to check")
                .into(),
        );
    }
    let suite = Suite {
        specs: args.specs,
        engine: args.context.builder(),
        ..Suite::default()
    };
    let findings = check_with(&suite, &args.paths, args.sample.as_deref());
    for diagnostic in findings.warnings.iter().chain(findings.mistakes.iter()) {
        console.show(diagnostic);
    }
    let count =
        |count: usize, what: &str| format!("{count} {what}{}", if count == 1 { "" } else { "s" });
    let errors = count(findings.mistakes.len(), "error");
    let warnings = count(findings.warnings.len(), "warning");
    allow_closed_pipe(writeln!(
        io::stdout(),
        "{}: {errors}, {warnings}",
        count(findings.files, "file")
    ))?;
    Ok(if findings.mistakes.is_empty() {
        findings.warnings.is_empty().into()
    } else {
        ExitStatus::Error
    })
}
