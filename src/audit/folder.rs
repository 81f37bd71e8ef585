//! Finds the files to audit below a folder.

use std::path::{Path, PathBuf};

use crate::input::ReadError;
use crate::spec::from_working_folder;

/// The files of the formats that can be read, but for logs, in the order of their names. Hidden ones count, and what git ignores
/// does not. Whatever cannot be looked into is an error, so that nothing is left out unseen.
#[cfg(feature = "folders")]
pub(super) fn files_below(folder: &Path) -> Vec<Result<PathBuf, ReadError>> {
    use crate::input::format_named_by;

    let is_data = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        // A repository's `.txt` files are licences and notes.
        format_named_by(&name).is_some_and(|format| !format.is_log())
    };
    // Outside a repository, a `.gitignore` above the folder is probably some other project's.
    let is_in_repository = crate::spec::repository(folder).is_some();
    let walk = ignore::WalkBuilder::new(folder)
        .hidden(false)
        .ignore(false)
        // What one user's git ignores must not make an audit pass on that machine alone.
        .git_global(false)
        .require_git(is_in_repository)
        .parents(is_in_repository)
        .follow_links(true)
        .sort_by_file_path(Path::cmp)
        .filter_entry(|entry| entry.file_name() != ".git")
        .build();
    let mut files = Vec::new();
    for entry in walk {
        match entry {
            Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_dir()) => {}
            Ok(entry) if !is_data(entry.path()) => {}
            Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_file()) => {
                files.push(Ok(from_working_folder(entry.path())));
            }
            // Opening a pipe waits for a writer, which may never come.
            Ok(entry) => files.push(Err(unreadable(entry.path(), "it is not a regular file"))),
            Err(error) => {
                // A link that leads in a circle, or a line of a `.gitignore` that is no pattern, hides no file.
                let Some(cause) = error.io_error() else {
                    continue;
                };
                let path = path_of(&error).unwrap_or(folder);
                if cause.kind() != std::io::ErrorKind::NotFound || is_data(path) {
                    files.push(Err(unreadable(path, cause.kind())));
                }
            }
        }
    }
    if files.is_empty() {
        files.push(Err(unreadable(
            folder,
            "it has no file of a format that can be read, but for any that git ignores",
        )));
    }
    files
}

#[cfg(feature = "folders")]
fn path_of(error: &ignore::Error) -> Option<&Path> {
    match error {
        ignore::Error::WithPath { path, .. } => Some(path),
        ignore::Error::WithDepth { err, .. } => path_of(err),
        _ => None,
    }
}

#[cfg(not(feature = "folders"))]
pub(super) fn files_below(folder: &Path) -> Vec<Result<PathBuf, ReadError>> {
    let cause = "it is a folder, and this build lacks the feature `folders`";
    vec![Err(unreadable(folder, cause))]
}

fn unreadable(path: &Path, cause: impl ToString) -> ReadError {
    ReadError::new(
        &from_working_folder(path).to_string_lossy().into(),
        None,
        cause,
    )
}
