//! The engine's rules of order, scope, errors and flows, each told as a story.

use std::sync::{Arc, Barrier};

use verdict::{Call, Engine, TraceKind, Value};

fn engine(spec: &str) -> Engine {
    let unindented: Vec<_> = spec.lines().map(str::trim_start).collect();
    Engine::builder()
        .spec("a.spec", &unindented.join("\n"))
        .build()
        .unwrap_or_else(|mistakes| panic!("{mistakes}"))
}

/// Every `$expect` of the story must pass.
#[track_caller]
pub fn passes(spec: &str, story: &str) {
    let unindented: Vec<_> = story.lines().map(str::trim_start).collect();
    let result = engine(spec).run_story("a.story", &unindented.join("\n"));
    let failed: Vec<_> = result
        .checks()
        .filter(|check| check.status != verdict::story::Status::Passed)
        .collect();
    assert!(
        result.is_passed() && failed.is_empty(),
        "{}{failed:#?}",
        result.mistakes
    );
    assert!(result.totals().passed >= story.matches("$expect").count());
}

/// The names of the outputs of `go`, in order.
fn outputs(spec: &str) -> String {
    let reply = engine(spec).send("go", []);
    assert!(reply.errors.is_empty(), "{:?}", reply.errors);
    reply
        .outputs
        .into_iter()
        .map(|(name, _)| name)
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn tags_order_the_rules() {
    assert_eq!(
        outputs(
            "$when <after> go => d\n$when go => b\n$when <fallback> go => e\n$when <before> go => a\n$when * => (x = 1)\n$when go => c"
        ),
        "a b c d"
    );
    assert_eq!(
        outputs(
            "$when go => d\n$when <exclusive> go (x) => e\n$when <exclusive> go => b\n$when <exclusive> go => e\n$when <before> go => a\n$when /g./ => c"
        ),
        "a b c"
    );
    assert_eq!(
        outputs("$when <fallback> go => a\n$when <fallback> go => b\n$when go (x) => c"),
        "a b"
    );
}

#[test]
fn matching_ends_before_any_body_runs() {
    assert_eq!(
        outputs(
            "$when go => m (x = 1)\n$when m => (x = 2)\n$when m (x == 2) => wrong\n$when m (x == 1) => $if (x == 2) right"
        ),
        "right"
    );
}

#[test]
fn names_may_be_patterns() {
    passes(
        "$when go => a.b => c.b => `x-1.y`
         $when a.* => seen.prefix
         $when *.b (n?) => seen.suffix
         $when /x-\\d\\.y/ => seen.regex",
        "$send go
         $expect 1 times seen.prefix
         $expect 2 times seen.suffix
         $expect seen.regex
         $expect 4 times seen.*",
    );
    assert_eq!(outputs("$when go => a.b\n$when a.* => (x = 1)"), "a.b");
}

#[test]
fn patterns_test_presence_types_and_conditions() {
    passes(
        "$when m (a) => has.a
         $when m (b: Number) => has.number
         $when m (c ?= 5, c > 1) => has.default (c)
         $when m (c?) => later (c)
         $when m (url ~path '/bins/:id/*rest', id == 7) => has.path (next = id + 1, rest)
         $when m (s ~= '(?<word>[a-z]+)-\\d') $if (word != 'no') => has.group (word)",
        "$send m (a = null, b = null, extra = 1)
         $expect not has.a
         $expect not has.number
         $expect has.default (c == 5)
         $expect later (c is undefined)
         $send m (a = false, b = 1, c = 0, url = '/bins/7/x/y', s = 'ab-1')
         $expect has.a then has.number
         $expect not has.default
         $expect has.path (next == 8, rest == 'x/y')
         $expect has.group (word == 'ab')",
    );
}

#[test]
fn bars_and_braces_nest_alike() {
    let bars = "$when go\n=> $if (false) a\n|=> b\n\n// a comment\n=> $else $if (true) c\n|=> if (false) d\n||=> e\n|=> else f\n=> $else g\n=> h";
    let braces = "$when go {\nif (false) { a\nb }\nelse if (true) c {\nif (false) { d; e } else { => f }\n} else\n{ g }\nh\n}";
    assert_eq!([outputs(bars), outputs(braces)], ["c f h", "c f h"]);
}

#[test]
fn prose_and_fences_are_not_run() {
    assert_eq!(
        outputs(
            "It's $5, or .5 off.\n```\n$when go => a\n```\n```verdict\n.when go => b\n```\n~~~~sh\n$when go => c\n~~~~\n.env is prose"
        ),
        "b"
    );
    passes(
        "$val text = \"\"\"\n$when go => a\n\"\"\"\n$val sum = 1 > 2\nor true",
        "$given {}\n$expect (text contains '$when', sum)",
    );
}

#[test]
fn arguments_are_listed_forwarded_or_spread() {
    passes(
        "$msg declared (b, c ?= 3)
         $when go (a) => (b = 2, o = {x: 1}) => forwarded => listed (a, o.asAttrs) => none () => declared",
        "$send go (a = 1)
         $expect forwarded (this == {a: 1})
         $expect listed (this == {a: 1, x: 1})
         $expect none (this == {})
         $expect declared (this == {b: 2, c: 3})",
    );
}

#[test]
fn a_read_goes_outward_and_an_assignment_stays_in_its_frame() {
    passes(
        "$val limit = 1
         $val twice = base * 2
         $val base = 2
         $when outer (a) => (b = 2) => inner () => after (a, b, c, limit, twice)
         $when inner => seen (a, b) => (a = b, b = a, c = 3) => swapped (a, b)
         $when walk (node) => visit (v = node.v) => walk (node = node.next)
         $when walk (node is undefined) => done
         $when nest => (o.a.b = 1, xs = [1, 2]) => (o['c'] = 2, xs[-1] = 3)",
        "$val limit = 9
         $send outer (a = 1)
         $expect seen (a == 1, b == 2) then swapped (a == 2, b == 1)
         $expect after (this == {a: 1, b: 2, limit: 9, twice: 4})
         $expect (c == 3, a == 2)
         $send walk (node = {v: 1, next: {v: 2}})
         $expect 2 times visit
         $expect 1 times done
         $send nest
         $expect (o == {a: {b: 1}, c: 2}, xs == [1, 3])",
    );
}

#[test]
fn the_story_keeps_what_is_written_to_it() {
    passes(
        "$msg count : (total: Number)
         $when count => (total = (total ?? 0) + 1, local = 1)
         $when keep => ctx.set (a = 1, o.k = 2) => (dieselScope.b = 2, payload = 'p') => ctx.setVal (name = 'c', value = 3) => ctx.setAll (all = {d: 4})
         $when read => seen (a, b, c, d, o, total, local, p = payload)
         $when clear => ctx.clear",
        "$send count
         $send count
         $send keep
         $send read
         $expect seen (this == {a: 1, b: 2, c: 3, d: 4, o: {k: 2}, total: 2, p: 'p'})
         $send clear
         $send read
         $expect seen (this == {p: 'p'})",
    );
}

#[test]
fn contracts_check_types() {
    passes(
        "$msg pay (amount: Number, note: String?, on: Date ?= '2026-01-01')
         $when pay => paid",
        "$send pay (amount = '12')
         $expect error (code == 400, message contains 'must be a number')
         $send pay (amonut = 12)
         $expect error (message == 'pay needs `amount`, and has `amonut`')
         $msg pay (amount = 12)
         $expect paid (on == '2026-01-01')",
    );
}

#[test]
fn mocks_stand_in_for_rules() {
    let spec = "$when go => pay (n = 1) => pay (n = 2) => pay (n = 3)
                $when <exclusive> pay => real
                $when /pay/ => audit
                $mock pay (n >= 2) => of.spec";
    passes(
        spec,
        "$send go\n$expect real (n == 1) then of.spec (n == 2) then of.story (n == 3)\n$expect 3 times audit\n$expect 1 times of.spec\n$mock pay (n == 3) => of.story",
    );
    passes(
        spec,
        "$mock pay => a\n$send go\n$expect 3 times a\n$mock  pay  => b\n$send go\n$expect 3 times b\n$expect not a",
    );
    assert_eq!(outputs(spec), "real audit real audit real audit");
}

#[test]
fn an_error_unwinds_to_the_nearest_later_catch() {
    passes(
        "$when go (code)
         => diesel.catch
         |=> never
         => inner (code)
         => skipped
         => $if (exception.code == 404) diesel.catch
         |=> caught (exception.asAttrs)
         => after
         $when inner (code) => $if (code > 0) diesel.throw (msg = 'no', code) => inner.done
         $when sum => (a = gone) => pass (a) => (b = gone + 1)
         $when check (n) => diesel.assert (n > 0, n < 9)
         $when early => one => diesel.rule.return => two
         $when early => three => deep => four
         $when deep => diesel.flow.return (payload = 7)",
        "$send go (code = 404)
         $expect caught (message == 'no', code == 404) then after
         $expect not skipped
         $expect not inner.done
         $expect not never
         $expect not error
         $send go (code = 0)
         $expect skipped then after
         $expect not caught
         $send go (code = 500)
         $expect error (code == 500)
         $expect not after
         $send sum
         $expect pass
         $expect error (message == '`gone` is absent')
         $send check (n = 9)
         $expect error (message contains '`n < 9`')
         $send early
         $expect one then three
         $expect not two
         $expect not four
         $expect (payload == 7)",
    );
}

#[test]
fn built_in_executors() {
    passes(
        "$when loop => ctx.foreach (list = [1, 2], item = 'n', msg = 'each', by = 10) => ctx.map (list = [1, 2], item = 'n', msg = 'each', by = 2)
         $when each (n, by) => (payload = n * by)
         $when text => (payload = 'id=42') => ctx.regex (regex = 'id=(?<id>\\d+)') => ctx.json (id, ok = true) => ctx.echo () => ctx.log (id)
         $when named => diesel.msg (msg = 'ea' + 'ch', n = 3, by = 3) => diesel.try => diesel.nop => do.this
         |=> inner
         $when wait => (start = now()) => ctx.sleep (duration = 86400000) => ctx.sleep (duration = 1h) => (took = now() - start, id = uuid())",
        "$send loop
         $expect each (n == 1, by == 10) then each (n == 2, by == 10)
         $expect (payload == [2, 4])
         $send text
         $expect (payload == {id: '42', ok: true})
         $send named
         $expect (payload == 9)
         $expect inner
         $send wait
         $expect (took == 25h, start == '2025-01-01', id == '00000000-0000-4000-8000-000000000001')",
    );
}

#[test]
fn separate_flows_see_only_their_arguments_and_overlap_in_virtual_time() {
    passes(
        "$when go => (start = now(), secret = 1, payload = 'main') ==> job (ms = 300) ==> job (ms = 100) => went.on (after = now() - start)
         $when job (ms) => ctx.sleep (duration = ms) => (payload = ms) => job.done (ms, secret)
         $when ask <=> job (ms = 50) => answered (payload)
         $when doomed ==> diesel.throw (msg = 'alone') => unharmed",
        "$send go
         $expect went.on (after == 0s) then job.done (ms == 100) then job.done (this == {ms: 300})
         $expect (payload == 'main', now() - start == 300ms)
         $send ask
         $expect answered (payload == 50)
         $send doomed
         $expect unharmed
         $expect error (message == 'alone')",
    );
}

#[test]
fn a_flow_orders_what_its_message_produced() {
    passes(
        "$when a.run => (start = now()) => a.end => a.z (ms = 200) => a.y (ms = 300) => a.x (ms = 100)
         $flow a.run => (a.x + a.y | a.z + a.end)
         $when /a\\.[xyz]/ (ms) => ctx.sleep (duration = ms) => ctx.setVal (name = \"v${ms}\", value = ms) => woke (ms)
         $when a.end => (took = now() - start, total = v100 + v200 + v300)",
        "$send a.run
         $expect woke (ms == 100) then woke (ms == 200) then woke (ms == 300) then a.end
         $expect (took == 400ms, total == 600)",
    );
}

/// Each `meet` blocks until the other has begun, so this ends only if they run at once.
#[test]
fn branches_and_separate_flows_really_overlap() {
    for spec in [
        "$when go ==> a ==> b",
        "$when go => a => b\n$flow go => (a | b)",
    ] {
        let barrier = Arc::new(Barrier::new(2));
        let meet = move |_: &mut Call| {
            barrier.wait();
            Ok(())
        };
        let spec = format!("{spec}\n$when a => meet => a.met\n$when b => meet => b.met");
        let engine = Engine::builder()
            .spec("a.spec", &spec)
            .executor("meet", meet)
            .build()
            .unwrap();
        for _ in 0..20 {
            let reply = engine.send("go", []);
            let messages: Vec<_> = reply
                .trace
                .lines
                .iter()
                .filter(|line| line.kind.is_message())
                .filter_map(|line| line.name.as_deref())
                .collect();
            assert_eq!(messages, ["go", "a", "meet", "a.met", "b", "meet", "b.met"]);
        }
    }
}

#[test]
fn recursion_goes_to_its_limit_and_then_shows_the_cycle() {
    let engine = engine(
        "$when down (n > 1) => down (n = n - 1)\n$when go => ping\n$when ping => pong => diesel.catch\n$when pong => ping\n$when away ==> away",
    );
    assert!(
        engine
            .send("down", [("n", 10_000.into())])
            .errors
            .is_empty()
    );
    let error = |name| engine.send(name, []).errors.remove(0).to_string();
    assert_eq!(
        error("go"),
        "messages nest deeper than the limit of 10000 (max_depth); the cycle is pong → ping → pong"
    );
    assert!(error("away").ends_with("away → away"));

    let wide = Engine::builder()
        .spec(
            "a.spec",
            "$when two (n > 0) => two (n = n - 1) => two (n = n - 1)",
        )
        .max_messages(100)
        .build()
        .unwrap();
    assert!(
        wide.send("two", [("n", 50.into())]).errors[0]
            .message()
            .contains("limit of 100 messages")
    );
    passes(
        "$def f(n) = if n == 0 then 0 else 1 + f(n - 1)\n$when deep (n) => (payload = f(n))",
        "$send deep (n = 9999)\n$expect (payload == 9999)\n$send deep (n = -1)\n$expect error (message contains 'limit of 10000')",
    );
}

#[test]
fn the_reply_has_the_resulting_value() {
    let engine = engine(
        "$msg b : (out)\n$when a => (payload = 1, x = 2)\n$when b => (out = 3, x = 4)\n$when c => (x = 5) => b\n$when d (x) => (y = 1)",
    );
    assert_eq!(
        ["a", "b", "c", "d"].map(|name| engine.send(name, []).value),
        [Some(1), Some(3), Some(5), None].map(|value| value.map(Value::from))
    );
    assert_eq!(
        engine.send("d", []).trace.lines[0].kind,
        TraceKind::Unmatched
    );
}

#[test]
fn a_list_in_a_val_can_be_overridden() {
    passes(
        "$val blocked = [1, 2, 3, 4, 5, 6]\n$when go (id in blocked) => stop",
        "$send go (id = 6)\n$expect stop\n$send go (id = 7)\n$expect not stop
         $val blocked = [7]
         $send go (id = 6)\n$expect not stop\n$send go (id = 7)\n$expect stop",
    );
}

#[test]
fn a_message_that_is_only_named_like_a_return_forwards_its_arguments() {
    passes(
        "$when go (id) => order.return",
        "$send go (id = 7)\n$expect order.return (id == 7)",
    );
}

#[test]
fn only_the_rule_itself_can_replace_a_val() {
    passes(
        "$val rate = 20
         $def vat() = rate
         $when loan (rate) => own (n = rate, m = vat()) => called (rate)
         $when called (rate == 20) => kept (n = rate)
         $when bump => (rate = rate + 1) => own (n = rate) => called ()
         $when bump => sibling (n = rate)
         $msg declared (rate)
         $when declared => own (n = rate)",
        "$send loan (rate = 4)
         $expect own (n == 4, m == 20) then kept (n == 20)
         $expect (rate == 20, vat() == 20)
         $send bump
         $expect own (n == 21) then kept (n == 20) then sibling (n == 20)
         $send declared (rate = 4)
         $expect own (n == 4)
         $val rate = 7
         $send loan (rate = 4)
         $expect own (n == 4, m == 7)",
    );
}

#[test]
fn a_reply_serialises_in_any_format_and_needs_no_trace() {
    let engine = engine(
        "$when go (n) => out.put (n) => (payload = [n]) => diesel.throw (msg = 'no', code = 409)",
    );
    let reply = engine.send("go", [("n", 2.into())]);
    let json = serde_json::to_value(&reply).unwrap();
    assert_eq!(
        json["errors"][0],
        serde_json::json!({"message": "no", "code": 409, "at": "a.spec:1"})
    );
    assert_eq!(json["trace"]["lines"][0]["value"]["n"], 2);
    let yaml = serde_yaml::to_string(&reply).unwrap();
    assert_eq!(
        serde_yaml::from_str::<serde_json::Value>(&yaml).unwrap(),
        json
    );

    let untraced = engine.send_untraced("go", [("n", 2.into())]);
    assert_eq!(
        (untraced.value, untraced.outputs),
        (reply.value, reply.outputs)
    );
    assert!(untraced.trace.lines.is_empty());
}

#[test]
fn a_name_means_its_nearest_binding_at_any_depth() {
    let spec = "
$when start (depth) => (top = 'top', payload = []) => down (n = depth)
$when down (n > 0)
=> (own = n)
=> $if (n % 7 == 0) (top = n)
=> down (n = n - 1)
=> (own = own + n)
=> (payload = payload + [[own, top]])
$when down (n == 0) => (bottom = top)
";
    let engine = verdict::Engine::builder()
        .spec("a.spec", spec)
        .build()
        .unwrap();
    for depth in 1..40_i64 {
        let level = |n: i64| match (n..=depth).find(|above| above % 7 == 0) {
            Some(top) => format!("[{},{top}]", 2 * n),
            None => format!("[{},\"top\"]", 2 * n),
        };
        let levels: Vec<_> = (1..=depth).map(level).collect();
        let reply = engine.send("start", [("depth", depth.into())]);
        assert_eq!(
            reply.value.unwrap().to_string(),
            format!("[{}]", levels.join(","))
        );
    }
}
