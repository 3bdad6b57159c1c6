// `match`, and the result that the table shows when a game is over.
//
// The host keeps the record in the table's state, so a save and an undo step include it. This file keeps a copy,
// which the host sends whenever the scripts start.
/* oxlint-disable no-unused-vars -- The other files of this directory share its scope. */

/** The setup and the moves are JSON text, so that no script can change the record through a value that it holds. */
interface MatchRecord {
  id: number;
  status: MatchInfo["status"];
  /** Null while the participants are whoever is seated. */
  seats: Seat[] | null;
  setup: string | null;
  moves: string[];
  forfeitedSeats: Seat[];
}

const GAME_OVER_WIDGET_ID = " game over";
/** How long a script has to end its match after `setGameOver`, before the table does. */
const MATCH_END_TIMEOUT_SECONDS = 5;
const MAX_MATCH_MOVES = 50_000;
/** With the escapes that JSON text needs in a command, this stays under the host's limit on a command. */
const MAX_MATCH_VALUE_CHARS = 400_000;

let matchRecord: MatchRecord | null = null;
let gameOverHeadline: string | undefined;

const matchDelegates = {
  onForfeit: new Multicast(),
  onDrawAgreed: new Multicast(),
  onTakeback: new Multicast(),
  onFinalized: new Multicast(),
};

function listOccupiedSeats(): Seat[] {
  return ALL_SEATS.filter((seat) => room.players.some((player) => player.seat === seat));
}

function findLiveMatch(): MatchRecord | null {
  return matchRecord?.status === "live" ? matchRecord : null;
}

function describeParticipant(seat: Seat): MatchParticipant {
  const player = room.players.find((candidate) => candidate.seat === seat);
  const { peerId = null, displayName = seat, team = null, isBot = false, botId = null, difficultyId = null } = player ?? {};
  return { seat, peerId, displayName, team, isBot, botId, difficultyId };
}

function describeMatch({ id, status, seats, setup, moves }: MatchRecord): MatchInfo {
  return {
    id: `match-${id}`,
    status,
    ranked: false,
    participants: (seats ?? listOccupiedSeats()).map(describeParticipant),
    moveCount: moves.length,
    // Scripts call `current` on every move, and a setup can be large.
    get setup(): unknown {
      return setup === null ? undefined : parse(setup);
    },
  };
}

function serializeMatchValue(name: string, value: unknown): string {
  const json = stringify(value);
  if (json === undefined) throw new TypeError(`match: the ${name} must be a JSON value, got ${typeof value}`);
  if (json.length > MAX_MATCH_VALUE_CHARS) {
    throw new RangeError(`match: the ${name} has ${json.length} characters of JSON, and the limit is ${MAX_MATCH_VALUE_CHARS}`);
  }
  return json;
}

function listWinners(result: GameResult): Seat[] {
  if (result.draw) return [];
  if (!result.ranks) return [result.winner ?? result.winners ?? []].flat();
  const ranks = Object.entries(result.ranks) as [Seat, number][];
  const bestRank = Math.min(...ranks.map(([, rank]) => rank));
  const winners = ranks.filter(([, rank]) => rank === bestRank).map(([seat]) => seat);
  return winners.length === ranks.length && ranks.length > 1 ? [] : winners;
}

function formatResult(result: GameResult): string {
  const formatSeat = (seat: Seat): string => {
    const name = room.players.find((player) => player.seat === seat)?.displayName;
    return `${seat[0].toUpperCase()}${seat.slice(1)}${name ? ` (${name})` : ""}`;
  };
  const winners = listWinners(result);
  if (winners.length === 0) return "It is a draw";
  return `${winners.map(formatSeat).join(" and ")} ${winners.length === 1 ? "wins" : "win"}`;
}

/** A game reports its result to both `setGameOver` and `match.end`, and the log gets it once. */
function showGameOver(result: GameResult): void {
  const headline = formatResult(result);
  showWidget({ id: GAME_OVER_WIDGET_ID, kind: "result", title: "Game over", headline, placement: { region: "upper" } });
  if (headline !== gameOverHeadline || !matchRecord) send("say", { text: headline });
  gameOverHeadline = headline;
}

function hideGameOver(): void {
  gameOverHeadline = undefined;
  hideWidget(GAME_OVER_WIDGET_ID);
}

/** Updates the copy of the record. The host has finished its own, or has been sent the command to. */
function finalizeMatch(record: MatchRecord, status: MatchInfo["status"]): MatchInfo {
  record.status = status;
  void Promise.resolve().then(() => Multicast.fire(matchDelegates.onFinalized, describeMatch(record)));
  return describeMatch(record);
}

function finishLiveMatch(status: MatchInfo["status"]): MatchInfo | null {
  const record = findLiveMatch();
  if (!record) return matchRecord && describeMatch(matchRecord);
  send("match", { finish: { status } });
  return finalizeMatch(record, status);
}

function setGameOver(result: GameResult | null): void {
  if (!result) return hideGameOver();
  showGameOver(result);
  const record = findLiveMatch();
  if (!record) return;
  void wait(MATCH_END_TIMEOUT_SECONDS).then(() => matchRecord === record && gameOverHeadline && finishLiveMatch("finished"));
}

function handleForfeit(record: MatchRecord, seat: Seat): void {
  record.forfeitedSeats.push(seat);
  const remainingSeats = (record.seats ?? listOccupiedSeats()).filter((other) => !record.forfeitedSeats.includes(other));
  if (remainingSeats.length < 2) {
    finalizeMatch(record, "finished");
    if (remainingSeats.length === 1) showGameOver({ winners: remainingSeats });
  }
  Multicast.fire(matchDelegates.onForfeit, describeParticipant(seat));
}

/** Handles an event that the host sends for the match `matchId`. */
function handleMatchEvent(name: string, matchId: number, seat: Seat | null): void {
  const record = findLiveMatch();
  if (record?.id !== matchId) return;
  if (name === "matchForfeit" && seat) handleForfeit(record, seat);
  if (name === "matchTakeback") Multicast.fire(matchDelegates.onTakeback, { movesRemaining: record.moves.length });
  if (name === "matchDraw") {
    showGameOver({ draw: true });
    Multicast.fire(matchDelegates.onDrawAgreed, finalizeMatch(record, "finished"));
  }
}

/** Scripts rebuild a game from its moves, which do not say who has resigned. */
function replayForfeits(): void {
  for (const seat of findLiveMatch()?.forfeitedSeats ?? []) Multicast.fire(matchDelegates.onForfeit, describeParticipant(seat));
}

const tableMatch: Match = {
  ...matchDelegates,
  async start(options) {
    const liveMatch = findLiveMatch();
    if (liveMatch) return describeMatch(liveMatch);
    const seats = options?.seats ? [...new Set(options.seats)] : null;
    const unknownSeat = seats?.findIndex((seat) => !ALL_SEATS.includes(seat)) ?? -1;
    if (unknownSeat >= 0) throw new TypeError(`match.start: ${words(seats?.[unknownSeat])} is not a seat`);
    const setup = options?.setup === undefined ? null : serializeMatchValue("setup", options.setup);
    const id = (matchRecord?.id ?? 0) + 1;
    send("match", { start: { id, seats, setup } });
    matchRecord = { id, status: "live", seats, setup, moves: [], forfeitedSeats: [] };
    if (gameOverHeadline !== undefined) hideGameOver();
    return describeMatch(matchRecord);
  },
  current() {
    const record = findLiveMatch();
    return record && describeMatch(record);
  },
  move(move) {
    const record = findLiveMatch();
    if (!record) throw new Error("match.move: no match is running");
    if (record.moves.length >= MAX_MATCH_MOVES) throw new RangeError(`match.move: the limit is ${MAX_MATCH_MOVES} moves`);
    const json = serializeMatchValue("move", move);
    const occupiedSeats = record.seats ? [] : listOccupiedSeats();
    const seats = occupiedSeats.length >= 2 ? occupiedSeats : undefined;
    send("match", { move: { json, seats } });
    record.seats ??= seats ?? null;
    record.moves.push(json);
  },
  moves: () => matchRecord?.moves.map((json) => parse(json)) ?? [],
  setup: () => (matchRecord ? describeMatch(matchRecord).setup : undefined),
  async end(result) {
    if (result && findLiveMatch()) showGameOver(result);
    return finishLiveMatch("finished");
  },
  abort: async () => finishLiveMatch("aborted"),
};
