//! Translates the nodes that give values: paths, defaults, calculations, lists, objects, calls and sends.

use itertools::Itertools;

use super::operation::{GapClass, Operation};
use super::shape::SHAPES;
use super::symbolic::{MOST_PAIRS, Term};
use super::translate::{Reach, Translator};
use super::turns::Turns;
use super::{Condition, Symbolic};
use crate::expr::{Code, Gap, Node};
use crate::syntax::Arithmetic;
use crate::value::Value;

/// How deep recursion is followed, on unknown arguments and on constants.
const DEEPEST_RECURSION: [usize; 2] = [6, 64];

impl<'a> Translator<'_, 'a> {
    pub fn undashed(&mut self, node: &'a Node, reach: Reach) -> Symbolic {
        let path = &node.operands[0];
        self.solver
            .memo
            .dashed_keys
            .extend(dashed_keys(node).map(String::from));
        let (value, is_dashed) = match &path.code {
            Code::Key(key) => {
                let container = self.value(&path.operands[0], reach);
                let fields = dashed_keys(node).map(|own| self.solver.field(&container, own));
                let fields = fields.collect_vec();
                let are_absent = fields
                    .iter()
                    .map(|own| self.solver.is_gap(own))
                    .collect_vec();
                (
                    self.solver.field(&container, key),
                    !self.solver.all(are_absent),
                )
            }
            _ => (self.value(path, reach), self.has_dashed_key(node)),
        };
        self.solver.hope(!is_dashed);
        let doubt = if path.slot().is_some() {
            Condition::FALSE
        } else {
            value.doubt
        };
        let gap = Symbolic::from(Term::Gap(GapClass::InElement)).with_doubt(doubt);
        self.solver.merge(is_dashed, &gap, &value)
    }

    /// Whether the object that holds the slot of a `Code::Undashed` has one of its keys.
    pub fn has_dashed_key(&mut self, node: &'a Node) -> Condition {
        let slot = node.operands[0].slot().map(|own| &self.program.slots[own]);
        self.solver
            .memo
            .dashed_keys
            .extend(dashed_keys(node).map(String::from));
        let keys = dashed_keys(node);
        let keys = keys.filter_map(|key| Some(self.env.has_beside(self.solver, slot?, key)));
        let keys = keys.collect_vec();
        self.solver.any(keys)
    }

    pub fn index(&mut self, node: &'a Node, reach: Reach) -> Symbolic {
        let mut turns = Turns::new(reach);
        let [container, subscript] =
            [0, 1].map(|own| turns.value(self, &node.operands[own], |gap| gap));
        self.blame(node);
        let operation = Operation::of(node);
        let result = if container.cases.len() * subscript.cases.len() > MOST_PAIRS {
            self.solver.unknown_value(&node.span)
        } else {
            self.solver.map_cases(&container, |solver, container| {
                solver.map_cases(&subscript, |solver, subscript| {
                    solver
                        .ask(&operation, &[container, subscript])
                        .unwrap_or_else(|| {
                            let is_wrong = solver.is(subscript, SHAPES.list | SHAPES.object);
                            let member = solver.member(container, subscript);
                            solver.merge(is_wrong, &Symbolic::error(), &member)
                        })
                })
            })
        };
        turns.finish(self, result)
    }

    pub fn first_present(&mut self, choices: &'a [Node], mut reach: Reach) -> Symbolic {
        let mut results = Vec::new();
        let mut doubts = Vec::new();
        let mut is_next = Condition::TRUE;
        for (position, choice) in choices.iter().enumerate() {
            let value = self.value(choice, reach);
            doubts.push(self.solver.and(is_next, value.doubt));
            if position + 1 == choices.len() {
                results.push((is_next, value.sure()));
                break;
            }
            let is_missing = |term| matches!(term, Term::Gap(gap) if gap.at(choice).is_missing());
            let is_passed = self
                .solver
                .in_cases(&value, |solver, term| match is_missing(term) {
                    true => Condition::TRUE,
                    false => solver.is(term, SHAPES.null),
                });
            let is_taken = self.solver.and(is_next, !is_passed);
            for (guard, term) in value.cases.into_iter().filter(|(_, own)| !is_missing(*own)) {
                results.push((self.solver.and(is_taken, guard), term.into()));
            }
            is_next = self.solver.and(is_next, is_passed);
            reach = self.only_if(reach, is_passed);
            if is_next == Condition::FALSE {
                break;
            }
        }
        let doubt = self.solver.any(doubts);
        self.solver.select(results).with_doubt(doubt)
    }

    /// The value where it is no gap, with no doubt. It has a meaning only there.
    pub fn without_gaps(&mut self, value: &Symbolic) -> Symbolic {
        let cases = value
            .cases
            .iter()
            .filter(|(_, term)| !matches!(term, Term::Gap(_)));
        self.solver
            .select(cases.map(|&(guard, term)| (guard, term.into())))
    }

    pub fn apply(&mut self, node: &'a Node, reach: Reach) -> Symbolic {
        let mut turns = Turns::new(reach);
        let operands = node.operands.iter().enumerate();
        let operands = operands.map(|(position, operand)| match (&node.code, position) {
            (Code::Slice, 0) => turns.value(self, operand, |gap| gap),
            (Code::Slice | Code::Range, _) => {
                let bound = turns.value(self, operand, Gap::calculated);
                turns.require_whole(self, node, &bound);
                bound
            }
            _ => turns.value(self, operand, Gap::calculated),
        });
        let operands = operands.collect_vec();
        self.blame(node);
        let result = self.solver.apply(&Operation::of(node), &operands);
        turns.finish(self, result)
    }

    pub fn calculate(&mut self, node: &'a Node, signs: &[Arithmetic], reach: Reach) -> Symbolic {
        let mut turns = Turns::new(reach);
        let mut left = turns.value(self, &node.operands[0], Gap::calculated);
        for (sign, right_node) in signs.iter().zip(&node.operands[1..]) {
            let right = turns.value(self, right_node, Gap::calculated);
            let operation = Operation {
                node,
                operands: vec![&node.operands[0], right_node],
                sign: Some(*sign),
            };
            self.blame(node);
            let result = self.solver.calculate(&operation, *sign, &left, &right);
            left = turns.pass(self, &result, node, |gap| gap);
        }
        turns.finish(self, left)
    }

    pub fn list(&mut self, node: &'a Node, reach: Reach) -> Symbolic {
        let mut turns = Turns::new(reach);
        let members = node.operands.iter().map(|item| {
            let member = self.member(item, turns.reach);
            turns.pass(self, &member, item, |gap| gap)
        });
        let members = members.collect_vec();
        let list = self.solver.list(members);
        turns.finish(self, list)
    }

    pub fn object(&mut self, node: &'a Node, reach: Reach) -> Symbolic {
        let pairs = node.operands.as_chunks().0;
        let keys = pairs
            .iter()
            .map(|[key, _]| Some(key.constant()?.as_str()?.to_owned()));
        let Some(keys) = keys
            .collect::<Option<Vec<_>>>()
            .filter(|own| own.iter().all_unique())
        else {
            return self.unfollowed(node, reach);
        };
        let mut turns = Turns::new(reach);
        let fields = keys.into_iter().zip(pairs).map(|(key, [_, field])| {
            let member = self.member(field, turns.reach);
            (key, turns.pass(self, &member, field, |gap| gap))
        });
        let fields = fields.collect_vec();
        let object = self.solver.object(fields);
        turns.finish(self, object)
    }

    /// A member that is merely absent is null, and doubtful.
    pub fn member(&mut self, node: &'a Node, reach: Reach) -> Symbolic {
        let value = self.value(node, reach);
        self.solver.map_cases(&value, |solver, term| match term {
            Term::ABSENT => solver.constant(&Value::Null).with_doubt(Condition::TRUE),
            _ => term.into(),
        })
    }

    pub fn call(&mut self, node: &'a Node, index: usize, reach: Reach) -> Symbolic {
        let defined = &self.program.definitions[index];
        let Some(body) = &defined.body else {
            return Symbolic::absent();
        };
        let is_cut = self
            .solver
            .and(reach.is_confirming, defined.is_recursive.into());
        let mut inner = self.only_if(reach, !is_cut);
        if defined.is_recursive {
            inner.is_confirming = Condition::FALSE;
        }
        let arguments = node
            .operands
            .iter()
            .map(|own| self.value(own, inner))
            .collect_vec();
        let are_known = arguments.iter().all(|own| self.solver.known(own).is_some());
        let doubt = self.solver.any(arguments.iter().map(|own| own.doubt));
        let arguments = arguments.iter().map(Symbolic::sure).collect();
        let outer_locals = std::mem::replace(&mut self.locals, arguments);
        self.recursion += usize::from(defined.is_recursive);
        let result =
            if defined.is_recursive && self.recursion > DEEPEST_RECURSION[usize::from(are_known)] {
                self.unfollowed(body, inner)
            } else if let Some(table) = body.table() {
                self.call_table(table, inner).result
            } else {
                self.value(body, inner)
            };
        self.recursion -= usize::from(defined.is_recursive);
        self.locals = outer_locals;
        let result = self.solver.doubted(result, doubt);
        self.solver.merge(is_cut, &Symbolic::absent(), &result)
    }

    pub fn send(
        &mut self,
        node: &'a Node,
        name: &'a str,
        labels: &[Option<String>],
        reach: Reach,
    ) -> Symbolic {
        let mut turns = Turns::new(self.only_if(reach, !reach.is_confirming));
        let empty = self.solver.object([]);
        let mut arguments = empty.clone();
        for (label, operand) in labels.iter().zip(&node.operands) {
            let value = self.value(operand, turns.reach);
            let more = self
                .solver
                .map_cases(&value, |solver, term| match (term, label) {
                    (Term::ABSENT, None) => empty.clone(),
                    (Term::Gap(gap), _) if gap != GapClass::Absent => term.into(),
                    (_, Some(_)) => empty.clone(),
                    (_, None) => {
                        let choices = [
                            (solver.is(term, SHAPES.object), term.into()),
                            (solver.is(term, SHAPES.null), Symbolic::missing()),
                            (
                                solver.is(term, SHAPES.all - SHAPES.object - SHAPES.null),
                                Symbolic::error(),
                            ),
                        ];
                        solver.select(choices)
                    }
                });
            let mut more = turns.pass(self, &more, operand, |gap| gap);
            if let Some(label) = label {
                more = self.solver.object([(label.clone(), value.sure())]);
            }
            self.blame(node);
            arguments = self.solver.spread(&arguments, &more);
        }
        let doubt = self.solver.any(turns.doubts.clone());
        let when = self.heard(turns.reach.when);
        let payload = self
            .env
            .send(self.solver, node, name, arguments.with_doubt(doubt), when);
        let result = turns.finish(self, payload);
        self.solver
            .merge(reach.is_confirming, &Symbolic::absent(), &result)
    }
}

pub(super) fn dashed_keys(node: &Node) -> impl Iterator<Item = &str> {
    let keys = match &node.code {
        Code::Undashed(keys) => &keys[..],
        _ => &[],
    };
    keys.iter().map(|dashed| dashed.key.as_str())
}
