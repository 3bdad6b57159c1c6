//! The rules of the tabletop and their data. This module uses no clock, device or physics engine.
//!
//! [`Table`] is the authoritative state: a fixed [`Scene`], the [`Entity`]s on it and the [`Player`]s. The host calls a
//! rule, which is a method of `Table`, and then reads the [`Journal`] to find out what changed. [`Table::view_piece`]
//! filters a piece for one viewer, and [`Game`] is the form that is saved.
//!
//! Every rule checks its preconditions before it changes anything, so a [`RuleError`] leaves the table unchanged.

mod action;
mod annotations;
mod asset_descriptor;
mod buffers;
mod card_backs;
mod color;
mod definition;
mod dice;
mod die_model;
mod entity;
mod entity_store;
mod environment;
mod error;
mod game_config;
mod geometry;
mod holder_item;
mod hot_reload;
mod ids;
mod interaction;
mod item_list;
mod journal;
mod limits;
mod match_record;
mod material;
mod pack_dice;
mod piece_comparison;
mod piece_count;
mod piece_index;
mod piece_kind;
mod player;
mod rules;
mod save;
mod scene;
mod script_set;
mod setup_option;
mod sound;
mod state;
mod string_enum;
mod text;
mod ui;
mod visibility;

pub use action::{Action, ActionArguments, ActionDescriptor};
pub use annotations::{Annotations, NamedCounter, Tooltip};
pub use asset_descriptor::{AssetDescriptor, AssetUsage, ContentHash};
pub use buffers::clear_and_reserve;
pub use color::Color;
pub use definition::{
    AccessPolicy, Appearance, BodyProperties, CARD_THICKNESS_METERS, CustomCollider, PieceDefinition, PieceScript,
    PieceShape, Sprite, TriggerVolume, Visual,
};
pub use dice::{Die, DieFace, DiePolyhedron};
pub use die_model::DieModel;
pub use entity::{Card, DieResult, Entity, GrabOrigin, HandId, HeldState, Passenger, PieceData, Region};
pub use environment::{Lighting, LocalLight, MaterialSlot, Prop, SceneEnvironment};
pub use environment::{PackDie, RoomLight, RoomLighting, SeatStyle};
pub use error::{InvalidValue, RuleError, RuleResult};
pub use game_config::{BotDefinition, BotDifficulty, CounterDefinition, DeckList, GameConfig, SnapPointInfo};
pub use geometry::{Footprint, GRAVITY, MAX_COORDINATE, METERS_PER_FOOT, Pose, flat_rotation, is_valid_vector};
pub use holder_item::HolderItem;
pub use ids::{AssetId, EntityId, SandboxId};
pub use interaction::InspectionMode;
pub use item_list::ItemList;
pub use journal::{
    DestroyReason, EventName, EventPayload, Journal, Placement, RollResult, SeatScoped, TableEvent, Toast,
};
pub use limits::{MAX_ENTITIES, MAX_HELD_PIECES, MAX_NESTING_DEPTH, MAX_PILE_ITEMS, MAX_PLAYERS, MAX_TOTAL_PIECES};
pub use match_record::{
    MatchCommand, MatchMove, MatchProposal, MatchRecord, MatchRequest, MatchStatus, MatchView, ProposalKind,
    ProposalView,
};
pub use material::{
    BlendMode, ColorChannel, MaterialDetails, RenderMaterial, TextureMapping, TextureSampler, TextureSlot,
    VertexColorMode, WrapMode,
};
pub(crate) use piece_comparison::{PieceComparer, PieceKey};
pub use piece_count::check_total_piece_count;
pub use piece_kind::PieceKind;
pub use player::{ActorId, Bot, Permission, Player, PlayerRole, Seat, SeatHolder, Team};
pub use rules::hold_height::MAX_HAND_STEP_METERS;
pub use rules::{
    Access, AffectedPiece, Authorization, ChatLine, DealDestination, DropMode, DropShape, MAX_THROW_SPEED,
    MIN_THROW_SPEED, PieceSpawn, ReleaseParameters, TurnChange, compute_hold_offset,
};
pub use save::Game;
pub use scene::{Scene, SeatPosition, SnapPoint, TableSurface, Zone, ZoneKind, ZoneLayout};
pub use script_set::{Capability, Mod, Script, ScriptAttachment, ScriptCode, ScriptSet};
pub use setup_option::{OptionChange, OptionChoice, OptionDomain, SetupOption, format_option_value};
pub use sound::{PhysicalMaterial, PlaybackMode, SoundAction, SoundEvent, SoundOverride};
pub use state::{RandomSeed, Table, TableState};
pub(crate) use string_enum::string_enum;
pub use text::{MAX_TEXT_CHARS, sanitize_line, sanitize_line_with_limit};
pub use ui::{
    MenuItem, PanelInput, ScriptPanel, ScriptUi, SetupOptionView, TableLabel, UiCell, UiCommand, UiControl, UiRow,
    ViewerFilter,
};
pub use visibility::{PieceView, PileItem, VisiblePiece};
