//! Amounts with a suffix, as Kubernetes and sizes in bytes write them.

use super::Number;

/// Each is a thousand, or 1024, times the one before it.
const PREFIXES: [char; 6] = ['K', 'M', 'G', 'T', 'P', 'E'];

/// The number that `512Mi`, `250m` or `1.5 GB` stands for.
pub(crate) fn parse_quantity(text: &str) -> Option<Number> {
    let text = text.trim_ascii();
    let count = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let (base, exponent) = scale(&text[count.len()..])?;
    Number::parse(count.trim_ascii_end())?.mul(Number::from(base).pow(exponent.into())?)
}

/// The base and the exponent of a suffix.
fn scale(suffix: &str) -> Option<(i64, i64)> {
    match suffix {
        "" | "B" => Some((1000, 0)),
        "m" => Some((1000, -1)),
        "u" => Some((1000, -2)),
        "n" => Some((1000, -3)),
        "k" | "kB" => Some((1000, 1)),
        _ => {
            let position = PREFIXES
                .iter()
                .position(|prefix| suffix.starts_with(*prefix))?;
            match &suffix[1..] {
                "" | "B" => Some((1000, position as i64 + 1)),
                "i" | "iB" => Some((1024, position as i64 + 1)),
                _ => None,
            }
        }
    }
}
