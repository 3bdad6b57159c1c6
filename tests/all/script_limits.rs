//! Resource limits: a script that exceeds one is stopped, while the table and the other scripts continue.

use crate::support::sim::{
    SimHarness, create_action_request, create_script_request, create_step_request, parse_console_lines, run_capped_sim,
};
use crate::support::{write_pack, xyz};
use serde_json::{Value, json};

/// Defines `burn(millions)`, which runs that many million branches.
const BURN: &str = "const burn = (millions) => { let n = millions * 1e6; do {} while (--n); };";

/// Runs `body` in a handler between those of two other scripts. Asserts that only its script is stopped, with a message
/// that contains `expected_reason`, and that the other two handle this event and the next.
fn assert_script_stopped(body: &str, expected_reason: &str) {
    let mut sim = SimHarness::new();
    sim.spawn_card("c", "A♠", 0.0, false);
    sim.spawn_object("button", "button", 2.0, json!({}));
    sim.add_table_script(
        "let n = 0; globalEvents.onPressed.add(async () => { await null; await null; world.log(`count ${++n}`); })",
    );
    sim.add_object_script("c", &format!("globalEvents.onPressed.add(() => {{ {body} }})"));
    sim.add_table_script("globalEvents.onPressed.add(() => world.log('after'))");
    let lines = parse_console_lines(&sim.apply_action("p1", "button", "press"));
    let stop_lines: Vec<&String> = lines.iter().filter(|line| line.contains("stopped, as")).collect();
    assert!(
        stop_lines.len() == 1 && stop_lines[0].contains("script 2") && stop_lines[0].contains(expected_reason),
        "{body}: {:?}",
        &lines[lines.len().saturating_sub(4)..]
    );
    assert!(lines.contains(&"after".into()) && lines.contains(&"count 1".into()), "{body}");
    assert_eq!(parse_console_lines(&sim.apply_action("p1", "button", "press")), ["after", "count 2"], "{body}");
}

#[test]
fn an_endless_loop_is_stopped() {
    assert_script_stopped("for (;;) try { for (;;); } catch {} finally { continue; }", "too long");
}

#[test]
fn an_endless_loop_behind_an_await_is_stopped() {
    assert_script_stopped("(async () => { await null; for (;;) new Promise(() => { for (;;); }); })()", "too long");
}

#[test]
fn an_endless_chain_of_promises_is_stopped() {
    assert_script_stopped("const again = () => Promise.resolve().then(again); again();", "memory");
    assert_script_stopped("const again = () => void Promise.resolve().then(again); again();", "chain of promises");
    assert_script_stopped(
        "const fork = () => { Promise.resolve().then(fork); Promise.resolve().then(fork); }; fork();",
        "memory",
    );
    assert_script_stopped("(async () => { for (;;) await refObject.refresh(); })()", "commands");
}

#[test]
fn a_handler_that_raises_its_own_event_is_stopped() {
    assert_script_stopped("refObject.onAction.add(() => refObject.flip()); refObject.flip();", "setting itself off");
    assert_script_stopped(
        "refObject.onAction.add(() => { refObject.flip(); refObject.flip(); }); refObject.flip();",
        "commands",
    );
}

#[test]
fn a_huge_allocation_is_stopped() {
    assert_script_stopped("try { new ArrayBuffer(1e9); } catch {}", "memory");
    assert_script_stopped("const all = []; for (;;) try { all.push({ a: [all.length] }); } catch {}", "memory");
    assert_script_stopped("let text = 'x'; for (;;) text = (text + text).toUpperCase();", "memory");
}

#[test]
fn unbounded_logging_and_spawning_are_stopped() {
    assert_script_stopped("for (;;) world.log('again');", "lines");
    assert_script_stopped(
        "for (let n = 0; ; n++) world.spawnObject({ kind: 'card', position: [n % 50 / 4 - 6, 0.1, n / 200 - 7] });",
        "spawned",
    );
}

#[test]
fn a_long_finite_script_finishes_and_unbounded_recursion_is_an_error() {
    let mut sim = SimHarness::new();
    assert_eq!(
        sim.add_table_script("let sum = 0; for (let n = 0; n < 2e7; n++) sum += n % 3; world.log(sum)"),
        ["19999999"]
    );
    assert_eq!(sim.add_table_script("const depth = (n) => n ? depth(n - 1) + 1 : 0; world.log(depth(2000))"), ["2000"]);
    assert!(sim.add_table_script("const deeper = () => deeper() + 1; deeper()")[0].contains("RangeError"));
    assert!(sim.add_table_script(&format!("{}1", "(".repeat(100_000)))[0].contains("SyntaxError"));
    let probe_host_apis = "world.log([typeof require, typeof process, typeof fetch, typeof std, typeof os, typeof native].join()); import('os').catch(() => world.log('no'))";
    assert_eq!(sim.add_table_script(probe_host_apis), [&["undefined"; 6].join(","), "no"]);
}

fn list_stop_lines(lines: &[String]) -> Vec<&str> {
    lines.iter().map(String::as_str).filter(|line| line.contains("stopped, as")).collect()
}

/// Runs `requests` in the capped program, after a script that logs `alive` at each chat line. Asserts that this script
/// survives, and returns the console lines.
#[track_caller]
fn run_beside_observer(requests: Vec<Value>) -> Vec<String> {
    let setup = [
        json!({ "op": "join", "peer": "p1", "seat": "red" }),
        json!({ "op": "spawn", "object": { "id": "c", "kind": "card", "position": xyz(0.0, 0.05, 0.0) } }),
        create_script_request("globalEvents.onChatMessage.add(() => setTimeout(() => world.log('alive')))"),
    ];
    let probe = [json!({ "op": "chat", "as": "p1", "text": "probe" }), create_step_request(0.02)];
    let run = run_capped_sim("empty", &[&setup[..], &requests, &probe].concat());
    let mut lines = run.list_console_lines();
    let index = lines.iter().position(|line| line == "alive");
    lines.remove(index.unwrap_or_else(|| panic!("the observer was stopped: {:?}", list_stop_lines(&lines))));
    lines
}

/// Asserts that `source`, and no other script, is stopped within `seconds` with a message that has `expected_reason`.
#[track_caller]
fn assert_stopped_within(seconds: f64, source: &str, expected_reason: &str) {
    let lines =
        run_beside_observer(vec![create_script_request(&format!("{BURN} {source}")), create_step_request(seconds)]);
    let stop_lines = list_stop_lines(&lines);
    assert!(
        matches!(stop_lines[..], [line] if line.contains("script 2") && line.contains(expected_reason)),
        "{source}: {stop_lines:?}"
    );
}

/// Asserts that `source` runs to its end with `N` at `allowed_count`, and is stopped with `N` at `excess_count`.
#[track_caller]
fn assert_budget(source: &str, allowed_count: u32, excess_count: u32, expected_reason: &str) {
    let lines = run_beside_observer(vec![
        create_script_request(&format!(
            "{BURN} const N = {allowed_count}; {source}; await world.wait(0); world.log('done')"
        )),
        create_step_request(0.02),
        create_script_request(&format!("{BURN} const N = {excess_count}; {source}")),
    ]);
    let stop_lines = list_stop_lines(&lines);
    assert!(
        matches!(stop_lines[..], [line] if line.contains("script 3") && line.contains(expected_reason)),
        "{source}: {stop_lines:?}"
    );
    assert!(lines.contains(&"done".into()), "{source}");
}

#[test]
#[ignore = "long"]
fn work_and_promise_budgets_apply_just_past_their_limits() {
    assert_budget("burn(N)", 299, 301, "300 million branches and calls at once");
    assert_budget("for (let n = 0; n < N; n++) await null", 999_990, 1_000_001, "1000000 jobs at once");
}

#[test]
fn command_budgets_apply_just_past_their_limits() {
    // The test's own `wait` is one more command.
    assert_budget("for (let n = 0; n < N; n++) ui.hide('a')", 19_999, 20_001, "20000 commands at once");
    assert_budget(
        "const id = 'x'.repeat(2 ** 21 - 30); for (let n = 0; n < N; n++) ui.hide(id)",
        32,
        33,
        "64 MiB of commands at once",
    );
    let spawn = "for (let n = 0; n < N; n++) world.spawnObject({ kind: 'card', position: [1e9, 0, 0] })";
    assert_budget(spawn, 2_000, 2_001, "2000 pieces at once");
}

#[test]
fn depth_line_and_memory_budgets_apply_just_past_their_limits() {
    let chain = "const card = await world.getObjectById('c'); let depth = 0;
        card.onAction.add(() => ++depth <= N && card.flip()); card.flip()";
    assert_budget(chain, 256, 257, "256 events deep");
    assert_budget("for (let n = 0; n < N; n++) world.log(n)", 2_000, 2_001, "2000 lines at once");
    assert_budget("new ArrayBuffer(N * 2 ** 20)", 63, 64, "limit of 64 MiB");
}

#[test]
#[ignore = "takes 20 s"]
fn slow_built_in_functions_are_stopped_by_time() {
    let source = "const bytes = new Uint8Array(1e6); for (;;) bytes.reverse();";
    assert_stopped_within(0.0, source, "20 s at once");
}

/// Returns a request that starts a script or a mod, as `op` says, which retains `mebibytes` of memory.
fn create_retaining_request(op: &str, mebibytes: u32) -> Value {
    let source = format!("const kept = new ArrayBuffer({mebibytes} * 2 ** 20); setInterval(() => kept, 1e6);");
    json!({ "op": op, "source": source })
}

#[test]
fn shared_memory_limits_stop_the_largest_script_and_not_the_last_to_allocate() {
    let requests = [60, 62, 60, 8, 3].map(|mebibytes| create_retaining_request("script", mebibytes));
    assert_eq!(
        run_beside_observer(requests.into()),
        ["[load] script 3: stopped, as it used too much memory, against a limit of 192 MiB"]
    );
    let requests = [60, 62, 60, 60, 60, 60, 60, 60, 20, 11].map(|mebibytes| create_retaining_request("mod", mebibytes));
    let lines = run_beside_observer(requests.into());
    assert!(matches!(&lines[..], [line] if line.contains("mod 2: stopped") && line.contains("512 MiB")), "{lines:?}");
}

/// Asserts that `statement` succeeds for each `n` below `limit` and again for 0, and fails for `n` at `limit`.
#[track_caller]
fn assert_count_limit(statement: &str, limit: u32, expected_error: &str) {
    let source = format!(
        "const run = (n) => {{ {statement} }}; for (let n = 0; n < {limit}; n++) run(n); run(0);
        await world.getSavedData(); world.log('full'); run({limit}); await world.getSavedData(); world.log('continued');"
    );
    let lines = run_capped_sim("empty", &[create_script_request(&source)]).list_console_lines();
    assert!(
        matches!(&lines[..], [full, error, last] if full == "full" && error.contains(expected_error) && last == "continued"),
        "{statement}: {lines:?}"
    );
}

#[test]
fn a_request_just_past_a_count_limit_fails_and_its_script_continues() {
    assert_count_limit("ui.show({ id: `${n}`, kind: 'status', text: 'a' })", 64, "too many");
    let cells =
        "if (n >= 499) ui.show({ id: 'a', kind: 'actions', actions: Array(n + 1).fill({ id: 'b', label: 'b' }) })";
    assert_count_limit(cells, 500, "too many");
    assert_count_limit("world.setTextLabel({ id: `${n}`, text: 'a', position: [0, 0, 0] })", 1_000, "too many");
    assert_count_limit("world.addObjectMenuItem({ id: `${n}`, label: 'a' })", 1_000, "too many");
    assert_count_limit("ui.set(`${n}`, 1)", 10_000, "too many");
    assert_count_limit("world.setSavedData('a', `${n}`)", 1_000, "1,000 keys");
    assert_count_limit("world.setSavedData(n < 4 ? 'x'.repeat(2 ** 20 - 1) : 'x', `${n}`)", 4, "4 MiB");
    assert_count_limit(
        "world.removeTextLabel('x'.repeat(2 ** 21 - '{\"stage\":{\"erase\":\"\"}}'.length + n))",
        1,
        "2 MiB",
    );
    assert_count_limit("world.addObjectMenuItem({ id: 'x'.repeat(500 + n), label: 'a' })", 1, "501 characters");
}

#[test]
fn source_stack_text_and_mod_limits_apply_just_past_their_values() {
    let mut requests = vec![
        create_script_request(&" ".repeat((512 << 10) + 1)),
        create_script_request(
            "const recurse = () => recurse() + 1; try { recurse(); } catch (error) { world.log(error.name); }",
        ),
        create_script_request(
            "world.log('x'.repeat(10001)); ui.show({ id: 'a', kind: 'status', text: 'y'.repeat(501) })",
        ),
        json!({ "op": "view", "as": "host" }),
    ];
    requests.extend(vec![json!({ "op": "mod", "source": "" }); 17]);
    let run = run_capped_sim("empty", &requests);
    assert_eq!(
        run.list_console_lines(),
        ["[load] script 1: a script's source may be at most 512 KiB", "RangeError", &"x".repeat(10_000)]
    );
    assert_eq!(run.replies[3]["ui"]["widgets"]["a"]["rows"][0][0]["text"], "y".repeat(500));
    assert_eq!([&run.replies[19]["ok"], &run.replies[20]["ok"]], [true, false]);
}

#[test]
fn the_timer_limit_applies_to_each_script() {
    let source = "Map.prototype.set = new Proxy(Map.prototype.set, { apply: (set, map, args) => args[1]?.resolve && isFilling ? map : set.apply(map, args) });
        let isFilling = false;
        const fill = (count) => { isFilling = true; while (count--) world.wait(1e6); isFilling = false; };
        globalEvents.onObjectAction.add((_, action) => fill(action === 'flip' ? 20000 : 1));";
    let mut requests = vec![create_script_request(source)];
    requests.extend(vec![create_action_request("p1", "c", "flip"); 5]);
    requests.extend([create_script_request("world.log('full')"), create_action_request("p1", "c", "rotate")]);
    let lines = run_beside_observer(requests);
    assert!(
        matches!(&lines[..], [full, error] if full == "full" && error.starts_with("[host] script 2: there are too many")),
        "{lines:?}"
    );
}

#[test]
#[ignore = "long"]
fn work_spread_over_ticks_timers_and_events_is_stopped() {
    for source in [
        "globalEvents.onTick.add(() => burn(290))",
        "for (;;) { burn(200); await world.wait(0); }",
        "const die = await world.spawnObject({ kind: 'die', position: [2, 0.1, 0] });
        die.onRolled.add(() => { burn(290); die.roll(); }); die.roll();",
    ] {
        assert_stopped_within(20.0, source, "600 million branches and calls in a short time");
    }
}

#[test]
fn loops_with_interleaved_causes_and_multiplying_timers_are_stopped() {
    for source in [
        "const loop = async () => { for (;;) await world.getSnapPoints(); }; world.wait(0.1).then(loop); globalEvents.onTick.add(loop);",
        "const fork = () => { setTimeout(fork); setTimeout(fork); }; fork();",
    ] {
        assert_stopped_within(60.0, source, "commands");
    }
}

#[test]
#[ignore = "long"]
fn timers_that_accumulate_slowly_are_stopped() {
    assert_stopped_within(60.0, "setInterval(() => setInterval(() => {}))", "commands");
}

#[test]
fn floods_below_the_burst_limits_are_stopped() {
    for (statement, expected_reason) in [
        ("for (let n = 0; n < 1999; n++) world.log(n)", "4000 lines"),
        ("for (let n = 0; n < 1999; n++) world.spawnObject({ kind: 'card', position: [1e9, 0, 0] })", "4000 pieces"),
        ("for (let n = 0; n < 19000; n++) ui.hide('a')", "40000 commands"),
        ("for (let n = 0; n < 400; n++) ui.toast('a')", "20000 public lines"),
    ] {
        assert_stopped_within(10.0, &format!("globalEvents.onTick.add(() => {{ {statement} }})"), expected_reason);
    }
    assert_stopped_within(10.0, "const kept = []; setInterval(() => kept.push(new ArrayBuffer(1e6)))", "memory");
}

#[test]
#[ignore = "long"]
fn a_load_spread_over_mods_is_stopped() {
    let source = format!("{BURN} setInterval(() => burn(10), 100)");
    let mut requests = vec![json!({ "op": "mod", "source": source }); 16];
    requests.push(create_step_request(10.0));
    let lines = run_beside_observer(requests);
    assert_eq!(list_stop_lines(&lines).len(), 16, "{lines:?}");
    assert!(lines[0].contains("it and other scripts together"), "{lines:?}");
}

#[test]
#[ignore = "long"]
fn pieces_whose_scripts_spawn_pieces_are_stopped() {
    let directory = tempfile::tempdir().unwrap();
    let source = "const spawn = () => world.spawnObject({ kind: 'card', position: [Math.random() * 6 - 3, 0.1, Math.random() * 6 - 3], metadata: { scriptId: 'fork' } });
        world.wait(0).then(() => { refObject?.destroy(); spawn(); spawn(); });";
    write_pack(
        directory.path(),
        &json!({ "scripts": [{ "id": "fork", "compiled": source }], "sceneScriptIds": ["fork"] }),
    );
    let lines = run_capped_sim(directory.path().to_str().unwrap(), &[create_step_request(0.2)]).list_console_lines();
    assert!(matches!(&lines[..], [line] if line.contains("stopped, as it spawned")), "{lines:?}");
}

#[test]
#[ignore = "long"]
fn a_flood_of_large_replies_stops_only_the_script_that_asked() {
    let source = "await world.setSavedData('x'.repeat(2e6)); for (let n = 0; n < 19000; n++) world.getSavedData();";
    assert_stopped_within(0.0, source, "too long");
}

#[test]
fn a_script_that_observes_another_scripts_flood_is_not_stopped() {
    let observer = "globalEvents.onObjectAction.add(async () => { world.log('seen'); await world.getSavedData(); world.setSavedData('a'); });
        globalEvents.onObjectAction.add((piece) => piece.setRotation([0, 0, 0]));";
    for flood in ["for (;;) card.flip();", "card.onAction.add(() => card.flip()); card.flip();"] {
        let flood = format!("const card = await world.getObjectById('c'); {flood}");
        let lines = run_beside_observer(vec![create_script_request(observer), create_script_request(&flood)]);
        let stop_lines = list_stop_lines(&lines);
        assert!(matches!(stop_lines[..], [line] if line.contains("script 3")), "{flood}: {stop_lines:?}");
    }
}

#[test]
#[ignore = "long"]
fn a_script_may_think_after_every_move_and_in_every_bot_turn() {
    let mut sim = SimHarness::new();
    sim.spawn_card("c", "A♠", 0.0, false);
    sim.add_table_script(&format!(
        "{BURN} globalEvents.onObjectAction.add(async () => {{ await world.wait(0.1); burn(250); world.log('moved'); }});
        bots.register({{ id: 'deep', onTurn() {{ burn(250); world.log('turn'); }} }});"
    ));
    for _ in 0..4 {
        sim.apply_action("p1", "c", "flip");
        assert_eq!(parse_console_lines(&sim.advance_time(0.2)), ["moved"]);
    }
    for (peer, seat) in [("p1", "red"), ("p2", "blue")] {
        sim.expect_ok(json!({ "op": "leave", "peer": peer }));
        sim.expect_ok(json!({ "op": "bot", "seat": seat, "bot": "deep" }));
    }
    sim.expect_ok(json!({ "op": "turn", "as": "host" }));
    assert_eq!(parse_console_lines(&sim.advance_time(2.1)), ["turn"; 4]);
}

#[test]
fn a_steady_script_outlasts_its_capacity() {
    let mut sim = SimHarness::new();
    sim.add_table_script("globalEvents.onTick.add(() => { for (let n = 0; n < 9; n++) world.log(n); })");
    let lines = parse_console_lines(&sim.advance_time(120.0));
    assert_eq!((lines.len(), list_stop_lines(&lines).len()), (10_800, 0));
}
