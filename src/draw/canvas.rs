//! [`Canvas`] appends rectangles, icons and text to a list of quads. The quads fit the shapes tightly, to limit
//! overdraw.

use super::font::{CAP_HEIGHT, Glyph, GlyphMetrics, get_glyph_metrics, measure_text_width};
use super::icon::Icon;
use super::list::{Fill, Quad, Rgba};
use crate::table::Pose;
use glam::{Mat3, Quat, Vec2, Vec3, vec2, vec3};

/// The maximum arc of a curved canvas that one flat quad spans.
const MAX_SEGMENT_RADIANS: f32 = 0.09;

/// Draws on the XY plane of a pose, seen from +Z, in that plane's own units.
pub struct Canvas<'a> {
    quads: &'a mut Vec<Quad>,
    origin: Vec3,
    /// The table-space vector of one unit along each axis.
    axes: Mat3,
    meters_per_unit: f32,
    /// In radians per unit. A positive value bends the left and right sides towards the viewer.
    curvature: f32,
}

/// Returns the local pose of the point `position` of a canvas with `curvature` radians per unit.
pub fn compute_curved_pose(position: Vec2, curvature: f32) -> Pose {
    Pose::new(
        compute_curve_point(position.x, curvature).with_y(position.y),
        Quat::from_rotation_y(-position.x * curvature),
    )
}

fn compute_curve_point(x: f32, curvature: f32) -> Vec3 {
    if curvature == 0.0 {
        return Vec3::X * x;
    }
    let (sin, cos) = (x * curvature).sin_cos();
    vec3(sin, 0.0, 1.0 - cos) / curvature
}

impl<'a> Canvas<'a> {
    /// A flat canvas with its origin at `pose`.
    pub fn new(quads: &'a mut Vec<Quad>, pose: Pose, meters_per_unit: f32) -> Self {
        Self {
            quads,
            origin: pose.position,
            axes: Mat3::from_quat(pose.rotation) * meters_per_unit,
            meters_per_unit,
            curvature: 0.0,
        }
    }

    /// A canvas in metres that faces up. `x_axis` is its X direction in the XZ plane.
    pub fn new_horizontal(quads: &'a mut Vec<Quad>, origin: Vec3, x_axis: Vec2) -> Self {
        let axes = Mat3::from_cols(vec3(x_axis.x, 0.0, x_axis.y), vec3(x_axis.y, 0.0, -x_axis.x), Vec3::Y);
        Self { quads, origin, axes, meters_per_unit: 1.0, curvature: 0.0 }
    }

    /// Bends the canvas around its Y axis, by `curvature` radians per unit.
    pub fn with_curvature(self, curvature: f32) -> Self {
        Self { curvature, ..self }
    }

    /// Covers the part of a shape from `min` to `max`, relative to its `center`, with one quad for each curve segment.
    fn push_quads(&mut self, center: Vec2, half_extents: Vec2, [min, max]: [Vec2; 2], color: Rgba, fill: Fill) {
        let segment_count = ((max.x - min.x) * self.curvature / MAX_SEGMENT_RADIANS) as usize + 1;
        let segment_x = |segment: usize| min.x + (max.x - min.x) * segment as f32 / segment_count as f32;
        for segment in 0..segment_count {
            let [left, right] = [segment, segment + 1]
                .map(|segment| compute_curve_point(center.x + segment_x(segment), self.curvature));
            let offset = vec2(segment_x(segment) + segment_x(segment + 1), min.y + max.y) / 2.0;
            self.quads.push(Quad {
                center: self.origin + self.axes * left.midpoint(right).with_y(center.y + offset.y),
                half_x_axis: self.axes * (right - left) / 2.0,
                half_y_axis: self.axes.y_axis * (max.y - min.y) / 2.0,
                shape_offset: offset * self.meters_per_unit,
                shape_half_extents: half_extents * self.meters_per_unit,
                color,
                fill,
            });
        }
    }

    /// Fills a rectangle whose corners have `radius`.
    pub fn fill_rect(&mut self, center: Vec2, size: Vec2, radius: f32, color: Rgba) {
        let fill = Fill::Rounded { radius: radius * self.meters_per_unit, stroke_width: 0.0 };
        self.push_quads(center, size / 2.0, [-size / 2.0, size / 2.0], color, fill);
    }

    /// Fills a rounded rectangle that fades out over the last `blur` units before its edge.
    pub fn fill_blurred_rect(&mut self, center: Vec2, size: Vec2, radius: f32, blur: f32, color: Rgba) {
        let fill = Fill::Blurred { radius: radius * self.meters_per_unit, blur: blur * self.meters_per_unit };
        self.push_quads(center, size / 2.0, [-size / 2.0, size / 2.0], color, fill);
    }

    /// Outlines a rounded rectangle. A large one takes four strips, so that its interior is not shaded.
    pub fn stroke_rect(&mut self, center: Vec2, size: Vec2, radius: f32, stroke_width: f32, color: Rgba) {
        let fill =
            Fill::Rounded { radius: radius * self.meters_per_unit, stroke_width: stroke_width * self.meters_per_unit };
        let half_extents = size / 2.0;
        let interior = size / 2.0 - radius / 2.0 - stroke_width * 5.0;
        if interior.min_element() < half_extents.min_element() / 2.0 {
            self.push_quads(center, half_extents, [-half_extents, half_extents], color, fill);
            return;
        }
        let top = [vec2(-half_extents.x, interior.y), half_extents];
        let right = [vec2(interior.x, -interior.y), vec2(half_extents.x, interior.y)];
        for [min, max] in [top, right] {
            self.push_quads(center, half_extents, [min, max], color, fill);
            self.push_quads(center, half_extents, [-max, -min], color, fill);
        }
    }

    /// `bounds` is the visible part of `glyph` in ems, and `em_size` is the size of an em in units.
    fn draw_glyph(&mut self, center: Vec2, em_size: f32, bounds: [Vec2; 2], glyph: Glyph, color: Rgba) {
        self.push_quads(
            center,
            Vec2::splat(em_size * Glyph::CELL_SIZE_EMS / 2.0),
            bounds.map(|corner| corner * em_size),
            color,
            Fill::Glyph(glyph),
        );
    }

    pub fn draw_icon(&mut self, center: Vec2, size: f32, icon: Icon, color: Rgba) {
        self.draw_glyph(center, size, [Vec2::splat(-0.6), Vec2::splat(0.6)], Glyph::Icon(icon), color);
    }

    /// Draws one line of text with a cap height of `height`.
    pub fn draw_text(&mut self, center: Vec2, height: f32, text: &str, color: Rgba) {
        let em_size = height / CAP_HEIGHT;
        let mut x = center.x - measure_text_width(text, height) / 2.0;
        for character in text.chars() {
            let GlyphMetrics { advance, bounds } = get_glyph_metrics(character);
            if let Some(bounds) = bounds {
                self.draw_glyph(
                    vec2(x + advance * em_size / 2.0, center.y),
                    em_size,
                    bounds,
                    Glyph::Character(character),
                    color,
                );
            }
            x += advance * em_size;
        }
    }
}
