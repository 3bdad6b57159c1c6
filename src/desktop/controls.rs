//! Maps the mouse and the keyboard to [`Input`]: an [`OrbitCamera`] is the head, and the cursor is the right hand.
//!
//! [`Controls`] accumulates window events, and is sampled once a frame.

use crate::input::{HandInput, Input, MouseInput, Shortcut};
use crate::render::Eye;
use crate::table::Pose;
use glam::{Quat, Vec2, Vec3, vec2, vec3};
use winit::event::{KeyEvent, MouseButton, MouseScrollDelta, WindowEvent};
use winit::keyboard::{KeyCode, ModifiersState, PhysicalKey};

const VERTICAL_FOV_RADIANS: f32 = 0.98;
const ORBIT_RADIANS_PER_PIXEL: f32 = 0.005;
const PIXELS_PER_WHEEL_NOTCH: f32 = 40.0;
/// A right-button drag that is shorter than this is a click, which opens the object menu.
const MAX_CLICK_DRAG_PIXELS: f32 = 5.0;
/// Limits how far one slow frame pans the camera.
const MAX_PAN_STEP_SECONDS: f64 = 0.1;

/// A camera that looks at `focus` from `distance` metres, in stage space. Angles are in radians.
#[derive(Clone, Copy)]
pub struct OrbitCamera {
    focus: Vec3,
    yaw: f32,
    pitch: f32,
    distance: f32,
}

impl Default for OrbitCamera {
    fn default() -> Self {
        Self { focus: vec3(0.0, 0.82, -0.68), yaw: 0.0, pitch: -0.56, distance: 0.76 }
    }
}

impl OrbitCamera {
    /// `aspect` is the viewport's width divided by its height.
    pub fn to_eye(self, aspect: f32) -> Eye {
        let rotation = Quat::from_rotation_y(self.yaw) * Quat::from_rotation_x(self.pitch);
        Eye::from_vertical_fov(
            Pose::new(self.focus + rotation * Vec3::Z * self.distance, rotation),
            VERTICAL_FOV_RADIANS,
            aspect,
        )
    }
}

#[derive(Default)]
pub(crate) struct Controls {
    pub camera: OrbitCamera,
    /// Keys produce text instead of shortcuts.
    pub is_typing: bool,
    typed_text: String,
    cursor_position: Vec2,
    modifiers: ModifiersState,
    pressed_keys: Vec<KeyCode>,
    /// The buttons that are currently down.
    held_buttons: MouseInput,
    /// The presses and wheel movement since the last sample, so that a click within one frame is not lost.
    pending_input: MouseInput,
    /// The length of the current right-button drag.
    orbit_drag_pixels: Option<f32>,
    is_unfocused: bool,
    last_sample_time: f64,
}

impl Controls {
    pub(crate) fn handle_event(&mut self, event: &WindowEvent) {
        match event {
            WindowEvent::Focused(true) => self.is_unfocused = false,
            WindowEvent::Focused(false) => *self = Self { camera: self.camera, is_unfocused: true, ..Self::default() },
            WindowEvent::ModifiersChanged(modifiers) => self.modifiers = modifiers.state(),
            WindowEvent::CursorMoved { position, .. } => self.move_cursor(vec2(position.x as f32, position.y as f32)),
            WindowEvent::MouseWheel { delta, .. } => self.handle_wheel(*delta),
            WindowEvent::MouseInput { state, button, .. } => self.handle_button(*button, state.is_pressed()),
            WindowEvent::KeyboardInput { event, .. } if self.is_typing && event.state.is_pressed() => {
                self.typed_text.push_str(event.text.as_deref().unwrap_or_default());
            }
            WindowEvent::KeyboardInput { event, .. } if !event.repeat => self.handle_key(event),
            _ => {}
        }
    }

    fn move_cursor(&mut self, position: Vec2) {
        let delta = position - self.cursor_position;
        self.cursor_position = position;
        if let Some(drag_pixels) = &mut self.orbit_drag_pixels {
            *drag_pixels += delta.length();
            self.camera.yaw -= delta.x * ORBIT_RADIANS_PER_PIXEL;
            self.camera.pitch = (self.camera.pitch - delta.y * ORBIT_RADIANS_PER_PIXEL).clamp(-1.55, -0.05);
        }
    }

    /// The wheel goes to the gestures during a grab, and otherwise zooms the camera.
    fn handle_wheel(&mut self, delta: MouseScrollDelta) {
        let notches = match delta {
            MouseScrollDelta::LineDelta(_, lines) => lines,
            MouseScrollDelta::PixelDelta(pixels) => pixels.y as f32 / PIXELS_PER_WHEEL_NOTCH,
        };
        if self.held_buttons.grab_single || self.held_buttons.grab_group {
            self.pending_input.wheel_delta += notches;
        } else {
            self.camera.distance = (self.camera.distance * 0.9f32.powf(notches)).clamp(0.15, 8.0);
        }
    }

    fn handle_button(&mut self, button: MouseButton, is_pressed: bool) {
        self.is_unfocused = false;
        match button {
            MouseButton::Left => {
                self.held_buttons.grab_single = is_pressed && !self.modifiers.shift_key();
                self.held_buttons.grab_group = is_pressed && self.modifiers.shift_key();
            }
            MouseButton::Middle => self.held_buttons.grab_group = is_pressed,
            MouseButton::Right if is_pressed => self.orbit_drag_pixels = Some(0.0),
            MouseButton::Right => {
                let is_click = self.orbit_drag_pixels.take().is_some_and(|pixels| pixels < MAX_CLICK_DRAG_PIXELS);
                self.pending_input.object_menu |= is_click;
            }
            _ => {}
        }
        self.pending_input.grab_single |= self.held_buttons.grab_single;
        self.pending_input.grab_group |= self.held_buttons.grab_group;
    }

    fn handle_key(&mut self, event: &KeyEvent) {
        let PhysicalKey::Code(key) = event.physical_key else { return };
        self.pressed_keys.retain(|pressed| *pressed != key);
        if !event.state.is_pressed() {
            return;
        }
        self.pressed_keys.push(key);
        self.pending_input.main_menu |= matches!(key, KeyCode::Tab | KeyCode::Escape);
        self.pending_input.shortcut = match (event.logical_key.to_text(), self.modifiers.control_key()) {
            (Some("f"), false) => Some(Shortcut::Flip),
            (Some("r"), false) => Some(Shortcut::Randomise),
            (Some(" "), false) => Some(Shortcut::Inspect),
            (Some("z"), true) => Some(Shortcut::Undo),
            (Some("y"), true) => Some(Shortcut::Redo),
            _ => None,
        };
    }

    /// Moves the camera's focus with the W, A, S and D keys, at a speed proportional to its distance.
    fn pan_camera(&mut self, delta_seconds: f32) {
        let read_axis = |negative, positive| {
            f32::from(self.pressed_keys.contains(&positive)) - f32::from(self.pressed_keys.contains(&negative))
        };
        let direction = vec3(read_axis(KeyCode::KeyA, KeyCode::KeyD), 0.0, read_axis(KeyCode::KeyW, KeyCode::KeyS));
        self.camera.focus += Quat::from_rotation_y(self.camera.yaw) * direction * self.camera.distance * delta_seconds;
    }

    /// Returns the input and the eye for the frame at `time`, in seconds. `window_size` is in pixels.
    pub(crate) fn sample_input(&mut self, time: f64, window_size: Vec2) -> (Input, Eye) {
        self.pan_camera((time - self.last_sample_time).min(MAX_PAN_STEP_SECONDS) as f32);
        self.last_sample_time = time;
        let eye = self.camera.to_eye(window_size.x / window_size.y);
        let cursor_tangents =
            (self.cursor_position / window_size * 2.0 - 1.0) * vec2(eye.fov_tangents[1], eye.fov_tangents[3]);
        let cursor_rotation = Quat::from_rotation_arc(Vec3::NEG_Z, cursor_tangents.extend(-1.0).normalize());
        let pending = std::mem::take(&mut self.pending_input);
        let mouse = MouseInput {
            aim: eye.pose * Pose::new(Vec3::ZERO, cursor_rotation),
            grab_single: self.held_buttons.grab_single || pending.grab_single,
            grab_group: self.held_buttons.grab_group || pending.grab_group,
            flick: self.modifiers.control_key(),
            main_menu: pending.main_menu || self.pressed_keys.contains(&KeyCode::Tab),
            ..pending
        };
        let input = Input {
            time,
            head: eye.pose,
            hands: [HandInput::Untracked, HandInput::Mouse(mouse)],
            focused: !self.is_unfocused,
            typed_text: std::mem::take(&mut self.typed_text),
            ..Input::default()
        };
        (input, eye)
    }
}
