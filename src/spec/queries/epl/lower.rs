//! Rewrites EPL's expressions into the evaluator's.
//!
//! A null becomes an absent value, so a test of one is doubtful, and `and`, `or` and `not` treat doubt just as
//! EPL treats null. `Sure` turns doubt back into an absent value. A property becomes a path from `this`, and an
//! aggregate a supplied slot that has its number.

use super::aggregate::Aggregate;
use super::operators::in_text_order;
use crate::expr::{STACK_GROWTH, STACK_MARGIN};
use crate::limits::{EPL_TERMS, EXPRESSION_NESTING};
use crate::syntax::epl::{Column, Declaration, LIKE, NOT_LIKE};
use crate::syntax::{
    Comparison, Diagnostic, Diagnostics, Expr, Op, Question, Span, Test, Type, Verb, Word, nearest,
};
use crate::value::Value;

/// Each diagnostic is shown with its line, and a posted statement is all one line.
pub(super) const MOST_DIAGNOSTICS: usize = 20;

#[derive(Default)]
pub(super) struct EplLowering<'s> {
    pub declarations: &'s [Declaration],
    /// What the statement calls an event.
    pub alias: Option<&'s str>,
    /// What it calls a whole match of its pattern.
    pub pattern_alias: Option<&'s str>,
    /// What a view has made of the events: an object, which stands for `this`.
    pub derived: Option<Expr>,
    /// The columns whose names `having` may use.
    pub columns: &'s [Column],
    /// The aggregates met so far, each with its argument.
    pub aggregates: Vec<(Aggregate, Expr)>,
    pub diagnostics: Diagnostics,
    /// The declarations that are being written out, each with its arguments.
    expanding: Vec<(&'s Declaration, Vec<Expr>)>,
    terms: usize,
    depth: usize,
    is_past_limit: bool,
}

impl<'s> EplLowering<'s> {
    pub fn new(declarations: &'s [Declaration]) -> Self {
        EplLowering {
            declarations,
            ..EplLowering::default()
        }
    }

    pub fn refuse(&mut self, diagnostic: Diagnostic, span: &Span) -> Expr {
        self.diagnostics.push(diagnostic);
        self.is_past_limit |= self.diagnostics.len() >= MOST_DIAGNOSTICS;
        Expr::new(Op::Invalid, Vec::new(), span.clone())
    }

    /// A value, which is absent where EPL's is null.
    pub fn value(&mut self, expr: &Expr) -> Expr {
        let lowered = self.condition(expr);
        let may_doubt = matches!(lowered.op, Op::And | Op::Or | Op::Not | Op::Test(_));
        if may_doubt { sure(lowered) } else { lowered }
    }

    /// A condition, which is doubtful where EPL's is null.
    pub fn condition(&mut self, expr: &Expr) -> Expr {
        self.depth += 1;
        let lowered = if self.spend(weight(expr), self.depth / 2, &expr.span) {
            Some(crate::stack::maybe_grow(
                STACK_MARGIN / 4,
                STACK_GROWTH,
                || self.rewrite(expr),
            ))
        } else {
            None
        };
        self.depth -= 1;
        let lowered = lowered.filter(|lowered| self.spend(0, lowered.depth, &expr.span));
        lowered.unwrap_or_else(|| Expr::new(Op::Invalid, Vec::new(), expr.span.clone()))
    }

    /// Refuses the aggregates in something that is worked out for each event.
    pub fn per_event(&mut self, lowered: Expr, place: &str) -> Expr {
        let Some(aggregate) = lowered
            .descendants()
            .find(|part| matches!(part.op, Op::Supplied(_)))
        else {
            return lowered;
        };
        let diagnostic = Diagnostic::new(
            &aggregate.span,
            format!("an aggregate cannot stand in {place}"),
        );
        self.refuse(
            diagnostic.help("select it, or test it in `having`"),
            &lowered.span,
        )
    }

    /// Whether the statement is still within its limits, which declarations could pass in a few lines.
    fn spend(&mut self, terms: usize, depth: usize, span: &Span) -> bool {
        self.terms += terms;
        if self.is_past_limit {
            return false;
        }
        let excess = if self.terms > EPL_TERMS {
            format!("the statement has more than the limit of {EPL_TERMS} terms")
        } else if depth > EXPRESSION_NESTING {
            format!("this nests deeper than the limit of {EXPRESSION_NESTING}")
        } else {
            return true;
        };
        self.is_past_limit = true;
        self.diagnostics.push(
            Diagnostic::new(span, excess)
                .help("declarations count as written out, and a regex as many terms"),
        );
        false
    }

    /// Another use of something that is lowered.
    pub fn copy(&mut self, lowered: &Expr) -> Expr {
        let fits = !self.is_past_limit
            && self.spend(lowered.descendants().map(weight).sum(), 0, &lowered.span);
        if fits {
            lowered.clone()
        } else {
            Expr::new(Op::Invalid, Vec::new(), lowered.span.clone())
        }
    }

    pub fn values(&mut self, exprs: &[Expr]) -> Vec<Expr> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    fn rewrite(&mut self, expr: &Expr) -> Expr {
        let span = &expr.span;
        let operands = &expr.operands[..];
        let same = |operands| Expr::new(expr.op.clone(), operands, span.clone());
        match &expr.op {
            Op::Literal(Value::Null) => null(span),
            Op::Literal(Value::Duration(_)) => {
                let diagnostic =
                    Diagnostic::new(span, "a period can only be the length of a window or timer");
                self.refuse(
                    diagnostic.help("`current_timestamp` counts milliseconds"),
                    span,
                )
            }
            Op::This => self.this(span),
            Op::Name(name) => self.name(name, span),
            Op::Key(key) if let Some(constant) = self.constant(&operands[0], key) => {
                Expr::literal(constant, span.clone())
            }
            Op::Key(key) => {
                let object = self.value(&operands[0]);
                self.property(object, key, span)
            }
            Op::Index => sure(same(self.values(operands))),
            Op::And | Op::Or | Op::Not => same(
                operands
                    .iter()
                    .map(|operand| self.condition(operand))
                    .collect(),
            ),
            Op::Test(test) if test.verb == Verb::In => {
                self.choice(*test, &operands[0], &operands[1], span)
            }
            Op::Test(test) if test.verb == Verb::Matches => same(vec![
                around(Op::Cast(Type::String), self.value(&operands[0])),
                self.value(&operands[1]),
            ]),
            Op::Test(test) if test.verb != Verb::Compare(Comparison::Equal) => {
                same(in_text_order(self.values(operands)))
            }
            Op::Arithmetic(signs) => self.arithmetic(expr, signs),
            Op::Call { name, labels } => {
                self.call(name, labels.iter().any(Option::is_some), operands, span)
            }
            _ => same(self.values(operands)),
        }
    }

    pub fn this(&mut self, span: &Span) -> Expr {
        match self.derived.clone() {
            Some(derived) => Expr {
                span: span.clone(),
                ..self.copy(&derived)
            },
            None => Expr::new(Op::This, Vec::new(), span.clone()),
        }
    }

    fn name(&mut self, name: &str, span: &Span) -> Expr {
        let argument = self.expanding.last().and_then(|(declaration, arguments)| {
            Some(
                arguments[declaration
                    .parameters
                    .iter()
                    .position(|parameter| parameter.text == name)?]
                .clone(),
            )
        });
        let column = self
            .columns
            .iter()
            .filter_map(Column::named)
            .find(|(own, _)| own.text == name);
        if let Some(argument) = argument {
            self.copy(&argument)
        } else if let Some(expanded) = self.declared(name, &[], span) {
            expanded
        } else if let Some((_, column)) = column {
            self.without_columns(|lowering| lowering.value(column))
        } else if self.alias == Some(name) {
            self.this(span)
        } else if self.pattern_alias == Some(name) {
            self.whole_match(span)
        } else if name.eq_ignore_ascii_case("current_timestamp") {
            super::calls::current_timestamp(span)
        } else {
            let event = self.this(span);
            self.property(event, name, span)
        }
    }

    /// An object that has the event under its name, unless a view has made something else of the events.
    fn whole_match(&mut self, span: &Span) -> Expr {
        let event = self.this(span);
        if self.derived.is_some() {
            return event;
        }
        let fields = match self.alias {
            Some(alias) => vec![Expr::literal(alias.to_owned(), span.clone()), event],
            None => Vec::new(),
        };
        Expr::new(Op::Object, fields, span.clone())
    }

    pub fn without_columns(&mut self, lower: impl FnOnce(&mut Self) -> Expr) -> Expr {
        let columns = std::mem::take(&mut self.columns);
        let lowered = lower(self);
        self.columns = columns;
        lowered
    }

    fn property(&mut self, object: Expr, key: &str, span: &Span) -> Expr {
        if let Op::Object = object.op {
            let fields = || {
                object
                    .operands
                    .chunks(2)
                    .map(|field| (literal_text(&field[0]).unwrap_or_default(), &field[1]))
            };
            let Some((_, value)) = fields().find(|(name, _)| *name == key) else {
                let names = || fields().map(|(name, _)| name);
                let source = if self.derived.is_some() {
                    "`stat:uni`"
                } else {
                    "the pattern"
                };
                let diagnostic = Diagnostic::new(span, format!("{source} gives no `{key}`"));
                let help = format!("it gives {}", names().collect::<Vec<_>>().join(", "));
                return self.refuse(diagnostic.help(help).suggest(nearest(key, names())), span);
            };
            return Expr {
                span: span.clone(),
                ..value.clone()
            };
        }
        let path = Expr::new(Op::Key(key.into()), vec![object], span.clone());
        // A slot is never null.
        if path.is_path() { path } else { sure(path) }
    }

    /// The body of an `expression`, if there is one of this name, with the arguments in their places.
    pub fn declared(&mut self, name: &str, arguments: &[Expr], span: &Span) -> Option<Expr> {
        let declaration = self
            .declarations
            .iter()
            .find(|declaration| declaration.name.text == name)?;
        if declaration.parameters.len() != arguments.len() {
            let parameters: Vec<_> = declaration
                .parameters
                .iter()
                .map(|parameter| &parameter.text[..])
                .collect();
            let diagnostic = Diagnostic::new(
                span,
                format!("`{name}` is not given the arguments that it takes"),
            );
            return Some(self.refuse(
                diagnostic.help(format!("write `{name}({})`", parameters.join(", "))),
                span,
            ));
        }
        if self
            .expanding
            .iter()
            .any(|(open, _)| open.name.text == name)
        {
            return Some(self.refuse(
                Diagnostic::new(span, format!("`{name}` is declared in terms of itself")),
                span,
            ));
        }
        let arguments = self.values(arguments);
        self.expanding.push((declaration, arguments));
        let body = self.without_columns(|lowering| lowering.condition(&declaration.body));
        self.expanding.pop();
        Some(body)
    }

    /// `in` is null where nothing is equal and something is null, as a chain of `or` is.
    fn choice(&mut self, test: Test, subject: &Expr, choices: &Expr, span: &Span) -> Expr {
        let subject = self.value(subject);
        let items = self.values(&choices.operands);
        if items.iter().all(Expr::is_literal) {
            let list = Expr::new(Op::List, items, choices.span.clone());
            return Expr::new(Op::Test(test), vec![subject, list], span.clone());
        }
        let tests = items
            .into_iter()
            .map(|item| equal(self.copy(&subject), item))
            .collect();
        let any = Expr::new(Op::Or, tests, span.clone());
        if test.negated {
            around(Op::Not, any)
        } else {
            any
        }
    }
}

/// How many terms an operator counts for, by what compiling it may cost.
fn weight(expr: &Expr) -> usize {
    const BYTES_PER_TERM: usize = 32;
    match &expr.op {
        Op::Test(Test {
            verb: Verb::Matches,
            ..
        }) => EPL_TERMS / 100,
        Op::Call { name, .. } if name.text.eq_ignore_ascii_case("replaceAll") => EPL_TERMS / 100,
        Op::Call { name, .. } if matches!(&name.text[..], LIKE | NOT_LIKE) => EPL_TERMS / 100,
        Op::Name(text) | Op::Key(text) => 1 + text.len() / BYTES_PER_TERM,
        Op::Literal(Value::Text(text)) => 1 + text.len() / BYTES_PER_TERM,
        _ => 1,
    }
}

pub(super) fn literal_text(expr: &Expr) -> Option<&str> {
    if let Op::Literal(text) = &expr.op {
        text.as_str()
    } else {
        None
    }
}

pub(super) fn builtin(name: &str, arguments: Vec<Expr>, span: &Span) -> Expr {
    let name = Word {
        text: name.into(),
        span: span.clone(),
    };
    let labels = vec![None; arguments.len()];
    Expr::new(Op::Call { name, labels }, arguments, span.clone())
}

pub(super) fn is_null(value: Expr, negated: bool) -> Expr {
    around(
        Op::Is {
            question: Question::Undefined,
            negated,
        },
        value,
    )
}

pub(super) fn around(op: Op, operand: Expr) -> Expr {
    let span = operand.span.clone();
    Expr::new(op, vec![operand], span)
}

pub(super) fn sure(operand: Expr) -> Expr {
    around(Op::Sure, operand)
}

pub(super) fn null(span: &Span) -> Expr {
    sure(Expr::literal(Value::Null, span.clone()))
}

/// `value`, or `default` where that is null.
pub(super) fn or_else(value: Expr, default: impl Into<Value<'static>>) -> Expr {
    let span = value.span.clone();
    Expr::new(
        Op::Default,
        vec![sure(value), Expr::literal(default, span.clone())],
        span,
    )
}

pub(super) fn equal(subject: Expr, choice: Expr) -> Expr {
    let span = choice.span.clone();
    Expr::new(
        Op::Test(Test::compare(Comparison::Equal)),
        vec![subject, choice],
        span,
    )
}
