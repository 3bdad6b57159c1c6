//! The main menu: a row of tabs above one page.
//!
//! [`MainMenu`] holds the current tab and the pages' state. Each page is a `show_*_page` function or a small state
//! machine that draws through a `PageContext` and records in it what the player asked for. To add a page, add a `Tab`
//! and an arm in `MainMenu::show_page`.

mod game;
mod game_setup;
mod library;
mod main_menu;
mod match_requests;
mod multiplayer;
mod page;
mod seat;
mod settings;
mod spawn;

pub(crate) use main_menu::MainMenu;
