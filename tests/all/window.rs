//! The application in an X window, driven by mouse and keyboard events from `xdotool`.

use crate::support::rig::{self, AppProcess, save_screenshot};
use baize::desktop::OrbitCamera;
use glam::{Vec3, vec2};
use serde_json::json;
use std::process::Command;
use std::time::Duration;

/// Runs `xdotool` with the space-separated `arguments`, and gives the application time to handle the events.
pub(crate) fn run_xdotool(arguments: &str) {
    assert!(Command::new("xdotool").args(arguments.split(' ')).status().unwrap().success());
    std::thread::sleep(Duration::from_millis(400));
}

/// Moves the pointer to the pixel at which the default camera shows `stage_point`.
fn move_pointer_to(stage_point: Vec3) {
    let eye = OrbitCamera::default().to_eye(1280.0 / 720.0);
    let view_point = eye.pose.inverse_transform_point(stage_point);
    let pixel = (view_point.truncate() / -view_point.z / vec2(eye.fov_tangents[1], eye.fov_tangents[3]) + 1.0)
        * vec2(640.0, 360.0);
    run_xdotool(&format!("mousemove {} {}", pixel.x.round(), pixel.y.round()));
}

/// Waits until a button with `label` is visible, and clicks it.
pub(crate) fn click_button(process: &mut AppProcess, label: &str) {
    let button = process.wait_until(|frame| frame.find_button(label).is_some()).find_button(label).unwrap();
    run_xdotool("search --name Baize windowfocus");
    move_pointer_to(button);
    save_screenshot(&format!("window-{label}"));
    run_xdotool("click 1");
}

#[test]
fn mouse_and_keyboard_draw_and_flip_a_card_and_roll_dice() {
    if !rig::enter_rig("1280x720") {
        return;
    }
    let mut process = AppProcess::start(&["sandbox", "--desktop"]);
    let first_frame = process.wait_until(|frame| frame.object_count() > 0);
    run_xdotool("search --name Baize windowfocus");
    let deck = first_frame.object_position("deck");
    let target = deck + Vec3::new(-0.02, -0.008, -0.13);
    move_pointer_to(deck);
    run_xdotool("mousedown 1");
    process.expect_event(json!({ "name": "onCardDrawn", "containerId": "deck" }));
    move_pointer_to(target);
    process.wait_for_frame();
    run_xdotool("mouseup 1");
    process.wait_until(|frame| frame.find_object_of_kind("card").is_some_and(|card| card.distance(target) < 0.01));

    run_xdotool("click 3");
    click_button(&mut process, "Flip");
    process.expect_event(json!({ "name": "onObjectAction", "action": "flip" }));
    move_pointer_to(first_frame.object_position("d6"));
    run_xdotool("key r");
    process.expect_event(json!({ "name": "onDiceRolled", "id": "d6" }));

    run_xdotool("key Tab");
    for label in ["Pieces", "Seat", "Log", "Settings", "Dice", "More d6", "More d6", "More d20", "Roll"] {
        click_button(&mut process, label);
    }
    process.expect_event(json!({ "name": "onDiceRollResult", "notation": "2d6+1d20" }));
    save_screenshot("window-result");
    process.stop();
}
