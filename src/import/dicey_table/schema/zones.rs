//! The seats, zones and snap points of a scene file.

use super::values::{Xyz, deserialize_or_default};
use crate::table::Seat;
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
pub(crate) struct SeatZones {
    pub seat: Seat,
    #[serde(default)]
    pub zones: Vec<ZoneEntry>,
    pub label: Option<SeatLabel>,
    #[serde(default, rename = "labelTextOverride")]
    pub title: Value,
    #[serde(default)]
    pub color: Value,
}

#[derive(Deserialize)]
pub(crate) struct SeatLabel {
    #[serde(default)]
    pub text: Value,
    #[serde(default)]
    pub size: Value,
    pub position: Xyz,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ZoneEntry {
    pub id: String,
    pub name: Option<String>,
    pub r#type: Option<String>,
    pub position: Xyz,
    pub size: Xyz,
    pub rotation_y: f32,
    pub show_boundary: Option<String>,
    pub interaction: Option<String>,
    pub search: Value,
    pub tag_filter: Option<Vec<String>>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub primary: bool,
    pub hide_from_others: Option<bool>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub face_up_on_enter: bool,
    pub max_items: Option<u32>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub center_snap_point: bool,
    pub arrange: Option<String>,
    pub arrange_columns: Option<u32>,
    pub arrange_gutter: Option<f32>,
    pub enter_face: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct SnapPointEntry {
    pub id: Value,
    pub group_id: Value,
    pub metadata: Value,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub label: String,
    pub position: Xyz,
    pub rotation_y: f32,
    pub snap_radius: Option<f32>,
    pub owner_seat: Option<Seat>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct SnapGrid {
    #[serde(deserialize_with = "deserialize_or_default")]
    pub label: String,
    pub center: Xyz,
    pub rows: u8,
    pub cols: u8,
    pub spacing_x: f32,
    pub spacing_z: f32,
    pub rotation_y: f32,
    pub snap_radius: Option<f32>,
    pub owner_seat: Option<Seat>,
}
