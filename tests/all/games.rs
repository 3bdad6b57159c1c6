//! The bundled games, played to completion through `baize sim`.

use crate::support::host_harness::{HostExt, HostHarness};
use crate::support::sim::{SimHarness, create_action_request, list_created_ids, parse_console_lines, parse_position};
use crate::support::{create_baize_command, xyz};
use baize::app::ScriptBridge;
use baize::pack::{BUNDLED_GAME_NAMES, PackSummary, make_bundled_path};
use baize::protocol::Intent;
use baize::table::{Action, ActorId, Die};
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use std::ops::Range;
use std::path::Path;

/// A script that logs the total value of the chips on the table and the game's state on every chat message.
const PROBE_SCRIPT: &str = r#"globalEvents.onChatMessage.add(async () => {
    const chips = (await world.getAllObjects({ tag: "chip" })).reduce((sum, chip) => sum + chip.metadata.chipValue, 0);
    const state = JSON.parse(await world.getSavedData("referee"));
    for (const player of state.players ?? []) delete player.zone;
    world.log({ chips, state });
})"#;
const SEATS: [&str; 10] = ["red", "blue", "green", "yellow", "purple", "orange", "pink", "cyan", "white", "brown"];

/// A bundled game in `baize sim`, with its accumulated action log.
struct GameHarness {
    sim: SimHarness,
    log: Vec<String>,
}

impl GameHarness {
    /// Seats `human_count` peers, each named after its seat, then `bot_count` bots. The peer `eye` is a spectator.
    fn new(game: &str, seed: u64, human_count: usize, bot_count: usize) -> Self {
        let directory = format!("{}/assets/games/{game}", env!("CARGO_MANIFEST_DIR"));
        let mut game = Self { sim: SimHarness::open(&directory, seed), log: Vec::new() };
        game.expect_ok(json!({ "op": "join", "peer": "eye", "role": "spectator" }));
        for (index, seat) in SEATS.iter().enumerate().take(human_count + bot_count) {
            game.expect_ok(if index < human_count {
                json!({ "op": "join", "peer": seat, "seat": seat })
            } else {
                json!({ "op": "bot", "seat": seat, "bot": "Player" })
            });
        }
        game.expect_ok(json!({ "op": "script", "source": PROBE_SCRIPT }));
        game
    }

    /// Sends `request`, asserts that no script wrote to the console, and returns the reply.
    #[track_caller]
    fn send_request(&mut self, request: Value) -> Value {
        let reply = self.sim.send_request(request.clone());
        assert_eq!(parse_console_lines(&reply), [""; 0], "after {request} and {:#?}", self.log.last_chunk::<8>());
        self.log.extend(reply["log"].as_array().unwrap().iter().map(|line| line.as_str().unwrap().into()));
        reply
    }

    #[track_caller]
    fn expect_ok(&mut self, request: Value) {
        assert_eq!(self.send_request(request.clone())["error"], Value::Null, "{request}");
    }

    fn advance_time(&mut self, seconds: f64) {
        self.expect_ok(json!({ "op": "step", "seconds": seconds }));
    }

    #[track_caller]
    fn press_control(&mut self, peer: &str, widget: &str, control: &str) {
        self.expect_ok(json!({ "op": "press", "as": peer, "widget": widget, "control": control }));
    }

    /// Returns the output of [`PROBE_SCRIPT`].
    fn run_probe(&mut self) -> Value {
        serde_json::from_str(
            &parse_console_lines(&self.sim.expect_ok(json!({ "op": "chat", "as": "eye", "text": "?" })))[0],
        )
        .unwrap()
    }

    fn query_state(&mut self) -> Value {
        self.run_probe()["state"].clone()
    }

    /// Runs the JavaScript statement `edit` on the game's saved `state`, and restarts the scripts.
    fn edit_state(&mut self, edit: &str) {
        let key = format!("rigged {}", self.log.len());
        let source = format!(
            r#"(async () => {{ if (await world.getSavedData("{key}")) return;
            const state = JSON.parse(await world.getSavedData("referee")); {edit};
            world.setSavedData("yes", "{key}"); world.setSavedData(JSON.stringify(state), "referee"); }})()"#
        );
        self.expect_ok(json!({ "op": "script", "source": source }));
        self.expect_ok(json!({ "op": "restart" }));
    }

    fn list_controls(&mut self, peer: &str, widget: &str) -> Vec<String> {
        let ui = self.sim.query_ui(peer);
        let cells =
            ui["widgets"][widget]["rows"].as_array().into_iter().flatten().flat_map(|row| row.as_array().unwrap());
        cells.filter_map(|cell| Some(cell["button"].as_str()?.into())).collect()
    }

    fn query_objects_of_kind(&mut self, kind: &str) -> Vec<Value> {
        self.sim.query_objects("host").into_iter().filter(|object| object["kind"] == kind).collect()
    }

    /// Grabs, moves and releases piece `id` as `peer`. Returns the error of the first step that is rejected.
    fn try_move_piece(&mut self, peer: &str, id: &Value, position: Value) -> Option<String> {
        let steps =
            [json!({ "op": "grab" }), json!({ "op": "move", "position": position }), json!({ "op": "release" })];
        steps.into_iter().find_map(|mut step| {
            step["as"] = json!(peer);
            step["id"] = id.clone();
            self.send_request(step)["error"].as_str().map(String::from)
        })
    }

    fn save_and_load(&mut self, directory: &Path) {
        for op in ["save", "load"] {
            self.expect_ok(json!({ "op": op, "path": directory.join("save") }));
        }
    }

    /// Asserts that game `name` has conserved its dice, cards and chips, and that the spectator sees no hidden card.
    fn assert_invariants(&mut self, name: &str) {
        let Value::Object(probe) = self.run_probe() else { panic!("the probe's output is not an object") };
        let objects = self.sim.query_objects("host");
        let parse_integer = |value: &Value| value.as_i64().unwrap();
        if name == "five-dice" {
            let dice = objects.iter().filter(|object| object["kind"] == "die" || object["id"] == "cup");
            assert_eq!(dice.map(|object| parse_integer(&object["stackCount"])).sum::<i64>(), 5);
            return;
        }
        let in_deck = objects.iter().flat_map(|object| object["cards"].as_array().into_iter().flatten());
        let mut cards: Vec<String> =
            in_deck.chain(objects.iter().filter_map(|object| object.get("cardId"))).map(Value::to_string).collect();
        let count = cards.len();
        cards.sort();
        cards.dedup();
        assert_eq!((count, cards.len()), (52, 52));
        if let Some(players) = probe["state"]["players"].as_array() {
            let owned: i64 =
                players.iter().flat_map(|player| ["stack", "bet", "paid"].map(|key| parse_integer(&player[key]))).sum();
            assert_eq!((owned, parse_integer(&probe["chips"])), (1000 * players.len() as i64, owned), "{probe:?}");
        }
        let is_hidden = |object: &&Value| {
            object["kind"] == "card" && (object["ownerSeat"].is_string() || object["faceDown"] == true)
        };
        assert!(self.sim.query_objects("eye").iter().filter(is_hidden).all(|card| card["cardId"].is_null()));
    }

    /// Plays to the end, with random moves for red if `has_human`. Returns the number of random reloads and undos.
    fn play_to_completion(&mut self, name: &str, seed: u64, has_human: bool) -> usize {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let directory = tempfile::tempdir().unwrap();
        let mut interruption_count = 0;
        for _ in 0..6000 {
            self.advance_time(rng.random_range(0.1..if has_human { 3.0 } else { 12.0 }));
            match rng.random_range(0..14) {
                0 => {
                    self.save_and_load(directory.path());
                    interruption_count += 1;
                }
                1 if has_human && self.send_request(json!({ "op": "undo" }))["ok"] == true => interruption_count += 1,
                _ => {}
            }
            self.assert_invariants(name);
            if self.query_state()["phase"] == "over" {
                return interruption_count;
            }
            if has_human {
                self.play_at_random(name, &mut rng);
            }
        }
        panic!("{name} with seed {seed} does not end: {} {:#?}", self.query_state(), self.log.last_chunk::<12>());
    }

    fn play_at_random(&mut self, name: &str, rng: &mut ChaCha8Rng) {
        if let Some(start) =
            self.list_controls("red", "lobby").into_iter().find(|control| control == "deal" || control == "start")
        {
            self.press_control("red", "lobby", &start);
            return;
        }
        let controls = self.list_controls("red", "act");
        let hand = self
            .query_objects_of_kind("card")
            .into_iter()
            .filter(|object| object["ownerSeat"] == "red" && name == "eights" && !controls.is_empty());
        let played = hand
            .collect::<Vec<_>>()
            .iter()
            .any(|card| self.try_move_piece("red", &card["id"], xyz(0.15, 0.1, 0.0)).is_none());
        if let Some(control) = controls.choose(rng)
            && !played
        {
            self.press_control("red", "act", control);
        }
    }
}

/// Plays game `name` once for each seed, cycling through `player_counts`, which are (human, bot) counts.
fn play_complete_games(name: &str, player_counts: &[(usize, usize)], seeds: Range<u64>) {
    let mut interruption_count = 0;
    for (seed, (human_count, bot_count)) in seeds.zip(player_counts.iter().cycle()) {
        let mut game = GameHarness::new(name, seed, *human_count, *bot_count);
        // Undo stops at a load, so it cannot remove the bots or the probe script.
        let directory = tempfile::tempdir().unwrap();
        game.save_and_load(directory.path());
        interruption_count += game.play_to_completion(name, seed, *human_count > 0);
        assert!(game.log.iter().any(|line| line.starts_with("Game over: ")));
    }
    assert!(interruption_count >= 5);
}

#[test]
fn holdem_plays_to_completion_across_reloads_and_undos() {
    play_complete_games("holdem", &[(1, 1), (1, 3), (0, 3), (0, 10)], 0..4);
}

#[test]
fn eights_plays_to_completion_across_reloads_and_undos() {
    play_complete_games("eights", &[(1, 1), (1, 3), (0, 2), (0, 6)], 0..4);
}

#[test]
fn five_dice_plays_to_completion_across_reloads_and_undos() {
    play_complete_games("five-dice", &[(1, 0), (1, 1), (0, 3)], 0..3);
}

#[test]
#[ignore = "long"]
fn long_games_play_to_completion_with_many_seeds() {
    play_complete_games("holdem", &[(1, 1), (1, 5), (0, 2), (0, 6), (1, 9)], 100..125);
    play_complete_games("eights", &[(1, 1), (1, 5), (0, 2), (0, 4)], 100..140);
    play_complete_games("five-dice", &[(1, 0), (1, 2), (0, 6)], 100..115);
}

/// Plays one hand in which every player goes all in from `stacks`, and returns their final stacks.
///
/// `cards` lists the board's five cards and then two for each player.
fn play_showdown(stacks: &[i64], cards: &str) -> Vec<i64> {
    let mut game = GameHarness::new("holdem", 1, stacks.len(), 0);
    game.edit_state(&format!("{stacks:?}.forEach((stack, index) => state.players[index].stack = stack)"));
    game.press_control("red", "lobby", "deal");
    while let Some(seat) = game.query_state()["turn"].as_str() {
        let control = if game.list_controls(seat, "act").contains(&"all-in".into()) { "all-in" } else { "call" };
        game.press_control(seat, "act", control);
    }
    while game.query_state()["street"] != 5 {
        game.advance_time(0.5);
    }
    let parse_face_index =
        |card: &str| "shdc".find(&card[1..]).unwrap() * 13 + "23456789TJQKA".find(&card[..1]).unwrap();
    let faces: Vec<usize> = cards.split_whitespace().map(parse_face_index).collect();
    game.edit_state(&format!(
        "[state.board, ...state.players.map((player) => player.cards)].flat().forEach((card, index) => card.face = {faces:?}[index])"
    ));
    game.advance_time(2.0);
    game.query_state()["players"].as_array().unwrap().iter().map(|player| player["stack"].as_i64().unwrap()).collect()
}

#[test]
fn holdem_ranks_hands_and_splits_side_pots() {
    for (cards, winner) in [
        ("2s 7h 9d Jc 4s  As Kh  Ad Qh", 0),
        ("2s 7h 9d Jc 4s  As Kh  2d 3h", 1),
        ("2s 2h 9d 9c 4s  4h 3d  Ad 3h", 0),
        ("2s 2h 9d 9c 4s  Kh Qd  Ad 3h", 1),
        ("2s 7h 9d Jc 4s  Jh 9h  2d 2h", 1),
        ("2s 3h 4d Kc Ks  Ah 5h  Kd Qh", 0),
        ("2s 3h 4d Kc 5s  Ah 9h  6d Qh", 1),
        ("Qs Kh Ad 2c 7s  3h 4h  7d 8h", 1),
        ("2s 8s 9s Tc Jd  Qh Kh  3s 4s", 1),
        ("2s 8s 9s Ts Ks  3s Ah  4d Ad", 0),
        ("2s 8s 9s 9c 2d  As Ks  2h 3h", 1),
        ("8s 8h 8d 2c 2d  3s 3h  Ah Kd", 0),
        ("8s 8h 3d 3c 2d  8d 8c  3s 3h", 0),
        ("5s 6s 7s 7c 7d  7h Ah  8s 9s", 1),
    ] {
        assert_eq!(play_showdown(&[100, 100], cards)[winner], 200, "{cards}");
    }
    assert_eq!(play_showdown(&[100, 100], "As Ks Qh Jd Tc  2h 3h  9d 9c"), [100, 100]);
    // The shortest stack wins the main pot, the next the side pot, and the longest gets back what nobody matched.
    assert_eq!(play_showdown(&[100, 300, 1000], "2s 7h 9d Jc 4s  As Ah  Ks Kh  Qs Qh"), [300, 400, 700]);
    assert_eq!(play_showdown(&[105, 105, 105], "2s 7h 9d Jc 4s  As Ah  Ad Ac  Qs Qh"), [155, 160, 0]);
}

#[test]
fn holdem_handles_pushed_chips_late_players_rebuys_and_timeouts() {
    let mut game = GameHarness::new("holdem", 2, 2, 0);
    game.press_control("red", "lobby", "deal");
    game.expect_ok(json!({ "op": "join", "peer": "green", "seat": "green" }));
    let is_near_red = |chip: &Value| parse_position(chip).z > 0.9 && (0.3..0.5).contains(&parse_position(chip).x);
    let top_chip = game
        .query_objects_of_kind("token")
        .into_iter()
        .filter(is_near_red)
        .max_by(|a, b| parse_position(a).y.total_cmp(&parse_position(b).y));
    let chip = top_chip.unwrap()["id"].clone();
    assert!(
        game.try_move_piece("blue", &chip, xyz(0.0, 0.1, 0.0)).is_some()
            && game.try_move_piece("red", &json!("deck"), xyz(0.0, 0.1, 0.0)).is_some()
    );
    assert_eq!(game.try_move_piece("red", &chip, xyz(0.0, 0.05, 0.6)), None);
    game.press_control("red", "act", "raise");
    assert_eq!(game.log.last().unwrap(), "red raises to 105");
    game.advance_time(59.0);
    assert_eq!(game.query_state()["turn"], "blue");
    game.advance_time(8.0);
    game.assert_invariants("holdem");
    let query_player_field = |game: &mut GameHarness, key: &str| {
        json!([0, 1, 2].map(|index| game.query_state()["players"][index][key].clone()))
    };
    assert_eq!(
        query_player_field(&mut game, "live"),
        json!([true, false, true]),
        "blue sits out, and green is dealt in"
    );
    assert!(game.list_controls("blue", "seat-blue") == ["sit-out"]);
    game.edit_state("state.players[1].stack = 0");
    game.press_control("blue", "seat-blue", "rebuy");
    assert_eq!(query_player_field(&mut game, "stack")[1], 1000);
}

#[test]
fn eights_rejects_illegal_plays_and_allows_one_manual_draw_per_turn() {
    let mut game = GameHarness::new("eights", 3, 2, 0);
    game.press_control("red", "lobby", "deal");
    let state = game.query_state();
    let pile = xyz(0.15, 0.1, 0.0);
    let is_playable = |card: &Value| {
        [&state["suit"], &state["rank"], &json!("8")]
            .iter()
            .any(|part| card["cardId"].as_str().unwrap().contains(part.as_str().unwrap()))
    };
    let query_hand = |game: &mut GameHarness, seat: &str| {
        game.query_objects_of_kind("card").into_iter().filter(|object| object["ownerSeat"] == seat).collect::<Vec<_>>()
    };
    let red = query_hand(&mut game, "red");
    let blue = query_hand(&mut game, "blue");
    assert_eq!(game.try_move_piece("blue", &blue[0]["id"], pile.clone()).unwrap(), "Wait for your turn");
    assert!(
        game.try_move_piece("red", &red.iter().find(|object| !is_playable(object)).unwrap()["id"], pile.clone())
            .unwrap()
            .contains("or an eight")
    );
    game.expect_ok(create_action_request("red", "deck", "draw"));
    assert_eq!(
        game.send_request(create_action_request("red", "deck", "draw"))["error"],
        "You may draw one card a turn"
    );
    assert_eq!([query_hand(&mut game, "red").len(), query_hand(&mut game, "blue").len()], [8, 7]);
    assert_eq!(game.try_move_piece("red", &red.iter().find(|object| is_playable(object)).unwrap()["id"], pile), None);
    assert_eq!(query_hand(&mut game, "red").len(), 7);
    game.assert_invariants("eights");
}

#[test]
fn a_tipped_cup_throws_the_dice_that_are_not_kept() {
    let mut game = GameHarness::new("five-dice", 4, 2, 0);
    game.press_control("red", "lobby", "start");
    let throw_dice = |game: &mut GameHarness| {
        game.expect_ok(json!({ "op": "grab", "as": "red", "id": "cup" }));
        game.expect_ok(json!({ "op": "move", "as": "red", "id": "cup", "position": xyz(0.3, 0.3, 0.9), "rotation": xyz(-120.0, 0.0, 0.0) }));
        game.expect_ok(json!({ "op": "release", "as": "red", "id": "cup" }));
        game.advance_time(7.0);
        game.query_objects_of_kind("die")
    };
    assert!(game.try_move_piece("blue", &json!("cup"), xyz(0.0, 0.2, 0.0)).is_some());
    let first = throw_dice(&mut game);
    game.expect_ok(json!({ "op": "click", "as": "red", "id": first[0]["id"] }));
    assert_eq!(game.try_move_piece("red", &first[1]["id"], xyz(0.0, 0.05, 1.35)), None);
    let second = throw_dice(&mut game);
    let is_unchanged =
        |die: &&Value| first.iter().any(|object| object["id"] == die["id"] && object["value"] == die["value"]);
    assert_eq!((second.len(), second.iter().filter(is_unchanged).count()), (5, 2));
    let total: i64 = throw_dice(&mut game).iter().map(|die| die["value"].as_i64().unwrap()).sum();
    assert_eq!(game.try_move_piece("red", &json!("cup"), xyz(0.0, 0.2, 0.0)).unwrap(), "Choose a box");
    game.press_control("red", "act", "box-12");
    assert_eq!(game.log.last().unwrap(), &format!("red scored {total} for chance"));
}

#[test]
fn the_lesson_advances_after_each_requested_action() {
    let mut sim = SimHarness::open("lesson", 1);
    sim.expect_ok(json!({ "op": "join", "peer": "p1", "seat": "red" }));
    sim.move_piece("p1", "pawn", xyz(-0.5, 0.1, 0.1));
    for (id, action, expected_text) in [
        ("die", "roll", "3 of 5"),
        ("deck", "shuffle", "4 of 5"),
        ("disc", "flick", "5 of 5"),
        ("card", "flip", "all there is"),
    ] {
        sim.apply_action("p1", id, action);
        sim.advance_time(2.0);
        assert!(sim.query_ui("p1").to_string().contains(expected_text), "{id}");
    }
}

#[test]
fn the_dice_tray_reports_rolls_except_those_behind_a_screen() {
    let mut harness = HostHarness::from_bundled_game("dice-tray");
    let mut script_bridge = ScriptBridge::new(None, false);
    let die = harness.find_piece("red-d20");
    let red = *harness.host.table().players().keys().next().unwrap();
    let mut is_roll_reported = |intents: Vec<Intent>| {
        script_bridge.run_until_idle(&mut harness.host, None);
        for intent in intents {
            harness.host.apply_intent(red, intent).unwrap();
        }
        for _ in 0..300 {
            harness.host.tick();
        }
        script_bridge.run_until_idle(&mut harness.host, None);
        format!("{:?}", harness.host.table().view_script_ui(ActorId::PUBLIC)).contains("d20: ")
    };
    assert!(!is_roll_reported(vec![
        Intent::SetScreenRaised { raised: true },
        Intent::RollDice { dice: vec![Die::D20] }
    ]));
    assert!(is_roll_reported(vec![Intent::SetScreenRaised { raised: false }, Intent::from_action(die, Action::Roll)]));
}

#[test]
fn every_bundled_game_is_complete_and_its_pieces_rest_at_their_initial_positions() {
    for (name, expected_count) in [("chess", 35), ("checkers", 25), ("backgammon", 34), ("go", 3), ("dominoes", 5)] {
        let mut sim = SimHarness::open(name, 1).with_two_players();
        let before = sim.query_objects("host");
        sim.advance_time(3.0);
        assert_eq!(before.len(), expected_count, "{name}");
        assert!(
            before
                .iter()
                .zip(sim.query_objects("host"))
                .all(|(initial, current)| parse_position(initial).distance(parse_position(&current)) < 0.01),
            "{name}"
        );
    }
    let mut sim = SimHarness::open("go", 1).with_two_players();
    let stone = list_created_ids(&sim.apply_action("p1", "black", "draw")).remove(0);
    sim.move_piece("p1", &stone, xyz(0.25, 0.2, -0.45));
    assert!(sim.query_position(&stone).distance(glam::dvec3(3.0 * 23.5, 28.6, -6.0 * 23.5) / 304.8) < 0.002);
    assert_eq!(SimHarness::open("dominoes", 1).query_object("host", "boneyard")["stackCount"], 28);
    for name in BUNDLED_GAME_NAMES {
        let summary = PackSummary::read(&make_bundled_path(name)).unwrap();
        assert!(
            summary.cover_image.unwrap().1.decode().is_ok()
                && summary.rules.starts_with("# ")
                && summary.player_range.is_some()
        );
        let stdout = create_baize_command(&["check", name]).output().unwrap().stdout;
        assert!(String::from_utf8(stdout).unwrap().ends_with(" 0 problems\n"), "{name}");
    }
}
