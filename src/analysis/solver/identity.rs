//! Whether one value could stand in for another, with no later expression able to tell.

use foldhash::HashMap;
use itertools::Itertools;

use super::shape::SHAPES;
use super::symbolic::{MOST_PAIRS, Term};
use super::{Condition, Solver, Symbolic};

impl Solver {
    /// It asks more than `same`: a date is not its midnight, nor one kind of gap another, and the doubts must agree.
    /// Where it cannot be decided, it is false.
    pub fn identical(&mut self, a: &Symbolic, b: &Symbolic) -> Condition {
        if a == b {
            return Condition::TRUE;
        }
        let guards: HashMap<Term, Condition> =
            b.cases.iter().map(|&(guard, term)| (term, guard)).collect();
        let mut ways = Vec::new();
        for (guard, term) in &a.cases {
            ways.extend(guards.get(term).map(|other| self.and(*guard, *other)));
        }
        // Two constants or gaps are identical only where they are one term.
        let [(fixed_a, open_a), (_, open_b)] = [a, b].map(|value| {
            let cases = value.cases.iter();
            cases.partition::<Vec<&(Condition, Term)>, _>(|(_, term)| {
                matches!(term, Term::Constant(_) | Term::Gap(_))
            })
        });
        let pairs =
            itertools::iproduct!(open_a, &b.cases).chain(itertools::iproduct!(fixed_a, open_b));
        for (&(guard, a), &(other, b)) in pairs.take(MOST_PAIRS) {
            let is_met = self.and(guard, other);
            if a != b && is_met != Condition::FALSE {
                let is_identical = self.identical_terms(a, b);
                ways.push(self.and(is_met, is_identical));
            }
        }
        let is_same = self.any(ways);
        let doubts_differ = self.xor(a.doubt, b.doubt);
        self.and(is_same, !doubts_differ)
    }

    fn identical_terms(&mut self, a: Term, b: Term) -> Condition {
        if let (Some(a), Some(b)) = (self.items(a), self.items(b)) {
            return self.identical_members(&a, &b);
        }
        if let (Some(a), Some(b)) = (self.fields(a), self.fields(b)) {
            let [(keys_a, a), (keys_b, b)]: [(Vec<_>, Vec<_>); 2] =
                [a, b].map(|own| own.into_iter().unzip());
            let are_identical = self.identical_members(&a, &b);
            return self.and((keys_a == keys_b).into(), are_identical);
        }
        let kinds = [SHAPES.number, SHAPES.text, SHAPES.boolean].map(|shapes| {
            let both = [a, b].map(|term| self.is(term, shapes));
            self.all(both)
        });
        match self.any(kinds) {
            Condition::FALSE => Condition::FALSE,
            is_plain => {
                let is_same = self.same(&a.into(), &b.into());
                self.and(is_plain, is_same)
            }
        }
    }

    fn identical_members(&mut self, a: &[Symbolic], b: &[Symbolic]) -> Condition {
        let each = a
            .iter()
            .zip(b)
            .map(|(a, b)| self.identical(a, b))
            .collect_vec();
        self.all(each.into_iter().chain([(a.len() == b.len()).into()]))
    }

    /// The first element of a list, which is a gap where the solver does not follow the list.
    pub fn first_member(&mut self, list: &Symbolic) -> Symbolic {
        self.map_cases(list, |solver, term| {
            let (is_followed, members) = solver.short_items(term);
            let first = members
                .iter()
                .rev()
                .fold(Symbolic::absent(), |later, member| {
                    let is_left_out = solver.is_gap(member);
                    solver.merge(is_left_out, &later, member)
                });
            solver.merge(is_followed, &first, &Symbolic::absent())
        })
    }
}
