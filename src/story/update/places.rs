//! Finds the expected values in a story's text: the literal of `x == literal`, and the column of `x == row.column`.

use std::path::PathBuf;

use foldhash::{HashMap, HashSet};

use super::inputs::Reads;
use crate::expr::functions;
use crate::spec::Spec;
use crate::syntax::{
    ArgumentPattern, Cases, Comparison, Directive, Document, ExpectDirective, Expr, Item, Op,
    ParsedSubject, Span, Test,
};
use crate::value::Value;

/// The expected values of one story.
#[derive(Default)]
pub(super) struct Places {
    /// By the offset of their `$expect`.
    pub tests: HashMap<usize, Vec<ExpectedValue>>,
    /// The columns that are read as more than an expected value.
    pub input_columns: HashSet<(Rows, String)>,
    /// The files that are read as more than cases.
    pub input_files: Vec<PathBuf>,
    /// The story's `$val`s whose values owe nothing to the rules, in order.
    stated_vals: Vec<Span>,
}

/// One `==` with an expected value on a side.
pub(super) struct ExpectedValue {
    /// The offset of the `==` test.
    pub test: usize,
    /// Which side is the result: 0 for the left.
    pub result_side: usize,
    /// The message's name and the result's text, where it is about a message.
    pub argument: Option<String>,
    /// Whether the result calls a `$def` or a table, or sends a message.
    pub calls_rules: bool,
    pub written: Written,
}

pub(super) enum Written {
    Literal(Expr),
    Column(Rows, String),
}

/// Where the rows of a `$cases` are.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Rows {
    /// Below the `$cases` at this offset of this story.
    Table(PathBuf, usize),
    File(PathBuf),
}

impl Places {
    pub fn of(story: &Document, spec: &Spec, of_specs: &Reads) -> Self {
        let mut places = Places {
            stated_vals: stated_vals(story, spec),
            ..Places::default()
        };
        let is_rule = |item: &&Item| {
            matches!(
                item.directive,
                Directive::Rule(_) | Directive::Def(_) | Directive::Table(_)
            )
        };
        let everywhere = Reads::of(story.items.iter().filter(is_rule), spec, &[]);
        let is_heading = |item: &Item| matches!(item.directive, Directive::Heading(_));
        for section in story.items.split(is_heading) {
            let first_case = section
                .iter()
                .position(|item| matches!(item.directive, Directive::Cases(_)));
            let (plain, cased) = section.split_at(first_case.unwrap_or(section.len()));
            places.add_tests(plain, None, spec);
            let rows = cased.first().and_then(rows_of);
            let expected = places.add_tests(cased, rows.as_ref(), spec);
            if let Some(rows) = rows {
                let own = Reads::of(cased.iter(), spec, &expected);
                places.add_inputs(&rows, &[&own, &everywhere, of_specs]);
            }
        }
        places.input_files = Reads::of(story.items.iter(), spec, &[]).files;
        places.input_files.extend_from_slice(&of_specs.files);
        places
    }

    /// Whether a place lies in a `$val` whose value owes nothing to the rules.
    pub fn is_stated_val(&self, place: &Span) -> bool {
        let next = self
            .stated_vals
            .partition_point(|own| own.start() <= place.start());
        self.stated_vals[..next]
            .last()
            .is_some_and(|own| own.contains(place))
    }

    /// It gives the tests whose expected value is a column.
    fn add_tests<'i>(
        &mut self,
        items: &'i [Item],
        rows: Option<&Rows>,
        spec: &Spec,
    ) -> Vec<&'i Expr> {
        let mut of_columns = Vec::new();
        let mut is_property = false;
        for item in items {
            let Directive::Expect(expectation) = &item.directive else {
                is_property = matches!(item.directive, Directive::ForAll(_));
                continue;
            };
            // No one value is right for every input of a `$forall`, for `not`, or for a count.
            if is_property
                || expectation.negated
                || expectation.times.is_some_and(|times| times != 1)
            {
                continue;
            }
            for (message, test) in equalities(expectation) {
                let sides = [0, 1].map(|side| written(&test.operands[side], rows));
                let (result_side, written) = match sides {
                    [None, Some(written)] => (0, written),
                    [Some(written), None] => (1, written),
                    _ => continue,
                };
                if matches!(written, Written::Column(..)) {
                    of_columns.push(test);
                }
                let result = test.operands[result_side].span.text();
                self.tests
                    .entry(item.span.start())
                    .or_default()
                    .push(ExpectedValue {
                        test: test.span.start(),
                        result_side,
                        argument: message.map(|message| format!("{message} {result}")),
                        calls_rules: calls_rules(&test.operands[result_side], spec),
                        written,
                    });
            }
        }
        of_columns
    }

    /// Another story may expect a column of a shared file that this one only reads, so every column counts.
    fn add_inputs(&mut self, rows: &Rows, reads: &[&Reads]) {
        let columns = Reads::columns(reads).map(|column| (rows.clone(), column.to_owned()));
        self.input_columns.extend(columns);
    }
}

fn stated_vals(story: &Document, spec: &Spec) -> Vec<Span> {
    let mut names = HashSet::from_iter(["row"]);
    let mut spans = Vec::new();
    for item in &story.items {
        let Directive::Val(val) = &item.directive else {
            continue;
        };
        let name = val.name.text.as_str();
        let mut read = val.value.descendants().filter_map(Expr::name);
        let keeps_result = !val.keys.is_empty() && !names.contains(name);
        if read.all(|own| names.contains(own)) && !keeps_result && !calls_rules(&val.value, spec) {
            names.insert(name);
            spans.push(item.span.clone());
        } else {
            names.remove(name);
        }
    }
    spans
}

fn calls_rules(expr: &Expr, spec: &Spec) -> bool {
    let is_built_in = |name: &str| {
        !spec.definitions().functions.contains_key(name)
            && functions().any(|function| function.names.contains(&name))
    };
    expr.descendants()
        .any(|part| matches!(&part.op, Op::Call { name, .. } if !is_built_in(&name.text)))
}

fn rows_of(item: &Item) -> Option<Rows> {
    let source = item.span.source();
    match &item.directive {
        Directive::Cases(Cases::Table { .. }) => {
            Some(Rows::Table(real(source.path()?.into()), item.span.start()))
        }
        Directive::Cases(Cases::File(Expr {
            op: Op::Literal(Value::Text(name)),
            ..
        })) => Some(Rows::File(real(source.beside(name)?))),
        _ => None,
    }
}

/// The one path of a file that may have several.
pub(super) fn real(path: PathBuf) -> PathBuf {
    path.canonicalize().unwrap_or(path)
}

/// The `==` tests that must all hold, each with the name of the message that it is about.
fn equalities(expectation: &ExpectDirective) -> Vec<(Option<&str>, &Expr)> {
    let lists = match &expectation.subject {
        ParsedSubject::Values(patterns) | ParsedSubject::Error(patterns) => vec![(None, patterns)],
        ParsedSubject::Messages(matchers) => matchers
            .iter()
            .map(|matcher| (Some(matcher.name.text.as_str()), &matcher.patterns))
            .collect(),
    };
    let mut tests = Vec::new();
    for (message, patterns) in lists {
        for pattern in patterns {
            let terms = match pattern {
                ArgumentPattern::Condition(all) if matches!(all.op, Op::And) => &all.operands[..],
                ArgumentPattern::Condition(only) => std::slice::from_ref(only),
                ArgumentPattern::Carries(_) => &[],
            };
            let is_equality = |term: &&Expr| matches!(term.op, Op::Test(test) if test == Test::compare(Comparison::Equal));
            tests.extend(terms.iter().filter(is_equality).map(|test| (message, test)));
        }
    }
    tests
}

fn written(side: &Expr, rows: Option<&Rows>) -> Option<Written> {
    if side.is_literal() {
        return Some(Written::Literal(side.clone()));
    }
    Some(Written::Column(rows?.clone(), column_of(side)?.to_owned()))
}

/// The column in `row.column` or `row['column']`.
pub(super) fn column_of(expr: &Expr) -> Option<&str> {
    match (&expr.op, &expr.operands[..]) {
        (Op::Key(column), [row]) if row.name() == Some("row") => Some(column),
        (Op::Index, [row, key]) if row.name() == Some("row") => match &key.op {
            Op::Literal(Value::Text(column)) => Some(column),
            _ => None,
        },
        _ => None,
    }
}
