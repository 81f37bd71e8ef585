//! What ends a command early.

use std::io;

use crate::{Diagnostic, Diagnostics};

use super::{Console, ExitStatus};

pub enum CommandError {
    Diagnostics(Diagnostics),
    /// The results could not be written.
    Output(io::Error),
}

impl CommandError {
    pub fn report(self, console: &Console) -> ExitStatus {
        match self {
            // The reader chose to leave, so there is nothing to tell it. The command has not finished, though.
            CommandError::Output(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
            CommandError::Output(error) => {
                console.error(format_args!("cannot write the output: {error}"))
            }
            CommandError::Diagnostics(diagnostics) => {
                for diagnostic in diagnostics.iter() {
                    console.show(diagnostic);
                }
            }
        }
        ExitStatus::Error
    }
}

/// Forgives a closed pipe. It is for results that are of use one by one, where a reader may leave early, as `head` does.
///
/// The caller then stops, and exits with the status that it knows so far.
pub fn allow_closed_pipe(written: Result<(), impl Into<CommandError>>) -> Result<(), CommandError> {
    match written.map_err(Into::into) {
        Err(CommandError::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

impl From<Diagnostics> for CommandError {
    fn from(diagnostics: Diagnostics) -> Self {
        CommandError::Diagnostics(diagnostics)
    }
}

impl From<Diagnostic> for CommandError {
    fn from(diagnostic: Diagnostic) -> Self {
        CommandError::Diagnostics(diagnostic.into())
    }
}

impl From<io::Error> for CommandError {
    fn from(error: io::Error) -> Self {
        CommandError::Output(error)
    }
}
