//! `verdict filter`
//!
//! `args` has the flags, `job` tests the records on every core, and `printer` picks the lines to write, in order.

mod args;
mod job;
mod printer;

use std::io::{self, Write};
use std::sync::Arc;

use crate::printable;
use crate::record::{Batch, ValueCounts};

pub use args::FilterArgs;
use job::{FilterJob, FilterOutput, OutputRecord, Yield};
use printer::Printer;

use super::input_runner::{InputRunner, ResultTiming, RunningInput};
use super::row_printer::RowPrinter;
use super::{CommandError, Console, ExitStatus, allow_closed_pipe};

pub fn run(args: FilterArgs, console: &Console) -> Result<ExitStatus, CommandError> {
    let (mut job, options) = args.job()?;
    let results = if job.yields.is_written() || args.files_with_matches {
        ResultTiming::AsTheyCome
    } else {
        ResultTiming::AtTheEnd
    };
    let runner = InputRunner::new(&args.input, args.rule.files(), results, console);
    if job.yields.is_written() {
        job.prefix = args.prefix(runner.has_several_inputs());
    }
    let counts = ValueCounts::new(args.input.thread_count());
    let mut run = FilterRun {
        printer: Printer::new(&job, args.separator()),
        rows: RowPrinter::new(options, &runner.inputs),
        args,
        job,
        runner,
        matches: 0,
        totals: Vec::new(),
        counts,
        is_cut_short: false,
    };
    let filtered = run.filter_all();
    allow_closed_pipe(run.rows.finish(filtered))?;
    let status = run.runner.finish().max(ExitStatus::from(run.matches > 0));
    allow_closed_pipe(run.print_counts())?;
    Ok(status)
}

struct FilterRun {
    args: FilterArgs,
    job: FilterJob,
    runner: InputRunner,
    printer: Printer,
    rows: RowPrinter,
    matches: u64,
    /// The name of each input that was read, and its number of matches.
    totals: Vec<(Arc<str>, u64)>,
    counts: ValueCounts,
    /// Whether an error has ended an input early.
    is_cut_short: bool,
}

impl FilterRun {
    fn filter_all(&mut self) -> Result<(), CommandError> {
        for queued in self.runner.queue(&self.job) {
            let had_heading = self.runner.heading.is_some();
            let input = match self.job.yields {
                Yield::Record => self.runner.start_verbatim(queued),
                _ => self.runner.start(queued),
            };
            if let Some(input) = input {
                self.printer.begin_input(&input.name);
                if !had_heading && let Some(heading) = &self.runner.heading {
                    self.printer.print_heading(heading)?;
                }
                self.filter(input)?;
            }
            let is_refused = self.args.strict && self.runner.has_failed;
            self.is_cut_short |= is_refused;
            if is_refused || (self.args.quiet && self.matches > 0) {
                break;
            }
        }
        if !self.is_cut_short {
            self.runner.summarise();
        }
        Ok(())
    }

    fn filter(&mut self, mut input: RunningInput<FilterJob>) -> Result<(), CommandError> {
        let mut matches = 0;
        while !self.printer.is_done()
            && let Some(mut batch) = input.batches.next()
        {
            if let Some(last) = self.printer.select(&mut batch.output) {
                forget_after(last, &mut batch);
            }
            self.is_cut_short |= batch.is_cut_short();
            let found = self.runner.account(batch);
            self.runner.note(found.doubts);
            self.counts.add(found.counts);
            matches += found.matches;
            self.matches += found.matches;
            self.rows.print(&found.out)?;
        }
        if self.args.files_with_matches && !self.args.quiet && matches > 0 {
            writeln!(io::stdout(), "{}", printable(&input.name))?;
        }
        self.totals.push((input.name, matches));
        Ok(())
    }

    /// Prints the results of `-c` and `--count-by`.
    fn print_counts(self) -> io::Result<()> {
        let args = &self.args;
        let mut out = Vec::new();
        if args.count && !args.quiet && !args.files_with_matches {
            for (name, matches) in &self.totals {
                if args.with_filename || self.runner.has_several_inputs() {
                    write!(out, "{}:", printable(name))?;
                }
                writeln!(out, "{matches}")?;
            }
        }
        for (value, count) in self.counts.finish().most_first() {
            let label = value.map_or("(gap)".into(), |value| {
                if args.output.raw {
                    value.to_text().into()
                } else {
                    value.to_string()
                }
            });
            writeln!(out, "{count}\t{}", printable(&label))?;
        }
        io::stdout().write_all(&out)
    }
}

/// Forgets what is amiss after the last record that a limit lets through.
fn forget_after(last: OutputRecord, batch: &mut Batch<FilterOutput>) {
    batch.output.doubts.stop_at(last.line);
    batch.bad.truncate(last.bad_before);
    batch.more_bad = (last.bad_before - batch.bad.len()) as u64;
    batch.end = None;
}
