//! Rewrites what a condition says of steps (`z.level`, `r[i-1].temp`, `r.LEN`) into supplied slots, one per read.

use indexmap::IndexSet;
use itertools::Itertools;

use super::ambiguity::check_call;
use super::reads::{CURRENT, FIRST, LAST, ListAggregate, PatternRead, Position};
use super::sharing::CountTest;
use crate::expr::{Definitions, Slot, SlotKind};
use crate::syntax::{
    Arithmetic, Comparison, Component, Diagnostic, Diagnostics, Expr, Op, Quantity, Span, Verb,
    nearest, spell_path,
};
use crate::value::Value;

pub(super) struct Rewriter<'q> {
    /// The steps, and then the negations.
    variables: Vec<&'q Component>,
    definitions: &'q Definitions,
    pub paths: IndexSet<Vec<String>>,
    reads: IndexSet<PatternRead>,
    pub diagnostics: Diagnostics,
    locals: Vec<String>,
    is_result: bool,
    term: TermReads,
}

/// What one term reads.
#[derive(Default)]
pub(super) struct TermReads {
    pub reads: Vec<PatternRead>,
    /// The lists that it indexes with `i`, and where.
    pub indexed: Vec<(usize, Span)>,
    /// The list that a lone `i` counts.
    counted: Option<usize>,
    /// Where it names a list and means each element, as in `r.temp`.
    elements: Vec<Span>,
}

/// The function that an expression is the only argument of.
#[derive(Clone, Copy)]
enum EnclosingCall {
    Other,
    Count,
    Total(ListAggregate),
    /// `len`, which also measures a single text.
    Length,
}

impl<'q> Rewriter<'q> {
    pub fn new(variables: Vec<&'q Component>, definitions: &'q Definitions) -> Self {
        let paths = IndexSet::from([Vec::new()]);
        let reads = IndexSet::new();
        let diagnostics = Diagnostics::default();
        Rewriter {
            variables,
            definitions,
            paths,
            reads,
            diagnostics,
            locals: Vec::new(),
            is_result: false,
            term: TermReads::default(),
        }
    }

    pub fn term(&mut self, term: &Expr) -> (Expr, TermReads) {
        let subscripted = term
            .descendants()
            .filter(|part| matches!(part.op, Op::Index | Op::Slice));
        let indexed =
            subscripted.filter(|part| part.descendants().any(|inner| inner.name() == Some("i")));
        let mut named = indexed.filter_map(|part| self.list(&part.operands[0]));
        let lists = (0..self.variables.len()).filter(|&step| self.is_list(step));
        self.term.counted = named.next().or_else(|| lists.exactly_one().ok());
        (
            self.rewrite(term, EnclosingCall::Other),
            std::mem::take(&mut self.term),
        )
    }

    /// In `RETURN`, a list step is an ordinary list.
    pub fn result(&mut self, result: &Expr) -> Expr {
        self.is_result = true;
        self.rewrite(result, EnclosingCall::Other)
    }

    pub fn field(&mut self, keys: &[impl ToString]) -> usize {
        self.paths
            .insert_full(keys.iter().map(ToString::to_string).collect())
            .0
    }

    /// The read behind a slot of the rewritten expressions.
    pub fn read_of(&mut self, slot: &Slot) -> PatternRead {
        match slot.kind() {
            SlotKind::Supplied(number) => self.reads[number],
            SlotKind::Name | SlotKind::This | SlotKind::Val => PatternRead::Latest {
                field: self.field(slot.keys()),
            },
        }
    }

    fn rewrite(&mut self, expr: &Expr, call: EnclosingCall) -> Expr {
        let (base, keys) = split_keys(expr);
        let read = match self.distinct_count(expr) {
            Some(read) => Ok(Some(read)),
            None => self.reference(base, &keys, call),
        };
        match read {
            Ok(Some(read)) => {
                self.term.reads.push(read);
                let number = self.reads.insert_full(read).0;
                return Expr::new(Op::Supplied(number), Vec::new(), expr.span.clone());
            }
            Ok(None) => {}
            Err(diagnostic) => {
                self.diagnostics.push(diagnostic);
                return Expr::new(Op::Invalid, Vec::new(), expr.span.clone());
            }
        }
        let outer = self.locals.len();
        let known = self.term.elements.len();
        let mut operands = Vec::new();
        for (place, operand) in expr.operands.iter().enumerate() {
            match &expr.op {
                Op::Lambda(names) => self.locals.extend(names.iter().cloned()),
                Op::Each(crate::syntax::Each::Fold) if place == 1 => {
                    self.locals.push("payload".into())
                }
                _ => {}
            }
            let before = self.term.elements.len();
            operands.push(self.rewrite(operand, enclosing_call(expr)));
            // In a lambda an element is compared with those of some list, and is not taken for one.
            if matches!(operand.op, Op::Lambda(_)) || matches!(expr.op, Op::Each(_)) && place > 0 {
                self.term.elements.truncate(before);
            }
        }
        self.locals.truncate(outer);
        if let Err(diagnostic) = check_call(expr, &self.term.elements[known..]) {
            self.diagnostics.push(diagnostic);
            self.term.elements.truncate(known);
        }
        match (enclosing_call(expr), self.term.reads.last()) {
            (EnclosingCall::Count | EnclosingCall::Length, Some(PatternRead::Count { .. }))
                if self.counts(&expr.operands[0]) =>
            {
                Expr::new(operands.remove(0).op, Vec::new(), expr.span.clone())
            }
            _ => Expr::new(expr.op.clone(), operands, expr.span.clone()),
        }
    }

    /// The one read that stands for `count(unique(r.field))`, where the elements start at the first.
    fn distinct_count(&mut self, expr: &Expr) -> Option<PatternRead> {
        let (EnclosingCall::Count | EnclosingCall::Length) = enclosing_call(expr) else {
            return None;
        };
        let unique = &expr.operands[0];
        let (Op::Call { name, .. }, [elements]) = (&unique.op, &unique.operands[..]) else {
            return None;
        };
        if name.text != "unique" {
            return None;
        }
        let (base, keys) = split_keys(elements);
        match self.reference(base, &keys, EnclosingCall::Total(ListAggregate::Distinct)) {
            Ok(Some(read @ PatternRead::Column { total: Some(_), .. })) => Some(read),
            _ => None,
        }
    }

    /// The test that a rewritten term is, if it only compares a list's count with a constant.
    pub fn count_test(&self, term: &Expr) -> Option<CountTest> {
        let (Op::Test(test), [left, right]) = (&term.op, &term.operands[..]) else {
            return None;
        };
        let (Verb::Compare(comparison), false) = (test.verb, test.negated) else {
            return None;
        };
        let (number, comparison, constant) = match (&left.op, &right.op) {
            (Op::Supplied(number), _) => (number, comparison, right),
            (_, Op::Supplied(number)) => (number, mirrored(comparison), left),
            _ => return None,
        };
        let constant = usize::try_from(self.whole(constant)?).ok()?;
        CountTest::new(self.reads[*number], comparison, constant)
    }

    /// Whether this names elements of a list step, and not a number such as `r.LEN`.
    fn counts(&self, argument: &Expr) -> bool {
        let (base, keys) = split_keys(argument);
        let list = if let Op::Slice = base.op {
            &base.operands[0]
        } else {
            base
        };
        self.list(list).is_some() && !is_length(&keys)
    }

    /// What `base.keys` reads, if it starts at a step.
    fn reference(
        &mut self,
        base: &Expr,
        keys: &[&str],
        call: EnclosingCall,
    ) -> Result<Option<PatternRead>, Diagnostic> {
        let list = base.operands.first().and_then(|list| self.list(list));
        let (step, from, to) = match (&base.op, list) {
            (Op::Name(name), _) if !self.locals.contains(name) => {
                return self.named(name, base, keys, call);
            }
            (Op::This, _) => {
                return Err(Diagnostic::new(&base.span, "a pattern names its events")
                    .help(self.advice("…")));
            }
            (Op::Index, Some(step))
                if self.is_result
                    && let Some(index) = self.whole(&base.operands[1]) =>
            {
                let at = usize::try_from(index)
                    .map_or(Position::FromLast(!index as usize), |index| {
                        Position::Nth(index + 1)
                    });
                return Ok(Some(PatternRead::Field {
                    step,
                    at,
                    field: self.field(keys),
                }));
            }
            (Op::Slice, Some(step)) if self.is_result && !keys.is_empty() && !is_length(keys) => {
                let help = format!(
                    "`{}.{}` lists that field of every element",
                    self.name(step),
                    spell_path(keys)
                );
                return Err(
                    Diagnostic::new(&base.span, "in `RETURN` a slice is an ordinary list")
                        .help(help),
                );
            }
            (Op::Index | Op::Slice, Some(step)) if self.is_result => {
                let is_habit =
                    |part: &Expr| part.name() == Some("i") || is_length(&split_keys(part).1);
                let help = format!(
                    "it counts from 0 there, and the last is `{}[-1]`",
                    self.name(step)
                );
                let habit = base.operands[1..]
                    .iter()
                    .find(|subscript| is_habit(subscript));
                let diagnostic = |habit: &Expr| {
                    Diagnostic::new(&habit.span, "in `RETURN` a step is an ordinary list")
                };
                return habit.map_or(Ok(None), |habit| Err(diagnostic(habit).help(help)));
            }
            (Op::Index, Some(step)) => {
                let at = self.position(step, &base.operands[1])?;
                return Ok(Some(PatternRead::Field {
                    step,
                    at,
                    field: self.field(keys),
                }));
            }
            (Op::Slice, Some(step)) => {
                let is_left_out = base.operands[1].span.text() == "]";
                let from = if is_left_out {
                    FIRST
                } else {
                    self.position(step, &base.operands[1])?
                };
                (step, from, self.position(step, &base.operands[2])?)
            }
            _ => return Ok(None),
        };
        Ok(Some(self.elements(step, from, to, keys, call)))
    }

    fn named(
        &mut self,
        name: &str,
        base: &Expr,
        keys: &[&str],
        call: EnclosingCall,
    ) -> Result<Option<PatternRead>, Diagnostic> {
        let Some(step) = self.step(name) else {
            return match self.term.counted {
                _ if self.definitions.constants.contains_key(name) => Ok(None),
                Some(step) if name == "i" && keys.is_empty() => Ok(Some(PatternRead::Count {
                    step,
                    from: FIRST,
                    to: CURRENT,
                })),
                _ => {
                    let diagnostic =
                        Diagnostic::new(&base.span, format!("there is no step `{name}`"));
                    let names = (0..self.variables.len()).map(|step| self.name(step));
                    Err(diagnostic
                        .help(self.advice(&base.span.brief()))
                        .suggest(nearest(name, names)))
                }
            };
        };
        let is_whole = keys.is_empty()
            || self.is_result
            || matches!(call, EnclosingCall::Count | EnclosingCall::Total(_));
        Ok(Some(match self.variables[step].quantity {
            Quantity::Forbidden if self.is_result => {
                return Err(Diagnostic::new(
                    &base.span,
                    format!("`{name}` is forbidden, so no match has it"),
                ));
            }
            Quantity::Forbidden | Quantity::One => PatternRead::Field {
                step,
                at: FIRST,
                field: self.field(keys),
            },
            Quantity::List(..) if is_length(keys) => PatternRead::Count {
                step,
                from: FIRST,
                to: LAST,
            },
            Quantity::List(..) if is_whole => self.elements(step, FIRST, LAST, keys, call),
            Quantity::List(..) => {
                self.term.elements.push(base.span.clone());
                PatternRead::Field {
                    step,
                    at: CURRENT,
                    field: self.field(keys),
                }
            }
        }))
    }

    fn elements(
        &mut self,
        step: usize,
        from: Position,
        to: Position,
        keys: &[&str],
        call: EnclosingCall,
    ) -> PatternRead {
        let total = match call {
            EnclosingCall::Count | EnclosingCall::Length => {
                return PatternRead::Count { step, from, to };
            }
            EnclosingCall::Total(aggregate) if from == FIRST => Some(aggregate),
            _ => None,
        };
        PatternRead::Column {
            step,
            from,
            to,
            field: self.field(keys),
            total,
        }
    }

    fn position(&mut self, step: usize, subscript: &Expr) -> Result<Position, Diagnostic> {
        let (origin, back) = match (&subscript.op, &subscript.operands[..]) {
            (Op::Arithmetic(signs), [origin, back]) if signs == &[Arithmetic::Subtract] => {
                (origin, self.whole(back))
            }
            _ => (subscript, Some(0)),
        };
        let name = self.name(step);
        let (base, keys) = split_keys(origin);
        match (
            self.whole(subscript),
            back.and_then(|back| usize::try_from(back).ok()),
        ) {
            (Some(0), _) => {
                let diagnostic =
                    Diagnostic::new(&subscript.span, "a list step counts from 1 in a condition");
                Err(diagnostic.help(format!("the first is `{name}[1]`")))
            }
            (Some(nth @ 1..), _) => Ok(Position::Nth(nth as usize)),
            (Some(negative), _) => Ok(Position::FromLast(negative.unsigned_abs() as usize - 1)),
            (_, Some(back)) if origin.name() == Some("i") => {
                self.term.indexed.push((step, subscript.span.clone()));
                Ok(Position::Back(back))
            }
            (_, Some(back)) if self.list(base) == Some(step) && is_length(&keys) => {
                Ok(Position::FromLast(back))
            }
            _ => {
                let help = format!("write a number, `i`, `i-1`, `{name}.LEN` or `{name}.LEN-1`");
                Err(
                    Diagnostic::new(&subscript.span, "this is not a position in a list step")
                        .help(help),
                )
            }
        }
    }

    fn whole(&self, expr: &Expr) -> Option<i64> {
        match &expr.op {
            Op::Literal(Value::Number(number)) => number.as_i64(),
            Op::Name(name) | Op::Argument(name) => {
                self.definitions.constants.get(name)?.as_number()?.as_i64()
            }
            Op::Negate => self.whole(&expr.operands[0])?.checked_neg(),
            _ => None,
        }
    }

    fn step(&self, name: &str) -> Option<usize> {
        self.variables
            .iter()
            .position(|component| component.variable.text == name)
    }

    /// The list step that this is the bare name of.
    fn list(&self, expr: &Expr) -> Option<usize> {
        let name = expr
            .name()
            .filter(|name| !self.locals.iter().any(|local| local == name))?;
        self.step(name).filter(|&step| self.is_list(step))
    }

    fn is_list(&self, step: usize) -> bool {
        matches!(self.variables[step].quantity, Quantity::List(..))
    }

    fn name(&self, step: usize) -> &'q str {
        &self.variables[step].variable.text
    }

    fn advice(&self, field: &str) -> String {
        format!(
            "a field is read through its step, as in `{}.{field}`",
            self.name(0)
        )
    }
}

fn enclosing_call(expr: &Expr) -> EnclosingCall {
    match (&expr.op, &expr.operands[..]) {
        (Op::Call { name, .. }, [_]) => match name.text.as_str() {
            "count" => EnclosingCall::Count,
            "len" | "sizeOf" => EnclosingCall::Length,
            name => ListAggregate::named(name).map_or(EnclosingCall::Other, EnclosingCall::Total),
        },
        _ => EnclosingCall::Other,
    }
}

/// The comparison that says the same with its sides swapped.
fn mirrored(comparison: Comparison) -> Comparison {
    match comparison {
        Comparison::Equal => Comparison::Equal,
        Comparison::Less => Comparison::Greater,
        Comparison::AtMost => Comparison::AtLeast,
        Comparison::Greater => Comparison::Less,
        Comparison::AtLeast => Comparison::AtMost,
    }
}

fn is_length(keys: &[&str]) -> bool {
    keys == ["LEN"]
}

/// Parts `base.a['b']` into its base and its constant keys.
pub(super) fn split_keys(expr: &Expr) -> (&Expr, Vec<&str>) {
    let key = match (&expr.op, &expr.operands[..]) {
        (Op::Key(key), _) => key.as_str(),
        (
            Op::Index,
            [
                _,
                Expr {
                    op: Op::Literal(Value::Text(key)),
                    ..
                },
            ],
        ) => key,
        _ => return (expr, Vec::new()),
    };
    let (base, mut keys) = split_keys(&expr.operands[0]);
    keys.push(key);
    (base, keys)
}

/// The keys of a path of a record, such as `user.id`.
pub(crate) fn constant_path(expr: &Expr) -> Option<Vec<String>> {
    let (base, keys) = split_keys(expr);
    let first = if let Op::This = base.op {
        None
    } else {
        Some(base.name()?)
    };
    Some(first.into_iter().chain(keys).map(String::from).collect())
}
