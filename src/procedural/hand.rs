//! Builds a right hand's mesh from a distance field and skins it to the 26 joints. The left hand is its mirror image.

use super::mesh_builder::{compute_round_cone_distance, extract_isosurface, smooth_min};
use crate::input::LEFT;
use crate::input::skeleton::{FINGER_JOINTS, Joints, WRIST, build_right_hand};
use crate::pack::{MeshPart, ShadingModel};
use glam::{Mat4, Vec3, vec3};
use std::sync::LazyLock;

static BIND_POSE: LazyLock<Joints> = LazyLock::new(|| build_right_hand([0.0; 5]));

/// Returns the signed distance from `point` to the round cone of the bone that starts at `joint`.
fn compute_bone_distance(point: Vec3, finger: usize, joint: usize) -> f32 {
    let radii: &[f32] =
        if finger == 0 { &[0.017, 0.0125, 0.0105, 0.009] } else { &[0.015, 0.0108, 0.009, 0.008, 0.007] };
    let end = |joint: usize| {
        (BIND_POSE[joint].position, radii[joint - FINGER_JOINTS[finger].start] * if finger == 4 { 0.88 } else { 1.0 })
    };
    compute_round_cone_distance(point, end(joint), end(joint + 1))
}

fn compute_wrist_distance(point: Vec3) -> f32 {
    compute_round_cone_distance(
        point * vec3(0.72, 1.0, 1.0),
        (vec3(0.0, -0.002, -0.012), 0.0185),
        (vec3(0.0, -0.002, 0.03), 0.0175),
    )
}

fn compute_hand_distance(point: Vec3) -> f32 {
    let palm = (0..5).fold(compute_wrist_distance(point), |palm, finger| {
        smooth_min(palm, compute_bone_distance(point, finger, FINGER_JOINTS[finger].start), 0.013)
    });
    let phalanx_distances = |finger: usize| {
        (FINGER_JOINTS[finger].start + 1..FINGER_JOINTS[finger].end - 1)
            .map(move |joint| compute_bone_distance(point, finger, joint))
    };
    smooth_min(palm, (0..5).flat_map(phalanx_distances).fold(f32::MAX, f32::min), 0.004)
}

/// `step` is the grid spacing in metres. A vertex's colour holds two joint indices, the second's weight, and opacity.
fn build_parts(step: f32) -> Vec<MeshPart> {
    let mesh = extract_isosurface(vec3(-0.105, -0.05, -0.2), vec3(0.08, 0.03, 0.06), step, compute_hand_distance)
        .map_vertices(|vertex| {
            let point = vertex.position;
            let bones = (0..5).flat_map(|finger| {
                (FINGER_JOINTS[finger].start..FINGER_JOINTS[finger].end - 1).map(move |joint| (finger, joint))
            });
            let mut nearest: Vec<(f32, usize)> =
                bones.map(|(finger, joint)| (compute_bone_distance(point, finger, joint), joint)).collect();
            nearest.push((compute_wrist_distance(point), WRIST));
            nearest.sort_by(|a, b| a.0.total_cmp(&b.0));
            let weight = 0.5 * (1.0 - (nearest[1].0 - nearest[0].0) / 0.004).max(0.0);
            let opacity = ((0.028 - point.z) / 0.045).clamp(0.0, 1.0);
            vertex.color = [nearest[0].1 as u8, nearest[1].1 as u8, (weight * 255.0) as u8, (opacity * 255.0) as u8];
        });
    vec![MeshPart::new(mesh, ShadingModel::Lit, 0.5, None)]
}

/// Returns the local player's hand model, and a coarser one for remote players.
pub(crate) fn build_models() -> [(String, Vec<MeshPart>); 2] {
    [("glove".into(), build_parts(0.0045)), ("glove-far".into(), build_parts(0.008))]
}

/// Returns the matrices from the bind pose to `joints`. `scale` multiplies the model's size, and [`LEFT`] mirrors it.
pub fn compute_skinning_matrices(joints: &Joints, hand: usize, scale: f32) -> [Mat4; 26] {
    let scale = vec3(if hand == LEFT { -scale } else { scale }, scale, scale);
    std::array::from_fn(|joint| {
        let pose = joints[joint];
        let inverse_bind = BIND_POSE[joint].inverse();
        Mat4::from_scale_rotation_translation(scale, pose.rotation, pose.position)
            * Mat4::from_rotation_translation(inverse_bind.rotation, inverse_bind.position)
    })
}
