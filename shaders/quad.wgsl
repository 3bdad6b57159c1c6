// Panels, text and soft shadows. Coverage is computed from a signed distance, so edges are sharp at any size.

// Values of `fill.x`, as `GlyphAtlas::encode_quad` writes them. Any other value is a glyph.
const FILL_ROUNDED = 0.0;
const FILL_BLURRED = 1.0;
override WRITES_DEPTH: bool;

@group(0) @binding(1) var surface_sampler: sampler;
@group(1) @binding(0) var glyph_atlas: texture_2d_array<f32>;

struct Quad {
    @location(0) center: vec3f,
    @location(1) half_x_axis: vec3f,
    @location(2) half_y_axis: vec3f,
    @location(3) color: vec4f,
    // x: the fill type. yz: corner radius, and stroke width or blur. For a glyph, yzw: its cell's UV origin and size.
    @location(4) fill: vec4f,
    // xy: the quad's centre in the shape's coordinates. zw: the shape's half extents.
    @location(5) shape_bounds: vec4f,
}

struct VertexOutput {
    @builtin(position) clip_position: vec4f,
    @location(0) shape_position: vec2f,
    @location(1) @interpolate(flat) half_extents: vec2f,
    @location(2) @interpolate(flat) color: vec4f,
    @location(3) @interpolate(flat) fill: vec4f,
}

@vertex
fn vertex(@builtin(vertex_index) index: u32, quad: Quad, EYE_INPUT) -> VertexOutput {
    let corner = vec2f(f32(index & 1u), f32(index >> 1u)) * 2.0 - 1.0;
    let shape_position = quad.shape_bounds.xy + corner * vec2f(length(quad.half_x_axis), length(quad.half_y_axis));
    let world_position = quad.center + quad.half_x_axis * corner.x + quad.half_y_axis * corner.y;
    let clip_position = frame.view_projection[EYE] * vec4f(world_position, 1.0);
    return VertexOutput(clip_position, shape_position, quad.shape_bounds.zw,
        vec4f(srgb_to_linear(quad.color.rgb), quad.color.a), quad.fill);
}

@fragment
fn fragment(in: VertexOutput) -> @location(0) vec4f {
    let pixel_size = length(vec4f(dpdx(in.shape_position), dpdy(in.shape_position))) * 0.75;
    let corner_offset = abs(in.shape_position) - in.half_extents + in.fill.y;
    let edge_distance = length(max(corner_offset, vec2f(0.0)))
        + min(max(corner_offset.x, corner_offset.y), 0.0) - in.fill.y;
    var coverage: f32;
    if in.fill.x == FILL_ROUNDED {
        coverage = saturate(-edge_distance / pixel_size)
            * select(1.0, saturate((edge_distance + in.fill.z) / pixel_size + 1.0), in.fill.z > 0.0);
    } else if in.fill.x == FILL_BLURRED {
        coverage = smoothstep(0.0, 1.0, -edge_distance / in.fill.z);
    } else {
        let uv = in.fill.yz + (in.shape_position / in.half_extents * vec2f(0.5, -0.5) + 0.5) * in.fill.w;
        let glyph_distance = textureSampleLevel(glyph_atlas, surface_sampler, uv, 0, 0.0).r;
        // A glyph's distances span a quarter of its cell.
        coverage = saturate((glyph_distance - 0.5) * in.half_extents.x * 0.5 / pixel_size + 0.5)
            * saturate(glyph_distance * 8.0);
    }
    // Discarding costs a tiled GPU its early depth test.
    if WRITES_DEPTH && coverage < 0.004 {
        discard;
    }
    return vec4f(in.color.rgb, in.color.a * coverage);
}
