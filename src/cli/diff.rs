//! `verdict diff`

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;

use crate::record::{DiffLeaf, LeafChange, diff_inputs};
use crate::{Diagnostic, Source};
use colored::Colorize;
use itertools::Itertools;
use serde_json::json;

use super::input_args::InputArgs;
use super::output_args::TextOrJson;
use super::rule_args::ScopeArgs;
use super::{CommandError, ExitStatus};

const EXAMPLES: &str = "\
Examples:
  verdict diff staging.yaml production.yaml
  verdict diff monday.csv tuesday.csv --key id
  curl -s localhost:8080/config | verdict diff expected.json - --format json

Exit status: 0 if they are the same, 1 if they differ, 2 after an error.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("skip_bad", |flag| flag.hide(true)))]
pub struct DiffArgs {
    /// The first document; `-` is stdin
    #[arg(value_name = "A", value_hint = clap::ValueHint::FilePath)]
    old: PathBuf,

    /// The second document
    #[arg(value_name = "B", value_hint = clap::ValueHint::FilePath)]
    new: PathBuf,

    /// Pair records by this field or expression, and not by their place
    #[arg(long, value_name = "EXPR")]
    key: Option<String>,

    /// How to write the results
    #[arg(long, default_value = "text")]
    format: TextOrJson,

    #[command(flatten)]
    scope: ScopeArgs,

    #[command(flatten)]
    input: InputArgs,
}

pub fn run(args: DiffArgs) -> Result<ExitStatus, CommandError> {
    let scope = args.scope.scope()?;
    let compile = |text| scope.expression(&Source::argument("--key", text));
    let key = args.key.as_deref().map(compile).transpose()?;
    let mut printer = DiffPrinter {
        out: io::BufWriter::new(io::stdout().lock()),
        format: args.format,
        has_begun: false,
        changes: Vec::new(),
        are_same: true,
    };
    let mut written = Ok(());
    let inputs = [&(&args.old).into(), &(&args.new).into()];
    diff_inputs(&args.input.reader(), inputs, key.as_ref(), &mut |leaf| {
        written = printer.print(leaf);
        match written {
            Ok(()) => ControlFlow::Continue(()),
            Err(_) => ControlFlow::Break(()),
        }
    })
    .map_err(|error| Diagnostic::unplaced(error.to_string()))?;
    written?;
    printer.finish()?;
    Ok(printer.are_same.into())
}

struct DiffPrinter<W> {
    out: W,
    format: TextOrJson,
    /// Whether the JSON's list of matching leaves has been started.
    has_begun: bool,
    /// The paths for the JSON's other lists, which can only follow that one.
    changes: Vec<(LeafChange, String)>,
    are_same: bool,
}

impl<W: Write> DiffPrinter<W> {
    const JSON_START: &str = r#"{"matching":["#;

    fn print(&mut self, leaf: DiffLeaf<'_>) -> io::Result<()> {
        let change = leaf.change();
        self.are_same &= change == LeafChange::Matching;
        if self.format == TextOrJson::Json {
            return self.add_to_json(change, leaf.path);
        }
        match change {
            LeafChange::Matching => Ok(()),
            LeafChange::Differing => writeln!(self.out, "{}", format!("~ {leaf}").yellow()),
            LeafChange::Added => writeln!(self.out, "{}", format!("+ {leaf}").green()),
            LeafChange::Removed => writeln!(self.out, "{}", format!("- {leaf}").red()),
        }
    }

    fn add_to_json(&mut self, change: LeafChange, path: String) -> io::Result<()> {
        if change != LeafChange::Matching {
            self.changes.push((change, path));
            return Ok(());
        }
        let before = if self.has_begun {
            ","
        } else {
            Self::JSON_START
        };
        self.has_begun = true;
        write!(self.out, "{before}{}", json!(path))
    }

    fn finish(&mut self) -> io::Result<()> {
        if self.format == TextOrJson::Json {
            let start = if self.has_begun { "" } else { Self::JSON_START };
            write!(self.out, "{start}]")?;
            let lists = [
                ("differing", LeafChange::Differing),
                ("added", LeafChange::Added),
                ("removed", LeafChange::Removed),
            ];
            for (name, wanted) in lists {
                let listed = self.changes.iter().filter(|(change, _)| *change == wanted);
                let paths = listed.map(|(_, path)| json!(path)).format(",");
                write!(self.out, r#","{name}":[{paths}]"#)?;
            }
            writeln!(self.out, "}}")?;
        }
        self.out.flush()
    }
}
