//! How the resolution and the refresh rate follow the load, on a simulated display.

use baize::xr::DynamicResolution;

struct SimulatedDisplay {
    resolution: DynamicResolution,
    has_gpu_timer: bool,
    /// Each requested rate, with the scale at that moment.
    rate_changes: Vec<(f32, f32)>,
}

impl SimulatedDisplay {
    fn new(fallback_rate: Option<f32>, has_gpu_timer: bool) -> Self {
        Self { resolution: DynamicResolution::new(90.0, fallback_rate), has_gpu_timer, rate_changes: Vec::new() }
    }

    /// Runs frames that take `gpu_ms` at full scale, and `cpu_ms`. Returns how many miss their period.
    fn run_frames(&mut self, frame_count: usize, gpu_ms: f32, cpu_ms: f32) -> usize {
        let mut missed_count = 0;
        for _ in 0..frame_count {
            let gpu_seconds = gpu_ms / 1000.0 * self.resolution.scale().powi(2);
            let period_count = (gpu_seconds.max(cpu_ms / 1000.0) * self.resolution.refresh_rate).ceil();
            missed_count += usize::from(period_count > 1.0);
            let interval = period_count / self.resolution.refresh_rate;
            if let Some(rate) = self.resolution.record_frame(interval, self.has_gpu_timer.then_some(gpu_seconds)) {
                self.resolution.refresh_rate = rate;
                self.rate_changes.push((rate, self.resolution.scale()));
            }
        }
        missed_count
    }
}

#[test]
fn a_hitch_changes_nothing() {
    for has_gpu_timer in [true, false] {
        let mut display = SimulatedDisplay::new(Some(72.0), has_gpu_timer);
        for _ in 0..10 {
            display.run_frames(1, 400.0, 400.0);
            assert_eq!(display.run_frames(89, 6.0, 2.0), 0);
        }
        assert_eq!((display.resolution.scale(), display.rate_changes.len()), (1.0, 0));
    }
}

#[test]
fn the_refresh_rate_falls_before_the_resolution_and_both_recover() {
    let mut display = SimulatedDisplay::new(Some(72.0), true);
    display.run_frames(900, 12.0, 2.0);
    assert_eq!((display.resolution.scale(), &display.rate_changes[..]), (1.0, &[(72.0, 1.0)][..]));
    assert_eq!(display.run_frames(54_000, 12.0, 2.0), 0);
    assert_eq!(display.run_frames(9000, 20.0, 2.0), 30, "one window suffices to find a scale that fits");
    assert!((0.7..=0.8).contains(&display.resolution.scale()));
    assert_eq!(display.run_frames(9000, 6.0, 2.0), 0);
    assert_eq!(display.rate_changes, [(72.0, 1.0), (90.0, 1.0)]);
}

#[test]
fn frames_that_the_cpu_delays_do_not_lower_the_resolution() {
    for fallback_rate in [None, Some(72.0)] {
        let mut display = SimulatedDisplay::new(fallback_rate, true);
        display.run_frames(9000, 5.0, 20.0);
        assert_eq!(display.resolution.scale(), 1.0);
        assert_eq!(display.rate_changes.last().map(|(rate, _)| *rate), fallback_rate);
    }
}

#[test]
fn a_rate_that_the_cpu_can_not_hold_is_retried_ever_less_often() {
    let mut display = SimulatedDisplay::new(Some(72.0), true);
    let frames_in_an_hour = 72 * 3600;
    assert!(display.run_frames(frames_in_an_hour, 5.0, 12.0) < frames_in_an_hour / 500);
    assert!(display.rate_changes.len() <= 12, "{:?}", display.rate_changes);
}

#[test]
fn steady_half_rate_reprojection_ends_with_or_without_a_gpu_timer() {
    for has_gpu_timer in [true, false] {
        let mut display = SimulatedDisplay::new(None, has_gpu_timer);
        assert!(display.run_frames(54_000, 18.7, 2.0) < 540);
        assert!((0.65..=0.8).contains(&display.resolution.scale()));
        display.run_frames(900, 100.0, 2.0);
        assert_eq!(display.resolution.scale(), 0.6);
        display.run_frames(54_000, 6.0, 2.0);
        assert_eq!(display.resolution.scale(), 1.0);
    }
}
