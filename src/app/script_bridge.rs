//! [`ScriptBridge`] passes a host's script inputs to the script thread, and that thread's outputs back to the host.
//!
//! The owner of the host calls [`ScriptBridge::run_until_idle`] after requests and ticks. The thread is spawned with
//! the first batch of inputs, so a game without scripts has none.
//!
//! While the host has no input for them, the scripts' searches run in slices. The host does not count those as busy,
//! so an event or a veto waits for one slice at most.

use crate::host::{Host, HostInput};
use crate::pack::Assets;
use crate::script::{ScriptJob, ScriptOutput, ScriptThread};
use std::path::PathBuf;
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

/// The connection between a host and its script thread. Each loaded game needs a new one.
pub struct ScriptBridge {
    pack_path: Option<PathBuf>,
    loads_assets: bool,
    script_thread: Option<ScriptThread>,
    has_failed: bool,
    is_slice_running: bool,
    /// The models and images of pieces that scripts have spawned, for the owner to take.
    pub pending_assets: Vec<Assets>,
}

impl ScriptBridge {
    /// Pieces that scripts spawn read their files from `pack_path`. `pending_assets` is filled only if `loads_assets`.
    pub fn new(pack_path: Option<PathBuf>, loads_assets: bool) -> Self {
        Self {
            pack_path,
            loads_assets,
            script_thread: None,
            has_failed: false,
            is_slice_running: false,
            pending_assets: Vec::new(),
        }
    }

    /// Returns true once the thread has panicked or could not be spawned. The game's rules are then not enforced.
    pub fn has_failed(&self) -> bool {
        self.has_failed
    }

    /// Drops the thread, which has cached the pack's files, and completes its unfinished batches in `host`. The next
    /// batch spawns a new thread.
    pub fn reset_thread(&mut self, host: &mut Host) {
        self.script_thread = None;
        self.is_slice_running = false;
        while host.has_busy_scripts() {
            host.handle(HostInput::ScriptOutput(ScriptOutput::BatchDone));
        }
    }

    /// Exchanges messages until the scripts are idle and their searches have ended, or until `deadline` if that
    /// is sooner.
    pub fn run_until_idle(&mut self, host: &mut Host, deadline: Option<Instant>) {
        loop {
            // Inputs wait while scripts are busy, so that a run without a deadline does not depend on timing.
            if !host.has_busy_scripts() && !self.is_slice_running {
                if let Some(inputs) = host.take_script_inputs() {
                    self.send_job(ScriptJob::Batch { inputs, is_real_time: deadline.is_some() });
                } else if !self.has_failed && self.script_thread.as_ref().is_some_and(ScriptThread::has_background_work)
                {
                    self.is_slice_running = true;
                    self.send_job(ScriptJob::BackgroundSlice);
                } else {
                    return;
                }
            }
            let timeout = deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()));
            if timeout.is_zero() {
                return;
            }
            match self.receive_output(timeout) {
                Ok(ScriptOutput::Assets(assets)) => self.pending_assets.push(assets),
                Ok(ScriptOutput::BatchDone) if self.is_slice_running => self.is_slice_running = false,
                Ok(output) => {
                    host.handle(HostInput::ScriptOutput(output));
                }
                Err(RecvTimeoutError::Timeout) => return,
                // The thread could not be spawned or has panicked, so the host must not wait for this batch.
                Err(RecvTimeoutError::Disconnected) => {
                    self.has_failed = true;
                    self.is_slice_running = false;
                    host.handle(HostInput::ScriptOutput(ScriptOutput::BatchDone));
                }
            }
        }
    }

    /// Lets a script store the move that it is waiting on, so that a save agrees with its saved data. It gives up at
    /// `deadline`.
    pub fn finish_script_move(&mut self, host: &mut Host, deadline: Option<Instant>) {
        while host.has_unsaved_script_move() && deadline.is_none_or(|deadline| Instant::now() < deadline) {
            host.handle(HostInput::FinishScriptMove);
            self.run_until_idle(host, deadline);
        }
    }

    fn send_job(&mut self, job: ScriptJob) {
        if self.script_thread.is_none() {
            match ScriptThread::spawn(self.pack_path.clone(), self.loads_assets) {
                Ok(thread) => self.script_thread = Some(thread),
                Err(error) => tracing::info!("The script thread could not be spawned: {error}"),
            }
        }
        if let Some(thread) = &self.script_thread {
            // If the thread has stopped, `receive_output` reports that.
            thread.jobs.send(job).ok();
        }
    }

    fn receive_output(&self, timeout: Duration) -> Result<ScriptOutput, RecvTimeoutError> {
        self.script_thread.as_ref().ok_or(RecvTimeoutError::Disconnected)?.outputs.recv_timeout(timeout)
    }
}
