//! [`Tensor`], the flat values that a model takes and gives, and [`ModelInput`], which gives them a shape and a type.

use super::catalog::TensorSpec;
use super::error::ModelError;
use super::graph::Placeholder;
use rten::{DataType, Dimension, NodeId, Value, ValueType};

/// Elements in row-major order.
#[derive(Clone, Debug, PartialEq)]
pub enum TensorData {
    Floats(Vec<f32>),
    /// Of any width, or booleans.
    Integers(Vec<i32>),
}

impl TensorData {
    pub fn count_elements(&self) -> usize {
        match self {
            Self::Floats(values) => values.len(),
            Self::Integers(values) => values.len(),
        }
    }

    fn convert_elements<T>(&self, convert: impl Fn(f64) -> T) -> Vec<T> {
        match self {
            Self::Floats(values) => values.iter().map(|&value| convert(value.into())).collect(),
            Self::Integers(values) => values.iter().map(|&value| convert(value.into())).collect(),
        }
    }
}

/// An input or an output of a model.
#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    /// For an input, the empty name stands for the model's first.
    pub name: String,
    pub data: TensorData,
}

impl Tensor {
    pub(super) fn from_output(name: &str, value: Value) -> Result<Self, ModelError> {
        let data = match value {
            Value::FloatTensor(tensor) => TensorData::Floats(tensor.into_data()),
            Value::Int32Tensor(tensor) => TensorData::Integers(tensor.into_data()),
            Value::Int8Tensor(tensor) => TensorData::Integers(tensor.into_data().into_iter().map(i32::from).collect()),
            Value::UInt8Tensor(tensor) => TensorData::Integers(tensor.into_data().into_iter().map(i32::from).collect()),
            _ => return Err(ModelError::UnsupportedType(name.into())),
        };
        Ok(Self { name: name.into(), data })
    }
}

fn format_shape(shape: &[Option<usize>]) -> String {
    format!("{:?}", shape.iter().map(|size| size.map_or(-1, |size| size as i64)).collect::<Vec<_>>())
}

/// One input of a loaded model.
pub(super) struct ModelInput {
    pub id: NodeId,
    pub name: String,
    data_type: DataType,
    /// `None` for a dimension whose size follows from the number of values.
    shape: Vec<Option<usize>>,
}

impl ModelInput {
    /// Reads the input `id` of `model`. Its entry in `declared` fixes the sizes that the file leaves open.
    pub(super) fn new(model: &rten::Model, id: NodeId, declared: &[TensorSpec]) -> Result<Self, ModelError> {
        let info = model.node_info(id).ok_or(ModelError::Malformed)?;
        let name = info.name().unwrap_or_default().to_owned();
        let Some(ValueType::Tensor(data_type)) = info.dtype() else { return Err(ModelError::UnsupportedType(name)) };
        let declared = declared.iter().find(|spec| spec.name == name).map_or(&[][..], |spec| &spec.shape);
        let get_size = |dimension| if let Dimension::Fixed(size) = dimension { Some(size) } else { None };
        let mut shape: Vec<_> = info.shape().map_or(declared.into(), |shape| shape.into_iter().map(get_size).collect());
        if !declared.is_empty() {
            let is_conflict = |(actual, declared): (&Option<usize>, &Option<usize>)| {
                actual.zip(*declared).is_some_and(|(actual, declared)| actual != declared)
            };
            if shape.len() != declared.len() || shape.iter().zip(declared).any(is_conflict) {
                let (declared, actual) = (format_shape(declared), format_shape(&shape));
                return Err(ModelError::ShapeMismatch { name, declared, actual });
            }
            shape = shape.iter().zip(declared).map(|(actual, declared)| actual.or(*declared)).collect();
        }
        Ok(Self { id, name, data_type, shape })
    }

    /// Returns true if every size is fixed, except perhaps that of the batch.
    pub(super) fn has_sample_shape(&self) -> bool {
        self.shape.iter().skip(1).all(Option::is_some)
    }

    /// Returns the number of values with which every open size is 1.
    pub(super) fn count_sample_elements(&self) -> usize {
        self.shape.iter().flatten().fold(1, |count, size| count.saturating_mul(*size))
    }

    /// Returns the shape that `element_count` values fill. The last open size takes what is left, and any others are 1.
    pub(super) fn fit_shape(&self, element_count: usize) -> Result<Placeholder, ModelError> {
        let mut shape: Vec<usize> = self.shape.iter().map(|size| size.unwrap_or(1)).collect();
        let multiple = element_count.checked_div(self.count_sample_elements()).unwrap_or(0);
        let open_index = self.shape.iter().rposition(Option::is_none);
        let is_multiple = multiple > 0 && multiple * self.count_sample_elements() == element_count;
        if !is_multiple || (multiple > 1 && open_index.is_none()) {
            let (name, shape) = (self.name.clone(), format_shape(&self.shape));
            return Err(ModelError::InputLength { name, shape, element_count });
        }
        if let Some(index) = open_index {
            shape[index] = multiple;
        }
        let element_type = match self.data_type {
            DataType::UInt8 => 2,
            DataType::Int8 => 3,
            DataType::Int32 => 6,
            _ => 1,
        };
        Ok(Placeholder { name: self.name.clone(), element_type, shape })
    }

    /// Converts `data` to the type of this input. `shape` must come from [`Self::fit_shape`].
    pub(super) fn create_value(&self, shape: &[usize], data: &TensorData) -> Value {
        let value = match self.data_type {
            DataType::UInt8 => Value::from_shape(shape, data.convert_elements(|value| value as u8)).ok(),
            DataType::Int8 => Value::from_shape(shape, data.convert_elements(|value| value as i8)).ok(),
            DataType::Int32 => Value::from_shape(shape, data.convert_elements(|value| value as i32)).ok(),
            _ if let TensorData::Floats(values) = data => Value::from_shape(shape, values.clone()).ok(),
            _ => Value::from_shape(shape, data.convert_elements(|value| value as f32)).ok(),
        };
        value.expect("the shape was fitted to the data")
    }
}
