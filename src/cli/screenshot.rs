//! `baize screenshot`: simulates a game until it has settled, and renders one frame of it to a PNG.

use super::args::ScreenshotArgs;
use crate::app::{DescribeError, ScriptBridge, create_seed, render_screenshot};
use crate::client::Client;
use crate::desktop::OrbitCamera;
use crate::host::{Host, HostInput};
use crate::input::{Input, SEATED_HEAD_POSE};
use crate::session::HostSession;
use crate::table::{Player, Pose};
use anyhow::Result;
use glam::{Vec3, vec3};

/// The ticks that scripts and physics run for before the frame is drawn.
const WARM_UP_TICK_COUNT: u32 = 180;
/// The client's time in the frame that is drawn, by which every piece's interpolation has ended.
const CAPTURE_TIME_SECONDS: f64 = 10.0;
/// The camera of `--overview` in stage space: its position in metres, and the direction opposite to its gaze.
const OVERVIEW_POSITION: Vec3 = vec3(0.9, 1.5, 0.9);
const OVERVIEW_BACKWARD: Vec3 = vec3(0.9, 0.35, 1.8);

pub(super) fn save_screenshot(args: &ScreenshotArgs) -> Result<()> {
    let loaded_game = args.table.open_game()?;
    let host = Host::new(loaded_game.save.game.clone(), Default::default(), create_seed(args.table.seed)?);
    let mut session = HostSession::new(host, None);
    session.seat_local_player(Player::SOLO_NAME, None);
    let mut host = session.host;
    let mut script_bridge = ScriptBridge::new(loaded_game.save.pack.clone(), true);

    for _ in 0..WARM_UP_TICK_COUNT {
        script_bridge.run_until_idle(&mut host, None);
        host.handle(HostInput::Tick);
    }
    let mut updates = Vec::new();
    host.flush_updates(|_, update| updates.push(update));
    let size = [args.width as u32, args.height as u32];
    let mut client = Client::default();
    let mut eye = OrbitCamera::default().to_eye(size[0] as f32 / size[1] as f32);
    if args.overview {
        eye.pose = Pose::from_position_facing(OVERVIEW_POSITION, OVERVIEW_POSITION + OVERVIEW_BACKWARD);
    }
    client.fixed_head = Some(SEATED_HEAD_POSE);
    client.ui.is_screenshot_mode = true;
    client.run_frame(&Input { head: eye.pose, ..Input::default() }, updates.into_iter());
    client.run_frame(&Input { head: eye.pose, time: CAPTURE_TIME_SECONDS, ..Input::default() }, std::iter::empty());

    if args.hide_ui {
        client.draw_list.clear();
        crate::view::draw_scene(
            &client.replica,
            client.placement,
            client.eye_to_table(eye).pose.position,
            &[],
            CAPTURE_TIME_SECONDS,
            &mut client.draw_list,
        );
    }
    let pixels = render_screenshot(
        [loaded_game.load_assets()].into_iter().chain(script_bridge.pending_assets),
        &client.draw_list,
        client.eye_to_table(eye),
        size,
        args.quality,
    )?;
    let rgb: Vec<u8> = pixels.chunks(4).flat_map(|pixel| &pixel[..3]).copied().collect();
    image::save_buffer_with_format(
        &args.output_path,
        &rgb,
        size[0],
        size[1],
        image::ColorType::Rgb8,
        image::ImageFormat::Png,
    )
    .describe_error(|error| format!("{} can't be written: {error}.", args.output_path.display()))
}
