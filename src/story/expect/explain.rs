//! Says why the conditions of an expectation came out as they did.

use itertools::Itertools;

use super::{Judge, Truth};
use crate::expr::{GapKind, Node, Recorder, Slot, SlotKind};
use crate::spec::{Parameter, RulePattern};
use crate::syntax::Diagnostic;
use crate::value::{Value, printable};

const LEFTOVER: &str = "`payload` is left over from an earlier send; this one did not set it";

impl<'a> Judge<'_, 'a> {
    /// Why the patterns came out as they did: the ones that did not hold, or else all of them.
    pub fn explain(
        &mut self,
        patterns: &'a [RulePattern],
        subject: Option<&Value<'a>>,
    ) -> Vec<String> {
        let failing = patterns
            .iter()
            .filter(|pattern| self.test(pattern, subject) != Truth::Yes)
            .collect_vec();
        let shown = if failing.is_empty() {
            patterns.iter().collect()
        } else {
            failing
        };
        let explain = |pattern: &&'a RulePattern| match pattern {
            RulePattern::Condition(node) => self.explain_condition(node, subject),
            RulePattern::Carries(parameter) => self.explain_carries(parameter, subject),
        };
        shown.iter().take(5).flat_map(explain).unique().collect()
    }

    pub(super) fn explain_condition(
        &mut self,
        node: &'a Node,
        subject: Option<&Value<'a>>,
    ) -> Vec<String> {
        let program = self.program;
        let misspelling = self.misspelling(node, subject);
        let (mut env, _) = self.env(Some(node), subject);
        if let Some(name) = env.echo(node) {
            return vec![format!(
                "no rule assigned `{name}`, so this compares `row.{name}` with itself, as it was sent"
            )];
        }
        let mut recorder = Recorder::default();
        let doubt = program
            .answer(node, &mut env, &mut recorder)
            .map_or_else(Some, |answer| answer.doubt);
        if env.has_read_leftover {
            return vec![LEFTOVER.into()];
        }
        if let Some(unanswered) = &env.scope.unanswered
            && doubt.is_some_and(|gap| gap.kind == GapKind::Unanswered)
        {
            return vec![unanswered.error(doubt).message().into()];
        }
        if let Some(failure) = doubt.filter(|gap| gap.is_of_table()) {
            return vec![printable(&failure.to_string()).into()];
        }
        if let Some(mistake) = doubt.map(|gap| recorder.diagnose(gap)) {
            let help = doubt
                .and_then(|gap| recorder.near(gap.node))
                .and(mistake.help.as_deref())
                .map(|help| printable(help).into());
            return [format!("{}, so the answer is doubtful", mistake.message)]
                .into_iter()
                .chain(help)
                .collect();
        }
        if let Some(mistake) = misspelling {
            return [mistake.message]
                .into_iter()
                .chain(mistake.help)
                .map(|line| printable(&line).into())
                .collect();
        }
        let explanation = recorder.explanation();
        let mut lines = Vec::new();
        for test in explanation
            .iter()
            .flat_map(|whole| whole.deciding_tests())
            .take(5)
        {
            lines.push(format!("`{}` is {}", test.span.brief(), test.brief));
            for input in test.inputs().into_iter().chain(test.slot.map(|_| test)) {
                let origin = input
                    .slot
                    .and_then(|slot| env.origin(program.slots[slot].keys().first()?));
                lines.push([input.as_equation()].into_iter().chain(origin).join(", "));
            }
        }
        lines
    }

    fn explain_carries(
        &mut self,
        parameter: &Parameter,
        subject: Option<&Value<'a>>,
    ) -> Vec<String> {
        let name = &parameter.name;
        let (truth, value) = self.carries(parameter, subject);
        let (mut env, _) = self.env(None, subject);
        let said = match (value, parameter.of_type) {
            (Some(_), _) if truth == Truth::Doubtful => return vec![LEFTOVER.into()],
            (Some(value), Some(wanted)) if truth == Truth::No => {
                format!("`{name}` is {}, not {wanted}", value.brief())
            }
            (Some(value), _) => format!("`{name}` is {}", value.brief()),
            (None, _) => {
                let near = crate::expr::Env::near(
                    &mut env,
                    &Slot::new(SlotKind::Name, vec![name.clone()]),
                );
                return [format!("`{name}` is absent")]
                    .into_iter()
                    .chain(near.map(Diagnostic::did_you_mean))
                    .collect();
            }
        };
        vec![[said].into_iter().chain(env.origin(name)).join(", ")]
    }
}
