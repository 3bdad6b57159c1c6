// Declarations that are prepended to the shaders of the main and shadow passes.
// `compile_shader` replaces `EYE` with the view index under multiview, and otherwise with zero.

// Branches that contain a texture sample depend only on values that are constant across a triangle.
diagnostic(off, derivative_uniformity);

// Must match `FrameUniforms` in src/render/uniforms.rs.
struct FrameUniforms {
    view_projection: array<mat4x4f, 2>,
    eye_positions: array<vec4f, 2>,
    // The scale and the offset from an eye's z = -1 plane to normalised device coordinates.
    tangent_to_clip: array<vec4f, 2>,
    // The colour that the main pass clears to.
    background: vec4f,
    shadow_matrix: mat4x4f,
    // xyz: the direction towards the sun. w: the width of a shadow texel in metres.
    sun_direction: vec4f,
    // rgb: the sun's colour. w: the number of local lights.
    sun_color: vec4f,
    ambient: vec4f,
    // rgb: colour. w: density per metre.
    fog: vec4f,
    // Three per light: position and range; colour and outer cone cosine; direction and inner cone cosine.
    // A negative range selects inverse-square falloff.
    local_lights: array<vec4f, 24>,
    // rgb: sRGB colour. w: 1 for a remote player's hand.
    hand_colors: array<vec4f, 32>,
    // 26 per hand.
    joint_matrices: array<mat4x4f, 832>,
}

@group(0) @binding(0) var<uniform> frame: FrameUniforms;

fn srgb_to_linear(srgb: vec3f) -> vec3f {
    return pow(srgb, vec3f(2.2));
}

// Identity up to 0.7; compresses higher values towards 1.
fn tone_map(color: vec3f) -> vec3f {
    let excess = max(color - 0.7, vec3f(0.0));
    return min(color, vec3f(0.7)) + 0.3 * excess / (excess + 0.3);
}
