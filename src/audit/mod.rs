//! Holds records against policies, and says where each finding stands in its file.
//!
//! ```
//! use verdict::audit::Audit;
//! use verdict::{Scope, Source};
//!
//! let mut scope = Scope::default();
//! scope.import(&[Source::new("web.spec", "$policy secure\n  each p in ports\n  require p != 80")])?;
//! let results = Audit::new(&scope)?.run_bytes("web.yaml", "ports: [443, 80]\n");
//! assert_eq!(results.summary(), "1 file: 1 failed, 0 warned, 0 waived, 1 passed");
//! assert_eq!((results.findings[0].path.as_str(), results.findings[0].place.column), ("ports[1]", 14));
//! # Ok::<(), verdict::Diagnostics>(())
//! ```
//!
//! `run` takes the files, which `folder` finds, and `file` reads each from its `source`. The `auditor` opens lists of records, and
//! has `hold` test each against each policy, in an `env`. That is all the work on a record that passes. For a finding,
//! `tracker` evaluates again to learn the `origin` of the value that decided, and `file` finds its place.
//! Meanwhile `misspellings` notes which of a policy's `paths` the records have. `tally` adds it all up.

mod auditor;
mod dead_ends;
mod env;
mod file;
mod folder;
mod hold;
mod misspellings;
mod origin;
mod paths;
mod results;
mod run;
mod source;
mod tally;
mod tracker;
mod typos;

pub(crate) use auditor::{AuditedRecord, Auditor};
pub(crate) use env::AuditContext;
pub(crate) use hold::PolicyOutcome;
pub(crate) use origin::spell;
pub use results::{AuditResults, AuditTotals, Finding, Place, PolicyResult};
pub use run::{Audit, AuditProgress};
