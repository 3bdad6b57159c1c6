//! The data of admission control: a table's [`Passcode`], its [`Member`]s and its [`AdmissionPolicy`]. A save stores
//! them as an [`AdmissionState`], so that a resumed table admits the same devices. `session` enforces them.

use crate::table::{Permission, Seat, Team, string_enum};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::sync::Arc;

/// The public key of a device, which its connection authenticates.
pub type DevicePublicKey = [u8; 32];

/// Derives the id under which other players store a device's volume or block it. It can't be used to connect.
pub fn derive_device_tag(key: &DevicePublicKey) -> u64 {
    u64::from_le_bytes(blake3::derive_key("baize player tag", key).as_chunks().0[0])
}

/// Twelve letters and digits that can be read aloud, with 57 bits of entropy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Passcode([u8; Passcode::LENGTH]);

impl Passcode {
    pub const LENGTH: usize = 12;
    /// Omits the characters that are easily confused: 0, 1, B, I, L, O, S, U and Z.
    pub const ALPHABET: &str = "23456789ACDEFGHJKMNPQRTVWXY";

    /// Derives a passcode from `entropy`, which must be uniformly random.
    pub fn new(mut entropy: u128) -> Self {
        let base = Self::ALPHABET.len() as u128;
        Self(std::array::from_fn(|_| {
            entropy /= base;
            Self::ALPHABET.as_bytes()[(entropy % base) as usize]
        }))
    }

    /// Formats the passcode in groups of four characters.
    pub fn display_grouped(self) -> impl std::fmt::Display {
        std::fmt::from_fn(move |formatter| {
            for (index, byte) in self.0.iter().enumerate() {
                let separator = if index > 0 && index.is_multiple_of(4) { " " } else { "" };
                write!(formatter, "{separator}{}", char::from(*byte))?;
            }
            Ok(())
        })
    }

    /// Derives the key under which the table's address is published.
    pub fn derive_lookup_key(self) -> [u8; 32] {
        blake3::derive_key("baize table look-up", &self.0)
    }

    /// Computes a proof that `guest` knows the passcode. It is valid only between these two devices.
    pub fn compute_proof(self, host: &DevicePublicKey, guest: &DevicePublicKey) -> blake3::Hash {
        blake3::keyed_hash(&blake3::derive_key("baize table proof", &self.0), [*host, *guest].as_flattened())
    }
}

/// Why a text is not a [`Passcode`]. The message is shown to the player.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PasscodeError {
    #[error("No code has the character {0}: ask the host to read it again.")]
    InvalidCharacter(char),
    #[error("A code has {expected} characters, and that has {actual}.", expected = Passcode::LENGTH)]
    WrongLength { actual: usize },
}

impl std::str::FromStr for Passcode {
    type Err = PasscodeError;

    /// Ignores case, and every character that is not alphanumeric.
    fn from_str(text: &str) -> Result<Self, PasscodeError> {
        let mut bytes = Vec::with_capacity(Self::LENGTH);
        for character in text.chars().filter(|character| character.is_alphanumeric()) {
            let character = character.to_ascii_uppercase();
            if !Self::ALPHABET.contains(character) {
                return Err(PasscodeError::InvalidCharacter(character));
            }
            bytes.push(character as u8);
        }
        bytes.try_into().map(Self).map_err(|bytes: Vec<u8>| PasscodeError::WrongLength { actual: bytes.len() })
    }
}

impl TryFrom<String> for Passcode {
    type Error = PasscodeError;

    fn try_from(text: String) -> Result<Self, PasscodeError> {
        text.parse()
    }
}

impl From<Passcode> for String {
    fn from(passcode: Passcode) -> Self {
        passcode.0.map(char::from).iter().collect()
    }
}

string_enum!(
    /// How a new device with the passcode is treated. A device without it is never admitted automatically, and an
    /// admitted member may always return.
    AdmissionPolicy { Open = "open", RequireApproval = "ask", Locked = "locked" }
);

string_enum!(
    /// A kicked member needs approval to return, and a banned one is refused.
    MemberStatus { Admitted = "welcome", Kicked = "kicked", Banned = "banned" }
);

/// A device that the table has admitted or refused before.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub key: DevicePublicKey,
    /// From the member's [`Hello`](super::Hello). Each process that runs at once on a device has a key of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub device_id: Option<u64>,
    pub name: Arc<str>,
    /// The seat that the member occupies, or that is reserved for them.
    pub seat: Option<Seat>,
    pub team: Option<Team>,
    pub frozen: bool,
    #[serde(rename = "standing")]
    pub status: MemberStatus,
}

/// The part of admission control that a save stores.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AdmissionState {
    #[serde(rename = "code")]
    pub passcode: Passcode,
    #[serde(rename = "host")]
    pub host_key: DevicePublicKey,
    /// Reused on resuming, so that guests find the table at the same address.
    pub port: u16,
    /// Whether the table accepts connections; in a save, whether it did when it was saved.
    #[serde(rename = "open")]
    pub is_hosting: bool,
    pub policy: AdmissionPolicy,
    #[serde(rename = "liberties")]
    pub permissions: BTreeSet<Permission>,
    pub members: Vec<Member>,
}

impl AdmissionState {
    pub fn new(passcode: Passcode, host_key: DevicePublicKey) -> Self {
        Self {
            passcode,
            host_key,
            port: 0,
            is_hosting: false,
            policy: AdmissionPolicy::Open,
            permissions: Permission::DEFAULTS.into(),
            members: Vec::new(),
        }
    }

    /// Lets the device `new_host_key` host under the same passcode, and returns that passcode.
    pub fn transfer_host(&mut self, new_host_key: DevicePublicKey) -> Passcode {
        self.host_key = new_host_key;
        self.passcode
    }
}

/// A command that only the hosting player may issue. Players are identified by name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum AdminCommand {
    Admit(Arc<str>),
    /// Also refuses a guest who awaits approval.
    Kick(Arc<str>),
    Ban(Arc<str>),
    SetFrozen(Arc<str>, bool),
    VacateSeat(Seat),
    SetPolicy(AdmissionPolicy),
    SetPermission(Permission, bool),
    /// Asks that player to become the host.
    TransferHost(Arc<str>),
}

/// The admission state as the hosting player sees it.
#[derive(Clone, Debug, PartialEq)]
pub struct Lobby {
    pub passcode: Passcode,
    pub policy: AdmissionPolicy,
    pub awaiting_approval: Vec<Arc<str>>,
    /// Pairs of the reported player's name and the reporter's name.
    pub player_reports: BTreeSet<(Arc<str>, Arc<str>)>,
}
