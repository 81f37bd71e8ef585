//! The numbers that `GET /metrics` gives.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use axum::http::StatusCode;
use prometheus_client::encoding::prometheus_text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::{Metric, Registry};

type Gauge = prometheus_client::metrics::gauge::Gauge<u64, AtomicU64>;

const STATUS_CLASSES: [&str; 4] = ["2xx", "3xx", "4xx", "5xx"];
const BUCKET_SECONDS: [f64; 6] = [0.0001, 0.001, 0.01, 0.1, 1.0, 10.0];

pub(super) struct Metrics {
    /// There is a counter for each of `STATUS_CLASSES`, so that no request has to look one up by its label.
    replies: [Counter; 4],
    durations: Histogram,
    pub events: Counter,
    pub late_events: Counter,
    pub rule_errors: Counter,
    pub suspensions: Counter,
    pub reloads: Counter,
    pub broken_reloads: Counter,
    pub delivered: Counter,
    pub retries: Counter,
    pub pending: Gauge,
    pub failed_actions: Gauge,
    pub failed_events: Gauge,
    pub refused_rules: Counter,
    pub broken_rules: Gauge,
    pub rules: Gauge,
    pub runs: Gauge,
    registry: Registry,
}

impl Metrics {
    pub fn new() -> Self {
        let mut registry = Registry::with_prefix("verdict");
        let replies: Family<[(&str, &str); 1], Counter> =
            register(&mut registry, "requests", "Requests answered");
        let durations = Histogram::new(BUCKET_SECONDS);
        registry.register(
            "request_seconds",
            "The time from a request's head to its reply",
            durations.clone(),
        );
        Metrics {
            replies: STATUS_CLASSES.map(|class| replies.get_or_create_owned(&[("status", class)])),
            durations,
            events: register(&mut registry, "events", "Events taken"),
            late_events: register(
                &mut registry,
                "late_events",
                "Events that came too late for the patterns",
            ),
            rule_errors: register(&mut registry, "rule_errors", "Errors that no rule caught"),
            suspensions: register(
                &mut registry,
                "suspensions",
                "Keys suspended for holding too many runs",
            ),
            reloads: register(
                &mut registry,
                "reloads",
                "Edits of the specs that were loaded",
            ),
            broken_reloads: register(
                &mut registry,
                "broken_reloads",
                "Edits of the specs that did not load",
            ),
            delivered: register(&mut registry, "actions_delivered", "Actions delivered"),
            retries: register(
                &mut registry,
                "action_retries",
                "Tries of actions that will be repeated",
            ),
            pending: register(
                &mut registry,
                "actions_pending",
                "Actions not yet delivered",
            ),
            failed_events: register(
                &mut registry,
                "events_failed",
                "Events that failed or came late, and are kept",
            ),
            refused_rules: register(
                &mut registry,
                "refused_rules",
                "Posted rules that were refused",
            ),
            broken_rules: register(
                &mut registry,
                "broken_rules",
                "Stored rules that no longer compile",
            ),
            failed_actions: register(
                &mut registry,
                "actions_failed",
                "Actions refused for good, and kept",
            ),
            rules: register(&mut registry, "rules", "Posted rules"),
            runs: register(&mut registry, "runs", "Live runs of patterns"),
            registry,
        }
    }

    pub fn count_reply(&self, status: StatusCode, took: Duration) {
        self.replies[usize::from(status.as_u16() / 100).clamp(2, 5) - 2].inc();
        self.durations.observe(took.as_secs_f64());
    }

    /// Writes all metrics in Prometheus's text format.
    pub fn encode(&self) -> String {
        let mut text = String::new();
        prometheus_text::encode(&mut text, &self.registry).expect("text can be written to memory");
        text
    }
}

/// Adds a metric to the registry, which ends a counter's name with `_total`.
fn register<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}
