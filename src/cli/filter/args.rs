//! The flags of `filter`, and the job that they ask for.

use super::job::{Context, FilterJob, Prefix, Yield};
use super::printer::Separator;
use crate::cli::input_args::InputArgs;
use crate::cli::output_args::OutputArgs;
use crate::cli::rule_args::{RuleArgs, ScopeArgs};
use crate::output::{ColumnNames, OutputOptions, RowEncoder};
use crate::record::RecordQuery;
use crate::{Diagnostics, Source};

const EXAMPLES: &str = "\
Examples:
  verdict filter 'http.status >= 500' app.ndjson
  tail -f app.ndjson | verdict filter \"msg containsCI 'timeout'\" --select http.path -r
  verdict filter 'qty * price > $least' --arg least=1000 orders.csv.gz --count-by region
  verdict filter 'ms > 900' --select '{ts, path, ms}' --format table app.ndjson
  verdict filter -n -B 3 \"level == 'fatal'\" logs/
  verdict filter -l --each Records \"eventName == 'DeleteTrail'\" cloudtrail/

Exit status: 0 if some record matched, 1 if none did, 2 after any bad record or other error.";

const FORMAT_HELP: &str = "How to write the results [default: as they came]";

/// The flags that write something other than rows.
const NOT_ROWS: [&str; 7] = [
    "count",
    "count_by",
    "files_with_matches",
    "group_separator",
    "line_number",
    "quiet",
    "with_filename",
];

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(group = clap::ArgGroup::new("rewritten").args(["select", "count_by", "format"]).multiple(true))]
#[command(mut_arg("raw", |raw| raw.requires("rewritten")))]
#[command(mut_arg("format", |format| format.help(FORMAT_HELP).conflicts_with_all(NOT_ROWS)))]
pub struct FilterArgs {
    #[command(flatten)]
    pub(super) rule: RuleArgs,

    /// Take the records that do not match
    #[arg(short = 'v', long)]
    invert_match: bool,

    /// Print only the number of matches in each file
    #[arg(short, long, conflicts_with_all = ["select", "count_by"])]
    pub(super) count: bool,

    /// Print only the name of each file that has a match
    #[arg(short = 'l', long, conflicts_with_all = ["select", "count_by"])]
    pub(super) files_with_matches: bool,

    /// Stop after this many matches in each file
    #[arg(short, long, value_name = "N", conflicts_with = "count_by")]
    max_count: Option<u64>,

    /// Put each match's line number before it, and with several files its file
    #[arg(short = 'n', long)]
    line_number: bool,

    /// Put each match's file before it
    #[arg(short = 'H', long, conflicts_with = "count_by")]
    pub(super) with_filename: bool,

    /// Print nothing, and stop at the first match
    #[arg(short, long)]
    pub(super) quiet: bool,

    /// Write this value instead of the record, as JSON
    #[arg(long, value_name = "EXPR", group = "value")]
    select: Option<String>,

    /// Count the matches for each value of this, most first
    #[arg(long, value_name = "EXPR", group = "value")]
    count_by: Option<String>,

    /// Stop at the first record whose result is doubtful
    #[arg(long)]
    pub(super) strict: bool,

    #[command(flatten)]
    pub(super) output: OutputArgs,

    #[command(flatten)]
    context: ContextFlags,

    #[command(flatten)]
    scope: ScopeArgs,

    #[command(flatten)]
    pub(super) input: InputArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Context")]
#[group(conflicts_with = "count_by")]
struct ContextFlags {
    /// Also write this many records after each match
    #[arg(short = 'A', long, value_name = "N")]
    after_context: Option<u64>,

    /// Also write this many records before each match
    #[arg(short = 'B', long, value_name = "N")]
    before_context: Option<u64>,

    /// Also write this many records before and after each match
    #[arg(short = 'C', long, value_name = "N")]
    context: Option<u64>,

    /// Write this line between groups of records [default: --, but none in bare CSV or YAML]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    group_separator: Option<String>,

    /// Write no line between groups, so that the output is still NDJSON
    #[arg(long, overrides_with = "group_separator")]
    no_group_separator: bool,
}

impl FilterArgs {
    /// The job has no prefix yet, since that depends on the inputs.
    pub(super) fn job(&self) -> Result<(FilterJob, OutputOptions), Diagnostics> {
        let scope = self.scope.scope()?;
        let query = RecordQuery::from(scope.rule(&self.rule.source()?)?).strict(self.strict);
        let mut names = ColumnNames::Unknown;
        let mut compile = |flag, text: &str| {
            let rule = scope.expression(&Source::argument(flag, text))?;
            names = ColumnNames::of(&rule.node);
            Ok::<_, Diagnostics>(RecordQuery::from(rule).strict(self.strict).after(&query))
        };
        let mut yields = match (&self.select, &self.count_by) {
            (Some(text), _) => Yield::Value(compile("--select", text)?),
            (_, Some(text)) => Yield::CountBy(compile("--count-by", text)?, Box::default()),
            _ if self.output.format.is_some() => Yield::Value(compile("--select", "this")?),
            _ => Yield::Record,
        };
        let options = self.output.options(names);
        let needs_one_match = self.quiet || self.files_with_matches;
        if self.count || needs_one_match {
            yields = Yield::Nothing;
        }
        let job = FilterJob {
            query,
            inverts: self.invert_match,
            limit: if needs_one_match {
                Some(self.max_count.unwrap_or(1).min(1))
            } else {
                self.max_count
            },
            context: if yields.is_written() {
                self.context.context()
            } else {
                None
            },
            yields,
            prefix: Prefix::default(),
            encoder: RowEncoder::new(&options),
        };
        Ok((job, options))
    }

    pub(super) fn prefix(&self, has_several_inputs: bool) -> Prefix {
        Prefix {
            has_file: self.with_filename || (self.line_number && has_several_inputs),
            has_line: self.line_number,
        }
    }

    pub(super) fn separator(&self) -> Separator {
        match &self.context.group_separator {
            _ if self.context.no_group_separator || self.output.format.is_some() => Separator::None,
            Some(text) => Separator::Given(text.clone()),
            None => Separator::Dashes,
        }
    }
}

impl ContextFlags {
    /// As in grep, `-A` and `-B` win over `-C`, and a context of 0 still has separators.
    fn context(&self) -> Option<Context> {
        let before = self.before_context.or(self.context);
        let after = self.after_context.or(self.context);
        before.or(after).map(|_| Context {
            before: before.unwrap_or(0),
            after: after.unwrap_or(0),
        })
    }
}
