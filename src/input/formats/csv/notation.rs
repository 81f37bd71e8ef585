//! Numbers, amounts and dates that a table writes in another notation than a rule reads, and the advice on them.

use itertools::Itertools;

use crate::input::advice::Advisor;
use crate::value::{DecimalMark, Value, is_local_date};

const UNITS: [char; 5] = ['$', '€', '£', '¥', '%'];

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
    } else if let Some(format) = date_format(cell, usage) {
        format!("name the form of such a date, as in `time({name}, '{format}')`")
    } else if is_blamed && !is_number(cell) {
        amount_remedy(name, cell)?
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

/// A format to suggest for a date that a rule could not use.
fn date_format(cell: &str, usage: CellUse) -> Option<&'static str> {
    let date = cell.trim().split([' ', 'T']).next()?;
    let is_written_in = |format: &&str| {
        jiff::civil::Date::strptime(format, date).is_ok_and(|date| date.year() >= 1000)
    };
    match usage {
        CellUse::Unknown => None,
        _ if !is_number(cell) && is_local_date(cell) => Some("%d/%m/%Y"),
        // Where a cell starts with an ISO date, the date's form is not to blame.
        _ if Value::from(date).as_time().is_some() => None,
        CellUse::AsTime => ["%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d", "%Y%m%d"]
            .into_iter()
            .find(is_written_in),
        CellUse::AsOther => Some("%Y/%m/%d").filter(is_written_in),
    }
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
