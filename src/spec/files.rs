//! Finds the specs or the stories at a path.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use walkdir::{DirEntry, WalkDir};

use super::in_parallel;
use crate::syntax::{
    Diagnostic, Diagnostics, Directive, Document, Overlay, Role, Source, nearest, real_path,
};

/// The code of the mistake that there is no spec or story where one was looked for.
pub(crate) const NO_DOCUMENTS: &str = "no-documents";

/// Reads each file and walks each folder once, however often it is asked for. It sees no later change to them, so
/// it lasts for one run.
#[derive(Default)]
pub(crate) struct Finder {
    /// Each has the role that its name or its directives give it.
    documents: HashMap<PathBuf, Result<Arc<Document>, Diagnostics>>,
    /// The files below each folder that may be specs.
    listings: HashMap<PathBuf, (Vec<PathBuf>, Diagnostics)>,
    canonical_paths: HashMap<PathBuf, Option<PathBuf>>,
    overlay: Overlay,
}

impl Finder {
    /// One for which some texts stand in for their files.
    pub fn with(overlay: &Overlay) -> Self {
        Finder {
            overlay: overlay.clone(),
            ..Finder::default()
        }
    }

    /// The file at `path`, or the files below it that have the role, in path order. Whatever cannot be
    /// read is a mistake, so that nothing is skipped unseen.
    pub fn find(&mut self, path: &Path, role: Role) -> (Vec<Arc<Document>>, Diagnostics) {
        if !path.is_dir() {
            return match self.document(path) {
                Ok(document) => (vec![with_role(document, role)], Diagnostics::default()),
                Err(unread) => (Vec::new(), unread),
            };
        }
        let (files, mut mistakes) = match role {
            Role::Spec => self.listing(path).clone(),
            _ => files_below(path, role),
        };
        let documents = self.read_all(&files, role, &mut mistakes);
        (documents, mistakes)
    }

    /// The file at `path`, with the role that its name or its directives give it.
    pub fn document(&mut self, path: &Path) -> Result<Arc<Document>, Diagnostics> {
        let entry = self.documents.entry(path.to_owned());
        entry.or_insert_with(|| parse(&self.overlay, path)).clone()
    }

    /// The stories in a folder of specs. What is wrong with the specs is left for their own reading to say.
    pub fn stories_among_specs(&mut self, folder: &Path) -> Vec<Arc<Document>> {
        let (mut files, mut mistakes) = files_below(folder, Role::Story);
        files.retain(|file| !has_extension(file, "spec"));
        self.read_all(&files, Role::Story, &mut mistakes)
    }

    /// Whether a path is named as a spec, or is a folder with such a file below it.
    pub(super) fn has_spec(&mut self, path: &Path) -> bool {
        if path.is_dir() {
            return !self.listing(path).0.is_empty();
        }
        has_extension(path, "spec") || has_extension(path, "md")
    }

    /// The path with its symbolic links followed, which is the same however a file is named.
    pub fn canonical(&mut self, path: &Path) -> Option<PathBuf> {
        if let Some(known) = self.canonical_paths.get(path) {
            return known.clone();
        }
        // Following each part of a path is a call to the system, and most files share their folder with others.
        let canonical = match (path.parent(), path.file_name()) {
            (Some(folder), Some(name)) if is_plain_file(path) && folder != "" => {
                self.canonical(folder).map(|folder| folder.join(name))
            }
            // A text in an editor may never have been saved.
            _ if self.overlay.text(path).is_some() => Some(real_path(path)),
            _ => path.canonicalize().ok(),
        };
        self.canonical_paths
            .insert(path.to_owned(), canonical.clone());
        canonical
    }

    fn listing(&mut self, folder: &Path) -> &(Vec<PathBuf>, Diagnostics) {
        let entry = self.listings.entry(folder.to_owned());
        entry.or_insert_with(|| files_below(folder, Role::Spec))
    }

    fn read_all(
        &mut self,
        files: &[PathBuf],
        role: Role,
        mistakes: &mut Diagnostics,
    ) -> Vec<Arc<Document>> {
        let is_new = |file: &&PathBuf| !self.documents.contains_key(*file);
        let new = files.iter().filter(is_new).cloned().collect_vec();
        let parsed = in_parallel(&new, |file| parse(&self.overlay, file));
        self.documents.extend(new.into_iter().zip(parsed));
        let mut documents = Vec::new();
        for file in files {
            match &self.documents[file] {
                Ok(document) if document.role == role => documents.push(document.clone()),
                Ok(document) => mistakes.extend(overlooked(document)),
                Err(unread) => mistakes.extend(unread.clone()),
            }
        }
        documents
    }
}

/// The spec at `path`, or those below it in path order, as [`Scope::import`](crate::Scope::import) takes them.
pub fn read_specs(path: impl AsRef<Path>) -> Result<Vec<Arc<Source>>, Diagnostics> {
    if !path.as_ref().is_dir() {
        return Ok(vec![read(&Overlay::default(), path.as_ref())?]);
    }
    let (documents, mistakes) = Finder::default().find(path.as_ref(), Role::Spec);
    mistakes.into_result()?;
    Ok(documents.iter().map(|own| own.source.clone()).collect())
}

/// Whether a path is a file and no link, on a system where its name is then as `canonicalize` would spell it.
fn is_plain_file(path: &Path) -> bool {
    cfg!(target_os = "linux") && path.symlink_metadata().is_ok_and(|found| found.is_file())
}

fn parse(overlay: &Overlay, file: &Path) -> Result<Arc<Document>, Diagnostics> {
    Ok(Arc::new(Document::parse(&read(overlay, file)?, None)))
}

/// A file that is named on its own has the role that it is wanted in.
fn with_role(document: Arc<Document>, role: Role) -> Arc<Document> {
    if document.role == role {
        return document;
    }
    Arc::new(Document::parse(&document.source, Some(role)))
}

/// Opening a pipe waits for a writer, which may never come. One that the shell made, as in `-s <(…)`, has no extension.
fn read(overlay: &Overlay, file: &Path) -> Result<Arc<Source>, Diagnostics> {
    let is_named = ["spec", "story", "md"]
        .iter()
        .any(|wanted| has_extension(file, wanted));
    if is_named && file.metadata().is_ok_and(|found| !found.is_file()) {
        let message = format!("cannot read {}: it is not a regular file", file.display());
        return Err(Diagnostic::unplaced(message).into());
    }
    if ["specs", "stories"].iter().any(|folder| file == *folder) && !file.exists() {
        let message = format!("there is no `{}` folder here", file.display());
        return Err(Diagnostic::unplaced(message).with_code(NO_DOCUMENTS).into());
    }
    overlay.read(file)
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

pub(crate) fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension()
        .is_some_and(|found| found.eq_ignore_ascii_case(wanted))
}

/// What would go unnoticed if a file of another role were simply passed over.
fn overlooked(document: &Document) -> Diagnostics {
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
        document.mistakes.clone()
    }
}
