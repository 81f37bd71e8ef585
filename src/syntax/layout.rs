//! Tells by the look of a line whether it starts a directive, goes on with one, or is prose.

use super::lexer::Mode;
use super::token::{arrow_at, is_name, word_at};
use super::{Diagnostic, Span, nearest};

/// Each directive, the symbol that the grammar knows it as, and what follows it.
const DIRECTIVES: [(&str, &str, Mode); 23] = [
    ("when", "$when", Mode::Steps),
    ("mock", "$mock", Mode::Steps),
    ("msg", "$msg", Mode::Steps),
    ("val", "$val", Mode::Expression),
    ("var", "$val", Mode::Expression),
    ("def", "$def", Mode::Expression),
    ("table", "$table", Mode::Steps),
    ("use", "$use", Mode::Expression),
    ("policy", "$policy", Mode::Steps),
    ("waive", "$waive", Mode::Steps),
    ("flow", "$flow", Mode::Steps),
    ("forall", "$forall", Mode::Steps),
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

/// The name of each directive, without its `$`.
pub(crate) fn directive_names() -> impl Iterator<Item = &'static str> {
    DIRECTIVES.into_iter().map(|(name, ..)| name)
}

/// The words that start the clauses of a directive.
pub(super) fn clause_words(directive: &str) -> &'static [&'static str] {
    match directive {
        "$policy" => &["when", "each", "require", "else"],
        "$waive" => &["until", "because"],
        _ => &[],
    }
}

/// The characters that may be typed by mistake between a directive's mark and its name.
const AFTER_MARK: [char; 3] = [' ', '\t', '$'];

/// Diesel's domain modelling, which needs its other runtimes.
const FOREIGN: [&str; 4] = ["class", "object", "assoc", "anno"];

pub(super) fn known(keyword: &str) -> Option<(&'static str, Mode)> {
    DIRECTIVES
        .iter()
        .find(|(name, ..)| *name == &keyword[1..])
        .map(|&(_, symbol, mode)| (symbol, mode))
}

/// The start of a line that looks like a directive, whether or not there is such a one.
pub(super) fn keyword(line: &str) -> Option<&str> {
    let after_mark = line.strip_prefix(['$', '.'])?;
    let spaced = after_mark.trim_start_matches(AFTER_MARK);
    let word = word_at(spaced);
    let keyword = &line[..line.len() - spaced.len() + word.len()];
    let names = || DIRECTIVES.map(|(name, ..)| name);
    let is_directive = match (line.starts_with('$'), spaced.len() < after_mark.len()) {
        (true, false) => word.starts_with(char::is_alphabetic),
        (true, true) => {
            names().contains(&word)
                || nearest(word, names()).is_some() && is_message(&spaced[word.len()..])
        }
        // Prose may start with `.env` or `.NET`.
        (false, spaced) => {
            !spaced
                && (names().contains(&word) || word.len() > 3 && nearest(word, names()).is_some())
        }
    };
    if is_directive { Some(keyword) } else { None }
}

/// A directive in a Markdown list or quotation.
pub(super) fn is_marked_up_directive(line: &str) -> bool {
    let unmarked = line.trim_start_matches(|c: char| {
        c.is_ascii_digit() || matches!(c, '-' | '*' | '+' | '>' | '.' | ')' | ' ')
    });
    let unboxed = ["[ ] ", "[x] "]
        .iter()
        .find_map(|tick| unmarked.strip_prefix(tick))
        .unwrap_or(unmarked);
    unboxed.starts_with('$') && keyword(unboxed).and_then(known).is_some()
}

/// `send a.b (x = 1)`, `expect not a.b`, `val limit = 400` or `use "shared"`.
pub(super) fn is_bare_directive(line: &str) -> bool {
    let (word, rest) = line.split_once(' ').unwrap_or_default();
    let rest = rest.trim_start();
    let names_message = || is_message(rest.strip_prefix("not ").unwrap_or(rest));
    match word {
        "when" | "mock" | "send" | "msg" => names_message(),
        "expect" => names_message() || rest.starts_with('('),
        "val" | "var" | "def" => is_definition(rest),
        "use" => is_quotation(rest),
        _ => false,
    }
}

/// `limit = …`, `fees.card ?= …` or `net(gross) = …`.
fn is_definition(text: &str) -> bool {
    let Some((target, _)) = text.split_once('=') else {
        return false;
    };
    let mut names = target.trim_end_matches([' ', '\t', '?']).split(['(', '[']);
    let path = names.next().unwrap_or_default();
    path.trim_end().split('.').all(is_name)
}

/// Text in quotes, and at most a comment after it.
fn is_quotation(text: &str) -> bool {
    ['"', '\''].into_iter().any(|mark| {
        let closed = text
            .strip_prefix(mark)
            .and_then(|rest| rest.split_once(mark));
        closed.is_some_and(|(_, after)| after.trim().is_empty() || after.trim().starts_with("//"))
    })
}

/// `a.b`, alone or before its arguments or steps.
fn is_message(text: &str) -> bool {
    let name = text
        .trim_start()
        .split(['(', ' '])
        .next()
        .unwrap_or_default();
    let after = text.trim_start()[name.len()..].trim_start();
    let is_whole = after.is_empty() || after.starts_with('(') || arrow_at(after).is_some();
    name.contains('.') && name.split('.').all(is_name) && is_whole
}

pub(super) fn unknown(keyword: &Span) -> Diagnostic {
    let name = keyword.text()[1..].trim_start_matches(AFTER_MARK);
    let mistake = Diagnostic::new(
        keyword,
        format!("there is no directive `{}`", keyword.text()),
    )
    .with_code("unknown-directive");
    let names = DIRECTIVES.map(|(name, ..)| name);
    match name {
        "if" | "else" => Diagnostic::new(keyword, "this step belongs to no rule"),
        _ if FOREIGN.contains(&name) => {
            mistake.help("it is part of Diesel's domain models, which verdict does not run")
        }
        _ => {
            let meant = names
                .into_iter()
                .find(|known| *known == name)
                .or_else(|| nearest(name, names));
            mistake
                .help("to start a line of prose with `$`, write `\\$`")
                .suggest(meant.map(|name| format!("${name}")))
        }
    }
}

/// The backquotes or tildes of a line that opens or closes a fenced block.
pub(super) fn fence(line: &str) -> Option<&str> {
    let mark = line
        .chars()
        .next()
        .filter(|mark| matches!(mark, '`' | '~'))?;
    let info = line.trim_start_matches(mark);
    Some(&line[..line.len() - info.len()]).filter(|fence| fence.len() >= 3 && !info.contains('`'))
}

/// The title of a `#` heading, or of one that `line` underlines.
pub(super) fn heading(line: &Span, prose_above: Option<&Span>) -> Option<Span> {
    let text = line.text();
    let title = text.trim_start_matches('#');
    if title.len() < text.len() && (title.is_empty() || title.starts_with([' ', '\t'])) {
        return Some(line.source().trimmed(line.end() - title.len(), line.end()));
    }
    let underlines = |mark: char| text.len() >= 3 && text.chars().all(|c| c == mark);
    if underlines('=') || underlines('-') {
        prose_above.cloned()
    } else {
        None
    }
}

/// Whether this line ends the directive above it, whatever is open.
pub(super) fn starts_directive(line: &str) -> bool {
    let code = line.trim_start();
    let is_indented = code.len() < line.len();
    keyword(code).is_some_and(|word| {
        if is_indented {
            known(word).is_some()
        } else {
            !matches!(word, "$if" | "$else")
        }
    })
}

/// How far into `below` the directive above goes on, past blank lines and comments; none if it ends.
pub(super) fn continuation(below: &str, is_bracket_open: bool) -> Option<usize> {
    let mut skipped = 0;
    let mut is_right_below = true;
    for line in below.split_inclusive('\n') {
        let code = line.trim();
        if code.is_empty() || code.starts_with("//") {
            skipped += line.len();
            is_right_below &= !code.is_empty();
            continue;
        }
        if starts_directive(line) || fence(code).is_some() {
            return None;
        }
        let goes_on = is_bracket_open
            || line.starts_with(char::is_whitespace)
            || arrow_at(code).is_some()
            || code.starts_with("/*")
            || matches!(keyword(code), Some("$if" | "$else"))
            || is_right_below && looks_like_code(code);
        return if goes_on { Some(skipped) } else { None };
    }
    None
}

/// Whether a line is more probably the rest of the directive above it than prose.
fn looks_like_code(line: &str) -> bool {
    let after_word = ["then ", "else ", "not "]
        .iter()
        .find_map(|word| line.strip_prefix(word));
    [
        "(", "{", "&&", "||", "??", "+ ", "->", "= >", "if (", "else (", "else if",
    ]
    .iter()
    .any(|start| line.starts_with(start))
        || matches!(word_at(line), "and" | "AND" | "or" | "OR" | "xor")
        || is_message(after_word.unwrap_or(line))
}

/// Whether a line starts as the rest of an expression would. Markdown's rules, bold text and tags do not.
pub(super) fn starts_with_operator(line: &str) -> bool {
    let is_rule = line.len() >= 3 && line.chars().all(|c| matches!(c, '-' | '*' | '=' | ' '));
    let is_tag = line.starts_with("<!--") || line.starts_with('<') && line.ends_with('>');
    if is_rule || is_tag || line.starts_with("**") {
        return false;
    }
    let word = word_at(line);
    let operand = line[word.len()..].trim_start();
    let is_operator_word = match word {
        "is" => matches!(
            word_at(operand.trim_start_matches("not ")),
            "defined" | "undefined" | "empty"
        ),
        "as" => matches!(operand, "number" | "string" | "boolean"),
        "div" => operand.starts_with(|c: char| c.is_ascii_digit() || c == '('),
        "in" | "notIn" | "contains" | "startsWith" | "endsWith" | "filter" | "map" | "flatMap"
        | "exists" | "all" => operand.starts_with(['[', '(', '"', '\'']),
        _ => false,
    };
    is_operator_word
        || line.starts_with(['-', '*', '/', '+', '%', '<', '>', '='])
        || ["!=", "~=", "~path"]
            .iter()
            .any(|operator| line.starts_with(operator))
}
