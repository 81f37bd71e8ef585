//! `verdict compare --data`: lists the records that change as they come, and then counts them by kind.

use std::io::{self, Write};
use std::sync::Arc;

use indicatif::HumanCount;
use itertools::Itertools;
use jiff::Timestamp;

use super::CompareArgs;
use super::output::json_of_outcomes;
use crate::analysis::compare::{Change, ChangeCounts, ChangeJob, Versions};
use crate::cli::input_runner::{InputRunner, ResultTiming};
use crate::cli::output_args::TextOrJson;
use crate::cli::{CommandError, Console, ExitStatus};
use crate::record::kept::KeptFields;
use crate::{Value, printable};

/// The commonest kinds are shown, and the others are counted together.
const SHOWN_KINDS: usize = 20;

pub fn run(
    args: &CompareArgs,
    versions: Versions,
    name: &str,
    now: Timestamp,
    console: &Console,
) -> Result<ExitStatus, CommandError> {
    let format = args.format;
    let name = name.to_owned();
    let job = ChangeJob {
        versions: Arc::new(versions),
        kept: Arc::new(KeptFields::new(&args.keep)?),
        now,
        write: Arc::new(move |change, out| match format {
            TextOrJson::Text => write_text(change, out),
            TextOrJson::Json => write_json(&name, change, out),
        }),
    };
    let timing = if format == TextOrJson::Text && args.keep.is_empty() {
        ResultTiming::AtTheEnd
    } else {
        ResultTiming::AsTheyCome
    };
    let mut runner = InputRunner::new(&args.input, &args.data, timing, console);
    let mut counts = ChangeCounts::default();
    runner.each(&job, |(more, lines)| {
        counts.add(more);
        io::stdout().write_all(&lines)
    })?;
    for (field, _) in job
        .kept
        .0
        .iter()
        .zip(&counts.has_kept)
        .filter(|(_, has)| !**has)
    {
        runner.warn(format_args!("no record has `{}`", field.span.text()));
    }
    if let Some(first) = &counts.first_failure {
        let failed = HumanCount(counts.failed);
        runner.warn(format_args!(
            "both sides fail or are doubtful on {failed} of the records; the first is {first}"
        ));
    }
    // Two sides that fail on everything have not been compared.
    if counts.failed == runner.records && !runner.has_failed {
        runner.fail("no record has a sure result on either side, so nothing was compared");
    }
    let status = runner.finish();
    let summary = summary(&counts, runner.records);
    match format {
        TextOrJson::Text => writeln!(io::stdout(), "{summary}")?,
        TextOrJson::Json => console.say(summary),
    }
    Ok(status.max((counts.changed == 0).into()))
}

fn summary(counts: &ChangeCounts, records: u64) -> String {
    let kinds = counts
        .kinds
        .iter()
        .sorted_by_key(|(_, count)| std::cmp::Reverse(**count));
    let shown = kinds.take(SHOWN_KINDS).collect_vec();
    let others = counts.changed - shown.iter().map(|(_, count)| **count).sum::<u64>();
    let lines = shown
        .iter()
        .map(|(kind, count)| format!("{kind}: {}", HumanCount(**count)));
    let mut lines = lines.collect_vec();
    if others > 0 {
        lines.push(format!("other changes: {}", HumanCount(others)));
    }
    let plural = if records == 1 { "" } else { "s" };
    lines.push(format!(
        "{} of {} record{plural} changed",
        HumanCount(counts.changed),
        HumanCount(records)
    ));
    lines.join("\n")
}

/// A record is listed only where there are fields to know it by.
fn write_text(change: &Change<'_>, out: &mut Vec<u8>) {
    if change.kept.is_empty() {
        return;
    }
    let kept = change
        .kept
        .iter()
        .map(|(key, value)| format!("{key} = {value}"))
        .join(", ");
    let [old, new] = change.outcomes;
    out.extend(format!("{}: {old} -> {new}\n", printable(&kept)).bytes());
}

/// The kept fields come first. One that has the name of a later field is only in `example`.
fn write_json(name: &str, change: &Change<'_>, out: &mut Vec<u8>) {
    let own = [
        ("name", Value::from(name)),
        ("change", change.kind.into()),
        ("file", change.input.into()),
        ("line", change.line.into()),
        ("example", change.record.clone()),
    ];
    let mut own = Vec::from(own.map(|(key, value)| (key.to_owned(), value)));
    own.extend(json_of_outcomes(change.outcomes));
    let kept = change
        .kept
        .iter()
        .map(|(key, value)| (key.to_string(), value));
    let kept = kept
        .filter(|(key, _)| own.iter().all(|(own, _)| own != key))
        .collect_vec();
    Value::Object(kept.into_iter().chain(own).collect()).push_json(out);
    out.push(b'\n');
}
