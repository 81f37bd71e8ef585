//! The scan against `Value::parse_json`, which serde_json checks. The lines of an input share one scanner, so each meets what the others taught it.

#![no_main]

use verdict::{Rule, Value};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let rule =
        Rule::compile("a.b == c xor a.b.c is defined xor len(a) > 1 xor c contains 'x'").unwrap();
    for line in input
        .split(|&byte| byte == b'\n')
        .flat_map(|line| [line; 2])
    {
        let valid = str::from_utf8(line)
            .ok()
            .and_then(|json| Value::parse_json(json).ok());
        let plain = valid
            .map(|value| rule.explain(&value).unwrap())
            .map(|answer| (answer.holds, answer.doubt.is_none()));
        assert_eq!(
            rule.test_json(line)
                .ok()
                .map(|answer| (answer.holds(), answer.sure().is_ok())),
            plain
        );
    }
});
