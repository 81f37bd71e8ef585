//! A message that no rule answers decides nothing, and neither does a doubtful test.

use verdict::{Engine, Value};

use crate::engine::passes;

/// The result of `go (kg = 9, text = 'x')`, or its first error.
fn result(spec: &str) -> Result<String, String> {
    let engine = Engine::builder().spec("a.spec", spec).build().unwrap_or_else(|mistakes| panic!("{mistakes}"));
    let reply = engine.send("go", [("kg", Value::from(9)), ("text", "x".into())]);
    match reply.errors.first() {
        Some(error) => {
            assert_eq!(reply.value.filter(|_| error.message().contains("doubtful")), None);
            Err(error.to_string())
        }
        None => Ok(reply.value.unwrap_or_default().to_string()),
    }
}

const RATE: &str = "$when rate.of (kg <= 5) => (payload = 4.9)\n$when next (payload > 0) => a.b\n";

#[test]
fn any_use_of_a_missing_answer_is_an_error() {
    for steps in [
        "=> rate.of (kg)",
        "=> rate.of (kg) => (logged = true)",
        "=> rate.of (kg) => (x = payload)",
        "=> rate.of (kg) => (payload = {price: payload})",
        "=> rate.of (kg) => (payload.tax = 1)",
        "=> rate.of (kg) => bill (price = payload)",
        "=> rate.of (kg) => $if (gone > 1 || payload > 1) bill",
        "=> rate.of (kg) => next ()",
        "=> (x = rate.of(kg = kg))",
        "=> (x = if rate.of(kg = kg) == 1 then 1 else 2)",
        "<=> rate.of (kg)",
        "=> ctx.map (list = [1, 9, 2], item = 'kg', msg = 'rate.of')",
        "=> rate.of (kg) => a.b\n$flow go => (rate.of | a.b)",
        "=> rate.of (kg)\n$when * => (seen = true)",
        "=> rate.of (kg)\n$when <before> rate.of => audit",
    ] {
        let error = result(&format!("{RATE}$when go => (payload = 1) {steps}")).expect_err(steps);
        assert!(error.contains("no rule answered rate.of (kg = 9)"), "{steps}: {error}");
    }
}

#[test]
fn an_answer_may_come_through_other_messages() {
    for steps in [
        "=> other\n$when other => (payload = 1)",
        "=> other\n$mock other => (payload = 1)",
        "=> ctx.json (a = 1)",
        "=> ctx.set (payload = 1)",
        "=> diesel.rule.return (payload = 1)",
        "=> diesel.msg (msg = 'other')\n$when other => ask => (payload = 1)",
        "<=> other",
    ] {
        let spec = format!("$when go => (payload = 7) => ask (kg) => (x = payload)\n$when ask (kg < 5) {steps}");
        assert!(result(&spec).is_err_and(|error| error.contains("ask (kg = 9)")), "{steps}");
    }
    for steps in ["=> ask => log.it", "==> other\n$when other => (payload = 1)", "=> ctx.set (n = 1)"] {
        let spec =
            format!("$when go => (payload = 7) => ask (kg) => (payload = payload + 1)\n$when ask (kg < 5) {steps}");
        assert_eq!(result(&spec), Ok("8".into()), "{steps}");
    }
}

#[test]
fn a_rule_may_ask_for_a_missing_answer() {
    for steps in [
        "=> rate.of (kg) => (payload = payload ?? 0)",
        "=> rate.of (kg) => (price = payload ?? 0)",
        "=> (price = rate.of(kg = kg) ?? 0)",
        "=> rate.of (kg) => $if (payload is defined && payload > 1) bill => $else (payload = 0)",
        "=> rate.of (kg) => (payload = 0)",
        "=> rate.of (kg) => (x = payload + 1) => diesel.catch\n|=> (payload = 0)",
        "=> (payload = 0) => rate.of (kg)\n$when <fallback> rate.of => diesel.nop",
    ] {
        assert_eq!(result(&format!("{RATE}$when go => (payload = 1) {steps}")), Ok("0".into()), "{steps}");
    }
}

#[test]
fn an_output_that_only_a_mock_answers_leaves_no_answer_to_read() {
    let spec = "$mock pay => (payload = 'ok')\n$when go => (payload = 1) => pay";
    assert_eq!(result(spec), Ok("1".into()));
    assert!(result(&format!("{spec} => (status = payload)")).is_err());
}

#[test]
fn doubt_reaches_the_result() {
    for spec in [
        "$when go => (payload = if gone > 1 then 1 else 2)",
        "$when go => (big = gone > 1) => (copy = big) => (payload = copy)",
        "$when go => (big = gone > 1)",
        "$when go => pick (big = gone > 1)\n$when pick (big: Boolean) => (payload = big)",
        "$when go => pick (big = gone > 1)\n$when pick (big == true) => (payload = 1)\n$when <fallback> pick => (payload = 2)",
        "$when go => (x = a.pick(n = 1)) => (payload = [x])\n$when a.pick => (payload = gone > 1)",
        "$when go => ctx.set (big = gone > 1) => (payload = big)",
        "$when go <=> pick\n$when pick => (payload = gone > 1)",
        "$when go => ctx.map (list = [1, 2], item = 'n', msg = 'pick')\n$when pick => (payload = n == 1 && gone > 1)",
        "$msg go : (out)\n$when go => (out = gone > 1) => (other = 1)",
        "$when go (gone != 'blocked') => (payload = 'allow')",
        "$when go => $if (gone != 1) (payload = 1)",
        "$when go => $if (gone > 1) (payload = 1) => $else (payload = 2)",
        "$when go => (payload = 'accept') => $if (gone > 1) (payload = 'decline')",
        "$when go => (fee = 0) => $if (gone > 1) (fee = 5) => (payload = fee)",
        "$when go => $if (gone > 1) diesel.throw => (payload = 'accept')",
        "$when go (text == true) => (payload = 'deny')\n$when <fallback> go => (payload = 'allow')",
        "$when go (kg in ['a', 'b']) => (payload = 'deny')\n$when <fallback> go => (payload = 'allow')",
        "$when go (text > 100) => (payload = 'hold')\n$when <fallback> go => (payload = 'accept')",
    ] {
        assert!(result(spec).is_err_and(|error| error.contains("doubtful")), "{spec}: {:?}", result(spec));
    }
}

#[test]
fn a_result_that_does_not_rest_on_the_doubt_is_sure() {
    for spec in [
        "$when go (coupon == 'A') => (payload = 0)\n$when go (kg > 0) => (payload = 1)",
        "$when go (coupon == 'A') => (payload = 0)\n$when <fallback> go => (payload = 1)",
        "$when go (text > 100, kg == 0) => (payload = 0)\n$when <fallback> go => (payload = 1)",
        "$when go (text > 100) => (payload = 0)\n$when go (text == 'x') => (payload = 1)",
        "$when go (coupon?) => (payload = 1) => $if (coupon == 'A') (payload = 0)",
        "$when go => (payload = 1) => $if (gone > 1) log.it",
        "$when go => (big = gone > 1) => (payload = 1)",
        "$when go => (payload = gone > 1) => (payload = 1)",
        "$when go => (big = gone > 1) => (payload = if big || kg > 0 then 1 else 0)",
    ] {
        assert_eq!(result(spec), Ok("1".into()), "{spec}");
    }
}

#[test]
fn a_story_sees_the_gap() {
    passes(
        &format!("{RATE}$when go => (payload = 1) => rate.of (kg)"),
        "$send go (kg = 9)\n$expect (payload is undefined)\n$send go (kg = 1)\n$expect (payload == 4.9)",
    );
}
