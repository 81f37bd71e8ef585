//! The tests: comparisons and verbs, and what each answers on a gap.

use memchr::memmem::Finder;

use super::evaluate::Evaluator;
use super::gap::Expected;
use super::mismatch::Mismatch;
use super::paths::member;
use super::prepared::{Preparation, Prepared};
use super::set;
use super::shortcut::Shortcut;
use super::{Code, Env, Node, Outcome, case};
use crate::budget;
use crate::syntax::{Comparison, Test, Verb};
use crate::value::time::parse_time;
use crate::value::{CachePurpose, Kind, List, Number, Time, Value};

/// A test, with the work on a constant right side done.
#[derive(Debug)]
pub(crate) struct CompiledTest {
    pub test: Test,
    /// Folded, for a test that ignores case.
    pub constant: Option<Value<'static>>,
    precomputed: Precomputed,
    shortcut: Shortcut,
    /// Named groups become variables.
    pub captures: bool,
    /// The right side may be an address or a network.
    may_be_ip: bool,
}

#[derive(Debug)]
enum Precomputed {
    None,
    Finder(Box<Finder<'static>>),
    Pattern(Prepared),
    /// The time that a text spells.
    Instant(Time),
}

impl CompiledTest {
    /// Fails with the reason why a constant pattern is not valid.
    pub fn new(test: Test, right: Option<&Value<'static>>, captures: bool) -> Result<Self, String> {
        let constant = right.map(|right| {
            if test.folds_case {
                case::fold(right)
            } else {
                right.clone()
            }
        });
        let precomputed = match (test.verb, &constant) {
            (Verb::Contains, Some(Value::Text(text))) => {
                Precomputed::Finder(Box::new(Finder::new(&**text).into_owned()))
            }
            (Verb::Matches | Verb::Path, Some(Value::Text(text))) => {
                Precomputed::Pattern(preparation(test.verb).prepare(text)?)
            }
            (Verb::Compare(_), Some(Value::Text(text))) => {
                parse_time(text).map_or(Precomputed::None, Precomputed::Instant)
            }
            _ => Precomputed::None,
        };
        let captures = captures
            && !matches!(&precomputed, Precomputed::Pattern(Prepared::Regex(regex)) if regex.capture_names().flatten().count() == 0);
        let may_be_ip = right.is_none_or(Value::is_ip);
        Ok(CompiledTest {
            test,
            constant,
            precomputed,
            shortcut: right.map_or(Shortcut::None, |right| Shortcut::new(test, right)),
            captures,
            may_be_ip,
        })
    }

    /// The names that a match binds, where the pattern is constant.
    pub fn capture_names(&self) -> Vec<&str> {
        match &self.precomputed {
            Precomputed::Pattern(Prepared::Regex(regex)) if self.captures => {
                regex.capture_names().flatten().collect()
            }
            _ => Vec::new(),
        }
    }

    /// The answer of the commonest tests of all: of a slot against a constant or a slot, with nothing amiss.
    #[inline(always)]
    pub(super) fn at_once<'a>(
        &self,
        node: &Node,
        env: &mut (impl Env<'a> + ?Sized),
    ) -> Option<bool> {
        let (
            [
                Node {
                    code: Code::Slot(slot),
                    ..
                },
                other,
            ],
            false,
        ) = (&node.operands[..], self.captures)
        else {
            return None;
        };
        let holds = match (&self.constant, &other.code) {
            (Some(right), _) => match self.shortcut.apply(env.load(*slot)?) {
                Ok(holds) => holds,
                Err(left) => self.sure_answer(left, right)?,
            },
            (None, Code::Slot(other)) => self.sure_answer(env.load(*slot)?, &env.load(*other)?)?,
            _ => return None,
        };
        Some(holds != self.test.negated)
    }

    /// It is apart, so that the loops over records stay small.
    #[inline(never)]
    fn sure_answer(&self, left: Value<'_>, right: &Value<'_>) -> Option<bool> {
        self.apply_either(&left, right).ok()
    }

    /// About how much of its two sides the test goes through.
    #[inline]
    fn bytes_read(&self, left: &Value<'_>, right: &Value<'_>) -> usize {
        let bytes = |value: &Value<'_>| value.footprint().bytes;
        let is_built = |value: &Value<'_>| value.json().is_none();
        match (self.test.verb, left, right) {
            (Verb::Compare(_) | Verb::StartsWith | Verb::EndsWith, ..) => {
                bytes(left).min(bytes(right))
            }
            (Verb::In, _, Value::List(list))
                if self.constant.is_none() && list.bounds().is_none() =>
            {
                self.bytes_searched(list, left)
            }
            (Verb::Contains, Value::List(list), _) => self.bytes_searched(list, right),
            (Verb::Size(_), Value::List(_), _) | (_, Value::Object(_), _) if is_built(left) => 0,
            _ => bytes(left),
        }
    }

    fn bytes_searched(&self, list: &List<'_>, wanted: &Value<'_>) -> usize {
        let folded = list.cached(CachePurpose::FoldedCase);
        match folded {
            Some(folded) if self.test.folds_case => set::bytes_searched(folded, wanted),
            None if self.test.folds_case => list.footprint().bytes,
            _ => set::bytes_searched(list, wanted),
        }
    }

    #[inline(always)]
    fn apply_either(&self, left: &Value<'_>, right: &Value<'_>) -> Result<bool, Mismatch> {
        if self.test.folds_case {
            self.apply_folded(left, right)
        } else {
            self.apply(left, right)
        }
    }

    #[inline(always)]
    fn apply(&self, left: &Value<'_>, right: &Value<'_>) -> Result<bool, Mismatch> {
        match self.test.verb {
            Verb::Compare(Comparison::Equal) => match left.equals(right) {
                Some(false) if self.may_be_ip && are_address_and_network(left, right) => {
                    Err(Mismatch::Network)
                }
                answer => answer.ok_or(Mismatch::Both),
            },
            Verb::Compare(comparison) => {
                let order = match (left, &self.precomputed) {
                    (Value::Text(text), Precomputed::Instant(right))
                        if let Some(left) = parse_time(text) =>
                    {
                        Some(left.cmp(right))
                    }
                    _ => left.order(right),
                };
                order
                    .map(|order| comparison.accepts(order))
                    .ok_or(Mismatch::Both)
            }
            _ => self.apply_verb(left, right),
        }
    }

    fn apply_verb(&self, left: &Value<'_>, right: &Value<'_>) -> Result<bool, Mismatch> {
        match (self.test.verb, left) {
            (Verb::In, _) => match right {
                Value::List(list) if let Some((low, high)) = list.bounds() => {
                    let (to_low, to_high) = left
                        .order(low)
                        .zip(left.order(high))
                        .ok_or(Mismatch::Both)?;
                    Ok(to_low.is_ge() && to_high.is_le())
                }
                Value::List(list) => set::holds(list, left),
                _ => Err(Mismatch::Right(Expected::A(Kind::List))),
            },
            (Verb::Size(comparison), _) => {
                let size = Number::from(size(left).ok_or(Mismatch::Left(Expected::Container))?);
                Ok(comparison.accepts(
                    size.cmp(
                        &right
                            .as_number()
                            .ok_or(Mismatch::Right(Expected::A(Kind::Number)))?,
                    ),
                ))
            }
            (Verb::Contains, Value::List(list)) => set::holds(list, right),
            (_, _)
                if !matches!(
                    right,
                    Value::Text(_)
                        | Value::Untyped(_)
                        | Value::Number(_)
                        | Value::Numeral(_)
                        | Value::Tagged(_)
                ) =>
            {
                Err(Mismatch::Right(Expected::Scalar))
            }
            (Verb::Contains, Value::Object(_)) => Ok(member(left, right).is_some()),
            _ if let Some(text) = left.as_str() => {
                match self.on_text(text, &right.borrowed().to_text())? {
                    // An empty cell is null as much as it is `''`.
                    false if left.is_null() => Err(Mismatch::Left(Expected::A(Kind::Text))),
                    holds => Ok(holds),
                }
            }
            (Verb::Contains, _) => Err(Mismatch::Left(Expected::Container)),
            _ => Err(Mismatch::Left(Expected::A(Kind::Text))),
        }
    }

    #[inline]
    fn on_text(&self, text: &str, part: &str) -> Result<bool, Mismatch> {
        let is_match =
            |pattern: &Prepared| matches!(pattern, Prepared::Regex(regex) if regex.is_match(text));
        Ok(match (&self.precomputed, self.test.verb) {
            (Precomputed::Finder(finder), _) => finder.find(text.as_bytes()).is_some(),
            (Precomputed::Pattern(pattern), _) => is_match(pattern),
            (_, Verb::Contains) => text.contains(part),
            (_, Verb::StartsWith) => text.starts_with(part),
            (_, Verb::EndsWith) => text.ends_with(part),
            (_, verb) => is_match(
                &*preparation(verb)
                    .prepare_late(part)
                    .ok_or(Mismatch::Right(Expected::Regex))?,
            ),
        })
    }

    fn apply_folded(&self, left: &Value<'_>, right: &Value<'_>) -> Result<bool, Mismatch> {
        case::with_folded(left, |left| match &self.constant {
            _ if matches!((left, self.test.verb), (Value::Null, Verb::Compare(_))) => {
                Err(Mismatch::Both)
            }
            Some(folded) => self.apply(left, folded),
            None => self.apply(left, &case::fold(right)),
        })
    }
}

#[inline]
fn are_address_and_network(a: &Value<'_>, b: &Value<'_>) -> bool {
    a.is_network() && b.as_address().is_some() || b.is_network() && a.as_address().is_some()
}

fn preparation(verb: Verb) -> Preparation {
    if verb == Verb::Path {
        Preparation::Route
    } else {
        Preparation::Whole
    }
}

/// The characters of a text, the elements of a list, or the keys of an object.
pub(super) fn size(value: &Value<'_>) -> Option<usize> {
    match value {
        Value::List(list) => Some(list.len()),
        Value::Object(object) => Some(object.len()),
        other => Some(other.as_str()?.chars().count()),
    }
}

impl<'a> Evaluator<'a, '_> {
    pub fn check(&mut self, node: &'a Node, check: &'a CompiledTest) -> bool {
        if !self.records
            && self.locals.is_empty()
            && let Some(holds) = check.at_once(node, self.env)
        {
            return holds;
        }
        self.check_any(node, check)
    }

    #[inline(never)]
    fn check_any(&mut self, node: &'a Node, check: &'a CompiledTest) -> bool {
        let left = self.value(&node.operands[0]);
        let holds = match (&left, &check.constant) {
            (Ok(left), Some(right)) if !self.records => self.compare(node, check, left, right),
            _ => self.compare_outcomes(node, check, left),
        };
        holds != check.test.negated
    }

    #[inline(always)]
    fn compare(
        &mut self,
        node: &'a Node,
        check: &'a CompiledTest,
        left: &Value<'a>,
        right: &Value<'a>,
    ) -> bool {
        if !matches!(left, Value::Number(_)) || check.constant.is_none() {
            budget::spend(check.bytes_read(left, right));
            if self.check_budget(node).is_err() {
                return false;
            }
        }
        match check.apply_either(left, right) {
            Ok(true) if check.captures => self.capture(node, check, left, right),
            Ok(holds) => holds,
            Err(mismatch) => {
                self.doubtful(mismatch.blame(node, check.test.verb, left, right), false)
            }
        }
    }

    #[inline(never)]
    fn compare_outcomes(
        &mut self,
        node: &'a Node,
        check: &'a CompiledTest,
        left: Outcome<'a>,
    ) -> bool {
        let (gap, other, other_node) = match (left, self.value(&node.operands[1])) {
            (Ok(left), Ok(right)) => {
                return self.compare(
                    node,
                    check,
                    &left,
                    check.constant.as_ref().unwrap_or(&right),
                );
            }
            (Err(gap), Err(_)) => return self.doubtful(gap, false),
            (Err(gap), Ok(right)) => (gap, right, &node.operands[1]),
            (Ok(left), Err(gap)) => (gap, left, &node.operands[0]),
        };
        // What is absent equals null. That is sure only where the rule itself says `null`.
        let equals_null = gap.is_merely_absent()
            && match check.test.verb {
                Verb::Compare(Comparison::Equal) => other.is_null(),
                Verb::In => matches!(check.apply(&Value::Null, &other), Ok(true)),
                _ => false,
            };
        if equals_null && other_node.constant().is_some() {
            true
        } else {
            self.doubtful(gap, equals_null)
        }
    }

    #[cold]
    fn capture(
        &mut self,
        node: &'a Node,
        check: &CompiledTest,
        left: &Value<'a>,
        right: &Value<'a>,
    ) -> bool {
        self.forget_results();
        let late = match check.precomputed {
            Precomputed::None => preparation(check.test.verb).prepare_late(&right.to_text()),
            _ => None,
        };
        let pattern = if let Precomputed::Pattern(pattern) = &check.precomputed {
            Some(pattern)
        } else {
            late.as_deref()
        };
        let text = left.to_text();
        if let Some(Prepared::Regex(regex)) = pattern
            && let Some(groups) = regex.captures(&text)
        {
            for (name, group) in regex
                .capture_names()
                .flatten()
                .filter_map(|name| Some((name, groups.name(name)?)))
            {
                let kind = if check.test.verb == Verb::Path {
                    Value::Untyped
                } else {
                    Value::Text
                };
                self.env.capture(name, kind(text.slice(group.range())));
                if self.check_budget(node).is_err() {
                    break;
                }
            }
        }
        true
    }
}

#[test]
fn a_shortcut_answers_as_the_full_test_does() {
    use Comparison::{AtLeast, AtMost, Equal, Greater, Less};

    let spellings = "|0|-0|7|07|7.0|7.|.5|0.50|-7| 7|+7|7e0|123456789012345678|1e30|a|A|true|null|10.0.0.1|10.0.0.0/8|2026-03-01|1h|60min";
    let values: Vec<Value<'static>> = (spellings.split('|'))
        .flat_map(|text| {
            let number = Value::parse_number(text).unwrap_or_default();
            [number, text.into(), Value::Untyped(text.into())]
        })
        .collect();
    let mut answered = 0;
    for comparison in [Equal, Less, AtMost, Greater, AtLeast] {
        for (left, right, folds_case) in itertools::iproduct!(&values, &values, [false, true]) {
            let test = Test {
                verb: Verb::Compare(comparison),
                negated: false,
                folds_case,
            };
            let check = CompiledTest::new(test, Some(right), false).unwrap();
            if let Ok(holds) = check.shortcut.apply(left.clone()) {
                let full = check.sure_answer(left.clone(), right);
                assert_eq!(Some(holds), full, "{left:?} {comparison:?} {right:?}");
                answered += 1;
            }
        }
    }
    assert!(answered > 1000, "{answered}");
}
