//! Records that lie under a path in each document, as in `{"Records": […]}`.
//!
//! JSON is never held whole: its `PathFramer` finds the records as the bytes go by. YAML and TOML are built first, and
//! `built` then walks the value. Both tell a `search`, which knows at the end whether any document had the path.

mod advice;
pub(super) mod built;
mod search;

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

pub(crate) use advice::{advise_on_absent, advise_on_list};
pub(super) use advice::{advise_on_size, setting_for_wrapper};
pub(super) use search::{PathSearch, PathWatch};

use crate::syntax::spell_path;

/// The keys that lead to a document's records, parsed from a path such as `log.entries`.
///
/// Lists need no step, so `a[].b` is `a.b`. A key may be quoted as in a rule, and `this` is the document.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EachPath(Arc<[String]>);

impl EachPath {
    pub(crate) fn keys(&self) -> &[String] {
        &self.0
    }
}

impl FromStr for EachPath {
    type Err = &'static str;

    fn from_str(path: &str) -> Result<Self, Self::Err> {
        let dotted = match path.strip_prefix("this") {
            Some(rest) if rest.is_empty() || rest.starts_with(['.', '[']) => rest.into(),
            _ if path == "." => String::new(),
            _ => {
                let path = path.strip_prefix('.').unwrap_or(path);
                let dot = if path.starts_with('[') { "" } else { "." };
                format!("{dot}{path}")
            }
        };
        let mut keys = Vec::new();
        let mut rest = dotted.as_str();
        while !rest.is_empty() {
            let (key, after) = first_step(rest).ok_or(
                "write keys with dots between them, as in log.entries; every list on the way is opened, \
                 so it takes no index",
            )?;
            keys.extend(key);
            rest = after;
        }
        Ok(EachPath(keys.into()))
    }
}

/// The key of a path's first step, unless that is `[]`, and the rest of the path.
fn first_step(path: &str) -> Option<(Option<String>, &str)> {
    if let Some(rest) = path.strip_prefix("[]") {
        return Some((None, rest));
    }
    if let Some(quoted) = path.strip_prefix('[') {
        let mut texts = serde_json::Deserializer::from_str(quoted).into_iter::<String>();
        let key = texts.next()?.ok()?;
        return Some((Some(key), quoted[texts.byte_offset()..].strip_prefix(']')?));
    }
    let (key, rest) = match path.strip_prefix(".`") {
        Some(quoted) => quoted.split_once('`')?,
        None => {
            let bare = path.strip_prefix('.')?;
            bare.split_at(bare.find(['.', '[']).unwrap_or(bare.len()))
        }
    };
    if key.is_empty() {
        None
    } else {
        Some((Some(key.into()), rest))
    }
}

/// The path as a rule writes it.
impl fmt::Display for EachPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&spell_path(&self.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_may_be_spelt_as_in_a_rule_or_in_jq() {
        let spellings = [
            "a.b-c",
            "this.a.`b-c`",
            ".a[].b-c[]",
            r#"this["a"]["b\u002dc"]"#,
            ".[].a.b-c",
        ];
        for spelling in spellings {
            let path: EachPath = spelling.parse().unwrap();
            assert_eq!(path.keys(), ["a", "b-c"], "{spelling}");
            assert_eq!(path.to_string().parse(), Ok(path));
        }
        for whole in ["this", ".", ".[]"] {
            assert!(whole.parse::<EachPath>().unwrap().keys().is_empty());
        }
        for wrong in ["", "a..b", "a.", "a[0]", "`a", "`a`b"] {
            assert!(wrong.parse::<EachPath>().is_err(), "{wrong}");
        }
    }
}
