//! Tells a typo from another key of a configuration. A false alarm stops an audit, so this is stricter than advice is.

use crate::syntax::nearest;

/// Two edits, which is the most that a near spelling has, change this many of its letters.
const MOST_CHANGED_LETTERS: u32 = 4;

/// Whether `typed` is probably meant for `known`.
pub(super) fn is_typo(typed: &str, known: &str) -> bool {
    (letters(typed) ^ letters(known)).count_ones() <= MOST_CHANGED_LETTERS
        && plain(typed).count().abs_diff(plain(known).count()) <= 2
        && nearest(typed, [known]).is_some()
        && !is_other_word(typed, known)
}

fn plain(key: &str) -> impl Iterator<Item = char> {
    let letters = key.chars().filter(|c| !matches!(c, '_' | '-' | ' '));
    letters.flat_map(char::to_lowercase)
}

/// A bit for each letter, which rules out most pairs of keys with no allocation.
fn letters(key: &str) -> u64 {
    plain(key).fold(0, |bits, letter| bits | 1 << (letter as u32 % 64))
}

/// Whether two edits have made another word of a short one, as in `minReplicas` and `maxReplicas`.
fn is_other_word(typed: &str, known: &str) -> bool {
    let typed = words(typed);
    let known = words(known);
    if strsim::osa_distance(&typed.concat(), &known.concat()) < 2 {
        return false;
    }
    let mut differing = typed.iter().zip(&known).filter(|(a, b)| a != b);
    match (differing.next(), differing.next()) {
        (Some((a, b)), None) if typed.len() == known.len() => nearest(a, [b]).is_none(),
        _ => false,
    }
}

/// The words of `camelCase`, `snake_case` or `dashed-words`, in lower case.
fn words(key: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut previous = ' ';
    for letter in key.chars() {
        if !letter.is_alphanumeric() || letter.is_uppercase() && previous.is_lowercase() {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| letter.is_alphanumeric()) {
            word.extend(letter.to_lowercase());
        }
        previous = letter;
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typos_are_told_from_other_keys() {
        for (typed, known) in [
            ("priviledged", "privileged"),
            ("runAsNonroot", "runAsNonRoot"),
            ("runs_on", "runs-on"),
            ("hostPD", "hostPID"),
            ("container", "containers"),
            ("alowPrivilegeEscalaton", "allowPrivilegeEscalation"),
            ("app.kubernetes.io/nmae", "app.kubernetes.io/name"),
        ] {
            assert!(is_typo(typed, known), "{typed}");
        }
        for (typed, known) in [
            ("minReplicas", "maxReplicas"),
            ("min_capacity", "max_capacity"),
            ("internalTrafficPolicy", "externalTrafficPolicy"),
            ("ingress_rules", "egress_rules"),
            ("hostPID", "hostIPC"),
            ("initContainers", "containers"),
            ("runAsUser", "runAsGroup"),
            ("hostPort", "hostPath"),
            ("name", "name"),
        ] {
            assert!(!is_typo(typed, known), "{typed}");
        }
    }
}
