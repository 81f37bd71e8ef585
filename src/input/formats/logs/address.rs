//! Tells an address as a server writes it from one that other text has run into.

use std::net::Ipv6Addr;

use super::columns::is_digits;

/// What follows the IPv4 address at the start of `text`, if one is there.
#[inline]
pub(super) fn after_ipv4(text: &str) -> Option<&str> {
    let mut dots = 0;
    let mut octet = None;
    let mut length = 0;
    for byte in text.bytes() {
        match (byte, octet) {
            (b'0'..=b'9', None | Some(..=255)) => {
                octet = Some(10 * octet.unwrap_or(0) + u32::from(byte - b'0'));
            }
            (b'.', Some(..=255)) => {
                dots += 1;
                octet = None;
            }
            _ => break,
        }
        length += 1;
    }
    match (dots, octet) {
        (3, Some(..=255)) => Some(&text[length..]),
        _ => None,
    }
}

/// Whether a word is an address or a host's name, with any port. A name may be almost anything, since logs are
/// often made anonymous, but it does not end as an IPv4 address does.
pub(super) fn is_host(word: &str) -> bool {
    // nginx writes these for a client on a Unix socket, and for one that is unknown.
    if matches!(word, "unix:" | "-") || is_ipv6(word) {
        return true;
    }
    let host = match word.rsplit_once(':') {
        Some((host, port)) if is_digits(port) => host,
        _ => word,
    };
    if host.contains(':') {
        return is_ipv6(host);
    }
    let mut labels = host.rsplit('.');
    if labels.by_ref().take(3).all(is_digits) && labels.next().is_some() {
        return after_ipv4(host) == Some("");
    }
    !host.starts_with('-')
}

/// It may be in brackets, and may have a zone.
fn is_ipv6(word: &str) -> bool {
    let bare = word.trim_start_matches('[').trim_end_matches(']');
    let address = bare.split_once('%').map_or(bare, |(address, _)| address);
    address.parse::<Ipv6Addr>().is_ok()
}
