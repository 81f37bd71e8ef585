//! Waits until files change.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

/// A save or a checkout is many changes. It is taken to be over after a quiet moment, or at the latest.
const QUIET: Duration = Duration::from_millis(50);
const LATEST: Duration = Duration::from_secs(1);

/// Notes changes from the moment that it is made.
pub struct Watch {
    paths: HashSet<PathBuf>,
    extensions: &'static [&'static str],
    ignored: HashSet<PathBuf>,
    events: Receiver<notify::Result<Event>>,
    _watcher: RecommendedWatcher,
}

impl Watch {
    /// Watches each of `paths`, which need not exist, and below a folder the files with one of `extensions`.
    pub fn new(
        paths: &[PathBuf],
        extensions: &'static [&'static str],
        ignored: &[PathBuf],
    ) -> notify::Result<Self> {
        let paths: HashSet<_> = paths.iter().flat_map(|path| spellings(path)).collect();
        let (sender, events) = channel();
        let mut watcher = RecommendedWatcher::new(
            sender,
            Config::default().with_event_kinds(EventKindMask::CORE),
        )?;
        // Editors replace a file to save it, which only the folder above sees.
        let above = paths
            .iter()
            .filter_map(|path| path.ancestors().skip(1).find(|folder| folder.is_dir()));
        let mut folders: BTreeMap<_, _> = above
            .map(|folder| (folder, RecursiveMode::NonRecursive))
            .collect();
        folders.extend(
            paths
                .iter()
                .filter(|path| path.is_dir())
                .map(|path| (&**path, RecursiveMode::Recursive)),
        );
        for (folder, mode) in folders {
            if !folder
                .ancestors()
                .skip(1)
                .any(|above| paths.contains(above))
            {
                watcher.watch(folder, mode)?;
            }
        }
        let ignored = ignored.iter().flat_map(|path| spellings(path)).collect();
        Ok(Watch {
            paths,
            extensions,
            ignored,
            events,
            _watcher: watcher,
        })
    }

    /// Blocks until something has changed and settled, and gives the first path that did.
    pub fn wait(&self) -> notify::Result<PathBuf> {
        let changed = loop {
            let event = self.events.recv()??;
            let is_overrun = event.need_rescan();
            match event.paths.into_iter().find(|path| self.matters(path)) {
                None if !is_overrun => {}
                changed => break changed.unwrap_or_default(),
            }
        };
        let first = Instant::now();
        while first.elapsed() < LATEST && self.events.recv_timeout(QUIET).is_ok() {}
        Ok(changed)
    }

    fn matters(&self, changed: &Path) -> bool {
        let is_wanted = || {
            // A folder that is gone can be told from a file only by its name.
            let is_folder = changed.is_dir() || changed.extension().is_none() && !changed.exists();
            let ending = changed.extension().unwrap_or_default();
            is_folder
                || self
                    .extensions
                    .iter()
                    .any(|wanted| ending.eq_ignore_ascii_case(wanted))
        };
        let is_hidden = |path: &Path| {
            path.file_name()
                .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
        };
        let is_below = || {
            changed
                .ancestors()
                .find(|path| self.paths.contains(*path) || is_hidden(path))
                .is_some_and(|path| self.paths.contains(path))
        };
        let leads_to =
            |paths: &HashSet<PathBuf>| paths.iter().any(|path| path.starts_with(changed));
        // A folder that is made for an ignored file is no change either.
        !self.ignored.contains(changed)
            && (leads_to(&self.paths) || is_below() && is_wanted() && !leads_to(&self.ignored))
    }
}

/// A path as events will spell it: where it stands and, should it be a link, where it leads.
fn spellings(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolve = |start: &Path| {
        Some(
            start
                .canonicalize()
                .ok()?
                .join(path.strip_prefix(start).ok()?),
        )
    };
    let stands = path
        .file_name()
        .and_then(|_| path.ancestors().skip(1).find_map(resolve));
    stands.into_iter().chain(path.canonicalize().ok())
}
