//! Writes small ONNX files. Lists are packed, as writers that use proto3 pack them.

pub(super) const FLOAT: u64 = 1;
pub(super) const INT64: u64 = 7;

fn encode_varint(value: u64) -> Vec<u8> {
    match value {
        ..0x80 => vec![value as u8],
        _ => [vec![value as u8 | 0x80], encode_varint(value >> 7)].concat(),
    }
}

fn encode_integer(number: u64, value: u64) -> Vec<u8> {
    [encode_varint(number << 3), encode_varint(value)].concat()
}

fn encode_payload(number: u64, payload: impl AsRef<[u8]>) -> Vec<u8> {
    [&encode_varint(number << 3 | 2), &encode_varint(payload.as_ref().len() as u64), payload.as_ref()].concat()
}

fn encode_packed(number: u64, values: &[i64]) -> Vec<u8> {
    encode_payload(number, values.iter().flat_map(|&value| encode_varint(value as u64)).collect::<Vec<_>>())
}

/// The encoded fields of a graph.
#[derive(Default)]
pub(super) struct GraphBuilder(Vec<u8>);

impl GraphBuilder {
    fn add_field(mut self, number: u64, parts: &[Vec<u8>]) -> Self {
        self.0.extend(encode_payload(number, parts.concat()));
        self
    }

    /// A negative size is a dimension of any size.
    pub(super) fn add_input(self, name: &str, element_type: u64, shape: &[i64]) -> Self {
        let encode_dimension = |&size: &i64| match size {
            ..0 => encode_payload(1, encode_payload(2, "batch")),
            _ => encode_payload(1, encode_integer(1, size as u64)),
        };
        let shape: Vec<u8> = shape.iter().flat_map(encode_dimension).collect();
        let tensor_type = [encode_integer(1, element_type), encode_payload(2, shape)].concat();
        self.add_field(11, &[encode_payload(1, name), encode_payload(2, encode_payload(1, tensor_type))])
    }

    fn add_initializer(self, name: &str, element_type: u64, shape: &[i64], data: &[u8]) -> Self {
        let type_field = encode_integer(2, element_type);
        self.add_field(5, &[encode_packed(1, shape), type_field, encode_payload(8, name), encode_payload(9, data)])
    }

    pub(super) fn add_floats(self, name: &str, shape: &[i64], values: &[f32]) -> Self {
        self.add_initializer(name, FLOAT, shape, bytemuck::cast_slice(values))
    }

    pub(super) fn add_integers(self, name: &str, values: &[i64]) -> Self {
        self.add_initializer(name, INT64, &[values.len() as i64], bytemuck::cast_slice(values))
    }

    pub(super) fn add_node(self, operator: &str, inputs: &[&str], output: &str) -> Self {
        self.add_node_with_lists(operator, inputs, output, &[])
    }

    /// Each of `attributes` is a list of integers.
    pub(super) fn add_node_with_lists(
        self,
        operator: &str,
        inputs: &[&str],
        output: &str,
        attributes: &[(&str, &[i64])],
    ) -> Self {
        let mut parts: Vec<_> = inputs.iter().map(|input| encode_payload(1, input)).collect();
        parts.extend([encode_payload(2, output), encode_payload(4, operator)]);
        for (name, values) in attributes {
            parts.push(encode_payload(
                5,
                [encode_payload(1, name), encode_packed(8, values), encode_integer(20, 7)].concat(),
            ));
        }
        self.add_field(1, &parts)
    }

    /// Splits the first dimension after the batch into equal parts.
    pub(super) fn add_split(self, input: &str, outputs: &[&str]) -> Self {
        let axis = [encode_payload(1, "axis"), encode_integer(3, 1), encode_integer(20, 2)].concat();
        let mut parts = vec![encode_payload(1, input), encode_payload(4, "Split"), encode_payload(5, axis)];
        parts.extend(outputs.iter().map(|output| encode_payload(2, output)));
        self.add_field(1, &parts)
    }

    /// Returns the file of a model with `outputs`.
    pub(super) fn build(self, outputs: &[&str]) -> Vec<u8> {
        let graph = outputs.iter().fold(self, |graph, name| graph.add_field(12, &[encode_payload(1, name)]));
        [encode_integer(1, 8), encode_payload(7, graph.0), encode_payload(8, encode_integer(2, 17))].concat()
    }
}
