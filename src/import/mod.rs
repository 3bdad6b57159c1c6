//! Importers, which convert a foreign game format to a [`Game`](crate::table::Game) and its assets.
//!
//! An importer is a submodule that alone knows its format. It reads an [`AssetSource`](crate::pack::AssetSource),
//! requests models and images from an [`AssetLoader`](crate::pack::AssetLoader), and returns both with the game as a
//! [`Pack`](crate::pack::Pack). The constructors in `open`, such as [`Pack::open`](crate::pack::Pack::open), are the
//! only code that selects an importer.
//!
//! Scripts and `baize sim` use Dicey Table's schema for objects and vectors too, so those types are exported.

mod dicey_table;
mod open;

pub(crate) use dicey_table::read_ai_catalog;
pub use dicey_table::{
    MANIFEST_FILE_NAME, ObjectError, SceneObject, Xyz, build_spawn_presets, choose_pack_subdirectory,
    parse_sound_override,
};
