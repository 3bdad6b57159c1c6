//! Converts the host's messages to the JSON that the API in `assets/scripts` reads, in feet and degrees.
//!
//! Scripts can observe every key, the order of keys and the rounding of numbers, so all three are part of the API.

use crate::import::Xyz;
use crate::script::messages::{
    EventPlayer, PackData, PublicPiece, Roster, RosterEntry, ScriptEvent, ScriptEventKind, ScriptEventPayload,
    ScriptReply, ScriptStartup, SnapPointSnapshot, ZoneSnapshot, compute_origin, find_slug,
};
use crate::table::{Entity, MatchRecord, PieceData, PieceKind, PlayerRole};
use glam::{Vec3, vec3};
use serde_json::{Value, json};

/// Returns the name by which the API knows `kind`. Most are members of `globalEvents`.
pub(super) fn get_event_name(kind: ScriptEventKind) -> &'static str {
    match kind {
        ScriptEventKind::Table(name) => name.name(),
        ScriptEventKind::Started => "started",
        ScriptEventKind::Tick => "onTick",
        ScriptEventKind::PanelInput => "press",
        ScriptEventKind::TryAction => "tryObjectAction",
        ScriptEventKind::TryPickUp => "tryPickUp",
        ScriptEventKind::TryDrop => "tryDrop",
        ScriptEventKind::MatchForfeit => "matchForfeit",
        ScriptEventKind::MatchDraw => "matchDraw",
        ScriptEventKind::MatchTakeback => "matchTakeback",
        ScriptEventKind::DeckListRequest => "deckList",
    }
}

/// Returns the `detail` argument of the API's `event` entry point, or `None` if `event` has no payload.
pub(super) fn serialize_event_payload(event: &ScriptEvent) -> Option<String> {
    let related_name = event.related_piece.as_ref().map(|piece| &piece.name);
    let payload = match &event.payload {
        ScriptEventPayload::None => return None,
        // These three bypass `Value`: it would allocate for the most frequent payload, sort the fields of a panel
        // input, and print a whole number of seconds with a fraction.
        ScriptEventPayload::Action(action) => return Some(["\"", action.name(), "\""].concat()),
        ScriptEventPayload::PanelInput(input) => {
            return Some(serde_json::to_string(input).expect("a panel input has only strings and integers"));
        }
        ScriptEventPayload::Tick { elapsed_seconds } => return Some(elapsed_seconds.to_string()),
        ScriptEventPayload::Destroyed(reason) => json!({ "reason": reason }),
        ScriptEventPayload::DestroyedIntoContainer(reason) => json!({ "reason": reason, "containerId": related_name }),
        ScriptEventPayload::TakenFromContainer => json!({ "containerId": related_name }),
        ScriptEventPayload::DieValue(value) => json!(value),
        ScriptEventPayload::Roll(roll) => {
            json!({ "notation": roll.notation, "faces": roll.faces, "total": roll.total })
        }
        ScriptEventPayload::Player(player) => serialize_event_player(player),
        ScriptEventPayload::Chat { sender, text } => {
            let mut message = serialize_event_player(sender);
            message["text"] = json!(text);
            message
        }
        ScriptEventPayload::Text(text) => json!(text),
        ScriptEventPayload::MatchId(id) => json!(id),
        ScriptEventPayload::DropTarget { zone } => {
            json!({ "target": related_name, "zone": zone.as_deref().map(serialize_zone) })
        }
    };
    Some(payload.to_string())
}

fn serialize_event_player(player: &EventPlayer) -> Value {
    let role = if player.is_host { "host" } else { player.role.map_or("player", PlayerRole::name) };
    json!({ "peerId": player.name, "seat": player.seat, "team": player.team, "role": role })
}

/// Returns the `answer` argument of the API's `reply` entry point. [`ScriptReply::Pieces`] gives null, because the API
/// receives their names separately and reads each piece on demand.
pub(super) fn serialize_reply(reply: &ScriptReply) -> String {
    let answer = match reply {
        ScriptReply::None | ScriptReply::Pieces(_) => Value::Null,
        ScriptReply::PublicPieces(pieces) => {
            // One piece at a time, so that only one copy of any metadata exists as a `Value`.
            let items: Vec<String> = pieces.iter().map(|piece| serialize_public_piece(piece).to_string()).collect();
            return format!("[{}]", items.join(","));
        }
        ScriptReply::Zones(zones) => zones.iter().map(serialize_zone).collect(),
        ScriptReply::SnapPoints(snap_points) => snap_points.iter().map(serialize_snap_point).collect(),
        ScriptReply::SavedData(text) => json!(text),
        ScriptReply::Seat(seat) => json!(seat),
        ScriptReply::PackData(PackData::Text(text)) => json!({ "result": text }),
        ScriptReply::PackData(PackData::Cards(cards)) => json!({ "result": cards }),
        ScriptReply::PackData(PackData::Error(message)) => json!({ "error": message }),
    };
    answer.to_string()
}

/// Returns the part of `roster` that a mod's `api` reads: the person who hosts, with their seat if `includes_seat`.
pub(super) fn serialize_mod_roster(roster: &Roster, includes_seat: bool) -> String {
    let hosts = roster.players.iter().filter(|entry| entry.is_host);
    let players =
        hosts.map(|host| json!({ "peerId": host.name, "seat": host.seat.filter(|_| includes_seat), "isHost": true }));
    json!({ "players": players.collect::<Value>() }).to_string()
}

pub(super) fn serialize_roster(roster: &Roster) -> String {
    json!({
        "players": roster.players.iter().map(serialize_roster_entry).collect::<Value>(),
        "turn": roster.current_turn,
        "screens": roster.raised_screens,
        "variant": { "id": roster.variant, "rulesEnforced": roster.rules_enforced },
        "setupOptions": roster.setup_values,
        "startup": roster.startup.as_ref().map(serialize_startup),
    })
    .to_string()
}

fn serialize_startup(ScriptStartup { config, match_record }: &ScriptStartup) -> Value {
    json!({
        "botHandlers": config.bots.iter().map(|bot| json!([bot.id, bot.handler])).collect::<Value>(),
        "layouts": config.ui_layouts,
        "deckList": config.deck_list.as_ref().map(|list| json!({ "path": list.path, "packId": list.pack_id })),
        "diceClearSeconds": config.dice_clear_seconds,
        "match": match_record.as_deref().map(serialize_match),
    })
}

/// The setup and the moves stay JSON text, which the API parses for each caller.
fn serialize_match(record: &MatchRecord) -> Value {
    json!({
        "id": record.id,
        "status": record.status,
        "seats": record.seats,
        "setup": record.setup,
        "moves": record.moves.iter().map(|played| &*played.json).collect::<Value>(),
        "forfeitedSeats": record.forfeited_seats,
    })
}

fn serialize_roster_entry(entry: &RosterEntry) -> Value {
    let bot = entry.bot.as_ref();
    json!({
        "peerId": entry.name,
        "displayName": entry.name,
        "seat": entry.seat,
        "team": entry.team,
        "isHost": entry.is_host,
        "isBot": bot.is_some(),
        "botId": bot.map(|bot| &bot.id),
        "difficultyId": bot.and_then(|bot| bot.difficulty.as_ref()),
    })
}

/// Returns the fields of a table script's `ObjectHandle`, hidden information included.
pub(super) fn serialize_piece(entity: &Entity) -> String {
    let data = &entity.data;
    let kind = entity.kind();
    let scale = match data.definition.model_scale {
        Some(Vec3 { x, y, z }) => Xyz { x, y, z },
        None => Xyz::from_meters(entity.size()),
    };
    let mut fields = json!({
        "kind": kind,
        "name": find_slug(data),
        "position": serialize_as_feet(compute_origin(entity)),
        "rotation": Xyz::from_rotation(entity.pose.rotation).to_rounded_array(),
        "tags": data.definition.tags,
        "metadata": data.definition.export_metadata(),
        "stackCount": data.item_count(),
        "faceUp": kind.is_card_or_deck().then_some(!data.face_down),
        "locked": entity.locked,
        "tapped": entity.tapped,
        "ownerSeat": entity.owner,
        "held": entity.held.is_some(),
        "scale": scale.to_rounded_array(),
        "seat": data.definition.seat,
        "displayName": data.label(),
    });
    if let Some(annotations) = &entity.annotations {
        fields["tooltip"] = json!(annotations.tooltip);
        fields["counters"] = annotations.counters.iter().map(|counter| (counter.id.clone(), counter.count)).collect();
    }
    if let Some(card) = &data.card {
        fields["metadata"]["cardId"] = json!(card.id);
    }
    if kind.is_container() {
        fields["metadata"]["cards"] = data.contents.iter().rev().map(serialize_container_item).collect();
    }
    match (kind, data.counter) {
        (PieceKind::Bag, _) => fields["infinite"] = json!(!data.infinite_items.is_empty()),
        (PieceKind::Die, _) => fields["value"] = json!(entity.die_result.value()),
        (_, Some(count)) => fields["value"] = json!(count),
        _ => {}
    }
    fields.to_string()
}

fn serialize_container_item(item: &PieceData) -> Value {
    json!({ "cardId": item.to_pile_item().card.id, "faceDown": item.face_down })
}

/// Returns an entry of a mod's `listObjects`. Unlike a handle's, its vectors are objects with `x`, `y` and `z`.
fn serialize_public_piece(piece: &PublicPiece) -> Value {
    let mut fields = json!({
        "id": piece.name,
        "kind": piece.kind,
        "position": Xyz::from_meters(piece.position).to_json(),
        "rotation": Xyz::from_rotation(piece.rotation).to_json(),
        "faceDown": piece.face_down,
        "locked": piece.locked,
        "stackCount": piece.item_count,
        "ownerSeat": piece.owner,
        "label": null,
        "tags": piece.tags(),
        "metadata": { "__redacted": true },
    });
    if let Some(identity) = &piece.identity {
        fields["label"] = json!(identity.slug);
        fields["displayName"] = json!(identity.display_name);
        fields["metadata"] = Value::Object(identity.copy_metadata());
        if let Some(card_id) = &identity.card_id {
            fields["metadata"]["cardId"] = json!(card_id);
        }
    }
    fields
}

/// Rounds to three decimals. Adding zero turns -0 into 0.
fn serialize_as_degrees(radians: f32) -> Value {
    json!((f64::from(radians).to_degrees() * 1e3).round() / 1e3 + 0.0)
}

fn serialize_zone(zone: &ZoneSnapshot) -> Value {
    json!({
        "id": zone.id,
        "primary": zone.is_primary,
        "seat": zone.owner,
        "name": zone.name,
        "zoneType": if zone.is_hand { "hand" } else { "area" },
        "position": serialize_as_feet(zone.position),
        "size": serialize_as_feet(zone.size),
        "rotationY": serialize_as_degrees(zone.yaw),
    })
}

fn serialize_snap_point(SnapPointSnapshot { point: snap_point, info }: &SnapPointSnapshot) -> Value {
    let [radius_feet, _, _] = Xyz::from_meters(Vec3::X * snap_point.radius).to_rounded_array();
    json!({
        "label": snap_point.label,
        "position": serialize_as_feet(vec3(snap_point.position.x, snap_point.height, snap_point.position.y)),
        "snapRadius": radius_feet,
        "id": info.id,
        "groupId": info.group_id,
        "metadata": info.metadata,
        "rotationY": serialize_as_degrees(snap_point.yaw),
        "ownerSeat": snap_point.owner,
    })
}

fn serialize_as_feet(meters: Vec3) -> Value {
    json!(Xyz::from_meters(meters).to_rounded_array())
}

#[cfg(test)]
mod tests {
    use super::serialize_event_payload;
    use crate::script::messages::{ScriptEvent, ScriptEventKind, ScriptEventPayload};
    use crate::table::{Action, DestroyReason, EventName};

    #[test]
    fn every_action_is_a_json_string() {
        for &action in Action::ALL {
            let event = ScriptEvent::new(ScriptEventKind::TryAction, ScriptEventPayload::Action(action));
            assert_eq!(serialize_event_payload(&event).unwrap(), serde_json::to_string(&action).unwrap());
        }
    }

    #[test]
    fn unknown_container_is_null() {
        let payload = ScriptEventPayload::DestroyedIntoContainer(DestroyReason::Absorbed);
        let event = ScriptEvent::new(ScriptEventKind::Table(EventName::Destroyed), payload);
        assert_eq!(serialize_event_payload(&event).unwrap(), r#"{"containerId":null,"reason":"absorbed"}"#);
    }
}
