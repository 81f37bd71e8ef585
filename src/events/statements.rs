//! How a processor runs its EPL statements.

use itertools::Itertools;
use jiff::Timestamp;
use xxhash_rust::xxh3::xxh3_128;

use super::epl::{ClockJump, RunningStatements, Selection};
use super::pattern::{Fields, Obstacle, Watcher};
use super::{EventProcessor, Host, derived_identity};
use crate::expr::{Node, Observer, store};
use crate::spec::queries::epl::EVENTS;
use crate::syntax::{Diagnostic, Span};
use crate::value::Value;

impl EventProcessor {
    /// `fields` are the record's values at the layout's paths, if those are all that the statements read.
    pub(super) fn select_from(
        &mut self,
        record: &Value<'_>,
        fields: Option<Fields<'_>>,
        identity: u128,
        now: Timestamp,
        host: &mut impl Host,
    ) {
        let mut output = Selection::default();
        self.statements
            .take(record, fields, now, &mut Answers(host), &mut output);
        if !(output.rows.is_empty() && output.errors.is_empty()) {
            self.send_rows(output, identity, host);
        }
    }

    /// A message stands for a record whose type is its name.
    pub(super) fn select_from_sending(
        &mut self,
        name: &str,
        arguments: Value<'_>,
        identity: u128,
        now: Timestamp,
        host: &mut impl Host,
    ) {
        let layout = self.layout.clone();
        let path = &layout.paths[layout.type_column];
        let keys = path.iter().map(|key| key.as_str().into()).collect_vec();
        let is_untyped = name != EVENTS && arguments.clone().at(path).is_none();
        let typed = if is_untyped {
            store(arguments.clone(), &keys, Some(name.into()))
        } else {
            None
        };
        self.select_from(&typed.unwrap_or(arguments), None, identity, now, host);
    }

    pub(super) fn select_by_clock(
        &mut self,
        now: Timestamp,
        jump: &mut ClockJump,
        host: &mut impl Host,
    ) {
        let mut output = Selection::default();
        self.statements
            .step(now, jump, &mut Answers(host), &mut output);
        self.send_rows(
            output,
            derived_identity(u128::MAX, now.as_nanosecond().cast_unsigned()),
            host,
        );
    }

    fn send_rows(&mut self, output: Selection, cause: u128, host: &mut impl Host) {
        for error in output.errors {
            host.failed(error);
        }
        for (row, place) in output.rows.into_iter().zip(0..) {
            let identity = derived_identity(
                derived_identity(cause, xxh3_128(row.rule.as_bytes())),
                place,
            );
            let followers = host.send_row(row, identity);
            self.queue(followers, || identity);
        }
    }

    /// Goes on from the statements that are the same in `old`, and warns of the others that held anything.
    pub(super) fn take_over_statements(&mut self, old: RunningStatements) -> Vec<Diagnostic> {
        self.statements = old;
        let lost = self.statements.replace_all(&self.layout, self.clock);
        let warning = |name| {
            format!("the statement `{name}` has changed or gone, so its windows are dropped")
        };
        let names = lost.iter().filter_map(|key| key.split(' ').next()).sorted();
        names
            .map(|name| Diagnostic::unplaced(warning(name)).warning())
            .collect()
    }
}

/// Tells a host how conditions came out, and nothing of their doubts, which in EPL are ordinary nulls.
struct Answers<'h, H>(&'h mut H);

impl<'a, H: Host> Observer<'a> for Answers<'_, H> {
    fn answered(&mut self, node: &'a Node, holds: bool) {
        self.0.answered(node, holds);
    }

    fn counts_answers(&self) -> bool {
        self.0.counts_answers()
    }
}

impl<H: Host> Watcher for Answers<'_, H> {
    const FOLLOWS_RUNS: bool = H::FOLLOWS_RUNS;

    fn declined(&mut self, statement: &Span, obstacle: Obstacle) {
        self.0.declined(statement, obstacle);
    }
}
