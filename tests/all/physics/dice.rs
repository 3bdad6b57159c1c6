//! Dice: fairness, what counts as a roll, batches and cocked dice.

use super::inspection::{find_resting_fault, get_preset, place_piece, spawn_resting};
use crate::support::hand_traces::TraceRng;
use crate::support::host_harness::{HostExt, HostHarness};
use baize::protocol::Intent;
use baize::table::{
    Action, ActionArguments, ActorId, Die, DieResult, Entity, EventName, EventPayload, Journal, PieceData, Pose,
    ReleaseParameters,
};
use glam::{Quat, Vec3, vec3};
use std::collections::BTreeMap;

/// Converts Pearson's statistic for the observed and expected counts in `cells` to a z-score (Wilson and Hilferty).
/// Below 3.09, p is above 0.001.
fn compute_z_score(cells: impl Iterator<Item = (f64, f64)>, degrees_of_freedom: usize) -> f64 {
    let statistic = cells.map(|(observed, expected)| (observed - expected).powi(2) / expected).sum::<f64>();
    let variance = 2.0 / 9.0 / degrees_of_freedom as f64;
    ((statistic / degrees_of_freedom as f64).cbrt() - 1.0 + variance) / variance.sqrt()
}

/// Rolls each die `rolls` times in each way, starting from the previous result, and tests the values for uniformity and
/// independence.
fn assert_dice_are_fair(rolls: usize) {
    for (die, is_shaken) in Die::ALL.iter().flat_map(|die| [(die, false), (die, true)]) {
        let mut harness = HostHarness::new(
            baize::pack::Pack::open_bundled("empty").unwrap().game,
            2 * *die as u8 + u8::from(is_shaken),
        );
        let id = harness.spawn_preset(&format!("die-{die}"), Pose::from_position(Vec3::Y * 0.02));
        harness.run_until_asleep();
        // Keyed by the values before and after a roll.
        let mut pairs = BTreeMap::<(u32, u32), f64>::new();
        let mut max_seconds = 0f32;
        for _ in 0..rolls {
            let start = harness.piece(id).die_result.value().unwrap();
            let pose = harness.piece(id).pose;
            let move_to_center = Intent::MoveHand {
                hand: 0,
                pose: Pose::new(Vec3::Y * if is_shaken { 0.05 } else { pose.position.y }, pose.rotation),
            };
            let throw = if is_shaken {
                [
                    Intent::Shake { hand: 0, shaking: true },
                    Intent::Release { hand: 0, parameters: ReleaseParameters::default() },
                ]
            } else {
                [
                    Intent::Release { hand: 0, parameters: ReleaseParameters::default() },
                    Intent::from_action(id, Action::Roll),
                ]
            };
            for intent in [Intent::Grab { hand: 0, ids: [id].into() }, move_to_center].into_iter().chain(throw) {
                harness.send_intent(0, intent).unwrap();
            }
            let (seconds, journal) = harness.run_until_asleep();
            let value =
                die.read_value(harness.piece(id).pose.rotation).expect("a die on an empty table cannot be cocked");
            assert!(journal.events.iter().any(|(event, _)| event.payload == EventPayload::Value(Some(value))));
            *pairs.entry((start, value)).or_default() += 1.0;
            max_seconds = max_seconds.max(seconds);
            for viewer in &mut harness.viewers {
                viewer.frame_events = Default::default();
                viewer.received_bytes = Default::default();
            }
        }
        let faces: Vec<u32> = die.polyhedron().faces.iter().map(|face| face.value).collect();
        let count_rolls = |predicate: &dyn Fn(u32, u32) -> bool| {
            pairs.iter().filter(|((before, after), _)| predicate(*before, *after)).map(|(_, count)| count).sum::<f64>()
        };
        let uniform_z = compute_z_score(
            faces.iter().map(|face| (count_rolls(&|_, after| after == *face), (rolls / faces.len()) as f64)),
            faces.len() - 1,
        );
        let cells = faces.iter().flat_map(|from| faces.iter().map(move |to| (*from, *to)));
        let compute_expected =
            |from, to| count_rolls(&|before, _| before == from) * count_rolls(&|_, after| after == to) / rolls as f64;
        let cells = cells.map(|(from, to)| {
            (count_rolls(&|before, after| (before, after) == (from, to)), compute_expected(from, to))
        });
        let independent_z = compute_z_score(cells, (faces.len() - 1).pow(2));
        println!(
            "{die}, shaken {is_shaken}: uniform z {uniform_z:.2}, independent z {independent_z:.2}, slowest {max_seconds:.2} s"
        );
        assert!(uniform_z < 3.09 && independent_z < 3.09 && max_seconds < 2.0);
    }
}

#[test]
fn dice_are_fair_and_stop_within_two_seconds() {
    assert_dice_are_fair(360);
}

#[test]
#[ignore = "long"]
fn long_dice_rolls() {
    assert_dice_are_fair(20_040);
}

#[test]
fn only_a_tumbled_die_reports_a_roll_and_a_cocked_die_is_nudged() {
    let mut harness = HostHarness::from_bundled_game("empty");
    let die = harness.spawn_preset("die-d6", Pose::from_position(Vec3::Y * 0.008));
    harness.run_until_asleep();
    let collect_results = |harness: &mut HostHarness| -> Vec<(String, EventPayload)> {
        let events =
            harness.run_until_asleep().1.events.into_iter().filter(|(event, _)| event.name == EventName::DiceRolled);
        events.map(|(event, _)| (event.actor_name.to_string(), event.payload)).collect()
    };
    for (speed, count) in [(0.2, 0), (2.5, 1)] {
        let arguments = ActionArguments { velocity: Some(Vec3::X * speed), ..ActionArguments::default() };
        harness.send_intent(0, Intent::Action { id: die, action: Action::Flick, arguments }).unwrap();
        let actual = collect_results(&mut harness);
        assert_eq!(actual, vec![("Host".into(), EventPayload::Value(harness.piece(die).die_result.value())); count]);
    }
    let chip = harness.spawn_preset("chip-5", Pose::from_position(vec3(-1.0, 0.00165, 0.0)));
    harness.send_intent(0, Intent::from_action(chip, Action::Lock)).unwrap();
    harness.throw_pieces(
        0,
        &[die],
        Pose::new(vec3(-1.0 + 0.024, 0.0115, 0.0), Quat::from_rotation_z(-0.26)),
        Vec3::ZERO,
    );
    assert_eq!(collect_results(&mut harness), []);
    assert!(matches!(harness.viewers[1].replica.piece(die).unwrap().view.die_result, DieResult::Face(_)));
}

/// Drops each die `drops` times from each height, always with the same face up, and tests the rolls for uniformity.
fn assert_drops_are_fair(drops: usize) {
    for (&die, height) in Die::ALL.iter().flat_map(|die| [(die, 0.035), (die, 0.3)]) {
        let mut harness = HostHarness::from_bundled_game("empty");
        let rng = &mut TraceRng::new(die as u64);
        let id = spawn_resting(&mut harness, &format!("die-{die}"), 0.0, 0.0);
        let mut counts: BTreeMap<u32, f64> = die.polyhedron().faces.iter().map(|face| (face.value, 0.0)).collect();
        for _ in 0..drops {
            let tilt = rng.sample_gaussian(if height < 0.1 { 0.4 } else { 0.03 });
            place_piece(&mut harness, id, Pose::new(Vec3::Y * height, Quat::from_scaled_axis(tilt)));
            let journal = harness.run_until_asleep().1;
            let value = harness.piece(id).die_result.value().unwrap();
            if !journal.log.is_empty() {
                assert_eq!(journal.log, [format!("red rolled {die}: {value}")]);
                assert_eq!(list_actors(&journal, EventName::DiceRolled), ["Host"]);
                *counts.entry(value).or_default() += 1.0;
            }
        }
        let total: f64 = counts.values().sum();
        let z = compute_z_score(counts.values().map(|count| (*count, total / counts.len() as f64)), counts.len() - 1);
        println!("{die} from {height} m: {total} of {drops} drops are rolls, uniform z {z:.2}");
        assert!((height < 0.1 || total == drops as f64) && (total == 0.0 || z < 3.09), "{die}: {counts:?}");
    }
}

fn list_actors(journal: &Journal, name: EventName) -> Vec<&str> {
    journal.events.iter().filter(|(event, _)| event.name == name).map(|(event, _)| &*event.actor_name).collect()
}

#[test]
fn a_dropped_die_that_tumbles_is_fair_and_names_its_releaser() {
    assert_drops_are_fair(100);
}

#[test]
#[ignore = "long"]
fn long_dice_drops() {
    assert_drops_are_fair(6000);
}

#[test]
fn a_placed_die_keeps_its_face_and_is_not_a_roll() {
    let rng = &mut TraceRng::new(1);
    for die in Die::ALL {
        let mut harness = HostHarness::from_bundled_game("empty");
        let id = spawn_resting(&mut harness, &format!("die-{die}"), 0.0, 0.0);
        let Entity { pose, die_result, .. } = *harness.piece(id);
        for _ in 0..10 {
            let rotation = Quat::from_axis_angle(rng.sample_horizontal_direction(), 0.1);
            place_piece(&mut harness, id, Pose::new(pose.position + Vec3::Y * 0.006, rotation));
            let journal = harness.run_until_asleep().1;
            assert!(journal.log.is_empty() && list_actors(&journal, EventName::DiceRolled).is_empty(), "{die}");
            assert_eq!(harness.piece(id).die_result, die_result, "{die}");
        }
    }
}

#[test]
fn a_dropped_handful_gives_one_result() {
    let mut harness = HostHarness::from_bundled_game("empty");
    let dice: Vec<_> = (0..5).map(|index| spawn_resting(&mut harness, "die-d6", index as f32 * 0.02, 0.0)).collect();
    harness.throw_pieces(0, &dice, Pose::from_position(Vec3::Y * 0.2), Vec3::ZERO);
    let journal = harness.run_until_asleep().1;
    assert!(matches!(&journal.log[..], [line] if line.starts_with("red rolled 5d6: ")), "{:?}", journal.log);
    assert_eq!(list_actors(&journal, EventName::DiceRollResult), ["Host"]);
}

#[test]
fn a_cup_of_500_dice_gives_one_result_with_no_cocked_die() {
    let mut harness = HostHarness::from_bundled_game("empty");
    spawn_resting(&mut harness, "tray-square-deep", 0.0, 0.0);
    spawn_resting(&mut harness, "die-d20", 0.2, 0.0);
    let contents = vec![PieceData::new(get_preset("die-d6")); 500].into();
    let cup = Entity::new(
        PieceData { contents, ..PieceData::new(get_preset("cup")) },
        Pose::from_position(vec3(0.0, 0.046, 0.5)),
    );
    let cup = harness.host.spawn_piece(cup.into()).unwrap();
    harness.run_until_asleep();
    harness.host.apply_intent(ActorId::HOST, Intent::from_action(cup, Action::Roll)).unwrap();
    let (seconds, journal) = harness.run_until_asleep();
    assert!(
        matches!(&journal.log[..], [line] if line.contains("500d6") && !line.contains("cocked")),
        "{:?}",
        journal.log
    );
    assert!(seconds < 8.0, "{seconds}");
    assert_eq!(find_resting_fault(&harness), None);
}

#[test]
fn dice_rolled_into_a_full_tray_can_all_be_read() {
    let mut harness = HostHarness::from_bundled_game("empty");
    spawn_resting(&mut harness, "tray-square-deep", 0.0, 0.0);
    let spawn_die = |index: usize| {
        let position = vec3((index % 4) as f32, (index / 16) as f32, (index / 4 % 4) as f32) * 0.03 + Vec3::ONE;
        harness.spawn_preset(&format!("die-{}", Die::ALL[index % Die::ALL.len()]), Pose::from_position(position))
    };
    let dice: Vec<_> = (0..64).map(spawn_die).collect();
    harness.throw_pieces(0, &dice, Pose::from_position(vec3(-0.045, 0.05, -0.045)), Vec3::NEG_Y);
    let journal = harness.run_until_asleep().1;
    assert_eq!(list_actors(&journal, EventName::DiceRollResult), ["red"]);
    assert!(dice.iter().all(|id| harness.piece(*id).die_result.value().is_some()), "{:?}", journal.log);
}

#[test]
fn coincident_dice_are_spread_out_without_rolling() {
    let mut harness = HostHarness::from_bundled_game("empty");
    for _ in 0..200 {
        harness.spawn_preset("die-d6", Pose::from_position(Vec3::Y * 0.009));
    }
    assert!(harness.run_until_asleep().0 < 2.0);
    assert_eq!(find_resting_fault(&harness), None);
}
