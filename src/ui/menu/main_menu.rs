//! [`MainMenu`] shows the row of tabs and dispatches to the current page. Its state persists while the menu is closed.

use super::library::{self, LibraryPage};
use super::multiplayer::MultiplayerPage;
use super::page::{MENU_SIZE, PageContext, Tab};
use super::spawn::{self, SpawnPresets};
use super::{game, game_setup, match_requests, seat, settings};
use crate::draw::{DrawList, Icon};
use crate::protocol::Intent;
use crate::replica::Replica;
use crate::table::{Bot, Die};
use crate::ui::app_state::{AppState, UiRequest};
use crate::ui::intent::send_intent;
use crate::ui::panel::{Anchor, Panel, PointerState, TILE_SIZE, compute_cell_center};
use crate::ui::text_entry::TextEntry;
use glam::{Vec2, vec2};

const TAB_BUTTONS: [(Tab, Icon, &str); 8] = [
    (Tab::Library, Icon::Games, "Library"),
    (Tab::Game, Icon::Board, "Game"),
    (Tab::Pieces, Icon::Piece, "Pieces"),
    (Tab::Dice, Icon::Die, "Dice"),
    (Tab::Seat, Icon::Seat, "Seat"),
    (Tab::Multiplayer, Icon::Team, "Friends"),
    (Tab::Log, Icon::Log, "Log"),
    (Tab::Settings, Icon::Settings, "Settings"),
];

pub(crate) struct MenuResponse {
    pub should_close: bool,
    pub text_entry: Option<TextEntry>,
}

#[derive(Default)]
pub(crate) struct MainMenu {
    tab: Tab,
    page_index: usize,
    /// How many dice of each kind in [`Die::ALL`] the dice page rolls.
    dice_counts: [u32; Die::ALL.len()],
    multiplayer_page: MultiplayerPage,
    library_page: LibraryPage,
    spawn_presets: SpawnPresets,
    /// The bot that gets the next seat that is clicked.
    selected_bot: Option<Bot>,
}

impl MainMenu {
    /// Switches to the list of games, and requests fresh lists of games and saves.
    pub(crate) fn open_library(&mut self, app_state: &mut AppState) {
        self.tab = Tab::Library;
        self.library_page = LibraryPage::GameList;
        app_state.requests.extend([UiRequest::ListGames, UiRequest::ListSaves]);
    }

    pub(crate) fn open_self_test_report(&mut self) {
        self.tab = Tab::SelfTestReport;
        self.page_index = 0;
    }

    /// Shows the menu at the table-space `anchor`, and sends the intent that the page produces.
    pub(crate) fn show(
        &mut self,
        replica: &mut Replica,
        app_state: &mut AppState,
        list: &mut DrawList,
        pointers: &mut PointerState,
        anchor: Anchor,
    ) -> MenuResponse {
        let mut panel = Panel::open(list, pointers, anchor, MENU_SIZE);
        self.show_tabs(&mut panel, app_state);
        let should_close = panel.show_icon_button(MENU_SIZE / 2.0 - vec2(26.0, 28.0), Icon::Close, "Close menu");
        let page_index = self.page_index;
        let mut page =
            PageContext { panel, replica, app_state, intent: None, text_entry: None, page_index, should_close };
        self.show_page(&mut page);

        let PageContext { intent, text_entry, page_index, mut should_close, .. } = page;
        self.page_index = page_index;
        if let Some(intent) = intent {
            should_close |= matches!(intent, Intent::RollDice { .. } | Intent::Edit(_));
            send_intent(replica, intent);
        }
        if should_close && self.tab == Tab::Library {
            self.tab = Tab::Game;
        }
        MenuResponse { should_close, text_entry }
    }

    fn show_tabs(&mut self, panel: &mut Panel, app_state: &mut AppState) {
        let size = TILE_SIZE.with_x(63.0);
        for (index, (tab, icon, label)) in TAB_BUTTONS.into_iter().enumerate() {
            let center = compute_cell_center(index, TAB_BUTTONS.len(), size, MENU_SIZE.y / 2.0 - 8.0) - Vec2::X * 19.0;
            if panel.show_button(center, size, Some(icon), label, self.tab == tab) {
                self.tab = tab;
                self.page_index = 0;
                self.multiplayer_page = MultiplayerPage::Overview;
                if tab == Tab::Library {
                    self.open_library(app_state);
                }
            }
        }
    }

    fn show_page(&mut self, page: &mut PageContext) {
        let replica = page.replica;
        match self.tab {
            Tab::Game => game::show_game_page(page, &mut self.tab),
            Tab::Library => self.library_page.show(page),
            Tab::Rules => library::show_text_page(page, replica.scene().map_or("", |scene| &scene.rules_text)),
            Tab::Pieces => spawn::show_pieces_page(page, &self.spawn_presets),
            Tab::Dice => spawn::show_dice_page(page, &mut self.dice_counts),
            Tab::Seat => seat::show_seat_page(page, &mut self.selected_bot),
            Tab::Log => game::show_log_page(page),
            Tab::Multiplayer => self.multiplayer_page.show(page),
            Tab::Settings => settings::show_settings_page(page),
            Tab::Load => game::show_load_page(page, &mut self.tab),
            Tab::Checkpoints => game::show_checkpoints_page(page, &mut self.tab),
            Tab::Match => match_requests::show_match_page(page, &mut self.tab),
            Tab::Setup => game_setup::show_setup_page(page, &mut self.tab),
            Tab::SelfTestReport => {
                // The report is moved out while `page` is borrowed, as a clone would allocate.
                let report = std::mem::take(&mut page.app_state.self_test_report);
                library::show_text_page(page, &report);
                page.app_state.self_test_report = report;
            }
        }
    }
}
