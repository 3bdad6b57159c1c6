//! [`LodSelector`] gives each instance the coarsest level of detail whose error is invisible, and raises the tolerance
//! while a pass exceeds its triangle budget. Instances of one part and level become one draw call. While the pass exceeds
//! its draw budget, the instances of some levels move to a finer level that their part already uses.
//!
//! Each frame, fill `entries`, then call `select_levels`, `append_commands` and `assign_instance_indices` in that order.

use super::staging::{LodRange, MAX_LOD_LEVELS};
use crate::table::clear_and_reserve;
use std::ops::Range;

/// The factor by which each step multiplies the error tolerance.
const TOLERANCE_STEP_FACTOR: f32 = 1.4;
const MAX_TOLERANCE_STEPS: i32 = 12;

/// One part of one instance.
#[derive(Clone, Copy)]
pub(crate) struct LodEntry {
    pub group_index: u32,
    pub instance_index: u32,
    /// The largest invisible error, in model units.
    pub error_tolerance: f32,
    pub level: u8,
}

/// One instanced draw call.
#[derive(Clone, PartialEq)]
pub(crate) struct DrawCommand {
    pub lod: LodRange,
    pub instances: Range<u32>,
}

/// The limits of one pass. A group that has instances takes one draw call, even beyond `max_draws`.
#[derive(Clone, Copy)]
pub(crate) struct DrawBudget {
    pub max_triangles: u32,
    pub max_draws: u32,
}

/// A draw call that is saved by moving its instances to the next finer level in use.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct LevelMerge {
    added_indices: u64,
    group_index: usize,
    level: usize,
}

#[derive(Default)]
pub(crate) struct LodSelector {
    pub entries: Vec<LodEntry>,
    /// For each group and level: the instance count, which `append_commands` replaces with the next instance index.
    slots: Vec<[u32; MAX_LOD_LEVELS]>,
    /// For each group and chosen level: the level that is drawn after merging.
    drawn_levels: Vec<[u8; MAX_LOD_LEVELS]>,
    merges: Vec<LevelMerge>,
    tolerance_step: i32,
    pub triangle_count: u32,
}

impl LodSelector {
    /// Selects a level for each entry. `get_levels` maps a group index to its levels, and to whether the group keeps
    /// full detail until the budget raises the tolerance.
    pub(crate) fn select_levels<'a>(
        &mut self,
        group_count: usize,
        budget: DrawBudget,
        get_levels: impl Fn(usize) -> (&'a [LodRange], bool),
    ) {
        // Hysteresis: restore detail only below 70% of the budget, so that levels do not oscillate.
        self.tolerance_step -=
            i32::from(self.tolerance_step > 0 && self.triangle_count < budget.max_triangles / 10 * 7);
        loop {
            clear_and_reserve(&mut self.slots, 256);
            self.slots.resize(group_count, [0; MAX_LOD_LEVELS]);
            let tolerance = TOLERANCE_STEP_FACTOR.powi(self.tolerance_step);
            for entry in &mut self.entries {
                let (levels, prefers_full_detail) = get_levels(entry.group_index as usize);
                let max_error = entry.error_tolerance * (tolerance - f32::from(u8::from(prefers_full_detail)));
                let level = levels[1..].iter().take_while(|lod| lod.error < max_error).count();
                entry.level = level as u8;
                self.slots[entry.group_index as usize][level] += 1;
            }
            self.merge_levels(budget.max_draws as usize, |group_index| get_levels(group_index).0);
            let draws = self
                .slots
                .iter()
                .enumerate()
                .flat_map(|(group_index, counts)| get_levels(group_index).0.iter().zip(counts));
            let index_count: u64 = draws.map(|(lod, count)| u64::from(lod.index_count) * u64::from(*count)).sum();
            self.triangle_count = (index_count / 3).try_into().unwrap_or(u32::MAX);
            if self.triangle_count <= budget.max_triangles || self.tolerance_step == MAX_TOLERANCE_STEPS {
                return;
            }
            self.tolerance_step += 1;
        }
    }

    /// Applies the merges that add the fewest triangles, until `max_draws` remain or each group has one level.
    fn merge_levels<'a>(&mut self, max_draws: usize, get_levels: impl Fn(usize) -> &'a [LodRange]) {
        clear_and_reserve(&mut self.drawn_levels, 256);
        self.drawn_levels.resize(self.slots.len(), std::array::from_fn(|level| level as u8));
        clear_and_reserve(&mut self.merges, 1024);
        let mut draw_count = 0_usize;
        for (group_index, counts) in self.slots.iter().enumerate() {
            let mut finer: Option<&LodRange> = None;
            for (level, lod) in get_levels(group_index).iter().enumerate().filter(|(level, _)| counts[*level] > 0) {
                draw_count += 1;
                if let Some(finer) = finer.replace(lod) {
                    let added_indices =
                        u64::from(finer.index_count.saturating_sub(lod.index_count)) * u64::from(counts[level]);
                    self.merges.push(LevelMerge { added_indices, group_index, level });
                }
            }
        }
        self.merges.sort_unstable();
        self.merges.truncate(draw_count.saturating_sub(max_draws));
        // From fine to coarse, so that no merge targets a level that is itself merged later.
        self.merges.sort_unstable_by_key(|merge| merge.level);
        for &LevelMerge { group_index, level, .. } in &self.merges {
            let counts = &mut self.slots[group_index];
            if let Some(finer) = counts[..level].iter().rposition(|count| *count > 0) {
                counts[finer] += std::mem::take(&mut counts[level]);
                self.drawn_levels[group_index][level] = finer as u8;
            }
        }
    }

    /// Appends one group's commands, whose instances start at `next_instance`, and advances that index past them.
    pub(crate) fn append_commands(
        &mut self,
        group_index: usize,
        levels: &[LodRange],
        next_instance: &mut u32,
        commands: &mut Vec<DrawCommand>,
    ) {
        for (&lod, slot) in levels.iter().zip(&mut self.slots[group_index]).filter(|(_, count)| **count > 0) {
            let instances = *next_instance..*next_instance + *slot;
            *slot = instances.start;
            *next_instance = instances.end;
            commands.push(DrawCommand { lod, instances });
        }
    }

    /// Yields each entry with its index in the instance buffer. Call after `append_commands` for every group.
    pub(crate) fn assign_instance_indices(&mut self) -> impl Iterator<Item = (usize, &LodEntry)> {
        self.entries.iter().map(|entry| {
            let level = self.drawn_levels[entry.group_index as usize][usize::from(entry.level)];
            let slot = &mut self.slots[entry.group_index as usize][usize::from(level)];
            *slot += 1;
            (*slot as usize - 1, entry)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{DrawBudget, LodEntry, LodRange, LodSelector};

    const LEVELS: [LodRange; 2] = [
        LodRange { first_index: 0, index_count: 300, error: 0.0 },
        LodRange { first_index: 300, index_count: 30, error: 1.0 },
    ];

    /// Returns the triangle count of a near and a far instance of one part.
    fn count_triangles(max_triangles: u32, max_draws: u32) -> u32 {
        let mut selector = LodSelector::default();
        for (instance_index, error_tolerance) in (0..).zip([0.5, 2.0]) {
            selector.entries.push(LodEntry { group_index: 0, instance_index, error_tolerance, level: 0 });
        }
        selector.select_levels(1, DrawBudget { max_triangles, max_draws }, |_| (&LEVELS[..], false));
        selector.triangle_count
    }

    #[test]
    fn the_triangle_budget_selects_coarser_levels() {
        assert_eq!(count_triangles(1000, 2), 110);
        assert_eq!(count_triangles(100, 2), 20);
    }

    #[test]
    fn the_draw_budget_merges_into_the_finer_level() {
        assert_eq!(count_triangles(1000, 1), 200);
    }
}
