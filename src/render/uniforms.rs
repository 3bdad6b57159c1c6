//! Serialises the per-frame uniforms in the layout of `FrameUniforms` in `shaders/frame.wgsl`.

use super::textures::SHADOW_MAP_SIZE;
use crate::draw::{DrawList, Eye, HandInstance};
use crate::table::{Lighting, MAX_PLAYERS, RoomLight, RoomLighting};
use glam::{Mat3, Mat4, Vec3, Vec4, vec3};

pub(crate) const MAX_HANDS: usize = 2 * MAX_PLAYERS;
pub(crate) const BUFFER_BYTES: usize = size_of::<FrameUniforms>() + MAX_HANDS * size_of::<[Mat4; 26]>();

#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub(crate) struct FrameUniforms {
    view_projection: [Mat4; 2],
    eye_positions: [Vec4; 2],
    tangent_to_clip: [Vec4; 2],
    background: Vec4,
    shadow_matrix: Mat4,
    sun_direction: Vec4,
    sun_color: Vec4,
    ambient: Vec4,
    fog: Vec4,
    local_lights: [[Vec4; 3]; RoomLighting::MAX_LOCAL_LIGHTS],
    /// RGB, and 1 in w for a remote hand. The joint matrices of each hand follow this struct in the buffer.
    hand_colors: [Vec4; MAX_HANDS],
}

pub(crate) fn get_sun_direction(list: &DrawList) -> Vec3 {
    list.lighting.sun_direction.normalize_or(Vec3::ONE)
}

/// Returns the transform from table space to the shadow map's clip space.
pub(crate) fn compute_shadow_matrix(list: &DrawList) -> Mat4 {
    let (center, half_width) = list.shadow_region;
    // The map's X axis follows the table's, so that the region's corners are in the map whatever the sun's azimuth.
    let z_axis = get_sun_direction(list).normalize();
    let y_axis = z_axis.cross(Vec3::X).normalize_or(Vec3::Y);
    let rotation = Mat3::from_cols(y_axis.cross(z_axis), y_axis, z_axis).transpose();
    // Orthographic. Depth increases away from the sun, over twice the region's width.
    let projection = Mat4::from_translation(Vec3::Z * 0.5) * Mat4::from_scale(vec3(1.0, 1.0, -0.25) / half_width);
    projection * Mat4::from_mat3(rotation) * Mat4::from_translation(-center)
}

/// The range is negative for a light with inverse-square falloff.
fn encode_light(RoomLight { light, has_inverse_square_falloff }: RoomLight) -> [Vec4; 3] {
    [
        light.position.extend(light.range.max(1e-3) * if has_inverse_square_falloff { -1.0 } else { 1.0 }),
        light.color.extend(light.cone_cosines[0]),
        light.direction.extend(light.cone_cosines[1]),
    ]
}

/// Returns the uniforms that [`write_frame_uniforms`] wrote to `frame_bytes`, with the lights of `lighting`.
pub(crate) fn build_room_uniforms(frame_bytes: &[u8], lighting: &RoomLighting) -> FrameUniforms {
    let frame: FrameUniforms = bytemuck::pod_read_unaligned(&frame_bytes[..size_of::<FrameUniforms>()]);
    let light_count = lighting.local_lights.iter().filter(|room_light| room_light.light.range > 0.0).count();
    FrameUniforms {
        sun_direction: lighting.sun_direction.extend(frame.sun_direction.w),
        sun_color: lighting.sun_color.extend(light_count as f32),
        ambient: lighting.ambient_color.extend(1.0),
        local_lights: lighting.local_lights.map(encode_light),
        ..frame
    }
}

pub(crate) fn write_frame_uniforms(list: &DrawList, eyes: [Eye; 2], background: Vec4, bytes: &mut Vec<u8>) {
    let Lighting { sun_color, ambient_color, local_lights, fog_color, fog_density, .. } = list.lighting;
    let encode_hand_color =
        |hand: &HandInstance| (Vec3::from(hand.color.map(f32::from)) / 255.0).extend(hand.is_remote.into());
    let frame = FrameUniforms {
        view_projection: eyes.map(Eye::view_projection),
        eye_positions: eyes.map(|eye| eye.pose.position.extend(1.0)),
        tangent_to_clip: eyes.map(Eye::tangent_to_clip),
        background,
        shadow_matrix: compute_shadow_matrix(list),
        sun_direction: get_sun_direction(list).extend(list.shadow_region.1 * 2.0 / SHADOW_MAP_SIZE as f32),
        sun_color: sun_color.extend(local_lights.iter().filter(|light| light.range > 0.0).count() as f32),
        ambient: ambient_color.extend(0.0),
        fog: fog_color.extend(fog_density),
        local_lights: std::array::from_fn(|index| {
            encode_light(RoomLight {
                light: local_lights.get(index).copied().unwrap_or_default(),
                ..RoomLight::default()
            })
        }),
        hand_colors: std::array::from_fn(|index| list.hands.get(index).map_or(Vec4::ZERO, encode_hand_color)),
    };
    bytes.extend_from_slice(bytemuck::bytes_of(&frame));
    for hand in list.hands.iter().take(MAX_HANDS) {
        bytes.extend_from_slice(bytemuck::bytes_of(&hand.joint_matrices));
    }
}
