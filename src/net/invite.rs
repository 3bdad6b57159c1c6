//! [`Invite`] and its text form: a code, or `CODE@KEY@ADDRESS,ADDRESS`, where an address is a socket's or a relay's.

use crate::protocol::{DevicePublicKey, Passcode};
use iroh::{EndpointAddr, TransportAddr};
use std::str::FromStr;

/// Further addresses in an invite's text are ignored.
const MAX_ADDRESS_COUNT: usize = 32;

/// The reason why a text is not an invite. The message is for the user.
#[derive(Debug, thiserror::Error)]
pub enum InviteError {
    #[error("{0}")]
    InvalidCode(<Passcode as FromStr>::Err),
    #[error("That invite is cut short or changed: copy all of it again.")]
    InvalidAddress,
}

/// How to reach a table: its code, its host's key and addresses, or both.
#[derive(Clone, Debug, PartialEq)]
pub struct Invite {
    /// Without one, the host has to approve the guest.
    pub code: Option<Passcode>,
    pub(super) address: Option<EndpointAddr>,
}

impl Invite {
    pub fn with_code(self, code: Option<Passcode>) -> Self {
        Self { code, ..self }
    }

    pub fn host_key(&self) -> Option<DevicePublicKey> {
        self.address.as_ref().map(|address| *address.id.as_bytes())
    }
}

impl From<Passcode> for Invite {
    fn from(code: Passcode) -> Self {
        Self { code: Some(code), address: None }
    }
}

/// Parses `KEY@ADDRESS,ADDRESS`.
fn parse_endpoint_address(text: &str) -> Option<EndpointAddr> {
    let (key, list) = text.split_once('@')?;
    let mut addresses = Vec::new();
    for entry in list.split(',').filter(|entry| !entry.is_empty()).take(MAX_ADDRESS_COUNT) {
        addresses.push(match entry.parse() {
            Ok(socket) => TransportAddr::Ip(socket),
            Err(_) => TransportAddr::Relay(entry.parse().ok()?),
        });
    }
    Some(EndpointAddr::from_parts(key.parse().ok()?, addresses))
}

impl FromStr for Invite {
    type Err = InviteError;

    fn from_str(text: &str) -> Result<Self, InviteError> {
        let parse_code = |code: &str| code.parse::<Passcode>().map_err(InviteError::InvalidCode);
        let text = text.trim().trim_start_matches("invite:").trim_start_matches("code:");
        let Some((code, address)) = text.split_once('@') else { return parse_code(text).map(Self::from) };
        let address = parse_endpoint_address(address).ok_or(InviteError::InvalidAddress)?;
        let code = code.trim();
        let code = if code.is_empty() { None } else { Some(parse_code(code)?) };
        Ok(Self { code, address: Some(address) })
    }
}

impl std::fmt::Display for Invite {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.code.map(String::from).unwrap_or_default())?;
        let Some(address) = &self.address else { return Ok(()) };
        let addresses =
            address.relay_urls().map(ToString::to_string).chain(address.ip_addrs().map(ToString::to_string));
        write!(f, "@{}@{}", address.id, addresses.collect::<Vec<_>>().join(","))
    }
}
