//! The checks of a manifest's `aiModels`, each of which is loaded and run, and of the bots that need them.

use super::linter::{Linter, list_elements, quote_value};
use crate::import::dicey_table::ai_catalog::parse_ai_catalog;
use crate::inference::{Model, ModelError};
use serde_json::Value;
use std::collections::HashSet;

impl Linter {
    pub(super) fn check_ai_models(&mut self, manifest: &Value) {
        self.check_unique("id", list_elements("", manifest, "aiModels"), "only the first model with it is used");
        let catalog = parse_ai_catalog(manifest);
        let mut runnable_ids = HashSet::new();
        for (index, spec) in catalog.models.iter().enumerate() {
            let field = format!("aiModels[{index}]");
            if spec.id.is_empty() || spec.path.is_empty() {
                self.report(&field, "the model cannot be run, as it needs both an id and a path");
                continue;
            }
            match Model::load(&self.files, spec) {
                Ok(_) => drop(runnable_ids.insert(&spec.id)),
                Err(ModelError::File(error)) => self.report_key(&field, "path", error.to_string()),
                Err(error) => {
                    self.report(
                        &field,
                        format!("the model {} in {} cannot be run: {error}", quote_value(&spec.id), spec.path),
                    );
                }
            }
        }
        for (index, bot) in catalog.bots.iter().enumerate() {
            let field = format!("bots[{index}]");
            let fallback = bot.fallback_bot_id.as_ref().and_then(|id| catalog.find_bot(id));
            if let Some(id) = bot.fallback_bot_id.as_ref().filter(|_| fallback.is_none()) {
                self.report_key(&field, "fallbackBotId", format!("bots has no bot with the id {}", quote_value(id)));
            }
            let Some(model_id) = bot.model_id.as_ref().filter(|id| !runnable_ids.contains(id)) else { continue };
            let cause = if catalog.find_model(model_id).is_some() { "cannot be run" } else { "is not in aiModels" };
            let effect = match fallback {
                Some(fallback) => format!("so the bot {} plays instead", quote_value(&fallback.id)),
                None => "and the bot has no fallback".into(),
            };
            self.report_key(&field, "modelId", format!("the model {} {cause}, {effect}", quote_value(model_id)));
        }
    }
}
