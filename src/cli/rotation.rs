//! Keeps a stream without event times from taking rotated files in an order that is not that of time.
//!
//! No order would be right for all: logrotate's `.1` is the newest of the old files, and Log4j's is the oldest.

use std::sync::Arc;

use foldhash::HashMap;

use super::input_runner::InputRunner;
use crate::Diagnostic;
use crate::input::{Input, RotatedName};

/// Files that were named are taken as they were, with a warning. Those of a folder are refused.
pub fn check_order(runner: &InputRunner) -> Result<(), Diagnostic> {
    check_order_with(
        runner,
        "name the events' time with `--time`, which merges the files by it, or list the files oldest first",
    )
}

/// As `check_order`, with a command's own advice.
pub fn check_order_with(runner: &InputRunner, help: &str) -> Result<(), Diagnostic> {
    let Some([first, second]) = unsure_pair(&runner.inputs) else {
        return Ok(());
    };
    let message = format!("{first} comes before {second}, which may have the earlier events");
    let diagnostic = Diagnostic::unplaced(message).help(help);
    let is_in_folder = |folder| std::path::Path::new(&*first).starts_with(folder);
    if runner.folders.iter().any(is_in_folder) {
        return Err(diagnostic);
    }
    runner.show(&diagnostic.warning());
    Ok(())
}

/// Two files of one log, of which the first is the current one or has the lower number.
fn unsure_pair(inputs: &[Input]) -> Option<[Arc<str>; 2]> {
    let names: Vec<_> = inputs.iter().map(Input::name).collect();
    let mut latest = HashMap::default();
    for name in &names {
        let rotated = RotatedName::of(name);
        let Some((earlier, mark)) = latest.insert(rotated.base, (name, rotated.mark)) else {
            continue;
        };
        let is_unsure = match (generation(mark), generation(rotated.mark)) {
            (Some(first), Some(second)) => first < second,
            _ => mark.is_empty() && !rotated.mark.is_empty(),
        };
        if is_unsure {
            return Some([earlier.clone(), name.clone()]);
        }
    }
    None
}

/// The number in a mark such as `.2`. A longer one is a date or a time, which sorts as it should.
fn generation(mark: &str) -> Option<u16> {
    let digits = mark.strip_prefix('.')?;
    if digits.len() <= 3 {
        digits.parse().ok()
    } else {
        None
    }
}
