//! `verdict test`

use std::path::{Path, PathBuf};

use crate::report::Report;
use crate::story::{Results, Suite, Traces};
use crate::{Diagnostic, Diagnostics, printable};

use super::engine_args::EngineArgs;
use super::init::create;
use super::reports::{ReportArgs, StdoutReader, print, status};
use super::rewrite::rewrite;
use super::spec_args::SpecArgs;
use super::watch::Watch;
use super::{CommandError, Console, ExitStatus};

const EXAMPLES: &str = "\
Examples:
  verdict test
  verdict test stories/checkout.story --trace
  verdict test --coverage --fail-under 90
  verdict test --mutate
  verdict test --suggest stories/suggested.story
  verdict test --update
  verdict test --watch
  verdict test --format github --report junit=junit.xml --report html=report.html

Exit status: 0 if all passed, 1 if anything failed, 2 if anything did not load.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct TestArgs {
    /// Stories, and folders of them [default: those in `stories` and `specs`]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    #[command(flatten)]
    specs: SpecArgs,

    /// Keep only the stories whose path, and the sends whose heading, holds this text
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,

    /// Show the trace of every send, and not only of those that fail
    #[arg(long)]
    trace: bool,

    /// Stop at the first failure
    #[arg(long)]
    fail_fast: bool,

    /// Also fail on a warning
    #[arg(long)]
    strict: bool,

    /// List the rules and steps that never ran, and the conditions never seen both true and false
    #[arg(long)]
    coverage: bool,

    /// Fail if coverage is below this percentage
    #[arg(long, value_name = "N", value_parser = percentage)]
    fail_under: Option<f64>,

    /// Change each rule in small ways, and fail if no story notices one
    #[arg(long, conflicts_with = "filter")]
    mutate: bool,

    /// Write a new story that closes the gaps in coverage and notices the changes; turns on both
    #[arg(long, value_name = "FILE", conflicts_with_all = ["filter", "watch"], value_parser = story_file)]
    suggest: Option<PathBuf>,

    /// Rewrite the expected values that fail, after a change to the rules that was meant
    #[arg(long, conflicts_with_all = ["suggest", "watch"])]
    update: bool,

    /// Run again whenever a story, a spec or their data changes
    #[arg(long)]
    watch: bool,

    #[command(flatten)]
    reports: ReportArgs,

    #[command(flatten)]
    engine: EngineArgs,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    text.trim_end_matches('%')
        .parse()
        .ok()
        .filter(|percent| (0.0..=100.0).contains(percent))
        .ok_or("expected a number from 0 to 100")
}

fn story_file(text: &str) -> Result<PathBuf, &'static str> {
    let file = PathBuf::from(text);
    if file.extension().is_some_and(|ending| ending == "story") {
        Ok(file)
    } else {
        Err("expected a name that ends in .story, as in stories/suggested.story")
    }
}

pub fn run(args: TestArgs, console: &Console) -> Result<ExitStatus, CommandError> {
    args.reports.check()?;
    let suite = Suite {
        stories: args.paths.clone(),
        specs: args.specs.paths.clone(),
        engine: args.engine.builder(),
        filter: args.filter.clone(),
        traces: if args.trace || args.reports.needs_traces() {
            Traces::All
        } else {
            Traces::Failed
        },
        allows_no_expectation: false,
        fail_fast: args.fail_fast,
        coverage: args.coverage || args.fail_under.is_some() || args.reports.needs_coverage(),
        mutate: args.mutate,
        suggests: true,
    };
    if args.update {
        update(&suite, console)?;
    }
    if let Some(file) = &args.suggest {
        let results = suggest(suite, file, console)?;
        return Ok(show(&results, &args, console)?.0);
    }
    loop {
        // Started before the run, so that a change during it is not missed.
        let watch = if args.watch {
            Some(watch(&suite, &args.reports)?)
        } else {
            None
        };
        let results = suite.run();
        let (status, reader) = show(&results, &args, console)?;
        let Some(watch) = watch else {
            // The process ends here, so to free thousands of results would be waste.
            std::mem::forget(results);
            return Ok(status);
        };
        if reader != StdoutReader::Present {
            return Ok(status);
        }
        console.say("\nWatching for changes. Press Ctrl-C to stop.");
        let changed = watch.wait().map_err(cannot_watch)?;
        console.say(format_args!(
            "\n{} changed.\n",
            printable(&changed.file_name().unwrap_or_default().to_string_lossy())
        ));
    }
}

/// Writes the new expected values. The run that follows shows what still fails.
fn update(suite: &Suite, console: &Console) -> Result<(), Diagnostics> {
    if std::env::var_os("CI").is_some_and(|value| !value.is_empty()) {
        let mistake = Diagnostic::unplaced("--update does not run where `CI` is set");
        let help = "it would pass whatever the rules do; run it on your own machine, and review its changes";
        return Err(mistake.help(help).into());
    }
    let Some(update) = suite.update() else {
        console.say("Nothing was updated, since the specs and stories must load first.\n");
        return Ok(());
    };
    let mut count = 0;
    let mut unwritten = Diagnostics::default();
    for file in &update.files {
        match rewrite(&file.path, &file.old, &file.new) {
            Ok(()) => {
                count += file.changes.len();
                console.say(file.changes.join("\n"));
            }
            Err(mistake) => unwritten.push(mistake),
        }
    }
    for warning in update.unmended.iter() {
        console.show(warning);
    }
    console.say(match count {
        0 => "No value was updated.\n".into(),
        1 => "Updated 1 value. Review it: it is what the rules do today.\n".into(),
        _ => format!("Updated {count} values. Review them: they are what the rules do today.\n"),
    });
    unwritten.into_result()
}

/// Writes the story, and gives the results with it among the others.
fn suggest(suite: Suite, file: &Path, console: &Console) -> Result<Results, Diagnostic> {
    let name = file.display();
    if file.symlink_metadata().is_ok() {
        let mistake =
            Diagnostic::unplaced(format!("{name} is there already, and was left as it is"));
        return Err(mistake.help("name a new file, or delete this one first"));
    }
    let (results, story) = suite.suggest(file);
    let Some(story) = story else {
        if results.is_passed() {
            console.say(format_args!(
                "There is nothing to suggest, so {name} was not written."
            ));
        }
        return Ok(results);
    };
    let mut stories = suite.existing_stories();
    stories.push(file.into());
    create(file, &story.text)
        .map_err(|error| Diagnostic::unplaced(format!("cannot write {name}: {error}")))?;
    let plural = if story.examples == 1 { "" } else { "s" };
    console.say(format_args!(
        "Wrote {} example{plural} to {name}. Review what it expects: that is what the rules do today.\n",
        story.examples
    ));
    Ok(Suite {
        stories,
        coverage: true,
        mutate: true,
        ..suite
    }
    .run())
}

fn show(
    results: &Results,
    args: &TestArgs,
    console: &Console,
) -> Result<(ExitStatus, StdoutReader), CommandError> {
    let report = Report::new(results)
        .fail_under(args.fail_under)
        .strict(args.strict);
    let unsaved = args.reports.save(&report, args.trace);
    let reader = print(&report, args.reports.on_stdout(args.trace), console)?;
    for cause in [report.shortfall(), report.refused_warnings()]
        .into_iter()
        .flatten()
    {
        console.error(cause);
    }
    if args.suggest.is_some() && results.mutation.is_none() {
        console
            .error("nothing was suggested, since the specs must load and the stories pass first");
    } else if args.mutate && results.mutation.is_none() {
        console.error("no rule was changed, since the stories must pass first");
    }
    for mistake in unsaved.iter() {
        console.show(mistake);
    }
    Ok((
        if unsaved.is_empty() {
            status(&report)
        } else {
            ExitStatus::Error
        },
        reader,
    ))
}

fn watch(suite: &Suite, reports: &ReportArgs) -> Result<Watch, Diagnostic> {
    let mut inputs = suite.inputs();
    // A new project has yet to make the folder.
    if suite.specs.is_empty() {
        inputs.push("specs".into());
    }
    Watch::new(&inputs, &["story", "spec", "md"], &reports.files()).map_err(cannot_watch)
}

fn cannot_watch(error: notify::Error) -> Diagnostic {
    Diagnostic::unplaced(format!("cannot watch for changes: {error}"))
}
