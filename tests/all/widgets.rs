//! Script UI: which viewers receive widgets, labels and menu items, and pressing them by finger and by ray.

use crate::support::client_harness::ClientHarness;
use crate::support::host_harness::{HostExt, HostHarness};
use crate::support::sim::{SimHarness, parse_console_lines};
use baize::app::ScriptBridge;
use baize::input::{ControllerInput, HandInput, RIGHT};
use baize::table::{Capability, Pose, RuleError};
use serde_json::json;

#[test]
fn a_private_value_reaches_only_its_seat() {
    let run_with_secret = |secret: &str| {
        let mut harness = HostHarness::from_bundled_game("empty");
        let source = format!(
            "ui.set('role', '{secret}', 'red', {{ private: true }}); ui.set('score', 4, 'red'); ui.set('pot', '{{seat.role}}');
            ui.show({{ id: 'a', kind: 'status', text: '{{seat.role|none}} {{pot}} {{unset}}{{ not a key }}' }});
            ui.show({{ id: 'b', kind: 'player-panel', counters: [{{ label: 'Is', value: '{{seat.role|?}} {{seat.score|0}}' }}] }});
            ui.show({{ id: 'c', kind: 'status', text: '{secret}', audience: {{ scope: 'seats', seats: ['red'] }} }});
            ui.toast('{secret}', {{ to: 'red' }}); world.log('{secret}');"
        );
        harness.host.add_script(&source, None);
        ScriptBridge::new(None, false).run_until_idle(&mut harness.host, None);
        harness.flush();
        harness
    };
    let wolf_game = run_with_secret("wolf");
    let villager_game = run_with_secret("villager");
    assert_eq!(wolf_game.viewers[1].received_bytes, villager_game.viewers[1].received_bytes);
    let list_cell_texts = |viewer_index: usize| {
        let rows = wolf_game.viewers[viewer_index].replica.script_ui.panels.iter().flat_map(|panel| &panel.rows);
        rows.flat_map(|row| &row.cells).map(|cell| &*cell.text).collect::<Vec<_>>()
    };
    assert_eq!(
        list_cell_texts(0),
        ["wolf {seat.role} {unset}{ not a key }", "red", "Is wolf 4", "blue", "Is ? 0", "wolf"]
    );
    assert_eq!(list_cell_texts(1), ["none {seat.role} {unset}{ not a key }", "red", "Is ? 4", "blue", "Is ? 0"]);
    assert_eq!(wolf_game.viewers[0].frame_events.toasts, [("wolf".into(), None)]);
}

#[test]
fn labels_highlights_scores_and_menu_items_are_shown_and_a_forged_press_is_rejected() {
    let mut sim = SimHarness::new();
    sim.spawn_card("c", "A♠", 0.0, false);
    sim.spawn_object("die", "die", 1.0, json!({}));
    sim.add_table_script(
        "world.setTextLabel({ id: 'pot', text: 'Pot 5', position: [0, 0, 1], background: null }); world.removeTextLabel('unknown');
        world.setHighlight(['c'], 'playable', { seats: ['red'] }); world.setScores({ red: 3 }); world.setTurn('blue');
        world.addObjectMenuItem({ id: 'burn', label: 'Burn', match: { kinds: ['card'] } });
        globalEvents.onObjectMenuItem.add((piece, item, by) => { world.log(`${item} ${piece.id} ${by.seat}`); world.setGameOver({ winner: 'red' }); });
        ui.show({ id: 'log', kind: 'log', maxLines: 1 }); ui.log('one'); ui.log('two');
        ui.show({ id: 'pick', kind: 'choice', audience: { scope: 'seats', seats: ['red'] }, choices: { options: [{ id: 'x', label: 'X' }] } });",
    );
    let [red, blue] = ["p1", "p2"].map(|viewer| sim.query_ui(viewer));
    assert_eq!(red["highlights"], json!(["c"]));
    assert_eq!(blue["highlights"], json!([]));
    assert_eq!(blue["labels"], json!({ "pot": "Pot 5" }));
    assert_eq!(blue["scores"], json!({ "red": 3.0 }));
    assert_eq!(blue["toMove"], json!(["blue"]));
    assert_eq!(blue["widgets"], json!({ "log": { "title": null, "rows": [[{ "text": "two" }]] } }));
    let create_press_request =
        |actor, values| json!({ "op": "press", "as": actor, "widget": "pick", "control": "confirm", "values": values });
    for (actor, values) in [("p2", json!(["x"])), ("p1", json!([])), ("p1", json!(["y"])), ("p1", json!(["x", "x"]))] {
        sim.expect_error(create_press_request(actor, values));
    }
    sim.expect_ok(create_press_request("p1", json!(["x"])));
    sim.expect_error(json!({ "op": "click", "as": "p1", "id": "die", "item": "burn" }));
    let reply = sim.expect_ok(json!({ "op": "click", "as": "p2", "id": "c", "item": "burn" }));
    assert_eq!(parse_console_lines(&reply), ["burn c blue"]);
    assert_eq!(reply["log"], json!(["Red (p1) wins"]));
}

/// Returns a client in the sandbox game, after the table script `source` has started.
fn create_scripted_client(source: &str) -> ClientHarness {
    let mut harness = ClientHarness::new("sandbox", 72.0, |host_harness| host_harness.host.add_script(source, None));
    harness.advance_time(0.5);
    harness
}

#[test]
fn every_widget_is_pressed_by_finger_and_by_ray() {
    for by_finger in [true, false] {
        let mut harness = create_scripted_client(
            "const go = [{ id: 'go', label: 'Go' }], options = ['a', 'b', 'c'].map((id) => ({ id, label: id }));
            const widgets = [{ kind: 'actions', actions: go }, { kind: 'prompt', body: 'Sure? '.repeat(30), actions: go },
                { kind: 'choice', choices: { options, min: 2, max: 2, confirm: go[0] } }, { kind: 'result', headline: 'Won' }];
            const next = () => widgets.length && ui.show({ id: 'w', ...widgets.shift() });
            ui.onAction.add((event) => { world.log(`${event.actionId} ${event.value} ${event.dismissed} ${event.seat}`); next(); });
            next();",
        );
        for label in ["Go", "Go", "a", "c", "Go", "Dismiss"] {
            harness.press_button(label, by_finger);
        }
        let expected = ["go  undefined red", "go  undefined red", "go a,c undefined red", "null  true red"];
        assert_eq!(harness.host_harness.host.take_console_lines(), expected);
        assert!(harness.client.replica.script_ui.panels.is_empty());
    }
}

#[test]
fn a_mod_waits_for_host_consent_and_receives_keyboard_input() {
    let mut harness = ClientHarness::new("sandbox", 72.0, |host_harness| {
        let source = "api.on('typed', (event) => api.log(event.value)); api.setUiElement({ id: 'a', type: 'input', props: { placeholder: 'Name', onChange: 'typed' } })";
        host_harness.host.add_mod(source, vec![Capability::Log, Capability::Ui, Capability::SubscribeEvents]).unwrap();
        host_harness.host.load_game(host_harness.host.table().to_game());
    });
    harness.advance_time(0.5);
    assert!(harness.client.replica.script_ui.panels.is_empty());
    assert_eq!(
        harness.client.replica.public_state.pending_mods,
        [("mod 1".into(), "log, ui, subscribe-events".into())]
    );
    for (index, label) in ["Run it", "Name", "Shift", "H", "i", "x", "Backspace", "Done"].into_iter().enumerate() {
        harness.press_button(label, index % 2 == 0);
    }
    assert_eq!(harness.host_harness.host.take_console_lines(), ["Hi"]);
}

#[test]
fn a_tap_raises_a_click_the_menu_lists_script_items_and_a_veto_triggers_haptics() {
    let mut harness = create_scripted_client(
        "globalEvents.onObjectClicked.add((piece, by) => world.log(`clicked ${piece.id} ${by.seat}`));
        globalEvents.onObjectMenuItem.add((piece, item) => world.log(item));
        globalEvents.tryPickUp.add((piece) => piece.id !== 'd6' || 'Not yet');
        world.addObjectMenuItem({ id: 'promote', label: 'Promote', match: { objectIds: ['pawn'] } });",
    );
    let [pawn, die] = ["pawn", "d6"].map(|name| Pose::from_position(harness.piece_position(name)));
    for trigger in [0.0, 1.0, 0.0] {
        harness.hold_hand_state(RIGHT, |harness| harness.create_controller(pawn, trigger, 0.0));
    }
    harness.hold_hand_state(RIGHT, |harness| {
        HandInput::Controller(ControllerInput {
            aim: harness.pose_to_stage(pawn),
            primary: true,
            ..ControllerInput::default()
        })
    });
    harness.press_button("Promote", false);
    assert_eq!(harness.host_harness.host.take_console_lines(), ["clicked pawn red", "promote"]);

    harness.hold_hand_state(RIGHT, |harness| harness.create_controller(die, 0.0, 0.0));
    harness.input.hands[RIGHT] = harness.create_controller(die, 0.0, 1.0);
    for _ in 0..2 {
        harness.run_frame();
    }
    assert!(harness.client.haptic_pulses().any(|pulse| pulse.amplitude > 0.8) && !harness.client.replica.is_holding(1));
    assert_eq!(harness.client.frame_events.rule_errors[0], RuleError::Vetoed("Not yet".into()));
}
