//! Random specs, with space, line ends and comments between any two tokens.

use fastrand::Rng;

use super::formatted;
use crate::syntax::{Document, Source};

/// What each capital letter stands for. The tokens are apart, and `¶` is a line end that must be there.
const GRAMMAR: [(&str, &[&str]); 7] = [
    (
        "D",
        &[
            "$when M ¶ => S",
            "$when < before > a.* ( E , x ?= E ) $if ( E ) => S |=> S ==> M",
            "$mock M { S ¶ S ; S }",
            "$when M => if ( E ) { S } else { S }",
            "$msg a.b ( x : Int ? , y ?= E ) : ( z )",
            "$val a.b : Number = E",
            "$val a ?= E",
            "$def f ( a , b ) = E",
            "$policy < warn > p 'Title' when A each c in A require E",
            "$waive p ( E ) until '2099-01-01' because 'why'",
            "$flow a.b => ( c.d + ( e.f | g.h ) )",
            "$table < first > t ( a , b ) : ( c ) ¶|a|b|c|¶|-|:-|-:|¶|>1|東京|(a*2)|",
            "$send M",
            "$given E",
            "$expect not 2 times M then M $if ( E )",
            "$expect ( E , E )",
            "$cases¶|a|b|¶//note¶|[1,2]|x\\|y|",
            "$events ( time = A )",
            "$pattern a.b SEQ ( c.d + x [ ] , ~ e y , f z ) WHERE E WITHIN 1 hour",
            "$epl\ta.b¶\tselect\t*\tfrom\tiotEvent",
        ],
    ),
    (
        "M",
        &[
            "a.b",
            "a.b ( )",
            "a.b ( x = E )",
            "a.b ( x = E , N , y = E , )",
        ],
    ),
    (
        "S",
        &[
            "M",
            "M",
            "( payload = E )",
            "$if ( E ) M",
            "diesel.try { S }",
            "if ( E ) { S ¶ S }",
        ],
    ),
    (
        "E",
        &[
            "A",
            "A > A",
            "A is\tnot\tin A",
            "not A",
            "A and A && A",
            "A or A and A xor A",
            "A + A * A - A",
            "A % A",
            "N ?? A",
            "if A then A else if A then A else A",
            "A filter ( x => E ) map ( E )",
            "A sortBy ( x => E ) groupBy ( E )",
            "A as number",
        ],
    ),
    (
        "A",
        &[
            "N",
            "N",
            "L",
            "L",
            "L",
            "( E )",
            "- A",
            "! N",
            "f ( E , E )",
            "N [ E ]",
            "N [ L .. ]",
            "[ L , L , L , L , L , L ]",
            "[ E , E ]",
            "( L .. A ]",
            "{ a : E , 'b' : E }",
            "{ }",
            "{ ts , path }",
            "{ [ E ] : E , n }",
        ],
    ),
    (
        "N",
        &[
            "n",
            "retry-2",
            "a.b.c",
            "`a-b`",
            "名前",
            "a_name_that_is_rather_long_for_one",
        ],
    ),
    (
        "L",
        &[
            "1",
            "2.50",
            ".5",
            "90%",
            "5min",
            "null",
            "'a//b'",
            "\"${n+1}/*\"",
            "\"\"\"a¶\tb\"\"\"",
        ],
    ),
];

const SPACES: [&str; 5] = [" ", " ", "   ", "\t", "\u{a0}"];
const BREAKS: [&str; 7] = [
    "\n  ",
    "\n\n\n\t",
    " /* # */ ",
    " // #\n  ",
    "\n// #\n  ",
    "\n  /* # */ ",
    " /* #\n  more */ /* # */\n  ",
];

fn expand(symbol: &'static str, depth: usize, rng: &mut Rng, tokens: &mut Vec<&'static str>) {
    let Some((_, choices)) = GRAMMAR.iter().find(|(name, _)| *name == symbol) else {
        return tokens.push(symbol);
    };
    // The first choice of each symbol leads to an end.
    let count = if depth > 5 && !matches!(symbol, "N" | "L") {
        1
    } else {
        choices.len()
    };
    for part in choices[rng.usize(..count)].split(' ') {
        expand(part, depth + 1, rng, tokens);
    }
}

fn directive(rng: &mut Rng) -> String {
    let mut tokens = Vec::new();
    expand("D", 0, rng, &mut tokens);
    let breaks_in_100 = [0, 3, 30][rng.usize(..3)];
    let mut text = String::new();
    for token in tokens {
        let is_mark = |c: char| "()[],".contains(c);
        let may_touch = text.ends_with(is_mark) || token.starts_with(is_mark);
        if text.is_empty() || may_touch && rng.bool() {
            // Nothing goes between the two.
        } else if rng.usize(..100) < breaks_in_100 {
            text += &BREAKS[rng.usize(..BREAKS.len())].replace('#', &format!("#{}", text.len()));
        } else {
            text += SPACES[rng.usize(..SPACES.len())];
        }
        text += &token.replace('¶', "\n");
    }
    text
}

#[test]
fn random_specs_keep_their_text_and_settle_at_once() {
    const CASES: u64 = 1500;
    let commas = regex::Regex::new(",").unwrap();
    // A text in quotes may look like a comment.
    let comments = regex::Regex::new(r#"'[^']*'|"[^"]*"|//.*|(?s:/\*.*?\*/)"#).unwrap();
    let mut sound = 0;
    for seed in 0..CASES {
        let mut rng = Rng::with_seed(seed);
        let between =
            ["\n", "  // end \n\n\n", "\n\nSome  prose.\n", "\n# Title\n"][rng.usize(..4)];
        let text = [directive(&mut rng), directive(&mut rng)].join(between);
        if !Document::parse(&Source::new("a.spec", &text), None)
            .mistakes
            .is_empty()
        {
            continue;
        }
        sound += 1;
        let result = formatted(&text);
        let visible = |text: &str| text.replace(|c: char| c.is_whitespace() || c == '-', "");
        // A comma may pass a comment, so the texts are compared once without each.
        for left_out in [&commas, &comments] {
            let rest = |text: &str| visible(&left_out.replace_all(text, ""));
            assert_eq!(rest(&result), rest(&text), "seed {seed}");
        }
        assert_eq!(
            formatted(&text.replace('\n', "\r\n")).replace("\r\n", "\n"),
            result,
            "seed {seed}"
        );
    }
    assert!(sound > CASES / 2, "only {sound} specs had no mistake");
}
