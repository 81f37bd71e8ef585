//! The last resort: a seeded search that changes the refuted examples, a few fields at a time, to boundary values.

use fastrand::Rng;
use itertools::Itertools;

use super::example::USUAL_INSTANT;
use super::shape::{SHAPES, Shape};
use super::unknown::UnknownId;
use super::{Example, Solver};
use crate::expr::store;
use crate::value::{Number, Object, Value};

const MOST_TRIES: usize = 400;
const MOST_CONSTANTS: usize = 200;

impl Solver {
    /// An example, or the number of inputs that have been tried in all.
    pub(super) fn search(
        &self,
        cone: &[usize],
        mut tried: Vec<Example>,
        replay: &mut impl FnMut(&Example) -> bool,
    ) -> Result<Example, usize> {
        let mut starts = tried.clone();
        starts.push(Example {
            input: Value::Object(Object::default()),
            now: match self.constant_of(self.clock).and_then(Value::as_time) {
                Some(now) => now.timestamp().unwrap_or_default(),
                None => jiff::Timestamp::from_nanosecond(USUAL_INSTANT.into()).unwrap_or_default(),
            },
        });
        let inputs = self.inputs_in(cone);
        let paths = inputs.iter().filter_map(|id| self.path_of(*id));
        let paths = paths.filter(|(path, _)| !path.is_empty()).collect_vec();
        let values = self.boundary_values();
        let mut picker = Picker {
            solver: self,
            shapes: values.iter().map(Shape::of).collect(),
            values,
            random: Rng::with_seed(1),
        };
        for round in 0..MOST_TRIES {
            // The first example is the simplest, so half of the tries start from it.
            let start = if round % 2 == 0 { 0 } else { round / 2 };
            let mut example = starts[start % starts.len()].clone();
            let changes = picker.random.usize(1..=paths.len().clamp(1, 4));
            for _ in 0..changes {
                if let Some((path, id)) = picker.random.choice(&paths) {
                    let is_well_typed = round < MOST_TRIES * 2 / 3;
                    let new = picker.pick(*id, is_well_typed);
                    example.input =
                        store(example.input.clone(), path, new).unwrap_or(example.input);
                }
            }
            if tried.contains(&example) {
                continue;
            }
            if replay(&example) {
                return Ok(example);
            }
            tried.push(example);
        }
        Err(tried.len())
    }

    /// The keys that lead to a field of the input, unless they lead through a list.
    fn path_of(&self, id: UnknownId) -> Option<(Vec<Value<'static>>, UnknownId)> {
        let Some(parent) = self.unknowns[id.0].parent else {
            return Some((Vec::new(), id));
        };
        let mut fields = self.unknowns[parent.0].fields.iter();
        let (key, _) = fields.find(|(_, field)| **field == id)?;
        let (mut path, _) = self.path_of(parent)?;
        path.push(key.clone().into());
        Some((path, id))
    }

    /// The constants of the rules, their neighbours, and a value of each shape.
    fn boundary_values(&self) -> Vec<Value<'static>> {
        let mut values: Vec<Value<'static>> = Vec::new();
        values.extend([0, 1, -1, 2, 3, 10, 100, 1000].map(Value::from));
        values.extend([0.5, 2.5, 0.125].map(Value::from));
        values.extend([".", "-", "b", "A", " a "].map(Value::from));
        let constants = self.constants.values().flat_map(|constant| match constant {
            Value::List(list) => list.iter().take(MOST_CONSTANTS).collect(),
            other => vec![other.clone()],
        });
        for constant in constants.take(MOST_CONSTANTS) {
            match &constant {
                Value::Number(number) => {
                    let near = [1, -1].map(|step| number.add(Number::from(step)));
                    values.extend(near.into_iter().flatten().map(Value::Number));
                }
                Value::Text(text) => {
                    let near = [text.to_uppercase(), text.to_lowercase(), format!("{text}a")];
                    values.extend(near.map(Value::from));
                }
                Value::Time(_) | Value::Duration(_) | Value::Tagged(_) => {
                    values.push(Value::Text(constant.to_text()));
                    continue;
                }
                _ => {}
            }
            values.push(constant);
        }
        values.extend(SHAPES.in_json.iter().map(|shape| shape.sample().clone()));
        values.into_iter().unique().collect()
    }
}

struct Picker<'s> {
    solver: &'s Solver,
    values: Vec<Value<'static>>,
    /// The shape of each value.
    shapes: Vec<Shape>,
    random: Rng,
}

impl Picker<'_> {
    /// A value for a part of the input, or none for it to be absent.
    fn pick(&mut self, id: UnknownId, is_well_typed: bool) -> Option<Value<'static>> {
        let unknown = &self.solver.unknowns[id.0];
        let expected = self.solver.expected_shapes(id);
        if !is_well_typed && self.random.bool() {
            let position = self.random.usize(..self.values.len() * 9 / 8);
            return self.values.get(position).cloned();
        }
        if !unknown.fields.is_empty() {
            let fields = unknown.fields.iter();
            let fields = fields
                .filter_map(|(key, own)| Some((key.clone(), self.pick(*own, is_well_typed)?)));
            return Some(Value::Object(fields.collect()));
        }
        if expected.meets(SHAPES.list) {
            let mut elements = unknown.stand_ins.iter().chain(unknown.elements.values());
            let element = elements.next().copied();
            let items = (0..self.random.usize(..4)).filter_map(|_| match element {
                Some(element) => self.pick(element, is_well_typed),
                None => self.random.choice(&self.values).cloned(),
            });
            return Some(Value::List(items.collect()));
        }
        let fitting = self
            .values
            .iter()
            .zip(&self.shapes)
            .filter(|(_, shape)| expected.has(**shape));
        let fitting = fitting.map(|(value, _)| value).collect_vec();
        self.random.choice(fitting).cloned()
    }
}
