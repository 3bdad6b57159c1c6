//! [`SaveDirectory`] names, lists and loads saves, groups autosaves into runs, and renames damaged files.
//!
//! A run is one start or load of a game. Its autosaves are called `TITLE autosave RUN-SEQUENCE`, and sequence 0 is the
//! game before the run's first move. Its marker, `RUN.running`, is locked while it lasts and deleted when it ends, so an
//! unlocked marker means a crash.

use super::files::remove_file_or_log;
use super::lock::FileLock;
use super::save_file::{Save, SaveError};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

const SAVE_EXTENSION: &str = "baize";
const MARKER_EXTENSION: &str = "running";
const MAX_TITLE_CHARACTERS: usize = 40;
/// How much of a save is read to find its pack.
const PACK_PREFIX_BYTES: u64 = 8192;
/// A temporary file of this age belongs to no write in progress.
const STALE_TEMPORARY_FILE_AGE: Duration = Duration::from_secs(3600);

/// A directory of saves. A save's name is its file name without the extension.
#[derive(Clone)]
pub struct SaveDirectory {
    directory: PathBuf,
}

/// The numbers in a name that ends `autosave 12-3`. They order autosaves from oldest to newest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct AutosaveNumber {
    pub run: u32,
    pub sequence: u32,
}

#[derive(Clone)]
pub(super) struct AutosaveFile {
    pub name: String,
    pub sequence: u32,
    pub saved_at: SystemTime,
    pub size_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum RunState {
    Running,
    Crashed,
    Ended,
}

/// The files of one run.
pub(super) struct StoredRun {
    pub number: u32,
    pub state: RunState,
    /// The title in the name of its last autosave.
    pub title: String,
    /// Oldest first, and never empty.
    pub files: Vec<AutosaveFile>,
}

/// The locked marker of a run. Dropping it leaves the run as crashed.
pub(super) struct RunMarker {
    pub run: u32,
    path: PathBuf,
    _lock: FileLock,
}

impl RunMarker {
    /// Marks the run as ended.
    pub(super) fn remove(self) {
        remove_file_or_log(&self.path);
    }
}

/// Returns the title and the numbers in the name of an autosave.
fn parse_autosave_name(name: &str) -> Option<(&str, AutosaveNumber)> {
    let (title, numbers) = name.rsplit_once(" autosave ")?;
    let (run, sequence) = numbers.split_once('-')?;
    Some((title, AutosaveNumber { run: run.parse().ok()?, sequence: sequence.parse().ok()? }))
}

impl SaveDirectory {
    pub fn new(directory: PathBuf) -> Self {
        Self { directory }
    }

    pub fn save_path(&self, name: &str) -> PathBuf {
        self.directory.join(format!("{name}.{SAVE_EXTENSION}"))
    }

    pub(super) fn marker_path(&self, run: u32) -> PathBuf {
        self.directory.join(format!("{run}.{MARKER_EXTENSION}"))
    }

    fn list_paths(&self) -> impl Iterator<Item = PathBuf> {
        fs::read_dir(&self.directory).into_iter().flatten().flatten().map(|entry| entry.path())
    }

    fn list_names(&self, extension: &str) -> Vec<String> {
        let paths = self.list_paths().filter(|path| path.extension().is_some_and(|actual| actual == extension));
        paths.filter_map(|path| Some(path.file_stem()?.to_str()?.into())).collect()
    }

    /// Returns the names of the player's saves and of the last autosave of each run, newest first.
    pub fn list_saves(&self) -> Vec<String> {
        let mut names = self.list_names(SAVE_EXTENSION);
        names.retain(|name| parse_autosave_name(name).is_none());
        names.extend(self.list_runs().into_iter().filter_map(|mut run| Some(run.files.pop()?.name)));
        names.sort_by_cached_key(|name| {
            let saved_at = self.save_path(name).metadata().and_then(|metadata| metadata.modified()).ok();
            (saved_at, parse_autosave_name(name).map(|(_, number)| number))
        });
        names.reverse();
        names
    }

    /// Returns the runs that have an autosave, highest number first. Deletes the unlocked markers of the others.
    pub(super) fn list_runs(&self) -> Vec<StoredRun> {
        // The markers are read first, as a run that is found unlocked writes no further autosave.
        let mut states = BTreeMap::new();
        for run in self.list_names(MARKER_EXTENSION).iter().filter_map(|name| name.parse::<u32>().ok()) {
            if FileLock::is_held(&self.marker_path(run)) {
                states.insert(run, RunState::Running);
            } else if self.marker_path(run).exists() {
                states.insert(run, RunState::Crashed);
            }
        }
        let names = self.list_names(SAVE_EXTENSION);
        let mut autosaves: Vec<_> = names.iter().filter_map(|name| Some((parse_autosave_name(name)?, name))).collect();
        autosaves.sort_by_key(|((_, number), _)| *number);
        let saved_runs: BTreeSet<u32> = autosaves.iter().map(|((_, number), _)| number.run).collect();
        for (run, state) in &states {
            if *state == RunState::Crashed && !saved_runs.contains(run) {
                remove_file_or_log(&self.marker_path(*run));
            }
        }
        let mut runs = BTreeMap::new();
        for ((title, number), name) in autosaves {
            let Ok(file) = self.read_autosave_metadata(name.clone(), number.sequence) else { continue };
            let state = states.get(&number.run).copied().unwrap_or(RunState::Ended);
            let create_run = || StoredRun { number: number.run, state, title: String::new(), files: Vec::new() };
            let run = runs.entry(number.run).or_insert_with(create_run);
            run.title = title.into();
            run.files.push(file);
        }
        runs.into_values().rev().collect()
    }

    fn read_autosave_metadata(&self, name: String, sequence: u32) -> io::Result<AutosaveFile> {
        let metadata = self.save_path(&name).metadata()?;
        Ok(AutosaveFile { name, sequence, saved_at: metadata.modified()?, size_bytes: metadata.len() })
    }

    /// Creates and locks the marker of a new run.
    pub(super) fn create_marker(&self) -> io::Result<RunMarker> {
        fs::create_dir_all(&self.directory)?;
        let mut run = self.list_runs().first().map_or(0, |run| run.number);
        loop {
            run = run.wrapping_add(1);
            let path = self.marker_path(run);
            match FileLock::try_acquire(&path, File::options().write(true).create_new(true)) {
                Ok(Some(lock)) => return Ok(RunMarker { run, path, _lock: lock }),
                Ok(None) => {}
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// Locks the marker of the crashed `run`. Returns `None` if another process has locked or deleted it.
    pub(super) fn lock_marker(&self, run: u32) -> Option<RunMarker> {
        let path = self.marker_path(run);
        // Another process that lists the runs holds the lock for an instant.
        for attempt in 1..=5 {
            match FileLock::try_acquire(&path, File::options().write(true)) {
                Ok(Some(lock)) => return path.exists().then_some(RunMarker { run, path, _lock: lock }),
                Ok(None) => std::thread::sleep(Duration::from_millis(u64::from(5 * attempt + std::process::id() % 7))),
                Err(error) => {
                    tracing::info!(%error, run, "could not lock the marker of a crashed run");
                    break;
                }
            }
        }
        None
    }

    /// Returns the pack of the save called `name`, reading only the start of its file.
    pub fn read_pack_path(&self, name: &str) -> Option<PathBuf> {
        let mut start = Vec::new();
        File::open(self.save_path(name)).ok()?.take(PACK_PREFIX_BYTES).read_to_end(&mut start).ok()?;
        let rest = start.splitn(2, |byte| *byte == b'\n').nth(1)?.strip_prefix(br#"{"pack":"#)?;
        serde_json::Deserializer::from_slice(rest).into_iter().next()?.ok()
    }

    /// A damaged file is renamed, so that it is neither offered again nor overwritten.
    pub fn load_save(&self, name: &str) -> Result<Save, SaveError> {
        let path = self.save_path(name);
        Save::read(&path).inspect_err(|error| {
            tracing::info!(error = error.describe_kind(), name, "could not load a save");
            if matches!(error, SaveError::Damaged(_) | SaveError::NotASave) {
                let new_path = (1..)
                    .map(|copy| path.with_extension(format!("damaged-{copy}")))
                    .find(|new_path| !new_path.exists());
                if let Some(Err(error)) = new_path.map(|new_path| fs::rename(&path, new_path)) {
                    tracing::info!(%error, name, "could not rename a damaged save");
                }
            }
        })
    }

    /// Writes `save` under an unused name, and returns that.
    pub fn write_save(&self, save: &Save) -> Result<String, SaveError> {
        fs::create_dir_all(&self.directory)?;
        let names = (1..).map(|number| format!("{} {number}", format_title(save)));
        let name = names.into_iter().find(|name| !self.save_path(name).exists()).unwrap_or_default();
        save.write(&self.save_path(&name)).map(|()| name)
    }

    /// Writes or replaces an autosave. Its file's modification time records `saved_at`.
    pub(super) fn write_autosave(
        &self,
        save: &Save,
        number: AutosaveNumber,
        saved_at: SystemTime,
    ) -> Result<AutosaveFile, SaveError> {
        fs::create_dir_all(&self.directory)?;
        let name = format!("{} autosave {}-{}", format_title(save), number.run, number.sequence);
        let path = self.save_path(&name);
        save.write(&path)?;
        if let Err(error) = File::options().write(true).open(&path).and_then(|file| file.set_modified(saved_at)) {
            tracing::debug!(%error, "could not set the modification time of an autosave");
        }
        Ok(AutosaveFile { saved_at, ..self.read_autosave_metadata(name, number.sequence)? })
    }

    /// Deletes the temporary files of writes that a crash has interrupted.
    pub(super) fn remove_stale_temporary_files(&self) {
        for path in self.list_paths() {
            let is_temporary = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".tmp"));
            let read_age = || path.metadata().ok()?.modified().ok()?.elapsed().ok();
            if is_temporary && read_age().is_some_and(|age| age > STALE_TEMPORARY_FILE_AGE) {
                remove_file_or_log(&path);
            }
        }
    }
}

/// Returns the game's name, reduced to what every file system accepts.
pub(super) fn format_title(save: &Save) -> String {
    let name =
        save.game.scene().name.chars().map(|character| if character.is_alphanumeric() { character } else { ' ' });
    let title = name.take(MAX_TITLE_CHARACTERS).collect::<String>().split_whitespace().collect::<Vec<_>>().join(" ");
    if title.is_empty() { "Game".into() } else { title }
}

#[cfg(test)]
mod tests {
    use super::{AutosaveNumber, parse_autosave_name};

    #[test]
    fn autosave_number_is_parsed_from_the_end_of_the_name() {
        assert_eq!(
            parse_autosave_name("My autosave game autosave 12-3"),
            Some(("My autosave game", AutosaveNumber { run: 12, sequence: 3 }))
        );
        assert_eq!(parse_autosave_name("Sandbox 1"), None);
    }
}
