//! `verdict eval`

use std::collections::HashSet;
use std::io::{self, Write};
use std::sync::Arc;

use crate::record::{Doubts, Job, Query, Record, Refusal};
use crate::{Diagnostic, Judgement, Object, Span, Value, printable};
use clap::ValueEnum;
use colored::Colorize;

use super::input_args::InputArgs;
use super::intake::{Intake, Results};
use super::rule_args::{RuleArgs, ScopeArgs};
use super::{Console, Failure, Status, explain};

const EXAMPLES: &str = "\
Examples:
  verdict eval 'total > 100 && items exists (i => i.qty > 2)' order.json --explain
  verdict eval 'spec.replicas >= 2' deploy/*.yaml
  verdict eval -f policy.rule --arg env=prod --format json config.json

Exit status: 0 if all are true, 1 if some are false, 2 for a doubtful answer and for bad or empty input.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    rule: RuleArgs,

    /// Show the rule as a tree, with each part's value and the tests that decided
    #[arg(long)]
    explain: bool,

    /// How to print the answers
    #[arg(long, default_value = "text")]
    format: Style,

    #[command(flatten)]
    scope: ScopeArgs,

    #[command(flatten)]
    input: InputArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Style {
    Text,
    Json,
}

pub fn run(args: Args, console: &Console) -> Result<Status, Failure> {
    let job = Eval { query: args.scope.scope()?.rule(&args.rule.source()?)?.into(), explains: args.explain };
    let mut intake = Intake::new(&args.input, args.rule.files(), Results::AsTheyCome, console);
    intake.reader.whole_arrays = true;
    let names_places = intake.inputs.len() > 1 || args.format == Style::Json;
    let mut answers =
        Answers { style: args.format, names_places, waiting: Vec::new(), shown: HashSet::new(), status: Status::Yes };
    let mut doubts = Doubts::default();
    for input in intake.inputs.clone() {
        let Some(batches) = intake.open(&input).and_then(|opened| intake.run(opened, &job)) else { continue };
        let mut is_empty = true;
        for batch in batches {
            is_empty &= batch.records == 0 && batch.end.is_none();
            answers.names_places |= !batch.bad.is_empty();
            let (verdicts, more_doubts) = intake.account(batch);
            answers.take(verdicts, &intake)?;
            let warnings = doubts.merge(more_doubts);
            warnings.iter().filter(|warning| !answers.has_said(warning)).for_each(|warning| intake.show(warning));
        }
        if is_empty {
            intake.fail(format_args!("{}: there is no valid record to test", input.name()));
        }
    }
    answers.flush(&intake)?;
    Ok(intake.finish().max(answers.status))
}

struct Verdict {
    input: Arc<str>,
    line: u64,
    judgement: Judgement,
}

struct Answers {
    style: Style,
    /// A lone answer is printed bare, so the first waits until it is known whether others follow.
    names_places: bool,
    waiting: Vec<Verdict>,
    /// The doubts that were shown; each is shown once.
    shown: HashSet<(Option<Span>, String)>,
    status: Status,
}

impl Answers {
    fn take(&mut self, verdicts: Vec<Verdict>, intake: &Intake) -> io::Result<()> {
        self.waiting.extend(verdicts);
        self.names_places |= self.waiting.len() > 1;
        if self.names_places { self.flush(intake) } else { Ok(()) }
    }

    fn flush(&mut self, intake: &Intake) -> io::Result<()> {
        let (mut out, mut errors) = (Vec::new(), Vec::new());
        for verdict in std::mem::take(&mut self.waiting) {
            match self.style {
                Style::Text => verdict.write_text(self.names_places, &mut out)?,
                Style::Json => writeln!(out, "{}", verdict.to_json())?,
            }
            let Judgement { holds, doubt, .. } = verdict.judgement;
            self.status = self.status.max(if doubt.is_some() { Status::Error } else { holds.into() });
            if let Some(mut doubt) =
                doubt.filter(|doubt| self.shown.insert((doubt.span.clone(), doubt.message.clone())))
            {
                doubt.message =
                    format!("{}:{}: {}, so the answer is doubtful", verdict.input, verdict.line, doubt.message);
                errors.push(doubt);
            }
        }
        io::stdout().write_all(&out)?;
        errors.iter().for_each(|error| intake.show(error));
        Ok(())
    }

    /// Whether a doubt says all that this warning of a near spelling would.
    fn has_said(&self, warning: &Diagnostic) -> bool {
        let mut waiting = self.waiting.iter().filter_map(|verdict| verdict.judgement.doubt.as_ref());
        self.shown.iter().any(|(span, _)| *span == warning.span) || waiting.any(|doubt| doubt.span == warning.span)
    }
}

impl Verdict {
    fn write_text(&self, names_place: bool, out: &mut Vec<u8>) -> io::Result<()> {
        let Judgement { holds, doubt, explanation, .. } = &self.judgement;
        let answer = if *holds { "true".green() } else { "false".red() };
        if names_place {
            let remark = if doubt.is_some() { " (doubtful)" } else { "" };
            writeln!(out, "{}:{}: {answer}{remark}", printable(&self.input), self.line)?;
        } else {
            writeln!(out, "{answer}")?;
        }
        explanation.iter().try_for_each(|explanation| explain::write_tree(explanation, out))
    }

    fn to_json(&self) -> Value<'_> {
        let Judgement { holds, doubt, explanation, .. } = &self.judgement;
        let mut fields = Object::from_iter([
            ("file", Value::from(&*self.input)),
            ("line", self.line.into()),
            ("answer", (*holds).into()),
            ("doubt", doubt.as_ref().map_or(Value::Null, |doubt| doubt.message.as_str().into())),
        ]);
        fields.extend(explanation.iter().map(|explanation| ("explanation", explain::to_json(explanation))));
        Value::Object(fields)
    }
}

#[derive(Clone)]
struct Eval {
    query: Query,
    explains: bool,
}

impl Job for Eval {
    type Output = (Vec<Verdict>, Doubts);

    fn paths(&self) -> Vec<Vec<String>> {
        self.query.paths()
    }

    fn visit(&mut self, record: &Record<'_>, (verdicts, doubts): &mut Self::Output) -> Result<(), Refusal> {
        let judgement = self.query.judge(record, self.explains, doubts)?;
        verdicts.push(Verdict { input: record.input().clone(), line: record.line(), judgement });
        Ok(())
    }
}
