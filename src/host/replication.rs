//! Builds one viewer's updates. [`ViewerState`] records what the viewer has been sent. At each flush the table is
//! filtered by [`Table::view_piece`] first and diffed against that record second, so hidden changes send nothing.

use crate::protocol::{PieceUpdate, PublicState, Update};
use crate::table::{
    ActorId, EntityId, EventName, EventPayload, Journal, Pose, RuleError, Scene, ScriptUi, SeatScoped, Table,
    TableEvent, VisiblePiece,
};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::sync::Arc;

/// The state that one viewer has been sent, and the acknowledgements that its next update will carry.
#[derive(Default)]
pub(super) struct ViewerState {
    scene: Option<Arc<Scene>>,
    public_state: Arc<PublicState>,
    script_ui: ScriptUi,
    known_pieces: FxHashMap<EntityId, VisiblePiece>,
    /// Has the same keys as `known_pieces`. It is a separate map because every tick reads many poses.
    known_poses: FxHashMap<EntityId, Pose>,
    /// Each piece and the name of a zone that the viewer was told it entered, until it leaves.
    known_zone_entries: BTreeSet<(EntityId, String)>,
    acked_sequence: Option<u32>,
    rule_errors: Vec<RuleError>,
}

impl ViewerState {
    /// Makes the next update acknowledge the request numbered `sequence`, and report `error` if it failed.
    pub(super) fn acknowledge_request(&mut self, sequence: u32, error: Option<RuleError>) {
        self.acked_sequence = Some(sequence);
        self.rule_errors.extend(error);
    }

    /// Returns what has changed for `actor`. `moved_poses` holds the current pose of each piece in `journal.moved`.
    pub(super) fn build_update(
        &mut self,
        actor: ActorId,
        table: &Table,
        journal: &Journal,
        moved_poses: &[(EntityId, Pose)],
        public_state: &Arc<PublicState>,
    ) -> Update {
        let toasts = journal.toasts.iter().filter(|(_, viewers)| table.matches_viewer_filter(actor, viewers.as_ref()));
        let mut update = Update {
            is_snapshot: self.scene.is_none(),
            acked_sequence: self.acked_sequence.take(),
            errors: std::mem::take(&mut self.rule_errors),
            events: filter_by_seat(table, actor, &journal.events),
            sounds: filter_by_seat(table, actor, &journal.sounds),
            log: journal.log.clone(),
            toasts: toasts.map(|(toast, _)| toast.clone()).collect(),
            ..Update::default()
        };
        update.events.retain(|event| self.filter_zone_event(actor, table, event));
        if self.public_state != *public_state {
            self.public_state = public_state.clone();
            update.public_state = Some((**public_state).clone());
        }
        let menu_items_may_differ = !journal.changed.is_empty() && !self.script_ui.menu_items.is_empty();
        if journal.ui_changed || menu_items_may_differ || update.public_state.is_some() {
            let script_ui = table.view_script_ui(actor);
            if script_ui != self.script_ui {
                self.script_ui = script_ui.clone();
                update.script_ui = Some(script_ui);
            }
        }
        if self.scene.as_ref().is_none_or(|scene| !Arc::ptr_eq(scene, table.scene())) {
            self.scene = Some(table.scene().clone());
            update.scene = Some((actor, table.scene().clone()));
        }
        if journal.visibility_changed || update.scene.is_some() {
            let all_ids: BTreeSet<EntityId> =
                table.entities().map(|entity| entity.id).chain(self.known_pieces.keys().copied()).collect();
            for id in all_ids {
                self.diff_piece(actor, table, id, &mut update);
            }
        } else {
            for id in &journal.changed {
                self.diff_piece(actor, table, *id, &mut update);
            }
        }
        update.poses.reserve(moved_poses.len());
        for &(id, pose) in moved_poses {
            if let Some(known_pose) = self.known_poses.get_mut(&id)
                && std::mem::replace(known_pose, pose) != pose
            {
                update.poses.push((id, pose));
            }
        }
        update
    }

    /// Returns false for a zone event that would reveal a hidden piece's tag. An exit adds nothing to a known entry.
    fn filter_zone_event(&mut self, actor: ActorId, table: &Table, event: &TableEvent) -> bool {
        let (Some(id), EventPayload::Region(zone_name)) = (event.entity_id, &event.payload) else { return true };
        let is_allowed = !table.reveals_hidden_tag(actor, event);
        match event.name {
            EventName::ZoneEnter if is_allowed => {
                self.known_zone_entries.insert((id, zone_name.clone()));
                true
            }
            EventName::ZoneLeave => self.known_zone_entries.remove(&(id, zone_name.clone())) || is_allowed,
            _ => is_allowed,
        }
    }

    /// Adds to `update` whatever differs between the piece `id` as `actor` may see it and as it was last sent.
    fn diff_piece(&mut self, actor: ActorId, table: &Table, id: EntityId, update: &mut Update) {
        let visible = table.get(id).and_then(|entity| Some((table.view_piece(actor, entity)?, entity.pose)));
        let Some((piece, pose)) = visible else {
            self.known_poses.remove(&id);
            if self.known_pieces.remove(&id).is_some() {
                let entries = (id, String::new())..(EntityId(id.0 + 1), String::new());
                self.known_zone_entries.extract_if(entries, |_| true).count();
                update.removed.push(id);
            }
            return;
        };
        let known = self.known_pieces.get(&id);
        let appearance =
            known.is_none_or(|known| known.appearance != piece.appearance).then(|| piece.appearance.clone());
        let view = known.is_none_or(|known| known.view != piece.view).then(|| piece.view.clone().into());
        let pose_changed = self.known_poses.insert(id, pose) != Some(pose);
        if pose_changed || appearance.is_some() || view.is_some() {
            update.piece_updates.push(PieceUpdate { id, appearance, view, pose });
            self.known_pieces.insert(id, piece);
        }
    }
}

/// Clones the `items` that `actor` may receive.
fn filter_by_seat<T: Clone>(table: &Table, actor: ActorId, items: &[SeatScoped<T>]) -> Vec<T> {
    items.iter().filter(|(_, seat)| table.can_receive(actor, *seat)).map(|(item, _)| item.clone()).collect()
}
