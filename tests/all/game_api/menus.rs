//! The menu's pages for a match, a bot's difficulty and the game's options.

use super::fixtures::{create_game_manifest, write_scripted_pack};
use crate::support::client_harness::{ClientHarness, POINT_CURLS};
use crate::support::host_harness::HostExt;
use baize::app::LoadedGame;
use baize::input::RIGHT;
use baize::protocol::Intent;
use baize::table::{MatchRequest, Player, Pose, Seat};
use glam::Vec3;
use serde_json::json;

fn press_buttons(harness: &mut ClientHarness, labels: &[&str]) {
    for label in labels {
        harness.advance_time(0.1);
        harness.press_button(label, false);
    }
}

/// Shows the launcher of the main menu, which needs a bare hand, and presses it.
fn open_main_menu(harness: &mut ClientHarness) {
    let pose = Pose::from_position(Vec3::Y);
    harness.hold_hand_state(RIGHT, |harness| harness.create_bare_hand(pose, POINT_CURLS));
    harness.press_button("Main menu", true);
}

#[test]
fn the_host_chooses_a_difficulty_and_an_option_and_starts_a_new_game() {
    let source = "bots.register({ id: 'play', onTurn() {} });
        world.log(world.getSetupOptions().target, world.getPlayers().map((player) => player.difficultyId));";
    let directory = write_scripted_pack(create_game_manifest(), json!({}), source);
    let game = LoadedGame::open(directory.path().to_str().unwrap()).unwrap().save.game;
    let mut harness = ClientHarness::new("empty", 72.0, |host_harness| host_harness.host.load_game(game));
    open_main_menu(&mut harness);
    press_buttons(&mut harness, &["Seat", "Add bot: Shark", "Hard", "blue"]);
    press_buttons(&mut harness, &["Game", "Setup", "More Target", "New game", "Yes"]);
    assert_eq!(harness.host_harness.host.take_console_lines(), ["100 []", r#"200 [null,"hard"]"#]);
}

#[test]
fn a_player_declines_a_draw_and_resigns_after_a_confirmation() {
    let source = "await match.start({ seats: ['red', 'blue'] }); match.onForfeit.add(({ seat }) => world.log(seat));";
    let mut harness = ClientHarness::new("empty", 72.0, |host_harness| host_harness.host.add_script(source, None));
    // The guest leaves before the next frame, as this harness has one viewer.
    let host = &mut harness.host_harness.host;
    let guest = host.join(Player::new("Guest", Some(Seat::Blue))).unwrap();
    host.apply_intent(guest, Intent::Match(MatchRequest::OfferDraw)).unwrap();
    host.leave(guest).unwrap();
    press_buttons(&mut harness, &["Decline"]);
    for answer in ["No", "Yes"] {
        open_main_menu(&mut harness);
        press_buttons(&mut harness, &["Game", "Match", "Resign", answer]);
    }
    assert_eq!(harness.host_harness.host.take_console_lines(), ["red"]);
}

#[test]
fn a_widget_button_with_a_question_is_sent_only_once_it_is_confirmed() {
    let source =
        "ui.show({ id: 'w', kind: 'actions', actions: [{ id: 'go', label: 'Go', icon: 'flag', confirm: 'Really?' }] });
        ui.onAction.add((event) => world.log(event.actionId));";
    let mut harness = ClientHarness::new("empty", 72.0, |host_harness| host_harness.host.add_script(source, None));
    press_buttons(&mut harness, &["Go", "No", "Go", "Yes"]);
    assert_eq!(harness.host_harness.host.take_console_lines(), ["go"]);
}
