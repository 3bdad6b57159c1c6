//! Keeps texture uploads on other threads out of a frame's queue submission.
//!
//! wgpu 31's `Queue::submit` records a command buffer's image barriers first and takes the pending uploads later. An
//! upload in between executes before that command buffer but is tracked as following it, so both use the wrong
//! image layout. A submission already waits for an upload in progress, so this lock adds no longer wait.

use std::sync::{PoisonError, RwLock};

/// Uploads share it and a submission excludes them. A waiting writer blocks new readers, so a frame is not starved.
static SUBMISSION_LOCK: RwLock<()> = RwLock::new(());

/// `Queue::write_texture` for a texture that a frame may be sampling.
pub(crate) fn write_texture(
    queue: &wgpu::Queue,
    target: wgpu::TexelCopyTextureInfo,
    texels: &[u8],
    layout: wgpu::TexelCopyBufferLayout,
    size: wgpu::Extent3d,
) {
    let _guard = SUBMISSION_LOCK.read().unwrap_or_else(PoisonError::into_inner);
    queue.write_texture(target, texels, layout, size);
}

pub(crate) fn submit_frame(queue: &wgpu::Queue, commands: wgpu::CommandBuffer) {
    let _guard = SUBMISSION_LOCK.write().unwrap_or_else(PoisonError::into_inner);
    queue.submit([commands]);
}
