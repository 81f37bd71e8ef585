//! What can be shown of a position: its line, cut to a readable length and with its secrets masked.

use std::ops::Range;

use super::secrets::{self, MASK, RecordSecrets};
use super::{OutlineShape, PathStep, Position, Positions};

/// The most bytes of a line that are shown, and how many of those may stand before the value.
const SHOWN_BYTES: usize = 200;
const BYTES_BEFORE: usize = 80;

/// How far outside the shown part the name of a secret in a comment or text is looked for.
const MARGIN_BYTES: usize = 512;

/// A line of an input, with its secrets masked. A long one is cut to the part around the value, with `…` at the cuts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt {
    /// The line, without its end.
    pub text: String,
    /// The bytes of `text` that the value covers.
    pub value: Range<usize>,
}

impl Positions {
    /// The line that a position starts on.
    pub fn excerpt(&self, position: &Position) -> Excerpt {
        let line = self.lines.line(&self.text, position.line as usize);
        let start = position.range.start.clamp(line.start, line.end);
        let mut shown = line.clone();
        if line.len() > SHOWN_BYTES {
            shown = self.around(
                start..start,
                BYTES_BEFORE,
                SHOWN_BYTES - BYTES_BEFORE,
                &line,
            );
        }
        let end = position.range.end.clamp(start, shown.end);
        let secrets = self.secrets_in(&shown, &line);
        let up_to = |offset: usize| {
            let mut text = String::from(if shown.start > line.start { "…" } else { "" });
            let mut at = shown.start;
            for secret in secrets.iter().take_while(|secret| secret.start < offset) {
                text.extend([&self.text[at..secret.start], MASK]);
                at = secret.end;
            }
            text + &self.text[at.min(offset)..offset]
        };
        // A value that starts within a secret is underlined from the start of the mask.
        let covering = secrets.iter().find(|secret| secret.contains(&start));
        let start = covering.map_or(start, |secret| secret.start);
        Excerpt {
            text: up_to(shown.end) + if shown.end < line.end { "…" } else { "" },
            value: up_to(start).len()..up_to(end).len(),
        }
    }

    /// A message about the value at `path`, with the secrets of its record masked.
    pub fn hide_secrets<'p>(
        &self,
        record: usize,
        path: impl IntoIterator<Item = PathStep<'p>>,
        message: &str,
    ) -> String {
        let Some((document, root)) = self.root(record) else {
            return message.into();
        };
        let Some((_, secrets)) = self.secrets(document) else {
            return message.into();
        };
        let (value, _) = root.nearest(path);
        let subject = match &value.shape {
            OutlineShape::Scalar(text) if secrets.within(value.range.clone()).next().is_some() => {
                Some(&**text)
            }
            _ => None,
        };
        secrets.hide(message, subject)
    }

    /// The parts of `shown` that are secret, in order. Several records may share a line.
    fn secrets_in(&self, shown: &Range<usize>, line: &Range<usize>) -> Vec<Range<usize>> {
        let searched = self.around(shown.clone(), MARGIN_BYTES, MARGIN_BYTES, line);
        let moved = |range: &Range<usize>, by: usize| range.start + by..range.end + by;
        let mut found: Vec<_> = secrets::in_text(&self.text[searched.clone()])
            .map(|secret| moved(&secret, searched.start))
            .collect();
        let first = self
            .records
            .partition_point(|record| record.range.end <= shown.start);
        let after = self
            .records
            .partition_point(|record| record.range.start < shown.end);
        for (start, secrets) in (first..after).filter_map(|record| self.secrets(record)) {
            let within = secrets.within(shown.start.saturating_sub(start)..shown.end - start);
            found.extend(within.map(|secret| moved(secret, start)));
        }
        for secret in &mut found {
            *secret = secret.start.max(shown.start)..secret.end.min(shown.end);
        }
        found.retain(|secret| !secret.is_empty());
        secrets::merged(found)
    }

    /// The offset at which a record starts, and its secrets.
    fn secrets(&self, record: usize) -> Option<(usize, &RecordSecrets)> {
        let (start, outline) = self.outline(record)?;
        let secrets = &self.records[record].secrets;
        Some((start, secrets.get_or_init(|| RecordSecrets::of(outline))))
    }

    /// A range with up to so many more bytes on each side, as far as its line has whole characters there.
    fn around(
        &self,
        range: Range<usize>,
        before: usize,
        after: usize,
        line: &Range<usize>,
    ) -> Range<usize> {
        let start = self
            .text
            .ceil_char_boundary(range.start.saturating_sub(before));
        let end = self.text.floor_char_boundary(range.end + after);
        start.max(line.start)..end.min(line.end)
    }
}
