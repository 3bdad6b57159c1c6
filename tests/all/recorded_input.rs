//! The `input` request of `baize sim`, and the recorder that writes it.

mod real_motion;
mod recorder;

use crate::support::sim::{SimHarness, list_event_names, with_field};
use crate::support::xyz;
use baize::table::METERS_PER_FOOT;
use glam::Vec3;
use serde_json::{Value, json};

fn encode_feet(meters: Vec3) -> Value {
    let feet = (meters / METERS_PER_FOOT).as_dvec3();
    xyz(feet.x, feet.y, feet.z)
}

fn decode_meters(feet: &Value) -> Vec3 {
    Vec3::from(["x", "y", "z"].map(|axis| feet[axis].as_f64().unwrap() as f32)) * METERS_PER_FOOT
}

fn build_request(frames: impl Into<Value>) -> Value {
    json!({ "op": "input", "as": "p1", "frames": frames.into() })
}

/// The items of the reply's `gestures` that have this name.
fn find_gestures<'a>(reply: &'a Value, name: &'a str) -> impl Iterator<Item = &'a Value> {
    reply["gestures"].as_array().unwrap().iter().filter(move |gesture| gesture["name"] == name)
}

/// `position` is in feet.
fn build_frame(time: f64, position: Value, trigger: f64, grip: f64) -> Value {
    json!({ "time": time, "right": { "position": position, "rotation": [0, 0, 0, 1], "trigger": trigger, "grip": grip } })
}

fn create_table_with_die() -> SimHarness {
    let mut table = SimHarness::new();
    table.spawn_object("d", "die", 0.0, Value::Null);
    table.advance_time(1.0);
    table
}

/// Takes the die, lifts it, and lets go at 6 ft/s along -Z after one second.
fn build_throw() -> Vec<Value> {
    let frames = (0..=90).map(|index| {
        let time = f64::from(index) / 90.0;
        let swing = (time - 0.6).max(0.0);
        let distance = if swing < 0.2 { 15.0 * swing * swing } else { 6.0 * swing - 0.6 };
        let position = xyz(0.0, 0.03 + (time - 0.1).clamp(0.0, 0.4), -distance);
        build_frame(time, position, (5..90).contains(&index).into(), 0.0)
    });
    frames.collect()
}

#[test]
fn input_throws_a_die_in_feet_however_its_frames_are_split_into_requests() {
    for frames_per_request in [91, 10, 1] {
        let mut table = create_table_with_die();
        let mut start_time = 0.0;
        let mut names = Vec::new();
        let mut reply = Value::Null;
        for chunk in build_throw().chunks(frames_per_request) {
            let get_time = |frame: &Value| frame["time"].as_f64().unwrap();
            let frames: Value =
                chunk.iter().map(|frame| with_field(frame.clone(), "time", get_time(frame) - start_time)).collect();
            start_time = get_time(chunk.last().unwrap());
            reply = table.expect_ok(build_request(frames));
            names.extend(list_event_names(&reply));
        }
        assert_eq!(names, ["onObjectPickedUp", "onObjectDropped"]);
        let release = find_gestures(&reply, "release").next().unwrap();
        assert_eq!(release["hand"], "right");
        assert!(decode_meters(&release["velocity"]).distance(Vec3::NEG_Z * 6.0 * METERS_PER_FOOT) < 0.1, "{release}");

        // A frame with no hands advances the table too.
        let reply = table.expect_ok(build_request([json!({ "time": 4 })]));
        assert!(list_event_names(&reply).contains(&"onDiceRolled".into()), "{reply}");
        assert!(reply["sounds"] != json!([]) && reply["log"][0].as_str().unwrap().starts_with("p1 rolled"), "{reply}");
        assert!(table.query_position("d").z < -2.5);
    }
}

#[test]
fn input_takes_a_piece_that_other_requests_have_moved() {
    let mut table = create_table_with_die();
    table.expect_ok(build_request([build_frame(0.0, xyz(3.0, 0.05, 0.0), 0.0, 0.0)]));
    table.move_piece("p2", "d", xyz(3.0, 0.1, 0.0));
    table.advance_time(1.0);
    let reply = table.expect_ok(build_request([build_frame(0.0, xyz(3.0, 0.05, 0.0), 1.0, 0.0)]));
    assert_eq!(list_event_names(&reply), ["onObjectPickedUp"]);
}

#[test]
fn input_positions_stay_in_table_space_after_a_grip_on_nothing() {
    let mut table = create_table_with_die();
    let path = [(3.0, 0.0, 0.0), (3.0, 0.0, 1.0), (1.5, 0.0, 1.0), (1.5, 0.0, 0.0), (0.0, 0.0, 0.0), (0.0, 1.0, 0.0)];
    let frames = path.into_iter().zip(0..).map(|((height, trigger, grip), index)| {
        build_frame(f64::from(index) * 0.5, xyz(0.0, height + 0.03, 0.0), trigger, grip)
    });
    assert_eq!(list_event_names(&table.expect_ok(build_request(frames.collect::<Value>()))), ["onObjectPickedUp"]);
}

#[test]
fn input_reports_rule_errors_and_loss_of_focus() {
    let mut table = create_table_with_die();
    let press = build_frame(0.1, xyz(0.0, 0.03, 0.0), 1.0, 0.0);
    let reply = table.expect_ok(build_request([press.clone(), with_field(press.clone(), "focused", false)]));
    assert_eq!(["grab", "cancel"].map(|name| find_gestures(&reply, name).count()), [1, 1]);

    table.expect_ok(json!({ "op": "join", "peer": "p3", "role": "spectator" }));
    let reply = table.expect_ok(with_field(build_request([press]), "as", "p3"));
    assert!(list_event_names(&reply).is_empty() && reply["refusals"] != json!([]), "{reply}");
}

#[test]
fn malformed_input_is_refused_and_changes_nothing() {
    let mut table = SimHarness::new();
    // The die is falling, so the view shows any passing of time.
    table.spawn_object("d", "die", 0.0, json!({ "position": xyz(0.0, 0.2, 0.0) }));
    let valid = build_frame(0.05, xyz(0.0, 0.1, 0.0), 1.0, 0.0);
    let change_hand =
        |key, value: Value| with_field(valid.clone(), "right", with_field(valid["right"].clone(), key, value));
    for (frame, expected) in [
        (json!({}), "frames[1]: missing field `time`"),
        (json!({ "time": 0.01 }), "frames[1].time must be from 0.05 to 86400"),
        (json!({ "time": 1e9 }), "frames[1].time"),
        (json!({ "time": 1, "left": {} }), "frames[1]: left: missing field `position`"),
        (json!({ "time": 1, "stance": { "position": {}, "scale": 0 } }), "frames[1].stance.scale"),
        (change_hand("position", xyz(1e30, 0.0, 0.0)), "frames[1].right.position"),
        (change_hand("rotation", json!([0, 0, 0, 0])), "frames[1].right.rotation"),
        (change_hand("rotation", xyz(0.0, 0.0, 0.0)), "frames[1]: right"),
        (change_hand("trigger", json!(2)), "frames[1].right.trigger must be from 0 to 1, but is 2"),
        (change_hand("stick", json!([0, -3])), "frames[1].right.stick"),
        (change_hand("joints", json!([])), "frames[1].right.joints must have 26 joints, but has 0"),
    ] {
        let error = table.expect_error(build_request([valid.clone(), frame]));
        assert!(error.starts_with(expected), "{error}");
    }
    assert!(table.expect_error(with_field(build_request([valid.clone()]), "as", "host")).contains("no hands"));
    assert!(table.expect_error(build_request(vec![json!({ "time": 0 }); 100_001])).contains("at most 100000"));
    assert_eq!(list_event_names(&table.expect_ok(build_request([valid]))), ["onObjectPickedUp"]);
}
