//! [`DracoMesh`]: the triangles and attributes of a primitive with `KHR_draco_mesh_compression`.

use super::accessor::{ElementFormat, Elements};
use super::document::Document;
use super::error::{GltfError, MAX_TRIANGLES};
use super::json::{get_element, read_integer};
use draco_core::{DecodeLimits, DecoderBuffer, Mesh, MeshDecoder};
use serde_json::Value;
use std::collections::BTreeMap;
use std::rc::Rc;

pub(super) const DRACO_EXTENSION: &str = "KHR_draco_mesh_compression";
/// An estimate of the decoder's connectivity tables.
const DECODER_BYTES_PER_FACE: usize = 64;

pub(super) struct DracoMesh {
    pub indices: Vec<u32>,
    /// By semantic, such as `POSITION`.
    pub attributes: BTreeMap<String, Rc<Elements>>,
}

impl DracoMesh {
    pub(super) fn decode(document: &Document, primitive: &Value) -> Result<Self, GltfError> {
        let extension = &primitive["extensions"][DRACO_EXTENSION];
        let (source, _) = document.get_view(&extension["bufferView"])?;
        document.reserve_bytes(source.len(), 1)?;
        let limits = DecodeLimits::default()
            .with_max_faces(MAX_TRIANGLES.min(document.remaining_bytes() / DECODER_BYTES_PER_FACE) as u64)
            .with_max_points(3 * MAX_TRIANGLES as u64)
            .with_max_decoded_bytes(document.remaining_bytes() as u64 / 2);
        let mut mesh = Mesh::new();
        let result = MeshDecoder::new().decode(&mut DecoderBuffer::new(source).with_limits(limits), &mut mesh);
        // A stream that fails late has cost as much as one that succeeds.
        document.reserve_bytes(mesh.num_faces(), DECODER_BYTES_PER_FACE)?;
        for index in 0..mesh.num_attributes() {
            document.reserve_bytes(mesh.attribute(index).buffer().data_size(), 1)?;
        }
        result.map_err(|cause| GltfError::invalid_field(DRACO_EXTENSION, cause))?;

        let mut attributes = BTreeMap::new();
        for (semantic, id) in extension["attributes"].as_object().into_iter().flatten() {
            let Some(reference) = primitive["attributes"].get(semantic) else { continue };
            let format = ElementFormat::from_accessor(get_element(document.root(), "accessors", reference)?.1);
            let attribute = read_integer(id).and_then(|id| mesh.attribute_by_unique_id(id.try_into().ok()?));
            let (Some(format), Some(attribute)) = (format, attribute) else {
                return Err(GltfError::invalid_field(DRACO_EXTENSION, format!("it has no valid attribute {semantic}")));
            };
            document.reserve_bytes(mesh.num_points(), format.component_count * size_of::<f32>())?;
            let components = attribute.read_f32s(mesh.num_points(), format.component_count);
            let elements = if attribute.data_type().is_integral() {
                format.normalize_components(components)
            } else {
                Elements { component_count: format.component_count, components }
            };
            attributes.insert(semantic.clone(), Rc::new(elements));
        }
        Ok(Self { indices: mesh.faces().iter().flatten().map(|point| point.0).collect(), attributes })
    }
}
