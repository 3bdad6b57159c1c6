//! The members of the `native` object that `assets/scripts/ai.ts` calls.

use super::execution::ExecutionState;
use super::tasks::TaskQueue;
use crate::script::models::Fallback;
use rquickjs::{Ctx, Function, Object};
use serde_json::json;
use std::rc::Rc;

pub(super) fn bind_ai_functions<'js>(
    native: &Object<'js>,
    state: &Rc<ExecutionState>,
    tasks: &Rc<TaskQueue>,
) -> rquickjs::Result<()> {
    let (task_state, tasks) = (state.clone(), tasks.clone());
    let start_task = move |ctx: Ctx<'js>, step: Function<'js>| tasks.start_task(&task_state, &ctx, step);
    native.set("startTask", Function::new(native.ctx().clone(), start_task)?)?;
    let state = state.clone();
    let find_fallback_bot = move |bot_id: String| serialize_fallback_bot(&state, &bot_id);
    native.set("findFallbackBot", Function::new(native.ctx().clone(), find_fallback_bot)?)
}

/// The first time, the console is told why `bot_id` is replaced, and the result has a notice for the players.
fn serialize_fallback_bot(state: &ExecutionState, bot_id: &str) -> Option<String> {
    let run_context = &state.config.run_context;
    let Fallback { bot, report } = run_context.models.borrow_mut().find_fallback(bot_id)?;
    let mut notice = None;
    if let Some((label, error)) = report {
        run_context.print_line(&format!("the bot {:?} plays instead of {bot_id:?}, as {error}", bot.id));
        notice = Some(format!("The host cannot run {label}, so {} plays instead", bot.label));
    }
    let fallback = json!({
        "id": bot.id,
        "difficultyIds": bot.difficulty_ids,
        "defaultDifficultyId": bot.default_difficulty_id,
        "notice": notice,
    });
    Some(fallback.to_string())
}
