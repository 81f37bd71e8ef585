//! The folder of `--state`, in which a stream keeps its state from one run to the next.

use std::fmt::Display;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::Diagnostic;
use crate::events::stream::BlockStream;

const SNAPSHOT: &str = "snapshot";
const UNFINISHED: &str = "snapshot.new";
const LOCK: &str = "lock";
const ADVICE: &str = "to start with no state, remove the whole folder or name another";

pub struct StateFolder {
    path: PathBuf,
    /// The system releases the lock however the process ends.
    ///
    /// Its file is empty until a state has been saved, which shows if that state is gone.
    lock: File,
}

impl StateFolder {
    /// Makes the folder if it is absent, and locks it.
    pub fn lock(path: &Path) -> Result<Self, Diagnostic> {
        let lock = fs::create_dir_all(path)
            .and_then(|()| {
                File::options()
                    .append(true)
                    .create(true)
                    .open(path.join(LOCK))
            })
            .map_err(|error| unusable(path, error))?;
        match lock.try_lock() {
            Ok(()) => Ok(StateFolder {
                path: path.into(),
                lock,
            }),
            Err(TryLockError::WouldBlock) => Err(unusable(path, "it is in use by another process")),
            Err(TryLockError::Error(error)) => Err(unusable(path, error)),
        }
    }

    /// Starts a stream from the state, if there is any yet. Gives warnings of what has no place in it.
    pub fn restore(&self, stream: &mut BlockStream) -> Result<Vec<Diagnostic>, Diagnostic> {
        let path = self.path.join(SNAPSHOT);
        let bytes = match fs::read(&path) {
            Ok(bytes) => Some(bytes),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                if self.has_saved() {
                    let cause = "it is gone, though an earlier run saved it";
                    return Err(unusable(&path, cause).help(ADVICE));
                }
                None
            }
            Err(error) => return Err(unusable(&path, error)),
        };
        stream.go_on_from(bytes.as_deref()).map_err(|cause| {
            let message = unusable(&path, &cause.message).message;
            Diagnostic { message, ..cause }.help(ADVICE)
        })
    }

    fn has_saved(&self) -> bool {
        self.lock.metadata().is_ok_and(|lock| lock.len() > 0)
    }

    /// Replaces the state in one step, so that a crash leaves the old one or the new.
    pub fn save(&self, stream: &BlockStream) -> Result<(), Diagnostic> {
        let path = self.path.join(SNAPSHOT);
        let unfinished = self.path.join(UNFINISHED);
        let replace = || {
            let mut file = File::create(&unfinished)?;
            file.write_all(&stream.save())?;
            file.sync_all()?;
            fs::rename(&unfinished, &path)?;
            if cfg!(unix) {
                File::open(&self.path)?.sync_all()?;
            }
            if !self.has_saved() {
                // The state is saved, so the run must not fail now.
                _ = writeln!(&self.lock, "saved");
            }
            io::Result::Ok(())
        };
        replace().map_err(|error| {
            Diagnostic::unplaced(format!(
                "cannot save the state in {}: {error}",
                path.display()
            ))
        })
    }
}

fn unusable(path: &Path, cause: impl Display) -> Diagnostic {
    Diagnostic::unplaced(format!(
        "cannot use the state in {}: {cause}",
        path.display()
    ))
}
