//! The fields of a record that are written before its result, so that the two can be told to belong together.

use itertools::Itertools;

use crate::settings::spelling;
use crate::syntax::{Diagnostic, Source, Span};
use crate::value::{Object, Value};

/// The field of a result that is no object.
const RESULT: &str = "result";

/// The field that stands in place of a result.
pub(crate) const ERROR: &str = "error";

/// A field by its name, in which dots make a path.
pub(crate) struct KeptField {
    pub span: Span,
    pub path: Vec<String>,
}

#[derive(Default)]
pub(crate) struct KeptFields(pub Vec<KeptField>);

impl KeptFields {
    pub fn new(names: &[String]) -> Result<Self, Diagnostic> {
        let mut fields = Vec::new();
        for name in names.iter().map(|name| name.trim()).unique() {
            // Finding a flag's spelling is slow, and most streams keep no field.
            let setting = spelling("keep").unwrap_or_else(|| "keep".into());
            if name.is_empty() || name == ERROR {
                return Err(Diagnostic::unplaced(format!(
                    "{setting} cannot take a field named `{name}`"
                )));
            }
            let source = Source::argument(setting.as_str(), name);
            fields.push(KeptField {
                span: source.whole(),
                path: name.split('.').map(String::from).collect(),
            });
        }
        Ok(KeptFields(fields))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each field's value in a record, or null, so that all lines have the same keys.
    pub fn of<'a>(&'a self, record: &Value<'a>) -> Object<'a> {
        let entry = |field: &'a KeptField| {
            let name = field.span.text();
            let value = record.get(name).or_else(|| record.clone().at(&field.path));
            (name, value.unwrap_or_default())
        };
        self.0.iter().map(entry).collect()
    }
}

/// The kept fields, and then those of the result. It fails where one would hide another.
pub(crate) fn with_result<'a>(
    kept: Object<'a>,
    result: &Value<'a>,
) -> Result<Value<'a>, Diagnostic> {
    let fields = match result {
        Value::Object(fields) => fields.clone(),
        other => [(RESULT, other.clone())].into_iter().collect(),
    };
    let mut line = kept.iter().collect_vec();
    for (name, value) in fields.iter() {
        match kept.get(&name) {
            None => line.push((name, value)),
            Some(own) if own.equals(&value) == Some(true) => {}
            Some(_) => {
                let message = format!(
                    "the result has another `{}` than the one that is kept",
                    &*name
                );
                return Err(
                    Diagnostic::unplaced(message).help("give the result's field a new name")
                );
            }
        }
    }
    Ok(Value::Object(line.into_iter().collect()))
}
