//! [`InferenceWorker`]: the thread that loads a pack's models, keeps them, and evaluates them.

use super::catalog::ModelSpec;
use super::error::ModelError;
use super::model::{Evaluation, Model};
use super::tensor::Tensor;
use crate::pack::AssetSource;
use std::sync::mpsc::{Receiver, Sender, channel};

/// The limit on the sum of the files of the models that stay loaded. The least recently used are dropped first.
const MAX_LOADED_BYTES: usize = 128 << 20;
/// `rten` recurses along the longest path of a graph.
const THREAD_STACK_BYTES: usize = 16 << 20;

/// Why a job of an [`InferenceWorker`] failed.
#[derive(Debug)]
pub enum InferenceError {
    /// The model cannot be run at all.
    Load(ModelError),
    /// The model cannot be run on these inputs.
    Evaluate(ModelError),
}

pub type InferenceResult = Result<Evaluation, InferenceError>;

struct Job {
    spec: ModelSpec,
    inputs: Option<Vec<Tensor>>,
    reply: Sender<InferenceResult>,
}

/// The loaded models with their ids, from the least to the most recently used.
struct ModelCache {
    files: AssetSource,
    models: Vec<(String, Model)>,
}

impl ModelCache {
    fn get_or_load(&mut self, spec: &ModelSpec) -> Result<&mut Model, ModelError> {
        let model = match self.models.iter().position(|(id, _)| *id == spec.id) {
            Some(index) => self.models.remove(index).1,
            None => Model::load(&self.files, spec)?,
        };
        while model.byte_count + self.models.iter().map(|(_, model)| model.byte_count).sum::<usize>() > MAX_LOADED_BYTES
            && !self.models.is_empty()
        {
            self.models.remove(0);
        }
        Ok(&mut self.models.push_mut((spec.id.clone(), model)).1)
    }

    fn run_job(&mut self, job: &Job) -> InferenceResult {
        let model = self.get_or_load(&job.spec).map_err(InferenceError::Load)?;
        let Some(inputs) = &job.inputs else { return Ok(Evaluation::default()) };
        model.evaluate(inputs).map_err(InferenceError::Evaluate)
    }
}

/// Runs jobs one at a time, in order. The thread exits once this is dropped and its jobs are done.
pub struct InferenceWorker {
    jobs: Sender<Job>,
}

impl InferenceWorker {
    /// Models are read from `files`.
    pub fn spawn(files: AssetSource) -> std::io::Result<Self> {
        let (jobs, receiver) = channel::<Job>();
        std::thread::Builder::new().name("inference".into()).stack_size(THREAD_STACK_BYTES).spawn(move || {
            let mut cache = ModelCache { files, models: Vec::new() };
            for job in receiver {
                // This fails only when the scripts have been restarted, and no longer wait.
                job.reply.send(cache.run_job(&job)).ok();
            }
        })?;
        Ok(Self { jobs })
    }

    /// Evaluates the model of `spec` on `inputs`. Without them it is only loaded, and the result has no outputs.
    pub fn submit_job(&self, spec: ModelSpec, inputs: Option<Vec<Tensor>>) -> Receiver<InferenceResult> {
        let (reply, receiver) = channel();
        // If the thread has stopped, `receiver` reports that.
        self.jobs.send(Job { spec, inputs, reply }).ok();
        receiver
    }
}
