//! Output that is far larger than its input is passed on in parts, which change nothing in it.

use std::ops::ControlFlow;

use verdict::record::Reader;
use verdict::stream::{BlockStream, Stream, StreamOptions};
use verdict::{Scope, Source};

use crate::scratch::Scratch;

#[test]
fn every_record_is_written_once_and_every_bad_one_reported_once() {
    let text = "x".repeat(20_000);
    let is_bad = |n: &u32| n % 100 == 5 || n % 100 == 6;
    let line = |n| match n % 100 {
        5 => "bad\n".into(),
        6 => "[]\n".into(),
        _ => format!("{{\"n\":{n},\"pad\":\"{}\"}}\n", "p".repeat(500)),
    };
    let scratch = Scratch::new()
        .file("in.ndjson", (0..900).map(line).collect::<String>())
        .file(
            "a.spec",
            format!("$val text = \"{text}\"\n$when event => out.put (v = [n, text])\n"),
        );
    let lines = |before: &str, after: &str| -> String {
        (0..900)
            .filter(|n| !is_bad(n))
            .map(|n| format!("{before}[{n},\"{text}\"]{after}\n"))
            .collect()
    };
    for threads in ["1", "3"] {
        let run = |args: &[&str]| {
            scratch.run(&[args, &["in.ndjson", "-s", "a.spec", "-j", threads]].concat())
        };
        let got = run(&["get", "[n + 0, text]"]);
        assert!(got.out == lines("", ""));
        assert_eq!(got.err.matches("in.ndjson:").count(), 18);

        let selected = run(&["filter", "n >= 0", "--select", "[n, text]", "-m", "500"]);
        assert!(selected.out.lines().eq(lines("", "").lines().take(500)));

        let sent = run(&["stream"]);
        assert!(sent.out == lines(r#"{"message":"out.put","args":{"v":"#, "}}"));
        assert_eq!(sent.err.matches("in.ndjson:").count(), 18);
    }
}

#[test]
fn matches_come_in_bounded_parts_and_in_the_order_of_single_pushes() {
    let pattern = "SEQ(a x, ~(b y)) WHERE [k] WITHIN 5 seconds RETURN [x.n, $text]";
    let lists = "SEQ(a+ x[]) WHERE [k] WITHIN 40 seconds RETURN [x[0].n, x[-1].n, $text]";
    let mut scope = Scope::default();
    scope.bind("text", &"x".repeat(30_000));
    let mut random = fastrand::Rng::with_seed(1);
    // Most events have one key, so that some shards pause and others do not.
    let record = |n: u64| {
        let key = random.u8(..12).saturating_sub(7);
        let time = 1_700_000_000 + n + random.u64(..3);
        format!("{{\"type\":\"a\",\"n\":{n},\"k\":{key},\"t\":{time}}}\n")
    };
    let all: Vec<_> = (0..1_200).map(record).collect();
    for (pattern, records) in [(pattern, &all[..]), (lists, &all[..90])] {
        // A low limit on runs rules out shards.
        for max_runs in [1_000_000, 1_000] {
            let stream = || {
                let mut options = StreamOptions::default();
                options.time = Some("t".into());
                options.lateness = Some("3s".into());
                options.max_runs = max_runs;
                Stream::matching(&Source::new("pattern", pattern), &scope, options).unwrap()
            };
            let mut plain = stream();
            for (record, position) in records.iter().zip(0..) {
                plain.push(record.as_bytes(), position, None).unwrap();
            }
            plain.finish(false);

            let mut blocks = BlockStream::from(stream());
            let input = Reader::default()
                .open_bytes("in.ndjson", records.concat())
                .unwrap();
            let preparer = blocks.preparer(&input);
            let mut parts = Vec::new();
            let mut sink = |part| {
                parts.push(part);
                ControlFlow::Continue(())
            };
            for batch in input.run(preparer).unwrap() {
                blocks.take_into(batch.output, &mut sink);
            }
            blocks.finish_into(false, &mut sink);
            parts.push(blocks.outcome());

            let texts: Vec<_> = parts.iter().map(|part| part.text()).collect();
            let expected = plain.outcome();
            assert!(expected.text().len() > 20 << 20);
            assert!(texts.iter().all(|text| text.len() < 12 << 20));
            assert!(texts.concat() == expected.text());
            assert_eq!(
                parts.iter().map(|part| part.count).sum::<u64>(),
                expected.count
            );
        }
    }
}
