//! Builds the `native` object, through which the API in `assets/scripts` calls Rust. `common.ts` declares its type.

use super::execution::ExecutionState;
use super::parse::parse_command;
use super::serialize::serialize_piece;
use super::strings::convert_string;
use crate::script::budget::{
    Resource, ResourceUsage, WORK_UNITS_PER_HANDLER, WORK_UNITS_PER_JSON_BYTE, WORK_UNITS_PER_LOG_LINE,
};
use crate::script::messages::{ScriptCommand, ScriptOutput, ScriptRequest};
use crate::table::{Action, Capability, sanitize_line};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rquickjs::function::{Opt, Rest};
use rquickjs::promise::PromiseState;
use rquickjs::{Ctx, Exception, Function, Object, Value};
use std::cell::RefCell;
use std::rc::Rc;

/// The reason that a player is shown when a veto handler gives no answer. The error itself may hold hidden information.
pub(super) const FAILED_VETO_REASON: &str = "the game's script failed while checking that";

/// Creates the `native` object of the sandbox that `state` belongs to.
pub(super) fn create_native_object<'js>(state: &Rc<ExecutionState>, ctx: &Ctx<'js>) -> rquickjs::Result<Object<'js>> {
    let native = Object::new(ctx.clone())?;
    // Sets `native[$name]` to a closure that owns a clone of `$state`.
    macro_rules! bind_function {
        ($name:literal, $state:ident, $function:expr) => {{
            let $state = Rc::clone($state);
            native.set($name, Function::new(ctx.clone(), $function)?)?;
        }};
    }
    bind_function!("send", state, move |json: String, request_id: Opt<u32>| send_command(&state, &json, request_id.0));
    bind_function!("owner", state, move || state.meter.current_usage().script_index);
    bind_function!("read", state, move |name: String| read_piece(&state, &name));
    bind_function!("print", state, move |text: rquickjs::String<'js>| print_log_line(&state, &text));
    bind_function!("invoke", state, move |ctx: Ctx<'js>,
                                          script_index: usize,
                                          handler: Function<'js>,
                                          arguments: Rest<Value<'js>>| {
        let usage = state.find_script(script_index)?;
        run_handler(&state, &ctx, &usage, || handler.call::<_, Value>((arguments,)))
    });
    bind_function!("invokeVeto", state, move |ctx: Ctx<'js>,
                                              script_index: usize,
                                              handler: Function<'js>,
                                              arguments: Rest<Value<'js>>| {
        let usage = state.find_script(script_index)?;
        let verdict = run_handler(&state, &ctx, &usage, || read_verdict(&ctx, handler.call((arguments,))?));
        if usage.violation().is_some() {
            let name = &usage.script_name;
            return Some(format!("the script \"{name}\" was stopped, so the host must restart the scripts"));
        }
        verdict.unwrap_or_else(|| Some(FAILED_VETO_REASON.into()))
    });

    let sandbox_id = state.config.sandbox_id;
    let mut rng = ChaCha8Rng::seed_from_u64(state.config.run_context.seed);
    rng.set_stream(sandbox_id.0 as u64);
    let rng = RefCell::new(rng);
    native.set("random", Function::new(ctx.clone(), move || rng.borrow_mut().random::<f64>())?)?;

    native.set("lacks", list_denied_members(state, ctx)?)?;
    let allowed_actions = Action::ALL.iter().filter(|action| action.is_allowed_for_sandbox(sandbox_id));
    native.set("actions", allowed_actions.map(|action| action.name()).collect::<Vec<_>>())?;
    Ok(native)
}

/// Maps each member of a mod's `api` that it may not call to the name of the capability that it lacks.
fn list_denied_members<'js>(state: &ExecutionState, ctx: &Ctx<'js>) -> rquickjs::Result<Object<'js>> {
    let members = Object::new(ctx.clone())?;
    let granted = state.config.capabilities.as_deref().unwrap_or(Capability::ALL);
    for capability in Capability::ALL.iter().filter(|capability| !granted.contains(capability)) {
        for &member in capability.api_members() {
            members.set(member, capability.name())?;
        }
    }
    Ok(members)
}

/// Parses `json` and sends it to the host, unless the running script has exceeded a limit.
fn send_command(state: &ExecutionState, json: &str, request_id: Option<u32>) {
    let run_context = &state.config.run_context;
    let usage = state.meter.current_usage();
    let ledger = state.ledger();
    if !ledger.try_consume(&usage, Resource::Commands, 1.0)
        || !ledger.try_consume(&usage, Resource::CommandBytes, json.len() as f64)
    {
        return;
    }
    let command = parse_command(json, &mut run_context.asset_loader.borrow_mut()).unwrap_or_else(|error| {
        if state.try_consume_log_line(&usage) {
            // The line and column are those of the JSON, which the script's author never sees.
            let message = error.to_string();
            state.report_error(&usage.script_name, None, message.split(" at line ").next().unwrap_or_default());
        }
        ScriptCommand::Invalid
    });
    let Some(cause) = ledger.try_consume_command(&usage, &command, json.len()) else { return };
    if let Some(request_id) = request_id {
        state.pending_requests.borrow_mut().insert(request_id, usage.clone());
    }
    run_context.send_output(ScriptOutput::Request(Box::new(ScriptRequest {
        epoch: run_context.epoch,
        sandbox_id: state.config.sandbox_id,
        script_name: usage.script_name.clone(),
        cause,
        request_id,
        command,
    })));
}

fn read_piece(state: &ExecutionState, name: &str) -> Option<String> {
    let usage = state.meter.current_usage();
    if usage.violation().is_some() {
        return None;
    }
    let json = serialize_piece(state.piece_snapshots.borrow().get(name)?);
    state.ledger().try_consume_work(&usage, json.len() * WORK_UNITS_PER_JSON_BYTE);
    Some(json)
}

fn print_log_line(state: &ExecutionState, text: &rquickjs::String) -> rquickjs::Result<()> {
    let usage = state.meter.current_usage();
    if state.config.has_capability(Capability::Log)
        && state.ledger().try_consume_work(&usage, WORK_UNITS_PER_LOG_LINE)
        && state.try_consume_log_line(&usage)
    {
        let text = convert_string(text)?;
        state.ledger().try_consume_work(&usage, text.len());
        state.config.run_context.print_line(&text);
    }
    Ok(())
}

/// Runs `call_handler` on the budget of `usage`. Returns `None` if it throws or the script has been stopped.
fn run_handler<T>(
    state: &ExecutionState,
    ctx: &Ctx,
    usage: &Rc<ResourceUsage>,
    call_handler: impl FnOnce() -> rquickjs::Result<T>,
) -> Option<T> {
    if usage.stopped.get() {
        return None;
    }
    state.ledger().try_consume_work(usage, WORK_UNITS_PER_HANDLER);
    let result = state.run_metered(ctx, usage, call_handler);
    state.enqueue_job_marker(ctx, usage);
    result
}

/// Converts the result of a veto handler to its reason to refuse, if it has one. A promise must already be settled.
fn read_verdict<'js>(ctx: &Ctx<'js>, mut result: Value<'js>) -> rquickjs::Result<Option<String>> {
    if let Some(promise) = result.as_promise() {
        if promise.state() == PromiseState::Rejected {
            // It is reported as an unhandled rejection.
            return Ok(Some(FAILED_VETO_REASON.into()));
        }
        let message = "a veto handler must answer at once, but it returned a pending promise";
        result = promise.result().unwrap_or_else(|| Err(Exception::throw_type(ctx, message)))?;
    }
    Ok(match result.as_string() {
        Some(reason) => Some(sanitize_line(&convert_string(reason)?)).filter(|reason| !reason.is_empty()),
        None => (result.as_bool() == Some(false)).then(String::new),
    })
}
