//! What EPL refuses, and where it points.

use verdict::epl::Runtime;

/// The first mistake, and the text that it underlines.
#[track_caller]
fn mistake(statement: &str) -> (String, String) {
    let rules = [
        ("c", "create context c partition by s from iotEvent"),
        ("i", "insert into a select * from iotEvent"),
    ];
    let mistakes = Runtime::default()
        .prepare(rules.into_iter().chain([("rule", statement)]))
        .expect_err(statement);
    (
        mistakes[0].message.clone(),
        mistakes[0].span.as_ref().unwrap().text().into(),
    )
}

#[test]
fn the_rest_of_the_language_is_refused_by_name() {
    let cases = [
        (
            "select * from pattern [every a=iotEvent -> b=iotEvent]",
            "`->` (followed by)",
            "->",
        ),
        (
            "select * from pattern [every a=iotEvent and not iotEvent]",
            "`and` in a pattern",
            "and",
        ),
        (
            "select * from pattern [every a=iotEvent where timer:within(1)]",
            "`where` in a pattern",
            "where",
        ),
        (
            "select * from pattern [a=iotEvent]",
            "a pattern that does not start with `every`",
            "a",
        ),
        (
            "select * from pattern [every-distinct(a.id) a=iotEvent]",
            "`every-distinct`",
            "-",
        ),
        (
            "select * from pattern [every timer:schedule(iso: 'R/PT1M')]",
            "`timer:schedule`",
            "timer:schedule",
        ),
        (
            "select * from pattern [every timer:at(0, 0, *, *, 5 last)]",
            "this use of `last` in `timer:at`",
            "last",
        ),
        (
            "select * from pattern [every timer:at(0, 0, 15 weekday, *, *)]",
            "this use of `weekday` in `timer:at`",
            "weekday",
        ),
        (
            "select * from pattern [every timer:at(0, 0, lastweekday, *, *)]",
            "this use of `lastweekday` in `timer:at`",
            "lastweekday",
        ),
        (
            "select * from pattern [every timer:at(0, 0, 13, *, 5)]",
            "a day of the week beside one day of the month",
            "5",
        ),
        (
            "select * from pattern [every timer:at(0, 0, *, *, *, 0, *, 200)]",
            "a part of a second in `timer:at`",
            "200",
        ),
        (
            "select * from iotEvent match_recognize (measures A as a)",
            "`match_recognize`",
            "match_recognize",
        ),
        (
            "select * from iotEvent.win:length_batch(5)",
            "the view `win:length_batch`",
            "win:length_batch",
        ),
        (
            "select * from iotEvent#time_batch(5, 'FORCE_UPDATE')",
            "this argument of `time_batch`",
            "'FORCE_UPDATE'",
        ),
        (
            "select * from iotEvent#time_batch(5) output last every 2 events",
            "`output` after `time_batch`",
            "2",
        ),
        (
            "select * from iotEvent#unique(id)",
            "the view `unique`",
            "unique",
        ),
        (
            "select * from iotEvent#length(1)#time(1)",
            "this use of `time`",
            "time",
        ),
        ("select * from iotEvent a, iotEvent b", "a join", ","),
        (
            "select * from iotEvent a LEFT outer join iotEvent b",
            "`left outer join`",
            "LEFT",
        ),
        ("select * from iotEvent order by id", "`order by`", "order"),
        (
            "select * from iotEvent output all every 5 events",
            "this form of `output`",
            "all",
        ),
        (
            "select count(*) from iotEvent#time(1) output first every 5 events",
            "`output first` by a count of events over this window",
            "5",
        ),
        (
            "select * from iotEvent output last every 5 sec",
            "this form of `output`",
            "5 sec",
        ),
        (
            "select t.format('YYYY') from iotEvent",
            "`YYYY` in a date pattern",
            "'YYYY'",
        ),
        (
            "select t.format(p) from iotEvent",
            "a date pattern that is not a text in quotes",
            "p",
        ),
        (
            "select t.format() from iotEvent",
            "this call of the method `format`",
            "format",
        ),
        (
            "select * from iotEvent where x in [1:5]",
            "a range after `in`",
            "[",
        ),
        ("select * from iotEvent where x == 1", "`==`", "=="),
        (
            "select Math.random() from iotEvent",
            "this call of the method `random`",
            "random",
        ),
        (
            "select (select 1 from iotEvent) from iotEvent",
            "a subquery",
            "select",
        ),
        ("select irstream * from iotEvent", "`irstream`", "irstream"),
        (
            "select prev(1, x) from iotEvent",
            "the function `prev`",
            "prev",
        ),
        (
            "select System.exit(0) from iotEvent",
            "this call of the method `exit`",
            "exit",
        ),
        (
            "select xs.where(x => x > 1) from iotEvent",
            "a lambda",
            "=>",
        ),
        (
            "select cast(x, java.util.Date) from iotEvent",
            "a cast to `java.util.Date`",
            "java.util.Date",
        ),
        (
            "select count(*) from iotEvent#uni(x)",
            "an aggregate over `stat:uni`",
            "count(*)",
        ),
        (
            "create window w#keepall as iotEvent",
            "`create window`",
            "window",
        ),
        (
            "create context d initiated by iotEvent",
            "a context with `initiated`",
            "initiated",
        ),
        (
            "create context d start @now end after 5 sec",
            "a context with `end`",
            "end",
        ),
        ("on iotEvent delete from w", "`on`", "on"),
        (
            "insert into s (a) select 1 from iotEvent",
            "a list of columns after `insert into`",
            "(",
        ),
        (
            "insert into iotEvent select * from a",
            "`insert into iotEvent`",
            "iotEvent",
        ),
        (
            "expression double js:f(n) [ n ] select 1 from iotEvent",
            "a script or a typed `expression`",
            "js",
        ),
        (
            "select 1 from iotEvent; select 2 from iotEvent",
            "a second statement",
            "select",
        ),
    ];
    let wrong = cases
        .into_iter()
        .filter_map(|(statement, what, underlined)| {
            let found = mistake(statement);
            (found
                != (
                    format!("{what} is not supported in EPL here"),
                    underlined.into(),
                ))
                .then_some((statement, found))
        });
    assert_eq!(wrong.collect::<Vec<_>>(), []);
}

#[test]
fn mistakes_are_placed() {
    let cases = [
        ("", "the statement is empty", ""),
        (
            "hello",
            "expected `select`, `insert into` or `create context`, found `hello`",
            "hello",
        ),
        (
            "select * frm iotEvent",
            "expected `,` or `from`, found `frm`",
            "frm",
        ),
        ("select * from", "expected a name after `from`", "from"),
        (
            "select * from iotEvent where",
            "expected a value after `where`",
            "where",
        ),
        (
            "select * from iotEvent where (x > 1",
            "expected `)` after `1`",
            "1",
        ),
        ("select 'a from iotEvent", "this ' is never closed", "'"),
        (
            "select * from iotEvent2",
            "there is no stream `iotEvent2`",
            "iotEvent2",
        ),
        (
            "context c select * from a",
            "there is no stream `a` in this context",
            "a",
        ),
        (
            "context d select * from iotEvent",
            "there is no context `d`",
            "d",
        ),
        (
            "create context c start @now",
            "another rule creates the context `c`",
            "c",
        ),
        (
            "insert into a select * from a",
            "this statement's rows would come back on `a`",
            "a",
        ),
        (
            "select 1 as a, 2 as a from iotEvent",
            "`a` is given twice",
            "a",
        ),
        (
            "select * from iotEvent where sum(x) > 1",
            "an aggregate cannot stand in `where`",
            "sum(x)",
        ),
        (
            "select sum(avg(x)) from iotEvent",
            "an aggregate cannot stand in another aggregate",
            "avg(x)",
        ),
        (
            "select sum(*) from iotEvent",
            "`*` can stand only in `count(*)` and `window(*)`",
            "sum(*)",
        ),
        (
            "select window(x) from iotEvent",
            "`window(…)` needs a window",
            "x",
        ),
        (
            "select mean from iotEvent#uni(x)",
            "`stat:uni` gives no `mean`",
            "mean",
        ),
        (
            "select * from iotEvent(id regexp '(')",
            "this is not a valid pattern",
            "'('",
        ),
        (
            "select 5 sec from iotEvent",
            "a period can only be the length of a window or timer",
            "5 sec",
        ),
        (
            "expression f {v => f(v)} select f(1) from iotEvent",
            "`f` is declared in terms of itself",
            "f(v)",
        ),
        (
            "expression f {v => v} select f(1, 2) from iotEvent",
            "`f` is not given the arguments that it takes",
            "f(1, 2)",
        ),
        (
            "select * from iotEvent#length(0)",
            "expected a count of events, from 1 to the limit of 1000000",
            "0",
        ),
        (
            "select * from iotEvent#length(x)",
            "expected a count of events, from 1 to the limit of 1000000",
            "x",
        ),
        (
            "select * from iotEvent#length(1e9)",
            "expected a count of events, from 1 to the limit of 1000000",
            "1e9",
        ),
        (
            "select * from iotEvent#time(1e99 days)",
            "expected a period, from 1 msec to the limit of 100 years",
            "1e99 days",
        ),
        (
            "select 1 from pattern [every timer:interval(0)]",
            "expected a period, from 1 msec to the limit of 100 years",
            "0",
        ),
    ];
    let wrong = cases
        .into_iter()
        .filter_map(|(statement, message, underlined)| {
            let found = mistake(statement);
            (found != (message.into(), underlined.into())).then_some((statement, found))
        });
    assert_eq!(wrong.collect::<Vec<_>>(), []);
}

#[test]
fn nesting_and_expansion_are_bounded() {
    let nested = |open: &str, close: &str| {
        format!(
            "select {}x{} from iotEvent",
            open.repeat(50_000),
            close.repeat(50_000)
        )
    };
    for (open, close) in [
        ("not ", ""),
        ("-(", ")"),
        ("cast(", ", int)"),
        ("", ".a"),
        ("case when 1 then ", " end"),
    ] {
        assert_eq!(
            mistake(&nested(open, close)).0,
            "this nests deeper than the limit of 256",
            "{open}{close}"
        );
    }
    let declared = |body: &dyn Fn(usize) -> String, count: usize| {
        let chain: String = (1..=count)
            .map(|n| format!("expression f{n} {{v => {}}} ", body(n - 1)))
            .collect();
        mistake(&format!(
            "expression f0 {{v => v}} {chain} select f{count}(x) from iotEvent"
        ))
        .0
    };
    let too_many = "the statement has more than the limit of 500000 terms";
    assert_eq!(declared(&|n| format!("f{n}(v + v)"), 60), too_many);
    assert_eq!(declared(&|n| format!("f{n}(v) + f{n}(v)"), 60), too_many);
    assert_eq!(
        declared(&|n| format!("f{n}(v)"), 900),
        "this nests deeper than the limit of 256"
    );
    assert_eq!(
        declared(&|_| "v".into(), 1000),
        "this is past the limit of 1000 names"
    );
    assert_eq!(
        declared(&|n| format!("f{n}(v regexp 'a') or f{n}(v)"), 7),
        too_many
    );
    assert_eq!(
        declared(&|n| format!("f{n}(v) + f{n}('{}')", "a".repeat(40_000)), 10),
        too_many
    );
    let wrong = format!("select * from iotEvent({})", ["f(x)"; 5000].join(", "));
    assert_eq!(
        Runtime::default()
            .prepare([("rule", &wrong[..])])
            .unwrap_err()
            .len(),
        20
    );
}

#[test]
fn no_mangled_statement_panics() {
    let words: Vec<_> = "@A ( 'é' ) expression f { ( v ) => v + 1 } insert into s context c select distinct * , e .* , f ( \
        x ? ) as `é` , case when x in ( 1 , null ) then window ( * ) . get ( 0 ) end from iotEvent ( x regexp \"\\\" ) # \
        time ( 1 min ) . stat : uni ( Math . PI ) e where not x is null group by x having count ( distinct x ) > 1e \
        output last every 2 events ; pattern [ every timer : interval ( 1 ) ] create partition by start @now /* é"
        .split(' ')
        .collect();
    let mut random = fastrand::Rng::with_seed(1);
    let attempt = |_| {
        let from = random.choice([0, 4, 15, 20]).unwrap();
        let mut kept = words[from..random.usize(from..words.len())].to_vec();
        for _ in 0..random.usize(0..3).min(kept.len()) {
            let place = random.usize(..kept.len());
            kept[place] = random.choice(&words).unwrap();
        }
        let statement = kept.join(if random.u8(..8) == 0 { "" } else { " " });
        Runtime::default()
            .prepare([("rule", &statement[..])])
            .err()
            .map(|mistakes| mistakes.to_string())
    };
    assert!(
        (0..3000)
            .filter_map(attempt)
            .all(|shown| shown.contains("--> rule:1"))
    );
}
