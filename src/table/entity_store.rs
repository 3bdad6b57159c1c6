//! [`EntityStore`], a copy-on-write map from id to entity.
//!
//! Entities are stored in pages that clones share, so the cost of a snapshot is roughly proportional to what changes
//! after it.

use super::{Entity, EntityId};
use std::sync::Arc;

const PAGE_SIZE: u32 = 32;

type Page = [Option<Arc<Entity>>; PAGE_SIZE as usize];

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct EntityStore {
    /// Sorted by page number.
    pages: Vec<(u32, Arc<Page>)>,
    len: usize,
}

impl EntityStore {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// Returns the index in `pages` of the page `number`, or else the index at which to insert it. This takes constant
    /// time if no page before it is missing.
    fn find_page(&self, number: u32) -> Result<usize, usize> {
        let index = number.wrapping_sub(self.pages.first().map_or(0, |(first, _)| *first)) as usize;
        match self.pages.get(index) {
            Some((found, _)) if *found == number => Ok(index),
            _ => self.pages.binary_search_by_key(&number, |(number, _)| *number),
        }
    }

    fn get_page(&self, number: u32) -> Option<&Arc<Page>> {
        Some(&self.pages[self.find_page(number).ok()?].1)
    }

    pub(crate) fn get(&self, id: EntityId) -> Option<&Arc<Entity>> {
        self.get_page(id.0 / PAGE_SIZE)?[(id.0 % PAGE_SIZE) as usize].as_ref()
    }

    /// Returns the entity for mutation, first copying it and its page if they are shared.
    pub(crate) fn get_mut(&mut self, id: EntityId) -> Option<&mut Entity> {
        let index = self.find_page(id.0 / PAGE_SIZE).ok()?;
        Arc::make_mut(&mut self.pages[index].1)[(id.0 % PAGE_SIZE) as usize].as_mut().map(Arc::make_mut)
    }

    /// Inserts `entity` under its id, and returns the entity that it replaces.
    pub(crate) fn insert(&mut self, entity: Arc<Entity>) -> Option<Arc<Entity>> {
        let EntityId(id) = entity.id;
        let index = self.find_page(id / PAGE_SIZE).unwrap_or_else(|index| {
            self.pages.insert(index, (id / PAGE_SIZE, Arc::default()));
            index
        });
        let old = Arc::make_mut(&mut self.pages[index].1)[(id % PAGE_SIZE) as usize].replace(entity);
        self.len += usize::from(old.is_none());
        old
    }

    pub(crate) fn remove(&mut self, EntityId(id): EntityId) -> Option<Arc<Entity>> {
        let index = self.find_page(id / PAGE_SIZE).ok()?;
        let page = Arc::make_mut(&mut self.pages[index].1);
        let old = page[(id % PAGE_SIZE) as usize].take()?;
        if page.iter().all(Option::is_none) {
            self.pages.remove(index);
        }
        self.len -= 1;
        Some(old)
    }

    /// Returns the ids whose entities differ by pointer between `self` and `other`. Shared pages are skipped.
    pub(crate) fn diff_ids(&self, other: &Self) -> Vec<EntityId> {
        let is_unshared = |(page_index, page): &&(u32, Arc<Page>)| {
            other.get_page(*page_index).is_none_or(|other_page| !Arc::ptr_eq(other_page, page))
        };
        let only_in_other = other.pages.iter().filter(|(page_index, _)| self.get_page(*page_index).is_none());
        let pages = self.pages.iter().filter(is_unshared).chain(only_in_other).map(|(page_index, _)| page_index);
        let ids = pages.flat_map(|page_index| (0..PAGE_SIZE).map(move |slot| EntityId(page_index * PAGE_SIZE + slot)));
        ids.filter(|id| self.get(*id).map(Arc::as_ptr) != other.get(*id).map(Arc::as_ptr)).collect()
    }

    /// Iterates over the entities in order of id.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Arc<Entity>> {
        self.pages.iter().flat_map(|(_, page)| page.iter().flatten())
    }
}

#[cfg(test)]
mod tests {
    use super::{Entity, EntityId, EntityStore, PAGE_SIZE};

    fn create_store(ids: &[u32]) -> EntityStore {
        let mut store = EntityStore::default();
        for &id in ids {
            store.insert(Entity { id: EntityId(id), ..Entity::default() }.into());
        }
        store
    }

    #[test]
    fn editing_a_clone_changes_only_the_edited_entity() {
        let original = create_store(&[1, 2, PAGE_SIZE + 1]);
        let mut edited = original.clone();
        edited.get_mut(EntityId(2)).unwrap().locked = true;
        assert_eq!(edited.diff_ids(&original), [EntityId(2)]);
        assert!(!original.get(EntityId(2)).unwrap().locked);
    }

    #[test]
    fn diff_includes_a_page_that_was_removed() {
        let original = create_store(&[1, PAGE_SIZE + 1]);
        let mut edited = original.clone();
        edited.remove(EntityId(PAGE_SIZE + 1));
        assert_eq!(edited.len(), 1);
        assert_eq!(edited.diff_ids(&original), [EntityId(PAGE_SIZE + 1)]);
    }
}
