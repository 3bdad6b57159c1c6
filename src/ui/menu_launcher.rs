//! [`MenuLauncher`] places the main menu and shows the controls that open it: the welcome panel, the controller's menu
//! button, and buttons on the wrist and at the seat.

use super::app_state::{AppState, ConnectionState, UiRequest};
use super::menu::MainMenu;
use super::panel::{Anchor, Panel, PointerState};
use super::placement::Viewer;
use super::text_entry::TextEntry;
use crate::draw::{DrawList, Icon};
use crate::input::{HandState, InputSource};
use crate::pack::make_bundled_path;
use crate::replica::Replica;
use crate::table::Pose;
use glam::{Vec2, vec2, vec3};

const WELCOME_PANEL_SIZE: Vec2 = vec2(320.0, 120.0);
/// The wrist button shows while the cosine between the back of the wrist and the direction to the head exceeds this.
const MIN_WRIST_FACING_COSINE: f32 = 0.75;

#[derive(Default)]
pub(crate) struct MenuLauncher {
    menu: MainMenu,
    /// The menu's stored anchor, while it is open.
    anchor: Option<Anchor>,
    /// The next [`Self::show_menu`] opens the menu in front of the player.
    should_open: bool,
}

impl MenuLauncher {
    pub(crate) fn is_open(&self) -> bool {
        self.anchor.is_some()
    }

    fn open(&mut self, viewer: &Viewer) {
        self.anchor = Some(viewer.place_in_front(Vec2::ZERO));
    }

    pub(crate) fn close(&mut self) {
        self.anchor = None;
    }

    pub(crate) fn toggle(&mut self, viewer: &Viewer) {
        if self.is_open() { self.close() } else { self.open(viewer) }
    }

    /// Moves an open menu in front of the player in the next frame.
    pub(crate) fn reset_placement(&mut self) {
        self.should_open |= self.is_open();
    }

    pub(crate) fn open_self_test_report(&mut self) {
        self.should_open = true;
        self.menu.open_self_test_report();
    }

    /// Offers the lesson and the library, until the player chooses, picks up a piece or goes online.
    pub(crate) fn show_welcome_panel(
        &mut self,
        replica: &Replica,
        app_state: &mut AppState,
        viewer: &Viewer,
        list: &mut DrawList,
        pointers: &mut PointerState,
    ) {
        if replica.is_holding(0) || replica.is_holding(1) || app_state.network.connection != ConnectionState::Offline {
            app_state.library.is_welcome_visible = false;
        }
        if !app_state.library.is_welcome_visible {
            return;
        }
        let anchor = viewer.compute_seat_anchor(replica, vec3(0.0, -0.08, 0.9), Vec2::Y * 230.0);
        let mut panel = Panel::open(list, pointers, anchor, WELCOME_PANEL_SIZE);
        let is_new_player = !app_state.settings.welcomed;
        let title = if is_new_player { "Welcome! Point, then pull the trigger" } else { "Welcome back" };
        let close_clicked = panel.show_header(WELCOME_PANEL_SIZE, title);
        let mut show_choice = |x: f32, icon, label, selected| {
            panel.show_button(vec2(x, -20.0), vec2(140.0, 62.0), Some(icon), label, selected)
        };
        let lesson_clicked = show_choice(-71.0, Icon::Play, "One-minute lesson", is_new_player);
        let library_clicked = show_choice(71.0, Icon::Games, "Choose a game", !is_new_player);
        if lesson_clicked {
            let path = make_bundled_path("lesson");
            app_state.requests.push(UiRequest::StartGame { path, variant: None, host: false });
        }
        if library_clicked {
            self.menu.open_library(app_state);
            self.open(viewer);
        }
        if close_clicked || lesson_clicked || library_clicked {
            app_state.library.is_welcome_visible = false;
            app_state.settings.welcomed = true;
        }
    }

    /// Shows the menu if it is open, and then replaces `text_entry` with the one that the menu requests, if any.
    pub(crate) fn show_menu(
        &mut self,
        replica: &mut Replica,
        app_state: &mut AppState,
        viewer: &Viewer,
        list: &mut DrawList,
        pointers: &mut PointerState,
        text_entry: &mut Option<TextEntry>,
    ) {
        if std::mem::take(&mut self.should_open) {
            self.open(viewer);
        }
        let Some(anchor) = self.anchor else { return };
        let response = self.menu.show(replica, app_state, list, pointers, viewer.anchor_to_table(anchor));
        if response.should_close {
            self.close();
        }
        *text_entry = response.text_entry;
    }

    /// Shows the buttons that toggle the menu. Returns whether one of them, or a hand's own menu button, was pressed.
    pub(crate) fn show_toggle_buttons(
        replica: &Replica,
        viewer: &Viewer,
        hand_states: &[Option<HandState>; 2],
        off_hand: usize,
        list: &mut DrawList,
        pointers: &mut PointerState,
    ) -> bool {
        let mut toggled = pointers.hand_states.iter().flatten().any(|state| state.main_menu.just_pressed);
        if viewer.is_flat_screen {
            let anchor = viewer.anchor_to_table(viewer.place_in_front(vec2(-400.0, 290.0)));
            return show_menu_button(list, pointers, anchor, "Menu") || toggled;
        }
        if let Some(anchor) = hand_states[off_hand].and_then(|state| compute_wrist_anchor(state.wrist, viewer)) {
            // The hand that carries the button must not press it.
            let off_hand_state = pointers.hand_states[off_hand].take();
            toggled |= show_menu_button(list, pointers, anchor, "Menu");
            pointers.hand_states[off_hand] = off_hand_state;
        }
        // A tracked hand has no physical button, and a single hand cannot press its own wrist.
        let mut present_hands = hand_states.iter().flatten();
        if present_hands.clone().count() == 1 || present_hands.any(|state| state.source == InputSource::HandTracking) {
            let anchor = viewer.compute_seat_anchor(replica, vec3(0.95, -0.95, 0.5), Vec2::ZERO);
            toggled |= show_menu_button(list, pointers, anchor, "Main menu");
        }
        toggled
    }
}

fn show_menu_button(list: &mut DrawList, pointers: &mut PointerState, anchor: Anchor, label: &str) -> bool {
    Panel::open(list, pointers, anchor, Vec2::splat(40.0)).show_icon_button(Vec2::ZERO, Icon::Menu, label)
}

/// Returns an anchor on the back of `wrist`, if that side faces the head.
fn compute_wrist_anchor(wrist: Pose, viewer: &Viewer) -> Option<Anchor> {
    let head = viewer.head.position;
    let scale = viewer.table_transform.scale;
    let is_facing_head = wrist.up().dot((head - wrist.position).normalize()) > MIN_WRIST_FACING_COSINE;
    is_facing_head.then(|| Anchor {
        pose: Pose::from_position_facing(wrist.transform_point(vec3(0.0, 0.032, 0.01) / scale), head),
        meters_per_unit: 0.001 / scale,
    })
}
