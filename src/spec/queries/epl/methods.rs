//! Lowers calls of methods: those of `Math`, of a time, and `get`.

use itertools::Itertools;
use jiff::Timestamp;

use super::date_pattern;
use super::functions::FUNCTIONS;
use super::lower::{EplLowering, around, builtin, literal_text, sure};
use crate::syntax::epl::unsupported;
use crate::syntax::{Expr, Op, Span, Type, Word};

/// The methods of `Math` that are the rule language's functions of the same name.
const SHARED: [&str; 7] = ["pow", "sqrt", "abs", "floor", "ceil", "min", "max"];

/// The methods of `Math` that take two arguments. The others take one.
const BINARY: [&str; 8] = [
    "pow", "min", "max", "atan2", "hypot", "copySign", "floorDiv", "floorMod",
];

impl EplLowering<'_> {
    /// `Math.PI` and `Math.E`.
    pub fn constant(&self, class: &Expr, name: &str) -> Option<f64> {
        match name {
            "PI" if is_math(class) => Some(std::f64::consts::PI),
            "E" if is_math(class) => Some(std::f64::consts::E),
            _ => None,
        }
    }

    pub fn method(&mut self, subject: &Expr, name: &Word, arguments: &[Expr], span: &Span) -> Expr {
        let method = &name.text[..];
        let arity = if BINARY.contains(&method) { 2 } else { 1 };
        match arguments {
            _ if is_math(subject)
                && arguments.len() == arity
                && let Some(function) = math().find(|function| method_of(function) == method) =>
            {
                let numbers = self
                    .values(arguments)
                    .into_iter()
                    .map(|value| around(Op::Cast(Type::Float), value));
                builtin(function, numbers.collect(), span)
            }
            [key] if method == "get" => sure(Expr::new(
                Op::Index,
                vec![self.value(subject), self.value(key)],
                span.clone(),
            )),
            [] if method.eq_ignore_ascii_case("toDate") => {
                builtin("toDate", vec![self.value(subject)], span)
            }
            [pattern] if method.eq_ignore_ascii_case("format") => {
                self.format(subject, pattern, span)
            }
            _ => {
                let help = format!(
                    "the methods are `get(key)`, `toDate()`, `format(pattern)` and Math's {}",
                    math().map(method_of).join(", ")
                );
                self.refuse(
                    unsupported(&name.span, &format!("this call of the method `{method}`"))
                        .help(help),
                    span,
                )
            }
        }
    }

    fn format(&mut self, time: &Expr, pattern: &Expr, span: &Span) -> Expr {
        let lowered = self.value(pattern);
        let sample = match literal_text(&lowered) {
            Some(text) => date_pattern::format(Timestamp::UNIX_EPOCH, text),
            None => Err("a date pattern that is not a text in quotes".into()),
        };
        if let Err(what) = sample {
            let help = "write one such as \"yyyy-MM-dd'T'HH:mm:ss\"";
            return self.refuse(unsupported(&pattern.span, &what).help(help), span);
        }
        around(
            Op::Cast(Type::String),
            builtin("formatDate", vec![self.value(time), lowered], span),
        )
    }
}

/// The functions that stand for the methods of `Math`.
fn math() -> impl Iterator<Item = &'static str> {
    let own = FUNCTIONS.iter().map(|function| function.names[0]);
    SHARED
        .into_iter()
        .chain(own.filter(|name| name.starts_with("Math.")))
}

fn method_of(function: &str) -> &str {
    function.trim_start_matches("Math.")
}

fn is_math(class: &Expr) -> bool {
    matches!(
        class.dotted().as_deref(),
        Some(["Math"] | ["java", "lang", "Math"])
    )
}
