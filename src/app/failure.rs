//! Reports the error that ends a game or stops its start: on standard error, in the log, in the headset and in a
//! dialog, as a player who started Baize from a launcher sees no terminal.

use super::lifecycle::Lifecycle;
use super::output::print_error_line;
use super::platform_context::PlatformContext;
use super::stop_signals::register_stop_signals;
use crate::draw::{Canvas, DrawList, wrap_text};
use crate::pack::PackError;
use crate::render::{NEAR_PLANE, Quality};
use crate::storage::SaveError;
use crate::table::Pose;
use crate::ui::AppState;
use crate::xr::{self, Exclusions, FrameOutput, Headset, SessionPhase};
use glam::{Vec2, Vec3, vec2};
use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

/// How long the message stays in the headset once it has focus, and how long a headset without focus is waited for.
const DISPLAY_DURATION: Duration = Duration::from_secs(15);
/// The panel's distance from the head in metres. Its other sizes are in millimetres.
const PANEL_DISTANCE: f32 = 1.0;
const TEXT_HEIGHT: f32 = 24.0;
const TEXT_WIDTH: f32 = 900.0;
const LINE_HEIGHT: f32 = 46.0;
const MAX_LINE_COUNT: usize = 16;

/// Where a failure is shown, besides standard error and the log.
#[derive(Clone, Copy, Default)]
pub(crate) struct FailureOutputs {
    pub headset: bool,
    pub dialog: bool,
}

/// Prints and logs `error`, and shows it with `log_path` on `outputs`. Blocks while it is shown.
pub(crate) fn report_failure(
    error: &anyhow::Error,
    log_path: &Path,
    outputs: FailureOutputs,
    platform: &mut PlatformContext,
) {
    // The outermost message already quotes its cause, so the rest of the chain is not printed.
    let message = error.to_string();
    print_error_line(&message);
    // The message of a pack or a save may quote a card.
    if let Some(error) = error.downcast_ref::<SaveError>() {
        tracing::error!("The save can't be opened: {}.", error.describe_kind());
    } else if error.is::<PackError>() {
        tracing::error!("The pack can't be opened. `baize check` gives the reason.");
    } else {
        tracing::error!("{message}");
    }
    crate::diagnostics::flush_log();
    let message = format!("{message}\nThe log is in {}", log_path.display());
    if outputs.headset {
        let headset =
            (platform.connect_runtime)(&Exclusions::new(&[])).and_then(|runtime| Headset::open_display(&runtime));
        if let Err(error) = headset.and_then(|headset| show_in_headset(headset, &message, &mut platform.lifecycle)) {
            tracing::info!("The error can't be shown in the headset: {error}");
        }
    }
    if outputs.dialog {
        crate::platform::show_error_dialog(&message);
    }
}

fn show_in_headset(mut headset: Headset, message: &str, lifecycle: &mut Lifecycle) -> Result<(), xr::Error> {
    let mut renderer = headset.create_renderer(Quality::Low);
    let interrupted = register_stop_signals()
        .inspect_err(|error| tracing::info!(%error, "could not register the stop signals"))
        .unwrap_or_default();
    let mut list = DrawList::default();
    let mut deadline = Instant::now() + DISPLAY_DURATION;
    let mut has_had_focus = false;
    let mut anchor: Option<Pose> = None;
    while Instant::now() < deadline && !lifecycle.is_destroyed && !interrupted.load(Ordering::Relaxed) {
        lifecycle.poll_events(&mut AppState::default());
        match headset.poll_events()? {
            SessionPhase::Exiting => break,
            SessionPhase::Idle => std::thread::sleep(Duration::from_millis(20)),
            SessionPhase::Running => {
                headset.run_frame(|frame| {
                    if frame.input.focused && !std::mem::replace(&mut has_had_focus, true) {
                        deadline = Instant::now() + DISPLAY_DURATION;
                    }
                    // The panel trails the head, so that it is found wherever the player looks.
                    let head = frame.input.head;
                    let ahead =
                        Pose::from_position_facing(head.transform_point(Vec3::NEG_Z * PANEL_DISTANCE), head.position);
                    list.clear();
                    draw_message(&mut list, *anchor.insert(anchor.unwrap_or(ahead).lerp(ahead, 0.05)), message);
                    if let Some(target) = frame.target {
                        target.configure_renderer(&mut renderer);
                        renderer.render_frame(&list, target.eyes, target.color);
                    }
                    FrameOutput { near_distance: NEAR_PLANE, gpu_time: renderer.take_gpu_time() }
                })?;
            }
        }
    }
    Ok(())
}

fn draw_message(list: &mut DrawList, pose: Pose, message: &str) {
    let lines =
        message.lines().flat_map(|paragraph| wrap_text(paragraph, TEXT_HEIGHT, TEXT_WIDTH)).take(MAX_LINE_COUNT);
    let height = (lines.clone().count() + 2) as f32 * LINE_HEIGHT;
    let mut canvas = Canvas::new(&mut list.panels, pose, 0.001);
    canvas.fill_rect(Vec2::ZERO, vec2(TEXT_WIDTH, height) + 100.0, 30.0, [58, 52, 50, 255]);
    let line_center = |index: f32| Vec2::Y * (height / 2.0 - (index + 0.5) * LINE_HEIGHT);
    canvas.draw_text(line_center(0.2), TEXT_HEIGHT * 1.4, "Baize has stopped", [255, 140, 120, 255]);
    for (index, line) in lines.enumerate() {
        canvas.draw_text(line_center(index as f32 + 2.0), TEXT_HEIGHT, line, [246, 238, 222, 255]);
    }
}
