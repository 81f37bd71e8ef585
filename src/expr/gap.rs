//! Gaps: values that are not there to test, and their wording.

use std::fmt;

use super::Node;
use super::table::FailureId;
use crate::budget::Exhausted;
use crate::limits::{
    BUILT_BYTES, BUILT_ITEMS, CALL_DEPTH, DATA_NESTING, EVALUATION_BYTES, EVALUATION_STEPS,
};
use crate::syntax::{Diagnostic, nearest};
use crate::value::{Kind, Ordered, Tag, Value};

pub(crate) type Outcome<'a> = Result<Value<'a>, Gap<'a>>;

/// What is missing, and the node to blame.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Gap<'a> {
    pub kind: GapKind,
    pub node: &'a Node,
    /// Arithmetic or a function has passed it on.
    pub is_calculated: bool,
    pub in_loop: InLoop,
}

/// Where a list operator met the gap that it passes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum InLoop {
    No,
    /// There was no list to go through, which does not make the result an empty one.
    List,
    /// One element had no value. A default for the whole result would hide the other elements.
    Element,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum GapKind {
    Absent,
    Null,
    /// The `min`, `avg`, `first` or the like of nothing.
    Empty,
    /// No rule answered the message that was to give this value.
    Unanswered,
    /// No row of a table holds. It ends the evaluation, unless a default or an `is` covers it.
    NoRow,
    /// A table has failed, in a term that was tested only to make a known answer sure.
    TableUndecided,
    WrongType(Kind, Expected),
    /// A list has an element of the wrong type.
    WrongElement(Kind, Expected),
    AmbiguousSum,
    /// A time plus what is no duration.
    JoinedTime,
    AddressWithNetwork,
    DashedKey,
    /// A field's value was taken for a key to drop, where the field itself was meant.
    UnquotedKey,
    NestedKey,
    KeyInOtherCase,
    RepeatedKey,
    ShortYear,
    LeadingZero,
    DivisionByZero,
    OutOfRange,
    // These end the evaluation.
    TooLarge,
    TooDeep,
    TooManyCalls,
    TooManySteps,
    TooMuchMemory,
    OutOfTime,
    SendFailed,
    TableFailed(FailureId),
}

impl From<Exhausted> for GapKind {
    fn from(exhausted: Exhausted) -> Self {
        match exhausted {
            Exhausted::Work => GapKind::TooManySteps,
            Exhausted::Memory => GapKind::TooMuchMemory,
            Exhausted::Time => GapKind::OutOfTime,
        }
    }
}

/// What an operator or function needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Expected {
    A(Kind),
    Condition,
    WholeNumber,
    /// What can be multiplied and divided.
    Amount,
    /// A number to add to another, which text must not be joined to in its place.
    Addend,
    Scalar,
    Container,
    Ordered,
    /// Text with a sure order, which this function would give it.
    Order(Ordered),
    Json,
    Regex,
    TimeFormat,
    TimeInFormat,
    Rounding,
    /// What `floor` and `ceil` round to.
    Step,
    Version,
    Quantity,
    Zone,
    Address,
    Network,
    Base64,
    PercentEncoded,
    Percent,
    Latitude,
    Longitude,
    /// What `-` drops from an object.
    Keys,
}

impl<'a> Gap<'a> {
    #[inline]
    pub fn new(kind: GapKind, node: &'a Node) -> Self {
        Gap {
            kind,
            node,
            is_calculated: false,
            in_loop: InLoop::No,
        }
    }

    /// `node` gave `found`, which is null or of the wrong type.
    #[cold]
    pub(super) fn wrong(node: &'a Node, found: &Value<'_>, need: Expected) -> Self {
        let kind = if found.is_null() {
            GapKind::Null
        } else if found.tag() == Some(Tag::LeadingZero)
            && matches!(
                need,
                Expected::A(Kind::Number) | Expected::WholeNumber | Expected::Addend
            )
        {
            GapKind::LeadingZero
        } else {
            GapKind::WrongType(found.kind(), need)
        };
        Gap::new(kind, node).calculated()
    }

    /// `node` gave a list with this element in it.
    #[cold]
    pub(super) fn wrong_element(node: &'a Node, element: &Value<'_>, need: Expected) -> Self {
        Gap::new(GapKind::WrongElement(element.kind(), need), node).calculated()
    }

    #[inline]
    pub fn calculated(self) -> Self {
        Gap {
            is_calculated: true,
            ..self
        }
    }

    pub fn of_list(self) -> Self {
        if self.in_loop == InLoop::No {
            Gap {
                in_loop: InLoop::List,
                ..self
            }
        } else {
            self
        }
    }

    pub fn of_element(self) -> Self {
        Gap {
            in_loop: InLoop::Element,
            ..self.calculated()
        }
    }

    /// Whether `??` takes its right side.
    pub fn is_missing(self) -> bool {
        matches!(
            self.kind,
            GapKind::Absent | GapKind::Null | GapKind::Empty | GapKind::Unanswered | GapKind::NoRow
        ) && self.in_loop != InLoop::Element
    }

    /// An absent path and nothing more, which may be assigned and passed.
    pub fn is_merely_absent(self) -> bool {
        self.kind == GapKind::Absent && !self.is_calculated
    }

    pub fn is_no_condition(self) -> bool {
        matches!(self.kind, GapKind::WrongType(_, Expected::Condition))
    }

    /// Whether a table has failed. Unlike a limit, that says nothing about the next record or message.
    pub fn is_of_table(self) -> bool {
        matches!(self.kind, GapKind::NoRow | GapKind::TableFailed(_))
    }

    pub(super) fn is_fatal(self) -> bool {
        self.kind >= GapKind::TooLarge
    }

    /// The gap as a mistake in the rule's text, with a near spelling if there is one.
    pub fn diagnostic(self, near: Option<&str>) -> Diagnostic {
        let mistake =
            Diagnostic::new(&self.node.span, self.to_string()).with_code(self.kind.code());
        let text = self.node.span.brief();
        let keywords = [
            "true",
            "false",
            "null",
            "defined",
            "undefined",
            "empty",
            "number",
            "string",
            "boolean",
            "array",
            "object",
        ];
        match self.kind {
            GapKind::Absent if text == "fold" => Diagnostic::new(
                &self.node.span,
                "`fold` starts from `payload`, which is absent",
            )
            .with_code(self.kind.code())
            .help("set `payload` first, or write `reduce(list, 0, (so_far, x) => …)`"),
            GapKind::Absent
                if near.is_none()
                    && let Some(keyword) = nearest(&text, keywords) =>
            {
                mistake.suggest(Some(keyword))
            }
            GapKind::Absent
                if near.is_none()
                    && let Some((list, "length" | "size")) = text.rsplit_once('.') =>
            {
                let call = format!("len({list})");
                let mistake = mistake.suggest(Some(&call));
                // A long path is cut short in the message.
                if text == self.node.span.text() {
                    mistake.with_fix(&self.node.span, call)
                } else {
                    mistake
                }
            }
            GapKind::Absent | GapKind::Null if near.is_none() && self.node.is_path() => mistake
                .help(format!(
                    "if that is allowed, test `{text} is defined` first or give a default with `??`"
                )),
            _ => mistake.suggest(near),
        }
    }
}

impl fmt::Display for Gap<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` {}", self.node.span.brief(), self.kind)
    }
}

impl GapKind {
    /// The code of its diagnostic.
    pub(super) fn code(self) -> &'static str {
        match self {
            GapKind::Absent => "absent-path",
            GapKind::Null => "null-value",
            GapKind::WrongType(..) | GapKind::WrongElement(..) => "wrong-type",
            GapKind::NoRow | GapKind::TableFailed(_) => "table-failed",
            _ if self >= GapKind::TooLarge => "evaluation-stopped",
            _ => "no-value",
        }
    }
}

/// Reads after the text that is to blame.
impl fmt::Display for GapKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            GapKind::Absent => write!(f, "is absent"),
            GapKind::Null => write!(f, "is null"),
            GapKind::Empty => write!(f, "is empty"),
            GapKind::Unanswered => write!(f, "is unanswered"),
            GapKind::WrongType(_, need @ Expected::Order(_)) => write!(f, "is {need}"),
            GapKind::WrongElement(_, need @ Expected::Order(_)) => write!(f, "holds {need}"),
            GapKind::WrongType(found, need @ Expected::Condition) => {
                write!(
                    f,
                    "is {found}, not {need}; compare it, or write `a ?? b` for a default"
                )
            }
            GapKind::WrongType(found, need) => write!(f, "is {found}, not {need}"),
            GapKind::WrongElement(found, need) => write!(f, "holds {found}, not {need}"),
            GapKind::AmbiguousSum => write!(
                f,
                "is text that spells a number, so `+` could add it or join it; write `as number` or \"${{…}}\""
            ),
            GapKind::JoinedTime => {
                write!(
                    f,
                    "is added to a time, but is no duration such as `30d`; to join text, write \"${{…}}\""
                )
            }
            GapKind::AddressWithNetwork => {
                write!(
                    f,
                    "compares an address with a network; write `cidr(address, networks)`"
                )
            }
            GapKind::DashedKey => {
                write!(
                    f,
                    "is a key here, but reads as a subtraction; put the key in backquotes, or spaces around the minus"
                )
            }
            GapKind::UnquotedKey => write!(
                f,
                "is a field whose value names no key to drop; to drop the field, put its name in quotes"
            ),
            GapKind::NestedKey => write!(
                f,
                "names a nested key, which `-` does not reach; drop it as in `this + {{user: user - 'password'}}`"
            ),
            GapKind::KeyInOtherCase => write!(
                f,
                "differs only in case or outer spaces from a key that would be kept; spell it as the data does"
            ),
            GapKind::RepeatedKey => write!(
                f,
                "is the same for two elements that differ, so one would be lost"
            ),
            GapKind::ShortYear => write!(
                f,
                "has a short year where `%Y` takes four digits; `%y` takes two"
            ),
            GapKind::LeadingZero => {
                write!(
                    f,
                    "starts with 0, so it could be octal or decimal; compare it as text, as in `== '0644'`"
                )
            }
            GapKind::DivisionByZero => write!(f, "is zero, which makes a division by zero"),
            GapKind::OutOfRange => write!(f, "has no result in range"),
            GapKind::TooLarge => write!(
                f,
                "is over the limit of {BUILT_ITEMS} items or {} MiB",
                BUILT_BYTES >> 20
            ),
            GapKind::TooDeep => write!(f, "nests deeper than the limit of {DATA_NESTING}"),
            GapKind::TooManyCalls => write!(f, "calls deeper than the limit of {CALL_DEPTH}"),
            GapKind::TooManySteps => {
                write!(f, "takes more than the limit of {EVALUATION_STEPS} steps")
            }
            GapKind::TooMuchMemory => write!(
                f,
                "needs more than the limit of {} MiB of memory",
                EVALUATION_BYTES >> 20
            ),
            GapKind::OutOfTime => write!(f, "takes more than the limit on time"),
            GapKind::NoRow => write!(f, "has no row for its arguments"),
            GapKind::TableUndecided => write!(f, "has no result in its table"),
            GapKind::TableFailed(failure) => failure.fmt(f),
            GapKind::SendFailed => write!(f, "failed"),
        }
    }
}

impl fmt::Display for Expected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Expected::A(Kind::Time) => "a time (ISO 8601, or an epoch count in the years 2001 to 2100)",
            Expected::A(kind) => return kind.fmt(f),
            Expected::Condition => "a condition (true, false, 0 or 1)",
            Expected::WholeNumber => "a whole number",
            Expected::Amount => "a number or a duration; `floor(t, 1min)` rounds a time",
            Expected::Addend => "a number to add; to join text, write \"${…}\"",
            Expected::Scalar => "text or a number",
            Expected::Container => "text, a list or an object",
            Expected::Ordered => "something with an order",
            Expected::Order(ordered) => {
                let advice = match ordered {
                    Ordered::Address => "compare `ip(…)` of each",
                    Ordered::Version => "compare `version(…)` of each",
                    Ordered::Quantity => "compare `quantity(…)` of each",
                    Ordered::Duration => "compare `duration(…)` of each",
                    Ordered::Time => "read it with `time(…, format)`",
                    Ordered::Amount => "take out all but its number with `replaceAll(…)`, or compare `codepoints(…)` of each",
                    Ordered::CodePoints => "say what it is with `version(…)`, `quantity(…)`, `ip(…)`, `duration(…)` or `time(…, format)`, or compare `codepoints(…)` of each",
                };
                return write!(f, "text with no sure order here; {advice}");
            }
            Expected::TimeFormat => "a format of times",
            Expected::Step => "a duration; for bands of a number, write `floor(x / 10) * 10`",
            Expected::Rounding => "'even' or 'away'",
            Expected::Version => "a version in text, such as '1.10.2'",
            Expected::Quantity => "a quantity such as 512Mi, 250m or 1.5GB",
            Expected::Json => "valid JSON",
            Expected::Regex => "a valid pattern",
            Expected::TimeInFormat => "a time in that format",
            Expected::Zone => "a known time zone",
            Expected::Address => "an IP address",
            Expected::Network => "a network such as 10.0.0.0/8",
            Expected::Base64 => "text in Base64",
            Expected::PercentEncoded => "percent-encoded UTF-8",
            Expected::Percent => "one from 0 to 100",
            Expected::Latitude => "a latitude, from -90 to 90",
            Expected::Longitude => "a longitude, from -360 to 360",
            Expected::Keys => "a key to drop, such as 'secret' in quotes, or a list of them",
        })
    }
}

/// The value that `node` built, unless it is past a limit.
pub(super) fn within_limits<'a>(value: Value<'a>, node: &'a Node) -> Outcome<'a> {
    match excess(&value) {
        Some(kind) => Err(Gap::new(kind, node)),
        None => Ok(value),
    }
}

/// The limit that a value is past.
pub(crate) fn excess(value: &Value<'_>) -> Option<GapKind> {
    let footprint = value.footprint();
    let is_long =
        matches!(value, Value::List(list) if list.json().is_none() && list.len() > BUILT_ITEMS);
    if is_long || footprint.bytes > BUILT_BYTES {
        return Some(GapKind::TooLarge);
    }
    if footprint.depth > DATA_NESTING {
        Some(GapKind::TooDeep)
    } else {
        None
    }
}
