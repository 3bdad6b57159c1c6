//! `ai.mcts` without a model.

use super::kernels::run_with_kernels;
use crate::support::sim::SimHarness;

fn run_script(source: &str) -> Vec<String> {
    run_with_kernels(&mut SimHarness::new(), source)
}

#[test]
fn one_simulation_takes_an_immediate_win_or_blocks_an_immediate_loss() {
    let lines = run_script(
        "for (const heuristic of [undefined, () => 0]) {
          const kernel = { ...createLineGame(5, 4), heuristic };
          for (const rows of ['000.. ..... 111.. ..... .....', '00... ..... 111.. ..... ....0']) {
            world.log((await ai.mcts({ kernel, state: parseBoard(rows), simulations: 1 })).move);
          }
        }",
    );
    assert_eq!(lines, ["3", "13", "3", "13"]);
}

#[test]
fn a_forced_win_several_moves_deep_is_found_and_ends_the_search() {
    let lines = run_script(
        "for (const stones of [5, 6, 7, 9, 10, 11]) {
          const { move, value, simulations } = await ai.mcts({ kernel: nim, state: { stones, seat: 'blue' }, simulations: 2000 });
          world.log(move, value, simulations < 2000);
        }",
    );
    assert_eq!(lines, ["1 1 true", "2 1 true", "3 1 true", "1 1 true", "2 1 true", "3 1 true"]);
}

#[test]
fn tic_tac_toe_is_never_lost_against_any_sequence_of_replies() {
    let lines = run_script(
        "const results = [0, 0, 0];
        async function play(state) {
          const result = ticTacToe.terminal(state);
          if (result) results[result.value.blue + 1]++;
          else if (state.turn === 0) for (const move of ticTacToe.legalMoves(state)) await play(ticTacToe.apply(state, move));
          else await play(ticTacToe.apply(state, (await ai.mcts({ kernel: ticTacToe, state, simulations: 1000 })).move));
        }
        for (const rows of ['0.. ... ...', '.0. ... ...', '... .0. ...']) await play(parseBoard(rows, 1));
        world.log(results[0], results[2] > results[1]);",
    );
    assert_eq!(lines, ["0 true"]);
}

#[test]
fn a_heuristic_that_is_always_zero_does_not_weaken_the_search() {
    let lines = run_script(
        "for (const heuristic of [undefined, () => 0]) {
          const { move } = await ai.mcts({ kernel: { ...ticTacToe, heuristic }, state: parseBoard('0.. .1. ..0', 1), simulations: 200 });
          world.log(move % 2 ? 'edge' : 'corner');
        }",
    );
    assert_eq!(lines, ["edge", "edge"]);
}

#[test]
fn with_three_seats_each_plays_for_its_own_value() {
    let lines = run_script(
        "const kernel = { ...createLineGame(4, 3), heuristic: () => 0 };
        const search = async (rows) => (await ai.mcts({ kernel, state: parseBoard(rows, 0, 3), simulations: 300 })).move;
        world.log(await search('11.. 22.. 00.. ....'), await search('11.. ...0 2... 0..2'));
        // Red's move decides only whom blue can make the winner, and blue prefers itself to green.
        const results = { aa: [-1, 1, -1], ab: [1, -1, -1], ba: [0.5, 0.2, -1], bb: [-1, -1, 1] };
        const choice = {
          currentPlayer: (state) => ['red', 'blue'][state.length],
          legalMoves: () => ['a', 'b'],
          apply: (state, move) => state + move,
          terminal: (state) => results[state] && { value: { red: results[state][0], blue: results[state][1], green: results[state][2] } },
        };
        const { move, value } = await ai.mcts({ kernel: choice, state: '', playerCount: 3 });
        world.log(move, value);",
    );
    assert_eq!(lines, ["10 2", "b 0.5"]);
}

#[test]
fn the_heuristic_is_that_of_the_seat_to_move_even_when_it_moves_again() {
    let lines = run_script(
        "const kernel = {
          currentPlayer: (state) => state.seat,
          legalMoves: () => [{ gain: -1, again: true }, { gain: 1, again: false }, { gain: 3, again: true }, { gain: -3, again: false }],
          apply: ({ seat, lead }, { gain, again }) =>
            again ? { seat, lead: lead + gain } : { seat: seat === 'red' ? 'blue' : 'red', lead: -lead - gain },
          terminal: () => null,
          heuristic: ({ lead }) => Math.tanh(lead / 8),
        };
        const { move, value, policy } = await ai.mcts({ kernel, state: { seat: 'red', lead: 0 }, simulations: 40, modelId: null });
        world.log(move, value > 0, policy.length);",
    );
    assert_eq!(lines, [r#"{"gain":3,"again":true} true 0"#]);
}

#[test]
fn the_policy_is_a_distribution_over_legal_moves_and_temperature_draws_from_it_by_the_seed() {
    let source = "const state = parseBoard('0.. ... ...', 1);
        const { move, policy, simulations } = await ai.mcts({ kernel: ticTacToe, state, simulations: 20 });
        world.log(policy.length, policy[0], policy.reduce((sum, share) => sum + share).toFixed(3), policy[move] === Math.max(...policy), simulations);
        const searches = Array.from({ length: 12 }, () => ai.mcts({ kernel: ticTacToe, state, simulations: 20, temperature: 1 }));
        world.log((await Promise.all(searches)).map((result) => result.move).join(''));";
    let [first, repeated, other] = [1, 1, 2].map(|seed| run_with_kernels(&mut SimHarness::open("empty", seed), source));
    assert_eq!(first[0], "9 0 1.000 true 20");
    assert!(!first[1].contains('0'));
    assert_eq!(first, repeated);
    assert_ne!(first[1], other[1]);
}

#[test]
fn invalid_arguments_and_errors_of_the_kernel_reject_the_call() {
    let lines = run_script(
        "const state = parseBoard('.........');
        for (const options of [
          {},
          { kernel: nim },
          { kernel: nim, state: { stones: 0, seat: 'red' } },
          { kernel: ticTacToe, state, simulations: -1 },
          { kernel: { ...ticTacToe, heuristic: () => NaN }, state },
          { kernel: { ...ticTacToe, policySize: 0.5 + 8, moveIndex: () => 9 }, state, simulations: 1 },
          { kernel: { ...ticTacToe, apply() { throw new Error('illegal'); } }, state },
          { kernel: ticTacToe, state, modelId: 'net' },
        ]) await ai.mcts(options).catch(logError);",
    );
    let expected = [
        "TypeError: ai.mcts: kernel.currentPlayer must be a function",
        "TypeError: ai.mcts: state is missing",
        "RangeError: ai.mcts: the game is over in state",
        "RangeError: ai.mcts: simulations must be at least 0, but is -1",
        "TypeError: ai.mcts: kernel.heuristic must be a finite number, but is NaN",
        "RangeError: ai.mcts: kernel.moveIndex gives 9 for a legal move, but the policy has 8 elements",
        "Error: illegal",
        "Error: the manifest's aiModels has no model \"net\"",
    ];
    assert_eq!(lines, expected);
}

#[test]
fn an_unhandled_rejection_names_the_line_of_the_call() {
    let lines = SimHarness::new().add_table_script("\nai.mcts({});\nai.evaluate('net', {});");
    let expected = [
        "[load] script 1:2: TypeError: ai.mcts: kernel.currentPlayer must be a function",
        "[handler] script 1:3: Error: the manifest's aiModels has no model \"net\"",
    ];
    assert_eq!(lines, expected);
}
