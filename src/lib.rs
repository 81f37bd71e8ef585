#![doc = include_str!("../docs/library.md")]
// Some items serve only a feature that may be off. The build with `cli` still finds what nothing uses.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod analysis;
pub mod audit;
mod budget;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod engine;
mod events;
mod expr;
mod input;
mod json;
#[cfg(feature = "kafka")]
pub mod kafka;
pub mod limits;
#[cfg(feature = "lsp")]
pub mod lsp;
#[cfg(feature = "cli")]
mod output;
pub mod record;
#[cfg(feature = "reports")]
pub mod report;
#[cfg(feature = "serve")]
pub mod serve;
mod settings;
mod spec;
mod stack;
pub mod story;
mod syntax;
mod value;
mod vector;

pub use engine::{
    Call, Engine, EngineBuilder, Executor, Reply, RuleError, Trace, TraceKind, TraceLine,
};
pub use events::{epl, stream};
pub use expr::{Arity, Explanation, Function, FunctionParameter, SignatureType, functions};
pub use record::rule::{Answer, Judgement, Rule};
pub use record::scope::Scope;
pub use settings::spell_settings;
pub use spec::{Effects, read_specs};
pub use syntax::{Diagnostic, Diagnostics, Fix, Severity, Source, Span};
pub use value::{List, Number, Object, Tagged, Text, Time, Value, printable};
