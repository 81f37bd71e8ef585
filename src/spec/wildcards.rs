//! Finds the rules whose names are patterns that cover a message, without trying each of them.

use aho_corasick::AhoCorasick;

use super::{MessageName, SpecRule};

/// Fewer patterns than this are quicker to try than to index.
const WORTH_INDEXING: usize = 16;

/// A name with a `*` covers only messages that hold the longest part between its stars.
#[derive(Default)]
pub(super) struct WildcardFinder {
    parts: Option<AhoCorasick>,
    /// The position of the rule that each part is from.
    with_part: Vec<usize>,
    /// The positions of the rules that are tried on every name.
    others: Vec<usize>,
}

impl WildcardFinder {
    pub fn new(rules: &[SpecRule]) -> Self {
        let mut finder = WildcardFinder::default();
        let mut parts = Vec::new();
        for (position, rule) in rules.iter().enumerate() {
            let MessageName::Pattern(written, _) = &rule.name else {
                continue;
            };
            match written.split('*').max_by_key(|part| part.len()) {
                Some(part) if !part.is_empty() && !written.starts_with('/') => {
                    parts.push(part);
                    finder.with_part.push(position);
                }
                _ => finder.others.push(position),
            }
        }
        if parts.len() >= WORTH_INDEXING {
            finder.parts = AhoCorasick::new(parts).ok();
        }
        if finder.parts.is_none() {
            finder.others.append(&mut finder.with_part);
        }
        finder
    }

    /// The positions of those among `rules` that cover a name, in order. They are the rules that this was made of.
    pub fn covering(&self, rules: &[SpecRule], name: &str) -> Vec<usize> {
        let mut positions = self.others.clone();
        if let Some(parts) = &self.parts {
            let found = parts.find_overlapping_iter(name);
            positions.extend(found.map(|part| self.with_part[part.pattern()]));
        }
        positions.sort_unstable();
        positions.dedup();
        positions.retain(|&position| rules[position].name.covers(name));
        positions
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::Engine;

    #[test]
    fn it_finds_what_trying_each_pattern_does() {
        let words = ["a", "ab", "b", "*"];
        let names =
            (1..=3).flat_map(|length| std::iter::repeat_n(words, length).multi_cartesian_product());
        let names = names.map(|words| words.join(".")).collect_vec();
        let patterns = names.iter().map(String::as_str).chain(["/a.*b|b/"]);
        let text = patterns
            .map(|name| format!("$when {name} => out"))
            .join("\n");
        let engine = Engine::builder().spec("a.spec", &text).build().unwrap();
        let rules = engine.spec().rules();
        let finder = WildcardFinder::new(rules);
        assert!(finder.parts.is_some());
        for name in &names {
            let covers = |rule: &SpecRule| {
                matches!(rule.name, MessageName::Pattern(..)) && rule.name.covers(name)
            };
            let expected = rules.iter().positions(covers).collect_vec();
            assert_eq!(finder.covering(rules, name), expected, "{name}");
        }
    }
}
