//! `verdict run`

use std::path::PathBuf;

use crate::report::{Format, Report};
use crate::story::{Suite, Traces};

use super::engine_args::EngineArgs;
use super::reports::{print, status};
use super::spec_args::SpecArgs;
use super::{CommandError, Console, ExitStatus};

const EXAMPLES: &str = "\
Examples:
  verdict run stories/checkout.story
  verdict run try.story -s rules/pricing.spec
  verdict run stories/checkout.story --format mermaid

Exit status: 0 if all passed, 1 if anything failed, 2 if anything did not load.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct RunArgs {
    /// The story
    story: PathBuf,

    #[command(flatten)]
    specs: SpecArgs,

    /// How to write the results
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    format: Shape,

    /// Show the whole of a huge or deep trace
    #[arg(long)]
    unfold: bool,

    /// Also fail on a warning
    #[arg(long)]
    strict: bool,

    #[command(flatten)]
    engine: EngineArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Shape {
    /// The trace as a tree
    Text,
    /// One document with every result and trace
    Json,
    /// A sequence diagram
    Mermaid,
}

pub fn run(args: RunArgs, console: &Console) -> Result<ExitStatus, CommandError> {
    let suite = Suite {
        stories: vec![args.story],
        specs: args.specs.paths,
        engine: args.engine.builder(),
        traces: if args.unfold {
            Traces::Unfolded
        } else {
            Traces::All
        },
        allows_no_expectation: true,
        ..Suite::default()
    };
    let results = suite.run();
    let report = Report::new(&results).strict(args.strict);
    let format = match args.format {
        Shape::Text => Format::Trace,
        Shape::Json => Format::Json,
        Shape::Mermaid => Format::Mermaid,
    };
    print(&report, format, console)?;
    if let Some(cause) = report.refused_warnings() {
        console.error(cause);
    }
    Ok(status(&report))
}
