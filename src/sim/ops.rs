//! [`Op`], the requests that `baize sim` accepts, and their execution. Lengths are in feet.

use super::peer::Peer;
use super::simulator::{MAX_STEP_SECONDS, Sim, create_watcher};
use crate::app::ScriptBridge;
use crate::host::{AdminChange, HostInput};
use crate::import::{SceneObject, Xyz};
use crate::json_lines::input::InputSettings;
use crate::pack::AssetLoader;
use crate::protocol::{HistoryDirection, Intent};
use crate::storage::Save;
use crate::table::{
    Action, ActionArguments, ActorId, Bot, Capability, DropMode, Entity, EntityId, HandId, HeldState, MatchRequest,
    OptionChange, PanelInput, Permission, PieceKind, Player, PlayerRole, Pose, ReleaseParameters, RuleError,
    RuleResult, Seat, Team, TurnChange, format_option_value, sanitize_line,
};
use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use std::path::{Path, PathBuf};

/// Longer than the names of real players, so that a test can use descriptive ones.
const MAX_PEER_NAME_CHARS: usize = 64;

/// One request. Its variant and field names are the JSON keys, so they must not be renamed. `as` names the actor.
#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "lowercase", rename_all_fields = "camelCase", deny_unknown_fields)]
pub(super) enum Op {
    Join {
        peer: String,
        seat: Option<Seat>,
        team: Option<Team>,
        role: Option<PlayerRole>,
        #[serde(default)]
        hosts: bool,
    },
    Leave {
        peer: String,
    },
    Spawn {
        #[serde(deserialize_with = "deserialize_object")]
        object: Box<SceneObject>,
    },
    Action {
        r#as: String,
        id: String,
        action: Action,
        count: Option<u32>,
        card_id: Option<String>,
        target: Option<String>,
        velocity: Option<Xyz>,
    },
    Grab {
        r#as: String,
        id: String,
    },
    Move {
        r#as: String,
        id: String,
        position: Xyz,
        rotation: Option<Xyz>,
    },
    Release {
        r#as: String,
        id: String,
        velocity: Option<Xyz>,
        angular_velocity: Option<Xyz>,
        under: Option<bool>,
    },
    Step {
        seconds: f64,
    },
    Input {
        r#as: String,
        frames: Vec<Value>,
        #[serde(default)]
        settings: InputSettings,
    },
    View {
        r#as: String,
    },
    Save {
        path: PathBuf,
    },
    Load {
        path: PathBuf,
    },
    Undo {},
    Redo {},
    Script {
        source: String,
        object: Option<String>,
    },
    Mod {
        source: String,
        #[serde(default)]
        capabilities: Vec<String>,
    },
    Restart {},
    Reload {},
    Expect {
        r#as: Option<String>,
        r#where: Value,
        count: Option<usize>,
    },
    Chat {
        r#as: String,
        text: String,
    },
    Click {
        r#as: String,
        id: String,
        item: Option<String>,
    },
    Press {
        r#as: String,
        widget: String,
        control: Option<String>,
        #[serde(default)]
        values: Vec<String>,
    },
    Bot {
        seat: Seat,
        bot: Option<String>,
        difficulty: Option<String>,
    },
    Turn {
        r#as: String,
        #[serde(default)]
        stop: bool,
    },
    Seat {
        r#as: String,
        seat: Option<Seat>,
    },
    Team {
        r#as: String,
        team: Option<Team>,
    },
    Free {
        seat: Seat,
    },
    Freeze {
        peer: String,
        frozen: Option<bool>,
    },
    Rule {
        rule: Permission,
        allowed: bool,
    },
    Take {
        r#as: String,
        id: String,
    },
    Match {
        r#as: String,
        request: MatchRequest,
    },
    Option {
        key: String,
        value: Value,
    },
    #[serde(rename = "new-game")]
    NewGame {},
    Decks {
        r#as: String,
    },
}

/// A scene's unknown kind gets a stand-in, but a request's is an error.
fn deserialize_object<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Box<SceneObject>, D::Error> {
    let object = Value::deserialize(deserializer)?;
    Option::<PieceKind>::deserialize(&object["kind"]).map_err(D::Error::custom)?;
    serde_json::from_value(object).map_err(D::Error::custom)
}

impl Sim {
    /// Executes `op`, and returns the fields to add to its reply, or null. Only an error's outermost message is
    /// reported, so each message includes its cause.
    pub(super) fn apply_op(&mut self, op: Op) -> Result<Value> {
        match op {
            Op::Join { peer, seat, team, role, hosts } => {
                check_peer_name(&peer)?;
                let role = role.unwrap_or(PlayerRole::Player);
                let player = Player { team, role, is_host: hosts, ..Player::new(&peer, seat) };
                let actor = self.host.handle(HostInput::Join(player)).into_actor()?;
                self.peers.insert(actor, Peer::default());
            }
            Op::Leave { peer } => {
                let actor = self.find_actor(&peer)?;
                self.send_host_input(HostInput::Leave(actor))?;
                self.peers.remove(&actor);
            }
            Op::Spawn { object } => {
                ensure!(!object.id.is_empty(), "the object needs an id");
                let spawn = object
                    .to_spawn(&mut self.asset_loader)
                    .map_err(|error| anyhow!("object {:?}: {error}", object.id))?;
                self.send_host_input(HostInput::SpawnPiece(Box::new(spawn)))?;
                if let Some(Value::String(script_id)) = object.metadata.get("scriptId")
                    && !self.host.table().script_set().scripts.iter().any(|script| script.id == *script_id)
                {
                    self.effects.warnings.push(sanitize_line(&format!("there is no script with the id {script_id:?}")));
                }
            }
            Op::Action { r#as, id, action, count, card_id, target, velocity } => {
                for (field, is_ignored) in [
                    ("count", count.is_some() && action != Action::Peek),
                    ("cardId", card_id.is_some() && action != Action::SearchPull),
                    ("target", target.is_some() && action != Action::Combine),
                    ("velocity", velocity.is_some() && action != Action::Flick),
                ] {
                    if is_ignored {
                        self.effects.warnings.push(format!("the action {action} has no field `{field}`"));
                    }
                }
                let target = target.map(|name| self.find_piece_id(&name)).transpose()?;
                let arguments = ActionArguments { count, card_id, target, velocity: velocity.map(Xyz::to_meters) };
                let actor = self.find_actor(&r#as)?;
                self.send_intent(actor, Intent::Action { id: self.find_piece_id(&id)?, action, arguments })?;
            }
            Op::Grab { r#as, id } => {
                let actor = self.find_actor(&r#as)?;
                let piece = self.find_piece(&id)?;
                if piece.holder() != Some(actor) {
                    let hand = self.host.table().find_free_hand(actor).ok_or(RuleError::HandOccupied)?;
                    self.send_intent(actor, Intent::Grab { hand, ids: [piece.id].into() })?;
                }
            }
            Op::Take { r#as, id } => {
                let actor = self.find_actor(&r#as)?;
                let pile = self.find_piece_id(&id)?;
                let hand = self.host.table().find_free_hand(actor).ok_or(RuleError::HandOccupied)?;
                self.send_intent(actor, Intent::PullFromPile { hand, pile, count: 1, card_id: None })?;
            }
            Op::Move { r#as, id, position, rotation } => {
                let (piece, held) = self.find_held_piece(&r#as, &id)?;
                let rotation = rotation.map_or(piece.pose.rotation, Xyz::to_rotation);
                let center = position.to_meters() - rotation * piece.data.definition.origin_offset;
                let pose = Pose::new(center, rotation) * held.offset.inverse();
                self.send_intent(held.hand_id.actor, Intent::MoveHand { hand: held.hand_id.hand, pose })?;
            }
            Op::Release { r#as, id, velocity, angular_velocity, under } => {
                let (_, held) = self.find_held_piece(&r#as, &id)?;
                let HandId { actor, hand } = held.hand_id;
                let parameters = ReleaseParameters {
                    velocity: velocity.unwrap_or_default().to_meters(),
                    angular_velocity: angular_velocity.unwrap_or_default().to_vec3(),
                    drop_mode: if under == Some(true) { DropMode::UnderPile } else { DropMode::Table },
                };
                self.send_intent(actor, Intent::Release { hand, parameters })?;
            }
            Op::Step { seconds } => {
                ensure!((0.0..=MAX_STEP_SECONDS).contains(&seconds), "seconds must be from 0 to {MAX_STEP_SECONDS}");
                self.advance_to(self.time + seconds);
            }
            Op::Input { r#as, frames, settings } => {
                return Ok(self.replay_input(self.find_actor(&r#as)?, frames, settings)?);
            }
            Op::View { r#as } => return Ok(self.serialize_view(self.find_actor(&r#as)?)),
            Op::Save { path } => {
                self.script_bridge.finish_script_move(&mut self.host, None);
                let save = Save::new(self.pack_path.clone(), self.host.table().to_game());
                save.write(&path).map_err(|error| anyhow!("{} can't be written: {error}", path.display()))?;
            }
            Op::Load { path } => self.load_save(&path)?,
            Op::Undo {} => self.send_host_input(HostInput::StepHistory(HistoryDirection::Undo))?,
            Op::Redo {} => self.send_host_input(HostInput::StepHistory(HistoryDirection::Redo))?,
            Op::Script { source, object } => {
                let object = object.map(|name| self.find_piece_id(&name)).transpose()?;
                self.send_host_input(HostInput::AddScript { source: &source, object })?;
            }
            Op::Mod { source, capabilities } => {
                let capabilities = capabilities.iter().map(|name| parse_capability(name)).collect::<Result<_>>()?;
                self.send_host_input(HostInput::AddMod { source: &source, capabilities })?;
            }
            Op::Restart {} => self.send_host_input(HostInput::RestartScripts)?,
            Op::Reload {} => self.reload_pack()?,
            Op::Expect { r#as, r#where, count } => {
                self.check_expectation(self.find_actor(r#as.as_deref().unwrap_or("host"))?, &r#where, count)?;
            }
            Op::Chat { r#as, text } => self.send_intent(self.find_actor(&r#as)?, Intent::Chat { text })?,
            Op::Click { r#as, id, item } => {
                self.send_intent(self.find_actor(&r#as)?, Intent::Click { id: self.find_piece_id(&id)?, item })?;
            }
            Op::Press { r#as, widget, control, values } => {
                let actor = self.find_actor(&r#as)?;
                let panels = self.host.table().view_script_ui(actor).panels;
                let panel = panels.iter().find(|panel| panel.id == widget).ok_or(RuleError::OptionUnavailable)?;
                let input = PanelInput { panel_id: widget, sandbox_id: panel.sandbox_id, control_id: control, values };
                self.send_intent(actor, Intent::PanelInput(input))?;
            }
            Op::Bot { seat, bot, difficulty } => {
                let bot = bot.map(|id| Bot { id, difficulty });
                self.send_intent(ActorId::HOST, Intent::SetSeatBot { seat, bot })?;
            }
            Op::Match { r#as, request } => self.send_intent(self.find_actor(&r#as)?, Intent::Match(request))?,
            Op::Option { key, value } => {
                let change = OptionChange::Set(format_option_value(&value));
                self.send_intent(ActorId::HOST, Intent::ChangeSetupOption { key, change })?;
            }
            Op::NewGame {} => self.send_intent(ActorId::HOST, Intent::StartNewGame)?,
            Op::Decks { r#as } => self.send_intent(self.find_actor(&r#as)?, Intent::OpenDeckList)?,
            Op::Turn { r#as, stop } => {
                let change = if stop { TurnChange::Stop } else { TurnChange::Next };
                self.send_intent(self.find_actor(&r#as)?, Intent::ChangeTurn { change })?;
            }
            Op::Seat { r#as, seat } => self.send_intent(self.find_actor(&r#as)?, Intent::SetSeat { seat })?,
            Op::Team { r#as, team } => self.send_intent(self.find_actor(&r#as)?, Intent::SetTeam { team })?,
            Op::Free { seat } => self.send_host_input(HostInput::Admin(AdminChange::VacateSeat(seat)))?,
            Op::Freeze { peer, frozen } => {
                let change =
                    AdminChange::SetPlayerFrozen { actor: self.find_actor(&peer)?, frozen: frozen.unwrap_or(true) };
                self.send_host_input(HostInput::Admin(change))?;
            }
            Op::Rule { rule: permission, allowed } => {
                self.send_host_input(HostInput::Admin(AdminChange::SetPermission { permission, allowed }))?;
            }
        }
        Ok(Value::Null)
    }

    fn send_host_input(&mut self, input: HostInput<'_>) -> RuleResult {
        self.host.handle(input).into_result()
    }

    fn load_save(&mut self, path: &Path) -> Result<()> {
        let save = Save::read(path).map_err(|error| anyhow!("{} can't be loaded: {error}", path.display()))?;
        self.watcher = create_watcher(&save);
        self.asset_loader = AssetLoader::from_pack_path(save.pack.as_deref());
        self.pack_path = save.pack;
        self.host.handle(HostInput::LoadGame(Box::new(save.game)));
        self.script_bridge = ScriptBridge::new(self.pack_path.clone(), false);
        self.allow_mods();
        Ok(())
    }

    fn reload_pack(&mut self) -> Result<()> {
        let watcher = self.watcher.as_mut().context("this game's pack is not a folder")?;
        let previous_game = watcher.reload().map_err(anyhow::Error::msg)?;
        self.host
            .handle(HostInput::HotReload { before: &previous_game, after: &watcher.authored_game })
            .into_result()?;
        self.script_bridge.reset_thread(&mut self.host);
        self.asset_loader = AssetLoader::from_pack_path(self.pack_path.as_deref());
        Ok(())
    }

    /// `"host"` is [`ActorId::HOST`], unless a peer has that name.
    fn find_actor(&self, name: &str) -> Result<ActorId> {
        match self.host.table().players().iter().find(|(_, player)| *player.name == *name) {
            Some((actor, _)) => Ok(*actor),
            None if name == "host" => Ok(ActorId::HOST),
            None => bail!("there is no peer called {name:?}"),
        }
    }

    fn find_piece(&self, name: &str) -> Result<&Entity> {
        let table = self.host.table();
        let piece = table.find_by_name(name).and_then(|id| table.get(id));
        piece.with_context(|| format!("there is no object with the id {name:?}"))
    }

    fn find_piece_id(&self, name: &str) -> Result<EntityId> {
        Ok(self.find_piece(name)?.id)
    }

    fn find_held_piece(&self, actor_name: &str, piece_name: &str) -> Result<(&Entity, HeldState)> {
        let actor = self.find_actor(actor_name)?;
        let piece = self.find_piece(piece_name)?;
        let held = piece.held.map(|(held, _)| held).filter(|held| held.hand_id.actor == actor);
        Ok((piece, held.ok_or(RuleError::NotHolding)?))
    }
}

fn check_peer_name(name: &str) -> Result<()> {
    let char_count = name.chars().count();
    ensure!(char_count > 0, "a peer needs a name");
    ensure!(
        char_count <= MAX_PEER_NAME_CHARS,
        "a peer's name may have {MAX_PEER_NAME_CHARS} characters, but has {char_count}"
    );
    ensure!(sanitize_line(name) == name, "a peer's name may have no control characters, but is {name:?}");
    Ok(())
}

fn parse_capability(name: &str) -> Result<Capability> {
    Capability::from_name(name).with_context(|| format!("there is no capability {name:?}"))
}
