//! The arguments that say how inputs are read.

use std::num::NonZeroU8;

use super::now_arg::NowOfCommand;
use crate::record::{Delimiter, EachPath, Encoding, InputFormat, LinePattern, Reader};
use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub struct InputArgs {
    /// The format, where the extension does not tell it
    #[arg(short = 'i', long = "input", value_name = "FORMAT", value_parser = format(), ignore_case = true)]
    pub input_format: Option<InputFormat>,

    /// Read lines of text, whose fields are this regex's named groups
    #[arg(
        long,
        value_name = "PATTERN",
        conflicts_with = "input_format",
        allow_hyphen_values = true
    )]
    regex: Option<LinePattern>,

    /// Take the records from under this path in each document, as in Records or log.entries
    #[arg(long, value_name = "PATH", conflicts_with = "regex")]
    each: Option<EachPath>,

    #[command(flatten)]
    now: NowOfCommand,

    /// The encoding of input that is not UTF-8 and has no byte-order mark, as in windows-1252
    #[arg(long, value_name = "NAME")]
    encoding: Option<Encoding>,

    /// Do not let bad records make the status 2
    #[arg(long)]
    pub skip_bad: bool,

    /// The number of threads [default: one per core, up to 16]
    #[arg(short = 'j', long, value_name = "N")]
    threads: Option<NonZeroU8>,

    /// Name the columns of a file that has no header
    #[arg(
        long,
        value_name = "A,B,C",
        value_delimiter = ',',
        help_heading = "CSV"
    )]
    columns: Option<Vec<String>>,

    /// The header is one, even if it looks like a row or a title; with --columns, rename its columns
    #[arg(long, help_heading = "CSV")]
    header: bool,

    /// Read quotes as text
    #[arg(long, help_heading = "CSV")]
    no_quotes: bool,

    /// Let a quoted cell hold lines that look like rows
    #[arg(long, conflicts_with = "no_quotes", help_heading = "CSV")]
    quotes: bool,

    /// The character between cells, or `tab` [default: found in the file]
    #[arg(long, value_name = "CHAR", help_heading = "CSV")]
    delimiter: Option<Delimiter>,

    /// Pass over this many lines above the header
    #[arg(
        long,
        value_name = "N",
        default_value_t = 0,
        hide_default_value = true,
        help_heading = "CSV"
    )]
    skip_lines: usize,

    /// Read 1.234,5 as a number
    #[arg(long, help_heading = "CSV")]
    decimal_comma: bool,

    /// Read 1,234.5 as a number
    #[arg(long, conflicts_with = "decimal_comma", help_heading = "CSV")]
    decimal_point: bool,

    /// Read the cells that a short row lacks as empty
    #[arg(long, help_heading = "CSV")]
    ragged: bool,
}

impl InputArgs {
    /// 0 stands for the default.
    pub fn thread_count(&self) -> usize {
        self.threads.map_or(0, |threads| threads.get().into())
    }

    pub fn reader(&self) -> Reader {
        let mut reader = Reader::default()
            .format(self.input_format)
            .regex(self.regex.clone())
            .fix_clock(self.now.0)
            .each(self.each.clone())
            .encoding(self.encoding)
            .threads(self.thread_count())
            .header(self.header)
            .no_quotes(self.no_quotes)
            .quotes(self.quotes)
            .delimiter(self.delimiter)
            .skip_lines(self.skip_lines)
            .ragged(self.ragged);
        if let Some(names) = &self.columns {
            reader = reader.columns(names.iter().map(|name| name.trim()));
        }
        if self.decimal_comma {
            reader = reader.decimal_comma();
        }
        if self.decimal_point {
            reader = reader.decimal_point();
        }
        reader
    }
}

fn format() -> impl TypedValueParser<Value = InputFormat> {
    let names = InputFormat::ALL
        .iter()
        .map(|format| PossibleValue::new(format.name()).aliases(format.aliases()));
    PossibleValuesParser::new(names).try_map(|name| name.parse::<InputFormat>())
}
