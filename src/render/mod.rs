//! Renders a draw list with wgpu: a shadow pass when a caster has moved, then one forward pass for both eyes.
//!
//! [`Gpu`] holds the device. An [`AssetUploader`] on any thread turns assets into [`GpuAssets`], which the frame thread
//! passes to [`Renderer::insert_assets`]. Each frame, [`Renderer::prepare_frame`] culls and batches the list for two
//! [`Eye`]s without allocating, and [`Renderer::submit_frame`] encodes the passes.

mod atlas;
mod batch;
mod depth_resolve;
mod distance_field;
mod dynamic_buffer;
mod gpu;
mod instance_group;
mod lod;
mod mask;
mod material;
mod model_groups;
mod passes;
mod pipelines;
mod recorder;
mod renderer;
mod resources;
mod screenshot;
mod staging;
mod textures;
mod timer;
mod uniforms;
mod upload;

pub use crate::draw::{Eye, NEAR_PLANE};
pub use batch::MAX_DETAIL_REQUESTS;
pub use gpu::{Gpu, GpuError};
pub use recorder::RenderStats;
pub use renderer::{MAX_DRAWS, MAX_TRIANGLES, Quality, Renderer, TransientTextureFactory};
pub use staging::{AssetUploader, GpuAssets};
pub use textures::create_texture_descriptor;
pub use timer::PassTimes;
