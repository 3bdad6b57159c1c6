//! [`NetworkEndpoint`]: an iroh endpoint, with a Tokio runtime on a thread of its own. None exists until the player hosts
//! or joins. Its methods spawn tasks that share an [`EndpointState`], and that report through [`NetworkEvent`]s.

use super::connection::{self, AssetFetcher, PeerConnection, SharedFilePaths};
use super::discovery::{self, LanBrowser, MdnsDaemon};
use super::timeouts::{CONNECT_TIMEOUT, IDLE_TIMEOUT, KEEP_ALIVE_INTERVAL, LOCAL_SEARCH_TIMEOUT, LOOKUP_DELAY};
use super::{AddressRecord, ConnectError, Invite, NetworkEvent, PublishSchedule, RouteConfig};
use crate::protocol::{ConnectionId, DevicePublicKey, Packet, Passcode};
use crate::table::{ContentHash, sanitize_line};
use iroh::address_lookup::pkarr::{N0_DNS_PKARR_RELAY_PROD, PkarrRelayClient};
use iroh::endpoint::{
    AckFrequencyConfig, BindError, Connection, InvalidSocketAddr, PortmapperConfig, QuicTransportConfig, presets,
};
use iroh::{Endpoint, EndpointAddr, RelayMode, SecretKey, TransportAddr, Watcher};
use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use tokio::sync::mpsc::{Receiver, Sender, channel};
use tokio::sync::{Semaphore, oneshot};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

/// The same in every version, so that a mismatch can be explained.
const ALPN: &[u8] = b"baize";

/// Incoming connections and handshakes at once. Further ones are refused.
const MAX_INCOMING_CONNECTIONS: usize = 64;
const EVENT_QUEUE_CAPACITY: usize = 1024;
/// How long a dropped endpoint waits for its close frames to be sent.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(500);

/// The reason why an endpoint can't be opened.
#[derive(Debug, thiserror::Error)]
pub enum EndpointError {
    /// The runtime or its thread could not be started.
    #[error(transparent)]
    Runtime(#[from] std::io::Error),
    #[error("{0}")]
    InvalidAddress(#[from] InvalidSocketAddr),
    #[error("{0:#}")]
    Bind(#[from] BindError),
}

/// Returns the public key that identifies the device with this `secret`.
pub fn derive_public_key(secret: &[u8; 32]) -> DevicePublicKey {
    *SecretKey::from_bytes(secret).public().as_bytes()
}

struct EndpointState {
    endpoint: Endpoint,
    routes: RouteConfig,
    /// It may use the public relays and look-up.
    uses_public_services: bool,
    lookup_client: Option<PkarrRelayClient>,
    events: Sender<NetworkEvent>,
    connections: Mutex<BTreeMap<ConnectionId, Arc<PeerConnection>>>,
    next_connection_id: AtomicU64,
    shared_files: SharedFilePaths,
    /// The address at which the last outgoing connection succeeded.
    last_connected_address: Mutex<Option<EndpointAddr>>,
}

/// This device on the network. Dropping it closes every connection.
pub struct NetworkEndpoint {
    inner: Arc<EndpointState>,
    runtime: tokio::runtime::Handle,
    events: Receiver<NetworkEvent>,
    listener: Option<Listener>,
    /// `Some` until the endpoint is dropped.
    thread: Option<RuntimeThread>,
}

/// What a host runs to be found and to accept connections. Dropping it stops both.
struct Listener {
    _tasks: JoinSet<()>,
    _mdns_daemon: Option<MdnsDaemon>,
}

struct RuntimeThread {
    stop_sender: oneshot::Sender<()>,
    handle: std::thread::JoinHandle<()>,
}

impl RuntimeThread {
    /// Drives `runtime` until told to stop, and then closes `endpoint`.
    fn spawn(runtime: tokio::runtime::Runtime, endpoint: Endpoint) -> std::io::Result<Self> {
        let (stop_sender, stop_receiver) = oneshot::channel();
        let handle = std::thread::Builder::new().name("network".into()).spawn(move || {
            runtime.block_on(async {
                stop_receiver.await.ok();
                if timeout(CLOSE_TIMEOUT, endpoint.close()).await.is_err() {
                    tracing::debug!("the endpoint did not close in {CLOSE_TIMEOUT:?}");
                }
            });
            runtime.shutdown_background();
        })?;
        Ok(Self { stop_sender, handle })
    }
}

/// Returns a loopback address to bind if `invite` has only loopback addresses, so that no other interface is opened.
fn choose_loopback_bind(invite: Option<&Invite>) -> Option<SocketAddr> {
    let is_loopback =
        |address: &TransportAddr| matches!(address, TransportAddr::Ip(socket) if socket.ip() == Ipv4Addr::LOCALHOST);
    invite?.address.as_ref()?.addrs.iter().all(is_loopback).then_some((Ipv4Addr::LOCALHOST, 0).into())
}

impl NetworkEndpoint {
    /// Opens an endpoint to host, on `port` if it is free, or to follow `invite`. An invite that names no public relay
    /// uses no public service.
    pub fn open(
        secret: &[u8; 32],
        routes: &RouteConfig,
        port: u16,
        invite: Option<&Invite>,
    ) -> Result<Self, EndpointError> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let public = routes.can_use_public_services(invite);
        let port_mapping = routes.can_map_ports(invite);
        let bind = routes.bind.or(choose_loopback_bind(invite));
        let bind_endpoint = async |port: u16| -> Result<Endpoint, EndpointError> {
            let relays = if public && invite.is_none() && routes.relay.is_none() {
                RelayMode::Default
            } else {
                RelayMode::custom(routes.relay.clone())
            };
            let builder =
                Endpoint::builder(presets::Minimal).secret_key(SecretKey::from_bytes(secret)).relay_mode(relays);
            let portmapper = if port_mapping { PortmapperConfig::default() } else { PortmapperConfig::Disabled };
            let builder = builder.transport_config(build_transport_config()).portmapper_config(portmapper);
            let builder = match bind {
                _ if routes.relay_only => builder.clear_ip_transports(),
                Some(address) if address.port() == 0 => {
                    builder.clear_ip_transports().bind_addr((address.ip(), port))?
                }
                Some(address) => builder.clear_ip_transports().bind_addr((address.ip(), address.port()))?,
                None => builder.bind_addr((Ipv4Addr::UNSPECIFIED, port))?,
            };
            Ok(builder.bind().await?)
        };
        let endpoint = runtime.block_on(bind_endpoint(port)).or_else(|error| {
            tracing::info!(%error, port, "could not bind the endpoint; trying any free port");
            runtime.block_on(bind_endpoint(0))
        })?;
        tracing::info!(public, port_mapping, relay_only = routes.relay_only, "endpoint opened");
        let lookup = routes.lookup.clone().or(N0_DNS_PKARR_RELAY_PROD.parse().ok().filter(|_| public));
        let lookup = lookup
            .zip(endpoint.dns_resolver().ok())
            .map(|(url, dns)| PkarrRelayClient::new(url.into(), endpoint.tls_config().clone(), dns.clone()));
        let (event_sender, events) = channel(EVENT_QUEUE_CAPACITY);
        let inner = EndpointState {
            endpoint: endpoint.clone(),
            routes: RouteConfig { bind, ..routes.clone() },
            uses_public_services: public,
            lookup_client: lookup,
            events: event_sender,
            connections: Mutex::default(),
            next_connection_id: AtomicU64::new(0),
            shared_files: SharedFilePaths::default(),
            last_connected_address: Mutex::default(),
        };
        let runtime_handle = runtime.handle().clone();
        let thread = RuntimeThread::spawn(runtime, endpoint)?;
        Ok(Self { inner: inner.into(), runtime: runtime_handle, events, listener: None, thread: Some(thread) })
    }

    pub fn port(&self) -> u16 {
        self.inner.endpoint.bound_sockets().first().map_or(0, SocketAddr::port)
    }

    /// Returns an invite with this device's current addresses.
    pub fn create_invite(&self, code: Option<Passcode>) -> Invite {
        Invite { code, address: Some(self.inner.endpoint.addr()) }
    }

    /// Accepts connections, publishes `code`, and announces the table on the local network as `title`.
    pub fn listen(&mut self, code: Passcode, title: &str) {
        let inner = &self.inner;
        let mut tasks = JoinSet::new();
        inner.endpoint.set_alpns(vec![ALPN.into()]);
        tasks.spawn_on(inner.clone().accept_connections(), &self.runtime);
        tasks.spawn_on(inner.clone().advertise_table(code), &self.runtime);
        let mdns_daemon = if inner.is_lan_visible() {
            discovery::announce_on_lan(title, code, inner.endpoint.id(), self.port())
        } else {
            None
        };
        self.listener = Some(Listener { _tasks: tasks, _mdns_daemon: mdns_daemon });
    }

    pub fn stop_listening(&mut self) {
        self.inner.endpoint.set_alpns(Vec::new());
        self.listener = None;
    }

    /// Starts one attempt, which ends in [`NetworkEvent::Connected`] or [`NetworkEvent::ConnectFailed`]. If
    /// `use_last_address`, the address that last answered replaces the invite's.
    pub fn connect(&self, invite: &Invite, use_last_address: bool) {
        let last_address = self
            .inner
            .last_connected_address
            .lock()
            .ok()
            .and_then(|address| address.clone())
            .filter(|_| use_last_address);
        self.runtime.spawn(self.inner.clone().connect(invite.code, last_address.or(invite.address.clone())));
    }

    /// Makes iroh read the network interfaces again, and rebind if they have changed. It can't detect that on Android.
    pub fn notify_network_change(&self) {
        tracing::info!("checking for a network change");
        let endpoint = self.inner.endpoint.clone();
        self.runtime.spawn(async move { endpoint.network_change().await });
    }

    pub fn poll_event(&mut self) -> Option<NetworkEvent> {
        self.events.try_recv().ok()
    }

    fn find_connection(&self, connection_id: ConnectionId) -> Option<Arc<PeerConnection>> {
        self.inner.connections.lock().ok()?.get(&connection_id).cloned()
    }

    pub fn send_packet(&self, connection_id: ConnectionId, packet: Packet) {
        if let Some(peer) = self.find_connection(connection_id) {
            peer.send(packet);
        }
    }

    /// Returns the UDP payload received on the connection, or 0 if it is closed.
    pub fn received_bytes(&self, connection_id: ConnectionId) -> u64 {
        self.find_connection(connection_id).map_or(0, |peer| peer.connection.stats().udp_rx.bytes)
    }

    pub fn has_connections(&self) -> bool {
        self.inner.connections.lock().is_ok_and(|connections| !connections.is_empty())
    }

    /// Replaces the files that admitted guests may fetch.
    pub fn set_shared_files(&self, files: BTreeMap<ContentHash, PathBuf>) {
        if let Ok(mut shared_files) = self.inner.shared_files.lock() {
            *shared_files = files;
        }
    }

    /// Lets the peer fetch the shared files. Call it once the peer is admitted.
    pub fn allow_downloads(&self, connection_id: ConnectionId) {
        if let Some(peer) = self.find_connection(connection_id) {
            peer.admitted.store(true, Ordering::Relaxed);
        }
    }

    pub fn create_fetcher(&self, connection_id: ConnectionId) -> Option<AssetFetcher> {
        self.find_connection(connection_id).map(|peer| AssetFetcher(peer.connection.clone()))
    }
}

/// Waits at most [`CLOSE_TIMEOUT`] for the connections to close.
impl Drop for NetworkEndpoint {
    fn drop(&mut self) {
        if let Some(thread) = self.thread.take() {
            thread.stop_sender.send(()).ok();
            // The panic hook has logged any panic.
            thread.handle.join().ok();
        }
    }
}

/// Acknowledgements are few, as each that can't share a packet with a motion update is a packet of its own.
fn build_transport_config() -> QuicTransportConfig {
    let mut acks = AckFrequencyConfig::default();
    acks.ack_eliciting_threshold(8u8.into()).max_ack_delay(Some(Duration::from_millis(50)));
    QuicTransportConfig::builder()
        .ack_frequency_config(Some(acks))
        .max_idle_timeout(IDLE_TIMEOUT.try_into().ok())
        .keep_alive_interval(KEEP_ALIVE_INTERVAL)
        .max_concurrent_bidi_streams(4u8.into())
        .max_concurrent_uni_streams(0u8.into())
        .datagram_send_buffer_size(16 << 10)
        .datagram_receive_buffer_size(Some(64 << 10))
        .build()
}

/// Waits for `handshake` for at most [`CONNECT_TIMEOUT`], and logs the cause of a failure.
async fn complete_handshake(
    handshake: impl Future<Output = Result<Connection, impl std::fmt::Display>>,
    direction: &str,
) -> Result<Connection, ConnectError> {
    let cause = match timeout(CONNECT_TIMEOUT, handshake).await {
        Ok(Ok(connection)) => return Ok(connection),
        Ok(Err(error)) => sanitize_line(&format!("{error:#}")),
        Err(_) => format!("no answer in {CONNECT_TIMEOUT:?}"),
    };
    tracing::info!(direction, cause, "handshake failed");
    Err(ConnectError::NoAnswer(cause))
}

impl EndpointState {
    /// Returns whether the endpoint may use multicast DNS.
    fn is_lan_visible(&self) -> bool {
        self.routes.bind.is_none() && !self.routes.relay_only
    }

    /// Runs `connection` until it closes. Returns false if it ended before [`NetworkEvent::Connected`] was sent.
    async fn run_connection(&self, connection: Connection, shared_files: Option<SharedFilePaths>) -> bool {
        let connection_id = self.next_connection_id.fetch_add(1, Ordering::Relaxed);
        let register = |peer| {
            let Ok(mut connections) = self.connections.lock() else { return };
            match peer {
                Some(peer) => connections.insert(connection_id, peer),
                None => connections.remove(&connection_id),
            };
        };
        connection::run_connection(connection_id, connection, shared_files, self.events.clone(), register).await
    }

    async fn accept_connections(self: Arc<Self>) {
        let permits = Arc::new(Semaphore::new(MAX_INCOMING_CONNECTIONS));
        while let Some(incoming) = self.endpoint.accept().await {
            let Ok(permit) = permits.clone().try_acquire_owned() else { continue };
            let state = self.clone();
            tokio::spawn(async move {
                let _permit = permit;
                if let Ok(connection) = complete_handshake(incoming.into_future(), "incoming").await {
                    state.run_connection(connection, Some(state.shared_files.clone())).await;
                }
            });
        }
    }

    async fn advertise_table(self: Arc<Self>, code: Passcode) {
        if self.uses_public_services || self.routes.relay.is_some() {
            timeout(Duration::from_secs(3), self.endpoint.online()).await.ok();
        }
        let mut addresses = self.endpoint.watch_addr();
        while addresses.get().is_empty() && timeout(Duration::from_secs(1), addresses.updated()).await.is_ok() {}
        let invite = Invite { code: Some(code), address: Some(addresses.get()) };
        let (first_attempt, first_attempt_ended) = oneshot::channel();
        let announce = async {
            // The invite is delayed until its code is published, so that the code works when it is shown.
            timeout(Duration::from_secs(1), first_attempt_ended).await.ok();
            self.events.send(NetworkEvent::Listening(invite)).await.ok();
        };
        tokio::join!(announce, self.keep_published(code, first_attempt));
    }

    /// Publishes the record for `code` as [`PublishSchedule`] directs. Drops `first_attempt` when that has ended.
    async fn keep_published(&self, code: Passcode, first_attempt: oneshot::Sender<()>) {
        let Some(client) = &self.lookup_client else { return };
        let mut first_attempt = Some(first_attempt);
        let mut addresses = self.endpoint.watch_addr();
        let mut schedule = PublishSchedule::default();
        let start = Instant::now();
        loop {
            let Some(record) = AddressRecord::from_address(&addresses.get()) else {
                if schedule.is_discoverable().is_none() {
                    self.events.send(NetworkEvent::Discoverable(false)).await.ok();
                }
                match addresses.updated().await {
                    Ok(_) => continue,
                    Err(_) => return,
                }
            };
            let delay = schedule.compute_delay(&record, start.elapsed());
            if !delay.is_zero() {
                match timeout(delay, addresses.updated()).await {
                    Ok(Err(_endpoint_closed)) => return,
                    _ => continue,
                }
            }
            let result = discovery::publish_record(client, code, self.endpoint.id(), &record).await;
            match &result {
                Ok(()) => tracing::info!("published the table's record"),
                Err(error) => tracing::info!(%error, "could not publish the table's record"),
            }
            drop(first_attempt.take());
            let was_discoverable = schedule.is_discoverable();
            schedule.handle_result(record, result, start.elapsed());
            if let Some(is_discoverable) =
                schedule.is_discoverable().filter(|is_discoverable| was_discoverable != Some(*is_discoverable))
            {
                self.events.send(NetworkEvent::Discoverable(is_discoverable)).await.ok();
            }
        }
    }

    /// Returns the connection with the `address` that led to it.
    async fn connect_to_address(&self, address: EndpointAddr) -> Result<(Connection, EndpointAddr), ConnectError> {
        if let Some(url) = address.relay_urls().next().filter(|_| self.routes.relay.is_none()) {
            self.endpoint.insert_relay(url.clone(), Arc::new(url.clone().into())).await;
        }
        let connection = complete_handshake(self.endpoint.connect(address.clone(), ALPN), "outgoing").await?;
        Ok((connection, address))
    }

    /// Queries the look-up service and the local network concurrently.
    async fn resolve_code(&self, code: Passcode) -> Result<EndpointAddr, ConnectError> {
        let nearby = async {
            let mut browser = (self.uses_public_services && self.is_lan_visible()).then(LanBrowser::start).flatten()?;
            loop {
                match browser.find_address(code) {
                    None => sleep(Duration::from_millis(50)).await,
                    found => return found,
                }
            }
        };
        let local_search = sleep(LOCAL_SEARCH_TIMEOUT);
        let published = async {
            let mut cause = String::from("there is no look-up service");
            if let Some(client) = &self.lookup_client {
                match discovery::resolve_code(client, code).await {
                    Ok(address) => return Ok(address),
                    Err(error) => {
                        tracing::info!(%error, "could not look up the code");
                        cause = sanitize_line(&format!("look-up: {error}"));
                    }
                }
            }
            local_search.await;
            Err(ConnectError::AddressNotFound(cause))
        };
        tokio::select! {
            address = published => address,
            Some(address) = nearby => Ok(address),
        }
    }

    /// The known address comes first, as anyone who has the code could have changed where it leads.
    async fn connect(self: Arc<Self>, code: Option<Passcode>, address: Option<EndpointAddr>) {
        let mut address_error = None;
        let mut code_error = None;
        let code = code.filter(|_| self.lookup_client.is_some() || address.is_none());
        let (direct_attempt, direct_attempt_ended) = oneshot::channel::<()>();
        let by_address = async {
            let _dropped_on_return = direct_attempt;
            self.connect_to_address(address?).await.map_err(|error| address_error = Some(error)).ok()
        };
        let by_code = async {
            let code = code?;
            timeout(LOOKUP_DELAY, direct_attempt_ended).await.ok();
            let connect = async { self.connect_to_address(self.resolve_code(code).await?).await };
            connect.await.map_err(|error| code_error = Some(error)).ok()
        };
        let connected = tokio::select! {
            biased;
            Some(connected) = by_address => Some(connected),
            Some(connected) = by_code => Some(connected),
            else => None,
        };
        if let Some((connection, address)) = connected {
            if let Ok(mut last_address) = self.last_connected_address.lock() {
                *last_address = Some(address);
            }
            if self.run_connection(connection, None).await {
                return;
            }
        }
        let error =
            address_error.or(code_error).unwrap_or_else(|| ConnectError::NoAnswer("no stream was opened".into()));
        self.events.send(NetworkEvent::ConnectFailed(error)).await.ok();
    }
}
