//! The state of the modal layer: a dialog or the virtual keyboard, which hides every other panel while it is open.

use super::panel::Anchor;
use super::placement::Viewer;
use super::text_entry::TextEntry;
use glam::Vec2;

/// What persists between frames. A dialog has no state here, as it is derived from the application state each frame.
#[derive(Default)]
pub(crate) struct Modal {
    pub text_entry: Option<TextEntry>,
    /// The stored anchor, which consecutive modals share.
    anchor: Option<Anchor>,
}

impl Modal {
    pub(crate) fn reset_placement(&mut self) {
        self.anchor = None;
    }

    /// Returns the table-space anchor of the open modal, or `None` if there is neither a dialog nor a text entry.
    pub(crate) fn update_anchor(&mut self, has_dialog: bool, viewer: &Viewer) -> Option<Anchor> {
        if !has_dialog && self.text_entry.is_none() {
            self.anchor = None;
            return None;
        }
        let anchor = self.anchor.get_or_insert_with(|| viewer.place_in_front(Vec2::Y * 40.0));
        Some(viewer.anchor_to_table(*anchor))
    }
}
