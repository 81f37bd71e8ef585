//! `verdict stats`

use std::io::{self, IsTerminal};
use std::path::Path;

use crate::input::PathStatus;
use crate::output::{ColumnNames, OutputFormat, OutputOptions, RowEncoder};
use crate::record::{Stats, Totals};
use crate::syntax::is_name;
use crate::{Diagnostic, Diagnostics, Source, Value};

use super::input_args::InputArgs;
use super::input_runner::{InputRunner, ResultTiming};
use super::output_args::OutputArgs;
use super::rotation::check_order_with;
use super::row_printer::RowPrinter;
use super::rule_args::{RuleArgs, ScopeArgs};
use super::{CommandError, Console, ExitStatus, allow_closed_pipe};

const EXAMPLES: &str = "\
Aggregates: count(), count(x), sum(x), avg(x), min(x), max(x), median(x), percentile(x, 95),
distinct(x), first(x) and last(x).

Examples:
  verdict stats 'sum(qty * price)' --by region orders.csv
  verdict stats 'count()' --where 'http.status >= 500' --by 'minute=floor(ts, 1min)' app.ndjson
  verdict stats '{n: count(), p95: percentile(ms, 95)}' --by http.path --sort p95 --top 10 app.ndjson

A terminal gets a table with bars, and a pipe gets NDJSON.

Exit status: 0, or 2 after any bad record or other error.";

#[derive(clap::Args)]
#[command(
    after_help = EXAMPLES,
    mut_arg("rule", |rule| rule
        .value_name("EXPR")
        .help("An aggregate, or an expression over aggregates; an object names the columns")),
    mut_arg("format", |format| format
        .help("How to write the results [default: table on a terminal, else ndjson]"))
)]
pub struct StatsArgs {
    #[command(flatten)]
    rule: RuleArgs,

    /// Take only the records for which this rule holds
    #[arg(long = "where", value_name = "RULE")]
    condition: Option<String>,

    /// Give a row for each value of this; repeatable
    #[arg(long, value_name = "[NAME=]EXPR")]
    by: Vec<String>,

    /// Order the rows by this column, largest first [default: by their keys]
    #[arg(long, value_name = "COLUMN")]
    sort: Option<String>,

    /// Keep only the first N rows
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    /// Stop at the first absent value, wrong type or other doubt, and give no rows
    #[arg(long)]
    strict: bool,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    scope: ScopeArgs,

    #[command(flatten)]
    input: InputArgs,
}

pub fn run(args: StatsArgs, console: &Console) -> Result<ExitStatus, CommandError> {
    let stats = args
        .stats()
        .map_err(|mistakes| args.misplaced_input().unwrap_or(mistakes))?;
    for warning in stats.warnings() {
        console.show(warning);
    }
    let files = args.rule.files();
    let mut runner = InputRunner::new(&args.input, files, ResultTiming::AtTheEnd, console);
    if stats.depends_on_order() {
        let help =
            "`first` and `last` follow the order of the input, so list the files oldest first";
        check_order_with(&runner, help)?;
    }
    let totals = read_all(&stats, &mut runner, args.strict);
    if !runner.has_failed {
        runner.summarise();
    }
    let status = runner.finish();
    if runner.has_failed && (args.strict || runner.records == 0) {
        return Ok(status);
    }

    let options = args.options(&stats);
    let rows = totals.finish_as(&row_encoder(stats.names(), options.format))?;
    for warning in &rows.warnings {
        console.show(warning);
    }
    if runner.has_failed {
        runner.summarise();
        runner.warn("the rows count only the records that could be read");
    }
    let printer = RowPrinter::new(options, &[]);
    let printed = rows.in_chunks(|lines| printer.print(lines));
    allow_closed_pipe(printer.finish(printed))?;
    Ok(status)
}

impl StatsArgs {
    fn stats(&self) -> Result<Stats, Diagnostics> {
        let mut builder = Stats::builder(self.rule.source()?)
            .strict(self.strict)
            .threads(self.input.thread_count());
        if let Some(text) = &self.condition {
            builder = builder.filter(Source::argument("--where", text));
        }
        for text in &self.by {
            builder = match named_key(text) {
                Some((name, text)) => builder.by_named(name, Source::argument("--by", text)),
                None => builder.by(Source::argument("--by", text)),
            };
        }
        if let Some(name) = &self.sort {
            builder = builder.sort(name);
        }
        if let Some(rows) = self.top {
            builder = builder.top(rows);
        }
        builder.build(&self.scope.scope()?)
    }

    /// The mistake in `stats app.log 'count()'`.
    fn misplaced_input(&self) -> Option<Diagnostics> {
        let source = self.rule.source().ok().filter(|own| own.is_argument())?;
        let input = source.text();
        let expression = self.rule.files().find(|file| !file.exists())?.display();
        if !Path::new(input).exists() {
            return None;
        }
        let message = format!("`{input}` is an input, and the expression comes first");
        let help = format!("write `verdict stats '{expression}' {input}`");
        Some(Diagnostic::unplaced(message).help(help).into())
    }

    fn options(&self, stats: &Stats) -> OutputOptions {
        let mut options = self.output.options(ColumnNames::Keys(stats.names().into()));
        let is_terminal = io::stdout().is_terminal();
        if self.output.format.is_none() && is_terminal {
            options.format = OutputFormat::Table;
        }
        if options.format == OutputFormat::Table {
            // All the rows are at hand, so all of them set the widths and the scale of the bars.
            options.sampled_rows = usize::MAX;
            if !self.by.is_empty() {
                options.bars_after = Some(self.by.len());
            }
        }
        options
    }
}

/// The two sides of `name=EXPR`. There are none in `a == b` or `x => y`.
fn named_key(text: &str) -> Option<(&str, &str)> {
    let (name, expression) = text.split_once('=')?;
    if is_name(name.trim()) && !expression.starts_with(['=', '>', '~']) {
        Some((name.trim(), expression))
    } else {
        None
    }
}

fn read_all(stats: &Stats, runner: &mut InputRunner, is_strict: bool) -> Totals {
    let mut totals = stats.totals();
    for queued in runner.queue(stats.job()) {
        let Some(input) = runner.start(queued) else {
            if is_strict && runner.has_failed {
                break;
            }
            continue;
        };
        for batch in input.batches {
            let is_cut_short = batch.end.as_ref().is_some_and(|end| !end.is_interruption())
                && !matches!(batch.path_status, PathStatus::Absent);
            let doubts = totals.add(runner.account(batch));
            // The error has said all that there is to say.
            if is_strict && runner.has_failed {
                break;
            }
            runner.note(doubts);
            if is_cut_short {
                let name = &input.name;
                runner.warn(format_args!(
                    "{name}: the records below that point were not read"
                ));
            }
        }
        if is_strict && runner.has_failed {
            break;
        }
    }
    totals
}

/// Appends a row's line. Building an object for each row would take longer than all the rest of writing it.
fn row_encoder(
    names: &[String],
    format: OutputFormat,
) -> impl Fn(&[Value<'_>], &mut Vec<u8>) + use<> {
    let encoder = if format.has_columns() {
        RowEncoder::Cells
    } else {
        RowEncoder::Json
    };
    let label = |name: &String| format!("{}:", Value::from(name.as_str()));
    let labels: Vec<_> = names.iter().map(label).collect();
    move |values, line| {
        line.push(b'{');
        for (label, value) in labels.iter().zip(values) {
            line.extend_from_slice(label.as_bytes());
            encoder.push(value, line);
            line.pop();
            line.push(b',');
        }
        line.pop();
        line.extend_from_slice(b"}\n");
    }
}
