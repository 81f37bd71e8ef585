//! `verdict check`

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use super::context_args::ContextArgs;
use super::input_args::InputArgs;
use super::spec_args::SpecArgs;
use super::{CommandError, Console, ExitStatus, allow_closed_pipe};
use crate::report::{CheckFormat, write_check};
use crate::story::{Suite, check_with};

const EXAMPLES: &str = "\
Examples:
  verdict check
  verdict check specs/alerts.spec --sample events.ndjson
  verdict check --strict --format github

Exit status: 0 if nothing was found, 1 for findings, 2 if a file did not load.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("skip_bad", |flag| flag.hide(true)))]
pub struct CheckArgs {
    /// Specs, stories, and folders of them [default: specs and stories]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    #[command(flatten)]
    specs: SpecArgs,

    /// Records such as the rules will be given, read as the Input and CSV flags say
    #[arg(long, value_name = "FILE")]
    sample: Option<PathBuf>,

    /// Also fail on a question that could be neither proved nor shown by an example
    #[arg(long)]
    strict: bool,

    /// How to write the results
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    format: Format,

    #[command(flatten)]
    context: ContextArgs,

    #[command(flatten)]
    input: InputArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Github,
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
                .with_code(crate::spec::NO_DOCUMENTS)
                .into(),
        );
    }
    let suite = Suite {
        specs: args.specs.paths,
        engine: args.context.builder(),
        ..Suite::default()
    };
    let reader = args.input.reader();
    let sample = args.sample.as_deref().map(|file| (file, &reader));
    let findings = check_with(&suite, &args.paths, sample);
    if args.format == Format::Text {
        for diagnostic in findings.all() {
            console.show(diagnostic);
        }
    }
    let mut out = BufWriter::new(io::stdout().lock());
    let written = match args.format {
        Format::Text => writeln!(out, "{}", findings.summary()),
        Format::Json => write_check(&findings, CheckFormat::Json, &mut out),
        Format::Github => write_check(&findings, CheckFormat::Github, &mut out),
    };
    allow_closed_pipe(written.and_then(|()| out.flush()))?;
    if args.format == Format::Json {
        console.say(findings.summary());
    }
    if !findings.mistakes.is_empty() {
        return Ok(ExitStatus::Error);
    }
    let is_proved_enough = findings.unproved.is_empty() || !args.strict;
    Ok((findings.warnings.is_empty() && is_proved_enough).into())
}
