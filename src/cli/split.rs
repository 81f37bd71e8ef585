//! `verdict split`

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use crate::Diagnostic;
use crate::record::{Doubts, Folder, Groups, Job, JobError, Record, RecordQuery, SplitRecords};
use itertools::Itertools;

use super::input_args::InputArgs;
use super::input_runner::{InputRunner, ResultTiming};
use super::rule_args::{RuleArgs, ScopeArgs};
use super::timed_batches::{Awaited, TimedBatches};
use super::{CommandError, Console, ExitStatus, allow_closed_pipe};

const EXAMPLES: &str = "\
Examples:
  verdict split region orders.ndjson --out by-region
  verdict split 'id % 4' orders.csv --out shards
  verdict split 'slot()' trades.csv -s specs/trades.spec --columns id,symbol,price,quantity,venue --out desks

Exit status: 0, or 2 after any bad record or other error.";

/// From a pipe, records are written at once, unless they pour in for more slots than this.
const FEW: usize = 200;

/// Records that poured in are written once the pipe has been quiet for this long.
const IDLE: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("rule", |rule| rule.value_name("EXPR")))]
pub struct SplitArgs {
    #[command(flatten)]
    rule: RuleArgs,

    /// The folder to write in
    #[arg(short, long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    out: PathBuf,

    /// Write in a folder that is not empty, replacing the files of this run's slots
    #[arg(long)]
    force: bool,

    /// Stop at the first record whose result is doubtful or a gap
    #[arg(long)]
    strict: bool,

    #[command(flatten)]
    scope: ScopeArgs,

    #[command(flatten)]
    input: InputArgs,
}

pub fn run(args: SplitArgs, console: &Console) -> Result<ExitStatus, CommandError> {
    let job = Split(
        RecordQuery::from(args.scope.scope()?.expression(&args.rule.source()?)?)
            .strict(args.strict),
    );
    let mut runner = InputRunner::writing_to(
        &[&args.out],
        &args.input,
        args.rule.files(),
        ResultTiming::AtTheEnd,
        console,
    );
    let folder =
        split(&args, &job, &mut runner).map_err(|error| Diagnostic::unplaced(error.to_string()))?;
    let status = runner.finish();

    let mut out = Vec::new();
    for file in folder.files().sorted_by_key(|file| &file.path) {
        let value = file
            .value
            .as_ref()
            .map(|value| format!("\t{value}"))
            .unwrap_or_default();
        writeln!(out, "{}\t{}{value}", file.records, file.path.display())?;
    }
    allow_closed_pipe(io::stdout().write_all(&out))?;
    Ok(status)
}

fn split(args: &SplitArgs, job: &Split, runner: &mut InputRunner) -> io::Result<Folder> {
    let mut folder = Folder::create(&args.out, args.force, &runner.inputs)?;
    for queued in runner.queue(job) {
        if args.strict && runner.has_failed {
            break;
        }
        // A pipe may be slow to open.
        if !queued.input().is_regular_file() {
            folder.flush()?;
        }
        if let Some(input) = runner.start_verbatim(queued) {
            let is_live = runner.is_live;
            let batches = TimedBatches::new(input.batches, is_live);
            write_batches(batches, is_live, runner, &mut folder)?;
        }
    }
    folder.flush()?;
    if !runner.has_failed {
        runner.summarise();
    }
    if let Some(heading) = &runner.heading
        && let leftovers @ [first, ..] = folder.leftovers(heading)?.as_slice()
    {
        let others = if leftovers.len() > 1 {
            format!(", and {} more like it", leftovers.len() - 1)
        } else {
            String::new()
        };
        runner.warn(format_args!(
            "{} is not a slot of this run and was left as it was{others}",
            first.display()
        ));
    }
    Ok(folder)
}

fn write_batches(
    mut batches: TimedBatches<Split>,
    is_live: bool,
    runner: &mut InputRunner,
    folder: &mut Folder,
) -> io::Result<()> {
    let mut patience = None;
    loop {
        let is_due = match batches.next(patience) {
            Awaited::Ended => return Ok(()),
            Awaited::TimedOut => true,
            Awaited::Batch(batch) => {
                let is_trickle = batch.records < FEW as u64;
                let (parts, doubts) = runner.account(*batch);
                runner.note(doubts);
                if let Some(heading) = &runner.heading {
                    folder.append(parts, heading)?;
                }
                is_live && (is_trickle || folder.files().len() < FEW)
            }
        };
        if is_due {
            folder.flush()?;
            patience = None;
        } else {
            patience = Some(IDLE);
        }
    }
}

#[derive(Clone)]
struct Split(RecordQuery);

impl Job for Split {
    type Output = (Groups<SplitRecords>, Doubts);

    fn paths(&self) -> Vec<Vec<String>> {
        self.0.paths()
    }

    fn reads_only_paths(&self) -> bool {
        true
    }

    #[inline]
    fn visit(
        &mut self,
        record: &Record<'_>,
        (parts, doubts): &mut Self::Output,
    ) -> Result<(), JobError> {
        let part = parts.entry(self.0.value(record, doubts)?.as_ref());
        record.write(&mut part.bytes);
        part.records += 1;
        Ok(())
    }
}
