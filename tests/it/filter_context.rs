//! The flags that `filter` shares with grep: `-A`, `-B`, `-C`, `-l` and `-H`.

use itertools::Itertools;

use crate::live::LiveRun;
use crate::scratch::{Scratch, on_file, pipe};

fn numbers(count: usize) -> String {
    (1..=count).map(|n| format!("{{\"n\":{n}}}\n")).collect()
}

/// What grep writes with `-n`, worked out over the whole input at once.
fn model(lines: &[(bool, String)], before: usize, after: usize, limit: usize) -> String {
    let matches = lines.iter().positions(|(is_match, _)| *is_match);
    let matches = matches.take(limit).collect_vec();
    let mut marks = vec![None; lines.len()];
    for &at in &matches {
        marks[at.saturating_sub(before)..lines.len().min(at + after + 1)].fill(Some('-'));
    }
    for &at in &matches {
        marks[at] = Some(':');
    }
    let mut out = String::new();
    for (at, mark) in marks.iter().enumerate() {
        let Some(mark) = mark else { continue };
        if !out.is_empty() && marks[at - 1].is_none() {
            out += "--\n";
        }
        out += &format!("{}{mark}{}\n", at + 1, lines[at].1);
    }
    out
}

#[test]
fn context_is_that_of_a_plain_model_across_blocks_and_batches() {
    let mut random = fastrand::Rng::with_seed(16);
    for _ in 0..24 {
        let rarity = random.choice([2, 30, 700]).unwrap();
        let padding = random.choice([0, 400, 30_000]).unwrap();
        let count = 3000.min(2_000_000 / (padding + 1));
        let before = random.choice([0, 1, 3, 100, 1500]).unwrap();
        let after = random.choice([0, 1, 3, 100, 1500]).unwrap();
        let limit = random.choice([1, 4, 9999, 9999]).unwrap();
        let inverts = random.bool();
        // The selected value is so long that a block makes several batches.
        let selects = random.u8(..4) == 0;
        let mut input = String::new();
        let mut lines = Vec::new();
        for _ in 0..count {
            let is_match = random.u32(..rarity) == 0;
            let text = "x".repeat(random.usize(..=padding));
            let line = format!(r#"{{"hit":{},"text":"{text}"}}"#, is_match != inverts);
            input += &format!("{line}\n");
            let selected = || format!("[{}]", vec![format!("\"{text}\""); 10].join(","));
            lines.push((is_match, if selects { selected() } else { line }));
        }
        let threads = random.usize(1..5);
        let mut flags = format!("filter hit -n -B {before} -A {after} -j {threads}");
        if limit < count {
            flags += &format!(" -m {limit}");
        }
        if inverts {
            flags += " -v";
        }
        if selects {
            flags += &format!(" --select [{}]", ["text"; 10].join(","));
        }
        let ran = on_file("a.ndjson", input, &flags.split(' ').collect_vec());
        let expected = model(&lines, before, after, limit);
        assert!(ran.out == expected, "{flags}: {}", ran.err);
        assert_eq!(ran.status, i32::from(expected.is_empty()));
    }
}

#[test]
fn groups_are_apart_unless_the_separator_would_be_data() {
    let run = |flags: &[&str]| pipe(numbers(4), &[&["filter", "n in [1, 4]"], flags].concat());
    run(&["-A1"]).gives(0, "{\"n\":1}\n{\"n\":2}\n--\n{\"n\":4}\n");
    run(&["-C0"]).gives(0, "{\"n\":1}\n--\n{\"n\":4}\n");
    run(&["-C1", "-A0", "--select", "n"]).gives(0, "1\n--\n3\n4\n");
    run(&["-C0", "--no-group-separator"]).gives(0, "{\"n\":1}\n{\"n\":4}\n");
    run(&["-C0", "--group-separator", "{}"]).gives(0, "{\"n\":1}\n{}\n{\"n\":4}\n");
    run(&["-C1", "-c"]).gives(0, "2\n");

    let table = "n\n1\n2\n3\n4\n";
    on_file("a.csv", table, &["filter", "n in [1, 4]", "-A1"]).gives(0, "n\n1\n2\n4\n");
    on_file("a.csv", table, &["filter", "n in [1, 4]", "-A1", "-n"])
        .gives(0, "1:n\n2:1\n3-2\n--\n5:4\n");
    let documents = "n: 1\n---\nn: 2\n---\nn: 3\n";
    on_file("a.yaml", documents, &["filter", "n != 2", "-C0"]).gives(0, "n: 1\n---\nn: 3\n");
}

#[test]
fn context_stays_within_its_file() {
    let scratch = Scratch::new()
        .file("a.ndjson", numbers(2))
        .file("b.ndjson", numbers(2));
    let flags = ["filter", "n == 1", "-HC3", "--select", "n"];
    scratch
        .run(&[&flags[..], &["a.ndjson", "b.ndjson"]].concat())
        .gives(0, "a.ndjson:1\na.ndjson-2\n--\nb.ndjson:1\nb.ndjson-2\n");
}

#[test]
fn a_context_record_needs_no_selected_value() {
    let input = "{\"n\":1}\n{\"n\":2,\"x\":3}\n";
    let flags = ["filter", "n == 2", "-B1", "--select", "x * 2", "--strict"];
    pipe(input, &flags).gives(0, "null\n6\n").says_nothing();
}

#[test]
fn a_limit_reads_up_to_the_end_of_its_context() {
    let input = "{\"n\":1}\nbad\n{\"n\":1}\nworse\n";
    let ran = pipe(input, &["filter", "n == 1", "-m1", "-A1", "-n"]);
    let ran = ran.gives(2, "1:{\"n\":1}\n3-{\"n\":1}\n").says("stdin:2");
    assert!(!ran.err.contains("stdin:4"));
}

#[test]
fn context_on_a_pipe_does_not_wait() {
    let scratch = Scratch::new();
    let mut live = LiveRun::start(&scratch, &["filter", "n == 3", "-C1", "--select", "n"]);
    live.write(&numbers(3));
    assert_eq!([live.line(), live.line()], ["2", "3"]);
    live.write("{\"n\":4}\n");
    assert_eq!(live.line(), "4");
    live.write("{\"n\":5}\n");
    live.close().gives(0, "");
}

#[test]
fn files_are_named() {
    let scratch = Scratch::new()
        .file("a.ndjson", numbers(1))
        .file("b.ndjson", numbers(3) + "not read\n");
    let run = |flags: &str| scratch.run(&flags.split(' ').collect_vec());
    run("filter -l n>1 a.ndjson b.ndjson").gives(0, "b.ndjson\n");
    run("filter -lv n>1 a.ndjson b.ndjson").gives(0, "a.ndjson\nb.ndjson\n");
    run("filter -l n>1 a.ndjson").gives(1, "");
    run("filter -H n>0 a.ndjson").gives(0, "a.ndjson:{\"n\":1}\n");
    run("filter -Hn n>0 a.ndjson").gives(0, "a.ndjson:1:{\"n\":1}\n");
    run("filter -Hc n>0 a.ndjson").gives(0, "a.ndjson:1\n");
}
