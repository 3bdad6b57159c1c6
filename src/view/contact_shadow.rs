//! Decides which pieces get a contact shadow, which is a rounded rectangle and so cannot follow an arbitrary model.

use crate::pack::presets::builtin_asset_id;
use crate::table::{AssetId, Visual};

/// The built-in models that stand on a disc or a rectangle as wide as their bounds.
const MODELS_WITH_KNOWN_BASE: [AssetId; 16] = [
    builtin_asset_id("bag"),
    builtin_asset_id("bishop"),
    builtin_asset_id("bowl"),
    builtin_asset_id("checker"),
    builtin_asset_id("coin"),
    builtin_asset_id("cup"),
    builtin_asset_id("holder"),
    builtin_asset_id("king"),
    builtin_asset_id("knight"),
    builtin_asset_id("meeple"),
    builtin_asset_id("pawn"),
    builtin_asset_id("queen"),
    builtin_asset_id("rook"),
    builtin_asset_id("sphere"),
    builtin_asset_id("tile"),
    builtin_asset_id("tray"),
];

/// Returns false for a pack's model, which may be a ring or a cut-out. Only the shadow map gives it a shadow.
pub(super) fn has_known_base(visual: &Visual) -> bool {
    !matches!(visual, Visual::Model(model) if !MODELS_WITH_KNOWN_BASE.contains(model))
}

#[cfg(test)]
mod tests {
    use super::has_known_base;
    use crate::pack::presets::{find_preset, list_preset_names};
    use crate::table::{AssetId, Visual};

    #[test]
    fn every_preset_and_no_model_of_a_pack_has_a_contact_shadow() {
        for name in list_preset_names() {
            assert!(has_known_base(&find_preset(&name).unwrap().appearance.visual), "{name}");
        }
        assert!(!has_known_base(&Visual::Model(AssetId::from_name("pieces/ring.glb"))));
    }
}
