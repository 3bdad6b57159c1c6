//! Cards and decks: layered heaps, drawn cards, and cards that tilt.

use super::inspection::{find_resting_fault, place_piece, spawn_resting};
use crate::support::hand_traces::TraceRng;
use crate::support::host_harness::{HostExt, HostHarness};
use baize::protocol::Intent;
use baize::table::{Action, CARD_THICKNESS_METERS, Entity, EntityId, PieceKind, Pose};
use glam::{Quat, Vec3, vec3};
use std::f32::consts::TAU;

/// Asserts that no two cards intersect, and that each rests on the table or on another card.
fn assert_layered(harness: &HostHarness) {
    let cards: Vec<&Entity> = harness.host.table().entities().filter(|card| card.held.is_none()).collect();
    for card in &cards {
        let overlapping =
            cards.iter().filter(|other| other.id != card.id && other.footprint().overlaps(&card.footprint()));
        let gaps: Vec<f32> =
            overlapping.map(|other| (card.pose.position.y - other.pose.position.y) / CARD_THICKNESS_METERS).collect();
        assert!(gaps.iter().all(|gap| gap.abs() > 0.9), "{gaps:?}");
        assert!(
            card.pose.position.y < CARD_THICKNESS_METERS || gaps.iter().any(|gap| (0.9..1.1).contains(gap)),
            "{gaps:?}"
        );
    }
}

#[test]
fn a_heap_of_cards_stays_layered_when_lower_cards_are_removed() {
    for seed in 0..4 {
        let mut harness = HostHarness::from_bundled_game("empty");
        let rng = &mut TraceRng::new(seed);
        let card = |index: usize| {
            let position =
                vec3(rng.sample_range(-0.12..0.12), 0.03 + index as f32 * 0.003, rng.sample_range(-0.12..0.12));
            harness
                .spawn_preset("card-standard", Pose::new(position, Quat::from_rotation_y(rng.sample_range(0.0..TAU))))
        };
        let cards: Vec<EntityId> = (0..100).map(card).collect();
        assert!(harness.run_until_asleep().0 < 1.0);
        assert_layered(&harness);
        harness.throw_pieces(0, &cards[..1], Pose::from_position(vec3(0.5, 0.01, 0.0)), Vec3::ZERO);
        harness.throw_pieces(0, &cards[1..2], Pose::from_position(vec3(0.3, 0.002, 0.0)), Vec3::X * -1.5);
        assert!(harness.run_until_asleep().0 < 1.0);
        assert_layered(&harness);
        assert_eq!(harness.host.table().entities().filter(|entity| entity.kind() == PieceKind::Card).count(), 100);
    }
}

#[test]
fn each_drawn_card_lands_on_top() {
    for ticks_between_draws in [0, 3] {
        let mut harness = HostHarness::from_bundled_game("empty");
        let deck = spawn_resting(&mut harness, "deck-standard", 0.0, 0.0);
        for _ in 0..50 {
            harness.send_intent(0, Intent::from_action(deck, Action::Draw)).unwrap();
            for _ in 0..ticks_between_draws {
                harness.host.tick();
            }
        }
        harness.run_until_asleep();
        for (level, card) in harness.host.table().entities().filter(|card| card.id != deck).enumerate() {
            let expected = (level as f32 + 0.5) * CARD_THICKNESS_METERS;
            assert!((card.pose.position.y - expected).abs() < 2e-5, "{level}: {}", card.pose.position);
        }
    }
}

#[test]
fn coincident_cards_form_a_pile_in_order() {
    let mut harness = HostHarness::from_bundled_game("empty");
    let cards: Vec<_> = (0..300).map(|_| harness.spawn_preset("card-standard", Pose::IDENTITY)).collect();
    harness.run_until_asleep();
    assert!(cards.is_sorted_by_key(|id| harness.piece(*id).pose.position.y));
    assert_layered(&harness);
}

#[test]
fn a_card_lies_on_a_die_or_leans_on_it_and_is_level_once_the_die_is_gone() {
    for (obstacle, offset, is_tilted) in
        [("die-d6", 0.0, false), ("die-d6", 0.03, true), ("deck-standard", 0.055, true)]
    {
        let mut harness = HostHarness::from_bundled_game("empty");
        let support = spawn_resting(&mut harness, obstacle, 0.0, 0.0);
        let card = spawn_resting(&mut harness, "card-standard", 1.0, 0.0);
        place_piece(&mut harness, card, Pose::from_position(vec3(offset, 0.025, 0.0)));
        harness.run_until_asleep();
        let pose = harness.piece(card).pose;
        assert!((pose.up().y < 0.99) == is_tilted && pose.position.y > 0.004, "{obstacle} at {offset}: {pose:?}");
        assert_eq!(find_resting_fault(&harness), None);
        harness.send_intent(0, Intent::from_action(support, Action::Delete)).unwrap();
        harness.run_until_asleep();
        let pose = harness.piece(card).pose;
        assert!(pose.up().y > 0.999_999 && pose.position.y < CARD_THICKNESS_METERS, "{pose:?}");
    }
}

#[test]
fn a_collision_never_turns_a_card_over() {
    let rng = &mut TraceRng::new(1);
    for _ in 0..30 {
        let mut harness = HostHarness::from_bundled_game("empty");
        spawn_resting(&mut harness, rng.choose_item(&["chess-king", "cup", "die-d20"]), 0.0, 0.0);
        let card = spawn_resting(&mut harness, "card-standard", 1.0, 0.0);
        let start = rng.sample_horizontal_direction() * 0.1 + Vec3::Y * rng.sample_range(0.01..0.3);
        harness.throw_pieces(0, &[card], Pose::from_position(start), -start.normalize() * rng.sample_range(1.0..8.0));
        harness.run_until_asleep();
        assert!(harness.piece(card).pose.up().y > 0.25);
    }
}
