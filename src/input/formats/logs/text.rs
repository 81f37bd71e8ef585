//! Plain text: every line is a record, whose value is the line.

use super::{LineKind, LineSyntax, LogFormat, NoRecord};
use crate::input::formats::ParseRequest;
use crate::input::metadata::Metadata;
use crate::input::positions::Outline;
use crate::syntax::spell_path;
use crate::value::Value;

pub(in crate::input) struct TextFormat;

impl LogFormat for TextFormat {
    const NAMES: &'static [&'static str] = &["text", "txt"];
    const OUTPUT_EXTENSION: &'static str = "txt";

    fn syntax(request: &ParseRequest<'_>) -> Result<Box<dyn LineSyntax>, String> {
        if let Some(pattern) = &request.options.log.pattern {
            return Ok(pattern.syntax(request.paths));
        }
        let is_field = |path: &&Vec<String>| !path.is_empty() && Metadata::at(path).is_none();
        // No line could match, and the file is probably of another format. Other jobs ask for more than they need.
        if request.reads_only_paths
            && let Some(path) = request.paths.iter().find(is_field)
        {
            let cause = format!(
                "it is read as plain text, which has no field {}; a line is `@text`",
                spell_path(path)
            );
            let remedy = "`<input>` names another format, and `<regex>` finds fields in a line";
            return Err(request.options.advisor.advise(&cause, &[remedy]));
        }
        let is_whole = request.paths.iter().map(Vec::is_empty).collect();
        Ok(Box::new(TextSyntax { is_whole }))
    }
}

#[derive(Clone)]
struct TextSyntax {
    /// For each slot, whether it is the record itself.
    is_whole: Vec<bool>,
}

impl LineSyntax for TextSyntax {
    fn read(&mut self, _: &str, _: &[u8]) -> Result<LineKind, NoRecord> {
        Ok(LineKind::Ordinary)
    }

    fn slot<'a>(&'a self, slot: usize, line: &'a str) -> Option<Value<'a>> {
        if self.is_whole[slot] {
            Some(line.into())
        } else {
            None
        }
    }

    fn value<'a>(&'a self, line: &'a str) -> Value<'a> {
        line.into()
    }

    fn outline(&self, _: &str) -> Option<Outline> {
        None
    }

    fn duplicate(&self) -> Box<dyn LineSyntax> {
        Box::new(self.clone())
    }

    fn is_plain_text(&self) -> bool {
        true
    }

    fn is_verbatim(&self) -> bool {
        true
    }
}
