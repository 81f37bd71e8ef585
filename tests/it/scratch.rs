//! Runs the binary in a folder of its own.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;

/// How long a test waits before it takes the binary to have hung.
pub const PATIENCE: Duration = Duration::from_secs(120);

pub struct Scratch(TempDir);

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

/// Runs the binary on `stdin` alone.
pub fn pipe(stdin: impl AsRef<[u8]>, args: &[&str]) -> Ran {
    Scratch::new().pipe(stdin, args)
}

/// Runs the binary with one file after `args`.
pub fn on_file(name: &str, content: impl AsRef<[u8]>, args: &[&str]) -> Ran {
    Scratch::new()
        .file(name, content)
        .run(&[args, &[name]].concat())
}

impl Scratch {
    pub fn new() -> Self {
        Scratch(TempDir::new().unwrap())
    }

    pub fn file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The sorted names in a folder.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_verdict"));
        command.args(args).current_dir(&self.0);
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        self.pipe("", args)
    }

    pub fn pipe(&self, stdin: impl AsRef<[u8]>, args: &[&str]) -> Ran {
        Ran::of(self.command(args), stdin.as_ref())
    }

    /// Runs a line of shell, in which `$0` is the binary.
    #[cfg(unix)]
    pub fn shell(&self, line: &str) -> Ran {
        let mut shell = Command::new("sh");
        shell
            .args(["-c", line, env!("CARGO_BIN_EXE_verdict")])
            .current_dir(&self.0);
        Ran::of(shell, b"")
    }
}

impl Ran {
    fn of(command: Command, stdin: &[u8]) -> Self {
        let output = assert_cmd::Command::from_std(command)
            .write_stdin(stdin)
            .timeout(PATIENCE)
            .output()
            .unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran {
            status: output.status.code().expect("it was killed"),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }

    /// Asserts the status and all of stdout.
    #[track_caller]
    pub fn gives(self, status: i32, out: &str) -> Self {
        assert_eq!(
            (self.status, self.out.as_str()),
            (status, out),
            "stderr: {}",
            self.err
        );
        self
    }

    /// Asserts a part of stderr.
    #[track_caller]
    pub fn says(self, part: &str) -> Self {
        assert!(
            self.err.contains(part),
            "stderr lacks {part:?}: {}",
            self.err
        );
        self
    }

    #[track_caller]
    pub fn says_nothing(self) {
        assert_eq!(self.err, "");
    }
}
