//! [`Document`] resolves a model's buffers and buffer views, and keeps the budget for all that is decoded from them.

use super::container::Container;
use super::error::{GltfError, MAX_DECODED_BYTES};
use super::json::{get_element, list_elements, read_integer};
use super::meshopt::decode_meshopt_view;
use serde_json::Value;
use std::cell::{Cell, OnceCell};
use std::sync::Arc;

/// Bytes that are decoded when they are first needed.
type LazyBytes = OnceCell<Result<Arc<[u8]>, GltfError>>;

pub(super) struct Document<'a> {
    pub container: Container<'a>,
    /// Indexed as `buffers` is. Only those with a URI are filled.
    buffers: Vec<LazyBytes>,
    /// Indexed as `bufferViews` is. Only the compressed ones are filled.
    decompressed_views: Vec<LazyBytes>,
    remaining_bytes: Cell<usize>,
}

impl<'a> Document<'a> {
    pub(super) fn new(container: Container<'a>) -> Self {
        let [buffers, decompressed_views] =
            ["buffers", "bufferViews"].map(|key| vec![OnceCell::new(); list_elements(&container.root[key]).len()]);
        Self { container, buffers, decompressed_views, remaining_bytes: Cell::new(MAX_DECODED_BYTES) }
    }

    pub(super) fn root(&self) -> &Value {
        &self.container.root
    }

    pub(super) fn remaining_bytes(&self) -> usize {
        self.remaining_bytes.get()
    }

    /// Subtracts `count` elements of `element_bytes` each from the budget. Call it before allocating them.
    pub(super) fn reserve_bytes(&self, count: usize, element_bytes: usize) -> Result<(), GltfError> {
        let remaining = count.checked_mul(element_bytes).and_then(|bytes| self.remaining_bytes().checked_sub(bytes));
        self.remaining_bytes.set(remaining.ok_or(GltfError::TooManyDecodedBytes)?);
        Ok(())
    }

    fn get_buffer(&self, reference: &Value) -> Result<&[u8], GltfError> {
        let (index, buffer) = get_element(self.root(), "buffers", reference)?;
        let Some(uri) = buffer["uri"].as_str() else {
            return Ok(if index == 0 { self.container.binary_chunk } else { &[] });
        };
        let bytes = self.buffers[index].get_or_init(|| self.container.read_uri(uri, &format!("buffers[{index}].uri")));
        bytes.as_deref().map_err(Clone::clone)
    }

    /// `range` has the members `buffer`, `byteOffset` and `byteLength`, and belongs to the view at `view_index`.
    fn get_buffer_range(&self, range: &Value, view_index: usize) -> Result<&[u8], GltfError> {
        let buffer = self.get_buffer(&range["buffer"])?;
        let [offset, length] = ["byteOffset", "byteLength"].map(|key| read_integer(&range[key]).unwrap_or(0));
        buffer.get(offset..).and_then(|rest| rest.get(..length)).ok_or_else(|| {
            let reason = format!("{length} bytes at offset {offset} exceed its buffer of {} bytes", buffer.len());
            GltfError::invalid_field(format!("bufferViews[{view_index}]"), reason)
        })
    }

    /// Returns the bytes of the buffer view that `reference` indexes, decompressed, and its stride if it has one.
    pub(super) fn get_view(&self, reference: &Value) -> Result<(&[u8], Option<usize>), GltfError> {
        let (index, view) = get_element(self.root(), "bufferViews", reference)?;
        let stride = read_integer(&view["byteStride"]).filter(|stride| *stride > 0);
        let names = ["KHR_meshopt_compression", "EXT_meshopt_compression"];
        let Some(compression) = names.into_iter().find_map(|name| view["extensions"].get(name)) else {
            return Ok((self.get_buffer_range(view, index)?, stride));
        };
        let bytes = self.decompressed_views[index].get_or_init(|| {
            let source = self.get_buffer_range(compression, index)?;
            let [count, stride] = ["count", "byteStride"].map(|key| read_integer(&compression[key]).unwrap_or(0));
            self.reserve_bytes(count, stride.max(4))?;
            let [mode, filter] = ["mode", "filter"].map(|key| compression[key].as_str().unwrap_or("NONE"));
            decode_meshopt_view(source, count, stride, mode, filter)
                .map_err(|cause| GltfError::invalid_field(format!("bufferViews[{index}]"), cause))
        });
        Ok((bytes.as_deref().map_err(Clone::clone)?, stride))
    }
}
