//! Gives variables their values, and notes each in the trace.

use smallvec::SmallVec;

use super::{Flow, RuleError, RuleErrorKind, TraceEvent};
use crate::expr::{Gap, GapKind, Program, excess, store};
use crate::spec::{Assignment, PAYLOAD};
use crate::syntax::{Diagnostic, Span};
use crate::value::{Text, Value};

impl<'a> Flow<'a> {
    /// Every right side is worked out before any name changes.
    #[inline(never)]
    pub(crate) fn assign_all(
        &mut self,
        program: &'a Program,
        assignments: &'a [Assignment],
        is_declared: bool,
    ) -> Result<(), RuleError> {
        let mut calculated = SmallVec::<[_; 2]>::new();
        for assignment in assignments {
            let mut keys = Vec::new();
            // A part that is set leaves the rest as doubtful as it was.
            let mut doubt_of_whole = None;
            for key in &assignment.keys {
                let (value, doubt) = self.calculate(program, key)?;
                keys.push(
                    value.ok_or_else(|| {
                        self.gap_error(program, key, Gap::new(GapKind::Absent, key))
                    })?,
                );
                doubt_of_whole = doubt_of_whole
                    .or(doubt)
                    .or(self.scope.doubt_of(&assignment.name));
                if let Some(unanswered) = &self.scope.unanswered
                    && assignment.name == PAYLOAD
                {
                    return Err(unanswered.error(None));
                }
            }
            let (value, doubt) = self.calculate(program, &assignment.value)?;
            if value.is_none() && keys.is_empty() && assignment.name == PAYLOAD {
                self.scope.payload_absence = self.last_absent;
            }
            calculated.push((keys, (value, doubt.or(doubt_of_whole))));
        }
        for (assignment, (keys, (new, doubt))) in assignments.iter().zip(calculated) {
            let Assignment {
                name,
                target,
                is_to_story,
                ..
            } = assignment;
            if let Some(running) = self.running.last_mut()
                && name != "diesel"
            {
                running.last_assigned.clone_from(&new);
                running.last_doubt = doubt.or(self.scope.doubt_in_force);
            }
            // The status and the headers of a reply are part of its result.
            if *is_to_story && name == "diesel" {
                self.scope.doubt_of_flow = self
                    .scope
                    .doubt_of_flow
                    .or(doubt)
                    .or(self.scope.doubt_in_force);
            }
            let whole = || {
                if *is_to_story {
                    self.scope.outermost(name)
                } else {
                    self.scope.get(name)
                }
            };
            let value = if keys.is_empty() {
                new
            } else {
                let whole = whole();
                self.require_room(whole.as_ref().map_or(0, Value::copy_bytes))?;
                Some(stored(whole, &keys, new, Some(target))?)
            };
            let name = Text::from(name.as_str());
            let is_to_story = *is_to_story || is_declared;
            let in_force = self.scope.doubt_in_force;
            self.note(Some(target), || TraceEvent::Assigned {
                name: name.clone(),
                value: value.clone(),
                is_to_story,
                doubt: doubt.or(in_force),
            });
            self.under(doubt, |flow| {
                if is_to_story {
                    flow.scope
                        .set_in_story(name, value, Some(target), is_declared)
                } else {
                    flow.scope.bind(name, value, true)
                }
            });
        }
        Ok(())
    }

    pub(super) fn assign(
        &mut self,
        name: Text<'a>,
        value: Option<Value<'a>>,
        span: Option<&'a Span>,
    ) {
        self.note(span, || TraceEvent::Assigned {
            name: name.clone(),
            value: value.clone(),
            is_to_story: false,
            doubt: None,
        });
        self.scope.bind(name, value, true);
    }

    pub(super) fn assign_in_story(
        &mut self,
        name: Text<'a>,
        value: Option<Value<'a>>,
        span: Option<&'a Span>,
    ) {
        self.note(span, || TraceEvent::Assigned {
            name: name.clone(),
            value: value.clone(),
            is_to_story: true,
            doubt: None,
        });
        self.scope.set_in_story(name, value, span, false);
    }

    /// Gives the payload of an HTTP call, or of its mock, to the variable that its `result` names.
    #[inline(never)]
    pub(super) fn assign_result(
        &mut self,
        name: Text<'a>,
        span: Option<&'a Span>,
    ) -> Result<(), RuleError> {
        if let Some(unanswered) = &self.scope.unanswered {
            return Err(unanswered.error(None));
        }
        let payload = self.scope.payload.clone();
        self.under(self.scope.payload_doubt, |flow| {
            flow.assign(name, payload, span)
        });
        Ok(())
    }
}

/// `whole` with `new` at the end of `keys`.
pub(super) fn stored<'a>(
    whole: Option<Value<'a>>,
    keys: &[Value<'a>],
    new: Option<Value<'a>>,
    target: Option<&Span>,
) -> Result<Value<'a>, RuleError> {
    let mistake = |cause, why: String| {
        let what = target.map_or("the value".into(), |target| format!("`{}`", target.brief()));
        RuleError::of(cause, Diagnostic::unplaced(format!("{what} {why}")))
    };
    let why_not = || {
        mistake(
            RuleErrorKind::Thrown,
            "cannot be set: its path leads through no object, or past the end of a list".into(),
        )
    };
    let value = store(whole.unwrap_or_default(), keys, new).ok_or_else(why_not)?;
    excess(&value).map_or(Ok(value), |limit| {
        Err(mistake(RuleErrorKind::Limit, limit.to_string()))
    })
}
