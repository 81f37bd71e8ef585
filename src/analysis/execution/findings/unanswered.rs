//! Finds a message whose `payload` is used, and that some input from outside leaves with no answer.

use foldhash::HashSet;

use super::Search;
use crate::analysis::execution::Unanswered;
use crate::engine::Handler;
use crate::spec::{Spec, Step};
use crate::syntax::Diagnostic;

/// The names that the rules for other messages send.
pub(super) struct Senders<'a>(HashSet<&'a str>);

impl<'a> Senders<'a> {
    pub fn of(spec: &'a Spec) -> Self {
        let sent = spec.rules().iter().flat_map(|rule| {
            let steps = Step::all(&rule.steps);
            let by_name = Step::all(&rule.steps).filter_map(|step| {
                step.sending()
                    .filter(|own| own.effects.sends_by_name)?
                    .text_of("msg")
            });
            let names = steps.flat_map(Step::names_sent).chain(by_name);
            names.filter(|name| *name != rule.name.written())
        });
        Senders(sent.collect())
    }

    /// The callers of any other message may keep it from the inputs that it has no answer for.
    pub fn is_only_from_outside(&self, name: &str) -> bool {
        !self.0.contains(name)
    }
}

impl<'a> Search<'a> {
    pub(super) fn find_unanswered(&mut self, name: &str, handlers: &[Handler<'a>]) {
        let spec = self.engine.spec();
        let steps = handlers.iter().flat_map(|own| Step::all(&own.rule.steps));
        let mut sent = steps.flat_map(Step::names_sent);
        if !sent.any(|sent| self.setup.flow.could_answer(sent, spec.route(sent))) {
            return;
        }
        let solver = &mut self.solver();
        let setup = self.setup.with_only(handlers);
        let Some(execution) = self.execute(solver, &setup, name) else {
            return;
        };
        let fails = execution.fails(solver);
        let has_no_result = solver.or(fails, execution.is_doubtful);
        for Unanswered {
            when,
            name: asked,
            span,
        } in &execution.unanswered
        {
            let cause = format!("no rule answered {asked} (");
            let mut said = None;
            let goal = solver.and(*when, has_no_result);
            let example = self.well_typed_example(solver, goal, |example| {
                let outcome = setup.replay(name, example).filter(|own| !own.has_doubted);
                let errors = outcome
                    .into_iter()
                    .flat_map(|own| own.errors.into_iter().chain(own.doubt));
                said = errors.into_iter().find_map(|error| {
                    let message = error.message();
                    Some(message[message.find(&cause)?..].to_owned())
                });
                said.is_some()
            });
            if let Some((example, said)) = example.zip(said)
                && self.is_new(span)
            {
                let message = format!("for some input to {name}, {said}");
                let help =
                    "add a rule for this case or a `<fallback>` rule, or give a default with `??`";
                let finding = Diagnostic::new(span, message)
                    .with_code("unanswered")
                    .help(help);
                self.found.push(finding.with_example(example.input));
            }
        }
    }
}
