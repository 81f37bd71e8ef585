//! Reads a text with `\n` line ends, and finds its places in the text as it was given.

/// Pasting and joining files leave these invisible marks, which would turn a directive into prose.
const MARKS: [char; 2] = ['\u{feff}', '\u{200b}'];

/// A text that is not read just as it was given.
#[derive(Debug)]
pub(super) struct Original {
    text: String,
    /// Where each line starts in the normalised text, and in this one after any marks.
    line_starts: Vec<(u32, u32)>,
}

/// The text with `\n` line ends and no marks at the start of a line, and the original if that may differ.
pub(super) fn normalise(text: &str) -> (String, Option<Original>) {
    if !text.contains('\r') && MARKS.iter().all(|&mark| !text.contains(mark)) {
        return (text.into(), None);
    }
    let mut normalised = String::with_capacity(text.len());
    let mut line_starts = Vec::new();
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches(MARKS);
        line_starts.push((normalised.len() as u32, (text.len() - rest.len()) as u32));
        let (line, after) = rest.split_at(rest.find(['\n', '\r']).unwrap_or(rest.len()));
        normalised.push_str(line);
        if after.is_empty() {
            return (
                normalised,
                Some(Original {
                    text: text.into(),
                    line_starts,
                }),
            );
        }
        normalised.push('\n');
        rest = after.strip_prefix("\r\n").unwrap_or(&after[1..]);
    }
}

impl Original {
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Where an offset of the normalised text lies in this one.
    pub fn offset(&self, normalised: usize) -> usize {
        let line = self
            .line_starts
            .partition_point(|&(start, _)| start as usize <= normalised);
        let (start, own_start) = self.line_starts[line - 1];
        own_start as usize + (normalised - start as usize)
    }
}
