//! Reads a glTF 2.0 model, binary or text, into one [`MeshPart`] per material, scaled to fill the unit box.
//!
//! [`Model::parse`] opens a `Document`, which owns the JSON and the bytes that it refers to, and flattens its scene.
//! Accessors are decoded on demand, and every decoder reserves its output from one budget before it allocates.

mod accessor;
mod container;
mod document;
mod draco;
mod error;
mod extensions;
mod json;
mod material;
mod meshopt;
mod primitive;
mod scene;
mod uri;

pub(super) use container::bundle_side_files;
pub use error::GltfError;

use super::{AssetSource, ImageSource, MeshPart, Problem};
use crate::table::{AssetId, is_valid_vector};
use container::Container;
use document::Document;
use glam::Vec3;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// A parsed model, with its bounds in the file's units before `parts` were scaled.
pub struct Model {
    pub parts: Vec<MeshPart>,
    /// The images that the parts' materials refer to.
    pub images: BTreeMap<AssetId, ImageSource>,
    pub bounds_min: Vec3,
    pub bounds_max: Vec3,
    /// What the file has that is not drawn.
    pub problems: Vec<Problem>,
}

impl Model {
    /// Parses `bytes`, the contents of the file at `path`. Its side files are read from `files`.
    pub fn parse(path: &str, bytes: &[u8], files: Option<&AssetSource>) -> Result<Self, GltfError> {
        // The Draco and meshopt libraries may panic on invalid data.
        catch_unwind(AssertUnwindSafe(|| Self::parse_unguarded(path, bytes, files)))
            .unwrap_or(Err(GltfError::DecoderPanicked))
    }

    fn parse_unguarded(path: &str, bytes: &[u8], files: Option<&AssetSource>) -> Result<Self, GltfError> {
        let document = Document::new(Container::open(path, bytes, files)?);
        let mut problems = extensions::check_required_extensions(document.root(), path)?;
        let mut materials = material::MaterialReader::new(&document, path);
        let mut parts = scene::flatten_scene(&document, &mut materials, path, &mut problems)?;
        problems.append(&mut materials.problems);
        let (bounds_min, bounds_max) = parts
            .iter()
            .map(|part| part.mesh.compute_bounds())
            .reduce(|(min, max), (part_min, part_max)| (min.min(part_min), max.max(part_max)))
            .filter(|(min, max)| is_valid_vector(*min) && is_valid_vector(*max))
            .ok_or(GltfError::NoTriangles)?;
        for part in &mut parts {
            part.mesh.normalize_to_unit_box((bounds_min, bounds_max));
        }
        Ok(Self { parts, images: materials.images, bounds_min, bounds_max, problems })
    }
}
