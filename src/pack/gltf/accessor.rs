//! [`AccessorReader`] converts accessors of every component type, dense or sparse, to floating-point [`Elements`].

use super::document::Document;
use super::error::GltfError;
use super::json::{get_element, read_integer};
use rustc_hash::FxHashMap;
use serde_json::Value;
use std::rc::Rc;

/// Up to this count, every index is exact as an `f32`.
const MAX_ELEMENT_COUNT: usize = 1 << 24;

/// The elements of an accessor, each of `component_count` numbers.
pub(super) struct Elements {
    pub component_count: usize,
    pub components: Vec<f32>,
}

impl Elements {
    pub(super) fn element_count(&self) -> usize {
        self.components.len() / self.component_count
    }

    /// Returns the element at `index`. Components that it lacks are taken from `default`.
    pub(super) fn get_element<const N: usize>(&self, index: usize, mut default: [f32; N]) -> [f32; N] {
        let start = index * self.component_count;
        let length = self.component_count.min(N);
        if let Some(components) = self.components.get(start..start + length) {
            default[..length].copy_from_slice(components);
        }
        default
    }
}

/// The encoding of one element.
#[derive(Clone, Copy)]
pub(super) struct ElementFormat {
    pub component_count: usize,
    component_bytes: usize,
    decode_component: fn(&[u8]) -> f32,
    /// The integer that stands for 1, if the components are normalized.
    unit: Option<f32>,
}

impl ElementFormat {
    /// `accessor` has the members `componentType`, `type` and `normalized`. Without `type`, it holds scalars.
    pub(super) fn from_accessor(accessor: &Value) -> Option<Self> {
        type Decoder = fn(&[u8]) -> f32;
        let (component_bytes, unit, decode_component): (_, _, Decoder) = match read_integer(&accessor["componentType"])?
        {
            5120 => (1, Some(127.0), |bytes| (bytes[0] as i8).into()),
            5121 => (1, Some(255.0), |bytes| bytes[0].into()),
            5122 => (2, Some(32_767.0), |bytes| i16::from_le_bytes([bytes[0], bytes[1]]).into()),
            5123 => (2, Some(65_535.0), |bytes| u16::from_le_bytes([bytes[0], bytes[1]]).into()),
            5125 => (4, None, |bytes| u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]) as f32),
            5126 => (4, None, |bytes| f32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]])),
            _ => return None,
        };
        let component_count = match accessor["type"].as_str().unwrap_or("SCALAR") {
            "SCALAR" => 1,
            "VEC2" => 2,
            "VEC3" => 3,
            "VEC4" => 4,
            "MAT4" => 16,
            _ => return None,
        };
        let unit = unit.filter(|_| accessor["normalized"] == true);
        Some(Self { component_count, component_bytes, decode_component, unit })
    }

    /// Converts `components` as they are stored to the values that they stand for.
    pub(super) fn normalize_components(self, mut components: Vec<f32>) -> Elements {
        if let Some(unit) = self.unit {
            for component in &mut components {
                *component = (*component / unit).max(-1.0);
            }
        }
        Elements { component_count: self.component_count, components }
    }
}

/// Decodes each accessor once.
pub(super) struct AccessorReader<'a> {
    pub document: &'a Document<'a>,
    decoded: FxHashMap<usize, Rc<Elements>>,
}

impl<'a> AccessorReader<'a> {
    pub(super) fn new(document: &'a Document<'a>) -> Self {
        Self { document, decoded: FxHashMap::default() }
    }

    /// Returns the elements of the accessor that `reference` indexes.
    pub(super) fn read_accessor(&mut self, reference: &Value) -> Result<Rc<Elements>, GltfError> {
        let (index, accessor) = get_element(self.document.root(), "accessors", reference)?;
        if let Some(elements) = self.decoded.get(&index) {
            return Ok(elements.clone());
        }
        let elements = Rc::new(self.decode_accessor(accessor, &format!("accessors[{index}]"))?);
        self.decoded.insert(index, elements.clone());
        Ok(elements)
    }

    /// Returns `None` if `reference` is absent.
    pub(super) fn read_optional_accessor(&mut self, reference: &Value) -> Result<Option<Rc<Elements>>, GltfError> {
        if reference.is_null() { Ok(None) } else { self.read_accessor(reference).map(Some) }
    }

    fn decode_accessor(&self, accessor: &Value, field: &str) -> Result<Elements, GltfError> {
        let read_format = |value| {
            ElementFormat::from_accessor(value)
                .ok_or_else(|| GltfError::invalid_field(field, "its componentType or type is not valid"))
        };
        let format = read_format(accessor)?;
        let count = read_integer(&accessor["count"]).unwrap_or(0);
        let mut components = self.read_components(accessor, format, count, field)?;
        let sparse = &accessor["sparse"];
        if let Some(sparse_count) = read_integer(&sparse["count"]) {
            let indices =
                self.read_components(&sparse["indices"], read_format(&sparse["indices"])?, sparse_count, field)?;
            let values = self.read_components(&sparse["values"], format, sparse_count, field)?;
            for (index, value) in indices.iter().zip(values.chunks_exact(format.component_count)) {
                let Some(element) = components.chunks_exact_mut(format.component_count).nth(*index as usize) else {
                    return Err(GltfError::invalid_field(field, format!("sparse index {index} is not below {count}")));
                };
                element.copy_from_slice(value);
            }
        }
        Ok(format.normalize_components(components))
    }

    /// Reads `count` elements at the `bufferView` and `byteOffset` of `location`. Without a view, they are zero.
    fn read_components(
        &self,
        location: &Value,
        format: ElementFormat,
        count: usize,
        field: &str,
    ) -> Result<Vec<f32>, GltfError> {
        self.document.reserve_bytes(count, format.component_count * size_of::<f32>())?;
        if count > MAX_ELEMENT_COUNT {
            return Err(GltfError::invalid_field(field, format!("its count of {count} exceeds {MAX_ELEMENT_COUNT}")));
        }
        if location["bufferView"].is_null() || count == 0 {
            return Ok(vec![0.0; count * format.component_count]);
        }
        let (view, stride) = self.document.get_view(&location["bufferView"])?;
        let element_bytes = format.component_count * format.component_bytes;
        let stride = stride.unwrap_or(element_bytes);
        let bytes = view.get(read_integer(&location["byteOffset"]).unwrap_or(0)..).unwrap_or_default();
        if stride.saturating_mul(count - 1).saturating_add(element_bytes) > bytes.len() {
            let reason = format!("its {count} elements exceed its buffer view of {} bytes", view.len());
            return Err(GltfError::invalid_field(field, reason));
        }
        let mut components = Vec::with_capacity(count * format.component_count);
        for index in 0..count {
            let element = &bytes[index * stride..][..element_bytes];
            components.extend(element.chunks_exact(format.component_bytes).map(format.decode_component));
        }
        Ok(components)
    }
}
