//! Warns of absent names that are spelt nearly as present ones, wherever a send met them.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::{HashMap, HashSet};

use crate::engine::{Entry, Event, Fate, Message, Pattern, Replay, RuleError, Scope, Sending};
use crate::expr::{Gap, GapKind, Node, Program, near_path};
use crate::syntax::{Diagnostic, Span, spell_path};
use crate::value::Value;

/// Each shape of message and each place is looked at once in a story, so passing cases stay cheap.
#[derive(Default)]
pub(super) struct Slips<'a> {
    shapes: HashSet<u64>,
    places: HashSet<&'a Span>,
}

impl<'a> Slips<'a> {
    pub fn find(&mut self, entries: &[Entry<'a>], start: &Replay<'a>) -> Vec<Diagnostic> {
        let (mut replay, mut replayed, mut found) = (None, 0, Vec::new());
        for (position, entry) in entries.iter().enumerate() {
            if !self.is_new(entry) {
                continue;
            }
            let replay = replay.get_or_insert_with(|| start.clone());
            entries[std::mem::replace(&mut replayed, position + 1)..=position]
                .iter()
                .for_each(|entry| replay.advance(entry));
            match &entry.event {
                Event::Sent { message, .. } => found.extend(in_patterns(message, replay)),
                Event::Guarded { doubt: Some(gap), .. } | Event::Assigned { doubt: Some(gap), .. } => {
                    let keys = gap.node.span.text().split('.').map(String::from).collect();
                    let near = replay.scope.near(&crate::expr::Slot { keys, on_this: false, is_val: false });
                    found.extend(near.map(|near| gap.diagnostic(Some(&near)).warning()));
                }
                _ => {}
            }
        }
        found
    }

    /// The values of a wrong type that kept every rule from firing on the story's own send.
    pub fn of_unmatched(&mut self, entries: &[Entry<'a>], doubts: &[Gap<'a>], send: &Span) -> Vec<Diagnostic> {
        let is_unmatched = matches!(entries, [Entry { event: Event::Sent { fate: Fate::Unmatched, .. }, .. }, ..]);
        let new = doubts.iter().filter(|gap| is_unmatched && self.places.insert(&gap.node.span));
        new.map(|gap| gap.diagnostic(None).help(format!("so no rule fired on the send at {send}")).warning()).collect()
    }

    fn is_new(&mut self, entry: &Entry<'a>) -> bool {
        const MOST_SHAPES: usize = 1000;
        match &entry.event {
            Event::Sent { message, fate: Fate::Handled | Fate::Unmatched, .. } if self.shapes.len() < MOST_SHAPES => {
                let mut shape = self.shapes.hasher().build_hasher();
                message.name.hash(&mut shape);
                hash_keys(&Value::Object(message.arguments.clone()), 2, &mut shape);
                self.shapes.insert(shape.finish())
            }
            Event::Guarded { doubt: Some(gap), .. } | Event::Assigned { doubt: Some(gap), .. } => {
                gap.kind == GapKind::Absent && self.places.insert(&gap.node.span)
            }
            _ => false,
        }
    }
}

/// A name that is no variable would be sent as merely absent.
pub(super) fn refuse_unknown_names(sending: &Sending, program: &Program, scope: &Scope<'_>) -> Result<(), RuleError> {
    for (_, value) in sending.arguments.iter().flatten() {
        let Some(slot) = value.slot().map(|slot| &program.slots[slot]) else { continue };
        let is_known = |name: &String| scope.get(name).is_some() || scope.story.contains_key(name.as_str());
        if let Some(name) = slot.keys.first().filter(|name| !is_known(name) && *name != "dieselScope") {
            let mistake = Diagnostic::new(&value.span, format!("there is no variable `{name}` to send"));
            return Err(mistake.help("text goes in quotes").suggest(scope.near(slot)).into());
        }
    }
    Ok(())
}

fn hash_keys(value: &Value<'_>, levels: usize, shape: &mut impl Hasher) {
    if let (Value::Object(fields), Some(deeper)) = (value, levels.checked_sub(1)) {
        for (key, value) in fields.iter().take(32) {
            key.hash(shape);
            hash_keys(&value, deeper, shape);
        }
    }
}

/// The paths that a message's rules test and that it lacks, where it has a near one that none tests.
fn in_patterns<'a>(message: &Message<'a>, replay: &Replay<'a>) -> Vec<Diagnostic> {
    let mut tested: HashMap<&[String], &Span> = HashMap::default();
    for handler in replay.handlers(message) {
        for pattern in &handler.rule.patterns {
            if let Pattern::Carries(parameter) = pattern {
                tested.entry(std::slice::from_ref(&parameter.name)).or_insert(&parameter.span);
            }
            for node in pattern.condition().into_iter().flat_map(Node::descendants) {
                if let Some(slot) = node.slot() {
                    tested.entry(&handler.program.slots[slot].keys).or_insert(&node.span);
                }
            }
        }
    }
    let arguments = Value::Object(message.arguments.clone());
    let slip = |(keys, span): (&&[String], &&Span)| {
        let is_absent = replay.scope.get(keys.first()?).and_then(|value| value.at(&keys[1..])).is_none();
        let near = is_absent.then(|| near_path(keys, &arguments))??;
        let warning =
            Diagnostic::new(span, format!("{} came with `{near}` and no `{}`", message.name, spell_path(keys)));
        let warning =
            message.span.into_iter().fold(warning, |warning, sent| warning.help(format!("it was sent at {sent}")));
        tested.keys().all(|other| spell_path(other) != near).then(|| warning.warning())
    };
    tested.iter().filter_map(slip).collect()
}
