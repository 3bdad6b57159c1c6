//! Builds the local player's [`Avatar`]: the head and hand poses that are sent to the other players.

use crate::gesture::{GestureEffects, HoverTarget, find_pointer_target};
use crate::input::skeleton::{self, INDEX_TIP, WRIST};
use crate::input::{HandInput, Input, TableTransform};
use crate::protocol::{Avatar, AvatarHand};
use crate::replica::{Ray, Replica};
use crate::table::Pose;
use glam::{Quat, Vec3};

/// The finger curls, thumb first, of the hand that represents a mouse.
const POINTING_CURLS: [f32; 5] = [0.7, 0.1, 0.85, 0.9, 0.9];

/// Returns the avatar in table space. It has no hands while the application is unfocused.
pub(crate) fn build_local_avatar(
    input: &Input,
    table_transform: TableTransform,
    replica: &Replica,
    effects: &GestureEffects,
) -> Avatar {
    let head = table_transform.pose_to_table(input.head);
    let scale = table_transform.scale.recip();
    let build_hand = |hand: usize| {
        let joints = match &input.hands[hand] {
            device if !input.focused || !device.is_valid() => return None,
            HandInput::Untracked => return None,
            HandInput::Controller(controller) => skeleton::build_controller_hand(controller, hand),
            HandInput::Skeleton(joints) => *joints,
            HandInput::Mouse(mouse) => {
                return build_mouse_hand(replica, hand, table_transform.pose_to_table(mouse.aim), head, scale);
            }
        };
        // Hovering from a distance points at the piece, unless it is in a hand of cards.
        let is_public =
            |hover: &HoverTarget| replica.piece(hover.id).is_some_and(|piece| piece.view.hand_zone.is_none());
        let hover_point = effects.hover_targets[hand].filter(is_public).and_then(|hover| hover.ray_hit);
        Some(AvatarHand {
            wrist: table_transform.pose_to_table(joints[WRIST]),
            finger_curls: skeleton::measure_curls(&joints),
            pointer_target: effects.pointer_targets[hand].or(hover_point),
        })
    };
    Avatar { head, hands: [0, 1].map(build_hand), scale }
}

/// Returns a pointing hand whose index fingertip is just above the held piece, or else above the point that `aim` hits.
fn build_mouse_hand(replica: &Replica, hand: usize, aim: Pose, head: Pose, scale: f32) -> Option<AvatarHand> {
    let target = match replica.held_pieces(hand as u8).next() {
        Some(piece) => piece.top_center(),
        None => find_pointer_target(replica, Ray::from_pose(aim))?,
    };
    let fingertip = target + Vec3::Y * 0.01;
    let rotation = head.to_flat(false).rotation * Quat::from_rotation_x(-0.5);
    let fingertip_offset = rotation * skeleton::build_right_hand(POINTING_CURLS)[INDEX_TIP].position * scale;
    let wrist = Pose::new(fingertip - fingertip_offset, rotation);
    Some(AvatarHand { wrist, finger_curls: POINTING_CURLS, pointer_target: None })
}
