//! [`Window`]: the operating system window, its event loop and its swapchain.

use super::controls::{Controls, OrbitCamera};
use crate::input::Input;
use crate::render::{Eye, Gpu, GpuError, Quality, Renderer};
use glam::vec2;
use std::sync::Arc;
use std::time::{Duration, Instant};
use winit::application::ApplicationHandler;
use winit::dpi::LogicalSize;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::platform::pump_events::EventLoopExtPumpEvents;
use winit::window::WindowId;

/// The delay after a frame with no surface texture, which would otherwise not be paced by the display.
const SURFACE_RETRY_DELAY: Duration = Duration::from_millis(15);

/// A window could not be opened or rendered to.
#[derive(Debug, thiserror::Error)]
pub enum WindowError {
    #[error("No window can be opened: run Baize on a desktop with X11 or XWayland, or start an OpenXR runtime.")]
    NoDisplay,
    #[error(transparent)]
    Gpu(#[from] GpuError),
}

#[derive(Default)]
struct EventHandler {
    window: Option<Arc<winit::window::Window>>,
    controls: Controls,
    is_closed: bool,
}

impl ApplicationHandler for EventHandler {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        if self.window.is_some() {
            return;
        }
        let attributes = winit::window::Window::default_attributes().with_title("Baize");
        let attributes = attributes.with_inner_size(LogicalSize::new(1280, 720));
        match event_loop.create_window(attributes) {
            Ok(window) => self.window = Some(Arc::new(window)),
            Err(error) => tracing::info!(%error, "failed to create the window"),
        }
    }

    fn window_event(&mut self, _: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        self.is_closed |= matches!(event, WindowEvent::CloseRequested | WindowEvent::Destroyed);
        self.controls.handle_event(&event);
    }
}

/// An open window, with a surface on a GPU.
pub struct Window {
    surface: wgpu::Surface<'static>,
    config: wgpu::SurfaceConfiguration,
    gpu: Gpu,
    window: Arc<winit::window::Window>,
    event_handler: EventHandler,
    event_loop: EventLoop<()>,
    opened_at: Instant,
}

impl Window {
    /// Opens the window. Given a `headset_gpu` it is a mirror, which shares that GPU and never waits for vertical sync.
    pub fn open(headset_gpu: Option<&Gpu>) -> Result<Self, WindowError> {
        let mut event_loop = EventLoop::new().map_err(|error| {
            tracing::info!(%error, "failed to create the window event loop");
            WindowError::NoDisplay
        })?;
        let mut event_handler = EventHandler::default();
        event_loop.pump_app_events(Some(Duration::ZERO), &mut event_handler);
        let window = event_handler.window.clone().ok_or(WindowError::NoDisplay)?;
        let instance = headset_gpu.map_or_else(Gpu::create_instance, |gpu| gpu.instance.clone());
        let surface = instance.create_surface(window.clone()).map_err(GpuError::from_cause)?;
        let gpu = match headset_gpu {
            Some(gpu) => gpu.clone(),
            None => Gpu::open(&instance, Some(&surface))?,
        };
        let config = Self::select_config(&surface, &gpu, headset_gpu.is_some())?;
        Ok(Self { surface, config, gpu, window, event_handler, event_loop, opened_at: Instant::now() })
    }

    /// Moves the window to a headset's `gpu`. A process can create only one event loop, so it can't open another.
    pub fn with_gpu(self, gpu: &Gpu) -> Result<Self, WindowError> {
        let surface = gpu.instance.create_surface(self.window.clone()).map_err(GpuError::from_cause)?;
        let config = Self::select_config(&surface, gpu, true)?;
        Ok(Self { surface, config, gpu: gpu.clone(), ..self })
    }

    fn select_config(
        surface: &wgpu::Surface,
        gpu: &Gpu,
        is_mirror: bool,
    ) -> Result<wgpu::SurfaceConfiguration, GpuError> {
        let format = surface.get_capabilities(&gpu.adapter).formats.into_iter().find(|format| format.has_srgb_suffix());
        let Some((config, format)) = surface.get_default_config(&gpu.adapter, 0, 0).zip(format) else {
            return Err(GpuError::from_cause("it can't draw to this window"));
        };
        let present_mode = if is_mirror { wgpu::PresentMode::AutoNoVsync } else { wgpu::PresentMode::Fifo };
        Ok(wgpu::SurfaceConfiguration { format, present_mode, ..config })
    }

    /// Handles the window's events without drawing. Returns false once the window is closed.
    pub fn pump_events(&mut self) -> bool {
        self.event_loop.pump_app_events(Some(Duration::ZERO), &mut self.event_handler);
        !self.event_handler.is_closed
    }

    /// Creates a single-view renderer for the surface's format.
    pub fn create_renderer(&self, quality: Quality) -> Renderer {
        Renderer::new(&self.gpu, self.config.format, 1, quality)
    }

    /// While `is_typing` is set, keys produce text instead of shortcuts.
    pub fn set_typing(&mut self, is_typing: bool) {
        self.event_handler.controls.is_typing = is_typing;
    }

    /// Resets the camera.
    pub fn recenter(&mut self) {
        self.event_handler.controls.camera = OrbitCamera::default();
    }

    /// Samples the input, calls `frame` and presents. Returns false once the window is closed.
    ///
    /// `frame` gets the eye and the render target only if the surface has a texture to draw into.
    pub fn run_frame(&mut self, frame: impl FnOnce(Input, Option<(Eye, &wgpu::TextureView)>)) -> bool {
        let size = self.window.inner_size();
        let width = size.width.max(1);
        let height = size.height.max(1);
        let texture = self.acquire_texture(width, height);
        self.pump_events();
        let time = self.opened_at.elapsed().as_secs_f64();
        let (input, eye) = self.event_handler.controls.sample_input(time, vec2(width as f32, height as f32));
        let view = texture.as_ref().map(|texture| texture.texture.create_view(&Default::default()));
        frame(input, view.as_ref().map(|view| (eye, view)));
        if let Some(texture) = texture
            && !self.event_handler.is_closed
        {
            self.gpu.queue.present(texture);
        }
        !self.event_handler.is_closed
    }

    /// Configures the surface if its size in pixels has changed, and returns its next texture.
    fn acquire_texture(&mut self, width: u32, height: u32) -> Option<wgpu::SurfaceTexture> {
        if self.config.width != width || self.config.height != height {
            self.config.width = width;
            self.config.height = height;
            self.surface.configure(&self.gpu.device, &self.config);
        }
        match self.surface.get_current_texture() {
            wgpu::CurrentSurfaceTexture::Success(texture) | wgpu::CurrentSurfaceTexture::Suboptimal(texture) => {
                Some(texture)
            }
            status => {
                tracing::debug!(?status, "the window's surface has no texture");
                // A zero width makes the next frame configure the surface again.
                self.config.width = 0;
                std::thread::sleep(SURFACE_RETRY_DELAY);
                None
            }
        }
    }
}
