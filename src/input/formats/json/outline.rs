//! Where the values of a valid JSON record are written.

use super::{Framer, skip_space};
use crate::input::cutter::Boundaries;
use crate::input::positions::Outline;
use crate::json::{IndexedText, Projection, Scanner, TextIndex};
use crate::value::Value;

/// The record may have comments and trailing commas, and space around it.
pub(in crate::input) fn outline(record: &str) -> Option<Outline> {
    let mut plain = record.as_bytes().to_vec();
    Framer::new(false).cut(&mut plain, true, &mut Vec::new());
    let mut index = TextIndex::default();
    let mut builder = JsonOutliner {
        json: str::from_utf8(&plain).ok()?,
        text: index.of(&plain),
        at: 0,
        scanner: Scanner::new(Projection::default(), true),
    };
    builder.value()
}

struct JsonOutliner<'a> {
    json: &'a str,
    text: IndexedText<'a>,
    at: usize,
    /// It finds the end of a scalar.
    scanner: Scanner,
}

impl JsonOutliner<'_> {
    /// The scan has refused a record that nests too deeply for this to recurse on.
    fn value(&mut self) -> Option<Outline> {
        let opener = self.token()?;
        let start = self.at;
        if !matches!(opener, b'[' | b'{') {
            let scalar = self.scalar()?;
            let written = &self.json[start..self.at];
            return Some(Outline::scalar(
                start..self.at,
                scalar.as_str().unwrap_or(written),
            ));
        }
        self.at += 1;
        let mut items = Vec::new();
        let mut fields = Vec::new();
        while !matches!(self.token()?, b']' | b'}') {
            if opener == b'[' {
                items.push(self.value()?);
            } else {
                let key = self.scalar()?.as_str()?.into();
                fields.push((key, self.value()?));
            }
        }
        self.at += 1;
        Some(if opener == b'[' {
            Outline::list(start..self.at, items)
        } else {
            Outline::object(start..self.at, fields)
        })
    }

    fn scalar(&mut self) -> Option<Value<'static>> {
        let start = self.at;
        self.at = self.scanner.scan(self.text, start)?;
        Some(Value::from_json(&self.json[start..self.at]).into_owned())
    }

    /// Moves past space and any comma or colon, and gives the byte there.
    fn token(&mut self) -> Option<u8> {
        loop {
            self.at = skip_space(self.json.as_bytes(), self.at);
            match *self.json.as_bytes().get(self.at)? {
                b',' | b':' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }
}
