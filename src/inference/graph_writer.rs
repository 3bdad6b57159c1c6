//! [`GraphWriter`] encodes the graph of an ONNX model.

use super::graph::{Outline, Placeholder};
use super::protobuf::{write_integer, write_payload};
use super::schema;

/// A `TensorProto.DataType`.
const INT64: u64 = 7;

/// The value of an operator's attribute.
#[derive(Clone, Copy)]
pub(super) enum Attribute<'a> {
    Integer(i64),
    Integers(&'a [i64]),
}

/// Returns a message whose only field is `payload`.
fn wrap_payload(number: u64, payload: impl AsRef<[u8]>) -> Vec<u8> {
    let mut message = Vec::new();
    write_payload(&mut message, number, payload);
    message
}

#[derive(Default)]
pub(super) struct GraphWriter {
    fields: Vec<u8>,
    name_count: usize,
}

impl GraphWriter {
    /// Adds `encoded` fields of another graph.
    pub(super) fn copy_fields(&mut self, encoded: &[u8]) {
        self.fields.extend_from_slice(encoded);
    }

    fn create_name(&mut self) -> String {
        self.name_count += 1;
        format!("baize:{}", self.name_count)
    }

    pub(super) fn add_input(&mut self, input: &Placeholder) {
        let mut shape = Vec::new();
        for &size in &input.shape {
            let mut dimension = Vec::new();
            write_integer(&mut dimension, schema::DIMENSION_VALUE, size as u64);
            write_payload(&mut shape, schema::SHAPE_DIMENSION, dimension);
        }
        let mut tensor_type = wrap_payload(schema::TYPE_SHAPE, shape);
        write_integer(&mut tensor_type, schema::TYPE_ELEMENT, input.element_type);
        let mut value_info = wrap_payload(schema::VALUE_NAME, &input.name);
        write_payload(&mut value_info, schema::VALUE_TYPE, wrap_payload(schema::TYPE_TENSOR, tensor_type));
        write_payload(&mut self.fields, schema::GRAPH_INPUT, value_info);
    }

    pub(super) fn add_output(&mut self, name: &str) {
        write_payload(&mut self.fields, schema::GRAPH_OUTPUT, wrap_payload(schema::VALUE_NAME, name));
    }

    /// Adds a vector of `values`, and returns its name.
    pub(super) fn add_constant(&mut self, values: &[i64]) -> String {
        let name = self.create_name();
        let mut tensor = wrap_payload(schema::TENSOR_NAME, &name);
        write_integer(&mut tensor, schema::TENSOR_DIMENSIONS, values.len() as u64);
        write_integer(&mut tensor, schema::TENSOR_ELEMENT_TYPE, INT64);
        let data: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        write_payload(&mut tensor, schema::TENSOR_RAW_DATA, data);
        write_payload(&mut self.fields, schema::GRAPH_INITIALIZER, tensor);
        name
    }

    pub(super) fn add_named_node(
        &mut self,
        operator: &str,
        inputs: &[&String],
        attribute: Option<(&str, Attribute)>,
        outputs: &[String],
    ) {
        let mut node = wrap_payload(schema::NODE_OPERATOR, operator);
        for input in inputs {
            write_payload(&mut node, schema::NODE_INPUT, input);
        }
        for output in outputs {
            write_payload(&mut node, schema::NODE_OUTPUT, output);
        }
        if let Some((name, value)) = attribute {
            let mut message = wrap_payload(schema::ATTRIBUTE_NAME, name);
            let (number, integers) = match &value {
                Attribute::Integer(integer) => (schema::ATTRIBUTE_INTEGER, std::slice::from_ref(integer)),
                Attribute::Integers(integers) => (schema::ATTRIBUTE_INTEGERS, *integers),
            };
            for &integer in integers {
                write_integer(&mut message, number, integer as u64);
            }
            write_payload(&mut node, schema::NODE_ATTRIBUTE, message);
        }
        write_payload(&mut self.fields, schema::GRAPH_NODE, node);
    }

    /// Adds a node with one output, and returns the name of that.
    pub(super) fn add_node(
        &mut self,
        operator: &str,
        inputs: &[&String],
        attribute: Option<(&str, Attribute)>,
    ) -> String {
        let name = self.create_name();
        self.add_named_node(operator, inputs, attribute, std::slice::from_ref(&name));
        name
    }

    /// Like [`Self::add_node`], for an operator whose second input is a vector of `values`.
    pub(super) fn add_node_with_constant(&mut self, operator: &str, input: &String, values: &[i64]) -> String {
        let constant = self.add_constant(values);
        self.add_node(operator, &[input, &constant], None)
    }

    /// Returns the file of the model of `outline`, with this graph in it.
    pub(super) fn encode_model(self, outline: &Outline) -> Vec<u8> {
        let mut model = outline.model_fields.clone();
        write_payload(&mut model, schema::MODEL_GRAPH, self.fields);
        model
    }
}
