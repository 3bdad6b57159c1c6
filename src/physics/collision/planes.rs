//! [`PlaneSet`], a list of vertices or planes that is stored by component, so that SIMD evaluates four at once.

use glam::{Vec3A, Vec4};

pub(super) const LANE_COUNT: usize = 4;
const LANE_INDICES: Vec4 = Vec4::new(0.0, 1.0, 2.0, 3.0);

/// Iterates over the lanes whose bits are set in `mask`.
#[inline]
pub(super) fn list_lanes(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then_some(mask.trailing_zeros() as usize % LANE_COUNT);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// Four planes. An unused lane has a zero vector and the greatest offset, so its height is below any other.
pub(super) struct PlaneBlock {
    components: [Vec4; 3],
    offsets: Vec4,
}

impl PlaneBlock {
    /// Returns `vector.dot(direction)` for the vector of each lane.
    #[inline]
    pub(super) fn project(&self, direction: Vec3A) -> Vec4 {
        self.components[0] * direction.x + self.components[1] * direction.y + self.components[2] * direction.z
    }

    /// Returns `vector.dot(point) - offset` for each lane.
    #[inline]
    pub(super) fn measure_heights(&self, point: Vec3A) -> Vec4 {
        self.project(point) - self.offsets
    }
}

pub(super) struct PlaneSet {
    pub blocks: Vec<PlaneBlock>,
}

impl PlaneSet {
    /// Each of `planes` is a vector and an offset. A vertex has an offset of 0.
    pub(super) fn new(planes: impl Iterator<Item = (Vec3A, f32)>) -> Self {
        let mut blocks = Vec::new();
        for (index, (vector, offset)) in planes.enumerate() {
            if index % LANE_COUNT == 0 {
                blocks.push(PlaneBlock { components: [Vec4::ZERO; 3], offsets: Vec4::MAX });
            }
            let block: &mut PlaneBlock = &mut blocks[index / LANE_COUNT];
            block.offsets[index % LANE_COUNT] = offset;
            for (component, value) in block.components.iter_mut().zip(vector.to_array()) {
                component[index % LANE_COUNT] = value;
            }
        }
        Self { blocks }
    }

    /// Returns the greatest height of `point` over any plane.
    #[inline]
    pub(super) fn measure_max_height(&self, point: Vec3A) -> f32 {
        self.blocks.iter().fold(Vec4::MIN, |max, block| max.max(block.measure_heights(point))).max_element()
    }

    /// Returns the index of the first plane with the greatest result of `measure`, and that result.
    #[inline]
    pub(super) fn find_max(&self, measure: impl Fn(&PlaneBlock) -> Vec4) -> (usize, f32) {
        let mut indices = LANE_INDICES;
        let mut best_indices = Vec4::ZERO;
        let mut best_values = Vec4::MIN;
        for block in &self.blocks {
            let values = measure(block);
            best_indices = Vec4::select(values.cmpgt(best_values), indices, best_indices);
            best_values = values.max(best_values);
            indices += LANE_COUNT as f32;
        }
        let max = best_values.max_element();
        let index = Vec4::select(best_values.cmplt(Vec4::splat(max)), Vec4::MAX, best_indices).min_element();
        (index as u32 as usize, max)
    }
}
