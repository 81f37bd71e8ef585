//! The messages of the scenes that an `$expect overall` looks at, by name, so that it need not go through them all.

use foldhash::HashMap;

use super::evidence::{Evidence, followed};
use crate::engine::Message;
use crate::value::Text;

/// It follows a list of scenes that grows and shrinks at its end.
#[derive(Default)]
pub(super) struct MessageIndex<'a> {
    /// The positions of each message's scene and of its entry, in order.
    by_name: HashMap<Text<'a>, Vec<(usize, usize)>>,
    /// The names of the messages of each scene that it has taken in.
    scenes: Vec<Vec<Text<'a>>>,
    first_doubted: Option<usize>,
}

impl<'a> MessageIndex<'a> {
    /// Takes in the scenes that are new at the end of `evidence`.
    pub fn extend(&mut self, evidence: &[Evidence<'a>]) {
        for (scene, own) in evidence.iter().enumerate().skip(self.scenes.len()) {
            let mut names = Vec::new();
            if let Some(happened) = &own.happened {
                if happened.has_any_doubt() {
                    self.first_doubted.get_or_insert(scene);
                }
                for (position, entry) in happened.entries.iter().enumerate() {
                    if let Some((_, message)) = followed(entry) {
                        let named = self.by_name.entry(message.name.clone()).or_default();
                        named.push((scene, position));
                        names.push(message.name.clone());
                    }
                }
            }
            self.scenes.push(names);
        }
    }

    /// Forgets all but the first `count` scenes.
    pub fn truncate(&mut self, count: usize) {
        let count = count.min(self.scenes.len());
        for name in self.scenes.drain(count..).flatten() {
            if let Some(named) = self.by_name.get_mut(&name) {
                named.pop();
            }
        }
        self.first_doubted.take_if(|scene| *scene >= count);
    }

    /// Whether a test has met a gap in any scene.
    pub fn has_doubted(&self) -> bool {
        self.first_doubted.is_some()
    }

    pub fn count(&self, name: &str) -> usize {
        self.by_name.get(name).map_or(0, Vec::len)
    }

    /// The messages of a name, the latest first.
    pub fn latest<'e>(
        &self,
        name: &str,
        evidence: &'e [Evidence<'a>],
    ) -> impl Iterator<Item = &'e Message<'a>> {
        let named = self.by_name.get(name).into_iter().flatten().rev();
        named.filter_map(|&(scene, position)| {
            let entry = &evidence[scene].happened.as_ref()?.entries[position];
            Some(followed(entry)?.1)
        })
    }
}
