//! Follows doubt from a test to the result of a send.
//!
//! A variable keeps the doubt of the value that it was given, and of the guards and rules under which
//! it was assigned. Reading it makes the reader doubtful in turn.

use super::flow::Stopped;
use super::matching::{Matches, StoppingDoubt};
use super::{Flow, Handler, RuleError, matching};
use crate::expr::{Gap, Observer};
use crate::spec::{Action, PAYLOAD, RESPONSE, Route, RulePattern, Step, root_name};
use crate::syntax::Diagnostic;

impl<'a> Flow<'a> {
    /// Why the result of the last [`send`](Self::send) may not be handed out, if it may not: it rests on
    /// a doubtful test, or it is a `payload` that is absent or that no rule answered. Whoever replies with
    /// the result asks this, and the journal's errors do not include it.
    pub fn doubt_of_result(&self) -> Option<RuleError> {
        if let Some(unanswered) = &self.scope.unanswered
            && !unanswered.is_allowed_for
        {
            return Some(unanswered.error(None));
        }
        if let Some(gap) = self.scope.payload_absence
            && self.scope.payload.is_none()
            && self.scope.unanswered.is_none()
        {
            let mistake = gap.diagnostic(None);
            return Some(
                Diagnostic {
                    message: format!("{}, so `payload` has no value", mistake.message),
                    ..mistake
                }
                .into(),
            );
        }
        let gap = self.scope.doubt_of_flow.or(self.result_doubt)?;
        let near = self
            .journal
            .near_spellings
            .iter()
            .find(|(path, _)| std::ptr::eq(*path, gap.node));
        let mistake = gap.diagnostic(near.map(|(_, near)| near.as_str()));
        Some(
            Diagnostic {
                message: format!("{}, so the result is doubtful", mistake.message),
                ..mistake
            }
            .into(),
        )
    }

    /// Runs something that rests on a doubt, which passes to all that it assigns.
    #[inline]
    pub(super) fn under<T>(
        &mut self,
        doubt: Option<Gap<'a>>,
        run: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.scope.doubt_in_force;
        self.scope.doubt_in_force = outer.or(doubt);
        let result = run(self);
        self.scope.doubt_in_force = outer;
        result
    }

    /// Steps that a doubt has kept from running leave doubtful whatever they would have changed.
    #[cold]
    pub(super) fn doubt_skipped(&mut self, steps: &'a [Step], gap: Gap<'a>) {
        if self.could_set_payload(steps) {
            self.scope.cast_doubt(PAYLOAD, false, gap);
        }
        self.doubt_exits(steps, gap);
        for step in Step::all(steps) {
            match &step.action {
                Some(Action::Assign(assignments)) => {
                    for assignment in assignments {
                        self.scope
                            .cast_doubt(&assignment.name, assignment.is_to_story, gap);
                        if assignment.is_to_story && assignment.name == RESPONSE[0] {
                            self.scope.doubt_of_flow.get_or_insert(gap);
                        }
                    }
                    if let Some(running) = self.running.last_mut() {
                        running.last_doubt = Some(gap);
                    }
                }
                Some(Action::Send(sending, _)) if sending.effects.assigns_in_story => {
                    for name in sending.assigned_names() {
                        self.scope.cast_doubt(name, true, gap);
                    }
                }
                _ => {}
            }
        }
    }

    /// The same for whole rules. `has_frame` says whether their message's variables are still there.
    #[inline]
    pub(super) fn doubt_stopped(&mut self, stopped: &Stopped<'a>, has_frame: bool) {
        for &(rule, gap) in stopped {
            if has_frame {
                self.doubt_skipped(&rule.steps, gap);
            } else {
                self.doubt_exits(&rule.steps, gap);
                for name in Step::all(&rule.steps).flat_map(Step::names_set_in_story) {
                    self.scope.cast_doubt(name, true, gap);
                }
                if self.could_set_payload(&rule.steps) {
                    self.scope.cast_doubt(PAYLOAD, false, gap);
                }
            }
        }
    }

    /// Where a doubt decides whether a rule is left early, all that follows rests on it.
    #[cold]
    pub(super) fn doubt_exits(&mut self, steps: &'a [Step], gap: Gap<'a>) {
        if Step::all(steps)
            .filter_map(Step::sending)
            .any(|sending| sending.effects.exits)
        {
            self.scope.doubt_of_flow.get_or_insert(gap);
        }
    }

    /// Whether the gap is a parameter that the running rule, or its `$msg`, declares optional.
    pub(super) fn is_optional(&self, gap: Gap<'_>) -> bool {
        let Some(running) = self.running.last() else {
            return false;
        };
        let inputs = self
            .engine
            .spec()
            .route(&running.message.name)
            .and_then(Route::inputs)
            .unwrap_or_default();
        let mut parameters = running
            .rule
            .into_iter()
            .flat_map(|rule| rule.parameters())
            .chain(inputs);
        let name = root_name(gap.node);
        gap.is_missing()
            && self
                .scope
                .argument(name)
                .is_none_or(|value| value.is_null())
            && parameters.any(|parameter| parameter.is_optional && parameter.name == name)
    }

    /// The doubt that alone kept a rule from firing. A path that is absent or null only chooses among
    /// the rules, unless it is a mistake, and so does a type that a rule which did fire tests for.
    #[cold]
    pub(super) fn doubt_of_miss(
        &mut self,
        missed: Handler<'a>,
        matches: &Matches<'a>,
    ) -> Option<Gap<'a>> {
        let is_tested = |gap: &Gap<'_>| {
            let path = gap.node.span.text();
            matches
                .iter()
                .flat_map(|found| &found.handler.rule.patterns)
                .any(|pattern| match pattern {
                    RulePattern::Carries(parameter) => {
                        parameter.of_type.is_some() && parameter.name == path
                    }
                    RulePattern::Condition(condition) => {
                        condition.descendants().any(|node| node.span.text() == path)
                    }
                })
        };
        let doubts = matching::stopping_doubts(missed, &mut self.scope);
        let chooses = |doubt: &StoppingDoubt<'_>| {
            let is_mistake = doubt.is_mistake && self.scope.is_result_wanted;
            !doubt.is_inherited && (doubt.gap.is_missing() && !is_mistake || is_tested(&doubt.gap))
        };
        if doubts.iter().any(chooses) {
            return None;
        }
        let StoppingDoubt { gap, near, .. } = doubts.into_iter().next()?;
        // No evaluation has told the probe of a parameter's gap.
        if missed
            .rule
            .parameters()
            .any(|parameter| std::ptr::eq(&parameter.path, gap.node))
        {
            // Whoever sent the first message sees for itself that nothing answered it.
            if gap.is_missing() && matches.is_empty() && self.depth == 1 {
                return None;
            }
            self.journal.probe.doubted(gap);
        }
        self.journal
            .near_spellings
            .extend(near.map(|near| (gap.node, near)));
        Some(gap)
    }
}
