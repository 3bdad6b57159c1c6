//! Resolves a game's name or path to a [`LoadedGame`]: a bundled game, a pack of the library, a pack on disk, or a save.

use super::error_context::DescribeError;
use super::output::print_error_line;
use crate::import::MANIFEST_FILE_NAME;
use crate::pack::{self, Assets, BUNDLED_GAME_NAMES, Pack, PackError};
use crate::script::{SourceError, check_script};
use crate::storage::{Save, Storage};
use crate::table::{RandomSeed, ScriptSet};
use anyhow::{Result, bail};
use rand::TryRng;
use std::path::{Path, PathBuf};

/// A game's state, with the pack that its assets come from.
pub struct LoadedGame {
    pub save: Save,
    /// `None` for a save, whose pack is opened when its assets are needed.
    pack: Option<Pack>,
}

/// Opens the pack at `path`, resolving the table and room packs that it names in the library.
pub(crate) fn open_pack(path: &Path, variant: Option<&str>) -> Result<Pack, PackError> {
    Pack::open_with(path, variant, Some(&Storage::from_default_directories().library.0))
}

/// Opens the pack that `save` began from, with the assets of the pieces that it has now. Returns `None` if it has no
/// pack. Falls back to the default variant if the saved one does not open.
pub(crate) fn open_pack_for_save(save: &Save) -> Option<Result<Pack, PackError>> {
    let (path, variant) = (save.pack.as_deref()?, save.game.script_set.variant.as_deref());
    Some(
        open_pack(path, variant).or_else(|_| open_pack(path, None)).map(|pack| pack.with_saved_game_assets(&save.game)),
    )
}

/// Returns the path of the pack that `game` names, or `None` if it names a save file.
fn resolve_pack_path(game: &str) -> Result<Option<PathBuf>> {
    let path = Path::new(game);
    // An unrelated file or directory does not hide the bundled game of the same name.
    if BUNDLED_GAME_NAMES.contains(&game) && !path.join(MANIFEST_FILE_NAME).exists() {
        return Ok(Some(pack::make_bundled_path(game)));
    }
    if path.exists() {
        let is_zip = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("zip"));
        return Ok(if path.is_dir() || is_zip { Some(path.canonicalize()?) } else { None });
    }
    let Some(library_path) = Storage::from_default_directories().library.find_pack(game) else {
        bail!(
            "There is no game called {game}: name a pack's folder or zip, a save, a game of the library, or one of {}.",
            BUNDLED_GAME_NAMES.join(", ")
        );
    };
    Ok(Some(library_path))
}

impl LoadedGame {
    /// Opens `game`, a name or a path, in its default variant.
    pub fn open(game: &str) -> Result<Self> {
        Self::open_variant(game, None)
    }

    /// Opens `game`, a name or a path. A save ignores `variant`.
    pub fn open_variant(game: &str, variant: Option<&str>) -> Result<Self> {
        let Some(path) = resolve_pack_path(game)? else {
            let save = Save::read(Path::new(game)).describe_error(|error| {
                format!("{game} can't be opened, as {error}; name a pack's folder or another save.")
            })?;
            return Ok(save.into());
        };
        Self::from_pack_path(path, variant)
            .describe_error(|error| format!("The pack {game} can't be opened until this is mended: {error}."))
    }

    pub fn from_pack_path(path: PathBuf, variant: Option<&str>) -> Result<Self, PackError> {
        let pack = open_pack(&path, variant)?;
        Ok(Self { save: Save::new(Some(path), pack.game.clone()), pack: Some(pack) })
    }

    /// Returns `None` for a save.
    pub(crate) fn pack_mut(&mut self) -> Option<&mut Pack> {
        self.pack.as_mut()
    }

    /// Returns true if the game was read from a save, and false if it is the initial state of a pack.
    pub fn is_from_save(&self) -> bool {
        self.pack.is_none()
    }

    /// Returns the pack's assets, and a message for each that is missing or invalid.
    pub fn into_assets(self) -> (Assets, Vec<String>) {
        match self.pack.map(Ok).or_else(|| open_pack_for_save(&self.save)) {
            Some(Ok(pack)) => pack.into_assets(),
            Some(Err(error)) => (Assets::default(), vec![format!("the save's pack: {error}")]),
            None => Default::default(),
        }
    }

    /// Returns every asset that the game needs besides the built-in ones, and prints a warning for each placeholder.
    pub fn load_assets(self) -> Assets {
        let table = crate::procedural::build_table_assets(self.save.game.scene());
        let (mut assets, problems) = self.into_assets();
        for problem in &problems {
            print_error_line(format_args!("warning: using a stand-in for {problem}"));
        }
        assets.extend(table);
        Assets { is_new_game: true, ..assets }
    }
}

impl From<Save> for LoadedGame {
    fn from(save: Save) -> Self {
        Self { save, pack: None }
    }
}

/// Compiles each script and mod without running it, and returns the problem of each that could not start.
pub(crate) fn collect_script_problems(script_set: &ScriptSet) -> Vec<SourceError> {
    let mod_scripts = script_set.mods.iter().map(|script_mod| &script_mod.script);
    script_set.scripts.iter().chain(mod_scripts).filter_map(|script| check_script(script).err()).collect()
}

/// Returns a seed made from `fixed`, or else one from the system's cryptographic generator.
pub fn create_seed(fixed: Option<u64>) -> Result<RandomSeed> {
    let mut seed = RandomSeed::default();
    match fixed {
        Some(number) => seed[..8].copy_from_slice(&number.to_le_bytes()),
        None => rand::rngs::SysRng.try_fill_bytes(&mut seed)?,
    }
    Ok(seed)
}
