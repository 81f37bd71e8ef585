//! A rename is complete and changes no meaning, or it is refused with its reason.

use std::collections::BTreeMap;

use serde_json::json;

use super::{Client, SPEC, STORY};

fn rename(
    files: &[(&str, &str)],
    piece: &str,
    new: &str,
) -> Result<BTreeMap<String, String>, String> {
    let mut client = Client::new(files);
    client.open(files[0].0);
    let mut params = client.at(files[0].0, piece);
    params["newName"] = new.into();
    let edit = client.request("textDocument/rename", params)?;
    Ok(client.applied(&edit))
}

/// In the files, `§` stands for each place that must change, `¶` for an argument that needs its label, and `¤`
/// for a field that needs its key.
#[track_caller]
fn renames(files: &[(&str, &str)], old: &str, new: &str) {
    let before = |text: &str| text.replace(['§', '¶', '¤'], old);
    let after = |text: &str| {
        text.replace('§', new)
            .replace('¶', &format!("{old} = {new}"))
            .replace('¤', &format!("{old}: {new}"))
    };
    let written: Vec<_> = files
        .iter()
        .map(|(name, text)| (*name, before(text)))
        .collect();
    let written: Vec<_> = written
        .iter()
        .map(|(name, text)| (*name, text.as_str()))
        .collect();
    let changing = files
        .iter()
        .filter(|(_, text)| text.contains(['§', '¶', '¤']));
    let expected =
        changing.map(|(name, text)| (name.to_string(), after(text).replace('\u{feff}', "")));
    let piece = format!("{}‸", before(files[0].1.split('§').next().unwrap()));
    assert_eq!(rename(&written, &piece, new), Ok(expected.collect()));
}

/// The cursor is at the `‸` of the spec, or else of the story.
#[track_caller]
fn refuses(spec: &str, story: &str, new: &str, reason: &str) {
    let plain = [spec.replace('‸', ""), story.replace('‸', "")];
    let mut files = [(SPEC, &*plain[0]), (STORY, &*plain[1])];
    let mut piece = spec;
    if story.contains('‸') {
        files.reverse();
        piece = story;
    }
    let refusal = rename(&files, piece, new).expect_err(piece);
    assert!(refusal.contains(reason), "{piece}: {refusal}");
}

#[test]
fn a_val_is_renamed_wherever_it_is_read_and_not_where_a_parameter_hides_it() {
    let spec = "\
$val § ?= 5
$val twice = (§) * 2 + `limit2`
$val limit2 = {limit: §}.limit // limit
$def over(x) = x > § && [1] exists (limit => limit > 0)
$def own(limit) = limit
$when a.b (x > §) => c.d (¶, text = \"é😀 ${§} limit\", y = x.limit + this.limit)
=> (dieselScope.§ = dieselScope['§'], z = a.c(¶))
$when a.c (limit) => (payload = limit)
$msg a.d (limit, n < 5)
$when a.d => (payload = limit)
$table t (n <= §) : (out)
| n + § | out   |
|-|-|
| > § | (§) |
| limit | limit |

$table u (limit) : (out)
| limit | out |
|-|-|
| - | (limit) |

$table v (n, s) : (out) \"v.csv\"
$policy p when n > § each limit in [§] require limit > 0
$waive p (limit == 1) because \"below ${1}\"
$pattern p.q SEQ(x.a a, x.b b) WHERE [limit] and b.n > § RETURN {limit: §}
$epl e.f
  select limit2 as n from iotEvent
";
    let rows = "\u{feff}s,n,out\r\n\"\"\"limit\"\"\",> §,(§)\r\n-,-,limit\r\n";
    let story = "\u{feff}$val § = 7\r\n$cases\r\n| a | b |\r\n|-|-|\r\n| [§] | limit |\r\n\r\n$send a.c (¶)\r\n$expect (payload == §, row.a, row.b)";
    let files = [
        (SPEC, spec),
        ("specs/v.csv", rows),
        (STORY, story),
        ("env/prod.spec", "$val § = 9"),
    ];
    renames(&files, "limit", "größe");
}

#[test]
fn a_shorthand_field_keeps_its_key() {
    let spec = "\
$val § = 5
$val cfg = {¤}
$def own(vat) = {vat}
$when a.b (n) => (payload = {n, ¤, inner: [{¤}], twice: {vat: §}})
$pattern p.q SEQ(x.a g, x.b b) RETURN {user: g.user, ¤}
";
    let story = "$send a.b (n = 1)\n$expect (cfg == {¤})";
    renames(&[(SPEC, spec), (STORY, story)], "vat", "sales_tax");
}

#[test]
fn a_function_is_renamed_in_every_project_that_shares_it() {
    renames(
        &[
            (
                "shared/s.spec",
                "$table § (n) : (out)\n| n | out |\n|-|-|\n| - | 1 |\n",
            ),
            (
                "a/specs/a.spec",
                "$use \"../../shared\"\n$val net = §(1)\n$def g(x) = \"${§(x)}\" // net(x)",
            ),
            (
                "a/stories/a.md",
                "```verdict\n$given {net: 1}\n$expect (§(net) == 1)\n```",
            ),
            (
                "b/specs/b.spec",
                "$use \"../../shared\"\n$policy p require §(a) == 1",
            ),
            ("c/specs/c.spec", "$def net(x) = x\n$val a = net(1)"),
            (".git/HEAD", ""),
        ],
        "net",
        "net_of",
    );
}

#[test]
fn a_storys_own_names_stay_within_it() {
    let other = "$val n = 1\n$def f(x) = x\n$send a.b (k = f(n))\n$expect (payload == 1)";
    let with = |story| {
        [
            (STORY, story),
            ("stories/b.story", other),
            (SPEC, "$when a.b (k) => (payload = k)"),
        ]
    };
    renames(
        &with("$val § = 1\n$send a.b (k = §)\n$expect (payload == §)"),
        "n",
        "count",
    );
    renames(
        &with("$def §(x) = x\n$send a.b (k = §(1))\n$expect (payload == 1)"),
        "f",
        "same",
    );
}

#[test]
fn a_message_is_renamed_in_rules_mocks_flows_patterns_and_stories() {
    let spec = "\
$msg § (x?)
$when § => (payload = 1)
$mock § (x == 2) => (payload = 2)
$when cart.* => audit.note ()
$when go.all => § () 
=> (y = §(x = 1))
=> ctx.foreach (list = [1], item = 'x', msg = '§')
$flow go.all => (§)
$pattern p.q SEQ(§ a, ~(§ b), cart.paid_up c) RETURN {n: 1}
Prose about cart.pay stays.
";
    let story = "$mock § (x == 3) => (payload = 3)\n$send go.all\n$expect § then §\n$send § (x = 3)\n$expect not §";
    renames(
        &[(SPEC, &spec.replace("Prose", "\nProse")), (STORY, story)],
        "cart.pay",
        "cart.settle",
    );
}

#[test]
fn a_policy_is_renamed_in_its_waivers_and_expectations_and_a_message_of_its_name_is_not() {
    let spec = "$policy § require a > 0\n$waive § (a == 0) because 'old'\n$when go.on => owned";
    let story = "$given {a: -1}\n$expect §\n$send go.on\n$expect owned";
    renames(&[(SPEC, spec), (STORY, story)], "owned", "has_owner");
}

#[test]
fn a_name_that_would_clash_is_refused() {
    refuses(
        "$def f‸(x) = x\n$def g(x) = x",
        "",
        "g",
        "in use, at specs/a.spec:2",
    );
    refuses(
        "$def f‸(x) = x",
        "$def g(x) = x",
        "g",
        "in use, at stories/a.story:1",
    );
    refuses("$def f‸(x) = x", "", "len", "built-in function");
    refuses("$def f‸(x) = x", "", "a b", "one word");
    refuses("$val a‸ = 1", "", "true", "no keyword");
    refuses("$val a‸ = 1", "", "payload", "built in");
    refuses(
        "$val a‸ = 1\n$when m.n (total > 0) => o.p",
        "",
        "total",
        "in use",
    );
    refuses(
        "$val a‸ = 1\n$def f(b) = a + b",
        "",
        "b",
        "something else, at specs/a.spec:2",
    );
    refuses(
        "$val a‸ = 1\n$val c = [1] map (x + a)",
        "",
        "x",
        "something else",
    );
    refuses(
        "$val a‸ = 1\n$when m.n => (b = 2)\n=> (payload = a)",
        "",
        "b",
        "another value",
    );
    refuses("$when a.b‸ => c.d", "", "c.d", "in use");
    refuses("$when a.b‸ => c.d", "", "ctx.set", "built in");
    refuses("$when a.b‸ => c.d", "", "a.*", "joined by dots");
    refuses(
        "$when a.b‸ => (payload = 1)\n$val v = 1\n$when c.d => (x = a.b())",
        "",
        "ab",
        "make a mistake",
    );
    refuses(
        "$when a.b‸ => (payload = 1)\n$when c.d => mail.send",
        "",
        "mail.sned",
        "misspelling",
    );
}

#[test]
fn a_message_that_is_reached_without_its_name_is_refused() {
    let rule = "$when cart.pay‸ => c.d\n";
    let with = |more| format!("{rule}{more}");
    refuses(
        &with("$when cart.* => e.f"),
        "",
        "till.pay",
        "`cart.*` covers only one",
    );
    refuses(rule, "$mock /till.+/ => e.f", "till.pay", "covers only one");
    refuses(
        &with("$when x.y (m) => diesel.msg (msg = m)"),
        "",
        "a.b",
        "is calculated",
    );
    refuses(
        &with("$when *.pay => e.f (n = diesel.msg.ea)"),
        "",
        "till.pay",
        "name is read",
    );
    refuses(
        &with("$when event (type == 'cart.pay') => e.f"),
        "",
        "a.b",
        "a text has",
    );
    refuses(
        &with("$epl e.f\n  select id from iotEvent(type = \"cart.pay\")"),
        "",
        "a.b",
        "a statement has",
    );
    let computed = with("$events (type = entity + '.' + action)");
    refuses(
        &computed,
        "$feed [{entity: 'cart', action: 'pay'}]\n$expect c.d",
        "a.b",
        "come out differently",
    );
    let fed = [
        (SPEC, "$when cart.pay => c.d"),
        (STORY, "$feed \"e.ndjson\"\n$expect c.d"),
        ("stories/e.ndjson", "{\"type\": \"cart.pay\"}"),
    ];
    assert!(
        rename(&fed, "c‸art", "a.b")
            .unwrap_err()
            .contains("the data in stories/e.ndjson")
    );
}

#[test]
fn a_val_that_only_running_could_tell_from_another_value_is_refused() {
    for (rule, reason) in [
        (
            "$when a.b (x) => $if (x) (top = 2)\n=> c.d (n = top)",
            "another value",
        ),
        (
            "$when a.b => diesel.rule.return (top = top + 1)",
            "another value",
        ),
        ("$when a.b (top ?= top) => c.d", "another value"),
        ("$when a.b (top?) => c.d (n = top)", "another value"),
        ("$when a.b (s ~= '(?<top>.+)') => c.d (n = top)", "captures"),
        ("$when a.b (s ~path '/x/:top') => c.d (n = top)", "captures"),
        ("$when a.b => ctx.set (top = 2)", "may set"),
        (
            "$when a.b (k) => ctx.setVal (name = k, value = 2)",
            "may set",
        ),
        ("$when a.b (k) => c.d (n = dieselScope[k])", "is calculated"),
        ("$msg a.b () : (top)", "another value"),
        (
            "$msg a.b (top)\n$when a.* => c.d (n = top)",
            "the input of `a.b`",
        ),
    ] {
        refuses(&format!("$val top‸ = 1\n{rule}"), "", "cap", reason);
    }
    refuses(
        "$val top‸ = 1\n$when a.b => c.d (top = 2)",
        "$send a.b\n$expect c.d (top == 2)",
        "cap",
        "given at specs/a.spec:2",
    );
    refuses(
        "$when a.b (n > top) => c.d",
        "$val top‸ = 1\n$send a.b (n = 2)\n$expect c.d",
        "cap",
        "read that name",
    );
    let apart = [
        ("cards/a.spec", "$val top ?= 1"),
        ("env/prod.spec", "$val top = 2"),
    ];
    assert!(
        rename(&apart, "t‸op", "cap")
            .unwrap_err()
            .contains("at env/prod.spec:1")
    );
}

#[test]
fn a_mistake_that_may_hide_a_name_stops_the_rename() {
    refuses("$def f‸(x) = x\n$val a = f(1) +", "", "g", "mend first");
    refuses(
        "$def f‸(x) = x",
        "$given {}\n$expect (f(1) ==",
        "g",
        "mend first",
    );
    renames(
        &[(SPEC, "$def §(x) = x"), (STORY, "$given {")],
        "net",
        "gross",
    );
}

#[test]
fn only_the_specs_own_names_are_offered_and_edits_name_their_versions() {
    let capabilities = json!({"workspace": {"workspaceEdit": {"documentChanges": true}}});
    let mut client = Client::with(
        &[(SPEC, "$when a.b (x) => ctx.log (n = len(x) + y)")],
        &[],
        capabilities,
    );
    client.open(SPEC);
    for piece in ["(‸x)", "l‸en", "+ ‸y", "c‸tx", "$wh‸en"] {
        assert!(
            client
                .request("textDocument/prepareRename", client.at(SPEC, piece))
                .is_err(),
            "{piece}"
        );
    }
    let mut params = client.at(SPEC, "a.‸b");
    let prepared = client
        .request("textDocument/prepareRename", params.clone())
        .unwrap();
    assert_eq!(client.slice(SPEC, &prepared["range"]), "a.b");
    params["newName"] = "c.d".into();
    let edit = client.request("textDocument/rename", params).unwrap();
    assert_eq!(edit["documentChanges"][0]["textDocument"]["version"], 1);
}

#[test]
fn specs_that_only_a_command_line_may_join_stop_the_rename() {
    let apart = "not loaded with this one";
    #[rustfmt::skip]
    let cases = [
        (SPEC, "$val cap‸ = 1", "k8s/p.spec", "$policy p require (cap ?? 1) <= 3", "may be run without the `$val`"),
        ("a/specs/a.spec", "$val cap‸ = 1", "env/x.spec", "$def g() = cap ?? 0", apart),
        ("cards/a.spec", "$when fee.of‸ => (payload = 1)", "env/x.spec", "$when <before> fee.of => a.b", apart),
        (SPEC, "$val cap‸ ?= 1", "env/x.md", "$val cap = 3", "open it to have it renamed too"),
    ];
    for (name, piece, other_name, other, reason) in cases {
        let files = [
            (name, &*piece.replace('‸', "")),
            (other_name, other),
            (".git/HEAD", ""),
        ];
        let refusal = rename(&files, piece, "fresh").expect_err(other);
        assert!(refusal.contains(reason), "{other}: {refusal}");
    }
}

#[test]
fn an_override_is_renamed_in_a_hidden_folder_and_in_a_file_that_git_ignores() {
    let files = [
        (SPEC, "$val § ?= 1"),
        (".ci/prod.spec", "$val § = 2"),
        ("env/local.spec", "$val § = 3"),
        ("target/copy.spec", "$val cap = 4"),
        ("specs/.old/a.spec", "$val cap = 5"),
        (".gitignore", "local.spec\ntarget"),
        (".git/HEAD", ""),
    ];
    renames(&files, "cap", "most");
}
