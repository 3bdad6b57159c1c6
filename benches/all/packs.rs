//! Measures the time to open a pack: until the table is playable, and until every texture is ready for the GPU.

use crate::latency::{Measurements, Workload};
use crate::support::files::{create_png, write_file};
use baize::app::LoadedGame;
use baize::sim::Sim;
use baize::storage::DiskCache;
use baize::texture::TextureEncoding;
use baize::texture::streamer::TextureStreamer;
use std::path::Path;
use std::time::Instant;

pub(crate) struct OpenMeasurement {
    pub playable_ms: f64,
    pub textured_ms: f64,
    pub texture_megabytes: f64,
}

pub(crate) fn measure_pack_open(pack_path: &Path, cache_directory: &Path) -> OpenMeasurement {
    let start = Instant::now();
    let cache = DiskCache { directory: cache_directory.into(), max_bytes: 1 << 30 };
    let game = LoadedGame::open(pack_path.to_str().unwrap()).unwrap();
    let mut streamer = TextureStreamer::new(TextureEncoding::Bc7, Some(cache));
    let _sim = Sim::new(game.save.clone(), [0; 32]);
    streamer.add_assets(game.load_assets());
    let playable_ms = start.elapsed().as_secs_f64() * 1e3;
    while streamer.process_batch().is_some() {}
    let textured_ms = start.elapsed().as_secs_f64() * 1e3;
    OpenMeasurement { playable_ms, textured_ms, texture_megabytes: streamer.resident_bytes() as f64 / 1e6 }
}

pub(crate) fn measure_pack_loading(workload: &Workload, measurements: &mut Measurements) {
    let face = create_png(512, 716, |x, y| [(x / 2) as u8, (y / 3) as u8, ((x / 9 + y / 13) % 2 * 200) as u8, 255]);
    let pack = tempfile::tempdir().unwrap();
    let cache = tempfile::tempdir().unwrap();
    // The trailing bytes give each file its own hash, so that the streamer does not deduplicate them.
    for index in 0..workload.piece_count / 2 {
        write_file(pack.path(), &format!("decks/all/{index}.png"), [&face[..], &index.to_le_bytes()].concat());
    }
    let cold = measure_pack_open(pack.path(), cache.path());
    let cached = measure_pack_open(pack.path(), cache.path());
    measurements.record("A pack with half as many card faces: playable", cold.playable_ms);
    measurements.record("The same, textured", cold.textured_ms);
    measurements.record("The same, textured from the cache", cached.textured_ms);
    measurements.record("Its textures, MB", cold.texture_megabytes);
}

/// Measures Dicey Table's chess pack, which is not in the repository, if a copy is present.
pub(crate) fn measure_chess_pack() {
    let pack_path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/packs/chess");
    if !pack_path.exists() {
        println!("Skipped: there is no copy of Dicey Table's chess at {}", pack_path.display());
        return;
    }
    let cache = tempfile::tempdir().unwrap();
    for run in ["the first time", "cached"] {
        let OpenMeasurement { playable_ms, textured_ms, texture_megabytes } =
            measure_pack_open(&pack_path, cache.path());
        println!(
            "Dicey Table's chess, {run}: playable {playable_ms:.0} ms, textured {textured_ms:.0} ms, \
             {texture_megabytes:.0} MB"
        );
    }
}
