//! Resuming, checkpoints, failed saves, failed threads and printed text, through the real program.

use super::device::{Device, count_pieces, get_code, run_host_command, stop_process};
use crate::platform_faults::harness::wait_for;
use crate::support::{write_file, write_pack, xyz};
use baize::storage::{Save, SaveDirectory};
use serde_json::json;
use std::net::UdpSocket;

fn get_address(invite: &str) -> &str {
    invite.rsplit('@').next().unwrap()
}

#[test]
fn a_crashed_table_outlasts_a_port_in_use_a_fresh_start_and_another_game() {
    let device = Device::new();
    let (mut host, invite) = device.start_host("sandbox", "");
    stop_process(&mut host, "KILL");
    let blocker = UdpSocket::bind(get_address(&invite)).unwrap();
    assert!(!device.start(&["host", "sandbox", "--bind", get_address(&invite)], "").wait_for_exit().success());
    drop(blocker);
    let mut fresh_host = device.start(&["host", "sandbox", "--fresh"], "");
    assert_ne!(get_code(&fresh_host.wait_for_line("invite: ")), get_code(&invite));
    fresh_host.stop();
    let _other_table = device.start_host("empty", "");
    assert_eq!(device.start_host("sandbox", "").1, invite);
}

#[test]
fn two_crashed_tables_of_one_game_each_resume_on_their_port() {
    let device = Device::new();
    let mut tables = [device.start_host("sandbox", ""), device.start_host("sandbox", "")];
    for (host, _) in &mut tables {
        stop_process(host, "KILL");
    }
    let mut hosts =
        tables.each_ref().map(|(_, invite)| device.start(&["host", "sandbox", "--bind", get_address(invite)], ""));
    assert_eq!(hosts.each_mut().map(|host| host.wait_for_line("invite: ")), tables.map(|(_, invite)| invite));
}

#[test]
fn a_named_save_opens_after_a_crash_and_the_crashed_table_stays_resumable() {
    let device = Device::new();
    let (mut host, invite) = device.start_host("sandbox", "");
    let guest_device = Device::new();
    let _guest = guest_device.start_guest(&invite, "Ann", "");
    host.send_console_line("save");
    let name = host.wait_for_line("Saved as ");
    run_host_command(&mut host, "deal deck");
    device.wait_for_saved_deal();
    stop_process(&mut host, "KILL");
    let path = SaveDirectory::new(device.saves_directory()).save_path(&name);
    for (game, expected_card_count) in [(path.to_str().unwrap(), 0), ("sandbox", 1)] {
        let (mut host, resumed_invite) = device.start_host(game, "");
        assert_eq!(get_code(&resumed_invite), get_code(&invite));
        assert_eq!(count_pieces(&host.query_view(), "card"), expected_card_count);
        host.stop();
    }
}

#[test]
fn a_failed_final_save_is_a_failure_and_leaves_the_table_resumable() {
    let device = Device::new();
    let (mut host, invite) = device.start_host("sandbox", "full");
    device.trigger_fault();
    run_host_command(&mut host, "delete pawn");
    assert_eq!(stop_process(&mut host, "TERM").code(), Some(1));
    let output = host.read_output();
    assert!(output.contains("The game could not be saved: No space left") && !output.contains("\nsaved: "), "{output}");
    assert_eq!(device.start_host("sandbox", "").1, invite);
}

#[test]
fn the_host_returns_to_a_checkpoint_and_back_with_its_guest() {
    let [device, guest_device] = [Device::new(), Device::new()];
    let (mut host, invite) = device.start_host("sandbox", "");
    let mut guest = guest_device.start_guest(&invite, "Ann", "");
    guest.send_console_line("delete deck");
    host.wait_for_line("log: Ann deleted");
    guest.send_console_line("restore 1");
    guest.wait_for_line("refused: only the host");
    for (description, expected_deck_count) in [("at the start", 1), ("in an earlier game", 0)] {
        let number = wait_for(|| {
            host.send_console_line("checkpoints");
            let count: usize = host.wait_for_line("checkpoints: ").parse().unwrap();
            let lines: Vec<_> = (0..count).map(|_| host.wait_for_line("checkpoint ")).collect();
            lines.iter().position(|line| line.ends_with(description)).map(|index| index + 1)
        });
        host.send_console_line(&format!("restore {number}"));
        wait_for(|| (count_pieces(&guest.query_view(), "deck") == expected_deck_count).then_some(()));
    }
    host.send_console_line("restore 99");
    host.wait_for_line("refused: there is no checkpoint 99");
    assert!(!host.read_output().contains("Ann left"));
}

#[test]
fn a_failed_thread_is_reported_and_the_last_move_is_saved() {
    let pack = tempfile::tempdir().unwrap();
    let objects = json!([{ "id": "pawn", "kind": "token", "position": xyz(0.0, 0.1, 0.0) }]);
    let scripts = json!([{ "id": "rules", "path": "rules.js" }]);
    write_pack(pack.path(), &json!({ "objects": objects, "scripts": scripts, "sceneScriptIds": ["rules"] }));
    write_file(pack.path(), "rules.js", "globalEvents.onChatMessage.add(() => {})");
    for thread_name in ["simulation", "storage", "packs", "network", "scripts"] {
        let device = Device::new();
        let fault = if thread_name == "scripts" { "spawn".into() } else { format!("panic {thread_name}") };
        let (mut host, invite) = device.start_host(pack.path().to_str().unwrap(), &fault);
        run_host_command(&mut host, "lock pawn");
        device.trigger_fault();
        // A reload spawns a new script thread, and a connection wakes the network thread.
        write_file(pack.path(), "rules.js", format!("globalEvents.onChatMessage.add(() => '{thread_name}')"));
        let guest_device = Device::new();
        let _guest = (thread_name == "network").then(|| guest_device.start(&["join", &invite], ""));
        assert_eq!(wait_for(|| host.child.try_wait().unwrap()).code(), Some(1), "{}", host.read_output());
        let expected = format!("internal error in its {thread_name} thread, and stopped. The game was saved");
        assert!(host.read_output().contains(&expected), "{}", host.read_output());
        let run = SaveDirectory::new(device.saves_directory()).load_crashed_runs().next().unwrap();
        assert!(run.save.hosted_admission().is_some() && run.save.game.entities().any(|entity| entity.locked));
    }
}

#[test]
fn an_overlong_line_is_refused_and_printed_text_is_bounded_and_plain() {
    let [device, guest_device] = [Device::new(), Device::new()];
    let (host, invite) = device.start_host("sandbox", "");
    let mut guest = guest_device.start_guest(&invite, "Ann", "");
    let long_text = "\u{1b}x".repeat(35_000);
    for length in [70_000, 60_000, 60_000, 60_000, 60_000, 60_000] {
        guest.send_console_line(&format!("say {}", &long_text[..length]));
        guest.wait_for_line(&format!("refused: the text has {length} characters"));
    }
    guest.send_console_line(&format!("report {long_text}"));
    guest.wait_for_line("refused: the request has 700");
    guest.send_console_line(&format!("flip {long_text}"));
    guest.send_console_line("say done");
    wait_for(|| host.read_output().contains("done").then_some(()));
    guest.wait_for_line("refused: there is no piece");
    for line in guest.read_output().lines() {
        assert!(line.chars().count() <= baize::table::MAX_TEXT_CHARS && !line.contains(char::is_control), "{line}");
    }
}

#[test]
fn a_start_up_error_quotes_no_card_in_the_log() {
    let device = Device::new();
    let pack = tempfile::tempdir().unwrap();
    write_pack(pack.path(), &json!({ "objects": "Ace of Spades" }));
    let save_path = pack.path().join("game.baize");
    let body = r#"{"pack":null,"game":"Ace of Spades"}"#;
    let checksum = format!("{:016x}", baize::table::AssetId::from_name("").with_suffix(body.as_bytes()).0);
    let header = json!({ "format": "baize-save", "version": 1, "checksum": checksum });
    std::fs::write(&save_path, format!("{header}\n{body}\n")).unwrap();
    assert!(Save::read(&save_path).is_err());
    for path in [pack.path(), &save_path] {
        let mut host = device.start(&["host", path.to_str().unwrap()], "");
        assert!(
            !host.wait_for_exit().success() && host.read_output().contains("Ace of Spades"),
            "{}",
            host.read_output()
        );
    }
    let log = std::fs::read_to_string(device.home.path().join("baize/baize.log")).unwrap();
    assert!(log.matches("can't be opened").count() == 2 && !log.contains("Ace of Spades"), "{log}");
}
