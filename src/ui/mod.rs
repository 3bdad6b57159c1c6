//! Immediate-mode menus, panels and labels, placed in the world.
//!
//! [`Ui`] is the entry point. Each frame the client calls [`Ui::handle_frame_events`], [`Ui::show_panels`] and
//! [`Ui::draw_overlays`] with the replica, the [`Viewer`] and the hand states. The UI appends to the draw list, sends
//! intents through the replica, and queues a [`UiRequest`] in [`AppState`] for whatever only the application can do.
//!
//! A `show_*` function draws and handles input; a `draw_*` function only draws. Sizes are in panel units (see `panel`).
//! A frame without a click must not allocate, so text is formatted with `format_inline!`.

mod app_state;
mod dialog;
mod editor;
mod intent;
mod keyboard;
mod labels;
mod menu;
mod menu_launcher;
mod modal;
mod notifications;
mod object_menu;
mod panel;
mod pile_inspector;
mod placement;
mod player_overlays;
mod root;
mod script_layout;
mod script_panels;
mod symbol_icons;
mod text_entry;

pub use app_state::{
    AppState, ConnectionState, HOST_TRUST_NOTICE, LibraryState, MicrophoneState, NetworkState, NotificationState,
    ResumableSave, SaveEntry, UiRequest,
};
pub use object_menu::{ObjectMenuEntry, ObjectMenuItem, list_object_menu_entries};
pub use placement::Viewer;
pub use root::{HandHover, Ui};
