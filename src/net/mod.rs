//! Transports for the protocol's messages, and downloads.
//!
//! [`LocalChannel`] connects two threads. [`NetworkEndpoint`] connects devices over QUIC, on a thread of its own: its owner
//! calls its methods, and polls it for [`NetworkEvent`]s. An [`Invite`] says how to reach a table, and [`LanBrowser`] finds
//! those on the local network. [`GithubSource`] downloads a pack.

mod connection;
mod discovery;
mod download;
mod endpoint;
mod event;
mod github;
mod invite;
mod local_channel;
mod publishing;
mod routes;
mod timeouts;

pub use connection::AssetFetcher;
pub use discovery::{LanBrowser, LanTable};
pub use download::DownloadError;
pub use endpoint::{EndpointError, NetworkEndpoint, derive_public_key};
pub use event::{ConnectError, NetworkEvent};
pub use github::{GithubError, GithubSource};
pub use invite::{Invite, InviteError};
pub use iroh::RelayUrl;
pub use local_channel::{LocalChannel, create_channel_pair};
pub use publishing::{AddressRecord, PublishError, PublishSchedule};
pub use routes::RouteConfig;
