//! Decides what each viewer may know about each piece.
//!
//! [`Table::view_piece`] is the only source of the piece data that is sent to a viewer, so every secret is enforced
//! here. It depends only on the current state.

use super::{
    ActorId, Annotations, Appearance, Card, DieResult, Entity, EntityId, EventName, EventPayload, HeldState,
    InspectionMode, PieceData, PieceKind, Player, Pose, Region, Seat, Table, TableEvent, ZoneKind, sanitize_line,
};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// A longer label is cut to this many characters in the log.
const MAX_LOGGED_LABEL_CHARS: usize = 80;

/// An item of a pile that a viewer may see.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PileItem {
    pub appearance: Arc<Appearance>,
    pub card: Arc<Card>,
}

impl PieceData {
    /// Returns the item as a search lists it. A piece that is not a card uses its label as its id.
    pub fn to_pile_item(&self) -> PileItem {
        let label = &self.definition.label;
        let card_from_label =
            || Arc::new(Card { id: label.clone(), label: label.clone(), face: None, text: None, back: None });
        PileItem {
            appearance: self.definition.appearance.clone(),
            card: self.card.clone().unwrap_or_else(card_from_label),
        }
    }
}

/// Everything that one viewer knows about one piece, except its appearance and pose.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PieceView {
    /// `None` if it could reveal a secret.
    pub name: Option<Arc<str>>,
    pub label: Option<Arc<str>>,
    pub card: Option<Arc<Card>>,
    /// The known items of a pile, from the top.
    pub items: Vec<PileItem>,
    /// Set while this viewer is peeking at or searching the pile.
    pub inspection: Option<InspectionMode>,
    pub item_count: u32,
    pub infinite: bool,
    pub face_down: bool,
    pub locked: bool,
    pub tapped: bool,
    pub shown_to_all: bool,
    pub owner: Option<Seat>,
    /// The index of the hand zone that contains the piece.
    pub hand_zone: Option<usize>,
    pub held: Option<HeldState>,
    /// Set while this viewer holds the piece on top of another. The hand cannot take it below this height.
    pub min_hand_height: Option<f32>,
    /// The piece that it is attached to or travels on, and its pose relative to that piece.
    pub joint: Option<(EntityId, Pose)>,
    pub die_result: DieResult,
    pub counter: Option<i32>,
    pub annotations: Option<Arc<Annotations>>,
}

/// The result of [`Table::view_piece`]. The appearance of a concealed piece, other than a card or a deck, is a blank
/// box.
pub struct VisiblePiece {
    pub appearance: Arc<Appearance>,
    pub view: PieceView,
}

impl Table {
    /// Returns what `viewer` may know about `entity`, or `None` if they may not know that it exists.
    pub fn view_piece(&self, viewer: ActorId, entity: &Entity) -> Option<VisiblePiece> {
        let sees_everything = viewer == ActorId::HOST;
        if !sees_everything && self.find_screening_seat(entity).is_some_and(|seat| Some(seat) != self.seat_of(viewer)) {
            return None;
        }
        let data = &entity.data;
        let kind = entity.kind();
        let face_visible = sees_everything || self.can_see_face(Some(viewer), entity);
        let inspection = self.inspections.get(&viewer).filter(|inspection| inspection.pile == entity.id);
        let visible_count = match inspection {
            _ if sees_everything => usize::MAX,
            Some(inspection) => inspection.visible_count,
            None => usize::from(face_visible && kind == PieceKind::Deck),
        };
        // A deck's name and label tell nothing of its cards, unless the whole deck is being hidden.
        let name_visible = face_visible || (kind == PieceKind::Deck && !self.is_concealed(entity));
        let appearance_visible = face_visible || kind.is_card_or_deck();
        let view = PieceView {
            name: name_visible.then(|| entity.name.clone()),
            label: name_visible.then(|| data.label().clone()),
            card: data.card.clone().filter(|_| face_visible),
            items: data
                .contents
                .iter()
                .rev()
                .chain(data.infinite_items.iter())
                .take(visible_count)
                .map(PieceData::to_pile_item)
                .collect(),
            inspection: inspection.map(|inspection| inspection.mode),
            item_count: if appearance_visible { data.item_count() } else { 1 },
            infinite: appearance_visible && !data.infinite_items.is_empty(),
            face_down: data.face_down,
            locked: entity.locked,
            tapped: entity.tapped,
            shown_to_all: entity.shown_to_all,
            owner: entity.owner,
            hand_zone: entity.hand_zone,
            held: entity.held.map(|(held, _)| held),
            min_hand_height: self.find_min_hand_height(viewer, entity),
            joint: entity
                .parent
                .zip(entity.joint)
                .or(entity.passenger.map(|passenger| (passenger.support, passenger.offset))),
            die_result: if face_visible { entity.die_result } else { DieResult::None },
            counter: data.counter.filter(|_| face_visible),
            annotations: match &entity.annotations {
                Some(annotations) if name_visible => Some(annotations.clone()),
                Some(annotations) if !self.is_concealed(entity) => annotations.filter_face_down(),
                _ => None,
            },
        };
        let appearance = if appearance_visible {
            entity.get_exposed_appearance()
        } else {
            Appearance::new_blank(kind, entity.size()).into()
        };
        Some(VisiblePiece { appearance, view })
    }

    /// Returns whether `viewer` may know which piece `entity` is, and so its tags.
    pub(super) fn can_identify(&self, viewer: ActorId, entity: &Entity) -> bool {
        self.view_piece(viewer, entity).is_some_and(|piece| piece.view.name.is_some())
    }

    /// Returns whether `viewer` may receive an event that is restricted to the seat `restricted_to`, if any.
    pub fn can_receive(&self, viewer: ActorId, restricted_to: Option<Seat>) -> bool {
        restricted_to.is_none() || viewer == ActorId::HOST || restricted_to == self.seat_of(viewer)
    }

    /// Returns whether `event` would tell `viewer` a tag of a piece that they can't identify. Only a piece with one of
    /// its tags enters a tagged zone.
    pub fn reveals_hidden_tag(&self, viewer: ActorId, event: &TableEvent) -> bool {
        let (EventName::ZoneEnter | EventName::ZoneLeave, EventPayload::Region(name)) = (event.name, &event.payload)
        else {
            return false;
        };
        let is_tagged = self.scene.zones.iter().any(|zone| zone.name == *name && !zone.tags.is_empty());
        is_tagged && event.entity_id.and_then(|id| self.get(id)).is_none_or(|entity| !self.can_identify(viewer, entity))
    }

    /// Returns whether `viewer` may see the face of a card, the top card of a deck or the appearance of any other
    /// piece. `None` stands for a viewer who is not at the table.
    fn can_see_face(&self, viewer: Option<ActorId>, entity: &Entity) -> bool {
        let player = viewer.and_then(|viewer| self.players.get(&viewer));
        let hidden_face = entity.kind().is_card_or_deck() && entity.data.face_down;
        let is_in_audience = |player: &Player, team| {
            player.team == Some(team)
                && entity.reveal_audience.as_ref().is_none_or(|names| names.contains(&player.name))
        };
        let in_team = entity.revealed_to.map(|team| player.is_some_and(|player| is_in_audience(player, team)));
        let is_possessor = match (entity.held, entity.hand_zone) {
            (Some((held, origin)), _) if origin.is_private || hidden_face => viewer == Some(held.hand_id.actor),
            (_, Some(zone)) => player.is_some_and(|player| player.seat == self.scene.zones[zone].owner),
            _ => false,
        };
        // Holding a face-down deck does not show its top card.
        let is_possessor = is_possessor && !(hidden_face && entity.kind() == PieceKind::Deck);
        is_possessor || entity.shown_to_all || in_team.unwrap_or(!hidden_face && !self.is_concealed(entity))
    }

    /// Returns whether `entity` is in a private hand zone, or was not public when it was picked up.
    fn is_concealed(&self, entity: &Entity) -> bool {
        let is_private_hand =
            |zone: usize| matches!(self.scene.zones[zone].kind, ZoneKind::Hand { is_private: true, .. });
        entity.held.is_some_and(|(_, origin)| origin.is_private) || entity.hand_zone.is_some_and(is_private_hand)
    }

    /// Returns whether everyone may see the face of `entity`.
    pub(super) fn is_public(&self, entity: &Entity) -> bool {
        self.can_see_face(None, entity) && self.find_screening_seat(entity).is_none()
    }

    /// Returns whether everyone may know which piece `entity` is. A deck can be identified while its cards are secret.
    pub(super) fn is_name_public(&self, entity: &Entity) -> bool {
        self.is_public(entity)
            || (entity.kind() == PieceKind::Deck
                && !self.is_concealed(entity)
                && self.find_screening_seat(entity).is_none())
    }

    /// Returns the seat whose raised screen hides `entity`.
    pub(super) fn find_screening_seat(&self, entity: &Entity) -> Option<Seat> {
        let seat = entity.regions.iter().find_map(|region| match region {
            Region::Screen(seat) if self.state.raised_screens.contains(seat) => Some(*seat),
            _ => None,
        })?;
        // A screen never hides a piece from the player who holds it.
        entity.holder().is_none_or(|holder| self.seat_of(holder) == Some(seat)).then_some(seat)
    }

    /// Returns a description of the piece for the public log, which reveals no secret.
    pub(super) fn describe_piece(&self, id: EntityId) -> String {
        let entity = &self[id];

        match entity.data.label() {
            _ if self.find_screening_seat(entity).is_some() => "something behind a screen".into(),
            label if self.is_name_public(entity) && !label.is_empty() => {
                match label.char_indices().nth(MAX_LOGGED_LABEL_CHARS) {
                    Some((end, _)) => sanitize_line(&label[..end]) + "…",
                    None => sanitize_line(label),
                }
            }
            _ => format!("a {}", entity.kind()),
        }
    }
}
