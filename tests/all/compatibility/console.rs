//! The commands and printed prefixes of `--console`, and the keys of `--trace`, from headless processes.

use super::golden::assert_matches_golden;
use crate::support::rig::{self, AppProcess};
use serde_json::json;

const SCREEN_SIZE: &str = "320x180";
const HOST_ARGUMENTS: [&str; 4] = ["host", "sandbox", "--bind", "127.0.0.1:0"];

#[test]
fn console_accepts_every_command() {
    if !rig::enter_rig(SCREEN_SIZE) {
        return;
    }
    let mut host = AppProcess::start_headless("Table", &HOST_ARGUMENTS);
    host.send_console_line("nonexistent deck");
    let unknown_command_error = host.wait_for_line("refused: ");
    let commands = "say hello, sit red, flip deck, play d6 0.5 0, turn, undo, redo, agree, decline, report Ada, \
        admit Ada, kick Ada, ban Ada, freeze Ada, thaw Ada, handover Ada, free blue, door locked, door ask, door open, \
        allow meddle, forbid meddle, mods, save, accept, checkpoints, restore 1";
    for command in commands.split(", ") {
        let output_offset = host.read_output().len();
        host.send_console_line(command);
        host.query_view();
        let error = unknown_command_error.replace("nonexistent", command.split(' ').next().unwrap());
        assert!(!host.read_output()[output_offset..].contains(&error), "{command:?} is not a command");
    }
    host.stop();
}

#[test]
fn console_and_trace_keep_their_prefixes_and_keys() {
    if !rig::enter_rig(SCREEN_SIZE) {
        return;
    }
    let mut host = AppProcess::start_headless("Table", &HOST_ARGUMENTS);
    let invite = host.wait_for_line("invite: ");
    assert!(invite.starts_with(&format!("{}@", host.wait_for_line("code: "))), "{invite}");
    let mut guest = AppProcess::start_headless("Ada", &["join", &invite]);
    guest.wait_for_line("joined");
    guest.send_console_line("say ready");
    host.wait_for_line("log: Ada: ready");

    host.send_console_line("door ask");
    // Commands apply in order, so this event confirms that the admission policy has changed.
    host.send_console_line("lock d6");
    guest.expect_event(json!({ "name": "onObjectAction", "action": "lock" }));
    let mut second_guest = AppProcess::start_headless("Ben", &["join", &invite]);
    assert_eq!(host.wait_for_line("knocking: "), "Ben");
    host.send_console_line("admit Ben");
    second_guest.wait_for_line("joined");
    second_guest.send_console_line("report Ada");
    assert_eq!(host.wait_for_line("reported: "), "Ada, by Ben");

    let view = guest.query_view();
    assert_matches_golden(&view, &json!({ "seat": "<any>", "kept": {} }), "look");
    let player = view["players"].as_array().unwrap().iter().find(|player| player["name"] == "Ada").unwrap();
    assert_matches_golden(player, &json!({ "seat": view["seat"], "hosts": false }), "player");
    let deck = view["objects"].as_array().unwrap().iter().find(|object| object["id"] == "deck").unwrap();
    let vector = json!(["<any>", "<any>", "<any>"]);
    let expected = json!({ "kind": "deck", "count": 52, "cardId": null, "hand": null, "position": vector });
    assert_matches_golden(deck, &expected, "deck");

    guest.send_console_line("shuffle deck");
    guest.expect_event(json!({ "name": "onObjectAction", "id": "deck", "actor": "Ada", "action": "shuffle" }));
    guest.expect_event(json!({ "name": "sound", "id": "deck", "action": "shuffle", "material": "card" }));
    let frame = guest.wait_for_frame().0;
    for key in ["fps", "cpuMs", "draws", "meshes", "triangles", "people", "buttons"] {
        assert!(frame.get(key).is_some(), "{key} is not in {frame}");
    }
    let deck = frame["objects"].as_array().unwrap().iter().find(|object| object["id"] == "deck").unwrap();
    assert_matches_golden(deck, &json!({ "kind": "deck", "stage": vector }), "traced deck");

    guest.stop();
    second_guest.stop();
    rig::send_signal("TERM", host.child.id());
    assert!(host.wait_for_line("saved: ").ends_with(".baize"));
    assert!(host.wait_for_exit().success());
}
