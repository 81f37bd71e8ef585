//! Habits of SQL and of the shell that would give believable rows, or an error that says too little.

use std::sync::Arc;

use itertools::Itertools;

use crate::Scope;
use crate::record::rule::Rule;
use crate::syntax::{
    Diagnostic, Diagnostics, Expr, Op, Source, Span, is_name, parse_expression, spell_path,
};

/// Reads the expression over aggregates, and advises on what SQL would have taken.
pub(super) fn parse_columns(source: &Arc<Source>) -> Result<Expr, Diagnostics> {
    let text = source.text().trim();
    parse_expression(source).map_err(|mistakes| with_help(mistakes, column_advice(text)))
}

fn column_advice(text: &str) -> Option<String> {
    let lower = text.to_ascii_lowercase();
    if lower.contains("count(*)") {
        return Some("`count()` counts the records".into());
    }
    if let Some(start) = lower.find("(distinct ") {
        let argument = text[start + "(distinct ".len()..].split(')').next()?;
        return Some(format!("`distinct({argument})` counts different values"));
    }
    let object = match lower.rfind(" as ") {
        Some(start) if is_name(text[start + " as ".len()..].trim()) => {
            let (column, name) = text.split_at(start);
            let object = format!("{{{}: {column}}}", name[" as ".len()..].trim());
            parsed(&object).map_or("{total: sum(a), mean: avg(b)}".into(), |_| object)
        }
        _ => {
            let columns = parsed(&format!("[{text}]"))?.operands;
            let named = |(column, number): (&Expr, u32)| match &column.op {
                Op::Call { name, .. } => format!("{}{number}: {}", name.text, column.span.text()),
                _ => format!("column{number}: {}", column.span.text()),
            };
            if columns.is_empty() {
                return None;
            }
            format!("{{{}}}", columns.iter().zip(1..).map(named).join(", "))
        }
    };
    Some(format!("an object names the columns: `{object}`"))
}

fn parsed(text: &str) -> Option<Expr> {
    parse_expression(&Source::new("columns", text)).ok()
}

/// Reads a key, and advises on a list of them and on a name with spaces.
pub(super) fn parse_key(source: &Arc<Source>) -> Result<Expr, Diagnostics> {
    parse_expression(source).map_err(|mistakes| {
        let text = source.text().trim();
        let is_at_comma = |mistake: &Diagnostic| mistake.span.as_ref().map(Span::text) == Some(",");
        let is_word = |word: &str| !word.is_empty() && word.chars().all(char::is_alphanumeric);
        let help = if mistakes.iter().any(is_at_comma) {
            Some(format!("give each key its own `{}`", by_setting()))
        } else if text.split([' ', '_']).all(is_word) {
            Some(backquote_advice(text))
        } else {
            None
        };
        with_help(mistakes, help)
    })
}

fn with_help(mistakes: Diagnostics, help: Option<String>) -> Diagnostics {
    match help {
        Some(help) => mistakes.into_iter().map(|own| own.help(&help)).collect(),
        None => mistakes,
    }
}

pub(super) fn by_setting() -> String {
    crate::settings::spelling("by").unwrap_or_default()
}

fn backquote_advice(name: &str) -> String {
    let path = spell_path(&[name]);
    if path == name {
        format!("a field has no quotes, or else backquotes: `{name}`")
    } else {
        format!("a field of that name goes in backquotes: {path}")
    }
}

/// The mistake in `count(status = 404)`, which would be read as an argument with a label.
pub(super) fn labelled(call: &Span, label: &str, value: &Expr) -> Diagnostic {
    let help = format!("to compare, write `{label} == {}`", value.span.brief());
    Diagnostic::new(call, "`=` is not a test; write `==`").help(help)
}

/// Refuses a key or an argument that is the same for every record. `name` is the one that a key was given.
pub(super) fn refuse_constant(
    expr: &Expr,
    rule: &Rule,
    name: Option<&str>,
) -> Result<(), Diagnostic> {
    if rule.slots_read().next().is_some() {
        return Ok(());
    }
    let text = expr.span.brief();
    let help = match (name, &expr.op) {
        (_, Op::Argument(_)) => format!("`this[{text}]` reads the field that it names"),
        (Some(name), _) => format!("`=` only names the key; to compare, write `{name} == {text}`"),
        _ => field_advice(expr),
    };
    Err(reads_no_field(expr).help(help))
}

/// Refuses a comparison of literals, such as `"name" == "Ann"`. One of an argument or a constant may be a switch.
pub(super) fn refuse_constant_tests(expr: &Expr, scope: &Scope) -> Result<(), Diagnostic> {
    let can_vary = |part: &Expr| match &part.op {
        Op::Name(_) | Op::This | Op::Argument(_) => true,
        Op::Call { name, .. } => {
            part.operands.is_empty() || scope.definitions.functions.contains_key(&name.text)
        }
        _ => false,
    };
    let is_constant_test = |part: &&Expr| {
        matches!(part.op, Op::Test(_) | Op::Is { .. }) && !part.descendants().any(can_vary)
    };
    match expr.descendants().find(is_constant_test) {
        Some(test) => Err(reads_no_field(test).help(field_advice(test))),
        None => Ok(()),
    }
}

fn reads_no_field(expr: &Expr) -> Diagnostic {
    let quoted = Diagnostic::quoted(&expr.span.brief());
    let message = format!("{quoted} reads no field, so it is the same for every record");
    Diagnostic::new(&expr.span, message)
}

/// Takes the first literal for the name of a field.
fn field_advice(expr: &Expr) -> String {
    let literal = expr.descendants().find_map(|part| match &part.op {
        Op::Literal(value) => Some(value.to_text()),
        _ => None,
    });
    match literal.as_deref() {
        Some(name @ "1") => format!("`count()` counts the records; {}", backquote_advice(name)),
        Some(name) => backquote_advice(name),
        None => "name a field of the records".into(),
    }
}

/// Whether an expression asks if a value is there, or gives a default for it.
pub(super) fn allows_absence(expr: &Expr) -> bool {
    matches!(expr.op, Op::Default | Op::Is { .. })
}
