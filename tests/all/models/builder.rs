//! [`GltfBuilder`] writes small glTF files, and [`encode_ktx2`] a texture for them.

use baize::pack::{GltfError, Model};
use bytemuck::{Pod, cast_slice};
use glam::{Vec2, Vec3};
use serde_json::{Value, json};
use std::f32::consts::TAU;

pub(super) const FLOAT: u32 = 5126;
/// A unit square that faces +Z, as two triangles.
pub(super) const QUAD: [[f32; 3]; 6] =
    [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [1.0, 1.0, 0.0], [0.0, 0.0, 0.0], [1.0, 1.0, 0.0], [0.0, 1.0, 0.0]];

/// A scene whose first node has the first mesh.
#[derive(Clone)]
pub(super) struct GltfBuilder {
    pub root: Value,
    pub buffer: Vec<u8>,
}

impl GltfBuilder {
    pub(super) fn new() -> Self {
        let root = json!({
            "asset": { "version": "2.0" },
            "scenes": [{ "nodes": [0] }],
            "nodes": [{ "mesh": 0 }],
            "meshes": [{ "primitives": [{ "attributes": {} }] }],
            "buffers": [{}],
        });
        Self { root, buffer: Vec::new() }
    }

    /// Returns a model of [`QUAD`] with `material`. Its texture coordinates are its X and Y.
    pub(super) fn from_quad(material: Value) -> Self {
        let mut builder = Self::new();
        builder.set_attribute("POSITION", &QUAD);
        builder.set_attribute("TEXCOORD_0", &QUAD.map(|[x, y, _]| [x, y]));
        builder.primitive_mut()["material"] = builder.push_element("materials", material);
        builder
    }

    pub(super) fn primitive_mut(&mut self) -> &mut Value {
        &mut self.root["meshes"][0]["primitives"][0]
    }

    /// Appends `element` to the top-level array `key`, and returns its index.
    pub(super) fn push_element(&mut self, key: &str, element: Value) -> Value {
        let mut elements = self.root[key].as_array().cloned().unwrap_or_default();
        elements.push(element);
        let index = elements.len() - 1;
        self.root[key] = elements.into();
        index.into()
    }

    /// Appends `bytes` to the buffer, and returns their range as a buffer view has it.
    pub(super) fn push_bytes(&mut self, bytes: &[u8]) -> Value {
        let range = json!({ "buffer": 0, "byteOffset": self.buffer.len(), "byteLength": bytes.len() });
        self.buffer.extend(bytes);
        self.buffer.resize(self.buffer.len().next_multiple_of(4), 0);
        range
    }

    pub(super) fn push_view<T: Pod>(&mut self, elements: &[T]) -> Value {
        let range = self.push_bytes(cast_slice(elements));
        self.push_element("bufferViews", range)
    }

    pub(super) fn push_accessor<T: Pod>(&mut self, elements: &[T], component_type: u32, element_type: &str) -> Value {
        let view = self.push_view(elements);
        let accessor = json!({ "bufferView": view, "componentType": component_type, "type": element_type, "count": elements.len() });
        self.push_element("accessors", accessor)
    }

    pub(super) fn set_attribute<const N: usize>(&mut self, semantic: &str, elements: &[[f32; N]])
    where
        [f32; N]: Pod,
    {
        self.primitive_mut()["attributes"][semantic] = self.push_accessor(elements, FLOAT, &format!("VEC{N}"));
    }

    /// Adds a texture with the embedded `image`.
    pub(super) fn with_texture(mut self, image: &[u8], sampler: Value) -> Self {
        let view = self.push_view(image);
        let source = self.push_element("images", json!({ "bufferView": view }));
        let sampler = self.push_element("samplers", sampler);
        self.push_element("textures", json!({ "source": source, "sampler": sampler }));
        self
    }

    pub(super) fn encode_glb(&self) -> Vec<u8> {
        let mut text = self.root.to_string().into_bytes();
        text.resize(text.len().next_multiple_of(4), b' ');
        let [version, total_length, text_length, buffer_length] =
            [2, 28 + text.len() + self.buffer.len(), text.len(), self.buffer.len()]
                .map(|value| (value as u32).to_le_bytes());
        let header = [*b"glTF", version, total_length, text_length, *b"JSON"];
        [header.as_flattened(), &text, &buffer_length, b"BIN\0", &self.buffer].concat()
    }

    pub(super) fn parse_model(&self) -> Result<Model, GltfError> {
        Model::parse("model.glb", &self.encode_glb(), None)
    }
}

/// Returns a flat ring of 256 triangles that faces +Z. Its hole has half its width.
pub(super) fn create_ring() -> Model {
    let compute_corner = |step: u16| Vec2::from_angle(f32::from(step / 2) * TAU / 128.0) * f32::from(1 + step % 2);
    let corners: Vec<_> = (0..258).map(|step| compute_corner(step).extend(0.0).to_array()).collect();
    let mut builder = GltfBuilder::new();
    builder.set_attribute("POSITION", &corners);
    builder.primitive_mut()["mode"] = json!(5);
    builder.parse_model().unwrap()
}

/// Returns the corners of the triangles of `model` in the file's units, rounded to a thousandth.
pub(super) fn list_corners(model: &Model) -> Vec<[f32; 3]> {
    let size = model.bounds_max - model.bounds_min;
    let center = model.bounds_min.midpoint(model.bounds_max);
    let restore = |position: Vec3| (((position * size + center) * 1e3).round() / 1e3).to_array();
    let meshes = model.parts.iter().map(|part| &part.mesh);
    meshes.flat_map(|mesh| mesh.indices.iter().map(|index| restore(mesh.vertices[*index as usize].position))).collect()
}

/// Returns a UASTC texture of one block, filled with `color`.
pub(super) fn encode_ktx2(color: [u8; 4]) -> Vec<u8> {
    const SOLID_COLOR_MODE: u128 = 0b1_0111;
    const UASTC_COLOR_MODEL: u32 = 166;
    let header = [0_u32, 1, 4, 4, 0, 0, 1, 1, 0, 104, 44, 0, 0, 0, 0, 0, 0];
    let level = [160_u32, 0, 16, 0, 16, 0];
    let descriptor =
        [44, 0, 40 << 16 | 2, 2 << 16 | 1 << 8 | UASTC_COLOR_MODEL, 0x303, 16, 0, 127 << 16, 0, 0, u32::MAX];
    let block = SOLID_COLOR_MODE | u128::from(u32::from_le_bytes(color)) << 5;
    let words = [&header[..], &level, &descriptor, &[0; 3]].concat();
    [b"\xabKTX 20\xbb\r\n\x1a\n", cast_slice::<_, u8>(&words), &block.to_le_bytes()].concat()
}
