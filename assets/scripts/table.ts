// `world`, `globalEvents` and `bots`, and how an event reaches their handlers.

/** The host sends ticks, asks vetoes and offers clicks only while someone listens for them. */
const COSTLY = ["onTick", "onObjectClicked", "tryObjectAction", "tryPickUp", "tryDrop"] as const;

function listen(): void {
  send("listen", { names: COSTLY.filter((name) => Multicast.has(delegates[name])) });
}

const delegates: Record<keyof GlobalEvents, Multicast> = {
  onObjectCreated: new Multicast(),
  onObjectDestroyed: new Multicast(),
  onObjectPickedUp: new Multicast(),
  onObjectDropped: new Multicast(),
  onObjectAction: new Multicast(),
  onDiceRolled: new Multicast(),
  onDiceRollResult: new Multicast(),
  onCardDrawn: new Multicast(),
  onContainerShuffled: new Multicast(),
  onPressed: new Multicast(),
  onObjectMenuItem: new Multicast(),
  onZoneEnter: new Multicast(),
  onZoneLeave: new Multicast(),
  onTriggerEnter: new Multicast(),
  onTriggerLeave: new Multicast(),
  onTurnStarted: new Multicast(),
  onTurnEnded: new Multicast(),
  onPlayerJoined: new Multicast(),
  onPlayerLeft: new Multicast(),
  onSeatChanged: new Multicast(),
  onTeamChanged: new Multicast(),
  onChatMessage: new Multicast(),
  onTick: new Multicast(listen),
  onObjectClicked: new Multicast(listen),
  tryObjectAction: new Multicast(listen, true),
  tryPickUp: new Multicast(listen, true),
  tryDrop: new Multicast(listen, true),
};

/** The argument of the latest `setTurn`. */
let activeSeats: Seat[] = [];

const tableWorld: World = {
  log: print,
  broadcast(text) {
    send("say", { text: String(text) });
    send("toast", { text: String(text) });
  },
  wait,
  getAllObjects: (filter) => ask("objects", { kind: filter?.kind, tag: filter?.tag }, (_, ids) => ids.map(Handle.renewed)),
  getObjectById: (id) => ask("objects", { id: String(id) }, firstHandle),
  spawnObject({ kind, name, presetId, position, rotation, scale, color, faceDown, tags, metadata, displayName, locked, seat }) {
    if (kind === "deck") faceDown ??= metadata?.cards?.[0]?.faceDown ?? true;
    const placed = { position: toXyz(position ?? [0, 0, 0]), rotation: toXyz(rotation), scale: toXyz(scale) };
    const object = { kind, label: name, displayName, locked, seat, color, faceDown, tags, metadata: { standardPresetId: presetId, ...metadata } };
    return ask("spawn", { ...object, ...placed }, firstHandle);
  },
  getPlayers: () => room.players.map((player) => ({ ...player })),
  getSeatZones: (seat) => ask("zones", { seat }),
  getSnapPoints: () => ask("snaps", {}),
  getSnapPointAt: (position) => ask("snapAt", { position: toXyz(position) }, (points) => points?.[0] ?? null),
  getSetupOptions: () => ({ ...room.setupOptions }),
  readData: readDataFile,
  resolveCards: async (cardIds) => (await findCatalogueEntries(cardIds)).map((entry) => entry && entry.data),
  requestRoll,
  cancelRollRequest,
  getSavedData: (key) => ask("recall", { key: key ?? "" }),
  setSavedData: (text, key) => ask("keep", { key: key ?? "", text: String(text ?? "") }, () => {}),
  setTurn: (seats) => send("stage", { toMove: (activeSeats = [seats ?? []].flat()) }),
  getTurn: () => ({ enabled: room.turn !== null, seat: room.turn }),
  setScores: (scores) => send("stage", { scores: scores ?? {} }),
  setGameOver,
  getScreens: () => [...room.screens],
  getVariant: () => ({ ...room.variant }),
  addObjectMenuItem: ({ id, label, match, order, danger, seats }) => send("stage", { offer: { id, label, order, danger, seats, ...match } }),
  removeObjectMenuItem: (id) => send("stage", { withdraw: id }),
  setTextLabel: (label) => send("label", { ...label, text: String(label.text), position: toXyz(label.position) }),
  removeTextLabel: (id) => send("stage", { erase: id }),
  setHighlight(ids, style, options) {
    const viewers = style ? resolveAudience(options?.seats) : { seats: [] };
    send("stage", { light: { names: [ids].flat(), viewers } });
  },
  clearHighlights: () => send("stage", { darken: null }),
};

const registeredBots = new Map<string, { owner: number; bot: Bot }>();
let botSignal = { aborted: false };

const tableBots: Bots = {
  register(bot) {
    registeredBots.set(bot.id, { owner: native.owner(), bot });
    send("stage", { bot: bot.id });
  },
  seat: (id, options) => ask("bot", { id: String(id), seat: options?.seat, difficulty: options?.difficultyId }),
  unseat: (seat) => send("bot", { seat }),
};

/** How long a resumed script has to move for a bot by itself. */
const BOT_RESUME_TIMEOUT_SECONDS = 3;

/** The manifest can give a bot a handler whose id differs from its own. */
function findRegisteredBot(player: Player | undefined): { owner: number; bot: Bot } | undefined {
  const handlerId = startup?.botHandlers.find(([id]) => id === player?.botId)?.[1];
  return registeredBots.get(handlerId ?? "") ?? registeredBots.get(player?.botId ?? "");
}

/** A script that moves its own bots may do so only after a move, and so never after a load on a bot's move. */
async function resumeActiveBot(record: MatchRecord): Promise<void> {
  const moveCount = record.moves.length;
  await wait(BOT_RESUME_TIMEOUT_SECONDS);
  if (findLiveMatch() !== record || record.moves.length !== moveCount || room.turn !== null || rollRequests.size > 0) return;
  const player = room.players.find(({ seat }) => seat !== null && seat === activeSeats[0]);
  const entry = findRegisteredBot(player);
  if (!player?.seat || !entry) return;
  const { seat, botId, difficultyId } = player;
  native.invoke(entry.owner, () => entry.bot.onTurn({ seat, botId, difficultyId, signal: { aborted: false } }));
}

function playBot(): void {
  botSignal.aborted = true;
  const player = room.players.find(({ seat }) => seat !== null && seat === room.turn);
  const [entry, signal] = [findRegisteredBot(player), (botSignal = { aborted: false })];
  if (!player?.seat || !entry) return;
  const { seat, botId, difficultyId } = player;
  native.invoke(entry.owner, async () => {
    try {
      await entry.bot.onTurn({ seat, botId, difficultyId, signal });
    } finally {
      // Long enough for people to see its move.
      await wait(0.5);
      if (!signal.aborted) send("pass", { seat });
    }
  });
}

function applyStartup(): void {
  matchRecord = startup?.match ?? null;
  diceClearSeconds = startup?.diceClearSeconds ?? diceClearSeconds;
  const record = findLiveMatch();
  if (record) {
    resumeActiveBot(record);
    // A request does not outlive its scripts, and so nothing else would remove its dice.
    destroyRequestedDice(() => true);
  }
  startup?.layouts.forEach(applyLayout);
}

/** Handles the events without a piece that the API itself needs. */
function handleInternalEvent(name: string, detail: any, seat: Seat | null): void {
  if (name.startsWith("match")) invokeInternal(handleMatchEvent, name, detail, seat);
  else if (name === "started") replayForfeits();
  else if (name === "deckList" && seat && startup?.deckList) invokeInternal(showDeckList, startup.deckList, seat);
  else if (rollRequests.size === 0) return;
  else if (name === "onDiceRollResult") invokeInternal(recordPlayerRoll, detail, seat);
  else invokeInternal(throwAbandonedRolls);
}

native.start = (owner, body, objectId, variables) => {
  if (apiOwner === undefined) native.invoke((apiOwner = owner), applyStartup);
  const declare = (specs: VariableSpecs): object => {
    const set: Record<string, { t: "lit"; v: unknown } | { t: "obj"; id: string }> = parse(variables) ?? {};
    const value = ([name, spec]: [string, VariableSpecs[string]]): [string, unknown] => {
      const given = set[name];
      if (given?.t === "obj") return [name, native.read(given.id) ? Handle.renewed(given.id) : null];
      const empty = { string: "", number: 0, boolean: false, seat: null, object: null }[spec.type];
      return [name, given?.v ?? spec.default ?? empty];
    };
    return Object.fromEntries(Object.entries(specs).map(value));
  };
  native.invoke(owner, body, objectId === undefined ? undefined : Handle.renewed(objectId), declare);
};

native.event = (name, id, actor, seat, json) => {
  const context: EventContext = { actor, seat: seat ?? null };
  const everywhere = delegates[name as keyof GlobalEvents];
  const detail = json === undefined ? undefined : parse(json);
  if (name !== "onTick") actingSeat = context.seat;
  if (id === undefined) {
    if (name !== "onTick") handleInternalEvent(name, detail, context.seat);
    if (name === "onTick") Multicast.fire(everywhere, detail);
    else if (name === "press") pressWidget(detail, context);
    else Multicast.fire(everywhere, detail, context);
    if (name === "onTurnEnded") botSignal.aborted = true;
    if (name === "onTurnStarted" || name === "started") playBot();
  } else if (name === "onObjectDestroyed") {
    Multicast.fire(everywhere, id, Object.assign(context, detail));
    Multicast.fire(Handle.delegate(id, name), context);
    Handle.discard(id);
  } else if (name === "onCardDrawn") {
    const card = Handle.renewed(id);
    Multicast.fire(everywhere, card, Object.assign(context, detail));
    Multicast.fire(Handle.delegate(detail.containerId, name), card, context);
  } else {
    if (name === "tryDrop") detail.target &&= Handle.renewed(detail.target);
    const handle = Handle.renewed(id);
    if (name === "onDiceRolled" && rollRequests.size > 0) invokeInternal(recordDieValue, handle, detail ?? null, context.seat);
    const second = detail === undefined ? context : detail;
    const third = detail === undefined ? undefined : context;
    if (name[0] === "t") return Multicast.objection(everywhere, handle, second, third);
    Multicast.fire(everywhere, handle, second, third);
    Multicast.fire(Handle.delegate(id, name), handle, second, third);
  }
};

// A name on `globalThis` can be shadowed by a script's own, but not replaced for the others.
for (const [name, value] of Object.entries({ world: tableWorld, globalEvents: delegates, ui: tableUi, bots: tableBots, match: tableMatch })) {
  Object.defineProperty(globalThis, name, { value: Object.freeze(value), enumerable: true });
}

// A script that was compiled to CommonJS assigns to `exports`, which nothing reads.
Object.assign(globalThis, { exports: {} });
