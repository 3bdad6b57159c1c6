//! The `baize` executable's commands, run without a display or an OpenXR runtime.

use crate::support::sim::{SimHarness, parse_position};
use crate::support::{count_felt_pixels, create_baize_command, write_pack};
use serde_json::json;
use std::io::Write;
use std::path::Path;
use std::process::{Output, Stdio};

#[track_caller]
fn assert_one_sentence(Output { status, stderr, .. }: Output, expected: &str) {
    let output = String::from_utf8(stderr).unwrap();
    assert!(status.code() == Some(1) && output.lines().count() == 1 && output.contains(expected), "{status}: {output}");
}

#[test]
fn missing_or_invalid_input_is_reported_in_one_sentence() {
    let directory = tempfile::tempdir().unwrap();
    let pack = directory.path().to_str().unwrap();
    assert_one_sentence(create_baize_command(&["play", "--xr"]).output().unwrap(), "OpenXR");
    assert_one_sentence(create_baize_command(&["play"]).output().unwrap(), "window");
    assert_one_sentence(create_baize_command(&["play", "snadbox"]).output().unwrap(), "sandbox");
    assert_one_sentence(create_baize_command(&["check", pack]).output().unwrap(), "diceytable.mod.json");
    let image_path = format!("{pack}/a.png");
    assert_one_sentence(
        create_baize_command(&["screenshot", "--out", &image_path])
            .env("VK_DRIVER_FILES", "/nonexistent")
            .output()
            .unwrap(),
        "Vulkan",
    );
    write_pack(directory.path(), &json!({ "objects": [{ "id": "a", "kind": "die", "position": { "x": "left" } }] }));
    assert_one_sentence(create_baize_command(&["play", pack]).output().unwrap(), "setup.json: objects[0].position.x");

    let doctor = create_baize_command(&["doctor"]).output().unwrap();
    let output = String::from_utf8(doctor.stdout).unwrap();
    assert!(
        doctor.status.success()
            && ["OpenXR:", "unset XR_RUNTIME_JSON", "GPU:", "Audio:"].iter().all(|part| output.contains(part)),
        "{output}"
    );
}

#[test]
fn sim_replies_to_each_line_and_is_deterministic_for_a_seed() {
    let run_sim = |seed| {
        let mut child = create_baize_command(&["sim", "--seed", seed])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let lines = br#"{"op":"action","as":"host","id":"deck","action":"shuffle"}
            nonsense
            {"op":"action","as":"host","id":"d20","action":"roll"}
            {"op":"step","seconds":2}
            {"op":"view","as":"host"}"#;
        child.stdin.take().unwrap().write_all(lines).unwrap();
        String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap()
    };
    let first = run_sim("1");
    assert_eq!(
        first.lines().map(|line| line.contains(r#""ok":true"#)).collect::<Vec<_>>(),
        [true, false, true, true, true]
    );
    assert!(first == run_sim("1") && first != run_sim("2"));
}

#[test]
fn a_screenshot_shows_felt_and_pieces() {
    let directory = tempfile::tempdir().unwrap();
    let [sandbox, empty] = ["sandbox", "empty"].map(|game| {
        let path = directory.path().join("picture.png");
        let options = ["screenshot", game, "--width", "320", "--height", "180", "--out", path.to_str().unwrap()];
        assert!(create_baize_command(&options).status().unwrap().success());
        let screenshot = image::open(path).unwrap().into_rgb8();
        assert!(count_felt_pixels(&screenshot) > 320 * 180 / 4);
        screenshot.pixels().filter(|pixel| pixel[0] > 120 && pixel[0] / 2 > pixel[1]).count()
    });
    assert!(sandbox > empty + 100, "red chips, cards and a button: {sandbox} pixels against {empty}");
}

#[test]
fn every_shared_pack_opens_and_its_pieces_do_not_drift() {
    let Ok(packs) = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/packs").read_dir() else {
        return println!("skipped: there is no ../shared/packs");
    };
    for pack in packs.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()) {
        let pack = pack.to_str().unwrap();
        assert!(create_baize_command(&["check", pack]).output().unwrap().status.success(), "{pack}");
        let mut sim = SimHarness::open(pack, 1);
        let before = sim.query_objects("host");
        sim.advance_time(3.0);
        for (before, after) in before.iter().zip(sim.query_objects("host")) {
            assert!(
                (parse_position(before) - parse_position(&after)).with_y(0.0).length() < 0.02,
                "{pack}: {before} went to {after}"
            );
        }
    }
}
