//! Generates the seeded, life-size scenes that both physics engines simulate. Units are metres, seconds and radians.
//!
//! A scene is a grid of groups that are too far apart to touch, so that its density does not depend on its size.

use baize::table::METERS_PER_FOOT;
use glam::{Quat, Vec3, Vec4, vec3};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde::Serialize;
use std::f32::consts::TAU;

const GROUP_SPACING: f32 = 3.0 * METERS_PER_FOOT;
const CHIPS_PER_STACK: usize = 20;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum BodyKind {
    /// Groups of 200 dice are thrown at once.
    Die,
    /// Groups of 100 cards fall into a loose heap.
    Card,
    /// Stacks of 20 chips, each up to 1 mm off center, stand still.
    Chip,
}

impl BodyKind {
    pub(crate) fn get_preset_name(self) -> &'static str {
        match self {
            Self::Die => "die-d6",
            Self::Card => "card-standard",
            Self::Chip => "chip-5",
        }
    }
}

/// The initial state of a rigid body. `jolt/simulate.py` reads its JSON.
#[derive(Serialize)]
pub(crate) struct Body {
    pub kind: BodyKind,
    pub half_extents: Vec3,
    pub position: Vec3,
    pub rotation: Quat,
    pub velocity: Vec3,
    pub angular_velocity: Vec3,
}

/// Returns a vector whose components are uniform from -1 to 1.
fn sample_vector(rng: &mut ChaCha8Rng) -> Vec3 {
    Vec3::from_array(rng.random()) * 2.0 - 1.0
}

/// Returns a uniformly distributed rotation, by rejection sampling of the unit ball.
fn sample_rotation(rng: &mut ChaCha8Rng) -> Quat {
    loop {
        let candidate = Vec4::from_array(rng.random()) * 2.0 - 1.0;
        if (0.01..1.0).contains(&candidate.length_squared()) {
            return Quat::from_vec4(candidate.normalize());
        }
    }
}

/// Returns body `index` of a group that is centered on the origin.
fn generate_body(kind: BodyKind, size: Vec3, index: usize, rng: &mut ChaCha8Rng) -> Body {
    let mut body = Body {
        kind,
        half_extents: size / 2.0,
        position: Vec3::ZERO,
        rotation: Quat::IDENTITY,
        velocity: Vec3::ZERO,
        angular_velocity: Vec3::ZERO,
    };
    match kind {
        BodyKind::Die => {
            let cell = vec3((index % 10) as f32, (index / 100) as f32, (index / 10 % 10) as f32);
            body.position = (cell * vec3(0.1, 0.12, 0.1) + vec3(-0.5, 0.5, -0.5)) * METERS_PER_FOOT;
            body.rotation = sample_rotation(rng);
            body.velocity = (sample_vector(rng) * vec3(2.0, 1.0, 2.0) + Vec3::Y) * METERS_PER_FOOT;
            body.angular_velocity = sample_vector(rng) * 20.0;
        }
        BodyKind::Card => {
            body.position = (sample_vector(rng) * 0.4).with_y(0.1 + index as f32 * 0.01) * METERS_PER_FOOT;
            body.rotation = Quat::from_rotation_y(rng.random_range(0.0..TAU));
        }
        BodyKind::Chip => {
            let stack = index / CHIPS_PER_STACK;
            let center = vec3((stack % 5) as f32 - 2.0, 0.0, (stack / 5) as f32 - 2.0) * 0.2 * METERS_PER_FOOT;
            let height = size.y * ((index % CHIPS_PER_STACK) as f32 + 0.5);
            body.position = center + (sample_vector(rng) * 0.001).with_y(height);
        }
    }
    body
}

/// Returns `body_count` bodies of `size`, which is that of the preset of `kind`.
pub(crate) fn generate_scene(kind: BodyKind, size: Vec3, body_count: usize, seed: u64) -> Vec<Body> {
    let group_size = match kind {
        BodyKind::Die => 200,
        BodyKind::Card => 100,
        BodyKind::Chip => 25 * CHIPS_PER_STACK,
    };
    let column_count = (body_count.div_ceil(group_size) as f32).sqrt().ceil() as usize;
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let generate = |index: usize| {
        let group = index / group_size;
        let cell = vec3((group % column_count) as f32, 0.0, (group / column_count) as f32);
        let center = (cell - (column_count - 1) as f32 / 2.0).with_y(0.0) * GROUP_SPACING;
        let body = generate_body(kind, size, index % group_size, &mut rng);
        Body { position: center + body.position, ..body }
    };
    (0..body_count).map(generate).collect()
}
