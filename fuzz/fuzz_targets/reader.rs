//! The reader on any bytes, in the format and with the settings that the first two pick.
//! Each record must be written as valid JSON.

#![no_main]

use verdict::Value;
use verdict::record::{InputFormat, Job, JobError, Reader, Record};

#[derive(Clone)]
struct Rewrite {
    is_table: bool,
}

impl Job for Rewrite {
    type Output = Vec<u8>;

    /// A table would refuse a name that it has no column for.
    fn paths(&self) -> Vec<Vec<String>> {
        let mut paths = vec![vec!["@text".into()], vec!["@prefix".into()], Vec::new()];
        if !self.is_table {
            paths.extend([vec!["a".into()], vec!["a".into(), "b".into()]]);
        }
        paths
    }

    fn visit(&mut self, record: &Record<'_>, out: &mut Vec<u8>) -> Result<(), JobError> {
        Value::parse_json(&record.json()).unwrap();
        for value in (0..self.paths().len()).filter_map(|slot| record.slot(slot)) {
            Value::parse_json(&value.to_string()).unwrap();
        }
        record.write(out);
        Ok(())
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [format, choice, content @ ..] = input else {
        return;
    };
    let reader = Reader::default()
        .format(InputFormat::ALL.get(usize::from(format & 15)).copied())
        .threads(1)
        .whole_arrays(choice & 8 != 0)
        .ragged(choice & 16 != 0)
        .no_quotes(choice & 32 != 0);
    let reader = match choice >> 6 {
        0 => reader.decimal_comma(),
        1 => reader.decimal_point(),
        _ => reader,
    };
    let reader = match format & 15 {
        15 => reader.regex(r"(?<a>\w+)=(?<a.b>\S)?".parse().ok()),
        _ => reader,
    };
    for batch in reader
        .open_bytes("input", content)
        .and_then(|opened| {
            let is_table = matches!(opened.format(), InputFormat::Csv | InputFormat::Tsv);
            opened.run(Rewrite { is_table })
        })
        .into_iter()
        .flatten()
    {
        assert!(batch.bad.iter().all(|error| error.line.is_some()));
    }
});
