//! `--trace`: JSON lines of the events, sounds and frame statistics that this player may know. The frame thread calls
//! [`TraceWriter`], whose own thread writes the file, so that the disk can't delay a frame.

use super::messages::{TraceRecord, TracedPiece};
use super::worker::WorkerGroup;
use crate::client::Client;
use crate::input::Input;
use crate::json_lines::events::{serialize_event, serialize_sound};
use crate::render::RenderStats;
use glam::Vec3;
use serde_json::{Value, json};
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// The time between `frame` lines.
const SUMMARY_INTERVAL_SECONDS: f64 = 1.0;

pub(crate) struct TraceWriter {
    records: Option<Arc<Sender<TraceRecord>>>,
    writer: Option<JoinHandle<()>>,
    interval_start: Option<Instant>,
    cpu_times: Vec<Duration>,
    /// Those of the interval's frame with the most draw calls.
    peak_stats: RenderStats,
    focused: bool,
    first_draw_had_table: Option<bool>,
}

fn round_position(point: Vec3) -> [f64; 3] {
    point.to_array().map(|meters| (f64::from(meters) * 1e4).round() / 1e4)
}

fn write_records(mut file: File, records: Receiver<TraceRecord>) {
    for record in records {
        let line = match record {
            TraceRecord::Plain(line) => line,
            TraceRecord::Frame { mut line, pieces } => {
                let serialize_piece = |TracedPiece { name, kind, position }| json!({ "id": name, "kind": kind, "stage": round_position(position) });
                line["objects"] = pieces.into_iter().map(serialize_piece).collect();
                line
            }
        };
        if let Err(error) = file.write_all(format!("{line}\n").as_bytes()) {
            tracing::warn!("the trace stops here: {error}");
            return;
        }
    }
}

impl TraceWriter {
    pub(crate) fn create(path: &Path, workers: &WorkerGroup) -> std::io::Result<Self> {
        let file = File::create(path)?;
        let (records, receiver) = channel();
        let writer = workers.spawn("trace", move || write_records(file, receiver));
        Ok(Self {
            records: Some(records.into()),
            first_draw_had_table: None,
            writer: Some(writer),
            interval_start: None,
            cpu_times: Vec::new(),
            peak_stats: RenderStats::default(),
            focused: false,
        })
    }

    /// Notes that the GPU has drawn the first frame, or the first with the table in it.
    pub(crate) fn record_draw(&mut self, queue: &wgpu::Queue, has_table: bool) {
        if let Some(records) = self.records.clone().filter(|_| self.first_draw_had_table < Some(has_table)) {
            self.first_draw_had_table = Some(has_table);
            // A callback that is never run must not keep the writer waiting.
            let records = Arc::downgrade(&records);
            queue.on_submitted_work_done(move || {
                if let Some(records) = records.upgrade() {
                    records.send(TraceRecord::Plain(json!({ "name": "shown", "table": has_table }))).ok();
                }
            });
        }
    }

    pub(crate) fn record_frame(&mut self, client: &Client, input: &Input, stats: RenderStats, cpu_time: Duration) {
        let Some(records) = &self.records else { return };
        let write_line = |line| {
            records.send(TraceRecord::Plain(line)).ok();
        };
        let resolve_name = |id| client.replica.resolve_piece_name(id, &client.frame_events);
        for event in &client.frame_events.events {
            write_line(serialize_event(event, resolve_name));
        }
        for sound in &client.frame_events.sounds {
            let mut line = serialize_sound(sound, resolve_name);
            line["name"] = "sound".into();
            write_line(line);
        }
        for pulse in client.haptic_pulses() {
            write_line(json!({ "name": "haptic", "hand": pulse.hand, "strength": pulse.amplitude }));
        }
        if std::mem::replace(&mut self.focused, input.focused) != input.focused {
            write_line(json!({ "name": "focus", "focused": input.focused }));
        }
        self.cpu_times.push(cpu_time);
        if stats.draw_count >= self.peak_stats.draw_count {
            self.peak_stats = stats;
        }
        let seconds = self.interval_start.get_or_insert_with(Instant::now).elapsed().as_secs_f64();
        if seconds >= SUMMARY_INTERVAL_SECONDS {
            self.write_summary(client, input.time, seconds);
        }
    }

    /// Writes the `frame` line for an interval of `interval_seconds` that ends at `now`, and starts the next.
    fn write_summary(&mut self, client: &Client, now: f64, interval_seconds: f64) {
        let Some(records) = &self.records else { return };
        self.cpu_times.sort_unstable();
        let transform = client.placement.table_transform;
        let stats = std::mem::take(&mut self.peak_stats);
        let players = client.replica.remote_players().map(|(actor, player, avatar)| {
            let is_speaking =
                client.ui.app_state.network.last_voice_times.get(&actor).is_some_and(|time| now - time < 1.0);
            let position = round_position(transform.point_to_stage(avatar.head.position));
            json!({ "name": player.name, "stage": position, "speaking": is_speaking })
        });
        let buttons = client.ui.recorded_buttons().iter().map(|(label, position)| {
            let position = round_position(transform.point_to_stage(*position));
            json!({ "label": label, "stage": position })
        });
        let line = json!({
            "name": "frame",
            "fps": (self.cpu_times.len() as f64 / interval_seconds * 10.0).round() / 10.0,
            "cpuMs": self.cpu_times[self.cpu_times.len() / 2].as_micros() as f64 / 1000.0,
            "draws": stats.draw_count,
            "meshes": stats.mesh_draw_count,
            "triangles": stats.triangle_count,
            "people": players.collect::<Value>(),
            "buttons": buttons.collect::<Value>(),
        });
        let pieces = client.replica.pieces().map(|piece| TracedPiece {
            name: piece.name(),
            kind: piece.kind(),
            position: transform.point_to_stage(piece.render_pose.position),
        });
        records.send(TraceRecord::Frame { line, pieces: pieces.collect() }).ok();
        self.cpu_times.clear();
        self.interval_start = Some(Instant::now());
    }
}

/// Waits until every record is written.
impl Drop for TraceWriter {
    fn drop(&mut self) {
        self.records = None;
        if let Some(writer) = self.writer.take() {
            writer.join().ok();
        }
    }
}
