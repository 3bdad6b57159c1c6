//! [`JsRuntime`]: one QuickJS runtime, which the table scripts share or one mod owns.
//!
//! Creating it evaluates the API from `assets/scripts`, which stores its entry points, such as `start` and `event`,
//! on the `native` object. Most methods of [`ScriptRuntime`] call one of them.

use super::ai_bindings::bind_ai_functions;
use super::bindings::{FAILED_VETO_REASON, create_native_object};
use super::compile::{CompiledScript, compile_script};
use super::execution::{ExecutionState, Phase};
use super::ffi;
use super::serialize::{
    get_event_name, serialize_event_payload, serialize_mod_roster, serialize_reply, serialize_roster,
};
use super::tasks::TaskQueue;
use crate::script::budget::{ResourceUsage, WORK_UNITS_PER_JSON_BYTE};
use crate::script::messages::{Roster, ScriptEvent, ScriptReply};
use crate::script::modules::transpile_typescript;
use crate::script::runtime::{SandboxConfig, ScriptRuntime};
use crate::table::{Capability, Entity, Script, ScriptAttachment, Seat};
use rquickjs::function::IntoArgs;
use rquickjs::{Context, Ctx, Function, Object, Persistent};
use rustc_hash::FxHashMap;
use std::error::Error;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};
use std::time::Instant;

/// Joins files of `assets/scripts` into the source of one function of `native`, transpiled on first use.
macro_rules! include_api {
    ($($file:literal),*) => {
        LazyLock::new(|| {
            let source = concat!($(include_str!(concat!("../../../assets/scripts/", $file, ".ts"))),*);
            format!("(native) => {{{}}}", transpile_typescript(source).expect("the API is valid TypeScript").code)
        })
    };
}

static TABLE_API: LazyLock<String> = include_api!(
    "common",
    "pack_data",
    "handles",
    "ui_state",
    "widget_layout",
    "widgets",
    "match",
    "rolls",
    "decks",
    "table",
    "referee",
    "modules",
    "search",
    "ai"
);
static MOD_API: LazyLock<String> = include_api!("common", "pack_data", "mod", "modules");

/// The `RuntimeFactory` of JavaScript.
pub(in crate::script) fn create_runtime(config: SandboxConfig) -> Result<Box<dyn ScriptRuntime>, Box<dyn Error>> {
    Ok(Box::new(JsRuntime::new(config)?))
}

struct JsRuntime {
    state: Rc<ExecutionState>,
    tasks: Rc<TaskQueue>,
    /// By script id. `None` records a failure, so that it is reported once.
    compiled_scripts: FxHashMap<String, Option<CompiledScript>>,
    native: Persistent<Object<'static>>,
    /// Must be the last field, so that the JavaScript values in the others are dropped first.
    context: Context,
}

impl JsRuntime {
    fn new(config: SandboxConfig) -> rquickjs::Result<Self> {
        let state = Rc::new(ExecutionState::new(config));
        let context = ffi::create_context(&state.meter)?;
        let tracker = state.clone();
        context.runtime().set_host_promise_rejection_tracker(Some(Box::new(
            move |ctx, promise, reason, is_handled| {
                tracker.track_rejection(ctx, promise, reason, is_handled);
            },
        )));
        let api_source = if state.is_mod() { &MOD_API } else { &TABLE_API };
        let tasks = Rc::new(TaskQueue::default());
        let native = context.with(|ctx| {
            let native = create_native_object(&state, &ctx)?;
            bind_ai_functions(&native, &state, &tasks)?;
            ctx.eval::<Function, _>(api_source.as_str())?.call::<_, ()>((native.clone(),))?;
            rquickjs::Result::Ok(Persistent::save(&ctx, native))
        })?;
        Ok(Self { state, tasks, compiled_scripts: FxHashMap::default(), native, context })
    }

    /// Enters the context and calls [`Self::call_in_context`] in the handler phase, on the API's own budget.
    fn call_entry_point(&self, name: &str, arguments: impl for<'js> IntoArgs<'js>) -> Option<Option<String>> {
        let api_usage = self.state.meter.current_usage();
        ffi::enter_context(&self.context, |ctx| self.call_in_context(&ctx, Phase::Handler, &api_usage, name, arguments))
    }

    /// Calls the API's entry point `name` on the budget of `usage`, and returns its result, or `None` if the call fails.
    /// The promise jobs that it queues wait for [`ScriptRuntime::run_jobs`].
    fn call_in_context<'js>(
        &self,
        ctx: &Ctx<'js>,
        phase: Phase,
        usage: &Rc<ResourceUsage>,
        name: &str,
        arguments: impl IntoArgs<'js>,
    ) -> Option<Option<String>> {
        if usage.stopped.get() {
            return None;
        }
        self.state.phase.set(phase);
        let result = self
            .state
            .run_metered(ctx, usage, || self.native.clone().restore(ctx)?.get::<_, Function>(name)?.call(arguments));
        self.state.enqueue_job_marker(ctx, usage);
        result
    }

    /// Events and veto checks share an entry point, which returns the reason of a veto.
    fn call_event_entry_point(&self, event: &ScriptEvent) -> Option<Option<String>> {
        let name = get_event_name(event.kind);
        let piece_name = event.piece.as_ref().map(|piece| &*piece.name);
        let seat_name = event.seat.map(Seat::name);
        let payload = serialize_event_payload(event);
        self.call_entry_point("event", (name, piece_name, &*event.actor_name, seat_name, payload.as_deref()))
    }
}

impl ScriptRuntime for JsRuntime {
    fn start(&mut self, script: &Script, attachment: Option<&ScriptAttachment>) {
        if !self.compiled_scripts.contains_key(&script.id) {
            let compiled = compile_script(&self.state, &self.context, &self.native, script);
            self.compiled_scripts.insert(script.id.clone(), compiled);
        }
        let Some(CompiledScript { usage, function }) = self.compiled_scripts[&script.id].clone() else { return };
        let piece_name = attachment.and_then(|attachment| attachment.object_name.as_deref());
        let variables = attachment.map_or_else(|| "null".into(), |attachment| attachment.variables.to_string());
        ffi::enter_context(&self.context, |ctx| {
            let function = function.restore(&ctx).expect("the function was compiled in this runtime");
            self.call_in_context(
                &ctx,
                Phase::Load,
                &usage,
                "start",
                (usage.script_index, function, piece_name, variables),
            );
        });
    }

    fn dispatch_event(&mut self, event: &ScriptEvent) {
        if self.state.config.has_capability(Capability::SubscribeEvents) && !self.state.ledger().should_discard_event()
        {
            self.call_event_entry_point(event);
        }
    }

    fn check_veto(&mut self, event: &ScriptEvent) -> Option<String> {
        self.call_event_entry_point(event).unwrap_or_else(|| Some(FAILED_VETO_REASON.into()))
    }

    fn resolve_request(&mut self, request_id: u32, reply: &ScriptReply) {
        let usage = self.state.pending_requests.borrow_mut().remove(&request_id);
        let Some(usage) = usage.filter(|usage| !usage.stopped.get()) else { return };
        let piece_names: Vec<&str> = match reply {
            ScriptReply::Pieces(pieces) => pieces.iter().map(|piece| &*piece.name).collect(),
            _ => Vec::new(),
        };
        let answer = serialize_reply(reply);
        self.state.ledger().try_consume_work(&usage, answer.len() * WORK_UNITS_PER_JSON_BYTE);
        ffi::enter_context(&self.context, |ctx| {
            self.call_in_context(&ctx, Phase::Handler, &usage, "reply", (request_id, answer, piece_names));
        });
    }

    /// Runs promise jobs until there are none, reports unhandled rejections, and unregisters stopped scripts.
    fn run_jobs(&mut self) {
        if !self.state.has_deferred_work() {
            return;
        }
        ffi::enter_context(&self.context, |ctx| {
            self.state.run_promise_jobs(&ctx);
            self.state.report_rejections(&ctx);
            let stopped_indices = self.state.take_pending_stops();
            let api_usage = self.state.meter.current_usage();
            for &script_index in &stopped_indices {
                self.call_in_context(&ctx, Phase::Handler, &api_usage, "stop", (script_index,));
            }
            if !stopped_indices.is_empty() {
                ctx.run_gc();
            }
        });
    }

    fn has_tasks(&self) -> bool {
        !self.tasks.is_empty()
    }

    fn run_task_step(&mut self, deadline: Instant) {
        self.tasks.run_step(&self.state, &self.context, deadline);
    }

    fn is_finished(&self) -> bool {
        self.state.is_mod() && self.state.has_stopped_script()
    }

    fn update_roster(&mut self, roster: &Roster) {
        let json = match self.state.is_mod() {
            true => serialize_mod_roster(roster, self.state.config.has_capability(Capability::ReadContext)),
            false => serialize_roster(roster),
        };
        self.call_entry_point("roster", (json,));
    }

    fn refresh_fallback_bots(&mut self) {
        self.call_entry_point("applyFallbackBots", ());
    }

    fn update_piece_snapshot(&mut self, piece: &Arc<Entity>) {
        self.state.piece_snapshots.borrow_mut().insert(piece.name.clone(), piece.clone());
    }

    fn remove_piece_snapshot(&mut self, piece: &Entity) {
        self.state.piece_snapshots.borrow_mut().remove(&piece.name);
    }
}

impl Drop for JsRuntime {
    fn drop(&mut self) {
        self.state.discard_rejections();
        self.tasks.clear();
    }
}
