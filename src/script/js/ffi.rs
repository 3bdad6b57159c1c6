//! Safe wrappers for the parts of QuickJS that `rquickjs` does not expose, and that are needed to stop one script among
//! several in a runtime: a metered allocator, the stack limit and the job queue.

use crate::script::budget::{MAX_STACK_BYTES, ResourceMeter};
use rquickjs::allocator::{Allocator, RustAllocator};
use rquickjs::{Context, Ctx, Runtime, TypedArray, qjs};
use std::cell::Cell;
use std::ffi::c_int;
use std::ptr::null_mut;
use std::rc::Rc;

/// A stack size at which every call below [`enter_context`] throws at once. Zero would remove the limit.
const EXHAUSTED_STACK_BYTES: usize = 1;

struct MeteredAllocator {
    meter: Rc<ResourceMeter>,
}

impl MeteredAllocator {
    /// Calls `allocate` if the meter allows the heap to grow by `growth` bytes, and otherwise returns null. `allocate`
    /// must return null or a block from `RustAllocator`.
    fn allocate_block(&self, growth: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
        let block = if self.meter.try_allocate(growth) { allocate() } else { null_mut() };
        if !block.is_null() {
            // SAFETY: the block has just come from `RustAllocator`.
            self.meter.record_allocation(block.addr(), unsafe { RustAllocator::usable_size(block) });
        }
        block
    }
}

// SAFETY: every block comes from `RustAllocator` unchanged. A denied allocation returns null, which the trait allows.
unsafe impl Allocator for MeteredAllocator {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        self.allocate_block(size, || RustAllocator.alloc(size))
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        self.allocate_block(count.saturating_mul(size), || RustAllocator.calloc(count, size))
    }

    unsafe fn dealloc(&mut self, block: *mut u8) {
        // SAFETY: the caller passes a block from this allocator.
        unsafe {
            self.meter.record_deallocation(block.addr(), RustAllocator::usable_size(block));
            RustAllocator.dealloc(block);
        }
    }

    unsafe fn realloc(&mut self, block: *mut u8, size: usize) -> *mut u8 {
        // SAFETY: the caller passes a block from this allocator.
        let old_size = unsafe { RustAllocator::usable_size(block) };
        self.allocate_block(size.saturating_sub(old_size), || {
            // SAFETY: as above.
            let new_block = unsafe { RustAllocator.realloc(block, size) };
            if !new_block.is_null() {
                self.meter.record_deallocation(block.addr(), old_size);
            }
            new_block
        })
    }

    unsafe fn usable_size(block: *mut u8) -> usize {
        // SAFETY: the caller passes a block from this allocator.
        unsafe { RustAllocator::usable_size(block) }
    }
}

/// Creates a context in a QuickJS runtime of its own, whose memory and work are charged to `meter`.
pub(super) fn create_context(meter: &Rc<ResourceMeter>) -> rquickjs::Result<Context> {
    let runtime = Runtime::new_with_alloc(MeteredAllocator { meter: meter.clone() })?;
    runtime.set_max_stack_size(MAX_STACK_BYTES);
    let context = Context::full(&runtime)?;
    let meter = meter.clone();
    let runtime_ptr = context.get_runtime_ptr();
    runtime.set_interrupt_handler(Some(Box::new(move || {
        let must_interrupt = meter.poll_interrupt();
        if must_interrupt {
            // Some built-in functions catch an interrupt, so the script must be unable to call them again.
            // SAFETY: only the runtime behind `runtime_ptr` calls this handler, so it is live.
            unsafe { qjs::JS_SetMaxStackSize(runtime_ptr, EXHAUSTED_STACK_BYTES as _) }
        }
        must_interrupt
    })));
    Ok(context)
}

fn get_runtime_ptr(ctx: &Ctx) -> *mut qjs::JSRuntime {
    // SAFETY: a `Ctx` is a live context whose lock is held.
    unsafe { qjs::JS_GetRuntime(ctx.as_raw().as_ptr()) }
}

/// Runs `operation` in `context`, with QuickJS's stack limit counted from this frame. It is otherwise counted from
/// where the runtime was created, and calls in shallower frames than that could not be stopped.
pub(super) fn enter_context<T>(context: &Context, operation: impl FnOnce(Ctx) -> T) -> T {
    // SAFETY: the runtime is live, and is used only on this thread.
    unsafe { qjs::JS_UpdateStackTop(context.get_runtime_ptr()) };
    context.with(operation)
}

/// While `allowed` is false every call throws at once, which is how a stopped script's queued jobs are discarded.
pub(super) fn set_calls_allowed(ctx: &Ctx, allowed: bool) {
    let stack_bytes = if allowed { MAX_STACK_BYTES } else { EXHAUSTED_STACK_BYTES };
    // SAFETY: this sets a number in a live runtime.
    unsafe { qjs::JS_SetMaxStackSize(get_runtime_ptr(ctx), stack_bytes as _) }
}

/// Returns the elements of `array`, or none if its buffer has been detached.
pub(super) fn copy_typed_array<T: bytemuck::Pod>(array: &TypedArray<T>) -> Vec<T> {
    // SAFETY: `array` keeps its buffer alive, and no JavaScript runs while it is borrowed.
    let bytes = array.as_raw().map_or(&[][..], |bytes| unsafe { bytes.as_ref() });
    bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()
}

thread_local! {
    #[allow(clippy::missing_const_for_thread_local, reason = "a false positive on targets without native TLS")]
    static MARKER_RAN: Cell<bool> = const { Cell::new(false) };
}

/// Queues a marker job behind the pending jobs. Returns false, and queues nothing, if no job is pending.
pub(super) fn enqueue_job_marker(ctx: &Ctx) -> bool {
    extern "C" fn run_marker(_: *mut qjs::JSContext, _: c_int, _: *mut qjs::JSValue) -> qjs::JSValue {
        MARKER_RAN.set(true);
        qjs::JS_UNDEFINED
    }
    // SAFETY: the runtime is live, and the job takes no arguments.
    unsafe {
        qjs::JS_IsJobPending(get_runtime_ptr(ctx))
            && qjs::JS_EnqueueJob(ctx.as_raw().as_ptr(), Some(run_marker), 0, null_mut()) == 0
    }
}

/// What [`run_next_job`] found at the front of the queue.
#[derive(PartialEq)]
pub(super) enum JobStatus {
    Ran,
    /// The job was a marker, or the queue was empty.
    ReachedMarker,
}

/// Runs the next pending job. Fails, with the exception pending in `ctx`, if the job throws.
pub(super) fn run_next_job(ctx: &Ctx) -> rquickjs::Result<JobStatus> {
    // SAFETY: the runtime is live, and has only this context.
    let status = unsafe { qjs::JS_ExecutePendingJob(get_runtime_ptr(ctx), &mut null_mut()) };
    if status == 0 || MARKER_RAN.take() {
        Ok(JobStatus::ReachedMarker)
    } else if status < 0 {
        Err(rquickjs::Error::Exception)
    } else {
        Ok(JobStatus::Ran)
    }
}
