//! One `$send` or `$given` to try, as the lines of a story.

use itertools::Itertools;

use super::observation::Observation;
use crate::analysis::execution::{spell_name, spell_send, spell_value};
use crate::analysis::modular::{
    Summary, Unit, element_key, is_of_surroundings, joins_lists, reached, reply_key, val_key,
};
use crate::engine::Engine;
use crate::expr::{Slot, SlotKind, store};
use crate::spec::{MessageName, Policy, Spec};
use crate::story::run::{self, Options, Run};
use crate::syntax::spell_path;
use crate::syntax::{Document, Role, Source};
use crate::value::{Object, Value};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Trial {
    /// The name of the message, function, policy or `$val` that it tries.
    pub title: String,
    /// The mocks and rules that it needs. They hold for a whole story, and leave its other sends alone.
    pub rules: Vec<String>,
    /// The lines of another scene, without which a story would doubt this one.
    pub companion: Vec<String>,
    /// Any `$val`s, and then the `$send` or `$given`.
    pub opening: Vec<String>,
    pub subject: Subject,
}

/// What the expectations are about.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Subject {
    Send,
    /// The value of this expression.
    Value(String),
    /// The findings of the policy at this position.
    Findings(usize),
}

impl Trial {
    /// The ways to try an input of the solver on a unit, from the plainest.
    pub fn all(spec: &Spec, unit: &Unit, summary: &Summary, input: &Value<'static>) -> Vec<Trial> {
        let mut trials = match unit {
            Unit::Rule(position) => {
                let message = message_for(spec, &spec.rules()[*position].name);
                Trial::sends(spec, &message, summary, input)
            }
            Unit::Contract(message) => Trial::sends(spec, message, summary, input),
            Unit::Function(function) => Trial::calls(spec, function, input),
            Unit::Policy(position) => {
                let policy = &spec.policies().all[*position];
                let subject = Subject::Findings(*position);
                let records = records_for(spec, policy, input).into_iter();
                records
                    .map(|record| Trial::given(&policy.name, &record, subject.clone()))
                    .collect()
            }
        };
        let names = spec.definitions().constants.keys().sorted();
        let vals = names.filter_map(|own| Some(val_line(own, &input.get(&val_key(own))?)));
        let vals = vals.collect_vec();
        for trial in &mut trials {
            trial.opening.splice(..0, vals.iter().cloned());
        }
        trials.dedup();
        trials
    }

    pub fn of_val(val: &str) -> Trial {
        let nothing = Value::Object(Object::default());
        Trial::given(val, &nothing, Subject::Value(spell_path(&[val])))
    }

    fn given(title: &str, record: &Value<'_>, subject: Subject) -> Trial {
        Trial {
            title: title.into(),
            rules: Vec::new(),
            companion: Vec::new(),
            opening: vec![format!("$given {}", spell_value(record))],
            subject,
        }
    }

    /// Each reply is one more argument, which a mock of its message reads and answers with.
    pub fn send(
        message: &str,
        input: &Value<'static>,
        replies: &[(&str, Value<'static>)],
    ) -> Trial {
        let mut arguments = own_fields(input);
        let mut rules = Vec::new();
        for (question, reply) in replies {
            let key = format!("{}_reply", question.replace('.', "_"));
            let argument = spell_path(&[&key]);
            let question = spell_name(question);
            rules.push(format!(
                "$mock {question} ({argument} is defined) => (payload = {argument})"
            ));
            arguments.extend([(key, reply.clone())]);
        }
        Trial {
            title: message.into(),
            rules,
            companion: Vec::new(),
            opening: vec![spell_send(message, &Value::Object(arguments))],
            subject: Subject::Send,
        }
    }

    /// With no mock, with mocks of the HTTP calls, with the replies that the input has too, and with all of them.
    fn sends(spec: &Spec, message: &str, summary: &Summary, input: &Value<'static>) -> Vec<Trial> {
        let is_http = |name: &&str| spec.executors().effects_of(name).calls_http;
        let sent = spec.symbols().sent().map(|word| word.text.as_str());
        let questions = summary.questions.iter().map(String::as_str);
        let questions = questions
            .chain(sent.filter(is_http))
            .filter(|own| *own != message);
        let questions = questions.unique().collect_vec();
        let reply = |question: &str| input.get(&reply_key(question));
        let choices: [&dyn Fn(&&str) -> bool; 4] = [
            &|_| false,
            &is_http,
            &|question| is_http(question) || reply(question).is_some(),
            &|_| true,
        ];
        let with_mocks = |is_mocked: &dyn Fn(&&str) -> bool| {
            let mocked = questions.iter().copied().filter(is_mocked);
            let replies = mocked.map(|question| (question, reply(question).unwrap_or("ok".into())));
            Trial::send(message, input, &replies.collect_vec())
        };
        choices.map(with_mocks).into()
    }

    /// Below a `$given`, and then in a rule of the story, since only a send may end in an error or a doubt.
    fn calls(spec: &Spec, function: &str, input: &Value<'static>) -> Vec<Trial> {
        let definitions = spec.definitions();
        let parameters = definitions.functions[function].parameters.iter();
        let mut arguments = parameters.map(|own| match spell_path(&[&own.text]) {
            path if definitions.constants.contains_key(&own.text) => format!("this.{path}"),
            path => path,
        });
        let call = format!("{function}({})", arguments.join(", "));
        let message = format!("call.{function}");
        let in_rule = Trial {
            title: function.into(),
            rules: vec![format!(
                "$when {} => (payload = {call})",
                spell_name(&message)
            )],
            ..Trial::send(&message, input, &[])
        };
        let record = Value::Object(own_fields(input));
        vec![
            Trial::given(function, &record, Subject::Value(call)),
            in_rule,
        ]
    }

    /// A whole story of this one scene.
    pub fn story(&self, expectations: &[String]) -> String {
        let parts = [&self.rules, &self.companion, &self.opening];
        parts.into_iter().flatten().chain(expectations).join("\n")
    }

    pub fn run(&self, engine: &Engine, expectations: &[String]) -> Run {
        run_text(engine, &self.story(expectations))
    }

    /// None where the lines do not load.
    pub fn observe(&self, engine: &Engine) -> Option<Observation> {
        let mut lines = [&self.rules[..], &self.opening].concat();
        if let Subject::Value(expression) = &self.subject {
            lines.push(format!("$val observed = {expression}"));
        }
        Observation::new(engine, &parse(&lines.join("\n")), &self.subject)
    }
}

pub(super) fn val_line(val: &str, value: &Value<'_>) -> String {
    format!("$val {} = {}", spell_path(&[val]), spell_value(value))
}

pub(super) fn run_text(engine: &Engine, text: &str) -> Run {
    let options = Options {
        needs_expectation: true,
        counts_hits: true,
        is_terse: true,
        ..Options::default()
    };
    run::run(engine, &parse(text), &options)
}

fn parse(text: &str) -> Document {
    Document::parse(&Source::new("suggestion.story", text), Some(Role::Story))
}

/// The input without the keys that stand for its surroundings.
fn own_fields(input: &Value<'static>) -> Object<'static> {
    match input {
        Value::Object(fields) => fields
            .iter()
            .filter(|(key, _)| !is_of_surroundings(key))
            .collect(),
        _ => Object::default(),
    }
}

/// The name of a message that a rule is for.
pub(super) fn message_for(spec: &Spec, name: &MessageName) -> String {
    if let MessageName::Exact(exact) = name {
        return exact.clone();
    }
    let made_up = name.written().replace('*', "any");
    let routes = spec
        .routes()
        .iter()
        .filter(|(_, route)| route.executor.is_none());
    let sent = spec.symbols().sent().map(|word| &word.text);
    let known = routes
        .map(|(own, _)| own)
        .chain(sent)
        .filter(|own| name.covers(own));
    match known.min() {
        Some(known) if !name.covers(&made_up) => known.clone(),
        _ => made_up,
    }
}

/// The records in which each element that the input has apart stands in one of the lists that its `each` joins.
/// The other lists are empty. The input itself comes last.
fn records_for(spec: &Spec, policy: &Policy, input: &Value<'static>) -> Vec<Value<'static>> {
    const MOST_RECORDS: usize = 8;
    let program = &spec.policies().program;
    let mut inputs = vec![input.clone()];
    for (level, each) in policy.each.iter().enumerate().rev() {
        if !joins_lists(program, &each.over) {
            continue;
        }
        let slots = reached(program, &each.over)
            .into_iter()
            .filter_map(|node| node.slot());
        let paths = slots
            .unique()
            .filter_map(|slot| path_in_input(spec, &program.slots[slot]));
        let paths = paths.collect_vec();
        let placed = itertools::iproduct!(inputs, &paths).filter_map(|(input, chosen)| {
            let element = input
                .get(&element_key(level))
                .unwrap_or(Value::Object(Object::default()));
            paths.iter().try_fold(input, |input, path| {
                let elements = std::iter::repeat_n(element.clone(), usize::from(path == chosen));
                store(input, path, Some(Value::List(elements.collect())))
            })
        });
        inputs = placed.take(MOST_RECORDS).collect();
    }
    let inputs = inputs.iter().chain([input]);
    inputs
        .map(|input| Value::Object(own_fields(input)))
        .collect()
}

fn path_in_input(spec: &Spec, slot: &Slot) -> Option<Vec<Value<'static>>> {
    let start = match slot.kind() {
        SlotKind::Supplied(level) => Some(element_key(level)),
        _ if spec
            .definitions()
            .constants
            .contains_key(slot.keys().first()?) =>
        {
            return None;
        }
        _ => None,
    };
    let keys = start.into_iter().chain(slot.keys().iter().cloned());
    Some(keys.map(Value::from).collect())
}
