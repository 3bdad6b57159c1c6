//! `--record-input`: writes a player's input as requests that `baize sim` replays.
//!
//! The frame thread only copies each frame into a ring buffer. A writer thread encodes and writes it.

use crate::client::Client;
use crate::input::{Input, TableTransform};
use crate::json_lines::input::{FrameJson, InputSettings, TableTransformJson};
use crate::table::Player;
use serde_json::json;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// Frames that may wait for a slow disk: 17 seconds at 120 Hz.
const QUEUE_CAPACITY: usize = 2048;
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// A request is written when it covers this much recorded time, or has waited this long.
const FLUSH_INTERVAL: Duration = Duration::from_secs(1);
/// Longer gaps between frames, as when the headset sleeps, are shortened to this many seconds.
const MAX_FRAME_INTERVAL: f64 = 60.0;

struct RecordedFrame {
    input: Input,
    table_transform: TableTransform,
    settings: InputSettings,
    /// In the first frame only.
    player: Option<Player>,
}

pub struct InputRecorder {
    /// `None` only during `drop`.
    queue: Option<rtrb::Producer<RecordedFrame>>,
    writer: Option<JoinHandle<()>>,
    has_player: bool,
    dropped_frame_count: u64,
}

impl InputRecorder {
    /// Creates or truncates the file at `path`.
    pub fn create(path: &Path) -> io::Result<Self> {
        let writer = RequestWriter::new(File::create(path)?);
        let (producer, consumer) = rtrb::RingBuffer::new(QUEUE_CAPACITY);
        let writer = std::thread::Builder::new().name("input recorder".into()).spawn(move || {
            if let Err(error) = writer.run(consumer) {
                tracing::error!(%error, "the input recording can't be written, and has stopped");
            }
        })?;
        Ok(Self { queue: Some(producer), writer: Some(writer), has_player: false, dropped_frame_count: 0 })
    }

    /// Call once a frame, after `client.frame(input, ..)`. It neither blocks nor allocates. Frames before the player
    /// is at a table are skipped, and `input.typed` is never recorded.
    pub fn record(&mut self, input: &Input, client: &Client) {
        let (Some(queue), Some(player)) = (&mut self.queue, client.replica.local_player()) else { return };
        let settings = &client.ui.app_state.settings;
        let frame = RecordedFrame {
            input: Input { hands: input.hands.clone(), typed_text: String::new(), ..*input },
            table_transform: client.placement.table_transform,
            settings: InputSettings {
                left_handed: settings.left_handed,
                cards_in_hand: settings.cards_in_hand,
                window: client.fixed_head.is_some(),
            },
            player: (!self.has_player).then(|| player.clone()),
        };
        match queue.push(frame) {
            Ok(()) => self.has_player = true,
            Err(rtrb::PushError::Full(_)) => self.dropped_frame_count += 1,
        }
    }
}

impl Drop for InputRecorder {
    /// Waits until every queued frame is in the file.
    fn drop(&mut self) {
        self.queue = None;
        if let Some(writer) = self.writer.take() {
            writer.thread().unpark();
            if writer.join().is_err() {
                tracing::error!("the input recorder's thread panicked");
            }
        }
        if self.dropped_frame_count > 0 {
            tracing::warn!(count = self.dropped_frame_count, "frames are missing from the input recording");
        }
    }
}

/// One `input` request.
#[derive(Default, serde::Serialize)]
#[serde(tag = "op", rename = "input")]
struct Request {
    r#as: String,
    settings: InputSettings,
    frames: Vec<FrameJson>,
}

struct RequestWriter {
    file: File,
    pending: Request,
    last_write: Instant,
    /// The `Input::time` of the last frame.
    last_time: Option<f64>,
    last_table_transform: Option<TableTransform>,
}

impl RequestWriter {
    fn new(file: File) -> Self {
        Self {
            file,
            pending: Request::default(),
            last_write: Instant::now(),
            last_time: None,
            last_table_transform: None,
        }
    }

    fn run(mut self, mut queue: rtrb::Consumer<RecordedFrame>) -> io::Result<()> {
        loop {
            let is_finished = queue.is_abandoned();
            // `is_abandoned` does not synchronise with the producer's last push.
            std::sync::atomic::fence(std::sync::atomic::Ordering::Acquire);
            while let Ok(frame) = queue.pop() {
                self.append_frame(frame)?;
            }
            if is_finished {
                return self.write_pending();
            }
            if self.last_write.elapsed() >= FLUSH_INTERVAL {
                self.write_pending()?;
            }
            std::thread::park_timeout(POLL_INTERVAL);
        }
    }

    fn append_frame(&mut self, frame: RecordedFrame) -> io::Result<()> {
        if let Some(Player { name, seat, team, role, is_host, .. }) = frame.player {
            let join =
                json!({ "op": "join", "peer": name, "seat": seat, "team": team, "role": role, "hosts": is_host });
            self.file.write_all(format!("{join}\n").as_bytes())?;
            self.pending.r#as = name.to_string();
        }
        if frame.settings != self.pending.settings {
            self.write_pending()?;
            self.pending.settings = frame.settings;
        }
        if !frame.input.time.is_finite() {
            return Ok(());
        }
        // A request starts at the last frame of the one before it. The runtime's clock may restart.
        let last_time = self.last_time.replace(frame.input.time).unwrap_or(frame.input.time);
        let interval = (frame.input.time - last_time).clamp(0.0, MAX_FRAME_INTERVAL);
        let time = self.pending.frames.last().map_or(0.0, |last| last.time) + interval;
        let mut json = FrameJson::encode(time, &frame.input, frame.table_transform);
        if self.last_table_transform.replace(frame.table_transform) != Some(frame.table_transform) {
            json.stance = Some(TableTransformJson::encode(frame.table_transform));
        }
        self.pending.frames.push(json);
        if time >= FLUSH_INTERVAL.as_secs_f64() {
            self.write_pending()?;
        }
        Ok(())
    }

    /// Writes whole lines without buffering, so the file replays after a crash too.
    fn write_pending(&mut self) -> io::Result<()> {
        self.last_write = Instant::now();
        if self.pending.frames.is_empty() {
            return Ok(());
        }
        let mut line = serde_json::to_vec(&self.pending)?;
        line.push(b'\n');
        self.pending.frames.clear();
        self.file.write_all(&line)
    }
}
