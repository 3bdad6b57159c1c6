//! The checks of single values that name something else: a file, a preset, a script, a seat, a material or a sound.

use super::keys::{ASSEMBLY, MODEL_META, SCRIPT_VARIABLES};
use super::linter::{Linter, join_field, list_elements, quote_value};
use crate::import::dicey_table::materials::{compute_material_id, find_material_tint, prefix_mount_path};
use crate::import::dicey_table::models::make_sidecar_path;
use crate::import::dicey_table::values::parse_access_policy;
use crate::pack::presets::find_preset;
use crate::pack::{is_external_asset, parse_hex_color};
use crate::table::{AccessPolicy, Capability, PhysicalMaterial, Seat, SoundAction};
use serde_json::Value;

/// The audiences that are meant to allow nobody. An unknown one has the same effect.
const NOBODY_AUDIENCES: [&str; 4] = ["nobody", "none", "blocked", "no-one"];

impl Linter {
    /// Returns the text of `value`, unless it is empty. Reports a value of another type.
    fn read_name<'a>(&mut self, field: &str, value: &'a Value) -> Option<&'a str> {
        if !value.is_string() {
            self.report_type(field, value, "a string");
        }
        value.as_str().filter(|name| !name.is_empty())
    }

    pub(super) fn check_color(&mut self, field: &str, value: &Value) {
        if value.as_str().and_then(parse_hex_color).is_none() {
            self.report_type(field, value, "a colour of the form #rrggbb");
        }
    }

    pub(super) fn check_extent(&mut self, field: &str, value: &Value) {
        if let Some(extent) = value.as_f64().filter(|extent| *extent < 0.0) {
            self.report(field, format!("{extent} is replaced by {}, as nothing is mirrored", -extent));
        }
    }

    pub(super) fn check_schema_version(&mut self, field: &str, value: &Value) {
        if *value != 1 && *value != 2 {
            self.report(field, format!("{} is unknown, so the scene is read as version 2", quote_value(value)));
        }
    }

    pub(super) fn check_capability(&mut self, field: &str, value: &Value) {
        self.check_word(field, value, Capability::ALL.iter().map(|capability| capability.name()));
    }

    pub(super) fn check_sound_material(&mut self, field: &str, value: &Value) {
        self.check_word(field, value, PhysicalMaterial::ALL.iter().map(|material| material.name()));
    }

    /// Returns the path within the game's pack, if the file exists.
    fn resolve_file_path(&mut self, field: &str, value: &Value) -> Option<String> {
        let path = prefix_mount_path(self.mount_prefix, self.read_name(field, value)?);
        if is_external_asset(&path) {
            self.report(field, format!("stand-in used for {}, which is not a path inside the pack", quote_value(path)));
            return None;
        }
        if let Err(error) = self.files.check_exists(&path) {
            self.report(field, format!("stand-in used for {error}"));
            return None;
        }
        Some(path)
    }

    pub(super) fn check_file_path(&mut self, field: &str, value: &Value) {
        self.resolve_file_path(field, value);
    }

    /// Also checks the model's sidecar, or the parts of an assembly.
    pub(super) fn check_model_path(&mut self, field: &str, value: &Value) {
        let Some(path) = self.resolve_file_path(field, value) else { return };
        if !path.ends_with(".json") {
            self.check_model_sidecar(&path);
        } else if field.starts_with("roomPack.decor") {
            self.check_file(&path, |linter, json| linter.check_value("", json, ASSEMBLY));
        } else {
            self.report(field, format!("{} is skipped, as only decor can be an assembly", quote_value(value)));
        }
    }

    pub(super) fn check_model_sidecar(&mut self, model_path: &str) {
        self.check_file(&make_sidecar_path(model_path, "meta"), |linter, json| {
            linter.check_value("", json, MODEL_META)
        });
    }

    pub(super) fn check_preset_id(&mut self, field: &str, value: &Value) {
        if self.read_name(field, value).is_some_and(|name| find_preset(name).is_none()) {
            self.report(
                field,
                format!("there is no preset {}, so the piece has its kind's default", quote_value(value)),
            );
        }
    }

    pub(super) fn check_script_id(&mut self, field: &str, value: &Value) {
        let Some(id) = self.read_name(field, value) else { return };
        if !self.game.script_set.scripts.iter().any(|script| script.id == id) {
            self.report(field, format!("scripts has no script with the id {}, so none runs", quote_value(id)));
        }
    }

    pub(super) fn check_script_variable(&mut self, field: &str, value: &Value) {
        if value["t"] == "obj"
            && let Some(id) = value["id"].as_str().filter(|id| !id.is_empty() && !self.entities.contains_key(*id))
        {
            self.report(field, format!("there is no object with the id {}", quote_value(id)));
        }
    }

    pub(super) fn check_scene_script_variables(&mut self, field: &str, value: &Value) {
        let Some(scripts) = value.as_object() else { return self.report_type(field, value, "an object") };
        for (script_id, variables) in scripts {
            let field = join_field(field, script_id);
            let script_set = self.game.script_set.clone();
            if script_set.attachments.iter().any(|attachment| attachment.script_id == *script_id) {
                self.check_value(&field, variables, SCRIPT_VARIABLES);
            } else if !script_set.scripts.iter().any(|script| script.id == *script_id) {
                self.report(&field, format!("scripts has no script with the id {}", quote_value(script_id)));
            }
        }
    }

    pub(super) fn check_seat(&mut self, field: &str, value: &Value) {
        if value.as_str().and_then(Seat::from_name).is_none_or(|seat| self.game.scene().find_seat(seat).is_none()) {
            self.report(field, format!("this game has no seat {}", quote_value(value)));
        }
    }

    pub(super) fn check_audience(&mut self, field: &str, value: &Value) {
        let Some(name) = self.read_name(field, value) else { return };
        match parse_access_policy(Some(name)) {
            AccessPolicy::Seats(_) => self.check_seat(field, value),
            AccessPolicy::Nobody if !NOBODY_AUDIENCES.contains(&name) => {
                self.report(field, format!("the audience {} is unknown, so it allows nobody", quote_value(name)));
            }
            _ => {}
        }
    }

    /// Checks a button's `restrictTo`.
    pub(super) fn check_restriction(&mut self, field: &str, value: &Value) {
        if value["scope"] != "seat" {
            return self.check_audience(&join_field(field, "scope"), &value["scope"]);
        }
        if value["seats"].as_array().is_none_or(Vec::is_empty) {
            self.report_key(field, "seats", "it lists no seat, so nobody may press the button");
        }
        for (field, seat) in list_elements(field, value, "seats") {
            self.check_seat(&field, seat);
        }
    }

    /// Returns whether the current pack has the material `name`, which is then checked with the pack's scene.
    fn record_material_use(&mut self, name: &str) -> bool {
        let id = compute_material_id(self.mount_prefix, name);
        self.used_materials.insert(id);
        self.loader.materials.contains_key(&id)
    }

    pub(super) fn check_material_id(&mut self, field: &str, value: &Value) {
        let Some(name) = self.read_name(field, value) else { return };
        // A preset's own material is what Baize's version of the preset replaces.
        if !self.record_material_use(name)
            && !name.starts_with("builtin:model/")
            && find_material_tint(name, &self.loader).is_none()
        {
            self.report(
                field,
                format!("materials has no material with the id {}, so it is ignored", quote_value(name)),
            );
        }
    }

    pub(super) fn check_material_or_file(&mut self, field: &str, value: &Value) {
        if !value.as_str().is_some_and(|name| self.record_material_use(name)) {
            self.check_file_path(field, value);
        }
    }

    pub(super) fn check_sound_overrides(&mut self, field: &str, value: &Value) {
        for (action, reference) in value.as_object().into_iter().flatten() {
            let field = join_field(field, action);
            self.check_word(&field, &action.as_str().into(), SoundAction::ALL.iter().map(|action| action.name()));
            match reference["name"].as_str() {
                Some(name) if self.loader.sound_sets.iter().any(|set| set.name == name) => {}
                Some(name) => {
                    self.report_key(&field, "name", format!("the manifest has no sound set {}", quote_value(name)))
                }
                None => self.check_sound_material(&join_field(&field, "material"), &reference["material"]),
            }
        }
    }
}
