//! `verdict get`

use std::sync::{Arc, OnceLock};

use crate::input::OUTPUT_BYTES;
use crate::output::{ColumnNames, OutputFormat, RowEncoder};
use crate::record::{Doubts, Job, JobError, MisplacedAggregates, Record, RecordQuery};
use crate::{Diagnostic, Span};

use super::input_args::InputArgs;
use super::input_runner::{InputRunner, ResultTiming};
use super::output_args::OutputArgs;
use super::row_printer::RowPrinter;
use super::rule_args::{RuleArgs, ScopeArgs};
use super::{CommandError, Console, ExitStatus, allow_closed_pipe};

const EXAMPLES: &str = "\
Examples:
  verdict get spec.replicas deployment.yaml
  verdict get -r 'items[0].sku' order.json
  verdict get '{path: http.path, plan: user.plan ?? null}' app.ndjson
  verdict get this orders.json --format csv

Exit status: 0, or 2 where a record has no such value, and after any other error.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("rule", |rule| rule.value_name("EXPR")))]
pub struct GetArgs {
    #[command(flatten)]
    rule: RuleArgs,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    scope: ScopeArgs,

    #[command(flatten)]
    input: InputArgs,
}

pub fn run(args: GetArgs, console: &Console) -> Result<ExitStatus, CommandError> {
    let rule = args.scope.scope()?.expression(&args.rule.source()?)?;
    let options = args.output.options(ColumnNames::of(&rule.node));
    let mut runner = InputRunner::new(
        &args.input,
        args.rule.files(),
        ResultTiming::AsTheyCome,
        console,
    );
    // A file that is converted to a list of rows may be such a list already.
    let is_list = options.format.has_columns() || options.format == OutputFormat::Json;
    if !(is_list && rule.node.span.text().trim() == "this") {
        runner = runner.with_whole_arrays();
    }
    let printer = RowPrinter::new(options, &runner.inputs);
    let job = Get {
        aggregates: MisplacedAggregates::in_rule(&rule, 0),
        misplaced: Arc::default(),
        query: rule.into(),
        encoder: printer.encoder(),
    };
    let printed = print_all(&job, &mut runner, &printer);
    let is_whole = printed.is_ok();
    allow_closed_pipe(printer.finish(printed))?;
    if is_whole {
        runner.summarise();
    }
    if let Some(call) = job.misplaced.get() {
        runner.show(&stats_advice(call));
    }
    Ok(runner.finish())
}

fn print_all(
    job: &Get,
    runner: &mut InputRunner,
    printer: &RowPrinter,
) -> Result<(), CommandError> {
    for queued in runner.queue(job) {
        let input = runner.start(queued);
        for batch in input.into_iter().flat_map(|input| input.batches) {
            let output = runner.account(batch);
            runner.note(output.doubts);
            printer.print(&output.lines)?;
        }
    }
    Ok(())
}

fn stats_advice(call: &Span) -> Diagnostic {
    let message = "this takes one record at a time, and each has a single value here";
    let help = format!(
        "to go over all the records, run `verdict stats '{}'`",
        call.brief()
    );
    Diagnostic::new(call, message).help(help).warning()
}

#[derive(Clone)]
struct Get {
    query: RecordQuery,
    encoder: RowEncoder,
    aggregates: MisplacedAggregates,
    /// A call such as `avg(ms)` that has met a single value.
    misplaced: Arc<OnceLock<Span>>,
}

#[derive(Default)]
struct GetOutput {
    lines: Vec<u8>,
    /// The keys that were to be dropped and were not there.
    doubts: Doubts,
}

impl Job for Get {
    type Output = GetOutput;

    fn paths(&self) -> Vec<Vec<String>> {
        self.query.paths()
    }

    fn reads_only_paths(&self) -> bool {
        true
    }

    #[inline]
    fn visit(&mut self, record: &Record<'_>, out: &mut GetOutput) -> Result<(), JobError> {
        if let Some(call) = self.aggregates.find(record) {
            self.misplaced.get_or_init(|| call.clone());
        }
        self.query.check_dropped_keys(record, &mut out.doubts)?;
        self.encoder
            .push(&self.query.sure_value(record)?, &mut out.lines);
        Ok(())
    }

    fn output_bytes(&self, out: &GetOutput) -> Option<usize> {
        Some(out.lines.capacity())
    }

    #[inline]
    fn is_full(&self, out: &GetOutput) -> bool {
        out.lines.len() >= OUTPUT_BYTES
    }
}
