//! Reads the manifest's `aiModels`, and the fallbacks of its `bots`, into an [`AiCatalog`].
//!
//! A field of the wrong type is read as absent, so that it costs no more than the one model or bot.

use super::manifest::MANIFEST_FILE_NAME;
use crate::inference::{AiCatalog, BotSpec, ModelSpec, TensorSpec};
use crate::pack::AssetSource;
use serde_json::Value;

fn read_text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(String::from)
}

fn read_list<T>(value: &Value, read_element: impl Fn(&Value) -> T) -> Vec<T> {
    value.as_array().into_iter().flatten().map(read_element).collect()
}

fn read_tensor(json: &Value) -> TensorSpec {
    TensorSpec {
        name: read_text(&json["name"]).unwrap_or_default(),
        shape: read_list(&json["shape"], |size| size.as_u64().map(|size| size as usize)),
    }
}

fn read_model(json: &Value) -> ModelSpec {
    ModelSpec {
        id: read_text(&json["id"]).unwrap_or_default(),
        path: read_text(&json["path"]).unwrap_or_default(),
        size_bytes: json["sizeBytes"].as_u64(),
        sha256: read_text(&json["sha256"]),
        inputs: read_list(&json["inputs"], read_tensor),
        outputs: read_list(&json["outputs"], read_tensor),
    }
}

fn read_bot(json: &Value) -> BotSpec {
    let id = read_text(&json["id"]).unwrap_or_default();
    BotSpec {
        label: read_text(&json["label"]).unwrap_or_else(|| id.clone()),
        id,
        model_id: read_text(&json["modelId"]),
        fallback_bot_id: read_text(&json["fallbackBotId"]),
        difficulty_ids: read_list(&json["difficulties"], |difficulty| read_text(&difficulty["id"]).unwrap_or_default()),
        default_difficulty_id: read_text(&json["defaultDifficulty"]),
    }
}

/// The models and bots keep the indices that they have in `manifest`.
pub(super) fn parse_ai_catalog(manifest: &Value) -> AiCatalog {
    AiCatalog { models: read_list(&manifest["aiModels"], read_model), bots: read_list(&manifest["bots"], read_bot) }
}

/// Returns an empty catalog for a pack without a readable manifest.
pub(crate) fn read_ai_catalog(files: &AssetSource) -> AiCatalog {
    let manifest = files.read_json(MANIFEST_FILE_NAME).inspect_err(|error| tracing::debug!("no models: {error}"));
    parse_ai_catalog(&manifest.unwrap_or_default())
}
