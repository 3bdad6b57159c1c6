//! `.gltf` files with side files and data URIs, on the host and on a guest, and the encodings of a material.

use super::builder::{GltfBuilder, QUAD, encode_ktx2, list_corners};
use crate::support::files::create_png;
use crate::support::write_file;
use baize::import::MANIFEST_FILE_NAME;
use baize::pack::{AssetLoader, AssetSource, ImageLocation, ImageSource, Model, Pack, SharedFiles, TextureRole};
use baize::table::RenderMaterial;
use serde_json::json;
use std::path::Path;

/// Writes a pack whose piece is `pieces/quad.gltf`, with a buffer at `buffer_uri` and an image in a side file.
fn write_gltf_pack(directory: &Path, buffer_uri: &str) {
    let mut builder = GltfBuilder::from_quad(json!({ "pbrMetallicRoughness": { "baseColorTexture": { "index": 0 } } }));
    builder.root["buffers"][0]["uri"] = json!(buffer_uri);
    builder.root["images"] = json!([{ "uri": "../art/red%20paint.png" }]);
    builder.root["textures"] = json!([{ "source": 0 }]);
    write_file(directory, MANIFEST_FILE_NAME, r#"{"autoPlace":true}"#);
    write_file(directory, "pieces/quad.gltf", builder.root.to_string());
    write_file(directory, "art/red paint.png", create_png(4, 4, |_, _| [255, 0, 0, 255]));
    for path in ["pieces/quad.bin", "secret.json", "../outside.bin"] {
        write_file(directory, path, &builder.buffer);
    }
}

fn collect_shared_files(pack: Pack, cache_directory: &Path) -> SharedFiles {
    let path = cache_directory.join("extracted");
    SharedFiles::from_pack(pack, |_, bytes| std::fs::write(&path, bytes).ok().map(|()| path.clone())).unwrap()
}

#[test]
fn a_guest_and_a_new_host_get_a_model_with_its_side_files() {
    let directory = tempfile::tempdir().unwrap();
    let pack_path = directory.path().join("pack");
    write_gltf_pack(&pack_path, "quad.bin");
    let (host_assets, warnings) = Pack::open(&pack_path).unwrap().into_assets();
    assert_eq!((host_assets.models.len(), host_assets.image_sources.len(), warnings), (1, 1, vec![]));

    let shared = collect_shared_files(Pack::open(&pack_path).unwrap(), directory.path());
    let [asset] = &shared.assets[..] else { panic!("{} files are shared", shared.assets.len()) };
    let bytes = std::fs::read(&asset.disk_path).unwrap();
    assert_eq!(blake3::hash(&bytes), asset.descriptor.content_hash);
    let mut guest = AssetLoader::default();
    guest.add_downloaded_asset(asset.descriptor, bytes.clone(), None);
    let (guest_assets, warnings) = guest.take_assets();
    assert_eq!(warnings, [""; 0]);
    assert!(guest_assets.models.keys().eq(host_assets.models.keys()));
    assert!(guest_assets.image_sources.keys().eq(host_assets.image_sources.keys()));

    let migrated_path = directory.path().join("migrated");
    write_file(&migrated_path, MANIFEST_FILE_NAME, r#"{"autoPlace":true}"#);
    write_file(&migrated_path, &asset.pack_path, bytes);
    assert_eq!(Pack::open(&migrated_path).unwrap().into_assets().0.image_sources.len(), 1);
}

#[test]
fn a_side_file_outside_the_pack_or_of_another_type_is_neither_read_nor_shared() {
    let directory = tempfile::tempdir().unwrap();
    let pack_path = directory.path().join("pack");
    let absolute_path = directory.path().join("outside.bin");
    for (uri, expected) in [
        ("../../outside.bin", "not a file inside the pack"),
        ("%2e%2e/%2e%2e/outside.bin", "not a file inside the pack"),
        (absolute_path.to_str().unwrap(), "not a file inside the pack"),
        ("file:quad.bin", "not a file inside the pack"),
        ("../secret.json", "a side file must be a .bin file"),
        ("absent.bin", "pieces/absent.bin: the file is missing"),
    ] {
        write_gltf_pack(&pack_path, uri);
        let files = AssetSource::open(&pack_path).unwrap();
        let result = Model::parse("pieces/quad.gltf", &files.read_bytes("pieces/quad.gltf").unwrap(), Some(&files));
        let message = result.err().expect(uri).to_string();
        assert!(message.contains("buffers[0].uri") && message.contains(expected), "{message}");
        assert!(collect_shared_files(Pack::open(&pack_path).unwrap(), directory.path()).assets.is_empty());
    }
}

#[test]
fn a_data_uri_is_decoded_and_a_missing_image_is_a_problem() {
    let mut builder = GltfBuilder::from_quad(json!({ "emissiveTexture": { "index": 0 } }));
    // The bytes are the components of the six corners, and one more.
    builder.root["buffers"][0]["uri"] = json!("data:application/octet-stream;base64,AAAAAQAAAQEAAAAAAQEAAAEAAA==");
    builder.root["bufferViews"][0]["byteLength"] = json!(19);
    builder.root["accessors"][0]["componentType"] = json!(5121);
    builder.primitive_mut()["attributes"] = json!({ "POSITION": 0 });
    builder.root["images"] = json!([{ "uri": "absent.png" }]);
    builder.root["textures"] = json!([{ "source": 0 }]);
    let model = Model::parse("quad.gltf", builder.root.to_string().as_bytes(), None).unwrap();
    assert_eq!(list_corners(&model), QUAD);
    let messages: Vec<_> = model.problems.iter().map(|problem| &problem.message).collect();
    assert_eq!(messages, ["images[0].uri: absent.png: the file is missing, so the texture is not drawn"]);
}

#[test]
fn a_ktx2_image_decodes_within_the_limits() {
    let decode = |bytes: Vec<u8>| {
        let location = ImageLocation::Bytes(bytes.into());
        ImageSource { name: "a.ktx2".into(), location, role: TextureRole::BaseColor }.decode()
    };
    let file = encode_ktx2([10, 20, 200, 255]);
    assert_eq!(decode(file.clone()).unwrap().into_rgba8().into_raw(), [10, 20, 200, 255].repeat(16));
    // The third byte of the width, and that of the first level's uncompressed length.
    for (offset, expected) in [(22, "at most 16384 pixels a side"), (98, "its size allows 128")] {
        let mut bytes = file.clone();
        bytes[offset] = 0xff;
        let message = decode(bytes).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_material_survives_a_save_and_the_network() {
    let source = json!({ "extensions": { "KHR_materials_transmission": { "transmissionFactor": 0.5 } } });
    let glass = GltfBuilder::from_quad(source).parse_model().unwrap().parts[0].material;
    for (material, has_details) in [(RenderMaterial::default(), false), (glass, true)] {
        let saved = json!(material);
        assert_eq!(saved.get("details").is_some(), has_details);
        assert_eq!(serde_json::from_value::<RenderMaterial>(saved).unwrap(), material);
        assert_eq!(postcard::from_bytes::<RenderMaterial>(&postcard::to_vec(&material).unwrap()).unwrap(), material);
    }
}
