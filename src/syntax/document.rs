//! Finds the directives among the prose of a spec or story.

use std::sync::Arc;

use super::build::Builder;
use super::lexer::{Lexer, Mode, Tokens};
use super::parse::Parsed;
use super::token::{Token, arrow_at, is_name, word_at};
use super::{Diagnostic, Diagnostics, Directive, Item, Source, Span, Word, nearest, table};

/// Each directive, the symbol that the grammar knows it as, and what follows it.
const DIRECTIVES: [(&str, &str, Mode); 18] = [
    ("when", "$when", Mode::Steps),
    ("mock", "$mock", Mode::Steps),
    ("msg", "$msg", Mode::Steps),
    ("val", "$val", Mode::Expression),
    ("var", "$val", Mode::Expression),
    ("def", "$def", Mode::Expression),
    ("flow", "$flow", Mode::Steps),
    ("send", "$send", Mode::Steps),
    ("given", "$given", Mode::Expression),
    ("expect", "$expect", Mode::Expectation),
    ("assert", "$expect", Mode::Expectation),
    ("cases", "$cases", Mode::Expression),
    ("pattern", "$pattern", Mode::Query),
    ("epl", "$epl", Mode::Steps),
    ("events", "$events", Mode::Expression),
    ("clock", "$clock", Mode::Expression),
    ("wait", "$wait", Mode::Expression),
    ("feed", "$feed", Mode::Expression),
];

/// The directives that make a Markdown file a story.
const STORY_MARKS: [&str; 4] = ["$send", "$given", "$feed", "$expect"];

/// What may slip in between a directive's mark and its name.
const AFTER_MARK: [char; 3] = [' ', '\t', '$'];

/// Diesel's domain modelling, which needs its other runtimes.
const FOREIGN: [&str; 4] = ["class", "object", "assoc", "anno"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Spec,
    Story,
    /// Markdown with no directives.
    Prose,
}

/// A parsed file: all that could be read of it, and all of its mistakes.
#[derive(Clone, Debug)]
pub(crate) struct Document {
    pub source: Arc<Source>,
    pub role: Role,
    pub items: Vec<Item>,
    pub mistakes: Diagnostics,
}

enum Piece<'t> {
    Read(Box<Item>),
    Unparsed(Tokens<'t>),
}

impl Document {
    /// The role comes from `role`, else from the name's extension, else from the directives.
    pub fn parse(source: &Arc<Source>, role: Option<Role>) -> Self {
        let mut builder = Builder::new(source);
        let pieces = Splitter { source, builder: &mut builder, at: 0, pieces: Vec::new() }.run();
        let role = role.unwrap_or_else(|| role_of(source, &pieces));
        let mut items = Vec::new();
        for piece in pieces {
            match piece {
                Piece::Read(item) => items.push(*item),
                Piece::Unparsed(mut tokens) => {
                    if role == Role::Story && tokens.list[0].1.is("$msg") {
                        tokens.list[0].1 = Token::Symbol("$send");
                    }
                    if let Some(Parsed::Directive(directive)) = builder.parse(None, &tokens) {
                        items.push(Item { directive, span: tokens.span });
                    }
                }
            }
        }
        Document { source: source.clone(), role, items, mistakes: builder.into_diagnostics().sorted() }
    }
}

fn role_of(source: &Source, pieces: &[Piece<'_>]) -> Role {
    let mut keywords = pieces.iter().filter_map(|piece| match piece {
        Piece::Unparsed(tokens) => Some(&tokens.list[0].1),
        Piece::Read(_) => None,
    });
    let is_statement =
        |piece: &Piece<'_>| matches!(piece, Piece::Read(item) if matches!(item.directive, Directive::Epl { .. }));
    match source.name().rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase()).as_deref() {
        Some("spec") => Role::Spec,
        Some("story") => Role::Story,
        _ if keywords.clone().any(|keyword| STORY_MARKS.iter().any(|mark| keyword.is(mark))) => Role::Story,
        _ if keywords.next().is_some() || pieces.iter().any(is_statement) => Role::Spec,
        _ => Role::Prose,
    }
}

struct Splitter<'t, 'b> {
    source: &'t Arc<Source>,
    builder: &'b mut Builder,
    at: usize,
    pieces: Vec<Piece<'t>>,
}

impl<'t> Splitter<'t, '_> {
    fn run(mut self) -> Vec<Piece<'t>> {
        let (mut in_verdict_fence, mut prose_above) = (false, None);
        while let Some((line, span)) = self.next_line() {
            let above = prose_above.take();
            if let Some(fence) = fence(line) {
                let label = word_at(line[fence.len()..].trim_start());
                let opens_verdict = label.eq_ignore_ascii_case("verdict") || nearest(label, ["verdict"]).is_some();
                if !std::mem::replace(&mut in_verdict_fence, opens_verdict) && !opens_verdict {
                    self.skip_fenced(fence, &span);
                }
            } else if let Some(keyword) = keyword(line) {
                self.directive(keyword, &span);
            } else if is_marked_up_directive(line) {
                let mistake = Diagnostic::new(&span, "a directive must start its line");
                self.builder.refuse(mistake.help("remove the mark before it, or put it in backquotes if it is prose"));
            } else if is_bare_directive(line) {
                let mistake = Diagnostic::new(&span, "a directive starts with `$`");
                self.builder.refuse(mistake.help("add it, or put the code in backquotes if this is prose"));
            } else if line.starts_with('|') && self.is_stray_row(above) {
                let mistake = Diagnostic::new(&span, "this row is cut off from its table");
                self.builder.refuse(mistake.help("only blank lines and comments may stand between rows"));
            } else if arrow_at(line).is_some() {
                let mistake = Diagnostic::new(&span, "this step belongs to no rule");
                self.builder.refuse(mistake.help("only blank lines and comments may stand between a rule's steps"));
            } else if let Some(title) = heading(line, above) {
                self.pieces.push(Piece::Read(Box::new(Item { directive: Directive::Heading(title.into()), span })));
            } else if !line.is_empty() {
                prose_above = Some(line);
            }
        }
        self.pieces
    }

    /// Whether the row that was just read is below a `$cases`, and in no other table.
    fn is_stray_row(&self, above: Option<&str>) -> bool {
        let mut read = self.pieces.iter().rev().filter_map(|piece| match piece {
            Piece::Read(item) if !matches!(item.directive, Directive::Epl { .. }) => Some(&item.directive),
            _ => None,
        });
        let below = self.source.text()[self.at..].lines().next().unwrap_or_default();
        let is_header = below.contains('-') && below.chars().all(|c| matches!(c, '|' | '-' | ':' | ' '));
        let is_in_table = is_header || above.is_some_and(|above| above.starts_with('|'));
        !is_in_table && matches!(read.next(), Some(Directive::Cases(_)))
    }

    /// The next line without the space around it.
    fn next_line(&mut self) -> Option<(&'t str, Span)> {
        let line = self.source.text()[self.at..].split_inclusive('\n').next()?;
        let span = self.builder.trimmed(self.at, self.at + line.trim_end_matches('\n').len());
        self.at += line.len();
        Some((line.trim(), span))
    }

    fn skip_fenced(&mut self, opening: &str, span: &Span) {
        let mut hides_directive = false;
        while let Some((line, _)) = self.next_line() {
            match fence(line).filter(|closing| closing.starts_with(opening)) {
                Some(closing) if closing == line => return,
                // A fence with a label opens a block, so this one was probably meant to be closed by now.
                Some(_) if hides_directive => break,
                _ => {}
            }
            hides_directive |= keyword(line).is_some();
        }
        if hides_directive {
            self.builder.refuse(Diagnostic::new(span, "this fence is never closed, and hides the directives below it"));
        }
    }

    fn directive(&mut self, keyword: &'t str, line: &Span) {
        let start = line.range().start;
        let known = known(keyword);
        if line.text().split("//").next().is_some_and(|code| code.trim_end() == keyword) && keyword[1..] == *"cases" {
            return self.table(line);
        }
        if known.is_some_and(|(symbol, _)| symbol == "$epl") {
            return self.statement(line, keyword);
        }
        let (symbol, mode) = known.unwrap_or(("$when", Mode::Steps));
        let tokens = Lexer::directive(self.source, start, symbol, keyword.len(), mode).run();
        self.at = tokens.end;
        self.refuse_formula_below();
        match known {
            Some(_) => self.pieces.push(Piece::Unparsed(tokens)),
            None => self.builder.refuse(unknown(&self.source.span(start, start + keyword.len()))),
        }
    }

    /// A line right below a directive that starts with an operator could be the rest of it, or a bullet.
    fn refuse_formula_below(&mut self) {
        let end = self.at;
        if !self.source.text()[..end].ends_with('\n') {
            self.next_line();
        }
        let below = std::iter::from_fn(|| self.next_line()).find(|(line, _)| !line.starts_with("//"));
        self.at = end;
        if let Some((line, span)) = below
            && starts_with_operator(line)
            && !is_marked_up_directive(line)
        {
            let mistake = Diagnostic::new(&span, "this line could be part of the directive above, or prose");
            self.builder.refuse(mistake.help("indent it, or put a blank line above"));
        }
    }

    /// An `$epl`: its name, and then raw text for as long as the lines are indented.
    fn statement(&mut self, first: &Span, keyword: &str) {
        let after = first.text()[keyword.len()..].trim_start();
        let name = after.split_whitespace().next().filter(|word| !word.eq_ignore_ascii_case("select"));
        let name = name.unwrap_or_default();
        let start = first.range().end - after.len() + name.len();
        let (mut end, mut resume) = (first.range().end, self.at);
        while let Some((line, span)) = self.next_line() {
            let is_marked = starts_directive(span.whole_lines().text()) || fence(line).is_some();
            match span.column() {
                _ if line.is_empty() || line.starts_with("//") => continue,
                2.. if !is_marked => (end, resume) = (span.range().end, self.at),
                _ if span.range().start == resume && !is_marked && heading(line, None).is_none() => {
                    let mistake = Diagnostic::new(&span, "this line is neither in the statement nor apart from it");
                    self.builder.refuse(mistake.help("indent it, or leave a blank line above prose"));
                    break;
                }
                _ => break,
            }
        }
        self.at = resume;
        if !name.split('.').all(is_name) {
            let mistake = Diagnostic::new(first, "expected the name of the message that the statement sends");
            self.builder.refuse(mistake.help("write `$epl room.warm`, with the statement indented below it"));
        }
        let name = Word { text: name.into(), span: self.source.span(start - name.len(), start) };
        let directive = Directive::Epl { name, text: self.builder.trimmed(start, end) };
        self.pieces.push(Piece::Read(Box::new(Item { directive, span: self.source.span(first.range().start, end) })));
    }

    fn table(&mut self, directive: &Span) {
        let mut rows = Vec::new();
        let mut end = self.at;
        // Rows that follow a blank line or a comment still count, so that none is left out unseen.
        while let Some((line, span)) = self.next_line() {
            let is_like_header = |header: &Span| header.text().matches('|').eq(line.matches('|'));
            match line {
                _ if line.is_empty() || line.starts_with("//") => continue,
                _ if line.contains('|')
                    && keyword(line).is_none()
                    && (line.starts_with('|')
                        || end == span.range().start
                        || rows.first().is_some_and(is_like_header)) =>
                {
                    rows.push(span);
                }
                _ => break,
            }
            end = self.at;
        }
        self.at = end;
        let cases = table::read(directive, &rows, self.builder);
        self.pieces.push(Piece::Read(Box::new(Item { directive: Directive::Cases(cases), span: directive.clone() })));
    }
}

fn known(keyword: &str) -> Option<(&'static str, Mode)> {
    DIRECTIVES.iter().find(|(name, ..)| *name == &keyword[1..]).map(|&(_, symbol, mode)| (symbol, mode))
}

/// The start of a line that looks like a directive, whether or not there is such a one.
fn keyword(line: &str) -> Option<&str> {
    let after_mark = line.strip_prefix(['$', '.'])?;
    let spaced = after_mark.trim_start_matches(AFTER_MARK);
    let word = word_at(spaced);
    let keyword = &line[..line.len() - spaced.len() + word.len()];
    let names = DIRECTIVES.map(|(name, ..)| name);
    let is_directive = match (line.starts_with('$'), spaced.len() < after_mark.len()) {
        (true, false) => word.starts_with(char::is_alphabetic),
        (true, true) => names.contains(&word) || nearest(word, names).is_some() && is_message(&spaced[word.len()..]),
        // Prose may start with `.env` or `.NET`.
        (false, spaced) => !spaced && (names.contains(&word) || word.len() > 3 && nearest(word, names).is_some()),
    };
    is_directive.then_some(keyword)
}

/// A directive in a Markdown list or quotation.
fn is_marked_up_directive(line: &str) -> bool {
    let unmarked =
        line.trim_start_matches(|c: char| c.is_ascii_digit() || matches!(c, '-' | '*' | '+' | '>' | '.' | ')' | ' '));
    let unboxed = ["[ ] ", "[x] "].iter().find_map(|tick| unmarked.strip_prefix(tick)).unwrap_or(unmarked);
    unboxed.starts_with('$') && keyword(unboxed).and_then(known).is_some()
}

/// `send a.b (x = 1)` or `expect not a.b`.
fn is_bare_directive(line: &str) -> bool {
    let (word, rest) = line.split_once(' ').unwrap_or_default();
    let is_code = is_message(rest.strip_prefix("not ").unwrap_or(rest)) || word == "expect" && rest.starts_with('(');
    matches!(word, "when" | "mock" | "send" | "expect") && is_code
}

/// `a.b`, alone or before its arguments or steps.
fn is_message(text: &str) -> bool {
    let name = text.trim_start().split(['(', ' ']).next().unwrap_or_default();
    let after = text.trim_start()[name.len()..].trim_start();
    let is_whole = after.is_empty() || after.starts_with('(') || arrow_at(after).is_some();
    name.contains('.') && name.split('.').all(is_name) && is_whole
}

fn unknown(keyword: &Span) -> Diagnostic {
    let name = keyword.text()[1..].trim_start_matches(AFTER_MARK);
    let mistake =
        Diagnostic::new(keyword, format!("there is no directive `{}`", keyword.text())).with_code("unknown-directive");
    let names = DIRECTIVES.map(|(name, ..)| name);
    match name {
        "if" | "else" => Diagnostic::new(keyword, "this step belongs to no rule"),
        _ if FOREIGN.contains(&name) => {
            mistake.help("it is part of Diesel's domain models, which verdict does not run")
        }
        _ => {
            let meant = names.into_iter().find(|known| *known == name).or_else(|| nearest(name, names));
            mistake.help("to start a line of prose with `$`, write `\\$`").suggest(meant.map(|name| format!("${name}")))
        }
    }
}

/// The backquotes or tildes of a line that opens or closes a fenced block.
fn fence(line: &str) -> Option<&str> {
    let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let info = line.trim_start_matches(mark);
    Some(&line[..line.len() - info.len()]).filter(|fence| fence.len() >= 3 && !info.contains('`'))
}

/// The title of a `#` heading, or of one that `line` underlines.
fn heading<'t>(line: &'t str, prose_above: Option<&'t str>) -> Option<&'t str> {
    let title = line.trim_start_matches('#');
    let underlines = |mark: char| line.len() >= 3 && line.chars().all(|c| c == mark);
    if title.len() < line.len() && (title.is_empty() || title.starts_with([' ', '\t'])) {
        return Some(title.trim());
    }
    prose_above.filter(|_| underlines('=') || underlines('-'))
}

/// Whether this line ends the directive above it, whatever is open.
pub(super) fn starts_directive(line: &str) -> bool {
    let code = line.trim_start();
    let is_indented = code.len() < line.len();
    keyword(code).is_some_and(|word| if is_indented { known(word).is_some() } else { !matches!(word, "$if" | "$else") })
}

/// How far into `below` the directive above goes on, past blank lines and comments; none if it ends.
pub(super) fn continuation(below: &str, is_bracket_open: bool) -> Option<usize> {
    let (mut skipped, mut is_right_below) = (0, true);
    for line in below.split_inclusive('\n') {
        let code = line.trim();
        if code.is_empty() || code.starts_with("//") {
            skipped += line.len();
            is_right_below &= !code.is_empty();
            continue;
        }
        let goes_on = is_bracket_open
            || line.starts_with(char::is_whitespace)
            || arrow_at(code).is_some()
            || code.starts_with("/*")
            || matches!(keyword(code), Some("$if" | "$else"))
            || is_right_below && looks_like_code(code);
        return (goes_on && !starts_directive(line) && fence(code).is_none()).then_some(skipped);
    }
    None
}

/// Whether a line is more probably the rest of the directive above it than prose.
fn looks_like_code(line: &str) -> bool {
    let after_word = ["then ", "else ", "not "].iter().find_map(|word| line.strip_prefix(word));
    ["(", "{", "&&", "||", "??", "+ ", "->", "= >", "if (", "else (", "else if"]
        .iter()
        .any(|start| line.starts_with(start))
        || matches!(word_at(line), "and" | "AND" | "or" | "OR" | "xor")
        || is_message(after_word.unwrap_or(line))
}

/// Whether a line starts as the rest of an expression would. Markdown's rules, bold text and tags do not.
fn starts_with_operator(line: &str) -> bool {
    let is_rule = line.len() >= 3 && line.chars().all(|c| matches!(c, '-' | '*' | '=' | ' '));
    let is_tag = line.starts_with("<!--") || line.starts_with('<') && line.ends_with('>');
    if is_rule || is_tag || line.starts_with("**") {
        return false;
    }
    let word = word_at(line);
    let operand = line[word.len()..].trim_start();
    let is_operator_word = match word {
        "is" => matches!(word_at(operand.trim_start_matches("not ")), "defined" | "undefined" | "empty"),
        "as" => matches!(operand, "number" | "string" | "boolean"),
        "div" => operand.starts_with(|c: char| c.is_ascii_digit() || c == '('),
        "in" | "notIn" | "contains" | "startsWith" | "endsWith" | "filter" | "map" | "flatMap" | "exists" | "all" => {
            operand.starts_with(['[', '(', '"', '\''])
        }
        _ => false,
    };
    is_operator_word
        || line.starts_with(['-', '*', '/', '+', '%', '<', '>', '='])
        || ["!=", "~=", "~path"].iter().any(|operator| line.starts_with(operator))
}
