//! `verdict get`

use std::io::{self, Write};

use crate::Value;
use crate::input::OUTPUT_BYTES;
use crate::record::{Job, JobError, Record, RecordQuery};

use super::input_args::InputArgs;
use super::input_runner::{InputRunner, ResultTiming};
use super::rule_args::{RuleArgs, ScopeArgs};
use super::{CommandError, Console, ExitStatus, allow_closed_pipe};

const EXAMPLES: &str = "\
Examples:
  verdict get spec.replicas deployment.yaml
  verdict get -r 'items[0].sku' order.json
  verdict get '{path: http.path, plan: user.plan ?? null}' app.ndjson

Exit status: 0, or 2 where a record has no such value, and after any other error.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("rule", |rule| rule.value_name("EXPR")))]
pub struct GetArgs {
    #[command(flatten)]
    rule: RuleArgs,

    /// Write a text value bare, not as JSON
    #[arg(short, long)]
    raw: bool,

    #[command(flatten)]
    scope: ScopeArgs,

    #[command(flatten)]
    input: InputArgs,
}

pub fn run(args: GetArgs, console: &Console) -> Result<ExitStatus, CommandError> {
    let job = Get {
        query: args.scope.scope()?.expression(&args.rule.source()?)?.into(),
        is_raw: args.raw,
    };
    let mut runner = InputRunner::new(
        &args.input,
        args.rule.files(),
        ResultTiming::AsTheyCome,
        console,
    )
    .with_whole_arrays();
    allow_closed_pipe(runner.each(&job, |out| io::stdout().write_all(&out)))?;
    Ok(runner.finish())
}

#[derive(Clone)]
struct Get {
    query: RecordQuery,
    is_raw: bool,
}

impl Job for Get {
    type Output = Vec<u8>;

    fn paths(&self) -> Vec<Vec<String>> {
        self.query.paths()
    }

    fn reads_only_paths(&self) -> bool {
        true
    }

    #[inline]
    fn visit(&mut self, record: &Record<'_>, out: &mut Vec<u8>) -> Result<(), JobError> {
        push_value(&self.query.sure_value(record)?, self.is_raw, out);
        Ok(())
    }

    #[inline]
    fn is_full(&self, out: &Vec<u8>) -> bool {
        out.len() >= OUTPUT_BYTES
    }
}

/// Appends a line with the value as JSON, or with `is_raw` as bare text.
#[inline]
pub fn push_value(value: &Value<'_>, is_raw: bool, out: &mut Vec<u8>) {
    match value {
        Value::Text(_)
        | Value::Untyped(_)
        | Value::Tagged(_)
        | Value::Time(_)
        | Value::Duration(_)
            if is_raw =>
        {
            out.extend_from_slice(value.to_text().as_bytes());
        }
        _ => value.push_json(out),
    }
    out.push(b'\n');
}
