//! The names in an expression, and in the arguments of a message.

use super::{ExecutorCall, Kind, OWN_MESSAGE, STORY_SCOPE, Usage, Walk};
use crate::expr::{STACK_GROWTH, STACK_MARGIN};
use crate::syntax::{Expr, Form, Op, Span, Word};
use crate::value::Value;

impl Walk<'_> {
    pub(super) fn expressions<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) {
        for expr in exprs {
            self.expression(expr);
        }
    }

    pub(super) fn expression(&mut self, expr: &Expr) {
        crate::stack::maybe_grow(STACK_MARGIN, STACK_GROWTH, || self.operation(expr));
    }

    fn operation(&mut self, expr: &Expr) {
        let operands = &expr.operands[..];
        let is_within = |name| operands[0].name() == Some(name);
        match &expr.op {
            Op::Literal(value) => self.add_text(value, &expr.span),
            Op::Name(name) => self.read(name, &ungrouped(expr), Usage::Reference),
            Op::Key(key) if is_within(STORY_SCOPE) => {
                self.add(
                    Kind::Variable,
                    Usage::Reference,
                    key,
                    &last_spelling(&expr.span, key),
                );
            }
            Op::Index if is_within(STORY_SCOPE) => {
                self.story_variable(&operands[1]);
                self.expressions(operands[1..].iter().filter(|key| !key.is_literal()));
            }
            Op::Key(key) if key == "attrs" && operands[0].span.text() == OWN_MESSAGE => {}
            Op::Key(key) if key == "msg" && is_within("diesel") => {
                self.add(
                    Kind::Variable,
                    Usage::Reference,
                    OWN_MESSAGE,
                    &ungrouped(expr),
                );
            }
            Op::Object => {
                for [key, value] in operands.as_chunks().0 {
                    self.field(key, value);
                }
            }
            Op::Lambda(names) => {
                let outer = self.parameters.len();
                self.parameters.extend(names.iter().cloned());
                self.expressions(operands);
                self.parameters.truncate(outer);
            }
            Op::Call { name, labels }
                if name.text.contains('.')
                    && !self.definitions.functions.contains_key(&name.text) =>
            {
                let arguments = labels.iter().zip(operands);
                let arguments =
                    arguments.map(|(label, value)| (label.as_deref().or(value.name()), value));
                self.message(name, arguments.collect(), false);
            }
            Op::Call { name, .. } => {
                self.refer(Kind::Function, name);
                self.expressions(operands);
            }
            _ => self.expressions(operands),
        }
    }

    fn field(&mut self, key: &Expr, value: &Expr) {
        match &key.op {
            Op::Literal(text) => self.names.keys.push(text.to_text().into()),
            _ => self.expression(key),
        }
        match value.name() {
            Some(name) if key.span.range() == value.span.range() => {
                self.read(name, &value.span, Usage::ShorthandField);
            }
            _ => self.expression(value),
        }
    }

    pub(super) fn read(&mut self, name: &str, span: &Span, usage: Usage) {
        let is_parameter = self.parameters.iter().any(|own| own == name);
        let kind = if is_parameter {
            Kind::Parameter
        } else {
            Kind::Variable
        };
        self.add(kind, usage, name, span);
    }

    /// The key in `dieselScope[key]`, or in an assignment to `dieselScope.key`.
    pub(super) fn story_variable(&mut self, key: &Expr) {
        if let Op::Literal(name) = &key.op {
            let name = name.to_text();
            self.add(
                Kind::Variable,
                Usage::Reference,
                &name,
                &last_spelling(&key.span, &name),
            );
        } else {
            self.add(
                Kind::Variable,
                Usage::Reference,
                STORY_SCOPE,
                &key.span.until(&key.span),
            );
        }
    }

    pub(super) fn add_text(&mut self, value: &Value<'_>, span: &Span) {
        if let Some(text) = value.as_str() {
            self.names.texts.push(Word {
                text: text.into(),
                span: span.clone(),
            });
        }
    }

    /// A message that is sent. An argument that is spread has no name.
    pub(super) fn message(
        &mut self,
        message: &Word,
        arguments: Vec<(Option<&str>, &Expr)>,
        forwards: bool,
    ) {
        self.refer(Kind::Message, message);
        if Form::of(message) == Form::Assertion {
            return self.expressions(arguments.into_iter().map(|(_, condition)| condition));
        }
        let effects = self.spec.executors().effects_of(&message.text);
        if self
            .spec
            .route(&message.text)
            .is_some_and(|route| route.executor.is_some())
        {
            let written = |&(label, value): &(Option<&str>, &Expr)| match &value.op {
                Op::Literal(literal) => Some((label?.into(), Some(literal.to_text().into()))),
                _ => Some((label?.into(), None)),
            };
            self.names.executor_calls.push(ExecutorCall {
                name: message.clone(),
                effects,
                arguments: if forwards {
                    None
                } else {
                    arguments.iter().map(written).collect()
                },
            });
        }
        for (label, value) in arguments {
            if let Some(label) = label {
                self.add_argument(&message.text, label, &value.span);
            }
            match &value.op {
                Op::Literal(sent) if effects.sends_by_name && label == Some("msg") => {
                    let sent = sent.to_text();
                    self.add(
                        Kind::Message,
                        Usage::Reference,
                        &sent,
                        &last_spelling(&value.span, &sent),
                    );
                }
                Op::Name(name) if label == Some(name) && !follows_label(&value.span) => {
                    self.read(name, &ungrouped(value), Usage::ShorthandArgument);
                }
                _ => self.expression(value),
            }
        }
    }
}

fn follows_label(value: &Span) -> bool {
    let before = &value.source().text()[..value.start()];
    before.trim_end().ends_with('=')
}

/// The place of a name or path, without the parentheses around it.
fn ungrouped(expr: &Expr) -> Span {
    let is_outside = |c: char| c.is_whitespace() || matches!(c, '(' | ')');
    expr.span.part(expr.span.text().trim_matches(is_outside))
}

/// The place of a key or a quoted name that ends a span.
fn last_spelling(span: &Span, name: &str) -> Span {
    match span.text().rmatches(name).next() {
        Some(found) => span.part(found),
        None => span.clone(),
    }
}
