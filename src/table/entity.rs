//! [`Entity`], a piece on the table, and [`PieceData`], the part of it that can also be stored in a pile.

use super::{
    ActorId, Annotations, Appearance, EntityId, Footprint, InvalidValue, ItemList, MAX_NESTING_DEPTH, MAX_PILE_ITEMS,
    PieceDefinition, PieceKind, Pose, RuleError, SandboxId, Seat, Sprite, Team, is_valid_vector,
};
use glam::Vec3;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The identity of a card, which is secret while the card is face down or concealed.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
pub struct Card {
    pub id: Arc<str>,
    pub label: Arc<str>,
    /// If `None`, `label` and `text` are drawn on a blank face.
    pub face: Option<Sprite>,
    #[serde(default)]
    pub text: Option<Arc<str>>,
    /// Replaces the back of the card's definition.
    #[serde(default)]
    pub back: Option<Sprite>,
}

/// The state of a piece that is preserved when it is put into a pile and taken out again.
#[derive(Clone, Debug, PartialEq)]
pub struct PieceData {
    pub definition: Arc<PieceDefinition>,
    pub card: Option<Arc<Card>>,
    /// For a deck, this mirrors its top card.
    pub face_down: bool,
    pub counter: Option<i32>,
    /// The items of a deck or a bag, from the bottom up.
    pub contents: ItemList<PieceData>,
    /// The items that an infinite bag produces copies of once `contents` is empty.
    pub infinite_items: ItemList<PieceData>,
}

impl PieceData {
    pub fn new(definition: impl Into<Arc<PieceDefinition>>) -> Self {
        Self {
            definition: definition.into(),
            card: None,
            face_down: false,
            counter: None,
            contents: ItemList::default(),
            infinite_items: ItemList::default(),
        }
    }

    /// Returns the number of items in a deck or a bag, or 1 for any other piece.
    pub fn item_count(&self) -> u32 {
        if self.definition.appearance.kind.is_container() {
            (self.contents.len() + self.infinite_items.len()) as u32
        } else {
            1
        }
    }

    pub fn label(&self) -> &Arc<str> {
        self.card.as_ref().map_or(&self.definition.label, |card| &card.label)
    }

    /// Returns the number of levels of items inside this piece: 0 if it contains none.
    pub fn nesting_depth(&self) -> usize {
        self.contents.iter().chain(self.infinite_items.iter()).map(|item| item.nesting_depth() + 1).max().unwrap_or(0)
    }

    /// Returns 1 plus the number of pieces inside this one, at any depth. Items that copies share are visited once.
    pub fn count_pieces(&self) -> usize {
        self.count_with_cache(&mut FxHashMap::default())
    }

    fn count_with_cache(&self, counts: &mut FxHashMap<usize, usize>) -> usize {
        let mut total: usize = 1;
        for items in [&self.contents, &self.infinite_items].into_iter().filter(|items| !items.is_empty()) {
            let count = counts.get(&items.get_address()).copied().unwrap_or_else(|| {
                items.iter().map(|item| item.count_with_cache(counts)).fold(0, usize::saturating_add)
            });
            counts.insert(items.get_address(), count);
            total = total.saturating_add(count);
        }
        total
    }

    /// Removes the script of this piece and of every piece inside it. Copies go on sharing their definition and items.
    pub fn remove_scripts(&mut self) {
        *self = ScriptRemover::default().convert_piece(self);
    }

    /// Takes the definition and the card of `new`, a later version of the authored piece `old`.
    pub(super) fn apply_edit(&mut self, old: &Self, new: &Self) {
        self.definition = new.definition.clone();
        self.card.clone_from(&new.card);
        if old.counter != new.counter {
            self.counter = new.counter;
        }
    }

    /// Turns the piece over. A deck's bottom card becomes its top card.
    pub fn flip(&mut self) {
        self.face_down = !self.face_down;
        if self.definition.appearance.kind == PieceKind::Deck {
            let flip_card = |card: &Self| Self { face_down: !card.face_down, ..card.clone() };
            self.contents = self.contents.iter().rev().map(flip_card).collect();
            self.face_down = self.contents.last().map_or(self.face_down, |top| top.face_down);
        }
    }

    /// Checks the pile limits and the definition of this piece and of everything in it.
    pub fn validate(&self) -> Result<(), RuleError> {
        self.validate_at_depth(0, &mut std::ptr::null())
    }

    /// `last_valid` is the definition that was checked last, which a run of copies need not check again.
    fn validate_at_depth(&self, depth: usize, last_valid: &mut *const PieceDefinition) -> Result<(), RuleError> {
        if self.item_count() as usize > MAX_PILE_ITEMS || depth > MAX_NESTING_DEPTH {
            return Err(RuleError::PileLimitExceeded);
        }
        let address = Arc::as_ptr(&self.definition);
        if std::mem::replace(last_valid, address) != address && !self.definition.is_valid() {
            return Err(RuleError::InvalidNumber(InvalidValue::Definition));
        }
        let mut items = self.contents.iter().chain(self.infinite_items.iter());
        items.try_for_each(|item| item.validate_at_depth(depth + 1, last_valid))
    }
}

/// Copies pieces without their scripts. It converts each shared definition and item list once, by its address.
#[derive(Default)]
struct ScriptRemover {
    definitions: FxHashMap<*const PieceDefinition, Arc<PieceDefinition>>,
    item_lists: FxHashMap<usize, ItemList<PieceData>>,
}

impl ScriptRemover {
    fn convert_piece(&mut self, piece: &PieceData) -> PieceData {
        let mut definition = piece.definition.clone();
        if definition.script.is_some() {
            let convert = || PieceDefinition { script: None, ..(*piece.definition).clone() }.into();
            definition = self.definitions.entry(Arc::as_ptr(&piece.definition)).or_insert_with(convert).clone();
        }
        let [contents, infinite_items] =
            [&piece.contents, &piece.infinite_items].map(|items| self.convert_items(items));
        PieceData { definition, contents, infinite_items, ..piece.clone() }
    }

    fn convert_items(&mut self, items: &ItemList<PieceData>) -> ItemList<PieceData> {
        if items.is_empty() {
            return items.clone();
        }
        if let Some(converted) = self.item_lists.get(&items.get_address()) {
            return converted.clone();
        }
        let converted: ItemList<_> = items.iter().map(|item| self.convert_piece(item)).collect();
        self.item_lists.insert(items.get_address(), converted.clone());
        converted
    }
}

impl Default for PieceData {
    fn default() -> Self {
        Self::new(PieceDefinition::new(Appearance::new_blank(PieceKind::Token, Vec3::splat(0.03)), ""))
    }
}

/// Identifies one hand of one actor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct HandId {
    pub actor: ActorId,
    pub hand: u8,
}

/// The hand that holds a piece, and where the piece is relative to it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct HeldState {
    #[serde(rename = "grip")]
    pub hand_id: HandId,
    /// The piece's pose relative to the pose that the hand reports.
    pub offset: Pose,
}

/// Where a held piece was picked up, so that a cancelled grab can restore it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct GrabOrigin {
    pub pose: Pose,
    #[serde(rename = "hand")]
    pub hand_zone: Option<usize>,
    /// The piece was not public when it was picked up, so only its holder can identify it.
    #[serde(rename = "private")]
    pub is_private: bool,
    /// The deck or bag that the piece was drawn from, if it was not picked up from the table or a hand.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_pile: Option<EntityId>,
}

/// The piece that another rests on and travels with, and the other's pose relative to it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Passenger {
    pub support: EntityId,
    pub offset: Pose,
}

/// A volume that contains a piece's centre.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Region {
    /// An index into the scene's zones.
    Zone(usize),
    Screen(Seat),
    /// The trigger's owner, and an index into the triggers of the owner's definition.
    Trigger(EntityId, usize),
}

/// What a die shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum DieResult {
    /// Not a die, or not at rest.
    #[default]
    None,
    Cocked,
    Face(u32),
}

impl DieResult {
    pub fn value(self) -> Option<u32> {
        if let Self::Face(value) = self { Some(value) } else { None }
    }
}

/// A piece on the table, as the host knows it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Entity {
    pub id: EntityId,
    /// The unique name by which packs, scripts and `baize sim` refer to the piece.
    pub name: Arc<str>,
    /// Serialised separately by `save`, so that a definition is written once for all its copies.
    #[serde(skip)]
    pub data: PieceData,
    /// The pose of the piece's centre.
    pub pose: Pose,
    pub velocity: Vec3,
    #[serde(rename = "spin")]
    pub angular_velocity: Vec3,
    /// Physics reported the piece at rest, so its body can be restored asleep.
    #[serde(rename = "resting")]
    pub asleep: bool,
    pub locked: bool,
    pub tapped: bool,
    pub tapped_by: Option<Seat>,
    pub owner: Option<Seat>,
    /// The index of the hand zone that the piece was dealt or dropped into.
    #[serde(rename = "hand")]
    pub hand_zone: Option<usize>,
    /// The player who holds the piece, or has it in their hand zone, is showing it to everyone.
    #[serde(rename = "shown")]
    pub shown_to_all: bool,
    pub revealed_to: Option<Team>,
    /// The players who were in the team when a seat's own piece was revealed to it. If `None`, any member may see it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reveal_audience: Option<Arc<[Arc<str>]>>,
    pub parent: Option<EntityId>,
    /// If set, the piece is rigidly attached at this pose relative to `parent`.
    pub joint: Option<Pose>,
    pub held: Option<(HeldState, GrabOrigin)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub passenger: Option<Passenger>,
    /// The regions that contain the piece's centre.
    #[serde(rename = "inside")]
    pub regions: Vec<Region>,
    /// A serial number that orders the pieces of a zone by when they arrived.
    #[serde(rename = "arrival")]
    pub arrival_order: u32,
    #[serde(rename = "reading")]
    pub die_result: DieResult,
    /// The name of the player who threw the piece, until it comes to rest.
    pub rolled_by: Option<Arc<str>>,
    /// The sandbox whose script created the piece.
    #[serde(rename = "author")]
    pub created_by: Option<SandboxId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub annotations: Option<Arc<Annotations>>,
    /// A script's rotation turned the card face down, so an upright rotation turns it face up again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_face_down_by_rotation: bool,
}

impl Entity {
    pub fn new(data: PieceData, pose: Pose) -> Self {
        Self { data, pose, ..Self::default() }
    }

    pub fn appearance(&self) -> &Appearance {
        &self.data.definition.appearance
    }

    pub fn kind(&self) -> PieceKind {
        self.appearance().kind
    }

    pub fn size(&self) -> Vec3 {
        self.appearance().size_for_count(self.data.item_count())
    }

    pub fn footprint(&self) -> Footprint {
        Footprint::from_pose(self.pose, self.size())
    }

    pub fn holder(&self) -> Option<ActorId> {
        self.held.map(|(held, _)| held.hand_id.actor)
    }

    /// Returns whether the piece is locked, or is authored as static, so that physics must not move it.
    pub fn is_fixed(&self) -> bool {
        self.locked || self.data.definition.physics.fixed
    }

    /// Returns whether physics controls the pose: the piece is not held, attached, a passenger, or a card in a hand zone.
    pub fn is_simulated(&self) -> bool {
        self.held.is_none()
            && self.joint.is_none()
            && self.passenger.is_none()
            && !(self.hand_zone.is_some() && self.kind() == PieceKind::Card)
    }

    /// Returns whether the piece is in a hand zone or behind a raised screen.
    pub(super) fn is_in_private_area(&self) -> bool {
        self.hand_zone.is_some() || self.regions.iter().any(|region| matches!(region, Region::Screen(_)))
    }

    /// Checks that the poses and velocities are finite and in range, and validates `data`.
    pub fn validate(&self) -> Result<(), RuleError> {
        let offset = self.passenger.map(|passenger| passenger.offset);
        let mut poses =
            [Some(self.pose), self.joint, offset, self.held.map(|(_, origin)| origin.pose)].into_iter().flatten();
        if !poses.all(Pose::is_valid) {
            return Err(RuleError::InvalidNumber(InvalidValue::Pose));
        }
        if !is_valid_vector(self.velocity) || !is_valid_vector(self.angular_velocity) {
            return Err(RuleError::InvalidNumber(InvalidValue::Velocity));
        }
        self.data.validate()
    }
}
