//! A helper for buffers that are reused from frame to frame.

/// Empties `list` and reserves space for `capacity` items, so that refilling it does not allocate.
pub fn clear_and_reserve<T>(list: &mut Vec<T>, capacity: usize) {
    list.clear();
    list.reserve(capacity);
}
