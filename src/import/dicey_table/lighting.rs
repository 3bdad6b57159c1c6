//! Converts a room's lights. [`build_table_lighting`] reduces those that shine on the game to one shadow-casting sun and
//! a few local lights, exposed so that the game is legible. [`build_room_lighting`] keeps the room's own mood.

use super::schema::{EnvironmentSettings, LightEntry};
use crate::pack::parse_hex_color;
use crate::table::{Lighting, LocalLight, METERS_PER_FOOT, RoomLight, RoomLighting, SceneEnvironment};
use glam::{Quat, Vec3, vec3};

/// The color and intensity of the lights that Dicey Table's editor adds to every new scene.
const EDITOR_DEFAULT_LIGHTS: [(&str, f32); 3] = [("#fff5e0", 1.7), ("#7aa3c7", 0.85), ("#ffebc7", 1.0)];
/// Cone cosines that include every direction.
const OMNIDIRECTIONAL_CONE: [f32; 2] = [-2.0, -1.5];
/// A directional light other than the sun becomes a local light at this distance.
const DISTANT_LIGHT_METERS: f32 = 2000.0;
/// Decor casts no shadows, so a directional light is dimmed as if this fraction of the room were in its shadow.
const SHADOWED_FRACTION: f32 = 0.75;
/// Dicey Table lights a room that has a sky from that sky, which is darker than `ambientColor`.
const SKY_AMBIENT_FACTOR: f32 = 0.3;
/// The Rec. 709 weights of linear red, green and blue.
const LUMINANCE_WEIGHTS: Vec3 = vec3(0.2126, 0.7152, 0.0722);
/// The shortest shadow of a piece on the table, as a fraction of its height.
const MIN_SUN_TILT_TANGENT: f32 = 0.4;
/// The room is exposed so that the light on the floor beside the table is within these bounds.
const MIN_FLOOR_IRRADIANCE: f32 = 0.25;
const MAX_FLOOR_IRRADIANCE: f32 = 1.6;
const MAX_ROOM_EXPOSURE: f32 = 2.0;
/// Keeps the unlit parts of a room from being black.
const MIN_ROOM_AMBIENT: f32 = 0.03;

fn parse_linear_color(text: Option<&str>) -> Option<Vec3> {
    Some((Vec3::from(parse_hex_color(text?)?.map(f32::from)) / 255.0).powf(2.2))
}

fn has_sky(environment: &EnvironmentSettings) -> bool {
    environment.skybox_asset_id.as_ref().is_some_and(|path| !path.is_empty())
}

/// Returns the authored ambient light. Under a sky, Dicey Table does not show its hue, so only its luminance is kept.
fn parse_ambient_color(environment: &EnvironmentSettings) -> Option<Vec3> {
    let color = parse_linear_color(environment.ambient_color.as_deref())?;
    Some(if has_sky(environment) { Vec3::splat(color.dot(LUMINANCE_WEIGHTS)) } else { color })
}

/// Returns `to_sun`, tilted so that shadows neither stretch across the table nor hide under their pieces.
fn limit_sun_tilt(to_sun: Vec3) -> Vec3 {
    let direction = to_sun.with_y(to_sun.y.max(0.9)) + vec3(0.02, 0.0, 0.01);
    let (azimuth, horizontal_length) = direction.with_y(0.0).normalize_and_length();
    (azimuth * horizontal_length.max(MIN_SUN_TILT_TANGENT * direction.y)).with_y(direction.y).normalize()
}

/// Returns true if the author has not customized the lights.
pub(super) fn is_default_lighting(lights: &[LightEntry]) -> bool {
    let properties = lights.iter().map(|light| (light.color.as_deref().unwrap_or_default(), light.intensity));
    lights.is_empty() || properties.eq(EDITOR_DEFAULT_LIGHTS)
}

fn convert_light(entry: &LightEntry, environment: &EnvironmentSettings) -> RoomLight {
    let cone_cosines = if entry.r#type == "spot" {
        let outer = entry.outer_cone_angle.unwrap_or(45.0).to_radians().cos();
        let inner = entry.inner_cone_angle.unwrap_or(40.0).to_radians().cos();
        [outer, inner.max(outer + 0.01)]
    } else {
        OMNIDIRECTIONAL_CONE
    };
    let sky_rotation =
        if entry.follow_sky_rotation { environment.skybox_rotation.to_rotation() } else { Quat::IDENTITY };
    let light = LocalLight {
        position: entry.position.to_meters(),
        range: (entry.range.unwrap_or(10.0) * METERS_PER_FOOT).max(1e-3),
        color: parse_linear_color(entry.color.as_deref()).unwrap_or(Vec3::ONE) * entry.intensity.clamp(0.0, 4.0),
        direction: sky_rotation * entry.rotation.to_rotation() * Vec3::NEG_Y,
        cone_cosines,
    };
    if entry.is_directional() {
        let position = -light.direction * DISTANT_LIGHT_METERS;
        let light = LocalLight { position, range: DISTANT_LIGHT_METERS * 1e3, ..light };
        return RoomLight { light, has_inverse_square_falloff: false };
    }
    RoomLight { light, has_inverse_square_falloff: entry.falloff_mode.as_deref() == Some("inverse-squared") }
}

/// Returns the fraction of `room_light` that reaches a horizontal surface at `point`.
fn compute_attenuation(room_light: &RoomLight, point: Vec3) -> f32 {
    let light = &room_light.light;
    let (to_light, distance) = (light.position - point).normalize_and_length();
    let [outer, inner] = light.cone_cosines;
    let cone_factor = (-to_light.dot(light.direction) - outer) / (inner - outer).max(1e-3);
    room_light.compute_falloff(distance) * cone_factor.clamp(0.0, 1.0) * to_light.y.max(0.0)
}

fn compute_irradiance(room_light: &RoomLight, point: Vec3) -> Vec3 {
    room_light.light.color * compute_attenuation(room_light, point)
}

/// Sorts `lights` from the brightest at `point` to the dimmest.
fn sort_by_brightness(lights: &mut [RoomLight], point: Vec3) {
    let compute_priority =
        |light: &RoomLight| light.light.color.max_element() * (compute_attenuation(light, point) + 0.01);
    lights.sort_by(|a, b| compute_priority(b).total_cmp(&compute_priority(a)));
}

/// Returns a light with linear falloff that is as bright as `room_light` at `point`, and fades as fast there.
fn linearize_falloff(room_light: &RoomLight, point: Vec3) -> RoomLight {
    if !room_light.has_inverse_square_falloff {
        return *room_light;
    }
    let distance = room_light.light.position.distance(point);
    let range = distance + (distance / 2.0).max(1.0);
    let color = room_light.light.color * room_light.compute_falloff(distance) / (1.0 - distance / range);
    RoomLight { light: LocalLight { range, color, ..room_light.light }, has_inverse_square_falloff: false }
}

/// The sun is the brightest directional light or, if there is none, the local light that is brightest on the table.
/// `surface_height` is in meters, in the room's coordinates.
pub(super) fn build_table_lighting(
    entries: &[LightEntry],
    environment: &EnvironmentSettings,
    surface_height: f32,
) -> Lighting {
    let defaults = Lighting::default();
    let table_center = Vec3::Y * surface_height;
    let (directional, local): (Vec<&LightEntry>, Vec<_>) =
        entries.iter().filter(|entry| entry.affects_layer("game")).partition(|entry| entry.is_directional());
    let convert_local = |entry| linearize_falloff(&convert_light(entry, environment), table_center);
    let mut local_lights: Vec<RoomLight> = local.into_iter().map(convert_local).collect();
    sort_by_brightness(&mut local_lights, table_center);
    let sun = directional
        .into_iter()
        .map(|entry| convert_light(entry, environment).light)
        .max_by(|a, b| a.color.max_element().total_cmp(&b.color.max_element()));
    let is_table_lit = local_lights.first().is_some_and(|light| compute_attenuation(light, table_center) > 0.01);
    let (to_sun, sun_color) = match sun {
        Some(sun) => (-sun.direction, sun.color),
        None if is_table_lit => {
            let brightest = local_lights.remove(0);
            let to_light = (brightest.light.position - table_center).normalize_or(Vec3::Y);
            (to_light, compute_irradiance(&brightest, table_center))
        }
        None => (defaults.sun_direction, defaults.sun_color),
    };
    let sun_direction = limit_sun_tilt(to_sun);
    let ambient_color =
        parse_ambient_color(environment).map_or(defaults.ambient_color, |color| color.max(Vec3::splat(0.15)));
    local_lights.resize(defaults.local_lights.len(), RoomLight::default());

    let local_irradiance: Vec3 = local_lights.iter().map(|light| compute_irradiance(light, table_center)).sum();
    let irradiance = sun_color * sun_direction.y + ambient_color + local_irradiance;
    let exposure = irradiance.max_element().clamp(0.8, 1.15) / irradiance.max_element();
    let fog_density = (environment.fog_density / METERS_PER_FOOT).clamp(0.0, 0.25);
    Lighting {
        sun_direction,
        sun_color: sun_color * exposure,
        ambient_color: (ambient_color * exposure).max(Vec3::splat(0.2)),
        local_lights: std::array::from_fn(|index| {
            let light = local_lights[index].light;
            LocalLight { color: light.color * exposure, ..light }
        }),
        fog_color: parse_linear_color(environment.fog_color.as_deref()).unwrap_or_default(),
        fog_density: if environment.fog_enabled { fog_density } else { 0.0 },
    }
}

/// Returns the lights that shine on the room, or `None` if `entries` is empty.
pub(super) fn build_room_lighting(entries: &[LightEntry], environment: &EnvironmentSettings) -> Option<RoomLighting> {
    if entries.is_empty() {
        return None;
    }
    let floor_point = vec3(0.0, SceneEnvironment::FLOOR_HEIGHT_METERS, 1.0);
    let mut directional_lights = Vec::new();
    let mut lights = Vec::new();
    for entry in entries.iter().filter(|entry| entry.affects_layer("scene")) {
        let mut converted = convert_light(entry, environment);
        if !entry.is_directional() {
            lights.push(converted);
            continue;
        }
        if entry.cast_shadows {
            converted.light.color *= 1.0 - SHADOWED_FRACTION * entry.shadow_intensity.unwrap_or(1.0).clamp(0.0, 1.0);
        }
        directional_lights.push(converted);
    }
    directional_lights.sort_by(|a, b| a.light.color.max_element().total_cmp(&b.light.color.max_element()));
    let sun = directional_lights.pop().unwrap_or_default();
    lights.extend(directional_lights);
    sort_by_brightness(&mut lights, floor_point);
    lights.resize(RoomLighting::MAX_LOCAL_LIGHTS, RoomLight::default());

    let ambient_factor = if has_sky(environment) { SKY_AMBIENT_FACTOR } else { 1.0 };
    let ambient_color = parse_ambient_color(environment).unwrap_or(Lighting::default().ambient_color) * ambient_factor;
    let ambient_color = ambient_color * (MIN_ROOM_AMBIENT / ambient_color.max_element().max(1e-6)).max(1.0);
    let direct_irradiance: Vec3 = lights.iter().chain([&sun]).map(|light| compute_irradiance(light, floor_point)).sum();
    let irradiance = (direct_irradiance + ambient_color).max_element().max(MIN_ROOM_AMBIENT);
    let exposure = irradiance.clamp(MIN_FLOOR_IRRADIANCE, MAX_FLOOR_IRRADIANCE) / irradiance;
    let exposure = exposure.min(MAX_ROOM_EXPOSURE);
    for RoomLight { light, .. } in &mut lights {
        light.color *= exposure;
    }
    Some(RoomLighting {
        sun_direction: (-sun.light.direction).normalize_or(Vec3::Y),
        sun_color: sun.light.color * exposure,
        ambient_color: ambient_color * exposure,
        local_lights: std::array::from_fn(|index| lights[index]),
    })
}

#[cfg(test)]
mod tests {
    use super::{EnvironmentSettings, Vec3, limit_sun_tilt, parse_ambient_color, vec3};

    #[test]
    fn a_shadow_is_between_two_fifths_and_six_fifths_of_its_piece() {
        for to_sun in [Vec3::Y, Vec3::X, Vec3::NEG_Y, Vec3::ONE.normalize(), vec3(-0.02, 1.0, -0.01)] {
            let direction = limit_sun_tilt(to_sun);
            let shadow_length = direction.with_y(0.0).length() / direction.y;
            assert!((0.399..1.2).contains(&shadow_length), "{to_sun}: {shadow_length}");
        }
    }

    #[test]
    fn the_ambient_hue_shows_only_without_a_sky() {
        let mut environment = EnvironmentSettings { ambient_color: Some("#ff00ff".into()), ..Default::default() };
        assert_eq!(parse_ambient_color(&environment), Some(vec3(1.0, 0.0, 1.0)));
        environment.skybox_asset_id = Some("sky.webp".into());
        assert!(parse_ambient_color(&environment).unwrap().abs_diff_eq(Vec3::splat(0.2848), 1e-4));
    }
}
