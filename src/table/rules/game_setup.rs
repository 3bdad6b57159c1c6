//! What the host's player chooses for a scripted game: its bots, its options, and when it starts again.

use crate::table::{
    ActorId, Bot, BotDefinition, EventName, EventPayload, OptionChange, OptionDomain, RuleError, RuleResult, Seat,
    SetupOption, SetupOptionView, Table, TableEvent, sanitize_line,
};
use serde_json::Value;

fn create_value_error(name: &str, expected: &str) -> RuleError {
    RuleError::InvalidChoice { name: sanitize_line(name), expected: sanitize_line(expected) }
}

impl Table {
    fn emit_bot_event(&mut self, name: EventName, seat: Seat) {
        let payload = EventPayload::Seat(Some(seat));
        let event = TableEvent { name, entity_id: None, actor_name: Bot::name_for_seat(seat), payload };
        self.journal.events.push((event, None));
    }

    /// Checks `bot` against the scripts' registrations and the pack's definition, which also has its default difficulty.
    fn resolve_bot(&self, mut bot: Bot) -> RuleResult<Bot> {
        let definition = self.script_set.config.find_bot(&bot.id);
        let handler = definition.map_or(&bot.id, |definition| &definition.handler);
        self.registered_bots().contains(handler).ok_or(RuleError::OptionUnavailable)?;
        if let Some(definition) = definition.filter(|definition| !definition.difficulties.is_empty()) {
            let ids: Vec<&str> = definition.difficulties.iter().map(|difficulty| &*difficulty.id).collect();
            bot.difficulty = bot.difficulty.or_else(|| definition.default_difficulty.clone());
            if bot.difficulty.as_deref().is_some_and(|difficulty| !ids.contains(&difficulty)) {
                let name = format!("the difficulty of {}", bot.id);
                return Err(create_value_error(&name, &format!("one of {}", ids.join(", "))));
            }
        }
        Ok(bot)
    }

    /// Seats a registered `bot` in `seat`, or removes the seat's bot if it is `None`.
    pub fn set_seat_bot(&mut self, actor: ActorId, seat: Seat, bot: Option<Bot>) -> RuleResult {
        self.is_host(actor).ok_or(RuleError::HostOnly)?;
        if let Some(bot) = bot {
            let bot = self.resolve_bot(bot)?;
            self.check_seat(None, seat)?;
            self.state.seat_holders.remove(&seat);
            self.state.bots.insert(seat, bot);
            self.log_actor_message(actor, format_args!("seated a bot in the {seat} seat"));
            self.emit_bot_event(EventName::PlayerJoined, seat);
            self.emit_bot_event(EventName::SeatChanged, seat);
        } else {
            self.state.bots.remove(&seat).ok_or(RuleError::NoSuchPlayer)?;
            self.log_actor_message(actor, format_args!("took the bot out of the {seat} seat"));
            self.emit_bot_event(EventName::PlayerLeft, seat);
        }
        self.journal.ui_changed = true;
        Ok(())
    }

    /// Lists the pack's bots that have a handler and may take another seat. If it defines none, lists the handlers.
    pub(in crate::table) fn list_available_bots(&self) -> Vec<BotDefinition> {
        let definitions = &self.script_set.config.bots;
        if definitions.is_empty() {
            let create_definition = |id: &String| BotDefinition {
                id: id.clone(),
                handler: id.clone(),
                label: id.clone(),
                ..BotDefinition::default()
            };
            return self.registered_bots().iter().map(create_definition).collect();
        }
        let is_available = |definition: &&BotDefinition| {
            let seat_count = self.state.bots.values().filter(|bot| bot.id == definition.id).count();
            self.registered_bots().contains(&definition.handler)
                && definition.max_seats.is_none_or(|max_seats| seat_count < max_seats)
        };
        definitions.iter().filter(is_available).cloned().collect()
    }

    /// Iterates over the game's options, each with its present value.
    pub fn setup_options(&self) -> impl Iterator<Item = (&SetupOption, &Value)> {
        let options = self.script_set.config.setup_options.iter();
        options.map(|option| (option, self.state.setup_values.get(&option.key).unwrap_or(&option.default)))
    }

    pub(in crate::table) fn view_setup_options(&self) -> Vec<SetupOptionView> {
        let view_option = |(option, value): (&SetupOption, &Value)| SetupOptionView {
            key: option.key.clone(),
            label: option.label.clone(),
            help: option.help.clone(),
            value_label: option.format_label(value),
            is_text: option.domain == OptionDomain::Text,
        };
        self.setup_options().map(view_option).collect()
    }

    /// Applies `change` to the option `key`.
    pub fn change_setup_option(&mut self, actor: ActorId, key: &str, change: &OptionChange) -> RuleResult {
        self.is_host(actor).ok_or(RuleError::HostOnly)?;
        let (option, current) =
            self.setup_options().find(|(option, _)| option.key == key).ok_or(RuleError::OptionUnavailable)?;
        let value =
            option.apply_change(current, change).ok_or_else(|| create_value_error(key, &option.describe_domain()))?;
        let message = format!("set {} to {}", option.label, option.format_label(&value));
        self.state.setup_values.insert(key.into(), value);
        self.journal.ui_changed = true;
        self.log_actor_message(actor, message);
        Ok(())
    }

    /// Forgets the scripts' saved data and their match, so that they begin a new game when they restart.
    pub fn clear_script_progress(&mut self, actor: ActorId) -> RuleResult {
        self.is_host(actor).ok_or(RuleError::HostOnly)?;
        self.script_set.has_table_scripts().ok_or(RuleError::OptionUnavailable)?;
        self.state.clear_script_progress();
        self.match_proposal = None;
        self.log_actor_message(actor, "started a new game");
        Ok(())
    }
}
