//! Finds the names and paths that are spelt nearly as others are, wherever a send met them.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::{HashMap, HashSet};

use super::lints::only_mocked;
use super::suspicions::is_declared_optional;
use crate::engine::{
    Disposition, Entry, Lookups, Message, Replay, RuleError, Sender, TraceEvent, Variables,
};
use crate::expr::{Gap, GapKind, Node, Program, Slot, SlotKind, near_spelling};
use crate::spec::{RulePattern, Sending, root_name};
use crate::syntax::{Diagnostic, Span, spell_path};
use crate::value::Value;

/// Each shape of message and each place is looked at once in a story, so passing cases stay cheap.
#[derive(Default)]
pub(super) struct Misspellings<'a> {
    shapes: HashSet<u64>,
    places: HashSet<&'a Span>,
    /// How many sends of each shape have been searched.
    searched: HashMap<u64, usize>,
}

impl<'a> Misspellings<'a> {
    /// Whether every rule is to be tried on a send, with a search for near spellings. That is slow, so a
    /// long table gets it only for its first rows of each shape.
    pub fn searches(&mut self, message: Option<&Message<'a>>) -> bool {
        const MOST_OF_ONE_SHAPE: usize = 200;
        let Some(message) = message else { return true };
        let count = self.searched.entry(self.shape_of(message)).or_default();
        *count += 1;
        *count <= MOST_OF_ONE_SHAPE
    }

    fn shape_of(&self, message: &Message<'a>) -> u64 {
        let mut shape = self.shapes.hasher().build_hasher();
        message.name.hash(&mut shape);
        hash_keys(&Value::Object(message.arguments.clone()), 3, &mut shape);
        shape.finish()
    }

    /// An error among these fails the send, and the others are warnings. Only the entries at `news` are looked at.
    pub fn find(
        &mut self,
        entries: &[Entry<'a>],
        news: &[usize],
        start: &Replay<'a>,
    ) -> Vec<Diagnostic> {
        let mut replay = None;
        let mut replayed = 0;
        let mut found = Vec::new();
        for &position in news {
            let entry = &entries[position];
            if !self.is_new(entry) {
                continue;
            }
            let replay = replay.get_or_insert_with(|| start.clone());
            for entry in entries[std::mem::replace(&mut replayed, position + 1)..=position].iter() {
                replay.advance(entry);
            }
            match &entry.event {
                TraceEvent::Sent { message, .. } => found.extend(in_patterns(message, replay)),
                TraceEvent::Guarded {
                    doubt: Some(gap), ..
                }
                | TraceEvent::Assigned {
                    doubt: Some(gap), ..
                } => {
                    let keys = gap.node.span.text().split('.').map(String::from).collect();
                    let near = replay.scope.near(&Slot::new(SlotKind::Name, keys));
                    found.extend(near.map(|near| gap.diagnostic(Some(&near)).warning()));
                }
                _ => {}
            }
        }
        found
    }

    /// The values of a wrong type that kept every rule from firing on the story's own send.
    pub fn of_unmatched(
        &mut self,
        entries: &[Entry<'a>],
        doubts: &[Gap<'a>],
        send: &Span,
    ) -> Vec<Diagnostic> {
        let is_unmatched = matches!(
            entries,
            [
                Entry {
                    event: TraceEvent::Sent {
                        disposition: Disposition::Unmatched,
                        ..
                    },
                    ..
                },
                ..
            ]
        );
        let new = doubts
            .iter()
            .filter(|gap| is_unmatched && self.places.insert(&gap.node.span));
        new.map(|gap| {
            gap.diagnostic(None)
                .help(format!("so no rule fired on the send at {send}"))
                .warning()
        })
        .collect()
    }

    fn is_new(&mut self, entry: &Entry<'a>) -> bool {
        const MOST_SHAPES: usize = 1000;
        match &entry.event {
            TraceEvent::Sent {
                message,
                disposition: Disposition::Handled | Disposition::Unmatched,
                ..
            } if self.shapes.len() < MOST_SHAPES => self.shapes.insert(self.shape_of(message)),
            TraceEvent::Guarded {
                doubt: Some(gap), ..
            }
            | TraceEvent::Assigned {
                doubt: Some(gap), ..
            } => gap.kind == GapKind::Absent && self.places.insert(&gap.node.span),
            _ => false,
        }
    }
}

/// The absent paths that tests read, and that the message has a near spelling of.
pub(super) fn misspelt_paths<'a>(
    lookups: Lookups<'a>,
    entries: &[Entry<'a>],
    start: &Replay<'a>,
) -> Vec<Diagnostic> {
    let mut mistakes = Vec::new();
    for lookup in lookups.all {
        let Some(near) = lookup.near else { continue };
        let path = lookup.node;
        let is_root_absent =
            path.slot().is_some() && near.split('.').next() != Some(root_name(path));
        if !(is_root_absent && is_declared_optional(path, entries, start)) {
            let message = format!("a rule tests `{}`, which is absent", path.span.brief());
            mistakes.push(Diagnostic::new(&path.span, message).suggest(Some(near)));
        }
    }
    mistakes
}

/// The messages that nothing handles, and that are named nearly as a rule is.
pub(super) fn misspelt_messages(entries: &[Entry<'_>], start: &Replay<'_>) -> Vec<Diagnostic> {
    let mut names = HashSet::default();
    let mut mistakes = Vec::new();
    for entry in entries {
        if let TraceEvent::Sent {
            message,
            disposition: Disposition::Output,
            ..
        } = &entry.event
            && message.sender == Sender::Caller
            && names.insert(&message.name)
            && let Some((span, near)) = message
                .span
                .zip(start.engine.spec().near_handled(&message.name))
        {
            let name = &message.name;
            let help = format!(
                "{} If `{name}` is meant, declare it in a spec: `$msg {name}`",
                Diagnostic::did_you_mean(near)
            );
            mistakes.push(Diagnostic::new(span, format!("no rule is named `{name}`")).help(help));
        }
    }
    mistakes
}

/// Warns where a mock of the specs answered the story's own send.
pub(super) fn mocked_send(entries: &[Entry<'_>], start: &Replay<'_>) -> Option<Diagnostic> {
    let (
        Entry {
            span,
            event: TraceEvent::Sent { message, .. },
            ..
        },
        below,
    ) = entries.split_first()?
    else {
        return None;
    };
    let mut fired = below
        .iter()
        .take_while(|entry| entry.depth > 0)
        .filter(|entry| entry.depth == 1);
    fired.find_map(|entry| match &entry.event {
        TraceEvent::Fired { handler, .. } => {
            only_mocked(start.engine, &message.name, (*span)?, *handler)
        }
        _ => None,
    })
}

/// A name that is no variable would be sent as merely absent.
pub(super) fn refuse_unknown_names(
    sending: &Sending,
    program: &Program,
    scope: &Variables<'_>,
) -> Result<(), RuleError> {
    for (_, value) in sending.arguments.iter().flatten() {
        let Some(slot) = value.slot().map(|slot| &program.slots[slot]) else {
            continue;
        };
        let is_known =
            |name: &String| scope.get(name).is_some() || scope.story.contains_key(name.as_str());
        if let Some(name) = slot
            .keys()
            .first()
            .filter(|name| !is_known(name) && *name != "dieselScope")
        {
            let mistake = Diagnostic::new(
                &value.span,
                format!("there is no variable `{name}` to send"),
            );
            return Err(mistake
                .help("text goes in quotes")
                .suggest(scope.near(slot))
                .into());
        }
    }
    Ok(())
}

fn hash_keys(value: &Value<'_>, levels: usize, shape: &mut impl Hasher) {
    value.kind().hash(shape);
    match (value, levels.checked_sub(1)) {
        (Value::Object(fields), Some(deeper)) => {
            for (key, value) in fields.iter().take(32) {
                key.hash(shape);
                hash_keys(&value, deeper, shape);
            }
        }
        (Value::List(items), Some(deeper)) => {
            for item in items.iter().take(4) {
                hash_keys(&item, deeper, shape);
            }
        }
        _ => {}
    }
}

/// The paths that a message's rules test and that it lacks, where it has a near one that none tests.
/// It is an error where a rule needs the path as a parameter.
fn in_patterns<'a>(message: &Message<'a>, replay: &Replay<'a>) -> Vec<Diagnostic> {
    let mut tested: HashMap<&[String], &Span> = HashMap::default();
    let mut needed = HashSet::default();
    for handler in replay.handlers(message) {
        for pattern in &handler.rule.patterns {
            if let RulePattern::Carries(parameter) = pattern {
                tested
                    .entry(std::slice::from_ref(&parameter.name))
                    .or_insert(&parameter.span);
                if !parameter.is_optional {
                    needed.insert(&parameter.name);
                }
            }
            for node in pattern.condition().into_iter().flat_map(Node::descendants) {
                if let Some(slot) = node.slot() {
                    tested
                        .entry(handler.program.slots[slot].keys())
                        .or_insert(&node.span);
                }
            }
        }
    }
    let arguments = Value::Object(message.arguments.clone());
    let misspelling = |(keys, span): (&&[String], &&Span)| {
        let is_absent = replay
            .scope
            .get(keys.first()?)
            .and_then(|value| value.at(&keys[1..]))
            .is_none();
        if !is_absent {
            return None;
        }
        let near = near_spelling(span, keys, &arguments)?;
        let warning = Diagnostic::new(
            span,
            format!(
                "{} came with `{near}` and no `{}`",
                message.name,
                spell_path(keys)
            ),
        );
        let warning = message.span.into_iter().fold(warning, |warning, sent| {
            warning.help(format!("it was sent at {sent}"))
        });
        if tested.keys().any(|other| spell_path(other) == near) {
            return None;
        }
        let inputs = replay
            .engine
            .spec()
            .route(&message.name)
            .and_then(|route| route.inputs())
            .unwrap_or_default();
        let is_optional = inputs
            .iter()
            .any(|input| input.is_optional && input.name == keys[0]);
        Some(
            if keys.len() == 1 && needed.contains(&keys[0]) && !is_optional {
                warning
            } else {
                warning.warning()
            },
        )
    };
    tested.iter().filter_map(misspelling).collect()
}
