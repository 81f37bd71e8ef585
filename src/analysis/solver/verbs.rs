//! The tests: comparisons, verbs, the questions of `is`, and what counts as a condition.

use super::linear::{Linear, Measure};
use super::operation::{GapClass, Operation, truth_of};
use super::shape::{SHAPES, Shapes};
use super::symbolic::Term;
use super::{Condition, Solver, Symbolic, Truth};
use crate::expr::{self, CompiledTest, Preparation, Prepared};
use crate::syntax::{Comparison, Question, Test, Verb};
use crate::value::Value;

impl Solver {
    /// The value as a condition.
    pub fn truth(&mut self, value: &Symbolic) -> Truth {
        self.test_cases(value, Self::truth_of_term)
    }

    pub(super) fn truth_of_term(&mut self, term: Term) -> Truth {
        let id = match term {
            Term::Unknown(id) => id,
            _ => {
                let holds = self.constant_of(term).and_then(expr::truth);
                return holds.map_or(Truth::DOUBTFUL, Truth::sure);
            }
        };
        self.expect(term, SHAPES.boolean);
        let mut choices = Vec::new();
        let is_number = self.unknown_is(id, SHAPES.has_number);
        if is_number != Condition::FALSE
            && let Some(number) = self.reading(term, Measure::Number)
        {
            let [is_zero, is_one] = [0, 1].map(|own| self.equal(&number, &Linear::whole(own)));
            let doubt = self.and(!is_zero, !is_one);
            choices.push((
                is_number,
                Truth {
                    holds: is_one,
                    doubt,
                },
            ));
        }
        let is_ordered = self.unknown_is(id, SHAPES.ordered);
        if is_ordered != Condition::FALSE {
            choices.push((is_ordered, self.undecided_truth("condition", &[term])));
        }
        let others = SHAPES.all - SHAPES.has_number - SHAPES.ordered;
        for answer in [Some(true), None] {
            let shapes = others
                .iter()
                .filter(|own| expr::truth(own.sample()) == answer);
            let guard = self.unknown_is(id, shapes.collect());
            choices.push((guard, answer.map_or(Truth::DOUBTFUL, Truth::sure)));
        }
        self.select_truth(choices)
    }

    /// `is`. The answer is the same for all values of a shape, but for whether a list or object is empty.
    pub(super) fn question(
        &mut self,
        operation: &Operation<'_>,
        question: Question,
        term: Term,
    ) -> Truth {
        if let Some(truth) = self.ask_truth(operation, &[term]) {
            return truth;
        }
        let answer = |value: &Value<'static>| truth_of(operation.ask(&[Ok(value.clone())]));
        if let Question::Type(_) = question {
            let is_typed =
                |own: &Value<'static>| answer(own) != truth_of(operation.ask(&[Ok(Value::Null)]));
            self.expect(term, Shapes::such(is_typed) & SHAPES.in_json);
        }
        let asks_size = matches!(question, Question::Empty | Question::NotEmpty);
        let classes = self.classify(term, |shape| {
            let has_size = (SHAPES.list | SHAPES.object).has(shape);
            (answer(shape.sample()), asks_size && has_size)
        });
        let mut choices = Vec::new();
        for (guard, (truth, depends_on_size)) in classes {
            let mut holds = truth.holds;
            if depends_on_size && let Some(size) = self.reading(term, Measure::Size) {
                // The samples are empty.
                let has_any = self.less(&Linear::whole(0), &size);
                holds = self.xor(has_any, holds);
            }
            choices.push((guard, Truth { holds, ..truth }));
        }
        self.select_truth(choices)
    }

    pub(super) fn verb(
        &mut self,
        operation: &Operation<'_>,
        test: Test,
        a: Term,
        b: Term,
    ) -> Truth {
        if let Some(truth) = self.ask_truth(operation, &[a, b]) {
            return truth;
        }
        let truth = match (a, b) {
            (Term::Gap(gap), other) | (other, Term::Gap(gap)) => self.beside_gap(test, gap, other),
            _ if test.folds_case => self.folded_verb(test, a, b),
            _ => self.plain_verb(test.verb, a, b),
        };
        truth.negated_if(test.negated)
    }

    /// What is absent equals null, doubtfully.
    fn beside_gap(&mut self, test: Test, gap: GapClass, other: Term) -> Truth {
        let null = self.constant_term(&Value::Null);
        let holds = match test.verb {
            _ if gap != GapClass::Absent => Condition::FALSE,
            Verb::Compare(Comparison::Equal) => self.is(other, SHAPES.null),
            Verb::In => self.plain_verb(Verb::In, null, other).holds,
            _ => Condition::FALSE,
        };
        Truth {
            holds,
            doubt: Condition::TRUE,
        }
    }

    fn folded_verb(&mut self, test: Test, a: Term, b: Term) -> Truth {
        let is_null = self.is(a, SHAPES.null - SHAPES.cell);
        let [a, b] = [a, b].map(|term| self.folded(test, term));
        let truth = self.test_pairs(&a, &b, |solver, a, b| solver.plain_verb(test.verb, a, b));
        match test.verb {
            Verb::Compare(_) => {
                self.select_truth(vec![(is_null, Truth::DOUBTFUL), (!is_null, truth)])
            }
            _ => truth,
        }
    }

    /// The term with its case folded. Of unknown text, only its sort and whether it is empty are known.
    fn folded(&mut self, test: Test, term: Term) -> Symbolic {
        if let Some(constant) = self.constant_of(term) {
            let test = Test {
                verb: Verb::StartsWith,
                ..test
            };
            let compiled = CompiledTest::new(test, Some(constant), false);
            if let Some(folded) = compiled.ok().and_then(|compiled| compiled.constant) {
                return self.constant(&folded);
            }
        }
        let sorts = [
            SHAPES.text - SHAPES.has_empty_text,
            SHAPES.cell - SHAPES.has_empty_text - SHAPES.has_number,
            SHAPES.cell & SHAPES.has_number,
            SHAPES.ordered,
            SHAPES.list,
            SHAPES.object,
        ];
        let sort = |shape| sorts.iter().find(|sort| sort.has(shape));
        let mut choices = Vec::new();
        for (guard, sort) in self.classify(term, sort) {
            let folded = match sort {
                Some(shapes) => self.undecided_result("fold", &[term.into()], *shapes, &[]),
                None => term.into(),
            };
            if sort == Some(&sorts[0]) {
                self.derive(term, &folded);
            }
            choices.push((guard, folded));
        }
        self.select(choices)
    }

    /// Notes that the result's text is a good guess at the source's.
    pub(super) fn derive(&mut self, source: Term, result: &Symbolic) {
        self.expect(source, SHAPES.text);
        for (_, result) in &result.cases {
            if let (Term::Unknown(source), Term::Unknown(result)) = (source, *result)
                && !self.unknowns[source.0].derived.contains(&result)
            {
                self.unknowns[source.0].derived.push(result);
                self.circuit
                    .require(self.anchor(result), self.anchor(source));
            }
        }
    }

    /// The verb before any negation. It is false wherever it is doubtful.
    fn plain_verb(&mut self, verb: Verb, a: Term, b: Term) -> Truth {
        match verb {
            Verb::Compare(Comparison::Equal) => {
                let truth = self.equal_terms(a, b);
                let ways = [(a, b), (b, a)].map(|(address, network)| {
                    let is_network = self.is_network(network);
                    if is_network == Condition::FALSE {
                        return is_network;
                    }
                    let is_address = self.is_address(address);
                    self.all([is_address, is_network, !truth.holds])
                });
                Truth {
                    holds: truth.holds,
                    doubt: self.any([truth.doubt, ways[0], ways[1]]),
                }
            }
            Verb::Compare(comparison) => self.order(a, b, comparison),
            Verb::In => {
                let is_list = self.is(b, SHAPES.list);
                let truth = self.is_in(a, b);
                self.select_truth(vec![(is_list, truth), (!is_list, Truth::DOUBTFUL)])
            }
            Verb::Size(comparison) => self.size_verb(comparison, a, b),
            _ => self.text_verb(verb, a, b),
        }
    }

    pub(super) fn is_address(&mut self, term: Term) -> Condition {
        self.spells(term, "address", SHAPES.address, |value| {
            value.as_address().is_some()
        })
    }

    pub(super) fn is_network(&mut self, term: Term) -> Condition {
        self.spells(term, "network", SHAPES.network, |value| value.is_network())
    }

    fn spells(
        &mut self,
        term: Term,
        name: &str,
        shapes: Shapes,
        test: fn(&Value<'_>) -> bool,
    ) -> Condition {
        if let Some(constant) = self.constant_of(term) {
            return test(constant).into();
        }
        let plainly = self.is(term, shapes);
        let is_ordered = self.is(term, SHAPES.ordered);
        if is_ordered == Condition::FALSE {
            return plainly;
        }
        let fact = self.fact(name, &[term], &[]);
        self.choose(is_ordered, fact, plainly)
    }

    fn size_verb(&mut self, comparison: Comparison, a: Term, b: Term) -> Truth {
        self.expect(a, SHAPES.list | SHAPES.text);
        self.expect(b, SHAPES.number);
        let has_size = self.is(a, SHAPES.has_text | SHAPES.list | SHAPES.object);
        let (has_limit, limit) = self.number_to_calculate(b);
        let applies = self.and(has_size, has_limit);
        let truth = match (self.reading(a, Measure::Size), limit) {
            (Some(size), Some(limit)) => Truth::sure(self.compare_sums(&size, &limit, comparison)),
            _ => self.undecided_truth(&format!("size {comparison:?}"), &[a, b]),
        };
        self.select_truth(vec![(applies, truth), (!applies, Truth::DOUBTFUL)])
    }

    /// `contains`, and the verbs that only text has.
    fn text_verb(&mut self, verb: Verb, a: Term, b: Term) -> Truth {
        let containers = match verb {
            Verb::Contains => SHAPES.list | SHAPES.object,
            _ => Shapes::NONE,
        };
        self.expect(a, SHAPES.text | containers & SHAPES.list);
        self.expect(b, SHAPES.text);
        let parts =
            SHAPES.has_text | SHAPES.number | Shapes::such(|own| matches!(own, Value::Numeral(_)));
        let is_part = self.is(b, parts);
        let mut choices = Vec::new();
        let sorts = [containers & SHAPES.list, containers, SHAPES.has_text];
        for (guard, sort) in self.classify(a, |own| sorts.iter().position(|sort| sort.has(own))) {
            let truth = match sort {
                Some(0) => {
                    choices.push((guard, self.has_element(a, b)));
                    continue;
                }
                Some(1) => {
                    let member = self.member(a, b);
                    Truth::sure(!self.is_gap(&member))
                }
                Some(_) => self.on_text(verb, a, b),
                None => Truth::DOUBTFUL,
            };
            let truth = self.select_truth(vec![(is_part, truth), (!is_part, Truth::DOUBTFUL)]);
            choices.push((guard, truth));
        }
        self.select_truth(choices)
    }

    fn on_text(&mut self, verb: Verb, a: Term, b: Term) -> Truth {
        let part = self.constant_of(b).map(|part| part.to_text().to_string());
        let holds = match (a, part) {
            (Term::Unknown(id), Some(part)) => match pattern_of(verb, &part) {
                Some(pattern) => self.text_fits(id, &pattern),
                None => return Truth::DOUBTFUL,
            },
            _ if matches!(verb, Verb::Matches | Verb::Path) => {
                return self.undecided_truth(&format!("{verb:?}"), &[a, b]);
            }
            _ => {
                let have_text = [a, b].map(|term| self.is(term, SHAPES.has_text - SHAPES.ordered));
                let is_same = self.same_text(a, b);
                let is_whole = self.all([have_text[0], have_text[1], is_same]);
                let is_part = self.fact(&format!("{verb:?}"), &[a, b], &[]);
                self.hope(!is_part);
                self.or(is_whole, is_part)
            }
        };
        // An empty cell is null as much as it is `''`.
        let is_null = self.is(a, SHAPES.null);
        Truth {
            holds,
            doubt: self.and(is_null, !holds),
        }
    }
}

/// The regex that a whole text must match to pass the verb.
fn pattern_of(verb: Verb, part: &str) -> Option<String> {
    let escaped = regex::escape(part);
    match verb {
        Verb::Contains => Some(format!("(?s)^.*{escaped}.*$")),
        Verb::StartsWith => Some(format!("(?s)^{escaped}.*$")),
        Verb::EndsWith => Some(format!("(?s)^.*{escaped}$")),
        Verb::Path => prepared_pattern(Preparation::Route, part),
        _ => prepared_pattern(Preparation::Whole, part),
    }
}

pub(super) fn prepared_pattern(preparation: Preparation, text: &str) -> Option<String> {
    match &*preparation.prepare_late(text)? {
        Prepared::Regex(regex) => Some(regex.as_str().to_owned()),
        _ => None,
    }
}
