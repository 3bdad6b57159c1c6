// `ai`, and the fallback of a bot whose model cannot be run.
//
// Each call is a task: a generator that src/script/js/tasks.rs advances one step at a time, between the table's events.

type TensorArray = Float32Array | Int32Array;
type ModelOutputs = Record<string, TensorArray>;
/** The empty name stands for the model's first input. */
type EvaluationRequest = { modelId: string; inputs: Record<string, TensorArray> };
/** Yielding a request gives its outputs. Yielding nothing only ends the step. */
type TaskSteps<Result> = Generator<EvaluationRequest | undefined, Result, ModelOutputs>;
/** Once `isOverBudget` is set, a search must return the best move so far. */
type TaskState = { isOverBudget: boolean };
/** Takes the result of the previous step's request. Returns the next request, or whether there are more steps. */
type TaskStep = (
  isOverBudget: boolean,
  outputs: ModelOutputs,
  error: string | undefined,
) => EvaluationRequest | boolean;

const aiNative = native as typeof native & {
  startTask(step: TaskStep): void;
  /** Returns JSON if another bot plays instead of `botId`. */
  findFallbackBot(botId: string): string | undefined;
  /** Called when a model has been found not to run. */
  applyFallbackBots?(): void;
};

const DEFAULT_SIMULATIONS = 100;

function runTask<Result>(
  signal: AiSignal | null | undefined,
  start: (task: TaskState) => TaskSteps<Result>,
): Promise<Result> {
  return new Promise((resolve, reject) => {
    const task: TaskState = { isOverBudget: false };
    const steps = start(task);
    // It is created here, so that its stack has the script's call.
    const failure = new Error();
    aiNative.startTask((isOverBudget, outputs, message) => {
      try {
        if (signal?.aborted) throw Object.assign(failure, { name: "AbortError", message: "the signal was aborted" });
        if (message !== undefined) throw Object.assign(failure, { message });
        task.isOverBudget ||= isOverBudget;
        const next = steps.next(outputs);
        if (!next.done) return next.value ?? true;
        resolve(next.value);
      } catch (error) {
        reject(error);
      }
      return false;
    });
  });
}

/** Returns a copy of `values`, which the script may then change. */
function copyTensor(values: unknown, name: string): TensorArray {
  if (values instanceof BigInt64Array || values instanceof BigUint64Array)
    return Int32Array.from(values as Iterable<bigint>, Number);
  if (values instanceof Int32Array || values instanceof Uint32Array) return new Int32Array(values);
  if (Array.isArray(values) || (ArrayBuffer.isView(values) && "length" in values))
    return new Float32Array(values as number[]);
  throw new TypeError(`${name} must be a typed array or an array of numbers`);
}

function* requestEvaluation(request: EvaluationRequest): TaskSteps<ModelOutputs> {
  return yield request;
}

function isDistribution(values: TensorArray): boolean {
  let sum = 0;
  for (let index = 0; index < values.length; index++) {
    if (values[index] < 0) return false;
    sum += values[index];
  }
  return Math.abs(sum - 1) < 1e-3;
}

/** Returns the probabilities of the elements `indices` of `output`, among themselves. It holds logits or probabilities. */
function selectProbabilities(output: TensorArray, indices: number[]): Float32Array {
  const isLogits = !isDistribution(output);
  const logits = indices.map((index) => (isLogits ? output[index] : Math.log(output[index] + 1e-30)));
  const highest = logits.reduce((most, logit) => Math.max(most, logit), -1e30);
  const weights = logits.map((logit) => Math.exp(Math.max(logit, -1e30) - highest));
  const sum = weights.reduce((total, weight) => total + weight, 0);
  checkFinite(sum, "each output of the model");
  return Float32Array.from(weights, (weight) => weight / sum);
}

function getMoveIndex(kernel: SearchKernel<unknown, unknown>, move: unknown, size: number): number {
  const index = kernel.moveIndex!(move);
  if (Number.isInteger(index) && index >= 0 && index < size) return index;
  throw new RangeError(
    `ai.mcts: kernel.moveIndex gives ${index} for a legal move, but the policy has ${size} elements`,
  );
}

/** Reads a model's `outputs` for a position with `moves`. They are found by their names, or else by their sizes. */
function readPrediction(
  kernel: SearchKernel<unknown, unknown>,
  playerCount: number,
  outputs: ModelOutputs,
  moves: unknown[],
): ModelPrediction {
  const findOutput = (names: string[], word: string, pattern: RegExp): string | undefined =>
    names.find((name) => name === word) ?? names.find((name) => pattern.test(name));
  const names = Object.keys(outputs);
  const namedValue = findOutput(names, "value", /value|wdl/i);
  const policyName =
    findOutput(names, "policy", /policy/i) ??
    names.find((name) => name !== namedValue && outputs[name].length === kernel.policySize);
  const valueName =
    namedValue ?? names.find((name) => name !== policyName && [1, 3, playerCount].includes(outputs[name].length));
  if (policyName === undefined && valueName === undefined) {
    throw new TypeError(`ai.mcts: the model has neither a policy nor a value among its outputs ${names.join(", ")}`);
  }
  let priors: Float32Array | null = null;
  if (policyName !== undefined) {
    const policy = outputs[policyName];
    if (policy.length !== (kernel.policySize ?? policy.length)) {
      throw new RangeError(
        `ai.mcts: the output ${policyName} has ${policy.length} elements, but kernel.policySize is ${kernel.policySize}`,
      );
    }
    if (moves.length > 0)
      priors = selectProbabilities(
        policy,
        moves.map((move) => getMoveIndex(kernel, move, policy.length)),
      );
  }
  if (valueName === undefined) return { priors };
  const values = outputs[valueName];
  if (values.length === 3 && (playerCount !== 3 || /wdl/i.test(valueName))) {
    const [win, , loss] = selectProbabilities(values, [0, 1, 2]);
    return { value: win - loss, priors };
  }
  const value = checkFinite(values[0], `the output ${valueName}`);
  const otherValues = Array.from(values.subarray(1, playerCount));
  const others =
    otherValues.length > 0 ? otherValues.reduce((sum, other) => sum + other) / otherValues.length : undefined;
  return { value, others, priors };
}

/** Draws an index with a probability in proportion to its weight to the power of 1 / `temperature`. */
function drawWeightedIndex(weights: number[], temperature: number): number {
  const highest = weights.reduce((most, weight) => Math.max(most, weight));
  if (temperature > 0) {
    const scaled = weights.map((weight) => (weight / highest) ** (1 / temperature));
    let remainder = native.random() * scaled.reduce((sum, weight) => sum + weight);
    const index = scaled.findIndex((weight) => (remainder -= weight) < 0);
    if (index >= 0) return index;
  }
  return weights.indexOf(highest);
}

function checkSearchOptions(options: SearchOptions<unknown, unknown>): void {
  const members = [
    "currentPlayer",
    "legalMoves",
    "apply",
    "terminal",
    ...(options?.modelId ? ["encode", "moveIndex"] : []),
  ];
  for (const member of members as (keyof SearchKernel<unknown, unknown>)[]) {
    if (typeof options?.kernel?.[member] !== "function")
      throw new TypeError(`ai.mcts: kernel.${member} must be a function`);
  }
  if (options.state === undefined) throw new TypeError("ai.mcts: state is missing");
  for (const name of ["simulations", "temperature", "playerCount"] as const) {
    const value = options[name] ?? 0;
    if (typeof value !== "number" || !(value >= 0))
      throw new RangeError(`ai.mcts: ${name} must be at least 0, but is ${String(value)}`);
  }
}

function* searchPosition(task: TaskState, options: SearchOptions<unknown, unknown>): TaskSteps<SearchResult<unknown>> {
  const { kernel, state, modelId } = options;
  const seats = (state as { seats?: unknown } | null)?.seats;
  const playerCount = options.playerCount ?? (Array.isArray(seats) ? seats.length : 2);
  function* predict(position: unknown, moves: unknown[]): TaskSteps<ModelPrediction> {
    const inputs = { "": copyTensor(kernel.encode!(position), "ai.mcts: the result of kernel.encode") };
    return readPrediction(kernel, playerCount, yield { modelId: String(modelId), inputs }, moves);
  }
  const search = new TreeSearch(task, kernel, playerCount, modelId ? predict : null);
  const { moves, weights, value } = yield* search.run(state, options.simulations ?? DEFAULT_SIMULATIONS);

  const policy = new Float32Array(kernel.moveIndex ? (kernel.policySize ?? 0) : 0);
  const totalWeight = weights.reduce((sum, weight) => sum + weight);
  for (let index = 0; index < moves.length && policy.length > 0; index++) {
    policy[getMoveIndex(kernel, moves[index], policy.length)] += weights[index] / totalWeight;
  }
  return {
    move: moves[drawWeightedIndex(weights, options.temperature ?? 0)],
    policy,
    value,
    simulations: search.simulationCount,
  };
}

const tableAi: Ai = {
  mcts: <State, Move>(options: SearchOptions<State, Move>) =>
    runTask(options?.signal, (task) => {
      checkSearchOptions(options);
      return searchPosition(task, { ...options });
    }) as Promise<SearchResult<Move>>,
  evaluate: (modelId, inputs, options) =>
    runTask(options?.signal, () => {
      if (typeof inputs !== "object" || inputs === null || Array.isArray(inputs) || ArrayBuffer.isView(inputs)) {
        throw new TypeError("ai.evaluate: inputs must be an object with an array for each input's name");
      }
      const copies = Object.entries(inputs).map(([name, values]) => [
        name,
        copyTensor(values, `ai.evaluate: the input ${name}`),
      ]);
      return requestEvaluation({ modelId: String(modelId), inputs: Object.fromEntries(copies) });
    }) as Promise<Record<string, Float32Array>>,
};

Object.defineProperty(globalThis, "ai", { value: Object.freeze(tableAi), enumerable: true });

/** Replaces each seated bot whose model cannot be run, so that scripts see only its fallback. */
function applyFallbackBots(): void {
  for (const player of room.players) {
    const json = player.botId ? aiNative.findFallbackBot(player.botId) : undefined;
    if (!json) continue;
    const fallback: { id: string; difficultyIds: string[]; defaultDifficultyId: string | null; notice: string | null } =
      parse(json);
    player.botId = fallback.id;
    if (!fallback.difficultyIds.includes(player.difficultyId ?? "")) player.difficultyId = fallback.defaultDifficultyId;
    if (fallback.notice) tableWorld.broadcast(fallback.notice);
  }
}

aiNative.applyFallbackBots = applyFallbackBots;

const parseRoster = native.roster!;
native.roster = (roster) => {
  parseRoster(roster);
  applyFallbackBots();
};
