//! Builds the value of a document from its events.

use std::borrow::Cow;

use bumpalo::Bump;
use foldhash::HashMap;

use super::events::{AnchorId, CoreType, EventKind, YamlEvent, YamlEvents, YamlTag};
use super::mapping::Mapping;
use super::scalar;
use crate::input::error::{ParseError, too_deep};
use crate::limits::{DATA_NESTING, YAML_ALIAS_BYTES, YAML_COMPLEX_KEY_BYTES};
use crate::value::{Text, Value};

/// A document of this size would take too much memory if all of its values were built.
const LARGE_DOCUMENT_BYTES: usize = 1 << 20;

/// In a large document, the members that start this far into a sequence or mapping are kept as JSON.
const LONG_COLLECTION_BYTES: usize = 512;

/// The value of one document, which borrows from it and from `arena`.
pub(super) fn parse<'a>(document: &'a str, arena: &'a Bump) -> Result<Value<'a>, ParseError> {
    let mut builder = ValueBuilder {
        document,
        events: YamlEvents::new(document),
        offset: 0,
        anchors: HashMap::default(),
        alias_bytes: 0,
        arena,
        open_anchors: 0,
        kept_as_built: 0,
    };
    let Some(root) = builder.next()? else {
        return Ok(Value::Null);
    };
    let value = builder.node(root, 0)?;
    match builder.next()? {
        Some(extra) => Err(ParseError::new(
            extra.span.start,
            "not valid YAML: a second document needs a `---` line",
        )),
        None => Ok(value),
    }
}

struct ValueBuilder<'a> {
    document: &'a str,
    events: YamlEvents<'a>,
    /// Where the last event ended.
    offset: usize,
    anchors: HashMap<AnchorId, Anchored<'a>>,
    /// How much longer the document would be so far, with its aliases written out.
    alias_bytes: usize,
    /// It holds JSON, and the texts that the document does not spell as they are.
    arena: &'a Bump,
    /// How many of the nodes that are being read have an anchor.
    open_anchors: usize,
    /// How many nodes so far must not be written as JSON: aliases, what JSON cannot spell, and what already is JSON.
    kept_as_built: usize,
}

/// A node that aliases may repeat.
struct Anchored<'a> {
    value: Value<'a>,
    /// How it reads as a key, if it is a scalar.
    spelling: Option<&'a str>,
    /// Its length in the document, with its own aliases written out.
    bytes: usize,
}

impl<'a> ValueBuilder<'a> {
    /// The start of the next node, unless the sequence or mapping ends here.
    fn next(&mut self) -> Result<Option<YamlEvent<'a>>, ParseError> {
        let event = self.events.next()?;
        self.offset = event.span.end;
        Ok(if let EventKind::End = event.kind {
            None
        } else {
            Some(event)
        })
    }

    /// Reads the node that `event` starts, inside `depth` sequences and mappings.
    fn node(&mut self, event: YamlEvent<'a>, depth: usize) -> Result<Value<'a>, ParseError> {
        let start = event.span.start;
        let earlier_alias_bytes = self.alias_bytes;
        let has_anchor = usize::from(event.anchor.is_some());
        self.open_anchors += has_anchor;
        let is_wrapped = matches!(event.tag, Some(YamlTag::Local(_)));
        let mut value = self.content(&event, depth + usize::from(is_wrapped))?;
        self.open_anchors -= has_anchor;
        if matches!(event.kind, EventKind::Alias(_))
            || matches!(value, Value::Numeral(_) | Value::Tagged(_))
        {
            self.kept_as_built += 1;
        }
        let mut bytes = self.offset.saturating_sub(start) + self.alias_bytes - earlier_alias_bytes;
        if let Some(YamlTag::Local(name)) = &event.tag {
            value = Value::Object(
                [(&*self.arena.alloc_str(name), value)]
                    .into_iter()
                    .collect(),
            );
            bytes += name.len();
        }
        // Aliases and tags can make a value deeper than it is written.
        if depth + value.footprint().depth > DATA_NESTING {
            return Err(ParseError::new(start, too_deep()));
        }
        if let Some(anchor) = event.anchor {
            let spelling = self.spelling(&event);
            self.anchors.insert(
                anchor,
                Anchored {
                    value: value.clone(),
                    spelling,
                    bytes,
                },
            );
        }
        Ok(value)
    }

    /// Reads a node, but for its anchor and any local tag.
    fn content(&mut self, event: &YamlEvent<'a>, depth: usize) -> Result<Value<'a>, ParseError> {
        let start = event.span.start;
        let wrong_tag = || {
            ParseError::new(
                start,
                "not valid YAML: the value is not of the type that its tag names",
            )
        };
        match (&event.kind, &event.tag) {
            (EventKind::Alias(anchor), _) => self.alias(*anchor, start),
            (EventKind::Scalar { text, .. }, Some(YamlTag::Core(wanted))) => {
                scalar::resolve_as(*wanted, self.keep(text)).ok_or_else(wrong_tag)
            }
            (
                EventKind::Scalar {
                    text,
                    is_plain: true,
                },
                None | Some(YamlTag::Local(_)),
            ) if let Some(value) = scalar::resolve(text) => Ok(value.into_owned()),
            (EventKind::Scalar { text, .. }, _) => Ok(self.keep(text).into()),
            _ if depth >= DATA_NESTING => Err(ParseError::new(start, too_deep())),
            (EventKind::Sequence, Some(YamlTag::Core(wanted))) if *wanted != CoreType::Seq => {
                Err(wrong_tag())
            }
            (EventKind::Sequence, _) => self.sequence(start, depth + 1),
            (EventKind::Mapping, Some(YamlTag::Core(wanted))) if *wanted != CoreType::Map => {
                Err(wrong_tag())
            }
            (EventKind::Mapping, _) => self.mapping(start, depth + 1),
            (EventKind::End, _) => Err(missing_value(start)),
        }
    }

    /// Reads a member of the collection that began at `start`. As JSON it takes a fraction of the memory.
    fn member(
        &mut self,
        event: YamlEvent<'a>,
        start: usize,
        depth: usize,
    ) -> Result<Value<'a>, ParseError> {
        let is_far = self.document.len() >= LARGE_DOCUMENT_BYTES
            && event.span.start >= start + LONG_COLLECTION_BYTES;
        let earlier_kept = self.kept_as_built;
        let value = self.node(event, depth)?;
        // JSON does not tell its depth, which an alias needs.
        let may_be_json = self.kept_as_built == earlier_kept && self.open_anchors == 0;
        if !is_far || !may_be_json || !matches!(value, Value::List(_) | Value::Object(_)) {
            return Ok(value);
        }
        self.kept_as_built += 1;
        Ok(Value::from_json(self.arena.alloc_str(&value.to_string())))
    }

    fn keep(&self, text: &Cow<'a, str>) -> &'a str {
        match text {
            Cow::Borrowed(text) => text,
            Cow::Owned(text) => self.arena.alloc_str(text),
        }
    }

    fn alias(&mut self, anchor: AnchorId, start: usize) -> Result<Value<'a>, ParseError> {
        let Some(anchored) = self.anchors.get(&anchor) else {
            return Err(ParseError::new(
                start,
                "an alias stands inside the value that it repeats",
            ));
        };
        self.alias_bytes += anchored.bytes;
        if self.alias_bytes > YAML_ALIAS_BYTES {
            return Err(ParseError::new(
                start,
                format!(
                    "aliases expand past the limit of {} MiB",
                    YAML_ALIAS_BYTES >> 20
                ),
            ));
        }
        Ok(anchored.value.clone())
    }

    fn sequence(&mut self, start: usize, depth: usize) -> Result<Value<'a>, ParseError> {
        let mut items = Vec::new();
        while let Some(event) = self.next()? {
            items.push(self.member(event, start, depth)?);
        }
        items.shrink_to_fit();
        Ok(Value::List(items.into_iter().collect()))
    }

    fn mapping(&mut self, start: usize, depth: usize) -> Result<Value<'a>, ParseError> {
        let mut mapping = Mapping::default();
        while let Some(event) = self.next()? {
            let key_start = event.span.start;
            // This is valid YAML, but nobody who writes it means a mapping as a key.
            if key_start == start + 1 && self.document[start..].starts_with("{{") {
                return Err(ParseError::new(
                    start,
                    "`{{` opens a template; render it first, or put the value in quotes",
                ));
            }
            let is_merge = is_merge_key(&event);
            let key = self.key(event, depth)?;
            let event = self.next()?.ok_or_else(|| missing_value(key_start))?;
            let value = self.member(event, start, depth)?;
            let added = if is_merge {
                mapping.merge(value)
            } else {
                mapping.insert(key, value)
            };
            added.map_err(|cause| ParseError::new(key_start, cause))?;
        }
        Ok(Value::Object(mapping.finish()))
    }

    /// A scalar is a key as it is written, so that `1.10` and `1.1` stay two. Any other node is a key as JSON.
    fn key(&mut self, event: YamlEvent<'a>, depth: usize) -> Result<Text<'a>, ParseError> {
        let start = event.span.start;
        // Such a space looks like indentation, but would move the key to an outer mapping.
        if matches!(&event.kind, EventKind::Scalar { text, is_plain: true } if text.starts_with(char::is_whitespace))
        {
            return Err(ParseError::new(
                start,
                "a no-break or wide space stands before this key; indent with plain spaces",
            ));
        }
        let spelling = self.spelling(&event);
        let value = self.node(event, depth)?;
        if let Some(spelling) = spelling {
            return Ok(spelling.into());
        }
        // Each key within a key doubles the escapes.
        let json = value.to_text();
        if json.len() > YAML_COMPLEX_KEY_BYTES {
            let cause = format!(
                "a key that is a list or object is past the limit of {YAML_COMPLEX_KEY_BYTES} bytes"
            );
            return Err(ParseError::new(start, cause));
        }
        Ok(json)
    }

    fn spelling(&self, event: &YamlEvent<'a>) -> Option<&'a str> {
        match &event.kind {
            _ if matches!(event.tag, Some(YamlTag::Local(_))) => None,
            EventKind::Scalar { text, .. } => Some(self.keep(text)),
            EventKind::Alias(anchor) => self.anchors.get(anchor)?.spelling,
            _ => None,
        }
    }
}

fn missing_value(offset: usize) -> ParseError {
    ParseError::new(offset, "not valid YAML: a value is missing")
}

pub(super) fn is_merge_key(event: &YamlEvent<'_>) -> bool {
    matches!(&event.kind, EventKind::Scalar { text, is_plain: true } if text == "<<")
        && event.tag.is_none()
}
