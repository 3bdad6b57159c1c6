//! Builds dice meshes with rounded edges from the polyhedra that physics uses as their colliders.

use super::decal_atlas::DecalCell;
use crate::pack::presets::builtin_asset_id;
use crate::pack::{Mesh, MeshPart, ShadingModel};
use crate::table::{Die, DieFace};
use glam::{Vec2, Vec3, vec2};

pub(crate) fn build_models() -> Vec<(String, Vec<MeshPart>)> {
    let build_parts = |die, radius, get_cell: &dyn Fn(usize, &DieFace) -> DecalCell| {
        let part = MeshPart::new(
            build_rounded_die(die, radius, get_cell),
            ShadingModel::Decal,
            0.22,
            Some(builtin_asset_id("marks")),
        );
        vec![part.with_lod(build_rounded_die(die, 0.0, get_cell), radius * 0.4)]
    };
    let numbered = Die::ALL.iter().map(|&die| {
        let get_cell = |index: usize, face: &DieFace| match die {
            Die::D4 => DecalCell::D4Face(index as u32),
            Die::D100 => DecalCell::Tens(face.value / 10),
            _ => DecalCell::Number(face.value),
        };
        (die.name().to_string(), build_parts(die, if die == Die::D4 { 0.035 } else { 0.075 }, &get_cell))
    });
    numbered.chain([("pips".into(), build_parts(Die::D6, 0.11, &|_, face| DecalCell::Pips(face.value)))]).collect()
}

/// Builds `die` with its edges and corners rounded to `radius`. `get_cell` maps a face and its index to its decal.
pub(crate) fn build_rounded_die(die: Die, radius: f32, get_cell: impl Fn(usize, &DieFace) -> DecalCell) -> Mesh {
    let polyhedron = die.polyhedron();
    let blank_uv = DecalCell::Blank.to_atlas_uv(Vec2::ZERO);
    let core_scale = 1.0 - radius / die.inradius();
    let mut mesh = Mesh::default();
    for (index, face) in polyhedron.faces.iter().enumerate() {
        let center = face.vertices.iter().sum::<Vec3>() / face.vertices.len() as f32;
        let distance_to_center = |corner: &Vec3| corner.distance(center);
        let farthest = face.vertices.iter().fold(face.vertices[0], |farthest, corner| {
            if distance_to_center(corner) > distance_to_center(&farthest) + 1e-3 { *corner } else { farthest }
        });
        let up = if die == Die::D6 { face.vertices[0].midpoint(face.vertices[1]) } else { farthest } - center;
        let up = up.normalize();
        let decal_size = distance_to_center(&farthest) * if face.vertices.len() == 3 { 2.02 } else { 1.9 };
        let decal_size = if die == Die::D6 { 1.35 } else { decal_size };
        let right = up.cross(face.normal);
        let push_face_vertex = |corner: &Vec3| {
            let cell_point = (vec2((corner - center).dot(right), -(corner - center).dot(up)) * core_scale / decal_size)
                .clamp_length_max(0.5);
            mesh.push_vertex(
                corner * core_scale + face.normal * radius,
                face.normal,
                get_cell(index, face).to_atlas_uv(cell_point),
            )
        };
        let corners: Vec<u32> = face.vertices.iter().map(push_face_vertex).collect();
        mesh.push_polygon(&corners);
        // Each face adds its half of every edge's bevel, and its sector of every corner.
        for (&a, &b) in face.vertices.iter().zip(face.vertices.iter().cycle().skip(1)) {
            let adjacent_faces =
                |corner: Vec3| polyhedron.faces.iter().filter(move |other| other.vertices.contains(&corner));
            let edge_normal =
                adjacent_faces(a).filter(|other| other.vertices.contains(&b)).map(|other| other.normal).sum::<Vec3>();
            let normals =
                [0.0, 0.5, 1.0].map(|fraction| face.normal.lerp(edge_normal.normalize(), fraction).normalize());
            let mut push_bevel_vertex =
                |corner: Vec3, normal: Vec3| mesh.push_vertex(corner * core_scale + normal * radius, normal, blank_uv);
            let [row_a, row_b] = [a, b].map(|corner| normals.map(|normal| push_bevel_vertex(corner, normal)));
            let tips = [a, b].map(|corner| {
                push_bevel_vertex(corner, adjacent_faces(corner).map(|other| other.normal).sum::<Vec3>().normalize())
            });
            for step in 0..2 {
                mesh.push_polygon(&[row_a[step], row_b[step], row_b[step + 1], row_a[step + 1]]);
            }
            for (tip, side) in tips.into_iter().zip([row_a, row_b]) {
                mesh.push_polygon(&[tip, side[0], side[1], side[2]]);
            }
        }
    }
    mesh
}
