//! Finds mistakes in specs and stories without running them.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::constraints::{Constraint, contradiction, terms};
use super::script::{Act, Expectation, Line, Script, Subject};
use super::{Suite, diesel, pitfalls, sample};
use crate::engine::{Engine, Pattern, Rule, Sending, Step, find_documents};
use crate::expr::{Code, Node};
use crate::record::{Input, Reader};
use crate::syntax::{Diagnostic, Diagnostics, Document, Role, nearest};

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
}

/// Checks the specs and stories at `paths`. `specs` are as in a [`Suite`], and `sample` is a file of
/// records such as the rules will be given.
///
/// ```
/// let findings = verdict::story::check(&["specs".into(), "stories".into()], &[], None);
/// assert!(findings.files > 0 && findings.mistakes.is_empty() && findings.warnings.is_empty());
/// ```
pub fn check(paths: &[PathBuf], specs: &[PathBuf], sample: Option<&Path>) -> Findings {
    let mut findings = Findings::default();
    let suite = Suite { specs: specs.to_vec(), ..Suite::default() };
    let records = sample.map(|path| {
        Reader::default().values(&Input::File(path.into())).map_err(|fault| Diagnostic::unplaced(fault.to_string()))
    });
    let records = records.transpose().unwrap_or_else(|mistake| {
        findings.mistakes.push(mistake);
        None
    });
    let documents = paths.iter().flat_map(|path| documents_at(path, &mut findings.mistakes)).collect_vec();
    let path_of = |document: &Document| document.source.path().unwrap_or(Path::new("")).to_owned();
    let checked = documents.iter().filter_map(|document| path_of(document).canonicalize().ok()).collect_vec();
    findings.files = checked.iter().unique().count();
    for (shared, documents) in documents.iter().into_group_map_by(|document| suite.specs_for(&path_of(document))) {
        let (own_specs, stories): (Vec<_>, Vec<_>) =
            documents.into_iter().partition(|document| document.role == Role::Spec);
        let builder = suite.builder(&shared.into_iter().chain(own_specs.into_iter().map(path_of)).collect_vec());
        let Ok(engine) = builder.build().map_err(|mistakes| findings.mistakes.extend(mistakes)) else { continue };
        let is_checked = |path: &Path| path.canonicalize().is_ok_and(|path| checked.contains(&path));
        let mut warnings = in_specs(&engine);
        warnings.extend(records.iter().flat_map(|records| sample::compare(&engine, records, &is_checked)));
        for story in stories {
            match Script::compile(&engine, story) {
                Ok(script) => warnings.extend(in_story(&engine, &script, story)),
                Err(mistakes) => findings.mistakes.extend(mistakes),
            }
        }
        warnings.retain(|warning| warning.span.as_ref().and_then(|span| span.source().path()).is_none_or(is_checked));
        findings.warnings.extend(warnings.into_iter().map(Diagnostic::warning));
    }
    Findings { mistakes: findings.mistakes.sorted(), warnings: findings.warnings.sorted(), ..findings }
}

fn documents_at(path: &Path, mistakes: &mut Diagnostics) -> Vec<Document> {
    let (mut documents, before) = (Vec::new(), mistakes.len());
    for role in [Role::Spec, Role::Story] {
        let (found, unread) = find_documents(path, role);
        documents.extend(
            found.into_iter().filter(|document| path.is_dir() || Document::parse(&document.source, None).role == role),
        );
        mistakes.extend(unread);
    }
    if documents.is_empty() && mistakes.len() == before {
        mistakes.push(Diagnostic::unplaced(format!("there is no spec or story in {}", path.display())));
    }
    documents
}

fn in_specs(engine: &Engine) -> Vec<Diagnostic> {
    let mut found = engine.warnings().to_vec();
    found.extend(diesel::findings(engine));
    found.extend(engine.rules.iter().flat_map(|rule| in_rule(engine, rule)));
    found.extend(engine.program.bodies().flat_map(impossible_within));
    for filter in engine.sequences.iter().flat_map(|sequence| sequence.pattern.terms_by_step()) {
        found.extend(impossible(&filter));
        found.extend(filter.into_iter().flat_map(impossible_within));
    }
    for same_name in engine.rules.iter().into_group_map_by(|rule| (rule.name.written(), rule.is_mock)).into_values() {
        found.extend((0..same_name.len()).filter_map(|position| hidden(same_name[position], &same_name[..position])));
    }
    for (name, order) in engine.routes.iter().filter_map(|(name, route)| Some((name, route.order.as_ref()?))) {
        let rules = engine.rules.iter().filter(|rule| rule.name.covers(name));
        let produced = rules
            .flat_map(|rule| Step::all(&rule.steps))
            .filter_map(Step::sending)
            .map(|sending| &sending.name)
            .collect_vec();
        let unproduced = order.words().into_iter().filter(|word| !produced.contains(&&word.text));
        found.extend(unproduced.map(|word| {
            Diagnostic::new(&word.span, format!("no rule for `{name}` sends this"))
                .suggest(nearest(&word.text, &produced))
        }));
    }
    found
}

fn in_story(engine: &Engine, script: &Script, story: &Document) -> Vec<Diagnostic> {
    let mut found = script.warnings.to_vec();
    found.extend(pitfalls::mocked_sends(engine, script));
    found.extend(script.misspelt_vals.iter().cloned());
    if !script.has_expectation {
        found.push(Diagnostic::unplaced(format!("{} has no `$expect`, so it tests nothing", story.source.name())));
    }
    found.extend(script.rules.iter().flat_map(|rule| in_rule(engine, rule)));
    let own_steps = script.rules.iter().flat_map(|rule| Step::all(&rule.steps)).filter_map(Step::sending);
    let sendable =
        engine.sent.iter().map(|name| &name.text).chain(own_steps.map(|sending| &sending.name)).collect_vec();
    let lines = Line::all(&script.lines).collect_vec();
    for (position, line) in lines.iter().enumerate() {
        let mut below = lines[position + 1..].iter().take_while(|line| !matches!(line.act, Act::Send(_)));
        match &line.act {
            Act::Send(sending)
                if !below
                    .any(|line| matches!(&line.act, Act::Expect(Expectation { subject: Subject::Error(_), .. }))) =>
            {
                found.extend(breaches(engine, sending));
            }
            Act::Expect(Expectation { subject: Subject::Messages(matchers), .. }) if !engine.sends_any_name => {
                for matcher in matchers.iter().filter(|matcher| !sendable.iter().any(|name| matcher.name.covers(name)))
                {
                    let mistake =
                        Diagnostic::new(&matcher.span, format!("no rule could send `{}`", matcher.name.written()));
                    found.push(mistake.suggest(nearest(matcher.name.written(), &sendable)));
                }
            }
            _ => {}
        }
    }
    found
}

fn conditions(rule: &Rule) -> Vec<&Node> {
    rule.patterns.iter().filter_map(Pattern::condition).flat_map(terms).collect()
}

fn in_rule(engine: &Engine, rule: &Rule) -> Vec<Diagnostic> {
    let mut found = Vec::from_iter(impossible(&conditions(rule)));
    found.extend(conditions(rule).into_iter().flat_map(impossible_within));
    for step in Step::all(&rule.steps) {
        found.extend(step.guard.iter().chain(step.values()).flat_map(impossible_within));
        found.extend(step.sending().into_iter().flat_map(|sending| breaches(engine, sending)));
    }
    found
}

fn impossible_within(node: &Node) -> Vec<Diagnostic> {
    node.descendants().filter(|part| matches!(part.code, Code::And)).filter_map(|and| impossible(&terms(and))).collect()
}

fn impossible(terms: &[&Node]) -> Option<Diagnostic> {
    let constraints = terms.iter().filter_map(|term| Constraint::of(term)).collect_vec();
    let clashing = contradiction(&constraints)?;
    let span = clashing[0].node.span.to(&clashing[clashing.len() - 1].node.span);
    let tests = clashing.iter().map(|constraint| format!("`{}`", constraint.node.span.brief())).join(" and ");
    Some(Diagnostic::new(&span, "this can never hold").help(format!("no value has {tests}")))
}

/// A rule is hidden where an earlier exclusive one matches whatever it does.
fn hidden(rule: &Rule, earlier: &[&Rule]) -> Option<Diagnostic> {
    let own_terms = conditions(rule);
    let own_constraints = own_terms.iter().filter_map(|term| Constraint::of(term)).collect_vec();
    let follows = |term: &Node| {
        let refutes = |constraint: Constraint<'_>| {
            contradiction(&[&own_constraints[..], &[constraint.opposite()]].concat()).is_some()
        };
        own_terms.iter().any(|own| own.span.text() == term.span.text()) || Constraint::of(term).is_some_and(refutes)
    };
    let is_implied = |pattern: &Pattern| match pattern {
        Pattern::Carries(parameter) if parameter.is_optional && parameter.of_type.is_none() => true,
        Pattern::Carries(parameter) => rule.patterns.iter().any(|own| own.span().text() == parameter.span.text()),
        Pattern::Condition(condition) => terms(condition).into_iter().all(follows),
    };
    let hiding = earlier.iter().find(|earlier| earlier.is_exclusive && earlier.patterns.iter().all(is_implied))?;
    let mistake = Diagnostic::new(&rule.header, "this rule can never fire");
    (contradiction(&own_constraints).is_none())
        .then(|| mistake.help(format!("the exclusive rule at {} matches whatever this does", hiding.header)))
}

/// The ways in which a listed send breaks its `$msg`.
fn breaches(engine: &Engine, sending: &Sending) -> Vec<Diagnostic> {
    let inputs = engine.routes.get(&sending.name).and_then(|route| route.inputs());
    let Some((inputs, arguments)) = inputs.zip(sending.arguments.as_ref()) else { return Vec::new() };
    let is_declared = |name: &&String| inputs.iter().any(|input| input.name == **name);
    let undeclared =
        arguments.iter().filter_map(|(name, _)| name.as_ref()).filter(|name| !is_declared(name)).collect_vec();
    let breach = |input: &crate::engine::Parameter| {
        let (name, near) = (&input.name, nearest(&input.name, &undeclared));
        let mistake = match arguments.iter().find(|(given, _)| given.as_ref() == Some(name)) {
            Some((_, value)) => {
                let (constant, wanted) = value
                    .constant()
                    .zip(input.of_type)
                    .filter(|(value, wanted)| !value.is_null() && wanted.admit(value).is_none())?;
                Diagnostic::new(
                    &value.span,
                    format!("`{name}` of {} must be {wanted}, not {}", sending.name, constant.brief()),
                )
            }
            None if arguments.iter().any(|(given, _)| given.is_none()) || input.is_optional && near.is_none() => {
                return None;
            }
            None => Diagnostic::new(&sending.span, format!("{} takes `{name}`, which is not given", sending.name)),
        };
        let declared = format!("it is declared at {}", input.span);
        Some(mistake.help(near.map_or(declared.clone(), |near| format!("{declared}; is `{near}` a slip for it?"))))
    };
    inputs.iter().filter_map(breach).collect()
}
