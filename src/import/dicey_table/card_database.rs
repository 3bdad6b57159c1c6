//! [`CardDatabase`]: the catalogue of a collectible card game, which `data/cardSchema.json` describes.
//!
//! Scripts read its rows, and a card whose metadata has a `cardSource` takes its name, text and image from its row.

use super::cards::{strip_copy_suffix, truncate_text};
use crate::pack::{AssetLoader, AssetSource, PackError, parse_json};
use crate::table::{AssetUsage, Card, CounterDefinition, Sprite, format_option_value, sanitize_line};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use std::collections::HashMap;
use std::sync::Arc;

const SCHEMA_PATH: &str = "data/cardSchema.json";
/// The fields that hold a card's rules, in order of preference, if the schema gives none the role `text`.
const TEXT_FIELDS: [&str; 5] = ["rules_text", "rulesText", "text", "rules", "description"];

/// One card of the catalogue.
#[derive(Clone, Debug)]
pub struct CardRow {
    pub key: Arc<str>,
    /// An object with the schema's fields.
    pub json: Arc<str>,
}

#[derive(Deserialize)]
struct CatalogueFile {
    cards: Vec<CatalogueEntry>,
}

#[derive(Deserialize)]
struct CatalogueEntry {
    data: Box<RawValue>,
}

/// The rows stay JSON text, as a game uses a hundred of ten thousand.
#[derive(Default)]
pub struct CardDatabase {
    schema: Value,
    rows_by_key: HashMap<Arc<str>, CardRow>,
    /// By lower-case title. The first row with a title has it.
    rows_by_title: HashMap<String, CardRow>,
}

/// Returns null if the pack has no schema.
fn read_schema(files: &AssetSource) -> Result<Value, PackError> {
    if files.has_file(SCHEMA_PATH) { files.read_json(SCHEMA_PATH) } else { Ok(Value::Null) }
}

/// Returns the kinds of counter that the schema lists.
pub(super) fn read_counter_definitions(files: &AssetSource) -> Vec<CounterDefinition> {
    let schema = read_schema(files).inspect_err(|error| tracing::debug!("cannot read the counters: {error}"));
    let read_counter = |entry: &Value| {
        let id = entry["id"].as_str()?;
        let label = sanitize_line(entry["name"].as_str().unwrap_or(id).trim_end_matches(" Counter"));
        Some(CounterDefinition { id: id.into(), label, is_visible_face_down: entry["visibility"] == "full" })
    };
    schema.unwrap_or_default()["counters"].as_array().into_iter().flatten().filter_map(read_counter).collect()
}

impl CardDatabase {
    /// Returns the catalogue of the pack of `loader`, which is empty if it has none. It is read once.
    pub fn get_or_load(loader: &mut AssetLoader) -> Result<Arc<Self>, Arc<PackError>> {
        if let Some(cached) = loader.get_cached(SCHEMA_PATH) {
            return cached;
        }
        let result = loader.files().map_or(Ok(Self::default()), Self::read).map(Arc::new).map_err(Arc::new);
        loader.insert_cached(SCHEMA_PATH, result.clone());
        result
    }

    pub(super) fn read(files: &AssetSource) -> Result<Self, PackError> {
        let mut database = Self { schema: read_schema(files)?, ..Self::default() };
        let Some(path) = database.schema["source"]["cardsPath"].as_str().map(String::from) else { return Ok(database) };
        let [key_field, title_field] = ["key", "title"].map(|role| database.get_role_field(role).to_owned());
        for entry in files.read_json::<CatalogueFile>(&path)?.cards {
            let json = entry.data.get();
            let fields: HashMap<String, &RawValue> =
                serde_json::from_str(json).map_err(|cause| PackError::new(&path, format!("cards: {cause}")))?;
            let read_field =
                |field: &String| Some(format_option_value(&parse_json(fields.get(field)?.get().as_bytes()).ok()?));
            let Some(key) = read_field(&key_field) else { continue };
            let row = CardRow { key: key.into(), json: json.into() };
            if let Some(title) = read_field(&title_field) {
                database.rows_by_title.entry(title.to_lowercase()).or_insert_with(|| row.clone());
            }
            database.rows_by_key.entry(row.key.clone()).or_insert(row);
        }
        Ok(database)
    }

    /// Returns the key of the field that has `role`.
    fn get_role_field<'a>(&'a self, role: &'a str) -> &'a str {
        self.schema["roles"][role].as_str().unwrap_or(role)
    }

    /// Finds the row whose key is `id`, with or without its copy suffix, or else whose title is.
    pub fn find_row(&self, id: &str) -> Option<&CardRow> {
        let by_key = self.rows_by_key.get(id).or_else(|| self.rows_by_key.get(strip_copy_suffix(id)));
        by_key.or_else(|| self.rows_by_title.get(&id.to_lowercase()))
    }

    /// Returns the text of a card without an image: its type, its numbers other than zero, and its rules.
    fn format_card_text(&self, row: &Value) -> String {
        let format_number = |field: &Value| {
            let key = field["key"].as_str()?;
            let number = row[key].as_f64().filter(|number| *number != 0.0)?;
            Some(format!("{} {number}", field["label"].as_str().unwrap_or(key)))
        };
        let numbers: Vec<_> =
            self.schema["fields"].as_array().into_iter().flatten().filter_map(format_number).collect();
        let numbers = numbers.join(" · ");
        let rules = std::iter::once(self.get_role_field("text")).chain(TEXT_FIELDS).find_map(|key| row[key].as_str());
        let lines = [row[self.get_role_field("type")].as_str(), Some(&numbers), rules];
        lines.into_iter().flatten().filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
    }
}

/// Gives `card` the name, text and image of its row, if it has one. An image that is a URL is not fetched.
pub(super) fn apply_database_row(card: &mut Card, loader: &mut AssetLoader) {
    let Ok(database) = CardDatabase::get_or_load(loader) else { return };
    let Some(row) = database.find_row(&card.id).and_then(|row| parse_json::<Value>(row.json.as_bytes()).ok()) else {
        return;
    };
    if let Some(title) = row[database.get_role_field("title")].as_str() {
        card.label = truncate_text(title).into();
    }
    card.text = Some(truncate_text(&database.format_card_text(&row)).into());
    let image_path = row[database.get_role_field("art")].as_str().filter(|path| !path.contains("://"));
    card.face = image_path.and_then(|path| loader.register_image(path, AssetUsage::Image)).map(Sprite::from_image);
}
