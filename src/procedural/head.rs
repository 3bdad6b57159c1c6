//! Builds an avatar's head with its visor, and its shoulders. Both are in metres, with the origin between the eyes.

use super::mesh_builder::{build_sphere, compute_round_cone_distance, extract_isosurface, revolve_profile, smooth_min};
use crate::pack::{MeshPart, ShadingModel};
use glam::{Vec3, vec3};

fn compute_head_distance(point: Vec3) -> f32 {
    let point = point * vec3(1.1, 1.0, 1.0);
    let cranium = compute_round_cone_distance(point, (vec3(0.0, 0.022, 0.066), 0.088), (vec3(0.0, 0.02, 0.078), 0.088));
    smooth_min(
        cranium,
        compute_round_cone_distance(point, (vec3(0.0, -0.01, 0.064), 0.08), (vec3(0.0, -0.042, 0.046), 0.064)),
        0.01,
    )
}

fn compute_torso_distance(point: Vec3) -> f32 {
    let side = point.with_x(point.x.abs());
    let chest = compute_round_cone_distance(
        point * vec3(0.66, 1.0, 1.1),
        (vec3(0.0, -0.24, 0.105), 0.088),
        (vec3(0.0, -0.38, 0.105), 0.06),
    );
    smooth_min(
        chest,
        compute_round_cone_distance(side, (vec3(0.0, -0.2, 0.1), 0.05), (vec3(0.135, -0.225, 0.1), 0.05)),
        0.04,
    )
}

/// The visor is a rounded box, bent along a parabola.
fn compute_visor_distance(point: Vec3) -> f32 {
    let bent = point - Vec3::Z * point.x * point.x * 3.6;
    (bent.abs() - vec3(0.056, 0.012, 0.008)).max(Vec3::ZERO).length() - 0.024
}

pub(crate) fn build_models() -> [(String, Vec<MeshPart>); 2] {
    const IVORY: [u8; 3] = [232, 222, 206];
    let create_part = |mesh, roughness| MeshPart::new(mesh, ShadingModel::Lit, roughness, None);
    let build_ellipsoid = |center, size| build_sphere(Vec3::ZERO, 0.5, 10).scale_and_translate(center, size);
    let build_band = |center, size| {
        revolve_profile(&[(0.49, -0.5), (0.51, -0.4), (0.51, 0.4), (0.4, 0.5)], 24).scale_and_translate(center, size)
    };
    let face = extract_isosurface(vec3(-0.1, -0.13, -0.05), vec3(0.1, 0.14, 0.19), 0.0135, compute_head_distance)
        .with_color(IVORY);
    let strap = build_band(vec3(0.0, 0.008, 0.073), vec3(0.163, 0.03, 0.19));
    let visor = extract_isosurface(vec3(-0.1, -0.05, -0.05), vec3(0.1, 0.05, 0.08), 0.009, compute_visor_distance)
        .with_color([22, 22, 28]);
    let build_eye = |x| build_ellipsoid(vec3(x, 0.001, -0.028), vec3(0.019, 0.028, 0.006)).with_color([210, 240, 255]);
    let eyes = MeshPart::new(build_eye(-0.031).merge(build_eye(0.031)), ShadingModel::BakedLighting, 1.0, None);
    let collar = build_band(vec3(0.0, -0.143, 0.092), vec3(0.098, 0.03, 0.105)).with_color(IVORY);
    let bow_tie = [(-0.021, 0.036), (0.021, 0.036), (0.0, 0.018)]
        .map(|(x, width)| build_ellipsoid(vec3(x, -0.156, 0.033), vec3(width, width * 0.8, 0.018)));
    let body = extract_isosurface(vec3(-0.22, -0.48, -0.02), vec3(0.22, -0.11, 0.22), 0.02, compute_torso_distance)
        .merge(collar);
    let body = bow_tie.into_iter().fold(body, |body, knot| body.merge(knot.with_color([26, 24, 28])));
    [
        ("head".into(), vec![create_part(face.merge(strap), 0.55), create_part(visor, 0.12), eyes]),
        ("shoulders".into(), vec![create_part(body, 0.8)]),
    ]
}
