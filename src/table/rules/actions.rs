//! Validates and applies each [`Action`], and the other operations on one piece: counters, showing and untapping.
//!
//! [`Table::authorize_action`] and [`Table::apply_action`] are the entry points. Pile and dice actions are in the
//! neighbouring modules.

use crate::table::{
    Access, Action, ActionArguments, ActorId, Authorization, DestroyReason, EntityId, EventName, EventPayload,
    InvalidValue, MAX_THROW_SPEED, METERS_PER_FOOT, MIN_THROW_SPEED, PieceKind, Placement, Pose, RuleError, RuleResult,
    Seat, SoundAction, Table, TableEvent, Team, is_valid_vector,
};
use glam::{Quat, Vec2, Vec3, Vec3Swizzles, vec3};
use std::f32::consts::{FRAC_PI_2, PI};

const LIFT_HEIGHT_METERS: f32 = 0.75 * METERS_PER_FOOT;
/// The speed of a flick that specifies no velocity, in metres per second.
const FLICK_SPEED: f32 = 1.2;
/// The angular speed of a flicked die, in radians per second.
const FLICK_ANGULAR_SPEED: f32 = 50.0;

impl Action {
    /// Rejects any action but `unlock` and `press` on a locked piece. This also applies to the host.
    pub fn check_lock(self, locked: bool) -> RuleResult {
        (!locked || matches!(self, Self::Unlock | Self::Press)).ok_or(RuleError::Locked)
    }

    /// Checks that a guest may apply this action to a piece of `kind` with `item_count` items. The client checks
    /// this before it sends a request, and the host checks it again.
    pub fn check_applicable(self, kind: PieceKind, locked: bool, item_count: u32) -> RuleResult {
        self.check_lock(locked)?;
        match self {
            _ if !self.descriptor().piece_kinds.contains(&kind) => Err(RuleError::WrongKind(self, kind)),
            Self::Unlock if !locked => Err(RuleError::NotLocked),
            Self::Split if item_count < 2 => Err(RuleError::TooFewCards),
            _ => Ok(()),
        }
    }
}

impl Table {
    /// Authorizes `action` on the piece `id`, and on the pieces that it merges into or moves with it.
    pub fn authorize_action(
        &self,
        actor: ActorId,
        id: EntityId,
        action: Action,
        arguments: &ActionArguments,
    ) -> RuleResult<Authorization> {
        let mut authorization = self.authorize_player(actor)?;
        self.authorize_piece(&mut authorization, id, Access::Action(action))?;
        match action {
            Action::Combine => {
                let target = self.find_combine_target(actor, id, arguments.target)?;
                self.authorize_piece(&mut authorization, target, Access::CombineTarget)?;
            }
            Action::Lift | Action::Flip | Action::Rotate | Action::Tap | Action::Untap => {
                self.authorize_passengers(&mut authorization, &[id], Access::MovedByAction(action))?;
            }
            _ => {}
        }
        Ok(authorization)
    }

    /// Authorizes a hand to pull `count` items from `pile`, or the one that a search found if `is_by_id`.
    pub fn authorize_pull(
        &self,
        actor: ActorId,
        pile: EntityId,
        count: u32,
        is_by_id: bool,
    ) -> RuleResult<Authorization> {
        let action = Action::from_pull(count, is_by_id);
        if action != Action::Draw || self.get(pile).is_none_or(|pile| pile.kind() != PieceKind::Bag) {
            return self.authorize_action(actor, pile, action, &ActionArguments::default());
        }
        let mut authorization = self.authorize_player(actor)?;
        self.authorize_piece(&mut authorization, pile, Access::TakeFromBag)?;
        Ok(authorization)
    }

    /// Applies `action` to the piece `id` and emits its events. `authorization` is from [`Self::authorize_action`].
    pub fn apply_action(
        &mut self,
        authorization: &Authorization,
        id: EntityId,
        action: Action,
        arguments: &ActionArguments,
    ) -> RuleResult {
        let actor = authorization.actor();
        let passengers = || authorization.filter_ids(Access::MovedByAction(action));
        if action != Action::Flip {
            self.attach_passengers(&[id], passengers());
        }
        let pose = self[id].pose;
        let restricted_to = self.find_screening_seat(&self[id]);
        let event = TableEvent {
            name: EventName::Action,
            entity_id: Some(id),
            actor_name: self.actor_name(actor),
            payload: EventPayload::Action(action),
        };
        match action {
            Action::Lift => {
                self.log_action(actor, "lifted", id);
                self.set_pose_with_offsets(
                    id,
                    Pose::new(pose.position + Vec3::Y * LIFT_HEIGHT_METERS, pose.rotation),
                    Placement::ResolveOverlap,
                );
            }
            Action::Flip => {
                self.flip_piece(id);
                // Attached after the flip, they stay on top.
                self.attach_passengers(&[id], passengers());
                self.log_action(actor, "flipped", id);
            }
            Action::Rotate => {
                self.log_action(actor, "rotated", id);
                self.set_pose_with_offsets(
                    id,
                    pose * Pose::new(Vec3::ZERO, Quat::from_rotation_y(FRAC_PI_2)),
                    Placement::Exact,
                );
            }
            Action::Lock | Action::Unlock => {
                self.remove_from_hold(id);
                self.edit_entity(id).locked = action == Action::Lock;
                self.set_pose_and_stop(id, self[id].pose, Placement::Exact);
                self.log_action(actor, &format!("{action}ed"), id);
                if action == Action::Lock {
                    self.resolve_die_result(id);
                }
            }
            Action::Tap | Action::Untap => {
                self.set_tapped(id, action == Action::Tap, self.seat_of(actor));
                self.log_action(actor, &format!("{action}ped"), id);
            }
            Action::Shuffle => self.log_action(actor, "shuffled", id),
            Action::Draw => {
                self.draw_beside_pile(actor, id, None)?;
            }
            Action::Deal => self.deal_to_hands(actor, id)?,
            Action::Split => self.split_deck(actor, id)?,
            Action::Combine => {
                let target =
                    authorization.filter_ids(Access::CombineTarget).next().ok_or(RuleError::NoCombineTarget)?;
                self.combine_pieces(actor, id, target, false);
            }
            Action::Roll if self[id].can_pour() => self.pour_cup(actor, id),
            Action::Roll => self.roll_piece(actor, id),
            Action::Press => {
                self.emit_sound(SoundAction::Place, id, 0.5);
                self.log_action(actor, "pressed", id);
            }
            Action::Flick => self.flick_piece(actor, id, arguments.velocity)?,
            Action::RevealAll => {
                self.edit_entity(id).revealed_to = None;
                if self[id].owner.is_none() && self[id].data.face_down {
                    self.reveal_top_card(id);
                }
                self.secret_disclosed = true;
                self.log_action(actor, "revealed", id);
            }
            Action::RevealTeamA | Action::RevealTeamB => {
                let (team, team_name) = if action == Action::RevealTeamA { (Team::A, 'A') } else { (Team::B, 'B') };
                self.reveal_to_team(id, team);
                self.log_action(actor, &format!("showed team {team_name}"), id);
            }
            Action::Peek => self.peek_pile(actor, id, arguments.count.unwrap_or(1))?,
            Action::Search => self.search_pile(actor, id),
            Action::SearchPull => {
                let index = self.find_searched_item(actor, id, arguments.card_id.as_deref())?;
                self.draw_beside_pile(actor, id, Some(index))?;
            }
            Action::SearchClose => self.close_inspection(actor, id)?,
            Action::Delete => self.log_action(actor, "deleted", id),
        }
        self.journal.events.push((event, restricted_to));
        // The events of these actions must follow the action event.
        match action {
            Action::Shuffle => self.shuffle_deck(actor, id),
            Action::Press => self.emit_event(EventName::Pressed, id, actor, EventPayload::None),
            Action::Delete => {
                self.destroy_entity(actor, id, DestroyReason::Deleted, None);
            }
            _ => {}
        }
        Ok(())
    }

    /// Shows the piece to `team`. Anyone can join a team, so a seat's own piece is shown only to its current members.
    fn reveal_to_team(&mut self, id: EntityId, team: Team) {
        let members = self.players.values().filter(|player| player.team == Some(team));
        let audience = members.map(|player| player.name.clone()).collect();
        let entity = self.edit_entity(id);
        entity.revealed_to = Some(team);
        entity.reveal_audience = (entity.owner.is_some() || entity.held.is_some()).then_some(audience);
        self.secret_disclosed = true;
    }

    /// Sets the pose of a piece, and updates its joint or its offset from a hand so that the change persists.
    fn set_pose_with_offsets(&mut self, id: EntityId, pose: Pose, placement: Placement) {
        let delta = self[id].pose.inverse() * pose;
        let entity = self.edit_entity(id);
        entity.joint = entity.joint.map(|joint| joint * delta);
        if let Some((held, _)) = &mut entity.held {
            held.offset = held.offset * delta;
        }
        self.set_pose_and_stop(id, pose, placement);
        if let Some(zone) = self[id].hand_zone {
            self.arrange_hand(zone);
        }
    }

    pub(super) fn flip_piece(&mut self, id: EntityId) {
        let was_face_down = self[id].data.face_down;
        let entity = self.edit_entity(id);
        entity.data.flip();
        entity.is_face_down_by_rotation = false;
        self.invalidate_peeks(id);
        let entity = &self[id];
        let angle = if entity.data.face_down == was_face_down { 0.0 } else { PI };
        self.set_pose_with_offsets(
            id,
            entity.pose * Pose::new(Vec3::ZERO, Quat::from_rotation_x(angle)),
            Placement::Exact,
        );
        self.secret_disclosed |= self[id].kind().is_card_or_deck() && !self[id].data.face_down;
        self.emit_sound(SoundAction::Place, id, 0.4);
    }

    /// Turns a card face up, or the cards of a deck without changing their order.
    fn reveal_top_card(&mut self, id: EntityId) {
        if self[id].kind() != PieceKind::Deck {
            return self.flip_piece(id);
        }
        self.edit_pile(id, |cards| {
            for card in cards.iter_mut() {
                card.face_down = false;
            }
        });
    }

    fn set_tapped(&mut self, id: EntityId, tapped: bool, seat: Option<Seat>) {
        if self[id].tapped == tapped {
            return;
        }
        let entity = self.edit_entity(id);
        entity.tapped = tapped;
        entity.tapped_by = seat.filter(|_| tapped);
        let rotation = Quat::from_rotation_y(if tapped { -FRAC_PI_2 } else { FRAC_PI_2 });
        let pose = Pose::new(entity.pose.position, (rotation * entity.pose.rotation).normalize());
        self.set_pose_with_offsets(id, pose, Placement::Exact);
    }

    /// Authorizes untapping the cards that the seat of `actor` owns or, if unowned, tapped. It skips those out of reach.
    pub fn authorize_untap_all(&self, actor: ActorId) -> RuleResult<Authorization> {
        let mut authorization = self.authorize_player(actor)?;
        let seat = self.seat_of(actor).ok_or(RuleError::NotSeated)?;
        let mut cards = Vec::new();
        for card in self.entities().filter(|entity| entity.tapped && entity.owner.or(entity.tapped_by) == Some(seat)) {
            if self.authorize_optional_piece(&mut authorization, card.id, Access::Action(Action::Untap)) {
                cards.push(card.id);
            }
        }
        self.authorize_passengers(&mut authorization, &cards, Access::MovedByAction(Action::Untap))?;
        Ok(authorization)
    }

    /// Untaps the cards of [`Self::authorize_untap_all`].
    pub fn untap_all(&mut self, authorization: &Authorization) {
        let actor = authorization.actor();
        let cards: Vec<EntityId> = authorization.filter_ids(Access::Action(Action::Untap)).collect();
        self.attach_passengers(&cards, authorization.filter_ids(Access::MovedByAction(Action::Untap)));
        for id in cards {
            self.set_tapped(id, false, None);
            self.emit_event(EventName::Action, id, actor, EventPayload::Action(Action::Untap));
        }
        self.log_actor_message(actor, "untapped all their cards");
    }

    fn flick_piece(&mut self, actor: ActorId, id: EntityId, velocity: Option<Vec3>) -> RuleResult {
        if velocity.is_some_and(|velocity| !is_valid_vector(velocity)) {
            return Err(RuleError::InvalidNumber(InvalidValue::Velocity));
        }
        let pose = self[id].pose;
        let seat_position = self.seat_of(actor).and_then(|seat| self.scene.find_seat(seat));
        let direction = seat_position.map_or(Vec2::NEG_Y, |seat_position| {
            (pose.position.xz() - seat_position.edge_position).normalize_or(seat_position.forward)
        });
        let velocity = velocity.unwrap_or(vec3(direction.x, 0.0, direction.y) * FLICK_SPEED);
        self.log_action(actor, "flicked", id);
        if self[id].is_simulated() {
            let velocity = velocity.clamp_length_max(MAX_THROW_SPEED);
            // A finger strikes a die above its centre, so a fast flick makes it roll.
            let rolls = self[id].kind() == PieceKind::Die && velocity.length() > MIN_THROW_SPEED;
            let angular_velocity =
                if rolls { Vec3::Y.cross(velocity.normalize()) * FLICK_ANGULAR_SPEED } else { Vec3::ZERO };
            self.set_pose_and_velocity(id, pose, velocity, angular_velocity, Placement::Exact);
        }
        Ok(())
    }

    /// Adds `delta` to the counter `id`, saturating at the limits of `i32`.
    pub fn adjust_counter(&mut self, authorization: &Authorization, id: EntityId, delta: i32) -> RuleResult {
        let actor = authorization.actor();
        let value = self[id].data.counter.ok_or(RuleError::NotACounter)?.saturating_add(delta);
        self.edit_entity(id).data.counter = Some(value);
        self.emit_sound(SoundAction::Place, id, 0.2);
        if self.is_public(&self[id]) {
            self.log_actor_message(actor, format_args!("set {} to {value}", self.describe_piece(id)));
        }
        Ok(())
    }

    /// Sets whether everyone sees a piece that the actor holds or has in their hand zone.
    pub fn set_shown_to_all(&mut self, authorization: &Authorization, id: EntityId, shown: bool) -> RuleResult {
        let actor = authorization.actor();
        let entity = &self[id];
        if (entity.held.is_none() && entity.hand_zone.is_none()) || entity.kind() == PieceKind::Deck {
            return Err(RuleError::NotHolding);
        }
        self.edit_entity(id).shown_to_all = shown;
        if shown {
            self.secret_disclosed = true;
            self.log_action(actor, "showed", id);
        }
        Ok(())
    }
}
