//! Holds a message to its `$msg`: its inputs on the way in, and its outputs on the way out.

use super::answers::Unanswered;
use super::matching::ArgumentError;
use super::{Flow, Message, RuleError, RuleErrorKind, matching};
use crate::expr::Gap;
use crate::spec::{Contract, PAYLOAD, Parameter, Route};
use crate::syntax::{Diagnostic, nearest};
use crate::value::Value;

/// A declared output, and its doubt.
pub(super) type Exported<'a> = (Value<'a>, Option<Gap<'a>>);

impl<'a> Flow<'a> {
    /// Checks the arguments against a `$msg`, and adds its defaults.
    #[inline(never)]
    pub(super) fn admit(
        &mut self,
        message: &mut Message<'a>,
        contract: &'a Contract,
    ) -> Result<(), RuleError> {
        for input in contract.inputs.iter().flatten() {
            self.scope.enter(
                &Message {
                    is_data: true,
                    ..message.clone()
                },
                &[],
            );
            let taken = self.take(input, message.arguments.get(&input.name), message);
            self.scope.leave();
            if let Some(value) = taken? {
                message.arguments.extend([(input.name.as_str(), value)]);
                message.absent = message
                    .absent
                    .iter()
                    .copied()
                    .filter(|name| *name != input.name)
                    .collect();
            }
        }
        let inputs = contract.inputs.as_deref().unwrap_or_default();
        for input in inputs.iter().filter(|input| !input.conditions.is_empty()) {
            let data = Message {
                is_data: true,
                ..message.clone()
            };
            self.scope.enter(&data, inputs);
            let held = self.hold_to_conditions(input, message);
            self.scope.leave();
            held?;
        }
        Ok(())
    }

    fn hold_to_conditions(
        &mut self,
        input: &'a Parameter,
        message: &Message<'a>,
    ) -> Result<(), RuleError> {
        // An input that is still absent is optional.
        let Some(value) = message
            .arguments
            .get(&input.name)
            .filter(|value| !value.is_null())
        else {
            return Ok(());
        };
        let program = self.engine.spec().program();
        for condition in &input.conditions {
            let answer = program
                .answer(
                    condition,
                    &mut self.scope.reading(program),
                    &mut self.journal.probe,
                )
                .map_err(matching::limit)?;
            let cause = match answer.doubt {
                None if answer.holds => continue,
                None => format!("and `{}` is {}", input.name, value.brief()),
                Some(gap) => format!("but {gap}"),
            };
            let wanted = Diagnostic::quoted(&condition.span.brief());
            let mistake = Diagnostic::unplaced(format!("{} needs {wanted}, {cause}", message.name));
            let help = format!("it is declared at {}", condition.span);
            return Err(RuleError::of(RuleErrorKind::Contract, mistake.help(help)));
        }
        Ok(())
    }

    fn take(
        &mut self,
        declared: &'a Parameter,
        given: Option<Value<'a>>,
        message: &Message<'a>,
    ) -> Result<Option<Value<'a>>, RuleError> {
        let taken = declared.take(
            given,
            self.engine.spec().program(),
            &mut self.scope,
            &mut self.journal.probe,
        );
        taken.map_err(matching::limit)?.map_err(|refusal| {
            let of = &message.name;
            let name = &declared.name;
            let mistake = match (refusal, declared.of_type) {
                (ArgumentError::WrongType(value), Some(wanted)) => Diagnostic::unplaced(format!(
                    "`{name}` of {of} must be {wanted}, not {}",
                    value.brief()
                )),
                _ => {
                    let near = nearest(name, message.arguments.iter().map(|(given, _)| given));
                    Diagnostic::unplaced(format!(
                        "{of} needs `{name}`{}",
                        near.map_or(String::new(), |near| format!(", and has `{near}`"))
                    ))
                }
            };
            RuleError::of(
                RuleErrorKind::Contract,
                mistake.help(format!("it is declared at {}", declared.span)),
            )
        })
    }

    /// Writes the outputs that a `$msg` declares to the story, and gives the first.
    #[inline(never)]
    pub(super) fn export(
        &mut self,
        route: Option<&'a Route>,
    ) -> Result<Option<Exported<'a>>, RuleError> {
        let mut first = None;
        for output in route
            .and_then(|route| route.contract.as_ref())
            .into_iter()
            .flat_map(|contract| &contract.outputs)
        {
            let assigned = if output.name == PAYLOAD {
                self.scope.payload.clone()
            } else {
                self.scope.assigned(&output.name)
            };
            if assigned.is_none() && output.default.is_none() {
                continue;
            }
            let Some(running) = self.running.last() else {
                continue;
            };
            let message = running.message.clone();
            let value = if assigned.as_ref().is_some_and(Value::is_null) {
                assigned
            } else {
                self.take(output, assigned.clone(), &message)?.or(assigned)
            };
            let doubt = if output.name == PAYLOAD {
                self.scope.payload_doubt
            } else {
                self.scope.doubt_of_assigned(&output.name)
            };
            first = first.or(value.clone().map(|value| (value, doubt)));
            if output.name != PAYLOAD {
                self.under(doubt, |flow| {
                    flow.assign_in_story(output.name.as_str().into(), value, Some(&output.span))
                });
            }
        }
        Ok(first)
    }

    /// Makes a gap of each output that a `$msg` declares and that was not written after `writes`. An optional
    /// one is merely absent.
    #[inline]
    pub(super) fn withdraw_outputs(
        &mut self,
        message: &Message<'a>,
        route: Option<&'a Route>,
        writes: usize,
    ) {
        let Some(contract) = route.and_then(|route| route.contract.as_ref()) else {
            return;
        };
        for output in &contract.outputs {
            let name = output.name.as_str();
            let is_untouched_val =
                self.scope.is_constant(name) && !self.scope.story.contains_key(name);
            if name == PAYLOAD || is_untouched_val || self.scope.is_written_since(name, writes) {
                continue;
            }
            if self.scope.outermost(name).is_some() {
                self.assign_in_story(name.into(), None, Some(&output.span));
            }
            if !output.is_optional {
                self.scope.leave_unanswered(
                    name,
                    Unanswered {
                        message: message.clone(),
                        is_allowed_for: true,
                    },
                );
            }
        }
    }
}
