//! `baize new`, `baize add` and `baize list`: creating a pack from the template, and managing the library.

use super::output::{print_sanitized, sanitize_error};
use crate::app::{DescribeError, open_pack};
use crate::import::choose_pack_subdirectory;
use crate::installer;
use crate::pack::{self, AssetSource, BUNDLED_GAME_NAMES, MissingPack, PackSummary};
use crate::storage::Storage;
use anyhow::{Context, Result, bail};
use include_dir::{Dir, include_dir};
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::{fs, io};

static TEMPLATE: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets/template");
static TYPE_DECLARATIONS: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets/types");

struct FileCopy {
    source: PathBuf,
    destination: PathBuf,
}

/// Creates a pack in `directory`, with `sources` copied to where they become decks, boards and pieces.
pub(super) fn create_pack(directory: &Path, sources: &[PathBuf]) -> Result<()> {
    write_and_open_pack(directory, sources).map_err(sanitize_error)
}

fn write_and_open_pack(directory: &Path, sources: &[PathBuf]) -> Result<()> {
    let path = directory.display();
    let mut entries = directory.read_dir().into_iter().flatten().flatten();
    if entries.any(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
        bail!("{path} is not empty: name a new folder.");
    }
    let copies = plan_copies(directory, sources)?;
    write_pack(directory, &copies).describe_error(|error| format!("{path} can't be written: {error}."))?;
    open_pack(directory, None)
        .describe_error(|error| format!("{path} is made, but can't be opened until this is mended: {error}."))?;
    print_sanitized(format_args!(
        "Play it with `baize play {path}`, and test it with `baize sim {path} < {path}/test.jsonl`."
    ));
    Ok(())
}

/// Returns each file of `sources` with its destination in the pack `directory`. Writes nothing.
fn plan_copies(directory: &Path, sources: &[PathBuf]) -> Result<Vec<FileCopy>> {
    let mut copies = Vec::new();
    for source in sources {
        let describe_unsupported =
            || format!("{} is not a CSV, an image, a GLB or a folder of card images.", source.display());
        let source = source.canonicalize().with_context(describe_unsupported)?;
        let subdirectory = choose_pack_subdirectory(&source).with_context(describe_unsupported)?;
        let destination = directory.join(subdirectory).join(source.file_name().unwrap_or_default());
        if source.is_dir() {
            for path in AssetSource::open(&source)?.list_paths() {
                copies.push(FileCopy { source: source.join(&path), destination: destination.join(path) });
            }
        } else {
            copies.push(FileCopy { source, destination });
        }
    }
    Ok(copies)
}

/// Writes the template and `copies` to `directory`. The template's deck is left out if `copies` has one.
fn write_pack(directory: &Path, copies: &[FileCopy]) -> io::Result<()> {
    for subdirectory in ["decks", "boards", "pieces", "types"] {
        fs::create_dir_all(directory.join(subdirectory))?;
    }
    let name = directory.canonicalize()?.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let has_deck = copies.iter().any(|copy| copy.destination.starts_with(directory.join("decks")));
    for file in TEMPLATE.files() {
        let path = file.path();
        let text = file.contents_utf8().unwrap_or_default();
        match path.to_str() {
            Some("cards.csv") if has_deck => {}
            Some("cards.csv") => fs::write(directory.join("decks").join(path), text)?,
            _ => fs::write(directory.join(path), text.replace("\"NAME\"", &serde_json::to_string(&name)?))?,
        }
    }
    for file in TYPE_DECLARATIONS.files() {
        fs::write(directory.join("types").join(file.path()), file.contents())?;
    }
    for FileCopy { source, destination } in copies {
        if let Some(parent) = destination.parent() {
            fs::create_dir_all(parent)?;
        }
        fs::copy(source, destination)?;
    }
    Ok(())
}

/// Adds the pack at `source`, and offers to add the table and the room that it names. `has_consent` accepts the offer.
pub(super) fn add_pack(source: &str, has_consent: bool) -> Result<()> {
    add_pack_with_references(source, has_consent).map_err(sanitize_error)
}

fn add_pack_with_references(source: &str, has_consent: bool) -> Result<()> {
    let storage = Storage::from_default_directories();
    let added = installer::add_pack(source, &storage, |_| {})?;
    print_sanitized(format_args!("{}.", added.message));
    let mut failures = Vec::new();
    for missing_pack in storage.library.list_missing_packs(&added.path)? {
        let MissingPack { role, id, .. } = &missing_pack;
        let Some(pack_source) = &missing_pack.source else {
            print_sanitized(format_args!("It names the {role} {id}, whose source is unknown, so a stand-in is used."));
            continue;
        };
        if !has_consent && !ask_for_consent(&format!("It names the {role} {id}. Add it from {pack_source}?"))? {
            print_sanitized(format_args!(
                "A stand-in is used for the {role} {id}: add it with `baize add {pack_source}`, or repeat this command with --yes."
            ));
            continue;
        }
        match installer::add_missing_pack(&missing_pack, &storage, |_| {}) {
            Some(Ok(added)) => print_sanitized(format_args!("{}.", added.message)),
            Some(Err(error)) => failures.push(error.to_string()),
            None => {}
        }
    }
    if failures.is_empty() { Ok(()) } else { bail!("{}", failures.join(" ")) }
}

/// Prints `question`, and returns true if the user answers yes. Returns false at once unless the input is a terminal.
fn ask_for_consent(question: &str) -> io::Result<bool> {
    if !io::stdin().is_terminal() {
        return Ok(false);
    }
    print_sanitized(format_args!("{question} [y/N]"));
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(["y", "yes"].contains(&&*answer.trim().to_lowercase()))
}

/// Prints a line for each bundled game, and then for each pack of the library.
pub(super) fn list_games() {
    for name in BUNDLED_GAME_NAMES {
        print_summary(name, &pack::make_bundled_path(name));
    }
    for path in Storage::from_default_directories().library.list_pack_paths() {
        print_summary(&path.file_name().unwrap_or_default().to_string_lossy(), &path);
    }
}

fn print_summary(name: &str, path: &Path) {
    match PackSummary::read(path) {
        Ok(summary) => print_sanitized(format_args!("{name:<12} {}. {}", summary.name, summary.description)),
        Err(error) => print_sanitized(format_args!("{name:<12} {error}")),
    }
}
