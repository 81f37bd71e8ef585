// BRIDGE: write super::state::{Amendment, Posted}, and delete this file.
pub(super) use super::state::{Amendment, Posted};
