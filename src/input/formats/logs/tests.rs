//! Seeded tests on lines that are mutated at random: each syntax keeps its promises, and each fast path agrees with
//! a plain one.

use fastrand::Rng;
use itertools::Itertools;

use super::line_ends::{ESCAPE, LineEnds};
use super::logfmt::marks::PairMarks;
use super::stamps::access_time;
use crate::input::{InputFormat, Job, JobError, Reader, Record};
use crate::value::Value;
use crate::value::time::parse_time;
use crate::vector::AnyMachine;

const MIXED: &[&str] = &[
    r#"web-1  | {"a":1,"b":{"c":"x}\"y"},"d":[{"a":2}]}"#,
    r#"[pod/web] {main} {"z":0} { "a": "é" }"#,
    "\tat main.run(App.java:3) {id=7}",
];
const LOGFMT: &[&str] = &[
    r#"a=1 b.c="x \"y\" \\" d e= f="" g=/p?q=1&r=2 b.d=é a=2"#,
    r#"ts=2026-03-01T09:00:00Z msg="a long message that goes on past the end of the first chunk" b.c=1 d=\ a="\u00e9""#,
    "a=1\ta.b=2   d",
];
const ACCESS: &[&str] = &[
    r#"192.0.2.7 - ann [01/Mar/2026:10:00:00 +0100] "GET /a b HTTP/1.1" 404 12 "-" "é \"x\" \x22" 0.3"#,
    r#"shop.example:443 2001:db8::1 - - [01/Mar/2026:10:00:00 -0330] "\x16\x03\xa5" 400 -"#,
];
const SYSLOG: &[&str] = &[
    "<34>Mar  1 09:00:00.5 gate sshd(pam_unix)[412]: Failed é",
    "2026-03-01T09:00:00+01:00 gate kernel: up",
    r#"<165>1 2026-03-01T09:00:00Z gate app 7 ID1 [a@1 k="v\]" k="é"][b] hello"#,
];
const ZEEK_HEADER: &str =
    "#separator \\x09\n#fields\ta\tb.c\td\n#types\tcount\tset[string]\tbool\n";
const ZEEK: &[&str] = &["1\tx,\\x2c,-\tT", "-\t(empty)\t-", "#close\té"];

const PIECES: &[&str] = &[
    " ",
    "\t",
    "\"",
    "\\",
    "=",
    ".",
    "{",
    "}",
    "[",
    "]",
    ":",
    ",",
    "-",
    "<",
    ">",
    "0",
    "9",
    "a",
    "é",
    "\r",
    "\u{1b}[1m",
    "\u{1b}",
    "\\x",
    "\\u",
    "\u{feff}",
    "\0",
];

fn mutated(rng: &mut Rng, samples: &[&str]) -> Vec<u8> {
    let mut line = rng.choice(samples).unwrap().as_bytes().to_vec();
    for _ in 0..rng.usize(..4) {
        let at = rng.usize(..=line.len());
        let end = line.len().min(at + rng.usize(..4));
        match rng.u8(..8) {
            0 => line.truncate(at),
            1 => _ = line.drain(at..end),
            2 => _ = line.splice(at..at, b"x".repeat(rng.usize(..70))),
            3 => _ = line.splice(at..at, line[at..end].repeat(3)),
            _ => _ = line.splice(at..end, rng.choice(PIECES).unwrap().bytes()),
        }
    }
    line
}

/// Holds each slot to the whole value, and notes each record's line as it is written.
#[derive(Clone)]
struct Checker;

impl Job for Checker {
    type Output = Vec<(u64, Vec<u8>)>;

    fn paths(&self) -> Vec<Vec<String>> {
        let paths = ["a", "b", "b.c", "d", "time", "path", "msg", "data.b"].iter();
        let paths = paths.map(|path| path.split('.').map(String::from).collect());
        paths.chain([Vec::new()]).collect()
    }

    fn visit(&mut self, record: &Record<'_>, found: &mut Self::Output) -> Result<(), JobError> {
        let whole = record.value();
        Value::parse_json(&record.json()).unwrap();
        for (slot, path) in self.paths().iter().enumerate() {
            let flat = || whole.get(&path.join("."));
            let plain = whole.clone().at(path).or_else(flat);
            let [fast, plain] =
                [record.slot(slot), plain].map(|own| own.map(|own| own.to_string()));
            assert_eq!(fast, plain, "{path:?} of {whole}");
        }
        let mut written = Vec::new();
        record.write(&mut written);
        found.push((record.line(), written));
        Ok(())
    }

    fn refused(
        &mut self,
        describe: impl FnOnce() -> crate::input::ReadError,
        found: &mut Self::Output,
    ) {
        found.push((describe().line.unwrap(), Vec::new()));
    }
}

/// Every line with anything on it is a record that is written as it came, or a bad record with its number.
fn check_mutated(reader: Reader, header: &str, samples: &[&str]) {
    let rng = &mut Rng::with_seed(7);
    let lines = (0..3000).map(|_| [mutated(rng, samples), b"\n".into()].concat());
    let lines = lines.collect_vec();
    let input = [header.as_bytes(), &lines.concat()].concat();
    let batches = reader
        .open_bytes("log", input.clone())
        .unwrap()
        .run(Checker);
    let found = batches
        .unwrap()
        .flat_map(|batch| batch.output)
        .collect_vec();
    assert!(found.is_sorted_by(|a, b| a.0 < b.0));
    let found: foldhash::HashMap<_, _> = found.into_iter().collect();
    for (line, number) in lines.iter().zip(1 + header.lines().count() as u64..) {
        let shown = String::from_utf8_lossy(line);
        let content = shown.trim_start_matches(['\0', '\u{feff}']);
        match found.get(&number) {
            Some(written) if shown.starts_with(['\0', '\u{feff}']) => {
                assert!(line.ends_with(written))
            }
            Some(written) => assert!(written.is_empty() || written == line, "{shown}"),
            None => {
                let plain = content.replace("\u{1b}[1m", "");
                assert!(plain.trim().is_empty() || plain.starts_with('#'), "{shown}");
            }
        }
    }
    let good = found.values().filter(|written| !written.is_empty()).count();
    assert!(good > 700, "only {good} lines were records");

    let positions = reader.positions("log", input).unwrap();
    assert!((0..good).all(|record| positions.locate(record, []).is_some()));
}

#[test]
fn no_mutated_line_is_lost_and_each_slot_is_that_of_the_whole_value() {
    let named = |format| Reader::default().format(format);
    check_mutated(named(InputFormat::Mixed), "", MIXED);
    check_mutated(named(InputFormat::Logfmt), "", LOGFMT);
    check_mutated(named(InputFormat::Access), "", ACCESS);
    check_mutated(named(InputFormat::Syslog), "", SYSLOG);
    check_mutated(named(InputFormat::Zeek), ZEEK_HEADER, ZEEK);
    check_mutated(named(InputFormat::Text), "", MIXED);
    let pattern = r"(?<a>\w+)=(?<b.c>\S)?".parse().ok();
    check_mutated(Reader::default().regex(pattern), "", LOGFMT);
}

#[test]
fn the_marks_of_a_regular_line_of_logfmt_are_those_of_the_walk() {
    let rng = &mut Rng::with_seed(11);
    let mut regular = 0;
    for _ in 0..30_000 {
        // The first pair moves all others across the chunks' borders.
        let first = format!("{}=1 ", "k".repeat(rng.usize(1..66)));
        let line = [
            &first.as_bytes()[..first.len() * rng.usize(..2)],
            &mutated(rng, LOGFMT),
        ]
        .concat();
        let padded = [&line[..], b"\n", &mutated(rng, LOGFMT)].concat();
        let mut fast = PairMarks::new(b"ab".into());
        let mut plain = fast.clone();
        let machine = rng.choice(AnyMachine::ALL).unwrap();
        if fast.mark_regular(machine, &padded, line.len()) {
            regular += 1;
            let shown = String::from_utf8_lossy(&line);
            assert!(plain.mark_any(&line).is_ok(), "{shown}");
            assert_eq!(fast, plain, "{shown}");
        }
    }
    assert!(regular > 15_000, "only {regular} lines were regular");
}

#[test]
fn the_line_ends_of_a_block_are_those_of_a_plain_search() {
    let rng = &mut Rng::with_seed(5);
    let mut room = LineEnds::default();
    for _ in 0..2000 {
        let spread = rng.u8(1..);
        let bytes = (0..rng.usize(..400)).map(|_| b'\n'.wrapping_add(rng.u8(..spread)));
        let bytes = bytes.collect_vec();
        let newlines = bytes.iter().positions(|&byte| byte == b'\n');
        let plain = newlines
            .chain([bytes.len()])
            .map(|at| at as u32)
            .collect_vec();
        let fast = room.of(rng.choice(AnyMachine::ALL).unwrap(), &bytes, b'\n');
        assert_eq!(fast, (&plain[..], bytes.contains(&ESCAPE)));
    }
}

#[test]
fn an_access_time_is_what_its_format_string_reads() {
    let rng = &mut Rng::with_seed(13);
    let mut valid = 0;
    for _ in 0..5000 {
        let text = format!(
            "{:02}/{}/{}:{:02}:{:02}:{:02} {}{:02}{:02}",
            rng.u8(..33),
            rng.choice(["Jan", "Feb", "Jun", "Dec", "Foo"]).unwrap(),
            rng.u16(1960..2110),
            rng.u8(..25),
            rng.u8(..61),
            rng.u8(..62),
            rng.choice(['+', '-']).unwrap(),
            rng.u8(..15),
            rng.u8(..62),
        );
        assert_eq!(access_time(&text), parse_time(&text), "{text}");
        valid += usize::from(access_time(&text).is_some());
    }
    assert!(valid > 2500);
}

#[test]
fn an_object_that_is_cut_off_anywhere_is_never_plain_text() {
    let line = r#"web {1} | {"a":"x}","b":{"c":{}},"d":[{"e":1},{"f":"\"}"}],"g":2}"#;
    let reader = Reader::default().format(InputFormat::Mixed);
    let read = |end: usize| reader.open_bytes("log", &line[..end]).unwrap().values();
    for end in line.find('"').unwrap() + 1..line.len() {
        assert!(read(end).is_err(), "{}", &line[..end]);
    }
    assert_eq!(read(line.len()).unwrap()[0].get("g"), Some(2.into()));
}
