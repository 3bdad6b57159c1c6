//! The hashes that other devices, settings and saves depend on. `games/*.json` has the ids of a pack's files.

use baize::pack::presets::builtin_asset_id;
use baize::protocol::{Passcode, derive_device_tag};
use serde_json::json;

#[test]
fn blake3_contexts_are_unchanged() {
    let code: Passcode = "2345ACDEWXY9".parse().unwrap();
    assert_eq!(derive_device_tag(&[1; 32]), 6_900_428_726_618_718_166);
    assert_eq!(
        blake3::Hash::from(code.derive_lookup_key()).to_hex().as_str(),
        "f40f869022b864dcb7afe60873e7f2ee27a467d12989fa1874fd9f754d724344"
    );
    assert_eq!(
        code.compute_proof(&[1; 32], &[2; 32]).to_hex().as_str(),
        "7cc7816cc2779253d671a585f919d0f71a8cfeef2a6ff87d84195343d6dd2e76"
    );
}

#[test]
fn builtin_asset_ids_are_unchanged() {
    assert_eq!(json!(builtin_asset_id("cards")), json!(12_878_608_483_700_147_229_u64));
}
