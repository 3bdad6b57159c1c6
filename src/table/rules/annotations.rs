//! The scripts' operations on a piece's [`Annotations`].

use crate::table::{Annotations, EntityId, NamedCounter, RuleError, RuleResult, Table, Tooltip, sanitize_line};

const MAX_COUNTERS_PER_PIECE: usize = 32;
const MAX_COUNTER_ID_CHARS: usize = 64;

impl Table {
    fn copy_annotations(&self, id: EntityId) -> Annotations {
        self[id].annotations.as_deref().cloned().unwrap_or_default()
    }

    /// Sets or, if `tooltip` is `None`, removes the tooltip of the piece `id`.
    pub fn set_tooltip(&mut self, id: EntityId, tooltip: Option<Tooltip>) {
        let annotations = Annotations { tooltip, ..self.copy_annotations(id) };
        self.edit_entity(id).annotations = annotations.into_shared();
    }

    /// Sets the counter `counter_id` of the piece `id`. A `count` of zero removes it.
    pub fn set_named_counter(&mut self, id: EntityId, counter_id: String, count: i32) -> RuleResult {
        let actual = counter_id.chars().count();
        (actual <= MAX_COUNTER_ID_CHARS).ok_or(RuleError::TextTooLong { actual, limit: MAX_COUNTER_ID_CHARS })?;
        let mut annotations = self.copy_annotations(id);
        if let Some(counter) = annotations.counters.iter_mut().find(|counter| counter.id == counter_id) {
            counter.count = count;
        } else {
            let definition = self.script_set.config.counters.iter().find(|definition| definition.id == counter_id);
            let label = definition.map_or(counter_id.trim_end_matches("-counter"), |definition| &definition.label);
            annotations.counters.push(NamedCounter {
                label: sanitize_line(label),
                is_visible_face_down: definition.is_some_and(|definition| definition.is_visible_face_down),
                id: counter_id,
                count,
            });
        }
        annotations.counters.retain(|counter| counter.count != 0);
        if annotations.counters.len() > MAX_COUNTERS_PER_PIECE {
            return Err(RuleError::CounterLimitExceeded { limit: MAX_COUNTERS_PER_PIECE });
        }
        self.edit_entity(id).annotations = annotations.into_shared();
        Ok(())
    }
}
