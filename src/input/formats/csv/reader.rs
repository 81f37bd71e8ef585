//! CSV and TSV as a format: opens a table, and parses its blocks.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::parity::CellIndex;
use super::rows::Rows;
use super::skipper::RowSkipper;
use super::{CsvRows, CsvTable, Dialect, TableHead};
use crate::input::block::{InputBlock, RecordFrame};
use crate::input::cutter::{BlockReader, Boundaries};
use crate::input::error::ReadError;
use crate::input::formats::{BlockParser, FormatInfo, FormatReader, ParseRequest};
use crate::input::heading::{Heading, TableShape};
use crate::input::job::Job;
use crate::input::options::ReadOptions;
use crate::input::oversized::Skipper;
use crate::input::positions::Outline;
use crate::input::record::Content;
use crate::input::worker::RecordSink;
use crate::vector::Widest;

pub(in crate::input) struct TableReader<const IS_TSV: bool> {
    /// An input without a row has no head.
    head: Option<TableHead>,
}

impl<const IS_TSV: bool> FormatReader for TableReader<IS_TSV> {
    const INFO: FormatInfo = if IS_TSV {
        FormatInfo {
            names: &["tsv", "tab"],
            output_extension: "tsv",
            is_list: true,
        }
    } else {
        FormatInfo {
            names: &["csv"],
            output_extension: "csv",
            is_list: true,
        }
    };
    const IS_TABLE: bool = true;

    type Parser = RowParser;

    fn open(source: &mut BlockReader, options: &ReadOptions) -> Result<Self, ReadError> {
        let head =
            source.peek(|bytes, is_all| TableHead::read(bytes, is_all, IS_TSV, &options.csv))?;
        let head = head
            .transpose()
            .map_err(|error| source.blocks.error(error, options.advisor))?;
        if let Some(head) = &head {
            source.blocks.boundaries = Box::new(head.dialect);
        }
        // With no header, all that there is has been seen, and is blank or skipped.
        source
            .blocks
            .skip(head.as_ref().map_or(usize::MAX, |head| head.length));
        Ok(TableReader { head })
    }

    fn parser(&self, request: &ParseRequest<'_>) -> Result<RowParser, ReadError> {
        let Some(head) = &self.head else {
            return Ok(RowParser::default());
        };
        let table = CsvTable::new(head, request)
            .map_err(|cause| ReadError::new(request.input, head.line, cause))?;
        Ok(RowParser {
            table: Some(Arc::new(table)),
            index: CellIndex::default(),
        })
    }

    fn heading(&self, input: &Arc<str>) -> Option<Heading> {
        let head = self.head.as_ref()?;
        let Dialect {
            delimiter, newline, ..
        } = head.dialect;
        let shape = TableShape {
            columns: head.columns.clone(),
            delimiter,
            newline,
        };
        Some(Heading::new(input, Self::INFO.output_extension).with_table(
            shape,
            head.header.as_deref(),
            head.line,
        ))
    }

    fn title_note(&self, input: &Arc<str>) -> Option<ReadError> {
        let head = self.head.as_ref().filter(|head| head.has_title)?;
        Some(ReadError::new(
            input,
            head.line,
            "this line is read as the header, and those above it as a title",
        ))
    }
}

impl Boundaries for Dialect {
    fn cut(&mut self, bytes: &mut [u8], at_end: bool, _: &mut Vec<RecordFrame>) -> usize {
        if at_end {
            bytes.len()
        } else {
            Dialect::cut(*self, bytes)
        }
    }

    fn skipper(&mut self) -> Box<dyn Skipper> {
        Box::new(RowSkipper::new(*self))
    }

    fn newline(&self) -> u8 {
        self.newline
    }
}

#[derive(Clone, Default)]
pub(in crate::input) struct RowParser {
    table: Option<Arc<CsvTable>>,
    index: CellIndex,
}

impl BlockParser for RowParser {
    const OVERSIZE_HINT: &'static str = "; is a quote not closed?";

    fn parse<J: Job>(
        &mut self,
        block: &InputBlock,
        sink: &mut RecordSink<'_, J>,
    ) -> ControlFlow<()> {
        let Some(table) = &self.table else {
            return ControlFlow::Continue(());
        };
        let bytes = sink.text.bytes;
        let line = block.start.line;
        match self.index.rows(Widest, bytes, table.dialect, table.width()) {
            Some(rows) => parse_rows(rows, table, line, sink),
            None => parse_rows(CsvRows::new(bytes, table.dialect, true), table, line, sink),
        }
    }

    fn outline(&self, record: &str) -> Option<Outline> {
        self.table.as_ref()?.outline(record)
    }
}

#[inline(never)]
fn parse_rows<J: Job>(
    mut rows: impl Rows,
    table: &CsvTable,
    first_line: u64,
    sink: &mut RecordSink<'_, J>,
) -> ControlFlow<()> {
    while let Some(row) = rows.next() {
        let line = first_line + row.lines_before;
        let ends = rows.ends();
        sink.text.at_line(row.start, line);
        match row
            .error()
            .map_or_else(|| sink.text.get(row.start..row.end), Err)
        {
            Ok(raw) if table.is_padding(raw, ends) => {}
            Ok(raw) if table.is_reordered_header(raw, ends) => {
                let cause = "this is the header again, with its columns in another order; keep the two tables apart";
                return sink.end(line, cause);
            }
            Ok(raw) if table.fits(raw, ends) => match table.ambiguous_number(raw, ends) {
                None => sink.visit(line, raw, Content::Row(table, ends))?,
                Some(cause) => return sink.end(line, cause),
            },
            Ok(raw) => sink.refuse_line(line, || table.width_error(raw, ends)),
            Err(error) => sink.refuse(|| error),
        }
    }
    ControlFlow::Continue(())
}
