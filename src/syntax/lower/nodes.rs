//! What each kind of node is lowered to.

use std::sync::Arc;

use super::Lowerer;
use super::params::{Outputs, Param, Params, Suffix};
use super::part::{Children, InPart, Part};
use super::policy::WrittenClause;
use super::query::{AfterMatch, SkipClause, WhereClause};
use super::steps::{
    Modifier, WrittenAction, WrittenArrow, WrittenBlock, WrittenGuard, WrittenStep,
};
use super::table::{WrittenCell, WrittenRow};
use crate::syntax::token::arrow_at;
use crate::syntax::tree::{NodeKind as Kind, SyntaxNode, SyntaxTree};
use crate::syntax::{
    Cases, Directive, Expr, FlowOrder, Item, MessageCall, Op, ParsedMatcher, ParsedSubject,
    Quantity, RuleDirective, Span, TableDirective, Word,
};
use crate::value::Value;

impl Lowerer {
    /// Lowers a node whose children are lowered.
    pub(super) fn part(
        &mut self,
        tree: &SyntaxTree,
        node: SyntaxNode<'_>,
        mut children: Children<'_>,
    ) -> Part {
        let span = node.span();
        let children = &mut children;
        match node.kind() {
            Kind::Document => children
                .0
                .by_ref()
                .filter_map(Box::<Item>::take_from)
                .map(|item| *item)
                .collect::<Vec<_>>()
                .into(),
            Kind::Error => Part::Broken,

            Kind::Name => Word {
                text: unquoted(span.text()).into(),
                span,
            }
            .into(),
            Kind::Key => Word {
                text: unquoted(&span.text()[1..]).into(),
                span,
            }
            .into(),
            Kind::Text => span.into(),
            Kind::Literal(id) => Expr::literal(tree.literal(id), span).into(),
            Kind::Amount(id) => tree.literal(id).into(),
            Kind::This => Expr::new(Op::This, Vec::new(), span).into(),
            Kind::Argument => Expr::new(Op::Argument(span.text().into()), Vec::new(), span).into(),
            Kind::Arrow => {
                let (arrow, _) = arrow_at(span.text()).unwrap_or_default();
                WrittenArrow {
                    arrow,
                    end: span.end(),
                }
                .into()
            }

            Kind::Variable => {
                Expr::new(Op::Name(children.one::<Word>().text), Vec::new(), span).into()
            }
            Kind::Type => self.type_named(&children.one()).into(),
            Kind::Member => self.key(children.one(), children.one()).into(),
            Kind::Index => self.operation(Op::Index, children, &span),
            Kind::Slice => {
                let list = children.one();
                let first = children.optional();
                let _dots: Span = children.one();
                let close = self.span(span.end() - 1, span.end());
                self.slice(list, first, children.optional(), close).into()
            }
            Kind::Call => self.call(children.one(), children.one()).into(),
            Kind::Group => self.group(children.one()).into(),
            Kind::List => self.operation(Op::List, children, &span),
            Kind::Range(ends) => self.operation(Op::Range(ends), children, &span),
            Kind::Object => self
                .object(children.many(), span.start(), span.end())
                .into(),
            Kind::Field => field(children).into(),
            Kind::Template => self
                .template(children.many(), span.start(), span.end())
                .into(),
            Kind::If => self.operation(Op::If, children, &span),
            Kind::Disjunction => self.or_as_default(children.one()).into(),
            Kind::Or => self.chain(Op::Or, children.one(), children.one()).into(),
            Kind::Xor => self.chain(Op::Xor, children.one(), children.one()).into(),
            Kind::And => self.chain(Op::And, children.one(), children.one()).into(),
            Kind::Test(test) => self.test(children.one(), test, children.one()).into(),
            Kind::Is { negated } => self.is(children.one(), negated, children.one()).into(),
            Kind::Default => self
                .chain(Op::Default, children.one(), children.one())
                .into(),
            Kind::Each(each) => self.each(children.one(), each, children.one()).into(),
            Kind::Arithmetic(sign) => self
                .chain(Op::Arithmetic(vec![sign]), children.one(), children.one())
                .into(),
            Kind::MkString => self
                .infix_call("join", children.one(), children.one(), children.one())
                .into(),
            Kind::Split => self
                .infix_call("split", children.one(), children.one(), children.one())
                .into(),
            Kind::LoneEquals => self.lone_equals(&children.one(), &children.one()).into(),
            Kind::Cast => {
                let operand = children.one();
                self.node(
                    Op::Cast(children.one()),
                    [operand],
                    span.start(),
                    span.end(),
                )
                .into()
            }
            Kind::Not => self.operation(Op::Not, children, &span),
            Kind::Negate => self.operation(Op::Negate, children, &span),

            Kind::Params => Params {
                items: children.many(),
                span,
            }
            .into(),
            Kind::Param => Param {
                expr: children.one(),
                of_type: children.optional(),
                suffix: children.optional(),
                span,
            }
            .into(),
            Kind::Lambda => {
                let names = match children.optional() {
                    Some(name) => vec![name],
                    None => self.names(children.one()),
                };
                self.lambda(names, &span, children.one()).into()
            }
            Kind::OptionalSuffix => Suffix::Optional.into(),
            Kind::DefaultSuffix => Suffix::Default(children.one()).into(),
            Kind::ValueSuffix => Suffix::Value(children.one(), children.one()).into(),

            Kind::Heading => {
                let title = children.one::<Span>().text().into();
                item(
                    Directive::Heading(title),
                    children.optional().unwrap_or(span),
                )
            }
            Kind::Rule { is_mock } => {
                item(Directive::Rule(self.rule(is_mock, children, &span)), span)
            }
            Kind::Contract => item(
                self.contract(children.one(), children.optional(), children.optional()),
                span,
            ),
            Kind::Val => {
                let val = self.assignment(children.one(), children.optional(), children.one());
                item(Directive::Val(val), span)
            }
            Kind::DefaultVal => {
                let val = self.assignment(children.one(), children.optional(), children.one());
                item(Directive::DefaultVal(val), span)
            }
            Kind::Use => match self.constant_text(children.one()) {
                Some(path) => item(Directive::Use(path), span),
                None => Part::Broken,
            },
            Kind::Policy => match self.policy(children, &span) {
                Some(policy) => item(Directive::Policy(Box::new(policy)), span),
                None => Part::Broken,
            },
            Kind::Waiver => match self.waiver(children, &span) {
                Some(waiver) => item(Directive::Waiver(Box::new(waiver)), span),
                None => Part::Broken,
            },
            Kind::ForAll => item(Directive::ForAll(children.one()), span),
            Kind::Def => item(
                self.definition(children.one(), children.one(), children.one()),
                span,
            ),
            Kind::Flow => item(
                Directive::Flow {
                    name: children.one(),
                    order: children.one(),
                },
                span,
            ),
            Kind::Send => item(Directive::Send(children.one()), span),
            Kind::Given => item(Directive::Given(children.one()), span),
            Kind::CasesFile => item(Directive::Cases(Cases::File(children.one())), span),
            Kind::Clock => item(Directive::Clock(children.one()), span),
            Kind::Wait => item(Directive::Wait(children.one()), span),
            Kind::Feed => item(Directive::Feed(children.one()), span),
            Kind::Expect => item(
                self.expectation(children.many(), children.one(), children.optional()),
                span,
            ),
            Kind::TableHeader => Box::new(self.table_header(children, span)).into(),
            Kind::DecisionTable => match children.optional::<Box<TableDirective>>() {
                Some(table) => {
                    let table = self.decision_table(*table, children.many());
                    item(Directive::Table(Arc::new(table)), span)
                }
                None => Part::Broken,
            },
            Kind::CasesTable => {
                let line = children.one();
                item(Directive::Cases(self.cases(&line, children.many())), line)
            }
            Kind::Pattern => item(
                Directive::Pattern {
                    name: children.one(),
                    query: children.one(),
                },
                span,
            ),
            Kind::Epl => {
                let name: Span = children.one();
                let name = Word {
                    text: name.text().into(),
                    span: name,
                };
                item(
                    Directive::Epl {
                        name,
                        text: children.one(),
                    },
                    span,
                )
            }
            Kind::Events => item(Directive::Events(self.options(children.one())), span),

            Kind::MessageName => {
                let mut text = children.one::<Word>().text;
                text.reserve_exact(span.range().len().saturating_sub(text.len()));
                while let Some(key) = children.optional::<Word>() {
                    text.push('.');
                    text.push_str(&key.text);
                }
                Word { text, span }.into()
            }
            Kind::Names => children.many::<Word>().into(),
            Kind::Matcher => self.matcher(children.one(), children.optional()).into(),
            Kind::Message => self.message(children.one(), children.optional()).into(),
            Kind::Outputs => Outputs(children.one()).into(),
            Kind::Guard => WrittenGuard {
                condition: self.all_of(children.one()),
                span,
            }
            .into(),
            Kind::Clause => Box::new(WrittenClause {
                keyword: children.one(),
                name: children.optional(),
                value: children.one(),
            })
            .into(),
            Kind::Block => WrittenBlock(children.many()).into(),
            Kind::Step => Box::new(self.written_step(children, &span)).into(),
            Kind::InTurn => FlowOrder::InTurn(children.many()).into(),
            Kind::AtOnce => FlowOrder::AtOnce(children.many()).into(),
            Kind::FlowMessage => FlowOrder::Message(children.one()).into(),
            Kind::FlowGroup => self.bracketed_flow(&children.one(), children.one()).into(),
            Kind::NotModifier => (Modifier::Not, span).into(),
            Kind::OverallModifier => (Modifier::Overall, span).into(),
            Kind::TimesModifier => (Modifier::Times(children.one()), span).into(),
            Kind::Conditions => ParsedSubject::Values(self.conditions(children.one())).into(),
            Kind::Messages => self.messages_or_error(children.many()).into(),
            Kind::Row => WrittenRow {
                cells: children.many(),
                span,
            }
            .into(),
            Kind::Cell => WrittenCell {
                expr: children.optional().map(Box::new),
                span,
            }
            .into(),

            Kind::Query => {
                let components = children.many();
                let selection = children.optional();
                let within = children.optional();
                let suppress = children.optional();
                let skips_past_last = children.optional::<SkipClause>().is_some();
                let after_match = AfterMatch {
                    suppress: suppress.or_else(|| children.optional()),
                    skips_past_last,
                };
                Box::new(self.query(
                    components,
                    selection,
                    within,
                    after_match,
                    children.optional(),
                    span,
                ))
                .into()
            }
            Kind::Component => {
                let kind = children.one();
                let times = children.optional();
                let variable = children.one();
                let has_brackets = children.optional::<Span>().is_some();
                self.component(kind, times, variable, has_brackets, span)
                    .into()
            }
            Kind::Forbidden => self.forbidden(children.one(), span).into(),
            Kind::OneOrMore => Quantity::List(1, usize::MAX).into(),
            Kind::ZeroOrMore => self.times(&Value::from(0), None, &span).into(),
            Kind::Exactly => {
                let count: Value<'static> = children.one();
                self.times(&count, Some(&count), &span).into()
            }
            Kind::Between => self
                .times(&children.one(), children.optional().as_ref(), &span)
                .into(),
            Kind::Selection => {
                let strategy = children
                    .optional()
                    .map(|name| self.strategy(&name))
                    .unwrap_or_default();
                let variables = children.optional().unwrap_or_default();
                WhereClause {
                    strategy,
                    variables,
                    condition: children.optional(),
                }
                .into()
            }
            Kind::Within => self
                .within(children.one(), children.optional(), span)
                .into(),
            Kind::Suppress => self
                .suppress(children.one(), children.optional(), span)
                .into(),
            Kind::Skip => self.skip_clause(&children.many(), &span).into(),
        }
    }

    /// An operator whose operands are all of the children.
    fn operation(&mut self, op: Op, children: &mut Children<'_>, span: &Span) -> Part {
        self.node(op, children.many(), span.start(), span.end())
            .into()
    }

    fn rule(&mut self, is_mock: bool, children: &mut Children<'_>, span: &Span) -> RuleDirective {
        let tags = children.optional().unwrap_or_default();
        let matcher: ParsedMatcher = children.one();
        let guard: Option<WrittenGuard> = children.optional();
        let header = span.to(guard.as_ref().map_or(&matcher.span, |guard| &guard.span));
        let WrittenBlock(mut written) = children.optional().unwrap_or_default();
        written.extend(children.many());
        RuleDirective {
            is_mock,
            tags,
            matcher,
            guard: guard.map(|guard| guard.condition),
            header,
            steps: self.nest(WrittenBlock(written)),
        }
    }

    fn written_step(&mut self, children: &mut Children<'_>, whole: &Span) -> WrittenStep {
        let arrow: Option<WrittenArrow> = children.optional();
        let otherwise: Option<Span> = children.optional();
        let guard: Option<WrittenGuard> = children.optional();
        let call = children.optional::<MessageCall>().map(WrittenAction::Send);
        let action = call.or_else(|| children.optional().map(WrittenAction::Assign));
        let parts = [
            otherwise.as_ref(),
            guard.as_ref().map(|guard| &guard.span),
            action.as_ref().map(WrittenAction::span),
        ];
        let span = parts
            .into_iter()
            .flatten()
            .cloned()
            .reduce(|first, last| first.to(&last))
            .unwrap_or_else(|| {
                let at = arrow.map_or(whole.start(), |arrow| arrow.end);
                self.span(at, at)
            });
        WrittenStep {
            arrow: arrow.map(|written| written.arrow),
            is_else: otherwise.is_some(),
            guard: guard.map(|guard| guard.condition),
            action,
            block: children.optional().map(|block| self.nest(block)),
            span,
        }
    }
}

fn item(directive: Directive, span: Span) -> Part {
    Box::new(Item { directive, span }).into()
}

fn unquoted(name: &str) -> &str {
    name.strip_prefix('`')
        .and_then(|inner| inner.strip_suffix('`'))
        .unwrap_or(name)
}

/// The key and the value of an object's field. A key that is not calculated is text, however it is written.
fn field(children: &mut Children<'_>) -> [Expr; 2] {
    if let Some(Word { text, span }) = children.optional() {
        let named = || Expr::new(Op::Name(text.clone()), Vec::new(), span.clone());
        let value = children.optional().unwrap_or_else(named);
        return [Expr::literal(text, span), value];
    }
    let bracket: Option<Span> = children.optional();
    let mut key: Expr = children.one();
    if let (None, Op::Literal(value)) = (bracket, &key.op) {
        key = Expr::literal(String::from(value.to_text()), key.span.clone());
    }
    [key, children.one()]
}
