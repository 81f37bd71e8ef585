//! Bytes that sort as their values should be listed.
//!
//! No value's bytes are the start of another's, so they can be joined, and inverted to reverse their order.

use std::net::IpAddr;

use jiff::SignedDuration;

use super::digits::Digits;
use crate::value::time::parse_time;
use crate::value::{Tag, Value};

/// The first byte. Text stands with the numbers, times, durations or addresses if it spells one.
enum Rank {
    False,
    True,
    MinusInfinity,
    Negative,
    Zero,
    Positive,
    Infinity,
    NotANumber,
    Time,
    Duration,
    Address,
    Version,
    Text,
    Other,
    Null,
}

/// Appends a key's place, smallest first. Keys of one value, as `7` and `"7"` are, follow their JSON.
pub(super) fn push_ascending(value: &Value<'_>, out: &mut Vec<u8>) {
    let start = out.len();
    push_place(value, out);
    let has_other_spellings = out[start] < Rank::Text as u8;
    if has_other_spellings {
        if !matches!(value, Value::Number(_)) {
            value.push_json(out);
        }
        out.push(0);
    }
}

/// Appends a value's place, largest first. Null still comes last.
pub(super) fn push_descending(value: &Value<'_>, out: &mut Vec<u8>) {
    if value.is_null() {
        return out.push(u8::MAX);
    }
    out.push(0);
    let start = out.len();
    push_place(value, out);
    invert(&mut out[start..]);
}

fn push_place(value: &Value<'_>, out: &mut Vec<u8>) {
    match value {
        _ if value.is_null() => out.push(Rank::Null as u8),
        Value::Bool(false) => out.push(Rank::False as u8),
        Value::Bool(true) => out.push(Rank::True as u8),
        Value::Number(number) => match number.as_short() {
            Some((digits, places)) => {
                let mut buffer = itoa::Buffer::new();
                let mut digits = Digits::new(buffer.format(digits));
                digits.exponent -= i32::from(places);
                push_number(&digits, out);
            }
            None => push_number(&Digits::new(&number.to_string()), out),
        },
        Value::Numeral(word) if &**word == "Infinity" => out.push(Rank::Infinity as u8),
        Value::Numeral(word) if &**word == "NaN" => out.push(Rank::NotANumber as u8),
        Value::Numeral(word) if &**word == "-Infinity" => out.push(Rank::MinusInfinity as u8),
        Value::Time(time) => push_length(Rank::Time, time.since_epoch(), out),
        Value::Duration(duration) => push_length(Rank::Duration, *duration, out),
        Value::List(_) | Value::Object(_) => push_text(Rank::Other, &value.to_text(), out),
        _ if value.tag() == Some(Tag::CodePoints) => push_text(Rank::Text, &value.to_text(), out),
        _ if value.tag() == Some(Tag::Version)
            && let Some(version) = value.as_version() =>
        {
            out.push(Rank::Version as u8);
            version.push_sort_key(out);
        }
        _ => push_spelt(value, &value.to_text(), out),
    }
}

/// Appends the place of what a text spells.
fn push_spelt(value: &Value<'_>, text: &str, out: &mut Vec<u8>) {
    let may_be_address = text.starts_with(|c: char| c.is_ascii_hexdigit() || c == ':');
    if value.as_number().is_some() {
        push_number(&Digits::new(text.trim_ascii()), out);
    } else if let Some(time) = parse_time(text) {
        push_length(Rank::Time, time.since_epoch(), out);
    } else if let Some(duration) = value.as_duration() {
        push_length(Rank::Duration, duration, out);
    } else if may_be_address && let Some(address) = value.as_address() {
        out.extend([Rank::Address as u8, address.is_ipv6().into()]);
        match address {
            IpAddr::V4(address) => out.extend(address.octets()),
            IpAddr::V6(address) => out.extend(address.octets()),
        }
    } else {
        push_text(Rank::Text, text, out);
    }
}

fn push_number(digits: &Digits<'_>, out: &mut Vec<u8>) {
    if digits.is_zero() {
        return out.push(Rank::Zero as u8);
    }
    let rank = if digits.is_negative {
        Rank::Negative
    } else {
        Rank::Positive
    };
    out.push(rank as u8);
    let start = out.len();
    // A usual exponent takes one byte, which leaves more of the digits in the word that is sorted first.
    let biased = digits.exponent.saturating_add(128).clamp(0, 255) as u8;
    out.push(biased);
    if biased == 0 || biased == 255 {
        out.extend((digits.exponent ^ i32::MIN).to_be_bytes());
    }
    out.extend(digits.iter());
    out.push(0);
    if digits.is_negative {
        invert(&mut out[start..]);
    }
}

fn push_length(rank: Rank, length: SignedDuration, out: &mut Vec<u8>) {
    out.push(rank as u8);
    out.extend(length_bytes(length));
}

/// Bytes in the order of the lengths.
pub(super) fn length_bytes(length: SignedDuration) -> [u8; 16] {
    (length.as_nanos() ^ i128::MIN).to_be_bytes()
}

fn push_text(rank: Rank, text: &str, out: &mut Vec<u8>) {
    out.push(rank as u8);
    // UTF-8 has no byte 255, so adding one frees 0 to mark the end.
    out.extend(text.bytes().map(|byte| byte + 1));
    out.push(0);
}

fn invert(bytes: &mut [u8]) {
    for byte in bytes {
        *byte = !*byte;
    }
}
