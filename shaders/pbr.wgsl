// The shading models that draw every parameter of a material. This file follows surface.wgsl, and shares its lighting.
// Every branch on `material` is uniform, so a texture or a layer that a material lacks costs nothing.

// The values of `TextureMap.source`.
const SOURCE_NONE = 0u;
const SOURCE_OWN = 1u;
const SOURCE_ROUGHNESS_TEXEL = 2u;

// The bits of `Material.flags`, as in src/render/material.rs.
const UNLIT = 1u;
const GLOSS_MAP = 2u;
const SPECULAR_WORKFLOW = 4u;
const VERTEX_COLOR = 8u;
const VERTEX_ALPHA = 16u;
const TWO_SIDED_LIGHTING = 32u;
const DRAWS_FRONT = 64u;
const DRAWS_BACK = 128u;
const BLENDS_ALPHA = 256u;
const ADDITIVE = 512u;
const IS_OPAQUE_PASS = 1024u;
const HAS_OPAQUE_PASS = 2048u;

// The alpha from which a blended material's fragments are drawn by its opaque pass.
const MIN_OPAQUE_ALPHA = 0.98;

override SAMPLE_COUNT: u32 = 1u;

struct TextureMap {
    // The weights of both sets of texture coordinates in U and in V.
    u_weights: vec4f,
    v_weights: vec4f,
    offset: vec2f,
    array_layer: u32,
    source: u32,
    // One for the channel that is read, and zero for the others.
    channel: vec4f,
}

// Must match `GpuMaterial` in src/render/material.rs.
struct Material {
    base_color_map: TextureMap,
    normal_map: TextureMap,
    roughness_map: TextureMap,
    metallic_map: TextureMap,
    occlusion_map: TextureMap,
    emissive_map: TextureMap,
    opacity_map: TextureMap,
    emissive: vec3f,
    normal_scale: f32,
    reflectance: vec3f,
    clear_coat: f32,
    // sRGB, one byte a channel.
    sheen: u32,
    iridescence: f32,
    film_thickness_nanometers: f32,
    flags: u32,
    opacity: f32,
    alpha_cutoff: f32,
    transmission: f32,
    occlusion_strength: f32,
}

@group(1) @binding(2) var roughness_texture: texture_2d_array<f32>;
@group(1) @binding(3) var metallic_texture: texture_2d_array<f32>;
@group(1) @binding(4) var occlusion_texture: texture_2d_array<f32>;
@group(1) @binding(5) var emissive_texture: texture_2d_array<f32>;
@group(1) @binding(6) var opacity_texture: texture_2d_array<f32>;
@group(1) @binding(8) var normal_sampler: sampler;
@group(1) @binding(9) var roughness_sampler: sampler;
@group(1) @binding(10) var metallic_sampler: sampler;
@group(1) @binding(11) var occlusion_sampler: sampler;
@group(1) @binding(12) var emissive_sampler: sampler;
@group(1) @binding(13) var opacity_sampler: sampler;
@group(2) @binding(0) var<uniform> material: Material;

struct PbrVaryings {
    @builtin(position) clip_position: vec4f,
    @location(0) to_eye: vec3f,
    @location(1) @interpolate(perspective, centroid) normal: vec3f,
    // Both sets of texture coordinates.
    @location(2) uvs: vec4f,
    @location(3) @interpolate(perspective, centroid) color: vec4f,
    @location(4) world_position: vec3f,
    @location(5) shadow_coords: vec3f,
    // Roughness, metallic and highlight.
    @location(6) @interpolate(flat) material_params: vec4f,
}

// A material at one fragment.
struct Surface {
    base_color: vec3f,
    alpha: f32,
    normal: vec3f,
    roughness: f32,
    reflectance: vec3f,
    metallic: f32,
    emissive: vec3f,
    occlusion: f32,
    transmission: f32,
}

fn has_flag(flag: u32) -> bool {
    return (material.flags & flag) != 0u;
}

@vertex
fn pbr_vertex(
    vertex: Vertex,
    @location(14) second_uv: vec2f,
    transform: InstanceTransform,
    instance: Instance,
    EYE_INPUT
) -> PbrVaryings {
    let world_position = transform_position(transform, vertex.position);
    let normal = transform_normal(transform, vertex.normal);
    var color = vec4f(instance.color.rgb, 1.0);
    if has_flag(VERTEX_ALPHA) {
        color *= vertex.color;
    } else if has_flag(VERTEX_COLOR) {
        color = vec4f(apply_tint(vertex.color, color.rgb), 1.0);
    }
    // Either side of a sheet may face the sun.
    let is_reversed = has_flag(DRAWS_BACK) && dot(normal, frame.sun_direction.xyz) < 0.0;
    return PbrVaryings(
        frame.view_projection[EYE] * vec4f(world_position, 1.0), frame.eye_positions[EYE].xyz - world_position, normal,
        vec4f(vertex.uv, second_uv), vec4f(srgb_to_linear(color.rgb), color.a), world_position,
        compute_shadow_coords(world_position, select(normal, -normal, is_reversed)), instance.material_params);
}

fn map_uvs(map: TextureMap, uvs: vec4f) -> vec2f {
    return vec2f(dot(map.u_weights, uvs), dot(map.v_weights, uvs)) + map.offset;
}

// Returns white if the material lacks the texture. `pixel` is the fragment's position in the target.
fn sample_map(
    image: texture_2d_array<f32>,
    image_sampler: sampler,
    map: TextureMap,
    uvs: vec4f,
    pixel: vec2f
) -> vec4f {
    if map.source != SOURCE_OWN {
        return vec4f(1.0);
    }
    return textureSample(image, image_sampler, guard_uv(map_uvs(map, uvs), pixel), map.array_layer);
}

fn sample_surface(in: PbrVaryings, is_front_facing: bool) -> Surface {
    let pixel = in.clip_position.xy;
    let color = sample_map(base_color_texture, base_color_sampler, material.base_color_map, in.uvs, pixel) * in.color;
    var surface = Surface(color.rgb, color.a, normalize(in.normal), in.material_params.x, material.reflectance,
        in.material_params.y, material.emissive, 1.0, material.transmission);
    if SHADING_MODEL >= ALPHA_MASK && material.opacity_map.source != SOURCE_NONE {
        let texel = sample_map(opacity_texture, opacity_sampler, material.opacity_map, in.uvs, pixel);
        let value = dot(texel, material.opacity_map.channel);
        surface.transmission *= value;
        surface.alpha = select(value * in.color.a, color.a, material.transmission > 0.0);
    }
    if material.normal_map.source != SOURCE_NONE {
        let texel = sample_map(normal_or_back_texture, normal_sampler, material.normal_map, in.uvs, pixel).xyz;
        surface.normal = apply_normal_map(surface.normal, -in.to_eye, map_uvs(material.normal_map, in.uvs),
            (texel * 2.0 - 1.0) * vec3f(vec2f(material.normal_scale), 1.0));
    }
    if !is_front_facing && has_flag(TWO_SIDED_LIGHTING) {
        surface.normal = -surface.normal;
    }
    let roughness_texel = sample_map(roughness_texture, roughness_sampler, material.roughness_map, in.uvs, pixel);
    let roughness = dot(roughness_texel, material.roughness_map.channel);
    surface.roughness = select(surface.roughness * roughness, 1.0 - (1.0 - surface.roughness) * roughness,
        has_flag(GLOSS_MAP));
    let metallic_texel = select(sample_map(metallic_texture, metallic_sampler, material.metallic_map, in.uvs, pixel),
        roughness_texel, material.metallic_map.source == SOURCE_ROUGHNESS_TEXEL);
    surface.metallic *= dot(metallic_texel, material.metallic_map.channel);
    if has_flag(SPECULAR_WORKFLOW) {
        surface.reflectance *= metallic_texel.rgb;
        surface.base_color *= 1.0 - get_max_component(surface.reflectance);
    }
    let occlusion_texel = select(
        sample_map(occlusion_texture, occlusion_sampler, material.occlusion_map, in.uvs, pixel), roughness_texel,
        material.occlusion_map.source == SOURCE_ROUGHNESS_TEXEL);
    surface.occlusion = mix(1.0, dot(occlusion_texel, material.occlusion_map.channel), material.occlusion_strength);
    surface.emissive *= sample_map(emissive_texture, emissive_sampler, material.emissive_map, in.uvs, pixel).rgb;
    return surface;
}

// Returns from -1 to 1 for red, green and blue, for a film with a refractive index of 1.4.
fn compute_interference(n_dot_v: f32) -> vec3f {
    let path_difference = 2.0 * material.film_thickness_nanometers * sqrt(0.96 + n_dot_v * n_dot_v);
    return -cos(6.2832 * path_difference / vec3f(610.0, 540.0, 450.0));
}

// Returns the colour to add to the background, and the fraction of the background that the surface hides.
fn shade_surface(in: PbrVaryings, surface: Surface) -> vec4f {
    let normal = surface.normal;
    let view = normalize(in.to_eye);
    let rim = compute_rim(normal, view);
    let highlight = compute_highlight(in.material_params.z, surface.base_color, rim);
    if has_flag(UNLIT) {
        return vec4f(tone_map(surface.base_color * 2.0 + highlight), 1.0);
    }
    var diffuse_color = surface.base_color * (1.0 - surface.metallic);
    var transmitted = 0.0;
    if SHADING_MODEL == ALPHA_BLEND {
        // Blending cannot tint or blur the background, so coloured, rough and grazing glass hides more of it.
        let darkest = min(diffuse_color.r, min(diffuse_color.g, diffuse_color.b));
        let brightest = max(get_max_component(diffuse_color), 1e-4);
        let grazing_reflectance = 0.6 * rim * saturate(get_max_component(surface.reflectance) * 25.0);
        transmitted = surface.transmission * 0.96 * mix(darkest, brightest, 0.4)
            * (1.0 - 0.6 * surface.roughness * surface.roughness) * (1.0 - grazing_reflectance);
        diffuse_color *= 1.0 - transmitted / brightest;
    }
    let light = compute_direct_light(in.world_position, normal, in.shadow_coords);
    let irradiance = light.sun + light.local + sample_ambient(normal) * surface.occlusion;
    var reflectance = mix(surface.reflectance, surface.base_color, surface.metallic);
    if material.iridescence > 0.0 {
        let amplitude = max(0.12, 0.3 * get_max_component(reflectance));
        let film = saturate(max(reflectance, vec3f(amplitude)) + amplitude * compute_interference(dot(normal, view)));
        reflectance = mix(reflectance, film, material.iridescence);
    }
    let sheen = srgb_to_linear(unpack4x8unorm(material.sheen).rgb);
    // Local lights have no highlight, so the last term lets a metal reflect them diffusely.
    var color = (diffuse_color + sheen * (0.08 + 0.7 * rim)) * irradiance + surface.emissive + highlight
        + compute_specular(reflectance, surface.roughness, normal, view, light.sun, surface.occlusion)
        + max(reflectance - 0.04, vec3f(0.0)) * (light.local + light.sun * 0.25 * surface.roughness);
    if material.clear_coat > 0.0 {
        color += material.clear_coat
            * compute_specular(vec3f(0.04), 0.1, normalize(in.normal), view, light.sun, surface.occlusion);
    }
    return vec4f(tone_map(apply_fog(color, in.to_eye, 1.0 - transmitted)), 1.0 - transmitted);
}

fn is_culled(is_front_facing: bool) -> bool {
    return !has_flag(select(DRAWS_BACK, DRAWS_FRONT, is_front_facing));
}

@fragment
fn opaque_fragment(in: PbrVaryings, @builtin(front_facing) is_front_facing: bool) -> @location(0) vec4f {
    return shade_surface(in, sample_surface(in, is_front_facing));
}

// Returns the fraction of a pixel in which `alpha` passes the cutoff.
fn compute_coverage(alpha: f32, uvs: vec4f) -> f32 {
    if has_flag(IS_OPAQUE_PASS) {
        return step(MIN_OPAQUE_ALPHA, alpha);
    }
    // Mipmaps average holes into their surroundings, which would make distant foliage vanish.
    let texel = map_uvs(material.base_color_map, uvs) * vec2f(textureDimensions(base_color_texture));
    let mip_level = 0.5 * log2(max(max(dot(dpdx(texel), dpdx(texel)), dot(dpdy(texel), dpdy(texel))), 1.0));
    let scaled_alpha = alpha * (1.0 + 0.2 * mip_level * (1.0 - alpha));
    let margin = scaled_alpha - material.alpha_cutoff + 1e-3;
    return select(saturate(margin / max(fwidth(scaled_alpha), 1e-4) + 0.5), 1.0, alpha >= material.alpha_cutoff + 0.2);
}

// With multisampling, alpha to coverage antialiases the edges of cut-outs. naga 31 emits an invalid `sample_mask`.
@fragment
fn masked_fragment(in: PbrVaryings, @builtin(front_facing) is_front_facing: bool) -> @location(0) vec4f {
    let surface = sample_surface(in, is_front_facing);
    let coverage = select(compute_coverage(surface.alpha, in.uvs), 1.0,
        material.alpha_cutoff == 0.0 && !has_flag(IS_OPAQUE_PASS));
    if coverage * f32(SAMPLE_COUNT) < 0.5 || is_culled(is_front_facing) {
        discard;
    }
    return vec4f(shade_surface(in, surface).rgb, select(1.0, coverage, SAMPLE_COUNT > 1u));
}

// The output has premultiplied alpha.
@fragment
fn blended_fragment(in: PbrVaryings, @builtin(front_facing) is_front_facing: bool) -> @location(0) vec4f {
    let surface = sample_surface(in, is_front_facing);
    let is_drawn_opaque = has_flag(HAS_OPAQUE_PASS) && surface.alpha >= MIN_OPAQUE_ALPHA;
    if is_drawn_opaque || surface.alpha < material.alpha_cutoff || is_culled(is_front_facing) {
        discard;
    }
    let color = shade_surface(in, surface) * select(1.0, surface.alpha * material.opacity, has_flag(BLENDS_ALPHA));
    return vec4f(color.rgb, select(color.a, 0.0, has_flag(ADDITIVE)));
}

struct ShadowVaryings {
    @builtin(position) clip_position: vec4f,
    @location(0) uvs: vec4f,
    @location(1) alpha: f32,
}

@vertex
fn masked_shadow_vertex(
    vertex: Vertex,
    @location(14) second_uv: vec2f,
    transform: InstanceTransform
) -> ShadowVaryings {
    return ShadowVaryings(frame.shadow_matrix * vec4f(transform_position(transform, vertex.position), 1.0),
        vec4f(vertex.uv, second_uv), select(1.0, vertex.color.a, has_flag(VERTEX_ALPHA)));
}

// A translucent surface casts a dithered shadow, which filtering turns into a light one.
@fragment
fn masked_shadow_fragment(in: ShadowVaryings) {
    let pixel = in.clip_position.xy;
    var alpha = sample_map(base_color_texture, base_color_sampler, material.base_color_map, in.uvs, pixel).a;
    if material.opacity_map.source != SOURCE_NONE && material.transmission == 0.0 {
        alpha = dot(sample_map(opacity_texture, opacity_sampler, material.opacity_map, in.uvs, pixel),
            material.opacity_map.channel);
    }
    alpha *= in.alpha;
    let opacity = select(1.0, alpha * material.opacity, has_flag(BLENDS_ALPHA)) * (1.0 - 0.7 * material.transmission);
    let cell = vec2u(pixel) & vec2u(1u);
    let threshold = (f32(2u * (cell.x ^ cell.y) + cell.y) + 0.5) / 4.0;
    if alpha < material.alpha_cutoff || opacity < threshold {
        discard;
    }
}
