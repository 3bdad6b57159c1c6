//! [`ScriptUiState`], the host's unfiltered copy of the panels, labels, highlights, scores and menu items that scripts
//! show.
//!
//! It changes through [`UiCommand`]s. It is not saved, because scripts rebuild it when they restart.

use super::bindings::Bindings;
use super::{MenuItem, ScriptPanel, ScriptUi, UiCommand, UiControl, ViewerFilter};
use crate::table::text::sanitize_paragraphs;
use crate::table::{
    ActorId, EntityId, InvalidValue, MAX_TEXT_CHARS, RuleError, RuleResult, SandboxId, Seat, sanitize_line,
};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

const MAX_PANELS: usize = 64;
const MAX_PANEL_CELLS: usize = 500;
/// The limit on labels, on menu items and on registered bots, each counted separately.
const MAX_UI_ITEMS: usize = 1000;
/// The limit on the tags of one menu item.
const MAX_MENU_TAGS: usize = 64;
/// The limit on the piece names that all menu items together match.
const MAX_MENU_PIECE_NAMES: usize = 100_000;
/// A text is stored longer than it is shown, because substitution may shorten it.
const MAX_TEMPLATE_CHARS: usize = 4 * MAX_TEXT_CHARS;
const MAX_LABEL_HEIGHT_METERS: f32 = 10.0;

/// Records that one viewer has closed one panel.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Dismissal {
    pub sandbox_id: SandboxId,
    pub panel_id: String,
    pub viewer: ActorId,
}

/// Everything that scripts show, before it is filtered for a viewer.
#[derive(Default)]
pub(in crate::table) struct ScriptUiState {
    pub(super) unfiltered: ScriptUi,
    pub(super) highlights: BTreeMap<EntityId, Option<ViewerFilter>>,
    pub(super) bindings: Bindings,
    pub(super) dismissed_panels: BTreeSet<Dismissal>,
}

fn check_count(count: usize, limit: usize) -> RuleResult {
    (count <= limit).ok_or(RuleError::ScriptLimitExceeded)
}

/// An identifier is refused if it is too long, because a truncated one would no longer match.
fn check_identifier(identifier: &str) -> RuleResult {
    let actual = identifier.chars().count();
    (actual <= MAX_TEXT_CHARS).ok_or(RuleError::TextTooLong { actual, limit: MAX_TEXT_CHARS })
}

fn remove_duplicate_seats(seats: &mut Vec<Seat>) {
    let mut seen = BTreeSet::new();
    seats.retain(|seat| seen.insert(*seat));
    seats.shrink_to_fit();
}

/// Bounds every string of `panel`, and removes the control characters from those that are shown.
fn sanitize_panel(panel: &mut ScriptPanel) -> RuleResult {
    check_identifier(&panel.id)?;
    check_identifier(&panel.region)?;
    check_identifier(panel.icon.as_deref().unwrap_or_default())?;
    panel.title = panel.title.as_deref().map(|title| sanitize_paragraphs(title, MAX_TEMPLATE_CHARS));
    for cell in panel.rows.iter_mut().flat_map(|row| &mut row.cells) {
        cell.text = sanitize_paragraphs(&cell.text, MAX_TEMPLATE_CHARS);
        [&cell.tone, &cell.icon, &cell.piece_name].into_iter().flatten().try_for_each(|name| check_identifier(name))?;
        match &mut cell.control {
            UiControl::Text => {}
            UiControl::Toggle { id } => check_identifier(id)?,
            UiControl::Button { id, confirmation, .. } => {
                check_identifier(id)?;
                *confirmation = confirmation.as_deref().map(sanitize_line);
            }
            UiControl::Input { id, value } => {
                check_identifier(id)?;
                *value = sanitize_line(value);
            }
        }
    }
    Ok(())
}

impl ScriptUiState {
    /// Returns whether a script has bound a value that only the player in `seat` may see.
    pub(in crate::table) fn has_private_values(&self, seat: Seat) -> bool {
        self.bindings.has_private_values(seat)
    }

    /// Removes everything that scripts have shown or set.
    pub(super) fn clear(&mut self) {
        self.bindings.clear_values();
        *self = Self { bindings: std::mem::take(&mut self.bindings), ..Self::default() };
    }

    /// Returns the texts of the table scripts' panels and labels, before substitution.
    pub(super) fn list_templates(&self) -> impl Iterator<Item = &str> {
        let panels = self.unfiltered.panels.iter().filter(|panel| panel.sandbox_id == SandboxId::TABLE_SCRIPTS);
        let panel_texts = panels
            .flat_map(|panel| panel.rows.iter().flat_map(|row| &row.cells).map(|cell| &cell.text).chain(&panel.title));
        panel_texts.chain(self.unfiltered.labels.values().map(|label| &label.text)).map(String::as_str)
    }

    /// Applies `command` from `sandbox_id`. `ids_by_name` resolves the names of pieces to highlight.
    pub(super) fn apply_command(
        &mut self,
        sandbox_id: SandboxId,
        command: UiCommand,
        ids_by_name: &FxHashMap<Arc<str>, EntityId>,
    ) -> RuleResult {
        let ui = &mut self.unfiltered;
        match command {
            UiCommand::ShowPanel(panel) => self.show_panel(ScriptPanel { sandbox_id, ..panel })?,
            UiCommand::HidePanel(id) => ui.panels.retain(|panel| panel.sandbox_id != sandbox_id || panel.id != id),
            UiCommand::SetValue { key, seat, text, private } => {
                self.bindings.set_value(seat, &key, text.as_deref(), private)?;
            }
            UiCommand::SetLabel(id, mut label) => {
                if !label.pose.is_valid() || !(0.0..MAX_LABEL_HEIGHT_METERS).contains(&label.height) {
                    return Err(RuleError::InvalidNumber(InvalidValue::Label));
                }
                check_identifier(&id)?;
                check_count(ui.labels.len() + usize::from(!ui.labels.contains_key(&id)), MAX_UI_ITEMS)?;
                label.text = sanitize_paragraphs(&label.text, MAX_TEMPLATE_CHARS);
                ui.labels.insert(id, label);
            }
            UiCommand::RemoveLabel(id) => {
                ui.labels.remove(&id);
            }
            UiCommand::AddMenuItem(item) => self.add_menu_item(item)?,
            UiCommand::RemoveMenuItem(id) => ui.menu_items.retain(|item| item.id != id),
            UiCommand::Highlight { names, mut viewers } => {
                match &mut viewers {
                    Some(ViewerFilter::Seats(seats) | ViewerFilter::ExceptSeats(seats)) => {
                        remove_duplicate_seats(seats)
                    }
                    // The API highlights by seat only, and each piece would hold a copy of the list.
                    Some(ViewerFilter::Peers(_)) => return Err(RuleError::OptionUnavailable),
                    None => {}
                }
                for id in names.iter().filter_map(|name| ids_by_name.get(&**name)) {
                    self.highlights.insert(*id, viewers.clone());
                }
            }
            UiCommand::ClearHighlights => self.highlights.clear(),
            UiCommand::SetActiveSeats(mut seats) => {
                remove_duplicate_seats(&mut seats);
                ui.active_seats = seats;
            }
            UiCommand::SetScores(scores) => ui.scores = scores,
            UiCommand::RegisterBot(id) => {
                check_identifier(&id)?;
                check_count(ui.registered_bots.len() + usize::from(!ui.registered_bots.contains(&id)), MAX_UI_ITEMS)?;
                ui.registered_bots.insert(id);
            }
        }
        Ok(())
    }

    /// Adds `item`, or replaces the one with its id.
    fn add_menu_item(&mut self, mut item: MenuItem) -> RuleResult {
        let items = &mut self.unfiltered.menu_items;
        let remaining = || items.iter().filter(|other| other.id != item.id).chain([&item]);
        check_count(remaining().count(), MAX_UI_ITEMS)?;
        check_count(remaining().filter_map(|item| item.object_ids.as_ref()).map(Vec::len).sum(), MAX_MENU_PIECE_NAMES)?;
        check_count(item.tags.as_ref().map_or(0, Vec::len), MAX_MENU_TAGS)?;
        item.object_ids.iter().chain(&item.tags).flatten().chain([&item.id]).try_for_each(|id| check_identifier(id))?;
        if let Some(seats) = &mut item.seats {
            remove_duplicate_seats(seats);
        }
        item.label = sanitize_line(&item.label);
        item.kinds = item.kinds.map(|kinds| BTreeSet::from_iter(kinds).into_iter().collect());
        item.entity_ids = None;
        items.retain(|other| other.id != item.id);
        items.push(item);
        items.sort_by(|a, b| a.order.unwrap_or(0.0).total_cmp(&b.order.unwrap_or(0.0)));
        Ok(())
    }

    /// Adds or replaces `panel`, and shows it again to the viewers who dismissed it.
    fn show_panel(&mut self, mut panel: ScriptPanel) -> RuleResult {
        let panels = &mut self.unfiltered.panels;
        let index = panels.iter().position(|other| other.sandbox_id == panel.sandbox_id && other.id == panel.id);
        check_count(index.unwrap_or(panels.len()) + 1, MAX_PANELS)?;
        check_count(panel.rows.iter().map(|row| row.cells.len().max(1)).sum(), MAX_PANEL_CELLS)?;
        sanitize_panel(&mut panel)?;
        self.dismissed_panels
            .retain(|dismissal| dismissal.sandbox_id != panel.sandbox_id || dismissal.panel_id != panel.id);
        match index {
            Some(index) => panels[index] = panel,
            None => panels.push(panel),
        }
        Ok(())
    }
}
