//! Tests of remote avatars, blocking and pings, driven by [`AvatarScenario`].
//!
//! Set `RIG_PICTURES` to a directory to save the rendered images there at high quality.

use crate::support::host_harness::HostExt;
use crate::support::simulated_network::SimulatedNetwork;
use baize::app::{LoadedGame, render_screenshot};
use baize::client::{Client, PeerSettings};
use baize::desktop::OrbitCamera;
use baize::input::{HandInput, Input, MouseInput, SEATED_HEAD_POSE};
use baize::protocol::{Avatar, AvatarHand, Intent, TICK_SECONDS};
use baize::render::{Eye, Quality};
use baize::table::{Action, Pose, Seat};
use glam::{Quat, Vec3, vec3};

/// The hosting player's desktop client, with three seated guests.
struct AvatarScenario {
    network: SimulatedNetwork,
    client: Client,
    input: Input,
}

impl AvatarScenario {
    fn new() -> Self {
        let mut network = SimulatedNetwork::from_bundled_game("sandbox");
        let mut client = Client::default();
        for (device, seat) in [(0, Seat::Purple), (1, Seat::Orange), (2, Seat::Pink)] {
            let guest = network.join_guest(device, "Guest");
            assert_eq!(network.send_unchecked_intent(guest, Intent::SetSeat { seat: Some(seat) }), None);
        }
        network.host_session.seat_local_player("Player", Some(&[255; 32]));
        client.fixed_head = Some(SEATED_HEAD_POSE);
        let mut scenario = Self {
            network,
            client,
            input: Input { head: OrbitCamera::default().to_eye(1.0).pose, focused: true, ..Input::default() },
        };
        scenario.advance_time(1.0);
        scenario
    }

    /// Runs the network and the client for `seconds`. Each guest sends a fixed avatar pose, and guest 2 points.
    fn advance_time(&mut self, seconds: f32) {
        for _ in 0..(seconds / TICK_SECONDS) as u32 {
            for guest in 0..3 {
                let Some(seat) = self.network.guests[guest].replica.seat() else { continue };
                let seat_pose = self.network.table().scene().find_seat(seat).unwrap().pose(0.0);
                let to_table_pose =
                    |position, scaled_axis| seat_pose * Pose::new(position, Quat::from_scaled_axis(scaled_axis));
                let create_hand = |side: f32, is_pointing: bool| AvatarHand {
                    wrist: to_table_pose(
                        vec3(side * 0.17, if is_pointing { 0.2 } else { 0.06 }, -0.03),
                        vec3(0.0, side * 0.3, -side * 0.3),
                    ),
                    finger_curls: if is_pointing { [0.7, 0.0, 0.9, 0.9, 0.9] } else { [0.25; 5] },
                    pointer_target: is_pointing.then_some(vec3(0.3, 0.0, -0.1)),
                };
                let head = to_table_pose(vec3(0.0, 0.42, 0.22), vec3(-0.2, 0.0, 0.0));
                let hands = [Some(create_hand(-1.0, guest == 2)), Some(create_hand(1.0, false))];
                self.network.send_intent(guest, Intent::UpdateAvatar(Avatar { head, hands, scale: 1.0 }));
            }
            let mut updates = Vec::new();
            let local_actor = self.network.host_session.local_actor.unwrap();
            for request in self.client.replica.take_requests() {
                self.network.host_session.host.handle_request(local_actor, request);
            }
            self.network.deliver_to_host();
            self.network.host_session.tick(|update| updates.push(update));
            self.network.deliver_to_guests();
            self.input.time = self.network.now;
            self.client.run_frame(&self.input, updates.into_iter());
        }
    }
}

#[test]
fn blocking_a_player_hides_their_avatar_and_chat() {
    let mut scenario = AvatarScenario::new();
    let deck = scenario.network.table().find_by_name("deck").unwrap();
    for action in [Action::Shuffle].into_iter().chain([Action::Deal; 5]) {
        scenario.network.send_intent(0, Intent::from_action(deck, action));
    }
    scenario.network.send_intent(2, Intent::Ping(vec3(0.3, 0.0, -0.1)));
    scenario.advance_time(1.1);
    scenario
        .client
        .ui
        .app_state
        .network
        .last_voice_times
        .insert(scenario.network.guests[1].replica.actor().unwrap(), f64::MAX);
    scenario.client.ui.is_screenshot_mode = true;
    let assets = LoadedGame::open("sandbox").unwrap().load_assets();
    let output_directory = std::env::var("RIG_PICTURES").ok();
    let (size, quality) =
        if output_directory.is_some() { ([1600, 900], Quality::High) } else { ([480, 270], Quality::Low) };
    let count_orange_pixels = |scenario: &mut AvatarScenario, name: &str| {
        scenario.input.head =
            Pose::new(SEATED_HEAD_POSE.position + vec3(0.0, 0.02, 0.12), Quat::from_rotation_x(-0.31));
        scenario.advance_time(0.05);
        let eye = scenario.client.eye_to_table(Eye::from_vertical_fov(scenario.input.head, 1.12, 16.0 / 9.0));
        let pixels = render_screenshot([assets.clone()], &scenario.client.draw_list, eye, size, quality).unwrap();
        let screenshot = image::RgbaImage::from_raw(size[0], size[1], pixels).unwrap();
        if let Some(directory) = &output_directory {
            screenshot.save(format!("{directory}/{name}.png")).unwrap();
        }
        screenshot
            .pixels()
            .filter(|&&image::Rgba([red, green, blue, _])| {
                red > 150 && (red / 2..red / 3 * 2).contains(&green) && blue < red / 3
            })
            .count()
    };
    let before = count_orange_pixels(&mut scenario, "company");
    let blocked = scenario.network.guests[1].replica.local_player().unwrap().clone();
    scenario
        .client
        .ui
        .app_state
        .settings
        .set_peer_settings(&blocked, PeerSettings { blocked: true, ..PeerSettings::default() });
    for guest in [0, 1] {
        scenario.network.send_intent(guest, Intent::Chat { text: "hello".into() });
    }
    scenario.advance_time(1.0);
    assert!(before > count_orange_pixels(&mut scenario, "blocked") + 200);
    assert_eq!(
        scenario.client.replica.log.iter().filter(|line| line.ends_with("hello")).collect::<Vec<_>>(),
        ["Guest: hello"]
    );
}

#[test]
fn double_click_on_the_table_sends_a_ping_to_guests() {
    let mut scenario = AvatarScenario::new();
    let target = vec3(0.1, 0.0, -0.3);
    let aim = Pose::from_position_facing(
        scenario.input.head.position,
        scenario.input.head.position * 2.0 - scenario.client.placement.table_transform.point_to_stage(target),
    );
    for grab_single in [false, true, false, true, false] {
        scenario.input.hands[1] = HandInput::Mouse(MouseInput { aim, grab_single, ..MouseInput::default() });
        scenario.advance_time(0.1);
    }
    scenario.advance_time(0.5);
    let replica = &scenario.network.guests[0].replica;
    let pings: Vec<_> = replica
        .active_pings()
        .map(|(player, position, _)| (&*player.name, position.distance(target) < 0.001))
        .collect();
    assert_eq!(pings, [("Player", true)]);
    let (_, _, host_avatar) = replica.remote_players().find(|(_, player, _)| player.is_host).unwrap();
    let pointing_hand = host_avatar.hands[1].unwrap();
    assert!(pointing_hand.wrist.position.distance(target + Vec3::Y * 0.08) < 0.2);
}
