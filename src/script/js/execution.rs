//! Runs JavaScript on the budget of the script that it belongs to, and reports its errors.
//!
//! The table scripts share one QuickJS runtime, and so one job queue. Every handler is called through
//! [`ExecutionState::run_metered`], and a marker job is queued behind the promise jobs that it queued. Those jobs are
//! thereby charged to the same script, and still run in the order that JavaScript specifies.

use super::ffi::{self, JobStatus};
use super::strings::convert_string;
use crate::script::budget::{Ledger, Resource, ResourceMeter, ResourceUsage};
use crate::script::messages::ScriptOutput;
use crate::script::runtime::SandboxConfig;
use crate::table::{Entity, sanitize_line};
use rquickjs::{Coerced, Ctx, FromJs, Persistent, Value};
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

const MAX_ERROR_MESSAGE_CHARS: usize = 1000;
const MAX_UNHANDLED_REJECTIONS: usize = 100;
/// In stack traces, the file name of a module is this and its index.
const MODULE_FILE_PREFIX: &str = "module-";

/// What a sandbox is doing, which prefixes its errors on the script console.
#[derive(Clone, Copy)]
pub(super) enum Phase {
    Load,
    Handler,
}

impl Phase {
    fn name(self) -> &'static str {
        match self {
            Self::Load => "load",
            Self::Handler => "handler",
        }
    }
}

/// A rejected promise that has no handler yet.
struct UnhandledRejection {
    usage: Rc<ResourceUsage>,
    promise: Persistent<Value<'static>>,
    reason: Persistent<Value<'static>>,
}

/// An exception or an engine error, as it is reported.
struct ScriptFailure {
    location: Option<SourceLocation>,
    message: String,
}

struct SourceLocation {
    file_name: Arc<str>,
    /// Counted from one.
    line: usize,
}

/// One file of a script that imports or exports.
struct ModuleSource {
    file_name: Arc<str>,
    /// As [`ResourceUsage::source_lines`].
    source_lines: Vec<u32>,
}

/// Returns the file name that a script has in stack traces.
pub(super) fn format_file_name(script_index: usize) -> String {
    format!("script-{script_index}")
}

/// The state of one sandbox, shared by its runtime and by the native functions that JavaScript calls.
pub(super) struct ExecutionState {
    pub config: SandboxConfig,
    pub meter: Rc<ResourceMeter>,
    pub phase: Cell<Phase>,
    /// The latest state of each piece that scripts have been told of, by name.
    pub piece_snapshots: RefCell<FxHashMap<Arc<str>, Arc<Entity>>>,
    /// The script that waits for each reply, by request id.
    pub pending_requests: RefCell<FxHashMap<u32, Rc<ResourceUsage>>>,
    /// By script index. Index 0 is the API's own code.
    script_usages: RefCell<Vec<Rc<ResourceUsage>>>,
    /// By module index.
    module_sources: RefCell<Vec<ModuleSource>>,
    /// For each marker in the job queue, the script that is charged for the jobs before it.
    job_markers: RefCell<VecDeque<Rc<ResourceUsage>>>,
    rejections: RefCell<Vec<UnhandledRejection>>,
    /// The indices of scripts that have been stopped, and whose handlers are still registered.
    pending_stops: RefCell<Vec<usize>>,
}

impl ExecutionState {
    pub(super) fn new(config: SandboxConfig) -> Self {
        let ledger = &config.run_context.ledger;
        let api_usage = ledger.register(config.sandbox_id, ResourceUsage::new(0, "the scripts", Vec::new()));
        let meter = Rc::new(ResourceMeter::new(ledger.clone(), api_usage.clone()));
        Self {
            config,
            meter,
            phase: Cell::new(Phase::Load),
            piece_snapshots: RefCell::default(),
            pending_requests: RefCell::default(),
            script_usages: RefCell::new(vec![api_usage]),
            module_sources: RefCell::default(),
            job_markers: RefCell::default(),
            rejections: RefCell::default(),
            pending_stops: RefCell::default(),
        }
    }

    pub(super) fn ledger(&self) -> &Ledger {
        &self.config.run_context.ledger
    }

    pub(super) fn is_mod(&self) -> bool {
        self.config.capabilities.is_some()
    }

    /// Assigns the next script index, and a budget, to a script.
    pub(super) fn register_script(&self, name: &str, source_lines: Vec<u32>) -> Rc<ResourceUsage> {
        let mut usages = self.script_usages.borrow_mut();
        let usage = self
            .ledger()
            .register(self.config.sandbox_id, ResourceUsage::new(usages.len(), &sanitize_line(name), source_lines));
        usages.push(usage.clone());
        usage
    }

    /// Records the source of a module, and returns the file name to compile it under.
    pub(super) fn register_module(&self, file_name: &str, source_lines: Vec<u32>) -> String {
        let mut sources = self.module_sources.borrow_mut();
        sources.push(ModuleSource { file_name: file_name.into(), source_lines });
        format!("{MODULE_FILE_PREFIX}{}", sources.len() - 1)
    }

    pub(super) fn find_script(&self, script_index: usize) -> Option<Rc<ResourceUsage>> {
        self.script_usages.borrow().get(script_index).cloned()
    }

    pub(super) fn has_stopped_script(&self) -> bool {
        self.script_usages.borrow().iter().any(|usage| usage.stopped.get())
    }

    /// Returns true if `usage` may print one more line. The first time that its lines are dropped, says so instead.
    pub(super) fn try_consume_log_line(&self, usage: &ResourceUsage) -> bool {
        let is_allowed = self.ledger().try_consume_log_line(usage);
        if !is_allowed && usage.violation().is_none() && !usage.has_dropped_lines.replace(true) {
            let message = "its console lines in response to another script's events exceed the limit, and are dropped";
            self.report_error(&usage.script_name, None, message);
        }
        is_allowed
    }

    /// Prints `[phase] script_name:line: message` on the script console.
    pub(super) fn report_error(&self, script_name: &str, line: Option<usize>, message: &str) {
        let phase = self.phase.get().name();
        let location = line.map_or(String::new(), |line| format!(":{line}"));
        let message: String = message.chars().take(MAX_ERROR_MESSAGE_CHARS).collect();
        self.config.run_context.print_line(&format!("[{phase}] {script_name}{location}: {message}"));
    }

    /// Runs `operation`, charged to `usage`, and stops the script if it exceeds a limit. Calls may nest.
    ///
    /// Returns `None` if `operation` fails, after reporting the error.
    pub(super) fn run_metered<T>(
        &self,
        ctx: &Ctx,
        usage: &Rc<ResourceUsage>,
        operation: impl FnOnce() -> rquickjs::Result<T>,
    ) -> Option<T> {
        let result = self.meter.run_charged(usage, || {
            ffi::set_calls_allowed(ctx, usage.violation().is_none());
            operation().map_err(|error| match error {
                rquickjs::Error::Exception => {
                    describe_exception(ctx, usage, &self.module_sources.borrow(), ctx.catch())
                }
                other => ScriptFailure { location: None, message: other.to_string() },
            })
        });
        self.report_outcome(usage, result.as_ref().err());
        ffi::set_calls_allowed(ctx, self.meter.current_usage().violation().is_none());
        result.ok()
    }

    /// Reports a script's `failure`, which counts as one of its log lines, or else its violation, once.
    fn report_outcome(&self, usage: &ResourceUsage, failure: Option<&ScriptFailure>) {
        let location = failure.and_then(|failure| failure.location.as_ref());
        let file_name = location.map_or(&usage.script_name, |location| &location.file_name);
        let line = location.map(|location| location.line);
        if let Some(failure) = failure
            && self.try_consume_log_line(usage)
        {
            self.report_error(file_name, line, &failure.message);
        } else if let Some(violation) = usage.violation()
            && !usage.stopped.replace(true)
        {
            self.report_error(file_name, line, &format!("stopped, as {violation}"));
            self.config.run_context.send_output(ScriptOutput::ScriptStopped(usage.script_name.clone()));
            self.pending_stops.borrow_mut().push(usage.script_index);
        }
    }

    /// Charges the promise jobs that have been queued since the previous marker to `usage`.
    pub(super) fn enqueue_job_marker(&self, ctx: &Ctx, usage: &Rc<ResourceUsage>) {
        if ffi::enqueue_job_marker(ctx) {
            self.job_markers.borrow_mut().push_back(usage.clone());
        }
    }

    /// Returns true if there are promise jobs to run, rejections to report or stopped scripts to unregister.
    pub(super) fn has_deferred_work(&self) -> bool {
        !self.job_markers.borrow().is_empty()
            || !self.rejections.borrow().is_empty()
            || !self.pending_stops.borrow().is_empty()
            || self.ledger().has_evicted_scripts(self.config.sandbox_id)
    }

    /// Runs promise jobs, and those that they queue, until there are none.
    pub(super) fn run_promise_jobs(&self, ctx: &Ctx) {
        // A job can queue markers, so `job_markers` must not stay borrowed in the loop's body.
        let pop_marker = || self.job_markers.borrow_mut().pop_front();
        while let Some(usage) = pop_marker() {
            let mut has_run_job = false;
            while self.run_metered(ctx, &usage, || ffi::run_next_job(ctx)) != Some(JobStatus::ReachedMarker) {
                self.ledger().try_consume(&usage, Resource::PromiseJobs, 1.0);
                has_run_job = true;
            }
            if has_run_job {
                self.enqueue_job_marker(ctx, &usage);
            }
        }
    }

    /// QuickJS's rejection tracker: `promise` was rejected without a handler or, if `is_handled`, has now gained one.
    pub(super) fn track_rejection<'js>(
        &self,
        ctx: Ctx<'js>,
        promise: Value<'js>,
        reason: Value<'js>,
        is_handled: bool,
    ) {
        let mut rejections = self.rejections.borrow_mut();
        let usage = self.meter.current_usage();
        if is_handled {
            rejections.retain(|rejection| rejection.promise.clone().restore(&ctx).is_ok_and(|other| other != promise));
        } else if rejections.len() < MAX_UNHANDLED_REJECTIONS && usage.violation().is_none() {
            rejections.push(UnhandledRejection {
                usage,
                promise: Persistent::save(&ctx, promise),
                reason: Persistent::save(&ctx, reason),
            });
        }
    }

    /// Reports each unhandled rejection as an exception of the script that caused it. The cancellation of a call
    /// of `ai` is no error.
    pub(super) fn report_rejections(&self, ctx: &Ctx) {
        for UnhandledRejection { usage, reason, .. } in self.rejections.take() {
            self.run_metered(ctx, &usage, || {
                let reason = reason.restore(ctx)?;
                let name = reason.as_exception().map(|error| error.get::<_, Value>("name")).transpose()?;
                match name.as_ref().and_then(Value::as_string).map(convert_string).transpose()?.as_deref() {
                    Some("AbortError") => Ok(()),
                    _ => Err(ctx.throw(reason)),
                }
            });
        }
    }

    /// Releases the JavaScript values that this state holds, which must happen before their context is dropped.
    pub(super) fn discard_rejections(&self) {
        self.rejections.take();
    }

    /// Returns the indices of the scripts that have been stopped since the previous call.
    pub(super) fn take_pending_stops(&self) -> Vec<usize> {
        for usage in self.ledger().take_evicted_scripts(self.config.sandbox_id) {
            self.report_outcome(&usage, None);
        }
        self.pending_stops.take()
    }
}

/// Converts `thrown` to text, and finds the innermost line of its stack trace that is in a script's own code.
///
/// Both can run the script's getters and `toString`, so the script must still be the one that is charged.
fn describe_exception<'js>(
    ctx: &Ctx<'js>,
    usage: &ResourceUsage,
    modules: &[ModuleSource],
    thrown: Value<'js>,
) -> ScriptFailure {
    ffi::set_calls_allowed(ctx, !usage.stopped.get());
    let coerce_to_text = |value: rquickjs::Result<Value<'js>>| -> String {
        match value.and_then(|value| convert_string(&Coerced::<rquickjs::String>::from_js(ctx, value)?.0)) {
            Ok(text) => text,
            Err(_) => ctx.catch().type_name().into(),
        }
    };
    let stack_trace = thrown.as_object().map(|error| coerce_to_text(error.get("stack"))).unwrap_or_default();
    ScriptFailure { location: find_source_location(&stack_trace, usage, modules), message: coerce_to_text(Ok(thrown)) }
}

/// Returns the location of the first frame in `stack_trace` that is in the script of `usage` or in one of `modules`.
fn find_source_location(stack_trace: &str, usage: &ResourceUsage, modules: &[ModuleSource]) -> Option<SourceLocation> {
    let script_file_name = format_file_name(usage.script_index);
    stack_trace.split_whitespace().find_map(|word| {
        let mut parts = word.trim_matches(['(', ')']).split(':');
        let compiled_name = parts.next()?;
        let line: usize = parts.next()?.parse().ok()?;
        let (file_name, source_lines) = if compiled_name == script_file_name {
            (&usage.script_name, &usage.source_lines)
        } else {
            let module = modules.get(compiled_name.strip_prefix(MODULE_FILE_PREFIX)?.parse::<usize>().ok()?)?;
            (&module.file_name, &module.source_lines)
        };
        let line = source_lines.get(line.wrapping_sub(1)).map_or(line, |&source_line| source_line as usize + 1);
        Some(SourceLocation { file_name: file_name.clone(), line })
    })
}

#[cfg(test)]
mod tests {
    use super::find_source_location;
    use crate::script::budget::ResourceUsage;

    #[test]
    fn source_line_comes_from_the_first_frame_of_the_script() {
        let stack_trace = "at a (script-12:9:1)\nat b (script-1:2:5)\nat c (script-1:1:1)";
        let find_line = |usage| find_source_location(stack_trace, &usage, &[]).map(|location| location.line);
        assert_eq!(find_line(ResourceUsage::new(1, "transpiled", vec![0, 6])), Some(7));
        assert_eq!(find_line(ResourceUsage::new(1, "compiled", Vec::new())), Some(2));
        assert_eq!(find_line(ResourceUsage::new(2, "absent", Vec::new())), None);
    }
}
