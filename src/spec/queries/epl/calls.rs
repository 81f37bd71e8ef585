//! Lowers what is written as a call: `case`, `cast`, functions, aggregates and `stat:uni`.

use itertools::Itertools;

use super::aggregate::{Aggregate, AggregateFunction};
use super::lower::{EplLowering, around, builtin, equal, is_null, null, or_else, sure};
use super::operators::{are_texts, in_text_order, is_text};
use crate::limits::EPL_AGGREGATES;
use crate::syntax::epl::{
    BETWEEN, CASE, CASE_OF, JOIN, LIKE, METHOD, NOT_BETWEEN, NOT_LIKE, unsupported,
};
use crate::syntax::{Arithmetic, Diagnostic, Expr, Op, Span, Type, Word, nearest};
use crate::value::Value;

/// Java's types, by the last word of their names.
const TYPES: [(&[&str], Type); 6] = [
    (&["string"], Type::String),
    (&["double", "float", "bigdecimal", "number"], Type::Float),
    (
        &["int", "integer", "long", "short", "biginteger"],
        Type::Int,
    ),
    (&["boolean", "bool"], Type::Boolean),
    (&["map", "hashmap"], Type::Json),
    (&["list", "arraylist", "collection"], Type::Array),
];

const FUNCTIONS: [&str; 10] = [
    "cast",
    "coalesce",
    "exists",
    "current_timestamp",
    "count",
    "sum",
    "avg",
    "min",
    "max",
    "window",
];

/// The rule language's functions that a gap may advise, and that EPL can therefore call.
const ADVISED: [&str; 8] = [
    "version",
    "quantity",
    "ip",
    "duration",
    "time",
    "codepoints",
    "replaceAll",
    "cidr",
];

impl EplLowering<'_> {
    pub fn call(
        &mut self,
        name: &Word,
        is_distinct: bool,
        arguments: &[Expr],
        span: &Span,
    ) -> Expr {
        let known = name.text.to_ascii_lowercase();
        let function = AggregateFunction::named(&known);
        let takes_all = matches!(
            function,
            Some(AggregateFunction::Count | AggregateFunction::Window)
        ) && !is_distinct;
        match (&known[..], arguments) {
            (_, [Expr { op: Op::This, .. }]) if !takes_all => self.refuse(
                Diagnostic::new(span, "`*` can stand only in `count(*)` and `window(*)`"),
                span,
            ),
            (_, [argument]) if let Some(function) = function => self.written_aggregate(
                Aggregate {
                    function,
                    is_distinct,
                },
                argument,
                span,
            ),
            _ if is_distinct => self.refuse(
                Diagnostic::new(span, "`distinct` goes with an aggregate of one value"),
                span,
            ),
            (BETWEEN | NOT_BETWEEN, _) => self.between(arguments, known == NOT_BETWEEN, span),
            (LIKE | NOT_LIKE, _) => self.like(arguments, known == NOT_LIKE, span),
            (JOIN, parts) => self.join(parts, span),
            (CASE, arms) => self.case(None, arms, span),
            (CASE_OF, [subject, arms @ ..]) => {
                let subject = self.value(subject);
                self.case(Some(subject), arms, span)
            }
            (_, [subject, arguments @ ..]) if let Some(method) = name.text.strip_prefix(METHOD) => {
                self.method(
                    subject,
                    &Word {
                        text: method.into(),
                        span: name.span.clone(),
                    },
                    arguments,
                    span,
                )
            }
            ("cast", [value, to]) => self.cast(value, to, span),
            ("current_timestamp", []) => current_timestamp(span),
            ("min" | "max", [_, _, ..]) => {
                let values = self.values(arguments);
                let is_text = are_texts(values.iter());
                as_text_if(is_text, builtin(&known, in_text_order(values), span))
            }
            _ if let Some(expanded) = self.declared(&name.text, arguments, span) => expanded,
            ("coalesce", [_, _, ..]) => {
                let values = self.values(arguments);
                let is_text = are_texts(values.iter());
                let choices = values.into_iter().map(sure).collect();
                as_text_if(is_text, sure(Expr::new(Op::Default, choices, span.clone())))
            }
            ("exists", [property]) => self.exists(property, span),
            _ if let Some(advised) =
                ADVISED.iter().find(|own| own.eq_ignore_ascii_case(&known)) =>
            {
                builtin(advised, self.values(arguments), span)
            }
            _ if FUNCTIONS.contains(&&known[..]) => self.refuse(
                Diagnostic::new(span, format!("`{}` cannot take these arguments", name.text)),
                span,
            ),
            _ => {
                let declared = self
                    .declarations
                    .iter()
                    .map(|declaration| &declaration.name.text[..]);
                let diagnostic = unsupported(&name.span, &format!("the function `{}`", name.text))
                    .help(format!(
                        "the functions are {}",
                        FUNCTIONS.iter().chain(&ADVISED).join(", ")
                    ))
                    .suggest(nearest(
                        &name.text,
                        declared.chain(FUNCTIONS).chain(ADVISED),
                    ));
                self.refuse(diagnostic, span)
            }
        }
    }

    /// A slot has no value for a null, so this asks the object that would have the property.
    fn exists(&mut self, property: &Expr, span: &Span) -> Expr {
        let mut path = self.value(property);
        if matches!(path.op, Op::Sure) {
            path = path.operands.remove(0);
        }
        let mut arguments = std::mem::take(&mut path.operands);
        match &path.op {
            Op::Key(key) => arguments.push(Expr::literal(key.clone(), span.clone())),
            Op::Index => {}
            _ => {
                let diagnostic = Diagnostic::new(&property.span, "`exists` takes a property");
                return self.refuse(
                    diagnostic.help("of any other value, ask `is not null`"),
                    span,
                );
            }
        }
        or_else(builtin("exists", arguments, span), false)
    }

    fn cast(&mut self, value: &Expr, to: &Expr, span: &Span) -> Expr {
        let name = to
            .dotted()
            .and_then(|mut words| words.pop())
            .unwrap_or_default()
            .to_ascii_lowercase();
        match TYPES.iter().find(|(names, _)| names.contains(&&name[..])) {
            Some((_, Type::Json)) => sure(Expr::new(
                Op::Cast(Type::Json),
                vec![self.value(value)],
                span.clone(),
            )),
            Some((_, to)) => Expr::new(Op::Cast(*to), vec![self.value(value)], span.clone()),
            None => {
                let diagnostic = unsupported(&to.span, &format!("a cast to `{}`", to.span.brief()));
                self.refuse(
                    diagnostic.help(
                        "the types are string, double, float, int, long, boolean, Map and List",
                    ),
                    span,
                )
            }
        }
    }

    /// The arms stand side by side, so that a long `case` is not deep.
    fn case(&mut self, subject: Option<Expr>, arms: &[Expr], span: &Span) -> Expr {
        let (pairs, otherwise) = arms.as_chunks();
        let mut choices = Vec::new();
        for [when, then] in pairs {
            let test = match &subject {
                Some(subject) => self.is_case(subject, when),
                None => self.condition(when),
            };
            choices.push((test, self.value(then)));
        }
        let otherwise = otherwise
            .first()
            .map_or_else(|| null(span), |otherwise| self.value(otherwise));
        let is_text = are_texts(choices.iter().map(|(_, value)| value).chain([&otherwise]));
        // A list is never null, so `??` goes on only past the arms that do not hold.
        let boxed = |value: Expr| around(Op::List, or_else(value, Value::Null));
        let arm = |(test, value)| {
            Expr::new(
                Op::If,
                vec![or_else(test, false), boxed(value), null(span)],
                span.clone(),
            )
        };
        let first = Expr::new(
            Op::Default,
            choices
                .into_iter()
                .map(arm)
                .chain([boxed(otherwise)])
                .collect(),
            span.clone(),
        );
        let chosen = Expr::new(
            Op::Index,
            vec![first, Expr::literal(0, span.clone())],
            span.clone(),
        );
        as_text_if(is_text, sure(chosen))
    }

    /// Here, unlike with `=`, a null equals a null.
    fn is_case(&mut self, subject: &Expr, when: &Expr) -> Expr {
        if let Op::Literal(Value::Null) = when.op {
            return is_null(self.copy(subject), false);
        }
        let choice = self.value(when);
        if choice.is_literal() {
            return equal(self.copy(subject), choice);
        }
        let nulls = vec![
            is_null(self.copy(subject), false),
            is_null(self.copy(&choice), false),
        ];
        let both_null = Expr::new(Op::And, nulls, when.span.clone());
        Expr::new(
            Op::Or,
            vec![both_null, equal(self.copy(subject), choice)],
            when.span.clone(),
        )
    }

    fn written_aggregate(&mut self, aggregate: Aggregate, argument: &Expr, span: &Span) -> Expr {
        if self.derived.is_some() {
            return self.refuse(unsupported(span, "an aggregate over `stat:uni`"), span);
        }
        let argument = match (
            aggregate.function,
            self.without_columns(|lowering| lowering.value(argument)),
        ) {
            (AggregateFunction::Count, Expr { op: Op::This, .. }) if !aggregate.is_distinct => {
                Expr::literal(true, span.clone())
            }
            (_, argument) => self.per_event(argument, "another aggregate"),
        };
        let extreme = match aggregate.function {
            AggregateFunction::Min => "min",
            AggregateFunction::Max => "max",
            _ => return self.aggregate(aggregate, argument, span),
        };
        let is_text = is_text(&argument);
        let result = self.aggregate(aggregate, in_text_order(vec![argument]).remove(0), span);
        // Where two inputs have no order, the result is a list of both, and the function gives the gap.
        as_text_if(is_text, builtin(extreme, vec![result], span))
    }

    fn aggregate(&mut self, aggregate: Aggregate, argument: Expr, span: &Span) -> Expr {
        if self.aggregates.len() == EPL_AGGREGATES {
            let message =
                format!("the statement has more than the limit of {EPL_AGGREGATES} aggregates");
            self.diagnostics.push(Diagnostic::new(span, message));
        }
        self.aggregates.push((aggregate, argument));
        Expr::new(
            Op::Supplied(self.aggregates.len() - 1),
            Vec::new(),
            span.clone(),
        )
    }

    /// From here on, an event is the statistics of `argument` over the window.
    pub fn derive_statistics(&mut self, argument: &Expr) {
        use Arithmetic::{Divide, Multiply, Subtract};
        let span = &argument.span;
        let apply = |left: &Expr, sign, right: &Expr| {
            Expr::new(
                Op::Arithmetic(vec![sign]),
                vec![left.clone(), right.clone()],
                span.clone(),
            )
        };
        let value = self.value(argument);
        let value = around(Op::Cast(Type::Float), self.per_event(value, "`stat:uni`"));
        let inputs = [
            (AggregateFunction::Count, value.clone()),
            (AggregateFunction::Sum, value.clone()),
            (AggregateFunction::Sum, apply(&value, Multiply, &value)),
        ];
        let [count, total, squares] = inputs.map(|(function, input)| {
            self.aggregate(
                Aggregate {
                    function,
                    is_distinct: false,
                },
                input,
                span,
            )
        });
        let spread = apply(
            &squares,
            Subtract,
            &apply(&apply(&total, Multiply, &total), Divide, &count),
        );
        // Rounding can take a spread of nothing just below zero.
        let spread = builtin("max", vec![spread, Expr::literal(0, span.clone())], span);
        let variance = apply(
            &spread,
            Divide,
            &apply(&count, Subtract, &Expr::literal(1, span.clone())),
        );
        let fields = [
            ("datapoints", count.clone()),
            ("total", or_else(total.clone(), 0)),
            ("average", apply(&total, Divide, &count)),
            ("stddev", builtin("sqrt", vec![variance.clone()], span)),
            (
                "stddevpa",
                builtin("sqrt", vec![apply(&spread, Divide, &count)], span),
            ),
            ("variance", variance),
        ];
        let fields = fields
            .into_iter()
            .flat_map(|(name, value)| [Expr::literal(name, span.clone()), sure(value)]);
        self.derived = Some(Expr::new(Op::Object, fields.collect(), span.clone()));
    }
}

/// Marks a choice among texts as text, so that it is ordered as they are.
fn as_text_if(is_text: bool, lowered: Expr) -> Expr {
    if is_text {
        around(Op::Cast(Type::String), lowered)
    } else {
        lowered
    }
}

/// Whole milliseconds since the epoch.
pub(super) fn current_timestamp(span: &Span) -> Expr {
    around(Op::Cast(Type::Int), builtin("now", Vec::new(), span))
}
