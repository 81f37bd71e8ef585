//! `verdict match`

use std::io::{self, Write};

use crate::events::stream::{Stream, StreamOptions};

use super::event_args::EventArgs;
use super::input_args::InputArgs;
use super::input_runner::{InputRunner, ResultTiming};
use super::kafka_args::KafkaArgs;
use super::output_args::OutputArgs;
use super::rule_args::{RuleArgs, ScopeArgs};
use super::{CommandError, Console, ExitStatus, allow_closed_pipe};

const EXAMPLES: &str = "\
Examples:
  verdict match 'SEQ(login.failed{5} f[], login.ok s) WHERE [user] WITHIN 10 minutes' --time ts auth.ndjson
  verdict match 'SEQ(order.placed o, ~(order.paid p)) WHERE [id] WITHIN 1 hour RETURN o.id' --time ts orders.ndjson
  tail -f app.ndjson | verdict match -f burst.pattern --time arrival

Exit status: 0 if there was a match, 1 if there was none, 2 after any bad or late record or other error.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("to", |arg| arg.conflicts_with_all(["format", "raw"])))]
#[command(mut_arg("rule", |arg| arg.value_name("PATTERN").help("The pattern, as in SEQ(a x, b y); left out with -f")))]
#[command(mut_arg("rule_file", |arg| arg.help("Read the pattern from a file")))]
pub struct MatchArgs {
    #[command(flatten)]
    pattern: RuleArgs,

    /// Print only the number of matches
    #[arg(short, long, conflicts_with_all = ["to", "format"])]
    count: bool,

    #[command(flatten)]
    scope: ScopeArgs,

    #[command(flatten)]
    events: EventArgs,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    input: InputArgs,

    #[command(flatten)]
    kafka: KafkaArgs,
}

pub fn run(args: MatchArgs, console: &Console) -> Result<ExitStatus, CommandError> {
    let options = StreamOptions {
        counts_only: args.count,
        ..args.kafka.over(args.events.options())
    };
    let stream = Stream::matching(&args.pattern.source()?, &args.scope.scope()?, options)?;
    let results = if args.count {
        ResultTiming::AtTheEnd
    } else {
        ResultTiming::AsTheyCome
    };
    let (matches, status) = args.kafka.run_stream(
        stream,
        InputRunner::writing_to(
            &args.events.outputs(),
            &args.input,
            args.pattern.files(),
            results,
            console,
        ),
        &args.events,
        &args.output,
    )?;
    if args.count {
        allow_closed_pipe(writeln!(io::stdout(), "{matches}"))?;
    }
    Ok(status.max(ExitStatus::from(matches > 0)))
}
