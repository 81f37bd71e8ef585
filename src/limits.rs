//! Every limit on input, in one place. Input past one is refused by name.

/// How deeply an expression, or the steps of a rule, may nest.
pub const EXPRESSION_NESTING: usize = 256;

/// How deeply lists and objects may nest.
pub const DATA_NESTING: usize = 128;

/// The size of one record, in bytes.
pub const RECORD_BYTES: usize = 256 << 20;

/// The length of a list that a rule builds.
pub const BUILT_ITEMS: usize = 10_000_000;

/// The size of a text, list or object that a rule builds, in bytes.
pub const BUILT_BYTES: usize = 256 << 20;

/// The size of a compiled regex, in bytes.
pub const REGEX_BYTES: usize = 10 << 20;

/// How deeply `$def` functions may call each other.
pub const CALL_DEPTH: usize = if cfg!(feature = "grow-stack") {
    10_000
} else {
    64
};

/// The steps of one evaluation or send: its messages, its `$def` calls and the list elements that it goes through.
pub const EVALUATION_STEPS: usize = 200_000_000;

/// So many bytes that are read or built count as one more of the [`EVALUATION_STEPS`].
pub const STEP_BYTES: usize = 128;

/// The memory that one evaluation or send may hold at once, in bytes: its values, frames, outputs and trace.
pub const EVALUATION_BYTES: usize = 512 << 20;

/// The large results that one evaluation keeps in order to use them again, and likewise one program, in bytes.
pub(crate) const REUSED_BYTES: usize = 128 << 20;

/// The values that the lines of one trace carry, in bytes. Later lines have only their text.
pub const TRACE_VALUE_BYTES: usize = 32 << 20;

/// How much the aliases of one YAML document may add to it, in bytes.
pub const YAML_ALIAS_BYTES: usize = 16 << 20;

/// A YAML key that is a list or object, in bytes of JSON.
pub const YAML_COMPLEX_KEY_BYTES: usize = 4096;

/// How deeply TOML's arrays and inline tables may nest, and the parts of one of its dotted keys. Its parser sets this.
pub const TOML_NESTING: usize = 80;

/// The window of a zstd frame, as a power of two. It is the most that `zstd --long` writes.
pub const ZSTD_WINDOW_LOG: u32 = if usize::BITS == 64 { 31 } else { 30 };

/// The keys of one object that a schema lists.
pub const SCHEMA_KEYS: usize = 10_000;

/// The events, groups or distinct values that one EPL statement may hold.
pub const EPL_HELD: usize = 1_000_000;

/// The terms of one EPL statement, with its `expression` declarations written out.
pub const EPL_TERMS: usize = 500_000;

/// The columns of one EPL statement, its declarations, and the parameters of one of those.
pub const EPL_NAMES: usize = 1_000;

/// The aggregates of one EPL statement.
pub const EPL_AGGREGATES: usize = 100;

/// The rows that one event may put through `insert into`, and the timers that one move of the clock may fire.
pub const EPL_CAUSED: usize = 100_000;

/// How deeply messages may nest, unless the engine is given another limit.
pub const MESSAGE_DEPTH: usize = if cfg!(feature = "grow-stack") {
    10_000
} else {
    64
};

/// The messages that may follow from one send, unless the engine is given another limit.
pub const MESSAGES_PER_SEND: usize = 1_000_000;

/// The threads that parallel branches and separate flows may hold. More of them wait their turn.
pub const FLOW_THREADS: usize = 256;

/// How long an HTTP call may take, with its redirects, in seconds.
pub const HTTP_SECONDS: u64 = 30;

/// The redirects that an HTTP call follows.
pub const HTTP_REDIRECTS: usize = 10;

/// How often, at one instant, patterns may match on what other matches led to.
pub const FEEDBACK_ROUNDS: usize = 100;

/// The partial matches that a stream may hold at once, unless it is given another limit.
pub const LIVE_RUNS: usize = 1_000_000;

/// The body of a request to the service, in bytes.
pub const BODY_BYTES: usize = 8 << 20;

/// The first line and the headers of a request, in bytes.
pub const HEAD_BYTES: usize = 32 << 10;

/// The size of all the requests that the service has in hand, in bytes.
pub const REQUESTS_BYTES: usize = 256 << 20;

/// The connections that the service holds. More of them wait their turn.
pub const CONNECTIONS: usize = 4096;

/// The time for each of a request's head, its body and its rules, in seconds, unless the service is given another.
pub const REQUEST_SECONDS: u64 = 30;

/// The size of the actions that the events of one request may lead to, in bytes.
pub const ACTIONS_BYTES: usize = 256 << 20;

/// The undelivered actions past which the service refuses events, unless it is given another limit.
pub const BACKLOG_ACTIONS: u64 = 1_000_000;

/// The failed actions that one request lists, retries or deletes.
pub const FAILED_PAGE: usize = 1000;

/// How long Kafka's brokers have to answer at the start, in seconds.
pub const KAFKA_CONNECT_SECONDS: u64 = 30;

/// How long Kafka's brokers may be away while a partition is taken over, in seconds.
pub const KAFKA_OUTAGE_SECONDS: u64 = 300;

/// How far into a table its header may end, in bytes.
pub const HEADER_BYTES: usize = 4 << 20;

/// The results in which the columns of CSV, TSV or a table are found.
pub const SAMPLED_ROWS: usize = 1000;

/// How long the first results of a live input wait for more of the [`SAMPLED_ROWS`], in seconds.
pub const HELD_ROWS_SECONDS: u64 = 1;

/// The columns of a `$table` whose rows are in a file.
pub const TABLE_COLUMNS: usize = 256;

/// The stack of a thread that evaluates rules, which is what they may use on the main one.
pub(crate) const THREAD_STACK_BYTES: usize = 8 << 20;

/// A run counts once more against the limit on runs for each so many events in the list that it is taking.
pub(crate) const LISTED_PER_RUN: usize = 32;
