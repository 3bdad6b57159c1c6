//! [`InferredShapes`]: the shape of each tensor of a graph, found without computing any.
//!
//! `rten` infers shapes only while it optimizes a model, and then also computes every tensor that depends on no input.
//! So it is given a model whose weights are inputs, and whose only output is the shapes: no tensor's values are needed.

use super::error::ModelError;
use super::graph::{Node, Outline, Placeholder};
use super::graph_writer::{Attribute, GraphWriter};
use rten::Dimension;

const FIRST_AXIS: Option<(&str, Attribute)> = Some(("axis", Attribute::Integer(0)));

pub(super) struct InferredShapes(rten::Model);

/// Adds `node`, a split into equal parts, with the sizes of those as an input. `rten` infers nothing without them.
fn add_equal_split(graph: &mut GraphWriter, node: &Node) {
    let axis = node.attributes.get("axis").and_then(|values| values.first().copied()).unwrap_or(0);
    let part_count = node.outputs.len();
    let shape = graph.add_node("Shape", &[&node.inputs[0]], None);
    let size = graph.add_node_with_constant("Gather", &shape, &[axis]);
    let rounded_size = graph.add_node_with_constant("Add", &size, &[part_count as i64 - 1]);
    let part_size = graph.add_node_with_constant("Div", &rounded_size, &[part_count as i64]);
    let sizes = graph.add_node("Concat", &vec![&part_size; part_count], FIRST_AXIS);
    graph.add_named_node("Split", &[&node.inputs[0], &sizes], Some(("axis", Attribute::Integer(axis))), &node.outputs);
}

impl InferredShapes {
    /// Infers the shapes of the model of `outline`, when it is given `inputs`.
    pub(super) fn new(outline: &Outline, inputs: &[Placeholder]) -> Result<Self, ModelError> {
        let mut graph = GraphWriter::default();
        graph.copy_fields(&outline.constant_fields);
        for input in inputs.iter().chain(&outline.weights) {
            graph.add_input(input);
        }
        for node in &outline.nodes {
            if node.operator == "Split" && node.inputs.len() == 1 && !node.attributes.contains_key("split") {
                add_equal_split(&mut graph, node);
            } else {
                graph.copy_fields(&node.encoded);
            }
        }
        let shapes: Vec<_> =
            outline.list_computed_tensors().map(|name| graph.add_node("Shape", &[name], None)).collect();
        let output = graph.add_node("Concat", &Vec::from_iter(&shapes), FIRST_AXIS);
        graph.add_output(&output);
        Ok(Self(rten::Model::load(graph.encode_model(outline))?))
    }

    /// Returns `None` if the shape depends on data, or if the tensor is a few constants that have been folded.
    pub(super) fn find_shape(&self, name: &str) -> Option<Vec<f64>> {
        let get_size = |dimension| if let Dimension::Fixed(size) = dimension { Some(size as f64) } else { None };
        self.0.node_info(self.0.find_node(name)?)?.shape()?.into_iter().map(get_size).collect()
    }

    /// Returns 0 if the shape is unknown.
    pub(super) fn count_elements(&self, name: &str) -> f64 {
        self.find_shape(name).map_or(0.0, |shape| shape.iter().product())
    }
}
