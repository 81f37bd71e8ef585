//! `verdict filter`

use std::cmp::Reverse;
use std::io::{self, Write};
use std::sync::Arc;

use crate::input::OUTPUT_BYTES;
use crate::record::{Batch, Doubts, Groups, Input, Job, JobError, Record, RecordQuery};
use crate::{Diagnostics, Source, Value, printable};
use itertools::Itertools;

use super::get::push_value;
use super::input_args::InputArgs;
use super::input_runner::{InputRunner, ResultTiming};
use super::rule_args::{RuleArgs, ScopeArgs};
use super::{CommandError, Console, ExitStatus, allow_closed_pipe};

const EXAMPLES: &str = "\
Examples:
  verdict filter 'http.status >= 500' app.ndjson
  tail -f app.ndjson | verdict filter \"msg containsCI 'timeout'\" --select http.path -r
  verdict filter 'qty * price > $least' --arg least=1000 orders.csv.gz --count-by region

Exit status: 0 if some record matched, 1 if none did, 2 after any bad record or other error.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct FilterArgs {
    #[command(flatten)]
    rule: RuleArgs,

    /// Take the records that do not match
    #[arg(short = 'v', long)]
    invert_match: bool,

    /// Print only the number of matches in each file
    #[arg(short, long, conflicts_with_all = ["select", "count_by"])]
    count: bool,

    /// Stop after this many matches in each file
    #[arg(short, long, value_name = "N", conflicts_with = "count_by")]
    max_count: Option<u64>,

    /// Put each match's line number before it, and with several files its file
    #[arg(short = 'n', long)]
    line_number: bool,

    /// Print nothing, and stop at the first match
    #[arg(short, long)]
    quiet: bool,

    /// Write this value instead of the record, as JSON
    #[arg(long, value_name = "EXPR", group = "value")]
    select: Option<String>,

    /// Count the matches for each value of this, most first
    #[arg(long, value_name = "EXPR", group = "value")]
    count_by: Option<String>,

    /// Write a text value bare, not as JSON
    #[arg(short, long, requires = "value")]
    raw: bool,

    /// Stop at the first record whose answer is doubtful
    #[arg(long)]
    strict: bool,

    #[command(flatten)]
    scope: ScopeArgs,

    #[command(flatten)]
    input: InputArgs,
}

pub fn run(args: FilterArgs, console: &Console) -> Result<ExitStatus, CommandError> {
    let job = args.job()?;
    let results = if matches!(job.yields, Yield::Record | Yield::Value(_)) {
        ResultTiming::AsTheyCome
    } else {
        ResultTiming::AtTheEnd
    };
    let runner = InputRunner::new(&args.input, args.rule.files(), results, console);
    let mut run = FilterRun {
        job,
        runner,
        matches: 0,
        totals: Vec::new(),
        counts: Groups::default(),
        is_cut_short: false,
    };
    allow_closed_pipe(run.filter_all(&args))?;
    let status = run.runner.finish().max(ExitStatus::from(run.matches > 0));

    let mut out = Vec::new();
    if args.count && !args.quiet {
        for (name, matches) in &run.totals {
            if run.job.names_files {
                write!(out, "{}:", printable(name))?;
            }
            writeln!(out, "{matches}")?;
        }
    }
    for (value, count) in run
        .counts
        .iter()
        .sorted_by_key(|(_, count)| Reverse(**count))
    {
        let label = value.map_or("(gap)".into(), |value| {
            if args.raw {
                value.to_text().into()
            } else {
                value.to_string()
            }
        });
        writeln!(out, "{count}\t{}", printable(&label))?;
    }
    allow_closed_pipe(io::stdout().write_all(&out))?;
    Ok(status)
}

impl FilterArgs {
    fn job(&self) -> Result<FilterJob, Diagnostics> {
        let scope = self.scope.scope()?;
        let query = RecordQuery::from(scope.rule(&self.rule.source()?)?).strict(self.strict);
        let compile = |flag, text: &str| {
            let rule = scope.expression(&Source::argument(flag, text));
            rule.map(|rule| RecordQuery::from(rule).strict(self.strict).after(&query))
        };
        let yields = match (&self.select, &self.count_by) {
            (Some(text), _) => Yield::Value(compile("--select", text)?),
            (_, Some(text)) => Yield::CountBy(compile("--count-by", text)?),
            _ => Yield::Record,
        };
        Ok(FilterJob {
            query,
            yields: if self.count || self.quiet {
                Yield::Nothing
            } else {
                yields
            },
            inverts: self.invert_match,
            limit: if self.quiet {
                Some(self.max_count.unwrap_or(1).min(1))
            } else {
                self.max_count
            },
            numbers_lines: self.line_number,
            names_files: self.rule.files().count() > 1,
            is_raw: self.raw,
        })
    }
}

struct FilterRun {
    job: FilterJob,
    runner: InputRunner,
    matches: u64,
    /// The name of each input that was read, and its number of matches.
    totals: Vec<(Arc<str>, u64)>,
    counts: Groups<u64>,
    /// Whether an error has ended an input early.
    is_cut_short: bool,
}

impl FilterRun {
    fn filter_all(&mut self, args: &FilterArgs) -> io::Result<()> {
        for input in self.runner.inputs.clone() {
            if let Some(matches) = self.filter(&input)? {
                self.totals.push((input.name(), matches));
            }
            let is_refused = args.strict && self.runner.has_failed;
            self.is_cut_short |= is_refused;
            if is_refused || (args.quiet && self.matches > 0) {
                break;
            }
        }
        if !self.is_cut_short {
            self.runner.summarise();
        }
        Ok(())
    }

    /// The number of matches in one input, if it could be read.
    fn filter(&mut self, input: &Input) -> io::Result<Option<u64>> {
        let Some(opened) = self.runner.open(input) else {
            return Ok(None);
        };
        let had_heading = self.runner.heading.is_some();
        let batches = match self.job.yields {
            Yield::Record => self.runner.run_verbatim(opened, &self.job),
            _ => self.runner.run(opened, &self.job),
        };
        let Some(mut batches) = batches else {
            return Ok(None);
        };
        if let Some(heading) = self
            .runner
            .heading
            .as_ref()
            .filter(|heading| !had_heading && !heading.header().is_empty())
        {
            let mut out = Vec::new();
            if self.job.numbers_lines {
                push_place(&input.name(), heading.line, self.job.names_files, &mut out);
            }
            io::stdout().write_all(&[&out, heading.header().as_bytes()].concat())?;
        }

        let mut matches = 0;
        let limit = self.job.limit.unwrap_or(u64::MAX);
        while matches < limit
            && let Some(mut batch) = batches.next()
        {
            keep_first(limit - matches, &mut batch);
            self.is_cut_short |= batch.end.as_ref().is_some_and(|end| !end.is_interruption());
            let found = self.runner.account(batch);
            self.runner.note(found.doubts);
            self.counts
                .merge(found.counts, |count, more| *count += more);
            matches += found.matches;
            self.matches += found.matches;
            io::stdout().write_all(&found.out)?;
            io::stdout().flush()?;
        }
        Ok(Some(matches))
    }
}

/// Forgets all that comes after the match that reaches the limit, bad records too.
fn keep_first(matches: u64, batch: &mut Batch<FilterOutput>) {
    let Some(&(line, length)) = usize::try_from(matches - 1)
        .ok()
        .and_then(|last| batch.output.ends.get(last))
    else {
        return;
    };
    batch.output.matches = matches;
    batch.output.out.truncate(length);
    batch.output.doubts.stop_at(line);
    let described = batch.bad.len();
    batch.bad.retain(|error| error.line <= Some(line));
    if batch.bad.len() < described {
        batch.more_bad = 0;
    }
    batch.end = None;
}

#[derive(Clone)]
struct FilterJob {
    query: RecordQuery,
    yields: Yield,
    inverts: bool,
    limit: Option<u64>,
    numbers_lines: bool,
    names_files: bool,
    is_raw: bool,
}

/// What a match comes to.
#[derive(Clone)]
enum Yield {
    Record,
    Value(RecordQuery),
    CountBy(RecordQuery),
    Nothing,
}

#[derive(Default)]
struct FilterOutput {
    matches: u64,
    out: Vec<u8>,
    /// Under a limit: each match's line, and the length of `out` after it.
    ends: Vec<(u64, usize)>,
    counts: Groups<u64>,
    doubts: Doubts,
}

impl Job for FilterJob {
    type Output = FilterOutput;

    fn paths(&self) -> Vec<Vec<String>> {
        match &self.yields {
            Yield::Value(value) | Yield::CountBy(value) => {
                [self.query.paths(), value.paths()].concat()
            }
            Yield::Record | Yield::Nothing => self.query.paths(),
        }
    }

    fn reads_only_paths(&self) -> bool {
        true
    }

    #[inline(always)]
    fn visit(&mut self, record: &Record<'_>, found: &mut FilterOutput) -> Result<(), JobError> {
        if self.query.test(record, &mut found.doubts)? == self.inverts {
            Ok(())
        } else {
            self.take(record, found)
        }
    }

    #[inline(always)]
    fn is_full(&self, found: &FilterOutput) -> bool {
        found.out.len() >= OUTPUT_BYTES
    }
}

impl FilterJob {
    fn take(&mut self, record: &Record<'_>, found: &mut FilterOutput) -> Result<(), JobError> {
        match &mut self.yields {
            Yield::Nothing => {}
            Yield::Record => {
                if self.numbers_lines {
                    push_place(
                        record.input(),
                        record.line(),
                        self.names_files,
                        &mut found.out,
                    );
                }
                record.write(&mut found.out);
            }
            Yield::Value(query) => {
                let value = query.value(record, &mut found.doubts)?;
                if self.numbers_lines {
                    push_place(
                        record.input(),
                        record.line(),
                        self.names_files,
                        &mut found.out,
                    );
                }
                push_value(&value.unwrap_or(Value::Null), self.is_raw, &mut found.out);
            }
            Yield::CountBy(query) => {
                *found
                    .counts
                    .entry(query.value(record, &mut found.doubts)?.as_ref()) += 1
            }
        }
        found.matches += 1;
        if self.limit.is_some() {
            found.ends.push((record.line(), found.out.len()));
        }
        Ok(())
    }
}

/// Appends what `-n` puts before a line.
fn push_place(file: &str, line: u64, names_files: bool, out: &mut Vec<u8>) {
    out.extend(
        if names_files {
            format!("{file}:{line}:")
        } else {
            format!("{line}:")
        }
        .as_bytes(),
    );
}
