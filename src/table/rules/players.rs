//! Players joining and leaving, and their teams and turns.

use crate::table::{ActorId, EventName, MAX_PLAYERS, Player, PlayerRole, RuleError, RuleResult, Table, Team};
use serde::{Deserialize, Serialize};

/// A request to change whose turn it is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum TurnChange {
    /// Starts turns with the actor's seat, or passes the turn on.
    Next,
    Stop,
}

impl Table {
    /// Adds `player` as `actor`. A returning player regains their team and, if it is available, their seat.
    pub fn add_player(&mut self, actor: ActorId, mut player: Player) -> RuleResult {
        let is_name_taken = self.players.values().any(|other| other.name == player.name);
        if is_name_taken
            || actor == ActorId::HOST
            || self.players.contains_key(&actor)
            || ["host", "script"].iter().any(|reserved_name| player.name.eq_ignore_ascii_case(reserved_name))
        {
            return Err(RuleError::NameTaken(player.name.to_string()));
        }
        if self.players.len() >= MAX_PLAYERS {
            return Err(RuleError::PlayerLimitExceeded);
        }
        let previous = self.departed_players.get(&player.name);
        let is_available = |seat: &_| self.check_seat(Some(&player), *seat).is_ok();
        let previous_seat = previous.and_then(|previous| previous.seat).filter(is_available);
        player.seat = player.seat.or(previous_seat).or_else(|| self.find_own_seat(&player));
        player.team = player.team.or(previous.and_then(|previous| previous.team));
        if player.role == PlayerRole::Spectator {
            player.seat = None;
            player.team = None;
        }
        let seat = player.seat;
        if let Some(seat) = seat {
            self.check_seat(Some(&player), seat)?;
        }
        self.session_reservations.retain(|_, name| *name != player.name);
        self.players.insert(actor, player);
        self.record_seat_holder(actor);
        self.emit_public_event(EventName::PlayerJoined, actor, seat);
        self.log_actor_message(actor, "joined");
        if seat.is_some() {
            self.emit_public_event(EventName::SeatChanged, actor, seat);
        }
        Ok(())
    }

    /// Removes `actor` and cancels their holds. Secrets at their seat remain theirs.
    pub fn remove_player(&mut self, actor: ActorId) -> RuleResult {
        let seat = self.players.get(&actor).ok_or(RuleError::NoSuchPlayer)?.seat;
        self.cancel_interactions(actor);
        self.emit_public_event(EventName::PlayerLeft, actor, seat);
        self.log_actor_message(actor, "left");
        if let Some(player) = self.players.remove(&actor) {
            self.departed_players.insert(player.name.clone(), player);
        }
        self.refresh_reserved_seats();
        Ok(())
    }

    /// Cancels the holds and the pile inspection of `actor`.
    pub(super) fn cancel_interactions(&mut self, actor: ActorId) {
        for hand_id in self.holds.keys().copied().filter(|hand_id| hand_id.actor == actor).collect::<Vec<_>>() {
            if let Err(error) = self.cancel_hold(hand_id) {
                tracing::debug!(%error, ?hand_id, "could not cancel a hold");
            }
        }
        self.end_inspection(actor);
    }

    pub fn set_team(&mut self, actor: ActorId, team: Option<Team>) -> RuleResult {
        self.players.get_mut(&actor).ok_or(RuleError::NoSuchPlayer)?.team = team;
        self.journal.visibility_changed = true;
        self.emit_public_event(EventName::TeamChanged, actor, self.seat_of(actor));
        let describe_join = |team: Team| format!("joined team {}", team.name().to_uppercase());
        self.log_actor_message(actor, team.map_or("left their team".into(), describe_join));
        Ok(())
    }

    /// Applies `change`. While the current seat is occupied, only its player or a host may do so.
    pub fn change_turn(&mut self, actor: ActorId, change: TurnChange) -> RuleResult {
        let current = self.state.current_turn;
        let actor_seat = self.seat_of(actor);
        let is_current_occupied = self.occupied_seats().any(|seat| Some(seat) == current);
        if is_current_occupied && current != actor_seat && !self.is_host(actor) {
            return Err(RuleError::NotYourTurn);
        }
        let first = self.occupied_seats().next();
        let next = match (change, current) {
            (TurnChange::Stop, _) => None,
            (TurnChange::Next, None) => Some(actor_seat.or(first).ok_or(RuleError::NotSeated)?),
            (TurnChange::Next, Some(current)) => self.occupied_seats().find(|seat| *seat > current).or(first),
        };
        self.state.current_turn = next;
        for (name, seat) in [(EventName::TurnEnded, current), (EventName::TurnStarted, next)] {
            if seat.is_some() {
                self.emit_public_event(name, actor, seat);
            }
        }
        self.log_actor_message(actor, next.map_or("stopped turns".into(), |seat| format!("gave the turn to {seat}")));
        Ok(())
    }
}
