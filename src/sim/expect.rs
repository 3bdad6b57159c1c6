//! The `expect` request. A filter that no object could ever match is an error, so that `count: 0` cannot pass by mistake.

use super::simulator::Sim;
use crate::table::{ActorId, PieceKind, Seat};
use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;
use serde_json::Value;

/// The fields of an object in a view, and their types. It is deserialized only to validate `where`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "an object")]
struct ObjectFilter {
    id: String,
    kind: Option<PieceKind>,
    position: VectorFilter,
    rotation: VectorFilter,
    face_down: bool,
    locked: bool,
    tapped: bool,
    stack_count: f64,
    owner_seat: Option<Seat>,
    value: Option<f64>,
    card_id: Option<String>,
    cards: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an object with x, y or z")]
struct VectorFilter {
    x: f64,
    y: f64,
    z: f64,
}

impl Sim {
    /// Checks that `expected_count` objects in the view of `viewer`, or else at least one, have every field of `filter`.
    pub(super) fn check_expectation(
        &self,
        viewer: ActorId,
        filter: &Value,
        expected_count: Option<usize>,
    ) -> Result<()> {
        ensure!(filter.is_object(), "where must be an object, but is {filter}");
        serde_path_to_error::deserialize::<_, ObjectFilter>(filter).map_err(|error| anyhow!("where.{error}"))?;
        let actual_count =
            self.serialize_objects(viewer).iter().filter(|object| matches_filter(object, filter)).count();
        let is_met = expected_count.map_or(actual_count > 0, |expected| actual_count == expected);
        ensure!(is_met, "{actual_count} objects have {filter}");
        Ok(())
    }
}

/// Compares only the fields that `expected` has, and treats `1` and `1.0` as equal.
fn matches_filter(actual: &Value, expected: &Value) -> bool {
    match expected {
        Value::Object(fields) => fields.iter().all(|(key, field)| matches_filter(&actual[key], field)),
        Value::Number(number) => actual.as_f64() == number.as_f64(),
        _ => actual == expected,
    }
}
