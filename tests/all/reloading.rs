//! A reload or Save scene removes only what the author removed and reveals no hand, and a reload can be undone.

use crate::support::sim::{SimHarness, list_created_ids, parse_console_lines};
use crate::support::{write_file, write_pack, xyz};
use baize::app::{LoadedGame, PackWatcher};
use baize::import::MANIFEST_FILE_NAME;
use baize::pack::Pack;
use baize::storage::Save;
use baize::table::Game;
use serde_json::{Value, json};
use std::path::Path;
use tempfile::TempDir;

const LIST_PATH: &str = "decks/loot.csv";

/// A pack with the deck `loot`, and a table of it with two players.
struct Fixture {
    directory: TempDir,
    table: SimHarness,
}

impl Fixture {
    fn open(card_list: &str, scene: &Value) -> Self {
        let directory = tempfile::tempdir().unwrap();
        write_pack(directory.path(), scene);
        write_file(directory.path(), MANIFEST_FILE_NAME, r#"{"autoPlace":true}"#);
        write_file(directory.path(), LIST_PATH, card_list);
        let table = SimHarness::open(directory.path().to_str().unwrap(), 1).with_two_players();
        Self { directory, table }
    }

    /// Also shuffles, and deals two cards to each player.
    fn open_and_deal(card_list: &str, scene: &Value) -> Self {
        let mut fixture = Self::open(card_list, scene);
        for action in ["shuffle", "deal", "deal"] {
            fixture.table.apply_action("host", "loot", action);
        }
        fixture.table.advance_time(0.5);
        fixture
    }

    fn write_and_reload(&mut self, path: &str, text: impl ToString) {
        write_file(self.directory.path(), path, text.to_string());
        self.send_op("reload");
    }

    fn send_op(&mut self, op: &str) -> Value {
        self.table.expect_ok(json!({ "op": op }))
    }

    /// Lists the ids of the loose cards whose faces `viewer` sees.
    fn list_known_cards(&mut self, viewer: &str) -> Vec<String> {
        let objects = self.table.query_objects(viewer);
        objects
            .iter()
            .filter(|object| object["kind"] == "card")
            .filter_map(|card| card["cardId"].as_str())
            .map(String::from)
            .collect()
    }

    /// Lists the ids of all cards, sorted.
    fn list_all_cards(&mut self) -> Vec<String> {
        let mut ids = self.list_known_cards("host");
        for object in self.table.query_objects("host") {
            ids.extend(object["cards"].as_array().into_iter().flatten().map(|id| id.as_str().unwrap().to_string()));
        }
        ids.sort();
        ids
    }

    fn snapshot_game(&mut self) -> Game {
        let path = self.directory.path().join("game.baize");
        self.table.expect_ok(json!({ "op": "save", "path": path }));
        Save::read(&path).unwrap().game
    }
}

fn create_object(id: &str, kind: &str, x: f64) -> Value {
    json!({ "id": id, "kind": kind, "position": xyz(x, 0.17, -0.5) })
}

fn list_copies(name: &str, count: usize) -> Vec<String> {
    let mut ids: Vec<String> = (2..=count).map(|copy| format!("{name}#{copy}")).chain([name.into()]).collect();
    ids.sort();
    ids
}

#[test]
fn a_renamed_or_recounted_card_stays_in_hands_and_bags() {
    let mut fixture =
        Fixture::open_and_deal("name,count\nLokout,12", &json!({ "objects": [create_object("bag", "bag", 1.0)] }));
    let card = list_created_ids(&fixture.table.apply_action("host", "loot", "draw")).remove(0);
    fixture.table.move_piece("p1", &card, xyz(1.0, 0.4, -0.5));
    assert_eq!(fixture.table.query_object("host", "bag")["stackCount"], 1);
    let hand: Vec<String> = fixture.list_known_cards("p1").iter().map(|id| id.replace("Lokout", "Lookout")).collect();

    fixture.write_and_reload(LIST_PATH, "name,count\nTrap,1\nLookout,12");
    assert_eq!(fixture.list_known_cards("p1"), hand);
    assert_eq!(fixture.list_all_cards(), [list_copies("Lookout", 12), list_copies("Trap", 1)].concat());
    assert!(fixture.table.query_cards("host", "loot").ends_with("Trap"));

    fixture.write_and_reload(LIST_PATH, "name,count\nTrap,1\nSentry,6");
    assert_eq!(fixture.list_all_cards(), [list_copies("Sentry", 6), list_copies("Trap", 1)].concat());
    assert_eq!(["p1", "p2"].map(|peer| fixture.list_known_cards(peer).len()), [2, 2]);
    assert!(fixture.table.query_cards("host", "bag").starts_with("Sentry"));
}

#[test]
fn a_removed_row_goes_and_a_renamed_file_keeps_its_cards() {
    let mut fixture = Fixture::open_and_deal("name,text,count\nWolf,Bite,8\nBear,Hug,4", &json!({}));
    fixture.write_and_reload(LIST_PATH, "name,text,count\nOwl,Fly,1\nWolf,Bite,8");
    assert_eq!(fixture.list_all_cards(), [list_copies("Owl", 1), list_copies("Wolf", 8)].concat());
    let hand = fixture.list_known_cards("p1");
    let root = fixture.directory.path();
    std::fs::rename(root.join(LIST_PATH), root.join("decks/beasts.csv")).unwrap();
    fixture.send_op("reload");
    assert_eq!((fixture.list_known_cards("p1"), fixture.list_all_cards().len()), (hand, 9));
    assert!(fixture.table.query_object("host", "beasts").is_object());
}

#[test]
fn a_half_written_or_missing_file_loses_nothing_once_it_is_whole() {
    let card_list = "name,count\nWolf,1\nBear,11";
    let mut fixture = Fixture::open_and_deal(card_list, &json!({ "objects": [create_object("die", "die", 1.0)] }));
    let before = (fixture.list_known_cards("p1"), fixture.table.query_cards("host", "loot"));
    fixture.write_and_reload(LIST_PATH, "name,count\nWolf,1\n");
    std::fs::remove_file(fixture.directory.path().join(LIST_PATH)).unwrap();
    fixture.send_op("reload");
    assert_eq!(fixture.list_all_cards(), [""; 0]);
    fixture.write_and_reload(LIST_PATH, card_list);
    assert_eq!((fixture.list_known_cards("p1"), fixture.table.query_cards("host", "loot")), before);

    std::fs::remove_file(fixture.directory.path().join("setup.json")).unwrap();
    assert!(fixture.table.expect_error(json!({ "op": "reload" })).contains("setup.json: the file is missing"));
}

#[test]
fn removing_a_container_keeps_the_pieces_that_came_from_elsewhere() {
    let objects =
        [create_object("first", "deck", -1.0), create_object("second", "deck", -0.5), create_object("bag", "bag", 1.0)];
    let mut fixture = Fixture::open("name\nWolf", &json!({ "objects": objects }));
    fixture.table.apply_action("host", "second", "deal");
    fixture.table.spawn_card("made", "Joker", 0.5, true);
    fixture.table.move_piece("p1", "made", xyz(1.0, 0.4, -0.5));
    fixture.write_and_reload("setup.json", json!({ "objects": [objects[1]] }));
    assert_eq!(fixture.table.query_object("host", "second")["stackCount"], 50);
    assert_eq!(fixture.list_known_cards("p1").len(), 1);
    let cards = fixture.list_all_cards();
    assert!(cards.len() == 54 && cards.contains(&"Joker".into()), "{cards:?}");
}

#[test]
fn reordered_or_removed_seats_neither_reveal_nor_reassign_a_hand() {
    let create_seat = |seat: &str, z: f64, is_private: bool| json!({ "seat": seat, "zones": [{ "id": "hand", "position": xyz(0.0, 0.0, z), "size": xyz(1.0, 0.0, 0.4), "hideFromOthers": is_private, "faceUpOnEnter": true }] });
    let scene = json!({ "seatZones": [create_seat("red", 1.2, true), create_seat("blue", -1.2, true)] });
    let mut fixture = Fixture::open_and_deal("name,count\nWolf,12", &scene);
    let hands = ["p1", "p2"].map(|peer| fixture.list_known_cards(peer));
    for seats in [
        json!([create_seat("blue", 1.2, true), create_seat("red", -1.2, true)]),
        json!([create_seat("red", 1.2, false), create_seat("blue", -1.2, false)]),
        json!([create_seat("blue", 1.2, true)]),
    ] {
        fixture.write_and_reload("setup.json", json!({ "seatZones": seats }));
        fixture.table.advance_time(0.2);
        assert_eq!(["p1", "p2"].map(|peer| fixture.list_known_cards(peer)), hands, "{seats}");
        fixture.snapshot_game();
    }
}

#[test]
fn a_zone_keeps_its_search_policy_when_its_index_changes() {
    let guarded = json!({ "id": "stock", "position": xyz(0.0, 0.0, 0.85), "size": xyz(0.5, 0.0, 0.5), "search": { "audience": "nobody" } });
    let mut fixture = Fixture::open_and_deal("name,count\nWolf,12", &json!({ "tableZones": [guarded] }));
    fixture.write_and_reload(
        "setup.json",
        json!({ "tableZones": [{ "id": "new", "size": xyz(0.1, 0.0, 0.1) }, guarded] }),
    );
    fixture.table.expect_error(json!({ "op": "action", "as": "p1", "id": "loot", "action": "search" }));
}

#[test]
fn undo_restores_the_pieces_scene_and_scripts_and_the_next_reload_merges_from_there() {
    let create_scene = |message: &str, zones: Value| json!({ "seatZones": zones, "sceneScriptIds": ["a"], "scripts": [{ "id": "a", "compiled": format!("world.log('{message}')") }] });
    let card_list = "name,count\nWolf,1\nBear,11";
    let mut fixture = Fixture::open_and_deal(card_list, &create_scene("old", json!([])));
    let before = fixture.snapshot_game();
    write_file(fixture.directory.path(), LIST_PATH, "name,count\nWolf,2");
    fixture.write_and_reload("setup.json", create_scene("new", json!([{ "seat": "blue" }, { "seat": "red" }])));
    let after = fixture.snapshot_game();
    assert_ne!(before.scene(), after.scene());
    for (op, expected_game, expected_line) in
        [("undo", &before, "old"), ("redo", &after, "new"), ("undo", &before, "old")]
    {
        assert_eq!(parse_console_lines(&fixture.send_op(op)), [expected_line]);
        assert_eq!(fixture.snapshot_game(), *expected_game);
    }
    fixture.write_and_reload(LIST_PATH, card_list);
    assert_eq!(fixture.list_all_cards(), [list_copies("Bear", 11), list_copies("Wolf", 1)].concat());
    fixture.send_op("undo");
    fixture.send_op("undo");
    assert_eq!(fixture.list_known_cards("p1").len(), 1, "the moves before a reload can be undone too");
}

#[test]
fn only_a_file_that_the_pack_uses_causes_a_reload() {
    let scripts = json!([{ "id": "a", "compiled": "const path = 'models/' + name;" }]);
    let fixture = Fixture::open("name\nWolf", &json!({ "scripts": scripts }));
    let root = fixture.directory.path();
    let mut watcher = PackWatcher::from_save(&LoadedGame::open(root.to_str().unwrap()).unwrap().save).unwrap();
    for (index, (path, is_used)) in [
        ("trace.jsonl", false),
        ("screenshot.png", false),
        ("decks/trace.jsonl", false),
        ("decks/loot.png", true),
        ("pieces/pawn.glb", true),
        ("pieces/pawn.meta.json", false),
        ("models/spawned.glb", true),
        ("setup.json", true),
    ]
    .into_iter()
    .enumerate()
    {
        write_file(root, path, "{}");
        assert!(!watcher.poll_changed());
        // A trace that keeps growing does not delay the reload.
        write_file(root, "trace.jsonl", "x".repeat(index));
        assert_eq!(watcher.poll_changed(), is_used, "{path}");
        watcher.reload().unwrap();
    }
}

fn list_names(path: &Path, variant: Option<&str>) -> Vec<String> {
    let game = Pack::open_with(path, variant, None).unwrap().game;
    let mut names: Vec<String> =
        game.entities().map(|entity| format!("{} {}", entity.name, entity.data.item_count())).collect();
    names.sort();
    names
}

#[test]
fn save_scene_in_a_variant_changes_only_that_variant() {
    let objects = [
        create_object("absent", "die", -1.0),
        create_object("deleted", "die", -0.5),
        create_object("deck", "deck", 0.5),
    ];
    let variants = json!({ "base": "plain", "deltas": { "a/b": { "scene": { "removed": ["absent"] } } } });
    let mut fixture = Fixture::open("name,count\nWolf,3", &json!({ "objects": objects, "variants": variants }));
    let root = fixture.directory.path().to_owned();
    let base_names = list_names(&root, None);
    let save = LoadedGame::open_variant(root.to_str().unwrap(), Some("a/b")).unwrap().save;
    save.write(&root.join("variant.baize")).unwrap();
    fixture.table.expect_ok(json!({ "op": "load", "path": root.join("variant.baize") }));
    for (id, action) in [("deleted", "delete"), ("loot", "delete"), ("deck", "draw")] {
        fixture.table.apply_action("host", id, action);
    }
    let game = fixture.snapshot_game();
    let (path, text) = Pack::open_with(&root, Some("a/b"), None).unwrap().serialize_scene(&game).unwrap();
    write_file(&root, &path, text);
    assert_eq!(list_names(&root, None), base_names);
    let names = list_names(&root, Some("a/b"));
    assert!(names.len() == 2 && names[0].starts_with("card-") && names[1] == "deck 51", "{names:?}");
}

#[test]
fn save_scene_keeps_unknown_keys_partial_decks_and_objects_that_the_table_never_had() {
    let item = json!({ "kind": "die", "note": "item" });
    let mut objects = json!([
        { "kind": "token", "position": xyz(-1.0, 0.02, 0.0), "note": "no id", "empty": null },
        { "id": "bag", "kind": "bag", "position": xyz(1.0, 0.17, -0.5), "container": { "form": "holder", "infinite": true, "items": [item] } },
        { "id": "part", "kind": "deck", "position": xyz(0.0, 0.02, 0.0), "metadata": { "deckSource": LIST_PATH, "cards": [{ "cardId": "Wolf" }] } },
    ]);
    let mut fixture = Fixture::open("name,count\nWolf,3", &json!({ "objects": objects, "note": "scene" }));
    let root = fixture.directory.path().to_owned();
    let original = Pack::open(&root).unwrap().game;
    fixture.table.apply_action("host", "bag", "draw");
    fixture.table.spawn_card("made", "Joker", 0.5, true);
    fixture.table.move_piece("p1", "made", xyz(1.0, 0.4, -0.5));
    objects.as_array_mut().unwrap().push(create_object("later", "die", -0.5));
    write_file(&root, "setup.json", json!({ "objects": objects, "note": "scene" }).to_string());
    write_file(&root, "decks/later.csv", "name\nOwl");

    let (path, text) = Pack::open(&root).unwrap().serialize_scene_changes(&original, &fixture.snapshot_game()).unwrap();
    write_file(&root, &path, &text);
    let scene: Value = serde_json::from_str(&text).unwrap();
    let notes: Vec<_> =
        scene["objects"].as_array().unwrap().iter().filter_map(|object| object["note"].as_str()).collect();
    assert_eq!((notes, &scene["note"]), (vec!["no id", "item"], &json!("scene")));
    assert!(scene["objects"][0].get("empty").is_some() && scene["objects"][1]["container"]["form"] == "holder");
    let game = Pack::open(&root).unwrap().game;
    let find_data = |name: &str| &game.entities().find(|entity| *entity.name == *name).unwrap().data;
    assert_eq!((find_data("bag").contents.len(), find_data("bag").infinite_items.len()), (1, 1));
    assert_eq!(["part", "later", "decks/later.csv"].map(|name| find_data(name).item_count()), [1, 1, 1]);
}

#[test]
fn a_mod_starts_no_table_script_at_any_depth_and_a_save_keeps_a_piece_script() {
    let metadata = json!({ "scriptId": "a", "scriptVars": { "size": { "t": "lit", "v": 1 } } });
    let script = json!({ "id": "a", "compiled": "world.log(refObject.metadata.scriptId, refObject.metadata.scriptVars.size.v)" });
    let mut scripted = create_object("scripted", "token", -1.0);
    scripted["metadata"] = metadata.clone();
    let mut fixture = Fixture::open("name\nWolf", &json!({ "scripts": [script], "objects": [scripted] }));
    let inner = json!({ "kind": "bag", "metadata": metadata, "container": { "infinite": true, "source": { "definition": { "kind": "token", "metadata": metadata } } } });
    let mut outer = create_object("outer", "bag", 1.0);
    outer["container"] = json!({ "items": [inner] });
    fixture.table.expect_ok(
        json!({ "op": "mod", "source": format!("api.createObject({outer})"), "capabilities": ["spawn-object"] }),
    );
    let mut container = "outer".to_string();
    for _ in 0..2 {
        let reply = fixture.table.apply_action("host", &container, "draw");
        assert_eq!(parse_console_lines(&reply), [""; 0]);
        container = list_created_ids(&reply).remove(0);
    }
    fixture.snapshot_game();
    let reply = fixture.table.expect_ok(json!({ "op": "load", "path": fixture.directory.path().join("game.baize") }));
    assert_eq!(parse_console_lines(&reply).iter().filter(|line| *line == "a 1").count(), 1, "{reply}");
}
