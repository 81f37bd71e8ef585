//! Finds the expectations that hold only because of a doubt.
//!
//! A wrong type is always a mistake. An absent path may be what the story means to try, so it is a mistake only
//! if no send of the story has it, which is known at the story's end.

use std::hash::{BuildHasher, Hash};

use foldhash::HashSet;

use crate::engine::{Entry, Replay, TraceEvent};
use crate::expr::{Gap, GapKind, Node};
use crate::spec::{Route, SpecRule, root_name};
use crate::syntax::Span;
use crate::value::Value;

/// A doubt on which a passing expectation rests.
#[derive(Clone)]
pub(super) struct Suspicion {
    pub span: Span,
    /// What the doubt did, and the gap.
    pub reason: String,
    /// None for a wrong type.
    absent: Option<AbsentPath>,
}

#[derive(Clone)]
struct AbsentPath {
    keys: Vec<String>,
    /// It starts at a message's arguments, and not at an element or an event of a pattern.
    is_whole: bool,
    /// Its first name is declared optional.
    is_optional: bool,
}

impl Suspicion {
    /// Gives none for a gap that is ordinary, such as null. `effect` says what came of it.
    pub fn new(gap: Gap<'_>, effect: &str, is_optional: bool) -> Option<Self> {
        let span = gap.node.span.clone();
        let absent = match gap.kind {
            GapKind::Absent if gap.node.is_path() => Some(AbsentPath {
                keys: keys_of(&span),
                is_whole: gap.node.slot().is_some(),
                is_optional,
            }),
            _ if gap.is_missing() => return None,
            _ => None,
        };
        // A calculated key or an index says nothing of how the data is spelt.
        if absent
            .as_ref()
            .is_some_and(|path| path.keys.last().is_some_and(|key| key.contains(']')))
        {
            return None;
        }
        Some(Suspicion {
            reason: format!("{effect}: {gap}, at {span}"),
            span,
            absent,
        })
    }

    /// For a key that a `$val` lacks, which no send can excuse.
    pub fn within_val(gap: Gap<'_>, effect: &str) -> Self {
        let span = gap.node.span.clone();
        let absent = AbsentPath {
            keys: Vec::new(),
            is_whole: false,
            is_optional: false,
        };
        Suspicion {
            reason: format!("{effect}: {gap}, at {span}"),
            span,
            absent: Some(absent),
        }
    }

    /// For an error that was expected without conditions, and that an absent path raised.
    pub fn of_error(path: &Span) -> Self {
        let absent = AbsentPath {
            keys: keys_of(path),
            is_whole: true,
            is_optional: false,
        };
        let reason = format!(
            "the error is only that `{}` is absent, at {path}",
            path.brief()
        );
        Suspicion {
            reason,
            span: path.clone(),
            absent: Some(absent),
        }
    }

    /// For a path that starts at a step of a pattern.
    pub fn within_event(mut self) -> Self {
        if let Some(path) = &mut self.absent {
            path.is_whole = false;
        }
        self
    }

    pub fn advice(&self) -> &'static str {
        match &self.absent {
            Some(path) if path.keys.is_empty() => {
                "add the key to the `$val`, or give a default with `??`"
            }
            Some(_) => {
                "no send of this story has it; send it once, or declare it optional, as in `x?`"
            }
            None => "send a value of the type that the rule tests",
        }
    }
}

fn keys_of(path: &Span) -> Vec<String> {
    let text = path.text().strip_prefix("this.").unwrap_or(path.text());
    text.split('.')
        .map(|key| key.trim_matches(['`', '?']).to_owned())
        .collect()
}

/// The paths that a story's messages and variables have had, as hashes.
#[derive(Default)]
pub(super) struct SeenPaths {
    paths: HashSet<u64>,
    /// The last key of each.
    keys: HashSet<u64>,
}

impl SeenPaths {
    pub fn gather<'e, 'a: 'e>(&mut self, entries: impl Iterator<Item = &'e Entry<'a>>) {
        for entry in entries {
            match &entry.event {
                TraceEvent::Sent { message, .. } => {
                    self.add_within(0, &Value::Object(message.arguments.clone()));
                    if entry.depth == 0 {
                        for name in &message.absent {
                            self.add(0, name, &Value::Null);
                        }
                    }
                }
                TraceEvent::Assigned {
                    name,
                    value: Some(value),
                    ..
                } => self.add(0, name, value),
                _ => {}
            }
        }
    }

    /// `parent` is 0 at the top.
    pub fn add(&mut self, parent: u64, key: &str, value: &Value<'_>) {
        let path = self.hash((parent, key));
        // Nearly every path has been seen before, and a look-up is quicker than two insertions.
        if !self.paths.contains(&path) {
            self.paths.insert(path);
            self.keys.insert(self.hash(key));
        }
        self.add_within(path, value);
    }

    fn add_within(&mut self, path: u64, value: &Value<'_>) {
        match value {
            Value::Object(fields) => {
                for (key, value) in fields.iter() {
                    self.add(path, &key, &value);
                }
            }
            Value::List(items) => {
                for item in items.iter() {
                    self.add_within(path, &item);
                }
            }
            _ => {}
        }
    }

    fn hash(&self, value: impl Hash) -> u64 {
        self.paths.hasher().hash_one(value)
    }

    fn has(&self, keys: &[String]) -> bool {
        self.paths.contains(
            &keys
                .iter()
                .fold(0, |parent, key| self.hash((parent, key.as_str()))),
        )
    }

    /// Whether some send has had the path, which no later send can undo.
    pub fn excuses_for_good(&self, suspicion: &Suspicion) -> bool {
        let Some(AbsentPath { keys, is_whole, .. }) = &suspicion.absent else {
            return false;
        };
        if !is_whole {
            return keys
                .last()
                .is_some_and(|key| self.keys.contains(&self.hash(key.as_str())));
        }
        self.has(keys)
    }

    /// Whether the whole story shows that it means this gap.
    pub fn excuses(&self, suspicion: &Suspicion) -> bool {
        let is_left_out = |path: &AbsentPath| path.is_optional && !self.has(&path.keys[..1]);
        self.excuses_for_good(suspicion) || suspicion.absent.as_ref().is_some_and(is_left_out)
    }
}

/// Whether a path starts at a name that its rule, or the `$msg` of one of these messages, declares
/// optional. In a function, any rule for one of the messages may declare it.
pub(super) fn is_declared_optional<'a>(
    path: &Node,
    entries: &[Entry<'a>],
    start: &Replay<'a>,
) -> bool {
    const MOST_MESSAGES: usize = 2000;
    let name = root_name(path);
    let holds_path = |rule: &SpecRule| {
        rule.nodes()
            .flat_map(Node::descendants)
            .any(|node| std::ptr::eq(node, path))
    };
    let is_in_function = start
        .engine
        .spec()
        .program()
        .bodies()
        .flat_map(Node::descendants)
        .any(|node| std::ptr::eq(node, path));
    entries.iter().take(MOST_MESSAGES).any(|entry| {
        let TraceEvent::Sent { message, .. } = &entry.event else {
            return false;
        };
        let mut inputs = message
            .names()
            .filter_map(|name| start.engine.spec().route(name))
            .filter_map(Route::inputs)
            .flatten();
        inputs.any(|input| input.is_optional && input.name == name)
            || start.handlers(message).iter().any(|handler| {
                handler
                    .rule
                    .parameters()
                    .any(|own| own.is_optional && own.name == name)
                    && (is_in_function || holds_path(handler.rule))
            })
    })
}
