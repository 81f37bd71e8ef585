//! `verdict compare`

mod data;
mod output;
mod revision;

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::ValueHint;
use itertools::Itertools;
use jiff::Timestamp;

use super::input_args::InputArgs;
use super::output_args::TextOrJson;
use super::rule_args::ScopeArgs;
use super::{CommandError, Console, ExitStatus};
use crate::analysis::compare::{Comparison, Part, PartKind, SpecPair, Versions};
use crate::syntax::nearest;
use crate::{Diagnostic, Engine, Source};
use output::Printer;
use revision::Checkout;

const EXAMPLES: &str = "\
Examples:
  verdict compare old/specs specs
  verdict compare git:main specs --send loan.decide --data applications.csv --keep id
  verdict compare --rules 'not (age < 18)' 'age >= 18'

Exit status: 0 if they are the same, 1 if they differ, 2 if that is unknown or after an error.";

/// What two rules are called in the results.
const RULE: &str = "rule";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("specs", |specs| specs.help("A spec, or a folder of them, that both sides go with; repeatable")))]
pub struct CompareArgs {
    /// The spec or folder as it was, or git:REV for NEW at that revision
    #[arg(value_name = "OLD", value_hint = ValueHint::AnyPath)]
    old: String,

    /// The spec or folder as it is now
    #[arg(value_name = "NEW", value_hint = ValueHint::AnyPath)]
    new: String,

    /// OLD and NEW are expressions, compared as conditions over every record
    #[arg(long, conflicts_with = "send")]
    rules: bool,

    /// Compare only this message, table or function
    #[arg(long, value_name = "NAME")]
    send: Option<String>,

    /// Run both on these records, in place of a proof; `-` is stdin; repeatable
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    data: Vec<PathBuf>,

    /// With --data, list each record that changes by these fields
    #[arg(long, value_name = "FIELDS", value_delimiter = ',', requires = "data")]
    keep: Vec<String>,

    /// How to write the results
    #[arg(long, default_value = "text")]
    format: TextOrJson,

    #[command(flatten)]
    scope: ScopeArgs,

    #[command(flatten)]
    input: InputArgs,
}

pub fn run(args: CompareArgs, console: &Console) -> Result<ExitStatus, CommandError> {
    if args.rules {
        compare_rules(&args, console)
    } else {
        compare_specs(&args, console)
    }
}

fn compare_rules(args: &CompareArgs, console: &Console) -> Result<ExitStatus, CommandError> {
    let scope = args.scope.scope()?;
    let old = scope.rule(&Source::argument("old", &args.old))?;
    let new = scope.rule(&Source::argument("new", &args.new))?;
    let versions = Versions::of_rules([old, new], scope.definitions);
    if !args.data.is_empty() {
        let now = scope.now.unwrap_or_else(Timestamp::now);
        return data::run(args, versions, RULE, now, console);
    }
    let comparison = versions.compare(scope.now);
    let mut out = BufWriter::new(io::stdout().lock());
    Printer::new(args.format, console).write(None, &comparison, &mut out)?;
    out.flush()?;
    Ok(status(&[comparison]))
}

fn compare_specs(args: &CompareArgs, console: &Console) -> Result<ExitStatus, CommandError> {
    let fixed_time = args.scope.context.scope().now;
    // A `$val` that reads the clock must get one time on both sides.
    let now = fixed_time.unwrap_or_else(Timestamp::now);
    let sides = [
        Side::new(&args.old, &args.new)?,
        Side::new(&args.new, &args.old)?,
    ];
    let engines = [
        sides[0].load(args, now, console)?,
        sides[1].load(args, now, console)?,
    ];
    let pair = SpecPair::new(&engines);
    let parts = chosen(pair.parts(), args.send.as_deref())?;
    if !args.data.is_empty() {
        let part = runnable(&parts)?;
        let versions = pair.versions(part).map_err(|_| {
            Diagnostic::unplaced(format!(
                "the two sides cannot run `{}` on the same records",
                part.name
            ))
            .help("compare them without --data to see why")
        })?;
        return data::run(args, versions, &part.name, now, console);
    }
    let printer = Printer::new(args.format, console);
    let mut comparisons = Vec::new();
    for part in &parts {
        let mut comparison = pair.compare(part, fixed_time);
        if let Comparison::Different { kinds, .. } = &mut comparison {
            for (outcome, side) in kinds
                .iter_mut()
                .flat_map(|kind| kind.outcomes.iter_mut().zip(&sides))
            {
                outcome.error = outcome.error.take().map(|error| side.renamed(&error));
            }
        }
        let mut out = BufWriter::new(io::stdout().lock());
        printer.write(Some(part), &comparison, &mut out)?;
        out.flush()?;
        comparisons.push(comparison);
    }
    printer.summarise(&comparisons, &mut io::stdout())?;
    Ok(status(&comparisons))
}

/// One difference settles it, whatever else is unknown.
fn status(comparisons: &[Comparison]) -> ExitStatus {
    let statuses = comparisons.iter().map(status_of).collect_vec();
    let worst = [ExitStatus::No, ExitStatus::Error]
        .into_iter()
        .find(|own| statuses.contains(own));
    worst.unwrap_or(ExitStatus::Yes)
}

fn status_of(comparison: &Comparison) -> ExitStatus {
    match comparison {
        Comparison::Unchanged | Comparison::Proved { .. } => ExitStatus::Yes,
        Comparison::Unknown(_) => ExitStatus::Error,
        Comparison::Different { .. }
        | Comparison::Removed
        | Comparison::Added
        | Comparison::Reshaped(_) => ExitStatus::No,
    }
}

fn chosen(parts: Vec<Part>, name: Option<&str>) -> Result<Vec<Part>, Diagnostic> {
    let Some(name) = name else {
        if parts.is_empty() {
            return Err(Diagnostic::unplaced(
                "neither side has a message, a table or a function to compare",
            ));
        }
        return Ok(parts);
    };
    let named = parts
        .iter()
        .filter(|part| part.name == name)
        .cloned()
        .collect_vec();
    if named.is_empty() {
        let mistake = Diagnostic::unplaced(format!("neither side has `{name}`"));
        return Err(mistake.suggest(nearest(name, parts.iter().map(|part| &part.name))));
    }
    Ok(named)
}

/// The part that records are to be sent to: the only message, or else the only part.
fn runnable(parts: &[Part]) -> Result<&Part, Diagnostic> {
    let messages = parts.iter().filter(|part| part.kind == PartKind::Message);
    let only = messages
        .exactly_one()
        .ok()
        .or(parts.iter().exactly_one().ok());
    only.ok_or_else(|| {
        Diagnostic::unplaced("it is not clear what to send the records as").help(format!(
            "name a message, a table or a function, as in `--send {}`",
            parts[0].name
        ))
    })
}

/// The specs of one side, where they can be read.
struct Side<'a> {
    name: &'a str,
    checkout: Option<Checkout>,
}

impl<'a> Side<'a> {
    fn new(name: &'a str, other: &str) -> Result<Self, Diagnostic> {
        let checkout = match name.strip_prefix("git:") {
            Some(_) if other.starts_with("git:") => {
                let mistake =
                    Diagnostic::unplaced("both sides are revisions, so neither says which specs");
                return Err(
                    mistake.help("name a spec or folder as one side, as in `git:main specs`")
                );
            }
            Some(revision) => Some(Checkout::new(revision, Path::new(other))?),
            None if Path::new(name).exists() => None,
            None => {
                let mistake = Diagnostic::unplaced(format!("there is no spec or folder `{name}`"));
                return Err(mistake
                    .help("write git:REV for a revision, or pass --rules for two expressions"));
            }
        };
        Ok(Side { name, checkout })
    }

    fn load(
        &self,
        args: &CompareArgs,
        now: Timestamp,
        console: &Console,
    ) -> Result<Arc<Engine>, CommandError> {
        let mut builder = args.scope.context.builder().fix_clock(now);
        let mut path = Path::new(self.name);
        if let Some(checkout) = &self.checkout {
            builder = checkout
                .working_folder
                .iter()
                .fold(builder, |own, folder| own.allow_read(folder));
            path = &checkout.path;
        }
        for spec in &args.scope.specs {
            let copy = self
                .checkout
                .as_ref()
                .and_then(|checkout| checkout.copy_of(spec));
            builder = builder.specs(copy.as_ref().unwrap_or(spec));
        }
        match builder.specs(path).build() {
            Ok(engine) => Ok(Arc::new(engine)),
            Err(mistakes) if self.checkout.is_none() => Err(mistakes.into()),
            Err(mistakes) => {
                console.say(self.renamed(&format!("{mistakes}\n")));
                Err(Diagnostic::unplaced(format!("the specs at {} do not load", self.name)).into())
            }
        }
    }

    /// The text with the revision's name in place of its temporary folder.
    fn renamed(&self, text: &str) -> String {
        match &self.checkout {
            Some(checkout) => checkout.renamed(text, self.name),
            None => text.into(),
        }
    }
}
