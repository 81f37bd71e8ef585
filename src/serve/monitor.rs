//! What the service tells about itself: notices at a level, and metrics.

use std::fmt::{Display, Write};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::Duration;

use hyper::StatusCode;

use crate::syntax::{Diagnostic, Severity};
use crate::value::printable;

/// Something for whoever runs a [`Server`](super::Server) to read.
#[derive(Clone, Copy, Debug)]
pub enum Notice<'a> {
    /// An error or a warning.
    Diagnostic(&'a Diagnostic),
    /// A line that is safe to print.
    Line(&'a str),
}

/// As `/admin/log` names them, from the most talkative.
const LEVELS: [&str; 5] = ["DEBUG", "INFO", "WARN", "ERROR", "FATAL"];
const DEBUG: usize = 0;
const INFO: usize = 1;
const WARN: usize = 2;
const ERROR: usize = 3;

/// The bounds of the histogram of requests, in seconds.
const BUCKETS: [f64; 7] = [0.0001, 0.001, 0.01, 0.1, 1.0, 10.0, f64::INFINITY];

pub(super) struct Monitor {
    listener: Box<dyn Fn(Notice<'_>) + Send + Sync>,
    level: AtomicUsize,
    pub metrics: Metrics,
    pub is_store_down: AtomicBool,
}

#[derive(Default)]
pub(super) struct Metrics {
    /// By the first digit of their status, from 2.
    replies: [Count; 4],
    durations: [Count; BUCKETS.len()],
    microseconds: Count,
    pub events: Count,
    pub late_events: Count,
    pub rule_errors: Count,
    pub suspensions: Count,
    pub reloads: Count,
    pub broken_reloads: Count,
    pub delivered: Count,
    pub retries: Count,
    pub pending: Count,
    pub failed: Count,
    pub rules: Count,
    pub runs: Count,
}

#[derive(Default)]
pub(super) struct Count(AtomicU64);

impl Count {
    pub fn add(&self, more: u64) {
        self.0.fetch_add(more, Relaxed);
    }

    pub fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

impl Monitor {
    pub fn new(listener: impl Fn(Notice<'_>) + Send + Sync + 'static) -> Self {
        let (metrics, is_store_down) = Default::default();
        Monitor { listener: Box::new(listener), level: INFO.into(), metrics, is_store_down }
    }

    pub fn level(&self) -> &'static str {
        LEVELS[self.level.load(Relaxed)]
    }

    /// Says whether there is such a level.
    pub fn set_level(&self, name: &str) -> bool {
        let name = if name == "WARNING" { LEVELS[WARN] } else { name };
        LEVELS.iter().position(|level| *level == name).map(|level| self.level.store(level, Relaxed)).is_some()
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
        if self.level.load(Relaxed) <= if diagnostic.severity == Severity::Error { ERROR } else { WARN } {
            (self.listener)(Notice::Diagnostic(diagnostic));
        }
    }

    pub fn show_all(&self, diagnostics: &[Diagnostic]) {
        diagnostics.iter().for_each(|diagnostic| self.show(diagnostic));
    }

    pub fn rule_failed(&self, diagnostic: &Diagnostic) {
        self.metrics.rule_errors.add(1);
        self.show(diagnostic);
    }
}

impl Metrics {
    pub fn count_reply(&self, status: StatusCode, took: Duration) {
        self.replies[usize::from(status.as_u16() / 100).clamp(2, 5) - 2].add(1);
        self.durations[BUCKETS.partition_point(|bound| *bound < took.as_secs_f64())].add(1);
        self.microseconds.add(took.as_micros() as u64);
    }

    /// In Prometheus's text format.
    pub fn exposition(&self) -> String {
        let mut text = String::new();
        let mut family = |name: &str, kind: &str, help: &str, samples: &[(String, f64)]| {
            _ = writeln!(text, "# HELP verdict_{name} {help}.\n# TYPE verdict_{name} {kind}");
            samples.iter().for_each(|(suffix, value)| _ = writeln!(text, "verdict_{name}{suffix} {value}"));
        };
        let classes = self.replies.iter().zip(2..);
        let replies: Vec<_> =
            classes.map(|(count, class)| (format!("{{status=\"{class}xx\"}}"), count.get() as f64)).collect();
        family("requests_total", "counter", "Requests answered", &replies);

        let (mut so_far, mut durations) = (0.0, Vec::new());
        for (bound, count) in BUCKETS.iter().zip(&self.durations) {
            so_far += count.get() as f64;
            durations.push((format!("_bucket{{le=\"{bound}\"}}").replace("inf", "+Inf"), so_far));
        }
        durations.extend([("_sum".into(), self.microseconds.get() as f64 / 1e6), ("_count".into(), so_far)]);
        family("request_seconds", "histogram", "The time from a request's head to its reply", &durations);

        for (name, count, help) in [
            ("events_total", &self.events, "Events taken"),
            ("late_events_total", &self.late_events, "Events that came too late for the patterns"),
            ("rule_errors_total", &self.rule_errors, "Errors that no rule caught"),
            ("suspensions_total", &self.suspensions, "Keys suspended for holding too many runs"),
            ("reloads_total", &self.reloads, "Edits of the specs that were loaded"),
            ("broken_reloads_total", &self.broken_reloads, "Edits of the specs that did not load"),
            ("actions_delivered_total", &self.delivered, "Actions delivered"),
            ("action_retries_total", &self.retries, "Tries of actions that will be repeated"),
            ("actions_pending", &self.pending, "Actions not yet delivered"),
            ("actions_failed", &self.failed, "Actions refused for good, and kept"),
            ("rules", &self.rules, "Posted rules"),
            ("runs", &self.runs, "Live runs of patterns"),
        ] {
            let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
            family(name, kind, help, &[(String::new(), count.get() as f64)]);
        }
        text
    }
}
