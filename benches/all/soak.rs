//! Memory over an hour of random play in simulated time. The process holds the host, its player's frame and renderer
//! on the software driver, and the seven guests' replicas besides.

use crate::frames::OffscreenRenderer;
use crate::support::host_harness::HostExt;
use crate::support::load_scenario::{LoadScenario, create_mixed_game};
use crate::{read_memory_megabytes, read_seed};
use baize::protocol::{HistoryDirection, Intent};
use baize::table::Action;
use glam::vec3;
use rand::RngExt;
use rand::seq::IndexedRandom;

/// Sends a random intent from one guest. Pieces are spawned to replace those that are deleted or combined.
fn send_random_intent(scenario: &mut LoadScenario) {
    let rng = &mut scenario.rng;
    let guest = scenario.network.now as usize % 7;
    let pieces: Vec<_> = scenario.network.guests[guest].replica.pieces().filter(|piece| !piece.view.locked).collect();
    let piece = pieces.choose(rng).unwrap();
    let actions: Vec<_> = Action::ALL
        .iter()
        .filter(|action| {
            **action != Action::Lock && action.check_applicable(piece.kind(), false, piece.view.item_count).is_ok()
        })
        .collect();
    let intent = match rng.random_range(0..20) {
        0 => Intent::Chat { text: format!("It is {} seconds in", scenario.network.now) },
        1 => Intent::Ping(piece.top_center()),
        2 => return drop(scenario.network.host_session.host.step_history(HistoryDirection::Undo)),
        _ if scenario.network.table().entities().count() < 1000 => {
            let preset = ["die-d20", "chess-rook", "counter", "checker-white", "card-standard"].choose(rng).unwrap();
            Intent::Spawn {
                preset: preset.to_string(),
                position: vec3(rng.random_range(-1.0..1.0), 0.1, rng.random_range(0.5..2.5)),
            }
        }
        _ => Intent::from_action(piece.id, **actions.choose(rng).unwrap()),
    };
    scenario.network.send_intent(guest, intent);
}

pub(crate) fn run_soak() {
    let mut scenario = LoadScenario::new(create_mixed_game(1000, read_seed().into()), 100, read_seed());
    let mut offscreen = OffscreenRenderer::with_empty_viewport(&scenario);
    println!("| Minute | Resident MB | Pieces |\n|--:|--:|--:|");
    for tick in 1..=90 * 3600 {
        if tick % 45 == 0 {
            send_random_intent(&mut scenario);
        }
        scenario.tick();
        scenario.run_frame();
        if tick % 900 == 0 {
            offscreen.renderer.prepare_frame(&scenario.client.draw_list, scenario.compute_eyes());
            offscreen.submit_and_wait(&scenario.client.draw_list);
            scenario.select_thrown_pieces();
        }
        if tick % (90 * 600) == 0 || tick == 90 * 60 {
            println!(
                "| {} | {:.0} | {} |",
                tick / 90 / 60,
                read_memory_megabytes("self", "VmRSS:"),
                scenario.network.table().entities().count()
            );
        }
    }
}
