//! Replays recordings of real hands and controllers through the `input` request. The recordings are not in the
//! repository, so each test is skipped where they are absent.

use super::{build_request, decode_meters, encode_feet, find_gestures};
use crate::support::sim::SimHarness;
use baize::input::skeleton::{self, INDEX_TIP, THUMB_TIP};
use baize::table::{MIN_THROW_SPEED, Pose};
use glam::{Quat, Vec3};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};

/// No release that is slower than this many m/s may become a throw.
const MAX_SLOW_RELEASE_SPEED: f32 = 0.5;

fn find_recording(path: &str) -> Option<PathBuf> {
    let full_path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared").join(path);
    if !full_path.exists() {
        println!("skipped: {} does not exist", full_path.display());
        return None;
    }
    Some(full_path)
}

struct Row {
    time: f64,
    pose: Pose,
    trigger: f32,
    grip: f32,
    /// Of the 24 joints after the wrist, if the recording has them.
    joints: Vec<Vec3>,
}

fn read_rows(path: &Path) -> Vec<Row> {
    let parse_row = |line: &str| {
        let values: Vec<f32> =
            line.split(',').map(|text| if text.is_empty() { 0.0 } else { text.parse().unwrap() }).collect();
        Row {
            time: values[0].into(),
            pose: Pose::new(Vec3::from_slice(&values[1..]), Quat::from_slice(&values[4..]).normalize()),
            trigger: values[8],
            grip: values[9],
            joints: values[10..].chunks(3).map(Vec3::from_slice).collect(),
        }
    };
    std::fs::read_to_string(path).unwrap().lines().skip(1).map(parse_row).collect()
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Variant {
    Positions,
    BackwardDifferences,
    CentralDifferences,
    /// A skeleton at the controller's pose, which pinches while a button is down.
    BareHand,
}

const VARIANTS: [Variant; 4] =
    [Variant::Positions, Variant::BackwardDifferences, Variant::CentralDifferences, Variant::BareHand];

/// The right hand for `rows[index]`, moved by `offset`.
fn encode_hand(rows: &[Row], index: usize, variant: Variant, offset: Vec3) -> Value {
    let row = &rows[index];
    let mut hand = json!({
        "position": encode_feet(row.pose.position + offset),
        "rotation": row.pose.rotation.to_array(),
        "trigger": row.trigger,
        "grip": row.grip,
    });
    let from = &rows[index.saturating_sub(1)];
    let to = match variant {
        Variant::Positions => return hand,
        Variant::BackwardDifferences => row,
        Variant::CentralDifferences => rows.get(index + 1).unwrap_or(row),
        Variant::BareHand => {
            let mut joints = skeleton::build_right_hand([0.3, 0.4, 0.3, 0.3, 0.3]).map(|joint| joint.position);
            let fingertip = joints[INDEX_TIP];
            let gap = if row.trigger.max(row.grip) >= 0.5 { 0.0 } else { 0.06 };
            joints[THUMB_TIP] = fingertip + Vec3::NEG_Y * gap;
            hand["joints"] = encode_joints(joints.map(|joint| row.pose.transform_point(joint - fingertip) + offset));
            hand["systemGesture"] = json!({ "active": false });
            return hand;
        }
    };
    let duration = (to.time - from.time) as f32;
    if duration > 0.0 {
        let rotation = to.pose.rotation * from.pose.rotation.inverse();
        let angular_velocity = (rotation * rotation.w.signum()).to_scaled_axis() / duration;
        hand["velocity"] = encode_feet((to.pose.position - from.pose.position) / duration);
        hand["angularVelocity"] = json!({ "x": angular_velocity.x, "y": angular_velocity.y, "z": angular_velocity.z });
    }
    hand
}

fn encode_joints(positions: impl IntoIterator<Item = Vec3>) -> Value {
    positions.into_iter().map(|position| json!({ "position": encode_feet(position) })).collect()
}

/// Replays `rows[range]`, with time counted from the row before them.
fn replay_rows(table: &mut SimHarness, rows: &[Row], range: Range<usize>, encode: impl Fn(usize) -> Value) -> Value {
    let start_time = rows[range.start.saturating_sub(1)].time;
    let frames = range.map(|index| json!({ "time": rows[index].time - start_time, "right": encode(index) }));
    table.expect_ok(build_request(frames.collect::<Value>()))
}

fn spawn_die(table: &mut SimHarness, position: Vec3) {
    table.spawn_object("d", "die", 0.0, json!({ "position": encode_feet(position) }));
}

fn delete_die(table: &mut SimHarness) {
    // A thrown die may have left the table.
    if !table.query_object("host", "d").is_null() {
        table.apply_action("host", "d", "delete");
    }
}

/// The speed in m/s of the only release in `reply`, which must have no shake or flick.
#[track_caller]
fn get_release_speed(reply: &Value, context: &str) -> f32 {
    let counts = ["grab", "release", "shake", "flick"].map(|name| find_gestures(reply, name).count());
    assert_eq!(counts, [1, 1, 0, 0], "{context}: {}", reply["gestures"]);
    decode_meters(&find_gestures(reply, "release").next().unwrap()["velocity"]).length()
}

/// A row of `releases.csv`.
struct RecordedGrab {
    press_time: f64,
    release_time: f64,
    release_speed: f32,
}

/// Each recording's name, and its grabs in order.
fn read_grabs(directory: &Path) -> BTreeMap<String, Vec<RecordedGrab>> {
    let mut grabs = BTreeMap::<String, Vec<RecordedGrab>>::new();
    for line in std::fs::read_to_string(directory.join("releases.csv")).unwrap().lines().skip(1) {
        let fields: Vec<&str> = line.split(',').collect();
        grabs.entry(fields[0].into()).or_default().push(RecordedGrab {
            press_time: fields[2].parse().unwrap(),
            release_time: fields[3].parse().unwrap(),
            release_speed: fields[4].parse().unwrap(),
        });
    }
    for list in grabs.values_mut() {
        list.sort_by(|a, b| a.press_time.total_cmp(&b.press_time));
    }
    grabs
}

/// From the first row that is pressed far enough to grab, to the first that is open far enough to release.
fn find_grab_rows(rows: &[Row], grab: &RecordedGrab, variant: Variant) -> RangeInclusive<usize> {
    let find_row = |time: f64, predicate: &dyn Fn(f32) -> bool| {
        rows.iter().position(|row| row.time > time - 1e-4 && predicate(row.trigger.max(row.grip))).unwrap()
    };
    let (on, off) = if variant == Variant::BareHand { (0.4999, 0.4999) } else { (0.55, 0.35) };
    find_row(grab.press_time, &|level| level > on)..=find_row(grab.release_time, &|level| level <= off)
}

#[test]
fn recorded_throws_are_throws_and_slow_releases_are_not() {
    let Some(directory) = find_recording("motion") else { return };
    for variant in VARIANTS {
        let mut throw_count = 0;
        let mut fastest_slow_release = 0f32;
        for (name, grabs) in read_grabs(&directory) {
            // The whole recording runs through one peer, so state that stays wrong reaches later grabs.
            let rows = read_rows(&directory.join(&name));
            let offset = Vec3::Y * 2.0;
            let encode = |index| encode_hand(&rows, index, variant, offset);
            let mut table = SimHarness::new();
            let mut next_row = 0;
            for grab in grabs {
                let (press, release) = find_grab_rows(&rows, &grab, variant).into_inner();
                replay_rows(&mut table, &rows, next_row..press, encode);
                spawn_die(&mut table, rows[press].pose.position + offset);
                let context = format!("{name} at {} s, {variant:?}", grab.release_time);
                let speed = get_release_speed(&replay_rows(&mut table, &rows, press..release + 1, encode), &context);
                delete_die(&mut table);
                next_row = release + 1;
                if grab.release_speed > MIN_THROW_SPEED {
                    println!("{context}: {} m/s is thrown at {speed:.2}", grab.release_speed);
                    assert!((0.8..1.4).contains(&(speed / grab.release_speed)), "{context}: {speed} m/s");
                    throw_count += 1;
                } else if grab.release_speed < MAX_SLOW_RELEASE_SPEED {
                    assert!(speed < MIN_THROW_SPEED, "{context}: {speed} m/s");
                    fastest_slow_release = fastest_slow_release.max(speed);
                }
            }
        }
        println!("{variant:?}: the fastest slow release leaves at {fastest_slow_release:.2} m/s");
        assert_eq!(throw_count, 5);
    }
}

#[test]
fn no_recorded_reach_for_a_resting_die_flicks_it() {
    let Some(directory) = find_recording("motion") else { return };
    let mut flicks = Vec::new();
    for (name, grabs) in read_grabs(&directory) {
        let rows = read_rows(&directory.join(&name));
        let mut table = SimHarness::new();
        for grab in &grabs {
            for variant in VARIANTS {
                spawn_die(&mut table, Vec3::Y * 0.01);
                table.expect_ok(build_request([json!({ "time": 0.7 })]));
                let press = *find_grab_rows(&rows, grab, variant).start();
                let start = rows.partition_point(|row| row.time < grab.press_time - 0.5);
                // An earlier press in that half second would take the die away.
                let start = (start..press)
                    .rfind(|index| rows[*index].trigger.max(rows[*index].grip) > 0.35 && index + 4 < press)
                    .map_or(start, |index| index + 1);
                let offset = Vec3::Y * 0.008 - rows[press].pose.position;
                let reply = replay_rows(&mut table, &rows, start..press + 1, |index| {
                    encode_hand(&rows, index, variant, offset)
                });
                flicks.extend(
                    find_gestures(&reply, "flick")
                        .map(|flick| format!("{name} at {} s, {variant:?}: {flick}", grab.press_time)),
                );
                delete_die(&mut table);
            }
        }
    }
    assert!(flicks.is_empty(), "{}", flicks.join("\n"));
}

#[test]
fn recorded_bare_hands_start_nothing_and_release_gently() {
    let Some(directory) = find_recording("motion") else { return };
    for name in ["iwer/hand.left.csv", "iwer/hand.right.csv"] {
        let rows = read_rows(&directory.join(name));
        let encode = |index: usize, pinches: bool| {
            let row = &rows[index];
            // The recording has no palm joint, which is halfway along the middle finger's metacarpal.
            let mut joints = vec![row.joints[9].midpoint(row.joints[10]), row.pose.position];
            joints.extend(&row.joints);
            let mut hand = encode_hand(&rows, index, Variant::Positions, Vec3::ZERO);
            if pinches {
                joints[THUMB_TIP] = joints[INDEX_TIP];
            }
            hand["joints"] = encode_joints(joints);
            hand["systemGesture"] = json!({ "active": false });
            hand
        };
        let mut table = SimHarness::new();
        spawn_die(&mut table, Vec3::Y * 0.01);
        let reply = replay_rows(&mut table, &rows, 0..rows.len(), |index| encode(index, false));
        assert_eq!(reply["gestures"], json!([]), "{name}");

        // The recording has no pinch, so one is added in every 30 rows.
        let mut table = SimHarness::new();
        let mut slow_release_count = 0;
        for start in (0..rows.len() - 30).step_by(30) {
            let press = start + 5;
            let release = start + 29;
            replay_rows(&mut table, &rows, start..press, |index| encode(index, false));
            spawn_die(&mut table, rows[press].joints[INDEX_TIP - 2]);
            let reply = replay_rows(&mut table, &rows, press..release + 1, |index| encode(index, index < release));
            delete_die(&mut table);
            assert_eq!(find_gestures(&reply, "shake").chain(find_gestures(&reply, "flick")).count(), 0, "{name}");
            let from = &rows[release - 3];
            let to = &rows[release];
            let wrist_speed = from.pose.position.distance(to.pose.position) / (to.time - from.time) as f32;
            if let Some(gesture) =
                find_gestures(&reply, "release").next().filter(|_| wrist_speed < MAX_SLOW_RELEASE_SPEED)
            {
                assert!(
                    decode_meters(&gesture["velocity"]).length() < MIN_THROW_SPEED,
                    "{name} at {} s: {gesture}",
                    to.time
                );
                slow_release_count += 1;
            }
        }
        assert!(slow_release_count >= 10, "{name}: {slow_release_count} slow releases");
    }
}

#[test]
fn the_hand_that_stops_after_a_swing_releases_at_rest() {
    let Some(path) = find_recording("cases/files/hand-velocity-after-stop/trace.csv") else { return };
    let rows = read_rows(&path);
    let mut table = SimHarness::new();
    spawn_die(&mut table, rows[0].pose.position);
    let encode = |index| encode_hand(&rows, index, Variant::Positions, Vec3::ZERO);
    assert!(get_release_speed(&replay_rows(&mut table, &rows, 0..rows.len(), encode), "trace.csv") < 0.05);
}
