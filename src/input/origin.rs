//! Where records come from, and how they are written.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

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
        if path.as_ref() == "-" { Input::Stdin } else { Input::File(path.as_ref().into()) }
    }
}

/// How records are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputFormat {
    /// A JSON value on each line.
    Ndjson,
    /// JSON values in any layout, with comments and trailing commas.
    Json,
    /// YAML documents.
    Yaml,
    /// Rows of cells, with commas, semicolons, tabs or bars between them.
    Csv,
    /// Rows of cells with tabs between them.
    Tsv,
}

/// Reads a format's name or file extension.
impl FromStr for InputFormat {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name.to_ascii_lowercase().as_str() {
            "ndjson" | "jsonl" | "ldjson" => Ok(InputFormat::Ndjson),
            "json" | "jsonc" => Ok(InputFormat::Json),
            "yaml" | "yml" => Ok(InputFormat::Yaml),
            "csv" => Ok(InputFormat::Csv),
            "tsv" | "tab" => Ok(InputFormat::Tsv),
            _ => Err("the formats are json, ndjson, yaml, csv and tsv"),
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
        encoding.map(Encoding).ok_or("no encoding has this name; some that do are windows-1252, utf-16le and shift_jis")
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

    /// The format that the extension names, under any `.gz` or `.zst`.
    pub(super) fn format(&self) -> Option<InputFormat> {
        let name = self.lowercase_file_name()?;
        let unpacked = without_packing(&name).unwrap_or(&name);
        unpacked.rsplit_once('.')?.1.parse().ok()
    }

    /// Whether the extension is that of gzip or zstd.
    pub(super) fn is_named_packed(&self) -> bool {
        self.lowercase_file_name().is_some_and(|name| without_packing(&name).is_some())
    }

    fn lowercase_file_name(&self) -> Option<String> {
        let Input::File(path) = self else { return None };
        Some(path.file_name()?.to_string_lossy().to_ascii_lowercase())
    }
}

fn without_packing(name: &str) -> Option<&str> {
    [".gz", ".zst", ".zstd"].iter().find_map(|extension| name.strip_suffix(extension))
}
