//! Tests seats, turns, zones, screens, card holders, counters, joints and triggers through [`HostHarness`].

use crate::support::host_harness::{HostExt, HostHarness};
use crate::support::{write_pack, xyz};
use baize::pack::Pack;
use baize::protocol::Intent;
use baize::table::{
    Action, Appearance, Die, Entity, EntityId, EventName, EventPayload, PieceData, PieceDefinition, PieceKind, Player,
    Pose, RuleError, Seat, TableEvent, TriggerVolume, TurnChange,
};
use glam::{Vec3, Vec3Swizzles, vec3};
use serde_json::{Value, json};
use std::collections::BTreeSet;

fn create_harness(setup: Value) -> HostHarness {
    let directory = tempfile::tempdir().unwrap();
    write_pack(directory.path(), &setup);
    HostHarness::new(Pack::open(directory.path()).unwrap().game, 1)
}

/// Returns the JSON of an area zone at the table's centre, with the fields of `overrides` added.
fn create_area_json(overrides: Value) -> Value {
    let mut zone =
        json!({ "id": "area", "type": "area", "position": xyz(0.0, 0.0, 0.0), "size": { "x": 1.5, "z": 1.0 } });
    for (key, value) in overrides.as_object().unwrap() {
        zone[key] = value.clone();
    }
    zone
}

fn spawn_card(harness: &mut HostHarness, tags: &[&str]) -> EntityId {
    harness.spawn_object(
        json!({ "kind": "card", "position": xyz(2.0, 0.05, 0.0), "tags": tags, "metadata": { "cardId": "A♠" } }),
    )
}

/// A pose above the zone of [`create_area_json`], away from its centre.
const ABOVE_AREA: Pose = Pose::from_position(vec3(0.1, 0.08, 0.05));

#[test]
fn an_area_applies_its_facing_owner_tag_filter_and_access_policy() {
    let zone = create_area_json(
        json!({ "enterFace": "face-down", "arrange": "stack", "interaction": "owner-seat-only", "tagFilter": ["spell"] }),
    );
    let mut harness = create_harness(json!({ "seatZones": [{ "seat": "red", "zones": [zone] }, { "seat": "blue" }] }));
    let spell = spawn_card(&mut harness, &["spell"]);
    let other = spawn_card(&mut harness, &[]);
    harness.throw_pieces(0, &[spell], ABOVE_AREA, Vec3::ZERO);
    harness.throw_pieces(0, &[other], ABOVE_AREA, Vec3::ZERO);
    harness.run_until_asleep();
    let accepted = harness.piece(spell);
    let ignored = harness.piece(other);
    assert!(
        accepted.data.face_down && accepted.owner == Some(Seat::Red) && accepted.pose.position.xz().length() < 1e-4
    );
    assert!(
        !ignored.data.face_down && ignored.owner.is_none() && ignored.pose.position.xz() == ABOVE_AREA.position.xz()
    );
    assert_eq!(harness.viewers[0].replica.piece(spell).unwrap().view.card, None);
    assert_eq!(
        harness.send_intent(1, Intent::Grab { hand: 0, ids: [spell].into() }).unwrap_err(),
        RuleError::OwnedBySeat(Seat::Red)
    );
    let crossings = |harness: &HostHarness| {
        harness.viewers[1]
            .frame_events
            .events
            .iter()
            .filter(|event| event.payload == EventPayload::Region("area".into()))
            .map(|event| event.name)
            .collect::<Vec<_>>()
    };
    assert_eq!(crossings(&harness), [EventName::ZoneEnter]);
    harness.throw_pieces(0, &[spell], Pose::from_position(vec3(0.6, 0.1, 0.0)), Vec3::ZERO);
    assert_eq!(crossings(&harness), [EventName::ZoneEnter, EventName::ZoneLeave]);
}

#[test]
fn row_grid_and_tray_layouts_arrange_their_pieces() {
    for (arrange, columns, rows) in [("row", 4, 1), ("grid", 2, 2), ("tray", 2, 1)] {
        let mut harness = create_harness(
            json!({ "tableZones": [create_area_json(json!({ "arrange": arrange, "arrangeColumns": 2 }))] }),
        );
        let chips = [5, 25, 5, 25].map(|value| {
            let id = harness.spawn_object(
                json!({ "kind": "token", "position": xyz(2.0, 0.05, 0.0), "metadata": { "chipValue": value } }),
            );
            harness.throw_pieces(0, &[id], ABOVE_AREA, Vec3::ZERO);
            harness.run_until_asleep();
            id
        });
        let count_distinct = |axis: usize| {
            chips
                .iter()
                .map(|id| (harness.piece(*id).pose.position[axis] * 200.0).round() as i32)
                .collect::<BTreeSet<_>>()
                .len()
        };
        assert_eq!((count_distinct(0), count_distinct(2)), (columns, rows), "{arrange}");
    }
}

#[test]
fn a_hand_hides_any_kind_of_piece_and_a_screen_hides_rolls() {
    let mut harness = HostHarness::from_bundled_game("empty");
    let seat_position = *harness.host.table().scene().find_seat(Seat::Red).unwrap();
    let pose_above =
        |distance: f32| Pose::from_position(seat_position.pose(0.05).transform_point(Vec3::NEG_Z * distance));
    let tile = harness.spawn_object(json!({ "id": "six-six", "kind": "custom", "label": "Double six", "color": "#102030", "position": xyz(0.0, 0.1, 0.0) }));
    harness.throw_pieces(0, &[tile], pose_above(0.07), Vec3::ZERO);
    harness.run_until_asleep();
    let [owner_view, other_view] = [0, 1].map(|viewer| harness.viewers[viewer].replica.piece(tile).unwrap());
    assert_eq!((owner_view.view.label.as_deref(), owner_view.appearance.color), (Some("Double six"), [16, 32, 48]));
    assert!(
        other_view.view.label.is_none()
            && other_view.appearance.color != owner_view.appearance.color
            && &*other_view.name() != "six-six"
    );

    harness.send_intent(0, Intent::SetScreenRaised { raised: true }).unwrap();
    harness.viewers[1].frame_events = Default::default();
    harness.send_intent(0, Intent::RollDice { dice: vec![Die::D6; 3] }).unwrap();
    let (_, journal) = harness.run_until_asleep();
    assert!(harness.viewers[0].frame_events.events.iter().any(|event| event.name == EventName::DiceRollResult));
    let received = &harness.viewers[1].frame_events;
    assert!(
        journal.log.is_empty() && received.events.is_empty() && received.sounds.is_empty(),
        "{:?} {:?}",
        journal.log,
        received.events
    );
    assert_eq!(harness.viewers[1].replica.pieces().count(), 0);
    harness.send_intent(0, Intent::SetScreenRaised { raised: false }).unwrap();
    assert_eq!(harness.viewers[1].replica.pieces().count(), 4);
}

#[test]
fn dice_rolled_together_emit_one_result_after_the_last_die() {
    let mut harness = HostHarness::from_bundled_game("empty");
    harness.send_intent(0, Intent::RollDice { dice: vec![Die::D20, Die::D6, Die::D6] }).unwrap();
    let events: Vec<TableEvent> = harness.run_until_asleep().1.events.into_iter().map(|(event, _)| event).collect();
    let [die_events @ .., TableEvent { payload: EventPayload::Roll(roll), .. }] = &events[..] else {
        panic!("{events:?}")
    };
    let values = die_events
        .iter()
        .map(|event| if let EventPayload::Value(Some(value)) = event.payload { value } else { panic!("{event:?}") });
    assert_eq!((&*roll.notation, roll.faces.len(), die_events.len(), roll.total), ("2d6+1d20", 3, 3, values.sum()));
}

#[test]
fn turns_advance_clockwise_and_only_the_current_player_ends_one() {
    let mut harness = HostHarness::from_bundled_game("empty");
    harness.join_viewer(Player::new("third", Some(Seat::Cyan)));
    let next = Intent::ChangeTurn { change: TurnChange::Next };
    for (viewer, turn) in [(1, Seat::Blue), (1, Seat::Cyan), (2, Seat::Red)] {
        harness.send_intent(viewer, next.clone()).unwrap();
        assert_eq!(harness.viewers[2].replica.public_state.current_turn, Some(turn));
    }
    assert_eq!(harness.send_intent(1, next).unwrap_err(), RuleError::NotYourTurn);
    assert_eq!(
        harness.send_intent(1, Intent::SetSeat { seat: Some(Seat::Red) }).unwrap_err(),
        RuleError::SeatTaken(Seat::Red)
    );
}

#[test]
fn a_counter_attaches_to_a_card_and_a_card_attaches_to_a_holder() {
    let mut harness = HostHarness::from_bundled_game("sandbox");
    let counter = harness.find_piece("counter");
    let holder = harness.find_piece("holder");
    let card = spawn_card(&mut harness, &[]);
    harness.run_until_asleep();
    let pose_above = |harness: &HostHarness, id| Pose::from_position(harness.piece(id).pose.position + Vec3::Y * 0.05);
    harness.throw_pieces(0, &[counter], pose_above(&harness, card), Vec3::ZERO);
    harness.send_intent(1, Intent::AdjustCounter { id: counter, delta: 4 }).unwrap();
    harness.throw_pieces(0, &[card], Pose::from_position(vec3(-0.6, 0.05, 0.0)), Vec3::ZERO);
    harness.run_until_asleep();
    assert!(harness.piece(counter).pose.position.distance(harness.piece(card).pose.position) < 0.006);
    assert_eq!(harness.viewers[0].replica.piece(counter).unwrap().view.counter, Some(4));

    harness.send_intent(0, Intent::from_action(card, Action::Tap)).unwrap();
    harness.send_intent(1, Intent::UntapAll).unwrap();
    assert!(harness.piece(card).tapped);
    harness.send_intent(0, Intent::UntapAll).unwrap();
    assert!(!harness.piece(card).tapped);

    harness.send_intent(0, Intent::from_action(card, Action::Delete)).unwrap();
    assert_eq!((harness.piece(counter).parent, harness.piece(counter).joint), (None, None));
    let leaning = spawn_card(&mut harness, &[]);
    harness.throw_pieces(0, &[leaning], pose_above(&harness, holder), Vec3::ZERO);
    harness.run_until_asleep();
    assert!(harness.piece(leaning).parent == Some(holder) && harness.piece(leaning).pose.up().z > 0.8);
}

#[test]
fn deleting_a_piece_reparents_its_children() {
    let object = |id, parent: Option<&str>, x| json!({ "id": id, "kind": "token", "parentId": parent, "position": xyz(x, 0.05, 0.0), "physics": { "weldChildren": true } });
    let mut harness = create_harness(
        json!({ "objects": [object("child", Some("middle"), 0.0), object("middle", Some("root"), 0.3), object("root", None, 0.6)] }),
    );
    let [child, middle, root] = ["child", "middle", "root"].map(|name| harness.find_piece(name));
    assert!(harness.piece(child).joint.is_some());
    harness.send_intent(0, Intent::from_action(middle, Action::Delete)).unwrap();
    assert_eq!((harness.piece(child).parent, harness.piece(child).joint), (Some(root), None));
}

#[test]
fn a_trigger_emits_enter_and_leave_events() {
    let mut harness = HostHarness::from_bundled_game("empty");
    let trigger = TriggerVolume { name: "goal".into(), pose: Pose::IDENTITY, size: Vec3::splat(0.3) };
    let definition = PieceDefinition {
        triggers: vec![trigger],
        ..PieceDefinition::new(Appearance::new_blank(PieceKind::Custom, Vec3::splat(0.02)), "Post")
    };
    harness
        .host
        .spawn_piece(Entity::new(PieceData::new(definition), Pose::from_position(Vec3::Y * 0.01)).into())
        .unwrap();
    let piece = spawn_card(&mut harness, &[]);
    harness.throw_pieces(0, &[piece], ABOVE_AREA, Vec3::ZERO);
    harness.throw_pieces(0, &[piece], Pose::from_position(Vec3::ONE), Vec3::ZERO);
    let crossings = harness.viewers[1]
        .frame_events
        .events
        .iter()
        .filter(|event| event.payload == EventPayload::Region("goal".into()));
    assert_eq!(
        crossings.map(|event| event.name).collect::<Vec<_>>(),
        [EventName::TriggerEnter, EventName::TriggerLeave]
    );
}
