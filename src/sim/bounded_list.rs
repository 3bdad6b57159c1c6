//! [`BoundedList`], which keeps the memory for a reply bounded however much table time its request covers.

use serde_json::Value;
use std::collections::VecDeque;

const MAX_LIST_BYTES: usize = 64 << 20;
/// An estimate of the memory that an event or a sound occupies.
const OBJECT_BYTES: usize = 512;

/// A list of a reply. Past [`MAX_LIST_BYTES`], it drops its oldest items and counts them.
#[derive(Default)]
pub(super) struct BoundedList {
    items: VecDeque<Value>,
    byte_count: usize,
    omitted_count: usize,
}

fn estimate_bytes(item: &Value) -> usize {
    item.as_str().map_or(OBJECT_BYTES, |text| size_of::<Value>() + text.len())
}

impl BoundedList {
    pub(super) fn extend(&mut self, items: impl IntoIterator<Item = impl Into<Value>>) {
        for item in items {
            let item = item.into();
            self.byte_count += estimate_bytes(&item);
            self.items.push_back(item);
            while let Some(oldest) = self.items.pop_front_if(|_| self.byte_count > MAX_LIST_BYTES) {
                self.byte_count -= estimate_bytes(&oldest);
                self.omitted_count += 1;
            }
        }
    }

    /// Moves the items to `reply[key]`, and the number of any dropped ones to `reply.omitted[key]`.
    pub(super) fn move_into(&mut self, reply: &mut Value, key: &str) {
        let Self { items, omitted_count, .. } = std::mem::take(self);
        reply[key] = Value::Array(items.into());
        if omitted_count > 0 {
            reply["omitted"][key] = omitted_count.into();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::BoundedList;
    use serde_json::json;

    #[test]
    fn the_oldest_items_are_dropped_and_counted() {
        let mut list = BoundedList::default();
        list.extend(["a".repeat(40 << 20), "b".repeat(40 << 20), "last".into()]);
        let mut reply = json!({});
        list.move_into(&mut reply, "console");
        assert_eq!(reply["console"][1], "last");
        assert_eq!(reply["omitted"], json!({ "console": 1 }));
    }
}
