//! [`Mirror`], a window that shows the headset's view. The frame loop draws it after each headset frame.

use crate::client::Client;
use crate::desktop::Window;
use crate::input::Input;
use crate::render::{Eye, Gpu, Quality, Renderer};

/// The minimum time between the mirror's frames, which are drawn within the headset's frame budget.
const FRAME_INTERVAL_SECONDS: f64 = 1.0 / 32.0;

pub(crate) struct Mirror {
    /// It shares the headset's GPU, and is absent while there is no headset.
    pub renderer: Option<Renderer>,
    window: Window,
    last_drawn_time: f64,
}

impl Mirror {
    /// Mirrors into `window`, or else into a new one, with the headset's `gpu`.
    pub(crate) fn open(window: Option<Window>, gpu: &Gpu, quality: Quality) -> Option<Self> {
        let window = window.map_or_else(|| Window::open(Some(gpu)), |window| window.with_gpu(gpu));
        let window = window.inspect_err(|error| tracing::warn!("no mirror: {error}")).ok()?;
        Some(Self { renderer: Some(window.create_renderer(quality)), window, last_drawn_time: 0.0 })
    }

    pub(crate) fn into_window(self) -> Window {
        self.window
    }

    /// Draws a frame if one is due. Returns false once the window is closed.
    pub(crate) fn draw_frame(&mut self, client: &Client, input: &Input) -> bool {
        let Some(renderer) = &mut self.renderer else { return self.window.pump_events() };
        if input.time < self.last_drawn_time + FRAME_INTERVAL_SECONDS {
            return true;
        }
        self.last_drawn_time = input.time;
        self.window.run_frame(|_, target| {
            if let Some((eye, view)) = target {
                renderer.render_frame(
                    &client.draw_list,
                    [client.eye_to_table(Eye { pose: input.head, ..eye }); 2],
                    view,
                );
            }
        })
    }
}
