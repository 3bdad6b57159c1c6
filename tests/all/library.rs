//! Choosing, adding and editing games in the running application.

use crate::support::files::create_zip;
use crate::support::rig::{self, AppProcess, HeadsetDriver, save_screenshot};
use crate::support::{create_baize_command, write_file};
use crate::window::{click_button, run_xdotool};
use serde_json::json;

#[test]
fn a_new_player_starts_the_lesson_and_then_holdem_using_only_the_headset() {
    if !rig::enter_rig("320x180") {
        return;
    }
    let mut player = HeadsetDriver::start(&[]);
    player.click_button("One-minute lesson");
    player.click_button("Skip");
    player.update_state(|state| state.right.b_pressed = true);
    player.update_state(|state| state.right.b_pressed = false);
    for label in ["Library", "Texas hold'em", "Rules", "Next", "Back", "Start", "Add a bot", "Deal"] {
        player.click_button(label);
    }
    player.click_button("Call 5");
    player.process.wait_until(|frame| frame.find_object_of_kind("card").is_some() && frame.object_count() > 40);
    save_screenshot("holdem");
    player.process.stop();
}

#[test]
fn a_pack_is_added_edited_saved_and_reloaded_in_the_window() {
    if !rig::enter_rig("1280x720") {
        return;
    }
    let home = tempfile::tempdir().unwrap();
    let pack_directory = home.path().join("mine");
    assert!(create_baize_command(&["new", pack_directory.to_str().unwrap()]).status().unwrap().success());
    write_file(home.path(), "Downloads/broken.zip", create_zip(&[("diceytable.mod.json", b"{")]));
    write_file(home.path(), "Downloads/gift.zip", create_zip(&[("diceytable.mod.json", br#"{"name":"Gift"}"#)]));
    let mut process = AppProcess::start_with_environment(
        &["play", pack_directory.to_str().unwrap(), "--desktop"],
        &[("HOME", home.path().to_str().unwrap())],
    );
    process.wait_until(|frame| frame.object_count() == 3);
    write_file(&pack_directory, "decks/more.csv", "name,count\nA,3");
    process.wait_until(|frame| frame.object_count() == 4);
    write_file(&pack_directory, "decks/more.csv", "name,count\nA,x");
    assert!(process.wait_for_line("The last good version stays").contains("line 2"));
    write_file(&pack_directory, "decks/more.csv", "name,count\nA,2");

    run_xdotool("search --name Baize windowfocus");
    run_xdotool("key Tab");
    for label in ["Edit", "Play", "Run code"] {
        click_button(&mut process, label);
    }
    run_xdotool("type 6*7");
    run_xdotool("key Return");
    process.wait_for_line("42");
    click_button(&mut process, "Stop");
    run_xdotool("key Tab");
    for label in ["Pieces", "Counter", "Close menu", "Save scene", "Done"] {
        click_button(&mut process, label);
    }
    assert!(std::fs::read_to_string(pack_directory.join("setup.json")).unwrap().contains("counter"));
    assert_eq!(process.wait_for_frame().object_count(), 5);

    run_xdotool("key Tab");
    for label in ["Library", "Add a game", "broken.zip", "Add a game", "gift.zip", "Next", "Gift", "Start"] {
        click_button(&mut process, label);
    }
    process.wait_until(|frame| frame.object_count() == 0);
    run_xdotool("key Tab");
    for label in ["Library", "Chess", "Start"] {
        click_button(&mut process, label);
    }
    process.wait_until(|frame| frame.object_count() == 35);
    save_screenshot("window-chess");
    process.expect_event(json!({ "name": "frame" }));
    process.stop();
}
