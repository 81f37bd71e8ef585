//! Keys with dots in them, which stand for paths.

use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use crate::input::positions::Outline;
use crate::limits::DATA_NESTING;
use crate::value::Value;

/// The object of these fields, in which `a.b` is `b` within `a`.
pub(super) fn object<'a>(fields: Vec<(&'a str, Value<'a>)>) -> Value<'a> {
    nest(fields, &|fields| {
        Value::Object(fields.into_iter().collect())
    })
}

/// Makes a tree of fields with `branch`. A key keeps its dots where it would hide another, as `a.b` would hide `a`.
fn nest<'k, T>(fields: Vec<(&'k str, T)>, branch: &impl Fn(Vec<(&'k str, T)>) -> T) -> T {
    nest_below(1, fields, branch)
}

enum Member<'k, T> {
    Leaf(T),
    Branch(Vec<(&'k str, T)>),
}

fn nest_below<'k, T>(
    depth: usize,
    fields: Vec<(&'k str, T)>,
    branch: &impl Fn(Vec<(&'k str, T)>) -> T,
) -> T {
    // A value may be a list or object itself, which takes the last two levels.
    if depth + 2 >= DATA_NESTING || !fields.iter().any(|(key, _)| key.contains('.')) {
        return branch(fields);
    }
    let keys: HashSet<&str> = fields.iter().map(|(key, _)| *key).collect();
    let mut members = IndexMap::<_, _, RandomState>::default();
    for (key, value) in fields {
        let split = key.split_once('.');
        match split
            .filter(|(head, rest)| !head.is_empty() && !rest.is_empty() && !keys.contains(head))
        {
            Some((head, rest)) => {
                let member = members.entry(head).or_insert(Member::Branch(Vec::new()));
                if let Member::Branch(inner) = member {
                    inner.push((rest, value));
                }
            }
            None => _ = members.insert(key, Member::Leaf(value)),
        }
    }
    let members = members.into_iter().map(|(key, member)| match member {
        Member::Leaf(value) => (key, value),
        Member::Branch(inner) => (key, nest_below(depth + 1, inner, branch)),
    });
    branch(members.collect())
}

/// The outline of a line with these fields.
pub(super) fn outline(line: &str, fields: Vec<(&str, Outline)>) -> Outline {
    nest(fields, &|fields| {
        let fields = fields.into_iter().map(|(key, value)| (key.into(), value));
        Outline::object(0..line.len(), fields.collect())
    })
}
