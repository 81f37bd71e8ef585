//! Lines whose fields a regex finds.

use std::str::FromStr;

use regex::{CaptureLocations, Regex, RegexBuilder};

use super::columns::{Cell, ColumnSyntax, Splitter};
use super::{LineSyntax, NoRecord};
use crate::limits::REGEX_BYTES;
use crate::value::Value;

/// A regex whose named groups are the fields of a line. See [`Reader::regex`](crate::record::Reader::regex).
#[derive(Clone, Debug)]
pub struct LinePattern(Regex);

impl FromStr for LinePattern {
    type Err = String;

    fn from_str(pattern: &str) -> Result<Self, Self::Err> {
        let regex = RegexBuilder::new(pattern).size_limit(REGEX_BYTES).build();
        let regex = regex.map_err(|error| error.to_string())?;
        if regex.capture_names().flatten().next().is_none() {
            return Err(r"it has no named group to make a field of, such as (?<ms>\d+)".into());
        }
        Ok(LinePattern(regex))
    }
}

impl LinePattern {
    pub(super) fn syntax(&self, paths: &[Vec<String>]) -> Box<dyn LineSyntax> {
        let named = self.0.capture_names().enumerate();
        let (groups, names): (_, Vec<_>) = named
            .filter_map(|(group, name)| Some((group, name?)))
            .unzip();
        let splitter = PatternSplitter {
            regex: self.0.clone(),
            found: self.0.capture_locations(),
            groups,
        };
        Box::new(ColumnSyntax::new(splitter, names, paths))
    }
}

#[derive(Clone)]
struct PatternSplitter {
    regex: Regex,
    found: CaptureLocations,
    /// The number of each column's group.
    groups: Vec<usize>,
}

impl Splitter for PatternSplitter {
    fn split(&mut self, line: &str, cells: &mut [Cell]) -> Result<(), NoRecord> {
        if self.regex.captures_read(&mut self.found, line).is_none() {
            return Err(NoRecord::bad(0, "the line does not fit the regex"));
        }
        for (cell, &group) in cells.iter_mut().zip(&self.groups) {
            // A group that took no part is empty, and so null.
            let (start, end) = self.found.get(group).unwrap_or_default();
            *cell = Some(start..end);
        }
        Ok(())
    }

    fn value<'a>(&'a self, _: usize, text: &'a str) -> Value<'a> {
        Value::Untyped(text.into())
    }
}
