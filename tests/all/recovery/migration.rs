//! The old host's side of a host migration, step by step under virtual time.

use crate::support::simulated_network::SimulatedNetwork;
use baize::protocol::{AdminCommand, GuestMessage, HostMessage, HostMigrationData, Intent};
use baize::session::{MigrationError, MigrationStep};
use baize::table::{Action, RuleError};

const NORTH: usize = 0;
const SOUTH: usize = 1;

/// Returns a network whose host has sent the game to South.
fn start_migration() -> SimulatedNetwork {
    let mut network = SimulatedNetwork::from_bundled_game("sandbox");
    network.join_guest(0, "North");
    network.join_guest(1, "South");
    network.host_session.handle_admin_command(AdminCommand::TransferHost("South".into())).unwrap();
    for guest in [NORTH, SOUTH] {
        network.guests[guest].session.send_message(&GuestMessage::AcceptMigration { address: "there".into() });
    }
    send_game(&mut network);
    network
}

/// Ticks for at most `max_seconds`, until the session has a step.
fn wait_for_step(network: &mut SimulatedNetwork, max_seconds: f64) -> Option<MigrationStep> {
    let deadline = network.now + max_seconds;
    while network.now < deadline {
        network.tick();
        if let Some(step) = network.host_session.poll_migration() {
            return Some(step);
        }
    }
    None
}

fn send_game(network: &mut SimulatedNetwork) {
    let step = wait_for_step(network, 3.0);
    assert!(matches!(&step, Some(MigrationStep::SendGame(new_host)) if &*new_host.name == "South"), "{step:?}");
    let data = HostMigrationData { save: b"secrets".into(), documents: vec![], asset_hashes: vec![] };
    network.host_session.send_migration_data(data);
}

fn confirm_storage(network: &mut SimulatedNetwork, guest: usize, attempt: u32) {
    network.guests[guest].session.send_message(&GuestMessage::MigrationStored { attempt, error: None });
}

fn deal_cards(network: &mut SimulatedNetwork) -> Option<RuleError> {
    let deck = network.table().find_by_name("deck").unwrap();
    network.send_unchecked_intent(NORTH, Intent::from_action(deck, Action::Deal))
}

#[test]
fn a_move_before_the_confirmation_is_sent_too_and_a_later_one_is_refused() {
    let mut network = start_migration();
    assert_eq!(deal_cards(&mut network), None);
    confirm_storage(&mut network, SOUTH, 1);
    send_game(&mut network);
    assert!(deal_cards(&mut network).unwrap().to_string().contains("moving to a new host"));

    confirm_storage(&mut network, SOUTH, 1);
    confirm_storage(&mut network, NORTH, 2);
    assert_eq!((wait_for_step(&mut network, 1.0), network.host_session.commit_migration()), (None, None));
    confirm_storage(&mut network, SOUTH, 2);
    let Some(MigrationStep::Relinquish(Some(admission))) = wait_for_step(&mut network, 1.0) else { panic!("no step") };
    assert!(admission.host_key == [1; 32] && admission.members.iter().all(|member| member.seat.is_some()));

    network.host_session.commit_migration().unwrap();
    network.advance_time(1.0);
    assert!(!network.host_session.is_open());
    assert_eq!(network.guests[NORTH].received_messages[1..], [HostMessage::HostMigrated([1; 32], "there".into())]);
    assert_eq!(network.guests[SOUTH].received_messages.pop(), Some(HostMessage::MigrationCommitted));

    // The commit is repeated to a new host that has lost it.
    network.host_session.redirect_connection(SOUTH as u64, [1; 32]);
    network.advance_time(1.0);
    assert_eq!(network.guests[SOUTH].received_messages.pop(), Some(HostMessage::MigrationCommitted));
}

#[test]
fn a_missing_confirmation_cancels_the_migration_and_play_goes_on() {
    let mut network = start_migration();
    deal_cards(&mut network);
    confirm_storage(&mut network, SOUTH, 1);
    send_game(&mut network);
    assert_eq!(wait_for_step(&mut network, 11.0), Some(MigrationStep::Failed(MigrationError::TimedOut)));
    confirm_storage(&mut network, SOUTH, 2);
    assert_eq!((wait_for_step(&mut network, 1.0), deal_cards(&mut network)), (None, None));
    assert_eq!(network.guests[SOUTH].received_messages.pop(), Some(HostMessage::MigrationCancelled));
}

#[test]
fn a_lost_connection_cancels_the_migration_and_keeps_the_seat() {
    let mut network = start_migration();
    network.drop_connection(SOUTH);
    assert_eq!(wait_for_step(&mut network, 1.0), Some(MigrationStep::Failed(MigrationError::Disconnected)));
    assert!(network.host_session.is_open() && network.table().reserved_seats().len() == 1);
}
