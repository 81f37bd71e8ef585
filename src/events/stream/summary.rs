//! What is worth a warning once a stream has had all of its input.

use foldhash::HashSet;

use super::plan::Plan;
use crate::events::EventProcessor;
use crate::settings::spelling;
use crate::spec::queries::EVENT;
use crate::syntax::{Diagnostic, Word};

/// `kinds` are the types that steps name and that some record has had. With `goes_on`, a later run decides what is pending.
pub(super) fn summarise(
    plan: &Plan,
    kinds: &HashSet<String>,
    processors: &[&EventProcessor],
    goes_on: bool,
) -> Vec<Diagnostic> {
    let sent = plan
        .engine
        .iter()
        .flat_map(|own| own.spec().symbols().sent());
    let sent: HashSet<_> = sent.map(|name| &name.text).collect();
    let is_unmet = |kind: &&Word| {
        kind.text != EVENT && !kinds.contains(&kind.text) && !sent.contains(&kind.text)
    };
    let mut warnings = Vec::new();
    // Thousands of patterns may name one type.
    let mut reported_kinds = HashSet::default();
    for (index, named) in plan.layout.patterns.iter().enumerate() {
        let title = named.title();
        let matchers = || {
            processors
                .iter()
                .map(|processor| &processor.matchers[index])
        };
        if !goes_on
            && let pending @ 1.. = matchers().map(|matcher| matcher.pending()).sum::<usize>()
        {
            let message =
                format!("{title} has {pending} pending, whose window was still open at the end");
            let warning = Diagnostic::unplaced(message);
            warnings.push(match spelling("drain") {
                Some(setting) => warning.help(format!("`{setting}` takes them as matches")),
                None => warning,
            });
        }
        let keyless = processors.iter().map(|processor| processor.keyless(index));
        if let keyless @ 1.. = keyless.sum::<u64>() {
            let events = if keyless == 1 { "event" } else { "events" };
            let lack = named.pattern.spell_lack_of_key();
            let message = format!("{title} saw {keyless} {events} {lack}");
            warnings.push(Diagnostic::unplaced(message));
        }
        let named_kinds = named.pattern.components().map(|component| &component.kind);
        for kind in named_kinds.filter(is_unmet) {
            if !reported_kinds.insert(&kind.text) {
                continue;
            }
            let field = plan.events.spell_type();
            let otherwise = spelling("type_field")
                .map(|setting| format!(", or the field that `{setting}` names"));
            let help = format!(
                "a record's type is its `{field}`{}",
                otherwise.unwrap_or_default()
            );
            warnings.push(
                Diagnostic::new(
                    &kind.span,
                    format!("no record has the type `{}`", kind.text),
                )
                .help(help),
            );
        }
    }
    warnings.into_iter().map(Diagnostic::warning).collect()
}

/// The warning for an input in which no record had a type that a rule is for.
pub(super) fn unhandled(plan: &Plan) -> Diagnostic {
    let field = plan.events.spell_type();
    let otherwise =
        spelling("send").map(|setting| format!("; `{setting} NAME` sends each as that message"));
    let help = format!(
        "a record fires the rules for its `{field}` and for `event`{}",
        otherwise.unwrap_or_default()
    );
    Diagnostic::unplaced("no rule is for any of the records")
        .help(help)
        .warning()
}
