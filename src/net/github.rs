//! Packs on GitHub: parsing `github:owner/repo@ref` and pasted URLs, and downloading the repository's zip.

use super::download::{DownloadError, check_exists, download_file};
use std::io::Write;

const PREFIXES: [&str; 4] = ["github:", "https://github.com/", "https://www.github.com/", "github.com/"];
const DEFAULT_REFERENCE: &str = "HEAD";

#[derive(Debug, thiserror::Error)]
pub enum GithubError {
    #[error("write it as github:owner/repo, with @branch if need be, or paste the address of its page")]
    Syntax,
    #[error("there is no such public repository")]
    RepositoryNotFound,
    #[error("the repository {repository} has no branch, tag or commit named {reference}")]
    ReferenceNotFound { repository: String, reference: String },
    #[error(transparent)]
    Download(#[from] DownloadError),
}

/// A branch, tag or commit, and a directory in it, which is empty for the root.
struct Location {
    reference: String,
    subdirectory: String,
}

pub struct GithubSource {
    /// `owner/repo`.
    pub repository: String,
    /// At least one. A branch name may contain slashes, so `/tree/a/b` has two readings.
    candidates: Vec<Location>,
}

impl GithubSource {
    /// Returns `None` if `source` does not name GitHub.
    pub fn parse(source: &str) -> Result<Option<Self>, GithubError> {
        let Some(path) = PREFIXES.iter().find_map(|prefix| source.strip_prefix(prefix)) else { return Ok(None) };
        let path = path.split(['?', '#']).next().unwrap_or(path).trim_end_matches('/');
        let (owner, path) = path.split_once('/').ok_or(GithubError::Syntax)?;
        let (name, suffix) = path.split_at(path.find(['/', '@']).unwrap_or(path.len()));
        let name = name.trim_end_matches(".git");
        let mut candidates = Vec::new();
        if let Some(tree_path) = suffix.strip_prefix("/tree/") {
            let tree_path = decode_percent_escapes(tree_path);
            let segments: Vec<&str> = tree_path.split('/').collect();
            for count in 1..=segments.len() {
                let (reference, subdirectory) = segments.split_at(count);
                candidates.push(Location { reference: reference.join("/"), subdirectory: subdirectory.join("/") });
            }
        } else if let Some(reference) = suffix.trim_start_matches('/').strip_prefix('@') {
            candidates.push(Location { reference: reference.into(), subdirectory: String::new() });
        } else if suffix.is_empty() {
            candidates.push(Location { reference: DEFAULT_REFERENCE.into(), subdirectory: String::new() });
        }
        candidates.retain(|location| location.reference.split('/').all(is_plain_segment));
        if candidates.is_empty() || !is_plain_segment(owner) || !is_plain_segment(name) {
            return Err(GithubError::Syntax);
        }
        Ok(Some(Self { repository: format!("{owner}/{name}"), candidates }))
    }

    /// Writes the repository's zip to `file`, as `download_file` does. Returns the subdirectory that the source names.
    pub fn download_zip(
        &self,
        file: &mut impl Write,
        limit: u64,
        mut progress: impl FnMut(u64),
    ) -> Result<&str, GithubError> {
        for Location { reference, subdirectory } in &self.candidates {
            match download_file(&self.format_zip_url(reference), file, limit, &mut progress) {
                Ok(()) => return Ok(subdirectory),
                Err(DownloadError::NotFound) => {}
                Err(error) => return Err(error.into()),
            }
        }
        // GitHub answers 404 both for a missing repository and for a missing reference.
        let reference = self.candidates[0].reference.clone();
        if reference != DEFAULT_REFERENCE && check_exists(&self.format_zip_url(DEFAULT_REFERENCE))? {
            return Err(GithubError::ReferenceNotFound { repository: self.repository.clone(), reference });
        }
        Err(GithubError::RepositoryNotFound)
    }

    fn format_zip_url(&self, reference: &str) -> String {
        let server = std::env::var("BAIZE_GITHUB").unwrap_or("https://github.com".into());
        format!("{}/{}/archive/{reference}.zip", server.trim_end_matches('/'), self.repository)
    }
}

/// Returns true if `segment` can't change the meaning of a URL that it is part of.
fn is_plain_segment(segment: &str) -> bool {
    !segment.trim_matches('.').is_empty()
        && segment.chars().all(|character| character.is_alphanumeric() || "-_.+@".contains(character))
}

fn decode_percent_escapes(text: &str) -> String {
    let mut parts = text.split('%');
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        if let Some((digits, rest)) = part.split_at_checked(2)
            && let Ok(byte) = u8::from_str_radix(digits, 16)
        {
            bytes.push(byte);
            bytes.extend(rest.bytes());
        } else {
            bytes.push(b'%');
            bytes.extend(part.bytes());
        }
    }
    String::from_utf8_lossy(&bytes).into()
}
