//! Names the parts of Esper's language that verdict does not run, and puts the parser's errors into words.

use itertools::Itertools;
use lalrpop_util::ParseError;

use super::lexer::{EplToken, SpannedEplToken};
use crate::syntax::{Diagnostic, Span};

const SEQUENCES: &str = "for a sequence of events, write a `$pattern` in a spec";
const OTHER_OUTPUT: (&str, &str) = (
    "this form of `output`",
    "write `output first every 1 min`, `output first every 5 events` or `output last every 5 events`",
);

/// Each word or mark, what it starts, and what to write instead.
const FOREIGN: [(&str, &str, &str); 24] = [
    ("->", "`->` (followed by)", SEQUENCES),
    ("until", "`until`", SEQUENCES),
    ("while", "`while`", SEQUENCES),
    ("match_recognize", "`match_recognize`", SEQUENCES),
    ("&&", "`&&`", "write `and`"),
    ("==", "`==`", "write `=`"),
    ("order", "`order by`", ""),
    ("limit", "`limit`", ""),
    ("join", "`join`", ""),
    ("inner", "`inner join`", ""),
    ("left", "`left outer join`", ""),
    ("right", "`right outer join`", ""),
    ("full", "`full outer join`", ""),
    ("unidirectional", "`unidirectional`", ""),
    ("on", "`on`", ""),
    ("update", "`update`", ""),
    ("delete", "`delete`", ""),
    ("istream", "`istream`", "it is the default, so leave it out"),
    ("rstream", "`rstream`", ""),
    ("irstream", "`irstream`", ""),
    ("new", "`new`", ""),
    ("inlined_class", "`inlined_class`", ""),
    ("any", "`any`", "write `in`"),
    ("some", "`some`", "write `in`"),
];

pub(super) fn is_foreign(word: &str) -> bool {
    foreign(word).is_some()
}

fn foreign(text: &str) -> Option<(&'static str, &'static str)> {
    FOREIGN
        .iter()
        .find(|(word, ..)| word.eq_ignore_ascii_case(text))
        .map(|&(_, what, help)| (what, help))
}

/// Refuses a part of Esper's language by name.
pub(crate) fn unsupported(span: &Span, what: &str) -> Diagnostic {
    Diagnostic::new(span, format!("{what} is not supported in EPL here"))
        .with_code("unsupported-epl")
}

pub(super) fn explain(
    error: ParseError<usize, EplToken<'_>, Diagnostic>,
    tokens: &[SpannedEplToken<'_>],
    whole: &Span,
) -> Diagnostic {
    let (start, expected) = match error {
        ParseError::User { error } => return error,
        ParseError::UnrecognizedToken { token, expected } => (token.0, expected),
        ParseError::ExtraToken { token } => (token.0, Vec::new()),
        ParseError::UnrecognizedEof { expected, .. } => (usize::MAX, expected),
        ParseError::InvalidToken { location } => (location, Vec::new()),
    };
    let expected = expected
        .iter()
        .map(|quoted| quoted.trim_matches('"'))
        .collect_vec();
    let span = |(start, _, end): &SpannedEplToken<'_>| whole.source().span(*start, *end);
    let (read, unread) = tokens.split_at(tokens.partition_point(|(at, ..)| *at < start));
    let wanted = in_words(&expected);
    let Some(found) = unread.first().map(span) else {
        return match read.last().map(span) {
            Some(last) if expected.contains(&"events") && !expected.contains(&"name") => {
                unsupported(&last, OTHER_OUTPUT.0).help(OTHER_OUTPUT.1)
            }
            Some(last) => {
                Diagnostic::new(&last, format!("expected {wanted} after `{}`", last.brief()))
            }
            None => Diagnostic::new(whole, "the statement is empty"),
        };
    };
    let symbol = |(_, token, _): &SpannedEplToken<'_>| {
        if let EplToken::Symbol(symbol) = token {
            *symbol
        } else {
            ""
        }
    };
    match construct(&read.iter().map(symbol).collect_vec(), &found, &expected) {
        Some((what, "")) => unsupported(&found, &what),
        Some((what, help)) => unsupported(&found, &what).help(help),
        None => Diagnostic::new(
            &found,
            format!("expected {wanted}, found `{}`", found.brief()),
        ),
    }
}

/// What `found` starts in Esper's language, after these keywords and marks, and advice on it.
fn construct(read: &[&str], found: &Span, expected: &[&str]) -> Option<(String, &'static str)> {
    let word = found.brief().to_ascii_lowercase();
    let count = |symbol: &str| read.iter().filter(|own| **own == symbol).count();
    let is_outermost = count("(") == count(")");
    let is_in_pattern = count("pattern") > 0 && count("[") > count("]");
    let contexts = "a context is `partition by … from …` or `start @now`";
    let (what, help) = match (read, &word[..]) {
        ([.., "create"], _) => (format!("`create {word}`"), ""),
        (_, "->") if !is_in_pattern => ("a lambda".into(), ""),
        _ if let Some((what, help)) = foreign(&word) => (what.into(), help),
        _ if read.contains(&"create")
            && (expected.contains(&"start") && !expected.contains(&"name")) =>
        {
            (format!("a context with `{word}`"), contexts)
        }
        (_, "end" | "," | "initiated" | "terminated" | "context")
            if read.contains(&"create") && is_outermost =>
        {
            (format!("a context with `{word}`"), contexts)
        }
        _ if read.contains(&"output") && !read.ends_with(&["events"]) => {
            (OTHER_OUTPUT.0.into(), OTHER_OUTPUT.1)
        }
        ([.., "("], "select") => ("a subquery".into(), ""),
        ([.., "into", _], "(") => (
            "a list of columns after `insert into`".into(),
            "name them in `select`, with `as`",
        ),
        ([.., "pattern", "["], _) => ("a pattern that does not start with `every`".into(), ""),
        ([.., "every"], "-") => ("`every-distinct`".into(), ""),
        (_, "and" | "or" | "not" | "where" | "[" | "every")
            if is_in_pattern && !expected.contains(&"literal") =>
        {
            (format!("`{word}` in a pattern"), SEQUENCES)
        }
        (_, ",") if read.contains(&"from") && is_outermost && !expected.contains(&"literal") => {
            ("a join".into(), "")
        }
        (_, "=>") => ("a lambda".into(), ""),
        ([.., "in"], "[") => ("a range after `in`".into(), "write `x between a and b`"),
        ([.., "expression", _], _) if expected.contains(&"{") => {
            ("a script or a typed `expression`".into(), "")
        }
        ([.., ";"], _) => (
            "a second statement".into(),
            "give each statement a rule of its own",
        ),
        _ => return None,
    };
    Some((what, help))
}

/// What could have come next, from the parser's list of tokens.
fn in_words(expected: &[&str]) -> String {
    let shown = match expected {
        _ if expected.contains(&"literal") => return "a value".into(),
        _ if expected.contains(&"create") => {
            return "`select`, `insert into` or `create context`".into();
        }
        _ if expected.contains(&"from") && expected.contains(&",") => {
            return "`,` or `from`".into();
        }
        _ if expected.contains(&"name") && !expected.contains(&";") => return "a name".into(),
        _ if expected.contains(&";") => &["where", "group", "having", "output"][..],
        _ if expected.contains(&"or") => &["then", "when", "end", ")", "]", "}"],
        _ => expected,
    };
    let words = shown
        .iter()
        .filter(|token| expected.contains(token))
        .map(|token| format!("`{token}`"));
    let end = if expected.contains(&";") || expected.is_empty() {
        Some("the end".to_owned())
    } else {
        None
    };
    match words.chain(end).collect_vec().split_last() {
        None => "an operator".into(),
        Some((only, [])) => only.clone(),
        Some((last, rest)) => format!("{} or {last}", rest.join(", ")),
    }
}
