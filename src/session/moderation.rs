//! Kicks, bans and freezes. Each applies to a device, and so to every process on it, connected or not.

use super::host_session::{Guest, HostSession};
use crate::host::AdminChange;
use crate::protocol::{AdmissionPolicy, CloseReason, MemberStatus};
use crate::table::{Player, RuleError, RuleResult};
use std::sync::Arc;

impl HostSession {
    /// Returns `name`, followed by the names of the other members on the same device.
    fn list_device_names(&self, name: &Arc<str>) -> Vec<Arc<str>> {
        let mut members = self.admission.iter().flat_map(|admission| &admission.members);
        let device_id = members.find(|member| member.name == *name).and_then(|member| member.device_id);
        let others = self.list_device_members(device_id).map(|member| member.name.clone());
        std::iter::once(name.clone()).chain(others.filter(|other| other != name)).collect()
    }

    pub(super) fn set_device_frozen(&mut self, name: &Arc<str>, frozen: bool) -> RuleResult {
        for name in self.list_device_names(name) {
            let admission = self.admission.as_mut().ok_or(RuleError::NoSuchPlayer)?;
            let member =
                admission.members.iter_mut().find(|member| member.name == name && member.key != admission.host_key);
            member.ok_or(RuleError::NoSuchPlayer)?.frozen = frozen;
            if let Ok(actor) = self.find_guest_actor(&name) {
                self.apply_admin_change(AdminChange::SetPlayerFrozen { actor, frozen })?;
            }
        }
        Ok(())
    }

    pub(super) fn expel_device(&mut self, name: &Arc<str>, status: MemberStatus) -> RuleResult {
        self.list_device_names(name).iter().try_for_each(|name| self.expel_member(name, status))
    }

    /// Kicks or bans the member `name`, whether connected or not. A banned player still knows the passcode, so a ban
    /// also makes an open table require approval.
    fn expel_member(&mut self, name: &Arc<str>, status: MemberStatus) -> RuleResult {
        if let Ok(connection) = self.find_connection(name) {
            let Guest { key, device_id, .. } = self.guests[&connection];
            let had_joined = self.guests[&connection].actor().is_some();
            self.remove_guest(connection, false);
            if self.find_member(&key).is_none() {
                self.register_member(&key, device_id, &Player::new(name, None));
            }
            let message = match status {
                MemberStatus::Banned => "The host has banned you from this table.",
                _ if had_joined => "The host has sent you from the table.",
                _ => "The host did not let you in.",
            };
            self.send_close(connection, CloseReason::new_permanent(message));
        }
        let admission = self.admission.as_mut().ok_or(RuleError::NoSuchPlayer)?;
        let member =
            admission.members.iter_mut().find(|member| member.name == *name && member.key != admission.host_key);
        member.ok_or(RuleError::NoSuchPlayer)?.status = status;
        if status == MemberStatus::Banned && admission.policy == AdmissionPolicy::Open {
            admission.policy = AdmissionPolicy::RequireApproval;
        }
        Ok(())
    }
}
