//! The frame's thread and the GPU, for the host's own player at a crowded table.

use crate::latency::{Measurements, Workload};
use crate::support::load_scenario::{LoadScenario, create_mixed_game};
use crate::{MIN_TAIL_SAMPLE_COUNT, compute_percentile, measure_milliseconds, read_seed};
use baize::draw::{DrawList, Layer};
use baize::input::{ControllerInput, HandInput, RIGHT};
use baize::render::{AssetUploader, Gpu, Quality, RenderStats, Renderer, create_texture_descriptor};

const WARM_UP_FRAMES: usize = 100;

/// What a Quest 2 recommends for each eye.
const QUEST_2_EYE_SIZE: [u32; 2] = [1440, 1584];

pub(crate) struct OffscreenRenderer {
    pub renderer: Renderer,
    target: wgpu::TextureView,
}

impl OffscreenRenderer {
    fn new(scenario: &LoadScenario, [width, height]: [u32; 2]) -> Self {
        let gpu = Gpu::open(&Gpu::create_instance(), None).unwrap();
        let mut renderer = Renderer::new(&gpu, Gpu::SCREENSHOT_FORMAT, 2, Quality::High);
        let mut uploader = AssetUploader::new(&gpu);
        renderer.insert_assets(uploader.upload_assets(&baize::procedural::generate_builtin_assets()));
        renderer.insert_assets(
            uploader.upload_assets(&baize::procedural::build_table_assets(scenario.network.table().scene())),
        );
        renderer.transient_texture_factory = baize::xr::create_transient_texture;
        let target = gpu.device.create_texture(&create_texture_descriptor(
            [width, height, 2],
            Gpu::SCREENSHOT_FORMAT,
            wgpu::TextureUsages::RENDER_ATTACHMENT,
        ));
        Self { renderer, target: target.create_view(&Default::default()) }
    }

    /// Creates a renderer whose driver gets every command but shades no pixel.
    pub(crate) fn with_empty_viewport(scenario: &LoadScenario) -> Self {
        let mut offscreen = Self::new(scenario, [16, 16]);
        offscreen.renderer.viewport = Some([0, 0]);
        offscreen
    }

    /// Draws what is prepared and waits for the GPU. Returns the milliseconds before the wait too.
    pub(crate) fn submit_and_wait(&mut self, list: &DrawList) -> (RenderStats, f64) {
        let mut stats = RenderStats::default();
        let time = measure_milliseconds(|| stats = self.renderer.submit_frame(list, &self.target));
        self.renderer.gpu.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        (stats, time)
    }

    /// The GPU's own milliseconds for the shadow pass and the main pass.
    fn measure_passes(&mut self, scenario: &LoadScenario) -> [f64; 2] {
        self.renderer.enable_gpu_timer();
        self.renderer.invalidate_shadow_map();
        self.renderer.prepare_frame(&scenario.client.draw_list, scenario.compute_eyes());
        self.submit_and_wait(&scenario.client.draw_list);
        let times = self.renderer.take_pass_times().expect("the GPU must support timestamp queries");
        [times.shadow.unwrap_or_default(), times.main].map(|time| time.as_secs_f64() * 1e3)
    }
}

fn open_menu(scenario: &mut LoadScenario) {
    scenario.input.hands[RIGHT] =
        HandInput::Controller(ControllerInput { secondary: true, ..ControllerInput::default() });
    scenario.client.run_frame(&scenario.input, std::iter::empty());
}

/// A frame that was submitted to the driver.
struct SubmittedFrame {
    /// Our own work and that of wgpu and the driver, without the wait for the GPU.
    milliseconds: f64,
    stats: RenderStats,
}

/// Returns the milliseconds of our own work in each of [`MIN_TAIL_SAMPLE_COUNT`] frames, and the one frame in each
/// `submit_interval` that was submitted. The main menu is open for the second half.
fn run_frames(workload: &Workload, submit_interval: usize) -> (Vec<f64>, Vec<SubmittedFrame>) {
    let mut scenario = LoadScenario::new(workload.game.clone(), (workload.piece_count / 10).min(100), read_seed());
    let mut offscreen = OffscreenRenderer::with_empty_viewport(&scenario);
    let mut own_times = Vec::new();
    let mut submitted_frames = Vec::new();
    for frame_index in 0..WARM_UP_FRAMES + MIN_TAIL_SAMPLE_COUNT {
        if frame_index == WARM_UP_FRAMES + MIN_TAIL_SAMPLE_COUNT / 2 {
            open_menu(&mut scenario);
        }
        scenario.tick();
        let own_milliseconds = measure_milliseconds(|| {
            scenario.run_frame();
            offscreen.renderer.prepare_frame(&scenario.client.draw_list, scenario.compute_eyes());
        });
        let submission =
            frame_index.is_multiple_of(submit_interval).then(|| offscreen.submit_and_wait(&scenario.client.draw_list));
        if frame_index >= WARM_UP_FRAMES {
            own_times.push(own_milliseconds);
            if let Some((stats, submit_milliseconds)) = submission {
                submitted_frames.push(SubmittedFrame { milliseconds: own_milliseconds + submit_milliseconds, stats });
            }
        }
    }
    (own_times, submitted_frames)
}

/// Only every tenth frame is submitted, because a software driver is slow.
pub(crate) fn measure_frames(workload: &Workload, measurements: &mut Measurements) {
    let (own_times, frames) = run_frames(workload, 10);
    measurements.record("Frame: our own work, median", compute_percentile(50, own_times.clone()));
    measurements.record("Frame: our own work, 99th percentile", compute_percentile(99, own_times));
    let times = frames.iter().map(|frame| frame.milliseconds);
    measurements.record("Frame: with wgpu and the driver, median", compute_percentile(50, times));
    let find_max =
        |count: fn(RenderStats) -> u32| compute_percentile(100, frames.iter().map(|frame| count(frame.stats).into()));
    measurements.record("Draw calls, at most", find_max(|stats| stats.draw_count));
    measurements.record("Triangles, at most", find_max(|stats| stats.triangle_count));
}

/// Submits every frame at 1,000 pieces, so that the 99th percentile can include wgpu and the driver.
pub(crate) fn measure_submitted_frames() {
    let workload = Workload { piece_count: 1000, game: create_mixed_game(1000, read_seed().into()) };
    let (_, frames) = run_frames(&workload, 1);
    let [median, tail] =
        [50, 99].map(|percent| compute_percentile(percent, frames.iter().map(|frame| frame.milliseconds)));
    println!("{} frames with wgpu and the driver: median {median:.2} ms, 99th percentile {tail:.2} ms", frames.len());
}

/// Both eyes at a Quest 2's size. Each row takes one more thing out of the picture.
pub(crate) fn measure_gpu_passes() {
    let mut scenario = LoadScenario::new(create_mixed_game(1000, read_seed().into()), 100, read_seed());
    for _ in 0..280 {
        scenario.tick();
        scenario.run_frame();
    }
    open_menu(&mut scenario);
    scenario.run_frame();
    let mut offscreen = OffscreenRenderer::new(&scenario, QUEST_2_EYE_SIZE);
    println!(
        "{}\n| Milliseconds | Shadow pass | Main pass |\n|---|--:|--:|",
        offscreen.renderer.gpu.describe_adapter()
    );
    type Removal = fn(&mut DrawList);
    let removals: [(&str, Removal); 7] = [
        ("Everything, with the main menu open", |_| {}),
        ("Without the menu", |list| list.panels.clear()),
        ("And without markings, labels and contact shadows", |list| list.decals.clear()),
        ("And without hands", |list| list.hands.clear()),
        ("And without pieces", |list| list.instances.retain(|instance| instance.layer < Layer::Pieces)),
        ("And without the table and people", |list| {
            list.instances.retain(|instance| instance.layer == Layer::Environment)
        }),
        ("Nothing: clearing and resolving", DrawList::clear),
    ];
    let runs = if offscreen.renderer.gpu.is_software() { 4 } else { 200 };
    for (row, remove) in removals {
        remove(&mut scenario.client.draw_list);
        let times: Vec<_> = (0..runs).map(|_| offscreen.measure_passes(&scenario)).skip(1).collect();
        let [shadow, main] = [0, 1].map(|pass| compute_percentile(50, times.iter().map(|time| time[pass])));
        println!("| {row} | {shadow:.3} | {main:.3} |");
    }
}
