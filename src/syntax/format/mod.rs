//! The formatter: one style for specs and stories.
//!
//! It changes only white space, the side of a comment that a comma is on, and the bars and dashes of tables. Prose is never touched.
//!
//! - `words` cuts a directive into the texts that are copied, and notes the comments and line ends among them.
//! - `style` says, from the tree, where a space goes and where a line may wrap.
//! - `printer` chooses the lines.
//! - `table` aligns rows.
//! - `meaning` compares the tree of the result with that of the source.

mod meaning;
mod printer;
mod style;
mod table;
#[cfg(test)]
mod tests;
mod words;

use std::ops::Range;
use std::sync::Arc;

use super::tree::{NodeKind, SyntaxNode, SyntaxTree};
use super::{Diagnostic, Diagnostics, Source, Span, layout, lower, parser};

/// The columns that a line may take.
const WIDTH: usize = 100;

/// The text of a spec or story in the one style, with its own line ends and byte-order mark.
///
/// It refuses a text with a mistake in it, and one whose meaning would change.
pub(crate) fn format(source: &Arc<Source>) -> Result<String, Diagnostics> {
    let (tree, role) = parser::document(source, None);
    lower::document(&tree).1.into_result()?;
    let text = Formatter::new(source).document(&tree);
    if text == source.original() {
        return Ok(text);
    }
    let (formatted, _) = parser::document(&Source::new(source.name(), &text), Some(role));
    match meaning::first_change(&tree, &formatted) {
        None => Ok(text),
        Some(span) => Err(
            Diagnostic::new(&span, "formatting would change what this means")
                .help("join its lines, or put a blank line between it and the prose below")
                .with_code("format")
                .into(),
        ),
    }
}

/// Copies the original text, with other text in place of some of its parts.
struct Formatter<'s> {
    source: &'s Arc<Source>,
    written: String,
    /// How much of the original has been copied or replaced.
    done: usize,
    /// The line end of the latest directive.
    line_end: &'s str,
    /// The nearest prose above is a fence that is indented, as in an item of a list.
    is_in_indented_fence: bool,
}

impl<'s> Formatter<'s> {
    fn new(source: &'s Arc<Source>) -> Self {
        Formatter {
            source,
            written: String::with_capacity(source.original().len()),
            done: 0,
            line_end: first_line_end(source.original()).unwrap_or("\n"),
            is_in_indented_fence: false,
        }
    }

    fn document(mut self, tree: &SyntaxTree) -> String {
        let text = self.source.text();
        let mut directives = tree.root().children();
        directives.retain(|node| node.kind() != NodeKind::Heading);
        if directives.is_empty() {
            return self.source.original().into();
        }
        let mut end = 0;
        for &directive in &directives {
            let lines = directive.span().whole_lines();
            self.between(end..lines.start());
            self.directive(directive);
            end = lines.end();
        }
        if text[end..].trim().is_empty() {
            self.replace(end..text.len(), self.line_end);
        } else {
            self.between(end..text.len());
        }
        self.written + &self.source.original()[self.done..]
    }

    fn replace(&mut self, range: Range<usize>, replacement: &str) {
        let range = self.source.span(range.start, range.end).original_range();
        self.written += &self.source.original()[self.done..range.start];
        self.written += replacement;
        self.done = range.end;
    }

    /// Leaves at most one blank line next to a directive. The range goes from the end of a line to the start of one.
    fn between(&mut self, range: Range<usize>) {
        let text = &self.source.text()[range.clone()];
        let content = self.source.trimmed_range(range.start, range.end);
        if content.is_empty() {
            if range.start == 0 {
                self.replace(range, "");
            } else {
                self.squeeze(range);
            }
            return;
        }
        if range.start > 0 {
            self.squeeze(range.start..content.start);
        }
        if range.end < self.source.text().len() {
            self.squeeze(content.end..range.end);
        }
        let is_prose = |line: &&str| !line.trim().is_empty() && !line.trim().starts_with("//");
        if let Some(above) = text.lines().rfind(is_prose) {
            self.is_in_indented_fence =
                above.starts_with([' ', '\t']) && layout::fence(above.trim()).is_some();
        }
    }

    /// Makes one empty line of the whole lines in a stretch of white space.
    fn squeeze(&mut self, space: Range<usize>) {
        let text = &self.source.text()[space.clone()];
        if let (Some(first), Some(last)) = (text.find('\n'), text.rfind('\n'))
            && first < last
            && &text[first..=last] != "\n\n"
        {
            self.replace(space.start + first + 1..space.start + last, "");
        }
    }

    fn directive(&mut self, directive: SyntaxNode<'_>) {
        let span = directive.span();
        let below = &self.source.original()[span.original_range().start..];
        self.line_end = first_line_end(below).unwrap_or(self.line_end);
        let margin = self.margin(&span);
        let children = directive.children();
        match directive.kind() {
            NodeKind::Pattern | NodeKind::Epl => self.query(&span, &children[0].span()),
            NodeKind::DecisionTable | NodeKind::CasesTable => {
                self.code(children[0], margin);
                for (row, text) in table::aligned(&children[1..]) {
                    self.replace(row.whole_lines().range(), &format!("{margin}{text}"));
                }
            }
            _ => self.code(directive, margin),
        }
    }

    /// What each line of a directive starts with. In Markdown, indentation makes it part of a list or a block of code.
    fn margin(&self, directive: &Span) -> &'s str {
        let is_markdown = self.source.name().to_ascii_lowercase().ends_with(".md");
        if is_markdown || self.is_in_indented_fence {
            &self.source.text()[directive.whole_lines().start()..directive.start()]
        } else {
            ""
        }
    }

    /// A stream keeps the state of a pattern or statement by its text, so only the space before its name may change.
    fn query(&mut self, directive: &Span, name: &Span) {
        let head = &self.source.text()[directive.start()..name.start()];
        let keyword = head.trim_end_matches([' ', '\t']);
        if !keyword.contains(['\n', '/']) {
            self.replace(directive.start() + keyword.len()..name.start(), " ");
        }
    }

    fn code(&mut self, node: SyntaxNode<'_>, margin: &str) {
        let words = words::of(node);
        let span = words[0].span.to(&words[words.len() - 1].span);
        let lines = span.whole_lines();
        let comment = self.source.text()[span.end()..lines.end()].trim_start();
        let mut inner_comments = words.iter().flat_map(|word| &word.comments);
        if is_about_its_line(comment)
            || inner_comments.any(|comment| is_about_its_line(comment.span.text()))
        {
            return;
        }
        let style = style::of(node, &words);
        let text = printer::print(&words, &style, margin, self.line_end);
        self.replace(lines.start()..span.end(), &text);
        if comment.is_empty() {
            self.replace(span.end()..lines.end(), "");
        } else if comment.starts_with("//") {
            self.replace(span.end()..lines.end(), &format!(" {}", comment.trim_end()));
        } else {
            self.replace(span.end()..lines.end() - comment.len(), " ");
        }
    }
}

/// `// mutate: skip` waives what is on its line, so nothing may move to or from that line.
fn is_about_its_line(comment: &str) -> bool {
    let comment = comment.to_ascii_lowercase();
    comment.contains("mutate") && comment.contains("skip")
}

fn first_line_end(text: &str) -> Option<&str> {
    let rest = &text[text.find(['\r', '\n'])?..];
    Some(if rest.starts_with("\r\n") {
        "\r\n"
    } else {
        &rest[..1]
    })
}
