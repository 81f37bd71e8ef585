//! Holds records against policies.

mod results;

pub use results::{AuditResults, AuditTotals, Excerpt, Finding, Place, PolicyResult};
