//! What an expectation can see of the sends above it.

use std::cell::Cell;

use jiff::Timestamp;

use super::nearest::NearestRuns;
use super::suspicions::Suspicion;
use crate::engine::{Entry, Message, Replay, RuleError, Sender, TraceEvent, Variables};
use crate::expr::{Code, Env, Evaluated, Gap, GapKind, Node, Program, Slot, SlotKind, near_path};
use crate::spec::PAYLOAD;
use crate::syntax::Span;
use crate::value::{Text, Value};

/// One scene's part.
pub(super) struct Evidence<'a> {
    /// The send's arguments, or the record that was given.
    pub arguments: Value<'a>,
    /// The file that the record was given from, as the story names it.
    pub file: Option<&'a str>,
    /// None for a `$given`.
    pub happened: Option<Happened<'a>>,
    /// The doubts on which expectations have passed, each with the position of its check.
    pub suspicions: Vec<(usize, Suspicion)>,
}

impl<'a> Evidence<'a> {
    pub fn new(arguments: Value<'a>, happened: Option<Happened<'a>>) -> Self {
        Evidence {
            arguments,
            file: None,
            happened,
            suspicions: Vec::new(),
        }
    }
}

pub(super) struct Happened<'a> {
    pub entries: Vec<Entry<'a>>,
    pub start: Replay<'a>,
    /// Each with whether an `$expect error` has taken it up.
    pub errors: Vec<(RuleError, Cell<bool>)>,
    pub has_set_payload: bool,
    /// Some test of a rule met a gap.
    pub has_doubted: bool,
    /// As they stood afterwards.
    pub runs: NearestRuns,
}

pub(super) fn happenings<'e, 'a>(
    evidence: &'e [Evidence<'a>],
) -> impl DoubleEndedIterator<Item = &'e Happened<'a>> {
    evidence.iter().filter_map(|scene| scene.happened.as_ref())
}

impl Happened<'_> {
    /// Whether a test of a rule or of a pattern met a gap.
    pub fn has_any_doubt(&self) -> bool {
        self.has_doubted || !self.runs.doubts.is_empty()
    }
}

/// The message of an entry and its time, if it followed from a send. The story's own are left out, or expecting what
/// it had just sent would always pass.
pub(super) fn followed<'e, 'a>(entry: &'e Entry<'a>) -> Option<(Timestamp, &'e Message<'a>)> {
    match &entry.event {
        TraceEvent::Sent { message, at, .. }
            if entry.depth > 0 || message.sender == Sender::Pattern =>
        {
            Some((*at, message))
        }
        _ => None,
    }
}

/// The messages that followed from the sends, in the order of the virtual clock.
pub(super) fn messages<'e, 'a>(
    evidence: &'e [Evidence<'a>],
) -> impl Iterator<Item = &'e Message<'a>> {
    happenings(evidence).flat_map(|happened| {
        let mut sent: Vec<_> = happened.entries.iter().filter_map(followed).collect();
        sent.sort_by_key(|(at, _)| *at);
        sent.into_iter().map(|(_, message)| message)
    })
}

/// The surroundings of an expectation's conditions.
pub(super) struct ExpectationEnv<'s, 'a> {
    pub program: &'a Program,
    pub scope: &'s mut Variables<'a>,
    pub evidence: &'s [Evidence<'a>],
    /// The arguments of a message, or the fields of an error, that the conditions are about.
    pub subject: Option<&'s Value<'a>>,
    /// Only the subject, `row` and the specs' `$val`s are in env, so nothing else can stand in for a missing argument.
    pub is_narrow: bool,
    /// A condition read a payload that an earlier send had set.
    pub has_read_leftover: bool,
    /// The doubt of a value that a condition read.
    pub doubt: Option<Gap<'a>>,
}

impl<'a> ExpectationEnv<'_, 'a> {
    fn record(&self) -> Option<&Value<'a>> {
        self.subject
            .or(self.evidence.last().map(|scene| &scene.arguments))
    }

    fn is_given(&self) -> bool {
        self.subject.is_none()
            && self
                .evidence
                .last()
                .is_some_and(|scene| scene.happened.is_none())
    }

    /// The last assignment to each name, latest first.
    fn assignments(
        &self,
    ) -> impl Iterator<Item = (&Text<'a>, &Option<Value<'a>>, Option<&'a Span>)> {
        happenings(self.evidence)
            .rev()
            .flat_map(|happened| happened.entries.iter().rev())
            .filter_map(|entry| match &entry.event {
                TraceEvent::Assigned { name, value, .. } => Some((name, value, entry.span)),
                _ => None,
            })
    }

    /// The value that a name was last assigned, and where.
    fn assignment(&self, name: &str) -> Option<(&Option<Value<'a>>, Option<&'a Span>)> {
        self.assignments()
            .find(|(assigned, ..)| ***assigned == *name)
            .map(|(_, value, span)| (value, span))
    }

    pub fn get(&mut self, name: &str) -> Option<Value<'a>> {
        let declared = || {
            if self.scope.is_declared(name) {
                self.scope.outermost(name)
            } else {
                None
            }
        };
        if self.is_given() {
            return declared().or_else(|| self.record()?.get(name));
        }
        if let found @ Some(_) = self.subject.and_then(|subject| subject.get(name)) {
            return found;
        }
        if self.is_narrow {
            return if self.scope.is_constant(name) {
                declared()
            } else {
                None
            };
        }
        if name == PAYLOAD {
            self.doubt = self
                .doubt
                .or(self.scope.doubt_of_flow)
                .or(self.scope.payload_doubt);
            if self.scope.unanswered.is_some() {
                return None;
            }
            let is_new = happenings(self.evidence).any(|happened| happened.has_set_payload);
            self.has_read_leftover |= !is_new && self.scope.payload.is_some();
            return self
                .scope
                .payload
                .clone()
                .or_else(|| self.evidence.last()?.arguments.get(name));
        }
        if self.scope.is_constant(name) {
            return self.scope.outermost(name);
        }
        let mut entries = happenings(self.evidence)
            .rev()
            .flat_map(|happened| happened.entries.iter().rev());
        let assigned = entries.find_map(|entry| match &entry.event {
            TraceEvent::Assigned {
                name: assigned,
                value,
                doubt,
                ..
            } if **assigned == *name => Some((value, *doubt)),
            _ => None,
        });
        match assigned {
            Some((value, doubt)) => {
                self.doubt = self.doubt.or(doubt);
                value.clone()
            }
            None => self
                .evidence
                .iter()
                .rev()
                .find_map(|scene| scene.arguments.get(name))
                .or_else(|| self.scope.outermost(name)),
        }
    }

    /// The name in `x == row.x`, if its value is only the send's argument.
    pub fn echo(&self, condition: &Node) -> Option<&'a str> {
        let (Code::Test(_), [left, right], None) =
            (&condition.code, &condition.operands[..], self.subject)
        else {
            return None;
        };
        let [left, right] =
            [left.slot()?, right.slot()?].map(|slot| self.program.slots[slot].keys());
        let (([name], [row, column]) | ([row, column], [name])) = (left, right) else {
            return None;
        };
        let is_echo = row == "row"
            && name == column
            && !self.is_given()
            && self.record()?.get(name).is_some();
        if is_echo && self.assignment(name).is_none() {
            Some(name)
        } else {
            None
        }
    }

    /// Where the value of a name came from.
    pub fn origin(&self, name: &str) -> Option<String> {
        if self.is_given()
            || self
                .subject
                .is_some_and(|subject| subject.get(name).is_some())
        {
            return None;
        }
        if self.scope.is_constant(name) {
            return self
                .scope
                .story
                .get(name)?
                .origin
                .map(|span| format!("set at {span}"));
        }
        let assigned = self.assignment(name).map(|(_, span)| span);
        if assigned.is_none()
            && self
                .evidence
                .iter()
                .any(|scene| scene.arguments.get(name).is_some())
        {
            return Some("as it was sent".into());
        }
        assigned
            .unwrap_or_else(|| self.scope.story.get(name)?.origin)
            .map(|span| format!("set at {span}"))
    }
}

impl<'a> Env<'a> for ExpectationEnv<'_, 'a> {
    fn load(&mut self, slot: usize) -> Option<Value<'a>> {
        let slot = &self.program.slots[slot];
        match slot.keys() {
            keys if slot.kind() == SlotKind::This => self.record()?.clone().at(keys),
            [scope, ..] if scope == "dieselScope" || slot.kind() == SlotKind::Val => {
                self.scope.load(slot)
            }
            [name, keys @ ..] => self.get(name)?.at(keys),
            [] => None,
        }
    }

    fn load_unsure(&mut self, node: &'a Node, slot: usize) -> Option<Evaluated<'a>> {
        let slot = &self.program.slots[slot];
        let is_payload = slot.kind() != SlotKind::This
            && slot.keys().first().is_some_and(|name| name == PAYLOAD);
        if !is_payload
            || self.subject.is_some()
            || self.is_given()
            || self.scope.unanswered.is_none()
        {
            return None;
        }
        Some(Evaluated {
            outcome: Err(Gap::new(GapKind::Unanswered, node)),
            doubt: None,
        })
    }

    fn now(&mut self) -> Timestamp {
        self.scope.clock.now()
    }

    fn near(&mut self, slot: &Slot) -> Option<String> {
        let in_record = self
            .record()
            .and_then(|record| near_path(slot.keys(), record));
        let mut assigned: Vec<_> = self
            .assignments()
            .take(10_000)
            .filter_map(|(name, value, _)| Some((name.clone(), value.clone()?)))
            .collect();
        assigned.reverse();
        let in_assigned = || {
            if self.is_narrow {
                None
            } else {
                near_path(slot.keys(), &Value::Object(assigned.into_iter().collect()))
            }
        };
        in_record
            .or_else(in_assigned)
            .or_else(|| self.scope.near(slot))
    }

    fn uuid(&mut self) -> uuid::Uuid {
        self.scope.clock.uuid()
    }
}
