//! Resolves a code to a table's address.
//!
//! The host signs its address with a key derived from the code, and publishes that record at a pkarr look-up service,
//! which learns nothing of the code. It also announces itself by multicast DNS, which [`LanBrowser`] is polled for.

use super::timeouts::LOOKUP_TIMEOUT;
use super::{AddressRecord, Invite, PublishError};
use crate::protocol::Passcode;
use crate::table::sanitize_line;
use iroh::address_lookup::pkarr::{PkarrError, PkarrRelayClient};
use iroh::endpoint_info::EndpointInfo;
use iroh::{EndpointAddr, EndpointId, SecretKey, TransportAddr};
use mdns_sd::{ResolvedService, ServiceDaemon, ServiceEvent, ServiceInfo};
use reqwest::StatusCode;
use std::collections::BTreeMap;
use std::net::SocketAddr;
use tokio::time::timeout;

const MDNS_SERVICE_TYPE: &str = "_baize._udp.local.";
const MAX_LAN_TABLES: usize = 64;
const MAX_TITLE_CHARACTERS: usize = 50;
const RECORD_TTL_SECONDS: u32 = 30;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ResolveError {
    #[error("the service did not answer in {LOOKUP_TIMEOUT:?}")]
    TimedOut,
    /// This includes the 404 for an unknown code, as iroh does not expose the status.
    #[error("{0}")]
    Request(String),
    #[error("the record does not name a host")]
    InvalidRecord,
}

/// Formats `error` and its sources without URLs, as a look-up URL ends in a key that is derived from the code.
fn format_without_urls(error: &impl std::fmt::Display) -> String {
    let message = format!("{error:#}");
    let tokens = message.split_whitespace().map(|token| if token.contains("://") { "[URL]" } else { token });
    tokens.collect::<Vec<_>>().join(" ")
}

/// Publishes the record that resolves `code` to the endpoint `host`.
pub(crate) async fn publish_record(
    client: &PkarrRelayClient,
    code: Passcode,
    host: EndpointId,
    record: &AddressRecord,
) -> Result<(), PublishError> {
    let key = SecretKey::from_bytes(&code.derive_lookup_key());
    let info = EndpointInfo::new(key.public()).with_user_data(host.to_string().parse().ok());
    let info = match record {
        AddressRecord::Relay(relay) => info.with_relay_url(relay.clone()),
        AddressRecord::Direct(addresses) => info.with_ip_addrs(addresses.clone()),
    };
    let packet = info
        .to_pkarr_signed_packet(&key, RECORD_TTL_SECONDS)
        .map_err(|error| PublishError::Failed(error.to_string()))?;
    let cause = match timeout(LOOKUP_TIMEOUT, client.publish(&packet)).await {
        Ok(Ok(())) => return Ok(()),
        Ok(Err(PkarrError::HttpRequest { status: StatusCode::TOO_MANY_REQUESTS, .. })) => {
            return Err(PublishError::RateLimited);
        }
        Ok(Err(PkarrError::HttpRequest { status, .. })) => format!("the service answered {status}"),
        Ok(Err(error)) => format_without_urls(&error),
        Err(_) => format!("the service did not answer in {LOOKUP_TIMEOUT:?}"),
    };
    Err(PublishError::Failed(cause))
}

pub(crate) async fn resolve_code(client: &PkarrRelayClient, code: Passcode) -> Result<EndpointAddr, ResolveError> {
    let request = client.resolve(SecretKey::from_bytes(&code.derive_lookup_key()).public());
    let response = timeout(LOOKUP_TIMEOUT, request).await.map_err(|_| ResolveError::TimedOut)?;
    let packet = response.map_err(|error| ResolveError::Request(format_without_urls(&error)))?;
    let info = EndpointInfo::from_pkarr_signed_packet(&packet).map_err(|_| ResolveError::InvalidRecord)?;
    let host = info.user_data().and_then(|data| data.as_ref().parse().ok()).ok_or(ResolveError::InvalidRecord)?;
    Ok(EndpointAddr::from_parts(host, info.addrs().cloned()))
}

/// Returns a value that only a holder of `code` can match to `host`.
fn compute_code_proof(code: Passcode, host: &EndpointId) -> String {
    code.compute_proof(host.as_bytes(), host.as_bytes()).to_hex()[..32].into()
}

/// A multicast DNS daemon, which is shut down when it is dropped.
pub(crate) struct MdnsDaemon(ServiceDaemon);

impl Drop for MdnsDaemon {
    fn drop(&mut self) {
        if let Err(error) = self.0.shutdown() {
            tracing::debug!(%error, "could not stop multicast DNS");
        }
    }
}

pub(crate) fn announce_on_lan(title: &str, code: Passcode, host: EndpointId, port: u16) -> Option<MdnsDaemon> {
    let name = format!("baize-{}", host.fmt_short());
    let title = title.chars().take(MAX_TITLE_CHARACTERS).collect();
    let properties = [("title", title), ("key", host.to_string()), ("seal", compute_code_proof(code, &host))];
    let register_service = || -> mdns_sd::Result<MdnsDaemon> {
        let service = ServiceInfo::new(MDNS_SERVICE_TYPE, &name, &format!("{name}.local."), "", port, &properties[..])?;
        let daemon = MdnsDaemon(ServiceDaemon::new()?);
        daemon.0.register(service.enable_addr_auto())?;
        Ok(daemon)
    };
    register_service().inspect_err(|error| tracing::info!(%error, "could not announce the table by multicast DNS")).ok()
}

/// A table on the local network.
#[derive(Clone, Debug, PartialEq)]
pub struct LanTable {
    pub title: String,
    pub invite: Invite,
    code_proof: String,
}

impl LanTable {
    fn from_service(service: &ResolvedService) -> Option<Self> {
        let get_property = |key| service.get_property_val_str(key);
        let addresses =
            service.get_addresses_v4().into_iter().map(|ip| TransportAddr::Ip(SocketAddr::from((ip, service.port))));
        let address = Some(EndpointAddr::from_parts(get_property("key")?.parse().ok()?, addresses))
            .filter(|address| !address.is_empty());
        let invite = Invite { code: None, address: Some(address?) };
        Some(Self { title: sanitize_line(get_property("title")?), invite, code_proof: get_property("seal")?.into() })
    }
}

/// Collects the tables that are announced on the local network.
pub struct LanBrowser {
    events: mdns_sd::Receiver<ServiceEvent>,
    tables_by_name: BTreeMap<String, LanTable>,
    _daemon: MdnsDaemon,
}

impl LanBrowser {
    /// Returns `None`, and logs the cause, if multicast DNS is unavailable.
    pub fn start() -> Option<Self> {
        let start_browsing = || -> mdns_sd::Result<Self> {
            let daemon = MdnsDaemon(ServiceDaemon::new()?);
            Ok(Self { events: daemon.0.browse(MDNS_SERVICE_TYPE)?, tables_by_name: BTreeMap::new(), _daemon: daemon })
        };
        start_browsing().inspect_err(|error| tracing::info!(%error, "could not browse by multicast DNS")).ok()
    }

    /// Applies the pending announcements, and returns the current tables.
    pub fn poll_tables(&mut self) -> impl Iterator<Item = &LanTable> {
        for event in self.events.try_iter() {
            match event {
                ServiceEvent::ServiceResolved(service) if self.tables_by_name.len() < MAX_LAN_TABLES => {
                    if let Some(table) = LanTable::from_service(&service) {
                        self.tables_by_name.insert(service.fullname.clone(), table);
                    }
                }
                ServiceEvent::ServiceRemoved(_, name) => {
                    self.tables_by_name.remove(&name);
                }
                _ => {}
            }
        }
        self.tables_by_name.values()
    }

    pub(super) fn find_address(&mut self, code: Passcode) -> Option<EndpointAddr> {
        self.poll_tables().find_map(|table| {
            table.invite.address.clone().filter(|address| table.code_proof == compute_code_proof(code, &address.id))
        })
    }
}
