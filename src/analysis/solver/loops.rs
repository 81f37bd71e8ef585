//! The list operators, which are unrolled, and the parts of a tree that are not followed.

use indexmap::IndexSet;
use itertools::Itertools;

use super::operation::{GapClass, name_of};
use super::shape::SHAPES;
use super::symbolic::Term;
use super::translate::{Reach, Translator};
use super::turns::Turns;
use super::unknown::UnknownId;
use super::{Condition, Symbolic, Truth};
use crate::expr::{Code, Gap, Node};
use crate::syntax::Each;

/// An element, after the condition that it is there.
type Element = (Condition, Symbolic);

impl<'a> Translator<'_, 'a> {
    /// The elements of a list or object that is a constant or is built.
    fn elements(&mut self, term: Term) -> Option<Vec<Element>> {
        let solver = &mut *self.solver;
        if let Some(items) = solver.items(term) {
            return Some(
                items
                    .into_iter()
                    .map(|own| (!solver.is_gap(&own), own))
                    .collect(),
            );
        }
        let entries = solver.fields(term)?.into_iter().map(|(key, field)| {
            let is_there = !solver.is_gap(&field);
            let key = solver.constant(&key.into());
            (
                is_there,
                solver.object([("key".into(), key), ("value".into(), field)]),
            )
        });
        Some(entries.collect())
    }

    /// Runs the body of a lambda with its last parameter bound to `element`.
    fn with<T>(&mut self, element: Symbolic, run: impl FnOnce(&mut Self) -> T) -> T {
        let element = self.without_gaps(&element);
        let outer = self.solver.bound.len();
        if let Some(Term::Unknown(id)) = element.only()
            && let Some(list) = self.solver.unknowns[id.0].parent
            && self.solver.unknowns[list.0].stand_ins.contains(&id)
        {
            self.solver.bound.push(id);
        }
        self.locals.push(element);
        let result = run(self);
        self.locals.pop();
        self.solver.bound.truncate(outer);
        result
    }

    /// Whether a lambda does no more than give a value, so that the order of the elements does not matter.
    fn is_pure(&self, body: &'a Node) -> bool {
        self.reached(body).0.iter().all(|node| match &node.code {
            Code::Send(..) | Code::Uuid => false,
            Code::Test(check) => !check.captures,
            Code::Defined(index) => !self.program.definitions[*index].is_recursive,
            _ => true,
        })
    }

    /// `exists` where `decisive` is true, else `all`.
    pub fn quantify(&mut self, node: &'a Node, decisive: bool, reach: Reach) -> Truth {
        let body = &node.operands[1];
        let container = self.value(&node.operands[0], reach);
        self.refuse_miss(&container, reach);
        let mut choices = Vec::new();
        for &(guard, term) in &container.cases {
            self.solver.expect(term, SHAPES.list);
            let has_elements = self.solver.is(term, SHAPES.list | SHAPES.object);
            choices.push((self.solver.and(guard, !has_elements), Truth::DOUBTFUL));
            let guard = self.solver.and(guard, has_elements);
            if guard == Condition::FALSE {
                continue;
            }
            let reach = self.only_if(reach, guard);
            let truth = match (term, self.elements(term)) {
                (_, Some(elements)) if self.has_steps_for(elements.len()) => {
                    self.settle(decisive, elements, reach, |translator, element, reach| {
                        translator.with(element, |translator| translator.test(body, reach))
                    })
                }
                (Term::Unknown(id), _) if self.is_pure(body) => {
                    self.quantify_unknown(node, id, decisive, reach)
                }
                _ => {
                    let value = self.unfollowed_with(node, &[term.into()], reach);
                    self.solver.truth(&value)
                }
            };
            choices.push((guard, truth));
        }
        let truth = self.solver.select_truth(choices);
        Truth {
            doubt: self.solver.or(truth.doubt, container.doubt),
            ..truth
        }
    }

    fn quantify_unknown(
        &mut self,
        node: &'a Node,
        id: UnknownId,
        decisive: bool,
        reach: Reach,
    ) -> Truth {
        let body = &node.operands[1];
        let is_short = self.solver.is_short(id);
        let mut properties: [Vec<Condition>; 3] = Default::default();
        let mut short = self.only_if(reach, is_short);
        for (is_there, stand_in) in self.solver.stand_ins(id) {
            let reach = self.only_if(short, is_there);
            let truth = self.with(Term::Unknown(stand_in).into(), |translator| {
                translator.test(body, reach)
            });
            let settles = self.solver.and(truth.holds.is(decisive), !truth.doubt);
            properties[0].push(truth.holds.is(decisive));
            properties[1].push(settles);
            properties[2].push(truth.doubt);
            short = self.only_if(short, !settles);
            let decides_in_doubt = self.solver.and(truth.holds.is(decisive), truth.doubt);
            short.is_confirming = self.solver.or(short.is_confirming, decides_in_doubt);
        }
        let long = self.only_if(reach, !is_short);
        self.unfollowed_with(node, &[Term::Unknown(id).into()], long);
        self.blame(node);
        let parts = self.solver.any_element(id, properties, 1);
        self.settled(decisive, parts)
    }

    /// `map` and `filter`.
    pub fn transform(&mut self, node: &'a Node, each: Each, reach: Reach) -> Symbolic {
        let of_list: fn(Gap<'a>) -> Gap<'a> = |gap| gap.calculated().of_list();
        self.over_elements(node, reach, of_list, |translator, elements, reach| {
            let body = &node.operands[1];
            let mut turns = Turns::new(reach);
            let mut members = Vec::new();
            for (is_there, element) in elements {
                let reach = translator.only_if(turns.reach, is_there);
                let (is_kept, member) = translator.with(element.clone(), |translator| {
                    if each == Each::Map {
                        return (is_there, translator.member(body, reach));
                    }
                    let truth = translator.test(body, reach);
                    let is_kept = translator.solver.and(is_there, truth.holds);
                    (
                        is_kept,
                        translator.without_gaps(&element).with_doubt(truth.doubt),
                    )
                });
                let nothing = translator.solver.constant(&false.into());
                let outcome = translator.solver.merge(is_there, &member, &nothing);
                turns.pass(translator, &outcome, body, Gap::of_element);
                members.push(
                    translator
                        .solver
                        .merge(is_kept, &member.sure(), &Symbolic::absent()),
                );
            }
            let list = translator.solver.list(members);
            turns.finish(translator, list)
        })
    }

    pub fn fold(&mut self, node: &'a Node, reach: Reach) -> Symbolic {
        self.over_elements(
            node,
            reach,
            Gap::calculated,
            |translator, elements, reach| {
                let mut so_far = translator.value(&node.operands[1], reach);
                for (is_there, element) in elements {
                    let reach = translator.only_if(reach, is_there);
                    translator.locals.push(so_far.sure());
                    let next = translator.with(element, |own| own.value(&node.operands[2], reach));
                    translator.locals.pop();
                    let next = translator.solver.map_cases(&next, |_, term| match term {
                        Term::Gap(gap) => Term::Gap(GapClass::of(gap.at(node).of_element())).into(),
                        _ => term.into(),
                    });
                    let next = translator.solver.doubted(next, so_far.doubt);
                    so_far = translator.solver.merge(is_there, &next, &so_far);
                }
                so_far
            },
        )
    }

    /// Runs an operator on the elements of each case of its list. Over a long unknown list it is an unknown function.
    fn over_elements(
        &mut self,
        node: &'a Node,
        reach: Reach,
        passed_on: fn(Gap<'a>) -> Gap<'a>,
        mut run: impl FnMut(&mut Self, Vec<Element>, Reach) -> Symbolic,
    ) -> Symbolic {
        let mut turns = Turns::new(reach);
        let container = turns.value(self, &node.operands[0], passed_on);
        let checked = self.solver.map_cases(&container, |solver, term| {
            solver.expect(term, SHAPES.list);
            let has_elements = solver.is(term, SHAPES.list | SHAPES.object);
            let is_null = solver.is(term, SHAPES.null);
            let gap = solver.merge(is_null, &Symbolic::missing(), &Symbolic::error());
            solver.merge(has_elements, &term.into(), &gap)
        });
        let container = turns.pass(self, &checked, node, passed_on);
        let is_unrolled =
            !matches!(node.code, Code::Each(Each::Fold)) && self.is_pure(&node.operands[1]);
        let mut choices = Vec::new();
        for (guard, term) in container.cases {
            let (is_followed, elements) = match (term, self.elements(term)) {
                (_, Some(elements)) => (self.has_steps_for(elements.len()).into(), elements),
                (Term::Unknown(id), None) if is_unrolled => {
                    let stand_ins = self.solver.stand_ins(id).into_iter();
                    let elements =
                        stand_ins.map(|(is_there, own)| (is_there, Term::Unknown(own).into()));
                    (self.solver.is_short(id), elements.collect())
                }
                _ => (Condition::FALSE, Vec::new()),
            };
            let followed = self.solver.and(guard, is_followed);
            if followed != Condition::FALSE {
                let reach = self.only_if(turns.reach, followed);
                choices.push((followed, run(self, elements, reach)));
            }
            let unfollowed = self.solver.and(guard, !is_followed);
            if unfollowed != Condition::FALSE {
                let reach = self.only_if(turns.reach, unfollowed);
                choices.push((
                    unfollowed,
                    self.unfollowed_with(node, &[term.into()], reach),
                ));
            }
        }
        let result = self.solver.select(choices);
        turns.finish(self, result)
    }

    /// The nodes of a tree and then those of the functions that it calls, and those functions.
    fn reached(&self, node: &'a Node) -> (Vec<&'a Node>, IndexSet<usize>) {
        let mut nodes = node.descendants().collect_vec();
        let mut functions = IndexSet::new();
        let mut next = 0;
        while let Some(node) = nodes.get(next) {
            if let Code::Defined(index) = node.code
                && functions.insert(index)
            {
                nodes.extend(
                    self.program.definitions[index]
                        .body
                        .iter()
                        .flat_map(Node::descendants),
                );
            }
            next += 1;
        }
        (nodes, functions)
    }

    /// A node as an unknown function of all that it reads.
    pub fn unfollowed(&mut self, node: &'a Node, reach: Reach) -> Symbolic {
        self.unfollowed_with(node, &[], reach)
    }

    /// `given` are the values of its first operands, which have been translated.
    fn unfollowed_with(&mut self, node: &'a Node, given: &[Symbolic], reach: Reach) -> Symbolic {
        let untranslated = match given.len() {
            0 => std::slice::from_ref(node),
            count => &node.operands[count..],
        };
        for tree in untranslated {
            self.report_unfollowed(tree, reach);
        }
        let (nodes, functions) = self.reached(node);
        let has_tables = nodes.iter().any(|own| own.table().is_some());
        let own_nodes = node.descendants().count();
        let mut name = String::new();
        let mut operands = given.to_vec();
        let mut is_repeatable = true;
        for (position, part) in nodes.into_iter().enumerate() {
            let outer_locals = if position < own_nodes {
                self.locals.len()
            } else {
                0
            };
            let own_name = match &part.code {
                Code::Send(..) | Code::Uuid => {
                    is_repeatable = false;
                    continue;
                }
                Code::Table(_) if let Some(table) = part.table() => {
                    super::tables::name_of_table(table)
                }
                Code::Local(index) | Code::TakeLocal(index) if *index >= outer_locals => {
                    format!("local {}", index - outer_locals)
                }
                Code::Const(_) | Code::Slot(_) | Code::Local(_) | Code::TakeLocal(_) => {
                    operands.push(self.value(part, reach));
                    format!("value {}", part.constant().is_some())
                }
                Code::Undashed(_) => {
                    let is_dashed = self.has_dashed_key(part);
                    operands.push(self.solver.boolean(Truth::sure(is_dashed)));
                    format!("{:?}", super::values::dashed_keys(part).collect_vec())
                }
                Code::Defined(index) => {
                    if has_tables || self.program.definitions[*index].is_recursive {
                        operands.push(self.solver.boolean(Truth::sure(reach.is_confirming)));
                    }
                    format!("call {:?}", functions.get_index_of(index))
                }
                other => name_of(other),
            };
            name += &format!("{own_name}/{} ", part.operands.len());
        }
        if !is_repeatable {
            // No other call has this operand.
            operands.push(self.solver.unknown_value(&node.span));
        }
        let mut result = self.solver.unknown_function(&name, &operands, &node.span);
        if has_tables {
            let mut outcome = |what, gaps| {
                self.solver.undecided_result(
                    &format!("{what} {name}"),
                    &operands,
                    SHAPES.boolean,
                    gaps,
                )
            };
            let failure = outcome("failure", &[GapClass::Wrong]);
            let miss = outcome("miss", &GapClass::OF_TABLE);
            let [fails, misses] = [&failure, &miss].map(|own| self.solver.is_gap(own));
            self.failures.push(self.solver.and(reach.when, fails));
            if !node.is_logical() {
                let doubt = result.doubt;
                result = self.solver.merge(misses, &miss, &result).with_doubt(doubt);
            }
        }
        for (_, term) in operands.iter().flat_map(|operand| &operand.cases) {
            if let Term::Unknown(source) = *term {
                self.solver.depend(&result, source);
            }
        }
        result
    }

    /// Tells the `env` that anything may happen in a tree.
    fn report_unfollowed(&mut self, root: &'a Node, reach: Reach) {
        let heard = self.heard(reach.when);
        for node in self.reached(root).0 {
            for holds in [Condition::TRUE, Condition::FALSE] {
                let happens = self.solver.unknown_condition(&root.span);
                let when = self.solver.and(reach.when, happens);
                self.answered(node, when, holds);
            }
            match &node.code {
                Code::Send(..) => self.env.send_unfollowed(self.solver, node, heard),
                Code::Test(check) => {
                    for name in check.capture_names() {
                        let value = self.solver.unknown_value(&node.span);
                        let happens = self.solver.unknown_condition(&node.span);
                        let when = self.solver.and(heard, happens);
                        self.env.capture(self.solver, name, value, when);
                    }
                }
                _ => {}
            }
        }
    }
}
