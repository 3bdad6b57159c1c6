//! Connects the old host's side of a host migration, which `session` decides, to the disk and the network.

use super::host_loop::HostLoop;
use super::messages::{BackendCommand, BackendEvent, StorageCommand};
use super::simulation_context::{LoopTransition, SimulationContext};
use crate::net::{Invite, NetworkEvent};
use crate::protocol::{CloseReason, HostMigrationData, Packet};
use crate::session::{MigrationStep, NewHost};
use crate::storage::Save;
use crate::ui::ConnectionState;
use anyhow::{Context, Result};
use std::fmt::Display;
use std::time::{Duration, Instant};

/// How long the commit is repeated to a new host that reconnects.
const COMMIT_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a dedicated host waits for its guests to disconnect after the commit.
const DISCONNECT_TIMEOUT: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

fn parse_invite(new_host: &NewHost) -> Result<Invite> {
    let invite = new_host.address.parse::<Invite>().ok().filter(|invite| invite.host_key() == Some(new_host.key));
    invite.context("the new host's address is invalid, or has another key")
}

fn report_failure(context: &SimulationContext, cause: impl Display) {
    tracing::info!("a host migration was cancelled");
    context.send_event(BackendEvent::Notification(format!("The table could not be handed over: {cause}")));
}

impl HostLoop {
    /// Performs the session's next migration step, if there is one.
    pub(super) fn advance_migration(&mut self, context: &SimulationContext) {
        match self.session.poll_migration() {
            Some(MigrationStep::SendGame(new_host)) => match self.build_migration_data(&new_host) {
                Ok(data) => self.session.send_migration_data(data),
                Err(error) => self.cancel_migration(context, error),
            },
            Some(MigrationStep::Relinquish(admission)) => {
                self.submit_autosave(context, Save { admission, ..self.create_save() });
                context.send_storage_command(StorageCommand::RelinquishRun);
            }
            Some(MigrationStep::Failed(error)) => report_failure(context, error),
            None => {}
        }
    }

    /// Cancels the transfer in progress, if there is one, and tells the player its `cause`.
    pub(super) fn cancel_migration(&mut self, context: &SimulationContext, cause: impl Display) {
        if self.session.cancel_migration() {
            // The run may have been relinquished already.
            self.force_autosave(context);
            report_failure(context, cause);
        }
    }

    fn build_migration_data(&self, new_host: &NewHost) -> Result<HostMigrationData> {
        parse_invite(new_host)?;
        let assets = self.shared_files.assets.iter();
        Ok(HostMigrationData {
            save: serde_json::to_vec(&Save { pack: None, ..self.create_save() })?,
            documents: self.shared_files.text_files.clone(),
            asset_hashes: assets.map(|asset| (asset.pack_path.clone(), asset.descriptor.content_hash)).collect(),
        })
    }

    /// Commits the migration, now that the run has been relinquished. Returns `None` if it was cancelled meanwhile.
    pub(super) fn commit_migration(&mut self, context: &mut SimulationContext) -> Option<LoopTransition> {
        let code = self.session.build_lobby()?.passcode;
        let new_host = self.session.commit_migration()?;
        self.mark_run_ended();
        let is_dedicated = context.online.as_ref().is_none_or(|online| online.player_name.is_none());
        if !is_dedicated {
            context.set_connection_state(ConnectionState::Connecting("Moving to the new host".into()));
        }
        let is_stop_requested = self.redirect_guests(context, &new_host, is_dedicated);
        if is_dedicated {
            context.send_event(BackendEvent::HostTransferred(format!("{} hosts the table now.", new_host.name)));
        }
        Some(match parse_invite(&new_host) {
            Ok(invite) if !is_dedicated && !is_stop_requested => {
                LoopTransition::RunGuest { invite: invite.with_code(Some(code)), is_migrating: true }
            }
            _ => LoopTransition::Stop,
        })
    }

    /// Answers connections until the new host confirms the commit by closing its own. With `awaits_all_guests`, it then
    /// waits for the others to disconnect, as each does once it has the new address. Returns true if told to stop.
    fn redirect_guests(
        &mut self,
        context: &mut SimulationContext,
        new_host: &NewHost,
        awaits_all_guests: bool,
    ) -> bool {
        let start = Instant::now();
        let mut new_host_connection = new_host.connection;
        let mut is_confirmed = false;
        loop {
            self.flush_outbox(context);
            if context.channels.commands.try_iter().any(|command| matches!(command, BackendCommand::Stop { .. })) {
                return true;
            }
            let Some(online) = &mut context.online else { return false };
            if is_confirmed || start.elapsed() > COMMIT_TIMEOUT {
                online.endpoint.stop_listening();
                let reason = CloseReason::new_transient("The host has stopped.");
                online.endpoint.send_packet(new_host_connection, Packet::Close(reason));
                if !awaits_all_guests || !online.endpoint.has_connections() || start.elapsed() > DISCONNECT_TIMEOUT {
                    return false;
                }
            }
            match online.endpoint.poll_event() {
                Some(NetworkEvent::Connected(connection, key)) => {
                    if key == new_host.key {
                        new_host_connection = connection;
                    }
                    self.session.redirect_connection(connection, key);
                }
                Some(NetworkEvent::Packet(connection, Packet::Close(reason))) => {
                    is_confirmed |= connection == new_host_connection && reason.permanent;
                }
                Some(_) => {}
                None => std::thread::sleep(POLL_INTERVAL),
            }
        }
    }
}
