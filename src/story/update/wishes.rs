//! Gathers what each run wants in each literal and cell, and settles which of them change.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use itertools::Itertools;

use super::places::{ExpectedValue, Places, Rows, Written, real};
use super::{FileUpdate, Update, csv_file, story_file};
use crate::engine::Secrets;
use crate::story::observe::{DOUBTFUL, Observed, Origin};
use crate::story::{Check, Scene, Status, StoryResult};
use crate::syntax::{Document, Expr, Span};
use crate::value::Value;

/// One expected value in one file.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Place {
    /// At this offset of a story.
    Literal(PathBuf, usize),
    Cell {
        rows: Rows,
        row: usize,
        column: String,
    },
}

/// What one run of an expectation wants in a place.
#[derive(PartialEq)]
enum Wish {
    Keep,
    Write(Value<'static>),
    /// It failed, and has no value to offer for this reason.
    Unknown(&'static str),
}

/// What all the runs want in a place.
#[derive(Default)]
struct PlaceWishes {
    wishes: Vec<Wish>,
    /// The expectations that failed on it, and that the filter selects.
    failed: Vec<Span>,
    literal: Option<Expr>,
}

/// A value to write.
pub(super) struct Change {
    pub place: Place,
    pub literal: Option<Expr>,
    pub value: Value<'static>,
    /// The expectations that want it.
    pub failed: Vec<Span>,
}

#[derive(Default)]
pub(super) struct Wishes {
    places: IndexMap<Place, PlaceWishes>,
    input_columns: HashSet<(Rows, String)>,
    /// The columns that stories which did not run expect.
    unrun_columns: HashSet<(Rows, String)>,
    pub input_files: HashSet<PathBuf>,
    /// The other specs and stories of the project that do not load, so that it is not known what they read.
    pub unloaded: Vec<Arc<Document>>,
    stories: HashMap<PathBuf, Arc<Document>>,
    secrets: Secrets,
    update: Update,
}

impl Wishes {
    /// Only the failures in the `selected` parts of the story ask for a change, but every run has a say in it.
    pub fn add(
        &mut self,
        story: Arc<Document>,
        places: &Places,
        result: StoryResult,
        selected: &[Range<usize>],
    ) {
        let path = real(story.source.path().unwrap_or("".as_ref()).into());
        for scene in &result.scenes {
            let faults = SceneFaults::of(scene, places);
            for check in scene
                .checks
                .iter()
                .filter(|own| own.status != Status::Skipped)
            {
                let Some(observed) = &check.observed else {
                    continue;
                };
                let start = check.span.start();
                let asks = check.status == Status::Failed
                    && selected.iter().any(|part| part.contains(&start));
                let mut has_cause = false;
                for expected in places.tests.get(&start).into_iter().flatten() {
                    let wish = match wish(expected, check, observed, &faults, places) {
                        // The warning is given once for a story, so any of its sends may have the mistake.
                        Wish::Write(_) if result.has_suspect_send => Wish::Unknown(SUSPECT),
                        wish => wish,
                    };
                    let place = self.place(&path, expected, observed.row.saturating_sub(1));
                    if asks && wish != Wish::Keep {
                        has_cause = true;
                        place.failed.push(check.span.clone());
                    }
                    place.wishes.push(wish);
                }
                if asks && !has_cause {
                    self.update.refuse(&check.span, NO_PLACE);
                }
            }
        }
        self.add_inputs(places);
        self.secrets.absorb(result.secrets);
        self.stories.insert(path, story);
    }

    pub fn add_unrun(&mut self, places: &Places) {
        self.add_inputs(places);
        for expected in places.tests.values().flatten() {
            if let Written::Column(rows, column) = &expected.written {
                self.unrun_columns.insert((rows.clone(), column.clone()));
            }
        }
    }

    fn add_inputs(&mut self, places: &Places) {
        self.input_columns
            .extend(places.input_columns.iter().cloned());
        self.input_files.extend(places.input_files.iter().cloned());
    }

    pub fn has_run(&self, story: &Path) -> bool {
        self.stories.contains_key(story)
    }

    /// The stories that ran, and the files in which they want a change.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.stories.keys().chain(self.failed_files()).unique()
    }

    pub fn changes_file_of_rows(&self) -> bool {
        self.failed_files().any(|file| !self.has_run(file))
    }

    fn failed_files(&self) -> impl Iterator<Item = &PathBuf> {
        let failed = self.places.iter().filter(|(_, own)| !own.failed.is_empty());
        failed.map(|(place, _)| place.file())
    }

    fn is_named_by_unloaded(&self, file: &Path) -> bool {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let mut texts = self.unloaded.iter().map(|own| own.source.text());
        texts.any(|text| text.contains(&*name))
    }

    fn place(&mut self, story: &Path, expected: &ExpectedValue, row: usize) -> &mut PlaceWishes {
        match &expected.written {
            Written::Literal(literal) => {
                let place = Place::Literal(story.into(), literal.span.start());
                let wishes = self.places.entry(place).or_default();
                wishes.literal.get_or_insert_with(|| literal.clone());
                wishes
            }
            Written::Column(rows, column) => {
                let place = Place::Cell {
                    rows: rows.clone(),
                    row,
                    column: column.clone(),
                };
                self.places.entry(place).or_default()
            }
        }
    }

    pub fn settle(mut self) -> Update {
        let mut by_file = IndexMap::<PathBuf, Vec<Change>>::new();
        for (place, wishes) in std::mem::take(&mut self.places) {
            if wishes.failed.is_empty() {
                continue;
            }
            let failed = wishes.failed.into_iter().unique().collect_vec();
            match self.agreed_value(&place, wishes.wishes) {
                Ok(value) => by_file
                    .entry(place.file().clone())
                    .or_default()
                    .push(Change {
                        place,
                        literal: wishes.literal,
                        value,
                        failed,
                    }),
                Err(reason) => self.update.refuse_all(&failed, reason),
            }
        }
        for (path, changes) in by_file {
            let updated = match self.stories.get(&path) {
                Some(story) => story_file::update(story, &changes, &mut self.update),
                None => csv_file::update(&path, &changes, &mut self.update),
            };
            match updated {
                Ok(file) => self.add_file(file),
                Err(reason) => {
                    for change in &changes {
                        self.update.refuse_all(&change.failed, reason);
                    }
                }
            }
        }
        self.update
    }

    fn add_file(&mut self, mut file: FileUpdate) {
        for line in &mut file.changes {
            self.secrets.hide(line);
        }
        if !file.changes.is_empty() {
            self.update.files.push(file);
        }
    }

    fn agreed_value(
        &self,
        place: &Place,
        wishes: Vec<Wish>,
    ) -> Result<Value<'static>, &'static str> {
        const DISAGREE: &str = "different runs want different values there";
        if let Place::Cell { rows, column, .. } = place {
            if self.input_columns.contains(&(rows.clone(), column.clone())) {
                return Err("its column is also read as an input");
            }
            if self.input_files.contains(place.file()) {
                return Err("the file of its rows is also read as an input");
            }
            if self.unrun_columns.contains(&(rows.clone(), column.clone())) {
                return Err("a story that was not run expects its column too");
            }
            if matches!(rows, Rows::File(file) if self.is_named_by_unloaded(file)) {
                return Err("a spec or story that does not load names the file of its rows");
            }
        }
        let mut values = Vec::new();
        for wish in wishes {
            match wish {
                Wish::Unknown(reason) => return Err(reason),
                Wish::Keep => values.push(None),
                Wish::Write(value) => values.push(Some(value)),
            }
        }
        let value = values
            .into_iter()
            .all_equal_value()
            .ok()
            .flatten()
            .ok_or(DISAGREE)?;
        let is_masked = !self.secrets.is_empty() && value.to_text().contains("***");
        let mut text = value.to_text().to_string();
        self.secrets.hide(&mut text);
        if is_masked || *text != *value.to_text() {
            return Err("the value holds a credential");
        }
        Ok(value)
    }
}

const SUSPECT: &str = "a send of its story has a warning, and the value may come from that mistake";
const HAS_ERROR: &str = "its send also has an error";
const NO_PLACE: &str =
    "what fails is no `x == literal` or `x == row.column` that one value would mend";

impl Place {
    fn file(&self) -> &PathBuf {
        match self {
            Place::Literal(story, _) => story,
            Place::Cell { rows, .. } => match rows {
                Rows::Table(path, _) | Rows::File(path) => path,
            },
        }
    }
}

impl Update {
    pub(super) fn refuse_all(&mut self, checks: &[Span], reason: &str) {
        for check in checks {
            self.refuse(check, reason);
        }
    }
}

fn wish(
    expected: &ExpectedValue,
    check: &Check,
    observed: &Observed,
    faults: &SceneFaults<'_>,
    places: &Places,
) -> Wish {
    if check.status == Status::Passed {
        return Wish::Keep;
    }
    let Some(test) = observed
        .tests
        .iter()
        .find(|test| test.span.start() == expected.test)
    else {
        // It passed when it ran and was failed afterwards, or it is about a policy.
        return Wish::Unknown(if observed.tests.is_empty() {
            NO_PLACE
        } else {
            DOUBTFUL
        });
    };
    let result = match &test.sides[expected.result_side] {
        Ok(result) => result,
        Err(_) if faults.has_error => return Wish::Unknown(HAS_ERROR),
        Err(reason) => return Wish::Unknown(reason),
    };
    let old = &test.sides[1 - expected.result_side];
    if old
        .as_ref()
        .is_ok_and(|old| result.equals(old) == Some(true))
    {
        Wish::Keep
    } else if faults.has_error {
        Wish::Unknown(HAS_ERROR)
    } else if !expected.calls_rules && is_stated(&test.origins[expected.result_side], places) {
        Wish::Unknown("no rule gave the value, and it is only what was sent, given or set")
    } else if faults.contested.contains(&expected.argument) {
        Wish::Unknown("the story expects more such messages than were sent")
    } else {
        Wish::Write(result.clone())
    }
}

/// Whether the story itself states all that a side reads. To expect that would test nothing.
fn is_stated(origins: &[Origin], places: &Places) -> bool {
    origins.iter().all(|origin| match origin {
        Origin::Input => true,
        Origin::Variable(set_at) => places.is_stated_val(set_at),
        Origin::Rules => false,
    })
}

/// What makes the results of a scene unfit to write.
struct SceneFaults<'p> {
    has_error: bool,
    /// The arguments that several tests are about. If only one such message was sent, another has gone missing.
    contested: HashSet<&'p Option<String>>,
}

impl<'p> SceneFaults<'p> {
    fn of(scene: &Scene, places: &'p Places) -> Self {
        let judged = scene
            .checks
            .iter()
            .filter(|check| check.status != Status::Skipped);
        let starts = judged.map(|check| check.span.start()).unique();
        let tests = starts
            .filter_map(|start| places.tests.get(&start))
            .flatten();
        let arguments = tests.map(|test| &test.argument).filter(|own| own.is_some());
        SceneFaults {
            has_error: scene.checks.iter().any(|check| check.observed.is_none()),
            contested: arguments.duplicates().collect(),
        }
    }
}
