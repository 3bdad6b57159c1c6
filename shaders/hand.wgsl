// Skinned hands. They are translucent except at the silhouette, so that they do not hide the piece being picked up.

struct VertexOutput {
    @builtin(position) @invariant clip_position: vec4f,
    @location(0) to_eye: vec3f,
    @location(1) normal: vec3f,
    @location(2) color: vec4f,
    // 1 for a remote player's hand, which is nearly opaque and tinted with that player's colour.
    @location(3) is_remote: f32,
}

@vertex
fn vertex(
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    // xy: two joint indices / 255. z: the weight of the second. w: opacity.
    @location(3) skin: vec4f,
    @builtin(instance_index) hand_index: u32,
    EYE_INPUT
) -> VertexOutput {
    let joint_indices = vec2u(round(skin.xy * 255.0)) + hand_index * 26u;
    let skin_matrix = frame.joint_matrices[joint_indices.x] * (1.0 - skin.z)
        + frame.joint_matrices[joint_indices.y] * skin.z;
    let world_position = skin_matrix * vec4f(position, 1.0);
    let color = vec4f(srgb_to_linear(frame.hand_colors[hand_index].rgb), skin.w);
    return VertexOutput(
        frame.view_projection[EYE] * world_position, frame.eye_positions[EYE].xyz - world_position.xyz,
        (skin_matrix * vec4f(normal, 0.0)).xyz, color, frame.hand_colors[hand_index].w);
}

@fragment
fn fragment(in: VertexOutput) -> @location(0) vec4f {
    let normal = normalize(in.normal);
    let rim = pow(1.0 - saturate(dot(normal, normalize(in.to_eye))), 2.5);
    let half_lambert = dot(normal, frame.sun_direction.xyz) * 0.5 + 0.5;
    let diffuse = mix(vec3f(0.62, 0.58, 0.54), in.color.rgb, in.is_remote * 0.6)
        * (0.14 + 0.8 * half_lambert * half_lambert);
    return vec4f(mix(diffuse, in.color.rgb * 0.7 + 0.25, rim * 0.8),
        in.color.a * max(0.66 + 0.34 * rim, in.is_remote * 0.95));
}
