//! Reports what has gone wrong with an event or a move of the clock, keeps what it was about, and retries that.

use std::sync::Arc;

use indexmap::IndexMap;

use super::rule_set::Consequences;
use super::{State, Taken};
use crate::events::stream::{FailedSend, StreamErrorKind};
use crate::serve::action::Headers;
use crate::serve::monitor::Monitor;
use crate::serve::store::FailedEvent;
use crate::syntax::Diagnostic;
use crate::value::Value;

/// What the errors of one row of the list have in common.
#[derive(PartialEq, Eq, Hash)]
enum Subject {
    Event(Option<u64>),
    /// One send of a match or a row.
    Message(*const FailedSend),
}

impl State {
    /// Sends what failed through the rules again. The errors that this cannot mend are kept.
    pub fn retry(&mut self, failed: &FailedEvent, monitor: &Monitor) -> Taken {
        self.read_clock();
        let known = self.failed.len();
        let mut taken = Taken::default();
        if let Some(send) = &failed.send {
            self.position += 1;
            self.has_retried = true;
            let stream = &mut self.rules.stream;
            stream.resend(send, &failed.json, self.position, failed.is_late);
            let effects = Consequences {
                unread: None,
                of_specs: stream.outcome(),
                of_statements: Default::default(),
            };
            taken = self.taken(effects, (&failed.json, &failed.headers), monitor);
        }
        if !failed.lasting_errors.is_empty() {
            let place = self.failed[known..]
                .iter()
                .position(|again| again.message().is_none());
            let place = place.map_or(self.failed.len(), |place| known + place);
            if place == self.failed.len() {
                let again =
                    FailedEvent::new(failed.json.clone(), failed.headers.clone(), failed.at);
                self.failed.push(again);
            }
            let again = &mut self.failed[place];
            again
                .lasting_errors
                .extend_from_slice(&failed.lasting_errors);
            again.is_late = failed.is_late;
        }
        taken
    }

    pub(super) fn report_errors(
        &mut self,
        effects: &Consequences,
        event: Option<(&str, &Headers)>,
        monitor: &Monitor,
    ) {
        let unread = effects
            .unread
            .as_ref()
            .map(|error| Diagnostic::unplaced(error.to_string()));
        let latest = event.map(|_| self.position);
        let of_latest = unread.iter().chain(&effects.of_statements.errors);
        let of_latest = of_latest.map(|error| (&StreamErrorKind::Failed, latest, error, None));
        let of_specs = effects.of_specs.errors.iter().map(|error| {
            let send = error.send.as_ref();
            (&error.kind, error.position, &error.diagnostic, send)
        });
        let mut failed = IndexMap::new();
        for (kind, position, diagnostic, send) in of_specs.chain(of_latest) {
            monitor.show(diagnostic);
            match kind {
                StreamErrorKind::Failed => monitor.metrics.rule_errors.inc(),
                StreamErrorKind::Late(_) => monitor.metrics.late_events.inc(),
                StreamErrorKind::Suspended => {
                    monitor.metrics.suspensions.inc();
                    continue;
                }
            };
            let cause = self.event_at(position, event);
            let at = self.clock.as_millisecond();
            let kept = match (send.filter(|send| send.message.is_some()), cause) {
                (Some(send), _) => failed
                    .entry(Subject::Message(Arc::as_ptr(send)))
                    .or_insert_with(|| failed_message(cause, at)),
                (None, Some((json, headers))) => failed
                    .entry(Subject::Event(position))
                    .or_insert_with(|| FailedEvent::new(json.into(), headers.clone(), at)),
                (None, None) => continue,
            };
            kept.is_late |= matches!(kind, StreamErrorKind::Late(_));
            match send {
                Some(send) => {
                    kept.send.get_or_insert_with(|| FailedSend::clone(send));
                    kept.errors.push(diagnostic.message.clone());
                }
                None => kept.lasting_errors.push(diagnostic.message.clone()),
            }
        }
        self.failed.extend(failed.into_values());
    }
}

/// Of the event that caused it, a match or a row needs only what goes into its actions.
fn failed_message(cause: Option<(&str, &Headers)>, at: i64) -> FailedEvent {
    let id = cause.and_then(|(json, _)| Value::from_json(json).get("id"));
    let event = Value::Object(id.map(|id| ("id", id)).into_iter().collect());
    let headers = cause.map(|(_, headers)| headers.clone());
    FailedEvent::new(event.to_string(), headers.unwrap_or_default(), at)
}
