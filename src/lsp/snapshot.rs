//! The files at one moment, with the editor's buffers laid over the disk. Each is read and compiled at the first need.

use std::cell::{OnceCell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use gen_lsp_types::{self as lsp, Uri};

use super::editor::Editor;
use super::names::{Declarations, Names, Occurrence};
use super::text::{BYTE_ORDER_MARK, Text};
use crate::engine::Engine;
use crate::spec::{Finder, from_working_folder};
use crate::story::{Suite, nearest_specs};
use crate::syntax::{Diagnostics, Document, Overlay, Role, Source, Span, real_path};

pub struct Snapshot {
    pub editor: Editor,
    /// The editor's suite, which reads the buffers.
    pub suite: Suite,
    finder: RefCell<Finder>,
    files: RefCell<HashMap<PathBuf, Option<Rc<File>>>>,
    projects: RefCell<HashMap<Vec<PathBuf>, Rc<Project>>>,
    units: RefCell<HashMap<PathBuf, Option<Rc<Unit>>>>,
}

/// A file as the editor has it, or would have it once opened.
pub struct File {
    /// Its real path.
    pub path: PathBuf,
    pub uri: Uri,
    pub text: Arc<Text>,
}

/// Specs that are compiled together.
pub struct Project {
    /// The files and folders that it was made from.
    pub specs: Vec<PathBuf>,
    /// It may be run only if there are no mistakes.
    pub engine: Engine,
    pub mistakes: Diagnostics,
    declarations: OnceCell<Declarations>,
    names: OnceCell<Vec<Names>>,
}

/// All the files whose names one file can see: a project, and the file itself if it is a story.
pub struct Unit {
    /// The real path of that file.
    pub path: PathBuf,
    pub project: Rc<Project>,
    pub story: Option<Arc<Document>>,
    /// What is wrong with the story's `$use`s.
    unusable: Diagnostics,
    story_names: OnceCell<Names>,
}

impl Snapshot {
    pub fn new(editor: &Editor) -> Self {
        let buffers = editor.buffers.values();
        let overlay: Overlay = buffers
            .map(|buffer| (buffer.path.clone(), buffer.text.content.clone()))
            .collect();
        let mut suite = editor.suite.clone();
        let finder = RefCell::new(Finder::with(&overlay));
        suite.engine.settings.overlay = overlay;
        // A command may read below its working folder, and an editor starts the server anywhere.
        for folder in &editor.folders {
            suite.engine = suite.engine.allow_read(folder);
        }
        Snapshot {
            editor: editor.clone(),
            suite,
            finder,
            files: RefCell::default(),
            projects: RefCell::default(),
            units: RefCell::default(),
        }
    }

    pub fn file(&self, path: &Path) -> Option<Rc<File>> {
        if let Some(known) = self.files.borrow().get(path) {
            return known.clone();
        }
        let file = self.read_file(real_path(path)).map(Rc::new);
        self.files.borrow_mut().insert(path.into(), file.clone());
        file
    }

    fn read_file(&self, path: PathBuf) -> Option<File> {
        let uri = self.editor.uri_of(&path)?;
        let text = match self.editor.buffers.get(&uri) {
            Some(buffer) => buffer.text.clone(),
            None => {
                let source = self.source(&path)?;
                let saved = source.original();
                let shown = saved.strip_prefix(BYTE_ORDER_MARK).unwrap_or(saved);
                Arc::new(Text::new(shown, self.editor.encoding))
            }
        };
        Some(File { path, uri, text })
    }

    /// The text of a regular file or a buffer. Opening a pipe would wait for a writer.
    pub fn source(&self, path: &Path) -> Option<Arc<Source>> {
        let overlay = &self.suite.engine.settings.overlay;
        if !path.is_file() && overlay.text(path).is_none() {
            return None;
        }
        overlay.read(&from_working_folder(path)).ok()
    }

    /// A file that is named as a spec, a story or Markdown, by its real path.
    pub fn document(&self, path: &Path) -> Option<Arc<Document>> {
        if !is_document(path) {
            return None;
        }
        self.finder
            .borrow_mut()
            .document(&from_working_folder(path))
            .ok()
    }

    pub fn nearest_specs(&self, path: &Path) -> Option<PathBuf> {
        nearest_specs(&mut self.finder.borrow_mut(), path)
    }

    pub fn file_of(&self, span: &Span) -> Option<Rc<File>> {
        self.file(span.source().path()?)
    }

    pub fn location(&self, span: &Span) -> Option<lsp::Location> {
        let file = self.file_of(span)?;
        Some(lsp::Location::new(
            file.uri.clone(),
            file.text.range_of(span),
        ))
    }

    /// The unit of a spec, a story or a table's file, by its real path.
    pub fn unit(&self, path: &Path) -> Option<Rc<Unit>> {
        if let Some(known) = self.units.borrow().get(path) {
            return known.clone();
        }
        let unit = self.load_unit(path).map(Rc::new);
        self.units.borrow_mut().insert(path.into(), unit.clone());
        unit
    }

    fn load_unit(&self, path: &Path) -> Option<Unit> {
        let unit = |specs| Unit {
            path: path.into(),
            project: self.project(specs),
            story: None,
            unusable: Diagnostics::default(),
            story_names: OnceCell::new(),
        };

        if !is_document(path) {
            let unit = unit(self.shared_specs(path));
            let mut named = unit.documents().flat_map(|spec| spec.source.files());
            let is_named = named.any(|file| real_path(&file) == path);
            drop(named);
            return if is_named { Some(unit) } else { None };
        }
        let document = self.document(path)?;
        match document.role {
            Role::Spec => Some(unit(self.specs_with(path))),
            // Its directives may all be misspelt, which reading its folder reports.
            Role::Prose if self.is_among(path, &self.shared_specs(path)) => {
                Some(unit(self.shared_specs(path)))
            }
            Role::Prose => None,
            Role::Story => {
                let specs = self
                    .suite
                    .specs_for(&mut self.finder.borrow_mut(), &document);
                Some(Unit {
                    story: Some(document),
                    unusable: specs.clone().err().unwrap_or_default(),
                    ..unit(specs.unwrap_or_default())
                })
            }
        }
    }

    /// The specs that every spec at this place goes with.
    fn shared_specs(&self, path: &Path) -> Vec<PathBuf> {
        if self.suite.specs.is_empty() {
            Vec::from_iter(self.nearest_specs(path))
        } else {
            self.suite.specs.clone()
        }
    }

    fn specs_with(&self, spec: &Path) -> Vec<PathBuf> {
        let mut specs = self.shared_specs(spec);
        if !spec.exists() || !self.is_among(spec, &specs) {
            specs.push(from_working_folder(spec));
        }
        specs
    }

    /// A spec that lies outside those which it is taken to go with, compiled without them.
    pub fn alone(&self, unit: &Unit) -> Option<Rc<Project>> {
        let is_spec = unit.story.is_none() && is_document(&unit.path);
        if !is_spec || self.is_among(&unit.path, &self.shared_specs(&unit.path)) {
            return None;
        }
        Some(self.project(vec![from_working_folder(&unit.path)]))
    }

    /// Whether a file is one of the specs, or lies below one and is not hidden.
    fn is_among(&self, path: &Path, specs: &[PathBuf]) -> bool {
        let is_visible = |below: &Path| {
            !below
                .iter()
                .any(|name| name.as_encoded_bytes().starts_with(b"."))
        };
        specs
            .iter()
            .any(|own| path.strip_prefix(real_path(own)).is_ok_and(is_visible))
    }

    fn project(&self, specs: Vec<PathBuf>) -> Rc<Project> {
        let mut projects = self.projects.borrow_mut();
        let project = projects.entry(specs).or_insert_with_key(|specs| {
            let builder = self.suite.builder(&mut self.finder.borrow_mut(), specs);
            let (engine, mistakes) = builder.build_partly();
            Rc::new(Project {
                specs: specs.clone(),
                engine,
                mistakes: mistakes.sorted(),
                declarations: OnceCell::new(),
                names: OnceCell::new(),
            })
        });
        project.clone()
    }

    /// The units of the open files.
    pub fn open_units(&self) -> impl Iterator<Item = Rc<Unit>> {
        let buffers = self.editor.buffers.values();
        buffers.filter_map(|buffer| self.unit(&buffer.path))
    }

    /// The spec or story that a unit was asked for. A table's file has none.
    pub fn own_names<'u>(&self, unit: &'u Unit) -> Option<&'u Names> {
        unit.names().find(|names| {
            let file = self.file_of(&names.document.source.whole());
            file.is_some_and(|file| file.path == unit.path)
        })
    }

    /// The name at an offset of a unit's own file.
    pub fn occurrence_at<'u>(&self, unit: &'u Unit, offset: usize) -> Option<&'u Occurrence> {
        let text = &self.file(&unit.path)?.text;
        let line = text.line_at(offset) + 1;
        unit.occurrences().find(|own| {
            own.span.line() == line
                && self
                    .file_of(&own.span)
                    .is_some_and(|file| file.path == unit.path)
                && text
                    .find(&own.span)
                    .is_some_and(|at| at.start <= offset && offset <= at.end)
        })
    }
}

impl Project {
    fn declarations(&self) -> &Declarations {
        self.declarations
            .get_or_init(|| Declarations::of(self.engine.spec()))
    }

    pub fn names(&self) -> &[Names] {
        self.names.get_or_init(|| {
            let spec = self.engine.spec();
            let names = |document| Names::of(document, spec, self.declarations());
            spec.documents().iter().map(names).collect()
        })
    }
}

impl Unit {
    pub fn documents(&self) -> impl Iterator<Item = &Arc<Document>> {
        self.story
            .iter()
            .chain(self.project.engine.spec().documents())
    }

    pub fn story_names(&self) -> Option<&Names> {
        let story = self.story.as_ref()?;
        let project = &self.project;
        let names = || Names::of(story, project.engine.spec(), project.declarations());
        Some(self.story_names.get_or_init(names))
    }

    /// The names of each spec, and then those of the story.
    pub fn names(&self) -> impl Iterator<Item = &Names> {
        self.project.names().iter().chain(self.story_names())
    }

    pub fn occurrences(&self) -> impl Iterator<Item = &Occurrence> {
        self.names().flat_map(|names| &names.occurrences)
    }

    /// Whether all of its specs load.
    pub fn has_engine(&self) -> bool {
        self.project.mistakes.is_empty() && self.unusable.is_empty()
    }

    /// Where the specs do not load, every name would seem unknown, so only the story's form is looked at.
    pub fn story_mistakes(&self) -> Diagnostics {
        match &self.story {
            Some(story) if self.has_engine() => self.project.engine.mistakes_of(story),
            Some(story) => story
                .mistakes
                .iter()
                .chain(&*self.unusable)
                .cloned()
                .collect(),
            None => Diagnostics::default(),
        }
    }
}

pub fn is_document(path: &Path) -> bool {
    has_extension(path, &["spec", "story", "md"])
}

pub fn has_extension(path: &Path, wanted: &[&str]) -> bool {
    let found = path.extension().unwrap_or_default();
    wanted.iter().any(|own| found.eq_ignore_ascii_case(own))
}
