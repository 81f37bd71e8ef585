//! Lists: those that a rule builds, and unknown ones of any length.
//!
//! An unknown list has a few stand-ins, each of which is one of its elements. In a list that is no longer than that,
//! they are all of its elements, in order. In a longer one they can be chosen: an `exists` or an `all` has the same
//! answer on any part of the list that holds the one element that decides it, its witness. So the stand-ins speak for
//! the whole list for as many tests as there are stand-ins. For any further test, what the other elements say is not
//! decided.

use itertools::Itertools;

use super::linear::{Linear, Measure};
use super::operation::GapClass;
use super::shape::SHAPES;
use super::symbolic::Term;
use super::unknown::UnknownId;
use super::{Condition, Solver, Symbolic, Truth};
use crate::syntax::Comparison;
use crate::value::Value;

pub(super) const STAND_INS: usize = 6;
const STAND_INS_OF_INNER_LIST: usize = 3;

impl Solver {
    /// A list of these members, each of which is left out where it is a gap.
    pub fn list(&mut self, members: impl IntoIterator<Item = Symbolic>) -> Symbolic {
        let mut doubts = Vec::new();
        let mut kept = Vec::new();
        for member in members {
            doubts.push(member.doubt);
            if !matches!(member.only(), Some(Term::Gap(_))) {
                kept.push(self.gaps_as_absent(&member));
            }
        }
        let list = match kept.iter().map(|own| self.known(own).cloned()).collect() {
            Some(constant) => self.constant_term(&Value::List(constant)),
            None => Term::List(self.lists.insert_full(kept).0),
        };
        Symbolic::from(list).with_doubt(self.any(doubts))
    }

    /// The members of a list that is a constant or is built. One is left out where it is a gap.
    pub(super) fn items(&mut self, term: Term) -> Option<Vec<Symbolic>> {
        match (term, self.constant_of(term).cloned()) {
            (Term::List(position), _) => Some(self.lists[position].clone()),
            (_, Some(Value::List(list))) => {
                Some(list.iter().map(|own| self.constant(&own)).collect())
            }
            _ => None,
        }
    }

    /// The same, if none is ever left out.
    pub(super) fn dense_items(&mut self, term: Term) -> Option<Vec<Symbolic>> {
        let items = self.items(term)?;
        let is_dense = items.iter().all(|own| self.is_gap(own) == Condition::FALSE);
        is_dense.then_some(items)
    }

    /// The members of any list, and the condition under which it is a list with just those.
    pub(super) fn short_items(&mut self, term: Term) -> (Condition, Vec<Symbolic>) {
        match (term, self.items(term)) {
            (_, Some(items)) => (Condition::TRUE, items),
            (Term::Unknown(id), None) if self.shapes(term).meets(SHAPES.list) => {
                self.expect(term, SHAPES.list);
                let parts = [self.is(term, SHAPES.list), self.is_short(id)];
                let stand_ins = self.stand_ins(id).into_iter();
                let items = stand_ins.map(|(is_there, own)| {
                    self.merge(is_there, &Term::Unknown(own).into(), &Symbolic::absent())
                });
                let items = items.collect();
                (self.all(parts), items)
            }
            _ => (Condition::FALSE, Vec::new()),
        }
    }

    /// The size of a list or object that is built.
    pub(super) fn count_of_members(&mut self, term: Term) -> Linear {
        let fields = self.fields(term).into_iter().flatten().map(|(_, own)| own);
        let members = fields.chain(self.items(term).into_iter().flatten());
        members.fold(Linear::default(), |count, member| {
            let is_gap = self.is_gap(&member);
            let cases = vec![(is_gap, Linear::whole(0)), (!is_gap, Linear::whole(1))];
            count.plus(&self.one_of_sums(Measure::Integer, cases))
        })
    }

    fn has_more_than(&mut self, id: UnknownId, count: impl Into<dashu_int::IBig>) -> Condition {
        let size = self.reading(Term::Unknown(id), Measure::Size);
        self.less(&Linear::whole(count), &size.unwrap_or_default())
    }

    /// Each stand-in, after the condition that the list is long enough to have it.
    pub(super) fn stand_ins(&mut self, id: UnknownId) -> Vec<(Condition, UnknownId)> {
        if self.unknowns[id.0].stand_ins.is_empty() {
            let count = if self.bound.is_empty() {
                STAND_INS
            } else {
                STAND_INS_OF_INNER_LIST
            };
            self.unknowns[id.0].stand_ins = (0..count).map(|_| self.add_part(id)).collect();
        }
        let stand_ins = self.unknowns[id.0]
            .stand_ins
            .clone()
            .into_iter()
            .enumerate();
        stand_ins
            .map(|(index, own)| (self.has_more_than(id, index), own))
            .collect()
    }

    /// Whether the stand-ins are all of the elements.
    pub(super) fn is_short(&mut self, id: UnknownId) -> Condition {
        let count = self.stand_ins(id).len();
        !self.has_more_than(id, count)
    }

    /// `list[index]`. It has a meaning only where the term is a list.
    pub(super) fn element(&mut self, list: Term, index: i64) -> Symbolic {
        let id = match list {
            Term::Unknown(id) if self.shapes(list).meets(SHAPES.list) => id,
            _ if let Some(items) = self.dense_items(list) => {
                let position = if index < 0 {
                    index + items.len() as i64
                } else {
                    index
                };
                let item = usize::try_from(position)
                    .ok()
                    .and_then(|own| items.get(own));
                return item.cloned().unwrap_or_else(Symbolic::absent);
            }
            Term::List(_) => {
                let name = format!("element {index}");
                return self.undecided_result(
                    &name,
                    &[list.into()],
                    SHAPES.all,
                    &[GapClass::Absent],
                );
            }
            _ => return Symbolic::absent(),
        };
        self.expect(list, SHAPES.list);
        let count = self.stand_ins(id).len();
        let unknown = &mut self.unknowns[id.0];
        let element = match usize::try_from(index) {
            _ if let Some(known) = unknown.elements.get(&index) => *known,
            Ok(position) if position.saturating_add(unknown.witnesses) < count => {
                unknown.pinned = unknown.pinned.max(position + 1);
                unknown.stand_ins[position]
            }
            _ => {
                let element = self.add_part(id);
                self.unknowns[id.0].elements.insert(index, element);
                element
            }
        };
        let is_there = self.has_more_than(id, if index < 0 { !index } else { index });
        self.merge(
            is_there,
            &Term::Unknown(element).into(),
            &Symbolic::absent(),
        )
    }

    /// For each property, whether any element of an unknown list has it. A property is given for each stand-in.
    ///
    /// The answers must be used only in a way that so many `witnesses` among the elements are enough to decide.
    pub(super) fn any_element<const N: usize>(
        &mut self,
        id: UnknownId,
        properties: [Vec<Condition>; N],
        witnesses: usize,
    ) -> [Condition; N] {
        let key = (id, properties.to_vec());
        if let Some(known) = self.memo.quantifiers.get(&key) {
            return std::array::from_fn(|position| known[position]);
        }
        // Witnesses that depend on each other cannot be chosen one after the other.
        let is_independent = self.bound.iter().all(|outer| self.is_within(id, *outer));
        let unknown = &mut self.unknowns[id.0];
        let has_room = unknown.pinned + unknown.witnesses + witnesses <= unknown.stand_ins.len();
        let is_covered = is_independent && has_room;
        if is_covered {
            unknown.witnesses += witnesses;
        }
        let stand_ins = self.stand_ins(id);
        let answers = properties.map(|property| {
            let ways = stand_ins.iter().zip(&property);
            let mut ways = ways
                .map(|((is_there, _), has)| self.and(*is_there, *has))
                .collect_vec();
            if !is_covered && property.iter().any(|has| *has != Condition::FALSE) {
                let in_rest = self.fact("in the rest", &[Term::Unknown(id)], &property);
                let is_short = self.is_short(id);
                ways.push(self.and(!is_short, in_rest));
            }
            self.any(ways)
        });
        self.memo.quantifiers.insert(key, answers.to_vec());
        answers
    }

    /// `wanted in list`. It has a meaning only where that is a list.
    pub(super) fn is_in(&mut self, wanted: Term, list: Term) -> Truth {
        self.expect(list, SHAPES.list);
        if let Some(Value::List(range)) = self.constant_of(list).cloned()
            && let Some((low, high)) = range.bounds()
        {
            let [low, high] = [low, high].map(|bound| self.constant_term(bound));
            let above = self.order(wanted, low, Comparison::AtLeast);
            let below = self.order(wanted, high, Comparison::AtMost);
            return Truth {
                holds: self.and(above.holds, below.holds),
                doubt: self.or(above.doubt, below.doubt),
            };
        }
        match list {
            Term::Unknown(id) if self.unknowns[id.0].inner_shapes.meets(SHAPES.ordered) => {
                self.undecided_truth("in", &[wanted, list])
            }
            _ => self.has_element(list, wanted),
        }
    }

    /// `list contains wanted`, as `set::holds` has it. It has a meaning only where that is a list.
    pub(super) fn has_element(&mut self, list: Term, wanted: Term) -> Truth {
        let (unknown, items) = match (list, self.items(list)) {
            (_, Some(items)) => (None, items),
            (Term::Unknown(id), None) if self.shapes(list).meets(SHAPES.list) => {
                let stand_ins = self.stand_ins(id).into_iter();
                (
                    Some(id),
                    stand_ins
                        .map(|(_, own)| Term::Unknown(own).into())
                        .collect(),
                )
            }
            _ => return Truth::DOUBTFUL,
        };
        let is_address = self.is_address(wanted);
        let mut properties: [Vec<Condition>; 4] = Default::default();
        for item in &items {
            let is_there = !self.is_gap(item);
            let Truth { holds, doubt } = self.equals(item, &wanted.into());
            let is_null = self.is_null(item);
            let is_network = self.in_cases(item, Self::is_network);
            properties[0].push(holds);
            properties[1].push(self.all([!holds, !doubt, !is_null]));
            properties[2].push(self.and(is_there, doubt));
            properties[3].push(self.and(is_address, is_network));
        }
        // One element is the equal one, or else the network, or else the one of the right type, or of a wrong one.
        let [holds, has_right_type, has_wrong_type, has_network] = match unknown {
            Some(id) => self.any_element(id, properties, 1),
            None => properties.map(|property| self.any(property)),
        };
        let is_mismatch = self.and(has_wrong_type, !has_right_type);
        let fails = self.or(has_network, is_mismatch);
        Truth {
            holds,
            doubt: self.and(!holds, fails),
        }
    }
}
