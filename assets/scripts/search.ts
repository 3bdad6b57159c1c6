// The Monte Carlo tree search of `ai.mcts`: PUCT, with a value for each seat, and with exact results for the positions
// that it has solved. Its functions are generators, which yield after every few calls of the kernel.

/** What a position is worth. Seats that `bySeat` lacks get `others`. */
type SeatValues = { bySeat: Record<string, number>; others: number };

/** The result of a position under best play, and the number of moves to it. */
type Proof = { values: SeatValues; distance: number };

type SearchNode = {
  state: unknown;
  /** The seat to move. Empty if the game is over. */
  seat: string;
  proof: Proof | null;
  /** The result of the solved move that is best for `seat`. */
  bestSolved: SeatValues | null;
  visitCount: number;
  /** The sum of the visits' values for `seat`. */
  ownSum: number;
  /** The sum of the visits' values for the seat that moved here. */
  moverSum: number;
  /** Null until they are needed. `priors` and `children` have the same indices. */
  moves: unknown[] | null;
  /** Null if all moves are equally likely. */
  priors: Float32Array | null;
  children: (SearchNode | undefined)[];
  /** Whether every move has been tried for an immediate end of the game. */
  isScanned: boolean;
};

/** The value of a position for the seat to move and for each other seat, and a prior for each of `moves`. */
type ModelPrediction = { value?: number; others?: number; priors: Float32Array | null };

const EXPLORATION_WEIGHT = 1.5;
/** How much worse than its parent an unvisited move is assumed to be, once a model's favourites have been visited. */
const FIRST_PLAY_REDUCTION = 0.25;
/** A random playout that has not ended by then is a draw. */
const MAX_PLAYOUT_MOVES = 400;
/** The same for a kernel with a heuristic, whose moves may be too costly for long playouts. */
const MAX_HEURISTIC_PLAYOUT_MOVES = 64;

function checkFinite(value: unknown, name: string): number {
  if (typeof value === "number" && Number.isFinite(value)) return value;
  throw new TypeError(`ai.mcts: ${name} must be a finite number, but is ${String(value)}`);
}

function getSeatValue({ bySeat, others }: SeatValues, seat: string): number {
  return bySeat[seat] ?? others;
}

/** Returns true if no seat has a lower value than `seat`, and one has a higher. */
function isLossFor(values: SeatValues, seat: string): boolean {
  const own = getSeatValue(values, seat);
  const all = Object.values(values.bySeat);
  return own <= Math.min(...all) && (own < 0 || own < Math.max(...all));
}

/** Returns what `node` is worth to the seat to move, as far as the search knows. */
function getNodeValue(node: SearchNode): number {
  return node.proof ? getSeatValue(node.proof.values, node.seat) : node.ownSum / node.visitCount;
}

// oxlint-disable-next-line no-unused-vars -- ai.ts uses it, as the files are joined.
class TreeSearch {
  simulationCount = 0;
  readonly #task: TaskState;
  readonly #kernel: SearchKernel<unknown, unknown>;
  readonly #playerCount: number;
  readonly #predict: ((state: unknown, moves: unknown[]) => TaskSteps<ModelPrediction>) | null;
  /** The value of a win: 1, unless the kernel has given a greater one. */
  #winValue = 1;
  /** Whether positions are valued by random playouts. */
  #usesPlayouts: boolean;
  /** The search has its own random numbers, so its result depends only on its arguments. */
  #randomState = 0x2545f491;

  /** Without `predict`, positions are valued by the kernel's heuristic, or else by random playouts. */
  constructor(
    task: TaskState,
    kernel: SearchKernel<unknown, unknown>,
    playerCount: number,
    predict: ((state: unknown, moves: unknown[]) => TaskSteps<ModelPrediction>) | null,
  ) {
    this.#task = task;
    this.#kernel = kernel;
    this.#playerCount = playerCount;
    this.#predict = predict;
    this.#usesPlayouts = !predict && !kernel.heuristic;
  }

  /** Searches from `state`, and returns its legal moves with a weight for each. The heaviest is the best. */
  *run(state: unknown, simulations: number): TaskSteps<{ moves: unknown[]; weights: number[]; value: number }> {
    const root = this.#createNode(state);
    if (root.proof) throw new RangeError("ai.mcts: the game is over in state");
    const moves = this.#listMoves(root);
    if (moves.length === 0) throw new RangeError("ai.mcts: kernel.legalMoves gives no move in state");
    this.#backUp([root], yield* this.#estimate(root));
    if (moves.length > 1) {
      // Without priors, each move is valued once first, so that a few simulations go to the promising ones.
      yield* this.#scanMoves(root, !this.#predict && !this.#usesPlayouts);
      // A heuristic that is 0 for every move does not tell them apart.
      this.#usesPlayouts ||= !this.#predict && root.children.every((child) => child!.proof || child!.ownSum === 0);
      for (; this.simulationCount < simulations && !root.proof && !this.#task.isOverBudget; this.simulationCount++) {
        yield* this.#simulate(root);
      }
      yield* this.#checkBestMove(root);
    }
    return { moves, weights: this.#weighMoves(root), value: getNodeValue(root) };
  }

  /** Returns an integer from 0 to below `count`, by xorshift. */
  #drawIndex(count: number): number {
    let bits = this.#randomState;
    bits ^= bits << 13;
    bits ^= bits >>> 17;
    bits ^= bits << 5;
    this.#randomState = bits;
    return Math.floor(((bits >>> 0) / 2 ** 32) * count);
  }

  #findResult(state: unknown): SeatValues | null {
    const result = this.#kernel.terminal(state);
    if (!result) return null;
    if (typeof result.value !== "object" || result.value === null) {
      throw new TypeError("ai.mcts: kernel.terminal must return null, or { value } with a number for each seat");
    }
    for (const value of Object.values(result.value)) {
      this.#winValue = Math.max(this.#winValue, Math.abs(checkFinite(value, "each value of kernel.terminal")));
    }
    return { bySeat: result.value, others: 0 };
  }

  #createNode(state: unknown, result: SeatValues | null = this.#findResult(state)): SearchNode {
    return {
      state: result ? null : state,
      seat: result ? "" : this.#kernel.currentPlayer(state),
      proof: result && { values: result, distance: 0 },
      bestSolved: null,
      visitCount: 0,
      ownSum: 0,
      moverSum: 0,
      moves: null,
      priors: null,
      children: [],
      isScanned: false,
    };
  }

  /** The moves are shuffled, so that ties do not favour one side of a board. */
  #listMoves(node: SearchNode): unknown[] {
    if (node.moves) return node.moves;
    const moves = Array.from(this.#kernel.legalMoves(node.state));
    for (let index = moves.length - 1; index > 0; index--) {
      const otherIndex = this.#drawIndex(index + 1);
      const move = moves[index];
      moves[index] = moves[otherIndex];
      moves[otherIndex] = move;
    }
    node.moves = moves;
    return moves;
  }

  #getChild(node: SearchNode, index: number): SearchNode {
    return (node.children[index] ??= this.#createNode(this.#kernel.apply(node.state, node.moves![index])));
  }

  /** Values a position that is visited for the first time. */
  *#estimate(node: SearchNode): TaskSteps<SeatValues> {
    if (this.#usesPlayouts) return yield* this.#playOut(node.state);
    if (!this.#predict) return this.#shareValue(node.seat, this.#callHeuristic(node.state));
    const { value, others, priors } = yield* this.#predict(node.state, this.#listMoves(node));
    node.priors = priors;
    return this.#shareValue(node.seat, value ?? this.#callHeuristic(node.state), others);
  }

  #callHeuristic(state: unknown): number {
    return this.#kernel.heuristic ? checkFinite(this.#kernel.heuristic(state), "kernel.heuristic") : 0;
  }

  /** Without `others`, the other seats lose what `seat` gains in equal parts. */
  #shareValue(seat: string, value: number, others?: number): SeatValues {
    const own = Math.max(-this.#winValue, Math.min(this.#winValue, value));
    return { bySeat: { [seat]: own }, others: others ?? -own / Math.max(this.#playerCount - 1, 1) };
  }

  /** Plays random moves until the game ends, or the heuristic is not 0. */
  *#playOut(start: unknown): TaskSteps<SeatValues> {
    const maxMoveCount = this.#kernel.heuristic ? MAX_HEURISTIC_PLAYOUT_MOVES : MAX_PLAYOUT_MOVES;
    let state = start;
    for (let moveCount = 0; moveCount < maxMoveCount && !this.#task.isOverBudget; moveCount++) {
      const value = this.#callHeuristic(state);
      if (value !== 0) return this.#shareValue(this.#kernel.currentPlayer(state), value);
      const moves = this.#kernel.legalMoves(state);
      if (moves.length === 0) break;
      state = this.#kernel.apply(state, moves[this.#drawIndex(moves.length)]);
      const result = this.#findResult(state);
      if (result) return result;
      yield;
    }
    return { bySeat: {}, others: 0 };
  }

  /** Tries every move of `node` for an end of the game. With `visitsAll`, each other move gets its first visit. */
  *#scanMoves(node: SearchNode, visitsAll: boolean): TaskSteps<void> {
    node.isScanned = true;
    const moves = this.#listMoves(node);
    for (let index = 0; index < moves.length && !node.proof && !this.#task.isOverBudget; index++) {
      if (node.children[index]) continue;
      const state = this.#kernel.apply(node.state, moves[index]);
      const result = this.#findResult(state);
      if (result || visitsAll) {
        const child = this.#createNode(state, result);
        node.children[index] = child;
        if (result) this.#updateProof(node);
        if (visitsAll) this.#backUp([node, child], result ?? (yield* this.#estimate(child)));
      }
      yield;
    }
  }

  /** Returns the index of the solved move that is best for the seat to move, or -1. It wins soonest, or loses latest. */
  #findBestProvenMove(node: SearchNode): number {
    let bestIndex = -1;
    let bestScore = -Infinity;
    for (let index = 0; index < node.children.length; index++) {
      const proof = node.children[index]?.proof;
      if (!proof) continue;
      const value = getSeatValue(proof.values, node.seat);
      const score = value + (value > 0 ? -1e-9 : 1e-9) * proof.distance;
      if (score > bestScore) {
        bestIndex = index;
        bestScore = score;
      }
    }
    return bestIndex;
  }

  /** Marks `node` as solved if one of its moves wins, or if all are solved. */
  #updateProof(node: SearchNode): void {
    const best = node.children[this.#findBestProvenMove(node)]?.proof;
    if (!best) return;
    node.bestSolved = best.values;
    const isWin = getSeatValue(best.values, node.seat) >= this.#winValue;
    if (isWin || node.moves!.every((_, index) => node.children[index]?.proof)) {
      node.proof = { values: best.values, distance: best.distance + 1 };
    }
  }

  /** Returns the index of the unsolved move with the highest upper confidence bound. */
  #selectMove(node: SearchNode): number {
    const { children, priors } = node;
    const moveCount = node.moves!.length;
    const weight = EXPLORATION_WEIGHT * this.#winValue * Math.sqrt(node.visitCount);
    // The result of a playout is noisy, so those need more exploration.
    const uniformPrior = 1 / (this.#usesPlayouts ? Math.sqrt(moveCount) : moveCount);
    let visitedPrior = 0;
    for (let index = 0; priors && index < children.length; index++) visitedPrior += children[index] ? priors[index] : 0;
    const firstPlayValue = getNodeValue(node) - FIRST_PLAY_REDUCTION * Math.sqrt(visitedPrior);
    let bestIndex = 0;
    let bestScore = -Infinity;
    for (let index = 0; index < moveCount; index++) {
      const child = children[index];
      if (child?.proof) continue;
      const visitCount = child ? child.visitCount : 0;
      const value = visitCount > 0 ? child!.moverSum / visitCount : firstPlayValue;
      const score = value + (weight * (priors ? priors[index] : uniformPrior)) / (1 + visitCount);
      if (score > bestScore) {
        bestIndex = index;
        bestScore = score;
      }
    }
    return bestIndex;
  }

  /** Adds a visit to each node of `path`. A seat that has a better solved move than the one taken gets that one's values. */
  #backUp(path: SearchNode[], leafValues: SeatValues): void {
    let values = leafValues;
    for (let depth = path.length - 1; depth >= 0; depth--) {
      const node = path[depth];
      const child: SearchNode | undefined = path[depth + 1];
      if (child) {
        child.moverSum += getSeatValue(values, node.seat);
        if (child.proof) this.#updateProof(node);
        const solved = node.bestSolved;
        if (solved && (node.proof || getSeatValue(solved, node.seat) > child.moverSum / child.visitCount))
          values = solved;
      }
      node.visitCount++;
      node.ownSum += getSeatValue(values, node.seat);
    }
  }

  /** Descends to a position that is new or solved, and adds its value to every position on the way. */
  *#simulate(root: SearchNode): TaskSteps<void> {
    const path = [root];
    let node = root;
    while (node.visitCount > 0 && !node.proof) {
      const moveCount = this.#listMoves(node).length;
      if (moveCount === 0) break;
      // By then the visits have cost about as much as a scan does.
      if (!node.isScanned && node.visitCount * 2 >= moveCount && moveCount > 1) yield* this.#scanMoves(node, false);
      if (node.proof) break;
      node = this.#getChild(node, this.#selectMove(node));
      path.push(node);
    }
    this.#backUp(path, node.proof?.values ?? (yield* this.#estimate(node)));
    yield;
  }

  /** Returns the index of the most visited unsolved move, unless a solved one is at least as good. */
  #findBestMove(root: SearchNode): number {
    const provenIndex = this.#findBestProvenMove(root);
    if (root.proof) return provenIndex;
    let best = { index: -1, visitCount: -1, value: 0, prior: 0 };
    for (let index = 0; index < root.moves!.length; index++) {
      const child = root.children[index];
      if (child?.proof) continue;
      const visitCount = child?.visitCount ?? 0;
      const value = visitCount > 0 ? child!.moverSum / visitCount : getNodeValue(root);
      const prior = root.priors?.[index] ?? 0;
      if ((visitCount - best.visitCount || value - best.value || prior - best.prior) > 0) {
        best = { index, visitCount, value, prior };
      }
    }
    const proven = root.children[provenIndex]?.proof?.values;
    if (best.index < 0) return provenIndex;
    return proven && !isLossFor(proven, root.seat) && getSeatValue(proven, root.seat) > best.value
      ? provenIndex
      : best.index;
  }

  /** Scans the replies to the best move until one move survives, so that even a short search blocks an immediate loss. */
  *#checkBestMove(root: SearchNode): TaskSteps<void> {
    while (!root.proof && !this.#task.isOverBudget) {
      const child = this.#getChild(root, this.#findBestMove(root));
      if (child.proof || child.isScanned) return;
      yield* this.#scanMoves(child, false);
      this.#updateProof(root);
    }
  }

  /** The weights are the visit counts, without proven losses, and with the best move raised above the others. */
  #weighMoves(root: SearchNode): number[] {
    const weights = root.moves!.map((_, index): number => {
      const child = root.children[index];
      return !child || root.proof || (child.proof && isLossFor(child.proof.values, root.seat)) ? 0 : child.visitCount;
    });
    const bestIndex = this.#findBestMove(root);
    weights[bestIndex] = weights.reduce(
      (most, weight, index) => Math.max(most, weight + Number(index !== bestIndex)),
      1,
    );
    return weights;
  }
}
