//! The set-up that every outgoing HTTP call shares.

use ureq::Agent;
use ureq::config::ConfigBuilder;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

/// A client that follows no redirect and takes no proxy from the environment, since either would lead to a
/// host that nobody named. A status of 400 or more is a reply like any other.
pub(crate) fn http_client() -> ConfigBuilder<AgentScope> {
    Agent::config_builder()
        .max_redirects(0)
        .proxy(None)
        .http_status_as_error(false)
        .tls_config(TlsConfig::builder().root_certs(trusted_roots()).build())
}

/// Mozilla's roots, which a bare container lacks, and the system's or those of `SSL_CERT_FILE` and `SSL_CERT_DIR`.
fn trusted_roots() -> RootCerts {
    let of_system = rustls_native_certs::load_native_certs().certs;
    of_system
        .iter()
        .chain(webpki_root_certs::TLS_SERVER_ROOT_CERTS)
        .map(|root| Certificate::from_der(root).to_owned())
        .into()
}
