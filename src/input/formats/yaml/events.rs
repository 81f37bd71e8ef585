//! The events of one document, each with its place. Only this file knows the parser.

use std::borrow::Cow;
use std::ops::Range;

use granit_parser::{ErrorKind, Event as Parsed, Marker, Parser, ScalarStyle, ScanError, StrInput};

use crate::input::error::{ParseError, too_deep};

/// What `!!` stands for.
const STANDARD_PREFIX: &str = "tag:yaml.org,2002:";

/// The start of a node, or the end of a sequence or mapping. A mapping's keys and values come in turn.
pub(super) struct YamlEvent<'a> {
    pub kind: EventKind<'a>,
    /// The bytes of the document that it was read from, without any anchor or tag.
    pub span: Range<usize>,
    pub anchor: Option<AnchorId>,
    pub tag: Option<YamlTag>,
}

pub(super) enum EventKind<'a> {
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
pub(super) enum YamlTag {
    /// It names a type of YAML's own, as `!!int` does.
    Core(CoreType),
    /// It is a lone `!`, which makes a scalar text.
    NonSpecific,
    /// It means something to one application, as `!Ref` and `!!python/name` do.
    Local(String),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum CoreType {
    Null,
    Bool,
    Int,
    Float,
    Str,
    Seq,
    Map,
}

impl YamlTag {
    fn of(tag: &granit_parser::Tag) -> Option<Self> {
        let name = [tag.handle(), tag.suffix()].concat();
        match name.strip_prefix(STANDARD_PREFIX) {
            Some("null") => Some(YamlTag::Core(CoreType::Null)),
            Some("bool") => Some(YamlTag::Core(CoreType::Bool)),
            Some("int") => Some(YamlTag::Core(CoreType::Int)),
            Some("float") => Some(YamlTag::Core(CoreType::Float)),
            Some("str" | "binary" | "timestamp") => Some(YamlTag::Core(CoreType::Str)),
            Some("seq" | "omap" | "pairs") => Some(YamlTag::Core(CoreType::Seq)),
            Some("map" | "set") => Some(YamlTag::Core(CoreType::Map)),
            Some("merge" | "value") => None,
            Some(other) => Some(YamlTag::Local(format!("!!{other}"))),
            None if name == "!" => Some(YamlTag::NonSpecific),
            None if name.starts_with('!') => Some(YamlTag::Local(name)),
            None => None,
        }
    }
}

pub(super) struct YamlEvents<'a> {
    document: &'a str,
    parser: Parser<'a, StrInput<'a>>,
}

impl<'a> YamlEvents<'a> {
    pub fn new(document: &'a str) -> Self {
        YamlEvents {
            document,
            parser: Parser::new_from_str(document),
        }
    }

    /// The next event. After the root node there is an `End`, unless what follows it is not valid.
    pub fn next(&mut self) -> Result<YamlEvent<'a>, ParseError> {
        for parsed in &mut self.parser {
            let (parsed, span) = parsed.map_err(|error| parse_error(self.document, &error))?;
            let span = offset(&span.start)..offset(&span.end);
            let anchor = parsed.anchor_id();
            let tag = parsed.tag().and_then(YamlTag::of);
            let kind = match parsed {
                // The parser spells a node that was left out as `~`.
                Parsed::Scalar {
                    style: ScalarStyle::Plain { implicit: true, .. },
                    ..
                } => EventKind::Scalar {
                    text: "".into(),
                    is_plain: true,
                },
                Parsed::Scalar { value, style, .. } => EventKind::Scalar {
                    text: value,
                    is_plain: matches!(style, ScalarStyle::Plain { .. }),
                },
                Parsed::Alias { anchor_id, .. } => EventKind::Alias(anchor_id),
                Parsed::SequenceStart { .. } => EventKind::Sequence,
                Parsed::MappingStart { .. } => EventKind::Mapping,
                Parsed::SequenceEnd { .. } | Parsed::MappingEnd { .. } => EventKind::End,
                _ => continue,
            };
            return Ok(YamlEvent {
                kind,
                span,
                anchor,
                tag,
            });
        }
        Ok(YamlEvent {
            kind: EventKind::End,
            span: self.document.len()..self.document.len(),
            anchor: None,
            tag: None,
        })
    }
}

fn offset(marker: &Marker) -> usize {
    marker.byte_offset().unwrap_or_default()
}

fn parse_error(document: &str, error: &ScanError) -> ParseError {
    let offset = offset(error.marker());
    if let ErrorKind::RecursionLimitExceeded = error.kind() {
        return ParseError::new(offset, too_deep());
    }
    // The parser may notice a line late that one of these, copied from a web page, stood for a space.
    let (before, after) = document.split_at(document.floor_char_boundary(offset));
    let mut nearby = before.rsplit('\n').take(2).chain(after.lines().take(1));
    let hint = if nearby.any(|line| line.contains('\u{a0}')) {
        "; a no-break space is on or above this line"
    } else {
        ""
    };
    ParseError::new(offset, format!("not valid YAML: {}{hint}", error.kind()))
}
