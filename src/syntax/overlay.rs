//! Texts that stand in for files, as an editor's unsaved ones do.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;

use super::{Diagnostics, Source};

/// The texts by the [real paths](real_path) of their files. Clones are cheap.
#[derive(Clone, Debug, Default)]
pub(crate) struct Overlay(Arc<HashMap<PathBuf, Arc<str>>>);

impl Overlay {
    /// The text that stands in for a file, however its path is spelt.
    pub fn text(&self, path: &Path) -> Option<&str> {
        if self.0.is_empty() {
            return None;
        }
        self.0.get(&real_path(path)).map(AsRef::as_ref)
    }

    /// Reads a file, unless a text stands in for it.
    pub fn read(&self, path: &Path) -> Result<Arc<Source>, Diagnostics> {
        let Some(text) = self.text(path) else {
            return Source::read(path);
        };
        let name = path.display().to_string();
        Ok(Source::located(name, text, Some(path.into())))
    }
}

impl FromIterator<(PathBuf, Arc<str>)> for Overlay {
    fn from_iter<I: IntoIterator<Item = (PathBuf, Arc<str>)>>(texts: I) -> Self {
        Overlay(Arc::new(texts.into_iter().collect()))
    }
}

/// The canonical path of a file, or the one that it will have once it is saved.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    for existing in path.ancestors() {
        if let (Ok(mut real), Ok(rest)) = (existing.canonicalize(), path.strip_prefix(existing)) {
            real.extend(rest);
            return real;
        }
    }
    path
}
