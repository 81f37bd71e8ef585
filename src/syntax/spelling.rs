//! How names are spelt: in a rule, and by mistake.

use std::fmt::Write;

use super::Span;
use super::token::{RESERVED, is_name};
use crate::value::printable;

/// How far apart two spellings are, if they are near enough for one to be a typo for the other.
fn distance(typed: &str, known: &str) -> Option<usize> {
    const LONGEST: usize = 200;
    if typed == known || typed.len().max(known.len()) > LONGEST {
        return None;
    }
    // Of two dotted names only the words that differ count, or `lights.on` would be near `lights.off`.
    if let (Some((a, more_typed)), Some((b, more_known))) =
        (typed.split_once('.'), known.split_once('.'))
    {
        return match (a == b, more_typed == more_known) {
            (true, _) => distance(more_typed, more_known),
            (_, true) => distance(a, b),
            _ if typed.eq_ignore_ascii_case(known) => Some(0),
            _ => None,
        };
    }
    if typed.is_ascii() && known.is_ascii() && are_far_apart(typed, known) {
        return None;
    }
    let plain = |name: &str| name.to_lowercase().replace(is_separator, "");
    let typed = plain(typed);
    let known = plain(known);
    let lengths = [typed.chars().count(), known.chars().count()];
    // Short names are all near each other, and `line1` is a sibling of `line2`, not a typo.
    let allowed = match lengths[0].max(lengths[1]) {
        _ if typed
            .chars()
            .filter(char::is_ascii_digit)
            .ne(known.chars().filter(char::is_ascii_digit)) =>
        {
            return None;
        }
        0..=2 => 0,
        3 if typed == known || is_transposed(&typed, &known) => return Some(1),
        3 => return None,
        4..=8 => 1,
        _ => 2,
    };
    if lengths[0].abs_diff(lengths[1]) > allowed {
        return None;
    }
    Some(strsim::osa_distance(&typed, &known)).filter(|&distance| distance <= allowed)
}

/// Whether a character counts for nothing in a name's spelling.
pub(super) fn is_separator(character: char) -> bool {
    matches!(character, '_' | '-' | ' ')
}

/// A quick test for ASCII. Each of two edits takes one character out of the set of those in a name, and puts one in.
fn are_far_apart(a: &str, b: &str) -> bool {
    let characters = |name: &str| {
        let counted = name.bytes().filter(|&byte| !is_separator(byte.into()));
        counted.fold(0_u32, |set, byte| set | 1 << (byte % 32))
    };
    (characters(a) ^ characters(b)).count_ones() > 4
}

fn is_transposed(a: &str, b: &str) -> bool {
    strsim::osa_distance(a, b) == 1 && strsim::levenshtein(a, b) == 2
}

/// The known spelling that `typed` is most probably a typo for.
pub(crate) fn nearest<T: AsRef<str>>(typed: &str, known: impl IntoIterator<Item = T>) -> Option<T> {
    let near = known
        .into_iter()
        .filter_map(|known| Some((distance(typed, known.as_ref())?, known)));
    near.min_by(|(a, x), (b, y)| (a, x.as_ref()).cmp(&(b, y.as_ref())))
        .map(|(_, known)| known)
}

/// Whether `spelling` is meant for just the text at `span`, and can be pasted over it.
pub(super) fn can_replace(span: &Span, spelling: &str) -> bool {
    let is_in_name = |c: char| unicode_ident::is_xid_continue(c) || matches!(c, '.' | '$' | '@');
    let is_pastable = spelling
        .split('`')
        .step_by(2)
        .all(|unquoted| unquoted.chars().all(is_in_name));
    // Beside a dash, the spelling may be that of a longer key, of which the span is one word.
    let source = span.source().text();
    let touches_dash =
        source[..span.start()].ends_with('-') || source[span.end()..].starts_with('-');
    let typed = span.text().replace('`', "");
    let meant = spelling.replace('`', "");
    let is_near = typed == meant || distance(&typed, &meant).is_some();
    is_pastable && !touches_dash && is_near && span.text() != spelling
}

/// A path of object keys as a rule writes it, so that it can be pasted into one.
pub(crate) fn spell_path(keys: &[impl AsRef<str>]) -> String {
    let mut path = String::new();
    for key in keys.iter().map(AsRef::as_ref) {
        let is_first = path.is_empty();
        let is_word = is_name(key) && !(is_first && RESERVED.contains(&key));
        let dot = if is_first { "" } else { "." };
        // Writing to a `String` cannot fail.
        let _ = if is_word {
            write!(path, "{dot}{key}")
        } else if !key.is_empty() && !key.contains('`') && printable(key) == key {
            write!(path, "{dot}`{key}`")
        } else {
            let escaped = key
                .replace('\\', r"\\")
                .replace('"', "\\\"")
                .replace('$', r"\u0024");
            write!(
                path,
                "{}[\"{}\"]",
                if is_first { "this" } else { "" },
                printable(&escaped)
            )
        };
    }
    if path.is_empty() { "this".into() } else { path }
}
