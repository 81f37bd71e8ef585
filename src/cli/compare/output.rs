//! Writes what `compare` has found, for people or as lines of JSON.

use std::io::{self, Write};

use colored::Colorize;

use super::{RULE, status_of};
use crate::analysis::compare::{Comparison, Difference, OtherKinds, Outcome, Part};
use crate::cli::output_args::TextOrJson;
use crate::cli::{Console, ExitStatus};
use crate::{Diagnostic, Value, printable};

/// The fields of a line of JSON.
pub type Fields<'a> = Vec<(String, Value<'a>)>;

pub struct Printer<'c> {
    format: TextOrJson,
    console: &'c Console,
}

impl<'c> Printer<'c> {
    pub fn new(format: TextOrJson, console: &'c Console) -> Self {
        Printer { format, console }
    }

    /// With no part, it is a comparison of two rules.
    pub fn write(
        &self,
        part: Option<&Part>,
        comparison: &Comparison,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let name = part.map_or(RULE, |part| &part.name);
        match (self.format, comparison) {
            (TextOrJson::Text, _) => write_text(part, comparison, out),
            (TextOrJson::Json, Comparison::Unknown(reason)) => {
                let what = part.map_or("the rules are".into(), |_| format!("`{name}` is"));
                self.console.show(
                    &Diagnostic::unplaced(format!("it is unknown whether {what} the same"))
                        .help(reason),
                );
                Ok(())
            }
            (TextOrJson::Json, _) => {
                if let Comparison::Different { others, .. } = comparison
                    && let Some(caveat) = caveat(*others)
                {
                    self.console
                        .say(format_args!("{}: {caveat}", printable(name)));
                }
                for fields in json_lines(comparison) {
                    let name = ("name".to_owned(), Value::from(name));
                    writeln!(
                        out,
                        "{}",
                        Value::Object([name].into_iter().chain(fields).collect())
                    )?;
                }
                Ok(())
            }
        }
    }

    pub fn summarise(&self, comparisons: &[Comparison], out: &mut impl Write) -> io::Result<()> {
        let count = |status| {
            comparisons
                .iter()
                .filter(|own| status_of(own) == status)
                .count()
        };
        let summary = format!(
            "{} the same, {} different, {} unknown",
            count(ExitStatus::Yes),
            count(ExitStatus::No),
            count(ExitStatus::Error)
        );
        match self.format {
            TextOrJson::Text => writeln!(out, "{summary}")?,
            TextOrJson::Json => self.console.say(summary),
        }
        Ok(())
    }
}

fn write_text(
    part: Option<&Part>,
    comparison: &Comparison,
    out: &mut impl Write,
) -> io::Result<()> {
    if let Some(part) = part {
        write!(out, "{} {}: ", part.kind, printable(&part.name).bold())?;
    }
    let same = "same".green();
    let different = "different".red();
    match comparison {
        Comparison::Unchanged => {
            writeln!(out, "{same}: it is unchanged, and so is all that it reads")
        }
        Comparison::Proved { assumes_exact } => {
            let input = if part.is_some() { "input" } else { "record" };
            let limit = if *assumes_exact {
                " whose arithmetic fits in 28 digits"
            } else {
                ""
            };
            writeln!(out, "{same}: proved for every {input}{limit}")
        }
        Comparison::Removed => writeln!(out, "{different}: only the old side has it"),
        Comparison::Added => writeln!(out, "{different}: only the new side has it"),
        Comparison::Reshaped([old, new]) => {
            writeln!(
                out,
                "{different}: `{}` has become `{}`",
                printable(old),
                printable(new)
            )
        }
        Comparison::Unknown(reason) => {
            writeln!(out, "{}: {}", "unknown".yellow(), printable(reason))
        }
        Comparison::Different { kinds, others } => {
            writeln!(out, "{different}")?;
            for kind in kinds {
                write_kind(kind, out)?;
            }
            caveat(*others).map_or(Ok(()), |caveat| writeln!(out, "  {caveat}"))
        }
    }
}

fn caveat(others: OtherKinds) -> Option<&'static str> {
    match others {
        OtherKinds::None => None,
        OtherKinds::IllTyped => {
            Some("there may be other differences, where a field is absent or of another type")
        }
        OtherKinds::Any => Some("there may be other differences"),
    }
}

fn write_kind(kind: &Difference, out: &mut impl Write) -> io::Result<()> {
    match &kind.conditions[..] {
        [] => writeln!(out, "  for some inputs")?,
        [only] if only == "true" => writeln!(out, "  always")?,
        conditions => {
            for (position, condition) in conditions.iter().enumerate() {
                let lead = if position == 0 { "when" } else { "or when" };
                writeln!(out, "  {lead} {}", printable(condition))?;
            }
            if kind.has_other_conditions {
                writeln!(out, "  and perhaps for other inputs")?;
            }
        }
    }
    writeln!(
        out,
        "    example: {}",
        printable(&kind.example.input.to_string())
    )?;
    for note in &kind.notes {
        writeln!(out, "      where {}", printable(note))?;
    }
    let [old, new] = &kind.outcomes;
    writeln!(out, "    old: {old}\n    new: {new}")
}

fn json_lines(comparison: &Comparison) -> Vec<Fields<'static>> {
    let without_example = |change: &'static str, [old, new]: [Value<'static>; 2]| {
        let fields = [
            ("change", change.into()),
            ("example", Value::Null),
            ("old", old),
            ("new", new),
        ];
        vec![fields.map(|(key, value)| (key.to_owned(), value)).into()]
    };
    match comparison {
        Comparison::Unchanged | Comparison::Proved { .. } | Comparison::Unknown(_) => Vec::new(),
        Comparison::Removed => without_example("removed", Default::default()),
        Comparison::Added => without_example("added", Default::default()),
        Comparison::Reshaped(signatures) => {
            without_example("parameters", signatures.clone().map(Value::from))
        }
        Comparison::Different { kinds, .. } => kinds.iter().map(json_of_kind).collect(),
    }
}

fn json_of_kind(kind: &Difference) -> Fields<'static> {
    let when = kind
        .conditions
        .iter()
        .cloned()
        .reduce(|all, next| format!("{all} or {next}"));
    let mut fields = vec![
        ("change".to_owned(), "result".into()),
        ("when".to_owned(), when.map_or(Value::Null, Value::from)),
        ("example".to_owned(), kind.example.input.clone()),
    ];
    fields.extend(json_of_outcomes(&kind.outcomes));
    if !kind.notes.is_empty() {
        let notes = kind.notes.iter().cloned().map(Value::from);
        fields.push(("notes".to_owned(), Value::List(notes.collect())));
    }
    fields
}

/// `old` and `new`, and those of `old_error`, `old_doubt`, `old_outputs` and their like that have something to say.
pub fn json_of_outcomes(outcomes: &[Outcome; 2]) -> Fields<'static> {
    let mut fields = Vec::new();
    for (side, outcome) in ["old", "new"].into_iter().zip(outcomes) {
        fields.push((side.to_owned(), outcome.value.clone().unwrap_or_default()));
        for (key, text) in [("doubt", &outcome.doubt), ("error", &outcome.error)] {
            fields.extend(
                text.clone()
                    .map(|text| (format!("{side}_{key}"), text.into())),
            );
        }
        if !outcome.variables.is_empty() {
            let variables = outcome.variables.iter().cloned().collect();
            fields.push((format!("{side}_variables"), Value::Object(variables)));
        }
        if !outcome.outputs.is_empty() {
            let outputs = outcome.outputs.iter().cloned().map(|(name, arguments)| {
                Value::Object(
                    [("name", name.into()), ("arguments", arguments)]
                        .into_iter()
                        .collect(),
                )
            });
            fields.push((format!("{side}_outputs"), Value::List(outputs.collect())));
        }
    }
    fields
}
