//! The events of one document, each with its place. Only this file knows the parser.

use std::borrow::Cow;
use std::ops::Range;

use granit_parser::{ErrorKind, Event as Parsed, Marker, Parser, ScalarStyle, ScanError, StrInput};

use crate::record::fault::{Flaw, too_deep};

/// What `!!` stands for.
const STANDARD_PREFIX: &str = "tag:yaml.org,2002:";

/// The start of a node, or the end of a sequence or mapping. A mapping's keys and values come in turn.
pub(super) struct Event<'a> {
    pub kind: Kind<'a>,
    /// The bytes of the document that it was read from, without any anchor or tag.
    pub span: Range<usize>,
    pub anchor: Option<AnchorId>,
    pub tag: Option<Tag>,
}

pub(super) enum Kind<'a> {
    /// A plain scalar has no quotes, and is no `|` or `>` block.
    Scalar {
        text: Cow<'a, str>,
        is_plain: bool,
    },
    Alias(AnchorId),
    Sequence,
    Mapping,
    End,
}

/// An anchor gets a new id each time that its name is defined.
pub(super) type AnchorId = usize;

/// A tag that bears on its node's value.
#[derive(Clone, PartialEq)]
pub(super) enum Tag {
    /// It names a type of YAML's own, as `!!int` does.
    Core(Type),
    /// It is a lone `!`, which makes a scalar text.
    NonSpecific,
    /// It means something to one application, as `!Ref` and `!!python/name` do.
    Local(String),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Type {
    Null,
    Bool,
    Int,
    Float,
    Str,
    Seq,
    Map,
}

impl Tag {
    fn of(tag: &granit_parser::Tag) -> Option<Self> {
        let name = [tag.handle(), tag.suffix()].concat();
        match name.strip_prefix(STANDARD_PREFIX) {
            Some("null") => Some(Tag::Core(Type::Null)),
            Some("bool") => Some(Tag::Core(Type::Bool)),
            Some("int") => Some(Tag::Core(Type::Int)),
            Some("float") => Some(Tag::Core(Type::Float)),
            Some("str" | "binary" | "timestamp") => Some(Tag::Core(Type::Str)),
            Some("seq" | "omap" | "pairs") => Some(Tag::Core(Type::Seq)),
            Some("map" | "set") => Some(Tag::Core(Type::Map)),
            Some("merge" | "value") => None,
            Some(other) => Some(Tag::Local(format!("!!{other}"))),
            None if name == "!" => Some(Tag::NonSpecific),
            None if name.starts_with('!') => Some(Tag::Local(name)),
            None => None,
        }
    }
}

pub(super) struct Events<'a> {
    document: &'a str,
    parser: Parser<'a, StrInput<'a>>,
}

impl<'a> Events<'a> {
    pub fn new(document: &'a str) -> Self {
        Events { document, parser: Parser::new_from_str(document) }
    }

    /// The next event. After the root node there is an `End`, unless what follows it is not valid.
    pub fn next(&mut self) -> Result<Event<'a>, Flaw> {
        for parsed in &mut self.parser {
            let (parsed, span) = parsed.map_err(|error| flaw(self.document, &error))?;
            let span = offset(&span.start)..offset(&span.end);
            let anchor = parsed.anchor_id();
            let tag = parsed.tag().and_then(Tag::of);
            let kind = match parsed {
                // The parser spells a node that was left out as `~`.
                Parsed::Scalar { style: ScalarStyle::Plain { implicit: true, .. }, .. } => {
                    Kind::Scalar { text: "".into(), is_plain: true }
                }
                Parsed::Scalar { value, style, .. } => {
                    Kind::Scalar { text: value, is_plain: matches!(style, ScalarStyle::Plain { .. }) }
                }
                Parsed::Alias { anchor_id, .. } => Kind::Alias(anchor_id),
                Parsed::SequenceStart { .. } => Kind::Sequence,
                Parsed::MappingStart { .. } => Kind::Mapping,
                Parsed::SequenceEnd { .. } | Parsed::MappingEnd { .. } => Kind::End,
                _ => continue,
            };
            return Ok(Event { kind, span, anchor, tag });
        }
        Ok(Event { kind: Kind::End, span: self.document.len()..self.document.len(), anchor: None, tag: None })
    }
}

fn offset(marker: &Marker) -> usize {
    marker.byte_offset().unwrap_or_default()
}

fn flaw(document: &str, error: &ScanError) -> Flaw {
    let offset = offset(error.marker());
    if let ErrorKind::RecursionLimitExceeded = error.kind() {
        return Flaw::new(offset, too_deep());
    }
    // The parser may notice a line late that one of these, copied from a web page, stood for a space.
    let (before, after) = document.split_at(document.floor_char_boundary(offset));
    let mut nearby = before.rsplit('\n').take(2).chain(after.lines().take(1));
    let hint =
        if nearby.any(|line| line.contains('\u{a0}')) { "; a no-break space is on or above this line" } else { "" };
    Flaw::new(offset, format!("not valid YAML: {}{hint}", error.kind()))
}
