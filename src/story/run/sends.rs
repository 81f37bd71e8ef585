//! Plays a send or a lapse of time, and looks in what followed for signs of a mistake in the story.

use itertools::Itertools;

use super::{Player, failure};
use crate::engine::{Entry, Lookups, Replay, SceneNotes, Sender, TraceEvent};
use crate::expr::Gap;
use crate::story::Check;
use crate::story::events::StoryAction;
use crate::story::evidence::{Evidence, Happened};
use crate::story::misspellings;
use crate::syntax::{Severity, Span};
use crate::value::Value;

impl<'a> Player<'a> {
    /// Opens a scene for all that a cue makes the engine do.
    pub(super) fn record(&mut self, cue: StoryAction<'a>, span: &Span) {
        let message = if let StoryAction::Send(message) = &cue {
            Some(message)
        } else {
            None
        };
        let arguments = message
            .map(|message| message.arguments.clone())
            .unwrap_or_default();
        self.flow.begin_scene(self.misspellings.searches(message));
        let start = Replay::new(&self.flow);
        let writes = self.flow.variables().payload_writes;
        self.events.play(cue, &mut self.flow, span);
        self.run.most_messages = self.run.most_messages.max(self.flow.messages_sent());
        let SceneNotes {
            entries,
            errors,
            wrong_types,
            lookups,
            has_doubted,
        } = self.flow.end_scene();
        self.secrets.gather(&entries);
        let news = self.repeats.news(&entries);
        self.seen_paths
            .gather(news.iter().map(|&position| &entries[position]));
        // A hook may stand before the story's own message.
        let is_own = |entry: &Entry<'_>| {
            entry.depth == 0
                && entry
                    .span
                    .is_some_and(|sent| span.range().contains(&sent.range().start))
        };
        let own = &entries[entries.iter().position(is_own).unwrap_or(entries.len())..];
        // With the defaults that its `$msg` added.
        let arguments = match own.first() {
            Some(Entry {
                event: TraceEvent::Sent { message, .. },
                ..
            }) if message.sender == Sender::Caller => {
                self.run
                    .result
                    .warnings
                    .extend(misspellings::mocked_send(own, &start));
                message.arguments.clone()
            }
            _ => arguments,
        };
        let failures = self.find_mistakes(&entries, &news, &wrong_types, lookups, &start, span);
        let happened = Happened {
            entries,
            start,
            errors: errors
                .into_iter()
                .map(|error| (error, false.into()))
                .collect(),
            has_set_payload: self.flow.variables().payload_writes > writes,
            has_doubted,
            runs: self.events.observations.runs.clone(),
        };
        self.open(
            span,
            Evidence::new(Value::Object(arguments), Some(happened)),
            failures,
        );
    }

    /// Gives a failure for each mistake that keeps a send from testing what it seems to, and warns of the others.
    fn find_mistakes(
        &mut self,
        entries: &[Entry<'a>],
        news: &[usize],
        wrong_types: &[Gap<'a>],
        lookups: Option<Lookups<'a>>,
        start: &Replay<'a>,
        send: &Span,
    ) -> Vec<Check> {
        let mut found = self.misspellings.of_unmatched(entries, wrong_types, send);
        found.extend(self.misspellings.find(entries, news, start));
        found.append(&mut self.events.observations.misspellings);
        if let Some(lookups) = lookups {
            found.extend(misspellings::misspelt_paths(lookups, entries, start));
            found.extend(misspellings::misspelt_messages(entries, start));
        }
        self.run.result.has_suspect_send |= !found.is_empty();
        let mut failures = Vec::new();
        for diagnostic in found.into_iter().unique() {
            match diagnostic.severity {
                Severity::Error => failures.push(failure(&diagnostic, send)),
                Severity::Warning => self.run.result.warnings.push(diagnostic),
            }
        }
        failures
    }
}
