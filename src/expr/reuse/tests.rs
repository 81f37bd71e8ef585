//! Reuse is held against evaluating every node each time, and to the work that it is meant to save.

use std::collections::BTreeSet;

use fastrand::Rng;
use itertools::Itertools;
use jiff::Timestamp;

use crate::expr::{Compiler, Definitions, Env, Gap, Node, Observer, Program};
use crate::syntax::{Document, Role, Source, parse_expression};
use crate::value::Value;

const SPEC: &str = "
$val t = [1..40] map ({id: x, nick: if x % 2 == 0 then x else null})
$val ids = [1..40] map (x * 2)
$val odd = [1, 'a', {id: 2}, null]
$val k = 3
$def has_id(list, id) = id in list
$def above(v, list) = v > avg(list)
$def total() = sum(ids) + k
$def down(n) = if n > 0 then down(n - 1) + 1 else len(xs)
";

struct Record<'a>(&'a Program, &'a Definitions, Value<'a>);

impl<'a> Env<'a> for Record<'a> {
    /// A field overrides the `$val` of its name.
    fn load(&mut self, slot: usize) -> Option<Value<'a>> {
        let (name, keys) = self.0.slots[slot].keys().split_first()?;
        let val = || self.1.constants.get(name).cloned();
        self.2.get(name).or_else(val)?.at(keys)
    }

    fn now(&mut self) -> Timestamp {
        Timestamp::UNIX_EPOCH
    }
}

#[derive(Default)]
struct Heard {
    is_plain: bool,
    doubts: BTreeSet<String>,
    found: BTreeSet<usize>,
    missed: BTreeSet<usize>,
    lookups: usize,
}

impl<'a> Observer<'a> for Heard {
    fn counts_answers(&self) -> bool {
        self.is_plain
    }

    fn doubted(&mut self, gap: Gap<'a>) {
        self.doubts.insert(gap.to_string());
    }

    fn found(&mut self, node: &'a Node) {
        self.lookups += 1;
        self.found.insert(super::address(node));
    }

    fn missed(&mut self, node: &'a Node, _near: &mut dyn FnMut() -> Option<String>) {
        self.missed.insert(super::address(node));
    }
}

struct Compiled(Definitions, Program, Node);

impl Compiled {
    fn new(text: &str, vals_are_variables: bool) -> Self {
        let document = Document::parse(&Source::new("t.spec", SPEC), Some(Role::Spec));
        let mut definitions = Definitions::default();
        definitions
            .import(&document.items, Timestamp::UNIX_EPOCH)
            .unwrap();
        let mut compiler = Compiler::new(&definitions);
        compiler.vals_are_variables = vals_are_variables;
        let node = compiler.value(&parse_expression(&Source::new("rule", text)).unwrap());
        let program = compiler.finish().unwrap();
        Compiled(definitions, program, node)
    }

    /// All that can be told of an evaluation, and how many keys it has looked up.
    fn run(&self, json: &str, is_plain: bool) -> (String, usize) {
        let mut heard = Heard {
            is_plain,
            ..Heard::default()
        };
        let mut record = Record(&self.1, &self.0, Value::from_json(json));
        let evaluated = self.1.evaluate(&self.2, &mut record, &mut heard).unwrap();
        let described = |gap: Gap<'_>| format!("{gap} {:?} {}", gap.in_loop, gap.is_calculated);
        let outcome = evaluated.outcome.map(|value| value.to_string());
        let told = (
            outcome.map_err(described),
            evaluated.doubt.map(described),
            &heard.doubts,
            heard.missed.difference(&heard.found).collect_vec(),
        );
        (format!("{told:?}"), heard.lookups)
    }
}

/// Fills a form's `L`, `N` and `C` with a list, a number and a condition. `E` is a new element, in reach of what follows.
fn generate(sort: char, depth: usize, elements: usize, random: &mut Rng) -> String {
    #[rustfmt::skip]
    let forms: &[&str] = match (sort, depth) {
        ('L', 0) => &["xs", "xs", "ys", "ids", "ids", "(t map (x.id))", "(t map (x.nick ?? x.no ?? 1))", "odd", "no"],
        ('N', 0) if elements > 0 && random.bool() => return format!("e{}", random.usize(..elements)),
        ('N', 0) => &["n", "k", "2", "total()", "down(2)", "t[2].id", "no"],
        ('C', 0) => &["N > N", "N == N"],
        ('L', _) => &["(L map (E => N))", "(L filter (E => C))", "(L sortBy (E => N))", "(L + [N])", "L[1..12]", "L",
                      "reduce(L, [], (all, E) => if len(all) < N then all + [N] else all)"],
        ('N', _) => &["sum(L)", "max(L)", "len(L)", "(N + N)", "(N ?? 0)", "(if C then N else N)", "N"],
        _ => &["N > N", "N in L", "L contains N", "has_id(L, N)", "above(N, L)", "(L exists (E => C))",
               "(L all (E => C))", "(C && C)", "(C || C)"],
    };
    let mut text = String::new();
    let mut elements = elements;
    for c in forms[random.usize(..forms.len())].chars() {
        match c {
            'L' | 'N' | 'C' => text += &generate(c, depth.saturating_sub(1), elements, random),
            'E' => {
                text += &format!("e{elements}");
                elements += 1;
            }
            _ => text.push(c),
        }
    }
    text
}

#[test]
fn reuse_changes_no_value_gap_doubt_or_report() {
    let mut random = Rng::with_seed(1);
    for _ in 0..400 {
        let text = generate('L', 4, 0, &mut random);
        let compiled = Compiled::new(&text, random.bool());
        for _ in 0..3 {
            let mut list = |length| (0..length).map(|_| random.u8(..20)).join(",");
            let lists = format!(r#""xs":[{}],"ys":[{}"#, list(12), list(11));
            let last = ["0]", "0]", "null]", "\"a\"]"][random.usize(..4)];
            let other =
                [r#""n":4"#, r#""n":"a""#, r#""k":9"#, r#""n":1,"ids":[5]"#][random.usize(..4)];
            let json = format!("{{{lists},{last},{other}}}");
            let reused = compiled.run(&json, false).0;
            assert_eq!(reused, compiled.run(&json, true).0, "{text} on {json}");
        }
    }
}

#[test]
fn what_reads_no_record_is_worked_out_for_the_first() {
    for vals_are_variables in [false, true] {
        let compiled = Compiled::new("n in (t map (x.id))", vals_are_variables);
        let lookups = [false, false, true].map(|is_plain| compiled.run(r#"{"n":1}"#, is_plain).1);
        assert_eq!(lookups, [40, 0, 40]);
    }
}

#[test]
fn what_reads_no_element_is_worked_out_once_for_a_loop() {
    let json = format!(
        r#"{{"xs":[{}]}}"#,
        (0..200).map(|v| format!(r#"{{"v":{v}}}"#)).join(",")
    );
    for rule in [
        "xs filter (e => e.v > avg(xs map (x.v)))",
        "xs filter (e => xs all (x.v >= 0))",
        "xs map (e => [1, 2] map (n => e.v + n + sum(xs map (x.v))))",
        "[xs] map (all => all filter (e => above(e.v, all map (x.v))))",
    ] {
        let compiled = Compiled::new(rule, false);
        assert!(compiled.run(&json, false).1 < 1000, "{rule}");
        assert!(compiled.run(&json, true).1 >= 200 * 200, "{rule}");
    }
}
