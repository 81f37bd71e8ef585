//! Where a topic is.

use std::fmt;
use std::str::FromStr;

use crate::settings::spelling;
use crate::syntax::Diagnostic;
use crate::value::printable;

const SCHEME: &str = "kafka://";
const LONGEST_TOPIC: usize = 249;

/// A topic, and one or more brokers of its cluster.
///
/// ```
/// use verdict::kafka::Address;
///
/// let orders: Address = "kafka://a:9092,b:9092/orders".parse()?;
/// assert_eq!(orders.beside("refused")?.to_string(), "kafka://a:9092,b:9092/refused");
/// # Ok::<(), verdict::Diagnostic>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub(super) brokers: String,
    pub(super) topic: String,
}

impl Address {
    /// Another topic of the same cluster.
    pub fn beside(&self, topic: &str) -> Result<Self, Diagnostic> {
        refuse_login(topic)?;
        if !(1..=LONGEST_TOPIC).contains(&topic.len()) || !topic.chars().all(fits_topic) {
            let diagnostic =
                Diagnostic::unplaced(format!("`{}` is not the name of a topic", printable(topic)));
            return Err(diagnostic.help(format!(
                "a name has up to {LONGEST_TOPIC} letters, digits, `.`, `_` and `-`"
            )));
        }
        Ok(Address {
            brokers: self.brokers.clone(),
            topic: topic.into(),
        })
    }
}

impl FromStr for Address {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        refuse_login(text)?;
        let parts = text
            .strip_prefix(SCHEME)
            .and_then(|rest| rest.split_once('/'));
        let Some((brokers, topic)) =
            parts.filter(|(brokers, topic)| !brokers.is_empty() && !topic.is_empty())
        else {
            let diagnostic = Diagnostic::unplaced(format!(
                "`{}` is not the address of a topic",
                printable(text)
            ));
            return Err(diagnostic.help(
                "write `kafka://HOST:PORT/TOPIC`; files are plain arguments, and `>` writes one",
            ));
        };
        Address {
            brokers: brokers.into(),
            topic: String::new(),
        }
        .beside(topic)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{SCHEME}{}/{}", printable(&self.brokers), self.topic)
    }
}

pub(super) fn fits_topic(character: char) -> bool {
    character.is_ascii_alphanumeric() || "._-".contains(character)
}

/// The error does not repeat the text, which may hold a password.
fn refuse_login(text: &str) -> Result<(), Diagnostic> {
    if !text.contains(['@', '?']) {
        return Ok(());
    }
    let diagnostic = Diagnostic::unplaced("a Kafka address holds no login and no settings");
    Err(match spelling("properties_file") {
        Some(setting) => diagnostic.help(format!(
            "put them in a file for `{setting}`, as in `sasl.username=NAME`"
        )),
        None => diagnostic,
    })
}
