//! The arguments that say how results are written.

use crate::output::{ColumnNames, OutputFormat, OutputOptions};

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// How to write the results [default: ndjson]
    #[arg(long, value_name = "FORMAT")]
    pub format: Option<OutputFormat>,

    /// Write text as it is: not as JSON, and in CSV or TSV with no ' before a formula
    #[arg(short, long)]
    pub raw: bool,
}

// The formats of the commands whose results are not rows.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum TextOrJson {
    Text,
    Json,
}

impl OutputArgs {
    pub fn options(&self, names: ColumnNames) -> OutputOptions {
        OutputOptions {
            format: self.format.unwrap_or_default(),
            is_raw: self.raw,
            names,
            ..OutputOptions::default()
        }
    }
}
