//! Puts the parser's errors into the user's words, with advice.

use itertools::Itertools;
use lalrpop_util::ParseError;

use super::lexer::Tokens;
use super::token::{OPERATORS, Token};
use super::{Diagnostic, Span, layout, nearest};
use crate::value::units::Unit;

/// What users of other languages write, and what to write here.
const HABITS: [(&str, &str); 14] = [
    (
        "like",
        "`match_string(text, 'a*')` takes wildcards, and `~=` a regex",
    ),
    ("between", "write `x in [a..b]`"),
    ("any", "write `exists`"),
    ("some", "write `exists`"),
    ("every", "write `all`"),
    ("includes", "write `contains`"),
    ("has", "write `contains`, or `has(a.b)`"),
    ("equals", "write `==`"),
    ("eq", "write `==`"),
    ("ne", "write `!=`"),
    ("mod", "write `%`"),
    ("?", "write `if c then a else b`, or `a ?? b` for a default"),
    ("|", "write `||` or `or`"),
    ("=", "write `==` to compare"),
];

const STEP_DIRECTIVES: [&str; 8] = [
    "$table", "$forall", "$when", "$mock", "$msg", "$flow", "$send", "$expect",
];

pub(super) fn explain(error: ParseError<usize, Token, Diagnostic>, tokens: &Tokens) -> Diagnostic {
    let source = tokens.span.source();
    let (found, expected) = match error {
        ParseError::User { error } => return error,
        ParseError::UnrecognizedToken { token, expected } => (Some(token), expected),
        ParseError::ExtraToken { token } => (Some(token), Vec::new()),
        ParseError::UnrecognizedEof { expected, .. } => (None, expected),
        ParseError::InvalidToken { .. } => (None, Vec::new()),
    };
    let start = found.as_ref().map_or(usize::MAX, |(start, _, _)| *start);
    let spans = || {
        tokens
            .list
            .iter()
            .filter(|(start, _, end)| start < end)
            .map(|(start, _, end)| source.span(*start, *end))
    };
    let before = spans().take_while(|span| span.start() < start).last();
    // The end of a step has no text, unless an arrow ends it.
    let is_on_its_line = |span: &Span| {
        before
            .as_ref()
            .is_none_or(|before| !before.until(span).text().contains('\n'))
    };
    let is_step_end = found.as_ref().is_some_and(|(start, _, end)| start == end);
    let found = spans()
        .find(|span| span.start() >= start)
        .filter(|span| !is_step_end || is_on_its_line(span));

    if let Some(bracket) = &tokens.unclosed
        && found
            .as_ref()
            .is_none_or(|found| found.line() > bracket.line())
    {
        return Diagnostic::new(
            bracket,
            format!("this `{}` is never closed", bracket.text()),
        );
    }
    // The parser may have finished the operand before it failed, and then no longer lists what could extend it.
    let read = tokens
        .list
        .iter()
        .take_while(|(at, ..)| *at < start)
        .map(|(_, token, _)| token)
        .collect_vec();
    let count = |symbol: &str| read.iter().filter(|token| token.is(symbol)).count();
    let is_in_steps = read
        .first()
        .is_some_and(|first| STEP_DIRECTIVES.iter().any(|name| first.is(name)))
        && count("(") <= count(")");
    let clauses = [
        "$pattern",
        "seq",
        "within",
        "suppress",
        "after",
        "where",
        "conditions",
        "return",
    ];
    let clause = read
        .iter()
        .rev()
        .find_map(|token| clauses.into_iter().find(|clause| token.is(clause)));
    let is_in_clause = matches!(
        clause,
        Some("$pattern" | "seq" | "within" | "suppress" | "after")
    );
    let after_operand =
        !is_in_steps && !is_in_clause && read.last().is_some_and(|last| last.ends_operand());
    // Before its `=`, a definition has a name and not yet an operand.
    let is_in_name = count("=") == 0 && count("$def") + count("$val") > 0;
    let expects = |token: &str| match token {
        "verb" | "+" | "-" | "*" if after_operand && !is_in_name => true,
        "else" if after_operand && count("then") > count("else") => true,
        _ => expected
            .iter()
            .any(|quoted| quoted.trim_matches('"') == token),
    };
    let wanted = in_words(&expects);
    let mistake = match (&found, &before) {
        (Some(found), _) => Diagnostic::new(
            found,
            format!("expected {wanted}, found `{}`", found.brief()),
        ),
        (None, Some(before)) => Diagnostic::new(
            before,
            format!("expected {wanted} after `{}`", before.brief()),
        ),
        (None, None) => Diagnostic::unplaced("the expression is empty"),
    };
    let text = |span: &Option<Span>| span.as_ref().map_or("", Span::text).to_owned();
    let directive = tokens.list.first().map(|(_, token, _)| token);
    let starts_later_line = |found: &Span| {
        before
            .as_ref()
            .is_some_and(|before| found.line() > before.line())
            && found
                .whole_lines()
                .text()
                .trim_start()
                .starts_with(found.text())
    };
    let help = match found.as_ref().filter(|found| is_in_steps && starts_later_line(found) && !["and", "or", "&&", "||"].contains(&found.text())) {
        Some(_) => Some("this line goes on from the directive above; a step starts with `=>`, and prose with a blank line and no indent".into()),
        None if expects(":") && expects("}") && text(&found).starts_with('.') => before.as_ref().map(dotted_field_advice),
        None => advise(&text(&before), &text(&found), directive, &expects),
    };
    Diagnostic { help, ..mistake }
}

/// For `{metadata.name}` and `{metadata.name: 1}`, where `start` is the path's first word.
fn dotted_field_advice(start: &Span) -> String {
    let rest = &start.source().text()[start.start()..];
    let end = rest.find([',', '}', ':', '\n']).unwrap_or(rest.len());
    let path = rest[..end].trim();
    if rest[end..].starts_with(':') {
        return format!("a key with a dot goes in quotes: `'{path}'`");
    }
    let last = path.rsplit('.').next().filter(|last| super::is_name(last));
    let key = last.unwrap_or("value");
    format!("only a single name is its own key; write `{{{key}: {path}}}`")
}

/// What could have come next, from the parser's list of tokens.
fn in_words(expects: &dyn Fn(&str) -> bool) -> String {
    if expects("[") && expects("literal") {
        return "a value".into();
    }
    let has_operand = expects("+") && expects("*") && expects("-");
    let named = [
        (
            "name",
            if expects("regex") || expects("if") {
                "a message's name"
            } else {
                "a name"
            },
        ),
        ("+", if has_operand { "an operator" } else { "`+`" }),
        ("then", "`then`"),
        ("in", "`in`"),
        ("clause", "the next clause"),
        ("else", if has_operand { "`else`" } else { "" }),
        (",", "`,`"),
        (":", if expects("?") { "" } else { "`:`" }),
        ("=", if expects("verb") { "" } else { "`=`" }),
        ("(", if has_operand { "" } else { "`(`" }),
        (")", "`)`"),
        ("]", "`]`"),
        ("}", "`}`"),
        (">", "`>`"),
        ("times", "`times`"),
        (
            "seq",
            if expects("pattern") {
                "`PATTERN SEQ(…)`"
            } else {
                "`SEQ(…)`"
            },
        ),
        ("where", "`WHERE`"),
        ("conditions", "`{`"),
        ("within", "`WITHIN`"),
        ("suppress", "`SUPPRESS`"),
        ("after", "`AFTER MATCH SKIP PAST LAST`"),
        ("return", "`RETURN`"),
        ("literal", if expects("name") { "" } else { "a number" }),
        (";", if expects("}") { "a new line" } else { "`=>`" }),
    ];
    let words = named
        .into_iter()
        .filter(|(token, word)| expects(token) && !word.is_empty())
        .map(|(_, word)| word);
    match words.collect_vec().split_last() {
        None => "the end".into(),
        Some((only, [])) => only.to_string(),
        Some((last, rest)) => format!("{} or {last}", rest.join(", ")),
    }
}

fn advise(
    before: &str,
    found: &str,
    directive: Option<&Token>,
    expects: &dyn Fn(&str) -> bool,
) -> Option<String> {
    let wants_operator = expects("verb");
    let wants_value = expects("literal") && expects("[");
    let advice = match (before, found) {
        ("==" | "!=", "=") => &format!("write `{before}`"),
        ("<", ">") => "write `!=`",
        (_, "~") => {
            "write `find(text, regex)` to look for a regex anywhere, or `text ~= regex` to match all of it"
        }
        ("..", "]" | ")") | ("[" | "(", "..") => {
            "an interval has two bounds; for one, write `>=` or `<=`"
        }
        (_, "..") => "an interval stands in brackets: `[1..5]`, or `[1..5)` to leave an end out",
        ("=", "<") => "write `<=`",
        ("*", "*") => "write `pow(a, b)`",
        (_, "=>") if wants_operator => {
            "write `>=` to compare; a lambda stands in parentheses: `xs exists (x => x > 1)`"
        }
        (_, "/") if wants_value => "a regex is written as text: `s ~= 'a.*'`",
        (_, ".") if wants_value => "a path starts with a name, not a dot",
        (_, ".") => "a dot touches the names on both sides; an unusual key goes in backquotes",
        ("[", "*" | "]") if wants_value => "use `map`, `exists` or `all` to go through a list",
        (_, "if" | "not") if wants_value => &format!("put the whole `{found} …` in parentheses"),
        (_, "") if expects("else") && wants_operator => "an `if` needs both `then` and `else`",
        _ if wants_operator && before.ends_with('%') => {
            "a `%` that touches a number is percent; write `7 % 2` for a remainder"
        }
        _ if wants_operator
            && before.parse::<f64>().is_ok()
            && let Some(unit) = Unit::in_pattern(found) =>
        {
            &format!("a duration is written `{before}{}`", unit.symbol())
        }
        _ if expects("clause")
            && let Some(Token::Symbol(directive)) = directive
            && let Some(meant) = nearest(found, layout::clause_words(directive)) =>
        {
            &format!("did you mean `{meant}`?")
        }
        _ if wants_operator => {
            let habit = HABITS
                .iter()
                .find(|(word, _)| word.eq_ignore_ascii_case(found))
                .map(|(_, advice)| advice.to_string());
            return habit.or_else(|| {
                Some(format!(
                    "did you mean `{}`?",
                    nearest(found, OPERATORS.map(|(word, _)| word))?
                ))
            });
        }
        _ if expects("seq") => {
            "a pattern starts as `PATTERN SEQ(login.failed f, login.ok s)`; in a spec, indent it"
        }
        (_, "," | ")") if expects("{") && expects("+") => {
            "a step is a type and a variable: `Reading r`"
        }
        (_, "-") if expects("clause") => "a policy's name with a hyphen goes in backquotes",
        _ if directive.is_some_and(|token| token.is("$use")) => {
            "a path goes in quotes: `$use \"../shared\"`"
        }
        _ if !wants_value && directive.is_some_and(|token| token.is("$table")) => {
            "a table starts as `$table <first> price (zone, kg) : (fee, days) \"rates.csv\"`, where the tag and the file may be left out"
        }
        (_, "time") => "write `times`",
        (":", _) | (_, "{") if directive.is_some_and(|token| token.is("$send")) => {
            "arguments are written `a.b (x = 1)`"
        }
        (_, "-") => "a message's name with a hyphen goes in backquotes",
        _ if !wants_value
            && directive.is_some_and(|token| token.is("$expect"))
            && !expects(")") =>
        {
            "all the conditions go in one pair of parentheses: `$expect (a == 1 && b == 2)`"
        }
        (_, "=") => "an assignment goes in parentheses: `=> (x = 1)`",
        _ => return None,
    };
    Some(advice.to_owned())
}
