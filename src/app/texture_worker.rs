//! Runs the [`TextureStreamer`] and GPU uploads on a thread. The frame thread sends it assets through [`TextureWorker`],
//! and inserts the uploaded ones into its renderer.
//!
//! The thread lasts from [`TextureWorker::attach_gpu`] to [`TextureWorker::detach_gpu`]. Its state outlives it, so that the
//! next GPU gets all that the last one had.

use super::messages::{TextureCommand, TextureEvent};
use super::output::print_error_line;
use super::worker::WorkerGroup;
use crate::draw::DrawList;
use crate::pack::Assets;
use crate::render::{AssetUploader, Eye, Gpu, MAX_DETAIL_REQUESTS, Quality, Renderer};
use crate::storage::{DiskCache, Storage};
use crate::table::Sprite;
use crate::texture::TextureEncoding;
use crate::texture::streamer::TextureStreamer;
use anyhow::Result;
use arrayvec::ArrayVec;
use std::sync::mpsc::{Receiver, SendError, Sender, SyncSender, TryRecvError, channel, sync_channel};
use std::thread::JoinHandle;
use std::time::Duration;

/// The worker blocks when this many events are waiting for the frame thread.
const EVENT_QUEUE_CAPACITY: usize = 16;
/// How often an idle worker checks whether the models that are being optimized are ready.
const MODEL_POLL_INTERVAL: Duration = Duration::from_millis(20);

type CloseUpRequests = ArrayVec<Sprite, MAX_DETAIL_REQUESTS>;

/// The worker's state that does not depend on a GPU.
struct WorkerState {
    streamer: TextureStreamer,
    commands: Receiver<TextureCommand>,
    /// The game's materials, and the images that the streamer does not encode.
    retained: Assets,
    /// The built-in art, if it is being generated in advance.
    built_in_art: Option<JoinHandle<Assets>>,
}

/// The thread, and the channels whose closing stops it.
struct GpuAttachment {
    events: Receiver<TextureEvent>,
    /// Its capacity is one list, so that sending allocates nothing.
    close_up_sender: SyncSender<CloseUpRequests>,
    last_close_up_requests: CloseUpRequests,
    thread: JoinHandle<WorkerState>,
}

pub(crate) struct TextureWorker {
    commands: Sender<TextureCommand>,
    workers: WorkerGroup,
    /// Either this or `detached_state` is `Some`, unless the thread has panicked.
    attachment: Option<GpuAttachment>,
    detached_state: Option<WorkerState>,
    /// `None` unless textures are being encoded.
    pub progress_percent: Option<u64>,
    /// The built-in assets have been uploaded.
    pub has_builtin_assets: bool,
}

/// The thread must release the GPU before the program does.
impl Drop for TextureWorker {
    fn drop(&mut self) {
        self.detach_gpu();
    }
}

fn print_texture_errors(streamer: &mut TextureStreamer) {
    for error in streamer.errors.drain(..) {
        print_error_line(format_args!("warning: using a stand-in for {error}"));
    }
}

impl WorkerState {
    /// Uploads assets to `gpu` until either channel is closed.
    fn run(
        &mut self,
        gpu: &Gpu,
        close_ups: &Receiver<CloseUpRequests>,
        events: &SyncSender<TextureEvent>,
    ) -> Result<(), SendError<()>> {
        let send_event = |event| events.send(event).map_err(|_| SendError(()));
        let mut uploader = AssetUploader::new(gpu);
        let builtin_assets = self
            .built_in_art
            .take()
            .map_or_else(crate::procedural::generate_builtin_assets, |thread| thread.join().unwrap_or_default());
        send_event(TextureEvent::Uploaded { assets: uploader.upload_assets(&builtin_assets), progress_percent: None })?;
        drop(builtin_assets);
        self.streamer.reset_for_encoding(gpu.texture_encoding());
        send_event(TextureEvent::PendingImages(self.streamer.pending_images().collect()))?;
        send_event(TextureEvent::Uploaded {
            assets: uploader.upload_assets(&Assets { models: self.streamer.clone_models(), ..self.retained.clone() }),
            progress_percent: self.streamer.progress_percent(),
        })?;
        loop {
            match close_ups.try_recv() {
                Ok(sprites) => self.streamer.request_close_ups(sprites.to_vec()),
                Err(TryRecvError::Empty) => {}
                Err(TryRecvError::Disconnected) => return Ok(()),
            }
            let uploaded = match self.commands.try_recv() {
                Ok(TextureCommand::AddAssets(assets)) => {
                    let ready = self.streamer.add_assets(assets);
                    let uploaded = uploader.upload_assets(&ready);
                    self.retain_assets(ready);
                    send_event(TextureEvent::PendingImages(self.streamer.pending_images().collect()))?;
                    Some(uploaded)
                }
                Ok(TextureCommand::EvictCloseUps) => Some(uploader.upload_assets(&self.streamer.evict_close_ups())),
                Err(_) => self.streamer.poll_batch().map(|batch| uploader.upload_assets(&batch)),
            };
            print_texture_errors(&mut self.streamer);
            match uploaded {
                Some(uploaded) => send_event(TextureEvent::Uploaded {
                    assets: uploaded,
                    progress_percent: self.streamer.progress_percent(),
                })?,
                None if self.streamer.has_pending_models() => std::thread::park_timeout(MODEL_POLL_INTERVAL),
                None => std::thread::park(),
            }
        }
    }

    /// Applies `assets` to the retained ones, as a renderer applies them to its own.
    fn retain_assets(&mut self, assets: Assets) {
        for id in &assets.evicted_ids {
            self.retained.images.remove(id);
        }
        let replaced: std::collections::BTreeSet<_> = assets.materials.iter().map(|(id, _)| *id).collect();
        self.retained.materials.retain(|(id, _)| !replaced.contains(id));
        self.retained.extend(Assets { images: assets.images, materials: assets.materials, ..Assets::default() });
    }
}

impl TextureWorker {
    /// Starts generating the built-in art.
    pub(crate) fn new(cache: DiskCache, workers: WorkerGroup) -> Self {
        let (sender, receiver) = channel();
        let state = WorkerState {
            streamer: TextureStreamer::new(TextureEncoding::Rgba, Some(cache)),
            commands: receiver,
            retained: Assets::default(),
            built_in_art: Some(workers.spawn("builtin-assets", crate::procedural::generate_builtin_assets)),
        };
        Self {
            commands: sender,
            workers,
            attachment: None,
            detached_state: Some(state),
            progress_percent: None,
            has_builtin_assets: false,
        }
    }

    pub(crate) fn attach_gpu(&mut self, gpu: Gpu) {
        let Some(mut state) = self.detached_state.take() else { return };
        let (event_sender, events) = sync_channel(EVENT_QUEUE_CAPACITY);
        let (close_ups, close_up_receiver) = sync_channel(1);
        let thread = self.workers.spawn("textures", move || {
            // An error means only that the GPU is being detached.
            state.run(&gpu, &close_up_receiver, &event_sender).ok();
            state
        });
        self.attachment = Some(GpuAttachment {
            events,
            close_up_sender: close_ups,
            last_close_up_requests: CloseUpRequests::new(),
            thread,
        });
    }

    /// Waits until the thread has released the GPU. Requests queue up until the next one is attached.
    pub(crate) fn detach_gpu(&mut self) {
        let Some(GpuAttachment { events, close_up_sender: close_ups, thread, .. }) = self.attachment.take() else {
            return;
        };
        drop(events);
        drop(close_ups);
        thread.thread().unpark();
        self.detached_state = thread.join().ok();
    }

    fn send_command(&self, command: TextureCommand) {
        self.commands.send(command).ok();
        if let Some(attachment) = &self.attachment {
            attachment.thread.thread().unpark();
        }
    }

    pub(crate) fn add_assets(&self, assets: Assets, list: &mut DrawList) {
        list.pending_textures.extend(assets.image_sources.keys().filter(|_| assets.is_new_game));
        self.send_command(TextureCommand::AddAssets(assets));
    }

    pub(crate) fn free_memory(&self) {
        self.send_command(TextureCommand::EvictCloseUps);
    }

    /// Inserts the uploaded assets into `renderer` and `mirror`, and requests the close-ups that `renderer` needs. Call it
    /// once a frame.
    pub(crate) fn update_renderer(
        &mut self,
        renderer: &mut Renderer,
        mut mirror: Option<&mut Renderer>,
        list: &mut DrawList,
    ) {
        let Some(attachment) = &mut self.attachment else { return };
        for event in attachment.events.try_iter() {
            match event {
                TextureEvent::PendingImages(images) => list.pending_textures.extend(images),
                TextureEvent::Uploaded { assets, progress_percent } => {
                    for (id, _) in assets.image_aliases.iter() {
                        list.pending_textures.remove(id);
                    }
                    if let Some(mirror) = &mut mirror {
                        mirror.insert_assets(assets.clone());
                    }
                    renderer.insert_assets(assets);
                    self.progress_percent = progress_percent;
                    self.has_builtin_assets = true;
                }
            }
        }
        let requested: CloseUpRequests = renderer.detail_requests().collect();
        if requested != attachment.last_close_up_requests
            && attachment.close_up_sender.try_send(requested.clone()).is_ok()
        {
            attachment.last_close_up_requests = requested;
            attachment.thread.thread().unpark();
        }
    }
}

/// Renders `list` once every texture is loaded, and returns `size` pixels as rows of sRGB RGBA. `assets` are all but the
/// built-in ones.
pub fn render_screenshot(
    assets: impl IntoIterator<Item = Assets>,
    list: &DrawList,
    eye: Eye,
    size: [u32; 2],
    quality: Quality,
) -> Result<Vec<u8>> {
    let workers = WorkerGroup::default();
    let builtin_thread = workers.spawn("builtin-assets", crate::procedural::generate_builtin_assets);
    let gpu = Gpu::open(&Gpu::create_instance(), None)?;
    let mut renderer = Renderer::new(&gpu, Gpu::SCREENSHOT_FORMAT, 1, quality);
    let mut uploader = AssetUploader::new(&gpu);
    let mut streamer =
        TextureStreamer::new(gpu.texture_encoding(), Some(Storage::from_default_directories().texture_cache));
    if let Ok(builtin_assets) = builtin_thread.join() {
        renderer.insert_assets(uploader.upload_assets(&builtin_assets));
    }
    workers.check_health()?;
    for batch in assets {
        renderer.insert_assets(uploader.upload_assets(&streamer.add_assets(batch)));
    }
    // The first pass finds the close-ups that the view needs, and the second encodes them.
    for _ in 0..2 {
        while let Some(batch) = streamer.process_batch() {
            renderer.insert_assets(uploader.upload_assets(&batch));
        }
        renderer.prepare_frame(list, [eye; 2]);
        streamer.request_close_ups(renderer.detail_requests().collect());
    }
    print_texture_errors(&mut streamer);
    Ok(gpu.render_screenshot(&mut renderer, list, eye, size)?)
}
