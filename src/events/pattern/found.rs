//! A match, and what is made of it.

use jiff::Timestamp;
use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_128;

use super::run::PatternRun;
use super::scope::PatternScope;
use super::watcher::Watcher;
use crate::spec::queries::pattern::{KeyPart, SequencePattern};
use crate::syntax::{Diagnostic, spell_path};
use crate::value::Value;

/// The events of one match.
#[derive(Debug)]
pub(crate) struct PatternMatch(pub(super) PatternRun);

impl PatternMatch {
    /// What `RETURN` gives, or else an object of the steps.
    pub fn value<'a>(
        &'a self,
        pattern: &'a SequencePattern,
        now: Timestamp,
        watcher: &mut impl Watcher,
    ) -> Result<Value<'a>, Diagnostic> {
        if let Some(result) = &pattern.result {
            let evaluated = pattern.program.evaluate(
                result,
                &mut PatternScope::new(pattern, &self.0.bound, None, now),
                watcher,
            );
            if let Ok(evaluated) = &evaluated
                && let Some(gap) = evaluated
                    .doubt
                    .or(evaluated.outcome.as_ref().err().copied())
            {
                watcher.used_doubtful_answer(gap, false);
            }
            return evaluated
                .and_then(|evaluated| evaluated.outcome)
                .or_else(|gap| {
                    if gap.is_merely_absent() {
                        Ok(Value::Null)
                    } else {
                        Err(gap.diagnostic(None))
                    }
                });
        }
        Ok(self.steps(pattern))
    }

    /// Refuses a match of events that lack the key. They share a partition, but nothing says that they belong together.
    #[inline]
    pub fn check_key(&self, pattern: &SequencePattern) -> Result<(), Diagnostic> {
        let fields = self.0.bound[0].first().record.fields();
        match pattern.lacking_part(&fields) {
            Some(part) if pattern.spans_events() => Err(keyless(pattern, part)),
            _ => Ok(()),
        }
    }

    /// An object of each step's event, or list of events.
    pub fn steps<'a>(&'a self, pattern: &'a SequencePattern) -> Value<'a> {
        let fields = pattern
            .steps
            .iter()
            .zip(&self.0.bound)
            .map(|(step, bound)| {
                let value = if step.is_list {
                    Value::List(
                        bound
                            .events()
                            .into_iter()
                            .map(|event| event.record.fields().whole())
                            .collect(),
                    )
                } else {
                    bound.first().record.fields().whole()
                };
                (step.filter.component.variable.text.as_str(), value)
            });
        Value::Object(fields.collect())
    }

    /// The identity of its first event.
    pub fn first_event(&self) -> u128 {
        self.0.bound[0].first().identity
    }

    /// A hash that is the same whenever the same events match in the same way.
    pub fn identity(&self) -> u128 {
        let mut bytes = SmallVec::<[u8; 256]>::new();
        for bound in &self.0.bound {
            bytes.extend_from_slice(&(bound.count as u64).to_le_bytes());
            for event in bound.backwards() {
                bytes.extend_from_slice(&event.identity.to_le_bytes());
            }
        }
        xxh3_128(&bytes)
    }
}

#[cold]
fn keyless(pattern: &SequencePattern, part: &KeyPart) -> Diagnostic {
    let name = Diagnostic::quoted(&pattern.spell_part(part));
    let message =
        format!("events without {name} would match, and nothing says that they belong together");
    match part {
        KeyPart::Field(field, span) => {
            let step = &pattern.steps[0].filter.component.variable.text;
            let path = spell_path(&[std::slice::from_ref(step), &pattern.paths[*field]].concat());
            let test = Diagnostic::quoted(&format!("{path} != null"));
            Diagnostic::new(span, message).help(format!("to leave such events out, add {test}"))
        }
        KeyPart::Computed(node) => Diagnostic::new(&node.span, message)
            .help("to leave such events out, test the fields that it reads in the first step"),
    }
}
