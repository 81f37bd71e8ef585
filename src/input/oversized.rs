//! Finds where a record past the size limit ends, while its bytes are dropped as they come.

use memchr::memchr;

/// Remembers as much of a record as it takes to know its end.
pub trait Skipper: Send {
    /// Passes over the next bytes. Those that are not dropped must be given again.
    fn skip(&mut self, bytes: &[u8]) -> Skipped;
}

/// How many bytes to drop, and whether the record ends with them.
#[derive(Debug, PartialEq)]
pub enum Skipped {
    Within(usize),
    Ended(usize),
}

impl Skipped {
    /// Drops the bytes before `end`, or all of them if the record has not ended.
    pub fn until(end: Option<usize>, bytes: &[u8]) -> Self {
        end.map_or(Skipped::Within(bytes.len()), Skipped::Ended)
    }
}

pub struct LineSkipper;

impl Skipper for LineSkipper {
    fn skip(&mut self, bytes: &[u8]) -> Skipped {
        Skipped::until(memchr(b'\n', bytes), bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::formats::csv::{Dialect, skipper::RowSkipper};
    use crate::input::formats::json::skipper::JsonSkipper;
    use crate::input::formats::yaml::skipper::DocumentSkipper;

    /// Holds that `record` is dropped and `rest` is not, in reads of every size.
    #[track_caller]
    fn check<S: Skipper>(new: impl Fn() -> S, record: &str, rest: &str) {
        let input = [record, rest].concat().into_bytes();
        for size in 1..=input.len() {
            let mut skipper = new();
            let mut dropped = 0;
            let mut read = 0;
            let end = loop {
                assert!(read < input.len(), "no end was found in reads of {size}");
                read = input.len().min(read + size);
                match skipper.skip(&input[dropped..read]) {
                    Skipped::Within(length) => dropped += length,
                    Skipped::Ended(length) => break dropped + length,
                }
            };
            assert_eq!(end, record.len(), "in reads of {size}");
        }
    }

    #[test]
    fn finds_the_next_record_in_every_format() {
        check(|| LineSkipper, "{\"a\": 1}", "\n{}");
        check(
            || JsonSkipper::new(false),
            "{\"a\\\"}\": [\n{}, /*/ } */ 1], // }\n\"b\": \"\\\\\"}",
            "{}",
        );
        check(|| JsonSkipper::new(false), "{\"a\": \"cut off\n", "{}");
        check(|| JsonSkipper::new(true), "\"a,]\"", ",2]");
        check(|| JsonSkipper::new(true), "123", "]");
        check(
            || DocumentSkipper { has_begun: true },
            "a: |\n  ---\n----\n\n",
            "---\nb: 1",
        );
        check(
            || DocumentSkipper { has_begun: true },
            "a: 1\n",
            "...\nb: 1",
        );
        check(
            || RowSkipper::new(Dialect::new(b',', b'\n')),
            "5\" nail,\"a\"\"\nb\",c",
            "\n1,2,3",
        );
    }
}
