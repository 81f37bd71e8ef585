//! A message: its name, its arguments, and who sent it.

use crate::expr::Gap;
use crate::spec::queries::EVENT;
use crate::syntax::Span;
use crate::value::{Object, Text};

#[derive(Clone, Debug)]
pub(crate) struct Message<'a> {
    pub name: Text<'a>,
    pub arguments: Object<'a>,
    /// Arguments that were listed and had no value.
    pub absent: Box<[&'a str]>,
    /// Arguments whose values rest on a doubt.
    pub doubtful: Box<[(Text<'a>, Gap<'a>)]>,
    /// The arguments come from outside the specs, and are looked up in place.
    pub is_data: bool,
    pub sender: Sender,
    pub span: Option<&'a Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sender {
    /// A step, or whoever calls the engine.
    Caller,
    /// It is a record of a stream, which also answers to `event` and never reaches an executor.
    Record,
    /// It is a pattern's match, which is an output if nothing handles it.
    Pattern,
}

impl<'a> Message<'a> {
    pub fn new(name: impl Into<Text<'a>>, arguments: Object<'a>) -> Self {
        Message {
            name: name.into(),
            arguments,
            absent: Box::default(),
            doubtful: Box::default(),
            is_data: false,
            sender: Sender::Caller,
            span: None,
        }
    }

    /// A record, with the text of its type field.
    pub fn record(kind: Option<Text<'a>>, fields: Object<'a>) -> Self {
        let name = kind.filter(|kind| !kind.is_empty()).unwrap_or(EVENT.into());
        Message {
            is_data: true,
            sender: Sender::Record,
            ..Message::new(name, fields)
        }
    }

    /// Its name and arguments, borrowing nothing.
    pub fn to_owned(&self) -> Message<'static> {
        let arguments = self
            .arguments
            .iter()
            .map(|(name, value)| (name.into_owned(), value.into_owned()));
        Message::new(self.name.clone().into_owned(), arguments.collect())
    }
}

impl Message<'_> {
    /// Its name, and for a record that has a type, `event` too.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> + Clone {
        names(&self.name, self.sender == Sender::Record)
    }
}

/// The names that a message answers to.
pub(super) fn names(name: &str, is_record: bool) -> impl Iterator<Item = &str> + Clone {
    let also = if is_record && name != EVENT {
        Some(EVENT)
    } else {
        None
    };
    [name].into_iter().chain(also)
}
