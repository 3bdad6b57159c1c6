//! [`Journal`], the record of what the rules have changed, and the [`TableEvent`]s in it.
//!
//! The rules append to the journal. The host takes it to update viewers and to dispatch events to scripts.

use super::{Action, Entity, EntityId, Seat, SoundEvent, ViewerFilter, string_enum};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

string_enum!(
    /// The type of a [`TableEvent`], spelled as on the script API's `globalEvents`.
    EventName {
        Created = "onObjectCreated", Destroyed = "onObjectDestroyed", PickedUp = "onObjectPickedUp",
        Dropped = "onObjectDropped", Action = "onObjectAction", DiceRolled = "onDiceRolled",
        DiceRollResult = "onDiceRollResult", CardDrawn = "onCardDrawn", Shuffled = "onContainerShuffled",
        Pressed = "onPressed", ZoneEnter = "onZoneEnter", ZoneLeave = "onZoneLeave", TriggerEnter = "onTriggerEnter",
        TriggerLeave = "onTriggerLeave", TurnStarted = "onTurnStarted", TurnEnded = "onTurnEnded",
        PlayerJoined = "onPlayerJoined", PlayerLeft = "onPlayerLeft", SeatChanged = "onSeatChanged",
        TeamChanged = "onTeamChanged",
        Chat = "onChatMessage",
        Clicked = "onObjectClicked",
        MenuItem = "onObjectMenuItem",
    }
);

string_enum!(
    /// Why an entity was removed from the table.
    DestroyReason { Deleted = "deleted", Depleted = "depleted", Converted = "converted", Absorbed = "absorbed" }
);

/// The result of dice thrown together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RollResult {
    /// Such as `2d6+1d20`.
    pub notation: String,
    pub dice: Vec<EntityId>,
    /// `None` for a cocked die.
    pub faces: Vec<Option<u32>>,
    pub total: u32,
}

/// The data of a [`TableEvent`] that depends on its type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum EventPayload {
    None,
    Action(Action),
    /// The reason, and the container that absorbed the piece, if any.
    Destroyed(DestroyReason, Option<EntityId>),
    /// The pile from which a card was drawn.
    Container(EntityId),
    /// The result of one die, or `None` if it is cocked.
    Value(Option<u32>),
    Roll(RollResult),
    Seat(Option<Seat>),
    /// The name of a zone or a trigger.
    Region(String),
    /// A chat line, or the id of a menu item.
    Text(String),
}

/// An event that is reported to scripts and viewers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableEvent {
    pub name: EventName,
    pub entity_id: Option<EntityId>,
    pub actor_name: Arc<str>,
    pub payload: EventPayload,
}

/// How physics positions the body of a piece that the rules have moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Placement {
    /// Exactly at the entity's pose.
    Exact,
    /// Raised until it overlaps nothing.
    ResolveOverlap,
    /// Raised until it overlaps nothing, then lowered onto the surface below.
    SnapToSurface,
}

/// An event or a sound, and the only seat that may receive it, or `None` if it is public.
pub type SeatScoped<T> = (T, Option<Seat>);

/// The text of a notification, and its duration in seconds if the script specified one.
pub type Toast = (String, Option<f32>);

/// The changes and events since the last [`Table::take_journal`](super::Table::take_journal).
#[derive(Debug, Default)]
pub struct Journal {
    pub events: Vec<SeatScoped<TableEvent>>,
    pub sounds: Vec<SeatScoped<SoundEvent>>,
    /// Lines of the public log.
    pub log: Vec<String>,
    /// The entities that were created, destroyed, or changed in more than their pose.
    pub changed: BTreeSet<EntityId>,
    /// The entities whose pose may have changed. An id may occur more than once.
    pub moved: Vec<EntityId>,
    /// Whether a change may affect what any viewer can see of any piece.
    pub visibility_changed: bool,
    /// The last state of each destroyed entity.
    pub destroyed: BTreeMap<EntityId, Arc<Entity>>,
    pub toasts: Vec<(Toast, Option<ViewerFilter>)>,
    /// Whether the script user interface has changed.
    pub ui_changed: bool,
}
