//! Functions that encode, decode and hash text.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::signature::{SignatureType as Type, required};
use super::{Arguments, Function, Implementation};
use crate::expr::Outcome;
use crate::expr::gap::Expected;
use crate::value::Value;

const URL_RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

pub(super) static FUNCTIONS: &[Function] = &[
    Function {
        names: &["urlencode"],
        parameters: &[required("value", Type::Any)],
        result: Type::Text,
        is_reserved: true,
        about: "Percent-encoded, for any part of a URL",
        example: "urlencode('a b&c') == 'a%20b%26c'",
        implementation: Implementation::Plain(|given| {
            Ok(
                utf8_percent_encode(&given.values[0].to_text(), URL_RESERVED)
                    .to_string()
                    .into(),
            )
        }),
    },
    Function {
        names: &["urldecode"],
        parameters: &[required("text", Type::Text)],
        result: Type::Text,
        is_reserved: false,
        about: "From percent-encoding; a `+` stays as it is",
        example: "urldecode('caf%C3%A9%20noir') == 'café noir'",
        implementation: Implementation::Plain(url_decode),
    },
    Function {
        names: &["base64encode"],
        parameters: &[required("text", Type::Text)],
        result: Type::Text,
        is_reserved: true,
        about: "In Base64",
        example: "base64encode('hi') == 'aGk='",
        implementation: Implementation::Plain(|given| {
            Ok(STANDARD.encode(given.text(0)?.as_bytes()).into())
        }),
    },
    Function {
        names: &["base64decode"],
        parameters: &[required("text", Type::Text)],
        result: Type::Text,
        is_reserved: true,
        about: "From Base64, standard or URL-safe, padded or not",
        example: "base64decode('aGk') == 'hi'",
        implementation: Implementation::Plain(base64_decode),
    },
    Function {
        names: &["sha256"],
        parameters: &[required("text", Type::Text)],
        result: Type::Text,
        is_reserved: false,
        about: "The SHA-256 hash of its UTF-8, in lower-case hex",
        example: "sha256('abc') startsWith 'ba7816bf'",
        implementation: Implementation::Plain(sha256),
    },
];

fn url_decode<'a>(given: Arguments<'a, '_>) -> Outcome<'a> {
    match percent_decode_str(given.text(0)?).decode_utf8() {
        Ok(decoded) => Ok(decoded.into_owned().into()),
        Err(_) => Err(given.wrong(0, Expected::PercentEncoded)),
    }
}

fn base64_decode<'a>(given: Arguments<'a, '_>) -> Outcome<'a> {
    let standard = given
        .text(0)?
        .trim_end_matches('=')
        .replace('-', "+")
        .replace('_', "/");
    let decoded = STANDARD_NO_PAD
        .decode(standard)
        .ok()
        .and_then(|bytes| String::from_utf8(bytes).ok());
    decoded
        .map(Value::from)
        .ok_or_else(|| given.wrong(0, Expected::Base64))
}

fn sha256<'a>(given: Arguments<'a, '_>) -> Outcome<'a> {
    let hash = hmac_sha256::Hash::hash(given.text(0)?.as_bytes());
    let halves = hash.as_chunks().0;
    let [high, low] = [halves[0], halves[1]].map(u128::from_be_bytes);
    Ok(format!("{high:032x}{low:032x}").into())
}
