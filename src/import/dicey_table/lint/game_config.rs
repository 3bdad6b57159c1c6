//! The checks of what a pack declares for its scripts: bots, options, widget layouts and the card catalogue.

use super::linter::{Linter, list_elements, quote_value};
use crate::import::dicey_table::card_database::CardDatabase;
use crate::import::dicey_table::game_config::{MAX_MENU_ENTRIES, read_bot, read_setup_option};
use crate::pack::Problem;
use crate::table::PieceKind;
use serde_json::Value;

impl Linter {
    /// Checks the manifest's `bots` and `setupOptions`, and that the card catalogue can be read.
    pub(super) fn check_game_config(&mut self, manifest: &Value) {
        for (field, entry) in list_elements("", manifest, "bots") {
            let Some(bot) = read_bot(entry) else {
                self.report(&field, "it has no id, so it is not offered");
                continue;
            };
            let declared = entry["defaultDifficulty"].as_str();
            if declared.is_some() && declared != bot.default_difficulty.as_deref() {
                let message = format!("{} is ignored, as difficulties has no such id", quote_value(declared));
                self.report_key(&field, "defaultDifficulty", message);
            }
        }
        for (field, entry) in list_elements("", manifest, "setupOptions") {
            if read_setup_option(entry).is_none() {
                self.report(&field, "it needs a key, and options or a default, so it is not offered");
            }
        }
        for (key, id_key) in [("bots", "id"), ("setupOptions", "key")] {
            self.check_unique(id_key, list_elements("", manifest, key), "only the first entry with it can be chosen");
            if list_elements("", manifest, key).count() > MAX_MENU_ENTRIES {
                self.report(key, format!("only the first {MAX_MENU_ENTRIES} are offered"));
            }
        }
        if let Err(error) = CardDatabase::read(&self.files) {
            self.problems.push(Problem::new("", "", format!("the card catalogue is not used: {error}")));
        }
    }

    /// Checks an element of `uiLayoutIds`.
    pub(super) fn check_layout_id(&mut self, field: &str, id: &Value) {
        if !self.game.script_set.config.ui_layouts.iter().any(|layout| layout["id"] == *id) {
            self.report(field, format!("uiLayouts has no layout with the id {}", quote_value(id)));
        }
    }

    /// Checks the `kind` of an object.
    pub(super) fn check_piece_kind(&mut self, field: &str, kind: &Value) {
        if kind.as_str().is_some_and(|name| PieceKind::from_name(name).is_none()) {
            let message =
                format!("stand-in used for the unknown kind {}: the piece is a custom one", quote_value(kind));
            self.report(field, message);
        }
    }
}
