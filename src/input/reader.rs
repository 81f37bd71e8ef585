//! The one way in: opens an input of any format and starts a job on its records.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use super::bytes::ByteSource;
use super::cutter::{BlockReader, Cutter};
use super::error::ReadError;
use super::formats::csv::{CsvOptions, CsvTable, TableHead};
use super::formats::json::{Framer, sniff};
use super::heading::Heading;
use super::job::{Job, JobError};
use super::origin::{Encoding, Input, InputFormat};
use super::pipeline::Batches;
use super::record::Record;
use super::worker::{Parser, Worker};
use crate::json::{Projection, Scanner};
use crate::value::Value;

/// How to read inputs. The default tells all that it can from each input's name and start.
///
/// ```
/// use verdict::record::{Job, Reader, Record, JobError};
///
/// #[derive(Clone)]
/// struct Quantities;
///
/// impl Job for Quantities {
///     type Output = Vec<String>;
///
///     fn paths(&self) -> Vec<Vec<String>> {
///         vec![vec!["qty".into()]]
///     }
///
///     fn visit(&mut self, record: &Record<'_>, found: &mut Vec<String>) -> Result<(), JobError> {
///         found.extend(record.slot(0).map(|qty| qty.to_string()));
///         Ok(())
///     }
/// }
///
/// # let folder = tempfile::tempdir()?;
/// let path = folder.path().join("orders.csv");
/// std::fs::write(&path, "sku;qty\nK-1;2\nK-2;5\n")?;
/// let batches = Reader::default().open(&path.into())?.run(Quantities)?;
/// assert_eq!(batches.flat_map(|batch| batch.output).collect::<Vec<_>>(), ["2", "5"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Reader {
    /// The format, whatever the name of the input says.
    pub format: Option<InputFormat>,
    /// The encoding of input that has no byte-order mark and is not UTF-8.
    pub encoding: Option<Encoding>,
    /// How to read CSV and TSV.
    pub csv: CsvOptions,
    /// Whether a top-level JSON array is one record. If not, each of its elements is.
    pub whole_arrays: bool,
    /// The number of threads, or 0 for one per core.
    pub threads: usize,
    /// The bytes that have been read, before any unpacking, for another thread to watch.
    pub progress: Arc<AtomicU64>,
    /// Whether the user sets these options with the command line's flags. If not, advice says how to change the file.
    pub has_flags: bool,
}

/// An input whose format and header are known.
pub struct Opened {
    source: BlockReader,
    format: InputFormat,
    head: Option<TableHead>,
    reader: Reader,
    follows_others: bool,
}

impl Reader {
    /// Reads as much of an input as it takes to know how it is written.
    pub fn open(&self, input: &Input) -> Result<Opened, ReadError> {
        let name = input.name();
        let source_bytes = ByteSource::open(input, self.encoding, self.progress.clone());
        let mut source =
            BlockReader::new(name.clone(), source_bytes.map_err(|error| ReadError::new(&name, None, error))?);
        let has_csv_options =
            self.csv.columns.is_some() || self.csv.delimiter.is_some() || self.csv.has_header || self.csv.no_quotes;
        let named = self.format.or(input.format()).or(has_csv_options.then_some(InputFormat::Csv));
        let format = if named.is_some() { named } else { source.peek(sniff)? }.unwrap_or(InputFormat::Ndjson);
        let mut head = None;
        match format {
            InputFormat::Ndjson => {}
            InputFormat::Json => source.blocks.cutter = Cutter::Json(Box::new(Framer::new(!self.whole_arrays))),
            InputFormat::Yaml => source.blocks.cutter = Cutter::Yaml,
            InputFormat::Csv | InputFormat::Tsv => {
                let read = |bytes: &[u8], is_all| TableHead::read(bytes, is_all, format == InputFormat::Tsv, &self.csv);
                head = source.peek(read)?.transpose().map_err(|error| source.blocks.error(error, self.has_flags))?;
                if let Some(head) = &head {
                    source.blocks.cutter = Cutter::Rows(head.dialect);
                }
                // With no header, all that there is has been seen, and is blank or skipped.
                source.blocks.skip(head.as_ref().map_or(usize::MAX, |head| head.length));
            }
        }
        Ok(Opened { source, format, head, reader: self.clone(), follows_others: false })
    }

    /// Every record of an input, in memory. A bad record is an error.
    pub fn values(&self, input: &Input) -> Result<Vec<Value<'static>>, ReadError> {
        let mut values = Vec::new();
        for batch in self.open(input)?.run(Collect)? {
            values.extend(batch.bad.into_iter().chain(batch.end).next().map_or(Ok(batch.output), Err)?);
        }
        Ok(values)
    }

    /// An input as one value: its document, or the list of its rows, lines or several documents.
    pub fn document(&self, input: &Input) -> Result<Value<'static>, ReadError> {
        Ok(self.whole(input)?.0)
    }

    /// Two inputs as [`document`](Self::document) gives them, but beside a list of records a lone one is a list too.
    pub fn documents(&self, a: &Input, b: &Input) -> Result<[Value<'static>; 2], ReadError> {
        let ((a, is_a_list), (b, is_b_list)) = (self.whole(a)?, self.whole(b)?);
        let is_lone = |value: &Value<'_>| (is_a_list || is_b_list) && !matches!(value, Value::List(_));
        Ok([a, b].map(|value| if is_lone(&value) { Value::List([value].into_iter().collect()) } else { value }))
    }

    /// With whether it is a list of records.
    fn whole(&self, input: &Input) -> Result<(Value<'static>, bool), ReadError> {
        let mut values = Reader { whole_arrays: true, ..self.clone() }.values(input)?;
        let is_list =
            matches!(self.format.or(input.format()), Some(InputFormat::Ndjson | InputFormat::Csv | InputFormat::Tsv));
        match values.len() {
            0 if !is_list => Err(ReadError::new(&input.name(), None, "there is no document in it")),
            1 if !is_list => Ok((values.remove(0), false)),
            _ => Ok((Value::List(values.into_iter().collect()), true)),
        }
    }
}

impl Opened {
    /// The format that the input is read as.
    pub fn format(&self) -> InputFormat {
        self.format
    }

    /// Whether a read may wait for a writer, as on a pipe.
    pub fn is_live(&self) -> bool {
        self.source.source_bytes.is_live
    }

    /// What the records make when they are written as they came; none for a table without a row.
    pub fn heading(&self) -> Option<Heading> {
        let has_rows = self.head.is_some() || !matches!(self.format, InputFormat::Csv | InputFormat::Tsv);
        has_rows.then(|| Heading::new(self.source.blocks.name.clone(), self.format, self.head.as_ref()))
    }

    /// A note that lines above a table's header were taken for a title, if any were.
    pub fn title_note(&self) -> Option<ReadError> {
        let head = self.head.as_ref().filter(|head| head.has_title)?;
        Some(ReadError::new(
            &self.source.blocks.name,
            head.line,
            "this line is read as the header, and those above it as a title",
        ))
    }

    /// Says that other records may be written before these, from which a YAML document must be marked off.
    pub fn following_others(self, follows_others: bool) -> Self {
        Opened { follows_others, ..self }
    }

    /// Starts `job` on the records. Fails where it wants a column that a table does not have.
    pub fn run<J: Job>(self, job: J) -> Result<Batches<J>, ReadError> {
        let (input, paths) = (self.source.blocks.name.clone(), job.paths());
        let parser = match (self.format, &self.head) {
            (_, Some(head)) => {
                let table = CsvTable::new(head, &paths, &self.reader.csv, self.reader.has_flags);
                Parser::Rows(Arc::new(table.map_err(|cause| ReadError::new(&input, head.line, cause))?))
            }
            (InputFormat::Json, _) => Parser::Json(Scanner::new(Projection::new(&paths), true)),
            (InputFormat::Yaml, _) => Parser::Yaml(paths.into(), !self.follows_others),
            _ => Parser::Lines(Scanner::new(Projection::new(&paths), false)),
        };
        Ok(Batches::new(
            self.source,
            Worker { input, parser, job, has_flags: self.reader.has_flags },
            self.reader.threads,
        ))
    }
}

#[derive(Clone)]
struct Collect;

impl Job for Collect {
    type Output = Vec<Value<'static>>;

    fn visit(&mut self, record: &Record<'_>, values: &mut Self::Output) -> Result<(), JobError> {
        values.push(record.value().into_owned());
        Ok(())
    }
}
