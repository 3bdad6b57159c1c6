//! [`Ledger`] charges scripts for what they consume, and decides which one has exceeded a limit.
//!
//! Each resource is a token bucket that table time refills, so a script gains nothing by spreading its work over
//! timers, ticks and events. What a player's move caused, through timers too, is cancelled at the next move, so a game
//! may respond to any number of moves. Where scripts exceed a shared limit together, the heaviest users are stopped.

use super::limits::{
    MAX_EVENT_DEPTH, MAX_SANDBOX_MEMORY_BYTES, MAX_SCRIPT_MEMORY_BYTES, MAX_TOTAL_MEMORY_BYTES, Resource, Violation,
    WORK_UNITS_PER_COPIED_ITEM, WORK_UNITS_PER_SHARED_ITEM,
};
use super::usage::ResourceUsage;
use crate::script::messages::{BatchContext, ScriptCause, ScriptCommand, TICKS_PER_SECOND};
use crate::table::SandboxId;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// What a script may allocate while stopped scripts retain so much that the heap is over its limit.
const GUARANTEED_MEMORY_BYTES: usize = 1 << 20;
/// The fraction of a burst limit that scripts may spend on the events that a stopped script left behind.
const STOPPED_SENDER_BURST_FRACTION: f64 = 0.25;

/// The resource usage of the scripts of all sandboxes, from one `ScriptInput::Reset` to the next.
#[derive(Default)]
pub(in crate::script) struct Ledger {
    usages: RefCell<Vec<Rc<ResourceUsage>>>,
    /// The sum of all scripts' debts, by resource.
    total_debts: [Cell<f64>; Resource::ALL.len()],
    /// The sum of the heaps of all sandboxes.
    pub(super) total_heap_bytes: Cell<usize>,
    /// Scripts that exceeded a shared limit while another was running, and that their runtime has yet to stop.
    evicted: RefCell<Vec<Rc<ResourceUsage>>>,
    context: Cell<BatchContext>,
    cause: Cell<ScriptCause>,
    /// The highest `ScriptCause::root_id` that has been handled.
    highest_root_id: Cell<u64>,
    /// A cause whose `root_id` is above this belongs to the latest move, or to one that came in the same batch.
    previous_root_id: Cell<u64>,
    is_in_task_step: Cell<bool>,
}

impl Ledger {
    pub(in crate::script) fn new(context: BatchContext) -> Self {
        Self { context: Cell::new(context), ..Self::default() }
    }

    /// Starts to account for a script in `sandbox_id`.
    pub(in crate::script) fn register(&self, sandbox_id: SandboxId, mut usage: ResourceUsage) -> Rc<ResourceUsage> {
        let mut usages = self.usages.borrow_mut();
        usage.sandbox_id = sandbox_id;
        usage.ledger_index = usages.len();
        usages.push_mut(Rc::new(usage)).clone()
    }

    pub(in crate::script) fn context(&self) -> BatchContext {
        self.context.get()
    }

    /// Refills the budgets for the time and the moves between the previous context and `context`.
    pub(in crate::script) fn begin_batch(&self, context: BatchContext) {
        let previous = self.context.replace(context);
        let has_new_move = context.latest_root_id != previous.latest_root_id;
        if has_new_move {
            self.previous_root_id.set(previous.latest_root_id);
        }
        let usages = self.usages.borrow();
        for resource in Resource::ALL {
            let elapsed_ticks = match resource.is_computation() {
                true => context.compute_ticks.saturating_sub(previous.compute_ticks),
                false => context.table_ticks.saturating_sub(previous.table_ticks),
            };
            if elapsed_ticks == 0 && !has_new_move {
                continue;
            }
            if has_new_move {
                for counter in usages.iter().map(|usage| usage.counter(resource)) {
                    counter.refill(counter.move_debt.take());
                }
            }
            if elapsed_ticks > 0 {
                refill_counters(&usages, resource, elapsed_ticks as f64 / TICKS_PER_SECOND);
            }
            self.total_debts[resource as usize]
                .set(usages.iter().map(|usage| usage.counter(resource).debt.get()).sum());
        }
    }

    /// Returns the cause of the input that is being handled.
    pub(in crate::script) fn cause(&self) -> ScriptCause {
        self.cause.get()
    }

    /// Restarts the burst counts if `cause` is the first input of a move.
    pub(in crate::script) fn set_cause(&self, cause: ScriptCause) {
        self.cause.set(cause);
        if cause.root_id > self.highest_root_id.get() {
            self.highest_root_id.set(cause.root_id);
            for counter in self.usages.borrow().iter().flat_map(|usage| &usage.counters) {
                counter.burst.set(0.0);
            }
        }
    }

    /// Runs `step`, whose work and time are charged to the budgets for tasks. Also returns the work units of `usage`.
    pub(in crate::script) fn run_task_step<T>(&self, usage: &ResourceUsage, step: impl FnOnce() -> T) -> (T, f64) {
        self.is_in_task_step.set(true);
        let result = step();
        self.is_in_task_step.set(false);
        usage.counter(Resource::TaskSeconds).burst.take();
        (result, usage.counter(Resource::TaskWork).burst.take())
    }

    pub(in crate::script) fn refill_task_budgets(&self) {
        for resource in [Resource::TaskWork, Resource::TaskSeconds] {
            if self.total_debts[resource as usize].take() > 0.0 {
                for usage in self.usages.borrow().iter() {
                    usage.counter(resource).refill(f64::INFINITY);
                }
            }
        }
    }

    /// Charges `amount` of `resource` to `usage`, and returns true if that script has exceeded no limit.
    pub(in crate::script) fn try_consume(&self, usage: &ResourceUsage, resource: Resource, amount: f64) -> bool {
        let resource = match resource {
            Resource::Work if self.is_in_task_step.get() => Resource::TaskWork,
            Resource::Seconds if self.is_in_task_step.get() => Resource::TaskSeconds,
            other => other,
        };
        if usage.violation().is_none()
            && let Some(violation) = self.add_debt(usage, resource, amount)
        {
            usage.record_violation(violation);
        }
        usage.violation().is_none()
    }

    pub(in crate::script) fn try_consume_work(&self, usage: &ResourceUsage, work_units: usize) -> bool {
        self.try_consume(usage, Resource::Work, work_units as f64)
    }

    /// Returns true if `usage` may print a console line. A script is not stopped for the number of events that another
    /// script raises, so the excess of lines in response to those is only dropped.
    pub(in crate::script) fn try_consume_log_line(&self, usage: &ResourceUsage) -> bool {
        if self.cause().sender.is_none_or(|sender| sender == usage.ledger_index) {
            return self.try_consume(usage, Resource::LogLines, 1.0);
        }
        let resource = Resource::ResponseLogLines;
        let is_within_capacity = usage.counter(resource).debt.get() < resource.budget().capacity;
        usage.violation().is_none() && is_within_capacity && self.add_debt(usage, resource, 1.0).is_none()
    }

    fn add_debt(&self, usage: &ResourceUsage, resource: Resource, amount: f64) -> Option<Violation> {
        let counter = usage.counter(resource);
        let total_debt = &self.total_debts[resource as usize];
        for count in [&counter.burst, &counter.debt, total_debt] {
            count.update(|count| count + amount);
        }
        if self.cause().root_id > self.previous_root_id.get() {
            counter.move_debt.update(|debt| debt + amount);
        }

        let budget = resource.budget();
        let debt = counter.debt.get();
        let shared_capacity = budget.capacity * budget.shared_factor;
        // Max-min fairness: a script is within its share if the total would be in bounds had none used more than it.
        let sum_capped_debts =
            || -> f64 { self.usages.borrow().iter().map(|other| other.counter(resource).debt.get().min(debt)).sum() };
        if counter.burst.get() > budget.burst {
            Some(Violation::Burst(resource))
        } else if debt > budget.capacity {
            Some(Violation::Capacity(resource))
        } else if total_debt.get() > shared_capacity && !usage.is_api() && sum_capped_debts() > shared_capacity {
            Some(Violation::SharedCapacity(resource))
        } else {
            None
        }
    }

    /// Charges `usage` for `command`, whose JSON had `byte_count` bytes, and for the reply that the host will queue.
    /// Returns the cause to send it with, or `None` if the script has exceeded a limit.
    pub(in crate::script) fn try_consume_command(
        &self,
        usage: &ResourceUsage,
        command: &ScriptCommand,
        byte_count: usize,
    ) -> Option<ScriptCause> {
        let context = self.context();
        let is_mod = usage.sandbox_id != SandboxId::TABLE_SCRIPTS;
        let work_units = match command {
            ScriptCommand::Spawn(spawn) => {
                self.try_consume(usage, Resource::Spawns, 1.0);
                self.try_consume(usage, Resource::SpawnBytes, byte_count as f64);
                spawn.entity.data.contents.len() * WORK_UNITS_PER_COPIED_ITEM
            }
            ScriptCommand::SendChat { .. } | ScriptCommand::ShowToast { .. } | ScriptCommand::PlaySound { .. } => {
                self.try_consume(usage, Resource::Announcements, 1.0);
                0
            }
            ScriptCommand::QueryPieces { .. } if is_mod => context.piece_count * WORK_UNITS_PER_COPIED_ITEM,
            ScriptCommand::QueryPieces { .. } => context.piece_count * WORK_UNITS_PER_SHARED_ITEM,
            ScriptCommand::QueryZones { .. } => context.zone_count * WORK_UNITS_PER_COPIED_ITEM,
            ScriptCommand::QuerySnapPoints => context.snap_point_count * WORK_UNITS_PER_COPIED_ITEM,
            _ => 0,
        };
        let mut cause = self.cause();
        if command.is_table_mutation() {
            // Only a script that raised one of the chain's later events is part of the cycle. Others merely observe it.
            let sender_bit = 1 << (usage.ledger_index % u64::BITS as usize);
            if cause.depth > MAX_EVENT_DEPTH && cause.deep_sender_mask & sender_bit != 0 {
                usage.record_violation(Violation::EventDepth);
            }
            if cause.depth > MAX_EVENT_DEPTH / 2 {
                cause.deep_sender_mask |= sender_bit;
            }
            cause.sender = Some(usage.ledger_index);
        }
        if command.can_create_piece() {
            self.context.set(BatchContext { piece_count: context.piece_count + 1, ..context });
        }
        self.try_consume_work(usage, work_units).then_some(cause)
    }

    /// Returns true if the current event must not be dispatched: it is one of a flood that a stopped script raised, and
    /// would exhaust the budgets of the scripts that listen.
    pub(in crate::script) fn should_discard_event(&self) -> bool {
        let usages = self.usages.borrow();
        let is_near_limit = |usage: &Rc<ResourceUsage>| {
            Resource::ALL.into_iter().filter(|resource| *resource != Resource::ResponseLogLines).any(|resource| {
                usage.counter(resource).burst.get() > resource.budget().burst * STOPPED_SENDER_BURST_FRACTION
            })
        };
        self.cause().sender.and_then(|sender| usages.get(sender)).is_some_and(|sender| sender.violation().is_some())
            && usages.iter().filter(|usage| usage.violation().is_none() && !usage.is_api()).any(is_near_limit)
    }

    /// Records the violations that follow if `usage` allocates `byte_count` more, in a heap of `sandbox_heap_bytes`.
    pub(super) fn check_allocation(&self, usage: &ResourceUsage, byte_count: usize, sandbox_heap_bytes: usize) {
        // The API allocates on behalf of all the scripts of its sandbox.
        let limit_bytes = MAX_SCRIPT_MEMORY_BYTES + if usage.is_api() { MAX_SANDBOX_MEMORY_BYTES } else { 0 };
        if usage.allocated_bytes.get().saturating_add(byte_count) > limit_bytes {
            usage.record_violation(Violation::Memory { limit_bytes });
        }
        for (sandbox_id, heap_bytes, limit_bytes) in [
            (Some(usage.sandbox_id), sandbox_heap_bytes, MAX_SANDBOX_MEMORY_BYTES),
            (None, self.total_heap_bytes.get(), MAX_TOTAL_MEMORY_BYTES),
        ] {
            if usage.violation().is_some() || heap_bytes + byte_count <= limit_bytes {
                continue;
            }
            let has_evicted = self.evict_largest_script(sandbox_id, limit_bytes, usage, byte_count);
            if !has_evicted
                && !usage.is_api()
                && heap_bytes > limit_bytes + MAX_SCRIPT_MEMORY_BYTES
                && usage.allocated_bytes.get() + byte_count > GUARANTEED_MEMORY_BYTES
            {
                usage.record_violation(Violation::Memory { limit_bytes });
            }
        }
    }

    /// Records a violation for the largest running script of `sandbox_id`, or of all sandboxes, if they would together
    /// exceed `limit_bytes` once `requester` has allocated `byte_count`. Returns true if so.
    fn evict_largest_script(
        &self,
        sandbox_id: Option<SandboxId>,
        limit_bytes: usize,
        requester: &ResourceUsage,
        byte_count: usize,
    ) -> bool {
        let usages = self.usages.borrow();
        let running = usages
            .iter()
            .filter(|usage| usage.violation().is_none() && sandbox_id.is_none_or(|id| id == usage.sandbox_id));
        let count_bytes = |usage: &&Rc<ResourceUsage>| {
            usage.allocated_bytes.get() + if usage.ledger_index == requester.ledger_index { byte_count } else { 0 }
        };
        if running.clone().map(|usage| count_bytes(&usage)).sum::<usize>() <= limit_bytes {
            return false;
        }
        let Some(largest) = running.filter(|usage| !usage.is_api()).max_by_key(count_bytes) else { return false };
        largest.record_violation(Violation::Memory { limit_bytes });
        self.evicted.borrow_mut().push(largest.clone());
        true
    }

    pub(in crate::script) fn has_evicted_scripts(&self, sandbox_id: SandboxId) -> bool {
        self.evicted.borrow().iter().any(|usage| usage.sandbox_id == sandbox_id)
    }

    /// Takes the scripts of `sandbox_id` whose violation may have been recorded while they were not running.
    pub(in crate::script) fn take_evicted_scripts(&self, sandbox_id: SandboxId) -> Vec<Rc<ResourceUsage>> {
        self.evicted.borrow_mut().extract_if(.., |usage| usage.sandbox_id == sandbox_id).collect()
    }
}

/// Restarts each burst count of `resource`, and refills each debt for `elapsed_seconds`. The refills are reduced in
/// proportion if those of the running scripts would together exceed the shared rate.
fn refill_counters(usages: &[Rc<ResourceUsage>], resource: Resource, elapsed_seconds: f64) {
    let budget = resource.budget();
    let full_refill = budget.refill_per_second * elapsed_seconds;
    let compute_demand = |usage: &ResourceUsage| usage.counter(resource).debt.get().min(full_refill);
    let is_sharing = |usage: &ResourceUsage| usage.violation().is_none() && !usage.is_api();
    let total_demand: f64 = usages.iter().filter(|usage| is_sharing(usage)).map(|usage| compute_demand(usage)).sum();
    let scale = (full_refill * budget.shared_factor / total_demand).min(1.0);
    for usage in usages {
        let counter = usage.counter(resource);
        counter.burst.set(0.0);
        counter.refill(compute_demand(usage) * if is_sharing(usage) { scale } else { 1.0 });
    }
}

#[cfg(test)]
mod tests {
    use super::{BatchContext, Ledger, Resource, ResourceUsage, SandboxId, ScriptCause, Violation};
    use std::rc::Rc;

    fn register_script(ledger: &Ledger) -> Rc<ResourceUsage> {
        ledger.register(SandboxId::TABLE_SCRIPTS, ResourceUsage::new(1, "script", Vec::new()))
    }

    fn advance_clocks(ledger: &Ledger, table_ticks: u64, compute_ticks: u64) {
        let mut context = ledger.context();
        context.table_ticks += table_ticks;
        context.compute_ticks += compute_ticks;
        ledger.begin_batch(context);
    }

    fn begin_move(ledger: &Ledger) {
        let root_id = ledger.context().latest_root_id + 1;
        ledger.begin_batch(BatchContext { latest_root_id: root_id, ..ledger.context() });
        ledger.set_cause(ScriptCause { root_id, ..ScriptCause::default() });
    }

    #[test]
    fn nine_tenths_of_each_refill_rate_lasts_for_six_hours() {
        let ledger = Ledger::default();
        let usage = register_script(&ledger);
        for _ in 0..6 * 3600 {
            advance_clocks(&ledger, 90, 90);
            for resource in Resource::ALL {
                assert!(ledger.try_consume(&usage, resource, resource.budget().refill_per_second * 0.9));
            }
        }
    }

    #[test]
    fn every_move_may_use_a_whole_burst() {
        let ledger = Ledger::default();
        let usage = register_script(&ledger);
        for _ in 0..100 {
            begin_move(&ledger);
            assert!(ledger.try_consume(&usage, Resource::Work, 300e6));
        }
        assert!(!ledger.try_consume(&usage, Resource::Work, 1.0));
        assert_eq!(usage.violation(), Some(Violation::Burst(Resource::Work)));
    }

    #[test]
    fn moves_do_not_refill_what_ticks_consume() {
        let ledger = Ledger::default();
        let usage = register_script(&ledger);
        let completed_ticks = (0..100).take_while(|_| {
            begin_move(&ledger);
            advance_clocks(&ledger, 9, 9);
            ledger.set_cause(ScriptCause::default());
            ledger.try_consume(&usage, Resource::Work, 299e6)
        });
        assert_eq!(completed_ticks.count(), 2);
        assert_eq!(usage.violation(), Some(Violation::Capacity(Resource::Work)));
    }

    #[test]
    fn real_time_is_limited_at_once_and_over_ticks() {
        let ledger = Ledger::default();
        let [single_call, many_calls] = [(); 2].map(|()| register_script(&ledger));
        assert!(ledger.try_consume(&single_call, Resource::Seconds, 20.0));
        assert!(!ledger.try_consume(&single_call, Resource::Seconds, 0.01));
        assert!(ledger.try_consume(&many_calls, Resource::Seconds, 19.0));
        advance_clocks(&ledger, 9, 9);
        assert!(!ledger.try_consume(&many_calls, Resource::Seconds, 12.0));
    }

    #[test]
    fn a_shared_limit_stops_the_heavy_scripts_and_not_a_light_one() {
        let ledger = Ledger::default();
        let light = register_script(&ledger);
        let heavy: Vec<_> = (0..16).map(|_| register_script(&ledger)).collect();
        for _ in 0..300 {
            advance_clocks(&ledger, 9, 9);
            for usage in &heavy {
                ledger.try_consume(usage, Resource::Work, 20e6);
            }
            assert!(ledger.try_consume(&light, Resource::Work, 1e6));
        }
        assert!(heavy.iter().all(|usage| usage.violation().is_some()));
        assert!(heavy.iter().any(|usage| usage.violation() == Some(Violation::SharedCapacity(Resource::Work))));
    }
}
