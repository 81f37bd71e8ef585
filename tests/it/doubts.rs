//! Doubt is reported wherever a test is made, and `--strict` stops at it.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::mpsc;

use crate::scratch::{PATIENCE, Ran, Scratch, on_file, pipe};

fn stream(spec: &str, input: &str, more: &[&str]) -> Ran {
    Scratch::new()
        .file("test.spec", spec)
        .pipe(input, &[&["stream", "-s", "test.spec"], more].concat())
}

#[test]
fn a_pattern_names_a_misspelt_path_in_a_lambda_a_key_or_a_function() {
    let input = "{\"user\":\"ann\",\"pods\":[{\"privileged\":true}]}\n";
    pipe(
        input,
        &[
            "match",
            "SEQ(event e) WHERE e.pods exists (p => p.priviledged == true)",
        ],
    )
    .gives(1, "")
    .says("did you mean `p.privileged`?")
    .says("no record has `p.priviledged`");
    pipe(input, &["match", "SEQ(event a, event b) WHERE [usre]"]).says("did you mean `user`?");
    stream(
        "$def known() = usre == 'ann'\n$pattern a.b\n  SEQ(event e) WHERE known()",
        input,
        &[],
    )
    .says("did you mean `user`?");
    pipe(
        input,
        &[
            "match",
            "-c",
            "SEQ(event e) WHERE e.pods exists (p => p.privileged)",
        ],
    )
    .gives(0, "1\n")
    .says_nothing();
}

const LOGINS: &str = r#"{"type":"in","n":1,"land":"PT"}
{"type":"in","n":2,"land":"ES"}
{"type":"in","n":3}
{"type":"in","n":4,"land":"FR"}
"#;

#[test]
fn a_doubt_that_favours_a_match_is_counted_though_other_records_have_the_path() {
    pipe(LOGINS, &["match", "SEQ(in a) WHERE a.land != 'PT' RETURN a.n"])
        .gives(0, "2\n3\n4\n")
        .says("`a.land` is absent, and the doubtful answer went in favour of a match, in 1 record, at stdin:3");
    pipe(
        LOGINS,
        &[
            "match",
            "SEQ(in a, ~(in x), in b) WHERE a.n == 2 and b.n == 4 and x.land == 'PT' RETURN b.n",
        ],
    )
    .gives(0, "4\n")
    .says("`x.land` is absent, and the doubtful answer went in favour of a match");
    pipe(LOGINS, &["match", "-c", "SEQ(in a) WHERE a.land == 'PT'"])
        .gives(0, "1\n")
        .says_nothing();
    pipe(
        LOGINS,
        &["match", "-c", "SEQ(in a) WHERE a.land != 'PT' and a.n != 3"],
    )
    .gives(0, "2\n")
    .says_nothing();
}

#[test]
fn a_strict_match_stops_where_a_strict_filter_does() {
    for (condition, status, out) in [
        ("a.land != 'PT'", 2, "2\n"),
        ("a.land == 'FR'", 2, ""),
        ("a.land > 1", 2, ""),
        ("a.land is defined and a.land != 'PT'", 0, "2\n4\n"),
        ("a.land == 'FR' and a.land is defined", 0, "4\n"),
    ] {
        let pattern = format!("SEQ(in a) WHERE [type] and {condition} RETURN a.n");
        pipe(LOGINS, &["match", "--strict", &pattern]).gives(status, out);
        pipe(
            LOGINS,
            &[
                "filter",
                "--strict",
                "--select",
                "n",
                &condition.replace("a.", ""),
            ],
        )
        .gives(status, out);
    }
    pipe(LOGINS, &["match", "--strict", "SEQ(in a) RETURN a.land"])
        .gives(2, "\"PT\"\n\"ES\"\n")
        .says("stdin:3: `a.land` is absent");
}

#[test]
fn events_that_lack_the_key_make_no_match() {
    let input =
        "{\"n\":1}\n{\"n\":2,\"user\":null}\n{\"n\":3,\"user\":\"a\"}\n{\"n\":4,\"user\":\"a\"}\n";
    let pattern = "SEQ(event a, event b) WHERE [user]";
    pipe(input, &["match", &format!("{pattern} RETURN b.n")])
        .gives(2, "4\n")
        .says("stdin:2: events without `user` would match")
        .says("add `a.user != null`");
    pipe(input, &["match", "-c", pattern]).gives(2, "1\n");
    pipe(
        input,
        &["match", "-c", &format!("{pattern} and a.user != null")],
    )
    .gives(0, "1\n");
}

#[test]
fn a_record_cannot_pass_for_a_match() {
    let spec = "$pattern theft\n  SEQ(open a, open b)\n$when theft => police.call ()";
    stream(spec, "{\"type\":\"theft\"}\n", &[])
        .gives(2, "")
        .says("would pass for a match");
}

const READINGS: &str = "{\"temp\":31}\n{\"temp\":\"hot\"}\n{}\n{\"temp\":35}\n";

#[test]
fn epl_names_misspelt_properties_and_wrong_types() {
    let epl = |statement: &str| stream(&format!("$epl a.b\n  {statement}"), READINGS, &[]);
    // Enough events for the index to pass over the statement.
    let many = READINGS.repeat(20);
    stream("$epl a.b\n  select * from iotEvent(tmep? > 30)", &many, &[])
        .gives(0, "")
        .says("did you mean `temp`?")
        .says("no record has `tmep?`");
    epl("select count(distinct usr) as n from iotEvent having n > 1").says("no record has `usr`");
    epl("select * from iotEvent(temp > 30)")
        .says("`temp` is text, not a number, in 1 record, at stdin:2");
    epl("select sum(temp) as n from iotEvent")
        .says("`temp` is text, which the aggregate left out, in 1 record");
    epl("select count(temp) as n from iotEvent").says_nothing();
}

#[test]
fn strict_epl_allows_only_the_absence_that_it_declares() {
    let strict = |filter: &str, input| {
        stream(
            &format!("$epl a.b\n  select temp? as t from iotEvent({filter})"),
            input,
            &["--strict"],
        )
    };
    let row = |temp| format!("{{\"message\":\"a.b\",\"args\":{{\"t\":{temp}}}}}\n");
    let numbers = "{\"temp\":31}\n{}\n{\"temp\":35}\n";
    strict("temp? > 30", numbers).gives(0, &(row(31) + &row(35)));
    strict("temp > 30", numbers)
        .gives(2, &row(31))
        .says("stdin:2: `temp` is absent")
        .says("`temp?`");
    strict("temp? > 30", READINGS)
        .gives(2, &row(31))
        .says("stdin:2: `temp?` is text");
}

#[test]
fn a_pipe_that_goes_on_is_told_of_a_path_that_no_record_has_had() {
    let scratch = Scratch::new().file("a.spec", "$when event (gone > 1) => a.b");
    for command in [
        &["filter", "gone > 1"][..],
        &["split", "gone", "--out", "parts"],
        &["match", "SEQ(event e) WHERE e.gone > 1"],
        &["stream", "-s", "a.spec"],
    ] {
        let mut child = scratch
            .command(command)
            .stdout(Stdio::null())
            .stdin(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut stdin = child.stdin.take().unwrap();
        stdin
            .write_all("{\"n\":1}\n".repeat(10_000).as_bytes())
            .unwrap();
        let stderr = BufReader::new(child.stderr.take().unwrap());
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            stderr
                .lines()
                .try_for_each(|line| sender.send(line.unwrap()))
        });
        let warning = lines.recv_timeout(PATIENCE).unwrap();
        assert!(
            warning.contains("no record so far has") && warning.contains("gone`"),
            "{command:?}: {warning}"
        );
        drop(stdin);
        child.wait().unwrap();
    }
}

#[test]
fn a_flat_key_with_dots_or_dashes_gets_one_hint() {
    let input = r#"{"log.level":"debug","log":{"file":"x"},"id":1,"x-request-id":"r","http":{"user-agent":"curl"}}"#;
    for (path, hint) in [
        ("log.level", "`log.level`"),
        ("x-request-id", "`x-request-id`"),
        ("http.user-agent", "http.`user-agent`"),
    ] {
        let rule = format!("{path} == 'z'");
        for ran in [pipe(input, &["eval", &rule]), pipe(input, &["get", path])] {
            assert!(
                ran.status == 2 && ran.err.contains("backquotes") && !ran.err.contains("``"),
                "{}",
                ran.err
            );
        }
        for ran in [
            pipe(input, &["filter", &rule]),
            stream(&format!("$when event ({rule}) => a.b"), input, &[]),
        ] {
            let hints = ran
                .err
                .matches(&format!("did you mean {hint}, with the backquotes?"))
                .count();
            assert!(hints == 1 && !ran.err.contains("``"), "{}", ran.err);
        }
        pipe(input, &["filter", "-c", &format!("{hint} != 'z'")])
            .gives(0, "1\n")
            .says_nothing();
    }
    pipe(input, &["match", "SEQ(event e) WHERE e.log.level == 'z'"])
        .says("did you mean `log.level`, with");
}

#[test]
fn a_value_that_a_doubtful_test_chose_is_a_gap() {
    let input = "{\"sum\":500}\n{\"sum\":5}\n{}\n{\"sum\":\"n/a\"}\n";
    let size = "if sum > 100 then 'big' else 'small'";
    pipe(input, &["filter", "true", "--select", size]).gives(0, "\"big\"\n\"small\"\nnull\nnull\n");
    pipe(input, &["filter", "true", "-r", "--count-by", size])
        .gives(0, "2\t(gap)\n1\tbig\n1\tsmall\n");
    let scratch = Scratch::new();
    scratch.pipe(input, &["split", size, "--out", "by"]);
    assert_eq!(scratch.read("by/small.ndjson"), "{\"sum\":5}\n");
    assert_eq!(scratch.read("by/_gap.ndjson"), "{}\n{\"sum\":\"n/a\"}\n");
}

#[test]
fn help_names_only_flags_that_would_help() {
    for table in [
        "name,n\nann,1\n",
        "\"name\",\"n\"\n",
        "first: 1\n",
        "---\n- a\n",
    ] {
        on_file("a.dat", table, &["filter", "true"]).says("-i json|");
    }
    for damaged in [
        &b"{\"a\":1,\n"[..],
        b"{\"a\":\"\xff\"}\n",
        b"{\"name\": nope}\n",
    ] {
        let ran = on_file("a.dat", damaged, &["filter", "true"]).gives(2, "");
        assert!(!ran.err.contains("-i "), "{}", ran.err);
    }
    let scratch = Scratch::new()
        .file("rates.csv", "a,b,c\n1,2,3\n1,2\n")
        .file("a.spec", "$val rates = load('rates.csv')");
    let ran = scratch
        .pipe("{}", &["get", "-s", "a.spec", "rates"])
        .says("rates.csv:3");
    assert!(!ran.err.contains("--ragged"), "{}", ran.err);
}

#[test]
fn a_rule_names_a_misspelt_path_in_a_lambda() {
    let input = "{\"pods\":[{\"privileged\":true}]}\n";
    for spec in [
        "$when event (pods exists (p => p.priviledged == true)) => deny.it",
        "$when event => $if (pods exists (p => p.priviledged == true)) deny.it",
        "$pattern a.b\n  SEQ(x x)\n$when event (pods exists (p => p.priviledged == true)) => deny.it",
    ] {
        stream(spec, input, &[])
            .gives(0, "")
            .says("did you mean `p.privileged`?")
            .says("no record has `p.priviledged`");
    }
    let mixed = "{\"pods\":[{}]}\n{\"pods\":[{\"privileged\":false}]}\n";
    stream(
        "$when event (pods exists (p => p.privileged)) => deny.it",
        mixed,
        &[],
    )
    .gives(0, "")
    .says_nothing();
}

#[test]
fn a_strict_stream_stops_at_a_doubtful_rule_or_guard() {
    let lines = |numbers: &[u8]| -> String {
        numbers
            .iter()
            .map(|n| format!("{{\"message\":\"a.b\",\"args\":{{\"n\":{n}}}}}\n"))
            .collect()
    };
    for (condition, status, numbers) in [
        ("land != 'PT'", 2, &[2][..]),
        ("land == 'FR'", 2, &[]),
        ("land == 'FR' || n == 3", 0, &[3, 4]),
        ("land != 'PT' && land is defined", 0, &[2, 4]),
    ] {
        for spec in [
            format!("$when event ({condition}) => a.b (n)"),
            format!("$when event => $if ({condition}) a.b (n)"),
            format!("$when event => c.d (n, land)\n$when c.d ({condition}) => a.b (n)"),
            format!("$events (time = n, unit = s)\n$when event ({condition}) => a.b (n)"),
        ] {
            let ran = stream(&spec, LOGINS, &["--strict"]).gives(status, &lines(numbers));
            assert_eq!(
                ran.err.contains("stdin:3: `land` is absent"),
                status == 2,
                "{spec}: {}",
                ran.err
            );
        }
    }
}

#[test]
fn a_strict_stream_reads_nothing_after_its_doubt() {
    let sure = "{\"n\":1}\n".repeat(100_000);
    let scratch = Scratch::new()
        .file("a.spec", "$when a.b => (payload = n > 0)")
        .file("a", format!("{sure}{{}}\n{sure}"));
    let ran = scratch.run(&[
        "stream", "-s", "a.spec", "--send", "a.b", "--strict", "a", "a",
    ]);
    assert_eq!((ran.status, ran.out.lines().count()), (2, 100_000));
    ran.says("a:100001: `n` is absent");
}

#[test]
fn a_guard_or_a_function_names_a_near_spelling_but_not_a_variable() {
    let input = "{\"temp\":50}\n";
    stream("$when event => $if (tmep > 1) a.b", input, &[]).says("did you mean `temp`?");
    stream(
        "$def hot() = tmep > 1\n$when event (hot()) => a.b",
        input,
        &[],
    )
    .says("did you mean `temp`?");
    stream(
        "$when event\n=> (temps = temp * 2)\n=> $if (temps > 1) a.b",
        input,
        &[],
    )
    .says_nothing();
}
