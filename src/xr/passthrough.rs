//! The real room behind the picture: as Meta's layer, or by the runtime's own blending.

use super::error::log_failure;
use openxr::{self as xr, EnvironmentBlendMode as Blend, sys};

// Fields drop in order: the layer before its feature.
struct PassthroughLayer {
    description: sys::CompositionLayerPassthroughFB,
    _layer: xr::PassthroughLayerFB,
    _feature: xr::Passthrough,
}

pub(crate) struct Passthrough {
    blend_modes: Vec<Blend>,
    /// Meta's extension is enabled, and has not failed.
    supports_layer: bool,
    active_layer: Option<PassthroughLayer>,
    requested: bool,
}

/// Creates a running layer. It is destroyed to stop it, as the `openxr` crate's `Passthrough::start` pauses.
fn create_layer(session: &xr::Session<xr::Vulkan>) -> xr::Result<PassthroughLayer> {
    let running = xr::PassthroughFlagsFB::IS_RUNNING_AT_CREATION;
    let feature = session.create_passthrough(running)?;
    let layer = session.create_passthrough_layer(&feature, running, xr::PassthroughLayerPurposeFB::RECONSTRUCTION)?;
    let description = sys::CompositionLayerPassthroughFB {
        ty: sys::CompositionLayerPassthroughFB::TYPE,
        next: std::ptr::null(),
        flags: xr::CompositionLayerFlags::BLEND_TEXTURE_SOURCE_ALPHA,
        space: sys::Handle::from_raw(0),
        layer_handle: layer.as_raw(),
    };
    Ok(PassthroughLayer { description, _layer: layer, _feature: feature })
}

impl Passthrough {
    /// `modes` are the system's, the preferred one first.
    pub(crate) fn new(instance: &xr::Instance, modes: Vec<Blend>) -> Self {
        Self {
            blend_modes: modes,
            supports_layer: instance.exts().fb_passthrough.is_some(),
            active_layer: None,
            requested: false,
        }
    }

    pub(crate) fn is_supported(&self) -> bool {
        self.supports_layer || self.blend_modes.contains(&Blend::ALPHA_BLEND)
    }

    pub(crate) fn is_enabled(&self) -> bool {
        self.requested && self.is_supported()
    }

    pub(crate) fn set_enabled(&mut self, session: &xr::Session<xr::Vulkan>, requested: bool) {
        if std::mem::replace(&mut self.requested, requested) != requested {
            self.active_layer = (requested && self.supports_layer)
                .then(|| log_failure("Starting passthrough", create_layer(session)))
                .flatten();
            self.supports_layer &= self.active_layer.is_some() || !requested;
        }
    }

    /// Stops using Meta's layer for the rest of the session. Returns whether it was running.
    pub(crate) fn disable_layer(&mut self) -> bool {
        let was_running = self.active_layer.take().is_some();
        self.supports_layer &= !was_running;
        was_running
    }

    pub(crate) fn blend_mode(&self) -> Blend {
        let mode = if self.is_enabled() && self.active_layer.is_none() { Blend::ALPHA_BLEND } else { Blend::OPAQUE };
        self.blend_modes.first().filter(|_| !self.blend_modes.contains(&mode)).copied().unwrap_or(mode)
    }

    /// The layer to submit below the projection layer.
    pub(crate) fn composition_layer(&self) -> Option<&xr::CompositionLayerBase<'_, xr::Vulkan>> {
        // SAFETY: the crate only passes the address on, as a header's, and the runtime reads the struct by its type.
        self.active_layer.as_ref().map(|layer| unsafe { &*(&raw const layer.description).cast() })
    }
}
