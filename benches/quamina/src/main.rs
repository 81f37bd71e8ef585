//! `quamina-bench PATTERNS RECORDS` prints the seconds that one thread takes to match each line of RECORDS
//! against the patterns, one on each line of PATTERNS, and the number of matches. Reading is not timed.

use std::error::Error;
use std::fs::read_to_string;
use std::time::Instant;

fn main() -> Result<(), Box<dyn Error>> {
    let [_, patterns, records] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: PATTERNS RECORDS".into());
    };
    // Its default budget of 10 MiB is too small for 10,000 patterns.
    let mut matcher = quamina::QuaminaBuilder::new()
        .with_arena_byte_budget(1 << 30)
        .build()?;
    for (number, pattern) in read_to_string(patterns)?.lines().enumerate() {
        matcher.add_pattern(number, pattern)?;
    }
    let text = read_to_string(records)?;
    let (records, mut matches) = (text.lines().collect::<Vec<_>>(), 0);
    let start = Instant::now();
    for record in records {
        matches += matcher.matches_for_event(record.as_bytes())?.len();
    }
    println!("{} {matches}", start.elapsed().as_secs_f64());
    Ok(())
}
