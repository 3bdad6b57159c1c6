//! Saves, settings and undo.

use crate::support::host_harness::HostHarness;
use crate::support::sim::SimHarness;
use crate::support::xyz;
use baize::app::LoadedGame;
use baize::client::Settings;
use baize::protocol::{HistoryDirection, Intent};
use baize::storage::Storage;
use baize::table::{Action, Player, Seat};
use serde_json::{Value, json};

fn create_played_table() -> SimHarness {
    let mut table = SimHarness::open("sandbox", 3).with_two_players();
    for (id, name) in [("deck", "shuffle"), ("deck", "deal"), ("bag", "draw"), ("d20", "roll"), ("pawn", "lock")] {
        table.apply_action("p1", id, name);
    }
    table.advance_time(4.0);
    table
}

fn query_views(table: &mut SimHarness) -> [Vec<Value>; 3] {
    ["host", "p1", "p2"].map(|viewer| table.query_objects(viewer))
}

#[test]
fn loading_a_save_restores_every_view_and_clears_undo() {
    let directory = tempfile::tempdir().unwrap();
    let mut table = create_played_table();
    let path = directory.path().join("game");
    table.expect_ok(json!({ "op": "save", "path": path }));
    let mut other = SimHarness::new();
    other.spawn_pile("stray", "deck", 0.0, "a b");
    assert_eq!(other.expect_ok(json!({ "op": "load", "path": path }))["events"], json!([]));
    other.advance_time(1.0);
    assert_eq!(query_views(&mut other), query_views(&mut table));
    other.expect_error(json!({ "op": "undo" }));
    assert_eq!(SimHarness::open(path.to_str().unwrap(), 1).query_objects("host"), table.query_objects("host"));
}

#[test]
fn a_truncated_or_corrupted_save_is_rejected() {
    let directory = tempfile::tempdir().unwrap();
    let mut table = create_played_table();
    let path = directory.path().join("game");
    table.expect_ok(json!({ "op": "save", "path": path }));
    let original = std::fs::read(&path).unwrap();
    for index in (0..original.len() - 1).step_by(original.len() / 60) {
        let mut changed = original.clone();
        changed[index] ^= 1;
        for damaged in [&original[..index], &changed] {
            std::fs::write(&path, damaged).unwrap();
            table.expect_error(json!({ "op": "load", "path": path }));
        }
    }
    let text = String::from_utf8(original).unwrap();
    std::fs::write(&path, text.replacen("\"version\":1", "\"version\":99", 1)).unwrap();
    assert!(table.expect_error(json!({ "op": "load", "path": path })).contains("newer"));
    std::fs::write(&path, format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    table.expect_ok(json!({ "op": "load", "path": path }));
    table.expect_error(json!({ "op": "save", "path": directory.path().join("missing/game") }));
}

#[test]
fn the_fixture_of_each_format_version_loads_completely() {
    let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");
    for version in 1..=baize::storage::SAVE_VERSION {
        let mut table = SimHarness::open(&format!("{fixtures}/save-{version}.baize"), 1).with_two_players();
        let expected = std::fs::read_to_string(format!("{fixtures}/save-{version}.view.json")).unwrap();
        assert_eq!(json!(table.query_objects("host")), serde_json::from_str::<Value>(&expected).unwrap());
        assert_eq!(
            table
                .query_objects("p1")
                .iter()
                .filter(|object| object["ownerSeat"] == "red" && object["cardId"].is_string())
                .count(),
            1
        );
    }
    let hosted = format!("{fixtures}/save-1-hosted.baize");
    let save = LoadedGame::open(&hosted).unwrap().save;
    let text = std::fs::read_to_string(&hosted).unwrap();
    let [reserialized, stored] = [serde_json::to_string(&save).unwrap(), text.lines().nth(1).unwrap().into()]
        .map(|text| serde_json::from_str::<Value>(&text).unwrap());
    assert!(
        reserialized == stored && save.admission.unwrap().members.len() == 1,
        "the admission state, environment, script and saved data must all be read"
    );
    let storage =
        Storage { settings_path: format!("{fixtures}/settings-1.json").into(), ..Storage::from_default_directories() };
    let expected = Settings {
        left_handed: true,
        table_height: -6,
        table_scale: 120,
        volume: 50,
        cards_in_hand: true,
        passthrough: true,
        welcomed: true,
        name: "Invité".into(),
        relay: "https://relay.example.org".into(),
        lookup: "https://lookup.example.org".into(),
        peers: vec![(7, baize::client::PeerSettings { volume: 60, muted: true, blocked: false })].into(),
    };
    assert_eq!(storage.read_settings::<Settings>().unwrap(), expected);
}

#[test]
fn settings_that_cannot_be_read_are_not_overwritten() {
    let directory = tempfile::tempdir().unwrap();
    let storage =
        Storage { settings_path: directory.path().join("config/settings.json"), ..Storage::from_default_directories() };
    storage.write_settings(Settings { volume: 10, ..Settings::default() }).unwrap();
    assert_eq!(storage.read_settings::<Settings>().unwrap().volume, 10);
    std::fs::write(&storage.settings_path, "{ \"volume\": 10,, }").unwrap();
    assert!(storage.read_settings::<Settings>().unwrap_err().to_string().contains("line 1"));
    assert!(storage.write_settings(Settings::default()).is_err());
}

#[test]
fn undo_and_redo_restore_each_of_150_moves() {
    let mut table = create_played_table();
    let mut history = vec![query_views(&mut table)];
    for step in 0..150 {
        match step % 5 {
            0 => table.apply_action("p1", "deck", if step < 100 { "deal" } else { "flip" }),
            1 => table.apply_action("p2", "deck", "shuffle"),
            2 => table.move_piece("p1", "chess-king", xyz(1.0 + f64::from(step) / 100.0, 0.2, -0.5)),
            3 => table.apply_action("p2", "d6", "roll"),
            _ => table.apply_action("p1", "deck", "rotate"),
        };
        table.advance_time(3.0);
        history.push(query_views(&mut table));
    }
    for earlier in history.iter().rev().skip(1) {
        assert_eq!(table.expect_ok(json!({ "op": "undo" }))["log"], json!(["Host undid a move"]));
        assert_eq!(&query_views(&mut table), earlier);
    }
    for later in &history[1..] {
        table.expect_ok(json!({ "op": "redo" }));
        assert_eq!(&query_views(&mut table), later);
    }
}

#[test]
fn undoing_a_roll_requires_approval_from_the_other_seats() {
    let mut harness = HostHarness::from_bundled_game("sandbox");
    let owner = harness.join_viewer(Player { is_host: true, ..Player::new("owner", Some(Seat::Green)) });
    let die = harness.find_piece("d6");
    let pawn = harness.find_piece("pawn");
    let undo = Intent::StepHistory { direction: HistoryDirection::Undo };
    harness.run_until_asleep();
    let start = harness.piece(die).pose;
    harness.send_intent(0, Intent::from_action(die, Action::Roll)).unwrap();
    harness.run_until_asleep();
    harness.send_intent(0, Intent::from_action(pawn, Action::Lock)).unwrap();
    assert!(harness.send_intent(0, undo.clone()).is_err());
    harness.send_intent(owner, undo.clone()).unwrap();
    assert!(!harness.piece(pawn).locked);

    for votes in [[true, false], [true, true]] {
        harness.send_intent(owner, undo.clone()).unwrap();
        for (viewer, approved) in votes.into_iter().enumerate() {
            assert!(
                harness.viewers[viewer].replica.public_state.undo_vote.is_some() && harness.piece(die).pose != start
            );
            harness.send_intent(viewer, Intent::VoteOnUndo { approved }).unwrap();
        }
        assert_eq!(harness.piece(die).pose == start, votes[1]);
    }
}
