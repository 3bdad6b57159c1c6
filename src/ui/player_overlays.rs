//! Overlays for the other players: name tags, voice indicators, pointer rays and pings.

use super::app_state::AppState;
use super::labels::{draw_label, draw_pointer_ray};
use super::panel::{Anchor, BACKGROUND_COLOR, TEXT_COLOR, TEXT_HEIGHT};
use super::placement::Viewer;
use crate::client::PeerSettings;
use crate::draw::{DrawList, Icon, Rgba, measure_text_width, with_alpha};
use crate::input::skeleton::{INDEX_TIP, build_hand};
use crate::protocol::Avatar;
use crate::replica::Replica;
use crate::table::{Footprint, Player};
use crate::view::{create_table_canvas, get_player_color};
use glam::{Vec2, Vec3, Vec3Swizzles, vec2};

const SPEAKING_COLOR: Rgba = [130, 235, 150, 255];
/// How long the speaking indicator stays after the last voice activity.
const SPEAKING_TIMEOUT_SECONDS: f64 = 0.25;

/// Draws the overlays of every remote player. A blocked player has only an anonymous name tag.
pub(crate) fn draw_player_overlays(replica: &Replica, app_state: &AppState, viewer: &Viewer, list: &mut DrawList) {
    let head = viewer.head.position;
    for (actor, player, avatar) in replica.remote_players() {
        let peer_settings = app_state.settings.peer_settings(player);
        let last_voice_time = app_state.network.last_voice_times.get(&actor);
        let is_speaking = last_voice_time.is_some_and(|time| viewer.now - time < SPEAKING_TIMEOUT_SECONDS);
        draw_name_tag(player, &avatar, peer_settings, is_speaking, head, list);
        if !peer_settings.blocked {
            draw_pointer_rays(player, &avatar, head, list);
        }
    }
    for (player, point, progress) in replica.active_pings() {
        if !app_state.settings.peer_settings(player).blocked {
            draw_ping(player, point, progress, head, list);
        }
    }
}

fn draw_name_tag(
    player: &Player,
    avatar: &Avatar,
    peer_settings: PeerSettings,
    is_speaking: bool,
    head: Vec3,
    list: &mut DrawList,
) {
    let position = avatar.head.position + Vec3::Y * 0.17 * avatar.scale;
    let anchor = Anchor::facing(position, head, 0.0).translate(Vec2::Y * 12.0);
    let name = if peer_settings.blocked { "Blocked" } else { &player.name };
    draw_label(anchor.decal_canvas(list), name, TEXT_HEIGHT, TEXT_COLOR);
    let mut canvas = anchor.decal_canvas(list);
    let name_width = measure_text_width(name, TEXT_HEIGHT);
    canvas.fill_rect(Vec2::NEG_Y * 11.5, vec2(name_width, 2.5), 1.25, with_alpha(get_player_color(player), 255));
    let mut draw_indicator = |icon, color| {
        let center = Vec2::X * (name_width / 2.0 + 17.0);
        canvas.fill_rect(center, Vec2::splat(17.6), 8.8, BACKGROUND_COLOR);
        canvas.draw_icon(center, 12.0, icon, color);
    };
    if peer_settings.gain() == 0.0 {
        draw_indicator(Icon::Muted, TEXT_COLOR);
    } else if is_speaking {
        draw_indicator(Icon::Speaking, SPEAKING_COLOR);
    }
}

fn draw_pointer_rays(player: &Player, avatar: &Avatar, head: Vec3, list: &mut DrawList) {
    for (hand_index, hand) in avatar.hands.iter().enumerate() {
        if let Some(hand) = hand
            && let Some(target) = hand.pointer_target
        {
            let fingertip = build_hand(hand.wrist, hand.finger_curls, hand_index, avatar.scale)[INDEX_TIP].position;
            draw_pointer_ray(fingertip, target, head, get_player_color(player), list);
        }
    }
}

/// Draws expanding rings and a bouncing marker at `point`. `progress` runs from 0 to 1 over the ping's lifetime.
fn draw_ping(player: &Player, point: Vec3, progress: f32, head: Vec3, list: &mut DrawList) {
    let color = get_player_color(player);
    for phase_offset in [0.0, 0.5] {
        let phase = (progress * 3.0 + phase_offset).fract();
        let diameter = 0.02 + phase * 0.12;
        let alpha = (1.0 - phase) * 255.0 * (4.0 - 4.0 * progress).min(1.0);
        let mut canvas = create_table_canvas(list, Footprint::new(point.xz(), Vec2::ZERO, 0.0), point.y + 0.0004);
        canvas.stroke_rect(Vec2::ZERO, Vec2::splat(diameter), diameter / 2.0, 0.004, with_alpha(color, alpha as u8));
    }
    let anchor = Anchor::facing(point, head, 0.0).translate(Vec2::Y * (16.0 + 4.0 * (progress * 20.0).sin().abs()));
    anchor.panel_canvas(list).draw_icon(Vec2::ZERO, 22.0, Icon::Ping, with_alpha(color, 255));
    draw_label(anchor.translate(Vec2::Y * 22.0).panel_canvas(list), &player.name, TEXT_HEIGHT, TEXT_COLOR);
}
