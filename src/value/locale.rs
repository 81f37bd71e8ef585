//! Numbers and dates as one country writes them, which are text to a rule and must not be ordered as text.

const DAYS: [&str; 7] = [
    "monday",
    "tuesday",
    "wednesday",
    "thursday",
    "friday",
    "saturday",
    "sunday",
];

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// The character before a number's fraction. The other of `.` and `,` groups its thousands, as spaces may.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

impl DecimalMark {
    /// Respells a number that is written this way as `-1234.5`; none for other text, and for plain digits.
    pub(crate) fn respell(self, text: &str) -> Option<String> {
        let (mark, grouper) = if self == DecimalMark::Point {
            ('.', ',')
        } else {
            (',', '.')
        };
        let text = text.trim_ascii();
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (whole, fraction) = unsigned
            .split_once(mark)
            .map_or((unsigned, None), |(whole, rest)| (whole, Some(rest)));
        let mut groups = whole.split([grouper, ' ', '\u{a0}', '\u{202f}']);
        let first = groups.next().filter(|first| is_digits(first))?;
        let is_sound = groups
            .all(|group| group.len() == 3 && is_digits(group) && first.len() <= 3 && first != "0");
        let respell = |c: char| {
            if c == mark {
                Some('.')
            } else {
                Some(c).filter(|c| c.is_ascii_digit() || *c == '-')
            }
        };
        if is_sound && fraction.map_or(first.len() < whole.len(), is_digits) {
            Some(text.chars().filter_map(respell).collect())
        } else {
            None
        }
    }

    /// The marks under which text with a comma in it is a number.
    pub(crate) fn fitting(text: &str) -> impl Iterator<Item = DecimalMark> {
        [DecimalMark::Comma, DecimalMark::Point]
            .into_iter()
            .filter(|mark| text.contains(',') && mark.respell(text).is_some())
    }
}

/// Whether text is a date that does not start with its year: `01/03/26`, `1.3.2026 09:00`, `March 1, 2026`, or as logs
/// have them, `01/Mar/2026:09:00:00`, `Mar 1 09:00:00` and `Sun, 01 Mar 2026`. So too is `03/2026`, `Mar 1` or `Q1 2026`.
pub(crate) fn is_local_date(text: &str) -> bool {
    // Only its start tells, and a text that is joined to again and again may be very long.
    let text = &text[..text.floor_char_boundary(64)];
    if !text.bytes().any(|byte| byte.is_ascii_digit()) {
        return false;
    }
    let mut parts = text
        .split(['/', '.', '-', ' ', ','])
        .filter(|part| !part.is_empty())
        .peekable();
    parts.next_if(|first| is_name_among(&DAYS, first));
    let is_month = |part: &str| is_name_among(&MONTHS, part);
    let is_small = |part: &str| part.len() <= 2 && is_digits(part);
    let is_year = |part: &str| {
        part.len() == 4 && is_digits(part) && (part.starts_with("19") || part.starts_with("20"))
    };
    match (parts.next(), parts.next(), parts.next()) {
        (Some(first), Some(second), Some(third)) => {
            let third = third.split_once(':').map_or(third, |(before, _)| before);
            if is_small(first) && is_small(second) {
                // With dots and a short year it is more likely a version.
                return is_year(third) || is_small(third) && !text.contains('.');
            }
            (is_small(first) && is_month(second) || is_month(first) && is_small(second))
                && (is_year(third) || is_small(third))
        }
        (Some(first), Some(second), None) if is_year(second) => {
            is_month(first)
                || matches!(first, "Q1" | "Q2" | "Q3" | "Q4")
                || is_small(first) && !text.contains('.')
        }
        (Some(first), Some(second), None) => {
            is_month(first) && is_small(second)
                || is_small(first) && (is_month(second) || is_small(second) && text.contains('/'))
        }
        _ => false,
    }
}

/// Whether a word is one of the names, or its first three letters or more.
fn is_name_among(names: &[&str], word: &str) -> bool {
    word.len() >= 3
        && names.iter().any(|name| {
            name.get(..word.len())
                .is_some_and(|start| start.eq_ignore_ascii_case(word))
        })
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
