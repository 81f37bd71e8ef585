//! Every case in data/expressions.ndjson, through `eval`, `filter` and the library.

use serde::Deserialize;
use verdict::Rule;

use crate::scratch::pipe;

#[derive(Debug, Deserialize)]
struct Case {
    rule: String,
    record: String,
    /// A boolean, or "refused" for a rule that does not compile.
    answer: serde_json::Value,
    #[serde(default)]
    doubtful: bool,
}

fn cases() -> Vec<Case> {
    let cases: Vec<Case> = include_str!("data/expressions.ndjson")
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(cases.len() >= 65);
    cases
}

#[test]
fn eval_gives_each_answer_and_fails_on_doubt() {
    for case in cases() {
        let ran = pipe(&case.record, &["eval", "--", &case.rule]);
        let expected = match case.answer.as_bool() {
            Some(holds) => (
                if case.doubtful { 2 } else { i32::from(!holds) },
                format!("{holds}\n"),
            ),
            None => (2, String::new()),
        };
        assert_eq!((ran.status, ran.out), expected, "{case:?}: {}", ran.err);
    }
}

#[test]
fn filter_acts_on_each_answer() {
    for case in cases() {
        // Often enough for the layout to be learnt and then predicted.
        let lines = format!("{}\n", case.record).repeat(4);
        let ran = pipe(&lines, &["filter", "--", &case.rule]);
        let expected = match case.answer.as_bool() {
            Some(true) => (0, lines),
            Some(false) => (1, String::new()),
            None => (2, String::new()),
        };
        assert_eq!((ran.status, ran.out), expected, "{case:?}: {}", ran.err);
    }
}

#[test]
fn the_library_gives_each_answer_on_any_thread() {
    for case in cases() {
        let Ok(rule) = Rule::compile(&case.rule) else {
            assert_eq!(case.answer, "refused", "{case:?}");
            continue;
        };
        let check = || {
            for _ in 0..4 {
                let answer = rule.test_json(case.record.as_bytes()).unwrap();
                assert_eq!(
                    (Some(answer.holds()), answer.sure().is_err()),
                    (case.answer.as_bool(), case.doubtful),
                    "{case:?}"
                );
            }
        };
        std::thread::scope(|threads| {
            threads.spawn(check);
            check();
        });
    }
}

#[test]
fn the_library_refuses_bad_json_with_its_place() {
    let rule = Rule::compile("a == 1").unwrap();
    let refusal = |json: &[u8]| rule.test_json(json).unwrap_err().message;
    assert_eq!(
        refusal(b"{\"a\": 1,\n \"b\": tru}"),
        "record:2:10: not valid JSON: expected ident"
    );
    assert_eq!(
        refusal(b"{\"a\": 1} 2"),
        "record:1:10: not valid JSON: trailing characters"
    );
    assert_eq!(
        refusal(b" "),
        "record:1:1: not valid JSON: the value is cut off"
    );
    assert!(refusal(b"{\"a\": \"\xff\"}").contains("not UTF-8"));
}
