//! The colour type that pieces, seats and materials share.

/// Red, green and blue in sRGB.
pub type Color = [u8; 3];
