//! A game survives crashes, full disks, failed hand-overs, failed threads and floods of moves.

mod autosaves;
mod crash_points;
mod device;
mod migration;
mod processes;
