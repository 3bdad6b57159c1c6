//! Parsers for the loosely typed values that several parts of the schema share.

use crate::pack::{SoundSet, parse_hex_color};
use crate::table::{AccessPolicy, Color, PhysicalMaterial, PieceShape, Seat, SoundOverride};
use serde_json::Value;

/// Parses an audience or a seat's name. An absent audience allows anyone.
pub(super) fn parse_access_policy(audience: Option<&str>) -> AccessPolicy {
    match audience {
        None | Some("anyone" | "everyone" | "all" | "allow" | "inherit") => AccessPolicy::Anyone,
        Some("owner" | "owner-seat" | "owner-seat-only") => AccessPolicy::Owner,
        Some("host") => AccessPolicy::Host,
        // An unknown audience must not expose a pile to everyone.
        Some(name) => Seat::from_name(name).map_or(AccessPolicy::Nobody, |seat| AccessPolicy::Seats(vec![seat])),
    }
}

pub(super) fn parse_color_value(value: &Value) -> Option<Color> {
    parse_hex_color(value.as_str()?)
}

pub(super) fn parse_primitive_shape(name: &str) -> Option<PieceShape> {
    match name {
        "box" => Some(PieceShape::Box),
        "cylinder" => Some(PieceShape::Cylinder),
        "sphere" => Some(PieceShape::Sphere),
        _ => None,
    }
}

/// Parses `{kind: "builtin", material}` or `{kind: "mod", name}`.
pub fn parse_sound_override(reference: &Value) -> Option<SoundOverride> {
    match reference["name"].as_str() {
        Some(name) => Some(SoundOverride::SoundSet(SoundSet::id_from_name(name))),
        None => PhysicalMaterial::from_name(reference["material"].as_str()?).map(SoundOverride::Builtin),
    }
}
