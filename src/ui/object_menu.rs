//! [`ObjectMenu`]: the context menu of one piece, with the actions that the rules currently allow on it.

use super::intent::send_intent;
use super::labels::format_piece_title;
use super::panel::{Anchor, Panel, PointerState, TILE_SIZE, compute_cell_center};
use crate::draw::{DrawList, Icon, format_inline};
use crate::protocol::Intent;
use crate::replica::{Piece, Replica};
use crate::table::{Action, ActionArguments, EntityId, PieceKind};
use glam::{Vec2, vec2};

const MAX_SCRIPT_ITEMS: usize = 12;
const COUNT_PROMPT_SIZE: Vec2 = vec2(230.0, 150.0);

/// The command behind a button of the object menu.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ObjectMenuEntry {
    Action(Action),
    /// Takes several cards from the top of a deck into the clicking hand.
    TakeCards,
    Inspect,
    /// Shows a private piece to all players, or hides it again.
    SetShown(bool),
    AdjustCounter(i32),
    /// Clears a board.
    Sweep,
    Ping,
    /// A script's item, by its index in `ScriptUi::menu_items`.
    ScriptItem(usize),
}

/// A button of the object menu.
#[derive(Clone, Copy)]
pub struct ObjectMenuItem<'a> {
    pub entry: ObjectMenuEntry,
    pub icon: Icon,
    pub label: &'a str,
}

/// The actions that have a button, most frequently used first. A flick is only a gesture, and the pile inspector has
/// the actions that pull from a search and close it.
const ACTION_ORDER: [(Action, Icon); 20] = [
    (Action::Flip, Icon::Flip),
    (Action::Roll, Icon::Die),
    (Action::Press, Icon::Press),
    (Action::Shuffle, Icon::Shuffle),
    (Action::Draw, Icon::Draw),
    (Action::Deal, Icon::Deal),
    (Action::Tap, Icon::Tap),
    (Action::Untap, Icon::Untap),
    (Action::Peek, Icon::Eye),
    (Action::Search, Icon::Search),
    (Action::Split, Icon::Split),
    (Action::Combine, Icon::Combine),
    (Action::Rotate, Icon::Rotate),
    (Action::Lift, Icon::Lift),
    (Action::RevealAll, Icon::Eye),
    (Action::RevealTeamA, Icon::Team),
    (Action::RevealTeamB, Icon::Team),
    (Action::Lock, Icon::Lock),
    (Action::Unlock, Icon::Unlock),
    (Action::Delete, Icon::Delete),
];

/// Lists the buttons of the menu of `piece` in order: scripts' items, actions, other commands, then lock and delete.
pub fn list_object_menu_entries<'a>(
    replica: &'a Replica,
    piece: &'a Piece,
) -> impl Iterator<Item = ObjectMenuItem<'a>> + Clone {
    let view = &piece.view;
    let kind = piece.kind();
    let is_allowed = move |action: Action| {
        let is_redundant = action == if view.tapped { Action::Tap } else { Action::Untap };
        action.check_applicable(kind, view.locked, view.item_count).is_ok() && !is_redundant
    };
    let actions = ACTION_ORDER.into_iter().filter(move |(action, _)| is_allowed(*action)).map(|(action, icon)| {
        ObjectMenuItem { entry: ObjectMenuEntry::Action(action), icon, label: action.descriptor().title }
    });
    let is_trailing = |item: &ObjectMenuItem| {
        matches!(item.entry, ObjectMenuEntry::Action(Action::Lock | Action::Unlock | Action::Delete))
    };

    let is_in_hand = (view.hand_zone.is_some() || view.held.is_some()) && kind != PieceKind::Deck;
    let item_if =
        |is_available: bool, entry, icon, label| is_available.then_some(ObjectMenuItem { entry, icon, label });
    let commands = [
        item_if(view.counter.is_some(), ObjectMenuEntry::AdjustCounter(-1), Icon::Minus, "Less"),
        item_if(view.counter.is_some(), ObjectMenuEntry::AdjustCounter(1), Icon::Plus, "More"),
        item_if(true, ObjectMenuEntry::Inspect, Icon::Inspect, "Inspect"),
        item_if(is_allowed(Action::Split) && view.item_count > 2, ObjectMenuEntry::TakeCards, Icon::TakeCards, "Take"),
        item_if(is_in_hand && !view.shown_to_all, ObjectMenuEntry::SetShown(true), Icon::Eye, "Show"),
        item_if(view.shown_to_all, ObjectMenuEntry::SetShown(false), Icon::Hidden, "Hide"),
        item_if(kind == PieceKind::Board, ObjectMenuEntry::Sweep, Icon::Sweep, "Sweep"),
        item_if(!is_in_hand && replica.public_state.players.len() > 1, ObjectMenuEntry::Ping, Icon::Ping, "Ping"),
    ];

    let script_items = replica.script_ui.menu_items.iter().enumerate();
    script_items
        .filter(move |(_, item)| item.matches(piece.id, kind))
        .take(MAX_SCRIPT_ITEMS)
        .map(|(index, item)| ObjectMenuItem {
            entry: ObjectMenuEntry::ScriptItem(index),
            icon: if item.danger { Icon::Warning } else { Icon::More },
            label: &item.label,
        })
        .chain(actions.clone().filter(move |item| !is_trailing(item)))
        .chain(commands.into_iter().flatten())
        .chain(actions.filter(is_trailing))
}

fn compute_column_count(item_count: usize) -> usize {
    if item_count > 16 { 6 } else { item_count.clamp(3, 4) }
}

/// Returns the size, in panel units, of the menu of `piece`.
pub(crate) fn compute_menu_size(replica: &Replica, piece: &Piece) -> Vec2 {
    let item_count = list_object_menu_entries(replica, piece).count();
    let column_count = compute_column_count(item_count);
    vec2(column_count as f32, item_count.div_ceil(column_count) as f32) * TILE_SIZE + vec2(16.0, 52.0)
}

pub(crate) enum ObjectMenuResponse {
    KeepOpen,
    Close,
    /// Close the menu and show the piece enlarged.
    Inspect,
}

/// The second step of taking or peeking at cards, which asks for their number.
enum CountPrompt {
    Take { count: u32 },
    Peek { count: u32 },
}

impl CountPrompt {
    /// Shows a stepper and a confirmation button. Returns the intent when the button is clicked.
    fn show(&mut self, panel: &mut Panel, pile: &Piece) -> Option<Intent> {
        let is_take = matches!(self, Self::Take { .. });
        let (Self::Take { count } | Self::Peek { count }) = self;
        // Taking leaves at least one card in the deck.
        let max_count = pile.view.item_count.saturating_sub(u32::from(is_take)).max(1);
        let step = panel.show_stepper(Vec2::Y * 5.0, "cards", &format_inline!("{count}"));
        *count = count.saturating_add_signed(step).clamp(1, max_count);
        let label = format_inline!("{} {count}", if is_take { "Take" } else { "Peek at" });
        let interaction = panel.show_button_with_interaction(Vec2::Y * -42.0, vec2(140.0, 40.0), None, &label, true);
        let hand = interaction.clicking_hand?;
        Some(if is_take {
            Intent::PullFromPile { hand: hand as u8, pile: pile.id, count: *count, card_id: None }
        } else {
            let arguments = ActionArguments { count: Some(*count), ..ActionArguments::default() };
            Intent::Action { id: pile.id, action: Action::Peek, arguments }
        })
    }
}

pub(crate) struct ObjectMenu {
    pub piece_id: EntityId,
    /// The stored anchor.
    pub anchor: Anchor,
    /// Replaces the buttons while it is set.
    count_prompt: Option<CountPrompt>,
}

impl ObjectMenu {
    pub(crate) fn new(piece_id: EntityId, anchor: Anchor) -> Self {
        Self { piece_id, anchor, count_prompt: None }
    }

    /// Shows the menu at the table-space `anchor`, and sends the intent of the button that is clicked.
    pub(crate) fn show(
        &mut self,
        replica: &mut Replica,
        list: &mut DrawList,
        pointers: &mut PointerState,
        anchor: Anchor,
    ) -> ObjectMenuResponse {
        let Some(piece) = replica.piece(self.piece_id) else { return ObjectMenuResponse::Close };
        let size = if self.count_prompt.is_some() { COUNT_PROMPT_SIZE } else { compute_menu_size(replica, piece) };
        let mut panel = Panel::open(list, pointers, anchor, size);
        if panel.show_header(size, &format_piece_title(piece)) {
            return ObjectMenuResponse::Close;
        }
        if let Some(prompt) = &mut self.count_prompt {
            let Some(intent) = prompt.show(&mut panel, piece) else { return ObjectMenuResponse::KeepOpen };
            send_intent(replica, intent);
            return ObjectMenuResponse::Close;
        }
        let Some(entry) = show_entries(&mut panel, size, replica, piece) else { return ObjectMenuResponse::KeepOpen };
        let id = self.piece_id;
        let intent = match entry {
            ObjectMenuEntry::Inspect => return ObjectMenuResponse::Inspect,
            ObjectMenuEntry::TakeCards => {
                self.count_prompt = Some(CountPrompt::Take { count: 5 });
                return ObjectMenuResponse::KeepOpen;
            }
            ObjectMenuEntry::Action(Action::Peek) => {
                self.count_prompt = Some(CountPrompt::Peek { count: 1 });
                return ObjectMenuResponse::KeepOpen;
            }
            ObjectMenuEntry::Action(action) => Intent::from_action(id, action),
            ObjectMenuEntry::AdjustCounter(delta) => Intent::AdjustCounter { id, delta },
            ObjectMenuEntry::SetShown(shown) => Intent::SetShownToAll { id, shown },
            ObjectMenuEntry::ScriptItem(index) => {
                Intent::Click { id, item: Some(replica.script_ui.menu_items[index].id.clone()) }
            }
            ObjectMenuEntry::Ping => Intent::Ping(piece.top_center()),
            ObjectMenuEntry::Sweep => Intent::ClearBoard { board: id },
        };
        send_intent(replica, intent);
        match entry {
            // These are often repeated.
            ObjectMenuEntry::Action(Action::Rotate | Action::Deal) | ObjectMenuEntry::AdjustCounter(_) => {
                ObjectMenuResponse::KeepOpen
            }
            _ => ObjectMenuResponse::Close,
        }
    }
}

/// Shows the grid of buttons. Returns the entry that was clicked.
fn show_entries(panel: &mut Panel, panel_size: Vec2, replica: &Replica, piece: &Piece) -> Option<ObjectMenuEntry> {
    let items = list_object_menu_entries(replica, piece);
    let column_count = compute_column_count(items.clone().count());
    let mut clicked_entry = None;
    for (index, item) in items.enumerate() {
        let center = compute_cell_center(index, column_count, TILE_SIZE, panel_size.y / 2.0 - 44.0);
        if panel.show_tile_button(center, item.icon, item.label) {
            clicked_entry = Some(item.entry);
        }
    }
    clicked_entry
}
