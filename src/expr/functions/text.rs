//! Functions on text.

use std::net::IpAddr;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use ipnet::IpNet;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::Regex;

use super::signature::{SignatureType as Type, optional, required};
use super::{Arguments, Function, Implementation};
use crate::expr::gap::Expected;
use crate::expr::prepared::{Preparation, Prepared};
use crate::expr::{GapKind, Outcome};
use crate::limits::{BUILT_BYTES, BUILT_ITEMS};
use crate::value::Value;

const URL_RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

pub(super) static FUNCTIONS: &[Function] = &[
    Function {
        names: &["upper", "toUpper"],
        parameters: &[required("text", Type::Text)],
        result: Type::Text,
        is_reserved: true,
        about: "In upper case",
        example: "upper('zoë') == 'ZOË'",
        implementation: Implementation::Plain(|given| Ok(given.text(0)?.to_uppercase().into())),
    },
    Function {
        names: &["lower", "toLower"],
        parameters: &[required("text", Type::Text)],
        result: Type::Text,
        is_reserved: true,
        about: "In lower case",
        example: "lower('ÉVORA') == 'évora'",
        implementation: Implementation::Plain(|given| Ok(given.text(0)?.to_lowercase().into())),
    },
    Function {
        names: &["trim"],
        parameters: &[required("text", Type::Text)],
        result: Type::Text,
        is_reserved: true,
        about: "Without the space around it",
        example: "trim(' a ') == 'a'",
        implementation: Implementation::Plain(trim),
    },
    Function {
        names: &["substring"],
        parameters: &[
            required("text", Type::Text),
            required("start", Type::WholeNumber),
            optional("end", Type::WholeNumber),
        ],
        result: Type::Text,
        is_reserved: true,
        about: "The characters from `start` up to but not including `end`; a negative one counts from the end",
        example: "substring('verdict', 0, 3) == 'ver'",
        implementation: Implementation::Plain(substring),
    },
    Function {
        names: &["split"],
        parameters: &[
            required("text", Type::Text),
            required("separator", Type::Text),
        ],
        result: Type::List,
        is_reserved: true,
        about: "The parts between the separators, which are plain text; `''` gives the characters",
        example: "split('a.b', '.') == ['a', 'b']",
        implementation: Implementation::Plain(split),
    },
    Function {
        names: &["join"],
        parameters: &[
            required("list", Type::List),
            optional("separator", Type::Text),
        ],
        result: Type::Text,
        is_reserved: true,
        about: "The elements as one text",
        example: "join([1, 'a'], '-') == '1-a'",
        implementation: Implementation::Plain(join),
    },
    Function {
        names: &["find"],
        parameters: &[required("text", Type::Text), required("regex", Type::Text)],
        result: Type::Boolean,
        is_reserved: true,
        about: "Whether the regex matches anywhere",
        example: r"find('took 31ms', '\d+ms')",
        implementation: Implementation::Prepared(Preparation::Search, is_match),
    },
    Function {
        names: &["match_string"],
        parameters: &[
            required("text", Type::Text),
            required("pattern", Type::Text),
        ],
        result: Type::Boolean,
        is_reserved: true,
        about: "Whether the whole text fits a pattern with `*` and `?`",
        example: "match_string('IBM.N', 'I?M*')",
        implementation: Implementation::Prepared(Preparation::Wildcards, is_match),
    },
    Function {
        names: &["replaceAll"],
        parameters: &[
            required("text", Type::Text),
            required("regex", Type::Text),
            required("replacement", Type::Text),
        ],
        result: Type::Text,
        is_reserved: true,
        about: "With every match replaced; `$1` or `${name}` is a group",
        example: r"replaceAll('a1b2', '(\d)', '<$1>') == 'a<1>b<2>'",
        implementation: Implementation::Prepared(Preparation::Search, |given, pattern| {
            replace(given, pattern, usize::MAX)
        }),
    },
    Function {
        names: &["replaceFirst"],
        parameters: &[
            required("text", Type::Text),
            required("regex", Type::Text),
            required("replacement", Type::Text),
        ],
        result: Type::Text,
        is_reserved: true,
        about: "With the first match replaced",
        example: "replaceFirst('aa', 'a', 'b') == 'ba'",
        implementation: Implementation::Prepared(Preparation::Search, |given, pattern| {
            replace(given, pattern, 1)
        }),
    },
    Function {
        names: &["cidr"],
        parameters: &[
            required("address", Type::Text),
            required("network", Type::OneOf(&[Type::Text, Type::List])),
        ],
        result: Type::Boolean,
        is_reserved: true,
        about: "Whether an IPv4 or IPv6 address, or all of a subnet, lies in the network, or in any of a list of them",
        example: "cidr('10.1.2.3', '10.0.0.0/8')",
        implementation: Implementation::Prepared(Preparation::Networks, cidr),
    },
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
];

fn trim<'a>(given: Arguments<'a, '_>) -> Outcome<'a> {
    let text = given.text(0)?;
    let start = text.len() - text.trim_start().len();
    let trimmed = text.slice(start..start + text.trim().len());
    // A cell stays a cell.
    Ok(if let Value::Untyped(_) = given.values[0] {
        Value::Untyped(trimmed)
    } else {
        Value::Text(trimmed)
    })
}

fn substring<'a>(given: Arguments<'a, '_>) -> Outcome<'a> {
    let text = given.text(0)?;
    let offset = |position: i64| match usize::try_from(position) {
        Ok(position) => text
            .char_indices()
            .nth(position)
            .map_or(text.len(), |(at, _)| at),
        Err(_) => text
            .char_indices()
            .nth_back(position.unsigned_abs() as usize - 1)
            .map_or(0, |(at, _)| at),
    };
    let start = given.whole(1)?.map_or(0, offset);
    let end = given.whole(2)?.map_or(text.len(), offset);
    Ok(Value::Text(text.slice(start..end.max(start))))
}

fn split<'a>(given: Arguments<'a, '_>) -> Outcome<'a> {
    let text = given.text(0)?;
    let separator = &**given.text(1)?;
    let parts = text
        .split(separator)
        .filter(|part| !(part.is_empty() && separator.is_empty()));
    let offset = |part: &str| part.as_ptr().addr() - text.as_ptr().addr();
    let parts = parts.map(|part| Value::Text(text.slice(offset(part)..offset(part) + part.len())));
    Ok(Value::List(parts.take(BUILT_ITEMS + 1).collect()))
}

fn join<'a>(given: Arguments<'a, '_>) -> Outcome<'a> {
    let separator = if given.values.len() > 1 {
        &**given.text(1)?
    } else {
        ""
    };
    let mut joined = String::new();
    for (index, item) in given.list(0)?.iter().enumerate() {
        joined.extend([if index > 0 { separator } else { "" }, &item.to_text()]);
        if joined.len() > BUILT_BYTES {
            break;
        }
    }
    Ok(joined.into())
}

fn is_match<'a>(given: Arguments<'a, '_>, pattern: Option<&Prepared>) -> Outcome<'a> {
    let Some(Prepared::Regex(regex)) = pattern else {
        return Err(given.wrong(1, Expected::Regex));
    };
    Ok(regex.is_match(given.text(0)?).into())
}

fn replace<'a>(given: Arguments<'a, '_>, pattern: Option<&Prepared>, most: usize) -> Outcome<'a> {
    let Some(Prepared::Regex(regex)) = pattern else {
        return Err(given.wrong(1, Expected::Regex));
    };
    let text = given.text(0)?;
    let replacement = with_braces(&given.values[2].to_text(), regex);
    let mut replaced = String::new();
    let mut copied = 0;
    let references = replacement.matches('$').count();
    // Finding the groups takes many times as long as finding the match.
    if references == 0 && text.len().saturating_mul(replacement.len() + 1) < BUILT_BYTES {
        return Ok(regex
            .replacen(text, most, regex::NoExpand(&replacement))
            .into_owned()
            .into());
    }
    for groups in regex.captures_iter(text).take(most) {
        let found = groups.get_match();
        if replaced.len() + replacement.len() + found.len() * references > BUILT_BYTES {
            return Err(given.gap(GapKind::TooLarge));
        }
        replaced.push_str(&text[copied..found.start()]);
        groups.expand(&replacement, &mut replaced);
        copied = found.end();
    }
    Ok((replaced + &text[copied..]).into())
}

/// Writes each reference to a group as `${…}`, and escapes any other `$`. The regex crate would read
/// `$1x` and `$5.00` as groups that do not exist, and drop them.
fn with_braces(replacement: &str, regex: &Regex) -> String {
    static DOLLAR: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[\\$]\$|\$(?:([0-9])|\{([0-9A-Za-z_]+)\})?").expect("it is valid")
    });
    let is_group = |name: &str| {
        name.parse().map_or_else(
            |_| regex.capture_names().flatten().any(|own| own == name),
            |number: usize| number < regex.captures_len(),
        )
    };
    let rewrite =
        |found: &regex::Captures| match found.get(1).or(found.get(2)).map(|name| name.as_str()) {
            Some(name) if is_group(name) => format!("${{{name}}}"),
            Some(_) => format!("${}", &found[0]),
            None => "$$".into(),
        };
    if replacement.contains('$') {
        DOLLAR.replace_all(replacement, rewrite).into()
    } else {
        replacement.into()
    }
}

fn cidr<'a>(given: Arguments<'a, '_>, network: Option<&Prepared>) -> Outcome<'a> {
    let Some(Prepared::Networks(networks)) = network else {
        return Err(given.wrong(1, Expected::Network));
    };
    let text = given.text(0)?.trim();
    let holds = |inner: IpNet| {
        let begun = networks.partition_point(|network| network.network() <= inner.network());
        networks[..begun]
            .last()
            .is_some_and(|network| network.contains(&inner))
    };
    match text.parse::<IpAddr>() {
        Ok(address) => Ok((holds(address.into()) || holds(address.to_canonical().into())).into()),
        Err(_) => Ok(holds(
            text.parse()
                .map_err(|_| given.wrong(0, Expected::Address))?,
        )
        .into()),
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
