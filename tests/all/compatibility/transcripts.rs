//! Replays recorded `baize sim` sessions and compares every reply.

use super::golden::{FIXTURE_DIRECTORY, assert_matches_golden, parse_json_lines, read_fixture, run_sim};
use serde_json::Value;

/// Replays `transcripts/{name}.jsonl` on `game`.
fn replay_transcript(name: &str, game: &str) {
    let directory = tempfile::tempdir().unwrap();
    let expand_path = |path: &str| {
        path.replace("$FIXTURES", FIXTURE_DIRECTORY).replace("$TEMPORARY", directory.path().to_str().unwrap())
    };
    let exchanges = parse_json_lines(&read_fixture(&format!("transcripts/{name}.jsonl")));
    assert!(!exchanges.is_empty(), "{name}.jsonl is empty");
    let mut requests = Vec::new();
    for exchange in &exchanges {
        let mut request = exchange["request"].clone();
        if let Some(path) = request["path"].as_str() {
            request["path"] = expand_path(path).into();
        }
        if let Some(file) = exchange["sourceFile"].as_str() {
            request["source"] = read_fixture(file).into();
        }
        requests.push(request);
    }
    let replies = run_sim(&[&expand_path(game)], &requests);
    for (index, (mut reply, exchange)) in replies.into_iter().zip(&exchanges).enumerate() {
        parse_console_lines(&mut reply);
        let context = format!("{name}.jsonl line {}, request {}", index + 1, exchange["request"]);
        assert_matches_golden(&reply, &exchange["reply"], &context);
    }
}

/// Parses the JSON that scripts print, so that key order and rounding do not matter, and reduces a diagnostic such
/// as `[load] text` to its prefix.
fn parse_console_lines(reply: &mut Value) {
    for line in reply["console"].as_array_mut().unwrap() {
        let text = line.as_str().unwrap();
        if let Ok(value) = serde_json::from_str(text) {
            *line = value;
        } else if let Some((prefix, _)) = text.split_once(']') {
            *line = format!("{prefix}]").into();
        }
    }
}

#[test]
fn sim_operations_keep_their_fields_and_replies() {
    replay_transcript("operations", "empty");
}

#[test]
fn table_scripts_keep_their_commands_and_query_results() {
    replay_transcript("script-commands", "$FIXTURES/packs/scripted");
}

#[test]
fn table_scripts_keep_their_events_and_vetoes() {
    replay_transcript("script-events", "$FIXTURES/packs/scripted");
}

#[test]
fn table_scripts_keep_their_widgets_and_bots() {
    replay_transcript("script-widgets", "$FIXTURES/packs/scripted");
}

#[test]
fn mods_keep_their_api() {
    replay_transcript("mod", "$FIXTURES/packs/scripted");
}

#[test]
fn save_with_every_field_resumes_its_scripts_and_pending_roll() {
    replay_transcript("resume-every-field", "$FIXTURES/saves/every-field.baize");
}

#[test]
fn holdem_save_resumes_mid_hand() {
    replay_transcript("resume-holdem", "$FIXTURES/saves/holdem.baize");
}

#[test]
fn eights_save_resumes_mid_round() {
    replay_transcript("resume-eights", "empty");
}

#[test]
fn backgammon_save_resumes_mid_game() {
    replay_transcript("resume-backgammon", "$FIXTURES/saves/backgammon.baize");
}
