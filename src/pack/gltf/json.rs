//! Reads the optional members of a glTF file's JSON.

use super::error::GltfError;
use serde_json::Value;

/// The magnitude to which factors are clamped, so that all that is computed from them is finite.
const MAX_FACTOR: f64 = 1e9;

/// Returns no elements if `value` is not an array.
pub(super) fn list_elements(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Reads an index, a count or a length. Some exporters write these with a decimal point.
pub(super) fn read_integer(value: &Value) -> Option<usize> {
    value.as_f64().filter(|number| *number >= 0.0 && number.fract() == 0.0).map(|number| number as usize)
}

pub(super) fn read_number(value: &Value, default: f32) -> f32 {
    value.as_f64().map_or(default, |number| number.clamp(-MAX_FACTOR, MAX_FACTOR) as f32)
}

pub(super) fn read_numbers<const N: usize>(value: &Value, default: [f32; N]) -> [f32; N] {
    std::array::from_fn(|index| read_number(&value[index], default[index]))
}

/// Returns the index that `reference` holds, and the element at that index in the top-level array `key`.
pub(super) fn get_element<'a>(root: &'a Value, key: &str, reference: &Value) -> Result<(usize, &'a Value), GltfError> {
    let elements = list_elements(&root[key]);
    match read_integer(reference) {
        Some(index) if index < elements.len() => Ok((index, &elements[index])),
        Some(index) => Err(GltfError::invalid_field(key, format!("index {index} is not below {}", elements.len()))),
        None => Err(GltfError::invalid_field(key, "an index into it is missing or is not an integer")),
    }
}
