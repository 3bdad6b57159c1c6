//! Benchmarks of bandwidth and join time over QUIC on the loopback interface. [`Loopback`] ticks a host and its
//! guests on one thread, in real time.

use crate::support::host_harness::{HostExt, HostHarness};
use crate::support::simulated_network::create_moving_avatar;
use crate::{measure_median, measure_milliseconds};
use baize::host::{Host, Presets};
use baize::net::{Invite, NetworkEndpoint, NetworkEvent, RouteConfig, derive_public_key};
use baize::pack::Pack;
use baize::protocol::{ConnectionId, HostMessage, Intent, Passcode, Request, TICK_SECONDS};
use baize::replica::{FrameEvents, Replica};
use baize::session::{GuestEvent, GuestSession, HostSession};
use baize::table::{Action, ActorId, EntityId, Game, Pose};
use glam::vec3;
use std::time::{Duration, Instant};

fn create_dice_game(count: usize) -> (Game, Vec<EntityId>) {
    let mut harness = HostHarness::without_viewers(Pack::open_bundled("empty").unwrap().game, 1);
    let compute_pose =
        |index: usize| Pose::from_position(vec3((index % 10) as f32 * 0.12 - 0.5, 0.03, (index / 10) as f32 * 0.12));
    let dice = (0..count).map(|index| harness.spawn_preset("die-d6", compute_pose(index))).collect();
    harness.run_until_asleep();
    (harness.host.table().to_game(), dice)
}

/// Rolls up to four of `dice` whose speed is below 0.05 m/s.
fn reroll_slow_dice(host_session: &mut HostSession, dice: &[EntityId]) {
    let slow_dice: Vec<EntityId> =
        dice.iter().copied().filter(|id| host_session.host.table()[*id].velocity.length() < 0.05).take(4).collect();
    for id in slow_dice {
        host_session.host.apply_intent(ActorId::HOST, Intent::from_action(id, Action::Roll)).unwrap();
    }
}

struct LoopbackGuest {
    endpoint: NetworkEndpoint,
    session: GuestSession,
    connection_id: Option<ConnectionId>,
    replica: Replica,
}

struct Loopback {
    endpoint: NetworkEndpoint,
    host_session: HostSession,
    invite: Invite,
    guests: Vec<LoopbackGuest>,
    start: Instant,
    tick_count: u32,
}

impl Loopback {
    fn new(game: Game) -> Self {
        let routes = RouteConfig { bind: Some(([127, 0, 0, 1], 0).into()), ..RouteConfig::default() };
        let mut endpoint = NetworkEndpoint::open(&[99; 32], &routes, 0, None).unwrap();
        let code = Passcode::new(1);
        let mut host_session = HostSession::new(Host::new(game, Presets::default(), [1; 32]), None);
        host_session.start_hosting(derive_public_key(&[99; 32]), code, 0, None);
        endpoint.listen(code, "");
        Self {
            invite: endpoint.create_invite(Some(code)),
            endpoint,
            host_session,
            guests: Vec::new(),
            start: Instant::now(),
            tick_count: 0,
        }
    }

    /// Connects a new guest, and ticks until every guest has received the scene.
    fn join_guest(&mut self) {
        let secret_key = [self.guests.len() as u8; 32];
        let invite = &self.invite;
        let endpoint = NetworkEndpoint::open(&secret_key, &RouteConfig::default(), 0, Some(invite)).unwrap();
        endpoint.connect(invite, false);
        let session = GuestSession::new(
            "Player",
            invite.code,
            &invite.host_key().unwrap(),
            &derive_public_key(&secret_key),
            None,
            0.0,
        );
        self.guests.push(LoopbackGuest { endpoint, session, connection_id: None, replica: Replica::default() });
        while self.guests.iter().any(|guest| guest.replica.scene().is_none()) {
            assert!(self.tick_count < 10_000, "a guest was never admitted");
            self.tick(false);
        }
    }

    /// Ticks the host, sleeps until the end of the tick, and then polls the guests.
    fn tick(&mut self, send_avatars: bool) {
        while let Some(event) = self.endpoint.poll_event() {
            match event {
                NetworkEvent::Connected(connection_id, key) => self.host_session.handle_connect(connection_id, key),
                NetworkEvent::Packet(connection_id, packet) => self.host_session.handle_packet(connection_id, packet),
                _ => {}
            }
        }
        self.host_session.tick(drop);
        for (connection_id, packet) in self.host_session.outgoing_packets.drain(..) {
            self.endpoint.send_packet(connection_id, packet);
        }
        self.tick_count += 1;
        std::thread::sleep(
            (Duration::from_secs_f32(TICK_SECONDS) * self.tick_count).saturating_sub(self.start.elapsed()),
        );
        let now = self.start.elapsed().as_secs_f64();
        for (guest_index, LoopbackGuest { endpoint, session, connection_id, replica }) in
            self.guests.iter_mut().enumerate()
        {
            while let Some(event) = endpoint.poll_event() {
                match event {
                    NetworkEvent::Connected(id, _) => *connection_id = Some(id),
                    NetworkEvent::Packet(_, packet) => {
                        let Some(GuestEvent::Message(HostMessage::Updates(updates))) = session.handle_packet(packet)
                        else {
                            continue;
                        };
                        for update in updates {
                            replica.apply_update(update, now, &mut FrameEvents::default());
                        }
                    }
                    _ => {}
                }
            }
            if send_avatars {
                let intent = Intent::UpdateAvatar(create_moving_avatar(guest_index, now));
                session.send_request(Request { sequence: 0, intent }, now);
            }
            if let Some(connection_id) = connection_id {
                for packet in session.poll_transmit() {
                    endpoint.send_packet(*connection_id, packet);
                }
            }
        }
    }

    /// Returns the highest receive rate of any guest over 10 seconds, after a warm-up of 3 seconds.
    fn measure_kilobits_per_second(&mut self, dice: &[EntityId], send_avatars: bool) -> f64 {
        let mut run_ticks = |tick_count| {
            for _ in 0..tick_count {
                reroll_slow_dice(&mut self.host_session, dice);
                self.tick(send_avatars);
            }
            self.guests
                .iter()
                .map(|guest| guest.endpoint.received_bytes(guest.connection_id.unwrap()))
                .collect::<Vec<_>>()
        };
        let before = run_ticks(270);
        let after = run_ticks(900);
        after.iter().zip(before).map(|(after, before)| after - before).max().unwrap() as f64 * 8.0 / 10_000.0
    }
}

/// Returns the median milliseconds for a guest to connect and receive the scene of `game`.
pub(crate) fn measure_join(game: &Game) -> f64 {
    measure_median(3, |_| {
        let mut loopback = Loopback::new(game.clone());
        measure_milliseconds(|| loopback.join_guest())
    })
}

/// Prints the downstream bandwidth of eight guests at increasing levels of activity.
pub(crate) fn measure_bandwidth() {
    let (game, dice) = create_dice_game(64);
    let mut loopback = Loopback::new(game);
    for _ in 0..8 {
        loopback.join_guest();
    }
    println!("UDP payload down to the worst of 8 guests, in kbit/s:");
    let cases =
        [("at rest", 0, false), ("heads and hands", 0, true), ("and 8 dice rolling", 8, true), ("and 64", 64, true)];
    for (name, count, send_avatars) in cases {
        println!("  {name}: {:.1}", loopback.measure_kilobits_per_second(&dice[..count], send_avatars));
    }
}
