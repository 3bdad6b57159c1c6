//! One QUIC connection, which [`run_connection`] drives as a task. Its first stream carries length-prefixed frames, and
//! each later one fetches a file. [`PeerConnection`] sends on it, and [`AssetFetcher`] downloads from it.

use super::NetworkEvent;
use super::timeouts::{CONNECT_TIMEOUT, STALL_TIMEOUT};
use crate::protocol::{CloseReason, ConnectionId, MAX_GUEST_MESSAGE_BYTES, MAX_HOST_MESSAGE_BYTES, Packet};
use crate::table::{AssetDescriptor, ContentHash, sanitize_line};
use iroh::endpoint::{Connection, ConnectionError, RecvStream, SendStream};
use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::mpsc::{Sender, UnboundedReceiver, UnboundedSender, unbounded_channel};

/// A peer with this many unsent bytes is disconnected, and gets a new snapshot when it reconnects.
const MAX_BACKLOG_BYTES: usize = 32 << 20;
const STALL_POLL_INTERVAL: Duration = Duration::from_millis(250);
const MAX_FETCHES_PER_FILE: u8 = 2;
const FILE_BUFFER_BYTES: usize = 1 << 18;

/// The only files that can be fetched.
pub(crate) type SharedFilePaths = Arc<Mutex<BTreeMap<ContentHash, PathBuf>>>;

pub(crate) struct PeerConnection {
    connection_id: ConnectionId,
    pub connection: Connection,
    pub admitted: AtomicBool,
    frame_sender: UnboundedSender<Vec<u8>>,
    backlog_bytes: AtomicUsize,
}

impl PeerConnection {
    /// Queues `packet` without blocking.
    pub(crate) fn send(&self, packet: Packet) {
        match packet {
            Packet::Frame(bytes)
                if self.backlog_bytes.fetch_add(bytes.len(), Ordering::Relaxed) < MAX_BACKLOG_BYTES =>
            {
                self.frame_sender.send(bytes).ok();
            }
            Packet::Frame(_) => {
                self.send(Packet::Close(CloseReason::new_transient("The connection could not keep up.")))
            }
            Packet::Datagram(bytes) => {
                if let Err(error) = self.connection.send_datagram(bytes.into()) {
                    tracing::trace!(%error, "a datagram was not sent");
                }
            }
            Packet::Close(CloseReason { message, permanent }) => {
                if self.connection.close_reason().is_none() {
                    tracing::info!(connection_id = self.connection_id, reason = message, "closing a connection");
                }
                self.connection.close(u8::from(permanent).into(), message.as_bytes());
            }
        }
    }

    async fn write_frames(&self, mut stream: SendStream, mut frames: UnboundedReceiver<Vec<u8>>) -> io::Result<()> {
        // Frames go before file transfers.
        stream.set_priority(1).map_err(io::Error::other)?;
        while let Some(frame) = frames.recv().await {
            stream.write_u32_le(frame.len() as u32).await?;
            stream.write_all(&frame).await.map_err(io::Error::other)?;
            self.backlog_bytes.fetch_sub(frame.len(), Ordering::Relaxed);
        }
        Ok(())
    }

    /// Answers each stream, one at a time, with the file whose hash it names. A refused request gets an empty reply.
    async fn serve_files(&self, shared_files: &SharedFilePaths) -> io::Result<()> {
        let mut fetch_counts = BTreeMap::<ContentHash, u8>::new();
        loop {
            let (mut send_stream, mut receive_stream) = self.connection.accept_bi().await.map_err(io::Error::other)?;
            let mut digest = ContentHash::default();
            receive_stream.read_exact(&mut digest).await.map_err(io::Error::other)?;
            let path = shared_files.lock().map_err(|error| io::Error::other(error.to_string()))?.get(&digest).cloned();
            let Some(path) = path.filter(|_| self.admitted.load(Ordering::Relaxed)) else { continue };
            let fetch_count = fetch_counts.entry(digest).or_default();
            if *fetch_count >= MAX_FETCHES_PER_FILE {
                continue;
            }
            *fetch_count += 1;
            if let Err(error) = send_file(path, &mut send_stream).await {
                tracing::debug!(
                    connection_id = self.connection_id,
                    error = sanitize_line(&error.to_string()),
                    "could not send a shared file"
                );
            }
        }
    }
}

async fn send_file(path: PathBuf, stream: &mut SendStream) -> io::Result<u64> {
    let file = tokio::fs::File::open(path).await?;
    tokio::io::copy_buf(&mut tokio::io::BufReader::with_capacity(FILE_BUFFER_BYTES, file), stream).await
}

/// Runs `connection` until it closes. `shared_files` is `Some` on the host's side. `register` is called with the
/// sending half once it is open, and with `None` once it is closed. Returns false if it never opened.
pub(crate) async fn run_connection(
    connection_id: ConnectionId,
    connection: Connection,
    shared_files: Option<SharedFilePaths>,
    events: Sender<NetworkEvent>,
    register: impl Fn(Option<Arc<PeerConnection>>),
) -> bool {
    let streams =
        async { if shared_files.is_some() { connection.accept_bi().await } else { connection.open_bi().await } };
    let streams = tokio::time::timeout(CONNECT_TIMEOUT, streams).await.unwrap_or(Err(ConnectionError::TimedOut));
    let (send_stream, receive_stream) = match streams {
        Ok(streams) => streams,
        Err(error) => {
            tracing::info!(connection_id, cause = sanitize_line(&error.to_string()), "a connection was not used");
            return false;
        }
    };
    tracing::info!(connection_id, incoming = shared_files.is_some(), "connection opened");
    let (frames, frame_receiver) = unbounded_channel();
    let peer = Arc::new(PeerConnection {
        connection_id,
        connection: connection.clone(),
        admitted: false.into(),
        frame_sender: frames,
        backlog_bytes: 0.into(),
    });
    register(Some(peer.clone()));
    if events.send(NetworkEvent::Connected(connection_id, *connection.remote_id().as_bytes())).await.is_err() {
        return false;
    }
    let datagrams = async {
        while let Ok(bytes) = connection.read_datagram().await {
            // Datagrams are unreliable, so a full queue drops them.
            events.try_send(NetworkEvent::Packet(connection_id, Packet::Datagram(bytes.into()))).ok();
        }
    };
    let file_server = async {
        if let Some(shared_files) = &shared_files {
            peer.serve_files(shared_files).await
        } else {
            std::future::pending().await
        }
    };
    let max_frame_bytes = if shared_files.is_some() { MAX_GUEST_MESSAGE_BYTES } else { MAX_HOST_MESSAGE_BYTES };
    let result = tokio::select! {
        biased;
        result = read_frames(connection_id, receive_stream, max_frame_bytes, &events) => result,
        result = peer.write_frames(send_stream, frame_receiver) => result,
        () = datagrams => Ok(()),
        result = file_server => result,
        () = report_stalls(connection_id, &connection, &events) => Ok(()),
    };
    let cause = match (connection.close_reason(), result) {
        (Some(error), _) => error.to_string(),
        (None, Err(error)) => format!("a stream ended or was invalid: {error}"),
        (None, Ok(())) => "a stream ended or was invalid".into(),
    };
    tracing::info!(connection_id, cause = sanitize_line(&cause), "connection closed");
    let close_reason = match connection.close_reason() {
        Some(ConnectionError::ApplicationClosed(close)) => CloseReason {
            message: sanitize_line(&String::from_utf8_lossy(&close.reason)),
            permanent: close.error_code.into_inner() != 0,
        },
        _ => CloseReason::new_transient("The host is not answering."),
    };
    peer.send(Packet::Close(CloseReason::new_transient("The connection was lost.")));
    register(None);
    events.send(NetworkEvent::Packet(connection_id, Packet::Close(close_reason))).await.ok();
    true
}

/// Sends [`NetworkEvent::Stalled`] when nothing, not even a keep-alive, has arrived for [`STALL_TIMEOUT`], and
/// [`NetworkEvent::Recovered`] when something does again. Polls are counted so that a suspended process does not blame its peer.
async fn report_stalls(connection_id: ConnectionId, connection: &Connection, events: &Sender<NetworkEvent>) {
    let mut received_bytes = 0;
    let mut idle_time = Duration::ZERO;
    loop {
        tokio::time::sleep(STALL_POLL_INTERVAL).await;
        let was_stalled = idle_time >= STALL_TIMEOUT;
        let previous_bytes = std::mem::replace(&mut received_bytes, connection.stats().udp_rx.bytes);
        idle_time = if received_bytes == previous_bytes { idle_time + STALL_POLL_INTERVAL } else { Duration::ZERO };
        let is_stalled = idle_time >= STALL_TIMEOUT;
        if is_stalled == was_stalled {
            continue;
        }
        tracing::info!(connection_id, "connection {}", if is_stalled { "stalled" } else { "recovered" });
        if events
            .send(if is_stalled {
                NetworkEvent::Stalled(connection_id)
            } else {
                NetworkEvent::Recovered(connection_id)
            })
            .await
            .is_err()
        {
            return;
        }
    }
}

async fn read_frames(
    connection_id: ConnectionId,
    mut stream: RecvStream,
    max_frame_bytes: usize,
    events: &Sender<NetworkEvent>,
) -> io::Result<()> {
    loop {
        let length = stream.read_u32_le().await?;
        if length as usize > max_frame_bytes {
            return Err(io::Error::other(format!("a frame has {length} bytes, and the limit is {max_frame_bytes}")));
        }
        let mut frame = Vec::new();
        if (&mut stream).take(length.into()).read_to_end(&mut frame).await? != length as usize {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        if events.send(NetworkEvent::Packet(connection_id, Packet::Frame(frame))).await.is_err() {
            return Ok(());
        }
    }
}

/// Fetches the host's files, from any thread.
pub struct AssetFetcher(pub(super) Connection);

impl AssetFetcher {
    /// Blocks until the file has arrived, and calls `progress` with the bytes so far. Returns `None` if the host refuses
    /// it, the transfer fails, or the bytes do not match the hash in `asset`.
    pub fn fetch_asset(&self, asset: &AssetDescriptor, progress: impl FnMut(u64)) -> Option<Vec<u8>> {
        let result = pollster::block_on(self.download(asset, progress));
        result
            .inspect_err(|error| tracing::debug!(error = sanitize_line(&error.to_string()), "could not fetch a file"))
            .ok()
    }

    async fn download(&self, asset: &AssetDescriptor, mut progress: impl FnMut(u64)) -> io::Result<Vec<u8>> {
        let (mut send_stream, receive_stream) = self.0.open_bi().await.map_err(io::Error::other)?;
        send_stream.write_all(&asset.content_hash).await.map_err(io::Error::other)?;
        let mut receive_stream = receive_stream.take(asset.size_bytes);
        let mut bytes = Vec::new();
        while receive_stream.read_buf(&mut bytes).await? > 0 {
            progress(bytes.len() as u64);
        }
        if blake3::hash(&bytes) != asset.content_hash {
            return Err(io::Error::other(format!("the {} bytes received do not match the hash", bytes.len())));
        }
        Ok(bytes)
    }

    pub fn is_open(&self) -> bool {
        self.0.close_reason().is_none()
    }
}
