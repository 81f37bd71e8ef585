//! One evaluation or send has one budget, so no rule takes the process down.

use crate::scratch::{Ran, Scratch};

/// `big("x", n)` is a text of 2ⁿ bytes.
const BIG: &str = "$def big(s, n) = if n == 0 then s else big(s + s, n - 1)\n";
const MEMORY: &str = "the limit of 512 MiB of memory";
const SIZE: &str = "the limit of 10000000 items or 256 MiB";

/// Runs the binary with 2 GB of address space, on the event `a`.
fn confined(project: &Scratch, arguments: &str) -> Ran {
    project.shell(&format!(
        r#"ulimit -v 1953125; echo '{{"type":"a","n":0,"y":"x"}}' | "$0" {arguments}"#
    ))
}

#[track_caller]
fn stops(rules: &str, limit: &str) {
    let project = Scratch::new().file("a.spec", format!("{BIG}{rules}"));
    assert_eq!(confined(&project, "stream -s a.spec").says(limit).status, 2);
}

#[test]
fn arguments_that_grow_are_stopped() {
    stops(
        &format!("$when a (y) => a (y = y + '{}')", "x".repeat(100)),
        MEMORY,
    );
    stops(
        "$when a (n < 40) => a (n = n + 1, x = this, y = this)",
        SIZE,
    );
    stops(
        "$when a (n < 900) => a (n = n + 1, x = this)",
        "nests deeper than the limit of 128",
    );
}

#[test]
fn values_that_are_each_within_the_limit_count_together() {
    let ranges = vec!["[1..9999999]"; 30].join(", ");
    stops(&format!("$when a => out (v = max({ranges}))"), MEMORY);
    stops(
        "$def f(s) = \"${s}${f(s)}\"\n$when a => out (v = f(big('x', 25)))",
        MEMORY,
    );
    stops(
        "$def f(s) = f(s + 'y')\n$when a => out (v = f(big('x', 25)))",
        MEMORY,
    );
    stops(
        "$val p = big('x', 27)\n$val q = p\n$val r = p",
        "the `$val`s together",
    );
}

#[test]
fn what_a_function_needs_is_refused_before_it_is_taken() {
    stops("$when a => out (v = sort([1..n + 9000000]))", MEMORY);
    stops("$when a => out (v = unique([1..n + 9000000]))", MEMORY);
    stops(
        "$when a => out (v = join([1..n + 1000], big('x', 20)))",
        SIZE,
    );
}

#[test]
fn the_stack_counts() {
    let deep = format!("{}f(n + 1){}", "1 + (".repeat(100), ")".repeat(100));
    stops(
        &format!("$def f(n) = {deep}\n$when a => out (v = f(0))"),
        MEMORY,
    );
}

#[test]
fn flows_share_one_budget() {
    let starts = "  ==> b\n".repeat(16);
    let holds = "$when b\n  => (s = big('x', 27))\n  => ctx.sleep (duration = 2s)";
    stops(&format!("$when a\n{starts}{holds}"), MEMORY);
}

#[test]
fn memory_that_is_freed_does_not_count() {
    let rule = "$when a => out (v = sum([1..40] map (len([big('x', 24)]))))";
    let project = Scratch::new().file("a.spec", format!("{BIG}{rule}"));
    confined(&project, "stream -s a.spec").gives(0, "{\"message\":\"out\",\"args\":{\"v\":40}}\n");
}

#[test]
fn a_story_goes_on_after_sends_that_ran_out_of_memory() {
    let scene = "$send a\n$expect error (message contains 'memory')\n";
    let rules = "$when a => b (s = big('x', 24))\n$when b (s) => b (s = s + 'y')\n$when c => (payload = len([1..100000] map (x + 1)))";
    let project = Scratch::new().file("a.spec", format!("{BIG}{rules}")).file(
        "a.story",
        scene.repeat(4) + "$send c\n$expect (payload == 100000)",
    );
    let ran = confined(&project, "test a.story -s a.spec");
    assert_eq!(ran.status, 0, "{ran:#?}");
}

#[test]
fn an_expression_outside_any_send_has_a_budget_too() {
    let project = Scratch::new().file("a.spec", format!("{BIG}$def f(s) = f(s + 'y')"));
    let ran = confined(&project, "get -s a.spec 'f(big(y, 25))'");
    assert_eq!(ran.says(MEMORY).status, 2);
}
