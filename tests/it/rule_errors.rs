//! Which rules still run after one has failed.

use verdict::{Engine, Value};

/// The names of the outputs of `e (n = 0)`, and the number of its errors.
fn outcome(spec: &str) -> (String, usize) {
    let engine = Engine::builder()
        .spec("a.spec", spec)
        .max_depth(20)
        .build()
        .unwrap();
    let reply = engine.send("e", [("n", Value::from(0))]);
    let names: Vec<_> = reply.outputs.into_iter().map(|(name, _)| name).collect();
    (names.join(" "), reply.errors.len())
}

const FAILS: &str = "$when e\n  => rate.set (v = 10 / n)\n  => never.sent\n";
const AUDIT: &str = "$when e => audit.log\n";

#[test]
fn an_error_ends_only_its_own_rule() {
    assert_eq!(outcome(&[FAILS, AUDIT].concat()), ("audit.log".into(), 1));
    assert_eq!(
        outcome(&[FAILS, FAILS, AUDIT].concat()),
        ("audit.log".into(), 2)
    );
}

#[test]
fn below_the_first_message_it_ends_the_caller() {
    let spec = "$when e => inner\n$when inner => (x = 1 / n)\n$when inner => never.sent\n";
    assert_eq!(outcome(&[spec, AUDIT].concat()), ("audit.log".into(), 1));
}

#[test]
fn a_refusal_or_a_limit_ends_every_rule() {
    for first in [
        "$when e => diesel.throw (msg = 'no')\n",
        "$when e => diesel.throw (msg = 1 / n)\n",
        "$when e => diesel.assert (ok = n > 0)\n",
        "$when e => diesel.assert (ok = 1 / n > 0)\n",
        "$when e => check\n$when check => diesel.throw (msg = 'no')\n",
        "$when e => again\n$when again => again\n",
        "$when <before> e => (x = 1 / n)\n",
        "$when diesel.before => (x = 1 / len([]))\n$when diesel.before => never.sent\n",
    ] {
        assert_eq!(
            outcome(&[first, AUDIT].concat()),
            (String::new(), 1),
            "{first}"
        );
    }
}

#[test]
fn a_later_rule_may_still_catch_the_error() {
    let catches = "$when <after> e {\n  diesel.catch {\n    handled\n  }\n}\n";
    assert_eq!(
        outcome(&[FAILS, AUDIT, catches].concat()),
        ("audit.log handled".into(), 0)
    );
    let declines =
        "$when <after> e\n  => first\n  => $if (exception.code == 404) diesel.catch\n  => done\n";
    assert_eq!(
        outcome(&[FAILS, declines].concat()),
        ("first done".into(), 1)
    );
}
