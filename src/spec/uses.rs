//! Follows `$use`, and takes each spec once however often it is named.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;
use jiff::Timestamp;

use super::Finder;
use super::overrides::misspelt_overrides;
use crate::expr::{Loader, STACK_GROWTH, STACK_MARGIN};
use crate::record::scope::Scope;
use crate::syntax::{Diagnostic, Diagnostics, Directive, Document, Role, Source, Word};

/// The files and folders that have been taken so far.
#[derive(Clone, Default)]
pub(crate) struct Uses {
    known: HashSet<PathBuf>,
}

impl Uses {
    /// The new ones among `specs`, each after those that it uses. `readable` are the folders that may be read
    /// besides the project's.
    pub fn follow(
        &mut self,
        finder: &mut Finder,
        specs: Vec<Arc<Document>>,
        readable: &[PathBuf],
        mistakes: &mut Diagnostics,
    ) -> Vec<Arc<Document>> {
        let mut taken = Vec::new();
        for spec in specs {
            let identity = spec.source.path().and_then(|path| finder.canonical(path));
            if identity.is_some_and(|identity| !self.known.insert(identity)) {
                continue;
            }
            for path in used_paths(finder, &spec, readable, mistakes) {
                if path.is_dir() && !self.known.insert(path.clone()) {
                    continue;
                }
                let (used, unread) = finder.find(&path, Role::Spec);
                mistakes.extend(unread);
                taken.extend(crate::stack::maybe_grow(STACK_MARGIN, STACK_GROWTH, || {
                    self.follow(finder, used, readable, mistakes)
                }));
            }
            taken.push(spec);
        }
        taken
    }
}

impl Scope {
    /// Adds the `$def`s, `$val`s and tables of specs and of those that they `$use`. They may use each other, the
    /// clock and what is bound so far.
    pub fn import(&mut self, specs: &[Arc<Source>]) -> Result<(), Diagnostics> {
        let parse = |spec| Arc::new(Document::parse(spec, Some(Role::Spec)));
        let parsed = specs.iter().map(parse).collect();
        let loader = self.definitions.loader.as_ref();
        let readable = loader.map_or(&[][..], |loader| &loader.allowed);
        let mut mistakes = Diagnostics::default();
        let documents =
            Uses::default().follow(&mut Finder::default(), parsed, readable, &mut mistakes);
        for document in &documents {
            mistakes.extend(document.mistakes.clone());
        }
        mistakes.into_result()?;
        let items = documents.iter().flat_map(|document| &document.items);
        let now = self.now.unwrap_or_else(Timestamp::now);
        self.definitions.import(items.clone(), now)?;
        misspelt_overrides(items, &self.definitions, now).into_result()?;
        self.specs.extend(documents);
        Ok(())
    }
}

/// What the `$use`s of a spec or story name.
pub(crate) fn used_paths(
    finder: &mut Finder,
    document: &Document,
    readable: &[PathBuf],
    mistakes: &mut Diagnostics,
) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for item in &document.items {
        let Directive::Use(name) = &item.directive else {
            continue;
        };
        match resolve(finder, name, readable) {
            Ok(path) => paths.push(path),
            Err(mistake) => mistakes.push(
                Diagnostic {
                    span: Some(name.span.clone()),
                    ..mistake
                }
                .with_code("unusable-spec"),
            ),
        }
    }
    paths
}

fn resolve(finder: &mut Finder, name: &Word, readable: &[PathBuf]) -> Result<PathBuf, Diagnostic> {
    let source = name.span.source();
    let (Some(naming), Some(path)) = (source.path(), source.beside(&name.text)) else {
        return Err(Diagnostic::unplaced(
            "this text has no folder, so it can use no file",
        ));
    };
    let real = path.canonicalize().map_err(|error| {
        let mistake = Diagnostic::unplaced(format!("cannot read {}: {error}", path.display()));
        if path.with_added_extension("spec").is_file() {
            return mistake.help(format!("write \"{}.spec\"", name.text));
        }
        mistake.help("the path starts from the folder of this file")
    })?;
    // Teams share specs across a repository, and each may work from its own folder.
    let repository = std::iter::once_with(|| repository(naming)).flatten();
    let allowed = readable.iter().cloned().chain(repository);
    Loader::confine(&path, naming, allowed)?;
    let real = from_working_folder(&real);
    if !finder.has_spec(&real) {
        let mistake = Diagnostic::unplaced(format!("{} has no spec", path.display()));
        return Err(mistake.help("`$use` takes a `.spec` or `.md` file, or a folder of them"));
    }
    Ok(real)
}

/// The git work tree that holds a file or folder.
pub(crate) fn repository(path: &Path) -> Option<PathBuf> {
    let real = path.canonicalize().ok()?;
    let root = real.ancestors().find(|folder| folder.join(".git").exists());
    root.map(Path::to_owned)
}

/// A path as messages, waivers and code hosts name it: `./a.yaml` and `$PWD/a.yaml` are `a.yaml`.
pub(crate) fn from_working_folder(path: &Path) -> PathBuf {
    let here = Path::new(".");
    let below = if path.is_absolute() {
        // Windows spells a folder in another way once it is canonical.
        let below = |folder: std::io::Result<PathBuf>| path.strip_prefix(folder.ok()?).ok();
        below(std::env::current_dir()).or_else(|| below(here.canonicalize()))
    } else {
        path.strip_prefix(here).ok()
    };
    match below {
        Some(below) if below == "" => here.into(),
        Some(below) => below.into(),
        None => path.into(),
    }
}
