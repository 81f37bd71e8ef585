//! What `eval --explain` prints: the rule as a tree, or as JSON.

use std::io::{self, Write};

use crate::{Explanation, Object, Value, printable};
use colored::Colorize;

pub fn write_tree(root: &Explanation, out: &mut impl Write) -> io::Result<()> {
    write_part(root, "", "", out)
}

/// `branch` goes before the part's own line, and `stem` before those of its parts.
fn write_part(
    part: &Explanation,
    branch: &str,
    stem: &str,
    out: &mut impl Write,
) -> io::Result<()> {
    let value = match part.value {
        Ok(Value::Bool(true)) => part.brief.green(),
        Ok(Value::Bool(false)) => part.brief.red(),
        Ok(_) => part.brief.cyan(),
        Err(_) => printable(&part.brief).yellow(),
    };
    let element = part
        .element
        .as_ref()
        .map(|(position, _)| format!("[{position}] "))
        .unwrap_or_default();
    let place = if part.is_row {
        format!("{}: ", part.span)
    } else {
        String::new()
    };
    write!(
        out,
        "{}{element}{place}{} → {value}",
        branch.dimmed(),
        part.span.brief()
    )?;
    // Of a test within a test, the inner one says more.
    if part.is_test
        && !part
            .descendants()
            .skip(1)
            .any(|inner| inner.is_test && inner.decided)
    {
        if let Some(doubt) = &part.doubt
            && part.value.is_ok()
        {
            write!(
                out,
                " {}",
                format!("(doubtful: {})", printable(doubt)).yellow()
            )?;
        }
        if part.decided {
            write!(out, "  {}", "◀ decided".bold())?;
        }
    }
    writeln!(out)?;
    for (index, inner) in part.parts.iter().enumerate() {
        let is_last = index + 1 == part.parts.len();
        if is_last && part.omitted > 0 {
            writeln!(
                out,
                "{}",
                format!("{stem}├─ … {} more", part.omitted).dimmed()
            )?;
        }
        let (branch, below) = if is_last {
            ("└─ ", "   ")
        } else {
            ("├─ ", "│  ")
        };
        write_part(
            inner,
            &format!("{stem}{branch}"),
            &format!("{stem}{below}"),
            out,
        )?;
    }
    Ok(())
}

pub fn to_json(part: &Explanation) -> Value<'_> {
    let mut fields = Object::from_iter([("text", Value::from(part.span.text()))]);
    fields.extend(
        part.element
            .as_ref()
            .map(|(position, _)| ("element", Value::from(*position))),
    );
    if part.is_row {
        fields.extend([("row", Value::from(part.span.to_string()))]);
    }
    fields.extend([part.value.as_ref().map_or_else(
        |gap| ("gap", gap.as_str().into()),
        |value| ("value", value.clone()),
    )]);
    fields.extend(part.doubt.as_deref().map(|doubt| ("doubt", doubt.into())));
    fields.extend([
        ("decided", part.decided.into()),
        (
            "parts",
            Value::List(part.parts.iter().map(to_json).collect()),
        ),
    ]);
    if part.omitted > 0 {
        fields.extend([("omitted", part.omitted.into())]);
    }
    Value::Object(fields)
}
