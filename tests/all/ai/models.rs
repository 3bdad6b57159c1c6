//! `ai.evaluate`, `ai.mcts` with a model, and what happens when a model cannot be run.

use super::kernels::run_with_kernels;
use super::onnx::{FLOAT, GraphBuilder, INT64};
use crate::support::sim::{SimHarness, parse_console_lines};
use crate::support::{create_baize_command, write_file};
use baize::import::MANIFEST_FILE_NAME;
use baize::inference::{Model, ModelError, ModelSpec, Tensor, TensorData};
use baize::pack::{AssetSource, Pack, SharedFiles};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

/// Offers a bot that needs the model `net`, and its fallback. Each logs its turn.
const BOT_SCRIPT: &str = "for (const id of ['neural', 'plain']) bots.register({ id, onTurn({ difficultyId }) {
      world.log(id, difficultyId, world.getPlayers().at(-1).botId);
    } });";

/// Writes a pack with a file for each of `models`: its id, its content, and more fields for its entry in `aiModels`.
fn write_model_pack(models: &[(&str, Vec<u8>, Value)]) -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    let mut entries = Vec::new();
    for (id, file, fields) in models {
        let path = format!("ai/{id}.onnx");
        write_file(directory.path(), &path, file);
        let digest: String = Sha256::digest(file).iter().map(|byte| format!("{byte:02X}")).collect();
        let entry = entries.push_mut(json!({ "id": id, "path": path, "sizeBytes": file.len(), "sha256": digest }));
        entry.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    }
    let bots = json!([
        { "id": "neural", "label": "Neural", "modelId": "net", "fallbackBotId": "plain", "difficulties": [{ "id": "deep" }] },
        { "id": "plain", "label": "Plain", "difficulties": [{ "id": "quick" }], "defaultDifficulty": "quick" },
    ]);
    let manifest = json!({ "name": "Test", "entry": { "setup": "setup.json" }, "aiModels": entries, "bots": bots });
    write_file(directory.path(), MANIFEST_FILE_NAME, manifest.to_string());
    let scene = json!({ "scripts": [{ "id": "bots", "compiled": BOT_SCRIPT }], "sceneScriptIds": ["bots"] });
    write_file(directory.path(), "setup.json", scene.to_string());
    directory
}

fn open_sim(pack: &TempDir) -> SimHarness {
    SimHarness::open(pack.path().to_str().unwrap(), 1)
}

/// A model of a 3 x 3 board whose output `sums` has the sum of each cell and its neighbours.
fn create_convolution_model() -> Vec<u8> {
    GraphBuilder::default()
        .add_input("board", FLOAT, &[-1, 1, 3, 3])
        .add_floats("filter", &[1, 1, 3, 3], &[1.0; 9])
        .add_node_with_lists("Conv", &["board", "filter"], "sums", &[("kernel_shape", &[3, 3]), ("pads", &[1; 4])])
        .add_node("GlobalMaxPool", &["sums"], "highest")
        .build(&["sums", "highest"])
}

/// A model of nine cells. Each of `outputs` has a name, a weight for each cell and element, and a bias for each element.
fn create_linear_model(outputs: &[(&str, &[f32], &[f32])]) -> Vec<u8> {
    let mut graph = GraphBuilder::default().add_input("cells", FLOAT, &[-1, 9]);
    for (name, weights, biases) in outputs {
        let (weights_name, biases_name) = (format!("{name} weights"), format!("{name} biases"));
        graph = graph
            .add_floats(&weights_name, &[9, biases.len() as i64], weights)
            .add_floats(&biases_name, &[biases.len() as i64], biases)
            .add_node("Gemm", &["cells", &weights_name, &biases_name], name);
    }
    graph.build(&outputs.iter().map(|(name, ..)| *name).collect::<Vec<_>>())
}

#[test]
fn evaluate_takes_any_numbers_as_a_sample_or_a_batch_and_gives_each_output_by_name() {
    let sum = GraphBuilder::default().add_input("left", INT64, &[2]).add_input("right", INT64, &[2]).add_node(
        "Add",
        &["left", "right"],
        "sum",
    );
    let pack =
        write_model_pack(&[("net", create_convolution_model(), json!({})), ("sum", sum.build(&["sum"]), json!({}))]);
    let lines = open_sim(&pack).add_table_script(
        "const board = new Float32Array([1, 0, 0, 0, 0, 0, 0, 0, 2]);
        const pending = ai.evaluate('net', { board });
        board.fill(7);
        const { sums, highest } = await pending;
        world.log(sums instanceof Float32Array, sums.join(), highest.join());
        world.log((await ai.evaluate('net', { board: [...Array(9).fill(1), ...Array(9).fill(2)] })).highest.join());
        const { sum } = await ai.evaluate('sum', { left: new BigInt64Array([2n ** 30n, -1n]), right: new Uint8Array([1, 5]) });
        world.log(sum instanceof Int32Array, sum.join());
        for (const inputs of [{ board: [1] }, { planes: board }, {}, { board: 'text' }, board, { board }]) {
          await ai.evaluate('net', inputs).then(({ highest }) => world.log(highest[0]), (error) => world.log(error.message));
        }",
    );
    let expected = [
        "true 1,1,0,1,3,2,0,2,2 3",
        "9,18",
        "true 1073741825,4",
        r#"the model "net" cannot be evaluated: its input "board" has the shape [-1, 1, 3, 3], which 1 values do not fill"#,
        r#"the model "net" cannot be evaluated: it has no input "planes", only ["board"]"#,
        r#"the model "net" cannot be evaluated: its input "board" is not given"#,
        "ai.evaluate: the input board must be a typed array or an array of numbers",
        "ai.evaluate: inputs must be an object with an array for each input's name",
        "63",
    ];
    assert_eq!(lines, expected);
}

#[test]
fn a_search_follows_the_policy_and_the_value_of_its_model_but_not_into_a_loss() {
    let select_cell =
        |index: usize, weight: f32| std::array::from_fn::<_, 9, _>(|cell| weight * f32::from(cell == index));
    let wdl_weights = select_cell(5, 4.0).map(|weight| [weight, 0.0, -weight]);
    let models = [
        ("logits", create_linear_model(&[("policy", &[0.0; 81], &select_cell(7, 6.0)), ("value", &[0.0; 9], &[0.0])])),
        ("shares", create_linear_model(&[("v", &[0.0; 9], &[0.0]), ("pi", &[0.0; 81], &select_cell(1, 1.0))])),
        ("value", create_linear_model(&[("policy", &[0.0; 81], &[0.0; 9]), ("value", &select_cell(3, 0.9), &[0.0])])),
        (
            "wdl",
            create_linear_model(&[
                ("out_policy", &[0.0; 81], &[0.0; 9]),
                ("out_wdl", wdl_weights.as_flattened(), &[0.0; 3]),
            ]),
        ),
    ];
    let pack = write_model_pack(&models.map(|(id, file)| (id, file, json!({}))));
    let lines = run_with_kernels(
        &mut open_sim(&pack),
        "for (const modelId of ['logits', 'shares', 'value', 'wdl']) {
          const search = async (rows) => (await ai.mcts({ kernel: ticTacToe, modelId, state: parseBoard(rows), simulations: 40 })).move;
          world.log(await search('... ... ...'), await search('1.0 1.. ..0'), await search('1.0 .10 ...'), await search('1.0 01. ...'));
        }",
    );
    assert_eq!(lines, ["7 5 8 8", "1 5 8 8", "3 5 8 8", "5 5 8 8"]);
}

/// Returns the reply to seating the bot `neural`, and the console lines of its turn.
fn play_bot_turn(pack: &TempDir) -> (Value, Vec<String>) {
    let mut sim = open_sim(pack);
    sim.expect_ok(json!({ "op": "join", "peer": "p1", "seat": "red" }));
    let seated = sim.expect_ok(json!({ "op": "bot", "seat": "blue", "bot": "neural", "difficulty": "deep" }));
    sim.expect_ok(json!({ "op": "turn", "as": "p1" }));
    (seated, parse_console_lines(&sim.expect_ok(json!({ "op": "turn", "as": "p1" }))))
}

fn run_check(pack: &TempDir) -> String {
    let output = create_baize_command(&["check"]).arg(pack.path()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_bot_whose_model_runs_plays_itself() {
    let tensors = json!({ "inputs": [{ "name": "board", "shape": [-1, 1, 3, 3] }], "outputs": [{ "name": "sums" }] });
    let pack = write_model_pack(&[("net", create_convolution_model(), tensors)]);
    assert_eq!(play_bot_turn(&pack).1, ["neural deep neural"]);
    assert!(!run_check(&pack).contains("odel"));
}

#[test]
fn a_model_that_cannot_be_run_gives_the_fallback_bot_and_a_problem() {
    let valid = create_convolution_model();
    let start_graph = || GraphBuilder::default().add_input("x", FLOAT, &[1, 1]);
    let create_unary = |operator| start_graph().add_node(operator, &["x"], "y").build(&["y"]);
    let huge_constant = start_graph()
        .add_integers("size", &[100_000, 100_000])
        .add_node("ConstantOfShape", &["size"], "zeros")
        .add_node("ReduceSum", &["zeros"], "y");
    let huge_product = start_graph()
        .add_integers("size", &[4000, 4000])
        .add_node("Expand", &["x", "size"], "square")
        .add_node("MatMul", &["square", "square"], "y");
    let sized_by_input =
        GraphBuilder::default().add_input("size", INT64, &[2]).add_node("ConstantOfShape", &["size"], "y");
    let mismatched = start_graph().add_floats("weights", &[2, 2], &[0.0; 4]).add_node("MatMul", &["x", "weights"], "y");
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n";
    for (file, fields, cause) in [
        (valid.clone(), json!({ "path": "ai/other.onnx" }), "ai/other.onnx: the file is missing"),
        (valid.clone(), json!({ "path": "../net.onnx" }), "it is not a file inside the pack"),
        (valid.clone(), json!({ "id": "other" }), "aiModels"),
        (valid.clone(), json!({ "sizeBytes": 5 }), "but its sizeBytes is 5"),
        (valid.clone(), json!({ "sizeBytes": 1 << 30 }), "a model may have at most 128 MiB"),
        (valid.clone(), json!({ "sha256": "00" }), "but its sha256 is 00"),
        (valid.clone(), json!({ "outputs": [{ "name": "policy" }] }), "it has no output \"policy\""),
        (
            valid.clone(),
            json!({ "inputs": [{ "name": "board", "shape": [-1, 2, 3, 3] }] }),
            "is declared as [-1, 2, 3, 3]",
        ),
        (valid[..valid.len() / 2].into(), json!({}), "it is not a valid ONNX file"),
        (pointer.into(), json!({}), "it is a Git LFS pointer"),
        (create_unary("Divine"), json!({}), "Divine operator not supported"),
        (create_unary("Loop"), json!({}), "its Loop operator is not supported"),
        (huge_constant.build(&["y"]), json!({}), "38146 MiB of tensors, and the limit is 512 MiB"),
        (huge_product.build(&["y"]), json!({}), "multiply-adds, and the limit is 20000000000"),
        (sized_by_input.build(&["y"]), json!({}), "its ConstantOfShape operator is not supported"),
        (mismatched.build(&["y"]), json!({}), "it does not run"),
    ] {
        let pack = write_model_pack(&[("net", file, fields)]);
        let (seated, turn_lines) = play_bot_turn(&pack);
        assert!(parse_console_lines(&seated)[0].contains(cause), "{cause}: {seated}");
        assert!(seated["log"].to_string().contains("The host cannot run Neural, so Plain plays instead"), "{seated}");
        assert_eq!(turn_lines, ["plain quick plain"]);
        let report = run_check(&pack);
        assert_eq!(report.matches(cause).count(), 1, "{cause}: {report}");
        assert!(report.contains("so the bot \"plain\" plays instead"), "{report}");
    }
}

fn load_model(file: Vec<u8>) -> Model {
    let pack = write_model_pack(&[("net", file, json!({}))]);
    let spec = ModelSpec { path: "ai/net.onnx".into(), ..ModelSpec::default() };
    Model::load(&AssetSource::open(pack.path()).unwrap(), &spec).unwrap()
}

/// A convolution over a board of a fixed size is rewritten as a matrix product, and one over an open size is not.
#[test]
fn a_rewritten_convolution_gives_the_outputs_of_the_original() {
    let create_values = |count: usize| (0..count).map(|index| (index * index % 17) as f32 - 8.0).collect::<Vec<_>>();
    let no_bias: &[&str] = &["board", "filter"];
    let with_bias: &[&str] = &["board", "filter", "bias"];
    for (inputs, attribute) in [
        (with_bias, ("pads", &[1, 0, 2, 1][..])),
        (no_bias, ("strides", &[1, 1])),
        (with_bias, ("strides", &[2, 1])),
        (no_bias, ("dilations", &[1, 2])),
    ] {
        let evaluate_batch = |width: i64, batch: &[f32]| {
            let graph = GraphBuilder::default()
                .add_input("board", FLOAT, &[-1, 4, 5, width])
                .add_floats("filter", &[32, 4, 3, 2], &create_values(768))
                .add_floats("bias", &[32], &create_values(32))
                .add_node_with_lists("Conv", inputs, "features", &[("kernel_shape", &[3, 2]), attribute])
                .add_node("Relu", &["features"], "positive")
                .add_floats("next filter", &[32, 32, 3, 3], &create_values(9216))
                .add_node_with_lists(
                    "Conv",
                    &["positive", "next filter"],
                    "next",
                    &[("kernel_shape", &[3, 3]), ("pads", &[1; 4])],
                )
                .add_node("Add", &["next", "features"], "sum")
                .add_node("Sub", &["sum", "positive"], "result");
            let input = Tensor { name: "board".into(), data: TensorData::Floats(batch.into()) };
            let data = load_model(graph.build(&["result"])).evaluate(&[input]).unwrap().outputs.remove(0).data;
            let TensorData::Floats(values) = data else { panic!("{data:?}") };
            values
        };
        let batch = create_values(2 * 120);
        let expected: Vec<f32> = batch.chunks(120).flat_map(|sample| evaluate_batch(-1, sample)).collect();
        assert_eq!(evaluate_batch(6, &batch), expected, "{attribute:?}");
    }
}

#[test]
fn the_cost_of_each_batch_size_is_counted_and_a_size_may_come_from_a_shape() {
    let file = GraphBuilder::default()
        .add_input("board", FLOAT, &[-1, 4, 8, 8])
        .add_split("board", &["unused", "half"])
        .add_floats("filter", &[16, 2, 3, 3], &[0.5; 288])
        .add_floats("weights", &[576, 4], &[1.0; 2304])
        .add_integers("one", &[1])
        .add_integers("sizes", &[-1, 576])
        .add_node_with_lists("Conv", &["half", "filter"], "features", &[("kernel_shape", &[3, 3])])
        .add_node("Reshape", &["features", "sizes"], "flat")
        .add_node("MatMul", &["flat", "weights"], "scores")
        .add_node("Shape", &["scores"], "shape")
        .add_node("Expand", &["one", "shape"], "ones")
        .build(&["scores", "ones"]);
    let mut model = load_model(file);
    let create_batch = |size: usize| [Tensor { name: "board".into(), data: TensorData::Floats(vec![1.0; 256 * size]) }];
    let evaluation = model.evaluate(&create_batch(2)).unwrap();
    assert_eq!(evaluation.outputs[0].data, TensorData::Floats(vec![576.0 * 9.0; 8]));
    let product_count = 2 * (576 * 18 + 576 * 4);
    assert!((product_count..product_count + 1800).contains(&evaluation.multiply_adds), "{evaluation:?}");
    assert!(matches!(model.evaluate(&create_batch(90_000)), Err(ModelError::TensorsTooLarge { .. })));
}

#[test]
fn a_model_is_read_only_when_it_is_needed_and_then_outlives_a_restart() {
    let pack = write_model_pack(&[("net", create_convolution_model(), json!({}))]);
    let path = pack.path().join("ai/net.onnx");
    std::fs::write(&path, "not yet").unwrap();
    let mut sim = open_sim(&pack);
    assert_eq!(parse_console_lines(&sim.advance_time(0.1)), [""; 0]);
    std::fs::write(&path, create_convolution_model()).unwrap();
    assert_eq!(
        sim.add_table_script("world.log((await ai.evaluate('net', { board: Array(9).fill(1) })).highest[0]);"),
        ["9"]
    );
    std::fs::remove_file(&path).unwrap();
    assert_eq!(parse_console_lines(&sim.expect_ok(json!({ "op": "restart" }))), ["9"]);
}

#[test]
fn a_reload_reads_a_model_that_has_been_repaired() {
    let pack = write_model_pack(&[("net", create_convolution_model(), json!({}))]);
    write_file(pack.path(), "ai/net.onnx", "truncated");
    assert!(Pack::open(pack.path()).unwrap().collect_dependencies().includes("ai/net.onnx"));
    let mut sim = open_sim(&pack);
    let source = "world.log(await ai.evaluate('net', { board: Array(9).fill(1) }).then(() => 'ran', () => 'failed'));";
    assert_eq!(sim.add_table_script(source), ["failed"]);
    write_file(pack.path(), "ai/net.onnx", create_convolution_model());
    sim.expect_ok(json!({ "op": "reload" }));
    assert_eq!(sim.add_table_script(source), ["ran"]);
}

#[test]
fn guests_get_no_model_and_a_new_host_gets_small_ones() {
    let pack = write_model_pack(&[("net", create_convolution_model(), json!({}))]);
    let list_models = || {
        let shared = SharedFiles::from_pack(Pack::open(pack.path()).unwrap(), |_, _| None).unwrap();
        assert!(shared.assets.is_empty());
        shared.text_files.into_iter().map(|(path, _)| path).filter(|path| path.ends_with(".onnx")).collect::<Vec<_>>()
    };
    assert_eq!(list_models(), ["ai/net.onnx"]);
    write_file(pack.path(), "ai/large.onnx", vec![0; 16 << 20]);
    assert_eq!(list_models(), [""; 0]);
}
