//! Finds the paths that a pattern or statement reads, and that a story's events have under a near spelling.

use super::host::StoryHost;
use crate::expr::near_path;
use crate::spec::queries::{EVENT, NamedPattern};
use crate::syntax::{Diagnostic, spell_path};
use crate::value::Value;

/// How many of a story's events are searched for near spellings.
pub(super) const MOST_LOOKED_AT: usize = 1000;

impl StoryHost<'_, '_> {
    /// Warns where an event lacks a path that a pattern reads, and has a near one that none does.
    /// It fails where the step that reads the path is of the event's type.
    pub fn note_misspellings(&mut self, kind: Option<&str>, event: &Value<'_>) {
        self.observations.events += 1;
        if self.observations.events > MOST_LOOKED_AT {
            return;
        }
        self.note_misspellings_in_statements(kind, event);
        for NamedPattern { pattern, .. } in &self.layout.patterns {
            for path in pattern
                .paths
                .iter()
                .filter(|path| event.clone().at(path).is_none())
            {
                let near = near_path(path, event).filter(|near| {
                    self.layout
                        .paths
                        .iter()
                        .all(|read| spell_path(read) != *near)
                });
                let Some(near) = near else { continue };
                let message = format!(
                    "this reads `{}`, and an event came with `{near}` instead",
                    spell_path(path)
                );
                let misspelling = Diagnostic::new(&pattern.span, message);
                if pattern
                    .fields_read()
                    .any(|(own, read, _)| read == path && (own == EVENT || Some(own) == kind))
                {
                    self.observations.misspellings.push(misspelling.clone());
                }
                self.observations.warnings.push(misspelling.warning());
            }
        }
    }

    /// Fails where the event has a near spelling of a path that a statement reads, if that could take the event.
    fn note_misspellings_in_statements(&mut self, kind: Option<&str>, event: &Value<'_>) {
        let engine = self.flow.engine();
        let type_path = engine.spec().queries().options.type_path();
        for (_, select) in engine.spec().queries().statements.iter() {
            for (path, span) in select.fields_read() {
                if let Some(near) = near_path(path, event)
                    && select
                        .fields_read()
                        .all(|(read, _)| spell_path(read) != near)
                    && select.may_take(&type_path, kind.unwrap_or(EVENT))
                {
                    let message =
                        format!("a statement reads `{}`, which is absent", spell_path(path));
                    self.observations
                        .misspellings
                        .push(Diagnostic::new(span, message).suggest(Some(near)));
                }
            }
        }
    }
}
