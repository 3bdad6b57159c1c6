//! The one place that decides who may do what to which piece.
//!
//! A request is first resolved to an [`Authorization`]: every piece that it reads or changes, each with its kind of
//! [`Access`]. A piece enters that list only through [`Table::authorize_piece`], which checks reach, locks, ownership and
//! the search policy. The host asks the scripts' vetoes about the same list. The rules then take the `Authorization` in
//! place of an actor, and touch no other piece.

use crate::table::{
    AccessPolicy, Action, ActorId, Entity, EntityId, Permission, PieceKind, PlayerRole, RuleError, RuleResult, Seat,
    Table, Zone,
};

/// What a request does to one piece.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    /// The action is applied to it.
    Action(Action),
    /// The action moves it because it rests on, or is attached to, the action's piece.
    MovedByAction(Action),
    /// A `combine` merges the action's piece into it.
    CombineTarget,
    /// A hand takes one item out of it. It is a bag, and may be locked.
    TakeFromBag,
    /// A hand takes it.
    PickUp,
    /// It rests on, or is attached to, a piece that a hand takes.
    Carry,
    /// A hand releases it. `target` is the piece that it would join or displace, and `zone` an index into the zones.
    Drop { target: Option<EntityId>, zone: Option<usize> },
    /// A released piece joins it, or is mounted on it.
    Receive,
    /// A released piece takes its snap point.
    Displace,
    /// Its counter or its visibility changes.
    Edit,
    /// It is only named, as by a click.
    Refer,
}

/// One entry of an [`Authorization`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AffectedPiece {
    pub id: EntityId,
    pub access: Access,
}

/// Proof that `actor` may play, and may access each of the pieces. It is valid until the table next changes.
#[derive(Debug)]
pub struct Authorization {
    actor: ActorId,
    pieces: Vec<AffectedPiece>,
}

impl Authorization {
    pub fn actor(&self) -> ActorId {
        self.actor
    }

    /// Returns the affected pieces. The piece that the request names is first.
    pub fn pieces(&self) -> &[AffectedPiece] {
        &self.pieces
    }

    /// Iterates over the ids of the pieces with `access`, in order.
    pub(super) fn filter_ids(&self, access: Access) -> impl Iterator<Item = EntityId> {
        self.pieces.iter().filter(move |piece| piece.access == access).map(|piece| piece.id)
    }
}

impl Table {
    /// Returns an authorization with no pieces. Rejects an unknown actor and a frozen player, but not a spectator.
    pub fn authorize_participant(&self, actor: ActorId) -> RuleResult<Authorization> {
        match self.players.get(&actor) {
            None if actor != ActorId::HOST => Err(RuleError::NoSuchPlayer),
            Some(player) if player.frozen => Err(RuleError::PlayerFrozen),
            _ => Ok(Authorization { actor, pieces: Vec::new() }),
        }
    }

    /// Like [`Self::authorize_participant`], but also rejects a spectator unless they may play without a seat.
    pub fn authorize_player(&self, actor: ActorId) -> RuleResult<Authorization> {
        let authorization = self.authorize_participant(actor)?;
        let is_spectator = self.players.get(&actor).is_some_and(|player| player.role == PlayerRole::Spectator);
        if is_spectator && !self.permissions.contains(&Permission::PlayWithoutSeat) {
            return Err(RuleError::SpectatorNotAllowed);
        }
        Ok(authorization)
    }

    /// Adds the piece `id` to `authorization`, if its actor may have `access` to it.
    pub fn authorize_piece(&self, authorization: &mut Authorization, id: EntityId, access: Access) -> RuleResult {
        self.check_piece(authorization.actor, id, access)?;
        authorization.pieces.push(AffectedPiece { id, access });
        Ok(())
    }

    /// Like [`Self::authorize_piece`], for a piece that the request skips if access is denied. Returns whether it was added.
    pub(super) fn authorize_optional_piece(
        &self,
        authorization: &mut Authorization,
        id: EntityId,
        access: Access,
    ) -> bool {
        self.authorize_piece(authorization, id, access).is_ok()
    }

    /// Checks that `actor` may have `access` to the piece `id`.
    pub(super) fn check_piece(&self, actor: ActorId, id: EntityId, access: Access) -> RuleResult {
        let entity = self.get(id).ok_or(RuleError::NoSuchPiece)?;
        self.check_reach(actor, entity)?;
        match access {
            Access::Action(action) => self.check_action(actor, entity, action),
            Access::CombineTarget | Access::PickUp | Access::Displace if entity.locked => Err(RuleError::Locked),
            Access::Drop { .. } | Access::Refer => Ok(()),
            _ => self.check_ownership(actor, entity),
        }
    }

    /// Returns whether a motion that `actor` caused may move the piece `id`.
    pub fn may_displace(&self, actor: ActorId, id: EntityId) -> bool {
        self.check_piece(actor, id, Access::Carry).is_ok()
    }

    /// Whether `actor` is the authority or the person who hosts.
    pub fn is_host(&self, actor: ActorId) -> bool {
        actor == ActorId::HOST || self.players.get(&actor).is_some_and(|player| player.is_host)
    }

    /// Rejects a piece that another player holds, that is in another seat's hand, or whose zone excludes `actor`. A
    /// piece behind another seat's screen is reported as missing.
    fn check_reach(&self, actor: ActorId, entity: &Entity) -> RuleResult {
        if actor == ActorId::HOST {
            return Ok(());
        }
        let seat = self.seat_of(actor);
        if self.find_screening_seat(entity).is_some_and(|screen| Some(screen) != seat) {
            return Err(RuleError::NoSuchPiece);
        }
        if let Some(holder) = entity.holder() {
            return (holder == actor).ok_or(RuleError::HeldByOtherPlayer);
        }
        let hand_owner = entity.hand_zone.and_then(|zone| self.scene.zones[zone].owner);
        if let Some(hand_owner) = hand_owner.filter(|hand_owner| Some(*hand_owner) != seat) {
            return Err(RuleError::OwnedBySeat(hand_owner));
        }
        let denying_zone = self
            .zones_of(entity)
            .find(|zone| !zone.is_hand() && !self.is_allowed_by_policy(&zone.interaction_policy, zone.owner, actor));
        match denying_zone {
            Some(Zone { interaction_policy: AccessPolicy::Owner, owner: Some(owner), .. }) => {
                Err(RuleError::OwnedBySeat(*owner))
            }
            Some(_) => Err(RuleError::AccessDenied),
            None => Ok(()),
        }
    }

    /// Rejects a guest's use of a piece that belongs to another seat, if a player occupies or has reserved that seat.
    fn check_ownership(&self, actor: ActorId, entity: &Entity) -> RuleResult {
        let Some(owner) = entity.owner.filter(|owner| Some(*owner) != self.seat_of(actor)) else { return Ok(()) };
        let is_allowed = entity.holder() == Some(actor)
            || self.is_host(actor)
            || self.permissions.contains(&Permission::MoveOthersPieces)
            || !self.is_seat_claimed(owner);
        is_allowed.ok_or(RuleError::OwnedBySeat(owner))
    }

    fn check_action(&self, actor: ActorId, entity: &Entity, action: Action) -> RuleResult {
        use Action::{
            Deal, Delete, Draw, Peek, Press, RevealTeamA, RevealTeamB, Search, SearchClose, SearchPull, Shuffle, Split,
        };
        let kind = entity.kind();
        if self.is_host(actor) {
            action.check_lock(entity.locked)?;
        } else {
            action.check_applicable(kind, entity.locked, entity.data.item_count())?;
        }
        // These actions are meaningless on other kinds, so even a host is refused.
        let requires_kind =
            matches!(action, Shuffle | Press | Draw | Deal | Split | Peek | Search | SearchPull | SearchClose);
        if requires_kind && !action.descriptor().piece_kinds.contains(&kind) {
            return Err(RuleError::WrongKind(action, kind));
        }
        if action == Press {
            let is_allowed = self.is_allowed_by_policy(&entity.data.definition.access_policy, entity.owner, actor);
            return is_allowed.ok_or(RuleError::AccessDenied);
        }
        if action == Delete {
            self.check_permission(actor, Permission::DeletePieces)?;
        }
        let reads_contents = matches!(action, Peek | Search | SearchPull)
            || (matches!(action, RevealTeamA | RevealTeamB) && kind == PieceKind::Deck);
        if reads_contents {
            self.check_search_policy(actor, entity)?;
        }
        // A search policy that names the actor's seat grants what ownership would refuse.
        let is_granted = matches!(action, Peek | Search | SearchPull | SearchClose)
            && matches!(entity.data.definition.access_policy, AccessPolicy::Seats(_));
        if is_granted { Ok(()) } else { self.check_ownership(actor, entity) }
    }

    /// Checks that the policies of `pile` and of its zones let `actor` see its items.
    pub(super) fn check_search_policy(&self, actor: ActorId, pile: &Entity) -> RuleResult {
        let owner = pile.owner.or(self.zones_of(pile).find_map(|zone| zone.owner));
        let is_allowed = self.is_allowed_by_policy(&pile.data.definition.access_policy, owner, actor)
            && self.zones_of(pile).all(|zone| self.is_allowed_by_policy(&zone.search_policy, zone.owner, actor));
        is_allowed.ok_or(RuleError::SearchDenied)
    }

    /// Returns whether `policy` admits `actor` to a piece or zone that belongs to `owner`.
    pub(super) fn is_allowed_by_policy(&self, policy: &AccessPolicy, owner: Option<Seat>, actor: ActorId) -> bool {
        let seat = self.seat_of(actor);
        actor == ActorId::HOST
            || match policy {
                AccessPolicy::Anyone => true,
                AccessPolicy::Owner => owner.is_some() && owner == seat,
                AccessPolicy::Host => self.is_host(actor),
                AccessPolicy::Seats(seats) => seat.is_some_and(|seat| seats.contains(&seat)),
                AccessPolicy::Nobody => false,
            }
    }
}
