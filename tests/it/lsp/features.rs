//! Navigation, symbols, completion, hover, colours, formatting and traces.

use serde_json::{Value as Json, json};

use super::{Client, SPEC, STORY};

const SHOP: &str = "\
# Shop
$val free_from = 50 * 2
$def net(gross) = gross / 2 // é😀
$msg cart.pay (total: Number, coupon?)
$when cart.pay (plan == 'pro') => (payload = net(total) > free_from)
=> mail.send (text = \"é😀 ${net(total)}\")
$when cart.* => audit.note
$policy owned require len(owner) > 0
";
const PAYING: &str =
    "## Paying\n$send cart.pay (total = 400, plan = 'pro')\n$expect (payload == true)\n";

fn shop() -> Client {
    let mut client = Client::new(&[
        (SPEC, SHOP),
        (STORY, PAYING),
        ("other/specs/b.spec", "$def net(x) = x"),
    ]);
    client.open(STORY);
    client
}

fn texts(list: &Json, key: &str) -> Vec<String> {
    let all = list.as_array().into_iter().flatten();
    all.map(|own| own[key].as_str().unwrap().into()).collect()
}

#[test]
fn a_name_leads_to_its_definitions() {
    let mut client = shop();
    let mut go = |name, piece| {
        let found = client.request("textDocument/definition", client.at(name, piece));
        client.places(&found.unwrap())
    };
    assert_eq!(
        go(STORY, "cart.p‸ay"),
        [
            "specs/a.spec:4 cart.pay",
            "specs/a.spec:5 cart.pay",
            "specs/a.spec:7 cart.*"
        ]
    );
    assert_eq!(go(SPEC, "${‸net"), ["specs/a.spec:3 net"]);
    assert_eq!(go(SPEC, "> free_from‸"), ["specs/a.spec:2 free_from"]);
    assert_eq!(go(SPEC, "= gr‸oss"), ["specs/a.spec:3 gross"]);
}

#[test]
fn references_cross_specs_and_stories_and_keep_to_their_project() {
    let mut client = shop();
    let mut find = |piece, with_definitions| {
        let mut params = client.at(SPEC, piece);
        params["context"] = json!({"includeDeclaration": with_definitions});
        let found = client.request("textDocument/references", params);
        client.places(&found.unwrap())
    };
    assert_eq!(
        find("$def n‸et", true),
        [
            "specs/a.spec:3 net",
            "specs/a.spec:5 net",
            "specs/a.spec:6 net"
        ]
    );
    assert_eq!(find("$msg ‸cart", false), ["stories/a.story:2 cart.pay"]);
}

#[test]
fn the_outline_nests_under_headings_and_the_workspace_is_searched_by_letters() {
    let mut client = shop();
    let outline = client
        .request("textDocument/documentSymbol", client.about(SPEC))
        .unwrap();
    assert_eq!(texts(&outline, "name"), ["Shop"]);
    assert_eq!(
        texts(&outline[0]["children"], "name"),
        [
            "free_from",
            "net",
            "cart.pay",
            "cart.pay",
            "cart.*",
            "owned"
        ]
    );
    let found = client
        .request("workspace/symbol", json!({"query": "NT"}))
        .unwrap();
    let locations: Json = found
        .as_array()
        .unwrap()
        .iter()
        .map(|own| own["location"].clone())
        .collect();
    assert_eq!(
        client.places(&locations),
        ["other/specs/b.spec:1 net", "specs/a.spec:3 net"]
    );
}

#[test]
fn completion_offers_what_may_stand_at_the_cursor_of_a_half_typed_directive() {
    let mut client = shop();
    for (name, typed, offered, withheld) in [
        (STORY, "$se", "$send", "$policy"),
        (SPEC, "$", "$when", "$send"),
        (STORY, "$send cart.", "cart.pay", "len"),
        (STORY, "$send car", "cart.pay", "car"),
        (STORY, "$send cart.pay (", "total = ", "text = "),
        (
            STORY,
            "$send cart.pay (total = 1,\n  pl",
            "plan = ",
            "cart.pay",
        ),
        (STORY, "$send cart.pay (total = ne", "net", "coupon = "),
        (STORY, "$expect not mail.send (", "text", "total"),
        (STORY, "$expect not ow", "owned", "len"),
        (SPEC, "$when a.b (qty) => ", "ctx.set", "len"),
        (
            SPEC,
            "$when a.b (qty) {\n  mail.send (",
            "text = ",
            "total = ",
        ),
        (SPEC, "$when a.b (qty) => $if (", "qty", "cart.pay"),
        (SPEC, "$when a.b => (x = cart.pay(", "coupon = ", "text = "),
        (SPEC, "$def f(x) = \"${fr", "free_from", "cart.pay"),
        (SPEC, "$def f(x) = ", "upper", "cart.pay"),
        (SPEC, "$waive ", "owned", "cart.pay"),
        (SPEC, "$pattern p.q SEQ(", "mail.send", "len"),
        (SPEC, "Prose about ca", "", ""),
        (SPEC, "$val a = 1 // ca", "", ""),
        (SPEC, "$val a = ['ca", "", ""),
        (SPEC, "$val a = \"a ca", "", ""),
    ] {
        let saved = client.scratch.read(name);
        client.open_with(name, &format!("{saved}\n{typed}"));
        let end = client.at(name, &format!("{saved}\n{typed}‸"));
        let items = client.request("textDocument/completion", end).unwrap();
        let edits: Json = items
            .as_array()
            .into_iter()
            .flatten()
            .map(|own| own["textEdit"].clone())
            .collect();
        let written = texts(&edits, "newText");
        if offered.is_empty() {
            assert!(written.is_empty(), "{typed}");
            continue;
        }
        assert!(
            written.contains(&offered.into()) && !written.contains(&withheld.into()),
            "{typed}: {written:?}"
        );
        assert!(
            offered.starts_with(&client.slice(name, &edits[0]["range"])),
            "{typed}"
        );
        client.close(name);
    }
}

#[test]
fn hover_shows_the_manual_a_value_or_the_rules() {
    let mut client = shop();
    let len = verdict::functions()
        .find(|own| own.names[0] == "len")
        .unwrap();
    for (name, piece, shown) in [
        (SPEC, "l‸en(", len.about),
        (SPEC, "> fr‸ee", "free_from = 100"),
        (SPEC, "= n‸et(", "$def net(gross) = gross / 2"),
        (
            STORY,
            "c‸art",
            "// specs/a.spec:5\n$when cart.pay (plan == 'pro')",
        ),
        (STORY, "c‸art", "$when cart.* => audit.note"),
        (SPEC, "m‸ail", "No rule handles"),
    ] {
        let hover = client
            .request("textDocument/hover", client.at(name, piece))
            .unwrap();
        assert!(
            hover["contents"]["value"].as_str().unwrap().contains(shown),
            "{hover}"
        );
    }
}

#[test]
fn tokens_are_coloured_by_what_they_stand_for_and_keep_to_their_lines() {
    let mut client = Client::new(&[(SPEC, "")]);
    let text = "# Tïtle\r\nProse\r\n\r\n$when a.b (x) /* 😀\r\n b */ => (y = len('😀') + x.k * 2)\r\n$epl e.f\r\n  select id from S";
    client.open_with(SPEC, text);
    let answer = client
        .request("textDocument/semanticTokens/full", client.about(SPEC))
        .unwrap();
    let numbers: Vec<usize> = serde_json::from_value(answer["data"].clone()).unwrap();
    let types = "keyword operator comment string number regexp namespace event function type variable parameter property";
    let mut line = 0;
    let mut start = 0;
    let mut seen = Vec::new();
    for token in numbers.chunks(5) {
        line += token[0];
        start = token[1] + if token[0] == 0 { start } else { 0 };
        let range = json!({"start": {"line": line, "character": start}, "end": {"line": line, "character": start + token[2]}});
        seen.push(format!(
            "{}:{}",
            client.slice(SPEC, &range),
            types.split(' ').nth(token[3]).unwrap()
        ));
    }
    assert_eq!(
        seen.join("|"),
        "# Tïtle:namespace|$when:keyword|a.b:event|x:parameter|/* 😀:comment| b */:comment|=>:operator|y:variable|\
         =:operator|len:function|'😀':string|+:operator|x:parameter|.k:property|*:operator|2:number|\
         $epl:keyword|e.f:event|select:keyword|id:variable|from:keyword|S:variable"
    );
}

#[test]
fn formatting_gives_what_fmt_does_and_leaves_a_broken_file() {
    let mut client = Client::new(&[(SPEC, "")]);
    for text in [
        "Één\r\n\r\n$val  a=['😀',2]\r\n\r\nEnd\r\n",
        "\u{feff}$val a=1",
        "$val a = 1\n",
    ] {
        client.open_with(SPEC, text);
        let edits = client
            .request("textDocument/formatting", client.about(SPEC))
            .unwrap();
        client.save(SPEC);
        client.scratch.run(&["fmt", SPEC]);
        assert_eq!(client.edited(SPEC, &edits), client.scratch.read(SPEC));
    }
    client.open_with(SPEC, "$val  a=(");
    assert_eq!(
        client.request("textDocument/formatting", client.about(SPEC)),
        Ok(json!([]))
    );
}

#[test]
fn a_lens_shows_the_trace_of_its_send_as_the_unsaved_text_has_it() {
    let mut client = shop();
    client.replace(STORY, "400", "40");
    let lenses = client
        .request("textDocument/codeLens", client.about(STORY))
        .unwrap();
    assert_eq!(client.slice(STORY, &lenses[0]["range"]), "$send");
    let trace = client
        .request("workspace/executeCommand", lenses[0]["command"].clone())
        .unwrap();
    let trace = trace.as_str().unwrap();
    assert!(trace.starts_with("cart.pay (total = 40,"), "{trace}");
    assert!(
        trace.contains("─ payload = false") && trace.contains("✗ $expect (payload == true)"),
        "{trace}"
    );
    assert_eq!(client.shown, [trace]);
    let hover = client
        .request("textDocument/hover", client.at(STORY, "$se‸nd"))
        .unwrap();
    assert_eq!(hover["contents"]["value"], format!("```text\n{trace}\n```"));
}
