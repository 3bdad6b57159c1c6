//! Hot reloading: [`PackWatcher`] is polled to detect that a file which the running pack uses has changed, and then
//! reopens it.

use super::game_loader::{collect_script_problems, open_pack};
use crate::pack::{AssetSource, Dependencies, Pack, PackError};
use crate::script::SourceError;
use crate::storage::{Save, Storage};
use crate::table::Game;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// The reason why an edited pack is not loaded.
#[derive(Debug, thiserror::Error)]
pub enum ReloadError {
    #[error(transparent)]
    Pack(#[from] PackError),
    /// A problem that the last valid version did not have.
    #[error(transparent)]
    Script(#[from] SourceError),
}

/// The size and the modification time of each file, by path. An error is a state like any other, so it is not logged.
type FileStates = BTreeMap<String, Option<(u64, Option<SystemTime>)>>;

/// Watches the pack at `path`. Only a directory can change: a zip or a bundled pack never does.
pub struct PackWatcher {
    pub path: PathBuf,
    /// The initial state that the last valid version defines.
    pub authored_game: Game,
    /// The optional files that the last valid version had, and without which it would open as an empty table.
    structural_paths: Vec<String>,
    /// What the last valid version and any failed attempts since then have asked for.
    dependencies: Dependencies,
    /// Every file as it was just before the last attempt to open the pack.
    loaded_states: FileStates,
    polled_states: FileStates,
}

fn read_file_states(pack_path: &Path) -> FileStates {
    let mut states = FileStates::new();
    if pack_path.is_dir()
        && let Ok(files) = AssetSource::open(pack_path)
        && let Some(root) = files.directory()
    {
        for path in files.list_paths() {
            let metadata = root.join(&path).metadata().ok();
            states.insert(path, metadata.map(|metadata| (metadata.len(), metadata.modified().ok())));
        }
    }
    states
}

impl PackWatcher {
    /// Watches the pack that `save` began from. Returns `None` if it has none, or if that does not open.
    pub fn from_save(save: &Save) -> Option<Self> {
        let path = save.pack.clone()?;
        let states = read_file_states(&path);
        let Ok(pack) = open_pack(&path, save.game.script_set.variant.as_deref()) else {
            // The error may quote a card. Loading the game's assets reports it to the user.
            tracing::debug!("the game's pack does not open, so it is not watched");
            return None;
        };
        Some(Self {
            path,
            structural_paths: pack.list_structural_paths(),
            dependencies: pack.collect_dependencies(),
            authored_game: pack.game,
            loaded_states: states.clone(),
            polled_states: states,
        })
    }

    /// Returns true if the files that the pack uses differ from those last opened, and have not changed since the
    /// previous poll.
    pub fn poll_changed(&mut self) -> bool {
        let previous_states = std::mem::replace(&mut self.polled_states, read_file_states(&self.path));
        !self.has_used_file_changed(&previous_states) && self.has_used_file_changed(&self.loaded_states)
    }

    /// Compares `earlier` with the last poll.
    fn has_used_file_changed(&self, earlier: &FileStates) -> bool {
        let mut paths = earlier.keys().chain(self.polled_states.keys());
        paths.any(|path| earlier.get(path) != self.polled_states.get(path) && self.dependencies.includes(path))
    }

    pub fn open_pack(&self) -> Result<Pack, PackError> {
        self.import_files(AssetSource::open(&self.path)?)
    }

    fn import_files(&self, files: AssetSource) -> Result<Pack, PackError> {
        // An editor may delete a file before it writes the new one.
        for path in &self.structural_paths {
            files.check_exists(path)?;
        }
        let library = Storage::from_default_directories().library.0;
        Pack::import(files, &self.path, self.authored_game.script_set.variant.as_deref(), Some(&library))
    }

    /// Reopens the pack, and returns the previous `authored_game`. On an error, that stays as it is.
    pub fn reload(&mut self) -> Result<Game, ReloadError> {
        self.loaded_states = read_file_states(&self.path);
        self.polled_states = self.loaded_states.clone();
        let files = AssetSource::open(&self.path)?;
        let result = self.import_files(files.clone());
        self.dependencies.extend(files.collect_dependencies());
        let pack = result?;
        let known_problems = collect_script_problems(&self.authored_game.script_set);
        let problems = collect_script_problems(&pack.game.script_set).into_iter();
        if let Some(problem) =
            problems.filter(|problem| !known_problems.contains(problem)).min_by_key(ToString::to_string)
        {
            return Err(problem.into());
        }
        self.structural_paths = pack.list_structural_paths();
        self.dependencies = pack.collect_dependencies();
        Ok(std::mem::replace(&mut self.authored_game, pack.game))
    }
}
