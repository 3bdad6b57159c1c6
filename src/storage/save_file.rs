//! The save file: a header line with the version and a checksum, then the game as one line of JSON.

use super::files::write_atomically;
use crate::pack::parse_json;
use crate::protocol::AdmissionState;
use crate::table::{AssetId, Game};
use serde::{Deserialize, Serialize};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

pub const SAVE_VERSION: u32 = 1;
const SAVE_FORMAT_NAME: &str = "baize-save";
const MAX_SAVE_BYTES: u64 = 512 << 20;
const MAX_HEADER_BYTES: u64 = 4096;

/// The reason why a save can't be read or written.
#[derive(Debug, thiserror::Error)]
pub enum SaveError {
    #[error("{0}")]
    Io(#[from] std::io::Error),
    #[error("it is not a Baize save")]
    NotASave,
    #[error("it has format version {0}, from a newer Baize: update to open it")]
    UnsupportedVersion(u32),
    #[error("the save is damaged: {0}")]
    Damaged(String),
    #[error("it is larger than {} MiB, the limit of a save", MAX_SAVE_BYTES >> 20)]
    TooLarge,
    /// The save was not written, as reading it would fail with this message.
    #[error("it would not load again: {0}")]
    NotLoadable(String),
}

impl SaveError {
    /// Returns a description for the log. It leaves out the parser's message, which may quote a card.
    pub fn describe_kind(&self) -> String {
        match self {
            Self::Damaged(_) => "the save is damaged".into(),
            Self::NotLoadable(_) => "it would not load again".into(),
            _ => self.to_string(),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct SaveHeader {
    format: String,
    version: u32,
    #[serde(default)]
    checksum: String,
}

/// A saved game. `pack` must stay the first field, as `SaveDirectory::read_pack_path` matches its bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Save {
    /// The path of the pack that its models and images come from.
    pub pack: Option<PathBuf>,
    pub game: Game,
    /// `Some` once the game has been hosted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(rename = "door")]
    pub admission: Option<AdmissionState>,
    /// The invite of the host that was handing the game to this device, until that hand-over is known to be complete.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub previous_host: Option<String>,
}

/// A buffer whose writes fail once the file would exceed [`MAX_SAVE_BYTES`].
#[derive(Default)]
struct BodyBuffer(Vec<u8>);

impl Write for BodyBuffer {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        if (self.0.len() + bytes.len()) as u64 > MAX_SAVE_BYTES - MAX_HEADER_BYTES {
            return Err(std::io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

fn compute_checksum(body: &[u8]) -> String {
    format!("{:016x}", AssetId::from_name("").with_suffix(body.trim_ascii()).0)
}

impl Save {
    pub fn new(pack: Option<PathBuf>, game: Game) -> Self {
        Self { pack, game, admission: None, previous_host: None }
    }

    /// Returns the admission state if the table was being hosted.
    pub fn hosted_admission(&self) -> Option<&AdmissionState> {
        self.admission.as_ref().filter(|admission| admission.is_hosting)
    }

    /// Writes the save only if [`Self::read`] will accept it. After a failure, `path` has its old contents.
    pub fn write(&self, path: &Path) -> Result<(), SaveError> {
        let mut buffer = BodyBuffer::default();
        serde_json::to_writer(&mut buffer, self).map_err(|error| {
            if error.is_io() { SaveError::TooLarge } else { SaveError::NotLoadable(error.to_string()) }
        })?;
        let BodyBuffer(body) = buffer;
        // Parsing applies every check of a load: the depth of the JSON, finite numbers and the game's validation.
        parse_json::<Self>(&body).map_err(|error| SaveError::NotLoadable(error.to_string()))?;
        let header =
            SaveHeader { format: SAVE_FORMAT_NAME.into(), version: SAVE_VERSION, checksum: compute_checksum(&body) };
        let header = serde_json::to_vec(&header).map_err(std::io::Error::from)?;
        Ok(write_atomically(path, &[&header[..], b"\n", &body, b"\n"].concat())?)
    }

    pub fn read(path: &Path) -> Result<Self, SaveError> {
        let metadata = path.metadata()?;
        if !metadata.is_file() {
            return Err(SaveError::NotASave);
        }
        let mut file = BufReader::new(std::fs::File::open(path)?);
        let mut line = Vec::new();
        file.by_ref().take(MAX_HEADER_BYTES).read_until(b'\n', &mut line)?;
        let header = parse_json::<SaveHeader>(&line)
            .ok()
            .filter(|header| header.format == SAVE_FORMAT_NAME)
            .ok_or(SaveError::NotASave)?;
        if header.version > SAVE_VERSION {
            return Err(SaveError::UnsupportedVersion(header.version));
        }
        if metadata.len() > MAX_SAVE_BYTES {
            return Err(SaveError::TooLarge);
        }
        let mut body = Vec::new();
        file.read_to_end(&mut body)?;
        if compute_checksum(&body) != header.checksum {
            return Err(SaveError::Damaged("it was cut short or changed".into()));
        }
        parse_json(&body).map_err(|error| SaveError::Damaged(error.to_string()))
    }
}
