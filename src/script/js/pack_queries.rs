//! Answers the API's queries of the pack's files: `readData` and `resolveCards`.

use crate::import::CardDatabase;
use crate::pack::{AssetLoader, normalize_path};
use crate::script::messages::PackData;
use std::sync::Arc;

const MAX_CARDS_PER_QUERY: usize = 20_000;

/// The text of a file that a script has read.
#[derive(Clone)]
struct DataFile(Arc<str>);

/// Reads the text file at `path`, once.
pub(super) fn read_data_file(path: &str, loader: &mut AssetLoader) -> PackData {
    let cache_key = normalize_path(path);
    let Some(files) = loader.files() else { return PackData::Error(format!("{path}: this game has no pack")) };
    // `normalize_path` is lenient, so that the cache must not answer for a path that the pack refuses.
    if let Some(DataFile(text)) = loader.get_cached(&cache_key).filter(|_| files.has_file(path)) {
        return PackData::Text(text);
    }
    match files.read_text(path) {
        Ok(text) => {
            let text: Arc<str> = text.into();
            loader.insert_cached(&cache_key, DataFile(text.clone()));
            PackData::Text(text)
        }
        Err(error) => PackData::Error(error.to_string()),
    }
}

/// Finds the row of each of `ids` in the pack's card catalogue.
pub(super) fn resolve_cards(ids: &[String], loader: &mut AssetLoader) -> PackData {
    if ids.len() > MAX_CARDS_PER_QUERY {
        return PackData::Error(format!("{} cards were asked for, and the limit is {MAX_CARDS_PER_QUERY}", ids.len()));
    }
    match CardDatabase::get_or_load(loader) {
        Ok(database) => {
            let find_card = |id: &String| database.find_row(id).map(|row| (row.key.clone(), row.json.clone()));
            PackData::Cards(ids.iter().map(find_card).collect())
        }
        Err(error) => PackData::Error(error.to_string()),
    }
}
