//! The program on Monado behind the device layer: as on a Quest 3, on Quest Link and on SteamVR.

use crate::support::count_felt_pixels;
use crate::support::device_layer::{DeviceLayer, DeviceProfile};
use crate::support::rig::{self, HeadsetDriver, save_screenshot, wait_for_log};
use glam::{Quat, Vec3, vec3};
use openxr::sys::Result as XrResult;
use serde_json::json;

const SCREEN: &str = "320x180";
const SANDBOX: [&str; 2] = ["play", "sandbox"];
const PINCH: [f32; 5] = [0.0, 0.0, 0.0, 0.7, 0.7];

fn throw_die(player: &mut HeadsetDriver) {
    let die = player.process.wait_for_frame().object_position("d6");
    player.lift_piece(die);
    player.move_hand(die + vec3(0.0, 0.12, 0.3));
    player.sweep_hand(die + vec3(0.0, 0.12, -0.1), 0.3);
    player.update_state(|player| player.right.grip = 0.0);
    player.process.expect_event(json!({ "name": "onDiceRolled", "id": "d6", "actor": "You" }));
    assert!(player.process.wait_for_frame().object_position("d6").z < die.z - 0.2);
}

/// Draws a card from the deck's menu, lays it down, and turns it up from its own menu.
fn play_card_from_menu(player: &mut HeadsetDriver) {
    let deck = player.process.wait_for_frame().object_position("deck");
    player.open_object_menu(deck);
    player.click_button("Draw");
    let card = player.process.expect_event(json!({ "name": "onCardDrawn" }))["id"].as_str().unwrap().to_owned();
    player.right.rotation = Quat::IDENTITY;
    let position = player.process.wait_for_frame().object_position(&card);
    player.open_object_menu(position);
    player.click_button("Flip");
    player.process.expect_event(json!({ "name": "onObjectAction", "action": "flip", "id": card }));
}

/// Plays the sandbox with controllers, and returns what the program and the layer printed.
fn play_with_controllers(profile: DeviceProfile) -> String {
    let device = DeviceLayer::new(profile);
    let recording = crate::support::peers::get_device_directory("input.jsonl");
    let mut player = device.start_headset_driver(&["play", "sandbox", "--record-input", &recording]);
    // Each runtime that tracks hands now infers joints from the controller.
    player.right.has_joints = true;
    throw_die(&mut player);
    play_card_from_menu(&mut player);
    save_screenshot(&format!("{profile:?}"));
    let output = player.process.read_output();
    player.process.stop();
    let mut replay = crate::support::create_baize_command(&["sim", "sandbox", "--seed", "1"]);
    let replies = replay.stdin(std::fs::File::open(recording).unwrap()).output().unwrap().stdout;
    let replies = String::from_utf8(replies).unwrap();
    assert!(replies.contains("onDiceRolled") && !replies.contains(r#""ok":false"#), "{replies}");
    assert!(output.contains("layer: xrEndFrame OPAQUE projection(space STAGE, alpha false, depth 0.01 to 10000)"));
    output
}

#[test]
fn a_die_is_thrown_and_a_card_played_on_a_quest_3() {
    if rig::enter_rig(SCREEN) {
        let output = play_with_controllers(DeviceProfile::Quest3);
        for call in ["ColorSpaceFB REC709", "RefreshRateFB 90", "EXT CPU SUSTAINED_HIGH", "EXT GPU SUSTAINED_HIGH"] {
            assert!(output.contains(call), "no {call} in\n{output}");
        }
    }
}

#[test]
fn a_die_is_thrown_and_a_card_played_on_quest_link() {
    if rig::enter_rig(SCREEN) {
        let output = play_with_controllers(DeviceProfile::QuestLink);
        assert!(output.contains("xrSetColorSpaceFB REC709") && !output.contains("RefreshRate"), "{output}");
        wait_for_log("{0.0.0.00000000}.{00000000-0000-0000-0000-00000000000a}");
    }
}

#[test]
fn a_die_is_thrown_and_a_card_played_on_steamvr() {
    if rig::enter_rig(SCREEN) {
        play_with_controllers(DeviceProfile::SteamVr);
        wait_for_log("/user/hand/right is valve/index_controller");
    }
}

#[test]
fn holdem_is_played_by_hand_on_a_quest_3_and_on_steamvr() {
    if !rig::enter_rig(SCREEN) {
        return;
    }
    for profile in [DeviceProfile::Quest3, DeviceProfile::SteamVr] {
        let device = DeviceLayer::new(profile);
        let mut player = device.start_headset_driver(&["play", "holdem"]);
        for label in ["Add a bot", "Deal", "Call 5"] {
            player.click_button(label);
        }
        player.process.wait_until(|frame| frame.find_object_of_kind("card").is_some() && frame.object_count() > 40);
        save_screenshot(&format!("holdem-{profile:?}"));
        player.process.stop();
    }
}

#[test]
fn a_published_chess_pack_is_played_by_hand_on_a_quest_3_and_on_steamvr() {
    let pack = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/packs/chess");
    if !std::fs::exists(pack).unwrap() {
        return eprintln!("skipped: {pack} is absent");
    }
    if !rig::enter_rig(SCREEN) {
        return;
    }
    for profile in [DeviceProfile::Quest3, DeviceProfile::SteamVr] {
        let device = DeviceLayer::new(profile);
        let mut player = device.start_headset_driver(&["play", pack]);
        let frame = player.process.wait_until(|frame| frame.object_count() > 30);
        let tokens = frame.0["objects"].as_array().unwrap().iter().filter(|piece| piece["kind"] == "token");
        let ids = tokens.map(|piece| piece["id"].as_str().unwrap());
        // The nearest piece to the board's centre, on the player's side, is a pawn.
        let centre = frame.find_object_of_kind("board").unwrap() + vec3(0.02, 0.0, 0.05);
        let distance = |id: &&str| frame.object_position(id).distance(centre);
        let pawn = ids.min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap();
        let start = frame.object_position(pawn);
        player.lift_piece(start);
        save_screenshot(&format!("chess-{profile:?}"));
        player.move_hand(start + vec3(0.0, 0.03, -0.1));
        player.update_state(|player| player.right.grip = 0.0);
        player.process.expect_event(json!({ "name": "onObjectDropped", "id": pawn }));
        player.process.wait_until(|frame| {
            (frame.object_position(pawn).y - start.y).abs() < 0.003 && frame.object_position(pawn).z < start.z - 0.05
        });
        player.process.stop();
    }
}

#[test]
fn an_index_controller_grips_by_force_and_its_inferred_joints_are_no_fist() {
    if !rig::enter_rig(SCREEN) {
        return;
    }
    let device = DeviceLayer::new(DeviceProfile::SteamVr);
    for exclusions in ["", "XR_EXT_hand_tracking_data_source"] {
        let mut player = device.start_headset_driver(&["play", "sandbox", "--xr-without", exclusions]);
        let deck = player.process.wait_for_frame().object_position("deck");
        player.right.has_joints = true;
        // Fingers that rest on the controller neither take the deck nor drag the table.
        for position in [deck, vec3(0.3, 1.7, -0.4)] {
            player.move_hand(position);
            player.update_state(|player| {
                player.right.grip = 0.12;
                player.right.finger_curls = [1.0; 5];
            });
            player.move_hand(position + Vec3::Y * 0.2);
            player.update_state(|player| {
                player.right.grip = 0.0;
                player.right.finger_curls = [0.0; 5];
            });
        }
        assert_eq!(
            (player.process.wait_for_frame().object_position("deck"), player.process.count_events("onObjectPickedUp")),
            (deck, 0)
        );
        player.lift_piece(deck);
        player.update_state(|player| player.right.grip = 0.12);
        assert!(
            player.process.wait_for_frame().object_position("deck").y > deck.y + 0.1,
            "a grip that relaxes still holds"
        );
        player.update_state(|player| player.right.grip = 0.0);
        player.process.expect_event(json!({ "name": "onObjectDropped", "id": "deck" }));
        player.process.stop();
    }
}

/// Pinches the sandbox's pawn with the tracked right hand, and returns where it stood.
fn pinch_pawn(player: &mut HeadsetDriver) -> Vec3 {
    let pawn = player.process.wait_for_frame().object_position("pawn");
    player.fingertip_offset = Vec3::ZERO;
    player.update_state(|player| {
        player.right.has_joints = true;
        player.right.finger_curls = [0.0; 5];
    });
    player.move_hand(pawn + vec3(0.0, 0.04, 0.05));
    player.update_state(|player| player.right.finger_curls = PINCH);
    pawn
}

#[test]
fn a_hand_that_leaves_the_view_keeps_hold_whether_or_not_a_controller_is_emulated() {
    if !rig::enter_rig(SCREEN) {
        return;
    }
    // Only a runtime that is not known as Meta's is offered the profile that it emulates.
    for (runtime_name, data_sources_refused) in [(None, false), (Some("Other".to_owned()), true)] {
        let mut device = DeviceLayer::new(DeviceProfile::Quest3);
        device.configure(|config| {
            config.runtime_name = runtime_name;
            config.data_sources_refused = data_sources_refused;
        });
        let mut player = device.start_headset_driver(&SANDBOX);
        device.configure(|config| config.bare_hands = true);
        pinch_pawn(&mut player);
        player.process.expect_event(json!({ "name": "onObjectPickedUp", "id": "pawn" }));
        player.move_hand(player.right.position + Vec3::Y * 0.1);
        let held = player.process.wait_for_frame().object_position("pawn");
        device.configure(|config| config.hands_out_of_view = true);
        player.process.wait_for_frame();
        assert!(player.process.wait_for_frame().object_position("pawn").distance(held) < 0.01);
        assert_eq!(player.process.count_events("onObjectDropped"), 0);
        player.process.stop();
        wait_for_log(if data_sources_refused { "is khr/simple_controller" } else { "/user/hand/right is none" });
    }
}

#[test]
fn a_hand_far_from_its_idle_controller_is_a_bare_hand() {
    if !rig::enter_rig(SCREEN) {
        return;
    }
    let mut device = DeviceLayer::new(DeviceProfile::SteamVr);
    device.configure(|config| {
        config.bare_hands = true;
        config.controller_position = Some([1.0, 0.8, 0.5]);
    });
    let mut player = device.start_headset_driver(&["play", "sandbox", "--xr-without", "ext_hand_tracking_data_source"]);
    pinch_pawn(&mut player);
    player.process.expect_event(json!({ "name": "onObjectPickedUp", "id": "pawn" }));
    player.process.stop();
}

#[test]
fn the_system_gesture_takes_nothing_and_the_menu_gesture_opens_the_menu() {
    if !rig::enter_rig(SCREEN) {
        return;
    }
    let mut device = DeviceLayer::new(DeviceProfile::Quest3);
    device.configure(|config| {
        config.bare_hands = true;
        config.system_gesture = true;
    });
    let mut player = device.start_headset_driver(&SANDBOX);
    pinch_pawn(&mut player);
    assert!(player.process.wait_for_frame().find_button("Settings").is_none());
    device.configure(|config| config.menu_gesture = true);
    player.process.wait_until(|frame| frame.find_button("Settings").is_some());
    assert_eq!(player.process.count_events("onObjectPickedUp"), 0);
    player.process.stop();
}

#[test]
fn the_table_is_set_before_the_player_without_a_stage_and_after_recentring() {
    if !rig::enter_rig(SCREEN) {
        return;
    }
    let mut device = DeviceLayer::new(DeviceProfile::Quest3);
    device.configure(|config| config.unlocatable_spaces = vec!["STAGE".into()]);
    let mut player = device.start_headset_driver(&SANDBOX);
    player.process.wait_for_line("layer: xrEndFrame OPAQUE projection(space LOCAL_FLOOR");
    let deck = player.process.wait_for_frame().object_position("deck");
    player.lift_piece(deck);
    player.update_state(|player| player.right.grip = 0.0);

    player.press_menu_button();
    let button =
        player.process.wait_until(|frame| frame.find_button("Settings").is_some()).find_button("Settings").unwrap();
    player.update_state(|player| player.head.0.x += 1.0);
    device.configure(|config| config.recentre_count += 1);
    let recentred = player.process.wait_until(|frame| (frame.object_position("deck").x - deck.x - 1.0).abs() < 0.02);
    assert!(recentred.find_button("Settings").unwrap().distance(button + Vec3::X) < 0.02, "the menu follows");

    // LOCAL's origin is at the head, which is taken to be 1.4 m above the floor.
    device.configure(|config| config.unlocatable_spaces.push("LOCAL_FLOOR".into()));
    player.process.wait_for_line("layer: xrEndFrame OPAQUE projection(space LOCAL,");
    player.process.wait_until(|frame| (frame.object_position("deck").y - 0.9).abs() < 0.03);
    player.process.stop();
}

#[test]
fn the_picture_goes_on_without_head_position_and_the_game_without_any_tracking() {
    if !rig::enter_rig(SCREEN) {
        return;
    }
    let mut device = DeviceLayer::new(DeviceProfile::QuestLink);
    device.configure(|config| {
        config.missing_spaces = vec!["STAGE".into()];
        config.head_position_untracked = true;
    });
    let mut player = device.start_headset_driver(&SANDBOX);
    assert!(
        player.process.wait_for_frame().object_position("deck").y < 0.95
            && count_felt_pixels(&rig::capture_screen()) > 320 * 180 / 10
    );
    device.configure(|config| config.head_position_untracked = false);
    let deck = player.process.wait_until(|frame| frame.object_position("deck").y > 1.0).object_position("deck");
    player.lift_piece(deck);
    device.configure(|config| config.head_position_untracked = true);
    player.process.wait_for_frame();
    assert!(
        player.process.wait_for_frame().object_position("deck").y > deck.y + 0.1
            && count_felt_pixels(&rig::capture_screen()) > 320 * 180 / 10
    );

    device.configure(|config| config.unlocatable_spaces = vec!["LOCAL_FLOOR".into(), "LOCAL".into()]);
    player.process.expect_focus(false);
    player.process.wait_until(|frame| frame.object_position("deck").distance(deck) < 0.001 && frame.0["draws"] == 0);
    device.configure(|config| config.unlocatable_spaces.clear());
    player.process.expect_focus(true);
    player.process.stop();
}

/// Counts the green pixels in the upper half of each eye's image.
fn count_upper_felt() -> [usize; 2] {
    let screen = rig::capture_screen();
    let width = screen.width() / 2;
    let height = screen.height() / 2 - 4;
    [0, width].map(|left| count_felt_pixels(&image::imageops::crop_imm(&screen, left, 0, width, height).to_image()))
}

#[test]
fn a_quest_falls_back_to_72_hz_and_gets_the_mask_and_passthrough() {
    if !rig::enter_rig(SCREEN) {
        return;
    }
    let mut device = DeviceLayer::new(DeviceProfile::Quest3);
    device.move_core_validation_below();
    device.configure(|config| config.half_rate = true);
    let mut player = device.start_headset_driver(&SANDBOX);
    player.process.wait_for_line("layer: xrRequestDisplayRefreshRateFB 72");
    let output = player.process.read_output();
    let before_fallback = output.split("xrRequestDisplayRefreshRateFB 72").next().unwrap();
    assert_eq!(before_fallback.matches("layer: imageRect").count(), 1, "the resolution fell first:\n{output}");
    device.configure(|config| {
        config.half_rate = false;
        config.overheating = true;
    });
    wait_for_log("GPU, THERMAL: WARNING");

    player.update_state(|player| player.head.1 = Quat::from_rotation_x(-1.0));
    player.process.wait_for_frame();
    assert!(count_upper_felt().iter().all(|count| *count > 500));
    device.configure(|config| config.large_visibility_mask = true);
    player.process.wait_for_frame();
    player.process.wait_for_frame();
    save_screenshot("visibility-mask");
    assert!(matches!(count_upper_felt(), [0, right] if right > 500), "{:?}", count_upper_felt());

    player.press_menu_button();
    player.click_button("Settings");
    player.click_button("Real");
    player.process.wait_for_line("layer: xrEndFrame OPAQUE passthrough projection(space STAGE, alpha true");
    player.click_button("Game's");
    player.process.wait_for_line("layer: xrEndFrame OPAQUE projection(space STAGE, alpha false");
    device.configure(|config| config.passthrough_refused = true);
    player.click_button("Real");
    assert_eq!(wait_for_log("The runtime refused a frame").matches("Opened a session").count(), 1);
    player.process.wait_until(|frame| frame.find_button("Real").is_none() && frame.0["draws"] != 0);
    player.process.stop();
}

#[test]
fn play_goes_on_when_every_optional_feature_fails() {
    if !rig::enter_rig(SCREEN) {
        return;
    }
    crate::support::write_file(
        crate::support::peers::get_device_directory("baize").as_ref(),
        "settings.json",
        r#"{"passthrough":true}"#,
    );
    let mut quest = DeviceLayer::new(DeviceProfile::Quest3);
    let functions = [
        "xrLocateHandJointsEXT",
        "xrSetColorSpaceFB",
        "xrGetVisibilityMaskKHR",
        "xrRequestDisplayRefreshRateFB",
        "xrPerfSettingsSetPerformanceLevelEXT",
        "xrCreatePassthroughLayerFB",
        "xrApplyHapticFeedback",
    ];
    quest.fail_functions(&functions, XrResult::ERROR_VALIDATION_FAILURE);
    quest.configure(|config| {
        config.depth_refused = true;
        config.palm_bindings_refused = true;
    });
    let mut steamvr = DeviceLayer::new(DeviceProfile::SteamVr);
    steamvr.fail_functions(&["xrCreateHandTrackerEXT", "xrGetDisplayRefreshRateFB"], XrResult::ERROR_RUNTIME_FAILURE);
    steamvr.configure(|config| {
        config.depth_formats_missing = true;
        config.alpha_blend = true;
    });
    for (device, layers) in [
        (quest, "OPAQUE projection(space STAGE, alpha false, depth none)"),
        (steamvr, "ALPHA_BLEND projection(space STAGE, alpha true, depth none)"),
    ] {
        let mut player = device.start_headset_driver(&["play", "sandbox", "--log", "warn,baize=debug"]);
        player.process.wait_for_line(&format!("layer: xrEndFrame {layers}"));
        let die = player.process.wait_for_frame().object_position("d6");
        player.lift_piece(die);
        player.process.stop();
    }
    let log = wait_for_log("xrCreateHandTrackerEXT failed (XR_ERROR_RUNTIME_FAILURE, -2)");
    assert_eq!(log.matches("xrLocateHandJointsEXT failed (XR_ERROR_VALIDATION_FAILURE, -1)").count(), 2, "{log}");
    assert_eq!(log.matches("Opened a session").count(), 2, "{log}");
}
