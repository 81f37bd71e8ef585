//! Finds the specs and stories of a whole project, and not only those that a command was given.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use crate::spec::has_extension;
use crate::syntax::real_path;

/// The folders whose files the commands read by default, Markdown too, whatever git ignores.
const DEFAULT_FOLDERS: [&str; 2] = ["specs", "stories"];

/// The real paths of the specs and stories below a folder. One may come twice.
pub(crate) fn documents_below(root: &Path) -> Vec<PathBuf> {
    let mut files = files_below(root, root, true);
    for name in DEFAULT_FOLDERS {
        files.extend(files_below(&root.join(name), root, false));
    }
    files
}

fn files_below(folder: &Path, root: &Path, follows_git: bool) -> Vec<PathBuf> {
    let is_wanted = |path: &Path| {
        let mut folders = path.strip_prefix(root).unwrap_or(path).iter();
        let is_default = folders.any(|name| DEFAULT_FOLDERS.iter().any(|own| name == *own));
        has_extension(path, "spec")
            || has_extension(path, "story")
            || is_default && has_extension(path, "md")
    };
    let walk = WalkBuilder::new(folder)
        .standard_filters(follows_git)
        .hidden(true)
        .follow_links(!follows_git)
        .build();
    walk.flatten()
        .filter(|entry| is_wanted(entry.path()) && entry.path().is_file())
        .map(|entry| real_path(entry.path()))
        .collect()
}
