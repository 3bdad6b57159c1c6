//! Builds the [`PieceDefinition`] of a [`SceneObject`]. A preset supplies the defaults, which its fields override.

use super::cards::{CardCatalog, load_pack_back_sprite};
use super::colliders::build_collision;
use super::die_models::fit_die_model;
use super::error::ObjectError;
use super::materials::{find_material_tint, resolve_material_slots};
use super::models::{Model, get_or_load_model, make_sidecar_path};
use super::schema::{CustomDeck, MaterialSlotMap, SceneObject, TriggerEntry};
use super::values::{parse_access_policy, parse_color_value, parse_primitive_shape, parse_sound_override};
use crate::pack::presets::{
    DARK_DIE_TEXT_COLOR, LIGHT_DIE_TEXT_COLOR, builtin_asset_id, create_default_definition, create_placeholder,
    find_preset,
};
use crate::pack::{AssetLoader, parse_hex_color};
use crate::table::{
    AccessPolicy, Appearance, AssetUsage, BodyProperties, CARD_THICKNESS_METERS, HolderItem, METERS_PER_FOOT,
    MaterialSlot, PhysicalMaterial, PieceDefinition, PieceKind, PieceShape, Pose, SoundAction, TriggerVolume, Visual,
};
use glam::{Vec3, vec3};
use serde::Deserialize;
use serde_json::Value;

/// The metadata that identifies a piece's cards. It is stored in the cards, and removed from the definition.
const CARD_IDENTITY_KEYS: [&str; 2] = ["cards", "cardId"];
/// A die whose color channels sum to more than this gets dark numbers by default.
const LIGHT_DIE_THRESHOLD: u32 = 480;
/// The colors that Dicey Table's editor gives every new bag, token and board. They do not tint a preset's model.
const EDITOR_DEFAULT_COLORS: [&str; 3] = ["#7257a6", "#4c8c6a", "#60758f"];

pub(super) fn build_definition(
    object: &SceneObject,
    catalog: &CardCatalog,
    loader: &mut AssetLoader,
) -> Result<PieceDefinition, ObjectError> {
    let named_preset = object.metadata_value("standardPresetId").as_str().and_then(find_preset);
    let preset_kind = named_preset.as_ref().map(|preset| preset.appearance.kind);
    let kind = object.kind.or(preset_kind).ok_or(ObjectError::MissingField("kind"))?;
    let preset = select_preset(object, kind, named_preset);
    let has_preset = preset.is_some();
    let mut definition = preset
        .filter(|preset| preset.appearance.kind.is_card_or_deck() == kind.is_card_or_deck())
        .unwrap_or_else(|| create_default_definition(kind));

    let mut appearance = Appearance { kind, ..(*definition.appearance).clone() };
    if let Some(scale) = object.scale {
        appearance.size = scale.to_meters().abs();
    }
    apply_materials(object, &mut appearance, loader);
    let shape_name = object.metadata_value("tokenShape").as_str().or(object.physics.collision_shape.as_deref());
    if !has_preset
        && matches!(kind, PieceKind::Token | PieceKind::Custom)
        && let Some(shape) = shape_name.and_then(parse_primitive_shape)
    {
        appearance.shape = shape;
    }
    apply_visual_metadata(object, &mut appearance, catalog, loader);
    if !kind.is_card_or_deck()
        && let Some(path) = object.metadata_value("customModelAssetId").as_str()
    {
        apply_custom_model(object, path, &mut definition, &mut appearance, loader);
    }
    if let Visual::Model(model) = appearance.visual
        && let Some(item) = build_holder_item(object, loader)?
    {
        appearance.visual = Visual::Holder { model, item: item.into() };
    }
    definition.appearance = appearance.into();

    if kind != PieceKind::Card
        && let Some(name) = object.display_name.as_deref().or(object.label.as_deref())
    {
        definition.label = name.trim_end_matches(".glb").trim_end_matches(".gltf").into();
    }
    apply_gameplay_properties(object, &mut definition);
    if definition.is_valid() { Ok(definition) } else { Err(ObjectError::InvalidDimensions) }
}

/// Returns the piece that an infinite `holder` displays. A card or a piece with markings is not displayed.
fn build_holder_item(object: &SceneObject, loader: &mut AssetLoader) -> Result<Option<HolderItem>, ObjectError> {
    if object.container["form"] != "holder" || !object.is_infinite() {
        return Ok(None);
    }
    let Some(item) = object.parse_source_item()? else { return Ok(None) };
    let appearance = build_definition(&item, &CardCatalog::new(&CustomDeck::default()), loader)?.appearance;
    let model = match (&appearance.visual, &appearance.shape) {
        (Visual::Model(model), _) => *model,
        (Visual::Plain | Visual::Chip { .. }, PieceShape::Cylinder) => builtin_asset_id("cylinder"),
        (Visual::Plain, PieceShape::Sphere) => builtin_asset_id("sphere"),
        (Visual::Plain, _) => builtin_asset_id("box"),
        _ => return Ok(None),
    };
    let material_slots = appearance.material_slots.clone();
    Ok(Some(HolderItem { model, size: appearance.size, color: appearance.color, material_slots }))
}

/// Returns the first preset that the object implies: a die's, `named_preset`, a chip's, or the counter's.
fn select_preset(
    object: &SceneObject,
    kind: PieceKind,
    named_preset: Option<PieceDefinition>,
) -> Option<PieceDefinition> {
    let find_die = || {
        let by_sides =
            object.metadata_value("dieSides").as_u64().and_then(|sides| find_preset(&format!("die-d{sides}")));
        by_sides.or_else(|| find_preset(object.metadata_value("dieFaceLayout").as_str()?))
    };
    let die_preset = if kind == PieceKind::Die { find_die() } else { None };
    die_preset
        .or(named_preset)
        .or_else(|| find_preset(&format!("chip-{}", object.metadata_value("chipValue").as_u64()?)))
        .or_else(|| if object.metadata_value("counter").is_number() { find_preset("counter") } else { None })
}

/// Applies the object's color, render material and physical material.
fn apply_materials(object: &SceneObject, appearance: &mut Appearance, loader: &AssetLoader) {
    let material_name = object.metadata_value("materialId").as_str();
    if !appearance.kind.is_card_or_deck() {
        let tint = material_name.and_then(|name| find_material_tint(name, loader));
        let is_preset_model = matches!(appearance.visual, Visual::Model(_) | Visual::Image(_))
            && object.metadata_value("standardPresetId").is_string();
        let color = object.color.as_deref().filter(|color| !(is_preset_model && EDITOR_DEFAULT_COLORS.contains(color)));
        appearance.color = tint.or(color.and_then(parse_hex_color)).unwrap_or(appearance.color);
    }
    appearance.material_slots = resolve_material_slots(&MaterialSlotMap::new(), material_name, "", loader);
    let is_plain = appearance.visual == Visual::Plain;
    appearance.material_slots.retain(|slot| is_plain && !loader.materials[&slot.material].is_plain_color());
    if let Some(material) = object.material.as_deref().and_then(PhysicalMaterial::from_name) {
        appearance.material = material;
    }
}

/// Applies the object's physics, access policy, sounds, tags and metadata.
fn apply_gameplay_properties(object: &SceneObject, definition: &mut PieceDefinition) {
    definition.physics = BodyProperties {
        fixed: object.physics.is_fixed(),
        collision_disabled: object.physics.collision_enabled == Some(false),
        friction: object.physics.friction,
        restitution: object.physics.restitution,
        ..std::mem::take(&mut definition.physics)
    };
    let search = object.metadata_value("search");
    let restriction = &object.metadata_value("button")["restrictTo"];
    definition.access_policy = match restriction["scope"].as_str() {
        // An invalid list of seats allows nobody.
        Some("seat") => AccessPolicy::Seats(Vec::deserialize(&restriction["seats"]).unwrap_or_default()),
        scope => parse_access_policy(scope.or(search["audience"].as_str())),
    };
    definition.keep_order_after_search = search
        .as_object()
        .is_some_and(|options| options.values().filter_map(Value::as_str).any(|option| option.starts_with("keep")));
    definition.sound_overrides = object
        .sound_set_overrides
        .iter()
        .filter_map(|(action, reference)| Some((SoundAction::from_name(action)?, parse_sound_override(reference)?)))
        .collect();
    definition.tags = object.tags.clone();
    definition.slug = object.label.as_deref().map(Into::into);
    let metadata = object.metadata.iter().filter(|(key, _)| !CARD_IDENTITY_KEYS.contains(&key.as_str()));
    definition.import_metadata(metadata.map(|(key, value)| (key.clone(), value.clone())).collect());
}

/// Applies the metadata that is specific to one variant of [`Visual`].
fn apply_visual_metadata(
    object: &SceneObject,
    appearance: &mut Appearance,
    catalog: &CardCatalog,
    loader: &mut AssetLoader,
) {
    match &mut appearance.visual {
        Visual::Card { back } => {
            let is_from_card_source = object.metadata.contains_key("cardSource");
            let deck_back = catalog.load_back_sprite(loader);
            *back = deck_back.or_else(|| is_from_card_source.then(|| load_pack_back_sprite(loader))?).unwrap_or(*back);
            appearance.size.y = CARD_THICKNESS_METERS;
        }
        Visual::Die { text_color, pips } => {
            let colors = object.metadata_value("diceColors");
            appearance.color = parse_color_value(&colors["background"]).unwrap_or(appearance.color);
            let is_light = appearance.color.into_iter().map(u32::from).sum::<u32>() > LIGHT_DIE_THRESHOLD;
            let default_text_color = if is_light { DARK_DIE_TEXT_COLOR } else { LIGHT_DIE_TEXT_COLOR };
            *text_color = parse_color_value(&colors["numbers"]).unwrap_or(default_text_color);
            *pips &= object.metadata_value("dieFaceStyle").as_str().is_none_or(|style| style == "dots");
            appearance.size = Vec3::splat(appearance.size.max_element());
        }
        Visual::Button { text, frame_color, text_color } => {
            let button = object.metadata_value("button");
            let parse_length = |value: &Value| value.as_f64().map(|feet| feet as f32 * METERS_PER_FOOT);
            if object.scale.is_none()
                && let Some(width) = parse_length(&button["width"])
            {
                let height = parse_length(&button["height"]).unwrap_or(appearance.size.y);
                let depth = parse_length(&button["depth"]).unwrap_or(width);
                let frame_width = parse_length(&button["frame"]["thickness"]).unwrap_or(0.0) * 2.0;
                appearance.size = vec3(width + frame_width, height, depth + frame_width);
            }
            if let Some(shape) = button["shape"].as_str() {
                appearance.shape = if shape == "rect" { PieceShape::Box } else { PieceShape::Cylinder };
            }
            *text = button["face"]["text"].as_str().or(object.label.as_deref()).unwrap_or(text).into();
            appearance.color = parse_color_value(&button["colors"]["cap"]).unwrap_or(appearance.color);
            *frame_color = parse_color_value(&button["colors"]["frame"]).unwrap_or(*frame_color);
            *text_color = parse_color_value(&button["colors"]["text"]).unwrap_or(*text_color);
        }
        visual => {
            if let Some(path) = object.metadata_value("boardImageUrl").as_str()
                && let Some(image) = loader.register_image(path, AssetUsage::Image)
            {
                *visual = Visual::Image(image);
            }
        }
    }
}

/// Returns true, after applying its colors, if the model is a numbered die from Dicey Table's die maker. A built-in
/// die then stands in for it if the model is missing, or if its faces can't be identified.
fn try_apply_die_recipe(model_path: &str, appearance: &mut Appearance, loader: &mut AssetLoader) -> bool {
    if appearance.die().is_none() {
        return false;
    }
    let Some(recipe) = loader.read_optional_json::<Value>(&make_sidecar_path(model_path, "die")) else { return false };
    let is_numbered = |face: &Value| matches!(face["content"].as_str(), Some("pips" | "number" | "numeral"));
    if recipe["faces"].as_array().is_some_and(|faces| !faces.iter().all(is_numbered)) {
        return false;
    }
    appearance.color = parse_color_value(&recipe["body"]["color"]).unwrap_or(appearance.color);
    if let Visual::Die { text_color, .. } = &mut appearance.visual {
        *text_color = parse_color_value(&recipe["ink"]["color"]).unwrap_or(*text_color);
    }
    true
}

/// Returns meters per model unit. For an object with a model, `scale` is a factor instead of a size.
fn compute_model_scale(object: &SceneObject) -> Vec3 {
    object.scale.map_or(Vec3::ONE, |scale| scale.to_vec3().abs()) * METERS_PER_FOOT
}

/// Applies the model at `path`, or substitutes a built-in die or a placeholder for it.
fn apply_custom_model(
    object: &SceneObject,
    path: &str,
    definition: &mut PieceDefinition,
    appearance: &mut Appearance,
    loader: &mut AssetLoader,
) {
    let scale = compute_model_scale(object);
    let model = get_or_load_model(path, loader);
    if let Some((declared_die, model)) = appearance.die().zip(model.as_deref())
        && let Ok(fitted) = fit_die_model(object, declared_die, model, loader)
    {
        appearance.size = Vec3::splat(fitted.width * scale.min_element());
        appearance.shape = PieceShape::Die(fitted.die);
        appearance.visual = Visual::DieModel(fitted.visual.into());
        appearance.material_slots = resolve_model_slots(object, model, loader);
        definition.origin_offset = fitted.origin * scale.min_element();
    } else if try_apply_die_recipe(path, appearance, loader) || (model.is_none() && appearance.die().is_some()) {
        if let Some(model) = model {
            appearance.size = Vec3::splat((model.info.size * scale).min_element());
        } else if object.scale.is_some() {
            appearance.size = create_default_definition(PieceKind::Die).appearance.size;
        }
    } else if let Some(model) = model {
        apply_loaded_model(object, &model, definition, appearance, loader);
    } else {
        let placeholder = create_placeholder(path, appearance.kind).appearance;
        appearance.size = match object.physics.collision_size {
            Some(size) => (size.to_vec3().abs() * scale).max(Vec3::splat(0.002)),
            None => placeholder.size,
        };
        appearance.shape = placeholder.shape.clone();
        appearance.visual = placeholder.visual.clone();
        appearance.color = placeholder.color;
        definition.origin_offset = Vec3::NEG_Y * appearance.size.y / 2.0;
    }
}

/// Returns the object's material slots, followed by those of the sidecar file of `model`.
fn resolve_model_slots(object: &SceneObject, model: &Model, loader: &AssetLoader) -> Vec<MaterialSlot> {
    let default_material = object.metadata_value("materialId").as_str();
    let mut slots = resolve_material_slots(&object.material_slots, default_material, "", loader);
    slots.extend(resolve_material_slots(&model.meta.material_slots, None, "", loader));
    slots
}

fn apply_loaded_model(
    object: &SceneObject,
    model: &Model,
    definition: &mut PieceDefinition,
    appearance: &mut Appearance,
    loader: &mut AssetLoader,
) {
    let scale = compute_model_scale(object);
    appearance.size = (model.info.size * scale).max(Vec3::splat(CARD_THICKNESS_METERS));
    appearance.visual = Visual::Model(model.info.id);
    appearance.material_slots = resolve_model_slots(object, model, loader);
    let collision = build_collision(object, appearance.kind, model, scale, appearance.size, loader);
    appearance.shape = collision.shape;
    definition.physics = collision.body;
    let origin_offset = model.origin * scale;
    let convert_trigger = |trigger: &TriggerEntry| TriggerVolume {
        name: trigger.name.clone(),
        pose: Pose::new(origin_offset + trigger.position.to_vec3() * scale, trigger.rotation.to_rotation()),
        size: trigger.size.to_vec3() * scale,
    };
    definition.origin_offset = origin_offset;
    definition.triggers = model.meta.triggers.iter().map(convert_trigger).collect();
}
