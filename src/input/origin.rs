//! Where records come from, and what an input's name says about it.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use super::formats::InputFormat;

/// Where records come from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    /// Standard input.
    Stdin,
    /// A file, or a pipe with a name.
    File(PathBuf),
}

/// `-` is standard input.
impl<P: AsRef<Path>> From<P> for Input {
    fn from(path: P) -> Self {
        if path.as_ref() == "-" {
            Input::Stdin
        } else {
            Input::File(path.as_ref().into())
        }
    }
}

/// A text encoding, parsed from a label such as `windows-1252` or `shift_jis`.
#[derive(Clone, Copy, Debug)]
pub struct Encoding(pub(super) &'static encoding_rs::Encoding);

impl FromStr for Encoding {
    type Err = &'static str;

    fn from_str(label: &str) -> Result<Self, Self::Err> {
        let encoding = encoding_rs::Encoding::for_label_no_replacement(label.as_bytes());
        encoding.map(Encoding).ok_or(
            "no encoding has this name; some that do are windows-1252, utf-16le and shift_jis",
        )
    }
}

impl Input {
    /// The name that messages use.
    pub fn name(&self) -> Arc<str> {
        match self {
            Input::Stdin => "stdin".into(),
            Input::File(path) => path.to_string_lossy().into(),
        }
    }
}

/// The format that the extension of an input's name stands for, under any `.gz` or `.zst`.
pub(crate) fn format_named_by(name: &str) -> Option<InputFormat> {
    let name = name.to_ascii_lowercase();
    without_packing(&name)
        .unwrap_or(&name)
        .rsplit_once('.')?
        .1
        .parse()
        .ok()
}

/// Whether the extension of an input's name is that of gzip or zstd.
pub(super) fn is_named_packed(name: &str) -> bool {
    without_packing(&name.to_ascii_lowercase()).is_some()
}

fn without_packing(name: &str) -> Option<&str> {
    [".gz", ".zst", ".zstd"]
        .iter()
        .find_map(|extension| name.strip_suffix(extension))
}
