//! Finds stories and their specs, and runs them side by side.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use itertools::Itertools;

use super::run::{self, Options, Run};
use super::script::Script;
#[cfg(feature = "solver")]
use super::suggest::settle;
use super::{Coverage, Mutation, Results, StoryResult, SuggestedStory};
use crate::engine::EngineBuilder;
use crate::settings::spelling;
use crate::spec::{Finder, NO_DOCUMENTS, from_working_folder, in_parallel, used_paths};
use crate::syntax::{Diagnostic, Diagnostics, Directive, Document, Role, Span, real_path};

const STORIES: &str = "stories";
pub(super) const SPECS: &str = "specs";

/// Which traces the results keep.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Traces {
    /// Those of failed sends, folded where they are huge or deep.
    #[default]
    Failed,
    /// All, folded.
    All,
    /// All, whole.
    Unfolded,
}

/// Stories to run, and how.
///
/// ```
/// use verdict::story::Suite;
///
/// let results = Suite { stories: vec!["stories/checkout.story".into()], coverage: true, ..Suite::default() }.run();
/// assert!(results.is_passed());
/// assert!(results.coverage.is_some_and(|coverage| coverage.percent() > 0.0));
/// ```
#[derive(Clone, Default)]
pub struct Suite {
    /// Story files, and folders of them. With none, those in the folders `stories` and `specs`.
    pub stories: Vec<PathBuf>,
    /// Spec files and folders. With none, a story that has no `$use` has the nearest `specs` folder at or above it.
    pub specs: Vec<PathBuf>,
    /// The executors and limits of each engine.
    pub engine: EngineBuilder,
    /// Keeps the stories whose path, and the scenes whose heading, holds this text in any case.
    pub filter: Option<String>,
    /// Which traces to keep.
    pub traces: Traces,
    /// Lets a story that expects nothing run, to show its trace.
    pub allows_no_expectation: bool,
    /// Stops at the first failure.
    pub fail_fast: bool,
    /// Measures which rules, steps and conditions ran.
    pub coverage: bool,
    /// Where all passes, changes the rules in small ways to see whether the stories notice.
    pub mutate: bool,
    /// Looks for the story that closes each gap in coverage and notices each surviving change. It runs the rules
    /// and their executors on made-up inputs, with no network. It needs the feature `solver`.
    pub suggests: bool,
}

/// A set of specs, and the stories that are run against it.
type Group = (Vec<PathBuf>, Vec<Arc<Document>>);

impl Suite {
    /// Runs every story, in parallel and each with a fresh state.
    pub fn run(&self) -> Results {
        let mut results = Results::default();
        let mut finder = Finder::default();
        let groups = self.groups(&mut finder, &mut results.mistakes);
        self.run_groups(finder, groups, None, &mut results);
        results
    }

    /// Runs the stories, of which there may be none, with coverage and mutation. Where they pass, it gives a story
    /// with what they lack, for the specs that a story at `file` would have. It writes nothing.
    #[cfg(feature = "solver")]
    pub fn suggest(&self, file: &Path) -> (Results, Option<SuggestedStory>) {
        let suite = Suite {
            stories: self.existing_stories(),
            coverage: true,
            mutate: true,
            suggests: true,
            ..self.clone()
        };
        let mut results = Results::default();
        let mut finder = Finder::default();
        let mut groups = Vec::new();
        if !suite.stories.is_empty() {
            groups = suite.groups(&mut finder, &mut results.mistakes);
        }
        let mut specs = self.specs.clone();
        if specs.is_empty() {
            let file = std::path::absolute(file).unwrap_or(file.into());
            specs.extend(
                file.ancestors()
                    .find(|own| own.exists())
                    .and_then(|path| nearest_specs(&mut finder, path)),
            );
        }
        if specs.is_empty() {
            let mistake = format!("there is no `specs` folder at or above {}", file.display());
            let otherwise =
                spelling("specs").map(|setting| format!(", or name them with {setting}"));
            let help = format!(
                "put the story where it finds its specs{}",
                otherwise.unwrap_or_default()
            );
            results.mistakes.push(
                Diagnostic::unplaced(mistake)
                    .help(help)
                    .with_code(NO_DOCUMENTS),
            );
            return (results, None);
        }
        let written = groups
            .iter()
            .position(|(own, _)| *own == specs)
            .unwrap_or_else(|| {
                groups.push((specs, Vec::new()));
                groups.len() - 1
            });
        let story = suite.run_groups(finder, groups, Some(written), &mut results);
        let story = story.filter(|_| results.is_passed());
        (results, story)
    }

    /// The paths of its stories, less the folders that have none yet.
    pub fn existing_stories(&self) -> Vec<PathBuf> {
        let mut finder = Finder::default();
        let mut paths = self.paths();
        paths.retain(|path| {
            let (found, unread) = finder.find(path, Role::Story);
            let is_empty = found.is_empty() && unread.is_empty();
            !is_empty && (path.exists() || !self.stories.is_empty())
        });
        if self.stories.is_empty() {
            let among_specs = finder.stories_among_specs(Path::new(SPECS));
            paths.extend(
                among_specs
                    .iter()
                    .filter_map(|story| story.source.path().map(PathBuf::from)),
            );
        }
        paths
    }

    /// It gives the suggested story for the group at the position `written`.
    fn run_groups(
        &self,
        mut finder: Finder,
        groups: Vec<Group>,
        written: Option<usize>,
        results: &mut Results,
    ) -> Option<SuggestedStory> {
        if self.coverage {
            results.coverage = Some(Coverage::default());
        }
        let mut mutation = if self.mutate {
            Some(Mutation::default())
        } else {
            None
        };
        let options = Options {
            traces: self.traces,
            needs_expectation: !self.allows_no_expectation,
            counts_hits: self.coverage || self.mutate,
            stops_at_failure: self.fail_fast,
            ..Options::default()
        };
        let is_stopped = AtomicBool::new(false);
        let mut builders = Vec::new();
        let with_builder = |(specs, stories): Group| (self.builder(&mut finder, &specs), stories);
        let groups = groups.into_iter().map(with_builder).collect_vec();
        // Each story is then freed as soon as it has run, and its memory serves the next.
        drop(finder);
        for (builder, stories) in groups {
            let Ok(engine) = builder
                .clone()
                .build()
                .map_err(|mistakes| results.mistakes.extend(mistakes))
            else {
                continue;
            };
            results.warnings.extend(engine.warnings());
            let kept = if self.mutate {
                stories.clone()
            } else {
                Vec::new()
            };
            let runs: Vec<Option<Run>> = in_parallel(stories, |story| {
                if is_stopped.load(Ordering::Relaxed) {
                    return None;
                }
                let mut run = run::run(&engine, &story, &options);
                self.narrow(&story, &mut run.result);
                is_stopped.fetch_or(self.fail_fast && !run.result.is_passed(), Ordering::Relaxed);
                Some(run)
            });
            let runs = runs.into_iter().flatten().collect_vec();
            if let Some(coverage) = &mut results.coverage {
                coverage.add(&engine, &runs);
            }
            if !runs.iter().all(|run| run.result.is_passed()) {
                mutation = None;
            }
            if let Some(mutation) = &mut mutation {
                match mutation.add((&builder, &engine), &kept, &runs) {
                    Ok(warnings) => results.warnings.extend(warnings),
                    Err(mistakes) => results.mistakes.extend(mistakes),
                }
            }
            builders.push(builder);
            results
                .stories
                .extend(runs.into_iter().map(|run| run.result));
        }
        results.mistakes = std::mem::take(&mut results.mistakes).sorted();
        if results.is_passed() {
            results.mutation = mutation;
        }
        self.refuse_empty_selection(results);
        let totals = results.totals();
        if totals.skipped > 0 && totals.passed + totals.failed == 0 {
            let mistake =
                Diagnostic::unplaced("every expectation was skipped, so nothing was tested");
            results
                .mistakes
                .push(mistake.help("the `$if` of each is false"));
            results.mutation = None;
        }
        let is_measured = results.coverage.is_some() || results.mutation.is_some();
        if !is_measured || !results.mistakes.is_empty() {
            return None;
        }
        settle(results, &builders, self.suggests, written)
    }

    /// The files and folders whose changes could change the results, data files included.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let mut inputs = [self.paths(), self.specs.clone()].concat();
        let finder = &mut Finder::default();
        for (specs, stories) in self.groups(finder, &mut Diagnostics::default()) {
            let builder = self.builder(finder, &specs);
            // Only compiling tells which data files are named.
            if let Ok(engine) = builder.clone().build() {
                for story in stories.iter() {
                    drop(Script::compile(&engine, story));
                }
            }
            let documents = builder.documents.iter().chain(&stories);
            inputs.extend(
                specs
                    .into_iter()
                    .chain(documents.flat_map(|document| document.source.files())),
            );
        }
        inputs.into_iter().unique().collect()
    }

    pub(crate) fn builder(&self, finder: &mut Finder, specs: &[PathBuf]) -> EngineBuilder {
        let mut builder = self.engine.clone();
        for path in specs {
            builder = builder.find_specs(finder, path);
        }
        builder.settings.now.get_or_insert(run::START);
        builder
    }

    fn paths(&self) -> Vec<PathBuf> {
        if self.stories.is_empty() {
            vec![STORIES.into()]
        } else {
            self.stories.clone()
        }
    }

    /// The stories, grouped by their specs.
    pub(super) fn groups(&self, finder: &mut Finder, mistakes: &mut Diagnostics) -> Vec<Group> {
        let mut stories = if self.stories.is_empty() {
            finder.stories_among_specs(Path::new(SPECS))
        } else {
            Vec::new()
        };
        for path in self
            .paths()
            .iter()
            .filter(|path| stories.is_empty() || path.exists())
            .collect_vec()
        {
            let (found, unread) = finder.find(path, Role::Story);
            if found.is_empty() && unread.is_empty() {
                mistakes.push(
                    Diagnostic::unplaced(format!("there is no story in {}", path.display()))
                        .with_code(NO_DOCUMENTS),
                );
            }
            stories.extend(found);
            mistakes.extend(unread);
        }
        let stories = stories
            .into_iter()
            .unique_by(|story| story.source.name().to_owned())
            .filter(|story| !self.selected(story).is_empty());
        let mut groups = indexmap::IndexMap::<_, Vec<_>>::new();
        for story in stories {
            match self.specs_for(finder, &story) {
                Ok(specs) => groups.entry(specs).or_default().push(story),
                Err(unusable) => mistakes.extend(unusable),
            }
        }
        groups.into_iter().collect()
    }

    /// The specs that a story uses and those of the suite, or else the nearest folder of them.
    pub(crate) fn specs_for(
        &self,
        finder: &mut Finder,
        document: &Document,
    ) -> Result<Vec<PathBuf>, Diagnostics> {
        let mut mistakes = Diagnostics::default();
        let mut specs = Vec::new();
        if document.role == Role::Story {
            specs = used_paths(
                finder,
                document,
                &self.engine.settings.allowed_folders,
                &mut mistakes,
            );
        }
        mistakes.into_result()?;
        specs.extend(self.specs.iter().cloned());
        if specs.is_empty() {
            specs.extend(
                document
                    .source
                    .path()
                    .and_then(|path| nearest_specs(finder, path)),
            );
        }
        Ok(specs)
    }

    fn selects(&self, text: &str) -> bool {
        self.filter
            .as_ref()
            .is_none_or(|filter| text.to_lowercase().contains(&filter.to_lowercase()))
    }

    /// The parts of a story that the filter selects: all of it, or headings with their subheadings.
    pub(super) fn selected(&self, story: &Document) -> Vec<Range<usize>> {
        if self.selects(story.source.name()) {
            return std::iter::once(0..usize::MAX).collect();
        }
        let headings = story.items.iter().filter_map(|item| {
            let Directive::Heading(title) = &item.directive else {
                return None;
            };
            let marks = item.span.text();
            let level = if marks.starts_with('-') {
                2
            } else {
                marks
                    .bytes()
                    .take_while(|&mark| mark == b'#')
                    .count()
                    .max(1)
            };
            Some((title, level, item.span.range().start))
        });
        let headings = headings.collect_vec();
        let section = |(position, (_, level, start)): (usize, &(_, usize, usize))| {
            let next = headings[position + 1..]
                .iter()
                .find(|(_, other, _)| other <= level);
            *start..next.map_or(usize::MAX, |(.., end)| *end)
        };
        headings
            .iter()
            .enumerate()
            .filter(|(_, (title, ..))| self.selects(title))
            .map(section)
            .collect()
    }

    /// A story runs whole, since a scene may need what earlier ones set; the others are then left out.
    fn narrow(&self, story: &Document, result: &mut StoryResult) {
        if self.filter.is_none() {
            return;
        }
        let selected = self.selected(story);
        let is_selected = |span: &Span| {
            Arc::ptr_eq(span.source(), &story.source)
                && selected
                    .iter()
                    .any(|part| part.contains(&span.range().start))
        };
        result.scenes.retain(|scene| {
            is_selected(&scene.span)
                || scene.checks.iter().any(|check| is_selected(&check.span))
                || self.fail_fast && scene.is_failed()
        });
    }

    fn refuse_empty_selection(&self, results: &mut Results) {
        let Some(filter) = &self.filter else { return };
        results
            .stories
            .retain(|story| story.checks().next().is_some() || !story.mistakes.is_empty());
        if results.stories.is_empty() && results.mistakes.is_empty() {
            let mistake =
                Diagnostic::unplaced(format!("the filter `{filter}` selects no expectation"));
            results
                .mistakes
                .push(mistake.help("it is looked for in each story's path and headings"));
        }
    }
}

/// With no solver, nothing is proved or suggested.
#[cfg(not(feature = "solver"))]
fn settle(
    _: &mut Results,
    _: &[EngineBuilder],
    _: bool,
    _: Option<usize>,
) -> Option<SuggestedStory> {
    None
}

/// The nearest `specs` folder at or above a path, relative to the working folder if it is inside that.
pub(crate) fn nearest_specs(finder: &mut Finder, path: &Path) -> Option<PathBuf> {
    let path = finder.canonical(path).unwrap_or_else(|| real_path(path));
    let specs = path
        .ancestors()
        .map(|folder| folder.join(SPECS))
        .find(|specs| specs.is_dir())?;
    Some(from_working_folder(&specs))
}
