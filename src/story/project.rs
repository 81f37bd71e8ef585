//! Finds the specs and stories of a whole project, and not only those that a command was given.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};

use crate::spec::has_extension;
use crate::syntax::real_path;

/// The folders whose files the commands read by default, Markdown too, whatever git ignores.
const DEFAULT_FOLDERS: [&str; 2] = ["specs", "stories"];

/// The real paths of the specs and stories below a folder. One may come twice.
pub(crate) fn documents_below(root: &Path) -> Vec<PathBuf> {
    let is_wanted = |path: &PathBuf| {
        has_extension(path, "spec")
            || has_extension(path, "story")
            || is_in_default_folder(path, root) && has_extension(path, "md")
    };
    let mut files = files_below(root, true);
    for name in DEFAULT_FOLDERS {
        files.extend(files_below(&root.join(name), false));
    }
    files.retain(is_wanted);
    files.iter().map(|path| real_path(path)).collect()
}

/// The real paths of the other Markdown below a folder, which may have rules or only show some.
#[cfg(feature = "lsp")]
pub(crate) fn other_markdown_below(root: &Path) -> Vec<PathBuf> {
    let mut files = files_below(root, true);
    files.retain(|path| has_extension(path, "md") && !is_in_default_folder(path, root));
    files.iter().map(|path| real_path(path)).collect()
}

fn is_in_default_folder(path: &Path, root: &Path) -> bool {
    let mut folders = path.strip_prefix(root).unwrap_or(path).iter();
    folders.any(|name| DEFAULT_FOLDERS.iter().any(|own| name == *own))
}

/// Git is followed only for folders, since a file that it ignores may hold a developer's own settings. A hidden
/// folder such as `.ci` may hold specs too, but not within `specs` or `stories`, where the commands pass over it.
fn files_below(folder: &Path, follows_git: bool) -> Vec<PathBuf> {
    let is_hidden = |name: &OsStr| name.as_encoded_bytes().starts_with(b".");
    let root = folder.to_owned();
    let is_entered = move |entry: &DirEntry| match entry.file_name() {
        name if !is_hidden(name) => true,
        name => follows_git && name != ".git" && !is_in_default_folder(entry.path(), &root),
    };
    let folders = WalkBuilder::new(folder)
        .standard_filters(follows_git)
        .hidden(false)
        .follow_links(!follows_git)
        .filter_entry(is_entered)
        .build()
        .flatten()
        .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_dir()));
    let entries = folders.flat_map(|own| own.path().read_dir().into_iter().flatten().flatten());
    let visible = entries.filter(|entry| !is_hidden(&entry.file_name()));
    let paths = visible.map(|entry| entry.path());
    paths.filter(|path| path.is_file()).collect()
}
