// What both kinds of sandbox are built on. These files are joined into one function, so scripts see only what
// is put on `globalThis`. Nothing here is trusted: the host checks every command again.

type Handler = (...args: any[]) => unknown;

/** The functions that src/script/sandbox.rs gives, and the entries that it calls. */
declare const native: {
  /** Sends a command. With a ticket, `reply` is called with its answer. */
  send(command: string, ticket?: number): void;
  print(text: string): void;
  /** The script that is running. */
  owner(): number;
  /** Calls `handler` on its owner's budget, and reports what it throws. */
  invoke(owner: number, handler: Handler, ...args: unknown[]): unknown;
  /** Like `invoke`, and returns a reason if the handler refuses, fails or belongs to a stopped script. */
  invokeVeto(owner: number, handler: Handler, ...args: unknown[]): string | undefined;
  /** A piece's latest snapshot, as JSON. */
  read(id: string): string | undefined;
  random(): number;
  /** The capability that each member of a mod's `api` needs and lacks. */
  lacks: Record<string, string>;
  actions: string[];

  start?(owner: number, body: Handler, objectId: string | undefined, variables: string): void;
  event?(name: string, id: string | undefined, actor: string, seat: Seat | undefined, detail: string | undefined): unknown;
  reply?(ticket: number, answer: string, pieces: string[] | undefined): void;
  roster?(roster: string): void;
  /** Drops all that a stopped script registered. */
  stop?(owner: number): void;
};

/** A pane as src/table/stage.rs reads it. */
type Viewers = { seats: Seat[] } | { peers: string[] } | { exceptSeats: Seat[] };
type ButtonControl = { id: string; selected?: boolean; ignoresSelection?: boolean; confirmation?: string };
type Control = "text" | { button: ButtonControl } | { toggle: { id: string } } | { input: { id: string; value: string } };
type Cell = { text: string; control: Control; tone?: string; icon?: string; iconColor?: number[]; pieceName?: string; viewers?: Viewers[] };
type Pane = {
  id: string;
  title?: string;
  icon?: string;
  region: string;
  viewers?: Viewers;
  dismissible?: boolean;
  picks?: [least: number, most: number];
  rows: { cells: Cell[]; perSeat?: boolean }[];
};
type Press = { pane: string; control: string | null; values: string[] };

const { parse, stringify } = JSON;
const waiting = new Map<number, { owner: number; resolve: Handler }>();
let tickets = 0;
let room: {
  players: Player[];
  turn: Seat | null;
  screens: Seat[];
  variant: { id: string | null; rulesEnforced: boolean };
  setupOptions: Record<string, SetupValue>;
};
/** What the host tells the table scripts once, before the first of them starts. */
let startup:
  | { botHandlers: [id: string, handler: string][]; layouts: UiLayout[]; deckList: DeckList | null; diceClearSeconds: number | null; match: MatchRecord | null }
  | undefined;

function send(op: string, fields: object = {}): void {
  native.send(stringify({ [op]: fields }));
}

/** Resolves with what `read` makes of the answer, and of the ids of any pieces in it. */
function ask<T>(op: string, fields: object, read: (answer: any, pieces: string[]) => T = (answer) => answer): Promise<T> {
  return new Promise((resolve) => {
    const ticket = ++tickets;
    native.send(stringify({ [op]: fields }), ticket);
    waiting.set(ticket, { owner: native.owner(), resolve: (answer, pieces) => resolve(read(answer, pieces)) });
  });
}

native.reply = (ticket, answer, pieces) => {
  const waiter = waiting.get(ticket);
  waiting.delete(ticket);
  if (waiter) native.invoke(waiter.owner, waiter.resolve, parse(answer), pieces ?? []);
};

native.roster = (roster) => {
  const fields = parse(roster);
  room = fields;
  startup = fields.startup ?? startup;
};

function words(value: unknown): string {
  const plain = typeof value !== "object" || value === null || value instanceof Error;
  return plain ? String(value) : (stringify(value) ?? "");
}

function print(...parts: unknown[]): void {
  native.print(parts.map(words).join(" "));
}

function wait(seconds: number): Promise<void> {
  return ask("wait", { seconds: Math.min(Math.max(Number(seconds) || 0, 0), 1e9) }, () => {});
}

const timers = new Set<number>();

function startTimer(handler: Handler, milliseconds: number | undefined, repeats: boolean): number {
  const timer = ++tickets;
  const arm = (): Promise<void> =>
    wait((milliseconds ?? 0) / 1000).then(() => {
      if (!timers.has(timer)) return;
      if (repeats) arm();
      else timers.delete(timer);
      handler();
    });
  timers.add(timer);
  arm();
  return timer;
}

Object.assign(globalThis, {
  console: { log: print, info: print, warn: print, error: print, debug: print },
  setTimeout: (handler: Handler, milliseconds?: number) => startTimer(handler, milliseconds, false),
  setInterval: (handler: Handler, milliseconds?: number) => startTimer(handler, milliseconds, true),
  clearTimeout: (timer: number) => void timers.delete(timer),
  clearInterval: (timer: number) => void timers.delete(timer),
});

// Its call sites would give a script the functions on the stack, those of `native` included.
Reflect.deleteProperty(Error, "prepareStackTrace");

// `--seed` fixes a script's chance too.
Math.random = native.random;

// The engine has no `Intl`, and games write chips as `toLocaleString("en-US")`.
Number.prototype.toLocaleString = function (this: number, _locale?: unknown, options?: Intl.NumberFormatOptions): string {
  const least = options?.minimumFractionDigits ?? 0;
  const [whole, part = ""] = this.toFixed(options?.maximumFractionDigits ?? Math.max(least, 3)).split(".");
  const fraction = part.replace(/0+$/, "").padEnd(least, "0");
  return whole.replace(/\B(?=(\d{3})+$)/g, ",") + (fraction && `.${fraction}`);
};

/** The delegates that each script has added to. */
const subscriptions = new Map<number, Set<Multicast>>();

class Multicast {
  /** Replaced on removal and only appended to otherwise, so a fan-out that notes its length has a copy. */
  #entries: { owner: number; handler: Handler }[] = [];
  #changed?: () => void;
  #isVeto: boolean;

  /** `changed` is called when it gains its first handler or loses its last. */
  constructor(changed?: () => void, isVeto = false) {
    this.#isVeto = isVeto;
    this.#changed = changed;
  }

  add(handler: Handler): void {
    if (typeof handler !== "function") throw new TypeError("a handler must be a function");
    const owner = native.owner();
    subscriptions.set(owner, (subscriptions.get(owner) ?? new Set()).add(this));
    if (this.#entries.push({ owner, handler }) === 1) this.#changed?.();
  }

  remove(handler: Handler): void {
    const first = this.#entries.findIndex((entry) => entry.handler === handler);
    if (first >= 0) this.#keep(this.#entries.toSpliced(first, 1));
  }

  #keep(entries: { owner: number; handler: Handler }[]): void {
    this.#entries = entries;
    if (entries.length === 0) this.#changed?.();
  }

  static has(delegate: Multicast): boolean {
    return delegate.#entries.length > 0;
  }

  /** It avoids spreading arguments, which costs more than the rest of an event. */
  static fire(delegate: Multicast | undefined, first: unknown, second?: unknown, third?: unknown): void {
    if (!delegate) return;
    const entries = delegate.#entries;
    for (let at = 0, count = entries.length; at < count; at++) {
      const { owner, handler } = entries[at];
      if (third !== undefined) native.invoke(owner, handler, first, second, third);
      else if (second !== undefined) native.invoke(owner, handler, first, second);
      else native.invoke(owner, handler, first);
    }
  }

  /** The first handler's reason to refuse, if one has any. */
  static objection(delegate: Multicast, ...args: unknown[]): string | undefined {
    const entries = delegate.#entries;
    for (let index = 0, count = entries.length; index < count; index++) {
      const reason = native.invokeVeto(entries[index].owner, entries[index].handler, ...args);
      if (reason !== undefined) return reason;
    }
  }

  /** A veto keeps one entry for `owner`, so that stopping a script does not lift its rules. */
  static drop(owner: number): void {
    for (const delegate of subscriptions.get(owner) ?? []) {
      const entries = delegate.#entries.filter((entry) => entry.owner !== owner);
      if (delegate.#isVeto && entries.length < delegate.#entries.length) entries.push({ owner, handler: () => false });
      delegate.#keep(entries);
    }
    subscriptions.delete(owner);
  }
}

// A script reaches the class through any delegate, and must not fire or silence another script's handlers.
Object.defineProperty(Multicast.prototype, "constructor", { value: Object });
Object.freeze(Multicast.prototype);

native.stop = (owner) => {
  waiting.forEach((waiter, ticket) => waiter.owner === owner && waiting.delete(ticket));
  Multicast.drop(owner);
};
