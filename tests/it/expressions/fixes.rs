//! Diagnostics as data: their codes, their fixes, and their serialised form.

use verdict::{Diagnostic, Engine, Rule};

fn mistake_in(rule: &str) -> Diagnostic {
    Rule::compile(rule).expect_err(rule)[0].clone()
}

#[test]
fn a_fix_gives_a_rule_that_compiles() {
    for (rule, code, mended) in [
        (
            "lowr(name) == 'é'",
            "unknown-function",
            "lower(name) == 'é'",
        ),
        (
            "'é' != a && length(xs) > 1",
            "unknown-function",
            "'é' != a && len(xs) > 1",
        ),
        ("a as nubmer > 1", "unknown-type", "a as number > 1"),
        ("a = 1", "syntax", "a == 1"),
        ("a > 10,000", "ambiguous", "a > 10_000"),
        (
            "a > 1 &&\r\n  lowr(b) == 'x'",
            "unknown-function",
            "a > 1 &&\r\n  lower(b) == 'x'",
        ),
    ] {
        let mistake = mistake_in(rule);
        assert_eq!(mistake.code, code, "{rule}");
        assert_eq!(mistake.fixes[0].apply(), mended);
        Rule::compile(mended).expect(mended);
    }
}

#[test]
fn a_fix_mends_a_directive() {
    let mistakes = Engine::builder()
        .spec("a.spec", "$wehn a.b\n=> c.d\n")
        .build()
        .err()
        .unwrap();
    assert_eq!(mistakes[0].code, "unknown-directive");
    assert_eq!(mistakes[0].fixes[0].apply(), "$when a.b\n=> c.d\n");
}

#[test]
fn a_suggestion_for_part_of_the_span_is_no_fix() {
    let mistake = mistake_in("round(1.5, plcaes = 1) > 1");
    assert_eq!(mistake.help.as_deref(), Some("did you mean `places`?"));
    assert_eq!(mistake.fixes, []);
}

#[test]
fn a_diagnostic_serialises_in_any_format() {
    let mistake = mistake_in("a = 1");
    let json = serde_json::to_value(&mistake).unwrap();
    assert_eq!(json["severity"], "error");
    assert_eq!(json["fixes"][0]["span"]["start"], 2);
    assert!(
        serde_yaml::to_string(&mistake)
            .unwrap()
            .contains("code: syntax")
    );
    assert!(postcard::to_stdvec(&mistake).is_ok());
}
