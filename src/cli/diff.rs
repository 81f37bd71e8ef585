//! `verdict diff`

use std::io::{self, Write};
use std::path::PathBuf;

use crate::Diagnostic;
use crate::record::{LeafChange, diff};
use colored::Colorize;
use serde_json::json;

use super::eval::TextOrJson;
use super::input_args::InputArgs;
use super::{CommandError, ExitStatus};

const EXAMPLES: &str = "\
Examples:
  verdict diff staging.yaml production.yaml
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

    /// How to print the differences
    #[arg(long, default_value = "text")]
    format: TextOrJson,

    #[command(flatten)]
    input: InputArgs,
}

pub fn run(args: DiffArgs) -> Result<ExitStatus, CommandError> {
    let documents = args
        .input
        .reader()
        .documents(&(&args.old).into(), &(&args.new).into());
    let [old, new] = documents.map_err(|error| Diagnostic::unplaced(error.to_string()))?;
    let leaves = diff(old, new);
    let mut out = io::BufWriter::new(io::stdout().lock());
    if args.format == TextOrJson::Json {
        let named = |change| {
            leaves
                .iter()
                .filter(|leaf| leaf.change() == change)
                .map(|leaf| &leaf.path)
                .collect::<Vec<_>>()
        };
        let lists = json!({
            "matching": named(LeafChange::Matching),
            "differing": named(LeafChange::Differing),
            "added": named(LeafChange::Added),
            "removed": named(LeafChange::Removed),
        });
        writeln!(out, "{lists}")?;
    } else {
        for leaf in &leaves {
            match leaf.change() {
                LeafChange::Matching => {}
                LeafChange::Differing => writeln!(out, "{}", format!("~ {leaf}").yellow())?,
                LeafChange::Added => writeln!(out, "{}", format!("+ {leaf}").green())?,
                LeafChange::Removed => writeln!(out, "{}", format!("- {leaf}").red())?,
            }
        }
    }
    out.flush()?;
    Ok(leaves
        .iter()
        .all(|leaf| leaf.change() == LeafChange::Matching)
        .into())
}
