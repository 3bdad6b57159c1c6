//! [`PackDiff`] pairs the entities and the items of two versions of a pack, so that a piece that was renamed, edited or
//! moved to another container is not taken for one that was removed and one that was added.

use crate::table::{Entity, Game, ItemList, PieceComparer, PieceData, PieceKey, PieceKind, Sprite};
use indexmap::IndexMap;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::hash::Hash;
use std::sync::Arc;

/// How many candidates on each side of its own index a renamed item is compared with.
const RENAME_SEARCH_RADIUS: usize = 32;

/// What is printed on a piece, which all copies of a card have in common.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct ItemFace {
    kind: PieceKind,
    label: Arc<str>,
    image: Option<Sprite>,
    text: Option<Arc<str>>,
}

/// An item of a container of the pack, or a card that only one version has on the table.
pub(super) struct AuthoredItem<'a> {
    /// The name of the entity that contains the item, or that is the card.
    pub container_name: &'a str,
    pub data: &'a PieceData,
    pub key: PieceKey,
    pub face: ItemFace,
    /// The number of runs of equal labels above the item, which is its row in a card list.
    row_index: usize,
}

pub(super) struct PackDiff<'a> {
    old_entities: BTreeMap<&'a str, &'a Entity>,
    pub new_entities: BTreeMap<&'a str, &'a Entity>,
    /// The new version of each old entity that has one, by its old name.
    pub successors: BTreeMap<&'a str, &'a Entity>,
    /// Each container's items from the top.
    pub old_items: Vec<AuthoredItem<'a>>,
    pub new_items: Vec<AuthoredItem<'a>>,
    /// For each of `old_items`, its index in `new_items`, or `None` if it was removed.
    pub new_indices: Vec<Option<usize>>,
}

pub(super) fn index_entities(game: &Game) -> BTreeMap<&str, &Entity> {
    game.entities().map(|entity| (&*entity.name, entity)).collect()
}

/// Pairs the elements of two lists by index, in passes from the strictest key to the loosest.
struct Matching {
    new_indices: Vec<Option<usize>>,
    is_new_matched: Vec<bool>,
}

impl Matching {
    fn new(old_count: usize, new_count: usize) -> Self {
        Self { new_indices: vec![None; old_count], is_new_matched: vec![false; new_count] }
    }

    fn add_pair(&mut self, old_index: usize, new_index: usize) {
        self.new_indices[old_index] = Some(new_index);
        self.is_new_matched[new_index] = true;
    }

    fn list_unmatched_old(&self) -> Vec<usize> {
        (0..self.new_indices.len()).filter(|index| self.new_indices[*index].is_none()).collect()
    }

    fn list_unmatched_new(&self) -> Vec<usize> {
        (0..self.is_new_matched.len()).filter(|index| !self.is_new_matched[*index]).collect()
    }

    /// Pairs unmatched elements that have equal keys, in order. An element whose key is `None` is skipped.
    fn match_by_key<T, K: Eq + Hash>(&mut self, old: &[T], new: &[T], get_key: impl Fn(&T) -> Option<K>) {
        let mut candidates: HashMap<K, VecDeque<usize>> = HashMap::new();
        for new_index in self.list_unmatched_new() {
            if let Some(key) = get_key(&new[new_index]) {
                candidates.entry(key).or_default().push_back(new_index);
            }
        }
        for old_index in self.list_unmatched_old() {
            if let Some(new_index) = get_key(&old[old_index]).and_then(|key| candidates.get_mut(&key)?.pop_front()) {
                self.add_pair(old_index, new_index);
            }
        }
    }
}

/// Pairs entities by name. Of the rest, those with the same definition and position, and containers with the same top
/// or bottom item, have been renamed.
fn match_entities<'a>(
    before: &'a Game,
    after: &'a Game,
    comparer: &mut PieceComparer,
) -> BTreeMap<&'a str, &'a Entity> {
    let [old, new] = [before, after]
        .map(|game| game.entities().map(|entity| (entity, comparer.compute_key(&entity.data))).collect::<Vec<_>>());
    let mut matching = Matching::new(old.len(), new.len());
    // A container or a card cannot become another kind of piece in place, as that would discard cards.
    let get_category = |kind: PieceKind| (kind.is_container() || kind == PieceKind::Card).then_some(kind);
    matching.match_by_key(&old, &new, |(entity, _)| Some((entity.name.clone(), get_category(entity.kind()))));
    matching.match_by_key(&old, &new, |(entity, key)| {
        Some((key.clone(), entity.pose.position.to_array().map(f32::to_bits)))
    });
    for get_item in [ItemList::<PieceData>::last, ItemList::first] {
        matching.match_by_key(&old, &new, |(entity, _)| {
            Some((entity.kind(), get_item(&entity.data.contents)?.label().clone()))
        });
    }
    let pairs = old.iter().zip(matching.new_indices);
    pairs.filter_map(|((entity, _), new_index)| Some((&*entity.name, new[new_index?].0))).collect()
}

/// `is_paired` tells whether the other version has the entity of that name.
fn list_items<'a>(
    game: &'a Game,
    is_paired: impl Fn(&str) -> bool,
    comparer: &mut PieceComparer,
) -> Vec<AuthoredItem<'a>> {
    let mut items: Vec<AuthoredItem> = Vec::new();
    for entity in game.entities() {
        let loose_card = (entity.kind() == PieceKind::Card && !is_paired(&entity.name)).then_some(&entity.data);
        for data in entity.data.contents.iter().rev().chain(loose_card) {
            let card = data.card.as_deref();
            let face = ItemFace {
                kind: data.definition.appearance.kind,
                label: data.label().clone(),
                image: card.and_then(|card| card.face),
                text: card.and_then(|card| card.text.clone()),
            };
            let previous = items.last().filter(|item| item.container_name == &*entity.name);
            let row_index = previous.map_or(0, |item| item.row_index + usize::from(item.face.label != face.label));
            items.push(AuthoredItem {
                container_name: &entity.name,
                data,
                key: comparer.compute_key(data),
                face,
                row_index,
            });
        }
    }
    items
}

/// An item, with the name that its container has in the new version.
type LocatedItem<'a> = (Option<&'a str>, &'a AuthoredItem<'a>);

fn match_items(old: &[LocatedItem], new: &[LocatedItem]) -> Vec<Option<usize>> {
    let get_id = |item: &AuthoredItem| item.data.card.as_ref().map(|card| card.id.clone());
    let get_name = |item: &AuthoredItem| (item.face.kind, item.face.label.clone());
    let mut matching = Matching::new(old.len(), new.len());
    matching.match_by_key(old, new, |(container, item)| Some(((*container)?, item.key.clone())));
    matching.match_by_key(old, new, |(container, item)| Some(((*container)?, get_id(item), item.face.clone())));
    matching.match_by_key(old, new, |(container, item)| Some(((*container)?, item.face.clone())));
    matching.match_by_key(old, new, |(container, item)| Some(((*container)?, get_id(item)?)));
    matching.match_by_key(old, new, |(container, item)| Some(((*container)?, get_name(item))));
    matching.match_by_key(old, new, |(_, item)| get_id(item));
    matching.match_by_key(old, new, |(_, item)| Some(get_name(item)));
    match_renamed_items(&mut matching, old, new);
    matching.new_indices
}

/// The indices of a container's items, grouped by label.
type LabelGroups<'a> = IndexMap<&'a str, VecDeque<usize>>;

fn group_by_label<'a>(items: &[LocatedItem<'a>], indices: Vec<usize>) -> HashMap<&'a str, LabelGroups<'a>> {
    let mut groups: HashMap<&str, LabelGroups> = HashMap::new();
    for index in indices {
        if let (Some(container), item) = items[index] {
            groups.entry(container).or_default().entry(&*item.face.label).or_default().push_back(index);
        }
    }
    groups
}

/// Pairs the items whose label has left a container with items that it has gained, the likeliest pairs first.
fn match_renamed_items<'a>(matching: &mut Matching, old: &[LocatedItem<'a>], new: &[LocatedItem<'a>]) {
    let get_location = |(container, item): &LocatedItem<'a>| (*container, item.face.label.clone());
    let old_labels: HashSet<_> = old.iter().map(get_location).collect();
    let new_labels: HashSet<_> = new.iter().map(get_location).collect();
    let mut removed_indices = matching.list_unmatched_old();
    removed_indices.retain(|index| !new_labels.contains(&get_location(&old[*index])));
    let mut added_groups = group_by_label(new, matching.list_unmatched_new());
    for (container, mut removed) in group_by_label(old, removed_indices) {
        let Some(added) = added_groups.get_mut(container) else { continue };
        let mut candidates = Vec::new();
        for (removed_index, old_indices) in removed.values().enumerate() {
            let nearby = added.values().enumerate().skip(removed_index.saturating_sub(RENAME_SEARCH_RADIUS));
            for (added_index, new_indices) in nearby.take(2 * RENAME_SEARCH_RADIUS) {
                let located = &new[new_indices[0]];
                let is_label_new = !old_labels.contains(&get_location(located));
                if let Some(score) = score_rename(old[old_indices[0]].1, located.1, is_label_new) {
                    candidates.push((Reverse(score), removed_index, added_index));
                }
            }
        }
        candidates.sort_unstable();
        let mut paired_removed = HashSet::new();
        let mut paired_added = HashSet::new();
        for (Reverse(score), removed_index, added_index) in candidates {
            // Only a clear resemblance lets two labels become one, or one become two.
            if !score.is_clear() && (paired_removed.contains(&removed_index) || paired_added.contains(&added_index)) {
                continue;
            }
            let pair_count = removed[removed_index].len().min(added[added_index].len());
            let pairs = removed[removed_index].drain(..pair_count).zip(added[added_index].drain(..pair_count));
            for (old_index, new_index) in pairs {
                matching.add_pair(old_index, new_index);
                paired_removed.insert(removed_index);
                paired_added.insert(added_index);
            }
        }
    }
}

/// The evidence that an item was renamed, with the strongest field first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct RenameScore {
    has_same_content: bool,
    /// The percentage of the longer label that the labels share at their ends, or 0 if that is under half.
    label_similarity: usize,
    row_distance: Reverse<usize>,
}

impl RenameScore {
    fn is_clear(self) -> bool {
        self.has_same_content || self.label_similarity > 0
    }
}

/// Returns `None` if `new` is another item than `old`. `is_label_new` is false if the container already had that label.
fn score_rename(old: &AuthoredItem, new: &AuthoredItem, is_label_new: bool) -> Option<RenameScore> {
    let [old_label, new_label] = [old, new].map(|item| item.face.label.as_bytes());
    let is_same_byte = |(first, second): &(&u8, &u8)| first.eq_ignore_ascii_case(second);
    let prefix_length = old_label.iter().zip(new_label).take_while(is_same_byte).count();
    let suffixes = old_label[prefix_length..].iter().rev().zip(new_label[prefix_length..].iter().rev());
    let shared_length = prefix_length + suffixes.take_while(is_same_byte).count();
    let similarity = shared_length * 100 / old_label.len().max(new_label.len()).max(1);
    let has_content = old.face.text.is_some() || old.face.image.is_some();
    let score = RenameScore {
        has_same_content: has_content && old.face.text == new.face.text && old.face.image == new.face.image,
        label_similarity: if similarity >= 50 { similarity } else { 0 },
        row_distance: Reverse(old.row_index.abs_diff(new.row_index)),
    };
    let is_plausible = is_label_new && (old.row_index == new.row_index || old.face.text == new.face.text);
    (old.face.kind == new.face.kind && (score.is_clear() || is_plausible)).then_some(score)
}

impl<'a> PackDiff<'a> {
    pub(super) fn new(before: &'a Game, after: &'a Game, comparer: &mut PieceComparer) -> Self {
        let successors = match_entities(before, after, comparer);
        let successor_names: HashSet<&str> = successors.values().map(|entity| &*entity.name).collect();
        let old_items = list_items(before, |name| successors.contains_key(name), comparer);
        let new_items = list_items(after, |name| successor_names.contains(name), comparer);
        let find_new_name = |item: &AuthoredItem| successors.get(item.container_name).map(|entity| &*entity.name);
        let new_indices = match_items(
            &old_items.iter().map(|item| (find_new_name(item), item)).collect::<Vec<_>>(),
            &new_items.iter().map(|item| (Some(item.container_name), item)).collect::<Vec<_>>(),
        );
        Self {
            old_entities: index_entities(before),
            new_entities: index_entities(after),
            successors,
            old_items,
            new_items,
            new_indices,
        }
    }

    /// Returns the entity of the old version that `played` began as.
    pub(super) fn find_old_entity(&self, played: &Entity) -> Option<&'a Entity> {
        self.old_entities.get(&*played.name).copied().filter(|old| old.kind() == played.kind())
    }

    /// Returns whether the items at these indices are in different containers.
    pub(super) fn is_item_moved(&self, old_index: usize, new_index: usize) -> bool {
        let successor = self.successors.get(self.old_items[old_index].container_name);
        successor.is_none_or(|container| *container.name != *self.new_items[new_index].container_name)
    }
}
