//! The files of which only a command line tells whether they are loaded together.

use super::messages::has_word;
use super::{at, is_defined};
use crate::lsp::names::{Kind, Names, Symbol};
use crate::lsp::snapshot::Snapshot;
use crate::lsp::workspace::{Reach, roots};
use crate::story::project::other_markdown_below;
use crate::syntax::{Directive, Role};

pub fn refuse_unsure_links(snapshot: &Snapshot, reach: &Reach, old: &Symbol) -> Result<(), String> {
    refuse_other_projects(reach, old)?;
    refuse_reads_from_outside(snapshot, reach, old)?;
    refuse_other_markdown(snapshot, reach, old)
}

/// A command may be given specs together that no file joins.
fn refuse_other_projects(reach: &Reach, old: &Symbol) -> Result<(), String> {
    let is_default = |names: &Names| {
        names.of_symbol(old).any(|own| {
            own.is_definition() && matches!(names.directive(own), Directive::DefaultVal(_))
        })
    };
    let has_default = reach.names().any(is_default);
    let is_of_specs = is_in_specs(reach, old);
    for unit in &reach.apart {
        let specs = unit.project.names();
        let is_other_half = is_defined(specs, old) && specs.iter().any(is_default) != has_default;
        let lacks_it = !is_defined(unit.names(), old)
            && (!unit.has_engine() || !unit.story_mistakes().is_empty());
        // Any number of specs may have rules for one message.
        let would_share_it = is_of_specs
            && mentions(specs, old)
            && (old.kind == Kind::Message || !is_defined(specs, old));
        if (is_other_half || lacks_it || would_share_it)
            && let Some(found) = unit.occurrences().find(|own| own.symbol == *old)
        {
            let reason = "a file that is not loaded with this one may mean the same name";
            return Err(at(&found.span, reason));
        }
    }
    Ok(())
}

/// A spec outside the `specs` folder may be run without it, and the name of a `$val` is then that of a field.
fn refuse_reads_from_outside(
    snapshot: &Snapshot,
    reach: &Reach,
    old: &Symbol,
) -> Result<(), String> {
    if old.kind != Kind::Variable {
        return Ok(());
    }
    for alone in reach.linked.iter().filter_map(|unit| snapshot.alone(unit)) {
        let specs = alone.names();
        if !is_defined(specs, old)
            && let Some(read) = specs.iter().find_map(|own| own.of_symbol(old).next())
        {
            let reason = "a spec that may be run without the `$val` reads that name";
            return Err(at(&read.span, reason));
        }
    }
    Ok(())
}

/// Markdown outside the default folders may be given to a command, or may only show an example.
fn refuse_other_markdown(snapshot: &Snapshot, reach: &Reach, old: &Symbol) -> Result<(), String> {
    if !is_in_specs(reach, old) {
        return Ok(());
    }
    let files = roots(snapshot)
        .into_iter()
        .flat_map(|root| other_markdown_below(&root));
    let closed = files.filter(|path| {
        !snapshot
            .editor
            .buffers
            .values()
            .any(|own| own.path == *path)
    });
    for document in closed.filter_map(|path| snapshot.document(&path)) {
        let is_this = |names: &Names| names.document.source.path() == document.source.path();
        let mut directives = document
            .items
            .iter()
            .filter(|item| !matches!(item.directive, Directive::Heading(_)));
        if document.role == Role::Spec
            && let Some(item) = directives.find(|item| has_word(item.span.text(), &old.name))
            && !reach.names().any(is_this)
        {
            let reason = "Markdown that is not among the specs has that name; open it to have it renamed too";
            return Err(at(&item.span, reason));
        }
    }
    Ok(())
}

/// Whether the name is more than one story's own.
fn is_in_specs(reach: &Reach, old: &Symbol) -> bool {
    reach
        .linked
        .iter()
        .any(|unit| mentions(unit.project.names(), old))
}

fn mentions(specs: &[Names], old: &Symbol) -> bool {
    specs.iter().any(|own| own.of_symbol(old).next().is_some())
}
