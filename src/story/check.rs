//! Finds mistakes in specs and stories without running them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;

use super::lints::Sendable;
use super::script::{Act, Expectation, Line, Script, Subject};
use super::{Suite, lints};
use crate::analysis::{UNKNOWN, breaches, in_rule, in_specs, in_tables, sample};
use crate::engine::Engine;
use crate::record::{Input, Reader};
use crate::spec::{Finder, Uses};
use crate::syntax::{Diagnostic, Diagnostics, Document, Role, Span};

/// What [`check`] found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Findings {
    /// How many specs and stories were looked at.
    pub files: usize,
    /// What keeps a file from loading.
    pub mistakes: Diagnostics,
    /// What loads, and is probably wrong.
    pub warnings: Diagnostics,
    /// The questions that were settled neither by a proof nor by an example. Their code is `unknown`.
    pub unproved: Diagnostics,
}

impl Findings {
    /// The warnings, then what is not proved, and then the mistakes.
    pub fn all(&self) -> impl Iterator<Item = &Diagnostic> {
        let lists = [&self.warnings, &self.unproved, &self.mistakes];
        lists.into_iter().flat_map(|list| list.iter())
    }

    /// The counts, as in `3 files: 0 errors, 1 warning`.
    pub fn summary(&self) -> String {
        let count = |count: usize, what: &str| {
            format!("{count} {what}{}", if count == 1 { "" } else { "s" })
        };
        let mut summary = format!(
            "{}: {}, {}",
            count(self.files, "file"),
            count(self.mistakes.len(), "error"),
            count(self.warnings.len(), "warning")
        );
        if !self.unproved.is_empty() {
            summary += &format!(", {} not proved", self.unproved.len());
        }
        summary
    }
}

/// Checks the specs and stories at `paths`. `specs` are as in a [`Suite`], and `sample` is a file of
/// records such as the rules will be given.
///
/// ```
/// let findings = verdict::story::check(&["specs".into(), "stories".into()], &[], None);
/// assert!(findings.files > 0 && findings.mistakes.is_empty() && findings.warnings.is_empty());
/// ```
pub fn check(paths: &[PathBuf], specs: &[PathBuf], sample: Option<&Path>) -> Findings {
    let suite = Suite {
        specs: specs.to_vec(),
        ..Suite::default()
    };
    let reader = Reader::default();
    check_with(&suite, paths, sample.map(|file| (file, &reader)))
}

/// The same as [`check`], with the specs and the engine of a suite, and a reader for the sample.
pub fn check_with(suite: &Suite, paths: &[PathBuf], sample: Option<(&Path, &Reader)>) -> Findings {
    let mut findings = Findings::default();
    let records = sample.map(|(path, reader)| {
        reader
            .values(&Input::File(path.into()))
            .map_err(|fault| Diagnostic::unplaced(fault.to_string()))
    });
    let records = records.transpose().unwrap_or_else(|mistake| {
        findings.mistakes.push(mistake);
        None
    });
    let finder = &mut Finder::with(&suite.engine.settings.overlay);
    let documents = paths
        .iter()
        .flat_map(|path| documents_at(finder, path, &mut findings.mistakes))
        .collect_vec();
    let readable = &suite.engine.settings.allowed_folders;
    // What is wrong with a `$use` is said when the specs are loaded.
    let used = Uses::default().follow(
        finder,
        documents.clone(),
        readable,
        &mut Diagnostics::default(),
    );
    let checked: HashSet<_> = used
        .iter()
        .filter_map(|document| finder.canonical(document.source.path()?))
        .collect();
    findings.files = checked.len();
    let mut groups = indexmap::IndexMap::<_, Vec<_>>::new();
    for document in documents {
        match suite.specs_for(finder, &document) {
            Ok(specs) => groups.entry(specs).or_default().push(document),
            Err(unusable) => findings.mistakes.extend(unusable),
        }
    }
    let mut tables_seen = HashSet::default();
    for (shared, documents) in groups {
        let (own_specs, stories): (Vec<_>, Vec<_>) = documents
            .into_iter()
            .partition(|document| document.role == Role::Spec);
        let builder = suite.builder(finder, &shared).add(finder, own_specs);
        let Ok(engine) = builder
            .build()
            .map_err(|mistakes| findings.mistakes.extend(mistakes))
        else {
            continue;
        };
        // The specs may name a file that is checked by another path.
        let loaded = engine.spec().documents().iter().chain(&stories);
        let checked_here: HashSet<_> = loaded
            .filter_map(|document| document.source.path())
            .filter(|path| {
                finder
                    .canonical(path)
                    .is_some_and(|path| checked.contains(&path))
            })
            .collect();
        let is_checked = |path: &Path| checked_here.contains(path);
        let mut warnings = in_specs(engine.spec());
        #[cfg(feature = "solver")]
        warnings.extend(crate::analysis::execution::findings(&engine, &warnings));
        warnings.extend(
            records
                .iter()
                .flat_map(|records| sample::compare(engine.spec(), records, &is_checked))
                .map(|own| own.or_code("sample")),
        );
        for story in &stories {
            match Script::compile(&engine, story) {
                Ok(script) => warnings.extend(in_story(&engine, &script, story)),
                Err(mistakes) => findings.mistakes.extend(mistakes),
            }
        }
        let is_wanted = |span: &Span| span.source().path().is_none_or(is_checked);
        warnings.retain(|warning| warning.span.as_ref().is_none_or(is_wanted));
        // A table's rows may lie in a file of their own, so it goes by its header.
        let is_new = |header: &Span| is_wanted(header) && tables_seen.insert(header.to_string());
        warnings.extend(in_tables(engine.spec(), engine.fixed_time(), is_new));
        for warning in warnings.into_iter().map(Diagnostic::warning) {
            if warning.code == UNKNOWN {
                findings.unproved.push(warning);
            } else {
                findings.warnings.push(warning);
            }
        }
    }
    Findings {
        mistakes: findings.mistakes.sorted(),
        warnings: findings.warnings.sorted(),
        unproved: findings.unproved.sorted(),
        ..findings
    }
}

fn documents_at(
    finder: &mut Finder,
    path: &Path,
    mistakes: &mut Diagnostics,
) -> Vec<Arc<Document>> {
    let mut documents = Vec::new();
    let before = mistakes.len();
    if path.is_dir() {
        for role in [Role::Spec, Role::Story] {
            let (found, unread) = finder.find(path, role);
            documents.extend(found);
            mistakes.extend(unread);
        }
    } else {
        match finder.document(path) {
            Ok(document) if document.role == Role::Prose => {}
            Ok(document) => documents.push(document),
            Err(unread) => mistakes.extend(unread),
        }
    }
    if documents.is_empty() && mistakes.len() == before {
        mistakes.push(
            Diagnostic::unplaced(format!("there is no spec or story in {}", path.display()))
                .with_code(crate::spec::NO_DOCUMENTS),
        );
    }
    documents
}

fn in_story(engine: &Engine, script: &Script, story: &Document) -> Vec<Diagnostic> {
    let mut found = script.warnings.to_vec();
    found.extend(lints::mocked_sends(engine, script));
    found.extend(script.misspelt_vals.iter().cloned());
    if !script.has_expectation {
        found.push(Diagnostic::unplaced(format!(
            "{} has no `$expect`, so it tests nothing",
            story.source.name()
        )));
    }
    found.extend(
        script
            .rules
            .iter()
            .flat_map(|rule| in_rule(engine.spec(), &script.program, rule)),
    );
    let sent_by_story = script.sent.iter().map(|name| &name.text).collect();
    let sendable = Sendable([engine.spec().sent_names(), &sent_by_story]);
    let lines = Line::all(&script.lines).collect_vec();
    for (position, line) in lines.iter().enumerate() {
        let mut below = lines[position + 1..]
            .iter()
            .take_while(|line| !matches!(line.act, Act::Send(_)));
        match &line.act {
            Act::Send(sending)
                if !below.any(|line| {
                    matches!(
                        &line.act,
                        Act::Expect(Expectation {
                            subject: Subject::Error(_),
                            ..
                        })
                    )
                }) =>
            {
                found.extend(breaches(engine.spec(), sending));
            }
            Act::Expect(Expectation {
                subject: Subject::Messages(matchers),
                ..
            }) if !engine.spec().sends_any_name() => {
                for matcher in matchers
                    .iter()
                    .filter(|matcher| !sendable.includes(&matcher.name))
                {
                    let mistake = Diagnostic::new(
                        &matcher.span,
                        format!("no rule could send `{}`", matcher.name.written()),
                    );
                    found.push(mistake.suggest(sendable.nearest(matcher.name.written())));
                }
            }
            _ => {}
        }
    }
    found
}
