//! Peeking at and searching piles. Each actor has at most one [`PileInspection`], which `visibility` reads to show them
//! the items.

use crate::table::interaction::PileInspection;
use crate::table::{
    Access, Action, ActorId, EntityId, InspectionMode, InvalidValue, PieceData, PieceKind, RuleError, RuleResult, Table,
};

impl Table {
    pub(super) fn peek_pile(&mut self, actor: ActorId, pile: EntityId, count: u32) -> RuleResult {
        if count == 0 {
            return Err(RuleError::InvalidNumber(InvalidValue::Count));
        }
        let visible_count = count.min(self[pile].data.item_count()) as usize;
        if visible_count == 0 {
            return Err(RuleError::PileEmpty);
        }
        self.log_action(actor, &format!("peeked at the top {visible_count} of"), pile);
        self.begin_inspection(actor, PileInspection { pile, mode: InspectionMode::Peek, visible_count });
        Ok(())
    }

    pub(super) fn search_pile(&mut self, actor: ActorId, pile: EntityId) {
        self.log_action(actor, &format!("is searching the {} items of", self[pile].data.item_count()), pile);
        self.begin_inspection(actor, PileInspection { pile, mode: InspectionMode::Search, visible_count: usize::MAX });
    }

    /// Replaces the actor's inspection. Searching the pile that is already open does not end it, so it is not shuffled.
    fn begin_inspection(&mut self, actor: ActorId, inspection: PileInspection) {
        let is_reopened =
            |current: &PileInspection| current.pile == inspection.pile && inspection.mode == InspectionMode::Search;
        if !self.inspections.get(&actor).is_some_and(is_reopened) {
            self.end_inspection(actor);
        }
        self.secret_disclosed = true;
        self.journal.changed.insert(inspection.pile);
        self.inspections.insert(actor, inspection);
    }

    /// Returns the index, for [`Self::take_item`], of the item `card_id` in a pile that `actor` is searching.
    pub(super) fn find_searched_item(
        &self,
        actor: ActorId,
        pile: EntityId,
        card_id: Option<&str>,
    ) -> RuleResult<usize> {
        let current = self.inspections.get(&actor);
        if !current.is_some_and(|current| current.pile == pile && current.mode == InspectionMode::Search) {
            return Err(RuleError::NotSearching);
        }
        let PieceData { contents, infinite_items, .. } = &self[pile].data;
        let is_requested =
            |item: &PieceData| Some(&**item.card.as_ref().map_or(&item.definition.label, |card| &card.id)) == card_id;
        let find_infinite_item = || infinite_items.iter().position(is_requested).map(|index| contents.len() + index);
        contents.iter().rposition(is_requested).or_else(find_infinite_item).ok_or(RuleError::NoSuchCard)
    }

    pub(super) fn close_inspection(&mut self, actor: ActorId, pile: EntityId) -> RuleResult {
        if self.inspections.get(&actor).is_none_or(|current| current.pile != pile) {
            return Err(RuleError::NotSearching);
        }
        self.end_inspection(actor);
        Ok(())
    }

    /// Ends the actor's inspection, if any. However a search ends, a deck is shuffled unless it keeps its order.
    pub(super) fn end_inspection(&mut self, actor: ActorId) {
        let Some(PileInspection { pile, mode, .. }) = self.inspections.remove(&actor) else { return };
        self.journal.changed.insert(pile);
        if mode == InspectionMode::Search {
            let shuffles = self[pile].kind() == PieceKind::Deck && !self[pile].data.definition.keep_order_after_search;
            let verb = if shuffles { "finished searching and shuffled" } else { "finished searching" };
            self.log_action(actor, verb, pile);
            if shuffles {
                self.shuffle_deck(actor, pile);
            }
        }
    }

    /// Ends every inspection of `pile` but that of `exempt_actor`. Call it before items enter or leave the pile, or its
    /// searchers would learn which they are.
    pub(super) fn end_pile_inspections(&mut self, pile: EntityId, exempt_actor: Option<ActorId>) {
        let is_search_continuing = exempt_actor
            .and_then(|actor| self.inspections.get(&actor))
            .is_some_and(|current| current.pile == pile && current.mode == InspectionMode::Search);
        let others =
            self.inspections.iter().filter(|(actor, current)| current.pile == pile && Some(**actor) != exempt_actor);
        for actor in others.map(|(actor, _)| *actor).collect::<Vec<_>>() {
            if is_search_continuing {
                // The deck is shuffled when the remaining search ends.
                self.inspections.remove(&actor);
                self.journal.changed.insert(pile);
            } else {
                self.end_inspection(actor);
            }
        }
    }

    /// Ends each inspection that its actor could no longer begin, as after another player has picked the pile up.
    pub fn end_unauthorized_inspections(&mut self) {
        let is_unauthorized = |(actor, current): &(&ActorId, &PileInspection)| {
            self.authorize_player(**actor).is_err()
                || self.check_piece(**actor, current.pile, Access::Action(Action::Search)).is_err()
        };
        for actor in self.inspections.iter().filter(is_unauthorized).map(|(actor, _)| *actor).collect::<Vec<_>>() {
            self.end_inspection(actor);
        }
    }

    /// Ends all peeks at `pile`. A peek covers the cards that were on top, so it must end when the pile changes.
    pub(super) fn invalidate_peeks(&mut self, pile: EntityId) {
        self.inspections.retain(|_, current| current.pile != pile || current.mode == InspectionMode::Search);
    }
}
