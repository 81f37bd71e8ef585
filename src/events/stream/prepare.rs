//! The work on a record that runs on every core: all that needs no state, and with shards, the rest too.

use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;

use super::StreamOutcome;
use super::batch::{BatchEntry, EventBatch};
use super::host::StreamHost;
use super::missing::MissingFields;
use super::plan::Plan;
use super::renames::Renames;
use super::shards::{Partitioner, ShardedBlock};
use crate::events::pattern::{FieldCell, Fields};
use crate::events::{RecordOrigin, require_object};
use crate::input::{JobError, Metadata, ReadError, advise_on_absent};
use crate::record::{DoubtObserver, Job, Record, is_worth_searching};
use crate::settings::in_brackets;
use crate::value::Value;

/// After so many records in a row have fired a rule, the next is sent without first asking whether one may fire.
const LONG_STREAK: usize = 8;

/// The [`Job`] that readies blocks of records for [`BlockStream::take`](super::BlockStream::take).
#[derive(Clone)]
pub struct Preparer {
    plan: Arc<Plan>,
    is_table: bool,
    is_live: bool,
    has_begun: bool,
    /// The wall clock plus the most that an event may be ahead of it, as last worked out.
    horizon: Timestamp,
    missing: MissingFields,
    /// The renames are worked out at a table's first row.
    renames: Option<Renames>,
    /// A buffer for the record at hand, with a cell for each of the layout's paths.
    cells: Box<[FieldCell]>,
    /// Whether an event may be kept as its cells alone.
    pub(super) is_lean: bool,
    pub(super) partitioner: Option<Partitioner>,
    /// How many records in a row have fired a rule.
    streak: usize,
}

/// A block of records, ready for the stream that made its [`Preparer`].
#[derive(Default)]
pub struct PreparedBlock {
    pub(super) outcome: StreamOutcome,
    pub(super) records: u64,
    pub(super) input: Option<Arc<str>>,
    /// The types that conditions or steps name, each at its first record.
    pub(super) kinds: Vec<String>,
    /// Whether it has its thread's first record of a type that a rule is for.
    pub(super) is_handled: bool,
    pub(super) events: EventBatch,
    /// The latest of the records' own times.
    pub(super) latest: Option<Timestamp>,
    /// This is set where its events have gone to shards.
    pub(super) sharded: Option<Arc<ShardedBlock>>,
}

impl Preparer {
    pub(super) fn new(plan: Arc<Plan>, is_table: bool, is_live: bool) -> Self {
        let missing = MissingFields::new(&plan);
        let cells = vec![FieldCell::Absent; plan.layout.paths.len()].into();
        Preparer {
            plan,
            is_table,
            is_live,
            has_begun: false,
            horizon: Timestamp::MIN,
            missing,
            renames: None,
            cells,
            is_lean: false,
            partitioner: None,
            streak: 0,
        }
    }

    /// A table refuses a path that it has no column for. It need not have a `type`, nor all that specs read,
    /// since they may be for other events too.
    fn is_optional(&self, column: usize) -> bool {
        let Plan {
            engine,
            events,
            layout,
            time_column,
            ..
        } = &*self.plan;
        let is_default_type = column == layout.type_column && events.type_field.is_none();
        self.is_table && Some(column) != *time_column && (engine.is_some() || is_default_type)
    }

    /// Refuses a time that would drag the clock far past the wall's.
    #[inline(always)]
    pub(super) fn check_ahead(&mut self, time: Timestamp) -> Result<Timestamp, String> {
        if self.is_live && time > self.horizon {
            self.check_by_clock(time)?;
        }
        Ok(time)
    }

    #[inline(never)]
    fn check_by_clock(&mut self, time: Timestamp) -> Result<(), String> {
        let most = self.plan.options.max_ahead;
        self.horizon = Timestamp::now().checked_add(most).unwrap_or(Timestamp::MAX);
        let too_far = || {
            let setting = in_brackets("max_ahead");
            format!(
                "its time, {time}, is more than {} ahead of the clock{setting}",
                Value::Duration(most).to_text()
            )
        };
        if time <= self.horizon {
            Ok(())
        } else {
            Err(too_far())
        }
    }

    /// Looks whether the first record only wraps the events.
    #[cold]
    fn begin(&mut self, record: &Record<'_>, block: &mut PreparedBlock) {
        self.has_begun = true;
        let column = self.plan.layout.type_column;
        if self.plan.options.send.is_none() && record.slot(column).is_none() {
            let advice = advise_on_absent(&self.plan.paths[column], record);
            block.outcome.doubts.advise_on_types(advice);
        }
    }

    /// A record's own time, or why it is no event.
    #[inline(always)]
    pub(super) fn vet<'a>(
        &mut self,
        whole: &Value<'a>,
        column: impl Fn(usize) -> Option<Value<'a>>,
    ) -> Result<Option<Timestamp>, String> {
        if self.plan.engine.is_some() {
            require_object(whole)?;
        }
        let Some(time_column) = self.plan.time_column else {
            return Ok(None);
        };
        let time = self.plan.events.time_in(column(time_column).as_ref())?;
        self.check_ahead(time).map(Some)
    }

    /// Refuses a record that is no event. Gives its own time, and whether a rule may fire on it.
    #[inline(always)]
    fn inspect<'a>(
        &mut self,
        record: &Record<'_>,
        name: Option<&str>,
        whole: &Value<'a>,
        column: &impl Fn(usize) -> Option<Value<'a>>,
        block: &mut PreparedBlock,
    ) -> Result<(Option<Timestamp>, bool), String> {
        if !self.missing.is_empty() {
            self.missing.look(&self.plan, name, whole, column, block);
        }
        let time = self.vet(whole, column)?;
        let mut watch = DoubtObserver {
            doubts: &mut block.outcome.doubts,
            input: record.input(),
            line: record.line(),
            serial: block.records,
            searches: is_worth_searching(block.records),
        };
        block.records += 1;
        let may_fire = self.streak >= LONG_STREAK
            || self.plan.may_fire(name, &|index| column(index), &mut watch);
        Ok((time, may_fire))
    }

    /// Sends the record through the rules, in a stream without state.
    #[inline(always)]
    fn send<'a>(
        &mut self,
        record: &Record<'a>,
        whole: Value<'a>,
        column: impl Fn(usize) -> Option<Value<'a>>,
        block: &mut PreparedBlock,
    ) -> Result<(), String> {
        let kind = column(self.plan.layout.type_column);
        let position = block.records;
        let name = self.plan.events.type_in(kind.as_ref());
        let name = name.as_deref();
        if let (_, may_fire @ true) = self.inspect(record, name, &whole, &column, block)? {
            // A copy of the name, since threads would contend for the count of its references.
            let input = block
                .input
                .take()
                .unwrap_or_else(|| Arc::from(&**record.input()));
            let origin = RecordOrigin {
                input,
                line: record.line(),
                position,
                may_fire,
            };
            let mut host = StreamHost::new(&self.plan, &mut block.outcome, origin);
            host.send_whole(name, whole, record.scanned());
            self.streak = if host.has_fired { self.streak + 1 } else { 0 };
            block.input = Some(host.origin.input);
        } else {
            self.streak = 0;
        }
        Ok(())
    }

    /// Keeps the record, with its values at the layout's paths, for a stream with state.
    #[inline(never)]
    fn keep<'a>(
        &mut self,
        record: &Record<'a>,
        whole: Value<'a>,
        column: impl Fn(usize) -> Option<Value<'a>>,
        cells: &mut [FieldCell],
        block: &mut PreparedBlock,
    ) -> Result<(), String> {
        let width = cells.len();
        let mut others = Vec::new();
        let scanned = record.scanned();
        let json = scanned.as_ref().map_or("", |scanned| scanned.json);
        cells[0] = FieldCell::Absent;
        for (index, cell) in cells.iter_mut().enumerate().skip(1) {
            match scanned
                .as_ref()
                .map(|own| (own.span(index), own.has_escape))
            {
                Some((Some(span), has_escape)) => cell.point_at(span, json, has_escape),
                Some((None, _)) => *cell = FieldCell::Absent,
                None => *cell = FieldCell::new(column(index), "", &mut others),
            }
        }
        let fields = Fields {
            json,
            cells,
            others: &others,
            columns: None,
        };
        let place = block.records;
        let is_type_computed = self.plan.events.is_type_computed();
        let needs_name = is_type_computed || self.plan.engine.is_some() || !self.missing.is_empty();
        let kind = if needs_name {
            column(self.plan.layout.type_column)
        } else {
            None
        };
        let name = self.plan.events.type_in(kind.as_ref());
        let name = name.as_deref();
        // The cells do not hold the whole record yet, which an expression needs.
        let route = if is_type_computed {
            self.plan.layout.route(name)
        } else {
            self.plan.layout.route_of(&fields)
        } as u32;
        let column = |index| {
            if (1..width).contains(&index) {
                fields.get(index)
            } else {
                column(index)
            }
        };
        let (time, may_fire) = self.inspect(record, name, &whole, &column, block)?;
        block.latest = block.latest.max(time);
        if block.input.is_none() {
            block.input = Some(Arc::from(&**record.input()));
            if self.partitioner.is_none() {
                block.events = self
                    .plan
                    .spare_events
                    .lock()
                    .ok()
                    .and_then(|mut spare| spare.pop())
                    .unwrap_or_default();
            }
        }
        let time = time.unwrap_or_default();
        let latest = block.latest.unwrap_or_default();
        let is_lean = self.is_lean && !may_fire && cells.iter().all(FieldCell::stands_alone);
        if !is_lean {
            cells[0] = FieldCell::new(Some(whole), json, &mut others);
        }
        let fields = Fields {
            json: if is_lean { "" } else { json },
            cells,
            others: &others,
            columns: None,
        };
        let events = match &mut self.partitioner {
            Some(partitioner) => partitioner.batch_for(&self.plan.layout, &fields, place),
            None => &mut block.events,
        };
        events.push(
            BatchEntry {
                line: record.line(),
                place,
                time,
                latest,
                route,
                may_fire,
            },
            &fields,
        );
        Ok(())
    }

    #[inline(always)]
    fn prepare<'a>(
        &mut self,
        record: &Record<'a>,
        whole: Value<'a>,
        column: impl Fn(usize) -> Option<Value<'a>>,
        block: &mut PreparedBlock,
    ) -> Result<(), String> {
        if self.plan.is_stateful() {
            let mut cells = std::mem::take(&mut self.cells);
            let kept = self.keep(record, whole, column, &mut cells, block);
            self.cells = cells;
            kept
        } else {
            self.send(record, whole, column, block)
        }
    }

    /// Prepares a record whose event is not simply its value: a table's row, or one with metadata.
    #[inline(never)]
    fn prepare_built(
        &mut self,
        record: &Record<'_>,
        block: &mut PreparedBlock,
    ) -> Result<(), String> {
        let mut whole = record.with_metadata();
        if self.is_table {
            whole = self
                .renames
                .get_or_insert_with(|| Renames::new(&self.plan, &whole))
                .apply(whole);
        }
        let cell = |(column, path): (_, &Vec<_>)| {
            if path.is_empty() || self.is_optional(column) {
                whole.clone().at(path)
            } else {
                record.slot(column)
            }
        };
        let cells: Vec<_> = self.plan.paths.iter().enumerate().map(cell).collect();
        self.prepare(record, whole, |column| cells[column].clone(), block)
    }
}

impl Job for Preparer {
    type Output = PreparedBlock;

    fn paths(&self) -> Vec<Vec<String>> {
        let asked = |(column, path): (usize, &Vec<String>)| {
            if self.is_optional(column) {
                Vec::new()
            } else {
                path.clone()
            }
        };
        let mut paths = self.plan.paths.iter().enumerate().map(asked).collect_vec();
        // Where the scan notes these fields, a rule that fires need not search for them.
        if let Some(engine) = &self.plan.engine
            && !self.is_table
            && !self.plan.is_stateful()
        {
            let vals = &engine.spec().definitions().constants;
            let names = engine.spec().field_names();
            let fields = names.filter(|name| !vals.contains_key(*name)).unique();
            paths.extend(fields.map(|name| vec![name.clone()]));
        }
        // An event keeps the metadata that anything may read of it.
        let specs = self.plan.engine.iter().map(|engine| engine.spec());
        let names = (self.plan.paths.iter().filter_map(|path| path.first()))
            .chain(specs.flat_map(|spec| spec.field_names()))
            .chain(self.plan.events.names_read());
        paths.extend(Metadata::paths_among(names));
        paths
    }

    #[inline]
    fn visit(&mut self, record: &Record<'_>, block: &mut PreparedBlock) -> Result<(), JobError> {
        if !self.has_begun {
            self.begin(record, block);
        }
        if self.is_table || record.adds_metadata() {
            return self.prepare_built(record, block).map_err(JobError::Bad);
        }
        let column = |column| record.slot(column);
        self.prepare(record, record.value(), column, block)
            .map_err(JobError::Bad)
    }

    #[inline]
    fn is_full(&self, block: &PreparedBlock) -> bool {
        block.outcome.is_full()
    }

    /// A bad record that was to be sent keeps its line, so that the later lines do not shift.
    fn refused(&mut self, describe: impl FnOnce() -> ReadError, block: &mut PreparedBlock) {
        if self.plan.options.send.is_some() && block.outcome.stop.is_none() {
            block
                .outcome
                .write_error(block.records, &describe().to_string(), Default::default());
            block.records += 1;
        }
    }

    fn end_block(&mut self, number: u64, block: &mut PreparedBlock) {
        block.sharded = self
            .partitioner
            .as_mut()
            .map(|partitioner| partitioner.distribute(number, block));
    }
}
