// A mod's `api`.

const hooks = new Map<string, Multicast>();
const elements = new Map<string, ModElement>();
let shownPanes: string[] = [];
let redrawing: Promise<void> | undefined;

function viewersOf({ visibility }: ModElement): Viewers[] {
  if (!visibility || visibility.scope === "all") return [];
  return [visibility.scope === "players" ? { peers: visibility.peerIds ?? [] } : { seats: visibility.seats ?? [] }];
}

function childrenOf(parent: string | undefined): ModElement[] {
  const children = [...elements.values()].filter(({ parentId }) => (parentId ?? undefined) === parent);
  return children.sort((a, b) => (a.order ?? 0) - (b.order ?? 0));
}

/** An element is seen by whoever may see it and all its ancestors. */
function rowsOf(element: ModElement, inherited: Viewers[]): Pane["rows"] {
  const { id, type, props = {} } = element;
  const viewers = [...inherited, ...viewersOf(element)];
  if (type === "panel" || type === "layout") {
    const rows = childrenOf(id).flatMap((child) => rowsOf(child, viewers));
    return element.layout?.direction === "row" ? [{ cells: rows.flatMap((row) => row.cells) }] : rows;
  }
  const tones: Record<string, string> = { caption: "muted", error: "warning", primary: "accent" };
  const cell: Cell = { text: String(props.text ?? props.placeholder ?? ""), control: "text", tone: tones[props.variant ?? ""], viewers };
  if (props.disabled) cell.tone = "muted";
  else if (type === "button") cell.control = { button: { id, selected: !!props.selected } };
  else if (type === "input") cell.control = { input: { id, value: String(props.value ?? "") } };
  return [{ cells: [cell] }];
}

/** Once for all the changes that are made together. */
function redraw(): Promise<void> {
  return (redrawing ??= Promise.resolve().then(() => {
    redrawing = undefined;
    const roots = childrenOf(undefined);
    shownPanes.filter((id) => !roots.some((root) => root.id === id)).forEach((id) => send("stage", { hide: id }));
    shownPanes = roots.map(({ id }) => id);
    for (const root of roots) {
      const { mode, anchor = "", title, subtitle, dismissible } = root.presentation ?? {};
      const region = mode === "modal" ? "sheet" : anchor.startsWith("top") ? "upper" : "lower";
      const rows = rowsOf(root, []);
      if (subtitle) rows.unshift({ cells: [{ text: subtitle, control: "text", tone: "muted" }] });
      const pane: Pane = { id: root.id, title, region, viewers: viewersOf(root)[0], dismissible, rows };
      send("stage", { show: pane });
    }
  }));
}

function removeElement(id: string): void {
  if (elements.delete(id)) childrenOf(id).forEach((child) => removeElement(child.id));
}

async function unavailable<T>(what: string, answer: T): Promise<T> {
  native.print(`${what} is unavailable: it needs Dicey Table's servers`);
  return answer;
}

const modApi: ModApi = {
  log: print,
  on(hook, handler) {
    hooks.set(hook, hooks.get(hook) ?? new Multicast()).get(hook)?.add(handler);
  },
  getMySeat: () => room.players.find((player) => player.isHost)?.seat ?? null,
  listObjects: (filter) => ask("objects", { kind: filter?.kind, tag: filter?.tag }),
  listSeatZones(seat) {
    const listed = ({ position: [x, y, z], ...zone }: Zone) => ({ ...zone, id: `${zone.seat}-${zone.name}`, position: { x, y, z } });
    return ask("zones", { seat }, (zones: Zone[]) => zones.map(listed));
  },
  createObject: (object) => send("spawn", object),
  objectAction(id, action) {
    if (!native.actions.includes(action)) throw new TypeError(`a mod may not request the action ${words(action)}`);
    send("act", { id, action });
  },
  playSound: (sound) => send("sound", typeof sound === "string" ? { action: sound } : sound),
  setObjectSound: (id, action, sound) => send("setSound", { id, action, sound }),
  setUiElement(element) {
    elements.set(element.id, parse(stringify(element)));
    return redraw();
  },
  deleteUiElement(id) {
    removeElement(id);
    return redraw();
  },
  async sendToHost(name, data) {
    const actorPeerId = room.players.find((player) => player.isHost)?.peerId ?? "Host";
    const message = parse(stringify({ name, data, actorPeerId, actorRole: "host" }));
    await ask("message", {});
    Multicast.fire(hooks.get("onHostMessage"), message);
  },
  resolveCards: async (cardIds) => (await findCatalogueEntries(cardIds)).filter((entry) => entry !== null),
  listDecks: () => unavailable("listDecks", []),
  getDeck: () => unavailable("getDeck", null),
  callPlugin: async () => ({ ok: false, reason: "unavailable" }),
};

for (const [member, capability] of Object.entries(native.lacks)) {
  const refuse = (): never => {
    throw new Error(`api.${member} needs the capability "${capability}"`);
  };
  Object.assign(modApi, { [member]: refuse });
}

native.start = (owner, body) => {
  const module: { exports: typeof exports } = { exports: {} };
  native.invoke(owner, () => {
    const ready = body(Object.freeze(modApi), module.exports, module);
    const setUp = (): unknown => module.exports.setup?.(modApi);
    return ready instanceof Promise ? ready.then(setUp) : setUp();
  });
};

native.event = (name, _id, actor, _seat, json) => {
  const detail = parse(json ?? "{}");
  if (name === "press") {
    const { pane, control, values }: Press = detail;
    const { type, props } = elements.get(control ?? pane) ?? {};
    const hook = control === null ? props?.onDismiss : type === "input" ? props?.onChange : props?.onClick;
    return Multicast.fire(hooks.get(hook ?? ""), { elementId: control ?? pane, actorPeerId: actor, value: values[0] });
  }
  const names: Record<string, string> = {
    onTurnStarted: "onTurnStart",
    onTurnEnded: "onTurnEnd",
    onPlayerJoined: "onPeerJoined",
    onPlayerLeft: "onPeerLeft",
    onSeatChanged: "onSeatChanged",
  };
  if (!(name === "onPlayerJoined" && detail.role === "host")) Multicast.fire(hooks.get(names[name]), detail);
};
