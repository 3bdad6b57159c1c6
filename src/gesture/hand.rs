//! [`HandGestures`] is the state machine of one hand. An empty hand hovers, dwells, points and touches; a hand that
//! holds pieces updates its [`Grab`]; and a hand that grips empty space drags the table.

use super::context::{HandContext, HapticEffect};
use super::effects::HoverTarget;
use super::grab::{Grab, GrabMode};
use super::pointing::PointingGesture;
use super::pose_history::{PoseHistory, SampleOutcome};
use super::pose_sample::{PoseSample, Velocity};
use super::touch::{self, SweepDetector};
use crate::input::{HandState, InputSource};
use crate::protocol::Intent;
use crate::replica::{Piece, Ray};
use crate::table::{Action, ActionArguments, EntityId, PieceKind, Pose};
use glam::Vec3;

/// A trigger or pinch is a click if it is released within this time and this many stage metres.
const MAX_CLICK_SECONDS: f64 = 0.5;
const MAX_CLICK_DISTANCE: f32 = 0.025;
/// A fingertip that stays within `DWELL_RADIUS` stage metres of a piece for this long opens its menu.
const DWELL_SECONDS: f64 = 0.7;
const DWELL_RADIUS: f32 = 0.02;
/// The dwell indicator appears at this fraction of `DWELL_SECONDS`.
const MIN_VISIBLE_DWELL_PROGRESS: f64 = 0.15;
/// How long touches are ignored after a touch, and after a release.
const TOUCH_COOLDOWN_SECONDS: f64 = 0.3;
const RELEASE_COOLDOWN_SECONDS: f64 = 0.4;
/// The slowest flicks, in m/s in stage space.
const MIN_FLICK_SPEED: f32 = 0.85;
const MIN_MOUSE_FLICK_SPEED: f32 = 0.2;
/// The fastest that a piece is flicked, in m/s in table space.
const MAX_FLICK_SPEED: f32 = 4.0;
/// A fist that holds dice picks up those within this many stage metres.
const SCOOP_RADIUS: f32 = 0.015;
/// The mouse's fingertip moves in a plane this many metres above the table.
const MOUSE_FINGERTIP_HEIGHT: f32 = 0.004;

/// A fingertip that rests on a piece.
#[derive(Clone, Copy)]
struct Dwell {
    id: EntityId,
    /// Infinite once the menu has opened, so that it opens only once.
    start_time: f64,
}

/// A trigger or pinch that closed on a piece, and may still become a click.
struct PendingClick {
    id: EntityId,
    start_time: f64,
    stage_position: Vec3,
}

#[derive(Default)]
pub(super) struct HandGestures {
    grab: Option<Grab>,
    pub is_dragging_table: bool,
    palm_history: PoseHistory,
    fingertip_history: PoseHistory,
    /// Flicks, pokes and sweeps are ignored before this time.
    touch_cooldown_end: f64,
    dwell: Option<Dwell>,
    sweep_detector: SweepDetector,
    pointing: PointingGesture,
    pending_click: Option<PendingClick>,
    hovered_piece: Option<EntityId>,
}

impl HandGestures {
    /// Processes one frame, `dt` seconds after the previous one.
    pub(super) fn update(&mut self, context: &mut HandContext, is_using_panel: bool, dt: f32) {
        if context.hand_state.source == InputSource::Mouse {
            project_mouse_onto_table(context);
        }
        let state = context.hand_state;
        if state.is_reacquired {
            self.discard_history(&state);
        }
        let fingertip_outcome = self.record_samples(&state, context.time);
        let is_busy = is_using_panel || state.is_system_gesture_active;
        self.is_dragging_table &= state.grab_group.is_down;
        self.sync_grab(context);
        let is_empty = self.grab.is_none() && !self.is_dragging_table;
        if is_busy || !is_empty {
            self.dwell = None;
        }
        if state.is_system_gesture_active {
            self.pending_click = None;
        }
        if is_empty {
            self.update_empty_hand(context, is_busy, fingertip_outcome);
        } else if state.object_menu.just_pressed {
            context.effects.object_menu_request = context.lead_piece().map(|piece| Some(piece.id));
        }
        self.update_grab(context, dt);
        if !state.grab_single.is_down
            && let Some(click) = self.pending_click.take()
            && context.time - click.start_time < MAX_CLICK_SECONDS
            && click.stage_position.distance(state.stage_pose.position) < MAX_CLICK_DISTANCE
        {
            context.send_intent(Intent::Click { id: click.id, item: None });
        }
    }

    /// Discards all state that assumes continuous tracking by one device. What the hand holds stays held.
    fn discard_history(&mut self, state: &HandState) {
        self.palm_history.clear();
        self.fingertip_history.clear();
        self.is_dragging_table = false;
        self.dwell = None;
        self.pending_click = None;
        if let Some(grab) = &mut self.grab {
            grab.resume(state);
        }
    }

    /// Appends `state` to both histories. Returns the outcome for the fingertip.
    fn record_samples(&mut self, state: &HandState, time: f64) -> SampleOutcome {
        let velocity = state.velocity.map(|(linear, angular)| Velocity { linear, angular });
        let palm_sample = PoseSample { time, pose: state.stage_pose, measured_velocity: velocity };
        if let SampleOutcome::Jumped(offset) = self.palm_history.push(palm_sample)
            && let Some(grab) = &mut self.grab
        {
            grab.shake_detector.translate_stroke(offset);
        }
        let lever = state.stage_fingertip - state.stage_pose.position;
        self.fingertip_history.push(PoseSample {
            time,
            pose: Pose::from_position(state.stage_fingertip),
            measured_velocity: velocity.map(|velocity| Velocity { linear: velocity.at_offset(lever), ..velocity }),
        })
    }

    /// Ends the grab if the replica no longer holds anything, and starts one if a panel has put a piece in the hand.
    fn sync_grab(&mut self, context: &HandContext) {
        if !context.replica.is_holding(context.hand) {
            self.grab = None;
        } else if self.grab.is_none() {
            let state = &context.hand_state;
            let pose = context.lead_piece().map_or(state.grasp, |piece| piece.render_pose);
            self.grab = Some(Grab::new(GrabMode::FromUi { start_time: context.time }, state, pose, f32::MAX));
        }
    }

    fn update_empty_hand(&mut self, context: &mut HandContext, is_busy: bool, fingertip_outcome: SampleOutcome) {
        let state = context.hand_state;
        if !is_busy {
            let target = self.update_hover(context);
            if state.grab_group.just_pressed || state.grab_single.just_pressed {
                self.start_grab(context, target);
            }
            if self.grab.is_none() && self.hovered_piece.is_none() && context.replica.public_state.players.len() > 1 {
                context.effects.pointer_targets[usize::from(context.hand)] = self.pointing.update(context);
            }
        } else if state.object_menu.just_pressed {
            context.effects.object_menu_request = Some(None);
        }
        let can_touch = !is_busy && self.grab.is_none() && !state.grab_single.is_down && !state.grab_group.is_down;
        match fingertip_outcome {
            SampleOutcome::Moved if can_touch => self.update_touch(context),
            SampleOutcome::Stale => {}
            _ => self.sweep_detector = SweepDetector::default(),
        }
    }

    /// Updates the hover target, the object menu, the dwell and the pending click. Returns the hover target.
    fn update_hover(&mut self, context: &mut HandContext) -> Option<HoverTarget> {
        let state = context.hand_state;
        let has_tooltip =
            |piece: &Piece| piece.view.annotations.as_ref().is_some_and(|annotations| annotations.tooltip.is_some());
        let target = context.find_target(accepts_single_grab).or_else(|| context.find_target(has_tooltip));
        if target.is_some_and(|target| Some(target.id) != self.hovered_piece) {
            context.emit_haptic_pulse(HapticEffect::HOVER);
        }
        self.hovered_piece = target.map(|target| target.id);
        context.effects.hover_targets[usize::from(context.hand)] = target;
        if state.object_menu.just_pressed {
            // Most locked pieces are not hover targets, but they have a menu.
            let menu_target = target.or_else(|| context.find_target(|_| true));
            context.effects.object_menu_request = Some(menu_target.map(|target| target.id));
        }
        self.update_dwell(context);
        if state.grab_single.just_pressed && context.replica.script_ui.clicks_enabled {
            self.pending_click = context.find_target(|_| true).map(|target| PendingClick {
                id: target.id,
                start_time: context.time,
                stage_position: state.stage_pose.position,
            });
        }
        target
    }

    /// Handles the press of a grab button. A group grab of nothing starts to drag the table.
    fn start_grab(&mut self, context: &mut HandContext, target: Option<HoverTarget>) {
        let state = context.hand_state;
        let mode = if state.grab_group.just_pressed { GrabMode::Group } else { GrabMode::Single };
        let can_grab =
            |piece: &&Piece| if mode == GrabMode::Single { accepts_single_grab(piece) } else { !piece.view.locked };
        let Some(piece) = target.and_then(|target| context.replica.piece(target.id)).filter(can_grab) else {
            self.is_dragging_table =
                mode == GrabMode::Group && state.source != InputSource::Mouse && !state.grab_single.is_down;
            return;
        };
        let is_near = target.is_some_and(|target| target.ray_hit.is_none());
        let gap = if is_near {
            piece.distance_to_point(state.grasp.position) * context.table_transform.scale
        } else {
            f32::MAX
        };
        let intent = create_grab_intent(context, mode, piece, is_near);
        let lead_pose = match &intent {
            Intent::Grab { ids, .. } => context.replica.piece(ids[0]).map(|lead| lead.render_pose),
            Intent::PullFromPile { .. } => Some(Pose::new(piece.top_center(), piece.render_pose.rotation)),
            _ => None,
        };
        self.grab = lead_pose.map(|pose| Grab::new(mode, &state, pose, gap));
        context.send_intent(intent);
        context.emit_haptic_pulse(HapticEffect::GRAB);
    }

    fn update_dwell(&mut self, context: &mut HandContext) {
        let HandState { is_pointing, fingertip, .. } = context.hand_state;
        let previous = self.dwell.take();
        if !is_pointing {
            return;
        }
        let radius = DWELL_RADIUS / context.table_transform.scale;
        let Some(&Piece { id, .. }) = context.replica.find_nearest_piece(fingertip, radius, |_| true) else { return };
        let mut dwell = previous.filter(|dwell| dwell.id == id).unwrap_or(Dwell { id, start_time: context.time });
        let progress = (context.time - dwell.start_time) / DWELL_SECONDS;
        if progress >= 1.0 {
            context.effects.object_menu_request = Some(Some(id));
            dwell.start_time = f64::INFINITY;
        } else if progress >= MIN_VISIBLE_DWELL_PROGRESS {
            context.effects.dwell = Some((fingertip, progress as f32));
        }
        self.dwell = Some(dwell);
    }

    /// Detects a sweep, a poke or a flick, in that order of priority, along the fingertip's last segment.
    fn update_touch(&mut self, context: &mut HandContext) {
        if context.time < self.touch_cooldown_end {
            return;
        }
        let Some(segment) = self.fingertip_history.last_segment() else { return };
        let state = context.hand_state;
        let transform = context.table_transform;
        let [start, end] = segment.map(|point| transform.pose_to_table(Pose::from_position(point)).position);
        let velocity = self.fingertip_history.estimate_swipe_velocity();
        let palm_speed = -state.stage_pose.up().with_y(0.0).dot(velocity);
        let is_pushing = state.is_open && palm_speed > (velocity.length() * 0.6).max(0.25);
        let palm_position = is_pushing.then(|| transform.pose_to_table(state.stage_pose).position);
        let min_flick_speed = if state.source == InputSource::Mouse { MIN_MOUSE_FLICK_SPEED } else { MIN_FLICK_SPEED };
        let is_swiping = state.can_flick && !is_pushing && velocity.with_y(0.0).length() > min_flick_speed;
        let intent = if let Some(board) = self.sweep_detector.update(context.replica, palm_position, transform.scale) {
            Intent::ClearBoard { board }
        } else if let Some(id) = touch::find_poked_button(context.replica, start, end, transform.scale) {
            Intent::from_action(id, Action::Press)
        } else if is_swiping && let Some(id) = touch::find_flicked_piece(context.replica, start, end, transform.scale) {
            let velocity = Some(transform.vector_to_table(velocity).with_y(0.0).clamp_length_max(MAX_FLICK_SPEED));
            Intent::Action {
                id,
                action: Action::Flick,
                arguments: ActionArguments { velocity, ..ActionArguments::default() },
            }
        } else {
            return;
        };
        context.send_intent(intent);
        context.emit_haptic_pulse(HapticEffect::TOUCH);
        self.touch_cooldown_end = context.time + TOUCH_COOLDOWN_SECONDS;
    }

    /// Moves what the hand holds, or releases it.
    fn update_grab(&mut self, context: &mut HandContext, dt: f32) {
        let Some(grab) = &mut self.grab else { return };
        let state = context.hand_state;
        let hand = context.hand;
        if !grab.update_held_state(&state, context.time) {
            // If the hand opened while untracked, the intended destination is unknown. Brief dropouts are common in a
            // throw, so those cancel only a hold of cards, which a wrong guess could reveal.
            let holds_cards = context.replica.held_pieces(hand).any(|piece| piece.kind().is_card_or_deck());
            if state.is_reacquired || (state.was_untracked && holds_cards) {
                context.send_intent(Intent::CancelHold { hand });
            } else {
                grab.follow_hand(context, dt);
                grab.release(context, &self.palm_history);
            }
            self.grab = None;
            self.touch_cooldown_end = context.time + RELEASE_COOLDOWN_SECONDS;
            return;
        }
        let is_shake_stroke = grab.follow_hand(context, dt);
        let is_touching_table = context.replica.is_hold_touching_table(hand);
        if is_shake_stroke || (is_touching_table && !grab.is_touching_table) {
            context.emit_haptic_pulse(HapticEffect::CONTACT);
        }
        grab.is_touching_table = is_touching_table;
        if let Some(id) = find_die_to_scoop(context, grab.mode) {
            context.send_intent(Intent::AddToHold { hand, id });
            context.emit_haptic_pulse(HapticEffect::SCOOP);
        }
    }
}

/// Gives the mouse a palm and a fingertip, where its ray passes just above the table.
fn project_mouse_onto_table(context: &mut HandContext) {
    let ray = Ray::from_pose(context.hand_state.aim);
    let distance = context
        .replica
        .scene()
        .and_then(|scene| ray.intersect_horizontal_plane(scene.surface.height + MOUSE_FINGERTIP_HEIGHT));
    let point = ray.point_at(distance.unwrap_or(1.0).min(10.0));
    let stage_point = context.table_transform.point_to_stage(point);
    context.hand_state.stage_pose = Pose::from_position(stage_point);
    context.hand_state.stage_fingertip = stage_point;
    context.hand_state.fingertip = point;
}

/// Returns whether a pinch does something to `piece`. Even if it is locked, a button is pressed and a bag gives an item.
fn accepts_single_grab(piece: &Piece) -> bool {
    !piece.view.locked || matches!(piece.kind(), PieceKind::Button | PieceKind::Bag)
}

/// Returns the intent for a grab of `piece`. `is_near` means that the hand reaches it, instead of aiming at it.
fn create_grab_intent(context: &HandContext, mode: GrabMode, piece: &Piece, is_near: bool) -> Intent {
    let hand = context.hand;
    match (mode, piece.kind()) {
        (GrabMode::Single, PieceKind::Button) => Intent::from_action(piece.id, Action::Press),
        (GrabMode::Single, PieceKind::Deck | PieceKind::Bag) => {
            Intent::PullFromPile { hand, pile: piece.id, count: 1, card_id: None }
        }
        (GrabMode::Single, _) if piece.appearance.is_disc() => {
            // A grab from the side splits the stack at `piece`. One from above or from a distance takes the top disc.
            let stack = context.replica.find_disc_stack(piece);
            let is_from_side = is_near && piece.top_center().y > context.hand_state.grasp.position.y;
            let split_index =
                stack.iter().position(|disc| is_from_side && disc.id == piece.id).unwrap_or(stack.len() - 1);
            Intent::Grab { hand, ids: stack[split_index..].iter().map(|disc| disc.id).collect() }
        }
        _ => Intent::Grab { hand, ids: context.replica.find_grab_group(piece) },
    }
}

/// Finds the die that a hand with dice adds to them: its target when the trigger is pressed during a group grab, or
/// one that a tracked fist touches.
fn find_die_to_scoop(context: &HandContext, mode: GrabMode) -> Option<EntityId> {
    if context.lead_piece()?.kind() != PieceKind::Die {
        return None;
    }
    let state = &context.hand_state;
    let is_loose_die = |piece: &Piece| piece.kind() == PieceKind::Die && context.is_unheld(piece) && !piece.view.locked;
    if mode == GrabMode::Group && state.grab_single.just_pressed && !state.grab_group.just_pressed {
        context.find_target(is_loose_die).map(|target| target.id)
    } else if state.source == InputSource::HandTracking && state.grab_group.is_down && !state.is_system_gesture_active {
        let radius = SCOOP_RADIUS / context.table_transform.scale;
        context.replica.find_nearest_piece(state.grasp.position, radius, is_loose_die).map(|piece| piece.id)
    } else {
        None
    }
}
