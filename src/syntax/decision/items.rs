//! Finds the commas, dots and brackets that divide a cell, outside its quotes and inner brackets.

/// Each mark that opens a quotation, and those that may close it. Spreadsheets put in the curly ones.
const QUOTES: [(char, &str); 7] = [
    ('\'', "'"),
    ('"', "\""),
    ('‘', "’"),
    ('“', "”"),
    ('”', "”"),
    ('„', "“”"),
    ('«', "»"),
];

pub(super) fn is_quote(c: char) -> bool {
    QUOTES.iter().any(|(opening, _)| *opening == c)
}

/// The length of the quotation that starts `text`, with its marks.
pub(super) fn quotation_length(text: &str) -> Option<usize> {
    let mut chars = text.char_indices();
    let (_, opening) = chars.next()?;
    let (_, closing) = QUOTES.iter().find(|(own, _)| *own == opening)?;
    while let Some((at, c)) = chars.next() {
        let end = at + c.len_utf8();
        let is_apostrophe = matches!(c, '\'' | '’')
            && text[..at].ends_with(char::is_alphanumeric)
            && text[end..].starts_with(char::is_alphanumeric);
        if c == '\\' && opening == '"' {
            chars.next();
        } else if closing.contains(c) && !is_apostrophe {
            return Some(end);
        }
    }
    None
}

/// The places of the characters that stand in no quotes and no brackets. The outermost brackets are left out too.
fn outermost(text: &str) -> impl Iterator<Item = usize> {
    let mut at = 0;
    let mut depth = 0_usize;
    let mut has_unclosed_quote = false;
    std::iter::from_fn(move || {
        loop {
            let start = at;
            let (before, rest) = text.split_at(start);
            let c = rest.chars().next()?;
            at += c.len_utf8();
            if is_quote(c) && !has_unclosed_quote && !before.ends_with(char::is_alphanumeric) {
                match quotation_length(rest) {
                    Some(length) => at = start + length,
                    None => has_unclosed_quote = true,
                }
                continue;
            }
            // DMN leaves an end out with a bracket that faces away: `]1..5[`.
            let ends_item = || matches!(text[at..].trim_start().chars().next(), None | Some(','));
            match c {
                '[' if depth > 0 && ends_item() => depth -= 1,
                '(' | '[' | '{' => depth += 1,
                ']' if depth == 0 => depth += 1,
                ')' | ']' | '}' => depth = depth.saturating_sub(1),
                _ if depth == 0 => return Some(start),
                _ => {}
            }
        }
    })
}

/// Where `mark` stands outside quotes and brackets.
pub(super) fn places<'t>(text: &'t str, mark: &'t str) -> impl Iterator<Item = usize> {
    outermost(text).filter(move |&at| text[at..].starts_with(mark))
}

/// What lies between the first character and the last, if those are brackets.
pub(super) fn within_brackets(text: &str) -> Option<&str> {
    text.strip_prefix(['[', '(', ']'])?
        .strip_suffix([']', ')', '['])
}
