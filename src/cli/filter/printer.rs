//! Picks the records that `filter` writes under a limit or with a context, and marks them as grep does.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::Arc;

use super::job::{Context, FilterJob, FilterOutput, OutputRecord, Prefix};
use crate::record::Heading;

/// The line between two groups of records that are not next to each other.
#[derive(PartialEq)]
pub enum Separator {
    /// It is `--`, unless the next program would take that for data.
    Dashes,
    Given(String),
    None,
}

pub struct Printer {
    has_to_pick: bool,
    limit: u64,
    context: Context,
    prefix: Prefix,
    separator: Separator,
    has_printed: bool,
    input: InputState,
}

/// Neither a limit nor a context reaches from one input into the next.
#[derive(Default)]
struct InputState {
    name: Arc<str>,
    matches: u64,
    /// The good records of the earlier batches.
    records: u64,
    last_printed: Option<u64>,
    /// How many more records are the context of the last match.
    after: u64,
    /// The latest records that were not printed, which are the context of the next match.
    before: VecDeque<HeldRecord>,
}

struct HeldRecord {
    number: u64,
    line: u64,
    text: Vec<u8>,
}

impl Printer {
    pub fn new(job: &FilterJob, separator: Separator) -> Self {
        Printer {
            has_to_pick: job.lists_records(),
            limit: job.limit.unwrap_or(u64::MAX),
            context: job.context.unwrap_or_default(),
            prefix: job.prefix,
            separator: match job.context {
                Some(_) => separator,
                None => Separator::None,
            },
            has_printed: false,
            input: InputState::default(),
        }
    }

    pub fn begin_input(&mut self, name: &Arc<str>) {
        self.input = InputState {
            name: name.clone(),
            ..InputState::default()
        };
    }

    /// Begins an output of records as they came, with a table's header.
    pub fn print_heading(&mut self, heading: &Heading) -> io::Result<()> {
        let is_bare = self.prefix == Prefix::default();
        let would_be_data = matches!(heading.extension, "csv" | "tsv" | "yaml");
        if is_bare && would_be_data && self.separator == Separator::Dashes {
            self.separator = Separator::None;
        }
        if heading.header().is_empty() {
            return Ok(());
        }
        let mut out = Vec::new();
        self.prefix
            .push(&self.input.name, heading.line, b':', &mut out);
        out.extend_from_slice(heading.header().as_bytes());
        io::stdout().write_all(&out)
    }

    /// Whether the input has given all that the limit lets through.
    pub fn is_done(&self) -> bool {
        self.input.matches == self.limit && self.input.after == 0
    }

    /// Leaves in `found` the text to write and the matches that count. Gives the input's last wanted record, if
    /// the batch has it.
    pub fn select(&mut self, found: &mut FilterOutput) -> Option<OutputRecord> {
        if !self.has_to_pick {
            return None;
        }
        let texts = std::mem::take(&mut found.out);
        let earlier_matches = self.input.matches;
        let mut last = None;
        for record in &found.listed {
            self.take(record, &texts[record.text.clone()], &mut found.out);
            if self.is_done() {
                last = Some(record.clone());
                break;
            }
        }
        self.input.records += found.records;
        found.matches = self.input.matches - earlier_matches;
        last
    }

    fn take(&mut self, record: &OutputRecord, text: &[u8], out: &mut Vec<u8>) {
        let number = self.input.records + record.number;
        if record.is_match && self.input.matches < self.limit {
            while let Some(held) = self.input.before.pop_front() {
                self.print(held.number, held.line, b'-', &held.text, out);
            }
            self.print(number, record.line, b':', text, out);
            self.input.matches += 1;
            self.input.after = self.context.after;
        } else if self.input.after > 0 {
            self.print(number, record.line, b'-', text, out);
            self.input.after -= 1;
        } else if self.context.before > 0 {
            self.hold(number, record.line, text);
        }
    }

    /// Keeps a record in place of the oldest, whose buffer it takes.
    fn hold(&mut self, number: u64, line: u64, text: &[u8]) {
        let before = &mut self.input.before;
        let is_full = before.len() as u64 == self.context.before;
        let oldest = before.pop_front_if(|_| is_full);
        let mut buffer = oldest.map(|held| held.text).unwrap_or_default();
        text.clone_into(&mut buffer);
        before.push_back(HeldRecord {
            number,
            line,
            text: buffer,
        });
    }

    fn print(&mut self, number: u64, line: u64, mark: u8, text: &[u8], out: &mut Vec<u8>) {
        let is_next = self.input.last_printed.map(|last| last + 1) == Some(number);
        if self.has_printed && !is_next {
            match &self.separator {
                Separator::Dashes => out.extend_from_slice(b"--\n"),
                Separator::Given(line) => out.extend(line.bytes().chain(*b"\n")),
                Separator::None => {}
            }
        }
        self.has_printed = true;
        self.input.last_printed = Some(number);
        self.prefix.push(&self.input.name, line, mark, out);
        out.extend_from_slice(text);
    }
}
