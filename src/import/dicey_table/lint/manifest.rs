//! The checks of a manifest: its rules, credits, player range and sound sets.

use super::keys::MANIFEST;
use super::linter::{Linter, list_elements, quote_value};
use crate::import::dicey_table::manifest::MAX_RULES_DOCUMENTS;
use crate::import::dicey_table::schema::Manifest;
use crate::import::dicey_table::summary::MAX_CREDITS;
use crate::table::Scene;
use serde_json::Value;

impl Linter {
    pub(super) fn check_manifest(&mut self, json: &Value, manifest: &Manifest) {
        self.check_value("", json, MANIFEST);
        self.check_rules(json);
        self.check_game_config(json);
        if manifest.credits.len() > MAX_CREDITS {
            self.report("credits", format!("only the first {MAX_CREDITS} are shown"));
        }
        if let Some((min, max)) =
            manifest.players.and_then(|range| range.min.zip(range.max)).filter(|(min, max)| min > max)
        {
            self.report("players", format!("min ({min}) is greater than max ({max})"));
        }
        self.check_unique("name", list_elements("", json, "soundSets"), "only one set with it can be chosen");
        self.check_unique("id", list_elements("", json, "variants"), "only the first variant with it is used");
        for (index, set) in manifest.sound_sets.iter().enumerate() {
            if set.material.is_some() != set.action.is_some() {
                let message = "it replaces no built-in set, as that needs both material and action";
                self.report(&format!("soundSets[{index}]"), message);
            }
        }
    }

    fn check_rules(&mut self, json: &Value) {
        let mut byte_count = 0;
        for (index, (field, document)) in list_elements("", json, "rules").enumerate() {
            let Some(path) = document["path"].as_str() else {
                self.report(&field, "it is not shown, as only a Markdown file with a path can be");
                continue;
            };
            match self.files.read_text(path) {
                _ if index >= MAX_RULES_DOCUMENTS => {
                    self.report(&field, format!("it is not shown, as only {MAX_RULES_DOCUMENTS} documents are"));
                }
                _ if document["kind"].as_str().is_some_and(|kind| kind != "markdown") => {
                    let message = format!(
                        "{} is of the kind {}, but only Markdown can be shown",
                        quote_value(path),
                        quote_value(&document["kind"])
                    );
                    self.report_key(&field, "path", message);
                }
                Ok(text) => byte_count += text.len(),
                Err(error) => self.report_key(&field, "path", format!("the rules are not shown: {error}")),
            }
        }
        if byte_count > Scene::MAX_RULES_TEXT_BYTES {
            self.report("rules", format!("only the first {} KiB of text are shown", Scene::MAX_RULES_TEXT_BYTES >> 10));
        }
    }
}
