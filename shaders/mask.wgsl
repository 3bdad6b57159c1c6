// The area that the lenses hide: the background colour at the nearest depth, so that later fragments are rejected.

@vertex
fn vertex(@location(0) left: vec2f, @location(1) right: vec2f, EYE_INPUT) -> @builtin(position) vec4f {
    let to_clip = frame.tangent_to_clip[EYE];
    return vec4f(select(right, left, EYE == 0) * to_clip.xy + to_clip.zw, 1.0, 1.0);
}

@fragment
fn fragment() -> @location(0) vec4f {
    return frame.background;
}
