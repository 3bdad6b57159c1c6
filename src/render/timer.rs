//! Measures frames on the GPU with timestamp queries, which are read back through a ring without waiting.
//!
//! A frame claims a free slot, its passes write timestamps there, and the slot's buffer is mapped once the GPU has
//! finished. While the GPU is so far behind that no slot is free, frames are not measured.

use super::gpu::Gpu;
use core::time::Duration;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use wgpu::{BufferUsages, RenderPassTimestampWrites};

const SLOT_COUNT: usize = 4;
/// Query indices, in the order in which they are written.
const SHADOW_START: u32 = 0;
const SHADOW_END: u32 = 1;
const MAIN_START: u32 = 2;
const MAIN_END: u32 = 3;
const QUERY_COUNT: u32 = 4;
const SLOT_BYTES: u64 = (QUERY_COUNT * wgpu::QUERY_SIZE) as u64;

/// The GPU time of one frame. The passes may overlap, so `total` need not be their sum.
#[derive(Clone, Copy, Debug)]
pub struct PassTimes {
    /// `None` if the frame reused the shadow map or has none.
    pub shadow: Option<Duration>,
    /// Includes the depth resolve pass.
    pub main: Duration,
    pub total: Duration,
}

#[derive(Clone, Copy)]
struct TimedFrame {
    number: u64,
    has_shadow_pass: bool,
}

pub(crate) struct TimerSlot {
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    readback: wgpu::Buffer,
    /// `None` while the slot is free.
    frame: Option<TimedFrame>,
    /// Set when `readback` has been mapped. Mapping fails only on a lost device, which leaves the slot in use.
    mapped: Arc<AtomicBool>,
}

pub(crate) struct GpuTimer {
    slots: [TimerSlot; SLOT_COUNT],
    nanoseconds_per_tick: f64,
    frame_count: u64,
    /// The newest sample that has not been taken, and its frame's number.
    newest: Option<(u64, PassTimes)>,
}

impl TimerSlot {
    fn new(device: &wgpu::Device) -> Self {
        let create_buffer = |usage| {
            let descriptor = wgpu::BufferDescriptor { label: None, size: SLOT_BYTES, usage, mapped_at_creation: false };
            device.create_buffer(&descriptor)
        };
        // After a multiview pass, lavapipe writes a timestamp for each view, so `MAIN_END` needs a spare query.
        let count = QUERY_COUNT + 1;
        let queries = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count };
        Self {
            queries: device.create_query_set(&queries),
            resolved: create_buffer(BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC),
            readback: create_buffer(BufferUsages::COPY_DST | BufferUsages::MAP_READ),
            frame: None,
            mapped: Arc::default(),
        }
    }

    fn timestamp_writes(&self, start: Option<u32>, end: Option<u32>) -> RenderPassTimestampWrites<'_> {
        RenderPassTimestampWrites {
            query_set: &self.queries,
            beginning_of_pass_write_index: start,
            end_of_pass_write_index: end,
        }
    }

    pub(crate) fn shadow_writes(&self) -> RenderPassTimestampWrites<'_> {
        self.timestamp_writes(Some(SHADOW_START), Some(SHADOW_END))
    }

    /// Unless the main pass `is_last`, the depth resolve pass writes the end timestamp.
    pub(crate) fn main_writes(&self, is_last: bool) -> RenderPassTimestampWrites<'_> {
        self.timestamp_writes(Some(MAIN_START), is_last.then_some(MAIN_END))
    }

    pub(crate) fn depth_resolve_writes(&self) -> RenderPassTimestampWrites<'_> {
        self.timestamp_writes(None, Some(MAIN_END))
    }

    /// Call after the frame's last pass.
    pub(crate) fn request_readback(&self, encoder: &mut wgpu::CommandEncoder) {
        let has_shadow_pass = self.frame.is_some_and(|frame| frame.has_shadow_pass);
        let first_query = if has_shadow_pass { SHADOW_START } else { MAIN_START };
        let offset = u64::from(first_query * wgpu::QUERY_SIZE);
        encoder.resolve_query_set(&self.queries, first_query..QUERY_COUNT, &self.resolved, 0);
        encoder.copy_buffer_to_buffer(&self.resolved, 0, &self.readback, offset, SLOT_BYTES - offset);
        let mapped = self.mapped.clone();
        encoder.map_buffer_on_submit(&self.readback, wgpu::MapMode::Read, .., move |result| {
            mapped.store(result.is_ok(), Ordering::Release);
        });
    }

    /// Reads the mapped buffer. Returns `None` if the timestamp counter wrapped or was reset during `frame`.
    fn read_times(&self, frame: TimedFrame, nanoseconds_per_tick: f64) -> Option<PassTimes> {
        let ticks: [u64; QUERY_COUNT as usize] = match self.readback.get_mapped_range(..) {
            Ok(bytes) => bytemuck::pod_read_unaligned(&bytes),
            Err(error) => {
                tracing::warn!(%error, "GPU timestamps could not be read");
                return None;
            }
        };
        let measure = |start: u32, end: u32| {
            let tick_count = ticks[end as usize].checked_sub(ticks[start as usize])?;
            Some(Duration::from_nanos((tick_count as f64 * nanoseconds_per_tick) as u64))
        };
        let main = measure(MAIN_START, MAIN_END)?;
        if frame.has_shadow_pass {
            let shadow = measure(SHADOW_START, SHADOW_END)?;
            Some(PassTimes { shadow: Some(shadow), main, total: measure(SHADOW_START, MAIN_END)? })
        } else {
            Some(PassTimes { shadow: None, main, total: main })
        }
    }
}

impl GpuTimer {
    /// Returns `None` if the device lacks `TIMESTAMP_QUERY`.
    pub(crate) fn new(gpu: &Gpu) -> Option<Self> {
        gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY).then(|| Self {
            slots: std::array::from_fn(|_| TimerSlot::new(&gpu.device)),
            nanoseconds_per_tick: gpu.queue.get_timestamp_period().into(),
            frame_count: 0,
            newest: None,
        })
    }

    /// Claims a slot for a new frame and returns its index, or `None` if all are in use.
    pub(crate) fn begin_frame(&mut self, has_shadow_pass: bool) -> Option<usize> {
        self.collect_samples();
        self.frame_count += 1;
        let index = self.slots.iter().position(|slot| slot.frame.is_none())?;
        self.slots[index].frame = Some(TimedFrame { number: self.frame_count, has_shadow_pass });
        Some(index)
    }

    pub(crate) fn slot(&self, index: usize) -> &TimerSlot {
        &self.slots[index]
    }

    /// Returns the newest finished frame's times, once. Older samples are discarded.
    pub(crate) fn take_sample(&mut self, device: &wgpu::Device) -> Option<PassTimes> {
        // This runs the callbacks of finished mappings, and does not wait.
        if let Err(error) = device.poll(wgpu::PollType::Poll) {
            tracing::warn!(%error, "polling the GPU for timestamps failed");
        }
        self.collect_samples();
        self.newest.take().map(|(_, times)| times)
    }

    /// Frees the slots whose frames have finished.
    fn collect_samples(&mut self) {
        for slot in &mut self.slots {
            let Some(frame) = slot.frame.take_if(|_| slot.mapped.swap(false, Ordering::Acquire)) else { continue };
            if self.newest.is_none_or(|(number, _)| number < frame.number)
                && let Some(times) = slot.read_times(frame, self.nanoseconds_per_tick)
            {
                self.newest = Some((frame.number, times));
            }
            slot.readback.unmap();
        }
    }
}
