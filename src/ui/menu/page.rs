//! What the main menu's pages share: the layout constants, the [`Tab`] identifiers and [`PageContext`].

use crate::draw::Icon;
use crate::protocol::Intent;
use crate::replica::Replica;
use crate::ui::app_state::{AppState, UiRequest};
use crate::ui::panel::Panel;
use crate::ui::text_entry::TextEntry;
use glam::{Vec2, vec2};

pub(crate) const MENU_SIZE: Vec2 = vec2(558.0, 300.0);
/// The Y coordinate of the top edge of a page, below the tabs.
pub(crate) const CONTENT_TOP: f32 = MENU_SIZE.y / 2.0 - 70.0;
pub(crate) const FOOTER_CENTER: Vec2 = vec2(0.0, 26.0 - MENU_SIZE.y / 2.0);

/// A page of the main menu. `Rules`, and those from `Load` on, have no button in the row of tabs.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Tab {
    #[default]
    Game,
    Library,
    Rules,
    Pieces,
    Dice,
    Seat,
    Multiplayer,
    Log,
    Settings,
    Load,
    Checkpoints,
    Match,
    Setup,
    SelfTestReport,
}

/// The inputs and outputs of a page for one frame.
pub(crate) struct PageContext<'a> {
    pub panel: Panel<'a>,
    pub replica: &'a Replica,
    pub app_state: &'a mut AppState,
    /// An intent to send after the page has been shown.
    pub intent: Option<Intent>,
    /// A text entry to open after the page has been shown.
    pub text_entry: Option<TextEntry>,
    /// The visible page of a paginated list.
    pub page_index: usize,
    pub should_close: bool,
}

impl PageContext<'_> {
    /// Shows a button that queues `request`. Returns whether it was clicked.
    pub(crate) fn show_request_button(
        &mut self,
        center: Vec2,
        size: Vec2,
        icon: Icon,
        label: &str,
        request: UiRequest,
    ) -> bool {
        let clicked = self.panel.show_button(center, size, Some(icon), label, false);
        if clicked {
            self.app_state.requests.push(request);
        }
        clicked
    }

    /// Returns whether the button was clicked.
    pub(crate) fn show_back_button(&mut self) -> bool {
        self.panel.show_icon_button(FOOTER_CENTER - Vec2::X * (MENU_SIZE.x / 2.0 - 28.0), Icon::Left, "Back")
    }

    /// Shows the pager for a list, and returns the index of the first visible item.
    pub(crate) fn paginate(&mut self, item_count: usize, items_per_page: usize) -> usize {
        self.panel.show_pager(FOOTER_CENTER, item_count.div_ceil(items_per_page), &mut self.page_index);
        self.page_index * items_per_page
    }
}
