//! What rules may use besides the record.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;

use super::rule::Rule;
use super::{Input, Reader};
use crate::expr::{Compiler, Definitions, Loader};
use crate::syntax::{Diagnostics, Document, Source, parse_expression};
use crate::value::Value;

/// The functions, constants, arguments and clock that rules are compiled with.
///
/// ```
/// use verdict::{Scope, Source};
///
/// let mut scope = Scope::default();
/// scope.bind("region", "emea");
/// scope.import(&[Source::new("pricing", "$def net(gross) = gross / 1.2")])?;
/// let rule = scope.rule(&Source::new("rule", "region == $region && net(total) == 100"))?;
/// assert!(rule.test_json(br#"{"region": "emea", "total": 120}"#)?.holds());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Scope {
    pub(crate) definitions: Definitions,
    pub(crate) now: Option<Timestamp>,
    /// The specs that have been imported, whose policies an audit compiles.
    pub(crate) specs: Vec<Arc<Document>>,
}

impl Default for Scope {
    fn default() -> Self {
        Scope {
            definitions: Definitions {
                loader: Some(Loader {
                    read: load,
                    read_grid: super::grid::read_grid,
                    allowed: Vec::new(),
                    overlay: Default::default(),
                }),
                ..Definitions::default()
            },
            now: None,
            specs: Vec::new(),
        }
    }
}

impl Scope {
    /// Fixes what `now()` gives.
    pub fn fix_clock(&mut self, now: Timestamp) {
        self.now = Some(now);
    }

    /// Lets `load()` read below a folder, as [`EngineBuilder::allow_read`](crate::EngineBuilder::allow_read) does.
    pub fn allow_read(&mut self, folder: impl Into<PathBuf>) {
        if let Some(loader) = &mut self.definitions.loader {
            loader.allowed.push(folder.into());
        }
    }

    /// Binds `$name` to untyped text, which is a number or boolean where it is written as one.
    pub fn bind(&mut self, name: &str, text: &str) {
        self.definitions
            .constants
            .insert(format!("${name}"), Value::Untyped(text.to_owned().into()));
    }

    /// Compiles a condition.
    pub fn rule(&self, source: &Arc<Source>) -> Result<Rule, Diagnostics> {
        let mut compiler = Compiler::new(&self.definitions);
        let node = compiler.condition(&parse_expression(source)?);
        Ok(Rule::new(compiler.finish()?, node, self.now))
    }

    /// Compiles an expression of any type.
    pub fn expression(&self, source: &Arc<Source>) -> Result<Rule, Diagnostics> {
        Rule::of_value(&parse_expression(source)?, &self.definitions, self.now)
    }
}

/// What `load()` gives: a file's document, or the list of its rows, lines or several documents.
fn load(path: &Path) -> Result<Value<'static>, String> {
    let extension = path.extension().unwrap_or_default();
    if extension.eq_ignore_ascii_case("txt") {
        return lines_of(path);
    }
    Reader::without_settings()
        .document(&Input::File(path.into()))
        .map_err(|error| error.to_string())
}

/// A blank line is left out, since every text would contain it.
fn lines_of(path: &Path) -> Result<Value<'static>, String> {
    let source =
        Source::read(path).map_err(|unread| unread.iter().map(|own| &own.message).join("; "))?;
    let text = source.text().trim_start_matches('\u{feff}');
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    Ok(Value::List(
        lines.map(|line| line.to_owned().into()).collect(),
    ))
}
