//! Builds the default room, a library at night, with its lighting baked into vertex colours.
//! Units are metres, with the origin at the centre of the floor.

use super::mesh_builder::{build_box, build_plane, revolve_profile, sample_arc};
use super::textures::hash_cell;
use crate::pack::presets::builtin_asset_id;
use crate::pack::{Mesh, MeshPart, ShadingModel};
use crate::table::Color;
use glam::{Affine3A, IVec2, Vec2, Vec3, Vec3Swizzles, vec2, vec3};
use std::f32::consts::FRAC_PI_2;

const ROOM_HALF_WIDTH: f32 = 3.6;
const ROOM_HEIGHT: f32 = 3.1;
const TESSELLATION_SIZE: f32 = 0.2;
const OAK: Color = [128, 82, 50];
const DARK_OAK: Color = [84, 52, 34];
const BRASS: Color = [200, 156, 76];
const LAMP_COLOR: Vec3 = vec3(1.0, 0.74, 0.46);

struct PointLight {
    position: Vec3,
    color: Vec3,
}

#[derive(Default)]
struct RoomBuilder {
    /// Geometry that gets the wood texture and baked lighting.
    wood_mesh: Mesh,
    /// Geometry whose vertex colours are final.
    emissive_mesh: Mesh,
    wallpaper_mesh: Mesh,
    lights: Vec<PointLight>,
    /// From the current wall's space to the room's. X runs along the wall, and Z points into the room.
    wall_transform: Affine3A,
}

impl RoomBuilder {
    fn add_mesh(&mut self, mesh: Mesh, color: Color) {
        self.wood_mesh.append(mesh.transform(self.wall_transform).with_color(color));
    }

    fn add_box(&mut self, center: [f32; 3], size: [f32; 3], color: Color) {
        self.add_mesh(build_box(center.into(), size.into(), 0.45), color);
    }

    /// `shade` maps a position in wall space to its linear colour.
    fn add_emissive_mesh(&mut self, mesh: Mesh, shade: impl Fn(Vec3) -> Vec3) {
        self.emissive_mesh.append(
            mesh.map_vertices(|vertex| vertex.color = encode_vertex_light(shade(vertex.position)))
                .transform(self.wall_transform),
        );
    }

    fn add_light(&mut self, position: Vec3, color: Vec3) {
        self.lights.push(PointLight { position: self.wall_transform.transform_point3(position), color });
    }

    fn add_paneling(&mut self) {
        let wallpaper = build_plane(
            vec3(0.0, (ROOM_HEIGHT + 1.0) / 2.0, 0.0),
            Vec3::X * ROOM_HALF_WIDTH * 2.0,
            Vec3::Y * (ROOM_HEIGHT - 1.0),
            TESSELLATION_SIZE,
        );
        self.wallpaper_mesh.append(wallpaper.map_vertices(|vertex| vertex.uv *= 1.8).transform(self.wall_transform));
        self.add_mesh(
            build_plane(Vec3::Y * 0.5, Vec3::X * ROOM_HALF_WIDTH * 2.0, Vec3::Y, TESSELLATION_SIZE * 1.5),
            DARK_OAK,
        );
        for (y, height, depth) in [(0.08, 0.16, 0.06), (1.0, 0.07, 0.1), (ROOM_HEIGHT - 0.07, 0.14, 0.2)] {
            self.add_box([0.0, y, 0.0], [ROOM_HALF_WIDTH * 2.0, height, depth], OAK);
        }
        for index in 0..12 {
            self.add_box([(index as f32 - 5.5) * 0.6, 0.56, 0.0], [0.46, 0.62, 0.035], [110, 70, 44]);
        }
    }

    fn add_sconce(&mut self, x: f32) {
        self.add_box([x, 1.82, 0.02], [0.07, 0.2, 0.04], BRASS);
        self.add_box([x, 1.8, 0.1], [0.02, 0.02, 0.18], BRASS);
        self.add_box([x, 1.86, 0.18], [0.025, 0.14, 0.025], BRASS);
        let shade = revolve_profile(&[(0.0, 0.0), (0.12, 0.0), (0.065, 0.17), (0.0, 0.17)], 14)
            .scale_and_translate(vec3(x, 1.92, 0.18), Vec3::ONE);
        self.add_emissive_mesh(shade, |position| LAMP_COLOR * (2.0 - (position.y - 1.92) * 7.0));
        self.add_light(vec3(x, 2.0, 0.3), LAMP_COLOR * 0.42);
    }

    fn add_bookcase(&mut self, x: f32) {
        const SPINE_COLORS: [Color; 6] =
            [[150, 44, 40], [44, 84, 70], [48, 64, 112], [190, 150, 88], [104, 60, 40], [206, 190, 160]];
        self.add_box([x, 1.2, 0.06], [1.4, 2.4, 0.02], [50, 32, 22]);
        self.add_box([x, 2.42, 0.19], [1.54, 0.08, 0.4], OAK);
        for side in [-0.7, 0.7] {
            self.add_box([x + side, 1.2, 0.17], [0.05, 2.4, 0.34], OAK);
        }
        for shelf in 0..6 {
            let y = 0.14 + shelf as f32 * 0.38;
            let mut left = x - 0.66;
            self.add_box([x, y, 0.17], [1.4, 0.035, 0.32], OAK);
            while left < x + 0.6 {
                let random = |salt: i32| hash_cell(IVec2::new((left * 1000.0) as i32, shelf * 8 + salt));
                let width = 0.04 + random(0) * 0.04;
                let height = 0.21 + random(1) * 0.1;
                let is_gap = random(2) < 0.07;
                let center_x = left + width / 2.0;
                let front = 0.26 + random(4) * 0.04;
                if !is_gap {
                    let spine = SPINE_COLORS[(random(3) * 6.0) as usize];
                    self.add_box([center_x, y + height / 2.0, front - 0.1], [width - 0.004, height, 0.2], spine);
                    let band = vec3(center_x, y + height * 0.75, front + 0.003);
                    self.add_mesh(build_plane(band, Vec3::X * width * 0.7, Vec3::Y * 0.022, 1.0), BRASS);
                }
                left += if is_gap { 0.14 } else { width };
            }
        }
    }

    fn add_fireplace(&mut self) {
        const STONE: Color = [190, 174, 152];
        self.add_box([0.0, 0.03, 0.3], [1.8, 0.06, 0.6], [96, 88, 82]);
        for x in [-0.62, 0.62] {
            self.add_box([x, 0.55, 0.15], [0.26, 1.1, 0.3], STONE);
        }
        self.add_box([0.0, 1.0, 0.14], [1.0, 0.22, 0.28], STONE);
        self.add_box([0.0, 1.15, 0.18], [1.7, 0.08, 0.38], OAK);
        let hearth = build_plane(vec3(0.0, 0.47, 0.06), Vec3::X, Vec3::Y * 0.86, 0.1);
        self.add_emissive_mesh(hearth, |position| {
            vec3(1.0, 0.24, 0.04) * 0.5 * (-(position.xy() - vec2(0.0, 0.2)).length_squared() * 13.0).exp() + 0.003
        });
        for (y, z, length) in [(0.11, 0.24, 0.62), (0.19, 0.17, 0.5)] {
            self.add_box([0.0, y, z], [length, 0.08, 0.09], [44, 28, 20]);
        }
        for index in 0..7 {
            let x = (index as f32 - 3.0) * 0.07;
            let flame_height = 0.42 - (index as f32 - 3.0).abs() * 0.07 - (index % 2) as f32 * 0.07;
            let flame = revolve_profile(&[(0.0, 0.0), (0.05, 0.15), (0.055, 0.3), (0.025, 0.65), (0.0, 1.0)], 8);
            let flame =
                flame.map_vertices(|vertex| vertex.position.x += (vertex.position.y * 6.0 + x * 40.0).sin() * 0.018);
            self.add_emissive_mesh(
                flame.scale_and_translate(vec3(x, 0.16, 0.14), vec3(1.0, flame_height, 0.6)),
                |position| {
                    vec3(2.0, 1.3, 0.25)
                        .lerp(vec3(1.5, 0.16, 0.01), ((position.y - 0.18) / flame_height).clamp(0.0, 1.0).sqrt())
                },
            );
        }
        self.add_light(vec3(0.0, 0.45, 0.55), vec3(0.6, 0.25, 0.07));
    }

    /// Hills under a sky, for windows and paintings.
    fn add_landscape(&mut self, center: Vec3, size: Vec2, [zenith, horizon, land]: [Vec3; 3]) {
        let sky = build_plane(center, Vec3::X * size.x, Vec3::Y * size.y, 0.12);
        self.add_emissive_mesh(sky, |position| {
            horizon.lerp(zenith, ((position.y - center.y) / size.y * 1.6 + 0.2).clamp(0.0, 1.0))
        });
        for ridge in 0..3 {
            let depth = ridge as f32;
            let base = center.y - size.y / 2.0;
            let hill = build_plane(center + Vec3::Z * 0.004 * (depth + 1.0), Vec3::X * size.x, Vec3::Y * 0.04, 0.05)
                .map_vertices(|vertex| {
                    let crest = 0.42 - depth * 0.11
                        + 0.05 * (vertex.position.x * (5.0 + depth) + depth * 2.0).sin()
                        + 0.012 * (vertex.position.x * 17.0).sin();
                    vertex.position.y = base + if vertex.position.y > center.y { crest * size.y } else { 0.0 };
                });
            self.add_emissive_mesh(hill, |_| horizon.lerp(land, 0.6 + depth * 0.2));
        }
    }

    fn add_frame(&mut self, x: f32, y: f32, size: Vec2, color: Color) {
        for side in [-0.5, 0.5] {
            self.add_box([x + side * size.x, y, 0.04], [0.07, size.y + 0.07, 0.08], color);
            self.add_box([x, y + side * size.y, 0.04], [size.x, 0.07, 0.078], color);
        }
    }

    fn add_painting(&mut self, x: f32, y: f32, size: Vec2) {
        self.add_landscape(
            vec3(x, y, 0.02),
            size,
            [vec3(0.07, 0.1, 0.13), vec3(0.5, 0.27, 0.1), vec3(0.025, 0.04, 0.02)],
        );
        self.add_frame(x, y, size, BRASS);
    }

    fn add_window(&mut self, x: f32) {
        let y = 1.85;
        let size = vec2(1.1, 1.5);
        self.add_landscape(
            vec3(x, y, 0.015),
            size,
            [vec3(0.006, 0.012, 0.05), vec3(0.1, 0.11, 0.22), vec3(0.003, 0.006, 0.012)],
        );
        self.add_frame(x, y, size, OAK);
        self.add_box([x, y, 0.04], [0.03, size.y, 0.04], OAK);
        for y_offset in [-0.25, 0.25] {
            self.add_box([x, y + y_offset, 0.04], [size.x, 0.025, 0.038], OAK);
        }
        self.add_box([x, 2.76, 0.14], [1.9, 0.03, 0.03], BRASS);
        for side in [-0.7, 0.7] {
            let mut curtain = build_plane(vec3(x + side, 1.4, 0.14), Vec3::X * 0.42, Vec3::Y * 0.12, 0.021)
                .map_vertices(|vertex| {
                    vertex.position.y = 1.4 + (vertex.position.y - 1.4) * 22.5;
                    vertex.position.z += (vertex.position.x * 50.0).sin() * 0.035;
                    vertex.uv = Vec2::ZERO;
                });
            curtain.compute_smooth_normals();
            self.add_mesh(curtain, [44, 96, 78]);
        }
    }

    fn add_ceiling(&mut self) {
        let plaster = build_plane(
            Vec3::Y * ROOM_HEIGHT,
            Vec3::X * ROOM_HALF_WIDTH * 2.0,
            Vec3::Z * ROOM_HALF_WIDTH * 2.0,
            TESSELLATION_SIZE * 2.0,
        );
        self.add_mesh(plaster.map_vertices(|vertex| vertex.uv = Vec2::ZERO), [220, 200, 172]);
        for beam in -2..=2 {
            self.add_box([beam as f32 * 1.4, ROOM_HEIGHT - 0.08, 0.0], [0.16, 0.16, ROOM_HALF_WIDTH * 2.0], DARK_OAK);
        }
        self.add_mesh(revolve_profile(&[(0.008, 2.7), (0.008, ROOM_HEIGHT)], 6), BRASS);
        self.add_mesh(revolve_profile(&sample_arc((0.0, 2.5), (0.3, 0.22), 0.0, 90.0, 6), 24), [40, 110, 76]);
        self.add_emissive_mesh(revolve_profile(&[(0.0, 2.47), (0.15, 2.48), (0.3, 2.5)], 24), |position| {
            LAMP_COLOR * (2.0 - position.xz().length() * 3.0)
        });
        self.add_light(Vec3::Y * 2.25, vec3(1.0, 0.84, 0.64) * 2.4);
    }

    fn bake_lighting(&self, mesh: Mesh) -> Mesh {
        mesh.map_vertices(|vertex| {
            let compute_irradiance = |PointLight { position, color }: &PointLight| {
                let to_light = position - vertex.position;
                let softening = color.x * 0.5;
                color * (vertex.normal.dot(to_light.normalize_or_zero()) * 0.85 + 0.15).max(0.0)
                    / (to_light.length_squared() + softening)
            };
            let wall_distances = (vec3(ROOM_HALF_WIDTH, ROOM_HEIGHT / 2.0, ROOM_HALF_WIDTH)
                - (vertex.position - Vec3::Y * ROOM_HEIGHT / 2.0).abs())
                + vertex.normal.abs();
            let ambient_occlusion = 0.55 + 0.45 * (wall_distances.min_element() / 0.7).clamp(0.0, 1.0).sqrt();
            let light = (self.lights.iter().map(compute_irradiance).sum::<Vec3>() + vec3(0.13, 0.105, 0.09))
                * ambient_occlusion;
            vertex.color = encode_vertex_light(
                light
                    * (vec3(vertex.color[0].into(), vertex.color[1].into(), vertex.color[2].into()) / 255.0).powf(2.2),
            );
        })
    }
}

/// Gamma-encodes linear `light`, from 0 to 2, as a vertex colour.
fn encode_vertex_light(light: Vec3) -> [u8; 4] {
    ((light / 2.0).powf(1.0 / 2.2) * 255.0).extend(0.0).to_array().map(|channel| channel as u8)
}

pub(crate) fn build_model() -> (String, Vec<MeshPart>) {
    let mut room = RoomBuilder::default();
    room.add_ceiling();
    for side in 0..4 {
        room.wall_transform = Affine3A::from_rotation_y(side as f32 * FRAC_PI_2)
            * Affine3A::from_translation(Vec3::NEG_Z * ROOM_HALF_WIDTH);
        room.add_paneling();
        let sconce_offset = if side % 2 == 0 { 1.12 } else { 0.42 };
        for x in [-sconce_offset, sconce_offset] {
            room.add_sconce(x);
        }
        if side % 2 == 0 {
            for x in [-2.2, 2.2] {
                room.add_bookcase(x);
            }
            room.add_painting(0.0, 1.95, vec2(1.3, 0.85));
        } else {
            for x in [-1.8, 1.8] {
                room.add_window(x);
            }
        }
        if side == 0 {
            room.add_fireplace();
        }
    }
    let build_floor =
        |y: f32, x: f32, z: f32| build_plane(Vec3::Y * y, Vec3::X * x, Vec3::NEG_Z * z, TESSELLATION_SIZE * 1.5);
    let wood = std::mem::take(&mut room.wood_mesh);
    let wallpaper = std::mem::take(&mut room.wallpaper_mesh);
    let emissive = std::mem::take(&mut room.emissive_mesh).map_vertices(|vertex| vertex.uv = Vec2::ZERO);
    let parts = [
        (room.bake_lighting(wood).merge(emissive), "grain"),
        (room.bake_lighting(wallpaper), "wallpaper"),
        (room.bake_lighting(build_floor(0.004, 4.2, 3.4).map_vertices(|vertex| vertex.uv /= vec2(4.2, 3.4))), "rug"),
        (
            room.bake_lighting(
                build_floor(0.0, ROOM_HALF_WIDTH * 2.0, ROOM_HALF_WIDTH * 2.0)
                    .map_vertices(|vertex| vertex.uv *= vec2(0.5, 0.9)),
            ),
            "planks",
        ),
    ];
    (
        "room".into(),
        parts
            .into_iter()
            .map(|(mesh, image)| MeshPart::new(mesh, ShadingModel::BakedLighting, 1.0, Some(builtin_asset_id(image))))
            .collect(),
    )
}
