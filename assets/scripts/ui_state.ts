// The values of `ui.set`, and the conditions and audiences that decide who sees a widget.
/* oxlint-disable no-unused-vars -- The other files of this directory share its scope. */

const ALL_SEATS: Seat[] = ["red", "blue", "green", "yellow", "purple", "orange", "pink", "cyan", "white", "brown"];

/** A key in the `state` of a layout. */
type StateDeclaration = { scope?: "table" | "seat"; private?: boolean; default?: WidgetValue };
/** Selects viewers by their seat, which is null for a viewer who has none. */
type SeatPredicate = (seat: Seat | null) => boolean;

const stateDeclarations = new Map<string, StateDeclaration>();
const stateValues = new Map<string, Map<Seat | null, { value: WidgetValue; isPrivate: boolean }>>();
/** The keys that a condition has read. A change of any other key shows or hides nothing. */
const conditionKeys = new Set<string>();
/** The seat whose input caused the latest event, which is the audience `actor`. */
let actingSeat: Seat | null = null;

function storeState(key: string, value: WidgetValue, seat: Seat | null, isPrivate: boolean): void {
  const valuesBySeat = stateValues.get(key) ?? new Map();
  stateValues.set(key, valuesBySeat);
  if (value === null) valuesBySeat.delete(seat);
  else valuesBySeat.set(seat, { value, isPrivate });
  send("stage", { set: { key, seat, text: value === null ? null : words(value), private: isPrivate } });
}

/** A null `value` restores the declared default. An empty default is left unset, so that a fallback applies. */
function setState(key: string, value: WidgetValue, seat: Seat | null, isPrivate: boolean): void {
  const declaration = stateDeclarations.get(key);
  if (value === null) storeState(key, declaration?.default === "" ? null : (declaration?.default ?? null), seat, false);
  else storeState(key, value, seat, isPrivate || declaration?.private === true);
}

function declareState(key: string, declaration: StateDeclaration): void {
  stateDeclarations.set(key, declaration);
  for (const seat of declaration.scope === "seat" ? ALL_SEATS : [null]) setState(key, null, seat, false);
}

/** Reads `key` or `seat.key` as a placeholder does. Without `includesPrivate`, a private value is undefined. */
function readState(path: string, seat: Seat | null, includesPrivate: boolean): WidgetValue | undefined {
  const key = path.replace(/^seat\./, "");
  conditionKeys.add(key);
  const valuesBySeat = stateValues.get(key);
  const seatEntry = seat === null ? undefined : valuesBySeat?.get(seat);
  const entry = key === path ? (valuesBySeat?.get(null) ?? seatEntry) : seatEntry;
  return entry?.isPrivate && !(includesPrivate && entry === seatEntry) ? undefined : entry?.value;
}

function evaluateCondition(condition: WidgetCondition | undefined, seat: Seat | null, includesPrivate = true): boolean {
  if (typeof condition !== "object" || condition === null) return condition !== false;
  const evaluateOperand = (operand: WidgetCondition): boolean => evaluateCondition(operand, seat, includesPrivate);
  if ("any" in condition) return condition.any.some(evaluateOperand);
  if ("all" in condition) return condition.all.every(evaluateOperand);
  if ("not" in condition) return !evaluateOperand(condition.not);
  if (typeof condition.state !== "string") throw new TypeError(`unknown widget condition ${words(condition)}`);
  const value = readState(condition.state, seat, includesPrivate) ?? null;
  if (condition.equals !== undefined) return value === condition.equals;
  if (condition.notEquals !== undefined) return value !== condition.notEquals;
  if (condition.in !== undefined) return condition.in.includes(value);
  const { gt, gte, lt, lte } = condition;
  if ((gt ?? gte ?? lt ?? lte) === undefined) return Boolean(value) === (condition.truthy ?? true);
  const number = Number(value);
  return number > (gt ?? -Infinity) && number >= (gte ?? -Infinity) && number < (lt ?? Infinity) && number <= (lte ?? Infinity);
}

/** Returns undefined if `predicate` selects every viewer. */
function createViewerFilter(predicate: SeatPredicate): Viewers | undefined {
  if (!predicate(null)) return { seats: ALL_SEATS.filter(predicate) };
  const exceptSeats = ALL_SEATS.filter((seat) => !predicate(seat));
  return exceptSeats.length > 0 ? { exceptSeats } : undefined;
}

/** Returns the viewers in `audience` for whom `condition` is true, or undefined for all viewers. */
function filterAudience(audience: Viewers | undefined, condition: WidgetCondition | undefined): Viewers | undefined {
  if (condition === undefined) return audience;
  if (audience && "peers" in audience) {
    const findSeat = (peerId: string): Seat | null => room.players.find((player) => player.peerId === peerId)?.seat ?? null;
    return { peers: audience.peers.filter((peerId) => evaluateCondition(condition, findSeat(peerId))) };
  }
  const isInAudience: SeatPredicate = (seat) =>
    !audience || ("seats" in audience ? audience.seats.some((other) => other === seat) : !audience.exceptSeats.some((other) => other === seat));
  return createViewerFilter((seat) => isInAudience(seat) && evaluateCondition(condition, seat));
}

/** Returns undefined for all viewers. An unknown scope must not show a widget to everyone. */
function resolveAudience(audience: Seat | Seat[] | WidgetAudience | undefined): Viewers | undefined {
  if (typeof audience === "string" || Array.isArray(audience)) return { seats: [audience].flat() };
  if (!audience) return undefined;
  switch (audience.scope) {
    case "all":
      return undefined;
    case "players":
      return audience.peerIds ? { peers: audience.peerIds } : { seats: ALL_SEATS };
    case "spectators":
      return { exceptSeats: ALL_SEATS };
    case "host":
      return { peers: room.players.filter((player) => player.isHost).map((player) => player.peerId) };
    case "actor":
      return { seats: actingSeat ? [actingSeat] : [] };
    default:
      return { seats: audience.seats ?? [] };
  }
}
