//! Where each message, `$def` and `$val` is defined and referred to.
//!
//! Specs and stories each have a table, and a look-up across them asks both. A table is made from whatever
//! parsed, so it is there for files that do not compile.

use crate::expr::Definitions;
use crate::syntax;
use crate::syntax::{Directive, Expr, Item, Op, Word, preorder};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SymbolKind {
    Message,
    Function,
    Val,
}

/// What the text does with a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Usage {
    /// It is a rule, mock or `$msg` for the message, or the `$def` or `$val` itself.
    Definition,
    /// A step, a pattern or a statement sends the message.
    Send,
    /// Any other mention. Every variable that is read counts as a reference to a `$val` of its name.
    Reference,
}

#[derive(Default)]
pub(crate) struct Symbols {
    occurrences: Vec<(SymbolKind, Usage, Word)>,
}

/// The outermost expressions of a directive.
#[cfg(feature = "cli")]
pub(crate) fn expressions_of<'d>(
    directive: &'d Directive,
    definitions: &'d Definitions,
) -> Vec<&'d Expr> {
    Symbols::default().add_directive(directive, definitions)
}

impl Symbols {
    /// `sent` are the messages that the items send, which only compiling tells from functions.
    pub fn of<'i>(
        items: impl Iterator<Item = &'i Item>,
        sent: &[Word],
        definitions: &Definitions,
    ) -> Self {
        let mut symbols = Symbols::default();
        for name in sent {
            symbols.add(SymbolKind::Message, Usage::Send, name);
        }
        for item in items {
            for expr in symbols
                .add_directive(&item.directive, definitions)
                .into_iter()
                .flat_map(Expr::descendants)
            {
                let variable = |name: &str| Word {
                    text: name.to_owned(),
                    span: expr.span.clone(),
                };
                match &expr.op {
                    Op::Name(name) => {
                        symbols.add(SymbolKind::Val, Usage::Reference, &variable(name))
                    }
                    Op::Key(key) if expr.operands[0].span.text() == "dieselScope" => {
                        symbols.add(SymbolKind::Val, Usage::Reference, &variable(key));
                    }
                    Op::Call { name, .. } if definitions.functions.contains_key(&name.text) => {
                        symbols.add(SymbolKind::Function, Usage::Reference, name);
                    }
                    _ => {}
                }
            }
        }
        symbols
    }

    /// The names of one kind that are used in one way, each with its place.
    pub fn all(&self, kind: SymbolKind, usage: Usage) -> impl Iterator<Item = &Word> {
        self.occurrences
            .iter()
            .filter(move |own| own.0 == kind && own.1 == usage)
            .map(|(.., name)| name)
    }

    /// The messages that steps, patterns and statements send.
    pub fn sent(&self) -> impl Iterator<Item = &Word> {
        self.all(SymbolKind::Message, Usage::Send)
    }

    fn add(&mut self, kind: SymbolKind, usage: Usage, name: &Word) {
        self.occurrences.push((kind, usage, name.clone()));
    }

    /// Adds the names that a directive itself holds, and gives its expressions.
    fn add_directive<'d>(
        &mut self,
        directive: &'d Directive,
        definitions: &'d Definitions,
    ) -> Vec<&'d Expr> {
        match directive {
            Directive::Rule(rule) => {
                self.add(SymbolKind::Message, Usage::Definition, &rule.matcher.name);
                let of_steps = preorder(&rule.steps, |step| &step.nested).flat_map(in_step);
                rule.matcher
                    .patterns
                    .iter()
                    .filter_map(in_pattern)
                    .chain(&rule.guard)
                    .chain(of_steps)
                    .collect()
            }
            Directive::Contract(contract) => {
                self.add(SymbolKind::Message, Usage::Definition, &contract.name);
                let parameters = contract.inputs.iter().flatten().chain(&contract.outputs);
                parameters
                    .flat_map(syntax::ParsedParameter::expressions)
                    .collect()
            }
            Directive::Val(val) | Directive::DefaultVal(val) => {
                self.add(SymbolKind::Val, Usage::Definition, &val.name);
                val.keys.iter().chain([&val.value]).collect()
            }
            Directive::Def(definition) => {
                self.add(SymbolKind::Function, Usage::Definition, &definition.name);
                vec![&definition.body]
            }
            Directive::Table(table) => {
                self.add(SymbolKind::Function, Usage::Definition, &table.name);
                let read = definitions.table(table).into_iter();
                read.flat_map(syntax::DecisionTable::expressions).collect()
            }
            Directive::Use(_) => Vec::new(),
            Directive::Policy(policy) => policy.expressions().collect(),
            Directive::Waiver(waiver) => waiver.expressions().collect(),
            Directive::ForAll(matcher) => {
                self.add(SymbolKind::Message, Usage::Reference, &matcher.name);
                matcher.patterns.iter().filter_map(in_pattern).collect()
            }
            Directive::Flow { name, order } => {
                for name in [name].into_iter().chain(order.words()) {
                    self.add(SymbolKind::Message, Usage::Reference, name);
                }
                Vec::new()
            }
            Directive::Send(call) => {
                self.add(SymbolKind::Message, Usage::Reference, &call.name);
                in_call(call)
            }
            Directive::Pattern { query, .. } => {
                for component in &query.components {
                    self.add(SymbolKind::Message, Usage::Reference, &component.kind);
                }
                query.condition.iter().chain(&query.result).collect()
            }
            Directive::Expect(expectation) => self.add_expectation(expectation),
            Directive::Events(options) => options.iter().map(|(_, value)| value).collect(),
            Directive::Given(value)
            | Directive::Clock(value)
            | Directive::Wait(value)
            | Directive::Feed(value) => {
                vec![value]
            }
            Directive::Cases(syntax::Cases::File(file)) => vec![file],
            Directive::Cases(syntax::Cases::Table { rows, .. }) => {
                let cells = rows.iter().flat_map(|row| &row.cells);
                cells
                    .filter_map(|cell| {
                        if let syntax::Cell::Expr(expr) = cell {
                            Some(&**expr)
                        } else {
                            None
                        }
                    })
                    .collect()
            }
            Directive::Heading(_) | Directive::Epl { .. } => Vec::new(),
        }
    }

    fn add_expectation<'d>(&mut self, expectation: &'d syntax::ExpectDirective) -> Vec<&'d Expr> {
        let mut patterns = Vec::new();
        match &expectation.subject {
            syntax::ParsedSubject::Messages(matchers) => {
                for matcher in matchers {
                    self.add(SymbolKind::Message, Usage::Reference, &matcher.name);
                    patterns.extend(&matcher.patterns);
                }
            }
            syntax::ParsedSubject::Values(own) => {
                for pattern in own {
                    if let syntax::ArgumentPattern::Carries(bare) = pattern {
                        self.add(SymbolKind::Val, Usage::Reference, &bare.name);
                    }
                    patterns.push(pattern);
                }
            }
            syntax::ParsedSubject::Error(own) => patterns.extend(own),
        }
        patterns
            .into_iter()
            .filter_map(in_pattern)
            .chain(&expectation.guard)
            .collect()
    }
}

fn in_pattern(pattern: &syntax::ArgumentPattern) -> Option<&Expr> {
    match pattern {
        syntax::ArgumentPattern::Carries(parameter) => parameter.default.as_ref(),
        syntax::ArgumentPattern::Condition(condition) => Some(condition),
    }
}

fn in_call(call: &syntax::MessageCall) -> Vec<&Expr> {
    call.arguments
        .iter()
        .flatten()
        .map(|argument| &argument.value)
        .collect()
}

fn in_step(step: &syntax::ParsedStep) -> Vec<&Expr> {
    let mut expressions = match &step.action {
        Some(syntax::ParsedAction::Send(call, _)) => in_call(call),
        Some(syntax::ParsedAction::Assign(all, _)) => all
            .iter()
            .flat_map(|one| one.keys.iter().chain([&one.value]))
            .collect(),
        None => Vec::new(),
    };
    expressions.extend(&step.guard);
    expressions
}
