//! What a pack declares for its scripts: bots, options, data files, the card catalogue and the list of decks.

use super::fixtures::{create_game_manifest, open_pack, press_control, reload_game, write_scripted_pack};
use crate::support::files::write_file;
use crate::support::sim::parse_console_lines;
use serde_json::json;
use tempfile::TempDir;

fn write_card_pack() -> TempDir {
    let directory = write_scripted_pack(json!({ "gameDecks": "decks.json" }), json!({}), "");
    let schema = json!({ "source": { "cardsPath": "data/cards.json" }, "roles": { "key": "id", "title": "name" } });
    let cards = json!({ "cards": [{ "data": { "id": "c1", "name": "Scout", "power": 2 } }] });
    let decks = json!({ "decks": [{ "id": "starter", "name": "Starter", "cards": [{ "cardId": "c1", "count": 3 }] }] });
    for (path, json) in [("data/cardSchema.json", schema), ("data/cards.json", cards), ("decks.json", decks)] {
        write_file(directory.path(), path, json.to_string());
    }
    directory
}

#[test]
fn a_bot_runs_its_handler_at_the_chosen_or_the_default_difficulty() {
    let source = "bots.register({ id: 'play', onTurn: (turn) => world.log(`${turn.botId} ${turn.difficultyId}`) });";
    let directory = write_scripted_pack(create_game_manifest(), json!({}), source);
    let mut sim = open_pack(&directory);
    assert_eq!(sim.query_ui("host")["availableBots"][0]["difficulties"], json!(["easy", "hard"]));
    let error = sim.expect_error(json!({ "op": "bot", "seat": "green", "bot": "shark", "difficulty": "expert" }));
    assert!(error.contains("one of easy, hard"), "{error}");
    for peer in ["p1", "p2"] {
        sim.expect_ok(json!({ "op": "seat", "as": peer }));
    }
    sim.expect_ok(json!({ "op": "bot", "seat": "red", "bot": "shark" }));
    sim.expect_ok(json!({ "op": "bot", "seat": "blue", "bot": "shark", "difficulty": "hard" }));
    assert_eq!(parse_console_lines(&sim.expect_ok(json!({ "op": "turn", "as": "host" }))), ["shark easy"]);
    assert_eq!(parse_console_lines(&sim.advance_time(0.7)), ["shark hard"]);
}

#[test]
fn setup_options_are_validated_and_saved() {
    let directory = write_scripted_pack(create_game_manifest(), json!({}), "world.log(world.getSetupOptions());");
    let mut sim = open_pack(&directory);
    assert_eq!(reload_game(&mut sim), [r#"{"jokers":false,"rounds":3,"target":"100"}"#]);
    for (key, value) in [("target", json!("300")), ("rounds", json!(6)), ("jokers", json!(2)), ("other", json!(1))] {
        sim.expect_error(json!({ "op": "option", "key": key, "value": value }));
    }
    for (key, value) in [("target", json!(200)), ("rounds", json!(5)), ("jokers", json!(true))] {
        sim.expect_ok(json!({ "op": "option", "key": key, "value": value }));
    }
    assert_eq!(reload_game(&mut sim), [r#"{"jokers":true,"rounds":5,"target":"200"}"#]);
}

#[test]
fn scripts_read_only_the_json_files_of_their_own_pack() {
    let directory = write_card_pack();
    write_file(directory.path(), "broken.json", "{");
    let lines = open_pack(&directory).add_table_script(
        "world.log((await world.readData('decks.json')).decks[0].id);
        for (const path of ['missing.json', '../decks.json', 'broken.json']) await world.readData(path).catch((error) => world.log(error.message.includes(path)));",
    );
    assert_eq!(lines, ["starter", "true", "true", "true"]);
}

#[test]
fn table_scripts_and_mods_resolve_cards_from_the_catalogue() {
    let directory = write_card_pack();
    let mut sim = open_pack(&directory);
    let lines =
        sim.add_table_script("world.log((await world.resolveCards(['c1', 'none'])).map((row) => row && row.power));");
    assert_eq!(lines, ["[2,null]"]);
    let source = "api.log((await api.resolveCards(['none', 'c1'])).map(({ cardId, data }) => cardId + data.name));";
    let reply = sim.expect_ok(json!({ "op": "mod", "capabilities": ["log", "read-cards"], "source": source }));
    assert_eq!(parse_console_lines(&reply), [r#"["c1Scout"]"#]);
}

#[test]
fn a_chosen_deck_replaces_the_earlier_choice_of_its_seat() {
    let directory = write_card_pack();
    let mut sim = open_pack(&directory);
    for _ in 0..2 {
        sim.expect_ok(json!({ "op": "decks", "as": "p1" }));
        assert_eq!(sim.query_ui("p2")["widgets"], json!({}));
        assert!(press_control(&mut sim, "p1", " decks red", "starter").is_empty());
    }
    let objects = sim.query_objects("host");
    assert_eq!(objects.iter().map(|object| &object["stackCount"]).collect::<Vec<_>>(), [3]);
}
