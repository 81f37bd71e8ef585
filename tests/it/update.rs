//! `verdict test --update`

use crate::scratch::{Ran, Scratch};

const SPEC: &str = "\
$when a.triple (n) => (payload = n * 3)
$when a.echo (x?) => (payload = x)
$when a.order (n) => a.charge (amount = n * 3, note = 'new')
$when a.twice (n) => a.charge (amount = n) => a.charge (amount = n + 1)
$when a.refuse => diesel.throw (msg = 'no', code = 409)
$when a.late => (payload = 1) => diesel.throw (msg = 'no')
$when a.unsure (order) => $if (order.size > 1) a.big => $else a.small (n = 1) => (payload = order.size > 1)
$when a.idle => diesel.nop
$def tripled() = n * 3
";

fn project(story: impl AsRef<[u8]>) -> Scratch {
    Scratch::new()
        .file("specs/a.spec", SPEC)
        .file("stories/a.story", story)
}

fn update(scratch: &Scratch, args: &str) -> Ran {
    scratch.shell(&format!("unset CI; \"$0\" test --update {args}"))
}

/// `«old→new»` marks what changes.
fn sides(marked: &str) -> [String; 2] {
    let change = regex::Regex::new("«([^→]*)→([^»]*)»").unwrap();
    ["$1", "$2"].map(|side| change.replace_all(marked, side).into_owned())
}

#[track_caller]
fn mends(marked: &str) -> Ran {
    let [old, new] = sides(marked);
    let scratch = project(old);
    let ran = update(&scratch, "");
    assert_eq!(scratch.read("stories/a.story"), new, "{}", ran.err);
    assert_eq!(ran.status, 0, "{ran:?}");
    ran
}

#[track_caller]
fn leaves(story: &str, reason: &str) {
    let scratch = project(story);
    let ran = update(&scratch, "").says(reason);
    assert_eq!((ran.status, &*scratch.read("stories/a.story")), (1, story));
}

const ECHO_ROWS: &str =
    "$cases 'rows.csv'\n$send a.echo (x = row.x)\n$expect (payload == row.want)\n";

#[track_caller]
fn mends_rows(marked: &str, encode: fn(&str) -> Vec<u8>) {
    let [old, new] = sides(marked);
    let scratch = project(ECHO_ROWS).file("stories/rows.csv", encode(&old));
    let ran = update(&scratch, "");
    assert_eq!(ran.status, 0, "{ran:?}");
    assert_eq!(
        std::fs::read(scratch.path("stories/rows.csv")).unwrap(),
        encode(&new),
        "{}",
        ran.err
    );
}

#[track_caller]
fn leaves_rows(scratch: Scratch, rows: &str, reason: &str) {
    let scratch = scratch.file("stories/rows.csv", rows);
    assert_ne!(update(&scratch, "").says(reason).status, 0);
    assert_eq!(scratch.read("stories/rows.csv"), rows);
}

#[test]
fn literals_are_rewritten_and_printed() {
    let ran = mends(
        "\u{feff}Prose  2\r\n\r\n$send a.triple(n=-2)\r\n$expect( payload==«2→-6» ) // 2\r\n$expect («1→-6» == payload)",
    );
    ran.says("stories/a.story:4: 2 → -6\n")
        .says("Updated 2 values");
    mends("$send a.order (n = 2)\n$expect a.charge (amount == «5→6» and note == «'old'→'new'»)");
    mends("$send a.refuse\n$expect error (code == «400→409»)");
    mends("$given {n: 1}\n$expect (tripled() == «'a'→3», n == 1)");
}

#[test]
fn a_value_is_spelt_as_the_old_one_was() {
    for (value, marked) in [
        ("0.125", "«10%→12.5%»"),
        (r#""it's""#, r#"«'a'→"it's"»"#),
        (r#"'${x} \ "'"#, r#"«"a"→"\u0024{x} \\ \""»"#),
        (r#""a\nb""#, r#"«'a'→"a\nb"»"#),
        ("90s", "«1s→90s»"),
        ("null", "«1→null»"),
        (
            "time('2026-01-02T03:04:05Z')",
            "«'x'→'2026-01-02T03:04:05Z'»",
        ),
        (
            "123456789012345678901234567890123",
            "«1→123456789012345678901234567890123»",
        ),
        ("{a: [1, 2], b: 3}", "{b:  3.0, // why\n  'a': [1,  «5→2»]}"),
        ("{a: [1, 2]}", "«{b: 1}→{a: [1, 2]}»"),
    ] {
        mends(&format!(
            "$send a.echo (x = {value})\n$expect (payload == {marked})"
        ));
    }
}

#[test]
fn markdown_cells_are_rewritten() {
    let ran = mends(
        "$cases
| x         | the want |
|-----------|----------|
| 1         | «2→1»    |
| 2         | 2.0      |
// a comment
| 3         | «→3»     |
| a\\|b     | «c→a\\|b» |
| ' a'      | «c→\" a\"» |
| b         | «'c'→'b'» |
| '[1'      | «c→\"[1\"» |
| [1, 2]    | «3→[1, 2]» |
$send a.echo (x = row.x)
$expect (payload == row['the want'])",
    );
    ran.says("stories/a.story:4: the want: 2 → 1\n");
    mends("$cases\n|n|want|\n|1|«2→3»|\n$given row\n$expect (tripled() == row.want)");
    mends(
        "$cases\n|n|amount|\n|1|«2→3»|\n$send a.order (row.asAttrs)\n$expect a.charge (amount == row.amount)",
    );
}

#[test]
fn csv_keeps_the_way_that_it_was_saved() {
    let utf8 = |text: &str| text.as_bytes().to_vec();
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    mends_rows("x,want\n1,«2→1»\n\n\"a,b\",«c→\"a,b\"»\nd,«→d»", utf8);
    mends_rows(
        "\u{feff}want;x\r\n«\"1\"→\"ü\"»;ü\r\n«c→a,b»;a,b\r\n«0→-4.5»;-4.5\r\n",
        utf8,
    );
    mends_rows(
        "Prices\n\nx,want\n\"a\n\"\"b\",«c→\"a\n\"\"b\"»\n2,«3→2»\n4,4\n",
        utf8,
    );
    mends_rows("sep=;\nx;want\n1;«2→1»\n", utf8);
    mends_rows("x, want\r1, «2→1»\r3, «4→3»\r", utf8);
    mends_rows("\u{feff}x\twant\r\n東\t«西→東»\r\n2\t«3→2»\r\n", utf16);
}

#[test]
fn what_a_csv_file_cannot_hold_is_not_written() {
    leaves_rows(project(ECHO_ROWS), "x,want\n=1+1,a\n", "formula");
    let tripled = ECHO_ROWS.replace("a.echo (x", "a.triple (n");
    leaves_rows(project(tripled), "x;want\n1.5;4,2\n", "decimal commas");
    let listed = ECHO_ROWS.replace("row.x", "[row.x]");
    leaves_rows(project(listed), "x,want\n1,a\n", "cannot be written");
}

#[test]
fn an_absent_or_doubtful_value_is_not_written() {
    for (story, reason) in [
        (
            "$send a.triple (n = 1)\n$expect (payload.total == 1)",
            "is absent",
        ),
        (
            "$send a.triple (n = 1)\n$expect (paylaod ?? 0 == 1)",
            "doubt",
        ),
        (
            "$send a.triple (n = 1)\n$send a.idle\n$expect (payload == 1)",
            "left over",
        ),
        (
            "$send a.idle (n = 1)\n$expect (n == 2)",
            "only what was sent",
        ),
        (
            "$send a.unsure (order = {})\n$expect (payload == true)",
            "doubt",
        ),
        (
            "$send a.unsure (order = {})\n$expect a.small (n == 2)",
            "doubt",
        ),
        (
            "$send a.triple (n = 1)\n$expect (payload == 1) $if (gone > 1)",
            "`$if` is doubtful",
        ),
        ("$send a.late\n$expect (payload == 2)", "also has an error"),
    ] {
        leaves(story, reason);
    }
}

#[test]
fn what_no_one_value_mends_is_listed() {
    for (expectation, reason) in [
        (
            "$send a.triple (n = 1)\n$expect (payload > 5)",
            "no `x == literal`",
        ),
        (
            "$send a.triple (n = 1)\n$expect (payload == 2 * 2)",
            "no `x == literal`",
        ),
        (
            "$send a.triple (n = 1)\n$expect not (payload == 3)",
            "no `x == literal`",
        ),
        (
            "$forall a.triple (n == 1)\n$expect (payload == 2)",
            "no `x == literal`",
        ),
        (
            "$send a.twice (n = 1)\n$expect a.charge (amount == 7)",
            "several such messages",
        ),
        (
            "$send a.idle\n$expect a.charge (amount == 7)",
            "no such message",
        ),
        (
            "$send a.order (n = 1)\n$expect a.charge (amount == 3)\n$expect a.charge (amount == 4)",
            "more such messages",
        ),
        (
            "$send a.echo (x = [1])\n$expect (payload == [1, /* why */ 2])",
            "comments",
        ),
        (
            "$cases\n|want|\n|[1 + 1]|\n$send a.triple (n = 1)\n$expect (payload == row.want)",
            "calculated",
        ),
    ] {
        leaves(expectation, reason);
    }
}

#[test]
fn runs_must_agree_on_a_place() {
    let below_rows = |rows: &str| {
        format!("$cases\n|n|\n{rows}\n$send a.triple (n = row.n)\n$expect (payload == «3→6»)")
    };
    mends(&below_rows("|2|\n|2.0|"));
    for rows in ["|2|\n|3|", "|1|\n|2|"] {
        leaves(&sides(&below_rows(rows))[0], "different values");
    }
    let other = ECHO_ROWS
        .replace("a.echo (x", "a.triple (n")
        .replace("rows.csv", "../rows.csv");
    let shared = project(ECHO_ROWS).file("stories/deep/b.story", other);
    leaves_rows(shared, "x,want\n1,1\n2,5\n", "different values");
}

#[test]
fn an_input_is_not_changed() {
    for lines in [
        "$send a.triple (n = row.n)\n$expect (payload == row.n)",
        "$send a.triple (row.asAttrs)\n$expect (payload == row.n)",
        "$given row\n$expect (tripled() == row.n)",
        "$val copy = row\n$send a.triple (n = copy.n)\n$expect (payload == row.n)",
        "$mock a.idle => (payload = row.n + 1)\n$send a.idle\n$expect (payload == row.n)",
        "$send a.triple (n = 5)\n$expect (payload == row.n) $if (row.n > 0)",
    ] {
        leaves(
            &format!("$cases\n|n|\n|1|\n{lines}"),
            "also read as an input",
        );
    }
    let rows = "x,want\n1,2\n";
    let loaded = project(ECHO_ROWS).file("specs/b.spec", "$val all = load('../stories/rows.csv')");
    leaves_rows(loaded, rows, "also read as an input");
    let given = project(ECHO_ROWS).file("stories/b.story", "$given 'rows.csv'\n$expect (want > 0)");
    leaves_rows(given, rows, "also read as an input");
}

#[test]
fn a_credential_is_not_written() {
    let story = "$mock snakk.json => (payload = {seen: headers.Authorization})
$send snakk.json (url = 'http://localhost/', headers = {Authorization: 'Bearer ' + 'opensesame'})
$expect (payload.seen == 'x')";
    leaves(story, "holds a credential");
    assert!(
        !update(&project(story), "")
            .err
            .contains("Bearer opensesame")
    );
}

#[test]
fn a_filter_limits_what_changes() {
    let [old, new] = sides(
        "# one\n$send a.triple (n = 1)\n$expect (payload == 0)\n# two\n$send a.triple (n = 2)\n$expect (payload == «0→6»)",
    );
    let scratch = project(old);
    assert_eq!(update(&scratch, "--filter two").status, 0);
    assert_eq!(scratch.read("stories/a.story"), new);
}

#[test]
fn nothing_is_written_in_ci_or_while_a_story_does_not_load() {
    let rows = "x,want\n1,2\n";
    leaves_rows(
        project(ECHO_ROWS).file("stories/b.story", "$send ("),
        rows,
        "must load first",
    );
    let scratch = project(ECHO_ROWS).file("stories/rows.csv", rows);
    scratch
        .shell("CI=true \"$0\" test --update")
        .gives(2, "")
        .says("where `CI` is set");
    assert_eq!(scratch.read("stories/rows.csv"), rows);
}

#[test]
fn an_input_of_a_file_that_is_not_run_is_not_changed() {
    let rows = "x,want\n1,2\n";
    let sends = "$cases 'rows.csv'\n$send a.echo (x = row.want)\n$expect (payload == 2)";
    let elsewhere = sends.replace("rows.csv", "../stories/rows.csv");
    let table = "$table t (x) : (want) '../stories/rows.csv'";
    let own_table = format!("{table}\n$given {{}}\n$expect (t(1) == 2)");
    let expects = ECHO_ROWS.replace("rows.csv", "../stories/rows.csv");
    let broken = format!("{sends}\n$send (");
    for (name, text, reason) in [
        ("stories/b.story", sends, "also read as an input"),
        ("more/b.story", &elsewhere, "also read as an input"),
        ("env/b.spec", table, "also read as an input"),
        ("stories/b.story", &own_table, "also read as an input"),
        ("stories/b.story", &broken, "does not load"),
        (
            "more/b.story",
            &expects,
            "a story that was not run expects its column too",
        ),
    ] {
        for args in ["stories/a.story", "--filter a.story"] {
            let scratch = project(ECHO_ROWS)
                .file("stories/rows.csv", rows)
                .file(name, text);
            update(&scratch, args).says(reason);
            assert_eq!(scratch.read("stories/rows.csv"), rows);
        }
    }
    let scratch = project(ECHO_ROWS)
        .file("stories/rows.csv", rows)
        .file("stories/c.story", "$send (");
    assert_eq!(update(&scratch, "stories/a.story").status, 0);
    assert_eq!(scratch.read("stories/rows.csv"), "x,want\n1,1\n");
}

#[test]
fn what_the_story_itself_states_is_not_written() {
    for story in [
        "$given {age: 17}\n$expect (age == 18)",
        "$given {a: {b: [1]}}\n$expect (len(a.b) + 1 == 18)",
        "$val want = 5\n$send a.triple (n = 1)\n$expect (want == 6)",
        "$val a = 5\n$val want = a + 2\n$given {}\n$expect (want == 6)",
        "$send a.idle (n = 1)\n$expect (n * 2 == 3)",
        "$cases\n|n|want|\n|1|5|\n$given row\n$expect (row.n * 2 == row.want)",
    ] {
        leaves(story, "no rule gave the value");
    }
    mends("$def f(n) = n * 3\n$val got = f(2)\n$given {}\n$expect (got == «5→6»)");
    mends("$val less = 1\n$send a.triple (n = 2)\n$expect (payload - less == «4→5»)");
}

#[test]
fn a_number_is_not_written_where_it_would_be_misread() {
    let tripled = ECHO_ROWS.replace("a.echo (x", "a.triple (n");
    let eighth = ECHO_ROWS.replace("row.x", "row.x / 8");
    for note in ["4,9", "1,125", "4,90 €"] {
        let rows = format!("x;want;note\n9;2;{note}\n");
        leaves_rows(project(&eighth), &rows, "decimal commas");
    }
    leaves_rows(project(&tripled), "x,want\n0.05,10%\n", "has a `%`");
    leaves(
        &tripled.replace(" 'rows.csv'", "\n|x|want|\n|0.05|10%|"),
        "has a `%`",
    );
    let utf8 = |text: &str| text.as_bytes().to_vec();
    mends_rows("x;want;note\n1;«2→1»;4,9\n", utf8);
    mends_rows("x,want,note\n1.5,«2→1.5»,\"1,234\"\n", utf8);
}

#[test]
fn true_and_false_keep_their_capitals() {
    let story = ECHO_ROWS.replace("row.x", "row.x > 1");
    let [old, new] = sides("x,want\n1,«TRUE→FALSE»\n2,TRUE\n3,«→TRUE»\n4,«False→True»\n");
    let scratch = project(&story).file("stories/rows.csv", old);
    assert_eq!(update(&scratch, "").status, 0);
    assert_eq!(scratch.read("stories/rows.csv"), new);
    mends(&story.replace(" 'rows.csv'", "\n|x|want|\n|1|«TRUE→FALSE»|"));
}

#[test]
fn a_column_of_notes_need_not_be_read() {
    let scratch = project(ECHO_ROWS).file("stories/rows.csv", "x,want,Note\n1,1,why\n");
    assert_eq!(scratch.run(&["test", "--strict"]).status, 0);
    let scratch = scratch.file("stories/rows.csv", "x,want,fee\n1,1,2\n");
    assert_ne!(scratch.run(&["test", "--strict"]).status, 0);
}

#[test]
fn rows_in_another_encoding_get_advice_that_can_be_followed() {
    let scratch = project(ECHO_ROWS).file("stories/rows.csv", b"x,want\nM\xfcller,1\n");
    let ran = update(&scratch, "").says("convert it to UTF-8");
    assert!(!ran.err.contains("--encoding"), "{}", ran.err);
}

#[test]
fn a_value_that_may_come_from_a_misspelling_is_not_written() {
    let rule = "$when b.fee (plan ?= 'free') => (payload = if plan == 'pro' then 1 else 2)\n";
    let send = "$send b.fee (paln = 'pro')\n$expect (payload == 1)\n";
    leaves(&[rule, send, send].concat(), "may come from that mistake");
}
