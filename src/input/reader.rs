//! The one way in: opens an input of any format and starts a job on its records.

use std::io::{self, Cursor, Read};
use std::sync::Arc;

use super::bytes::ByteSource;
use super::cutter::BlockReader;
use super::each::{PathSearch, PathWatch};
use super::error::ReadError;
use super::formats::json::PathFramer;
use super::formats::{AnyFormatReader, InputFormat, ParseRequest};
use super::heading::Heading;
use super::job::{Job, JobError};
use super::options::ReadOptions;
use super::origin::Input;
use super::pipeline::Batches;
use super::record::Record;
use super::worker::BlockWorker;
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
    pub(super) threads: usize,
    pub(super) options: ReadOptions,
}

/// An input whose format and header are known.
pub struct Opened {
    pub(super) source: BlockReader,
    format: InputFormat,
    format_reader: AnyFormatReader,
    reader: Reader,
    /// It is there where the records lie under a path.
    pub(super) search: Option<Arc<PathSearch>>,
    follows_others: bool,
}

impl Reader {
    /// Reads as much of an input as it takes to know how it is written.
    pub fn open(&self, input: &Input) -> Result<Opened, ReadError> {
        self.start(input.name(), ByteSource::open(input, &self.options))
    }

    /// Opens bytes in memory. Messages use `name`, and its extension tells the format as a file's does.
    ///
    /// ```
    /// let reader = verdict::record::Reader::default().decimal_comma();
    /// let rows = reader.open_bytes("rates.csv", "zone;fee\nA;1.200\nB;950,5\n")?.values()?;
    /// assert_eq!(rows[0].to_string(), r#"{"zone":"A","fee":1200}"#);
    /// # Ok::<(), verdict::record::ReadError>(())
    /// ```
    pub fn open_bytes(&self, name: &str, bytes: impl Into<Vec<u8>>) -> Result<Opened, ReadError> {
        self.start(
            name.into(),
            ByteSource::in_order(
                name,
                Box::new(Cursor::new(bytes.into())),
                false,
                &self.options,
            ),
        )
    }

    /// Opens any source of bytes, under a name as for [`open_bytes`](Self::open_bytes). It is read as a pipe is:
    /// records are passed on as they arrive.
    ///
    /// ```
    /// use std::io::Read;
    /// use verdict::record::{InputFormat, Reader};
    ///
    /// let body = b"id: 1\n---\n".chain(&b"id: 2\n"[..]);
    /// let documents = Reader::default().format(InputFormat::Yaml).open_stream("body", body)?.values()?;
    /// assert_eq!(documents.len(), 2);
    /// # Ok::<(), verdict::record::ReadError>(())
    /// ```
    pub fn open_stream(
        &self,
        name: &str,
        source: impl Read + Send + 'static,
    ) -> Result<Opened, ReadError> {
        self.start(
            name.into(),
            ByteSource::in_order(name, Box::new(source), true, &self.options),
        )
    }

    pub(super) fn start(
        &self,
        name: Arc<str>,
        bytes: io::Result<ByteSource>,
    ) -> Result<Opened, ReadError> {
        let bytes = bytes.map_err(|error| ReadError::new(&name, None, error))?;
        let mut source = BlockReader::new(name, bytes);
        let format = self.options.format_of(&mut source)?;
        let search = self.options.each.as_ref().map(PathSearch::new);
        let (format, format_reader) = match &search {
            Some(search) => self.open_documents(format, &mut source, search)?,
            None => (format, format.open(&mut source, &self.options)?),
        };
        Ok(Opened {
            source,
            format,
            format_reader,
            reader: self.clone(),
            search,
            follows_others: false,
        })
    }

    /// Opens an input whose records lie under a path. Those within lines of NDJSON are read as any other JSON is.
    fn open_documents(
        &self,
        format: InputFormat,
        source: &mut BlockReader,
        search: &Arc<PathSearch>,
    ) -> Result<(InputFormat, AnyFormatReader), ReadError> {
        let is_by_line = match format {
            InputFormat::Yaml | InputFormat::Toml => {
                return Ok((format, format.open(source, &self.options)?));
            }
            InputFormat::Json => false,
            InputFormat::Ndjson if self.named_format(&source.blocks.name).is_some() => true,
            // A first line that is longer than the sample says nothing of those below it.
            InputFormat::Ndjson => {
                source.peek(|head, _| Some(head.contains(&b'\n')))? == Some(true)
            }
            other => {
                let cause = format!(
                    "it is read as {}, and only JSON, NDJSON, YAML and TOML have records under a path",
                    other.name()
                );
                return Err(ReadError::new(&source.blocks.name, None, cause));
            }
        };
        let format_reader = InputFormat::Json.open(source, &self.options)?;
        source.blocks.boundaries = Box::new(PathFramer::new(search.clone(), is_by_line));
        Ok((InputFormat::Json, format_reader))
    }

    /// The format that the settings or the input's name give.
    fn named_format(&self, name: &str) -> Option<InputFormat> {
        self.options.named_format(name)
    }

    /// Whether the settings or the input's name make it a list of records, even with one record or none.
    pub(crate) fn names_list(&self, input: &Input) -> bool {
        let named = self.named_format(&input.name());
        self.options.each.is_some() || named.is_some_and(|format| format.info().is_list)
    }

    /// Every record of an input, in memory. A bad record is an error.
    pub fn values(&self, input: &Input) -> Result<Vec<Value<'static>>, ReadError> {
        self.open(input)?.values()
    }

    /// An input as one value: its document, or the list of its rows, lines or several documents.
    pub fn document(&self, input: &Input) -> Result<Value<'static>, ReadError> {
        Ok(self.whole(input)?.0)
    }

    /// Two inputs as [`document`](Self::document) gives them, but beside a list of records a lone one is a list too.
    pub fn documents(&self, a: &Input, b: &Input) -> Result<[Value<'static>; 2], ReadError> {
        let (a, is_a_list) = self.whole(a)?;
        let (b, is_b_list) = self.whole(b)?;
        let is_lone =
            |value: &Value<'_>| (is_a_list || is_b_list) && !matches!(value, Value::List(_));
        Ok([a, b].map(|value| {
            if is_lone(&value) {
                Value::List([value].into_iter().collect())
            } else {
                value
            }
        }))
    }

    /// An input as one value, and whether that is a list of records.
    fn whole(&self, input: &Input) -> Result<(Value<'static>, bool), ReadError> {
        let mut values = self.clone().whole_arrays(true).values(input)?;
        let is_list = self.names_list(input);
        match values.len() {
            0 if !is_list => Err(ReadError::new(
                &input.name(),
                None,
                "there is no document in it",
            )),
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
        self.source.byte_source.is_live
    }

    /// What the records make when they are written as they came; none for a table without a row.
    pub fn heading(&self) -> Option<Heading> {
        let name = &self.source.blocks.name;
        match self.search {
            Some(_) => Some(Heading::new(
                name,
                InputFormat::Json.info().output_extension,
            )),
            None => self.format_reader.heading(name),
        }
    }

    /// A note that lines above a table's header were taken for a title, if any were.
    pub fn title_note(&self) -> Option<ReadError> {
        self.format_reader.title_note(&self.source.blocks.name)
    }

    /// Says that other records may be written before these, from which a YAML document must be marked off.
    pub fn following_others(self, follows_others: bool) -> Self {
        Opened {
            follows_others,
            ..self
        }
    }

    /// Starts `job` on the records. Fails where it wants a column that a table does not have.
    pub fn run<J: Job>(self, job: J) -> Result<Batches<J>, ReadError> {
        let worker = self.worker(job)?;
        let watch = self
            .search
            .map(|search| PathWatch::new(search, &self.source));
        Ok(Batches::new(
            self.source,
            worker,
            self.reader.threads,
            watch,
        ))
    }

    pub(super) fn worker<J: Job>(
        &self,
        job: J,
    ) -> Result<Box<dyn BlockWorker<J::Output>>, ReadError> {
        let request = ParseRequest {
            input: &self.source.blocks.name,
            options: &self.reader.options,
            paths: &job.paths(),
            reads_only_paths: job.reads_only_paths(),
            follows_others: self.follows_others,
            search: self.search.as_ref(),
        };
        self.format_reader.worker(job, &request)
    }

    /// Every record, in memory. A bad record is an error.
    pub fn values(self) -> Result<Vec<Value<'static>>, ReadError> {
        let mut values = Vec::new();
        for batch in self.run(Collect)? {
            if let Some(error) = batch.bad.into_iter().chain(batch.end).next() {
                return Err(error);
            }
            values.extend(batch.output);
        }
        Ok(values)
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
