//! A bar on stderr for long work on files.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::record::Input;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Work that is over sooner shows no bar.
const DELAY: Duration = Duration::from_millis(400);

pub struct InputProgress {
    /// The inputs' size, unless no bar is to be shown.
    total_bytes: Option<u64>,
    start: Instant,
    bar: Option<ProgressBar>,
}

/// The default shows no bar.
impl Default for InputProgress {
    fn default() -> Self {
        InputProgress {
            total_bytes: None,
            start: Instant::now(),
            bar: None,
        }
    }
}

impl InputProgress {
    /// With `streams`, results are written as they come, and a bar on the same terminal would garble them.
    pub fn new(inputs: &[Input], streams: bool) -> Self {
        let size = |input: &Input| match input {
            Input::File(path) => path
                .metadata()
                .ok()
                .filter(|file| file.is_file())
                .map(|file| file.len()),
            Input::Stdin => None,
        };
        let is_wanted = io::stderr().is_terminal() && !(streams && io::stdout().is_terminal());
        InputProgress {
            total_bytes: if is_wanted {
                inputs.iter().map(size).sum()
            } else {
                None
            },
            ..InputProgress::default()
        }
    }

    pub fn show(&mut self, bytes: u64) {
        let Some(total) = self.total_bytes else {
            return;
        };
        if self.start.elapsed() < DELAY {
            return;
        }
        let new = || {
            let style = ProgressStyle::with_template(
                "{wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left",
            );
            let bar = ProgressBar::new(total)
                .with_position(bytes)
                .with_finish(ProgressFinish::AndClear);
            bar.with_style(style.expect("the template is valid"))
        };
        self.bar.get_or_insert_with(new).set_position(bytes);
    }

    /// Takes the bar away while `write` writes on stderr.
    pub fn aside(&self, write: impl FnOnce()) {
        match &self.bar {
            Some(bar) => bar.suspend(write),
            None => write(),
        }
    }

    pub fn finish(&mut self) {
        self.total_bytes = None;
        self.bar = None;
    }
}

/// A bar of files, which a thread of its own draws until this is dropped.
pub struct FileProgress(Option<(Sender<()>, JoinHandle<()>)>);

impl FileProgress {
    /// `files` gives how many are done, and how many there are.
    pub fn show(files: impl Fn() -> (u64, u64) + Send + 'static) -> Self {
        if !io::stderr().is_terminal() {
            return FileProgress(None);
        }
        let (stop, stopped) = channel();
        let draw = move || {
            let style = ProgressStyle::with_template("{wide_bar} {pos} of {len} files, {eta} left");
            let bar = ProgressBar::no_length().with_style(style.expect("the template is valid"));
            while stopped.recv_timeout(DELAY) == Err(RecvTimeoutError::Timeout) {
                if let (done, total @ 1..) = files() {
                    bar.set_length(total);
                    bar.set_position(done);
                }
            }
            bar.finish_and_clear();
        };
        let drawer = thread::Builder::new().spawn(draw).ok();
        FileProgress(drawer.map(|drawer| (stop, drawer)))
    }
}

impl Drop for FileProgress {
    fn drop(&mut self) {
        if let Some((stop, drawer)) = self.0.take() {
            drop(stop);
            _ = drawer.join();
        }
    }
}
