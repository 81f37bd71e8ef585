//! The specs' text, coloured by coverage, and links into it.

use std::cmp::Reverse;

use indexmap::IndexMap;
use itertools::Itertools;
use maud::{Markup, html};

use crate::report::Report;
use crate::report::summary::by_spec;
use crate::story::{Covered, CoveredKind};
use crate::syntax::Span;
use crate::value::printable;

pub(super) struct Specs<'r> {
    report: &'r Report<'r>,
    by_name: IndexMap<&'r str, &'r [Covered]>,
}

#[derive(Clone, Copy, PartialEq)]
enum Paint {
    Uncounted,
    Covered,
    /// A condition that had only one of its two answers.
    Partly,
    Missed,
}

impl<'r> Specs<'r> {
    pub fn new(report: &'r Report<'r>) -> Self {
        let specs = report.coverage().into_iter().flat_map(by_spec);
        Specs {
            report,
            by_name: specs
                .map(|items| (items[0].span.source().name(), items))
                .collect(),
        }
    }

    /// A place, as a link where its file is on the page.
    pub fn link(&self, span: &Span) -> Markup {
        html! {
            @match self.by_name.get_index_of(span.source().name()) {
                Some(spec) => a.aside href={ "#" (anchor(spec, span.line())) } { (span.to_string()) },
                None => span.aside { (span.to_string()) },
            }
        }
    }

    pub fn listings(&self) -> impl Iterator<Item = Markup> {
        let legend = html! {
            p.legend { span.covered { "covered" } span.partly { "only true, or only false" } span.missed { "never ran" } }
        };
        let listings = self
            .by_name
            .iter()
            .enumerate()
            .map(|(spec, (name, items))| {
                let covered = items.iter().filter(|item| item.lack().is_none()).count();
                html! {
                    details.card open[covered < items.len()] {
                        summary {
                            span.name { (printable(name)) }
                            span.aside { (covered) " of " (items.len()) " covered" }
                            progress value=(covered) max=(items.len()) {}
                        }
                        table.source { (self.lines(spec, items)) }
                    }
                }
            });
        let legend = if self.by_name.is_empty() {
            None
        } else {
            Some(legend)
        };
        legend.into_iter().chain(listings)
    }

    fn lines(&self, spec: usize, items: &[Covered]) -> Markup {
        let text = items[0].span.source().text();
        let mut paints = vec![Paint::Uncounted; text.len()];
        // The shortest last, so that a condition shows within its step.
        for item in items
            .iter()
            .sorted_by_key(|item| Reverse(item.span.range().len()))
        {
            paints[item.span.range()].fill(paint(item));
        }
        let starting_at = items.iter().into_group_map_by(|item| item.span.line());
        let paints_by_line = text.split_terminator('\n').scan(0, |start, line| {
            let paints = &paints[*start..*start + line.len()];
            *start += line.len() + 1;
            Some((line, paints))
        });
        html! {
            @for (number, (line, paints)) in (1..).zip(paints_by_line) {
                @let items = starting_at.get(&number).map_or(&[][..], Vec::as_slice);
                @let runs = items.iter().find(|item| item.kind != CoveredKind::Condition).map(|item| item.trues);
                tr id=(anchor(spec, number)) {
                    td.number { (number) }
                    td.number { @if let Some(runs) = runs { (runs) "×" } }
                    td.text { (self.painted(line, paints)) }
                    td.lack { (items.iter().filter_map(|item| item.lack()).unique().join(", ")) }
                }
            }
        }
    }

    fn painted(&self, mut line: &str, paints: &[Paint]) -> Markup {
        let stretches = paints.chunk_by(PartialEq::eq).map(|stretch| {
            let text;
            (text, line) = line.split_at(stretch.len());
            (
                self.report
                    .quote(text)
                    .split('\t')
                    .map(printable)
                    .join("\t"),
                stretch[0],
            )
        });
        html! {
            @for (text, paint) in stretches {
                @match paint {
                    Paint::Uncounted => (text),
                    Paint::Covered => span.covered { (text) },
                    Paint::Partly => span.partly { (text) },
                    Paint::Missed => span.missed { (text) },
                }
            }
        }
    }
}

fn paint(item: &Covered) -> Paint {
    match item.lack() {
        None => Paint::Covered,
        Some(_) if item.kind == CoveredKind::Condition && item.trues + item.falses > 0 => {
            Paint::Partly
        }
        Some(_) => Paint::Missed,
    }
}

fn anchor(spec: usize, line: usize) -> String {
    format!("spec{spec}-{line}")
}
