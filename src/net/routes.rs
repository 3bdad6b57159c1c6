//! [`RouteConfig`]: which addresses, relays and look-up services an endpoint may use.

use super::invite::Invite;
use iroh::{RelayMode, RelayUrl};
use std::net::{IpAddr, SocketAddr};

/// The default binds every interface, and uses the public relays and look-up service.
#[derive(Clone, Debug, Default)]
pub struct RouteConfig {
    /// The only address to bind. It disables the public services.
    pub bind: Option<SocketAddr>,
    /// An iroh relay that replaces the public ones.
    pub relay: Option<RelayUrl>,
    /// A pkarr service that resolves codes, and replaces the public one.
    pub lookup: Option<RelayUrl>,
    /// Sends everything through the relay, so that no peer learns this device's address.
    pub relay_only: bool,
}

impl RouteConfig {
    /// Returns whether the public relays and look-up service may be used, to host or to follow `invite`.
    pub(super) fn can_use_public_services(&self, invite: Option<&Invite>) -> bool {
        let public_relays = RelayMode::Default.relay_map();
        let target = invite.and_then(|invite| invite.address.as_ref());
        self.bind.is_none() && target.is_none_or(|target| target.relay_urls().any(|url| public_relays.contains(url)))
    }

    /// Returns whether the router may be asked to forward a port, by UPnP, PCP or NAT-PMP. It may only if direct
    /// connections from the internet are expected, which a relay or look-up service on a loopback address rules out.
    pub fn can_map_ports(&self, invite: Option<&Invite>) -> bool {
        let is_loopback = |url: &RelayUrl| {
            let host = url.host_str().unwrap_or_default().trim_matches(['[', ']', '.']);
            host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
        };
        self.can_use_public_services(invite)
            && !self.relay_only
            && !self.relay.iter().chain(&self.lookup).any(is_loopback)
    }
}
