//! The main menu's library tab: the list of games, a game's details, its rules and credits, and adding a pack
//! with its table and room.
//!
//! [`LibraryPage`] is the state machine. Each `show_*` function returns the page to switch to, if any.

use super::page::{CONTENT_TOP, FOOTER_CENTER, MENU_SIZE, PageContext};
use crate::draw::{Icon, InlineString, Instance, Layer, Rgba, format_inline, truncate_text, wrap_text};
use crate::pack::PackSummary;
use crate::pack::presets::builtin_asset_id;
use crate::table::{Pose, Sprite};
use crate::ui::app_state::{ConnectionState, UiRequest};
use crate::ui::panel::{ACCENT_COLOR, MUTED_COLOR, Panel, TEXT_COLOR, TEXT_HEIGHT, compute_cell_center};
use crate::ui::text_entry::TextEntry;
use glam::{Quat, Vec2, Vec3, vec2, vec3};
use std::sync::Arc;

const LINE_HEIGHT: f32 = 17.0;
const LINES_PER_PAGE: usize = 10;
const GAMES_PER_PAGE: usize = 10;
const DOWNLOADS_PER_PAGE: usize = 6;
const DESCRIPTION_WIDTH: f32 = 320.0;
const COVER_PLACEHOLDER_COLOR: Rgba = [30, 70, 54, 255];

#[derive(Clone, Default)]
pub(crate) enum LibraryPage {
    #[default]
    GameList,
    GameDetails {
        game: Arc<PackSummary>,
        /// An index into `game.variants`, or `None` for the pack's default.
        variant_index: Option<usize>,
    },
    Text {
        text: String,
        /// The page that the back button returns to.
        parent: Box<LibraryPage>,
    },
    AddPack,
    /// Asks whether to add the table and the room that this game names.
    MissingPacks(Arc<PackSummary>),
}

impl LibraryPage {
    pub(crate) fn show(&mut self, page: &mut PageContext) {
        let next_page = match self {
            Self::GameList => show_game_list(page),
            Self::GameDetails { game, variant_index } => show_game_details(page, game, variant_index),
            Self::Text { text, parent } => {
                show_text_page(page, text);
                page.show_back_button().then(|| (**parent).clone())
            }
            Self::AddPack => show_add_pack_page(page),
            Self::MissingPacks(game) => show_missing_packs_page(page, game),
        };
        if let Some(next_page) = next_page {
            *self = next_page;
            page.page_index = 0;
        }
    }
}

/// Draws the game's cover at 16:9, or a placeholder if it has none or its texture is not ready.
fn draw_cover(panel: &mut Panel, game: &PackSummary, center: Vec2, width: f32) {
    let size = vec2(width, width * 9.0 / 16.0);
    let cover_id = game.cover_image.as_ref().map(|(id, _)| *id);
    let Some(cover_id) = cover_id.filter(|id| !panel.draw_list.pending_textures.contains(id)) else {
        panel.canvas().fill_rect(center, size, 4.0, COVER_PLACEHOLDER_COLOR);
        panel.canvas().draw_icon(center, size.y * 0.5, Icon::Board, MUTED_COLOR);
        return;
    };
    let pose = panel.compute_surface_pose(center, width)
        * Pose::new(Vec3::Z * 0.0006, Quat::from_rotation_x(90f32.to_radians()));
    let scale = vec3(size.x, 0.1, size.y) * panel.anchor.meters_per_unit;
    panel.draw_list.instances.push(Instance {
        sprites: Some([Sprite::from_image(cover_id); 2]),
        color: [186; 3],
        ..Instance::new(builtin_asset_id("poster"), Layer::Overlay, pose, scale)
    });
}

fn format_player_count(game: &PackSummary) -> InlineString {
    match game.player_range {
        Some((1, 1)) => format_inline!("1 player"),
        Some((min, max)) if min == max => format_inline!("{max} players"),
        Some((min, max)) => format_inline!("{min} to {max} players"),
        None => InlineString::default(),
    }
}

/// Shows `text` wrapped and paginated. Each of its lines is a paragraph, or a heading if it starts with `"# "`.
pub(crate) fn show_text_page(page: &mut PageContext, text: &str) {
    let lines = text.lines().flat_map(|paragraph| {
        let heading = paragraph.strip_prefix("# ");
        let color = if heading.is_some() { ACCENT_COLOR } else { TEXT_COLOR };
        wrap_text(heading.unwrap_or(paragraph), TEXT_HEIGHT, MENU_SIZE.x - 40.0).map(move |line| (line, color))
    });
    let first_index = page.paginate(lines.clone().count(), LINES_PER_PAGE);
    for (row, (line, color)) in lines.skip(first_index).take(LINES_PER_PAGE).enumerate() {
        let start = vec2(20.0 - MENU_SIZE.x / 2.0, CONTENT_TOP - 14.0 - row as f32 * LINE_HEIGHT);
        page.panel.draw_left_aligned_text(start, line, color);
    }
    if text.is_empty() {
        page.panel.draw_centered_text(Vec2::ZERO, MENU_SIZE.x, "This game has no such page", MUTED_COLOR);
    }
}

fn show_game_list(page: &mut PageContext) -> Option<LibraryPage> {
    if let Some(game) = page.app_state.library.games.iter_mut().find(|game| game.is_offer_pending) {
        Arc::make_mut(game).is_offer_pending = false;
        return Some(LibraryPage::MissingPacks(game.clone()));
    }
    let size = vec2(108.0, 94.0);
    let first_index = page.paginate(page.app_state.library.games.len(), GAMES_PER_PAGE);
    let mut next_page = None;
    for (index, game) in page.app_state.library.games.iter().skip(first_index).take(GAMES_PER_PAGE).enumerate() {
        let center = compute_cell_center(index, 5, size, CONTENT_TOP + 3.0);
        let interaction = page.panel.interact(center, size, &game.name);
        if interaction.is_hovered {
            page.panel.canvas().stroke_rect(center, size, 7.0, 1.6, ACCENT_COLOR);
        }
        draw_cover(&mut page.panel, game, center + Vec2::Y * 15.0, 100.0);
        page.panel.draw_centered_text(center - Vec2::Y * 23.0, size.x - 4.0, &game.name, TEXT_COLOR);
        page.panel.draw_centered_text(center - Vec2::Y * 37.0, size.x - 4.0, &format_player_count(game), MUTED_COLOR);
        if interaction.clicking_hand.is_some() {
            next_page = Some(LibraryPage::GameDetails { game: game.clone(), variant_index: None });
        }
    }
    if page.panel.show_button(FOOTER_CENTER + Vec2::X * 210.0, vec2(116.0, 36.0), None, "Add a game", false) {
        next_page = Some(LibraryPage::AddPack);
    }
    next_page
}

fn show_game_details(
    page: &mut PageContext,
    game: &Arc<PackSummary>,
    variant_index: &mut Option<usize>,
) -> Option<LibraryPage> {
    draw_game_description(&mut page.panel, game);
    if !game.variants.is_empty() {
        show_variant_selector(&mut page.panel, game, variant_index);
    }
    if let Some(request) = show_start_buttons(page, game, *variant_index) {
        page.app_state.requests.push(request);
        page.should_close = true;
    }
    let mut next_page = page.show_back_button().then_some(LibraryPage::GameList);
    if !game.missing_packs.is_empty() {
        let label = match &game.missing_packs[..] {
            [only] => format_inline!("Add its {}", only.role),
            _ => format_inline!("Add its table and room"),
        };
        if page.panel.show_button(FOOTER_CENTER + Vec2::X * 168.0, vec2(200.0, 36.0), None, &label, false) {
            next_page = Some(LibraryPage::MissingPacks(game.clone()));
        }
    }
    for (index, icon, label, text) in
        [(3, Icon::Log, "Rules", &game.rules), (4, Icon::Person, "Credits", &game.credits)]
    {
        if show_details_button(&mut page.panel, index, icon, label, true) {
            let parent = Box::new(LibraryPage::GameDetails { game: game.clone(), variant_index: *variant_index });
            next_page = Some(LibraryPage::Text { text: text.clone(), parent });
        }
    }
    next_page
}

fn draw_game_description(panel: &mut Panel, game: &PackSummary) {
    draw_cover(panel, game, vec2(-168.0, CONTENT_TOP - 60.0), 192.0);
    let origin = vec2(-58.0, CONTENT_TOP - 12.0);
    let title = format_inline!("{}   {}", game.name, format_player_count(game));
    panel.draw_left_aligned_text(origin, &truncate_text(&title, TEXT_HEIGHT, DESCRIPTION_WIDTH), ACCENT_COLOR);
    for (row, line) in wrap_text(&game.description, TEXT_HEIGHT, DESCRIPTION_WIDTH).take(3).enumerate() {
        panel.draw_left_aligned_text(origin - Vec2::Y * LINE_HEIGHT * (row as f32 + 1.2), line, TEXT_COLOR);
    }
}

/// Shows buttons that cycle `variant_index` through `game.variants`, which must not be empty.
fn show_variant_selector(panel: &mut Panel, game: &PackSummary, variant_index: &mut Option<usize>) {
    let count = game.variants.len();
    let center = vec2(102.0, CONTENT_TOP - 100.0);
    let name = variant_index.map_or("Usual rules", |index| &game.variants[index].1);
    panel.draw_centered_text(center, 240.0, name, TEXT_COLOR);
    if panel.show_icon_button(center - Vec2::X * 142.0, Icon::Left, "Previous variant") {
        *variant_index = Some((variant_index.unwrap_or(0) + count - 1) % count);
    }
    if panel.show_icon_button(center + Vec2::X * 142.0, Icon::Right, "Next variant") {
        *variant_index = Some((variant_index.unwrap_or(0) + 1) % count);
    }
}

/// Shows the button in column `index` at the bottom of the details page. Returns whether it was clicked.
fn show_details_button(panel: &mut Panel, index: usize, icon: Icon, label: &str, enabled: bool) -> bool {
    let size = vec2(106.0, 58.0);
    let center = compute_cell_center(index, 5, size, CONTENT_TOP - 124.0);
    if !enabled {
        panel.draw_disabled_button(center, icon, label);
        return false;
    }
    panel.show_button(center, size, Some(icon), label, false)
}

/// Shows "Start", "Resume" and "Host". Returns the request of the button that was clicked.
fn show_start_buttons(page: &mut PageContext, game: &PackSummary, variant_index: Option<usize>) -> Option<UiRequest> {
    let connection = &page.app_state.network.connection;
    let is_host = connection.is_local_host();
    let latest_save = page.app_state.library.saves.iter().find(|save| save.pack_path.as_ref() == Some(&game.path));
    let create_start_request = |host| UiRequest::StartGame {
        path: game.path.clone(),
        variant: variant_index.map(|index| game.variants[index].0.clone()),
        host,
    };
    let mut request = None;
    if show_details_button(&mut page.panel, 0, Icon::Play, "Start", is_host) {
        request = Some(create_start_request(false));
    }
    if show_details_button(&mut page.panel, 1, Icon::Load, "Resume", is_host && latest_save.is_some()) {
        request = latest_save.map(|save| UiRequest::LoadSave(save.name.clone()));
    }
    if show_details_button(&mut page.panel, 2, Icon::Host, "Host", *connection == ConnectionState::Offline) {
        request = Some(create_start_request(true));
    }
    request
}

fn show_add_pack_page(page: &mut PageContext) -> Option<LibraryPage> {
    let label = "Type github:owner/repo, or a path";
    if page.panel.show_button(vec2(0.0, CONTENT_TOP - 24.0), vec2(320.0, 40.0), None, label, true) {
        page.text_entry = Some(TextEntry::for_pack_source());
    }
    let location = page.app_state.library.describe_pack_location();
    for (row, line) in wrap_text(&location, TEXT_HEIGHT, MENU_SIZE.x - 40.0).enumerate() {
        let center = vec2(0.0, CONTENT_TOP - 60.0 - row as f32 * LINE_HEIGHT);
        page.panel.draw_centered_text(center, MENU_SIZE.x, line, MUTED_COLOR);
    }
    let size = vec2(MENU_SIZE.x / 2.0 - 12.0, 36.0);
    let first_index = page.paginate(page.app_state.library.downloaded_packs.len(), DOWNLOADS_PER_PAGE);
    let paths = page.app_state.library.downloaded_packs.iter().skip(first_index).take(DOWNLOADS_PER_PAGE);
    for (index, path) in paths.enumerate() {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if page.panel.show_button(compute_cell_center(index, 2, size, CONTENT_TOP - 72.0), size, None, &name, false) {
            page.app_state.requests.push(UiRequest::AddPack(path.display().to_string()));
        }
    }
    let is_done = page.show_back_button()
        || page.text_entry.is_some()
        || page.app_state.requests.iter().any(|request| matches!(request, UiRequest::AddPack(_)));
    is_done.then_some(LibraryPage::GameList)
}

/// Names each of the game's missing packs with its source, which is contacted only if the player accepts.
fn show_missing_packs_page(page: &mut PageContext, game: &PackSummary) -> Option<LibraryPage> {
    let width = MENU_SIZE.x - 40.0;
    let mut row_center = vec2(0.0, CONTENT_TOP - 14.0);
    page.panel.draw_centered_text(row_center, width, &format_inline!("{} also uses:", game.name), ACCENT_COLOR);
    for pack in &game.missing_packs {
        row_center.y -= LINE_HEIGHT * 1.5;
        page.panel.draw_centered_text(
            row_center,
            width,
            &format_inline!("the {} {}, from", pack.role, pack.id),
            TEXT_COLOR,
        );
        row_center.y -= LINE_HEIGHT;
        page.panel.draw_centered_text(row_center, width, pack.source.as_deref().unwrap_or_default(), MUTED_COLOR);
    }
    let size = vec2(120.0, 58.0);
    let center = vec2(64.0, CONTENT_TOP - 160.0);
    let is_accepted = page.panel.show_button(center * vec2(-1.0, 1.0), size, Some(Icon::Check), "Add", false);
    if is_accepted {
        page.app_state.requests.push(UiRequest::AddMissingPacks(game.missing_packs.clone()));
    }
    let is_declined = page.panel.show_button(center, size, Some(Icon::Close), "Not now", false);
    (is_accepted || is_declined).then_some(LibraryPage::GameList)
}
