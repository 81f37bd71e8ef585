//! Runs a trial with no expectations, and notes all that one could look at.

use foldhash::HashSet;
use indexmap::IndexMap;
use itertools::Itertools;

use super::trial::Subject;
use crate::audit::{AuditContext, AuditedRecord, Auditor, PolicyOutcome};
use crate::engine::{Disposition, Engine, Entry, Flow, OwnRules, SceneNotes, Secrets, TraceEvent};
use crate::expr::Node;
use crate::spec::{HOOKS, PAYLOAD};
use crate::story::evidence::{Evidence, ExpectationEnv};
use crate::story::run;
use crate::story::script::{Act, Script};
use crate::syntax::{Document, Span};
use crate::value::{Object, Value};

/// A send that leads to more messages is too long for an example.
pub(super) const MOST_MESSAGES: usize = 200;

#[derive(Default)]
pub(super) struct Observation {
    /// The `payload` that a send set, or the value of an expression.
    pub result: Option<Value<'static>>,
    /// The last value of each variable that was assigned.
    pub variables: IndexMap<String, Option<Value<'static>>>,
    /// Those of the send, with the defaults of its `$msg`.
    pub arguments: Object<'static>,
    /// The messages that followed, or the findings.
    pub messages: Vec<ObservedMessage>,
    /// Of each error, the fields that do not depend on how the specs are worded.
    pub errors: Vec<Object<'static>>,
    /// The send left variables in the story.
    pub has_written: bool,
    pub overridden_vals: Vec<String>,
    /// It made an HTTP call or passed a limit, so no story should rest on it.
    pub is_unfit: bool,
    pub secrets: Secrets,
    /// The outcomes of coverage that it shows.
    pub outcomes: HashSet<(Span, bool)>,
}

pub(super) struct ObservedMessage {
    pub name: String,
    pub arguments: Object<'static>,
    pub is_executed: bool,
}

impl Observation {
    /// The story's last `$val` is the expression of a `Subject::Value`.
    pub fn new(engine: &Engine, story: &Document, subject: &Subject) -> Option<Observation> {
        let script = Script::compile(engine, story).ok()?;
        let program = &script.program;
        let own_rules = OwnRules::new(script.rules.iter(), program);
        let mut flow = Flow::for_story(engine, run::start(engine), own_rules);
        flow.count_hits();
        let mut observation = Observation::default();
        let mut given = None;
        for line in &script.lines {
            match (&line.act, &given) {
                (Act::Val(val), None) => flow
                    .assign_all(program, std::slice::from_ref(val), true)
                    .ok()?,
                (Act::Val(val), Some(record)) => {
                    observation.result = evaluate(&mut flow, &script, &val.value, record);
                }
                (Act::Given(record, _), _) => given = flow.calculate(program, record).ok()?.0,
                (Act::Send(sending), _) => {
                    let message = flow.message(program, sending).ok()?;
                    flow.begin_scene(false);
                    flow.send_observed(message);
                    observation.note_send(&mut flow);
                }
                _ => {}
            }
        }
        if let (Subject::Findings(policy), Some(record)) = (subject, given) {
            observation.note_findings(&mut flow, *policy, record);
        }
        observation.overridden_vals = flow
            .overridden_vals()
            .into_iter()
            .map(|(name, _)| name)
            .collect();
        let hits = flow.into_hits().into_iter();
        observation.outcomes = outcomes(hits.map(|(span, counts)| (span.clone(), counts)));
        Some(observation)
    }

    fn note_send(&mut self, flow: &mut Flow<'_>) {
        let SceneNotes {
            entries, errors, ..
        } = flow.end_scene();
        self.secrets.gather(&entries);
        for entry in &entries {
            self.note_entry(flow.engine(), entry);
        }
        let is_thrown = self.messages.iter().any(|own| own.name == "diesel.throw");
        for error in &errors {
            let mut fields = vec![("code", error.code().clone())];
            if is_thrown {
                fields.push(("message", error.message().to_owned().into()));
            }
            self.errors.push(fields.into_iter().collect());
            self.is_unfit |= !error.is_catchable();
        }
        let variables = flow.variables();
        if variables.unanswered.is_none() {
            self.result = variables.payload.clone().map(Value::into_owned);
        }
        self.has_written = !variables.clearable().is_empty();
        self.is_unfit |= flow.messages_sent() > MOST_MESSAGES;
    }

    fn note_entry(&mut self, engine: &Engine, entry: &Entry<'_>) {
        match &entry.event {
            TraceEvent::Sent {
                message,
                disposition,
                ..
            } if entry.depth > 0 => {
                let is_executed = *disposition == Disposition::Executed;
                self.is_unfit |= is_executed
                    && engine
                        .spec()
                        .executors()
                        .effects_of(&message.name)
                        .calls_http;
                self.messages.push(ObservedMessage {
                    name: message.name.to_string(),
                    arguments: message.to_owned().arguments,
                    is_executed,
                });
            }
            TraceEvent::Sent { message, .. } if !HOOKS.contains(&&*message.name) => {
                self.arguments = message.to_owned().arguments;
            }
            TraceEvent::Assigned { name, value, .. } => {
                let is_val = engine.spec().definitions().constants.contains_key(&**name);
                if !is_val && **name != *PAYLOAD && **name != *"exception" {
                    self.variables
                        .insert(name.to_string(), value.clone().map(Value::into_owned));
                }
            }
            _ => {}
        }
    }

    fn note_findings<'a>(&mut self, flow: &mut Flow<'a>, position: usize, record: Value<'a>) {
        let policies = flow.engine().spec().policies();
        let value_of = |name| flow.variables().outermost(name).unwrap_or_default();
        let vals = policies
            .vals
            .iter()
            .map(|name| (name.as_str(), value_of(name)));
        let context = AuditContext {
            file: None,
            document: None,
            vals: Value::Object(vals.collect()),
            now: flow.now(),
        };
        let (_, probe) = flow.variables_and_probe();
        let mut outcome = PolicyOutcome::default();
        let records = AuditedRecord::all_of(record);
        Auditor::new(policies).hold(
            (policies, position),
            &records,
            &context,
            probe,
            &mut outcome,
        );
        if outcome.tests() > 0 {
            probe.hit(&policies.all[position].header, true);
        }
        self.is_unfit = outcome.stopped.is_some();
        let finding = |_| ObservedMessage {
            name: policies.all[position].name.to_string(),
            arguments: Object::default(),
            is_executed: false,
        };
        self.messages = outcome.breaches.iter().map(finding).collect_vec();
    }
}

/// The outcomes that some hits show.
#[expect(
    clippy::mutable_key_type,
    reason = "a span is hashed by its place, which never changes"
)]
pub(super) fn outcomes(hits: impl IntoIterator<Item = (Span, [u64; 2])>) -> HashSet<(Span, bool)> {
    let counts = hits
        .into_iter()
        .flat_map(|(span, [falses, trues])| [(span.clone(), false, falses), (span, true, trues)]);
    let seen = counts.filter(|(.., count)| *count > 0);
    seen.map(|(span, answer, _)| (span, answer)).collect()
}

/// The value that an expectation below a `$given` would see.
fn evaluate<'a>(
    flow: &mut Flow<'a>,
    script: &'a Script,
    node: &'a Node,
    record: &Value<'a>,
) -> Option<Value<'static>> {
    let (scope, probe) = flow.variables_and_probe();
    let mut env = ExpectationEnv {
        program: &script.program,
        scope,
        evidence: &[Evidence::new(record.clone(), None)],
        subject: None,
        is_narrow: false,
        has_read_leftover: false,
        doubt: None,
    };
    let evaluated = script.program.evaluate(node, &mut env, probe).ok()?;
    evaluated.outcome.ok().map(Value::into_owned)
}
