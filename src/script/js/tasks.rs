//! [`TaskQueue`]: the searches and evaluations that `assets/scripts/ai.ts` has started, which run a step at a time.
//!
//! A task is a JavaScript function that does a little work on each call. Tasks take turns, and one that asks for an
//! evaluation keeps its turn until the result has come. So the order of the steps never depends on timing.

use super::execution::{ExecutionState, Phase};
use super::ffi;
use crate::inference::{Evaluation, Tensor, TensorData};
use crate::script::budget::{
    MAX_TASK_MEMORY_BYTES, MAX_TASK_SECONDS, MAX_TASK_WORK_UNITS, MULTIPLY_ADDS_PER_WORK_UNIT, Resource, ResourceUsage,
    WORK_UNITS_PER_HANDLER,
};
use crate::script::messages::ScriptCause;
use crate::script::models::{EvaluationError, PendingJob};
use rquickjs::{Context, Ctx, Function, Object, Persistent, TypedArray, Value};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Instant;

struct Task {
    step: Persistent<Function<'static>>,
    usage: Rc<ResourceUsage>,
    /// That of the call that started the task, so that what follows from its result belongs to the same move.
    cause: ScriptCause,
    /// The evaluation that the previous step asked for.
    job: Option<Result<PendingJob, EvaluationError>>,
    work_units: f64,
    seconds: f64,
}

/// What a step returns.
enum StepOutcome {
    Finished,
    Paused,
    Evaluate { model_id: String, inputs: Vec<Tensor> },
}

#[derive(Default)]
pub(super) struct TaskQueue {
    tasks: RefCell<VecDeque<Task>>,
}

impl TaskQueue {
    /// Queues `step` for the running script. It counts as a command, which bounds a loop of trivial tasks.
    pub(super) fn start_task<'js>(&self, state: &ExecutionState, ctx: &Ctx<'js>, step: Function<'js>) {
        let usage = state.meter.current_usage();
        if state.ledger().try_consume(&usage, Resource::Commands, 1.0) {
            let step = Persistent::save(ctx, step);
            let task = Task { step, usage, cause: state.ledger().cause(), job: None, work_units: 0.0, seconds: 0.0 };
            self.tasks.borrow_mut().push_back(task);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.tasks.borrow().is_empty()
    }

    /// Releases the JavaScript values of the tasks, which must happen before their context is dropped.
    pub(super) fn clear(&self) {
        self.tasks.take();
    }

    /// Runs one step of the first task, unless that still waits for an evaluation at `deadline`.
    pub(super) fn run_step(&self, state: &ExecutionState, context: &Context, deadline: Instant) {
        let Some(mut task) = self.tasks.borrow_mut().pop_front() else { return };
        if task.usage.stopped.get() {
            return;
        }
        let models = &state.config.run_context.models;
        let mut start_time = Instant::now();
        let result = match task.job.take() {
            Some(Ok(job)) => {
                let Some(result) = models.borrow_mut().wait_for_job(&job, deadline) else {
                    task.job = Some(Ok(job));
                    return self.tasks.borrow_mut().push_front(task);
                };
                start_time = job.start_time;
                result
            }
            Some(Err(error)) => Err(error),
            None => Ok(Evaluation::default()),
        };

        let is_over_budget = task.work_units > MAX_TASK_WORK_UNITS
            || task.seconds > MAX_TASK_SECONDS
            || task.usage.count_allocated_bytes() > MAX_TASK_MEMORY_BYTES;
        let model_work_units = result.as_ref().map_or(0, |result| result.multiply_adds / MULTIPLY_ADDS_PER_WORK_UNIT);
        state.phase.set(Phase::Handler);
        state.ledger().set_cause(task.cause);
        let (outcome, work_units) = state.ledger().run_task_step(&task.usage, || {
            state.ledger().try_consume_work(&task.usage, WORK_UNITS_PER_HANDLER + model_work_units as usize);
            ffi::enter_context(context, |ctx| {
                let outcome = state.run_metered(&ctx, &task.usage, || {
                    call_step(&ctx, task.step.clone().restore(&ctx)?, is_over_budget, result)
                });
                state.enqueue_job_marker(&ctx, &task.usage);
                outcome
            })
        });
        task.work_units += work_units;
        task.seconds += start_time.elapsed().as_secs_f64();
        match outcome {
            Some(StepOutcome::Paused) => self.tasks.borrow_mut().push_back(task),
            Some(StepOutcome::Evaluate { model_id, inputs }) => {
                task.job = Some(models.borrow_mut().submit_job(&model_id, Some(inputs)));
                self.tasks.borrow_mut().push_front(task);
            }
            Some(StepOutcome::Finished) | None => {}
        }
    }
}

/// Calls `step` as `ai.ts` declares it in `TaskStep`.
fn call_step<'js>(
    ctx: &Ctx<'js>,
    step: Function<'js>,
    is_over_budget: bool,
    result: Result<Evaluation, EvaluationError>,
) -> rquickjs::Result<StepOutcome> {
    let error_message = result.as_ref().err().map(ToString::to_string);
    let outputs = Object::new(ctx.clone())?;
    for Tensor { name, data } in result.unwrap_or_default().outputs {
        // These are copies, so that their memory is charged to the script.
        let array = match data {
            TensorData::Floats(values) => TypedArray::<f32>::new_copy(ctx.clone(), values)?.into_value(),
            TensorData::Integers(values) => TypedArray::<i32>::new_copy(ctx.clone(), values)?.into_value(),
        };
        outputs.set(name, array)?;
    }
    let returned: Value = step.call((is_over_budget, outputs, error_message))?;
    let Some(request) = returned.as_object() else {
        return Ok(if returned.as_bool() == Some(true) { StepOutcome::Paused } else { StepOutcome::Finished });
    };
    let read_input = |entry: rquickjs::Result<(String, Object<'js>)>| {
        let (name, array) = entry?;
        let data = match array.is_typed_array::<i32>() {
            true => TensorData::Integers(ffi::copy_typed_array(&TypedArray::<i32>::from_object(array)?)),
            false => TensorData::Floats(ffi::copy_typed_array(&TypedArray::<f32>::from_object(array)?)),
        };
        Ok(Tensor { name, data })
    };
    let inputs = request.get::<_, Object>("inputs")?.props().map(read_input).collect::<rquickjs::Result<_>>()?;
    Ok(StepOutcome::Evaluate { model_id: request.get("modelId")?, inputs })
}
