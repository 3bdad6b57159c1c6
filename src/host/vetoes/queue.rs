//! [`RequestQueue`]: the requests of one actor that have not been answered yet.

use crate::protocol::Request;
use crate::script::messages::ScriptCause;
use crate::table::AffectedPiece;
use std::collections::VecDeque;

/// A veto check that scripts have not answered.
#[derive(Clone, Copy)]
pub(super) struct PendingVeto {
    /// Identifies the check in the scripts' answer.
    pub cause: ScriptCause,
    pub start_tick: u64,
}

/// Requests in order of arrival. Between host calls, it is non-empty only while the first waits for a veto check.
#[derive(Default)]
pub(in crate::host) struct RequestQueue {
    pub(super) requests: VecDeque<Request>,
    /// The check of the first request.
    pub(super) pending_veto: Option<PendingVeto>,
    /// The pieces that the scripts have been asked about for the first request.
    pub(super) checked_pieces: Vec<AffectedPiece>,
}
