//! Holds the rows and cells against those of the `csv` crate.

use std::num::NonZeroU32;

use fastrand::Rng;

use super::parity::CellIndex;
use super::rows::Rows;
use super::{CsvRows, Dialect};
use crate::vector::AnyMachine;

const PIECES: &[&str] = &[
    "a",
    "é",
    "12",
    ",",
    ";",
    "\"",
    "\n",
    "\r\n",
    " ",
    "a cell that is longer than one window is",
];

#[test]
fn reads_what_the_csv_crate_writes_wherever_a_block_ends() {
    for seed in 0..500 {
        let mut rng = Rng::with_seed(seed);
        let dialect = Dialect::new(b",;\t"[rng.usize(..3)], b'\n');
        let mut writer = csv::WriterBuilder::new()
            .delimiter(dialect.delimiter)
            .terminator(if rng.bool() {
                csv::Terminator::CRLF
            } else {
                csv::Terminator::Any(b'\n')
            })
            .quote_style(if rng.bool() {
                csv::QuoteStyle::Always
            } else {
                csv::QuoteStyle::Necessary
            })
            .from_writer(Vec::new());
        let mut cell = || {
            (0..rng.usize(..4))
                .map(|_| PIECES[rng.usize(..PIECES.len())])
                .collect::<String>()
        };
        let written: Vec<Vec<String>> = (0..8).map(|_| (0..3).map(|_| cell()).collect()).collect();
        for row in written.iter() {
            writer.write_record(row).unwrap();
        }
        let text = String::from_utf8(writer.into_inner().unwrap()).unwrap();

        let (first, second) =
            text.split_at(dialect.cut(&text.as_bytes()[..rng.usize(..=text.len())]));
        let mut read: Vec<Vec<String>> = Vec::new();
        for block in [first, second] {
            let mut rows = CsvRows::new(block.as_bytes(), dialect, true);
            while let Some(row) = rows.next() {
                assert_eq!(
                    row.lines_before as usize,
                    block[..row.start].matches('\n').count()
                );
                read.push(
                    dialect
                        .cells(&block[row.start..row.end], &rows.ends)
                        .map(String::from)
                        .collect(),
                );
            }
        }
        assert_eq!(read, written, "{seed}: {text:?}");
    }
}

#[test]
fn counting_quotes_cuts_where_reading_rows_does() {
    let pieces = [
        "a",
        "a longer piece of text",
        ",",
        ",",
        "\n",
        "\r\n",
        ",\"b,\n\"\"\",",
        ",\"c\"\r\n",
        "\"",
        " ",
        "\r",
    ];
    let mut counted = 0;
    for seed in 0..5000 {
        let mut rng = Rng::with_seed(seed);
        let dialect = Dialect {
            row_width: NonZeroU32::new([0, 2, 5][rng.usize(..3)]),
            ..Dialect::new(b',', b'\n')
        };
        let kinds = rng.usize(8..=pieces.len());
        let text: String = (0..rng.usize(..40))
            .map(|_| pieces[rng.usize(..kinds)])
            .collect();
        let bytes = &text.as_bytes()[..rng.usize(..=text.len())];
        if let Some(length) = dialect.cut_by_parity(AnyMachine::ALL[seed as usize % 3], bytes) {
            assert_eq!(length, dialect.cut_by_rows(bytes), "{seed}: {text:?}");
            counted += 1;
        }
    }
    assert!(
        (1500..4500).contains(&counted),
        "{counted} of 5000 could be counted"
    );
}

#[test]
fn stray_quotes_give_the_same_rows_wherever_a_block_ends() {
    let cells = [
        "a", "a", "a", "\"b", "c\"", "\"", "\"d\"", "\"e\nf\"", "\"g\" h", "",
    ];
    for seed in 0..3000 {
        let mut rng = Rng::with_seed(seed);
        let delimiter = [",", "\t"][rng.usize(..2)];
        let dialect = Dialect {
            row_width: NonZeroU32::new(3),
            ..Dialect::new(delimiter.as_bytes()[0], b'\n')
        };
        let text: String = (0..6)
            .map(|_| {
                [(); 3]
                    .map(|()| cells[rng.usize(..cells.len())])
                    .join(delimiter)
                    + "\n"
            })
            .collect();
        let rows_of = |block: &str| {
            let mut rows = CsvRows::new(block.as_bytes(), dialect, true);
            let all = std::iter::from_fn(|| rows.next());
            all.map(|row| (block[row.start..row.end].to_owned(), row.error().is_some()))
                .collect::<Vec<_>>()
        };
        let (first, second) =
            text.split_at(dialect.cut(&text.as_bytes()[..rng.usize(..=text.len())]));
        assert_eq!(
            [rows_of(first), rows_of(second)].concat(),
            rows_of(&text),
            "{seed}: {text:?}"
        );
    }
}

#[test]
fn the_index_gives_the_rows_that_reading_them_does() {
    fn all(mut rows: impl Rows) -> Vec<(usize, usize, u64, Vec<usize>)> {
        let mut all = Vec::new();
        while let Some(row) = rows.next() {
            assert!(row.error().is_none());
            all.push((row.start, row.end, row.lines_before, rows.ends().to_vec()));
        }
        all
    }
    let cells = [
        "",
        "",
        "a",
        "a cell that is longer than half a chunk is",
        "\"\"",
        "\"b,\"\"c\"",
        "\"d\ne\"",
        "\"f\r\n,,\n\"",
        "\"",
        "g\"",
        " \"h\"",
        ",",
        "\n",
        "\r",
    ];
    let mut index = CellIndex::default();
    let mut indexed = 0;
    for seed in 0..6000 {
        let mut rng = Rng::with_seed(seed);
        let width = [1, 3, 40][rng.usize(..3)];
        let dialect = Dialect {
            row_width: NonZeroU32::new(width as u32),
            has_quotes: rng.u8(..8) > 0,
            ..Dialect::new(b',', b'\n')
        };
        let kinds = rng.usize(1..=cells.len());
        let newline = ["\n", "\r\n"][rng.usize(..2)];
        let mut text = String::new();
        for _ in 0..rng.usize(..6) {
            let row: Vec<_> = (0..width).map(|_| cells[rng.usize(..kinds)]).collect();
            text += &(row.join(",") + newline);
        }
        let bytes = text.as_bytes();
        if let Some(rows) = index.rows(AnyMachine::ALL[seed as usize % 3], bytes, dialect, width) {
            assert_eq!(
                all(rows),
                all(CsvRows::new(bytes, dialect, true)),
                "{seed}: {text:?}"
            );
            indexed += 1;
        }
    }
    assert!((1500..5000).contains(&indexed), "{indexed} were indexed");
}
