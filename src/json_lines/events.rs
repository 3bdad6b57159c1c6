//! The JSON forms of events, sounds and script UI, which `baize sim` and `--trace` share.

use crate::table::{
    BotDefinition, EntityId, EventPayload, PlaybackMode, ScriptPanel, ScriptUi, SetupOptionView, SoundEvent, Table,
    TableEvent, UiCell, UiControl, UiRow,
};
use serde_json::{Value, json};
use std::sync::Arc;

/// `find_name` maps an entity id to the piece's name, which is its id in JSON.
pub fn serialize_event(event: &TableEvent, find_name: impl Fn(EntityId) -> Arc<str>) -> Value {
    let mut object = match &event.payload {
        EventPayload::None => json!({}),
        EventPayload::Action(action) => json!({ "action": action }),
        EventPayload::Destroyed(reason, None) => json!({ "reason": reason }),
        EventPayload::Destroyed(reason, Some(container)) => {
            json!({ "reason": reason, "containerId": find_name(*container) })
        }
        EventPayload::Container(container) => json!({ "containerId": find_name(*container) }),
        EventPayload::Value(value) => json!({ "value": value }),
        EventPayload::Seat(seat) => json!({ "seat": seat }),
        EventPayload::Region(zone) => json!({ "zone": zone }),
        EventPayload::Text(text) => json!({ "text": text }),
        EventPayload::Roll(roll) => {
            json!({ "notation": roll.notation, "faces": roll.faces, "total": roll.total, "value": roll.total })
        }
    };
    object["name"] = json!(event.name);
    object["id"] = json!(event.entity_id.map(find_name));
    object["actor"] = json!(event.actor_name);
    object
}

/// `find_name` maps an entity id to the piece's name, which is its id in JSON.
pub fn serialize_sound(sound: &SoundEvent, find_name: impl Fn(EntityId) -> Arc<str>) -> Value {
    let mut object = json!({ "action": sound.action, "material": sound.material, "id": find_name(sound.entity_id) });
    match sound.playback {
        PlaybackMode::Once => {}
        PlaybackMode::StartLoop => object["loop"] = "start".into(),
        PlaybackMode::StopLoop => object["loop"] = "stop".into(),
    }
    object
}

/// Adds those of `fields` that are not null or empty to `object`.
fn add_optional_fields<const N: usize>(mut object: Value, fields: [(&str, Value); N]) -> Value {
    for (key, value) in fields {
        if !value.is_null() && value != json!([]) {
            object[key] = value;
        }
    }
    object
}

fn serialize_cell(table: &Table, cell: &UiCell) -> Value {
    let object = match &cell.control {
        UiControl::Text => json!({ "text": cell.text }),
        UiControl::Button { id, .. } => json!({ "text": cell.text, "button": id }),
        UiControl::Toggle { id } => json!({ "text": cell.text, "option": id }),
        UiControl::Input { id, value } => json!({ "text": value, "input": id }),
    };
    let piece_name = cell.piece_id.and_then(|id| table.get(id)).map(|entity| &entity.name);
    add_optional_fields(object, [("icon", json!(cell.icon)), ("piece", json!(piece_name))])
}

fn serialize_bot(bot: &BotDefinition) -> Value {
    let difficulties: Value = bot.difficulties.iter().map(|difficulty| &*difficulty.id).collect();
    json!({ "id": bot.id, "label": bot.label, "difficulties": difficulties, "defaultDifficulty": bot.default_difficulty })
}

/// Serializes one viewer's `script_ui`. `table` supplies the names of pieces.
pub fn serialize_script_ui(table: &Table, script_ui: &ScriptUi) -> Value {
    let serialize_panel = |panel: &ScriptPanel| {
        let serialize_row = |row: &UiRow| row.cells.iter().map(|cell| serialize_cell(table, cell)).collect::<Value>();
        let object = json!({ "title": panel.title, "rows": panel.rows.iter().map(serialize_row).collect::<Value>() });
        (panel.id.clone(), add_optional_fields(object, [("icon", json!(panel.icon))]))
    };
    let serialize_option =
        |option: &SetupOptionView| json!({ "key": option.key, "label": option.label, "value": option.value_label });
    let object = json!({
        "widgets": script_ui.panels.iter().map(serialize_panel).collect::<Value>(),
        "labels": script_ui.labels.iter().map(|(id, label)| (id.clone(), json!(label.text))).collect::<Value>(),
        "menuItems": script_ui.menu_items.iter().map(|item| json!(item.id)).collect::<Value>(),
        "highlights": script_ui.highlights.iter().filter_map(|id| Some(json!(table.get(*id)?.name))).collect::<Value>(),
        "toMove": script_ui.active_seats,
        "scores": script_ui.scores,
        "bots": script_ui.registered_bots,
    });
    add_optional_fields(
        object,
        [
            ("availableBots", script_ui.available_bots.iter().map(serialize_bot).collect()),
            ("setupOptions", script_ui.setup_options.iter().map(serialize_option).collect()),
            ("match", json!(script_ui.live_match)),
        ],
    )
}
