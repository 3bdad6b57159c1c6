//! When a host publishes its record at the look-up service. Time is an argument, measured from any fixed instant.

use iroh::{EndpointAddr, RelayUrl};
use std::net::SocketAddr;
use std::time::Duration;

/// An unchanged record is published again at this interval, as iroh does, so that the service does not evict it.
const REFRESH_INTERVAL: Duration = Duration::from_secs(300);
const RETRY_INTERVAL: Duration = Duration::from_secs(10);
/// iroh-dns-server allows each IP address a burst of two requests, and then one in 4 s.
const MIN_BACKOFF: Duration = Duration::from_secs(4);
const MAX_BACKOFF: Duration = Duration::from_secs(64);
/// After this many rate-limited attempts with no success, the host is told that the code can't be looked up.
const MAX_UNREPORTED_RATE_LIMITS: u32 = 3;
const MAX_IP_ADDRESSES: usize = 8;

/// The part of a host's address that is published.
#[derive(Clone, Debug, PartialEq)]
pub enum AddressRecord {
    /// The IP addresses are left out, as the relay can introduce the host.
    Relay(RelayUrl),
    Direct(Vec<SocketAddr>),
}

impl AddressRecord {
    /// Returns `None` if `address` has no route, so that a working record is never replaced by an empty one.
    pub fn from_address(address: &EndpointAddr) -> Option<Self> {
        if let Some(relay) = address.relay_urls().next() {
            return Some(Self::Relay(relay.clone()));
        }
        let ip_addresses: Vec<_> = address.ip_addrs().take(MAX_IP_ADDRESSES).copied().collect();
        (!ip_addresses.is_empty()).then_some(Self::Direct(ip_addresses))
    }
}

#[derive(Debug, thiserror::Error)]
pub enum PublishError {
    #[error("the service answered 429 Too Many Requests")]
    RateLimited,
    #[error("{0}")]
    Failed(String),
}

#[derive(Default)]
pub struct PublishSchedule {
    /// The record that the service is known to hold.
    published: Option<AddressRecord>,
    refresh_at: Duration,
    retry_at: Duration,
    consecutive_rate_limits: u32,
    discoverable: Option<bool>,
}

impl PublishSchedule {
    /// Returns how long after `now` `record` is due to be published.
    pub fn compute_delay(&self, record: &AddressRecord, now: Duration) -> Duration {
        let due_at = if self.published.as_ref() == Some(record) { self.refresh_at } else { self.retry_at };
        due_at.saturating_sub(now)
    }

    /// Returns whether the code can be looked up, once that is known. It stays true after one success.
    pub fn is_discoverable(&self) -> Option<bool> {
        self.discoverable
    }

    /// Takes the `result` of an attempt to publish `record` that ended at `now`.
    pub fn handle_result(&mut self, record: AddressRecord, result: Result<(), PublishError>, now: Duration) {
        // A request that timed out may still have replaced the record.
        self.published = None;
        match result {
            Ok(()) => {
                self.published = Some(record);
                self.refresh_at = now + REFRESH_INTERVAL;
                self.consecutive_rate_limits = 0;
                self.discoverable = Some(true);
            }
            Err(PublishError::RateLimited) => {
                let backoff = MIN_BACKOFF.saturating_mul(2u32.saturating_pow(self.consecutive_rate_limits));
                self.retry_at = now + backoff.min(MAX_BACKOFF);
                self.consecutive_rate_limits += 1;
                if self.consecutive_rate_limits >= MAX_UNREPORTED_RATE_LIMITS {
                    self.discoverable.get_or_insert(false);
                }
            }
            Err(PublishError::Failed(_)) => {
                self.retry_at = now + RETRY_INTERVAL;
                self.discoverable.get_or_insert(false);
            }
        }
    }
}
