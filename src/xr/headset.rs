//! One OpenXR session: its life cycle and its frame loop.

use super::controls::InputDevices;
use super::dynamic_resolution::DynamicResolution;
use super::error::{Error, ResultCode, log_failure};
use super::passthrough::Passthrough;
use super::performance_settings::{
    configure_refresh_rate, request_refresh_rate, set_color_space, set_performance_levels,
};
use super::runtime::Runtime;
use super::swapchain::Swapchain;
use super::view_tracker::{StereoViews, ViewTracker};
use super::{STEREO_VIEW_CONFIGURATION, vulkan};
use crate::input::{HapticPulse, Input};
use crate::render::{Eye, Gpu, Quality, Renderer};
use glam::{Vec2, vec2};
use openxr::{self as xr, SessionState, sys};
use std::time::Duration;
use tracing::info;

/// The distance in metres that is declared for depth 0. The projection has no far plane, but a runtime may not
/// handle an infinite one, and this distance gives the same depths to a millionth.
const DECLARED_FAR_DISTANCE: f32 = 10_000.0;
const QUALCOMM_VENDOR_ID: u32 = 0x5143;
/// Bounds the refresh rate that is inferred from the predicted display period, in hertz.
const MAX_REFRESH_RATE: f32 = 144.0;

#[derive(PartialEq)]
pub enum SessionPhase {
    /// The headset is off or asleep, and takes no frames.
    Idle,
    Running,
    /// The application or the user has ended the session.
    Exiting,
}

/// What a frame is drawn into.
pub struct FrameTarget<'a> {
    /// In the stage.
    pub eyes: [Eye; 2],
    pub color: &'a wgpu::TextureView,
    pub depth: Option<&'a wgpu::TextureView>,
    /// The top left pixels of the images that will be shown.
    pub viewport: [u32; 2],
    /// The real room is shown behind the image.
    pub is_passthrough: bool,
}

impl FrameTarget<'_> {
    /// Makes the next draw of `renderer` fit this target.
    pub fn configure_renderer(&self, renderer: &mut Renderer) {
        renderer.viewport = Some(self.viewport);
        renderer.is_passthrough = self.is_passthrough;
        renderer.depth_target = self.depth.cloned();
    }
}

/// One frame to simulate, and to draw if it has a target.
pub struct HeadsetFrame<'a> {
    /// Its `time` counts from the first frame of this session.
    pub input: Input,
    pub target: Option<FrameTarget<'a>>,
    /// The origin of the stage has moved, or the player has asked the runtime to recentre.
    pub recentered: bool,
}

/// What the application reports of a frame that it has drawn.
pub struct FrameOutput {
    /// The distance in the stage's metres at which the depth image holds 1.
    pub near_distance: f32,
    /// Of the newest frame that the GPU has finished.
    pub gpu_time: Option<Duration>,
}

// Fields drop in order: the session's children before it, and the session before the device.
pub struct Headset {
    color: Swapchain,
    depth: Option<Swapchain>,
    passthrough: Passthrough,
    input_devices: Option<InputDevices>,
    view_tracker: ViewTracker,
    waiter: xr::FrameWaiter,
    stream: xr::FrameStream<xr::Vulkan>,
    session: xr::Session<xr::Vulkan>,
    gpu: Gpu,
    events: xr::EventDataBuffer,
    /// The runtime and the headset, in one line.
    description: String,
    image_size: [u32; 2],
    resolution: DynamicResolution,
    /// Whether the runtime tells the refresh rate. Otherwise the shortest predicted display period gives it.
    reports_refresh_rate: bool,
    submits_depth: bool,
    visibility_mask_changed: bool,
    state: SessionState,
    running: bool,
    user_present: bool,
    first_display_time: Option<xr::Time>,
    /// Of the last frame, if it had focus.
    last_display_time: Option<xr::Time>,
    recenter_time: Option<xr::Time>,
}

fn seconds_between(earlier: xr::Time, later: xr::Time) -> f64 {
    (later.as_nanos() - earlier.as_nanos()) as f64 * 1e-9
}

impl Headset {
    /// Creates a Vulkan device and a session that reads controllers and hands.
    pub fn open(runtime: &Runtime) -> Result<Self, Error> {
        let mut headset = Self::open_display(runtime)?;
        headset.input_devices = Some(InputDevices::new(runtime, &headset.session, runtime.find_system()?)?);
        Ok(headset)
    }

    /// Creates a Vulkan device and a session that has no input but the head's pose.
    pub fn open_display(runtime: &Runtime) -> Result<Self, Error> {
        let instance = &runtime.instance;
        let system = runtime.find_system()?;
        let description = runtime.describe()?;
        let mut events = xr::EventDataBuffer::new();
        // An earlier session's events must not be taken for this one's.
        while instance.poll_event(&mut events)?.is_some() {}
        let (gpu, binding) = vulkan::create_gpu(instance, system)?;
        // SAFETY: the binding's handles belong to `gpu`, which outlives the session.
        let (session, waiter, stream) = unsafe { instance.create_session::<xr::Vulkan>(system, &binding)? };
        set_color_space(&session);
        let views = instance.enumerate_view_configuration_views(system, STEREO_VIEW_CONFIGURATION)?;
        let view = views.first().ok_or(sys::Result::ERROR_VIEW_CONFIGURATION_TYPE_UNSUPPORTED)?;
        let image_size = [view.recommended_image_rect_width, view.recommended_image_rect_height];
        let color = Swapchain::create_color(&session, &gpu, image_size)?;
        // A tile-based GPU keeps depth on the tile. Storing it would take more time than reprojection with it saves.
        let is_tile_based = cfg!(target_os = "android") || gpu.adapter.get_info().vendor == QUALCOMM_VENDOR_ID;
        let depth = (runtime.extensions.khr_composition_layer_depth && !is_tile_based)
            .then(|| Swapchain::create_depth(&session, &gpu, image_size))
            .and_then(|depth| depth.inspect_err(|error| info!("No depth is submitted: {error}")).ok());
        info!("Opened a session on {description}, at {image_size:?} an eye; GPU: {}", gpu.describe_adapter());
        Ok(Self {
            submits_depth: depth.is_some(),
            passthrough: Passthrough::new(
                instance,
                instance.enumerate_environment_blend_modes(system, STEREO_VIEW_CONFIGURATION)?,
            ),
            view_tracker: ViewTracker::new(runtime, &session)?,
            input_devices: None,
            resolution: DynamicResolution::new(0.0, None),
            reports_refresh_rate: false,
            visibility_mask_changed: runtime.extensions.khr_visibility_mask,
            state: SessionState::IDLE,
            running: false,
            user_present: true,
            first_display_time: None,
            last_display_time: None,
            recenter_time: None,
            color,
            depth,
            waiter,
            stream,
            session,
            gpu,
            events,
            description,
            image_size,
        })
    }

    /// Creates a renderer for this session's targets. It must be dropped before the headset.
    pub fn create_renderer(&self, quality: Quality) -> Renderer {
        let mut renderer = Renderer::new(&self.gpu, self.color.format, 2, quality);
        renderer.transient_texture_factory = vulkan::create_transient_texture;
        renderer.enable_gpu_timer();
        if let Some(depth) = &self.depth {
            renderer.enable_depth_output(depth.format);
        }
        renderer
    }

    /// A line for each fact.
    pub fn describe(&self) -> String {
        let [width, height] = self.image_size;
        format!(
            "Runtime: {}, {} passthrough\nControllers: {}\nSpace: {:?}\n\
             Picture: {width} x {height} an eye, drawn at {:.0}%, {:.0} Hz, {} depth",
            self.description,
            if self.passthrough.is_supported() { "with" } else { "without" },
            self.input_devices.as_ref().and_then(InputDevices::interaction_profile).unwrap_or("none"),
            self.view_tracker.space_kind(),
            self.resolution.scale() * 100.0,
            self.resolution.refresh_rate,
            if self.submits_depth { "with" } else { "without" },
        )
    }

    /// Turns passthrough on or off. Returns whether the headset has it.
    pub fn set_passthrough(&mut self, enabled: bool) -> bool {
        self.passthrough.set_enabled(&self.session, enabled);
        self.passthrough.is_supported()
    }

    /// Gives `renderer` the parts of each eye's image that the lenses hide, if those have changed.
    pub fn update_visibility_mask(&mut self, renderer: &mut Renderer) {
        if !std::mem::take(&mut self.visibility_mask_changed) {
            return;
        }
        let [left, right] = [0, 1].map(|eye_index| -> Option<Vec<Vec2>> {
            let kind = xr::VisibilityMaskTypeKHR::HIDDEN_TRIANGLE_MESH;
            let mask = self.session.get_visibility_mask_khr(STEREO_VIEW_CONFIGURATION, eye_index, kind);
            let mask = log_failure("xrGetVisibilityMaskKHR", mask)?;
            let vertex = |index: &u32| mask.vertices.get(*index as usize).map(|vertex| vec2(vertex.x, vertex.y));
            mask.indices.iter().map(vertex).collect()
        });
        renderer.set_visibility_mask([&left.unwrap_or_default(), &right.unwrap_or_default()]);
    }

    /// Handles the runtime's events. A loss that is only pending is returned as the error that will follow it.
    pub fn poll_events(&mut self) -> Result<SessionPhase, Error> {
        while let Some(event) = self.session.instance().poll_event(&mut self.events)? {
            match event {
                xr::Event::InstanceLossPending(_) => Err(sys::Result::ERROR_INSTANCE_LOST)?,
                xr::Event::SessionStateChanged(event) => {
                    self.state = event.state();
                    info!("The session's state is {:?}", self.state);
                    match self.state {
                        SessionState::READY => self.begin_session()?,
                        SessionState::STOPPING => {
                            self.session.end()?;
                            self.running = false;
                            self.last_display_time = None;
                        }
                        SessionState::LOSS_PENDING => Err(sys::Result::ERROR_SESSION_LOST)?,
                        SessionState::EXITING => return Ok(SessionPhase::Exiting),
                        _ => {}
                    }
                }
                xr::Event::InteractionProfileChanged(_) => {
                    if let Some(controls) = &mut self.input_devices {
                        controls.update_profiles(&self.session)?;
                    }
                }
                xr::Event::UserPresenceChangedEXT(event) => self.user_present = event.is_user_present(),
                xr::Event::ReferenceSpaceChangePending(event) => self.recenter_time = Some(event.change_time()),
                xr::Event::VisibilityMaskChangedKHR(_) => self.visibility_mask_changed = true,
                xr::Event::DisplayRefreshRateChangedFB(event) => {
                    self.resolution.refresh_rate = event.to_display_refresh_rate();
                    info!("The display runs at {} Hz", self.resolution.refresh_rate);
                }
                xr::Event::PerfSettingsEXT(event) => {
                    info!("Performance of {:?}, {:?}: {:?}", event.domain(), event.sub_domain(), event.to_level());
                }
                _ => {}
            }
        }
        Ok(if self.running { SessionPhase::Running } else { SessionPhase::Idle })
    }

    fn begin_session(&mut self) -> xr::Result<()> {
        self.session.begin(STEREO_VIEW_CONFIGURATION)?;
        self.running = true;
        set_performance_levels(&self.session);
        if let Some(rates) = configure_refresh_rate(&self.session) {
            self.resolution = DynamicResolution::new(rates.preferred, rates.fallback);
            self.resolution.refresh_rate = rates.current;
            self.reports_refresh_rate = true;
        }
        Ok(())
    }

    /// Asks the runtime to end the session. Returns false if no [`SessionPhase::Exiting`] will follow.
    pub fn request_exit(&self) -> bool {
        self.running && log_failure("xrRequestExitSession", self.session.request_exit()).is_some()
    }

    /// Waits for the next frame, lets `play` simulate and draw it, and submits it. While the head can't be located,
    /// it submits an empty frame and returns false without calling `play`.
    pub fn run_frame(&mut self, play: impl FnOnce(HeadsetFrame) -> FrameOutput) -> Result<bool, Error> {
        let state = self.waiter.wait()?;
        let time = state.predicted_display_time;
        self.stream.begin()?;
        let last_display_time = self.last_display_time.take();
        let Some(views) = self.view_tracker.locate(&self.session, time)? else {
            self.stream.end(time, self.passthrough.blend_mode(), &[])?;
            return Ok(false);
        };
        let mut input = Input {
            time: seconds_between(*self.first_display_time.get_or_insert(time), time),
            head: views.eyes[0].pose.lerp(views.eyes[1].pose, 0.5),
            focused: self.state == SessionState::FOCUSED && self.user_present,
            ..Input::default()
        };
        if input.focused {
            self.last_display_time = Some(time);
            if let Some(controls) = &mut self.input_devices {
                controls.read_input(&self.session, self.view_tracker.space(), time, &mut input)?;
            }
        }
        let recentre_is_due = self.recenter_time.take_if(|change| change.as_nanos() <= time.as_nanos()).is_some();
        let recentred = self.view_tracker.take_origin_change() || recentre_is_due;
        if !state.should_render {
            play(HeadsetFrame { input, target: None, recentered: recentred });
            self.stream.end(time, self.passthrough.blend_mode(), &[])?;
            return Ok(true);
        }
        let viewport = self.image_size.map(|side| (side as f32 * self.resolution.scale()).ceil() as u32);
        let target = FrameTarget {
            eyes: views.eyes,
            color: self.color.acquire_image()?,
            depth: self.depth.as_mut().filter(|_| self.submits_depth).map(Swapchain::acquire_image).transpose()?,
            viewport,
            is_passthrough: self.passthrough.is_enabled(),
        };
        let output = play(HeadsetFrame { input, target: Some(target), recentered: recentred });
        self.submit_layers(time, &views, viewport, output.near_distance)?;
        if let Some(last_display_time) = last_display_time {
            self.adapt_to_load(&state, seconds_between(last_display_time, time) as f32, output.gpu_time);
        }
        Ok(true)
    }

    fn submit_layers(
        &mut self,
        time: xr::Time,
        views: &StereoViews,
        viewport: [u32; 2],
        near: f32,
    ) -> Result<(), Error> {
        self.color.release_image()?;
        let mut depth = self.depth.as_mut().filter(|_| self.submits_depth);
        if let Some(depth) = &mut depth {
            depth.release_image()?;
        }
        let depth_infos = depth.map(|depth| {
            [0, 1].map(|eye_index| sys::CompositionLayerDepthInfoKHR {
                ty: sys::CompositionLayerDepthInfoKHR::TYPE,
                next: std::ptr::null(),
                sub_image: depth.sub_image(eye_index, viewport).into_raw(),
                min_depth: 0.0,
                max_depth: 1.0,
                // Depth is reversed, so its minimum is the farthest.
                near_z: DECLARED_FAR_DISTANCE,
                far_z: near,
            })
        });
        let projection_views = [0, 1].map(|eye_index| {
            let xr::View { pose, fov } = views.raw[eye_index];
            let view = xr::CompositionLayerProjectionView::new().pose(pose).fov(fov);
            let mut view = view.sub_image(self.color.sub_image(eye_index, viewport)).into_raw();
            if let Some(depth_infos) = &depth_infos {
                view.next = (&raw const depth_infos[eye_index]).cast();
            }
            // SAFETY: the swapchains and `depth_infos` outlive the view, which is used only in this function.
            unsafe { xr::CompositionLayerProjectionView::from_raw(view) }
        });
        let flags = match self.passthrough.is_enabled() {
            true => xr::CompositionLayerFlags::BLEND_TEXTURE_SOURCE_ALPHA,
            false => xr::CompositionLayerFlags::EMPTY,
        };
        let projection = xr::CompositionLayerProjection::new().layer_flags(flags).space(self.view_tracker.space());
        let projection = projection.views(&projection_views);
        let result = match self.passthrough.composition_layer() {
            Some(room) => self.stream.end(time, self.passthrough.blend_mode(), &[room, &projection]),
            None => self.stream.end(time, self.passthrough.blend_mode(), &[&projection]),
        };
        match result {
            Err(code @ (sys::Result::ERROR_VALIDATION_FAILURE | sys::Result::ERROR_LAYER_INVALID))
                if self.passthrough.disable_layer() || std::mem::take(&mut self.submits_depth) =>
            {
                info!("The runtime refused a frame ({}), so passthrough or else depth is turned off", ResultCode(code));
                Ok(())
            }
            result => Ok(result?),
        }
    }

    fn adapt_to_load(&mut self, state: &xr::FrameState, interval_seconds: f32, gpu_time: Option<Duration>) {
        if !self.reports_refresh_rate {
            let predicted_rate = 1e9 / state.predicted_display_period.as_nanos() as f32;
            self.resolution.refresh_rate = self.resolution.refresh_rate.max(predicted_rate.min(MAX_REFRESH_RATE));
        }
        let gpu_seconds = gpu_time.map(|time| time.as_secs_f32());
        if let Some(rate) = self.resolution.record_frame(interval_seconds, gpu_seconds) {
            request_refresh_rate(&self.session, rate);
        }
    }

    /// A hand with nothing to vibrate is no error.
    pub fn vibrate(&self, pulse: HapticPulse) {
        if let Some(Err(code)) = self.input_devices.as_ref().map(|controls| controls.vibrate(&self.session, pulse)) {
            tracing::debug!("xrApplyHapticFeedback failed ({})", ResultCode(code));
        }
    }
}

/// The GPU must have finished with the swapchains' images before they are destroyed.
impl Drop for Headset {
    fn drop(&mut self) {
        vulkan::wait_until_idle(&self.gpu.device);
    }
}
