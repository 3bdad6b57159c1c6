//! The [`Table`]'s interface to the script user interface.
//!
//! [`Table::apply_ui_command`] changes it, [`Table::view_script_ui`] filters it for one viewer, and
//! [`Table::apply_panel_input`] validates a player's input against what that player is shown.

use super::bindings::BindingScope;
use super::state::{Dismissal, ScriptUiState};
use super::{
    MenuItem, PanelInput, ScriptPanel, ScriptUi, TableLabel, UiCell, UiCommand, UiControl, UiRow, ViewerFilter,
};
use crate::table::{ActorId, Entity, RuleError, RuleResult, SandboxId, Seat, Table, sanitize_line};

impl Table {
    pub fn clear_script_ui(&mut self) {
        self.script_ui.clear();
        self.journal.ui_changed = true;
    }

    pub fn set_clicks_enabled(&mut self, enabled: bool) {
        self.script_ui.unfiltered.clicks_enabled = enabled;
        self.journal.ui_changed = true;
    }

    /// Applies `command` from a script in `sandbox_id`.
    pub fn apply_ui_command(&mut self, sandbox_id: SandboxId, command: UiCommand) -> RuleResult {
        self.script_ui.apply_command(sandbox_id, command, &self.ids_by_name)?;
        self.journal.ui_changed = true;
        Ok(())
    }

    /// Returns whether `viewer` matches `viewers`. `None` matches everyone, and [`ActorId::HOST`] matches every filter.
    pub fn matches_viewer_filter(&self, viewer: ActorId, viewers: Option<&ViewerFilter>) -> bool {
        viewer == ActorId::HOST
            || viewers.is_none_or(|viewers| match viewers {
                ViewerFilter::Seats(seats) => self.seat_of(viewer).is_some_and(|seat| seats.contains(&seat)),
                ViewerFilter::Peers(names) => names.contains(&self.actor_name(viewer)),
            })
    }

    /// Returns the seats that a script has marked as next to move.
    pub fn active_seats(&self) -> &[Seat] {
        &self.script_ui.unfiltered.active_seats
    }

    /// Makes the placeholders in `text`, which a player typed, literal wherever a script shows them. Those in a script's
    /// source or already on display are the script's own, and a player must not be able to disable them.
    pub fn record_typed_text(&mut self, text: &str) {
        for placeholder in self.script_ui.bindings.list_active_placeholders(text) {
            let pattern = format!("{{{placeholder}}}");
            let mut sources = self.script_set().scripts.iter().flat_map(|script| script.code.list_texts());
            // In source code, `${name}` is an interpolation and not a placeholder.
            let is_in_source =
                |source: &str| source.match_indices(&pattern).any(|(index, _)| !source[..index].ends_with('$'));
            let is_used_by_script = sources.any(is_in_source)
                || self.script_ui.list_templates().any(|template| template.contains(&pattern));
            if !is_used_by_script {
                self.script_ui.bindings.mark_as_literal(placeholder);
            }
        }
    }

    /// Replaces the placeholders in `text` with the values that `viewer` may see. `{seat.key}` is of `subject_seat`.
    fn substitute_bindings(&self, text: &str, viewer: ActorId, subject_seat: Option<Seat>) -> String {
        let scope =
            BindingScope { subject_seat, viewer_seat: self.seat_of(viewer), sees_everything: viewer == ActorId::HOST };
        self.script_ui.bindings.substitute(text, scope)
    }

    /// Returns `panel` as `viewer` sees it, or `None` if it is hidden from them or they dismissed it.
    fn view_panel(&self, viewer: ActorId, panel: &ScriptPanel) -> Option<ScriptPanel> {
        let dismissal = Dismissal { sandbox_id: panel.sandbox_id, panel_id: panel.id.clone(), viewer };
        if self.script_ui.dismissed_panels.contains(&dismissal)
            || !self.matches_viewer_filter(viewer, panel.viewers.as_ref())
        {
            return None;
        }
        let viewer_seat = self.seat_of(viewer);
        let format_text = |text: &str, subject_seat| {
            if panel.sandbox_id == SandboxId::TABLE_SCRIPTS {
                self.substitute_bindings(text, viewer, subject_seat)
            } else {
                sanitize_line(text)
            }
        };
        let view_row = |row: &UiRow, subject_seat: Option<Seat>| {
            let name = subject_seat.filter(|_| row.per_seat).and_then(|seat| self.occupant_name(seat));
            let name = name.map(|name| UiCell {
                text: name.to_string(),
                control: UiControl::Text,
                tone: subject_seat.map(|seat| seat.to_string()),
                viewers: vec![],
            });
            let visible_cells = row
                .cells
                .iter()
                .filter(|cell| cell.viewers.iter().all(|filter| self.matches_viewer_filter(viewer, Some(filter))));
            let cells = visible_cells.map(|cell| UiCell {
                text: format_text(&cell.text, subject_seat),
                viewers: vec![],
                ..cell.clone()
            });
            UiRow { cells: name.into_iter().chain(cells).collect(), per_seat: false }
        };
        let rows = panel.rows.iter().flat_map(|row| {
            if row.per_seat {
                self.occupied_seats().map(|seat| view_row(row, Some(seat))).collect()
            } else {
                vec![view_row(row, viewer_seat)]
            }
        });
        let title = panel.title.as_ref().map(|title| format_text(title, viewer_seat));
        let rows = rows.filter(|row| !row.cells.is_empty());
        Some(ScriptPanel { title, rows: rows.collect(), viewers: None, ..panel.clone() })
    }

    /// Returns `item` with its piece names replaced by entity ids.
    fn resolve_menu_item(&self, item: &MenuItem) -> MenuItem {
        let entity_ids =
            item.object_ids.as_ref().map(|names| names.iter().filter_map(|name| self.find_by_name(name)).collect());
        MenuItem { entity_ids, object_ids: None, ..item.clone() }
    }

    /// Returns the part of the script user interface that `viewer` may see.
    pub fn view_script_ui(&self, viewer: ActorId) -> ScriptUi {
        let ScriptUiState { unfiltered, highlights, .. } = &self.script_ui;
        let highlights = highlights
            .iter()
            .filter(|(id, viewers)| self.get(**id).is_some() && self.matches_viewer_filter(viewer, viewers.as_ref()));
        let view_label = |label: &TableLabel| TableLabel {
            text: self.substitute_bindings(&label.text, viewer, self.seat_of(viewer)),
            ..label.clone()
        };
        ScriptUi {
            panels: unfiltered.panels.iter().filter_map(|panel| self.view_panel(viewer, panel)).collect(),
            labels: unfiltered.labels.iter().map(|(id, label)| (id.clone(), view_label(label))).collect(),
            menu_items: unfiltered.menu_items.iter().map(|item| self.resolve_menu_item(item)).collect(),
            highlights: highlights.map(|(id, _)| *id).collect(),
            active_seats: unfiltered.active_seats.clone(),
            scores: unfiltered.scores.clone(),
            registered_bots: unfiltered.registered_bots.clone(),
            clicks_enabled: unfiltered.clicks_enabled,
        }
    }

    /// Returns whether the menu of `entity` has a script's item with the id `item_id`.
    pub(in crate::table) fn has_menu_item(&self, entity: &Entity, item_id: &str) -> bool {
        self.script_ui
            .unfiltered
            .menu_items
            .iter()
            .any(|item| item.id == item_id && self.resolve_menu_item(item).matches(entity.id, entity.kind()))
    }

    pub(in crate::table) fn is_bot_registered(&self, id: &str) -> bool {
        self.script_ui.unfiltered.registered_bots.contains(id)
    }

    /// Checks `input` against the panel as `actor` sees it, and records a dismissal.
    pub fn apply_panel_input(&mut self, actor: ActorId, input: &PanelInput) -> RuleResult {
        let panel = self
            .script_ui
            .unfiltered
            .panels
            .iter()
            .find(|panel| panel.sandbox_id == input.sandbox_id && panel.id == input.panel_id);
        let panel = panel.and_then(|panel| self.view_panel(actor, panel)).ok_or(RuleError::OptionUnavailable)?;
        let Some(control_id) = &input.control_id else {
            panel.dismissible.ok_or(RuleError::OptionUnavailable)?;
            self.script_ui.dismissed_panels.insert(Dismissal {
                sandbox_id: panel.sandbox_id,
                panel_id: panel.id,
                viewer: actor,
            });
            self.journal.ui_changed = true;
            return Ok(());
        };
        self.authorize_player(actor)?;
        let controls = || panel.rows.iter().flat_map(|row| &row.cells).map(|cell| &cell.control);
        let is_selected =
            |control: &&UiControl| matches!(control, UiControl::Toggle { id } if input.values.contains(id));
        let value_count = input.values.len();
        let (min_count, max_count) = panel.selection_range.unwrap_or((0, 0));
        let accepts_input = |control: &UiControl| match control {
            UiControl::Button { id, .. } => {
                id == control_id
                    && (min_count..=max_count).contains(&value_count)
                    && controls().filter(is_selected).count() == value_count
            }
            UiControl::Input { id, .. } => {
                id == control_id && value_count == 1 && input.values[0] == sanitize_line(&input.values[0])
            }
            UiControl::Text | UiControl::Toggle { .. } => false,
        };
        controls().any(accepts_input).ok_or(RuleError::OptionUnavailable)?;
        for value in &input.values {
            self.record_typed_text(value);
        }
        Ok(())
    }
}
