//! Compiles the syntax of rules, steps and contracts, for specs and for stories.

use std::sync::OnceLock;

use foldhash::HashMap;
use regex::Regex;

use super::{
    Action, Assignment, Binding, Contract, Executors, MessageName, Parameter, Phase, RESPONSE,
    RulePattern, Sending, SpecRule, Step, root_name,
};
use crate::expr::{Code, Compiler, Definitions, Node, Program, method_advice, whole_regex};
use crate::syntax;
use crate::syntax::{Delivery, Diagnostic, Diagnostics, Expr, Form, Op, Word, nearest};

/// The tags that order rules, then those of Diesel's that change nothing here.
const TAGS: [&str; 8] = [
    "before",
    "exclusive",
    "after",
    "fallback",
    "trace",
    "debug",
    "public",
    "protected",
];

/// Compiles directives into one program.
pub(crate) struct RuleCompiler<'d> {
    pub expressions: Compiler<'d>,
    definitions: &'d Definitions,
    executors: &'d Executors,
    mistakes: Diagnostics,
    sent: Vec<Word>,
    /// The regexes of names so far. A story may expect one pattern thousands of times.
    regexes: HashMap<String, Result<Regex, String>>,
    pub sends_any_name: bool,
    pub detaches: bool,
}

impl<'d> RuleCompiler<'d> {
    pub fn new(definitions: &'d Definitions, executors: &'d Executors) -> Self {
        let mut expressions = Compiler::new(definitions);
        expressions.vals_are_variables = true;
        RuleCompiler {
            expressions,
            definitions,
            executors,
            mistakes: Diagnostics::default(),
            sent: Vec::new(),
            regexes: HashMap::default(),
            sends_any_name: false,
            detaches: false,
        }
    }

    pub fn refuse(&mut self, mistake: Diagnostic) {
        self.mistakes.push(mistake);
    }

    /// Every message that the steps name. It is asked for once, when all of them are compiled.
    pub fn take_sent(&mut self) -> Vec<Word> {
        let mut sent = std::mem::take(&mut self.sent);
        sent.extend_from_slice(&self.expressions.sends);
        sent
    }

    /// A call in an expression must be of a message that `is_handled`.
    pub fn finish(self, is_handled: impl Fn(&str) -> bool) -> Result<Program, Diagnostics> {
        let (program, mistakes) = self.finish_partly(is_handled);
        mistakes.into_result().map(|()| program)
    }

    /// A program that comes with mistakes is to be looked into and never run.
    pub fn finish_partly(mut self, is_handled: impl Fn(&str) -> bool) -> (Program, Diagnostics) {
        for name in self
            .expressions
            .sends
            .iter()
            .filter(|name| !is_handled(&name.text))
        {
            let unknown = || {
                Diagnostic::new(
                    &name.span,
                    format!("`{}` is no function, and no spec handles it", name.text),
                )
            };
            self.mistakes
                .push(method_advice(name).unwrap_or_else(unknown));
        }
        let (program, more) = self.expressions.finish_partly();
        self.mistakes.extend(more);
        (program, self.mistakes)
    }

    pub fn rule(&mut self, rule: &syntax::RuleDirective) -> SpecRule {
        for tag in rule
            .tags
            .iter()
            .filter(|tag| !TAGS.contains(&tag.text.as_str()))
        {
            let unknown = Diagnostic::new(&tag.span, format!("there is no tag `{}`", tag.text));
            self.refuse(
                unknown
                    .help(format!("the tags are {}", TAGS[..4].join(", ")))
                    .suggest(nearest(&tag.text, TAGS)),
            );
        }
        let has = |tag: &str| rule.tags.iter().any(|own| own.text == tag);
        let phases = [
            ("fallback", Phase::Fallback),
            ("before", Phase::Before),
            ("after", Phase::After),
            ("exclusive", Phase::Exclusive),
        ];
        let name = self.name(&rule.matcher.name);
        self.expressions.keeps_captures = true;
        let mut patterns = self.patterns(&rule.matcher.patterns);
        patterns.extend(
            rule.guard
                .iter()
                .map(|guard| RulePattern::Condition(self.expressions.condition(guard))),
        );
        self.expressions.keeps_captures = false;
        let conditions = patterns.iter().filter_map(RulePattern::condition);
        let is_indirect = |node: &Node| match node.code {
            Code::Slot(_) => self.definitions.constants.contains_key(root_name(node)),
            Code::Key(_) | Code::Index | Code::Defined(_) => true,
            _ => false,
        };
        let has_indirect_paths = conditions.flat_map(Node::descendants).any(is_indirect);
        SpecRule {
            name,
            is_mock: rule.is_mock,
            is_exclusive: has("exclusive"),
            phase: phases
                .into_iter()
                .find(|(tag, _)| has(tag))
                .map_or(Phase::Plain, |(_, phase)| phase),
            binds: patterns
                .iter()
                .flat_map(RulePattern::bindings)
                .any(Binding::needs_frame),
            has_indirect_paths,
            may_withhold_answer: OnceLock::new(),
            patterns,
            steps: self.steps(&rule.steps),
            header: rule.header.clone(),
        }
    }

    pub fn name(&mut self, name: &Word) -> MessageName {
        let pattern = match name.span.text().strip_prefix('/') {
            Some(regex) => regex[..regex.len() - 1].to_owned(),
            None if name.text.contains('*') => name
                .text
                .split('*')
                .map(regex::escape)
                .collect::<Vec<_>>()
                .join(".+"),
            None => return MessageName::Exact(name.text.clone()),
        };
        let regex = self.regexes.entry(pattern);
        regex
            .or_insert_with_key(|pattern| whole_regex(pattern))
            .clone()
            .map(|regex| MessageName::Pattern(name.text.clone(), regex))
            .unwrap_or_else(|reason| {
                self.refuse(
                    Diagnostic::new(&name.span, "this is not a valid pattern").help(reason),
                );
                MessageName::Exact(name.text.clone())
            })
    }

    pub fn patterns(&mut self, patterns: &[syntax::ArgumentPattern]) -> Vec<RulePattern> {
        let pattern = |pattern: &syntax::ArgumentPattern| match pattern {
            syntax::ArgumentPattern::Carries(parameter) => {
                RulePattern::Carries(Box::new(self.parameter(parameter)))
            }
            syntax::ArgumentPattern::Condition(condition) => {
                RulePattern::Condition(self.expressions.condition(condition))
            }
        };
        patterns.iter().map(pattern).collect()
    }

    fn parameter(&mut self, parameter: &syntax::ParsedParameter) -> Parameter {
        Parameter {
            name: parameter.name.text.clone(),
            of_type: parameter.of_type,
            is_optional: parameter.is_optional,
            hides_val: self
                .definitions
                .constants
                .contains_key(&parameter.name.text),
            default: parameter
                .default
                .as_ref()
                .map(|default| self.expressions.value(default)),
            conditions: parameter
                .conditions
                .iter()
                .map(|condition| self.expressions.condition(condition))
                .collect(),
            path: Node::new(Code::Local(0), Vec::new(), parameter.name.span.clone()),
            span: parameter.span.clone(),
        }
    }

    pub fn contract(&mut self, contract: &syntax::ContractDirective) -> Contract {
        let mut all = |parameters: &Vec<_>| {
            parameters
                .iter()
                .map(|parameter| self.parameter(parameter))
                .collect()
        };
        Contract {
            inputs: contract.inputs.as_ref().map(&mut all),
            outputs: all(&contract.outputs),
        }
    }

    fn steps(&mut self, steps: &[syntax::ParsedStep]) -> Vec<Step> {
        steps.iter().map(|step| self.step(step)).collect()
    }

    fn step(&mut self, step: &syntax::ParsedStep) -> Step {
        self.expressions.keeps_captures = true;
        let guard = step
            .guard
            .as_ref()
            .map(|guard| self.expressions.condition(guard));
        self.expressions.keeps_captures = false;
        self.expressions.allows_sends = true;
        let action = step.action.as_ref().map(|action| match action {
            syntax::ParsedAction::Send(call, _) if Form::of(&call.name) == Form::Catch => {
                Action::Catch
            }
            syntax::ParsedAction::Send(call, delivery) => {
                self.detaches |= *delivery == Delivery::Detached;
                self.sent.push(call.name.clone());
                Action::Send(self.sending(call), *delivery)
            }
            syntax::ParsedAction::Assign(assignments, _) => {
                Action::Assign(assignments.iter().map(|one| self.assignment(one)).collect())
            }
        });
        self.expressions.allows_sends = false;
        Step {
            is_else: step.is_else,
            guard,
            action,
            nested: self.steps(&step.nested),
            span: step.span.clone(),
        }
    }

    pub fn sending(&mut self, call: &syntax::MessageCall) -> Sending {
        let effects = self.executors.effects_of(&call.name.text);
        if effects.sends_by_name {
            match call
                .arguments
                .iter()
                .flatten()
                .find(|argument| argument.name.as_deref() == Some("msg"))
            {
                Some(syntax::Argument {
                    value:
                        Expr {
                            op: Op::Literal(name),
                            span,
                            ..
                        },
                    ..
                }) => {
                    self.sent.push(Word {
                        text: name.to_text().into(),
                        span: span.clone(),
                    });
                }
                _ => self.sends_any_name = true,
            }
        }
        let argument = |argument: &syntax::Argument| {
            (
                argument.name.clone(),
                self.expressions.value(&argument.value),
            )
        };
        let arguments = call
            .arguments
            .as_ref()
            .map(|arguments| arguments.iter().map(argument).collect());
        Sending {
            name: call.name.text.clone(),
            form: Form::of(&call.name),
            effects,
            arguments,
            span: call.span.clone(),
        }
    }

    pub fn assignment(&mut self, assignment: &syntax::ParsedAssignment) -> Assignment {
        let (name, keys, is_to_story) = match &assignment.keys[..] {
            [
                Expr {
                    op: Op::Literal(name),
                    ..
                },
                keys @ ..,
            ] if assignment.name.text == "dieselScope" => (name.to_text().into(), keys, true),
            keys => (
                assignment.name.text.clone(),
                keys,
                assignment.name.text == RESPONSE[0],
            ),
        };
        let keys = keys.iter().map(|key| self.expressions.value(key)).collect();
        Assignment {
            name,
            keys,
            value: self.expressions.value(&assignment.value),
            is_to_story,
            target: assignment.target.clone(),
        }
    }
}
