//! [`Peer`], the client and the statistics of one player who has joined the simulation.

use super::bounded_list::BoundedList;
use crate::client::Client;
use crate::input::TableTransform;
use crate::table::{Pose, RuleError};

/// The values that an input frame inherits from the peer's earlier frames unless it sets them.
#[derive(Clone, Copy, Default)]
pub(super) struct InputContext {
    pub table_transform: TableTransform,
    /// In table space.
    pub head: Option<Pose>,
}

#[derive(Default)]
pub(super) struct Peer {
    pub client: Box<Client>,
    pub received_bytes: usize,
    /// Received since the peer's last `view` request.
    pub toasts: BoundedList,
    /// Received since the peer's last input frame.
    pub rule_errors: Vec<RuleError>,
    /// `None` until the peer's first input frame.
    pub input_context: Option<InputContext>,
    /// The value of `Sim::request_count` at the peer's last `input` request.
    pub last_input_request: Option<u64>,
}
