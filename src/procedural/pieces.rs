//! Builds the models of every built-in piece except dice. Each fills the unit box, and an instance scales it.

use super::decal_atlas::DecalCell;
use super::dice::build_rounded_die;
use super::mesh_builder::{
    Contour, build_box, build_cap, build_plane, build_rounded_contour, build_sphere, compute_round_cone_distance,
    extract_isosurface, revolve_profile, sample_arc, smooth_min, sweep_profile,
};
use crate::pack::presets::builtin_asset_id;
use crate::pack::{Mesh, MeshPart, ShadingModel};
use crate::table::{Die, PieceShape};
use glam::{Affine3A, Vec2, Vec3, Vec3Swizzles, vec2, vec3};

pub(crate) fn build_models() -> Vec<(String, Vec<MeshPart>)> {
    let untextured = |mesh, roughness| vec![MeshPart::new(mesh, ShadingModel::Lit, roughness, None)];
    let wooden = |mesh: Mesh| vec![MeshPart::new(mesh, ShadingModel::Lit, 0.32, Some(builtin_asset_id("grain")))];
    let fitted_wooden = |mesh: Mesh| {
        wooden(mesh.fit_to_unit_box().map_vertices(|vertex| {
            vertex.uv = vec2(vertex.position.y * 0.3, vertex.position.x * 0.25 + vertex.position.z * 0.1)
        }))
    };
    let cube = |radius, roughness| {
        let mesh = |radius| build_rounded_die(Die::D6, radius, |_, _| DecalCell::Blank);
        vec![MeshPart::new(mesh(radius), ShadingModel::Lit, roughness, None).with_lod(mesh(0.0), radius * 0.4)]
    };
    let models = [
        (
            "card",
            vec![
                MeshPart::new(build_card(), ShadingModel::Sprite, 0.5, None)
                    .with_lod(build_printed_mesh(&build_square_contour()), 0.016),
            ],
        ),
        ("slab", vec![MeshPart::new(build_slab(), ShadingModel::Sprite, 0.38, None)]),
        ("box", cube(0.04, 0.45)),
        ("cylinder", untextured(revolve_profile(&build_rounded_cylinder_profile(0.03, 0.12), 28), 0.4)),
        ("sphere", untextured(build_sphere(Vec3::ZERO, 0.5, 20), 0.25)),
        ("chip", vec![MeshPart::new(build_chip(), ShadingModel::Decal, 0.55, Some(builtin_asset_id("marks")))]),
        ("coin", vec![MeshPart::new(build_ridged_disc(), ShadingModel::Lit, 0.3, None).into_metallic()]),
        ("checker", fitted_wooden(build_ridged_disc())),
        ("cap-round", untextured(revolve_profile(&build_rounded_cylinder_profile(0.07, 0.25), 32), 0.25)),
        ("cap-rect", cube(0.1, 0.25)),
        ("bag", vec![MeshPart::new(build_bag(), ShadingModel::Lit, 0.95, Some(builtin_asset_id("felt")))]),
        ("tray", wooden(build_tray())),
        ("cup", vec![MeshPart::new(build_cup(), ShadingModel::Lit, 0.5, Some(builtin_asset_id("felt")))]),
        ("bowl", wooden(build_bowl())),
        ("tile", cube(0.12, 0.22)),
        ("crate", untextured(build_box(Vec3::ZERO, Vec3::ONE, 1.0), 0.5)),
        ("sheet", untextured(build_horizontal_quad(0.04), 0.8)),
        ("poster", vec![MeshPart::new(build_horizontal_quad(1.0), ShadingModel::BakedLighting, 1.0, None)]),
        ("dome", untextured(build_sky_dome(), 1.0)),
        ("holder", wooden(build_card_holder())),
        ("meeple", fitted_wooden(build_figurine(&[(0.2, 0.55), (0.13, 1.2)], build_sphere(Vec3::Y * 1.45, 0.33, 20)))),
        (
            "pawn",
            fitted_wooden(build_figurine(
                &[(0.17, 0.62), (0.13, 0.95), (0.3, 1.0), (0.3, 1.05), (0.1, 1.12)],
                build_sphere(Vec3::Y * 1.36, 0.29, 20),
            )),
        ),
        ("rook", fitted_wooden(build_rook())),
        ("knight", fitted_wooden(build_knight())),
        ("bishop", fitted_wooden(build_bishop())),
        ("queen", fitted_wooden(build_queen())),
        ("king", fitted_wooden(build_king())),
        ("leg", wooden(super::table::build_leg_mesh())),
    ];
    models.into_iter().map(|(name, parts)| (name.into(), parts)).collect()
}

/// Returns the profile of a unit cylinder whose rims have the radii `rim_width` and `rim_height`.
fn build_rounded_cylinder_profile(rim_width: f32, rim_height: f32) -> Vec<(f32, f32)> {
    let rim = |y: f32, from| sample_arc((0.5 - rim_width, y), (rim_width, rim_height), from, from + 90.0, 3);
    [vec![(0.0, -0.5)], rim(rim_height - 0.5, -90.0), rim(0.5 - rim_height, 0.0), vec![(0.0, 0.5)]].concat()
}

/// Extrudes `contour` for the sprite shader. Vertex colours mark the top (red), bottom (green) and edge (black).
fn build_printed_mesh(contour: &Contour) -> Mesh {
    let top = build_cap(contour, 0.0, 0.5, Vec3::Y).with_color([255, 0, 0]);
    let bottom = build_cap(contour, 0.0, -0.5, Vec3::NEG_Y)
        .with_color([0, 255, 0])
        .map_vertices(|vertex| vertex.uv.y = 1.0 - vertex.uv.y);
    top.merge(bottom).merge(sweep_profile(contour, &[(0.0, -0.5), (0.0, 0.5)]).with_color([0; 3]))
}

fn build_card() -> Mesh {
    let contour = build_rounded_contour(vec2(0.5, 0.7), 0.055, 3);
    build_printed_mesh(&contour.into_iter().map(|(position, normal)| (position / vec2(1.0, 1.4), normal)).collect())
}

fn build_square_contour() -> Contour {
    [(1.0, 1.0), (-1.0, 1.0), (-1.0, -1.0), (1.0, -1.0)].map(|(x, y)| (vec2(x, y) / 2.0, vec2(x, y).normalize())).into()
}

fn build_slab() -> Mesh {
    build_printed_mesh(&build_rounded_contour(Vec2::splat(0.5), 0.006, 2))
}

/// The side samples the decal's outermost ring, so the edge spots continue over the rim.
fn build_chip() -> Mesh {
    revolve_profile(&[(0.0, -0.5), (0.48, -0.5), (0.5, -0.3), (0.5, 0.3), (0.48, 0.5), (0.0, 0.5)], 20).map_vertices(
        |vertex| {
            vertex.uv = vertex.position.xz() * vec2(if vertex.normal.y < -0.9 { -0.92 } else { 0.92 }, 0.92) + 0.5;
            vertex.normal = if vertex.position.y.abs() > 0.4 && vertex.normal.y.abs() > 0.5 {
                Vec3::Y * vertex.position.y.signum()
            } else {
                vertex.normal
            };
        },
    )
}

fn build_ridged_disc() -> Mesh {
    let half = [
        (0.5, 0.3),
        (0.48, 0.5),
        (0.42, 0.5),
        (0.4, 0.36),
        (0.3, 0.36),
        (0.28, 0.46),
        (0.24, 0.46),
        (0.22, 0.36),
        (0.0, 0.36),
    ];
    revolve_profile(&half.iter().rev().map(|(r, y)| (*r, -y)).chain(half).collect::<Vec<_>>(), 24)
}

fn build_bag() -> Mesh {
    let body = [vec![(0.0, 0.0)], sample_arc((0.24, 0.3), (0.26, 0.3), -90.0, 50.0, 8)].concat();
    let neck =
        [(0.3, 0.64), (0.19, 0.73), (0.18, 0.78), (0.24, 0.88), (0.33, 0.98), (0.3, 1.0), (0.2, 0.9), (0.0, 0.8)];
    let cloth = revolve_profile(&[&body[..], &neck].concat(), 56).map_vertices(|vertex| {
        let angle = vertex.position.z.atan2(vertex.position.x);
        let height = vertex.position.y;
        let fold = (angle * 9.0 + (angle * 4.0).sin()).sin();
        let depth = 0.015 + 0.17 * (height - 0.2).max(0.0).powf(1.5);
        vertex.position *= vec3(1.0 + fold * depth, 1.0 + (angle * 5.0).sin() * depth * 0.2, 1.0 + fold * depth);
        let normal_tilt = (angle * 9.0 + (angle * 4.0).sin()).cos() * depth * 6.0;
        vertex.normal = (vertex.normal - vec3(-angle.sin(), 0.0, angle.cos()) * normal_tilt).normalize();
        let shade = (235.0 + fold * depth * 160.0).min(255.0) as u8;
        vertex.color = [shade, shade, shade, 255];
        vertex.uv = vec2(angle * 0.32, height);
    });
    let cord = revolve_profile(&sample_arc((0.205, 0.755), (0.024, 0.024), -180.0, 180.0, 8), 20);
    let knots = [-0.07, 0.07].map(|x| build_sphere(vec3(x, 0.69, 0.28), 0.04, 10));
    cloth.merge(knots.into_iter().fold(cord, Mesh::merge).with_color([226, 182, 92])).fit_to_unit_box()
}

fn build_tray() -> Mesh {
    let contour = build_rounded_contour(Vec2::splat(0.5), 0.07, 4);
    let wall = -PieceShape::TRAY_WALL_FRACTION;
    let rim = [(0.0, -0.5), (0.0, 0.44), (wall * 0.3, 0.5), (wall * 0.7, 0.5), (wall, 0.44), (wall, -0.3)];
    let lining = build_cap(&contour, wall, -0.3, Vec3::Y).map_vertices(|vertex| vertex.uv = Vec2::splat(0.3));
    sweep_profile(&contour, &rim)
        .map_vertices(|vertex| vertex.uv *= 0.25)
        .merge(build_cap(&contour, 0.0, -0.5, Vec3::NEG_Y))
        .with_color([150, 98, 56])
        .merge(lining)
}

/// Builds a leather dice cup with a stitched rim and a green lining.
fn build_cup() -> Mesh {
    let outside = [
        (0.0, -0.5),
        (0.4, -0.5),
        (0.43, -0.47),
        (0.43, -0.4),
        (0.415, -0.38),
        (0.47, 0.36),
        (0.5, 0.39),
        (0.5, 0.47),
        (0.47, 0.5),
        (0.44, 0.47),
    ];
    let lining = revolve_profile(&[(0.44, 0.47), (0.38, -0.4), (0.0, -0.4)], 32).with_color([16, 48, 34]);
    let stitches = [(0.472, 0.3), (0.424, -0.32)]
        .map(|(radius, y)| repeat_radially(28, radius, y, || build_box(Vec3::ZERO, vec3(0.012, 0.012, 0.055), 1.0)));
    stitches
        .into_iter()
        .fold(revolve_profile(&outside, 32).merge(lining), |cup, row| cup.merge(row.with_color([226, 196, 140])))
}

/// Builds a wooden bowl filled with stones, which take the instance's colour.
fn build_bowl() -> Mesh {
    let wall = [
        vec![(0.0, -0.5)],
        sample_arc((0.24, 0.0), (0.26, 0.52), -74.0, 62.0, 8),
        vec![(0.345, 0.5), (0.325, 0.46), (0.39, 0.2), (0.0, 0.2)],
    ];
    let wood = revolve_profile(&wall.concat(), 36)
        .map_vertices(|vertex| vertex.uv *= vec2(0.3, 0.5))
        .with_color([156, 92, 48]);
    let stone = |index: u32| {
        let position = Vec2::from_angle(index as f32 * 2.4) * (index as f32 / 22.0).sqrt() * 0.27;
        let rotation = Affine3A::from_rotation_y(index as f32) * Affine3A::from_rotation_x(0.35);
        let stone = build_sphere(Vec3::ZERO, 0.5, 10)
            .scale_and_translate(Vec3::ZERO, vec3(0.185, 0.08, 0.185))
            .transform(rotation)
            .map_vertices(|vertex| vertex.uv = Vec2::ZERO);
        stone.scale_and_translate(
            vec3(position.x, 0.4 - position.length() * 0.35 - (index % 3) as f32 * 0.03, position.y),
            vec3(1.0, 1.8, 1.0),
        )
    };
    (0..23).map(stone).fold(wood, Mesh::merge)
}

/// Builds a horizontal unit square whose texture has its top towards -Z.
fn build_horizontal_quad(cell_size: f32) -> Mesh {
    build_plane(Vec3::ZERO, Vec3::X, Vec3::NEG_Z, cell_size).map_vertices(|vertex| vertex.uv.y = 1.0 - vertex.uv.y)
}

/// A sphere seen from inside, for a panorama whose centre is towards +Z.
fn build_sky_dome() -> Mesh {
    use std::f32::consts::{PI, TAU};
    let mut mesh = Mesh::default();
    for uv in (0..=24).flat_map(|row| (0..=48).map(move |column| vec2(column as f32 / 48.0, row as f32 / 24.0))) {
        let azimuth = Vec2::from_angle(uv.x * TAU - PI / 2.0);
        let polar = Vec2::from_angle(uv.y * PI);
        let direction = vec3(azimuth.x * polar.y, polar.x, azimuth.y * polar.y);
        mesh.push_vertex(direction / 2.0, -direction, uv.with_y(uv.y.clamp(0.004, 0.996)));
    }
    mesh.triangulate_grid(0, 49);
    mesh
}

fn build_card_holder() -> Mesh {
    let rails = [
        (vec3(0.0, -0.3, 0.0), vec3(1.0, 0.4, 1.0)),
        (vec3(0.0, 0.05, 0.3), vec3(1.0, 0.4, 0.4)),
        (vec3(0.0, 0.2, -0.36), vec3(1.0, 0.6, 0.28)),
    ];
    let mesh = rails.into_iter().fold(Mesh::default(), |mesh, (center, size)| mesh.merge(build_box(center, size, 1.0)));
    mesh.map_vertices(|vertex| vertex.uv = vec2(vertex.position.x * 0.4, (vertex.position.y + vertex.position.z) * 0.1))
        .with_color([190, 138, 84])
}

/// Revolves a base one unit wide and the profile `stem` above it, and adds `head`.
fn build_figurine(stem: &[(f32, f32)], head: Mesh) -> Mesh {
    let foot = [
        (0.0, 0.0),
        (0.49, 0.0),
        (0.5, 0.06),
        (0.5, 0.13),
        (0.46, 0.2),
        (0.39, 0.24),
        (0.39, 0.3),
        (0.3, 0.36),
        (0.23, 0.46),
    ];
    revolve_profile(&[&foot[..], stem].concat(), 24).merge(head)
}

fn repeat_radially(count: usize, radius: f32, height: f32, build_mesh: impl Fn() -> Mesh) -> Mesh {
    let build_copy = |index: usize| {
        let rotation = Affine3A::from_rotation_y(std::f32::consts::TAU * index as f32 / count as f32);
        build_mesh().transform(rotation * Affine3A::from_translation(vec3(radius, height, 0.0)))
    };
    (0..count).map(build_copy).fold(Mesh::default(), Mesh::merge)
}

fn build_rook() -> Mesh {
    let tower =
        [(0.25, 0.5), (0.24, 1.05), (0.3, 1.15), (0.37, 1.2), (0.37, 1.45), (0.25, 1.45), (0.25, 1.36), (0.0, 1.36)];
    build_figurine(&tower, repeat_radially(6, 0.3, 1.52, || build_box(Vec3::ZERO, vec3(0.12, 0.16, 0.22), 1.0)))
}

fn build_collar_profile(height: f32) -> Vec<(f32, f32)> {
    let point = |radius: f32, y_offset: f32| (radius, height + y_offset);
    vec![
        (0.17, 0.7),
        point(0.13, -0.15),
        point(0.16, -0.03),
        point(0.32, 0.0),
        point(0.32, 0.06),
        point(0.2, 0.1),
        point(0.22, 0.15),
        point(0.15, 0.2),
    ]
}

fn build_bishop() -> Mesh {
    let mitre = [sample_arc((0.0, 1.56), (0.25, 0.24), -55.0, 20.0, 4), vec![(0.16, 1.8), (0.05, 1.96)]].concat();
    build_figurine(&[build_collar_profile(1.15), mitre].concat(), build_sphere(Vec3::Y * 2.01, 0.08, 10))
}

fn build_queen() -> Mesh {
    let cup = vec![(0.18, 1.7), (0.3, 1.92), (0.22, 1.9), (0.14, 1.99), (0.0, 2.03)];
    build_figurine(
        &[build_collar_profile(1.35), cup].concat(),
        repeat_radially(8, 0.28, 1.94, || build_sphere(Vec3::ZERO, 0.05, 6)).merge(build_sphere(
            Vec3::Y * 2.08,
            0.08,
            10,
        )),
    )
}

fn build_king() -> Mesh {
    let cup = vec![(0.19, 1.75), (0.29, 1.98), (0.24, 2.03), (0.08, 2.09), (0.0, 2.1)];
    let cross = build_box(Vec3::Y * 2.26, vec3(0.1, 0.38, 0.09), 1.0).merge(build_box(
        Vec3::Y * 2.29,
        vec3(0.32, 0.1, 0.088),
        1.0,
    ));
    build_figurine(&[build_collar_profile(1.42), cup].concat(), cross)
}

/// The knight faces -Z.
fn build_knight() -> Mesh {
    let distance = |point: Vec3| {
        let mirrored = vec3(point.x.abs() * 1.35, point.y, point.z);
        let cone_distance = |a: (f32, f32, f32), b: (f32, f32, f32)| {
            compute_round_cone_distance(mirrored, (vec3(0.0, a.0, a.1), a.2), (vec3(0.0, b.0, b.1), b.2))
        };
        let neck = smooth_min(
            cone_distance((0.58, -0.02, 0.33), (1.1, 0.16, 0.25)),
            cone_distance((1.1, 0.16, 0.25), (1.46, 0.04, 0.21)),
            0.05,
        );
        let head = cone_distance((1.45, -0.04, 0.22), (1.17, -0.37, 0.125));
        let ears = compute_round_cone_distance(mirrored, (vec3(0.12, 1.6, 0.04), 0.08), (vec3(0.14, 1.8, 0.0), 0.04));
        let crest = (point.yz().distance(vec2(1.13, -0.1)) - 0.58)
            .max(point.x.abs() - 0.045)
            .max(0.1 - point.z)
            .max(0.6 - point.y);
        smooth_min(smooth_min(neck, head, 0.08), ears.min(crest), 0.05).max(0.3 - point.y)
    };
    build_figurine(&[(0.0, 0.46)], extract_isosurface(vec3(-0.35, 0.2, -0.6), vec3(0.35, 1.95, 0.6), 0.05, distance))
}
