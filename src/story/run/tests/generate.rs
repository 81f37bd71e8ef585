//! Seeded random specs, properties and inputs.

use fastrand::Rng;
use itertools::Itertools;

use crate::value::{List, Object, Value};

/// The message that is sent from outside.
pub(super) const ENTRY: &str = "m.a";
const MESSAGES: [&str; 3] = [ENTRY, "m.b", "m.c"];

pub(super) struct Generator(pub Rng);

impl Generator {
    fn pick<'t>(&mut self, choices: &[&'t str]) -> &'t str {
        choices[self.0.usize(..choices.len())]
    }

    fn once_in(&mut self, times: usize) -> bool {
        self.0.usize(..times) == 0
    }

    fn several(
        &mut self,
        most: usize,
        separator: &str,
        make: impl Fn(&mut Self) -> String,
    ) -> String {
        (0..self.0.usize(1..=most))
            .map(|_| make(self))
            .join(separator)
    }

    fn path(&mut self) -> &'static str {
        if self.once_in(4) {
            self.pick(&[
                "payload",
                "payload",
                "v",
                "v",
                "out",
                "limit",
                "z.k",
                "this.x",
                "dieselScope.v",
            ])
        } else {
            self.pick(&["x", "x", "y"])
        }
    }

    fn constant(&mut self) -> &'static str {
        self.pick(&[
            "0", "1", "2", "5", "5", "7", "2.5", "\"a\"", "\"7\"", "true",
        ])
    }

    fn test(&mut self) -> String {
        let path = self.path();
        match self.0.usize(..16) {
            0 => format!(
                "{path} is {}",
                self.pick(&["defined", "undefined", "number", "empty"])
            ),
            1 => format!("{path} in [1..5]"),
            2 => format!("{path} in [2, \"a\"]"),
            3 => format!("({path} ?? 3) > 2"),
            4 => format!("{path} + 1 > {}", self.path()),
            5 => format!("not ({})", self.test()),
            6 => format!(
                "({} {} {})",
                self.test(),
                self.pick(&["&&", "||"]),
                self.test()
            ),
            7 if self.once_in(3) => format!("band({path}) == 1"),
            7 if self.once_in(2) => format!("{path} ~= \"(?<v>a+)\""),
            7 => format!("{path} > limit"),
            8..=10 => format!("{path} {} {}", self.pick(&["==", "!="]), self.constant()),
            _ => format!(
                "{path} {} {}",
                self.pick(&["<", ">", "<=", ">="]),
                self.0.u8(..8)
            ),
        }
    }

    fn parameter(&mut self) -> String {
        let name = self.pick(&["x", "x", "y", "y", "v", "limit"]);
        let form = [
            "",
            "",
            "?",
            " ?= 3",
            ": Number",
            ": Int",
            ": String",
            ": Number ?= 1",
        ];
        format!("{name}{}", self.pick(&form))
    }

    fn patterns(&mut self) -> String {
        if self.once_in(5) {
            return String::new();
        }
        let pattern = |own: &mut Self| {
            if own.once_in(3) {
                own.parameter()
            } else {
                own.test()
            }
        };
        format!("({})", self.several(2, ", ", pattern))
    }

    /// A message after `level`, or rarely any, so that some specs recur.
    fn callee(&mut self, level: usize) -> Option<&'static str> {
        let later = &MESSAGES[if self.once_in(25) { 0 } else { level + 1 }..];
        self.0.choice(later).copied()
    }

    fn value(&mut self, level: usize) -> String {
        match self.0.usize(..12) {
            0..=2 => self.path().into(),
            3 => format!("{} + 1", self.path()),
            4 => format!("{} ?? 4", self.path()),
            5 => format!("if {} then 1 else {}", self.test(), self.constant()),
            6 | 7 if let Some(callee) = self.callee(level) => {
                format!("{callee}(x = {}){}", self.path(), self.pick(&["", " ?? 9"]))
            }
            8 if self.once_in(3) => format!("band({})", self.path()),
            _ => self.constant().into(),
        }
    }

    fn arguments(&mut self, level: usize) -> String {
        match self.0.usize(..12) {
            0 | 1 => String::new(),
            2 => "()".into(),
            3 => self
                .pick(&["(z.asAttrs)", "(x, y)", "(payload = y)", "(limit = x)"])
                .into(),
            4 | 5 => format!("(x = {}, y = {})", self.value(level), self.value(level)),
            _ => format!("(x = {})", self.value(level)),
        }
    }

    fn action(&mut self, level: usize) -> String {
        match self.0.usize(..20) {
            0..=4 if let Some(callee) = self.callee(level) => {
                format!("{callee} {}", self.arguments(level))
            }
            5..=7 => format!(
                "{} {}",
                self.pick(&["told.one", "heard.two"]),
                self.arguments(level)
            ),
            8..=10 => {
                let name =
                    self.pick(&["v", "v", "out", "out", "x", "z.k", "limit", "dieselScope.v"]);
                format!("({name} = {})", self.value(level))
            }
            11 => {
                let executor = self.pick(&[
                    "ctx.set",
                    "diesel.rule.return",
                    "diesel.flow.return",
                    "ctx.json",
                ]);
                format!(
                    "{executor} ({} = {})",
                    self.pick(&["v", "payload"]),
                    self.value(level)
                )
            }
            12 if self.once_in(2) => format!("diesel.assert ({})", self.test()),
            12 => format!(
                "diesel.throw {}",
                self.pick(&["()", "(msg = \"no\")", "(msg = x, code = 409)"])
            ),
            13 => self
                .pick(&[
                    "diesel.catch",
                    "diesel.catch",
                    "diesel.try",
                    "ctx.setVal (name = \"v\", value = 1)",
                ])
                .into(),
            _ => format!("(payload = {})", self.value(level)),
        }
    }

    fn steps(&mut self, level: usize, bars: usize) -> String {
        let arrow = format!("\n{}=> ", "|".repeat(bars));
        self.several(3 - bars, "", |own| {
            let mut step = arrow.clone();
            let is_guarded = own.once_in(3);
            if is_guarded {
                step += &format!("$if ({}) ", own.test());
            }
            step += &own.action(level);
            if bars < 2 && own.once_in(6) {
                step += &own.steps(level, bars + 1);
            }
            if is_guarded && own.once_in(2) {
                step += &format!("{arrow}$else {}", own.action(level));
            }
            step
        })
    }

    pub fn rule(&mut self, level: usize) -> String {
        let keyword = if self.once_in(8) { "$mock" } else { "$when" };
        let tags = [
            "",
            "",
            "",
            "",
            "<exclusive>",
            "<exclusive>",
            "<fallback>",
            "<before>",
            "<after>",
        ];
        let name = match self.0.usize(..30) {
            0 => "*.c",
            1 => "told.*",
            2 => self.pick(&["diesel.before", "diesel.after"]),
            _ => MESSAGES[level],
        };
        let level = if name.contains('*') { 2 } else { level };
        format!(
            "{keyword} {} {name} {}{}",
            self.pick(&tags),
            self.patterns(),
            self.steps(level, 0)
        )
    }

    /// The directives of a spec.
    pub fn spec(&mut self) -> Vec<String> {
        let table = "$table band (n) : (r)\n| n | r |\n|---|---|\n| < 2 | 1 |\n| [3..7] | 2 |";
        let mut directives = vec!["$val limit = 5".to_owned(), table.into()];
        for (level, name) in MESSAGES.iter().enumerate() {
            if self.once_in(4) {
                let outputs = self.pick(&[
                    "",
                    "",
                    ": (out)",
                    ": (out?)",
                    ": (out: Number ?= 2)",
                    ": (payload)",
                ]);
                directives.push(format!("$msg {name} ({}) {outputs}", self.parameter()));
            }
            directives.extend(
                (0..self.0.usize(1..=3))
                    .map(|_| self.rule(level))
                    .collect_vec(),
            );
        }
        directives
    }

    /// The same spec with one small change, which may make no difference.
    pub fn changed(&mut self, spec: &[String]) -> Vec<String> {
        let mut spec = spec.to_vec();
        let position = self.0.usize(2..spec.len());
        let swaps = [
            (" < ", " <= "),
            (" > ", " >= "),
            (" == ", " != "),
            ("5", "6"),
            ("x", "y"),
            ("<exclusive>", ""),
            (": Int", ": Number"),
        ];
        let (old, new) = swaps[self.0.usize(..swaps.len())];
        match self.0.usize(..4) {
            0 => drop(spec.remove(position)),
            1 if position > 2 => spec.swap(position, position - 1),
            _ => spec[position] = spec[position].replacen(old, new, 1),
        }
        spec
    }

    pub fn expectation(&mut self) -> String {
        let name = self.pick(&["told.one", "heard.two", "m.b", "m.c"]);
        let subject = match self.0.usize(..10) {
            0 => self
                .pick(&["error", "error (code == 400)", "error (message == \"no\")"])
                .into(),
            1 => name.into(),
            2 => format!("{name} ({})", self.test()),
            3 => format!("{name} ({})", self.pick(&["x", "x: Number", "y"])),
            4 => format!("{} times {name}", self.0.u8(..3)),
            5 => format!("m.b then {name}"),
            6 => format!("({})", self.pick(&["payload", "v", "out: Number"])),
            _ => format!("({})", self.test()),
        };
        let guard = if self.once_in(4) {
            format!(" $if ({})", self.test())
        } else {
            String::new()
        };
        format!("$expect {}{subject}{guard}", self.pick(&["", "not "]))
    }

    /// Patterns that leave few inputs, so that many properties hold.
    pub fn narrow_patterns(&mut self) -> String {
        let x = self.pick(&[
            "x == 1",
            "x > 7",
            "x: Int, x < 0",
            "x: Number",
            "x is undefined",
            "x == \"a\"",
        ]);
        let y = self.pick(&["y == 5", "y: Int, y in [2..4]", "y is undefined", "y?"]);
        format!("{x}, {y}")
    }

    fn argument(&mut self) -> Value<'static> {
        match self.0.usize(..20) {
            0 => Value::Null,
            1 | 2 => self
                .pick(&["a", "7", "", "aa", "true", "2026-01-01"])
                .into(),
            3 | 4 => Value::Untyped(self.pick(&["", "7", "1", "a", "2.5", "true"]).into()),
            5 => self.0.bool().into(),
            6 => [2.5, 5.5, -0.5][self.0.usize(..3)].into(),
            7 if self.once_in(2) => Value::List(List::default()),
            7 => Value::Object(Object::default()),
            _ => self.0.i32(-1..9).into(),
        }
    }

    /// Arguments of every sort: absent, null, of a wrong type, cells, and text that spells a number.
    pub fn arguments_from_outside(&mut self) -> Value<'static> {
        let mut fields = Vec::new();
        for (name, chance) in [
            ("x", 0.85),
            ("y", 0.7),
            ("v", 0.2),
            ("out", 0.1),
            ("limit", 0.1),
            ("limti", 0.03),
            ("X", 0.03),
        ] {
            if self.0.f64() < chance {
                fields.push((name, self.argument()));
            }
        }
        if self.once_in(3) {
            let key = self.pick(&["k", "k", "x", "K"]);
            let inner = Value::Object([(key, self.argument())].into_iter().collect());
            fields.push((
                "z",
                if self.once_in(5) {
                    self.argument()
                } else {
                    inner
                },
            ));
        }
        Value::Object(fields.into_iter().collect())
    }
}
