//! Holds the paths within lambdas and after indexes against the values that sample records have there.

use itertools::Itertools;

use crate::expr::{Code, Node, Program, near_path};
use crate::syntax::{Diagnostic, Each, Verb};
use crate::value::Value;

/// The values that an expression can have over the sample. It is empty where they are not known.
type Values = Vec<Value<'static>>;

/// Calls are followed this deep.
const DEEPEST_CALL: usize = 3;

struct Walk<'w> {
    program: &'w Program,
    of_slot: &'w dyn Fn(usize) -> Values,
    calls: usize,
    found: Vec<Diagnostic>,
}

/// The keys that no element has, and the comparisons with a type that none has.
pub(super) fn compare(
    program: &Program,
    node: &Node,
    parameters: usize,
    of_slot: &dyn Fn(usize) -> Values,
) -> Vec<Diagnostic> {
    let mut walk = Walk {
        program,
        of_slot,
        calls: 0,
        found: Vec::new(),
    };
    walk.values(node, &mut vec![Values::new(); parameters]);
    walk.found
}

impl Walk<'_> {
    fn values(&mut self, node: &Node, locals: &mut Vec<Values>) -> Values {
        if let Code::Each(each) = node.code {
            return self.each(node, each, locals);
        }
        let mut operands = node
            .operands
            .iter()
            .map(|operand| self.values(operand, locals))
            .collect_vec();
        match &node.code {
            Code::Slot(slot) => (self.of_slot)(*slot),
            Code::Local(position) => locals.get(*position).cloned().unwrap_or_default(),
            Code::Key(key) => self.key(node, key, &operands[0]),
            Code::Index => operands[0].iter().flat_map(members).collect(),
            Code::Slice | Code::Default => operands.swap_remove(0),
            Code::Defined(position) if self.calls < DEEPEST_CALL => {
                let Some(body) = self.program.bodies().nth(*position) else {
                    return Values::new();
                };
                self.calls += 1;
                let values = self.values(body, &mut operands);
                self.calls -= 1;
                values
            }
            Code::Test(check) if matches!(check.test.verb, Verb::Compare(_)) => {
                self.comparison(node, &operands[0]);
                Values::new()
            }
            _ => Values::new(),
        }
    }

    fn each(&mut self, node: &Node, each: Each, locals: &mut Vec<Values>) -> Values {
        let containers = self.values(&node.operands[0], locals);
        let elements = containers.iter().flat_map(|container| match container {
            Value::Object(fields) => {
                let entry = |(key, value)| {
                    Value::Object(
                        [("key", Value::Text(key)), ("value", value)]
                            .into_iter()
                            .collect(),
                    )
                };
                fields.iter().map(entry).collect()
            }
            other => members(other),
        });
        let outer = locals.len();
        if each == Each::Fold {
            self.values(&node.operands[1], locals);
            locals.push(Values::new());
        }
        locals.push(elements.collect());
        let results = self.values(&node.operands[node.operands.len() - 1], locals);
        locals.truncate(outer);
        match each {
            Each::Filter | Each::SortBy => containers,
            Each::Map => vec![Value::List(results.into_iter().collect())],
            Each::FlatMap => results,
            _ => Values::new(),
        }
    }

    fn key(&mut self, node: &Node, key: &str, containers: &Values) -> Values {
        let values = containers
            .iter()
            .filter_map(|container| container.get(key))
            .collect_vec();
        if values.is_empty() && !containers.is_empty() {
            let near = containers
                .iter()
                .take(1000)
                .find_map(|container| near_path(&[key.to_owned()], container));
            let mistake = Diagnostic::new(
                &node.span,
                format!("no sample record has `{}`", node.span.brief()),
            );
            self.found.push(
                mistake
                    .suggest(near.map(|near| format!("{}.{near}", node.operands[0].span.brief()))),
            );
        }
        values
    }

    fn comparison(&mut self, node: &Node, values: &Values) {
        let path = &node.operands[0];
        let Some(constant) = node.operands[1]
            .constant()
            .filter(|constant| !constant.is_null())
        else {
            return;
        };
        let mut present = values.iter().filter(|value| !value.is_null());
        let Some(first) = present.clone().next() else {
            return;
        };
        if path.slot().is_none() && present.all(|value| value.equals(constant).is_none()) {
            let mistake = Diagnostic::new(
                &node.span,
                "no sample record has a value of a type that this can test",
            );
            let help = format!(
                "`{}` is {} there, such as {}",
                path.span.brief(),
                first.kind(),
                first.brief()
            );
            self.found.push(mistake.help(help));
        }
    }
}

fn members(container: &Value<'static>) -> Values {
    match container {
        Value::List(items) => items.iter().collect(),
        Value::Object(fields) => fields.iter().map(|(_, value)| value).collect(),
        _ => Values::new(),
    }
}
