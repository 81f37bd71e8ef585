//! The names that each directive holds, and the parameters that it puts in scope.

use super::{Kind, STORY_SCOPE, Usage, Walk};
use crate::syntax::{
    ArgumentPattern, Cases, Cell, Directive, ExpectDirective, Expr, Form, MessageCall, Op,
    ParsedAction, ParsedAssignment, ParsedMatcher, ParsedParameter, ParsedSubject, Query,
    RuleDirective, TableDirective, Word, preorder,
};

impl Walk<'_> {
    pub(super) fn directive(&mut self, directive: &Directive) {
        match directive {
            Directive::Send(_) | Directive::ForAll(_) => self.is_below_given = false,
            Directive::Clock(_) | Directive::Wait(_) | Directive::Feed(_) => {
                self.is_below_given = false
            }
            Directive::Given(_) => self.is_below_given = true,
            _ => {}
        }
        match directive {
            Directive::Heading(_) | Directive::Use(_) => {}
            Directive::Rule(rule) => self.rule(rule),
            Directive::Contract(contract) => {
                self.define(Kind::Message, &contract.name);
                let inputs = contract.inputs.as_deref().unwrap_or_default();
                for input in inputs {
                    self.add_argument(&contract.name.text, &input.name.text, &input.span);
                }
                self.declare(inputs);
                self.expressions(
                    contract
                        .outputs
                        .iter()
                        .flat_map(ParsedParameter::expressions),
                );
            }
            Directive::Val(val) | Directive::DefaultVal(val) => {
                self.assignment(val, Kind::Variable);
            }
            Directive::Def(definition) => {
                self.define(Kind::Function, &definition.name);
                for parameter in &definition.parameters {
                    self.bind(parameter);
                }
                self.expression(&definition.body);
            }
            Directive::Table(table) => self.table(table),
            Directive::Policy(policy) => {
                self.define(Kind::Policy, &policy.name);
                self.expressions(&policy.when);
                for each in &policy.each {
                    self.expression(&each.over);
                    self.bind(&each.name);
                }
                self.expression(&policy.require);
                self.expressions(&policy.message);
            }
            Directive::Waiver(waiver) => {
                self.refer(Kind::Policy, &waiver.policy);
                self.expressions(waiver.until.iter().chain([&waiver.reason]));
                let variables = self.declarations.policies.get(&waiver.policy.text);
                self.parameters
                    .extend(variables.into_iter().flatten().cloned());
                self.expressions(&waiver.condition);
            }
            Directive::Flow { name, order } => {
                for name in [name].into_iter().chain(order.words()) {
                    self.refer(Kind::Message, name);
                }
            }
            Directive::Send(call) => self.send(call),
            Directive::ForAll(matcher) => self.matcher(matcher, Usage::Reference),
            Directive::Expect(expectation) => self.expectation(expectation),
            Directive::Pattern { name, query } => {
                self.define(Kind::Message, name);
                self.query(name, query);
            }
            // A statement reads none of the specs' names.
            Directive::Epl { name, .. } => self.define(Kind::Message, name),
            Directive::Events(options) => {
                let calculated = options.iter().filter(|(name, _)| name.text != "unit");
                self.expressions(calculated.map(|(_, value)| value));
            }
            Directive::Given(value)
            | Directive::Clock(value)
            | Directive::Wait(value)
            | Directive::Feed(value)
            | Directive::Cases(Cases::File(value)) => self.expression(value),
            Directive::Cases(Cases::Table { rows, .. }) => {
                for cell in rows.iter().flat_map(|row| &row.cells) {
                    match cell {
                        Cell::Expr(expr) => self.expression(expr),
                        Cell::Untyped(value) => {
                            let span = self.names.document.items[self.item].span.clone();
                            self.add_text(value, &span);
                        }
                    }
                }
            }
        }
    }

    fn rule(&mut self, rule: &RuleDirective) {
        let inputs = self.declarations.inputs.get(&rule.matcher.name.text);
        let inputs = inputs.into_iter().flatten();
        self.parameters
            .extend(inputs.map(|input| input.name.text.clone()));
        self.matcher(&rule.matcher, Usage::Definition);
        self.expressions(&rule.guard);
        for step in preorder(&rule.steps, |step| &step.nested) {
            self.expressions(&step.guard);
            match &step.action {
                Some(ParsedAction::Send(call, _)) => self.send(call),
                Some(ParsedAction::Assign(assignments, _)) => {
                    for assignment in assignments {
                        self.assignment(assignment, Kind::Assigned);
                    }
                }
                None => {}
            }
        }
    }

    fn matcher(&mut self, matcher: &ParsedMatcher, usage: Usage) {
        let name = &matcher.name;
        let is_wildcard = name.span.text().starts_with('/') || name.text.contains('*');
        let kind = if is_wildcard {
            Kind::Wildcard
        } else {
            Kind::Message
        };
        self.add(kind, usage, &name.text, &name.span);
        for pattern in &matcher.patterns {
            match pattern {
                ArgumentPattern::Carries(parameter) => {
                    self.expressions(&parameter.default);
                    self.add_argument(&name.text, &parameter.name.text, &parameter.span);
                    self.bind(&parameter.name);
                }
                ArgumentPattern::Condition(condition) => self.expression(condition),
            }
        }
    }

    /// The parameters of a `$msg` or `$table`.
    fn declare(&mut self, parameters: &[ParsedParameter]) {
        self.expressions(parameters.iter().flat_map(|own| &own.default));
        for parameter in parameters {
            self.bind(&parameter.name);
        }
        self.expressions(parameters.iter().flat_map(|own| &own.conditions));
    }

    fn table(&mut self, directive: &TableDirective) {
        self.define(Kind::Function, &directive.name);
        self.declare(&directive.parameters);
        let Some(table) = self.definitions.table(directive) else {
            return;
        };
        self.expressions(&table.computed);
        for row in &table.rows {
            self.expressions(row.conditions.iter().chain(&row.outputs));
        }
    }

    /// `kind` is that of its target, unless the target is a variable of the story.
    fn assignment(&mut self, assignment: &ParsedAssignment, kind: Kind) {
        let name = &assignment.name;
        match assignment.keys.first() {
            Some(key) if name.text == STORY_SCOPE => self.story_variable(key),
            // Setting a key starts from the value that the name has.
            Some(_) if kind == Kind::Assigned => {
                self.read(&name.text, &name.span, Usage::Reference);
                self.define(kind, name);
            }
            _ => self.define(kind, name),
        }
        let calculated = assignment.keys.iter().filter(|key| !key.is_literal());
        self.expressions(calculated.chain([&assignment.value]));
    }

    fn send(&mut self, call: &MessageCall) {
        let arguments = call.arguments.iter().flatten();
        let arguments = arguments.map(|own| (own.name.as_deref(), &own.value));
        self.message(&call.name, arguments.collect(), call.arguments.is_none());
        if Form::of(&call.name) == Form::Return {
            for argument in call.arguments.iter().flatten() {
                let path = argument.name.as_deref().unwrap_or_default();
                let name = path.split('.').next().unwrap_or_default();
                let before = argument.value.span.until(&argument.value.span);
                self.add(Kind::Assigned, Usage::Definition, name, &before);
            }
        }
    }

    fn expectation(&mut self, expectation: &ExpectDirective) {
        self.expressions(&expectation.guard);
        match &expectation.subject {
            ParsedSubject::Messages(matchers) => {
                for matcher in matchers {
                    self.parameters.clear();
                    if self.is_below_given
                        && self.declarations.policies.contains_key(&matcher.name.text)
                    {
                        self.refer(Kind::Policy, &matcher.name);
                        self.conditions(&matcher.patterns);
                    } else {
                        self.matcher(matcher, Usage::Reference);
                    }
                }
            }
            ParsedSubject::Values(patterns) | ParsedSubject::Error(patterns) => {
                self.conditions(patterns)
            }
        }
    }

    /// Patterns that are about no message, so that a bare name is read.
    fn conditions(&mut self, patterns: &[ArgumentPattern]) {
        for pattern in patterns {
            match pattern {
                ArgumentPattern::Carries(bare) => {
                    self.refer(Kind::Variable, &bare.name);
                    self.expressions(&bare.default);
                }
                ArgumentPattern::Condition(condition) => self.expression(condition),
            }
        }
    }

    fn query(&mut self, message: &Word, query: &Query) {
        for component in &query.components {
            self.refer(Kind::Message, &component.kind);
            self.bind(&component.variable);
        }
        if let Some(condition) = &query.condition {
            let terms = preorder(std::slice::from_ref(condition), |term: &Expr| {
                match term.op {
                    Op::And => &term.operands,
                    _ => &[],
                }
            });
            // `[user]` names the fields that the events share.
            self.expressions(terms.filter(|term| !matches!(term.op, Op::And | Op::List)));
        }
        if let Some(result) = &query.result {
            self.expression(result);
            for key in result.operands.iter().step_by(2) {
                if let (Op::Object, Op::Literal(name)) = (&result.op, &key.op) {
                    self.add_argument(&message.text, &name.to_text(), &key.span);
                }
            }
        }
    }
}
