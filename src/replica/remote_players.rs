//! Reads the other players' avatars and pings from a [`Replica`], at the current frame's time.

use super::state::Replica;
use crate::protocol::Avatar;
use crate::table::{ActorId, Player};
use glam::Vec3;

const PING_DURATION_SECONDS: f64 = 2.5;

impl Replica {
    /// Yields each other player who has an avatar, interpolated for this frame.
    pub fn remote_players(&self) -> impl Iterator<Item = (ActorId, &Player, Avatar)> {
        self.avatars.iter().filter_map(|(actor, buffer)| {
            Some((*actor, self.public_state.players.get(actor)?, buffer.sample_at(self.render_time)?))
        })
    }

    /// Yields the sender, position and progress, from 0 to 1, of each ping that is still visible.
    pub fn active_pings(&self) -> impl Iterator<Item = (&Player, Vec3, f32)> {
        let active = self.pings.iter().filter(|(_, ping)| self.now < ping.start_time + PING_DURATION_SECONDS);
        active.filter_map(|(actor, ping)| {
            let progress = ((self.now - ping.start_time) / PING_DURATION_SECONDS) as f32;
            Some((self.public_state.players.get(actor)?, ping.position, progress))
        })
    }
}
