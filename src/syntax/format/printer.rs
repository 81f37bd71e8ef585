//! Chooses the lines of a directive. A group stays on one line if it fits there, and the outer ones wrap first.

use unicode_width::UnicodeWidthStr;

use super::WIDTH;
use super::style::{Joint, Style, When};
use super::words::{Comment, Word, spelling};
use crate::syntax::tree::TokenKind;

const INDENT: &str = "  ";

/// The width of what cannot be on one line.
const TOO_WIDE: usize = WIDTH + 1;

/// A group that is being printed.
#[derive(Clone, Copy)]
struct OpenGroup {
    last: usize,
    is_wrapped: bool,
    /// The level of the line that it started on.
    start_level: usize,
    /// The level of its latest line, from which the groups within it start.
    level: usize,
}

pub(super) fn print(words: &[Word], style: &Style, margin: &str, line_end: &str) -> String {
    let widths = Widths::of(words, &style.joints);
    let mut lines = Lines {
        text: margin.to_owned(),
        column: margin.width(),
        margin,
        line_end,
    };
    let mut group = OpenGroup {
        last: words.len(),
        is_wrapped: true,
        start_level: 0,
        level: 0,
    };
    let mut outer = Vec::new();
    let mut groups = style.groups.iter().peekable();
    for (position, (word, joint)) in words.iter().zip(&style.joints).enumerate() {
        let wrap = joint.wrap.filter(|wrap| match wrap.when {
            When::Always | When::WithGroup => group.is_wrapped,
            When::Full => {
                let width = widths.before(position) + widths.to_next_wrap(position, position);
                word.is_on_new_line() || group.is_wrapped && lines.column + width > WIDTH
            }
        });
        if let Some(wrap) = wrap {
            group.level = group.start_level + wrap.level;
            lines.wrap(&words[position - 1], word, group.level);
        } else if position > 0 {
            lines.join(&words[position - 1], word, joint, group.level + 1);
        }
        // One group may end with the word that the next starts with.
        while group.last == position {
            group = outer.pop().expect("the directive is around every group");
        }
        while let Some(inner) = groups.next_if(|inner| inner.first == position) {
            outer.push(group);
            let fits = lines.column + widths.to_next_wrap(position, inner.last) <= WIDTH;
            group = OpenGroup {
                last: inner.last,
                is_wrapped: group.is_wrapped && !fits,
                start_level: group.level,
                level: group.level + inner.level,
            };
        }
        lines.push(&word.text());
    }
    lines.text
}

/// Where each word would be if the whole directive were on one line.
struct Widths {
    starts: Vec<usize>,
    ends: Vec<usize>,
    /// For each word, the end of the last one that must share its line.
    reaches: Vec<usize>,
}

impl Widths {
    fn of(words: &[Word], joints: &[Joint]) -> Self {
        let mut starts = Vec::new();
        let mut ends = Vec::new();
        let mut column = 0;
        for (position, (word, joint)) in words.iter().zip(joints).enumerate() {
            let is_wrapped = joint
                .wrap
                .is_some_and(|wrap| wrap.when == When::Always || word.is_on_new_line());
            if is_wrapped || keeps_lines(word) {
                column += TOO_WIDE;
            } else if position > 0 {
                column += width(&inline_joint(&words[position - 1], word, joint));
            }
            starts.push(column);
            column += width(&word.text());
            ends.push(column);
        }
        let mut reaches = ends.clone();
        for next in (1..words.len()).rev() {
            if joints[next].wrap.is_none() && !keeps_lines(&words[next]) {
                reaches[next - 1] = reaches[next];
            }
        }
        Widths {
            starts,
            ends,
            reaches,
        }
    }

    fn before(&self, word: usize) -> usize {
        self.starts[word] - self.ends[word - 1]
    }

    /// The width of some words, and of all that follows them until the line may end.
    fn to_next_wrap(&self, first: usize, last: usize) -> usize {
        self.reaches[last] - self.starts[first]
    }
}

fn width(text: &str) -> usize {
    if text.contains(['\n', '\r']) {
        TOO_WIDE
    } else {
        text.width()
    }
}

/// Whether comments before a word keep it on a new line.
fn keeps_lines(word: &Word) -> bool {
    !word.comments.is_empty() && word.is_on_new_line()
}

/// The space and comments between two words on one line.
fn inline_joint(before: &Word, word: &Word, joint: &Joint) -> String {
    let mut text = String::new();
    let mut has_space = joint.has_space || !word.comments.is_empty() && !is_opening(before);
    for comment in &word.comments {
        text += if has_space { " " } else { "" };
        text += comment.span.original_text();
        has_space = true;
    }
    if has_space && (joint.has_space || !is_closing(word) && !word.is_any(&[","])) {
        text += " ";
    }
    text
}

fn is_opening(word: &Word) -> bool {
    word.is_any(&["(", "[", "{"])
}

fn is_closing(word: &Word) -> bool {
    word.is_any(&[")", "]", "}"])
}

/// The text so far.
struct Lines<'m> {
    text: String,
    column: usize,
    margin: &'m str,
    line_end: &'m str,
}

impl Lines<'_> {
    fn push(&mut self, text: &str) {
        self.text += text;
        match text.rsplit_once(['\n', '\r']) {
            Some((_, last_line)) => self.column = last_line.width(),
            None => self.column += text.width(),
        }
    }

    /// Starts a line. Where the author left blank lines above it, one stays.
    fn start(&mut self, line_ends: usize, level: usize) {
        self.push(&self.line_end.repeat(line_ends.clamp(1, 2)));
        self.push(self.margin);
        self.push(&INDENT.repeat(level));
    }

    /// Goes on to a word on the same line, or on a line at `level` if comments leave no choice.
    fn join(&mut self, before: &Word, word: &Word, joint: &Joint, level: usize) {
        if keeps_lines(word) {
            self.comments(word, level, level - usize::from(is_closing(word)));
        } else {
            self.push(&inline_joint(before, word, joint));
        }
    }

    /// Goes on to a word on a new line.
    fn wrap(&mut self, before: &Word, word: &Word, level: usize) {
        if keeps_lines(word) {
            return self.comments(word, level + usize::from(is_closing(word)), level);
        }
        // A comment that stands before an item is about that item.
        let leads = !is_closing(word) && (is_opening(before) || before.is_any(&[","]));
        if leads {
            self.start(
                if is_opening(before) {
                    1
                } else {
                    word.line_ends
                },
                level,
            );
        }
        for comment in &word.comments {
            self.push(if leads { "" } else { " " });
            self.comment(comment);
            self.push(if leads { " " } else { "" });
        }
        if !leads {
            self.start(if is_closing(word) { 1 } else { word.line_ends }, level);
        }
    }

    /// Writes the comments before a word, on the lines that the author gave them.
    fn comments(&mut self, word: &Word, comment_level: usize, word_level: usize) {
        for comment in &word.comments {
            self.space_or_line(comment.line_ends, comment_level);
            self.comment(comment);
        }
        self.space_or_line(word.line_ends, word_level);
    }

    fn space_or_line(&mut self, line_ends: usize, level: usize) {
        if line_ends == 0 {
            self.push(" ");
        } else {
            self.start(line_ends, level);
        }
    }

    fn comment(&mut self, comment: &Comment) {
        self.push(&spelling(TokenKind::Comment, comment.span.original_text()));
    }
}
