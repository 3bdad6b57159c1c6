//! The spellings of the string enums that packs, saves, scripts and the console share.

use baize::protocol::{AdmissionPolicy, MemberStatus, encode_message};
use baize::render::Quality;
use baize::table::{
    Action, Capability, DestroyReason, Die, EventName, InspectionMode, Permission, PhysicalMaterial, PieceKind,
    PlayerRole, Seat, SoundAction, Team,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use std::fmt::Display;

/// Asserts that each word of `spellings` parses and prints as itself, and that its index is its network encoding.
#[track_caller]
fn assert_spellings<T: Serialize + DeserializeOwned + Display>(spellings: &str) {
    for (index, spelling) in spellings.split_whitespace().enumerate() {
        let value: T = serde_json::from_value(json!(spelling)).unwrap();
        assert_eq!(json!(value), spelling);
        assert_eq!(value.to_string(), spelling);
        assert_eq!(encode_message(&value), [index as u8], "network encoding of {spelling}");
    }
}

#[test]
fn string_enums_keep_their_spellings() {
    assert_spellings::<AdmissionPolicy>("open ask locked");
    assert_spellings::<MemberStatus>("welcome kicked banned");
    assert_spellings::<Quality>("low high");
    assert_spellings::<Action>(
        "lift flip rotate lock unlock tap untap shuffle draw deal split combine roll press flick reveal-all
        reveal-team-a reveal-team-b peek search search-pull search-close delete",
    );
    assert_spellings::<PieceKind>("card deck die token board bag button card-holder custom coin");
    assert_spellings::<Die>("d4 d6 d8 d10 d100 d12 d20");
    assert_spellings::<EventName>(
        "onObjectCreated onObjectDestroyed onObjectPickedUp onObjectDropped onObjectAction onDiceRolled
        onDiceRollResult onCardDrawn onContainerShuffled onPressed onZoneEnter onZoneLeave onTriggerEnter
        onTriggerLeave onTurnStarted onTurnEnded onPlayerJoined onPlayerLeft onSeatChanged onTeamChanged
        onChatMessage onObjectClicked onObjectMenuItem",
    );
    assert_spellings::<DestroyReason>("deleted depleted converted absorbed");
    assert_spellings::<Capability>(
        "log subscribe-events read-context read-world spawn-object object-action play-sound ui host-message
        read-cards read-decks plugin-call",
    );
    assert_spellings::<Permission>("add delete undo meddle spectators");
    assert_spellings::<Seat>("red blue green yellow purple orange pink cyan white brown");
    assert_spellings::<Team>("a b");
    assert_spellings::<PlayerRole>("player spectator");
    assert_spellings::<InspectionMode>("peek search");
    assert_spellings::<PhysicalMaterial>("wood tile metal plastic cardboard felt card");
    assert_spellings::<SoundAction>(
        "place pickup drop slide shuffle roll fall topple withdraw collect return-to-box board-clear box-pickup
        box-place bag-rummage counter-land counter-fall",
    );
}
