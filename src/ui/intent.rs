//! Sends the intents that result from UI input.

use crate::protocol::Intent;
use crate::replica::Replica;

/// Queues `intent` for the host. If the replica's local rule check rejects it, the error is logged and not shown.
pub(crate) fn send_intent(replica: &mut Replica, intent: Intent) {
    if let Err(error) = replica.send_intent(intent) {
        tracing::debug!(%error, "the replica rejected an intent from the UI");
    }
}
