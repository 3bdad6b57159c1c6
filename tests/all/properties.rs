//! Property tests of four invariants under random play: pieces are conserved, hidden information reaches only its
//! owner, replicas converge, and a rejected request changes nothing.
//!
//! [`generate_steps`] produces [`RandomStep`]s, and [`create_intent`] interprets each against the current table. The
//! network tests use the same generator.

use crate::support::host_harness::{HostExt, HostHarness};
use crate::support::sim::create_card_entries;
use crate::support::xyz;
use baize::protocol::{HistoryDirection, Intent};
use baize::table::{
    Action, ActionArguments, DropMode, Entity, Game, PieceData, PieceKind, Player, PlayerRole, Pose, ReleaseParameters,
    Seat, Table, Team,
};
use glam::{Quat, Vec3, vec3};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

/// The `operation` that steps through the undo history.
pub(crate) const HISTORY_OPERATION: u8 = 45;
/// The `operation` that may reconnect a guest, in tests that have a network.
pub(crate) const RECONNECT_OPERATION: u8 = 46;

/// One step of random play.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RandomStep {
    /// The index of the acting player, in `0..3`.
    pub player_index: usize,
    /// Selects the kind of intent, in `0..48`. Values from `HISTORY_OPERATION` up are interpreted by the test.
    pub operation: u8,
    /// Selects the piece, modulo the piece count.
    pub piece_index: usize,
    /// Selects the intent's options, such as the count, seat, card and drop mode.
    pub option_selector: u8,
    /// Selects the hand and the second piece.
    pub target_selector: u8,
}

/// Creates a configuration with a fixed seed. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` override it for longer runs.
pub(crate) fn create_proptest_config(cases: u32) -> Config {
    proptest::test_runner::contextualize_config(Config {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    })
}

pub(crate) fn generate_steps() -> impl Strategy<Value = Vec<RandomStep>> {
    let step = (0..3usize, 0..48u8, any::<usize>(), any::<u8>(), any::<u8>()).prop_map(
        |(player_index, operation, piece_index, option_selector, target_selector)| RandomStep {
            player_index,
            operation,
            piece_index,
            option_selector,
            target_selector,
        },
    );
    prop::collection::vec(step, 1..160)
}

/// Creates a table with two players, a spectator, a deck, a bag and four other pieces. `deck_cards` and `bag_cards`
/// list card IDs separated by spaces.
pub(crate) fn create_harness(deck_cards: &str, bag_cards: &str) -> HostHarness {
    let mut harness = HostHarness::from_bundled_game("empty");
    harness.join_viewer(Player { role: PlayerRole::Spectator, ..Player::new("watcher", None) });
    let position_at = |x| xyz(x, 0.2, 0.0);
    harness.spawn_object(json!({
        "id": "deck", "kind": "deck", "position": position_at(0.0), "faceDown": true,
        "metadata": { "cards": create_card_entries(deck_cards) },
    }));
    harness.spawn_object(json!({
        "id": "bag", "kind": "bag", "position": position_at(1.0),
        "metadata": { "cards": create_card_entries(bag_cards) },
    }));
    harness.spawn_object(json!({ "kind": "die", "position": position_at(2.0) }));
    harness.spawn_object(json!({ "kind": "token", "position": position_at(-1.0), "metadata": { "counter": 3 } }));
    harness.spawn_object(json!({ "kind": "card-holder", "position": position_at(-2.0) }));
    harness.spawn_object(json!({ "kind": "token", "position": position_at(3.0) }));
    harness
}

/// Converts `step` to an intent on the pieces of `table`. Returns `None` if its `operation` is not an intent.
pub(crate) fn create_intent(table: &Table, step: RandomStep) -> Option<Intent> {
    let RandomStep { operation, piece_index, option_selector, target_selector, .. } = step;
    let pieces: Vec<&Entity> = table.entities().collect();
    let piece = pieces[piece_index % pieces.len()];
    let other = pieces[usize::from(target_selector) % pieces.len()];
    let hand = target_selector % 2;
    let seat = [Seat::Red, Seat::Blue][usize::from(option_selector % 2)];
    let (_, hand_zone) = table.scene().find_hand_zone(seat).unwrap();
    let zone_center = hand_zone.footprint.center;
    let positions = [
        other.pose.position,
        vec3(zone_center.x, 0.0, zone_center.y),
        vec3(f32::from(option_selector) / 200.0, 0.0, f32::from(target_selector) / 200.0),
    ];
    let id = piece.id;
    let card = Some(["a", "b", "c", "x"][usize::from(option_selector % 4)].to_string());
    Some(match operation {
        0..22 => {
            let arguments = ActionArguments {
                count: Some(u32::from(option_selector % 4)),
                card_id: card,
                target: (option_selector % 2 == 0).then_some(other.id),
                velocity: None,
            };
            Intent::Action { id, action: Action::ALL[usize::from(operation)], arguments }
        }
        22..26 => Intent::Grab { hand, ids: [id, other.id][..usize::from(option_selector % 2) + 1].into() },
        26..29 => Intent::PullFromPile {
            hand,
            pile: id,
            count: u32::from(option_selector % 3).max(1),
            card_id: card.filter(|_| option_selector > 200),
        },
        29..34 => {
            let rotation = Quat::from_rotation_x(f32::from(option_selector % 5) * 0.78);
            Intent::MoveHand {
                hand,
                pose: Pose::new(positions[usize::from(option_selector % 3)] + Vec3::Y * 0.06, rotation),
            }
        }
        34..39 => {
            let velocity = vec3(f32::from(option_selector.saturating_sub(200)) / 20.0, 0.0, 0.0);
            Intent::Release {
                hand,
                parameters: ReleaseParameters {
                    velocity,
                    angular_velocity: Vec3::ZERO,
                    drop_mode: [DropMode::Table, DropMode::UnderPile, DropMode::OwnHand]
                        [usize::from(option_selector % 3)],
                },
            }
        }
        39 => Intent::CancelHold { hand },
        40 => Intent::Shake { hand, shaking: option_selector % 2 == 0 },
        41 => Intent::SetScreenRaised { raised: option_selector % 2 == 0 },
        42 => Intent::SetShownToAll { id, shown: option_selector % 2 == 0 },
        43 => Intent::AddToHold { hand, id },
        44 => Intent::SetTeam { team: Some(Team::ALL[usize::from(option_selector % 2)]) },
        _ => return None,
    })
}

/// Returns a sorted list of every card's ID and every other piece's kind, including the contents of containers.
/// Decks are omitted, because play creates and removes them.
pub(crate) fn list_piece_identities(table: &Table) -> Vec<String> {
    fn collect_identities(piece: &PieceData, identities: &mut Vec<String>) {
        let kind = piece.definition.appearance.kind;
        if kind != PieceKind::Deck {
            identities.push(piece.card.as_ref().map_or(kind.to_string(), |card| card.id.to_string()));
        }
        for item in piece.contents.iter() {
            collect_identities(item, identities);
        }
    }
    let mut identities = Vec::new();
    for entity in table.entities() {
        collect_identities(&entity.data, &mut identities);
    }
    identities.sort();
    identities
}

fn advance_time(harness: &mut HostHarness) {
    for _ in 0..20 {
        harness.host.tick();
    }
    harness.flush();
}

/// Applies `step` as viewer 0, skipping or altering an intent that would reveal a card to another viewer.
fn apply_step_without_revealing(harness: &mut HostHarness, step: RandomStep) {
    use Action::{Flip, RevealAll, RevealTeamA, RevealTeamB, SearchPull};
    let Some(mut intent) = create_intent(harness.host.table(), step) else {
        advance_time(harness);
        return;
    };
    // The games' cards have different ids, so a search chooses one by its index.
    let find_card_id = |pile| {
        let contents = &harness.piece(pile).data.contents;
        let item = contents.get(usize::from(step.option_selector) % contents.len().max(1))?;
        Some(item.card.as_ref()?.id.to_string())
    };
    match &mut intent {
        Intent::Action { action: Flip | RevealAll | RevealTeamA | RevealTeamB, .. } | Intent::SetShownToAll { .. } => {
            return;
        }
        Intent::Action { id, action: SearchPull, arguments } => arguments.card_id = find_card_id(*id),
        Intent::PullFromPile { pile, card_id: card_id @ Some(_), .. } => *card_id = find_card_id(*pile),
        Intent::Release { parameters, .. } => {
            let mut held_cards = harness
                .host
                .table()
                .entities()
                .filter(|entity| entity.held.is_some() && entity.kind().is_card_or_deck());
            if held_cards.any(|card| card.pose.up().y >= 0.0) {
                parameters.drop_mode = DropMode::OwnHand;
            }
        }
        _ => {}
    }
    // Random intents are often rejected.
    _ = harness.send_intent(0, intent);
}

proptest! {
    #![proptest_config(create_proptest_config(256))]

    #[test]
    fn pieces_are_conserved_replicas_converge_and_rejections_change_nothing(steps in generate_steps()) {
        let mut harness = create_harness("a b c d e f", "x y z");
        harness.host.load_game(harness.host.table().to_game());
        let initial_identities = list_piece_identities(harness.host.table());
        for step in steps {
            harness.flush();
            let before = harness.host.table().to_game();
            match create_intent(harness.host.table(), step) {
                Some(intent) => {
                    if harness.send_intent(step.player_index, intent).is_err() {
                        let journal = harness.flush();
                        prop_assert!(journal.events.is_empty() && journal.sounds.is_empty() && journal.log.is_empty());
                        prop_assert_eq!(harness.host.table().to_game(), before);
                    }
                }
                None if step.operation == HISTORY_OPERATION => {
                    let is_redo = step.option_selector % 3 == 2;
                    let direction = if is_redo { HistoryDirection::Redo } else { HistoryDirection::Undo };
                    // The history may be empty in that direction.
                    _ = harness.host.step_history(direction);
                }
                None => advance_time(&mut harness),
            }
            harness.flush();
            let table = harness.host.table();
            prop_assert_eq!(&list_piece_identities(table), &initial_identities);
            for entity in table.entities() {
                prop_assert!(entity.parent.is_none_or(|parent| table.get(parent).is_some()));
                let pose_matches_face_down = (entity.pose.up().y < 0.0) == entity.data.face_down;
                let is_simulated_card = entity.kind().is_card_or_deck() && entity.is_simulated();
                prop_assert!(pose_matches_face_down || !is_simulated_card, "{entity:?}");
            }
            for viewer in &harness.viewers {
                let expected = table.entities().filter_map(|entity| {
                    let visible = table.view_piece(viewer.actor, entity)?;
                    Some((entity.id, visible.appearance, visible.view, entity.pose))
                });
                let mut actual: Vec<_> = viewer
                    .replica
                    .pieces()
                    .map(|piece| (piece.id, piece.appearance.clone(), piece.view.clone(), piece.host_pose))
                    .collect();
                actual.sort_by_key(|(id, ..)| *id);
                prop_assert_eq!(actual, expected.collect::<Vec<_>>());
            }
        }
        let game = harness.host.table().to_game();
        prop_assert_eq!(serde_json::from_str::<Game>(&serde_json::to_string(&game)?)?, game);
    }

    /// The two games differ only in their card IDs. Red sends every intent that does not reveal a card.
    #[test]
    fn games_that_differ_only_in_card_ids_send_other_viewers_identical_bytes(steps in generate_steps()) {
        let mut games = [
            create_harness("A♠ 2♠ 3♠ 4♠ 5♠ 6♠", "x y z"),
            create_harness("K♥ 10♦ a-much-longer-name J♣ 9♥ 7♦", "p qq rrr"),
        ];
        // Only red is seated, so every card that is dealt or dropped into a hand is red's.
        for harness in &mut games {
            harness.send_intent(1, Intent::SetSeat { seat: None }).unwrap();
        }
        for step in steps {
            for harness in &mut games {
                apply_step_without_revealing(harness, step);
            }
        }
        for harness in &mut games {
            harness.join_viewer(Player::new("late", Some(Seat::Green)));
        }
        for (first, second) in games[0].viewers.iter().zip(&games[1].viewers).skip(1) {
            prop_assert!(
                first.received_bytes == second.received_bytes,
                "{:?} received different bytes in the two games: {:?}", first.actor, first.replica.log
            );
        }
    }
}
