//! The arguments that put a Kafka topic at either end of a stream. Every build knows them.

use std::path::PathBuf;

use crate::Diagnostic;
use crate::events::stream::{DefaultTime, Stream, StreamOptions};
use crate::output::ColumnNames;
use crate::record::Input;
use clap::Args;
use jiff::SignedDuration;

use super::event_args::{EventArgs, duration};
use super::input_runner::InputRunner;
use super::output_args::OutputArgs;
use super::row_printer::RowPrinter;
use super::stream_runner::run_stream;
use super::{CommandError, ExitStatus};

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Kafka")]
#[command(group = clap::ArgGroup::new("topics").args(["from", "to"]).multiple(true))]
pub struct KafkaArgs {
    /// Read the topic kafka://HOST:PORT/TOPIC instead of files
    #[arg(long, value_name = "ADDRESS")]
    pub from: Option<String>,

    /// Write to the topic kafka://HOST:PORT/TOPIC instead of stdout
    #[arg(long, value_name = "ADDRESS")]
    pub to: Option<String>,

    /// The consumer group; processes in one group share the partitions
    #[arg(long, value_name = "NAME", requires = "from")]
    pub group: Option<String>,

    /// Stop at the offsets that were last at the start
    #[arg(long, requires = "from")]
    pub until_end: bool,

    /// Send bad records to this topic and go on, instead of stopping
    #[arg(
        long,
        value_name = "TOPIC",
        requires = "from",
        conflicts_with = "skip_bad"
    )]
    pub dead_letter: Option<String>,

    /// The compacted topic for snapshots, made if absent [default: verdict-state-GROUP]
    #[arg(long, value_name = "TOPIC", requires = "from")]
    pub state_topic: Option<String>,

    /// The time between commits [default: 5s]
    #[arg(long, value_name = "DURATION", value_parser = duration, requires = "from")]
    pub commit_every: Option<SignedDuration>,

    /// Let patterns and EPL statements work in each partition alone, whatever their keys
    #[arg(long, requires = "from")]
    split_keys: bool,

    /// Set a property of librdkafka, as in security.protocol=ssl; repeatable
    #[arg(short = 'X', value_name = "KEY=VALUE", requires = "topics")]
    pub properties: Vec<String>,

    /// Read such properties from a file, one on each line
    #[arg(long, value_name = "FILE", requires = "topics")]
    pub kafka_config: Option<PathBuf>,
}

impl KafkaArgs {
    pub fn over(&self, options: StreamOptions) -> StreamOptions {
        let options = StreamOptions {
            gives_ids: self.to.is_some(),
            ..options
        };
        match self.from {
            Some(_) => StreamOptions {
                default_time: DefaultTime::Given,
                checks_keys: !self.split_keys,
                ..options
            },
            None => options,
        }
    }

    /// Takes a stream from its source to its sink. Gives the number of outputs, and whether the run is an error.
    pub fn run_stream(
        &self,
        stream: Stream,
        runner: InputRunner,
        events: &EventArgs,
        output: &OutputArgs,
    ) -> Result<(u64, ExitStatus), CommandError> {
        let is_topic =
            |input: &Input| matches!(input, Input::File(path) if path.starts_with("kafka:"));
        let names_topic = runner.inputs.iter().any(is_topic);
        let printer = RowPrinter::new(output.options(ColumnNames::Unknown), &runner.inputs);
        if *self == KafkaArgs::default() && !names_topic {
            return run_stream(stream, runner, events, &printer);
        }
        #[cfg(feature = "kafka")]
        if !names_topic {
            return super::kafka::run(self, stream, runner, events, &printer);
        }
        let message = if cfg!(feature = "kafka") {
            "a topic is no file; read it with `--from kafka://HOST:PORT/TOPIC --group NAME`"
        } else {
            "this build has no Kafka; install one with `cargo install --locked --path . --features kafka`, \
             which needs a C compiler, make, pkg-config and the headers of OpenSSL and zlib"
        };
        Err(Diagnostic::unplaced(message).into())
    }
}
