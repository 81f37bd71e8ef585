//! Builds the message that a step sends.

use super::{Flow, Message, RuleError, RuleErrorKind, Sender};
use crate::expr::Program;
use crate::spec::{PAYLOAD, Parameter, Route, Sending};
use crate::syntax::{Diagnostic, Form, Span};
use crate::value::{Members, Object, Text, Value};

impl<'a> Flow<'a> {
    #[inline(never)]
    pub(crate) fn message(
        &mut self,
        program: &'a Program,
        sending: &'a Sending,
    ) -> Result<Message<'a>, RuleError> {
        let Some(listed) = &sending.arguments else {
            return Ok(self.forwarded(sending));
        };
        let mut fields = Members::with_capacity(listed.len());
        let mut absent = Vec::new();
        let mut doubtful = Vec::new();
        for (name, node) in listed {
            let calculated = self.calculate(program, node)?;
            if let (None, Some(spread)) = (name, &calculated.0) {
                self.require_room(spread.copy_bytes())?;
            }
            match (name, &calculated) {
                (Some(name), (_, Some(gap))) => doubtful.push((name.as_str().into(), *gap)),
                (None, (Some(Value::Object(spread)), Some(gap))) => {
                    doubtful.extend(spread.iter().map(|(name, _)| (name, *gap)))
                }
                _ => {}
            }
            match (name, calculated) {
                (_, (_, Some(gap))) if sending.form == Form::Assertion => {
                    return Err(self.gap_error(program, node, gap));
                }
                (Some(name), (Some(value), _)) => fields.insert(name.as_str().into(), value),
                (Some(name), (None, _)) => {
                    if name == PAYLOAD {
                        self.scope.payload_absence = self.last_absent;
                    }
                    absent.push(name.as_str());
                }
                (None, (Some(Value::Object(spread)), _)) => {
                    for (name, value) in spread.iter() {
                        fields.insert(name, value);
                    }
                }
                (None, _) => {
                    return Err(thrown(
                        &node.span,
                        format!(
                            "`{}` is not an object, so it cannot be spread",
                            node.span.brief()
                        ),
                    ));
                }
            }
        }
        Ok(Message {
            absent: absent.into(),
            doubtful: doubtful.into(),
            span: Some(&sending.span),
            ..Message::new(sending.name.as_str(), fields.into())
        })
    }

    /// For a step that lists no arguments: those that its `$msg` declares, or the current message's.
    fn forwarded(&self, sending: &'a Sending) -> Message<'a> {
        let name = Text::from(sending.name.as_str());
        let span = Some(&sending.span);
        let route = self.engine.spec().route(&sending.name);
        match (route.and_then(Route::inputs), self.running.last()) {
            (Some(declared), _) => {
                let visible = declared
                    .iter()
                    .filter_map(|input| Some((input.name.as_str(), self.scope.get(&input.name)?)));
                let doubt = |input: &'a Parameter| {
                    Some((
                        input.name.as_str().into(),
                        self.scope.doubt_of(&input.name)?,
                    ))
                };
                let doubtful = declared.iter().filter_map(doubt).collect();
                Message {
                    span,
                    doubtful,
                    ..Message::new(name, visible.collect())
                }
            }
            (None, Some(current)) if sending.form != Form::Return => Message {
                name,
                span,
                sender: Sender::Caller,
                ..current.message.clone()
            },
            (None, _) => Message {
                span,
                ..Message::new(name, Object::default())
            },
        }
    }
}

fn thrown(span: &Span, message: String) -> RuleError {
    RuleError::of(RuleErrorKind::Thrown, Diagnostic::new(span, message))
}
