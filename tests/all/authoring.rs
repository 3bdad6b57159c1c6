//! `baize new` and `add`, decks from lists and images, reloading, and edit mode.

use crate::support::files::{create_glb, create_png, create_zip};
use crate::support::host_harness::{HostExt, HostHarness};
use crate::support::sim::{SimHarness, parse_console_lines, parse_position};
use crate::support::{BAIZE_EXECUTABLE, create_baize_command, write_file, xyz};
use baize::app::ScriptBridge;
use baize::import::MANIFEST_FILE_NAME;
use baize::pack::Pack;
use baize::protocol::{EditCommand, Intent};
use baize::table::{Action, ActorId, Game, RuleError};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

/// Imports `csv` as a deck. Returns the id and text of each card, top first, or the error message.
fn import_card_list(csv: impl AsRef<[u8]>) -> Result<Vec<String>, String> {
    let directory = tempfile::tempdir().unwrap();
    write_file(directory.path(), "decks/cards.csv", csv);
    let game = Pack::open(directory.path()).map_err(|error| error.to_string())?.game;
    let cards = game.entities().flat_map(|deck| deck.data.contents.iter().rev()).filter_map(|item| item.card.clone());
    Ok(cards.map(|card| format!("{}:{}", card.id, card.text.as_deref().unwrap_or_default())).collect())
}

#[test]
fn a_card_list_imports_identically_from_each_csv_dialect() {
    let expected = ["Élan:Run, then rest; or not", "Élan#2:Run, then rest; or not", "Wall:"].map(String::from).to_vec();
    let tabbed = "\u{feff}name\ttext\tcount\r\nÉlan\tRun, then rest; or not\t2\r\nWall\t\t\r\n";
    for csv in [
        "name,text,count\nÉlan,\"Run, then rest; or not\",2\nWall,,1\nSpare,,0".as_bytes(),
        "\u{feff}Name;Text;Count\r\nÉlan;\"Run, then rest; or not\";2,0\r\n;;\r\n\r\nWall;;\r\n".as_bytes(),
        "My deck, version 2,,\n,,\n Qty , Card name ,Notes,Effect\n2.0, Élan ,x,\"Run, then rest; or not\"\n1,Wall\n3,Total".as_bytes(),
        "sep=;\nname;text;count\nÉlan;\"Run, then rest; or not\";2\nWall".as_bytes(),
        "```csv\nname,text,count\nÉlan,\"Run, then rest; or not\",2.00E+00\nWall\n```\n".as_bytes(),
        &tabbed.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>(),
    ] {
        assert_eq!(import_card_list(csv), Ok(expected.clone()), "{}", String::from_utf8_lossy(csv));
    }
    for (csv, expected_text) in [
        (&b"name,count\r\n\r\nA,1\r\n\r\nB,two"[..], "line 5, count"),
        (b"name,count\nA,1.000", "line 2, count"),
        (b"name,text\nA,one, two", "line 2, text"),
        (b"name,text\nA,\"one\nB,two\n", "never closed"),
        (b"name,text\n,lost", "line 2, name"),
        (b"name\nA\n\xc9lan", "line 3 is not UTF-8"),
        (b"A,one,2", "header row"),
        (b"name,count\nA,19000\nB,9000", "from 1 to"),
    ] {
        let message = import_card_list(csv).unwrap_err();
        assert!(message.starts_with("decks/cards.csv: ") && message.contains(expected_text), "{message}");
    }
}

fn create_pack(directory: &Path, sources: &[&str]) -> PathBuf {
    let arguments = [&["new", "my \"game\""], sources].concat();
    let output = create_baize_command(&arguments).current_dir(directory).output().unwrap();
    assert!(output.status.success());
    directory.join("my \"game\"")
}

#[test]
fn images_and_models_become_a_deck_a_board_and_a_piece() {
    let directory = tempfile::tempdir().unwrap();
    for (index, name) in ["10.png", "2.png", "Wolf x2.PNG", "Back.png", ".hidden.png"].into_iter().enumerate() {
        write_file(directory.path(), &format!("beasts/{name}"), create_png(20, 28, |_, _| [index as u8; 4]));
    }
    write_file(directory.path(), "map.png", create_png(40, 20, |_, _| [200; 4]));
    write_file(directory.path(), "tower.glb", create_glb(&[([0.0; 3], [3.0, 9.0, 3.0])]));
    let pack = create_pack(directory.path(), &["beasts", "map.png", "tower.glb"]);
    let mut table = SimHarness::open(pack.to_str().unwrap(), 1);
    table.advance_time(2.0);
    assert_eq!(table.query_cards("host", "beasts"), "2 10 Wolf Wolf#2");
    assert!(table.query_object("host", "map")["kind"] == "board" && table.query_position("tower").y.abs() < 0.005);
    let pack = Pack::open(&pack).unwrap();
    let size = |name: &str| pack.game.entities().find(|entity| *entity.name == *name).unwrap().size();
    assert!((size("map").x / size("map").z - 2.0).abs() < 0.01 && (size("tower").y - 0.06).abs() < 0.001);
    assert_eq!(pack.game.scene().name, "my \"game\"");
    assert_eq!(pack.into_assets().0.image_sources.len(), 5);
    assert!(!create_baize_command(&["new", "beasts"]).current_dir(directory.path()).output().unwrap().status.success());
}

#[test]
fn the_tutorial_runs() {
    let directory = tempfile::tempdir().unwrap();
    let manual = include_str!("../../docs/authoring.md");
    let blocks: Vec<&str> = manual.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    let path =
        format!("{}:{}", Path::new(BAIZE_EXECUTABLE).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let run = |script: &str| {
        let mut shell = Command::new("bash");
        shell
            .args(["-ec", script])
            .current_dir(directory.path())
            .env("PATH", &path)
            .env("XDG_DATA_HOME", directory.path())
            .output()
            .unwrap()
    };
    let output = run(&blocks.concat());
    assert!(blocks.len() >= 3 && output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(!run("sed -i /deck?.deal/d heist/rules.ts; baize sim heist < heist/test.jsonl").status.success());
}

#[test]
fn a_reload_keeps_hands_and_positions_and_a_broken_edit_changes_nothing() {
    let directory = tempfile::tempdir().unwrap();
    let pack = create_pack(directory.path(), &[]);
    write_file(&pack, "decks/cards.csv", "name,count\nOld,6\n");
    let mut table = SimHarness::open(pack.to_str().unwrap(), 1).with_two_players();
    table.apply_action("p1", "deal", "press");
    table.move_piece("p1", "die", xyz(-0.5, 0.03, -0.5));
    table.advance_time(1.0);
    let before = table.query_objects("p1");
    let rules = std::fs::read_to_string(pack.join("rules.ts")).unwrap();
    for (file, broken, valid, expected_text) in [
        ("rules.ts", "let a = 1;\nlet = ;", &*rules, "rules.ts:2"),
        ("decks/cards.csv", "name,count\nOld,x", "name,count\nOld,6\nNew,2", "line 2"),
    ] {
        write_file(&pack, file, broken);
        assert!(table.expect_error(json!({ "op": "reload" })).contains(expected_text));
        write_file(&pack, file, valid);
    }
    write_file(&pack, "rules.ts", rules.replace("Deals so far", "Dealt"));
    write_file(&pack, "boards/map.png", create_png(8, 8, |_, _| [9; 4]));
    assert_eq!(parse_console_lines(&table.expect_ok(json!({ "op": "reload" }))), [""; 0]);
    let is_unchanged = |object: &Value| object["kind"] != "deck" && object["id"] != "map";
    assert_eq!(
        table.query_objects("p1").into_iter().filter(is_unchanged).collect::<Vec<_>>(),
        before.into_iter().filter(is_unchanged).collect::<Vec<_>>()
    );
    assert!(
        table.query_cards("host", "cards").ends_with("New New#2")
            && table.query_object("host", "cards")["stackCount"] == 6
    );
    assert!(table.query_ui("p1").to_string().contains("Dealt: 1") && table.query_object("p1", "map").is_object());
}

fn describe_entities(game: &Game) -> Vec<String> {
    let mut descriptions: Vec<String> = game
        .entities()
        .map(|entity| format!("{} {} {}", entity.kind(), entity.data.label(), entity.data.item_count()))
        .collect();
    descriptions.sort();
    descriptions
}

#[test]
fn edit_mode_pauses_plays_stops_and_restores_the_game() {
    let directory = tempfile::tempdir().unwrap();
    let pack = create_pack(directory.path(), &[]);
    let initial_game = Pack::open(&pack).unwrap().game;
    let mut harness = HostHarness::new(initial_game.clone(), 1);
    let mut script_bridge = ScriptBridge::new(Some(pack), false);
    harness.host.handle(baize::host::HostInput::SetInitialGame(Box::new(initial_game.clone())));
    let guest = *harness.host.table().players().keys().last().unwrap();
    assert_eq!(harness.host.apply_intent(guest, Intent::Edit(EditCommand::Enter)), Err(RuleError::HostOnly));
    // Each step is followed by a press of Deal, and a second of time.
    let mut apply_and_count_cards = |harness: &mut HostHarness, intent: Intent| {
        for intent in [Some(intent), None] {
            harness
                .host
                .apply_intent(
                    ActorId::HOST,
                    intent.unwrap_or(Intent::from_action(harness.find_piece("deal"), Action::Press)),
                )
                .unwrap();
            script_bridge.run_until_idle(&mut harness.host, None);
        }
        for _ in 0..90 {
            harness.host.tick();
        }
        harness.host.table().entities().filter(|entity| entity.hand_zone.is_some()).count()
    };
    let dealt = apply_and_count_cards(&mut harness, Intent::RestartScripts);
    let suspended_entities = describe_entities(&harness.host.snapshot_game());
    assert!(dealt > 0 && apply_and_count_cards(&mut harness, Intent::Edit(EditCommand::Enter)) == 0);
    let lift = Intent::from_action(harness.find_piece("die"), Action::Lift);
    apply_and_count_cards(&mut harness, lift);
    let is_die_lifted = |harness: &HostHarness| harness.host.table()[harness.find_piece("die")].pose.position.y > 0.2;
    assert!(is_die_lifted(&harness));
    assert!(apply_and_count_cards(&mut harness, Intent::Edit(EditCommand::Play)) == dealt && !is_die_lifted(&harness));
    apply_and_count_cards(&mut harness, Intent::Edit(EditCommand::Restart));
    let script_ui = format!("{:?}", harness.host.table().view_script_ui(ActorId::HOST));
    assert!(script_ui.contains("Deals so far: 1"), "{script_ui}");
    apply_and_count_cards(
        &mut harness,
        Intent::Edit(EditCommand::Evaluate("world.getObjectById('die').then((die) => die.kind)".into())),
    );
    assert_eq!(harness.host.take_console_lines(), ["die"]);
    assert!(apply_and_count_cards(&mut harness, Intent::Edit(EditCommand::Stop)) == 0 && is_die_lifted(&harness));
    assert_eq!(
        describe_entities(&harness.host.snapshot_game()),
        suspended_entities,
        "a save must contain the suspended game"
    );
    harness.host.apply_intent(ActorId::HOST, Intent::Edit(EditCommand::Leave)).unwrap();
    assert_eq!(describe_entities(&harness.host.table().to_game()), suspended_entities);
}

#[test]
fn a_serialized_scene_reopens_with_the_same_objects() {
    let directory = tempfile::tempdir().unwrap();
    let pack = create_pack(directory.path(), &[]);
    write_file(&pack, "pieces/gone.glb", create_glb(&[([0.0; 3], [0.03; 3])]));
    write_file(&pack, "pieces/kept.glb", create_glb(&[([0.0; 3], [0.03; 3])]));
    let mut table = SimHarness::open(pack.to_str().unwrap(), 1).with_two_players();
    table.move_piece("p1", "die", xyz(0.4, 0.03, -0.7));
    table.apply_action("host", "cards", "draw");
    table.apply_action("host", "gone", "delete");
    table.spawn_object(
        "cup",
        "bag",
        1.0,
        json!({ "metadata": { "standardPresetId": "cup" }, "container": { "items": [{ "kind": "die" }] } }),
    );
    table.advance_time(2.0);
    table.expect_ok(json!({ "op": "save", "path": directory.path().join("save") }));
    let game = baize::storage::Save::read(&directory.path().join("save")).unwrap().game;
    let (file, text) = Pack::open(&pack).unwrap().serialize_scene(&game).unwrap();
    write_file(&pack, &file, text);
    let mut reopened = SimHarness::open(pack.to_str().unwrap(), 1);
    assert_eq!(describe_entities(&Pack::open(&pack).unwrap().game), describe_entities(&game));
    for expected in table.query_objects("host") {
        let actual = reopened.query_object("host", expected["id"].as_str().unwrap());
        assert!(
            parse_position(&expected).distance(parse_position(&actual)) < 0.001
                && ["cardId", "cards"].iter().all(|key| expected[key] == actual[key]),
            "{expected} {actual}"
        );
    }
    assert!(reopened.query_ui("host").to_string().contains("Press Deal"));
}

#[test]
fn packs_are_added_from_a_directory_a_zip_and_github() {
    let directory = tempfile::tempdir().unwrap();
    let create_archive = |name: &str| {
        create_zip(&[(&format!("repo-main/{MANIFEST_FILE_NAME}"), json!({ "name": name }).to_string().as_bytes())])
    };
    write_file(directory.path(), &format!("plain/{MANIFEST_FILE_NAME}"), r#"{"name":"Chess"}"#);
    write_file(directory.path(), &format!("broken/{MANIFEST_FILE_NAME}"), "{");
    write_file(directory.path(), "packed.zip", create_archive("../Packed"));
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let body = create_archive("From afar");
    let address = format!("http://{}", server.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in server.incoming().flatten() {
            let head: Vec<String> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let (status, body) = match head[0].split(' ').nth(1).unwrap() {
                "/owner/repo/archive/HEAD.zip" => ("302 Found\r\nLocation: /zip", &[][..]),
                "/zip" => ("200 OK", &body[..]),
                _ => ("404 Not Found", &[][..]),
            };
            let head = format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len());
            stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
        }
    });
    let run = |arguments: &[&str]| {
        let output = create_baize_command(arguments)
            .current_dir(directory.path())
            .env("XDG_DATA_HOME", directory.path())
            .env("BAIZE_GITHUB", &address)
            .output()
            .unwrap();
        (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    for (source, entry) in [
        ("plain", "chess-2"),
        ("packed.zip", "packed"),
        ("github:owner/repo", "from-afar"),
        ("github:owner/repo", "from-afar"),
    ] {
        assert!(run(&["add", source]).1.ends_with(&format!("as {entry}.\n")), "{:?}", run(&["add", source]));
        assert!(run(&["check", entry]).0);
    }
    for (source, expected_text) in [
        ("broken", MANIFEST_FILE_NAME),
        ("nowhere", "no such folder"),
        ("github:owner/other", "no such public"),
        ("github:../x", "owner/repo"),
    ] {
        std::assert_matches!(run(&["add", source]), (false, message) if message.contains(expected_text), "{source}");
    }
    assert!(run(&["check", "FROM AFAR"]).0);
    assert_eq!(run(&["list"]).1.lines().count(), baize::pack::BUNDLED_GAME_NAMES.len() + 3);
}
