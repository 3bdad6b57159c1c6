//! The Android entry point. The activity's thread handles Android's events without delay, and the game runs on another
//! thread. The channels of a [`Lifecycle`] connect the two.
#![allow(unsafe_code)]

mod java;

use crate::app::{Lifecycle, LifecycleEvent, PlatformContext, PlatformRequest};
use crate::storage::{Directories, Storage};
use crate::xr::Runtime;
use android_activity::{AndroidApp, InputStatus, MainEvent, PollEvent};
use java::{BatteryState, JavaBridge};
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

const BATTERY_POLL_INTERVAL: Duration = Duration::from_secs(30);
/// The longest that a request from the game waits for the activity's thread.
const EVENT_POLL_TIMEOUT: Duration = Duration::from_millis(100);
const GAME_STACK_BYTES: usize = 8 << 20;

/// Called again, in the same process, each time that the activity is created.
#[unsafe(no_mangle)]
fn android_main(app: AndroidApp) {
    let Some(internal_directory) = app.internal_data_path() else { return };
    let data_directory = app.external_data_path().unwrap_or(internal_directory.clone());
    let options_file = Some(data_directory.join("options.txt"));
    Storage::set_directories(Directories {
        data: data_directory.clone(),
        cache: internal_directory.with_file_name("cache"),
        config: internal_directory.clone(),
        local_data: internal_directory,
    });
    // A relative path in the options file then names a file that the player can copy.
    if let Err(error) = std::env::set_current_dir(&data_directory) {
        eprintln!("warning: {} can't be made the working directory: {error}", data_directory.display());
    }
    let (lifecycle, events, requests) = Lifecycle::with_channels();
    let run_game = || {
        // SAFETY: `app` keeps the activity's reference valid, and outlives the game.
        let platform_info = unsafe { openxr::AndroidPlatformInfo::new(app.vm_as_ptr(), app.activity_as_ptr()) };
        let platform = PlatformContext {
            connect_runtime: &|exclusions| Runtime::connect(&platform_info, exclusions),
            lifecycle,
            options_file,
        };
        // The loader and the runtime call Java from this thread.
        JavaBridge::new(&app).with_activity(|_, _| Ok(crate::cli::run_on_platform(platform, ["baize", "--xr"])));
    };
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().name("game".into()).stack_size(GAME_STACK_BYTES);
        let game_thread = builder.spawn_scoped(scope, run_game);
        if let Err(error) = &game_thread {
            eprintln!("The game's thread can't be started: {error}");
        }
        run_event_loop(&app, &events, &requests, || game_thread.as_ref().is_ok_and(|thread| !thread.is_finished()));
    });
}

/// Forwards Android's events to the game and serves its `requests`, while `is_game_running` returns true.
fn run_event_loop(
    app: &AndroidApp,
    events: &Sender<LifecycleEvent>,
    requests: &Receiver<PlatformRequest>,
    is_game_running: impl Fn() -> bool,
) {
    let mut java = JavaBridge::new(app);
    let mut is_permission_pending = false;
    let mut last_battery_poll: Option<Instant> = None;
    let send_event = |event| {
        events.send(event).ok();
    };
    while is_game_running() {
        app.poll_events(Some(EVENT_POLL_TIMEOUT), |event| match event {
            PollEvent::Main(MainEvent::Pause) => send_event(LifecycleEvent::Paused),
            PollEvent::Main(MainEvent::Resume { .. }) => {
                send_event(LifecycleEvent::Resumed);
                // A native activity gets no permission result, but the dialog pauses it until it is answered.
                if std::mem::take(&mut is_permission_pending) {
                    send_event(LifecycleEvent::MicrophonePermission(java.has_microphone_permission()));
                }
            }
            PollEvent::Main(MainEvent::LowMemory) => send_event(LifecycleEvent::LowMemory),
            PollEvent::Main(MainEvent::Destroy) => send_event(LifecycleEvent::Destroyed),
            PollEvent::Main(MainEvent::InputAvailable) => discard_input_events(app),
            _ => {}
        });
        for request in requests.try_iter() {
            match request {
                PlatformRequest::MicrophonePermission => {
                    is_permission_pending = java.has_microphone_permission() || java.request_microphone_permission();
                }
                PlatformRequest::MulticastLock(is_held) => java.set_multicast_lock(is_held),
            }
        }
        if is_permission_pending && java.has_microphone_permission() {
            is_permission_pending = false;
            send_event(LifecycleEvent::MicrophonePermission(true));
        }
        if last_battery_poll.is_none_or(|time| time.elapsed() > BATTERY_POLL_INTERVAL) {
            last_battery_poll = Some(Instant::now());
            if let Some(BatteryState { percent, charging }) = java.query_battery() {
                send_event(LifecycleEvent::Battery { percent, charging });
            }
        }
    }
    java.set_multicast_lock(false);
}

/// Input comes through OpenXR, but Android ends an activity that leaves its own input queue unread.
fn discard_input_events(app: &AndroidApp) {
    match app.input_events_iter() {
        Ok(mut input_events) => while input_events.next(|_| InputStatus::Unhandled) {},
        Err(error) => tracing::debug!(%error, "could not read Android's input queue"),
    }
}
