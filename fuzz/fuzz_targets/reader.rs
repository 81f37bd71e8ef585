//! The reader on any bytes, in the format that the first of them picks. Each record must be written as valid JSON.

#![no_main]

use verdict::Value;
use verdict::record::{DecimalMark, InputFormat, Job, Reader, Record, JobError};

#[derive(Clone)]
struct Rewrite;

impl Job for Rewrite {
    type Output = Vec<u8>;

    fn visit(&mut self, record: &Record<'_>, out: &mut Vec<u8>) -> Result<(), JobError> {
        Value::parse_json(&record.json()).unwrap();
        record.write(out);
        Ok(())
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [choice, content @ ..] = input else { return };
    let formats = [InputFormat::Ndjson, InputFormat::Json, InputFormat::Yaml, InputFormat::Csv, InputFormat::Tsv];
    let mut reader = Reader { format: formats.get(usize::from(choice & 7)).copied(), threads: 1, ..Reader::default() };
    (reader.whole_arrays, reader.csv.ragged) = (choice & 8 != 0, choice & 16 != 0);
    reader.csv.no_quotes = choice & 32 != 0;
    reader.csv.decimal_mark = [DecimalMark::Comma, DecimalMark::Point].get(usize::from(choice >> 6)).copied();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    for batch in reader.open(&file.path().into()).and_then(|opened| opened.run(Rewrite)).into_iter().flatten() {
        assert!(batch.bad.iter().all(|error| error.line.is_some()));
    }
});
