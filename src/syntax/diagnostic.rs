//! Mistakes as plain data, and their rendering in the style of rustc.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde::Serialize;

use super::Span;
use super::spelling::can_replace;
use crate::value::{Value, printable};

/// Whether a diagnostic stops the work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The work cannot go on.
    Error,
    /// Probably a mistake.
    Warning,
}

/// One mistake: what it is, where it stands, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// An error or a warning.
    pub severity: Severity,
    /// The kind of mistake, such as `syntax`, `unknown-function` or `absent-path`. It stays the same when the
    /// message is reworded, and is `general` for a mistake of no particular kind.
    pub code: &'static str,
    /// What is wrong.
    pub message: String,
    /// The text to underline; none for a mistake that has no place, such as a missing file.
    pub span: Option<Span>,
    /// What to write instead.
    pub help: Option<String>,
    /// Edits that an editor may offer. Each one alone mends the mistake.
    pub fixes: Vec<Fix>,
    /// An object of arguments that shows the mistake. It has been run through the rules.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub example: Option<Box<Value<'static>>>,
    /// The help names a near spelling.
    #[serde(skip)]
    pub(crate) has_suggestion: bool,
}

/// An edit that mends a mistake.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Fix {
    /// The text to replace.
    pub span: Span,
    /// What to put in its place.
    pub replacement: String,
}

impl Fix {
    /// The original text of the source, with this edit made.
    pub fn apply(&self) -> String {
        let mut text = self.span.source().original().to_owned();
        text.replace_range(self.span.original_range(), &self.replacement);
        text
    }
}

/// The code of a diagnostic that has been given none.
const GENERAL: &str = "general";

impl Diagnostic {
    pub(crate) fn new(span: &Span, message: impl Into<String>) -> Self {
        Diagnostic {
            span: Some(span.clone()),
            ..Self::unplaced(message)
        }
    }

    /// An error that has no place in any rule.
    pub fn unplaced(message: impl Into<String>) -> Self {
        Diagnostic {
            severity: Severity::Error,
            code: GENERAL,
            message: message.into(),
            span: None,
            help: None,
            fixes: Vec::new(),
            example: None,
            has_suggestion: false,
        }
    }

    /// With advice on what to do.
    pub fn help(self, help: impl Into<String>) -> Self {
        Diagnostic {
            help: Some(help.into()),
            has_suggestion: false,
            ..self
        }
    }

    /// With a code, which is a few words in lower case that are joined by dashes.
    pub fn with_code(self, code: &'static str) -> Self {
        Diagnostic { code, ..self }
    }

    /// With the arguments that show it.
    pub fn with_example(self, arguments: Value<'static>) -> Self {
        Diagnostic {
            example: Some(Box::new(arguments)),
            ..self
        }
    }

    /// With this code, unless it has one already.
    pub(crate) fn or_code(self, code: &'static str) -> Self {
        if self.code == GENERAL {
            self.with_code(code)
        } else {
            self
        }
    }

    /// With one more edit that would mend it.
    pub(crate) fn with_fix(mut self, span: &Span, replacement: impl Into<String>) -> Self {
        self.fixes.push(Fix {
            span: span.clone(),
            replacement: replacement.into(),
        });
        self
    }

    /// Asks "did you mean", where there is something to offer. A near spelling of the whole span is also a fix.
    pub(crate) fn suggest(self, spelling: Option<impl fmt::Display>) -> Self {
        let Some(spelling) = spelling else {
            return self;
        };
        let spelling = spelling.to_string();
        let asked = Diagnostic {
            has_suggestion: true,
            ..self.help(Self::did_you_mean(&spelling))
        };
        match asked.span.clone() {
            Some(span) if can_replace(&span, &spelling) => asked.with_fix(&span, spelling),
            _ => asked,
        }
    }

    /// The question itself, for a message of one line.
    pub(crate) fn did_you_mean(spelling: impl fmt::Display) -> String {
        let spelling = spelling.to_string();
        let remark = if spelling.contains('`') {
            ", with the backquotes"
        } else {
            ""
        };
        format!("did you mean {}{remark}?", Self::quoted(&spelling))
    }

    /// Text of a rule in backquotes, unless it has its own. A second pair would be pasted too.
    pub(crate) fn quoted(text: &str) -> String {
        if text.contains('`') {
            text.into()
        } else {
            format!("`{text}`")
        }
    }

    /// As a warning.
    pub fn warning(self) -> Self {
        Diagnostic {
            severity: Severity::Warning,
            ..self
        }
    }

    /// The message with its text underlined, with or without terminal colours.
    pub fn render(&self, colour: bool) -> String {
        let level = if self.severity == Severity::Error {
            Level::ERROR
        } else {
            Level::WARNING
        };
        let mut group = Group::with_title(level.primary_title(printable(&self.message)));
        let lines = self.span.as_ref().map(Span::whole_lines);
        if let Some((span, lines)) = self.span.as_ref().zip(lines.as_ref()) {
            let offset = lines.range().start;
            let range = span.range();
            let underline = AnnotationKind::Primary.span(range.start - offset..range.end - offset);
            let snippet = Snippet::source(lines.text()).line_start(span.line());
            group = group.element(
                snippet
                    .path(printable(span.source().name()))
                    .annotation(underline),
            );
        }
        if let Some(example) = &self.example {
            let example = printable(&example.to_string()).into_owned();
            group = group.element(Level::NOTE.with_name("example").message(example));
        }
        if let Some(help) = &self.help {
            group = group.element(Level::HELP.message(printable(help)));
        }
        if colour {
            Renderer::styled()
        } else {
            Renderer::plain()
        }
        .render(&[group])
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl std::error::Error for Diagnostic {}

/// All the mistakes that one pass found.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(transparent)]
pub struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    /// Each one rendered, with a blank line between.
    pub fn render(&self, colour: bool) -> String {
        self.iter()
            .map(|diagnostic| diagnostic.render(colour))
            .collect::<Vec<_>>()
            .join("\n\n")
    }

    pub(crate) fn push(&mut self, diagnostic: Diagnostic) {
        self.0.push(diagnostic);
    }

    /// Fails with the diagnostics in reading order, each once, if there are any.
    pub(crate) fn into_result(self) -> Result<(), Self> {
        if self.is_empty() {
            Ok(())
        } else {
            Err(self.sorted())
        }
    }

    /// In reading order, each once.
    pub(crate) fn sorted(self) -> Self {
        use itertools::Itertools;
        let place = |span: &Span| (span.source().name().to_owned(), span.start());
        self.into_iter()
            .unique()
            .sorted_by_cached_key(|diagnostic| diagnostic.span.as_ref().map(place))
            .collect()
    }
}

impl std::ops::Deref for Diagnostics {
    type Target = [Diagnostic];

    fn deref(&self) -> &[Diagnostic] {
        &self.0
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        Diagnostics(vec![diagnostic])
    }
}

impl IntoIterator for Diagnostics {
    type Item = Diagnostic;
    type IntoIter = std::vec::IntoIter<Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl FromIterator<Diagnostic> for Diagnostics {
    fn from_iter<I: IntoIterator<Item = Diagnostic>>(diagnostics: I) -> Self {
        Diagnostics(Vec::from_iter(diagnostics))
    }
}

impl Extend<Diagnostic> for Diagnostics {
    fn extend<I: IntoIterator<Item = Diagnostic>>(&mut self, diagnostics: I) {
        self.0.extend(diagnostics);
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl std::error::Error for Diagnostics {}
