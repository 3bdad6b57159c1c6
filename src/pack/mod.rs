//! A game's files and assets, independent of the format that describes the game.
//!
//! An [`AssetSource`] reads files from a directory, a zip or the executable. An importer in [`crate::import`] parses
//! them into a [`Pack`], and requests the models, images and sounds that the game needs from an [`AssetLoader`]. The
//! loader's output is a batch of [`Assets`] for the renderer and the mixer; [`SharedFiles`] lists what guests download.
//!
//! A pack is untrusted input: no path may resolve outside it, every size has a limit, and nothing is fetched.

mod asset_loader;
mod assets;
mod bundled;
mod collision_geometry;
mod dependencies;
mod error;
mod file_source;
mod glb;
mod glb_features;
mod image_data;
mod image_source;
mod lfs;
mod loaded_pack;
mod lod;
mod mesh;
mod paths;
pub mod presets;
mod problems;
mod shared_files;
mod sounds;
mod summary;
mod text;

pub use asset_loader::AssetLoader;
pub(crate) use asset_loader::{ModelInfo, is_external_asset};
pub use assets::Assets;
pub use bundled::{BUNDLED_GAME_NAMES, BUNDLED_PREFIX, make_bundled_path};
pub(crate) use collision_geometry::CollisionGeometry;
pub use dependencies::Dependencies;
pub use error::PackError;
pub(crate) use file_source::MAX_TEXT_BYTES;
pub use file_source::{AssetSource, MAX_FILE_BYTES, MAX_PACK_BYTES, MAX_PACK_FILES, format_pack_limit_message};
pub use image_data::{Image, TextureEncoding, fit_texture_size};
pub use image_source::{ImageLocation, ImageSource, ImageSourceError, TextureRole};
pub use lfs::LFS_POINTER_MESSAGE;
pub use loaded_pack::Pack;
pub use mesh::{LodChain, LodLevel, Mesh, MeshPart, ShadingModel, Vertex};
pub use paths::normalize_path;
pub(crate) use paths::{IMAGE_EXTENSIONS, file_stem, is_image_path, lowercase_extension, resolve_relative_path};
pub use presets::RANKS;
pub use problems::{Problem, abbreviate_line};
pub use shared_files::{SharedAsset, SharedFiles};
pub(crate) use sounds::SoundSetFiles;
pub use sounds::{AudioClip, SoundSet};
pub use summary::PackSummary;
pub use text::{JsonError, parse_hex_color, parse_json};
pub(crate) use text::{find_line_number, format_hex_color, markdown_to_text};
