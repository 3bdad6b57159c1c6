//! The `view` request: the table as one viewer sees it, in JSON.

use super::simulator::Sim;
use crate::import::Xyz;
use crate::json_lines::events::serialize_script_ui;
use crate::table::{ActorId, DieResult, Entity, PieceView, Pose};
use serde_json::{Value, json};

impl Sim {
    /// Returns the fields of the reply, and forgets the toasts that it lists.
    pub(super) fn serialize_view(&mut self, actor: ActorId) -> Value {
        let table = self.host.table();
        let mut view = json!({});
        view["objects"] = self.serialize_objects(actor).into();
        if let Some(peer) = self.peers.get_mut(&actor) {
            view["ui"] = serialize_script_ui(table, &peer.client.replica.script_ui);
            view["receivedBytes"] = peer.received_bytes.into();
            peer.toasts.move_into(&mut view, "toasts");
        } else {
            view["ui"] = serialize_script_ui(table, &table.view_script_ui(actor));
        }
        view
    }

    /// A peer's objects are read from its replica. Only the names come from the host, as those on the wire are opaque.
    pub(super) fn serialize_objects(&self, actor: ActorId) -> Vec<Value> {
        let table = self.host.table();
        let Some(peer) = self.peers.get(&actor) else {
            return table
                .entities()
                .filter_map(|entity| {
                    Some(serialize_object(entity, &table.view_piece(actor, entity)?.view, entity.pose))
                })
                .collect();
        };
        let mut pieces: Vec<_> = peer.client.replica.pieces().collect();
        pieces.sort_unstable_by_key(|piece| piece.id);
        pieces
            .into_iter()
            .filter_map(|piece| Some(serialize_object(table.get(piece.id)?, &piece.view, piece.host_pose)))
            .collect()
    }
}

fn serialize_object(entity: &Entity, view: &PieceView, pose: Pose) -> Value {
    let mut object = json!({
        "id": entity.name,
        "kind": entity.kind(),
        "position": Xyz::from_meters(pose.transform_point(entity.data.definition.origin_offset)).to_json(),
        "rotation": Xyz::from_rotation(pose.rotation).to_json(),
        "faceDown": view.face_down,
        "locked": view.locked,
        "tapped": view.tapped,
        "stackCount": view.item_count,
        "ownerSeat": view.owner,
    });
    if view.die_result != DieResult::None {
        object["value"] = json!(view.die_result.value());
    }
    if let Some(annotations) = &view.annotations {
        object["tooltip"] = json!(annotations.tooltip);
        object["counters"] = annotations.counters.iter().map(|counter| (counter.id.clone(), counter.count)).collect();
    }
    if let Some(card) = &view.card {
        object["cardId"] = json!(card.id);
    }
    if !view.items.is_empty() || (view.item_count == 0 && entity.kind().is_container()) {
        object["cards"] = view.items.iter().map(|item| json!(item.card.id)).collect();
    }
    object
}
