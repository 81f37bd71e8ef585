//! Seeded random expressions and tables, and the pool of values that they are held against.

use fastrand::Rng;
use itertools::Itertools;

use crate::value::Value;
use crate::value::time::parse_time;

#[rustfmt::skip]
const JSON_VALUES: [&str; 36] = [
    "null", "true", "false", "0", "1", "2", "-1", "2.5", "3", "4", "4.5", "7", "10", "100", "0.1", "-2.5",
    "1772323200", "1772323200000", "1e40", "3.00000000000000000000000000000001", "NaN",
    "[]", "[1]", "[7, 2]", "[null]", r#"["a", 3]"#, r#"["7"]"#, r#"["10.0.0.0/8"]"#, "[[1], 4.5]",
    "[0, 0, 0, 0, 0, 0, 0, 7]", r#"[{"k": 1}, {"k": 7}, {}]"#,
    "{}", r#"{"k": 7}"#, r#"{"k": "a", "a": 1}"#, r#"{"k": null}"#, r#"{"7": 1, "k": [3]}"#,
];

/// Each is in the pool as text and as a cell.
#[rustfmt::skip]
const TEXTS: [&str; 37] = [
    "", " ", "a", "A", "b", "ab", "abc", "ba", "m", "z", "é", "a\n", "7", "07", "7 ", "2.5", "1", "0", "-", ".", "1e1", "12e345",
    "1234567890123456789012345678901234567890", "true", "FALSE", "2026-03-01", "2026-03-01T09:00:00Z", "9999-12-31",
    "2026-04", "2026-03-01 10:30 PM", "31/01/2026", "1772323200", "5s", "PT5M", "10.0.0.1", "10.0.0.0/8", "1,5",
];

/// Values that are longer than arithmetic keeps exact.
pub fn is_long(value: &Value<'_>) -> bool {
    match value {
        Value::List(list) => list.iter().any(|item| is_long(&item)),
        Value::Object(object) => object.iter().any(|(_, field)| is_long(&field)),
        other => matches!(other.as_exact(), Some(crate::value::Exact::Long(_))),
    }
}

/// None is an absent field.
pub fn pool() -> Vec<Option<Value<'static>>> {
    let json =
        JSON_VALUES.map(|json| Value::parse_number(json).unwrap_or_else(|| Value::from_json(json)));
    let texts = TEXTS
        .iter()
        .flat_map(|text| [Value::from(*text), Value::Untyped((*text).into())]);
    let others = [
        Value::leading_zero("07"),
        Value::Time(parse_time("2026-03-01").unwrap()),
        Value::Time(parse_time("2026-03-01T09:00:00Z").unwrap()),
        Value::Duration(jiff::SignedDuration::from_secs(5)),
        Value::Duration(jiff::SignedDuration::from_secs(-90)),
    ];
    let values = json.into_iter().chain(texts).chain(others);
    values
        .map(|value| Some(value.into_owned()))
        .chain([None])
        .collect()
}

#[rustfmt::skip]
const NUMBERS: &[&str] = &["0", "1", "2", "3", "4", "7", "2.5", "-1", "10", "1772323200"];
#[rustfmt::skip]
const OTHER_CONSTANTS: &[&str] = &[
    "'a'", "'ab'", "'m'", "'7'", "'07'", "''", "'true'", "null", "true", "false", "'2026-03-01'", "'2026-04-01'",
    "time('2026-03-01')", "5s", "1min", "'5s'", "'10.0.0.1'", "'10.0.0.0/8'", "[1]", "[]", "{k: 7}", "$seven", "$word", "limit",
];
const COMPARISONS: &[&str] = &["==", "!=", "<", "<=", ">", ">="];

pub const DEFINITIONS: &str = "
$val limit = 3
$val rates = {a: 1, b: 2.5, '7': 'a'}
$def twice(n) = n * 2
$def small(n) = n < limit || b == n
$def down(n) = if n > 0 then down(n - 1) else n
";

/// Makes text from choices. The same seed gives the same text, but for the one choice that `twist` changes.
pub struct Generator {
    random: Rng,
    /// The number of the choice to change, and by how much.
    twist: Option<(usize, usize)>,
    pub choices: usize,
    /// How many lambdas are open.
    lambdas: usize,
    pub has_table: bool,
}

impl Generator {
    pub fn new(seed: u64, twist: Option<(usize, usize)>) -> Self {
        Generator {
            random: Rng::with_seed(seed),
            twist,
            choices: 0,
            lambdas: 0,
            has_table: seed.is_multiple_of(4),
        }
    }

    /// A choice among words, which changes no later choice.
    fn pick(&mut self, words: &[&'static str]) -> &'static str {
        let twist = self.twist.filter(|(choice, _)| *choice == self.choices);
        self.choices += 1;
        words[(self.random.usize(..words.len()) + twist.map_or(0, |(_, by)| by)) % words.len()]
    }

    fn constant(&mut self) -> &'static str {
        let words = if self.random.bool() {
            NUMBERS
        } else {
            OTHER_CONSTANTS
        };
        self.pick(words)
    }

    fn path(&mut self) -> String {
        let start = match self.random.usize(..3) {
            0 | 1 if self.lambdas > 0 => format!("e{}", self.random.usize(..self.lambdas)),
            _ => self.pick(&["a", "a", "b"]).into(),
        };
        match self.random.usize(..10) {
            0 => start + self.pick(&[".k", ".k", "[0]", "[1]", "[-1]"]),
            _ => start,
        }
    }

    fn lambda(&mut self, body: impl FnOnce(&mut Self) -> String) -> String {
        self.lambdas += 1;
        let body = body(self);
        self.lambdas -= 1;
        format!("(e{} => {body})", self.lambdas)
    }

    fn operand(&mut self, depth: usize) -> String {
        match self.random.usize(..3) {
            0 => self.value(depth),
            _ => self.constant().into(),
        }
    }

    pub fn value(&mut self, depth: usize) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return self.path();
        };
        if self.has_table && self.random.usize(..3) == 0 {
            return format!("t({}, {})", self.value(depth), self.path());
        }
        let inner = self.value(depth);
        match self.random.usize(..32) {
            0..=2 => format!(
                "({inner} {} {})",
                self.pick(&["+", "-"]),
                self.operand(depth)
            ),
            3 | 4 => format!(
                "({inner} {} {})",
                self.pick(&["*", "/", "div", "%"]),
                self.pick(NUMBERS)
            ),
            5 => format!(
                "({} {} {inner})",
                self.constant(),
                self.pick(&["+", "-", "*", "/"])
            ),
            6 | 7 => format!("({inner} ?? {})", self.operand(depth)),
            8 => format!(
                "(if {} then {inner} else {})",
                self.condition(depth),
                self.operand(depth)
            ),
            9 => format!(
                "({inner} as {})",
                self.pick(&["number", "int", "string", "boolean", "date", "array"])
            ),
            10 | 11 => {
                #[rustfmt::skip]
                let name = self.pick(&[
                    "abs", "floor", "ceil", "round", "len", "count", "sum", "min", "lower", "upper", "trim", "typeOf",
                    "time", "version", "year", "twice", "-", "keys", "sort", "quantity", "duration", "sqrt", "avg", "values", "unique", "flatten", "codepoints", "join",
                    "first", "last", "reverse", "median", "urldecode", "sha256",
                ]);
                format!("{name}({inner})")
            }
            12 => format!(
                "{}({inner}, {})",
                self.pick(&["min", "max", "sum"]),
                self.operand(depth)
            ),
            13..=16 => match self.random.usize(..20) {
                14 => format!(
                    "({inner} {} {})",
                    self.pick(&["sortBy", "groupBy"]),
                    self.lambda(|own| own.value(0))
                ),
                15 => format!("{{a, [{inner}]: {}}}", self.operand(0)),
                16 => format!(
                    "({inner} - {})",
                    self.pick(&["'k'", "['k']", "[b]", "[]", "b"])
                ),
                17 => format!("({{k: 1, b}} - {inner})"),
                18 => format!("capture({inner}, {})", self.pick(&["'(a)|b'", "'(?<k>.)'"])),
                19 => format!("percentile({inner}, {})", self.operand(0)),
                7 => format!("\"${{{inner}}}{}\"", self.pick(&["", "a"])),
                8 => format!(
                    "({inner})[{}]",
                    self.pick(&["0..1", "1..", "b", "'k'", "2"])
                ),
                9 => format!("round({inner}, {})", self.pick(&["1", "0", "-1"])),
                10 => format!("({inner} / 3 + {} - 1000)", self.pick(&["1000", "1001"])),
                11 => format!("({inner} {} {})", self.pick(&["*", "/", "%"]), self.path()),
                12 => format!("(now() - {inner})"),
                0 => format!("[{inner}, {}]", self.operand(depth)),
                1 => format!("{{k: {inner}}}"),
                2 => format!("rates[{inner}]"),
                3 => format!("({inner} filter {})", self.lambda(|own| own.condition(0))),
                4 => format!("({inner} map {})", self.lambda(|own| own.value(depth))),
                5 => format!("({})", self.condition(depth + 1)),
                6 => format!("reduce([1, {inner}], 0, (s, n) => s + n)"),
                _ => format!("down(len({inner}))"),
            },
            _ => inner,
        }
    }

    pub fn condition(&mut self, depth: usize) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return self.test(0);
        };
        match self.random.usize(..12) {
            0..=4 => {
                let connective = self.pick(&["&&", "&&", "||", "||", "xor"]);
                format!(
                    "({} {connective} {})",
                    self.condition(depth),
                    self.condition(depth)
                )
            }
            5 => format!("(not {})", self.condition(depth)),
            6 if self.lambdas < 2 => {
                let list = self.value(depth.min(1));
                let quantifier = self.pick(&["exists", "all"]);
                format!(
                    "({list} {quantifier} {})",
                    self.lambda(|own| own.condition(depth.min(1)))
                )
            }
            _ => self.test(depth + 1),
        }
    }

    fn test(&mut self, depth: usize) -> String {
        let left = self.value(depth);
        let rest = match self.random.usize(..20) {
            0..=7 => format!("{} {}", self.pick(COMPARISONS), self.operand(depth.min(1))),
            8 => return format!("({} {} {left})", self.constant(), self.pick(COMPARISONS)),
            9 => format!(
                "{} [{}, {}]",
                self.pick(&["in", "notIn", "inCI"]),
                self.constant(),
                self.operand(0)
            ),
            10 => {
                #[rustfmt::skip]
                let intervals = &[
                    "[1..3]", "(1..3)", "[2.5..7)", "['a'..'m']", "['2026-03-01'..'2026-04-01')", "(1s..1min]", "[1..b]", "b",
                    "[1, 2, 3, 4, 'a', null]", "['a', 'b', '7', 'true', '10.0.0.0/8']",
                ];
                format!("{} {}", self.pick(&["in", "notIn"]), self.pick(intervals))
            }
            11..=13 => {
                #[rustfmt::skip]
                let words = &["defined", "undefined", "null", "empty", "nzlen", "number", "string", "boolean", "array", "object"];
                format!("{} {}", self.pick(&["is", "is not"]), self.pick(words))
            }
            14 | 15 => {
                let verb = self.pick(&[
                    "contains",
                    "startsWith",
                    "endsWith",
                    "notContains",
                    "containsCI",
                    "equalsCI",
                ]);
                format!(
                    "{verb} {}",
                    self.pick(&["'a'", "'ab'", "'b'", "''", "7", "'k'", "'A'", "null", "b"])
                )
            }
            16 => format!(
                "~= {}",
                self.pick(&[
                    "'a.*'", "'[0-9]+'", "'a|b'", "'.*b'", "'(?i)a'", "'.?'", r"'\ba'", r"'\w'"
                ])
            ),
            17 => format!(
                "{} {}",
                self.pick(&["sizeEQ", "sizeGT", "sizeLE"]),
                self.pick(&["0", "1", "2", "7", "b"])
            ),
            18 => {
                return format!(
                    "{}({left}, {})",
                    self.pick(&["find", "match_string"]),
                    self.pick(&["'a'", "'a*'", "'^7'"])
                );
            }
            _ if self.random.bool() => return format!("small({left})"),
            _ => return self.path(),
        };
        format!("({left} {rest})")
    }

    /// A table `t` with two parameters.
    pub fn table(&mut self) -> String {
        #[rustfmt::skip]
        let cells = &[
            "-", "-", "1", "2, 3", "< 2", "<= 2", "> 2", ">= 3", "[1..3]", "(1..3)", "not 2", "a", "a, 7", "not a", "true",
            "null", "startsWith 'a'", ">= 2026-03-01", "> limit", "== q",
        ];
        let policy = self.pick(&["", "<first>", "<first>", "<any>", "<collect>"]);
        let first = self.pick(&[
            "p",
            "p",
            "p: Int",
            "p: Number",
            "p: String",
            "p > 0",
            "p?: Number",
            "p: Date",
            "p ?= 2",
        ]);
        let heading = self.pick(&["q", "q", "q", "(q ?? 1)", "len(q)"]);
        let out = self.pick(&["out", "out", "out: Int", "out: Number"]);
        let word = if out == "out" { "a" } else { "(p / 2)" };
        let rows = (0..self.random.usize(1..5)).map(|_| {
            let output = self.pick(&["1", "1", "2", word, "(p * 2)", "(q)"]);
            format!("| {} | {} | {output} |", self.pick(cells), self.pick(cells))
        });
        format!(
            "$table {policy} t ({first}, q) : ({out})\n| p | {heading} | out |\n|---|---|---|\n{}\n",
            rows.collect_vec().join("\n")
        )
    }
}
