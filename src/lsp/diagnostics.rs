//! The three sorts of diagnostic: mistakes, which are quick to find, the findings of `check`, and failed expectations.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use gen_lsp_types::{self as lsp, DiagnosticSeverity, Uri};
use itertools::Itertools;

use super::snapshot::{Snapshot, Unit, is_document};
use crate::analysis::UNKNOWN;
use crate::spec::from_working_folder;
use crate::story::{Check, Scene, Status, Suite, Traces, check_with};
use crate::syntax::{Diagnostic, Fix, Severity};

/// The diagnostics of each file.
pub type Reports = BTreeMap<Uri, Vec<Report>>;

/// A diagnostic as the editor takes it.
pub struct Report {
    pub diagnostic: lsp::Diagnostic,
    pub fixes: Vec<lsp::CodeAction>,
}

/// What keeps the open files and their specs from loading.
pub fn mistakes(snapshot: &Snapshot) -> Reports {
    let mut reports = Reports::new();
    let units = snapshot.open_units().collect_vec();
    for unit in units.iter().unique_by(|unit| Rc::as_ptr(&unit.project)) {
        add_all(&mut reports, snapshot, &unit.path, &unit.project.mistakes);
    }
    for unit in units.iter().filter(|unit| unit.story.is_some()) {
        add_all(&mut reports, snapshot, &unit.path, &unit.story_mistakes());
        if let Some(first) = unit.project.mistakes.first() {
            let place = first.span.as_ref().map(|span| format!("{span}: "));
            let note =
                Diagnostic::unplaced("this story is not checked, since its specs do not load")
                    .help(place.unwrap_or_default() + &first.message);
            add_all(&mut reports, snapshot, &unit.path, &[note.warning()]);
        }
    }
    reports
}

/// What `check` finds in the open files that load.
pub fn findings(snapshot: &Snapshot) -> Reports {
    let mut reports = Reports::new();
    let loaded = snapshot.open_units().filter(|unit| unit.has_engine());
    for (specs, units) in loaded.into_group_map_by(|unit| unit.project.specs.clone()) {
        let mut paths = Vec::new();
        for unit in &units {
            if is_document(&unit.path) {
                paths.push(from_working_folder(&unit.path));
            } else {
                paths.extend(specs.iter().cloned());
            }
        }
        let suite = Suite {
            specs,
            ..snapshot.suite.clone()
        };
        let findings = check_with(&suite, &paths, None);
        for finding in findings.warnings.iter().chain(&*findings.unproved) {
            // A finding with no place starts with the name of its story.
            let is_named = |unit: &&Rc<Unit>| {
                let story = unit.story.as_ref();
                story.is_some_and(|story| finding.message.starts_with(story.source.name()))
            };
            let unit = units.iter().find(is_named).unwrap_or(&units[0]);
            add_all(
                &mut reports,
                snapshot,
                &unit.path,
                std::slice::from_ref(finding),
            );
        }
    }
    reports
}

/// Runs the open stories that load.
pub fn failures(snapshot: &Snapshot) -> Reports {
    let mut reports = Reports::new();
    for unit in snapshot.open_units().filter(|unit| unit.has_engine()) {
        let Some(story) = &unit.story else { continue };
        let result = unit.project.engine.play(story, Traces::Failed);
        let mut found = [&*result.mistakes, &*result.warnings].concat();
        for scene in &result.scenes {
            let failed = scene
                .checks
                .iter()
                .filter(|own| own.status == Status::Failed);
            found.extend(failed.map(|check| failure(scene, check)));
        }
        add_all(&mut reports, snapshot, &unit.path, &found);
    }
    reports
}

fn failure(scene: &Scene, check: &Check) -> Diagnostic {
    let mut lines = check.reasons.clone();
    let mut place = &check.span;
    // An error that was raised in a spec is shown at the send that led to it.
    if !scene.span.source().whole().contains(place) {
        lines.insert(0, format!("{} [{place}]", check.text));
        place = &scene.span;
    } else if lines.is_empty() || check.text != place.brief() {
        lines.insert(0, check.text.clone());
    }
    lines.extend(scene.row.clone());
    Diagnostic::new(place, lines.join("\n")).with_code("failed")
}

/// A diagnostic with no place goes to the start of `home`.
fn add_all(reports: &mut Reports, snapshot: &Snapshot, home: &Path, all: &[Diagnostic]) {
    for diagnostic in all {
        let place = diagnostic
            .span
            .as_ref()
            .and_then(|span| snapshot.location(span));
        let start = || {
            Some(lsp::Location::new(
                snapshot.editor.uri_of(home)?,
                lsp::Range::default(),
            ))
        };
        let Some(location) = place.or_else(start) else {
            continue;
        };
        let converted = convert(diagnostic, location.range);
        let fixes = diagnostic.fixes.iter();
        let fixes = fixes.filter_map(|fix| quick_fix(snapshot, fix, &converted));
        reports.entry(location.uri).or_default().push(Report {
            fixes: fixes.collect(),
            diagnostic: converted,
        });
    }
}

fn convert(diagnostic: &Diagnostic, range: lsp::Range) -> lsp::Diagnostic {
    let mut message = diagnostic.message.clone();
    if let Some(example) = &diagnostic.example {
        message += &format!("\nexample: {example}");
    }
    if let Some(help) = &diagnostic.help {
        message += &format!("\nhelp: {help}");
    }
    let severity = match diagnostic.severity {
        _ if diagnostic.code == UNKNOWN => DiagnosticSeverity::Information,
        Severity::Error => DiagnosticSeverity::Error,
        Severity::Warning => DiagnosticSeverity::Warning,
    };
    lsp::Diagnostic {
        range,
        severity: Some(severity),
        code: Some(lsp::Code::String(diagnostic.code.into())),
        code_description: None,
        source: Some("verdict".into()),
        message: lsp::Message::String(message),
        tags: None,
        related_information: None,
        data: None,
    }
}

fn quick_fix(snapshot: &Snapshot, fix: &Fix, mended: &lsp::Diagnostic) -> Option<lsp::CodeAction> {
    let file = snapshot.file_of(&fix.span)?;
    let range = file.text.range(file.text.find(&fix.span)?);
    let edit = lsp::TextEdit::new(range, fix.replacement.clone());
    let title = match fix.replacement.trim() {
        "" => format!("Remove {}", Diagnostic::quoted(&fix.span.brief())),
        written => format!("Write {}", Diagnostic::quoted(written)),
    };
    Some(lsp::CodeAction {
        title,
        kind: Some(lsp::CodeActionKind::QuickFix),
        diagnostics: Some(vec![mended.clone()]),
        edit: Some(
            snapshot
                .editor
                .workspace_edit([(file.uri.clone(), vec![edit])].into()),
        ),
        ..lsp::CodeAction::default()
    })
}

/// The latest diagnostics of each sort.
#[derive(Default)]
pub struct Current {
    pub mistakes: Reports,
    pub findings: Reports,
    pub failures: Reports,
}

impl Current {
    pub fn files(&self) -> impl Iterator<Item = &Uri> {
        self.sorts().into_iter().flat_map(Reports::keys)
    }

    /// A file's reports, each once. Several projects, or several sorts, may have found the same.
    pub fn of(&self, uri: &Uri) -> impl Iterator<Item = &Report> {
        let all = self.sorts().map(|reports| reports.get(uri)).into_iter();
        all.flatten()
            .flatten()
            .unique_by(|own| (own.diagnostic.range, &own.diagnostic.message))
    }

    /// The fixes of the diagnostics on the lines of a range.
    pub fn fixes(&self, uri: &Uri, range: lsp::Range) -> Vec<&lsp::CodeAction> {
        let touches =
            |own: lsp::Range| own.start.line <= range.end.line && range.start.line <= own.end.line;
        let reports = self.of(uri).filter(|own| touches(own.diagnostic.range));
        reports.flat_map(|own| &own.fixes).collect()
    }

    fn sorts(&self) -> [&Reports; 3] {
        [&self.mistakes, &self.findings, &self.failures]
    }
}
