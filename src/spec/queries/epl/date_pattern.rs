//! Writes a time by a pattern of Java's `SimpleDateFormat`, in UTC and in English.

use itertools::Itertools;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

/// Java writes earlier dates in the Julian calendar.
const FIRST_YEAR: i16 = 1583;

/// Fails with the name of what it cannot write.
pub(super) fn format(instant: Timestamp, pattern: &str) -> Result<String, String> {
    let time = Offset::UTC.to_datetime(instant);
    if time.year() < FIRST_YEAR {
        return Err(format!("a year before {FIRST_YEAR}"));
    }
    let mut text = String::new();
    let mut is_quoted = false;
    for (count, letter) in pattern.chars().dedup_with_count() {
        if letter == '\'' {
            // Two quotes are one, within quotes and outside them.
            text.extend(std::iter::repeat_n(letter, count / 2));
            is_quoted ^= count % 2 == 1;
        } else if is_quoted || !letter.is_ascii_alphabetic() {
            text.extend(std::iter::repeat_n(letter, count));
        } else {
            let field = field(time, letter, count);
            text += &field.ok_or_else(|| {
                format!("`{}` in a date pattern", letter.to_string().repeat(count))
            })?;
        }
    }
    if is_quoted {
        return Err("a date pattern with an unclosed quote".into());
    }
    Ok(text)
}

/// What so many of a letter stand for. Weeks are left out, since Java counts them by the machine's locale.
fn field(time: DateTime, letter: char, count: usize) -> Option<String> {
    let named = |format: &str| Some(time.strftime(format).to_string());
    let hour = i16::from(time.hour());
    let number = match (letter, count) {
        ('G', _) => return Some("AD".into()),
        ('M' | 'L', 3) => return named("%b"),
        ('M' | 'L', 4..) => return named("%B"),
        ('E', ..4) => return named("%a"),
        ('E', _) => return named("%A"),
        ('a', _) => return named("%p"),
        ('z', ..4) => return Some("UTC".into()),
        ('z', _) => return Some("Coordinated Universal Time".into()),
        ('Z', _) => return Some("+0000".into()),
        ('X', ..4) => return Some("Z".into()),
        ('y', 2) => time.year() % 100,
        ('y', _) => time.year(),
        ('M' | 'L', _) => time.month().into(),
        ('d', _) => time.day().into(),
        ('D', _) => time.day_of_year(),
        ('F', _) => ((time.day() + 6) / 7).into(),
        ('u', _) => time.weekday().to_monday_one_offset().into(),
        ('H', _) => hour,
        ('k', _) => (hour + 23) % 24 + 1,
        ('K', _) => hour % 12,
        ('h', _) => (hour + 11) % 12 + 1,
        ('m', _) => time.minute().into(),
        ('s', _) => time.second().into(),
        ('S', _) => time.millisecond(),
        _ => return None,
    };
    let digits = number.to_string();
    Some("0".repeat(count.saturating_sub(digits.len())) + &digits)
}
