//! The main menu's multiplayer tab: hosting, joining, the lobby, guests' permissions and the controls for each player.
//!
//! The [`MultiplayerPage`] and the connection state together select a `show_*_page` function, which returns the page
//! for the next frame.

use super::page::{CONTENT_TOP, FOOTER_CENTER, MENU_SIZE, PageContext};
use crate::client::PeerSettings;
use crate::draw::{Icon, InlineString, format_inline, with_alpha};
use crate::protocol::{AdminCommand, AdmissionPolicy, Intent, Lobby, Passcode};
use crate::table::{ActorId, Permission, Player, Seat};
use crate::ui::app_state::{ConnectionState, MicrophoneState, UiRequest};
use crate::ui::panel::{ACCENT_COLOR, DANGER_COLOR, MUTED_COLOR, Panel, TEXT_COLOR, TEXT_HEIGHT, compute_cell_center};
use crate::ui::text_entry::TextEntry;
use glam::{Vec2, vec2};

const MAX_NEARBY_TABLES: usize = 6;
/// The number of cells in the lobby's grid of players and reserved seats.
const ROSTER_CELL_COUNT: usize = 16;
const ROSTER_COLUMN_COUNT: usize = 4;
const ROSTER_CELL_SIZE: Vec2 = vec2(135.0, 31.0);
const PLAYER_BUTTON_SIZE: Vec2 = vec2(106.0, 60.0);
const VOLUME_STEP_PERCENT: i32 = 20;

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum MultiplayerPage {
    /// The choice of hosting or joining when offline, and otherwise the lobby.
    #[default]
    Overview,
    Join,
    Player(ActorId),
    Permissions,
}

impl MultiplayerPage {
    pub(crate) fn show(&mut self, page: &mut PageContext) {
        // The connection is moved out while `page` is borrowed, as a clone would allocate.
        let connection = std::mem::take(&mut page.app_state.network.connection);
        *self = match (&connection, *self) {
            (ConnectionState::Offline, Self::Join) => show_join_page(page),
            (ConnectionState::Offline, _) => show_offline_page(page),
            (ConnectionState::Connecting(progress), _) => show_connecting_page(page, progress),
            (ConnectionState::Hosting(lobby), Self::Permissions) => show_permissions_page(page, lobby),
            (ConnectionState::Hosting(lobby), Self::Player(actor)) => show_player_page(page, actor, Some(lobby)),
            (ConnectionState::Hosting(lobby), _) => show_lobby_page(page, Some(lobby), Some(lobby.passcode)),
            (ConnectionState::Joined(_), Self::Player(actor)) => show_player_page(page, actor, None),
            (ConnectionState::Joined(passcode), _) => show_lobby_page(page, None, *passcode),
        };
        page.app_state.network.connection = connection;
    }
}

fn show_connecting_page(page: &mut PageContext, progress: &str) -> MultiplayerPage {
    page.panel.draw_centered_text(Vec2::Y * 10.0, MENU_SIZE.x - 20.0, progress, TEXT_COLOR);
    page.show_request_button(vec2(0.0, -50.0), vec2(130.0, 60.0), Icon::Close, "Give up", UiRequest::Leave);
    MultiplayerPage::Overview
}

fn show_offline_page(page: &mut PageContext) -> MultiplayerPage {
    let size = vec2(170.0, 76.0);
    let cell_center = |index| compute_cell_center(index, 3, size, CONTENT_TOP - 30.0);
    page.show_request_button(cell_center(0), size, Icon::Host, "Host", UiRequest::StartHosting);
    let join_clicked = page.panel.show_button(cell_center(1), size, Some(Icon::Exit), "Join", false);
    let name = &page.app_state.settings.name;
    if page.panel.show_button(cell_center(2), size, Some(Icon::Person), &format_inline!("Name: {name}"), false) {
        page.text_entry = Some(TextEntry::for_player_name(name));
    }
    let hint = "Host this table and read its code to your friends, or type theirs";
    page.panel.draw_centered_text(Vec2::NEG_Y * 62.0, MENU_SIZE.x - 20.0, hint, MUTED_COLOR);
    // A game that was saved with friends keeps the seats that have their hands.
    let replica = page.replica;
    for (index, (seat, name)) in replica.public_state.reserved_seats.iter().take(ROSTER_COLUMN_COUNT).enumerate() {
        let center = compute_cell_center(index, ROSTER_COLUMN_COUNT, ROSTER_CELL_SIZE, -82.0);
        show_free_seat_button(page, center, *seat, name);
    }
    if join_clicked { MultiplayerPage::Join } else { MultiplayerPage::Overview }
}

fn show_join_page(page: &mut PageContext) -> MultiplayerPage {
    page.app_state.network.is_discovery_requested = true;
    if page.panel.show_button(vec2(0.0, CONTENT_TOP - 26.0), vec2(220.0, 44.0), None, "Type a code", true) {
        page.text_entry = Some(TextEntry::for_passcode());
    }
    let tables = &page.app_state.network.nearby_tables;
    let heading = if tables.is_empty() { "No table on this network yet" } else { "Tables on this network" };
    page.panel.draw_centered_text(vec2(0.0, CONTENT_TOP - 64.0), MENU_SIZE.x, heading, MUTED_COLOR);
    let size = vec2(MENU_SIZE.x / 2.0 - 12.0, 36.0);
    for (index, title) in tables.iter().take(MAX_NEARBY_TABLES).enumerate() {
        if page.panel.show_button(compute_cell_center(index, 2, size, CONTENT_TOP - 76.0), size, None, title, false) {
            page.app_state.requests.push(UiRequest::JoinNearby(index));
        }
    }
    if page.show_back_button() { MultiplayerPage::Overview } else { MultiplayerPage::Join }
}

/// `lobby` is `None` on a guest's device.
fn show_lobby_page(page: &mut PageContext, lobby: Option<&Lobby>, passcode: Option<Passcode>) -> MultiplayerPage {
    if let Some(passcode) = passcode {
        let text = format_inline!("{}", passcode.display_grouped());
        page.panel.canvas().draw_text(vec2(0.0, CONTENT_TOP - 15.0), TEXT_HEIGHT * 2.4, &text, ACCENT_COLOR);
    }
    let mut next_page = show_roster(page, lobby).map_or(MultiplayerPage::Overview, MultiplayerPage::Player);
    let public_state = &page.replica.public_state;
    if public_state.players.len() + public_state.reserved_seats.len() == 1 && passcode.is_some() {
        let center = vec2(0.0, CONTENT_TOP - 60.0);
        if page.app_state.network.is_code_published == Some(false) {
            let warning = "The look-up service does not answer: the code works only on this network";
            page.panel.draw_centered_text(center, MENU_SIZE.x - 20.0, warning, DANGER_COLOR);
        } else {
            page.panel.draw_centered_text(center, MENU_SIZE.x - 20.0, "Read this code to your friends", MUTED_COLOR);
        }
    }

    let size = vec2(135.0, 56.0);
    let cell_center = |index| compute_cell_center(index, 4, size, 64.0 - MENU_SIZE.y / 2.0);
    let network = &mut page.app_state.network;
    let is_enabled = network.is_microphone_enabled;
    let is_transmitting = is_enabled && network.microphone_state == MicrophoneState::Running;
    let icon = if is_transmitting { Icon::Microphone } else { Icon::Muted };
    if page.panel.show_button(cell_center(0), size, Some(icon), network.microphone_label(), is_enabled) {
        network.is_microphone_enabled = !is_enabled;
    }
    if page.panel.show_button(cell_center(1), size, Some(Icon::Chat), "Chat", false) {
        page.text_entry = Some(TextEntry::for_chat());
    }
    if lobby.is_some() && page.panel.show_button(cell_center(2), size, Some(Icon::Lock), "House rules", false) {
        next_page = MultiplayerPage::Permissions;
    }
    let leave_label = if lobby.is_some() { "Stop hosting" } else { "Leave" };
    page.show_request_button(cell_center(3), size, Icon::Exit, leave_label, UiRequest::Leave);
    next_page
}

/// Shows the other players, followed by the reserved seats. Returns the player who was clicked.
fn show_roster(page: &mut PageContext, lobby: Option<&Lobby>) -> Option<ActorId> {
    let replica = page.replica;
    let size = ROSTER_CELL_SIZE;
    let cell_center = |index| compute_cell_center(index, ROSTER_COLUMN_COUNT, size, CONTENT_TOP - 34.0);
    let other_players = replica.public_state.players.iter().filter(|(actor, _)| Some(**actor) != replica.actor());
    let mut clicked_actor = None;
    for (index, (actor, player)) in other_players.clone().enumerate() {
        let center = cell_center(index);
        let is_reported = lobby.is_some_and(|lobby| lobby.player_reports.iter().any(|(name, _)| *name == player.name));
        if page.panel.show_button(center, size, None, &player.name, is_reported) {
            clicked_actor = Some(*actor);
        }
        let color = player.seat.map_or(MUTED_COLOR, |seat| with_alpha(seat.color(), 255));
        page.panel.canvas().fill_rect(center - Vec2::X * (size.x / 2.0 - 7.0), vec2(4.0, 18.0), 2.0, color);
    }
    for (index, (seat, name)) in (other_players.count()..ROSTER_CELL_COUNT).zip(&replica.public_state.reserved_seats) {
        let center = cell_center(index);
        if lobby.is_none() {
            page.panel.draw_centered_text(center, size.x, &format_inline!("{name} is away"), MUTED_COLOR);
        } else {
            show_free_seat_button(page, center, *seat, name);
        }
    }
    clicked_actor
}

fn show_free_seat_button(page: &mut PageContext, center: Vec2, seat: Seat, name: &str) {
    if page.panel.show_button(center, ROSTER_CELL_SIZE, None, &format_inline!("Free {name}'s seat"), false) {
        page.intent = Some(Intent::Admin(AdminCommand::VacateSeat(seat)));
    }
}

fn show_permissions_page(page: &mut PageContext, lobby: &Lobby) -> MultiplayerPage {
    page.panel.draw_centered_text(vec2(0.0, CONTENT_TOP - 10.0), MENU_SIZE.x, "Newcomers with the code", MUTED_COLOR);
    let size = vec2(178.0, 40.0);
    let policy_labels = ["Come straight in", "Ask me first", "Table is locked"];
    for (index, (policy, label)) in AdmissionPolicy::ALL.iter().zip(policy_labels).enumerate() {
        let center = compute_cell_center(index, 3, size, CONTENT_TOP - 20.0);
        if page.panel.show_button(center, size, None, label, lobby.policy == *policy) {
            page.intent = Some(Intent::Admin(AdminCommand::SetPolicy(*policy)));
        }
    }
    page.panel.draw_centered_text(vec2(0.0, CONTENT_TOP - 74.0), MENU_SIZE.x, "Guests may", MUTED_COLOR);
    let size = vec2(240.0, 36.0);
    for (index, permission) in Permission::ALL.iter().enumerate() {
        let center = compute_cell_center(index, 2, size, CONTENT_TOP - 84.0);
        let is_allowed = page.replica.public_state.permissions.contains(permission);
        if page.panel.show_button(center, size, None, permission.description(), is_allowed) {
            page.intent = Some(Intent::Admin(AdminCommand::SetPermission(*permission, !is_allowed)));
        }
        let icon = if is_allowed { Icon::Check } else { Icon::Close };
        let color = if is_allowed { ACCENT_COLOR } else { MUTED_COLOR };
        page.panel.canvas().draw_icon(center - Vec2::X * 102.0, 14.0, icon, color);
    }
    if page.show_back_button() { MultiplayerPage::Overview } else { MultiplayerPage::Permissions }
}

/// Shows the local settings for player `actor`, and the admin commands if `lobby` is present or else a report button.
fn show_player_page(page: &mut PageContext, actor: ActorId, lobby: Option<&Lobby>) -> MultiplayerPage {
    let Some(player) = page.replica.public_state.players.get(&actor) else { return MultiplayerPage::Overview };
    let seat_name = player.seat.map_or("watching", Seat::name);
    let title = format_inline!("{} · {seat_name}{}", player.name, if player.is_host { " · host" } else { "" });
    page.panel.canvas().draw_text(vec2(0.0, CONTENT_TOP - 16.0), TEXT_HEIGHT * 1.4, &title, ACCENT_COLOR);
    let old_settings = page.app_state.settings.peer_settings(player);
    let new_settings = show_peer_settings(&mut page.panel, old_settings);
    if new_settings != old_settings {
        page.app_state.settings.set_peer_settings(player, new_settings);
    }
    if let Some(lobby) = lobby {
        page.intent = show_admin_commands(&mut page.panel, player).map(Intent::Admin);
        draw_reporters(&mut page.panel, lobby, player);
    } else if show_player_button(&mut page.panel, 4, Icon::Warning, "Report", false) {
        page.intent = Some(Intent::ReportPlayer(player.name.clone()));
    }
    if page.show_back_button() { MultiplayerPage::Overview } else { MultiplayerPage::Player(actor) }
}

fn compute_player_cell_center(index: usize) -> Vec2 {
    compute_cell_center(index, 5, PLAYER_BUTTON_SIZE, CONTENT_TOP - 34.0)
}

fn show_player_button(panel: &mut Panel, index: usize, icon: Icon, label: &str, selected: bool) -> bool {
    panel.show_button(compute_player_cell_center(index), PLAYER_BUTTON_SIZE, Some(icon), label, selected)
}

/// Returns `settings` with this frame's changes.
fn show_peer_settings(panel: &mut Panel, mut settings: PeerSettings) -> PeerSettings {
    let PeerSettings { volume, muted, blocked } = settings;
    panel.draw_centered_text(compute_player_cell_center(0) - Vec2::X * 16.0, 70.0, "Volume", TEXT_COLOR);
    let step =
        panel.show_stepper(compute_player_cell_center(1) - Vec2::X * 20.0, "volume", &format_inline!("{volume}%"));
    settings.volume = (volume + step * VOLUME_STEP_PERCENT).clamp(0, PeerSettings::MAX_VOLUME);
    if show_player_button(panel, 2, Icon::Muted, if muted { "Unmute" } else { "Mute" }, muted) {
        settings.muted = !muted;
    }
    if show_player_button(panel, 3, Icon::Hidden, if blocked { "Unblock" } else { "Block" }, blocked) {
        settings.blocked = !blocked;
    }
    settings
}

/// Returns the command of the button that was clicked.
fn show_admin_commands(panel: &mut Panel, player: &Player) -> Option<AdminCommand> {
    let name = &player.name;
    let freeze_label = if player.frozen { "Thaw" } else { "Freeze" };
    let commands = [
        (Icon::Lock, freeze_label, Some(AdminCommand::SetFrozen(name.clone(), !player.frozen))),
        (Icon::Seat, "Free seat", player.seat.map(AdminCommand::VacateSeat)),
        (Icon::Host, "Make host", Some(AdminCommand::TransferHost(name.clone()))),
        (Icon::Exit, "Kick", Some(AdminCommand::Kick(name.clone()))),
        (Icon::Delete, "Ban", Some(AdminCommand::Ban(name.clone()))),
    ];
    let mut clicked_command = None;
    for (index, (icon, label, command)) in commands.into_iter().enumerate() {
        if command.is_some() && show_player_button(panel, 5 + index, icon, label, false) {
            clicked_command = command;
        }
    }
    clicked_command
}

fn draw_reporters(panel: &mut Panel, lobby: &Lobby, player: &Player) {
    let reports = lobby.player_reports.iter().filter(|(reported, _)| *reported == player.name);
    let reporters = InlineString::join(reports.map(|(_, reporter)| &**reporter), ", ");
    if !reporters.is_empty() {
        let text = format_inline!("Reported by {reporters}");
        panel.draw_centered_text(FOOTER_CENTER, MENU_SIZE.x - 120.0, &text, DANGER_COLOR);
    }
}
