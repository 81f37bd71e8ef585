//! The two versions of a rule, a function or a message: what the solver makes of them, and what they really give.

use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;

use super::outcome::WITHHELD;
use super::{Comparison, Outcome};
use crate::Rule;
use crate::analysis::call::{FunctionCall, RECORD};
use crate::analysis::execution::{self, Setup};
use crate::analysis::solver::{Condition, Example, Input, RecordEnv, Solver, Symbolic};
use crate::engine::{Clock, Engine, Message, SendOptions};
use crate::expr::Definitions;
use crate::value::Value;

/// The old version of one thing, and the new one.
pub(crate) struct Versions {
    pub(super) definitions: [Arc<Definitions>; 2],
    pub(super) subject: Subject,
}

pub(super) enum Subject {
    Rules(Box<[Rule; 2]>),
    /// The calls, and the names of their arguments.
    Function(Box<[FunctionCall; 2]>, Vec<String>),
    Message([Arc<Engine>; 2], String),
}

/// The results of both versions for every input.
pub(super) struct Translation {
    pub results: [SymbolicResult; 2],
    /// It holds wherever the outcomes differ.
    pub differs: Condition,
    /// The results say nothing of these inputs.
    pub unfollowed: Condition,
}

pub(super) struct SymbolicResult {
    pub value: Symbolic,
    pub fails: Condition,
}

impl Versions {
    pub fn of_rules(rules: [Rule; 2], definitions: Definitions) -> Self {
        let definitions = Arc::new(definitions);
        Versions {
            definitions: [definitions.clone(), definitions],
            subject: Subject::Rules(Box::new(rules)),
        }
    }

    pub(super) fn of_message(
        engines: &[Arc<Engine>; 2],
        definitions: [Arc<Definitions>; 2],
        name: &str,
    ) -> Self {
        Versions {
            definitions,
            subject: Subject::Message(engines.clone(), name.into()),
        }
    }

    /// Arguments go by their position, and take the names that the new version gives them.
    pub(super) fn of_function(
        definitions: [Arc<Definitions>; 2],
        name: &str,
    ) -> Result<Self, Comparison> {
        let old = definitions[0]
            .functions
            .get(name)
            .ok_or(Comparison::Added)?;
        let new = definitions[1]
            .functions
            .get(name)
            .ok_or(Comparison::Removed)?;
        if old.parameters.len() != new.parameters.len() {
            return Err(Comparison::Reshaped([old, new].map(|function| {
                let parameters = function.parameters.iter().map(|own| &own.text);
                format!("{name}({})", parameters.format(", "))
            })));
        }
        let calls = FunctionCall::new(&definitions[0], old, &new.parameters)
            .zip(FunctionCall::new(&definitions[1], new, &new.parameters))
            .ok_or_else(|| Comparison::Unknown("it cannot be called on its own".into()))?;
        let names = new.parameters.iter().map(|own| own.text.clone()).collect();
        Ok(Versions {
            subject: Subject::Function(Box::new(calls.into()), names),
            definitions,
        })
    }

    /// The keys of the paths that either version reads.
    pub(super) fn names_read(&self) -> impl Iterator<Item = &String> {
        let programs = match &self.subject {
            Subject::Rules(rules) => rules.each_ref().map(|rule| &rule.program),
            Subject::Function(calls, _) => calls.each_ref().map(|call| &call.program),
            Subject::Message(engines, _) => engines.each_ref().map(|own| own.spec().program()),
        };
        let slots = programs.into_iter().flat_map(|program| &program.slots);
        slots.flat_map(|slot| slot.keys())
    }

    pub(super) fn solver(&self) -> Solver {
        Solver::new(match self.subject {
            Subject::Rules(_) => Input::Record,
            Subject::Function(..) | Subject::Message(..) => Input::Message,
        })
    }

    pub(super) fn translate(&self, solver: &mut Solver) -> Translation {
        let mut env = RecordEnv(solver.input());
        let mut ways = Vec::new();
        let results = match &self.subject {
            Subject::Message(engines, name) => return translate_message(solver, engines, name),
            Subject::Rules(rules) => rules.each_ref().map(|rule| {
                let (truth, fails) =
                    solver.try_test(&rule.program, &rule.node, Condition::TRUE, &mut env);
                let value = solver.boolean(truth);
                SymbolicResult { value, fails }
            }),
            Subject::Function(calls, _) => {
                let [old, new] = calls.each_ref().map(|call| {
                    let (value, fails) =
                        solver.try_value(&call.program, &call.node, Condition::TRUE, &mut env);
                    let value = solver.as_written(&value);
                    // A caller can tell a missing row from any other failure.
                    let defaulted =
                        solver.value(&call.program, &call.defaulted, Condition::TRUE, &mut env);
                    let is_gap = solver.is_gap(&value);
                    (value, [fails, solver.is_gap(&defaulted)], is_gap)
                });
                ways.extend([0, 1].map(|own| solver.xor(old.1[own], new.1[own])));
                [old, new].map(|(value, _, fails)| SymbolicResult { value, fails })
            }
        };
        let [old, new] = &results;
        let doubts_differ = solver.xor(old.value.doubt, new.value.doubt);
        ways.extend([
            !solver.same(&old.value, &new.value),
            solver.xor(old.fails, new.fails),
            solver.and(doubts_differ, !old.fails),
        ]);
        Translation {
            results,
            differs: solver.any(ways),
            unfollowed: Condition::FALSE,
        }
    }

    /// There are no outcomes where a message would call the network.
    pub(super) fn replay(&self, example: &Example) -> Option<[Outcome; 2]> {
        Some(match &self.subject {
            Subject::Rules(rules) => rules.each_ref().map(|rule| answer(rule, example)),
            Subject::Function(calls, _) => calls.each_ref().map(|call| result(call, example)),
            Subject::Message(engines, name) => {
                let [old, new] = engines
                    .each_ref()
                    .map(|own| Setup::new(own).replay(name, example));
                [old?.into(), new?.into()]
            }
        })
    }

    /// Runs both on a real record. A function takes its arguments from the fields of their names.
    pub(super) fn run(&self, record: &Value<'_>, now: Timestamp) -> Option<[Outcome; 2]> {
        let input = match (&self.subject, record) {
            (Subject::Rules(_), _) => record.clone(),
            (Subject::Function(_, names), Value::Object(fields)) => {
                let arguments = names
                    .iter()
                    .filter_map(|name| Some((name.as_str(), fields.get(name)?)));
                Value::Object(arguments.chain([(RECORD, record.clone())]).collect())
            }
            (Subject::Message(engines, name), Value::Object(fields)) => {
                let message = Message {
                    is_data: true,
                    ..Message::new(name.as_str(), fields.clone())
                };
                return Some(
                    engines
                        .each_ref()
                        .map(|own| send(own, message.clone(), now)),
                );
            }
            _ => return None,
        };
        let input = input.into_owned();
        self.replay(&Example { input, now })
    }
}

fn translate_message(solver: &mut Solver, engines: &[Arc<Engine>; 2], name: &str) -> Translation {
    let [old, new] = engines.each_ref().map(|engine| {
        let mut execution = Setup::new(engine).execute(solver, name);
        let fails = execution.fails(solver);
        let withheld = execution::Failure {
            when: solver.and(execution.is_doubtful, !fails),
            code: solver.constant(&WITHHELD.into()),
            message: Symbolic::absent(),
        };
        execution.errors.push(withheld);
        execution.value = solver.as_written(&execution.value);
        for output in &mut execution.outputs {
            output.arguments = solver.as_written(&output.arguments);
        }
        execution
    });
    let mut ways = vec![old.differs(solver, &new)];
    let written = [&old.end.written, &new.end.written];
    for name in written.iter().flat_map(|own| own.keys()).unique() {
        let [old, new] = written.map(|own| match own.get(name) {
            Some(value) => solver.as_written(value),
            None => Symbolic::absent(),
        });
        ways.push(!solver.same(&old, &new));
    }
    Translation {
        differs: solver.any(ways),
        unfollowed: solver.or(old.unfollowed, new.unfollowed),
        results: [old, new].map(|execution| SymbolicResult {
            fails: execution.fails(solver),
            value: execution.value.with_doubt(Condition::FALSE),
        }),
    }
}

fn answer(rule: &Rule, example: &Example) -> Outcome {
    match example.answer(&rule.program, &rule.node) {
        Ok(answer) => Outcome {
            value: Some(answer.holds.into()),
            doubt: answer.doubt.map(|gap| gap.to_string()),
            ..Outcome::default()
        },
        Err(gap) => Outcome::of_gap(gap, "failed"),
    }
}

fn result(call: &FunctionCall, example: &Example) -> Outcome {
    let evaluated = match example.evaluate(&call.program, &call.node) {
        Ok(evaluated) => evaluated,
        Err(gap) => {
            // The words of a table's failure last only until the next one.
            let mut outcome = Outcome::of_gap(gap, "failed");
            if example.evaluate(&call.program, &call.defaulted).is_ok() {
                outcome.failures.push("no row".into());
            }
            return outcome;
        }
    };
    match evaluated.outcome {
        Ok(value) => Outcome {
            value: Some(value.into_owned()),
            doubt: evaluated.doubt.map(|gap| gap.to_string()),
            ..Outcome::default()
        },
        Err(gap) if gap.is_merely_absent() => Outcome::of_gap(gap, "absent"),
        Err(gap) if gap.is_missing() => Outcome::of_gap(gap, "missing"),
        Err(gap) => Outcome::of_gap(gap, "wrong"),
    }
}

/// On the virtual clock nothing sleeps, and both versions get the same UUIDs.
fn send<'a>(engine: &'a Engine, message: Message<'a>, now: Timestamp) -> Outcome {
    let options = SendOptions {
        clock: Clock::Virtual { now, uuids: 0 },
        ..SendOptions::default()
    };
    let sent = engine.send_with(message, options);
    let outputs = sent.outputs.iter().map(Message::to_owned);
    let outputs = outputs.map(|own| (own.name.to_string(), Value::Object(own.arguments)));
    Outcome::from(execution::Outcome {
        value: sent.value.map(Value::into_owned),
        doubt: sent.doubt,
        outputs: outputs.collect(),
        errors: sent.errors,
        variables: Vec::new(),
        has_doubted: false,
    })
}
