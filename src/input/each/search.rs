//! Notes whether the documents of one input have the path, and what they have instead.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use itertools::Itertools;

use super::EachPath;
use crate::input::cutter::BlockReader;
use crate::input::error::ReadError;
use crate::input::job::{Batch, PathStatus};
use crate::syntax::{Diagnostic, nearest, spell_path};

/// The keys that are kept for each step of the path, and those that a message lists.
const KEPT_KEYS: usize = 200;
const LISTED_KEYS: usize = 8;
const LONGEST_KEY: usize = 200;

#[derive(Debug)]
pub struct PathSearch {
    pub path: EachPath,
    has_document: AtomicBool,
    is_found: AtomicBool,
    misses: Mutex<Misses>,
}

#[derive(Debug)]
struct Misses {
    /// The last step at which some document did not go on. An empty list or null on the way is no miss.
    furthest: Option<usize>,
    /// The keys that were seen at each step.
    keys: Vec<BTreeSet<String>>,
}

impl PathSearch {
    pub fn new(path: &EachPath) -> Arc<Self> {
        Arc::new(PathSearch {
            path: path.clone(),
            has_document: AtomicBool::new(false),
            is_found: AtomicBool::new(false),
            misses: Mutex::new(Misses {
                furthest: None,
                keys: vec![BTreeSet::new(); path.keys().len()],
            }),
        })
    }

    pub fn is_found(&self) -> bool {
        self.is_found.load(Ordering::Relaxed)
    }

    pub fn began_document(&self) {
        self.has_document.store(true, Ordering::Relaxed);
    }

    pub fn found(&self) {
        self.is_found.store(true, Ordering::Relaxed);
    }

    /// Notes a value that lacks the key of this step.
    pub fn missed(&self, step: usize) {
        if !self.is_found() {
            let mut misses = self.lock();
            misses.furthest = misses.furthest.max(Some(step));
        }
    }

    /// Notes a key that is not the one of this step.
    pub fn passed(&self, step: usize, key: &str) {
        if self.is_found() || key.len() > LONGEST_KEY {
            return;
        }
        let keys = &mut self.lock().keys[step];
        if keys.len() < KEPT_KEYS && !keys.contains(key) {
            keys.insert(key.into());
        }
    }

    /// The error, if documents have lacked the path and none has had it. `which` says which documents those were.
    fn absence(&self, input: &Arc<str>, which: &str) -> Option<ReadError> {
        if self.is_found() {
            return None;
        }
        let misses = self.lock();
        let step = misses.furthest?;
        let mut keys = self.path.keys().to_vec();
        let others = &misses.keys[step];
        let advice = if let Some(near) = nearest(&keys[step], others) {
            keys[step] = near.clone();
            format!("; {}", Diagnostic::did_you_mean(spell_path(&keys)))
        } else if others.is_empty() {
            String::new()
        } else {
            let spell = |other: &String| {
                Diagnostic::quoted(&spell_path(
                    &[&keys[..step], std::slice::from_ref(other)].concat(),
                ))
            };
            let listed = others.iter().take(LISTED_KEYS).map(spell).join(", ");
            let more = if others.len() > LISTED_KEYS {
                " and more"
            } else {
                ""
            };
            format!("; there is {listed}{more}")
        };
        let path = Diagnostic::quoted(&self.path.to_string());
        let cause = format!("no document{which} has {path}{advice}");
        Some(ReadError::new(input, None, cause))
    }

    /// The error for an input that has ended. An empty one, as a failed download leaves, lacks the path too.
    fn final_absence(&self, input: &Arc<str>) -> Option<ReadError> {
        if self.has_document.load(Ordering::Relaxed) {
            self.absence(input, "")
        } else {
            Some(ReadError::new(input, None, "there is no document in it"))
        }
    }

    fn lock(&self) -> MutexGuard<'_, Misses> {
        self.misses.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Marks an input's batches with what its search has found, and adds a last one if the path is absent.
pub struct PathWatch {
    search: Arc<PathSearch>,
    input: Arc<str>,
    /// Live input may never end, so it is warned of early.
    is_warning_due: bool,
    has_ended: bool,
}

impl PathWatch {
    pub(in crate::input) fn new(search: Arc<PathSearch>, source: &BlockReader) -> Self {
        PathWatch {
            search,
            input: source.blocks.name.clone(),
            is_warning_due: source.byte_source.is_live,
            has_ended: false,
        }
    }

    /// Takes the next batch, or none after the last.
    pub fn pass<T: Default>(&mut self, batch: Option<Batch<T>>) -> Option<Batch<T>> {
        let Some(mut batch) = batch else {
            if std::mem::replace(&mut self.has_ended, true) {
                return None;
            }
            let mut last = Batch::ending(self.search.final_absence(&self.input)?);
            last.path_status = PathStatus::Absent;
            return Some(last);
        };
        self.has_ended = batch.end.is_some();
        if self.search.is_found() {
            batch.path_status = PathStatus::Found;
        } else if self.is_warning_due
            && let Some(warning) = self.search.absence(&self.input, " so far")
        {
            self.is_warning_due = false;
            batch.path_status = PathStatus::AbsentSoFar(warning);
        }
        Some(batch)
    }
}
