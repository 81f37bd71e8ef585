//! The user's settings for librdkafka.

use std::sync::Arc;

use rdkafka::ClientConfig;
use rdkafka::error::KafkaError;

use super::Address;
use super::address::fits_topic;
use crate::syntax::Diagnostic;
use crate::value::printable;

/// The promise of delivery rests on these properties, so users cannot set them.
const RESERVED: [&str; 8] = [
    "auto.commit.enable",
    "auto.offset.reset",
    "delivery.report.only.error",
    "enable.auto.commit",
    "enable.auto.offset.store",
    "enable.partition.eof",
    "group.id",
    "transactional.id",
];

/// With any other value of these, an output could be lost and yet committed. Providers' files of settings often have
/// them, so each is listed with the ways to write the value that verdict uses.
const FIXED: [(&str, &[&str]); 3] = [
    ("acks", &["all", "-1"]),
    ("request.required.acks", &["all", "-1"]),
    ("enable.idempotence", &["true", "t", "1"]),
];

/// The address says where the brokers are, though a provider's file of settings says so too.
const BROKERS: [&str; 2] = ["bootstrap.servers", "metadata.broker.list"];

const SECRET: [&str; 5] = [
    "password",
    "passphrase",
    "secret",
    "key.pem",
    "oauthbearer.config",
];

/// What a client tells as it goes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum ClientNotice {
    /// An error that the stream goes on after, such as a broker that is down.
    Warning(Diagnostic),
    /// The partitions that the group has given this process, in words.
    Assignment(String),
}

/// Properties of librdkafka, for every client, and where notices go.
///
/// ```
/// use verdict::kafka::ClientSettings;
///
/// let mut settings = ClientSettings::new(|notice| eprintln!("{notice:?}"));
/// settings.read("client.properties", "# TLS\nsecurity.protocol = ssl\n")?;
/// assert!(settings.set("the caller", "enable.auto.commit=true").is_err());
/// # Ok::<(), verdict::Diagnostic>(())
/// ```
#[derive(Clone)]
pub struct ClientSettings {
    properties: Vec<(String, String)>,
    notify: Arc<dyn Fn(ClientNotice) + Send + Sync>,
}

impl ClientSettings {
    /// `notify` is called on any thread.
    pub fn new(notify: impl Fn(ClientNotice) + Send + Sync + 'static) -> Self {
        ClientSettings {
            properties: Vec::new(),
            notify: Arc::new(notify),
        }
    }

    /// Takes a `key=value` from each line that is not blank and does not start with `#`.
    pub fn read(&mut self, name: &str, text: &str) -> Result<(), Diagnostic> {
        let text = text.trim_start_matches('\u{feff}');
        let lines = text.lines().map(str::trim).zip(1..);
        for (line, number) in lines {
            if !line.is_empty() && !line.starts_with('#') {
                self.set(&format!("{name}:{number}"), line)?;
            }
        }
        Ok(())
    }

    /// Takes one `key=value`, in place of any earlier value. `place` says in an error where it was written.
    pub fn set(&mut self, place: &str, property: &str) -> Result<(), Diagnostic> {
        let refuse = |cause: &str| {
            Diagnostic::unplaced(format!("{}: {}", printable(place), printable(cause)))
        };
        let parts = property
            .split_once('=')
            .map(|(key, value)| (key.trim(), value.trim()));
        let (key, value) = parts
            .filter(|(key, _)| key.chars().all(fits_topic))
            .ok_or_else(|| refuse("expected `key=value`"))?;
        // librdkafka takes a topic's properties with this prefix too.
        let name = key.trim_start_matches("topic.");
        if let Some((_, values)) = FIXED.iter().find(|(own, _)| *own == name) {
            if values.iter().any(|own| own.eq_ignore_ascii_case(value)) {
                return Ok(());
            }
            let cause = format!(
                "`{key}` cannot be set to anything but `{}`, since outputs could be lost",
                values[0]
            );
            return Err(refuse(&cause).help("leave it out"));
        }
        if RESERVED.contains(&name) {
            return Err(refuse(&format!(
                "`{key}` cannot be set, since verdict keeps the offsets itself"
            )));
        }
        if !BROKERS.contains(&key) {
            self.properties.push((key.into(), value.into()));
        }
        let checked = ClientConfig::new().set(key, value).create_native_config();
        checked
            .map(drop)
            .map_err(|error| refuse(&self.explain(&error)))
    }

    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.properties
            .iter()
            .rfind(|(own, _)| own == key)
            .map(|(_, value)| value.as_str())
    }

    /// Makes a client's configuration from the `defaults`, and then the user's own.
    pub(super) fn config(&self, address: &Address, defaults: &[(&str, &str)]) -> ClientConfig {
        // Unlike librdkafka's, this start keeps OpenSSL whole at exit, when a client that had no broker is still running.
        openssl_sys::init();
        let mut config = ClientConfig::new();
        let own = self
            .properties
            .iter()
            .map(|(key, value)| (key.as_str(), value.as_str()));
        let basics = [
            ("client.id", "verdict"),
            (BROKERS[0], address.brokers.as_str()),
        ];
        for (key, value) in basics
            .into_iter()
            .chain(defaults.iter().copied())
            .chain(own)
        {
            config.set(key, value);
        }
        config
    }

    pub(super) fn warn(&self, warning: Diagnostic) {
        self.notify(ClientNotice::Warning(warning.warning()));
    }

    pub(super) fn notify(&self, notice: ClientNotice) {
        (self.notify)(notice);
    }

    /// An error's own text, which for a setting would end in its value.
    pub(super) fn explain(&self, error: &KafkaError) -> String {
        self.hide(&match (error, error.rdkafka_error_code()) {
            (KafkaError::ClientConfig(_, reason, ..) | KafkaError::ClientCreation(reason), _) => {
                reason.clone()
            }
            (_, Some(code)) => code.to_string(),
            (other, None) => other.to_string(),
        })
    }

    /// Text from librdkafka or a broker, made fit to show.
    pub(super) fn hide(&self, text: &str) -> String {
        let is_secret = |key: &str| SECRET.iter().any(|word| key.contains(word));
        let secrets = self
            .properties
            .iter()
            .filter(|(key, value)| is_secret(key) && !value.is_empty());
        printable(&secrets.fold(text.to_owned(), |text, (_, secret)| {
            text.replace(secret, "***")
        }))
        .to_string()
    }
}
