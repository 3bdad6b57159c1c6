//! [`PrimitiveReader`] converts one primitive to a triangle list, with its morph targets and skin applied.

use super::accessor::{AccessorReader, Elements};
use super::draco::{DRACO_EXTENSION, DracoMesh};
use super::error::GltfError;
use super::json::{get_element, list_elements, read_integer, read_number};
use super::material::{VertexUsage, linear_to_srgb};
use crate::pack::mesh::compute_normal_matrix;
use crate::pack::{Mesh, Vertex};
use glam::{Mat4, Vec2, Vec3};
use rustc_hash::FxHashMap;
use serde_json::Value;
use std::rc::Rc;

const TRIANGLE_LIST_MODE: usize = 4;
const TRIANGLE_STRIP_MODE: usize = 5;
const TRIANGLE_FAN_MODE: usize = 6;
/// A primitive without normals is flat shaded up to this size. A larger one is a scan, whose facets are too small to
/// see, and which could not be simplified with a seam at every edge.
const MAX_FLAT_SHADED_TRIANGLES: usize = 50_000;

/// What a node applies to the vertices of its mesh.
pub(super) struct Deformation<'a> {
    pub morph_weights: &'a [Value],
    /// From the mesh's space to the model's, for each joint. Empty without a skin.
    pub joint_matrices: &'a [Mat4],
}

pub(super) struct PrimitiveReader<'a> {
    pub accessors: AccessorReader<'a>,
    /// By the index of the mesh and that of the primitive.
    draco_meshes: FxHashMap<[usize; 2], Result<Rc<DracoMesh>, GltfError>>,
}

/// A primitive whose attributes may be in a Draco stream.
struct AttributeSource<'a> {
    primitive: &'a Value,
    draco_mesh: Option<Rc<DracoMesh>>,
}

fn get_mode(primitive: &Value) -> usize {
    read_integer(&primitive["mode"]).unwrap_or(TRIANGLE_LIST_MODE)
}

/// Returns the number of triangles that the accessors of `primitive` declare, without decoding them.
pub(super) fn count_declared_triangles(root: &Value, primitive: &Value) -> usize {
    let reference = primitive.get("indices").unwrap_or(&primitive["attributes"]["POSITION"]);
    let accessor = get_element(root, "accessors", reference).ok();
    let index_count = accessor.and_then(|(_, accessor)| read_integer(&accessor["count"])).unwrap_or(0);
    match get_mode(primitive) {
        TRIANGLE_LIST_MODE => index_count / 3,
        TRIANGLE_STRIP_MODE | TRIANGLE_FAN_MODE => index_count.saturating_sub(2),
        _ => 0,
    }
}

fn convert_to_triangle_list(mut indices: Vec<u32>, mode: usize) -> Vec<u32> {
    if mode == TRIANGLE_LIST_MODE {
        indices.truncate(indices.len() / 3 * 3);
        return indices;
    }
    let triangles = indices.array_windows().enumerate().map(|(index, &[a, b, c])| match mode {
        TRIANGLE_FAN_MODE => [indices[0], b, c],
        _ if index % 2 == 0 => [a, b, c],
        _ => [a, c, b],
    });
    // Exporters join strips with degenerate triangles.
    triangles.filter(|[a, b, c]| a != b && b != c && c != a).flatten().collect()
}

impl<'a> PrimitiveReader<'a> {
    pub(super) fn new(accessors: AccessorReader<'a>) -> Self {
        Self { accessors, draco_meshes: FxHashMap::default() }
    }

    /// `location` is the index of the mesh and that of `primitive` in it. The result has no unused vertex.
    pub(super) fn read_mesh(
        &mut self,
        primitive: &Value,
        location: [usize; 2],
        usage: VertexUsage,
        deformation: &Deformation,
    ) -> Result<Mesh, GltfError> {
        let mode = get_mode(primitive);
        if !(TRIANGLE_LIST_MODE..=TRIANGLE_FAN_MODE).contains(&mode) {
            return Err(GltfError::invalid_field("mode", format!("{mode} is not a triangle list, strip or fan")));
        }
        let document = self.accessors.document;
        let draco_mesh = primitive["extensions"].get(DRACO_EXTENSION).map(|_| {
            let entry = self.draco_meshes.entry(location);
            entry.or_insert_with(|| DracoMesh::decode(document, primitive).map(Rc::new)).clone()
        });
        let source = AttributeSource { primitive, draco_mesh: draco_mesh.transpose()? };
        let Some(positions) = self.read_attribute(&source, "POSITION")? else {
            return Err(GltfError::invalid_field("attributes", "it has no POSITION"));
        };
        let mut indices = match &source.draco_mesh {
            Some(draco_mesh) => draco_mesh.indices.clone(),
            None => match self.accessors.read_optional_accessor(&primitive["indices"])? {
                Some(indices) => {
                    let indices = indices.components.iter().step_by(indices.component_count);
                    convert_to_triangle_list(indices.map(|index| *index as u32).collect(), mode)
                }
                None => convert_to_triangle_list((0..positions.element_count() as u32).collect(), mode),
            },
        };
        let source_indices = self.compact_indices(&mut indices, positions.element_count())?;

        let normals = self.read_attribute(&source, "NORMAL")?;
        let uvs = self.read_attribute(&source, "TEXCOORD_0")?;
        let second_uvs = match usage.second_uv_set {
            Some(set) => self.read_attribute(&source, &format!("TEXCOORD_{set}"))?.or(uvs.clone()),
            None => None,
        };
        let colors = self.read_attribute(&source, "COLOR_0")?;
        let read_uv = |uvs: &Option<Rc<Elements>>, index| {
            uvs.as_ref().map_or(Vec2::ZERO, |uvs| uvs.get_element(index, [0.0; 2]).into())
        };
        let create_vertex = |&index: &usize| Vertex {
            position: positions.get_element(index, [0.0; 3]).into(),
            normal: normals.as_ref().map_or(Vec3::Y, |normals| normals.get_element(index, [0.0, 1.0, 0.0]).into()),
            uv: read_uv(&uvs, index),
            color: colors.as_ref().map_or([255; 4], |colors| {
                let [r, g, b, alpha] = colors.get_element(index, [1.0; 4]);
                let [r, g, b] = [r, g, b].map(linear_to_srgb);
                [r, g, b, if usage.uses_alpha { (alpha * 255.0).round() as u8 } else { 255 }]
            }),
            second_uv: read_uv(&second_uvs, index),
        };
        let mut mesh = Mesh { vertices: source_indices.iter().map(create_vertex).collect(), indices };
        self.apply_morph_targets(primitive, deformation.morph_weights, &source_indices, &mut mesh.vertices)?;
        if !deformation.joint_matrices.is_empty() {
            self.apply_skin(&source, deformation.joint_matrices, &source_indices, &mut mesh.vertices)?;
        }
        if normals.is_none() {
            if mesh.indices.len() / 3 <= MAX_FLAT_SHADED_TRIANGLES {
                mesh.vertices = mesh.indices.iter().map(|index| mesh.vertices[*index as usize]).collect();
                mesh.indices = (0..mesh.vertices.len() as u32).collect();
            }
            mesh.compute_smooth_normals();
        }
        Ok(mesh)
    }

    fn read_attribute(&mut self, source: &AttributeSource, semantic: &str) -> Result<Option<Rc<Elements>>, GltfError> {
        match source.draco_mesh.as_ref().and_then(|mesh| mesh.attributes.get(semantic)) {
            Some(elements) => Ok(Some(elements.clone())),
            None => self.accessors.read_optional_accessor(&source.primitive["attributes"][semantic]),
        }
    }

    /// Renumbers `indices` in order of first use, since primitives may share one large accessor. Returns the original
    /// index of each new one.
    fn compact_indices(&self, indices: &mut [u32], vertex_count: usize) -> Result<Vec<usize>, GltfError> {
        let (Some(&min), Some(&max)) = (indices.iter().min(), indices.iter().max()) else { return Ok(Vec::new()) };
        if max as usize >= vertex_count {
            return Err(GltfError::invalid_field("indices", format!("index {max} is not below {vertex_count}")));
        }
        let range_length = (max - min) as usize + 1;
        // A table that is no longer than `indices` is already bounded by the triangle limit.
        self.accessors.document.reserve_bytes(range_length.saturating_sub(indices.len()), 1)?;
        let mut new_indices = vec![u32::MAX; range_length];
        let mut source_indices = Vec::new();
        for index in indices {
            let new_index = &mut new_indices[(*index - min) as usize];
            if *new_index == u32::MAX {
                *new_index = source_indices.len() as u32;
                source_indices.push(*index as usize);
            }
            *index = *new_index;
        }
        Ok(source_indices)
    }

    fn apply_morph_targets(
        &mut self,
        primitive: &Value,
        weights: &[Value],
        source_indices: &[usize],
        vertices: &mut [Vertex],
    ) -> Result<(), GltfError> {
        for (target, weight) in list_elements(&primitive["targets"]).iter().zip(weights) {
            let weight = read_number(weight, 0.0);
            let affected_count = if weight == 0.0 { 0 } else { vertices.len() };
            self.accessors.document.reserve_bytes(affected_count + 1, size_of::<Vec3>())?;
            for semantic in ["POSITION", "NORMAL"].into_iter().filter(|_| weight != 0.0) {
                let Some(offsets) = self.accessors.read_optional_accessor(&target[semantic])? else { continue };
                for (vertex, index) in vertices.iter_mut().zip(source_indices) {
                    let attribute = if semantic == "POSITION" { &mut vertex.position } else { &mut vertex.normal };
                    *attribute += Vec3::from(offsets.get_element(*index, [0.0; 3])) * weight;
                }
            }
        }
        Ok(())
    }

    fn apply_skin(
        &mut self,
        source: &AttributeSource,
        joint_matrices: &[Mat4],
        source_indices: &[usize],
        vertices: &mut [Vertex],
    ) -> Result<(), GltfError> {
        let mut influence_sets = Vec::new();
        for [joints, weights] in [["JOINTS_0", "WEIGHTS_0"], ["JOINTS_1", "WEIGHTS_1"]] {
            influence_sets.extend(self.read_attribute(source, joints)?.zip(self.read_attribute(source, weights)?));
        }
        for (vertex, &index) in vertices.iter_mut().zip(source_indices) {
            let mut matrix = Mat4::ZERO;
            let mut total_weight = 0.0;
            for (joints, weights) in &influence_sets {
                let influences = joints.get_element(index, [0.0; 4]).into_iter();
                for (joint, weight) in influences.zip(weights.get_element(index, [0.0; 4])) {
                    if let Some(joint_matrix) = joint_matrices.get(joint as usize).filter(|_| weight > 0.0) {
                        matrix += *joint_matrix * weight;
                        total_weight += weight;
                    }
                }
            }
            if total_weight > 0.0 {
                vertex.position = matrix.transform_point3(vertex.position) / total_weight;
                vertex.normal = (compute_normal_matrix(matrix) * vertex.normal).normalize_or(Vec3::Y);
            }
        }
        Ok(())
    }
}
