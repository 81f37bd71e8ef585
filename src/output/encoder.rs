//! Makes a value into the line that a `RowWriter` takes.

use super::{ColumnNames, OutputFormat, OutputOptions};
use crate::value::Value;

#[derive(Clone, Debug)]
pub(crate) enum RowEncoder {
    Json,
    /// Text is bare, and all else is JSON.
    BareText,
    /// JSON in which a cell of the input is text, so that `TRUE` keeps its spelling.
    Cells,
    /// The same, for a list whose elements go under these keys.
    NamedCells(Vec<String>),
}

impl RowEncoder {
    pub fn new(options: &OutputOptions) -> Self {
        match &options.names {
            ColumnNames::Elements(names) if options.format.has_columns() => {
                RowEncoder::NamedCells(names.clone())
            }
            _ if options.format.has_columns() => RowEncoder::Cells,
            _ if options.format == OutputFormat::Ndjson && options.is_raw => RowEncoder::BareText,
            _ => RowEncoder::Json,
        }
    }

    /// Appends the line, with its newline.
    #[inline]
    pub fn push(&self, value: &Value<'_>, out: &mut Vec<u8>) {
        match (self, value) {
            (
                RowEncoder::BareText,
                Value::Text(_)
                | Value::Untyped(_)
                | Value::Tagged(_)
                | Value::Time(_)
                | Value::Duration(_),
            ) => out.extend_from_slice(value.to_text().as_bytes()),
            (RowEncoder::Json | RowEncoder::BareText, _) => value.push_json(out),
            (RowEncoder::NamedCells(names), Value::List(elements)) => {
                let names = names.iter().map(String::as_str);
                push_cells(&Value::Object(names.zip(elements.iter()).collect()), out);
            }
            (RowEncoder::Cells | RowEncoder::NamedCells(_), _) => push_cells(value, out),
        }
        out.push(b'\n');
    }
}

fn push_cells(value: &Value<'_>, out: &mut Vec<u8>) {
    match value {
        Value::Untyped(cell) => Value::from(&**cell).push_json(out),
        Value::Object(object) if object.json().is_none() => {
            out.push(b'{');
            for (position, (key, field)) in object.fields().iter().enumerate() {
                if position > 0 {
                    out.push(b',');
                }
                Value::from(&**key).push_json(out);
                out.push(b':');
                push_cells(field, out);
            }
            out.push(b'}');
        }
        _ => value.push_json(out),
    }
}
