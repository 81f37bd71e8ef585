//! `verdict fmt`

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use colored::Colorize;
use itertools::Itertools;
use similar::TextDiff;

use super::rewrite::rewrite;
use super::{CommandError, Console, ExitStatus, allow_closed_pipe};
use crate::limits::RECORD_BYTES;
use crate::spec::{NO_DOCUMENTS, files_below, in_parallel};
use crate::syntax::{FileEncoding, Role, format};
use crate::{Diagnostic, Diagnostics, Source, printable};

const EXAMPLES: &str = "\
Examples:
  verdict fmt
  verdict fmt --check
  verdict fmt specs/checkout.spec
  verdict fmt - < draft.spec

Exit status: 0 if all is formatted now, 1 if --check found a file that is not, 2 if a file has a mistake.";

const STDIN: &str = "-";

/// After this long, a diff is finished with more lines than it needs.
const DIFF_TIME: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct FmtArgs {
    /// Specs, stories, and folders of them, or `-` from stdin to stdout [default: specs and stories]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Change nothing, and print a diff of what would change
    #[arg(long)]
    check: bool,
}

/// A file's text before and after.
struct Formatted {
    old: String,
    new: String,
    encoding: FileEncoding,
}

pub fn run(args: FmtArgs, console: &Console) -> Result<ExitStatus, CommandError> {
    if args.paths.iter().any(|path| path == STDIN) {
        return filter(&args);
    }
    let (files, mut mistakes) = files(args.paths)?;
    let outcomes = in_parallel(&files, |file| update(file, args.check));
    let mut changed = 0;
    let mut unchanged = 0;
    for outcome in outcomes {
        match outcome {
            Ok(None) => unchanged += 1,
            Ok(Some(report)) => {
                changed += 1;
                allow_closed_pipe(io::stdout().write_all(report.as_bytes()))?;
            }
            Err(refused) => mistakes.extend(refused),
        }
    }
    for mistake in mistakes.iter() {
        console.show(mistake);
    }
    let plural = if changed == 1 { "" } else { "s" };
    let verb = if args.check { "to format" } else { "formatted" };
    let refused = match files.len() - changed - unchanged {
        0 => String::new(),
        count => format!(", {count} refused"),
    };
    console.say(format_args!(
        "{changed} file{plural} {verb}, {unchanged} unchanged{refused}"
    ));
    if mistakes.is_empty() {
        Ok((changed == 0 || !args.check).into())
    } else {
        Ok(ExitStatus::Error)
    }
}

/// Formats stdin to stdout.
fn filter(args: &FmtArgs) -> Result<ExitStatus, CommandError> {
    if args.paths.len() > 1 {
        let mistake = Diagnostic::unplaced("`-` cannot be given with other paths");
        return Err(mistake.into());
    }
    let formatted = Formatted::read("stdin", Ok(io::stdin()))?;
    let mut out = io::stdout().lock();
    if args.check {
        allow_closed_pipe(out.write_all(formatted.diff("stdin").as_bytes()))?;
        return Ok((formatted.old == formatted.new).into());
    }
    out.write_all(&formatted.bytes(&formatted.new))?;
    out.flush()?;
    Ok(ExitStatus::Yes)
}

/// The files at the paths, each once, and the mistakes in finding them.
fn files(mut paths: Vec<PathBuf>) -> Result<(Vec<PathBuf>, Diagnostics), Diagnostic> {
    if paths.is_empty() {
        paths = ["specs", "stories"].map(PathBuf::from).into();
        paths.retain(|path| path.exists());
    }
    let mut files = Vec::new();
    let mut mistakes = Diagnostics::default();
    for path in paths {
        if path.is_dir() {
            let (found, unread) = files_below(&path, Role::Story);
            files.extend(found);
            mistakes.extend(unread);
        } else {
            files.push(path);
        }
    }
    if files.is_empty() && mistakes.is_empty() {
        return Err(Diagnostic::unplaced("there are no specs or stories here")
            .help("name the files to format")
            .with_code(NO_DOCUMENTS));
    }
    let real_path = |file: &PathBuf| file.canonicalize().unwrap_or_else(|_| file.clone());
    Ok((files.into_iter().unique_by(real_path).collect(), mistakes))
}

/// Formats or checks one file. If it is not in style, this gives what to print.
fn update(file: &Path, is_check: bool) -> Result<Option<String>, Diagnostics> {
    let name = file.display().to_string();
    // Opening a pipe would wait for a writer.
    let opened = if file.exists() && !file.is_file() {
        Err(io::Error::other("it is not a regular file"))
    } else {
        File::open(file)
    };
    let formatted = Formatted::read(&name, opened)?;
    if formatted.old == formatted.new {
        return Ok(None);
    }
    if is_check {
        return Ok(Some(formatted.diff(&name)));
    }
    let old = formatted.bytes(&formatted.old);
    rewrite(file, &old, &formatted.bytes(&formatted.new))?;
    Ok(Some(format!("{}\n", printable(&name))))
}

impl Formatted {
    fn read(name: &str, input: io::Result<impl Read>) -> Result<Self, Diagnostics> {
        let unread = |cause: String| Diagnostic::unplaced(format!("cannot read {name}: {cause}"));
        let mut bytes = Vec::new();
        input
            .and_then(|input| input.take(RECORD_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| unread(error.to_string()))?;
        if bytes.len() > RECORD_BYTES {
            let limit = RECORD_BYTES >> 20;
            return Err(unread(format!("it is over the limit of {limit} MiB")).into());
        }
        let encoding = FileEncoding::by_mark(&bytes);
        let old = encoding.decode(&bytes).ok_or_else(|| {
            unread(format!("it is not valid {}", encoding.0.name())).help("save it as UTF-8")
        })?;
        let new = format(&Source::new(name, &old))?;
        Ok(Formatted { old, new, encoding })
    }

    fn bytes(&self, text: &str) -> Vec<u8> {
        let bytes = self.encoding.encode(text);
        bytes.expect("a byte-order mark names an encoding of all Unicode")
    }

    /// A unified diff. `patch` takes it, so control characters are escaped only on a terminal.
    fn diff(&self, name: &str) -> String {
        let diff = TextDiff::configure()
            .timeout(DIFF_TIME)
            .diff_lines(&self.old, &self.new);
        let name = printable(name);
        let text = diff.unified_diff().header(&name, &name).to_string();
        let is_terminal = io::stdout().is_terminal();
        let shown = |line: &str| {
            let line = if is_terminal {
                printable(line.trim_end_matches('\r')).to_string()
            } else {
                line.to_owned()
            };
            match line.chars().next() {
                Some('+') => line.green().to_string(),
                Some('-') => line.red().to_string(),
                _ => line,
            }
        };
        text.split('\n').map(shown).join("\n")
    }
}
