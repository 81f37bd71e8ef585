//! The outline of a file, and the symbols of the workspace.

use gen_lsp_types::{self as lsp, SymbolKind};

use super::snapshot::Snapshot;
use super::text::Text;
use super::workspace;
use crate::syntax::{Directive, Document, Item, Span, Word};

/// An editor asks again at each letter, so a longer list would be of no use.
const MOST_SYMBOLS: usize = 1000;

/// What a directive defines.
fn defined(item: &Item) -> Option<(&Word, SymbolKind)> {
    Some(match &item.directive {
        Directive::Rule(rule) => (&rule.matcher.name, SymbolKind::Event),
        Directive::Contract(contract) => (&contract.name, SymbolKind::Interface),
        Directive::Val(val) | Directive::DefaultVal(val) => (&val.name, SymbolKind::Constant),
        Directive::Def(definition) => (&definition.name, SymbolKind::Function),
        Directive::Table(table) => (&table.name, SymbolKind::Function),
        Directive::Policy(policy) => (&policy.name, SymbolKind::Class),
        Directive::Pattern { name, .. } | Directive::Epl { name, .. } => (name, SymbolKind::Event),
        _ => return None,
    })
}

/// The name, the kind and the place of a directive's line in the outline.
fn entry(item: &Item) -> Option<(&str, SymbolKind, &Span)> {
    let (name, kind) = match &item.directive {
        Directive::Heading(title) => return Some((title, SymbolKind::Namespace, &item.span)),
        Directive::Send(call) => (&call.name, SymbolKind::Method),
        Directive::ForAll(matcher) => (&matcher.name, SymbolKind::Method),
        Directive::Flow { name, .. } => (name, SymbolKind::Event),
        Directive::Waiver(waiver) => (&waiver.policy, SymbolKind::Property),
        _ => defined(item)?,
    };
    Some((&name.text, kind, &name.span))
}

/// The headings, each with the directives up to the next.
#[expect(deprecated, reason = "the field has to be given")]
pub fn outline(document: &Document, text: &Text) -> Vec<lsp::DocumentSymbol> {
    let mut symbols: Vec<lsp::DocumentSymbol> = Vec::new();
    for item in &document.items {
        let range = text.range_of(&item.span);
        let mut heading = symbols
            .last_mut()
            .filter(|last| last.kind == SymbolKind::Namespace);
        if matches!(item.directive, Directive::Heading(_)) {
            heading = None;
        }
        if let Some(heading) = &mut heading {
            heading.range.end = range.end;
        }
        // VS Code refuses a whole outline for one blank name.
        let Some((name, kind, place)) = entry(item).filter(|(name, ..)| !name.trim().is_empty())
        else {
            continue;
        };
        let first_line = item.span.text().lines().next().unwrap_or_default();
        let symbol = lsp::DocumentSymbol {
            name: name.into(),
            detail: (kind != SymbolKind::Namespace).then(|| item.span.part(first_line).brief()),
            kind,
            tags: None,
            deprecated: None,
            range,
            selection_range: text.range_of(place),
            children: None,
        };
        match heading {
            Some(heading) => heading.children.get_or_insert_default().push(symbol),
            None => symbols.push(symbol),
        }
    }
    symbols
}

/// The definitions whose names have the letters of the query, in order and in any case.
#[expect(deprecated, reason = "the field has to be given")]
pub fn workspace_symbols(snapshot: &Snapshot, query: &str) -> Vec<lsp::SymbolInformation> {
    let query = query.to_lowercase();
    let is_wanted = |name: &str| {
        let name = name.to_lowercase();
        let mut letters = name.chars();
        query.chars().all(|wanted| letters.any(|own| own == wanted))
    };
    let mut symbols = Vec::new();
    for path in workspace::files(snapshot) {
        let Some(document) = snapshot.document(&path) else {
            continue;
        };
        for (name, kind) in document.items.iter().filter_map(defined) {
            if is_wanted(&name.text)
                && let Some(location) = snapshot.location(&name.span)
            {
                symbols.push(lsp::SymbolInformation {
                    deprecated: None,
                    location,
                    base_symbol_information: lsp::BaseSymbolInformation::new(
                        name.text.clone(),
                        kind,
                        None,
                        None,
                    ),
                });
            }
        }
    }
    symbols.sort_by_key(|own| own.base_symbol_information.name.len());
    symbols.truncate(MOST_SYMBOLS);
    symbols
}
