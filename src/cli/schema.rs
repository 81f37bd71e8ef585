//! `verdict schema`

use std::io::{self, Write};
use std::path::PathBuf;

use crate::limits::SCHEMA_KEYS;
use crate::record::{Job, JobError, Record, Schema, SchemaField};
use clap::ValueEnum;
use serde_json::json;

use super::input_args::InputArgs;
use super::input_runner::{InputRunner, ResultTiming};
use super::{CommandError, Console, ExitStatus};

const EXAMPLES: &str = "\
Examples:
  verdict schema app.ndjson
  verdict schema orders/*.json --format json-schema > order.schema.json

Exit status: 0, or 2 for bad or empty input.";

/// Paths longer than this do not widen their column.
const WIDEST_COLUMN: usize = 60;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct SchemaArgs {
    /// The files and folders to read; none, or `-`, is stdin
    #[arg(value_name = "FILE", value_hint = clap::ValueHint::AnyPath)]
    files: Vec<PathBuf>,

    /// How to write the results
    #[arg(long, default_value = "text")]
    format: SchemaFormat,

    #[command(flatten)]
    input: InputArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum SchemaFormat {
    Text,
    Json,
    JsonSchema,
}

pub fn run(args: SchemaArgs, console: &Console) -> Result<ExitStatus, CommandError> {
    let mut runner = InputRunner::new(&args.input, &args.files, ResultTiming::AtTheEnd, console);
    let mut schema = Schema::default();
    runner.each(&Infer, |block| {
        schema.merge(block);
        Ok::<_, CommandError>(())
    })?;
    if runner.records == 0 {
        runner.fail("there is no valid record to take a schema from");
        return Ok(runner.finish());
    }
    let status = runner.finish();
    let fields = schema.fields();
    for field in fields.iter().filter(|field| field.is_cut_short) {
        runner.warn(format_args!(
            "only the first {SCHEMA_KEYS} keys of `{}` are listed",
            field.path
        ));
    }

    let mut out = Vec::new();
    match args.format {
        SchemaFormat::Text => write_table(&fields, &mut out)?,
        SchemaFormat::Json => {
            let types: serde_json::Map<_, _> = fields
                .into_iter()
                .map(|field| (field.path, field.types.into()))
                .collect();
            writeln!(
                out,
                "{}",
                json!({"schema": schema.to_string(), "fields": types})
            )?;
        }
        SchemaFormat::JsonSchema => writeln!(out, "{:#}", schema.to_json_schema())?,
    }
    super::allow_closed_pipe(io::stdout().write_all(&out))?;
    Ok(status)
}

fn write_table(fields: &[SchemaField], out: &mut impl Write) -> io::Result<()> {
    let widest = |width: fn(&SchemaField) -> usize| {
        fields
            .iter()
            .map(width)
            .max()
            .unwrap_or(0)
            .min(WIDEST_COLUMN)
    };
    let paths = widest(|field| field.path.chars().count());
    let kinds = widest(|field| field.types.len());
    let counts = widest(|field| field.count.to_string().len());
    for SchemaField {
        path,
        types,
        count,
        out_of,
        ..
    } in fields
    {
        // Rounded down, so that 100% means always.
        let share = match count * 100 / out_of {
            0 => "<1".into(),
            percent => percent.to_string(),
        };
        writeln!(
            out,
            "{path:paths$}  {types:kinds$}  {count:counts$}  {share:>3}%"
        )?;
    }
    Ok(())
}

#[derive(Clone)]
struct Infer;

impl Job for Infer {
    type Output = Schema;

    fn visit(&mut self, record: &Record<'_>, schema: &mut Schema) -> Result<(), JobError> {
        schema.add(record.value());
        Ok(())
    }
}
