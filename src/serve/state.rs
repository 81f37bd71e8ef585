//! All that the service remembers, as events and time move it.
//!
//! The state is its last snapshot with the log since applied to it. Actions are committed with the entry that
//! caused them, so those that a replay gives again are dropped.

mod failures;
mod posted;
mod rule_set;
mod stored;

use jiff::Timestamp;

pub(super) use self::posted::{Mistakes, Posted};
use self::rule_set::{Consequences, Provenance, RuleSet};
pub(super) use self::stored::{Amendment, LogEntry, Snapshot};
use self::stored::{HeldEvents, LoggedInput};
use super::Service;
use super::action::{Headers, HttpAction};
use super::monitor::Monitor;
use super::store::FailedEvent;
use crate::engine::EngineBuilder;
use crate::events::epl::SelectedRow;
use crate::events::stream::{StreamErrorKind, StreamOutput};
use crate::record::Doubts;
use crate::syntax::Diagnostics;
use crate::value::Value;

const RULE_NAME: &str = "ruleName";

pub(super) struct State {
    pub rules: RuleSet,
    /// The wall clock, which here never goes back.
    clock: Timestamp,
    /// Counts the events.
    position: u64,
    /// The next tick is the first since a stop. No log has such a tick, since the first commit is a snapshot.
    resumes: bool,
    doubts: Doubts,
    /// The number of events that `doubts` is about.
    events_since_change: u64,
    held: HeldEvents,
    /// What has failed or come late since the last commit.
    pub failed: Vec<FailedEvent>,
    /// Something was retried since the last snapshot, which the log has no entry for.
    has_retried: bool,
    /// What has happened since the last commit.
    log: Vec<LogEntry>,
}

/// What came of an event.
#[derive(Default)]
pub(super) struct Taken {
    pub actions: Vec<HttpAction>,
    /// Whether a rule ended in an error on this very event.
    pub has_failed: bool,
}

impl State {
    pub fn recover(
        service: &Service,
        files: EngineBuilder,
        stored: Option<(Snapshot, Vec<LogEntry>)>,
        monitor: &Monitor,
    ) -> Result<Self, Diagnostics> {
        let (snapshot, log) =
            stored.map_or((None, Vec::new()), |(snapshot, log)| (Some(snapshot), log));
        let saved = snapshot.as_ref().map(|snapshot| &snapshot.rules);
        // The state and the log go to the specs that first saw them, unless a file that they `load` is gone.
        let earlier = saved.and_then(|saved| saved.earlier_files(&files));
        let earlier = earlier.and_then(|earlier| RuleSet::new(service, earlier, saved).ok());
        let is_outdated = earlier.is_some();
        let (rules, mut warnings) =
            earlier.map_or_else(|| RuleSet::new(service, files.clone(), saved), Ok)?;
        let (clock, position, held) = snapshot.map_or_else(Default::default, |snapshot| {
            (snapshot.clock, snapshot.position, snapshot.held)
        });
        let clock = time(clock);
        let doubts = Doubts::default();
        let mut state = State {
            rules,
            clock,
            position,
            resumes: false,
            doubts,
            events_since_change: 0,
            held,
            failed: Vec::new(),
            has_retried: false,
            log: Vec::new(),
        };
        for entry in log {
            state.replay(entry);
        }
        if is_outdated {
            warnings.extend(state.rules.change_files(files)?);
        }
        monitor.show_all(&warnings);
        for (name, rule) in &state.rules.posted {
            if let Some(error) = &rule.error {
                monitor.show_all(error);
                monitor.warn(format!(
                    "the stored rule `{name}` no longer compiles, and does not run; replace it or delete it"
                ));
            }
        }
        Ok(State {
            resumes: true,
            ..state
        })
    }

    fn replay(&mut self, LogEntry { at, input }: LogEntry) {
        self.clock = time(at);
        match input {
            LoggedInput::Event(json) => {
                self.take_event(&json, Provenance::Replay);
                self.hold(&json, &Headers::default());
            }
            LoggedInput::Tick => _ = self.advance(),
            LoggedInput::Amendment(amendment) => self.rules.replay(amendment, self.clock),
        }
    }

    fn read_clock(&mut self) {
        self.clock = self.clock.max(time(Timestamp::now().as_millisecond()));
    }

    fn note(&mut self, input: LoggedInput) {
        self.log.push(LogEntry {
            at: self.clock.as_millisecond(),
            input,
        });
    }

    pub fn take_log(&mut self) -> Vec<LogEntry> {
        std::mem::take(&mut self.log)
    }

    /// Whether a replay of these entries on the stored state would give this one, and do nothing else.
    pub fn can_replay(&self, entries: &[LogEntry]) -> bool {
        let calls_out = self.rules.engine.spec().may_wait() && self.rules.stream.is_stateful();
        !self.rules.has_new_engine && !self.has_retried && (entries.is_empty() || !calls_out)
    }

    pub fn snapshot(&mut self) -> Snapshot {
        self.has_retried = false;
        if self.rules.has_new_engine {
            // They hold on to the text of the old rules.
            self.doubts = Doubts::default();
            self.events_since_change = 0;
        }
        Snapshot {
            clock: self.clock.as_millisecond(),
            position: self.position,
            rules: self.rules.save(),
            held: self.held.clone(),
        }
    }

    /// Does all of an amendment, or fails and changes nothing.
    pub fn amend(
        &mut self,
        mut amendment: Amendment,
        monitor: &Monitor,
    ) -> Result<(), Diagnostics> {
        self.skip_unchanged(&mut amendment);
        self.read_clock();
        monitor.show_all(&self.rules.amend(&amendment, self.clock)?);
        self.note_amendment(amendment);
        Ok(())
    }

    /// Does as much of an amendment as compiles, and gives the mistakes of the rest.
    pub fn amend_in_part(&mut self, mut amendment: Amendment, monitor: &Monitor) -> Mistakes {
        self.skip_unchanged(&mut amendment);
        self.read_clock();
        let outcome = self.rules.amend_in_part(amendment, self.clock);
        monitor.show_all(&outcome.warnings);
        for done in outcome.done {
            self.note_amendment(done);
        }
        outcome.refused
    }

    /// A running rule whose text is the same is left as it is.
    fn skip_unchanged(&self, amendment: &mut Amendment) {
        amendment.put.retain(|(name, text)| {
            let rule = self.rules.posted.get(name);
            rule.is_none_or(|rule| rule.text != *text || rule.error.is_some())
        });
    }

    fn note_amendment(&mut self, amendment: Amendment) {
        if amendment.put.is_empty() && amendment.removed.is_empty() {
            return;
        }
        self.doubts.forget_sources(
            amendment
                .put
                .iter()
                .map(|(name, _)| name)
                .chain(&amendment.removed),
        );
        self.note(LoggedInput::Amendment(amendment));
    }

    /// Takes an event that the stream has vetted.
    pub fn push(&mut self, json: &str, headers: &Headers, monitor: &Monitor) -> Taken {
        self.read_clock();
        self.events_since_change += 1;
        let effects = self.take_event(json, Provenance::Live);
        if self.rules.is_stateful() {
            self.note(LoggedInput::Event(json.into()));
        }
        let taken = self.taken(effects, (json, headers), monitor);
        self.hold(json, headers);
        taken
    }

    fn taken(
        &mut self,
        effects: Consequences,
        event: (&str, &Headers),
        monitor: &Monitor,
    ) -> Taken {
        let has_failed = effects.of_specs.errors.iter().any(|error| {
            error.kind == StreamErrorKind::Failed && error.position == Some(self.position)
        });
        Taken {
            actions: self.collect(effects, Some(event), monitor),
            has_failed,
        }
    }

    /// Keeps the latest event for as long as a lateness may hold it back.
    fn hold(&mut self, json: &str, headers: &Headers) {
        let waiting = self.rules.stream.waiting_positions();
        if waiting.len() > 0 {
            self.held
                .insert(self.position, (json.into(), headers.clone()));
        }
        // They are pruned only once half are stale, so that an event does not cost a pass over all that wait.
        if self.held.len() > 2 * waiting.len() {
            self.held = waiting
                .filter_map(|position| self.held.remove_entry(&position))
                .collect();
        }
    }

    /// Moves the clock. What that changes without an action needs no entry, since the next one does it again.
    pub fn tick(&mut self, monitor: &Monitor) -> Vec<HttpAction> {
        self.read_clock();
        let effects = self.advance();
        let actions = self.collect(effects, None, monitor);
        if !actions.is_empty() || !self.failed.is_empty() {
            self.note(LoggedInput::Tick);
        }
        actions
    }

    fn take_event(&mut self, json: &str, provenance: Provenance) -> Consequences {
        self.position += 1;
        self.rules.push(json, self.position, self.clock, provenance)
    }

    fn advance(&mut self) -> Consequences {
        self.rules
            .advance(self.clock, std::mem::take(&mut self.resumes))
    }

    /// Warns once of each doubt of the specs and the posted statements, since a service has no end to sum up at.
    fn report_doubts(&mut self, mut doubts: Doubts, monitor: &Monitor) {
        self.rules.count_doubts(&mut doubts, self.position);
        let has_gaps = doubts.has_gaps();
        monitor.show_all(&self.doubts.merge(doubts));
        if has_gaps {
            monitor.show_all(&self.doubts.report_new_gaps());
        }
        monitor.show_all(&self.doubts.interim_summary(self.events_since_change));
    }

    /// The event at a position, which is the `latest` or one that was held back.
    fn event_at<'s>(
        &'s self,
        position: Option<u64>,
        latest: Option<(&'s str, &'s Headers)>,
    ) -> Option<(&'s str, &'s Headers)> {
        if position == Some(self.position) && latest.is_some() {
            return latest;
        }
        let (json, headers) = self.held.get(&position?)?;
        Some((json, headers))
    }

    /// Reports what has gone wrong since the last call, and gives the actions.
    fn collect(
        &mut self,
        effects: Consequences,
        event: Option<(&str, &Headers)>,
        monitor: &Monitor,
    ) -> Vec<HttpAction> {
        self.report_errors(&effects, event, monitor);
        let mut outcome = effects.of_specs;
        let selected = effects.of_statements;
        for line in &outcome.logs {
            monitor.info(line);
        }
        self.report_doubts(std::mem::take(&mut outcome.doubts), monitor);

        let of_output = |output: StreamOutput<'_>| {
            let cause = self.event_at(output.position, event);
            action(String::from_utf8_lossy(output.json).into(), cause)
        };
        let of_row = |row: SelectedRow| {
            if row.is_timed {
                timed_action(row)
            } else {
                action(row.columns.to_string(), event)
            }
        };
        outcome
            .outputs()
            .map(of_output)
            .chain(selected.rows.into_iter().map(of_row))
            .collect()
    }
}

/// The actions about one entity, as an event's `id` names it, keep their order.
fn action(body: String, cause: Option<(&str, &Headers)>) -> HttpAction {
    let Some((event, headers)) = cause else {
        return HttpAction::new(body, &Headers::default(), "");
    };
    HttpAction::new(
        body,
        headers,
        &Value::from_json(event)
            .get("id")
            .map_or("".into(), |id| id.to_text()),
    )
}

/// Perseo's front end adds `@service/subservice` to the names of timer rules, and wants them back without it.
fn timed_action(
    SelectedRow {
        rule, mut columns, ..
    }: SelectedRow,
) -> HttpAction {
    let own = columns
        .get(RULE_NAME)
        .and_then(|name| Some(name.as_str()?.split_once('@')?.0.to_owned()));
    if let (Value::Object(columns), Some(own)) = (&mut columns, own) {
        columns.extend([(RULE_NAME, own.into())]);
    }
    HttpAction::new(columns.to_string(), &Headers::of_rule(&rule), &rule)
}

fn time(milliseconds: i64) -> Timestamp {
    Timestamp::from_millisecond(milliseconds).unwrap_or_default()
}
