//! The self-test: for 20 seconds [`SelfTest`] records each frame's timing and input while it prompts the player, and
//! then formats a report that can be attached to a bug.

use crate::audio::AudioSystem;
use crate::input::{HandInput, Input};
use crate::render::RenderStats;
use crate::table::{EntityId, PhysicalMaterial, PlaybackMode, SoundAction, SoundEvent};
use glam::Vec3;
use std::collections::BTreeSet;
use std::time::Duration;

/// The time in seconds at which each step ends, and its prompt. The first [`SOUND_STEP_COUNT`] play a sound.
const STEPS: [(f64, &str); 4] = [
    (3.0, "Self-test: a die sounds on your left"),
    (6.0, "Self-test: a die sounds on your right"),
    (14.0, "Self-test: press every button, and move the sticks"),
    (20.0, "Self-test: put the controllers down, and show your hands"),
];
const SOUND_STEP_COUNT: usize = 2;

#[derive(Default)]
pub(crate) struct SelfTest {
    start_time: Option<f64>,
    elapsed_seconds: f64,
    /// From the start of one frame to that of the next.
    frame_intervals_ms: Vec<f64>,
    /// The frame thread's work in each frame.
    cpu_times_ms: Vec<f64>,
    peak_stats: RenderStats,
    observed_inputs: [BTreeSet<&'static str>; 2],
}

fn format_percentiles(times: &mut [f64]) -> String {
    times.sort_by(f64::total_cmp);
    let percentile = |percent: usize| times.get(times.len().saturating_sub(1) * percent / 100).copied().unwrap_or(0.0);
    format!(
        "median {:.1} ms, 99th percentile {:.1} ms, worst {:.1} ms",
        percentile(50),
        percentile(99),
        percentile(100)
    )
}

impl SelfTest {
    /// Records a frame that took `cpu_time`. Returns the prompt to show, or `None` once the test is over.
    pub(crate) fn record_frame(
        &mut self,
        input: &Input,
        stats: RenderStats,
        cpu_time: Duration,
        audio: &mut AudioSystem,
    ) -> Option<&'static str> {
        let now = input.time - *self.start_time.get_or_insert(input.time);
        let previous = std::mem::replace(&mut self.elapsed_seconds, now);
        if now > previous {
            self.frame_intervals_ms.push((now - previous) * 1e3);
        }
        self.cpu_times_ms.push(cpu_time.as_secs_f64() * 1e3);
        self.peak_stats = std::cmp::max_by_key(self.peak_stats, stats, |stats| stats.triangle_count);
        for (observed, hand) in self.observed_inputs.iter_mut().zip(&input.hands) {
            match hand {
                HandInput::Untracked => {}
                HandInput::Skeleton(_) => {
                    observed.insert("bare hand");
                }
                HandInput::Mouse(_) => {
                    observed.insert("mouse");
                }
                HandInput::Controller(controller) => {
                    let inputs = [
                        ("controller", true),
                        ("velocity", controller.velocity.is_some()),
                        ("trigger", controller.trigger > 0.5),
                        ("grip", controller.grip > 0.5),
                        ("A or X", controller.primary),
                        ("B or Y", controller.secondary),
                        ("stick", controller.stick.length() > 0.5),
                    ];
                    observed.extend(inputs.into_iter().filter(|(_, is_active)| *is_active).map(|(name, _)| name));
                }
            }
        }
        let step = STEPS.iter().position(|(end, _)| now < *end)?;
        if step < SOUND_STEP_COUNT && now.floor() > previous.floor() {
            let position = input.head.transform_point(Vec3::X * (step as f32 - 0.5));
            let sound = SoundEvent {
                action: SoundAction::Roll,
                material: PhysicalMaterial::Plastic,
                sound_set: None,
                entity_id: EntityId(0),
                position,
                strength: 0.8,
                playback: PlaybackMode::Once,
            };
            audio.play_sound(&sound, position);
        }
        Some(STEPS[step].1)
    }

    /// Formats the report. `device` has a line for each property of the runtime and the GPU.
    pub(crate) fn into_report(mut self, device: &str, audio: &AudioSystem) -> String {
        let system = [std::env::consts::OS, std::env::consts::ARCH].join(" ");
        let RenderStats { draw_count, triangle_count, .. } = self.peak_stats;
        let mut report = format!("# Baize {} on {system}\n{device}\n", env!("CARGO_PKG_VERSION"));
        let rate = self.frame_intervals_ms.len() as f64 / self.elapsed_seconds;
        report += &format!("Frames: {rate:.1} a second; {}\n", format_percentiles(&mut self.frame_intervals_ms));
        report += &format!("Frame thread: {}\n", format_percentiles(&mut self.cpu_times_ms));
        report += &format!("Drawn: {draw_count} draws and {triangle_count} triangles at most\n");
        for (side, observed) in ["Left", "Right"].into_iter().zip(self.observed_inputs) {
            let observed = if observed.is_empty() { "not seen".into() } else { Vec::from_iter(observed).join(", ") };
            report += &format!("{side} hand: {observed}\n");
        }
        report += &format!("Audio: {}\n", audio.device_description);
        report
    }
}
