//! How a story drives the one flow that it keeps for all of its sends.

use jiff::Timestamp;

use super::{
    Clock, Engine, Entry, Flow, Hits, Lookups, Message, OwnRules, Probe, RuleError, Variables,
};
use crate::expr::Gap;
use crate::value::Value;

/// What a flow noted during one scene of a story.
pub(crate) struct SceneNotes<'a> {
    pub entries: Vec<Entry<'a>>,
    pub errors: Vec<RuleError>,
    pub wrong_types: Vec<Gap<'a>>,
    /// The paths that were found and missed, if spellings were searched.
    pub lookups: Option<Lookups<'a>>,
    /// Some test met a gap.
    pub has_doubted: bool,
}

impl<'a> Flow<'a> {
    /// A traced flow on the virtual clock, with mocks on.
    pub fn for_story(engine: &'a Engine, start: Timestamp, own_rules: OwnRules<'a>) -> Self {
        let mut flow = Flow::new(
            engine,
            Clock::Virtual {
                now: start,
                uuids: 0,
            },
        );
        flow.journal.start_trace();
        flow.overrides.has_mocks = true;
        flow.overrides.of_story = own_rules;
        flow
    }

    /// Counts from now on how often each rule, step and condition is false and true.
    pub fn count_hits(&mut self) {
        self.journal.probe.hits = Some(Hits::default());
        self.journal.probe.is_for_coverage = true;
    }

    pub fn is_for_coverage(&self) -> bool {
        self.journal.probe.is_for_coverage
    }

    #[expect(
        clippy::mutable_key_type,
        reason = "a span is hashed by its place, which never changes"
    )]
    pub fn into_hits(self) -> Hits<'a> {
        self.journal.probe.hits.unwrap_or_default()
    }

    /// With `searches`, every rule is tried, and near spellings are looked for.
    pub fn begin_scene(&mut self, searches: bool) {
        self.journal.entries.clear();
        let probe = &mut self.journal.probe;
        probe.doubts = Some(Vec::new());
        probe.has_doubted = false;
        if searches {
            probe.lookups = Some(Lookups {
                includes_slots: true,
                ..Lookups::new(true)
            });
        }
    }

    pub fn end_scene(&mut self) -> SceneNotes<'a> {
        let journal = &mut self.journal;
        journal.outputs.clear();
        journal.logs.clear();
        journal.http_calls.clear();
        SceneNotes {
            entries: std::mem::take(&mut journal.entries),
            errors: std::mem::take(&mut journal.errors),
            wrong_types: journal.probe.doubts.take().unwrap_or_default(),
            lookups: journal.probe.lookups.take(),
            has_doubted: journal.probe.has_doubted,
        }
    }

    pub fn variables(&self) -> &Variables<'a> {
        &self.scope
    }

    pub fn variables_mut(&mut self) -> &mut Variables<'a> {
        &mut self.scope
    }

    /// What an expectation reads, and what counts its conditions for coverage.
    pub fn variables_and_probe(&mut self) -> (&mut Variables<'a>, &mut Probe<'a>) {
        (&mut self.scope, &mut self.journal.probe)
    }

    /// The story's own rules and mocks that are in force.
    pub fn own_rules_mut(&mut self) -> &mut OwnRules<'a> {
        &mut self.overrides.of_story
    }

    pub fn engine(&self) -> &'a Engine {
        self.engine
    }

    pub fn now(&self) -> Timestamp {
        self.scope.clock.now()
    }

    /// Moves a virtual clock.
    pub fn set_time(&mut self, time: Timestamp) {
        if let Clock::Virtual { now, .. } = &mut self.scope.clock {
            *now = time;
        }
    }

    /// Sends a message, and gives the messages that followed and that a pattern's step names.
    pub fn send_observed(&mut self, message: Message<'a>) -> Vec<Message<'static>> {
        self.send(message);
        std::mem::take(&mut self.journal.observed)
    }

    /// The same as in a stream, where a send finds no payload or variables, and leaves no variables.
    pub fn send_isolated(&mut self, message: Message<'a>) -> Vec<Message<'static>> {
        let payload = self.scope.payload.take();
        let variables = self.scope.story.clone();
        for name in self.scope.clearable() {
            self.scope.story.remove(&name);
        }
        let observed = self.send_observed(message);
        self.scope.story = variables;
        self.scope.payload = self.scope.payload.take().or(payload);
        observed
    }

    /// Adds an error to those of the current send.
    pub fn fail(&mut self, error: RuleError) {
        self.journal.errors.push(error);
    }

    /// The specs' `$val`s that the story has overridden, in the order of their names.
    pub fn overridden_vals(&self) -> Vec<(String, Value<'static>)> {
        let mut overridden = Vec::new();
        for (name, variable) in &self.scope.story {
            if self
                .engine
                .spec()
                .definitions()
                .constants
                .contains_key(&**name)
            {
                overridden.push((
                    name.to_string(),
                    variable.value.clone().unwrap_or_default().into_owned(),
                ));
            }
        }
        overridden.sort_by(|(a, _), (b, _)| a.cmp(b));
        overridden
    }
}
