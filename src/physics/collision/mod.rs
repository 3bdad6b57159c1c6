//! Collision detection, which knows nothing of bodies or of the table's rules.
//!
//! A [`Shape`] is a set of convex parts. [`SpatialGrid`] finds the [`Bounds`] that overlap, and [`NarrowPhase`] finds
//! the contacts between two [`Collider`]s. Queries run in the frame of one of the shapes, so their precision does
//! not depend on the distance from the origin.

mod bounds;
mod boxes;
mod contact;
mod narrow_phase;
mod planes;
mod polytope;
mod separating_axes;
mod shape;
mod spatial_grid;

pub(super) use bounds::Bounds;
pub(super) use contact::{MAX_CONTACT_COUNT, Range, Separation};
pub(super) use narrow_phase::{Collider, NarrowPhase};
pub(super) use polytope::Polytope;
pub(super) use shape::{Geometry, Shape};
pub(super) use spatial_grid::SpatialGrid;
