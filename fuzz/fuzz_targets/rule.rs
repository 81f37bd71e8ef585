//! The lexer, the grammar and the compiler on any text as a rule, and then the evaluator and its messages.

#![no_main]

use verdict::{Rule, Value};

const RECORD: &str =
    r#"{"a": 1, "b": [1.5, "x", null, {"a": true}], "s": "Évora 7", "t": "2026-03-01T09:00:00Z"}"#;

libfuzzer_sys::fuzz_target!(|text: &str| {
    match Rule::compile(text) {
        Err(mistakes) => assert!(mistakes.to_string().starts_with("error")),
        Ok(rule) => {
            let scanned = rule
                .test_json(RECORD.as_bytes())
                .map(|answer| (answer.holds(), answer.sure().is_err()));
            let explained = rule.explain(&Value::parse_json(RECORD).unwrap());
            let explained = explained.map(|judgement| (judgement.holds, judgement.doubt.is_some()));
            assert!(scanned == explained || text.contains("now") || text.contains("uuid"));
        }
    }
});
