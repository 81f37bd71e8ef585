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
    /// Whether it can be opened without a wait, and read twice.
    #[cfg(feature = "cli")]
    pub(crate) fn is_regular_file(&self) -> bool {
        matches!(self, Input::File(path) if path.is_file())
    }

    /// The name that messages use.
    pub fn name(&self) -> Arc<str> {
        match self {
            Input::Stdin => "stdin".into(),
            Input::File(path) => path.to_string_lossy().into(),
        }
    }
}

/// The format that the extension of an input's name stands for, under any `.gz` or `.zst` and any mark of rotation.
pub(crate) fn format_named_by(name: &str) -> Option<InputFormat> {
    RotatedName::of(name).base.rsplit_once('.')?.1.parse().ok()
}

/// The parts of a name such as `app.csv.1.gz`, without its packing.
pub(crate) struct RotatedName<'a> {
    /// The name of the current file, such as `app.csv`.
    pub base: &'a str,
    /// The number or date that rotation put after it, such as `.1`, or nothing.
    #[cfg_attr(not(feature = "cli"), allow(dead_code))]
    pub mark: &'a str,
}

impl<'a> RotatedName<'a> {
    pub fn of(name: &'a str) -> Self {
        let is_separator = |letter: char| matches!(letter, '.' | '-' | '_');
        let is_digit = |letter: char| letter.is_ascii_digit();
        let name = without_packing(name).unwrap_or(name);
        let may_be_in_mark = |(at, letter): &(usize, char)| match letter {
            // These are in a time such as `2026-03-01T10:00:00Z`.
            'T' | 'Z' | ':' => name[..*at].ends_with(is_digit),
            _ => is_digit(*letter) || is_separator(*letter),
        };
        let starts_mark = |at: &usize| {
            let rest = name[*at..].strip_prefix(is_separator);
            rest.is_some_and(|rest| rest.starts_with(is_digit))
        };
        let tail = name.char_indices().rev().take_while(may_be_in_mark);
        let start = tail.map(|(at, _)| at).filter(starts_mark).last();
        let (base, mark) = name.split_at(start.unwrap_or(name.len()));
        RotatedName {
            base: without_packing(base).unwrap_or(base),
            mark,
        }
    }
}

/// Whether the extension of an input's name is that of gzip or zstd.
pub(crate) fn is_named_packed(name: &str) -> bool {
    without_packing(name).is_some()
}

fn without_packing(name: &str) -> Option<&str> {
    let (stem, extension) = name.rsplit_once('.')?;
    let is_own = |packed: &&str| extension.eq_ignore_ascii_case(packed);
    ["gz", "zst", "zstd"].iter().any(is_own).then_some(stem)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rotated_name_keeps_its_format() {
        let marks = [
            "",
            ".1",
            ".12.GZ",
            ".gz.1",
            "-20260301",
            "-20260301-1772323200.zst",
            ".2026-03-01_10-00",
            ".2026-03-01T10:00:00Z.gz",
        ];
        for mark in marks {
            let name = format!("v1.2/app.CSV{mark}");
            assert_eq!(RotatedName::of(&name).base, "v1.2/app.CSV");
            assert_eq!(format_named_by(&name), Some(InputFormat::Csv));
        }
        for name in ["app.csv1", "app.csv.old", "app.csv/1", "app.1", ".1", "é1"] {
            assert_eq!(format_named_by(name), None, "{name}");
        }
    }
}
