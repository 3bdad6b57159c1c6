//! Spawns the script thread, and connects the runner to a script language.

use super::budget::MAX_STACK_BYTES;
use super::js;
use super::messages::{ScriptInput, ScriptOutput};
use super::runner::ScriptRunner;
use crate::pack::AssetLoader;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};

/// Leaves space for native frames beyond the stack limit that a runtime enforces on scripts.
const THREAD_STACK_BYTES: usize = MAX_STACK_BYTES * 4;

/// What the script thread is to do next. Each is answered by its outputs, and then by [`ScriptOutput::BatchDone`].
pub enum ScriptJob {
    /// Handles the host's `inputs`. Without `is_real_time`, no tick or veto can be waiting, so the thread may block.
    Batch { inputs: Vec<ScriptInput>, is_real_time: bool },
    /// Continues the scripts' searches and evaluations for a few milliseconds.
    BackgroundSlice,
}

/// The channels to a running script thread. The thread exits when `jobs` is dropped.
pub struct ScriptThread {
    pub jobs: Sender<ScriptJob>,
    pub outputs: Receiver<ScriptOutput>,
    has_background_work: Arc<AtomicBool>,
}

impl ScriptThread {
    /// Pieces that scripts spawn read their files from `pack_path`. With `loads_render_assets`, their models and images
    /// are also decoded and sent as [`ScriptOutput::Assets`].
    pub fn spawn(pack_path: Option<PathBuf>, loads_render_assets: bool) -> std::io::Result<Self> {
        let (job_sender, job_receiver) = channel();
        let (output_sender, output_receiver) = channel();
        let has_background_work = Arc::new(AtomicBool::new(false));
        let thread =
            Self { jobs: job_sender, outputs: output_receiver, has_background_work: has_background_work.clone() };
        std::thread::Builder::new().name("scripts".into()).stack_size(THREAD_STACK_BYTES).spawn(move || {
            let asset_loader = AssetLoader::from_pack_path(pack_path.as_deref());
            let mut runner = ScriptRunner::new(js::create_runtime, asset_loader, loads_render_assets, output_sender);
            for job in job_receiver {
                match job {
                    ScriptJob::Batch { inputs, is_real_time } => runner.process_batch(inputs, is_real_time),
                    ScriptJob::BackgroundSlice => runner.run_background_slice(),
                }
                has_background_work.store(runner.has_background_work(), Ordering::Release);
                runner.finish_job();
            }
        })?;
        Ok(thread)
    }

    /// Returns true if a [`ScriptJob::BackgroundSlice`] has work to do, as of the latest job that has been answered.
    pub fn has_background_work(&self) -> bool {
        self.has_background_work.load(Ordering::Acquire)
    }
}
