//! Computes the memory and the work of one evaluation without running it, and checks them against the limits.

use super::convolution::Convolution;
use super::error::{MAX_MULTIPLY_ADDS, MAX_TENSOR_BYTES, ModelError};
use super::graph::{Node, Outline, Placeholder};
use super::shapes::InferredShapes;
use std::collections::HashSet;

/// `rten` stores no element in more.
const ELEMENT_BYTES: f64 = 4.0;
/// The operators that take the size of their output from the values of an input.
const RESIZING_OPERATORS: [&str; 7] = ["ConstantOfShape", "Expand", "OneHot", "Pad", "Range", "Resize", "Tile"];

/// An operator that is neither a convolution nor a matrix product counts one for each element that it touches.
fn count_multiply_adds(shapes: &InferredShapes, node: &Node) -> f64 {
    let get_input_shape = |index: usize| node.inputs.get(index).and_then(|name| shapes.find_shape(name));
    let count_input = |index: usize| node.inputs.get(index).map_or(0.0, |name| shapes.count_elements(name));
    let count_filter = || get_input_shape(1).unwrap_or_default().iter().skip(1).product::<f64>();
    let output_count: f64 = node.outputs.iter().map(|name| shapes.count_elements(name)).sum();
    match node.operator.as_str() {
        "Conv" | "ConvInteger" => output_count * count_filter(),
        "ConvTranspose" => count_input(0) * count_filter(),
        "MatMul" | "MatMulInteger" => output_count * get_input_shape(0).unwrap_or_default().last().unwrap_or(&1.0),
        // The sizes are M x K, K x N and M x N, whichever are transposed.
        "Gemm" | "Einsum" => (count_input(0) * count_input(1) * output_count).sqrt(),
        _ => output_count.max(count_input(0)),
    }
}

/// Fails if the values of `inputs` decide the size of a tensor.
fn check_sizes_are_static(
    outline: &Outline,
    inputs: &[Placeholder],
    shapes: &InferredShapes,
) -> Result<(), ModelError> {
    let mut data_tensors: HashSet<&String> = inputs.iter().map(|input| &input.name).collect();
    for node in outline.nodes.iter().filter(|node| !["Shape", "Size"].contains(&node.operator.as_str())) {
        // The first input is the data that is resized, except in these.
        let first_size_index = usize::from(!["ConstantOfShape", "Range"].contains(&node.operator.as_str()));
        if RESIZING_OPERATORS.contains(&node.operator.as_str())
            && node.inputs.iter().skip(first_size_index).any(|name| data_tensors.contains(name))
            && node.outputs.iter().any(|name| shapes.find_shape(name).is_none())
        {
            return Err(ModelError::UnboundedOperator(node.operator.clone()));
        }
        if node.inputs.iter().any(|name| data_tensors.contains(name)) {
            data_tensors.extend(node.outputs.iter().filter(|name| !name.is_empty()));
        }
    }
    Ok(())
}

/// Returns the multiply-adds of one evaluation on `inputs`, for which the tensors have `shapes`. Fails if those or the
/// tensors exceed a limit.
pub(super) fn check_cost(
    outline: &Outline,
    inputs: &[Placeholder],
    shapes: &InferredShapes,
) -> Result<u64, ModelError> {
    check_sizes_are_static(outline, inputs, shapes)?;
    let convolutions = outline.nodes.iter().filter_map(|node| Convolution::from_node(node, shapes));
    // Only one matrix of patches exists at a time.
    let patch_element_count = convolutions.map(|convolution| convolution.count_patch_elements()).fold(0.0, f64::max);
    let tensor_names = outline.list_computed_tensors().chain(inputs.iter().map(|input| &input.name));
    let element_count = tensor_names.map(|name| shapes.count_elements(name)).sum::<f64>() + patch_element_count;
    let byte_count = (element_count * ELEMENT_BYTES) as u64;
    if byte_count > MAX_TENSOR_BYTES {
        return Err(ModelError::TensorsTooLarge { byte_count });
    }
    let multiply_adds = outline.nodes.iter().map(|node| count_multiply_adds(shapes, node)).sum::<f64>() as u64;
    if multiply_adds > MAX_MULTIPLY_ADDS {
        return Err(ModelError::TooMuchWork { multiply_adds });
    }
    Ok(multiply_adds)
}
