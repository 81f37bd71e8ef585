//! Reads the comments `// mutate: skip, REASON`, each of which waives the mutants of its line.

use foldhash::HashMap;

use super::Mutant;
use crate::spec::Spec;
use crate::syntax::{Diagnostic, Diagnostics, Op, Span};

const MARK: &str = "mutate";

/// The comments, by their file and line.
#[derive(Default)]
pub(super) struct Skips(HashMap<(String, usize), Span>);

impl Skips {
    pub fn read(specs: &Spec) -> Result<Skips, Diagnostics> {
        let mut skips = Skips::default();
        let mut mistakes = Diagnostics::default();
        let marked = specs
            .documents()
            .iter()
            .filter(|spec| spec.source.text().to_lowercase().contains(MARK));
        for comment in marked.flat_map(|spec| spec.comments()).chain(notes(specs)) {
            let Some(order) = order_in(comment.text()) else {
                continue;
            };
            match mistake_in(&order) {
                None => drop(skips.0.insert(line_of(&comment), comment)),
                Some(mistake) => mistakes.push(
                    Diagnostic::new(&comment, mistake)
                        .with_code("invalid-skip")
                        .help("write `// mutate: skip, REASON`"),
                ),
            }
        }
        mistakes.into_result().map(|()| skips)
    }

    pub fn waives(&self, mutant: &Mutant) -> bool {
        !self.0.is_empty() && self.0.contains_key(&line_of(&mutant.span))
    }

    /// A warning for each comment whose line has none of the mutants.
    pub fn unused<'m>(mut self, mutants: impl Iterator<Item = &'m Mutant>) -> Diagnostics {
        for mutant in mutants {
            self.0.remove(&line_of(&mutant.span));
        }
        let warn = |comment| {
            Diagnostic::new(
                comment,
                "nothing on this line is changed, so this waives nothing",
            )
            .with_code("unused-skip")
            .help("put it at the end of the line that is not to be changed")
            .warning()
        };
        self.0.values().map(warn).collect::<Diagnostics>().sorted()
    }
}

/// The cells that read as comments. A table's row can have no other.
fn notes(specs: &Spec) -> impl Iterator<Item = Span> {
    let rows =
        specs
            .definitions()
            .functions
            .values()
            .flat_map(|function| match &function.body.op {
                Op::Table(table) => &table.grid.rows[..],
                _ => &[],
            });
    let cells = rows.flat_map(|row| &row.cells);
    cells.filter(|cell| cell.text().starts_with("//")).cloned()
}

fn line_of(span: &Span) -> (String, usize) {
    (span.source().name().to_owned(), span.line())
}

/// What follows `mutate:` in a comment, in lower case.
fn order_in(comment: &str) -> Option<String> {
    let text = comment.trim_matches(['/', '*']).trim().to_lowercase();
    let order = text.strip_prefix(MARK)?.trim_start().strip_prefix(':')?;
    Some(order.trim().to_owned())
}

fn mistake_in(order: &str) -> Option<&'static str> {
    match order.strip_prefix("skip") {
        Some(rest) if !rest.contains(char::is_alphanumeric) => Some("this skip gives no reason"),
        Some(rest) if !rest.starts_with(char::is_alphanumeric) => None,
        _ => Some("only `skip` may follow `mutate:`"),
    }
}
