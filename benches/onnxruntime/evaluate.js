// evaluate.js INSTALL_DIRECTORY MODEL: evaluates MODEL with onnxruntime-web, on one thread.
//
// Each line of standard input is JSON with the values of each input by name. Each line of standard output is JSON
// with the CPU time of the evaluating thread in `milliseconds`, and the values of each output in `outputs`.

const { readFileSync } = require("node:fs");
const { createRequire } = require("node:module");
const { join } = require("node:path");
const { createInterface } = require("node:readline");

/** Returns the CPU time of this thread, without that of V8's compiler threads. @returns {number} */
function readCpuMilliseconds() {
  // The kernel updates a running thread's total only when its scheduler runs.
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 0.1);
  return Number(readFileSync("/proc/thread-self/schedstat", "utf8").split(" ")[0]) / 1e6;
}

/** @param {string} installDirectory @param {string} modelPath @returns {Promise<void>} */
async function serveEvaluations(installDirectory, modelPath) {
  const runtime = createRequire(join(installDirectory, "package.json"))("onnxruntime-web");
  runtime.env.wasm.numThreads = 1;
  const session = await runtime.InferenceSession.create(readFileSync(modelPath), { executionProviders: ["wasm"] });
  for await (const line of createInterface({ input: process.stdin })) {
    const values = JSON.parse(line);
    const inputs = {};
    for (const { name, shape } of session.inputMetadata) {
      const sizes = shape.map((size) => (typeof size === "number" && size > 0 ? size : 1));
      inputs[name] = new runtime.Tensor("float32", Float32Array.from(values[name]), sizes);
    }
    const start = readCpuMilliseconds();
    const results = await session.run(inputs);
    const milliseconds = readCpuMilliseconds() - start;
    const outputs = Object.fromEntries(Object.entries(results).map(([name, { data }]) => [name, Array.from(data)]));
    console.log(JSON.stringify({ milliseconds, outputs }));
  }
}

void serveEvaluations(process.argv[2], process.argv[3]);
