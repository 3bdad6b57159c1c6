//! Limits on the draw calls, triangles and allocations of a frame, and on the legibility and reach of its panels.

use crate::game_api::fixtures::{create_game_manifest, write_scripted_pack};
use crate::stereo_rendering::{StereoHarness, create_mask_rectangle};
use crate::support::client_harness::{ClientHarness, POINT_CURLS};
use crate::support::files::create_png;
use crate::support::host_harness::HostExt;
use crate::support::load_scenario::{LoadScenario, create_mixed_game};
use baize::draw::{CAP_HEIGHT, Canvas, DrawList, Fill, Glyph, Instance, Layer};
use baize::import::build_spawn_presets;
use baize::input::{ControllerInput, HandInput, LEFT, RIGHT};
use baize::pack::presets::{builtin_asset_id, list_preset_names};
use baize::pack::{Assets, BUNDLED_GAME_NAMES, PackSummary, make_bundled_path};
use baize::procedural::{build_table_assets, generate_builtin_assets};
use baize::render::{self, AssetUploader, Eye, Gpu, Quality, Renderer};
use baize::table::{AssetId, Pose, Sprite};
use baize::texture::streamer::TextureStreamer;
use baize::texture::{ImageLocation, ImageSource, TextureRole};
use baize::view::DrawablePiece;
use glam::{Quat, Vec2, Vec3, vec3};

/// Returns a single-view renderer with the built-in assets, its uploader, and a 16 by 16 target.
fn create_mono_renderer() -> (Renderer, AssetUploader, wgpu::TextureView) {
    let gpu = Gpu::open(&Gpu::create_instance(), None).unwrap();
    let mut renderer = Renderer::new(&gpu, Gpu::SCREENSHOT_FORMAT, 1, Quality::High);
    let mut uploader = AssetUploader::new(&gpu);
    renderer.insert_assets(uploader.upload_assets(&generate_builtin_assets()));
    let target = gpu.device.create_texture(&render::create_texture_descriptor(
        [16, 16, 1],
        Gpu::SCREENSHOT_FORMAT,
        wgpu::TextureUsages::RENDER_ATTACHMENT,
    ));
    (renderer, uploader, target.create_view(&Default::default()))
}

/// Returns a stereo renderer with the optional draw calls of a headset: the visibility mask and the depth resolve.
fn create_stereo_renderer() -> StereoHarness {
    let mut stereo = StereoHarness::new(&Gpu::open(&Gpu::create_instance(), None).unwrap(), Quality::High, [16, 16]);
    let mask = create_mask_rectangle(Vec2::splat(0.9), Vec2::splat(1.3));
    stereo.renderer.set_visibility_mask([&mask; 2]);
    stereo.set_depth_target(wgpu::TextureFormat::Depth32Float, wgpu::TextureUsages::RENDER_ATTACHMENT);
    // Every command is still recorded, but no pixel is shaded.
    stereo.renderer.viewport = Some([0, 0]);
    stereo
}

#[test]
fn a_crowded_table_stays_within_the_draw_and_triangle_budgets_and_allocates_nothing() {
    let mut stereo = create_stereo_renderer();
    for (piece_count, seed, frame_count) in
        [(100, 1, 120), (1000, 5, 900), (1000, 1, 120), (1000, 2, 120), (10_000, 5, 200)]
    {
        let mut scenario = LoadScenario::new(create_mixed_game(piece_count, seed), (piece_count / 10).min(100), 1);
        stereo
            .renderer
            .insert_assets(stereo.uploader.upload_assets(&build_table_assets(scenario.network.table().scene())));
        let mut allocations = Vec::new();
        for frame in 1..=frame_count {
            scenario.tick();
            let measurement = allocation_counter::measure(|| {
                scenario.run_frame();
                stereo.renderer.prepare_frame(&scenario.client.draw_list, scenario.compute_eyes());
            });
            if measurement.count_total > 0 {
                allocations.push((frame, measurement.count_total, measurement.bytes_total));
            }
            if frame % (frame_count / 4) == 0 {
                let stats = stereo.draw_frame(&scenario.client.draw_list, scenario.compute_eyes());
                println!("{piece_count} pieces, seed {seed}, frame {frame}: {stats:?}");
                assert!((20..=100).contains(&stats.draw_count) && (100_000..=375_000).contains(&stats.triangle_count));
            }
        }
        assert_eq!(scenario.client.draw_list.hands.len(), 16);
        assert!(scenario.client.replica.pieces().count() > piece_count * 9 / 10);
        // The first 100 frames may allocate, as the guests appear and the first piece is grabbed.
        assert!(frame_count > 100);
        assert!(allocations.iter().all(|(frame, ..)| *frame <= 100), "{allocations:?}");
    }
}

#[test]
fn every_built_in_piece_at_every_distance_stays_within_the_draw_call_budget() {
    let mut stereo = create_stereo_renderer();
    let mut scenario = LoadScenario::new(create_mixed_game(100, 1), 0, 1);
    stereo.renderer.insert_assets(stereo.uploader.upload_assets(&build_table_assets(scenario.network.table().scene())));
    for _ in 0..30 {
        scenario.tick();
        scenario.run_frame();
    }
    let eyes = scenario.compute_eyes();
    let list = &mut scenario.client.draw_list;
    let presets = build_spawn_presets();
    for name in list_preset_names() {
        let appearance = &presets[&name][0].definition.appearance;
        for step in 0..8 {
            let pose = eyes[0].pose * Pose::from_position(Vec3::NEG_Z * 0.2 * 2f32.powi(step));
            DrawablePiece::new(appearance, None, pose, appearance.size, Layer::Pieces).draw(list);
        }
    }
    Canvas::new(&mut list.panels, eyes[0].pose * Pose::from_position(Vec3::NEG_Z), 1.0).fill_rect(
        Vec2::ZERO,
        Vec2::ONE,
        0.0,
        [255; 4],
    );
    let stats = stereo.draw_frame(list, eyes);
    assert!(stats.draw_count == 100 && stats.triangle_count <= 375_000, "{stats:?}");
}

#[test]
fn cards_with_distinct_images_share_one_draw_call_and_each_shows_its_own_image() {
    let (mut renderer, mut uploader, target) = create_mono_renderer();
    let mut list = DrawList::default();
    let compute_color = |index: u64| [index as u8 * 2, 200 - index as u8 * 2, 0, 255];
    let create_image = |index| ImageSource {
        name: "face".into(),
        location: ImageLocation::Bytes(create_png(40, 56, |_, _| compute_color(index)).into()),
        role: TextureRole::SpriteSheet,
    };
    let mut streamer = TextureStreamer::new(renderer.gpu.texture_encoding(), None);
    streamer.add_assets(Assets {
        image_sources: (0..100).map(|index| (AssetId(index), create_image(index))).collect(),
        ..Assets::default()
    });
    while let Some(assets) = streamer.process_batch() {
        renderer.insert_assets(uploader.upload_assets(&assets));
    }
    for index in 0..100 {
        let card = Instance::new(
            builtin_asset_id("card"),
            Layer::Overlay,
            Pose::from_position(Vec3::X * (index as f32 - 49.5)),
            vec3(1.0, 0.01, 4.0),
        );
        list.instances.push(Instance { sprites: Some([Sprite::from_image(AssetId(index)); 2]), ..card });
    }
    list.shadow_region.1 = 1.0;
    let eye = Eye {
        pose: Pose::new(Vec3::Y * 50.0, Quat::from_rotation_x(-90f32.to_radians())),
        fov_tangents: [-1.0, 1.0, 0.01, -0.01],
    };
    assert_eq!(renderer.render_frame(&list, [eye; 2], &target).draw_count, 1);
    let pixels = renderer.gpu.clone().render_screenshot(&mut renderer, &list, eye, [400, 1]).unwrap();
    let redness: Vec<i32> = pixels.chunks(16).map(|card| i32::from(card[8]) - i32::from(card[9])).collect();
    assert!(redness.is_sorted() && redness[99] - redness[0] > 200, "{redness:?}");
}

/// Asserts that the next frame allocates nothing, and that its panels have no truncated text and no cap height under
/// one degree.
#[track_caller]
fn assert_panels_are_legible(harness: &mut ClientHarness, page: &str) {
    let client = &mut harness.client;
    let input = &harness.input;
    client.ui.set_button_recording(false);
    let allocations = allocation_counter::measure(|| client.run_frame(input, std::iter::empty())).count_total;
    assert_eq!(allocations, 0, "{page}");
    client.ui.set_button_recording(true);
    let eyes = client.placement.table_transform.pose_to_table(input.head).position;
    for quad in &client.draw_list.panels {
        let Fill::Glyph(Glyph::Character(character)) = quad.fill else { continue };
        let half_cap_height =
            quad.half_y_axis.normalize() * quad.shape_half_extents.y / Glyph::CELL_SIZE_EMS * CAP_HEIGHT;
        let degrees =
            (quad.center + half_cap_height - eyes).angle_between(quad.center - half_cap_height - eyes).to_degrees();
        assert!(degrees >= 1.0 && character != '…', "{page}: {character:?} is {degrees} degrees high");
    }
    harness.run_frame();
}

#[test]
fn every_menu_page_and_script_panel_is_legible_and_allocates_nothing() {
    for game in BUNDLED_GAME_NAMES {
        let mut harness = ClientHarness::new(game, 72.0, |_| {});
        harness.advance_time(0.5);
        assert_panels_are_legible(&mut harness, game);
    }
    let mut harness = ClientHarness::new("sandbox", 72.0, |_| {});
    let summaries = BUNDLED_GAME_NAMES.iter().map(|name| PackSummary::read(&make_bundled_path(name)).unwrap().into());
    harness.client.ui.app_state.library.games = summaries.collect();
    harness.hold_hand_state(RIGHT, |_| HandInput::Controller(ControllerInput::default()));
    harness.hold_hand_state(RIGHT, |_| {
        HandInput::Controller(ControllerInput { secondary: true, ..ControllerInput::default() })
    });
    let pages =
        "Rules,Library,Chess,Credits,Game,Load,Pieces,Next,Next,Next,Dice,Seat,Log,Settings,Friends,Join,Type a code";
    for page in pages.split(',') {
        harness.press_button(page, false);
        assert_panels_are_legible(&mut harness, page);
    }
}

#[test]
fn icons_counters_and_the_pages_of_a_scripted_game_are_legible_and_allocate_nothing() {
    let source = "bots.register({ id: 'play', onTurn() {} }); await match.start({ seats: ['red', 'blue'] });
        const card = await world.spawnObject({ kind: 'card', position: [0, 0.05, 0] }); card.setCounter('damage', 3);
        ui.show({ id: 'w', kind: 'prompt', title: 'Pick', icon: 'bolt', actions: [{ id: 'a', label: 'A', icon: 'flag' }, { id: 'b', label: 'B', entityId: card.id }] });";
    let directory = write_scripted_pack(create_game_manifest(), serde_json::json!({}), source);
    let game = baize::app::LoadedGame::open(directory.path().to_str().unwrap()).unwrap().save.game;
    let mut harness = ClientHarness::new("empty", 72.0, |host_harness| host_harness.host.load_game(game));
    harness.advance_time(1.0);
    assert_panels_are_legible(&mut harness, "widget");
    harness.hold_hand_state(RIGHT, |_| HandInput::Controller(ControllerInput::default()));
    harness.hold_hand_state(RIGHT, |_| {
        HandInput::Controller(ControllerInput { secondary: true, ..ControllerInput::default() })
    });
    for page in ["Match", "Game", "Setup", "Seat", "Add bot: Shark"] {
        harness.press_button(page, false);
        assert_panels_are_legible(&mut harness, page);
    }
}

#[test]
fn either_bare_hand_alone_opens_the_main_menu_and_rotates_the_table() {
    for hand in [LEFT, RIGHT] {
        let mut harness = ClientHarness::new("chess", 72.0, |_| {});
        harness.active_hand = hand;
        let initial_yaw = harness.client.placement.table_transform.pose.yaw();
        for label in ["Main menu", "Spin table left"] {
            harness
                .hold_hand_state(hand, |harness| harness.create_bare_hand(Pose::from_position(Vec3::Y), POINT_CURLS));
            let (_, position) = harness.client.ui.recorded_buttons().iter().find(|(text, _)| text == label).unwrap();
            let shoulder = harness.input.head.position + vec3(if hand == LEFT { -0.18 } else { 0.18 }, -0.2, 0.05);
            assert!(
                harness.client.placement.table_transform.point_to_stage(*position).distance(shoulder) < 0.7,
                "{label} is out of reach"
            );
            harness.press_button(label, true);
        }
        assert!((harness.client.placement.table_transform.pose.yaw() - initial_yaw - 30f32.to_radians()).abs() < 0.001);
    }
}
