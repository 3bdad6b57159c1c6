//! Operations on decks and bags: draw, deal, split, combine and shuffle.
//!
//! Contents change through `edit_pile`, which keeps a deck's pose consistent with them. After cards are removed,
//! `collapse_deck` replaces a deck that has fewer than two.

use crate::table::{
    Access, ActorId, DestroyReason, Entity, EntityId, EventName, EventPayload, ItemList, MAX_NESTING_DEPTH,
    MAX_PILE_ITEMS, PieceData, PieceKind, Placement, Pose, RuleError, RuleResult, SoundAction, Table, flat_rotation,
};
use glam::{Vec3, Vec3Swizzles, vec2};
use rand::RngExt;
use rand::seq::SliceRandom;

impl Table {
    /// Applies `edit` to the contents of the pile `id`, then updates a deck's height and facing to match, and ends
    /// peeks at it.
    pub(super) fn edit_pile<T>(&mut self, id: EntityId, edit: impl FnOnce(&mut ItemList<PieceData>) -> T) -> T {
        let entity = self.edit_entity(id);
        let height = entity.size().y;
        let was_face_down = entity.data.face_down;
        let result = edit(&mut entity.data.contents);
        if entity.kind() == PieceKind::Deck {
            entity.data.face_down = entity.data.contents.last().map_or(was_face_down, |top| top.face_down);
            // A team was shown the card that was on top, not whichever comes next.
            entity.revealed_to = None;
            let mut pose = entity.pose;
            pose.position.y += (entity.size().y - height) / 2.0;
            if entity.data.face_down != was_face_down {
                let half_turn = Pose::new(Vec3::ZERO, flat_rotation(0.0, true));
                pose = pose * half_turn;
                if let Some((held, _)) = &mut entity.held {
                    held.offset = held.offset * half_turn;
                }
            }
            self.set_pose_and_stop(id, pose, Placement::Exact);
        }
        self.invalidate_peeks(id);
        result
    }

    /// Removes the item at `index` from the bottom, where indices past the contents select a copy of an infinite item.
    /// If `index` is `None`, takes a deck's top card or a random item of a bag.
    pub(super) fn take_item(&mut self, id: EntityId, index: Option<usize>) -> PieceData {
        let pile = self[id].data.clone();
        let finite_count = pile.contents.len();
        let is_bag = pile.definition.appearance.kind == PieceKind::Bag;
        let index = index.unwrap_or_else(|| match finite_count {
            0 => self.shuffle_rng.random_range(0..pile.infinite_items.len()),
            _ if is_bag => self.shuffle_rng.random_range(0..finite_count),
            _ => finite_count - 1,
        });
        self.secret_disclosed = true;
        self.emit_sound(SoundAction::Withdraw, id, 0.5);
        if index >= finite_count {
            return pile.infinite_items[index - finite_count].clone();
        }
        self.edit_pile(id, |items| items.remove(index))
    }

    /// Checks that the pile is not empty, and that the table can take `new_pieces` and the card that a deck may
    /// collapse into.
    pub(super) fn check_can_draw(&self, id: EntityId, new_pieces: usize) -> RuleResult {
        self.check_copy_capacity(id, new_pieces)?;
        if self[id].data.item_count() == 0 { Err(RuleError::PileEmpty) } else { self.check_capacity(new_pieces + 1) }
    }

    /// Builds an entity for `data` at `position`, with the yaw of `pile`.
    pub(super) fn build_drawn_entity(&self, pile: EntityId, data: PieceData, position: Vec3) -> Entity {
        let rotation = flat_rotation(self[pile].pose.yaw(), data.face_down);
        Entity::new(data, Pose::new(position, rotation))
    }

    pub(super) fn create_drawn_entity(&mut self, actor: ActorId, pile: EntityId, entity: Entity) -> EntityId {
        let id = self.create_entity(actor, entity, Placement::SnapToSurface);
        self.emit_event(EventName::CardDrawn, id, actor, EventPayload::Container(pile));
        id
    }

    /// Builds an entity for `data` to the right of `pile`, or to its left if the right is off the table.
    fn build_entity_beside(&self, pile: EntityId, data: PieceData) -> Entity {
        let source = &self[pile];
        let size = data.definition.appearance.size_for_count(data.item_count());
        let gap = (source.size().x + size.x) / 2.0 + 0.015;
        let [right, left] = [gap, -gap].map(|x| source.footprint().transform_point(vec2(x, 0.0)));
        let point = if self.scene.surface.signed_distance(right) < -size.x / 2.0 { right } else { left };
        let position = Vec3::new(point.x, source.pose.position.y + (source.size().y + size.y) / 2.0, point.y);
        self.build_drawn_entity(pile, data, position)
    }

    pub(super) fn draw_beside_pile(
        &mut self,
        actor: ActorId,
        pile: EntityId,
        index: Option<usize>,
    ) -> RuleResult<EntityId> {
        self.check_can_draw(pile, 1)?;
        self.end_pile_inspections(pile, Some(actor));
        self.log_action(actor, if index.is_some() { "took one item from" } else { "drew from" }, pile);
        let data = self.take_item(pile, index);
        let entity = self.build_entity_beside(pile, data);
        // An item drawn from a pile in a hand zone stays in that zone; otherwise it would be revealed.
        let hand_zone = self[pile].hand_zone;
        let id = self.create_drawn_entity(actor, pile, Entity { hand_zone, ..entity });
        match hand_zone {
            Some(zone) => self.put_in_hand(id, zone),
            None => self.update_regions(id),
        }
        self.collapse_deck(actor, pile);
        Ok(id)
    }

    /// Deals one item to each occupied seat whose hand zone is not full, until the pile is empty.
    pub(super) fn deal_to_hands(&mut self, actor: ActorId, pile: EntityId) -> RuleResult {
        let hand_zones = self.occupied_seats().filter_map(|seat| self.scene.find_hand_zone(seat)).map(|(zone, _)| zone);
        let hand_zones: Vec<usize> = hand_zones.filter(|zone| self.has_zone_capacity(*zone)).collect();
        self.check_can_draw(pile, hand_zones.len())?;
        if hand_zones.is_empty() {
            return Err(RuleError::NoDealRecipient);
        }
        self.end_pile_inspections(pile, None);
        self.log_action(actor, "dealt from", pile);
        for zone in hand_zones {
            if self[pile].data.item_count() == 0 {
                break;
            }
            let data = self.take_item(pile, None);
            let entity = self.build_drawn_entity(pile, data, self[pile].pose.position);
            let id = self.create_drawn_entity(actor, pile, Entity { hand_zone: Some(zone), ..entity });
            self.put_in_hand(id, zone);
        }
        self.collapse_deck(actor, pile);
        Ok(())
    }

    /// Removes the top `count` cards, and returns them as a deck, or as a card if `count` is 1.
    pub(super) fn take_top_cards(&mut self, deck: EntityId, count: usize) -> PieceData {
        self.emit_sound(SoundAction::Withdraw, deck, 0.5);
        let mut cards = self.edit_pile(deck, |cards| cards.split_off(cards.len() - count));
        self.secret_disclosed |= !self[deck].data.face_down;
        match cards.len() {
            1 => cards.remove(0),
            _ => PieceData { face_down: cards[count - 1].face_down, contents: cards.into(), ..self[deck].data.clone() },
        }
    }

    pub(super) fn split_deck(&mut self, actor: ActorId, deck: EntityId) -> RuleResult {
        let count = self[deck].data.contents.len();
        if count < 2 {
            return Err(RuleError::TooFewCards);
        }
        self.check_capacity(2)?;
        self.end_pile_inspections(deck, None);
        self.log_action(actor, "split", deck);
        let half = self.take_top_cards(deck, count / 2);
        let hand_zone = self[deck].hand_zone;
        let owner = self[deck].owner;
        let id = self.create_entity(
            actor,
            Entity { hand_zone, owner, ..self.build_entity_beside(deck, half) },
            Placement::SnapToSurface,
        );
        match hand_zone {
            Some(zone) => self.put_in_hand(id, zone),
            None => self.update_regions(id),
        }
        self.collapse_deck(actor, deck);
        Ok(())
    }

    /// Destroys an empty deck, and replaces a deck of one card with that card.
    pub(super) fn collapse_deck(&mut self, actor: ActorId, id: EntityId) {
        let deck = self[id].clone();
        match deck.data.contents.last() {
            _ if deck.kind() != PieceKind::Deck || deck.data.contents.len() > 1 => {}
            None => {
                self.destroy_entity(actor, id, DestroyReason::Depleted, None);
            }
            Some(last) => {
                let Entity { pose, owner, hand_zone, held, .. } = deck;
                let card = Entity { owner, hand_zone, held, ..Entity::new(last.clone(), pose) };
                let card = self.create_entity(actor, card, Placement::Exact);
                if let Some(hold) = held.and_then(|(held, _)| self.holds.get_mut(&held.hand_id)) {
                    hold.pieces.push(card);
                }
                self.destroy_entity(actor, id, DestroyReason::Converted, None);
                self.update_regions(card);
            }
        }
    }

    /// Checks that `actor` may merge `id` into `target`.
    pub(super) fn check_combine(&self, actor: ActorId, id: EntityId, target: EntityId) -> RuleResult {
        let piece = &self[id];
        self.check_piece(actor, target, Access::CombineTarget)?;
        let destination = &self[target];
        let both_cards = piece.kind().is_card_or_deck() && destination.kind().is_card_or_deck();
        if id == target
            || (destination.held.is_some() && !destination.data.definition.is_dice_cup)
            || !(both_cards || destination.kind() == PieceKind::Bag)
        {
            return Err(RuleError::NoCombineTarget);
        }
        // A deck's cards take the policy of the deck that they join, which must not open them to more players.
        let policy = &piece.data.definition.access_policy;
        if piece.kind() == PieceKind::Deck
            && destination.kind() == PieceKind::Deck
            && *policy != destination.data.definition.access_policy
            && !self.is_allowed_by_policy(policy, piece.owner, actor)
        {
            return Err(RuleError::SearchDenied);
        }
        self.check_pile_limits(id, target)
    }

    /// Checks that the deck, card or bag `target` can take the piece `id`.
    pub(super) fn check_pile_limits(&self, id: EntityId, target: EntityId) -> RuleResult {
        let piece = &self[id];
        let destination = &self[target];
        let added = if destination.kind().is_card_or_deck() { piece.data.item_count() } else { 1 };
        let fits = (destination.data.item_count() + added) as usize <= MAX_PILE_ITEMS
            && piece.data.nesting_depth() < MAX_NESTING_DEPTH;
        fits.ok_or(RuleError::PileLimitExceeded)
    }

    /// Returns `target` if it is valid. If it is `None`, returns the nearest card or deck with the same `hand_zone` as
    /// `id`.
    pub(super) fn find_combine_target(
        &self,
        actor: ActorId,
        id: EntityId,
        target: Option<EntityId>,
    ) -> RuleResult<EntityId> {
        let piece = &self[id];
        let distance = |other: &Entity| other.pose.position.xz().distance_squared(piece.pose.position.xz());
        let nearest = || {
            self.entities()
                .filter(|other| other.kind().is_card_or_deck() && other.hand_zone == piece.hand_zone)
                .filter(|other| self.check_combine(actor, id, other.id).is_ok())
                .min_by(|a, b| distance(a).total_cmp(&distance(b)))
                .map(|other| other.id)
        };
        let target = target.or_else(nearest).ok_or(RuleError::NoCombineTarget)?;
        self.check_combine(actor, id, target)?;
        Ok(target)
    }

    /// Puts `id` on top of `target`, or beneath it if `under`, or into it if it is a bag.
    pub(super) fn combine_pieces(&mut self, actor: ActorId, id: EntityId, target: EntityId, under: bool) {
        self.end_pile_inspections(id, None);
        if self[id].kind() == PieceKind::Deck || !self.is_public(&self[id]) {
            self.end_pile_inspections(target, Some(actor));
        }
        let piece = self[id].clone();
        let destination = self[target].clone();
        let preposition = match destination.kind() {
            PieceKind::Bag => "into",
            _ if under => "under",
            _ => "on",
        };
        self.log_action(actor, &format!("put {} {preposition}", self.describe_piece(id)), target);
        if destination.kind() == PieceKind::Bag {
            let data = self.destroy_entity(actor, id, DestroyReason::Absorbed, Some(target));
            self.insert_into_bag(target, data);
            return self.emit_sound(SoundAction::Place, target, 0.4);
        }
        let cards = |entity: &Entity| match entity.kind() {
            PieceKind::Deck => entity.data.contents.to_vec(),
            _ => vec![entity.data.clone()],
        };
        let merged =
            if under { [cards(&piece), cards(&destination)] } else { [cards(&destination), cards(&piece)] }.concat();
        let existing =
            [&destination, &piece].into_iter().find(|entity| entity.kind() == PieceKind::Deck).map(|deck| deck.id);
        let survivor = existing.unwrap_or_else(|| {
            self.insert_entity(
                Entity::new(PieceData::new(destination.data.definition.to_deck_definition()), destination.pose),
                Placement::Exact,
            )
        });
        for absorbed in [id, target].into_iter().filter(|absorbed| *absorbed != survivor) {
            self.destroy_entity(actor, absorbed, DestroyReason::Absorbed, Some(survivor));
        }
        self.remove_from_hold(survivor);
        self.edit_pile(survivor, |cards| *cards = merged.into());
        let deck = self.edit_entity(survivor);
        deck.hand_zone = destination.hand_zone;
        deck.owner = destination.owner;
        let mut pose = destination.pose.to_flat(deck.data.face_down);
        pose.position.y += (deck.size().y - destination.size().y) / 2.0;
        if existing.is_none() {
            self.emit_event(EventName::Created, survivor, actor, EventPayload::None);
        }
        self.set_pose_and_stop(survivor, pose, Placement::Exact);
        self.emit_sound(SoundAction::ReturnToBox, survivor, 0.5);
    }

    /// Adds `data` to `bag`, unless the bag has an infinite supply of it.
    pub(super) fn insert_into_bag(&mut self, bag: EntityId, data: PieceData) {
        if !self[bag].data.infinite_items.contains(&data) {
            self.edit_pile(bag, |items| items.push(data));
        }
    }

    /// Shuffles the deck. If any card is face down, all are turned face down, so that no card can be tracked.
    pub(super) fn shuffle_deck(&mut self, actor: ActorId, id: EntityId) {
        let mut cards = self[id].data.contents.to_vec();
        cards.shuffle(&mut self.shuffle_rng);
        let face_down = cards.iter().any(|card| card.face_down);
        for card in &mut cards {
            card.face_down = face_down;
        }
        self.edit_pile(id, |pile| *pile = cards.into());
        // Whoever was searching it would otherwise read the new order.
        self.inspections.retain(|_, inspection| inspection.pile != id);
        self.emit_sound(SoundAction::Shuffle, id, 0.6);
        self.emit_event(EventName::Shuffled, id, actor, EventPayload::None);
    }
}
