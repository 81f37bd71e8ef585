//! Tells NDJSON from other JSON, for input whose name does not.

use serde::de::IgnoredAny;

use super::json::{Framer, next_token};
use crate::input::InputFormat;
use crate::input::cutter::{Boundaries, HEAD_BYTES};
use crate::input::formats::csv::{CsvOptions, TableHead};
use crate::value::Value;

/// The format of input that starts with `head`; none if it takes more to tell.
pub fn sniff(head: &[u8], is_all: bool) -> Option<InputFormat> {
    let is_all = is_all || head.len() >= HEAD_BYTES;
    let mut plain = head.to_vec();
    Framer::new(false).cut(&mut plain, false, &mut Vec::new());
    let start = next_token(&mut plain, 0, false);
    if matches!(plain.get(start), Some(b'[' | b'{')) {
        Value::mask_non_finite(&mut plain);
    }
    let lines = plain[start..]
        .split_inclusive(|&byte| byte == b'\n')
        .filter(|line| is_all || line.ends_with(b"\n"));
    let mut lines = lines
        .map(<[u8]>::trim_ascii)
        .filter(|line| !line.is_empty());
    let mut next_line = || lines.next().or(if is_all { Some(b"") } else { None });

    let first = next_line()?;
    // With its newline, which no string may hold.
    let ended = [first, b"\n"].concat();
    let mut values = serde_json::Deserializer::from_slice(&ended).into_iter::<IgnoredAny>();
    let is_json = match (first.first(), values.next()) {
        (Some(b'/'), _) if !is_all && first.starts_with(b"/*") => return None,
        (Some(opener @ (b'[' | b'{')), Some(Ok(_))) => match first[values.byte_offset()..]
            .trim_ascii_start()
        {
            [] => *opener == b'[',
            rest => {
                matches!(rest, [b'{', ..]) || (rest[0] == b'[' && values.all(|value| value.is_ok()))
            }
        },
        // Either a value goes on below, or the first line of NDJSON was cut off.
        (Some(b'[' | b'{'), Some(Err(error))) if error.is_eof() => match next_line()? {
            [] => first[0] == b'[',
            second @ [b'{', ..] if serde_json::from_slice::<IgnoredAny>(second).is_ok() => {
                matches!(next_line()?, [b',' | b']' | b'}', ..])
            }
            second => {
                let both = [&ended, second, b"\n"].concat();
                let mut values =
                    serde_json::Deserializer::from_slice(&both).into_iter::<IgnoredAny>();
                first.len() == 1
                    || values
                        .next()
                        .is_some_and(|value| value.err().is_none_or(|error| error.is_eof()))
            }
        },
        // An array on one line, with a bad element.
        _ => first.starts_with(b"[{"),
    };
    Some(if is_json {
        InputFormat::Json
    } else {
        InputFormat::Ndjson
    })
}

/// Whether input that starts with `head`, and was bad as NDJSON, looks like JSON, YAML or a table.
#[cold]
pub fn fits_other_format(head: &[u8]) -> bool {
    let head = head[..head.len().min(HEAD_BYTES)].trim_ascii_start();
    let is_binary = head
        .iter()
        .any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
    match head.first() {
        _ if is_binary => false,
        None | Some(b'<') => false,
        Some(b'[' | b'{' | b'/') => sniff(head, true) == Some(InputFormat::Json),
        Some(_) => is_like_yaml(head) || is_like_table(head),
    }
}

fn is_like_yaml(head: &[u8]) -> bool {
    let text = String::from_utf8_lossy(head);
    let first_line = text
        .lines()
        .find(|line| !line.starts_with('#') && !line.trim().is_empty());
    let first_word = first_line.and_then(|line| line.split_whitespace().next());
    first_word.is_some_and(|word| matches!(word, "---" | "-" | "%YAML") || word.ends_with(':'))
}

fn is_like_table(head: &[u8]) -> bool {
    let Some(Ok(table)) = TableHead::read(head, true, false, &CsvOptions::default()) else {
        return false;
    };
    let fitting = table
        .sample
        .iter()
        .filter(|(_, cells)| cells.len() == table.columns.len())
        .count();
    match table.columns.as_slice() {
        [name] => !name.contains(' '),
        _ => 2 * fitting >= table.sample.len(),
    }
}
