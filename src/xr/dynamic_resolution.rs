//! Fits frames into the display's period: first by a lower refresh rate, and then by fewer pixels.
//!
//! [`DynamicResolution::record_frame`] takes each frame's interval and GPU time, and evaluates them in windows. The
//! resolution follows the GPU time, so frames that the CPU delays do not blur the picture. Without a GPU timer it
//! follows the missed frames.

use arrayvec::ArrayVec;

/// The scale of each side is a whole number of twentieths of the runtime's recommended size.
const MIN_STEP: u32 = 12;
const MAX_STEP: u32 = 20;
const WINDOW_FRAME_COUNT: usize = 30;
/// A window with more missed frames than this is late. Fewer are a hitch, such as a load.
const MAX_MISSED_FRAME_COUNT: u32 = 2;
/// Loads are GPU times as fractions of the display's period. Above this one, the GPU is overloaded.
const MAX_LOAD: f32 = 0.9;
/// The same in a late window, as the compositor needs a part of the period that the timer does not see.
const MAX_LOAD_WHEN_LATE: f32 = 0.7;
/// The load that a reduction aims at, and that an increase must be predicted to stay below.
const TARGET_LOAD: f32 = 0.8;
/// Consecutive late or overloaded windows after which the fallback refresh rate is requested.
const FALLBACK_WINDOW_COUNT: u32 = 2;

/// Counts the consecutive windows that allow an increase. Each increase that fails doubles the number required.
struct Backoff {
    window_count: u32,
    required_count: u32,
    max_required_count: u32,
    increased: bool,
}

impl Backoff {
    fn new(required_count: u32, max_required_count: u32) -> Self {
        Self { window_count: 0, required_count, max_required_count, increased: false }
    }

    /// Returns whether to increase now.
    fn record_window(&mut self, allows_increase: bool) -> bool {
        self.window_count = if allows_increase { self.window_count + 1 } else { 0 };
        let is_due = self.window_count >= self.required_count;
        if is_due {
            self.window_count = 0;
            self.increased = true;
        }
        is_due
    }

    fn record_reduction(&mut self) {
        self.window_count = 0;
        if std::mem::take(&mut self.increased) {
            self.required_count = (self.required_count * 2).min(self.max_required_count);
        }
    }
}

pub struct DynamicResolution {
    /// The display's refresh rate in hertz. Unlike the predicted display period, reprojection does not change it.
    pub refresh_rate: f32,
    preferred_rate: f32,
    fallback_rate: Option<f32>,
    fallback_requested: bool,
    step: u32,
    frame_count: usize,
    missed_frame_count: u32,
    gpu_seconds: ArrayVec<f32, WINDOW_FRAME_COUNT>,
    strained_window_count: u32,
    scale_backoff: Backoff,
    rate_backoff: Backoff,
}

impl DynamicResolution {
    /// For a display that runs at `preferred_rate`, and may offer a lower `fallback_rate`. Both are in hertz.
    pub fn new(preferred_rate: f32, fallback_rate: Option<f32>) -> Self {
        Self {
            refresh_rate: preferred_rate,
            preferred_rate,
            fallback_rate,
            fallback_requested: false,
            step: MAX_STEP,
            frame_count: 0,
            missed_frame_count: 0,
            gpu_seconds: ArrayVec::new(),
            strained_window_count: 0,
            scale_backoff: Backoff::new(3, 180),
            // A change of refresh rate is visible, so it is tried after a minute at the earliest.
            rate_backoff: Backoff::new(150, 4800),
        }
    }

    /// The fraction of each side of the swapchain to draw.
    pub fn scale(&self) -> f32 {
        self.step as f32 / MAX_STEP as f32
    }

    /// Records a frame that is displayed `interval_seconds` after the last, and the GPU time of a recent one.
    /// Returns a refresh rate to request, if it is to change.
    pub fn record_frame(&mut self, interval_seconds: f32, gpu_seconds: Option<f32>) -> Option<f32> {
        self.missed_frame_count += u32::from(interval_seconds * self.refresh_rate > 1.5);
        self.gpu_seconds.extend(gpu_seconds);
        self.frame_count += 1;
        if self.frame_count < WINDOW_FRAME_COUNT {
            return None;
        }
        // The 80th percentile ignores a hitch, and the samples from before the last change of scale.
        self.gpu_seconds.sort_unstable_by(f32::total_cmp);
        let load = self.gpu_seconds.get(self.gpu_seconds.len() * 4 / 5).map(|seconds| seconds * self.refresh_rate);
        let is_late = std::mem::take(&mut self.missed_frame_count) > MAX_MISSED_FRAME_COUNT;
        self.frame_count = 0;
        self.gpu_seconds.clear();
        self.evaluate_window(load, is_late)
    }

    fn evaluate_window(&mut self, load: Option<f32>, is_late: bool) -> Option<f32> {
        let max_load = if is_late { MAX_LOAD_WHEN_LATE } else { MAX_LOAD };
        let is_overloaded = load.map_or(is_late, |load| load > max_load);
        let is_strained = is_late || is_overloaded;
        self.strained_window_count = if is_strained { self.strained_window_count + 1 } else { 0 };
        if is_strained && self.fallback_rate.is_some() && !self.fallback_requested {
            if self.strained_window_count < FALLBACK_WINDOW_COUNT {
                return None;
            }
            self.fallback_requested = true;
            self.rate_backoff.record_reduction();
            return self.fallback_rate;
        }
        if is_overloaded {
            // GPU time is taken to be proportional to the number of pixels.
            let fitting_step =
                load.map_or(self.step - 2, |load| (self.step as f32 * (TARGET_LOAD / load).sqrt()) as u32);
            self.step = fitting_step.min(self.step - 1).max(MIN_STEP);
            self.scale_backoff.record_reduction();
        }
        let fits = |factor: f32| !is_overloaded && load.is_none_or(|load| load * factor < TARGET_LOAD);
        let pixel_factor = ((self.step + 1) as f32 / self.step as f32).powi(2);
        if self.scale_backoff.record_window(self.step < MAX_STEP && fits(pixel_factor)) {
            self.step += 1;
        }
        let may_restore_rate = self.fallback_requested && self.step == MAX_STEP && !is_late;
        if self.rate_backoff.record_window(may_restore_rate && fits(self.preferred_rate / self.refresh_rate)) {
            self.fallback_requested = false;
            return Some(self.preferred_rate);
        }
        None
    }
}
