// `world.requestRoll`: asks a seat for a roll of real dice, and resolves with their faces.
/* oxlint-disable no-unused-vars -- The other files of this directory share its scope. */

/** The tag of the dice that a request spawns. */
const REQUESTED_DIE_TAG = "requested-roll";
const DIE_SIDES = new Set([4, 6, 8, 10, 12, 20]);
const MAX_REQUESTED_DICE = 100;
const DEFAULT_DICE_CLEAR_SECONDS = 5;
/** A die that has not come to rest by then has the value null. */
const ROLL_TIMEOUT_SECONDS = 20;

interface PendingRollRequest {
  seat: Seat;
  /** The number of sides of each die. */
  sides: number[];
  clearAfterSeconds: number;
  /** By piece id, once the dice are thrown. A value is undefined until its die comes to rest. */
  values?: Map<string, number | null | undefined>;
  owner: number;
  resolve(outcome: RollOutcome): void;
}

const rollRequests = new Map<Seat, PendingRollRequest>();
let diceClearSeconds = DEFAULT_DICE_CLEAR_SECONDS;

function getRollWidgetId(seat: Seat): string {
  return ` roll ${seat}`;
}

/** Returns the notation of `RollResult`, such as `2d6+1d20`, for sorted `sides`. */
function formatDiceNotation(sides: number[]): string {
  return [...Map.groupBy(sides, (sideCount) => sideCount)].map(([sideCount, dice]) => `${dice.length}d${sideCount}`).join("+");
}

function listDieSides(dice: RollRequest["dice"]): number[] {
  const groups = [dice ?? { sides: 6 }].flat();
  const dieCount = groups.reduce((sum, { count = 1 }) => sum + count, 0);
  if (!(dieCount >= 1 && dieCount <= MAX_REQUESTED_DICE)) {
    throw new RangeError(`requestRoll: a roll has 1 to ${MAX_REQUESTED_DICE} dice, got ${dieCount}`);
  }
  const sides = groups.flatMap(({ sides: sideCount = 6, count = 1 }) => Array.from({ length: count }, () => sideCount));
  const unknownSides = sides.find((sideCount) => !DIE_SIDES.has(sideCount));
  if (unknownSides !== undefined) throw new RangeError(`requestRoll: there is no die with ${unknownSides} sides`);
  return sides.toSorted((a, b) => a - b);
}

async function destroyRequestedDice(isDue: (die: ObjectHandle) => boolean): Promise<void> {
  for (const die of await tableWorld.getAllObjects({ tag: REQUESTED_DIE_TAG })) if (isDue(die)) die.destroy();
}

/** Does nothing if `request` is already settled. */
function settleRollRequest(request: PendingRollRequest, status: RollOutcome["status"], faces?: (number | null | undefined)[]): void {
  if (rollRequests.get(request.seat) !== request) return;
  rollRequests.delete(request.seat);
  hideWidget(getRollWidgetId(request.seat));
  const { values, clearAfterSeconds, sides } = request;
  if (values) void wait(clearAfterSeconds).then(() => destroyRequestedDice((die) => values.has(die.id)));
  const dice = faces?.map((value, index) => ({ sides: sides[index], value: value ?? null }));
  const total = dice?.reduce((sum, die) => sum + (die.value ?? 0), 0) ?? 0;
  native.invoke(request.owner, request.resolve, { status, result: dice ? { dice, total, notation: formatDiceNotation(sides) } : null });
}

async function throwRequestedDice(request: PendingRollRequest): Promise<void> {
  if (request.values || rollRequests.get(request.seat) !== request) return;
  const values: PendingRollRequest["values"] = new Map();
  request.values = values;
  hideWidget(getRollWidgetId(request.seat));
  const ids = await ask("roll", { seat: request.seat, sides: request.sides, tag: REQUESTED_DIE_TAG }, (_, pieceIds) => pieceIds);
  if (ids.length === 0) return settleRollRequest(request, "cancelled");
  for (const id of ids) values.set(id, undefined);
  await wait(ROLL_TIMEOUT_SECONDS);
  settleRollRequest(request, "rolled", [...values.values()]);
}

/** Only the first value of a die counts. A player's own die can answer a request for one die. */
function recordDieValue(die: ObjectHandle, value: number | null, seat: Seat | null): void {
  for (const request of rollRequests.values()) {
    const { values, sides } = request;
    if (values?.has(die.id) && values.get(die.id) === undefined) {
      const faces = [...values.set(die.id, value).values()];
      if (!faces.includes(undefined)) settleRollRequest(request, "rolled", faces);
    } else if (!values && request.seat === seat && value !== null && die.metadata.standardPresetId === `die-d${sides.join()}`) {
      settleRollRequest(request, "rolled", [value]);
    }
  }
}

/** A player's own roll answers their request if it has the requested dice, all of one kind. */
function recordPlayerRoll({ notation, faces }: RollResult, seat: Seat | null): void {
  const request = seat && rollRequests.get(seat);
  if (!request || request.values || notation.includes("+") || faces.includes(null)) return;
  if (notation === formatDiceNotation(request.sides)) settleRollRequest(request, "rolled", faces);
}

function cancelRollRequest(seat?: Seat): void {
  for (const request of rollRequests.values()) if (!seat || request.seat === seat) settleRollRequest(request, "cancelled");
}

function isPersonSeated(seat: Seat): boolean {
  return room.players.some((player) => player.seat === seat && !player.isBot);
}

function requestRoll(seat: Seat, options: RollRequest = {}): Promise<RollOutcome> {
  return new Promise((resolve) => {
    if (!ALL_SEATS.includes(seat)) throw new TypeError(`requestRoll: ${words(seat)} is not a seat`);
    const sides = listDieSides(options.dice);
    cancelRollRequest(seat);
    const clearAfterSeconds = options.clearAfterSeconds ?? diceClearSeconds;
    const request: PendingRollRequest = { seat, sides, clearAfterSeconds, owner: native.owner(), resolve };
    rollRequests.set(seat, request);
    if (!isPersonSeated(seat)) return void throwRequestedDice(request);
    const actions = [{ id: "roll", label: `Roll ${formatDiceNotation(sides)}`, icon: "casino", tone: "accent" as const }];
    const audience = { scope: "seats" as const, seats: [seat] };
    showInternalWidget({ id: getRollWidgetId(seat), kind: "actions", title: options.label, audience, actions }, () => throwRequestedDice(request));
    if (options.timeoutSeconds === undefined) return;
    void wait(options.timeoutSeconds).then(() => {
      if (options.onTimeout === "roll") return throwRequestedDice(request);
      if (!request.values) settleRollRequest(request, "timeout");
    });
  });
}

/** Throws the dice of each request whose player has left their seat. */
function throwAbandonedRolls(): void {
  for (const request of rollRequests.values()) if (!isPersonSeated(request.seat)) void throwRequestedDice(request);
}
