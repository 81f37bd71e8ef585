//! Writes cells as CSV or TSV.

use super::is_number;
use crate::value::Text;

pub(super) struct Delimited {
    pub delimiter: u8,
    pub guards_formulas: bool,
}

impl Delimited {
    pub fn push_row(&self, cells: &[Text<'_>], out: &mut Vec<u8>) {
        for (position, cell) in cells.iter().enumerate() {
            if position > 0 {
                out.push(self.delimiter);
            }
            // Readers pass over an empty line, and guess the delimiter from a line that has none.
            let is_misread_alone =
                cells.len() == 1 && (cell.is_empty() || cell.contains([',', ';', '|', '\t']));
            let is_quoted = is_misread_alone || self.needs_quotes(cell);
            if is_quoted {
                out.push(b'"');
            }
            if self.guards_formulas && is_formula(cell) {
                out.push(b'\'');
            }
            if is_quoted {
                out.extend_from_slice(cell.replace('"', "\"\"").as_bytes());
                out.push(b'"');
            } else {
                out.extend_from_slice(cell.as_bytes());
            }
        }
        out.push(b'\n');
    }

    fn needs_quotes(&self, cell: &str) -> bool {
        let is_special = |byte| byte == self.delimiter || matches!(byte, b'"' | b'\n' | b'\r');
        cell.bytes().any(is_special) || cell.starts_with([' ', '\u{feff}']) || cell.ends_with(' ')
    }
}

/// Whether a spreadsheet might run the cell. Some trim it first.
fn is_formula(cell: &str) -> bool {
    let trimmed = cell.trim();
    match trimmed.as_bytes() {
        _ if cell.starts_with(['\t', '\r']) => true,
        [b'=' | b'@', ..] => true,
        [b'+' | b'-', _, ..] => !is_number(trimmed),
        _ => false,
    }
}
