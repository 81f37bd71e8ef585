//! A posted rule, and how the rules that do not compile are told from the others.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use crate::syntax::{Diagnostic, Diagnostics, Document, Role, Source};

/// The posted rules by name, in the order in which they first came.
pub(in crate::serve) type PostedRules = IndexMap<String, Posted>;

/// The mistakes of rules, by the rules' names.
pub(in crate::serve) type Mistakes = IndexMap<String, Diagnostics>;

pub(in crate::serve) struct Posted {
    pub text: String,
    /// The time of its last change, in epoch milliseconds.
    pub changed_at: i64,
    /// Why a stored rule no longer compiles. Such a rule is kept, and does not run.
    pub error: Option<Diagnostics>,
    /// A rule in EPL has no spec.
    pub(super) spec: Option<Arc<Document>>,
}

impl Posted {
    pub(super) fn new(name: &str, text: &str, changed_at: i64) -> Self {
        // A source that is no file cannot `load` any.
        let trimmed = text.trim_start();
        let spec = if trimmed.starts_with('$') {
            Some(parse(&Source::new(name, trimmed)))
        } else {
            None
        };
        Posted {
            text: text.into(),
            changed_at,
            error: None,
            spec,
        }
    }
}

pub(super) fn parse(source: &Arc<Source>) -> Arc<Document> {
    Arc::new(Document::parse(source, Some(Role::Spec)))
}

/// The name of the posted rule that a diagnostic lies in, if it lies in no file.
pub(super) fn rule_of(diagnostic: &Diagnostic) -> Option<&str> {
    let source = diagnostic.span.as_ref()?.source();
    match source.path() {
        None => Some(source.name()),
        Some(_) => None,
    }
}

/// Sorts out the diagnostics that lie in the suspected rules.
pub(super) fn blame(diagnostics: &Diagnostics, is_suspect: impl Fn(&str) -> bool) -> Mistakes {
    let mut mistakes = Mistakes::new();
    for diagnostic in diagnostics.iter() {
        if let Some(name) = rule_of(diagnostic)
            && is_suspect(name)
        {
            mistakes
                .entry(name.into())
                .or_default()
                .extend([diagnostic.clone()]);
        }
    }
    mistakes
}

/// Compiles the running rules with as many of the suspects as will compile, and gives each other suspect its error.
///
/// It fails only if `compile` does so without any of the suspects.
pub(super) fn compile_sound<T>(
    posted: &mut PostedRules,
    mut suspects: IndexSet<String>,
    compile: impl Fn(Vec<&Posted>) -> Result<T, Diagnostics>,
) -> Result<T, Diagnostics> {
    loop {
        let with_first = |count: usize| {
            let rules = posted
                .iter()
                .filter(|(name, rule)| match suspects.get_index_of(*name) {
                    Some(place) => place < count,
                    None => rule.error.is_none(),
                });
            compile(rules.map(|(_, rule)| rule).collect())
        };
        let diagnostics = match with_first(suspects.len()) {
            Ok(compiled) => {
                for name in &suspects {
                    posted[name].error = None;
                }
                return Ok(compiled);
            }
            Err(diagnostics) => diagnostics,
        };
        let mut mistakes = blame(&diagnostics, |name| suspects.contains(name));
        if mistakes.is_empty() {
            // The mistake shows elsewhere, so its cause is the first suspect with which it shows.
            with_first(0)?;
            let counts: Vec<usize> = (1..suspects.len()).collect();
            let culprit = counts.partition_point(|&count| with_first(count).is_ok());
            mistakes.insert(suspects[culprit].clone(), diagnostics);
        }
        suspects.retain(|name| !mistakes.contains_key(name));
        for (name, diagnostics) in mistakes {
            posted[&name].error = Some(diagnostics);
        }
    }
}
