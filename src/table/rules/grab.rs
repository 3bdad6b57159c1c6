//! Picking up, moving and shaking pieces.
//!
//! Each hand has at most one [`Hold`]. The hand reports one pose, and every held piece keeps a fixed offset from it. A
//! hold ends in `release`, or is cancelled here.

use crate::table::interaction::{Hold, LoopingSound};
use crate::table::{
    Access, Action, ActionArguments, ActorId, Authorization, DestroyReason, DieResult, EntityId, EventName,
    EventPayload, GrabOrigin, HandId, HeldState, InvalidValue, MAX_HELD_PIECES, PieceKind, Placement, PlaybackMode,
    Pose, RuleError, RuleResult, SoundAction, Table,
};
use glam::{Vec3, vec3};

/// A held face-down card counts as looked at once the Y component of its up vector exceeds this.
const FACE_VISIBLE_MIN_UP_Y: f32 = -0.5;

/// Returns the offset from the hand of the piece at `index` among gathered pieces of `size`. They form layers of four,
/// with index 0 at the hand's pose.
pub fn compute_hold_offset(index: usize, size: Vec3) -> Pose {
    let cell = vec3((index % 2) as f32, (index / 4) as f32, (index / 2 % 2) as f32);
    Pose::from_position(cell * size.max_element() * 1.3)
}

impl Table {
    pub fn is_holding(&self, actor: ActorId) -> bool {
        self.holds.keys().any(|hand_id| hand_id.actor == actor)
    }

    /// Returns the pieces that `hand_id` holds, in the order of pickup.
    pub fn held_pieces(&self, hand_id: HandId) -> &[EntityId] {
        self.holds.get(&hand_id).map_or(&[], |hold| &hold.pieces)
    }

    /// Returns the lowest hand index of `actor` that holds nothing.
    pub fn find_free_hand(&self, actor: ActorId) -> Option<u8> {
        (0..=u8::MAX).find(|hand| !self.holds.contains_key(&HandId { actor, hand: *hand }))
    }

    fn check_hand_free(&self, hand_id: HandId) -> RuleResult {
        (!self.holds.contains_key(&hand_id)).ok_or(RuleError::HandOccupied)
    }

    /// Authorizes picking up `ids`, and what rests on them. The first must be allowed; others that are not are skipped.
    pub fn authorize_grab(&self, actor: ActorId, ids: &[EntityId]) -> RuleResult<Authorization> {
        let mut authorization = self.authorize_player(actor)?;
        let (&first, others) = ids.split_first().ok_or(RuleError::InvalidPieceCount)?;
        self.authorize_piece(&mut authorization, first, Access::PickUp)?;
        if ids.len() > MAX_HELD_PIECES {
            return Err(RuleError::InvalidPieceCount);
        }
        let mut picked = vec![first];
        for &id in others {
            if !picked.contains(&id) && self.authorize_optional_piece(&mut authorization, id, Access::PickUp) {
                picked.push(id);
            }
        }
        self.authorize_passengers(&mut authorization, &picked, Access::Carry)?;
        Ok(authorization)
    }

    /// Picks up the pieces of [`Self::authorize_grab`], preserving their relative poses. The hand's pose becomes that of
    /// the first. A piece in the actor's other hand is transferred.
    pub fn grab_pieces(&mut self, authorization: &Authorization, hand: u8) -> RuleResult {
        let hand_id = HandId { actor: authorization.actor(), hand };
        self.check_hand_free(hand_id)?;
        let ids: Vec<EntityId> = authorization.filter_ids(Access::PickUp).collect();
        let first = *ids.first().ok_or(RuleError::InvalidPieceCount)?;
        let hand_pose = self[first].pose;
        self.holds.insert(hand_id, Hold { pose: hand_pose, ..Hold::default() });
        self.emit_sound(SoundAction::Pickup, first, 0.4);
        self.attach_passengers(&ids, authorization.filter_ids(Access::Carry));
        for id in ids {
            self.pick_up_piece(hand_id, id, hand_pose.inverse() * self[id].pose);
        }
        Ok(())
    }

    /// Adds the piece `id` of [`Self::authorize_grab`] to the pieces that `hand` already holds.
    pub fn add_to_hold(&mut self, authorization: &Authorization, hand: u8, id: EntityId) -> RuleResult {
        let hand_id = HandId { actor: authorization.actor(), hand };
        let count = self.holds.get(&hand_id).ok_or(RuleError::NotHolding)?.pieces.len();
        if count >= MAX_HELD_PIECES || self[id].held.is_some() {
            return Err(RuleError::InvalidPieceCount);
        }
        self.attach_passengers(&[id], authorization.filter_ids(Access::Carry));
        self.pick_up_piece(hand_id, id, compute_hold_offset(count, self[id].size()));
        self.emit_sound(SoundAction::Collect, id, 0.5);
        Ok(())
    }

    /// Draws from `pile` directly into a hand: the top `count` cards of a deck, a random item of a bag, or the item
    /// `card_id` of an open search.
    pub fn pull_from_pile(
        &mut self,
        authorization: &Authorization,
        hand: u8,
        pile: EntityId,
        count: u32,
        card_id: Option<&str>,
    ) -> RuleResult {
        let actor = authorization.actor();
        let hand_id = HandId { actor, hand };
        let action = Action::from_pull(count, card_id.is_some());
        self.check_hand_free(hand_id)?;
        self.check_can_draw(pile, 1)?;
        let index = card_id.map(|_| self.find_searched_item(actor, pile, card_id)).transpose()?;
        if action == Action::Split && !(2..self[pile].data.item_count()).contains(&count) {
            return Err(RuleError::TooFewCards);
        }
        self.end_pile_inspections(pile, (action != Action::Split).then_some(actor));
        let source = self[pile].clone();
        let is_private = source.kind() == PieceKind::Bag || card_id.is_some() || !self.is_public(&source);
        self.log_action(actor, &format!("took {} from", if card_id.is_some() { 1 } else { count }), pile);
        let data = if action == Action::Split {
            self.take_top_cards(pile, count as usize)
        } else {
            self.take_item(pile, index)
        };
        let mut entity = self.build_drawn_entity(pile, data, source.pose.position + Vec3::Y * source.size().y / 2.0);
        let origin = GrabOrigin { pose: entity.pose, hand_zone: source.hand_zone, is_private, source_pile: Some(pile) };
        entity.held = Some((HeldState { hand_id, offset: Pose::IDENTITY }, origin));
        let id = match action {
            Action::Split => self.create_entity(actor, entity, Placement::Exact),
            _ => self.create_drawn_entity(actor, pile, entity),
        };
        self.holds.insert(hand_id, Hold { pieces: vec![id], pose: origin.pose, ..Hold::default() });
        self.collapse_deck(actor, pile);
        self.emit_event(EventName::Action, pile, actor, EventPayload::Action(action));
        self.emit_event(EventName::PickedUp, id, actor, EventPayload::None);
        Ok(())
    }

    fn pick_up_piece(&mut self, hand_id: HandId, id: EntityId, offset: Pose) {
        let before = self[id].clone();
        let is_private = !self.is_name_public(&before);
        self.remove_from_hold(id);
        let origin = before.held.map_or(
            GrabOrigin { pose: before.pose, hand_zone: before.hand_zone, is_private, source_pile: None },
            |(_, origin)| origin,
        );
        let entity = self.edit_entity(id);
        entity.held = Some((HeldState { hand_id, offset }, origin));
        entity.hand_zone = None;
        entity.rolled_by = None;
        entity.die_result = DieResult::None;
        if before.joint.is_some() {
            self.set_parent(id, None, None);
        }
        let hold = self.holds.entry(hand_id).or_default();
        hold.pieces.push(id);
        let pose = hold.pose * offset;
        self.set_pose_and_stop(id, pose, Placement::Exact);
        self.remove_from_pending_rolls(id);
        if let Some(zone) = before.hand_zone {
            self.arrange_hand(zone);
        }
        if before.held.is_none() {
            self.emit_event(EventName::PickedUp, id, hand_id.actor, EventPayload::None);
            // From here on its holder's device knows the face.
            if before.kind() == PieceKind::Card && before.data.face_down && before.hand_zone.is_none() {
                self.secret_disclosed = true;
                self.log_action(hand_id.actor, "picked up", id);
            }
        }
    }

    /// Moves the hand and its pieces to `pose`, raised if necessary to keep them above the table.
    pub fn move_hand(&mut self, hand_id: HandId, mut pose: Pose) -> RuleResult {
        let hold = self.holds.get(&hand_id).ok_or(RuleError::NotHolding)?;
        if !pose.is_valid() {
            return Err(RuleError::InvalidNumber(InvalidValue::Pose));
        }
        pose.rotation = pose.rotation.normalize();
        let with_offset = |id: &EntityId| (*id, self[*id].held.map_or(Pose::IDENTITY, |(held, _)| held.offset));
        let pieces: Vec<(EntityId, Pose)> = hold.pieces.iter().map(with_offset).collect();
        let depths = pieces.iter().map(|(id, offset)| self.scene.penetration_depth(pose * *offset, self[*id].size()));
        let penetration = depths.fold(0.0, f32::max);
        let is_sliding = penetration > 0.0 && pose.position.distance(hold.pose.position) > 1e-4;
        let was_sliding = hold.looping_sound.is_some_and(|sound| sound.action == SoundAction::Slide);

        let (lead, lead_offset) = pieces[0];
        let entity = &self[lead];
        let from_table = entity.held.is_some_and(|(_, origin)| origin.hand_zone.is_none());
        let is_hidden = entity.kind() == PieceKind::Card && entity.data.face_down && from_table;
        let views_face = !hold.face_view_logged && is_hidden && (pose * lead_offset).up().y > FACE_VISIBLE_MIN_UP_Y;

        pose.position.y += penetration;
        let hold = self.holds.entry(hand_id).or_default();
        let pose = hold.move_to(pose);
        hold.face_view_logged |= views_face;
        if is_sliding != was_sliding && (was_sliding || hold.looping_sound.is_none()) {
            let sound = LoopingSound { action: SoundAction::Slide, entity_id: lead };
            self.set_looping_sound(hand_id, is_sliding.then_some(sound));
        }
        if views_face {
            self.log_action(hand_id.actor, "looked at", lead);
        }
        for (id, offset) in pieces {
            self.propagate_pose(id, pose * offset);
            self.detach_passengers_if_tipped(id);
        }
        if self[lead].can_pour() && self[lead].pose.up().y < 0.0 {
            self.pour_cup(hand_id.actor, lead);
        }
        Ok(())
    }

    /// Authorizes a stroke of a shake, which shuffles a held deck and rolls held dice.
    pub fn authorize_shake(&self, hand_id: HandId) -> RuleResult<Authorization> {
        let mut authorization = self.authorize_player(hand_id.actor)?;
        for (index, &id) in self.held_pieces(hand_id).iter().enumerate() {
            match self[id].kind() {
                PieceKind::Deck if index == 0 => {
                    self.authorize_piece(&mut authorization, id, Access::Action(Action::Shuffle))?;
                }
                PieceKind::Die => self.authorize_piece(&mut authorization, id, Access::Action(Action::Roll))?,
                _ => {}
            }
        }
        Ok(authorization)
    }

    /// Reports one stroke of a shake, or its end if `shaking` is false. A deck is shuffled once per shake; dice and
    /// bags make sounds.
    pub fn shake_hold(&mut self, authorization: &Authorization, hand: u8, shaking: bool) -> RuleResult {
        let hand_id = HandId { actor: authorization.actor(), hand };
        let hold = self.holds.get_mut(&hand_id).ok_or(RuleError::NotHolding)?;
        let lead = hold.pieces[0];
        let is_first_stroke = !hold.shaken;
        let rummaging = hold.looping_sound.is_some_and(|sound| sound.action == SoundAction::BagRummage);
        hold.shaken |= shaking;
        match self[lead].kind() {
            PieceKind::Deck if !shaking => self.holds.entry(hand_id).or_default().shaken = false,
            PieceKind::Deck if is_first_stroke => {
                return self.apply_action(authorization, lead, Action::Shuffle, &ActionArguments::default());
            }
            PieceKind::Die if shaking => self.emit_sound(SoundAction::Collect, lead, 0.45),
            PieceKind::Bag if shaking && self[lead].can_pour() => {
                let material = self[lead].data.contents[0].definition.appearance.material;
                self.emit_rattle_sound(lead, material);
            }
            PieceKind::Bag if shaking != rummaging && !self[lead].data.definition.is_dice_cup => {
                let sound = LoopingSound { action: SoundAction::BagRummage, entity_id: lead };
                self.set_looping_sound(hand_id, shaking.then_some(sound));
            }
            _ => {}
        }
        Ok(())
    }

    /// Stops the hold's current looping sound, if any, and starts `requested`.
    fn set_looping_sound(&mut self, hand_id: HandId, requested: Option<LoopingSound>) {
        let Some(hold) = self.holds.get_mut(&hand_id) else { return };
        let playing = std::mem::replace(&mut hold.looping_sound, requested);
        for (sound, playback) in [(playing, PlaybackMode::StopLoop), (requested, PlaybackMode::StartLoop)] {
            if let Some(LoopingSound { action, entity_id }) = sound {
                self.emit_sound_with_playback(action, entity_id, 0.5, playback);
            }
        }
    }

    /// Removes and returns the hold. The caller must update `held` on its pieces.
    pub(in crate::table) fn end_hold(&mut self, hand_id: HandId) -> Hold {
        self.set_looping_sound(hand_id, None);
        self.holds.remove(&hand_id).unwrap_or_default()
    }

    /// Removes the piece from the hand that holds it, if any, preserving its position and its secrecy.
    pub(super) fn remove_from_hold(&mut self, id: EntityId) {
        let Some((HeldState { hand_id, .. }, origin)) = self[id].held else { return };
        self.set_looping_sound(hand_id, None);
        if let Some(hold) = self.holds.get_mut(&hand_id) {
            hold.pieces.retain(|piece| *piece != id);
            if hold.pieces.is_empty() {
                self.holds.remove(&hand_id);
            }
        }
        let entity = self.edit_entity(id);
        entity.held = None;
        entity.hand_zone = origin.hand_zone;
        if entity.kind().is_card_or_deck() {
            entity.pose = entity.pose.to_flat(entity.data.face_down);
        }
    }

    /// Returns a held piece to the pose or hand zone from which it was picked up, without revealing it. An item of a bag
    /// goes back into the bag, and so ceases to be an entity.
    pub(in crate::table) fn restore_grab_origin(&mut self, id: EntityId) {
        let Some((held, origin)) = self.get(id).and_then(|entity| entity.held) else { return };
        let is_secret_draw = origin.is_private && origin.source_pile.is_some() && origin.hand_zone.is_none();
        if let Some(bag) = origin.source_pile.filter(|pile| is_secret_draw && self.can_return_to_bag(id, *pile)) {
            self.end_pile_inspections(bag, None);
            let data = self.destroy_entity(ActorId::HOST, id, DestroyReason::Absorbed, Some(bag));
            return self.insert_into_bag(bag, data);
        }
        let is_card = self[id].kind().is_card_or_deck();
        if is_secret_draw && is_card {
            self.set_face_down(id, true);
        }
        // An item whose bag is gone can be concealed only in its holder's hand zone.
        let fallback_zone = self.seat_of(held.hand_id.actor).and_then(|seat| self.scene.find_hand_zone(seat));
        let hand_zone = origin.hand_zone.or(fallback_zone.map(|(zone, _)| zone).filter(|_| is_secret_draw && !is_card));
        self.remove_from_hold(id);
        let pose = if is_card { origin.pose.to_flat(self[id].data.face_down) } else { origin.pose };
        match hand_zone {
            Some(zone) => self.put_in_hand(id, zone),
            None => self.set_pose_and_stop(id, pose, Placement::ResolveOverlap),
        }
    }

    fn can_return_to_bag(&self, id: EntityId, pile: EntityId) -> bool {
        let is_bag = self.get(pile).is_some_and(|pile| pile.kind() == PieceKind::Bag);
        is_bag && self.check_pile_limits(id, pile).is_ok()
    }

    /// Returns the held pieces to their origins without a drop event, after a release was rejected.
    pub fn revert_hold(&mut self, hand_id: HandId) {
        let pieces = self.held_pieces(hand_id).to_vec();
        for id in pieces {
            self.restore_grab_origin(id);
        }
    }

    /// Returns the held pieces to their origins and emits drop events. Nothing is lost or revealed.
    pub fn cancel_hold(&mut self, hand_id: HandId) -> RuleResult {
        for id in self.holds.get(&hand_id).ok_or(RuleError::NotHolding)?.pieces.clone() {
            self.restore_grab_origin(id);
            if self.get(id).is_some() {
                self.emit_event(EventName::Dropped, id, hand_id.actor, EventPayload::None);
            }
        }
        Ok(())
    }
}
