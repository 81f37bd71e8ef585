//! Updates the cells of a CSV or TSV file. The reader of `$cases` says where they are, so any layout that it reads stays.

use std::path::Path;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::spelling::{self, UNSPELT};
use super::wishes::{Change, Place};
use super::{Edit, FileUpdate, Update, edited};
use crate::record::{InputFormat, PathStep, Reader};
use crate::spec::from_working_folder;
use crate::syntax::FileEncoding;
use crate::value::{DecimalMark, Value, printable};

const UNREAD: &str = "the file of its rows can no longer be read";

/// What a spreadsheet takes for the start of a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];

/// What it cannot write goes to `update`. It fails where the file as a whole cannot be changed.
pub(super) fn update(
    path: &Path,
    changes: &[Change],
    update: &mut Update,
) -> Result<FileUpdate, &'static str> {
    let path = from_working_folder(path);
    let name = path.display().to_string();
    let old = std::fs::read(&path).map_err(|_| UNREAD)?;
    let (header, mut rows) = read(&name, &old)?;
    let positions = Reader::without_settings()
        .positions(&name, &*old)
        .map_err(|_| UNREAD)?;
    let encoding = FileEncoding::by_mark(&old);
    let text = encoding.decode(&old).unwrap_or_default();
    let Some(mark) = text.strip_suffix(positions.text()) else {
        return Err("the file of its rows is packed, or is not valid in its encoding");
    };
    let style = Style::of(&rows, &header);

    let mut edits = Vec::new();
    let mut lines = Vec::new();
    for change in changes {
        let Place::Cell { row, column, .. } = &change.place else {
            continue;
        };
        let position = positions.locate(*row, [PathStep::Key(column)]);
        let position = position.filter(|own| !own.is_parent).ok_or(UNREAD)?;
        let written = &positions.text()[position.range.clone()];
        match style.cell(&change.value, column, written) {
            Ok(cell) => {
                let text = quoted_as_needed(&cell, written, &header);
                let change = spelling::change(written, &text);
                let line = format!(
                    "{}:{}: {}: {change}",
                    printable(&name),
                    position.line,
                    printable(column)
                );
                lines.push((position.range.start, line));
                edits.push(Edit {
                    range: position.range,
                    text,
                });
                if let Some(Value::Object(cells)) = rows.get_mut(*row) {
                    cells.extend([(column.clone(), Value::Untyped(cell.into()))]);
                }
            }
            Err(reason) => update.refuse_all(&change.failed, reason),
        }
    }
    let text = mark.to_owned() + &edited(positions.text(), edits.iter());
    let new = encoding.encode(&text).ok_or(UNSPELT)?;
    if !read(&name, &new).is_ok_and(|(_, new_rows)| new_rows == rows) {
        return Err("the file of its rows would not be read as before");
    }
    Ok(FileUpdate {
        path,
        old,
        new,
        changes: lines.into_iter().sorted().map(|(_, line)| line).collect(),
    })
}

/// The header as it is written, and the rows.
fn read(name: &str, bytes: &[u8]) -> Result<(String, Vec<Value<'static>>), &'static str> {
    let opened = Reader::without_settings().open_bytes(name, bytes.to_vec());
    let opened = opened.map_err(|_| UNREAD)?;
    if !matches!(opened.format(), InputFormat::Csv | InputFormat::Tsv) {
        return Err("only rows in Markdown, CSV or TSV are updated");
    }
    let header = opened.heading().map(|heading| heading.header().to_owned());
    Ok((
        header.unwrap_or_default(),
        opened.values().map_err(|_| UNREAD)?,
    ))
}

/// How the file's cells are spelt.
#[derive(Default)]
struct Style {
    /// The columns that have a number with a decimal comma.
    decimal_commas: HashSet<String>,
    /// For each column, its first cell that is true or false.
    booleans: HashMap<String, String>,
}

impl Style {
    fn of(rows: &[Value<'_>], header: &str) -> Self {
        let has_decimal_comma = |cell: &str| {
            // A unit may stand beside the number, as in `4,9 €`.
            let number = cell.trim_matches(|c: char| !c.is_alphanumeric());
            // Where commas part the cells, `"1,234"` is over a thousand.
            let is_grouped =
                || header.contains(',') && DecimalMark::Point.respell(number).is_some();
            number.contains(',') && DecimalMark::Comma.respell(number).is_some() && !is_grouped()
        };
        let mut style = Style::default();
        for row in rows {
            let Value::Object(cells) = row else { continue };
            for (column, cell) in cells.iter() {
                let text = cell.as_str().unwrap_or_default();
                if has_decimal_comma(text) {
                    style.decimal_commas.insert(column.to_string());
                } else if spelling::is_boolean(text) {
                    style
                        .booleans
                        .entry(column.to_string())
                        .or_insert_with(|| text.into());
                }
            }
        }
        style
    }

    /// The text of a cell in place of `old`, without quotes.
    fn cell(&self, value: &Value<'_>, column: &str, old: &str) -> Result<String, &'static str> {
        let old = old.trim_matches('"');
        spelling::refuse_percentage(value, old)?;
        let like = match self.booleans.get(column) {
            Some(other) if !spelling::is_boolean(old) => other,
            _ => old,
        };
        let text = spelling::untyped(value, like).ok_or(UNSPELT)?;
        // Neither spelling would do: `$cases` reads `4,9` as text, and the spreadsheet may take `1.125` for 1125.
        let has_point = !self.decimal_commas.is_empty() && text.contains('.');
        if value.as_number().is_some() && (has_point || self.decimal_commas.contains(column)) {
            return Err(
                "its file has decimal commas, which `$cases` reads as text; save it with decimal points",
            );
        }
        if text.starts_with(FORMULA_STARTS) && value.as_number().is_none() {
            return Err("a spreadsheet would run the value as a formula");
        }
        Ok(text)
    }
}

/// A cell in quotes if the `old` one was, or if it would otherwise not be one cell.
fn quoted_as_needed(cell: &str, old: &str, header: &str) -> String {
    let has_one_column = !header.contains(DELIMITERS);
    let splits = |c: char| DELIMITERS.contains(&c) && (has_one_column || header.contains(c));
    if old.starts_with('"')
        || cell.trim() != cell
        || cell.contains(['"', '\n', '\r'])
        || cell.contains(splits)
    {
        format!("\"{}\"", cell.replace('"', "\"\""))
    } else {
        cell.into()
    }
}
