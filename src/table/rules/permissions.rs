//! The house rules that apply to every guest, and the freezing of one player.

use crate::table::{ActorId, Permission, RuleError, RuleResult, Table};
use std::collections::BTreeSet;

impl Table {
    pub fn permissions(&self) -> &BTreeSet<Permission> {
        &self.permissions
    }

    /// Grants or revokes `permission` for all guests, and logs a change.
    pub fn set_permission(&mut self, permission: Permission, allowed: bool) {
        let changed = if allowed { self.permissions.insert(permission) } else { self.permissions.remove(&permission) };
        if changed {
            let adverb = if allowed { "now" } else { "no longer" };
            self.log_message(&format!("Guests may {adverb} {}", permission.description()));
        }
    }

    /// Checks that `actor` is a host or has `permission`.
    pub fn check_permission(&self, actor: ActorId, permission: Permission) -> RuleResult {
        (self.is_host(actor) || self.permissions.contains(&permission)).ok_or(RuleError::HostOnly)
    }

    /// Sets whether `actor` is barred from playing. Freezing cancels their holds and their pile inspection.
    pub fn set_player_frozen(&mut self, actor: ActorId, frozen: bool) -> RuleResult {
        self.players.get_mut(&actor).ok_or(RuleError::NoSuchPlayer)?.frozen = frozen;
        if frozen {
            self.cancel_interactions(actor);
        }
        self.log_actor_message(actor, if frozen { "was frozen by the host" } else { "may play again" });
        Ok(())
    }
}
