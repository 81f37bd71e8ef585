//! Objects, and reading inside values: keys and subscripts.

use itertools::Itertools;

use super::linear::Measure;
use super::operation::GapClass;
use super::shape::{SHAPES, Shapes};
use super::symbolic::Term;
use super::unknown::UnknownId;
use super::{Condition, Solver, Symbolic};
use crate::syntax::Comparison;
use crate::value::{Number, Value};

type Fields = Vec<(String, Symbolic)>;

impl Solver {
    /// An object with these fields, each of which is left out where it is a gap. The keys must differ.
    pub fn object(&mut self, fields: impl IntoIterator<Item = (String, Symbolic)>) -> Symbolic {
        let mut doubts = Vec::new();
        let mut kept = Fields::new();
        for (key, field) in fields {
            doubts.push(field.doubt);
            if !matches!(field.only(), Some(Term::Gap(_))) {
                kept.push((key, self.gaps_as_absent(&field)));
            }
        }
        let known = kept.iter();
        let known = known.map(|(key, field)| Some((key.clone(), self.known(field)?.clone())));
        let object = match known.collect() {
            Some(constant) => self.constant_term(&Value::Object(constant)),
            None => Term::Object(self.objects.insert_full(kept).0),
        };
        Symbolic::from(object).with_doubt(self.any(doubts))
    }

    /// The value with no doubt, and with an absent path in place of any other gap.
    pub fn gaps_as_absent(&mut self, value: &Symbolic) -> Symbolic {
        let is_plain =
            |(_, term): &(_, Term)| !matches!(term, Term::Gap(_)) || *term == Term::ABSENT;
        if value.cases.iter().all(is_plain) {
            return value.sure();
        }
        self.map_cases(&value.sure(), |_, term| match term {
            Term::Gap(_) => Symbolic::absent(),
            _ => term.into(),
        })
    }

    /// The fields of an object that is a constant or is built.
    pub(super) fn fields(&mut self, term: Term) -> Option<Fields> {
        match (term, self.constant_of(term).cloned()) {
            (Term::Object(position), _) => Some(self.objects[position].clone()),
            (_, Some(Value::Object(object))) => {
                let fields = object.iter();
                Some(
                    fields
                        .map(|(key, own)| (key.to_string(), self.constant(&own)))
                        .collect(),
                )
            }
            _ => None,
        }
    }

    /// `value.key`. A gap and a doubt pass on.
    pub fn field(&mut self, value: &Symbolic, key: &str) -> Symbolic {
        self.map_cases(value, |solver, term| {
            solver.expect(term, SHAPES.object);
            solver.field_of(term, key)
        })
    }

    pub fn path(&mut self, value: &Symbolic, keys: &[impl AsRef<str>]) -> Symbolic {
        let keys = keys.iter();
        keys.fold(value.clone(), |value, key| self.field(&value, key.as_ref()))
    }

    pub(super) fn field_of(&mut self, term: Term, key: &str) -> Symbolic {
        let find = |fields: &Fields| Some(fields.iter().find(|(own, _)| own == key)?.1.clone());
        match term {
            Term::Gap(_) => term.into(),
            Term::Constant(position) => match self.constants[position].get(key) {
                Some(field) => self.constant(&field),
                None => Symbolic::absent(),
            },
            Term::Object(position) => {
                find(&self.objects[position]).unwrap_or_else(Symbolic::absent)
            }
            Term::Unknown(id) if let Some((base, fields)) = &self.unknowns[id.0].overlay => {
                let base = *base;
                find(fields).unwrap_or_else(|| self.field_of(base, key))
            }
            Term::Unknown(id) if self.shapes(term).meets(SHAPES.object) => {
                let field = self.unknown_field(id, key);
                let is_present = self.unknowns[field.0].is_present;
                self.merge(
                    is_present,
                    &Term::Unknown(field).into(),
                    &Symbolic::absent(),
                )
            }
            Term::Unknown(_) | Term::List(_) => Symbolic::absent(),
        }
    }

    fn unknown_field(&mut self, object: UnknownId, key: &str) -> UnknownId {
        if let Some(known) = self.unknowns[object.0].fields.get(key) {
            return *known;
        }
        let is_present = self.circuit.free();
        let field = self.add_part(object);
        self.unknowns[field.0].is_present = is_present;
        self.unknowns[object.0].fields.insert(key.into(), field);
        let is_object = self.unknown_is(object, SHAPES.object);
        self.require(is_present, is_present, is_object);
        self.circuit.require(is_present, self.anchor(field));
        self.link_field(object, field);
        field
    }

    /// `expr::store` for one key: the object with this field, or without it where `new` is a gap. Null and an absent
    /// path become an object first, and anything else is an error.
    pub fn with_field(&mut self, value: &Symbolic, key: &str, new: &Symbolic) -> Symbolic {
        let fields = vec![(key.to_owned(), self.gaps_as_absent(new))];
        let changed = self.map_cases(value, |solver, term| {
            let is_object = solver.is(term, SHAPES.object);
            let is_nothing = match term {
                Term::ABSENT => Condition::TRUE,
                _ => solver.is(term, SHAPES.null - SHAPES.cell),
            };
            let is_other = solver.and(!is_object, !is_nothing);
            let choices = [
                (is_object, solver.overlaid(term, &fields)),
                (is_nothing, solver.object(fields.clone())),
                (is_other, Symbolic::error()),
            ];
            solver.select(choices)
        });
        self.doubted(changed, new.doubt)
    }

    /// An object with these fields in place of its own.
    fn overlaid(&mut self, base: Term, new: &Fields) -> Symbolic {
        if let Some(mut fields) = self.fields(base) {
            let mut keeps_order = true;
            for (key, field) in new {
                match fields.iter_mut().find(|(own, _)| own == key) {
                    Some((_, old)) => {
                        keeps_order &= self.is_gap(old) == Condition::FALSE;
                        *old = field.clone();
                    }
                    None => fields.push((key.clone(), field.clone())),
                }
            }
            if keeps_order {
                return self.object(fields);
            }
        }
        let name = format!("overlay {:?}", new.iter().map(|(key, _)| key).collect_vec());
        let operands = new.iter().map(|(_, field)| field.clone());
        let operands = operands.chain([base.into()]).collect_vec();
        let result = self.undecided_result(&name, &operands, SHAPES.object, &[]);
        if let Some(Term::Unknown(id)) = result.only() {
            self.unknowns[id.0].overlay = Some((base, new.clone()));
        }
        result
    }

    /// The fields of both objects, with those of the second in place of the first's. Neither may be anything else.
    pub fn spread(&mut self, first: &Symbolic, second: &Symbolic) -> Symbolic {
        self.map_cases(first, |solver, base| {
            solver.map_cases(second, |solver, more| {
                if solver.fields(base).is_some_and(|fields| fields.is_empty()) {
                    return more.into();
                }
                let Some(mut fields) = solver.fields(more) else {
                    let operands = [base.into(), more.into()];
                    return solver.undecided_result("spread", &operands, SHAPES.object, &[]);
                };
                for (key, field) in &mut fields {
                    let is_left_out = solver.is_gap(field);
                    if is_left_out != Condition::FALSE {
                        let old = solver.field_of(base, key);
                        *field = solver.merge(is_left_out, &old, field);
                    }
                }
                solver.overlaid(base, &fields)
            })
        })
    }

    /// `container[subscript]`, for terms that are not gaps.
    pub(super) fn member(&mut self, container: Term, subscript: Term) -> Symbolic {
        let undecided = |solver: &mut Self| {
            let operands = [container.into(), subscript.into()];
            solver.undecided_result("member", &operands, SHAPES.all, &[GapClass::Absent])
        };
        let is_container = self.is(container, SHAPES.list | SHAPES.object);
        let member = match self.constant_of(subscript).cloned() {
            Some(Value::Text(key)) => self.field_of(container, &key),
            Some(Value::Null) => Symbolic::absent(),
            Some(Value::Number(number)) if let Some(index) = number.as_i64() => {
                let is_list = self.is(container, SHAPES.list);
                let element = self.element(container, index);
                let other = undecided(self);
                self.merge(is_list, &element, &other)
            }
            None if let Some(fields) = self.fields(container) => {
                let (is_decided, found) = self.look_up(&fields, subscript);
                let other = undecided(self);
                self.merge(is_decided, &found, &other)
            }
            _ => undecided(self),
        };
        self.merge(is_container, &member, &Symbolic::absent())
    }

    /// The field that an unknown subscript names, and the condition under which that is decided.
    fn look_up(&mut self, fields: &Fields, subscript: Term) -> (Condition, Symbolic) {
        let numbers = fields
            .iter()
            .map(|(key, _)| Number::parse(key))
            .collect_vec();
        let mut keys = fields.iter().zip(&numbers);
        let are_plain = keys.all(|((key, _), own)| own.is_none_or(|own| own.to_string() == *key));
        let has_numbers = numbers.iter().any(Option::is_some);
        self.expect(
            subscript,
            if has_numbers {
                SHAPES.number
            } else {
                SHAPES.text
            },
        );
        let mut by_number =
            SHAPES.number | SHAPES.cell & Shapes::such(|own| own.as_number().is_some());
        let by_text = SHAPES.has_text - SHAPES.ordered - by_number;
        if !are_plain {
            by_number = Shapes::NONE;
        }
        self.assumes_exact |= has_numbers;
        let is_text = self.is(subscript, by_text);
        let is_number = self.is(subscript, by_number);
        let has_text = self.is(subscript, SHAPES.has_text - SHAPES.ordered);
        let mut choices = Vec::new();
        for ((key, field), number) in fields.iter().zip(numbers) {
            let key = self.constant_term(&key.as_str().into());
            let is_spelt = self.same_text(subscript, key);
            let mut is_named = self.and(has_text, is_spelt);
            if number.is_some() {
                let is_equal =
                    self.compare_readings(subscript, key, Measure::Number, Comparison::Equal);
                is_named = self.choose(is_number, is_equal.unwrap_or(Condition::FALSE), is_named);
            }
            choices.push((is_named, field.clone()));
        }
        let is_found = self.any(choices.iter().map(|(guard, _)| *guard));
        choices.push((!is_found, Symbolic::absent()));
        // Any other subscript is looked up by its text, which no usual key is like.
        let is_like_other = |key: &str| {
            matches!(key, "true" | "false" | "NaN" | "Infinity" | "-Infinity")
                || key.starts_with(|c: char| c.is_ascii_digit() || c == '-')
                    && key.contains(char::is_alphabetic)
        };
        let mut no_keys = SHAPES.null - SHAPES.cell;
        if !fields.iter().any(|(key, _)| is_like_other(key)) {
            no_keys = SHAPES.all - SHAPES.has_text - SHAPES.number;
        }
        let is_no_key = self.is(subscript, no_keys);
        (
            self.any([is_text, is_number, is_no_key]),
            self.select(choices),
        )
    }
}
