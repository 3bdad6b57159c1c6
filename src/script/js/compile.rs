//! Compiles a script as a function that starts one instance each time it is called, or only checks that it compiles.

use super::execution::{ExecutionState, Phase, format_file_name};
use super::ffi;
use crate::script::budget::ResourceUsage;
use crate::script::modules::{LinkedModule, Program, SourceError, TranspileError, link_script, transpile_typescript};
use crate::table::{Script, ScriptCode};
use rquickjs::context::EvalOptions;
use rquickjs::{Array, Coerced, Context, Ctx, Function, Object, Persistent, Runtime};
use std::rc::Rc;

/// What checking the syntax of a script may use. It runs on the caller's stack.
const CHECK_STACK_BYTES: usize = 512 << 10;
const CHECK_MEMORY_BYTES: usize = 256 << 20;

#[derive(Clone)]
pub(super) struct CompiledScript {
    pub usage: Rc<ResourceUsage>,
    pub function: Persistent<Function<'static>>,
}

fn evaluate_function<'js>(ctx: &Ctx<'js>, file_name: String, code: String) -> rquickjs::Result<Function<'js>> {
    let mut options = EvalOptions::default();
    options.filename = Some(file_name);
    options.strict = false;
    ctx.eval_with_options(code, options)
}

/// Compiles `code` as the body of a function of `parameters`.
fn compile_body<'js>(
    ctx: &Ctx<'js>,
    script_index: usize,
    parameters: &str,
    code: &str,
) -> rquickjs::Result<Function<'js>> {
    // The inner function lets a script's own declarations shadow `parameters`.
    let evaluate_wrapper = |modifier: &str| {
        let wrapper = format!("({parameters}) => ({modifier} function () {{{code}\n}})()");
        evaluate_function(ctx, format_file_name(script_index), wrapper)
    };
    evaluate_wrapper("").or_else(|_| {
        // Top-level `await` needs an async function. Any other syntax error recurs, and is then reported.
        ctx.catch();
        evaluate_wrapper("async")
    })
}

/// Compiles each of `modules`, and has the API's `link` entry point join them.
fn compile_modules<'js>(
    state: &ExecutionState,
    native: Object<'js>,
    parameters: &str,
    modules: Vec<LinkedModule>,
) -> rquickjs::Result<Function<'js>> {
    let ctx = native.ctx();
    let definitions = Array::new(ctx.clone())?;
    for (index, module) in modules.into_iter().enumerate() {
        // The table scripts share each module that they import, so it belongs to no one piece.
        let parameters = if index == 0 || state.is_mod() { parameters } else { "" };
        let file_name = state.register_module(&module.file_name, module.source_lines);
        let definition = Object::new(ctx.clone())?;
        definition.set("key", module.key)?;
        definition.set("bind", evaluate_function(ctx, file_name, format!("({parameters}) => {}", module.code))?)?;
        definition.set("requests", module.requested_modules)?;
        definition.set("dependencies", module.dependencies)?;
        definitions.set(index, definition)?;
    }
    native.get::<_, Function>("link")?.call((definitions, state.is_mod()))
}

/// Registers `script` and compiles it. Returns `None`, after reporting the error, if that fails.
pub(super) fn compile_script(
    state: &ExecutionState,
    context: &Context,
    native: &Persistent<Object<'static>>,
    script: &Script,
) -> Option<CompiledScript> {
    state.phase.set(Phase::Load);
    let mut program = link_script(script, state.config.run_context.asset_loader.borrow().files())
        .inspect_err(|error| state.report_error(&error.file_name, error.line, &error.message))
        .ok()?;
    let source_lines = match &mut program {
        Program::Plain { source_lines, .. } => std::mem::take(source_lines),
        Program::Modules(_) => Vec::new(),
    };
    let usage = state.register_script(&script.name, source_lines);
    let parameters = if state.is_mod() { "api, exports, module" } else { "refObject, declareVariables" };
    ffi::enter_context(context, |ctx| {
        let function = state.run_metered(&ctx, &usage, || match program {
            Program::Plain { code, .. } => compile_body(&ctx, usage.script_index, parameters, &code),
            Program::Modules(modules) => compile_modules(state, native.clone().restore(&ctx)?, parameters, modules),
        });
        state.enqueue_job_marker(&ctx, &usage);
        Some(CompiledScript { usage: usage.clone(), function: Persistent::save(&ctx, function?) })
    })
}

/// Compiles `code` in a runtime of its own, in which nothing can run for long.
fn check_with_engine(script_name: &str, code: &str) -> Result<(), SourceError> {
    let convert_error = |error: rquickjs::Error| SourceError::new(script_name, None, error);
    let runtime = Runtime::new().map_err(convert_error)?;
    runtime.set_max_stack_size(CHECK_STACK_BYTES);
    runtime.set_memory_limit(CHECK_MEMORY_BYTES);
    let context = Context::full(&runtime).map_err(convert_error)?;
    let mut poll_count = 0;
    runtime.set_interrupt_handler(Some(Box::new(move || {
        poll_count += 1;
        poll_count > 1
    })));
    context.with(|ctx| {
        if compile_body(&ctx, 0, "", code).is_ok() {
            return Ok(());
        }
        let thrown = ctx.catch();
        let stack_trace = thrown.as_exception().and_then(|exception| exception.stack()).unwrap_or_default();
        let line = stack_trace.split([':', '\n']).nth(1).and_then(|line| line.parse().ok());
        let message = thrown.get::<Coerced<String>>().map_err(convert_error)?;
        Err(SourceError::new(script_name, line, message.0))
    })
}

/// Returns the first problem that would keep `script` from starting, without running it.
pub fn check_script(script: &Script) -> Result<(), SourceError> {
    let (Program::Plain { .. }, ScriptCode::Compiled(code)) = (link_script(script, None)?, &script.code) else {
        return Ok(());
    };
    match transpile_typescript(code) {
        Ok(_) => Ok(()),
        // That limit does not apply to JavaScript that runs as it is.
        Err(TranspileError::SourceTooLarge { .. }) => check_with_engine(&script.name, code),
        Err(error) => Err(SourceError::new(&script.name, error.line(), error)),
    }
}
