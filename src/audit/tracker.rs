//! Finds the value that decided, by watching the evaluation once more. That is done only for a finding.
//!
//! Each node that is evaluated gets an [`Origin`], made from those of its parts. A path's origin is that path. A
//! condition has the origin of the part that settled it. An answer that is doubtful has that of its gap.

use itertools::Itertools;

use super::origin::{Origin, OriginsByValue, Segment};
use crate::expr::{Code, Gap, Node, Observer, Outcome, truth};
use crate::syntax::{Each, Verb};
use crate::value::Value;

/// A node that has been evaluated.
struct Part<'a> {
    origin: Origin,
    /// It is null for a gap.
    value: Value<'a>,
    /// For the body of a lambda, the origin of its element.
    element: Origin,
}

/// A node whose evaluation has begun.
struct OpenNode<'a> {
    node: &'a Node,
    parts: Vec<Part<'a>>,
    element: Origin,
    /// How many locals there were before it, and where those of its function started.
    outer_locals: usize,
    outer_base: usize,
}

pub(super) struct OriginTracker<'a, F> {
    /// Gives the origin of a slot by its position.
    of_slot: F,
    open: Vec<OpenNode<'a>>,
    /// They are kept as the evaluator keeps their values.
    locals: Vec<Origin>,
    base: usize,
    next_element: Option<Value<'a>>,
    /// How deep the evaluation is in the body of a fold, which is not followed, since it could then not grow a list in place.
    hidden: usize,
    /// The gap to look for, and the origin that its node had last.
    gap: Option<Gap<'a>>,
    latest: Origin,
    has_doubted: bool,
    /// The origin of the gap where it left a doubt, and the depth that this doubt has reached.
    blamed: Option<(Origin, usize)>,
    whole: Origin,
}

impl<'a, F: Fn(usize) -> Origin> OriginTracker<'a, F> {
    pub fn new(of_slot: F, gap: Option<Gap<'a>>) -> Self {
        OriginTracker {
            of_slot,
            open: Vec::new(),
            locals: Vec::new(),
            base: 0,
            next_element: None,
            hidden: 0,
            gap,
            latest: Origin::default(),
            has_doubted: false,
            blamed: None,
            whole: Origin::default(),
        }
    }

    /// The origin of the gap, if one was looked for and it lies in the record, and else that of the result.
    pub fn finish(self) -> Origin {
        let of_gap = self.blamed.map_or(self.latest, |(origin, _)| origin);
        if of_gap.path.is_some() {
            of_gap
        } else {
            self.whole
        }
    }

    fn origin_of(&self, node: &Node, parts: &[Part<'a>], value: &Value<'a>) -> Origin {
        let first = || or_nowhere(parts.iter().find(has_path));
        let last = || or_nowhere(parts.iter().rfind(has_path));
        match (&node.code, parts) {
            (Code::Slot(slot), _) => (self.of_slot)(*slot),
            (Code::Local(index) | Code::TakeLocal(index), _) => {
                let local = self.locals.get(self.base + index);
                local.cloned().unwrap_or_default()
            }
            (Code::Undashed(_), _) => self.origin_of(&node.operands[0], parts, value),
            (Code::Key(key), [container]) => container.origin.key(key),
            (Code::Index, [container, subscript]) if container.origin.path.is_some() => {
                container.origin.member(segment(container, subscript))
            }
            (Code::Defined(_), _) => {
                let body = parts[node.operands.len().min(parts.len())..].last();
                body.filter(has_path)
                    .map_or_else(first, |body| body.origin.clone())
            }
            (Code::Default | Code::If, [.., chosen]) if has_path(&chosen) => chosen.origin.clone(),
            // In `a || b`, the earlier terms mostly say when the last one matters.
            (Code::And | Code::Or | Code::Xor, _) => last(),
            (Code::Each(each), [container, bodies @ ..]) => {
                origin_of_loop(*each, container, bodies, value)
            }
            (Code::List, _) => first().with_elements(parts.iter().map(|part| part.origin.clone())),
            (Code::Object, _) => {
                let field = |(key, value): (&Part, &Part)| {
                    (key.value.to_text().into(), value.origin.clone())
                };
                first().with_fields(parts.iter().tuples().map(field))
            }
            (Code::Test(check), [left, right]) => match check.test.verb {
                Verb::Contains => matching_member(left, &right.value).unwrap_or_else(first),
                Verb::In if !has_path(&left) => {
                    matching_member(right, &left.value).unwrap_or_else(first)
                }
                _ => first(),
            },
            _ => origin_of_calculation(node, parts, value, first()),
        }
    }
}

impl<'a, F: Fn(usize) -> Origin> Observer<'a> for OriginTracker<'a, F> {
    fn records(&self) -> bool {
        true
    }

    fn enter(&mut self, node: &'a Node) {
        let element = self.next_element.take();
        let parent = self.open.last();
        let is_in_fold = parent.is_some_and(|parent| {
            element.is_some() && matches!(parent.node.code, Code::Each(Each::Fold))
        });
        if self.hidden > 0 || is_in_fold {
            self.hidden += 1;
            return;
        }
        let mut open = OpenNode {
            node,
            parts: Vec::new(),
            element: Origin::default(),
            outer_locals: self.locals.len(),
            outer_base: self.base,
        };
        match (
            parent.map(|parent| (parent.node, &parent.parts[..])),
            element,
        ) {
            (Some((_, [container, bodies @ ..])), Some(element)) => {
                let origin = &container.origin;
                open.element = origin.element(&container.value, bodies.len(), &element);
                self.locals.push(open.element.clone());
            }
            // What is evaluated after a call's arguments is its body.
            (Some((call, parts)), None) if parts.len() >= call.operands.len() => {
                self.base = self.locals.len();
                let arguments = parts.iter().take(call.operands.len());
                self.locals
                    .extend(arguments.map(|part| part.origin.clone()));
            }
            _ => {}
        }
        self.open.push(open);
    }

    fn bound(&mut self, element: &Value<'a>) {
        self.next_element = Some(element.clone());
    }

    fn leave(&mut self, node: &'a Node, outcome: &Outcome<'a>, doubt: Option<Gap<'a>>) {
        if self.hidden > 0 {
            self.hidden -= 1;
            return;
        }
        let Some(open) = self.open.pop() else {
            return;
        };
        let value = outcome.clone().unwrap_or_default();
        let origin = self.origin_of(node, &open.parts, &value);
        self.locals.truncate(open.outer_locals);
        self.base = open.outer_base;

        // A path with a dash after it lies within a node of the same span.
        if self.gap.is_some_and(|gap| gap.node.span == node.span) {
            self.latest = origin.derived();
        }
        let depth = self.open.len();
        if std::mem::take(&mut self.has_doubted) && self.blamed.is_none() {
            self.blamed = Some((self.latest.clone(), depth));
        }
        if let Some((_, reached)) = &mut self.blamed
            && depth <= *reached
        {
            *reached = depth.saturating_sub(1);
            // Another term has made the answer sure.
            if doubt.is_none() && node.is_logical() {
                self.blamed = None;
            }
        }
        match self.open.last_mut() {
            Some(parent) => parent.parts.push(Part {
                origin,
                value,
                element: open.element,
            }),
            None => self.whole = origin,
        }
    }

    fn doubted(&mut self, gap: Gap<'a>) {
        self.has_doubted |= self
            .gap
            .is_some_and(|wanted| std::ptr::eq(wanted.node, gap.node) && wanted.kind == gap.kind);
    }
}

fn has_path(part: &&Part<'_>) -> bool {
    part.origin.path.is_some()
}

fn or_nowhere(part: Option<&Part<'_>>) -> Origin {
    part.map(|part| part.origin.derived()).unwrap_or_default()
}

fn segment(container: &Part<'_>, subscript: &Part<'_>) -> Segment {
    let index = subscript.value.as_number().and_then(|index| index.as_i64());
    let from_start = match (&container.value, index) {
        (Value::Object(_), _) | (_, None) => None,
        (Value::List(list), Some(index)) if index < 0 => Some(index + list.len() as i64),
        (_, index) => index,
    };
    match from_start.and_then(|index| usize::try_from(index).ok()) {
        Some(index) => Segment::Index(index),
        None => Segment::Key(subscript.value.to_text().into()),
    }
}

/// The element that equals `wanted`, or the field that it names.
fn matching_member(container: &Part<'_>, wanted: &Value<'_>) -> Option<Origin> {
    container.origin.path.as_ref()?;
    let segment = match &container.value {
        Value::List(list) => Segment::Index(list.iter().position(|element| element == *wanted)?),
        Value::Object(_) => Segment::Key(wanted.to_text().into()),
        _ => return None,
    };
    Some(container.origin.member(segment).derived())
}

fn origin_of_loop(each: Each, container: &Part, bodies: &[Part], value: &Value) -> Origin {
    let of_body = |body: &Part| match body.origin.path {
        Some(_) => body.origin.clone(),
        None => body.element.derived(),
    };
    let whole = &container.origin;
    match (each, bodies.last()) {
        (Each::Exists | Each::All, Some(last)) if truth(value) == Some(each == Each::Exists) => {
            of_body(last)
        }
        // Where a filter should have kept nothing, the first that it kept is to blame.
        (Each::Filter, _) => {
            let kept = || {
                bodies
                    .iter()
                    .filter(|body| truth(&body.value) == Some(true))
            };
            let first = kept().next().map_or_else(|| whole.clone(), of_body);
            first.with_elements(kept().map(|body| body.element.clone()))
        }
        (Each::Map, _) => whole.with_elements(bodies.iter().map(of_body)),
        (Each::FlatMap, _) => whole.with_elements(bodies.iter().flat_map(|body| {
            let length = match &body.value {
                Value::List(list) => list.len(),
                _ => 0,
            };
            (0..length).map(|index| of_body(body).member(Segment::Index(index)))
        })),
        (Each::IndexBy, _) => {
            let field = |body: &Part| (body.value.to_text().into(), body.element.clone());
            whole.with_fields(bodies.iter().map(field))
        }
        (Each::SortBy, _) => {
            let keys = bodies.iter().map(|body| body.value.clone()).collect_vec();
            let ranks = Value::ranks(&keys).unwrap_or_default();
            let sorted = ranks.iter().zip(bodies).sorted_by_key(|(rank, _)| *rank);
            whole.with_elements(sorted.map(|(_, body)| body.element.clone()))
        }
        (Each::GroupBy, _) => {
            let member = |body: &Part| (body.value.to_text().into(), body.element.clone());
            let groups = bodies.iter().map(member).into_group_map().into_iter();
            whole.with_fields(groups.map(|(key, members)| (key, whole.with_elements(members))))
        }
        _ => whole.derived(),
    }
}

/// `first` is the origin of the first operand that has one.
fn origin_of_calculation(node: &Node, parts: &[Part], value: &Value, first: Origin) -> Origin {
    let function = match node.code {
        Code::Builtin(function, _) => function.names[0],
        _ => "",
    };
    if let [
        Part {
            value: Value::List(list),
            origin,
            ..
        },
    ] = parts
    {
        let element = |index| origin.member(Segment::Index(index));
        match (function, list.len()) {
            ("first", 1..) => return element(0),
            ("last", length @ 1..) => return element(length - 1),
            ("reverse", length) => return first.with_elements((0..length).rev().map(element)),
            _ => {}
        }
    }
    let is_choice = matches!(function, "min" | "max");
    if first.path.is_none() || !is_choice && !matches!(value, Value::List(_)) {
        return first;
    }
    if let [
        Part {
            value: Value::Object(object),
            origin,
            ..
        },
    ] = parts
    {
        return first.with_elements(object.iter().map(|(key, _)| match function {
            "keys" => origin.key(&key).derived(),
            "values" => origin.key(&key),
            _ => origin.entry(&key),
        }));
    }
    let mut origins = OriginsByValue::default();
    for part in parts {
        origins.add_elements(
            &part.value,
            &part.origin,
            if function == "flatten" { 2 } else { 1 },
        );
    }
    match value {
        Value::List(list) => first.with_elements(
            list.iter()
                .map(|element| origins.take(&element).unwrap_or_default()),
        ),
        chosen => origins.take(chosen).unwrap_or(first),
    }
}
