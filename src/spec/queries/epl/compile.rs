//! From a statement's syntax tree to what runs: its conditions, its window and its columns.

use std::sync::Arc;

use jiff::SignedDuration;

use super::aggregate::AggregateFunction;
use super::functions::FUNCTIONS;
use super::lower::{EplLowering, MOST_DIAGNOSTICS};
use super::schedule::Schedule;
use super::select::{CompiledSelect, EVENTS, Pause, SelectSource, Window};
use crate::expr::{Compiler, Definitions, Node, Program};
use crate::limits::EPL_HELD;
use crate::spec::queries::pattern::constant_path;
use crate::syntax::epl::{
    self, Column, EventSource, Origin, Output, TimerArgument, View, unsupported,
};
use crate::syntax::{Diagnostic, Diagnostics, Expr, Op, Span};
use crate::value::Value;
use crate::value::time::duration_of;

const SHORTEST_PERIOD: SignedDuration = SignedDuration::from_millis(1);
const LONGEST_PERIOD: SignedDuration = SignedDuration::from_hours(24 * 36_500);

/// A `create context`, which is compiled into each statement that names it.
#[derive(Debug)]
pub(crate) struct CompiledContext {
    pub span: Span,
    pub name: String,
    /// The stream that it divides; none for `start @now`.
    stream: Option<String>,
    filter: Vec<Expr>,
    keys: Vec<Expr>,
}

impl CompiledContext {
    pub fn compile(
        span: &Span,
        statement: &epl::Statement,
        context: &epl::Context,
    ) -> Result<Self, Diagnostics> {
        let definitions = Definitions::default();
        let mut draft = StatementDraft::new(statement, &definitions);
        let mut stream = None;
        let mut filter = Vec::new();
        let mut keys = Vec::new();
        if let Some((by, from)) = &context.partition {
            stream = Some(from.name.text.clone());
            filter = draft.filter(from);
            keys = draft.keys(by, "a context");
        }
        draft.conditions(&filter);
        draft.finish()?;
        Ok(CompiledContext {
            span: span.clone(),
            name: context.name.text.clone(),
            stream,
            filter,
            keys,
        })
    }

    /// The topic of a stream that this context does not divide itself.
    fn own_topic(&self, stream: &str) -> Option<String> {
        self.stream
            .as_ref()
            .filter(|divided| *divided != stream)
            .map(|_| format!("{}`{stream}", self.name))
    }
}

impl CompiledSelect {
    pub fn compile(
        span: &Span,
        statement: &epl::Statement,
        select: &epl::Select,
        context: Option<Arc<CompiledContext>>,
    ) -> Result<Self, Diagnostics> {
        let definitions = Definitions::default();
        let mut draft = StatementDraft::new(statement, &definitions);
        draft.lowering.alias = select.alias.as_ref().map(|alias| &alias.text[..]);
        draft.lowering.pattern_alias = select.pattern_alias.as_ref().map(|alias| &alias.text[..]);
        let own_topic = |stream: &str| context.as_ref()?.own_topic(stream);
        let (source, mut filter, partition) = match &select.origin {
            Origin::Timer(period) => (SelectSource::Timer(draft.period(period)), Vec::new(), None),
            Origin::Schedule(name, arguments) => {
                (draft.schedule(name, arguments), Vec::new(), None)
            }
            Origin::Stream(stream) | Origin::Pattern(stream) => {
                match own_topic(&stream.name.text) {
                    Some(topic) => (SelectSource::Topic(topic), draft.filter(stream), None),
                    None => {
                        let (filter, keys) = context
                            .as_ref()
                            .map_or_else(<_>::default, |own| (&own.filter[..], &own.keys[..]));
                        let filter = [filter, &draft.filter(stream)].concat();
                        (
                            SelectSource::Topic(stream.name.text.clone()),
                            filter,
                            Some(draft.values(keys)),
                        )
                    }
                }
            }
        };
        let into = statement.into.as_ref();
        if let Some(into) = into.filter(|into| into.text == EVENTS) {
            draft
                .lowering
                .diagnostics
                .push(unsupported(&into.span, "`insert into iotEvent`"));
        }
        let window = draft.views(&select.views);
        let is_derived = draft.lowering.derived.is_some();
        let mut condition = select
            .condition
            .as_ref()
            .map(|condition| draft.lowering.condition(condition));
        let mut having = Vec::new();
        if is_derived {
            having.extend(condition.take());
        }
        let mut condition =
            condition.map(|condition| draft.lowering.per_event(condition, "`where`"));
        let groups = draft.keys(&select.groups, "`group by`");
        let columns = draft.columns(select);
        draft.lowering.columns = &select.columns;
        having.extend(
            select
                .having
                .as_ref()
                .map(|having| draft.lowering.condition(having)),
        );
        let (last_of, pause) = match &select.output {
            None => (None, None),
            Some(Output::LastOfCount(count)) => (Some(draft.count(count)), None),
            Some(Output::FirstOfCount(count)) => (None, Some(Pause::Events(draft.count(count)))),
            Some(Output::FirstOfPeriod(period)) => (None, Some(Pause::Time(draft.period(period)))),
        };
        draft
            .lowering
            .diagnostics
            .extend(unsupported_output(select, window));

        let aggregates = std::mem::take(&mut draft.lowering.aggregates);
        if let Some((_, argument)) = aggregates
            .iter()
            .find(|(own, _)| own.function == AggregateFunction::Window && window.is_none())
        {
            let diagnostic = Diagnostic::new(&argument.span, "`window(…)` needs a window");
            draft
                .lowering
                .diagnostics
                .push(diagnostic.help("add one to the stream, as in `iotEvent#length(5)`"));
        }
        // Only aggregates can tell what a sliding window holds.
        let is_batch = matches!(window, Some(Window::Batch(..)));
        let window = if aggregates.is_empty() && !is_batch {
            None
        } else {
            window
        };
        if !matches!(window, Some(Window::Length(_) | Window::Batch(..))) {
            filter.extend(condition.take());
        }
        let sampled = sample(
            &groups,
            columns.iter().map(|(_, value)| value).chain(&having),
        );
        Ok(CompiledSelect {
            span: span.clone(),
            source,
            feeds: into
                .iter()
                .flat_map(|into| [Some(into.text.clone()), own_topic(&into.text)])
                .flatten()
                .collect(),
            filter: draft.conditions(&filter),
            partition,
            window,
            condition: condition.map(|condition| draft.compiler.condition(&condition)),
            groups: draft.values(&groups),
            sampled: if aggregates.is_empty() { None } else { sampled },
            aggregates: aggregates
                .iter()
                .map(|(own, argument)| (*own, draft.compiler.value(argument)))
                .collect(),
            having: draft.conditions(&having),
            columns: columns
                .into_iter()
                .map(|(name, value)| (name, draft.compiler.value(&value)))
                .collect(),
            is_distinct: select.is_distinct,
            last_of,
            pause,
            program: draft.finish()?,
            context,
        })
    }
}

/// Refuses an `output` where Esper would also count the events that leave the window, or would count whole batches.
fn unsupported_output(select: &epl::Select, window: Option<Window>) -> Option<Diagnostic> {
    let output = select.output.as_ref()?;
    let is_plain = select.groups.is_empty() && select.condition.is_none();
    let what = match (output, window?) {
        (_, Window::Batch(..)) => "`output` after `time_batch`",
        (Output::FirstOfCount(_), Window::Length(_)) if is_plain => return None,
        (Output::FirstOfCount(_), _) => "`output first` by a count of events over this window",
        _ => return None,
    };
    Some(unsupported(&output.rate().span, what))
}

/// The properties that `group by` reads, if `outputs` read no others outside their aggregates.
fn sample<'e>(groups: &[Expr], outputs: impl Iterator<Item = &'e Expr>) -> Option<Vec<String>> {
    fn paths<'e>(exprs: impl Iterator<Item = &'e Expr>) -> foldhash::HashSet<Vec<String>> {
        let mut waiting = Vec::from_iter(exprs);
        let mut found = foldhash::HashSet::default();
        while let Some(expr) = waiting.pop() {
            match constant_path(expr) {
                Some(path) if expr.descendants().any(|part| matches!(part.op, Op::This)) => {
                    found.insert(path);
                }
                _ => waiting.extend(&expr.operands),
            }
        }
        found
    }
    let grouped = paths(groups.iter());
    let read = paths(outputs);
    if read.is_subset(&grouped) {
        read.iter().map(|path| path.first().cloned()).collect()
    } else {
        None
    }
}

struct StatementDraft<'s> {
    lowering: EplLowering<'s>,
    compiler: Compiler<'s>,
}

impl<'s> StatementDraft<'s> {
    fn new(statement: &'s epl::Statement, definitions: &'s Definitions) -> Self {
        let mut compiler = Compiler::new(definitions);
        compiler.lowered_functions = FUNCTIONS;
        StatementDraft {
            lowering: EplLowering::new(&statement.declarations),
            compiler,
        }
    }

    fn finish(self) -> Result<Program, Diagnostics> {
        let StatementDraft {
            lowering: EplLowering {
                mut diagnostics, ..
            },
            compiler,
        } = self;
        let program = compiler.finish().map_err(|more| diagnostics.extend(more));
        Diagnostics::from_iter(diagnostics.into_iter().take(MOST_DIAGNOSTICS))
            .into_result()
            .map(|()| program.unwrap_or_default())
    }

    fn conditions(&mut self, lowered: &[Expr]) -> Vec<Node> {
        lowered
            .iter()
            .map(|term| self.compiler.condition(term))
            .collect()
    }

    fn values(&mut self, lowered: &[Expr]) -> Vec<Node> {
        lowered
            .iter()
            .map(|value| self.compiler.value(value))
            .collect()
    }

    fn filter(&mut self, stream: &EventSource) -> Vec<Expr> {
        let term = |term| {
            let lowered = self.lowering.condition(term);
            self.lowering.per_event(lowered, "a filter")
        };
        stream.filter.iter().map(term).collect()
    }

    fn keys(&mut self, keys: &[Expr], place: &str) -> Vec<Expr> {
        self.lowering
            .values(keys)
            .into_iter()
            .map(|key| self.lowering.per_event(key, place))
            .collect()
    }

    fn columns(&mut self, select: &epl::Select) -> Vec<(Option<String>, Expr)> {
        let is_derived = self.lowering.derived.is_some();
        let column = |column: &Column| match (column, &select.origin) {
            (Column::Named(name, value), _) => {
                Some((Some(name.text.clone()), self.lowering.value(value)))
            }
            (Column::Spread(value), _) => Some((None, self.lowering.value(value))),
            (
                Column::Everything(span),
                Origin::Pattern(_) | Origin::Timer(_) | Origin::Schedule(..),
            ) if !is_derived => select
                .alias
                .as_ref()
                .map(|tag| (Some(tag.text.clone()), self.lowering.this(span))),
            (Column::Everything(span), _) => Some((None, self.lowering.this(span))),
        };
        let mut columns: Vec<_> = select.columns.iter().filter_map(column).collect();
        columns.sort_by_key(|(name, _)| name.is_some());
        columns
    }

    fn views(&mut self, views: &[View]) -> Option<Window> {
        let mut window = None;
        for View { name, arguments } in views {
            let known = name.text.to_ascii_lowercase();
            let is_last = self.lowering.derived.is_none();
            let is_first = is_last && window.is_none();
            match (&known[..], &arguments[..]) {
                ("win:length" | "length", [count]) if is_first => {
                    window = Some(Window::Length(self.count(count)))
                }
                ("win:time" | "time", [period]) if is_first => {
                    window = Some(Window::Time(self.period(period)))
                }
                ("win:time_batch" | "time_batch", [period, rest @ ..]) if is_first => {
                    window = Some(Window::Batch(
                        self.period(period),
                        self.reference_point(rest),
                    ))
                }
                ("stat:uni" | "uni", [value]) if is_last => self.lowering.derive_statistics(value),
                (known, _) => {
                    let is_known = [
                        "win:length",
                        "length",
                        "win:time",
                        "time",
                        "win:time_batch",
                        "time_batch",
                        "stat:uni",
                        "uni",
                    ]
                    .contains(&known);
                    let what = if is_known { "this use of" } else { "the view" };
                    let help = "a stream may have `win:length(n)`, `win:time(t)` or `win:time_batch(t)`, and then `stat:uni(x)`";
                    self.lowering.diagnostics.push(
                        unsupported(&name.span, &format!("{what} `{}`", name.text)).help(help),
                    );
                }
            }
        }
        window
    }

    /// What follows the period of a batch: nothing, or milliseconds since the epoch.
    fn reference_point(&mut self, arguments: &[Expr]) -> Option<i128> {
        let last = arguments.last()?;
        let millis = self
            .constant(last)
            .and_then(|point| point.as_number()?.as_i64());
        if millis.is_none() || arguments.len() > 1 {
            let help = "it takes a period, and perhaps the milliseconds since the epoch at which a batch ends";
            self.lowering
                .diagnostics
                .push(unsupported(&last.span, "this argument of `time_batch`").help(help));
        }
        Some(i128::from(millis?) * 1_000_000)
    }

    fn schedule(&mut self, name: &Span, arguments: &[TimerArgument]) -> SelectSource {
        match Schedule::new(name, arguments, &mut |expr| self.constant(expr)) {
            Ok(schedule) => SelectSource::Schedule(Box::new(schedule)),
            Err(diagnostic) => {
                self.lowering.diagnostics.push(diagnostic);
                SelectSource::Timer(LONGEST_PERIOD)
            }
        }
    }

    fn constant(&mut self, expr: &Expr) -> Option<Value<'static>> {
        match &expr.op {
            Op::Literal(value) => Some(value.clone()),
            _ => self
                .compiler
                .value(&self.lowering.value(expr))
                .constant()
                .cloned(),
        }
    }

    fn count(&mut self, expr: &Expr) -> usize {
        let count = self
            .constant(expr)
            .and_then(|count| usize::try_from(count.as_number()?.as_i64()?).ok());
        count
            .filter(|count| (1..=EPL_HELD).contains(count))
            .unwrap_or_else(|| {
                let message =
                    format!("expected a count of events, from 1 to the limit of {EPL_HELD}");
                self.lowering
                    .diagnostics
                    .push(Diagnostic::new(&expr.span, message));
                1
            })
    }

    /// A bare number counts seconds.
    fn period(&mut self, expr: &Expr) -> SignedDuration {
        let period = self.constant(expr).and_then(|period| match period {
            Value::Duration(period) => Some(period),
            seconds => duration_of(seconds.as_number()?, 1_000_000_000),
        });
        period
            .filter(|period| (SHORTEST_PERIOD..=LONGEST_PERIOD).contains(period))
            .unwrap_or_else(|| {
                let diagnostic = Diagnostic::new(
                    &expr.span,
                    "expected a period, from 1 msec to the limit of 100 years",
                );
                self.lowering.diagnostics.push(
                    diagnostic
                        .help("write a number and one of msec, sec, min, hours, days and weeks"),
                );
                SHORTEST_PERIOD
            })
    }
}
