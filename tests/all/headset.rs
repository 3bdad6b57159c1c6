//! The program on a real OpenXR runtime, under core validation.

use crate::support::device_layer::{DeviceLayer, DeviceProfile};
use crate::support::rig::{self, AppProcess, HeadsetDriver, save_screenshot};
use crate::support::{write_pack, xyz};
use glam::{Quat, Vec3, Vec3Swizzles, vec3};
use serde_json::json;

const SCREEN: &str = "320x180";

#[test]
fn a_die_is_grabbed_thrown_and_read() {
    if !rig::enter_rig(SCREEN) {
        return;
    }
    let mut player = HeadsetDriver::start(&["sandbox"]);
    let die = player.process.wait_for_frame().object_position("d6");
    assert!((0.95..1.15).contains(&die.y) && die.xz().length() < 0.6, "the die is out of reach at {die}");
    player.move_hand(die + Vec3::Y * 0.02);
    save_screenshot("hover");
    player.update_state(|player| player.right.grip = 1.0);
    player.process.expect_event(json!({ "name": "onObjectPickedUp", "id": "d6" }));
    player.move_hand(die + vec3(0.0, 0.12, 0.3));
    assert!(player.process.wait_for_frame().object_position("d6").distance(player.right.position) < 0.03);
    player.sweep_hand(die + vec3(0.0, 0.12, -0.1), 0.3);
    player.update_state(|player| player.right.grip = 0.0);
    let rolled = player.process.expect_event(json!({ "name": "onDiceRolled", "id": "d6", "actor": "You" }));
    save_screenshot("rolled");
    assert!((1..=6).contains(&rolled["value"].as_u64().unwrap()));
    assert!(player.process.wait_for_frame().object_position("d6").z < die.z - 0.2);
    let trace = player.process.read_trace();
    assert!(
        trace.iter().any(|line| line["name"] == "sound" && line["action"] == "roll" && line["material"] == "plastic")
    );
    assert!(trace.iter().any(|line| line["name"] == "haptic" && line["hand"] == 1));
    player.process.stop();
}

#[test]
fn a_tray_is_carried_with_its_dice() {
    if !rig::enter_rig(SCREEN) {
        return;
    }
    let mut player = HeadsetDriver::start(&["sandbox"]);
    let start = player.process.wait_for_frame();
    let tray = start.object_position("tray");
    let offset = start.object_position("d20") - tray;
    player.move_hand(tray + vec3(0.0, 0.01, 0.1));
    player.update_state(|player| player.right.grip = 1.0);
    player.process.expect_event(json!({ "name": "onObjectPickedUp", "id": "tray" }));
    player.move_hand(tray + vec3(0.0, 0.13, 0.1));
    let frame = player.process.wait_until(|frame| frame.object_position("tray").y > tray.y + 0.1);
    save_screenshot("loaded-tray");
    assert!((frame.object_position("d20") - frame.object_position("tray")).distance(offset) < 0.002);
    player.process.stop();
}

#[test]
fn a_deck_is_shaken_a_token_flicked_and_a_button_poked() {
    if !rig::enter_rig(SCREEN) {
        return;
    }
    let mut player = HeadsetDriver::start(&["sandbox"]);
    let start = player.process.wait_for_frame();
    let deck = start.object_position("deck");
    let pawn = start.object_position("pawn");
    let button = start.object_position("button");
    player.move_hand(deck);
    player.update_state(|player| player.right.grip = 1.0);
    player.move_hand(deck + Vec3::Y * 0.2);
    player.perform_fast_gesture(json!({ "name": "onContainerShuffled", "id": "deck" }), |player| {
        for stroke in 0..8 {
            player.sweep_hand(deck + vec3(if stroke % 2 == 0 { 0.09 } else { -0.09 }, 0.2, 0.0), 0.18);
        }
    });
    player.move_hand(deck);
    player.update_state(|player| player.right.grip = 0.0);
    player.process.expect_event(json!({ "name": "onObjectDropped", "id": "deck" }));

    player.perform_fast_gesture(json!({ "name": "onObjectAction", "action": "flick", "id": "pawn" }), |player| {
        player.move_hand(pawn + Vec3::Y * 0.2);
        player.move_hand(pawn + vec3(0.06, 0.012, 0.2));
        player.sweep_hand(pawn + vec3(-0.06, 0.012, -0.2), 0.3);
    });
    player.move_hand(button + Vec3::Y * 0.1);
    assert!(player.process.wait_for_frame().object_position("pawn").z < pawn.z - 0.04);

    player.sweep_hand(button, 0.4);
    player.process.expect_event(json!({ "name": "onPressed", "id": "button" }));
    player.process.stop();
}

#[test]
fn a_card_is_drawn_and_flipped_from_the_menu() {
    if !rig::enter_rig(SCREEN) {
        return;
    }
    let mut player = HeadsetDriver::start(&["sandbox"]);
    let deck = player.process.wait_for_frame().object_position("deck");
    player.move_hand(deck + Vec3::Y * 0.015);
    player.update_state(|player| player.right.trigger = 1.0);
    let card = player.process.expect_event(json!({ "name": "onCardDrawn", "containerId": "deck" }))["id"].clone();
    player.move_hand(deck + vec3(0.0, 0.03, -0.13));
    player.update_state(|player| player.right.trigger = 0.0);
    let card_position = player.process.wait_for_frame().find_object_of_kind("card").unwrap();
    player.open_object_menu(card_position);
    let menu = player.process.wait_until(|frame| frame.find_button("Flip").is_some());
    assert!(
        menu.find_button("Roll").is_none()
            && menu.find_button("Flick").is_none()
            && menu.find_button("Shuffle").is_none()
    );
    player.click_button("Flip");
    player.process.expect_event(json!({ "name": "onObjectAction", "action": "flip", "id": card }));
    save_screenshot("flipped");
    player.process.stop();
}

#[test]
fn a_tracked_hand_pinches_a_piece_and_moves_it() {
    if !rig::enter_rig(SCREEN) {
        return;
    }
    let mut device = DeviceLayer::new(DeviceProfile::Quest3);
    device.configure(|config| config.bare_hands = true);
    let mut player = device.start_headset_driver(&["play", "sandbox"]);
    let start = player.process.wait_for_frame();
    let pawn = start.object_position("pawn");
    player.update_state(|player| player.right.has_joints = true);
    player.move_hand(pawn + vec3(0.0, 0.04, 0.05));
    save_screenshot("open-hand");
    player.update_state(|player| player.right.finger_curls = [0.0, 0.0, 0.0, 0.7, 0.7]);
    save_screenshot("pinch");
    player.process.expect_event(json!({ "name": "onObjectPickedUp", "id": "pawn" }));
    let held = player.process.wait_for_frame().object_position("pawn");
    player.move_hand(player.right.position + vec3(-0.03, 0.0, -0.3));
    player.update_state(|player| player.right.finger_curls = [0.0; 5]);
    player.process.expect_event(json!({ "name": "onObjectDropped", "id": "pawn" }));
    assert!(
        player.process.wait_for_frame().object_position("pawn").xz().distance(held.xz() + glam::vec2(-0.03, -0.3))
            < 0.06
    );

    // A pinch that finds nothing leaves the table where it is.
    player.move_hand(vec3(0.3, 1.7, -0.4));
    player.update_state(|player| player.right.finger_curls = [0.0, 0.0, 0.0, 0.7, 0.7]);
    player.move_hand(vec3(0.5, 1.8, -0.4));
    assert_eq!(player.process.wait_for_frame().object_position("deck"), start.object_position("deck"));
    player.process.stop();
}

#[test]
fn a_chess_piece_lands_on_a_snap_point() {
    if !rig::enter_rig(SCREEN) {
        return;
    }
    let pack_directory = tempfile::tempdir().unwrap();
    let piece =
        |id, preset, position| json!({ "id": id, "position": position, "metadata": { "standardPresetId": preset } });
    let grid = json!({ "rows": 8, "cols": 8, "spacingX": 0.176, "spacingZ": 0.176 });
    let objects =
        [piece("board", "board-chess", xyz(0.0, 0.026, 0.0)), piece("pawn", "chess-pawn", xyz(0.088, 0.138, 0.44))];
    write_pack(pack_directory.path(), &json!({ "objects": objects, "snapPointGrids": [grid] }));
    let mut player = HeadsetDriver::start(&[pack_directory.path().to_str().unwrap()]);
    let pawn = player.process.wait_for_frame().object_position("pawn");
    player.move_hand(pawn);
    player.update_state(|player| player.right.grip = 1.0);
    player.right.rotation = Quat::from_rotation_z(0.4);
    player.move_hand(pawn + vec3(0.015, 0.05, -0.095));
    save_screenshot("snap");
    player.update_state(|player| player.right.grip = 0.0);
    player.process.expect_event(json!({ "name": "onObjectDropped", "id": "pawn" }));
    let expected_position = pawn + Vec3::NEG_Z * 2.0 * 0.176 * 0.3048;
    player.process.wait_until(|frame| frame.object_position("pawn").distance(expected_position) < 0.001);
    player.process.stop();
}

#[test]
fn focus_and_tracking_are_lost_while_holding_and_nothing_is_lost() {
    if !rig::enter_rig(SCREEN) {
        return;
    }
    let mut player = HeadsetDriver::start(&["sandbox"]);
    let start = player.process.wait_for_frame();
    let deck = start.object_position("deck");
    player.move_hand(deck);
    player.update_state(|player| player.right.grip = 1.0);
    player.move_hand(deck + Vec3::Y * 0.2);
    player.update_state(|player| player.right.is_tracking_lost = true);
    assert!(player.process.wait_for_frame().object_position("deck").y > deck.y + 0.15, "a lost hand keeps hold");
    player.update_state(|player| player.right.is_tracking_lost = false);

    let mut other = AppProcess::start(&["empty", "--xr"]);
    other.expect_event(json!({ "name": "focus", "focused": true }));
    let switch_client = |client: &str| std::process::Command::new("monado-ctl").args(["-p", client]).output().unwrap();
    switch_client("2");
    player.process.expect_event(json!({ "name": "focus", "focused": false }));
    other.stop();
    player.process.expect_event(json!({ "name": "focus", "focused": true }));
    let after = player.process.wait_until(|frame| frame.object_position("deck").distance(deck) < 0.001);
    assert_eq!(after.object_count(), start.object_count());

    player.update_state(|player| player.right.grip = 0.0);
    player.move_hand(deck);
    player.update_state(|player| player.right.grip = 1.0);
    player.process.expect_event(json!({ "name": "onObjectPickedUp", "id": "deck" }));
    player.process.stop();
}

#[test]
fn deal_look_play_search_and_undo() {
    if !rig::enter_rig(SCREEN) {
        return;
    }
    let mut player = HeadsetDriver::start(&["sandbox"]);
    let start = player.process.wait_for_frame();
    let deck = start.object_position("deck");
    player.open_object_menu(deck);
    for _ in 0..3 {
        player.click_button("Deal");
    }
    player.click_button("Close menu");
    let dealt = player.process.wait_until(|frame| frame.object_count() == start.object_count() + 3);
    let card = dealt.find_object_of_kind("card").unwrap();
    assert!(card.y > deck.y + 0.04 && card.z > deck.z + 0.1, "the hand stands before the player");
    player.click_button("Sort");

    player.right.rotation = Quat::IDENTITY;
    player.move_hand(card);
    player.update_state(|player| player.right.trigger = 1.0);
    let played = player.process.expect_event(json!({ "name": "onObjectPickedUp" }))["id"].as_str().unwrap().to_owned();
    player.move_hand(deck + vec3(0.0, 0.06, -0.14));
    player.update_state(|player| player.right.trigger = 0.0);
    player
        .process
        .wait_until(|frame| frame.object_position(&played).y < deck.y && frame.object_position(&played).z < deck.z);

    player.open_object_menu(deck);
    player.click_button("Search");
    player.click_button("9♠");
    player.process.expect_event(json!({ "name": "onObjectAction", "action": "search-pull", "id": "deck" }));
    player.process.expect_event(json!({ "name": "onZoneEnter", "zone": "Hand" }));
    player.click_button("Close menu");
    player.process.expect_event(json!({ "name": "onContainerShuffled", "id": "deck" }));
    assert_eq!(player.process.wait_for_frame().object_count(), start.object_count() + 4);

    player.update_state(|player| player.right.b_pressed = true);
    player.update_state(|player| player.right.b_pressed = false);
    for _ in 0..2 {
        player.click_button("Undo");
    }
    player.process.wait_until(|frame| frame.object_count() == start.object_count() + 3);
    player.process.stop();
}

#[test]
fn a_poked_button_runs_a_script_that_deals() {
    if !rig::enter_rig(SCREEN) {
        return;
    }
    let pack_directory = tempfile::tempdir().unwrap();
    let objects = json!([
    { "id": "deck", "kind": "deck", "faceDown": true, "position": xyz(0.0, 0.03, 0.6) },
    { "id": "button", "kind": "button", "label": "Deal", "position": xyz(0.5, 0.04, 0.8), "metadata": { "scriptId": "rules" } },
    ]);
    write_pack(
        pack_directory.path(),
        &json!({ "objects": objects, "scripts": [{ "id": "rules", "path": "rules.ts" }] }),
    );
    let rules = r##"refObject.onPressed.add(async (_: ObjectHandle, { seat }) => {
        const deck = await world.getObjectById("deck");
        for (let n = 0; n < 5; n++) await deck.dealTo({ seat });
        world.setHighlight([deck.id], "playable");
        world.setScores({ red: 12 });
        world.setTextLabel({ id: "pot", text: "Pot 1,250", position: [-0.6, 0, 0.5], background: "#10281c" });
        ui.show({ id: "status", kind: "status", title: "Round 1", text: "Red to play", note: "Match the suit or the rank" });
        ui.show({ id: "panel", kind: "player-panel", counters: [{ label: "Cards", value: 5 }] });
        ui.show({ id: "bar", kind: "actions", actions: [{ id: "more", label: "One more" }, { id: "pass", label: "Pass" }] });
        ui.onAction.add(() => deck.flip());
    });"##;
    std::fs::write(pack_directory.path().join("rules.ts"), rules).unwrap();
    let mut player = HeadsetDriver::start(&[pack_directory.path().to_str().unwrap()]);
    let button = player.process.wait_for_frame().object_position("button");
    player.move_hand(button + Vec3::Y * 0.1);
    player.sweep_hand(button, 0.4);
    player.process.expect_event(json!({ "name": "onCardDrawn", "actor": "Script" }));
    player.process.wait_until(|frame| frame.object_count() == 7);
    player.click_button("One more");
    player.process.expect_event(json!({ "name": "onObjectAction", "action": "flip", "actor": "Script" }));
    player.process.stop();
}

#[test]
fn high_quality_fills_both_eyes_and_passes_vulkan_validation() {
    if !rig::enter_rig(SCREEN) {
        return;
    }
    let mut command = std::process::Command::new(crate::support::BAIZE_EXECUTABLE);
    assert!(String::from_utf8_lossy(&command.arg("doctor").output().unwrap().stdout).contains("Monado"));
    let mut player = HeadsetDriver::start_with_environment(
        &["play", "sandbox", "--quality", "high"],
        &[("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation")],
    );
    let deck = player.process.wait_for_frame().object_position("deck");
    player.open_object_menu(deck);
    player.process.wait_until(|frame| frame.find_button("Shuffle").is_some());
    let screen = rig::capture_screen();
    for eye in [0, 1] {
        let pixels = screen.enumerate_pixels().filter(|(x, ..)| x * 2 / screen.width() == eye);
        let felt = pixels.filter(|(.., pixel)| pixel[1] > 60 && pixel[1] - 20 > pixel[0]).count();
        assert!(felt > screen.len() / 3 / 20, "eye {eye} sees {felt} pixels of felt");
    }
    player.process.stop();
}

#[test]
fn a_crash_offers_to_resume() {
    if !rig::enter_rig(SCREEN) {
        return;
    }
    let mut player = HeadsetDriver::start(&["sandbox"]);
    let die = player.process.wait_for_frame().object_position("d6");
    player.move_hand(die);
    player.update_state(|player| player.right.grip = 1.0);
    player.move_hand(die + vec3(0.0, 0.0, -0.5));
    player.update_state(|player| player.right.grip = 0.0);
    for _ in 0..2 {
        player.process.wait_for_frame();
    }
    let moved = player.process.wait_for_frame().object_position("d6");
    player.process.child.kill().unwrap();
    player.process.wait_for_exit();

    player.process = AppProcess::start(&["sandbox", "--xr"]);
    player.click_button("Resume");
    player.process.wait_until(|frame| frame.object_position("d6").distance(moved) < 0.002);
    player.process.stop();
}
