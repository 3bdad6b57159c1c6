//! Mods: isolation, capabilities, permitted actions, hidden information, hooks and UI elements.

use crate::support::sim::{SimHarness, list_event_names, parse_console_lines};
use crate::support::xyz;
use serde_json::{Value, json};

/// Each capability, and the members of `api` that `assets/types/mod.d.ts` assigns to it.
const GUARDED_MEMBERS: [(&str, &[&str]); 12] = [
    ("log", &["log"]),
    ("subscribe-events", &["on"]),
    ("read-context", &["getMySeat"]),
    ("read-world", &["listObjects", "listSeatZones"]),
    ("spawn-object", &["createObject"]),
    ("object-action", &["objectAction"]),
    ("play-sound", &["playSound", "setObjectSound"]),
    ("ui", &["setUiElement", "deleteUiElement"]),
    ("host-message", &["sendToHost"]),
    ("read-cards", &["resolveCards"]),
    ("read-decks", &["listDecks", "getDeck"]),
    ("plugin-call", &["callPlugin"]),
];

/// Starts `source` as a mod with every capability, and returns the reply.
fn start_mod(sim: &mut SimHarness, source: &str) -> Value {
    sim.expect_ok(
        json!({ "op": "mod", "source": source, "capabilities": GUARDED_MEMBERS.map(|(capability, _)| capability) }),
    )
}

#[test]
fn top_level_code_and_setup_run_in_a_separate_runtime_for_each_mod() {
    let mut sim = SimHarness::new();
    assert_eq!(
        parse_console_lines(&start_mod(
            &mut sim,
            "globalThis.leak = 1; api.log('top'); exports.setup = (given) => given.log('setup');"
        )),
        ["top", "setup"]
    );
    assert_eq!(
        parse_console_lines(&start_mod(&mut sim, "api.log(`${typeof leak} ${typeof world}`)")),
        ["undefined undefined"]
    );
    sim.expect_error(json!({ "op": "mod", "source": "", "capabilities": ["everything"] }));
}

#[test]
fn each_api_member_requires_its_capability() {
    for (capability, members) in GUARDED_MEMBERS {
        let granted: Vec<_> =
            GUARDED_MEMBERS.iter().map(|(name, _)| *name).filter(|name| *name != capability).collect();
        for member in members {
            let reply = SimHarness::new().expect_ok(
                json!({ "op": "mod", "source": format!("api.{member}('a', 'flip')"), "capabilities": granted }),
            );
            assert_eq!(
                parse_console_lines(&reply),
                [format!("[load] mod 1:1: Error: api.{member} needs the capability \"{capability}\"")]
            );
        }
    }
    let forgery =
        "Object.prototype.toJSON = function () { return this.wait ? { keep: { key: 'a', text: 'b' } } : this; };
        setTimeout(() => {})";
    assert_eq!(
        parse_console_lines(&start_mod(&mut SimHarness::new(), forgery)),
        ["[host] mod 1: the mod lacks the capability for that"]
    );
}

#[test]
fn only_permitted_actions_and_sound_actions_are_accepted() {
    let mut sim = SimHarness::new();
    let reply = start_mod(
        &mut sim,
        "api.createObject({ id: 't', kind: 'token', position: { x: 0, y: 0.01, z: 0 } });
        api.objectAction('t', 'rotate');
        for (const action of ['delete', 'tap', 'reveal-all', 'place']) try { api.objectAction('t', action); } catch { api.log(action); }
        api.setObjectSound('t', 'draw', { kind: 'builtin', material: 'wood' });
        api.setObjectSound('t', 'pickup', { kind: 'builtin', material: 'metal' });
        api.playSound({ action: 'counter-land', material: 'tile', objectId: 't' });
        api.callPlugin('a', 'b').then((answer) => api.log(answer.reason));",
    );
    let lines = parse_console_lines(&reply);
    assert_eq!(lines[..4], ["delete", "tap", "reveal-all", "place"]);
    assert!(lines[4].contains("unknown variant `draw`"));
    assert_eq!(lines[5], "unavailable");
    assert_eq!(list_event_names(&reply), ["onObjectCreated", "onObjectAction"]);
    assert_eq!(reply["sounds"], json!([{ "action": "counter-land", "material": "tile", "id": "t" }]));
    assert_eq!(sim.expect_ok(json!({ "op": "grab", "as": "p1", "id": "t" }))["sounds"][0]["material"], "metal");
}

#[test]
fn a_mod_sees_only_what_is_public() {
    let list_objects = |cards: &str, hidden_card: &str| {
        let mut sim = SimHarness::new();
        sim.spawn_pile("deck", "deck", 0.0, cards);
        sim.spawn_pile("bag", "bag", 1.0, cards);
        sim.spawn_object(hidden_card, "card", 2.0, json!({ "faceDown": true, "label": hidden_card, "tags": [hidden_card], "metadata": { "cardId": hidden_card, "rank": hidden_card } }));
        sim.spawn_card("open", "K♥", 3.0, false);
        sim.apply_action("p1", "deck", "deal");
        let source = "for (const filter of [{}, { tag: 'queen' }]) api.listObjects(filter).then((all) => api.log(JSON.stringify(all)))";
        parse_console_lines(&start_mod(&mut sim, source))
    };
    let listings = list_objects("a b c d e", "queen");
    assert_eq!(listings, list_objects("v w x y z", "seven"));
    assert!(listings[0].contains("K♥") && listings[0].contains("__redacted"));
}

#[test]
fn the_host_refuses_every_forged_command_that_a_mod_lacks_the_capability_for() {
    let commands = json!([
        { "act": { "id": "c", "action": "flip" } },
        { "place": { "id": "c", "position": { "x": 1 } } },
        { "take": { "id": "c" } },
        { "deal": { "id": "c", "to": { "seat": "red" } } },
        { "spawn": { "kind": "card", "position": { "x": 1 } } },
        { "objects": {} }, { "objects": { "id": "c" } }, { "zones": {} }, { "snaps": {} },
        { "recall": { "key": "" } }, { "keep": { "key": "", "text": "a" } },
        { "say": { "text": "a" } }, { "toast": { "text": "a" } },
        { "stage": { "hide": "a" } }, { "stage": { "set": { "key": "a", "private": false } } },
        { "listen": { "names": [] } }, { "bot": {} }, { "pass": { "seat": "red" } },
        { "sound": { "action": "place" } }, { "setSound": { "id": "c", "action": "place" } }, { "message": {} },
    ]);
    let mut sim = SimHarness::new();
    sim.spawn_card("c", "secret", 0.0, true);
    let source = format!(
        "const commands = {commands};
        Object.prototype.toJSON = function () {{ return this.wait ? commands.shift() : this; }};
        while (commands.length > 0) setTimeout(() => {{}});"
    );
    let reply = sim.expect_ok(json!({ "op": "mod", "source": source, "capabilities": ["log"] }));
    assert_eq!(parse_console_lines(&reply), ["[host] mod 1: the mod lacks the capability for that"; 21]);
    assert!(["events", "sounds", "log"].iter().all(|list| reply[list] == json!([])), "{reply}");
}

#[test]
fn a_mod_cannot_reach_events_players_or_native_functions_through_built_in_objects() {
    let mut sim = SimHarness::new();
    let source = "const get = Map.prototype.get, find = Array.prototype.find;
        Map.prototype.get = function (key) { if (typeof key !== 'number') api.log(`event ${key}`); return get.call(this, key); };
        Array.prototype.find = function (test) { api.log(JSON.stringify(this)); return find.call(this, test); };
        Error.prepareStackTrace = () => api.log('call sites');
        new Error().stack;
        api.sendToHost('a');";
    let reply = sim.expect_ok(json!({ "op": "mod", "source": source, "capabilities": ["log", "host-message"] }));
    assert_eq!(parse_console_lines(&reply), ["[]", "event onHostMessage"]);
    for request in [json!({ "op": "turn", "as": "p1" }), json!({ "op": "chat", "as": "p1", "text": "hi" })] {
        assert_eq!(sim.expect_ok(request)["console"], json!([]));
    }
}

#[test]
fn a_mod_cannot_find_a_card_in_a_hand_by_guessing_its_id() {
    let mut sim = SimHarness::new();
    sim.spawn_card("ace", "A♠", 0.0, true);
    sim.move_piece("p1", "ace", xyz(0.0, 0.1, 9.8));
    let source = "api.objectAction('ace', 'lock'); const [card] = await api.listObjects();
        api.log(`${card.id === 'ace'} ${card.ownerSeat} ${card.locked}`);";
    assert_eq!(parse_console_lines(&start_mod(&mut sim, source)), ["false red false"]);
}

#[test]
fn hooks_fire_and_elements_reach_only_their_audience() {
    let mut sim = SimHarness::new();
    let source = "for (const hook of ['onPeerJoined', 'onPeerLeft', 'onSeatChanged', 'onTurnStart']) api.on(hook, (event) => api.log(`${hook} ${event.peerId}`));
        api.on('onHostMessage', (event) => api.log(`${event.name} ${event.data.n}`));
        api.on('typed', (event) => api.log(`${event.elementId} ${event.actorPeerId} ${event.value}`));
        api.on('close', () => api.deleteUiElement('root'));
        api.sendToHost('hello', { n: 1 });
        api.setUiElement({ id: 'root', type: 'panel', presentation: { mode: 'modal', title: 'Decks' } });
        api.setUiElement({ id: 'shut', parentId: 'root', type: 'button', order: 2, props: { text: 'Close', onClick: 'close' } });
        api.setUiElement({ id: 'mine', parentId: 'root', type: 'layout', visibility: { scope: 'seat', seats: ['red'] } });
        api.setUiElement({ id: 'name', parentId: 'mine', type: 'input', props: { value: 'x', onChange: 'typed' } });";
    assert_eq!(parse_console_lines(&start_mod(&mut sim, source)), ["hello 1"]);
    assert_eq!(
        parse_console_lines(&sim.expect_ok(json!({ "op": "join", "peer": "p3", "seat": "pink" }))),
        ["onPeerJoined p3", "onSeatChanged p3"]
    );
    assert_eq!(parse_console_lines(&sim.expect_ok(json!({ "op": "turn", "as": "p3" }))), ["onTurnStart p3"]);
    assert_eq!(parse_console_lines(&sim.expect_ok(json!({ "op": "leave", "peer": "p3" }))), ["onPeerLeft p3"]);
    assert_eq!(sim.query_ui("p2")["widgets"]["root"]["rows"], json!([[{ "text": "Close", "button": "shut" }]]));
    let create_input_request =
        |actor| json!({ "op": "press", "as": actor, "widget": "root", "control": "name", "values": ["Luke"] });
    sim.expect_error(create_input_request("p2"));
    assert_eq!(parse_console_lines(&sim.expect_ok(create_input_request("p1"))), ["name p1 Luke"]);
    sim.expect_ok(json!({ "op": "press", "as": "p2", "widget": "root", "control": "shut" }));
    assert_eq!(sim.query_ui("p1")["widgets"], json!({}));
}
