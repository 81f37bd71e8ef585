//! logfmt: `level=warn msg="a b" took=1.2s`.
//!
//! Reading a line only checks it and marks where each pair lies. `marks` does that for 64 bytes at once, and `pair`
//! walks the rare line that it leaves open. A key is looked for among the marks when its value is asked for.

pub(super) mod marks;
pub(super) mod pair;

use std::sync::Arc;

use itertools::Itertools;

use super::{LineKind, LineSyntax, LogFormat, NoRecord, dotted};
use crate::input::error::ParseError;
use crate::input::formats::ParseRequest;
use crate::input::positions::Outline;
use crate::value::Value;
use crate::vector::Widest;
use marks::PairMarks;
use pair::{Pair, is_space, not_logfmt};

/// So many bare keys may follow a line's first pair, however few pairs it has.
const MOST_FLAGS: usize = 2;

pub(in crate::input) struct LogfmtFormat;

impl LogFormat for LogfmtFormat {
    const NAMES: &'static [&'static str] = &["logfmt"];

    fn syntax(request: &ParseRequest<'_>) -> Result<Box<dyn LineSyntax>, String> {
        Ok(Box::new(LogfmtSyntax::new(request.paths)))
    }
}

#[derive(Clone)]
pub(super) struct LogfmtSyntax {
    slots: Arc<[WantedKey]>,
    marks: PairMarks,
}

/// One of the job's paths.
struct WantedKey {
    path: Vec<String>,
    /// The path with dots. There is none for the record itself, and for a path that no key could spell.
    key: Option<Box<[u8]>>,
}

impl WantedKey {
    fn new(path: &[String]) -> Self {
        let key = path.join(".").into_bytes();
        let is_key = !key.is_empty() && !key.iter().any(|&byte| pair::ends_key(byte));
        WantedKey {
            path: path.into(),
            key: if is_key { Some(key.into()) } else { None },
        }
    }
}

impl LogfmtSyntax {
    pub fn new(paths: &[Vec<String>]) -> Self {
        let slots: Arc<[_]> = paths.iter().map(|path| WantedKey::new(path)).collect();
        let initials = slots.iter().filter_map(|slot| Some(slot.key.as_ref()?[0]));
        LogfmtSyntax {
            marks: PairMarks::new(initials.unique().collect()),
            slots,
        }
    }

    /// Whether most words of the line have a value, as those of prose do not.
    pub fn is_mostly_pairs(&self, line: &str) -> bool {
        let with_value = self.pairs(line).filter(|pair| pair.value.is_some());
        2 * with_value.count() > self.pairs(line).count()
    }

    /// Refuses prose, whose words would pass for bare keys. A flag is a name, and is one of few.
    #[inline(never)]
    fn check_bare_keys(&self, line: &str) -> Result<(), ParseError> {
        let bytes = line.as_bytes();
        let mut with_value = 0;
        let mut bare = 0;
        let mut first_bare = None;
        let mut opens_bare = false;
        for start in self.marks.starts() {
            let end = pair::find(bytes, start, pair::ends_key);
            if bytes.get(end) == Some(&b'=') {
                with_value += 1;
                continue;
            }
            if !is_name(&line[start..end]) {
                let cause = match with_value {
                    0 => {
                        "this word is neither a key nor key=value; a regex can read pairs after a prefix"
                    }
                    _ => "this word is neither a key nor key=value",
                };
                return Err(not_logfmt(start, cause));
            }
            bare += 1;
            first_bare.get_or_insert(start);
            opens_bare |= with_value == 0;
        }
        match first_bare {
            Some(start) if bare > with_value && (opens_bare || bare > MOST_FLAGS) => Err(
                not_logfmt(start, "most words of the line are not key=value"),
            ),
            _ => Ok(()),
        }
    }

    fn pairs(&self, line: &str) -> impl Iterator<Item = Pair> {
        let starts = self.marks.starts();
        starts.filter_map(|start| Pair::at(line.as_bytes(), start).ok())
    }

    #[inline(never)]
    fn value_at<'a>(&'a self, path: &[String], line: &'a str) -> Option<Value<'a>> {
        self.value(line).at(path)
    }
}

/// Whether a word is like `retried`, `cache.hit` or `--dry-run`, and has none of the punctuation of prose.
fn is_name(word: &str) -> bool {
    let mut chars = word.trim_start_matches(['-', '_', '@']).chars();
    chars.next().is_some_and(char::is_alphabetic)
        && chars.all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '.' | '/'))
        && !word.ends_with('.')
}

impl LineSyntax for LogfmtSyntax {
    fn read(&mut self, line: &str, padded: &[u8]) -> Result<LineKind, NoRecord> {
        if !self.marks.mark_regular(Widest, padded, line.len()) {
            self.marks.mark_any(line.as_bytes())?;
        }
        if self.marks.has_bare_key {
            self.check_bare_keys(line)?;
        }
        Ok(LineKind::Ordinary)
    }

    fn slot<'a>(&'a self, slot: usize, line: &'a str) -> Option<Value<'a>> {
        let WantedKey { path, key } = &self.slots[slot];
        let Some(key) = key else {
            return self.value_at(path, line);
        };
        let bytes = line.as_bytes();
        let mut is_bare = false;
        let mut has_members = false;
        // Of a repeated key the last counts, so the search is from the end.
        let start = self.marks.find_last(|start| {
            let has_key = || bytes[start..].starts_with(key);
            match bytes.get(start + key.len()) {
                Some(b'=') => return has_key(),
                Some(b'.') => has_members |= has_key(),
                Some(&byte) if !is_space(byte) => {}
                _ => is_bare |= has_key(),
            }
            false
        });
        match start {
            Some(start) => {
                let separator = start + key.len();
                let pair = Pair {
                    key: start..separator,
                    value: Some(separator + 1..self.marks.pair_end(separator)),
                };
                Some(pair.value(line))
            }
            None if is_bare => Some(true.into()),
            None if has_members => self.value_at(path, line),
            None => None,
        }
    }

    fn value<'a>(&'a self, line: &'a str) -> Value<'a> {
        let mut pairs: Vec<_> = self.pairs(line).collect();
        // A word of a message that lacks its quotes must not hide the pair of that name.
        if pairs.iter().any(|pair| pair.value.is_none()) {
            let with_value = pairs.iter().filter(|pair| pair.value.is_some());
            let keys: foldhash::HashSet<_> = with_value.map(|pair| pair.key(line)).collect();
            pairs.retain(|pair| pair.value.is_some() || !keys.contains(pair.key(line)));
        }
        let fields = pairs.iter().map(|pair| (pair.key(line), pair.value(line)));
        dotted::object(fields.collect())
    }

    fn outline(&self, line: &str) -> Option<Outline> {
        let fields = self.pairs(line).map(|pair| {
            let written = pair.value.clone().unwrap_or(pair.key.clone());
            let outline = Outline::scalar(written, &pair.value(line).to_text());
            (pair.key(line), outline)
        });
        Some(dotted::outline(line, fields.collect()))
    }

    fn duplicate(&self) -> Box<dyn LineSyntax> {
        Box::new(self.clone())
    }
}
