//! Small games for the search to play, as script source.

use crate::support::sim::SimHarness;

/// `createLineGame` is tic-tac-toe on a square board of any size, for any number of seats. `parseBoard` makes its state
/// from rows in which a digit is a seat's index. In `nim` a move takes 1 to 3 stones, and taking the last one wins.
pub(super) const KERNELS: &str = r#"
function createLineGame(size, length) {
  const hasLine = (cells, index) => [[1, 0], [0, 1], [1, 1], [1, -1]].some(([dx, dy]) => {
    let count = -1;
    for (const sign of [1, -1]) {
      let x = index % size, y = (index - x) / size;
      for (; x >= 0 && x < size && cells[y * size + x] === cells[index]; x += sign * dx, y += sign * dy) count++;
    }
    return count >= length;
  });
  return {
    currentPlayer: (state) => state.seats[state.turn],
    legalMoves: (state) => [...state.cells.keys()].filter((index) => state.cells[index] < 0),
    apply(state, move) {
      const cells = state.cells.with(move, state.turn);
      const winner = hasLine(cells, move) ? state.turn : -1;
      return { seats: state.seats, cells, winner, turn: (state.turn + 1) % state.seats.length };
    },
    terminal({ seats, cells, winner }) {
      if (winner < 0 && cells.includes(-1)) return null;
      return { value: Object.fromEntries(seats.map((seat, index) => [seat, winner < 0 ? 0 : index === winner ? 1 : -1])) };
    },
    encode: (state) => Float32Array.from(state.cells, (cell) => (cell < 0 ? 0 : cell === state.turn ? 1 : -1)),
    policySize: size * size,
    moveIndex: (move) => move,
  };
}
function parseBoard(rows, turn = 0, seatCount = 2) {
  const cells = [...rows.replaceAll(" ", "")].map((cell) => (cell === "." ? -1 : Number(cell)));
  return { seats: ["red", "blue", "green"].slice(0, seatCount), cells, winner: -1, turn };
}
const ticTacToe = createLineGame(3, 3);
const nim = {
  currentPlayer: (state) => state.seat,
  legalMoves: (state) => [1, 2, 3].filter((count) => count <= state.stones),
  apply: (state, count) => ({ stones: state.stones - count, seat: state.seat === "red" ? "blue" : "red" }),
  terminal: ({ stones, seat }) => (stones > 0 ? null : { value: { red: seat === "red" ? -1 : 1, blue: seat === "red" ? 1 : -1 } }),
  heuristic: () => 0,
};
const endless = { currentPlayer: () => "red", legalMoves: () => [0, 1], apply: (state) => state + 1, terminal: () => null, heuristic: () => 0.1 };
const logError = (error) => world.log(String(error));
"#;

/// Starts a script of [`KERNELS`] followed by `source`, and returns its console lines.
#[track_caller]
pub(super) fn run_with_kernels(sim: &mut SimHarness, source: &str) -> Vec<String> {
    sim.add_table_script(&format!("{KERNELS}{source}"))
}
