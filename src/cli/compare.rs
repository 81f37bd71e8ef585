//! `verdict compare`

use std::io::{self, Write};

use colored::Colorize;

use super::eval::TextOrJson;
use super::rule_args::ScopeArgs;
use super::{CommandError, ExitStatus};
use crate::analysis::solver::{Example, RuleComparison, compare_rules};
use crate::expr::Code;
use crate::{Diagnostic, Rule, Source, Value, printable};

const EXAMPLES: &str = "\
Examples:
  verdict compare --rules 'not (age < 18)' 'age >= 18'
  verdict compare --rules -s specs 'ships_free()' 'total >= 100' --format json

Exit status: 0 if they are the same, 1 if they differ, 2 if that is unknown or after an error.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct CompareArgs {
    /// The rule as it was
    #[arg(value_name = "OLD")]
    old: String,

    /// The rule as it is now
    #[arg(value_name = "NEW")]
    new: String,

    /// Compare two expressions, as conditions over every record
    #[arg(long, required = true)]
    rules: bool,

    /// How to print the result
    #[arg(long, default_value = "text")]
    format: TextOrJson,

    #[command(flatten)]
    scope: ScopeArgs,
}

pub fn run(args: CompareArgs) -> Result<ExitStatus, CommandError> {
    let scope = args.scope.scope()?;
    let old = scope.rule(&Source::argument("old", &args.old))?;
    let new = scope.rule(&Source::argument("new", &args.new))?;
    let mut out = io::stdout().lock();
    match compare_rules([&old, &new]) {
        RuleComparison::Same { .. } if args.format == TextOrJson::Json => Ok(ExitStatus::Yes),
        RuleComparison::Same { assumes_exact } => {
            let limit = if assumes_exact {
                " whose arithmetic fits in 28 digits"
            } else {
                ""
            };
            writeln!(out, "{}: proved for every record{limit}", "same".green())?;
            Ok(ExitStatus::Yes)
        }
        RuleComparison::Different(example) => {
            let difference = Difference::new([&old, &new], example)?;
            match args.format {
                TextOrJson::Text => difference.write_text(&mut out)?,
                TextOrJson::Json => writeln!(out, "{}", difference.to_json())?,
            }
            Ok(ExitStatus::No)
        }
        RuleComparison::Unknown {
            obstacle,
            tried,
            is_same_if_well_typed,
        } => {
            let mut help = format!("they agree on the {tried} records that were tried");
            if is_same_if_well_typed {
                help += ", and are proved to wherever each field has the type that they expect";
            }
            let message = format!("it is unknown whether the rules are the same: {obstacle}");
            Err(Diagnostic::unplaced(message).help(help).into())
        }
    }
}

/// A record, and what each rule says of it.
struct Difference {
    record: Value<'static>,
    /// What the record's JSON does not show.
    notes: Vec<String>,
    /// Whether each rule holds, and why that is doubtful.
    answers: Vec<(bool, Option<String>)>,
}

impl Difference {
    fn new(rules: [&Rule; 2], example: Example) -> Result<Self, Diagnostic> {
        let mut answers = Vec::new();
        for rule in rules {
            let answer = example.answer(&rule.program, &rule.node);
            let answer = answer.map_err(|limit| limit.diagnostic(None))?;
            answers.push((answer.holds, answer.doubt.map(|gap| gap.to_string())));
        }
        let mut notes = example.notes();
        let reads_clock = |rule: &&Rule| {
            let trees = rule.program.bodies().chain([&rule.node]);
            let mut nodes = trees.flat_map(|tree| tree.descendants());
            rule.now.is_none() && nodes.any(|node| matches!(node.code, Code::Now))
        };
        if rules.iter().any(reads_clock) {
            notes.push(format!("the time is {}", example.now));
        }
        Ok(Difference {
            record: example.input,
            notes,
            answers,
        })
    }

    fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        let record = self.record.to_string();
        writeln!(out, "{} on {}", "different".red(), printable(&record))?;
        for note in &self.notes {
            writeln!(out, "  where {}", printable(note))?;
        }
        for (name, (holds, doubt)) in ["old", "new"].iter().zip(&self.answers) {
            match doubt {
                Some(doubt) => writeln!(out, "  {name}: {holds}, doubtful: {}", printable(doubt))?,
                None => writeln!(out, "  {name}: {holds}")?,
            }
        }
        Ok(())
    }

    fn to_json(&self) -> Value<'static> {
        let mut fields = vec![
            ("name".to_owned(), Value::from("rule")),
            ("example".to_owned(), self.record.clone()),
        ];
        for (name, (holds, doubt)) in ["old", "new"].iter().zip(&self.answers) {
            fields.push((name.to_string(), Value::Bool(*holds)));
            fields.extend(
                doubt
                    .clone()
                    .map(|doubt| (format!("{name}_doubt"), doubt.into())),
            );
        }
        if !self.notes.is_empty() {
            let notes = self.notes.iter().cloned().map(Value::from);
            fields.push(("notes".to_owned(), Value::List(notes.collect())));
        }
        Value::Object(fields.into_iter().collect())
    }
}
