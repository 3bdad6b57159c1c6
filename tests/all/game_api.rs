//! The script API that Dicey Table's published games use: matches, layouts, bots, options and the pack's data.

pub(crate) mod fixtures;
mod layouts;
mod matches;
mod menus;
mod pack_data;
mod pieces;
mod rolls;
