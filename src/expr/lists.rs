//! Building lists and objects, and going through them.

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use itertools::Either;

use super::cost::SORTED_BYTES;
use super::evaluate::Evaluator;
use super::gap::{Expected, within_limits};
use super::mismatch::like;
use super::{Gap, GapKind, Node, Outcome};
use crate::budget::Charge;
use crate::limits::BUILT_ITEMS;
use crate::syntax::Each;
use crate::value::{Kind, List, Members, Object, Text, Value};

impl<'a> Evaluator<'a, '_> {
    pub fn list(&mut self, node: &'a Node) -> Outcome<'a> {
        let items = node.operands.iter().map(|item| self.member(item));
        within_limits(Value::List(items.collect::<Result<_, _>>()?), node)
    }

    pub fn object(&mut self, node: &'a Node) -> Outcome<'a> {
        let mut fields = Members::with_capacity(node.operands.len() / 2);
        for [key, value] in node.operands.as_chunks().0 {
            fields.insert(self.key_text(key)?, self.member(value)?);
        }
        within_limits(Value::Object(fields.into()), node)
    }

    pub fn range(&mut self, node: &'a Node) -> Outcome<'a> {
        let first = self.whole_number(&node.operands[0])?;
        let last = self.whole_number(&node.operands[1])?;
        if last.saturating_sub(first) >= BUILT_ITEMS as i64 {
            return Err(Gap::new(GapKind::TooLarge, node));
        }
        let count = last.saturating_sub(first).max(0) as usize;
        let _room = self.reserve(count * size_of::<Value>(), node)?;
        Ok(Value::List(List::range(first, last)))
    }

    /// A member that is merely absent is null, and whatever is made of it is doubtful.
    fn member(&mut self, node: &'a Node) -> Outcome<'a> {
        self.check_budget(node)?;
        match self.value(node) {
            Err(gap) if gap.is_merely_absent() => {
                self.doubtful(gap, false);
                Ok(Value::Null)
            }
            outcome => outcome,
        }
    }

    #[inline]
    fn key_text(&mut self, node: &'a Node) -> Result<Text<'a>, Gap<'a>> {
        if !self.records
            && let Some(Value::Text(key)) = node.constant()
        {
            return Ok((&**key).into());
        }
        match self.operand(node)? {
            key @ (Value::Null | Value::List(_) | Value::Object(_)) => {
                Err(Gap::wrong(node, &key, Expected::Scalar))
            }
            key => Ok(key.to_text()),
        }
    }

    /// An object that is still JSON is unpacked whole before its first field is given, which must fit the budget.
    #[inline]
    fn reserve_fields(&mut self, container: &Value<'a>, node: &'a Node) -> Result<(), Gap<'a>> {
        if matches!(container, Value::Object(object) if object.json().is_some()) {
            self.reserve(container.copy_bytes(), node)?;
        }
        Ok(())
    }

    /// Runs the body of a lambda with its last parameter bound to `element`.
    #[inline]
    fn with<T>(&mut self, element: Value<'a>, run: impl FnOnce(&mut Self) -> T) -> T {
        if self.records {
            self.observer.bound(&element);
        }
        self.turns += 1;
        self.locals.push(Ok(element));
        let result = run(self);
        self.locals.pop();
        result
    }

    /// `exists` where `decisive` is true, else `all`.
    pub fn quantify(&mut self, node: &'a Node, decisive: bool) -> bool {
        let source = &node.operands[0];
        let body = &node.operands[1];
        let container = self.value(source);
        match container
            .as_ref()
            .map_err(|gap| *gap)
            .and_then(|container| self.reserve_fields(container, node).map(|()| container))
            .and_then(|container| elements(container, source))
        {
            Ok(elements) => self.settle(decisive, elements, |evaluator, element| {
                match evaluator.step(node) {
                    Ok(()) => evaluator.with(element, |evaluator| evaluator.test(body)),
                    Err(fatal_gap) => evaluator.doubtful(fatal_gap, false),
                }
            }),
            Err(gap) => self.doubtful(gap, false),
        }
    }

    pub fn transform(&mut self, node: &'a Node, each: Each) -> Outcome<'a> {
        let source = &node.operands[0];
        let body = &node.operands[1];
        let container = self.operand(source).map_err(Gap::of_list)?;
        self.reserve_fields(&container, node)?;
        let mut built = if each == Each::IndexBy {
            Value::Object(Object::default())
        } else {
            Value::List(List::default())
        };
        for element in elements(&container, source).map_err(Gap::of_list)? {
            self.step(node)?;
            self.with(element.clone(), |evaluator| {
                match (&mut built, each) {
                    (Value::List(list), Each::Filter) => {
                        let is_kept = evaluator.test(body);
                        if is_kept {
                            list.extend([element]);
                        }
                    }
                    (Value::List(list), Each::FlatMap) => match evaluator.operand(body)? {
                        ref whole @ Value::List(ref items) => {
                            let _room = evaluator.reserve(whole.copy_bytes(), node)?;
                            list.extend(items.iter());
                        }
                        other => return Err(Gap::wrong(body, &other, Expected::A(Kind::List))),
                    },
                    (Value::List(list), _) => list.extend([evaluator.member(body)?]),
                    (Value::Object(object), _) => {
                        let key = evaluator.key_text(body)?;
                        if object.get(&key).is_some_and(|earlier| earlier != element) {
                            return Err(Gap::new(GapKind::RepeatedKey, body));
                        }
                        object.extend([(key, element)]);
                    }
                    _ => {}
                }
                Ok(())
            })
            .map_err(Gap::of_element)?;
            built = within_limits(built, node)?;
        }
        Ok(built)
    }

    /// The key that the body gives for each element, the elements, and the memory that is set aside for arranging them.
    fn keyed<K>(
        &mut self,
        node: &'a Node,
        key_of: fn(&mut Self, &'a Node) -> Result<K, Gap<'a>>,
    ) -> Result<(Vec<K>, Vec<Value<'a>>, Charge), Gap<'a>> {
        let source = &node.operands[0];
        let container = self.operand(source).map_err(Gap::of_list)?;
        self.reserve_fields(&container, node)?;
        let mut keys = Vec::new();
        let mut items = Vec::new();
        let mut room = Charge::default();
        for element in elements(&container, source).map_err(Gap::of_list)? {
            room.raise_to(items.len() * SORTED_BYTES);
            self.step(node)?;
            let key = self.with(element.clone(), |own| key_of(own, &node.operands[1]));
            keys.push(key.map_err(Gap::of_element)?);
            items.push(element);
        }
        Ok((keys, items, room))
    }

    /// `groupBy`
    pub fn group(&mut self, node: &'a Node) -> Outcome<'a> {
        let (keys, items, _room) = self.keyed(node, Self::key_text)?;
        let mut groups = IndexMap::<_, List<'a>, RandomState>::default();
        for (key, item) in keys.into_iter().zip(items) {
            groups.entry(key).or_default().extend([item]);
            self.check_budget(node)?;
        }
        let fields = groups.into_iter().map(|(key, own)| (key, Value::List(own)));
        within_limits(Value::Object(fields.collect()), node)
    }

    /// `sortBy`, which keeps the order of elements whose keys are equal.
    pub fn sort(&mut self, node: &'a Node) -> Outcome<'a> {
        let (keys, items, _room) = self.keyed(node, Self::operand)?;
        let positions = Value::ascending(&keys).map_err(|[other, odd]| {
            Gap::wrong(&node.operands[1], odd, like(other, odd)).of_element()
        })?;
        let sorted = positions.into_iter().map(|at| items[at].clone());
        within_limits(Value::List(sorted.collect()), node)
    }

    pub fn fold(&mut self, node: &'a Node) -> Outcome<'a> {
        let container = self.operand(&node.operands[0])?;
        self.reserve_fields(&container, node)?;
        let mut so_far = self.value(&node.operands[1]);
        for element in elements(&container, &node.operands[0])? {
            self.step(node)?;
            self.locals.push(so_far);
            so_far = self.with(element, |evaluator| evaluator.value(&node.operands[2]));
            so_far = so_far.map_err(Gap::of_element);
            self.locals.pop();
        }
        so_far
    }
}

/// The elements of a list, or an object's fields as `{key, value}`.
pub(crate) fn elements<'a>(
    container: &Value<'a>,
    node: &'a Node,
) -> Result<impl Iterator<Item = Value<'a>>, Gap<'a>> {
    match container {
        Value::List(list) => Ok(Either::Left(list.iter())),
        Value::Object(object) => Ok(Either::Right(entries(object))),
        other => Err(Gap::wrong(node, other, Expected::A(Kind::List))),
    }
}

pub(crate) fn entries<'a>(object: &Object<'a>) -> impl Iterator<Item = Value<'a>> + use<'a> {
    object.iter().map(|(key, value)| {
        Value::Object(
            [("key", Value::Text(key)), ("value", value)]
                .into_iter()
                .collect(),
        )
    })
}
