mod random;

use super::*;

fn formatted_as(name: &str, text: &str) -> String {
    let once = format(&Source::new(name, text)).unwrap_or_else(|why| panic!("{why}\n{text}"));
    let twice = format(&Source::new(name, &once)).unwrap();
    assert_eq!(once, twice, "not idempotent, from:\n{text}");
    once
}

fn formatted(text: &str) -> String {
    formatted_as("a.spec", text)
}

#[track_caller]
fn gives(text: &str, wanted: &str) {
    assert_eq!(formatted(text), format!("{wanted}\n"));
}

#[track_caller]
fn stays(text: &str) {
    gives(text, text);
}

#[test]
fn directives_are_spaced() {
    gives(
        "$when<first,b>a.*(n>1&&m<90%,x ?=- 1,y :Int ?)if(!z)=>a.c(x=f (n)[ 1 .. 2 ]*{a :1}.a)",
        "$when <first, b> a.* (n > 1 && m < 90%, x ?= -1, y: Int?) if (!z) => a.c (x = f(n)[1..2] * {a: 1}.a)",
    );
    gives(
        "$def f (a,b)=a not   in( 1 .. 2 ]",
        "$def f(a, b) = a not in (1..2]",
    );
    gives("$msg a.b(x):(y)", "$msg a.b (x) : (y)");
    gives(
        "$flow a.b=>(c.d+(e.f|g.h))",
        "$flow a.b => (c.d + (e.f | g.h))",
    );
    gives("$events(time=ts)", "$events (time = ts)");
    gives("$val x={ ts,[ k+1 ] :v }", "$val x = {ts, [k + 1]: v}");
    gives(
        "$val x=a sortBy(x.n)groupBy(y=>y.k)",
        "$val x = a sortBy (x.n) groupBy (y => y.k)",
    );
    stays("$val x = [1. .. .5]");
}

#[test]
fn space_that_has_a_meaning_stays() {
    gives(
        "$val x=retry-2+a.b-c-3- 1",
        "$val x = retry-2 + a.b-c-3 - 1",
    );
    gives("$val x=(a)-1+2-1", "$val x = (a) - 1 + 2 - 1");
    stays("$val x = \"a  ${ b+1 }  \" + '  c'");
    stays("$val x = \"\"\"a  \n\n\n   b\"\"\"");
    stays("$when /a  b/ => `c  d` (`e  f` = 1)");
    stays("$when a.b (n>1)=>c.d=>e.f   // mutate: skip, it only logs");
}

#[test]
fn the_text_by_which_a_stream_keeps_its_state_stays() {
    let pattern = "a.b\n    PATTERN  SEQ(c.d+ x[],e.f y)\n    WHERE x[i].n>1 WITHIN 1 hour";
    gives(
        &format!("$pattern   {pattern}"),
        &format!("$pattern {pattern}"),
    );
    let statement = "a.b\n select  *\n     from iotEvent( n?>1 )";
    gives(&format!("$epl\t{statement}"), &format!("$epl {statement}"));
}

#[test]
fn steps_and_clauses_take_a_line_each() {
    gives(
        "$when a.b => if (x) c.d\n   | | => e.f else g.h",
        "$when a.b\n=> if (x) c.d\n||=> e.f\n  else g.h",
    );
    gives(
        "$when a.b {if (x) {c.d}\nelse {\n\n\ne.f\n\n\n\t\tg.h}}",
        "$when a.b {\n  if (x) { c.d } else {\n    e.f\n\n    g.h\n  }\n}",
    );
    gives(
        "$policy <warn> p 'T'\nwhen a each c in d require c.e else 'no'",
        "$policy <warn> p 'T'\n  when a\n  each c in d\n  require c.e\n  else 'no'",
    );
    stays("$when a.b\n=> c.d");
    stays("$waive p (a) until '2099-01-01' because 'b'");
}

#[test]
fn long_lines_wrap_from_the_outside_in() {
    let long = "x".repeat(45);
    let wraps =
        |text: &str, wanted: &str| gives(&text.replace('X', &long), &wanted.replace('X', &long));
    wraps("$msg a.b (X) : (X)", "$msg a.b (X)\n  : (X)");
    wraps(
        "$msg a.b (X1, X2) : (c)",
        "$msg a.b (\n  X1,\n  X2\n) : (c)",
    );
    wraps("$when a.b (X) => c.d (X)", "$when a.b (X)\n=> c.d (X)");
    wraps(
        "$send a.b (a = X, b = f(X))",
        "$send a.b (\n  a = X,\n  b = f(X)\n)",
    );
    wraps(
        "$def f() = X or X and X and b",
        "$def f() =\n  X\n  or X\n    and X\n    and b",
    );
    wraps(
        "$def f() = if X then 1 else if X then X else 3",
        "$def f() =\n  if X then 1\n  else if X\n    then X\n  else 3",
    );
    wraps(
        "$when a.b => (payload = {a: X, b: X})",
        "$when a.b\n=> (payload = {\n  a: X,\n  b: X\n})",
    );
    wraps(
        "$val v = ['X', 'X', 1, 2]",
        "$val v = [\n  'X', 'X',\n  1, 2\n]",
    );
    wraps(
        "$expect a.b (X) then c.d (X)",
        "$expect a.b (X)\n  then c.d (X)",
    );
    wraps(
        "$expect (X > 1 and X < 2)",
        "$expect (\n  X > 1\n  and X < 2\n)",
    );
    wraps(
        "$when a.b (X) $if (X) => c.d",
        "$when a.b (X)\n  $if (X)\n=> c.d",
    );
}

#[test]
fn a_line_of_exactly_the_width_stays() {
    let call = |width: usize| format!("$send a.b ({})", "界".repeat((width - 12) / 2));
    stays(&call(WIDTH));
    assert_eq!(formatted(&call(WIDTH + 2)).lines().count(), 3);
}

#[test]
fn comments_keep_their_places() {
    gives(
        "$when a.b(/* p */x,y/* q */)   // r  \n   // s\n\n\n  =>c.d(a, // t\nb\n// u\n)",
        "$when a.b (/* p */ x, y /* q */) // r\n// s\n\n=> c.d (\n  a, // t\n  b\n  // u\n)",
    );
}

#[test]
fn a_comment_strands_no_comma_and_indents_no_closing_bracket() {
    gives(
        "$val a=[1,// one\n2 // two\n,3]",
        "$val a = [\n  1, // one\n  2, // two\n  3\n]",
    );
    gives(
        "$val a={b:1\n// own\n, // more\nc:2}",
        "$val a = {\n  b: 1,\n  // own\n  // more\n  c: 2\n}",
    );
    stays("$val b = { // c\n}");
    stays("$def f( // p\n) = 1");
}

#[test]
fn two_minus_signs_stay_apart() {
    gives("$val e=- -1+ - - - x", "$val e = - -1 + - - -x");
}

#[test]
fn tables_are_aligned_by_display_width() {
    gives(
        "$table t(a,b):(c)\n |a|b|c\n-|:-:|--:\n// why\n|東京|e\u{301}|1|\n|'x \\| y'|  -  |1000|",
        "$table t (a, b) : (c)\n\
         | a        | b |    c |\n\
         |----------|:-:|-----:|\n\
         // why\n\
         | 東京     | e\u{301} |    1 |\n\
         | 'x \\| y' | - | 1000 |",
    );
    gives(
        "$cases  // all\n|a|b|\n|[1,2]||",
        "$cases // all\n| a     | b |\n| [1,2] |   |",
    );
}

#[test]
fn prose_line_ends_and_marks_stay() {
    let text = "\u{feff}Some  *prose*  \n\n\n```\n$val  a=1\n\n\n```\n\n\n\n$when a.b=>c.d=>e.f\n\n\n|a|b|\n|-|-|";
    let wanted = "\u{feff}Some  *prose*  \n\n\n```\n$val  a=1\n\n\n```\n\n$when a.b\n=> c.d\n=> e.f\n\n|a|b|\n|-|-|";
    for line_end in ["\n", "\r\n", "\r"] {
        assert_eq!(
            formatted(&text.replace('\n', line_end)),
            wanted.replace('\n', line_end)
        );
    }
    assert_eq!(formatted("\u{feff}$val a=1"), "\u{feff}$val a = 1\n");
    assert_eq!(
        formatted("$val a=1\r\n$val b=2\n"),
        "$val a = 1\r\n$val b = 2\n"
    );
    assert_eq!(formatted("\n\n"), "\n\n");
}

#[test]
fn a_directive_in_a_list_keeps_its_margin() {
    let wanted = "1. Item\n\n   ```verdict\n   $when a.b\n   => c.d\n   => e.f\n   ```\n";
    let text = wanted.replace("\n   =>", "=>");
    assert_eq!(formatted_as("a.md", &text), wanted);
    assert_eq!(formatted(&text), wanted);
    gives("   $val a = 1", "$val a = 1");
}

#[test]
fn a_mistake_or_a_change_of_meaning_is_refused() {
    let code = |text| format(&Source::new("a.story", text)).unwrap_err()[0].code;
    assert_eq!(code("$val a=(1"), "syntax");
    assert_eq!(code("$val a=min(b, 250,000)"), "ambiguous");
    // With bars at the ends of the header, the prose would look like a row.
    assert_eq!(code("$cases\na|b\n1|2\n\nsee p|q|r|s\n"), "format");
}

#[test]
fn each_kind_of_change_is_noticed() {
    let tree = |text| parser::document(&Source::new("a.spec", text), None).0;
    for (before, after) in [
        ("$val a = b-c", "$val a = b - c"),
        ("$val a = 'b c'", "$val a = 'b  c'"),
        ("$val a = 1 // b", "$val a = 1"),
        ("$val a = b\n  -1", "$val a = b\n\n-1"),
        ("$when a.b {\nif (c)\nd.e\n}", "$when a.b {\nif (c) d.e\n}"),
        ("$cases\n|a|\n|b c|", "$cases\n|a|\n|b  c|"),
        ("$pattern a.b SEQ(c d)", "$pattern a.b SEQ( c d )"),
        ("some prose", "some  prose"),
    ] {
        assert!(
            meaning::first_change(&tree(before), &tree(after)).is_some(),
            "{before}"
        );
    }
}

#[test]
fn a_long_chain_and_the_deepest_nesting_are_formatted() {
    let chain = formatted(&format!("$val a = {}1", "b+".repeat(20_000)));
    assert_eq!(chain.lines().count(), 20_002);
    let deep = formatted(&format!("$val a = {}1{}", "[".repeat(250), "]".repeat(250)));
    assert_eq!(deep.lines().count(), 501);
}

#[test]
fn the_examples_of_the_manual_are_formatted() {
    let mut count = 0;
    for entry in std::fs::read_dir("docs").unwrap() {
        let page = std::fs::read_to_string(entry.unwrap().path()).unwrap();
        for block in page.split("```verdict").skip(1) {
            let (_, block) = block.split_once('\n').unwrap();
            let (example, _) = block.split_once("```").unwrap();
            let unspaced = |text: &str| text.replace([' ', '\n', '-'], "");
            assert_eq!(unspaced(&formatted(example)), unspaced(example));
            count += 1;
        }
    }
    assert!(count > 20);
}
