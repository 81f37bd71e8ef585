//! The ways in which a message is reached without its name being written as one.

use std::rc::Rc;

use super::at;
use crate::lsp::names::{Kind, Names, OWN_MESSAGE, Symbol};
use crate::lsp::snapshot::{Snapshot, Unit, is_document};
use crate::lsp::workspace::names_of;
use crate::spec::Spec;
use crate::spec::queries::EVENT;
use crate::syntax::Directive;

pub fn is_built_in(unit: &Unit, name: &str) -> bool {
    let route = unit.project.engine.spec().route(name);
    route.is_some_and(|route| route.executor.is_some())
        || matches!(name, EVENT | "error")
        || name.starts_with("diesel.")
}

pub fn refuse_hidden_uses(
    snapshot: &Snapshot,
    units: &[Rc<Unit>],
    old: &str,
    new: &str,
) -> Result<(), String> {
    let spec = units[0].project.engine.spec();
    for names in names_of(units) {
        refuse_calculated_names(names, spec, old)?;
        for own in &names.occurrences {
            if own.symbol.kind == Kind::Wildcard {
                let wildcard = own.message_name(spec);
                if wildcard.covers(old) != wildcard.covers(new) {
                    let reason = format!("`{}` covers only one of the two names", own.span.brief());
                    return Err(at(&own.span, &reason));
                }
            }
        }
        for name in [old, new] {
            refuse_mentions(names, name)?;
        }
    }
    // The type of a record is the name of a message.
    for unit in units {
        let Some(story) = &unit.story else { continue };
        // Only compiling tells which data files are named.
        drop(unit.story_mistakes());
        let files = story.source.files().into_iter();
        let data = files.filter(|file| !is_document(file));
        for source in data.filter_map(|file| snapshot.source(&file)) {
            if let Some(name) = [old, new]
                .into_iter()
                .find(|name| has_word(source.text(), name))
            {
                return Err(format!("the data in {} has `{name}`", source.name()));
            }
        }
    }
    Ok(())
}

fn refuse_calculated_names(names: &Names, spec: &Spec, old: &str) -> Result<(), String> {
    for call in &names.executor_calls {
        if call.effects.sends_by_name && call.calculates("msg") {
            return Err(at(&call.name.span, "a message's name is calculated"));
        }
    }
    let message = Symbol::new(Kind::Message, old);
    for read in names.of_symbol(&Symbol::new(Kind::Variable, OWN_MESSAGE)) {
        let mut of_directive = names.occurrences.iter().filter(|own| own.item == read.item);
        let is_in_rule = matches!(names.directive(read), Directive::Rule(_));
        if !is_in_rule || of_directive.any(|own| own.defines(&message, spec)) {
            return Err(at(&read.span, "the message's name is read"));
        }
    }
    Ok(())
}

/// Text may be compared with a record's type, or with the message of an error.
fn refuse_mentions(names: &Names, name: &str) -> Result<(), String> {
    let reason = format!("a text has `{name}`");
    // A name of one word is likely to stand in prose too.
    let mentions = |text: &str| text == name || name.contains('.') && has_word(text, name);
    if let Some(text) = names.texts.iter().find(|own| mentions(&own.text)) {
        return Err(at(&text.span, &reason));
    }
    for item in &names.document.items {
        if let Directive::Epl { text, .. } = &item.directive
            && has_word(text.text(), name)
        {
            return Err(at(text, &format!("a statement has `{name}`")));
        }
    }
    Ok(())
}

/// Whether a name stands in a text, and not as part of a longer one.
pub fn has_word(text: &str, name: &str) -> bool {
    let is_in_name = unicode_ident::is_xid_continue;
    text.match_indices(name).any(|(start, _)| {
        !text[..start].ends_with(is_in_name) && !text[start + name.len()..].starts_with(is_in_name)
    })
}
