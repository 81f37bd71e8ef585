//! TOML as an input format.

use crate::scratch::{Ran, Scratch, on_file, pipe};

fn read(document: impl AsRef<[u8]>) -> Ran {
    pipe(document, &["get", "this", "-i", "toml"])
}

#[test]
fn tables_and_keys_keep_their_order() {
    read("z.y = 1\n[b]\n'x y' = {k = [true, 'é']}\n[[a]]\n[[a]]\nn = 2\n").gives(
        0,
        "{\"z\":{\"y\":1},\"b\":{\"x y\":{\"k\":[true,\"é\"]}},\"a\":[{},{\"n\":2}]}\n",
    );
    read("# nothing\n").gives(0, "{}\n");
    read("").gives(0, "{}\n");
}

#[test]
fn numbers_are_exact() {
    read("a = [+1_000, 0x1F, 0o17, 0b11, 6.5E+2, 18446744073709551617, 0.1000000000000000000000000000000001, -inf, +nan]").gives(
        0,
        "{\"a\":[1000,31,15,3,650,18446744073709551617,0.1000000000000000000000000000000001,-Infinity,NaN]}\n",
    );
}

#[test]
fn only_a_time_with_an_offset_is_an_instant() {
    let file = "at = 2026-03-01 09:00:00+01:00\nday = 2026-03-01\nlocal = 2026-03-01 07:30:00\nopen = 07:30:00\n";
    read(file).gives(
        0,
        "{\"at\":\"2026-03-01T08:00:00Z\",\"day\":\"2026-03-01\",\"local\":\"2026-03-01T07:30:00\",\"open\":\"07:30:00\"}\n",
    );
    let rule = "at == '2026-03-01T10:00:00+02:00' and day + 8h == at and local < at";
    on_file("a.toml", file, &["get", rule]).gives(0, "true\n");
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let file = "a = \"\"\"\n1\n2\\r\\n\"\"\"\nb = '''é\n'''\n";
    let windows = format!("\u{feff}{}", file.replace('\n', "\r\n"));
    let wide: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [file.as_bytes(), windows.as_bytes(), &wide] {
        read(saved).gives(0, "{\"a\":\"1\\n2\\r\\n\",\"b\":\"é\\n\"}\n");
    }
}

#[test]
fn a_file_of_many_blocks_is_one_record() {
    let file = format!("[[row]]\ntext = '{}'\n", "x".repeat(500)).repeat(4000);
    on_file("a.toml", file, &["get", "count(row)"]).gives(0, "4000\n");
}

#[test]
fn records_are_written_as_lines_of_json() {
    let scratch = Scratch::new()
        .file("a.toml", "n = 1\n")
        .file("b.toml", "n = 2\n")
        .file("c.json", "{\"n\":3}");
    scratch
        .run(&["filter", "n > 1", "a.toml", "b.toml", "c.json"])
        .gives(0, "{\"n\":2}\n{\"n\":3}\n");
}

#[test]
fn a_mistake_has_its_place_and_cause() {
    for (document, place, cause) in [
        ("a = 1\na = 2", "stdin:2:1: ", "duplicate key"),
        ("a = 2026-02-30", "stdin:1:5: ", "invalid date"),
        ("a = “x”", "stdin:1:5: ", "curly quotes"),
        ("a =\u{a0}1", "stdin:1:4: ", "no-break space"),
        ("```toml\na = 1\n```", "stdin:1:", "code fence"),
    ] {
        read(document).gives(2, "").says(place).says(cause);
    }
}

#[test]
fn deep_documents_are_refused() {
    let key = |parts: usize| vec!["a"; parts].join(".");
    let arrays = |depth: usize| format!("a = {}{}", "[".repeat(depth), "]".repeat(depth));
    assert_eq!(read(arrays(80)).status, 0);
    assert_eq!(read(format!("{} = 1", key(80))).status, 0);
    read(arrays(100_000)).gives(2, "").says("limit of 80");
    read(format!("b = 1\n{} = 1", key(81)))
        .gives(2, "")
        .says("stdin:2:1: ")
        .says("limit of 80");
    let both = format!(
        "a = {}1{}",
        format!("{{{} = ", key(79)).repeat(79),
        "}".repeat(79)
    );
    read(both).gives(2, "").says("limit of 128");
}
