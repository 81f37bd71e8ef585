//! What a name means: a function's entry in the manual, a constant's value, or a message's rules.

use gen_lsp_types as lsp;
use itertools::Itertools;

use super::names::{Kind, Symbol};
use super::snapshot::{Snapshot, Unit};
use crate::expr::{Function, functions};
use crate::syntax::{Diagnostic, Span};

const MOST_DEFINITIONS: usize = 10;
const MOST_LINES: usize = 20;

pub fn hover(snapshot: &Snapshot, unit: &Unit, offset: usize) -> Option<lsp::Hover> {
    let found = snapshot.occurrence_at(unit, offset)?;
    let symbol = &found.symbol;
    let spec = unit.project.engine.spec();
    let mut parts = Vec::new();
    match symbol.kind {
        Kind::Parameter | Kind::Assigned => return None,
        Kind::Variable => {
            let value = spec.definitions().constants.get(&symbol.name);
            parts.extend(
                value.map(|value| fenced("text", &format!("{} = {}", symbol.name, value.brief()))),
            );
        }
        Kind::Message
            if spec
                .route(&symbol.name)
                .is_some_and(|route| route.executor.is_some()) =>
        {
            parts.push("A built-in executor handles this, unless a mock or rule does.".into());
        }
        _ => {}
    }
    parts.extend(definitions(unit, symbol));
    if parts.is_empty() {
        parts.push(match symbol.kind {
            Kind::Function => manual_entry(built_in(&symbol.name)?),
            Kind::Message => "No rule handles this message.".into(),
            _ => return None,
        });
    }
    let range = snapshot.location(&found.span).map(|own| own.range);
    Some(in_markdown(parts.join("\n\n"), range))
}

fn definitions(unit: &Unit, symbol: &Symbol) -> Vec<String> {
    let spec = unit.project.engine.spec();
    let mut directives = Vec::new();
    for names in unit.names() {
        let defining = names
            .occurrences
            .iter()
            .filter(|own| own.defines(symbol, spec));
        directives.extend(defining.map(|own| &names.document.items[own.item].span));
    }
    let mut shown = directives
        .iter()
        .copied()
        .take(MOST_DEFINITIONS)
        .map(quotation)
        .collect_vec();
    if directives.len() > MOST_DEFINITIONS {
        shown.push(format!(
            "… and {} more",
            directives.len() - MOST_DEFINITIONS
        ));
    }
    shown
}

/// A directive's text, below a comment that says where it stands.
fn quotation(directive: &Span) -> String {
    let mut lines = directive.text().lines();
    let mut text = format!(
        "// {directive}\n{}",
        lines.by_ref().take(MOST_LINES).join("\n")
    );
    if lines.next().is_some() {
        text += "\n…";
    }
    fenced("verdict", &text)
}

pub fn built_in(name: &str) -> Option<&'static Function> {
    functions().find(|function| function.names.contains(&name))
}

pub fn manual_entry(function: &Function) -> String {
    let mut entry = format!(
        "{}\n\n{}",
        fenced("text", &function.signature()),
        function.about
    );
    if !function.example.is_empty() {
        entry += &format!("\n\nExample: {}", Diagnostic::quoted(function.example));
    }
    entry
}

/// A block of code, whose fence is longer than any backquotes in it.
pub fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}")
}

pub fn in_markdown(markdown: String, range: Option<lsp::Range>) -> lsp::Hover {
    let content = lsp::MarkupContent::new(lsp::MarkupKind::Markdown, markdown);
    lsp::Hover::new(content.into(), range)
}
