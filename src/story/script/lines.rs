//! Compiles the directives of a story into lines, and its `$cases` into rows.

use itertools::Itertools;

use super::{Above, Act, Line, Matcher, Row, Writer};
use crate::expr::{Code, Node};
use crate::spec::MessageName;
use crate::spec::queries::EVENT;
use crate::story::events::Timing;
use crate::syntax::{self, Cell, Diagnostic, Directive, Expr, Item, Op, Span, Word};
use crate::value::{Text, Value, printable};

impl Writer<'_> {
    /// Where a directive did not parse, what stands above an `$expect` is not known.
    pub(super) fn lines(&mut self, mut items: &[Item], is_whole: bool) -> Vec<Line> {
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
                    self.rules.push(self.compiler.rule(rule));
                    Act::Mock(self.rules.len() - 1)
                }
                Directive::Val(assignment) => Act::Val(self.compiler.assignment(assignment)),
                Directive::Send(call) => {
                    self.above = Above::Send;
                    self.names.sent.push(call.name.clone());
                    Act::Send(self.compiler.sending(call))
                }
                Directive::ForAll(matcher) => {
                    let next = items.first().map(|item| &item.directive);
                    if is_whole && !matches!(next, Some(Directive::Expect(_))) {
                        let mistake = Diagnostic::new(span, "this expects nothing");
                        self.compiler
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
                    self.compiler.refuse(Diagnostic::new(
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
        let name = self.compiler.name(&matcher.name);
        if matches!(&name, MessageName::Exact(name) if name != EVENT) {
            self.names.sent.push(matcher.name.clone());
        } else {
            let mistake = "`$forall` takes the name of one message";
            self.compiler
                .refuse(Diagnostic::new(&matcher.name.span, mistake));
        }
        Act::ForAll(Matcher {
            name,
            patterns: self.compiler.patterns(&matcher.patterns),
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
                self.compiler.expressions.value(value)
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
            self.compiler.refuse(Diagnostic::new(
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
            Op::Literal(Value::Text(_)) => self.compiler.expressions.value(&Expr::new(
                load,
                vec![expr.clone()],
                expr.span.clone(),
            )),
            _ => self.compiler.expressions.value(expr),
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
            self.compiler.refuse(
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
            self.compiler.refuse(mistake.help(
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
                    calculated.push((column.to_string(), self.compiler.expressions.value(expr)));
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
            self.compiler.refuse(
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
}
