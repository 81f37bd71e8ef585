//! `verdict audit`

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::ValueHint;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use itertools::Itertools;

use super::input_args::InputArgs;
use super::progress::FileProgress;
use super::rule_args::ScopeArgs;
use super::{CommandError, Console, ExitStatus, allow_closed_pipe, reports};
use crate::Diagnostic;
use crate::audit::{Audit, AuditProgress, AuditResults};
use crate::report::{AuditFormat, write_audit};

const EXAMPLES: &str = "\
Examples:
  verdict audit deploy/ -s policy/
  verdict audit . --arg env=prod --strict
  verdict audit . --format github --report sarif=audit.sarif
  helm template shop | verdict audit -i yaml -s policy/

Exit status: 0 if all is well, 1 for a finding that is not <warn>, 2 for a file that cannot be read,
a misspelt path, or an audit in which no policy applied to anything.";

const FORMATS: [(&str, AuditFormat); 5] = [
    ("text", AuditFormat::Text),
    ("json", AuditFormat::Json),
    ("github", AuditFormat::Github),
    ("junit", AuditFormat::Junit),
    ("sarif", AuditFormat::Sarif),
];

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("specs", |specs| specs
    .help("A spec, or a folder of them, for its policies; repeatable")
    .default_value("specs")))]
pub struct AuditArgs {
    /// Files, and folders of them; `-` is stdin [default: what is piped in, or else this folder]
    #[arg(value_name = "PATH", value_hint = ValueHint::AnyPath)]
    paths: Vec<PathBuf>,

    /// Also fail on the findings of <warn> policies, and on an absent path that may have let a record through
    #[arg(long)]
    strict: bool,

    /// How to write the results
    #[arg(long, value_name = "FORMAT", default_value = "text", value_parser = printed_format(), help_heading = "Reports")]
    format: AuditFormat,

    /// Also write a file: text, json, github, junit or sarif; repeatable
    #[arg(long = "report", value_name = "FORMAT=FILE", value_parser = report_file, help_heading = "Reports")]
    reports: Vec<(AuditFormat, PathBuf)>,

    #[command(flatten)]
    scope: ScopeArgs,

    #[command(flatten)]
    input: InputArgs,
}

pub fn run(mut args: AuditArgs, console: &Console) -> Result<ExitStatus, CommandError> {
    if args.paths.is_empty() {
        args.paths
            .push(if is_stdin_piped() { "-" } else { "." }.into());
    }
    let report_files = args
        .reports
        .iter()
        .map(|(_, file)| file.as_path())
        .collect_vec();
    reports::refuse_shared_file(report_files.iter().copied())?;
    let is_input = |file: &&&Path| {
        let mut paths = args.paths.iter();
        paths.any(|path| same_file::is_same_file(path, file).unwrap_or(false))
    };
    if let Some(file) = report_files.iter().find(is_input) {
        let message = format!("a report would take the place of {}", file.display());
        return Err(Diagnostic::unplaced(message).into());
    }

    let progress = Arc::<AuditProgress>::default();
    let audit = Audit::new(&args.scope.scope()?)?
        .reader(args.input.reader())
        .strict(args.strict)
        .progress(progress.clone());
    let bar = FileProgress::show(move || progress.files());
    let mut results = audit.run(&args.paths);
    drop(bar);
    if args.input.skip_bad {
        let skipped = results.unreadable.drain(..);
        let skipped = skipped.map(|error| Diagnostic::unplaced(error.to_string()).warning());
        results.warnings.extend(skipped);
    }

    let unsaved = reports::save_all(&args.reports, |format, out| {
        write_audit(&results, format, out)
    });
    // GitHub logs each annotation itself, and would look for commands in the lines that a mistake quotes.
    if args.format != AuditFormat::Github {
        show_diagnostics(&results, console);
    }
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    allow_closed_pipe(write_audit(&results, args.format, &mut out).and_then(|()| out.flush()))?;
    if !matches!(args.format, AuditFormat::Text | AuditFormat::Github) {
        console.say(results.summary());
    }
    for mistake in &unsaved {
        console.show(mistake);
    }
    Ok(if results.is_complete() && unsaved.is_empty() {
        results.is_passed().into()
    } else {
        ExitStatus::Error
    })
}

fn show_diagnostics(results: &AuditResults, console: &Console) {
    for warning in results.warnings.iter() {
        console.show(warning);
    }
    for error in &results.unreadable {
        console.error(error);
    }
    for mistake in results.mistakes.iter() {
        console.show(mistake);
    }
}

/// A terminal and `/dev/null` are not, so a bare `verdict audit` in a script looks at its folder.
fn is_stdin_piped() -> bool {
    #[cfg(unix)]
    {
        use std::os::unix::fs::FileTypeExt;
        let stdin = same_file::Handle::stdin().and_then(|stdin| stdin.as_file().metadata());
        stdin.is_ok_and(|stdin| !stdin.file_type().is_char_device())
    }
    #[cfg(not(unix))]
    !io::IsTerminal::is_terminal(&io::stdin())
}

fn format_named(name: &str) -> Result<AuditFormat, &'static str> {
    let found = FORMATS.iter().find(|(own, _)| *own == name);
    let found = found.ok_or("the formats are text, json, github, junit and sarif");
    found.map(|(_, format)| *format)
}

fn printed_format() -> impl TypedValueParser<Value = AuditFormat> {
    PossibleValuesParser::new(FORMATS.map(|(name, _)| name)).try_map(|name| format_named(&name))
}

fn report_file(text: &str) -> Result<(AuditFormat, PathBuf), &'static str> {
    let (format, file) = reports::format_and_file(text)?;
    Ok((format_named(format)?, file))
}
