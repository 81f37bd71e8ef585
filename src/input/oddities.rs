//! What is no error in any one record, but suggests that an input is not read as it was meant to be.

use std::sync::Arc;

/// A tally for a block of records, or for all so far.
#[derive(Debug, Default)]
#[cfg_attr(not(feature = "cli"), allow(dead_code))]
pub(crate) struct Oddities {
    /// The lines that might have had JSON, and were read as plain text.
    pub(super) plain_lines: u64,
    /// The advice that names a format for the first of those.
    pub(super) other_format: Option<&'static [&'static str]>,
    /// The lines that have fields in what is read as text.
    pub(super) unread_fields: u64,
    pub(super) first_unread_fields: Option<(Arc<str>, u64)>,
    /// The inputs whose first document is little but a list of objects.
    pub(super) wrappers: u64,
    /// The setting that reads the first of those lists, as it is typed.
    pub(super) each_setting: Option<String>,
}

#[cfg(feature = "cli")]
impl Oddities {
    /// Takes in the tally of the next block.
    pub fn merge(&mut self, next: Oddities) {
        self.plain_lines += next.plain_lines;
        self.other_format = self.other_format.or(next.other_format);
        self.unread_fields += next.unread_fields;
        self.first_unread_fields = self.first_unread_fields.take().or(next.first_unread_fields);
        self.wrappers += next.wrappers;
        self.each_setting = self.each_setting.take().or(next.each_setting);
    }

    /// The warning that fields were read as plain text.
    pub fn unread_fields(&self) -> Option<String> {
        let (input, line) = self.first_unread_fields.as_ref()?;
        let place = format!("{}:{line}", crate::value::printable(input));
        let cause =
            "fields that were not read, since they are not in a JSON object that ends the line";
        Some(match self.unread_fields {
            1 => format!("1 line has {cause}, at {place}"),
            count => format!("{count} lines have {cause}, first at {place}"),
        })
    }

    /// Why a field is absent, if all of so many records were plain text.
    pub fn lack_of_json(&self, records: u64) -> Option<String> {
        if self.plain_lines == 0 || self.plain_lines < records {
            return None;
        }
        let cause = "no line ends with a JSON object, so all were read as plain text";
        let remedies = self.other_format.unwrap_or_default();
        Some(super::advice::Advisor::Settings.advise(cause, remedies))
    }

    /// The warning that most of so many records only wrap others. An input whose list is empty does not hide it.
    pub fn wrapped_records(&self, records: u64) -> Option<String> {
        let setting = self.each_setting.as_ref()?;
        if 2 * self.wrappers <= records {
            return None;
        }
        Some(format!(
            "a whole document counts as one record, though it is mostly a list of objects; read those with {setting}"
        ))
    }
}
