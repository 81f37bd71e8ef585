//! Totals, means and percentiles of records, in groups.
//!
//! 1. `plan` takes the expression apart into the aggregates and the columns over their results.
//! 2. On the reader's threads, `job` evaluates each record's key and arguments. A `block` gathers the values under
//!    its keys, a word each where they are short numbers.
//! 3. `partitions` merges the blocks in input order. Keys are partitioned by hash, so that threads can share that
//!    work with no lock. Each group's `accumulator` thus sees its values in input order, whatever the threads do.
//! 4. `totals` ends the run: `columns` works out and encodes each partition's rows, and `order` sorts them all by `sort_key`.
//!
//! Numbers, durations, times and text do not mix. An argument is accumulated apart for each such class, and at the
//! end only its commonest class counts.

mod accumulator;
mod aggregate;
mod argument;
mod block;
mod byte_set;
mod cache;
mod columns;
mod counts;
mod digits;
mod encoded_rows;
mod encoding;
mod job;
mod misplaced;
mod mistakes;
mod order;
mod packed;
mod partitions;
mod plan;
mod rows;
mod samples;
mod sort_key;
#[cfg(test)]
mod tests;
mod total;
mod totals;
mod usable;
mod workers;

use std::sync::Arc;

use itertools::Itertools;

use aggregate::{Reading, StateKind};
#[cfg(feature = "cli")]
pub(crate) use counts::{CountedBlock, ValueCounter, ValueCounts};
use job::FieldRule;
pub use job::{StatsBlock, StatsJob};
pub(crate) use misplaced::MisplacedAggregates;
use mistakes::{allows_absence, parse_key, refuse_constant, refuse_constant_tests};
use plan::{Plan, name_of};
pub use rows::Rows;
pub use totals::Totals;

use super::rule::Rule;
use super::{Doubts, Opened, ReadError};
use crate::Scope;
use crate::syntax::{Diagnostic, Diagnostics, Expr, Source, nearest, parse_expression};

/// A compiled question about groups of records.
///
/// ```
/// use verdict::record::{Reader, Stats};
/// use verdict::{Scope, Source};
///
/// let stats = Stats::builder(Source::new("columns", "{n: count(), total: sum(price)}"))
///     .by(Source::new("key", "region"))
///     .build(&Scope::default())?;
/// let orders = "region,price\nemea,0.1\napac,5\nemea,0.2\n";
/// let rows = stats.run(Reader::default().open_bytes("orders.csv", orders)?)?;
/// assert_eq!(
///     rows.iter().map(|row| row.to_string()).collect::<Vec<_>>(),
///     [r#"{"region":"apac","n":1,"total":5}"#, r#"{"region":"emea","n":2,"total":0.3}"#]
/// );
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Stats {
    layout: Arc<Layout>,
    job: StatsJob,
}

/// What the rows are to be.
struct Layout {
    plan: Plan,
    /// Those of the keys, and then those of the columns.
    names: Vec<String>,
    key_count: usize,
    /// A position among the names.
    sorted_by: Option<usize>,
    top: Option<usize>,
    is_strict: bool,
    threads: usize,
}

/// The parts of a [`Stats`], before they are compiled.
#[derive(Clone, Debug)]
#[must_use]
pub struct StatsBuilder {
    columns: Arc<Source>,
    condition: Option<Arc<Source>>,
    keys: Vec<(Option<String>, Arc<Source>)>,
    sort: Option<String>,
    top: Option<usize>,
    is_strict: bool,
    threads: usize,
}

impl Stats {
    /// Starts from an aggregate, or an expression over aggregates. An object names several columns.
    pub fn builder(columns: Arc<Source>) -> StatsBuilder {
        StatsBuilder {
            columns,
            condition: None,
            keys: Vec::new(),
            sort: None,
            top: None,
            is_strict: false,
            threads: 0,
        }
    }

    /// What is likely to be a mistake in the expression.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.layout.plan.warnings
    }

    /// The names of the keys, and then of the columns.
    pub fn names(&self) -> &[String] {
        &self.layout.names
    }

    /// Whether a result depends on the order of the inputs, as those of `first` and `last` do.
    pub fn depends_on_order(&self) -> bool {
        let mut measures = self.layout.plan.measures.iter();
        measures.any(|measure| matches!(measure.state, StateKind::First | StateKind::Last))
    }

    /// The job to run on each input. The output of each of its batches goes to [`Totals::add`], in order.
    pub fn job(&self) -> &StatsJob {
        &self.job
    }

    /// The totals of no records.
    pub fn totals(&self) -> Totals {
        Totals::new(self)
    }

    /// The rows for one input. A bad record is an error, and every doubt is among the rows' warnings.
    pub fn run(&self, input: Opened) -> Result<Rows, Diagnostic> {
        let unread = |error: ReadError| Diagnostic::unplaced(error.to_string());
        let mut totals = self.totals();
        let mut doubts = Doubts::default();
        let mut warnings = self.warnings().to_vec();
        for batch in input.run(self.job.clone()).map_err(unread)? {
            if let Some(error) = batch.bad.into_iter().chain(batch.end).next() {
                return Err(unread(error));
            }
            warnings.extend(doubts.merge(totals.add(batch.output)));
        }
        warnings.extend(doubts.summary());
        let mut rows = totals.finish()?;
        rows.encoded.warnings.splice(..0, warnings);
        Ok(rows)
    }
}

impl StatsBuilder {
    /// Takes only the records for which a rule holds.
    pub fn filter(mut self, condition: Arc<Source>) -> Self {
        self.condition = Some(condition);
        self
    }

    /// Adds a key to group by, which is named as it is written.
    pub fn by(mut self, key: Arc<Source>) -> Self {
        self.keys.push((None, key));
        self
    }

    /// Adds a key with a name of its own.
    pub fn by_named(mut self, name: impl Into<String>, key: Arc<Source>) -> Self {
        self.keys.push((Some(name.into()), key));
        self
    }

    /// Orders the rows by the column or key of this name, largest first, and only then by their keys.
    pub fn sort(mut self, name: impl Into<String>) -> Self {
        self.sort = Some(name.into());
        self
    }

    /// Keeps only the first rows.
    pub fn top(mut self, rows: usize) -> Self {
        self.top = Some(rows);
        self
    }

    /// Makes an absent value, a wrong type or any other doubt an error.
    pub fn strict(mut self, is_strict: bool) -> Self {
        self.is_strict = is_strict;
        self
    }

    /// The number of threads that work on the groups. The default, 0, is one on each core.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = threads;
        self
    }

    /// Compiles it all, with the functions, constants and clock of a scope.
    pub fn build(self, scope: &Scope) -> Result<Stats, Diagnostics> {
        let plan = Plan::new(scope, &self.columns)?;
        let compile = |expr: &Expr, name, has_default: bool| -> Result<_, Diagnostics> {
            let rule = Rule::of_value(expr, &scope.definitions, scope.now)?;
            refuse_constant_tests(expr, scope)?;
            refuse_constant(expr, &rule, name)?;
            Ok(FieldRule {
                rule,
                allows_absence: has_default || expr.descendants().any(allows_absence),
            })
        };
        let mut condition = None;
        if let Some(source) = &self.condition {
            condition = Some(scope.rule(source)?);
            refuse_constant_tests(&parse_expression(source)?, scope)?;
        }
        let mut names = Vec::new();
        let mut keys = Vec::new();
        for (name, source) in &self.keys {
            let expr = parse_key(source)?;
            keys.push(compile(&expr, name.as_deref(), false)?);
            names.push(name.clone().unwrap_or_else(|| name_of(&expr)));
        }
        let mut arguments = Vec::new();
        for argument in &plan.arguments {
            // `count(1)` is SQL's `count()`.
            let counts_all = |expr: &Expr| {
                argument.reading == Reading::Presence && matches!(expr.span.text(), "1" | "true")
            };
            let expr = argument.expr.as_ref().filter(|expr| !counts_all(expr));
            let rule = expr.map(|expr| compile(expr, None, argument.has_default));
            arguments.push((rule.transpose()?, argument.reading));
        }
        names.extend(plan.columns.iter().map(|(name, _)| name.clone()));
        if let Some(name) = names.iter().duplicates().next() {
            let message = format!("two columns are named {}", Diagnostic::quoted(name));
            return Err(Diagnostic::unplaced(message).help("rename one").into());
        }
        let sorted_by = self.sort.map(|name| position_of(&name, &names));
        let layout = Layout {
            sorted_by: sorted_by.transpose()?,
            key_count: keys.len(),
            names,
            top: self.top,
            is_strict: self.is_strict,
            threads: self.threads,
            plan,
        };
        Ok(Stats {
            layout: Arc::new(layout),
            job: StatsJob::new(condition, keys, arguments, self.is_strict),
        })
    }
}

fn position_of(name: &str, names: &[String]) -> Result<usize, Diagnostic> {
    names.iter().position(|own| own == name).ok_or_else(|| {
        let known = names.iter().map(|own| Diagnostic::quoted(own)).join(", ");
        let message = format!("there is no column {} to sort by", Diagnostic::quoted(name));
        Diagnostic::unplaced(message)
            .help(format!("the columns are {known}"))
            .suggest(nearest(name, names))
    })
}
