//! [`Model`]: an ONNX file that has been checked and loaded.

use super::catalog::{ModelSpec, TensorSpec};
use super::convolution::lower_convolutions;
use super::cost::check_cost;
use super::error::{MAX_MODEL_BYTES, MAX_OUTPUT_BYTES, ModelError};
use super::graph::{Outline, Placeholder, normalize_model};
use super::shapes::InferredShapes;
use super::tensor::{ModelInput, Tensor, TensorData};
use crate::pack::AssetSource;
use rten::{ModelOptions, RunOptions, ThreadPool};
use sha2::{Digest, Sha256};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, LazyLock};

/// `rten` would otherwise use every core, and take time from the frame and the table.
static SINGLE_THREAD_POOL: LazyLock<Arc<ThreadPool>> = LazyLock::new(|| Arc::new(ThreadPool::with_num_threads(1)));

/// The result of [`Model::evaluate`].
#[derive(Debug, Default)]
pub struct Evaluation {
    /// Every output of the model, in the file's order.
    pub outputs: Vec<Tensor>,
    /// The work that it took, which is the same on every device.
    pub multiply_adds: u64,
}

/// The result of the latest call of [`check_cost`].
#[derive(Default)]
struct CheckedCost {
    input_shapes: Vec<Vec<usize>>,
    multiply_adds: u64,
}

pub struct Model {
    engine: rten::Model,
    outline: Outline,
    inputs: Vec<ModelInput>,
    output_names: Vec<String>,
    checked_cost: CheckedCost,
    /// The size of the file. In memory the weights take up to three times as much, in several layouts.
    pub(super) byte_count: usize,
}

/// `rten` panics on some invalid graphs.
fn catch_panic<T>(operation: impl FnOnce() -> Result<T, ModelError>) -> Result<T, ModelError> {
    catch_unwind(AssertUnwindSafe(operation)).unwrap_or(Err(ModelError::Panicked))
}

fn read_model_file(files: &AssetSource, spec: &ModelSpec) -> Result<Vec<u8>, ModelError> {
    let check_size = |byte_count| match byte_count > MAX_MODEL_BYTES {
        true => Err(ModelError::FileTooLarge { byte_count }),
        false => Ok(()),
    };
    check_size(spec.size_bytes.unwrap_or(0))?;
    let file = files.read_bytes(&spec.path)?;
    let actual = file.len() as u64;
    check_size(actual)?;
    if let Some(expected) = spec.size_bytes.filter(|expected| *expected != actual) {
        return Err(ModelError::SizeMismatch { expected, actual });
    }
    if let Some(expected) = &spec.sha256 {
        let actual: String = Sha256::digest(&file).iter().map(|byte| format!("{byte:02x}")).collect();
        if !actual.eq_ignore_ascii_case(expected) {
            return Err(ModelError::HashMismatch { expected: expected.clone(), actual });
        }
    }
    Ok(file)
}

/// Fails unless `available` has each of `names`.
fn check_names<'a>(
    role: &'static str,
    mut names: impl Iterator<Item = &'a String>,
    available: Vec<String>,
) -> Result<(), ModelError> {
    match names.find(|name| !name.is_empty() && !available.contains(name)) {
        Some(name) => Err(ModelError::UnknownTensor { role, name: name.clone(), available }),
        None => Ok(()),
    }
}

fn list_input_names(inputs: &[ModelInput]) -> Vec<String> {
    inputs.iter().map(|input| input.name.clone()).collect()
}

impl Model {
    /// Reads the file of `spec`, checks it, and evaluates it once on zeros, as only that tries every operator.
    pub fn load(files: &AssetSource, spec: &ModelSpec) -> Result<Self, ModelError> {
        let file = normalize_model(&read_model_file(files, spec)?)?;
        catch_panic(|| Self::from_file(file, spec))
    }

    fn from_file(mut file: Vec<u8>, spec: &ModelSpec) -> Result<Self, ModelError> {
        let outline = Outline::parse(&file)?;
        // The optimizer computes every tensor that depends on no input, so it must wait for the check of the cost.
        let unoptimized = ModelOptions::with_all_ops().enable_optimization(false).load(file.clone())?;
        let read_inputs = |model: &rten::Model| -> Result<Vec<_>, _> {
            model.input_ids().iter().map(|&id| ModelInput::new(model, id, &spec.inputs)).collect()
        };
        let inputs = read_inputs(&unoptimized)?;
        let get_name = |&id| unoptimized.node_info(id).and_then(|info| info.name()).unwrap_or_default().to_owned();
        let output_names: Vec<String> = unoptimized.output_ids().iter().map(get_name).collect();
        drop(unoptimized);
        let list_names = |specs: &[TensorSpec]| specs.iter().map(|spec| spec.name.clone()).collect::<Vec<_>>();
        check_names("input", list_names(&spec.inputs).iter(), list_input_names(&inputs))?;
        check_names("output", list_names(&spec.outputs).iter(), output_names.clone())?;

        let samples = inputs.iter().map(|input| input.fit_shape(input.count_sample_elements()));
        let samples = samples.collect::<Result<Vec<_>, _>>()?;
        let shapes = InferredShapes::new(&outline, &samples)?;
        let checked_cost = CheckedCost::new(&outline, &samples, &shapes)?;
        let byte_count = file.len();
        let has_sample_shapes = inputs.iter().all(ModelInput::has_sample_shape);
        if has_sample_shapes {
            file = lower_convolutions(&file, &outline, &shapes)?;
        }
        let engine = ModelOptions::with_all_ops().prepack_weights(true).load(file)?;
        let inputs = read_inputs(&engine)?;
        let mut model = Self { engine, outline, inputs, output_names, checked_cost, byte_count };
        if has_sample_shapes {
            model.evaluate(&model.create_zero_inputs())?;
        }
        Ok(model)
    }

    /// Returns a batch of one sample for each input, filled with zeros.
    pub fn create_zero_inputs(&self) -> Vec<Tensor> {
        let create_tensor = |input: &ModelInput| Tensor {
            name: input.name.clone(),
            data: TensorData::Floats(vec![0.0; input.count_sample_elements()]),
        };
        self.inputs.iter().map(create_tensor).collect()
    }

    /// Runs the model on `tensors`, which has one entry for each input. Several samples in a row are a batch.
    pub fn evaluate(&mut self, tensors: &[Tensor]) -> Result<Evaluation, ModelError> {
        catch_panic(|| self.run_engine(tensors))
    }

    fn run_engine(&mut self, tensors: &[Tensor]) -> Result<Evaluation, ModelError> {
        check_names("input", tensors.iter().map(|tensor| &tensor.name), list_input_names(&self.inputs))?;
        let mut placeholders = Vec::new();
        let mut values = Vec::new();
        for (index, input) in self.inputs.iter().enumerate() {
            let tensor =
                tensors.iter().find(|tensor| tensor.name == input.name || (tensor.name.is_empty() && index == 0));
            let data = &tensor.ok_or_else(|| ModelError::MissingInput(input.name.clone()))?.data;
            let placeholder = placeholders.push_mut(input.fit_shape(data.count_elements())?);
            values.push((input.id, input.create_value(&placeholder.shape, data).into()));
        }
        if !placeholders.iter().map(|placeholder| &placeholder.shape).eq(&self.checked_cost.input_shapes) {
            let shapes = InferredShapes::new(&self.outline, &placeholders)?;
            self.checked_cost = CheckedCost::new(&self.outline, &placeholders, &shapes)?;
        }

        let options = RunOptions::default().with_thread_pool(Some(SINGLE_THREAD_POOL.clone()));
        let results = self.engine.run(values, self.engine.output_ids(), Some(options))?;
        let outputs = self.output_names.iter().zip(results).map(|(name, value)| Tensor::from_output(name, value));
        let outputs = outputs.collect::<Result<Vec<_>, _>>()?;
        let byte_count = outputs.iter().map(|output| output.data.count_elements() * size_of::<f32>()).sum();
        if byte_count > MAX_OUTPUT_BYTES {
            return Err(ModelError::OutputsTooLarge { byte_count });
        }
        Ok(Evaluation { outputs, multiply_adds: self.checked_cost.multiply_adds })
    }
}

impl CheckedCost {
    fn new(outline: &Outline, inputs: &[Placeholder], shapes: &InferredShapes) -> Result<Self, ModelError> {
        let input_shapes = inputs.iter().map(|input| input.shape.clone()).collect();
        Ok(Self { input_shapes, multiply_adds: check_cost(outline, inputs, shapes)? })
    }
}
