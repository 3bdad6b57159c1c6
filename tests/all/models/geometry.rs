//! Accessors, compression, primitive modes, nodes, skins and morph targets, and the limits on decoding them.

use super::builder::{FLOAT, GltfBuilder, QUAD, list_corners};
use baize::pack::Model;
use bytemuck::{Pod, cast_slice};
use glam::{Mat4, Vec3};
use meshopt_rs::index::IndexEncodingVersion;
use meshopt_rs::index::buffer::encode_index_buffer;
use meshopt_rs::vertex::VertexEncodingVersion;
use meshopt_rs::vertex::buffer::encode_vertex_buffer;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

const SQUARE_CORNERS: [[f32; 3]; 4] = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [1.0, 1.0, 0.0], [0.0, 1.0, 0.0]];

fn create_quad() -> GltfBuilder {
    GltfBuilder::from_quad(json!({}))
}

fn map_quad(transform: impl Fn(Vec3) -> Vec3) -> Vec<[f32; 3]> {
    QUAD.iter().map(|corner| transform((*corner).into()).to_array()).collect()
}

fn parse_corners(builder: &GltfBuilder) -> Vec<[f32; 3]> {
    let model = builder.parse_model().unwrap();
    assert_eq!(model.problems, []);
    list_corners(&model)
}

#[track_caller]
fn assert_error(builder: &GltfBuilder, expected: &str) {
    let message = builder.parse_model().err().expect("the model is accepted").to_string();
    assert!(message.contains(expected), "{message}");
}

#[test]
fn quantized_and_interleaved_positions_are_scaled_by_their_node() {
    let mut builder = GltfBuilder::new();
    let positions = QUAD.map(|[x, y, _]| [x as i16 * 32_767, y as i16 * -32_768, 0, 99]);
    builder.primitive_mut()["attributes"]["POSITION"] = builder.push_accessor(&positions, 5122, "VEC3");
    builder.root["bufferViews"][0]["byteStride"] = json!(8);
    builder.root["accessors"][0]["normalized"] = json!(true);
    builder.root["nodes"][0]["scale"] = json!([2, 3, 1]);
    builder.root["extensionsRequired"] = json!(["KHR_mesh_quantization"]);
    assert_eq!(parse_corners(&builder), map_quad(|corner| corner * Vec3::new(2.0, -3.0, 1.0)));
}

#[test]
fn sparse_values_replace_those_of_the_view_or_zeros() {
    let mut builder = create_quad();
    let indices = builder.push_view(&[1_u8, 5]);
    let values = builder.push_view(&[[4.0_f32, 0.0, 0.0], [0.0, 5.0, 0.0]]);
    builder.root["accessors"][0]["sparse"] = json!({
        "count": 2, "indices": { "bufferView": indices, "componentType": 5121 }, "values": { "bufferView": values },
    });
    assert_eq!(parse_corners(&builder), [QUAD[0], [4.0, 0.0, 0.0], QUAD[2], QUAD[3], QUAD[4], [0.0, 5.0, 0.0]]);
    builder.root["accessors"][0]["bufferView"] = Value::Null;
    assert_eq!(parse_corners(&builder)[1..3], [[4.0, 0.0, 0.0], [0.0; 3]]);
    builder.root["accessors"][0]["count"] = json!(3);
    assert_error(&builder, "accessors[0]: sparse index 5 is not below 3");
}

#[test]
fn strips_and_fans_become_triangles_with_one_winding() {
    for (mode, indices) in [(5, [0_u16, 1, 3, 2]), (6, [0, 1, 2, 3])] {
        let mut builder = GltfBuilder::new();
        builder.set_attribute("POSITION", &SQUARE_CORNERS);
        builder.primitive_mut()["indices"] = builder.push_accessor(&indices, 5123, "SCALAR");
        builder.primitive_mut()["mode"] = json!(mode);
        let corners: Vec<Vec3> = parse_corners(&builder).into_iter().map(Vec3::from).collect();
        let normals: Vec<_> = corners.as_chunks().0.iter().map(|[a, b, c]| (b - a).cross(c - a)).collect();
        assert_eq!(normals, [Vec3::Z; 2], "mode {mode}");
    }
}

#[test]
fn a_mirrored_node_keeps_its_front_face_and_its_normals() {
    let mut builder = create_quad();
    builder.set_attribute("NORMAL", &[[0.0, 0.0, 1.0]; 6]);
    builder.root["nodes"][0]["scale"] = json!([1, 1, -1]);
    let model = builder.parse_model().unwrap();
    let [a, b, c] = [0, 1, 2].map(|index| Vec3::from(list_corners(&model)[index]));
    assert_eq!([(b - a).cross(c - a), model.parts[0].mesh.vertices[0].normal.round()], [Vec3::NEG_Z; 2]);
}

#[test]
fn instances_are_placed_within_their_node_and_hidden_nodes_are_skipped() {
    let mut builder = create_quad();
    let translations = builder.push_accessor(&[[0.0_f32; 3], [5.0, 0.0, 0.0]], FLOAT, "VEC3");
    builder.root["nodes"] = json!([
        { "mesh": 0, "scale": [2, 2, 2], "children": [1],
          "extensions": { "EXT_mesh_gpu_instancing": { "attributes": { "TRANSLATION": translations } } } },
        { "children": [2], "extensions": { "KHR_node_visibility": { "visible": false } } },
        { "mesh": 0 },
    ]);
    let expected = [0.0, 10.0].map(|x| map_quad(|corner| corner * 2.0 + Vec3::X * x)).concat();
    assert_eq!(parse_corners(&builder), expected);
}

#[test]
fn morph_targets_have_the_weights_of_the_node_or_else_of_the_mesh() {
    let mut builder = create_quad();
    let offsets = builder.push_accessor(&[[0.0_f32, 0.0, 4.0]; 6], FLOAT, "VEC3");
    builder.primitive_mut()["targets"] = json!([{ "POSITION": offsets }]);
    builder.root["meshes"][0]["weights"] = json!([0.5]);
    assert_eq!(parse_corners(&builder), map_quad(|corner| corner + Vec3::Z * 2.0));
    builder.root["nodes"][0]["weights"] = json!([0.25]);
    assert_eq!(parse_corners(&builder), map_quad(|corner| corner + Vec3::Z));
}

#[test]
fn a_skin_is_posed_by_its_joints_and_not_by_its_node() {
    let mut builder = create_quad();
    builder.primitive_mut()["attributes"]["JOINTS_0"] = builder.push_accessor(&[[0_u8, 1, 0, 0]; 6], 5121, "VEC4");
    builder.set_attribute("WEIGHTS_0", &[[0.5, 0.5, 0.0, 0.0]; 6]);
    let inverse_binds =
        builder.push_accessor(&[Mat4::IDENTITY, Mat4::from_translation(Vec3::NEG_X * 2.0)], FLOAT, "MAT4");
    builder.root["skins"] = json!([{ "joints": [1, 2], "inverseBindMatrices": inverse_binds }]);
    builder.root["scenes"][0]["nodes"] = json!([0, 1]);
    builder.root["nodes"] = json!([
        { "mesh": 0, "skin": 0, "translation": [50, 0, 0] },
        { "translation": [0, 3, 0], "children": [2] },
        { "translation": [6, 0, 0] },
    ]);
    assert_eq!(parse_corners(&builder), map_quad(|corner| corner + Vec3::new(2.0, 3.0, 0.0)));
}

/// Adds an accessor over a view that `extension` compresses. `accessor` lacks only its `bufferView`.
fn push_meshopt_accessor(
    builder: &mut GltfBuilder,
    extension: &str,
    encoded: &[u8],
    fields: Value,
    mut accessor: Value,
) -> Value {
    let mut compression = builder.push_bytes(encoded);
    compression["count"] = accessor["count"].clone();
    compression.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    let view = json!({ "buffer": 1, "extensions": { extension: compression } });
    accessor["bufferView"] = builder.push_element("bufferViews", view);
    builder.push_element("accessors", accessor)
}

fn encode_meshopt_vertices<T: Pod>(vertices: &[T], version: VertexEncodingVersion) -> Vec<u8> {
    let mut bytes = vec![0; 1024];
    let length = encode_vertex_buffer(&mut bytes, vertices, version).unwrap();
    bytes[..length].to_vec()
}

/// Returns a square with filtered positions and colours.
fn create_meshopt_square(extension: &str, version: VertexEncodingVersion) -> GltfBuilder {
    let mut builder = GltfBuilder::new();
    builder.root["extensionsRequired"] = json!([extension]);
    builder.push_element("buffers", json!({ "extensions": { extension: { "fallback": true } } }));
    // A mantissa of 4 with an exponent of -2 is 1.
    let positions = SQUARE_CORNERS.map(|corner| corner.map(|value| 0xfe00_0000 | (value as u32 * 4)));
    // Red, as luma and two chroma values of 7 bits.
    let colors = [[31_u8, 63, -32_i8 as u8, 127]; 4];
    let mut indices = vec![0; 1024];
    let length = encode_index_buffer(&mut indices, &[0, 1, 2, 0, 2, 3], IndexEncodingVersion::V1).unwrap();
    let mut push_accessor =
        |encoded: &[u8], fields, accessor| push_meshopt_accessor(&mut builder, extension, encoded, fields, accessor);
    let primitive = json!({
        "attributes": {
            "POSITION": push_accessor(
                &encode_meshopt_vertices(&positions, version),
                json!({ "mode": "ATTRIBUTES", "filter": "EXPONENTIAL", "byteStride": 12 }),
                json!({ "componentType": FLOAT, "type": "VEC3", "count": 4 })),
            "COLOR_0": push_accessor(
                &encode_meshopt_vertices(&colors, version),
                json!({ "mode": "ATTRIBUTES", "filter": "COLOR", "byteStride": 4 }),
                json!({ "componentType": 5121, "normalized": true, "type": "VEC4", "count": 4 })),
        },
        "indices": push_accessor(
            &indices[..length],
            json!({ "mode": "TRIANGLES", "byteStride": 2 }),
            json!({ "componentType": 5123, "type": "SCALAR", "count": 6 })),
    });
    *builder.primitive_mut() = primitive;
    builder
}

#[test]
fn both_meshopt_extensions_decode_with_their_filters() {
    for (extension, version) in
        [("EXT_meshopt_compression", VertexEncodingVersion::V0), ("KHR_meshopt_compression", VertexEncodingVersion::V1)]
    {
        let builder = create_meshopt_square(extension, version);
        assert_eq!(parse_corners(&builder), QUAD);
        assert_eq!(builder.parse_model().unwrap().parts[0].mesh.vertices[0].color, [254, 0, 0, 255]);
    }
}

/// Returns a square as a sequential Draco stream without entropy coding. `face_count` is a varint.
fn create_draco_square(face_count: &[u8]) -> GltfBuilder {
    let connectivity = [4, 1, 0, 1, 2, 0, 2, 3];
    let attribute_header = [1, 1, 0, 9, 3, 0, 7, 0];
    let stream =
        [b"DRACO\x02\x02\x01\0\0\0", face_count, &connectivity, &attribute_header, cast_slice(&SQUARE_CORNERS)]
            .concat();
    let mut builder = GltfBuilder::new();
    let view = builder.push_view(&stream);
    builder.root["extensionsRequired"] = json!(["KHR_draco_mesh_compression"]);
    builder.root["accessors"] = json!([
        { "componentType": FLOAT, "type": "VEC3", "count": 4 },
        { "componentType": 5123, "type": "SCALAR", "count": 6 },
    ]);
    *builder.primitive_mut() = json!({
        "attributes": { "POSITION": 0 }, "indices": 1,
        "extensions": { "KHR_draco_mesh_compression": { "bufferView": view, "attributes": { "POSITION": 7 } } },
    });
    builder
}

#[test]
fn a_draco_mesh_decodes() {
    assert_eq!(parse_corners(&create_draco_square(&[2])), QUAD);
}

#[test]
fn a_small_file_cannot_demand_unbounded_memory() {
    let mut meshopt = create_meshopt_square("EXT_meshopt_compression", VertexEncodingVersion::V0);
    meshopt.root["bufferViews"][0]["extensions"]["EXT_meshopt_compression"]["count"] = json!(1_u64 << 40);
    let mut zeros = create_quad();
    zeros.root["accessors"][1] = json!({ "componentType": FLOAT, "type": "VEC2", "count": 1 << 30 });
    let mut instances = create_quad();
    let scales =
        instances.push_element("accessors", json!({ "componentType": FLOAT, "type": "SCALAR", "count": 3000 }));
    instances.root["nodes"][0]["extensions"] =
        json!({ "EXT_mesh_gpu_instancing": { "attributes": { "SCALE": scales } } });
    instances.root["accessors"][0] = json!({ "componentType": FLOAT, "type": "VEC3", "count": 3000 });
    let mut cycle = create_quad();
    cycle.root["nodes"][0]["children"] = json!([0, 0]);
    for (builder, expected) in [
        (meshopt, "may decode to at most 512 MiB"),
        (zeros, "may decode to at most 512 MiB"),
        (instances, "at most 2000000 triangles"),
        (cycle, "at most 10000 nodes"),
        (create_draco_square(&[0xff, 0xff, 0xff, 0x7f]), "KHR_draco_mesh_compression"),
    ] {
        let allocations = allocation_counter::measure(|| assert_error(&builder, expected));
        assert!(allocations.bytes_max < 8 << 20, "{expected}: {allocations:?}");
    }
}

#[test]
fn corrupted_files_give_an_error_or_valid_indices() {
    let mut random = rand::rngs::ChaCha8Rng::seed_from_u64(1);
    let meshopt = create_meshopt_square("KHR_meshopt_compression", VertexEncodingVersion::V1);
    for builder in [create_quad(), create_draco_square(&[2]), meshopt] {
        let original = builder.encode_glb();
        for _ in 0..200 {
            let mut bytes = original.clone();
            bytes[original.len() - 1 - random.random_range(0..builder.buffer.len())] = random.random();
            for part in Model::parse("model.glb", &bytes, None).into_iter().flat_map(|model| model.parts) {
                assert!(part.mesh.indices.iter().all(|index| (*index as usize) < part.mesh.vertices.len()));
            }
            assert!(Model::parse("model.glb", &bytes[..random.random_range(0..100)], None).is_err());
        }
    }
}

#[test]
fn only_required_extensions_and_skipped_primitives_are_problems() {
    let mut builder = create_quad();
    builder.root["extensionsUsed"] = json!(["ACME_optional", "KHR_animation_pointer"]);
    builder.root["animations"] = json!([{ "channels": [{ "target": { "path": "pointer" } }] }]);
    assert_eq!(parse_corners(&builder), QUAD);
    builder.root["extensionsRequired"] = json!(["KHR_materials_anisotropy"]);
    let lines = json!({ "attributes": { "POSITION": 0 }, "mode": 1 });
    builder.root["meshes"][0]["primitives"].as_array_mut().unwrap().push(lines);
    let messages: Vec<_> = builder.parse_model().unwrap().problems.into_iter().map(|problem| problem.message).collect();
    let expected = [
        "KHR_materials_anisotropy is not supported, so the model is drawn without it",
        "mode: 1 is not a triangle list, strip or fan, so the primitive is skipped",
    ];
    assert_eq!(messages, expected);
    builder.root["extensionsRequired"] = json!(["ACME_compression"]);
    assert_error(&builder, "extensionsRequired: ACME_compression is not supported");
}
