//! Finds the paths of a policy that no record of a run has, while one has a near spelling.
//!
//! Each record is walked along the tree of the policy's paths. A branch is left alone once every path in it has
//! been seen, so after the first few records little is left to do. All threads share one [`PathSurvey`].

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use itertools::Itertools;

use super::paths::{PathLink, ROOT, ReadPath};
use super::typos::is_typo;
use crate::expr::entries;
use crate::syntax::{Diagnostic, Span, spell_path};
use crate::value::Value;

/// What was probably meant by an absent key. The earlier ones say more.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Meant {
    Key(String),
    /// A variable or a `$val`.
    Name(String),
    /// The elements of a list have the key.
    InElements,
    /// The `value` of an object's `{key, value}` has it.
    InValue,
}

#[derive(Default)]
struct Sighting {
    is_found: AtomicBool,
    /// The path and all below it have been found.
    is_settled: AtomicBool,
    /// With the file that shows it. The least is kept, so that the order of the threads does not matter.
    meant: Mutex<Option<(Meant, Option<String>)>>,
}

/// What the records so far have of one policy's paths.
pub(super) struct PathSurvey {
    paths: Vec<ReadPath>,
    sightings: Vec<Sighting>,
}

/// What a walk needs to know of its record.
#[derive(Clone, Copy)]
pub(super) struct SurveyedRecord<'f> {
    pub file: Option<&'f str>,
    /// The clauses before this position are meant for such a record. Another kind of record may well have
    /// `ports` where this policy reads `port`.
    pub clauses: usize,
}

impl PathSurvey {
    pub fn new(paths: Vec<ReadPath>) -> Self {
        PathSurvey {
            sightings: paths.iter().map(|_| Sighting::default()).collect(),
            paths,
        }
    }

    /// Whether the policy reads this field of a record.
    pub fn reads(&self, field: &str) -> bool {
        self.child(ROOT, field).is_some()
    }

    pub fn add(&self, value: &Value<'_>, record: SurveyedRecord<'_>) {
        if !self.is_settled(ROOT) {
            self.walk(ROOT, value, record);
        }
    }

    pub fn mistakes(&self) -> impl Iterator<Item = Diagnostic> {
        let is_absent = |path: &usize| !self.sightings[*path].is_found.load(Relaxed);
        let paths = (0..self.paths.len()).filter(is_absent);
        paths.filter_map(|path| self.mistake(path))
    }

    fn is_settled(&self, path: usize) -> bool {
        self.sightings[path].is_settled.load(Relaxed)
    }

    fn child(&self, path: usize, key: &str) -> Option<&ReadPath> {
        let children = self.paths[path].children.iter();
        let mut children = children.map(|&child| &self.paths[child]);
        children.find(|child| child.key() == Some(key))
    }

    fn walk(&self, path: usize, value: &Value<'_>, record: SurveyedRecord<'_>) {
        let sighting = &self.sightings[path];
        // Reading first leaves the flag in every core's cache.
        if !sighting.is_found.load(Relaxed) {
            sighting.is_found.store(true, Relaxed);
        }
        let children = &self.paths[path].children;
        for &child in children.iter().filter(|&&child| !self.is_settled(child)) {
            match (&self.paths[child].link, value) {
                (PathLink::Key(key), _) => match value.get(key) {
                    Some(field) => self.walk(child, &field, record),
                    None => self.search(child, key, value, record),
                },
                (_, Value::List(list)) => self.walk_all(child, list.iter(), record),
                (PathLink::Elements, Value::Object(object)) => {
                    self.walk_all(child, entries(object), record);
                }
                (PathLink::Values, Value::Object(object)) => {
                    self.walk_all(child, object.entries().map(|(_, value)| value), record);
                }
                _ => {}
            }
        }
        if children.iter().all(|&child| self.is_settled(child)) {
            sighting.is_settled.store(true, Relaxed);
        }
    }

    fn walk_all<'a>(
        &self,
        path: usize,
        values: impl Iterator<Item = Value<'a>>,
        record: SurveyedRecord<'_>,
    ) {
        for value in values.take_while(|_| !self.is_settled(path)) {
            self.walk(path, &value, record);
        }
    }

    /// Looks for what a key that `container` lacks may be meant for.
    fn search(&self, path: usize, key: &str, container: &Value<'_>, record: SurveyedRecord<'_>) {
        let read = &self.paths[path];
        let sighting = &self.sightings[path];
        if read.is_exact || read.clauses[0] >= record.clauses || sighting.is_found.load(Relaxed) {
            return;
        }
        let Some(meant) = self.meant(path, key, container) else {
            return;
        };
        let new = (meant, record.file.map(String::from));
        let mut known = sighting
            .meant
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if known.as_ref().is_none_or(|known| new < *known) {
            *known = Some(new);
        }
    }

    fn meant(&self, path: usize, key: &str, container: &Value<'_>) -> Option<Meant> {
        let read = &self.paths[path];
        let object = match container {
            Value::Object(object) => object,
            Value::List(list) if list.iter().any(|element| element.get(key).is_some()) => {
                return Some(Meant::InElements);
            }
            _ => return None,
        };
        // A clause that has both spellings, as `source ?? sources` does, means both.
        let is_meant_too = |other: &str| {
            self.child(read.parent, other)
                .is_some_and(|other| read.clauses.iter().all(|own| other.clauses.contains(own)))
        };
        let keys = object.entries().map(|(own, _)| own);
        let near = keys
            .filter(|own| is_typo(key, own) || self.is_dotted(path, own))
            .find(|own| !is_meant_too(own));
        if let Some(near) = near {
            return Some(Meant::Key(near.into()));
        }
        let is_entry = self.paths[read.parent].link == PathLink::Elements
            && object.get("key").is_some()
            && object.len() == 2;
        if is_entry && container.clone().at(&["value", key]).is_some() {
            return Some(Meant::InValue);
        }
        read.near_name.clone().map(Meant::Name)
    }

    /// Whether this path and some below it spell one key with dots in it.
    fn is_dotted(&self, path: usize, dotted: &str) -> bool {
        let read = &self.paths[path];
        let rest = read.key().and_then(|key| dotted.strip_prefix(key));
        let Some(rest) = rest.and_then(|rest| rest.strip_prefix('.')) else {
            return false;
        };
        let mut children = read.children.iter();
        children.any(|&child| self.paths[child].key() == Some(rest) || self.is_dotted(child, rest))
    }

    fn mistake(&self, path: usize) -> Option<Diagnostic> {
        let read = &self.paths[path];
        let key = read.key()?;
        let meant = self.sightings[path].meant.lock();
        let (meant, file) = meant.unwrap_or_else(PoisonError::into_inner).clone()?;
        let message = format!("no record has {}", Diagnostic::quoted(&self.spell(path)));
        let mistake = Diagnostic::new(&span_of_key(read.span.as_ref()?, key), message)
            .with_code("misspelt-path");
        let place = file.map_or_else(String::new, |file| format!(" in {file}"));
        let (near, found) = match meant {
            Meant::Key(near) => (spell_path(&[near]), format!("That is the key{place}. ")),
            Meant::Name(near) => (near, String::new()),
            Meant::InElements => {
                return Some(mistake.help(format!(
                    "it is a key of a list's elements{place}; go through them with `each`, `all` or `exists`"
                )));
            }
            Meant::InValue => {
                return Some(mistake.help(format!(
                    "a loop over an object gives each field as `{{key, value}}`, so write `.value` before `{key}`"
                )));
            }
        };
        let mut help = format!("{} {found}", Diagnostic::did_you_mean(&near));
        if spell_path(&[key]) == key {
            help += &format!("If {key} is right, put it in backquotes");
        }
        Some(mistake.suggest(Some(near)).help(help.trim_end()))
    }

    /// The path from the record, with `[]` for any element.
    fn spell(&self, path: usize) -> String {
        let up = std::iter::successors(Some(path), |&path| Some(self.paths[path].parent));
        let down = up.take_while(|&path| path != ROOT).collect_vec();
        let links = down
            .into_iter()
            .rev()
            .map(|path| match self.paths[path].key() {
                Some(key) => spell_path(&["_", key])[1..].to_owned(),
                None => "[]".into(),
            });
        links.collect::<String>().trim_start_matches('.').into()
    }
}

/// The key itself within a path's text, or all of that where the key is written with escapes.
fn span_of_key(path: &Span, key: &str) -> Span {
    let text = path.text();
    let is_whole = |&(start, _): &(usize, &str)| {
        let is_in_word = unicode_ident::is_xid_continue;
        !text[..start].ends_with(is_in_word) && !text[start + key.len()..].starts_with(is_in_word)
    };
    match text.rmatch_indices(key).find(is_whole) {
        Some((start, _)) => {
            let start = path.range().start + start;
            path.source().span(start, start + key.len())
        }
        None => path.clone(),
    }
}
