//! Builds the built-in table for a scene's surface, in table space.

use super::mesh_builder::{build_cap, build_rounded_contour, revolve_profile, sample_arc, sweep_profile};
use crate::pack::presets::builtin_asset_id;
use crate::pack::{Assets, Mesh, MeshPart, ShadingModel};
use crate::table::{Scene, TableSurface};
use glam::{Vec2Swizzles, Vec3, vec3};

const WALNUT: [u8; 3] = [116, 70, 40];

/// Returns the model `table`, shaped to the surface of `scene`, and the scene's materials.
pub fn build_table_assets(scene: &Scene) -> Assets {
    let Scene { surface, environment, .. } = scene;
    let contour = build_rounded_contour(
        surface.half_extents,
        surface.corner_radius,
        if surface.corner_radius > 0.2 { 56 } else { 12 },
    );
    let rail_width = TableSurface::RAIL_WIDTH;
    let rail_height = TableSurface::RAIL_HEIGHT;
    // Concentric rings whose brightness falls towards the rail, as baked ambient occlusion.
    let mut felt = Mesh::default();
    for (fraction, inset, brightness) in
        [(0.0, 0.0, 255), (0.55, 0.0, 252), (1.0, 0.04, 232), (1.0, 0.012, 212), (1.0, -0.002, 140)]
    {
        for (position, normal) in contour.iter().chain(&contour[..1]) {
            let position_xz = (position - normal * inset) * fraction;
            let has_texture = environment.surface_texture.is_some();
            let uv = if has_texture { position_xz / surface.half_extents / 2.0 + 0.5 } else { position_xz * 7.0 };
            let tint = if has_texture { 0 } else { 255 };
            let index = felt.push_vertex(vec3(position_xz.x, 0.0, position_xz.y), Vec3::Y, uv);
            felt.vertices[index as usize].color = [brightness, brightness, brightness, tint];
        }
    }
    felt.triangulate_grid(0, contour.len() + 1);
    let inner = sample_arc((0.008, rail_height - 0.008), (0.008, 0.008), 90.0, 180.0, 3);
    let outer = sample_arc((rail_width - 0.016, rail_height - 0.018), (0.018, 0.018), -70.0, 90.0, 6);
    let apron = [(0.02, -0.085), (0.034, -0.085), (0.034, -0.016)];
    let wood = sweep_profile(&contour, &[&apron[..], &outer, &inner, &[(0.0, 0.0)]].concat())
        .map_vertices(|vertex| vertex.uv *= glam::vec2(1.0, 3.0));
    let wood = wood.merge(build_cap(&contour, 0.03, -0.08, Vec3::NEG_Y)).with_color(WALNUT);
    let inlay = sweep_profile(&contour, &[(0.0155, rail_height + 0.0002), (0.013, rail_height + 0.0002)])
        .with_color([232, 190, 110]);
    let raise_to_surface = |mesh: Mesh| mesh.scale_and_translate(Vec3::Y * surface.height, Vec3::ONE);
    let parts = vec![
        MeshPart::new(
            raise_to_surface(felt),
            ShadingModel::Lit,
            1.0,
            environment.surface_texture.or(Some(builtin_asset_id("felt"))),
        ),
        MeshPart::new(raise_to_surface(wood.merge(inlay)), ShadingModel::Lit, 0.3, Some(builtin_asset_id("grain"))),
    ];
    Assets {
        models: [(builtin_asset_id("table"), parts)].into(),
        materials: environment.materials.clone(),
        decor: Some(environment.room_props.clone()),
        ..Assets::default()
    }
}

/// Builds the table's pedestal, fitted to the unit box.
pub(crate) fn build_leg_mesh() -> Mesh {
    let foot = [(0.5, 0.0), (0.5, 0.03), (0.42, 0.06), (0.2, 0.1), (0.13, 0.17)];
    let vase = sample_arc((0.1, 0.4), (0.1, 0.2), -70.0, 70.0, 6);
    let neck = [(0.1, 0.72), (0.15, 0.76), (0.11, 0.8), (0.16, 0.94), (0.32, 1.0)];
    revolve_profile(&[&foot[..], &vase, &neck].concat(), 24)
        .fit_to_unit_box()
        .map_vertices(|vertex| vertex.uv = vertex.uv.yx())
        .with_color([74, 44, 26])
}
