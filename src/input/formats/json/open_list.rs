//! Finds the list that makes a document too large, from the document's start.

use super::framer::string_end;
use crate::value::Value;

/// The keys of the outermost list that is still open at the end of `head`, if that starts a document and has one.
pub fn open_list(head: &[u8]) -> Option<Vec<String>> {
    // Each open list is none, and each open object has its latest key.
    let mut open: Vec<Option<&[u8]>> = Vec::new();
    let mut last_string: &[u8] = b"";
    let mut at = 0;
    while let Some(byte) = head.get(at) {
        let mut next = at + 1;
        match byte {
            b'"' => {
                next = string_end(head, at).unwrap_or(head.len());
                last_string = &head[at..next];
            }
            b':' => *open.last_mut()?.as_mut()? = last_string,
            b'{' => open.push(Some(b"")),
            b'[' => open.push(None),
            b'}' | b']' => _ = open.pop(),
            _ => {}
        }
        at = next;
    }
    let keys = &open[..open.iter().position(Option::is_none)?];
    let decode = |quoted: &&[u8]| {
        let key = Value::parse_json(str::from_utf8(quoted).ok()?).ok()?;
        key.as_str().map(String::from)
    };
    keys.iter().flatten().map(decode).collect()
}
