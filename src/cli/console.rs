//! Colour, and messages on stderr.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use crate::{Diagnostic, Trace, report};
use clap::ColorChoice;

/// Decides on colour for each of the two streams. `colored` follows the decision for stdout.
#[derive(Clone, Copy)]
pub struct Console {
    colours_stderr: bool,
}

impl Console {
    pub fn new(choice: ColorChoice) -> Self {
        let is_wanted = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let colours = |is_terminal: bool| {
            choice == ColorChoice::Always || choice == ColorChoice::Auto && is_wanted && is_terminal
        };
        colored::control::set_override(colours(io::stdout().is_terminal()));
        Console {
            colours_stderr: colours(io::stderr().is_terminal()),
        }
    }

    /// Writes a line on stderr. With stderr gone there is nowhere left to complain.
    pub fn say(&self, line: impl Display) {
        let _ = writeln!(io::stderr().lock(), "{line}");
    }

    pub fn show_trace(&self, trace: &Trace) {
        let colours_stdout = colored::control::SHOULD_COLORIZE.should_colorize();
        colored::control::set_override(self.colours_stderr);
        let _ = report::write_tree(trace, "", &mut io::BufWriter::new(io::stderr().lock()));
        colored::control::set_override(colours_stdout);
    }

    pub fn error(&self, message: impl Display) {
        self.show(&Diagnostic::unplaced(message.to_string()));
    }

    pub fn show(&self, diagnostic: &Diagnostic) {
        let advised = super::init::pointing_here(diagnostic);
        let diagnostic = advised.as_ref().unwrap_or(diagnostic);
        let gap = if diagnostic.span.is_some() { "\n" } else { "" };
        self.say(format_args!(
            "{}{gap}",
            diagnostic.render(self.colours_stderr)
        ));
    }
}
