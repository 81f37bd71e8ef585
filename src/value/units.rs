//! The one table of the units of time.

pub(crate) const SECOND: i64 = 1_000_000_000;
pub(crate) const MILLISECOND: i64 = SECOND / 1_000;
const DAY: i64 = 86_400 * SECOND;

/// A unit of a fixed length. Months and years have none.
pub(crate) struct Unit {
    pub nanos: i64,
    /// The spellings that touch a number, as in `90min`. The first is the one that is written.
    pub symbols: &'static [&'static str],
    /// The spellings that stand apart, as in `90 minutes`, without a plural's `s`.
    pub words: &'static [&'static str],
}

/// The largest comes first.
pub(crate) const UNITS: &[Unit] = &[
    Unit {
        nanos: 7 * DAY,
        symbols: &[],
        words: &["week"],
    },
    Unit {
        nanos: DAY,
        symbols: &["d"],
        words: &["day"],
    },
    Unit {
        nanos: 3_600 * SECOND,
        symbols: &["h"],
        words: &["hour"],
    },
    Unit {
        nanos: 60 * SECOND,
        symbols: &["min", "m"],
        words: &["min", "minute"],
    },
    Unit {
        nanos: SECOND,
        symbols: &["s"],
        words: &["sec", "second"],
    },
    Unit {
        nanos: MILLISECOND,
        symbols: &["ms"],
        words: &["msec", "millisecond"],
    },
    Unit {
        nanos: 1_000,
        symbols: &["us", "\u{b5}s", "\u{3bc}s"],
        words: &[],
    },
    Unit {
        nanos: 1,
        symbols: &["ns"],
        words: &[],
    },
];

impl Unit {
    /// The units that durations are written in, from the day to the millisecond.
    pub fn written() -> impl Iterator<Item = &'static Unit> {
        UNITS
            .iter()
            .filter(|unit| (MILLISECOND..=DAY).contains(&unit.nanos))
    }

    /// The unit that a word in lower case names, in the singular or the plural.
    pub fn of_word(word: &str) -> Option<&'static Unit> {
        UNITS
            .iter()
            .find(|unit| unit.words.iter().any(|own| is_form_of(word, own)))
    }

    /// The unit that may follow the number of a pattern's `WITHIN`: a written one, by its word or its symbol.
    pub fn in_pattern(word: &str) -> Option<&'static Unit> {
        Unit::written().find(|unit| {
            is_form_of(word, unit.symbol()) || unit.words.iter().any(|own| is_form_of(word, own))
        })
    }

    /// The symbol that it is written with.
    pub fn symbol(&self) -> &'static str {
        self.symbols.first().unwrap_or(&"")
    }
}

fn is_form_of(word: &str, singular: &str) -> bool {
    word == singular || word.strip_suffix('s') == Some(singular)
}
