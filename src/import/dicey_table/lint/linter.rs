//! [`Linter`], the state that the checks share. The sibling modules add the checks to it.

use crate::pack::{AssetLoader, AssetSource, Problem, abbreviate_line};
use crate::table::{AssetId, Card, Entity, Game};
use glam::Vec3;
use serde_json::Value;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// The limit on a value that a message quotes.
const MAX_QUOTED_CHARS: usize = 80;

pub(super) struct Linter {
    pub files: AssetSource,
    pub loader: AssetLoader,
    pub game: Game,
    /// The entities of `game`, by name.
    pub entities: HashMap<Arc<str>, Entity>,
    pub check_card: fn(&Card, Vec3) -> Vec<String>,
    /// The path of the file that is being checked.
    pub file: String,
    /// The mount prefix of the pack that has `file`.
    pub mount_prefix: &'static str,
    /// The files that have been checked, which several objects may share.
    pub checked_paths: HashSet<String>,
    pub used_materials: HashSet<AssetId>,
    pub problems: Vec<Problem>,
}

/// Formats `value` as JSON, for a message.
pub(super) fn quote_value(value: impl serde::Serialize) -> String {
    abbreviate_line(&serde_json::to_string(&value).unwrap_or_default(), MAX_QUOTED_CHARS)
}

/// Returns the field `key` of the object at `field`.
pub(super) fn join_field(field: &str, key: &str) -> String {
    if field.is_empty() { key.into() } else { format!("{field}.{key}") }
}

/// Yields the field and the value of each element of the array at `key`, in the object at `field`.
pub(super) fn list_elements<'a>(
    field: &str,
    object: &'a Value,
    key: &str,
) -> impl Iterator<Item = (String, &'a Value)> + use<'a> {
    let field = join_field(field, key);
    let elements = object[key].as_array().into_iter().flatten().enumerate();
    elements.map(move |(index, element)| (format!("{field}[{index}]"), element))
}

/// Returns false for the values that an editor writes for a feature that is not used.
pub(super) fn is_set(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(flag) => *flag,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty(),
        Value::Array(elements) => !elements.is_empty(),
        Value::Object(fields) => fields.values().any(is_set),
    }
}

impl Linter {
    pub(super) fn new(
        files: AssetSource,
        loader: AssetLoader,
        game: Game,
        check_card: fn(&Card, Vec3) -> Vec<String>,
    ) -> Self {
        Self {
            files,
            loader,
            entities: game.entities().map(|entity| (entity.name.clone(), entity.clone())).collect(),
            game,
            check_card,
            file: String::new(),
            mount_prefix: "",
            checked_paths: HashSet::new(),
            used_materials: HashSet::new(),
            problems: Vec::new(),
        }
    }

    /// Adds a problem at `field` of the current file.
    pub(super) fn report(&mut self, field: &str, message: impl Into<String>) {
        self.problems.push(Problem::new(&self.file, field, message));
    }

    /// Adds a problem at `key` of the object at `field`.
    pub(super) fn report_key(&mut self, field: &str, key: &str, message: impl Into<String>) {
        self.report(&join_field(field, key), message);
    }

    /// Calls `check` with the JSON at `path` as the current file, unless it has been checked. A file that cannot be
    /// read is either optional, or has been reported by the import.
    pub(super) fn check_file(&mut self, path: &str, check: impl FnOnce(&mut Self, &Value)) {
        if self.checked_paths.insert(path.into())
            && let Ok(json) = self.files.read_json::<Value>(path)
        {
            let previous_file = std::mem::replace(&mut self.file, path.into());
            check(self, &json);
            self.file = previous_file;
        }
    }
}
