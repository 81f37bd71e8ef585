//! Where the values of a valid document are written.

use std::ops::Range;

use foldhash::HashMap;

use super::build::is_merge_key;
use super::events::{AnchorId, EventKind, YamlEvent, YamlEvents, YamlTag};
use crate::input::positions::{Outline, OutlineShape};

/// Building the document's value has shown that its depth and its aliases are within their limits.
pub(super) fn outline(document: &str) -> Option<Outline> {
    let mut builder = YamlOutliner {
        document,
        events: YamlEvents::new(document),
        anchors: HashMap::default(),
        end: 0,
    };
    let root = builder.next()?;
    builder.node(root)
}

struct YamlOutliner<'a> {
    document: &'a str,
    events: YamlEvents<'a>,
    anchors: HashMap<AnchorId, Outline>,
    /// Where the last thing that is written ended. The end of a block collection is not written.
    end: usize,
}

impl<'a> YamlOutliner<'a> {
    /// The start of the next node, unless the sequence or mapping ends here.
    fn next(&mut self) -> Option<YamlEvent<'a>> {
        let event = self.events.next().ok()?;
        if let EventKind::End = event.kind {
            if self
                .document
                .get(event.span.clone())?
                .starts_with([']', '}'])
            {
                self.end = event.span.start + 1;
            }
            return None;
        }
        Some(event)
    }

    fn node(&mut self, event: YamlEvent<'a>) -> Option<Outline> {
        let start = event.span.start;
        let mut outline = match &event.kind {
            EventKind::Scalar { text, is_plain } => {
                let range = if *is_plain && text.is_empty() {
                    self.left_out()
                } else {
                    start..start + self.document.get(event.span)?.trim_ascii_end().len()
                };
                self.end = range.end;
                Outline::scalar(range, text)
            }
            EventKind::Alias(anchor) => {
                self.end = event.span.end;
                self.anchors.get(anchor)?.clone()
            }
            EventKind::Sequence => self.sequence(start)?,
            EventKind::Mapping => self.mapping(start)?,
            EventKind::End => return None,
        };
        if let Some(YamlTag::Local(name)) = event.tag {
            outline = Outline::object(outline.range.clone(), vec![(name.into(), outline)]);
        }
        if let Some(anchor) = event.anchor {
            self.anchors.insert(anchor, outline.clone());
        }
        Some(outline)
    }

    /// A node that is left out stands after its `:` or `-`.
    fn left_out(&self) -> Range<usize> {
        let mut rest = self.document[self.end..].trim_ascii_start();
        while rest.starts_with('#') {
            rest = rest
                .trim_start_matches(|c| c != '\n' && c != '\r')
                .trim_ascii_start();
        }
        let at = match rest.strip_prefix([':', '-']) {
            Some(after) => self.document.len() - after.len(),
            None => self.end,
        };
        at..at
    }

    /// The parser starts a sequence that is not indented below its key after its first `-`.
    fn first_dash(&self, start: usize) -> usize {
        let mut at = self.end;
        let after_key = self.document.get(at..start).unwrap_or_default();
        for line in after_key.split_inclusive(['\n', '\r']) {
            at += line.len();
            let content = line.trim_ascii_start();
            if content.starts_with('-') {
                return at - content.len();
            }
        }
        start
    }

    fn sequence(&mut self, start: usize) -> Option<Outline> {
        self.end = start;
        let mut items = Vec::new();
        while let Some(event) = self.next() {
            items.push(self.node(event)?);
        }
        Some(Outline::list(start..self.end.max(start), items))
    }

    fn mapping(&mut self, start: usize) -> Option<Outline> {
        self.end = start;
        let mut fields = Vec::new();
        let mut own = Vec::new();
        while let Some(event) = self.next() {
            let is_merge = is_merge_key(&event);
            let key = self.node(event)?;
            let mut event = self.next()?;
            if let EventKind::Sequence = event.kind {
                event.span.start = self.first_dash(event.span.start);
            }
            let value = self.node(event)?;
            if is_merge {
                let sources = match &value.shape {
                    OutlineShape::List(sources) => sources,
                    _ => std::slice::from_ref(&value),
                };
                // The last of duplicates counts, so the first source goes last, and the mapping's own keys after it.
                for source in sources.iter().rev() {
                    if let OutlineShape::Object(merged) = &source.shape {
                        fields.extend_from_slice(&merged.all);
                    }
                }
            } else if let OutlineShape::Scalar(key) = key.shape {
                own.push((key, value));
            }
        }
        fields.append(&mut own);
        Some(Outline::object(start..self.end.max(start), fields))
    }
}
