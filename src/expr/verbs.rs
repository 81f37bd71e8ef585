//! The tests: comparisons and verbs, and what each answers on a gap.

use std::sync::OnceLock;

use memchr::memmem::Finder;

use super::evaluate::Evaluator;
use super::gap::Need;
use super::misfit::Misfit;
use super::paths::member;
use super::prepared::{Prepared, Recipe};
use super::set::{self, Set};
use super::{Code, Env, Node, Observer, Outcome, case};
use crate::syntax::{Comparison, Test, Verb};
use crate::value::time::parse_time;
use crate::value::{Kind, List, Number, Time, Value};

/// A test, with the work on a constant right side done.
#[derive(Debug)]
pub(crate) struct Check {
    pub test: Test,
    /// Folded, for a test that ignores case.
    pub constant: Option<Value<'static>>,
    aid: Aid,
    /// Named groups become variables.
    pub captures: bool,
    /// The right side may be an address or a network.
    may_be_ip: bool,
}

#[derive(Debug)]
enum Aid {
    None,
    Set(Set),
    /// The list of a `$val`, which is indexed at its first use and serves until something overrides it.
    Usual(List<'static>, OnceLock<Set>),
    Finder(Box<Finder<'static>>),
    Pattern(Prepared),
    /// The time that a text spells.
    Instant(Time),
}

impl Check {
    /// Fails with the reason why a constant pattern is not valid.
    pub(super) fn new(test: Test, right: Option<&Value<'static>>, captures: bool) -> Result<Self, String> {
        let constant = right.map(|right| if test.folds_case { case::fold(right) } else { right.clone() });
        let aid = match (test.verb, &constant) {
            (Verb::In, Some(Value::List(list))) if list.bounds().is_none() => Aid::Set(Set::new(list)),
            (Verb::Contains, Some(Value::Text(text))) => Aid::Finder(Box::new(Finder::new(&**text).into_owned())),
            (Verb::Matches | Verb::Path, Some(Value::Text(text))) => Aid::Pattern(recipe(test.verb).prepare(text)?),
            (Verb::Compare(_), Some(Value::Text(text))) => parse_time(text).map_or(Aid::None, Aid::Instant),
            _ => Aid::None,
        };
        let captures = captures
            && !matches!(&aid, Aid::Pattern(Prepared::Regex(regex)) if regex.capture_names().flatten().count() == 0);
        let may_be_ip = right.is_none_or(|right| right.is_network() || right.as_address().is_some());
        Ok(Check { test, constant, aid, captures, may_be_ip })
    }

    /// For a right side that is not constant, but is usually this.
    pub(super) fn expecting(self, usual: Option<Value<'static>>) -> Self {
        match usual {
            Some(Value::List(list)) if self.test.verb == Verb::In && list.bounds().is_none() => {
                Check { aid: Aid::Usual(list, OnceLock::new()), ..self }
            }
            _ => self,
        }
    }

    /// The names that a match binds, where the pattern is constant.
    pub fn capture_names(&self) -> Vec<&str> {
        match &self.aid {
            Aid::Pattern(Prepared::Regex(regex)) if self.captures => regex.capture_names().flatten().collect(),
            _ => Vec::new(),
        }
    }

    /// The answer of the commonest tests of all: of a slot against a constant or a slot, with nothing amiss.
    #[inline(always)]
    pub(super) fn at_once<'a>(&self, node: &Node, env: &mut impl Env<'a>) -> Option<bool> {
        let ([Node { code: Code::Slot(slot), .. }, other], false) = (&node.operands[..], self.captures) else {
            return None;
        };
        let holds = match (&self.constant, &other.code) {
            (Some(right), _) => self.apply_either(env.load(*slot).as_ref()?, right),
            (None, Code::Slot(other)) => self.apply_either(env.load(*slot).as_ref()?, env.load(*other).as_ref()?),
            _ => return None,
        };
        Some(holds.ok()? != self.test.negated)
    }

    #[inline(always)]
    fn apply_either(&self, left: &Value<'_>, right: &Value<'_>) -> Result<bool, Misfit> {
        if self.test.folds_case { self.apply_folded(left, right) } else { self.apply(left, right) }
    }

    #[inline(always)]
    fn apply(&self, left: &Value<'_>, right: &Value<'_>) -> Result<bool, Misfit> {
        match self.test.verb {
            Verb::Compare(Comparison::Equal) => match left.equals(right) {
                Some(false) if self.may_be_ip && are_address_and_network(left, right) => Err(Misfit::Network),
                answer => answer.ok_or(Misfit::Both),
            },
            Verb::Compare(comparison) => {
                let order = match (left, &self.aid) {
                    (Value::Text(text), Aid::Instant(right)) if let Some(left) = parse_time(text) => {
                        Some(left.cmp(right))
                    }
                    _ => left.order(right),
                };
                order.map(|order| comparison.accepts(order)).ok_or(Misfit::Both)
            }
            _ => self.apply_verb(left, right),
        }
    }

    fn apply_verb(&self, left: &Value<'_>, right: &Value<'_>) -> Result<bool, Misfit> {
        match (self.test.verb, left) {
            (Verb::In, _) => match (&self.aid, right) {
                (Aid::Set(set), _) => set.holds(left),
                (Aid::Usual(usual, set), Value::List(list)) if list.is_shared_with(usual) => {
                    set.get_or_init(|| Set::new(usual)).holds(left)
                }
                (_, Value::List(list)) if let Some((low, high)) = list.bounds() => {
                    let (to_low, to_high) = left.order(low).zip(left.order(high)).ok_or(Misfit::Both)?;
                    Ok(to_low.is_ge() && to_high.is_le())
                }
                (_, Value::List(list)) => set::holds(list.iter(), left),
                _ => Err(Misfit::Right(Need::A(Kind::List))),
            },
            (Verb::Size(comparison), _) => {
                let size = Number::from(size(left).ok_or(Misfit::Left(Need::Container))?);
                Ok(comparison.accepts(size.cmp(&right.as_number().ok_or(Misfit::Right(Need::A(Kind::Number)))?)))
            }
            (Verb::Contains, Value::List(list)) => set::holds(list.iter(), right),
            (_, _)
                if !matches!(
                    right,
                    Value::Text(_) | Value::Untyped(_) | Value::Number(_) | Value::Numeral(_) | Value::Tagged(_)
                ) =>
            {
                Err(Misfit::Right(Need::Scalar))
            }
            (Verb::Contains, Value::Object(_)) => Ok(member(left, right).is_some()),
            _ if let Some(text) = left.as_str() => match self.on_text(text, &right.borrowed().to_text())? {
                // An empty cell is null as much as it is `''`.
                false if left.is_null() => Err(Misfit::Left(Need::A(Kind::Text))),
                holds => Ok(holds),
            },
            (Verb::Contains, _) => Err(Misfit::Left(Need::Container)),
            _ => Err(Misfit::Left(Need::A(Kind::Text))),
        }
    }

    #[inline]
    fn on_text(&self, text: &str, part: &str) -> Result<bool, Misfit> {
        let is_match = |pattern: &Prepared| matches!(pattern, Prepared::Regex(regex) if regex.is_match(text));
        Ok(match (&self.aid, self.test.verb) {
            (Aid::Finder(finder), _) => finder.find(text.as_bytes()).is_some(),
            (Aid::Pattern(pattern), _) => is_match(pattern),
            (_, Verb::Contains) => text.contains(part),
            (_, Verb::StartsWith) => text.starts_with(part),
            (_, Verb::EndsWith) => text.ends_with(part),
            (_, verb) => is_match(&*recipe(verb).prepare_late(part).ok_or(Misfit::Right(Need::Regex))?),
        })
    }

    fn apply_folded(&self, left: &Value<'_>, right: &Value<'_>) -> Result<bool, Misfit> {
        case::with_folded(left, |left| match &self.constant {
            _ if matches!((left, self.test.verb), (Value::Null, Verb::Compare(_))) => Err(Misfit::Both),
            Some(folded) => self.apply(left, folded),
            None => self.apply(left, &case::fold(right)),
        })
    }
}

#[inline]
fn are_address_and_network(a: &Value<'_>, b: &Value<'_>) -> bool {
    a.is_network() && b.as_address().is_some() || b.is_network() && a.as_address().is_some()
}

fn recipe(verb: Verb) -> Recipe {
    if verb == Verb::Path { Recipe::Route } else { Recipe::Whole }
}

/// The characters of a text, the elements of a list, or the keys of an object.
pub(super) fn size(value: &Value<'_>) -> Option<usize> {
    match value {
        Value::List(list) => Some(list.len()),
        Value::Object(object) => Some(object.len()),
        other => Some(other.as_str()?.chars().count()),
    }
}

impl<'a, E: Env<'a>, O: Observer<'a>> Evaluator<'a, '_, E, O> {
    pub fn check(&mut self, node: &'a Node, check: &'a Check) -> bool {
        if !O::RECORDS
            && self.locals.is_empty()
            && let Some(holds) = check.at_once(node, self.env)
        {
            return holds;
        }
        self.check_any(node, check)
    }

    #[inline(never)]
    fn check_any(&mut self, node: &'a Node, check: &'a Check) -> bool {
        let left = self.value(&node.operands[0]);
        let holds = match (&left, &check.constant) {
            (Ok(left), Some(right)) if !O::RECORDS => self.compare(node, check, left, right),
            _ => self.compare_outcomes(node, check, left),
        };
        holds != check.test.negated
    }

    #[inline(always)]
    fn compare(&mut self, node: &'a Node, check: &'a Check, left: &Value<'a>, right: &Value<'a>) -> bool {
        match check.apply_either(left, right) {
            Ok(true) if check.captures => self.capture(check, left, right),
            Ok(holds) => holds,
            Err(misfit) => self.doubtful(misfit.blame(node, check.test.verb, left, right), false),
        }
    }

    #[inline(never)]
    fn compare_outcomes(&mut self, node: &'a Node, check: &'a Check, left: Outcome<'a>) -> bool {
        let (gap, other, other_node) = match (left, self.value(&node.operands[1])) {
            (Ok(left), Ok(right)) => {
                return self.compare(node, check, &left, check.constant.as_ref().unwrap_or(&right));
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
        if equals_null && other_node.constant().is_some() { true } else { self.doubtful(gap, equals_null) }
    }

    #[cold]
    fn capture(&mut self, check: &Check, left: &Value<'a>, right: &Value<'a>) -> bool {
        let late =
            matches!(check.aid, Aid::None).then(|| recipe(check.test.verb).prepare_late(&right.to_text())).flatten();
        let pattern = if let Aid::Pattern(pattern) = &check.aid { Some(pattern) } else { late.as_deref() };
        let text = left.to_text();
        if let Some(Prepared::Regex(regex)) = pattern
            && let Some(groups) = regex.captures(&text)
        {
            for (name, group) in regex.capture_names().flatten().filter_map(|name| Some((name, groups.name(name)?))) {
                let kind = if check.test.verb == Verb::Path { Value::Untyped } else { Value::Text };
                self.env.capture(name, kind(text.slice(group.range())));
            }
        }
        true
    }
}
