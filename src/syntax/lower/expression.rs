//! Lowers the spellings of expressions to one form, and refuses mistakes.

use std::sync::Arc;

use itertools::Itertools;

use super::params::{Param, Params, Suffix};
use crate::limits::EXPRESSION_NESTING;
use crate::syntax::look_alikes::{self, mixed_backslashes};
use crate::syntax::{
    Arithmetic, Comparison, Diagnostic, Diagnostics, Each, Expr, Op, Question, Source, Span, Test,
    Type, Verb, Word, nearest,
};
use crate::value::{Number, Value};

/// After `is`, these would be read as the names of fields.
const FOREIGN_TYPES: [&str; 10] = [
    "int", "integer", "float", "bool", "str", "text", "list", "map", "dict", "date",
];

/// The functions whose second argument is a regex.
const REGEX_FUNCTIONS: [&str; 4] = ["capture", "find", "replaceAll", "replaceFirst"];

/// Gathers the mistakes that lowering finds. EPL's grammar builds its expressions with one too.
pub(in crate::syntax) struct Lowerer {
    source: Arc<Source>,
    mistakes: Diagnostics,
    /// The texts that are mistakes for their backslashes, unless they turn out to be regexes.
    unless_regex: Vec<Diagnostic>,
    is_too_deep: bool,
}

impl Lowerer {
    pub fn new(source: &Arc<Source>) -> Self {
        Lowerer {
            source: source.clone(),
            mistakes: Diagnostics::default(),
            unless_regex: Vec::new(),
            is_too_deep: false,
        }
    }

    pub fn into_diagnostics(mut self) -> Diagnostics {
        self.mistakes.extend(self.unless_regex);
        self.mistakes
    }

    /// In a regex, `\t` means a tab whether or not it is an escape of the text.
    fn note_regex(&mut self, regex: &Expr) {
        let is_within = |span: &Span| regex.span.range().contains(&span.start());
        self.unless_regex
            .retain(|mistake| !mistake.span.as_ref().is_some_and(is_within));
    }

    pub fn refuse(&mut self, mistake: Diagnostic) {
        self.mistakes.push(mistake.or_code("syntax"));
    }

    /// Reports a mistake and gives the expression that stands in for it.
    pub fn invalid(
        &mut self,
        span: &Span,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Expr {
        self.refuse(Diagnostic::new(span, message).help(help));
        Expr::new(Op::Invalid, Vec::new(), span.clone())
    }

    /// Whether `depth` is within the limit. Past it, the first is reported and the tree is cut, since
    /// even dropping a tree recurses.
    pub(super) fn allows_depth(&mut self, depth: usize, span: &Span) -> bool {
        if depth > EXPRESSION_NESTING && !std::mem::replace(&mut self.is_too_deep, true) {
            let start = span.start();
            let first = self.span(
                start,
                start + span.text().chars().next().map_or(0, char::len_utf8),
            );
            self.refuse(Diagnostic::new(
                &first,
                format!("this nests deeper than the limit of {EXPRESSION_NESTING}"),
            ));
        }
        depth <= EXPRESSION_NESTING
    }

    pub fn span(&self, start: usize, end: usize) -> Span {
        self.source.span(start, end)
    }

    pub fn node(
        &mut self,
        op: Op,
        operands: impl IntoIterator<Item = Expr>,
        start: usize,
        end: usize,
    ) -> Expr {
        self.within_limit(Expr::new(
            op,
            Vec::from_iter(operands),
            self.span(start, end),
        ))
    }

    fn infix(&mut self, op: Op, left: Expr, right: Expr) -> Expr {
        let start = left.span.start();
        let end = right.span.end();
        self.node(op, [left, right], start, end)
    }

    fn within_limit(&mut self, expr: Expr) -> Expr {
        if self.allows_depth(expr.depth, &expr.span) {
            expr
        } else {
            Expr::new(Op::Invalid, Vec::new(), expr.span)
        }
    }

    /// Adds to a run of one operator, so that a long flat chain is not deep.
    pub fn chain(&mut self, op: Op, mut left: Expr, right: Expr) -> Expr {
        let adds =
            |signs: &[Arithmetic]| matches!(signs[0], Arithmetic::Add | Arithmetic::Subtract);
        if matches!(op, Op::Default)
            && let Some(mistake) = look_alikes::loose_default(&left, &right)
        {
            self.refuse(mistake);
        }
        match (&mut left.op, &op) {
            _ if left.is_grouped => return self.infix(op, left, right),
            (Op::Or, Op::Or)
            | (Op::Xor, Op::Xor)
            | (Op::And, Op::And)
            | (Op::Default, Op::Default) => {}
            (Op::Arithmetic(signs), Op::Arithmetic(sign)) if adds(signs) == adds(sign) => {
                signs.extend(sign)
            }
            _ => return self.infix(op, left, right),
        }
        left.span = left.span.to(&right.span);
        left.depth = left.depth.max(right.depth + 1);
        left.operands.push(right);
        self.within_limit(left)
    }

    /// `cart || {}` is Diesel's spelling of `cart ?? {}`, and `code == 0 || 1` a typo for `in`.
    pub(super) fn or_as_default(&mut self, mut expr: Expr) -> Expr {
        if let (Op::Or, [test, literals @ ..]) = (&expr.op, &expr.operands[..])
            && matches!(test.op, Op::Test(test) if test == Test::compare(Comparison::Equal))
            && literals
                .iter()
                .all(|literal| matches!(literal.op, Op::Literal(Value::Number(_) | Value::Text(_))))
        {
            let choices: Vec<_> = test.operands[1..]
                .iter()
                .chain(literals)
                .map(|choice| choice.span.brief())
                .collect();
            let help = format!(
                "write `{} in [{}]`",
                test.operands[0].span.brief(),
                choices.join(", ")
            );
            return self.invalid(
                &literals[0].span,
                format!("`{}` is not a condition", literals[0].span.brief()),
                help,
            );
        }
        if let (Op::Or, [path, literal]) = (&expr.op, &expr.operands[..])
            && path.is_path()
            && literal.is_literal()
            && !matches!(literal.op, Op::Literal(Value::Bool(_)))
            && path.span.until(&literal.span).text().contains("||")
        {
            expr.op = Op::Default;
        }
        expr
    }

    pub(super) fn test(&mut self, left: Expr, test: Test, right: Expr) -> Expr {
        if test.verb == Verb::Matches {
            self.note_regex(&right);
        }
        self.unchained(Op::Test(test), left, right)
    }

    pub(super) fn is(&mut self, left: Expr, negated: bool, right: Expr) -> Expr {
        match Question::named(right.span.text()) {
            Some(question) => {
                let mut asked = self.unchained(Op::Is { question, negated }, left, right);
                asked.operands.truncate(1);
                asked
            }
            None if FOREIGN_TYPES
                .iter()
                .any(|word| word.eq_ignore_ascii_case(right.span.text())) =>
            {
                let help = "the types are number, string, boolean, array and object; to compare with a field, write `==`";
                self.invalid(
                    &right.span,
                    format!("`is` knows no type `{}`", right.span.text()),
                    help,
                )
            }
            None => self.test(
                left,
                Test {
                    negated,
                    ..Test::compare(Comparison::Equal)
                },
                right,
            ),
        }
    }

    fn unchained(&mut self, op: Op, left: Expr, right: Expr) -> Expr {
        if left.is_grouped || !matches!(left.op, Op::Test(_) | Op::Is { .. }) {
            return self.infix(op, left, right);
        }
        let middle = &left.operands[left.operands.len() - 1];
        let help = format!(
            "write `{} && {}`",
            left.span.brief(),
            middle.span.to(&right.span).brief()
        );
        self.invalid(&left.span.to(&right.span), "tests cannot be chained", help)
    }

    pub(super) fn lone_equals(&mut self, left: &Expr, sign: &Span) -> Expr {
        self.refuse(
            Diagnostic::new(sign, "`=` is not a test")
                .help("write `==` to compare")
                .with_fix(sign, "=="),
        );
        Expr::new(Op::Invalid, Vec::new(), left.span.to(sign))
    }

    pub(super) fn each(&mut self, list: Expr, each: Each, body: Expr) -> Expr {
        let span = body.span.clone();
        let over_x = |body| Expr::new(Op::Lambda(vec!["x".into()]), vec![body], span.clone());
        let takes_key = matches!(each, Each::IndexBy | Each::GroupBy | Each::SortBy);
        let lambda = match &body.op {
            Op::Lambda(_) | Op::Invalid => body,
            Op::Literal(Value::Text(key)) if takes_key && !body.is_grouped => {
                let x = Expr::new(Op::Name("x".into()), Vec::new(), span.clone());
                over_x(Expr::new(Op::Key(key.to_string()), vec![x], span.clone()))
            }
            _ if body.is_grouped => over_x(body),
            _ => {
                let operator = list.span.until(&span).brief();
                let help = format!(
                    "write `{operator} (x => …)`; to calculate with its result, put all of it in parentheses"
                );
                self.invalid(
                    &span,
                    format!("the right side of `{operator}` must be in parentheses"),
                    help,
                )
            }
        };
        self.infix(Op::Each(each), list, lambda)
    }

    pub(super) fn infix_call(
        &mut self,
        function: &str,
        left: Expr,
        span: Span,
        right: Expr,
    ) -> Expr {
        self.infix(
            Op::Call {
                name: Word {
                    text: function.into(),
                    span,
                },
                labels: vec![None, None],
            },
            left,
            right,
        )
    }

    pub(super) fn key(&mut self, base: Expr, key: Word) -> Expr {
        let written = &key.span.text()[1..];
        if written == "*" {
            return self.invalid(
                &key.span,
                "a path has no wildcards",
                "use `map`, `exists` or `all` to go through a list",
            );
        }
        match Number::parse(written) {
            Some(position) if written.bytes().all(|byte| byte.is_ascii_digit()) => {
                self.infix(Op::Index, base, Expr::literal(position, key.span))
            }
            _ => {
                let start = base.span.start();
                let end = key.span.end();
                self.node(Op::Key(key.text), [base], start, end)
            }
        }
    }

    pub(super) fn slice(
        &mut self,
        list: Expr,
        first: Option<Expr>,
        last: Option<Expr>,
        close: Span,
    ) -> Expr {
        let start = list.span.start();
        let end = close.range().end;
        let or = |bound: Option<Expr>, default: i64| {
            bound.unwrap_or_else(|| Expr::literal(default, close.clone()))
        };
        self.node(Op::Slice, [list, or(first, 0), or(last, -1)], start, end)
    }

    pub(super) fn call(&mut self, callee: Expr, arguments: Params) -> Expr {
        let span = callee.span.to(&arguments.span);
        let words = if callee.is_grouped {
            None
        } else {
            callee.dotted()
        };
        let Some(words) = words else {
            let help = "put an operator before the `(`; a function is called as `name(value)`, not as a method";
            return self.invalid(
                &span,
                format!("`{}` is not a function", callee.span.brief()),
                help,
            );
        };
        let name = Word {
            text: words.join("."),
            span: callee.span.clone(),
        };
        let (labels, operands): (Vec<_>, Vec<_>) = arguments
            .items
            .into_iter()
            .map(|param| self.labelled(param))
            .unzip();
        if REGEX_FUNCTIONS.contains(&name.text.as_str()) {
            let position = labels
                .iter()
                .position(|label| label.as_deref() == Some("regex"))
                .unwrap_or(1);
            if let Some(regex) = operands.get(position) {
                self.note_regex(regex);
            }
        }
        self.node(
            Op::Call { name, labels },
            operands,
            span.start(),
            span.end(),
        )
    }

    fn labelled(&mut self, param: Param) -> (Option<String>, Expr) {
        match (param.expr.name(), param.suffix) {
            (Some(label), Some(Suffix::Value(_, value))) => {
                (Some(label.into()), self.typed(value, param.of_type))
            }
            (_, suffix) => (None, self.plain(Param { suffix, ..param })),
        }
    }

    /// `x: Number = e` is `x = e as number`.
    pub(super) fn typed(&mut self, value: Expr, of_type: Option<Type>) -> Expr {
        let range = value.span.range();
        match of_type {
            Some(of_type) => self.node(Op::Cast(of_type), [value], range.start, range.end),
            None => value,
        }
    }

    pub(super) fn group(&mut self, params: Params) -> Expr {
        let Ok([only]) = <[Param; 1]>::try_from(params.items) else {
            return self.invalid(
                &params.span,
                "parentheses hold one value",
                "a list is written `[a, b]`",
            );
        };
        let inner = self.plain(only);
        self.within_limit(Expr {
            span: params.span,
            is_grouped: true,
            depth: inner.depth + 1,
            ..inner
        })
    }

    pub(super) fn lambda(&mut self, names: Vec<Word>, head: &Span, body: Expr) -> Param {
        let span = head.to(&body.span);
        let op = Op::Lambda(names.into_iter().map(|name| name.text).collect());
        Param {
            expr: self.node(op, [body], span.start(), span.end()),
            of_type: None,
            suffix: None,
            span,
        }
    }

    pub(super) fn template(&mut self, parts: Vec<Expr>, start: usize, end: usize) -> Expr {
        let is_interpolated = |part: &Expr| {
            self.source.text()[..part.span.start()]
                .trim_end()
                .ends_with("${")
        };
        let fragments = parts
            .iter()
            .filter(|part| !is_interpolated(part))
            .map(|part| part.span.text());
        self.unless_regex
            .extend(mixed_backslashes(fragments, &self.span(start, end)));
        match &parts[..] {
            [] => Expr::literal("", self.span(start, end)),
            [
                Expr {
                    op: Op::Literal(text @ Value::Text(_)),
                    ..
                },
            ] => Expr::literal(text.clone(), self.span(start, end)),
            _ => self.node(Op::Template, parts, start, end),
        }
    }

    /// Each field is a key and its value.
    pub(super) fn object(&mut self, fields: Vec<[Expr; 2]>, start: usize, end: usize) -> Expr {
        let constant_keys = fields.iter().filter_map(|field| match &field[0].op {
            Op::Literal(key) => Some((key, &field[0].span)),
            _ => None,
        });
        for (_, span) in constant_keys.duplicates_by(|(key, _)| *key) {
            self.refuse(
                Diagnostic::new(span, format!("the key `{}` is given twice", span.brief()))
                    .help("keep one"),
            );
        }
        self.node(Op::Object, fields.into_iter().flatten(), start, end)
    }

    pub(super) fn type_named(&mut self, name: &Word) -> Type {
        Type::named(&name.text).unwrap_or_else(|| {
            let names = Type::NAMES.map(|(name, _)| name);
            let unknown = Diagnostic::new(&name.span, format!("there is no type `{}`", name.text))
                .with_code("unknown-type");
            self.refuse(
                unknown
                    .help(format!("the types are {}", names.join(", ")))
                    .suggest(nearest(&name.text, names)),
            );
            Type::String
        })
    }
}
