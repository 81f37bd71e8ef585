//! Writes rows on stdout, and sees to it that those of a live input do not wait long for their columns.

use std::io::{self, Stdout};
use std::sync::{Arc, Mutex, MutexGuard, Once};
use std::thread;
use std::time::Duration;

use same_file::Handle;

use super::CommandError;
use crate::Value;
use crate::events::stream::StreamOutcome;
use crate::limits::HELD_ROWS_SECONDS;
use crate::output::{OutputError, OutputOptions, RowEncoder, RowWriter};
use crate::record::Input;
use crate::record::kept::ERROR;

pub struct RowPrinter {
    shared: Arc<Mutex<Shared>>,
    encoder: RowEncoder,
    is_live: bool,
    timer: Once,
}

/// What the timer's thread uses too.
struct Shared {
    writer: RowWriter<Stdout>,
    /// What went wrong on that thread.
    error: Option<OutputError>,
}

impl RowPrinter {
    pub fn new(options: OutputOptions, inputs: &[Input]) -> Self {
        RowPrinter {
            encoder: RowEncoder::new(&options),
            is_live: options.format.has_columns() && inputs.iter().any(is_live),
            shared: Arc::new(Mutex::new(Shared {
                writer: RowWriter::new(options, io::stdout()),
                error: None,
            })),
            timer: Once::new(),
        }
    }

    /// What makes the lines for `print`, on any thread.
    pub fn encoder(&self) -> RowEncoder {
        self.encoder.clone()
    }

    pub fn print(&self, lines: &[u8]) -> Result<(), CommandError> {
        let mut shared = self.lock()?;
        shared.writer.write(lines)?;
        if self.is_live && shared.writer.is_holding() {
            self.timer.call_once(|| self.release_soon());
        }
        Ok(())
    }

    /// Prints the outputs of a stream.
    pub fn print_outcome(&self, outcome: &StreamOutcome) -> Result<(), CommandError> {
        if let RowEncoder::Json = self.encoder {
            return self.print(outcome.text());
        }
        let mut lines = Vec::new();
        for output in outcome.outputs() {
            let json = str::from_utf8(output.json).expect("JSON is UTF-8");
            let value = Value::from_json(json);
            if output.is_failure {
                self.print(&std::mem::take(&mut lines))?;
                // The failure has been reported. Its row keeps its place, though it is too late for a column of errors.
                if self.lock()?.writer.refuses(ERROR) {
                    lines.extend(without_last_field(json).bytes().chain(*b"}\n"));
                    continue;
                }
            }
            self.encoder.push(&value, &mut lines);
        }
        self.print(&lines)
    }

    /// Prints the rows that wait for their columns.
    #[cfg(feature = "kafka")]
    pub fn release(&self) -> Result<(), CommandError> {
        Ok(self.lock()?.writer.release()?)
    }

    /// Ends the output, and gives the first error of the run that has printed it.
    pub fn finish(&self, run: Result<(), CommandError>) -> Result<(), CommandError> {
        let finished = self.lock().and_then(|mut own| own.writer.finish());
        run?;
        Ok(finished?)
    }

    fn lock(&self) -> Result<MutexGuard<'_, Shared>, OutputError> {
        let mut shared = self.shared.lock().expect("no writer panics");
        shared.error.take().map_or(Ok(shared), Err)
    }

    /// The command's own thread may be waiting for input, so another keeps the time.
    fn release_soon(&self) {
        let shared = self.shared.clone();
        thread::spawn(move || {
            thread::sleep(Duration::from_secs(HELD_ROWS_SECONDS));
            let mut shared = shared.lock().expect("no writer panics");
            shared.error = shared.writer.release().err();
        });
    }
}

/// A failure's JSON up to its last field, which is the error.
fn without_last_field(json: &str) -> &str {
    let start = json.rfind(&format!(",\"{ERROR}\":"));
    &json[..start.unwrap_or("{".len())]
}

/// Whether an input may keep its reader waiting.
fn is_live(input: &Input) -> bool {
    let metadata = match input {
        Input::File(path) => path.metadata(),
        Input::Stdin => Handle::stdin().and_then(|stdin| stdin.as_file().metadata()),
    };
    metadata.is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

impl From<OutputError> for CommandError {
    fn from(error: OutputError) -> Self {
        match error {
            OutputError::Io(error) => error.into(),
            OutputError::NoColumn(diagnostic) => diagnostic.into(),
        }
    }
}
