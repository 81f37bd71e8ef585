//! `verdict eval`

use std::collections::HashSet;
use std::io::{self, Write};
use std::sync::Arc;

use crate::input::PathStatus;
use crate::record::{Doubts, Job, JobError, Record, RecordQuery};
use crate::{Diagnostic, Judgement, Object, Span, Value, printable};
use colored::Colorize;

use super::input_args::InputArgs;
use super::input_runner::{InputRunner, ResultTiming};
use super::output_args::TextOrJson;
use super::rule_args::{RuleArgs, ScopeArgs};
use super::{CommandError, Console, ExitStatus, explain};

const EXAMPLES: &str = "\
Examples:
  verdict eval 'total > 100 && items exists (i => i.qty > 2)' order.json --explain
  verdict eval 'spec.replicas >= 2' deploy/*.yaml
  verdict eval -f policy.rule --arg env=prod --format json config.json

Exit status: 0 if all are true, 1 if some are false, 2 for a doubtful answer and for bad or empty input.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct EvalArgs {
    #[command(flatten)]
    rule: RuleArgs,

    /// Show the rule as a tree, with each part's value and the tests that decided
    #[arg(long)]
    explain: bool,

    /// How to write the results
    #[arg(long, default_value = "text")]
    format: TextOrJson,

    #[command(flatten)]
    scope: ScopeArgs,

    #[command(flatten)]
    input: InputArgs,
}

pub fn run(args: EvalArgs, console: &Console) -> Result<ExitStatus, CommandError> {
    let job = Eval {
        query: args.scope.scope()?.rule(&args.rule.source()?)?.into(),
        explains: args.explain,
    };
    let mut runner = InputRunner::new(
        &args.input,
        args.rule.files(),
        ResultTiming::AsTheyCome,
        console,
    )
    .with_whole_arrays();
    let names_places = runner.has_several_inputs() || args.format == TextOrJson::Json;
    let mut answers = AnswerPrinter {
        style: args.format,
        names_places,
        waiting: Vec::new(),
        shown: HashSet::new(),
        status: ExitStatus::Yes,
    };
    let mut doubts = Doubts::default();
    for queued in runner.queue(&job) {
        let Some(input) = runner.start(queued) else {
            continue;
        };
        let mut is_empty = true;
        for mut batch in input.batches {
            // An input without the path of `--each` passes no gate, whatever the others have.
            if batch.end.is_some() {
                batch.path_status = PathStatus::Unknown;
            }
            is_empty &= batch.records == 0 && batch.end.is_none();
            answers.names_places |= !batch.bad.is_empty();
            let (judged, more_doubts) = runner.account(batch);
            answers.take(judged, &runner)?;
            let warnings = doubts.merge(more_doubts);
            for warning in warnings.iter().filter(|warning| !answers.has_said(warning)) {
                runner.show(warning);
            }
        }
        if is_empty {
            runner.fail(format_args!(
                "{}: there is no valid record to test",
                input.name
            ));
        }
    }
    answers.flush(&runner)?;
    Ok(runner.finish().max(answers.status))
}

struct RecordAnswer {
    input: Arc<str>,
    line: u64,
    judgement: Judgement,
}

struct AnswerPrinter {
    style: TextOrJson,
    /// A lone answer is printed bare, so the first waits until it is known whether others follow.
    names_places: bool,
    waiting: Vec<RecordAnswer>,
    /// The doubts that were shown; each is shown once.
    shown: HashSet<(Option<Span>, String)>,
    status: ExitStatus,
}

impl AnswerPrinter {
    fn take(&mut self, judged: Vec<RecordAnswer>, runner: &InputRunner) -> io::Result<()> {
        self.waiting.extend(judged);
        self.names_places |= self.waiting.len() > 1;
        if self.names_places {
            self.flush(runner)
        } else {
            Ok(())
        }
    }

    fn flush(&mut self, runner: &InputRunner) -> io::Result<()> {
        let mut out = Vec::new();
        let mut errors = Vec::new();
        for answer in std::mem::take(&mut self.waiting) {
            match self.style {
                TextOrJson::Text => answer.write_text(self.names_places, &mut out)?,
                TextOrJson::Json => writeln!(out, "{}", answer.to_json())?,
            }
            let Judgement { holds, doubt, .. } = answer.judgement;
            self.status = self.status.max(if doubt.is_some() {
                ExitStatus::Error
            } else {
                holds.into()
            });
            if let Some(mut doubt) = doubt.filter(|doubt| {
                self.shown
                    .insert((doubt.span.clone(), doubt.message.clone()))
            }) {
                doubt.message = format!(
                    "{}:{}: {}, so the answer is doubtful",
                    answer.input, answer.line, doubt.message
                );
                errors.push(doubt);
            }
        }
        io::stdout().write_all(&out)?;
        for error in errors.iter() {
            runner.show(error);
        }
        Ok(())
    }

    /// Whether a doubt says all that this warning of a near spelling would.
    fn has_said(&self, warning: &Diagnostic) -> bool {
        let mut waiting = self
            .waiting
            .iter()
            .filter_map(|answer| answer.judgement.doubt.as_ref());
        self.shown.iter().any(|(span, _)| *span == warning.span)
            || waiting.any(|doubt| doubt.span == warning.span)
    }
}

impl RecordAnswer {
    fn write_text(&self, names_place: bool, out: &mut Vec<u8>) -> io::Result<()> {
        let Judgement {
            holds,
            doubt,
            explanation,
            ..
        } = &self.judgement;
        let answer = if *holds {
            "true".green()
        } else {
            "false".red()
        };
        if names_place {
            let remark = if doubt.is_some() { " (doubtful)" } else { "" };
            writeln!(
                out,
                "{}:{}: {answer}{remark}",
                printable(&self.input),
                self.line
            )?;
        } else {
            writeln!(out, "{answer}")?;
        }
        if let Some(explanation) = explanation {
            explain::write_tree(explanation, out)?;
        }
        Ok(())
    }

    fn to_json(&self) -> Value<'_> {
        let Judgement {
            holds,
            doubt,
            explanation,
            ..
        } = &self.judgement;
        let mut fields = Object::from_iter([
            ("file", Value::from(&*self.input)),
            ("line", self.line.into()),
            ("answer", (*holds).into()),
            (
                "doubt",
                doubt
                    .as_ref()
                    .map_or(Value::Null, |doubt| doubt.message.as_str().into()),
            ),
        ]);
        fields.extend(
            explanation
                .iter()
                .map(|explanation| ("explanation", explain::to_json(explanation))),
        );
        Value::Object(fields)
    }
}

#[derive(Clone)]
struct Eval {
    query: RecordQuery,
    explains: bool,
}

impl Job for Eval {
    type Output = (Vec<RecordAnswer>, Doubts);

    fn paths(&self) -> Vec<Vec<String>> {
        self.query.paths()
    }

    fn reads_only_paths(&self) -> bool {
        true
    }

    fn visit(
        &mut self,
        record: &Record<'_>,
        (judged, doubts): &mut Self::Output,
    ) -> Result<(), JobError> {
        let judgement = self.query.judge(record, self.explains, doubts)?;
        judged.push(RecordAnswer {
            input: record.input().clone(),
            line: record.line(),
            judgement,
        });
        Ok(())
    }
}
