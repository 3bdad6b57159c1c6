//! [`Client`]: the frame logic that every device shares.
//!
//! The caller passes each frame's [`Input`] and the host's updates to [`Client::run_frame`]. It then takes the requests
//! from the replica, and reads the draw list, the frame's events and the haptic pulses. A frame in the steady state
//! does not allocate.

use super::avatar::build_local_avatar;
use crate::draw::{DrawList, Eye, HandInstance};
use crate::gesture::GestureRecognizer;
use crate::input::{
    HandInput, HandState, HandStateTracker, HapticPulse, Input, MouseInput, SEATED_HEAD_POSE, TableTransform, skeleton,
};
use crate::procedural;
use crate::protocol::{Intent, Update};
use crate::replica::{FrameEvents, Replica};
use crate::table::{EntityId, MAX_HELD_PIECES, Pose, SeatPosition, TableSurface, clear_and_reserve};
use crate::ui::{ConnectionState, HandHover, Ui, UiRequest, Viewer};
use crate::view::{self, WorldPlacement};
use glam::{Quat, Vec3, vec3};
use std::f32::consts::FRAC_PI_2;

/// The horizontal distance from the eyes to the edge of the playing surface.
const SEAT_DISTANCE_METERS: f32 = 0.25;
/// A hovered stack and a drop target for each hand, and the object menu's piece.
const MAX_HIGHLIGHTED_PIECES: usize = 2 * MAX_HELD_PIECES + 3;
const SPECTATOR_HAND_COLOR: [u8; 3] = [200; 3];

/// The inputs from which the table's placement was last computed.
#[derive(Clone, Copy)]
struct SeatAlignment {
    /// In stage space, without pitch or roll.
    head: Pose,
    seat: SeatPosition,
    surface: TableSurface,
    /// The seat's `SeatStyle::view_scale`.
    view_scale: f32,
    table_height: i32,
    table_scale: i32,
}

/// The state of one player's view of a table.
#[derive(Default)]
pub struct Client {
    pub replica: Replica,
    pub ui: Ui,
    pub draw_list: DrawList,
    pub placement: WorldPlacement,
    /// The events from this frame's updates.
    pub frame_events: FrameEvents,
    /// Set on a flat screen: the head pose to align the table to, in place of the moving camera's.
    pub fixed_head: Option<Pose>,
    gestures: GestureRecognizer,
    hand_trackers: [HandStateTracker; 2],
    /// The last finite `Input::time`.
    time: f64,
    /// The last valid `Input::head`.
    head: Pose,
    seat_alignment: Option<SeatAlignment>,
    highlighted_pieces: Vec<EntityId>,
}

impl Client {
    /// Aligns the table to the player's head again in the next frame.
    pub fn recenter(&mut self) {
        self.seat_alignment = None;
    }

    /// The pulses that the UI and the gestures requested in the last frame.
    pub fn haptic_pulses(&self) -> impl Iterator<Item = HapticPulse> {
        self.ui.haptic_pulses().iter().chain(&self.gestures.effects.haptic_pulses).copied()
    }

    /// Converts `eye` from stage space to table space, which is the space of the draw list.
    pub fn eye_to_table(&self, eye: Eye) -> Eye {
        Eye { pose: self.placement.table_transform.pose_to_table(eye.pose), ..eye }
    }

    /// Runs a frame at time `now`, in seconds, without input or a draw list.
    pub fn run_headless_frame(&mut self, now: f64, updates: impl Iterator<Item = Update>) {
        self.apply_updates(now, SEATED_HEAD_POSE, updates);
        self.replica.update_render_poses(now, None);
        self.replica.collect_due_sounds(&mut self.frame_events);
    }

    /// Applies `updates`, handles `input`, and rebuilds the draw list.
    pub fn run_frame(&mut self, input: &Input, updates: impl Iterator<Item = Update>) {
        self.store_time_and_head(input);
        self.apply_updates(self.time, self.fixed_head.unwrap_or(self.head), updates);
        self.ui.handle_frame_events(&mut self.replica, &self.frame_events, self.time);
        let viewer = self.process_hands(input, true);
        self.build_draw_list(input, &viewer);
        if self.ui.app_state.requests.contains(&UiRequest::Recenter) {
            self.recenter();
        }
        if let Some(yaw) = self.ui.app_state.pending_table_rotation.take() {
            self.placement.table_transform.pose.rotation *= Quat::from_rotation_y(yaw);
        }
    }

    /// Runs a frame for `baize sim`, which applies the updates itself and supplies `table_transform`. No piece is
    /// drawn.
    ///
    /// Requests to the application, such as starting another game, are discarded.
    pub fn replay_frame(&mut self, input: &Input, table_transform: TableTransform, has_panels: bool) {
        self.store_time_and_head(input);
        self.placement.table_transform = table_transform;
        self.frame_events.clear();
        self.process_hands(input, has_panels);
        self.ui.app_state.requests.clear();
        self.ui.app_state.pending_table_rotation = None;
    }

    fn store_time_and_head(&mut self, input: &Input) {
        if input.time.is_finite() {
            self.time = input.time;
        }
        if input.head.is_valid() {
            self.head = input.head;
        }
    }

    fn apply_updates(&mut self, now: f64, head: Pose, updates: impl Iterator<Item = Update>) {
        self.frame_events.clear();
        for update in updates {
            self.replica.apply_update(update, now, &mut self.frame_events);
        }
        self.align_table_to_seat(head);
    }

    /// Runs the panels and then the gestures, and updates the pieces' render poses. Returns the viewer for drawing.
    fn process_hands(&mut self, input: &Input, has_panels: bool) -> Viewer {
        let now = self.time;
        let is_connecting = matches!(self.ui.app_state.network.connection, ConnectionState::Connecting(_));
        self.ui.typed_text.clone_from(&input.typed_text);
        if !input.focused || is_connecting {
            self.gestures.cancel_grabs(&mut self.replica);
        }
        let table_transform = self.placement.table_transform;
        let settings = &self.ui.app_state.settings;
        let hand_states = [0, 1].map(|hand| self.hand_trackers[hand].update(input, hand, table_transform));
        let viewer = Viewer {
            head: table_transform.pose_to_table(self.head),
            table_transform,
            now,
            is_flat_screen: self.fixed_head.is_some(),
            is_left_handed: settings.left_handed,
        };
        let fan_hand = Some(settings.off_hand()).filter(|hand| settings.cards_in_hand && hand_states[*hand].is_some());

        self.draw_list.clear();
        if has_panels {
            // The panels ignore a hand that makes a system gesture, except when that presses the menu button.
            let panel_hand_states = hand_states
                .map(|state| state.filter(|state| !state.is_system_gesture_active || state.main_menu.just_pressed));
            self.ui.show_panels(&mut self.replica, &viewer, &panel_hand_states, &mut self.draw_list);
        }
        let blocked_hands = self.ui.captured_hands().map(|is_captured| (is_captured && has_panels) || is_connecting);
        let table_transform = &mut self.placement.table_transform;
        self.gestures.update(&mut self.replica, table_transform, now, &hand_states, blocked_hands, fan_hand);

        let fan_pose = fan_hand.and_then(|hand| hand_states[hand]).map(|state| compute_fan_pose(&state, viewer.head));
        self.replica.update_render_poses(now, fan_pose);
        self.replica.collect_due_sounds(&mut self.frame_events);
        self.send_avatar(input);
        if let Some(piece_id) = self.gestures.effects.object_menu_request {
            self.ui.toggle_object_menu(piece_id, &self.replica, &viewer);
        }
        self.handle_shortcuts(input, &viewer);
        // A gesture may have moved the table.
        Viewer { head: self.placement.table_transform.pose_to_table(self.head), ..viewer }
    }

    fn send_avatar(&mut self, input: &Input) {
        if self.replica.public_state.players.len() <= 1 {
            return;
        }
        let avatar = build_local_avatar(input, self.placement.table_transform, &self.replica, &self.gestures.effects);
        if avatar.is_valid()
            && let Err(error) = self.replica.send_intent(Intent::UpdateAvatar(avatar))
        {
            tracing::debug!(%error, "the replica rejected the avatar update");
        }
    }

    fn handle_shortcuts(&mut self, input: &Input, viewer: &Viewer) {
        for (hand, device) in input.hands.iter().enumerate() {
            if let HandInput::Mouse(MouseInput { shortcut: Some(shortcut), .. }) = device {
                let held_id = self.replica.held_pieces(hand as u8).next().map(|piece| piece.id);
                let hovered_id = self.gestures.effects.hover_targets[hand].map(|hover| hover.id);
                self.ui.handle_shortcut(*shortcut, held_id.or(hovered_id), &mut self.replica, viewer);
            }
        }
    }

    /// Appends the scene, the avatars, the overlays and the local hands to the panels that are already in the list.
    fn build_draw_list(&mut self, input: &Input, viewer: &Viewer) {
        self.update_highlighted_pieces();
        let replica = &self.replica;
        let effects = &self.gestures.effects;
        let head = viewer.head.position;
        view::draw_scene(replica, self.placement, head, &self.highlighted_pieces, viewer.now, &mut self.draw_list);
        for (_, player, avatar) in replica.remote_players() {
            if !self.ui.app_state.settings.peer_settings(player).blocked {
                view::draw_avatar(&avatar, view::get_player_color(player), head, &mut self.draw_list);
            }
        }
        let hovers = [0, 1].map(|hand| match effects.hover_targets[hand] {
            Some(hover) => HandHover { piece_id: Some(hover.id), ray_end: hover.ray_hit },
            None => HandHover { piece_id: None, ray_end: effects.pointer_targets[hand] },
        });
        self.ui.draw_overlays(replica, viewer, hovers, effects.dwell, &mut self.draw_list);
        if input.focused {
            self.draw_local_hands(input);
        }
    }

    fn update_highlighted_pieces(&mut self) {
        let replica = &self.replica;
        let drop_targets =
            [0, 1].map(|hand| replica.find_drop_target(replica.held_pieces(hand).next()?).map(|piece| piece.id));
        clear_and_reserve(&mut self.highlighted_pieces, MAX_HIGHLIGHTED_PIECES);
        self.highlighted_pieces.extend(drop_targets.into_iter().chain([self.ui.object_menu_target()]).flatten());
        for hovered in self.gestures.effects.hover_targets.iter().flatten().filter_map(|hover| replica.piece(hover.id))
        {
            self.highlighted_pieces.extend(replica.find_disc_stack(hovered).iter().map(|piece| piece.id));
        }
    }

    fn draw_local_hands(&mut self, input: &Input) {
        let table_transform = self.placement.table_transform;
        for (hand, device) in input.hands.iter().enumerate().filter(|(_, device)| device.is_valid()) {
            let joints = match device {
                HandInput::Controller(controller) => skeleton::build_controller_hand(controller, hand),
                HandInput::Skeleton(joints) => *joints,
                HandInput::Untracked | HandInput::Mouse(_) => continue,
            };
            let joints = joints.map(|joint| table_transform.pose_to_table(joint));
            self.draw_list.hands.push(HandInstance {
                joint_matrices: procedural::compute_skinning_matrices(&joints, hand, table_transform.scale.recip()),
                color: self.replica.seat().map_or(SPECTATOR_HAND_COLOR, |seat| seat.color()),
                is_remote: false,
            });
        }
    }

    /// Places the player's edge of the table in front of the stage-space `head`, at about elbow height, and at the
    /// scale that brings the game within reach.
    ///
    /// The placement is kept until the seat, the surface or the table's settings change. A change of settings alone
    /// reuses the earlier head pose, so that the table does not jump to where the player is looking.
    fn align_table_to_seat(&mut self, head: Pose) {
        let Some(scene) = self.replica.scene() else { return };
        let own_seat = self.replica.seat().and_then(|seat| scene.find_seat(seat)).copied();
        let previous_seat = self.seat_alignment.and_then(|alignment| scene.find_seat(alignment.seat.seat));
        let spectator_seat = previous_seat.or(scene.seats.first()).copied();
        let Some(seat) = own_seat.or(spectator_seat) else { return };
        let table_height = self.ui.app_state.settings.table_height;
        let table_scale = self.ui.app_state.settings.table_scale;
        let view_scale = scene.environment.get_seat_style(seat.seat).view_scale;
        let head = match self.seat_alignment {
            Some(previous) if previous.seat == seat && previous.surface == scene.surface => {
                if previous.table_height == table_height
                    && previous.table_scale == table_scale
                    && previous.view_scale == view_scale
                {
                    return;
                }
                previous.head
            }
            _ => head.to_flat(false),
        };
        let elbow_height = head.position.y - (head.position.y * 0.36).clamp(0.35, 0.56);
        let surface_height = elbow_height + table_height as f32 / 100.0;
        let edge = seat.pose(scene.surface.height);
        let edge_in_stage = head.transform_point(Vec3::NEG_Z * SEAT_DISTANCE_METERS).with_y(surface_height);
        let scale = table_scale as f32 / 100.0 * view_scale;
        let table_transform = TableTransform::from_anchor(edge.position, edge_in_stage, head.yaw() - edge.yaw(), scale);
        let room_pose = Pose::new(table_transform.pose.position.with_y(0.0), table_transform.pose.rotation);
        self.placement = WorldPlacement { table_transform, room_pose };
        self.seat_alignment =
            Some(SeatAlignment { head, seat, surface: scene.surface, view_scale, table_height, table_scale });
    }
}

/// Returns the pose of a fan of cards just above the fingers of `hand`.
///
/// It always faces `head`, so that turning the wrist does not show the cards to others.
fn compute_fan_pose(hand: &HandState, head: Pose) -> Pose {
    let facing = Pose::from_position_facing(hand.grasp.position + vec3(0.0, 0.035, 0.0), head.position);
    Pose::new(facing.position, facing.rotation * Quat::from_rotation_x(FRAC_PI_2))
}
