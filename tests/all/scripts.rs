//! Table scripts: start-up and event order, the API, vetoes, saved data, and the examples in docs/scripting.md.

use crate::support::host_harness::{HostExt, HostHarness};
use crate::support::sim::{SimHarness, create_action_request, list_created_ids, parse_console_lines, run_capped_sim};
use crate::support::{write_pack, xyz};
use baize::app::ScriptBridge;
use baize::host::HostInput;
use baize::protocol::{Intent, Request};
use baize::table::{Action, Capability, RuleError, SandboxId};
use serde_json::{Value, json};
use tempfile::TempDir;

/// A script that logs the name of every table-wide event, except ticks and zone events.
const LOG_ALL_EVENTS: &str = "for (const name in globalEvents) if (/^on(?!Tick|Zone)/.test(name)) globalEvents[name].add(() => world.log(name));";

/// A simulation of a temporary pack.
struct OpenedPack {
    directory: TempDir,
    sim: SimHarness,
    /// What the pack's scripts printed when they started.
    startup_lines: Vec<String>,
}

fn open_pack(setup: Value) -> OpenedPack {
    let directory = tempfile::tempdir().unwrap();
    write_pack(directory.path(), &setup);
    let mut sim = SimHarness::open(directory.path().to_str().unwrap(), 1);
    let startup_lines = parse_console_lines(&sim.advance_time(0.0));
    OpenedPack { directory, sim, startup_lines }
}

fn create_token(id: &str, x: f64, metadata: Value) -> Value {
    json!({ "id": id, "kind": "token", "label": format!("{id}-slug"), "position": xyz(x, 0.05, 0.0), "metadata": metadata })
}

#[test]
fn startup_runs_scene_scripts_then_object_scripts_and_continues_after_an_error() {
    let create_script =
        |id: &str, body: &str| json!({ "id": id, "name": format!("{id}.ts"), "source": "", "compiled": body });
    let shared_source =
        "const mine = declareVariables({ n: { type: 'number', default: 1 }, other: { type: 'object' } });
        world.log(`both ${refObject?.name} ${mine.n} ${mine.other?.name}`);
        refObject?.onCreated.add((piece) => world.log(`created ${piece.name}`));";
    let OpenedPack { directory: _directory, mut sim, startup_lines } = open_pack(json!({
        "objects": [
            create_token("a", 0.0, json!({ "scriptId": "both", "scriptVars": { "other": { "t": "obj", "id": "b" } } })),
            create_token("b", 0.5, json!({ "scriptId": "both" })),
        ],
        "scripts": [create_script("both", shared_source), create_script("throws", "\n\nnull.x;"), create_script("unsaved", ""), create_script("first", "const mine = 'first'; world.log(mine)")],
        "sceneScriptIds": ["first", "throws", "unsaved", "both", "first"],
        "sceneScriptVars": { "both": { "n": { "t": "lit", "v": 7 } } },
    }));
    let expected = [
        "first",
        "[load] throws.ts:3: TypeError: cannot read property 'x' of null",
        "[load] unsaved.ts: has no compiled output and will not run",
        "both undefined 7 undefined",
        "both a-slug 1 b-slug",
        "both b-slug 1 undefined",
    ];
    assert_eq!(startup_lines, expected);
    let spawned =
        sim.expect_ok(json!({ "op": "spawn", "object": create_token("c", 1.0, json!({ "scriptId": "both" })) }));
    assert_eq!(parse_console_lines(&spawned), ["both c-slug 1 undefined", "created c-slug"]);
    assert_eq!(
        parse_console_lines(&sim.expect_ok(json!({ "op": "restart" }))),
        [&expected[..], &["both c-slug 1 undefined"]].concat()
    );
}

#[test]
fn handlers_run_in_order_from_a_copy_of_the_list_with_global_handlers_first() {
    let mut sim = SimHarness::new();
    sim.spawn_card("c", "A♠", 0.0, false);
    sim.add_object_script("c", "refObject.onAction.add((piece, action, by) => world.log(`own ${piece === refObject} ${action} ${by.actor} ${by.seat}`))");
    sim.add_table_script(
        "interface Unused { a: number }
        enum Word { Once = 'once' }
        const all = globalEvents.onObjectAction, twice = (): void => world.log('twice');
        function once(): void { world.log(Word.Once); all.remove(once); all.remove(twice); all.add(() => world.log('late')); }
        all.add(once);
        all.add(() => { throw new Error('oops'); });
        all.add(twice);
        all.add(twice);",
    );
    let error_line = "[handler] script 2:6: Error: oops";
    assert_eq!(
        parse_console_lines(&sim.apply_action("p1", "c", "flip")),
        ["once", error_line, "twice", "twice", "own true flip p1 red"]
    );
    assert_eq!(
        parse_console_lines(&sim.apply_action("host", "c", "lift")),
        [error_line, "twice", "late", "own true lift Host null"]
    );
    assert_eq!(sim.add_table_script("\nconst x: = 1"), ["[load] script 3:2: SyntaxError: Unexpected token"]);
}

#[test]
fn each_action_raises_its_delegates_once_and_in_a_fixed_order() {
    let mut sim = SimHarness::new();
    sim.spawn_pile("d", "deck", 0.0, "a b c d");
    sim.spawn_object("die", "die", 2.0, json!({}));
    sim.spawn_object("button", "button", 3.0, json!({}));
    sim.advance_time(1.0);
    sim.add_table_script(LOG_ALL_EVENTS);
    let format_events = |reply: &Value| parse_console_lines(reply).join(" ").replace("onObject", "");
    for (id, action, expected) in [
        ("d", "shuffle", "Action onContainerShuffled"),
        ("d", "draw", "Created onCardDrawn Action"),
        ("d", "split", "Created Action"),
        ("d", "draw", "Created onCardDrawn Created Destroyed Action"),
        ("button", "press", "Action onPressed"),
        ("button", "rotate", "Action"),
        ("button", "delete", "Action Destroyed"),
        ("die", "roll", "Action"),
    ] {
        assert_eq!(format_events(&sim.apply_action("p1", id, action)), expected, "{action}");
    }
    assert_eq!(format_events(&sim.advance_time(3.0)), "onDiceRolled");
    assert_eq!(format_events(&sim.expect_ok(json!({ "op": "grab", "as": "p1", "id": "die" }))), "PickedUp");
    assert_eq!(format_events(&sim.expect_ok(json!({ "op": "release", "as": "p1", "id": "die" }))), "Dropped");
    assert_eq!(
        format_events(&sim.expect_ok(json!({ "op": "join", "peer": "p3", "seat": "green" }))),
        "onPlayerJoined onSeatChanged"
    );
    assert_eq!(format_events(&sim.expect_ok(json!({ "op": "turn", "as": "p1" }))), "onTurnStarted");
    assert_eq!(format_events(&sim.expect_ok(json!({ "op": "turn", "as": "p1" }))), "onTurnEnded onTurnStarted");
    assert_eq!(format_events(&sim.expect_ok(json!({ "op": "chat", "as": "p1", "text": "hi" }))), "onChatMessage");
    assert_eq!(format_events(&sim.expect_ok(json!({ "op": "leave", "peer": "p3" }))), "onPlayerLeft");
}

#[test]
fn entity_delegates_get_their_own_arguments() {
    let mut sim = SimHarness::new();
    sim.spawn_pile("d", "deck", 0.0, "a b");
    sim.spawn_object("die", "die", 2.0, json!({}));
    sim.add_object_script(
        "d",
        "refObject.onCardDrawn.add((card, by) => world.log(`${card.cardId} ${card.name} ${card.faceUp} from ${by.containerId}`));
        refObject.onDestroyed.add((by) => world.log(`own ${by.reason} ${refObject.kind}`));
        globalEvents.onObjectDestroyed.add((id, by) => world.log(`${id} ${by.reason}`));
        globalEvents.onZoneEnter.add((piece, zone) => world.log(`${piece.id} in ${zone}`));",
    );
    sim.add_object_script(
        "die",
        "refObject.onRolled.add((die, value, by) => world.log(`${value === die.value} ${value} ${by.actor}`))",
    );
    assert_eq!(
        parse_console_lines(&sim.apply_action("p1", "d", "draw")),
        ["a a false from d", "d converted", "own converted deck"]
    );
    sim.apply_action("p2", "die", "roll");
    assert_eq!(
        parse_console_lines(&sim.advance_time(3.0)),
        [format!("true {} p2", sim.query_object("host", "die")["value"])]
    );
    sim.expect_ok(json!({ "op": "grab", "as": "p1", "id": "die" }));
    assert_eq!(
        parse_console_lines(
            &sim.expect_ok(json!({ "op": "move", "as": "p1", "id": "die", "position": xyz(0.0, 0.1, 9.8) }))
        ),
        ["die in Hand"]
    );
}

#[test]
fn async_handlers_interleave_on_table_time_and_their_rejections_are_reported() {
    let mut sim = SimHarness::new();
    sim.spawn_card("c", "A♠", 0.0, false);
    for (name, seconds) in [("a", 2), ("b", 1)] {
        sim.add_table_script(&format!(
            "globalEvents.onObjectAction.add(async () => {{ world.log('{name}1'); await null; world.log('{name}2');
                await world.wait({seconds}); throw new Error('{name}3'); }}); Promise.reject(1).catch(() => {{}});"
        ));
    }
    assert_eq!(parse_console_lines(&sim.apply_action("p1", "c", "flip")), ["a1", "b1", "a2", "b2"]);
    assert_eq!(parse_console_lines(&sim.advance_time(0.95)), [""; 0]);
    assert_eq!(parse_console_lines(&sim.advance_time(0.1)), ["[handler] script 2:2: Error: b3"]);
    assert_eq!(parse_console_lines(&sim.advance_time(1.0)), ["[handler] script 1:2: Error: a3"]);
}

#[test]
fn tick_events_are_opt_in_and_run_at_10_hz() {
    let mut sim = SimHarness::new();
    sim.add_table_script("let n = 0; const tick = (dt) => { world.log(dt); if (++n === 15) globalEvents.onTick.remove(tick); }; globalEvents.onTick.add(tick);");
    assert_eq!(parse_console_lines(&sim.advance_time(1.0)), ["0.1"; 10]);
    assert_eq!(parse_console_lines(&sim.advance_time(5.0)), ["0.1"; 5]);

    let mut harness = HostHarness::from_bundled_game("empty");
    harness.host.add_script("globalEvents.onObjectDropped.add(() => {})", None);
    ScriptBridge::new(None, false).run_until_idle(&mut harness.host, None);
    for _ in 0..200 {
        harness.host.tick();
    }
    assert!(harness.host.take_script_inputs().is_none());
}

#[test]
fn object_handles_deal_spawn_and_move_pieces() {
    let create_zone = |name, kind, x| json!({ "id": name, "name": name, "type": kind, "position": xyz(x, 0.0, 1.0), "size": { "x": 0.8, "z": 0.4 } });
    let OpenedPack { directory: _directory, sim, .. } = open_pack(json!({
        "seatZones": [{ "seat": "red", "zones": [create_zone("Hand", "hand", 0.0)] }, { "seat": "blue" }, { "seat": "green" }],
        "tableZones": [create_zone("Discard", "area", 1.5)],
        "snapPoints": [{ "label": "a1", "position": xyz(1.0, 0.25, 0.0) }],
    }));
    let mut sim = sim.with_two_players();
    let lines = sim.add_table_script(
        r#"const say = (...parts) => world.log(JSON.stringify(parts));
        const cards = ["a", "b", "c", "d", "e"].map((cardId) => ({ cardId }));
        const deck = await world.spawnObject({ kind: "deck", name: "stock", position: [0, 0.1, 0], tags: ["t"], metadata: { cards, mine: 1 } });
        deck.lock();
        deck.flip();
        const held = await deck.dealTo({ seat: "red" });
        say(held.cardId, held.ownerSeat, (await deck.refresh()).stackCount, deck.cards[0], deck.metadata.mine, deck.isHeld);
        const under = await deck.dealTo({ seat: "red", zoneName: "Discard", faceDown: false, stack: true });
        const over = await deck.dealTo({ seat: null, zoneName: "Discard", faceDown: false, stack: true });
        say(over.faceUp, over.position[0], over.position[1] > under.position[1], await deck.dealTo({ seat: "green" }));
        const drawn = await deck.drawCard();
        say(drawn.cardId, await deck.refresh(), await deck.drawCard(), (await world.getAllObjects({ kind: "card", tag: "t" })).length);

        const disc = await world.spawnObject({ kind: "token", presetId: "checker-white", position: [-1, 0.1, 0] });
        disc.flip();
        disc.setPosition([-2, 0.5, 0]);
        say((await disc.refresh()).position, Math.abs(disc.rotation[0]), disc.faceUp, await world.spawnObject({ kind: "dragon" }));
        disc.lock();
        disc.destroy();
        say(await world.getObjectById(disc.id), await world.getSnapPoints(), (await world.getSeatZones()).map((zone) => [zone.seat, zone.name]));
        say(world.getPlayers().map((player) => player.peerId + player.seat), world.getTurn().enabled, (1234567.5).toLocaleString("en-US"), typeof ai, typeof match);"#,
    );
    assert!(lines[3].starts_with("[handler] script 1: spawn.kind: unknown variant `dragon`"), "{lines:?}");
    let expected = [
        r#"["a","red",4,{"cardId":"b","faceDown":true},1,null]"#,
        "[true,1.5,true,null]",
        r#"["d",null,null,5]"#,
        &lines[3],
        "[[-2,0.5,0],180,null,null]",
        r#"[null,[{"label":"a1","position":[1,0.25,0],"snapRadius":0.12}],[["red","Hand"],[null,"Discard"],["blue","Hand"]]]"#,
        r#"[["p1red","p2blue"],false,"1,234,567.5","object","undefined"]"#,
    ];
    assert_eq!(lines, expected);
    let count_visible = |sim: &mut SimHarness, viewer| {
        sim.query_objects(viewer).iter().filter(|object| object["cardId"] == "a").count()
    };
    assert_eq!((count_visible(&mut sim, "p1"), count_visible(&mut sim, "p2")), (1, 0));
}

#[test]
fn host_rejects_a_forged_action_that_the_sandbox_may_not_request() {
    let mut sim = SimHarness::new();
    sim.spawn_card("c", "secret", 0.0, true);
    let forgery = "Object.prototype.toJSON = function () { return this.action ? Object.setPrototypeOf({ ...this, action: 'reveal-all' }, null) : this; };";
    assert_eq!(
        sim.add_object_script("c", &format!("{forgery} refObject.rotate()")),
        ["[host] script 1: the action reveal-all is not open to this kind of script"]
    );
    assert_eq!(sim.query_object("p1", "c")["cardId"], Value::Null);
    let list_allowed_actions = |sandbox_id| {
        Action::ALL
            .iter()
            .filter(|action| action.is_allowed_for_sandbox(sandbox_id))
            .map(|action| action.name())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(
        list_allowed_actions(SandboxId::TABLE_SCRIPTS),
        "flip rotate lock unlock tap untap shuffle draw deal split combine roll delete"
    );
    assert_eq!(list_allowed_actions(SandboxId(1)), "flip rotate lock unlock shuffle draw deal split combine roll");
}

#[test]
fn saved_data_persists_in_the_save_and_is_undone_with_the_move_that_caused_it() {
    let directory = tempfile::tempdir().unwrap();
    let mut sim = SimHarness::new();
    sim.spawn_card("c", "A♠", 0.0, false);
    sim.add_object_script(
        "c",
        "world.getSavedData('n').then((n) => world.log(`boot ${n}`));
        refObject.onAction.add(async (card) => {
            await world.setSavedData(String(Number(await world.getSavedData('n')) + 1), 'n');
            await world.spawnObject({ kind: 'die', position: [2, 0.1, Math.random()] });
        });",
    );
    for _ in 0..3 {
        sim.apply_action("p1", "c", "flip");
    }
    let path = directory.path().join("game");
    sim.expect_ok(json!({ "op": "save", "path": path }));
    assert_eq!(parse_console_lines(&sim.expect_ok(json!({ "op": "undo" }))), ["boot 2"]);
    assert_eq!(sim.query_objects("p1").len(), 3);

    let mut loaded_sim = SimHarness::new();
    assert_eq!(parse_console_lines(&loaded_sim.expect_ok(json!({ "op": "load", "path": path }))), ["boot 3"]);
    loaded_sim.apply_action("p1", "c", "flip");
    assert_eq!(loaded_sim.query_objects("p1").len(), 5);
}

#[test]
fn vetoes_reject_player_intents_and_revert_a_rejected_drop() {
    let mut sim = SimHarness::new();
    sim.spawn_pile("d", "deck", 0.0, "a b c");
    sim.spawn_card("c", "x", 2.0, true);
    sim.advance_time(1.0);
    sim.add_table_script(
        "globalEvents.tryObjectAction.add((piece, action, by) => action !== 'shuffle' || by.seat === 'blue' || 'Blue shuffles');
        globalEvents.tryPickUp.add((piece) => piece.kind !== 'deck');
        globalEvents.tryDrop.add((piece, { target, zone }) => target?.id !== 'd' && zone?.zoneType !== 'hand');",
    );
    assert_eq!(sim.expect_error(create_action_request("p1", "d", "shuffle")), "Blue shuffles");
    for actor in ["p2", "host"] {
        sim.apply_action(actor, "d", "shuffle");
    }
    assert!(sim.expect_error(json!({ "op": "grab", "as": "p1", "id": "d" })).contains("rules"));
    for (position, allowed) in [(xyz(0.0, 0.1, 0.0), false), (xyz(0.0, 0.1, 9.8), false), (xyz(1.0, 0.1, 0.0), true)] {
        sim.expect_ok(json!({ "op": "grab", "as": "p1", "id": "c" }));
        sim.expect_ok(json!({ "op": "move", "as": "p1", "id": "c", "position": position }));
        assert_eq!(sim.send_request(json!({ "op": "release", "as": "p1", "id": "c" }))["ok"], allowed);
        assert_eq!(sim.query_position("c").x, if allowed { 1.0 } else { 2.0 });
    }
}

#[test]
fn veto_check_blocks_only_its_actor_and_times_out_after_23_ticks() {
    let mut harness = HostHarness::from_bundled_game("sandbox");
    harness.host.add_script("globalEvents.tryObjectAction.add(() => true)", None);
    ScriptBridge::new(None, false).run_until_idle(&mut harness.host, None);
    let die = harness.find_piece("d6");
    let pawn = harness.find_piece("pawn");
    let red = harness.viewers[0].actor;
    let blue = harness.viewers[1].actor;
    harness.host.handle_request(red, Request { sequence: 1, intent: Intent::from_action(die, Action::Lock) });
    harness.host.handle_request(blue, Request { sequence: 1, intent: Intent::Grab { hand: 0, ids: [pawn].into() } });
    assert!(harness.piece(pawn).held.is_some());
    let elapsed_ticks = (1..99).find(|_| {
        harness.host.tick();
        harness.flush();
        harness.viewers[0].frame_events.rule_errors == [RuleError::ScriptTimeout]
    });
    assert_eq!(elapsed_ticks, Some(23));
    assert!(!harness.piece(die).locked);
}

#[test]
fn a_veto_handler_that_fails_to_answer_refuses_with_a_diagnostic() {
    for (handler, expected_diagnostic) in [
        ("() => { throw new Error('bug'); }", "Error: bug"),
        ("() => { throw undefined; }", "undefined"),
        ("async () => { throw new Error('bug'); }", "Error: bug"),
        ("async () => { await world.getSavedData(); return true; }", "must answer at once"),
        ("function recurse() { return recurse() + 1; }", "RangeError"),
        ("() => { try { new ArrayBuffer(1e9); } catch {} return true; }", "stopped, as"),
    ] {
        for (delegate, op) in [("tryObjectAction", "action"), ("tryPickUp", "grab"), ("tryDrop", "release")] {
            let mut sim = SimHarness::new();
            sim.spawn_card("c", "A♠", 0.0, false);
            sim.add_table_script(&format!("globalEvents.{delegate}.add({handler})"));
            if op == "release" {
                sim.expect_ok(json!({ "op": "grab", "as": "p1", "id": "c" }));
            }
            let mut request = json!({ "op": op, "as": "p1", "id": "c" });
            if op == "action" {
                request["action"] = "flip".into();
            }
            let reply = sim.send_request(request);
            assert_eq!(reply["ok"], false, "{delegate} {handler}");
            assert!(
                matches!(&parse_console_lines(&reply)[..], [line] if line.contains(expected_diagnostic)),
                "{reply}"
            );
            assert_eq!(sim.query_object("host", "c")["faceDown"], false);
        }
    }
}

#[test]
fn an_async_veto_handler_that_does_not_wait_gives_its_result() {
    let mut sim = SimHarness::new();
    sim.spawn_card("c", "A♠", 0.0, false);
    sim.add_table_script("globalEvents.tryObjectAction.add(async (_, action) => action === 'rotate' || 'Only rotate')");
    sim.apply_action("p1", "c", "rotate");
    assert_eq!(sim.expect_error(create_action_request("p1", "c", "flip")), "Only rotate");
}

#[test]
fn the_vetoes_of_a_stopped_script_refuse_until_the_scripts_restart() {
    let mut sim = SimHarness::new();
    sim.spawn_card("c", "A♠", 0.0, false);
    sim.add_table_script(
        "globalEvents.tryObjectAction.add((_, action) => action !== 'flip');
        globalEvents.onChatMessage.add(() => new ArrayBuffer(1e9));",
    );
    sim.expect_ok(json!({ "op": "chat", "as": "p1", "text": "stop" }));
    for action in ["flip", "rotate"] {
        assert_eq!(
            sim.expect_error(create_action_request("p1", "c", action)),
            "the script \"script 1\" was stopped, so the host must restart the scripts"
        );
    }
    sim.move_piece("p1", "c", xyz(1.0, 0.1, 0.0));
    sim.expect_ok(json!({ "op": "restart" }));
    sim.apply_action("p1", "c", "rotate");
}

/// Starts `source` in the sandbox game, restarts it if `restarts`, and sends one player's `actions` on the die before the
/// scripts run again. Returns the errors that the player receives.
fn collect_veto_errors(source: &str, restarts: bool, actions: &[Action]) -> Vec<RuleError> {
    let mut harness = HostHarness::from_bundled_game("sandbox");
    let mut bridge = ScriptBridge::new(None, false);
    harness.host.add_script(source, None);
    bridge.run_until_idle(&mut harness.host, None);
    if restarts {
        harness.host.handle(HostInput::RestartScripts);
    }
    let die = harness.find_piece("d6");
    for (sequence, &action) in (1..).zip(actions) {
        harness
            .host
            .handle_request(harness.viewers[0].actor, Request { sequence, intent: Intent::from_action(die, action) });
    }
    bridge.run_until_idle(&mut harness.host, None);
    harness.flush();
    harness.viewers[0].frame_events.rule_errors.clone()
}

#[test]
fn a_request_during_a_restart_waits_for_the_vetoes_that_the_scripts_add() {
    let source = "await world.getSavedData(); await world.getSavedData();
        globalEvents.tryObjectAction.add((_, action) => action !== 'lock' || 'No locking');";
    assert_eq!(
        collect_veto_errors(source, true, &[Action::Lock, Action::Rotate]),
        [RuleError::Vetoed("No locking".into())]
    );
    assert_eq!(collect_veto_errors("await world.getSavedData()", true, &[Action::Lock]), []);
}

#[test]
fn a_veto_is_asked_after_the_scripts_have_responded_to_the_previous_move() {
    let source = "let hasMoved = false;
        globalEvents.onObjectAction.add(async () => { await world.getSavedData(); hasMoved = true; });
        globalEvents.tryObjectAction.add(() => !hasMoved || 'One move');";
    assert_eq!(collect_veto_errors(source, false, &[Action::Rotate; 2]), [RuleError::Vetoed("One move".into())]);
}

#[test]
fn an_expectation_that_names_something_unknown_fails_the_run() {
    for (fields, expected_error) in [
        (json!({ "as": "nobody", "where": {} }), "no peer called \"nobody\""),
        (json!({ "where": { "cardid": "a" } }), "unknown field `cardid`"),
        (json!({ "where": { "kind": "crad" } }), "unknown variant `crad`"),
        (json!({ "where": { "ownerSeat": "rde" } }), "unknown variant `rde`"),
        (json!({ "where": { "faceDown": "true" } }), "where.faceDown: invalid type"),
        (json!({ "where": { "position": { "w": 1 } } }), "unknown field `w`"),
        (json!({ "where": "deck" }), "must be an object"),
        (json!({ "where": {}, "viewer": "p1" }), "unknown field `viewer`"),
    ] {
        let mut request = fields;
        request["op"] = "expect".into();
        request["count"] = 0.into();
        let run = run_capped_sim("empty", &[request]);
        assert!(
            run.replies[0]["error"].as_str().is_some_and(|error| error.contains(expected_error)),
            "{}",
            run.replies[0]
        );
        assert_eq!(run.exit_code, 1);
    }
}

#[test]
fn an_expectation_compares_numbers_by_value_and_leaves_toasts_for_the_view() {
    let mut sim = SimHarness::new();
    sim.spawn_card("c", "A♠", 2.0, false);
    sim.add_table_script("ui.toast('hello')");
    sim.expect_ok(
        json!({ "op": "expect", "as": "p1", "where": { "position": { "x": 2 }, "stackCount": 1.0 }, "count": 1 }),
    );
    assert_eq!(sim.expect_ok(json!({ "op": "view", "as": "p1" }))["toasts"], json!(["hello"]));
}

#[test]
fn the_sim_reports_the_fields_of_a_request_that_have_no_effect() {
    let mut sim = SimHarness::new();
    let spawned = sim.spawn_object("c", "card", 0.0, json!({ "metadata": { "scriptId": "absent" } }));
    assert_eq!(spawned["warnings"], json!(["there is no script with the id \"absent\""]));
    let reply =
        sim.expect_ok(json!({ "op": "action", "as": "p1", "id": "c", "action": "flip", "cuont": 1, "cardId": "a" }));
    assert!(reply["warnings"][0].as_str().unwrap().starts_with("unknown field `cuont`"), "{reply}");
    assert_eq!(reply["warnings"][1], "the action flip has no field `cardId`");
    assert_eq!(sim.expect_ok(json!({ "op": "undo", "as": "host" }))["warnings"].as_array().unwrap().len(), 1);
    assert_eq!(sim.advance_time(0.0).get("warnings"), None);
}

#[test]
fn the_sim_changes_seats_teams_and_house_rules_and_freezes() {
    let mut sim = SimHarness::new();
    sim.spawn_pile("d", "deck", 0.0, "a b c d");
    assert_eq!(sim.expect_ok(json!({ "op": "seat", "as": "p1", "seat": "green" }))["events"][0]["seat"], "green");
    assert_eq!(sim.expect_error(json!({ "op": "seat", "as": "p2", "seat": "green" })), "the green seat is taken");
    assert_eq!(sim.expect_ok(json!({ "op": "team", "as": "p1", "team": "b" }))["events"][0]["name"], "onTeamChanged");

    sim.expect_ok(json!({ "op": "freeze", "peer": "p1" }));
    assert_eq!(sim.expect_error(create_action_request("p1", "d", "deal")), "the host has frozen you");
    sim.expect_ok(json!({ "op": "freeze", "peer": "p1", "frozen": false }));
    sim.apply_action("p1", "d", "deal");

    sim.expect_ok(json!({ "op": "leave", "peer": "p1" }));
    let join_request = json!({ "op": "join", "peer": "p3", "seat": "green" });
    sim.expect_error(join_request.clone());
    sim.expect_ok(json!({ "op": "free", "seat": "green" }));
    sim.expect_ok(join_request);

    sim.expect_ok(json!({ "op": "rule", "rule": "delete", "allowed": false }));
    assert_eq!(sim.expect_error(create_action_request("p2", "d", "delete")), "only the host may do that");
}

#[test]
fn a_seated_bot_takes_its_turns() {
    let mut sim = SimHarness::new();
    sim.spawn_pile("d", "deck", 0.0, "a b c d e");
    sim.add_table_script("bots.register({ id: 'easy', async onTurn({ seat, difficultyId }) { world.log(`${seat} ${difficultyId} ${world.getPlayers()[2].botId}`); } })");
    sim.expect_error(json!({ "op": "bot", "seat": "green", "bot": "unknown" }));
    sim.expect_error(json!({ "op": "bot", "seat": "red", "bot": "easy" }));
    sim.expect_ok(json!({ "op": "bot", "seat": "green", "bot": "easy", "difficulty": "hard" }));
    sim.expect_error(json!({ "op": "join", "peer": "p3", "seat": "green" }));
    assert_eq!(list_created_ids(&sim.apply_action("p1", "d", "deal")).len(), 3);
    sim.expect_ok(json!({ "op": "turn", "as": "p2" }));
    assert_eq!(parse_console_lines(&sim.expect_ok(json!({ "op": "turn", "as": "p2" }))), ["green hard easy"]);
    assert_eq!(sim.advance_time(1.0)["log"], json!(["Script gave the turn to red"]));
}

/// Returns the sorted names of the members of `interface` in `assets/types/{file}.d.ts`.
fn list_declared_members(file: &str, interface: &str) -> Vec<String> {
    let text = std::fs::read_to_string(format!("{}/assets/types/{file}.d.ts", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let body = text.split_once(&format!("interface {interface} {{\n")).unwrap().1.split_once("\n}").unwrap().0;
    let parse_member_name = |line: &str| {
        line.trim_start()
            .trim_start_matches("readonly ")
            .chars()
            .take_while(char::is_ascii_alphabetic)
            .collect::<String>()
    };
    let mut names: Vec<String> = body.lines().map(parse_member_name).filter(|name| !name.is_empty()).collect();
    names.sort();
    names
}

#[test]
fn type_declarations_match_the_runtime_api() {
    let mut sim = SimHarness::new();
    sim.spawn_card("c", "A♠", 0.0, false);
    let handle_members = "Object.getOwnPropertyNames(Object.getPrototypeOf(refObject)).filter((name) => !/^(constructor|toJSON)$/.test(name)).concat('id')";
    for (interface, members) in [
        ("World", "Object.keys(world)"),
        ("GlobalEvents", "Object.keys(globalEvents)"),
        ("Ui", "Object.keys(ui)"),
        ("Bots", "Object.keys(bots)"),
        ("ObjectHandle", handle_members),
    ] {
        assert_eq!(
            sim.add_object_script("c", &format!("{members}.sort().forEach((name) => world.log(name))")),
            list_declared_members("scene", interface)
        );
    }
    let list_api_request = json!({ "op": "mod", "capabilities": ["log"], "source": "Object.keys(api).sort().forEach((name) => api.log(name))" });
    let mut guarded_members: Vec<&str> =
        Capability::ALL.iter().flat_map(|capability| capability.api_members()).copied().collect();
    guarded_members.sort();
    assert_eq!(parse_console_lines(&sim.expect_ok(list_api_request)), list_declared_members("mod", "ModApi"));
    assert_eq!(guarded_members, list_declared_members("mod", "ModApi"));
}

/// An example's first line says whether it is a mod, an object script or a scene script. The `jsonl` block after it has
/// `baize sim` requests, and expected console lines that start with `=>`.
#[test]
fn manual_examples_print_the_documented_output() {
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/scripting.md")).unwrap();
    let examples: Vec<&str> = manual.split("```ts\n").skip(1).collect();
    assert!(examples.len() >= 4);
    for example in examples {
        let (source, rest) = example.split_once("```\n").unwrap();
        let mut sim = SimHarness::open("sandbox", 1).with_two_players();
        let heading = source.lines().next().unwrap();
        let start_request = match heading.split_once("// Mod: ") {
            Some((_, capabilities)) => {
                json!({ "op": "mod", "source": source, "capabilities": capabilities.split(", ").collect::<Vec<_>>() })
            }
            None => {
                json!({ "op": "script", "source": source, "object": heading.strip_prefix("// Object script on: ") })
            }
        };
        let mut printed = parse_console_lines(&sim.expect_ok(start_request));
        let mut expected = Vec::new();
        for line in rest.split_once("```jsonl\n").unwrap().1.split_once("```").unwrap().0.lines() {
            match line.strip_prefix("=> ") {
                Some(line) => expected.push(line),
                None => {
                    let reply = sim.send_line(line);
                    printed.extend(
                        parse_console_lines(&reply).into_iter().chain(reply["error"].as_str().map(String::from)),
                    );
                }
            }
        }
        assert_eq!(printed, expected, "{source}");
    }
}
