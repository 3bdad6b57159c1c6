//! [`TextEntry`]: an open virtual keyboard, with the [`TextPrompt`] that decides where the submitted text goes.

use super::app_state::{AppState, UiRequest};
use super::intent::send_intent;
use super::keyboard::{KeyboardResponse, VirtualKeyboard};
use super::panel::{Anchor, PointerState};
use crate::draw::DrawList;
use crate::protocol::{EditCommand, Intent, Passcode};
use crate::replica::Replica;
use crate::table::{OptionChange, PanelInput, SetupOptionView};

/// The purpose of the text that is being entered.
enum TextPrompt {
    Chat,
    PlayerName,
    Passcode,
    /// The path or `github:owner/repo` of a pack to add.
    PackSource,
    /// An expression for the script console.
    ConsoleExpression,
    /// The value of an input control in a script's panel.
    ScriptInput(PanelInput),
    SetupOption {
        key: String,
    },
}

/// A request for one line of text from the player.
pub(crate) struct TextEntry {
    keyboard: VirtualKeyboard,
    prompt: TextPrompt,
}

impl TextEntry {
    fn new(prompt: TextPrompt, title: &str, initial_text: &str) -> Self {
        Self { keyboard: VirtualKeyboard::new(title, initial_text), prompt }
    }

    pub(crate) fn for_chat() -> Self {
        Self::new(TextPrompt::Chat, "Say to the table", "")
    }

    pub(crate) fn for_player_name(current_name: &str) -> Self {
        Self::new(TextPrompt::PlayerName, "Your name", current_name)
    }

    pub(crate) fn for_passcode() -> Self {
        Self { keyboard: VirtualKeyboard::for_passcode(), prompt: TextPrompt::Passcode }
    }

    pub(crate) fn for_pack_source() -> Self {
        Self::new(TextPrompt::PackSource, "Where the pack is", "github:")
    }

    pub(crate) fn for_console() -> Self {
        Self::new(TextPrompt::ConsoleExpression, "An expression", "")
    }

    /// On submission, `input` is sent to the script with the text as its only value.
    pub(crate) fn for_script_input(input: PanelInput, title: &str, current_value: &str) -> Self {
        Self::new(TextPrompt::ScriptInput(input), title, current_value)
    }

    pub(crate) fn for_setup_option(option: &SetupOptionView) -> Self {
        Self::new(TextPrompt::SetupOption { key: option.key.clone() }, &option.label, &option.value_label)
    }

    /// Shows the keyboard. Returns `self` if it stays open. `typed_text` is this frame's physical keyboard input.
    pub(crate) fn show(
        mut self,
        replica: &mut Replica,
        app_state: &mut AppState,
        list: &mut DrawList,
        pointers: &mut PointerState,
        anchor: Anchor,
        typed_text: &str,
    ) -> Option<Self> {
        match self.keyboard.show(list, pointers, anchor, typed_text) {
            KeyboardResponse::Editing => Some(self),
            KeyboardResponse::Canceled => None,
            KeyboardResponse::Submitted(text) => self.submit(text, replica, app_state),
        }
    }

    /// Delivers `text`. Returns `self`, with the error as its title, if `text` is an invalid passcode.
    fn submit(mut self, text: String, replica: &mut Replica, app_state: &mut AppState) -> Option<Self> {
        match self.prompt {
            TextPrompt::PlayerName if text.trim().is_empty() => {}
            TextPrompt::PlayerName => app_state.settings.name = text.trim().into(),
            TextPrompt::Passcode => match text.parse::<Passcode>() {
                Ok(passcode) => app_state.requests.push(UiRequest::JoinByCode(passcode)),
                Err(error) => {
                    self.keyboard.title = error.to_string();
                    return Some(self);
                }
            },
            TextPrompt::ScriptInput(input) => {
                send_intent(replica, Intent::PanelInput(PanelInput { values: vec![text], ..input }));
            }
            TextPrompt::SetupOption { key } => {
                send_intent(replica, Intent::ChangeSetupOption { key, change: OptionChange::Set(text) });
            }
            TextPrompt::PackSource => app_state.requests.push(UiRequest::AddPack(text)),
            TextPrompt::ConsoleExpression | TextPrompt::Chat if text.is_empty() => {}
            TextPrompt::ConsoleExpression => send_intent(replica, Intent::Edit(EditCommand::Evaluate(text))),
            TextPrompt::Chat => send_intent(replica, Intent::Chat { text }),
        }
        None
    }
}
