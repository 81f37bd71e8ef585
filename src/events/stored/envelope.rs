//! How state is stored: a mark, a byte for the version, the XXH3 of the rest, plain data in postcard, and a tail.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::syntax::Diagnostic;

pub(crate) struct Envelope {
    pub mark: &'static [u8],
    pub version: u8,
}

impl Envelope {
    pub fn seal(&self, data: &impl Serialize, tail: &[u8]) -> Vec<u8> {
        let mut body = postcard::to_stdvec(data).expect("plain data can be written to memory");
        body.extend_from_slice(tail);
        [
            self.mark,
            &[self.version],
            &xxh3_64(&body).to_le_bytes(),
            &body,
        ]
        .concat()
    }

    /// Whether the bytes have its mark and its version.
    pub fn is_around(&self, bytes: &[u8]) -> bool {
        bytes.strip_prefix(self.mark).and_then(<[u8]>::first) == Some(&self.version)
    }

    pub fn open<'b, T: Deserialize<'b>>(
        &self,
        bytes: &'b [u8],
    ) -> Result<(T, &'b [u8]), Diagnostic> {
        let (&version, rest) = (bytes.strip_prefix(self.mark).and_then(<[u8]>::split_first))
            .ok_or_else(|| Diagnostic::unplaced("this is not a snapshot of verdict's"))?;
        if version != self.version {
            let message = format!(
                "the snapshot has format {version}, and this release reads none after format {}",
                self.version
            );
            return Err(
                Diagnostic::unplaced(message).help("use the release that wrote it, or a later one")
            );
        }
        let checked = rest
            .split_first_chunk()
            .filter(|(sum, body)| xxh3_64(body).to_le_bytes() == **sum);
        checked
            .and_then(|(_, body)| postcard::take_from_bytes(body).ok())
            .ok_or_else(Self::damaged)
    }

    pub fn damaged() -> Diagnostic {
        Diagnostic::unplaced("the snapshot is damaged")
    }
}
