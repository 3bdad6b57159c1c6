//! The geometry of the dice. One [`DiePolyhedron`] for each [`Die`] is used for its collider, its mesh and reading its
//! result.

use super::string_enum;
use glam::{Mat3, Quat, Vec3, vec3};
use std::f32::consts::PI;
use std::sync::LazyLock;

string_enum!(
    /// A type of die.
    Die { D4 = "d4", D6 = "d6", D8 = "d8", D10 = "d10", D100 = "d100", D12 = "d12", D20 = "d20" }
);

/// A die that is tilted by more than this angle is cocked, and has no result.
const MAX_TILT_RADIANS: f32 = 0.17;

/// One face of a [`DiePolyhedron`].
pub struct DieFace {
    pub normal: Vec3,
    /// Counter-clockwise from outside.
    pub vertices: Vec<Vec3>,
    /// For the d4, the result when this face lies down; for the others, when it lies up.
    pub value: u32,
}

/// The shape of a die, centred on its centre of mass and scaled so that opposite faces are about one unit apart.
pub struct DiePolyhedron {
    pub vertices: Vec<Vec3>,
    pub faces: Vec<DieFace>,
    /// Every rotation that maps the die onto itself. A uniform choice among them makes every face equally likely.
    pub symmetries: Vec<Quat>,
}

impl Die {
    /// Returns the die's shape, which is computed once.
    pub fn polyhedron(self) -> &'static DiePolyhedron {
        static POLYHEDRA: LazyLock<Vec<DiePolyhedron>> =
            LazyLock::new(|| Die::ALL.iter().map(|die| die.build_polyhedron()).collect());
        &POLYHEDRA[self as usize]
    }

    /// The result at this rotation, or `None` if the die is cocked.
    pub fn read_value(self, rotation: Quat) -> Option<u32> {
        let local_direction = rotation.inverse() * self.result_direction();
        self.polyhedron()
            .faces
            .iter()
            .find(|face| face.normal.dot(local_direction) > MAX_TILT_RADIANS.cos())
            .map(|face| face.value)
    }

    /// Returns the index of the face whose normal is nearest to `local_direction`.
    pub fn find_nearest_face(self, local_direction: Vec3) -> usize {
        let alignments = self.polyhedron().faces.iter().map(|face| face.normal.dot(local_direction)).enumerate();
        alignments.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(index, _)| index)
    }

    /// Returns `rotation`, corrected so that the lowest face lies flat.
    pub fn level_rotation(self, rotation: Quat) -> Quat {
        let lowest =
            rotation * self.polyhedron().faces[self.find_nearest_face(rotation.inverse() * Vec3::NEG_Y)].normal;
        Quat::from_rotation_arc(lowest.normalize(), Vec3::NEG_Y) * rotation
    }

    /// Returns the distance from the centre to a face, for a die of size 1.
    pub fn inradius(self) -> f32 {
        if self == Self::D4 { 0.26 } else { 0.5 }
    }

    /// Returns the world direction of the face that gives the result.
    fn result_direction(self) -> Vec3 {
        if self == Self::D4 { Vec3::NEG_Y } else { Vec3::Y }
    }

    /// Returns the vertices before they are scaled and rotated.
    fn base_vertices(self) -> Vec<Vec3> {
        let phi = (1.0 + 5f32.sqrt()) / 2.0;
        let signs = [(1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)];
        let cube = signs.into_iter().flat_map(|(x, y)| [vec3(x, y, 1.0), vec3(x, y, -1.0)]);
        let cyclic_permutations = |a: f32, b: f32| {
            signs
                .into_iter()
                .flat_map(move |(s, t)| [vec3(0.0, s * a, t * b), vec3(s * a, t * b, 0.0), vec3(t * b, 0.0, s * a)])
        };
        match self {
            Self::D4 => cube.filter(|vertex| vertex.element_product() > 0.0).collect(),
            Self::D6 => cube.collect(),
            Self::D8 => Vec3::AXES.into_iter().flat_map(|axis| [axis, -axis]).collect(),
            Self::D12 => cube.chain(cyclic_permutations(1.0 / phi, phi)).collect(),
            Self::D20 => cyclic_permutations(1.0, phi).collect(),
            Self::D10 | Self::D100 => {
                // The zigzag of a pentagonal trapezohedron that keeps each kite flat.
                let zigzag = (1.0 - (PI / 5.0).cos()) / (1.0 + (PI / 5.0).cos());
                let ring = (0..10).map(|i| {
                    let (sin, cos) = (i as f32 * PI / 5.0).sin_cos();
                    vec3(cos, if i % 2 == 0 { zigzag } else { -zigzag }, sin)
                });
                ring.chain([Vec3::Y, Vec3::NEG_Y]).collect()
            }
        }
    }

    fn build_polyhedron(self) -> DiePolyhedron {
        let base_vertices = self.base_vertices();
        let mut normals = compute_face_normals(&base_vertices);
        // Opposite faces add up to one more than the count, as on real dice.
        let face_count = normals.len();
        if self != Self::D4 {
            normals.retain(|normal| normal.dot(vec3(0.11, 1.0, 0.37)) > 0.0);
            normals.sort_by(|a, b| b.y.total_cmp(&a.y));
            for normal in normals.iter_mut().skip(1).step_by(2) {
                *normal = -*normal;
            }
            normals.extend(normals.clone().into_iter().rev().map(|normal| -normal));
        }
        // Unrotated, a die lies flat and shows its lowest number.
        let upright = Quat::from_rotation_arc(normals[0], self.result_direction());
        let distance = base_vertices.iter().map(|vertex| vertex.dot(normals[0])).fold(0.0, f32::max);
        let vertices: Vec<Vec3> =
            base_vertices.iter().map(|vertex| upright * *vertex * self.inradius() / distance).collect();
        let face = |index: usize| {
            let normal = upright * normals[index];
            let mut ring: Vec<Vec3> =
                vertices.iter().copied().filter(|vertex| vertex.dot(normal) > self.inradius() - 1e-3).collect();
            let (u, v) = normal.any_orthonormal_pair();
            ring.sort_by(|a, b| a.dot(v).atan2(a.dot(u)).total_cmp(&b.dot(v).atan2(b.dot(u))));
            let value = if self == Self::D100 { index * 10 } else { index + 1 };
            DieFace { normal, vertices: ring, value: value as u32 }
        };
        let faces: Vec<DieFace> = (0..face_count).map(face).collect();
        DiePolyhedron { symmetries: compute_symmetries(&vertices, &faces), faces, vertices }
    }
}

/// Returns the rotations that map `vertices` onto themselves. Each maps one corner of the first face to some corner.
fn compute_symmetries(vertices: &[Vec3], faces: &[DieFace]) -> Vec<Quat> {
    let build_frame = |face: &DieFace, corner: Vec3| {
        let tangent = corner.reject_from_normalized(face.normal).normalize();
        Quat::from_mat3(&Mat3::from_cols(face.normal, tangent, face.normal.cross(tangent)))
    };
    let from_first_frame = build_frame(&faces[0], faces[0].vertices[0]).inverse();
    let frames = faces.iter().flat_map(|face| face.vertices.iter().map(move |corner| build_frame(face, *corner)));
    let is_vertex = |point: Vec3| vertices.iter().any(|vertex| vertex.distance(point) < 1e-3);
    let rotations = frames.map(|frame| (frame * from_first_frame).normalize());
    rotations.filter(|rotation| vertices.iter().all(|vertex| is_vertex(*rotation * *vertex))).collect()
}

/// Returns the outward normals of the convex hull of `vertices`, which must surround the origin.
fn compute_face_normals(vertices: &[Vec3]) -> Vec<Vec3> {
    let mut normals: Vec<Vec3> = Vec::new();
    for (i, a) in vertices.iter().enumerate() {
        for (j, b) in vertices[..i].iter().enumerate() {
            for c in &vertices[..j] {
                let Some(normal) = (b - a).cross(c - a).try_normalize() else { continue };
                let normal = normal * normal.dot(*a).signum();
                let outermost = vertices.iter().all(|vertex| (vertex - a).dot(normal) < 1e-3);
                if outermost && normals.iter().all(|known| known.dot(normal) < 0.999) {
                    normals.push(normal);
                }
            }
        }
    }
    normals
}

#[cfg(test)]
mod tests {
    use super::{Die, compute_face_normals};

    #[test]
    fn symmetries_map_each_face_to_every_face_equally_often() {
        for die in Die::ALL {
            let polyhedron = die.polyhedron();
            for face in &polyhedron.faces {
                let mut counts = vec![0; polyhedron.faces.len()];
                for symmetry in &polyhedron.symmetries {
                    counts[die.find_nearest_face(*symmetry * face.normal)] += 1;
                }
                assert!(counts.iter().all(|count| *count > 0 && *count == counts[0]), "{die}: {counts:?}");
            }
        }
    }

    #[test]
    fn each_hull_has_one_normal_per_face() {
        for (die, expected) in
            [(Die::D4, 4), (Die::D6, 6), (Die::D8, 8), (Die::D10, 10), (Die::D12, 12), (Die::D20, 20)]
        {
            assert_eq!(compute_face_normals(&die.base_vertices()).len(), expected, "{die}");
        }
    }
}
