//! Limits on the size of a table. The rules enforce them, so that a request or a save cannot exhaust memory or time.

/// The maximum number of entities on one table.
pub const MAX_ENTITIES: usize = 20_000;
/// The maximum number of items in one deck or bag.
pub const MAX_PILE_ITEMS: usize = 20_000;
/// The maximum depth of containers inside containers, and of chains of parents.
pub const MAX_NESTING_DEPTH: usize = 16;
/// The maximum number of players at one table, including spectators.
pub const MAX_PLAYERS: usize = 16;
/// The maximum number of pieces that one hand holds, and of dice in one roll.
pub const MAX_HELD_PIECES: usize = 500;
/// The maximum number of pieces on one table, counting everything in its containers. A table of this many printed
/// cards, each with 500 letters of text, is within the size limit of a save. A save with more pieces still loads.
pub const MAX_TOTAL_PIECES: usize = 250_000;
