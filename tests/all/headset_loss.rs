//! The table outlives the headset: one that is late, asleep, unplugged, or whose runtime dies.

use crate::support::device_layer::{DeviceLayer, DeviceProfile};
use crate::support::rig::{self, AppProcess, HeadsetDriver, save_screenshot, wait_for_log};
use crate::support::{count_felt_pixels, write_pack, xyz};
use crate::window::run_xdotool;
use glam::Vec3;
use openxr::sys::Result as XrResult;
use serde_json::json;

const SCREEN: &str = "320x180";

/// Waits until the screen shows at least `minimum` pixels for which `count_pixels` counts.
#[track_caller]
fn wait_for_pixels(program: &mut AppProcess, minimum: usize, count_pixels: fn(&image::RgbImage) -> usize) {
    program.wait_until(|_| count_pixels(&rig::capture_screen()) >= minimum);
}

fn count_magenta(picture: &image::RgbImage) -> usize {
    picture.pixels().filter(|pixel| pixel[0].min(pixel[2]) > pixel[1].saturating_add(80)).count()
}

#[test]
fn the_runtime_is_killed_while_a_guest_is_seated_and_play_resumes_when_it_returns() {
    if !rig::enter_rig(SCREEN) {
        return;
    }
    let pack = tempfile::tempdir().unwrap();
    let objects = json!([
        { "id": "deck", "kind": "deck", "faceDown": true, "position": xyz(0.5, 0.03, 0.6) },
        { "id": "board", "kind": "board", "position": xyz(-0.6, 0.03, 0.0), "metadata": { "boardImageUrl": "board.png" } },
    ]);
    write_pack(pack.path(), &json!({ "objects": objects }));
    image::RgbImage::from_pixel(64, 64, [250, 0, 250].into()).save(pack.path().join("board.png")).unwrap();
    let mut host =
        HeadsetDriver::start_with_environment(&["host", pack.path().to_str().unwrap(), "--bind", "127.0.0.1:0"], &[]);
    let invite = host.process.wait_for_line("invite: ");
    let mut guest = AppProcess::start_headless("Guest", &["join", &invite, "--log", "debug"]);
    guest.wait_for_line("joined");
    guest.send_console_line("deal deck");
    guest.expect_event(json!({ "name": "onObjectAction", "action": "deal" }));
    let hand = guest.query_hand_cards();
    let deck_for_guest = guest.wait_for_frame().object_position("deck");
    let deck = host.process.wait_for_frame().object_position("deck");
    wait_for_pixels(&mut host.process, 200, count_magenta);
    host.lift_piece(deck);
    guest.wait_until(|frame| frame.object_position("deck").y > deck_for_guest.y + 0.1);

    rig::kill_runtime();
    host.process.wait_for_line("warning: The OpenXR runtime stopped working");
    guest.wait_until(|frame| frame.object_position("deck").distance(deck_for_guest) < 0.001);
    guest.send_console_line("deal deck");
    host.process.expect_event(json!({ "name": "onObjectAction", "action": "deal", "actor": "Guest" }));
    wait_for_log("No OpenXR runtime answered");

    host.right.grip = 0.0;
    host.restart_runtime();
    host.process.expect_focus(true);
    wait_for_pixels(&mut host.process, 200, count_magenta);
    wait_for_pixels(&mut host.process, 320 * 180 / 10, count_felt_pixels);
    save_screenshot("reconnected");
    let deck = host.process.wait_for_frame().object_position("deck");
    host.lift_piece(deck);
    guest.wait_until(|frame| frame.object_position("deck").y > deck_for_guest.y + 0.1);
    assert!(guest.query_hand_cards().len() == 2 && guest.query_hand_cards().contains(&hand[0]));
    assert!(!guest.read_output().contains("Reconnecting"), "{}", guest.read_output());
    guest.stop();
    host.process.stop();

    let guest_log =
        std::fs::read_to_string(crate::support::peers::get_device_directory("Guest/baize/baize.log")).unwrap();
    assert!(guest_log.contains("iroh"), "the libraries' events are logged");
    let logs = guest_log + &wait_for_log("Opened a session");
    let mut secrets = invite.split('@').take(2).map(str::to_owned).chain([format!("\"{}\"", hand[0].1)]);
    assert_eq!(secrets.find(|secret| logs.contains(secret)), None);
}

#[test]
fn what_is_held_goes_back_and_play_resumes_after_each_kind_of_interruption() {
    if !rig::enter_rig(SCREEN) {
        return;
    }
    let mut device = DeviceLayer::new(DeviceProfile::Quest3);
    let mut player = device.start_headset_driver(&["play", "sandbox"]);
    let deck = player.process.wait_for_frame().object_position("deck");
    let interruptions: [fn(&mut DeviceLayer, bool); 6] = [
        |device, on| device.configure(|config| config.user_absent = on),
        |device, on| device.configure(|config| config.asleep = on),
        |device, on| device.configure(|config| config.headset_unavailable = on),
        |device, on| device.configure(|config| config.runtime_unavailable = on),
        |device, on| device.fail_functions(&["xrWaitFrame"][..on.into()], XrResult::ERROR_SESSION_LOST),
        |device, on| {
            device
                .fail_functions(&["xrEndFrame", "xrGetSystem"][..2 * usize::from(on)], XrResult::ERROR_RUNTIME_FAILURE)
        },
    ];
    for interrupt in interruptions {
        player.lift_piece(deck);
        interrupt(&mut device, true);
        player.process.expect_focus(false);
        player.process.wait_until(|frame| frame.object_position("deck").distance(deck) < 0.001);
        player.update_state(|player| player.right.grip = 0.0);
        interrupt(&mut device, false);
        player.process.expect_focus(true);
        wait_for_pixels(&mut player.process, 320 * 180 / 10, count_felt_pixels);
    }
    player.lift_piece(deck);
    device.configure(|config| config.rendering_suspended = true);
    player.process.wait_until(|frame| frame.0["draws"] == 0 && frame.object_position("deck").y > deck.y + 0.1);
    // A stop while there is no headset ends the program too.
    device.configure(|config| config.headset_unavailable = true);
    player.process.expect_focus(false);
    player.process.stop();
}

#[test]
fn the_game_survives_a_failure_of_each_openxr_call() {
    if !rig::enter_rig(SCREEN) {
        return;
    }
    let mut device = DeviceLayer::new(DeviceProfile::Quest3);
    let mut player = device.start_headset_driver(&["play", "sandbox"]);
    let deck = player.process.wait_for_frame().object_position("deck");
    // The first failure ends the session. Each later one ends an attempt to open another, or that session's first frames.
    let functions = "PollEvent GetInstanceProperties GetSystemProperties GetVulkanGraphicsRequirements2KHR \
        CreateVulkanInstanceKHR GetVulkanGraphicsDevice2KHR CreateVulkanDeviceKHR CreateSession \
        EnumerateViewConfigurationViews EnumerateSwapchainFormats CreateSwapchain EnumerateSwapchainImages \
        EnumerateEnvironmentBlendModes EnumerateReferenceSpaces CreateReferenceSpace StringToPath CreateActionSet \
        CreateAction CreateActionSpace BeginSession BeginFrame LocateViews AcquireSwapchainImage WaitSwapchainImage \
        ReleaseSwapchainImage SyncActions LocateSpace GetActionStateVector2f GetActionStateBoolean \
        GetCurrentInteractionProfile";
    for (code, function) in (900..).zip(functions.split(' ')) {
        device.fail_functions(&[&format!("xr{function}")], XrResult::from_raw(-code));
        wait_for_log(&format!(", -{code}, at src/xr/"));
    }
    device.fail_functions(&[], XrResult::SUCCESS);
    player.process.wait_until(|frame| frame.0["draws"] != 0 && frame.object_position("deck").distance(deck) < 0.001);
    player.lift_piece(deck);
    player.process.stop();
}

#[test]
fn a_table_that_the_runtime_quits_is_hosted_again_under_its_code() {
    if !rig::enter_rig(SCREEN) {
        return;
    }
    let arguments = ["host", "sandbox", "--bind", "127.0.0.1:0"];
    let mut device = DeviceLayer::new(DeviceProfile::SteamVr);
    let mut player = device.start_headset_driver(&arguments);
    let code = player.process.wait_for_line("code: ");
    device.configure(|config| config.quit_requested = true);
    assert!(player.process.wait_for_exit().success());
    device.configure(|config| config.quit_requested = false);
    let mut program = device.start_process(&[&arguments[..], &["--xr"]].concat());
    assert_eq!(program.wait_for_line("code: "), code);
    program.expect_focus(true);
    device.fail_functions(&["xrRequestExitSession"], XrResult::ERROR_RUNTIME_FAILURE);
    program.wait_for_frame();
    program.stop();
}

#[test]
fn a_headset_that_is_not_ready_is_waited_for() {
    if !rig::enter_rig(SCREEN) {
        return;
    }
    let mut device = DeviceLayer::new(DeviceProfile::QuestLink);
    device.configure(|config| config.headset_unavailable = true);
    let mut program = device.start_process(&["play", "sandbox", "--xr", "--xr-without", "XR_EXT_misspelled"]);
    program.wait_for_line("warning: ext_misspelled is not an OpenXR extension");
    program.wait_for_line("warning: waiting up to 60 seconds for the headset");
    wait_for_log("XR_ERROR_FORM_FACTOR_UNAVAILABLE, -35");
    device.configure(|config| config.headset_unavailable = false);
    program.expect_focus(true);
    program.stop();
}

#[test]
fn a_game_moves_from_the_window_into_a_late_headset_and_the_mirror_survives_a_loss() {
    if !rig::enter_rig(SCREEN) {
        return;
    }
    let mut device = DeviceLayer::new(DeviceProfile::QuestLink);
    let mut player = device.start_headset_driver(&["play", "empty"]);
    device.configure(|config| config.headset_unavailable = true);
    std::mem::replace(&mut player.process, device.start_process(&["play", "sandbox", "--mirror"])).stop();
    player.process.wait_until(|frame| frame.object_count() > 0);
    run_xdotool("search --name ^Baize$ windowsize 320 180 windowraise");
    save_screenshot("window-without-headset");
    for _ in 0..2 {
        device.configure(|config| config.headset_unavailable = false);
        player.process.wait_until(|frame| frame.0["draws"] != 0 && frame.object_position("deck").y > 1.0);
        let deck = player.process.wait_for_frame().object_position("deck");
        player.lift_piece(deck);
        player.move_hand(deck + Vec3::Y * 0.02);
        player.update_state(|player| player.right.grip = 0.0);
        run_xdotool("search --name ^Baize$ windowraise");
        wait_for_pixels(&mut player.process, 320 * 180 / 4, count_felt_pixels);
        device.configure(|config| config.headset_unavailable = true);
        player.process.wait_until(|frame| frame.0["draws"] == 0);
    }
    assert!(!player.process.read_output().contains("no mirror"), "{}", player.process.read_output());
    player.process.stop();
}

#[test]
fn an_error_that_stops_the_start_is_shown_in_the_headset_and_logged_with_its_code() {
    if !rig::enter_rig(SCREEN) {
        return;
    }
    let count_heading_pixels =
        || rig::capture_screen().pixels().filter(|pixel| pixel[0] > pixel[1].saturating_add(30)).count();
    let mut device = DeviceLayer::new(DeviceProfile::Quest3);
    for (function, code, expected) in [
        ("xrAttachSessionActionSets", XrResult::ERROR_LIMIT_REACHED, "XR_ERROR_LIMIT_REACHED, -10"),
        ("xrGetActionStateFloat", XrResult::ERROR_HANDLE_INVALID, "XR_ERROR_HANDLE_INVALID, -12"),
    ] {
        device.fail_functions(&[function, "xrSuggestInteractionProfileBindings"], code);
        let mut program = device.start_process(&["play", "sandbox", "--xr"]);
        assert!(program.wait_for_line("The OpenXR runtime stopped working").contains(expected));
        wait_for_log(&format!("baize::app::failure: The OpenXR runtime stopped working ({expected}, at src/xr/"));
        program.wait_for_line("layer: xrEndFrame OPAQUE projection");
        rig::wait_until(|| count_heading_pixels() > 4 && count_felt_pixels(&rig::capture_screen()) == 0);
        save_screenshot("start-up-error");
        rig::send_signal("TERM", program.child.id());
        assert_eq!(program.wait_for_exit().code(), Some(1));
    }
    device.fail_functions(&["vkCreateDevice"], XrResult::from_raw(ash::vk::Result::ERROR_FEATURE_NOT_PRESENT.as_raw()));
    assert_eq!(device.start_process(&["play", "sandbox"]).wait_for_exit().code(), Some(1));
    wait_for_log("baize::app::failure: The headset's GPU can't be used (VK_ERROR_FEATURE_NOT_PRESENT, -8)");
}

#[test]
fn a_quest_takes_options_from_a_file_and_reports_a_bad_one() {
    if !rig::enter_rig(SCREEN) {
        return;
    }
    let program = AppProcess::for_in_process_trace();
    let options_path = program.output_directory.path().join("options.txt");
    let run = |options: &[u8], is_done: &dyn Fn() -> bool| {
        std::fs::write(&options_path, options).unwrap();
        let (life, signals, _needs) = baize::app::Lifecycle::with_channels();
        let options_file = Some(options_path.clone());
        let game = std::thread::spawn(move || {
            let runtime = &|exclusions: &_| baize::xr::Runtime::connect(&(), exclusions);
            baize::cli::run_on_platform(
                baize::app::PlatformContext { connect_runtime: runtime, lifecycle: life, options_file },
                ["baize", "--xr"],
            )
        });
        rig::wait_until(is_done);
        signals.send(baize::app::LifecycleEvent::Destroyed).unwrap();
        game.join().unwrap()
    };
    let trace_path = program.output_directory.path().join("trace");
    let text =
        format!("\u{feff}# A comment\r\nplay chess --xr\r\n—quality low\r\n--trace “{}”\r\n", trace_path.display());
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let shows_chess =
        || program.read_trace().iter().any(|line| line["objects"].as_array().is_some_and(|all| all.len() == 35));
    assert_eq!(run(&utf16, &shows_chess), std::process::ExitCode::SUCCESS);
    for (options, expected) in [
        (&b"--qualty low"[..], "unexpected argument '--qualty'"),
        (b"\n--trace \"open", "line 2 has a quotation mark that is not closed"),
        (b"caf\xe9", "line 1 is not UTF-8"),
    ] {
        assert_eq!(run(options, &|| !wait_for_log(expected).is_empty()), std::process::ExitCode::FAILURE);
    }
}
