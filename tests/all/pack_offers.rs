//! Adding a game offers to add the table and the room that it names. The server here is a mock on the loopback interface.

use crate::platform_faults::harness::start_http_server;
use crate::support::client_harness::ClientHarness;
use crate::support::files::create_zip;
use crate::support::{create_baize_command, write_file};
use baize::import::MANIFEST_FILE_NAME;
use baize::pack::{MissingPack, PackSummary, make_bundled_path};
use baize::ui::UiRequest;
use serde_json::{Value, json};
use std::sync::{Arc, Mutex};
use tempfile::TempDir;

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

fn create_manifest(id: &str, role: &str) -> String {
    json!({ "id": id, "type": format!("{role}-pack") }).to_string()
}

fn create_scene(table_id: &str, room_id: &str) -> String {
    let references: [Value; 2] = [
        json!({ "packId": table_id, "role": "table", "commitSha": COMMIT }),
        json!({ "packId": room_id, "role": "room" }),
    ];
    json!({ "packRefs": references }).to_string()
}

/// An empty library, and a mock of GitHub.
struct Fixture {
    home: TempDir,
    server_url: String,
    requested_paths: Arc<Mutex<Vec<String>>>,
}

impl Fixture {
    fn new() -> Self {
        let requested_paths = Arc::new(Mutex::new(Vec::new()));
        let server_paths = requested_paths.clone();
        let server_url = start_http_server(move |request| {
            server_paths.lock().unwrap().push(request.path.clone());
            let (manifest, scene) = match request.path.split('/').nth(2) {
                Some("game") => (create_manifest("game", "game"), create_scene("oak", "Casino")),
                Some("oak") => (create_manifest("oak", "table"), "{}".into()),
                Some("poker") => (create_manifest("Casino", "room"), "{}".into()),
                Some("go-table") => (create_manifest("other", "table"), "{}".into()),
                _ => return Some((404, Vec::new())),
            };
            let manifest_path = format!("root/{MANIFEST_FILE_NAME}");
            Some((200, create_zip(&[(&manifest_path, manifest.as_bytes()), ("root/setup.json", scene.as_bytes())])))
        });
        Self { home: tempfile::tempdir().unwrap(), server_url, requested_paths }
    }

    fn write_local_pack(&self, id: &str, role: &str, scene: &str) {
        write_file(self.home.path(), &format!("packs/{id}/{MANIFEST_FILE_NAME}"), create_manifest(id, role));
        write_file(self.home.path(), &format!("packs/{id}/setup.json"), scene);
    }

    /// Returns the program's output, as an error if it failed.
    fn run_baize(&self, arguments: &[&str]) -> Result<String, String> {
        let mut command = create_baize_command(arguments);
        command.current_dir(self.home.path()).env("XDG_DATA_HOME", self.home.path());
        let output = command.env("BAIZE_GITHUB", &self.server_url).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        if output.status.success() { Ok(text) } else { Err(text) }
    }

    fn take_requested_paths(&self) -> Vec<String> {
        std::mem::take(&mut self.requested_paths.lock().unwrap())
    }
}

#[test]
fn the_table_and_the_room_are_fetched_only_with_consent() {
    let fixture = Fixture::new();
    let game_path = "/owner/game/archive/HEAD.zip";
    let offer = fixture.run_baize(&["add", "github:owner/game"]).unwrap();
    assert!(offer.contains(&format!("`baize add github:owner/oak@{COMMIT}`")), "{offer}");
    assert!(offer.contains("`baize add github:MatthewLarson/poker`"), "{offer}");
    assert_eq!(fixture.take_requested_paths(), [game_path]);

    fixture.run_baize(&["add", "github:owner/game", "--yes"]).unwrap();
    let table_path = format!("/owner/oak/archive/{COMMIT}.zip");
    assert_eq!(fixture.take_requested_paths(), [game_path, &table_path, "/MatthewLarson/poker/archive/HEAD.zip"]);
    assert!(fixture.run_baize(&["check", "game"]).unwrap().contains(" 0 problems"));
    assert_eq!(fixture.run_baize(&["add", "github:owner/game"]).unwrap(), "Added game, as game.\n");
}

#[test]
fn a_pack_beside_the_game_is_copied_and_an_unknown_one_is_named() {
    let fixture = Fixture::new();
    fixture.write_local_pack("game", "game", &create_scene("square-table", "attic"));
    fixture.write_local_pack("square-table", "table", "{}");
    let output = fixture.run_baize(&["add", "packs/game", "--yes"]).unwrap();
    assert!(
        output.contains("Added square-table") && output.contains("room attic, whose source is unknown"),
        "{output}"
    );
    assert_eq!(fixture.take_requested_paths(), [""; 0]);
}

#[test]
fn a_source_that_holds_another_pack_is_refused_and_the_rest_is_added() {
    let fixture = Fixture::new();
    fixture.write_local_pack("game", "game", &create_scene("go-table", "Casino"));
    let output = fixture.run_baize(&["add", "packs/game", "--yes"]).unwrap_err();
    assert!(output.contains("it is not the table pack go-table"), "{output}");
    let list = fixture.run_baize(&["list"]).unwrap();
    assert!(list.contains("Casino") && list.contains("\ngame ") && !list.contains("\nother "), "{list}");
}

#[test]
fn the_library_page_asks_before_it_requests_the_missing_packs() {
    let missing_packs =
        vec![MissingPack { role: "room", id: "attic".into(), source: Some("github:owner/attic".into()) }];
    let summary = PackSummary::read(&make_bundled_path("chess")).unwrap();
    let game =
        PackSummary { name: "Added".into(), missing_packs: missing_packs.clone(), is_offer_pending: true, ..summary };
    let mut harness = ClientHarness::new("empty", 72.0, |_| {});
    harness.client.ui.app_state.library.games = vec![game.into()];
    harness.client.ui.app_state.library.is_welcome_visible = true;
    harness.run_frame();
    let request = UiRequest::AddMissingPacks(missing_packs);
    for label in ["Choose a game", "Not now", "Added", "Add its room"] {
        harness.press_button(label, false);
        assert!(!harness.client.ui.app_state.requests.contains(&request), "after {label}");
    }
    harness.press_button("Add", false);
    assert!(harness.client.ui.app_state.requests.contains(&request));
}
