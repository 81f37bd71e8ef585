//! The reader on any bytes, in the format that the first of them picks. Each record must be written as valid JSON.

#![no_main]

use verdict::Value;
use verdict::record::{InputFormat, Job, JobError, Reader, Record};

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
    let [choice, content @ ..] = input else {
        return;
    };
    let reader = Reader::default()
        .format(InputFormat::ALL.get(usize::from(choice & 7)).copied())
        .threads(1)
        .whole_arrays(choice & 8 != 0)
        .ragged(choice & 16 != 0)
        .no_quotes(choice & 32 != 0);
    let reader = match choice >> 6 {
        0 => reader.decimal_comma(),
        1 => reader.decimal_point(),
        _ => reader,
    };
    for batch in reader
        .open_bytes("input", content)
        .and_then(|opened| opened.run(Rewrite))
        .into_iter()
        .flatten()
    {
        assert!(batch.bad.iter().all(|error| error.line.is_some()));
    }
});
