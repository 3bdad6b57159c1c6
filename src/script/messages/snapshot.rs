//! Copies of table state that the host takes for the script thread: [`Roster`], [`ZoneSnapshot`] and [`PublicPiece`].
//!
//! Table scripts may see everything, so they receive each piece as a shared `Entity`. A mod receives only a
//! [`PublicPiece`]: hidden information is removed here, so that no runtime has to do so.

use crate::table::{
    ActorId, Bot, Entity, GameConfig, MatchRecord, PieceData, PieceDefinition, PieceKind, SandboxId, Seat, SnapPoint,
    SnapPointInfo, Table, Team,
};
use glam::{Quat, Vec3, Vec3Swizzles, vec3};
use serde_json::{Map, Value};
use std::sync::Arc;

/// The height that scripts are told a zone has, in metres. A zone's footprint is two-dimensional.
const ZONE_HEIGHT: f32 = 0.1;

/// Returns the point that packs and scripts call the position of `entity`, which need not be its centre.
pub(crate) fn compute_origin(entity: &Entity) -> Vec3 {
    entity.pose.transform_point(entity.data.definition.origin_offset)
}

/// Returns the piece's `label` in its pack. A card that came out of a pile has none, and uses its card id.
pub(crate) fn find_slug(data: &PieceData) -> Option<&Arc<str>> {
    data.definition.slug.as_ref().or(data.card.as_ref().map(|card| &card.id))
}

/// The state that scripts read without a request: the players, the turn, the variant and its options.
#[derive(Debug)]
pub struct Roster {
    /// The human players, followed by the bots.
    pub players: Vec<RosterEntry>,
    pub current_turn: Option<Seat>,
    pub raised_screens: Vec<Seat>,
    pub variant: Option<String>,
    pub rules_enforced: bool,
    /// The value of each of the game's options, by key.
    pub setup_values: Map<String, Value>,
    /// Present only in the roster that precedes the start of the table scripts.
    pub startup: Option<ScriptStartup>,
}

/// What the table scripts are told once, before they start. From then on they keep their own copy of the match.
#[derive(Debug)]
pub struct ScriptStartup {
    pub config: Arc<GameConfig>,
    pub match_record: Option<Arc<MatchRecord>>,
}

impl ScriptStartup {
    pub fn from_table(table: &Table) -> Self {
        Self { config: table.script_set().config.clone(), match_record: table.state().match_record.clone() }
    }
}

/// A human player or a bot.
#[derive(Debug)]
pub struct RosterEntry {
    pub name: Arc<str>,
    pub seat: Option<Seat>,
    pub team: Option<Team>,
    pub is_host: bool,
    pub bot: Option<Bot>,
}

impl Roster {
    pub fn from_table(table: &Table) -> Self {
        let state = table.state();
        let humans = table.players().values().map(|player| RosterEntry {
            name: player.name.clone(),
            seat: player.seat,
            team: player.team,
            is_host: player.is_host,
            bot: None,
        });
        let bots = state.bots.iter().map(|(&seat, bot)| RosterEntry {
            name: Bot::name_for_seat(seat),
            seat: Some(seat),
            team: None,
            is_host: false,
            bot: Some(bot.clone()),
        });
        Self {
            players: humans.chain(bots).collect(),
            current_turn: state.current_turn,
            raised_screens: state.raised_screens.iter().copied().collect(),
            variant: table.script_set().variant.clone(),
            rules_enforced: table.script_set().rules_enforced,
            setup_values: table.setup_options().map(|(option, value)| (option.key.clone(), value.clone())).collect(),
            startup: None,
        }
    }
}

/// A zone as a box on the table surface, in metres.
#[derive(Clone, Debug)]
pub struct ZoneSnapshot {
    pub id: String,
    pub name: String,
    pub owner: Option<Seat>,
    pub is_hand: bool,
    /// Whether it is the hand zone that its owner is dealt to.
    pub is_primary: bool,
    /// The centre of the footprint, at the height of the surface.
    pub position: Vec3,
    pub size: Vec3,
    /// In radians.
    pub yaw: f32,
}

impl ZoneSnapshot {
    /// Describes the zone at `index` of the scene.
    pub fn new(table: &Table, index: usize) -> Self {
        let scene = table.scene();
        let zone = &scene.zones[index];
        let footprint = zone.footprint;
        let authored_id = table.script_set().config.zone_ids.get(index).filter(|id| !id.is_empty());
        Self {
            id: authored_id.cloned().unwrap_or_else(|| format!("zone-{index}")),
            is_primary: zone.owner.and_then(|seat| scene.find_hand_zone(seat)).is_some_and(|(hand, _)| hand == index),
            name: zone.name.clone(),
            owner: zone.owner,
            is_hand: zone.is_hand(),
            position: vec3(footprint.center.x, scene.surface.height, footprint.center.y),
            size: vec3(footprint.half_extents.x * 2.0, ZONE_HEIGHT, footprint.half_extents.y * 2.0),
            yaw: footprint.yaw(),
        }
    }
}

/// A snap point, with the fields that only scripts read. `info` always has an id.
#[derive(Debug)]
pub struct SnapPointSnapshot {
    pub point: SnapPoint,
    pub info: SnapPointInfo,
}

impl SnapPointSnapshot {
    /// Describes the snap point at `index` of the scene.
    pub fn new(table: &Table, index: usize) -> Self {
        let mut info = table.script_set().config.snap_points.get(index).cloned().unwrap_or_default();
        info.id.get_or_insert_with(|| format!("snap-{index}"));
        Self { point: table.scene().snap_points[index].clone(), info }
    }

    /// Describes the nearest snap point whose radius covers `position`, whichever seat owns it.
    pub fn find_at(table: &Table, position: Vec3) -> Option<Self> {
        let points = table.scene().snap_points.iter().enumerate();
        let distances = points.map(|(index, point)| (index, point.position.distance(position.xz()), point.radius));
        let nearest = distances.filter(|(_, distance, radius)| distance <= radius).min_by(|a, b| a.1.total_cmp(&b.1));
        nearest.map(|(index, ..)| Self::new(table, index))
    }
}

/// A piece as [`ActorId::PUBLIC`] sees it, which is all that a mod may know.
#[derive(Debug)]
pub struct PublicPiece {
    /// The piece's default name if its own could reveal its identity, unless the mod created it.
    pub name: Arc<str>,
    pub kind: PieceKind,
    /// In metres: the piece's origin, or its centre if its identity is hidden.
    pub position: Vec3,
    pub rotation: Quat,
    pub face_down: bool,
    pub locked: bool,
    pub item_count: u32,
    pub owner: Option<Seat>,
    /// `None` if it is hidden.
    pub identity: Option<PieceIdentity>,
}

/// The fields of a [`PublicPiece`] that tell which piece it is.
#[derive(Debug)]
pub struct PieceIdentity {
    pub slug: Option<Arc<str>>,
    pub display_name: Option<Arc<str>>,
    pub card_id: Option<Arc<str>>,
    /// Shared, so that a reply's size does not depend on the size of the metadata. Only part of it is public.
    definition: Arc<PieceDefinition>,
}

impl PieceIdentity {
    /// Returns the pack's free-form data, without `customDeck`, which lists the cards that a deck holds.
    pub fn copy_metadata(&self) -> Map<String, Value> {
        let mut metadata = self.definition.export_metadata();
        metadata.remove("customDeck");
        metadata
    }
}

impl PublicPiece {
    /// Describes `entity` for the mod in `sandbox_id`. Returns `None` if even its existence is hidden.
    pub fn new(table: &Table, entity: &Entity, sandbox_id: SandboxId) -> Option<Self> {
        let view = table.view_piece(ActorId::PUBLIC, entity)?.view;
        let is_identified = view.name.is_some();
        let identity = is_identified.then(|| PieceIdentity {
            slug: find_slug(&entity.data).cloned(),
            display_name: view.label,
            card_id: view.card.map(|card| card.id.clone()),
            definition: entity.data.definition.clone(),
        });
        let is_name_known = is_identified || entity.created_by == Some(sandbox_id);
        Some(Self {
            name: if is_name_known { entity.name.clone() } else { entity.id.to_default_name(entity.kind()) },
            kind: entity.kind(),
            position: if is_identified { compute_origin(entity) } else { entity.pose.position },
            rotation: entity.pose.rotation,
            face_down: view.face_down,
            locked: view.locked,
            item_count: view.item_count,
            owner: view.owner,
            identity,
        })
    }

    /// Returns true if the mod in `sandbox_id` may refer to `entity` as `name`. A piece in a hand answers only to its
    /// opaque name: a mod could otherwise guess its real one, and learn from the effect who has it.
    pub fn is_addressable(table: &Table, entity: &Entity, sandbox_id: SandboxId, name: &str) -> bool {
        let is_in_hand = entity.hand_zone.is_some() || entity.held.is_some();
        Self::new(table, entity, sandbox_id).is_some_and(|piece| !is_in_hand || *piece.name == *name)
    }

    /// Returns the visible tags: none if the identity is hidden.
    pub fn tags(&self) -> &[String] {
        self.identity.as_ref().map_or(&[], |identity| &identity.definition.tags)
    }
}
