//! The log file, the panic hook and the error dialog.

use crate::support::{create_baize_command, write_file};
use baize::diagnostics::{LogFile, MAX_LOG_BYTES, redact};
use baize::protocol::Passcode;
use rand::{RngExt, SeedableRng};
use std::os::unix::fs::PermissionsExt;

#[test]
fn an_error_that_stops_the_start_reaches_the_log_and_a_dialog() {
    let directory = tempfile::tempdir().unwrap();
    let home = directory.path();
    write_file(home, "bin/zenity", "#!/bin/sh\nprintf '%s\\n' \"$@\" >\"$0.arguments\"\n");
    std::fs::set_permissions(home.join("bin/zenity"), std::fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = create_baize_command(&["play", "--xr"]);
    command.env("XDG_DATA_HOME", home).env("PATH", home.join("bin")).env("WAYLAND_DISPLAY", "none");
    assert_eq!(command.output().unwrap().status.code(), Some(1));
    let expected = "No OpenXR runtime answered (XR_ERROR_RUNTIME_UNAVAILABLE, -51)";
    let log = std::fs::read_to_string(home.join("baize/baize.log")).unwrap();
    assert!(log.lines().any(|line| line.contains("ERROR") && line.contains(expected)), "{log}");
    let read_dialog = || std::fs::read_to_string(home.join("bin/zenity.arguments")).unwrap_or_default();
    crate::support::rig::wait_until(|| read_dialog().contains("baize/baize.log"));
    assert!(read_dialog().contains(expected) && read_dialog().contains("--no-markup"));
}

#[test]
fn the_doctor_names_the_active_runtime_that_does_not_answer() {
    let directory = tempfile::tempdir().unwrap();
    for (manifest, expected) in [
        (None, "No runtime is set as the active one"),
        (Some("{"), "is missing or damaged: in SteamVR"),
        (Some(r#"{"runtime":{"name":"Named"}}"#), "The active runtime is Named ("),
        (Some(r#"{"runtime":{"library_path":"absent.so"}}"#), "The active runtime is absent.so ("),
    ] {
        match manifest {
            Some(manifest) => write_file(directory.path(), "openxr/1/active_runtime.json", manifest),
            // This machine's own runtime would be found.
            None if std::fs::exists("/etc/openxr/1").unwrap() => continue,
            None => {}
        }
        let mut command = create_baize_command(&["doctor"]);
        command
            .env_remove("XR_RUNTIME_JSON")
            .envs(["XDG_CONFIG_HOME", "XDG_CONFIG_DIRS"].map(|name| (name, directory.path())));
        let output = String::from_utf8(command.output().unwrap().stdout).unwrap();
        assert!(output.contains(expected), "{output}");
    }
}

#[test]
fn a_panic_reaches_the_log_without_its_secrets() {
    const DIRECTORY_VARIABLE: &str = "BAIZE_TEST_PANIC_DIRECTORY";
    if let Some(directory) = std::env::var_os(DIRECTORY_VARIABLE) {
        baize::diagnostics::install(baize::diagnostics::DEFAULT_FILTER.parse().ok());
        baize::diagnostics::open_log(std::path::Path::new(&directory).join("baize.log"));
        let code = String::from(Passcode::new(u128::MAX));
        tracing::error!("the code is {code}");
        panic!("the card is {} at {code}", std::hint::black_box("Ace of Spades"));
    }
    let directory = tempfile::tempdir().unwrap();
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap()]).env(DIRECTORY_VARIABLE, directory.path());
    assert!(!command.output().unwrap().status.success());
    let log = std::fs::read_to_string(directory.path().join("baize.log")).unwrap();
    assert!(log.contains("panicked at tests/all/diagnostics.rs") && log.contains("the code is [redacted]"), "{log}");
    assert!(!log.contains("Ace of Spades"), "{log}");
}

#[test]
fn codes_and_keys_are_redacted_and_other_text_is_kept() {
    let mut rng = rand::rngs::ChaCha8Rng::seed_from_u64(1);
    for _ in 0..500 {
        let code = Passcode::new(rng.random());
        let plain = String::from(code);
        let grouped = code.display_grouped().to_string();
        let key = blake3::Hash::from_bytes(rng.random()).to_hex().to_string();
        for secret in [plain.to_lowercase(), plain, grouped.replace(' ', "-").to_lowercase(), grouped, key] {
            assert_eq!(redact(&format!("é '{secret}@x' {secret}")), "é '[redacted]@x' [redacted]");
        }
    }
    let prose = "2027-01-10T06:40:15Z they have made XR_ERROR_SESSION_LOST, -17, at src/xr/headset.rs:120:9 ✓";
    assert_eq!(redact(prose), prose);
}

#[test]
fn the_log_rotates_and_collapses_repeats() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("data/baize.log");
    let mut log = LogFile::new(path.clone());
    for time in 0..500 {
        log.append(&format!("{time} the same\n")).unwrap();
    }
    let expected = "0 the same\n1 the same (repeat 1)\n10 the same (repeat 10)\n100 the same (repeat 100)\n";
    assert_eq!(std::fs::read_to_string(&path).unwrap(), expected);
    let padding = "x".repeat(MAX_LOG_BYTES as usize / 4);
    for index in 0..14 {
        log.append(&format!("time {index} {padding}\n")).unwrap();
    }
    let [current, previous] = [path.clone(), path.with_file_name("baize.old.log")].map(|path| {
        let text = std::fs::read_to_string(path).unwrap();
        text.lines().map(|line| line.split(' ').nth(1).unwrap().to_owned()).collect::<Vec<_>>().join(" ")
    });
    assert_eq!((&*previous, &*current), ("8 9 10 11", "12 13"));
    assert_eq!(directory.path().join("data").read_dir().unwrap().count(), 2);
}
