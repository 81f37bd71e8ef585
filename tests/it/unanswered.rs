//! A message that no rule answers decides nothing, and neither does a doubtful test.

use verdict::{Engine, Value};

use crate::engine::passes;
use crate::scratch::Scratch;

/// The result of `go (kg = 9, text = 'x')`, or its first error.
fn result(spec: &str) -> Result<String, String> {
    let engine = Engine::builder()
        .spec("a.spec", spec)
        .build()
        .unwrap_or_else(|mistakes| panic!("{mistakes}"));
    let reply = engine.send("go", [("kg", Value::from(9)), ("text", "x".into())]);
    match reply.errors.first() {
        Some(error) => {
            assert_eq!(
                reply.value.filter(|_| error.message().contains("doubtful")),
                None
            );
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
        assert!(
            error.contains("no rule answered rate.of (kg = 9)"),
            "{steps}: {error}"
        );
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
        let spec = format!(
            "$when go => (payload = 7) => ask (kg) => (x = payload)\n$when ask (kg < 5) {steps}"
        );
        assert!(
            result(&spec).is_err_and(|error| error.contains("ask (kg = 9)")),
            "{steps}"
        );
    }
    for steps in [
        "=> ask => log.it",
        "==> other\n$when other => (payload = 1)",
        "=> ctx.set (n = 1)",
    ] {
        let spec = format!(
            "$when go => (payload = 7) => ask (kg) => (payload = payload + 1)\n$when ask (kg < 5) {steps}"
        );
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
        assert_eq!(
            result(&format!("{RATE}$when go => (payload = 1) {steps}")),
            Ok("0".into()),
            "{steps}"
        );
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
        assert!(
            result(spec).is_err_and(|error| error.contains("doubtful")),
            "{spec}: {:?}",
            result(spec)
        );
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

const FALLBACK: &str = "\n$when <fallback> q.p => (payload = 'approve')";

/// The line that `stream --send q.p` writes for one record, and its status.
fn sent(spec: &str, record: &str) -> (i32, String) {
    let input = if record.starts_with('{') {
        "in.ndjson"
    } else {
        "in.csv"
    };
    let ran = Scratch::new()
        .file("a.spec", spec)
        .file(input, record)
        .run(&["stream", "-s", "a.spec", "--send", "q.p", input]);
    (ran.status, ran.out)
}

#[test]
fn a_fallback_does_not_answer_for_a_rule_that_a_mistake_stopped() {
    let vals =
        "$val lim = {max: 5000, gold: 9}\n$val max_amount = 5\n$def over() = amount > lim.mxa\n";
    for (patterns, record, said) in [
        (
            "amount: Number, amount > 500",
            r#"{"amount":"9000"}"#,
            "`amount` is text, not a number",
        ),
        (
            "amount: Number, amount > 500",
            "id,amount\n1,\"9,000\"\n",
            "`amount` is text, not a number",
        ),
        ("amount: Int", r#"{"amount":1.5}"#, "not a whole number"),
        ("amount: String", r#"{"amount":1}"#, "is a number, not text"),
        (
            "amount: Boolean",
            r#"{"amount":"x"}"#,
            "`amount` is text, not",
        ),
        ("amount: Array", r#"{"amount":1}"#, "not a list"),
        ("amount: Object", r#"{"amount":1}"#, "not an object"),
        ("amount: Date", r#"{"amount":"x"}"#, "not a time"),
        (
            "amount > lim.mxa",
            r#"{"amount":9000}"#,
            "`lim.mxa` is absent",
        ),
        ("over()", r#"{"amount":9000}"#, "`lim.mxa` is absent"),
        (
            "amount > lim[tier]",
            r#"{"amount":9000,"tier":"tin"}"#,
            "`lim[tier]` is absent",
        ),
        (
            "amount > max_amont",
            r#"{"amount":9000}"#,
            "`max_amont` is absent",
        ),
        (
            "max_amont < 9",
            r#"{"amount":9000}"#,
            "`max_amont` is absent",
        ),
        ("incme < 20000", r#"{"income":1}"#, "`incme` is absent"),
        (
            "incme: Number, incme < 20000",
            r#"{"income":1}"#,
            "`incme` is absent",
        ),
        (
            "coupon == 'A' || incme < 20000",
            r#"{"income":1}"#,
            "`incme` is absent",
        ),
        (
            "user.incme < 20000",
            r#"{"user":{"income":1}}"#,
            "`user.incme` is absent",
        ),
        (
            "debts exists (d => d.amont > 1)",
            r#"{"debts":[{"amount":5}]}"#,
            "`d.amont` is absent",
        ),
    ] {
        let spec = format!("{vals}$when q.p ({patterns}) => (payload = 'decline'){FALLBACK}");
        let (status, out) = sent(&spec, record);
        assert!(
            status != 0 && out.contains(said) && out.contains("doubtful"),
            "{patterns}: {out}"
        );
    }
}

#[test]
fn a_misspelling_is_found_after_records_that_had_none() {
    let spec = format!("$when q.p (incme < 20000) => (payload = 'decline'){FALLBACK}");
    let (_, out) = sent(
        &spec,
        "{\"id\":1}\n{\"id\":2}\n{\"income\":1}\n{\"id\":3}\n",
    );
    let doubtful: Vec<_> = out.lines().map(|line| line.contains("doubtful")).collect();
    assert_eq!(doubtful, [false, false, true, false], "{out}");
}

#[test]
fn an_absence_or_a_type_that_is_meant_still_chooses() {
    for (rules, record) in [
        (
            "$when q.p (n: Number) => (payload = 'no')\n$when q.p (n: String) => (payload = 'approve')",
            r#"{"n":"1"}"#,
        ),
        (
            "$when q.p (n: Number, kind == 'a') => (payload = 'no')",
            r#"{"n":"1","kind":"b"}"#,
        ),
        (
            "$when q.p (name?, name == 'Jo') => (payload = 'no')",
            r#"{"names":1}"#,
        ),
        (
            "$msg q.p (name?)\n$when q.p (name) => (payload = 'no')",
            r#"{"names":1}"#,
        ),
        (
            "$val lim = {a: 1}\n$when q.p (n > lim[tier]) => (payload = 'no')",
            r#"{"n":5}"#,
        ),
        (
            "$val lim = {a: 1}\n$when q.p (n > (lim[tier] ?? 9)) => (payload = 'no')",
            r#"{"n":5,"tier":"b"}"#,
        ),
    ] {
        assert_eq!(
            sent(&format!("{rules}{FALLBACK}"), record),
            (0, "\"approve\"\n".into()),
            "{rules}"
        );
    }
}

#[test]
fn a_declared_output_does_not_outlive_its_send() {
    for rule in [
        "$when rate.of (kg <= 5) => (rate = 4.9)",
        "$when rate.of => $if (kg <= 5) (rate = 4.9)",
    ] {
        let spec = format!("$msg rate.of (kg) : (rate)\n{rule}\n");
        let twice = format!("{spec}$when go => rate.of (kg = 1) => rate.of (kg)");
        for used in [
            "(payload = rate)",
            "(payload = dieselScope.rate)",
            "$if (rate > 1) bill",
            "bill (rate)",
        ] {
            let outcome = result(&format!("{twice} => {used}"));
            assert!(
                outcome.is_err_and(|error| error.contains("no rule answered rate.of (kg = 9)")),
                "{used}"
            );
        }
        assert_eq!(
            result(&format!("{twice} => (payload = rate ?? 0)")),
            Ok("0".into())
        );
        passes(
            &spec,
            "$send rate.of (kg = 1)\n$expect (rate == 4.9)\n$send rate.of (kg = 9)\n$expect (rate is undefined)",
        );
    }
}

#[test]
fn an_earlier_payload_is_not_the_answer_of_a_rule_that_set_none() {
    for (rules, asked) in [
        (
            "$when extra.of (kg) => $if (kg > 10) (payload = 1)",
            "extra.of",
        ),
        (
            "$when extra.of (kg) => $if (kg > 10) heavy\n$when heavy => (payload = 1)",
            "extra.of",
        ),
        (
            "$when extra.of (kg) => $if (kg < 10) diesel.rule.return => (payload = 1)",
            "extra.of",
        ),
        ("$when discount.of => (payload = 1)", "discuont.of"),
    ] {
        let spec = format!("{rules}\n$when go => (payload = 7) => {asked} (kg)");
        let outcome = result(&format!("{spec} => (payload = payload + 1)"));
        assert!(
            outcome.is_err_and(|error| error.contains(&format!("no rule answered {asked}"))),
            "{rules}"
        );
        assert_eq!(result(&spec), Ok("7".into()), "{rules}");
    }
    let go = "$when go => (payload = 7) => extra.of (kg)";
    passes(
        &format!("{go}\n$when extra.of => $if (kg > 10) (payload = 1)"),
        "$send go (kg = 1)\n$expect (payload == 7)",
    );
    let amends = "$when extra.of => $if (kg > 10) (payload = payload + 1)";
    assert_eq!(
        result(&format!("{amends}\n{go} => (payload = payload * 2)")),
        Ok("14".into())
    );
}

#[test]
fn a_misspelt_argument_does_not_compile() {
    let build = |spec: &str| {
        Engine::builder()
            .spec("a.spec", spec)
            .build()
            .map(drop)
            .map_err(|all| all.to_string())
    };
    for (spec, near) in [
        (
            "$when go => (x = fee.of(amout = amount - 1))\n$when fee.of (amount > 0) => (payload = 1)",
            "`amount`",
        ),
        (
            "$when go => fee.of (rtae = 5%)\n$when fee.of (rate ?= 1%) => (payload = rate)",
            "`rate`",
        ),
        (
            "$when go => fee.of (rtae = 5%)\n$msg fee.of (rate ?= 1%)",
            "`rate`",
        ),
        (
            "$when go => fee.of (rtae = 5%)\n$def fee() = rate * 2\n$when fee.of => (payload = fee())",
            "`rate`",
        ),
    ] {
        assert!(
            build(spec).is_err_and(|said| said.contains(&format!("did you mean {near}?"))),
            "{spec}"
        );
    }
    for spec in [
        "$when go => fee.of (item = 1, items = 2)\n$when fee.of (item > 0) => a.b",
        "$when go => fee.of (items = 2)\n$when fee.of (item > 0) => inner ()\n$when inner => (payload = items)",
        "$when go => fee.of (totals = 2)\n$when fee.of => (total = 1) => (payload = total)",
    ] {
        assert_eq!(build(spec), Ok(()), "{spec}");
    }
}

#[test]
fn an_absent_payload_names_its_path() {
    for steps in [
        "=> (payload = rates[text])",
        "=> (payload = rates[text], other = gone)",
        "=> (payload = 1) => diesel.flow.return (payload = rates[text])",
        "=> ctx.set (payload = rates[text])",
        "<=> inner\n$when inner => (payload = rates[text])",
    ] {
        let outcome = result(&format!("$val rates = {{a: 1}}\n$when go {steps}"));
        assert!(
            outcome.is_err_and(|error| error.contains("`rates[text]` is absent")),
            "{steps}"
        );
    }
    assert_eq!(
        result("$when go => (payload = gone) => (payload = payload ?? 1)"),
        Ok("1".into())
    );
}
