//! The formats, each a file or folder with a [`FormatReader`], and the registry of them.
//!
//! A new format takes its file, its `mod` line and its line in the registry. One with a record on each line needs
//! no [`Boundaries`](super::cutter::Boundaries) of its own, and a new kind of log needs only a syntax in `logs`.

pub(super) mod csv;
pub(super) mod json;
pub(super) mod logs;
mod ndjson;
pub(super) mod sniff;
mod toml;
pub(super) mod yaml;

use std::ops::ControlFlow;
use std::str::FromStr;
use std::sync::Arc;

use itertools::Itertools;

use super::block::InputBlock;
use super::cutter::BlockReader;
use super::each::PathSearch;
use super::error::ReadError;
use super::heading::Heading;
use super::job::Job;
use super::metadata::Metadata;
use super::options::ReadOptions;
use super::origin::format_named_by;
use super::positions::Outline;
use super::worker::{BlockWorker, JobWorker, RecordSink};

/// What holds for every input of a format.
pub(super) struct FormatInfo {
    /// Its name, and then its other names. Each is also a file extension.
    pub names: &'static [&'static str],
    /// The extension of a file of its records, written as they came.
    pub output_extension: &'static str,
    /// Whether an input is a list of records, even where it has one record or none.
    pub is_list: bool,
}

/// One open input of a format.
pub(super) trait FormatReader: Sized {
    const INFO: FormatInfo;
    /// Whether its records are rows of untyped text, under a header that refuses any other name.
    const IS_TABLE: bool = false;
    /// Whether each line is a record that can be read alone, with no header above it.
    const IS_LOG: bool = false;

    type Parser: BlockParser;

    /// Reads any header, and sets the source's boundaries if a record is not a line.
    fn open(source: &mut BlockReader, options: &ReadOptions) -> Result<Self, ReadError>;

    /// Makes the parser for a job. Fails if the input cannot give what the job asks for.
    fn parser(&self, request: &ParseRequest<'_>) -> Result<Self::Parser, ReadError>;

    /// What the records make when they are written as they came.
    fn heading(&self, input: &Arc<str>) -> Option<Heading> {
        Some(Heading::new(input, Self::INFO.output_extension))
    }

    /// A note that lines above the header were taken for a title.
    fn title_note(&self, _input: &Arc<str>) -> Option<ReadError> {
        None
    }
}

/// Turns blocks into records. Each thread has its own clone.
pub(super) trait BlockParser: Clone + Send + 'static {
    /// Ends the error for a record past the size limit.
    const OVERSIZE_HINT: &'static str = "";

    /// Gives each record of the block to `sink`, good or bad, until that breaks.
    fn parse<J: Job>(
        &mut self,
        block: &InputBlock,
        sink: &mut RecordSink<'_, J>,
    ) -> ControlFlow<()>;

    /// Where the values are written in a record that `parse` has found valid. With none, all are where the record is.
    fn outline(&self, record: &str) -> Option<Outline>;
}

/// What a job asks of an input.
pub(super) struct ParseRequest<'a> {
    pub input: &'a Arc<str>,
    pub options: &'a ReadOptions,
    /// See [`Job::paths`].
    pub paths: &'a [Vec<String>],
    /// See [`Job::reads_only_paths`].
    pub reads_only_paths: bool,
    /// Whether other records may be written before these.
    pub follows_others: bool,
    /// It is there where the records lie under a path.
    pub search: Option<&'a Arc<PathSearch>>,
}

/// Declares the enum of formats, and the dispatch from it to their readers. A trait object would not do, since
/// a parser's loop is compiled for each job.
macro_rules! registry {
    ($($(#[$doc:meta])* $name:ident => $reader:ty,)*) => {
        /// How records are written.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum InputFormat {
            $($(#[$doc])* $name,)*
        }

        impl InputFormat {
            /// Every format.
            pub const ALL: &[InputFormat] = &[$(InputFormat::$name),*];

            pub(super) fn info(self) -> FormatInfo {
                match self {
                    $(InputFormat::$name => <$reader>::INFO,)*
                }
            }

            /// See [`FormatReader::IS_TABLE`].
            pub(crate) fn is_table(self) -> bool {
                match self {
                    $(InputFormat::$name => <$reader>::IS_TABLE,)*
                }
            }

            /// See [`FormatReader::IS_LOG`].
            pub(crate) fn is_log(self) -> bool {
                match self {
                    $(InputFormat::$name => <$reader>::IS_LOG,)*
                }
            }

            pub(super) fn open(self, source: &mut BlockReader, options: &ReadOptions) -> Result<AnyFormatReader, ReadError> {
                match self {
                    $(InputFormat::$name => <$reader>::open(source, options).map(AnyFormatReader::$name),)*
                }
            }
        }

        pub(super) enum AnyFormatReader {
            $($name($reader),)*
        }

        impl AnyFormatReader {
            pub fn heading(&self, input: &Arc<str>) -> Option<Heading> {
                match self {
                    $(Self::$name(reader) => reader.heading(input),)*
                }
            }

            pub fn title_note(&self, input: &Arc<str>) -> Option<ReadError> {
                match self {
                    $(Self::$name(reader) => reader.title_note(input),)*
                }
            }

            pub fn worker<J: Job>(&self, job: J, request: &ParseRequest<'_>) -> Result<Box<dyn BlockWorker<J::Output>>, ReadError> {
                let input = request.input.clone();
                let advisor = request.options.advisor;
                let each = request.options.each.clone();
                let metadata = Metadata::of_slots(request.paths);
                let names_no_field = request.reads_only_paths && request.paths.iter().all(|path| Metadata::at(path).is_some());
                match self {
                    $(Self::$name(reader) => Ok(Box::new(JobWorker { input, parser: reader.parser(request)?, job, advisor, metadata, each, names_no_field })),)*
                }
            }
        }
    };
}

registry! {
    /// JSON values in any layout, with comments and trailing commas.
    Json => json::JsonReader,
    /// A JSON value on each line.
    Ndjson => ndjson::NdjsonReader,
    /// YAML documents.
    Yaml => yaml::YamlReader,
    /// Rows of cells, with commas, semicolons, tabs or bars between them.
    Csv => csv::TableReader<false>,
    /// Rows of cells with tabs between them.
    Tsv => csv::TableReader<true>,
    /// One TOML document. Reading it needs the feature `toml`.
    Toml => toml::TomlReader,
    /// Lines that each have a JSON object after any prefix, or else plain text.
    Mixed => logs::LogReader<logs::MixedFormat>,
    /// Lines of `key=value` pairs.
    Logfmt => logs::LogReader<logs::LogfmtFormat>,
    /// The common or combined log of a web server.
    Access => logs::LogReader<logs::AccessFormat>,
    /// Syslog, by RFC 3164 or RFC 5424.
    Syslog => logs::LogReader<logs::SyslogFormat>,
    /// Zeek's rows, under its header of `#` lines.
    Zeek => logs::ZeekReader,
    /// Lines of any text.
    Text => logs::LogReader<logs::TextFormat>,
}

impl ReadOptions {
    /// The format that the settings or the input's name give.
    pub(super) fn named_format(&self, name: &str) -> Option<InputFormat> {
        if self.log.pattern.is_some() {
            return Some(InputFormat::Text);
        }
        self.format.or_else(|| match format_named_by(name) {
            // Tables are often exported as `.txt`.
            Some(InputFormat::Text) if self.csv.implies_table() => Some(InputFormat::Csv),
            named => named,
        })
    }

    /// The format to read an input as. Where nothing names one, the input's start tells it.
    pub(super) fn format_of(&self, source: &mut BlockReader) -> Result<InputFormat, ReadError> {
        let named = self.named_format(&source.blocks.name);
        if self.csv.implies_table() {
            return Ok(named.unwrap_or(InputFormat::Csv));
        }
        if matches!(named, None | Some(InputFormat::Tsv))
            && self.csv.skip_lines == 0
            && source.peek(logs::has_zeek_header)? == Some(true)
        {
            return Ok(InputFormat::Zeek);
        }
        match named {
            Some(format) => Ok(format),
            None => Ok(source.peek(sniff::sniff)?.unwrap_or(InputFormat::Ndjson)),
        }
    }
}

impl InputFormat {
    /// The format's name, such as `yaml`.
    pub fn name(self) -> &'static str {
        self.info().names[0]
    }

    /// The format's other names and file extensions, such as `yml`.
    pub fn aliases(self) -> &'static [&'static str] {
        &self.info().names[1..]
    }
}

/// Reads a format's name or file extension.
impl FromStr for InputFormat {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let name = name.to_ascii_lowercase();
        let found = Self::ALL
            .iter()
            .find(|format| format.info().names.contains(&name.as_str()));
        found.copied().ok_or_else(|| {
            format!(
                "the formats are {}",
                Self::ALL.iter().map(|format| format.name()).join(", ")
            )
        })
    }
}
