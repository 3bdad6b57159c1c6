// Writes the nearest sample of each pixel of the main pass's depth. `DEPTH_TEXTURE` is its type.

override SAMPLE_COUNT: i32;

// WGSL has no multisampled array textures, so each layer is bound separately.
@group(0) @binding(0) var left: DEPTH_TEXTURE;
@group(0) @binding(1) var right: DEPTH_TEXTURE;

// One triangle that covers the viewport.
@vertex
fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4f(vec2f(f32(index & 1u), f32(index >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
}

@fragment
fn fragment(@builtin(position) position: vec4f, EYE_INPUT) -> @builtin(frag_depth) f32 {
    let pixel = vec2i(position.xy);
    var nearest = 0.0;
    // Without multisampling, `index` is mip level 0.
    for (var index = 0; index < SAMPLE_COUNT; index++) {
        var depth: f32;
        if EYE == 0 {
            depth = textureLoad(left, pixel, index);
        } else {
            depth = textureLoad(right, pixel, index);
        }
        // Depth 1 is the visibility mask, which a compositor must not reproject as a surface at the near plane.
        nearest = max(nearest, select(depth, 0.0, depth >= 1.0));
    }
    return nearest;
}
