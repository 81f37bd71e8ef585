//! Values as JSON and as text.

use std::fmt;
use std::io::{self, Write};

use serde_json::value::RawValue;

use super::duration::format_duration;
use super::json::{find_space_or_quote, skip_string};
use super::{Text, Value, printable};

/// How much of a value a message shows, in bytes.
const BRIEF_BYTES: usize = 100;

impl<'a> Value<'a> {
    /// Writes the value as JSON on one line, with its numbers exact. Times and durations are text.
    pub fn write_json(&self, out: &mut impl Write) -> io::Result<()> {
        match self {
            Value::Null => out.write_all(b"null"),
            Value::Bool(value) => out.write_all(if *value { b"true" } else { b"false" }),
            Value::Number(number) => number.spell(|piece| out.write_all(piece.as_bytes())),
            Value::Numeral(digits) => write_numeral(digits, out),
            Value::Text(text) => write_string(text, out),
            Value::Tagged(tagged) => write_string(tagged.text(), out),
            Value::Untyped(cell) => self.write_cell(cell, out),
            Value::Time(_) | Value::Duration(_) => write_string(&self.to_text(), out),
            Value::List(list) => match list.json() {
                Some(json) => write_compact(json, out),
                None => write_members(b"[]", list.iter(), out, |item, out| item.write_json(out)),
            },
            Value::Object(object) => match object.json() {
                Some(json) => write_compact(json, out),
                None => write_members(b"{}", object.fields().iter(), out, |(key, value), out| {
                    write_string(key, out)?;
                    out.write_all(b":")?;
                    value.write_json(out)
                }),
            },
        }
    }

    /// `010` or `+1` would lose its spelling as a number, and `1.50` need not.
    fn write_cell(&self, cell: &str, out: &mut impl Write) -> io::Result<()> {
        if cell.is_empty() {
            return out.write_all(b"null");
        }
        if self.as_number().is_some() {
            let digits = cell.trim_ascii();
            let is_json =
                !is_spelt_like_id(digits) && serde_json::from_str::<&RawValue>(cell).is_ok();
            return if is_json {
                out.write_all(digits.as_bytes())
            } else {
                write_string(cell, out)
            };
        }
        match self.as_bool() {
            Some(value) => Value::Bool(value).write_json(out),
            None => write_string(cell, out),
        }
    }

    /// What tells this value from others. It is [`typed`](Self::typed), but that a cell which is spelt like an id, as
    /// `010` and `1e5` are, stays text and so differs from `10` and `100000`.
    #[inline(always)]
    pub(crate) fn into_key(self) -> Self {
        match self {
            Value::Untyped(cell) if is_spelt_like_id(cell.trim_ascii()) => Value::Text(cell),
            cell @ Value::Untyped(_) => cell.typed(),
            other => other,
        }
    }

    /// Appends what [`write_json`](Self::write_json) writes.
    #[inline]
    pub fn push_json(&self, out: &mut Vec<u8>) {
        self.write_json(out).expect("writing to memory cannot fail");
    }

    /// The value that its JSON is read as, in which no cell is untyped and a time is text.
    #[cfg(feature = "solver")]
    pub(crate) fn as_written(&self) -> Value<'static> {
        Value::from_json(&self.to_string()).into_owned()
    }

    /// The value as `"${…}"` gives it: text, times and durations bare, and the rest as JSON.
    pub fn to_text(&self) -> Text<'a> {
        match self {
            Value::Text(text) | Value::Untyped(text) | Value::Numeral(text) => text.clone(),
            Value::Tagged(tagged) => tagged.text().clone(),
            Value::Number(number) => number.to_string().into(),
            Value::Time(time) => time.to_string().into(),
            Value::Duration(duration) => format_duration(*duration).into(),
            other => {
                let mut json = Vec::new();
                other.push_json(&mut json);
                String::from_utf8(json).expect("JSON is UTF-8").into()
            }
        }
    }

    /// The value for a person to read: short, on one line, and safe for a terminal.
    pub fn brief(&self) -> String {
        if let Value::Time(_) | Value::Duration(_) = self {
            return self.to_text().into();
        }
        // The whole of a text would be searched for escapes before any of it was written.
        if let Value::Text(text) = self
            && text.len() > 2 * BRIEF_BYTES
        {
            return Value::from(&text[..text.floor_char_boundary(2 * BRIEF_BYTES)]).brief();
        }
        let mut room = io::Cursor::new([0; BRIEF_BYTES]);
        let is_whole = self.write_json(&mut room).is_ok();
        let written = &room.get_ref()[..room.position() as usize];
        let shown = written
            .utf8_chunks()
            .next()
            .map_or("", |chunk| chunk.valid());
        [&*printable(shown), if is_whole { "" } else { "…" }].concat()
    }
}

/// Programs write an exponent with a sign or after a point, and a number with no leading zero.
fn is_spelt_like_id(cell: &str) -> bool {
    let digits = cell.bytes().take_while(u8::is_ascii_digit).count();
    match &cell.as_bytes()[digits..] {
        [] => digits > 1 && cell.starts_with('0'),
        [b'e' | b'E', power @ ..] => digits > 0 && power.iter().all(u8::is_ascii_digit),
        _ => false,
    }
}

fn write_string(text: &str, out: &mut impl Write) -> io::Result<()> {
    Ok(serde_json::to_writer(out, text)?)
}

/// A rule, a cell or YAML may spell a number as JSON cannot: `+1`, `01`, `.5` or `5.`.
fn write_numeral(text: &str, out: &mut impl Write) -> io::Result<()> {
    let sign = if text.starts_with('-') { "-" } else { "" };
    let unsigned = text.trim_start_matches(['+', '-']).trim_start_matches('0');
    let zero = if unsigned.starts_with(['.', 'e', 'E']) {
        "0"
    } else {
        ""
    };
    let (digits, exponent) = unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    write!(
        out,
        "{sign}{zero}{}{exponent}",
        digits.trim_end_matches('.')
    )
}

fn write_members<T, W: Write>(
    [open, close]: &[u8; 2],
    members: impl Iterator<Item = T>,
    out: &mut W,
    write_member: impl Fn(T, &mut W) -> io::Result<()>,
) -> io::Result<()> {
    out.write_all(&[*open])?;
    for (index, member) in members.enumerate() {
        if index > 0 {
            out.write_all(b",")?;
        }
        write_member(member, out)?;
    }
    out.write_all(&[*close])
}

/// Copies valid JSON without the space between its tokens.
fn write_compact(json: &str, out: &mut impl Write) -> io::Result<()> {
    let bytes = json.as_bytes();
    let mut unwritten = 0;
    let mut at = 0;
    while at < bytes.len() {
        // In stretches, so that a writer that wants only the start can stop early.
        let end = bytes.len().min(unwritten + 4096).max(at);
        match find_space_or_quote(&bytes[..end], at) {
            Some(quote) if bytes[quote] == b'"' => at = skip_string(bytes, quote).0,
            space => {
                out.write_all(&bytes[unwritten..space.unwrap_or(end)])?;
                at = space.map_or(end, |space| space + 1);
                unwritten = at;
            }
        }
    }
    out.write_all(&bytes[unwritten..])
}

/// JSON on one line.
impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut json = Vec::new();
        self.push_json(&mut json);
        f.write_str(&String::from_utf8_lossy(&json))
    }
}
