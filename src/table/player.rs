//! The participants of a table: [`ActorId`], [`Player`] and [`Bot`], their [`Seat`]s and [`Team`]s, and the
//! [`Permission`]s of guests.

use super::{Color, string_enum};
use serde::{Deserialize, Serialize};
use std::sync::{Arc, LazyLock};

string_enum!(
    /// A seat, named for its colour. The variants are in clockwise order, which is also the order of turns.
    Seat {
        Red = "red", Blue = "blue", Green = "green", Yellow = "yellow", Purple = "purple", Orange = "orange",
        Pink = "pink", Cyan = "cyan", White = "white", Brown = "brown",
    }
);

impl Seat {
    pub fn color(self) -> Color {
        match self {
            Self::Red => [214, 58, 52],
            Self::Blue => [58, 118, 226],
            Self::Green => [70, 178, 90],
            Self::Yellow => [236, 200, 60],
            Self::Purple => [150, 90, 210],
            Self::Orange => [238, 136, 44],
            Self::Pink => [238, 130, 180],
            Self::Cyan => [70, 200, 214],
            Self::White => [236, 236, 230],
            Self::Brown => [140, 96, 60],
        }
    }
}

string_enum!(
    /// A group of players to whom a card can be revealed.
    Team { A = "a", B = "b" }
);
string_enum!(
    /// Whether a participant plays or only watches.
    PlayerRole { Player = "player", Spectator = "spectator" }
);

/// Identifies who acts on or views the table. It is derived from the connection: no intent names its sender.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ActorId(pub u32);

impl ActorId {
    /// The authority itself, which passes access checks and sees everything. The person who hosts is a [`Player`] with
    /// an id of their own.
    pub const HOST: Self = Self(0);
    /// A viewer who is not at the table, and so sees only public information.
    pub const PUBLIC: Self = Self(u32::MAX);
}

/// A person at the table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Player {
    pub name: Arc<str>,
    pub seat: Option<Seat>,
    pub team: Option<Team>,
    pub role: PlayerRole,
    /// Exempts the player from the check of actions against piece kinds. It reveals no extra information.
    pub is_host: bool,
    /// The host has barred the player from playing.
    pub frozen: bool,
    /// Identifies the player's device, and is stable across tables.
    pub device_tag: u64,
}

/// The person who last sat at a seat, and so owns its secrets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SeatHolder {
    pub name: Arc<str>,
    /// Zero if the person was not playing over a network.
    pub device_tag: u64,
    pub is_host: bool,
}

impl SeatHolder {
    /// Compares devices where both are known, because a name is unique at one table only. Someone who plays alone is
    /// the same person as the host of that game.
    pub fn is_same_person(&self, player: &Player) -> bool {
        if self.device_tag != 0 && player.device_tag != 0 {
            self.device_tag == player.device_tag
        } else if [&self.name, &player.name].iter().any(|name| ***name == *Player::SOLO_NAME) {
            self.is_host == player.is_host && (self.is_host || self.name == player.name)
        } else {
            self.name == player.name
        }
    }
}

impl From<&Player> for SeatHolder {
    fn from(player: &Player) -> Self {
        Self { name: player.name.clone(), device_tag: player.device_tag, is_host: player.is_host }
    }
}

/// A script that plays a seat.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bot {
    pub id: String,
    pub difficulty: Option<String>,
}

impl Bot {
    /// Returns the display name of a bot in `seat`.
    pub fn name_for_seat(seat: Seat) -> Arc<str> {
        static NAMES: LazyLock<Vec<Arc<str>>> =
            LazyLock::new(|| Seat::ALL.iter().map(|seat| format!("Bot {seat}").into()).collect());
        NAMES[seat as usize].clone()
    }
}

impl Player {
    /// The local player's name while the game is not hosted.
    pub const SOLO_NAME: &str = "You";

    pub fn new(name: &str, seat: Option<Seat>) -> Self {
        Self {
            name: name.into(),
            seat,
            team: None,
            role: PlayerRole::Player,
            is_host: false,
            frozen: false,
            device_tag: 0,
        }
    }
}

string_enum!(
    /// An operation that the host can allow or deny to all guests.
    Permission { AddPieces = "add", DeletePieces = "delete", Undo = "undo", MoveOthersPieces = "meddle", PlayWithoutSeat = "spectators" }
);

impl Permission {
    pub const DEFAULTS: [Self; 2] = [Self::AddPieces, Self::DeletePieces];

    /// Returns a phrase that completes "Guests may".
    pub fn description(self) -> &'static str {
        match self {
            Self::AddPieces => "add pieces",
            Self::DeletePieces => "delete pieces",
            Self::Undo => "undo and redo",
            Self::MoveOthersPieces => "move other seats' pieces",
            Self::PlayWithoutSeat => "play without a seat",
        }
    }
}
