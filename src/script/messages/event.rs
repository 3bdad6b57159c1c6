//! [`ScriptEvent`]: an event or a veto check, as the host sends it to scripts.
//!
//! The script thread cannot read the table, so an event carries a snapshot of every piece and player that it refers to.

use super::snapshot::ZoneSnapshot;
use crate::table::{
    Action, ActorId, DestroyReason, Entity, EntityId, EventName, EventPayload, PanelInput, Player, PlayerRole,
    RollResult, Seat, Table, TableEvent, Team,
};
use std::sync::Arc;

/// Selects the handlers that receive a [`ScriptEvent`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScriptEventKind {
    /// An event from the table's journal.
    Table(EventName),
    /// The table scripts have all been started.
    Started,
    Tick,
    /// A player used or dismissed a script's panel.
    PanelInput,
    /// The veto check before an action.
    TryAction,
    /// The veto check before a grab.
    TryPickUp,
    /// The veto check before a release.
    TryDrop,
    /// The actor resigned from the match.
    MatchForfeit,
    /// The participants agreed to a draw.
    MatchDraw,
    /// The participants agreed to a takeback, and the scripts have been restarted on the earlier state.
    MatchTakeback,
    /// The actor asked for the pack's list of decks.
    DeckListRequest,
}

impl ScriptEventKind {
    /// The events that are costly to raise, which the host sends only while a script subscribes to them.
    pub const OPT_IN: [Self; 5] =
        [Self::Tick, Self::Table(EventName::Clicked), Self::TryAction, Self::TryPickUp, Self::TryDrop];
}

/// The data that is specific to a kind of event.
#[derive(Clone, Debug)]
pub enum ScriptEventPayload {
    None,
    Action(Action),
    Destroyed(DestroyReason),
    /// The piece was destroyed by entering the event's `related_piece`.
    DestroyedIntoContainer(DestroyReason),
    /// The piece came out of the event's `related_piece`.
    TakenFromContainer,
    /// `None` for a cocked die.
    DieValue(Option<u32>),
    Roll(Box<RollResult>),
    Player(EventPlayer),
    Chat {
        sender: EventPlayer,
        text: String,
    },
    /// The name of a zone or a trigger, or the id of a menu item.
    Text(String),
    PanelInput(Box<PanelInput>),
    MatchId(u32),
    Tick {
        elapsed_seconds: f64,
    },
    /// The piece would land in `zone`, and on the event's `related_piece`.
    DropTarget {
        zone: Option<Box<ZoneSnapshot>>,
    },
}

/// The player that an event is about.
#[derive(Clone, Debug)]
pub struct EventPlayer {
    /// `None` for the turn of an empty seat.
    pub name: Option<Arc<str>>,
    pub seat: Option<Seat>,
    pub team: Option<Team>,
    /// `None` if no player of this name is at the table, as for a bot or a player who has left.
    pub role: Option<PlayerRole>,
    pub is_host: bool,
}

impl EventPlayer {
    fn new(table: &Table, name: Option<Arc<str>>, seat: Option<Seat>) -> Self {
        let player = name.as_deref().and_then(|name| find_player(table, name));
        Self {
            name,
            seat,
            team: player.and_then(|player| player.team),
            role: player.map(|player| player.role),
            is_host: player.is_some_and(|player| player.is_host),
        }
    }
}

/// An event for scripts to handle, or an intent for them to veto.
#[derive(Clone, Debug)]
pub struct ScriptEvent {
    pub kind: ScriptEventKind,
    pub piece: Option<Arc<Entity>>,
    /// The container or drop target that `payload` refers to.
    pub related_piece: Option<Arc<Entity>>,
    /// Empty if no actor caused the event.
    pub actor_name: Arc<str>,
    /// The actor's seat.
    pub seat: Option<Seat>,
    pub payload: ScriptEventPayload,
}

impl ScriptEvent {
    /// Creates an event that has no piece and no actor.
    pub fn new(kind: ScriptEventKind, payload: ScriptEventPayload) -> Self {
        Self { kind, piece: None, related_piece: None, actor_name: Arc::default(), seat: None, payload }
    }

    /// Creates an event that `actor` caused, and that has no piece.
    pub fn from_actor(table: &Table, actor: ActorId, kind: ScriptEventKind, payload: ScriptEventPayload) -> Self {
        let actor_name = table.actor_name(actor);
        Self { kind, piece: None, related_piece: None, actor_name, seat: table.seat_of(actor), payload }
    }

    /// Converts `event`, which must be in `table`'s current journal, because that holds the pieces that were destroyed.
    pub fn from_table_event(table: &Table, event: &TableEvent) -> Self {
        let find_piece = |id: EntityId| table.get_shared(id).or_else(|| table.journal().destroyed.get(&id)).cloned();
        let related_id = match event.payload {
            EventPayload::Destroyed(_, container) => container,
            EventPayload::Container(container) => Some(container),
            _ => None,
        };
        let seat = find_player(table, &event.actor_name).and_then(|player| player.seat);
        Self {
            kind: ScriptEventKind::Table(event.name),
            piece: event.entity_id.filter(|_| event.name != EventName::DiceRollResult).and_then(find_piece),
            related_piece: related_id.and_then(find_piece),
            actor_name: event.actor_name.clone(),
            seat,
            payload: convert_payload(table, event, seat),
        }
    }
}

fn find_player<'a>(table: &'a Table, name: &str) -> Option<&'a Player> {
    table.players().values().find(|player| *player.name == *name)
}

fn convert_payload(table: &Table, event: &TableEvent, actor_seat: Option<Seat>) -> ScriptEventPayload {
    let describe_actor = |seat| EventPlayer::new(table, Some(event.actor_name.clone()), seat);
    match &event.payload {
        EventPayload::None => ScriptEventPayload::None,
        EventPayload::Action(action) => ScriptEventPayload::Action(*action),
        EventPayload::Destroyed(reason, None) => ScriptEventPayload::Destroyed(*reason),
        EventPayload::Destroyed(reason, Some(_)) => ScriptEventPayload::DestroyedIntoContainer(*reason),
        EventPayload::Container(_) => ScriptEventPayload::TakenFromContainer,
        EventPayload::Value(value) => ScriptEventPayload::DieValue(*value),
        EventPayload::Roll(roll) => ScriptEventPayload::Roll(Box::new(roll.clone())),
        EventPayload::Seat(seat) if matches!(event.name, EventName::TurnStarted | EventName::TurnEnded) => {
            let occupant_name = seat.and_then(|seat| table.occupant_name(seat));
            ScriptEventPayload::Player(EventPlayer::new(table, occupant_name, *seat))
        }
        EventPayload::Seat(seat) => ScriptEventPayload::Player(describe_actor(*seat)),
        EventPayload::Text(text) if event.name == EventName::Chat => {
            ScriptEventPayload::Chat { sender: describe_actor(actor_seat), text: text.clone() }
        }
        EventPayload::Region(text) | EventPayload::Text(text) => ScriptEventPayload::Text(text.clone()),
    }
}
