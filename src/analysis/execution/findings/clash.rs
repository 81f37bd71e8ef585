//! Finds two plain rules that both fire and set `payload` to different values, where neither reads the other's.

use itertools::Itertools;

use super::Search;
use super::groups::{Member, handlers};
use crate::analysis::execution::Setup;
use crate::analysis::execution::replay::send;
use crate::analysis::solver::Example;
use crate::engine::{Handler, TraceEvent};
use crate::spec::{Binding, PAYLOAD, Phase, SpecRule};
use crate::syntax::Diagnostic;
use crate::value::Value;

/// Beyond this many, one more says nothing new.
const MOST_CLASHES: usize = 100;

impl<'a> Search<'a> {
    pub(super) fn find_clashes(&mut self, name: &str, group: &[Member<'a>]) {
        let answering = group
            .iter()
            .filter(|own| self.answers_alone(own.handler.rule));
        let answering = answering.collect_vec();
        let rivals = |position: usize| {
            let earlier = answering[..position].iter().rev();
            let overlapping = earlier.filter(|other| other.may_overlap(answering[position]));
            overlapping.map(|other| other.handler).collect_vec()
        };
        if (0..answering.len()).all(|position| rivals(position).is_empty()) {
            return;
        }
        let group = handlers(group);
        let solver = &mut self.solver();
        // Only the patterns count here, so what the rules send is left out.
        let setup = self.setup.with_only(&group).in_any_context(true);
        let Some(together) = self.execute(solver, &setup, name) else {
            return;
        };
        for (position, Member { handler, .. }) in answering.iter().enumerate() {
            let fires = together.match_of(handler.rule);
            let rivals = rivals(position);
            let mut fires_with = |search: &mut Self, others: &[Handler<'a>]| {
                let any = solver.any(others.iter().map(|other| together.match_of(other.rule)));
                let both = solver.and(fires, any);
                search.work_left > 0 && !search.is_impossible(solver, both)
            };
            if self.clashes >= MOST_CLASHES || !fires_with(self, &rivals) {
                continue;
            }
            for other in rivals {
                if fires_with(self, &[other])
                    && let Some(clash) = self.clash(name, &group, [other, *handler])
                {
                    if self.is_new(&handler.rule.header) {
                        self.clashes += 1;
                        self.found.push(clash);
                    }
                    break;
                }
            }
        }
    }

    /// Whether a rule is plain, and itself sets `payload` with no regard to what it was.
    fn answers_alone(&self, rule: &'a SpecRule) -> bool {
        rule.phase == Phase::Plain
            && rule
                .bindings()
                .any(|own| matches!(own, Binding::Assignment(PAYLOAD)))
            && !self.setup.flow.reads_payload(rule)
    }

    fn clash(
        &mut self,
        name: &str,
        group: &[Handler<'a>],
        pair: [Handler<'a>; 2],
    ) -> Option<Diagnostic> {
        let solver = &mut self.solver();
        let exclusive = group
            .iter()
            .filter(|own| own.rule.phase == Phase::Exclusive);
        let mut parts = Vec::new();
        let mut payloads = Vec::new();
        for handler in pair {
            let setup = self
                .setup
                .with_only(&exclusive.clone().copied().chain([handler]).collect_vec());
            let alone = self.execute(solver, &setup, name)?;
            parts.extend([
                alone.match_of(handler.rule),
                !alone.fails(solver),
                !solver.is_gap(&alone.end.payload),
                !alone.end.payload.doubt,
            ]);
            payloads.push(alone.end.payload);
        }
        parts.push(!solver.same(&payloads[0], &payloads[1]));
        let goal = solver.all(parts);
        let mut values = None;
        let setup = Setup::new(self.engine);
        let example = self.well_typed_example(solver, goal, |example| {
            values = Self::payloads_set(&setup, name, example, pair);
            values
                .as_ref()
                .is_some_and(|[first, second]| first != second)
        })?;
        let [first, second] = values?.map(|value| value.brief());
        let [earlier, later] = pair.map(|handler| &handler.rule.header);
        let message = format!(
            "this sets `payload` to {second}, after the rule at {earlier} has set it to {first}"
        );
        let help = "both fire and the last wins; mark the one that should win `<exclusive>`, or the default `<fallback>`";
        let finding = Diagnostic::new(later, message)
            .with_code("clash")
            .help(help);
        Some(finding.with_example(example.input))
    }

    /// The last value that each of two rules gives `payload` in a real send.
    fn payloads_set(
        setup: &Setup<'a>,
        name: &str,
        example: &Example,
        pair: [Handler<'a>; 2],
    ) -> Option<[Value<'a>; 2]> {
        let mut flow = setup.flow.traced_dry_copy(example.now);
        send(&mut flow, name, example)?;
        let entries = &flow.journal().entries;
        let [first, second] = pair.map(|own| {
            let start = entries.iter().position(|entry| {
                matches!(&entry.event, TraceEvent::Fired { handler, .. } if std::ptr::eq(handler.rule, own.rule))
                    && entry.depth == 1
            })?;
            let below = entries[start + 1..].iter().take_while(|entry| entry.depth > 1);
            let values = below.filter_map(|entry| match &entry.event {
                TraceEvent::Assigned { name, value, .. } if **name == *PAYLOAD => Some(value),
                _ => None,
            });
            values.last()?.clone()
        });
        Some([first?, second?])
    }
}
