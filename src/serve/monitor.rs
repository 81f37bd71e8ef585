//! What the service tells about itself: notices at a level, and metrics.

use std::fmt::Display;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use super::metrics::Metrics;
use crate::syntax::{Diagnostic, Severity};
use crate::value::printable;

/// Something for whoever runs a [`Server`](super::Server) to read.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Notice<'a> {
    /// An error or a warning.
    Diagnostic(&'a Diagnostic),
    /// A line that is safe to print.
    Line(&'a str),
}

/// The log levels as `/admin/log` names them, from the most talkative.
const LEVELS: [&str; 5] = ["DEBUG", "INFO", "WARN", "ERROR", "FATAL"];
const DEBUG: usize = 0;
const INFO: usize = 1;
const WARN: usize = 2;
const ERROR: usize = 3;

pub(super) struct Monitor {
    listener: Box<dyn Fn(Notice<'_>) + Send + Sync>,
    level: AtomicUsize,
    pub metrics: Metrics,
    pub is_store_down: AtomicBool,
}

impl Monitor {
    pub fn new(listener: impl Fn(Notice<'_>) + Send + Sync + 'static) -> Self {
        Monitor {
            listener: Box::new(listener),
            level: INFO.into(),
            metrics: Metrics::new(),
            is_store_down: AtomicBool::new(false),
        }
    }

    pub fn level(&self) -> &'static str {
        LEVELS[self.level.load(Relaxed)]
    }

    /// Sets the level, and says whether there is one of that name.
    pub fn set_level(&self, name: &str) -> bool {
        let name = if name == "WARNING" {
            LEVELS[WARN]
        } else {
            name
        };
        let Some(level) = LEVELS.iter().position(|level| *level == name) else {
            return false;
        };
        self.level.store(level, Relaxed);
        true
    }

    pub fn debug(&self, line: impl Display) {
        self.say(DEBUG, line);
    }

    pub fn info(&self, line: impl Display) {
        self.say(INFO, line);
    }

    fn say(&self, level: usize, line: impl Display) {
        if self.level.load(Relaxed) <= level {
            (self.listener)(Notice::Line(&printable(&line.to_string())));
        }
    }

    pub fn warn(&self, message: impl Into<String>) {
        self.show(&Diagnostic::unplaced(message).warning());
    }

    pub fn show(&self, diagnostic: &Diagnostic) {
        let level = if diagnostic.severity == Severity::Error {
            ERROR
        } else {
            WARN
        };
        if self.level.load(Relaxed) <= level {
            (self.listener)(Notice::Diagnostic(diagnostic));
        }
    }

    pub fn show_all(&self, diagnostics: &[Diagnostic]) {
        for diagnostic in diagnostics {
            self.show(diagnostic);
        }
    }

    pub fn rule_failed(&self, diagnostic: &Diagnostic) {
        self.metrics.rule_errors.inc();
        self.show(diagnostic);
    }
}
