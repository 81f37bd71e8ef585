//! Records: one reader for every format, jobs that run on them in parallel, and what the commands make of them.
//!
//! A [`Reader`] opens an [`Input`] and runs a [`Job`] on its [`Record`]s. The results come back as [`Batch`]es,
//! in input order.

mod block;
mod csv;
mod diff;
mod doubts;
mod fault;
mod folder;
mod groups;
mod heading;
mod input;
mod job;
mod json;
mod packing;
mod path;
mod pipeline;
mod query;
mod reader;
pub(crate) mod rule;
mod schema;
pub(crate) mod scope;
mod single;
mod source;
mod supply;
mod view;
mod worker;
mod yaml;

pub(crate) use csv::is_named_like;
pub use csv::{CsvOptions, Delimiter};
pub use diff::{Change, Leaf, diff};
pub use doubts::Doubts;
pub(crate) use doubts::Watch;
pub use fault::Fault;
pub use folder::{Folder, Part, Slot};
pub use groups::Groups;
pub use heading::Heading;
pub use input::{Encoding, Format, Input};
pub use job::{Batch, Job, Refusal};
pub use pipeline::Batches;
pub use query::Query;
pub(crate) use query::is_worth_searching;
pub use reader::{Opened, Reader};
pub use schema::{Field, Schema};
pub(crate) use single::{SingleJson, split_json};
pub use view::Record;
pub(crate) use view::Scanned;

pub use crate::value::DecimalMark;
