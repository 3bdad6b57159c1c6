//! [`NarrowPhase`] finds the contacts between two [`Collider`]s, or between one and the table's plane.

use super::boxes::{BoxPair, PlacedBox};
use super::contact::{Contact, Range, Separation, reduce_contacts};
use super::planes::{LANE_COUNT, list_lanes};
use super::separating_axes::{MIN_VERTICAL_NORMAL_Y, PlacedPolytope, SeparatingAxisTest, invert_rigid};
use super::shape::{Geometry, Part, Shape};
use glam::{Affine3A, Vec3A, Vec4};

/// A shape in the world.
#[derive(Clone, Copy)]
pub(crate) struct Collider<'a> {
    pub shape: &'a Shape,
    /// Of the centre of mass.
    pub transform: Affine3A,
    /// A shape that is less than this far below a top face rides up onto it. Otherwise it would hit the seams between
    /// parts, and the edges of cards.
    pub step_height: f32,
}

impl Collider<'_> {
    fn place_part(&self, part: &Part) -> Affine3A {
        Affine3A { matrix3: self.transform.matrix3, translation: self.transform.transform_point3a(part.offset) }
    }

    #[inline]
    fn place_box(&self, part: &Part) -> PlacedBox {
        let center = self.transform.transform_point3a(part.bounds.center());
        PlacedBox { axes: self.transform.matrix3, center, half_extents: part.bounds.half_extents() }
    }
}

#[derive(Default)]
pub(crate) struct NarrowPhase {
    /// The result of the latest query.
    pub contacts: Vec<Contact>,
    axis_test: SeparatingAxisTest,
}

impl NarrowPhase {
    /// Finds the contacts of `collider` within `max_distance` of the solid below the horizontal plane at `height`.
    pub(crate) fn collide_with_plane(&mut self, collider: Collider, height: f32, max_distance: f32) -> Separation {
        self.contacts.clear();
        let rotation = collider.transform.matrix3;
        let up = Vec3A::new(rotation.x_axis.y, rotation.y_axis.y, rotation.z_axis.y);
        let center_height = collider.transform.translation.y - height;
        let mut min_distance = f32::MAX;
        let mut add_point = |point: Vec3A, distance: f32| {
            self.contacts.push(Contact { point: rotation * point, normal: Vec3A::NEG_Y, distance });
        };
        for part in &collider.shape.parts {
            let origin_height = center_height + up.dot(part.offset);
            let lower_bound = center_height + up.dot(part.bounds.center()) - up.abs().dot(part.bounds.half_extents());
            let distance = match &part.geometry {
                _ if lower_bound > max_distance => lower_bound,
                Geometry::Sphere { radius } => {
                    if origin_height - radius <= max_distance {
                        add_point(part.offset - up * radius, origin_height - radius);
                    }
                    origin_height - radius
                }
                Geometry::Polytope(polytope) => {
                    let mut min_heights = Vec4::MAX;
                    for (block_index, block) in polytope.vertex_planes.blocks.iter().enumerate() {
                        let heights = origin_height - block.measure_heights(-up);
                        min_heights = min_heights.min(heights);
                        for lane in list_lanes(heights.cmple(Vec4::splat(max_distance)).bitmask()) {
                            add_point(part.offset + polytope.vertices[block_index * LANE_COUNT + lane], heights[lane]);
                        }
                    }
                    min_heights.min_element()
                }
            };
            min_distance = min_distance.min(distance);
        }
        reduce_contacts(&mut self.contacts);
        Separation { normal: Vec3A::NEG_Y, distance: min_distance }
    }

    /// Finds the contacts between `first` and `second` that are within `range`.
    pub(crate) fn collide(&mut self, mut first: Collider, mut second: Collider, range: &Range) -> Separation {
        self.contacts.clear();
        let offset = second.transform.translation - first.transform.translation;
        let center_distance = offset.length();
        let sphere_distance = center_distance - first.shape.radius - second.shape.radius;
        if sphere_distance > 0.0 && sphere_distance > range.measure_along(offset / center_distance) {
            return Separation { normal: offset / center_distance, distance: sphere_distance };
        }
        first.transform.translation = Vec3A::ZERO;
        second.transform.translation = offset;
        let mut nearest;
        if let ([first_part], [second_part]) = (&first.shape.parts[..], &second.shape.parts[..]) {
            nearest = self.collide_parts(&first, first_part, &second, second_part, range);
        } else {
            let max_distance = range.measure_max();
            nearest = Separation { normal: offset.normalize_or(Vec3A::Y), distance: max_distance + 1e-6 };
            let second_to_first = invert_rigid(&first.transform) * second.transform;
            let first_to_second = invert_rigid(&second_to_first);
            let second_bounds = second.shape.bounds.transform(&second_to_first).expand(max_distance);
            first.shape.visit_parts(second_bounds, |first_part| {
                let part_bounds = first_part.bounds.transform(&first_to_second).expand(max_distance);
                second.shape.visit_parts(part_bounds, |second_part| {
                    let separation = self.collide_parts(&first, first_part, &second, second_part, range);
                    if separation.distance < nearest.distance {
                        nearest = separation;
                    }
                });
            });
        }
        reduce_contacts(&mut self.contacts);
        nearest
    }

    fn collide_parts(
        &mut self,
        first: &Collider,
        first_part: &Part,
        second: &Collider,
        second_part: &Part,
        range: &Range,
    ) -> Separation {
        if first_part.is_box && second_part.is_box {
            let boxes = [first.place_box(first_part), second.place_box(second_part)];
            let pair = BoxPair::new(&boxes[0], &boxes[1]);
            let Separation { normal, distance } = pair.get_face_separation();
            let may_step_up = first.step_height + second.step_height > 0.0
                && normal.y.abs() < MIN_VERTICAL_NORMAL_Y
                && distance <= range.measure_along(normal);
            if !may_step_up {
                return pair.collide(range, &mut self.contacts);
            }
        }
        let first_transform = first.place_part(first_part);
        let second_transform = second.place_part(second_part);
        let contact = match (&first_part.geometry, &second_part.geometry) {
            (Geometry::Polytope(first_polytope), Geometry::Polytope(second_polytope)) => {
                return self.axis_test.collide_polytopes(
                    &PlacedPolytope {
                        polytope: first_polytope,
                        transform: first_transform,
                        step_height: first.step_height,
                    },
                    &PlacedPolytope {
                        polytope: second_polytope,
                        transform: second_transform,
                        step_height: second.step_height,
                    },
                    range,
                    &mut self.contacts,
                );
            }
            (geometry, Geometry::Sphere { radius }) => {
                collide_with_sphere(geometry, &first_transform, second_transform.translation, *radius)
            }
            (Geometry::Sphere { radius }, geometry) => {
                let center = first_transform.translation;
                let Contact { normal, distance, .. } =
                    collide_with_sphere(geometry, &second_transform, center, *radius);
                Contact { point: center - normal * radius, normal: -normal, distance }
            }
        };
        if contact.distance <= range.measure_along(contact.normal) {
            self.contacts.push(contact);
        }
        Separation { normal: contact.normal, distance: contact.distance }
    }
}

/// Returns the contact of `geometry` at `transform`, as the first shape, with a sphere.
fn collide_with_sphere(geometry: &Geometry, transform: &Affine3A, center: Vec3A, sphere_radius: f32) -> Contact {
    let local_center = invert_rigid(transform).transform_point3a(center);
    let (normal, center_distance) = match geometry {
        Geometry::Sphere { radius } => (local_center.normalize_or(Vec3A::Y), local_center.length() - radius),
        Geometry::Polytope(polytope) => {
            let face = &polytope.faces[polytope.find_separating_face(local_center)];
            let height = face.normal.dot(local_center) - face.offset;
            if height > 0.0 {
                let offset = local_center - polytope.project_point(local_center);
                (offset.normalize_or(face.normal), offset.length())
            } else {
                (face.normal, height)
            }
        }
    };
    let normal = transform.matrix3 * normal;
    Contact { point: center - normal * center_distance, normal, distance: center_distance - sphere_radius }
}
