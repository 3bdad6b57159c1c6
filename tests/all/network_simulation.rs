//! Tests of prediction, interpolation, convergence and bandwidth over a [`SimulatedNetwork`] with latency, loss and
//! reordering.

use crate::properties::{
    HISTORY_OPERATION, RECONNECT_OPERATION, create_harness, create_intent, create_proptest_config, generate_steps,
    list_piece_identities,
};
use crate::support::host_harness::{HostExt, HostHarness};
use crate::support::simulated_network::{SimulatedNetwork, create_moving_avatar};
use baize::net::create_channel_pair;
use baize::pack::Pack;
use baize::protocol::{Avatar, HistoryDirection, Intent, Quantization, TICK_SECONDS};
use baize::table::{Action, ActorId, EntityId, Pose, ReleaseParameters, RuleError, Seat};
use glam::{Quat, Vec3, vec3};
use proptest::prelude::*;

/// Creates a network with `piece_count` copies of `preset` at rest in rows, and `guest_count` joined guests.
fn create_network(preset: &str, piece_count: usize, guest_count: u8) -> (SimulatedNetwork, Vec<EntityId>) {
    let mut harness = HostHarness::without_viewers(Pack::open_bundled("empty").unwrap().game, 1);
    let compute_pose = |index: usize| {
        Pose::from_position(vec3((index % 8) as f32 * 0.15 - 0.5, 0.02, (index / 8) as f32 * 0.15 - 0.5))
    };
    let ids = (0..piece_count).map(|index| harness.spawn_preset(preset, compute_pose(index))).collect();
    harness.run_until_asleep();
    let mut network = SimulatedNetwork::new(harness.host.table().to_game(), None, 1);
    for guest in 0..guest_count {
        network.join_guest(guest, "Player");
    }
    (network, ids)
}

fn get_render_position(network: &SimulatedNetwork, guest: usize, id: EntityId) -> Vec3 {
    network.guests[guest].replica.piece(id).unwrap().render_pose.position
}

fn create_release_intent(velocity: Vec3) -> Intent {
    Intent::Release { hand: 0, parameters: ReleaseParameters { velocity, ..ReleaseParameters::default() } }
}

proptest! {
    #![proptest_config(create_proptest_config(48))]

    #[test]
    fn random_play_converges_despite_latency_loss_reordering_and_reconnection(
        steps in generate_steps(),
        seed: u8,
        loss_probability in 0.0..0.3,
    ) {
        let game = create_harness("a b c d e f", "x y z").host.table().to_game();
        let mut network = SimulatedNetwork::new(game, None, seed);
        let initial_identities = list_piece_identities(network.table());
        let mut guests = [0, 1, 2].map(|device| network.join_guest(device, "Player"));
        network.conditions.loss_probability = loss_probability;
        for step in steps {
            match create_intent(network.table(), step) {
                Some(intent) => network.send_intent(guests[step.player_index], intent),
                None if step.operation == HISTORY_OPERATION => {
                    // The history may be empty.
                    _ = network.host_session.host.step_history(HistoryDirection::Undo);
                }
                None if step.operation == RECONNECT_OPERATION && step.option_selector < 60 => {
                    guests[step.player_index] = network.join_guest(step.player_index as u8, "Player");
                }
                None => network.advance_time(0.3),
            }
            network.advance_time(f32::from(step.target_selector % 4) * 0.02);
            prop_assert_eq!(&list_piece_identities(network.table()), &initial_identities);
        }
        network.advance_time(8.0);
        prop_assert_eq!(network.table().players().len(), 3);
        for guest in guests {
            prop_assert!(network.is_replica_in_sync(guest), "guest {guest}: {:?}", network.guests[guest].close_reason);
        }
    }

    #[test]
    fn pose_quantization_error_is_within_tolerance(
        position in prop::array::uniform3(-9f32..9.0),
        scaled_axis in prop::array::uniform3(-4f32..4.0),
    ) {
        let pose = Pose::new(position.into(), Quat::from_scaled_axis(scaled_axis.into()));
        for (quantization, max_meters, max_degrees) in [
            (Quantization::FINE, 0.00012, 0.15),
            (Quantization::AVATAR, 0.0005, 0.7),
            (Quantization::COARSE, 0.001, 3.5),
        ] {
            let decoded = quantization.dequantize_pose(quantization.quantize_pose(pose));
            prop_assert!(decoded.position.distance(pose.position) < max_meters);
            let angle_error = (decoded.rotation * pose.rotation.inverse()).xyz().length() * 2.0;
            prop_assert!(angle_error < f32::to_radians(max_degrees));
            let flat = quantization.dequantize_pose(quantization.quantize_pose(pose.to_flat(true)));
            prop_assert!(flat.up().y < -0.999_999);
        }
    }
}

#[test]
fn concurrent_drags_are_independent_and_a_contested_grab_has_one_winner() {
    let (mut network, ids) = create_network("chess-pawn", 9, 8);
    for (guest, &id) in ids[..8].iter().enumerate() {
        network.send_intent(guest, Intent::Grab { hand: 0, ids: [id].into() });
    }
    let compute_drag_position =
        |guest: usize, step: u32| vec3(guest as f32 * 0.15 - 0.5, 0.05, step as f32 * 0.005 - 0.5);
    for step in 0..90 {
        for guest in 0..8 {
            network.send_intent(
                guest,
                Intent::MoveHand { hand: 0, pose: Pose::from_position(compute_drag_position(guest, step)) },
            );
        }
        network.tick();
        let is_at_drag_position = |guest| {
            get_render_position(&network, guest, ids[guest]).distance(compute_drag_position(guest, step)) < 1e-5
        };
        assert!(step < 8 || (0..8).all(is_at_drag_position), "a drag snapped back at step {step}");
    }
    for guest in 0..8 {
        network.send_intent(guest, create_release_intent(Vec3::ZERO));
    }
    network.advance_time(2.0);
    for (guest, id) in ids[..8].iter().enumerate() {
        assert!(
            network.is_replica_in_sync(guest)
                && network.table()[*id].pose.position.distance(compute_drag_position(guest, 89)) < 0.05
        );
    }

    for guest in [0, 1] {
        network.send_intent(guest, Intent::Grab { hand: 0, ids: [ids[8]].into() });
    }
    network.advance_time(1.0);
    assert_eq!([0, 1].iter().filter(|guest| network.guests[**guest].replica.is_holding(0)).count(), 1);
    assert_eq!(
        network.guests.iter().flat_map(|guest| &guest.frame_events.rule_errors).collect::<Vec<_>>(),
        [&RuleError::HeldByOtherPlayer]
    );
}

#[test]
fn drawing_a_card_predicts_the_hold_and_plays_one_sound() {
    let mut network = SimulatedNetwork::from_bundled_game("sandbox");
    let guest = network.join_guest(0, "Player");
    let pile = network.table().find_by_name("deck").unwrap();
    network.advance_time(1.0);
    network.guests[guest].frame_events.sounds.clear();
    network.send_intent(guest, Intent::PullFromPile { hand: 0, pile, count: 1, card_id: None });
    for tick in 0..90 {
        network.tick();
        let held = network.guests[guest].replica.held_pieces(0).collect::<Vec<_>>();
        let sounds = &network.guests[guest].frame_events.sounds;
        assert_eq!((held.len(), sounds.len()), (1, 1), "at tick {tick}");
        assert!(tick > 10 || held[0].view.card.is_none());
        assert!(tick < 60 || held[0].view.card.is_some());
    }
}

#[test]
fn predicted_throw_blends_into_the_host_trajectory_without_reversing() {
    for (case_index, speed) in [1.0, 1.5, 2.0, 3.0].into_iter().cycle().take(12).enumerate() {
        let (mut network, ids) = create_network("die-d6", 1, 1);
        network.send_intent(0, Intent::Grab { hand: 0, ids: ids[..].into() });
        network.send_intent(
            0,
            Intent::MoveHand {
                hand: 0,
                pose: Pose::new(vec3(-1.0, 0.15, 0.0), Quat::from_rotation_z(case_index as f32)),
            },
        );
        network.advance_time(0.6);
        network.send_intent(0, create_release_intent(Vec3::X * speed));
        let mut path = Vec::new();
        for _ in 0..400 {
            network.tick();
            path.push(get_render_position(&network, 0, ids[0]).x);
        }
        assert!((path[8] + 1.0 - speed * 0.1).abs() < 0.01, "the die moved {} m in 100 ms", path[8] + 1.0);
        let speeds = path.windows(2).map(|pair| (pair[1] - pair[0]) / TICK_SECONDS);
        let min_speed = speeds.clone().take(70).fold(0.0, f32::min);
        let max_speed = speeds.fold(0.0, f32::max);
        assert!(
            min_speed > -0.25 * speed && max_speed < speed * 1.5,
            "released at {speed} m/s, the rendered speed ranged from {min_speed} to {max_speed}"
        );
        assert!(
            network.is_replica_in_sync(0)
                && get_render_position(&network, 0, ids[0]) == network.table()[ids[0]].pose.position
        );
    }
}

#[test]
fn remote_held_pieces_and_heads_are_interpolated_smoothly() {
    let (mut network, ids) = create_network("chip-5", 3, 2);
    network.send_intent(0, Intent::Grab { hand: 0, ids: ids[..].into() });
    let mut samples = Vec::new();
    for step in 0..900 {
        let pose = Pose::from_position(vec3(step as f32 * 0.003 - 1.5, 0.1, 0.0));
        network.send_intent(0, Intent::MoveHand { hand: 0, pose });
        network.send_intent(0, Intent::UpdateAvatar(Avatar { head: pose, hands: [None; 2], scale: 1.0 }));
        network.tick();
        if step > 90 {
            let offset = get_render_position(&network, 1, ids[2]) - get_render_position(&network, 1, ids[0]);
            assert!(offset.distance(Vec3::X * 0.3) < 0.002, "the offset between the held pieces changed: {offset}");
            let (_, _, avatar) = network.guests[1].replica.remote_players().next().unwrap();
            samples.push([get_render_position(&network, 1, ids[0]).x, avatar.head.position.x]);
            assert!(
                pose.position.x - samples[samples.len() - 1][0] < 0.003 * 90.0 * 0.45,
                "the rendered position lags by 450 ms or more"
            );
        }
    }
    // Series 0 is the piece, and series 1 is the head.
    for series in [0, 1] {
        let stutters =
            samples.windows(2).filter(|pair| !(0.0015..0.0045).contains(&(pair[1][series] - pair[0][series])));
        assert!(
            stutters.clone().count() < samples.len() / 20,
            "{} of {} frames stutter",
            stutters.count(),
            samples.len()
        );
    }
}

#[test]
fn impact_sound_is_synchronized_with_the_rendered_impact() {
    let (mut network, ids) = create_network("die-d6", 1, 2);
    network.conditions.loss_probability = 0.0;
    network.send_intent(0, Intent::Grab { hand: 0, ids: ids[..].into() });
    network.send_intent(0, Intent::MoveHand { hand: 0, pose: Pose::from_position(Vec3::Y * 0.6) });
    network.advance_time(1.0);
    network.send_intent(0, create_release_intent(Vec3::ZERO));
    network.guests[1].frame_events.sounds.clear();
    let mut landing_tick = None;
    let mut sound_tick = None;
    for tick in 0..120usize {
        network.tick();
        if get_render_position(&network, 1, ids[0]).y < 0.04 {
            landing_tick.get_or_insert(tick);
        }
        if network.guests[1].frame_events.sounds.iter().any(|sound| sound.strength > 0.6) {
            sound_tick.get_or_insert(tick);
        }
    }
    let landing_tick = landing_tick.unwrap();
    let sound_tick = sound_tick.unwrap();
    assert!(
        landing_tick.abs_diff(sound_tick) <= 3,
        "landed at tick {landing_tick}, sound at tick {sound_tick}: {:?}",
        network.guests[1].frame_events.sounds
    );
}

#[test]
fn bandwidth_is_within_budget_under_load_and_zero_at_rest() {
    let (mut network, ids) = create_network("die-d6", 64, 8);
    let get_max_received_bytes =
        |network: &SimulatedNetwork| network.guests.iter().map(|guest| guest.received_bytes.len()).max().unwrap();
    let before = get_max_received_bytes(&network);
    network.advance_time(5.0);
    assert_eq!(get_max_received_bytes(&network), before);
    for _ in 0..900 {
        for guest in 0..8 {
            network.send_intent(guest, Intent::UpdateAvatar(create_moving_avatar(guest, network.now)));
        }
        let slow_dice =
            ids.iter().filter(|id| network.table()[**id].velocity.length() < 0.05).copied().collect::<Vec<_>>();
        for id in slow_dice.into_iter().take(3) {
            network.host_session.host.apply_intent(ActorId::HOST, Intent::from_action(id, Action::Roll)).unwrap();
        }
        network.tick();
    }
    let kilobits_per_second = (get_max_received_bytes(&network) - before) * 8 / 10_000;
    assert!((60..=115).contains(&kilobits_per_second), "{kilobits_per_second} kbit/s excluding QUIC overhead");
    network.advance_time(5.0);
    assert!((0..8).all(|guest| network.is_replica_in_sync(guest)));
}

#[test]
fn stalled_guest_does_not_delay_others_and_resynchronizes() {
    let (mut network, ids) = create_network("die-d6", 2, 3);
    network.guests[2].downlink.is_blocked = true;
    network.guests[2].uplink.is_blocked = true;
    network.send_intent(0, Intent::from_action(ids[0], Action::Roll));
    network.advance_time(3.0);
    assert!(network.is_replica_in_sync(1) && !network.is_replica_in_sync(2));
    network.guests[2].downlink.is_blocked = false;
    network.tick();
    assert!(network.is_replica_in_sync(2));
}

#[test]
fn games_that_differ_only_in_card_ids_send_other_guests_identical_packets() {
    let bytes = ["A♠ 2♠ 3♠ 4♠ 5♠ 6♠", "K♥ 10♦ a-much-longer-name J♣ 9♥ 7♦"].map(|cards| {
        let mut network = SimulatedNetwork::new(create_harness(cards, "x").host.table().to_game(), None, 1);
        let pile = network.table().find_by_name("deck").unwrap();
        for device in [0, 1] {
            network.join_guest(device, "Player");
        }
        let zone_center = network.table().scene().find_hand_zone(Seat::Blue).unwrap().1.footprint.center;
        for action in [Action::Peek, Action::Shuffle] {
            network.send_intent(0, Intent::from_action(pile, action));
        }
        network.send_intent(0, Intent::PullFromPile { hand: 0, pile, count: 1, card_id: None });
        // Move the card face up across the other guest's hand zone.
        for step in 0..90 {
            network.send_intent(
                0,
                Intent::MoveHand {
                    hand: 0,
                    pose: Pose::from_position(vec3(zone_center.x, 0.05, zone_center.y) * step as f32 / 80.0),
                },
            );
            network.tick();
        }
        assert!(network.guests[0].replica.held_pieces(0).all(|card| card.view.card.is_some()));
        network.drop_connection(0);
        network.join_guest(2, "Late");
        [network.guests[1].received_bytes.clone(), network.guests[2].received_bytes.clone()]
    });
    assert!(bytes[0] == bytes[1]);
}

#[test]
fn channel_to_a_stalled_viewer_is_lossless_and_non_blocking() {
    let (mut host, mut viewer) = create_channel_pair::<u32, ()>();
    for number in 0..5000 {
        host.send(number);
    }
    let mut received = Vec::new();
    for _ in 0..10 {
        received.extend(viewer.receive());
        assert_eq!(host.receive().count(), 0);
    }
    assert!(received.into_iter().eq(0..5000));
}
