//! The contacts between two boxes, which most dice, cards and tiles are.
//!
//! This gives the results of `separating_axes` in closed form. SIMD tests three axes, or clips four edges, at once.

use super::contact::{AXIS_TOLERANCE_METERS, Contact, MIN_FACE_ALIGNMENT, Range, SHALLOW_DEPTH_METERS, Separation};
use super::planes::list_lanes;
use super::polytope::{find_max_axis, find_nearest_edge_point};
use glam::{Mat3A, Vec3A, Vec3Swizzles, Vec4, Vec4Swizzles};

/// Edges are parallel, and have no axis, if the squared sine of their angle is below this.
const MIN_EDGE_SINE_SQUARED: f32 = 1e-5;
/// A face is enlarged by this much for clipping, so that rounding loses no corner that two faces share.
const CLIP_MARGIN_METERS: f32 = 1e-6;
/// The coordinates of a rectangle's corners, in order around it.
const CORNER_SIGNS: [Vec4; 2] = [Vec4::new(1.0, -1.0, -1.0, 1.0), Vec4::new(1.0, 1.0, -1.0, -1.0)];

/// A box in the frame of a query.
pub(super) struct PlacedBox {
    pub axes: Mat3A,
    pub center: Vec3A,
    pub half_extents: Vec3A,
}

impl PlacedBox {
    /// Returns the axis `axis % 3`, and the half extent along it.
    #[inline]
    fn get_axis(&self, axis: usize) -> (Vec3A, f32) {
        let axes = [self.axes.x_axis, self.axes.y_axis, self.axes.z_axis];
        (axes[axis % 3], self.half_extents[axis % 3])
    }

    #[inline]
    fn to_local_direction(&self, direction: Vec3A) -> Vec3A {
        self.axes.transpose() * direction
    }

    /// Returns the corner that is farthest along `direction`.
    #[inline]
    fn find_support_point(&self, direction: Vec3A) -> Vec3A {
        self.center + self.axes * self.half_extents.copysign(self.to_local_direction(direction))
    }

    /// Returns the start and the direction of the edge along `axis` that is farthest along `direction`.
    #[inline]
    fn find_support_edge(&self, axis: usize, direction: Vec3A) -> (Vec3A, Vec3A) {
        let start = self.find_support_point(direction);
        let (edge_axis, _) = self.get_axis(axis);
        (start, edge_axis * (2.0 * edge_axis.dot(self.center - start)))
    }
}

/// A face of the first box, or else of the second.
#[derive(Clone, Copy)]
struct BoxFace {
    is_first: bool,
    axis: usize,
    /// From the first box towards the second.
    normal: Vec3A,
}

/// Two boxes, and the distances between them along the normals of their faces.
pub(super) struct BoxPair<'a> {
    boxes: [&'a PlacedBox; 2],
    /// The axes and the centre of the second box, in the frame of the first.
    rotation: Mat3A,
    offset: Vec3A,
    /// The face that separates most.
    face: BoxFace,
    face_distance: f32,
}

impl<'a> BoxPair<'a> {
    #[inline]
    pub(super) fn new(first: &'a PlacedBox, second: &'a PlacedBox) -> Self {
        let to_first = first.axes.transpose();
        let rotation = to_first * second.axes;
        let offset = to_first * (second.center - first.center);
        let inverse = rotation.transpose();
        let second_offset = inverse * offset;
        let first_distances = offset.abs() - first.half_extents - rotation.abs() * second.half_extents;
        let second_distances = second_offset.abs() - second.half_extents - inverse.abs() * first.half_extents;
        let is_first = second_distances.max_element() <= first_distances.max_element() + AXIS_TOLERANCE_METERS;
        let (owner, distances, owner_offset) =
            if is_first { (first, first_distances, offset) } else { (second, second_distances, second_offset) };
        let axis = find_max_axis(distances);
        let face = BoxFace { is_first, axis, normal: owner.get_axis(axis).0 * 1f32.copysign(owner_offset[axis]) };
        Self { boxes: [first, second], rotation, offset, face, face_distance: distances[axis] }
    }

    /// Returns the separation along the normal of the face that separates most.
    #[inline]
    pub(super) fn get_face_separation(&self) -> Separation {
        Separation { normal: self.face.normal, distance: self.face_distance }
    }

    /// Appends to `contacts` those within `range`, and returns the separation of the boxes.
    #[inline]
    pub(super) fn collide(&self, range: &Range, contacts: &mut Vec<Contact>) -> Separation {
        let separation = self.get_face_separation();
        let max_distance = range.measure_along(separation.normal);
        if separation.distance > max_distance {
            return separation;
        }
        let edge_distances = self.measure_edge_distances();
        let edge_distance = edge_distances.x_axis.max(edge_distances.y_axis).max(edge_distances.z_axis).max_element();
        if edge_distance > separation.distance + AXIS_TOLERANCE_METERS {
            return self.collide_edges(&edge_distances, range, contacts);
        }
        if range.is_approximate {
            let (contact, is_over_face) = self.find_nearest_corner();
            if is_over_face {
                contacts.push(contact);
                return separation;
            }
        }
        let clipped = self.clip_faces(self.face, max_distance, contacts);
        if clipped.is_none() && separation.distance < 0.0 {
            contacts.push(self.find_nearest_corner().0);
        }
        clipped.filter(|_| separation.distance < 0.0).unwrap_or(separation)
    }

    /// Returns the distance along the common normal of each pair of edges, with a column for each axis of the second
    /// box and a row for each axis of the first.
    #[inline]
    fn measure_edge_distances(&self) -> Mat3A {
        let [first_extents, second_extents] = self.boxes.map(|placed| placed.half_extents);
        let Mat3A { x_axis, y_axis, z_axis } = self.rotation;
        let measure_column = |axis: Vec3A, second_radii: Vec3A| {
            let [next, last] = [axis.yzx().abs(), axis.zxy().abs()];
            let first_radii = first_extents.yzx() * last + first_extents.zxy() * next;
            let sines_squared = next * next + last * last;
            let distances = (axis.cross(self.offset).abs() - first_radii - second_radii) / sines_squared.sqrt();
            Vec3A::select(sines_squared.cmpgt(Vec3A::splat(MIN_EDGE_SINE_SQUARED)), distances, Vec3A::MIN)
        };
        Mat3A::from_cols(
            measure_column(x_axis, y_axis.abs() * second_extents.z + z_axis.abs() * second_extents.y),
            measure_column(y_axis, z_axis.abs() * second_extents.x + x_axis.abs() * second_extents.z),
            measure_column(z_axis, x_axis.abs() * second_extents.y + y_axis.abs() * second_extents.x),
        )
    }

    /// Collides the pair of edges with the greatest of `distances`.
    #[inline]
    fn collide_edges(&self, distances: &Mat3A, range: &Range, contacts: &mut Vec<Contact>) -> Separation {
        let [first, second] = self.boxes;
        let row_distances = distances.x_axis.max(distances.y_axis).max(distances.z_axis);
        let first_axis = find_max_axis(row_distances);
        let second_axis = find_max_axis(distances.row(first_axis));
        let distance = row_distances[first_axis];
        let axis = first.get_axis(first_axis).0.cross(second.get_axis(second_axis).0);
        let normal = axis * axis.length_recip().copysign(axis.dot(second.center - first.center));
        let max_distance = range.measure_along(normal);
        if distance > max_distance {
            return Separation { normal, distance };
        }
        // Faces that are nearly parallel would rock on the one point where their edges cross.
        for (owner, is_first) in [(first, true), (second, false)].into_iter().filter(|_| !range.is_approximate) {
            let alignments = owner.to_local_direction(normal);
            if alignments.abs().max_element() > MIN_FACE_ALIGNMENT {
                let axis = find_max_axis(alignments.abs());
                let face = BoxFace { is_first, axis, normal: owner.get_axis(axis).0 * alignments[axis].signum() };
                let initial_count = contacts.len();
                match self.clip_faces(face, max_distance, contacts) {
                    Some(clipped) if (clipped.distance - distance).abs() < SHALLOW_DEPTH_METERS => return clipped,
                    _ => contacts.truncate(initial_count),
                }
            }
        }
        let (start, direction) = first.find_support_edge(first_axis, normal);
        let (second_start, second_direction) = second.find_support_edge(second_axis, -normal);
        let point = find_nearest_edge_point([start, second_start], [direction, second_direction], normal);
        contacts.push(Contact { point, normal, distance });
        Separation { normal, distance }
    }

    /// Returns the box that has `face`, the other box, and the face's outward normal.
    #[inline]
    fn resolve_face(&self, face: BoxFace) -> (&PlacedBox, &PlacedBox, Vec3A) {
        let [first, second] = self.boxes;
        if face.is_first { (first, second, face.normal) } else { (second, first, -face.normal) }
    }

    /// Returns the contact of the separating face with the nearest corner, and whether that corner is over the face.
    #[inline]
    fn find_nearest_corner(&self) -> (Contact, bool) {
        let (owner, other, outward) = self.resolve_face(self.face);
        let corner = other.find_support_point(-outward);
        let on_face = corner - outward * self.face_distance;
        let is_inside =
            owner.to_local_direction(on_face - owner.center).abs().cmple(owner.half_extents + CLIP_MARGIN_METERS);
        let point = if self.face.is_first { on_face } else { corner };
        (Contact { point, normal: self.face.normal, distance: self.face_distance }, is_inside.all())
    }

    /// Appends to `contacts` the corners, within `max_distance`, of the overlap of `face` with the opposing face of the
    /// other box. Returns the deepest, if there are any.
    fn clip_faces(&self, face: BoxFace, max_distance: f32, contacts: &mut Vec<Contact>) -> Option<Separation> {
        let (owner, other, outward) = self.resolve_face(face);
        // In the face's frame, the face is centred on the origin and Z is its outward normal.
        let [(x_axis, half_width), (y_axis, half_height)] = [1, 2].map(|step| owner.get_axis(face.axis + step));
        let origin = owner.center + outward * owner.half_extents[face.axis];
        let to_face_frame = Mat3A::from_cols(x_axis, y_axis, outward).transpose();
        let other_axes = to_face_frame * other.axes;
        let other_axis = find_max_axis(other_axes.row(2).abs());
        let other = PlacedBox { axes: other_axes, center: to_face_frame * (other.center - origin), ..*other };
        let [depth, first_side, second_side] = [0, 1, 2].map(|step| {
            let (axis, half_extent) = other.get_axis(other_axis + step);
            axis * half_extent
        });
        let center = other.center - depth * 1f32.copysign(depth.z);

        let mut min_distance = f32::MAX;
        let first_box_factor = if face.is_first { 0.0 } else { 1.0 };
        let mut add_points = |[x, y, z]: [Vec4; 3], mask: u32| {
            for lane in list_lanes(mask & z.cmple(Vec4::splat(max_distance)).bitmask()) {
                let point = origin + x_axis * x[lane] + y_axis * y[lane] + outward * (z[lane] * first_box_factor);
                contacts.push(Contact { point, normal: face.normal, distance: z[lane] });
                min_distance = min_distance.min(z[lane]);
            }
        };

        // Each edge of the opposing face is inside this one between two fractions of its length.
        let corners = [0, 1, 2]
            .map(|axis| CORNER_SIGNS[0] * first_side[axis] + CORNER_SIGNS[1] * second_side[axis] + center[axis]);
        let edges = corners.map(|coordinates| coordinates.yzwx() - coordinates);
        let mut entries = Vec4::ZERO;
        let mut exits = Vec4::ONE;
        for (axis, half_extent) in [(0, half_width), (1, half_height)] {
            let rates = Vec4::select(edges[axis].cmpeq(Vec4::ZERO), Vec4::splat(1e12), edges[axis].recip());
            let lower = (-(half_extent + CLIP_MARGIN_METERS) - corners[axis]) * rates;
            let upper = (half_extent + CLIP_MARGIN_METERS - corners[axis]) * rates;
            entries = entries.max(lower.min(upper));
            exits = exits.min(lower.max(upper));
        }
        let crossing_mask = entries.cmplt(exits).bitmask();
        let interpolate = |fractions: Vec4| [0, 1, 2].map(|axis| corners[axis] + edges[axis] * fractions);
        add_points(interpolate(entries), crossing_mask);
        add_points(interpolate(exits), crossing_mask & exits.cmplt(Vec4::ONE).bitmask());

        // The corners of this face, in multiples of the opposing face's sides.
        let [x, y] = [CORNER_SIGNS[0] * half_width, CORNER_SIGNS[1] * half_height];
        let scale = first_side.xy().perp_dot(second_side.xy()).recip();
        let first_factors = ((x - center.x) * second_side.y - (y - center.y) * second_side.x) * scale;
        let second_factors = ((y - center.y) * first_side.x - (x - center.x) * first_side.y) * scale;
        let z = first_factors * first_side.z + second_factors * second_side.z + center.z;
        add_points([x, y, z], first_factors.abs().max(second_factors.abs()).cmplt(Vec4::ONE).bitmask());
        (min_distance < f32::MAX).then_some(Separation { normal: face.normal, distance: min_distance })
    }
}
