//! How long the network is given for each step.

use std::time::Duration;

/// A connection that receives nothing for this long is closed. iroh abandons a dead direct path after 15 s and then
/// continues through the relay, so this must be longer than that.
pub(crate) const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
pub(crate) const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(1);
/// A connection that receives nothing for this long is reported as stalled, and stays open.
pub(crate) const STALL_TIMEOUT: Duration = Duration::from_secs(5);
/// For the QUIC handshake. It includes connecting to the relay, which iroh gives 10 s.
pub(crate) const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// For one request to the look-up service, DNS and TLS included.
pub(crate) const LOOKUP_TIMEOUT: Duration = Duration::from_secs(10);
/// The least time for which multicast DNS is searched for a code.
pub(crate) const LOCAL_SEARCH_TIMEOUT: Duration = Duration::from_secs(3);
/// A known address is tried alone for this long before the code is looked up too.
pub(crate) const LOOKUP_DELAY: Duration = Duration::from_secs(5);
