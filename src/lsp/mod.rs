//! The language server: specs and stories in an editor, over the Language Server Protocol.
//!
//! `server` is the loop. It takes messages from `transport`, keeps the `editor`'s buffers, and passes `requests` on.
//! Every answer comes from a `snapshot`, which compiles the files as `check` would, with the buffers laid over the disk.
//! An edit starts a new snapshot. What may be slow runs on a `worker`, with a snapshot of its own.
//!
//! `names` says what each name in a file stands for, `workspace` finds the files that share one, and `text` turns
//! offsets into positions. Each of the other files is one feature.

mod completion;
mod diagnostics;
mod editor;
mod formatting;
mod hover;
mod names;
mod navigation;
mod outline;
mod rename;
mod requests;
mod semantic_tokens;
mod server;
mod snapshot;
#[cfg(test)]
mod tests;
mod text;
mod traces;
mod transport;
mod worker;
mod workspace;

use std::io::{self, BufRead, Write};

use crate::story::Suite;

/// How an editor left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// It asked for a shutdown first.
    ShutDown,
    /// It did not.
    Abandoned,
}

/// Serves one editor until it leaves. The files go with the specs and the engine of `suite`, which may call no host here.
pub fn serve(
    mut suite: Suite,
    input: impl BufRead + Send + 'static,
    mut output: impl Write,
) -> io::Result<Ending> {
    suite.engine.settings.allowed_hosts.clear();
    server::run(suite, Box::new(input), &mut output)
}
