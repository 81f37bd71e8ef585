//! What Diesel puts around a send from outside: `diesel.before`, `diesel.after` and `dieselQuery`.

use super::{Flow, Message, RuleError, Sender};
use crate::spec::{AFTER, BEFORE, HOOKS};
use crate::syntax::Delivery;
use crate::value::{Object, Value};

const QUERY: &str = "dieselQuery";

impl<'a> Flow<'a> {
    /// Gives `dieselQuery` the parameters of a request's query. No argument can replace it.
    pub fn set_query(&mut self, parameters: Object<'a>) {
        self.scope
            .set_in_story(QUERY.into(), Some(Value::Object(parameters)), None, true);
    }

    #[inline]
    pub(super) fn has_hooks_for(&self, message: &Message<'a>) -> bool {
        (self.engine.spec().has_hooks() || !self.overrides.of_story.is_empty())
            && message.sender != Sender::Pattern
            && !HOOKS.contains(&&*message.name)
    }

    /// Takes a message through both hooks. An error or a return in the first keeps it from being sent.
    /// `writes` counts the payloads that are not its result.
    pub(super) fn run_with_hooks(
        &mut self,
        message: Message<'a>,
        writes: &mut usize,
    ) -> Option<Value<'a>> {
        let value = match self.hook(BEFORE) {
            Ok(()) => {
                *writes = self.scope.payload_writes;
                self.run_to_end(message, Delivery::SameFlow)
            }
            Err(error) => {
                self.journal.has_fired = true;
                self.end_with(error);
                None
            }
        };
        self.keep_result(*writes);
        let doubt = self.result_doubt;
        if let Err(error) = self.hook(AFTER) {
            self.end_with(error);
        }
        self.result_doubt = doubt;
        self.join_detached();
        value
    }

    fn hook(&mut self, name: &'static str) -> Result<(), RuleError> {
        if !self.overrides.handle(name, self.engine.spec().route(name)) {
            return Ok(());
        }
        // A hook does not answer the message that it stands beside.
        let has_fired = self.journal.has_fired;
        let outcome = self.deliver(Message::new(name, Object::default()), Delivery::SameFlow);
        self.journal.has_fired = has_fired;
        outcome.map(drop)
    }
}
