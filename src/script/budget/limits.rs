//! The limit on each [`Resource`], the cost of native work, and the [`Violation`] that reports an exceeded limit.

use std::fmt;

pub(in crate::script) const MAX_STACK_BYTES: usize = 4 << 20;
pub(in crate::script) const MAX_COMMAND_BYTES: usize = 2 << 20;
pub(in crate::script) const MAX_LOG_LINE_CHARS: usize = 10_000;
/// The limit on `ScriptCause::depth` for a command that can raise further events.
pub(super) const MAX_EVENT_DEPTH: u32 = 256;
pub(super) const MAX_SCRIPT_MEMORY_BYTES: usize = 64 << 20;
pub(super) const MAX_SANDBOX_MEMORY_BYTES: usize = 192 << 20;
pub(super) const MAX_TOTAL_MEMORY_BYTES: usize = 512 << 20;

// Past any of these, a search returns the best move that it has found. The memory is all that its script has.
pub(in crate::script) const MAX_TASK_WORK_UNITS: f64 = 500e6;
pub(in crate::script) const MAX_TASK_SECONDS: f64 = 60.0;
pub(in crate::script) const MAX_TASK_MEMORY_BYTES: usize = MAX_SCRIPT_MEMORY_BYTES / 4 * 3;

// The cost of what the interpreter does not count, in work units. A unit is one branch or call.
pub(super) const ALLOCATED_BYTES_PER_WORK_UNIT: usize = 64;
/// Exceeds the API's own work for each handler, so that a script with many handlers is stopped before the API is.
pub(in crate::script) const WORK_UNITS_PER_HANDLER: usize = 100;
pub(in crate::script) const WORK_UNITS_PER_LOG_LINE: usize = 1000;
/// For a piece or a reply that is serialized for a script.
pub(in crate::script) const WORK_UNITS_PER_JSON_BYTE: usize = 2;
/// For each piece that a query may return by reference.
pub(super) const WORK_UNITS_PER_SHARED_ITEM: usize = 20;
/// For each item that a query may copy, or that a spawned container holds.
pub(super) const WORK_UNITS_PER_COPIED_ITEM: usize = 500;
/// For the evaluation of a model.
pub(in crate::script) const MULTIPLY_ADDS_PER_WORK_UNIT: u64 = 500;

const MIB: f64 = (1 << 20) as f64;

/// A resource that a script consumes, and that table time refills.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::script) enum Resource {
    Work,
    /// Real time. It bounds what built-in functions such as `sort` do, which the interpreter does not count as work.
    Seconds,
    /// Replaces `Work` in a step of a search or an evaluation, which delays nothing else. The burst is that of one
    /// step. It is refilled whole once table time passes while there is no such task.
    TaskWork,
    /// Replaces `Seconds` in the same way.
    TaskSeconds,
    PromiseJobs,
    Commands,
    CommandBytes,
    Spawns,
    /// The size of spawn commands, whose metadata stays on the table.
    SpawnBytes,
    /// Public log lines, toasts and sounds.
    Announcements,
    LogLines,
    /// Console lines in response to events that another script raised. The excess is dropped, and is no violation.
    ResponseLogLines,
}

/// The limits on one [`Resource`].
pub(super) struct Budget {
    /// The most that one script may use in one move or tick.
    pub burst: f64,
    /// The most that one script may have used and not had refilled.
    pub capacity: f64,
    pub refill_per_second: f64,
    /// All scripts together may use this multiple of `capacity` and of `refill_per_second`.
    pub shared_factor: f64,
}

impl Resource {
    pub(super) const ALL: [Self; 12] = [
        Self::Work,
        Self::Seconds,
        Self::TaskWork,
        Self::TaskSeconds,
        Self::PromiseJobs,
        Self::Commands,
        Self::CommandBytes,
        Self::Spawns,
        Self::SpawnBytes,
        Self::Announcements,
        Self::LogLines,
        Self::ResponseLogLines,
    ];

    /// Returns true if this resource is refilled by `BatchContext::compute_ticks`, and not by all table time.
    pub(super) fn is_computation(self) -> bool {
        matches!(self, Self::Work | Self::Seconds | Self::TaskWork | Self::TaskSeconds | Self::PromiseJobs)
    }

    pub(super) fn budget(self) -> Budget {
        let (burst, capacity, refill_per_second) = match self {
            Self::Work => (300e6, 600e6, 30e6),
            Self::Seconds => (20.0, 30.0, 0.5),
            Self::TaskWork => (300e6, 2e9, 0.0),
            Self::TaskSeconds => (20.0, 240.0, 0.0),
            Self::PromiseJobs => (1e6, 2e6, 200e3),
            Self::Commands => (20e3, 40e3, 5e3),
            Self::CommandBytes => (64.0 * MIB, 128.0 * MIB, 4.0 * MIB),
            Self::Spawns => (2e3, 4e3, 50.0),
            Self::SpawnBytes => (64.0 * MIB, 64.0 * MIB, MIB / 16.0),
            Self::Announcements => (20e3, 20e3, 200.0),
            Self::LogLines | Self::ResponseLogLines => (2e3, 4e3, 100.0),
        };
        Budget { burst, capacity, refill_per_second, shared_factor: if self.is_computation() { 2.0 } else { 4.0 } }
    }

    /// Completes "it", in a sentence that says that a script used more than `limit`.
    fn describe_excess(self, limit: f64) -> String {
        let mebibytes = limit / MIB;
        match self {
            Self::Work | Self::TaskWork => {
                format!("ran for too long: more than {} million branches and calls", limit / 1e6)
            }
            Self::Seconds | Self::TaskSeconds => format!("ran for too long: more than {limit} s"),
            Self::PromiseJobs => format!("ran a chain of promises with more than {limit} jobs"),
            Self::Commands => format!("sent more than {limit} commands"),
            Self::CommandBytes => format!("sent more than {mebibytes} MiB of commands"),
            Self::Spawns => format!("spawned more than {limit} pieces"),
            Self::SpawnBytes => format!("spawned more than {mebibytes} MiB of pieces"),
            Self::Announcements => format!("sent more than {limit} public lines, toasts and sounds"),
            Self::LogLines | Self::ResponseLogLines => format!("logged more than {limit} lines"),
        }
    }
}

/// The limit that a script exceeded. The message follows "stopped, as" on the script console.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::script) enum Violation {
    Burst(Resource),
    Capacity(Resource),
    /// All scripts together exceeded their capacity, and this one used more than its share.
    SharedCapacity(Resource),
    Memory {
        limit_bytes: usize,
    },
    EventDepth,
}

impl fmt::Display for Violation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Burst(resource) => {
                write!(formatter, "it {} at once", resource.describe_excess(resource.budget().burst))
            }
            Self::Capacity(resource) => {
                write!(formatter, "it {} in a short time", resource.describe_excess(resource.budget().capacity))
            }
            Self::SharedCapacity(resource) => {
                let budget = resource.budget();
                let excess = resource.describe_excess(budget.capacity * budget.shared_factor);
                write!(formatter, "it and other scripts together {excess} in a short time")
            }
            Self::Memory { limit_bytes } => {
                write!(formatter, "it used too much memory, against a limit of {} MiB", limit_bytes >> 20)
            }
            Self::EventDepth => {
                write!(formatter, "its handler keeps setting itself off, more than {MAX_EVENT_DEPTH} events deep")
            }
        }
    }
}
