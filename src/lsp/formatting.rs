//! Formats a file as `fmt` does.

use gen_lsp_types as lsp;

use super::text::Text;
use super::transport::SUBSTITUTE;
use crate::syntax::{Document, Role};

/// One edit, from the first line that changes to the last, so that the cursor and marks outside them stay.
pub fn edits(document: &Document, text: &Text) -> Result<Vec<lsp::TextEdit>, String> {
    // Editors format on saving, and the mistakes are shown already.
    if document.role == Role::Prose || !document.mistakes.is_empty() {
        return Ok(Vec::new());
    }
    if text.content.contains(SUBSTITUTE) {
        return Err("this file is not valid UTF-8, so it was left as it is".into());
    }
    let source = crate::syntax::Source::new(document.source.name(), &text.content);
    let formatted = crate::syntax::format(&source).map_err(|refusal| refusal.to_string())?;
    let lines = |text| str::split_inclusive(text, '\n');
    let length_if_same = |(old, new): (&str, &str)| (old == new).then_some(old.len());
    let start: usize = lines(&text.content)
        .zip(lines(&formatted))
        .map_while(length_if_same)
        .sum();
    let old = &text.content[start..];
    let new = &formatted[start..];
    if old == new {
        return Ok(Vec::new());
    }
    let kept: usize = lines(old)
        .rev()
        .zip(lines(new).rev())
        .map_while(length_if_same)
        .sum();
    let range = text.range(start..text.content.len() - kept);
    Ok(vec![lsp::TextEdit::new(
        range,
        new[..new.len() - kept].into(),
    )])
}
