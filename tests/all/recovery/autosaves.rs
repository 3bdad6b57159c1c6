//! `Autosaver` under virtual time: what it keeps, and what it refuses to write.

use crate::platform_faults::harness::wait_for;
use crate::support::sim::SimHarness;
use baize::app::LoadedGame;
use baize::storage::{Autosaver, Save, SaveDirectory, SaveError};
use serde_json::json;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

fn create_time(seconds: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(1_800_000_000 + seconds)
}

fn open_game(name: &str) -> Save {
    LoadedGame::open(name).unwrap().save
}

fn open_directory(path: &Path) -> SaveDirectory {
    SaveDirectory::new(path.into())
}

/// Returns an autosaver that has written `start`, and then one autosave at each of `move_times`, in seconds.
fn play_run(path: &Path, start: &Save, move_times: impl IntoIterator<Item = u64>) -> Autosaver {
    let mut autosaver = Autosaver::new(open_directory(path));
    autosaver.begin_run(start.clone(), None, create_time(0));
    autosaver.persist_run();
    autosaver.flush().unwrap();
    for seconds in move_times {
        autosaver.submit(start.clone(), true, create_time(seconds));
        autosaver.flush().unwrap();
    }
    autosaver
}

#[test]
fn a_flood_of_moves_leaves_the_start_and_each_earlier_minute() {
    let directory = tempfile::tempdir().unwrap();
    let mut autosaver = play_run(directory.path(), &open_game("empty"), [70, 130, 200].into_iter().chain([300; 40]));
    let describe = |checkpoint: &baize::storage::Checkpoint| checkpoint.describe(create_time(305));
    assert_eq!(
        Vec::from_iter(autosaver.list_checkpoints().iter().map(describe)),
        [
            "5 s ago",
            "5 s ago",
            "5 s ago",
            "1 min 45 s ago",
            "2 min 55 s ago",
            "3 min 55 s ago",
            "5 min 5 s ago, at the start"
        ]
    );
}

#[test]
fn idle_starts_evict_only_idle_starts_of_the_same_game() {
    let directory = tempfile::tempdir().unwrap();
    let save = open_game("empty");
    play_run(directory.path(), &open_game("chess"), []).end_runs();
    play_run(directory.path(), &save, [20, 40]).end_runs();
    for _ in 0..35 {
        play_run(directory.path(), &save, []).end_runs();
    }
    let saves = open_directory(directory.path());
    for name in
        ["Chess autosave 1-0", "Empty table autosave 2-0", "Empty table autosave 2-1", "Empty table autosave 2-2"]
    {
        saves.load_save(name).unwrap();
    }
    assert_eq!(saves.list_saves().len(), 2 + 31);

    let mut solo_start = Autosaver::new(saves.clone());
    solo_start.begin_run(save.clone(), None, create_time(0));
    solo_start.submit(save, false, create_time(1));
    solo_start.flush().unwrap();
    assert_eq!(solo_start.last_autosave_path(), None);
}

#[test]
fn a_crashed_run_is_offered_until_it_is_resumed_and_saved() {
    let directory = tempfile::tempdir().unwrap();
    let saves = open_directory(directory.path());
    let find_crashed_name = || saves.load_crashed_runs().next().map(|run| run.name);
    let save = open_game("empty");
    let first_run = play_run(directory.path(), &save, 1..=6);
    assert_eq!(find_crashed_name(), None, "a running game has not crashed");
    drop(first_run);
    std::fs::write(saves.save_path("Empty table autosave 1-6"), "{").unwrap();
    // Another test's child process may hold a lock for an instant, between its fork and its exec.
    assert_eq!(wait_for(find_crashed_name), "Empty table autosave 1-5");
    assert!(directory.path().join("Empty table autosave 1-6.damaged-1").exists());

    let mut unsaved_run = Autosaver::new(saves.clone());
    unsaved_run.begin_run(save.clone(), None, create_time(10));
    unsaved_run.end_runs();
    assert_eq!(wait_for(find_crashed_name), "Empty table autosave 1-5");

    play_run(directory.path(), &save, []).end_runs();
    assert_eq!((find_crashed_name(), saves.load_save("Empty table autosave 1-5").unwrap()), (None, save.clone()));
    assert_eq!([(); 2].map(|()| saves.write_save(&save).unwrap()), ["Empty table 1", "Empty table 2"]);
}

#[test]
fn a_game_that_would_not_load_replaces_no_save() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("game");
    let mut table = SimHarness::new();
    table.expect_ok(json!({ "op": "save", "path": path }));
    let original = std::fs::read(&path).unwrap();
    // A request is shallower than a save, so the deepest metadata that it could carry is refused.
    for (depth, expected_ok) in [(123, false), (101, false), (100, true)] {
        let nested = (0..depth).fold(json!(1), |inner, _| json!([inner]));
        let object = json!({ "id": "a", "kind": "token", "position": crate::support::xyz(0.0, 0.1, 0.0), "metadata": { "nested": nested } });
        assert_eq!(table.send_request(json!({ "op": "spawn", "object": object }))["ok"], expected_ok);
    }
    table.expect_ok(json!({ "op": "save", "path": path }));
    assert_ne!(std::fs::read(&path).unwrap(), original);
    Save::read(&path).unwrap();

    let save = open_game("empty");
    let mut autosaver = play_run(directory.path(), &save, 1..=3);
    let checkpoints = autosaver.list_checkpoints();
    let mut scene = (**save.game.scene()).clone();
    scene.surface.height = f32::NAN;
    let invalid_game = baize::table::Table::new(Arc::new(scene), [0; 32]).to_game();
    autosaver.submit(Save::new(None, invalid_game), true, create_time(4));
    std::assert_matches!(autosaver.flush(), Err(SaveError::NotLoadable(_)));
    assert_eq!(autosaver.list_checkpoints(), checkpoints);
}

#[test]
fn a_save_above_the_size_limit_is_reported_as_such_and_not_renamed() {
    let directory = tempfile::tempdir().unwrap();
    let saves = open_directory(directory.path());
    let name = saves.write_save(&open_game("empty")).unwrap();
    std::fs::File::options().write(true).open(saves.save_path(&name)).unwrap().set_len((512 << 20) + 1).unwrap();
    std::assert_matches!(saves.load_save(&name), Err(SaveError::TooLarge));
    assert_eq!(saves.list_saves(), [name]);
}

#[test]
#[ignore = "serialises 512 MiB"]
fn a_game_above_the_size_limit_is_not_written() {
    let directory = tempfile::tempdir().unwrap();
    let save = Save { previous_host: Some("x".repeat(512 << 20)), ..open_game("empty") };
    std::assert_matches!(save.write(&directory.path().join("game")), Err(SaveError::TooLarge));
    assert_eq!(directory.path().read_dir().unwrap().count(), 0);
}
