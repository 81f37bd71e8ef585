//! Walks a rule as the engine runs it: its `$msg`, the rules that may drop it, its patterns, and then its steps.

use itertools::Itertools;

use super::Walk;
use crate::analysis::solver::{Condition, Symbolic, Truth};
use crate::expr::Node;
use crate::spec::queries::EVENT;
use crate::spec::{
    Action, Assignment, Binding, MessageName, PAYLOAD, Parameter, Phase, RulePattern, Sending,
    SpecRule, Step,
};
use crate::syntax::{Delivery, Type};
use crate::value::Value;

/// The executors after which no step of the rule runs, but for a catch.
const EXITS: [&str; 3] = ["diesel.throw", "diesel.rule.return", "diesel.flow.return"];

impl Walk<'_, '_> {
    pub fn rule(&mut self, position: usize) {
        let rules = self.spec.rules();
        let rule = &rules[position];
        let name = rule.name.written();
        let is_exact = matches!(rule.name, MessageName::Exact(_));
        self.scope.summary.is_partial |=
            captures_unknown_names(rule) || rules.iter().any(binds_payload);
        let mut is_tried = if is_exact {
            self.contract(name)
        } else {
            Condition::TRUE
        };
        let (rivals, others): (Vec<_>, Vec<_>) = rules[..position]
            .iter()
            .partition(|earlier| drops(earlier, rule));
        for rival in rivals {
            let matches = self.patterns(rival, is_tried);
            self.scope.summary.is_partial |= captures_unknown_names(rival);
            self.scope.bindings.clear();
            is_tried = self.solver.and(is_tried, !matches);
        }
        let matches = self.patterns(rule, is_tried);
        let fires = self.solver.and(is_tried, matches);
        self.scope.reach(&rule.header, true, fires);
        // A story's mock silences no wildcard rule, and shares its frame.
        if !is_exact {
            self.scope.forget_all();
        }
        let runs_before = |other: &&SpecRule| {
            !other.is_mock
                && (other.name.covers(name) || other.name.written() == EVENT || name == EVENT)
        };
        for other in others.into_iter().filter(runs_before) {
            self.allow_for(other);
        }
        self.steps(&rule.steps, fires);
    }

    /// Gives the condition under which the message's `$msg` admits it.
    pub fn contract(&mut self, name: &str) -> Condition {
        let inputs = self.spec.route(name).and_then(|route| route.inputs());
        let inputs = inputs.unwrap_or_default();
        let mut is_admitted = Condition::TRUE;
        let mut values = Vec::new();
        for input in inputs {
            // A default reads the earlier inputs, but none that is named as a `$val` is.
            self.scope.summary.is_partial |= reads_names(input) && self.hides_val(inputs);
            let (is_taken, value) = self.take(input, is_admitted);
            is_admitted = self.solver.and(is_admitted, is_taken);
            self.scope.inputs.insert(input.name.clone(), value.clone());
            values.push(value);
        }
        for (input, value) in inputs.iter().zip(&values) {
            let is_given = self.is_given(value);
            for condition in &input.conditions {
                let when = self.solver.and(is_admitted, is_given);
                let truth = self.test(self.spec.program(), condition, when);
                let fails = self.solver.or(!truth.holds, truth.doubt);
                let is_refused = self.solver.and(when, fails);
                is_admitted = self.solver.and(is_admitted, !is_refused);
            }
        }
        let results = self.where_holds(is_admitted, &values);
        self.finish("", Condition::TRUE, results);
        is_admitted
    }

    fn hides_val(&self, inputs: &[Parameter]) -> bool {
        let constants = &self.spec.definitions().constants;
        inputs
            .iter()
            .any(|input| constants.contains_key(&input.name))
    }

    /// A condition as a value, and then each of the values where it holds.
    fn where_holds(&mut self, condition: Condition, values: &[Symbolic]) -> Vec<Symbolic> {
        let mut results = vec![self.flag(condition)];
        let absent = Symbolic::absent();
        results.extend(
            values
                .iter()
                .map(|value| self.solver.merge(condition, value, &absent)),
        );
        results
    }

    fn is_given(&mut self, value: &Symbolic) -> Condition {
        let lacks = [self.solver.is_gap(value), self.solver.is_null(value)];
        !self.solver.any(lacks)
    }

    /// `Parameter::take`: whether it takes the message's argument, and what that is then.
    fn take(&mut self, parameter: &Parameter, when: Condition) -> (Condition, Symbolic) {
        let argument = self.scope.argument(self.solver, &parameter.name);
        let is_given = self.is_given(&argument);
        let (fits, typed) = match parameter.of_type {
            Some(of_type) => self.solver.admit(of_type, &argument),
            None => (Condition::TRUE, argument.clone()),
        };
        let mut otherwise = argument;
        if let Some(default) = &parameter.default {
            // An example is clearer where an argument has the type of its default.
            if let Some(of_type) = default.constant().and_then(type_of) {
                let (is_alike, _) = self.solver.admit(of_type, &otherwise);
                let is_sent = self.solver.and(when, is_given);
                self.trouble(is_sent, !is_alike);
            }
            let when = self.solver.and(when, !is_given);
            let default = self.value(self.spec.program(), default, when);
            let is_gap = self.solver.is_gap(&default);
            otherwise = self.solver.merge(is_gap, &otherwise, &default);
        }
        let may_lack = parameter.is_optional || parameter.default.is_some();
        let is_taken = self.solver.choose(is_given, fits, may_lack.into());
        self.trouble(when, !is_taken);
        (is_taken, self.solver.merge(is_given, &typed, &otherwise))
    }

    /// Gives whether they all hold, and leaves what they bind in the scope.
    fn patterns(&mut self, rule: &SpecRule, is_tried: Condition) -> Condition {
        let mut truths = Vec::new();
        let mut values = Vec::new();
        let mut when = is_tried;
        for pattern in &rule.patterns {
            let truth = match pattern {
                RulePattern::Condition(node) => self.test(self.spec.program(), node, when),
                RulePattern::Carries(parameter) => {
                    let (is_taken, value) = self.take(parameter, when);
                    // A `payload` that is there already hides the field of a record.
                    let is_hidden = parameter.name == PAYLOAD && self.scope.is_open();
                    let is_gap = self.solver.is_gap(&value);
                    let is_bound = !self.solver.or(is_gap, is_hidden.into());
                    self.scope
                        .bind(self.solver, &parameter.name, &value, is_bound);
                    values.push(value);
                    Truth::sure(is_taken)
                }
            };
            when = self.solver.and(when, truth.holds);
            truths.push(truth);
        }
        let (matches, flags) = self.conjunction(&truths);
        let results = [flags, self.where_holds(matches, &values)].concat();
        self.finish("", is_tried, results);
        matches
    }

    /// Whether all hold. The values say also whether they surely do, and whether none surely fails.
    pub fn conjunction(&mut self, truths: &[Truth]) -> (Condition, Vec<Symbolic>) {
        let holds = self.solver.all(truths.iter().map(|truth| truth.holds));
        let is_sure = self.solver.all(truths.iter().map(|truth| !truth.doubt));
        let are_possible = truths
            .iter()
            .map(|truth| self.solver.or(truth.holds, truth.doubt));
        let are_possible = are_possible.collect_vec();
        let flags = [
            holds,
            self.solver.and(holds, is_sure),
            self.solver.all(are_possible),
        ];
        (holds, flags.map(|flag| self.flag(flag)).into())
    }

    /// Forgets what a rule that fires first may change, since the two share a frame.
    fn allow_for(&mut self, earlier: &SpecRule) {
        if !self.scope.is_open() {
            return;
        }
        self.scope.forget_outside();
        for name in Step::all(&earlier.steps).flat_map(Step::names_sent) {
            self.scope
                .allow_for_send(self.solver, name, Condition::TRUE);
        }
        for binding in earlier.bindings() {
            match binding {
                Binding::Parameter(_) => {}
                Binding::UnknownCaptures => self.scope.forget_all(),
                Binding::Capture(name) | Binding::Assignment(name) => {
                    let value = self
                        .scope
                        .unknown(self.solver, &format!("earlier {name}"), &[]);
                    self.scope.bind(self.solver, name, &value, Condition::TRUE);
                }
            }
        }
        if Step::all(&earlier.steps).any(Step::is_catch) {
            self.scope.forget_all();
        }
    }

    fn steps(&mut self, steps: &[Step], within: Condition) {
        // Some guard so far of a chain of `if` and `else` has held.
        let mut chain = Condition::FALSE;
        for step in steps {
            if step.is_catch() {
                // Each catch has a failure of its own, which is named by the count of evaluations.
                self.finish("", within, Vec::new());
                // An error may have come at any point, and from an earlier rule.
                self.goes_on = Condition::TRUE;
                self.scope.forget_all();
                let exception = self.scope.unknown(self.solver, "exception", &[]);
                let failure = format!("failure {}", self.scope.summary.evaluations.len());
                let has_failed = self.solver.unknown_fact(&failure, &[], &step.span);
                let is_offered = self.solver.and(within, has_failed);
                if !self.scope.is_open() {
                    self.scope
                        .bind(self.solver, "exception", &exception, is_offered);
                }
                self.guarded_step(step, is_offered);
                self.scope.forget_all();
                chain = self.solver.or(chain, has_failed);
                continue;
            }
            let is_skipped = if step.is_else {
                chain
            } else {
                Condition::FALSE
            };
            let is_reached = self.solver.all([within, self.goes_on, !is_skipped]);
            let holds = self.guarded_step(step, is_reached);
            chain = self.solver.or(is_skipped, holds);
        }
    }

    /// Gives whether its guard holds.
    fn guarded_step(&mut self, step: &Step, is_reached: Condition) -> Condition {
        let mut holds = Condition::TRUE;
        if let Some(guard) = &step.guard {
            let truth = self.test(self.spec.program(), guard, is_reached);
            let result = self.solver.boolean(truth);
            self.finish("", is_reached, vec![result]);
            holds = truth.holds;
        }
        let runs = self.solver.and(is_reached, holds);
        self.scope.reach(&step.span, true, runs);
        match &step.action {
            Some(Action::Assign(assignments)) => self.assign(assignments, runs),
            Some(Action::Send(sending, delivery)) => self.send(sending, *delivery, runs),
            Some(Action::Catch) | None => {}
        }
        self.steps(&step.nested, runs);
        holds
    }

    /// Works out an expression of a step, which ends the rule if it fails.
    fn calculate(&mut self, node: &Node, runs: Condition) -> Symbolic {
        let when = self.solver.and(runs, self.goes_on);
        let value = self.value(self.spec.program(), node, when);
        let is_error = self.solver.is_error(&value);
        self.exit(when, is_error);
        value
    }

    fn exit(&mut self, when: Condition, exits: Condition) {
        let ends = self.solver.and(when, exits);
        self.goes_on = self.solver.and(self.goes_on, !ends);
    }

    fn assign(&mut self, assignments: &[Assignment], runs: Condition) {
        let mut results = Vec::new();
        let mut values = Vec::new();
        for assignment in assignments {
            let parts = assignment.keys.iter().chain([&assignment.value]);
            let parts = parts.map(|part| self.calculate(part, runs)).collect_vec();
            let value = match &parts[..] {
                [value] => value.clone(),
                _ => self.scope.unknown(
                    self.solver,
                    &format!(
                        "stored {} {}",
                        self.scope.summary.evaluations.len(),
                        values.len()
                    ),
                    &parts,
                ),
            };
            values.push(value);
            results.extend(parts);
        }
        self.finish_action("", runs, results);
        for (assignment, value) in assignments.iter().zip(&values) {
            if assignment.is_to_story && self.scope.is_open() {
                self.scope.forget_outside();
            } else {
                self.scope
                    .assign(self.solver, &assignment.name, value, runs);
            }
        }
    }

    fn send(&mut self, sending: &Sending, delivery: Delivery, runs: Condition) {
        let arguments = sending.arguments.iter().flatten();
        let results = arguments
            .map(|(_, node)| self.calculate(node, runs))
            .collect();
        self.finish_action(&sending.name, runs, results);
        self.scope.allow_for_send(self.solver, &sending.name, runs);
        if delivery == Delivery::SameFlow && self.is_exit(&sending.name) {
            self.exit(runs, Condition::TRUE);
        }
    }

    /// `name` is that of the message that the step sends, if it sends one.
    fn finish_action(&mut self, name: &str, runs: Condition, mut results: Vec<Symbolic>) {
        results.insert(0, self.solver.constant(&name.into()));
        self.finish(name, runs, results);
    }

    /// A rule for its name would stand in for the executor, and a `$flow` would hold it back.
    fn is_exit(&self, name: &str) -> bool {
        let mut orders = self
            .spec
            .routes()
            .values()
            .filter_map(|route| route.order.as_ref());
        EXITS.contains(&name)
            && self
                .spec
                .route(name)
                .is_some_and(|route| route.rules.is_empty())
            && !orders.any(|order| order.names(name))
    }
}

/// Whether an earlier rule keeps another from being tried, wherever it matches.
fn drops(earlier: &SpecRule, rule: &SpecRule) -> bool {
    let is_before_fallback = rule.phase == Phase::Fallback && earlier.phase != Phase::Fallback;
    !earlier.is_mock
        && earlier.name.written() == rule.name.written()
        && (earlier.is_exclusive || is_before_fallback)
}

/// Whether merely trying the rule may change `payload`.
fn binds_payload(rule: &SpecRule) -> bool {
    let is_to_payload =
        |binding: Binding<'_>| binding.changes_value() && binding.name() == Some(PAYLOAD);
    rule.pattern_bindings().any(is_to_payload)
}

fn captures_unknown_names(rule: &SpecRule) -> bool {
    rule.bindings()
        .any(|own| matches!(own, Binding::UnknownCaptures))
}

fn type_of(value: &Value<'_>) -> Option<Type> {
    match value {
        Value::List(_) => Some(Type::Array),
        Value::Object(_) => Some(Type::Json),
        Value::Bool(_) => Some(Type::Boolean),
        _ => None,
    }
}

fn reads_names(input: &Parameter) -> bool {
    input
        .default
        .as_ref()
        .is_some_and(|default| default.constant().is_none())
}
