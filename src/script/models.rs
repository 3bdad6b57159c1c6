//! [`ModelService`]: the script thread's access to the pack's models, which an `InferenceWorker` runs.
//!
//! Nothing is read until a script names a model or a bot is seated. The service outlives restarts of the scripts, so an
//! undo reloads nothing. It remembers which models cannot be run, and names the fallback of each bot that needs one.

use super::messages::Roster;
use crate::import::read_ai_catalog;
use crate::inference::{AiCatalog, BotSpec, Evaluation, InferenceError, InferenceResult, InferenceWorker, Tensor};
use crate::pack::AssetSource;
use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

/// A model that takes longer to load and to evaluate is treated as one that cannot be run.
pub(super) const JOB_TIMEOUT: Duration = Duration::from_secs(60);

/// Why a script gets no outputs from a model.
#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum EvaluationError {
    #[error("the manifest's aiModels has no model {0:?}")]
    UnknownModel(String),
    #[error("the model {model_id:?} cannot be run: {cause}")]
    Unavailable { model_id: String, cause: String },
    #[error("the model {model_id:?} cannot be evaluated: {cause}")]
    InvalidInputs { model_id: String, cause: String },
}

/// A job that the worker has been given.
pub(super) struct PendingJob {
    model_id: String,
    pub start_time: Instant,
    receiver: Receiver<InferenceResult>,
}

pub(super) struct ModelService {
    files: Option<AssetSource>,
    catalog: OnceCell<AiCatalog>,
    worker: Option<InferenceWorker>,
    /// Why each model cannot be run, by its id.
    failures: HashMap<String, EvaluationError>,
    /// The ids of the models that have been loaded for a seated bot, or that are being loaded.
    probed_model_ids: HashSet<String>,
    pending_probes: Vec<PendingJob>,
    /// The ids of the bots whose replacement has been reported.
    reported_bot_ids: HashSet<String>,
}

/// The bot that plays instead of one whose model cannot be run.
pub(super) struct Fallback {
    pub bot: BotSpec,
    /// The label of the replaced bot and the reason, the first time that it is replaced.
    pub report: Option<(String, EvaluationError)>,
}

impl ModelService {
    /// `files` is `None` for a game without a pack.
    pub(super) fn new(files: Option<AssetSource>) -> Self {
        Self {
            files,
            catalog: OnceCell::new(),
            worker: None,
            failures: HashMap::new(),
            probed_model_ids: HashSet::new(),
            pending_probes: Vec::new(),
            reported_bot_ids: HashSet::new(),
        }
    }

    fn get_catalog(&self) -> &AiCatalog {
        self.catalog.get_or_init(|| self.files.as_ref().map(read_ai_catalog).unwrap_or_default())
    }

    fn record_failure(&mut self, model_id: &str, cause: impl ToString) -> EvaluationError {
        let error = EvaluationError::Unavailable { model_id: model_id.into(), cause: cause.to_string() };
        self.failures.insert(model_id.into(), error.clone());
        error
    }

    /// Starts to evaluate the model `model_id` on `inputs`, or without them only to load it.
    pub(super) fn submit_job(
        &mut self,
        model_id: &str,
        inputs: Option<Vec<Tensor>>,
    ) -> Result<PendingJob, EvaluationError> {
        if let Some(error) = self.failures.get(model_id) {
            return Err(error.clone());
        }
        let (Some(spec), Some(files)) = (self.get_catalog().find_model(model_id).cloned(), &self.files) else {
            return Err(EvaluationError::UnknownModel(model_id.into()));
        };
        let worker = match self.worker.take().map_or_else(|| InferenceWorker::spawn(files.clone()), Ok) {
            Ok(worker) => self.worker.insert(worker),
            Err(error) => return Err(self.record_failure(model_id, error)),
        };
        Ok(PendingJob {
            model_id: model_id.into(),
            start_time: Instant::now(),
            receiver: worker.submit_job(spec, inputs),
        })
    }

    /// Waits for `job` until `deadline`, and returns `None` if it is still running then.
    pub(super) fn wait_for_job(
        &mut self,
        job: &PendingJob,
        deadline: Instant,
    ) -> Option<Result<Evaluation, EvaluationError>> {
        let model_id = &job.model_id;
        Some(match job.receiver.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(Ok(evaluation)) => Ok(evaluation),
            Ok(Err(InferenceError::Load(error))) => Err(self.record_failure(model_id, error)),
            Ok(Err(InferenceError::Evaluate(error))) => {
                Err(EvaluationError::InvalidInputs { model_id: model_id.clone(), cause: error.to_string() })
            }
            Err(RecvTimeoutError::Timeout) if job.start_time.elapsed() < JOB_TIMEOUT => return None,
            Err(_) => {
                // The thread cannot be interrupted, so other models get a new one.
                self.worker = None;
                Err(self.record_failure(model_id, format!("it gave no result within {} s", JOB_TIMEOUT.as_secs())))
            }
        })
    }

    /// Returns the first bot in the fallback chain of `bot_id` whose model has not failed, or else the last.
    fn select_bot(&self, bot_id: &str) -> Option<&BotSpec> {
        let has_failed = |bot: &BotSpec| bot.model_id.as_ref().is_some_and(|id| self.failures.contains_key(id));
        let list_chain = || self.get_catalog().list_fallback_chain(bot_id);
        list_chain().find(|bot| !has_failed(bot)).or_else(|| list_chain().last())
    }

    /// Loads the models of the bots in `roster`, and waits for them until `deadline`.
    pub(super) fn probe_models(&mut self, roster: &Roster, deadline: Instant) {
        loop {
            let failure_count = self.failures.len();
            let bots = roster.players.iter().filter_map(|player| self.select_bot(&player.bot.as_ref()?.id));
            for model_id in bots.filter_map(|bot| bot.model_id.clone()).collect::<Vec<_>>() {
                if self.probed_model_ids.insert(model_id.clone()) {
                    match self.submit_job(&model_id, None) {
                        Ok(job) => self.pending_probes.push(job),
                        Err(error) => drop(self.failures.insert(model_id, error)),
                    }
                }
            }
            let mut probes = std::mem::take(&mut self.pending_probes);
            probes.retain(|job| self.wait_for_job(job, deadline).is_none());
            self.pending_probes = probes;
            // A fallback may need a model too.
            if self.failures.len() == failure_count {
                return;
            }
        }
    }

    pub(super) fn has_pending_probes(&self) -> bool {
        !self.pending_probes.is_empty()
    }

    /// Returns how many models are known not to run. When it grows, a bot may have a new fallback.
    pub(super) fn count_failures(&self) -> usize {
        self.failures.len()
    }

    /// Returns the bot that plays instead of `bot_id`, if there is one.
    pub(super) fn find_fallback(&mut self, bot_id: &str) -> Option<Fallback> {
        let bot = self.select_bot(bot_id).filter(|bot| bot.id != bot_id)?.clone();
        let replaced_bot = self.get_catalog().find_bot(bot_id)?;
        let report = (replaced_bot.label.clone(), self.failures.get(replaced_bot.model_id.as_ref()?)?.clone());
        Some(Fallback { bot, report: self.reported_bot_ids.insert(bot_id.into()).then_some(report) })
    }
}
