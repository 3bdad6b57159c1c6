//! Flattens a glTF scene's node hierarchy and instances, merging the primitives that share a material.

use super::accessor::AccessorReader;
use super::document::Document;
use super::error::{GltfError, MAX_NODES, MAX_TRIANGLES};
use super::json::{get_element, list_elements, read_integer, read_numbers};
use super::material::{MaterialReader, VertexUsage};
use super::primitive::{Deformation, PrimitiveReader, count_declared_triangles};
use crate::pack::{MeshPart, Problem};
use crate::table::VertexColorMode;
use glam::{Mat4, Quat, Vec4};
use rustc_hash::FxHashMap;
use serde_json::Value;
use std::collections::BTreeMap;

/// A node of the scene, with its transform to the model's space.
struct PlacedNode<'a> {
    index: usize,
    node: &'a Value,
    transform: Mat4,
    is_visible: bool,
}

fn compose_transform(translation: [f32; 3], rotation: [f32; 4], scale: [f32; 3]) -> Mat4 {
    let rotation = Quat::from_vec4(Vec4::from(rotation).normalize_or(Vec4::W));
    Mat4::from_scale_rotation_translation(scale.into(), rotation, translation.into())
}

fn read_local_transform(node: &Value) -> Mat4 {
    if node["matrix"].is_array() {
        return Mat4::from_cols_array(&read_numbers(&node["matrix"], Mat4::IDENTITY.to_cols_array()));
    }
    compose_transform(
        read_numbers(&node["translation"], [0.0; 3]),
        read_numbers(&node["rotation"], Quat::IDENTITY.to_array()),
        read_numbers(&node["scale"], [1.0; 3]),
    )
}

/// Lists the nodes of the default scene, or of the first one. A cycle ends at [`MAX_NODES`].
fn list_scene_nodes(root: &Value) -> Result<Vec<PlacedNode<'_>>, GltfError> {
    let scenes = list_elements(&root["scenes"]);
    let scene = scenes.get(read_integer(&root["scene"]).unwrap_or(0)).or(scenes.first()).ok_or(GltfError::NoScene)?;
    let mut pending: Vec<_> = list_elements(&scene["nodes"]).iter().map(|node| (node, Mat4::IDENTITY, true)).collect();
    let mut nodes = Vec::new();
    while let Some((reference, parent_transform, is_parent_visible)) = pending.pop() {
        if nodes.len() + pending.len() >= MAX_NODES {
            return Err(GltfError::TooManyNodes);
        }
        let (index, node) = get_element(root, "nodes", reference)?;
        let transform = parent_transform * read_local_transform(node);
        let is_visible = is_parent_visible && node["extensions"]["KHR_node_visibility"]["visible"] != false;
        pending.extend(list_elements(&node["children"]).iter().map(|child| (child, transform, is_visible)));
        nodes.push(PlacedNode { index, node, transform, is_visible });
    }
    Ok(nodes)
}

/// Returns the matrices of the skin of `node` in its rest pose, or none if it has no skin.
fn read_joint_matrices(
    node: &Value,
    node_transforms: &FxHashMap<usize, Mat4>,
    accessors: &mut AccessorReader,
) -> Result<Vec<Mat4>, GltfError> {
    let Some(reference) = node.get("skin") else { return Ok(Vec::new()) };
    let document = accessors.document;
    let (_, skin) = get_element(document.root(), "skins", reference)?;
    let joints = list_elements(&skin["joints"]);
    document.reserve_bytes(joints.len(), size_of::<Mat4>())?;
    let inverse_binds = accessors.read_optional_accessor(&skin["inverseBindMatrices"])?;
    let identity = Mat4::IDENTITY.to_cols_array();
    let compute_matrix = |(index, joint): (usize, &Value)| {
        let inverse_bind = inverse_binds.as_ref().map_or(identity, |matrices| matrices.get_element(index, identity));
        // A joint that is outside the scene keeps its bind pose.
        let transform = read_integer(joint).and_then(|joint| node_transforms.get(&joint));
        transform.map_or(Mat4::IDENTITY, |transform| *transform * Mat4::from_cols_array(&inverse_bind))
    };
    Ok(joints.iter().enumerate().map(compute_matrix).collect())
}

/// Returns the transform of each copy of the mesh of `node`. There is one, unless it has `EXT_mesh_gpu_instancing`.
fn read_instance_transforms(node: &PlacedNode, accessors: &mut AccessorReader) -> Result<Vec<Mat4>, GltfError> {
    let attributes = &node.node["extensions"]["EXT_mesh_gpu_instancing"]["attributes"];
    let translations = accessors.read_optional_accessor(&attributes["TRANSLATION"])?;
    let rotations = accessors.read_optional_accessor(&attributes["ROTATION"])?;
    let scales = accessors.read_optional_accessor(&attributes["SCALE"])?;
    let counts = [&translations, &rotations, &scales].into_iter().flatten().map(|elements| elements.element_count());
    let Some(count) = counts.max() else { return Ok(vec![node.transform]) };
    accessors.document.reserve_bytes(count, size_of::<Mat4>())?;
    let identity = Quat::IDENTITY.to_array();
    let compute_transform = |index| {
        node.transform
            * compose_transform(
                translations.as_ref().map_or([0.0; 3], |elements| elements.get_element(index, [0.0; 3])),
                rotations.as_ref().map_or(identity, |elements| elements.get_element(index, identity)),
                scales.as_ref().map_or([1.0; 3], |elements| elements.get_element(index, [1.0; 3])),
            )
    };
    Ok((0..count).map(compute_transform).collect())
}

/// Subtracts `instance_count` copies of `triangle_count` from `remaining`.
fn reserve_triangles(remaining: &mut usize, triangle_count: usize, instance_count: usize) -> Result<(), GltfError> {
    let total = triangle_count.saturating_mul(instance_count);
    *remaining = remaining.checked_sub(total).ok_or(GltfError::TooManyTriangles)?;
    Ok(())
}

/// Returns a part for each material in use. An invalid primitive is added to `problems` and skipped, unless no other
/// remains. `path` identifies the file in them.
pub(super) fn flatten_scene<'a>(
    document: &'a Document<'a>,
    materials: &mut MaterialReader,
    path: &str,
    problems: &mut Vec<Problem>,
) -> Result<Vec<MeshPart>, GltfError> {
    let root = document.root();
    let nodes = list_scene_nodes(root)?;
    let node_transforms = nodes.iter().map(|node| (node.index, node.transform)).collect();
    let mut reader = PrimitiveReader::new(AccessorReader::new(document));
    let mut parts = BTreeMap::<Option<usize>, (MeshPart, VertexUsage)>::new();
    let mut skipped_primitives = BTreeMap::new();
    let mut remaining_triangles = MAX_TRIANGLES;
    for placed in nodes.iter().filter(|placed| placed.is_visible && !placed.node["mesh"].is_null()) {
        let (mesh_index, mesh) = get_element(root, "meshes", &placed.node["mesh"])?;
        let joint_matrices = read_joint_matrices(placed.node, &node_transforms, &mut reader.accessors)?;
        let transforms = read_instance_transforms(placed, &mut reader.accessors)?;
        let morph_weights = list_elements(placed.node.get("weights").unwrap_or(&mesh["weights"]));
        for (index, primitive) in list_elements(&mesh["primitives"]).iter().enumerate() {
            // Joints place a skinned primitive, so its node's transform does not apply.
            let is_skinned = !joint_matrices.is_empty() && !primitive["attributes"]["JOINTS_0"].is_null();
            let transforms = if is_skinned { &[Mat4::IDENTITY][..] } else { &transforms };
            let deformation =
                Deformation { morph_weights, joint_matrices: if is_skinned { &joint_matrices } else { &[] } };
            // Counting at least one triangle and one instance bounds the work on primitives that draw nothing.
            let declared_count = count_declared_triangles(root, primitive).max(1);
            let instance_count = transforms.len().max(1);
            reserve_triangles(&mut remaining_triangles, declared_count, instance_count)?;
            if skipped_primitives.contains_key(&[mesh_index, index]) {
                continue;
            }
            let material_index = read_integer(&primitive["material"]);
            let (part, usage) = parts.entry(material_index).or_insert_with(|| materials.create_part(material_index));
            match reader.read_mesh(primitive, [mesh_index, index], *usage, &deformation) {
                Ok(source) => {
                    let undeclared_count = (source.indices.len() / 3).saturating_sub(declared_count);
                    reserve_triangles(&mut remaining_triangles, undeclared_count, instance_count)?;
                    if usage.uses_alpha && source.vertices.iter().any(|vertex| vertex.color[3] < 255) {
                        part.material.details.vertex_color_mode = VertexColorMode::ColorAndAlpha;
                    }
                    for transform in transforms {
                        part.mesh.append_transformed(&source, *transform);
                    }
                }
                Err(error @ GltfError::InvalidField { .. }) => {
                    skipped_primitives.insert([mesh_index, index], error);
                }
                Err(error) => return Err(error),
            }
        }
    }
    let parts: Vec<_> =
        parts.into_values().map(|(part, _)| part).filter(|part| !part.mesh.indices.is_empty()).collect();
    for ([mesh_index, index], error) in skipped_primitives {
        let field = format!("meshes[{mesh_index}].primitives[{index}]");
        if parts.is_empty() {
            return Err(GltfError::invalid_field(field, error));
        }
        problems.push(Problem::new(path, &field, format!("{error}, so the primitive is skipped")));
    }
    Ok(parts)
}
