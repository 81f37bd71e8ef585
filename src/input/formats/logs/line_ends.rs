//! Finds all the line ends of a block in one pass. Lines are too short for a search of each to be as quick.

use crate::vector::{CHUNK, Finder, Lanes, Machine, Vectorized};

/// The byte that starts a colour code.
pub(super) const ESCAPE: u8 = 0x1b;

/// The room for a block's line ends, which is kept from one block to the next.
#[derive(Default)]
pub(super) struct LineEnds(Vec<u32>);

impl LineEnds {
    /// The offset of each newline and then of the block's end, and whether the block has an [`ESCAPE`].
    pub fn of(&mut self, machine: impl Machine, bytes: &[u8], newline: u8) -> (&[u32], bool) {
        let ends = &mut self.0;
        let (count, has_escape) = machine.run(Search {
            bytes,
            newline,
            ends,
        });
        ends.resize(ends.len().max(count + 1), 0);
        ends[count] = u32::try_from(bytes.len()).expect("the limit on records bounds a block");
        (&ends[..=count], has_escape)
    }
}

struct Search<'a> {
    bytes: &'a [u8],
    newline: u8,
    ends: &'a mut Vec<u32>,
}

impl Vectorized for Search<'_> {
    type Output = (usize, bool);

    #[inline(always)]
    fn run(self, lanes: impl Lanes) -> (usize, bool) {
        let finder = Finder::new([self.newline, ESCAPE]);
        let mut count = 0;
        let mut all_escapes = 0;
        for at in (0..self.bytes.len()).step_by(CHUNK) {
            let [mut newlines, escapes] = finder.find_with(lanes, self.bytes, at);
            all_escapes |= escapes;
            if self.ends.len() < count + CHUNK {
                self.ends.resize(2 * (count + CHUNK), 0);
            }
            // Most chunks have one newline or none, and no branch could predict which.
            loop {
                self.ends[count] = at as u32 + newlines.trailing_zeros();
                count += usize::from(newlines != 0);
                newlines &= newlines.wrapping_sub(1);
                if newlines == 0 {
                    break;
                }
            }
        }
        (count, all_escapes != 0)
    }
}
