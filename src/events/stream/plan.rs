//! What a stream's threads share: all about it that no record changes.

use std::sync::{Arc, Mutex};

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::batch::EventBatch;
use super::key_owners::KeyOwners;
use super::{DefaultTime, StreamOptions};
use crate::engine::Engine;
use crate::events::layout::Paths;
use crate::events::{Bounds, Layout};
use crate::expr::{Definitions, Observer};
use crate::record::kept::KeptFields;
use crate::settings::spelling;
use crate::spec::queries::{EVENT, EventOptions, NamedPattern, Queries, TimeSource};
use crate::spec::{Action, Step};
use crate::syntax::{Diagnostic, Diagnostics, Span, Within, nearest};
use crate::value::Value;

pub(super) struct Plan {
    /// A lone pattern has no engine, and its matches are the outputs.
    pub engine: Option<Arc<Engine>>,
    pub options: StreamOptions,
    pub events: EventOptions,
    pub layout: Arc<Layout>,
    /// The layout's paths, and then those that are wanted only as a record is read.
    pub paths: Paths,
    pub time_column: Option<usize>,
    /// What `now()` is, for events that have no time.
    pub fixed_time: Option<Timestamp>,
    pub kept: KeptFields,
    /// The memory of blocks that have been taken, since fresh pages are slow.
    pub spare_events: Mutex<Vec<EventBatch>>,
    /// The place among `paths` of each slot that rules test.
    slot_columns: Vec<usize>,
    /// For each type, the columns that conditions read of its records.
    pub expected: HashMap<String, Vec<ExpectedColumn>>,
    pub key_owners: Option<KeyOwners>,
    /// The messages that patterns and statements send. No record may pass for one.
    pub match_names: HashSet<String>,
}

/// A column that the records of some type should have.
#[derive(Clone)]
pub(super) struct ExpectedColumn {
    pub column: usize,
    pub span: Span,
    /// They may do without, so only a near spelling is amiss.
    pub is_optional: bool,
}

impl Plan {
    pub fn new(
        engine: Option<Arc<Engine>>,
        lone: Option<NamedPattern>,
        definitions: &Definitions,
        options: StreamOptions,
    ) -> Result<Self, Diagnostics> {
        let mut queries = match &engine {
            Some(engine) => engine.spec().queries().clone(),
            None => Queries {
                patterns: Vec::from_iter(lone),
                ..Queries::default()
            },
        };
        options.override_declared(&mut queries.options, definitions)?;
        if options.default_time == DefaultTime::Arrival {
            queries.options.time.get_or_insert(TimeSource::Arrival);
        }
        if let Some((name, engine)) = options.send.as_ref().zip(engine.as_ref()) {
            refuse_unhandled(name, engine)?;
            let timeless = EventOptions {
                time: None,
                lateness: None,
                ..queries.options
            };
            queries = Queries {
                options: timeless,
                ..Queries::default()
            };
        }
        if queries.options.time.is_none() && options.default_time == DefaultTime::None {
            refuse_windows(&queries, engine.is_some())?;
        }
        let mut layout = Layout::new(&queries);
        if engine.is_none() {
            layout.default_type = queries
                .observed()
                .map(|kind| kind.text.clone())
                .all_equal_value()
                .ok();
        }
        let mut paths = layout.paths.clone();
        let time_column = queries
            .options
            .time_path()
            .map(|path| paths.insert_full(path.to_vec()).0);
        let key_owners = if options.checks_keys {
            Some(KeyOwners::new())
        } else {
            None
        };
        let match_names = queries.sent().map(|name| name.text.clone()).collect();
        let mut plan = Plan {
            kept: KeptFields::new(&options.keep)?,
            engine,
            options,
            events: queries.options,
            layout: Arc::new(layout),
            paths,
            time_column,
            fixed_time: None,
            spare_events: Mutex::default(),
            slot_columns: Vec::new(),
            expected: HashMap::default(),
            key_owners,
            match_names,
        };
        plan.want_paths();
        Ok(plan)
    }

    fn want_paths(&mut self) {
        let mut column = |path: &[String]| {
            let known = self.paths.get_index_of(path);
            known.unwrap_or_else(|| self.paths.insert_full(path.to_vec()).0)
        };
        let mut expect = |kind: &str, column, span: &Span, is_optional| {
            let known = match self.expected.get_mut(kind) {
                Some(known) => known,
                None => self.expected.entry(kind.into()).or_default(),
            };
            if !known
                .iter()
                .any(|own| own.column == column && own.is_optional <= is_optional)
            {
                known.push(ExpectedColumn {
                    column,
                    span: span.clone(),
                    is_optional,
                });
            }
        };
        for (kind, path, span) in self
            .layout
            .patterns
            .iter()
            .flat_map(|named| named.pattern.fields_read())
        {
            expect(kind, column(path), span, false);
        }
        if let Some(name) = &self.options.send {
            for field in &self.kept.0 {
                expect(name, column(&field.path), &field.span, false);
            }
        }
        let Some(engine) = &self.engine else { return };
        let slots = &engine.spec().program().slots;
        let mut slot_columns = vec![None; slots.len()];
        for slot in engine.spec().tested_slots() {
            slot_columns[slot].get_or_insert_with(|| column(slots[slot].keys()));
        }
        self.slot_columns = slot_columns
            .into_iter()
            .map(Option::unwrap_or_default)
            .collect();
        for rule in engine.spec().rules() {
            for (path, span) in engine.spec().paths_wanted(rule) {
                expect(rule.name.written(), column(path), span, false);
            }
            for own in rule.parameters().filter(|own| own.is_optional) {
                expect(
                    rule.name.written(),
                    column(std::slice::from_ref(&own.name)),
                    &own.span,
                    true,
                );
            }
        }
        // A guard or a function may read a variable too, so only a near spelling is amiss there.
        let assigned = assigned_names(engine);
        let guards = engine.spec().rules().iter().flat_map(|rule| {
            Step::all(&rule.steps)
                .filter_map(|step| Some((rule.name.written(), step.guard.as_ref()?)))
        });
        let bodies = engine
            .spec()
            .program()
            .bodies()
            .map(|body| (self.options.send.as_deref().unwrap_or(EVENT), body));
        for (kind, expression) in guards.chain(bodies) {
            for node in expression.descendants() {
                if let Some(slot) = node.slot().filter(|&slot| engine.spec().reads_record(slot))
                    && let path = engine.spec().program().slots[slot].keys()
                    && path
                        .first()
                        .is_some_and(|name| !assigned.contains(name.as_str()))
                {
                    expect(kind, column(path), &node.span, true);
                }
            }
        }
    }

    /// Whether one record's outputs can depend on another.
    #[inline]
    pub fn is_stateful(&self) -> bool {
        !self.layout.is_empty() || self.time_column.is_some()
    }

    /// Whether a record is of use only if a rule is for its type.
    pub fn has_only_rules(&self) -> bool {
        self.layout.is_empty() && self.options.send.is_none()
    }

    /// Whether anything but a rule that fires, or a snapshot, needs more of an event than the layout's other paths.
    pub fn needs_whole_events(&self) -> bool {
        let mut patterns = self.layout.patterns.iter().map(|named| &named.pattern);
        self.options.keeps_late_records
            || self.events.is_type_computed()
            || !self.layout.statements.is_empty()
            || patterns.any(|pattern| {
                pattern.reads_whole_events()
                    || pattern.result.is_none() && !self.options.counts_only
            })
    }

    /// Whether the order in which events arrive is their order in time.
    #[inline]
    pub fn is_on_arrival(&self) -> bool {
        match self.events.time {
            None => self.options.default_time != DefaultTime::Given,
            Some(ref source) => *source == TimeSource::Arrival,
        }
    }

    pub fn bounds(&self) -> Bounds {
        Bounds {
            lateness: if self.is_on_arrival() {
                SignedDuration::ZERO
            } else {
                self.events.lateness.unwrap_or_default()
            },
            max_runs: self.options.max_runs,
            suspends: self.options.suspends_keys,
            ..Bounds::new(self.engine.as_deref())
        }
    }

    /// Gives false only where sending a record of this type, with these columns, would do nothing.
    /// `observer` is told of the paths that lambdas found and missed, since such a record gets no flow.
    #[inline]
    pub fn may_fire<'a>(
        &'a self,
        name: Option<&str>,
        column: &impl Fn(usize) -> Option<Value<'a>>,
        observer: &mut impl Observer<'a>,
    ) -> bool {
        let Some(engine) = &self.engine else {
            return false;
        };
        self.options.send.is_some()
            || self.options.traces
            || self.options.is_strict
            || engine.may_fire_observed(
                name.unwrap_or(EVENT),
                &|slot| column(self.slot_columns[slot]),
                observer,
            )
    }
}

fn assigned_names(engine: &Engine) -> HashSet<&str> {
    let mut names = HashSet::default();
    for step in engine
        .spec()
        .rules()
        .iter()
        .flat_map(|rule| Step::all(&rule.steps))
    {
        if let Some(Action::Assign(assignments)) = &step.action {
            names.extend(
                assignments
                    .iter()
                    .map(|assignment| assignment.name.as_str()),
            );
        }
    }
    names
}

fn refuse_unhandled(name: &str, engine: &Engine) -> Result<(), Diagnostic> {
    if engine.spec().could_handle(name) {
        return Ok(());
    }
    let names = engine.spec().rules().iter().map(|rule| rule.name.written());
    Err(
        Diagnostic::unplaced(format!("nothing in the specs handles `{name}`"))
            .suggest(nearest(name, names)),
    )
}

/// Refuses all that counts time, for a stream that has none.
fn refuse_windows(queries: &Queries, has_specs: bool) -> Result<(), Diagnostics> {
    let Queries {
        patterns,
        statements,
        options: events,
    } = queries;
    let in_specs = if has_specs {
        " or `$events (time = …)`"
    } else {
        ""
    };
    let help = match spelling("time") {
        Some(time) => {
            format!(
                "name their time field with `{time} PATH`{in_specs}, or use the wall clock with `{time} arrival`"
            )
        }
        None => "name their time field with `$events (time = …)`".into(),
    };
    let windows = patterns
        .iter()
        .filter_map(|named| match &named.pattern.within {
            Some((Within::Time(_), span)) => Some(Diagnostic::new(
                span,
                "this window is in time, and the events have none",
            )),
            _ => None,
        });
    let suppressions = patterns.iter().filter_map(|named| {
        let (_, span) = named.pattern.suppress.as_ref()?;
        Some(Diagnostic::new(
            span,
            "this counts time, and the events have none",
        ))
    });
    let timed = statements.iter().filter(|(_, select)| select.needs_time());
    let timed = timed.map(|(name, _)| {
        Diagnostic::new(
            &name.span,
            "this statement counts time, and the events have none",
        )
    });
    let lateness = events
        .lateness
        .map(|_| Diagnostic::unplaced("a lateness is given, and the events have no time"));
    windows
        .chain(suppressions)
        .chain(timed)
        .chain(lateness)
        .map(|diagnostic| diagnostic.help(&help))
        .collect::<Diagnostics>()
        .into_result()
}
