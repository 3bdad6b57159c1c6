//! `baize check`: loads a game, and prints the problems that can be found without running it.

use super::output::{print_sanitized, sanitize_error};
use super::problem_report::ProblemReport;
use crate::app::{LoadedGame, collect_script_problems};
use crate::pack::{AssetSource, ImageLocation, ImageSource, LFS_POINTER_MESSAGE, Problem, abbreviate_line};
use crate::texture::streamer::map_parallel;
use crate::view::list_card_problems;
use anyhow::{Result, bail};
use std::collections::HashSet;

/// The limit on the game's name or path in the summary.
const MAX_GAME_CHARS: usize = 300;

fn find_image_problem(image: &ImageSource) -> Option<String> {
    match image.decode() {
        Err(error) => Some(format!("stand-in used for {error}")),
        Ok(_) => (matches!(image.location, ImageLocation::Pack(..)) && image.has_orientation())
            .then(|| format!("{}: its Exif orientation is ignored, so save it upright", image.name)),
    }
}

/// Lists the files that do not load. Each message names its file.
fn list_asset_problems(loaded_game: LoadedGame) -> Vec<String> {
    // A pack that does not open is reported by `into_assets`.
    let files = loaded_game.save.pack.as_deref().and_then(|path| AssetSource::open(path).ok());
    let (assets, load_errors) = loaded_game.into_assets();
    let images: Vec<_> = assets.image_sources.into_values().collect();
    let mut problems: Vec<String> = load_errors.iter().map(|error| format!("stand-in used for {error}")).collect();
    problems.extend(map_parallel(&images, find_image_problem).into_iter().flatten());
    // The opening scene does not use the remaining pointers, but a script, a variant or another pack may.
    for path in files.iter().flat_map(AssetSource::list_lfs_pointers) {
        let problem = format!("{path}: {LFS_POINTER_MESSAGE}");
        if !problems.iter().any(|listed| listed.ends_with(&problem)) {
            problems.push(problem);
        }
    }
    problems
}

/// Prints each problem of `variant` of `game`, and a summary. Fails only if that can't be opened.
pub(super) fn check_game(game: &str, variant: Option<&str>) -> Result<()> {
    print_report(game, variant).map_err(sanitize_error)
}

fn print_report(game: &str, variant: Option<&str>) -> Result<()> {
    let mut loaded_game = LoadedGame::open_variant(game, variant)?;
    let opened = loaded_game.save.game.clone();
    if let Some(requested) = variant.filter(|requested| opened.script_set.variant.as_deref() != Some(*requested)) {
        bail!("The save {game} is not of the variant {requested:?}: name its pack to check another variant.");
    }
    let mut problems = match loaded_game.pack_mut() {
        Some(pack) => pack.list_problems(list_card_problems)?,
        None => Vec::new(),
    };
    // A missing file that has been found with its field is not listed again without it.
    let located_messages: HashSet<String> = problems.iter().map(|problem| problem.message.clone()).collect();
    let script_problems = collect_script_problems(&opened.script_set);
    let messages = script_problems.iter().map(ToString::to_string).chain(list_asset_problems(loaded_game));
    let unlocated = messages.filter(|message| !located_messages.contains(message));
    problems.extend(unlocated.map(|message| Problem::new("", "", message)));

    for script_mod in &opened.script_set.mods {
        print_sanitized(format_args!(
            "the mod {} may use: {}",
            script_mod.script.name,
            script_mod.format_capabilities()
        ));
    }
    let ProblemReport { lines, problem_count } = ProblemReport::new(&problems);
    for line in lines {
        print_sanitized(line);
    }
    print_sanitized(format_args!(
        "{} can be played: {} pieces, {} seats, {problem_count} problems",
        abbreviate_line(game, MAX_GAME_CHARS),
        opened.entities().count(),
        opened.scene().seats.len(),
    ));
    Ok(())
}
