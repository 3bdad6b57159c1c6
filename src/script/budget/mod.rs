//! The resource limits of scripts.
//!
//! `limits` has the numbers. The [`Ledger`] holds a [`ResourceUsage`] for each script of every sandbox, and refills
//! their budgets as table time passes. Each sandbox has a [`ResourceMeter`], which its allocator and interrupt handler
//! call, and which charges the script that is running. Exceeding a limit records a `Violation`, and the runtime stops
//! that script.

mod ledger;
mod limits;
mod meter;
mod usage;

pub(super) use ledger::Ledger;
pub(super) use limits::{
    MAX_COMMAND_BYTES, MAX_LOG_LINE_CHARS, MAX_STACK_BYTES, MAX_TASK_MEMORY_BYTES, MAX_TASK_SECONDS,
    MAX_TASK_WORK_UNITS, MULTIPLY_ADDS_PER_WORK_UNIT, Resource, WORK_UNITS_PER_HANDLER, WORK_UNITS_PER_JSON_BYTE,
    WORK_UNITS_PER_LOG_LINE,
};
pub(super) use meter::ResourceMeter;
pub(super) use usage::ResourceUsage;
