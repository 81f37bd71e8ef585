//! Version numbers, in the order of semantic versioning.

/// Dotted numbers with an optional `v`, pre-release and build: `v1.10.2-rc.1+a7`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version {
    /// Without zeros at the end, so that `1.9` equals `1.9.0`.
    numbers: Vec<u64>,
    stage: Maturity,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Maturity {
    PreRelease(Vec<Identifier>),
    Release,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Identifier {
    Number(u64),
    /// Each run of letters with the number after it. Unlike in semver, `r9` thus comes before `r10`.
    Word(Vec<(String, Option<u64>)>),
}

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim_ascii();
        let text = text.strip_prefix(['v', 'V']).unwrap_or(text);
        let without_build = text.split_once('+').map_or(text, |(before, _)| before);
        let (dotted, stage) = match without_build.split_once('-') {
            Some((dotted, pre_release)) => (
                dotted,
                Maturity::PreRelease(
                    pre_release
                        .split('.')
                        .map(Identifier::parse)
                        .collect::<Option<_>>()?,
                ),
            ),
            None => (without_build, Maturity::Release),
        };
        let mut numbers: Vec<u64> = dotted
            .split('.')
            .map(|part| part.parse().ok())
            .collect::<Option<_>>()?;
        while numbers.last() == Some(&0) {
            numbers.pop();
        }
        Some(Version { numbers, stage })
    }

    /// Appends bytes that sort as versions do. A 0 ends each list, and a larger byte stands before each member.
    pub fn push_sort_key(&self, out: &mut Vec<u8>) {
        for number in &self.numbers {
            push_number(*number, out);
        }
        out.push(0);
        let Maturity::PreRelease(identifiers) = &self.stage else {
            return out.push(u8::MAX);
        };
        for identifier in identifiers {
            identifier.push_sort_key(out);
        }
        out.push(0);
    }
}

impl Identifier {
    fn parse(text: &str) -> Option<Self> {
        if text.is_empty()
            || !text
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        {
            return None;
        }
        if let Ok(number) = text.parse() {
            return Some(Identifier::Number(number));
        }
        let mut parts = Vec::new();
        let mut rest = text;
        while !rest.is_empty() {
            let (letters, after) = rest.split_at(
                rest.find(|c: char| c.is_ascii_digit())
                    .unwrap_or(rest.len()),
            );
            let (digits, after) =
                after.split_at(after.bytes().take_while(u8::is_ascii_digit).count());
            parts.push((
                letters.into(),
                if digits.is_empty() {
                    None
                } else {
                    Some(digits.parse().ok()?)
                },
            ));
            rest = after;
        }
        Some(Identifier::Word(parts))
    }

    fn push_sort_key(&self, out: &mut Vec<u8>) {
        let parts = match self {
            Identifier::Number(number) => return push_number(*number, out),
            Identifier::Word(parts) => parts,
        };
        for (letters, number) in parts {
            out.push(2);
            out.extend(letters.bytes());
            out.push(0);
            match number {
                Some(number) => push_number(*number, out),
                None => out.push(0),
            }
        }
        out.push(0);
    }
}

fn push_number(number: u64, out: &mut Vec<u8>) {
    out.push(1);
    out.extend(number.to_be_bytes());
}
