//! Stands in for `document.rs` in a build without the feature `toml`.

use crate::input::error::ParseError;
use crate::input::positions::Outline;
use crate::value::Value;

pub(super) fn parse(_: &str) -> Result<Value<'_>, ParseError> {
    Err(ParseError::new(
        0,
        "this build cannot read TOML; it needs the feature `toml`",
    ))
}

pub(super) fn outline(_: &str) -> Option<Outline> {
    None
}
