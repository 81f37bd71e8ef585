//! The findings of `check` that take executing the rules.

use crate::scratch::on_file;

/// The code and the example of each finding.
fn findings(spec: &str) -> Vec<String> {
    let ran = on_file("a.spec", spec, &["check", "--format", "json"]);
    assert_ne!(ran.status, 2, "{}", ran.err);
    let lines = ran.out.lines().map(|line| {
        let finding: serde_json::Value = serde_json::from_str(line).unwrap();
        format!(
            "{} {}",
            finding["code"].as_str().unwrap(),
            finding["example"]
        )
    });
    lines.collect()
}

const RATES: &str = "$when rate.of (kg <= 5) => (payload = 4.9)\n";

#[test]
fn a_rule_or_step_that_others_hide_together_is_unreachable() {
    let rules = "$when <exclusive> a.b (n < 10) => c.d\n$when <exclusive> a.b (n >= 10) => c.d\n$when a.b (n in [5..20]) => c.d";
    assert_eq!(findings(rules), ["unreachable null"]);
    assert_eq!(
        findings("$when a.b (n > 0) => $if (n < 0) c.d"),
        ["unreachable null"]
    );
}

#[test]
fn a_hole_is_unanswered_where_its_payload_is_used() {
    let spec = format!("{RATES}$when parcel.price (kg) => (price = rate.of(kg = kg))");
    assert_eq!(findings(&spec), [r#"unanswered {"kg":6}"#]);
}

#[test]
fn an_example_lacks_the_key_that_a_subtraction_spells() {
    let spec = "$val std = {a: 1}
$when t.f (gross >= 0) => (payload = gross-std.a)
$when t.q (gross) => (payload = t.f(gross = gross))";
    assert_eq!(findings(spec), [r#"unanswered {"gross":-1}"#]);
}

#[test]
fn two_answers_clash_among_any_number_of_rules() {
    for count in [2, 300] {
        let rules = (0..count).map(|n| format!("$when a.b (n == {n}) => (payload = {n})\n"));
        let spec = rules.collect::<String>() + "$when a.b (n == 1) => (payload = \"one\")";
        assert_eq!(findings(&spec), [r#"clash {"n":1}"#]);
    }
}

#[test]
fn sound_specs_have_no_finding() {
    let sound = [
        format!("{RATES}$when parcel.price (kg) => (price = rate.of(kg = kg) ?? 20)"),
        format!("{RATES}$when parcel.price (kg < 3) => (price = rate.of(kg = kg))"),
        format!("{RATES}$when rate.of (kg < 2) => (payload = payload / 2)"),
        format!("{RATES}$when rate.of (kg < 2) => (payload = 4.9)"),
        "$val is_traced = false\n$when a.b => $if (is_traced) c.d".into(),
        "$when a.b (n) => $if (n < 5) c.d => $else $if (n >= 5) e.f => $else g.h".into(),
    ];
    for spec in sound {
        assert_eq!(findings(&spec), [""; 0], "{spec}");
    }
}
