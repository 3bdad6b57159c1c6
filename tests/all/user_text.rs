//! Text from players and scripts: it is bounded, has no control characters, and otherwise arrives intact.

use crate::support::sim::{SimHarness, create_action_request, parse_console_lines};
use baize::table::sanitize_line;
use serde_json::{Value, json};

/// A family, Scotland's flag, a keycap, and Hebrew, Arabic and Persian with a directional mark and a non-joiner.
const INTACT_TEXT: &str = "👨\u{200d}👩\u{200d}👧 🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f} 1\u{fe0f}\u{20e3} 𝓐 שלום\u{200f} مرحبا می\u{200c}روم";
const HOSTILE_TEXT: &str = "a\nb\rc\u{1b}d\u{85}e\u{2028}f\u{2029}g\u{202e}h\u{2066}i\0j";
const SANITIZED_TEXT: &str = "a b c d e f ghi j";

fn query_widget_text(sim: &mut SimHarness, viewer: &str, widget: &str) -> Value {
    sim.query_ui(viewer)["widgets"][widget]["rows"][0][0]["text"].clone()
}

#[test]
fn a_sanitized_line_has_no_separators_or_overrides_and_keeps_emoji_and_right_to_left_text() {
    assert_eq!(sanitize_line(HOSTILE_TEXT), SANITIZED_TEXT);
    assert_eq!(sanitize_line(INTACT_TEXT), INTACT_TEXT);
    assert_eq!(sanitize_line(&"𝓐".repeat(501)), "𝓐".repeat(500));
}

#[test]
fn chat_reaches_a_widget_intact_and_reads_no_value() {
    let mut sim = SimHarness::new();
    sim.add_table_script(
        "ui.set('answer', 42); ui.set('pot', 7); ui.set('role', 'wolf', 'red', { private: true });
        globalEvents.onChatMessage.add(({ text }) => {
            ui.show({ id: 'chat', kind: 'status', text });
            ui.show({ id: 'own', kind: 'status', text: 'Pot {pot} {seat.role|villager}' });
        });",
    );
    for text in ["pay {2}{G} now", "{W|U} {} {{x}} {", "{answer} {answer|a}", "{seat.role} {role}", INTACT_TEXT] {
        sim.expect_ok(json!({ "op": "chat", "as": "p2", "text": text }));
        for viewer in ["p1", "p2", "host"] {
            assert_eq!(query_widget_text(&mut sim, viewer, "chat"), text);
        }
    }
    // A player who types a script's own placeholder neither disables it nor reads another seat's value.
    sim.expect_ok(json!({ "op": "chat", "as": "p2", "text": "{pot} {seat.role|villager}" }));
    assert_eq!(query_widget_text(&mut sim, "p1", "own"), "Pot 7 wolf");
    assert_eq!(query_widget_text(&mut sim, "p2", "chat"), "7 villager");
}

#[test]
fn braces_are_a_placeholder_only_for_a_known_key_a_seat_key_or_a_fallback() {
    let mut sim = SimHarness::new();
    sim.add_table_script(
        "ui.set('pot', 7); ui.set('cleared', null); ui.set('role', 'wolf', 'red', { private: true });
        ui.show({ id: 'a', kind: 'status', text: '{2}{G} {pot} [{cleared}{role}{seat.unset}] {unset|none}' });",
    );
    assert_eq!(query_widget_text(&mut sim, "p2", "a"), "{2}{G} 7 [] none");
}

#[test]
fn widgets_and_labels_keep_line_feeds_and_lose_other_control_characters() {
    let mut sim = SimHarness::new();
    sim.add_table_script(&format!(
        "const text = {}; ui.show({{ id: 'a', kind: 'status', title: text, text }}); world.setTextLabel({{ id: 'a', text, position: [0, 0, 0] }});",
        json!(HOSTILE_TEXT)
    ));
    let ui = sim.query_ui("p1");
    let texts = [&ui["widgets"]["a"]["title"], &ui["widgets"]["a"]["rows"][0][0]["text"], &ui["labels"]["a"]];
    assert_eq!(texts, ["a\nb c d e f ghi j"; 3]);
}

#[test]
fn a_lone_surrogate_is_replaced_and_fails_nothing() {
    let mut sim = SimHarness::new();
    sim.spawn_card("c", "A♠", 0.0, false);
    let lines = sim.add_table_script(
        r"const text = '𝓐𝓵'.slice(0, 3);
        ui.show({ id: 'a', kind: 'status', text: `${text} \\ud835 \\${'𝓐'[1]}` });
        globalEvents.tryObjectAction.add(() => text);
        world.log(text);
        await world.setSavedData(text);
        world.log(await world.getSavedData());
        throw new Error(text);",
    );
    assert_eq!(lines, ["𝓐\u{fffd}", "𝓐\u{fffd}", "[handler] script 1:7: Error: 𝓐\u{fffd}"]);
    assert_eq!(query_widget_text(&mut sim, "p1", "a"), "𝓐\u{fffd} \\ud835 \\\u{fffd}");
    assert_eq!(sim.expect_error(create_action_request("p1", "c", "flip")), "𝓐\u{fffd}");
}

#[test]
fn five_dice_truncates_a_name_between_graphemes() {
    for grapheme in ["𝓐", "👩🏽\u{200d}🚀", "🇳🇿", "e\u{301}"] {
        let mut sim = SimHarness::open("five-dice", 1);
        sim.expect_ok(json!({ "op": "join", "peer": grapheme.repeat(10), "seat": "red" }));
        assert_eq!(sim.expect_ok(json!({ "op": "join", "peer": "p2", "seat": "blue" }))["console"], json!([]));
        assert_eq!(sim.query_ui("p2")["labels"]["0 1"], grapheme.repeat(9));
    }
}

#[test]
fn console_lines_and_diagnostics_are_single_bounded_lines() {
    let mut sim = SimHarness::new();
    let text = json!(HOSTILE_TEXT);
    let lines = sim.add_table_script(&format!("world.log({text}); throw {text} + 'x'.repeat(1e6);"));
    assert_eq!(lines[0], SANITIZED_TEXT);
    assert!(lines[1].starts_with(&format!("[load] script 1: {SANITIZED_TEXT}x")) && lines[1].len() < 1100);

    let source = format!(
        "for (const n of [1, 2]) api.createObject({{ id: {text} + 'x'.repeat(100), kind: 'card', position: {{}} }}); api.createObject({{ kind: {text} }});"
    );
    let lines =
        parse_console_lines(&sim.expect_ok(json!({ "op": "mod", "source": source, "capabilities": ["spawn-object"] })));
    assert!(lines.len() >= 2 && lines.iter().all(|line| *line == sanitize_line(line)), "{lines:?}");
}

#[test]
fn sim_errors_are_single_bounded_lines_and_an_unsafe_name_is_refused() {
    let mut sim = SimHarness::new();
    let text = format!("{HOSTILE_TEXT}{}", "x".repeat(100_000));
    for request in [
        json!({ "op": text }),
        json!({ "op": "view", "as": text }),
        json!({ "op": "load", "path": text }),
        create_action_request("p1", &text, "flip"),
    ] {
        let error = sim.expect_error(request);
        assert!(error.chars().count() <= 1000 && !error.contains(['\n', '\u{1b}', '\u{2028}', '\u{202e}']), "{error}");
    }
    assert!(sim.expect_error(json!({ "op": "join", "peer": HOSTILE_TEXT })).contains("control characters"));
    assert!(sim.expect_error(json!({ "op": "join", "peer": "x".repeat(65) })).contains("64 characters, but has 65"));
    sim.expect_ok(json!({ "op": "join", "peer": "x".repeat(64) }));
}
