//! Mistakes in rules, specs and stories: what is underlined, and what is advised.

use verdict::{Diagnostics, Engine, Rule};

/// Each case is the text, what must be underlined, and a part of the message or advice.
#[track_caller]
fn check(cases: &[(&str, &str, &str)], read: impl Fn(&str) -> Diagnostics) {
    let mut wrong = Vec::new();
    for (text, underlined, said) in cases {
        let mistakes = read(text);
        let is_right = matches!(&mistakes[..], [only] if only.span.as_ref().is_some_and(|span| span.text() == *underlined)
            && format!("{} {}", only.message, only.help.as_deref().unwrap_or_default()).contains(said));
        wrong.extend((!is_right).then(|| format!("{text}\n{mistakes}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
fn in_expressions() {
    let deep = format!("{}1{}", "(".repeat(100_000), ")".repeat(100_000));
    let cases = [
        ("a = 1", "=", "`==`"),
        ("took > 5 minutes", "minutes", "`5min`"),
        ("a > 1 && (b = 2)", "=", "`==`"),
        ("a = 1 && b = 2", "=", "`==`"),
        ("xs exists (x => x = 1)", "=", "`==`"),
        ("a === 1", "=", "write `==`"),
        ("a <> 1", ">", "`!=`"),
        ("a => 1", "=>", "`>=`"),
        ("a & b", "&", "`&&`"),
        ("a | b", "|", "`||`"),
        ("a ? b : c", "?", "if c then"),
        ("1 < n < 5", "1 < n < 5", "`1 < n && n < 5`"),
        ("status == 200 || 201", "201", "not a condition"),
        ("a == 'x' or 'y'", "'y'", "not a condition"),
        ("code == 0 || 1", "1", "`code in [0, 1]`"),
        ("total ?? 5", "5", "needs a test"),
        ("a is int", "int", "no type"),
        ("'yes'", "'yes'", "not a condition"),
        ("a >", ">", "expected a value"),
        ("(a > 1", "(", "never closed"),
        ("a > 1)", ")", "expected an operator"),
        ("a == 'b", "'b", "never closed"),
        ("a == \"${b}", "\"${b}", "never closed"),
        ("a == “b”", "“", "straight quotes"),
        ("a Contains 'b'", "Contains", "`contains`"),
        ("a like 'b%'", "like", "match_string"),
        ("tags.contains('x')", "tags.contains", "`tags contains …`"),
        ("name.upper() == 'A'", "name.upper", "`upper(name)`"),
        ("lenn(a) > 1", "lenn", "`len`"),
        ("len(a, b) > 1", "len(a, b)", "len(value)"),
        ("pay.charge(x = 1)", "pay.charge", "only from a rule's step"),
        ("a as numbr > 1", "numbr", "`number`"),
        ("xs map x == 1", "x", "parentheses"),
        ("xs.*.a == 1", ".*", "wildcards"),
        ("a in (1, 2)", "(1, 2)", "`[a, b]`"),
        ("a in 'abc'", "'abc'", "must be a list"),
        ("a ~= /b/", "/", "written as text"),
        ("a ~= '[b'", "'[b'", "unclosed"),
        ("a ~= 'a)|(b'", "'a)|(b'", "not a valid pattern"),
        ("a ~= '(\\w{500}){500}'", "'(\\w{500}){500}'", "regex size"),
        ("cidr('10.0.0.0/8', 'x')", "'x'", "network"),
        ("hour(t, 'Mars/Base') > 1", "'Mars/Base'", "time zone"),
        ("t > 2025-06-01", "2025-06-01", "quotes"),
        ("d > 5mins", "5mins", "5min"),
        ("s =~ 'a'", "~", "find("),
        ("if a then b", "b", "`else`"),
        ("a == $limit", "$limit", "`Scope::bind`"),
        ("len([1..99999999]) > 1", "[1..99999999]", "limit"),
        (&deep, "(", "limit of 256"),
    ];
    check(&cases, |rule| Rule::compile(rule).err().unwrap_or_default());
}

#[test]
fn in_specs() {
    let cases = [
        ("$wen a.b => c.d", "$wen", "`$when`"),
        ("$When a.b", "$When", "`$when`"),
        ("  $mok a.b", "$mok", "`$mock`"),
        (".whne a.b", ".whne", "`$when`"),
        ("$ when a.b", "$ when", "`$when`"),
        ("Prose.\n=> c.d", "=> c.d", "no rule"),
        ("$when a.b\nProse.\n|=> c.d", "|=> c.d", "no rule"),
        ("$when a.b (x > 1)\nand (y > 1)", "and", "expected"),
        ("$when a.b\n-> c.d", "-", "`=>`"),
        ("$when a.b\nc.d (x = 1)", "c", "`=>`"),
        (
            "$when a.b => diesel.catch (exception.code == 1)",
            "(exception.code == 1)",
            "guard it",
        ),
        ("$when a.b (x = 1)", "=", "`==`"),
        (
            "$when a.b (x > 1\n\nIt's prose.\n$when c.d",
            "(",
            "never closed",
        ),
        ("$when a.b =>", "", "no step"),
        ("$when a.b => x = 1", "=", "parentheses"),
        ("$when a.b => (x == 1)", "x == 1", "assignment"),
        ("$when a.b => c.d (x + 1)", "x + 1", "no name"),
        ("$when a.b => c.d (x = 1, x = 2)", "2", "twice"),
        ("$when a.b => $else c.d", "$else c.d", "no `if`"),
        ("$when a.b => $if (x) => c.d", "$if (x)", "guards no step"),
        ("$when a.b\n|=> c.d", "c.d", "nest under"),
        ("$when a.b ==> (x = 1)", "(x = 1)", "only a message"),
        ("$when <exclusiv> a.b", "exclusiv", "`exclusive`"),
        ("$when /a(/", "/a(/", "not a valid pattern"),
        ("$when order-paid", "-", "backquotes"),
        ("$when a.b => (x = c.d(y = 1))", "c.d", "no spec handles it"),
        ("$when a.b => $if (a.b(y = 1)) c.d", "a.b", "guard"),
        ("$when a.b => (x = js:1 + 1)", "js:", "script runtime"),
        ("$def f(x) {{ x }}", "{{", "script runtime"),
        ("$class Person (name)", "$class", "Diesel"),
        ("$def len(x) = 1", "len", "built-in"),
        ("$def f(x) = g(x)", "g", "no function"),
        ("$val a = 1\n$val a = 2", "a", "twice"),
        ("$val rate = 1\n$val b = rtae * 2", "rtae", "`rate`"),
        ("$val a = a + 1", "a", "circle"),
        (
            "$val a = load('rates.csv')",
            "'rates.csv'",
            "only in a file",
        ),
        ("$send a.b", "$send a.b", "belongs in a story"),
        ("```\n$when a.b", "```", "never closed"),
        ("$when a.b /* note\n$when c.d // */", "/*", "never closed"),
    ];
    let read = |spec: &str| {
        Engine::builder()
            .spec("a.spec", spec)
            .build()
            .err()
            .unwrap_or_default()
    };
    check(&cases, read);
}

#[test]
fn in_stories() {
    let engine = Engine::builder()
        .spec("a.spec", "$when cart.add => cart.hold")
        .build()
        .unwrap();
    let cases = [
        ("$send cart.add\n$expct cart.hold", "$expct", "`$expect`"),
        ("$expect (a == 1)", "$expect (a == 1)", "no `$send`"),
        (
            "$send cart.adds\n$expect cart.hold",
            "cart.adds",
            "`cart.add`",
        ),
        (
            "$send cart.add\n$expect not cart.hodl",
            "cart.hodl",
            "`cart.hold`",
        ),
        (
            "$send cart.add\n$expect 0 times mail.*",
            "mail.*",
            "tests nothing",
        ),
        ("$send cart.add\n$expect a == 1", "=", "parentheses"),
        (
            "$send cart.add\n$expect (a == 1)\nand (b == 2)",
            "and",
            "one pair of parentheses",
        ),
        (
            "$send cart.add\n$expect (a == 1)\n&& (b == 2)",
            "&&",
            "one pair of parentheses",
        ),
        (
            "$send cart.add\n$expect (a == 1)\n// and\nand (b == 2)",
            "and",
            "one pair of parentheses",
        ),
        (
            "$send cart.add\n$expect cart.hold\n  A note.",
            "A",
            "goes on from the directive above",
        ),
        (
            "$send cart.add\n1. $expect cart.hold",
            "1. $expect cart.hold",
            "start its line",
        ),
        (
            "$send cart.add\n\u{feff}$expct cart.hold",
            "$expct",
            "`$expect`",
        ),
        (
            "```json\n$send cart.add\n```json\n```",
            "```json",
            "never closed",
        ),
        ("```Verdict,ignore\n$sned cart.add\n```", "$sned", "`$send`"),
        ("$send cart.add (x: 1)", "1", "`a.b (x = 1)`"),
        (
            "$cases\n| a |\n| 1 |\nMore:\n| 2 |\n$given row\n$expect (a)",
            "| 2 |",
            "cut off",
        ),
        ("$send cart.add\n$expect ()", "()", "no condition"),
        ("$send cart.add\n$expect (a?)", "a?", "always holds"),
        ("$send cart.add\n$expect (a = 1)", "=", "`==`"),
        (
            "$send cart.add\n$expect 1.5 times cart.hold",
            "1.5 times",
            "whole number",
        ),
        (
            "$given {}\n$expect cart.hold",
            "$expect cart.hold",
            "sends nothing",
        ),
        (
            "$cases\n| a |\n|---|\n$given row\n$expect (a)",
            "$cases",
            "no rows",
        ),
        (
            "$cases\n| a |\n|---|\n| 1 | 2 |\n$given row\n$expect (a)",
            "| 1 | 2 |",
            "2 in this row",
        ),
        (
            "$cases\n| total |\n| 1 |\n$send cart.add (t = row.totl)\n$expect cart.hold",
            "row.totl",
            "`row.total`",
        ),
        (
            "$cases\n| a |\n| 1 |\n# Next\n$send cart.add\n$expect cart.hold",
            "$cases",
            "expect nothing",
        ),
    ];
    check(&cases, |story| engine.run_story("a.story", story).mistakes);
}

#[test]
fn one_run_reports_every_mistake_in_a_file() {
    let spec = "# Prices\n\n$when a.b (x = 1)\n=> c.d (y = lenn(x))\n\n$mok c.d\n\n$when e.f (x >\n\n$val z = 'open";
    insta::assert_snapshot!(
        Engine::builder()
            .spec("prices.spec", spec)
            .build()
            .unwrap_err()
    );
}
