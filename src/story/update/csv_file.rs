//! Updates the cells of a CSV or TSV file. The reader of `$cases` says where they are, so any layout that it reads stays.

use std::path::Path;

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
    let with_decimal_commas = columns_with_decimal_commas(&rows);

    let mut edits = Vec::new();
    let mut lines = Vec::new();
    for change in changes {
        let Place::Cell { row, column, .. } = &change.place else {
            continue;
        };
        let position = positions.locate(*row, [PathStep::Key(column)]);
        let position = position.filter(|own| !own.is_parent).ok_or(UNREAD)?;
        let written = &positions.text()[position.range.clone()];
        match cell(&change.value, with_decimal_commas.contains(column)) {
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

fn columns_with_decimal_commas(rows: &[Value<'_>]) -> Vec<String> {
    let has_decimal_comma =
        |cell: &str| cell.contains(',') && DecimalMark::Comma.respell(cell).is_some();
    let cells = rows.iter().flat_map(|row| match row {
        Value::Object(cells) => cells.iter().collect(),
        _ => Vec::new(),
    });
    let found = cells.filter(|(_, cell)| cell.as_str().is_some_and(has_decimal_comma));
    found
        .map(|(column, _)| column.to_string())
        .unique()
        .collect()
}

/// The text of a cell, without quotes.
fn cell(value: &Value<'_>, has_decimal_commas: bool) -> Result<String, &'static str> {
    // Neither spelling would do: `$cases` reads `4,9` as text, and the spreadsheet may take `4.9` for a date.
    if has_decimal_commas && matches!(value, Value::Number(_) | Value::Numeral(_)) {
        return Err(
            "its column has decimal commas, which `$cases` reads as text; save it with decimal points",
        );
    }
    let text = spelling::untyped(value).ok_or(UNSPELT)?;
    if text.starts_with(FORMULA_STARTS) && value.as_number().is_none() {
        return Err("a spreadsheet would run the value as a formula");
    }
    Ok(text)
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
