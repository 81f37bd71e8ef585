//! Compiles a story into lines to play.

use itertools::Itertools;

use super::events::Timing;
use super::lints::{
    Names, hidden_vals, misspelt_vals, stale_vals, unknown_columns, unread_columns, withheld_rules,
};
use super::policies::{PolicyExpectation, unknown_policy};
use crate::engine::Engine;
use crate::expr::{Code, Node, Program};
use crate::spec::queries::EVENT;
use crate::spec::{Assignment, Lowering, MessageName, Policies, RulePattern, Sending, SpecRule};
use crate::syntax::{
    self, Cell, Diagnostic, Diagnostics, Directive, Document, Expr, Item, Op, Span, Word,
};
use crate::value::{Text, Value, printable};

pub(super) struct Script {
    pub program: Program,
    /// Its own mocks and rules.
    pub rules: Vec<SpecRule>,
    pub lines: Vec<Line>,
    /// The messages that its lines and its own rules send.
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
    lowering: Lowering<'d>,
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
            lowering: Lowering::new(&definitions, engine.spec().executors()),
            rules: Vec::new(),
            above: Above::Nothing,
            has_sent_since_heading: false,
            names: Names::default(),
            policies: engine.spec().policies(),
            policy_expectations: Vec::new(),
        };
        if matches!(definitions, std::borrow::Cow::Owned(_)) {
            writer.lowering.compiler.reach_all_functions();
        }
        let lines = writer.lines(&document.items, document.mistakes.is_empty());
        let Writer {
            mut lowering,
            rules,
            names,
            policy_expectations,
            ..
        } = writer;
        let sent = lowering.take_sent();
        let mut warnings = names.check(
            engine,
            &rules,
            &sent,
            lowering.sends_any_name,
            &mut mistakes,
        );
        warnings.extend([stale_vals(engine, document), hidden_vals(engine, &lines)].concat());
        warnings.extend(withheld_rules(document, &rules));
        let is_handled = |name: &str| {
            engine.spec().could_handle(name) || rules.iter().any(|rule| rule.name.covers(name))
        };
        let program = lowering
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

impl Writer<'_> {
    /// Where a directive did not parse, what stands above an `$expect` is not known.
    fn lines(&mut self, mut items: &[Item], is_whole: bool) -> Vec<Line> {
        let mut lines = Vec::with_capacity(items.len());
        while let Some((Item { directive, span }, rest)) = items.split_first() {
            items = rest;
            if self.above == Above::ForAll && !matches!(directive, Directive::Expect(_)) {
                self.above = Above::EndOfForAll;
            }
            let act = match directive {
                Directive::Heading(title) => {
                    self.has_sent_since_heading = false;
                    Act::Heading(printable(title).into())
                }
                Directive::Def(_) | Directive::Table(_) | Directive::Use(_) => continue,
                Directive::Rule(rule) => {
                    self.rules.push(self.lowering.rule(rule));
                    Act::Mock(self.rules.len() - 1)
                }
                Directive::Val(assignment) => Act::Val(self.lowering.assignment(assignment)),
                Directive::Send(call) => {
                    self.above = Above::Send;
                    self.names.sent.push(call.name.clone());
                    Act::Send(self.lowering.sending(call))
                }
                Directive::ForAll(matcher) => {
                    let next = items.first().map(|item| &item.directive);
                    if is_whole && !matches!(next, Some(Directive::Expect(_))) {
                        let mistake = Diagnostic::new(span, "this expects nothing");
                        self.lowering
                            .refuse(mistake.help("put an `$expect` right below it"));
                    }
                    self.for_all(matcher)
                }
                Directive::Given(record) => {
                    self.above = Above::Given;
                    self.given(record)
                }
                Directive::Clock(time) => self.timed(Timing::Clock, time),
                Directive::Wait(length) => self.timed(Timing::Wait, length),
                Directive::Feed(records) => self.timed(Timing::Feed, records),
                Directive::Expect(expectation) => {
                    Act::Expect(self.expectation(expectation, span, is_whole))
                }
                Directive::Cases(cases) => {
                    let section;
                    (section, items) = items.split_at(
                        items
                            .iter()
                            .take_while(|item| !matches!(item.directive, Directive::Heading(_)))
                            .count(),
                    );
                    self.cases(cases, section, span, is_whole)
                }
                _ => {
                    self.lowering.refuse(Diagnostic::new(
                        span,
                        "this belongs in a spec, and the file is read as a story",
                    ));
                    continue;
                }
            };
            self.has_sent_since_heading |= !matches!(
                act,
                Act::Heading(_) | Act::Mock(_) | Act::Val(_) | Act::Expect(_) | Act::ForAll(_)
            );
            lines.push(Line {
                act,
                span: span.clone(),
            });
        }
        lines
    }

    fn for_all(&mut self, matcher: &syntax::ParsedMatcher) -> Act {
        self.above = Above::ForAll;
        let name = self.lowering.name(&matcher.name);
        if matches!(&name, MessageName::Exact(name) if name != EVENT) {
            self.names.sent.push(matcher.name.clone());
        } else {
            let mistake = "`$forall` takes the name of one message";
            self.lowering
                .refuse(Diagnostic::new(&matcher.name.span, mistake));
        }
        Act::ForAll(Matcher {
            name,
            patterns: self.lowering.patterns(&matcher.patterns),
            span: matcher.span.clone(),
        })
    }

    fn timed(&mut self, timing: Timing, value: &Expr) -> Act {
        self.above = Above::Send;
        Act::Time(
            timing,
            if let Timing::Feed = timing {
                self.data(value)
            } else {
                self.lowering.compiler.value(value)
            },
        )
    }

    fn given(&mut self, record: &Expr) -> Act {
        let node = self.data(record);
        let Op::Literal(Value::Text(file)) = &record.op else {
            return Act::Given(node, None);
        };
        let Some(Value::List(records)) = node.constant() else {
            return Act::Given(node, Some(file.to_string()));
        };
        if records.is_empty() {
            self.lowering.refuse(Diagnostic::new(
                &record.span,
                "this file has no records, so it tests nothing",
            ));
        }
        Act::GivenEach(records.iter().collect(), file.to_string())
    }

    /// Text in quotes names a file beside the story.
    fn data(&mut self, expr: &Expr) -> Node {
        let load = Op::Call {
            name: Word {
                text: "load".into(),
                span: expr.span.clone(),
            },
            labels: vec![None],
        };
        match expr.op {
            Op::Literal(Value::Text(_)) => self.lowering.compiler.value(&Expr::new(
                load,
                vec![expr.clone()],
                expr.span.clone(),
            )),
            _ => self.lowering.compiler.value(expr),
        }
    }

    fn cases(
        &mut self,
        cases: &syntax::Cases,
        section: &[Item],
        span: &Span,
        is_whole: bool,
    ) -> Act {
        let rows = match cases {
            syntax::Cases::Table { columns, rows } => {
                let columns = columns.iter().cloned().map(Text::from).collect_vec();
                rows.iter().map(|row| self.row(&columns, row)).collect()
            }
            syntax::Cases::File(file) => self.loaded_rows(file),
        };
        if let Some(second) = section
            .iter()
            .find(|item| matches!(item.directive, Directive::Cases(_)))
        {
            self.lowering.refuse(
                Diagnostic::new(&second.span, "this stands within other `$cases`")
                    .help("put a heading above it"),
            );
            return Act::Cases(rows, Vec::new());
        }
        if is_whole
            && !section
                .iter()
                .any(|item| matches!(item.directive, Directive::Expect(_)))
        {
            let mistake = Diagnostic::new(span, "these cases expect nothing");
            self.lowering.refuse(mistake.help(
                "the directives to run for each row go below the table, before the next heading",
            ));
        }
        let lines = self.lines(section, is_whole);
        if lines.iter().any(Line::opens_scene) {
            self.above = Above::Nothing;
        }
        Act::Cases(rows, lines)
    }

    fn row(&mut self, columns: &[Text<'static>], row: &syntax::ParsedRow) -> Row {
        let mut calculated = Vec::new();
        let cells = columns
            .iter()
            .zip(&row.cells)
            .map(|(column, cell)| match cell {
                Cell::Untyped(value) => (column.clone(), value.clone()),
                Cell::Expr(expr) => {
                    calculated.push((column.to_string(), self.lowering.compiler.value(expr)));
                    (column.clone(), Value::Null)
                }
            });
        Row {
            value: Value::Object(cells.collect()),
            calculated,
        }
    }

    fn loaded_rows(&mut self, file: &Expr) -> Vec<Row> {
        let rows = match self.data(file).code {
            Code::Const(Value::List(rows)) => rows.iter().collect_vec(),
            Code::Const(only @ Value::Object(_)) => vec![only],
            // The file could not be read, which has been reported.
            _ if matches!(file.op, Op::Literal(Value::Text(_))) => return Vec::new(),
            _ => Vec::new(),
        };
        if rows.is_empty() {
            self.lowering.refuse(
                Diagnostic::new(&file.span, "this has no rows")
                    .help("name a file of records, or put a table below `$cases`"),
            );
        }
        rows.into_iter()
            .map(|value| Row {
                value,
                calculated: Vec::new(),
            })
            .collect()
    }

    fn expectation(
        &mut self,
        expectation: &syntax::ExpectDirective,
        span: &Span,
        is_whole: bool,
    ) -> Expectation {
        let syntax::ExpectDirective {
            negated,
            overall,
            times,
            ..
        } = *expectation;
        let is_of_values = matches!(expectation.subject, syntax::ParsedSubject::Values(_));
        let findings = self.findings(expectation, span);
        match self.above {
            Above::Nothing if is_whole => self.lowering.refuse(Diagnostic::new(
                span,
                "there is no `$send` or `$given` above this",
            )),
            Above::EndOfForAll if is_whole => {
                let mistake = Diagnostic::new(span, "this is cut off from its `$forall`");
                let help = "the expectations of a `$forall` stand right below it";
                self.lowering.refuse(mistake.help(help));
            }
            Above::ForAll if overall => {
                let mistake = Diagnostic::new(span, "a `$forall` sees no other send");
                self.lowering.refuse(mistake.help("leave out `overall`"));
            }
            _ if is_whole && overall && !self.has_sent_since_heading => {
                self.lowering.refuse(Diagnostic::new(
                    span,
                    "there is no `$send` between this and the heading above it",
                ));
            }
            Above::Given if is_whole && !is_of_values && !overall && findings.is_none() => {
                let mistake = match &expectation.subject {
                    syntax::ParsedSubject::Messages(matchers)
                        if matchers.len() == 1 && !self.policies.all.is_empty() =>
                    {
                        unknown_policy(&matchers[0].name, self.policies)
                    }
                    _ => Diagnostic::new(span, "a `$given` sends nothing")
                        .help("expect conditions: `$expect (age >= 18)`"),
                };
                self.lowering.refuse(mistake);
            }
            _ => {}
        }
        let subject = match &expectation.subject {
            _ if let Some(matcher) = findings => Subject::Findings(matcher),
            syntax::ParsedSubject::Values(patterns) => {
                Subject::Values(self.patterns(patterns, self.above == Above::Given))
            }
            syntax::ParsedSubject::Error(patterns) => {
                Subject::Error(self.patterns(patterns, false))
            }
            syntax::ParsedSubject::Messages(matchers) => {
                let holds_with_none = negated != (times == Some(0));
                let matcher = |matcher: &syntax::ParsedMatcher| {
                    let name = self.lowering.name(&matcher.name);
                    if holds_with_none && (overall || self.above != Above::Given) {
                        self.names
                            .unwanted
                            .push((matcher.name.clone(), name.clone()));
                    }
                    Matcher {
                        name,
                        patterns: self.patterns(&matcher.patterns, false),
                        span: matcher.span.clone(),
                    }
                };
                Subject::Messages(matchers.iter().map(matcher).collect())
            }
        };
        let guard = expectation
            .guard
            .as_ref()
            .map(|guard| self.lowering.compiler.condition(guard));
        Expectation {
            negated,
            overall,
            times,
            subject,
            guard,
        }
    }

    /// Below a `$given`, the name of a policy stands for its findings.
    fn findings(
        &mut self,
        expectation: &syntax::ExpectDirective,
        span: &Span,
    ) -> Option<FindingMatcher> {
        let (Above::Given, syntax::ParsedSubject::Messages(matchers)) =
            (self.above, &expectation.subject)
        else {
            return None;
        };
        let [matcher] = &matchers[..] else {
            return None;
        };
        let policy = self.policies.position(&matcher.name.text)?;
        self.policy_expectations.push(PolicyExpectation {
            policy,
            span: span.clone(),
        });
        Some(FindingMatcher {
            policy,
            patterns: self.patterns(&matcher.patterns, false),
        })
    }

    /// Each term of an "and" is a pattern of its own. Below a `$given`, a bare name is a condition, as in `eval`.
    fn patterns(
        &mut self,
        patterns: &[syntax::ArgumentPattern],
        is_like_eval: bool,
    ) -> Vec<RulePattern> {
        let mut compiled = Vec::with_capacity(patterns.len());
        for pattern in patterns {
            if let syntax::ArgumentPattern::Condition(
                test @ Expr {
                    op: Op::Test(_),
                    operands,
                    ..
                },
            ) = pattern
                && operands[0].is_path()
                && operands[0].span.text() == operands[1].span.text()
            {
                let mistake = Diagnostic::new(&test.span, "this compares a value with itself");
                self.lowering.refuse(mistake.help(
                    "an argument hides a variable of the same name, so give the variable another",
                ));
            }
            match pattern {
                syntax::ArgumentPattern::Condition(Expr {
                    op: Op::And,
                    operands,
                    ..
                }) => {
                    compiled.extend(operands.iter().map(|term| {
                        RulePattern::Condition(self.lowering.compiler.condition(term))
                    }));
                }
                syntax::ArgumentPattern::Carries(bare)
                    if is_like_eval && bare.of_type.is_none() =>
                {
                    let name = Expr::new(
                        Op::Name(bare.name.text.clone()),
                        Vec::new(),
                        bare.span.clone(),
                    );
                    compiled.push(RulePattern::Condition(
                        self.lowering.compiler.condition(&name),
                    ));
                }
                other => compiled.extend(self.lowering.patterns(std::slice::from_ref(other))),
            }
        }
        compiled
    }
}
