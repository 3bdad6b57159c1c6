//! Kills a real host at each file operation of saving, resuming and handing over, until one run gets through them all.

use super::device::{Device, count_pieces, get_code, run_host_command, stop_process, wait_for_line_or_exit};
use crate::platform_faults::harness::wait_until;
use crate::support::rig::AppProcess;
use serde_json::json;
use std::process::Command;

/// A sandbox in which Ann has been dealt a card.
struct DealtTable {
    host_device: Device,
    host: AppProcess,
    guest_device: Device,
    guest: AppProcess,
    invite: String,
}

impl DealtTable {
    fn start(host_fault: &str, guest_fault: &str) -> Self {
        let [host_device, guest_device] = [Device::new(), Device::new()];
        let (mut host, invite) = host_device.start_host("sandbox", host_fault);
        let guest = guest_device.start_guest(&invite, "Ann", guest_fault);
        run_host_command(&mut host, "deal deck");
        host_device.wait_for_saved_deal();
        Self { host_device, host, guest_device, guest, invite }
    }
}

/// Hosts `game` on `device`. If that resumes the table of `invite`, checks Ann's seat and card, and returns the host.
fn resume_table(device: &Device, game: &str, invite: &str) -> Option<AppProcess> {
    let mut host = device.start(&["host", game], "");
    wait_for_line_or_exit(&mut host, "invite: ").filter(|actual| get_code(actual) == get_code(invite))?;
    let view = host.query_view();
    assert_eq!((&view["kept"], count_pieces(&view, "card")), (&json!({ "red": "Ann" }), 1));
    Some(host)
}

#[test]
fn a_crash_at_each_step_of_resuming_and_saving_keeps_the_game_its_code_and_its_seats() {
    let mut table = DealtTable::start("", "");
    stop_process(&mut table.host, "KILL");
    stop_process(&mut table.guest, "KILL");
    for crash_point in 1.. {
        let device = Device::new();
        let source = table.host_device.home.path().join("baize");
        assert!(Command::new("cp").arg("-a").arg(source).arg(device.home.path()).status().unwrap().success());
        device.trigger_fault();
        let mut host = device.start(&["host", "sandbox"], &format!("crash {crash_point}"));
        if wait_for_line_or_exit(&mut host, "invite: ").is_some() {
            run_host_command(&mut host, "lock pawn");
        }
        let has_survived = stop_process(&mut host, "TERM").success();

        // After the final save, the table has been closed, and its save is hosted by name.
        let saves = baize::storage::SaveDirectory::new(device.saves_directory());
        let last_save_path = saves.save_path(&saves.list_saves()[0]);
        let is_closed = baize::storage::Save::read(&last_save_path).unwrap().hosted_admission().is_none();
        let game = if is_closed { last_save_path.to_str().unwrap() } else { "sandbox" };
        assert!(resume_table(&device, game, &table.invite).is_some(), "crash point {crash_point}");
        assert_eq!(device.list_files("running").len(), 1, "crash point {crash_point} leaves a second copy");
        if has_survived {
            assert!(crash_point > 6, "only {crash_point} crash points were found");
            break;
        }
    }
}

/// Hands the table to Ann, and returns once a process has crashed, or true once the hand-over is complete.
fn hand_over(table: &mut DealtTable) -> bool {
    table.host.send_console_line("handover Ann");
    table.guest.wait_for_line("The host offers you the table");
    table.host_device.trigger_fault();
    table.guest_device.trigger_fault();
    table.guest.send_console_line("accept");
    let is_killed =
        |process: &mut AppProcess| process.child.try_wait().unwrap().is_some_and(|status| !status.success());
    let mut is_complete = false;
    wait_until(|| {
        is_complete = table.guest.read_output().contains("invite: ");
        is_complete || is_killed(&mut table.host) || is_killed(&mut table.guest)
    });
    is_complete
}

#[test]
fn a_crash_of_the_new_host_at_each_step_of_a_hand_over_leaves_exactly_one_host() {
    for crash_point in 1.. {
        let mut table = DealtTable::start("", &format!("crash {crash_point}"));
        let is_complete = hand_over(&mut table);
        stop_process(&mut table.guest, "KILL");
        let has_old_host_kept_table = !table.host_device.list_files("running").is_empty();
        if !has_old_host_kept_table {
            stop_process(&mut table.host, "TERM");
        }
        let new_host = resume_table(&table.guest_device, "sandbox", &table.invite);
        assert_eq!(new_host.is_none(), has_old_host_kept_table, "crash point {crash_point}");
        stop_process(&mut table.host, "KILL");
        let old_host = resume_table(&table.host_device, "sandbox", &table.invite);
        assert_eq!(old_host.is_some(), has_old_host_kept_table, "crash point {crash_point}");
        if is_complete {
            assert!(crash_point > 4, "only {crash_point} crash points were found");
            break;
        }
    }
}

#[test]
fn a_crash_of_the_old_host_at_each_step_of_a_hand_over_leaves_exactly_one_host() {
    for crash_point in 1.. {
        let mut table = DealtTable::start(&format!("crash {crash_point}"), "");
        let is_complete = hand_over(&mut table);
        stop_process(&mut table.host, "KILL");
        stop_process(&mut table.guest, "KILL");
        let old_host = resume_table(&table.host_device, "sandbox", &table.invite);
        let new_host = resume_table(&table.guest_device, "sandbox", &table.invite);
        assert_ne!(old_host.is_some(), new_host.is_some(), "crash point {crash_point}");
        if is_complete {
            assert!(crash_point > 3 && new_host.is_some(), "only {crash_point} crash points were found");
            break;
        }
    }
}

#[test]
fn a_new_host_with_a_full_disk_declines_and_the_old_host_plays_on() {
    let mut table = DealtTable::start("", "full");
    table.guest_device.trigger_fault();
    table.host.send_console_line("handover Ann");
    table.guest.wait_for_line("The host offers you the table");
    table.guest.send_console_line("accept");
    assert!(table.host.wait_for_line("The table could not be handed over: ").contains("No space left"));
    table.guest.wait_for_line("The host keeps the table");
    run_host_command(&mut table.host, "deal deck");
    table.guest.wait_for_line("log: Host dealt");
    assert_eq!(table.guest.query_hand_cards().len(), 2);
    wait_until(|| table.guest_device.list_files("running").is_empty());
}
