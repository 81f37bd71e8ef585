//! Reading compressed input.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::mpsc;

use crate::scratch::{PATIENCE, Scratch, on_file, pipe};

const GET: &[&str] = &["get", "n"];
const ONE: &[u8] = b"{\"n\":1}\n";

fn gzip(text: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

fn zstd_with_window(text: &[u8], window_log: u32) -> Vec<u8> {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.include_checksum(true).unwrap();
    encoder.window_log(window_log).unwrap();
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

fn both(text: &[u8]) -> [Vec<u8>; 2] {
    [gzip(text), zstd_with_window(text, 20)]
}

#[test]
fn zeros_may_follow_any_member() {
    for member in both(ONE) {
        for count in [1, 512, 100_000] {
            let padded = [member.clone(), vec![0; count]].concat();
            pipe(padded.repeat(2), GET)
                .gives(0, "1\n1\n")
                .says_nothing();
        }
    }
}

#[test]
fn skippable_frames_are_passed_over() {
    let frame = zstd_with_window(ONE, 20);
    for first in 0x50..=0x5f {
        let skippable = [first, 0x2a, 0x4d, 0x18, 2, 0, 0, 0, 7, 7];
        pipe(
            [&skippable[..], &frame, &skippable, &frame, &skippable].concat(),
            GET,
        )
        .gives(0, "1\n1\n");
    }
}

#[test]
fn a_long_window_is_read() {
    pipe(zstd_with_window(ONE, 28), GET).gives(0, "1\n");
}

#[test]
fn an_archive_that_is_cut_anywhere_is_an_error() {
    for member in both(ONE) {
        let two = member.repeat(2);
        for length in (0..two.len()).filter(|&length| length != member.len()) {
            let ran = on_file(
                "a.csv.gz",
                &two[..length],
                &["filter", "true", "-i", "ndjson"],
            );
            assert_eq!(ran.status, 2, "cut at {length}");
            ran.says("the archive is cut short");
        }
    }
}

#[test]
fn damage_and_trailing_text_are_errors() {
    for member in both(ONE) {
        let mut damaged = member.clone();
        *damaged.last_mut().unwrap() ^= 1;
        assert_eq!(pipe(damaged, GET).says("cannot be unpacked").status, 2);
        pipe([&member[..], b"\0\0", ONE, ONE].concat(), GET)
            .gives(2, "1\n")
            .says("cannot be unpacked");
    }
}

#[test]
fn other_packings_are_named() {
    let starts: [(&[u8], &str); 4] = [
        (b"\xfd7zXZ\0", "xz"),
        (b"BZh91AY&SY", "bzip2"),
        (b"PK\x03\x04", "zip"),
        (b"\x04\x22\x4d\x18", "lz4"),
    ];
    for (start, name) in starts {
        let message = format!("packed with {name}");
        pipe(start, GET).gives(2, "").says(&message);
        on_file("large.csv", [start, &[b'a'; 1 << 20]].concat(), GET)
            .gives(2, "")
            .says(&message);
    }
}

#[test]
fn text_that_starts_like_an_archive_is_text() {
    for heading in ["BZh9", "PK", "P*M", "("] {
        on_file("a.csv", format!("{heading},n\na,1\n"), GET).gives(0, "1\n");
    }
    pipe("7", &["get", "this"]).gives(0, "7\n");
    on_file("unpacked.ndjson.gz", ONE, GET).gives(0, "1\n");
}

#[test]
fn a_record_on_an_open_pipe_is_answered() {
    let scratch = Scratch::new();
    for input in both(ONE).into_iter().chain([ONE.to_vec()]) {
        let mut child = scratch
            .command(GET)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let (sender, answers) = mpsc::channel();
        std::thread::spawn(move || sender.send(stdout.lines().next()));
        stdin.write_all(&input).unwrap();
        assert_eq!(
            answers.recv_timeout(PATIENCE).unwrap().unwrap().unwrap(),
            "1"
        );
        drop(stdin);
        assert!(child.wait().unwrap().success());
    }
}
