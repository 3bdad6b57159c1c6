//! The latency of each operation, at three sizes. `cargo bench -- latency PART` prints some of its rows.

use crate::support::load_scenario::create_mixed_game;
use crate::{
    frames, is_part_requested, launch, loopback, measure_median, measure_milliseconds, packs, read_seed, scripts, table,
};
use baize::audio::{MAX_VOICES, Mixer, MixerCommand};
use baize::pack::AudioClip;
use baize::table::{EntityId, Game};
use glam::Vec3;

/// The figures for one size.
#[derive(Default)]
pub(crate) struct Measurements(Vec<(String, f64)>);

impl Measurements {
    pub(crate) fn record(&mut self, row: &str, figure: f64) {
        self.0.push((row.into(), figure));
    }
}

/// A table of mixed pieces. Other things are sized in step with their number.
pub(crate) struct Workload {
    pub piece_count: usize,
    pub game: Game,
}

fn measure_audio(workload: &Workload, column: &mut Measurements) {
    let mut mixer = Mixer::new(48_000);
    let samples = (0..48_000).map(|index| (index as f32).sin()).collect();
    let clip = AudioClip { samples, sample_rate: 48_000 };
    for voice in 0..(workload.piece_count * MAX_VOICES).div_ceil(10_000) {
        let position = Vec3::new(voice as f32 / 32.0 - 1.0, -0.4, -0.5);
        let loop_id = Some(EntityId(voice as u32));
        mixer.apply_command(MixerCommand::Play { clip: clip.clone(), position, gain: 0.1, pitch: 1.03, loop_id });
    }
    let second = measure_median(5, |_| {
        measure_milliseconds(|| {
            for _ in 0..48_000 {
                std::hint::black_box(mixer.next_stereo_sample());
            }
        })
    });
    column.record("Mixing a second of 1, 7 or 64 voices", second);
}

type Benchmark = fn(&Workload, &mut Measurements);

pub(crate) fn measure_latencies() {
    let parts: [(&str, Benchmark); 8] = [
        ("launch", launch::measure_launch),
        ("packs", packs::measure_pack_loading),
        ("frames", frames::measure_frames),
        ("ticks", table::measure_ticks),
        ("actions", table::measure_actions),
        ("join", |workload, column| column.record("Join", loopback::measure_join(&workload.game))),
        ("scripts", scripts::measure_scripts),
        ("audio", measure_audio),
    ];
    let workloads = [100, 1000, 10_000]
        .map(|pieces| Workload { piece_count: pieces, game: create_mixed_game(pieces, read_seed().into()) });
    println!("| Milliseconds, unless it says otherwise | 100 pieces | 1,000 | 10,000 |\n|---|--:|--:|--:|");
    for (_, measure) in parts.iter().filter(|(name, _)| is_part_requested(name)) {
        let mut columns: [Measurements; 3] = Default::default();
        for (workload, column) in workloads.iter().zip(&mut columns) {
            measure(workload, column);
        }
        for (index, (row, _)) in columns[0].0.iter().enumerate() {
            let figures = columns.each_ref().map(|column| column.0[index].1).map(|figure| {
                let decimals = if figure.fract() == 0.0 { 0.0 } else { (1.0 - figure.log10().floor()).max(0.0) };
                format!("{figure:.*}", decimals as usize)
            });
            println!("| {row} | {} |", figures.join(" | "));
        }
    }
}
