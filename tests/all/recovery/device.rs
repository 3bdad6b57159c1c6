//! [`Device`]: a data directory on which headless programs run, with injected faults, on the loopback interface.

use crate::platform_faults::harness::{compile_library, wait_for};
use crate::support::rig::{AppProcess, send_signal};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::LazyLock;

static FAULT_LIBRARY: LazyLock<PathBuf> =
    LazyLock::new(|| compile_library("injected_faults", Path::new(env!("CARGO_TARGET_TMPDIR"))));

pub(super) struct Device {
    pub home: tempfile::TempDir,
}

impl Device {
    pub(super) fn new() -> Self {
        Self { home: tempfile::tempdir().unwrap() }
    }

    /// `fault` is one of those in `injected_faults.c`, or empty. [`Self::trigger_fault`] activates it.
    pub(super) fn start(&self, arguments: &[&str], fault: &str) -> AppProcess {
        let trigger_path = self.home.path().join("trigger");
        let mut environment = vec![
            ("NO_PROXY", "*"),
            ("FAULT", fault),
            ("FAULT_TRIGGER", trigger_path.to_str().unwrap()),
            ("LD_PRELOAD", FAULT_LIBRARY.to_str().unwrap()),
        ];
        for name in ["XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"] {
            environment.push((name, self.home.path().to_str().unwrap()));
        }
        let bind: &[&str] = if arguments.contains(&"--bind") { &[] } else { &["--bind", "127.0.0.1:0"] };
        AppProcess::start_with_environment(&[arguments, bind, &["--headless", "--console"]].concat(), &environment)
    }

    /// Returns the host and its invite.
    pub(super) fn start_host(&self, game: &str, fault: &str) -> (AppProcess, String) {
        let mut host = self.start(&["host", game], fault);
        let invite = host.wait_for_line("invite: ");
        (host, invite)
    }

    pub(super) fn start_guest(&self, invite: &str, name: &str, fault: &str) -> AppProcess {
        let mut guest = self.start(&["join", invite, "--name", name], fault);
        guest.wait_for_line("joined");
        guest
    }

    pub(super) fn trigger_fault(&self) {
        std::fs::write(self.home.path().join("trigger"), "").unwrap();
    }

    pub(super) fn saves_directory(&self) -> PathBuf {
        self.home.path().join("baize/saves")
    }

    /// Returns the paths in the saves directory that have `extension`.
    pub(super) fn list_files(&self, extension: &str) -> Vec<PathBuf> {
        let paths = self.saves_directory().read_dir().into_iter().flatten().map(|entry| entry.unwrap().path());
        paths.filter(|path| path.extension().is_some_and(|actual| actual == extension)).collect()
    }

    /// Waits until an autosave has a card outside the deck.
    pub(super) fn wait_for_saved_deal(&self) {
        let has_card = |path: &PathBuf| {
            baize::storage::Save::read(path)
                .is_ok_and(|save| save.game.entities().any(|entity| entity.hand_zone.is_some()))
        };
        wait_for(|| self.list_files("baize").into_iter().find(has_card));
    }
}

pub(super) fn get_code(invite: &str) -> &str {
    invite.split('@').next().unwrap()
}

/// Runs a console `command` of a dedicated host, and waits for its log line.
pub(super) fn run_host_command(host: &mut AppProcess, command: &str) {
    host.send_console_line(command);
    host.wait_for_line("log: Host");
}

pub(super) fn count_pieces(view: &Value, kind: &str) -> usize {
    view["objects"].as_array().unwrap().iter().filter(|object| object["kind"] == kind).count()
}

/// Sends `signal`, and waits for the exit.
pub(super) fn stop_process(process: &mut AppProcess, signal: &str) -> ExitStatus {
    if process.child.try_wait().unwrap().is_none() {
        send_signal(signal, process.child.id());
    }
    wait_for(|| process.child.try_wait().unwrap())
}

/// Waits for a line that starts with `prefix`, and returns the rest of it, or `None` if the process exits first.
pub(super) fn wait_for_line_or_exit(process: &mut AppProcess, prefix: &str) -> Option<String> {
    wait_for(|| {
        let has_exited = process.child.try_wait().unwrap().is_some();
        let line = process.read_output().lines().find_map(|line| line.strip_prefix(prefix).map(String::from));
        (has_exited || line.is_some()).then_some(line)
    })
}
