//! An input's bytes as UTF-8, though not yet checked to be: unpacked, decoded, and handed out in chunks.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::block::Buffer;
use super::interrupt::Interrupt;
use super::options::ReadOptions;
use super::origin::{Input, is_named_packed};
use super::packing;

/// A smaller file is not worth reading on several threads, and the system's own files only seem to have a size.
const SMALLEST_SHARED: u64 = 1 << 20;

/// One thread at a time unpacks or decodes a file, and waking the next takes a fifth as long as a usual block does.
/// So the claims grow to this size, as the input turns out to be long.
const LARGEST_CLAIM: usize = 1 << 20;

pub(super) struct ByteSource {
    text: ByteStream,
    /// Whether a read may wait for a writer.
    pub is_live: bool,
    interrupt: Interrupt,
    /// How many bytes have been asked for.
    claimed: usize,
}

enum ByteStream {
    InOrder(Box<dyn Read + Send>),
    /// A file that is plain text as it lies, from the first byte that nobody has claimed.
    Shared(FileCursor),
    Ended,
}

/// The next bytes of an input, which one thread has taken to read.
pub(super) enum Claim {
    Read(ReadResult),
    Unread(FileCursor, usize),
}

/// Whether the input has ended. The bytes before an error count.
pub(super) type ReadResult = io::Result<bool>;

/// A file from an offset on, which is read without moving any other cursor on it.
#[derive(Clone)]
pub(super) struct FileCursor {
    file: Arc<File>,
    offset: u64,
    progress: Arc<AtomicU64>,
}

impl ByteSource {
    pub fn open(input: &Input, options: &ReadOptions) -> io::Result<Self> {
        let name = input.name();
        let Input::File(path) = input else {
            return Self::in_order(&name, options.interrupt.watch(io::stdin()), true, options);
        };
        let file = options.interrupt.open(path)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Self::in_order(&name, options.interrupt.watch(file), true, options);
        }
        let whole = FileCursor {
            file: Arc::new(file),
            offset: 0,
            progress: options.progress.clone(),
        };
        if metadata.len() >= SMALLEST_SHARED && options.encoding.is_none() && whole.is_plain() {
            return Ok(ByteSource {
                text: ByteStream::Shared(whole),
                is_live: false,
                interrupt: options.interrupt.clone(),
                claimed: 0,
            });
        }
        Self::in_order(&name, Box::new(whole.file), false, options)
    }

    /// A source that one thread at a time reads from.
    pub fn in_order(
        name: &str,
        source: Box<dyn Read + Send>,
        is_live: bool,
        options: &ReadOptions,
    ) -> io::Result<Self> {
        let source = BufReader::with_capacity(
            32 << 10,
            Counted {
                source,
                progress: options.progress.clone(),
            },
        );
        let unpacked = packing::unpack(source, is_named_packed(name))?;
        let text = DecodeReaderBytesBuilder::new()
            .encoding(options.encoding.map(|encoding| encoding.0))
            .bom_override(true)
            .strip_bom(true)
            .utf8_passthru(true)
            .build(unpacked);
        Ok(ByteSource {
            text: ByteStream::InOrder(Box::new(text)),
            is_live,
            interrupt: options.interrupt.clone(),
            claimed: 0,
        })
    }

    /// Claims the next `size` bytes for `buffer`, or of live input as many of them as have arrived.
    pub fn claim(&mut self, buffer: &mut Buffer, size: usize) -> Claim {
        // A pipe ends by itself, after the bytes that have left its writer.
        if !self.is_live
            && !matches!(self.text, ByteStream::Ended)
            && let Err(error) = self.interrupt.check()
        {
            self.text = ByteStream::Ended;
            return Claim::Read(Err(error));
        }
        match &mut self.text {
            ByteStream::Ended => Claim::Read(Ok(true)),
            ByteStream::Shared(rest) => {
                let claimed = rest.clone();
                rest.offset += size as u64;
                Claim::Unread(claimed, size)
            }
            ByteStream::InOrder(text) => {
                let size = if self.is_live {
                    size
                } else {
                    size.max(LARGEST_CLAIM.min(self.claimed / 4))
                };
                self.claimed = self.claimed.saturating_add(size);
                let reading = fill(buffer, size, text, self.is_live);
                if !matches!(reading, Ok(false)) {
                    self.text = ByteStream::Ended;
                }
                Claim::Read(reading)
            }
        }
    }
}

impl Claim {
    /// Does what is left of the reading, while other threads do theirs.
    pub fn read(self, buffer: &mut Buffer) -> ReadResult {
        match self {
            Claim::Read(reading) => reading,
            Claim::Unread(cursor, size) => fill(
                buffer,
                size,
                &mut Counted {
                    progress: cursor.progress.clone(),
                    source: cursor,
                },
                false,
            ),
        }
    }
}

fn fill(buffer: &mut Buffer, size: usize, text: &mut impl Read, is_live: bool) -> ReadResult {
    let goal = buffer.len() + size;
    while buffer.len() < goal {
        match buffer.read(goal - buffer.len(), |room| text.read(room)) {
            Ok(0) => return Ok(true),
            Ok(_) if is_live => break,
            Err(error) if error.kind() != io::ErrorKind::Interrupted => return Err(error),
            _ => {}
        }
    }
    Ok(false)
}

impl FileCursor {
    /// Whether it is not packed, and has no byte-order mark.
    fn is_plain(&self) -> bool {
        let mut start = [0; packing::SIGNATURE_BYTES];
        self.clone().read_exact(&mut start).is_ok()
            && start[0].is_ascii()
            && packing::is_plain(&start)
    }
}

impl Read for FileCursor {
    #[cfg(unix)]
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        let read = std::os::unix::fs::FileExt::read_at(&*self.file, room, self.offset);
        read.inspect(|&count| self.offset += count as u64)
    }

    #[cfg(not(unix))]
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

struct Counted<R> {
    source: R,
    progress: Arc<AtomicU64>,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.source
            .read(buffer)
            .inspect(|&count| _ = self.progress.fetch_add(count as u64, Ordering::Relaxed))
    }
}
