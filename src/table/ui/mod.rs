//! The user interface that scripts show: its data types (`elements`), the host's unfiltered copy (`state`), the
//! values in its texts (`bindings`), and the filtering and input validation for each viewer (`view`).

mod bindings;
mod elements;
mod state;
mod view;

pub use elements::{
    MenuItem, PanelInput, ScriptPanel, ScriptUi, SetupOptionView, TableLabel, UiCell, UiCommand, UiControl, UiRow,
    ViewerFilter,
};
pub(super) use state::ScriptUiState;
