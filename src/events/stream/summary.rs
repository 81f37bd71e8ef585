//! What is worth a warning once a stream has had all of its input.

use foldhash::HashSet;
use itertools::Itertools;

use super::plan::Plan;
use crate::events::Timeline;
use crate::spec::queries::EVENT;
use crate::syntax::{Diagnostic, Word, spell_path};

/// `kinds` are those of the steps' types that records have had.
pub(super) fn summarise(plan: &Plan, kinds: &HashSet<String>, timelines: &[&Timeline]) -> Vec<Diagnostic> {
    let is_sent = |kind: &str| plan.engine.iter().flat_map(|engine| &engine.sent).any(|name| name.text == kind);
    let is_unmet = |kind: &&Word| kind.text != EVENT && !kinds.contains(&kind.text) && !is_sent(&kind.text);
    let mut warnings = Vec::new();
    for (index, sequence) in plan.layout.sequences.iter().enumerate() {
        let (named, matchers) = (sequence.title(), || timelines.iter().map(|timeline| &timeline.matchers[index]));
        if let pending @ 1.. = matchers().map(|matcher| matcher.pending()).sum::<usize>() {
            let message = format!("{named} has {pending} pending, whose window was still open at the end");
            warnings.push(Diagnostic::unplaced(message).help("`--drain` takes them as matches"));
        }
        if let keyless @ 1.. = matchers().map(|matcher| matcher.keyless).sum::<u64>() {
            let paths = sequence.pattern.key_paths().map(spell_path).join("` or `");
            let events = if keyless == 1 { "event" } else { "events" };
            let message = format!("{named} saw {keyless} {events} without `{paths}`");
            warnings.push(Diagnostic::unplaced(message));
        }
        let named_kinds = sequence.pattern.components().map(|component| &component.kind).unique_by(|kind| &kind.text);
        for kind in named_kinds.filter(is_unmet) {
            let field = spell_path(&plan.events.type_path());
            let help = format!("a record's type is its `{field}`, or the field that `--type-field` names");
            warnings.push(Diagnostic::new(&kind.span, format!("no record has the type `{}`", kind.text)).help(help));
        }
    }
    warnings.into_iter().map(Diagnostic::warning).collect()
}

/// For records of which none had a type that a rule is for.
pub(super) fn unhandled(plan: &Plan) -> Diagnostic {
    let field = spell_path(&plan.events.type_path());
    let help =
        format!("a record fires the rules for its `{field}` and for `event`; `--send NAME` sends each as that message");
    Diagnostic::unplaced("no rule is for any of the records").help(help).warning()
}
