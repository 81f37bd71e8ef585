//! Looks at the specs and stories of the project that were not run, since they may read a file of rows too.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;

use super::inputs::Reads;
use super::places::Places;
use super::wishes::Wishes;
use crate::spec::{Finder, from_working_folder, repository};
use crate::story::project::documents_below;
use crate::story::{Suite, nearest_specs};
use crate::syntax::{Document, Role, real_path};

/// Tells `wishes` what they read. They are compiled and never run, since a story may call a host.
pub(super) fn add_readers(suite: &Suite, finder: &mut Finder, wishes: &mut Wishes) {
    let by_default = Suite {
        specs: Vec::new(),
        ..suite.clone()
    };
    let mut groups = IndexMap::<_, Vec<Arc<Document>>>::new();
    for path in project_files(finder, wishes) {
        let Ok(document) = finder.document(&from_working_folder(&path)) else {
            continue;
        };
        // A story may be meant for the specs of this command, or for those that it has by default.
        let suites: &[&Suite] = match document.role {
            Role::Spec => &[&by_default],
            Role::Story if !wishes.has_run(&path) => &[suite, &by_default],
            _ => continue,
        };
        for suite in suites {
            match suite.specs_for(finder, &document) {
                Ok(specs) => {
                    let group = groups.entry(specs).or_default();
                    if !group.last().is_some_and(|own| Arc::ptr_eq(own, &document)) {
                        group.push(document.clone());
                    }
                }
                Err(_) => wishes.unloaded.push(document.clone()),
            }
        }
    }
    for (shared, documents) in groups {
        let specs = documents.iter().filter(|own| own.role == Role::Spec);
        let specs = specs.cloned().collect();
        let builder = suite.builder(finder, &shared).add(finder, specs);
        let (engine, mistakes) = builder.build_partly();
        let of_specs = Reads::of_specs(engine.spec());
        wishes.input_files.extend(of_specs.files.iter().cloned());
        for document in documents {
            if !mistakes.is_empty() || !document.mistakes.is_empty() {
                wishes.unloaded.push(document);
            } else if document.role == Role::Story {
                wishes.add_unrun(&Places::of(&document, engine.spec(), &of_specs));
            }
        }
    }
}

/// The specs and stories around those that ran, and around their files of rows.
fn project_files(finder: &mut Finder, wishes: &Wishes) -> BTreeSet<PathBuf> {
    let mut roots = BTreeSet::new();
    for file in wishes.files() {
        let specs = nearest_specs(finder, file).map(|specs| real_path(&specs));
        let project = specs.as_ref().unwrap_or(file).parent();
        roots.extend(project.map(PathBuf::from));
        // `$use` reaches across a repository.
        roots.extend(repository(file));
    }
    if Path::new("stories").is_dir() {
        roots.insert(real_path(".".as_ref()));
    }
    roots.iter().flat_map(|own| documents_below(own)).collect()
}
