//! Draws a remote player's head, shoulders and hands.

use crate::draw::{DrawList, HandInstance, Instance, Layer};
use crate::input::skeleton::build_hand;
use crate::pack::presets::builtin_asset_id;
use crate::procedural::compute_skinning_matrices;
use crate::protocol::Avatar;
use crate::table::{Color, Player, Pose, Seat};
use glam::Vec3;

/// Avatar parts within this many metres of the viewer's eyes are omitted, so that they can't obstruct the view.
const PERSONAL_SPACE_RADIUS: f32 = 0.3;

/// Returns the colour of the player's seat, or grey for a spectator.
pub fn get_player_color(player: &Player) -> Color {
    player.seat.map_or([170, 166, 160], Seat::color)
}

/// Draws the parts of `avatar` that are not too close to `eye_position`, which is in table space.
pub fn draw_avatar(avatar: &Avatar, color: Color, eye_position: Vec3, list: &mut DrawList) {
    let Avatar { head, hands, scale } = *avatar;
    if head.position.distance(eye_position) > PERSONAL_SPACE_RADIUS * (0.5 + scale) {
        // The shoulders are anchored at the neck, so they do not move when the head pitches.
        let neck_offset = Vec3::new(0.0, -0.09, 0.09) * scale;
        let yaw = head.to_flat(false).rotation;
        for (model, pose) in
            [("head", head), ("shoulders", Pose::new(head.transform_point(neck_offset) - yaw * neck_offset, yaw))]
        {
            list.instances.push(Instance {
                color,
                ..Instance::new(builtin_asset_id(model), Layer::Furniture, pose, Vec3::splat(scale))
            });
        }
    }
    for (hand_index, hand) in hands.iter().enumerate() {
        let Some(hand) = hand.filter(|hand| hand.wrist.position.distance(eye_position) > PERSONAL_SPACE_RADIUS) else {
            continue;
        };
        let joint_matrices =
            compute_skinning_matrices(&build_hand(hand.wrist, hand.finger_curls, hand_index, scale), hand_index, scale);
        list.hands.push(HandInstance { joint_matrices, color, is_remote: true });
    }
}
