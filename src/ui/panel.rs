//! [`Panel`]: an immediate-mode surface in the world, whose widgets respond to a fingertip, a ray or the mouse.
//!
//! A panel is opened anew each frame at an [`Anchor`]. All panels of a frame share one [`PointerState`]: the first
//! panel that a hand hits captures it, and at most one widget is clicked per frame.
//!
//! Coordinates are in panel units, from the panel's center, with Y up. A unit is one millimetre at
//! [`PANEL_DISTANCE_METERS`]; farther panels are scaled to keep their angular size. In a headset a panel is a section
//! of a vertical cylinder around the player, so that its sides are as near and as legible as its middle.

use crate::draw::{
    Canvas, DrawList, Icon, Rgba, compute_curved_pose, format_inline, measure_text_width, truncate_text,
};
use crate::input::{HandState, HapticPulse, InputSource};
use crate::replica::Ray;
use crate::table::Pose;
use glam::{Quat, Vec2, Vec3, Vec3Swizzles, vec2, vec3};
use std::ops::Range;

/// The cap height of text. It subtends one degree even at the top and bottom edges of the main menu.
pub(crate) const TEXT_HEIGHT: f32 = 8.6;
/// The distance from the eyes to a panel at arm's length.
pub(crate) const PANEL_DISTANCE_METERS: f32 = 0.45;
/// [`PANEL_DISTANCE_METERS`] in panel units.
pub(crate) const CURVE_RADIUS: f32 = PANEL_DISTANCE_METERS * 1000.0;
pub(crate) const TILE_SIZE: Vec2 = vec2(76.0, 56.0);
/// The distances in front of the surface at which a fingertip hovers over a panel.
const FINGERTIP_HOVER_DEPTHS: Range<f32> = -40.0..45.0;
/// A button of at least this height shows both its icon and its label.
const MIN_TALL_BUTTON_HEIGHT: f32 = 50.0;

pub(crate) const TEXT_COLOR: Rgba = [246, 238, 222, 255];
pub(crate) const MUTED_COLOR: Rgba = [176, 166, 152, 255];
pub(crate) const ACCENT_COLOR: Rgba = [255, 206, 104, 255];
pub(crate) const DANGER_COLOR: Rgba = [255, 140, 120, 255];
pub(crate) const BACKGROUND_COLOR: Rgba = [30, 26, 26, 255];
const BORDER_COLOR: Rgba = [150, 122, 74, 255];
const DISABLED_COLOR: Rgba = [124, 116, 110, 255];
const BUTTON_COLOR: Rgba = [58, 52, 50, 255];

/// The pose and scale of a panel or label, which lies in the pose's XY plane and faces +Z.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Anchor {
    pub pose: Pose,
    pub meters_per_unit: f32,
}

impl Anchor {
    /// An anchor at `position` that faces `head`, scaled for their distance or `min_distance`, whichever is greater.
    pub(crate) fn facing(position: Vec3, head: Vec3, min_distance: f32) -> Self {
        Self {
            pose: Pose::from_position_facing(position, head),
            meters_per_unit: position.distance(head).max(min_distance) / PANEL_DISTANCE_METERS / 1000.0,
        }
    }

    /// Moves the anchor within its plane by `offset` units.
    pub(crate) fn translate(self, offset: Vec2) -> Self {
        Self { pose: self.pose * Pose::from_position(offset.extend(0.0) * self.meters_per_unit), ..self }
    }

    /// A canvas that is drawn over the world.
    pub(crate) fn panel_canvas(self, list: &mut DrawList) -> Canvas<'_> {
        Canvas::new(&mut list.panels, self.pose, self.meters_per_unit)
    }

    /// A canvas that is depth-tested against the world.
    pub(crate) fn decal_canvas(self, list: &mut DrawList) -> Canvas<'_> {
        Canvas::new(&mut list.decals, self.pose, self.meters_per_unit)
    }

    /// Moves the anchor up by `arc_length` units, on a circle around the eyes that it faces.
    pub(crate) fn orbit_vertically(self, arc_length: f32) -> Self {
        let eyes = Vec3::Z * CURVE_RADIUS * self.meters_per_unit;
        let rotation = Quat::from_rotation_x(arc_length / CURVE_RADIUS);
        Self { pose: self.pose * Pose::new(eyes - rotation * eyes, rotation), ..self }
    }
}

/// The hands' input and feedback, shared by all the panels of a frame. Arrays are indexed by hand.
#[derive(Default)]
pub(crate) struct PointerState {
    /// `None` for a hand that is not tracked or that holds a piece.
    pub hand_states: [Option<HandState>; 2],
    pub previous_fingertips: [Option<Vec3>; 2],
    /// The table-space point at which each hand hits a panel. Such a hand does not interact with pieces.
    pub contact_points: [Option<Vec3>; 2],
    pub haptic_pulses: Vec<HapticPulse>,
    /// If present, receives each button's label and table-space position.
    pub recorded_buttons: Option<Vec<(String, Vec3)>>,
    /// The widget under each hand, identified by its center (X, Y) and width (Z).
    pub hovered_widgets: [Option<Vec3>; 2],
    pub previous_hovered_widgets: [Option<Vec3>; 2],
    pub is_click_consumed: bool,
    /// Panels are flat, as they are shown in a window and not in a headset.
    pub is_flat_screen: bool,
}

/// The input that a widget received in this frame.
#[derive(Clone, Copy, Default)]
pub(crate) struct Interaction {
    pub is_hovered: bool,
    pub clicking_hand: Option<usize>,
}

/// One hand's position on a panel.
#[derive(Clone, Copy)]
struct Cursor {
    position: Vec2,
    clicked: bool,
}

/// Returns the curvature of panels, in radians per unit.
pub(crate) fn get_curvature(is_flat_screen: bool) -> f32 {
    if is_flat_screen { 0.0 } else { CURVE_RADIUS.recip() }
}

/// Unrolls the panel's cylinder: maps a local `point` to its arc length (X), height (Y) and distance in front (Z).
fn flatten_point(point: Vec3) -> Vec3 {
    let from_axis = vec2(CURVE_RADIUS - point.z, point.x);
    vec3(CURVE_RADIUS * from_axis.to_angle(), point.y, CURVE_RADIUS - from_axis.length())
}

/// Returns the panel coordinates at which a ray in local space leaves the panel's cylinder.
fn intersect_curved_panel(origin: Vec3, direction: Vec3) -> Option<Vec2> {
    let from_axis = origin.xz() - Vec2::Y * CURVE_RADIUS;
    let heading = direction.xz();
    let closest_approach = -from_axis.dot(heading) / heading.length_squared();
    let miss_distance_squared = (from_axis + heading * closest_approach).length_squared();
    let half_chord = ((CURVE_RADIUS * CURVE_RADIUS - miss_distance_squared) / heading.length_squared()).sqrt();
    // If the ray misses the cylinder this is NaN, which fails the comparison.
    let exit_distance = closest_approach + half_chord;
    (exit_distance > 0.0).then(|| flatten_point(origin + direction * exit_distance).xy())
}

/// Returns the panel coordinates at which a ray in local space hits the front of a flat panel's plane.
fn intersect_flat_panel(origin: Vec3, direction: Vec3) -> Option<Vec2> {
    (origin.z > 0.0 && direction.z < -0.05).then(|| (origin - direction * origin.z / direction.z).xy())
}

/// Hit-tests `hand` against a panel of `size`, unless another panel has captured it. A fingertip overrides the ray.
fn find_cursor(pointers: &PointerState, hand: usize, anchor: Anchor, size: Vec2) -> Option<Cursor> {
    let state = pointers.hand_states[hand].filter(|_| pointers.contact_points[hand].is_none())?;
    let to_local = |point: Vec3| anchor.pose.inverse_transform_point(point) / anchor.meters_per_unit;
    let is_inside = |position: &Vec2| position.abs().cmple(size / 2.0).all();

    let tip = flatten_point(to_local(state.fingertip));
    let previous_tip = flatten_point(to_local(pointers.previous_fingertips[hand].unwrap_or(state.fingertip)));
    let crossing = (previous_tip.z > 0.0 && tip.z <= 0.0)
        .then(|| previous_tip.lerp(tip, previous_tip.z / (previous_tip.z - tip.z)).xy());
    let finger_hit = crossing
        .or(FINGERTIP_HOVER_DEPTHS.contains(&tip.z).then_some(tip.xy()))
        .filter(|position| is_inside(position) && state.source != InputSource::Mouse);

    let ray = Ray::from_pose(state.aim);
    let origin = to_local(ray.origin);
    let direction = anchor.pose.rotation.inverse() * ray.direction;
    let ray_hit = if pointers.is_flat_screen {
        intersect_flat_panel(origin, direction)
    } else {
        intersect_curved_panel(origin, direction)
    };
    Some(Cursor {
        position: finger_hit.or(ray_hit.filter(is_inside))?,
        clicked: state.grab_single.just_pressed || (finger_hit.is_some() && crossing.is_some()),
    })
}

/// A panel that is open for the current frame.
pub(crate) struct Panel<'a> {
    pub draw_list: &'a mut DrawList,
    pointers: &'a mut PointerState,
    pub anchor: Anchor,
    curvature: f32,
    cursors: [Option<Cursor>; 2],
}

impl<'a> Panel<'a> {
    /// Draws the background of a panel of `size` at the table-space `anchor`, and captures the hands that hit it.
    pub(crate) fn open(list: &'a mut DrawList, pointers: &'a mut PointerState, anchor: Anchor, size: Vec2) -> Self {
        let curvature = get_curvature(pointers.is_flat_screen);
        let cursors = [0, 1].map(|hand| find_cursor(pointers, hand, anchor, size));
        for (contact_point, cursor) in pointers.contact_points.iter_mut().zip(cursors) {
            if let Some(cursor) = cursor {
                let local_position = compute_curved_pose(cursor.position, curvature).position;
                *contact_point = Some(anchor.pose.transform_point(local_position * anchor.meters_per_unit));
            }
        }
        let corner_radius = 12f32.min(size.y / 2.0);
        let mut canvas = anchor.panel_canvas(list).with_curvature(curvature);
        canvas.fill_rect(Vec2::ZERO, size, corner_radius, BACKGROUND_COLOR);
        canvas.stroke_rect(Vec2::ZERO, size, corner_radius, 0.8, BORDER_COLOR);
        Self { draw_list: list, pointers, anchor, curvature, cursors }
    }

    pub(crate) fn canvas(&mut self) -> Canvas<'_> {
        self.anchor.panel_canvas(self.draw_list).with_curvature(self.curvature)
    }

    /// Returns the table-space pose of a flat object of `width` at `center`, offset so that its edges clear the curve.
    pub(crate) fn compute_surface_pose(&self, center: Vec2, width: f32) -> Pose {
        let Pose { position, rotation } = compute_curved_pose(center, self.curvature)
            * Pose::from_position(Vec3::Z * width * width * self.curvature / 7.0);
        self.anchor.pose * Pose::new(position * self.anchor.meters_per_unit, rotation)
    }

    /// Draws one line of text, truncated to `max_width`.
    pub(crate) fn draw_centered_text(&mut self, center: Vec2, max_width: f32, text: &str, color: Rgba) {
        self.canvas().draw_text(center, TEXT_HEIGHT, &truncate_text(text, TEXT_HEIGHT, max_width), color);
    }

    /// Draws one line of text, with the middle of its left edge at `start`.
    pub(crate) fn draw_left_aligned_text(&mut self, start: Vec2, text: &str, color: Rgba) {
        let center = start + Vec2::X * measure_text_width(text, TEXT_HEIGHT) / 2.0;
        self.canvas().draw_text(center, TEXT_HEIGHT, text, color);
    }

    /// Draws the disabled form of a tall button.
    pub(crate) fn draw_disabled_button(&mut self, center: Vec2, icon: Icon, label: &str) {
        self.canvas().draw_icon(center + Vec2::Y * 8.0, 24.0, icon, DISABLED_COLOR);
        self.draw_centered_text(center - Vec2::Y * 15.0, 130.0, label, DISABLED_COLOR);
    }

    /// Handles input and haptics for a rectangle, without drawing. `label` names it in the recorded buttons.
    pub(crate) fn interact(&mut self, center: Vec2, size: Vec2, label: &str) -> Interaction {
        if self.pointers.recorded_buttons.is_some() {
            let position = self.compute_surface_pose(center, 0.0).position;
            self.pointers.recorded_buttons.get_or_insert_default().push((label.into(), position));
        }
        let mut interaction = Interaction::default();
        for (hand, cursor) in self.cursors.into_iter().enumerate() {
            let Some(cursor) = cursor.filter(|cursor| (cursor.position - center).abs().cmple(size / 2.0).all()) else {
                continue;
            };
            interaction.is_hovered = true;
            self.pointers.hovered_widgets[hand] = Some(center.extend(size.x));
            if cursor.clicked && !self.pointers.is_click_consumed {
                self.pointers.is_click_consumed = true;
                interaction.clicking_hand = Some(hand);
                self.pointers.haptic_pulses.push(HapticPulse { hand, amplitude: 0.5, duration_seconds: 0.015 });
            } else if self.pointers.previous_hovered_widgets[hand] != self.pointers.hovered_widgets[hand] {
                self.pointers.haptic_pulses.push(HapticPulse { hand, amplitude: 0.1, duration_seconds: 0.006 });
            }
        }
        interaction
    }

    /// Shows a button and returns whether it was clicked. `selected` highlights it.
    ///
    /// A tall button has its icon above its label. A short one has only the icon, or the label if `icon` is `None`.
    pub(crate) fn show_button(
        &mut self,
        center: Vec2,
        size: Vec2,
        icon: Option<Icon>,
        label: &str,
        selected: bool,
    ) -> bool {
        self.show_button_with_interaction(center, size, icon, label, selected).clicking_hand.is_some()
    }

    /// Like [`Self::show_button`], for callers that need to know which hand clicked.
    pub(crate) fn show_button_with_interaction(
        &mut self,
        center: Vec2,
        size: Vec2,
        icon: Option<Icon>,
        label: &str,
        selected: bool,
    ) -> Interaction {
        let interaction = self.interact(center, size, label);
        let idle_color = if icon == Some(Icon::Delete) { DANGER_COLOR } else { TEXT_COLOR };
        let foreground = self.draw_button_background(center, size, &interaction, selected).unwrap_or(idle_color);
        match icon {
            Some(icon) if size.y >= MIN_TALL_BUTTON_HEIGHT => {
                self.canvas().draw_icon(center + Vec2::Y * 8.0, 24.0, icon, foreground);
                self.draw_tall_button_label(center, size.x - 7.0, label, foreground);
            }
            Some(icon) => self.canvas().draw_icon(center, 20.0, icon, foreground),
            None => self.draw_centered_text(center, size.x - 8.0, label, foreground),
        }
        interaction
    }

    /// Returns the colour of the button's content, if it is hovered or `selected`.
    pub(crate) fn draw_button_background(
        &mut self,
        center: Vec2,
        size: Vec2,
        interaction: &Interaction,
        selected: bool,
    ) -> Option<Rgba> {
        let background = if interaction.is_hovered { ACCENT_COLOR } else { BUTTON_COLOR };
        self.canvas().fill_rect(center, size - 4.0, 7.0, background);
        if selected {
            self.canvas().stroke_rect(center, size - 4.0, 7.0, 1.6, ACCENT_COLOR);
        }
        if interaction.is_hovered { Some(BACKGROUND_COLOR) } else { selected.then_some(ACCENT_COLOR) }
    }

    /// A label that is wider than `max_width` is broken at its first space.
    fn draw_tall_button_label(&mut self, center: Vec2, max_width: f32, label: &str, color: Rgba) {
        if let Some((first_line, second_line)) = label.split_once(' ')
            && measure_text_width(label, TEXT_HEIGHT) > max_width
        {
            self.draw_centered_text(center - Vec2::Y * 8.0, max_width, first_line, color);
            self.draw_centered_text(center - Vec2::Y * 19.0, max_width, second_line, color);
        } else {
            self.draw_centered_text(center - Vec2::Y * 15.0, max_width, label, color);
        }
    }

    /// Shows a tall button of [`TILE_SIZE`]. Returns whether it was clicked.
    pub(crate) fn show_tile_button(&mut self, center: Vec2, icon: Icon, label: &str) -> bool {
        self.show_button(center, TILE_SIZE, Some(icon), label, false)
    }

    /// Shows a small square button, on which `label` is not drawn. Returns whether it was clicked.
    pub(crate) fn show_icon_button(&mut self, center: Vec2, icon: Icon, label: &str) -> bool {
        self.show_button(center, Vec2::splat(36.0), Some(icon), label, false)
    }

    /// Shows `title` and a close button along the top edge. Returns whether the button was clicked.
    pub(crate) fn show_header(&mut self, panel_size: Vec2, title: &str) -> bool {
        let y = panel_size.y / 2.0 - 24.0;
        self.draw_centered_text(vec2(-16.0, y), panel_size.x - 64.0, title, ACCENT_COLOR);
        self.show_icon_button(vec2(panel_size.x / 2.0 - 26.0, y), Icon::Close, "Close menu")
    }

    /// Wraps `page_index` into range, and shows buttons that step it if `page_count` exceeds 1. Returns whether it
    /// does.
    pub(crate) fn show_pager(&mut self, center: Vec2, page_count: usize, page_index: &mut usize) -> bool {
        if page_count <= 1 {
            *page_index = 0;
            return false;
        }
        let previous = self.show_icon_button(center - Vec2::X * 58.0, Icon::Left, "Previous");
        let next = self.show_icon_button(center + Vec2::X * 58.0, Icon::Right, "Next");
        *page_index = (*page_index + page_count + usize::from(next) - usize::from(previous)) % page_count;
        self.draw_centered_text(center, 80.0, &format_inline!("{} of {page_count}", *page_index + 1), TEXT_COLOR);
        true
    }

    /// Shows `value` between minus and plus buttons, labelled after `name`. Returns the requested step: -1, 0 or 1.
    pub(crate) fn show_stepper(&mut self, center: Vec2, name: &str, value: &str) -> i32 {
        self.draw_centered_text(center, 62.0, value, TEXT_COLOR);
        let decrement = self.show_icon_button(center - Vec2::X * 50.0, Icon::Minus, &format_inline!("Less {name}"));
        let increment = self.show_icon_button(center + Vec2::X * 50.0, Icon::Plus, &format_inline!("More {name}"));
        i32::from(increment) - i32::from(decrement)
    }
}

/// Returns the center of cell `index` in a row-major grid that is centered on X = 0 and has its top edge at `top`.
pub(crate) fn compute_cell_center(index: usize, column_count: usize, cell_size: Vec2, top: f32) -> Vec2 {
    let column = (index % column_count) as f32;
    let row = (index / column_count) as f32;
    vec2((column - (column_count as f32 - 1.0) / 2.0) * cell_size.x, top - (row + 0.5) * cell_size.y)
}

#[cfg(test)]
mod tests {
    use super::{CURVE_RADIUS, compute_cell_center, intersect_curved_panel};
    use crate::draw::compute_curved_pose;
    use glam::{Vec3, vec2};

    #[test]
    fn ray_from_the_axis_hits_the_point_that_it_aims_at() {
        let expected = vec2(200.0, -70.0);
        let origin = Vec3::Z * CURVE_RADIUS;
        let direction = (compute_curved_pose(expected, CURVE_RADIUS.recip()).position - origin).normalize();
        assert!(intersect_curved_panel(origin, direction).unwrap().distance(expected) < 0.01);
    }

    #[test]
    fn grid_cells_are_in_row_major_order() {
        assert_eq!(compute_cell_center(0, 3, vec2(10.0, 20.0), 100.0), vec2(-10.0, 90.0));
        assert_eq!(compute_cell_center(5, 3, vec2(10.0, 20.0), 100.0), vec2(10.0, 70.0));
    }
}
