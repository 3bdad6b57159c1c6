//! Compares one evaluation of each ONNX model under a path with `onnxruntime-web` in Node.js, each on one thread.
//!
//! `cargo bench -- inference PATH...` takes model files, packs, or directories of packs. The engines take turns on the
//! same inputs, and are charged CPU time. `onnxruntime/setup` installs the other engine on first use.

use crate::{compute_median, measure_cpu_milliseconds, read_arguments};
use baize::inference::{Evaluation, Model, ModelSpec, Tensor, TensorData};
use baize::pack::AssetSource;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde::Deserialize;
use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const RUNNER_DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/onnxruntime");
/// V8 optimizes WebAssembly only once it has run for a while, so these first runs are not counted.
const WARM_UP_RUN_COUNT: usize = 10;
const RUN_COUNT: usize = 21;
/// The fraction of an input's values that are 1, as in the planes of a board. The rest are 0.
const INPUT_DENSITY: f64 = 0.1;
const MAX_OUTPUT_DIFFERENCE: f32 = 1e-3;

/// One line from `evaluate.js`.
#[derive(Deserialize)]
struct ReferenceRun {
    milliseconds: f64,
    outputs: HashMap<String, Vec<f32>>,
}

fn list_model_files(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        return Vec::from_iter(path.extension().is_some_and(|extension| extension == "onnx").then(|| path.into()));
    }
    let mut paths: Vec<_> = path.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.iter().flat_map(|path| list_model_files(path)).collect()
}

fn get_floats(tensor: &Tensor) -> &[f32] {
    let TensorData::Floats(values) = &tensor.data else { panic!("the tensor {} is not of floats", tensor.name) };
    values
}

/// Formats the median of `samples` and their range.
fn format_samples(samples: &[f64]) -> String {
    let least = samples.iter().copied().fold(f64::INFINITY, f64::min);
    let most = samples.iter().copied().fold(0.0, f64::max);
    format!("{:.2} ({least:.2} to {most:.2})", compute_median(samples.iter().copied()))
}

fn compare_model(path: &Path, install_directory: &str) {
    let path = path.canonicalize().unwrap();
    let name = path.file_name().unwrap().to_str().unwrap();
    let files = AssetSource::open(path.parent().unwrap()).unwrap();
    let mut model = Model::load(&files, &ModelSpec { path: name.into(), ..ModelSpec::default() }).unwrap();
    let mut reference = Command::new("node")
        .args([&format!("{RUNNER_DIRECTORY}/evaluate.js"), install_directory])
        .arg(&path)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("the comparison needs Node.js");
    let mut reference_lines = BufReader::new(reference.stdout.take().unwrap()).lines();

    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut own_times = Vec::new();
    let mut reference_times = Vec::new();
    let mut largest_difference = 0.0_f32;
    let mut multiply_adds = 0;
    for _ in 0..WARM_UP_RUN_COUNT + RUN_COUNT {
        let mut inputs = model.create_zero_inputs();
        for input in &mut inputs {
            let values = get_floats(input).iter().map(|_| f32::from(rng.random_bool(INPUT_DENSITY)));
            input.data = TensorData::Floats(values.collect());
        }
        let request: HashMap<_, _> = inputs.iter().map(|input| (&input.name, get_floats(input))).collect();
        writeln!(reference.stdin.as_ref().unwrap(), "{}", serde_json::to_string(&request).unwrap()).unwrap();
        let line = reference_lines.next().expect("onnxruntime-web has stopped").unwrap();
        let expected: ReferenceRun = serde_json::from_str(&line).unwrap();
        reference_times.push(expected.milliseconds);

        let mut evaluation = Evaluation::default();
        own_times.push(measure_cpu_milliseconds(|| evaluation = model.evaluate(&inputs).unwrap()));
        multiply_adds = evaluation.multiply_adds;
        assert_eq!(evaluation.outputs.len(), expected.outputs.len());
        for output in &evaluation.outputs {
            assert_eq!(get_floats(output).len(), expected.outputs[&output.name].len());
            for (actual, expected) in get_floats(output).iter().zip(&expected.outputs[&output.name]) {
                let difference = (actual - expected).abs();
                assert!(difference <= MAX_OUTPUT_DIFFERENCE, "{name}: {} is {actual}, not {expected}", output.name);
                largest_difference = largest_difference.max(difference);
            }
        }
    }
    assert!(reference.wait().unwrap().success());

    let [own_times, reference_times] = [&own_times, &reference_times].map(|times| &times[WARM_UP_RUN_COUNT..]);
    let ratios: Vec<f64> = reference_times.iter().zip(own_times).map(|(reference, own)| reference / own).collect();
    let [own, reference, ratio] = [own_times, reference_times, &ratios].map(format_samples);
    println!("| {name} | {} | {own} | {reference} | {ratio} | {largest_difference:.0e} |", multiply_adds / 1_000_000);
}

pub(crate) fn compare_with_onnxruntime() {
    let paths: Vec<PathBuf> =
        read_arguments().iter().skip(1).flat_map(|path| list_model_files(path.as_ref())).collect();
    if paths.is_empty() {
        return println!("No model is measured. Name ONNX files or directories: cargo bench -- inference PATH...");
    }
    let setup = Command::new(format!("{RUNNER_DIRECTORY}/setup")).stderr(Stdio::inherit()).output().unwrap();
    assert!(setup.status.success(), "onnxruntime-web could not be installed");
    let install_directory = String::from_utf8(setup.stdout).unwrap();
    println!("The median and the range of {RUN_COUNT} evaluations, in milliseconds of CPU time");
    println!("| Model | Million multiply-adds | Baize | onnxruntime-web | Ratio | Largest difference |");
    for path in paths {
        compare_model(&path, install_directory.trim());
    }
}
