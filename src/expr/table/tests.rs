//! The index is held against the plain scan, and to the work that it is meant to save.

use fastrand::Rng;
use itertools::Itertools;
use jiff::Timestamp;

use super::{RowIndex, Table};
use crate::expr::host::NoData;
use crate::expr::{Compiler, Definitions, Env, Node, Program};
use crate::syntax::{Document, HitPolicy, Role, Source, parse_expression};
use crate::value::Value;

/// The cells of one sort of column, and the arguments that suit it. `cell:` marks untyped text.
#[rustfmt::skip]
const SORTS: [(&[&str], &[&str]); 7] = [
    (
        &["1", "2", "2.0", "02", "'2'", "= 3", "1, 4", "< 2", "<= 2", "> 3", ">= 2.5", "[1..3]", "(1..3)", "[2..2)", "]2..4]",
          "250%", "not 2", "!= 3", "< 1, > 3", ">= limit", "1e0", "123456789012345678901234567890123"],
        &["0", "1", "2", "2.5", "3", "3.5", "4", "9", "'2'", "'2.0'", "cell:2", "cell: 3", "cell:2.50", "cell:1e0",
          "123456789012345678901234567890123", "cell:123456789012345678901234567890123"],
    ),
    (
        &["a", "b", "c", "a, b", "c, a, d, e, f", "'b'", "7", "07", "a, 7", "not a", "''", "null", "startsWith 'a'", "equalsCI 'B'"],
        &["'a'", "'b'", "'c'", "'B'", "'z'", "cell:a", "cell:f", "cell:7.0", "'7'", "'07'", "''", "cell:"],
    ),
    (
        &["true", "false", "TRUE", "= true", "not false", "true, false"],
        &["true", "false", "'true'", "cell:True", "cell:FALSE", "1", "'Y'", "cell:true ", "cell:1", "cell:"],
    ),
    (
        &["1", "2", "3, 4", "1, 2, 3, 4, 5", "not 2", "null", "> 3"],
        &["1", "2", "5", "'2'", "cell:3", "cell:4.0", "'n/a'", "cell:3,0", "cell:"],
    ),
    (
        &["2026-03-01", "< 2026-03-01", ">= 2026-03-02", "[2026-02-01..2026-03-02)", "2026-03-02, 2026-02-01", "> time('2026-02-01')"],
        &["'2026-03-01'", "'2026-03-01T00:00:00Z'", "time('2026-03-01')", "cell:2026-03-02", "'2026-01-05'", "1772323200"],
    ),
    (
        &["5min", "< 5min", ">= 300s", "[1s..1h)", "1h, 60s"],
        &["5min", "1min", "'5min'", "cell:PT5M", "2h"],
    ),
    (
        &["10.0.0.1", "10.0.0.2", "10.0.0.0/8", "10.0.0.1, 10.0.0.3"],
        &["'10.0.0.1'", "'10.0.0.9'", "'10.0.0.0/8'", "ip('10.0.0.2')", "cell:10.0.0.0/8"],
    ),
];

const ODD_ARGUMENTS: [&str; 6] = ["absent", "null", "[1]", "{}", "version('1.2')", "cell:NaN"];

fn definitions(spec: &str) -> Definitions {
    let document = Document::parse(&Source::new("t.spec", spec), Some(Role::Spec));
    assert!(document.mistakes.is_empty(), "{}", document.mistakes);
    let mut definitions = Definitions::default();
    let imported = definitions.import(&document.items, Timestamp::UNIX_EPOCH);
    imported.unwrap_or_else(|mistakes| panic!("{mistakes}"));
    definitions
}

fn compile(definitions: &Definitions, text: &str) -> (Program, Node) {
    let mut compiler = Compiler::new(definitions);
    let node = compiler.value(&parse_expression(&Source::new("call", text)).unwrap());
    (compiler.finish().unwrap(), node)
}

fn the_table(program: &Program) -> Table<'_> {
    program.bodies().find_map(Node::table).unwrap()
}

/// The value of an argument; none for one that is absent.
fn argument(written: &str) -> Option<Value<'static>> {
    if let Some(cell) = written.strip_prefix("cell:") {
        return Some(Value::Untyped(cell.to_owned().into()));
    }
    let (program, node) = compile(&Definitions::default(), written);
    let evaluated = program.evaluate(&node, &mut NoData(Timestamp::UNIX_EPOCH), &mut ());
    evaluated.unwrap().outcome.ok().map(Value::into_owned)
}

struct Arguments(Vec<Option<Value<'static>>>);

impl<'a> Env<'a> for Arguments {
    fn load(&mut self, slot: usize) -> Option<Value<'a>> {
        self.0[slot].clone()
    }

    fn now(&mut self) -> Timestamp {
        Timestamp::UNIX_EPOCH
    }
}

/// The value of a call, or the whole text of its error.
fn result((program, call): &(Program, Node), arguments: &mut Arguments) -> Result<String, String> {
    let evaluated = program.evaluate(call, arguments, &mut ());
    let value = evaluated.and_then(|evaluated| evaluated.doubt.map_or(evaluated.outcome, Err));
    value
        .map(|value| value.to_string())
        .map_err(|gap| gap.to_string())
}

fn pick<'p>(random: &mut Rng, pool: &[&'p str]) -> &'p str {
    pool[random.usize(..pool.len())]
}

/// Mostly the column's own sort, and now and then any other.
fn sort_near(random: &mut Rng, sort: usize) -> usize {
    if random.u8(..25) == 0 {
        random.usize(..SORTS.len())
    } else {
        sort
    }
}

fn random_table(random: &mut Rng, sorts: [usize; 3]) -> String {
    let tag = pick(random, &HitPolicy::TAGS.map(|(tag, _)| tag));
    let mut spec = format!("$val limit = 3\n$table <{tag}> t (a, b, c) : (out)\n|a|b|c|out|\n");
    let most_rows = if random.bool() { 6 } else { 60 };
    for row in 0..random.usize(1..most_rows) {
        let cells = sorts.map(|sort| {
            let (cells, _) = SORTS[sort_near(random, sort)];
            if random.u8(..4) == 0 {
                "-"
            } else {
                pick(random, cells)
            }
        });
        let output = if tag == "any" { row % 2 } else { row };
        spec += &format!("|{}|{output}|\n", cells.join("|"));
    }
    spec
}

#[test]
fn the_index_changes_no_result_and_no_error() {
    let mut random = Rng::with_seed(1);
    let mut outcomes = Vec::new();
    for _ in 0..300 {
        let sorts = [(); 3].map(|()| random.usize(..SORTS.len()));
        let spec = random_table(&mut random, sorts);
        let definitions = definitions(&spec);
        let indexed = compile(&definitions, "t(a, b, c)");
        let scanned = compile(&definitions, "t(a, b, c)");
        let table = the_table(&scanned.0);
        table.layout.index.set(RowIndex::plain(table)).unwrap();
        for _ in 0..40 {
            let written = sorts.map(|sort| {
                let (_, usual) = SORTS[sort_near(&mut random, sort)];
                let pool = if random.u8(..20) == 0 {
                    &ODD_ARGUMENTS
                } else {
                    usual
                };
                pick(&mut random, pool)
            });
            let mut arguments = Arguments(written.map(argument).into());
            let expected = result(&scanned, &mut arguments);
            assert_eq!(
                result(&indexed, &mut arguments),
                expected,
                "{written:?} in\n{spec}"
            );
            outcomes.push(expected.err().unwrap_or("a value".into()));
        }
    }
    for kind in [
        "a value",
        "has no row",
        "cannot be sure",
        "two rows",
        "disagree",
    ] {
        let count = outcomes
            .iter()
            .filter(|outcome| outcome.contains(kind))
            .count();
        assert!(count > 200, "{kind}: {count}");
    }
}

/// A table of 10,000 shuffled rows in `a`, `b` and `c`, whose outputs are the rows' numbers.
fn large_table(cells: impl Fn(usize) -> String) -> (Program, Node) {
    let mut rows = (0..10_000)
        .map(|row| format!("|{}|{row}|\n", cells(row)))
        .collect_vec();
    Rng::with_seed(1).shuffle(&mut rows);
    let spec = format!("$table t (a, b, c) : (out)\n|a|b|c|out|\n{}", rows.concat());
    compile(&definitions(&spec), "t(a, b, c)")
}

#[test]
fn a_call_on_distinct_rows_visits_few_branches_and_tests_one_row() {
    fn band(number: usize) -> String {
        format!("[{}..{})", 10 * number, 10 * number + 10)
    }
    type Shape = (fn(usize) -> String, fn(usize) -> [Value<'static>; 3]);
    let shapes: [Shape; 4] = [
        (
            |row| format!("k{}|{}|{}", row % 25, band(row / 25 % 20), band(row / 500)),
            |row| {
                [
                    format!("k{}", row % 25).into(),
                    (row / 25 % 20 * 10).into(),
                    (row / 500 * 10).into(),
                ]
            },
        ),
        (
            |row| {
                format!(
                    "{}|{}|{}",
                    band(row % 25),
                    band(row / 25 % 20),
                    band(row / 500)
                )
            },
            |row| [row % 25, row / 25 % 20, row / 500].map(|number| (10 * number + 5).into()),
        ),
        // The first two columns are wide and tell no rows apart.
        (
            |row| {
                format!(
                    "[{}..{}]|< {}|k{row}",
                    row % 89,
                    100 + row % 97,
                    200 + row % 83
                )
            },
            |row| [95.into(), 0.into(), format!("k{row}").into()],
        ),
        // Each row has one cell.
        (
            |row| {
                (0..3)
                    .map(|column| {
                        if row % 3 == column {
                            band(row)
                        } else {
                            "-".into()
                        }
                    })
                    .join("|")
            },
            |row| {
                [0, 1, 2].map(|column| {
                    if row % 3 == column {
                        (10 * row).into()
                    } else {
                        (-1).into()
                    }
                })
            },
        ),
    ];
    for (shape, (cells, arguments)) in shapes.into_iter().enumerate() {
        let compiled = large_table(cells);
        let index = the_table(&compiled.0).index();
        for row in (0..10_000).step_by(37) {
            let places = index.places(&arguments(row).map(Ok));
            assert_eq!(index.offer(&places).len(), 1);
            let visited = index.count_visits(&places);
            assert!(visited <= 100, "shape {shape}, row {row}: {visited}");
            let mut arguments = Arguments(arguments(row).map(Some).into());
            assert_eq!(result(&compiled, &mut arguments), Ok(row.to_string()));
        }
    }
}

#[test]
fn a_column_of_booleans_is_indexed() {
    let compiled = large_table(|row| format!("{}|{}|-", row % 2 == 0, row / 2));
    let index = the_table(&compiled.0).index();
    let places = index.places(&[Ok(true.into()), Ok(7.into())]);
    assert_eq!(index.offer(&places).len(), 1);
}

#[test]
fn a_large_table_names_a_near_row_too() {
    let compiled = large_table(|row| format!("k{}|[{}..{}]|-", row % 10, row, row + 5));
    let mut arguments = Arguments(vec![Some("k3".into()), Some(509.into()), None]);
    let error = result(&compiled, &mut arguments).unwrap_err();
    assert!(
        error.contains("fails `[503..508]`") || error.contains("`a` fails `k"),
        "{error}"
    );
    assert_eq!(error.matches("fails").count(), 1, "{error}");
}
