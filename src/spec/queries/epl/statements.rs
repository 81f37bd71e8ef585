//! The `$epl` statements of an engine, and how a timeline runs them.

use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexMap;
use itertools::Itertools;
use jiff::Timestamp;
use xxhash_rust::xxh3::xxh3_128;

use super::derived_identity;
use crate::engine::{Message, Sender};
use crate::events::epl::{Change, EVENTS, Jump, Output, Runtime, Select};
use crate::events::pattern::{Obstacle, Watcher};
use crate::events::{Host, Timeline};
use crate::expr::{Node, Observer, store};
use crate::syntax::{Diagnostic, Diagnostics, Directive, Item, Span, Word};
use crate::value::{Object, Value};

#[derive(Debug, Default)]
pub(crate) struct Statements {
    compiled: Change,
    /// The message that each sends. Several may send one, so a statement is known by its text too.
    messages: HashMap<Arc<str>, Word>,
}

impl Statements {
    pub fn compile<'i>(items: impl Iterator<Item = &'i Item>) -> Result<Self, Diagnostics> {
        let (mut texts, mut messages, mut copies) = (IndexMap::new(), HashMap::default(), HashMap::default());
        for item in items {
            let Directive::Epl { name, text } = &item.directive else { continue };
            let copy = copies.entry((&name.text, text.text())).and_modify(|copy| *copy += 1).or_insert(1);
            let key = Arc::<str>::from(format!("{} {:x} {copy}", name.text, xxh3_128(text.text().as_bytes())));
            texts.insert(key.clone(), text.clone());
            messages.insert(key, name.clone());
        }
        Ok(Statements { compiled: Runtime::default().prepare_placed(texts)?, messages })
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.messages.is_empty()
    }

    /// Each that selects, with the message that it sends.
    pub fn iter(&self) -> impl Iterator<Item = (&Word, &Select)> {
        self.compiled.selects().map(|(key, select)| (&self.messages[key], select))
    }

    /// Whether any could take a message that a story sends under this name.
    pub fn may_take(&self, name: &str, type_path: &[String]) -> bool {
        self.iter().any(|(_, select)| name == EVENTS || select.may_take(type_path, name))
    }

    pub(crate) fn runtime(&self) -> Runtime {
        let mut runtime = Runtime::default();
        runtime.replace_all(&self.compiled, None);
        runtime
    }
}

/// The message that a row sends.
pub(crate) fn row_message<'a>(name: &'a Word, row: Value<'a>) -> Message<'a> {
    let arguments = if let Value::Object(columns) = row { columns } else { Object::default() };
    Message {
        is_data: true,
        sender: Sender::Pattern,
        span: Some(&name.span),
        ..Message::new(&name.text[..], arguments)
    }
}

impl Timeline {
    pub(crate) fn select_from(&mut self, record: &Value<'_>, identity: u128, now: Timestamp, host: &mut impl Host) {
        let mut output = Output::default();
        self.statements.take(record, now, &mut Answers(host), &mut output);
        self.send_rows(output, identity, host);
    }

    /// A message stands for a record whose type is its name.
    pub(crate) fn select_from_sending(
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
        let typed = is_untyped.then(|| store(arguments.clone(), &keys, Some(name.into()))).flatten();
        self.select_from(&typed.unwrap_or(arguments), identity, now, host);
    }

    pub(crate) fn select_by_clock(&mut self, now: Timestamp, jump: &mut Jump, host: &mut impl Host) {
        let mut output = Output::default();
        self.statements.step(now, jump, &mut Answers(host), &mut output);
        self.send_rows(output, derived_identity(u128::MAX, now.as_nanosecond().cast_unsigned()), host);
    }

    fn send_rows(&mut self, output: Output, cause: u128, host: &mut impl Host) {
        output.faults.into_iter().for_each(|fault| host.failed(fault));
        for (row, place) in output.rows.into_iter().zip(0..) {
            let identity = derived_identity(derived_identity(cause, xxh3_128(row.rule.as_bytes())), place);
            let followers = host.send_row(&self.layout.statements.messages[&row.rule], row.columns, identity);
            self.queue(followers, || identity);
        }
    }

    /// Goes on from the statements that are the same in `old`, and warns of the others that held anything.
    pub(crate) fn take_over_statements(&mut self, old: Runtime) -> Vec<Diagnostic> {
        self.statements = old;
        let lost = self.statements.replace_all(&self.layout.statements.compiled, self.clock);
        let warning = |name| format!("the statement `{name}` has changed or gone, so its windows are dropped");
        let names = lost.iter().filter_map(|key| key.split(' ').next()).sorted();
        names.map(|name| Diagnostic::unplaced(warning(name)).warning()).collect()
    }
}

/// Tells a host how conditions came out, and nothing of their doubts, which in EPL are ordinary nulls.
struct Answers<'h, H>(&'h mut H);

impl<'a, H: Host> Observer<'a> for Answers<'_, H> {
    fn answered(&mut self, node: &'a Node, holds: bool) {
        self.0.answered(node, holds);
    }
}

impl<H: Host> Watcher for Answers<'_, H> {
    const FOLLOWS_RUNS: bool = H::FOLLOWS_RUNS;

    fn declined(&mut self, statement: &Span, obstacle: Obstacle) {
        self.0.declined(statement, obstacle);
    }
}
