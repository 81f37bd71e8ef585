//! Functions on text.

use std::net::IpAddr;
use std::sync::LazyLock;

use ipnet::IpNet;
use regex::Regex;

use super::signature::{SignatureType as Type, optional, required};
use super::{Arguments, Function, Implementation};
use crate::expr::gap::Expected;
use crate::expr::prepared::{Preparation, Prepared};
use crate::expr::{GapKind, Outcome};
use crate::limits::{BUILT_BYTES, BUILT_ITEMS};
use crate::value::Value;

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
        names: &["capture"],
        parameters: &[required("text", Type::Text), required("regex", Type::Text)],
        result: Type::Any,
        is_reserved: false,
        about: "Of the first match: the named groups as an object, or else the first group, or else all of it; null where nothing matches",
        example: r"capture('took 31ms', '(\d+)ms') == '31'",
        implementation: Implementation::Prepared(Preparation::Search, capture),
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

fn capture<'a>(given: Arguments<'a, '_>, pattern: Option<&Prepared>) -> Outcome<'a> {
    let Some(Prepared::Regex(regex)) = pattern else {
        return Err(given.wrong(1, Expected::Regex));
    };
    let text = given.text(0)?;
    let Some(groups) = regex.captures(text) else {
        return Ok(Value::Null);
    };
    let group = |number| match groups.get(number) {
        Some(found) => Value::Text(text.slice(found.range())),
        None => Value::Null,
    };
    let names = regex.capture_names().enumerate();
    let mut named = names
        .filter_map(|(number, name)| Some((name?.to_owned(), group(number))))
        .peekable();
    Ok(match named.peek() {
        Some(_) => Value::Object(named.collect()),
        None if groups.len() > 1 => group(1),
        None => group(0),
    })
}
