//! Finds the specs and stories of the workspace, open or not, and those among them that share a name.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::rc::Rc;

use foldhash::HashSet;
use itertools::Itertools;

use super::names::{Names, Symbol};
use super::snapshot::{Snapshot, Unit, has_extension};
use crate::spec::repository;
use crate::story::project::documents_below;
use crate::syntax::real_path;

/// The real paths of the specs and stories in the editor's folders and buffers, and in the projects of the buffers.
pub fn files(snapshot: &Snapshot) -> BTreeSet<PathBuf> {
    let buffers = snapshot.editor.buffers.values();
    let mut files: BTreeSet<_> = buffers.map(|buffer| buffer.path.clone()).collect();
    files.extend(
        roots(snapshot)
            .iter()
            .flat_map(|root| documents_below(root)),
    );
    files
}

/// The real paths of the editor's folders, and of the projects of its buffers.
pub fn roots(snapshot: &Snapshot) -> BTreeSet<PathBuf> {
    let editor = &snapshot.editor;
    let mut roots: BTreeSet<_> = editor.folders.iter().map(|own| real_path(own)).collect();
    for buffer in editor.buffers.values() {
        let project = snapshot
            .nearest_specs(&buffer.path)
            .and_then(|specs| Some(real_path(&specs).parent()?.to_owned()));
        // `$use` reaches across a repository.
        roots.extend(project.into_iter().chain(repository(&buffer.path)));
    }
    roots
}

/// A unit for each story, and for each spec that none of the units before it holds.
pub fn units(snapshot: &Snapshot) -> Vec<Rc<Unit>> {
    let mut units = Vec::new();
    let mut projects = HashSet::default();
    let mut held = HashSet::default();
    // A story says best which specs go together.
    let files = files(snapshot).into_iter();
    for path in files.sorted_by_key(|path| has_extension(path, &["spec"])) {
        if held.contains(&path) {
            continue;
        }
        let Some(unit) = snapshot.unit(&path) else {
            continue;
        };
        if projects.insert(Rc::as_ptr(&unit.project)) {
            let specs = unit.project.engine.spec().documents().iter();
            held.extend(specs.filter_map(|spec| spec.source.path()).map(real_path));
        }
        units.push(unit);
    }
    units
}

/// The units of the workspace that mention a symbol's name.
pub struct Reach {
    /// Those in which the name is that symbol, since a chain of files that mention it joins them to the first.
    pub linked: Vec<Rc<Unit>>,
    /// The others.
    pub apart: Vec<Rc<Unit>>,
}

impl Reach {
    pub fn of(snapshot: &Snapshot, start: &Rc<Unit>, symbol: &Symbol) -> Self {
        let mut of_projects = foldhash::HashMap::default();
        let mut mentioning = |unit: &Unit| -> Vec<PathBuf> {
            let path = |names: &Names| {
                names.of_symbol(symbol).next()?;
                names.document.source.path().map(real_path)
            };
            let of_specs = of_projects
                .entry(Rc::as_ptr(&unit.project))
                .or_insert_with(|| unit.project.names().iter().filter_map(path).collect_vec());
            of_specs
                .iter()
                .cloned()
                .chain(unit.story_names().and_then(path))
                .collect()
        };
        let mut shared: HashSet<_> = mentioning(start).into_iter().collect();
        let mut apart = units(snapshot)
            .into_iter()
            .filter(|unit| unit.path != start.path)
            .map(|unit| (mentioning(&unit), unit))
            .filter(|(files, _)| !files.is_empty())
            .collect_vec();
        let mut linked = vec![start.clone()];
        loop {
            let is_linked =
                |(files, _): &mut (Vec<PathBuf>, _)| files.iter().any(|file| shared.contains(file));
            let joined = apart.extract_if(.., is_linked).collect_vec();
            if joined.is_empty() {
                let apart = apart.into_iter().map(|(_, unit)| unit).collect();
                return Reach { linked, apart };
            }
            for (files, unit) in joined {
                shared.extend(files);
                linked.push(unit);
            }
        }
    }

    /// The names of each linked file. A spec comes once for each project that holds it.
    pub fn names(&self) -> impl Iterator<Item = &Names> {
        names_of(&self.linked)
    }
}

/// The names of the units' stories, and those of each project once.
pub fn names_of(units: &[Rc<Unit>]) -> impl Iterator<Item = &Names> {
    let projects = units.iter().map(|unit| &unit.project);
    let of_specs = projects
        .unique_by(|own| Rc::as_ptr(own))
        .flat_map(|own| own.names());
    of_specs.chain(units.iter().filter_map(|unit| unit.story_names()))
}
