//! The old host's side of a host migration. Call [`HostSession::poll_migration`] once per tick, and perform its step.
//!
//! 1. A guest accepts the offer. The game is sent, and play goes on.
//! 2. The guest confirms that the game is on its disk. If a move was made meanwhile, further moves are refused, and the
//!    game is sent and confirmed once more.
//! 3. The old host records on disk that it has given the table up, and only then sends the commit, on which the guest
//!    starts to host.
//!
//! A failure before step 3 cancels the migration. So one of the two devices can always resume the game, and the guest
//! never starts to host while the old host still does.

use super::host_session::HostSession;
use super::migration_state::{MigrationError, MigrationPhase, NewHost, Transfer, TransferPhase};
use crate::host::{AdminChange, HostInput};
use crate::protocol::{
    AdmissionState, CloseReason, ConnectionId, DevicePublicKey, GuestMessage, HostMessage, HostMigrationData, Intent,
    MAX_HOST_MESSAGE_BYTES, Packet, Request, derive_device_tag, encode_message,
};
use crate::table::{ActorId, RuleError, RuleResult, sanitize_line};

const MAX_ADDRESS_BYTES: usize = 4096;
/// Two seconds, for scripts and physics to become idle before the game is sent with moves refused.
const PREPARE_TIMEOUT_TICKS: u64 = 180;
/// A minute, for a confirmation while play goes on.
const STORE_TIMEOUT_TICKS: u64 = 5400;
/// Ten seconds, for a confirmation while moves are refused.
const PAUSED_STORE_TIMEOUT_TICKS: u64 = 900;

/// What the application must do next.
#[derive(Debug, PartialEq)]
pub enum MigrationStep {
    /// Call [`HostSession::send_migration_data`] now, with the current game.
    SendGame(NewHost),
    /// Save the game with this admission state, end its run, and then call [`HostSession::commit_migration`].
    Relinquish(Option<AdmissionState>),
    /// The migration has been cancelled. Tell the player.
    Failed(MigrationError),
}

impl HostSession {
    /// Asks the admitted guest called `name` to become the host.
    pub(super) fn offer_migration(&mut self, name: &str) -> RuleResult {
        self.find_guest_actor(name)?;
        let connection = self.find_connection(name)?;
        self.check_moves_allowed()?;
        self.cancel_migration();
        self.migration.phase = MigrationPhase::Offered(connection);
        self.send_message(connection, &HostMessage::MigrationOffer);
        Ok(())
    }

    /// Returns false if `message` is not the one that the migration expects from `connection`.
    pub(super) fn handle_migration_message(&mut self, connection: ConnectionId, message: GuestMessage) -> bool {
        let name = self.find_guest_name(connection).unwrap_or_default();
        match (&mut self.migration.phase, message) {
            (MigrationPhase::Offered(target), GuestMessage::AcceptMigration { address })
                if *target == connection && address.len() < MAX_ADDRESS_BYTES =>
            {
                self.migration.phase = MigrationPhase::Transferring(Transfer {
                    new_host: NewHost { connection, key: self.guests[&connection].key, name, address },
                    phase: TransferPhase::Preparing,
                    deadline_tick: self.host.tick_count(),
                    is_paused: false,
                });
            }
            (MigrationPhase::Transferring(transfer), GuestMessage::MigrationStored { attempt, error })
                if transfer.new_host.connection == connection && attempt == self.migration.last_attempt =>
            {
                let TransferPhase::Sent { revision } = transfer.phase else { return false };
                transfer.phase = match error {
                    None => TransferPhase::Stored { revision },
                    Some(error) => TransferPhase::Failed(MigrationError::NotStored(sanitize_line(&error))),
                };
            }
            _ => return false,
        }
        true
    }

    /// Fails during the last step of a migration, as the new host would not get a move that is made then.
    pub fn check_moves_allowed(&self) -> RuleResult {
        match &self.migration.phase {
            MigrationPhase::Transferring(transfer) if transfer.is_paused => {
                Err(RuleError::Vetoed("the table is moving to a new host, so try again in a moment".into()))
            }
            _ => Ok(()),
        }
    }

    /// Passes the request of `actor` to the host, unless [`Self::check_moves_allowed`] refuses it.
    pub fn submit_request(&mut self, actor: ActorId, request: Request) {
        let is_move = !matches!(request.intent, Intent::UpdateAvatar(_) | Intent::MoveHand { .. } | Intent::Ping(_));
        match self.check_moves_allowed() {
            Err(error) if is_move => {
                if let Intent::Release { hand, .. } | Intent::CancelHold { hand } = request.intent {
                    self.host.handle(HostInput::Intent { actor, intent: Intent::CancelHold { hand } });
                }
                self.host.handle(HostInput::RejectRequest { actor, sequence: request.sequence, error })
            }
            _ => self.host.handle(HostInput::Request { actor, request }),
        };
    }

    /// Advances the migration, and returns the step that is due.
    pub fn poll_migration(&mut self) -> Option<MigrationStep> {
        let MigrationPhase::Transferring(transfer) = &mut self.migration.phase else { return None };
        let host = &self.host;
        let tick = host.tick_count();
        let is_idle = || {
            host.is_at_rest()
                && !host.has_busy_scripts()
                && !host.table().players().keys().any(|actor| host.has_pending_requests(*actor))
        };
        let error = match &transfer.phase {
            TransferPhase::Relinquishing => return None,
            TransferPhase::Failed(error) => error.clone(),
            _ if !self.guests.contains_key(&transfer.new_host.connection) => MigrationError::Disconnected,
            TransferPhase::Preparing => {
                let is_due = tick >= transfer.deadline_tick || is_idle();
                return is_due.then(|| MigrationStep::SendGame(transfer.new_host.clone()));
            }
            TransferPhase::Sent { .. } if tick < transfer.deadline_tick => return None,
            TransferPhase::Sent { .. } => MigrationError::TimedOut,
            TransferPhase::Stored { revision } => {
                let is_current = transfer.is_paused || (*revision == host.revision() && is_idle());
                transfer.is_paused = true;
                if !is_current {
                    transfer.phase = TransferPhase::Preparing;
                    transfer.deadline_tick = tick + PREPARE_TIMEOUT_TICKS;
                    return None;
                }
                transfer.phase = TransferPhase::Relinquishing;
                let new_host_key = transfer.new_host.key;
                return Some(MigrationStep::Relinquish(self.snapshot_relinquished_admission(new_host_key)));
            }
        };
        self.cancel_migration();
        Some(MigrationStep::Failed(error))
    }

    /// Returns the admission state of the old host's copy. It keeps the seats and bans. The passcode belongs to
    /// `new_host_key`, so hosting that copy generates another.
    fn snapshot_relinquished_admission(&self, new_host_key: DevicePublicKey) -> Option<AdmissionState> {
        let mut admission = self.snapshot_admission()?;
        admission.transfer_host(new_host_key);
        Some(AdmissionState { is_hosting: false, ..admission })
    }

    /// Performs [`MigrationStep::SendGame`].
    pub fn send_migration_data(&mut self, data: HostMigrationData) {
        let MigrationPhase::Transferring(transfer) = &mut self.migration.phase else { return };
        self.migration.last_attempt += 1;
        let frame = encode_message(&HostMessage::MigrationData { attempt: self.migration.last_attempt, data });
        if frame.len() > MAX_HOST_MESSAGE_BYTES {
            let error = MigrationError::TooLarge { actual: frame.len(), limit: MAX_HOST_MESSAGE_BYTES };
            transfer.phase = TransferPhase::Failed(error);
            return;
        }
        let timeout_ticks = if transfer.is_paused { PAUSED_STORE_TIMEOUT_TICKS } else { STORE_TIMEOUT_TICKS };
        transfer.phase = TransferPhase::Sent { revision: self.host.revision() };
        transfer.deadline_tick = self.host.tick_count() + timeout_ticks;
        self.outgoing_packets.push((transfer.new_host.connection, Packet::Frame(frame)));
    }

    /// Returns true from [`MigrationStep::Relinquish`] until the migration is committed or cancelled.
    pub fn is_relinquishing(&self) -> bool {
        matches!(
            self.migration.phase,
            MigrationPhase::Transferring(Transfer { phase: TransferPhase::Relinquishing, .. })
        )
    }

    /// Cancels the transfer in progress, and tells the guest to delete its copy. Returns whether there was one.
    pub fn cancel_migration(&mut self) -> bool {
        let MigrationPhase::Transferring(transfer) = &self.migration.phase else { return false };
        self.send_message(transfer.new_host.connection, &HostMessage::MigrationCancelled);
        self.migration.phase = MigrationPhase::Idle;
        true
    }

    /// Tells the new host to start, redirects the other guests to it, and stops hosting. Returns `None`, and does
    /// nothing, unless [`Self::is_relinquishing`].
    pub fn commit_migration(&mut self) -> Option<NewHost> {
        let MigrationPhase::Transferring(Transfer { new_host, phase: TransferPhase::Relinquishing, .. }) =
            &self.migration.phase
        else {
            return None;
        };
        let new_host = new_host.clone();
        self.admission = self.snapshot_relinquished_admission(new_host.key);
        self.migration.phase = MigrationPhase::Committed(new_host.clone());
        for (connection, guest) in std::mem::take(&mut self.guests) {
            let Some(actor) = guest.actor() else {
                self.send_close(connection, CloseReason::new_transient("The table has a new host."));
                continue;
            };
            self.redirect_connection(connection, guest.key);
            self.host.handle(HostInput::Leave(actor));
        }
        self.host.handle(HostInput::Admin(AdminChange::ClearSeatReservations));
        Some(new_host)
    }

    /// After the commit, tells the device `key` who hosts now. Call it for each new connection, as that device may have
    /// lost the first message.
    pub fn redirect_connection(&mut self, connection: ConnectionId, key: DevicePublicKey) {
        let MigrationPhase::Committed(new_host) = &self.migration.phase else { return };
        if key == new_host.key {
            self.send_message(connection, &HostMessage::MigrationCommitted);
        } else if self.admission.iter().flat_map(|admission| &admission.members).any(|member| member.key == key) {
            self.send_message(connection, &HostMessage::HostMigrated(new_host.key, new_host.address.clone()));
        } else {
            self.send_close(connection, CloseReason::new_transient("The table has a new host."));
        }
    }

    /// Moves the table and the hosting player's membership to `key`, another key of the same device, so that
    /// [`Self::start_hosting`] keeps the passcode.
    pub fn replace_host_key(&mut self, key: DevicePublicKey) {
        let Some(admission) = &mut self.admission else { return };
        if admission.members.iter().all(|member| member.key != key) {
            for member in admission.members.iter_mut().filter(|member| member.key == admission.host_key) {
                member.key = key;
            }
            let [old, new] = [&admission.host_key, &key].map(derive_device_tag);
            self.host.handle(HostInput::Admin(AdminChange::ReplaceDeviceTag { old, new }));
        }
        admission.transfer_host(key);
    }
}
