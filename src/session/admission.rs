//! The admission control of [`HostSession`]: the handshake, seat reservations and [`AdminCommand`]s.
//! A member is identified by their device's public key, and keeps one unique name at a table.

use super::host_session::{Guest, GuestState, HostEvent, HostSession, JoinedGuest};
use crate::host::{AdminChange, HostInput, PlayerReport};
use crate::protocol::{
    AdminCommand, AdmissionPolicy, AdmissionState, CloseReason, ConnectionId, DevicePublicKey, Hello, HostMessage,
    Lobby, Member, MemberStatus, PROTOCOL_VERSION, Packet, Passcode, decode_message, derive_device_tag,
};
use crate::table::{
    ActorId, Bot, Game, MAX_PLAYERS, Player, PlayerRole, RuleError, RuleResult, Seat, SeatHolder, Table, ViewerFilter,
};
use std::collections::BTreeSet;
use std::sync::Arc;

const MAX_NAME_CHARS: usize = 20;
/// The names that the log uses for actors that are not members.
const RESERVED_NAMES: [&str; 3] = ["Host", "Script", Player::SOLO_NAME];
/// The Hangul fillers, which are letters that look like spaces.
const INVISIBLE_LETTERS: [char; 4] = ['\u{115f}', '\u{1160}', '\u{3164}', '\u{ffa0}'];
const MAX_MEMBERS: usize = 1000;
const MAX_PLAYER_REPORTS: usize = 1000;
const REPORT_TOAST_SECONDS: f32 = 10.0;
/// A connection that has sent no [`Hello`] after this many ticks is closed.
const HELLO_TIMEOUT_TICKS: u64 = 450;

impl HostSession {
    /// Whether the table is being hosted.
    pub fn is_open(&self) -> bool {
        self.admission.as_ref().is_some_and(|admission| admission.is_hosting)
    }

    /// Returns the admission state for a save, with the table's current permissions and seats.
    pub fn snapshot_admission(&self) -> Option<AdmissionState> {
        let mut admission = self.admission.clone()?;
        if admission.is_hosting {
            let table = self.host.table();
            admission.permissions = table.permissions().clone();
            for member in &mut admission.members {
                refresh_member(member, table);
            }
        }
        Some(admission)
    }

    /// Returns `None` unless the table is being hosted.
    pub fn build_lobby(&self) -> Option<Lobby> {
        let admission = self.admission.as_ref().filter(|admission| admission.is_hosting)?;
        let awaiting_approval = self.guests.values().filter_map(|guest| match &guest.state {
            GuestState::AwaitingApproval { name } => Some(name.clone()),
            _ => None,
        });
        Some(Lobby {
            passcode: admission.passcode,
            policy: admission.policy,
            awaiting_approval: awaiting_approval.collect(),
            player_reports: self.player_reports.clone(),
        })
    }

    /// Replaces the game. `admission` is adopted too, unless the table is being hosted.
    pub fn load_game(&mut self, mut game: Game, admission: Option<AdmissionState>) {
        if let Some(admission) = &admission {
            game.adopt_seat_holders(list_seat_holders(admission), derive_device_tag(&admission.host_key));
        }
        self.host.handle(HostInput::LoadGame(Box::new(game)));
        // The new game may lack the seats that the players had.
        let players = self.host.table().players().iter();
        let unseated: Vec<_> = players
            .filter(|(_, player)| player.seat.is_none() && player.role == PlayerRole::Player)
            .map(|(actor, player)| (*actor, player.clone()))
            .collect();
        for (actor, player) in unseated {
            let seat = self.host.table().choose_seat(&player, None);
            self.host.handle(HostInput::Admin(AdminChange::SetSeat { actor, seat }));
        }
        if !self.is_open() {
            self.admission = admission.map(|admission| AdmissionState { is_hosting: false, ..admission });
        }
    }

    /// Completes the record of who holds each seat in a game that the host has just been created with.
    pub(super) fn adopt_seat_holders(&mut self) {
        if let Some(admission) = &self.admission {
            let holders = list_seat_holders(admission);
            let host_device_tag = derive_device_tag(&admission.host_key);
            self.host.handle(HostInput::Admin(AdminChange::AdoptSeatHolders { holders, host_device_tag }));
        }
    }

    /// Joins the local player again as `name`: in their saved or current seat, or else in the first free seat.
    /// With `key`, they are registered as a member, and keep the name that the device already has.
    pub fn seat_local_player(&mut self, name: &str, key: Option<&DevicePublicKey>) {
        let previous = self.local_actor.and_then(|actor| self.host.table().players().get(&actor));
        let previous_seat = previous.and_then(|player| player.seat);
        let previous_team = previous.and_then(|player| player.team);
        if let Some(actor) = self.local_actor.take() {
            self.host.handle(HostInput::Leave(actor));
        }
        let member = key.and_then(|key| self.find_member(key));
        let preferred_seat = member.and_then(|member| member.seat).or(previous_seat);
        let name = key.map_or(name.into(), |key| self.assign_name(key, name));
        let mut player = Player {
            team: previous_team.or(member.and_then(|member| member.team)),
            is_host: true,
            device_tag: key.map_or(0, derive_device_tag),
            ..Player::new(&name, None)
        };
        player.seat = self.host.table().choose_seat(&player, preferred_seat);
        if let Some(key) = key {
            self.register_member(key, None, &player);
        }
        self.local_actor = self.host.handle(HostInput::Join(player)).into_actor().ok();
    }

    /// Starts to accept connections as the device `key`, and seats the local player if `local_name` is given.
    /// `passcode` is ignored if this device has hosted the game before, or the game was transferred to it.
    pub fn start_hosting(&mut self, key: DevicePublicKey, passcode: Passcode, port: u16, local_name: Option<&str>) {
        let mut admission = self.admission.take().unwrap_or(AdmissionState::new(passcode, key));
        if admission.host_key != key {
            admission.passcode = passcode;
        }
        admission.host_key = key;
        admission.port = port;
        admission.is_hosting = true;
        self.host.handle(HostInput::Admin(AdminChange::ReplacePermissions(&admission.permissions)));
        let other_members = admission.members.iter().filter(|member| member.key != key || local_name.is_none());
        let reservations = other_members.filter_map(|member| Some((member.seat?, member.name.clone()))).collect();
        self.admission = Some(admission);
        if let Some(name) = local_name {
            self.seat_local_player(name, Some(&key));
        }
        self.host.handle(HostInput::Admin(AdminChange::ReserveSeats(reservations)));
    }

    /// Closes every connection with `reason`. The admission state keeps the guests' seats for the next session.
    pub fn stop_hosting(&mut self, reason: &CloseReason) {
        for connection in self.filter_connections(|_| true) {
            self.close_connection(connection, reason.clone());
        }
        self.admission = self.snapshot_admission().map(|admission| AdmissionState { is_hosting: false, ..admission });
        self.host.handle(HostInput::Admin(AdminChange::ClearSeatReservations));
    }

    /// Returns `None` unless `connection` has been admitted.
    pub fn find_guest_name(&self, connection: ConnectionId) -> Option<Arc<str>> {
        Some(self.host.table().actor_name(self.guests.get(&connection)?.actor()?))
    }

    pub(super) fn find_member(&self, key: &DevicePublicKey) -> Option<&Member> {
        self.admission.as_ref()?.members.iter().find(|member| member.key == *key)
    }

    /// Iterates over the members whose processes run on the device `device_id`.
    pub(super) fn list_device_members(&self, device_id: Option<u64>) -> impl Iterator<Item = &Member> {
        let members = self.admission.iter().flat_map(|admission| &admission.members);
        members.filter(move |member| device_id.is_some() && member.device_id == device_id)
    }

    fn filter_connections(&self, predicate: impl Fn(&Guest) -> bool) -> Vec<ConnectionId> {
        self.guests.iter().filter(|(_, guest)| predicate(guest)).map(|(connection, _)| *connection).collect()
    }

    /// Returns the name of the member `key`. A new device gets `requested`, sanitized and numbered to be unique.
    fn assign_name(&self, key: &DevicePublicKey, requested: &str) -> Arc<str> {
        if let Some(member) = self.find_member(key) {
            return member.name.clone();
        }
        let members = self.admission.iter().flat_map(|admission| &admission.members).map(|member| member.name.clone());
        let awaiting_approval = self.build_lobby().into_iter().flat_map(|lobby| lobby.awaiting_approval);
        let bots = Seat::ALL.iter().copied().map(Bot::name_for_seat);
        let all_names = members.chain(awaiting_approval).chain(RESERVED_NAMES.map(Arc::from)).chain(bots);
        let taken: BTreeSet<String> = all_names.map(|name| name.to_lowercase()).collect();
        make_name_unique(&sanitize_name(requested), &taken).into()
    }

    /// Records the device `key` as an admitted member. If the list is full, evicts the oldest member who is neither
    /// present nor has a reserved seat, preferring admitted members to kicked ones, and kicked ones to banned ones.
    pub(super) fn register_member(&mut self, key: &DevicePublicKey, device_id: Option<u64>, player: &Player) {
        let Some(AdmissionState { members, .. }) = &mut self.admission else { return };
        members.retain(|member| member.key != *key);
        if members.len() >= MAX_MEMBERS {
            let table = self.host.table();
            let evictable = members.iter().enumerate().filter(|(_, member)| !is_name_in_use(table, &member.name));
            if let Some((index, _)) = evictable.min_by_key(|(_, member)| member.status) {
                members.remove(index);
            }
        }
        let Player { name, seat, team, frozen, .. } = player.clone();
        members.push(Member { key: *key, device_id, name, seat, team, frozen, status: MemberStatus::Admitted });
    }

    /// Admits the guest, queues them for approval or closes the connection, according to their first frame.
    pub(super) fn handle_hello(&mut self, connection: ConnectionId, bytes: &[u8]) {
        let key = self.guests[&connection].key;
        let Some(admission) = &self.admission else { return };
        let hello = match decode_hello(bytes) {
            Ok(hello) => hello,
            Err(reason) => return self.close_connection(connection, reason),
        };
        let is_proof_valid =
            hello.proof.map(|proof| admission.passcode.compute_proof(&admission.host_key, &key) == proof);
        let members_on_device = self.list_device_members(hello.device_id).map(|member| member.status);
        let device_status = members_on_device.filter(|status| *status != MemberStatus::Admitted).max();
        let status = self.find_member(&key).map(|member| member.status).or(device_status);
        let policy = admission.policy;
        let is_host_key = key == admission.host_key;
        self.guests.entry(connection).and_modify(|guest| guest.device_id = hello.device_id);
        let name = self.assign_name(&key, &hello.name);
        let rejection = match (status, is_proof_valid, policy) {
            _ if is_host_key => "This device is the host.",
            (Some(MemberStatus::Banned), ..) => "You are banned from this table.",
            (Some(MemberStatus::Admitted), ..) | (None, Some(true), AdmissionPolicy::Open) => {
                return self.admit_guest(connection, name);
            }
            (_, Some(false), _) => "That is not this table's code.",
            (.., AdmissionPolicy::Locked) => "The table is locked.",
            _ if self.build_lobby().is_some_and(|lobby| lobby.awaiting_approval.len() >= MAX_PLAYERS) => {
                "Too many people are waiting at this table."
            }
            _ => {
                self.close_duplicate_connections(connection);
                self.set_guest_state(connection, GuestState::AwaitingApproval { name });
                return self.send_message(connection, &HostMessage::AwaitingApproval);
            }
        };
        self.close_connection(connection, CloseReason::new_permanent(rejection));
    }

    fn set_guest_state(&mut self, connection: ConnectionId, state: GuestState) {
        if let Some(guest) = self.guests.get_mut(&connection) {
            guest.state = state;
        }
    }

    /// Closes the device's other connections. It has lost them, even if they have not timed out yet.
    fn close_duplicate_connections(&mut self, connection: ConnectionId) {
        let key = self.guests[&connection].key;
        for other in self.filter_connections(|guest| guest.key == key) {
            if other != connection {
                self.close_connection(other, CloseReason::new_permanent("You joined again."));
            }
        }
    }

    fn admit_guest(&mut self, connection: ConnectionId, name: Arc<str>) {
        self.close_duplicate_connections(connection);
        let Guest { key, device_id, .. } = self.guests[&connection];
        let member = self.find_member(&key);
        let mut player = Player {
            team: member.and_then(|member| member.team),
            frozen: member.into_iter().chain(self.list_device_members(device_id)).any(|member| member.frozen),
            device_tag: derive_device_tag(&key),
            ..Player::new(&name, None)
        };
        player.seat = self.host.table().choose_seat(&player, member.and_then(|member| member.seat));
        player.role = if player.seat.is_some() { PlayerRole::Player } else { PlayerRole::Spectator };
        match self.host.handle(HostInput::Join(player.clone())).into_actor() {
            Ok(actor) => {
                self.register_member(&key, device_id, &player);
                self.host.handle(HostInput::Admin(AdminChange::MarkChanged));
                self.set_guest_state(connection, GuestState::Joined(Box::new(JoinedGuest::new(actor))));
                self.events.push(HostEvent::GuestAdmitted(connection));
                self.send_message(connection, &HostMessage::AssetManifest(self.shared_assets.clone()));
            }
            Err(error) => {
                self.close_connection(connection, CloseReason::new_permanent(&format!("You can't join, as {error}.")));
            }
        }
    }

    /// Removes the guest, reserves their seat and sends them `reason`.
    pub(super) fn close_connection(&mut self, connection: ConnectionId, reason: CloseReason) {
        self.remove_guest(connection, true);
        self.send_close(connection, reason);
    }

    pub(super) fn send_close(&mut self, connection: ConnectionId, reason: CloseReason) {
        self.outgoing_packets.push((connection, Packet::Close(reason)));
    }

    /// Even without `reserve_seat`, the table reserves a seat that has secrets.
    pub(super) fn remove_guest(&mut self, connection: ConnectionId, reserve_seat: bool) {
        let Some(actor) = self.guests.remove(&connection).and_then(|guest| guest.actor()) else { return };
        let Player { name, seat, .. } = self.host.table().players()[&actor].clone();
        self.admission = self.snapshot_admission();
        self.host.handle(HostInput::Leave(actor));
        if reserve_seat && let Some(seat) = seat {
            self.host.handle(HostInput::Admin(AdminChange::ReserveSeats(vec![(seat, name)])));
        }
    }

    /// Expires handshakes, and processes the admin commands and the reports that players sent. Runs once per tick.
    pub(super) fn update_admission(&mut self) {
        let tick = self.host.tick_count();
        let has_timed_out = |guest: &Guest| match guest.state {
            GuestState::AwaitingHello { connected_tick } => tick > connected_tick + HELLO_TIMEOUT_TICKS,
            _ => false,
        };
        for connection in self.filter_connections(has_timed_out) {
            self.close_connection(connection, CloseReason::new_transient("The host heard no hello."));
        }
        for command in self.host.take_admin_commands() {
            if let Err(error) = self.handle_admin_command(command) {
                tracing::debug!(%error, "an admin command failed");
            }
        }
        for report in self.host.take_player_reports() {
            self.record_player_report(report);
        }
    }

    /// Adds a new report to the lobby, and shows it to the local player only.
    fn record_player_report(&mut self, PlayerReport { reporter, reported_name }: PlayerReport) {
        let table = self.host.table();
        let reporter_name = table.actor_name(reporter);
        let local_name = self.local_actor.map(|actor| table.actor_name(actor));
        let text = format!("{reporter_name} reported {reported_name}");
        if self.player_reports.len() < MAX_PLAYER_REPORTS && self.player_reports.insert((reported_name, reporter_name))
        {
            let viewers = ViewerFilter::Peers(local_name.into_iter().collect());
            let toast = AdminChange::ShowToast { text: &text, seconds: REPORT_TOAST_SECONDS, viewers };
            self.host.handle(HostInput::Admin(toast));
        }
    }

    /// Finds the guest called `name`, who has joined or awaits approval.
    pub(super) fn find_connection(&self, name: &str) -> RuleResult<ConnectionId> {
        let has_name = |guest: &Guest| match &guest.state {
            GuestState::AwaitingHello { .. } => false,
            GuestState::AwaitingApproval { name: guest_name } => **guest_name == *name,
            GuestState::Joined(joined) => *self.host.table().actor_name(joined.actor) == *name,
        };
        let (connection, _) = self.guests.iter().find(|(_, guest)| has_name(guest)).ok_or(RuleError::NoSuchPlayer)?;
        Ok(*connection)
    }

    pub(super) fn find_guest_actor(&self, name: &str) -> RuleResult<ActorId> {
        self.guests[&self.find_connection(name)?].actor().ok_or(RuleError::NoSuchPlayer)
    }

    /// Executes `command` with the hosting player's authority.
    pub fn handle_admin_command(&mut self, command: AdminCommand) -> RuleResult {
        match command {
            AdminCommand::Admit(name) if self.find_guest_actor(&name).is_ok() => {}
            AdminCommand::Admit(name) => self.admit_guest(self.find_connection(&name)?, name),
            AdminCommand::Kick(name) => self.expel_device(&name, MemberStatus::Kicked)?,
            AdminCommand::Ban(name) => self.expel_device(&name, MemberStatus::Banned)?,
            AdminCommand::SetFrozen(name, frozen) => self.set_device_frozen(&name, frozen)?,
            AdminCommand::VacateSeat(seat) => self.apply_admin_change(AdminChange::VacateSeat(seat))?,
            AdminCommand::SetPermission(permission, allowed) => {
                self.apply_admin_change(AdminChange::SetPermission { permission, allowed })?;
            }
            AdminCommand::SetPolicy(policy) => {
                if let Some(admission) = &mut self.admission {
                    admission.policy = policy;
                }
            }
            AdminCommand::TransferHost(name) => self.offer_migration(&name)?,
        }
        self.apply_admin_change(AdminChange::MarkChanged)
    }

    pub(super) fn apply_admin_change(&mut self, change: AdminChange<'_>) -> RuleResult {
        self.host.handle(HostInput::Admin(change)).into_result()
    }
}

/// The version is decoded on its own, because the rest of another version's `Hello` may have another layout.
fn decode_hello(bytes: &[u8]) -> Result<Hello, CloseReason> {
    match (decode_message::<u32>(bytes), decode_message::<Hello>(bytes)) {
        (Ok(PROTOCOL_VERSION), Ok(hello)) => Ok(hello),
        (Ok(..PROTOCOL_VERSION), _) => {
            Err(CloseReason::new_permanent("The host has a newer Baize: update yours to join."))
        }
        (version, hello) => {
            tracing::debug!(?version, error = ?hello.err(), "a guest's hello is newer or can't be decoded");
            Err(CloseReason::new_permanent("The host has an older Baize, and must update before you can join."))
        }
    }
}

/// Removes the disallowed characters from `requested`, truncates it and collapses its whitespace.
fn sanitize_name(requested: &str) -> String {
    let is_allowed = |character: &char| {
        (character.is_alphanumeric() && !INVISIBLE_LETTERS.contains(character)) || " -_.'".contains(*character)
    };
    let filtered: String = requested.chars().filter(is_allowed).take(MAX_NAME_CHARS).collect();
    let name = filtered.split_whitespace().collect::<Vec<_>>().join(" ");
    if name.is_empty() { "Player".into() } else { name }
}

/// Returns the first of `base`, `base 2`, `base 3` and so on whose lowercase form is not in `taken`.
fn make_name_unique(base: &str, taken: &BTreeSet<String>) -> String {
    let mut candidates = std::iter::once(base.to_owned()).chain((2..).map(|number| format!("{base} {number}")));
    candidates.find(|name| !taken.contains(&name.to_lowercase())).unwrap_or_default()
}

fn list_seat_holders(admission: &AdmissionState) -> Vec<(Seat, SeatHolder)> {
    let create_holder = |member: &Member| SeatHolder {
        name: member.name.clone(),
        device_tag: derive_device_tag(&member.key),
        is_host: member.key == admission.host_key,
    };
    admission.members.iter().filter_map(|member| Some((member.seat?, create_holder(member)))).collect()
}

/// Whether `name` belongs to a player at `table` or to a seat reservation.
fn is_name_in_use(table: &Table, name: &Arc<str>) -> bool {
    table.reserved_seats().values().any(|reserved_name| reserved_name == name)
        || table.players().values().any(|player| player.name == *name)
}

/// Copies the seat, team and frozen flag of a present member from `table`, or the reserved seat of an absent one.
fn refresh_member(member: &mut Member, table: &Table) {
    if let Some(player) = table.players().values().find(|player| player.name == member.name) {
        member.seat = player.seat;
        member.team = player.team;
        member.frozen = player.frozen;
    } else {
        member.seat = table.reserved_seats().iter().find(|(_, name)| **name == member.name).map(|(seat, _)| *seat);
    }
}

#[cfg(test)]
mod tests {
    use super::{make_name_unique, sanitize_name};

    #[test]
    fn names_are_filtered_and_never_empty() {
        assert_eq!(sanitize_name("  Ada   <b>L. "), "Ada bL.");
        assert_eq!(sanitize_name("\n:"), "Player");
    }

    #[test]
    fn duplicate_names_are_numbered_ignoring_case() {
        let taken = ["ada", "ada 2"].map(String::from).into();
        assert_eq!(make_name_unique("Ada", &taken), "Ada 3");
        assert_eq!(make_name_unique("Ben", &taken), "Ben");
    }
}
