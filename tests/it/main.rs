//! The integration tests, a module per topic.

mod audit;
mod audit_reports;
#[cfg(feature = "browser-tests")]
mod browser;
#[cfg(target_os = "linux")]
mod budget;
mod cases;
mod check;
mod check_execution;
mod closed_pipes;
mod compare;
#[cfg(unix)]
mod data_files;
mod decision_tables;
mod diesel;
mod diff;
mod doubts;
#[cfg(unix)]
mod each;
mod ending;
mod engine;
mod epl;
mod epl_expressions;
mod epl_long_keys;
mod epl_mistakes;
mod epl_specs;
mod epl_state;
mod epl_timing;
mod eval;
mod event_fields;
mod event_processor;
mod expressions;
mod false_passes;
mod filter;
mod filter_context;
mod fmt;
mod folders;
mod get;
#[cfg(unix)]
mod guides;
mod help;
mod http_calls;
#[cfg(unix)]
mod init;
mod inputs;
#[cfg(all(feature = "kafka", unix))]
mod kafka;
#[cfg(not(feature = "kafka"))]
mod kafka_absent;
mod large_output;
mod layers;
mod live;
mod logs;
mod lsp;
mod manual;
mod many_patterns;
mod misread_logs;
mod mistakes;
mod output;
mod packing;
mod patterns;
mod projects;
mod properties;
mod reports;
mod reshaping;
mod rule_errors;
mod schema;
mod scratch;
mod serve;
mod split;
mod state;
mod stats;
mod stats_mistakes;
mod stored;
mod stories;
mod story_events;
mod stream;
mod stream_clock;
mod stream_state;
mod suggestions;
mod table_findings;
mod tables;
mod toml;
mod unanswered;
#[cfg(unix)]
mod update;
mod watch;
mod yaml;

/// The same cases at each run.
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
