//! Reads a [`GameConfig`] from a manifest, a scene file and the card schema.
//!
//! A malformed declaration does not keep a pack from opening: it is skipped here, and `lint` reports it.

use super::card_database::read_counter_definitions;
use super::scene_builder::list_zone_ids;
use super::schema::{Manifest, SceneFile};
use crate::pack::AssetSource;
use crate::table::{
    BotDefinition, BotDifficulty, DeckList, GameConfig, OptionChoice, OptionDomain, SetupOption, SnapPointInfo,
    format_option_value, sanitize_line,
};
use serde_json::Value;

/// The limit on bots, on the difficulties of each and on options, all of which the menu lists.
pub(super) const MAX_MENU_ENTRIES: usize = 64;
const DEFAULT_DECK_LIST_PATH: &str = "decks/game-decks.json";
/// The bound of a numeric option that declares none.
const DEFAULT_NUMBER_LIMIT: f64 = 1e9;

fn list_entries(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

fn read_line(entry: &Value, key: &str, fallback: &str) -> String {
    sanitize_line(entry[key].as_str().unwrap_or(fallback))
}

fn read_difficulty(entry: &Value) -> Option<BotDifficulty> {
    let id = entry["id"].as_str()?;
    let [label, description] = [("label", id), ("description", "")].map(|(key, text)| read_line(entry, key, text));
    Some(BotDifficulty { id: id.into(), label, description })
}

/// Returns `None` if `entry` has no id.
pub(super) fn read_bot(entry: &Value) -> Option<BotDefinition> {
    let id = entry["id"].as_str()?;
    let difficulties: Vec<_> =
        list_entries(&entry["difficulties"]).filter_map(read_difficulty).take(MAX_MENU_ENTRIES).collect();
    let default = difficulties.iter().find(|difficulty| entry["defaultDifficulty"] == *difficulty.id);
    Some(BotDefinition {
        id: id.into(),
        handler: entry["handler"].as_str().unwrap_or(id).into(),
        label: read_line(entry, "label", id),
        description: read_line(entry, "description", ""),
        default_difficulty: default.or(difficulties.first()).map(|difficulty| difficulty.id.clone()),
        difficulties,
        max_seats: entry["seats"]["max"].as_u64().map(|count| count as usize),
    })
}

/// `entry` is either a value, or an object with a `value` and a `label`.
fn read_choice(entry: &Value) -> OptionChoice {
    let value = entry.get("value").unwrap_or(entry).clone();
    OptionChoice { label: read_line(entry, "label", &format_option_value(&value)), value }
}

/// Returns `None` if `entry` has no key, or neither choices nor a control or a default that implies its values.
pub(super) fn read_setup_option(entry: &Value) -> Option<SetupOption> {
    let key = entry["key"].as_str()?;
    let choices: Vec<_> = list_entries(&entry["options"]).map(read_choice).collect();
    let default = &entry["default"];
    let is_control = |names: &[&str]| names.iter().any(|name| entry["control"] == *name);
    let (domain, first_value) = if let Some(first) = choices.first() {
        let first_value = first.value.clone();
        (OptionDomain::Choices(choices), first_value)
    } else if default.is_boolean() || is_control(&["toggle", "checkbox", "switch", "boolean"]) {
        let choices = [(false, "Off"), (true, "On")];
        let choices = choices.map(|(value, label)| OptionChoice { value: value.into(), label: label.into() });
        (OptionDomain::Choices(choices.into()), false.into())
    } else if default.is_number() || is_control(&["number", "slider", "stepper", "range"]) {
        let min = entry["min"].as_f64().unwrap_or(-DEFAULT_NUMBER_LIMIT);
        let max = entry["max"].as_f64().unwrap_or(DEFAULT_NUMBER_LIMIT).max(min);
        let step = entry["step"].as_f64().filter(|step| *step > 0.0).unwrap_or(1.0);
        (OptionDomain::Number { min, max, step }, 0f64.clamp(min, max).into())
    } else if default.is_string() || is_control(&["text", "input"]) {
        (OptionDomain::Text, "".into())
    } else {
        return None;
    };
    Some(SetupOption {
        key: key.into(),
        label: read_line(entry, "label", key),
        help: read_line(entry, "help", entry["description"].as_str().unwrap_or_default()),
        default: if default.is_null() { first_value } else { default.clone() },
        domain,
    })
}

fn find_deck_list(files: &AssetSource, manifest: &Manifest) -> Option<DeckList> {
    let requires_deck = list_entries(&manifest.lobby_requirements).any(|requirement| requirement["kind"] == "deck");
    let declared_path = manifest.game_decks.as_str().or(manifest.game_decks["path"].as_str());
    let path = declared_path.or(requires_deck.then_some(DEFAULT_DECK_LIST_PATH)).filter(|path| files.has_file(path))?;
    Some(DeckList { path: path.into(), pack_id: manifest.id.clone().unwrap_or_default() })
}

/// `variant` has been applied to `scene_file`. `table_scene` is the scene file of the game's table pack.
pub(super) fn read_game_config(
    files: &AssetSource,
    manifest: &Manifest,
    scene_file: &SceneFile,
    table_scene: Option<&SceneFile>,
    variant: Option<&str>,
) -> GameConfig {
    let variant_info = manifest.variants.iter().find(|info| Some(&*info.id) == variant);
    let ranking = variant_info.map_or(&Value::Null, |info| &info.ranking);
    let is_in_variant = |entry: &&Value| {
        entry["variants"].as_array().is_none_or(|ids| ids.is_empty() || ids.iter().any(|id| id.as_str() == variant))
    };
    let options = list_entries(&manifest.setup_options).filter(is_in_variant).filter_map(read_setup_option);
    let find_layout = |id: &Value| list_entries(&scene_file.ui_layouts).find(|layout| layout["id"] == *id).cloned();
    let layout_ids: &[Value] = scene_file.ui_layout_ids.as_array().map_or(&[], Vec::as_slice);
    let snap_points = scene_file.snap_points.iter().map(|entry| SnapPointInfo {
        id: entry.id.as_str().map(String::from),
        group_id: entry.group_id.as_str().map(String::from),
        metadata: entry.metadata.as_object().cloned().unwrap_or_default(),
    });
    GameConfig {
        bots: list_entries(&manifest.bots).filter(is_in_variant).filter_map(read_bot).take(MAX_MENU_ENTRIES).collect(),
        setup_options: options.take(MAX_MENU_ENTRIES).collect(),
        ui_layouts: layout_ids.iter().take(MAX_MENU_ENTRIES).filter_map(find_layout).collect(),
        forbids_draws: ranking.is_object() && ranking["draws"] != true,
        forbids_takebacks: ranking["takebacks"] == false,
        counters: read_counter_definitions(files),
        deck_list: find_deck_list(files, manifest),
        dice_clear_seconds: manifest.dice_clear_after_seconds.as_f64(),
        snap_points: snap_points.collect(),
        zone_ids: list_zone_ids(scene_file, table_scene),
    }
}
