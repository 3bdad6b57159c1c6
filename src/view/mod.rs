//! Converts a replica to a draw list, in table space.
//!
//! Each frame the client calls [`draw_scene`], then [`draw_avatar`] for each remote player. The UI draws pieces in its
//! panels with [`DrawablePiece`]. Nothing here keeps state or uses the GPU.

mod avatar;
mod card_layout;
mod contact_shadow;
mod markings;
mod piece;
mod scene;

pub use avatar::{draw_avatar, get_player_color};
pub use card_layout::list_card_problems;
pub use markings::{HIGHLIGHT_COLOR, create_table_canvas};
pub use piece::DrawablePiece;
pub use scene::{WorldPlacement, draw_scene};
