//! Runs the binary on a pipe that stays open.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::{Duration, Instant};

use crate::scratch::{PATIENCE, Ran, Scratch};

pub struct LiveRun {
    child: Child,
    lines: Receiver<String>,
}

impl LiveRun {
    pub fn start(scratch: &Scratch, args: &[&str]) -> Self {
        let mut command = scratch.command(args);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let out = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = channel();
        thread::spawn(move || {
            out.lines()
                .try_for_each(|line| sender.send(line.unwrap()).ok())
        });
        LiveRun { child, lines }
    }

    pub fn write(&mut self, text: &str) {
        self.child
            .stdin
            .as_ref()
            .unwrap()
            .write_all(text.as_bytes())
            .unwrap();
    }

    pub fn line(&self) -> String {
        self.lines.recv_timeout(PATIENCE).unwrap()
    }

    /// Ends the input, and gives all that has not been read yet.
    pub fn close(mut self) -> Ran {
        self.child.stdin = None;
        self.wait()
    }

    /// Sends a signal while the pipe is still open.
    #[cfg(unix)]
    pub fn signal(self, name: &str) -> Ran {
        signal(&self.child, name);
        self.wait()
    }

    fn wait(mut self) -> Ran {
        wait_until(|| self.child.try_wait().unwrap().is_some());
        let mut err = String::new();
        self.child
            .stderr
            .take()
            .unwrap()
            .read_to_string(&mut err)
            .unwrap();
        Ran {
            status: self.child.wait().unwrap().code().expect("it was killed"),
            out: self.lines.iter().map(|line| line + "\n").collect(),
            err,
        }
    }
}

impl Drop for LiveRun {
    fn drop(&mut self) {
        _ = self.child.kill();
    }
}

#[cfg(unix)]
pub fn signal(child: &Child, name: &str) {
    let line = format!("kill -s {name} {}", child.id());
    assert!(
        std::process::Command::new("sh")
            .args(["-c", &line])
            .status()
            .unwrap()
            .success()
    );
}

#[track_caller]
pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "it never came about");
        thread::sleep(Duration::from_millis(10));
    }
}
