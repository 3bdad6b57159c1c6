//! The results of a collision query, [`Contact`] and [`Separation`], and the reduction of many contacts to a few.

use super::polytope::find_max_index;
use glam::Vec3A;

/// An axis replaces an earlier one only if it separates by this much more, so that rounding does not switch them.
pub(super) const AXIS_TOLERANCE_METERS: f32 = 2e-5;
/// At a greater depth than this, a pair of edges may give a shorter way out than any face.
pub(super) const SHALLOW_DEPTH_METERS: f32 = 0.0002;
/// A face is used in place of a pair of edges if the cosine between their axes exceeds this.
pub(super) const MIN_FACE_ALIGNMENT: f32 = 0.996;
/// Contacts share a manifold if the cosine of the angle between their normals exceeds this.
const MIN_MANIFOLD_ALIGNMENT: f32 = 0.99;
const MAX_MANIFOLD_POINTS: usize = 4;
pub(crate) const MAX_CONTACT_COUNT: usize = 24;

/// A point at which two shapes touch, or may touch soon.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Contact {
    /// On the first shape, relative to its centre of mass, along the world's axes.
    pub point: Vec3A,
    /// From the first shape towards the second.
    pub normal: Vec3A,
    /// Negative if the shapes overlap.
    pub distance: f32,
}

/// A lower bound on the distance between two shapes, which is exact if they touch or overlap.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Separation {
    /// From the first shape towards the second.
    pub normal: Vec3A,
    /// Negative if the shapes overlap.
    pub distance: f32,
}

/// Limits a query to the contacts that may close.
#[derive(Clone, Copy)]
pub(crate) struct Range {
    /// The distance that applies in every direction.
    pub margin: f32,
    /// How far each shape moves. Only motion towards the other counts, as a retreat may be stopped by an impact.
    pub displacements: [Vec3A; 2],
    /// Polytopes get one contact if it is a vertex over a face. Unless both are boxes, they get no other until they
    /// overlap.
    pub is_approximate: bool,
}

impl Range {
    pub(crate) fn from_distance(margin: f32) -> Self {
        Self::new(margin, [Vec3A::ZERO; 2])
    }

    #[inline]
    pub(crate) fn new(margin: f32, displacements: [Vec3A; 2]) -> Self {
        Self { margin, displacements, is_approximate: false }
    }

    /// Returns the greatest distance of a contact with `normal`.
    #[inline]
    pub(crate) fn measure_along(&self, normal: Vec3A) -> f32 {
        self.margin + self.displacements[0].dot(normal).max(0.0) - self.displacements[1].dot(normal).min(0.0)
    }

    /// Returns the greatest distance of a contact with any normal.
    #[inline]
    pub(crate) fn measure_max(&self) -> f32 {
        self.margin + self.displacements[0].length() + self.displacements[1].length()
    }
}

/// Keeps, of each set of `contacts` with similar normals, the deepest and up to three that span the greatest area.
#[inline]
pub(super) fn reduce_contacts(contacts: &mut Vec<Contact>) {
    if contacts.len() > MAX_MANIFOLD_POINTS {
        reduce_manifolds(contacts);
    }
}

fn reduce_manifolds(contacts: &mut Vec<Contact>) {
    let mut kept_count = 0;
    while contacts.len() - kept_count > MAX_MANIFOLD_POINTS && kept_count < MAX_CONTACT_COUNT {
        let remaining = &mut contacts[kept_count..];
        remaining.swap(0, find_max_index(remaining.iter().map(|contact| -contact.distance)));
        let mut manifold_size = 1;
        for index in 1..remaining.len() {
            if remaining[index].normal.dot(remaining[0].normal) > MIN_MANIFOLD_ALIGNMENT {
                remaining.swap(manifold_size, index);
                manifold_size += 1;
            }
        }
        if manifold_size > MAX_MANIFOLD_POINTS {
            sort_spanning_contacts_first(&mut remaining[..manifold_size]);
            contacts.drain(kept_count + MAX_MANIFOLD_POINTS..kept_count + manifold_size);
        }
        kept_count += manifold_size.min(MAX_MANIFOLD_POINTS);
    }
    contacts.truncate(MAX_CONTACT_COUNT);
}

/// Moves to indices 1 to 3 the contacts that extend farthest around `manifold[0]`, preferring the deeper ones.
fn sort_spanning_contacts_first(manifold: &mut [Contact]) {
    let Contact { point: origin, normal, .. } = manifold[0];
    let mut select_contact = |slot: usize, measure_offset: &dyn Fn(Vec3A) -> f32| {
        let scores = manifold[slot..].iter().map(|contact| measure_offset(contact.point - origin) - contact.distance);
        manifold.swap(slot, slot + find_max_index(scores));
        manifold[slot].point - origin
    };
    let diagonal = select_contact(1, &|offset| offset.cross(normal).length());
    let side = diagonal.cross(normal).normalize_or_zero();
    select_contact(2, &|offset| offset.dot(side));
    select_contact(3, &|offset| -offset.dot(side));
}
