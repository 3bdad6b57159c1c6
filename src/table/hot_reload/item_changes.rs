//! Applies the item changes of a [`PackDiff`] to a game in progress, wherever the items are now.
//!
//! A piece does not record where it came from, so each played piece claims an authored item that equals it. A piece
//! that finds none was made in play, and is never removed. Copies of a card are interchangeable: when their count
//! falls, those that are still in their deck go first, and those in hands go last.

use super::pack_diff::PackDiff;
use crate::table::{Entity, Game, PieceComparer, PieceData, PieceKey, PieceKind};
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, VecDeque};

pub(super) struct ItemChanges<'a> {
    /// The played entities that remain, with their items updated.
    pub entities: Vec<Entity>,
    /// The items to add, from the bottom up, by the name of their entity in the new version.
    pub additions: BTreeMap<&'a str, Vec<PieceData>>,
}

/// Where a played piece is, in the order in which copies are removed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Location {
    AuthoredContainer,
    OtherContainer,
    Table,
    Hand,
}

/// A played piece that may be an authored item.
struct Instance<'a> {
    data: &'a PieceData,
    key: PieceKey,
    location: Location,
    /// The name of the authored entity that directly contains the piece, or that it is.
    container_name: Option<&'a str>,
    /// The index of the old item that the piece has claimed.
    old_index: Option<usize>,
}

#[derive(Clone, Copy)]
enum Change {
    Keep,
    Update { old_index: usize, new_index: usize },
    Remove,
}

/// Returns whether `entity` is merged as an entity, so that only its contents are items.
fn is_authored_entity(entity: &Entity, diff: &PackDiff) -> bool {
    diff.find_old_entity(entity).is_some()
        && (entity.kind() != PieceKind::Card || diff.successors.contains_key(&*entity.name))
}

/// Lists the instances in pre-order, which is the order in which [`ChangeApplier`] visits them.
fn list_instances<'a>(played: &'a Game, diff: &PackDiff, comparer: &mut PieceComparer) -> Vec<Instance<'a>> {
    let mut instances = Vec::new();
    for entity in played.entities() {
        let is_in_hand = entity.held.is_some() || entity.is_in_private_area();
        let authored_name = diff.find_old_entity(entity).map(|_| &*entity.name);
        let item_location = if is_in_hand { Location::Hand } else { Location::OtherContainer };
        let mut pending: Vec<_> = if is_authored_entity(entity, diff) {
            entity.data.contents.iter().rev().map(|item| (item, item_location, authored_name)).collect()
        } else if is_in_hand {
            vec![(&entity.data, Location::Hand, None)]
        } else {
            vec![(&entity.data, Location::Table, authored_name)]
        };
        while let Some((data, location, container_name)) = pending.pop() {
            instances.push(Instance {
                data,
                key: comparer.compute_key(data),
                location,
                container_name,
                old_index: None,
            });
            pending.extend(data.contents.iter().rev().map(|item| (item, item_location, None)));
        }
    }
    instances
}

/// Sets the `old_index` of each instance that equals an unclaimed old item.
fn claim_old_items(instances: &mut [Instance], diff: &PackDiff) {
    // Items that remain come last, so that they are popped first.
    let mut old_indices: Vec<usize> = (0..diff.old_items.len()).rev().collect();
    old_indices.sort_by_key(|index| diff.new_indices[*index].is_some());
    let mut by_container: HashMap<(&str, &PieceKey), Vec<usize>> = HashMap::new();
    for &index in &old_indices {
        let item = &diff.old_items[index];
        by_container.entry((item.container_name, &item.key)).or_default().push(index);
    }
    let mut is_claimed = vec![false; old_indices.len()];
    let claims: Vec<Option<usize>> = instances
        .iter()
        .map(|instance| by_container.get_mut(&(instance.container_name?, &instance.key))?.pop())
        .collect();
    for (instance, claim) in instances.iter_mut().zip(claims) {
        if let Some(index) = claim {
            is_claimed[index] = true;
            instance.old_index = claim;
            instance.location = Location::AuthoredContainer;
        }
    }
    let mut by_key: HashMap<&PieceKey, Vec<usize>> = HashMap::new();
    for index in old_indices.into_iter().filter(|index| !is_claimed[*index]) {
        by_key.entry(&diff.old_items[index].key).or_default().push(index);
    }
    let mut others: Vec<_> = instances.iter_mut().filter(|instance| instance.old_index.is_none()).collect();
    others.sort_by_key(|instance| Reverse(instance.location));
    for instance in others {
        instance.old_index = by_key.get_mut(&instance.key).and_then(Vec::pop);
    }
}

/// The interchangeable copies of one item of one container.
#[derive(Default)]
struct CopyGroup {
    /// The indices of the new items that the copies became.
    new_indices: Vec<usize>,
    /// The index of each instance, and that of the old item that it claimed.
    claims: Vec<(usize, usize)>,
}

fn group_copies(instances: &[Instance], diff: &PackDiff) -> Vec<CopyGroup> {
    let get_group_key = |old_index: usize| {
        let item = &diff.old_items[old_index];
        (item.container_name, item.key.definition_index, &item.face)
    };
    let mut groups: HashMap<_, CopyGroup> = HashMap::new();
    for (old_index, new_index) in diff.new_indices.iter().enumerate() {
        groups.entry(get_group_key(old_index)).or_default().new_indices.extend(*new_index);
    }
    for (instance_index, instance) in instances.iter().enumerate() {
        if let Some(old_index) = instance.old_index {
            groups.entry(get_group_key(old_index)).or_default().claims.push((instance_index, old_index));
        }
    }
    groups.into_values().collect()
}

/// Returns whether `instance` goes when the old item at `old_index` has been removed.
fn is_removable(instance: &Instance, old_index: usize, diff: &PackDiff, comparer: &mut PieceComparer) -> bool {
    let old = &diff.old_items[old_index];
    let is_now_infinite =
        diff.successors.get(old.container_name).is_some_and(|bag| !bag.data.infinite_items.is_empty());
    // A die or a token outside its bag cannot be told from one that a player added.
    let is_identified = instance.data.card.is_some() && !is_now_infinite;
    (is_identified || instance.location == Location::AuthoredContainer)
        && comparer.are_lists_equal(&instance.data.contents, &old.data.contents)
}

/// Returns the change of each instance, and for each new item whether it must be added.
fn plan_changes(instances: &[Instance], diff: &PackDiff, comparer: &mut PieceComparer) -> (Vec<Change>, Vec<bool>) {
    let mut changes = vec![Change::Keep; instances.len()];
    let mut is_added = vec![true; diff.new_items.len()];
    for new_index in diff.new_indices.iter().flatten() {
        is_added[*new_index] = false;
    }
    let mut is_assigned = vec![false; diff.new_items.len()];
    for CopyGroup { new_indices, mut claims } in group_copies(instances, diff) {
        claims.sort_by_key(|(instance_index, old_index)| {
            (Reverse(instances[*instance_index].location), diff.new_indices[*old_index].is_none())
        });
        let (kept, removed) = claims.split_at(claims.len().min(new_indices.len()));
        for new_index in kept.iter().filter_map(|(_, old_index)| diff.new_indices[*old_index]) {
            is_assigned[new_index] = true;
        }
        let mut free_indices: VecDeque<usize> = new_indices.into_iter().filter(|index| !is_assigned[*index]).collect();
        for &(instance_index, old_index) in kept {
            let Some(new_index) = diff.new_indices[old_index].or_else(|| free_indices.pop_front()) else { continue };
            let instance = &instances[instance_index];
            is_added[new_index] = instance.location == Location::AuthoredContainer
                && diff.is_item_moved(old_index, new_index)
                && is_removable(instance, old_index, diff, comparer);
            changes[instance_index] =
                if is_added[new_index] { Change::Remove } else { Change::Update { old_index, new_index } };
        }
        for &(instance_index, old_index) in removed {
            if is_removable(&instances[instance_index], old_index, diff, comparer) {
                changes[instance_index] = Change::Remove;
            }
        }
    }
    (changes, is_added)
}

/// Visits the pieces in the order of [`list_instances`], and consumes one change for each.
struct ChangeApplier<'a, 'b> {
    changes: std::vec::IntoIter<Change>,
    diff: &'a PackDiff<'b>,
    comparer: &'a mut PieceComparer,
    change_count: usize,
}

impl ChangeApplier<'_, '_> {
    /// Returns `None` if `data` is removed.
    fn update_piece(&mut self, data: &PieceData) -> Option<PieceData> {
        let change = self.changes.next().unwrap_or(Change::Keep);
        let mut updated = self.update_contents(data);
        match change {
            Change::Keep => {}
            Change::Update { old_index, new_index } => {
                let old = &self.diff.old_items[old_index];
                let new = &self.diff.new_items[new_index];
                if !self.comparer.are_pieces_equal(old.data, new.data) {
                    self.change_count += 1;
                    updated.apply_edit(old.data, new.data);
                    updated.infinite_items = new.data.infinite_items.clone();
                    if self.comparer.are_lists_equal(&data.contents, &old.data.contents) {
                        updated.contents = new.data.contents.clone();
                    }
                }
            }
            Change::Remove => {
                self.change_count += 1;
                return None;
            }
        }
        let is_emptied_deck = data.definition.appearance.kind == PieceKind::Deck && updated.contents.is_empty();
        (!is_emptied_deck || data.contents.is_empty()).then_some(updated)
    }

    fn update_contents(&mut self, data: &PieceData) -> PieceData {
        let previous_count = self.change_count;
        let contents: Vec<PieceData> = data.contents.iter().filter_map(|item| self.update_piece(item)).collect();
        if self.change_count == previous_count {
            return data.clone();
        }
        let top_card = contents.last().filter(|_| data.definition.appearance.kind == PieceKind::Deck);
        let face_down = top_card.map_or(data.face_down, |card| card.face_down);
        PieceData { face_down, contents: contents.into(), ..data.clone() }
    }

    fn update_entity(&mut self, entity: &Entity) -> Option<Entity> {
        let previous_count = self.change_count;
        let data = if is_authored_entity(entity, self.diff) {
            self.update_contents(&entity.data)
        } else {
            self.update_piece(&entity.data)?
        };
        let pose =
            if data.face_down == entity.data.face_down { entity.pose } else { entity.pose.to_flat(data.face_down) };
        Some(Entity { data, pose, asleep: entity.asleep && self.change_count == previous_count, ..entity.clone() })
    }
}

pub(super) fn apply_item_changes<'a>(
    played: &Game,
    diff: &PackDiff<'a>,
    comparer: &mut PieceComparer,
) -> ItemChanges<'a> {
    let mut instances = list_instances(played, diff, comparer);
    claim_old_items(&mut instances, diff);
    let (changes, is_added) = plan_changes(&instances, diff, comparer);
    let mut applier = ChangeApplier { changes: changes.into_iter(), diff, comparer, change_count: 0 };
    let entities = played.entities().filter_map(|entity| applier.update_entity(entity)).collect();
    let mut additions: BTreeMap<&str, Vec<PieceData>> = BTreeMap::new();
    for (item, _) in diff.new_items.iter().zip(is_added).rev().filter(|(_, is_added)| *is_added) {
        additions.entry(item.container_name).or_default().push(item.data.clone());
    }
    ItemChanges { entities, additions }
}
