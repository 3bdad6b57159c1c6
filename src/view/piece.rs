//! [`DrawablePiece`] adds one piece to a draw list, as model instances and the text on its top face.

use super::card_layout::{
    LABEL_WIDTH, MAX_LABEL_LINES, MAX_TEXT_LINES, TEXT_WIDTH, compute_label_height, compute_text_height,
};
use crate::draw::{
    Canvas, DrawList, Instance, Layer, format_inline, measure_text_width, truncate_text, with_alpha, wrap_text,
};
use crate::pack::presets::{CHIP_VALUES, builtin_asset_id};
use crate::procedural::get_chip_sprite;
use crate::table::{Appearance, AssetId, Card, Color, Die, HolderItem, PieceShape, Pose, Sprite, Visual};
use glam::{Quat, Vec2, Vec3, vec2, vec3};
use std::f32::consts::{FRAC_PI_2, PI};

/// The inputs for drawing a piece, on the table or in a panel.
#[derive(Clone, Copy)]
pub struct DrawablePiece<'a> {
    pub appearance: &'a Appearance,
    pub face_card: Option<&'a Card>,
    pub face_down: bool,
    pub counter: Option<i32>,
    pub pose: Pose,
    pub size: Vec3,
    pub layer: Layer,
    /// From 0 (none) to 1.
    pub highlight: f32,
    /// Seconds since it was pressed or shuffled.
    pub animation_seconds: f32,
}

/// Rotates `pose` so that its XY plane is horizontal, with text that is upright when viewed from +Z.
fn to_horizontal_plane(pose: Pose) -> Pose {
    pose * Pose::new(Vec3::ZERO, Quat::from_rotation_x(-FRAC_PI_2))
}

impl<'a> DrawablePiece<'a> {
    pub fn new(appearance: &'a Appearance, face_card: Option<&'a Card>, pose: Pose, size: Vec3, layer: Layer) -> Self {
        Self {
            appearance,
            face_card,
            face_down: false,
            counter: None,
            pose,
            size,
            layer,
            highlight: 0.0,
            animation_seconds: f32::MAX,
        }
    }

    pub fn draw(&self, list: &mut DrawList) {
        let Self { appearance, pose, size, .. } = *self;
        let is_round = appearance.shape == PieceShape::Cylinder;
        let material_set = list.intern_material_set(&appearance.material_slots);
        let create_body = |model| Instance { material_set, ..self.create_instance(model, pose, size) };
        match &appearance.visual {
            Visual::Plain => list.instances.push(create_body(builtin_asset_id(match appearance.shape {
                PieceShape::Cylinder => "cylinder",
                PieceShape::Sphere => "sphere",
                _ if material_set.is_some() => "crate",
                _ => "box",
            }))),
            Visual::Model(model) => list.instances.push(create_body(*model)),
            Visual::DieModel(die) => {
                let model_pose = pose * Pose::new(die.pose.position * size, die.pose.rotation);
                list.instances
                    .push(Instance { material_set, ..self.create_instance(die.model, model_pose, die.size * size.x) });
            }
            Visual::Holder { model, item } => {
                list.instances.push(create_body(*model));
                self.draw_holder_items(item, list);
            }
            Visual::Domino(ends) => {
                list.instances.push(create_body(const { builtin_asset_id("tile") }));
                self.draw_domino_pips(*ends, list);
            }
            Visual::Card { back } => self.draw_cards(*back, list),
            Visual::Image(sheet) => {
                let sprites = Some([Sprite::from_image(*sheet); 2]);
                list.instances.push(Instance { sprites, ..create_body(const { builtin_asset_id("slab") }) });
            }
            Visual::Die { text_color, pips } => {
                let model = if *pips { "pips" } else { appearance.die().map_or("box", Die::name) };
                list.instances.push(Instance { decal_color: *text_color, ..create_body(builtin_asset_id(model)) });
            }
            Visual::Chip { value } => {
                let decal_color =
                    if appearance.color.iter().all(|channel| *channel > 180) { [40, 70, 150] } else { [244, 238, 224] };
                list.instances.push(Instance {
                    decal_color,
                    sprites: Some([get_chip_sprite(*value); 2]),
                    ..create_body(const { builtin_asset_id("chip") })
                });
                if !CHIP_VALUES.contains(value) {
                    self.draw_top_text(
                        &format_inline!("{value}"),
                        size.y / 2.0,
                        vec2(0.45, 0.25),
                        appearance.color,
                        list,
                    );
                }
            }
            Visual::Counter => {
                list.instances.push(create_body(const { builtin_asset_id("cylinder") }));
                self.draw_top_text(
                    &format_inline!("{}", self.counter.unwrap_or(0)),
                    size.y / 2.0,
                    vec2(0.76, 0.42),
                    [255; 3],
                    list,
                );
            }
            Visual::Button { text, frame_color, text_color } => {
                let model = builtin_asset_id(if is_round { "cap-round" } else { "cap-rect" });
                let base = self.create_instance(
                    model,
                    pose * Pose::from_position(Vec3::NEG_Y * size.y * 0.24),
                    size * vec3(1.0, 0.52, 1.0),
                );
                let press_depth = (1.0 - (self.animation_seconds / 0.25).min(1.0).powi(2)) * size.y * 0.36;
                let rim = size.x.min(size.z) * 0.2;
                let cap = vec3(size.x - rim, size.y * 0.6, size.z - rim);
                let cap = self.create_instance(
                    model,
                    pose * Pose::from_position(Vec3::Y * (size.y * 0.2 - press_depth)),
                    cap,
                );
                list.instances.extend([Instance { color: *frame_color, ..base }, cap]);
                self.draw_top_text(text, size.y / 2.0 - press_depth, vec2(0.64, 0.24), *text_color, list);
            }
        }
    }

    fn create_instance(&self, model: AssetId, pose: Pose, size: Vec3) -> Instance {
        Instance {
            color: self.appearance.color,
            highlight: self.highlight,
            ..Instance::new(model, self.layer, pose, size)
        }
    }

    /// Draws copies of `item` in a spiral that fits within the container, heaped towards its centre.
    fn draw_holder_items(&self, item: &HolderItem, list: &mut DrawList) {
        const MAX_ITEM_COUNT: f32 = 24.0;
        const GOLDEN_ANGLE_RADIANS: f32 = 2.4;
        // A panel draws the container at another size.
        let item_size = item.size * self.size.x / self.appearance.size.x;
        let item_width = item_size.x.max(item_size.z);
        let radius = (self.size.x.min(self.size.z) * 0.42 - item_width / 2.0).max(0.0);
        let item_count = ((radius * 2.4 / item_width).powi(2) + 1.0).min(MAX_ITEM_COUNT) as u32;
        let material_set = list.intern_material_set(&item.material_slots);
        for index in 0..item_count {
            let fraction = (index as f32 / item_count as f32).sqrt();
            let point = Vec2::from_angle(index as f32 * GOLDEN_ANGLE_RADIANS) * fraction * radius;
            let height = -0.3 * self.size.y
                + item_size.y / 2.0
                + (1.0 - fraction * 0.7) * (self.size.y * 0.5).min(item_width * 1.2);
            let rotation = Quat::from_rotation_y(index as f32) * Quat::from_rotation_x(0.3);
            let pose = self.pose * Pose::new(vec3(point.x, height, point.y), rotation);
            list.instances.push(Instance {
                color: item.color,
                material_set,
                ..self.create_instance(item.model, pose, item_size)
            });
        }
    }

    fn draw_cards(&self, back: Sprite, list: &mut DrawList) {
        let is_loaded = |sprite: &Sprite| !list.pending_textures.contains(&sprite.sheet);
        let face = self.face_card.map(|card| card.face.filter(is_loaded));
        let back = Some(back).filter(is_loaded).unwrap_or(Sprite::STANDARD_BACK);
        let sprites = Some([face.map_or(back, |face| face.unwrap_or(Sprite::BLANK)), back]);
        // During a shuffle, the deck is drawn as packets that separate and interleave again.
        let separation = if self.animation_seconds < 0.7 { (self.animation_seconds / 0.7 * PI).sin() } else { 0.0 };
        let packet_count = if separation > 0.0 { 8 } else { 0 };
        if packet_count == 0 {
            list.instances.push(Instance {
                sprites,
                ..self.create_instance(const { builtin_asset_id("card") }, self.pose, self.size)
            });
        }
        for packet in 0..packet_count {
            let side = if packet % 2 == 0 { separation } else { -separation };
            let fraction = (packet as f32 + 0.5) / packet_count as f32;
            let offset = Pose::new(
                self.size * vec3(side * 0.4, fraction - 0.5, 0.0),
                Quat::from_rotation_y(side * (0.1 + fraction * 0.25)),
            );
            let packet = self.create_instance(
                const { builtin_asset_id("card") },
                self.pose * offset,
                self.size / vec3(1.0, packet_count as f32, 1.0),
            );
            list.instances.push(Instance { sprites, ..packet });
        }
        if let Some(card) = self.face_card.filter(|_| face == Some(None)) {
            self.draw_text_card(card, list);
        }
    }

    /// Returns a canvas `y_offset` metres above the piece's centre. Its unit is 1% of the piece's width.
    fn create_top_canvas<'b>(&self, y_offset: f32, list: &'b mut DrawList) -> Canvas<'b> {
        let depth_offset = if self.layer == Layer::Overlay { 0.001 } else { 0.0001 };
        let quads = if self.layer == Layer::Overlay { &mut list.panels } else { &mut list.decals };
        Canvas::new(
            quads,
            to_horizontal_plane(self.pose * Pose::from_position(Vec3::Y * (y_offset + depth_offset))),
            self.size.x / 100.0,
        )
    }

    /// Draws the face of a card without an image: its label at the top, where it is visible in a hand, and its text below.
    fn draw_text_card(&self, card: &Card, list: &mut DrawList) {
        const BANNER_COLORS: [Color; 6] =
            [[142, 32, 44], [28, 62, 124], [24, 98, 70], [104, 52, 128], [150, 84, 20], [24, 96, 116]];
        let pixels_per_unit = list.estimate_pixel_size(self.size.x / 100.0, self.pose.position);
        let half_height = self.size.z / self.size.x * 50.0;
        let mut canvas = self.create_top_canvas(self.size.y / 2.0, list);
        let banner_color =
            with_alpha(BANNER_COLORS[(AssetId::from_name(&card.label).0 >> 8) as usize % BANNER_COLORS.len()], 255);
        let height = compute_label_height(&card.label);
        canvas.stroke_rect(Vec2::ZERO, vec2(93.0, half_height * 2.0 - 7.0), 4.0, 1.2, banner_color);
        canvas.fill_rect(Vec2::Y * (half_height - 16.5), vec2(93.0, 26.0), 4.0, banner_color);
        // Text less than two pixels high would only alias.
        if height * pixels_per_unit < 2.0 {
            return;
        }
        let label_lines = wrap_text(&card.label, height, LABEL_WIDTH).take(MAX_LABEL_LINES);
        let middle_row = (label_lines.clone().count() as f32 - 1.0) / 2.0;
        for (row, line) in label_lines.enumerate() {
            canvas.draw_text(
                Vec2::Y * (half_height - 16.5 + (middle_row - row as f32) * 10.0),
                height,
                line,
                [252, 246, 228, 255],
            );
        }
        let Some(text) = card.text.as_deref() else {
            return canvas.draw_text(
                Vec2::NEG_Y * 13.0,
                34.0,
                if card.label.chars().count() <= 2 { &card.label } else { "❖" },
                banner_color,
            );
        };
        let height = compute_text_height(text, self.size);
        let lines = wrap_text(text, height, TEXT_WIDTH).take(MAX_TEXT_LINES);
        let middle_row = (lines.clone().count() as f32 - 1.0) / 2.0;
        for (row, line) in lines.enumerate() {
            let center = Vec2::Y * ((middle_row - row as f32) * height * 1.6 - 13.0);
            if height * pixels_per_unit < 3.0 {
                canvas.fill_rect(center, vec2(measure_text_width(line, height), height * 0.7), 0.0, [30, 30, 40, 150]);
            } else {
                canvas.draw_text(center, height, line, [30, 30, 40, 255]);
            }
        }
    }

    fn draw_domino_pips(&self, ends: [u8; 2], list: &mut DrawList) {
        let quarter_length = self.size.z / self.size.x * 25.0;
        let mut canvas = self.create_top_canvas(self.size.y / 2.0, list);
        canvas.fill_rect(Vec2::ZERO, vec2(74.0, 3.0), 1.5, [40, 36, 34, 255]);
        canvas.fill_rect(Vec2::ZERO, Vec2::splat(9.0), 4.5, [206, 160, 70, 255]);
        for (count, side) in ends.into_iter().zip([1.0, -1.0]) {
            let pairs = [vec2(1.0, 1.0), vec2(1.0, -1.0), Vec2::X, Vec2::Y].into_iter().take(usize::from(count / 2));
            for pip in pairs.flat_map(|pip| [pip, -pip]).chain((count % 2 == 1).then_some(Vec2::ZERO)) {
                canvas.fill_rect(
                    pip * 25.0 + Vec2::Y * side * (quarter_length - 2.0),
                    Vec2::splat(18.0),
                    9.0,
                    [24, 22, 26, 255],
                );
            }
        }
    }

    /// Draws `text` on the piece. It fits `max_fraction.x` of the width and `max_fraction.y` of the shorter side.
    fn draw_top_text(&self, text: &str, y_offset: f32, max_fraction: Vec2, color: Color, list: &mut DrawList) {
        let width = 100.0 * max_fraction.x;
        let max_height = 100.0 * (self.size.z / self.size.x).min(1.0) * max_fraction.y;
        let height = (width * 0.99 / measure_text_width(text, 1.0)).clamp(max_height * 0.4, max_height);
        self.create_top_canvas(y_offset, list).draw_text(
            Vec2::ZERO,
            height,
            &truncate_text(text, height, width),
            with_alpha(color, 255),
        );
    }
}
