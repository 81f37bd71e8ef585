//! Functions that say what a text stands for, so that it has a sure order.

use super::signature::{SignatureType as Type, required};
use super::{Arguments, Function, Implementation};
use crate::expr::Outcome;
use crate::expr::gap::Expected;
use crate::value::duration::parse_span;
use crate::value::{Kind, Tag, Value, parse_quantity};

pub(super) static FUNCTIONS: &[Function] = &[
    Function {
        names: &["version"],
        parameters: &[required("text", Type::Text)],
        result: Type::Text,
        is_reserved: false,
        about: "The text, compared as a version: dotted numbers, an optional `v`, and semver's pre-releases",
        example: "version('v1.10.2') > version('1.9.0')",
        implementation: Implementation::Plain(|given| {
            tagged(
                given,
                Tag::Version,
                given.values[0].as_version().is_some(),
                Expected::Version,
            )
        }),
    },
    Function {
        names: &["ip"],
        parameters: &[required("address", Type::Text)],
        result: Type::Text,
        is_reserved: false,
        about: "The text, compared as an IP address; IPv4 comes before IPv6",
        example: "ip('10.0.0.100') > ip('10.0.0.50')",
        implementation: Implementation::Plain(|given| {
            tagged(
                given,
                Tag::Address,
                given.values[0].as_address().is_some(),
                Expected::Address,
            )
        }),
    },
    Function {
        names: &["codepoints"],
        parameters: &[required("text", Type::Text)],
        result: Type::Text,
        is_reserved: false,
        about: "The text, compared by code point whatever it spells",
        example: "codepoints('a10') < codepoints('a9')",
        implementation: Implementation::Plain(|given| {
            Ok(Value::tagged(Tag::CodePoints, given.text(0)?.clone()))
        }),
    },
    Function {
        names: &["quantity"],
        parameters: &[required("text", Type::OneOf(&[Type::Text, Type::Number]))],
        result: Type::Number,
        is_reserved: false,
        about: "The number, with Kubernetes' suffixes (`m`, `k`, `M`, `Mi`) or those of bytes (`kB`, `MB`, `MiB`) worked out",
        example: "quantity('1Ki') == 1024 && quantity('250m') == 0.25",
        implementation: Implementation::Plain(quantity),
    },
    Function {
        names: &["duration"],
        parameters: &[required("text", Type::OneOf(&[Type::Text, Type::Duration]))],
        result: Type::Duration,
        is_reserved: false,
        about: "The duration that text spells; also in words, or as hours and minutes with or without seconds",
        example: "duration('1 hour 30 minutes') == 90min && duration('1:30') == 90min",
        implementation: Implementation::Plain(duration),
    },
];

fn tagged<'a>(given: Arguments<'a, '_>, tag: Tag, fits: bool, need: Expected) -> Outcome<'a> {
    if fits {
        Ok(Value::tagged(tag, given.values[0].to_text()))
    } else {
        Err(given.wrong(0, need))
    }
}

fn quantity<'a>(given: Arguments<'a, '_>) -> Outcome<'a> {
    let number = match &given.values[0] {
        Value::Text(text) | Value::Untyped(text) => parse_quantity(text).map(Value::Number),
        other => other.to_number(),
    };
    number.ok_or_else(|| given.wrong(0, Expected::Quantity))
}

fn duration<'a>(given: Arguments<'a, '_>) -> Outcome<'a> {
    let spelt = || {
        let text = given.values[0].as_str()?.trim_ascii();
        if text.matches(':').count() == 1 {
            parse_span(&format!("{text}:00"))
        } else {
            parse_span(text)
        }
    };
    let duration = given.values[0].as_duration().or_else(spelt);
    duration
        .map(Value::Duration)
        .ok_or_else(|| given.wrong(0, Expected::A(Kind::Duration)))
}
