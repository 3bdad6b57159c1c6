//! [`PieceDefinition`] and its parts: the properties of a piece that do not depend on where it is.
//!
//! All copies of a piece share one definition through an `Arc`. [`Appearance`] is the part that viewers receive.

use super::{
    AssetId, Color, Die, DieModel, HolderItem, MaterialSlot, PhysicalMaterial, PieceKind, Pose, Seat, SoundAction,
    SoundOverride, is_valid_vector,
};
use glam::{Quat, Vec3};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};
use std::sync::Arc;

pub const CARD_THICKNESS_METERS: f32 = 0.0003;
/// A taller deck is drawn and collides at this height.
const MAX_DECK_HEIGHT_METERS: f32 = 0.12;

/// One cell of a sprite sheet, counted row by row from the top left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Sprite {
    pub sheet: AssetId,
    pub columns: u16,
    pub rows: u16,
    #[serde(rename = "cell")]
    pub cell_index: u32,
}

impl Sprite {
    /// The built-in 52 cards: clubs, diamonds, hearts and spades, each from the ace up.
    pub const STANDARD_SHEET: AssetId = AssetId::from_name("builtin:cards");
    pub const STANDARD_BACK: Self = Self::from_standard_cell(52);
    pub const BLANK: Self = Self::from_standard_cell(53);

    /// Returns a cell of [`Self::STANDARD_SHEET`].
    pub const fn from_standard_cell(cell_index: u32) -> Self {
        Self { sheet: Self::STANDARD_SHEET, columns: 9, rows: 6, cell_index }
    }

    /// Returns a sprite that covers the whole of `sheet`.
    pub const fn from_image(sheet: AssetId) -> Self {
        Self { sheet, columns: 1, rows: 1, cell_index: 0 }
    }

    /// Returns `[left, top, width, height]` as fractions of the sheet.
    pub fn uv_rect(self) -> [f32; 4] {
        let columns = u32::from(self.columns.max(1));
        let height = f32::from(self.rows.max(1)).recip();
        let width = (columns as f32).recip();
        [(self.cell_index % columns) as f32 * width, (self.cell_index / columns) as f32 * height, width, height]
    }

    /// Returns the id of an image that contains only this cell.
    pub fn cell_asset_id(self) -> AssetId {
        self.sheet
            .with_suffix(&self.columns.to_le_bytes())
            .with_suffix(&self.rows.to_le_bytes())
            .with_suffix(&self.cell_index.to_le_bytes())
    }
}

/// The collision shape of a piece, scaled to the piece's size.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum PieceShape {
    Box,
    Cylinder,
    Sphere,
    Die(Die),
    /// The convex hull of points within the unit box.
    Hull(Vec<Vec3>),
    /// A floor and four walls, each [`Self::TRAY_WALL_FRACTION`] of the width thick.
    Tray,
}

impl PieceShape {
    pub const TRAY_WALL_FRACTION: f32 = 0.04;
}

/// How a piece is rendered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Visual {
    /// The shape itself, in the piece's colour.
    Plain,
    Card {
        back: Sprite,
    },
    Die {
        #[serde(rename = "ink")]
        text_color: Color,
        pips: bool,
    },
    Chip {
        value: u32,
    },
    Counter,
    Button {
        text: String,
        #[serde(rename = "frame")]
        frame_color: Color,
        #[serde(rename = "ink")]
        text_color: Color,
    },
    /// A slab with an image on top.
    #[serde(rename = "Picture")]
    Image(AssetId),
    /// A model that fills the unit box. Only its tintable parts take the piece's colour.
    Model(AssetId),
    /// A domino, with the number of pips on each end.
    Domino([u8; 2]),
    DieModel(Box<DieModel>),
    /// An open container's model, with copies of `item` inside it.
    Holder {
        model: AssetId,
        item: Box<HolderItem>,
    },
}

/// The part of a [`PieceDefinition`] that any viewer who can see the piece receives.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Appearance {
    pub kind: PieceKind,
    /// In metres. For a deck, the size of one card.
    pub size: Vec3,
    pub shape: PieceShape,
    #[serde(rename = "look")]
    pub visual: Visual,
    pub color: Color,
    pub material: PhysicalMaterial,
    #[serde(default)]
    #[serde(rename = "slots")]
    pub material_slots: Vec<MaterialSlot>,
}

impl Appearance {
    /// Creates a grey plastic box, which also stands in for a concealed piece.
    pub fn new_blank(kind: PieceKind, size: Vec3) -> Self {
        Self {
            kind,
            size,
            shape: PieceShape::Box,
            visual: Visual::Plain,
            color: [150, 146, 138],
            material: PhysicalMaterial::Plastic,
            material_slots: Vec::new(),
        }
    }

    /// Returns the size of a piece that contains `count` items. Only a deck's height depends on it.
    pub fn size_for_count(&self, count: u32) -> Vec3 {
        match self.kind {
            PieceKind::Deck => self.size.with_y((self.size.y * count.max(1) as f32).min(MAX_DECK_HEIGHT_METERS)),
            _ => self.size,
        }
    }

    /// Returns whether this is a flat, stackable cylinder, such as a chip, a coin or a checker.
    pub fn is_disc(&self) -> bool {
        self.shape == PieceShape::Cylinder
            && matches!(self.kind, PieceKind::Token | PieceKind::Coin)
            && self.size.y < self.size.x * 0.35
    }

    /// Returns whether the size is positive, and the size and hull points are finite and in range.
    pub fn is_valid(&self) -> bool {
        let points = if let PieceShape::Hull(points) = &self.shape { &points[..] } else { &[] };
        points.iter().chain([&self.size]).all(|vector| is_valid_vector(*vector)) && self.size.min_element() >= 1e-5
    }

    pub fn die(&self) -> Option<Die> {
        if let PieceShape::Die(die) = self.shape { Some(die) } else { None }
    }

    /// Returns the value that a die shows at `rotation`, or `None` if it is cocked or this is not a die.
    pub fn read_die_value(&self, rotation: Quat) -> Option<u32> {
        let die = self.die()?;
        let value = die.read_value(rotation)?;
        let Visual::DieModel(model) = &self.visual else { return Some(value) };
        model.face_values.get(die.polyhedron().faces.iter().position(|face| face.value == value)?).copied()
    }
}

/// A collider within the unit box that replaces a piece's [`PieceShape`]. Only the host has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum CustomCollider {
    Hulls(Vec<Vec<Vec3>>),
    /// A triangle mesh, which is used only while the piece is fixed.
    Mesh(Vec<[Vec3; 3]>),
}

impl CustomCollider {
    fn is_valid(&self) -> bool {
        match self {
            Self::Hulls(hulls) => hulls.iter().flatten().all(|point| is_valid_vector(*point)),
            Self::Mesh(triangles) => triangles.as_flattened().iter().all(|point| is_valid_vector(*point)),
        }
    }
}

/// The settings of a piece's physics body. `None` selects the default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BodyProperties {
    /// Physics never moves the piece, but a player can pick it up.
    pub fixed: bool,
    /// Other pieces pass through it.
    #[serde(rename = "ghost")]
    pub collision_disabled: bool,
    pub friction: Option<f32>,
    pub restitution: Option<f32>,
    #[serde(default)]
    #[serde(rename = "solid")]
    pub collider: Option<CustomCollider>,
    /// The convex hulls, within the unit box, that replace a [`CustomCollider::Mesh`] while the piece is not fixed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unlocked_hulls: Vec<Vec<Vec3>>,
    /// Within the unit box. The default is that of the collision shape.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub center_of_mass: Option<Vec3>,
}

/// Who may perform an operation, such as searching a pile or pressing a button.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum AccessPolicy {
    #[default]
    Anyone,
    Owner,
    Host,
    Seats(Vec<Seat>),
    Nobody,
}

/// A box attached to a piece, which emits events when other pieces enter or leave it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TriggerVolume {
    pub name: String,
    pub pose: Pose,
    pub size: Vec3,
}

/// The table script that runs on each copy of a piece.
#[derive(Clone, Debug, PartialEq)]
pub struct PieceScript {
    pub script_id: String,
    pub variables: Option<Value>,
}

impl PieceScript {
    /// The keys under which scripts and saves have the two fields, in a piece's metadata.
    const ID_KEY: &str = "scriptId";
    const VARIABLES_KEY: &str = "scriptVars";
}

/// The properties that all copies of a piece share.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct PieceDefinition {
    #[serde(rename = "form")]
    pub appearance: Arc<Appearance>,
    pub label: Arc<str>,
    /// The name by which scripts identify this definition.
    pub slug: Option<Arc<str>>,
    /// The point that a pack's `position` refers to, in metres from the piece's centre.
    #[serde(rename = "origin")]
    pub origin_offset: Vec3,
    #[serde(rename = "body")]
    pub physics: BodyProperties,
    #[serde(rename = "audience")]
    pub access_policy: AccessPolicy,
    /// If set, closing a search does not shuffle the deck.
    #[serde(rename = "keeps_order")]
    pub keep_order_after_search: bool,
    /// If set, this bag pours out its contents when it is tipped or shaken.
    #[serde(default)]
    #[serde(rename = "pours")]
    pub is_dice_cup: bool,
    #[serde(rename = "sounds")]
    pub sound_overrides: Vec<(SoundAction, SoundOverride)>,
    pub triggers: Vec<TriggerVolume>,
    pub tags: Vec<String>,
    /// The seat whose piece this is in the game, as a side's are in chess. Only scripts read it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seat: Option<Seat>,
    /// The factors by which its model is scaled, if it has one. Only scripts read them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model_scale: Option<Vec3>,
    /// Arbitrary data for scripts. It is never sent to a player.
    pub metadata: Map<String, Value>,
    /// Saved as part of `metadata`.
    #[serde(skip)]
    pub script: Option<PieceScript>,
}

impl Serialize for PieceDefinition {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.script.is_none() {
            return Self::serialize(self, serializer);
        }
        Self::serialize(&Self { metadata: self.export_metadata(), ..self.clone() }, serializer)
    }
}

impl<'de> Deserialize<'de> for PieceDefinition {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut definition = Self::deserialize(deserializer)?;
        let metadata = std::mem::take(&mut definition.metadata);
        definition.import_metadata(metadata);
        Ok(definition)
    }
}

impl PieceDefinition {
    pub fn new(appearance: Appearance, label: &str) -> Self {
        Self {
            appearance: appearance.into(),
            label: label.into(),
            slug: None,
            origin_offset: Vec3::ZERO,
            physics: BodyProperties::default(),
            access_policy: AccessPolicy::Anyone,
            keep_order_after_search: false,
            is_dice_cup: false,
            sound_overrides: Vec::new(),
            triggers: Vec::new(),
            tags: Vec::new(),
            seat: None,
            model_scale: None,
            metadata: Map::new(),
            script: None,
        }
    }

    /// Returns `metadata` with the fields of `script`, as scripts see it and as saves store it.
    pub fn export_metadata(&self) -> Map<String, Value> {
        let mut metadata = self.metadata.clone();
        if let Some(script) = &self.script {
            metadata.insert(PieceScript::ID_KEY.into(), script.script_id.clone().into());
            metadata.extend(script.variables.clone().map(|variables| (PieceScript::VARIABLES_KEY.into(), variables)));
        }
        metadata
    }

    /// Sets `metadata` and `script`. It is the inverse of [`Self::export_metadata`].
    pub fn import_metadata(&mut self, mut metadata: Map<String, Value>) {
        let script_id = metadata.get(PieceScript::ID_KEY).and_then(Value::as_str).filter(|id| !id.is_empty());
        self.script = script_id.map(String::from).map(|script_id| {
            metadata.remove(PieceScript::ID_KEY);
            PieceScript { script_id, variables: metadata.remove(PieceScript::VARIABLES_KEY) }
        });
        self.metadata = metadata;
    }

    /// Returns the definition of a deck made of these cards. It copies nothing that could identify a card.
    pub fn to_deck_definition(&self) -> Self {
        Self::new(Appearance { kind: PieceKind::Deck, ..(*self.appearance).clone() }, "Deck")
    }

    /// Returns whether every number in the definition is finite and in range.
    pub fn is_valid(&self) -> bool {
        let mut coefficients = [self.physics.friction, self.physics.restitution].into_iter().flatten();
        self.appearance.is_valid()
            && is_valid_vector(self.origin_offset)
            && self.model_scale.is_none_or(Vec3::is_finite)
            && self.physics.collider.as_ref().is_none_or(CustomCollider::is_valid)
            && self.physics.unlocked_hulls.iter().flatten().all(|point| is_valid_vector(*point))
            && self.physics.center_of_mass.is_none_or(is_valid_vector)
            && coefficients.all(|coefficient| (0.0..=100.0).contains(&coefficient))
            && self.triggers.iter().all(|trigger| trigger.pose.is_valid() && is_valid_vector(trigger.size))
    }
}
