//! What the renderer gives a headset's compositor, read back from the GPU: both eyes, the visibility mask, depth and
//! GPU time.
//!
//! Tests that read pixels run in the rig, for its Mesa: the lavapipe of Mesa 22 leaves the second view empty.

use crate::support::rig;
use baize::draw::{Canvas, DrawList, HandInstance, Instance, Layer};
use baize::input::{RIGHT, skeleton};
use baize::pack::Assets;
use baize::pack::presets::builtin_asset_id;
use baize::render::{self, AssetUploader, Eye, Gpu, NEAR_PLANE, Quality, RenderStats, Renderer};
use baize::table::Pose;
use glam::{Vec2, Vec3, vec2, vec3};
use std::sync::LazyLock;
use std::time::Duration;
use wgpu::{TextureFormat, TextureUsages};

pub(crate) const QUALITIES: [Quality; 2] = [Quality::Low, Quality::High];
pub(crate) const DEPTH_FORMATS: [TextureFormat; 3] =
    [TextureFormat::Depth32Float, TextureFormat::Depth16Unorm, TextureFormat::Depth24PlusStencil8];
pub(crate) static BUILTIN_ASSETS: LazyLock<Assets> = LazyLock::new(baize::procedural::generate_builtin_assets);
/// At the origin, looking along -Z, with mirrored asymmetric fields of view.
pub(crate) const EYES: [Eye; 2] = [
    Eye { pose: Pose::IDENTITY, fov_tangents: [-1.2, 0.8, 0.9, -1.1] },
    Eye { pose: Pose::IDENTITY, fov_tangents: [-0.8, 1.2, 0.9, -1.1] },
];
const SIDE: u32 = 64;
const RIG_SCREEN: &str = "320x180";
const WALL_DISTANCE: f32 = 2.0;

/// A renderer set up as for a headset, with the built-in art and a two-layer colour target.
pub(crate) struct StereoHarness {
    pub renderer: Renderer,
    pub uploader: AssetUploader,
    color: wgpu::TextureView,
}

impl StereoHarness {
    pub(crate) fn new(gpu: &Gpu, quality: Quality, [width, height]: [u32; 2]) -> Self {
        let mut renderer = Renderer::new(gpu, Gpu::SCREENSHOT_FORMAT, 2, quality);
        renderer.transient_texture_factory = baize::xr::create_transient_texture;
        let mut uploader = AssetUploader::new(gpu);
        renderer.insert_assets(uploader.upload_assets(&BUILTIN_ASSETS));
        let usage = TextureUsages::RENDER_ATTACHMENT | TextureUsages::TEXTURE_BINDING;
        let color = gpu.device.create_texture(&render::create_texture_descriptor(
            [width, height, 2],
            Gpu::SCREENSHOT_FORMAT,
            usage,
        ));
        Self { renderer, uploader, color: color.create_view(&Default::default()) }
    }

    pub(crate) fn set_depth_target(&mut self, format: TextureFormat, usage: TextureUsages) {
        let size = self.color.texture().size();
        let descriptor = render::create_texture_descriptor([size.width, size.height, 2], format, usage);
        let depth = self.renderer.gpu.device.create_texture(&descriptor);
        self.renderer.enable_depth_output(format);
        self.renderer.depth_target = Some(depth.create_view(&Default::default()));
    }

    /// Draws a frame and waits until the GPU has finished it.
    pub(crate) fn draw_frame(&mut self, list: &DrawList, eyes: [Eye; 2]) -> RenderStats {
        let stats = self.renderer.render_frame(list, eyes, &self.color);
        self.renderer.gpu.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        stats
    }

    /// Returns both layers of a `SIDE` x `SIDE` colour or depth `view` as the values that a shader loads.
    fn read_pixels(&self, view: &wgpu::TextureView) -> Pixels {
        let Gpu { device, queue, .. } = &self.renderer.gpu;
        // Depth24PlusStencil8 cannot be copied to a buffer, so every format is read by a shader.
        let source = format!(
            "@group(0) @binding(0) var image: texture_2d_array<f32>;
            @group(0) @binding(1) var<storage, read_write> pixels: array<vec4f>;
            @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {{
                pixels[(id.z * {SIDE} + id.y) * {SIDE} + id.x] = textureLoad(image, id.xy, id.z, 0);
            }}"
        );
        let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(source.into()),
        });
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &module,
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let size = u64::from(2 * SIDE * SIDE) * size_of::<[f32; 4]>() as u64;
        let create_buffer = |usage| {
            device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
        };
        let storage = create_buffer(wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC);
        let readback = create_buffer(wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ);
        let is_depth = view.texture().format().has_depth_aspect();
        let aspect = if is_depth { wgpu::TextureAspect::DepthOnly } else { wgpu::TextureAspect::All };
        let image = view.texture().create_view(&wgpu::TextureViewDescriptor { aspect, ..Default::default() });
        let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[
                wgpu::BindGroupEntry { binding: 0, resource: wgpu::BindingResource::TextureView(&image) },
                wgpu::BindGroupEntry { binding: 1, resource: storage.as_entire_binding() },
            ],
        });
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(SIDE, SIDE, 2);
        drop(pass);
        encoder.copy_buffer_to_buffer(&storage, 0, &readback, 0, size);
        queue.submit([encoder.finish()]);
        readback.map_async(wgpu::MapMode::Read, .., Result::unwrap);
        device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        let values = bytemuck::cast_slice(&readback.get_mapped_range(..).unwrap()).to_vec();
        Pixels { values, viewport: self.renderer.viewport.unwrap_or([SIDE; 2]) }
    }

    fn read_color(&self) -> Pixels {
        self.read_pixels(&self.color)
    }

    fn read_depth(&self) -> Pixels {
        self.read_pixels(self.renderer.depth_target.as_ref().unwrap())
    }
}

struct Pixels {
    values: Vec<[f32; 4]>,
    viewport: [u32; 2],
}

impl Pixels {
    fn get_pixel(&self, eye: usize, x: u32, y: u32) -> [f32; 4] {
        self.values[((eye as u32 * SIDE + y) * SIDE + x) as usize]
    }

    /// Returns the pixel in which `eye` sees `tangent`, a point on its z = -1 plane.
    fn get_at_tangent(&self, eye: usize, tangent: Vec2) -> [f32; 4] {
        let [left, right, up, down] = EYES[eye].fov_tangents;
        let x = (tangent.x - left) / (right - left) * self.viewport[0] as f32;
        let y = (up - tangent.y) / (up - down) * self.viewport[1] as f32;
        self.get_pixel(eye, x as u32, y as u32)
    }

    /// Returns the centre of a pixel on the z = -1 plane of `eye`.
    fn get_tangent(&self, eye: usize, x: u32, y: u32) -> Vec2 {
        let [left, right, up, down] = EYES[eye].fov_tangents;
        let fraction = (vec2(x as f32, y as f32) + 0.5) / Vec2::from(self.viewport.map(|side| side as f32));
        vec2(left, up) + fraction * vec2(right - left, down - up)
    }
}

fn open_gpu() -> Gpu {
    Gpu::open(&Gpu::create_instance(), None).unwrap()
}

pub(crate) fn create_draw_list() -> DrawList {
    DrawList { shadow_region: (Vec3::ZERO, 4.0), ..DrawList::default() }
}

/// Returns a box whose front face is `distance` ahead, centred on `tangent` and `width` across in tangent space.
fn create_box(layer: Layer, tangent: Vec2, width: f32, distance: f32) -> Instance {
    const THICKNESS: f32 = 0.01;
    let pose = Pose::from_position((tangent * distance).extend(-distance - THICKNESS / 2.0));
    Instance::new(builtin_asset_id("box"), layer, pose, Vec2::splat(width * distance).extend(THICKNESS))
}

pub(crate) fn create_hand_instance(wrist: Vec3, is_remote: bool) -> HandInstance {
    let joints = skeleton::build_right_hand([0.1; 5]).map(|joint| Pose::from_position(wrist) * joint);
    HandInstance {
        joint_matrices: baize::procedural::compute_skinning_matrices(&joints, RIGHT, 1.0),
        color: [200; 3],
        is_remote,
    }
}

/// Returns two triangles of opposite winding that cover the rectangle from `min` to `max`.
pub(crate) fn create_mask_rectangle(min: Vec2, max: Vec2) -> [Vec2; 6] {
    [min, vec2(max.x, min.y), max, min, vec2(min.x, max.y), max]
}

#[test]
fn the_visibility_mask_hides_each_eyes_own_triangles_and_nothing_else() {
    if !rig::enter_rig(RIG_SCREEN) {
        return;
    }
    let gpu = open_gpu();
    let mut list = create_draw_list();
    list.instances.push(create_box(Layer::Pieces, Vec2::ZERO, 4.0, WALL_DISTANCE));
    // Their edges lie between pixels in both viewports. The eyes have different triangle counts.
    let hidden: [&[[Vec2; 2]]; 2] = [
        &[[vec2(-1.2, 0.4), vec2(-0.7, 0.9)]],
        &[[vec2(0.7, -1.1), vec2(1.2, -0.1)], [vec2(-0.3, -0.6), vec2(0.2, -0.1)]],
    ];
    let triangles = hidden.map(|rectangles| {
        rectangles.iter().flat_map(|[min, max]| create_mask_rectangle(*min, *max)).collect::<Vec<_>>()
    });
    for quality in QUALITIES {
        let mut stereo = StereoHarness::new(&gpu, quality, [SIDE; 2]);
        for (viewport, is_passthrough) in [(None, false), (Some([48, 32]), true)] {
            stereo.renderer.viewport = viewport;
            stereo.renderer.is_passthrough = is_passthrough;
            stereo.draw_frame(&create_draw_list(), EYES);
            let background = stereo.read_color().get_pixel(0, 0, 0);
            assert_eq!(background[3], if is_passthrough { 0.0 } else { 1.0 });

            stereo.renderer.set_visibility_mask([&triangles[0], &triangles[1]]);
            let masked_stats = stereo.draw_frame(&list, EYES);
            let masked = stereo.read_color();
            stereo.renderer.set_visibility_mask([&[], &[]]);
            stereo.renderer.invalidate_shadow_map();
            let unmasked_stats = stereo.draw_frame(&list, EYES);
            let unmasked = stereo.read_color();
            assert_eq!(masked_stats.draw_count, unmasked_stats.draw_count + 1);
            assert_eq!(masked_stats.triangle_count, unmasked_stats.triangle_count + 4);

            let [width, height] = masked.viewport;
            for (eye, rectangles) in hidden.iter().enumerate() {
                for (x, y) in (0..height).flat_map(|y| (0..width).map(move |x| (x, y))) {
                    let tangent = masked.get_tangent(eye, x, y);
                    let is_hidden =
                        rectangles.iter().any(|[min, max]| tangent.cmpgt(*min).all() && tangent.cmplt(*max).all());
                    let wall = unmasked.get_pixel(eye, x, y);
                    assert_ne!(wall, background);
                    let expected = if is_hidden { background } else { wall };
                    let actual = masked.get_pixel(eye, x, y);
                    let matches = actual.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.002);
                    assert!(matches, "{quality:?} {viewport:?}, eye {eye} at {x}, {y}: {actual:?}, not {expected:?}");
                }
            }
        }
    }
}

#[test]
fn the_depth_target_gets_the_distance_of_the_world_panels_cards_and_hands() {
    if !rig::enter_rig(RIG_SCREEN) {
        return;
    }
    let gpu = open_gpu();
    let [piece, panel, card, wall, sky] =
        [vec2(-0.5, 0.5), vec2(0.5, 0.5), vec2(0.5, 0.2), vec2(0.0, 0.0), vec2(-0.5, -0.95)];
    let mut list = create_draw_list();
    list.instances.push(create_box(Layer::Furniture, Vec2::ZERO, 1.5, WALL_DISTANCE));
    list.instances.push(create_box(Layer::Pieces, piece, 0.3, 0.5));
    // The panel and its card are behind the wall, and are shown over it.
    let mut canvas = Canvas::new(&mut list.panels, Pose::from_position(vec3(1.5, 1.05, -3.0)), 3.0);
    canvas.fill_rect(Vec2::ZERO, vec2(0.4, 0.7), 0.0, [255; 4]);
    list.instances.push(create_box(Layer::Overlay, card, 0.2, 2.5));
    let wrist = vec3(0.1, -0.15, -0.3);
    list.hands.push(create_hand_instance(wrist, false));
    let hand = vec2(wrist.x, wrist.y) / 0.33;
    let mask = create_mask_rectangle(vec2(-0.7, -0.4), vec2(-0.3, 0.0));

    for quality in QUALITIES {
        let mut stereo = StereoHarness::new(&gpu, quality, [SIDE; 2]);
        stereo.renderer.set_visibility_mask([&mask, &[]]);
        let without_depth = stereo.draw_frame(&list, EYES);
        let expected_color = stereo.read_color();
        for (format, viewport) in DEPTH_FORMATS.into_iter().zip([Some([48, 40]), None, None]) {
            stereo.set_depth_target(format, TextureUsages::RENDER_ATTACHMENT | TextureUsages::TEXTURE_BINDING);
            stereo.renderer.viewport = viewport;
            stereo.renderer.invalidate_shadow_map();
            assert_eq!(stereo.draw_frame(&list, EYES).draw_count, without_depth.draw_count + 1);
            let depth = stereo.read_depth();
            let get_distance = |eye, tangent| NEAR_PLANE / depth.get_at_tangent(eye, tangent)[0];
            for eye in 0..2 {
                let context = format!("{quality:?} {format:?}, eye {eye}");
                for (tangent, expected) in [(piece, 0.5), (panel, 3.0), (card, 2.5), (wall, WALL_DISTANCE)] {
                    let distance = get_distance(eye, tangent);
                    assert!((distance / expected - 1.0).abs() < 0.01, "{context}: {distance}, not {expected}");
                }
                assert!((0.25..0.45).contains(&get_distance(eye, hand)), "{context}: {}", get_distance(eye, hand));
                assert_eq!(get_distance(eye, sky), f32::INFINITY, "{context}");
                if let Some([width, height]) = viewport {
                    assert_eq!(depth.get_pixel(eye, width, height / 2)[0], 0.0, "{context}");
                }
            }
            // Only the left eye has a mask, which must not appear as a surface at the near plane.
            assert_eq!(get_distance(0, vec2(-0.5, -0.2)), f32::INFINITY);
            assert!((get_distance(1, vec2(-0.5, -0.2)) - WALL_DISTANCE).abs() < 0.02);
        }
        assert!(stereo.read_color().values == expected_color.values, "depth output changed the colour");
        stereo.renderer.depth_target = None;
        stereo.renderer.invalidate_shadow_map();
        assert_eq!(stereo.draw_frame(&list, EYES).draw_count, without_depth.draw_count);
    }
}

#[test]
fn the_gpu_timer_gives_the_newest_sample_once_and_forces_no_shadow_pass() {
    let mut stereo = StereoHarness::new(&open_gpu(), Quality::High, [SIDE; 2]);
    let mut list = create_draw_list();
    list.instances.push(create_box(Layer::Pieces, Vec2::ZERO, 1.0, WALL_DISTANCE));
    assert_eq!(stereo.draw_frame(&list, EYES).draw_count, 2);
    assert_eq!(stereo.renderer.take_gpu_time(), None);

    stereo.renderer.enable_gpu_timer();
    assert_eq!(stereo.renderer.take_gpu_time(), None);
    // More frames than the ring has slots.
    for _ in 0..10 {
        assert_eq!(stereo.draw_frame(&list, EYES).draw_count, 1);
        assert!(stereo.renderer.take_gpu_time().unwrap() > Duration::ZERO);
        assert_eq!(stereo.renderer.take_gpu_time(), None);
    }

    // Frames are queued without waiting or taking samples. Only the last one has a shadow pass.
    stereo.set_depth_target(TextureFormat::Depth32Float, TextureUsages::RENDER_ATTACHMENT);
    for _ in 0..10 {
        stereo.renderer.render_frame(&list, EYES, &stereo.color);
    }
    stereo.renderer.gpu.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    list.instances[0].transform.translation.x += 0.1;
    stereo.draw_frame(&list, EYES);
    let times = stereo.renderer.take_pass_times().unwrap();
    assert!(times.shadow.is_some() && times.total >= times.main, "{times:?}");
    assert_eq!(stereo.renderer.take_gpu_time(), None);
    stereo.draw_frame(&list, EYES);
    assert_eq!(stereo.renderer.take_pass_times().unwrap().shadow, None);
}

#[test]
fn a_device_without_timestamp_queries_draws_and_gives_no_gpu_time() {
    let Gpu { adapter, instance, .. } = open_gpu();
    let descriptor = Gpu::create_device_descriptor(Gpu::STEREO_FEATURES, &adapter.limits());
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
    let mut stereo = StereoHarness::new(&Gpu { device, queue, adapter, instance }, Quality::Low, [SIDE; 2]);
    let mut list = create_draw_list();
    list.instances.push(create_box(Layer::Pieces, Vec2::ZERO, 1.0, WALL_DISTANCE));
    stereo.renderer.enable_gpu_timer();
    assert_eq!(stereo.draw_frame(&list, EYES).draw_count, 1);
    assert_eq!(stereo.renderer.take_gpu_time(), None);
}
