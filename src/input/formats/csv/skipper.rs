//! Finds the end of a row that is past the size limit.

use super::Dialect;
use crate::input::oversized::{Skipped, Skipper};

pub struct RowSkipper {
    dialect: Dialect,
    place: CellState,
}

#[derive(Clone, Copy)]
enum CellState {
    CellStart,
    Plain,
    Quoted,
    /// After a quote that closes the cell, unless another follows.
    AfterQuote,
}

impl Skipper for RowSkipper {
    fn skip(&mut self, bytes: &[u8]) -> Skipped {
        Skipped::until(bytes.iter().position(|&byte| self.ends_before(byte)), bytes)
    }
}

impl RowSkipper {
    pub fn new(dialect: Dialect) -> Self {
        RowSkipper {
            dialect,
            place: CellState::CellStart,
        }
    }

    fn ends_before(&mut self, byte: u8) -> bool {
        self.place = match (self.place, byte) {
            (CellState::Quoted, b'"') => CellState::AfterQuote,
            (CellState::Quoted, _) => CellState::Quoted,
            _ if byte == self.dialect.newline => return true,
            _ if byte == self.dialect.delimiter => CellState::CellStart,
            (CellState::CellStart, b' ') => CellState::CellStart,
            (CellState::CellStart | CellState::AfterQuote, b'"') if self.dialect.has_quotes => {
                CellState::Quoted
            }
            _ => CellState::Plain,
        };
        false
    }
}
