//! Where a record's type or time is found: at a path, or as the value of an expression.

use std::fmt;
use std::sync::Arc;

use super::pattern::constant_path;
use crate::expr::Definitions;
use crate::record::rule::Rule;
use crate::syntax::{Diagnostic, Expr, spell_path};
use crate::value::Value;

#[derive(Clone, Debug)]
pub(crate) enum EventField {
    Path(Vec<String>),
    /// The expression, and its text as it was written.
    Computed(Arc<Rule>, String),
}

impl EventField {
    pub fn compile(expr: &Expr, definitions: &Definitions) -> Result<Self, Diagnostic> {
        if let Some(path) = constant_path(expr) {
            return Ok(EventField::Path(path));
        }
        let rule = Rule::of_value(expr, definitions, None)
            .map_err(|diagnostics| diagnostics[0].clone())?;
        if rule.paths().next().is_none() {
            let message = "expected the path of a field, such as `meta.kind`, without quotes";
            return Err(Diagnostic::new(&expr.span, message)
                .help("an expression may stand here if it reads the record"));
        }
        Ok(EventField::Computed(
            Arc::new(rule),
            expr.span.text().into(),
        ))
    }

    /// The path to read of each record. An expression takes the whole record, so its path is empty.
    pub fn path(&self) -> &[String] {
        match self {
            EventField::Path(path) => path,
            EventField::Computed(..) => &[],
        }
    }

    /// The value at its [`path`](Self::path), unless the record has nothing that it reads.
    pub fn read<'a>(&self, record: &Value<'a>) -> Option<Value<'a>> {
        if let EventField::Computed(rule, _) = self
            && rule.paths().all(|path| record.clone().at(path).is_none())
        {
            return None;
        }
        record.clone().at(self.path())
    }
}

impl PartialEq for EventField {
    fn eq(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
    }
}

impl fmt::Display for EventField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            EventField::Path(path) => f.write_str(&spell_path(path)),
            EventField::Computed(_, text) => f.write_str(text),
        }
    }
}
