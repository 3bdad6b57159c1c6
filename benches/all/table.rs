//! Benchmarks of host ticks, actions, undo, saving and loading, in milliseconds. Ticks, actions, undo and loading
//! include encoding the updates for eight viewers.

use crate::latency::{Measurements, Workload};
use crate::support::host_harness::{HostExt, HostHarness};
use crate::support::load_scenario::LoadScenario;
use crate::{MIN_TAIL_SAMPLE_COUNT, compute_percentile, measure_median, measure_milliseconds, read_seed};
use baize::host::Host;
use baize::protocol::{HistoryDirection, Intent, encode_message};
use baize::storage::Save;
use baize::table::{Action, ActionArguments, PieceKind, Player, Pose, Seat};
use glam::vec3;
use serde_json::json;
use std::hint::black_box;

pub(crate) const WARM_UP_TICKS: usize = 200;

/// Runs one tick of the host and of its guests, and returns the host's milliseconds.
pub(crate) fn measure_tick(scenario: &mut LoadScenario) -> f64 {
    let time = measure_milliseconds(|| scenario.tick_host());
    scenario.tick_guests();
    scenario.updates.clear();
    time
}

/// Records tick times with pieces moving, with only avatars moving, and with everything at rest.
pub(crate) fn measure_ticks(workload: &Workload, measurements: &mut Measurements) {
    let mut scenario = LoadScenario::new(workload.game.clone(), (workload.piece_count / 10).min(100), read_seed());
    let mut times = Vec::new();
    let mut moving_counts = Vec::new();
    for tick_index in 0..WARM_UP_TICKS + MIN_TAIL_SAMPLE_COUNT {
        let time = measure_tick(&mut scenario);
        if tick_index >= WARM_UP_TICKS {
            times.push(time);
            moving_counts.push(scenario.moving_count as f64);
        }
    }
    measurements.record("Pieces in motion, median", compute_percentile(50, moving_counts));
    measurements.record("Host tick, median", compute_percentile(50, times.clone()));
    measurements.record("Host tick, 99th percentile", compute_percentile(99, times));
    scenario.target_moving_count = 0;
    for _ in 0..900 {
        measure_tick(&mut scenario);
    }
    assert!(scenario.network.host_session.host.is_at_rest());
    let times: Vec<f64> = (0..1000).map(|_| measure_tick(&mut scenario)).collect();
    measurements.record("Host tick with pieces at rest and people moving, median", compute_percentile(50, times));
    let measure_idle_tick = |_| {
        let time = measure_milliseconds(|| scenario.tick_host());
        scenario.network.deliver_to_guests();
        time
    };
    measurements.record(
        "Host tick with all at rest, 99th percentile",
        compute_percentile(99, (0..WARM_UP_TICKS + MIN_TAIL_SAMPLE_COUNT).map(measure_idle_tick).skip(WARM_UP_TICKS)),
    );
}

/// Returns the milliseconds to run `operation` and encode its updates. The replicas do not apply them, because that
/// is not the host's cost.
fn measure_with_flush(harness: &mut HostHarness, operation: impl FnOnce(&mut Host)) -> f64 {
    measure_milliseconds(|| {
        operation(&mut harness.host);
        harness.host.flush_updates(|_, update| drop(black_box(encode_message(&update))));
    })
}

/// Returns the milliseconds that `action` takes on newly spawned pieces, which include a deck of `card_count` cards.
fn measure_action(harness: &mut HostHarness, action: Action, card_count: usize) -> f64 {
    let cards: Vec<_> = (0..card_count).map(|index| json!({ "cardId": index.to_string() })).collect();
    let position = json!({ "x": 9, "y": 0.25, "z": -9.4 });
    let deck = harness.spawn_object(
        json!({ "kind": "deck", "faceDown": true, "position": position, "metadata": { "cards": cards } }),
    );
    let [card, die, button] = [("card-standard", 2.65), ("die-d6", 2.5), ("button-round", 2.3)]
        .map(|(preset, x)| harness.spawn_preset(preset, Pose::from_position(vec3(x, 0.02, -2.87))));
    let actor = harness.viewers[0].actor;
    let kinds = action.descriptor().piece_kinds;
    let candidates =
        [(PieceKind::Deck, deck), (PieceKind::Card, card), (PieceKind::Die, die), (PieceKind::Button, button)];
    let (_, id) = candidates.into_iter().find(|(kind, _)| kinds.contains(kind)).unwrap();
    let prerequisite = match action {
        Action::Unlock => Some(Action::Lock),
        Action::Untap => Some(Action::Tap),
        Action::SearchPull | Action::SearchClose => Some(Action::Search),
        _ => None,
    };
    if let Some(prerequisite) = prerequisite {
        harness.host.apply_intent(actor, Intent::from_action(id, prerequisite)).unwrap();
    }
    harness.host.tick();
    measure_with_flush(harness, |_| {});
    let arguments = ActionArguments { card_id: Some("1".into()), target: Some(card), ..ActionArguments::default() };
    measure_with_flush(harness, |host| {
        host.apply_intent(actor, Intent::Action { id, action, arguments })
            .unwrap_or_else(|error| panic!("{action}: {error}"))
    })
}

/// Records the time of every action, and of undo, saving and loading.
pub(crate) fn measure_actions(workload: &Workload, measurements: &mut Measurements) {
    let mut harness = HostHarness::without_viewers(workload.game.clone(), read_seed());
    for seat in Seat::ALL[..8].iter() {
        harness.join_viewer(Player::new(seat.name(), Some(*seat)));
    }
    let measure_undo = |harness: &mut HostHarness| {
        measure_with_flush(harness, |host| host.step_history(HistoryDirection::Undo).unwrap())
    };
    let mut undo_times = Vec::new();
    for &action in Action::ALL {
        let time = measure_median(5, |_| {
            let time = measure_action(&mut harness, action, workload.piece_count / 10);
            while harness.host.table().entities().count() > workload.game.entities().count() {
                undo_times.push(measure_undo(&mut harness));
            }
            time
        });
        measurements.record(&format!("`{action}`"), time);
    }
    measurements.record("Undo, median", compute_percentile(50, undo_times));
    let file = tempfile::NamedTempFile::new().unwrap();
    measurements.record(
        "Save: the host's part",
        measure_median(5, |_| measure_milliseconds(|| drop(harness.host.snapshot_game()))),
    );
    let save = Save::new(None, harness.host.snapshot_game());
    measurements.record(
        "Save: on the disk's thread",
        measure_median(5, |_| measure_milliseconds(|| save.write(file.path()).unwrap())),
    );
    measurements.record(
        "Load",
        measure_median(5, |_| {
            measure_with_flush(&mut harness, |host| host.load_game(Save::read(file.path()).unwrap().game))
        }),
    );
}
