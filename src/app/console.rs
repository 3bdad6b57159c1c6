//! `--console`: the text commands of a headless host or guest. `headless` passes each line to [`execute_command`].

use super::backend::Backend;
use super::messages::{BackendCommand, StorageCommand};
use super::output::print_data_line;
use crate::protocol::{AdminCommand, AdmissionPolicy, HistoryDirection, Intent};
use crate::replica::{Piece, Replica};
use crate::table::{
    Action, METERS_PER_FOOT, Permission, PieceKind, Pose, ReleaseParameters, RuleError, Seat, TurnChange,
};
use anyhow::{Context, Result, anyhow};
use serde_json::json;
use std::num::NonZeroUsize;

const HELP: &str = concat!(
    "the commands are look, say TEXT, sit SEAT, ACTION PIECE, play PIECE X Z, turn, undo, redo, agree, decline, ",
    "report NAME, accept; ",
    "and for a host admit, kick, ban, freeze, thaw or handover NAME, free SEAT, ",
    "door open|ask|locked, allow or forbid LIBERTY, mods, save, checkpoints, restore NUMBER"
);

/// The height in metres above the table from which `play` drops a piece.
const DROP_HEIGHT: f32 = 0.02;

/// Runs one command. `is_host` is whether the table runs on this device. The error's message is for the user.
pub(crate) fn execute_command(line: &str, replica: &mut Replica, backend: &Backend, is_host: bool) -> Result<()> {
    let line = line.trim_start_matches('\u{feff}').trim();
    let (verb, argument) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let argument = argument.trim();
    match verb {
        "" => {}
        "look" => print_data_line(serialize_view(replica)),
        "accept" => backend.send_command(BackendCommand::AcceptHostMigration),
        "save" | "checkpoints" | "restore" if !is_host => return Err(RuleError::HostOnly.into()),
        "checkpoints" => backend.send_storage_command(StorageCommand::ListCheckpoints),
        "restore" => {
            let number: NonZeroUsize = argument.parse().context("give a number that `checkpoints` lists")?;
            backend.send_storage_command(StorageCommand::RestoreCheckpoint(number.get() - 1));
        }
        "save" => backend.send_command(BackendCommand::Save),
        "play" => {
            for intent in parse_move(argument, replica)? {
                replica.send_intent(intent)?;
            }
        }
        _ => replica.send_intent(parse_intent(verb, argument, replica)?)?,
    }
    Ok(())
}

fn find_piece<'a>(replica: &'a Replica, name: &str) -> Result<&'a Piece> {
    replica.pieces().find(|piece| *piece.name() == *name).with_context(|| format!("there is no piece {name:?}"))
}

/// Parses `PIECE X Z`, in feet, into the intents that pick the piece up and drop it there.
fn parse_move(argument: &str, replica: &Replica) -> Result<[Intent; 3]> {
    let mut fields = argument.rsplitn(3, ' ');
    let mut parse_coordinate =
        || fields.next().unwrap_or_default().parse::<f32>().context("give the piece, then X and Z in feet");
    let z = parse_coordinate()?;
    let x = parse_coordinate()?;
    let piece = find_piece(replica, fields.next().unwrap_or_default())?;
    let height = replica.scene().map_or(0.0, |scene| scene.surface.height) + piece.size().y / 2.0 + DROP_HEIGHT;
    let pose = Pose::new(
        glam::vec3(x * METERS_PER_FOOT, height, z * METERS_PER_FOOT),
        piece.host_pose.to_flat(piece.kind() == PieceKind::Deck && piece.view.face_down).rotation,
    );
    Ok([
        Intent::Grab { hand: 0, ids: [piece.id].into() },
        Intent::MoveHand { hand: 0, pose },
        Intent::Release { hand: 0, parameters: ReleaseParameters::default() },
    ])
}

fn parse_intent(verb: &str, argument: &str, replica: &Replica) -> Result<Intent> {
    let name = argument.into();
    let parse_seat = || Seat::from_name(argument).ok_or_else(|| anyhow!("there is no seat {argument:?}"));
    let parse_permission =
        || Permission::from_name(argument).ok_or_else(|| anyhow!("name one of {}", json!(Permission::ALL)));
    Ok(match verb {
        "say" => Intent::Chat { text: argument.into() },
        "sit" => Intent::SetSeat { seat: Some(parse_seat()?) },
        "turn" => Intent::ChangeTurn { change: TurnChange::Next },
        "undo" => Intent::StepHistory { direction: HistoryDirection::Undo },
        "redo" => Intent::StepHistory { direction: HistoryDirection::Redo },
        "agree" | "decline" => Intent::VoteOnUndo { approved: verb == "agree" },
        "mods" => Intent::SetModsAllowed { allowed: true },
        "report" => Intent::ReportPlayer(name),
        "admit" => Intent::Admin(AdminCommand::Admit(name)),
        "kick" => Intent::Admin(AdminCommand::Kick(name)),
        "ban" => Intent::Admin(AdminCommand::Ban(name)),
        "freeze" | "thaw" => Intent::Admin(AdminCommand::SetFrozen(name, verb == "freeze")),
        "handover" => Intent::Admin(AdminCommand::TransferHost(name)),
        "free" => Intent::Admin(AdminCommand::VacateSeat(parse_seat()?)),
        "door" => Intent::Admin(AdminCommand::SetPolicy(
            AdmissionPolicy::from_name(argument).context("the door is open, ask or locked")?,
        )),
        "allow" | "forbid" => Intent::Admin(AdminCommand::SetPermission(parse_permission()?, verb == "allow")),
        _ => {
            let action = Action::from_name(verb).context(HELP)?;
            Intent::from_action(find_piece(replica, argument)?.id, action)
        }
    })
}

/// Returns the players and pieces that this viewer can see. Positions are in feet.
fn serialize_view(replica: &Replica) -> serde_json::Value {
    let find_zone_owner = |zone: usize| replica.scene()?.zones.get(zone)?.owner;
    let serialize_piece = |piece: &Piece| {
        let card = piece.view.card.as_ref().map(|card| &card.id);
        let hand = piece.view.hand_zone.and_then(find_zone_owner);
        json!({ "id": piece.name(), "kind": piece.kind(), "count": piece.view.item_count, "cardId": card, "hand": hand, "position": piece.host_pose.position / METERS_PER_FOOT })
    };
    let players: Vec<_> = replica
        .public_state
        .players
        .values()
        .map(|player| json!({ "name": player.name, "seat": player.seat, "hosts": player.is_host }))
        .collect();
    json!({ "seat": replica.seat(), "players": players, "kept": replica.public_state.reserved_seats, "objects": replica.pieces().map(serialize_piece).collect::<Vec<_>>() })
}
