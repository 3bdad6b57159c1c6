//! [`ScriptRunner`] handles the host's inputs on the script thread, one batch at a time.
//!
//! It decides which scripts start and in which order, and routes events and replies to each sandbox. It knows a
//! sandbox only as a [`ScriptRuntime`].

use super::messages::{
    Roster, ScriptEvent, ScriptEventKind, ScriptEventPayload, ScriptInput, ScriptOutput, ScriptReply,
};
use super::models::JOB_TIMEOUT;
use super::runtime::{RunContext, RuntimeFactory, SandboxConfig, ScriptRuntime};
use crate::pack::AssetLoader;
use crate::table::{Capability, Entity, EventName, SandboxId, Script, ScriptAttachment, ScriptCode, ScriptSet};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

/// How long searches run before the host's inputs are looked at again. A slice ends only between two steps.
const SLICE_DURATION: Duration = Duration::from_millis(2);
/// How long a batch waits in play for the model of a seated bot. A missing or truncated file is noticed by then.
const REAL_TIME_PROBE_TIMEOUT: Duration = Duration::from_millis(5);

/// Identifies an instance of a table script. A script runs at most once on each piece, and once on the scene.
#[derive(PartialEq, Eq, Hash)]
struct InstanceKey {
    script_id: String,
    piece_name: Option<Arc<str>>,
}

impl InstanceKey {
    fn new(attachment: &ScriptAttachment) -> Self {
        Self { script_id: attachment.script_id.clone(), piece_name: attachment.object_name.clone() }
    }
}

/// Owns the sandboxes of one game.
pub(super) struct ScriptRunner {
    create_runtime: RuntimeFactory,
    run_context: Rc<RunContext>,
    loads_render_assets: bool,
    /// The latest roster, for sandboxes that are created after it arrived.
    roster: Option<Arc<Roster>>,
    /// How many models were known not to run at the latest [`Self::refresh_fallback_bots`].
    model_failure_count: usize,
    script_set: Arc<ScriptSet>,
    sandboxes: BTreeMap<SandboxId, Box<dyn ScriptRuntime>>,
    started_instances: FxHashSet<InstanceKey>,
}

impl ScriptRunner {
    pub(super) fn new(
        create_runtime: RuntimeFactory,
        asset_loader: AssetLoader,
        loads_render_assets: bool,
        outputs: Sender<ScriptOutput>,
    ) -> Self {
        Self {
            create_runtime,
            run_context: Rc::new(RunContext::new(asset_loader, outputs)),
            loads_render_assets,
            roster: None,
            model_failure_count: 0,
            script_set: Arc::default(),
            sandboxes: BTreeMap::new(),
            started_instances: FxHashSet::default(),
        }
    }

    /// Handles each of `inputs`. Without `is_real_time`, it waits until the model of each seated bot has been tried.
    pub(super) fn process_batch(&mut self, inputs: Vec<ScriptInput>, is_real_time: bool) {
        let probe_deadline = Instant::now() + if is_real_time { REAL_TIME_PROBE_TIMEOUT } else { JOB_TIMEOUT };
        for input in inputs {
            if let ScriptInput::UpdateRoster(roster) = &input {
                self.run_context.models.borrow_mut().probe_models(roster, probe_deadline);
            }
            self.handle_input(input);
            self.run_jobs();
        }
        // A script may have been evicted for memory by one in a later sandbox.
        self.run_jobs();
    }

    fn has_tasks(&self) -> bool {
        self.sandboxes.values().any(|sandbox| sandbox.has_tasks())
    }

    pub(super) fn has_background_work(&self) -> bool {
        self.has_tasks() || self.run_context.models.borrow().has_pending_probes()
    }

    /// Runs the scripts' tasks for [`SLICE_DURATION`]. It also ends after a step that has sent an output, so that the
    /// host answers at the same point of a search on every device.
    pub(super) fn run_background_slice(&mut self) {
        let deadline = Instant::now() + SLICE_DURATION;
        self.run_context.has_sent_output.set(false);
        while !self.run_context.has_sent_output.get()
            && Instant::now() < deadline
            && let Some(sandbox) = self.sandboxes.values_mut().find(|sandbox| sandbox.has_tasks())
        {
            sandbox.run_task_step(deadline);
            self.refresh_fallback_bots();
            self.run_jobs();
        }
        if let Some(roster) = &self.roster {
            self.run_context.models.borrow_mut().probe_models(roster, deadline);
        }
        self.refresh_fallback_bots();
    }

    fn refresh_fallback_bots(&mut self) {
        let failure_count = self.run_context.models.borrow().count_failures();
        if std::mem::replace(&mut self.model_failure_count, failure_count) != failure_count
            && let Some(sandbox) = self.sandboxes.get_mut(&SandboxId::TABLE_SCRIPTS)
        {
            sandbox.refresh_fallback_bots();
        }
    }

    /// Sends the last outputs of a batch or a slice.
    pub(super) fn finish_job(&self) {
        if self.loads_render_assets {
            self.send_pending_assets();
        }
        self.run_context.send_output(ScriptOutput::BatchDone);
    }

    fn run_jobs(&mut self) {
        self.sandboxes.retain(|_, sandbox| {
            sandbox.run_jobs();
            !sandbox.is_finished()
        });
    }

    fn send_pending_assets(&self) {
        let mut asset_loader = self.run_context.asset_loader.borrow_mut();
        if !asset_loader.has_pending_assets() {
            return;
        }
        let (assets, problems) = asset_loader.take_assets();
        for problem in problems {
            self.run_context.print_line(&format!("using a stand-in for {problem}"));
        }
        self.run_context.send_output(ScriptOutput::Assets(assets));
    }

    fn handle_input(&mut self, input: ScriptInput) {
        match input {
            ScriptInput::BeginBatch(context) => {
                let ledger = &self.run_context.ledger;
                if context.table_ticks > ledger.context().table_ticks && !self.has_tasks() {
                    ledger.refill_task_budgets();
                }
                ledger.begin_batch(context);
            }
            ScriptInput::Reset { epoch, seed } => {
                self.run_context = Rc::new(self.run_context.create_next(epoch, seed));
                self.sandboxes.clear();
                self.started_instances.clear();
                self.script_set = Arc::default();
            }
            ScriptInput::UpdateRoster(roster) => {
                for sandbox in self.sandboxes.values_mut() {
                    sandbox.update_roster(&roster);
                }
                self.roster = Some(roster);
            }
            ScriptInput::StartTableScripts { cause, script_set, pieces } => {
                self.run_context.ledger.set_cause(cause);
                self.script_set = script_set;
                self.start_table_scripts(&pieces);
            }
            ScriptInput::AttachScript { cause, script_set, attachment, piece } => {
                self.run_context.ledger.set_cause(cause);
                self.script_set = script_set;
                if let Some(sandbox) = self.get_or_create_sandbox(SandboxId::TABLE_SCRIPTS, None)
                    && let Some(piece) = &piece
                {
                    sandbox.update_piece_snapshot(piece);
                }
                self.attach_script(&attachment);
            }
            ScriptInput::StartMod { cause, sandbox_id, definition } => {
                self.run_context.ledger.set_cause(cause);
                if let Some(sandbox) = self.get_or_create_sandbox(sandbox_id, Some(definition.capabilities)) {
                    sandbox.start(&definition.script, None);
                }
            }
            ScriptInput::Event { cause, sandbox_id, event } => {
                self.run_context.ledger.set_cause(cause);
                self.dispatch_event(sandbox_id, &event);
            }
            ScriptInput::CheckVeto { cause, events } => {
                self.run_context.ledger.set_cause(cause);
                let reason = self.check_vetoes(&events);
                self.run_context.send_output(ScriptOutput::VetoResult { cause, reason });
            }
            ScriptInput::Reply { cause, sandbox_id, request_id, reply } => {
                self.run_context.ledger.set_cause(cause);
                self.resolve_request(sandbox_id, request_id, &reply);
            }
        }
    }

    /// Returns `None`, and prints the error on the script console, if the runtime cannot be created.
    fn get_or_create_sandbox(
        &mut self,
        sandbox_id: SandboxId,
        capabilities: Option<Vec<Capability>>,
    ) -> Option<&mut Box<dyn ScriptRuntime>> {
        if !self.sandboxes.contains_key(&sandbox_id) {
            let config = SandboxConfig { run_context: self.run_context.clone(), sandbox_id, capabilities };
            let mut sandbox = match (self.create_runtime)(config) {
                Ok(sandbox) => sandbox,
                Err(error) => {
                    self.run_context.print_line(&format!("[load] no sandbox: {error}"));
                    return None;
                }
            };
            if let Some(roster) = &self.roster {
                sandbox.update_roster(roster);
            }
            self.sandboxes.insert(sandbox_id, sandbox);
        }
        self.sandboxes.get_mut(&sandbox_id)
    }

    /// Starts the scene scripts, then those that the definitions of `pieces` name, then those that the script set
    /// attaches to one of `pieces`. Games rely on this order, which is Dicey Table's.
    fn start_table_scripts(&mut self, pieces: &[Arc<Entity>]) {
        let Some(sandbox) = self.get_or_create_sandbox(SandboxId::TABLE_SCRIPTS, None) else { return };
        for piece in pieces {
            sandbox.update_piece_snapshot(piece);
        }
        let script_set = self.script_set.clone();
        for attachment in script_set.attachments.iter().filter(|attachment| attachment.object_name.is_none()) {
            self.attach_script(attachment);
        }
        for attachment in pieces.iter().filter_map(|piece| find_piece_attachment(piece)) {
            self.attach_script(&attachment);
        }
        for attachment in &script_set.attachments {
            if pieces.iter().any(|piece| attachment.object_name.as_ref() == Some(&piece.name)) {
                self.attach_script(attachment);
            }
        }
        self.run_jobs();
        let started = ScriptEvent::new(ScriptEventKind::Started, ScriptEventPayload::None);
        self.dispatch_event(SandboxId::TABLE_SCRIPTS, &started);
    }

    /// Starts the instance that `attachment` describes, unless it has been started.
    fn attach_script(&mut self, attachment: &ScriptAttachment) {
        let Some(sandbox) = self.sandboxes.get_mut(&SandboxId::TABLE_SCRIPTS) else { return };
        if !self.started_instances.insert(InstanceKey::new(attachment)) {
            return;
        }
        let id = &attachment.script_id;
        match self.script_set.scripts.iter().find(|script| script.id == *id) {
            Some(script) => sandbox.start(script, Some(attachment)),
            None => {
                let code = ScriptCode::Missing("there is no such script".into());
                sandbox.start(&Script { id: id.clone(), name: id.clone(), code }, Some(attachment));
            }
        }
    }

    /// A piece's own script starts before its `Created` event, and its snapshot outlives its `Destroyed` event.
    fn dispatch_event(&mut self, sandbox_id: SandboxId, event: &ScriptEvent) {
        let Some(sandbox) = self.sandboxes.get_mut(&sandbox_id) else { return };
        update_event_snapshots(sandbox.as_mut(), event);
        match (event.kind, &event.piece) {
            (ScriptEventKind::Table(EventName::Created), Some(piece)) => {
                if let Some(attachment) = find_piece_attachment(piece) {
                    self.attach_script(&attachment);
                }
                if let Some(sandbox) = self.sandboxes.get_mut(&sandbox_id) {
                    sandbox.dispatch_event(event);
                }
            }
            (ScriptEventKind::Table(EventName::Destroyed), Some(piece)) => {
                sandbox.dispatch_event(event);
                sandbox.remove_piece_snapshot(piece);
                if let Some(attachment) = find_piece_attachment(piece) {
                    self.started_instances.remove(&InstanceKey::new(&attachment));
                }
            }
            _ => sandbox.dispatch_event(event),
        }
    }

    /// Returns the reason of the first veto, if the table scripts veto one of `events`.
    fn check_vetoes(&mut self, events: &[ScriptEvent]) -> Option<String> {
        let sandbox = self.sandboxes.get_mut(&SandboxId::TABLE_SCRIPTS)?;
        events.iter().find_map(|event| {
            update_event_snapshots(sandbox.as_mut(), event);
            sandbox.check_veto(event)
        })
    }

    fn resolve_request(&mut self, sandbox_id: SandboxId, request_id: u32, reply: &ScriptReply) {
        let Some(sandbox) = self.sandboxes.get_mut(&sandbox_id) else { return };
        if let ScriptReply::Pieces(pieces) = reply {
            for piece in pieces {
                sandbox.update_piece_snapshot(piece);
            }
        }
        sandbox.resolve_request(request_id, reply);
    }
}

fn update_event_snapshots(sandbox: &mut dyn ScriptRuntime, event: &ScriptEvent) {
    for piece in event.piece.iter().chain(&event.related_piece) {
        sandbox.update_piece_snapshot(piece);
    }
}

/// Returns the script of the definition of `piece`.
fn find_piece_attachment(piece: &Entity) -> Option<ScriptAttachment> {
    let script = piece.data.definition.script.as_ref()?;
    Some(ScriptAttachment {
        script_id: script.script_id.clone(),
        object_name: Some(piece.name.clone()),
        variables: script.variables.clone().into(),
    })
}
