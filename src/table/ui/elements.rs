//! The user interface that scripts can show, as plain data: panels, table labels and menu items.
//!
//! Scripts change it with a [`UiCommand`]. Each viewer receives a filtered [`ScriptUi`], and replies with a
//! [`PanelInput`].

use crate::table::{BotDefinition, Color, EntityId, MatchView, PieceKind, Pose, SandboxId, Seat};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// Restricts an element to some viewers, by seat or by player name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ViewerFilter {
    Seats(Vec<Seat>),
    Peers(Vec<Arc<str>>),
    /// Everyone else, viewers without a seat included.
    ExceptSeats(Vec<Seat>),
}

impl ViewerFilter {
    /// Returns whether the filter matches whoever is in `seat`. A list of players matches no seat.
    pub(super) fn matches_seat(&self, seat: Option<Seat>) -> bool {
        match self {
            Self::Seats(seats) => seat.is_some_and(|seat| seats.contains(&seat)),
            Self::ExceptSeats(seats) => seat.is_none_or(|seat| !seats.contains(&seat)),
            Self::Peers(_) => false,
        }
    }
}

/// The behaviour of a [`UiCell`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum UiControl {
    #[default]
    Text,
    Button {
        id: String,
        #[serde(default)]
        selected: bool,
        /// It can be pressed whichever toggles are selected, and sends none of them.
        #[serde(default)]
        ignores_selection: bool,
        /// A question that the viewer's device asks before it sends the press.
        confirmation: Option<String>,
    },
    /// An option whose state stays on the viewer's device until a button is pressed.
    Toggle {
        id: String,
    },
    Input {
        id: String,
        value: String,
    },
}

/// One text or control in a panel.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UiCell {
    pub text: String,
    pub control: UiControl,
    pub tone: Option<String>,
    /// The name of a Material symbol.
    pub icon: Option<String>,
    pub icon_color: Option<Color>,
    /// The name of a piece whose picture the cell shows. No viewer receives it.
    pub(super) piece_name: Option<String>,
    /// `piece_name`, resolved for a viewer who can identify that piece.
    pub piece_id: Option<EntityId>,
    /// The cell is shown only to viewers who match every filter. In a row for each seat, that seat must match them.
    #[serde(default)]
    pub(super) viewers: Vec<ViewerFilter>,
}

/// One row of a panel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UiRow {
    pub cells: Vec<UiCell>,
    /// If set, the row is repeated for each occupied seat.
    #[serde(default)]
    pub(super) per_seat: bool,
}

/// A panel of rows, identified by `sandbox_id` and `id` together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScriptPanel {
    pub id: String,
    #[serde(default)]
    #[serde(rename = "author")]
    pub sandbox_id: SandboxId,
    pub title: Option<String>,
    /// The name of a Material symbol.
    pub icon: Option<String>,
    pub region: String,
    pub(super) viewers: Option<ViewerFilter>,
    #[serde(default)]
    pub dismissible: bool,
    /// The minimum and maximum number of toggles that must be selected when a button is pressed.
    #[serde(rename = "picks")]
    pub selection_range: Option<(usize, usize)>,
    pub rows: Vec<UiRow>,
}

/// A player's input to a panel. If `control_id` is `None`, the player dismissed the panel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PanelInput {
    #[serde(rename = "pane")]
    pub panel_id: String,
    #[serde(default)]
    #[serde(rename = "author")]
    pub sandbox_id: SandboxId,
    #[serde(rename = "control")]
    pub control_id: Option<String>,
    /// The ids of the selected toggles for a button, or the one text of an input.
    #[serde(default)]
    pub values: Vec<String>,
}

/// Text that is drawn on the table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableLabel {
    pub text: String,
    pub pose: Pose,
    pub height: f32,
    pub color: Color,
    pub background: Option<Color>,
}

/// An entry that a script adds to the object menu.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MenuItem {
    pub id: String,
    pub label: String,
    pub(super) order: Option<f32>,
    #[serde(default)]
    pub danger: bool,
    pub(super) kinds: Option<Vec<PieceKind>>,
    pub(super) object_ids: Option<Vec<String>>,
    /// A piece needs one of these tags.
    pub(super) tags: Option<Vec<String>>,
    /// Only these seats are offered the item.
    pub(super) seats: Option<Vec<Seat>>,
    /// `object_ids` and `tags`, resolved to the ids that a viewer knows.
    #[serde(rename = "pieces")]
    pub(super) entity_ids: Option<Vec<EntityId>>,
}

impl MenuItem {
    /// Returns whether the item belongs in the menu of the piece `id`, whose kind is `kind`.
    pub fn matches(&self, id: EntityId, kind: PieceKind) -> bool {
        self.kinds.as_ref().is_none_or(|kinds| kinds.contains(&kind))
            && self.entity_ids.as_ref().is_none_or(|ids| ids.contains(&id))
    }
}

/// A script's change to the user interface.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum UiCommand {
    #[serde(rename = "show")]
    ShowPanel(ScriptPanel),
    #[serde(rename = "hide")]
    HidePanel(String),
    #[serde(rename = "set")]
    SetValue { key: String, seat: Option<Seat>, text: Option<String>, private: bool },
    #[serde(rename = "write")]
    SetLabel(String, TableLabel),
    #[serde(rename = "erase")]
    RemoveLabel(String),
    #[serde(rename = "offer")]
    AddMenuItem(MenuItem),
    #[serde(rename = "withdraw")]
    RemoveMenuItem(String),
    #[serde(rename = "light")]
    Highlight { names: Vec<String>, viewers: Option<ViewerFilter> },
    #[serde(rename = "darken")]
    ClearHighlights,
    #[serde(rename = "toMove")]
    SetActiveSeats(Vec<Seat>),
    #[serde(rename = "scores")]
    SetScores(BTreeMap<Seat, f64>),
    #[serde(rename = "bot")]
    RegisterBot(String),
}

/// One of the game's options, as the menu shows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SetupOptionView {
    pub key: String,
    pub label: String,
    pub help: String,
    pub value_label: String,
    /// Its value is typed, and not stepped through.
    pub is_text: bool,
}

/// The script user interface, as filtered for one viewer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ScriptUi {
    pub panels: Vec<ScriptPanel>,
    pub labels: BTreeMap<String, TableLabel>,
    pub menu_items: Vec<MenuItem>,
    pub highlights: Vec<EntityId>,
    pub active_seats: Vec<Seat>,
    pub scores: BTreeMap<Seat, f64>,
    /// The ids that scripts have registered bots with.
    pub registered_bots: BTreeSet<String>,
    /// Whether a script listens for clicks on pieces.
    pub clicks_enabled: bool,
    /// The bots that this viewer can seat. Only a host has any.
    pub available_bots: Vec<BotDefinition>,
    pub setup_options: Vec<SetupOptionView>,
    pub live_match: Option<MatchView>,
    pub has_table_scripts: bool,
    /// Whether players can choose a deck from the pack's list.
    pub has_deck_list: bool,
}
