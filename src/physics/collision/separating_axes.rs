//! The contacts between two convex polytopes, by the separating axis test and polygon clipping.
//!
//! Face normals are tested first. Pairs of edges are tested only if no face gives the exact distance, and then only
//! the edges that are near the other polytope.

use super::contact::{AXIS_TOLERANCE_METERS, Contact, MIN_FACE_ALIGNMENT, Range, SHALLOW_DEPTH_METERS, Separation};
use super::planes::{LANE_COUNT, list_lanes};
use super::polytope::{Polytope, find_nearest_edge_point};
use glam::{Affine3A, Mat3A, Vec3A, Vec4};

/// A normal is vertical if the magnitude of its Y component exceeds this.
pub(super) const MIN_VERTICAL_NORMAL_Y: f32 = 0.7;

/// A polytope in the frame of a query, whose Y axis is up.
pub(super) struct PlacedPolytope<'a> {
    pub polytope: &'a Polytope,
    pub transform: Affine3A,
    /// A polytope that is less than this far below the top face rides up onto it, and does not hit its sides.
    pub step_height: f32,
}

/// Returns the inverse of a rotation and translation.
#[inline]
pub(super) fn invert_rigid(transform: &Affine3A) -> Affine3A {
    let matrix3 = transform.matrix3.transpose();
    Affine3A { matrix3, translation: -(matrix3 * transform.translation) }
}

/// One of the two polytopes as the owner of the reference face, with the other in its frame.
struct Reference<'a> {
    own: &'a PlacedPolytope<'a>,
    other: &'a Polytope,
    other_to_own: Affine3A,
    own_to_other: Affine3A,
    /// Whether `own` is the query's first polytope.
    is_first: bool,
}

/// A face of a [`Reference`], and the distance from its plane to the other polytope.
#[derive(Clone, Copy)]
struct FaceAxis {
    face: usize,
    distance: f32,
}

impl Reference<'_> {
    #[inline]
    fn measure_face(&self, index: usize) -> FaceAxis {
        let face = &self.own.polytope.faces[index];
        let extent = self.other.measure_extent(self.own_to_other.matrix3 * -face.normal);
        FaceAxis { face: index, distance: face.normal.dot(self.other_to_own.translation) - face.offset - extent }
    }

    /// Returns the face that separates most.
    fn find_best_face(&self) -> FaceAxis {
        let center = self.other_to_own.transform_point3a(self.other.center);
        let planes = &self.own.polytope.face_planes;
        if self.other.is_box {
            let sides = self.other_to_own.matrix3 * Mat3A::from_diagonal(self.other.bounds.half_extents().into());
            let (face, distance) = planes.find_max(|block| {
                let [x, y, z] = [sides.x_axis, sides.y_axis, sides.z_axis].map(|side| block.project(side).abs());
                block.measure_heights(center) - (x + y + z)
            });
            return FaceAxis { face, distance };
        }
        let first_face = self.own.polytope.find_separating_face(center);
        let mut best = self.measure_face(first_face);
        for (block_index, block) in planes.blocks.iter().enumerate() {
            let upper_bounds = block.measure_heights(center) - self.other.inner_radius;
            let lanes = list_lanes(upper_bounds.cmpgt(Vec4::splat(best.distance)).bitmask());
            for index in lanes.map(|lane| block_index * LANE_COUNT + lane).filter(|index| *index != first_face) {
                let axis = self.measure_face(index);
                if axis.distance > best.distance {
                    best = axis;
                }
            }
        }
        best
    }

    /// Returns the face that is nearest to `direction` in the query's frame, if its cosine exceeds `min_alignment`.
    fn find_aligned_face(&self, direction: Vec3A, min_alignment: f32) -> Option<FaceAxis> {
        let local_direction = self.own.transform.matrix3.transpose() * direction;
        let index = self.own.polytope.find_aligned_face(local_direction);
        (self.own.polytope.faces[index].normal.dot(local_direction) > min_alignment).then(|| self.measure_face(index))
    }

    fn to_separation(&self, axis: FaceAxis) -> Separation {
        let normal = self.own.transform.matrix3 * self.own.polytope.faces[axis.face].normal;
        Separation { normal: if self.is_first { normal } else { -normal }, distance: axis.distance }
    }

    /// Returns the vertex of the other polytope that is lowest over the plane of a face, in this one's frame.
    fn find_nearest_vertex(&self, face_index: usize) -> Vec3A {
        let direction = self.own_to_other.matrix3 * -self.own.polytope.faces[face_index].normal;
        let vertex = self.other.vertices[self.other.find_support_vertex(direction)];
        self.other_to_own.transform_point3a(vertex)
    }

    /// Returns the contact of `point`, which is on the other polytope and in this one's frame, with a face.
    fn create_contact(&self, face_index: usize, point: Vec3A) -> Contact {
        let face = &self.own.polytope.faces[face_index];
        let distance = face.normal.dot(point) - face.offset;
        let Separation { normal, .. } = self.to_separation(FaceAxis { face: face_index, distance });
        let point = self.own.transform.transform_point3a(point);
        Contact { point: if self.is_first { point - normal * distance } else { point }, normal, distance }
    }
}

/// An edge in the first polytope's frame.
struct NearbyEdge {
    start: Vec3A,
    direction: Vec3A,
    normals: [Vec3A; 2],
}

/// The buffers of [`Self::collide_polytopes`].
#[derive(Default)]
pub(super) struct SeparatingAxisTest {
    polygon: Vec<Vec3A>,
    clipped_polygon: Vec<Vec3A>,
    vertex_outcodes: Vec<u32>,
    nearby_edges: [Vec<NearbyEdge>; 2],
}

impl SeparatingAxisTest {
    /// Appends to `contacts` those within `range`, and returns the separation of the polytopes.
    pub(super) fn collide_polytopes(
        &mut self,
        first: &PlacedPolytope,
        second: &PlacedPolytope,
        range: &Range,
        contacts: &mut Vec<Contact>,
    ) -> Separation {
        let forward = invert_rigid(&first.transform) * second.transform;
        let backward = invert_rigid(&forward);
        let references = [
            Reference {
                own: first,
                other: second.polytope,
                other_to_own: forward,
                own_to_other: backward,
                is_first: true,
            },
            Reference {
                own: second,
                other: first.polytope,
                other_to_own: backward,
                own_to_other: forward,
                is_first: false,
            },
        ];
        let mut reference = &references[0];
        let mut axis = reference.find_best_face();
        let mut separation = reference.to_separation(axis);
        if axis.distance > range.measure_along(separation.normal) {
            return separation;
        }
        let second_axis = references[1].find_best_face();
        if second_axis.distance > axis.distance + AXIS_TOLERANCE_METERS {
            reference = &references[1];
            axis = second_axis;
            separation = reference.to_separation(axis);
        }
        let max_distance = range.measure_along(separation.normal);
        if axis.distance > max_distance {
            return separation;
        }
        if range.is_approximate {
            let vertex = reference.find_nearest_vertex(axis.face);
            if reference.own.polytope.faces[axis.face].contains_projection(vertex) {
                contacts.push(reference.create_contact(axis.face, vertex));
                return separation;
            }
            if axis.distance > 0.0 {
                return separation;
            }
        }
        if separation.normal.y.abs() < MIN_VERTICAL_NORMAL_Y {
            for lower in &references {
                if lower.own.step_height > 0.0
                    && let Some(top) = lower.find_aligned_face(Vec3A::Y, MIN_VERTICAL_NORMAL_Y)
                    && top.distance.abs() < lower.own.step_height
                {
                    return self.clip_faces(lower, top.face, max_distance, contacts).unwrap_or(separation);
                }
            }
        }

        let initial_count = contacts.len();
        let clipped =
            if range.is_approximate { None } else { self.clip_faces(reference, axis.face, max_distance, contacts) };
        if axis.distance > -SHALLOW_DEPTH_METERS
            && clipped.is_some_and(|clipped| clipped.distance < axis.distance + AXIS_TOLERANCE_METERS)
        {
            return separation;
        }
        let edge_contact = self.find_best_edges(&references, separation, max_distance);
        let Some(contact) = edge_contact.filter(|contact| contact.distance > axis.distance + AXIS_TOLERANCE_METERS)
        else {
            if clipped.is_none() && axis.distance < 0.0 {
                contacts.push(reference.create_contact(axis.face, reference.find_nearest_vertex(axis.face)));
            }
            return clipped.filter(|_| axis.distance < 0.0).unwrap_or(separation);
        };
        contacts.truncate(initial_count);
        if contact.distance <= range.measure_along(contact.normal) {
            // Faces that are nearly parallel would rock on the one point where their edges cross.
            for (candidate, direction) in
                references.iter().zip([contact.normal, -contact.normal]).filter(|_| !range.is_approximate)
            {
                if let Some(aligned) = candidate.find_aligned_face(direction, MIN_FACE_ALIGNMENT)
                    && let Some(clipped) = self.clip_faces(candidate, aligned.face, max_distance, contacts)
                {
                    if (clipped.distance - contact.distance).abs() < SHALLOW_DEPTH_METERS {
                        return clipped;
                    }
                    contacts.truncate(initial_count);
                }
            }
            contacts.push(contact);
        }
        Separation { normal: contact.normal, distance: contact.distance }
    }

    /// Clips the other polytope's opposing face to the sides of the face `face_index`, and appends the points within
    /// `max_distance` to `contacts`. Returns the deepest, if there are any.
    fn clip_faces(
        &mut self,
        reference: &Reference,
        face_index: usize,
        max_distance: f32,
        contacts: &mut Vec<Contact>,
    ) -> Option<Separation> {
        let face = &reference.own.polytope.faces[face_index];
        let incident_face = reference.other.find_support_face(reference.own_to_other.matrix3 * -face.normal);
        self.polygon.clear();
        self.polygon
            .extend(incident_face.corners.iter().map(|corner| reference.other_to_own.transform_point3a(corner.point)));
        for corner in &face.corners {
            let measure_height = |point: Vec3A| corner.side_normal.dot(point - corner.point);
            let mut previous = *self.polygon.last()?;
            if self.polygon.iter().all(|point| measure_height(*point) <= 0.0) {
                continue;
            }
            let mut previous_height = measure_height(previous);
            self.clipped_polygon.clear();
            for &point in &self.polygon {
                let height = measure_height(point);
                if (height > 0.0) != (previous_height > 0.0) {
                    self.clipped_polygon.push(previous.lerp(point, previous_height / (previous_height - height)));
                }
                if height <= 0.0 {
                    self.clipped_polygon.push(point);
                }
                previous = point;
                previous_height = height;
            }
            std::mem::swap(&mut self.polygon, &mut self.clipped_polygon);
        }
        let mut deepest: Option<Separation> = None;
        for &point in &self.polygon {
            if face.normal.dot(point) - face.offset <= max_distance {
                let contact = reference.create_contact(face_index, point);
                if deepest.is_none_or(|deepest| contact.distance < deepest.distance) {
                    deepest = Some(Separation { normal: contact.normal, distance: contact.distance });
                }
                contacts.push(contact);
            }
        }
        deepest
    }

    /// Stores the edges of `reference.own` that may be within `margin` of the other polytope, which lies along
    /// `direction` in the query's frame.
    fn collect_nearby_edges(&mut self, reference: &Reference, direction: Vec3A, margin: f32) {
        let polytope = reference.own.polytope;
        let direction = reference.own.transform.matrix3.transpose() * direction;
        let min_projection = direction.dot(reference.other_to_own.translation)
            - reference.other.measure_extent(reference.own_to_other.matrix3 * -direction)
            - margin;
        let bounds = reference.other.bounds.expand(margin);
        self.vertex_outcodes.clear();
        self.vertex_outcodes.extend(polytope.vertices.iter().map(|&vertex| {
            let point = reference.own_to_other.transform_point3a(vertex);
            point.cmplt(bounds.min).bitmask()
                | point.cmpgt(bounds.max).bitmask() << 3
                | u32::from(vertex.dot(direction) < min_projection) << 6
        }));
        let transform = if reference.is_first { &Affine3A::IDENTITY } else { &reference.own_to_other };
        let edges = &mut self.nearby_edges[usize::from(!reference.is_first)];
        edges.clear();
        for edge in &polytope.edges {
            let [start, end] = edge.vertices;
            if self.vertex_outcodes[start] & self.vertex_outcodes[end] == 0 {
                let get_normal = |side: usize| transform.matrix3 * polytope.faces[edge.faces[side]].normal;
                edges.push(NearbyEdge {
                    start: transform.transform_point3a(polytope.vertices[start]),
                    direction: transform.matrix3 * (polytope.vertices[end] - polytope.vertices[start]),
                    normals: [get_normal(0), get_normal(1)],
                });
            }
        }
    }

    /// Returns the contact of the pair of edges whose common normal separates most. `face_separation` is the result
    /// for the best face.
    fn find_best_edges(
        &mut self,
        references: &[Reference; 2],
        face_separation: Separation,
        max_distance: f32,
    ) -> Option<Contact> {
        let margin = max_distance.max(-face_separation.distance);
        self.collect_nearby_edges(&references[0], face_separation.normal, margin);
        self.collect_nearby_edges(&references[1], -face_separation.normal, margin);
        let mut best = None;
        let mut best_distance = face_separation.distance;
        for first in &self.nearby_edges[0] {
            for second in &self.nearby_edges[1] {
                // The edges form a face of the Minkowski difference only if their arcs on the Gauss map cross.
                let second_side = second.normals[0].dot(first.direction);
                if second_side * second.normals[1].dot(first.direction) >= 0.0 {
                    continue;
                }
                let first_side = first.normals[1].dot(second.direction);
                if first_side * first.normals[0].dot(second.direction) >= 0.0 || first_side * second_side >= 0.0 {
                    continue;
                }
                let axis = first.direction.cross(second.direction);
                let length_squared = axis.length_squared();
                if length_squared < 1e-6 * first.direction.length_squared() * second.direction.length_squared() {
                    continue;
                }
                let normal = axis * (axis.dot(first.normals[0] + first.normals[1]).signum() / length_squared.sqrt());
                let distance = normal.dot(second.start - first.start);
                if distance > best_distance {
                    best_distance = distance;
                    best = Some((first, second, normal));
                }
            }
        }
        let (first, second, normal) = best?;
        let Reference { own, other, other_to_own, own_to_other, .. } = &references[0];
        // The faces of an imported hull are not exactly flat, so the distance is measured on the vertices.
        let distance = normal.dot(other_to_own.translation)
            - other.measure_extent(own_to_other.matrix3 * -normal)
            - own.polytope.measure_extent(normal);
        let point = find_nearest_edge_point([first.start, second.start], [first.direction, second.direction], normal);
        let point = own.transform.transform_point3a(point);
        Some(Contact { point, normal: own.transform.matrix3 * normal, distance })
    }
}
