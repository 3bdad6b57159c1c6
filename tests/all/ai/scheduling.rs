//! A search yields to the table, can be cancelled, and keeps to its budgets.

use super::kernels::{KERNELS, run_with_kernels};
use crate::support::host_harness::{HostExt, HostHarness};
use crate::support::sim::{SimHarness, parse_console_lines};
use baize::app::ScriptBridge;
use baize::host::HostInput;
use baize::protocol::{Intent, Request};
use baize::table::{Action, RuleError};
use serde_json::json;
use std::time::{Duration, Instant};

/// Runs the scripts as they run in play, until one has printed something.
fn wait_for_console_lines(harness: &mut HostHarness, bridge: &mut ScriptBridge) -> Vec<String> {
    for _ in 0..30_000 {
        bridge.run_until_idle(&mut harness.host, Some(Instant::now() + Duration::from_millis(1)));
        let lines = harness.host.take_console_lines();
        if !lines.is_empty() {
            return lines;
        }
    }
    panic!("the scripts printed nothing");
}

/// Returns a table on which a search has begun that does not end by itself. A veto cancels it.
fn start_long_search() -> (HostHarness, ScriptBridge) {
    let source = "const signal = { aborted: false };
        globalEvents.tryObjectAction.add(() => {
          signal.aborted = true;
          return 'Thinking';
        });
        const apply = (state) => {
          if (state === 3 && !globalThis.hasBegun) world.log((globalThis.hasBegun = 'searching'));
          for (let count = 0; count < 10_000; count++);
          return state + 1;
        };
        ai.mcts({ kernel: { ...endless, apply }, state: 0, simulations: Infinity, signal }).then(world.log, logError);";
    let mut harness = HostHarness::from_bundled_game("sandbox");
    let mut bridge = ScriptBridge::new(None, false);
    harness.host.add_script(&format!("{KERNELS}{source}"), None);
    assert_eq!(wait_for_console_lines(&mut harness, &mut bridge), ["searching"]);
    (harness, bridge)
}

#[test]
fn a_veto_is_answered_during_a_search_and_its_signal_cancels_the_search() {
    let (mut harness, mut bridge) = start_long_search();
    assert!(!harness.host.has_busy_scripts());
    let intent = Intent::from_action(harness.find_piece("d6"), Action::Lock);
    harness.host.handle_request(harness.viewers[0].actor, Request { sequence: 1, intent });
    assert_eq!(wait_for_console_lines(&mut harness, &mut bridge), ["AbortError: the signal was aborted"]);
    harness.flush();
    assert_eq!(harness.viewers[0].frame_events.rule_errors, [RuleError::Vetoed("Thinking".into())]);
}

#[test]
fn a_restart_drops_the_search_in_progress() {
    let (mut harness, mut bridge) = start_long_search();
    harness.host.handle(HostInput::RestartScripts);
    assert_eq!(wait_for_console_lines(&mut harness, &mut bridge), ["searching"]);
}

#[test]
fn searches_take_turns_and_a_cancellation_is_no_diagnostic() {
    let lines = run_with_kernels(
        &mut SimHarness::new(),
        "const signal = { aborted: false };
        ai.mcts({ kernel: endless, state: 0, simulations: Infinity, signal });
        ai.evaluate('net', {}, { signal: { aborted: true } });
        world.log((await ai.mcts({ kernel: endless, state: 0, simulations: 30 })).simulations);
        await world.getSavedData();
        signal.aborted = true;",
    );
    assert_eq!(lines, ["30"]);
}

#[test]
fn a_bot_has_moved_by_the_reply_to_the_request_that_starts_its_turn() {
    let mut sim = SimHarness::open("empty", 1);
    sim.expect_ok(json!({ "op": "join", "peer": "p1", "seat": "red" }));
    run_with_kernels(
        &mut sim,
        "bots.register({ id: 'searcher', async onTurn({ seat, signal }) {
          world.log(seat, (await ai.mcts({ kernel: nim, state: { stones: 6, seat }, signal })).move);
        } });",
    );
    sim.expect_ok(json!({ "op": "bot", "seat": "blue", "bot": "searcher" }));
    sim.expect_ok(json!({ "op": "turn", "as": "p1" }));
    assert_eq!(parse_console_lines(&sim.expect_ok(json!({ "op": "turn", "as": "p1" }))), ["blue 2"]);
}

/// The example of the manual is a whole script.
#[test]
fn the_example_in_the_manual_prints_what_it_says() {
    let manual = include_str!("../../../docs/bots.md");
    let source = manual.split_once("```ts\n").unwrap().1.split_once("```").unwrap().0;
    let expected = source.rsplit_once("// ").unwrap().1.trim();
    assert_eq!(SimHarness::new().add_table_script(source), [expected]);
}

#[test]
fn a_search_that_fills_its_memory_returns_a_move_and_the_script_goes_on() {
    let lines = run_with_kernels(
        &mut SimHarness::new(),
        "const kernel = { ...endless, apply: () => new Uint8Array(1 << 20) };
        for (let count = 0; count < 2; count++) {
          const { move, simulations } = await ai.mcts({ kernel, state: 0, simulations: 1000 });
          world.log(move <= 1, simulations > 30 && simulations < 64);
        }",
    );
    assert_eq!(lines, ["true true", "true true"]);
}

#[test]
#[ignore = "runs 2,500 million branches"]
fn searches_may_exceed_the_budget_of_a_handler_but_not_run_for_ever() {
    let mut sim = SimHarness::new();
    let source = "const apply = () => { for (let count = 0; count < 500_000; count++); return 0; };
        for (let count = 0; ; count++) {
          world.log((await ai.mcts({ kernel: { ...endless, apply }, state: 0, simulations: Infinity })).move <= 1);
          if (count === 0) await world.wait(0.1);
        }";
    assert_eq!(run_with_kernels(&mut sim, source), ["true"]);
    let lines = parse_console_lines(&sim.advance_time(1.0));
    assert_eq!(lines[..3], ["true"; 3]);
    assert!(lines[3].ends_with("more than 2000 million branches and calls in a short time"), "{lines:?}");
}

#[test]
#[ignore = "runs 300 million branches"]
fn an_endless_loop_in_a_kernel_is_stopped() {
    let source = "ai.mcts({ kernel: { ...endless, apply() { for (;;); } }, state: 0 }).catch(logError);";
    let lines = run_with_kernels(&mut SimHarness::new(), source);
    assert!(matches!(&lines[..], [line] if line.contains("stopped, as it ran for too long")), "{lines:?}");
}

#[test]
fn an_endless_loop_of_calls_is_stopped() {
    let lines = SimHarness::new().add_table_script("for (;;) await ai.evaluate('net', {}).catch(() => {});");
    assert!(matches!(&lines[..], [line] if line.ends_with("sent more than 20000 commands at once")), "{lines:?}");
}
