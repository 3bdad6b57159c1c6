//! The postcard encoding of protocol version 2, which depends on the order of fields and variants.
//! A deliberate change raises `VERSION` and replaces these bytes.

use baize::protocol::{
    AdminCommand, GuestMessage, Hello, HostMessage, Intent, PROTOCOL_VERSION, Request, Update, encode_message,
};
use baize::table::{Action, ActionArguments, DropMode, EntityId, Pose, ReleaseParameters, Seat};
use glam::Vec3;
use serde::Serialize;

fn encode_hex(message: &impl Serialize) -> String {
    encode_message(message).iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn handshake_encoding_is_unchanged() {
    assert_eq!(
        encode_hex(&Hello { version: PROTOCOL_VERSION, name: "Ada".into(), proof: None, device_id: None }),
        "02034164610000"
    );
    assert_eq!(encode_hex(&HostMessage::AwaitingApproval), "01");
    assert_eq!(encode_hex(&GuestMessage::AcceptMigration { address: "a".into() }), "010161");
    assert_eq!(encode_hex(&GuestMessage::MigrationStored { attempt: 3, error: None }), "020300");
    assert_eq!(encode_hex(&[HostMessage::MigrationCommitted, HostMessage::MigrationCancelled]), "0607");
}

#[test]
fn request_encoding_is_unchanged() {
    let detail =
        ActionArguments { count: Some(2), card_id: Some("a".into()), target: Some(EntityId(3)), velocity: None };
    let release = ReleaseParameters { velocity: Vec3::X, angular_velocity: Vec3::Z, drop_mode: DropMode::UnderPile };
    let cases = [
        (Intent::Action { id: EntityId(5), action: Action::Peek, arguments: detail }, "00070005120102010161010300"),
        (Intent::Grab { hand: 1, ids: [EntityId(5)].into() }, "000701010105"),
        (
            Intent::MoveHand { hand: 1, pose: Pose::from_position(Vec3::X) },
            "000704010000803f00000000000000000000000000000000000000000000803f",
        ),
        (
            Intent::Release { hand: 1, parameters: release },
            "000706010000803f000000000000000000000000000000000000803f01",
        ),
        (Intent::SetSeat { seat: Some(Seat::Green) }, "00070f0102"),
        (Intent::Chat { text: "a".into() }, "0007140161"),
        (Intent::Admin(AdminCommand::SetFrozen("a".into(), true)), "00071d03016101"),
    ];
    for (intent, expected) in cases {
        let message = GuestMessage::Request(Request { sequence: 7, intent });
        assert_eq!(encode_hex(&message), expected, "{message:?}");
    }
}

#[test]
fn update_encoding_is_unchanged() {
    let update = Update {
        tick: 9,
        is_snapshot: true,
        send_interval: Some(3),
        acked_sequence: Some(7),
        removed: vec![EntityId(5)],
        log: vec!["a".into()],
        ..Update::default()
    };
    assert_eq!(encode_hex(&HostMessage::Updates(vec![update])), "00010901010301070000000000010500000001016100000000");
}
