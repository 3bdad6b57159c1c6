//! Git LFS pointers, GitHub's URLs, and devices without a Downloads directory.

use super::harness::{enter_subprocess, start_http_server};
use crate::support::files::create_zip;
use crate::support::{create_baize_command, write_file, xyz};
use baize::import::MANIFEST_FILE_NAME;
use baize::storage::Storage;
use baize::ui::AppState;
use serde_json::json;
use std::collections::BTreeMap;
use tempfile::TempDir;

const POINTER: &str = "version https://git-lfs.github.com/spec/v1\n\
    oid sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef\nsize 12345\n";

/// A library of its own, and a server in the place of GitHub.
struct Fixture {
    home: TempDir,
    server_url: String,
}

impl Fixture {
    /// `archives` maps references of `owner/repo` to their zips.
    fn new(archives: BTreeMap<&'static str, Vec<u8>>) -> Self {
        let server_url = start_http_server(move |request| {
            let reference =
                request.path.strip_prefix("/owner/repo/archive/").and_then(|name| name.strip_suffix(".zip"));
            let archive = reference.and_then(|reference| archives.get(reference));
            Some(archive.map_or((404, Vec::new()), |archive| (200, archive.clone())))
        });
        Self { home: tempfile::tempdir().unwrap(), server_url }
    }

    /// Returns the program's output, as an error if it failed.
    fn run_baize(&self, arguments: &[&str]) -> Result<String, String> {
        let mut command = create_baize_command(arguments);
        command.current_dir(self.home.path()).env("XDG_DATA_HOME", self.home.path());
        let output = command.env("BAIZE_GITHUB", &self.server_url).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        if output.status.success() { Ok(text) } else { Err(text) }
    }
}

#[track_caller]
fn assert_names_pointer(output: &str, path: &str) {
    let message_count = output.matches(&format!("{path}: it is a Git LFS pointer")).count();
    assert!(message_count == 1 && output.contains("git lfs pull"), "{output}");
}

#[test]
fn a_pack_that_uses_an_lfs_pointer_is_refused_from_every_source() {
    let setup = json!({ "objects": [
        { "id": "board", "kind": "board", "position": xyz(0.0, 0.03, 0.0), "metadata": { "boardImageUrl": "board.png" } },
    ] })
    .to_string();
    let entries: [(&str, &[u8]); 3] = [
        (&format!("pack/{MANIFEST_FILE_NAME}"), br#"{"name":"Large"}"#),
        ("pack/setup.json", setup.as_bytes()),
        ("pack/board.png", POINTER.as_bytes()),
    ];
    let fixture = Fixture::new([("HEAD", create_zip(&entries))].into());
    write_file(fixture.home.path(), "pack.zip", create_zip(&entries));
    for (path, bytes) in entries {
        write_file(fixture.home.path(), path, bytes);
    }
    for source in ["pack", "pack.zip", "github:owner/repo"] {
        assert_names_pointer(&fixture.run_baize(&["add", source]).unwrap_err(), "board.png");
    }
    assert!(!fixture.run_baize(&["list"]).unwrap().contains("Large"));
    for source in ["pack", "pack.zip"] {
        assert_names_pointer(&fixture.run_baize(&["check", source]).unwrap(), "board.png");
    }
    write_file(fixture.home.path(), "pack/setup.json", POINTER);
    assert_names_pointer(&fixture.run_baize(&["check", "pack"]).unwrap_err(), "setup.json");
}

#[test]
fn an_unused_lfs_pointer_is_named_and_does_not_stop_the_pack() {
    let fixture = Fixture::new(BTreeMap::new());
    write_file(fixture.home.path(), &format!("pack/{MANIFEST_FILE_NAME}"), r#"{"name":"Large"}"#);
    write_file(fixture.home.path(), "pack/originals/board.psd", POINTER);
    assert_names_pointer(&fixture.run_baize(&["add", "pack"]).unwrap(), "originals/board.psd");
    assert_names_pointer(&fixture.run_baize(&["check", "large"]).unwrap(), "originals/board.psd");
}

#[test]
fn pasted_github_urls_select_a_branch_and_a_directory() {
    let create_archive = |packs: &[(&str, &str)]| {
        let files: Vec<_> = packs
            .iter()
            .map(|(directory, name)| {
                (format!("repo-ref/{directory}{MANIFEST_FILE_NAME}"), json!({ "name": name }).to_string())
            })
            .collect();
        create_zip(&files.iter().map(|(path, text)| (path.as_str(), text.as_bytes())).collect::<Vec<_>>())
    };
    let fixture = Fixture::new(BTreeMap::from([
        ("HEAD", create_archive(&[("", "Default")])),
        ("draft", create_archive(&[("", "Draft")])),
        ("feature/many", create_archive(&[("games/one/", "One"), ("games/number two/", "Two")])),
    ]));
    for (source, expected) in [
        ("https://github.com/owner/repo.git", "Added Default, as default"),
        ("https://github.com/owner/repo/tree/draft?tab=readme-ov-file#rules", "Added Draft, as default"),
        ("github:owner/repo@draft", "Added Draft, as default"),
        ("https://github.com/owner/repo/tree/feature/many/games/one/", "Added One, as one"),
        ("https://github.com/owner/repo/tree/feature/many/games/number%20two", "Added Two, as two"),
    ] {
        assert_eq!(fixture.run_baize(&["add", source]), Ok(format!("{expected}.\n")), "{source}");
    }
    assert!(fixture.run_baize(&["check", "two"]).is_ok());
    for (source, expected) in [
        ("github:owner/repo@drfat", "owner/repo has no branch, tag or commit named drfat"),
        ("https://github.com/owner/repo/tree/drfat/games", "no branch, tag or commit named drfat"),
        ("github:owner/other@draft", "no such public repository"),
        ("https://github.com/owner/repo/tree/feature/many/games/three", "games/three: there is no such directory"),
        ("https://github.com/owner/repo/issues", "write it as github:owner/repo"),
        ("github:owner/repo@../other", "write it as github:owner/repo"),
    ] {
        std::assert_matches!(fixture.run_baize(&["add", source]), Err(output) if output.contains(expected), "{source}");
    }
}

#[test]
fn the_packs_directory_is_named_where_there_is_no_downloads_directory() {
    let is_inside = enter_subprocess(|command, directory| {
        command.env("HOME", directory).env_remove("XDG_CONFIG_HOME");
    });
    if !is_inside {
        return;
    }
    assert_eq!(Storage::find_downloads_directory(), None);
    std::fs::create_dir("Downloads").unwrap();
    assert!(Storage::find_downloads_directory().is_some_and(|directory| directory.ends_with("Downloads")));

    let mut desk = AppState::default();
    assert!(desk.library.describe_pack_location().contains("Downloads"));
    desk.library.packs_directory = Some("/files/packs".into());
    assert_eq!(desk.library.describe_pack_location(), "Or copy a pack's folder or zip into\n/files/packs");
}
