//! Ends an input early at another thread's request, even while a read waits for a writer.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread;
use std::time::Duration;

/// The cause in the error that ends an interrupted input.
pub(super) const INTERRUPTED: &str = "a signal ended the input here";

/// How long a wait goes on before the flag is looked at again.
const CHECK_EVERY: Duration = Duration::from_millis(50);

/// The flag that ends inputs, if the reader has one.
///
/// An input that it ends fails with an error, so that half a record is not taken for a whole one.
#[derive(Clone, Debug, Default)]
pub(super) struct Interrupt(pub Option<Arc<AtomicBool>>);

impl Interrupt {
    pub fn check(&self) -> io::Result<()> {
        match &self.0 {
            Some(flag) if flag.load(Ordering::Relaxed) => Err(io::Error::other(INTERRUPTED)),
            _ => Ok(()),
        }
    }

    /// Opens a file. A named pipe opens only once it has a writer, so another thread waits for that.
    pub fn open(&self, path: &Path) -> io::Result<File> {
        if self.0.is_none() || path.is_file() {
            return File::open(path);
        }
        let (sender, opened) = channel();
        let path = path.to_owned();
        thread::Builder::new().spawn(move || sender.send(File::open(path)))?;
        loop {
            match opened.recv_timeout(CHECK_EVERY) {
                Err(RecvTimeoutError::Timeout) => self.check()?,
                file => return file.map_err(io::Error::other)?,
            }
        }
    }

    /// Makes the reads of a pipe end at the flag.
    #[cfg(all(unix, feature = "cli"))]
    pub fn watch(
        &self,
        pipe: impl Read + std::os::fd::AsFd + Send + 'static,
    ) -> Box<dyn Read + Send> {
        if self.0.is_none() {
            return Box::new(pipe);
        }
        Box::new(WatchedPipe {
            pipe,
            interrupt: self.clone(),
            unread: None,
        })
    }

    /// Only the command line on Unix sets a flag.
    #[cfg(not(all(unix, feature = "cli")))]
    pub fn watch(&self, pipe: impl Read + Send + 'static) -> Box<dyn Read + Send> {
        Box::new(pipe)
    }
}

#[cfg(all(unix, feature = "cli"))]
struct WatchedPipe<P> {
    pipe: P,
    interrupt: Interrupt,
    /// Once the flag is set, this counts the bytes that were in the pipe then. They are still read, since their
    /// writer takes them for delivered.
    unread: Option<u64>,
}

#[cfg(all(unix, feature = "cli"))]
impl<P: Read + std::os::fd::AsFd> Read for WatchedPipe<P> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        use rustix::event::{PollFd, PollFlags, Timespec, poll};

        /// A file that is redirected to stdin counts all its rest as waiting.
        const PIPE_BYTES: u64 = 1 << 20;

        let patience = Timespec::try_from(CHECK_EVERY).map_err(io::Error::other)?;
        while self.interrupt.check().is_ok() {
            match poll(
                &mut [PollFd::new(&self.pipe, PollFlags::IN)],
                Some(&patience),
            ) {
                Ok(0) | Err(rustix::io::Errno::INTR) => {}
                _ => return self.pipe.read(room),
            }
        }
        let waiting =
            || rustix::io::ioctl_fionread(&self.pipe).map_or(0, |bytes| bytes.min(PIPE_BYTES));
        let unread = self.unread.unwrap_or_else(waiting);
        self.unread = Some(unread);
        if unread == 0 {
            return Err(io::Error::other(INTERRUPTED));
        }
        let count = self.pipe.read(room)?;
        self.unread = Some(unread.saturating_sub(count as u64));
        Ok(count)
    }
}
