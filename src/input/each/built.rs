//! Finds the records under a path in a document that has been built whole.

use std::ops::ControlFlow;

use memchr::memchr_iter;

use super::PathSearch;
use crate::input::job::Job;
use crate::input::positions::{Outline, PathStep};
use crate::input::record::Content;
use crate::input::worker::RecordSink;
use crate::value::Value;

/// A record, and the steps that lead to it from its document.
pub struct NestedRecord<'p, 'v> {
    pub steps: Vec<PathStep<'p>>,
    pub value: Value<'v>,
}

/// A document of YAML or TOML.
pub struct BuiltDocument<'a> {
    pub line: u64,
    pub text: &'a str,
    pub value: &'a Value<'a>,
    pub outline: Option<Outline>,
}

impl PathSearch {
    /// The records under the path, in order.
    pub fn records_in<'v>(&self, document: &Value<'v>) -> Vec<NestedRecord<'_, 'v>> {
        self.began_document();
        let mut records = Vec::new();
        self.collect(document.clone(), 0, &mut Vec::new(), &mut records);
        records
    }

    /// `value` lies at `steps`, among which are the first `passed` keys of the path.
    fn collect<'p, 'v>(
        &'p self,
        value: Value<'v>,
        passed: usize,
        steps: &mut Vec<PathStep<'p>>,
        records: &mut Vec<NestedRecord<'p, 'v>>,
    ) {
        let key = self.path.keys().get(passed);
        if key.is_none() {
            self.found();
        }
        match (value, key) {
            (Value::Null, _) => {}
            (Value::List(list), _) => {
                for (index, value) in list.iter().enumerate() {
                    steps.push(PathStep::Index(index));
                    if key.is_some() {
                        self.collect(value, passed, steps, records);
                    } else {
                        let steps = steps.clone();
                        records.push(NestedRecord { steps, value });
                    }
                    steps.pop();
                }
            }
            (value, None) => {
                let steps = steps.clone();
                records.push(NestedRecord { steps, value });
            }
            (Value::Object(object), Some(key)) => match object.get(key) {
                Some(field) => {
                    steps.push(PathStep::Key(key));
                    self.collect(field, passed + 1, steps, records);
                    steps.pop();
                }
                None => {
                    for (other, _) in object.iter() {
                        self.passed(passed, &other);
                    }
                    self.missed(passed);
                }
            },
            (_, Some(_)) => self.missed(passed),
        }
    }
}

impl BuiltDocument<'_> {
    /// Gives its records to `sink`, each with its own line. `paths` are the job's.
    pub fn visit_records<J: Job>(
        &self,
        search: &PathSearch,
        paths: &[Vec<String>],
        sink: &mut RecordSink<'_, J>,
    ) -> ControlFlow<()> {
        let newlines: Vec<_> = memchr_iter(b'\n', self.text.as_bytes()).collect();
        let mut flow = ControlFlow::Continue(());
        for NestedRecord { steps, value } in search.records_in(self.value) {
            let outline = self.outline.as_ref();
            let start = outline.map_or(0, |outline| outline.nearest(steps).0.range.start);
            let line = self.line + newlines.partition_point(|&newline| newline < start) as u64;
            let content = Content::Built {
                value: &value,
                paths,
                write: write_json,
            };
            flow = sink.visit(line, self.text, content);
            // A full output does not stop it, since the document would be built anew for each further batch.
            if sink.batch.end.is_some() {
                break;
            }
        }
        flow
    }
}

/// Writes a record as a line of JSON, where its own text could not stand beside others.
pub fn write_json(_: &str, value: &Value<'_>, out: &mut Vec<u8>) {
    value.push_json(out);
}
