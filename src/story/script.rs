//! Compiles a story into lines to play.

mod expectations;
mod lines;

use itertools::Itertools;

use super::events::Timing;
use super::lints::{
    Names, hidden_vals, misspelt_vals, stale_vals, unknown_columns, unread_columns, withheld_rules,
};
use super::policies::PolicyExpectation;
use crate::engine::Engine;
use crate::expr::{Node, Program};
use crate::spec::queries::EVENT;
use crate::spec::{
    Assignment, MessageName, Policies, RuleCompiler, RulePattern, Sending, SpecRule,
};
use crate::syntax::{Diagnostic, Diagnostics, Directive, Document, Span, Word};
use crate::value::Value;

pub(super) struct Script {
    pub program: Program,
    /// Its own mocks and rules.
    pub rules: Vec<SpecRule>,
    pub lines: Vec<Line>,
    /// The messages that its expressions and its own rules send.
    pub sent: Vec<Word>,
    pub has_expectation: bool,
    pub has_overall: bool,
    pub warnings: Diagnostics,
    /// Each fails its `$val` when that is played.
    pub misspelt_vals: Vec<Diagnostic>,
    pub policy_expectations: Vec<PolicyExpectation>,
}

pub(super) struct Line {
    pub act: Act,
    pub span: Span,
}

pub(super) enum Act {
    Heading(String),
    /// Puts the mock at this position in place of any with the same header.
    Mock(usize),
    Val(Assignment),
    Send(Sending),
    /// Its expectations stand right below it.
    ForAll(Matcher),
    /// With the name of its file, if it has one.
    Given(Node, Option<String>),
    /// A `$given` of a file of several records, each of which is judged.
    GivenEach(Vec<Value<'static>>, String),
    /// A `$clock`, `$wait` or `$feed`.
    Time(Timing, Node),
    Expect(Expectation),
    Cases(Vec<Row>, Vec<Line>),
}

/// A row of `$cases`: its values as they stand, and the cells that must be worked out.
pub(super) struct Row {
    pub value: Value<'static>,
    pub calculated: Vec<(String, Node)>,
}

pub(super) struct Expectation {
    pub negated: bool,
    pub overall: bool,
    pub times: Option<usize>,
    pub subject: Subject,
    pub guard: Option<Node>,
}

impl Expectation {
    /// Whether it passes as soon as one message fits.
    pub fn wants_any(&self) -> bool {
        self.times.is_none() && !self.negated
    }

    /// Whether it passes where so many messages fit.
    pub fn is_met_by(&self, count: usize) -> bool {
        self.times.map_or(count > 0, |times| count == times) != self.negated
    }

    pub fn is_of_policy(&self) -> bool {
        matches!(self.subject, Subject::Findings(_))
    }
}

pub(super) enum Subject {
    Messages(Vec<Matcher>),
    Values(Vec<RulePattern>),
    Error(Vec<RulePattern>),
    Findings(FindingMatcher),
}

pub(super) struct FindingMatcher {
    /// Its position among the specs' policies.
    pub policy: usize,
    pub patterns: Vec<RulePattern>,
}

pub(super) struct Matcher {
    pub name: MessageName,
    pub patterns: Vec<RulePattern>,
    pub span: Span,
}

/// What the next `$expect` would look at.
#[derive(Clone, Copy, PartialEq)]
enum Above {
    Nothing,
    Send,
    Given,
    ForAll,
    /// Something else stands between it and a `$forall`.
    EndOfForAll,
}

struct Writer<'d> {
    compiler: RuleCompiler<'d>,
    rules: Vec<SpecRule>,
    above: Above,
    has_sent_since_heading: bool,
    names: Names,
    policies: &'d Policies,
    policy_expectations: Vec<PolicyExpectation>,
}

impl Script {
    pub fn compile(engine: &Engine, document: &Document) -> Result<Script, Diagnostics> {
        let mut mistakes = document.mistakes.clone();
        let mut definitions = std::borrow::Cow::Borrowed(engine.spec().definitions());
        for item in &document.items {
            match &item.directive {
                Directive::Def(own) => mistakes.extend(definitions.to_mut().define(own).err()),
                Directive::Table(own) => mistakes.extend(definitions.to_mut().define_table(own)),
                _ => {}
            }
        }
        let mut writer = Writer {
            compiler: RuleCompiler::new(&definitions, engine.spec().executors()),
            rules: Vec::new(),
            above: Above::Nothing,
            has_sent_since_heading: false,
            names: Names::default(),
            policies: engine.spec().policies(),
            policy_expectations: Vec::new(),
        };
        // Those of the specs are checked already, and each of a thousand stories would check them again.
        let checked = engine.spec().definitions().functions.len();
        writer.compiler.expressions.reach_functions_after(checked);
        let lines = writer.lines(&document.items, document.mistakes.is_empty());
        let Writer {
            mut compiler,
            rules,
            names,
            policy_expectations,
            ..
        } = writer;
        let sent = compiler.take_sent();
        let mut warnings = names.check(
            engine,
            &rules,
            &sent,
            compiler.sends_any_name,
            &mut mistakes,
        );
        warnings.extend([stale_vals(engine, document), hidden_vals(engine, &lines)].concat());
        warnings.extend(withheld_rules(document, &rules));
        let is_handled = |name: &str| {
            engine.spec().could_handle(name) || rules.iter().any(|rule| rule.name.covers(name))
        };
        let program = compiler
            .finish(is_handled)
            .map_err(|more| mistakes.extend(more))
            .unwrap_or_default();
        mistakes.extend(unknown_columns(&lines, &rules, &program));
        mistakes.into_result()?;
        warnings.extend(unread_columns(&lines, &rules, &program, engine));
        let expectations = || {
            document.items.iter().filter_map(|item| {
                if let Directive::Expect(expected) = &item.directive {
                    Some(expected)
                } else {
                    None
                }
            })
        };
        let has_expectation = expectations().next().is_some();
        let has_overall = expectations().any(|expected| expected.overall);
        let misspelt_vals = misspelt_vals(engine.spec(), document, &definitions);
        Ok(Script {
            sent,
            misspelt_vals,
            policy_expectations,
            program,
            rules,
            lines,
            has_expectation,
            has_overall,
            warnings,
        })
    }

    /// The messages that it sends, unless data may name some. A record is sent as the message that its type names.
    pub fn names_sent(&self) -> Option<Vec<String>> {
        let mut names = self.sent.iter().map(|name| name.text.clone()).collect_vec();
        for line in Line::all(&self.lines) {
            match &line.act {
                Act::Send(sending) => names.push(sending.name.clone()),
                Act::ForAll(matcher) => names.push(matcher.name.written().into()),
                Act::Time(Timing::Feed, _) => return None,
                _ => {}
            }
        }
        if names.iter().any(|name| name == EVENT) {
            return None;
        }
        Some(names)
    }
}

impl Line {
    /// These lines and those within their `$cases`.
    pub fn all(lines: &[Line]) -> impl Iterator<Item = &Line> {
        lines.iter().flat_map(|line| {
            std::iter::once(line).chain(if let Act::Cases(_, within) = &line.act {
                &within[..]
            } else {
                &[]
            })
        })
    }

    pub fn opens_scene(&self) -> bool {
        match &self.act {
            Act::Send(_) | Act::ForAll(_) | Act::Given(..) | Act::GivenEach(..) | Act::Time(..) => {
                true
            }
            Act::Cases(_, within) => within.iter().any(Line::opens_scene),
            Act::Heading(_) | Act::Mock(_) | Act::Val(_) | Act::Expect(_) => false,
        }
    }

    pub fn nodes(&self) -> Vec<&Node> {
        match &self.act {
            Act::Val(assignment) => vec![&assignment.value],
            Act::Send(sending) => sending
                .arguments
                .iter()
                .flatten()
                .map(|(_, value)| value)
                .collect(),
            Act::ForAll(matcher) => (matcher.patterns.iter())
                .filter_map(RulePattern::condition)
                .collect(),
            Act::Given(value, _) | Act::Time(_, value) => vec![value],
            Act::Expect(Expectation { subject, guard, .. }) => match subject {
                Subject::Messages(matchers) => matchers
                    .iter()
                    .flat_map(|matcher| &matcher.patterns)
                    .filter_map(RulePattern::condition)
                    .chain(guard)
                    .collect(),
                Subject::Values(patterns)
                | Subject::Error(patterns)
                | Subject::Findings(FindingMatcher { patterns, .. }) => patterns
                    .iter()
                    .filter_map(RulePattern::condition)
                    .chain(guard)
                    .collect(),
            },
            Act::Heading(_) | Act::Mock(_) | Act::GivenEach(..) | Act::Cases(..) => Vec::new(),
        }
    }
}
