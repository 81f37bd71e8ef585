//! `verdict stream`

use std::path::PathBuf;
use std::sync::Arc;

use crate::events::stream::{Stream, StreamOptions};
use clap::ValueHint;

use super::engine_args::EngineArgs;
use super::event_args::EventArgs;
use super::input_args::InputArgs;
use super::input_runner::{InputRunner, ResultTiming};
use super::kafka_args::KafkaArgs;
use super::output_args::OutputArgs;
use super::{CommandError, Console, ExitStatus};

const EXAMPLES: &str = "\
Examples:
  verdict stream -s specs/logins.spec auth.ndjson
  tail -f events.ndjson | verdict stream -s specs --time arrival
  verdict stream -s specs/pricing.spec --send cart.price --keep id --format csv carts.csv
  verdict stream -s specs --from kafka://localhost:9092/events --to kafka://localhost:9092/alerts --group alerts

Exit status: 0, or 2 after any bad or late record, error in a rule or other error.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("to", |arg| arg.conflicts_with_all(["format", "raw"])))]
pub struct StreamArgs {
    /// The files and folders to read; none, or `-`, is stdin
    #[arg(value_name = "FILE", value_hint = ValueHint::AnyPath)]
    files: Vec<PathBuf>,

    /// A spec, or a folder of them; repeatable
    #[arg(short, long = "spec", value_name = "SPEC", required = true)]
    specs: Vec<PathBuf>,

    /// Send each record as this message, and write a line for each: its payload, or {"error": …}
    #[arg(long, value_name = "MESSAGE", conflicts_with_all = ["type_field", "time", "lateness", "drain", "state"])]
    send: Option<String>,

    /// With --send, write these fields of each record before those of its result
    #[arg(long, value_name = "FIELDS", value_delimiter = ',', requires = "send")]
    keep: Vec<String>,

    /// Show each record's trace on stderr
    #[arg(long)]
    trace: bool,

    #[command(flatten)]
    events: EventArgs,

    #[command(flatten)]
    engine: EngineArgs,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    input: InputArgs,

    #[command(flatten)]
    kafka: KafkaArgs,
}

pub fn run(args: StreamArgs, console: &Console) -> Result<ExitStatus, CommandError> {
    let engine = args
        .specs
        .iter()
        .fold(args.engine.builder(), |builder, path| builder.specs(path))
        .build()?;
    for warning in engine.warnings().iter() {
        console.show(warning);
    }
    let options = StreamOptions {
        send: args.send,
        keep: args.keep,
        traces: args.trace,
        ..args.kafka.over(args.events.options())
    };
    let engine = Arc::new(engine);
    // The process ends with the stream, and freeing large specs would take a tenth of a short run.
    std::mem::forget(engine.clone());
    let stream = Stream::new(engine, options)?;
    let (_, status) = args.kafka.run_stream(
        stream,
        InputRunner::writing_to(
            &args.events.outputs(),
            &args.input,
            &args.files,
            ResultTiming::AsTheyCome,
            console,
        ),
        &args.events,
        &args.output,
    )?;
    Ok(status)
}
