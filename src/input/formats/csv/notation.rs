//! Numbers, amounts and dates that a table writes in another notation than a rule reads, and the advice on them.

use itertools::Itertools;

use crate::input::advice::Advisor;
use crate::value::{DecimalMark, Value, is_local_date};

const UNITS: [char; 5] = ['$', '€', '£', '¥', '%'];

const CURRENCIES: [&str; 24] = [
    "USD", "EUR", "GBP", "JPY", "CHF", "CAD", "AUD", "NZD", "CNY", "HKD", "SGD", "INR", "KRW",
    "SEK", "NOK", "DKK", "PLN", "CZK", "HUF", "RON", "TRY", "BRL", "MXN", "ZAR",
];

/// The formats of dates, and of what may follow them, that advice chooses from.
const YEAR_FIRST: [&str; 4] = ["%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d", "%Y%m%d"];
const YEAR_LAST: [&str; 13] = [
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d/%m/%y",
    "%m/%d/%y",
    "%d.%m.%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%b %d %Y",
    "%b %d, %Y",
    "%B %d, %Y",
];
const CLOCKS: [&str; 5] = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"];

/// A cell less any currency or percent sign around it.
pub fn without_unit(cell: &str) -> &str {
    cell.trim().trim_matches(UNITS).trim()
}

fn is_number(cell: &str) -> bool {
    Value::from(cell).as_number().is_some()
}

fn fits(mark: DecimalMark, cell: &str) -> bool {
    mark.respell(cell).is_some()
}

/// A cell which shows that its column has decimal commas.
pub fn decimal_comma_among<'a>(cells: &[&'a str]) -> Option<&'a str> {
    let has_decimal_point = cells
        .iter()
        .any(|cell| fits(DecimalMark::Point, cell) && !fits(DecimalMark::Comma, cell));
    // `1,250` may have grouped thousands, and surely has if another cell shows a decimal point.
    let is_grouped = |cell: &str| has_decimal_point && fits(DecimalMark::Point, cell);
    cells
        .iter()
        .copied()
        .find(|cell| cell.contains(',') && fits(DecimalMark::Comma, cell) && !is_grouped(cell))
}

/// Whether a cell is one number as it stands and another under a decimal comma, as `1.200` is.
pub fn depends_on_mark(cell: &str) -> bool {
    cell.contains('.') && fits(DecimalMark::Comma, cell) && is_number(cell.trim_ascii())
}

/// The error for such a cell, in a column that has `example` with its decimal comma.
pub fn ambiguous_number(name: &str, cell: &str, example: &str, advisor: Advisor) -> String {
    let cause = format!("{name} is `{cell}`, and its column has a decimal comma in `{example}`");
    let remedies = [
        "`<decimal_comma>` takes the dot to group thousands, and `<decimal_point>` takes it for a decimal point",
        "write the column's numbers as `1234.5`, with no mark between thousands",
    ];
    advisor.advise(&cause, &remedies)
}

/// What a rule made of a cell, on a row where it met a wrong type.
#[derive(Clone, Copy, PartialEq)]
pub enum CellUse {
    /// It is not known to be the cell of the wrong type.
    Unknown,
    /// It was to be a time.
    AsTime,
    /// It was to be a time in a format that the rule names.
    InFormat,
    /// It was to be of another type than it is.
    AsOther,
}

/// How to read a cell of the column `name`, if its notation is why a rule met a wrong type.
pub fn advice(name: &str, cell: &str, usage: CellUse, advisor: Advisor) -> Option<String> {
    let is_blamed = usage != CellUse::Unknown;
    let marks = [
        (DecimalMark::Comma, "`<decimal_comma>`"),
        (DecimalMark::Point, "`<decimal_point>`"),
    ];
    let settings = marks
        .iter()
        .filter(|(mark, _)| fits(*mark, cell))
        .map(|(_, setting)| setting)
        .join(" or ");
    let remedy = if !settings.is_empty() && (cell.contains(',') || (is_blamed && !is_number(cell)))
    {
        match advisor.spell(&settings) {
            Some(settings) => {
                return Some(format!(
                    "{name} is `{cell}`, which is a number only with {settings}"
                ));
            }
            None => "write such a number as `1234.5`".into(),
        }
    } else if usage == CellUse::AsTime && is_serial_date(cell) {
        format!(
            "if that is a spreadsheet's count of days, write `time('1899-12-30') + {name} * 1d`"
        )
    } else if is_other_date(cell, usage) {
        date_remedy(name, cell, usage)
    } else if is_blamed && !is_number(cell) {
        amount_remedy(name, cell).or_else(|| ledger_remedy(name, cell))?
    } else {
        return None;
    };
    Some(format!("{name} is `{cell}`; {remedy}"))
}

/// Whether a cell may be a spreadsheet's count of days, for a year from 1927 to 2173.
fn is_serial_date(cell: &str) -> bool {
    cell.trim()
        .parse::<f64>()
        .is_ok_and(|days| (10_000.0..100_000.0).contains(&days))
}

/// Whether a cell that a rule could not use is a date in another form.
fn is_other_date(cell: &str, usage: CellUse) -> bool {
    let date = cell.trim().split([' ', 'T']).next().unwrap_or_default();
    let is_written_in = |format: &str| is_in_format(date, format);
    match usage {
        CellUse::Unknown => false,
        _ if !is_number(cell) && is_local_date(cell) => true,
        // Where a cell starts with an ISO date, the date's form is not to blame.
        _ if Value::from(date).as_time().is_some() => false,
        CellUse::AsTime => YEAR_FIRST.into_iter().any(is_written_in),
        CellUse::InFormat | CellUse::AsOther => is_written_in("%Y/%m/%d"),
    }
}

fn is_in_format(text: &str, format: &str) -> bool {
    jiff::civil::Date::strptime(format, text).is_ok_and(|date| date.year() >= 1000)
}

/// Names each format that reads the whole cell, since one date cannot tell whether the day or the month comes first.
fn date_remedy(name: &str, cell: &str, usage: CellUse) -> String {
    let fitting = YEAR_LAST
        .into_iter()
        .chain(YEAR_FIRST)
        .cartesian_product(CLOCKS)
        .map(|(date, clock)| format!("{date}{clock}"))
        .filter(|format| is_in_format(cell.trim(), format));
    let calls = fitting
        .take(2)
        .map(|format| format!("`time({name}, '{format}')`"))
        .join(" or ");
    match (usage, calls.is_empty()) {
        (CellUse::InFormat, true) => "the format does not fit the whole of it".into(),
        (CellUse::InFormat, false) => {
            format!("the format does not fit the whole of it, but {calls} does")
        }
        (_, true) => format!("name the form of such a date with `time({name}, format)`"),
        (_, false) => format!("name the form of such a date, as in {calls}"),
    }
}

/// For an amount as ledgers write it: `(5.00)`, `20-`, `−3`, `5 CR`, `12 EUR` or `1'200`.
fn ledger_remedy(name: &str, cell: &str) -> Option<String> {
    let word: String = cell.chars().filter(|c| c.is_alphabetic()).collect();
    let is_side = matches!(word.to_ascii_uppercase().as_str(), "CR" | "DR");
    if !(word.is_empty() || is_side || CURRENCIES.contains(&word.as_str())) {
        return None;
    }
    let is_around = |c: char| {
        c.is_alphabetic() || c.is_whitespace() || UNITS.contains(&c) || "()-−₹₩₽₺".contains(c)
    };
    let number = cell.trim_matches(is_around).replace(['\'', '’'], " ");
    let has_point = is_number(&number) || fits(DecimalMark::Point, &number);
    if !has_point && !fits(DecimalMark::Comma, &number) {
        return None;
    }
    if is_side || !has_point || cell.contains('%') {
        return Some("write such an amount as `-1234.5`, with only its sign".into());
    }
    let is_kept = |c: &char| c.is_ascii_digit() || ".(-−".contains(*c);
    let signs: String = cell.chars().filter(|c| !is_kept(c)).unique().collect();
    let mut rule = name.to_owned();
    if !signs.is_empty() {
        rule = format!("replaceAll({rule}, \"[{signs}]\", '')");
    }
    if cell.contains(['(', '−']) {
        rule = format!("replaceAll({rule}, '[(−]', '-')");
    }
    if cell.trim_end().ends_with('-') {
        rule = format!("replaceAll({rule}, '(.*)-$', '-$1')");
    }
    Some(format!(
        "take the number out of it; with a decimal point, write `{rule} as number`"
    ))
}

/// A rule that removes only the signs of this cell, so that an amount with other signs stays a gap.
fn amount_remedy(name: &str, cell: &str) -> Option<String> {
    let number = without_unit(cell.trim().strip_prefix('-').unwrap_or(cell));
    let has_point = is_number(number) || fits(DecimalMark::Point, number);
    if !has_point && !fits(DecimalMark::Comma, number) {
        return None;
    }
    let is_sign = |c: &char| UNITS.contains(c) || c.is_whitespace() || (has_point && *c == ',');
    let signs: String = cell.chars().filter(is_sign).unique().collect();
    let (mark, mut rule) = if has_point {
        (
            "point",
            format!("replaceAll({name}, '[{signs}]', '') as number"),
        )
    } else {
        (
            "comma",
            format!("replaceAll(replaceAll({name}, '[{signs}.]', ''), ',', '.') as number"),
        )
    };
    if signs.contains('%') {
        rule = format!("({rule}) / 100");
    }
    Some(format!(
        "take the number out of it; with a decimal {mark}, write `{rule}`"
    ))
}
