//! Triangle meshes in main memory. A model is a list of [`MeshPart`]s, each with one material.

use crate::table::{AssetId, MaterialSlot, RenderMaterial};
use glam::{Mat3, Mat4, Vec2, Vec3};
use serde::{Deserialize, Serialize};

/// A vertex in the layout of the GPU's vertex buffers.
#[repr(C)]
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Vertex {
    pub position: Vec3,
    pub normal: Vec3,
    pub uv: Vec2,
    /// Interpreted according to the part's [`ShadingModel`].
    pub color: [u8; 4],
    /// For the textures whose mapping asks for it.
    pub second_uv: Vec2,
}

/// An indexed triangle list. Front faces wind counter-clockwise.
#[derive(Clone, Debug, Default)]
pub struct Mesh {
    pub vertices: Vec<Vertex>,
    pub indices: Vec<u32>,
}

/// Returns the matrix that transforms normals as `transform` does positions.
pub(super) fn compute_normal_matrix(transform: Mat4) -> Mat3 {
    let Mat3 { x_axis, y_axis, z_axis } = Mat3::from_mat4(transform);
    // The cofactors exist for a transform that flattens an axis, unlike the inverse.
    let cofactors = Mat3::from_cols(y_axis.cross(z_axis), z_axis.cross(x_axis), x_axis.cross(y_axis));
    if x_axis.dot(cofactors.x_axis) < 0.0 { -cofactors } else { cofactors }
}

impl Mesh {
    /// Appends a copy of `source` that is transformed by `transform`.
    pub(super) fn append_transformed(&mut self, source: &Self, transform: Mat4) {
        let base_vertex = self.vertices.len() as u32;
        let first_index = self.indices.len();
        self.indices.extend(source.indices.iter().map(|index| base_vertex + index));
        // A mirroring transform reverses the winding order.
        if transform.determinant() < 0.0 {
            self.indices[first_index..].reverse();
        }
        let normal_matrix = compute_normal_matrix(transform);
        self.vertices.extend(source.vertices.iter().map(|vertex| Vertex {
            position: transform.transform_point3(vertex.position),
            normal: (normal_matrix * vertex.normal).normalize_or(Vec3::Y),
            ..*vertex
        }));
    }

    /// Returns the minimum and maximum corners of the bounding box.
    pub fn compute_bounds(&self) -> (Vec3, Vec3) {
        let positions = self.vertices.iter().map(|vertex| vertex.position);
        positions.fold((Vec3::MAX, Vec3::MIN), |(min, max), position| (min.min(position), max.max(position)))
    }

    /// Maps the box from `min` to `max` onto the unit box centered on the origin.
    pub fn normalize_to_unit_box(&mut self, (min, max): (Vec3, Vec3)) {
        let size = (max - min).max(Vec3::splat(1e-6));
        for vertex in &mut self.vertices {
            vertex.position = (vertex.position - (min + max) / 2.0) / size;
            vertex.normal = (vertex.normal * size).normalize_or(Vec3::Y);
        }
    }

    /// Sets each vertex's normal to the area-weighted mean of its triangles' normals.
    pub fn compute_smooth_normals(&mut self) {
        for vertex in &mut self.vertices {
            vertex.normal = Vec3::ZERO;
        }
        for triangle in self.indices.as_chunks::<3>().0 {
            let [a, b, c] = triangle.map(|index| self.vertices[index as usize].position);
            for index in triangle {
                self.vertices[*index as usize].normal += (b - a).cross(c - a);
            }
        }
        for vertex in &mut self.vertices {
            vertex.normal = vertex.normal.normalize_or(Vec3::Y);
        }
    }
}

/// Selects the shader that draws a part.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ShadingModel {
    /// The texture times the vertex color, tinted by the instance's color in proportion to the vertex's alpha.
    /// The renderer replaces it with the cheapest model that can draw the part's material.
    #[default]
    Lit,
    /// `Lit` without a specular highlight, for rough surfaces.
    Matte,
    /// The instance's color, with its text color where the texture is white.
    Decal,
    /// The instance's first sprite where the vertex color is red, its second where green, and otherwise its color.
    Sprite,
    /// The texture times the vertex color, which contains the lighting.
    BakedLighting,
    /// Every parameter and texture of an opaque [`RenderMaterial`].
    Pbr,
    /// `Pbr` without face culling.
    PbrDoubleSided,
    /// `Pbr`, discarding the fragments whose alpha is below the cutoff.
    AlphaMask,
    /// `Pbr`, blended after all opaque geometry.
    AlphaBlend,
}

impl ShadingModel {
    /// In the order of the discriminants.
    pub const ALL: [Self; 9] = [
        Self::Lit,
        Self::Matte,
        Self::Decal,
        Self::Sprite,
        Self::BakedLighting,
        Self::Pbr,
        Self::PbrDoubleSided,
        Self::AlphaMask,
        Self::AlphaBlend,
    ];

    pub fn is_pbr(self) -> bool {
        self >= Self::Pbr
    }

    pub fn uses_alpha(self) -> bool {
        self >= Self::AlphaMask
    }
}

/// A simplified index list over the vertices of the full mesh.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LodLevel {
    pub indices: Vec<u32>,
    /// The deviation from the full mesh, in the mesh's units.
    pub error: f32,
}

/// A part's levels of detail. Both lists are ordered from fine to coarse.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LodChain {
    /// The levels that are coarser than the full mesh.
    pub render_levels: Vec<LodLevel>,
    /// Levels that preserve only positions. If there are none, the full mesh casts the shadow.
    pub shadow_levels: Vec<LodLevel>,
}

/// The triangles of a model that share one material.
#[derive(Clone, Debug)]
pub struct MeshPart {
    pub mesh: Mesh,
    pub lods: LodChain,
    pub shading_model: ShadingModel,
    /// The hash of the material's name, by which a [`MaterialSlot`] overrides `material`.
    pub material_name: AssetId,
    pub material: RenderMaterial,
}

impl MeshPart {
    pub fn new(mesh: Mesh, shading_model: ShadingModel, roughness: f32, color_texture: Option<AssetId>) -> Self {
        let material = RenderMaterial { roughness, textures: [color_texture, None, None], ..RenderMaterial::default() };
        Self { mesh, lods: LodChain::default(), shading_model, material_name: AssetId::default(), material }
    }

    pub fn into_metallic(self) -> Self {
        Self { material: RenderMaterial { metallic: 1.0, ..self.material }, ..self }
    }
}

/// Returns the material that the first of `slots` to match the part `material_name` assigns, if it can be found.
pub fn find_slot_material<'a>(
    slots: &[MaterialSlot],
    material_name: AssetId,
    find_material: impl FnOnce(&AssetId) -> Option<&'a RenderMaterial>,
) -> Option<&'a RenderMaterial> {
    find_material(&slots.iter().find(|slot| slot.part.is_none_or(|name| name == material_name))?.material)
}
