//! Tells from its heading what each column of a table is for.

use itertools::Itertools;

use super::{DecisionTable, Grid, InputColumn, TableDirective, without_backquotes};
use crate::syntax::document::parse_part;
use crate::syntax::{Diagnostic, Diagnostics, Expr, Span, nearest, spell_path};

const NOTE: &str = "note";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// The position among the table's input columns.
    Input(usize),
    /// The position among the declared outputs.
    Output(usize),
    Note,
}

/// What a heading names.
enum Heading {
    Parameter(usize),
    Output(usize),
    Computed(Expr),
    Note,
}

/// The purpose of each column. The input columns are added to `table`.
pub(super) fn purposes(
    table: &mut DecisionTable,
    grid: &Grid,
) -> Result<Vec<Purpose>, Diagnostics> {
    let directive = table.directive.clone();
    let mut purposes = Vec::new();
    let mut mistakes = Diagnostics::default();
    for (column, heading) in grid.headings.iter().enumerate() {
        let is_blank = heading.text().is_empty()
            && grid
                .rows
                .iter()
                .all(|row| row.cells[column].text().is_empty());
        let read = if is_blank {
            Ok(Heading::Note)
        } else {
            read(heading, &directive)
        };
        match read {
            Ok(Heading::Note) => purposes.push(Purpose::Note),
            Ok(Heading::Output(output)) if purposes.contains(&Purpose::Output(output)) => {
                let message = format!("two columns give `{}`", directive.outputs[output].name.text);
                mistakes.push(Diagnostic::new(heading, message).help("remove one of them"));
            }
            Ok(Heading::Output(output)) => purposes.push(Purpose::Output(output)),
            Ok(Heading::Parameter(local)) => purposes.push(add_input(table, local, heading)),
            Ok(Heading::Computed(expr)) => {
                let local = directive.parameters.len() + table.computed.len();
                table.computed.push(expr);
                purposes.push(add_input(table, local, heading));
            }
            Err(mistake) => mistakes.push(mistake),
        }
    }
    // A misspelt heading is reason enough for an output to have no column.
    mistakes.clone().into_result()?;
    for (position, output) in directive.outputs.iter().enumerate() {
        if !purposes.contains(&Purpose::Output(position)) {
            let message = format!("no column gives `{}`", output.name.text);
            let headings = grid.headings.iter().map(Span::brief).join(", ");
            let mistake = Diagnostic::new(&output.name.span, message);
            mistakes.push(mistake.help(format!("the columns are {headings}")));
        }
    }
    mistakes.into_result().map(|()| purposes)
}

fn add_input(table: &mut DecisionTable, local: usize, heading: &Span) -> Purpose {
    table.inputs.push(InputColumn {
        local,
        heading: heading.clone(),
    });
    Purpose::Input(table.inputs.len() - 1)
}

fn read(heading: &Span, table: &TableDirective) -> Result<Heading, Diagnostic> {
    let names = table
        .parameters
        .iter()
        .chain(&table.outputs)
        .map(|declared| declared.name.text.as_str())
        .collect_vec();
    let unquoted = without_backquotes(heading);
    let written = unquoted.text();
    let loosely = || {
        let same = names.iter().positions(|name| plain(name) == plain(written));
        same.exactly_one().ok()
    };
    let count = table.parameters.len();
    match names
        .iter()
        .position(|name| *name == written)
        .or_else(loosely)
    {
        Some(position) if position < count => return Ok(Heading::Parameter(position)),
        Some(position) => return Ok(Heading::Output(position - count)),
        None if plain(written) == NOTE => return Ok(Heading::Note),
        None => {}
    }
    let reads_parameter = |expr: &Expr| {
        expr.descendants()
            .filter_map(Expr::name)
            .any(|name| names[..count].contains(&name))
    };
    // The backquotes may be those of a name, or Markdown's around an expression.
    let computed = [heading, &unquoted]
        .into_iter()
        .filter_map(|text| parse_part(text).ok())
        .find(reads_parameter);
    computed
        .map(Heading::Computed)
        .ok_or_else(|| unknown(heading, &names, table))
}

/// A name without the case and the spacing that people vary in a heading.
fn plain(name: &str) -> String {
    let is_spacing = |c: char| c.is_whitespace() || c == '_';
    name.to_lowercase().replace(is_spacing, "")
}

fn unknown(heading: &Span, names: &[&str], table: &TableDirective) -> Diagnostic {
    let message = match heading.brief().as_str() {
        "" => "a column has no heading".into(),
        written => format!(
            "the column {} is no parameter or output of `{}`",
            Diagnostic::quoted(written),
            table.name.text
        ),
    };
    let known = names.iter().map(|name| spell_path(&[name])).join(", ");
    let near = nearest(heading.text(), names.iter().chain([&NOTE]));
    Diagnostic::new(heading, message)
        .help(format!(
            "the first row heads each column with one of {known}, with an expression over the parameters, or with `{NOTE}`"
        ))
        .suggest(near)
}
