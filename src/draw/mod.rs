//! The description of one frame as plain data, in table space.
//!
//! Each frame the client clears a [`DrawList`], `view` and `ui` append to it, and `render` reads it. [`Canvas`] turns
//! shapes, text and [`Icon`]s into quads, and [`InlineString`] formats text without allocating.

mod canvas;
mod eye;
mod font;
mod icon;
mod inline_string;
mod list;

pub use canvas::{Canvas, compute_curved_pose};
pub(crate) use eye::is_sphere_in_frustum;
pub use eye::{Eye, NEAR_PLANE};
pub use font::{CAP_HEIGHT, Glyph, has_glyph, measure_text_width, truncate_text, wrap_text};
pub use icon::Icon;
pub use inline_string::InlineString;
pub(crate) use inline_string::format_inline;
pub use list::{DrawList, Fill, HandInstance, Instance, Layer, PIXELS_PER_RADIAN, Quad, Rgba, with_alpha};
