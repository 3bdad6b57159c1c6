//! What materials look like, read back from the GPU. One renderer draws every case, as its pipelines are slow to compile.

use super::builder::{GltfBuilder, QUAD, create_ring, encode_ktx2};
use super::streaming::create_room_assets;
use crate::support::files::create_png;
use crate::support::{write_file, write_pack};
use baize::draw::{DrawList, Instance, Layer};
use baize::pack::{Assets, ImageLocation, ImageSource, Model, Pack, ShadingModel, TextureRole};
use baize::render::{self, AssetUploader, Eye, Gpu, Quality, Renderer};
use baize::table::{AssetId, Lighting, MaterialSlot, Pose, Sprite};
use baize::texture::streamer::TextureStreamer;
use glam::{Quat, Vec3, vec3};
use serde_json::{Value, json};
use std::f32::consts::FRAC_PI_2;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

const SUBJECT: AssetId = AssetId(1000);
const BACKDROP: AssetId = AssetId(1001);
/// Two metres from the origin, from where a square metre fills the view.
const EYE: Eye = Eye { pose: Pose::from_position(vec3(0.0, 0.0, 2.0)), fov_tangents: [-0.25, 0.25, 0.25, -0.25] };
const SIDE: usize = 16;
const RED: [u8; 4] = [255, 0, 0, 255];
const BLUE: [u8; 4] = [0, 0, 255, 255];

struct RenderHarness {
    renderer: Renderer,
    uploader: AssetUploader,
}

fn lock_harness() -> MutexGuard<'static, RenderHarness> {
    static HARNESS: LazyLock<Mutex<RenderHarness>> = LazyLock::new(|| {
        let gpu = Gpu::open(&Gpu::create_instance(), None).unwrap();
        let renderer = Renderer::new(&gpu, Gpu::SCREENSHOT_FORMAT, 1, Quality::High);
        let mut harness = RenderHarness { renderer, uploader: AssetUploader::new(&gpu) };
        let backdrop = json!({ "pbrMetallicRoughness": { "baseColorFactor": [0, 1, 0, 1], "metallicFactor": 0 } });
        harness.insert_model(BACKDROP, GltfBuilder::from_quad(backdrop).parse_model().unwrap());
        harness.into()
    });
    HARNESS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Names the channels of `pixel` that are bright, such as `rb` for magenta and `-` for black.
fn classify_pixel(pixel: &[u8]) -> String {
    let name: String =
        pixel.iter().zip(['r', 'g', 'b']).filter(|(value, _)| **value > 110).map(|(_, name)| name).collect();
    if name.is_empty() { "-".into() } else { name }
}

/// Returns a list with a green backdrop behind the origin, in white ambient light.
fn create_list() -> DrawList {
    let lighting = Lighting {
        sun_direction: Vec3::Z,
        sun_color: Vec3::ZERO,
        ambient_color: Vec3::splat(0.8),
        ..Lighting::default()
    };
    let backdrop =
        Instance::new(BACKDROP, Layer::Environment, Pose::from_position(Vec3::NEG_Z * 0.05), Vec3::splat(2.0));
    DrawList { lighting, shadow_region: (Vec3::ZERO, 4.0), instances: vec![backdrop], ..DrawList::default() }
}

fn create_subject() -> Instance {
    Instance::new(SUBJECT, Layer::Pieces, Pose::IDENTITY, vec3(1.0, 1.0, 0.01))
}

impl RenderHarness {
    fn insert_assets(&mut self, assets: Assets) {
        let mut streamer = TextureStreamer::new(self.renderer.gpu.texture_encoding(), None);
        let first_batch = streamer.add_assets(assets);
        for batch in [first_batch].into_iter().chain(std::iter::from_fn(|| streamer.process_batch())) {
            self.renderer.insert_assets(self.uploader.upload_assets(&batch));
        }
        assert_eq!(streamer.errors, [""; 0]);
    }

    fn insert_model(&mut self, id: AssetId, model: Model) {
        assert_eq!(model.problems, []);
        self.insert_assets(Assets {
            models: [(id, model.parts)].into(),
            image_sources: model.images,
            ..Assets::default()
        });
    }

    /// Returns the colours of the middle row's four quarters, from left to right.
    fn render_quarters(&mut self, list: &DrawList, eye: Eye) -> String {
        let pixels =
            self.renderer.gpu.clone().render_screenshot(&mut self.renderer, list, eye, [SIDE as u32; 2]).unwrap();
        [2, 6, 10, 14].map(|x| classify_pixel(&pixels[(SIDE * SIDE / 2 + x) * 4..])).join(" ")
    }

    fn render_model(&mut self, builder: &GltfBuilder) -> String {
        self.insert_model(SUBJECT, builder.parse_model().unwrap());
        let mut list = create_list();
        list.instances.push(create_subject());
        self.render_quarters(&list, EYE)
    }

    /// Returns the shadow that [`SUBJECT`] casts on the backdrop, from behind the eye.
    fn render_shadow(&mut self, rotation: Quat) -> String {
        let mut list = create_list();
        list.lighting.sun_color = Vec3::splat(0.8);
        list.lighting.ambient_color = Vec3::ZERO;
        list.instances.push(Instance::new(SUBJECT, Layer::Pieces, Pose::new(Vec3::Z * 3.0, rotation), Vec3::ONE));
        self.render_quarters(&list, EYE)
    }
}

fn create_halves(left: [u8; 4], right: [u8; 4]) -> Vec<u8> {
    create_png(16, 16, |x, _| if x < 8 { left } else { right })
}

fn create_material(mut pbr: Value, mut material: Value) -> Value {
    pbr["metallicFactor"] = json!(0);
    material["pbrMetallicRoughness"] = pbr;
    material
}

fn create_textured_quad(reference: Value, sampler: Value) -> GltfBuilder {
    let material = create_material(json!({ "baseColorTexture": reference }), json!({}));
    GltfBuilder::from_quad(material).with_texture(&create_halves(RED, BLUE), sampler)
}

#[test]
fn texture_coordinates_follow_the_transform_the_set_and_the_wrap_mode() {
    let mut harness = lock_harness();
    for (transform, wrap_mode, expected) in [
        (json!({}), 10_497, "r r b b"),
        (json!({ "offset": [0.5, 0] }), 10_497, "b b r r"),
        (json!({ "scale": [2, 1] }), 10_497, "r b r b"),
        (json!({ "scale": [2, 1] }), 33_071, "r b b b"),
        (json!({ "scale": [2, 1] }), 33_648, "r b b r"),
        // U becomes 0.4 plus half of V, and would become 0.4 minus half of V if the angle were reversed.
        (json!({ "rotation": FRAC_PI_2, "scale": [1, 0.5], "offset": [0.4, 0] }), 10_497, "b b b b"),
    ] {
        let reference = json!({ "index": 0, "extensions": { "KHR_texture_transform": transform } });
        let quad = create_textured_quad(reference, json!({ "wrapS": wrap_mode }));
        assert_eq!(harness.render_model(&quad), expected, "{transform} {wrap_mode}");
    }
    let mut quad = create_textured_quad(json!({ "index": 0 }), json!({ "wrapS": 33_648 }));
    quad.set_attribute("TEXCOORD_0", &QUAD.map(|[x, y, _]| [2.0 * x, y]));
    assert_eq!(harness.render_model(&quad), "r b b r");
    let mut quad = create_textured_quad(json!({ "index": 0, "texCoord": 2 }), json!({}));
    quad.set_attribute("TEXCOORD_2", &QUAD.map(|[x, y, _]| [1.0 - x, y]));
    assert_eq!(harness.render_model(&quad), "b b r r");
}

#[test]
fn each_kind_of_gltf_material_has_its_colors() {
    let mut harness = lock_harness();
    let texture = json!({ "index": 0 });
    let textured = json!({ "baseColorTexture": texture });
    let opaque = create_halves(RED, BLUE);
    let cut_out = create_halves(RED, [0, 0, 255, 0]);
    let translucent = create_halves(RED, [0, 0, 255, 128]);
    let specular_glossiness = json!({ "diffuseTexture": texture, "specularFactor": [0, 0, 0] });
    for (pbr, material, image, expected) in [
        (
            json!({ "baseColorFactor": [0, 0, 0, 1] }),
            json!({ "emissiveTexture": texture, "emissiveFactor": [1, 1, 1] }),
            &opaque,
            "r r b b",
        ),
        (json!({}), json!({ "occlusionTexture": texture }), &opaque, "rgb rgb - -"),
        (
            json!({}),
            json!({ "extensions": { "KHR_materials_pbrSpecularGlossiness": specular_glossiness } }),
            &opaque,
            "r r b b",
        ),
        (textured.clone(), json!({}), &cut_out, "r r b b"),
        (textured.clone(), json!({ "alphaMode": "MASK" }), &cut_out, "r r g g"),
        (textured.clone(), json!({ "alphaMode": "BLEND" }), &translucent, "r r gb gb"),
        (json!({ "baseColorFactor": [1, 0, 0, 0.5] }), json!({ "alphaMode": "BLEND" }), &opaque, "rg rg rg rg"),
        (
            json!({ "roughnessFactor": 0 }),
            json!({ "extensions": { "KHR_materials_transmission": { "transmissionFactor": 1, "transmissionTexture": texture } } }),
            &opaque,
            "g g rgb rgb",
        ),
    ] {
        let quad = GltfBuilder::from_quad(create_material(pbr, material)).with_texture(image, json!({}));
        assert_eq!(harness.render_model(&quad), expected, "{}", quad.root["materials"]);
    }
    let milky = json!({ "extensions": {
        "KHR_materials_transmission": { "transmissionFactor": 1 },
        "KHR_materials_scatter": { "scatterStrengthFactor": 1, "multiscatterColorFactor": [0, 0, 1] },
    } });
    assert_eq!(harness.render_model(&GltfBuilder::from_quad(create_material(json!({}), milky))), "b b b b");
    let mut quad =
        GltfBuilder::from_quad(create_material(textured, json!({}))).with_texture(&encode_ktx2(BLUE), json!({}));
    quad.root["textures"] = json!([{ "extensions": { "KHR_texture_basisu": { "source": 0 } } }]);
    assert_eq!(harness.render_model(&quad), "b b b b");
    let mut quad = GltfBuilder::from_quad(create_material(json!({}), json!({ "alphaMode": "MASK" })));
    quad.set_attribute("COLOR_0", &QUAD.map(|[x, ..]| [0.0, 0.0, 1.0, x]));
    assert_eq!(harness.render_model(&quad), "g g b b");
}

#[test]
fn an_unlit_material_shows_in_the_dark_and_a_double_sided_one_from_behind() {
    let mut harness = lock_harness();
    let red = json!({ "baseColorFactor": [1, 0, 0, 1] });
    for (material, expected) in [(json!({}), "g g g g"), (json!({ "doubleSided": true }), "r r r r")] {
        let mut quad = GltfBuilder::from_quad(create_material(red.clone(), material));
        quad.root["nodes"][0]["rotation"] = json!([0, 1, 0, 0]);
        assert_eq!(harness.render_model(&quad), expected);
    }
    let unlit = create_material(red, json!({ "extensions": { "KHR_materials_unlit": {} } }));
    harness.insert_model(SUBJECT, GltfBuilder::from_quad(unlit).parse_model().unwrap());
    let mut list = create_list();
    list.lighting.ambient_color = Vec3::ZERO;
    list.instances.push(create_subject());
    assert_eq!(harness.render_quarters(&list, EYE), "r r r r");
}

#[test]
fn the_materials_of_a_scene_have_their_colors() {
    let directory = tempfile::tempdir().unwrap();
    for (path, image) in [
        ("color.png", create_halves(RED, BLUE)),
        ("clamped.png", create_halves(RED, BLUE)),
        ("gray.png", create_halves([0, 0, 0, 255], [255; 4])),
        ("alpha.png", create_halves([0, 0, 0, 255], [255, 255, 255, 0])),
    ] {
        write_file(directory.path(), path, image);
    }
    let mut harness = lock_harness();
    harness.insert_model(SUBJECT, GltfBuilder::from_quad(json!({})).parse_model().unwrap());
    for (props, expected) in [
        (json!({ "diffuseMap": "color.png", "opacityMap": "gray.png", "alphaTest": 0.5 }), "g g b b"),
        (json!({ "diffuseMap": "color.png", "opacityMap": "alpha.png", "blendType": "normal" }), "r r g g"),
        (json!({ "opacityMap": "color.png", "opacityMapChannel": "b", "alphaTest": 0.5 }), "g g rgb rgb"),
        (json!({ "diffuseMap": "color.png", "emissiveMap": "gray.png", "emissive": "#00ff00" }), "r r gb gb"),
        (json!({ "diffuseMap": "color.png", "tilingX": 2, "offsetX": 0.5 }), "b r b r"),
        (json!({ "diffuseMap": "clamped.png", "tilingX": 2 }), "r b b b"),
        (json!({ "aoMap": "gray.png" }), "- - rgb rgb"),
        (json!({ "cull": "front" }), "g g g g"),
        (json!({ "diffuse": "#ff0000", "blendType": "additive" }), "rg rg rg rg"),
    ] {
        let textures = json!([{ "assetId": "clamped.png", "addressU": "clamp" }]);
        write_pack(
            directory.path(),
            &json!({ "materials": [{ "id": "paint", "props": props }], "textures": textures }),
        );
        let pack = Pack::open(directory.path()).unwrap();
        let materials = pack.game.scene().environment.materials.clone();
        let mut list = create_list();
        let material_set = list.intern_material_set(&[MaterialSlot { part: None, material: materials[0].0 }]);
        list.instances.push(Instance { material_set, ..create_subject() });
        harness.insert_assets(Assets { materials, ..pack.into_assets().0 });
        assert_eq!(harness.render_quarters(&list, EYE), expected, "{props}");
    }
}

#[test]
fn a_card_shows_its_own_color_where_its_image_is_transparent() {
    let mut harness = lock_harness();
    let mut quad = GltfBuilder::from_quad(json!({}));
    // Red marks the top of a sprite mesh.
    quad.set_attribute("COLOR_0", &[[1.0, 0.0, 0.0]; 6]);
    let mut model = quad.parse_model().unwrap();
    model.parts[0].shading_model = ShadingModel::Sprite;
    model.parts[0].material = Default::default();
    let location = ImageLocation::Bytes(create_halves([0, 0, 0, 255], [0; 4]).into());
    model.images.insert(AssetId(1), ImageSource { name: "face".into(), location, role: TextureRole::SpriteSheet });
    harness.insert_model(SUBJECT, model);
    let mut list = create_list();
    list.instances.push(Instance { sprites: Some([Sprite::from_image(AssetId(1)); 2]), ..create_subject() });
    assert_eq!(harness.render_quarters(&list, EYE), "- - rgb rgb");
}

#[test]
fn a_shadow_has_the_holes_of_its_piece() {
    let mut harness = lock_harness();
    let material = create_material(json!({ "baseColorTexture": { "index": 0 } }), json!({ "alphaMode": "MASK" }));
    let cut_out = GltfBuilder::from_quad(material).with_texture(&create_halves(RED, [0; 4]), json!({}));
    harness.insert_model(SUBJECT, cut_out.parse_model().unwrap());
    assert_eq!(harness.render_shadow(Quat::IDENTITY), "- - g g");
    assert_eq!(harness.render_shadow(Quat::from_rotation_y(2.0 * FRAC_PI_2)), "g g - -");
    harness.insert_model(SUBJECT, create_ring());
    assert_eq!(harness.render_shadow(Quat::IDENTITY), "- g g -");
}

#[test]
fn translucent_pieces_are_drawn_from_far_to_near() {
    let mut harness = lock_harness();
    let mut list = create_list();
    for (index, (color, z)) in (0..).zip([([1.0, 0.0, 0.0, 0.9], 0.2), ([0.0, 0.0, 1.0, 0.9], 0.1)]) {
        let material = create_material(json!({ "baseColorFactor": color }), json!({ "alphaMode": "BLEND" }));
        harness.insert_model(AssetId(2000 + index), GltfBuilder::from_quad(material).parse_model().unwrap());
        list.instances.push(Instance::new(
            AssetId(2000 + index),
            Layer::Pieces,
            Pose::from_position(Vec3::Z * z),
            Vec3::ONE,
        ));
    }
    assert_eq!(harness.render_quarters(&list, EYE), "r r r r");
    list.instances[2].transform.translation.z = 0.3;
    assert_eq!(harness.render_quarters(&list, EYE), "b b b b");
}

#[test]
fn a_room_of_many_models_is_drawn_in_one_call_for_each_material() {
    let mut harness = lock_harness();
    let material = create_material(json!({ "baseColorFactor": [1, 0, 0, 1] }), json!({}));
    let assets = create_room_assets(&GltfBuilder::from_quad(material).parse_model().unwrap().parts, 150);
    let mut list = create_list();
    let props = assets.decor.iter().flatten();
    list.instances = props.map(|prop| Instance::new(prop.model, Layer::Environment, prop.pose, prop.size)).collect();
    harness.insert_assets(assets);
    let create_eye = |position| Eye { pose: Pose::from_position(position), ..EYE };
    assert_eq!(harness.render_quarters(&list, create_eye(vec3(20.25, 0.0, 2.0))), "r r - -");
    let usage = wgpu::TextureUsages::RENDER_ATTACHMENT;
    let descriptor = render::create_texture_descriptor([4, 4, 1], Gpu::SCREENSHOT_FORMAT, usage);
    let target = harness.renderer.gpu.device.create_texture(&descriptor).create_view(&Default::default());
    assert_eq!(harness.renderer.render_frame(&list, [create_eye(vec3(75.0, 0.0, 400.0)); 2], &target).draw_count, 1);
}
