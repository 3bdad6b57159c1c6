//! [`Container`]: a model's JSON, binary chunk and side files, from a GLB file, a `.gltf` file or a bundle.
//!
//! A bundle is a model with its side files in one file, which is the form in which guests receive such a model.

use super::error::{GltfError, MAX_JSON_VALUES};
use super::json::list_elements;
use super::uri::{decode_data_uri, is_data_uri, resolve_side_file_path};
use crate::pack::{AssetSource, MAX_FILE_BYTES};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
use std::sync::Arc;

const GLB_MAGIC: &[u8] = b"glTF";
const BUNDLE_MAGIC: &[u8] = b"Baize model bundle 1\n";
const UTF8_BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// The postcard message that follows [`BUNDLE_MAGIC`].
#[derive(Serialize, Deserialize)]
struct Bundle<'a> {
    model: &'a [u8],
    #[serde(borrow)]
    side_files: BTreeMap<&'a str, &'a [u8]>,
}

pub(super) struct Container<'a> {
    pub root: Value,
    pub binary_chunk: &'a [u8],
    /// For each relative URI, its file's contents or the reason why it cannot be read.
    side_files: BTreeMap<String, Result<Arc<[u8]>, String>>,
}

/// Removes a GLB chunk from the start of `bytes`, and returns its data.
fn take_chunk<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = u32::from_le_bytes(*bytes.split_off(..8)?.first_chunk()?);
    bytes.split_off(..length as usize)
}

/// Returns the JSON text and the binary chunk, which is empty if there is none.
fn split_chunks(bytes: &[u8]) -> Result<[&[u8]; 2], GltfError> {
    if !bytes.starts_with(GLB_MAGIC) {
        return Ok([bytes.strip_prefix(UTF8_BYTE_ORDER_MARK).unwrap_or(bytes), &[]]);
    }
    let truncated = || GltfError::InvalidContainer("it is shorter than its header declares".into());
    let (header, mut chunks) = bytes.split_first_chunk::<12>().ok_or_else(truncated)?;
    if header[4] != 2 {
        return Err(GltfError::InvalidContainer(format!("its version is {}", header[4])));
    }
    let json = take_chunk(&mut chunks).ok_or_else(truncated)?;
    let has_binary_chunk = chunks.get(4..8) == Some(b"BIN\0");
    Ok([json, if has_binary_chunk { take_chunk(&mut chunks).ok_or_else(truncated)? } else { &[] }])
}

fn parse_root(mut json: &[u8]) -> Result<Value, GltfError> {
    // A parsed value takes many times the memory of its text.
    if json.len() > MAX_JSON_VALUES
        && json.iter().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count() > MAX_JSON_VALUES
    {
        return Err(GltfError::TooManyJsonValues);
    }
    // Some exporters pad the chunk with zeros instead of spaces.
    while let [rest @ .., 0] = json {
        json = rest;
    }
    let root: Value = serde_json::from_slice(json).map_err(|cause| GltfError::InvalidContainer(cause.to_string()))?;
    match root["asset"]["version"].as_str() {
        Some(version) if !version.starts_with('2') => {
            Err(GltfError::InvalidContainer(format!("its version is {version}")))
        }
        _ => Ok(root),
    }
}

impl<'a> Container<'a> {
    /// Opens `bytes`, the contents of `path`. Unless they are a bundle, side files are read from `files`.
    pub(super) fn open(path: &str, bytes: &'a [u8], files: Option<&AssetSource>) -> Result<Self, GltfError> {
        let bundle = match bytes.strip_prefix(BUNDLE_MAGIC) {
            Some(message) => {
                postcard::from_bytes(message).map_err(|cause| GltfError::InvalidContainer(cause.to_string()))?
            }
            None => Bundle { model: bytes, side_files: BTreeMap::new() },
        };
        let [json, binary_chunk] = split_chunks(bundle.model)?;
        let side_files = bundle.side_files.into_iter().map(|(uri, bytes)| (uri.into(), Ok(bytes.into()))).collect();
        let mut container = Self { root: parse_root(json)?, binary_chunk, side_files };
        if let Some(files) = files.filter(|_| !bytes.starts_with(BUNDLE_MAGIC)) {
            container.read_side_files(path, files, bytes.len() as u64);
        }
        Ok(container)
    }

    /// `total_bytes` starts as the size of the model's own file.
    fn read_side_files(&mut self, path: &str, files: &AssetSource, mut total_bytes: u64) {
        let limit_message = || format!("a model with its side files may be at most {} MiB", MAX_FILE_BYTES >> 20);
        let mut read_file = |uri: &str| {
            if total_bytes > MAX_FILE_BYTES {
                return Err(limit_message());
            }
            let side_path = resolve_side_file_path(path, uri).map_err(|cause| format!("{uri}: {cause}"))?;
            let bytes = files.read_bytes(&side_path).map_err(|error| error.to_string())?;
            total_bytes += bytes.len() as u64;
            if total_bytes > MAX_FILE_BYTES { Err(limit_message()) } else { Ok(bytes.into()) }
        };
        let elements = ["buffers", "images"].into_iter().flat_map(|key| list_elements(&self.root[key]));
        for uri in elements.filter_map(|element| element["uri"].as_str()).filter(|uri| !is_data_uri(uri)) {
            self.side_files.entry(uri.into()).or_insert_with(|| read_file(uri));
        }
    }

    /// Returns the bytes that `uri` holds or names. `field` is its location, for the error.
    pub(super) fn read_uri(&self, uri: &str, field: &str) -> Result<Arc<[u8]>, GltfError> {
        if is_data_uri(uri) {
            return decode_data_uri(uri).map(Into::into).map_err(|cause| GltfError::invalid_field(field, cause));
        }
        let result = self.side_files.get(uri).cloned().unwrap_or_else(|| Err(format!("{uri}: the file is missing")));
        result.map_err(|reason| GltfError::invalid_field(field, reason))
    }
}

/// Returns `bytes`, the model at `path`, as a bundle. Returns `None` if it has no readable side file, or is a bundle.
pub(in crate::pack) fn bundle_side_files(path: &str, bytes: &[u8], files: &AssetSource) -> Option<Vec<u8>> {
    if bytes.starts_with(BUNDLE_MAGIC) {
        return None;
    }
    let container = Container::open(path, bytes, Some(files)).ok()?;
    let side_files: BTreeMap<&str, &[u8]> =
        container.side_files.iter().filter_map(|(uri, result)| Some((uri.as_str(), result.as_deref().ok()?))).collect();
    if side_files.is_empty() {
        return None;
    }
    let mut bundle = BUNDLE_MAGIC.to_vec();
    postcard::to_extend(&Bundle { model: bytes, side_files }, &mut bundle).ok()?;
    Some(bundle)
}
