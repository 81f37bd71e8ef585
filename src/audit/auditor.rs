//! Holds documents against policies, for an audit and for a story alike.

use foldhash::HashMap;

use super::env::AuditContext;
use super::hold::{PolicyOutcome, PolicyRun};
use super::misspellings::{PathSurvey, SurveyedRecord};
use super::origin::Segment;
use super::paths::read_paths;
use crate::expr::Observer;
use crate::spec::Policies;
use crate::syntax::Diagnostic;
use crate::value::{List, Value};

const ITEMS: &str = "items";
const KIND: &str = "kind";

/// What one run has learnt of its records. Any number of threads may share it.
pub(crate) struct Auditor {
    /// By the position of their policy.
    surveys: HashMap<usize, PathSurvey>,
}

/// A document, or an element of one that is a list, with its path in that.
pub(crate) struct AuditedRecord<'a> {
    pub value: Value<'a>,
    pub path: Vec<Segment>,
    /// The records in it, if it is a Kubernetes list.
    items: Option<Vec<AuditedRecord<'a>>>,
}

impl<'a> AuditedRecord<'a> {
    /// The records of a document. An empty document has none.
    pub fn all_of(document: Value<'a>) -> Vec<Self> {
        let mut records = Vec::new();
        Self::gather(document, Vec::new(), &mut records);
        records
    }

    fn gather(value: Value<'a>, path: Vec<Segment>, records: &mut Vec<Self>) {
        match value {
            Value::Null => {}
            Value::List(list) => Self::gather_elements(list.iter(), &path, records),
            value => {
                let items = kubernetes_items(&value).map(|items| {
                    let mut records = Vec::new();
                    let path = [&path[..], &[Segment::Key(ITEMS.into())]].concat();
                    Self::gather_elements(items.iter(), &path, &mut records);
                    records
                });
                records.push(AuditedRecord { value, path, items });
            }
        }
    }

    fn gather_elements(
        elements: impl Iterator<Item = Value<'a>>,
        path: &[Segment],
        records: &mut Vec<Self>,
    ) {
        for (index, element) in elements.enumerate() {
            Self::gather(element, [path, &[Segment::Index(index)]].concat(), records);
        }
    }

    /// How many records it stands for.
    pub fn count(&self) -> u64 {
        let items = self.items.as_ref();
        items.map_or(1, |items| items.iter().map(Self::count).sum())
    }
}

/// The items of a `kind: List`, or of a `kind: PodList` and the like, in which the API leaves out their kind.
fn kubernetes_items<'a>(record: &Value<'a>) -> Option<List<'a>> {
    let kind = record.get(KIND)?;
    let own_kind = kind.as_str()?.strip_suffix("List")?;
    let Value::List(items) = record.get(ITEMS)? else {
        return None;
    };
    if own_kind.is_empty() {
        return Some(items);
    }
    record.get("apiVersion")?;
    let with_kind = |mut item: Value<'a>| {
        if let Value::Object(fields) = &mut item
            && fields.get(KIND).is_none()
        {
            fields.extend([(KIND, own_kind.to_owned().into())]);
        }
        item
    };
    Some(items.iter().map(with_kind).collect())
}

impl Auditor {
    pub fn new(policies: &Policies) -> Self {
        Auditor::of_some(policies, 0..policies.all.len())
    }

    /// It may be asked only of the policies at these positions.
    pub fn of_some(policies: &Policies, positions: impl Iterator<Item = usize>) -> Self {
        let survey =
            |position: usize| PathSurvey::new(read_paths(policies, &policies.all[position]));
        Auditor {
            surveys: positions.map(|own| (own, survey(own))).collect(),
        }
    }

    /// Holds records against the policy at a position, and adds to `outcome`.
    pub fn hold<'a>(
        &self,
        (policies, position): (&'a Policies, usize),
        records: &[AuditedRecord<'a>],
        context: &AuditContext<'a>,
        observer: &mut impl Observer<'a>,
        outcome: &mut PolicyOutcome,
    ) {
        let policy = &policies.all[position];
        let survey = &self.surveys[&position];
        for record in records {
            let tests = outcome.tests();
            // A policy that reads `items` may be meant for the list itself.
            if record.items.is_none() || survey.reads(ITEMS) {
                let run = PolicyRun::new(
                    &policies.program,
                    policy,
                    context,
                    record,
                    observer,
                    outcome,
                );
                let held = run.run();
                let surveyed = SurveyedRecord {
                    file: context.file.as_ref().and_then(Value::as_str),
                    clauses: if held < policy.when.len() {
                        held + 1
                    } else {
                        usize::MAX
                    },
                };
                survey.add(&record.value, surveyed);
            }
            if let Some(items) = &record.items
                && outcome.tests() == tests
            {
                self.hold((policies, position), items, context, observer, outcome);
            }
        }
    }

    /// The paths of the policy at a position that no record has had, while one had a near spelling.
    pub fn misspelt_paths(&self, position: usize) -> impl Iterator<Item = Diagnostic> {
        self.surveys[&position].mistakes()
    }
}
