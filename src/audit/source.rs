//! Opens an input so that it can be read a second time, which placing a finding takes.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::input::{Input, InputFormat, Opened, ReadError, Reader};

#[derive(Clone)]
pub(super) enum AuditedInput {
    File(PathBuf),
    Bytes(Arc<str>, Arc<[u8]>),
    /// It cannot be read twice, so a copy is made on the way.
    Pipe(Input, PipeCopy),
}

/// What has been read of a pipe. It is none once no copy is needed.
#[derive(Clone)]
pub(super) struct PipeCopy(Arc<Mutex<Option<Vec<u8>>>>);

struct CopyingReader<R> {
    source: R,
    copy: PipeCopy,
}

impl AuditedInput {
    pub fn new(input: Input) -> Self {
        match input {
            Input::File(path) if path.is_file() => AuditedInput::File(path),
            pipe => AuditedInput::Pipe(pipe, PipeCopy(Arc::new(Mutex::new(Some(Vec::new()))))),
        }
    }

    pub fn name(&self) -> Arc<str> {
        match self {
            AuditedInput::File(path) => path.to_string_lossy().into(),
            AuditedInput::Bytes(name, _) => name.clone(),
            AuditedInput::Pipe(input, _) => input.name(),
        }
    }

    pub fn open(&self, reader: &Reader) -> Result<Opened, ReadError> {
        let (input, copy) = match self {
            AuditedInput::File(path) => return reader.open(&Input::File(path.clone())),
            AuditedInput::Bytes(name, bytes) => return reader.open_bytes(name, &**bytes),
            AuditedInput::Pipe(input, copy) => (input, copy),
        };
        let name = input.name();
        let source: Box<dyn Read + Send> = match input {
            Input::Stdin => Box::new(io::stdin()),
            Input::File(path) => {
                Box::new(File::open(path).map_err(|error| ReadError::new(&name, None, error))?)
            }
        };
        let copying = CopyingReader {
            source,
            copy: copy.clone(),
        };
        let opened = reader.open_stream(&name, copying)?;
        if is_placed_by_line(opened.format()) {
            *copy.bytes() = None;
        }
        Ok(opened)
    }

    /// All of the input, once it has been read.
    pub fn read_again(&self) -> Option<Vec<u8>> {
        match self {
            AuditedInput::File(path) => std::fs::read(path).ok(),
            AuditedInput::Bytes(_, bytes) => Some(bytes.to_vec()),
            AuditedInput::Pipe(_, copy) => copy.bytes().take(),
        }
    }
}

/// Whether a record's own line is enough to place a finding, so that a log of any size takes no more memory.
pub(super) fn is_placed_by_line(format: InputFormat) -> bool {
    format == InputFormat::Ndjson || format.is_log()
}

impl PipeCopy {
    fn bytes(&self) -> MutexGuard<'_, Option<Vec<u8>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<R: Read> Read for CopyingReader<R> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(room)?;
        if let Some(copy) = &mut *self.copy.bytes() {
            copy.extend_from_slice(&room[..count]);
        }
        Ok(count)
    }
}
