// Models: one directional light with filtered shadows, hemispheric ambient light, local lights and GGX specular.
// The entry points here draw the shading models with one texture, and those of pbr.wgsl draw the others.

// The discriminants of `ShadingModel`.
const LIT = 0u;
const MATTE = 1u;
const DECAL = 2u;
const SPRITE = 3u;
const BAKED_LIGHTING = 4u;
const ALPHA_MASK = 7u;
const ALPHA_BLEND = 8u;
override SHADING_MODEL: u32 = 0u;
// In texels. Zero disables shadows.
override SHADOW_MAP_SIZE: f32 = 0.0;
override IS_SOFTWARE: bool = false;

// The faces of a sprite mesh. Zero is its edge.
const FACE_TOP = 1u;
const FACE_BOTTOM = 2u;

const HIGHLIGHT_COLOR = vec3f(1.0, 0.72, 0.26);

@group(0) @binding(2) var shadow_map: texture_depth_2d;
@group(0) @binding(3) var shadow_sampler: sampler_comparison;
@group(0) @binding(4) var detail_sampler: sampler;
@group(1) @binding(0) var base_color_texture: texture_2d_array<f32>;
@group(1) @binding(1) var normal_or_back_texture: texture_2d_array<f32>;
@group(1) @binding(7) var base_color_sampler: sampler;

struct Vertex {
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    @location(2) uv: vec2f,
    @location(3) color: vec4f,
}

struct InstanceTransform {
    @location(4) x: vec3f,
    @location(5) y: vec3f,
    @location(6) z: vec3f,
    @location(7) origin: vec3f,
}

struct Instance {
    @location(8) color: vec4f,
    @location(9) decal_color: vec4f,
    @location(10) material_params: vec4f,
    @location(11) array_layers: vec4u,
    @location(12) top_uv_rect: vec4f,
    @location(13) bottom_uv_rect: vec4f,
}

struct VertexOutput {
    @builtin(position) clip_position: vec4f,
    @location(0) to_eye: vec3f,
    // Centroid sampling, as a normal extrapolated outside a thin triangle causes specular aliasing.
    @location(1) @interpolate(perspective, centroid) normal: vec3f,
    @location(2) uv: vec2f,
    @location(3) @interpolate(perspective, centroid) color: vec3f,
    // The decal colour. For a sprite, x is the height in metres.
    @location(4) decal_color: vec3f,
    @location(5) shadow_coords: vec3f,
    // Roughness, metallic and highlight.
    @location(6) @interpolate(flat) material_params: vec4f,
    @location(7) world_position: vec3f,
    // xy: the layer of each texture in its array. w: the face of a sprite mesh.
    @location(8) @interpolate(flat) array_layers: vec4u,
}

fn transform_position(transform: InstanceTransform, position: vec3f) -> vec3f {
    return mat3x3f(transform.x, transform.y, transform.z) * position + transform.origin;
}

fn transform_normal(transform: InstanceTransform, normal: vec3f) -> vec3f {
    let scale_squared = vec3f(dot(transform.x, transform.x), dot(transform.y, transform.y),
        dot(transform.z, transform.z));
    return normalize(mat3x3f(transform.x, transform.y, transform.z) * (normal / scale_squared));
}

// The point is moved along `normal`, so that a surface does not shadow itself, and further where light grazes it.
fn compute_shadow_coords(world_position: vec3f, normal: vec3f) -> vec3f {
    let offset = frame.sun_direction.w * (3.0 - 1.5 * saturate(dot(normal, frame.sun_direction.xyz)));
    let coords = (frame.shadow_matrix * vec4f(world_position + normal * offset, 1.0)).xyz;
    return vec3f(coords.xy * vec2f(0.5, -0.5) + 0.5, coords.z);
}

// The alpha of `vertex_color` is the strength of `tint`.
fn apply_tint(vertex_color: vec4f, tint: vec3f) -> vec3f {
    return vertex_color.rgb * mix(vec3f(1.0), tint, vertex_color.a);
}

@vertex
fn shadow_vertex(@location(0) position: vec3f, transform: InstanceTransform) -> @builtin(position) vec4f {
    return frame.shadow_matrix * vec4f(transform_position(transform, position), 1.0);
}

// Sums a pack's local lights, which vary slowly enough to be evaluated per vertex.
fn compute_local_light(world_position: vec3f, normal: vec3f) -> vec3f {
    var light = vec3f(0.0);
    for (var index = 0u; index < u32(frame.sun_color.w) * 3u; index += 3u) {
        let to_light = frame.local_lights[index].xyz - world_position;
        let range = frame.local_lights[index].w;
        let distance_squared = dot(to_light, to_light);
        let fraction_squared = distance_squared / (range * range);
        if fraction_squared >= 1.0 {
            continue;
        }
        let direction = to_light * inverseSqrt(max(distance_squared, 1e-8));
        let cone = smoothstep(frame.local_lights[index + 1u].w, frame.local_lights[index + 2u].w,
            -dot(direction, frame.local_lights[index + 2u].xyz));
        // Must match `RoomLight::compute_falloff`. There are 10.764 square feet in a square metre.
        let window = 1.0 - fraction_squared * fraction_squared;
        let inverse_square = 16.0 / (distance_squared * 10.764 + 1.0) * window * window;
        let attenuation = select(1.0 - sqrt(fraction_squared), inverse_square, range < 0.0);
        light += frame.local_lights[index + 1u].rgb * attenuation * cone * saturate(dot(normal, direction));
    }
    return light;
}

@vertex
fn vertex(vertex: Vertex, transform: InstanceTransform, instance: Instance, EYE_INPUT) -> VertexOutput {
    let world_position = transform_position(transform, vertex.position);
    let normal = transform_normal(transform, vertex.normal);
    var out = VertexOutput(
        frame.view_projection[EYE] * vec4f(world_position, 1.0), frame.eye_positions[EYE].xyz - world_position, normal,
        instance.top_uv_rect.xy + vertex.uv * instance.top_uv_rect.zw,
        srgb_to_linear(apply_tint(vertex.color, instance.color.rgb)),
        srgb_to_linear(instance.decal_color.rgb),
        compute_shadow_coords(world_position, normal), instance.material_params,
        world_position, instance.array_layers);
    if SHADING_MODEL == DECAL || SHADING_MODEL == SPRITE {
        let uv_rect = select(instance.top_uv_rect, instance.bottom_uv_rect,
            SHADING_MODEL == SPRITE && vertex.color.g > 0.5);
        out.uv = uv_rect.xy + clamp(vertex.uv, vec2f(0.002), vec2f(0.998)) * uv_rect.zw;
        out.color = srgb_to_linear(instance.color.rgb);
    }
    if SHADING_MODEL == SPRITE {
        out.decal_color.x = vertex.position.y * length(transform.y);
        out.array_layers.w = u32(vertex.color.r + 0.5) * FACE_TOP + u32(vertex.color.g + 0.5) * FACE_BOTTOM;
    }
    return out;
}

// Returns the unshadowed fraction at shadow map coordinates, from four PCF taps. Shadows fade out at the map's edge.
fn sample_shadow(coords: vec3f) -> f32 {
    if SHADOW_MAP_SIZE == 0.0 {
        return 1.0;
    }
    let texel_size = 1.0 / max(SHADOW_MAP_SIZE, 1.0);
    let tap_sum = textureSampleCompareLevel(shadow_map, shadow_sampler, coords.xy + vec2f(1.3, 0.45) * texel_size,
        coords.z)
        + textureSampleCompareLevel(shadow_map, shadow_sampler, coords.xy + vec2f(-0.45, 1.3) * texel_size, coords.z)
        + textureSampleCompareLevel(shadow_map, shadow_sampler, coords.xy + vec2f(-1.3, -0.45) * texel_size, coords.z)
        + textureSampleCompareLevel(shadow_map, shadow_sampler, coords.xy + vec2f(0.45, -1.3) * texel_size, coords.z);
    let center_distance = max(abs(coords.x - 0.5), abs(coords.y - 0.5));
    return max(tap_sum / 4.0, smoothstep(0.47, 0.5, center_distance));
}

struct DirectLight {
    sun: vec3f,
    local: vec3f,
}

fn compute_direct_light(world_position: vec3f, normal: vec3f, shadow_coords: vec3f) -> DirectLight {
    let n_dot_l = saturate(dot(normal, frame.sun_direction.xyz));
    let unshadowed = sample_shadow(shadow_coords);
    // Local lights have no shadow map. They share the sun's, or a lamp over the table would erase every shadow.
    return DirectLight(frame.sun_color.rgb * n_dot_l * unshadowed,
        compute_local_light(world_position, normal) * mix(1.0, unshadowed, 0.7 * n_dot_l));
}

// Ambient light from `direction`: dim from the floor, bright from the walls and ceiling.
fn sample_ambient(direction: vec3f) -> vec3f {
    // What is below a piece is felt. `ambient.w` is 1 for a room, whose floor is neutral.
    let from_below = mix(vec3f(0.25, 0.32, 0.28), vec3f(0.6), frame.ambient.w);
    return frame.ambient.rgb * mix(from_below, vec3f(1.0), smoothstep(-0.7, 0.35, direction.y));
}

// Perturbs `normal` by the tangent-space normal `texel`. The tangent frame comes from screen-space derivatives.
fn apply_normal_map(normal: vec3f, position: vec3f, uv: vec2f, texel: vec3f) -> vec3f {
    let dy_perpendicular = cross(dpdy(position), normal);
    let dx_perpendicular = cross(normal, dpdx(position));
    let handedness = sign(dot(dpdx(position), dy_perpendicular));
    let tangent = (dy_perpendicular * dpdx(uv).x + dx_perpendicular * dpdy(uv).x) * handedness;
    let bitangent = (dy_perpendicular * dpdx(uv).y + dx_perpendicular * dpdy(uv).y) * handedness;
    let scale = inverseSqrt(max(max(dot(tangent, tangent), dot(bitangent, bitangent)), 1e-30));
    return normalize((tangent * texel.x - bitangent * texel.y) * scale + normal * max(texel.z, 0.1));
}

// Returns the coordinates to sample at for `uv`. `pixel` is the fragment's position in the target.
fn guard_uv(uv: vec2f, pixel: vec2f) -> vec2f {
    if !IS_SOFTWARE {
        return uv;
    }
    // Mesa's anisotropic filter divides by zero where a whole face has one coordinate, and can loop for a
    // minute over a thin triangle with large UV derivatives.
    return select(vec2f(0.0), uv, all(fwidthCoarse(uv) < vec2f(0.5))) + fract(pixel * 0.5) * 2e-5;
}

fn get_max_component(color: vec3f) -> f32 {
    return max(color.r, max(color.g, color.b));
}

// Returns 0 where the surface faces the viewer, and 1 at its silhouette.
fn compute_rim(normal: vec3f, view: vec3f) -> f32 {
    let complement = 1.0 - saturate(dot(normal, view));
    return complement * complement;
}

// Returns the reflection of `sun_light`, which is what reaches the surface, and of the ambient light.
fn compute_specular(
    reflectance: vec3f,
    roughness: f32,
    normal: vec3f,
    view: vec3f,
    sun_light: vec3f,
    occlusion: f32
) -> vec3f {
    let n_dot_l = saturate(dot(normal, frame.sun_direction.xyz));
    let n_dot_v = saturate(dot(normal, view));
    // The minimum models the light's angular size.
    let alpha = max(roughness * roughness, 0.06);
    let n_dot_h = saturate(dot(normal, normalize(view + frame.sun_direction.xyz)));
    let ggx_denominator = n_dot_h * n_dot_h * (alpha * alpha - 1.0) + 1.0;
    let visibility = 0.5 / max(mix(2.0 * n_dot_l * n_dot_v, n_dot_l + n_dot_v, alpha), 0.05);
    let rim = compute_rim(normal, view);
    let strength = get_max_component(reflectance);
    // A rough metal scatters the ambient light and does not lose it.
    let ambient = mix(reflectance, vec3f(0.9 * saturate(strength * 25.0)), rim * rim * (1.0 - roughness))
        * sample_ambient(reflect(-view, normal)) * 1.4 * (1.0 - roughness * mix(0.7, 0.3, saturate(strength * 2.0)));
    return reflectance * alpha * alpha / (ggx_denominator * ggx_denominator) * visibility * sun_light
        + ambient * occlusion;
}

fn compute_highlight(strength: f32, base_color: vec3f, rim: f32) -> vec3f {
    return HIGHLIGHT_COLOR * strength * (0.07 + base_color * 0.22 + rim * 0.6);
}

// `color` is premultiplied by `alpha`.
fn apply_fog(color: vec3f, to_eye: vec3f, alpha: f32) -> vec3f {
    if frame.fog.w > 0.0 {
        return mix(frame.fog.rgb * alpha, color, exp(-frame.fog.w * length(to_eye)));
    }
    return color;
}

fn sample_base_color(in: VertexOutput, uv: vec2f) -> vec3f {
    if SHADING_MODEL == DECAL {
        return mix(in.color, in.decal_color,
            textureSample(base_color_texture, detail_sampler, uv, in.array_layers.x).r);
    } else if SHADING_MODEL != SPRITE {
        return in.color * textureSample(base_color_texture, base_color_sampler, uv, in.array_layers.x).rgb;
    }
    var texel: vec4f;
    if in.array_layers.w == FACE_TOP {
        texel = textureSample(base_color_texture, detail_sampler, uv, in.array_layers.x);
    } else if in.array_layers.w == FACE_BOTTOM {
        texel = textureSample(normal_or_back_texture, detail_sampler, uv, in.array_layers.y);
    } else {
        // Stripes on a deck's edge suggest single cards. They fade out before they would alias.
        let stripe_phase = in.decal_color.x * 5000.0;
        return in.color * (0.86 + 0.14 * sin(stripe_phase) * saturate(1.0 - fwidth(stripe_phase) / 2.0));
    }
    // The piece's own colour shows where its image is transparent.
    return mix(in.color, texel.rgb, texel.a);
}

@fragment
fn fragment(in: VertexOutput) -> @location(0) vec4f {
    let base_color = sample_base_color(in, guard_uv(in.uv, in.clip_position.xy));
    if SHADING_MODEL == BAKED_LIGHTING {
        return vec4f(tone_map(base_color * 2.0), 1.0);
    }
    let normal = normalize(in.normal);
    let metallic = in.material_params.y;
    let light = compute_direct_light(in.world_position, normal, in.shadow_coords);
    // Sprites get uniform ambient light: the backs of fanned cards face downwards and must stay legible.
    let ambient = select(sample_ambient(normal), frame.ambient.rgb, SHADING_MODEL == SPRITE);
    var color = base_color * ((1.0 - metallic) * (light.sun + ambient) + light.local);
    if SHADING_MODEL == MATTE {
        color += 0.014 * (light.sun + ambient) + HIGHLIGHT_COLOR * in.material_params.z * (0.2 + base_color * 0.22);
    } else {
        let view = normalize(in.to_eye);
        let reflectance = mix(vec3f(0.04), base_color, metallic);
        color += compute_specular(reflectance, in.material_params.x, normal, view, light.sun, 1.0)
            + compute_highlight(in.material_params.z, base_color, compute_rim(normal, view));
    }
    return vec4f(tone_map(apply_fog(color, in.to_eye, 1.0)), 1.0);
}
