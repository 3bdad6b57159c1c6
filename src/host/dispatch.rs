//! [`Host::handle`], which routes each [`HostInput`], and the handlers for ticks, joins, leaves and admin changes.

use super::Host;
use super::input::{AdminChange, HostInput, HostResponse};
use super::replication::ViewerState;
use crate::protocol::TICK_SECONDS;
use crate::table::{ActorId, Permission, Player, RuleResult, Table};

impl Host {
    /// Applies `input`. This is the only way to change the game; the other `&mut self` methods drain outputs.
    pub fn handle(&mut self, input: HostInput<'_>) -> HostResponse {
        self.dispatch_input(input).unwrap_or_else(|error| {
            tracing::debug!(%error, "the host rejected an input");
            HostResponse::Rejected(error)
        })
    }

    fn dispatch_input(&mut self, input: HostInput<'_>) -> RuleResult<HostResponse> {
        match input {
            HostInput::Tick => self.run_tick(),
            HostInput::Request { actor, request } => self.handle_request(actor, request),
            HostInput::RejectRequest { actor, sequence, error } => self.reject_request(actor, sequence, error),
            HostInput::Intent { actor, intent } => self.apply_intent(actor, intent)?,
            HostInput::ScriptOutput(output) => self.handle_script_output(output),
            HostInput::Join(player) => return self.add_player(player).map(HostResponse::Joined),
            HostInput::AddPublicViewer => {
                self.viewers.insert(ActorId::PUBLIC, ViewerState::default());
                return Ok(HostResponse::Joined(ActorId::PUBLIC));
            }
            HostInput::Leave(actor) => self.remove_player(actor)?,
            HostInput::Admin(change) => {
                let result = apply_admin_change(&mut self.table, change);
                self.undo_history.remove_ineligible_voters(&mut self.table);
                self.propagate_change(true);
                result?;
            }
            HostInput::SpawnPiece(spawn) => {
                let result = self.apply_undoable(ActorId::HOST, |table| table.spawn_piece(ActorId::HOST, *spawn));
                return self.finish_change(result).map(HostResponse::Spawned);
            }
            HostInput::StepHistory(direction) => {
                let result = self.undo_history.apply_step(&mut self.table, ActorId::HOST, direction);
                self.finish_change(result)?;
            }
            HostInput::LoadGame(game) => self.load_game(*game),
            HostInput::SetInitialGame(game) => self.initial_game = Some(*game),
            HostInput::RebaseInitialGame(game) => self.rebase_initial_game(*game)?,
            HostInput::HotReload { before, after } => self.apply_hot_reload(before, after)?,
            HostInput::AddScript { source, object } => self.add_script(source, object),
            HostInput::AddMod { source, capabilities } => self.add_mod(source, capabilities)?,
            HostInput::RestartScripts => self.restart_scripts(),
            HostInput::FinishScriptMove => self.finish_script_move(),
        }
        Ok(HostResponse::Accepted)
    }

    fn run_tick(&mut self) {
        let was_at_rest = self.is_at_rest();
        self.current_tick += 1;
        if self.edit_status().is_none_or(|status| !status.physics_frozen) {
            self.physics.step(&mut self.table, TICK_SECONDS);
        }
        self.table.end_unauthorized_inspections();
        if !was_at_rest && self.is_at_rest() {
            self.revision += 1;
        }
        self.queue_tick_inputs();
        self.expire_vetoes();
    }

    fn add_player(&mut self, player: Player) -> RuleResult<ActorId> {
        let actor = ActorId(self.last_actor_id + 1);
        self.table.add_player(actor, player)?;
        self.last_actor_id = actor.0;
        self.viewers.insert(actor, ViewerState::default());
        self.queue_script_events(None);
        Ok(actor)
    }

    fn remove_player(&mut self, actor: ActorId) -> RuleResult {
        self.table.remove_player(actor)?;
        self.viewers.remove(&actor);
        self.request_queues.remove(&actor);
        self.undo_history.remove_voter(&mut self.table, actor);
        self.finish_change(Ok(()))
    }
}

fn apply_admin_change(table: &mut Table, change: AdminChange<'_>) -> RuleResult {
    match change {
        AdminChange::SetPermission { permission, allowed } => table.set_permission(permission, allowed),
        AdminChange::ReplacePermissions(granted) => {
            for permission in Permission::ALL {
                table.set_permission(*permission, granted.contains(permission));
            }
        }
        AdminChange::SetPlayerFrozen { actor, frozen } => table.set_player_frozen(actor, frozen)?,
        AdminChange::SetSeat { actor, seat } => table.set_seat(actor, seat)?,
        AdminChange::VacateSeat(seat) => table.vacate_seat(seat)?,
        AdminChange::ReserveSeats(reservations) => {
            for (seat, name) in reservations {
                table.reserve_seat(seat, name);
            }
        }
        AdminChange::AdoptSeatHolders { holders, host_device_tag } => {
            table.adopt_seat_holders(holders, host_device_tag)
        }
        AdminChange::ReplaceDeviceTag { old, new } => table.replace_device_tag(old, new),
        AdminChange::ClearSeatReservations => table.clear_seat_reservations(),
        AdminChange::ShowToast { text, seconds, viewers } => table.show_toast(text, Some(seconds), Some(viewers)),
        AdminChange::MarkChanged => {}
    }
    Ok(())
}
