//! Where in a record a value came from.

use std::collections::VecDeque;
use std::rc::Rc;

use foldhash::HashMap;

use crate::input::PathStep;
use crate::limits::DATA_NESTING;
use crate::record::RecordPath;
use crate::value::Value;

/// One step of a path into a record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Segment {
    Key(String),
    Index(usize),
}

impl Segment {
    pub fn as_step(&self) -> PathStep<'_> {
        match self {
            Segment::Key(key) => PathStep::Key(key),
            Segment::Index(index) => PathStep::Index(*index),
        }
    }
}

/// A path as a rule writes it.
pub(crate) fn spell(path: &[Segment]) -> String {
    let step = |spelt: RecordPath, segment: &Segment| match segment {
        Segment::Key(key) => spelt.key(key),
        Segment::Index(index) => spelt.at(*index),
    };
    path.iter().fold(RecordPath::default(), step).to_string()
}

/// The default is that of a value that owes nothing to the record.
#[derive(Clone, Debug, Default)]
pub(super) struct Origin {
    /// The path of the value, or of the one that it was calculated from. It may lead to nothing.
    pub path: Option<Vec<Segment>>,
    members: MemberOrigins,
}

#[derive(Clone, Debug, Default)]
enum MemberOrigins {
    /// The value was calculated, so its members have no better origin than it has.
    #[default]
    Unknown,
    /// The value stands at its path, and so its members stand below that.
    InPlace,
    List(Rc<[Origin]>),
    Object(Rc<HashMap<String, Origin>>),
}

impl Origin {
    pub fn at(path: Vec<Segment>) -> Self {
        Origin {
            path: Some(path),
            members: MemberOrigins::InPlace,
        }
    }

    /// The origin of a value that is calculated from this one.
    pub fn derived(&self) -> Self {
        Origin {
            path: self.path.clone(),
            members: MemberOrigins::Unknown,
        }
    }

    /// The origin of a list that is calculated from this value, and has these elements.
    pub fn with_elements(&self, elements: impl IntoIterator<Item = Origin>) -> Self {
        Origin {
            path: self.path.clone(),
            members: MemberOrigins::List(elements.into_iter().collect()),
        }
    }

    /// The origin of an object that is calculated from this value, and has these fields.
    pub fn with_fields(&self, fields: impl IntoIterator<Item = (String, Origin)>) -> Self {
        Origin {
            path: self.path.clone(),
            members: MemberOrigins::Object(Rc::new(fields.into_iter().collect())),
        }
    }

    pub fn key(&self, key: &str) -> Origin {
        self.member(Segment::Key(key.into()))
    }

    pub fn member(&self, segment: Segment) -> Origin {
        let known = match (&self.members, &segment, &self.path) {
            (MemberOrigins::InPlace, _, Some(path)) if path.len() <= DATA_NESTING => {
                return Origin::at([path, &[segment][..]].concat());
            }
            (MemberOrigins::List(elements), Segment::Index(index), _) => elements.get(*index),
            (MemberOrigins::Object(fields), Segment::Key(key), _) => fields.get(key),
            _ => None,
        };
        match known {
            Some(origin) if origin.path.is_some() => origin.clone(),
            _ => self.derived(),
        }
    }

    /// The origin of what a loop over `container` gives at a position: an element, or a field as `{key, value}`.
    pub fn element(&self, container: &Value<'_>, position: usize, element: &Value<'_>) -> Origin {
        let key = match container {
            Value::Object(_) => element.get("key"),
            _ => None,
        };
        match key {
            Some(key) => self.entry(&key.to_text()),
            None => self.member(Segment::Index(position)),
        }
    }

    /// The origin of a field as `{key, value}`.
    pub fn entry(&self, key: &str) -> Origin {
        let value = self.key(key);
        value.with_fields([("value".into(), value.clone())])
    }
}

/// Finds the origins of values that an operation has only chosen or put in another order, as `sort` and `+` do.
///
/// It goes by their text. Equal values are given out in the order in which they were added.
#[derive(Default)]
pub(super) struct OriginsByValue(HashMap<String, VecDeque<Origin>>);

impl OriginsByValue {
    /// Adds the elements of a list, after opening this many levels of lists. Any other value is added itself.
    pub fn add_elements(&mut self, value: &Value<'_>, origin: &Origin, levels: usize) {
        match value {
            Value::List(list) if levels > 0 => {
                for (index, element) in list.iter().enumerate() {
                    self.add_elements(&element, &origin.member(Segment::Index(index)), levels - 1);
                }
            }
            _ => {
                let origins = self.0.entry(value.to_string()).or_default();
                origins.push_back(origin.clone());
            }
        }
    }

    pub fn take(&mut self, value: &Value<'_>) -> Option<Origin> {
        self.0.get_mut(&value.to_string())?.pop_front()
    }
}
