//! The `input` request: runs frames of hand input through a peer's real client while the table's time advances.

use super::peer::{InputContext, Peer};
use super::simulator::{MAX_STEP_SECONDS, Sim};
use crate::host::HostInput;
use crate::import::Xyz;
use crate::input::{ControllerInput, HandInput, Input};
use crate::json_lines::input::{FieldError, FrameJson, InputSettings};
use crate::protocol::{Intent, decode_message, encode_message};
use crate::replica::Replica;
use crate::table::{Action, ActorId, Pose};
use glam::{Quat, vec3};
use serde_json::{Value, json};

const MAX_FRAME_COUNT: usize = 100_000;
/// Seconds. Longer than any transition between two drawn poses of a piece.
const MAX_INTERPOLATION_SECONDS: f64 = 0.5;

#[derive(Debug, thiserror::Error)]
pub(crate) enum InputError {
    #[error("the host has no hands: `as` must name a peer that has joined")]
    NotAPeer,
    #[error("frames may have at most {MAX_FRAME_COUNT} items, but has {0}")]
    TooManyFrames(usize),
    #[error("frames[{index}]: {cause}")]
    Syntax { index: usize, cause: serde_path_to_error::Error<serde_json::Error> },
    #[error("frames[{index}].time must be from {minimum} to {MAX_STEP_SECONDS} seconds, but is {time}")]
    Time { index: usize, time: f64, minimum: f64 },
    #[error("frames[{index}].{cause}")]
    Field { index: usize, cause: FieldError },
}

struct Frame {
    input: Input,
    context: InputContext,
}

/// The head of a player who sits at the replica's seat, or else at the first seat.
fn get_seated_head(replica: &Replica) -> Pose {
    let edge = replica.scene().and_then(|scene| {
        let seat = replica.seat().and_then(|seat| scene.find_seat(seat)).or(scene.seats.first())?;
        Some(seat.pose(scene.surface.height))
    });
    edge.unwrap_or_default() * Pose::new(vec3(0.0, 0.5, 0.25), Quat::from_rotation_x(-0.6))
}

fn decode_frame(json: &FrameJson, mut context: InputContext, seated_head: Pose) -> Result<Frame, FieldError> {
    if let Some(stance) = json.stance {
        context.table_transform = stance.decode()?;
    }
    if let Some(head) = json.head {
        context.head = Some(head.decode("head")?);
    }
    Ok(Frame { input: json.decode(context.head.unwrap_or(seated_head), context.table_transform)?, context })
}

/// Validates every frame, and changes nothing.
fn parse_frames(values: Vec<Value>, peer: &Peer) -> Result<Vec<Frame>, InputError> {
    if values.len() > MAX_FRAME_COUNT {
        return Err(InputError::TooManyFrames(values.len()));
    }
    let seated_head = get_seated_head(&peer.client.replica);
    let mut context = peer.input_context.unwrap_or_default();
    let mut frames: Vec<Frame> = Vec::with_capacity(values.len());
    for (index, value) in values.into_iter().enumerate() {
        let json: FrameJson =
            serde_path_to_error::deserialize(value).map_err(|cause| InputError::Syntax { index, cause })?;
        let minimum = frames.last().map_or(0.0, |frame| frame.input.time);
        if !(minimum..=MAX_STEP_SECONDS).contains(&json.time) {
            return Err(InputError::Time { index, time: json.time, minimum });
        }
        let frame = decode_frame(&json, context, seated_head).map_err(|cause| InputError::Field { index, cause })?;
        context = frame.context;
        frames.push(frame);
    }
    Ok(frames)
}

/// The same poses, with no controller's trigger or grip pressed and no other hand tracked.
fn release_buttons(input: &Input) -> Input {
    let hands = input.hands.each_ref().map(|hand| match hand {
        HandInput::Controller(controller) => {
            HandInput::Controller(ControllerInput { trigger: 0.0, grip: 0.0, ..*controller })
        }
        _ => HandInput::Untracked,
    });
    Input { hands, ..input.clone() }
}

/// An item of the reply's `gestures`, if `intent` is one that it lists.
fn describe_gesture(intent: &Intent, time: f64) -> Option<Value> {
    let (name, hand, velocity) = match intent {
        Intent::Grab { hand, .. } | Intent::PullFromPile { hand, .. } | Intent::AddToHold { hand, .. } => {
            ("grab", Some(hand), None)
        }
        Intent::Release { hand, parameters } => ("release", Some(hand), Some(parameters.velocity)),
        Intent::CancelHold { hand } => ("cancel", Some(hand), None),
        Intent::Shake { hand, shaking: true } => ("shake", Some(hand), None),
        Intent::Action { action: Action::Flick, arguments, .. } => ("flick", None, arguments.velocity),
        Intent::Action { action: Action::Press, .. } => ("press", None, None),
        Intent::ClearBoard { .. } => ("sweep", None, None),
        _ => return None,
    };
    let mut gesture = json!({ "name": name, "time": time });
    if let Some(hand) = hand {
        gesture["hand"] = if *hand == 0 { "left" } else { "right" }.into();
    }
    if let Some(velocity) = velocity {
        gesture["velocity"] = Xyz::from_meters(velocity).to_json();
    }
    Some(gesture)
}

#[derive(Default, serde::Serialize)]
struct InputReply {
    gestures: Vec<Value>,
    refusals: Vec<String>,
}

impl Sim {
    pub(super) fn replay_input(
        &mut self,
        actor: ActorId,
        frames: Vec<Value>,
        settings: InputSettings,
    ) -> Result<Value, InputError> {
        let peer = self.peers.get_mut(&actor).ok_or(InputError::NotAPeer)?;
        let frames = parse_frames(frames, peer)?;
        let start_time = self.time;
        peer.client.ui.app_state.settings.left_handed = settings.left_handed;
        peer.client.ui.app_state.settings.cards_in_hand = settings.cards_in_hand;
        peer.client.fixed_head = settings.window.then_some(crate::input::SEATED_HEAD_POSE);
        peer.rule_errors.clear();
        if peer.last_input_request.is_none_or(|number| number + 1 != self.request_count) {
            // Other requests moved pieces while no frame ran. They must not glide from where they were last drawn.
            peer.client.replica.update_render_poses(start_time - MAX_INTERPOLATION_SECONDS, None);
            peer.client.replica.update_render_poses(start_time, None);
        }
        peer.last_input_request = Some(self.request_count);
        let mut is_first_frame = peer.input_context.is_none();

        let mut reply = InputReply::default();
        for mut frame in frames {
            let time = frame.input.time;
            frame.input.time += start_time;
            self.advance_to(frame.input.time);
            self.flush_updates();
            if std::mem::take(&mut is_first_frame) {
                // A hand that appears with a button down has not pressed it, but a trace may begin with a press.
                self.run_frame(actor, &Frame { input: release_buttons(&frame.input), ..frame }, time, &mut reply);
            }
            self.run_frame(actor, &frame, time, &mut reply);
        }
        Ok(json!(reply))
    }

    /// `time` is from the start of the request.
    fn run_frame(&mut self, actor: ActorId, frame: &Frame, time: f64, reply: &mut InputReply) {
        let Some(peer) = self.peers.get_mut(&actor) else { return };
        peer.input_context = Some(frame.context);
        peer.client.replay_frame(&frame.input, frame.context.table_transform, frame.context.head.is_some());
        for request in peer.client.replica.take_requests() {
            reply.gestures.extend(describe_gesture(&request.intent, time));
            match decode_message(&encode_message(&request)) {
                Ok(request) => {
                    self.host.handle(HostInput::Request { actor, request });
                }
                Err(error) => reply.refusals.push(error.to_string()),
            }
        }
        self.flush_updates();
        if let Some(peer) = self.peers.get_mut(&actor) {
            reply.refusals.extend(peer.rule_errors.drain(..).map(|error| error.to_string()));
        }
    }
}
