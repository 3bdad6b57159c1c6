//! Reads the messages of an ONNX file.
//!
//! [`normalize_model`] makes a file readable for `rten`. [`Outline`] is its graph without the weights.

use super::error::{MAX_NODE_COUNT, ModelError};
use super::protobuf::{read_field, read_varint, write_fixed_32, write_integer, write_payload};
use super::schema;
use std::collections::HashMap;

const MAX_MESSAGE_DEPTH: usize = 32;
/// A larger initializer is a weight. A smaller one may be a shape or a list of axes, so an outline keeps its values.
const MAX_OUTLINE_CONSTANT_BYTES: usize = 1024;

/// The messages that can contain a repeated number.
#[derive(Clone, Copy)]
enum Message {
    Model,
    Graph,
    Node,
    Attribute,
    Tensor,
}

/// Returns `file` with one field for each element of a packed list. Writers that use proto3 pack dimensions and
/// attributes, and `rten` does not read those. Fails on an operator that loops.
pub(super) fn normalize_model(file: &[u8]) -> Result<Vec<u8>, ModelError> {
    normalize_message(file, Message::Model, 0)
}

fn normalize_message(mut bytes: &[u8], message: Message, depth: usize) -> Result<Vec<u8>, ModelError> {
    if depth > MAX_MESSAGE_DEPTH {
        return Err(ModelError::Malformed);
    }
    let mut output = Vec::with_capacity(bytes.len());
    while let Some(field) = read_field(&mut bytes)? {
        let mut write_nested = |payload, nested| -> Result<(), ModelError> {
            write_payload(&mut output, field.number, normalize_message(payload, nested, depth + 1)?);
            Ok(())
        };
        match (message, field.number, field.payload) {
            (Message::Model, schema::MODEL_GRAPH, Some(payload))
            | (Message::Attribute, schema::ATTRIBUTE_GRAPH, Some(payload)) => {
                write_nested(payload, Message::Graph)?;
            }
            (Message::Graph, schema::GRAPH_NODE, Some(payload)) => write_nested(payload, Message::Node)?,
            (Message::Node, schema::NODE_ATTRIBUTE, Some(payload)) => write_nested(payload, Message::Attribute)?,
            (Message::Graph, schema::GRAPH_INITIALIZER, Some(payload))
            | (Message::Attribute, schema::ATTRIBUTE_TENSOR, Some(payload)) => write_nested(payload, Message::Tensor)?,
            (Message::Node, schema::NODE_OPERATOR, Some(name @ (b"Loop" | b"Scan"))) => {
                return Err(ModelError::UnboundedOperator(decode_name(name)));
            }
            (Message::Attribute, schema::ATTRIBUTE_INTEGERS, Some(mut packed))
            | (Message::Tensor, schema::TENSOR_DIMENSIONS, Some(mut packed)) => {
                while !packed.is_empty() {
                    write_integer(&mut output, field.number, read_varint(&mut packed)?);
                }
            }
            (Message::Attribute, schema::ATTRIBUTE_FLOATS, Some(packed)) => {
                for value in packed.as_chunks().0 {
                    write_fixed_32(&mut output, field.number, *value);
                }
            }
            _ => output.extend_from_slice(field.encoded),
        }
    }
    Ok(output)
}

/// Returns the encoded fields of the graph of `model`.
pub(super) fn find_graph(mut model: &[u8]) -> Result<&[u8], ModelError> {
    while let Some(field) = read_field(&mut model)? {
        if let (schema::MODEL_GRAPH, Some(graph)) = (field.number, field.payload) {
            return Ok(graph);
        }
    }
    Err(ModelError::Malformed)
}

fn decode_name(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

/// One operator of a graph. An omitted optional tensor has an empty name.
#[derive(Default)]
pub(super) struct Node {
    pub operator: String,
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    /// The integers of each attribute. One of another type has none.
    pub attributes: HashMap<String, Vec<i64>>,
    /// The whole field of the graph.
    pub encoded: Vec<u8>,
}

impl Node {
    fn parse(mut bytes: &[u8], encoded: &[u8]) -> Result<Self, ModelError> {
        let mut node = Self { encoded: encoded.into(), ..Self::default() };
        while let Some(field) = read_field(&mut bytes)? {
            match (field.number, field.payload) {
                (schema::NODE_INPUT, Some(name)) => node.inputs.push(decode_name(name)),
                (schema::NODE_OUTPUT, Some(name)) => node.outputs.push(decode_name(name)),
                (schema::NODE_OPERATOR, Some(name)) => node.operator = decode_name(name),
                (schema::NODE_ATTRIBUTE, Some(attribute)) => node.add_attribute(attribute)?,
                _ => {}
            }
        }
        Ok(node)
    }

    fn add_attribute(&mut self, mut bytes: &[u8]) -> Result<(), ModelError> {
        let mut name = String::new();
        let mut integers = Vec::new();
        while let Some(field) = read_field(&mut bytes)? {
            match (field.number, field.integer, field.payload) {
                (schema::ATTRIBUTE_NAME, _, Some(text)) => name = decode_name(text),
                (schema::ATTRIBUTE_INTEGER | schema::ATTRIBUTE_INTEGERS, Some(value), _) => integers.push(value as i64),
                // This is the default of `auto_pad`.
                (schema::ATTRIBUTE_STRING, _, Some(b"NOTSET")) => return Ok(()),
                _ => {}
            }
        }
        self.attributes.insert(name, integers);
        Ok(())
    }
}

/// A tensor without its values.
#[derive(Clone, Default)]
pub(super) struct Placeholder {
    pub name: String,
    /// A `TensorProto.DataType`.
    pub element_type: u64,
    pub shape: Vec<usize>,
}

impl Placeholder {
    fn parse_initializer(mut bytes: &[u8]) -> Result<Self, ModelError> {
        let mut placeholder = Self::default();
        while let Some(field) = read_field(&mut bytes)? {
            match (field.number, field.integer, field.payload) {
                (schema::TENSOR_DIMENSIONS, Some(size), _) => placeholder.shape.push(size as usize),
                (schema::TENSOR_ELEMENT_TYPE, Some(element_type), _) => placeholder.element_type = element_type,
                (schema::TENSOR_NAME, _, Some(name)) => placeholder.name = decode_name(name),
                _ => {}
            }
        }
        Ok(placeholder)
    }
}

/// A model without its weights.
#[derive(Default)]
pub(super) struct Outline {
    /// In the file's order, which ONNX requires to be topological.
    pub nodes: Vec<Node>,
    pub weights: Vec<Placeholder>,
    /// The encoded fields of the model, except its graph.
    pub model_fields: Vec<u8>,
    /// The encoded initializers that are not among `weights`.
    pub constant_fields: Vec<u8>,
}

impl Outline {
    /// `model` must come from [`normalize_model`].
    pub(super) fn parse(mut model: &[u8]) -> Result<Self, ModelError> {
        let mut outline = Self::default();
        let mut graph = find_graph(model)?;
        while let Some(field) = read_field(&mut model)? {
            if field.number != schema::MODEL_GRAPH {
                outline.model_fields.extend_from_slice(field.encoded);
            }
        }
        while let Some(field) = read_field(&mut graph)? {
            match (field.number, field.payload) {
                (schema::GRAPH_NODE, _) if outline.nodes.len() == MAX_NODE_COUNT => {
                    return Err(ModelError::TooManyNodes);
                }
                (schema::GRAPH_NODE, Some(node)) => outline.nodes.push(Node::parse(node, field.encoded)?),
                (schema::GRAPH_INITIALIZER, Some(tensor)) if tensor.len() > MAX_OUTLINE_CONSTANT_BYTES => {
                    outline.weights.push(Placeholder::parse_initializer(tensor)?);
                }
                (schema::GRAPH_INITIALIZER, _) => outline.constant_fields.extend_from_slice(field.encoded),
                _ => {}
            }
        }
        Ok(outline)
    }

    /// Yields the name of each tensor that a node computes.
    pub(super) fn list_computed_tensors(&self) -> impl Iterator<Item = &String> {
        self.nodes.iter().flat_map(|node| &node.outputs).filter(|name| !name.is_empty())
    }
}
