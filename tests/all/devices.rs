//! On Monado: other kinds of runtime and controller, the self-test, the mirror, and Android's lifecycle.

use crate::support::count_felt_pixels;
use crate::support::rig::{self, AppProcess, HeadsetDriver, save_screenshot};
use crate::window::run_xdotool;
use baize::app::{Lifecycle, LifecycleEvent, PlatformContext, PlatformRequest};
use glam::{Vec3, vec3};
use serde_json::json;
use std::process::ExitCode;
use std::time::Duration;

const SCREEN_SIZE: &str = "320x180";
const NON_TOUCH_PROFILES: &str = "meta/touch_controller_plus,facebook/touch_controller_pro,valve/index_controller,\
    htc/vive_controller,microsoft/motion_controller,khr/simple_controller";

/// Pauses and destroys the activity when dropped, so that the game ends even if an assertion fails.
struct DestroyOnDrop(std::sync::mpsc::Sender<LifecycleEvent>);

impl Drop for DestroyOnDrop {
    fn drop(&mut self) {
        for event in [LifecycleEvent::Paused, LifecycleEvent::Destroyed] {
            self.0.send(event).ok();
        }
    }
}

#[test]
fn a_die_is_moved_without_each_optional_extension() {
    if !rig::enter_rig(SCREEN_SIZE) {
        return;
    }
    let extension_groups =
        ["ext_hand_tracking", "fb_display_refresh_rate", "fb_touch_controller_pro,meta_touch_controller_plus"];
    for excluded in extension_groups.into_iter().chain([&*extension_groups.join(",")]) {
        let mut player = HeadsetDriver::start_with_environment(&["play", "sandbox"], &[("BAIZE_XR_WITHOUT", excluded)]);
        let die = player.process.wait_for_frame().object_position("d6");
        player.move_hand(die);
        player.update_state(|state| state.right.grip = 1.0);
        player.move_hand(die + Vec3::Y * 0.1);
        player.update_state(|state| state.right.grip = 0.0);
        player.process.expect_event(json!({ "name": "onObjectDropped", "id": "d6" }));
        player.process.stop();
    }
}

#[test]
fn a_vulkan_1_1_device_draws_the_table_and_passes_validation() {
    if !rig::enter_rig(SCREEN_SIZE) {
        return;
    }
    let environment = [("MESA_VK_VERSION_OVERRIDE", "1.1"), ("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation")];
    let mut player = HeadsetDriver::start_with_environment(&["play", "sandbox", "--quality", "high"], &environment);
    player.process.wait_for_frame();
    assert!(count_felt_pixels(&rig::capture_screen()) > 320 * 180 / 10);
    player.process.stop();
}

#[test]
fn the_self_test_reports_touch_controllers_and_the_mirror_shows_the_table() {
    if !rig::enter_rig(SCREEN_SIZE) {
        return;
    }
    let mut player = HeadsetDriver::start_with_environment(
        &["play", "sandbox", "--mirror"],
        &[("BAIZE_XR_WITHOUT", NON_TOUCH_PROFILES)],
    );
    run_xdotool("search --name ^Baize$ windowsize 320 180 windowraise");
    player.update_state(|state| state.right.b_pressed = true);
    player.update_state(|state| state.right.b_pressed = false);
    player.click_button("Settings");
    player.click_button("Self-test");
    player.move_hand(vec3(0.3, 1.7, -0.3));
    player.update_state(|state| {
        state.left.a_pressed = true;
        state.left.trigger = 1.0;
    });
    player.update_state(|state| {
        state.left.a_pressed = false;
        state.left.trigger = 0.0;
    });
    assert!(count_felt_pixels(&rig::capture_screen()) > 320 * 180 / 4);
    assert!(player.process.wait_for_line("Runtime: ").contains("Monado"));
    assert_eq!(player.process.wait_for_line("Controllers: "), "oculus/touch_controller");
    assert_eq!(player.process.wait_for_line("Left hand: "), "A or X, controller, trigger, velocity");
    let path = player.process.wait_for_line("This report is in ");
    player.process.wait_until(|frame| frame.find_button("Close menu").is_some());
    save_screenshot("report");
    player.process.stop();
    let report = std::fs::read_to_string(path).unwrap();
    assert!(["GPU: llvmpipe", "Frames: ", "Audio: none"].iter().all(|line| report.contains(line)), "{report}");
}

#[test]
fn a_host_is_warned_then_destroyed_and_its_game_offered_to_the_next_activity() {
    if !rig::enter_rig(SCREEN_SIZE) {
        return;
    }
    let run_activity = |command: &[&str], event, button: &str| {
        let (lifecycle, events, requests) = Lifecycle::with_channels();
        let mut process = AppProcess::for_in_process_trace();
        let trace = process.output_directory.path().join("trace");
        let arguments =
            [&["baize"], command, &["--xr", "--quality", "low", "--trace", trace.to_str().unwrap()]].concat();
        std::thread::scope(|scope| {
            let game_thread = scope.spawn(|| {
                let connect_runtime = &|exclusions: &_| baize::xr::Runtime::connect(&(), exclusions);
                baize::cli::run_on_platform(
                    PlatformContext { connect_runtime, lifecycle, options_file: None },
                    arguments,
                )
            });
            let activity_guard = DestroyOnDrop(events);
            activity_guard.0.send(event).unwrap();
            process.wait_until(|frame| frame.find_button(button).is_some());
            save_screenshot(button);
            drop(activity_guard);
            assert_eq!(game_thread.join().unwrap(), ExitCode::SUCCESS);
        });
        requests.recv_timeout(Duration::ZERO).ok()
    };
    let low_battery = LifecycleEvent::Battery { percent: 15, charging: false };
    assert_eq!(
        run_activity(&["host", "--bind", "127.0.0.1:0"], low_battery, "Keep hosting"),
        Some(PlatformRequest::MulticastLock(true))
    );
    assert_eq!(run_activity(&[], LifecycleEvent::LowMemory, "Resume hosting"), None);
}
