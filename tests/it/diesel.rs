//! Diesel's hooks and variables.

use crate::engine::passes;
use crate::scratch::Scratch;

const HOOKS: &str = "\
$when diesel.before => ctx.set (LIMIT = 10) => opened
$when diesel.after => closed
$when event (level > LIMIT) => valve.open ()
";

#[test]
fn hooks_fire_around_each_send_from_outside() {
    passes(
        &format!("{HOOKS}$msg go (n ?= 1)\n$when go => inner\n$when inner => (payload = LIMIT)"),
        "$send go
         $expect opened then inner then closed
         $expect 1 times opened
         $expect (payload == 10, n == 1)",
    );
    let ran = Scratch::new().file("a.spec", HOOKS).pipe(
        "{\"level\": 50}\n{\"level\": 5}",
        &["stream", "-s", "a.spec"],
    );
    let count = |name| ran.out.matches(name).count();
    assert_eq!(
        [count("opened"), count("valve.open"), count("closed")],
        [2, 1, 2]
    );
    ran.says_nothing();
}

#[test]
fn an_error_before_keeps_the_message_from_its_rules() {
    passes(
        "$when diesel.before => diesel.throw (code = 403)\n$when diesel.after => closed\n$when go => done",
        "$send go\n$expect error (code == 403)\n$expect not done\n$expect closed",
    );
}

#[test]
fn a_rule_can_read_its_message() {
    passes(
        "$when door.* (diesel.msg.action == 'ring') => seen (name = diesel.msg.ea, all = diesel.msg.attrs) => again (diesel.msg.attrs.asAttrs)",
        "$send door.ring (who = 'Jo')\n$expect seen (name == 'door.ring', this.all == {who: 'Jo'})\n$expect again (who == 'Jo')",
    );
}

#[test]
fn result_names_a_variable_for_the_reply() {
    passes(
        "$when go => snakk.json (url = 'http://localhost/', result = 'user') => (payload = 0) => greet (name = user.name)",
        "$mock snakk.json => (payload = {name: 'Jo'})\n$send go\n$expect greet (name == 'Jo')",
    );
}

#[test]
fn check_finds_what_loads_and_does_nothing() {
    for (spec, said) in [
        ("$when diesel.realm.loaded => a.b", "never fires"),
        ("$when <trace> go => a.b", "tag `trace`"),
        (
            "$when go (diesel.env == 'prod') => a.b",
            "`diesel.env` has no value",
        ),
        ("$when go => (dieselRoot.x = 1)", "ordinary variable"),
        (
            "$when go => snakk.text (url = 'http://localhost/', snakkHttpOptions = {})",
            "nothing with `snakkHttpOptions`",
        ),
    ] {
        assert_eq!(
            Scratch::new()
                .file("a.spec", spec)
                .run(&["check", "a.spec"])
                .says(said)
                .status,
            1
        );
    }
    let sound = format!(
        "{HOOKS}$when diesel.rest => (diesel.http.response.status = 201, payload = [dieselQuery, diesel.msg.ea])"
    );
    Scratch::new()
        .file("a.spec", sound)
        .run(&["check", "a.spec"])
        .says_nothing();
}
