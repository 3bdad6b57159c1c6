//! `match`: its record across restarts, the participants' requests, and the secrecy of its setup.

use super::fixtures::{list_widget_texts, press_control, reload_game};
use crate::support::host_harness::{HostExt, HostHarness};
use crate::support::sim::{SimHarness, parse_console_lines};
use baize::app::ScriptBridge;
use serde_json::{Value, json};

/// Each press of `move` is a move of the pressing seat, and spawns a token.
const GAME_SOURCE: &str = "
    const isResumed = match.current() !== null;
    const info = await match.start({ kernel: {}, setup: { seed: 7 }, seats: world.getPlayers().map((player) => player.seat) });
    world.log(`${isResumed ? 'resumed' : 'new'} ${info.id} ${match.setup().seed} ${info.setup.seed} [${match.moves()}]`);
    ui.show({ id: 'w', kind: 'actions', actions: ['move', 'end', 'abort'].map((id) => ({ id, label: id })) });
    ui.onAction.add(({ actionId, seat }) => {
        if (actionId === 'end') return match.end({ ranks: { red: 2, blue: 1 } }, { reason: 'points' });
        if (actionId === 'abort') return match.abort('test');
        world.spawnObject({ kind: 'token', position: [match.moves().length * 0.2, 0.05, 0] });
        match.move(seat);
    });
    match.onForfeit.add((participant) => world.log(`forfeit ${participant.seat} ${participant.displayName}`));
    match.onDrawAgreed.add(() => world.log('draw'));
    match.onTakeback.add(({ movesRemaining }) => world.log(`takeback ${movesRemaining}`));
    match.onFinalized.add(({ status }) => world.log(`${status} ${match.current()}`));";

fn start_game(mut sim: SimHarness) -> SimHarness {
    assert_eq!(sim.add_table_script(GAME_SOURCE), ["new match-1 7 7 []"]);
    sim
}

fn create_match_request(actor: &str, request: &str) -> Value {
    json!({ "op": "match", "as": actor, "request": request })
}

#[track_caller]
fn send_match_request(sim: &mut SimHarness, actor: &str, request: &str) -> Vec<String> {
    parse_console_lines(&sim.expect_ok(create_match_request(actor, request)))
}

#[test]
fn a_match_resumes_after_a_load_an_undo_and_a_restart_but_not_after_a_new_game() {
    let mut sim = start_game(SimHarness::new());
    for actor in ["p1", "p2"] {
        press_control(&mut sim, actor, "w", "move");
    }
    assert_eq!(reload_game(&mut sim), ["resumed match-1 7 7 [red,blue]"]);
    press_control(&mut sim, "p1", "w", "move");
    for (op, expected) in [
        ("undo", "resumed match-1 7 7 [red,blue]"),
        ("redo", "resumed match-1 7 7 [red,blue,red]"),
        ("restart", "resumed match-1 7 7 [red,blue,red]"),
        ("new-game", "new match-1 7 7 []"),
    ] {
        assert_eq!(parse_console_lines(&sim.expect_ok(json!({ "op": op }))), [expected], "{op}");
    }
}

#[test]
fn ending_or_aborting_finalizes_the_match_and_later_moves_fail() {
    for (control, expected_line, expected_result) in
        [("end", "finished null", &["Blue (p2) wins"][..]), ("abort", "aborted null", &[])]
    {
        let mut sim = start_game(SimHarness::new());
        assert_eq!(press_control(&mut sim, "p1", "w", control), [expected_line]);
        assert_eq!(list_widget_texts(&mut sim, "p2", " game over"), expected_result);
        assert!(press_control(&mut sim, "p1", "w", "move")[0].contains("no match is running"));
        sim.expect_error(create_match_request("p1", "resign"));
        assert_eq!(reload_game(&mut sim), ["new match-2 7 7 []"]);
    }
}

#[test]
fn invalid_arguments_are_rejected_and_start_no_match() {
    let lines = SimHarness::new().add_table_script(
        "for (const options of [{ seats: ['mauve'] }, { setup: 'x'.repeat(400000) }]) await match.start(options).catch((error) => world.log(error.message));
        world.log(match.current());",
    );
    let size_error = "match: the setup has 400002 characters of JSON, and the limit is 400000";
    assert_eq!(lines, ["match.start: mauve is not a seat", size_error, "null"]);
}

#[test]
fn a_resignation_finishes_the_match_once_one_participant_remains() {
    let mut sim = SimHarness::new();
    sim.expect_ok(json!({ "op": "join", "peer": "p3", "seat": "green" }));
    let mut sim = start_game(sim);
    sim.expect_ok(json!({ "op": "join", "peer": "late", "seat": "pink" }));
    sim.expect_error(create_match_request("late", "resign"));
    assert_eq!(send_match_request(&mut sim, "p3", "resign"), ["forfeit green p3"]);
    sim.expect_error(create_match_request("p3", "resign"));
    assert_eq!(reload_game(&mut sim), ["resumed match-1 7 7 []", "forfeit green p3"]);
    assert_eq!(send_match_request(&mut sim, "p1", "resign"), ["forfeit red p1", "finished null"]);
    assert_eq!(list_widget_texts(&mut sim, "p1", " game over"), ["Blue (p2) wins"]);
}

#[test]
fn a_draw_needs_the_approval_of_the_other_participant() {
    let mut sim = start_game(SimHarness::new());
    sim.expect_error(create_match_request("p2", "accept"));
    send_match_request(&mut sim, "p1", "draw");
    assert_eq!(sim.query_ui("p2")["match"]["proposal"]["pendingSeats"], json!(["blue"]));
    sim.expect_error(create_match_request("p1", "accept"));
    assert!(send_match_request(&mut sim, "p2", "decline").is_empty());
    send_match_request(&mut sim, "p2", "draw");
    assert_eq!(send_match_request(&mut sim, "p1", "accept"), ["draw", "finished null"]);
    assert_eq!(list_widget_texts(&mut sim, "p1", " game over"), ["It is a draw"]);
}

#[test]
fn a_takeback_restores_the_table_and_the_moves() {
    let mut sim = start_game(SimHarness::new());
    sim.expect_error(create_match_request("p1", "takeback"));
    for actor in ["p1", "p2"] {
        press_control(&mut sim, actor, "w", "move");
        sim.advance_time(1.0);
    }
    send_match_request(&mut sim, "p2", "takeback");
    assert_eq!(sim.query_objects("host").len(), 2);
    assert_eq!(send_match_request(&mut sim, "p1", "accept"), ["resumed match-1 7 7 [red]", "takeback 1"]);
    assert_eq!(sim.query_objects("host").len(), 1);
}

#[test]
fn a_resumed_bot_moves_if_its_script_does_not_move_it() {
    let mut sim = SimHarness::new();
    sim.add_table_script(
        "await match.start({ seats: ['red', 'green'] }); world.setTurn('green');
        bots.register({ id: 'b', onTurn: ({ seat }) => { match.move(1); world.log(`moved ${seat}`); } });",
    );
    sim.expect_ok(json!({ "op": "bot", "seat": "green", "bot": "b" }));
    reload_game(&mut sim);
    assert_eq!(parse_console_lines(&sim.advance_time(10.0)), ["moved green"]);
}

#[test]
fn a_guest_receives_the_same_bytes_whatever_the_setup_and_the_moves() {
    let [first, second] = ["ace", "a much longer secret"].map(|secret| {
        let mut harness = HostHarness::from_bundled_game("empty");
        harness.host.add_script(&format!("await match.start({{ setup: '{secret}' }}); match.move('{secret}');"), None);
        ScriptBridge::new(None, false).run_until_idle(&mut harness.host, None);
        harness.flush();
        assert!(harness.viewers[1].replica.script_ui.live_match.is_some());
        harness
    });
    assert_eq!(first.viewers[1].received_bytes, second.viewers[1].received_bytes);
}
