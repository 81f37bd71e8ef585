//! Finds the secrets in a record, so that what is shown of it can leave them out.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use itertools::Itertools;
use regex::Regex;

use super::outline::{Outline, OutlineFields, OutlineShape};
use crate::syntax::is_name;
use crate::value::{SECRET_NAME_PARTS, Value};

/// What is shown in place of a secret.
pub(super) const MASK: &str = "***";

/// A shorter secret would be found in too much innocent text.
const SHORTEST: usize = 4;

/// A message may cut a long value short, so this many bytes of its start give it away too.
const START_BYTES: usize = 16;

/// A name with such an end tells where a secret is kept, or what kind it is.
const REFERENCE_ENDS: [&str; 5] = ["name", "ref", "path", "file", "type"];

/// An object whose name has such an end, or its plural, holds nothing but secrets.
const HOLDER_ENDS: [&str; 6] = ["secret", "credential", "password", "token", "key", "cookie"];

/// The secrets of one record.
#[derive(Default)]
pub(super) struct RecordSecrets {
    /// Where they are written, from the start of the record. They are in order, and none overlap.
    ranges: Vec<Range<usize>>,
    searcher: Option<AhoCorasick>,
}

impl RecordSecrets {
    pub fn of(record: &Outline) -> Self {
        let mut found = FoundSecrets::default();
        found.search(record, Secrecy::None);
        let texts = found.texts.iter().filter(|text| text.len() >= SHORTEST);
        let spellings = texts.unique().flat_map(|text| {
            let json = Value::from(*text).to_string();
            let start = &text[..text.floor_char_boundary(START_BYTES)];
            [text, start, &json[1..json.len() - 1]].map(String::from)
        });
        let spellings = spellings.collect_vec();
        let mut secrets = RecordSecrets {
            ranges: merged(found.ranges),
            searcher: None,
        };
        if !spellings.is_empty() {
            secrets.searcher = AhoCorasick::builder()
                .kind(Some(AhoCorasickKind::NoncontiguousNFA))
                .match_kind(MatchKind::LeftmostLongest)
                .prefilter(false)
                .build(spellings)
                .ok();
        }
        secrets
    }

    /// Those that are written within `range`, wholly or in part.
    pub fn within(&self, range: Range<usize>) -> impl Iterator<Item = &Range<usize>> {
        let first = self
            .ranges
            .partition_point(|secret| secret.end <= range.start);
        self.ranges[first..]
            .iter()
            .take_while(move |secret| secret.start < range.end)
    }

    /// Masks the secrets in a message, and `subject`, however short, where it stands as a word.
    pub fn hide(&self, message: &str, subject: Option<&str>) -> String {
        let mut ranges = Vec::new();
        for found in self
            .searcher
            .iter()
            .flat_map(|searcher| searcher.find_iter(message))
        {
            let may_be_start = (START_BYTES - 3..=START_BYTES).contains(&found.len());
            let rest = match message[found.end()..].find('…') {
                Some(length) if may_be_start => length,
                _ => 0,
            };
            ranges.push(found.start()..found.end() + rest);
        }
        for (start, word) in subject
            .iter()
            .flat_map(|subject| message.match_indices(subject))
        {
            let end = start + word.len();
            if !message[..start].ends_with(char::is_alphanumeric)
                && !message[end..].starts_with(char::is_alphanumeric)
            {
                ranges.push(start..end);
            }
        }
        let mut hidden = String::new();
        let mut at = 0;
        for range in merged(ranges) {
            hidden.extend([&message[at..range.start], MASK]);
            at = range.end;
        }
        hidden + &message[at..]
    }
}

/// How much of a value its name makes secret.
#[derive(Clone, Copy, PartialEq)]
enum Secrecy {
    None,
    /// The value, unless it is an object. One named `auth` or `keycloak` is more likely a service's settings.
    Scalars,
    /// All that is in it, as under `credentials`.
    Whole,
}

impl Secrecy {
    /// That of a field, in an object of this secrecy.
    fn of_field(self, key: &str, object: &OutlineFields) -> Self {
        if (self == Secrecy::Whole && !is_reference(key))
            || ends_with_any(key.trim_end_matches(['s', 'S']), &HOLDER_ENDS)
        {
            Secrecy::Whole
        } else if is_secret_name(key) || (key.eq_ignore_ascii_case("value") && names_secret(object))
        {
            Secrecy::Scalars
        } else {
            Secrecy::None
        }
    }
}

#[derive(Default)]
struct FoundSecrets<'a> {
    ranges: Vec<Range<usize>>,
    texts: Vec<&'a str>,
}

impl<'a> FoundSecrets<'a> {
    fn search(&mut self, whole: &'a Outline, secrecy: Secrecy) {
        match &whole.shape {
            OutlineShape::Scalar(text) if secrecy != Secrecy::None && !is_plain_word(text) => {
                self.ranges.push(whole.range.clone());
                self.texts.push(text);
            }
            OutlineShape::Scalar(text) => {
                self.texts.extend(in_text(text).map(|range| &text[range]));
                // All of the rest of `NAME=two words` is one variable's value.
                if let Some((name, value)) = text.split_once('=')
                    && value.contains(' ')
                    && is_name(name)
                    && is_secret_name(name)
                {
                    self.ranges.push(whole.range.clone());
                    self.texts.push(value);
                }
            }
            OutlineShape::List(items) => {
                for item in items.iter() {
                    self.search(item, secrecy);
                }
            }
            OutlineShape::Object(fields) => {
                for (key, field) in &fields.all {
                    self.search(field, secrecy.of_field(key, fields));
                }
            }
        }
    }
}

/// Whether an object is like `{name: DB_PASSWORD, value: …}`.
fn names_secret(fields: &OutlineFields) -> bool {
    let mut names = ["name", "Name", "key", "Key"]
        .iter()
        .filter_map(|key| fields.get(key));
    names.any(|name| matches!(&name.shape, OutlineShape::Scalar(name) if is_secret_name(name)))
}

fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let has_part = SECRET_NAME_PARTS.iter().any(|part| name.contains(part));
    let is_innocent = matches!(&*name, "author" | "authors" | "keywords") || is_reference(&name);
    (has_part && !is_innocent) || name.rsplit(['_', '-', '.']).next() == Some("pass")
}

fn is_reference(name: &str) -> bool {
    ends_with_any(name, &REFERENCE_ENDS)
}

fn ends_with_any(name: &str, ends: &[&str]) -> bool {
    let name = name.to_ascii_lowercase();
    ends.iter().any(|end| name.ends_with(end))
}

/// These give nothing away, and a policy is often about them.
fn is_plain_word(text: &str) -> bool {
    ["", "true", "false", "null", "~"]
        .iter()
        .any(|word| text.eq_ignore_ascii_case(word))
}

/// The secrets in text of no known structure, such as a comment or a command: `TOKEN=…`, `--password …`, and the password of a URL or a DSN.
pub(super) fn in_text(text: &str) -> impl Iterator<Item = Range<usize>> {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        let name = format!(
            "[0-9A-Za-z_.-]*(?i-u:{})[0-9A-Za-z_.-]*",
            SECRET_NAME_PARTS.join("|")
        );
        let value = r#""((?:[^"\\\n]|\\.)+)|'([^'\n]+)|(?:(?i-u:bearer|basic) )?([^ \t\r\n,;&"'\\\[\]{}]+)"#;
        let assigned = format!(r#"({name})\\?["']?[ \t]*[=:][ \t]*\\?(?:{value})"#);
        Regex::new(&format!(r#"{assigned}|(://)[^ \n/:"]*:([^ \n/"]+)@|(:)([^ \n/":]+)@tcp\(|--({name})[ \t]+([^- \t\r\n,"'][^ \t\r\n,"']*)"#)).expect("it is valid")
    });
    SECRET.captures_iter(text).filter_map(|found| {
        let (name, value) = found.iter().skip(1).flatten().collect_tuple()?;
        let is_secret = name.as_str().starts_with(':') || is_secret_name(name.as_str());
        if is_secret && !is_plain_word(value.as_str()) {
            Some(value.range())
        } else {
            None
        }
    })
}

/// The ranges in order, with those that overlap made one.
pub(super) fn merged(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, earlier| {
        let overlaps = next.start <= earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(next.end);
        }
        overlaps
    });
    ranges
}
