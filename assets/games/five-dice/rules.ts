// Five Dice. `state` is the game, and `show` makes the dice, the sheet and the panels agree with it.

const [BONUS_AT, BONUS] = [63, 35];
/** Seconds before the table plays for someone who has left. */
const PATIENCE = 15;

const sum = (numbers: (number | null)[]): number => numbers.reduce((all: number, one) => all + (one ?? 0), 0);
/** `par` is about what the box brings in a game, by which a bot judges a throw. */
type Box = { name: string; par: number; score(counts: number[], total: number): number };
const run = (counts: number[], length: number): boolean => counts.map((count) => (count ? "x" : "-")).join("").includes("x".repeat(length));
const BOXES: Box[] = [
  ...["Ones", "Twos", "Threes", "Fours", "Fives", "Sixes"].map((name, at): Box => ({ name, par: at * 2.5 + 2, score: (counts) => counts[at] * (at + 1) })),
  { name: "Three alike", par: 19, score: (counts, total) => (Math.max(...counts) >= 3 ? total : 0) },
  { name: "Four alike", par: 12, score: (counts, total) => (Math.max(...counts) >= 4 ? total : 0) },
  { name: "Full house", par: 16, score: (counts) => (counts.includes(3) && counts.includes(2) ? 25 : 0) },
  { name: "Short run", par: 22, score: (counts) => (run(counts, 4) ? 30 : 0) },
  { name: "Long run", par: 22, score: (counts) => (run(counts, 5) ? 40 : 0) },
  { name: "Five alike", par: 10, score: (counts) => (counts.includes(5) ? 50 : 0) },
  { name: "Chance", par: 23, score: (_, total) => total },
];

type Sheet = { seat: Seat; name: string; zone: Zone; boxes: (number | null)[] };

const state = {
  phase: "waiting" as "waiting" | "playing" | "over",
  sheets: [] as Sheet[],
  turn: 0,
  moves: 0,
  throws: 0,
  /** Those that have been read and lie on the table. */
  dice: [] as { id: string; value: number; rotation: Vector; kept: boolean }[],
  /** The ids of those on their way into the cup, and whether the table is then to throw them. */
  gathered: [] as string[],
  pouring: false,
  news: "",
};
const game = referee(state, show);
/** As `show` last saw them. */
let [inCup, rolling] = [0, false];

const current = (): Sheet => state.sheets[state.turn];
const sitter = (seat: Seat): Player | undefined => world.getPlayers().find((player) => player.seat === seat);
const isTurnOf = (seat: Seat | null): boolean => state.phase === "playing" && current().seat === seat;
const mayThrow = (): boolean => state.throws < 3 && !rolling && (inCup > 0 || state.dice.some((die) => !die.kept));
const bonusOf = ({ boxes }: Sheet): number => (sum(boxes.slice(0, 6)) >= BONUS_AT ? BONUS : 0);
const totalOf = (sheet: Sheet): number => sum(sheet.boxes) + bonusOf(sheet);

/** What `values` would score in each box that is still open. */
function offers(values: number[]): { box: number; points: number }[] {
  const [counts, total] = [[0, 0, 0, 0, 0, 0], sum(values)];
  values.forEach((value) => counts[value - 1]++);
  return BOXES.flatMap(({ score }, box) => (current().boxes[box] === null ? [{ box, points: score(counts, total) }] : []));
}

// Play

function gather(all: boolean): void {
  state.gathered = state.dice.filter((die) => all || !die.kept).map((die) => die.id);
  state.dice = state.dice.filter((die) => !state.gathered.includes(die.id));
}

function throwDice(): void {
  if (inCup === 0) gather(false);
  state.pouring = true;
  state.moves++;
}

function beginTurn(turn: number): void {
  gather(true);
  Object.assign(state, { phase: "playing", turn, throws: 0, moves: state.moves + 1 });
}

function score({ box, points }: { box: number; points: number }): void {
  current().boxes[box] = points;
  ui.log((state.news = `${current().name} scored ${points} for ${BOXES[box].name.toLowerCase()}`));
  const open = (_: unknown, step: number): number => (state.turn + step + 1) % state.sheets.length;
  const next = state.sheets.map(open).find((at) => state.sheets[at].boxes.includes(null));
  if (next !== undefined) return beginTurn(next);
  const most = Math.max(...state.sheets.map(totalOf));
  const winners = state.sheets.filter((sheet) => totalOf(sheet) === most).map((sheet) => sheet.name);
  Object.assign(state, { phase: "over", news: `${winners.join(" and ")} won with ${most}` });
  ui.log(`Game over: ${state.news}`);
}

/** It tries a few throws for each choice of dice to keep. */
function playBot(): void {
  const gain = ({ box, points }: { box: number; points: number }): number => (points - BOXES[box].par) * (box < 6 ? 1.5 : 1);
  const best = (values: number[]): { box: number; points: number } => offers(values).reduce((a, b) => (gain(b) > gain(a) ? b : a));
  const values = state.dice.map((die) => die.value);
  if (inCup > 0) return throwDice();
  const samples = Array.from({ length: 14 }, () => values.map(() => 1 + Math.floor(Math.random() * 6)));
  let [kept, hope] = [31, gain(best(values)) * samples.length];
  const tried = new Set<string>();
  for (let mask = 0; mask < 31 && state.throws < 3; mask++) {
    const keeping = values.filter((_, at) => mask & (1 << at));
    if (tried.has(`${keeping}`)) continue;
    tried.add(`${keeping}`);
    const expected = sum(samples.map((thrown) => gain(best([...keeping, ...thrown.slice(keeping.length)]))));
    if (expected > hope) [kept, hope] = [mask, expected];
  }
  state.dice.forEach((die, at) => (die.kept = !!(kept & (1 << at))));
  if (kept === 31) score(best(values));
  else throwDice();
}

// The table

/** A point on the felt, to the right and ahead of `from`, as the player who is to throw sees it. */
function spot(right: number, ahead: number, height: number, from = current().zone.position): Vector {
  const [cos, sin] = [Math.cos, Math.sin].map((of) => of((current().zone.rotationY * Math.PI) / 180));
  return [from[0] + right * cos - ahead * sin, height, from[2] - right * sin - ahead * cos];
}

const apart = (a: Vector, b: Vector): number => Math.hypot(a[0] - b[0], a[2] - b[2]);
const place = (at: number, kept: boolean): Vector => spot((at - 2) * 0.11, kept ? 0.14 : 0.38, 0.033);

async function seatPlayers(): Promise<void> {
  const zones = await world.getSeatZones();
  if (state.phase === "waiting") state.sheets = [];
  for (const zone of zones.filter((zone) => zone.seat)) {
    const [seat, name] = [zone.seat!, sitter(zone.seat!)?.displayName ?? zone.seat!];
    const sheet = state.sheets.find((it) => it.seat === seat);
    if (sheet) sheet.name = name;
    else if (state.phase !== "over") state.sheets.push({ seat, name, zone, boxes: BOXES.map(() => null) });
  }
}

async function layDice(): Promise<void> {
  const cup = (await world.getObjectById("cup"))!;
  const loose = (): Promise<ObjectHandle[]> => world.getAllObjects({ kind: "die", tag: "five" });
  for (const die of (await loose()).filter((die) => state.gathered.includes(die.id))) {
    die.unlock();
    die.combine(cup);
  }
  await cup.refresh();
  const home = spot(0.5, 0.22, 0.151);
  if (!cup.held && (state.throws === 0 || state.pouring) && apart(cup.position, home) > 0.02) cup.setPosition(home);
  if (state.pouring && cup.stackCount > 0) cup.roll();
  Object.assign(state, { gathered: [], pouring: false });
  const dice = await loose();
  const fresh = dice.filter((die) => !state.dice.some(({ id }) => id === die.id));
  state.dice = state.dice.filter(({ id }) => dice.some((die) => die.id === id));
  rolling = fresh.some((die) => !die.value);
  inCup = 5 - dice.length;
  if (fresh.length > 0 && !rolling) {
    state.dice.forEach((die) => (die.kept = true));
    state.dice.push(...fresh.map(({ id, value, rotation }) => ({ id, value: value!, rotation, kept: false })));
    state.dice.sort((a, b) => a.value - b.value);
    state.throws++;
    state.moves++;
  }
  // Dice that have been read are locked while others roll, so that none is knocked over.
  for (const [at, { id, value, rotation, kept }] of state.dice.entries()) {
    const die = dice.find((it) => it.id === id)!;
    if (die.locked !== (rolling || cup.held)) die[die.locked ? "unlock" : "lock"]();
    const strayed = apart(die.position, place(at, kept)) > 0.02 || (die.value ?? value) !== value;
    if (die.held || rolling || inCup > 0 || !strayed) continue;
    die.setRotation(rotation);
    die.setPosition(place(at, kept));
  }
}

/** A flag, or a code point with its marks, emoji modifiers and joined code points. The engine has no `Intl.Segmenter`. */
const GRAPHEME = /\p{RI}{2}|.(?:[\p{M}\p{Emoji_Modifier}\u{e0020}-\u{e007f}]|\u200d.)*/gu;
const truncateName = (name: string, graphemeCount: number): string => (name.match(GRAPHEME) ?? []).slice(0, graphemeCount).join("");

async function showSheet(): Promise<void> {
  const rotationY = current().zone.rotationY;
  (await world.getObjectById("sheet"))?.setRotation([0, rotationY, 0]);
  const write = (row: number, column: number, text: string, color = "#2a2630"): void => {
    const across = column === 0 ? -0.48 : -0.24 + ((column - 0.5) * 0.94) / Math.max(state.sheets.length, 2);
    world.setTextLabel({ id: `${row} ${column}`, text, position: spot(across, 0.62 - row * 0.083, 0.002, [0, 0, 0]), rotationY, size: 0.072, color });
  };
  const names = BOXES.map((box) => box.name).toSpliced(6, 0, `Bonus at ${BONUS_AT}`);
  ["", ...names, "Total"].forEach((name, row) => write(row, 0, name, row === 7 || row === 15 ? "#8e202c" : undefined));
  for (let column = 1; column <= 6; column++) {
    const sheet = state.sheets[column - 1];
    const cells = sheet ? [truncateName(sheet.name.replace(/^Bot /, ""), Math.max(18 / state.sheets.length, 3)), ...sheet.boxes.toSpliced(6, 0, bonusOf(sheet) || null), totalOf(sheet)] : [];
    for (let row = 0; row < 16; row++) {
      if (sheet) write(row, column, `${cells[row] ?? "·"}`, sheet === current() ? "#1c3e9c" : undefined);
      else world.removeTextLabel(`${row} ${column}`);
    }
  }
  const keeping = state.phase === "playing" && state.throws > 0 && state.throws < 3;
  world.setTextLabel({ id: "keep", text: keeping ? "KEEP" : "", position: spot(-0.42, 0.14, 0), rotationY, size: 0.06, color: "#ffce68" });
}

function showPanels(): void {
  const [playing, people] = [state.phase === "playing", world.getPlayers().filter((player) => player.seat)];
  world.setTurn(playing ? current().seat : null);
  world.setScores(Object.fromEntries(state.sheets.map((sheet) => [sheet.seat, totalOf(sheet)])));
  world.clearHighlights();
  // The far rows of the sheet on the table are small, so each player has their own column beside them.
  for (const { seat } of people) {
    const boxes = state.sheets.find((sheet) => sheet.seat === seat)?.boxes ?? [];
    const text = boxes.map((points, box) => `${BOXES[box].name}:  ${points ?? "open"}`).join("\n");
    ui.show({ id: `own-${seat}`, kind: "status", text, placement: { region: "end" }, audience: { scope: "seats", seats: [seat!] } });
  }
  if (playing) {
    const [values, audience] = [state.dice.map((die) => die.value), { scope: "seats", seats: [current().seat] } as WidgetAudience];
    const text = values.length === 5 ? `${current().name}, throw ${state.throws} of 3:  ${values.join(" ")}` : `${current().name} to throw`;
    const boxes = values.length === 5 ? offers(values).map(({ box, points }) => ({ id: `box-${box}`, label: `${BOXES[box].name} ${points}` })) : [];
    const title = state.throws === 3 ? "Choose a box" : state.throws > 0 ? "Click the dice to keep, or choose a box" : "Shake the cup and tip it";
    ui.show({ id: "status", kind: "status", text, note: state.news });
    ui.show({ id: "act", kind: "actions", title, audience, actions: [{ id: "throw", label: "Throw", tone: "accent", disabled: !mayThrow() }, ...boxes] });
    if (mayThrow()) world.setHighlight("cup", "playable", { seats: [current().seat] });
    return ui.hide("lobby");
  }
  ui.hide(["act", "status"]);
  ui.show({
    id: "lobby",
    kind: "prompt",
    title: state.phase === "over" ? state.news : "Five Dice",
    body: "Play alone, with bots, or with friends.",
    actions: [
      { id: "start", label: state.phase === "over" ? "New game" : "Start", tone: "accent" },
      { id: "add-bot", label: "Add a bot", disabled: people.length >= 6 },
      { id: "drop-bot", label: "Remove a bot", disabled: !people.some((player) => player.isBot) },
    ],
  });
}

async function rollCocked(): Promise<void> {
  const dice = await world.getAllObjects({ kind: "die", tag: "five" });
  dice.filter((die) => !die.value && !state.dice.some(({ id }) => id === die.id)).forEach((die) => die.roll());
}

async function show(): Promise<void> {
  await seatPlayers();
  if (state.phase === "playing") await layDice();
  if (state.sheets.length > 0) await showSheet();
  showPanels();
  const [key, people] = [`${state.phase} ${state.moves}`, world.getPlayers().filter((player) => player.seat)];
  const player = state.phase === "playing" ? sitter(current().seat) : undefined;
  if (state.phase === "waiting" && people.length > 0 && people.every((it) => it.isBot)) game.after(2, key, () => beginTurn(0));
  else if (state.phase !== "playing") return;
  else if (rolling) game.after(3, `${key} rolling`, rollCocked);
  else if (!player || player.isBot) game.after(player || state.throws > 0 ? 1.2 : PATIENCE, key, playBot);
}

// The players

ui.onAction.add(({ seat, actionId }) =>
  game.move(async () => {
    const offer = isTurnOf(seat) && state.dice.length === 5 && offers(state.dice.map((die) => die.value)).find(({ box }) => actionId === `box-${box}`);
    if (offer) score(offer);
    else if (actionId === "throw" && isTurnOf(seat) && mayThrow()) throwDice();
    else if (actionId === "add-bot") await bots.seat("Player");
    else if (actionId === "drop-bot") world.getPlayers().filter((it) => it.isBot).slice(-1).forEach((it) => bots.unseat(it.seat!));
    else if (actionId === "start" && state.phase !== "playing") {
      Object.assign(state, { phase: "waiting", turn: 0, news: "" });
      await seatPlayers();
      beginTurn(0);
    }
  }),
);
for (const change of [globalEvents.onSeatChanged, globalEvents.onPlayerLeft, globalEvents.onDiceRolled]) change.add(() => game.move());
bots.register({ id: "Player", onTurn() {} });

const isOurs = (piece: ObjectHandle): boolean => piece.tags.includes("five");
const read = ({ id }: ObjectHandle): (typeof state.dice)[number] | undefined => state.dice.find((die) => die.id === id);
globalEvents.onObjectPickedUp.add(({ id }) => id === "cup" && game.move(() => inCup === 0 && mayThrow() && gather(false)));
globalEvents.onObjectClicked.add((piece, { seat }) => game.move(() => isTurnOf(seat) && read(piece) && (read(piece)!.kept = !read(piece)!.kept)));
globalEvents.onObjectDropped.add((piece) => {
  const [die, at] = [read(piece), piece.position];
  game.move(() => die && (die.kept = apart(at, place(2, true)) < apart(at, place(2, false))));
});
globalEvents.tryObjectAction.add((piece) => !isOurs(piece) || "Throw with the cup");
globalEvents.tryPickUp.add((piece, { seat }) => {
  if (!isOurs(piece)) return true;
  if (!isTurnOf(seat) || rolling) return "Wait for your turn";
  return state.throws === 3 ? "Choose a box" : piece.id !== "cup" || mayThrow() || "You are keeping all five";
});
globalEvents.tryDrop.add((piece, { target }) => {
  if (target?.id === "cup") return (isOurs(piece) && state.throws < 3) || "That does not go in the cup";
  return !isOurs(piece) || !target || "Leave it on the table";
});
