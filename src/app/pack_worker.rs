//! The thread that reads and writes packs: it opens games, loads their assets, lists the library and adds to it, and
//! saves scenes. [`PackCommand`]s drive it, and between them it polls the running pack for edits.

use super::error_context::DescribeError;
use super::game_loader::{LoadedGame, open_pack_for_save};
use super::messages::{BackendCommand, BackendEvent, PackCommand};
use super::options::NetworkOptions;
use super::pack_watcher::PackWatcher;
use crate::installer::{add_missing_pack, add_pack};
use crate::pack::{self, AssetSource, Assets, BUNDLED_GAME_NAMES, MissingPack, PackSummary, SharedFiles};
use crate::storage::{Save, Storage};
use crate::table::Game;
use anyhow::{Context, Result};
use std::path::Path;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

/// The minimum time between polls of the running pack's files.
const WATCH_POLL_INTERVAL: Duration = Duration::from_millis(150);
/// The interval is at least this many times the duration of a poll, so a pack of many files is polled less often.
const WATCH_IDLE_RATIO: u32 = 30;

pub(crate) struct PackWorker {
    storage: Storage,
    backend_commands: Sender<BackendCommand>,
    events: Sender<BackendEvent>,
    loads_assets: bool,
    watcher: Option<PackWatcher>,
}

impl PackWorker {
    pub(crate) fn new(
        storage: Storage,
        backend_commands: Sender<BackendCommand>,
        events: Sender<BackendEvent>,
        loads_assets: bool,
    ) -> Self {
        Self { storage, backend_commands, events, loads_assets, watcher: None }
    }

    /// Handles `commands` until every sender is dropped.
    pub(crate) fn run(mut self, commands: &Receiver<PackCommand>) {
        let mut poll_interval = WATCH_POLL_INTERVAL;
        loop {
            match commands.recv_timeout(poll_interval) {
                Ok(command) => {
                    if let Err(error) = self.handle_command(command) {
                        self.send_event(BackendEvent::PackError(error.to_string()));
                    }
                }
                Err(RecvTimeoutError::Disconnected) => return,
                Err(RecvTimeoutError::Timeout) => {
                    let start = Instant::now();
                    let has_changed = self.watcher.as_mut().is_some_and(PackWatcher::poll_changed);
                    poll_interval = WATCH_POLL_INTERVAL.max(start.elapsed() * WATCH_IDLE_RATIO);
                    if has_changed {
                        self.reload_pack();
                    }
                }
            }
        }
    }

    fn send_event(&self, event: BackendEvent) {
        self.events.send(event).ok();
    }

    fn send_command(&self, command: BackendCommand) {
        self.backend_commands.send(command).ok();
    }

    fn load_assets(&self, loaded_game: LoadedGame) {
        if self.loads_assets {
            let mut assets = loaded_game.load_assets();
            self.send_event(BackendEvent::SoundsLoaded(std::mem::take(&mut assets.sound_sets)));
            self.send_event(BackendEvent::AssetsLoaded(assets));
        }
    }

    fn start_game(&mut self, loaded_game: LoadedGame, hosting: Option<NetworkOptions>) {
        let save = loaded_game.save.clone();
        self.load_assets(loaded_game);
        self.send_command(BackendCommand::LoadGame(save.into()));
        if let Some(network) = hosting {
            self.send_command(BackendCommand::StartHosting(network));
        }
    }

    fn reload_pack(&mut self) {
        let Some(watcher) = &mut self.watcher else { return };
        match watcher.reload() {
            Ok(previous) => {
                let pack_path = watcher.path.clone();
                let current = watcher.authored_game.clone().into();
                self.send_command(BackendCommand::HotReload { pack_path, previous: previous.into(), current });
            }
            Err(error) => self.send_event(BackendEvent::PackError(format!("The last good version stays, as {error}"))),
        }
    }

    /// Lists what the library lacks for the game at `path`, as far as its source is known.
    fn list_available_packs(&self, path: &Path) -> Vec<MissingPack> {
        let library = &self.storage.library;
        if !path.starts_with(&library.0) {
            return Vec::new();
        }
        let result = library.list_missing_packs(path);
        let packs = result.inspect_err(|error| tracing::debug!(%error, "cannot list a game's table and room"));
        packs.into_iter().flatten().filter(|pack| pack.source.is_some()).collect()
    }

    fn report_download_progress(&self, bytes: u64) {
        self.send_event(BackendEvent::BusyStatus(Some(format!("Downloading: {} MB", bytes >> 20))));
    }

    /// Adds each of `packs`, even if another fails.
    fn add_missing_packs(&self, packs: &[MissingPack]) {
        for pack in packs {
            match add_missing_pack(pack, &self.storage, |bytes| self.report_download_progress(bytes)) {
                Some(Ok(added)) => self.send_event(BackendEvent::Notification(added.message)),
                Some(Err(error)) => self.send_event(BackendEvent::PackError(error.to_string())),
                None => {}
            }
        }
        self.list_games(None);
        self.send_event(BackendEvent::BusyStatus(None));
    }

    /// `added_path` is the game that has just been added, whose table and room the player is offered.
    fn list_games(&self, added_path: Option<&Path>) {
        let paths = BUNDLED_GAME_NAMES
            .iter()
            .map(|name| pack::make_bundled_path(name))
            .chain(self.storage.library.list_pack_paths());
        let mut games = Vec::new();
        for path in paths {
            match PackSummary::read(&path) {
                Ok(summary) if summary.is_game => {
                    let missing_packs = self.list_available_packs(&path);
                    let is_offer_pending = added_path == Some(&path) && !missing_packs.is_empty();
                    games.push(PackSummary { missing_packs, is_offer_pending, ..summary });
                }
                Ok(_) => {}
                Err(error) => tracing::debug!(%error, path = %path.display(), "a pack of the library is not listed"),
            }
        }
        let cover_images = games.iter().filter_map(|game| game.cover_image.clone()).collect();
        self.send_event(BackendEvent::AssetsLoaded(Assets { image_sources: cover_images, ..Assets::default() }));
        let packs_directory = Storage::find_downloads_directory().is_none().then(|| self.storage.library.0.clone());
        if let Some(Err(error)) = packs_directory.as_ref().map(std::fs::create_dir_all) {
            tracing::info!(%error, "could not create the packs directory");
        }
        self.send_event(BackendEvent::GamesListed {
            games,
            downloads: self.storage.list_downloaded_packs(),
            packs_directory,
        });
    }

    fn handle_command(&mut self, command: PackCommand) -> Result<()> {
        match command {
            PackCommand::StartGame { path, variant, hosting } => {
                let loaded_game = LoadedGame::from_pack_path(path, variant.as_deref())
                    .describe_error(|error| format!("The game can't be opened: {error}"))?;
                self.start_game(loaded_game, hosting);
                self.send_event(BackendEvent::BusyStatus(None));
            }
            PackCommand::ResumeSave { name, save, hosting } => {
                self.start_game(LoadedGame::from(*save), hosting);
                self.send_event(BackendEvent::Notification(format!("Loaded {name}")));
            }
            PackCommand::WatchPack(save) => {
                self.watcher = PackWatcher::from_save(&save);
                if let Some(watcher) = &self.watcher {
                    let game = watcher.authored_game.clone().into();
                    self.send_command(BackendCommand::SetAuthoredGame { pack_path: watcher.path.clone(), game });
                }
            }
            PackCommand::LoadAssets(save) => self.load_assets(LoadedGame::from(*save)),
            PackCommand::CollectSharedFiles(save) => {
                self.send_command(BackendCommand::SetSharedFiles(self.collect_shared_files(&save).unwrap_or_default()));
            }
            PackCommand::ListGames => self.list_games(None),
            PackCommand::AddPack(source) => {
                let added = add_pack(&source, &self.storage, |bytes| self.report_download_progress(bytes))?;
                self.list_games(Some(&added.path));
                self.send_event(BackendEvent::BusyStatus(None));
                self.send_event(BackendEvent::Notification(added.message));
            }
            PackCommand::AddMissingPacks(packs) => self.add_missing_packs(&packs),
            PackCommand::SaveScene { game, initial_game } => self
                .save_scene(&game, initial_game.as_deref())
                .describe_error(|error| format!("The scene was not saved: {error}"))?,
        }
        Ok(())
    }

    /// Returns `None` if `save` has no pack, or one that does not open.
    fn collect_shared_files(&self, save: &Save) -> Option<SharedFiles> {
        // The error may quote a card, so it is left out.
        let pack = open_pack_for_save(save)?
            .inspect_err(|_| tracing::info!("the game's pack does not open, so no files are shared"));
        SharedFiles::from_pack(pack.ok()?, |digest, bytes| {
            let result = self.storage.asset_cache.write_by_digest(digest, bytes);
            result.inspect_err(|error| tracing::info!(%error, "could not cache a file to share")).ok()
        })
    }

    /// Writes `game` as the watched pack's scene. A pack that is not a directory is first copied into the library.
    /// `initial_game` is the version of the pack that `game` was edited from.
    fn save_scene(&mut self, game: &Game, initial_game: Option<&Game>) -> Result<()> {
        let watcher = self.watcher.as_mut().context("this game has no pack")?;
        let pack = watcher.open_pack()?;
        let files = pack.files().cloned().context("this game has no pack")?;
        let (name, text) = pack.serialize_scene_changes(initial_game.unwrap_or(&watcher.authored_game), game)?;
        let directory = match files.directory() {
            Some(directory) => directory.into(),
            None => self.storage.library.copy_pack(&files, &format!("{} (mine)", game.scene().name))?,
        };
        let scene_path = AssetSource::open(&directory)?.find_disk_path(&name).unwrap_or_else(|| directory.join(&name));
        crate::storage::write_atomically(&scene_path, text.as_bytes())?;
        if files.directory().is_none() {
            watcher.path = directory;
        }
        // The scene is saved even if a script is broken, and the host takes it when the script has been corrected.
        if let Err(error) = watcher.reload() {
            self.send_event(BackendEvent::PackError(format!("The scene is saved, but the pack has an error: {error}")));
            return Ok(());
        }
        let command =
            BackendCommand::SceneSaved { pack_path: watcher.path.clone(), game: watcher.authored_game.clone().into() };
        self.send_command(command);
        self.send_event(BackendEvent::Notification(format!("Saved as {}", scene_path.display())));
        Ok(())
    }
}
