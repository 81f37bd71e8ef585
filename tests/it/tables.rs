//! CSV and TSV, as people and spreadsheets write them.

use crate::scratch::{Scratch, on_file, pipe};

const BIG: &[&str] = &[
    "filter",
    "qty > 1 && city == 'Porto'",
    "--select",
    "name",
    "-r",
];

#[test]
fn every_ordinary_form_gives_the_clean_result() {
    let forms = [
        "name,qty,city\nAna,2,Porto\nRui,1,Porto\n",
        "name;qty;city\r\nAna;2;Porto\r\nRui, Jr.;1;Porto",
        "name\tqty\tcity\nAna\t2\tPorto\n\"Big\" Rui\t1\tPorto\n",
        "name|qty|city\rAna|2|Porto\rRui|1|Porto\r",
        "\"name\",\"qty\",\"city\"\n\"Ana\",\"2\",\"Porto\"\n\"Rui \"\"R\"\",\n2\",\"1\",\"Porto\"\n",
        "sep=:\nname:qty:city\nAna:2:Porto\n",
        "name, qty, city\nAna, 2, Porto\n\"Rui, Jr.\", 1, \"Porto, PT\"\n",
        "\n\n Name ,QTY,City\n,,\nAna,2,Porto\n\n  \n\"\",\"\",\"\"\n5\" Rui,1,Porto\n",
        "name,qty,city,\nAna,2,Porto,\n",
        "name,qty,city\nAna,2,Porto,,\nname,qty,city\nRui,1,Porto\n",
        "Orders\n\nname,qty,city\nAna,2,Porto\nRui,1,Porto\n",
        "Orders of March;;\nExported today;;\nname;qty;city\nAna;2;Porto\n",
    ];
    for form in forms {
        let ran = on_file("a.csv", form, BIG);
        assert_eq!(
            (ran.status, ran.out.as_str()),
            (0, "Ana\n"),
            "{form:?}: {}",
            ran.err
        );
    }
}

#[test]
fn rows_come_out_as_they_came_under_one_header() {
    let scratch = Scratch::new()
        .file("a.csv", "n;note\r\n1;\"a\r\nb\"\r\n0;c\r\n")
        .file("b.csv", "\"n\";note\n2;d");
    scratch
        .run(&["filter", "n > 0", "a.csv", "b.csv"])
        .gives(0, "n;note\r\n1;\"a\r\nb\"\r\n2;d\n");
    scratch
        .run(&["filter", "-n", "n == 0", "a.csv"])
        .gives(0, "1:n;note\r\n4:0;c\r\n");
}

#[test]
fn cells_are_untyped() {
    let rule =
        "zip == 10 && zip == '010' && zip != '10' && zip == n && note == null && note == '' && ok";
    on_file("a.csv", "zip,n,note,ok\n010,10.0,,TRUE\n", &["eval", rule]).gives(0, "true\n");
    let row = "{\"zip\":\"010\",\"n\":1.50,\"n (2)\":null}\n";
    on_file("a.csv", "zip,n,n,\n010,1.50,,\n", &["get", "this"]).gives(0, row);
}

#[test]
fn a_header_may_be_very_wide_or_far_down() {
    let row = |prefix: &str| {
        (0..20_000)
            .map(|column| format!("{prefix}{column}"))
            .collect::<Vec<_>>()
            .join(",")
    };
    on_file(
        "a.csv",
        format!("{}\n{}\n", row("c"), row("")),
        &["get", "c19999"],
    )
    .gives(0, "19999\n");
    on_file("a.csv", ",\n".repeat(50_000) + "n,m\n1,2\n", &["get", "m"]).gives(0, "2\n");
    on_file("a.csv", "n".repeat(5 << 20), &["get", "n"])
        .gives(2, "")
        .says("limit of 4 MiB");
}

#[test]
fn columns_can_be_named() {
    on_file(
        "a.txt",
        "Ana;2;Porto\nRui;1;Porto\n",
        &[BIG, &["--columns", "name,qty,city"]].concat(),
    )
    .gives(0, "Ana\n");
    on_file("a.csv", "Ana,2,Porto\n", BIG)
        .gives(2, "")
        .says("--columns");
}

#[test]
fn the_header_is_a_schema() {
    let table = "name,unit price,Qty,QTY,x,x\nAna,1,1,2,3,4\n";
    on_file("a.csv", table, &["filter", "price > 1"])
        .gives(2, "")
        .says("the columns are name, `unit price`, Qty");
    on_file("a.csv", table, &["filter", "qty > 1"])
        .gives(2, "")
        .says("columns 3 and 4");
    on_file("a.csv", table, &["filter", "x > 1"])
        .gives(2, "")
        .says("columns 5 and 6");
    on_file("a.csv", table, &["get", "QTY + `unit price`"]).gives(0, "3\n");
}

#[test]
fn a_title_that_looks_like_a_header_names_the_flag() {
    let table = "Orders,March\nname,qty,city\nAna,2,Porto\n";
    on_file("a.csv", table, BIG)
        .gives(2, "")
        .says("`--skip-lines 1`");
    on_file("a.csv", table, &["filter", "-c", "true"])
        .gives(2, "0\n")
        .says("`--skip-lines 1`");
    on_file("a.csv", table, &[BIG, &["--skip-lines", "1"]].concat()).gives(0, "Ana\n");
}

#[test]
fn a_decimal_comma_is_never_guessed() {
    let table = "low;high\n9,5;1.010,25\n";
    for rule in ["high > 1000", "high > low", "high * 2 > 0"] {
        on_file("a.csv", table, &["filter", "-c", "--skip-bad", rule])
            .gives(2, "0\n")
            .says("a.csv:2")
            .says("--decimal-comma");
        on_file("a.csv", table, &["filter", "-c", "--decimal-comma", rule]).gives(0, "1\n");
    }
    on_file("a.csv", table, &["filter", "-c", "low == '9,5'"]).gives(0, "1\n");
}

#[test]
fn grouped_thousands_are_never_guessed() {
    let table = "a,b\n\"1,234.5\",\"1,234\"\n";
    on_file("a.csv", table, &["filter", "-c", "a > 2"])
        .gives(2, "0\n")
        .says("only with `--decimal-point`");
    on_file("a.csv", table, &["filter", "-c", "b > 2"])
        .gives(2, "0\n")
        .says("`--decimal-comma` or `--decimal-point`");
    on_file("a.csv", table, &["get", "a - b", "--decimal-point"]).gives(0, "0.5\n");
}

#[test]
fn a_date_in_another_form_is_never_ordered_as_text() {
    let filter = |day: &str, rule: &str| {
        on_file(
            "a.csv",
            format!("day;n\n{day};x\n"),
            &["filter", "-c", rule],
        )
    };
    for (day, format) in [
        ("01/03/2026", "%d/%m/%Y"),
        ("3/1/26 09:00", "%d/%m/%y %H:%M"),
        ("1.3.2026", "%d.%m.%Y"),
        ("01-Mar-26", "%d-%b-%y"),
        ("March 1, 2026", "%B %d, %Y"),
    ] {
        let call = format!("time(day, '{format}')");
        filter(day, &format!("year({call}) == 2026")).gives(0, "1\n");
        for rule in [
            "day > '2026-02-20'",
            "day > '20/02/2026'",
            "year(day) == 2026",
        ] {
            filter(day, rule).gives(2, "0\n").says(&format!("`{call}`"));
        }
    }
    for (earlier, later) in [
        ("28/Feb/2026:09:00:00", "01/Mar/2026:09:00:00"),
        ("Mar 28 09:00:00", "Apr  1 09:00:00"),
        (
            "Sun, 01 Mar 2026 09:00:00 CET",
            "Mon, 02 Mar 2026 09:00:00 CET",
        ),
        ("2026-03-01T08:00:00Z", "2026-03-01 09:00:00 CET"),
        ("2026-3-1", "2026-10-1"),
        ("2026-3-2", "2026-3-10"),
        ("9:00", "10:00"),
    ] {
        assert_eq!(
            pipe("{}", &["eval", &format!("'{earlier}' < '{later}'")])
                .says("doubtful")
                .status,
            2,
            "{earlier}"
        );
    }
    let aligned = "'09:00' < '10:00:30' && '2026/03/01' < '2026/10/01 09:00' && 'mon' < 'sun' && '1.2.3' < '1.3.0'";
    pipe("{}", &["eval", aligned]).gives(0, "true\n");
    for day in ["46082", "2026/03/01"] {
        filter(day, "day > '2026-04-01'")
            .gives(2, "0\n")
            .says("`time(");
    }
    filter(
        "01/03/2026",
        "n > 1 || time(day, '%d/%m/%Y') > '2026-02-20' && n > 1",
    )
    .gives(1, "0\n");
    filter("2026-03-01", "day > '2026-02' && day < '2026-04'")
        .gives(0, "1\n")
        .says_nothing();
    // These have no sure order, but the cell's notation is not to blame.
    for (day, rule) in [
        ("2026-03-01", "day > '2026'"),
        ("2026-03-01", "day < 'soon'"),
        ("1.10.26", "day > '1.1.2'"),
    ] {
        filter(day, rule).gives(1, "0\n").says("no sure order");
    }
}

#[test]
fn an_unspaced_subtraction_is_refused_only_where_a_column_is_spelt_so() {
    on_file("a.csv", "price,cost\n5,3\n", &["get", "price-cost"]).gives(0, "2\n");
    on_file(
        "a.csv",
        "price,cost,price-cost\n5,3,9\n",
        &["get", "price-cost"],
    )
    .gives(2, "")
    .says("is a key here");
}

#[test]
fn a_ragged_row_is_bad() {
    let table = "n,m\n1,2\n3\n4,5,6\n7,8\n";
    let ran = on_file("a.csv", table, &["get", "n"]).gives(2, "1\n7\n");
    ran.says("a.csv:3: the row has 1 cell, where the header on line 1 has 2; `--ragged`")
        .says("a.csv:4: the row has 3");
    on_file("a.csv", table, &["get", "m", "--ragged"]).gives(2, "2\nnull\n8\n");
}

#[test]
fn an_unclosed_quote_swallows_nothing() {
    for rest in ["3,c\n4,d\n", "3,\"c\"\n4,d\n"] {
        let ran = on_file("a.csv", format!("n,m\n1,a\n2,\"b\n{rest}"), &["get", "n"]);
        ran.gives(2, "1\n3\n4\n")
            .says("a.csv:3:3: this quote is not closed");
    }
}

#[test]
fn different_headers_cannot_share_an_output() {
    let scratch = Scratch::new()
        .file("a.csv", "n,m\n1,2\n")
        .file("b.csv", "m,n\n3,4\n")
        .file("c.json", "{\"n\":5}");
    scratch
        .run(&["filter", "n > 0", "a.csv", "b.csv", "c.json"])
        .gives(2, "n,m\n1,2\n")
        .says("b.csv: it has")
        .says("c.json: it has");
    scratch
        .run(&[
            "filter", "n > 0", "--select", "n", "a.csv", "b.csv", "c.json",
        ])
        .gives(0, "1\n4\n5\n");
}

#[test]
fn quoted_newlines_survive_the_ends_of_blocks() {
    let rows: String = (0..50_000)
        .map(|n| format!("{n},\"one\n0,\"\"two\"\"\n\"\n"))
        .collect();
    let ran = on_file(
        "a.csv",
        format!("n,note\n{rows}"),
        &["filter", "-n", "n % 1000 == 0", "--select", "n"],
    );
    ran.gives(
        0,
        &(0..50_000)
            .step_by(1000)
            .map(|n| format!("{}:{n}\n", 2 + 3 * n))
            .collect::<String>(),
    );
}

#[test]
fn the_likelier_delimiter_wins_a_tie() {
    let prices = [
        "filter",
        "price > 2",
        "--columns",
        "name,price",
        "--decimal-comma",
    ];
    on_file("a.csv", "bolt;1,5\nnut;2,5\n", &prices).gives(0, "nut;2,5\n");
    on_file(
        "a.csv",
        "id,note\n1,a;b;c\n2,d;e;f\n3,g;h;i,\n",
        &["get", "id"],
    )
    .gives(0, "1\n2\n3\n");
    on_file("a.csv", "tags\na|b\nc|d\n", &["get", "-r", "tags"]).gives(0, "a|b\nc|d\n");
}

#[test]
fn cells_keep_their_spelling() {
    on_file(
        "a.csv",
        "k\n1.10\n1.1\n1.10\n",
        &["filter", "true", "--count-by", "k"],
    )
    .gives(0, "2\t1.10\n1\t1.1\n");
    on_file(
        "a.csv",
        "ip;p\n192.168.100.200;2,5\n",
        &["get", "-r", "ip", "--decimal-comma"],
    )
    .gives(0, "192.168.100.200\n");
    let tables = Scratch::new()
        .file("a.csv", "a,b\n1,2.0\n")
        .file("b.json", r#"[{"a": 1, "b": 2}]"#);
    tables.run(&["diff", "a.csv", "b.json"]).gives(0, "");
}

#[test]
fn repeated_and_empty_names_make_no_phantom_columns() {
    on_file("a.csv", "a,a\n1,2\n", &["get", "`a (2)`"]).gives(0, "2\n");
    on_file("a.csv", "a,b,,\n1,2,,\n", &["get", "this"]).gives(0, "{\"a\":1,\"b\":2}\n");
    on_file("a.csv", ",,\n,,\n", &["filter", "-c", "true"]).gives(1, "0\n");
}

const COUNT: &[&str] = &["filter", "-c", "true"];

#[test]
fn a_stray_quote_swallows_no_rows_however_far_down_it_closes() {
    for (format, delimiter) in [("csv", ","), ("tsv", "\t")] {
        for (rows, closing) in [
            (0, "oh\""),
            (1, "oh\""),
            (99, "oh\""),
            (40_000, "oh\""),
            (1, "oh"),
            (40_000, "oh"),
        ] {
            let between = "3,hij,3\n".repeat(rows);
            let table = format!("id,name,n\n1,abc,1\n2,\"efg,2\n{between}4,{closing},4\n")
                .replace(',', delimiter);
            for threads in ["1", "3"] {
                let args = [COUNT, &["-i", format, "-j", threads]].concat();
                for ran in [pipe(&table, &args), on_file("a", &table, &args)] {
                    ran.gives(2, &format!("{}\n", rows + 2))
                        .says(":3:3: this quote")
                        .says("`--no-quotes`");
                }
            }
            pipe(&table, &[COUNT, &["-i", format, "--no-quotes"]].concat())
                .gives(0, &format!("{}\n", rows + 3));
        }
    }
    on_file(
        "a.csv",
        "a,b\n\"x\",y\n",
        &["get", "-r", "a", "--no-quotes"],
    )
    .gives(0, "\"x\"\n");
}

#[test]
fn a_cell_of_several_lines_is_no_stray_quote() {
    on_file(
        "a.csv",
        "id,address\n1,\"12 Main St\nSpringfield, IL\"\n",
        COUNT,
    )
    .gives(0, "1\n");
    on_file("a.csv", "a,\"b\nc\",d\nx,y,z\n", COUNT).gives(0, "1\n");
    on_file("a.csv", "note\n\"one\ntwo\"\n", COUNT).gives(0, "1\n");
    let like_rows = "id,points\n1,\"0\n2,3\"\n";
    assert_eq!(
        on_file("a.csv", like_rows, COUNT).says("`--quotes`").status,
        2
    );
    on_file("a.csv", like_rows, &["get", "points", "--quotes"]).gives(0, "\"0\\n2,3\"\n");
}

#[test]
fn a_header_that_looks_like_a_row_is_refused() {
    let headless = [
        "a,1.5\nb,2.5\n",
        "a;1,5\nb;2,5\n",
        "a,2026-03-01\nb,2026-03-02\n",
        "a,01/03/2026\nb,02/03/2026\n",
        "192.0.2.1,up\n192.0.2.2,down\n",
        "ana@example.com,x\nrui@example.com,y\n",
        "1,Ana\n2,Rui\n",
    ];
    for table in headless {
        on_file("a.csv", table, COUNT)
            .gives(2, "")
            .says("`--columns`")
            .says("`--header`");
        on_file("a.csv", table, &[COUNT, &["--columns", "a,b"]].concat()).gives(0, "2\n");
        on_file("a.csv", table, &[COUNT, &["--header"]].concat()).gives(0, "1\n");
    }
    for table in [
        "land,2025,2026\nPT,1,2\n",
        "land,2026-03-01\nPT,7\n",
        "grade,12,24\nA,5,7\n",
        "0,1\n5,7\n",
        "kg,5\n1,7\n",
    ] {
        on_file("a.csv", table, COUNT)
            .gives(0, "1\n")
            .says_nothing();
    }
}

#[cfg(unix)]
#[test]
fn a_slow_pipe_is_waited_for_where_the_header_is_in_doubt() {
    let slowly = |first: &str, rest: &str| {
        Scratch::new().shell(&format!(
            "(echo '{first}'; sleep 0.3; printf '{rest}') | \"$0\" filter -c true -i csv"
        ))
    };
    slowly("1,Ana", r"2,Rui\n").gives(2, "").says("`--columns`");
    slowly("land,2026-03-01", r"PT,7\n").gives(0, "1\n");
    slowly("a,b,", r"1,2,x\n").gives(0, "1\n");
}

#[test]
fn columns_replace_a_header_that_is_declared_or_the_same() {
    on_file(
        "a.csv",
        "x,y\n1,2\n",
        &["get", "b", "--columns", "a,b", "--header"],
    )
    .gives(0, "2\n");
    on_file("a.csv", "a,b\n1,2\n", &["get", "b", "--columns", "a,b"]).gives(0, "2\n");
}

#[test]
fn a_title_as_wide_as_the_table_is_no_header() {
    for title in [
        "Orders,March,Porto",
        "Exported,2026-03-01,",
        "Report:,orders,all",
    ] {
        let table = format!("{title}\nname,qty,city\nAna,2,Porto\nRui,1,Braga\n");
        on_file("a.csv", &table, COUNT)
            .gives(2, "")
            .says("`--skip-lines 1`");
        on_file("a.csv", &table, &[COUNT, &["--skip-lines", "1"]].concat()).gives(0, "2\n");
        on_file("a.csv", &table, &[COUNT, &["--header"]].concat()).gives(0, "3\n");
    }
    for table in [
        "Name,Qty,City\nAna,n/a,Porto\nRui,1,Faro\nEva,2,Beja\n",
        "Key,Value\nmode,fast\nport,80\npool,4\n",
    ] {
        on_file("a.csv", table, COUNT).gives(0, "3\n");
    }
    let names = "name\nSmith, John\nDoe, Jane\n";
    on_file("a.csv", names, COUNT)
        .gives(2, "")
        .says("`--delimiter tab`");
    on_file("a.csv", names, &[COUNT, &["--delimiter", "tab"]].concat()).gives(0, "2\n");
}

#[test]
fn an_empty_last_cell_in_the_header_alone_is_no_column() {
    for table in [
        "a,b,\n1,2\n",
        "a,b,,\r\n1,2\r\n",
        "a, b,\n1, 2\n",
        "a,b, \n1,2\n",
    ] {
        on_file("a.csv", table, &["get", "this"]).gives(0, "{\"a\":1,\"b\":2}\n");
    }
    on_file("a.csv", "a,b,\n1,2,x\n", &["get", "this"]).gives(0, "{\"a\":1,\"b\":2,\"\":\"x\"}\n");
}

#[test]
fn a_name_matches_in_either_normal_form() {
    for (column, name) in [
        ("caf\u{e9}", "cafe\u{301}"),
        ("cafe\u{301}", "caf\u{e9}"),
        ("CAFE\u{301}", "caf\u{e9}"),
    ] {
        on_file(
            "a.csv",
            format!("{column},n\nx,1\n"),
            &["get", "-r", &format!("`{name}`")],
        )
        .gives(0, "x\n");
    }
    on_file("a.csv", "cafe\u{301},n\nx,1\n", &["get", "this"])
        .gives(0, "{\"caf\u{e9}\":\"x\",\"n\":1}\n");
}

#[test]
fn ids_that_spell_numbers_stay_text() {
    let ids = "id\n1234e56\n1e5\n100000\n010\n10\n1.5e3\n1e-5\n";
    on_file("a.csv", ids, &["get", "id"]).gives(
        0,
        "\"1234e56\"\n\"1e5\"\n100000\n\"010\"\n10\n1.5e3\n1e-5\n",
    );
    let tables = Scratch::new()
        .file("a.csv", "id,zip\n1e5,010\n")
        .file("b.csv", "id,zip\n100000,10\n");
    let differences = "~ this[0].id: \"1e5\" -> 100000\n~ this[0].zip: \"010\" -> 10\n";
    tables
        .run(&["diff", "a.csv", "b.csv"])
        .gives(1, differences);
    tables
        .run(&["schema", "a.csv"])
        .gives(0, "id   string  1  100%\nzip  string  1  100%\n");
}

#[test]
fn an_amount_with_a_unit_or_spaces_is_never_left_out_quietly() {
    let table = "amount\n50\n$1200.50\n";
    on_file("a.csv", table, &["filter", "-c", "amount > 10"])
        .gives(2, "1\n")
        .says("replaceAll(amount");
    on_file(
        "a.csv",
        table,
        &[
            "filter",
            "-c",
            "replaceAll(amount, '[$]', '') as number > 10",
        ],
    )
    .gives(0, "2\n");
    let table = "amount\n50\n1 200.50\n";
    on_file("a.csv", table, &["filter", "-c", "amount > 10"])
        .gives(2, "1\n")
        .says("`--decimal-point`");
    on_file(
        "a.csv",
        table,
        &["filter", "-c", "amount > 10", "--decimal-point"],
    )
    .gives(0, "2\n");
}

#[test]
fn advice_names_no_flag_where_none_can_be_given() {
    let tables: [&[u8]; 5] = [
        b"a,1.5\nb,2.5\n",
        b"n,m\n1,\"a\n2,b\"\n",
        b"n,m\n1\n",
        b"n,m\n1,\xe9\n",
        b"Orders,March,Porto\nname,qty,city\nAna,2,Porto\nRui,1,Braga\n",
    ];
    for table in tables {
        let scratch = Scratch::new()
            .file("t.csv", table)
            .file("a.spec", "$val rows = load(\"t.csv\")\n");
        let ran = scratch
            .pipe("{}", &["get", "-s", "a.spec", "rows"])
            .gives(2, "")
            .says("t.csv:");
        assert!(!ran.err.contains("`--"), "{}", ran.err);
    }
}

#[test]
fn joined_tables_whose_columns_differ_in_order_are_refused() {
    let joined = "debit,credit\r\n1,2\r\ncredit,debit\r\n3,4\r\n";
    on_file("a.csv", joined, &["get", "debit"])
        .gives(2, "1\n")
        .says("a.csv:3: this is the header again");
}

#[test]
fn a_dot_in_a_column_of_decimal_commas_is_never_guessed() {
    let table = "zone;fee;kg\nA;1.200;1.250\nB;950,50;2\n";
    let commands: [&[&str]; 6] = [
        &["get", "fee"],
        &["get", "this"],
        &["filter", "fee > 1000", "--select", "zone", "--skip-bad"],
        &["schema"],
        &["diff", "a.csv"],
        &["match", "SEQ(a x, b y) WHERE x.fee > y.fee"],
    ];
    for command in commands {
        on_file("a.csv", table, command)
            .gives(2, "")
            .says("a.csv:2: fee is `1.200`")
            .says("`--decimal-comma`");
    }
    on_file("a.csv", table, &["get", "fee + 0", "--decimal-comma"]).gives(0, "1200\n950.5\n");
    on_file("a.csv", table, &["get", "fee", "--decimal-point"]).gives(0, "1.200\n\"950,50\"\n");
    on_file("a.csv", table, &["get", "kg"]).gives(0, "1.250\n2\n");
    on_file(
        "a.csv",
        "A;950,50\nB;-1.200\n",
        &["filter", "-c", "fee != null", "--columns", "zone,fee"],
    )
    .gives(2, "1\n");
    on_file(
        "a.csv",
        "n;fee\nA;1.25\nB;1,250\nC;1.200\n",
        &["filter", "-c", "fee != null"],
    )
    .gives(0, "3\n");

    let scratch = Scratch::new()
        .file("t.csv", table)
        .file("a.spec", "$val rows = load(\"t.csv\")\n");
    let ran = scratch
        .pipe("{}", &["get", "-s", "a.spec", "rows"])
        .gives(2, "")
        .says("numbers as `1234.5`");
    assert!(!ran.err.contains("`--"), "{}", ran.err);
}

/// The rule that the error for this cell advises.
fn advised_rule(cell: &str, rule: &str) -> String {
    let ran = on_file("a.csv", format!("n;v\nx;{cell}\n"), &["filter", "-c", rule]).gives(2, "0\n");
    ran.err.rsplit('`').nth(1).unwrap().into()
}

#[test]
fn the_advised_rule_reads_its_cell_and_no_other_notation() {
    let get = |cell: &str, rule: &str| on_file("a.csv", format!("n;v\nx;{cell}\n"), &["get", rule]);
    for (cell, number) in [
        ("$1,200.50", "1200.5"),
        ("-$5", "-5"),
        ("5%", "0.05"),
        ("1.200,50 €", "1200.5"),
    ] {
        get(cell, &advised_rule(cell, "v > 10")).gives(0, &format!("{number}\n"));
    }
    let dollars = advised_rule("$12.50", "v > 10");
    for other in ["($12.50)", "−3", "5%", "€4", "12,50"] {
        get(other, &dollars).gives(2, "");
    }
    for day in ["46082", "2026/03/01", "2026.03.01", "20260301"] {
        let rule = advised_rule(day, "v > '2026-04-01'");
        get(day, &format!("{rule} == time('2026-03-01')")).gives(0, "true\n");
    }
}
