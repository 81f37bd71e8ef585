//! What the first release stored opens whole.
//!
//! That release wrote the samples in `data/stored-1`. Each `.expected` file there is what it gave when it opened the
//! sample and went on. Neither is ever written anew: a release that changes a format must still read these.

mod service;
mod snapshots;

use std::path::Path;

pub fn sample(name: &str) -> Vec<u8> {
    std::fs::read(
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests/it/data/stored-1")
            .join(name),
    )
    .unwrap()
}

pub fn sample_text(name: &str) -> String {
    String::from_utf8(sample(name)).unwrap()
}

/// Asserts that these are the lines of an `.expected` file.
#[track_caller]
pub fn assert_as_released(name: &str, lines: &[String]) {
    let expected = sample_text(name);
    for (number, (line, expected)) in (1..).zip(lines.iter().zip(expected.lines())) {
        assert_eq!(line, expected, "{name}:{number}");
    }
    assert_eq!(lines, expected.lines().collect::<Vec<_>>(), "{name}");
}
