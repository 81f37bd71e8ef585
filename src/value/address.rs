//! IP addresses and networks in text.

use std::net::IpAddr;

use ipnet::IpNet;

use super::Value;

impl Value<'_> {
    /// The address that this spells. An IPv4 address that is mapped into IPv6 is that IPv4 address.
    pub(crate) fn as_address(&self) -> Option<IpAddr> {
        let address: IpAddr = self.as_str()?.trim_ascii().parse().ok()?;
        Some(address.to_canonical())
    }

    /// Whether this spells an address or a network.
    pub(crate) fn is_ip(&self) -> bool {
        self.is_network() || self.as_address().is_some()
    }

    /// Whether this spells a network with its prefix length, as `10.0.0.0/8` does.
    #[inline]
    pub(crate) fn is_network(&self) -> bool {
        self.as_str().is_some_and(|text| {
            matches!(
                text.as_bytes(),
                [.., b'/', _] | [.., b'/', _, _] | [.., b'/', _, _, _]
            ) && text.parse::<IpNet>().is_ok()
        })
    }
}
