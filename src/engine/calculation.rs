//! Works out the expressions of steps, which may send messages of their own.

use jiff::Timestamp;

use super::answers::Unanswered;
use super::matching::limit;
use super::{Flow, Message, RuleError, RuleErrorKind};
use crate::budget::Budget;
use crate::expr::{Code, Env, Evaluated, Gap, GapKind, Node, Program, Recorder, Slot};
use crate::syntax::{Delivery, Each};
use crate::value::{Object, Value};

/// A value, or none where it is merely absent, and the doubt on the way to it.
type Calculated<'a> = (Option<Value<'a>>, Option<Gap<'a>>);

impl<'a> Flow<'a> {
    /// Sends a message in this flow, and gives the payload if it set one.
    pub(super) fn ask(&mut self, message: Message<'a>) -> Result<Option<Value<'a>>, RuleError> {
        let writes = self.scope.payload_writes;
        if self.scope.budget.is_some() {
            self.deliver(message, Delivery::SameFlow)?;
        } else {
            // An expression of a story sends it, outside any `$send`.
            self.with_budget(|flow| flow.deliver(message, Delivery::SameFlow))?;
        }
        Ok(if self.scope.payload_writes > writes {
            self.scope.payload.clone()
        } else {
            None
        })
    }

    #[inline]
    pub(crate) fn calculate(
        &mut self,
        program: &'a Program,
        node: &'a Node,
    ) -> Result<Calculated<'a>, RuleError> {
        self.check_budget()?;
        // Most arguments are a constant or a name, and there is nothing to watch in reading one that is there.
        let plain = match &node.code {
            Code::Const(value) => Some(value.borrowed()),
            Code::Slot(slot) => self.scope.read(&program.slots[*slot]),
            _ => None,
        };
        match plain {
            Some(value) => Ok((Some(value), None)),
            None => self.evaluate(program, node),
        }
    }

    fn evaluate(
        &mut self,
        program: &'a Program,
        node: &'a Node,
    ) -> Result<Calculated<'a>, RuleError> {
        let mut probe = self.journal.probe.like();
        let mut env = StepEnv {
            flow: self,
            program,
            failure: None,
            unanswered: Vec::new(),
        };
        let evaluated = program.evaluate(node, &mut env, &mut probe);
        let StepEnv {
            failure,
            unanswered,
            ..
        } = env;
        let tested_unanswered = probe.unanswered;
        if let Some(lookups) = &mut probe.lookups
            && lookups.includes_slots
        {
            lookups
                .all
                .retain(|lookup| lookup.near.is_some() && !is_only_value(lookup.node, node));
        }
        self.journal.probe.absorb(probe);
        let evaluated = evaluated.map_err(|fault| failure.unwrap_or_else(|| limit(fault)))?;
        if !unanswered.is_empty() {
            let tested = evaluated.doubt.and(tested_unanswered);
            for gap in evaluated
                .outcome
                .as_ref()
                .err()
                .copied()
                .into_iter()
                .chain(tested)
            {
                if let Some((_, cause)) = unanswered
                    .iter()
                    .rfind(|(used, _)| std::ptr::eq(*used, gap.node))
                {
                    return Err(cause.error(Some(gap)));
                }
            }
        }
        match evaluated.outcome {
            Ok(value) => Ok((Some(value), evaluated.doubt)),
            Err(gap) if gap.is_merely_absent() => {
                self.last_absent = Some(gap);
                Ok((None, evaluated.doubt))
            }
            Err(gap) => Err(self.gap_error(program, node, gap)),
        }
    }

    pub(super) fn gap_error(
        &mut self,
        program: &'a Program,
        node: &'a Node,
        gap: Gap<'a>,
    ) -> RuleError {
        let mut recorder = Recorder::default();
        // Again, only to look for a near spelling. Nothing is sent this time.
        let _ = program.evaluate(node, &mut self.scope.reading(program), &mut recorder);
        let error = RuleError::of(RuleErrorKind::Thrown, recorder.diagnose(gap));
        if gap.kind == GapKind::Absent && gap.node.slot().is_some() {
            error.of_absent_path()
        } else {
            error
        }
    }
}

/// The surroundings of an expression in a step, which may send messages.
struct StepEnv<'f, 'a> {
    flow: &'f mut Flow<'a>,
    program: &'a Program,
    failure: Option<RuleError>,
    /// The parts that have no value, each with the message that was not answered.
    unanswered: Vec<(&'a Node, Unanswered<'a>)>,
}

impl<'a> Env<'a> for StepEnv<'_, 'a> {
    #[inline]
    fn load(&mut self, slot: usize) -> Option<Value<'a>> {
        self.flow.scope.read(&self.program.slots[slot])
    }

    fn load_unsure(&mut self, node: &'a Node, slot: usize) -> Option<Evaluated<'a>> {
        let unsure = self
            .flow
            .scope
            .read_unsure(node, &self.program.slots[slot])?;
        if unsure
            .outcome
            .as_ref()
            .is_err_and(|gap| gap.kind == GapKind::Unanswered)
            && let Some(cause) = self.flow.scope.unanswered_at(node)
        {
            self.unanswered.push((node, Unanswered::clone(cause)));
        }
        Some(unsure)
    }

    fn has_beside(&mut self, slot: &Slot, key: &str) -> bool {
        self.flow.scope.load(&slot.beside(key)).is_some()
    }

    #[inline]
    fn budget(&self) -> Option<&Budget> {
        self.flow.scope.budget.as_deref()
    }

    fn now(&mut self) -> Timestamp {
        self.flow.scope.clock.now()
    }

    fn uuid(&mut self) -> uuid::Uuid {
        self.flow.scope.clock.uuid()
    }

    fn near(&mut self, slot: &Slot) -> Option<String> {
        self.flow.scope.near_in_message(slot)
    }

    fn send(
        &mut self,
        call: &'a Node,
        name: &'a str,
        arguments: Object<'a>,
        doubt: Option<Gap<'a>>,
    ) -> Evaluated<'a> {
        let labels = if let Code::Send(_, labels) = &call.code {
            &labels[..]
        } else {
            &[]
        };
        let absent = labels
            .iter()
            .flatten()
            .map(String::as_str)
            .filter(|label| arguments.get(label).is_none())
            .collect();
        let message = Message {
            absent,
            span: Some(&call.span),
            ..Message::new(name, arguments)
        };
        let writes = self.flow.scope.payload_writes;
        let payload = match self.flow.under(doubt, |flow| flow.ask(message.clone())) {
            Ok(payload) => payload,
            Err(error) => {
                self.failure = Some(error);
                return Evaluated {
                    outcome: Err(Gap::new(GapKind::SendFailed, call)),
                    doubt: None,
                };
            }
        };
        let scope = &mut self.flow.scope;
        let doubt = scope.payload_doubt;
        let cause = match &mut scope.unanswered {
            _ if scope.payload_writes == writes => Unanswered {
                message,
                is_allowed_for: true,
            },
            Some(unanswered) if payload.is_none() => {
                unanswered.is_allowed_for = true;
                Unanswered::clone(unanswered)
            }
            _ => {
                return Evaluated {
                    outcome: payload.ok_or(Gap::new(GapKind::Absent, call)),
                    doubt,
                };
            }
        };
        self.unanswered.push((call, cause));
        Evaluated {
            outcome: Err(Gap::new(GapKind::Unanswered, call)),
            doubt,
        }
    }
}

/// Whether `part` stands in `whole` itself, and in none of its tests.
fn is_only_value(part: &Node, whole: &Node) -> bool {
    let holds_part = |node: &Node| node.descendants().any(|node| std::ptr::eq(node, part));
    let tests_part = |node: &Node| match node.code {
        Code::If => holds_part(&node.operands[0]),
        Code::Each(Each::Filter) => holds_part(&node.operands[1]),
        _ => node.is_logical() && holds_part(node),
    };
    holds_part(whole) && !whole.descendants().any(tests_part)
}
