//! Turns a model into a die that can be read. See [`fit_die_model`].
//!
//! The model's faces and their values come from `dieFaces`, from a die maker's recipe and texture atlas, or from Dicey
//! Table's layout of a d6. The model is then aligned with the built-in polyhedron, which physics uses as the collider.

use super::models::{Model, make_sidecar_path};
use super::schema::{SceneObject, Xyz};
use crate::pack::AssetLoader;
use crate::table::{Die, DieModel, Pose};
use glam::{Mat3, Quat, Vec2, Vec3};
use serde::Deserialize;
use serde_json::Value;
use std::sync::Arc;

/// The normals of the faces 1 to 6 of Dicey Table's d6.
const D6_NORMALS: [Vec3; 6] = [Vec3::NEG_Y, Vec3::Z, Vec3::NEG_X, Vec3::X, Vec3::NEG_Z, Vec3::Y];
/// Only this many of a model's largest triangles are searched for its faces.
const MAX_EXAMINED_TRIANGLES: usize = 2048;
const MIN_COPLANAR_COSINE: f32 = 0.9995;
/// A face may deviate from the polyhedron's by 14 degrees, as the proportions of ten-sided dice vary.
const MIN_ALIGNMENT_COSINE: f32 = 0.97;
/// Limits a face's value, so that the total of a roll cannot overflow.
const MAX_FACE_VALUE: u64 = 1_000_000;

#[derive(Debug, thiserror::Error)]
pub(super) enum DieModelError {
    #[error("it has neither dieFaces, nor a recipe that matches its texture, nor the dieFaceLayout \"die-d6\"")]
    UnknownLayout,
    #[error("face {0} needs a whole `value` from 0 to {MAX_FACE_VALUE}")]
    InvalidValue(usize),
    #[error("face {0} of dieFaces needs a `normal`")]
    MissingNormal(usize),
    #[error("its {0} faces are not those of a d4, d6, d8, d10, d12 or d20")]
    UnknownShape(usize),
}

pub(super) struct FittedDie {
    pub die: Die,
    /// In the model's units.
    pub width: f32,
    /// The model's origin in the die's space, in the model's units.
    pub origin: Vec3,
    pub visual: DieModel,
}

/// A set of coplanar triangles.
#[derive(Clone, Copy)]
struct Facet {
    normal: Vec3,
    area: f32,
    /// The integral of the texture coordinates over the area.
    uv_integral: Vec2,
}

/// A model's geometry in its own units, relative to the center of its bounds.
struct DieMesh {
    positions: Vec<Vec3>,
    /// From the largest to the smallest.
    facets: Vec<Facet>,
}

/// Returns `None` if the model's meshes left `loader` before the first call.
fn get_or_analyze_mesh(model: &Model, loader: &mut AssetLoader) -> Option<Arc<DieMesh>> {
    if let Some(cached) = loader.get_cached::<Arc<DieMesh>>(&model.path) {
        return Some(cached);
    }
    let mut positions = Vec::new();
    let mut triangles = Vec::new();
    for mesh in loader.find_pending_model(model.info.id)?.iter().map(|part| &part.mesh) {
        positions.extend(mesh.vertices.iter().map(|vertex| vertex.position * model.info.size));
        for indices in mesh.indices.as_chunks::<3>().0 {
            let vertices = indices.map(|index| mesh.vertices[index as usize]);
            let [a, b, c] = vertices.map(|vertex| vertex.position * model.info.size);
            let (normal, area) = ((b - a).cross(c - a) / 2.0).normalize_and_length();
            let uv_integral = vertices.iter().map(|vertex| vertex.uv).sum::<Vec2>() * area / 3.0;
            triangles.push(Facet { normal, area, uv_integral });
        }
    }
    triangles.sort_by(|a, b| b.area.total_cmp(&a.area));
    let mut facets: Vec<Facet> = Vec::new();
    for triangle in triangles.into_iter().take(MAX_EXAMINED_TRIANGLES) {
        match facets.iter_mut().find(|facet| facet.normal.dot(triangle.normal) > MIN_COPLANAR_COSINE) {
            Some(facet) => {
                facet.area += triangle.area;
                facet.uv_integral += triangle.uv_integral;
            }
            None => facets.push(triangle),
        }
    }
    facets.sort_by(|a, b| b.area.total_cmp(&a.area));
    let mesh = Arc::new(DieMesh { positions, facets });
    loader.insert_cached(&model.path, mesh.clone());
    Some(mesh)
}

/// Returns the normals of the `face_count` faces of `mesh` in the order of their cells in the die maker's atlas, which
/// is a grid that is filled row by row. Returns `None` unless each face has a cell of its own.
fn list_normals_by_atlas_cell(mesh: &DieMesh, face_count: usize) -> Option<Vec<Vec3>> {
    let facets = mesh.facets.get(..face_count).filter(|facets| !facets.is_empty())?;
    let column_count = (face_count as f32).sqrt().ceil() as usize;
    [column_count, face_count.div_ceil(column_count)].into_iter().find_map(|row_count| {
        let mut normals = vec![None; face_count];
        for facet in facets {
            let uv = (facet.uv_integral / facet.area).clamp(Vec2::ZERO, Vec2::splat(0.999));
            let cell_index = (uv.y * row_count as f32) as usize * column_count + (uv.x * column_count as f32) as usize;
            *normals.get_mut(cell_index)? = Some(facet.normal);
        }
        normals.into_iter().collect()
    })
}

/// Each of `entries` is a number, or an object with a `value`. An object without one has its index plus one.
fn parse_face_values(entries: &[Value]) -> Result<Vec<u32>, DieModelError> {
    let parse_value = |(index, entry): (usize, &Value)| {
        let value = if entry.is_object() { &entry["value"] } else { entry };
        let value = if value.is_null() { Some(index as u64 + 1) } else { value.as_u64() };
        value
            .filter(|value| *value <= MAX_FACE_VALUE)
            .map(|value| value as u32)
            .ok_or(DieModelError::InvalidValue(index))
    };
    entries.iter().enumerate().map(parse_value).collect()
}

fn parse_face_normal(entry: &Value) -> Option<Vec3> {
    Xyz::deserialize(entry.get("normal")?).ok()?.to_vec3().try_normalize()
}

/// The outward normal and the value of each of a model's faces.
struct FaceTable {
    normals: Vec<Vec3>,
    values: Vec<u32>,
}

fn read_face_table(
    object: &SceneObject,
    model: &Model,
    mesh: &DieMesh,
    loader: &mut AssetLoader,
) -> Result<FaceTable, DieModelError> {
    let [meta, recipe] = ["meta", "die"].map(|kind| get_or_read_sidecar(model, kind, loader));
    let list_settings = |key: &'static str| [object.metadata_value(key), &meta["metadata"][key]].into_iter();
    let listed_faces = list_settings("dieFaces").filter_map(Value::as_array).find(|faces| !faces.is_empty());
    if let Some(faces) = listed_faces.filter(|faces| faces.iter().any(|face| face.get("normal").is_some())) {
        let parse_normal = |(index, face)| parse_face_normal(face).ok_or(DieModelError::MissingNormal(index));
        let normals = faces.iter().enumerate().map(parse_normal).collect::<Result<_, _>>()?;
        return Ok(FaceTable { normals, values: parse_face_values(faces)? });
    }
    let recipe_faces = recipe["faces"].as_array();
    let has_d6_layout = list_settings("dieFaceLayout").find_map(Value::as_str) == Some("die-d6");
    let normals = recipe_faces
        .and_then(|faces| list_normals_by_atlas_cell(mesh, faces.len()))
        .or(has_d6_layout.then(|| D6_NORMALS.into()))
        .ok_or(DieModelError::UnknownLayout)?;
    let values = match listed_faces.or(recipe_faces) {
        Some(faces) if faces.len() != normals.len() => return Err(DieModelError::UnknownShape(faces.len())),
        Some(faces) => parse_face_values(faces)?,
        None => (1..).take(normals.len()).collect(),
    };
    Ok(FaceTable { normals, values })
}

/// Returns null if the model has no valid sidecar file of this `kind`.
fn get_or_read_sidecar(model: &Model, kind: &str, loader: &mut AssetLoader) -> Arc<Value> {
    let path = make_sidecar_path(&model.path, kind);
    loader.get_cached::<Arc<Value>>(&path).unwrap_or_else(|| {
        let json = Arc::new(loader.files().and_then(|files| files.read_json::<Value>(&path).ok()).unwrap_or_default());
        loader.insert_cached(&path, json.clone());
        json
    })
}

/// Returns the smallest rotation that takes each of `normals` to a face of `die`, or `None` if there is none.
fn find_alignment(normals: &[Vec3], die: Die) -> Option<Quat> {
    let build_frame = |first: Vec3, second: Vec3| {
        let tangent = second.reject_from_normalized(first).try_normalize()?;
        Some(Quat::from_mat3(&Mat3::from_cols(first, tangent, first.cross(tangent))))
    };
    let (first, others) = normals.split_first()?;
    let neighbor = others.iter().max_by(|a, b| a.dot(*first).total_cmp(&b.dot(*first)))?;
    let from_model_frame = build_frame(*first, *neighbor)?.inverse();
    let polyhedron = die.polyhedron();
    let faces = &polyhedron.faces;
    // The mean alignment of the faces, if each of the polyhedron's has one of the model's near it.
    let score_rotation = |rotation: Quat| {
        let cosines = faces.iter().map(|face| {
            let local_normal = rotation.inverse() * face.normal;
            let cosine = normals.iter().map(|normal| normal.dot(local_normal)).fold(-1.0, f32::max);
            (cosine > MIN_ALIGNMENT_COSINE).then_some(cosine)
        });
        cosines.sum::<Option<f32>>()
    };
    let frames = faces.iter().enumerate().flat_map(|(index, first)| {
        let others = faces[..index].iter().chain(&faces[index + 1..]);
        others
            .filter(|second| second.normal.dot(first.normal) > -0.9)
            .filter_map(|second| build_frame(first.normal, second.normal))
    });
    let rotations = frames.map(|frame| (frame * from_model_frame).normalize());
    let scored = rotations.filter_map(|rotation| Some((rotation, score_rotation(rotation)?)));
    let (best, _) = scored.max_by(|a, b| a.1.total_cmp(&b.1))?;
    let equivalents = polyhedron.symmetries.iter().map(|symmetry| (*symmetry * best).normalize());
    equivalents.max_by(|a, b| a.w.abs().total_cmp(&b.w.abs()))
}

/// Fits a built-in die to `model`. `declared_die` is used if it has as many faces as the model.
pub(super) fn fit_die_model(
    object: &SceneObject,
    declared_die: Die,
    model: &Model,
    loader: &mut AssetLoader,
) -> Result<FittedDie, DieModelError> {
    let mesh = get_or_analyze_mesh(model, loader).ok_or(DieModelError::UnknownLayout)?;
    let FaceTable { normals, values } = read_face_table(object, model, &mesh, loader)?;
    let face_count = normals.len();
    let mut dice = std::iter::once(&declared_die).chain(Die::ALL.iter());
    let die =
        *dice.find(|die| die.polyhedron().faces.len() == face_count).ok_or(DieModelError::UnknownShape(face_count))?;
    let rotation = find_alignment(&normals, die).ok_or(DieModelError::UnknownShape(face_count))?;

    let measure_support = |normal: Vec3| mesh.positions.iter().map(|position| position.dot(normal)).fold(0.0, f32::max);
    let distances: Vec<f32> = normals.iter().copied().map(measure_support).collect();
    let width = distances.iter().sum::<f32>() / face_count as f32 / die.inradius();
    (width > 0.0).ok_or(DieModelError::UnknownShape(face_count))?;
    // The point that is equally far from all faces. Only a d4's differs from the center of the bounds.
    let weighted_normals = normals.iter().zip(&distances).map(|(normal, distance)| *normal * *distance);
    let center = weighted_normals.sum::<Vec3>() * 3.0 / face_count as f32;
    let mut face_values = vec![0; face_count];
    for (normal, value) in normals.iter().zip(values) {
        face_values[die.find_nearest_face(rotation * *normal)] = value;
    }
    let pose = Pose::new(rotation * -center / width, rotation);
    let visual = DieModel { model: model.info.id, pose, size: model.info.size / width, face_values };
    Ok(FittedDie { die, width, origin: rotation * (model.origin - center), visual })
}
