//! [`Ui`], which owns the state of every panel and decides which panels are shown in a frame, and in what order.

use super::app_state::AppState;
use super::dialog::Dialog;
use super::intent::send_intent;
use super::labels::{self, Labels};
use super::menu_launcher::MenuLauncher;
use super::modal::Modal;
use super::notifications::Notifications;
use super::object_menu::{self, ObjectMenu, ObjectMenuEntry, ObjectMenuResponse, list_object_menu_entries};
use super::panel::{ACCENT_COLOR, Anchor, PANEL_DISTANCE_METERS, Panel, PointerState};
use super::pile_inspector::{self, PileInspector};
use super::placement::Viewer;
use super::script_panels::ScriptPanels;
use super::text_entry::TextEntry;
use super::{editor, player_overlays};
use crate::draw::{DrawList, Icon};
use crate::input::{HandState, HapticPulse, InputSource, Shortcut};
use crate::protocol::{HistoryDirection, Intent};
use crate::replica::{FrameEvents, Replica};
use crate::table::{Action, EntityId, Pose, RuleError, clear_and_reserve};
use crate::view::HIGHLIGHT_COLOR;
use glam::{Vec2, Vec3, vec3};
use std::fmt::Display;

const HAPTIC_PULSE_CAPACITY: usize = 16;

/// What one hand hovers over, other than a panel.
#[derive(Clone, Copy)]
pub struct HandHover {
    pub piece_id: Option<EntityId>,
    /// The end of the hand's ray in table space, if the hand points from a distance.
    pub ray_end: Option<Vec3>,
}

/// A piece that is shown enlarged on a panel.
#[derive(Clone, Copy)]
struct InspectedPiece {
    id: EntityId,
    anchor: Anchor,
}

impl InspectedPiece {
    fn new(id: EntityId, viewer: &Viewer) -> Self {
        Self { id, anchor: viewer.place_in_front(Vec2::ZERO) }
    }
}

/// The user interface of one player.
#[derive(Default)]
pub struct Ui {
    pub app_state: AppState,
    /// Hides the main menu, dialogs and notifications, so that a screenshot has only the game's own panels.
    pub is_screenshot_mode: bool,
    /// The text typed on a physical keyboard in this frame.
    pub typed_text: String,
    pointers: PointerState,
    labels: Labels,
    object_menu: Option<ObjectMenu>,
    inspected_piece: Option<InspectedPiece>,
    pile_inspector: Option<PileInspector>,
    main_menu: MenuLauncher,
    script_panels: ScriptPanels,
    modal: Modal,
    /// The host rejected an intent in this frame, so both hands get a haptic pulse.
    has_pending_error_pulse: bool,
    notifications: Notifications,
}

impl Ui {
    /// Enables [`Self::recorded_buttons`], for tests and traces. Recording allocates in every frame.
    pub fn set_button_recording(&mut self, enabled: bool) {
        self.pointers.recorded_buttons = enabled.then(Vec::new);
    }

    /// The label and the table-space position of each button in the last frame.
    pub fn recorded_buttons(&self) -> &[(String, Vec3)] {
        self.pointers.recorded_buttons.as_deref().unwrap_or_default()
    }

    /// The pulses that the last [`Self::show_panels`] requested.
    pub fn haptic_pulses(&self) -> &[HapticPulse] {
        &self.pointers.haptic_pulses
    }

    /// Whether the virtual keyboard is open, in which case physical keys are text and not shortcuts.
    pub fn is_typing(&self) -> bool {
        self.modal.text_entry.is_some()
    }

    /// For each hand, whether it touches or points at a panel. Gestures ignore such a hand.
    pub fn captured_hands(&self) -> [bool; 2] {
        self.pointers.contact_points.map(|contact| contact.is_some())
    }

    /// The piece whose object menu is open.
    pub fn object_menu_target(&self) -> Option<EntityId> {
        self.object_menu.as_ref().map(|menu| menu.piece_id)
    }

    /// Discards the panels' anchors. Call it after the stage origin or the kind of display has changed.
    ///
    /// The main menu, the pile inspector and a modal reappear in front of the player; the other panels close.
    pub fn reset_placement(&mut self) {
        self.main_menu.reset_placement();
        self.close_piece_panels();
        self.pile_inspector = None;
        self.modal.reset_placement();
    }

    /// Opens the main menu in the next frame, on a page that shows `report`.
    pub fn show_self_test_report(&mut self, report: String) {
        self.app_state.self_test_report = report;
        self.main_menu.open_self_test_report();
    }

    /// Replaces the current toast with `text`, for a time that grows with its length. `now` is in seconds.
    pub fn show_toast(&mut self, text: impl Display, now: f64) {
        self.notifications.show_toast(text, now);
    }

    /// Turns this frame's events into toasts and roll labels, and removes blocked players' chat from the log.
    pub fn handle_frame_events(&mut self, replica: &mut Replica, frame_events: &FrameEvents, now: f64) {
        for event in &frame_events.events {
            self.notifications.handle_event(event, replica, &self.app_state.settings, now);
            self.labels.handle_event(event, now);
        }
        // A move that was in flight when the host ended the hold fails with `NotHolding`, through no fault of the
        // player.
        for error in frame_events.rule_errors.iter().filter(|error| **error != RuleError::NotHolding) {
            match error {
                RuleError::Vetoed(reason) if !reason.is_empty() => self.show_toast(reason, now),
                _ => self.show_toast(format_args!("Can't: {error}"), now),
            }
            self.has_pending_error_pulse = true;
        }
        for (text, duration_seconds) in &frame_events.toasts {
            self.show_toast(text, now);
            if let Some(duration_seconds) = *duration_seconds {
                self.notifications.set_toast_expiry(now + f64::from(duration_seconds));
            }
        }
    }

    /// Opens the object menu of piece `id`. Closes the menu if it is already open for `id`, or if `id` is `None`.
    pub fn toggle_object_menu(&mut self, id: Option<EntityId>, replica: &Replica, viewer: &Viewer) {
        let piece = id.filter(|_| id != self.object_menu_target()).and_then(|id| replica.piece(id));
        self.object_menu = piece.map(|piece| {
            let position = labels::compute_label_position(piece, viewer.head.position);
            ObjectMenu::new(piece.id, viewer.place_above(position, object_menu::compute_menu_size(replica, piece)))
        });
        self.inspected_piece = None;
        if self.object_menu.is_some() {
            self.main_menu.close();
        }
    }

    /// Handles a keyboard shortcut. `target` is the piece that the mouse holds or hovers over.
    pub fn handle_shortcut(
        &mut self,
        shortcut: Shortcut,
        target: Option<EntityId>,
        replica: &mut Replica,
        viewer: &Viewer,
    ) {
        let piece = target.and_then(|id| replica.piece(id));
        let create_intent = |action| {
            let piece = piece?;
            list_object_menu_entries(replica, piece)
                .any(|item| item.entry == ObjectMenuEntry::Action(action))
                .then(|| Intent::from_action(piece.id, action))
        };
        let intent = match shortcut {
            Shortcut::Flip => create_intent(Action::Flip),
            Shortcut::Randomise => create_intent(Action::Roll).or(create_intent(Action::Shuffle)),
            Shortcut::Undo => Some(Intent::StepHistory { direction: HistoryDirection::Undo }),
            Shortcut::Redo => Some(Intent::StepHistory { direction: HistoryDirection::Redo }),
            Shortcut::Inspect => {
                self.inspected_piece = match self.inspected_piece {
                    Some(_) => None,
                    None => target.map(|id| InspectedPiece::new(id, viewer)),
                };
                None
            }
        };
        if let Some(intent) = intent {
            send_intent(replica, intent);
        }
    }

    /// Draws the open panels into `list` and handles their input. `hand_states` are in table space.
    pub fn show_panels(
        &mut self,
        replica: &mut Replica,
        viewer: &Viewer,
        hand_states: &[Option<HandState>; 2],
        list: &mut DrawList,
    ) {
        self.begin_frame(replica, viewer, hand_states);
        if !self.show_modal(replica, viewer, list) {
            // The game's panels are hidden behind a menu, so that they cannot take its input.
            if !self.is_any_menu_open() {
                self.show_game_panels(replica, viewer, list);
            }
            self.show_piece_panels(replica, viewer, list);
            if !self.is_screenshot_mode {
                self.show_main_menu(replica, viewer, hand_states, list);
                self.show_sort_button(replica, viewer, list);
            }
        }
        if (0..2).any(|hand| self.is_grabbing_outside_panels(hand)) {
            self.close_piece_panels();
        }
        if !self.is_screenshot_mode {
            self.notifications.show(&self.app_state, viewer, list);
        }
    }

    /// Resets the per-frame state.
    fn begin_frame(&mut self, replica: &Replica, viewer: &Viewer, hand_states: &[Option<HandState>; 2]) {
        let pointers = &mut self.pointers;
        pointers.previous_fingertips = pointers.hand_states.map(|state| state.map(|state| state.fingertip));
        pointers.hand_states = [0, 1].map(|hand| hand_states[hand].filter(|_| !replica.is_holding(hand as u8)));
        pointers.previous_hovered_widgets = std::mem::take(&mut pointers.hovered_widgets);
        pointers.contact_points = [None; 2];
        pointers.is_click_consumed = false;
        pointers.is_flat_screen = viewer.is_flat_screen;
        clear_and_reserve(&mut pointers.haptic_pulses, HAPTIC_PULSE_CAPACITY);
        if let Some(buttons) = &mut pointers.recorded_buttons {
            buttons.clear();
        }
        if std::mem::take(&mut self.has_pending_error_pulse) {
            for hand in 0..2 {
                pointers.haptic_pulses.push(HapticPulse { hand, amplitude: 0.9, duration_seconds: 0.12 });
            }
        }
        self.app_state.network.is_discovery_requested = false;
    }

    /// Shows the pending dialog or else the virtual keyboard. Returns whether either is open.
    fn show_modal(&mut self, replica: &mut Replica, viewer: &Viewer, list: &mut DrawList) -> bool {
        let dialog = Dialog::find_pending(replica, &self.app_state).filter(|_| !self.is_screenshot_mode);
        let Some(anchor) = self.modal.update_anchor(dialog.is_some(), viewer) else { return false };
        match dialog {
            Some(dialog) => dialog.show(replica, &mut self.app_state, list, &mut self.pointers, anchor),
            None => {
                if let Some(entry) = self.modal.text_entry.take() {
                    let pointers = &mut self.pointers;
                    self.modal.text_entry =
                        entry.show(replica, &mut self.app_state, list, pointers, anchor, &self.typed_text);
                }
            }
        }
        true
    }

    fn is_any_menu_open(&self) -> bool {
        self.object_menu.is_some()
            || self.main_menu.is_open()
            || self.inspected_piece.is_some()
            || self.pile_inspector.is_some()
    }

    fn is_grabbing_outside_panels(&self, hand: usize) -> bool {
        self.pointers.hand_states[hand].is_some_and(|state| state.grab_single.just_pressed)
            && !self.captured_hands()[hand]
    }

    fn close_piece_panels(&mut self) {
        self.object_menu = None;
        self.inspected_piece = None;
    }

    /// Shows the panels that are anchored to the seat: the scripts' panels, the welcome panel and the editor.
    fn show_game_panels(&mut self, replica: &mut Replica, viewer: &Viewer, list: &mut DrawList) {
        self.modal.text_entry = self.script_panels.show(replica, &mut self.app_state, viewer, list, &mut self.pointers);
        self.main_menu.show_welcome_panel(replica, &mut self.app_state, viewer, list, &mut self.pointers);
        if let Some(edit_mode) = replica.public_state.edit_mode
            && replica.local_player().is_some_and(|player| player.is_host)
        {
            let screen_offset = Vec2::Y * (310.0 - editor::PANEL_SIZE.y / 2.0);
            let anchor = viewer.compute_seat_anchor(replica, vec3(0.0, -0.05, 0.8), screen_offset);
            if editor::show_editor(edit_mode, replica, &mut self.app_state, list, &mut self.pointers, anchor) {
                self.modal.text_entry = Some(TextEntry::for_console());
            }
        }
    }

    /// Shows the object menu, the enlarged piece and the pile inspector.
    fn show_piece_panels(&mut self, replica: &mut Replica, viewer: &Viewer, list: &mut DrawList) {
        if let Some(mut menu) = self.object_menu.take() {
            match menu.show(replica, list, &mut self.pointers, viewer.anchor_to_table(menu.anchor)) {
                ObjectMenuResponse::KeepOpen => self.object_menu = Some(menu),
                ObjectMenuResponse::Inspect => self.inspected_piece = Some(InspectedPiece::new(menu.piece_id, viewer)),
                ObjectMenuResponse::Close => {}
            }
        }
        if let Some(inspected) = self.inspected_piece {
            let anchor = viewer.anchor_to_table(inspected.anchor);
            let stays_open = match replica.piece(inspected.id) {
                Some(piece) => pile_inspector::show_enlarged_piece(piece, list, &mut self.pointers, anchor, viewer.now),
                None => false,
            };
            if !stays_open {
                self.inspected_piece = None;
            }
        }
        let open_pile_id = replica
            .pieces()
            .find(|piece| piece.kind().is_container() && piece.view.inspection.is_some())
            .map(|piece| piece.id);
        if self.pile_inspector.as_ref().map(|inspector| inspector.pile_id) != open_pile_id {
            self.pile_inspector = open_pile_id.map(|id| PileInspector::new(id, viewer.place_in_front(Vec2::Y * 90.0)));
        }
        if let Some(inspector) = &mut self.pile_inspector
            && !self.main_menu.is_open()
            && self.object_menu.is_none()
        {
            inspector.show(replica, list, &mut self.pointers, viewer.anchor_to_table(inspector.anchor), viewer.now);
        }
    }

    /// Shows the main menu if it is open, and the buttons that toggle it.
    fn show_main_menu(
        &mut self,
        replica: &mut Replica,
        viewer: &Viewer,
        hand_states: &[Option<HandState>; 2],
        list: &mut DrawList,
    ) {
        let pointers = &mut self.pointers;
        self.main_menu.show_menu(replica, &mut self.app_state, viewer, list, pointers, &mut self.modal.text_entry);
        let off_hand = self.app_state.settings.off_hand();
        if MenuLauncher::show_toggle_buttons(replica, viewer, hand_states, off_hand, list, pointers) {
            self.app_state.library.is_welcome_visible = false;
            self.main_menu.toggle(viewer);
            self.close_piece_panels();
        }
    }

    /// Shows a button beside the player's hand of cards, on the side of their dominant hand.
    fn show_sort_button(&mut self, replica: &mut Replica, viewer: &Viewer, list: &mut DrawList) {
        if replica.local_hand_cards().count() <= 1 {
            return;
        }
        let end_card_id =
            if viewer.is_left_handed { replica.local_hand_cards().next() } else { replica.local_hand_cards().last() };
        let Some(card) = end_card_id.and_then(|id| replica.piece(id)) else { return };
        let head = viewer.head.position;
        let side = if viewer.is_left_handed { -1.0 } else { 1.0 };
        let position = card.render_pose.transform_point(Vec3::X * side * (card.size().x / 2.0 + 0.04));
        let anchor = Anchor {
            pose: Pose::from_position_facing(position, head),
            meters_per_unit: Anchor::facing(position, head, PANEL_DISTANCE_METERS).meters_per_unit,
        };
        let mut panel = Panel::open(list, &mut self.pointers, anchor, Vec2::splat(38.0));
        if panel.show_icon_button(Vec2::ZERO, Icon::Sort, "Sort") {
            replica.sort_hand();
        }
    }

    /// Draws labels, other players' overlays, drop markers and pointer rays.
    ///
    /// `dwell` is the fingertip position and the progress, from 0 to 1, of a dwell that will open an object menu.
    pub fn draw_overlays(
        &mut self,
        replica: &Replica,
        viewer: &Viewer,
        hovers: [HandHover; 2],
        dwell: Option<(Vec3, f32)>,
        list: &mut DrawList,
    ) {
        let head = viewer.head.position;
        let titled_ids = hovers.map(|hover| hover.piece_id.filter(|id| Some(*id) != self.object_menu_target()));
        self.labels.draw(replica, head, &titled_ids, viewer.now, list);
        player_overlays::draw_player_overlays(replica, &self.app_state, viewer, list);
        for hand in [0, 1] {
            if let Some(piece) = replica.held_pieces(hand as u8).next() {
                labels::draw_drop_marker(replica, piece, list);
            }
            if let Some(state) = self.pointers.hand_states[hand]
                && state.source != InputSource::Mouse
                && let Some(ray_end) = self.pointers.contact_points[hand].or(hovers[hand].ray_end)
            {
                labels::draw_pointer_ray(state.fingertip, ray_end, head, HIGHLIGHT_COLOR, list);
            }
        }
        if let Some((fingertip, progress)) = dwell {
            let diameter = 60.0 - 40.0 * progress;
            let mut canvas = Anchor::facing(fingertip, head, 0.0).panel_canvas(list);
            canvas.stroke_rect(Vec2::ZERO, Vec2::splat(diameter), diameter / 2.0, 1.0 + progress * 2.0, ACCENT_COLOR);
        }
    }
}
