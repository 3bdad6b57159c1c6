//! Who may sit where. A seat's secrets belong to its [`SeatHolder`], the person who last sat there.
//!
//! While a seat has secrets, nobody else may take it. The holders are part of the saved state, so after an undo or a
//! load [`Table::reconcile_seats`] moves whoever sits at another person's secrets, before any viewer is updated.
//! Separately, the session reserves the seat of a guest who has lost their connection, whatever is at it.

use crate::table::{
    ActorId, Bot, Entity, EventName, Player, PlayerRole, RuleError, RuleResult, Seat, SeatHolder, Table,
};
use std::collections::BTreeMap;
use std::sync::Arc;

impl Table {
    /// Returns the unoccupied seats that only one person may take, each with that person's name.
    pub fn reserved_seats(&self) -> &BTreeMap<Seat, Arc<str>> {
        &self.reserved_seats
    }

    /// The name of the person or bot in a seat.
    pub fn occupant_name(&self, seat: Seat) -> Option<Arc<str>> {
        let player_name = self.find_seated_actor(seat).map(|actor| self.actor_name(actor));
        player_name.or_else(|| self.state.bots.contains_key(&seat).then(|| Bot::name_for_seat(seat)))
    }

    /// Returns the seats that have a player or a bot, in clockwise order.
    pub fn occupied_seats(&self) -> impl Iterator<Item = Seat> + Clone {
        Seat::ALL.iter().copied().filter(|seat| self.occupant_name(*seat).is_some())
    }

    fn find_seated_actor(&self, seat: Seat) -> Option<ActorId> {
        self.players.iter().find(|(_, player)| player.seat == Some(seat)).map(|(actor, _)| *actor)
    }

    /// Returns whether a person occupies or has reserved `seat`.
    pub(super) fn is_seat_claimed(&self, seat: Seat) -> bool {
        self.reserved_seats.contains_key(&seat) || self.find_seated_actor(seat).is_some()
    }

    /// Returns whether sitting at `seat` gives access to a hand, a piece behind a screen or a script's private value.
    fn has_seat_secrets(&self, seat: Seat) -> bool {
        let is_secret = |entity: &Entity| {
            let hand_zone = entity.hand_zone.or(entity.held.and_then(|(_, origin)| origin.hand_zone));
            hand_zone.is_some_and(|zone| self.scene.zones[zone].owner == Some(seat))
                || self.find_screening_seat(entity) == Some(seat)
        };
        self.script_ui.has_private_values(seat) || self.list_private_pieces().any(is_secret)
    }

    /// Returns the person who owns the secrets at `seat`, or `None` if there are none.
    fn find_secret_holder(&self, seat: Seat) -> Option<&SeatHolder> {
        self.state.seat_holders.get(&seat).filter(|_| self.has_seat_secrets(seat))
    }

    /// Recomputes [`Self::reserved_seats`].
    pub(in crate::table) fn refresh_reserved_seats(&mut self) {
        let vacant_seats = self.state.seat_holders.keys().filter(|seat| self.find_seated_actor(**seat).is_none());
        let held_seats = vacant_seats.filter_map(|seat| Some((*seat, self.find_secret_holder(*seat)?.name.clone())));
        self.reserved_seats = self.session_reservations.clone().into_iter().chain(held_seats).collect();
    }

    /// Checks that `player`, or a bot if it is `None`, may take `seat`.
    pub fn check_seat(&self, player: Option<&Player>, seat: Seat) -> RuleResult {
        self.scene.find_seat(seat).ok_or(RuleError::NoSuchSeat(seat))?;
        let is_other_name = |name: &Arc<str>| player.is_none_or(|player| player.name != *name);
        if self.state.bots.contains_key(&seat) || self.occupant_name(seat).as_ref().is_some_and(is_other_name) {
            return Err(RuleError::SeatTaken(seat));
        }
        let is_reserved = match self.find_secret_holder(seat) {
            Some(holder) => player.is_none_or(|player| !holder.is_same_person(player)),
            None => self.session_reservations.get(&seat).is_some_and(is_other_name),
        };
        (!is_reserved).ok_or(RuleError::SeatReserved(seat))
    }

    fn holds_seat(&self, player: &Player, seat: Seat) -> bool {
        self.state.seat_holders.get(&seat).is_some_and(|holder| holder.is_same_person(player))
    }

    /// Returns a seat that `player` may take and whose secrets are theirs.
    pub(super) fn find_own_seat(&self, player: &Player) -> Option<Seat> {
        let is_own = |seat: &Seat| {
            self.holds_seat(player, *seat)
                && self.has_seat_secrets(*seat)
                && self.check_seat(Some(player), *seat).is_ok()
        };
        self.state.seat_holders.keys().copied().find(is_own)
    }

    /// Returns the first seat that `player` may take of: `preferred` if they were the last to sit there, a seat with
    /// their secrets, `preferred`, and the scene's seats.
    pub fn choose_seat(&self, player: &Player, preferred: Option<Seat>) -> Option<Seat> {
        let candidates =
            [preferred.filter(|seat| self.holds_seat(player, *seat)), self.find_own_seat(player), preferred];
        let mut seats = candidates.into_iter().flatten().chain(self.scene.seats.iter().map(|position| position.seat));
        seats.find(|seat| self.check_seat(Some(player), *seat).is_ok())
    }

    /// Moves `actor` to `seat`, or makes them a spectator if it is `None`. Secrets that they leave remain theirs.
    pub fn set_seat(&mut self, actor: ActorId, seat: Option<Seat>) -> RuleResult {
        let player = self.players.get(&actor).ok_or(RuleError::NoSuchPlayer)?;
        if let Some(seat) = seat {
            self.check_seat(Some(player), seat)?;
        }
        self.cancel_interactions(actor);
        self.assign_seat(actor, seat);
        Ok(())
    }

    fn assign_seat(&mut self, actor: ActorId, seat: Option<Seat>) {
        if let Some(player) = self.players.get_mut(&actor) {
            player.seat = seat;
            player.role = if seat.is_some() { PlayerRole::Player } else { PlayerRole::Spectator };
            player.team = player.team.filter(|_| seat.is_some());
        }
        self.record_seat_holder(actor);
        self.journal.visibility_changed = true;
        self.emit_public_event(EventName::SeatChanged, actor, seat);
        self.log_actor_message(actor, seat.map_or("is watching".into(), |seat| format!("took the {seat} seat")));
    }

    /// Makes `actor` the holder of their seat, if they have one.
    pub(super) fn record_seat_holder(&mut self, actor: ActorId) {
        if let Some(player) = self.players.get(&actor)
            && let Some(seat) = player.seat
        {
            self.released_seats.retain(|(released, holder)| *released != seat || !holder.is_same_person(player));
            self.session_reservations.remove(&seat);
            self.state.seat_holders.insert(seat, SeatHolder::from(player));
        }
        self.refresh_reserved_seats();
    }

    /// Reserves `seat` for the player called `name`. Does nothing if the seat is occupied or is someone else's.
    pub fn reserve_seat(&mut self, seat: Seat, name: Arc<str>) {
        if self.check_seat(Some(&Player::new(&name, None)), seat).is_ok() && self.occupant_name(seat).is_none() {
            self.session_reservations.insert(seat, name);
            self.refresh_reserved_seats();
        }
    }

    /// Removes the reservations of [`Self::reserve_seat`]. A seat with secrets stays reserved.
    pub fn clear_seat_reservations(&mut self) {
        self.session_reservations.clear();
        self.refresh_reserved_seats();
    }

    /// Gives `seat` and its secrets to whoever takes it next, by unseating its occupant or removing its reservation.
    pub fn vacate_seat(&mut self, seat: Seat) -> RuleResult {
        self.refresh_reserved_seats();
        if let Some(name) = self.reserved_seats.get(&seat) {
            self.log_message(&format!("The {seat} seat is no longer kept for {name}"));
        } else {
            self.set_seat(self.find_seated_actor(seat).ok_or(RuleError::NoSuchPlayer)?, None)?;
        }
        if let Some(holder) = self.find_secret_holder(seat) {
            self.released_seats.push((seat, holder.clone()));
        }
        self.state.seat_holders.remove(&seat);
        self.session_reservations.remove(&seat);
        self.refresh_reserved_seats();
        Ok(())
    }

    /// Applies [`TableState::adopt_seat_holders`](crate::table::TableState::adopt_seat_holders) to the current state.
    pub fn adopt_seat_holders(&mut self, holders: Vec<(Seat, SeatHolder)>, host_device_tag: u64) {
        self.state.adopt_seat_holders(holders, host_device_tag);
        self.reconcile_seats();
    }

    pub fn replace_device_tag(&mut self, old: u64, new: u64) {
        for holder in self.state.seat_holders.values_mut().filter(|holder| holder.device_tag == old) {
            holder.device_tag = new;
        }
    }

    /// Makes the players' seats agree with a state that has just been restored.
    pub(in crate::table) fn reconcile_seats(&mut self) {
        self.state.seat_holders.retain(|seat, holder| {
            let is_released = |(released, other): &(Seat, SeatHolder)| released == seat && other.name == holder.name;
            self.scene.find_seat(*seat).is_some() && !self.released_seats.iter().any(is_released)
        });
        let is_displaced = |player: &Player| {
            player.seat.is_some_and(|seat| {
                let is_anothers = self.state.bots.contains_key(&seat)
                    || (self.state.seat_holders.contains_key(&seat) && !self.holds_seat(player, seat));
                is_anothers && self.has_seat_secrets(seat)
            })
        };
        let displaced = self.players.iter().filter(|(_, player)| is_displaced(player)).map(|(actor, _)| *actor);
        self.reseat_players(displaced.collect());
    }

    /// Returns each seated player to the seat that has their secrets in a game that has just been loaded.
    pub(in crate::table) fn return_players_to_own_seats(&mut self, previous_holders: &BTreeMap<Seat, SeatHolder>) {
        let is_elsewhere = |player: &Player| {
            let was_holder = |seat| previous_holders.get(&seat).is_some_and(|holder| holder.is_same_person(player));
            player.seat.is_some_and(|seat| !was_holder(seat) && !self.has_seat_secrets(seat))
                && self.find_own_seat(player).is_some()
        };
        let actors = self.players.iter().filter(|(_, player)| is_elsewhere(player)).map(|(actor, _)| *actor);
        self.reseat_players(actors.collect());
    }

    /// Gives each of `actors` the best seat that they may take, and records every seated player as their seat's holder.
    fn reseat_players(&mut self, actors: Vec<ActorId>) {
        for actor in &actors {
            self.players.entry(*actor).and_modify(|player| player.seat = None);
        }
        self.state.bots.retain(|seat, _| self.players.values().all(|player| player.seat != Some(*seat)));
        self.session_reservations
            .retain(|seat, _| self.scene.find_seat(*seat).is_some() && !self.state.bots.contains_key(seat));
        for actor in actors {
            self.assign_seat(actor, self.choose_seat(&self.players[&actor], None));
        }
        for actor in self.players.keys().copied().collect::<Vec<_>>() {
            self.record_seat_holder(actor);
        }
        self.refresh_reserved_seats();
    }
}
