//! [`Bounds`], an axis-aligned box in SIMD vectors.

use glam::{Affine3A, Vec3A};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Bounds {
    pub min: Vec3A,
    pub max: Vec3A,
}

impl Bounds {
    /// Contains nothing, and is the identity of [`Self::union`].
    pub(crate) const EMPTY: Self = Self { min: Vec3A::MAX, max: Vec3A::MIN };

    #[inline]
    pub(crate) fn from_point(point: Vec3A) -> Self {
        Self { min: point, max: point }
    }

    pub(crate) fn from_points(points: &[Vec3A]) -> Self {
        points.iter().fold(Self::EMPTY, |bounds, point| bounds.union(Self::from_point(*point)))
    }

    #[inline]
    pub(crate) fn center(self) -> Vec3A {
        (self.min + self.max) * 0.5
    }

    #[inline]
    pub(crate) fn half_extents(self) -> Vec3A {
        (self.max - self.min) * 0.5
    }

    #[inline]
    pub(crate) fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    #[inline]
    pub(crate) fn intersection(self, other: Self) -> Self {
        Self { min: self.min.max(other.min), max: self.max.min(other.max) }
    }

    #[inline]
    pub(crate) fn expand(self, margin: f32) -> Self {
        Self { min: self.min - margin, max: self.max + margin }
    }

    #[inline]
    pub(crate) fn translate(self, offset: Vec3A) -> Self {
        Self { min: self.min + offset, max: self.max + offset }
    }

    /// Returns the volume that these bounds pass through as they move by `displacement`.
    #[inline]
    pub(crate) fn sweep(self, displacement: Vec3A) -> Self {
        self.union(self.translate(displacement))
    }

    /// Returns the bounds of this box after `transform`.
    #[inline]
    pub(crate) fn transform(self, transform: &Affine3A) -> Self {
        let center = transform.transform_point3a(self.center());
        let half_extents = transform.matrix3.abs() * self.half_extents();
        Self { min: center - half_extents, max: center + half_extents }
    }

    #[inline]
    pub(crate) fn overlaps(self, other: Self) -> bool {
        (self.min.cmple(other.max) & other.min.cmple(self.max)).all()
    }

    #[inline]
    pub(crate) fn contains(self, point: Vec3A) -> bool {
        self.overlaps(Self::from_point(point))
    }
}
