//! Chat. A line is logged as `NAME: TEXT`, a form that no line about play has.

use crate::table::{
    ActorId, EventName, EventPayload, MAX_TEXT_CHARS, RuleError, RuleResult, Table, TableEvent, sanitize_line,
};

/// A chat line as the log and toasts display it.
pub struct ChatLine<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

impl ChatLine<'_> {
    /// Without the quotes, a player called `Ann rolled d20` could write a roll.
    fn list_parts(&self) -> [&str; 5] {
        let quote = if self.name.chars().all(char::is_alphanumeric) { "" } else { "\"" };
        [quote, self.name, quote, ": ", self.text]
    }

    /// Returns whether `log_line` is this line, without allocating.
    pub fn is_log_line(&self, log_line: &str) -> bool {
        self.list_parts().into_iter().try_fold(log_line, str::strip_prefix) == Some("")
    }
}

impl std::fmt::Display for ChatLine<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.list_parts().into_iter().try_for_each(|part| formatter.write_str(part))
    }
}

impl Table {
    /// Adds a player's chat line to the log, and emits it as an event. Rejects more than [`MAX_TEXT_CHARS`].
    pub fn send_chat(&mut self, actor: ActorId, text: &str) -> RuleResult {
        let name = self.players.get(&actor).ok_or(RuleError::NoSuchPlayer)?.name.clone();
        let char_count = text.chars().count();
        if char_count > MAX_TEXT_CHARS {
            return Err(RuleError::TextTooLong { actual: char_count, limit: MAX_TEXT_CHARS });
        }
        let text = sanitize_line(text);
        self.journal.log.push(ChatLine { name: &sanitize_line(&name), text: &text }.to_string());
        let event =
            TableEvent { name: EventName::Chat, entity_id: None, actor_name: name, payload: EventPayload::Text(text) };
        self.journal.events.push((event, None));
        Ok(())
    }
}
