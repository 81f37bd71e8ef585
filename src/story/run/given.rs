//! Plays a `$given`, of one record or of a file of them.

use super::{Judged, Player};
use crate::engine::RuleError;
use crate::expr::Node;
use crate::story::evidence::Evidence;
use crate::story::script::{Act, Line};
use crate::syntax::Span;
use crate::value::Value;

impl<'a> Player<'a> {
    pub(super) fn given(
        &mut self,
        record: &'a Node,
        file: Option<&'a str>,
        span: &Span,
    ) -> Result<(), RuleError> {
        let record = self.flow.calculate(&self.script.program, record)?.0;
        let arguments = record.ok_or_else(|| RuleError::new("the record is absent"))?;
        let given = self.give(arguments, file);
        self.open(span, given, Vec::new());
        Ok(())
    }

    fn give(&mut self, records: Value<'a>, file: Option<&'a str>) -> Evidence<'a> {
        let given = Evidence {
            file,
            ..Evidence::new(records, None)
        };
        self.audit.give(&given, self.flow.variables_mut());
        given
    }

    /// Plays the lines below a `$given` once for each record of its file, and once for the file's policies.
    pub(super) fn given_each(
        &mut self,
        records: &'a [Value<'static>],
        file: &'a str,
        below: &'a [Line],
        span: &Span,
    ) {
        let scope = self.flow.variables().clone();
        let heading = self.heading;
        let whole = Value::List(records.iter().map(Value::borrowed).collect());
        let whole = self.give(whole, Some(file));
        let expects = |is_of_policy: bool| {
            Line::all(below).any(
                |line| matches!(&line.act, Act::Expect(own) if own.is_of_policy() == is_of_policy),
            )
        };
        if expects(false) || !expects(true) {
            self.judged = Judged::Conditions;
            for (number, record) in (1..).zip(records) {
                self.flow.variables_mut().clone_from(&scope);
                self.heading = heading;
                self.open(span, Evidence::new(record.borrowed(), None), Vec::new());
                if let Some(scene) = self.scenes.last_mut() {
                    scene.text = format!("{} (record {number})", scene.text);
                }
                self.lines(below);
            }
        }
        if expects(true) {
            self.judged = Judged::Policies;
            self.flow.variables_mut().clone_from(&scope);
            self.heading = heading;
            self.open(span, whole, Vec::new());
            self.lines(below);
        }
        self.judged = Judged::All;
    }
}
