//! Renames a message, a function, a `$val` or a policy in every file that shares it, or says why it cannot.
//!
//! A rename must change no meaning, and three things see to that. `messages` and `vals` look for the ways in which a name
//! is reached without being spelt as one, and `other_files` for the files that may or may not share it. The files are then
//! compiled with the edits made, and every name must stand for what it did. Last, the stories must come out as they did.

mod messages;
mod other_files;
mod vals;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use gen_lsp_types::{self as lsp, Uri};
use itertools::Itertools;

use super::hover::built_in;
use super::names::{Kind, Names, Occurrence, Symbol, Usage};
use super::snapshot::{Snapshot, Unit};
use super::workspace::{Reach, names_of};
use crate::story::{Status, Traces};
use crate::syntax::{Diagnostic, Span, is_name, spell_path};

/// The name at the cursor, if it is one that can be renamed.
pub fn prepare(
    snapshot: &Snapshot,
    unit: &Unit,
    offset: usize,
) -> Result<lsp::PrepareRenamePlaceholder, String> {
    let found = renamable(snapshot, unit, offset)?;
    let range = snapshot.location(&found.span).map(|own| own.range);
    Ok(lsp::PrepareRenamePlaceholder::new(
        range.unwrap_or_default(),
        found.symbol.name.clone(),
    ))
}

pub fn rename(
    snapshot: &Snapshot,
    unit: &Rc<Unit>,
    offset: usize,
    name: &str,
) -> Result<lsp::WorkspaceEdit, String> {
    let old = &renamable(snapshot, unit, offset)?.symbol;
    let new = &Symbol::new(old.kind, name.trim());
    if old == new {
        return Ok(lsp::WorkspaceEdit::default());
    }
    let edits = checked_edits(snapshot, unit, old, new)
        .map_err(|reason| format!("cannot rename `{}` to `{}`: {reason}", old.name, new.name))?;
    Ok(snapshot.editor.workspace_edit(edits))
}

fn renamable<'u>(
    snapshot: &Snapshot,
    unit: &'u Unit,
    offset: usize,
) -> Result<&'u Occurrence, String> {
    let only = "only a message, a `$def`, a `$val`, a table or a policy can be renamed";
    let found = snapshot.occurrence_at(unit, offset).ok_or(only)?;
    let symbol = &found.symbol;
    match symbol.kind {
        Kind::Message if messages::is_built_in(unit, &symbol.name) => {
            Err(format!("`{}` is built in", symbol.name))
        }
        Kind::Message => Ok(found),
        Kind::Function | Kind::Variable | Kind::Policy if is_defined(unit.names(), symbol) => {
            Ok(found)
        }
        _ => Err(only.into()),
    }
}

fn is_defined<'n>(names: impl IntoIterator<Item = &'n Names>, symbol: &Symbol) -> bool {
    names
        .into_iter()
        .any(|own| own.of_symbol(symbol).any(Occurrence::is_definition))
}

type Edits = BTreeMap<Uri, Vec<lsp::TextEdit>>;

fn checked_edits(
    before: &Snapshot,
    unit: &Rc<Unit>,
    old: &Symbol,
    new: &Symbol,
) -> Result<Edits, String> {
    refuse_spelling(unit, new)?;
    let reach = Reach::of(before, unit, old);
    refuse_mistakes(&reach, old, new)?;
    other_files::refuse_unsure_links(before, &reach, old)?;
    if let Some(taken) = reach.names().find_map(|names| names.of_symbol(new).next()) {
        return Err(at(&taken.span, "that name is in use"));
    }
    match old.kind {
        Kind::Message => messages::refuse_hidden_uses(before, &reach.linked, &old.name, &new.name)?,
        Kind::Variable => vals::refuse_hidden_uses(&reach.linked, old)?,
        _ => {}
    }

    let edits = edits(before, &reach, old, new)?;
    let after = edited(before, &edits);
    let reloaded = reach.linked.iter().map(|unit| after.unit(&unit.path));
    let reloaded: Vec<_> = reloaded.collect::<Option<_>>().ok_or("a file has gone")?;
    refuse_new_mistakes(&reach.linked, &reloaded)?;
    for (was, is) in reach.names().zip(names_of(&reloaded)) {
        refuse_other_meanings(was, is, old, new)?;
    }
    if new.kind == Kind::Variable {
        vals::refuse_hidden_uses(&reloaded, new)?;
    }
    for (was, is) in reach.linked.iter().zip(&reloaded) {
        refuse_other_results(was, is)?;
    }
    Ok(edits)
}

/// A reason with its place.
fn at(span: &Span, reason: &str) -> String {
    format!("{reason}, at {span}")
}

fn because_of(mistake: &Diagnostic, reason: &str) -> String {
    let reason = format!("{reason}: {}", mistake.message);
    mistake
        .span
        .as_ref()
        .map_or(reason.clone(), |span| at(span, &reason))
}

fn refuse_spelling(unit: &Unit, new: &Symbol) -> Result<(), String> {
    let words = new.name.split('.').collect_vec();
    let is_plain = words.iter().all(|word| is_name(word)) && spell_path(&words) == new.name;
    match new.kind {
        Kind::Message if !is_plain => {
            Err("a message's name is words that are joined by dots".into())
        }
        Kind::Message if messages::is_built_in(unit, &new.name) => {
            Err("that name is built in".into())
        }
        Kind::Message => Ok(()),
        _ if !is_plain || words.len() > 1 => {
            Err("the name must be one word, and no keyword".into())
        }
        Kind::Function if built_in(&new.name).is_some() => {
            Err("a built-in function has that name".into())
        }
        _ => Ok(()),
    }
}

/// A name may stand in the part of a file that could not be read.
fn refuse_mistakes(reach: &Reach, old: &Symbol, new: &Symbol) -> Result<(), String> {
    for unit in &reach.linked {
        let mentions = |symbol: &Symbol| {
            unit.story
                .iter()
                .any(|own| own.source.text().contains(&symbol.name))
        };
        let mut mistakes = unit.project.mistakes.clone();
        if mentions(old) || mentions(new) {
            mistakes.extend(unit.story_mistakes());
        }
        if let Some(mistake) = mistakes.first() {
            return Err(because_of(mistake, "there is a mistake to mend first"));
        }
    }
    Ok(())
}

fn edits(snapshot: &Snapshot, reach: &Reach, old: &Symbol, new: &Symbol) -> Result<Edits, String> {
    let mut edits = Edits::new();
    let mut seen = BTreeSet::new();
    for own in reach.names().flat_map(|names| names.of_symbol(old)) {
        let unplaced = || at(&own.span, "its place in the file is not certain");
        let file = snapshot.file_of(&own.span).ok_or_else(unplaced)?;
        let range = file
            .text
            .range(file.text.find(&own.span).ok_or_else(unplaced)?);
        let written = match own.usage {
            Usage::ShorthandArgument => format!("{} = {}", own.span.text(), new.name),
            Usage::ShorthandField => format!("{}: {}", own.span.text(), new.name),
            Usage::Definition | Usage::Reference => new.name.clone(),
        };
        if seen.insert((file.uri.clone(), range)) {
            edits
                .entry(file.uri.clone())
                .or_default()
                .push(lsp::TextEdit::new(range, written));
        }
    }
    for own in edits.values_mut() {
        own.sort_by_key(|edit| edit.range);
    }
    Ok(edits)
}

/// The files as they would be.
fn edited(snapshot: &Snapshot, edits: &Edits) -> Snapshot {
    let mut editor = snapshot.editor.clone();
    for (uri, edits) in edits {
        let Some(file) = uri
            .to_file_path()
            .ok()
            .and_then(|path| snapshot.file(&path))
        else {
            continue;
        };
        let mut content = String::new();
        let mut copied = 0;
        for edit in edits {
            content += &file.text.content[copied..file.text.offset(edit.range.start).max(copied)];
            content += &edit.new_text;
            copied = file.text.offset(edit.range.end);
        }
        content += &file.text.content[copied..];
        editor.open(uri.clone(), 0, &content);
    }
    Snapshot::new(&editor)
}

fn refuse_new_mistakes(before: &[Rc<Unit>], after: &[Rc<Unit>]) -> Result<(), String> {
    for (was, is) in before.iter().zip(after) {
        let mut mistakes = is.project.mistakes.clone();
        if was.story_mistakes().is_empty() {
            mistakes.extend(is.story_mistakes());
        }
        if let Some(mistake) = mistakes.first() {
            return Err(because_of(mistake, "it would make a mistake"));
        }
    }
    // An output that is named nearly as a rule is has another effect on `payload`.
    for (was, is) in before
        .iter()
        .zip(after)
        .unique_by(|(was, _)| Rc::as_ptr(&was.project))
    {
        let line = |own: &Diagnostic| own.span.as_ref().map(Span::to_string);
        let known: BTreeSet<_> = was.project.engine.warnings().iter().map(line).collect();
        if let Some(warning) = is
            .project
            .engine
            .warnings()
            .iter()
            .find(|own| !known.contains(&line(own)))
        {
            return Err(because_of(
                warning,
                "two names would be taken for a misspelling",
            ));
        }
    }
    Ok(())
}

/// Holds a file's names, arguments and keys against those that it has with the edits made.
fn refuse_other_meanings(
    was: &Names,
    is: &Names,
    old: &Symbol,
    new: &Symbol,
) -> Result<(), String> {
    let mut now = is.occurrences.iter().map(|own| &own.symbol);
    for own in &was.occurrences {
        let expected = if own.symbol == *old { new } else { &own.symbol };
        if now.next() != Some(expected) {
            return Err(at(&own.span, "a name would stand for something else"));
        }
    }
    let arguments = |names: &Names| {
        names
            .arguments
            .iter()
            .map(|own| own.name.clone())
            .collect_vec()
    };
    if now.next().is_some() || arguments(was) != arguments(is) || was.keys != is.keys {
        return Err(format!(
            "{} would be read in another way",
            was.document.source.name()
        ));
    }
    Ok(())
}

fn refuse_other_results(was: &Unit, is: &Unit) -> Result<(), String> {
    let results = |unit: &Unit| -> Vec<(Status, Span)> {
        let Some(story) = &unit.story else {
            return Vec::new();
        };
        let result = unit.project.engine.play(story, Traces::Failed);
        result
            .checks()
            .map(|own| (own.status, own.span.clone()))
            .collect()
    };
    for pair in results(was).into_iter().zip_longest(results(is)) {
        let is_same = pair
            .as_ref()
            .both()
            .is_some_and(|(before, after)| before.0 == after.0);
        if !is_same {
            return Err(at(
                &pair.into_left().1,
                "a story would come out differently",
            ));
        }
    }
    Ok(())
}
