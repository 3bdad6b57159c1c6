//! [`AiCatalog`]: what a pack declares about its models, and about the bots that need them.

/// An input or an output of a model.
#[derive(Clone, Debug, Default)]
pub struct TensorSpec {
    pub name: String,
    /// `None` for a dimension of any size. Empty if the shape is not declared.
    pub shape: Vec<Option<usize>>,
}

/// One ONNX file of a pack. The file must agree with each field that is present.
#[derive(Clone, Debug, Default)]
pub struct ModelSpec {
    pub id: String,
    pub path: String,
    pub size_bytes: Option<u64>,
    /// In hexadecimal.
    pub sha256: Option<String>,
    pub inputs: Vec<TensorSpec>,
    pub outputs: Vec<TensorSpec>,
}

/// A bot, as far as the choice between it and its fallback depends on it.
#[derive(Clone, Debug, Default)]
pub struct BotSpec {
    pub id: String,
    pub label: String,
    pub model_id: Option<String>,
    /// The bot that plays instead if the model cannot be run.
    pub fallback_bot_id: Option<String>,
    pub difficulty_ids: Vec<String>,
    pub default_difficulty_id: Option<String>,
}

/// The models and bots of one pack.
#[derive(Clone, Debug, Default)]
pub struct AiCatalog {
    pub models: Vec<ModelSpec>,
    pub bots: Vec<BotSpec>,
}

impl AiCatalog {
    pub fn find_model(&self, id: &str) -> Option<&ModelSpec> {
        self.models.iter().find(|model| model.id == id)
    }

    pub fn find_bot(&self, id: &str) -> Option<&BotSpec> {
        self.bots.iter().find(|bot| bot.id == id)
    }

    /// Yields the bot `id`, then its fallback, then that one's, and so on. It ends even if they form a cycle.
    pub fn list_fallback_chain(&self, id: &str) -> impl Iterator<Item = &BotSpec> {
        std::iter::successors(self.find_bot(id), |bot| self.find_bot(bot.fallback_bot_id.as_ref()?))
            .take(self.bots.len())
    }
}
