//! Judges `$expect POLICY` and `$expect not POLICY` on the records that a story gives.

use foldhash::HashSet;
use itertools::Itertools;

use super::evidence::Evidence;
use super::expect::{Judge, Truth, Verdict};
use super::script::{Expectation, FindingMatcher};
use super::{Check, Scene, Status};
use crate::audit::{AuditContext, AuditedRecord, Auditor, PolicyOutcome, spell};
use crate::engine::Variables;
use crate::expr::Observer;
use crate::spec::Policies;
use crate::syntax::{Diagnostic, Span, Word, nearest};
use crate::value::{Value, printable};

/// The findings that a failed expectation lists.
const SHOWN: usize = 5;

/// The policies that a story names, and what all of its records have shown of them.
pub(super) struct StoryAudit<'a> {
    policies: &'a Policies,
    expectations: &'a [PolicyExpectation],
    /// There is none for a story that names no policy.
    auditor: Option<Auditor>,
    /// The positions of the policies that have applied to some record.
    applied: HashSet<usize>,
}

/// An `$expect` that names a policy.
pub(super) struct PolicyExpectation {
    pub policy: usize,
    pub span: Span,
}

impl<'a> StoryAudit<'a> {
    pub fn new(policies: &'a Policies, expectations: &'a [PolicyExpectation]) -> Self {
        let named = expectations.iter().map(|own| own.policy).unique();
        StoryAudit {
            policies,
            expectations,
            auditor: expectations
                .first()
                .map(|_| Auditor::of_some(policies, named)),
            applied: HashSet::default(),
        }
    }

    /// Notes what a `$given` shows of each policy that the story names anywhere.
    pub fn give(&mut self, given: &Evidence<'a>, variables: &mut Variables<'a>) {
        let named = self.expectations.iter().map(|own| own.policy);
        for policy in named.unique() {
            self.hold(policy, std::slice::from_ref(given), variables, &mut ());
        }
    }

    /// Fails the expectations that passed, where the story as a whole shows that they prove nothing.
    pub fn finish(&self, scenes: &mut [Scene]) {
        let Some(auditor) = &self.auditor else {
            return;
        };
        let expectations = self.expectations.iter();
        #[expect(
            clippy::mutable_key_type,
            reason = "a span is hashed by its place, which never changes"
        )]
        let objections: foldhash::HashMap<_, _> = expectations
            .map(|own| (&own.span, self.objections(auditor, own.policy)))
            .collect();
        let checks = scenes.iter_mut().flat_map(|scene| &mut scene.checks);
        for Check {
            span,
            status,
            reasons,
            ..
        } in checks.filter(|check| check.status != Status::Skipped)
        {
            if let Some(objections) = objections.get(span).filter(|own| !own.is_empty()) {
                *status = Status::Failed;
                reasons.extend_from_slice(objections);
            }
        }
    }

    fn objections(&self, auditor: &Auditor, policy: usize) -> Vec<String> {
        let mut lines = Vec::new();
        for mistake in auditor.misspelt_paths(policy) {
            let place = mistake.span.iter().map(|span| format!("at {span}"));
            lines.push([mistake.message].into_iter().chain(place).join(", "));
            lines.extend(mistake.help);
        }
        if !self.applied.contains(&policy) {
            let name = &self.policies.all[policy].name;
            lines.push(format!(
                "`{name}` applied to no record of this story, so this proves nothing"
            ));
        }
        lines.iter().map(|line| printable(line).into()).collect()
    }

    fn hold(
        &mut self,
        policy: usize,
        evidence: &[Evidence<'a>],
        variables: &mut Variables<'a>,
        observer: &mut impl Observer<'a>,
    ) -> PolicyOutcome {
        let mut outcome = PolicyOutcome::default();
        let Some(auditor) = &self.auditor else {
            return outcome;
        };
        let names = self.policies.vals.iter();
        let vals = names.map(|name| (name.as_str(), variables.outermost(name).unwrap_or_default()));
        let mut context = AuditContext {
            file: None,
            document: None,
            vals: Value::Object(vals.collect()),
            now: variables.clock.now(),
        };
        for given in evidence.iter().filter(|scene| scene.happened.is_none()) {
            context.file = given.file.map(Value::from);
            let documents = match &given.arguments {
                Value::List(documents) => documents.iter().collect(),
                document => vec![document.clone()],
            };
            for records in documents.into_iter().map(AuditedRecord::all_of) {
                let policy = (self.policies, policy);
                auditor.hold(policy, &records, &context, observer, &mut outcome);
            }
        }
        if outcome.tests() > 0 {
            self.applied.insert(policy);
        }
        outcome
    }
}

impl<'a> Judge<'_, 'a> {
    pub fn findings(&mut self, matcher: &'a FindingMatcher, expectation: &Expectation) -> Verdict {
        let policy = &self.audit.policies.all[matcher.policy];
        let outcome = self
            .audit
            .hold(matcher.policy, self.evidence, self.scope, self.probe);
        if let Some(limit) = outcome.stopped {
            return Err(vec![printable(&limit).into()]);
        }
        if outcome.tests() > 0 {
            self.probe.hit(&policy.header, true);
        }
        let mut findings = Vec::new();
        for breach in &outcome.breaches {
            let fields = [
                ("message", breach.message.clone().into()),
                ("path", spell(&breach.path).into()),
                ("level", policy.level_name().into()),
            ];
            let finding = Value::Object(fields.into_iter().collect());
            findings.push((self.all(&matcher.patterns, Some(&finding)), finding));
        }
        let with = |wanted| findings.iter().filter(move |(truth, _)| *truth == wanted);
        let count = with(Truth::Yes).count();
        let is_met = expectation.times.map_or(count > 0, |times| count == times);
        let is_settled = expectation.times.is_none() && is_met;
        let doubtful = with(Truth::Doubtful).next().filter(|_| !is_settled);
        if is_met != expectation.negated && doubtful.is_none() {
            return Ok(());
        }
        self.failed(|judge| {
            let mut lines = vec![describe(&policy.name, &outcome)];
            let shown = outcome.breaches.iter().take(SHOWN);
            lines.extend(shown.map(|breach| {
                let line = format!("{}: {}", spell(&breach.path), breach.message);
                printable(&line).into()
            }));
            let closest = if count == 0 { findings.first() } else { None };
            if let Some((_, finding)) = doubtful.or(closest) {
                lines.extend(judge.explain(&matcher.patterns, Some(finding)));
            }
            lines
        })
    }
}

fn describe(name: &str, outcome: &PolicyOutcome) -> String {
    match (outcome.breaches.len(), outcome.waived, outcome.passed) {
        (0, 0, 0) => format!("`{name}` does not apply to what was given"),
        (0, 0, _) => format!("`{name}` holds, and has no finding"),
        (0, ..) => format!("every finding of `{name}` is waived"),
        (1, ..) => format!("`{name}` has 1 finding"),
        (count, ..) => format!("`{name}` has {count} findings"),
    }
}

/// The mistake of expecting a name below a `$given`, where no policy has it.
pub(super) fn unknown_policy(name: &Word, policies: &Policies) -> Diagnostic {
    let names = || policies.all.iter().map(|policy| &*policy.name);
    let message = format!(
        "there is no policy `{}`, and a `$given` sends nothing",
        name.text
    );
    Diagnostic::new(&name.span, message)
        .with_code("unknown-policy")
        .help(format!("the policies are {}", names().join(", ")))
        .suggest(nearest(&name.text, names()))
}
