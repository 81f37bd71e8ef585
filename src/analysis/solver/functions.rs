//! Built-in functions, casts and the types of parameters. Most functions are unknown, but for their result's type.

use itertools::Itertools;

use super::linear::{Linear, Measure, power_of_ten};
use super::operation::{GapClass, Operation};
use super::shape::{SHAPES, Shapes};
use super::symbolic::Term;
use super::verbs::prepared_pattern;
use super::{Condition, Solver, Symbolic, Truth};
use crate::expr::{Code, Function, Preparation, SignatureType};
use crate::syntax::{Comparison, Type};
use crate::value::{Kind, Value};

/// Past this many combinations of cases, a function is unknown as a whole.
const MOST_COMBINATIONS: usize = 2000;

/// The results of an operation where they are decided, each under its condition.
type Decided = Vec<(Condition, Symbolic)>;

impl Solver {
    /// An operation on values, none of which is a gap where the result is used.
    pub(super) fn apply(&mut self, operation: &Operation<'_>, operands: &[Symbolic]) -> Symbolic {
        let mut sizes = operands.iter().map(|operand| operand.cases.len());
        let count = sizes.try_fold(1_usize, usize::checked_mul);
        let mut decided = Decided::new();
        let are_few = count.is_some_and(|count| count <= MOST_COMBINATIONS);
        if are_few {
            let values = operands.iter().map(|operand| {
                let cases = operand.cases.iter().copied();
                cases.filter(|(_, term)| !matches!(term, Term::Gap(_)))
            });
            for combination in values.multi_cartesian_product() {
                let (guards, terms): (Vec<_>, Vec<_>) = combination.into_iter().unzip();
                let is_combination = self.all(guards);
                let results = match self.ask(operation, &terms) {
                    Some(result) => vec![(Condition::TRUE, result)],
                    None => self.decide(operation, &terms),
                };
                for (guard, result) in results {
                    decided.push((self.and(is_combination, guard), result));
                }
            }
        }
        let mut terms = operands.iter().flat_map(|operand| &operand.cases);
        let are_known = terms.all(|(_, term)| matches!(term, Term::Constant(_) | Term::Gap(_)));
        if !(are_known && are_few) {
            let is_settled = self.any(decided.iter().map(|(guard, _)| *guard));
            decided.push((!is_settled, self.unknown_result(operation, operands)));
        }
        self.select(decided)
    }

    fn unknown_result(&mut self, operation: &Operation<'_>, operands: &[Symbolic]) -> Symbolic {
        let mut gaps = &GapClass::OF_CALCULATION[..];
        let shapes = match &operation.node.code {
            Code::Builtin(function, _) => {
                self.expect_arguments(function, operands);
                result_shapes(function)
            }
            Code::Template => {
                gaps = &[];
                SHAPES.text
            }
            Code::Range => SHAPES.list | SHAPES.ordered,
            Code::Cast(Type::String) => SHAPES.text,
            Code::Cast(Type::Number | Type::Float | Type::Int) => SHAPES.number,
            _ => SHAPES.all,
        };
        let name = operation.name();
        let result = self.undecided_result(&name, operands, shapes, gaps);
        if matches!(&*name, "sqrt" | "pow" | "avg" | "median" | "percentile") {
            self.mark_inexact(&result);
        }
        for (_, term) in operands.iter().flat_map(|operand| &operand.cases) {
            if let Term::Unknown(source) = *term {
                let is_text = self.unknowns[source.0].expected == SHAPES.text;
                self.depend(&result, source);
                if is_text && shapes.meets(SHAPES.text) {
                    self.derive(*term, &result);
                }
            }
        }
        result
    }

    fn expect_arguments(&mut self, function: &Function, operands: &[Symbolic]) {
        for (parameter, operand) in function.parameters.iter().zip(operands) {
            let of_type = match parameter.of_type {
                SignatureType::OneOf([first, ..]) => *first,
                own => own,
            };
            let shapes = match of_type {
                SignatureType::Time => SHAPES.text & (SHAPES.has_instant - SHAPES.epoch),
                SignatureType::Duration => SHAPES.text & SHAPES.has_duration,
                SignatureType::Any => Shapes::NONE,
                own => shapes_of_type(own) & SHAPES.in_json,
            };
            for (_, term) in &operand.cases {
                self.expect(*term, shapes);
            }
        }
    }

    /// The cases in which the result is known, though some of the terms are not.
    fn decide(&mut self, operation: &Operation<'_>, terms: &[Term]) -> Decided {
        let name = match &operation.node.code {
            Code::Builtin(function, _) => function.names[0],
            Code::Negate => "-",
            Code::Cast(Type::Number | Type::Float) => "as number",
            Code::Cast(Type::Int) => "as int",
            Code::Cast(Type::Date) => "as date",
            Code::Cast(Type::String) => "as string",
            Code::Cast(Type::Boolean) => "as boolean",
            _ => return Decided::new(),
        };
        let second = terms.get(1).and_then(|own| self.constant_of(*own)).cloned();
        let places = second.as_ref().and_then(|own| own.as_number()?.as_i64());
        let mut decided = match (name, terms) {
            ("typeOf", &[term]) => {
                let kinds = self.classify(term, |shape| shape.sample().kind().name());
                let kinds = kinds.into_iter();
                return kinds
                    .map(|(is, kind)| (is, self.constant(&kind.into())))
                    .collect();
            }
            ("len" | "count", &[term]) => {
                let sized = SHAPES.has_text | SHAPES.list | SHAPES.object;
                let has_size = self.is(term, if name == "len" { sized } else { SHAPES.list });
                let size = self.reading(term, Measure::Size);
                Vec::from_iter(size.map(|size| (has_size, self.number(size).into())))
            }
            ("min" | "max", &[a, b]) => return self.extreme(name == "max", a, b),
            ("sum", _) => return self.sum(terms),
            ("find" | "match_string", &[Term::Unknown(id), _])
                if let Some(pattern) = second
                    .as_ref()
                    .and_then(|own| pattern_of(name, own.as_str()?)) =>
            {
                let has_text = self.is(terms[0], SHAPES.has_text);
                let holds = self.text_fits(id, &pattern);
                vec![(has_text, self.boolean(Truth::sure(holds)))]
            }
            ("as date" | "time", &[term]) => {
                let has_instant = self.is(term, SHAPES.has_instant);
                self.expect(term, SHAPES.text & (SHAPES.has_instant - SHAPES.epoch));
                let time = self.converted(term, Measure::Instant);
                Vec::from_iter(time.map(|time| (has_instant, time.into())))
            }
            ("as string", &[term]) => {
                let has_text = self.is(term, SHAPES.has_text - SHAPES.ordered);
                vec![(has_text, self.as_text(term))]
            }
            ("as boolean", &[term]) => {
                let Truth { holds, doubt } = self.truth_of_term(term);
                let null = self.is(term, SHAPES.null);
                let gap = self.merge(null, &Symbolic::missing(), &Symbolic::error());
                return vec![(!doubt, self.boolean(Truth::sure(holds))), (doubt, gap)];
            }
            ("-" | "abs" | "floor" | "ceil" | "round" | "as number" | "as int", &[term]) => {
                self.on_number(name, term, 0)
            }
            ("round", &[term, _]) if let Some(places @ 0..=12) = places => {
                self.on_number(name, term, places as i32)
            }
            ("lower" | "upper" | "trim", &[term]) => {
                self.expect(term, SHAPES.text);
                // A cell stays one when it is trimmed.
                let kept = if name == "trim" {
                    SHAPES.cell
                } else {
                    Shapes::NONE
                };
                let sorts = [(SHAPES.has_text - kept, SHAPES.text), (kept, SHAPES.cell)];
                let results = sorts.map(|(given, shapes)| {
                    let result = self.undecided_result(name, &[term.into()], shapes, &[]);
                    self.derive(term, &result);
                    (self.is(term, given), result)
                });
                results.into()
            }
            _ => return Decided::new(),
        };
        // Each of these fails on all the values of a shape or on none, where it has not been decided above.
        let others = terms[1..]
            .iter()
            .filter_map(|own| self.constant_of(*own).cloned());
        let others = others.map(Ok).collect_vec();
        let is_decided = self.any(decided.iter().map(|(guard, _)| *guard));
        let failures = self.classify(terms[0], |shape| {
            let values = [vec![Ok(shape.sample().clone())], others.clone()].concat();
            if SHAPES.ordered.has(shape) {
                return None;
            }
            operation.ask(&values).0.err()
        });
        for (guard, gap) in failures {
            if let Some(gap) = gap {
                decided.push((self.and(guard, !is_decided), Term::Gap(gap).into()));
            }
        }
        decided
    }

    fn on_number(&mut self, name: &str, term: Term, places: i32) -> Decided {
        self.expect(term, SHAPES.number);
        let (has_number, Some(number)) = self.number_to_calculate(term) else {
            return Decided::new();
        };
        let results = match name {
            "-" => vec![(Condition::TRUE, number.negated())],
            "abs" => {
                let is_negative = self.less(&number, &Linear::whole(0));
                vec![(is_negative, number.negated()), (!is_negative, number)]
            }
            "floor" => vec![(Condition::TRUE, self.floor(&number))],
            "ceil" => vec![(Condition::TRUE, self.floor(&number.negated()).negated())],
            "round" => {
                let rounded = self
                    .rounded(&number.times(&power_of_ten(places)))
                    .into_iter();
                let unit = power_of_ten(-places);
                rounded
                    .map(|(guard, own)| (guard, own.times(&unit)))
                    .collect()
            }
            "as int" => self.truncated(&number),
            _ => vec![(Condition::TRUE, number)],
        };
        let results = results.into_iter();
        results
            .map(|(guard, own)| (self.and(has_number, guard), self.number(own).into()))
            .collect()
    }

    fn extreme(&mut self, is_greatest: bool, a: Term, b: Term) -> Decided {
        let comparison = if is_greatest {
            Comparison::Greater
        } else {
            Comparison::Less
        };
        let wins = self.order(b, a, comparison);
        let are_plain = [a, b].map(|term| !self.is(term, SHAPES.ordered));
        let are_plain = self.all(are_plain);
        let best = self.merge(wins.holds, &b.into(), &a.into());
        let gaps = &GapClass::OF_CALCULATION;
        let gap = self.undecided_result("unordered", &[a.into(), b.into()], Shapes::NONE, gaps);
        vec![(are_plain, self.merge(wins.doubt, &gap, &best))]
    }

    /// The total, where all the members are numbers.
    fn sum(&mut self, terms: &[Term]) -> Decided {
        let (is_whole_list, members) = match *terms {
            [list] => self.short_items(list),
            _ => (
                Condition::TRUE,
                terms.iter().map(|own| (*own).into()).collect(),
            ),
        };
        let mut are_numbers = vec![is_whole_list];
        let mut parts = Vec::new();
        for member in members {
            let mut cases = Vec::new();
            for (guard, term) in member.cases {
                self.expect(term, SHAPES.number);
                let (has_number, number) = match term {
                    Term::Gap(_) => (Condition::TRUE, Some(Linear::default())),
                    _ => self.number_to_calculate(term),
                };
                let has_number = self.and(has_number, number.is_some().into());
                are_numbers.push(self.or(!guard, has_number));
                cases.extend(number.map(|number| (guard, number)));
            }
            parts.push(self.one_of_sums(Measure::Number, cases));
        }
        // Each step of such a sum is rounded.
        if parts.iter().any(|part| self.is_inexact(part)) {
            return Decided::new();
        }
        let total = parts
            .iter()
            .fold(Linear::default(), |total, part| total.plus(part));
        self.assumes_exact = true;

        vec![(self.all(are_numbers), self.number(total).into())]
    }

    /// The number, time or duration that a term reads as.
    fn converted(&mut self, term: Term, measure: Measure) -> Option<Term> {
        let reading = self.reading(term, measure)?;
        Some(self.quantity(measure, reading, &[term]))
    }

    /// The text that a term has, as typed text. It has a meaning only where it has text with no order of its own.
    fn as_text(&mut self, term: Term) -> Symbolic {
        let is_text = self.is(term, SHAPES.text);
        if is_text == Condition::TRUE {
            return term.into();
        }
        let copy = self.remembered("text".into(), vec![term.into()], |solver| {
            let copy = Term::Unknown(solver.add_unknown(SHAPES.text, SHAPES.text));
            let has_text = solver.is(term, SHAPES.has_text - SHAPES.ordered - SHAPES.text);
            let is_same = solver.same_text(term, copy);
            if let Term::Unknown(id) = copy {
                solver.require(solver.anchor(id), has_text, is_same);
            }
            copy.into()
        });
        self.merge(is_text, &term.into(), &copy)
    }

    /// `Type::admit`: whether a parameter of the type takes the value, and the value as it then is.
    pub fn admit(&mut self, of_type: Type, value: &Symbolic) -> (Condition, Symbolic) {
        let admitted = self.map_cases(value, |solver, term| solver.admit_term(of_type, term));
        (!self.is_gap(&admitted), admitted)
    }

    /// Whether a value that `admit` takes comes out as another sort of `Value`, as a cell does.
    pub fn is_converted(&mut self, of_type: Type, value: &Symbolic) -> Condition {
        let sort = std::mem::discriminant;
        let kept = Shapes::such(|own| {
            of_type
                .admit(own)
                .is_some_and(|new| sort(&new) == sort(own))
        });
        !self.in_cases(value, |solver, term| solver.is(term, kept))
    }

    fn admit_term(&mut self, of_type: Type, term: Term) -> Symbolic {
        let refused = Symbolic::error();
        if let Some(constant) = self.constant_of(term) {
            let admitted = of_type.admit(constant);
            return admitted.map_or(refused, |admitted| self.constant(&admitted));
        }
        if let Term::Gap(_) = term {
            return term.into();
        }
        let usual = match of_type {
            Type::Date => SHAPES.text - SHAPES.epoch,
            _ => SHAPES.in_json,
        };
        self.expect(
            term,
            Shapes::such(|own| of_type.admit(own).is_some()) & usual,
        );
        let classes = self.classify(term, |shape| {
            let admitted = of_type.admit(shape.sample());
            let is_changed = admitted.as_ref() != Some(shape.sample());
            let is_open = SHAPES.ordered.has(shape) && of_type == Type::Date;
            (
                is_open,
                admitted.map(|own| {
                    (
                        own.kind(),
                        own.as_bool()
                            .filter(|_| own.kind() == Kind::Bool && is_changed),
                        is_changed,
                    )
                }),
            )
        });
        let mut choices = Vec::new();
        for (guard, class) in classes {
            let result = match class {
                (true, _) => {
                    self.undecided_result("date", &[term.into()], SHAPES.time, &[GapClass::Wrong])
                }
                (_, None) => refused.clone(),
                (_, Some((_, _, false))) => term.into(),
                (_, Some((_, Some(boolean), _))) => self.constant(&Value::Bool(boolean)),
                (_, Some((Kind::Text, ..))) => self.as_text(term),
                (_, Some((kind, ..))) => {
                    let measure = if kind == Kind::Time {
                        Measure::Instant
                    } else {
                        Measure::Number
                    };
                    self.converted(term, measure)
                        .map_or(refused.clone(), Symbolic::from)
                }
            };
            choices.push((guard, result));
        }
        let admitted = self.select(choices);
        match self.reading(term, Measure::Number) {
            Some(number) if of_type == Type::Int => {
                let is_whole = self.is_whole(&number);
                self.merge(is_whole, &admitted, &refused)
            }
            _ => admitted,
        }
    }
}

/// The regex that a whole text must match for `find` or `match_string` to be true.
fn pattern_of(function: &str, text: &str) -> Option<String> {
    if function == "match_string" {
        return prepared_pattern(Preparation::Wildcards, text);
    }
    // The line break ends a comment in the pattern.
    let pattern = prepared_pattern(Preparation::Search, text)?;
    let whole = |end| format!("^(?s:.*)(?:{pattern}{end})(?s:.*)$");
    [whole(""), whole("\n")]
        .into_iter()
        .find(|own| regex_syntax::parse(own).is_ok())
}

pub(super) fn result_shapes(function: &Function) -> Shapes {
    match function.names[0] {
        "version" | "ip" | "codepoints" => SHAPES.ordered,
        "trim" => SHAPES.text | SHAPES.cell,
        _ => shapes_of_type(function.result),
    }
}

fn shapes_of_type(of_type: SignatureType) -> Shapes {
    match of_type {
        SignatureType::Boolean => SHAPES.boolean,
        SignatureType::Number | SignatureType::WholeNumber => SHAPES.number,
        SignatureType::Text => SHAPES.text,
        SignatureType::List => SHAPES.list,
        SignatureType::Object => SHAPES.object,
        SignatureType::Time => SHAPES.time,
        SignatureType::Duration => SHAPES.duration,
        SignatureType::OneOf(types) => {
            (types.iter()).fold(Shapes::NONE, |all, own| all | shapes_of_type(*own))
        }
        _ => SHAPES.all,
    }
}
