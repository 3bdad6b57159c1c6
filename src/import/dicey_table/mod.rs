//! The importer for Dicey Table's packs: a manifest, a scene file, and the files that they refer to.
//!
//! `schema` mirrors the JSON, in feet and degrees; the other modules convert it to Baize's types, in meters and
//! radians. [`import_pack`] drives the conversion, and [`serialize_scene`] writes edited pieces back.
//! [`list_problems`] reports what the conversion ignores or replaces.

mod ai_catalog;
mod auto_place;
mod bundled;
mod card_list;
mod cards;
mod colliders;
mod definitions;
mod environment;
mod error;
mod importer;
mod lighting;
mod lint;
mod manifest;
mod materials;
mod models;
mod object_writer;
mod objects;
mod scene_builder;
mod scene_writer;
mod schema;
mod scripts;
mod snap_points;
mod summary;
mod values;

pub(crate) use ai_catalog::read_ai_catalog;
pub use auto_place::choose_pack_subdirectory;
pub use bundled::build_spawn_presets;
pub use error::ObjectError;
pub(super) use importer::{create_spawn_loader, import_pack, load_saved_game_assets};
pub(super) use lint::list_problems;
pub use manifest::MANIFEST_FILE_NAME;
pub(super) use manifest::serialize_renamed_manifest;
pub(super) use scene_writer::serialize_scene;
pub use schema::{SceneObject, Xyz};
pub(super) use summary::read_summary;
pub use values::parse_sound_override;
