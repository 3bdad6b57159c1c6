// `ai`, for scene and object scripts: tree search over a game's rules, and the pack's ONNX models.

/** Setting `aborted` rejects the call with an error whose name is "AbortError". A bot's `onTurn` is given one. */
interface AiSignal {
  readonly aborted: boolean;
}

/** A tensor's elements in row-major order. They are converted to the type of the model's input. */
type AiTensor = Float32Array | Float64Array | Int32Array | Int16Array | Int8Array | Uint8Array | BigInt64Array | number[];

/** The rules of a game, as far as a search uses them. No member may change a state that it is given. */
interface SearchKernel<State, Move> {
  /** The seat to move. A seat may move several times in a row. */
  currentPlayer(state: State): string;
  legalMoves(state: State): Move[];
  apply(state: State, move: Move): State;
  /** Null while the game goes on. Then a value for each seat, from -1 for a loss to 1 for a win. */
  terminal(state: State): { value: Record<string, number> } | null;
  /** From -1 to 1, for the seat to move. Without it or a model, the search plays random games. */
  heuristic?(state: State): number;
  /** The model's input, as the seat to move sees the position. */
  encode?(state: State): AiTensor;
  /** The length of a policy, in which `moveIndex` gives each move its index. */
  policySize?: number;
  moveIndex?(move: Move): number;
}

interface SearchOptions<State, Move> {
  kernel: SearchKernel<State, Move>;
  state: State;
  /** 100 by default. The search ends sooner once it has solved the position, or has used its budget. */
  simulations?: number;
  /** An id in the manifest's `aiModels`. The kernel then needs `encode` and `moveIndex`. */
  modelId?: string | null;
  /** At 0, the default, the best move is returned. At 1, a move is drawn from `policy`. */
  temperature?: number;
  /** By default the length of `state.seats`, or else 2. */
  playerCount?: number;
  signal?: AiSignal | null;
}

interface SearchResult<Move> {
  move: Move;
  /** Each move's share of the search, at its `moveIndex`. Empty for a kernel without `policySize`. */
  policy: Float32Array;
  /** For the seat to move. */
  value: number;
  /** How many were run. */
  simulations: number;
}

interface Ai {
  /** Chooses a move by Monte Carlo tree search. Rejects if the game is over, or the model cannot be run. */
  mcts<State, Move>(options: SearchOptions<State, Move>): Promise<SearchResult<Move>>;
  /** Runs a model of the manifest's `aiModels`, and gives each output by name. One of integers is an `Int32Array`. */
  evaluate(
    modelId: string,
    inputs: Record<string, AiTensor>,
    options?: { signal?: AiSignal | null },
  ): Promise<Record<string, Float32Array>>;
}

declare const ai: Ai;
