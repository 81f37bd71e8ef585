//! Where the results of stories go: stdout, and the files that `--report` names.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::Diagnostic;
use crate::report::{Format, Report, ReportOutcome};
use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use itertools::Itertools;

use super::{Console, ExitStatus};

#[derive(clap::Args)]
#[command(next_help_heading = "Reports")]
pub struct ReportArgs {
    /// How to write the results
    #[arg(long, value_name = "FORMAT", default_value = "text", value_parser = printed_kind())]
    format: ReportKind,

    /// Also write a file: text, json, junit, tap, github, html or lcov; repeatable
    #[arg(long = "report", value_name = "FORMAT=FILE", value_parser = report_file)]
    files: Vec<(ReportKind, PathBuf)>,
}

#[derive(Clone, Copy, ValueEnum)]
enum ReportKind {
    Text,
    Json,
    Junit,
    Tap,
    Github,
    Html,
    Lcov,
}

/// Whether anything still reads stdout.
#[derive(Clone, Copy, PartialEq)]
pub enum StdoutReader {
    Present,
    Gone,
}

fn printed_kind() -> impl TypedValueParser<Value = ReportKind> {
    PossibleValuesParser::new(["text", "json", "junit", "tap", "github"])
        .try_map(|name| ReportKind::from_str(&name, false))
}

fn report_file(text: &str) -> Result<(ReportKind, PathBuf), &'static str> {
    let (kind, file) = format_and_file(text)?;
    let kind = ReportKind::from_str(kind, false)
        .map_err(|_| "the formats are text, json, junit, tap, github, html and lcov")?;
    Ok((kind, file))
}

/// The two parts of a value of `--report`.
pub fn format_and_file(text: &str) -> Result<(&str, PathBuf), &'static str> {
    let parts = text.split_once('=').filter(|(_, file)| !file.is_empty());
    let (kind, file) = parts.ok_or("expected a format and a file, as in junit=report.xml")?;
    let is_source = |ending: &std::ffi::OsStr| {
        ["story", "spec"]
            .iter()
            .any(|own| ending.eq_ignore_ascii_case(own))
    };
    match Path::new(file).extension() {
        Some(ending) if is_source(ending) => {
            Err("a report may not take the place of a story or a spec")
        }
        _ => Ok((kind, file.into())),
    }
}

pub fn refuse_shared_file<'p>(files: impl Iterator<Item = &'p Path>) -> Result<(), Diagnostic> {
    match files.duplicates().next() {
        Some(file) => Err(Diagnostic::unplaced(format!(
            "two reports would both go to {}",
            file.display()
        ))),
        None => Ok(()),
    }
}

/// Writes every file that can be written, without colour, and says which could not.
pub fn save_all<K: Copy>(
    files: &[(K, PathBuf)],
    write: impl Fn(K, &mut dyn Write) -> io::Result<()>,
) -> Vec<Diagnostic> {
    let save = |kind: K, path: &Path| {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut out = BufWriter::with_capacity(1 << 16, File::create(path)?);
        write(kind, &mut out)?;
        out.flush()
    };
    let was_coloured = colored::control::SHOULD_COLORIZE.should_colorize();
    colored::control::set_override(false);
    let errors = files
        .iter()
        .filter_map(|(kind, path)| Some((path.display(), save(*kind, path).err()?)));
    let unsaved = errors
        .map(|(path, error)| Diagnostic::unplaced(format!("cannot write {path}: {error}")))
        .collect();
    colored::control::set_override(was_coloured);
    unsaved
}

impl ReportKind {
    fn format(self, shows_all: bool) -> Format {
        match self {
            ReportKind::Text => Format::Text { shows_all },
            ReportKind::Json => Format::Json,
            ReportKind::Junit => Format::Junit,
            ReportKind::Tap => Format::Tap,
            ReportKind::Github => Format::Github,
            ReportKind::Html => Format::Html,
            ReportKind::Lcov => Format::Lcov,
        }
    }
}

impl ReportArgs {
    pub fn check(&self) -> Result<(), Diagnostic> {
        refuse_shared_file(self.files.iter().map(|(_, file)| file.as_path()))
    }

    pub fn needs_traces(&self) -> bool {
        self.kinds()
            .any(|kind| matches!(kind, ReportKind::Json | ReportKind::Html))
    }

    pub fn needs_coverage(&self) -> bool {
        self.kinds()
            .any(|kind| matches!(kind, ReportKind::Lcov | ReportKind::Html))
    }

    pub fn on_stdout(&self, shows_all: bool) -> Format {
        self.format.format(shows_all)
    }

    pub fn files(&self) -> Vec<PathBuf> {
        self.files.iter().map(|(_, file)| file.clone()).collect()
    }

    /// Writes every file that can be written, and says which could not.
    pub fn save(&self, report: &Report<'_>, shows_all: bool) -> Vec<Diagnostic> {
        save_all(&self.files, |kind, out| {
            report.write(kind.format(shows_all), out)
        })
    }

    fn kinds(&self) -> impl Iterator<Item = ReportKind> {
        self.files
            .iter()
            .map(|(kind, _)| *kind)
            .chain([self.format])
    }
}

/// Shows the mistakes and prints the report. A closed pipe is no error, so that it cannot hide a failure.
pub fn print(report: &Report<'_>, format: Format, console: &Console) -> io::Result<StdoutReader> {
    // GitHub logs each annotation itself, and would look for commands in the lines that a mistake quotes.
    if format != Format::Github {
        let results = report.results();
        for diagnostic in results.all_warnings().chain(results.all_mistakes()) {
            console.show(diagnostic);
        }
    }
    match write(report, format, io::stdout().lock()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(StdoutReader::Gone),
        written => written.map(|()| StdoutReader::Present),
    }
}

pub fn status(report: &Report<'_>) -> ExitStatus {
    match report.outcome() {
        ReportOutcome::Passed => ExitStatus::Yes,
        ReportOutcome::Failed => ExitStatus::No,
        ReportOutcome::Error => ExitStatus::Error,
    }
}

fn write(report: &Report<'_>, format: Format, out: impl Write) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    report.write(format, &mut out)?;
    out.flush()
}
