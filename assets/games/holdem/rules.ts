// No-limit Texas hold'em. `state` is the game, and `show` makes the cards, chips and panels agree with it.

const BUY_IN = 1000;
const CHIPS = [5, 25, 100, 500];
const SMALL_BLINDS = [5, 10, 15, 25, 50, 75, 100, 150, 250, 400, 600, 1000, 2000, 5000];
const HANDS_A_LEVEL = 8;
/** Seconds to act, for a player who is at the table and for one who has left it. */
const PATIENCE = { present: 60, away: 15 };
const SEATS: Seat[] = ["red", "blue", "green", "yellow", "purple", "orange", "pink", "cyan", "white", "brown"];
const RANKS = ["2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K", "A"];
const SUITS = "♠♥♦♣";
const HANDS = ["High card", "Pair", "Two pair", "Three of a kind", "Straight", "Flush", "Full house", "Four of a kind", "Straight flush"];
const [CHIP_HEIGHT, CHIP_PITCH] = [0.010827, 0.135];

/** `face` is the suit times 13 plus the rank. */
type Dealt = { id: string; face: number };
type Sitter = {
  seat: Seat;
  name: string;
  bot: boolean;
  host?: boolean;
  zone: { position: Vector; rotationY: number };
  stack: number;
  /** In this round of betting, and in the earlier rounds of this hand. */
  bet: number;
  paid: number;
  cards: Dealt[];
  live: boolean;
  /** The bet to match when they last acted in this round. */
  actedAt: number | null;
  sittingOut: boolean;
  note: string;
};

const state = {
  phase: "waiting" as "waiting" | "shuffling" | "betting" | "paid" | "over",
  players: [] as Sitter[],
  /** The stacks of people who have left, and whose seats others have taken. */
  away: [] as Pick<Sitter, "name" | "host" | "stack">[],
  hand: 0,
  moves: 0,
  button: null as Seat | null,
  turn: null as Seat | null,
  /** How many cards the board is to have. */
  street: 0,
  board: [] as Dealt[],
  toMatch: 0,
  leastRaise: 0,
  /** What the player to act has pushed forward, and may still take back. */
  pushed: 0,
  revealed: false,
  results: [] as string[],
};
const game = referee(state, show);
/** Whose stack each chip is in. */
const stackOf = new Map<string, Seat>();

const sum = (numbers: number[]): number => numbers.reduce((all, one) => all + one, 0);
const chips = (amount: number): string => amount.toLocaleString("en-US");
const sitter = (seat: Seat | null): Sitter | undefined => state.players.find((player) => player.seat === seat);
const live = (): Sitter[] => state.players.filter((player) => player.live);
/** The host is called "You" while playing alone. */
const isSamePerson = ({ name, host }: Pick<Sitter, "name" | "host">, { displayName, isHost }: Player): boolean =>
  name === displayName || (isHost && host === true && [name, displayName].includes("You"));
const isPresent = (player: Sitter): boolean => world.getPlayers().some((person) => person.seat === player.seat && isSamePerson(player, person));
const ready = (): Sitter[] => state.players.filter((it) => it.stack > 0 && !it.sittingOut && isPresent(it));
const pot = (): number => sum(state.players.map((player) => player.paid));

function smallBlind(): number {
  const level = world.getVariant().id === "cash" ? 0 : Math.floor(Math.max(state.hand - 1, 0) / HANDS_A_LEVEL);
  return SMALL_BLINDS[Math.min(level, SMALL_BLINDS.length - 1)];
}

/** `among`, clockwise from the one after `seat`. */
function after(seat: Seat | null, among: Sitter[]): Sitter[] {
  const distance = (player: Sitter): number => (SEATS.indexOf(player.seat) - SEATS.indexOf(seat ?? "brown") + 9) % 10;
  return among.toSorted((a, b) => distance(a) - distance(b));
}

// Hands

/** The top rank of the best run of five in a set of ranks, or -1. */
function straight(ranks: number): number {
  const low = (ranks << 1) | (ranks >> 12);
  const runs = low & (low >> 1) & (low >> 2) & (low >> 3) & (low >> 4);
  return runs === 0 ? -1 : 34 - Math.clz32(runs);
}

/** The `count` highest of a set of ranks. */
function best(ranks: number, count: number): number {
  let kept = 0;
  for (; count > 0 && ranks !== kept; count--) kept |= 1 << (31 - Math.clz32(ranks ^ kept));
  return kept;
}

/** The worth of the best five: higher wins. */
function worth(faces: number[]): number {
  const suits = [0, 0, 0, 0];
  let [ones, twos, threes, fours] = suits;
  for (const face of faces) {
    const rank = 1 << face % 13;
    suits[Math.floor(face / 13)] |= rank;
    fours |= threes & rank;
    threes |= twos & rank;
    twos |= ones & rank;
    ones |= rank;
  }
  const hand = (kind: number, main: number, kickers = 0): number => kind * 2 ** 26 + main * 2 ** 13 + best(ones & ~main, kickers);
  const flush = suits.find((ranks) => best(ranks, 4) !== ranks) ?? 0;
  const [trips, run] = [best(threes, 1), straight(ones)];
  if (straight(flush) >= 0) return hand(8, straight(flush));
  if (fours) return hand(7, fours, 1);
  if (trips && twos !== trips) return hand(6, trips) + best(twos ^ trips, 1);
  if (flush) return hand(5, best(flush, 5));
  if (run >= 0) return hand(4, run);
  if (trips) return hand(3, trips, 2);
  if (twos !== best(twos, 1)) return hand(2, best(twos, 2), 1);
  return twos ? hand(1, twos, 3) : hand(0, 0, 5);
}

const worthOf = (player: Sitter): number => worth([...player.cards, ...state.board].map((card) => card.face));
const handOf = (player: Sitter): string => HANDS[Math.floor(worthOf(player) / 2 ** 26)];

// Betting

function put(player: Sitter, amount: number): void {
  amount = Math.min(amount, player.stack);
  player.stack -= amount;
  player.bet += amount;
}

function beginHand(): void {
  const players = ready();
  if (players.length < 2) return void (state.phase = "waiting");
  Object.assign(state, { phase: "betting", hand: state.hand + 1, street: 0, revealed: false, results: [] });
  for (const player of state.players) Object.assign(player, { live: players.includes(player), actedAt: null, note: "" });
  state.button = after(state.button, players)[0].seat;
  // Between two, the button has the small blind.
  const [small, big] = players.length === 2 ? after(state.button, players).reverse() : after(state.button, players);
  state.toMatch = state.leastRaise = smallBlind() * 2;
  put(small, smallBlind());
  put(big, state.toMatch);
  if (players.length === 2 && big.stack === 0) state.toMatch = Math.max(big.bet, small.bet);
  ui.log(`Hand ${state.hand}: ${small.name} and ${big.name} post ${chips(small.bet)} and ${chips(big.bet)}`);
  passTurn(big.seat);
}

function passTurn(from: Seat | null): void {
  const able = live().filter((player) => player.stack > 0);
  const waits = (it: Sitter): boolean => it.bet < state.toMatch || (it.actedAt === null && able.length > 1);
  state.turn = live().length > 1 ? (after(from, able).find(waits)?.seat ?? null) : null;
  state.pushed = 0;
  state.moves++;
}

/** An all-in that is less than a full raise does not let those who have acted raise again. */
function mayRaise(player: Sitter): boolean {
  const open = player.actedAt === null || state.toMatch - player.actedAt >= state.leastRaise;
  return open && player.bet + player.stack > state.toMatch && live().some((other) => other !== player && other.stack > 0);
}

function raiseTo(player: Sitter, wanted: number): number {
  return Math.min(Math.max(Math.round(wanted / 5) * 5, state.toMatch + state.leastRaise), player.bet + player.stack);
}

function potRaise(player: Sitter): number {
  return state.toMatch * 2 - player.bet + pot() + sum(state.players.map((other) => other.bet));
}

/** `to` is what their bet is to be: more than the bet to match raises, and null folds. */
function act(player: Sitter, to: number | null): void {
  const [owed, opening] = [state.toMatch - player.bet, state.toMatch === 0];
  if (to === null) {
    player.live = false;
    player.note = "folds";
  } else if (to > state.toMatch && mayRaise(player)) {
    put(player, raiseTo(player, to) - player.bet);
    state.leastRaise = Math.max(state.leastRaise, player.bet - state.toMatch);
    state.toMatch = player.bet;
    player.note = `${opening ? "bets" : "raises to"} ${chips(player.bet)}`;
  } else {
    put(player, owed);
    player.note = owed > 0 ? `calls ${chips(player.bet)}` : "checks";
  }
  if (player.stack === 0 && player.live) player.note += ", all in";
  player.actedAt = state.toMatch;
  ui.log(`${player.name} ${player.note}`);
  passTurn(player.seat);
}

/** The main pot, then each side pot, with those who can win it. */
function pots(): { amount: number; rivals: Sitter[] }[] {
  const levels = [...new Set(live().map((player) => player.paid))].sort((a, b) => a - b);
  const upTo = (level: number): number => sum(state.players.map((player) => Math.min(player.paid, level)));
  return levels.map((level, at) => ({
    amount: upTo(at === levels.length - 1 ? Infinity : level) - upTo(levels[at - 1] ?? 0),
    rivals: after(state.button, live()).filter((player) => player.paid >= level),
  }));
}

function endRound(): void {
  // What nobody has matched goes back.
  const [most, next] = state.players.toSorted((a, b) => b.bet - a.bet);
  if (most.live) put(most, next.bet - most.bet);
  for (const player of state.players) Object.assign(player, { paid: player.paid + player.bet, bet: 0, actedAt: null });
  state.revealed = live().length > 1 && (state.street === 5 || live().filter((player) => player.stack > 0).length < 2);
  if (live().length === 1 || state.street === 5) return pay();
  Object.assign(state, { street: Math.max(state.street + 1, 3), toMatch: 0, leastRaise: smallBlind() * 2 });
  for (const player of live()) player.note = player.stack > 0 ? "" : "all in";
  passTurn(state.button);
}

function pay(): void {
  state.results = pots().flatMap(({ amount, rivals }, at) => {
    const winners = rivals.filter((player) => worthOf(player) === Math.max(...rivals.map(worthOf)));
    return winners.map((winner, nth) => {
      // Odd chips go to those first after the button.
      const share = Math.floor((amount / 5 + winners.length - 1 - nth) / winners.length) * 5;
      winner.stack += share;
      const how = state.revealed ? ` with ${handOf(winner).toLowerCase()}` : "";
      return `${winner.name} takes ${chips(share)}${at > 0 ? " from a side pot" : ""}${how}`;
    });
  });
  for (const player of state.players) Object.assign(player, { paid: 0, note: player.live && state.revealed ? handOf(player) : "" });
  state.results.forEach((line) => ui.log(line));
  state.phase = "paid";
}

function nextHand(): void {
  const solvent = state.players.filter((player) => player.stack > 0);
  state.phase = solvent.length === 1 && state.players.length > 1 ? "over" : "shuffling";
  if (state.phase === "over") ui.log(`Game over: ${solvent[0].name} has all the chips`);
}

/** It plays out random deals of the cards that it has not seen. */
function playBot(player: Sitter): void {
  const [own, board] = [player.cards, state.board].map((cards) => cards.map((card) => card.face));
  const unseen = Array.from({ length: 52 }, (_, face) => face).filter((face) => !own.includes(face) && !board.includes(face));
  const [rivals, trials] = [Math.min(live().length - 1, 3), 50];
  let wins = 0;
  for (let trial = 0; trial < trials; trial++) {
    const left = [...unseen];
    const draw = (): number => left.splice(Math.floor(Math.random() * left.length), 1)[0];
    const full = [...board, ...Array.from({ length: 5 - board.length }, draw)];
    const theirs = Math.max(...Array.from({ length: rivals }, () => worth([draw(), draw(), ...full])));
    wins += (Math.sign(worth([...own, ...full]) - theirs) + 1) / 2;
  }
  const [chance, fair, owed] = [wins / trials, 1 / (rivals + 1), Math.min(state.toMatch - player.bet, player.stack)];
  const middle = potRaise(player) - state.toMatch;
  // A large bet says that the bettor's cards are better than random ones.
  const doubt = 0.25 * Math.min(owed / (smallBlind() * 30), 1) * (1 - chance);
  const bluffs = owed === 0 && Math.random() < 0.1;
  const raises = bluffs || (chance - doubt * 2 > fair + (1 - fair) * 0.3 && Math.random() < 0.7);
  if (raises) act(player, state.toMatch + middle * (0.4 + Math.random() * 0.4));
  else act(player, owed === 0 || chance - doubt > owed / middle ? state.toMatch : null);
}

function timeOut(player: Sitter): void {
  player.sittingOut = true;
  ui.log(`${player.name} ran out of time, and sits out`);
  act(player, player.bet < state.toMatch ? null : state.toMatch);
}

// The table

/** A point on the felt, to the right and ahead of a player's hand. */
function spot({ zone }: Sitter, right: number, ahead: number, height = 0): Vector {
  const [cos, sin] = [Math.cos, Math.sin].map((of) => of((zone.rotationY * Math.PI) / 180));
  return [zone.position[0] + right * cos - ahead * sin, height, zone.position[2] - right * sin - ahead * cos];
}

const isAt = ({ position }: ObjectHandle, at: Vector): boolean => Math.hypot(position[0] - at[0], position[2] - at[2]) < 0.02;

/** Sets a player's stack aside for their return. What they have bet stays in the pot. */
function setStackAside(player: Sitter): void {
  if (!player.bot && player.stack > 0) state.away.push({ name: player.name, host: player.host, stack: player.stack });
  Object.assign(player, { name: "", host: false, stack: 0, sittingOut: false, note: "" });
}

async function seatPlayers(): Promise<void> {
  const [people, zones] = [world.getPlayers(), await world.getSeatZones()];
  state.players = state.players.filter((it) => isPresent(it) || it.cards.length > 0 || it.live || (!it.bot && it.stack > 0));
  for (const person of people) {
    const { seat, displayName: name, isBot: bot, isHost: host } = person;
    const zone = zones.find((it) => it.seat === seat);
    if (!seat || !zone) continue;
    const [occupant, own] = [sitter(seat), state.players.find((it) => isSamePerson(it, person))];
    // Hidden cards keep others out of a seat, so whoever has come to sit at them was given the hand by the host.
    const inherits = !own && occupant?.live && !state.revealed && occupant.cards.length > 0;
    if (occupant && (occupant === own || inherits)) {
      Object.assign(occupant, { name, bot, host, zone });
      continue;
    }
    // A stack follows its owner to another seat, once the hands at both are over.
    if (own?.live || occupant?.live) continue;
    if (own) setStackAside(own);
    if (occupant) setStackAside(occupant);
    const stack = state.away.find((it) => isSamePerson(it, person))?.stack ?? (own ? 0 : BUY_IN);
    state.away = state.away.filter((it) => !isSamePerson(it, person));
    if (occupant) Object.assign(occupant, { name, bot, host, zone, stack });
    else state.players.push({ seat, name, bot, host, zone, stack, bet: 0, paid: 0, cards: [], live: false, actedAt: null, sittingOut: false, note: "" });
  }
  state.players = state.players.filter((it) => it.name !== "" || it.cards.length > 0);
}

function lay(card: ObjectHandle, at: Vector, yaw: number, faceUp: boolean): void {
  if (!isAt(card, at) || card.ownerSeat) {
    card.setPosition(at);
    card.setRotation([0, yaw, 0]);
  }
  if (card.faceUp !== faceUp) card.flip();
}

async function layCards(): Promise<void> {
  const [deck] = await world.getAllObjects({ kind: "deck", tag: "poker" });
  const loose = (): Promise<ObjectHandle[]> => world.getAllObjects({ kind: "card", tag: "poker" });
  if (state.phase === "shuffling") {
    for (const card of await loose()) {
      if (card.faceUp) card.flip();
      card.combine(deck);
    }
    deck.shuffle();
    for (const player of state.players) Object.assign(player, { cards: [], live: false });
    state.board = [];
    await seatPlayers();
    beginHand();
  }
  const record = (card: ObjectHandle | null): void => {
    if (!card || [state.board, ...state.players.map((it) => it.cards)].flat().some(({ id }) => id === card.id)) return;
    const face = SUITS.indexOf(card.cardId!.slice(-1)) * 13 + RANKS.indexOf(card.cardId!.slice(0, -1));
    (sitter(card.ownerSeat)?.cards ?? state.board).push({ id: card.id, face });
  };
  (await loose()).forEach(record);
  for (const round of state.phase === "betting" ? [0, 1] : []) {
    for (const { seat, cards } of after(state.button, live())) if (cards.length === round) record(await deck.dealTo({ seat }));
  }
  const onBoard = (at: number): Vector => [(at - 2) * 0.235, 0.001, 0];
  while (state.phase === "betting" && state.board.length < state.street) record(await deck.takeObject({ position: onBoard(state.board.length) }));
  const cards = new Map((await loose()).map((card) => [card.id, card]));
  state.board.forEach(({ id }, at) => lay(cards.get(id)!, onBoard(at), 0, true));
  for (const [nth, player] of state.players.entries()) {
    for (const [at, { id }] of player.cards.entries()) {
      const mucked: Vector = [0.95 + Math.sin(nth * 2 + at) * 0.06, 0.03, Math.cos(nth * 3 + at) * 0.05];
      if (!player.live) lay(cards.get(id)!, mucked, nth * 47 + at * 23, false);
      else if (state.revealed) lay(cards.get(id)!, spot(player, at * 0.22 - 0.11, 0.76, 0.001), player.zone.rotationY, true);
    }
  }
}

/** How many of each chip. With `change`, it keeps enough small ones to bet with. */
function counted(amount: number, change: boolean): number[] {
  return CHIPS.map((value, at) => {
    const next = CHIPS[at + 1] ?? Infinity;
    const taken = (amount % next) + (change && amount >= next ? next : 0);
    amount -= taken;
    return taken / value;
  });
}

/** Chips that are in place stay, others are moved, and the bank makes up the difference. */
async function layChips(): Promise<void> {
  const columns: { at: Vector; value: number; count: number; seat?: Seat }[] = [];
  const heap = (amount: number, place: (nth: number) => Vector, seat?: Seat): void =>
    counted(amount, !!seat).forEach((count, nth) => columns.push({ at: place(nth), value: CHIPS[nth], count, seat }));
  heap(pot(), (nth) => [(nth - 1.5) * CHIP_PITCH, 0, -0.33]);
  for (const player of state.players) {
    const pushed = player.seat === state.turn ? state.pushed : 0;
    heap(player.stack - pushed, (nth) => spot(player, 0.16 + nth * CHIP_PITCH, 0.36), player.seat);
    heap(player.bet + pushed, (nth) => spot(player, ((nth % 2) - 0.5) * CHIP_PITCH, 0.72 + (nth >> 1) * CHIP_PITCH));
  }
  const spare = new Set((await world.getAllObjects({ tag: "chip" })).sort((a, b) => a.position[1] - b.position[1]));
  const level = (nth: number): number => (nth + 0.5) * CHIP_HEIGHT;
  const take = (value: number): ObjectHandle | undefined => {
    const chip = [...spare].find((it) => it.metadata.chipValue === value);
    return chip && spare.delete(chip) ? chip : undefined;
  };
  const standing = columns.map(({ at, value, count }) => {
    const column = [...spare].filter((chip) => chip.metadata.chipValue === value && isAt(chip, at));
    const gap = column.findIndex((chip, nth) => Math.abs(chip.position[1] - level(nth)) > CHIP_HEIGHT / 3);
    return column.slice(0, Math.min(count, gap < 0 ? count : gap)).filter((chip) => spare.delete(chip));
  });
  const wanted = columns.flatMap(({ at, value, count, seat }, index) =>
    Array.from({ length: count }, (_, nth) => {
      const position: Vector = [at[0], level(nth), at[2]];
      return { position, value, seat, stays: nth < standing[index].length, chip: standing[index][nth] ?? take(value) };
    }),
  );
  spare.forEach((chip) => chip.destroy());
  stackOf.clear();
  const placed = wanted.map(async ({ position, value, seat, stays, chip }) => {
    const rotation: Vector = [0, position[1] * 7000, 0];
    if (!stays) chip?.setPosition(position);
    if (!stays) chip?.setRotation(rotation);
    const made = chip ?? (await world.spawnObject({ kind: "token", position, rotation, tags: ["poker", "chip"], metadata: { chipValue: value } }));
    if (made && seat) stackOf.set(made.id, seat);
  });
  await Promise.all(placed);
  const [marker, dealer] = [await world.getObjectById("dealer"), sitter(state.button)];
  if (marker && dealer && !isAt(marker, spot(dealer, -0.3, 0.42))) {
    marker.setPosition(spot(dealer, -0.3, 0.42, marker.position[1]));
    marker.setRotation([0, dealer.zone.rotationY, 0]);
  }
}

function offerMoves(player: Sitter): void {
  const [owed, to] = [Math.min(state.toMatch - player.bet, player.stack), raiseTo(player, player.bet + state.pushed)];
  const [raises, all] = [mayRaise(player), to === player.bet + player.stack];
  const pushedPast = state.pushed > owed;
  const actions: WidgetAction[] = [
    { id: "fold", label: "Fold" },
    { id: "call", label: owed > 0 ? `Call ${chips(owed)}` : "Check", tone: pushedPast ? undefined : "accent" },
    { id: "raise", label: `${state.toMatch > 0 ? "Raise to" : "Bet"} ${chips(to)}`, tone: pushedPast ? "accent" : undefined, disabled: !raises },
    { id: "less", label: "Less", disabled: state.pushed === 0 },
    { id: "more", label: "More", disabled: !raises || all },
    { id: "pot", label: "Pot", disabled: !raises },
    { id: "all-in", label: `All in ${chips(player.stack)}`, disabled: !raises && owed < player.stack },
  ];
  ui.show({ id: "act", kind: "actions", title: "Your turn: {seat.hand|}", actions, audience: { scope: "seats", seats: [player.seat] } });
}

function showPanels(): void {
  const [turn, resting] = [sitter(state.turn), state.phase === "waiting" || state.phase === "over"];
  const sides = live().some((player) => player.stack === 0 && player.bet === 0) ? pots().map((it) => chips(it.amount)) : [];
  const board = state.board.map(({ face }) => RANKS[face % 13] + SUITS[Math.floor(face / 13)]).join("  ");
  const middle = `Pot ${chips(pot() + sum(state.players.map((player) => player.bet)))}`;
  const text = state.phase === "betting" ? `${middle}${turn ? ` · ${turn.name} to act` : ""}` : state.results.join("\n");
  const note = `${sides.length > 1 ? `Main and side pots ${sides.join(", ")} · ` : ""}Blinds ${chips(smallBlind())} / ${chips(smallBlind() * 2)}`;
  if (state.phase === "waiting") ui.hide("status");
  else ui.show({ id: "status", kind: "status", text: [board, text].filter(Boolean).join("\n"), note });
  ui.show({ id: "players", kind: "player-panel", counters: [{ label: "{seat.stack|}", value: "{seat.note|}" }] });
  world.setTurn(state.turn);
  world.setScores(Object.fromEntries(state.players.map((player) => [player.seat, player.stack])));
  world.setTextLabel({ id: "pot", text: pot() > 0 ? `POT ${chips(pot())}` : "", position: [0, 0, 0.25], size: 0.09, color: "#ffce68" });
  for (const seat of SEATS) {
    const player = sitter(seat);
    const bet = player ? player.bet + (player === turn ? state.pushed : 0) : 0;
    if (player && bet > 0) world.setTextLabel({ id: seat, text: chips(bet), position: spot(player, 0, 0.58), rotationY: player.zone.rotationY, size: 0.08 });
    else world.removeTextLabel(seat);
    if (!player || player.bot) ui.hide(`seat-${seat}`);
    if (!player) continue;
    const broke = player.stack === 0 && !(player.live && state.phase === "betting");
    ui.set("stack", chips(player.stack), seat);
    ui.set("note", broke ? "out of chips" : player.sittingOut ? "sits out" : player.note, seat);
    ui.set("hand", player.live && player.cards.length > 0 ? handOf(player).toLowerCase() : "", seat, { private: true });
    const action: WidgetAction = broke
      ? { id: "rebuy", label: `Rebuy ${chips(BUY_IN)}`, tone: "accent" }
      : { id: "sit-out", label: player.sittingOut ? "Deal me in" : "Sit out", tone: player.sittingOut ? "accent" : undefined };
    const placement = { region: broke || player.sittingOut ? "lower" : "lower-end" } as const;
    if (!player.bot) ui.show({ id: `seat-${seat}`, kind: "actions", actions: [action], placement, audience: { scope: "seats", seats: [seat] } });
  }
  if (turn && !turn.bot) offerMoves(turn);
  else ui.hide("act");
  if (!resting) return ui.hide("lobby");
  const winner = state.phase === "over" && state.players.find((player) => player.stack > 0);
  ui.show({
    id: "lobby",
    kind: "prompt",
    title: winner ? `${winner.name} has all the chips` : "Texas hold'em",
    body: winner ? "" : ready().length < 2 ? "It takes two. Add a bot, or host from the menu." : "Friends can join at any time.",
    actions: [
      { id: "deal", label: winner ? "New game" : "Deal", tone: "accent", disabled: !winner && ready().length < 2 },
      { id: "add-bot", label: "Add a bot", disabled: state.players.length >= SEATS.length },
      { id: "drop-bot", label: "Remove a bot", disabled: !state.players.some((player) => player.bot) },
    ],
  });
}

async function show(): Promise<void> {
  await seatPlayers();
  await layCards();
  await layChips();
  showPanels();
  const [turn, key] = [sitter(state.turn), `${state.phase} ${state.moves}`];
  const goesOn = state.hand > 0 ? state.phase === "waiting" : state.players.every((player) => player.bot);
  if (state.phase === "paid") game.after(state.revealed ? 6 : 2.5, key, nextHand);
  else if (state.phase === "waiting" && goesOn && ready().length > 1) game.after(2, key, () => (state.phase = "shuffling"));
  else if (state.phase !== "betting") return;
  else if (!turn) game.after(state.revealed ? 1.6 : 0.7, key, endRound);
  else if (turn.bot) game.after(0.9, key, () => playBot(turn));
  else if (isPresent(turn) && !turn.sittingOut) game.after(PATIENCE.present, key, () => timeOut(turn));
  else game.after(turn.sittingOut ? 3 : PATIENCE.away, `${key} away`, () => timeOut(turn));
}

// The players

function press(player: Sitter | undefined, button: string): unknown {
  if (button === "add-bot") return bots.seat("Player");
  if (button === "drop-bot") return state.players.filter((it) => it.bot).slice(-1).forEach((it) => bots.unseat(it.seat));
  if (button === "deal" && state.phase === "over") {
    Object.assign(state, { hand: 0, away: [] });
    state.players.forEach((it) => (it.stack = BUY_IN));
  }
  if (button === "deal" && (state.phase === "waiting" || state.phase === "over")) state.phase = "shuffling";
  if (!player) return;
  if (button === "sit-out") player.sittingOut = !player.sittingOut;
  if (button === "rebuy" && player.stack === 0 && !(player.live && state.phase === "betting")) {
    player.stack = BUY_IN;
    ui.log(`${player.name} rebuys for ${chips(BUY_IN)}`);
    if (state.phase === "over") state.phase = "shuffling";
  }
  if (player.seat !== state.turn) return;
  const [to, step] = [raiseTo(player, player.bet + state.pushed), smallBlind() * 2];
  const bets: Record<string, number | null> = { fold: null, call: state.toMatch, raise: to, "all-in": player.bet + player.stack };
  const sizes: Record<string, number> = { less: to - step, more: to + step, pot: potRaise(player) };
  if (button in bets) act(player, bets[button]);
  else if (button in sizes) state.pushed = raiseTo(player, sizes[button]) === to && button === "less" ? 0 : raiseTo(player, sizes[button]) - player.bet;
}

/** The player at a seat, unless someone else is sitting there until that hand is over. */
const presentAt = (seat: Seat | null): Sitter | undefined => state.players.find((player) => player.seat === seat && isPresent(player));

ui.onAction.add(({ seat, actionId }) => game.move(() => press(presentAt(seat), actionId ?? "")));
for (const change of [globalEvents.onSeatChanged, globalEvents.onPlayerLeft]) change.add(() => game.move());
bots.register({ id: "Player", onTurn() {} });

const isOurs = (piece: ObjectHandle): boolean => piece.tags.includes("poker");
globalEvents.tryObjectAction.add((piece) => !isOurs(piece) || "The dealer handles that");
globalEvents.tryPickUp.add((piece, { seat }) => {
  if (!isOurs(piece) || (piece.kind === "card" && piece.ownerSeat === seat)) return true;
  return stackOf.get(piece.id) !== seat || !presentAt(seat) ? "The dealer handles that" : state.turn === seat || "Wait for your turn";
});
globalEvents.tryDrop.add((piece, { target, zone }, { seat }) => {
  if (target && (isOurs(piece) || isOurs(target))) return "The dealer handles that";
  if (!isOurs(piece) || piece.kind !== "card" || (zone?.zoneType === "hand" && zone.seat === seat)) return true;
  // The cards go back to the hand first, so that a fold never shows them.
  if (state.turn === seat) game.move(() => press(sitter(seat), "fold"));
  return state.turn === seat ? "You fold" : "Wait for your turn";
});
globalEvents.onObjectDropped.add((piece, { seat }) => {
  const player = stackOf.get(piece.id) === seat ? sitter(seat) : undefined;
  if (!player) return;
  const [[x, , z], [fromX, , fromZ], [toX, , toZ]] = [piece.position, spot(player, 0, 0), spot(player, 0, 1)];
  const pushed = (x - fromX) * (toX - fromX) + (z - fromZ) * (toZ - fromZ) > 0.5 ? piece.metadata.chipValue : 0;
  game.move(() => state.turn === seat && (state.pushed = Math.min(state.pushed + pushed, player.stack)));
});
