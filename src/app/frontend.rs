//! One player's frame with a display: the client, the backend's messages, textures and audio.
//!
//! [`Frontend`] outlives every device. `frame_loop` lends it a renderer for each frame, or none while there is no device.

use super::backend::{Backend, BackendConfig};
use super::game_loader::LoadedGame;
use super::input_recorder::InputRecorder;
use super::lifecycle::{Lifecycle, LifecycleActions};
use super::messages::{BackendCommand, StorageCommand};
use super::mirror::Mirror;
use super::options::{DeviceOptions, MultiplayerOptions};
use super::output::print_data_line;
use super::self_test::SelfTest;
use super::texture_worker::TextureWorker;
use super::trace::TraceWriter;
use super::ui_bridge::UiBridge;
use crate::audio::{AudioSystem, MixerCommand};
use crate::client::{Client, Settings};
use crate::input::Input;
use crate::pack::Assets;
use crate::render::{Eye, RenderStats, Renderer};
use crate::storage::Storage;
use crate::ui::UiRequest;
use std::path::PathBuf;
use std::thread::JoinHandle;
use std::time::Instant;

pub(crate) struct Frontend<'a> {
    pub client: Client,
    pub backend: Backend,
    pub texture_worker: TextureWorker,
    pub audio: AudioSystem,
    pub mirror: Option<Mirror>,
    /// The player has asked the menu to recentre.
    pub recenter_requested: bool,
    trace: Option<TraceWriter>,
    input_recorder: Option<InputRecorder>,
    ui_bridge: UiBridge,
    lifecycle: &'a mut Lifecycle,
    /// The game's models and images. Until they are loaded, the player sees only a notice that follows their head.
    asset_loading_thread: Option<JoinHandle<Assets>>,
    running_self_test: Option<SelfTest>,
    /// A self-test whose report has yet to be written.
    finished_self_test: Option<SelfTest>,
    report_path: PathBuf,
    exit_after_self_test: bool,
}

/// What a game starts from.
pub(crate) struct StartupState {
    pub backend_config: BackendConfig,
    pub loaded_game: LoadedGame,
    pub storage: Storage,
    pub settings: Settings,
    pub trace: Option<TraceWriter>,
    pub input_recorder: Option<InputRecorder>,
    /// No game was named, so the player is offered some.
    pub show_welcome: bool,
}

/// The eyes in the stage, and the image to draw their views into. A flat screen gives its one eye twice.
pub(crate) type DrawTarget<'a> = ([Eye; 2], &'a wgpu::TextureView);

impl<'a> Frontend<'a> {
    /// Starts loading the game's assets, and returns the function that starts the rest once there is a device.
    pub(crate) fn prepare(
        state: StartupState,
        options: &DeviceOptions,
        multiplayer: &MultiplayerOptions,
    ) -> impl FnOnce(&'a mut Lifecycle) -> Self {
        let StartupState { backend_config, loaded_game, storage, settings, trace, input_recorder, show_welcome } =
            state;
        let texture_worker = TextureWorker::new(storage.texture_cache.clone(), backend_config.workers.clone());
        let loading_thread = backend_config.workers.spawn("asset-loader", || loaded_game.load_assets());
        move |lifecycle| {
            let audio = AudioSystem::start();
            let mut client = Client::default();
            client.ui.app_state.library.is_welcome_visible = show_welcome && !options.self_test;
            client.ui.app_state.settings = settings.clone();
            client.ui.app_state.notifications.busy_message = Some("Setting the table…".into());
            client.ui.set_button_recording(trace.is_some());
            Self {
                report_path: storage.self_test_report_path.clone(),
                backend: Backend::start(
                    BackendConfig { voice_commands: Some(audio.voice_commands.clone()), ..backend_config },
                    storage,
                ),
                ui_bridge: UiBridge::new(settings, multiplayer.clone()),
                asset_loading_thread: Some(loading_thread),
                running_self_test: options.self_test.then(SelfTest::default),
                finished_self_test: None,
                exit_after_self_test: options.self_test,
                mirror: None,
                recenter_requested: false,
                texture_worker,
                lifecycle,
                client,
                audio,
                trace,
                input_recorder,
            }
        }
    }

    /// Handles lifecycle events and reports a finished self-test. Call it between frames. Returns whether to stop.
    pub(crate) fn handle_system_signals(&mut self, describe_device: impl FnOnce() -> String, now: f64) -> bool {
        let LifecycleActions { autosave, free_memory, network_changed, notification } =
            self.lifecycle.poll_events(&mut self.client.ui.app_state);
        if autosave {
            self.backend.send_command(BackendCommand::Autosave);
        }
        if network_changed {
            self.backend.send_command(BackendCommand::NetworkChanged);
        }
        if free_memory {
            self.texture_worker.free_memory();
        }
        if let Some(text) = notification {
            self.client.ui.show_toast(text, now);
        }
        self.backend.was_interrupted |= self.lifecycle.is_destroyed;
        let Some(test) = self.finished_self_test.take() else { return self.lifecycle.is_destroyed };
        let report = test.into_report(&describe_device(), &self.audio);
        let report_with_path = format!("{report}This report is in {}", self.report_path.display());
        for line in report_with_path.lines() {
            print_data_line(line);
        }
        self.backend.send_storage_command(StorageCommand::WriteSelfTestReport(report));
        self.client.ui.show_self_test_report(report_with_path);
        self.exit_after_self_test || self.lifecycle.is_destroyed
    }

    /// Simulates one frame, and draws it if there is both a `renderer` and a `target`.
    pub(crate) fn run_frame(&mut self, input: &Input, mut renderer: Option<&mut Renderer>, target: Option<DrawTarget>) {
        let start = Instant::now();
        if let Some(renderer) = &mut renderer {
            let mirror_renderer = self.mirror.as_mut().and_then(|mirror| mirror.renderer.as_mut());
            self.texture_worker.update_renderer(renderer, mirror_renderer, &mut self.client.draw_list);
        }
        let may_start = self.texture_worker.has_builtin_assets || renderer.is_none();
        if let Some(finished_thread) =
            self.asset_loading_thread.take_if(|loading_thread| loading_thread.is_finished() && may_start)
        {
            // A failed join is a panic, which stops the game.
            let assets = finished_thread.join().unwrap_or_default();
            self.audio.catalog.set_pack_sounds(&assets.sound_sets);
            self.texture_worker.add_assets(assets, &mut self.client.draw_list);
            self.client.ui.app_state.notifications.busy_message = None;
        }
        if self.asset_loading_thread.is_some() {
            self.client.run_frame(input, std::iter::empty());
            self.draw(renderer, target);
            return;
        }
        self.client.run_frame(input, self.backend.channel.receive());
        if let Some(recorder) = &mut self.input_recorder {
            recorder.record(input, &self.client);
        }
        for request in self.client.replica.take_requests() {
            self.backend.channel.send(request);
        }
        self.recenter_requested |= self.client.ui.app_state.requests.contains(&UiRequest::Recenter);
        if self.client.ui.app_state.requests.contains(&UiRequest::RunSelfTest) {
            self.running_self_test = Some(SelfTest::default());
        }
        let is_microphone_open = self.lifecycle.should_open_microphone(&self.client.ui.app_state);
        self.ui_bridge.dispatch_requests(
            &mut self.client.ui,
            &self.backend,
            &self.audio,
            is_microphone_open,
            input.time,
        );
        self.ui_bridge.handle_events(
            &mut self.client,
            &self.backend,
            &self.texture_worker,
            &mut self.audio,
            input.time,
        );
        self.client.ui.app_state.notifications.texture_progress_percent = self.texture_worker.progress_percent;
        self.update_audio(input);
        let stats = self.draw(renderer, target);
        if let Some(test) = &mut self.running_self_test {
            let step = test.record_frame(input, stats, start.elapsed(), &mut self.audio);
            self.client.ui.app_state.notifications.busy_message = step.map(Into::into);
            self.finished_self_test = self.running_self_test.take_if(|_| step.is_none());
        }
        if let Some(trace) = &mut self.trace {
            trace.record_frame(&self.client, input, stats, start.elapsed());
        }
    }

    fn update_audio(&mut self, input: &Input) {
        let client = &self.client;
        let transform = client.placement.table_transform;
        let volume = (client.ui.app_state.settings.volume as f32 / 100.0).powi(2);
        self.audio.update_listener(input.head, volume, |id| {
            Some(transform.point_to_stage(client.replica.piece(id)?.render_pose.position))
        });
        for sound in &client.frame_events.sounds {
            self.audio.play_sound(sound, transform.point_to_stage(sound.position));
        }
        for (actor, player, avatar) in client.replica.remote_players() {
            let position = transform.point_to_stage(avatar.head.position);
            let gain = client.ui.app_state.settings.peer_settings(player).gain();
            self.audio.send_command(MixerCommand::SetSpeaker { actor, position, gain });
        }
    }

    fn draw(&mut self, renderer: Option<&mut Renderer>, target: Option<DrawTarget>) -> RenderStats {
        let Some((renderer, (eyes, view))) = renderer.zip(target) else { return RenderStats::default() };
        let stats = renderer.render_frame(&self.client.draw_list, eyes.map(|eye| self.client.eye_to_table(eye)), view);
        if let Some(trace) = &mut self.trace {
            trace.record_draw(&renderer.gpu.queue, self.client.replica.scene().is_some());
        }
        stats
    }
}
