//! Rewrites each convolution over a board as a product of a matrix of patches and a matrix of weights.
//!
//! `rten` packs a convolution's weights again at every evaluation, and gathers its patches one element at a time. On a
//! board that is a large part of its time. A matrix product's weights are packed once, and with the channels last a
//! patch is a few contiguous copies. Tensors keep that layout through the activations and sums between convolutions.

use super::error::ModelError;
use super::graph::{Node, Outline, find_graph};
use super::graph_writer::{Attribute, GraphWriter};
use super::protobuf::read_field;
use super::schema;
use super::shapes::InferredShapes;
use std::collections::{HashMap, HashSet};

/// Over more cells the packing is negligible, and the patches no longer fit in a cache.
const MAX_CELL_COUNT: i64 = 1024;
/// With fewer filters, gathering the patches takes longer than the product.
const MIN_FILTER_COUNT: i64 = 16;

/// A two-dimensional convolution with one group, and with strides and dilations of 1. Sizes are rows and then columns.
pub(super) struct Convolution {
    batch_size: i64,
    channel_count: i64,
    filter_count: i64,
    input_size: [i64; 2],
    filter_size: [i64; 2],
    output_size: [i64; 2],
    /// Above and to the left.
    padding: [i64; 2],
}

impl Convolution {
    /// Returns `None` unless `node` is a convolution that is worth rewriting.
    pub(super) fn from_node(node: &Node, shapes: &InferredShapes) -> Option<Self> {
        let is_plain = |(name, values): (&String, &Vec<i64>)| match name.as_str() {
            "kernel_shape" | "pads" => true,
            "strides" | "dilations" | "group" => values.iter().all(|value| *value == 1),
            _ => false,
        };
        if node.operator != "Conv" || !node.attributes.iter().all(is_plain) {
            return None;
        }
        let find_shape = |name: Option<&String>| <[f64; 4]>::try_from(shapes.find_shape(name?)?).ok();
        let [batch_size, channel_count, input_rows, input_columns] =
            find_shape(node.inputs.first())?.map(|size| size as i64);
        let [filter_count, filter_channel_count, filter_rows, filter_columns] =
            find_shape(node.inputs.get(1))?.map(|size| size as i64);
        let [_, _, output_rows, output_columns] = find_shape(node.outputs.first())?.map(|size| size as i64);
        let padding = node.attributes.get("pads").map_or(Some([0; 2]), |pads| pads.first_chunk().copied())?;
        // The second bound keeps the table of a patch's cells smaller than the weights.
        let cell_counts = 1..=MAX_CELL_COUNT.min(channel_count.saturating_mul(filter_count));
        let is_suitable = filter_channel_count == channel_count
            && filter_count >= MIN_FILTER_COUNT
            && filter_rows.max(filter_columns) > 1
            && padding.iter().all(|size| (0..=MAX_CELL_COUNT).contains(size))
            && cell_counts.contains(&input_rows.saturating_mul(input_columns))
            && cell_counts.contains(&output_rows.saturating_mul(output_columns));
        is_suitable.then_some(Self {
            batch_size,
            channel_count,
            filter_count,
            input_size: [input_rows, input_columns],
            filter_size: [filter_rows, filter_columns],
            output_size: [output_rows, output_columns],
            padding,
        })
    }

    /// Returns the size of the matrix of patches.
    pub(super) fn count_patch_elements(&self) -> f64 {
        let sizes = [[self.batch_size, self.channel_count], self.output_size, self.filter_size];
        sizes.as_flattened().iter().map(|size| *size as f64).product()
    }

    /// Returns the index of the input's cell for each cell of each patch. The padding is one cell after the last.
    fn list_patch_cells(&self) -> Vec<i64> {
        let list_cells =
            |[rows, columns]: [i64; 2]| (0..rows * columns).map(move |index| [index / columns, index % columns]);
        let [rows, columns] = self.input_size;
        let mut indices = Vec::new();
        for origin in list_cells(self.output_size) {
            for offset in list_cells(self.filter_size) {
                let [row, column] = [0, 1].map(|axis| origin[axis] + offset[axis] - self.padding[axis]);
                let is_inside = (0..rows).contains(&row) && (0..columns).contains(&column);
                indices.push(if is_inside { row * columns + column } else { rows * columns });
            }
        }
        indices
    }

    /// Adds the nodes that replace `node`. `cells` is its input with the channels last, and so is the result.
    fn add_product(&self, graph: &mut GraphWriter, node: &Node, cells: &String) -> String {
        let patch_length = self.filter_size[0] * self.filter_size[1] * self.channel_count;
        let filters = add_transposition(graph, &node.inputs[1], &[2, 3, 1, 0]);
        let weights = graph.add_node_with_constant("Reshape", &filters, &[patch_length, self.filter_count]);

        let padded_cells = graph.add_node_with_constant("Pad", cells, &[0, 0, 0, 0, 1, 0]);
        let indices = graph.add_constant(&self.list_patch_cells());
        let patch_cells = graph.add_node("Gather", &[&padded_cells, &indices], Some(("axis", Attribute::Integer(1))));
        let [output_rows, output_columns] = self.output_size;
        let patches =
            graph.add_node_with_constant("Reshape", &patch_cells, &[0, output_rows * output_columns, patch_length]);

        let product = graph.add_node("MatMul", &[&patches, &weights], None);
        match node.inputs.get(2).filter(|name| !name.is_empty()) {
            Some(bias) => graph.add_node("Add", &[&product, bias], None),
            None => product,
        }
    }

    /// Returns the input `name` as a matrix with a row for each cell and a column for each channel.
    fn add_channels_last(&self, graph: &mut GraphWriter, name: &String) -> String {
        // In a shape, 0 keeps the size of the batch.
        let shape = [0, self.channel_count, self.input_size[0] * self.input_size[1]];
        let planes = graph.add_node_with_constant("Reshape", name, &shape);
        add_transposition(graph, &planes, &[0, 2, 1])
    }
}

fn add_transposition(graph: &mut GraphWriter, input: &String, axes: &[i64]) -> String {
    graph.add_node("Transpose", &[input], Some(("perm", Attribute::Integers(axes))))
}

/// Defines the output of `node`, whose shape is `shape`, from `cells`, which has its channels last. `rten` skips these
/// nodes if nothing reads that output.
fn add_channels_first(graph: &mut GraphWriter, node: &Node, shape: &[f64], cells: &String) {
    let planes = add_transposition(graph, cells, &[0, 2, 1]);
    let sizes: Vec<i64> = [0].into_iter().chain(shape.iter().skip(1).map(|size| *size as i64)).collect();
    let sizes = graph.add_constant(&sizes);
    graph.add_named_node("Reshape", &[&planes, &sizes], None, &node.outputs);
}

/// Returns `file`, whose outline is `outline`, with its convolutions rewritten. Its tensors must always have `shapes`,
/// apart from the size of the batch.
pub(super) fn lower_convolutions(
    file: &[u8],
    outline: &Outline,
    shapes: &InferredShapes,
) -> Result<Vec<u8>, ModelError> {
    let mut graph = GraphWriter::default();
    let mut fields = find_graph(file)?;
    while let Some(field) = read_field(&mut fields)? {
        if field.number != schema::GRAPH_NODE {
            graph.copy_fields(field.encoded);
        }
    }
    // Each rewrite copies its weights, so those that several nodes share are rewritten once.
    let mut unused_weights: HashSet<&String> = outline.weights.iter().map(|weight| &weight.name).collect();
    // For a tensor of the original graph, the one that has the same values with the channels last.
    let mut channels_last: HashMap<&str, String> = HashMap::new();
    for node in &outline.nodes {
        let Some(shape) = node.outputs.first().and_then(|name| shapes.find_shape(name)) else {
            graph.copy_fields(&node.encoded);
            continue;
        };
        let find_cells = |name: &String| {
            channels_last.get(name.as_str()).filter(|_| shapes.find_shape(name).as_ref() == Some(&shape))
        };
        let cells = if let Some(convolution) = Convolution::from_node(node, shapes)
            && unused_weights.remove(&node.inputs[1])
        {
            let input = &node.inputs[0];
            let cells = channels_last.entry(input).or_insert_with(|| convolution.add_channels_last(&mut graph, input));
            convolution.add_product(&mut graph, node, cells)
        } else if ["Relu", "Add"].contains(&node.operator.as_str())
            && let Some(inputs) = node.inputs.iter().map(find_cells).collect::<Option<Vec<_>>>()
        {
            graph.add_node(&node.operator, &inputs, None)
        } else {
            graph.copy_fields(&node.encoded);
            continue;
        };
        add_channels_first(&mut graph, node, &shape, &cells);
        channels_last.insert(&node.outputs[0], cells);
    }
    Ok(graph.encode_model(outline))
}
