//! The interface between the runner and a script language.
//!
//! The runner creates a [`ScriptRuntime`] for each sandbox with a [`RuntimeFactory`], and calls it for each input. The
//! runtime sends commands and console lines to the host through the shared [`RunContext`].

use super::budget::{Ledger, MAX_LOG_LINE_CHARS};
use super::messages::{Roster, ScriptEvent, ScriptOutput, ScriptReply};
use super::models::ModelService;
use crate::pack::AssetLoader;
use crate::table::{Capability, Entity, SandboxId, Script, ScriptAttachment, sanitize_line_with_limit};
use std::cell::{Cell, RefCell};
use std::error::Error;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::Instant;

/// One sandbox of one language, which runs either all the table scripts or one mod.
///
/// A script's errors are printed on the script console and not returned. An implementation must keep each script within
/// the limits of `budget`, and stop one that exceeds them without disturbing the others.
pub(super) trait ScriptRuntime {
    /// Runs a new instance of `script`. `attachment` has a table script's piece and variables, and is `None` for a mod.
    fn start(&mut self, script: &Script, attachment: Option<&ScriptAttachment>);

    /// Calls the handlers of `event`.
    fn dispatch_event(&mut self, event: &ScriptEvent);

    /// Calls the handlers of `event` until one vetoes it, and returns that one's reason, which may be empty.
    /// A handler that fails to answer vetoes the event, and so does one of a script that has been stopped.
    fn check_veto(&mut self, event: &ScriptEvent) -> Option<String>;

    /// Delivers `reply` to the script that waits for `request_id`.
    fn resolve_request(&mut self, request_id: u32, reply: &ScriptReply);

    /// Runs the work that earlier calls deferred, until there is none. The runner calls it after every input.
    fn run_jobs(&mut self);

    /// Returns true if a script has a search or an evaluation in progress.
    fn has_tasks(&self) -> bool;

    /// Does a little of that work. It waits for a model until `deadline` at most. The sequence of the steps that do
    /// anything must not depend on timing.
    fn run_task_step(&mut self, deadline: Instant);

    /// Returns true if no script can run in this sandbox again, so that its memory can be released.
    fn is_finished(&self) -> bool;

    /// Replaces the roster that scripts read.
    fn update_roster(&mut self, roster: &Roster);

    /// Replaces each bot in that roster whose model has since been found not to run.
    fn refresh_fallback_bots(&mut self);

    /// Makes `piece` the state that scripts read under its name. It precedes each call that refers to the piece.
    fn update_piece_snapshot(&mut self, piece: &Arc<Entity>);

    /// Forgets a destroyed piece, after the handlers of its destruction have run.
    fn remove_piece_snapshot(&mut self, piece: &Entity);
}

/// Creates the runtime of a sandbox.
pub(super) type RuntimeFactory = fn(SandboxConfig) -> Result<Box<dyn ScriptRuntime>, Box<dyn Error>>;

/// The arguments of a [`RuntimeFactory`].
pub(super) struct SandboxConfig {
    pub run_context: Rc<RunContext>,
    pub sandbox_id: SandboxId,
    /// What a mod has been granted. `None` for the table scripts, which have a different API.
    pub capabilities: Option<Vec<Capability>>,
}

impl SandboxConfig {
    /// Returns true for the table scripts, and for a mod that has been granted `capability`.
    pub(super) fn has_capability(&self, capability: Capability) -> bool {
        self.capabilities.as_ref().is_none_or(|granted| granted.contains(&capability))
    }
}

/// The state that all sandboxes share, from one `ScriptInput::Reset` to the next.
pub(super) struct RunContext {
    pub epoch: u32,
    pub seed: u64,
    pub ledger: Rc<Ledger>,
    pub asset_loader: Rc<RefCell<AssetLoader>>,
    pub models: Rc<RefCell<ModelService>>,
    /// Set by each output.
    pub has_sent_output: Cell<bool>,
    outputs: Sender<ScriptOutput>,
}

impl RunContext {
    pub(super) fn new(asset_loader: AssetLoader, outputs: Sender<ScriptOutput>) -> Self {
        Self {
            epoch: 0,
            seed: 0,
            ledger: Rc::default(),
            models: Rc::new(RefCell::new(ModelService::new(asset_loader.files().cloned()))),
            asset_loader: Rc::new(RefCell::new(asset_loader)),
            has_sent_output: Cell::default(),
            outputs,
        }
    }

    /// Returns the context of the next run, which keeps the asset loader, the models and the channel.
    pub(super) fn create_next(&self, epoch: u32, seed: u64) -> Self {
        let asset_loader = self.asset_loader.clone();
        let ledger = Rc::new(Ledger::new(self.ledger.context()));
        Self {
            epoch,
            seed,
            ledger,
            asset_loader,
            models: self.models.clone(),
            has_sent_output: Cell::default(),
            outputs: self.outputs.clone(),
        }
    }

    pub(super) fn send_output(&self, output: ScriptOutput) {
        self.has_sent_output.set(true);
        // This fails only when the host has dropped the thread, which then exits.
        self.outputs.send(output).ok();
    }

    /// Prints `text` on the script console, as one line of at most [`MAX_LOG_LINE_CHARS`].
    pub(super) fn print_line(&self, text: &str) {
        self.send_output(ScriptOutput::ConsoleLine(sanitize_line_with_limit(text, MAX_LOG_LINE_CHARS)));
    }
}
