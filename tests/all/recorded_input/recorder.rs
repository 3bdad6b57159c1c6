//! The files that `InputRecorder` writes replay unchanged in `baize sim`.

use super::{decode_meters, find_gestures};
use crate::support::client_harness::{ClientHarness, OPEN_CURLS};
use crate::support::create_baize_command;
use crate::support::hand_traces::{HandMotion, SimulatedTracker, TraceRng};
use baize::app::InputRecorder;
use baize::input::{ControllerInput, HandInput, RIGHT};
use baize::table::Pose;
use glam::Vec3;
use serde_json::{Value, json};
use std::fs::File;
use std::path::Path;

fn create_recording_harness(path: &Path) -> ClientHarness {
    let mut harness = ClientHarness::new("sandbox", 90.0, |_| {});
    harness.recorder = Some(InputRecorder::create(path).unwrap());
    harness
}

/// Pipes the file to the program, and returns its replies' lists, concatenated.
fn replay_file(path: &Path) -> Value {
    let output = create_baize_command(&["sim", "sandbox"]).stdin(File::open(path).unwrap()).output().unwrap();
    assert!(output.status.success());
    let mut lists = json!({ "events": [], "gestures": [] });
    for line in String::from_utf8(output.stdout).unwrap().lines() {
        let reply: Value = serde_json::from_str(line).unwrap();
        assert_eq!(reply["ok"], true, "{reply}");
        for (name, list) in lists.as_object_mut().unwrap() {
            list.as_array_mut().unwrap().extend(reply[name].as_array().into_iter().flatten().cloned());
        }
    }
    lists
}

/// The names of the events about the object with this id, without zone crossings.
fn get_event_names<'a>(replayed: &'a Value, id: &str) -> Vec<&'a str> {
    let events = replayed["events"].as_array().unwrap().iter().filter(|event| event["id"] == id);
    events.map(|event| event["name"].as_str().unwrap()).filter(|name| !name.starts_with("onZone")).collect()
}

#[test]
fn a_recorded_throw_replays_with_the_same_events_and_velocity() {
    for (is_bare_hand, table_scale) in [(false, 100), (true, 100), (false, 150)] {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut harness = create_recording_harness(file.path());
        harness.client.ui.app_state.settings.table_scale = table_scale;
        harness.advance_time(1.0);
        let die = harness.host_harness.find_piece("d6");
        let rng = &mut TraceRng::new(2);
        let tracker = SimulatedTracker { sample_rate: 90.0, is_bare_hand, faults_per_second: 0.3 };
        let (motion, _) = HandMotion::generate_throw(rng, harness.piece_position("d6"));
        let frames = tracker.record_motion(rng, &motion);
        let mut live_events = Vec::new();
        for frame in frames.iter().chain([&frames[frames.len() - 1]; 500]) {
            harness.replay_samples(tracker, &[*frame], OPEN_CURLS);
            let events = harness.client.frame_events.events.iter().filter(|event| event.entity_id == Some(die));
            live_events.extend(events.map(|event| event.name.name()).filter(|name| !name.starts_with("onZone")));
        }
        harness.recorder = None;

        let replayed = replay_file(file.path());
        assert_eq!(live_events[..2], ["onObjectPickedUp", "onObjectDropped"]);
        assert_eq!(get_event_names(&replayed, "d6"), live_events);
        let velocity = decode_meters(&find_gestures(&replayed, "release").next().unwrap()["velocity"]);
        let expected = harness.find_release().unwrap().velocity;
        assert!(expected.length() > 1.0 && velocity.distance(expected) < 0.01, "{velocity}, expected {expected}");
    }
}

#[test]
fn a_recording_replays_menus_after_the_table_was_moved_and_skips_invalid_samples() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut harness = create_recording_harness(file.path());
    harness.advance_time(1.0);
    harness.input.typed_text = "secret".into();
    for (height, grip) in [(1.9, 0.0), (1.9, 1.0), (2.0, 1.0), (2.0, 0.0), (f32::NAN, 0.0)] {
        let aim = Pose::from_position(Vec3::Y * height);
        harness.hold_hand_state(RIGHT, |_| {
            HandInput::Controller(ControllerInput { aim, grip, ..ControllerInput::default() })
        });
    }
    for primary in [false, true, false] {
        let aim = harness.pose_to_stage(Pose::from_position(harness.piece_position("d6")));
        harness.hold_hand_state(RIGHT, |_| {
            HandInput::Controller(ControllerInput { aim, primary, ..ControllerInput::default() })
        });
    }
    harness.press_button("Delete", true);
    harness.recorder = None;

    assert_eq!(harness.host_harness.host.table().find_by_name("d6"), None);
    assert!(get_event_names(&replay_file(file.path()), "d6").contains(&"onObjectDestroyed"));
    assert!(!std::fs::read_to_string(file.path()).unwrap().contains("secret"));
}

#[test]
fn recording_allocates_nothing_and_reaches_the_file_before_it_ends() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut harness = create_recording_harness(file.path());
    let mut recorder = harness.recorder.take().unwrap();
    harness.input.hands[RIGHT] = harness.create_bare_hand(Pose::IDENTITY, OPEN_CURLS);
    harness.input.typed_text = "text".into();
    let allocations = allocation_counter::measure(|| {
        for _ in 0..20 {
            harness.input.time += 0.01;
            recorder.record(&harness.input, &harness.client);
        }
    });
    assert_eq!(allocations.count_total, 0);

    let count_frames = || std::fs::read_to_string(file.path()).unwrap().matches("\"time\"").count();
    for _ in 0..600 {
        if count_frames() == 20 {
            break;
        }
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    assert_eq!(count_frames(), 20);
}
