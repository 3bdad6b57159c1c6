//! Generates PNG, GLB and zip files for tests.

use glam::{Vec3, Vec3Swizzles};
use serde_json::json;
use std::io::{Cursor, Write};
use std::path::Path;

pub(crate) fn create_png(width: u32, height: u32, pixel: impl Fn(u32, u32) -> [u8; 4]) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    image::RgbaImage::from_fn(width, height, |x, y| pixel(x, y).into())
        .write_to(&mut file, image::ImageFormat::Png)
        .unwrap();
    file.into_inner()
}

/// Creates a model of `boxes`, each a center and a size, with one white material named `Paint`.
pub(crate) fn create_glb(boxes: &[([f32; 3], [f32; 3])]) -> Vec<u8> {
    let mut positions = Vec::<Vec3>::new();
    let mut uvs = Vec::<[f32; 2]>::new();
    for &(center, size) in boxes {
        for (axis, sign) in Vec3::AXES.into_iter().flat_map(|axis| [(axis, 1.0), (axis, -1.0)]) {
            for [u, v] in [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 0.0], [1.0, 1.0], [0.0, 1.0]] {
                let corner = axis * sign * 0.5 + axis.zxy() * sign * (u - 0.5) + axis.yzx() * (v - 0.5);
                positions.push(Vec3::from(center) + corner * Vec3::from(size));
                uvs.push([u, v]);
            }
        }
    }
    encode_glb(&positions, &uvs)
}

/// Creates a model in which every three `positions` are a triangle.
pub(crate) fn encode_glb(positions: &[Vec3], uvs: &[[f32; 2]]) -> Vec<u8> {
    let vertex_count = uvs.len();
    let buffer = [bytemuck::cast_slice::<_, u8>(positions), bytemuck::cast_slice(uvs)].concat();
    let mut text = json!({
        "asset": { "version": "2.0" },
        "scenes": [{ "nodes": [0] }],
        "nodes": [{ "mesh": 0 }],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0, "TEXCOORD_0": 1 }, "material": 0 }] }],
        "materials": [{ "name": "Paint", "pbrMetallicRoughness": { "metallicFactor": 0 } }],
        "accessors": [
            { "bufferView": 0, "componentType": 5126, "count": vertex_count, "type": "VEC3", "min": [-9, -9, -9], "max": [9, 9, 9] },
            { "bufferView": 0, "byteOffset": vertex_count * 12, "componentType": 5126, "count": vertex_count, "type": "VEC2" },
        ],
        "bufferViews": [{ "buffer": 0, "byteLength": buffer.len() }],
        "buffers": [{ "byteLength": buffer.len() }],
    })
    .to_string();
    text.push_str(&" ".repeat(text.len().next_multiple_of(4) - text.len()));
    let encode_u32 = |value: usize| (value as u32).to_le_bytes();
    let header =
        [*b"glTF", encode_u32(2), encode_u32(28 + text.len() + buffer.len()), encode_u32(text.len()), *b"JSON"];
    [header.as_flattened(), text.as_bytes(), &encode_u32(buffer.len()), b"BIN\0", &buffer].concat()
}

pub(crate) fn create_zip(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        writer.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// Writes `bytes` to `path` within `directory`, creating its parent directories.
pub(crate) fn write_file(directory: &Path, path: &str, bytes: impl AsRef<[u8]>) {
    std::fs::create_dir_all(directory.join(path).parent().unwrap()).unwrap();
    std::fs::write(directory.join(path), bytes).unwrap();
}
