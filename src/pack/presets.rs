//! The definitions of the built-in pieces, which importers and the spawn menu look up with [`find_preset`].
//!
//! A preset's name is Dicey Table's `standardPresetId` for the same piece, where there is one.

use crate::table::PhysicalMaterial::{Card, Cardboard, Felt, Metal, Plastic, Tile, Wood};
use crate::table::PieceKind::Token;
use crate::table::PieceShape::Cylinder;
use crate::table::{
    Appearance, AssetId, CARD_THICKNESS_METERS, Color, Die, PhysicalMaterial, PieceDefinition, PieceKind, PieceShape,
    Sprite, Visual,
};
use glam::{Vec2, Vec3, vec3};
use std::f32::consts::TAU;

/// The ranks of a standard deck, in the order of the columns of its sprite sheet.
pub const RANKS: [&str; 13] = ["A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K"];
/// The size of a poker card, in meters.
pub const CARD_SIZE: Vec3 = vec3(0.0635, CARD_THICKNESS_METERS, 0.0889);
pub const CHIP_VALUES: [u32; 8] = [1, 5, 10, 25, 50, 100, 500, 1000];
pub const CHESS_PIECE_NAMES: [&str; 6] = ["pawn", "rook", "knight", "bishop", "queen", "king"];

const IVORY: Color = [238, 228, 205];
const EBONY: Color = [52, 42, 38];

pub(crate) const DARK_DIE_TEXT_COLOR: Color = [24, 22, 26];
pub(crate) const LIGHT_DIE_TEXT_COLOR: Color = [252, 246, 228];

/// Returns the id of a model or an image that [`crate::procedural`] generates.
pub const fn builtin_asset_id(name: &str) -> AssetId {
    AssetId::from_name("builtin:").with_suffix(name.as_bytes())
}

/// Lists the presets that a player can spawn, in the order of the spawn menu.
pub fn list_preset_names() -> impl Iterator<Item = String> {
    let dice = Die::ALL.iter().map(|die| format!("die-{die}"));
    let chips = CHIP_VALUES.iter().map(|value| format!("chip-{value}"));
    let chess =
        ["", "-dark"].into_iter().flat_map(|side| CHESS_PIECE_NAMES.map(|piece| format!("chess-{piece}{side}")));
    let tokens = ["checker-white", "checker-black", "go-piece-white", "go-piece-black", "pawn-tall", "quarter", "cube"];
    let props =
        ["cup", "board-chess", "board-go", "board-backgammon", "tray-square-deep", "button-round", "button-rect"];
    let basics = ["deck-standard", "card-standard", "counter", "bag", "card-holder"];
    basics
        .map(String::from)
        .into_iter()
        .chain(dice)
        .chain(chips)
        .chain(tokens.into_iter().chain(props).map(String::from))
        .chain(chess)
}

/// Returns the definition of a piece that specifies only its `kind`.
pub fn create_default_definition(kind: PieceKind) -> PieceDefinition {
    let name = match kind {
        PieceKind::Card => "card-standard",
        PieceKind::Deck => "deck-standard",
        PieceKind::Die => "die-d6",
        PieceKind::Bag => "bag",
        PieceKind::Button => "button-round",
        PieceKind::CardHolder => "card-holder",
        PieceKind::Board => "board",
        PieceKind::Token => "token",
        PieceKind::Custom => "block",
        PieceKind::Coin => "quarter",
    };
    find_preset(name).expect("every kind has a preset")
}

/// Returns a substitute for the missing model at `path`, chosen by the words in its file name.
pub fn create_placeholder(path: &str, kind: PieceKind) -> PieceDefinition {
    let file_name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let side = if file_name.contains("black") || file_name.contains("dark") { "-dark" } else { "" };
    let has_word = |word: &str| file_name.split(|character: char| !character.is_alphabetic()).any(|part| part == word);
    let preset = match CHESS_PIECE_NAMES.into_iter().find(|piece| has_word(piece)) {
        Some(piece) => find_preset(&format!("chess-{piece}{side}")),
        None if file_name.contains("board") && file_name.contains("chess") => find_preset("board-chess"),
        None if file_name.contains("boar") => find_preset("board"),
        None if file_name.contains("tray") => find_preset("tray-square-deep"),
        None if file_name.contains("bowl") => find_preset("bowl"),
        None => None,
    };
    preset
        .filter(|_| kind != PieceKind::Die && kind != PieceKind::Button)
        .unwrap_or_else(|| create_default_definition(kind))
}

/// Returns a hull with a wide base and a narrow top, which fits most figurines.
fn create_figurine_hull() -> PieceShape {
    let create_ring = |point_count: usize, radius: f32, y: f32| {
        (0..point_count).map(move |step| {
            let point = Vec2::from_angle(TAU * step as f32 / point_count as f32) * radius;
            vec3(point.x, y, point.y)
        })
    };
    PieceShape::Hull(create_ring(12, 0.5, -0.5).chain(create_ring(6, 0.26, 0.4)).chain([Vec3::Y * 0.5]).collect())
}

/// Converts a size in millimeters to meters.
fn mm(x: f32, y: f32, z: f32) -> Vec3 {
    vec3(x, y, z) / 1000.0
}

fn model(name: &str) -> Visual {
    Visual::Model(builtin_asset_id(name))
}

fn define_piece(
    kind: PieceKind,
    label: &str,
    size: Vec3,
    shape: PieceShape,
    visual: Visual,
    color: Color,
    material: PhysicalMaterial,
) -> PieceDefinition {
    PieceDefinition::new(Appearance { kind, size, shape, visual, color, material, material_slots: Vec::new() }, label)
}

/// Returns the label and the color of the side that the suffix of `preset_name` selects.
fn parse_side(preset_name: &str) -> (&'static str, Color) {
    if preset_name.ends_with("black") || preset_name.ends_with("dark") { ("Black", EBONY) } else { ("White", IVORY) }
}

fn define_die(die: Die) -> PieceDefinition {
    // Both arrays are indexed by `Die`.
    const WIDTHS_MM: [f32; 7] = [18.0, 16.0, 15.0, 16.0, 16.0, 18.0, 20.0];
    const COLORS: [Color; 7] =
        [[26, 122, 84], [244, 238, 224], [32, 92, 182], [214, 110, 24], [168, 72, 20], [112, 58, 168], [186, 30, 40]];
    let width = WIDTHS_MM[die as usize];
    let pips = die == Die::D6;
    let visual = Visual::Die { text_color: if pips { DARK_DIE_TEXT_COLOR } else { LIGHT_DIE_TEXT_COLOR }, pips };
    let size = mm(width, width, width);
    define_piece(PieceKind::Die, die.name(), size, PieceShape::Die(die), visual, COLORS[die as usize], Plastic)
}

/// The chip has the color of the highest of [`CHIP_VALUES`] that does not exceed `value`.
fn define_chip(value: u32) -> PieceDefinition {
    const COLORS: [Color; 8] = [
        [226, 222, 212],
        [184, 34, 40],
        [34, 84, 176],
        [24, 128, 72],
        [222, 112, 26],
        [34, 32, 36],
        [110, 52, 156],
        [216, 164, 28],
    ];
    let color = COLORS[CHIP_VALUES.iter().rposition(|denomination| *denomination <= value).unwrap_or(0)];
    let label = format!("{value} chip");
    define_piece(Token, &label, mm(39.0, 3.3, 39.0), Cylinder, Visual::Chip { value }, color, Tile)
}

/// `name` is one of [`CHESS_PIECE_NAMES`], with an optional `-dark`.
fn define_chess_piece(name: &str) -> Option<PieceDefinition> {
    const WIDTHS_MM: [f32; 6] = [31.0, 35.0, 36.0, 35.0, 39.0, 39.0];
    const HEIGHTS_MM: [f32; 6] = [52.0, 58.0, 66.0, 74.0, 84.0, 95.0];
    let piece = name.trim_end_matches("-dark");
    let index = CHESS_PIECE_NAMES.iter().position(|candidate| *candidate == piece)?;
    let (side, color) = parse_side(name);
    let size = mm(WIDTHS_MM[index], HEIGHTS_MM[index], WIDTHS_MM[index]);
    Some(define_piece(Token, &format!("{side} {piece}"), size, create_figurine_hull(), model(piece), color, Wood))
}

/// Each of `ends` is a pip count from 0 to 9.
fn define_domino(ends: [&str; 2]) -> Option<PieceDefinition> {
    let [first, second] = ends.map(|end| end.parse().ok().filter(|pip_count| *pip_count <= 9));
    let pip_counts = [first?, second?];
    let visual = Visual::Domino(pip_counts);
    let label = format!("Domino {}-{}", pip_counts[0], pip_counts[1]);
    Some(define_piece(Token, &label, mm(24.0, 8.0, 48.0), PieceShape::Box, visual, [244, 238, 222], Tile))
}

/// Returns the preset `name`. Besides those of [`list_preset_names`], there are dominoes (`domino-3-5`), chips of any
/// value, and the defaults and placeholders of this module.
pub fn find_preset(name: &str) -> Option<PieceDefinition> {
    if let Some(die) = name.strip_prefix("die-").and_then(Die::from_name) {
        Some(define_die(die))
    } else if let Some(value) = name.strip_prefix("chip-").and_then(|value| value.parse().ok()) {
        Some(define_chip(value))
    } else if let Some(piece) = name.strip_prefix("chess-") {
        define_chess_piece(piece)
    } else if let Some((first, second)) = name.strip_prefix("domino-").and_then(|ends| ends.split_once('-')) {
        define_domino([first, second])
    } else {
        find_fixed_preset(name)
    }
}

/// Returns a preset whose name has no parameter.
fn find_fixed_preset(name: &str) -> Option<PieceDefinition> {
    let (side, side_color) = parse_side(name);
    let button = Visual::Button { text: "Press".into(), frame_color: [58, 52, 50], text_color: [255; 3] };
    let card = Visual::Card { back: Sprite::STANDARD_BACK };
    let definition = match name {
        "cup" => {
            let cup = define_piece(
                PieceKind::Bag,
                "Dice cup",
                mm(78.0, 92.0, 78.0),
                Cylinder,
                model("cup"),
                [110, 52, 30],
                Cardboard,
            );
            PieceDefinition { is_dice_cup: true, ..cup }
        }
        "bowl" => define_piece(PieceKind::Bag, "Bowl", mm(120.0, 66.0, 120.0), Cylinder, model("bowl"), IVORY, Wood),
        "board-go" => {
            let visual = Visual::Image(builtin_asset_id("go-board"));
            define_piece(
                PieceKind::Board,
                "Go board",
                mm(460.0, 24.0, 460.0),
                PieceShape::Box,
                visual,
                [206, 158, 88],
                Wood,
            )
        }
        "board-backgammon" => {
            let size = mm(560.0, 10.0, 460.0);
            define_piece(
                PieceKind::Board,
                "Backgammon board",
                size,
                PieceShape::Box,
                Visual::Image(builtin_asset_id("points")),
                [74, 44, 26],
                Wood,
            )
        }
        "card-standard" => {
            define_piece(PieceKind::Card, "Card", CARD_SIZE, PieceShape::Box, card, [240, 236, 226], Card)
        }
        "deck-standard" => {
            define_piece(PieceKind::Deck, "Deck", CARD_SIZE, PieceShape::Box, card, [240, 236, 226], Card)
        }
        "checker-white" | "checker-black" => {
            let label = format!("{side} checker");
            define_piece(Token, &label, mm(36.0, 9.0, 36.0), Cylinder, model("checker"), side_color, Wood)
        }
        "go-piece-white" | "go-piece-black" => {
            let label = format!("{side} stone");
            define_piece(Token, &label, mm(22.2, 9.2, 22.2), Cylinder, model("sphere"), side_color, Tile)
        }
        "pawn-tall" => define_piece(
            Token,
            "Pawn",
            mm(22.0, 42.0, 22.0),
            create_figurine_hull(),
            model("meeple"),
            [200, 48, 44],
            Wood,
        ),
        "quarter" => define_piece(Token, "Coin", mm(24.3, 1.8, 24.3), Cylinder, model("coin"), [214, 214, 220], Metal),
        "cube" => {
            define_piece(Token, "Cube", mm(12.0, 12.0, 12.0), PieceShape::Box, Visual::Plain, [226, 170, 48], Wood)
        }
        "token" => define_piece(Token, "Token", mm(39.0, 3.3, 39.0), Cylinder, Visual::Plain, [200, 170, 110], Plastic),
        "block" => define_piece(
            PieceKind::Custom,
            "Piece",
            mm(30.0, 30.0, 30.0),
            PieceShape::Box,
            Visual::Plain,
            [190, 160, 120],
            Wood,
        ),
        "counter" => {
            define_piece(Token, "Counter", mm(26.0, 10.0, 26.0), Cylinder, Visual::Counter, [28, 96, 132], Plastic)
        }
        "board" => define_piece(
            PieceKind::Board,
            "Board",
            mm(400.0, 6.0, 400.0),
            PieceShape::Box,
            Visual::Plain,
            [176, 140, 96],
            Wood,
        ),
        "board-chess" => {
            let visual = Visual::Image(builtin_asset_id("chessboard"));
            define_piece(
                PieceKind::Board,
                "Chess board",
                mm(528.0, 15.8, 528.0),
                PieceShape::Box,
                visual,
                [74, 44, 26],
                Wood,
            )
        }
        "tray-square-deep" => define_piece(
            PieceKind::Board,
            "Tray",
            mm(200.0, 40.0, 200.0),
            PieceShape::Tray,
            model("tray"),
            [120, 24, 36],
            Wood,
        ),
        "bag" => {
            define_piece(PieceKind::Bag, "Bag", mm(90.0, 100.0, 90.0), Cylinder, model("bag"), [116, 34, 62], Felt)
        }
        "card-holder" => define_piece(
            PieceKind::CardHolder,
            "Card holder",
            mm(220.0, 22.0, 50.0),
            PieceShape::Box,
            model("holder"),
            [255; 3],
            Wood,
        ),
        "button-round" => {
            define_piece(PieceKind::Button, "Button", mm(62.0, 20.0, 62.0), Cylinder, button, [196, 44, 40], Plastic)
        }
        "button-rect" => define_piece(
            PieceKind::Button,
            "Button",
            mm(96.0, 18.0, 48.0),
            PieceShape::Box,
            button,
            [40, 104, 184],
            Plastic,
        ),
        _ => return None,
    };
    Some(definition)
}
