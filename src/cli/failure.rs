//! What ends a command early.

use std::io;

use crate::{Diagnostic, Diagnostics};

use super::{Console, Status};

pub enum Failure {
    Mistakes(Diagnostics),
    /// The results could not be written.
    Output(io::Error),
}

impl Failure {
    pub fn report(self, console: &Console) -> Status {
        match self {
            // The reader chose to leave, so there is nothing to tell it. The command has not finished, though.
            Failure::Output(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
            Failure::Output(error) => console.error(format_args!("cannot write the output: {error}")),
            Failure::Mistakes(mistakes) => mistakes.iter().for_each(|mistake| console.show(mistake)),
        }
        Status::Error
    }
}

/// For results that are of use one by one, so that a reader may leave early, as `head` does.
///
/// The caller then stops, and exits with the status that it knows so far.
pub fn allow_closed_pipe(written: Result<(), impl Into<Failure>>) -> Result<(), Failure> {
    match written.map_err(Into::into) {
        Err(Failure::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

impl From<Diagnostics> for Failure {
    fn from(mistakes: Diagnostics) -> Self {
        Failure::Mistakes(mistakes)
    }
}

impl From<Diagnostic> for Failure {
    fn from(mistake: Diagnostic) -> Self {
        Failure::Mistakes(mistake.into())
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Failure::Output(error)
    }
}
