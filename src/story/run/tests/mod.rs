//! Holds symbolic execution, and the proofs of `$forall` that rest on it, against the real engine.

mod generate;
mod oracle;
