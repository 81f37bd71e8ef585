#![doc = include_str!("../docs/library.md")]

mod engine;
pub mod epl;
mod expr;
pub mod limits;
mod pattern;
pub mod record;
pub mod report;
pub mod serve;
pub mod story;
pub mod stream;
mod syntax;
mod value;

pub use engine::{Call, Engine, EngineBuilder, Executor, Reply, RuleError, Trace, TraceKind, TraceLine, read_specs};
pub use expr::{Explanation, Function, functions};
pub use record::rule::{Answer, Judgement, Rule};
pub use record::scope::Scope;
pub use syntax::{Diagnostic, Diagnostics, Severity, Source, Span};
pub use value::{List, Number, Object, Tagged, Text, Time, Value, printable};
