//! Crash markers and keys where `flock` fails with `ENOSYS`.

use super::harness::{compile_library, enter_subprocess, start_headless, wait_until};
use baize::app::LoadedGame;
use baize::storage::{Autosaver, DeviceKey, SaveDirectory};
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::Path;
use std::time::SystemTime;

/// Returns true in a process where `flock` fails, as it does in the programs that the process starts.
fn enter_without_flock() -> bool {
    let is_inside = enter_subprocess(|command, directory| {
        command.env("LD_PRELOAD", compile_library("failing_flock", directory));
    });
    if is_inside {
        let result = File::create("probe").unwrap().try_lock();
        std::assert_matches!(result, Err(TryLockError::Error(error)) if error.kind() == ErrorKind::Unsupported);
    }
    is_inside
}

fn list_files(directory: &Path, suffix: &str) -> Vec<String> {
    let entries = directory.read_dir().into_iter().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.retain(|name| name.ends_with(suffix));
    names.sort();
    names
}

fn take_crashed_name(directory: &Path) -> Option<String> {
    let saves = SaveDirectory::new(directory.into());
    let name = saves.load_crashed_runs().next()?.name;
    saves.dismiss_crashed_run(&name);
    Some(name)
}

#[test]
fn without_flock_a_killed_host_is_resumed_and_a_running_one_is_not() {
    if !enter_without_flock() {
        return;
    }
    let home = std::env::current_dir().unwrap();
    let saves = home.join("baize/saves");
    let mut first = start_headless(&home, &["host", "sandbox"]);
    let invite = first.wait_for_line("invite: ");
    wait_until(|| list_files(&saves, ".baize").len() == 1);

    let mut second = start_headless(&home, &["host", "sandbox"]);
    let second_invite = second.wait_for_line("invite: ");
    assert_ne!(second_invite.split('@').nth(1), invite.split('@').nth(1), "each process has its own key");
    assert!(!second.read_output().contains("Resuming"));
    second.stop();
    assert_eq!(list_files(&saves, ".running"), ["1.running"]);

    first.child.kill().unwrap();
    first.child.wait().unwrap();
    let mut resumed = start_headless(&home, &["host", "sandbox"]);
    resumed.wait_for_line("Resuming Sandbox autosave 1-");
    assert_eq!(
        resumed.wait_for_line("invite: ").split('@').take(2).collect::<String>(),
        invite.split('@').take(2).collect::<String>()
    );
    resumed.stop();
    assert_eq!(list_files(&saves, ""), list_files(&saves, ".baize"), "no marker or owner file is left");
    assert_eq!(list_files(&home.join("baize/keys"), ""), ["1.key", "2.key", "device.id"]);
}

#[test]
fn without_flock_locks_hold_within_one_process_until_they_are_dropped() {
    if !enter_without_flock() {
        return;
    }
    let saves = Path::new("saves");
    let mut autosaver = Autosaver::new(SaveDirectory::new(saves.into()));
    autosaver.submit(LoadedGame::open("sandbox").unwrap().save, true, SystemTime::now());
    autosaver.flush().unwrap();
    assert_eq!(take_crashed_name(saves), None);
    drop(autosaver);
    assert_eq!(take_crashed_name(saves).as_deref(), Some("Sandbox autosave 1-1"));
    assert_eq!(take_crashed_name(saves), None);

    let claim_key = |fresh_byte| DeviceKey::acquire(Path::new("keys"), [fresh_byte; 32], |_| false).unwrap();
    let first = claim_key(1);
    let second = claim_key(2);
    assert_eq!([first.secret, second.secret], [[1; 32], [2; 32]]);
    drop(first);
    assert_eq!(claim_key(3).secret, [1; 32]);
}

/// Writes what version 0.1.0 leaves: an autosave of run 1, its empty marker, and one more marker for each failed lock.
fn write_released_version_files(saves: &Path) {
    fs::create_dir(saves).unwrap();
    LoadedGame::open("sandbox").unwrap().save.write(&saves.join("Sandbox autosave 1-4.baize")).unwrap();
    for run in 1..=5 {
        File::create(saves.join(format!("{run}.running"))).unwrap();
    }
}

#[test]
fn without_flock_old_markers_and_reused_process_ids_mean_a_crash() {
    if !enter_without_flock() {
        return;
    }
    let saves = Path::new("saves");
    write_released_version_files(saves);
    // This process has the owner's id, but another start time.
    File::create(saves.join(format!(".1.running.{}-0.owner", std::process::id()))).unwrap();
    assert_eq!(take_crashed_name(saves).as_deref(), Some("Sandbox autosave 1-4"));
    assert_eq!(list_files(saves, ""), ["Sandbox autosave 1-4.baize"]);
}

#[test]
fn a_marker_that_the_released_version_has_locked_is_not_a_crash() {
    let directory = tempfile::tempdir().unwrap();
    let saves = directory.path().join("saves");
    write_released_version_files(&saves);
    let marker = File::open(saves.join("1.running")).unwrap();
    marker.lock().unwrap();
    assert_eq!(take_crashed_name(&saves), None);
    marker.unlock().unwrap();
    assert_eq!(take_crashed_name(&saves).as_deref(), Some("Sandbox autosave 1-4"));
}
