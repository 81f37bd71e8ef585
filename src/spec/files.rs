//! Finds the specs or the stories at a path.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use walkdir::{DirEntry, WalkDir};

use super::in_parallel;
use crate::syntax::{Diagnostic, Diagnostics, Directive, Document, Role, Source, nearest};

/// The file at `path`, or the files below it that have the role, in path order. Whatever cannot be
/// read is a mistake, so that nothing is skipped unseen.
pub(crate) fn find_documents(path: &Path, role: Role) -> (Vec<Document>, Diagnostics) {
    let (files, mut mistakes) = if path.is_dir() {
        files_below(path, role)
    } else {
        (vec![path.to_owned()], Diagnostics::default())
    };
    let named_role = if path.is_dir() { None } else { Some(role) };
    let documents = read_all(&files, role, named_role, &mut mistakes);
    (documents, mistakes)
}

/// The spec at `path`, or those below it in path order, as [`Scope::import`](crate::Scope::import) takes them.
pub fn read_specs(path: impl AsRef<Path>) -> Result<Vec<Arc<Source>>, Diagnostics> {
    if !path.as_ref().is_dir() {
        return Ok(vec![read(path.as_ref())?]);
    }
    let (documents, mistakes) = find_documents(path.as_ref(), Role::Spec);
    mistakes.into_result().map(|()| {
        documents
            .into_iter()
            .map(|document| document.source)
            .collect()
    })
}

/// Whether a path is named as a spec, or is a folder with such a file below it.
pub(super) fn has_spec(path: &Path) -> bool {
    if path.is_dir() {
        return !files_below(path, Role::Spec).0.is_empty();
    }
    has_extension(path, "spec") || has_extension(path, "md")
}

/// The stories in a folder of specs. What is wrong with the specs is left for their own reading to say.
pub(crate) fn stories_among_specs(folder: &Path) -> Vec<Document> {
    let (mut files, mut mistakes) = files_below(folder, Role::Story);
    files.retain(|file| !has_extension(file, "spec"));
    read_all(&files, Role::Story, None, &mut mistakes)
}

fn read_all(
    files: &[PathBuf],
    role: Role,
    named_role: Option<Role>,
    mistakes: &mut Diagnostics,
) -> Vec<Document> {
    let mut documents = Vec::new();
    for document in in_parallel(files, |file| {
        read(file).map(|source| Document::parse(&source, named_role))
    }) {
        match document {
            Ok(document) if document.role == role => documents.push(document),
            Ok(document) => mistakes.extend(overlooked(document)),
            Err(unread) => mistakes.extend(unread),
        }
    }
    documents
}

/// Opening a pipe waits for a writer, which may never come. One that the shell made, as in `-s <(…)`, has no extension.
fn read(file: &Path) -> Result<Arc<Source>, Diagnostics> {
    let is_named = ["spec", "story", "md"]
        .iter()
        .any(|wanted| has_extension(file, wanted));
    if is_named && file.exists() && !file.is_file() {
        let message = format!("cannot read {}: it is not a regular file", file.display());
        return Err(Diagnostic::unplaced(message).into());
    }
    Source::read(file)
}

/// The files below a folder that may have the role, by their names. Any spec may hide a story.
pub(crate) fn files_below(folder: &Path, role: Role) -> (Vec<PathBuf>, Diagnostics) {
    let extensions: &[&str] = if role == Role::Story {
        &["story", "md", "spec"]
    } else {
        &["spec", "md"]
    };
    let is_visible = |entry: &DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let is_wanted = |entry: &DirEntry| {
        let is_named = |wanted: &&str| {
            has_extension(entry.path(), wanted) || is_misnamed(entry.path(), wanted)
        };
        !entry.file_type().is_dir() && extensions.iter().any(is_named)
    };
    let unreadable = |error: walkdir::Error| {
        let cause = error
            .io_error()
            .map_or_else(|| error.to_string(), ToString::to_string);
        Diagnostic::unplaced(format!(
            "cannot read {}: {cause}",
            error.path().unwrap_or(folder).display()
        ))
    };
    let walk = WalkDir::new(folder)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_visible);
    let files = walk.filter_ok(is_wanted).map_ok(|entry| {
        entry
            .path()
            .strip_prefix(".")
            .unwrap_or(entry.path())
            .to_owned()
    });
    let (mut files, mut mistakes): (Vec<_>, Diagnostics) = files
        .map(|file| file.map_err(unreadable))
        .partition_result();
    for file in files.extract_if(.., |file| {
        !extensions.iter().any(|wanted| has_extension(file, wanted))
    }) {
        // Data may have such a name too.
        if file.is_file()
            && Source::read(&file)
                .is_ok_and(|source| Document::parse(&source, None).role != Role::Prose)
        {
            let mistake = Diagnostic::unplaced(format!(
                "{} has directives, and is never read",
                file.display()
            ));
            mistakes.push(mistake.help("end its name with `.spec` or `.story`"));
        }
    }
    (files, mistakes)
}

/// `a.stroy`, `a.stories`, or `a.story.txt` as some editors save it.
fn is_misnamed(path: &Path, wanted: &str) -> bool {
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    let is_near =
        extension == "stories" || wanted != "md" && nearest(&extension, [wanted]).is_some();
    is_near || has_extension(path, "txt") && has_extension(&path.with_extension(""), wanted)
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension()
        .is_some_and(|found| found.eq_ignore_ascii_case(wanted))
}

/// What would go unnoticed if a file of another role were simply passed over.
fn overlooked(document: Document) -> Diagnostics {
    if document
        .source
        .path()
        .is_some_and(|path| has_extension(path, "spec"))
    {
        let expectations = document
            .items
            .iter()
            .filter(|item| matches!(item.directive, Directive::Expect(_)));
        let misnamed = |span| {
            Diagnostic::new(span, "this is never run, since its file is named as a spec")
                .help("name the file `.story`")
        };
        return expectations
            .take(1)
            .map(|item| misnamed(&item.span))
            .collect();
    }
    // Markdown whose directives are all misspelt has no role of its own.
    if document.role == Role::Story {
        Diagnostics::default()
    } else {
        document.mistakes
    }
}
