//! `library-bench CRATE FILE` prints the seconds that one thread takes from each line's bytes to its answer,
//! and how many lines matched.

use std::error::Error;
use std::time::Instant;

type Outcome<T> = Result<T, Box<dyn Error>>;

fn main() -> Outcome<()> {
    let [_, name, path] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: CRATE FILE".into());
    };
    let text = std::fs::read_to_string(path)?;
    let records: Vec<&str> = text.lines().collect();
    match name.as_str() {
        "verdict" => {
            let rule = verdict::Rule::compile("region == 'emea' && price > 500")?;
            time(&records, |record| {
                Ok(rule.test_json(record.as_bytes())?.holds())
            })
        }
        "datalogic-rs" => {
            let engine = datalogic_rs::Engine::new();
            let rule = r#"{"and": [{"===": [{"var": "region"}, "emea"]}, {">": [{"var": "price"}, 500]}]}"#;
            let (rule, mut session) = (engine.compile(rule)?, engine.session());
            time(&records, |record| {
                session.reset();
                Ok(session.eval_borrowed(&rule, record)?.as_bool() == Some(true))
            })
        }
        _ => Err(format!("no crate {name}").into()),
    }
}

fn time(records: &[&str], mut holds: impl FnMut(&str) -> Outcome<bool>) -> Outcome<()> {
    let start = Instant::now();
    let matches: Outcome<usize> = records
        .iter()
        .map(|record| holds(record).map(usize::from))
        .sum();
    println!("{} {}", start.elapsed().as_secs_f64(), matches?);
    Ok(())
}
