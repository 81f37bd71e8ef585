//! The text of each part of some specs, together with all the text and data that it reads.
//!
//! Where all of that is the same in two versions, so is the part. A name is taken to be read wherever it occurs as a
//! word, which can only make two parts seem to differ when they do not.

use std::collections::BTreeSet;
use std::fmt;

use foldhash::HashMap;
use indexmap::IndexSet;
use itertools::Itertools;
use jiff::Timestamp;

use crate::spec::{HOOKS, MessageName, PAYLOAD, RESPONSE, Spec, Step, expressions_of};
use crate::syntax::{Directive, Expr, GridOrigin, Item, Op, Span};
use crate::value::Value;

/// Something that specs define, and that is compared on its own.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Part {
    pub kind: PartKind,
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum PartKind {
    Message,
    Table,
    Function,
    /// The rules whose name is a pattern, for the messages that no other rule names.
    Wildcard,
    Pattern,
    Statement,
    Policy,
    Setting,
}

impl fmt::Display for PartKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            PartKind::Message => "message",
            PartKind::Table => "table",
            PartKind::Function => "function",
            PartKind::Wildcard => "wildcard rule",
            PartKind::Pattern => "pattern",
            PartKind::Statement => "statement",
            PartKind::Policy => "policy",
            PartKind::Setting => "setting",
        })
    }
}

const EVENTS: &str = "$events";

/// What some items are filed under.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Key<'s> {
    /// A `$def`, a table or a `$val`.
    Name(&'s str),
    /// The rules, mocks, `$msg` and `$flow` that apply to a message.
    Message(&'s str),
    Policy(&'s str),
    Wildcards,
    /// All the patterns and statements, and `$events`. Each may feed another.
    Queries,
    Vals,
    Rules,
}

pub(super) struct Texts<'s> {
    spec: &'s Spec,
    items: Vec<&'s Item>,
    /// The positions of items, in order.
    filed: HashMap<Key<'s>, Vec<usize>>,
    /// The item of each of the spec's rules, by the rule's header.
    of_header: HashMap<&'s Span, usize>,
    /// The messages that each item sends.
    sends: HashMap<usize, Vec<&'s str>>,
    /// The names that are more than one word.
    odd_names: Vec<&'s str>,
    parts: IndexSet<Part>,
}

/// All that one part reads.
pub(super) struct Reading<'s> {
    texts: BTreeSet<(Key<'s>, Vec<&'s str>)>,
    /// What each `load()` gives.
    loaded: Vec<(&'s str, Value<'static>)>,
    /// Some file may be read that is not among these.
    is_partial: bool,
}

impl Reading<'_> {
    pub fn is_same(&self, other: &Self) -> bool {
        // Two objects are equal in any order, which a rule can see.
        let written = |(call, value): &(&str, Value<'_>)| format!("{call} {value}");
        !self.is_partial
            && self.texts == other.texts
            && self.loaded == other.loaded
            && self
                .loaded
                .iter()
                .map(written)
                .eq(other.loaded.iter().map(written))
    }
}

impl<'s> Texts<'s> {
    pub fn new(spec: &'s Spec) -> Self {
        let mut texts = Texts {
            spec,
            items: spec.documents().iter().flat_map(|own| &own.items).collect(),
            filed: HashMap::default(),
            of_header: HashMap::default(),
            sends: HashMap::default(),
            odd_names: Vec::new(),
            parts: IndexSet::new(),
        };
        for position in 0..texts.items.len() {
            texts.file(position);
        }
        for rule in spec.rules() {
            let position = texts.of_header[&rule.header];
            let sent = Step::all(&rule.steps).flat_map(Step::names_sent);
            texts.sends.insert(position, sent.collect());
            let kind = match rule.name {
                MessageName::Exact(_) => PartKind::Message,
                MessageName::Pattern(..) => PartKind::Wildcard,
            };
            if kind == PartKind::Wildcard {
                texts
                    .filed
                    .entry(Key::Wildcards)
                    .or_default()
                    .push(position);
            }
            if !rule.is_mock {
                texts.add_part(kind, rule.name.written());
            }
        }
        texts.parts.sort_by_key(|part| part.kind);
        texts
    }

    fn add_part(&mut self, kind: PartKind, name: &str) {
        let name = name.to_owned();
        self.parts.insert(Part { kind, name });
    }

    fn file(&mut self, position: usize) {
        let item: &'s Item = self.items[position];
        let (keys, part): (Vec<Key<'s>>, _) = match &item.directive {
            Directive::Rule(rule) => {
                self.of_header.insert(&rule.header, position);
                (vec![Key::Rules], None)
            }
            Directive::Contract(own) => (
                vec![Key::Message(&own.name.text), Key::Rules],
                Some((PartKind::Message, &*own.name.text)),
            ),
            Directive::Flow { name, order } => {
                let words = order.words().into_iter();
                self.sends
                    .insert(position, words.map(|own| &*own.text).collect());
                (vec![Key::Message(&name.text), Key::Rules], None)
            }
            Directive::Val(own) | Directive::DefaultVal(own) => {
                (vec![Key::Name(&own.name.text), Key::Vals], None)
            }
            Directive::Def(own) => (
                vec![Key::Name(&own.name.text)],
                Some((PartKind::Function, &*own.name.text)),
            ),
            Directive::Table(own) => (
                vec![Key::Name(&own.name.text)],
                Some((PartKind::Table, &*own.name.text)),
            ),
            Directive::Policy(own) => (
                vec![Key::Policy(&own.name.text)],
                Some((PartKind::Policy, &*own.name.text)),
            ),
            Directive::Waiver(own) => (vec![Key::Policy(&own.policy.text)], None),
            Directive::Pattern { name, .. } => {
                (vec![Key::Queries], Some((PartKind::Pattern, &*name.text)))
            }
            Directive::Epl { name, .. } => {
                (vec![Key::Queries], Some((PartKind::Statement, &*name.text)))
            }
            Directive::Events(_) => (vec![Key::Queries], Some((PartKind::Setting, EVENTS))),
            // What a `$use` names is among the items, and a spec has none of the rest.
            Directive::Heading(_)
            | Directive::Use(_)
            | Directive::Send(_)
            | Directive::ForAll(_)
            | Directive::Given(_)
            | Directive::Expect(_)
            | Directive::Cases(_)
            | Directive::Clock(_)
            | Directive::Wait(_)
            | Directive::Feed(_) => (Vec::new(), None),
        };
        for key in keys {
            if let Key::Name(name) = key
                && words(name).ne([name])
            {
                self.odd_names.push(name);
            }
            self.filed.entry(key).or_default().push(position);
        }
        if let Some((kind, name)) = part {
            self.add_part(kind, name);
        }
    }

    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter()
    }

    /// It gives none where the specs do not have the part.
    pub fn read_by<'p>(&self, part: &'p Part) -> Option<Reading<'p>>
    where
        's: 'p,
    {
        let hooks = HOOKS.map(Key::Message);
        let mut keys = IndexSet::new();
        match part.kind {
            PartKind::Table | PartKind::Function => {
                self.spec.definitions().functions.get(&part.name)?;
                keys.insert(Key::Name(&part.name));
            }
            PartKind::Message if self.positions(Key::Message(&part.name)).is_empty() => {
                return None;
            }
            PartKind::Message => keys.extend([Key::Message(&part.name)].into_iter().chain(hooks)),
            _ if !self.parts.contains(part) => return None,
            PartKind::Wildcard => keys.extend([Key::Wildcards].into_iter().chain(hooks)),
            PartKind::Policy => keys.extend([Key::Policy(&part.name)]),
            PartKind::Pattern | PartKind::Statement | PartKind::Setting => {
                keys.insert(Key::Queries);
                let mut sent = self.sends.values().flatten();
                if self.spec.sends_any_name()
                    || sent.any(|name| self.spec.observed().contains(*name))
                {
                    keys.insert(Key::Rules);
                }
            }
        }
        let mut reading = Reading {
            texts: BTreeSet::new(),
            loaded: Vec::new(),
            is_partial: false,
        };
        let mut next = 0;
        while let Some(&key) = keys.get_index(next) {
            let mut texts = Vec::new();
            for position in self.positions(key) {
                let own = self.texts_of(self.items[position]);
                keys.extend(self.keys_read(position, &own));
                self.add_loaded(self.items[position], &own, &mut reading);
                texts.extend(own);
            }
            // An output that is named nearly as a message with an answer is an error.
            if let Key::Message(name) = key
                && !HOOKS.contains(&name)
                && let Some(near) = self.spec.near_handled(name)
            {
                texts.push(near);
                keys.insert(Key::Message(near));
            }
            reading.texts.insert((key, texts));
            next += 1;
        }
        Some(reading)
    }

    fn positions(&self, key: Key<'_>) -> Vec<usize> {
        let filed: &HashMap<Key<'_>, _> = &self.filed;
        let mut positions = filed.get(&key).cloned().unwrap_or_default();
        if let Key::Message(name) = key {
            let rules = self.spec.rule_positions(self.spec.route(name)).iter();
            let rules = rules.map(|position| &self.spec.rules()[*position]);
            let rules = rules.filter(|rule| rule.name.covers(name));
            positions.extend(rules.map(|rule| self.of_header[&rule.header]));
        }
        positions
    }

    /// An item's own text, and that of the file which holds a table's rows.
    fn texts_of(&self, item: &'s Item) -> Vec<&'s str> {
        let mut texts = vec![item.span.text()];
        if let Directive::Table(directive) = &item.directive
            && let Some(table) = self.spec.definitions().table(directive)
        {
            let grid = &table.grid;
            let cells = grid.rows.iter().flat_map(|row| &row.cells);
            texts.extend(grid.headings.iter().chain(cells).map(Span::text));
            // The same cell may be read in another way from another sort of file.
            texts.push(match grid.origin {
                GridOrigin::Markdown => "|",
                GridOrigin::SemicolonFile => ";",
                GridOrigin::OtherFile => ",",
            });
        }
        texts
    }

    fn keys_read(&self, position: usize, texts: &[&'s str]) -> Vec<Key<'s>> {
        let mut names = texts.iter().flat_map(|text| words(text)).collect_vec();
        let odd_names = self.odd_names.iter().copied();
        names.extend(odd_names.filter(|name| texts.iter().any(|text| text.contains(name))));
        let mut keys = Vec::new();
        if let Some(sent) = self.sends.get(&position) {
            names.extend([PAYLOAD, RESPONSE[0]]);
            keys.extend(sent.iter().map(|name| Key::Message(name)));
            // An executor may read a variable, or send a message, whose name it is given.
            let mut effects = sent
                .iter()
                .filter_map(|name| self.spec.route(name)?.effects);
            if effects.clone().next().is_some() || names.contains(&"dieselScope") {
                keys.push(Key::Vals);
            }
            if effects.any(|own| own.sends_by_name) {
                keys.push(Key::Rules);
            }
        }
        let names = names.into_iter().map(Key::Name);
        keys.extend(names.filter(|key| self.filed.contains_key(key)));
        keys
    }

    fn add_loaded<'p>(&self, item: &'s Item, texts: &[&str], reading: &mut Reading<'p>)
    where
        's: 'p,
    {
        let is_call = |text: &&str, at: usize| text[at..].trim_start().starts_with('(');
        let calls = texts.iter().map(|text| {
            let after = text.match_indices("load").map(|(at, word)| at + word.len());
            after
                .filter(|at| is_call(text, *at) && words(&text[..*at]).next_back() == Some("load"))
                .count()
        });
        let calls: usize = calls.sum();
        if calls == 0 {
            return;
        }
        let definitions = self.spec.definitions();
        let exprs = expressions_of(&item.directive, definitions).into_iter();
        let is_load =
            |expr: &&Expr| matches!(&expr.op, Op::Call { name, .. } if name.text == "load");
        let known = reading.loaded.len();
        for expr in exprs.flat_map(Expr::descendants).filter(is_load) {
            let value = definitions.evaluate(expr, Timestamp::UNIX_EPOCH, [""; 0]);
            reading
                .loaded
                .extend(value.map(|value| (expr.span.text(), value)));
        }
        reading.is_partial |= reading.loaded.len() - known < calls;
    }
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
}
