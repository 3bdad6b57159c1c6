//! The renderer on Turnip, Mesa's driver for the Quest's GPUs, under Vulkan validation.
//!
//! Each test runs itself again through `scripts/adreno`. The inner run draws and reports its frames. The outer run
//! compares that report with the driver's own trace of render passes. The shim executes nothing, so no pixel is read.

use crate::stereo_rendering::{
    BUILTIN_ASSETS, DEPTH_FORMATS, EYES, QUALITIES, StereoHarness, create_draw_list, create_hand_instance,
    create_mask_rectangle,
};
use crate::support::files::create_png;
use crate::support::host_harness::HostExt;
use baize::app::{LoadedGame, ScriptBridge};
use baize::client::Client;
use baize::desktop::OrbitCamera;
use baize::draw::{Canvas, DrawList, Instance, Layer};
use baize::host::Host;
use baize::input::Input;
use baize::input::SEATED_HEAD_POSE;
use baize::pack::presets::builtin_asset_id;
use baize::pack::{Assets, MeshPart, ShadingModel};
use baize::render::{Eye, Gpu, Quality};
use baize::table::{AssetId, Player, Pose, Seat, Sprite};
use baize::texture::streamer::TextureStreamer;
use baize::texture::{ImageLocation, ImageSource, TextureEncoding, TextureRole};
use glam::{Vec2, Vec3};
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::process::Command;

const QUEST_2_EYE: [u32; 2] = [1440, 1584];
const SAMPLE_MODEL: AssetId = AssetId(1);
const SAMPLE_IMAGE: AssetId = AssetId(2);
/// Set in the inner run: the file that gets its `FrameReport`s.
const REPORT_VARIABLE: &str = "BAIZE_ADRENO_REPORT";

#[derive(Debug, Serialize, Deserialize)]
struct FrameReport {
    draw_count: u32,
    /// How many of the main pass's first draw calls must have LRZ, the Adreno's early depth rejection.
    lrz_draw_count: u32,
}

/// Returns a model with one part for each shading model, all with one texture.
fn create_sample_assets() -> Assets {
    let mesh = &BUILTIN_ASSETS.models[&builtin_asset_id("box")][0].mesh;
    let parts =
        ShadingModel::ALL.map(|shading_model| MeshPart::new(mesh.clone(), shading_model, 0.5, Some(SAMPLE_IMAGE)));
    let source = ImageLocation::Bytes(create_png(64, 64, |x, y| [x as u8, y as u8, 0, 255]).into());
    Assets {
        models: [(SAMPLE_MODEL, parts.into())].into(),
        image_sources: [(
            SAMPLE_IMAGE,
            ImageSource { name: "sample".into(), location: source, role: TextureRole::SpriteSheet },
        )]
        .into(),
        ..Assets::default()
    }
}

/// Adds what is drawn after the opaque models, in 6 draw calls: both hand models, a decal and a panel.
fn add_overlays(list: &mut DrawList, eye: Pose) {
    let ahead = eye * Pose::from_position(Vec3::NEG_Z);
    list.hands.extend([true, false].map(|is_remote| create_hand_instance(ahead.position, is_remote)));
    for quads in [&mut list.decals, &mut list.panels] {
        Canvas::new(quads, ahead, 1.0).draw_text(Vec2::ZERO, 0.1, "Baize", [255; 4]);
    }
}

/// Returns the first seat's frame once the scripts of `loaded_game` have set the table, and the assets that it needs.
fn load_table(loaded_game: LoadedGame) -> (Client, Vec<Assets>) {
    let mut host = Host::new(loaded_game.save.game.clone(), Default::default(), [1; 32]);
    host.join(Player { is_host: true, ..Player::new("You", Some(Seat::Red)) }).unwrap();
    let mut script_bridge = ScriptBridge::new(loaded_game.save.pack.clone(), true);
    for _ in 0..90 {
        script_bridge.run_until_idle(&mut host, None);
        host.tick();
    }
    let mut updates = Vec::new();
    host.flush_updates(|_, update| updates.push(update));
    let mut client = Client::default();
    client.fixed_head = Some(SEATED_HEAD_POSE);
    client.run_frame(&Input { head: SEATED_HEAD_POSE, ..Input::default() }, updates.into_iter());
    let mut assets = vec![loaded_game.load_assets(), create_sample_assets()];
    assets.append(&mut script_bridge.pending_assets);
    (client, assets)
}

/// The inner run. At least `min_astc_count` of the game's own images must become ASTC textures.
fn draw_frames(game: &str, gpu_id: u32, min_astc_count: usize) -> Vec<FrameReport> {
    let gpu = Gpu::open(&Gpu::create_instance(), None).unwrap();
    let adapter = gpu.adapter.get_info();
    assert!(adapter.name.contains(&gpu_id.to_string()) && adapter.driver.contains("turnip"), "{adapter:?}");
    assert_eq!(gpu.texture_encoding(), TextureEncoding::Astc);

    let (mut client, sources) = load_table(LoadedGame::open(game).unwrap());
    let mut streamer = TextureStreamer::new(gpu.texture_encoding(), None);
    let mut assets: Vec<_> = sources.into_iter().map(|source| streamer.add_assets(source)).collect();
    let textures: Vec<_> = std::iter::from_fn(|| streamer.process_batch()).collect();
    let images: Vec<_> = textures.iter().flat_map(|batch| batch.images.values()).collect();
    assert!(images.len() > min_astc_count && images.iter().all(|image| image.encoding == TextureEncoding::Astc));
    assert_eq!(streamer.errors, [""; 0]);
    assets.extend(textures);

    let head = client.eye_to_table(OrbitCamera::default().to_eye(1.0)).pose;
    let eyes = EYES.map(|eye| Eye { pose: head, ..eye });
    let table = &mut client.draw_list;
    table.instances.retain(|instance| instance.layer != Layer::Overlay);
    assert!(table.instances.iter().any(|instance| instance.layer == Layer::Pieces));

    let mut samples = create_draw_list();
    let sample = Instance::new(SAMPLE_MODEL, Layer::Pieces, Pose::from_position(Vec3::NEG_Z), Vec3::splat(0.1));
    samples.instances.push(Instance { sprites: Some([Sprite::from_image(SAMPLE_IMAGE); 2]), ..sample });
    add_overlays(&mut samples, Pose::IDENTITY);

    let mut reports = Vec::new();
    for quality in QUALITIES {
        let mut stereo = StereoHarness::new(&gpu, quality, QUEST_2_EYE);
        for batch in &assets {
            stereo.renderer.insert_assets(stereo.uploader.upload_assets(batch));
        }
        let mask = create_mask_rectangle(Vec2::splat(0.6), Vec2::ONE);
        stereo.renderer.set_visibility_mask([&mask; 2]);
        stereo.renderer.enable_gpu_timer();

        // Every pipeline but the depth resolve: the mask, each shading model, the overlays, and a shadow for each model.
        let model_count = ShadingModel::ALL.len() as u32;
        let shadow_count = if quality == Quality::High { model_count } else { 0 };
        let draw_count = stereo.draw_frame(&samples, EYES).draw_count;
        assert_eq!(draw_count, 1 + model_count + 6 + shadow_count);
        reports.push(FrameReport { draw_count, lrz_draw_count: 1 + model_count });

        // The table's models alone. The second frame has no shadow pass, so it gives the main pass's draw calls.
        table.decals.clear();
        table.panels.clear();
        table.hands.clear();
        let draw_counts = [(); 2].map(|()| stereo.draw_frame(table, eyes).draw_count);
        let lrz_draw_count = draw_counts[1];
        reports.extend(draw_counts.map(|draw_count| FrameReport { draw_count, lrz_draw_count }));

        add_overlays(table, head);
        let draw_count = stereo.draw_frame(table, eyes).draw_count;
        assert_eq!(draw_count, lrz_draw_count + 6);
        reports.push(FrameReport { draw_count, lrz_draw_count });

        stereo.renderer.viewport = Some(QUEST_2_EYE.map(|side| side * 3 / 4));
        for format in DEPTH_FORMATS {
            stereo.set_depth_target(format, wgpu::TextureUsages::RENDER_ATTACHMENT);
            let draw_count = stereo.draw_frame(table, eyes).draw_count;
            assert_eq!(draw_count, lrz_draw_count + 7);
            reports.push(FrameReport { draw_count, lrz_draw_count });
        }
    }
    reports
}

/// Returns the number in `name=number` of a line of the driver's trace.
fn parse_field(line: &str, name: &str) -> i64 {
    let value = line.split([' ', ',']).find_map(|field| field.strip_prefix(name)?.strip_prefix('='));
    value.and_then(|value| value.parse().ok()).unwrap_or_else(|| panic!("no {name} in {line}"))
}

/// Checks the renderer's draw counts and LRZ against the driver's `trace`.
fn check_trace(trace: &str, reports: &[FrameReport]) {
    let mut passes =
        trace.lines().filter(|line| line.contains("end_render_pass") && parse_field(line, "drawCount") > 0);
    for report in reports {
        let mut draw_count = 0;
        while draw_count < i64::from(report.draw_count) {
            let pass = passes.next().unwrap_or_else(|| panic!("the driver's trace ends before {report:?}"));
            draw_count += parse_field(pass, "drawCount");
            // The depth resolve writes depth from its shader, and has nothing to reject.
            if parse_field(pass, "drawCount") == 1 {
                continue;
            }
            for name in ["lrzDisabledAtDraw", "lrzWriteDisabledAtDraw"] {
                // Draws are numbered from 1, and -1 means never.
                let draw = parse_field(pass, name);
                assert!(draw == -1 || draw > i64::from(report.lrz_draw_count), "{report:?}: {pass}");
            }
        }
        assert_eq!(draw_count, i64::from(report.draw_count));
    }
    assert_eq!(passes.next(), None);
}

fn check_game(game: &str, gpu_id: u32, min_astc_count: usize) {
    if let Some(path) = std::env::var_os(REPORT_VARIABLE) {
        let reports = draw_frames(game, gpu_id, min_astc_count);
        std::fs::write(path, serde_json::to_vec(&reports).unwrap()).unwrap();
        return;
    }
    let directory = tempfile::tempdir().unwrap();
    let [report_path, trace_path] = ["report.json", "trace.txt"].map(|name| directory.path().join(name));
    let output = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/adreno"))
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap(), "--nocapture"])
        .env(REPORT_VARIABLE, &report_path)
        .env("FD_GPU_ID", gpu_id.to_string())
        .env("MESA_GPU_TRACES", "print")
        .env("MESA_GPU_TRACEFILE", &trace_path)
        .env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation")
        .env("VK_KHRONOS_VALIDATION_VALIDATE_SYNC", "true")
        .env("VK_KHRONOS_VALIDATION_REPORT_FLAGS", "error,warn,info")
        .env("XDG_DATA_HOME", directory.path())
        .output()
        .unwrap();
    let log = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && log.contains("1 passed"), "{log}");
    assert!(log.contains("Khronos Validation Layer Active"), "{log}");
    assert!(!log.contains("Validation Error") && !log.contains("Validation Warning"), "{log}");
    let reports: Vec<FrameReport> = serde_json::from_slice(&std::fs::read(report_path).unwrap()).unwrap();
    check_trace(&std::fs::read_to_string(trace_path).unwrap(), &reports);
}

fn check_chess_pack(gpu_id: u32) {
    let pack = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/packs/chess");
    if pack.exists() {
        check_game(pack.to_str().unwrap(), gpu_id, 1);
    } else {
        println!("skipped: there is no ../shared/packs/chess");
    }
}

#[test]
fn holdem_draws_on_the_adreno_650() {
    check_game("holdem", 650, 0);
}

#[test]
fn holdem_draws_on_the_adreno_740() {
    check_game("holdem", 740, 0);
}

#[test]
fn the_chess_pack_draws_on_the_adreno_650() {
    check_chess_pack(650);
}

#[test]
fn the_chess_pack_draws_on_the_adreno_740() {
    check_chess_pack(740);
}
